//! The family A(ε), and the two-point method on it.

use std::iter::successors;

use nlds_model::{Columns, Link, Mat, Model, ModelError};

use crate::chain::{Chain, DIAGONAL};
use crate::tail::partial_moment;

/// The chain contracts by 1/4 a step, so after this many its law is stationary to rounding.
const TRANSIENT: usize = 28;
/// The greatest ε² with ‖A(ε)‖ = √(1/16 + ε²) ≤ 1/2, which keeps A(ε) in Theorem 4's class.
const WIDEST: f64 = 3.0 / 16.0;

/// The systems `x[t] = ReLU(A(ε) · x[t − 1]) + noise` of equation 115, in one dimension d.
///
/// The first d − 1 rows of A(ε) are those of I / 4. The last is −ε / √(d − 1) in all columns but its
/// own. Runs start from zero, and the noise is standard normal.
///
/// Counts of steps are `f64`, since the interesting ones overflow every integer.
#[derive(Clone, Debug, PartialEq)]
pub struct HardFamily {
    dim: usize,
    active_probability: f64,
    /// E ReLU(⟨a_d, Xₜ⟩)² / ε² for t from 1 to `TRANSIENT`.
    signals: Vec<f64>,
}

/// What no estimator can beat, and the pair of systems that shows it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LowerBound {
    /// Every estimator has E‖Â − A‖²_F of at least this, at A(0) or at A(ε).
    pub error: f64,
    /// The ε that gives the greatest such bound.
    pub epsilon: f64,
}

impl HardFamily {
    /// The greatest dimension. Not far beyond it, the probabilities underflow.
    pub const MAX_DIM: usize = 100_000;

    /// The family in `dim` dimensions, from 2 to [`MAX_DIM`](Self::MAX_DIM).
    pub fn new(dim: usize) -> Result<Self, ModelError> {
        let allowed = (2..=Self::MAX_DIM).contains(&dim);
        let others =
            ModelError::require("the dimension", dim as f64, allowed, "from 2 to 100000")? - 1.0;
        let laws: Vec<Chain> =
            successors(Some(Chain::first()), |law| Some(law.next())).take(TRANSIENT).collect();
        Ok(Self {
            dim,
            active_probability: partial_moment(&laws[TRANSIENT - 1], others, 0),
            signals: laws.iter().map(|law| partial_moment(law, others, 2) / others).collect(),
        })
    }

    /// The system with matrix A(`epsilon`), to simulate or to fit.
    pub fn model(&self, epsilon: f64) -> Result<Model, ModelError> {
        Columns::numbered(self.dim, 0)?;
        let last = self.dim - 1;
        let hidden = -check_epsilon(epsilon)? / (last as f64).sqrt();
        let matrix = Mat::from_fn(self.dim, self.dim, |i, j| match (i == last, i == j) {
            (false, true) => DIAGONAL,
            (true, false) => hidden,
            _ => 0.0,
        });
        Model::paper(Link::relu(), matrix)
    }

    /// Lemma 19's P(⟨a_d, X⟩ > 0) in the stationary state: how often the last row shows at all.
    /// It is the same for every ε above zero.
    pub fn active_probability(&self) -> f64 {
        self.active_probability
    }

    /// E ReLU(⟨a_d, X⟩)² / ε² in the stationary state: what one more step tells about ε.
    pub fn signal(&self) -> f64 {
        self.signals[TRANSIENT - 1]
    }

    /// The KL divergence of a run of `steps` steps under A(`epsilon`) from one under A(0), by
    /// equation 117.
    pub fn divergence(&self, epsilon: f64, steps: f64) -> Result<f64, ModelError> {
        Ok(0.5 * check_epsilon(epsilon)?.powi(2) * self.information(steps)?)
    }

    /// Pinsker's bound on the total variation between those two runs, √(KL / 2), or 1.
    pub fn total_variation(&self, epsilon: f64, steps: f64) -> Result<f64, ModelError> {
        Ok((0.5 * self.divergence(epsilon, steps)?).sqrt().min(1.0))
    }

    /// Equation 122's bound on the worse of the mean squared errors at A(0) and A(`epsilon`):
    /// ε² (1 − TV) / 4.
    pub fn two_point_bound(&self, epsilon: f64, steps: f64) -> Result<f64, ModelError> {
        Ok(0.25 * epsilon * epsilon * (1.0 - self.total_variation(epsilon, steps)?))
    }

    /// The greatest [`two_point_bound`](Self::two_point_bound) over ‖A(ε)‖ ≤ 1/2: a lower bound on
    /// Theorem 4's minimax loss.
    pub fn lower_bound(&self, steps: f64) -> Result<LowerBound, ModelError> {
        // ε² (1 − ε √I / 2) peaks where the total variation is 2/3.
        let epsilon = (4.0 / 3.0 / self.information(steps)?.sqrt()).min(WIDEST.sqrt());
        Ok(LowerBound { error: self.two_point_bound(epsilon, steps)?, epsilon })
    }

    /// The fewest steps at which [`lower_bound`](Self::lower_bound) allows `error`. With fewer, no
    /// estimator reaches that mean squared error on every system of norm at most 1/2.
    pub fn steps_needed(&self, error: f64) -> Result<f64, ModelError> {
        let mut missing = if ModelError::require_positive("the error", error)? <= WIDEST / 12.0 {
            4.0 / (27.0 * error)
        } else {
            4.0 * (1.0 - 4.0 * error / WIDEST).max(0.0).powi(2) / WIDEST
        };
        if missing == 0.0 {
            return Ok(0.0);
        }
        for (signal, steps) in self.signals.iter().zip(2..) {
            missing -= signal;
            if missing <= 0.0 {
                return Ok(f64::from(steps));
            }
        }
        Ok((TRANSIENT + 1) as f64 + (missing / self.signal()).ceil())
    }

    /// I, the sum of the signals at t = 1 to `steps` − 1.
    fn information(&self, steps: f64) -> Result<f64, ModelError> {
        let whole = steps >= 0.0 && steps.fract() == 0.0;
        let terms =
            ModelError::require("the number of steps", steps, whole, "whole and at least 0")? - 1.0;
        let early = self.signals.iter().take(terms as usize).fold(0.0, |sum, signal| sum + signal);
        Ok(early + (terms - TRANSIENT as f64).max(0.0) * self.signal())
    }
}

fn check_epsilon(epsilon: f64) -> Result<f64, ModelError> {
    ModelError::require("epsilon", epsilon, (0.0..=1.0).contains(&epsilon), "from 0 to 1")
}
