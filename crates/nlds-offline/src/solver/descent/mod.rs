//! One state's damped Newton search, and how it can end.

mod escape;

use nlds_linalg::{Mat, MatRef, add_scaled, dot, multiply, norm, solve_positive};

use super::lasso;
use crate::Penalty;
use crate::curvature::Curvature;
use crate::objective::Objective;
use crate::problem::{Problem, TOLERANCE};

/// A direction is flat when its curvature is below this share of the link's typical slope.
const FLAT: f64 = 1e-10;
/// Added to the Hessian in the same units, so that a flat one still gives a step.
const DAMPING: f64 = 1e-12;
/// A flat step says nothing of how far to go, so it first tries this many times the last move.
const STRETCH: f64 = 10.0;
/// At a minimiser the gradient is at most this share of the first.
const STATIONARY: f64 = 1e-4;
/// The share of the promised decrease that a step must deliver (Armijo's condition).
const SUFFICIENT: f64 = 1e-4;
/// At a corner of the link, the squared loss has no point of zero gradient. A step of this many
/// standard errors per weight, or fewer, ends the refinement there.
const STANDARD_ERRORS: f64 = 0.01;

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Searching,
    Converged,
    /// No step helps, yet the gradient is not small.
    Stalled,
    NoMinimiser,
}

pub struct Descent<'a> {
    problem: &'a Problem<'a>,
    objective: Objective,
    /// The ridge's Hessian in whitened coordinates.
    ridge: Option<&'a Mat<f64>>,
    pub state: usize,
    pub outcome: Outcome,
    /// The last point accepted, with its loss and the size of its gradient.
    accepted: Vec<f64>,
    loss: f64,
    gradient: f64,
    /// The full step from there: whitened, as a move of the weights, and its relative size.
    step: Vec<f64>,
    moved: Vec<f64>,
    size: f64,
    /// The change in the loss that the full step promises, to first order.
    promised: f64,
    step_is_flat: bool,
    /// How much of the step is on trial.
    fraction: f64,
}

impl<'a> Descent<'a> {
    pub fn new(
        problem: &'a Problem<'a>,
        objective: Objective,
        ridge: Option<&'a Mat<f64>>,
        state: usize,
    ) -> Self {
        Self {
            problem,
            objective,
            ridge,
            state,
            outcome: Outcome::Searching,
            accepted: Vec::new(),
            loss: f64::INFINITY,
            gradient: f64::INFINITY,
            step: Vec::new(),
            moved: Vec::new(),
            size: f64::INFINITY,
            promised: 0.0,
            step_is_flat: false,
            fraction: 1.0,
        }
    }

    /// Takes the sums at `weights`, and moves `weights` to the next point to try, or to the result.
    pub fn update(&mut self, mut sums: Curvature, weights: &mut [f64]) {
        let (problem, varying) = (self.problem, self.problem.varying());
        sums.loss += problem.penalty.of(&weights[..varying]);
        if let Some(ridge) = self.ridge {
            let basis = problem.geometry.whitening.basis().subrows(0, varying);
            let pull = multiply(basis.transpose(), column(&weights[..varying]));
            add_scaled(&mut sums.gradient, problem.penalty.ridge, pull.col_as_slice(0));
            sums.hessian += ridge;
        }
        let allowed =
            self.loss + SUFFICIENT * self.fraction * self.promised + 1e-13 * sums.loss_scale;
        if sums.loss.is_finite() && sums.loss <= allowed {
            self.accept(&sums, weights);
        } else if self.accepted.is_empty() {
            // The start itself overflows.
            return weights.fill(0.0);
        } else {
            self.backtrack(sums.loss);
        }
        if self.outcome != Outcome::NoMinimiser {
            weights.copy_from_slice(&self.accepted);
            add_scaled(weights, self.fraction, &self.moved);
        }
    }

    /// The size of the move on trial, relative to the weights.
    pub fn change(&self) -> f64 {
        self.size * self.fraction
    }

    fn first_gradient(&self) -> f64 {
        norm(self.problem.first_gradient.col_as_slice(self.state))
    }

    /// Ends a search whose steps have become too small to matter.
    fn finish(&mut self) {
        // Beside huge weights any step looks small, so the gradient has to be small as well.
        let scale =
            self.first_gradient() + TOLERANCE * self.problem.geometry.origins[self.state].magnitude;
        let enough = (STATIONARY * scale).max(self.problem.rounding(self.state, &[]));
        let stationary = !self.flattens() || self.gradient <= enough;
        self.outcome = if stationary { Outcome::Converged } else { Outcome::Stalled };
        self.follow_ray();
    }

    /// The size of the least subgradient, which without a lasso is the gradient.
    fn imbalance(&self, gradient: &[f64], weights: &[f64]) -> f64 {
        let (lasso, varying) = (self.problem.penalty.lasso, self.problem.varying());
        let part = |(index, (&slope, &weight)): (usize, (&f64, &f64))| match weight {
            _ if index >= varying => slope,
            0.0 => slope - slope.clamp(-lasso, lasso),
            _ => slope + lasso.copysign(weight),
        };
        norm(&gradient.iter().zip(weights).enumerate().map(part).collect::<Vec<_>>())
    }

