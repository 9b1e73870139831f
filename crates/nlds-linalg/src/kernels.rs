//! The two products of a pass over tall data, vectorised along the rows.
//!
//! faer packs its operands, which pays only when both are wide. Narrow panels are multiplied where
//! they lie, in tiles that fit the registers.

use std::array;
use std::ops::Range;

use bytemuck::Zeroable;
use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, Par};
use pulp::{Simd, WithSimd};

use crate::{Float, InstructionSet, Panel};

/// From this many columns on both sides, faer's packed product is the faster.
const WIDE: usize = 56;
/// Half of the nearest cache.
const BAND_BYTES: usize = 16 << 10;

/// `out = data · weightsᵀ`.
pub fn product<T: Float>(
    set: InstructionSet,
    data: &Panel<T>,
    weights: &Panel<T>,
    out: &mut Panel<T>,
) {
    if data.columns().min(out.columns()) < WIDE {
        return set.dispatch(Product { data, weights, out });
    }
    let weights = weights.as_ref().transpose();
    matmul(out.as_mut(), Accum::Replace, data.as_ref(), weights, T::narrow(1.0), Par::Seq);
}

/// `sums += leftᵀ · right`, or the lower triangle of `leftᵀ · left` without a `right`.
pub fn inner<T: Float>(
    set: InstructionSet,
    left: &Panel<T>,
    right: Option<&Panel<T>>,
    sums: &mut Mat<T>,
) {
    let (lower, right) = (right.is_none(), right.unwrap_or(left));
    if left.columns().min(right.columns()) < WIDE {
        return set.dispatch(Inner { left, right, sums, lower });
    }
    let full = BlockStructure::Rectangular;
    let part = if lower { BlockStructure::TriangularLower } else { full };
    let (left, right) = (left.as_ref().transpose(), right.as_ref());
    triangular::matmul(sums, part, Accum::Add, left, full, right, full, T::narrow(1.0), Par::Seq);
}

/// Splits `0..count` into the fewest runs of at most `most`, as evenly as can be.
#[inline(always)]
fn even_runs(count: usize, most: usize) -> impl Iterator<Item = (usize, usize)> {
    let runs = count.div_ceil(most);
    let (length, longer) = (count / runs.max(1), count % runs.max(1));
    (0..runs).map(move |run| (run * length + run.min(longer), length + usize::from(run < longer)))
}

/// Runs a tile's loop as a function of its own. Inlined among others, it runs out of registers.
#[inline(never)]
fn apart<S: Simd, R>(simd: S, work: impl FnOnce() -> R) -> R {
    simd.vectorize(work)
}

struct Product<'a, T> {
    data: &'a Panel<T>,
    weights: &'a Panel<T>,
    out: &'a mut Panel<T>,
}

impl<T: Float> WithSimd for Product<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        // Every column of the result is filled for a band of rows while that band is in the cache.
        let (lanes, padded) = (size_of::<T::Vector<S>>() / size_of::<T>(), self.data.padded_rows());
        let band = (BAND_BYTES / size_of::<T>() / self.data.columns().max(1))
            .max(1)
            .next_multiple_of(2 * lanes);
        for top in (0..padded).step_by(band) {
            let vectors = top / lanes..padded.min(top + band) / lanes;
            for (first, count) in even_runs(self.out.columns(), 6) {
                match count {
                    1 => self.columns::<S, 1>(simd, first, vectors.clone()),
                    2 => self.columns::<S, 2>(simd, first, vectors.clone()),
                    3 => self.columns::<S, 3>(simd, first, vectors.clone()),
                    4 => self.columns::<S, 4>(simd, first, vectors.clone()),
                    5 => self.columns::<S, 5>(simd, first, vectors.clone()),
                    _ => self.columns::<S, 6>(simd, first, vectors.clone()),
                }
            }
        }
    }
}

