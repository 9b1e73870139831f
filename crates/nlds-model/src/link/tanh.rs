//! The hyperbolic tangent, for states that saturate.

use nlds_linalg::Float;
use nlds_linalg::elementary::{ln_1p, tanh};

use super::sigmoid::Sigmoid;
use super::{Link, LinkFunction};
use crate::ModelError;

struct Tanh {
    scale: f64,
    inverse_scale: f64,
    /// Both, rounded already. A double in a loop would halve the width of its vectors.
    single: [f32; 2],
}

impl Link {
    /// s · tanh(u / s), which has slope 1 at zero and levels off at ±s, the `scale`.
    pub fn tanh(scale: f64) -> Result<Self, ModelError> {
        ModelError::require(
            "tanh's scale",
            scale,
            scale >= f64::MIN_POSITIVE,
            "finite and above 0",
        )?;
        let parameters = if scale == 1.0 { &[][..] } else { &[scale] };
        Ok(Self::built_in(
            "tanh",
            parameters,
            Tanh {
                scale,
                inverse_scale: 1.0 / scale,
                single: [scale as f32, (1.0 / scale) as f32],
            },
        ))
    }
}

#[inline(always)]
fn scaled<T: Float>(u: T, [scale, inverse_scale]: [T; 2]) -> T {
    scale * tanh(u * inverse_scale)
}

impl LinkFunction for Tanh {
    #[inline(always)]
    fn value(&self, u: f64) -> f64 {
        scaled(u, [self.scale, self.inverse_scale])
    }

    #[inline(always)]
    fn single_value(&self, u: f32) -> f32 {
        scaled(u, self.single)
    }

    #[inline(always)]
    fn slope(&self, u: f64) -> f64 {
        // Unlike 1 − tanh², this keeps its digits where the link is nearly flat.
        4.0 * Sigmoid.slope(2.0 * u * self.inverse_scale)
    }

    #[inline(always)]
    fn integral(&self, u: f64) -> f64 {
        // ln cosh v, in a form that cannot overflow.
        let v = (u * self.inverse_scale).abs();
        self.scale * self.scale * (v - ln_1p(tanh(v)))
    }

    fn lipschitz(&self) -> f64 {
        1.0
    }

    fn expansivity(&self) -> f64 {
        0.0
    }

    fn curvature_bound(&self) -> Option<f64> {
        Some(4.0 / (27.0_f64.sqrt() * self.scale))
    }

    fn range(&self) -> (f64, f64) {
        (-self.scale, self.scale)
    }
}