    /// Whether the loss can lack a minimiser.
    fn flattens(&self) -> bool {
        self.problem.link.expansivity() == 0.0 && self.objective == Objective::Proxy
    }

    fn lasso(&self, weights: &[f64]) -> f64 {
        Penalty { ridge: 0.0, ..self.problem.penalty }.of(&weights[..self.problem.varying()])
    }

    fn backtrack(&mut self, loss: f64) {
        // The bottom of the parabola through both ends, where that is not too far either way.
        let promised = self.fraction * self.promised;
        let bottom = 0.5 * promised / (promised - (loss - self.loss));
        self.fraction *= if bottom > 0.1 { bottom.min(0.5) } else { 0.1 };
        let cornered = self.is_cornered(-self.fraction * self.promised, self.loss);
        if self.fraction * self.size <= 1e-3 * TOLERANCE || cornered {
            self.fraction = 0.0;
            self.finish();
        }
    }

    fn accept(&mut self, sums: &Curvature, weights: &[f64]) {
        let problem = self.problem;
        let flattens = self.flattens();
        let slope = problem.geometry.origins[self.state].slope;
        let typical =
            if self.objective == Objective::Proxy { slope } else { mean_diagonal(&sums.hessian) };
        if flattens && self.has_escaped(sums) {
            return self.outcome = Outcome::NoMinimiser;
        }

        let last_move = self.fraction * norm(&self.step);
        self.step = self.direction(sums, weights, DAMPING * typical);
        self.moved = problem.unwhiten(column(&self.step)).col_as_slice(0).to_vec();
        let mut target = weights.to_vec();
        add_scaled(&mut target, 1.0, &self.moved);
        self.promised = dot(&sums.gradient, &self.step) + self.lasso(&target) - self.lasso(weights);
        self.size = problem.relative_size(self.state, &target, &self.step, &self.moved);
        let curvature =
            dot(multiply(sums.hessian.as_ref(), column(&self.step)).col_as_slice(0), &self.step);
        self.step_is_flat = curvature < FLAT * typical * dot(&self.step, &self.step);
        let may_slide = flattens && self.step_is_flat && self.may_be_flat_nearby();
        if may_slide && self.slides_for_ever(sums, weights, DAMPING * typical) {
            return self.outcome = Outcome::NoMinimiser;
        }

        let gradient = self.imbalance(&sums.gradient, weights);
        let rounding = problem.is_rounding(self.state, weights, gradient, self.gradient);
        let settled = self.is_cornered((-self.promised).min(self.loss - sums.loss), sums.loss);
        self.fraction = if self.size <= TOLERANCE {
            1.0
        } else if rounding || settled {
            0.0
        } else if may_slide && last_move > 0.0 {
            (STRETCH * last_move / norm(&self.step)).min(1.0)
        } else {
            1.0
        };
        (self.accepted, self.loss, self.gradient) = (weights.to_vec(), sums.loss, gradient);
        if self.size <= TOLERANCE || rounding || settled {
            self.finish();
            let smooth =
                flattens && problem.link.piecewise().is_none() && problem.penalty.lasso == 0.0;
            if smooth && solve_shifted(&sums.hessian, -FLAT * typical, &sums.gradient).is_none() {
                self.outcome = Outcome::NoMinimiser;
            }
        }
    }

    /// Whether the refinement of a broken line has only a negligible `decrease` of its loss to show.
    fn is_cornered(&self, decrease: f64, loss: f64) -> bool {
        self.objective != Objective::Proxy
            && self.problem.link.piecewise().is_some()
            && decrease * self.problem.samples.len() as f64
                <= 2.0 * loss * STANDARD_ERRORS.powi(2) * self.step.len() as f64
    }

    /// The minimiser of the loss's quadratic model, as a whitened step.
    fn direction(&self, sums: &Curvature, weights: &[f64], mut damping: f64) -> Vec<f64> {
        if self.problem.penalty.lasso > 0.0 {
            return lasso::step(
                self.problem,
                &shifted(&sums.hessian, damping),
                &sums.gradient,
                weights,
            );
        }
        while damping.is_normal() {
            if let Some(solution) = solve_shifted(&sums.hessian, damping, &sums.gradient) {
                return solution.col_as_slice(0).iter().map(|entry| -entry).collect();
            }
            damping *= 100.0;
        }
        sums.gradient.iter().map(|entry| -entry).collect()
    }
}

fn column(vector: &[f64]) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(vector, vector.len(), 1)
}

fn mean_diagonal(matrix: &Mat<f64>) -> f64 {
    matrix.diagonal().column_vector().sum() / matrix.ncols() as f64
}

fn shifted(matrix: &Mat<f64>, shift: f64) -> Mat<f64> {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, j| {
        matrix[(i, j)] + if i == j { shift } else { 0.0 }
    })
}

fn solve_shifted(matrix: &Mat<f64>, shift: f64, vector: &[f64]) -> Option<Mat<f64>> {
    solve_positive(shifted(matrix, shift).as_ref(), column(vector))
}
