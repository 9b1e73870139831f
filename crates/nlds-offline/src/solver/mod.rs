//! The list of solvers.

mod accelerated;
mod descent;
mod lasso;
mod median;
mod newton;
mod published;
mod rehearsal;
mod secant;

use nlds_linalg::Mat;

use crate::objective::Objective;
use crate::problem::{Problem, Progress};
use crate::{FitError, Method, Stop};

/// The residual covariance is summed again if the fit has since moved by this share of the noise.
const STALE: f64 = 1e-4;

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

    /// Keeps residual products from an earlier pass, unless a state's fit has since `drift`ed.
    fn with_products(self, products: Option<Mat<f64>>, drift: impl Fn(usize) -> f64) -> Self {
        let fresh = |products: &Mat<f64>| {
            (0..products.nrows())
                .all(|state| drift(state) <= STALE * products[(state, state)].sqrt())
        };
        Self { residual_products: products.filter(fresh), ..self }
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
