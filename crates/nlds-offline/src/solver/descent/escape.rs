//! The signs that a loss has no minimiser, and that its weights would run off to infinity.

use nlds_linalg::{Mat, MatRef, dot, norm};
use nlds_model::{Also, Precision};

use super::{Descent, Outcome, column, solve_shifted};
use crate::curvature::Curvature;

/// A loss this many times deeper than a minimum could be has none.
const BOTTOMLESS: f64 = 1e8;
/// A loss that keeps its slope for this many times the weights' size falls for ever.
const HORIZON: f64 = 1e6;

impl Descent<'_> {
    /// Ends the search if the proxy loss still falls far out along the ray through the weights.
    pub fn follow_ray(&mut self) {
        if self.outcome == Outcome::Converged || !self.flattens() || self.accepted.is_empty() {
            return;
        }
        if self.slope_at((column(&self.accepted) * 1e12).as_ref(), &self.accepted) < 0.0 {
            self.outcome = Outcome::NoMinimiser;
        }
    }

    /// Whether a flat step only drives samples further into a broken line's flat part, for ever.
    ///
    /// The ray through the weights misses this, since the other samples need theirs to stay put.
    pub(super) fn slides_for_ever(&self, sums: &Curvature, weights: &[f64], damping: f64) -> bool {
        let (problem, origin) = (self.problem, self.problem.geometry.origins[self.state]);
        // Inverse iteration leaves only the step's flat part.
        let purify = |step: Mat<f64>| solve_shifted(&sums.hessian, damping, step.col_as_slice(0));
        let Some(flat) = purify(column(&self.step).to_owned()).and_then(purify) else {
            return false;
        };
        let unit = &flat / flat.norm_l2();
        let moved = problem.unwhiten(unit.as_ref());
        let slope = dot(&sums.gradient, unit.col_as_slice(0)) + self.lasso(moved.col_as_slice(0));
        let reach = HORIZON * (norm(weights) + origin.magnitude / origin.slope);
        let far = column(weights) + &moved * reach;
        slope < -problem.rounding(self.state, &[])
            && self.slope_at(far.as_ref(), moved.col_as_slice(0)) < 0.5 * slope
    }

    /// The proxy loss's slope along a move, at `far` weights that lie that way.
    fn slope_at(&self, far: MatRef<'_, f64>, moved: &[f64]) -> f64 {
        let pass = self.problem.pass(far, &[self.state], Precision::Double, Also::Nothing);
        (pass.gradient * column(moved))[(0, 0)] + self.lasso(moved)
    }

    /// Whether the point just reached shows that the weights are running off to infinity.
    pub(super) fn has_escaped(&self, sums: &Curvature) -> bool {
        let (problem, origin) = (self.problem, self.problem.geometry.origins[self.state]);
        // A minimum lies about as far below zero as the state's mean square, and never this far.
        let depth = (self.first_gradient().powi(2) + origin.magnitude.powi(2)) / origin.slope
            + origin.magnitude;
        let plunged = problem.penalty.ridge == 0.0 && sums.loss < -BOTTOMLESS * depth;
        let sliding = self.step_is_flat
            && self.fraction == 1.0
            && dot(&sums.gradient, &self.step) + self.lasso(&self.moved) <= 0.0;
        plunged || (sliding && !self.may_be_flat_nearby())
    }

    /// A broken line may be flat for only a stretch. A smooth link is flat only far out.
    pub(super) fn may_be_flat_nearby(&self) -> bool {
        self.problem.link.piecewise().is_some() && self.problem.penalty.ridge == 0.0
    }
}
