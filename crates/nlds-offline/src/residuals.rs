//! The noise of a fitted model.

use nlds_model::{Family, Link, Noise, Residuals, Samples};

use crate::FitError;
use crate::problem::{Problem, Progress};
use crate::solver::Solution;

/// The family asked for, if the data allows it, or else the one that the data suggests.
pub fn family(
    samples: &Samples<'_>,
    link: &Link,
    wanted: Option<Family>,
) -> Result<Family, FitError> {
    let Some(family) = wanted else { return Ok(Family::infer(link, samples.targets())) };
    if family != Family::Gaussian {
        family.check_link(link)?;
        let columns = samples.regressors().columns();
        let mut rows = samples.rows().zip(samples.targets());
        rows.try_for_each(|(index, row)| family.check_row(columns, row, index))?;
    }
    Ok(family)
}

/// The residual covariance and the dispersion, each divided by the degrees of freedom left.
pub fn noise(
    problem: &Problem<'_>,
    solution: &Solution,
    family: Family,
    parameters: f64,
    progress: &mut Progress<'_>,
) -> Result<Noise, FitError> {
    let known = (solution.residual_products.clone())
        .or_else(|| problem.linear_residual_products(&solution.weights))
        .and_then(|products| Residuals::from_products(&products, problem.samples.len(), family));
    let residuals = known.unwrap_or_else(|| {
        progress.passes += 1;
        problem.loss(problem.samples).residuals(solution.weights.transpose(), family)
    });
    let overflowed = (0..problem.states()).filter(|&state| !residuals.squares(state).is_finite());
    let names = problem.names(overflowed);
    if names.is_empty() {
        Ok(residuals.noise(parameters))
    } else {
        Err(FitError::Overflow { names })
    }
}
