//! The list of solvers.

mod accelerated;
mod descent;
mod lasso;
mod median;
mod newton;
mod published;
mod secant;

use nlds_linalg::Mat;

use crate::objective::Objective;
use crate::problem::{Problem, Progress};
use crate::{FitError, Method, Stop};

pub struct Solution {
    /// On scaled regressors, a column per state.
    pub weights: Mat<f64>,
    pub stop: Stop,
    /// The mean products of the residuals, if the solver's last pass already gave them.
    pub residual_products: Option<Mat<f64>>,
}

impl Solution {
    fn converged(weights: Mat<f64>) -> Self {
        Self { weights, stop: Stop::Converged, residual_products: None }
    }
}

pub fn solve(
    problem: &Problem<'_>,
    method: Method,
    progress: &mut Progress<'_>,
) -> Result<Solution, FitError> {
    match method {
        Method::Accelerated if problem.penalty.lasso > 0.0 => lasso::solve(problem, progress),
        Method::Accelerated => accelerated::solve(problem, progress),
        Method::Newton(steps) => published::quasi_newton(problem, steps, progress),
        Method::Glmtron(steps) => published::glmtron(problem, steps, progress),
        Method::MedianOfMeans { segments, gap } => median::solve(problem, segments, gap, progress),
    }
}

/// Minimises `objective` from `start`.
pub fn refine(
    problem: &Problem<'_>,
    objective: Objective,
    start: Solution,
    progress: &mut Progress<'_>,
) -> Result<Solution, FitError> {
    let states: Vec<usize> = (0..problem.states()).collect();
    newton::solve(problem, objective, start.weights, &states, progress).map(Solution::converged)
}
