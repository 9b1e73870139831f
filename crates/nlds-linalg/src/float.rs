//! One name for single and double precision, so that each kernel is written once.

use std::ops::{Add, Div, Mul, Neg, Sub};

use bytemuck::Pod;
use faer::Mat;
use pulp::Simd;

use crate::elementary::Binary;
use crate::{InstructionSet, Panel, kernels, transpose};

/// `f32` or `f64`.
pub trait Float:
    Lanes
    + faer::traits::RealField
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + Binary
{
    /// The nearest value to `value`.
    fn narrow(value: f64) -> Self;

    /// This value as a double.
    fn widen(self) -> f64;

    /// `matrix` in double precision.
    fn widen_matrix(matrix: Mat<Self>) -> Mat<f64>;
}

/// Vector operations and compiled kernels. Out of users' reach, which seals [`Float`].
pub trait Lanes: Pod + Send + Sync {
    type Vector<S: Simd>: Pod;

    fn splat<S: Simd>(simd: S, value: Self) -> Self::Vector<S>;
    fn fused<S: Simd>(simd: S, operands: [Self::Vector<S>; 3]) -> Self::Vector<S>;
    fn total<S: Simd>(simd: S, lanes: Self::Vector<S>) -> Self;

    // Not generic, so the kernels are compiled here once and not in every crate that calls them.
    fn copy_rows(set: InstructionSet, rows: &[f64], panel: &mut Panel<Self>);
    fn product(set: InstructionSet, a: &Panel<Self>, b: &Panel<Self>, out: &mut Panel<Self>);
    fn inner(set: InstructionSet, a: &Panel<Self>, b: Option<&Panel<Self>>, sums: &mut Mat<Self>);
}

macro_rules! implement {
    ($float:ty, $vector:ident, $splat:ident, $fused:ident, $total:ident, $widen:expr) => {
        impl Float for $float {
            #[inline(always)]
            fn narrow(value: f64) -> Self {
                value as $float
            }

            #[inline(always)]
            fn widen(self) -> f64 {
                self.into()
            }

            fn widen_matrix(matrix: Mat<Self>) -> Mat<f64> {
                $widen(matrix)
            }
        }

        impl Lanes for $float {
            type Vector<S: Simd> = S::$vector;

            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: Self) -> S::$vector {
                simd.$splat(value)
            }

            #[inline(always)]
            fn fused<S: Simd>(simd: S, [a, b, addend]: [S::$vector; 3]) -> S::$vector {
                simd.$fused(a, b, addend)
            }

            #[inline(always)]
            fn total<S: Simd>(simd: S, lanes: S::$vector) -> Self {
                simd.$total(lanes)
            }

            #[inline(never)]
            fn copy_rows(set: InstructionSet, rows: &[f64], panel: &mut Panel<Self>) {
                transpose::copy_rows(set, rows, panel);
            }

            #[inline(never)]
            fn product(
                set: InstructionSet,
                a: &Panel<Self>,
                b: &Panel<Self>,
                out: &mut Panel<Self>,
            ) {
                kernels::product(set, a, b, out);
            }

            #[inline(never)]
            fn inner(
                set: InstructionSet,
                a: &Panel<Self>,
                b: Option<&Panel<Self>>,
                sums: &mut Mat<Self>,
            ) {
                kernels::inner(set, a, b, sums);
            }
        }
    };
}

implement!(f32, f32s, splat_f32s, mul_add_e_f32s, reduce_sum_f32s, widen_entries);
implement!(f64, f64s, splat_f64s, mul_add_e_f64s, reduce_sum_f64s, std::convert::identity);

fn widen_entries(matrix: Mat<f32>) -> Mat<f64> {
    faer::zip!(&matrix).map(|faer::unzip!(entry)| f64::from(*entry))
}
