//! Algorithm 1 and GLMtron, step for step as published.

use nlds_linalg::{Mat, MatRef, norm, symmetric_eigenvalues};
use nlds_model::{Also, ModelError, Precision};

use super::{Solution, accelerated};
use crate::problem::{Problem, Progress, TOLERANCE};
use crate::{FitError, StepKind, Steps, Stop};

const MAX_ITERATIONS: usize = 100_000;
/// A gradient this many times the first can only come from a step that is too long.
const DIVERGED: f64 = 1e6;

/// Algorithm 1. Scaling the regressors does not change its iterates.
pub fn quasi_newton(
    problem: &Problem<'_>,
    steps: Steps,
    progress: &mut Progress<'_>,
) -> Result<Solution, FitError> {
    let direction =
        |gradient: MatRef<'_, f64>| problem.geometry.whitening.solve(gradient.transpose());
    iterate(problem, steps.step.unwrap_or(0.25), steps.iterations, direction, progress)
}

/// GLMtron, whose steps follow the gradient in the data's own units.
pub fn glmtron(
    problem: &Problem<'_>,
    steps: Steps,
    progress: &mut Progress<'_>,
) -> Result<Solution, FitError> {
    let scaling = &problem.geometry.scaling;
    let step = match steps.step {
        Some(step) => step,
        None => {
            let half_unscaled = scaling.unscale_gradient(problem.geometry.moments.gram.as_ref());
            let gram = scaling.unscale_gradient(half_unscaled.transpose());
            let overflow = |_| FitError::Overflow { names: problem.samples.regressors().names() };
            let eigenvalues = symmetric_eigenvalues(gram.as_ref()).map_err(overflow)?;
            0.5 / eigenvalues.into_iter().fold(f64::MIN_POSITIVE, f64::max)
        }
    };
    let direction = |gradient: MatRef<'_, f64>| {
        let mut gradient = scaling.unscale_gradient(gradient);
        for &regressor in &problem.geometry.dropped {
            gradient.col_mut(regressor).fill(0.0);
        }
        scaling.scale_weights(gradient.as_ref()).transpose().to_owned()
    };
    iterate(problem, step, steps.iterations, direction, progress)
}

fn iterate(
    problem: &Problem<'_>,
    step: f64,
    iterations: Option<usize>,
    direction: impl Fn(MatRef<'_, f64>) -> Mat<f64>,
    progress: &mut Progress<'_>,
) -> Result<Solution, FitError> {
    ModelError::require_positive("the step", step)?;
    let states: Vec<usize> = (0..problem.states()).collect();
    let mut weights = Mat::zeros(problem.samples.regressors().count(), states.len());
    let mut judge = Judge {
        problem,
        first: Vec::new(),
        earlier: vec![f64::INFINITY; states.len()],
        minimiser: None,
    };
    let last = iterations.unwrap_or(MAX_ITERATIONS);
    let mut iteration = 0;
    loop {
        let pass = problem.pass(weights.as_ref(), &states, Precision::Double, Also::Nothing);
        progress.passes += 1;
        let gradient = problem.whiten(pass.gradient.transpose());
        let diverged = problem.names(judge.diverged(&gradient));
        if !diverged.is_empty() {
            return Err(FitError::Diverged { states: diverged, step, iteration });
        }
        if iterations.is_none() || iteration == last {
            let unsettled = judge.unsettled(&weights, &gradient, iteration, progress)?;
            if unsettled.is_empty() {
                return Ok(Solution::converged(weights));
            } else if iterations.is_some() {
                return Ok(Solution {
                    stop: Stop::IterationsSpent,
                    ..Solution::converged(weights)
                });
            } else if iteration == last {
                let remedy = "change the step, or use the accelerated method";
                return Err(FitError::NotConverged {
                    states: problem.names(unsettled),
                    iterations: last,
                    remedy,
                });
            }
        }
        let moves = direction(pass.gradient.as_ref()) * (-2.0 * step);
        weights += &moves;
        iteration += 1;
        let change =
            |&state: &usize| norm(moves.col_as_slice(state)) / norm(weights.col_as_slice(state));
        progress.step(
            problem,
            StepKind::Gradient,
            &weights,
            states.iter().map(change).fold(0.0, f64::max),
        );
    }
}

/// Decides when an iteration has arrived or blown up. It never changes an iterate.
struct Judge<'a> {
    problem: &'a Problem<'a>,
    /// Each state's whitened gradient size at zero, and at the last check.
    first: Vec<f64>,
    earlier: Vec<f64>,
    minimiser: Option<Mat<f64>>,
}

impl Judge<'_> {
    fn diverged(&mut self, gradient: &Mat<f64>) -> Vec<usize> {
        let sizes: Vec<f64> =
            (0..gradient.ncols()).map(|state| norm(gradient.col_as_slice(state))).collect();
        if self.first.is_empty() {
            self.first.clone_from(&sizes);
        }
        let sound =
            |state: usize| sizes[state].is_finite() && sizes[state] <= DIVERGED * self.first[state];
        (0..sizes.len()).filter(|&state| !sound(state)).collect()
    }

    /// The states that are not yet within the tolerance of the minimiser.
    fn unsettled(
        &mut self,
        weights: &Mat<f64>,
        gradient: &Mat<f64>,
        iteration: usize,
        progress: &mut Progress<'_>,
    ) -> Result<Vec<usize>, FitError> {
        let (problem, expansivity) = (self.problem, self.problem.link.expansivity());
        let moves = problem.unwhiten(gradient.as_ref());
        let mut unsettled: Vec<usize> = (0..problem.states()).collect();
        unsettled.retain(|&state| {
            let (weights, gradient) = (weights.col_as_slice(state), gradient.col_as_slice(state));
            let slope =
                if expansivity > 0.0 { expansivity } else { problem.geometry.origins[state].slope };
            let earlier = std::mem::replace(&mut self.earlier[state], norm(gradient));
            problem.relative_size(state, weights, gradient, moves.col_as_slice(state))
                > TOLERANCE * slope
                && !problem.is_rounding(state, weights, norm(gradient), earlier)
        });
        // Where the link goes flat, a small gradient proves nothing and there may be no minimiser.
        if expansivity > 0.0 || !(unsettled.is_empty() || iteration == MAX_ITERATIONS / 100) {
            return Ok(unsettled);
        }
        let minimiser = match &self.minimiser {
            Some(minimiser) => minimiser,
            None => {
                let mut unobserved = Progress::new(None);
                let solution = accelerated::solve(problem, &mut unobserved)?;
                progress.passes += unobserved.passes;
                self.minimiser.insert(solution.weights)
            }
        };
        let gap = minimiser - weights;
        let far = |&state: &usize| {
            norm(gap.col_as_slice(state)) > 2.0 * TOLERANCE * norm(minimiser.col_as_slice(state))
        };
        Ok((0..problem.states()).filter(far).collect())
    }
}
