//! The logistic function, whose proxy loss is the Bernoulli likelihood.

use nlds_linalg::Float;
use nlds_linalg::elementary::exp;

use super::softplus::Softplus;
use super::{Link, LinkFunction};

pub struct Sigmoid;

impl Link {
    /// 1 / (1 + e⁻ᵘ), for binary events.
    pub fn sigmoid() -> Self {
        Self::built_in("sigmoid", &[], Sigmoid)
    }
}

#[inline(always)]
fn sigmoid<T: Float>(u: T) -> T {
    T::narrow(1.0) / (T::narrow(1.0) + exp(-u))
}

impl LinkFunction for Sigmoid {
    #[inline(always)]
    fn value(&self, u: f64) -> f64 {
        sigmoid(u)
    }

    #[inline(always)]
    fn single_value(&self, u: f32) -> f32 {
        sigmoid(u)
    }

    #[inline(always)]
    fn slope(&self, u: f64) -> f64 {
        let decay = exp(-u.abs());
        decay / ((1.0 + decay) * (1.0 + decay))
    }

    #[inline(always)]
    fn integral(&self, u: f64) -> f64 {
        Softplus.value(u)
    }

    fn lipschitz(&self) -> f64 {
        0.25
    }

    fn expansivity(&self) -> f64 {
        0.0
    }

    fn curvature_bound(&self) -> Option<f64> {
        Some(3.0_f64.sqrt() / 18.0)
    }

    fn range(&self) -> (f64, f64) {
        (0.0, 1.0)
    }
}
