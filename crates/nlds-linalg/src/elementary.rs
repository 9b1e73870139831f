//! Elementary functions without branches or calls, so that loops over them become vector code.
//!
//! Each is within a few units in the last place, and gives the same bits on every processor.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

/// ln 2 in two parts. The first ends in zeros, so its product with an exponent is exact.
const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
/// Adding 1.5 · 2⁵² rounds to an integer, and leaves that integer in the low bits.
const ROUNDER: f64 = 6_755_399_441_055_744.0;
const MANTISSA_BITS: u32 = 52;
const EXPONENT_BIAS: u64 = 1023;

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

/// eˣ.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let (exponent, rest) = split_exp(clamp(x, -746.0, 710.0));
    // Two factors reach the subnormals and infinity, which one power of two cannot.
    let half = (0.5 * exponent + ROUNDER) - ROUNDER;
    (1.0 + rest) * power_of_two(half) * power_of_two(exponent - half)
}

/// The hyperbolic tangent.
#[inline(always)]
pub fn tanh(x: f64) -> f64 {
    let (exponent, rest) = split_exp(2.0 * clamp(x.abs(), 0.0, 20.0));
    let scale = power_of_two(exponent);
    let exp_minus_one = scale * rest + (scale - 1.0);
    (exp_minus_one / (exp_minus_one + 2.0)).copysign(x)
}

/// ln(1 + x), and NaN where x ≤ −1 or x is not finite.
#[inline(always)]
pub fn ln_1p(x: f64) -> f64 {
    let sum = 1.0 + x;
    let rounding = (x - (sum - 1.0)) / sum;
    // sum = 2ᵏ · m, with m between √½ and √2.
    let shifted = sum.to_bits().wrapping_add(1.0_f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let biased = f64::from_bits(ROUNDER.to_bits() | (shifted >> MANTISSA_BITS));
    let exponent = biased - (ROUNDER + EXPONENT_BIAS as f64);
    let mantissa = f64::from_bits((shifted & ((1 << MANTISSA_BITS) - 1)) + FRAC_1_SQRT_2.to_bits());
    // ln m = 2 atanh s
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let tail = s * s * s * polynomial(s * s, &ATANH_SERIES);
    let logarithm = exponent * LN_2_HIGH + (2.0 * s + (tail + (exponent * LN_2_LOW + rounding)));
    if sum > 0.0 { logarithm } else { f64::NAN }
}

/// The integer k and the small r for which eˣ = 2ᵏ (1 + r).
#[inline(always)]
fn split_exp(x: f64) -> (f64, f64) {
    let exponent = (x * LOG2_E + ROUNDER) - ROUNDER;
    let reduced = (x - exponent * LN_2_HIGH) - exponent * LN_2_LOW;
    (exponent, reduced + reduced * reduced * polynomial(reduced, &EXP_SERIES))
}

#[inline(always)]
fn power_of_two(exponent: f64) -> f64 {
    f64::from_bits((exponent + ROUNDER).to_bits().wrapping_add(EXPONENT_BIAS) << MANTISSA_BITS)
}

/// Estrin's scheme, whose chain of dependent steps is a third as long as Horner's.
#[inline(always)]
fn polynomial(x: f64, c: &[f64; 12]) -> f64 {
    let square = x * x;
    let fourth = square * square;
    let low = (c[0] + c[1] * x) + (c[2] + c[3] * x) * square;
    let middle = (c[4] + c[5] * x) + (c[6] + c[7] * x) * square;
    let high = (c[8] + c[9] * x) + (c[10] + c[11] * x) * square;
    low + (middle + high * fourth) * fourth
}
