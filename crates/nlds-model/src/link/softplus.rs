//! The softplus: a ReLU with its corner rounded.

use std::f64::consts::PI;

use nlds_linalg::Float;
use nlds_linalg::elementary::{abs, ln_1p_exp};

use super::sigmoid::Sigmoid;
use super::{Link, LinkFunction};

pub struct Softplus;

impl Link {
    /// ln(1 + eᵘ), for positive states that grow no faster than their causes.
    pub fn softplus() -> Self {
        Self::built_in("softplus", &[], Softplus)
    }
}

#[inline(always)]
pub fn softplus<T: Float>(u: T) -> T {
    (if u > T::narrow(0.0) { u } else { T::narrow(0.0) }) + ln_1p_exp(-abs(u))
}

impl LinkFunction for Softplus {
    #[inline(always)]
    fn value(&self, u: f64) -> f64 {
        softplus(u)
    }

    #[inline(always)]
    fn single_value(&self, u: f32) -> f32 {
        softplus(u)
    }

    #[inline(always)]
    fn slope(&self, u: f64) -> f64 {
        Sigmoid.value(u)
    }

    #[inline(always)]
    fn integral(&self, u: f64) -> f64 {
        // The integral is −Li₂(−eᵘ), and the dilogarithm's inversion formula reflects it about 0.
        let left = integral_up_to(self.value(-u.abs()));
        if u > 0.0 { 0.5 * u * u + PI * PI / 6.0 - left } else { left }
    }

    fn lipschitz(&self) -> f64 {
        1.0
    }

    fn expansivity(&self) -> f64 {
        0.0
    }

    fn curvature_bound(&self) -> Option<f64> {
        Some(0.25)
    }

    fn range(&self) -> (f64, f64) {
        (0.0, f64::INFINITY)
    }
}

/// The integral from −∞ to where the softplus equals `s` ≤ ln 2.
///
/// It is the series s²/4 + Σ B₂ₖ s²ᵏ⁺¹ / (2k + 1)!, in the Bernoulli numbers.
#[inline(always)]
fn integral_up_to(s: f64) -> f64 {
    const SERIES: [f64; 8] = [
        1.0,
        1.0 / 36.0,
        -1.0 / 3600.0,
        1.0 / 211_680.0,
        -1.0 / 10_886_400.0,
        1.0 / 526_901_760.0,
        -691.0 / 16_999_766_784_000.0,
        1.0 / 1_120_863_744_000.0,
    ];
    s * SERIES.iter().rev().fold(0.0, |sum, coefficient| sum * s * s + coefficient) + 0.25 * s * s
}
