//! The exponential, whose proxy loss is the Poisson likelihood.

use nlds_linalg::elementary::exp;

use super::{Link, LinkFunction};

struct Exp;

impl Link {
    /// eᵘ, for counts and rates.
    pub fn exp() -> Self {
        Self::built_in("exp", &[], Exp)
    }
}

impl LinkFunction for Exp {
    #[inline(always)]
    fn value(&self, u: f64) -> f64 {
        exp(u)
    }

    #[inline(always)]
    fn single_value(&self, u: f32) -> f32 {
        exp(u)
    }

    #[inline(always)]
    fn slope(&self, u: f64) -> f64 {
        exp(u)
    }

    #[inline(always)]
    fn integral(&self, u: f64) -> f64 {
        exp(u)
    }

    fn lipschitz(&self) -> f64 {
        f64::INFINITY
    }

    fn expansivity(&self) -> f64 {
        0.0
    }

    fn range(&self) -> (f64, f64) {
        (0.0, f64::INFINITY)
    }
}
