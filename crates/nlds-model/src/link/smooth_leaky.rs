//! A leaky ReLU with a bounded second derivative, as Theorem 3 needs.

use std::f64::consts::LN_2;

use nlds_linalg::Float;

use super::softplus::{Softplus, softplus};
use super::{Link, LinkFunction, check_leak};
use crate::ModelError;

struct SmoothLeaky {
    leak: f64,
    single_leak: f32,
}

impl Link {
    /// a·u + (1 − a)(softplus(u) − ln 2), for a `slope` a from 0 to 1.
    pub fn smooth_leaky(slope: f64) -> Result<Self, ModelError> {
        Ok(Self::built_in(
            "smooth-leaky",
            &[slope],
            SmoothLeaky { leak: check_leak(slope)?, single_leak: slope as f32 },
        ))
    }
}

#[inline(always)]
fn smooth_leaky<T: Float>(u: T, leak: T) -> T {
    leak * u + (T::narrow(1.0) - leak) * (softplus(u) - T::narrow(LN_2))
}

impl LinkFunction for SmoothLeaky {
    #[inline(always)]
    fn value(&self, u: f64) -> f64 {
        smooth_leaky(u, self.leak)
    }

    #[inline(always)]
    fn single_value(&self, u: f32) -> f32 {
        smooth_leaky(u, self.single_leak)
    }

    #[inline(always)]
    fn slope(&self, u: f64) -> f64 {
        self.leak + (1.0 - self.leak) * Softplus.slope(u)
    }

    #[inline(always)]
    fn integral(&self, u: f64) -> f64 {
        0.5 * self.leak * u * u + (1.0 - self.leak) * (Softplus.integral(u) - LN_2 * u)
    }

    fn lipschitz(&self) -> f64 {
        1.0
    }

    fn expansivity(&self) -> f64 {
        self.leak
    }

    fn curvature_bound(&self) -> Option<f64> {
        Some(0.25 * (1.0 - self.leak))
    }

    fn range(&self) -> (f64, f64) {
        (if self.leak == 0.0 { -LN_2 } else { f64::NEG_INFINITY }, f64::INFINITY)
    }
}
