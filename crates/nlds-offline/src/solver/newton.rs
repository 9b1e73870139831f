//! Newton steps with a line search, on each state's own Hessian.
//!
//! They cost a Gram matrix per state, and in return cope with links that go flat or grow without
//! bound, and can tell a loss that has no minimiser.

use nlds_linalg::{Mat, MatRef, add_scaled, dot, multiply, norm, solve_positive};
use nlds_model::Precision;

use super::lasso;
use crate::objective::{Curvature, Extra, Objective, batch_size, curvatures};
use crate::problem::{Problem, Progress, TOLERANCE, gather};
use crate::{FitError, Penalty, Stage};

const MAX_PASSES: usize = 300;
/// A search that takes this long is checked for a loss that falls for ever.
const PASSES_PER_RAY: usize = 25;
/// A direction is flat when its curvature is below this share of the link's typical slope.
const FLAT: f64 = 1e-10;
/// Added to the Hessian in the same units, so that a flat one still gives a step.
const DAMPING: f64 = 1e-12;
/// The share of the promised decrease that a step must deliver (Armijo's condition).
const SUFFICIENT: f64 = 1e-4;
/// At a corner of the link, the squared loss has no point of zero gradient. A step of this many
/// standard errors per weight, or fewer, ends the refinement there.
const STANDARD_ERRORS: f64 = 0.01;

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Searching,
    Converged,
    NoMinimiser,
}

/// Minimises `objective` for `states`, starting from their columns of `weights`.
pub fn solve(
    problem: &Problem<'_>,
    objective: Objective,
    mut weights: Mat<f64>,
    states: &[usize],
    progress: &mut Progress<'_>,
) -> Result<Mat<f64>, FitError> {
    let stage = if objective == Objective::Proxy { Stage::Newton } else { Stage::Refinement };
    let penalised = problem.geometry.whitening.basis().subrows(0, problem.varying());
    let ridge = match problem.penalty.ridge {
        0.0 => None,
        ridge => Some(multiply(penalised.transpose(), penalised) * ridge),
    };
    let start = |&state: &usize| Descent::new(problem, objective, ridge.as_ref(), state);
    let mut descents: Vec<Descent<'_>> = states.iter().map(start).collect();
    for batch in descents.chunks_mut(batch_size(problem)) {
        for pass in 1..=MAX_PASSES {
            let active: Vec<_> =
                batch.iter_mut().filter(|one| one.outcome == Outcome::Searching).collect();
            let states: Vec<usize> = active.iter().map(|descent| descent.state).collect();
            if states.is_empty() {
                break;
            }
            let sums = curvatures(
                problem,
                objective,
                gather(&weights, &states).as_ref(),
                &states,
                Extra::Loss,
            );
            progress.passes += 1;
            let mut change: f64 = 0.0;
            for (descent, sums) in active.into_iter().zip(sums) {
                descent.update(sums, weights.col_as_slice_mut(descent.state));
                if pass % PASSES_PER_RAY == 0 {
                    descent.follow_ray();
                }
                change = change.max(descent.size * descent.fraction);
            }
            progress.step(problem, stage, &weights, change);
        }
    }
    let ended =
        |outcome| descents.iter().filter(move |one| one.outcome == outcome).map(|one| one.state);
    if ended(Outcome::NoMinimiser).next().is_some() {
        return Err(problem.no_minimiser(ended(Outcome::NoMinimiser)));
    }
    let states = problem.names(ended(Outcome::Searching));
    let remedy = "add a ridge penalty, or choose a link that suits the data's range";
    if states.is_empty() {
        Ok(weights)
    } else {
        Err(FitError::NotConverged { states, iterations: MAX_PASSES, remedy })
    }
}

/// One state's search.
struct Descent<'a> {
    problem: &'a Problem<'a>,
    objective: Objective,
    /// The ridge's Hessian in whitened coordinates.
    ridge: Option<&'a Mat<f64>>,
    state: usize,
    outcome: Outcome,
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
    fn new(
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
    fn update(&mut self, mut sums: Curvature, weights: &mut [f64]) {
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
        weights.copy_from_slice(&self.accepted);
        if self.outcome != Outcome::NoMinimiser {
            add_scaled(weights, self.fraction, &self.moved);
        }
    }

    /// Ends the search if the proxy loss still falls far out along the ray through the weights.
    fn follow_ray(&mut self) {
        if self.outcome != Outcome::Searching || !self.flattens() || self.accepted.is_empty() {
            return;
        }
        let far = column(&self.accepted) * 1e12;
        let pass = self.problem.pass(far.as_ref(), &[self.state], Precision::Double, false);
        if (pass.gradient * column(&self.accepted))[(0, 0)] + self.lasso(&self.accepted) < 0.0 {
            self.outcome = Outcome::NoMinimiser;
        }
    }

    /// Whether a full step along a flat direction lowered the loss, which is falling still.
    fn has_escaped(&self, gradient: &[f64]) -> bool {
        // A broken line may be flat for only a stretch, so its step must also have been huge.
        let far = self.problem.link.piecewise().is_none()
            || norm(&self.moved) > 1e3 * norm(&self.accepted);
        self.step_is_flat
            && self.fraction == 1.0
            && far
            && dot(gradient, &self.step) + self.lasso(&self.moved) <= 0.0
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
            (self.fraction, self.outcome) = (0.0, Outcome::Converged);
        }
    }

    fn accept(&mut self, sums: &Curvature, weights: &[f64]) {
        let problem = self.problem;
        let flattens = self.flattens();
        let slope = problem.geometry.origins[self.state].slope;
        let typical =
            if self.objective == Objective::Proxy { slope } else { mean_diagonal(&sums.hessian) };
        if flattens && self.has_escaped(&sums.gradient) {
            return self.outcome = Outcome::NoMinimiser;
        }

        self.step = self.direction(sums, weights, DAMPING * typical);
        self.moved = problem.unwhiten(column(&self.step)).col_as_slice(0).to_vec();
        let mut target = weights.to_vec();
        add_scaled(&mut target, 1.0, &self.moved);
        self.promised = dot(&sums.gradient, &self.step) + self.lasso(&target) - self.lasso(weights);
        self.size = problem.relative_size(self.state, &target, &self.step, &self.moved);
        let curvature =
            dot(multiply(sums.hessian.as_ref(), column(&self.step)).col_as_slice(0), &self.step);
        self.step_is_flat = curvature < FLAT * typical * dot(&self.step, &self.step);

        let gradient = norm(&sums.gradient);
        let rounding = problem.is_rounding(self.state, weights, gradient, self.gradient);
        let settled = self.is_cornered((-self.promised).min(self.loss - sums.loss), sums.loss);
        self.fraction = if (rounding || settled) && self.size > TOLERANCE { 0.0 } else { 1.0 };
        if self.size <= TOLERANCE || rounding || settled {
            // A broken line can be exactly flat at a minimiser. A smooth link only gets flat far out.
            let smooth =
                flattens && problem.link.piecewise().is_none() && problem.penalty.lasso == 0.0;
            let escaped =
                smooth && solve_shifted(&sums.hessian, -FLAT * typical, &sums.gradient).is_none();
            self.outcome = if escaped { Outcome::NoMinimiser } else { Outcome::Converged };
        }
        (self.accepted, self.loss, self.gradient) = (weights.to_vec(), sums.loss, gradient);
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
