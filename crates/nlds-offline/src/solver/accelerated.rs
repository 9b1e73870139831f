//! The default solver: a secant search for each state, with the passes shared among them.
//!
//! Early passes are drafts, in single precision where that is safe. A state that expects its next
//! point to be close enough waits there, and one exact pass then checks all states and gives their
//! residual covariance. States whose closeness cannot be shown that way go on to Newton steps.

use nlds_linalg::{Mat, add_scaled, all_finite, norm};
use nlds_model::{Also, Precision};

use super::rehearsal::rehearse;
use super::secant::Search;
use super::{Solution, newton};
use crate::geometry::Origin;
use crate::objective::Objective;
use crate::problem::{Problem, Progress, TOLERANCE, gather};
use crate::{FitError, StepKind};

/// Up to this variance inflation, the normal equations lose under three digits.
const SOLVED_AT_ONCE: f64 = 100.0;
/// Steps smaller than this are lost when the weights are rounded to single precision.
const SINGLE_RESOLUTION: f64 = 2e-7;
/// Over a step smaller than this, single precision's rounding would pass for curvature.
const SINGLE_SECANT: f64 = 5e-6;
/// A link whose least slope is this far below its typical one gives no useful bound on the error.
const NEARLY_FLAT: f64 = 1e-7;

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Drafting,
    Waiting,
    Checking,
    Done,
    NeedsNewton,
}

struct State {
    search: Search,
    phase: Phase,
    passes: usize,
    /// The relative size of the step on trial.
    size: f64,
    /// The size of the whitened gradient at the point accepted before the last.
    earlier_gradient: f64,
    /// How far the fit has moved since the residual covariance was summed.
    drift: f64,
}

pub fn solve(problem: &Problem<'_>, progress: &mut Progress<'_>) -> Result<Solution, FitError> {
    let mut solver = Solver::new(problem);
    progress.step(problem, StepKind::Gradient, &solver.trials, 1.0);
    // The first step solves a linear problem, and only ill conditioning calls for another.
    if problem.link.is_identity() && problem.geometry.whitening.inflation() <= SOLVED_AT_ONCE {
        return Ok(Solution::converged(solver.trials));
    }
    let mut residual_products = None;
    loop {
        let mut active = solver.states_in(&[Phase::Drafting]);
        let drafting = !active.is_empty();
        if !drafting {
            active = solver.states_in(&[Phase::Waiting, Phase::Checking]);
        }
        if active.is_empty() {
            break;
        }
        let precision = if drafting { problem.geometry.draft } else { Precision::Double };
        let products = !drafting && residual_products.is_none() && active.len() == problem.states();
        let also = if products { Also::ResidualProducts } else { Also::Nothing };
        let mut pass =
            problem.pass(gather(&solver.trials, &active).as_ref(), &active, precision, also);
        progress.passes += 1;
        residual_products = residual_products.or(pass.triangles.pop());
        let change =
            solver.advance(&active, &problem.whiten(pass.gradient.transpose()), &pass.least_slopes);
        progress.step(problem, StepKind::Gradient, &solver.trials, change);
    }

    let unsettled = solver.states_in(&[Phase::NeedsNewton]);
    if unsettled.is_empty() {
        let drift = |state: usize| solver.states[state].drift;
        return Ok(Solution::converged(solver.trials).with_products(residual_products, drift));
    }
    let origin = problem.origin();
    for &state in &unsettled {
        let first = norm(problem.first_gradient.col_as_slice(state));
        let improved = solver.states[state].search.gradient_norm() < first;
        solver
            .trials
            .col_mut(state)
            .copy_from(if improved { &solver.accepted } else { &origin }.col(state));
    }
    newton::solve(problem, Objective::Proxy, solver.trials, &unsettled, progress)
        .map(Solution::converged)
}

struct Solver<'a> {
    problem: &'a Problem<'a>,
    states: Vec<State>,
    accepted: Mat<f64>,
    trials: Mat<f64>,
    /// The passes after which a state is better served by Newton steps, which cost more each.
    patience: usize,
}

impl<'a> Solver<'a> {
    fn new(problem: &'a Problem<'a>) -> Self {
        let link = problem.link;
        // In whitened coordinates the ridge's curvature is at most 1.
        let slopes = match problem.penalty.ridge {
            0.0 => (link.expansivity(), link.lipschitz()),
            _ => (link.expansivity().min(1.0), link.lipschitz().max(1.0)),
        };
        let search = |(state, origin): (usize, &Origin)| {
            Search::new(problem.first_gradient.col_as_slice(state), origin.slope, slopes)
        };
        let mut searches: Vec<_> =
            problem.geometry.origins.iter().enumerate().map(search).collect();
        if !link.is_identity() {
            rehearse(problem, &mut searches);
        }
        let start = |search| State {
            search,
            phase: if link.is_identity() { Phase::Waiting } else { Phase::Drafting },
            passes: 0,
            size: f64::INFINITY,
            earlier_gradient: f64::INFINITY,
            drift: 0.0,
        };
        let states = searches.into_iter().map(start).collect();
        let (accepted, patience) = (problem.origin(), 30 + problem.geometry.whitening.rank() / 2);
        let mut solver = Self { problem, states, trials: accepted.clone(), accepted, patience };
        solver.place_trials(&(0..problem.states()).collect::<Vec<_>>());
        solver
    }

