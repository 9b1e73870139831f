//! The lasso: coordinate descent on a quadratic model of the loss, finished by exact solves.

use nlds_linalg::{Mat, MatRef, add_scaled, norm, solve_positive};
use nlds_model::{Also, Precision};

use super::{Solution, newton};
use crate::objective::Objective;
use crate::problem::{Problem, Progress, TOLERANCE};
use crate::{FitError, StepKind};

const MAX_SWEEPS: usize = 20_000;
const MAX_CORRECTIONS: usize = 10;
/// Coordinate descent finds the support quickly but crawls along correlated regressors.
const SWEEPS_PER_SOLVE: usize = 8;

pub fn solve(problem: &Problem<'_>, progress: &mut Progress<'_>) -> Result<Solution, FitError> {
    let (mut weights, states) = (problem.origin(), (0..problem.states()).collect::<Vec<_>>());
    if !problem.link.is_identity() {
        return newton::solve(problem, Objective::Proxy, weights, &states, progress)
            .map(Solution::converged);
    }
    // The loss is its own quadratic model, and all states share the Hessian.
    let mut hessian = problem.geometry.moments.gram.clone();
    for regressor in 0..problem.varying() {
        hessian[(regressor, regressor)] += problem.penalty.ridge;
    }
    let minimise = |gradient: MatRef<'_, f64>, weights: &mut Mat<f64>| {
        let unsettled = states.iter().copied().filter(|&state| {
            let gradient = gradient.col(state).iter().copied().collect();
            !Quadratic { problem, hessian: &hessian, gradient }
                .minimise(weights.col_as_slice_mut(state))
        });
        let states = problem.names(unsettled);
        let remedy = "raise the lasso penalty, or add a small ridge penalty";
        states.is_empty().then_some(()).ok_or(FitError::NotConverged {
            states,
            iterations: MAX_SWEEPS,
            remedy,
        })
    };
    minimise(problem.geometry.moments.cross.as_ref(), &mut weights)?;
    progress.step(problem, StepKind::Newton, &weights, 1.0);
    if problem.geometry.draft == Precision::Double {
        return Ok(Solution::converged(weights));
    }

    // Rounded sums leave an error. Each step on the exact gradient shrinks it by about its first size.
    let mut earlier = 1.0;
    for _ in 0..MAX_CORRECTIONS {
        let mut pass =
            problem.pass(weights.as_ref(), &states, Precision::Double, Also::ResidualProducts);
        progress.passes += 1;
        let rounded = weights.clone();
        minimise(pass.gradient.transpose(), &mut weights)?;
        let moves = &weights - rounded;
        let size = |of: &Mat<f64>, state| norm(&of.col_as_slice(state)[..problem.varying()]);
        let changes = states.iter().map(|&state| size(&moves, state) / size(&weights, state));
        let change = changes.fold(0.0, f64::max);
        progress.step(problem, StepKind::Newton, &weights, change);
        if change * (change / earlier).min(1.0) <= 0.01 * TOLERANCE {
            let drift = |state| norm(moves.col_as_slice(state));
            return Ok(Solution::converged(weights).with_products(pass.triangles.pop(), drift));
        }
        earlier = change.min(1.0);
    }
    newton::solve(problem, Objective::Proxy, weights, &states, progress).map(Solution::converged)
}

/// The step from `weights` to the minimiser of a quadratic model plus the lasso penalty.
pub fn step(
    problem: &Problem<'_>,
    hessian: &Mat<f64>,
    gradient: &[f64],
    weights: &[f64],
) -> Vec<f64> {
    let mut step = weights.to_vec();
    // Even an unfinished search descends, and the next Newton step carries on from it.
    Quadratic { problem, hessian, gradient: gradient.to_vec() }.minimise(&mut step);
    add_scaled(&mut step, -1.0, weights);
    step
}

struct Quadratic<'a> {
    problem: &'a Problem<'a>,
    hessian: &'a Mat<f64>,
    /// The model's gradient at the current weights.
    gradient: Vec<f64>,
}

impl Quadratic<'_> {
    /// Returns whether the weights settled.
    fn minimise(&mut self, weights: &mut [f64]) -> bool {
        let varying = self.problem.varying();
        for sweep in 1..=MAX_SWEEPS {
            let largest = self.sweep(weights);
            let rounding = 16.0 * f64::EPSILON * norm(weights);
            if largest <= rounding.max(1e-4 * TOLERANCE * norm(&weights[..varying])) {
                return true;
            }
            if sweep % SWEEPS_PER_SOLVE == 0 {
                // Sweeps can undo a solve that stopped short, so ever more may follow at once.
                for _ in 0..sweep / SWEEPS_PER_SOLVE {
                    if !self.solve_on_support(weights) {
                        break;
                    }
                }
            }
        }
        false
    }

    fn threshold(&self, regressor: usize) -> f64 {
        if regressor < self.problem.varying() { self.problem.penalty.lasso } else { 0.0 }
    }

    fn set(&mut self, weights: &mut [f64], regressor: usize, value: f64) -> f64 {
        let change = value - std::mem::replace(&mut weights[regressor], value);
        if change != 0.0 {
            add_scaled(&mut self.gradient, change, self.hessian.col_as_slice(regressor));
        }
        change.abs()
    }

    /// Minimises along each regressor in turn. Returns the largest change.
    fn sweep(&mut self, weights: &mut [f64]) -> f64 {
        let mut largest: f64 = 0.0;
        for regressor in 0..weights.len() {
            let curvature = self.hessian[(regressor, regressor)];
            if curvature > 0.0 && self.problem.geometry.dropped.binary_search(&regressor).is_err() {
                let pull = curvature * weights[regressor] - self.gradient[regressor];
                let shrunk =
                    pull - pull.clamp(-self.threshold(regressor), self.threshold(regressor));
                largest = largest.max(self.set(weights, regressor, shrunk / curvature));
            }
        }
        largest
    }

    /// Heads for the minimiser with the present signs, and stops where the first weight hits zero.
    ///
    /// Returns whether one did.
    fn solve_on_support(&mut self, weights: &mut [f64]) -> bool {
        let support: Vec<usize> =
            (0..weights.len()).filter(|&regressor| weights[regressor] != 0.0).collect();
        let hessian = Mat::from_fn(support.len(), support.len(), |i, j| {
            self.hessian[(support[i], support[j])] * if i == j { 1.0 + 1e-12 } else { 1.0 }
        });
        let descent = Mat::from_fn(support.len(), 1, |i, _| {
            -self.gradient[support[i]] - self.threshold(support[i]).copysign(weights[support[i]])
        });
        let Some(step) = solve_positive(hessian.as_ref(), descent.as_ref()) else { return false };
        let moves = || support.iter().copied().zip(step.col_as_slice(0));
        let crossings = moves().filter(|&(regressor, _)| self.threshold(regressor) > 0.0);
        let crossings = crossings.map(|(regressor, step)| -weights[regressor] / step);
        let fraction = crossings.filter(|&fraction| fraction > 0.0).fold(1.0, f64::min);
        for (regressor, step) in moves() {
            let arrives = -weights[regressor] / step == fraction;
            self.set(
                weights,
                regressor,
                if arrives { 0.0 } else { weights[regressor] + fraction * step },
            );
        }
        fraction < 1.0
    }
}