impl<T: Float> Product<'_, T> {
    /// Fills `N` columns of the result, two vectors of rows at a time.
    #[inline(always)]
    fn columns<S: Simd, const N: usize>(&mut self, simd: S, first: usize, vectors: Range<usize>) {
        let lanes = size_of::<T::Vector<S>>() / size_of::<T>();
        let data: &[T::Vector<S>] = bytemuck::cast_slice(self.data.entries());
        let columns = data.chunks_exact(self.data.stride() / lanes);
        let pairs = columns.zip(self.weights.entries().chunks_exact(self.weights.stride()));
        let out_stride = self.out.stride() / lanes;
        let out: &mut [T::Vector<S>] = bytemuck::cast_slice_mut(self.out.entries_mut());
        for row in vectors.step_by(2) {
            let mut sums = [[T::Vector::<S>::zeroed(); 2]; N];
            for (column, weights) in pairs.clone() {
                let (column, weights) = (&column[row..row + 2], &weights[first..first + N]);
                for (sum, &weight) in sums.iter_mut().zip(weights) {
                    let weight = T::splat(simd, weight);
                    sum[0] = T::fused(simd, [column[0], weight, sum[0]]);
                    sum[1] = T::fused(simd, [column[1], weight, sum[1]]);
                }
            }
            for (index, sum) in sums.iter().enumerate() {
                out[(first + index) * out_stride + row..][..2].copy_from_slice(sum);
            }
        }
    }
}

struct Inner<'a, T> {
    left: &'a Panel<T>,
    right: &'a Panel<T>,
    sums: &'a mut Mat<T>,
    lower: bool,
}

impl<T: Float> WithSimd for Inner<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        for (column, width) in even_runs(self.right.columns(), 3) {
            match width {
                1 => self.columns::<S, 1>(simd, column),
                2 => self.columns::<S, 2>(simd, column),
                _ => self.columns::<S, 3>(simd, column),
            }
        }
    }
}

impl<T: Float> Inner<'_, T> {
    #[inline(always)]
    fn columns<S: Simd, const N: usize>(&mut self, simd: S, column: usize) {
        let top = if self.lower { column } else { 0 };
        let right = array::from_fn(|index| self.right.vectors(column + index));
        for (row, height) in even_runs(self.left.columns() - top, 4) {
            match height {
                1 => self.tile::<S, 1, N>(simd, right, top + row, column),
                2 => self.tile::<S, 2, N>(simd, right, top + row, column),
                3 => self.tile::<S, 3, N>(simd, right, top + row, column),
                _ => self.tile::<S, 4, N>(simd, right, top + row, column),
            }
        }
    }

    /// Adds `M` by `N` inner products to the sums.
    #[inline(always)]
    fn tile<S: Simd, const M: usize, const N: usize>(
        &mut self,
        simd: S,
        right: [&[T::Vector<S>]; N],
        row: usize,
        column: usize,
    ) {
        let left: [&[T::Vector<S>]; M] = array::from_fn(|index| self.left.vectors(row + index));
        let totals = apart(
            simd,
            #[inline(always)]
            || inner_products::<T, S, M, N>(simd, left, right),
        );
        for (index, totals) in totals.into_iter().enumerate() {
            let entries = &mut self.sums.col_as_slice_mut(column + index)[row..row + M];
            entries.iter_mut().zip(totals).for_each(|(entry, total)| *entry += total);
        }
    }
}

#[inline(always)]
fn inner_products<T: Float, S: Simd, const M: usize, const N: usize>(
    simd: S,
    left: [&[T::Vector<S>]; M],
    right: [&[T::Vector<S>]; N],
) -> [[T; M]; N] {
    let length = left[0].len();
    assert!(left.iter().chain(&right).all(|column| column.len() == length));
    // A small tile has too few sums to hide their latency, so it keeps even and odd vectors apart.
    let mut sums = [[[T::Vector::<S>::zeroed(); M]; N]; 2];
    for pair in 0..length / 2 {
        for parity in 0..2 {
            let (at, sums) = (2 * pair + parity, &mut sums[if M * N <= 4 { parity } else { 0 }]);
            for i in 0..M {
                for j in 0..N {
                    sums[j][i] = T::fused(simd, [left[i][at], right[j][at], sums[j][i]]);
                }
            }
        }
    }
    let mut totals = [[T::zeroed(); M]; N];
    for (index, total) in totals.as_flattened_mut().iter_mut().enumerate() {
        let [even, odd] = [sums[0].as_flattened()[index], sums[1].as_flattened()[index]];
        let sum = if M * N <= 4 {
            T::fused(simd, [even, T::splat(simd, T::narrow(1.0)), odd])
        } else {
            even
        };
        *total = T::total(simd, sum);
    }
    totals
}