    fn states_in(&self, phases: &[Phase]) -> Vec<usize> {
        (0..self.states.len()).filter(|&state| phases.contains(&self.states[state].phase)).collect()
    }

    /// Moves each active state's trial point by its search's step. Returns the steps and the moves.
    fn place_trials(&mut self, active: &[usize]) -> (Mat<f64>, Mat<f64>) {
        let mut steps = Mat::zeros(self.problem.geometry.whitening.rank(), active.len());
        for (index, &state) in active.iter().enumerate() {
            let entries = steps.col_as_slice_mut(index).iter_mut();
            entries.zip(self.states[state].search.step()).for_each(|(slot, entry)| *slot = entry);
        }
        let moves = self.problem.unwhiten(steps.as_ref());
        for (index, &state) in active.iter().enumerate() {
            let trial = self.trials.col_as_slice_mut(state);
            trial.copy_from_slice(self.accepted.col_as_slice(state));
            add_scaled(trial, 1.0, moves.col_as_slice(index));
        }
        (steps, moves)
    }

    /// Takes the whitened gradients at the trial points. Returns the largest relative step.
    fn advance(&mut self, active: &[usize], gradients: &Mat<f64>, least_slopes: &[f64]) -> f64 {
        let mut accepted = Vec::with_capacity(active.len());
        for (index, &state) in active.iter().enumerate() {
            let State { search, earlier_gradient, phase, size, .. } = &mut self.states[state];
            *earlier_gradient = search.gradient_norm();
            let gradient = gradients.col_as_slice(index);
            let rounded =
                self.problem.geometry.draft == Precision::Single && *phase != Phase::Checking;
            if rounded && *size < SINGLE_SECANT && all_finite(gradient) {
                search.replace(gradient);
                accepted.push(true);
            } else {
                accepted.push(search.update(gradient));
            }
            if accepted[index] {
                self.accepted.col_mut(state).copy_from(self.trials.col(state));
            }
        }
        let (steps, moves) = self.place_trials(active);
        let mut change: f64 = 0.0;
        for (index, &state) in active.iter().enumerate() {
            let (step, moved) = (steps.col_as_slice(index), moves.col_as_slice(index));
            let size =
                self.problem.relative_size(state, self.trials.col_as_slice(state), step, moved);
            let least_slope = if accepted[index] { least_slopes[index] } else { f64::NAN };
            let phase = self.next_phase(state, size, norm(step), least_slope);
            let origin = self.problem.geometry.origins[state];
            let state = &mut self.states[state];
            if state.phase != Phase::Drafting {
                state.drift +=
                    if accepted[index] { norm(step) * origin.slope } else { f64::INFINITY };
            }
            (state.phase, state.passes, state.size) = (phase, state.passes + 1, size);
            change = change.max(size);
        }
        change
    }

    /// `least_slope` is NaN if the pass's point was rejected, which fails every test of closeness.
    fn next_phase(&self, index: usize, size: f64, step: f64, least_slope: f64) -> Phase {
        let (problem, state) = (self.problem, &self.states[index]);
        let gradient = state.search.gradient_norm();
        // The Hessian is at least this multiple of the identity (equation 9), so the minimiser is
        // at most gradient / floor away.
        let floor =
            if problem.penalty.ridge > 0.0 && least_slope > 1.0 { 1.0 } else { least_slope };
        let error = size * (gradient / floor) / step;
        let weights = self.accepted.col_as_slice(index);
        let rounding = problem.is_rounding(index, weights, gradient, state.earlier_gradient);
        let flat = floor < NEARLY_FLAT * problem.geometry.origins[index].slope;

        if state.phase == Phase::Drafting {
            let rate = (gradient / state.earlier_gradient).max(0.02);
            let single = problem.geometry.draft == Precision::Single;
            let stalled = single
                && rate > 0.9
                && gradient < 1e-4 * norm(problem.first_gradient.col_as_slice(index));
            let resolved = (single || flat) && size * rate <= SINGLE_RESOLUTION;
            let ready = error * rate <= TOLERANCE || resolved || rounding || stalled;
            return if ready || 2 * state.passes >= self.patience {
                Phase::Waiting
            } else {
                Phase::Drafting
            };
        }
        // The step still to be taken shrinks the error, by this factor even with no memory.
        let (least, greatest) = (problem.link.expansivity(), problem.link.lipschitz());
        let contraction = (1.0 - 2.0 * least / (greatest + least)).max(1.0 / 3.0);
        if error * contraction <= TOLERANCE || (rounding && problem.link.expansivity() > 0.0) {
            Phase::Done
        } else if rounding || (flat && size <= TOLERANCE) || state.passes >= self.patience {
            Phase::NeedsNewton
        } else {
            Phase::Checking
        }
    }
}
