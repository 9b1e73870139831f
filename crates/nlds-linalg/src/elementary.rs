//! Elementary functions without branches or calls, so that loops over them become vector code.
//!
//! Each is within a few units in the last place, and gives the same bits on every processor.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

use crate::Float;

/// How a precision lays out its bits. Out of users' reach, as a part of [`Float`].
#[doc(hidden)]
pub trait Binary: Sized {
    /// ln 2 in two parts. The first ends in zeros, so its product with an exponent is exact.
    const LN_2: [Self; 2];
    /// Adding this rounds to an integer, and leaves that integer in the low bits.
    const ROUNDER: Self;
    /// Beyond these, eˣ is 0 or infinite.
    const EXP_RANGE: [Self; 2];

    /// 2 to this whole power.
    fn power_of_two(self) -> Self;
    /// k and m, where this is 2ᵏ · m, with m between √½ and √2.
    fn split(self) -> (Self, Self);
    /// This with the sign of `other`.
    fn signed_as(self, other: Self) -> Self;
}

macro_rules! binary {
    ($float:ident, $bits:ty, $ln_2:expr, $range:expr) => {
        impl Binary for $float {
            const LN_2: [Self; 2] = $ln_2;
            const ROUNDER: Self = 1.5 / $float::EPSILON;
            const EXP_RANGE: [Self; 2] = $range;

            #[inline(always)]
            fn power_of_two(self) -> Self {
                let biased =
                    (self + Self::ROUNDER).to_bits().wrapping_add(Self::MAX_EXP as $bits - 1);
                Self::from_bits(biased << (Self::MANTISSA_DIGITS - 1))
            }

            #[inline(always)]
            fn split(self) -> (Self, Self) {
                let (digits, low) =
                    (Self::MANTISSA_DIGITS - 1, std::$float::consts::FRAC_1_SQRT_2.to_bits());
                let shifted = self.to_bits().wrapping_add(Self::to_bits(1.0) - low);
                let biased = Self::from_bits(Self::ROUNDER.to_bits() | (shifted >> digits));
                let exponent = biased - (Self::ROUNDER + (Self::MAX_EXP - 1) as Self);
                (exponent, Self::from_bits((shifted & ((1 << digits) - 1)) + low))
            }

            #[inline(always)]
            fn signed_as(self, other: Self) -> Self {
                self.copysign(other)
            }
        }
    };
}
binary!(f32, u32, [0.693_359_4, -2.121_944_4e-4], [-104.0, 89.0]);
binary!(f64, u64, [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10], [-746.0, 710.0]);

/// 1/2!, 1/3!, … 1/13!
const EXP_SERIES: [f64; 12] = {
    let (mut series, mut factorial, mut index) = ([0.0; 12], 1.0, 0);
    while index < series.len() {
        factorial *= (index + 2) as f64;
        series[index] = 1.0 / factorial;
        index += 1;
    }
    series
};

/// 2/3, 2/5, … 2/25
const ATANH_SERIES: [f64; 12] = {
    let (mut series, mut index) = ([0.0; 12], 0);
    while index < series.len() {
        series[index] = 2.0 / (2 * index + 3) as f64;
        index += 1;
    }
    series
};

/// `value` held within `low..=high`. NaN stays NaN.
#[inline(always)]
pub fn clamp<T: PartialOrd>(value: T, low: T, high: T) -> T {
    let value = if value < low { low } else { value };
    if value > high { high } else { value }
}

/// |x|.
#[inline(always)]
pub fn abs<T: Float>(x: T) -> T {
    x.signed_as(T::narrow(1.0))
}

/// eˣ.
#[inline(always)]
pub fn exp<T: Float>(x: T) -> T {
    let (exponent, rest) = split_exp(clamp(x, T::EXP_RANGE[0], T::EXP_RANGE[1]));
    // Two factors reach the subnormals and infinity, which one power of two cannot.
    let half = (T::narrow(0.5) * exponent + T::ROUNDER) - T::ROUNDER;
    (T::narrow(1.0) + rest) * half.power_of_two() * (exponent - half).power_of_two()
}

/// The hyperbolic tangent.
#[inline(always)]
pub fn tanh<T: Float>(x: T) -> T {
    let [zero, one, two, flat] = [0.0, 1.0, 2.0, 20.0].map(T::narrow);
    let (exponent, rest) = split_exp(two * clamp(abs(x), zero, flat));
    let scale = exponent.power_of_two();
    let exp_minus_one = scale * rest + (scale - one);
    (exp_minus_one / (exp_minus_one + two)).signed_as(x)
}

/// ln(1 + x), and NaN where x ≤ −1 or x is not finite.
#[inline(always)]
pub fn ln_1p<T: Float>(x: T) -> T {
    let (one, [high, low]) = (T::narrow(1.0), T::LN_2);
    let sum = one + x;
    let (rounding, (exponent, mantissa)) = ((x - (sum - one)) / sum, sum.split());
    // ln m = 2 atanh s
    let s = (mantissa - one) / (mantissa + one);
    let tail = s * s * s * polynomial(s * s, &ATANH_SERIES);
    let logarithm = exponent * high + ((s + s) + (tail + (exponent * low + rounding)));
    if sum > T::narrow(0.0) { logarithm } else { T::narrow(f64::NAN) }
}

/// ln(1 + eˣ) for x ≤ 0, in half the time of the two functions.
#[inline(always)]
pub fn ln_1p_exp<T: Float>(x: T) -> T {
    let [one, two] = [1.0, 2.0].map(T::narrow);
    // 1 + y is m or 2m, for an m within a factor √2 of 1. Then ln m = 2 atanh s.
    let (y, bound) = (exp(x), T::narrow(SQRT_2 - 1.0));
    let (shift, logarithm) =
        if y > bound { (one, T::narrow(LN_2)) } else { (T::narrow(0.0), T::narrow(0.0)) };
    let s = (y - shift) / (y + (two + shift));
    logarithm + ((s + s) + s * s * s * polynomial(s * s, &ATANH_SERIES))
}

/// The integer k and the small r for which eˣ = 2ᵏ (1 + r).
#[inline(always)]
fn split_exp<T: Float>(x: T) -> (T, T) {
    let exponent = (x * T::narrow(LOG2_E) + T::ROUNDER) - T::ROUNDER;
    let reduced = (x - exponent * T::LN_2[0]) - exponent * T::LN_2[1];
    (exponent, reduced + reduced * reduced * polynomial(reduced, &EXP_SERIES))
}

/// Estrin's scheme, whose chain of dependent steps is a third as long as Horner's. Single precision
/// needs half of the terms.
#[inline(always)]
fn polynomial<T: Float>(x: T, c: &[f64; 12]) -> T {
    let (square, pair) = (x * x, |at: usize| T::narrow(c[at]) + T::narrow(c[at + 1]) * x);
    let (low, fourth) = (pair(0) + pair(2) * square, square * square);
    if size_of::<T>() < size_of::<f64>() {
        return low + pair(4) * fourth;
    }
    low + ((pair(4) + pair(6) * square) + (pair(8) + pair(10) * square) * fourth) * fourth
}
