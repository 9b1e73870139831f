//! The noise of a fitted model.

use nlds_linalg::{Panel, add_scaled};
use nlds_model::{Block, Family, Link, Noise, Precision, Samples};

use crate::FitError;
use crate::problem::{Problem, Progress};
use crate::solver::Solution;

/// The family asked for, if the data allows it, or else the one that the data suggests.
pub fn family(
    samples: &Samples<'_>,
    link: &Link,
    wanted: Option<Family>,
) -> Result<Family, FitError> {
    let family = match wanted {
        None => return Ok(Family::infer(link, samples.targets())),
        Some(Family::Gaussian) => return Ok(Family::Gaussian),
        Some(family) => family,
    };
    if !family.suits(link) {
        return Err(FitError::Conflict(
            "the link gives means that this noise family cannot have; use exp or softplus for counts, and sigmoid for events",
        ));
    }
    // Rates and shares have the variances of counts and events, so only the range matters here.
    let (regressors, (least, greatest)) = (samples.regressors(), family.range());
    let outside =
        |&state: &usize| samples.targets().any(|row| !(least..=greatest).contains(&row[state]));
    let states = regressors.columns().states_at((0..regressors.states()).filter(outside));
    if states.is_empty() { Ok(family) } else { Err(FitError::OutsideFamily { states, family }) }
}

/// The residual covariance and the dispersion, each divided by the degrees of freedom left.
pub fn noise(
    problem: &Problem<'_>,
    solution: &Solution,
    family: Family,
    parameters: f64,
    progress: &mut Progress<'_>,
) -> Result<Noise, FitError> {
    let states: Vec<usize> = (0..problem.states()).collect();
    let known = solution
        .residual_products
        .clone()
        .or_else(|| problem.linear_residual_products(&solution.weights));
    let products = known.or_else(|| {
        progress.passes += 1;
        problem.pass(solution.weights.as_ref(), &states, Precision::Double, true).residual_products
    });
    let count = problem.samples.len() as f64;
    let freedom = (count - parameters).max(1.0);
    let covariance = products.unwrap_or_else(nlds_model::Mat::new) * (count / freedom);
    let names =
        problem.names(states.into_iter().filter(|&state| !covariance[(state, state)].is_finite()));
    if !names.is_empty() {
        return Err(FitError::Overflow { names });
    }
    Ok(Noise::fitted(family, covariance, || {
        progress.passes += 1;
        pearson(problem, solution).iter().map(|sum| sum / freedom).collect()
    }))
}

/// Each state's sum of squared residuals over Poisson variances.
fn pearson(problem: &Problem<'_>, solution: &Solution) -> Vec<f64> {
    let (set, weights) =
        (problem.samples.instruction_set(), Panel::from_matrix(solution.weights.transpose()));
    let share = |block: &mut Block<'_, f64>| {
        let (mut sums, mut means) = (vec![0.0; problem.states()], block.scratch(problem.states()));
        while block.advance() {
            block.regressors().multiply_into(set, &weights, &mut means);
            for (state, sum) in sums.iter_mut().enumerate() {
                problem.link.apply(set, means.column_mut(state));
                let pairs = means.column(state).iter().zip(block.targets().column(state));
                *sum += pairs
                    .map(|(&mean, x)| (x - mean).powi(2) / Family::Poisson.variance(mean))
                    .sum::<f64>();
            }
        }
        sums
    };
    problem.samples.reduce(&problem.geometry.scaling, share, |mut sums, more| {
        add_scaled(&mut sums, 1.0, &more);
        sums
    })
}
