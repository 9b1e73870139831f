//! Theorem 4, beside what fits achieve on its family.

use anyhow::Result;
use indicatif::HumanCount;
use nlds_linalg::dot;
use nlds_lowerbound::HardFamily;
use nlds_offline::{Columns, Design, FitError, Link, Offline, Trajectory};
use nlds_plot::{Axis, Colour, Style};
use nlds_sim::System;

use super::Findings;
use crate::reproduce::claim::Criterion::AtLeast;
use crate::reproduce::claim::Verdict::Holds;
use crate::reproduce::claim::{Claim, SAME, SLOPE_SLACK, brief};
use crate::reproduce::curve::Curve;
use crate::reproduce::figure::Figure;
use crate::reproduce::systems::leaky;
use crate::reproduce::trials::Trials;

/// The greatest ε of Lemma 20.
const EPSILON: f64 = 0.25;
const TARGET_ERROR: f64 = 1e-3;

pub fn run(trials: &Trials) -> Result<Findings> {
    let dims: &[f64] =
        trials.choose(&[10.0, 25.0, 50.0, 100.0, 200.0, 300.0], &[10.0, 50.0, 150.0]);
    let horizon = trials.choose(20_000, 5_000);
    // Fits in hundreds of dimensions are slow, and vary little from seed to seed.
    let trials = trials.with_seeds(trials.seeds.div_ceil(3));
    let [relu, leaky, active] = trials.sweep(dims, |dim, seed| {
        let family = HardFamily::new(dim as usize)?;
        let (relu, active) = fit_last_row(&family, Link::relu(), horizon, seed)?;
        Ok([relu, fit_last_row(&family, leaky()?, horizon, seed)?.0, active])
    })?;
    let relu = Curve::new("ReLU fit", Colour::Vermilion, relu);
    let leaky = Curve::new("leaky ReLU fit", Colour::Blue, leaky);

    let near = (1..=50).map(|index| 10 * index);
    let least_error = |family: &HardFamily| Ok(family.lower_bound(horizon as f64)?.error);
    let bound = along("lower bound for ReLU", near.clone(), least_error)?;
    let bound_at_fits = along("", dims.iter().map(|&dim| dim as usize), least_error)?;
    let activity = along("by quadrature", near, |family| Ok(family.active_probability()))?;
    let wide = (0..=40).map(|index| (100 * index).max(10));
    let needed = along("steps needed", wide, |family| Ok(family.steps_needed(TARGET_ERROR)?))?;

    // A power of d would halve its rate of growth at each doubling of d. An exponential keeps it.
    let rate = |low: f64| {
        let part = needed.between(low, 2.0 * low);
        (part.last() / part.first()).ln() / low
    };
    let claims = vec![
        Claim::new(
            "Theorem 4",
            "With a ReLU, any estimator needs exponentially many samples in d.",
            Holds,
        )
        .test(
            "Growth of log T per dimension from d = 2,000 to 4,000, over that from 1,000 to 2,000",
            rate(2e3) / rate(1e3),
            AtLeast(1.0 - SLOPE_SLACK),
        )
        .remark(&format!(
            "T grows as exp({} d), to {} for an error of 0.001.",
            brief(rate(2e3)),
            brief(needed.last())
        )),
        Claim::new("Theorem 4", "A ReLU fit on the hard family errs by at least the bound.", Holds)
            .test(
                "Least ratio of the ReLU fit’s error to it",
                bound_at_fits.greatest_ratio(&relu).recip(),
                AtLeast(1.0),
            ),
        Claim::new("Section 5", "The difficulty comes from the link’s flat part.", Holds).test(
            "Growth of the ReLU fit’s error with d, over the leaky ReLU fit’s",
            (relu.last() / relu.first()) / (leaky.last() / leaky.first()),
            AtLeast(SAME),
        ),
    ];
    let x = Axis::linear("dimension d");
    let figures = vec![
        Figure {
            name: "lower-bound",
            caption: "The error in the last row, and the two-point bound on any estimator’s worst case.",
            x: x.clone(),
            y: Axis::log("squared error"),
            curves: vec![relu, leaky, bound],
        },
        Figure {
            name: "steps-needed",
            caption: "The steps that any estimator needs for a mean squared error of 0.001.",
            x: x.clone(),
            y: Axis::log("horizon T"),
            curves: vec![needed.style(Style::Line)],
        },
        Figure {
            name: "activity",
            caption: "Lemma 19: how often the last row is active.",
            x,
            y: Axis::log("probability"),
            curves: vec![
                activity,
                Curve::new("simulated", Colour::Vermilion, active).style(Style::Points),
            ],
        },
    ];
    let setup = format!(
        "The family A(ε) of equation 115, with T = {} and {} seeds. The fits minimise the proxy \
         loss at ε = 1/4, each on runs of its own link. The bound takes the best ε for each d.",
        HumanCount(horizon as u64),
        trials.seeds,
    );
    Ok(Findings { setup, claims, figures })
}

/// A quantity of the family, at each of `dims`.
fn along(
    label: &str,
    dims: impl Iterator<Item = usize>,
    quantity: impl Fn(&HardFamily) -> Result<f64>,
) -> Result<Curve> {
    let points = dims.map(|dim| Ok((dim as f64, quantity(&HardFamily::new(dim)?)?)));
    Ok(Curve::exact(label, Colour::Black, points.collect::<Result<Vec<_>>>()?))
}

/// The squared error in the last row of A(ε) under `link`, and how often that row was active.
fn fit_last_row(family: &HardFamily, link: Link, horizon: usize, seed: u64) -> Result<(f64, f64)> {
    let matrix = family.model(EPSILON)?.weights().to_owned();
    let last = matrix.nrows() - 1;
    let mut truth: Vec<f64> = matrix.row(last).iter().copied().collect();
    let mut values =
        System::from_matrix(link.clone(), matrix)?.simulate(horizon, seed)?.into_values();
    let active = values.chunks(last + 1).filter(|state| dot(&truth, state) > 0.0).count();

    // Rows are fitted apart, so the last is fitted alone: as the one state, with the rest as inputs.
    values.chunks_mut(last + 1).for_each(|state| state.rotate_right(1));
    truth.rotate_right(1);
    let data = Trajectory::new(values, Columns::numbered(1, last)?)?;
    let design = Design { input_lags: Some(1..=1), ..Design::paper() };
    let error = match Offline::new(link).design(design).fit(&data) {
        Err(FitError::NoMinimiser { .. }) => f64::INFINITY,
        fit => fit?.model.weights().row(0).iter().zip(truth).map(|(a, b)| (a - b).powi(2)).sum(),
    };
    Ok((error, active as f64 / horizon as f64))
}
