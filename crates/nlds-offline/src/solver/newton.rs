//! Newton steps with a line search, on each state's own Hessian.
//!
//! They cost a Gram matrix per state, and in return cope with links that go flat or grow without
//! bound, and can tell a loss that has no minimiser.

use nlds_linalg::Mat;

use super::descent::{Descent, Outcome};
use crate::curvature::{Extra, batch_size, curvatures};
use crate::objective::Objective;
use crate::problem::{Problem, Progress, gather};
use crate::{FitError, StepKind};

const MAX_PASSES: usize = 1000;
/// Once a state has no minimiser the fit has failed, and the rest go on only to be named with it.
const PASSES_TO_NAME: usize = 50;
/// A search that takes this long is checked for a loss that falls for ever.
const PASSES_PER_RAY: usize = 25;

/// Minimises `objective` for `states`, starting from their columns of `weights`.
pub fn solve(
    problem: &Problem<'_>,
    objective: Objective,
    mut weights: Mat<f64>,
    states: &[usize],
    progress: &mut Progress<'_>,
) -> Result<Mat<f64>, FitError> {
    let stage = if objective == Objective::Proxy { StepKind::Newton } else { StepKind::Refinement };
    let ridge = problem.ridge_hessian();
    let start = |&state: &usize| Descent::new(problem, objective, ridge.as_ref(), state);
    let mut descents: Vec<Descent<'_>> = states.iter().map(start).collect();
    let (mut has_failed, mut iterations) = (false, 0);
    for batch in descents.chunks_mut(batch_size(problem)) {
        for pass in 1..=MAX_PASSES {
            let active: Vec<_> =
                batch.iter_mut().filter(|one| one.outcome == Outcome::Searching).collect();
            let states: Vec<usize> = active.iter().map(|descent| descent.state).collect();
            if states.is_empty() || (has_failed && pass > PASSES_TO_NAME) {
                break;
            }
            iterations = pass.max(iterations);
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
                change = change.max(descent.change());
                has_failed |= descent.outcome == Outcome::NoMinimiser;
            }
            progress.step(problem, stage, &weights, change);
        }
    }
    let ended = |outcomes: &[Outcome]| -> Vec<usize> {
        descents.iter().filter(|one| outcomes.contains(&one.outcome)).map(|one| one.state).collect()
    };
    if has_failed {
        return Err(problem.no_minimiser(ended(&[Outcome::NoMinimiser])));
    }
    let states = problem.names(ended(&[Outcome::Searching, Outcome::Stalled]));
    let remedy = "add a ridge penalty, or choose a link that suits the data's range";
    if states.is_empty() {
        Ok(weights)
    } else {
        Err(FitError::NotConverged { states, iterations, remedy })
    }
}
