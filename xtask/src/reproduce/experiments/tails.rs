//! The upper quantiles of the error under heavy tails.

use anyhow::Result;
use nlds_plot::{Axis, Colour};
use nlds_sim::Start;

use super::Findings;
use crate::reproduce::claim::Criterion::AtMost;
use crate::reproduce::claim::Verdict::Holds;
use crate::reproduce::claim::{Claim, brief};
use crate::reproduce::curve::{Curve, Point, quantile};
use crate::reproduce::estimators::{Estimator, curves, errors};
use crate::reproduce::figure::{Figure, error_axis};
use crate::reproduce::systems::{HEAVY_TAILS, Run, section_7};
use crate::reproduce::trials::Trials;

const SEGMENTS: usize = 7;
/// Upper quantiles need many more runs than medians do.
const RUNS_PER_SEED: usize = 50;

pub fn median_of_means(trials: &Trials) -> Result<Findings> {
    let system = section_7(0)?.with_law(HEAVY_TAILS)?.with_start(Start::Stationary);
    let estimators = [Estimator::OfflineDefault, Estimator::MedianOfMeans(SEGMENTS)];
    let count = RUNS_PER_SEED * trials.seeds;
    let runs = trials
        .with_seeds(count)
        .each(|seed| errors(estimators, &Run::new(system.clone(), 10_000, seed)?))?;
    let [plain, median] = [0, 1].map(|index| runs.iter().map(|run| run[index]).collect::<Vec<_>>());

    let typical = quantile(&plain, 2.0 / 3.0);
    let claim = Claim::new("Section 3", "The median of K fits turns a bound that holds with probability 2/3 into one that almost always holds, at K times the error.", Holds)
        .test("Its 99th percentile over the plain fit’s 67th, for K = 7", quantile(&median, 0.99) / typical, AtMost(SEGMENTS as f64))
        .remark(&format!("It is {} times the plain fit’s own 99th.", brief(quantile(&median, 0.99) / quantile(&plain, 0.99))));

    let odds = [2.0, 3.0, 5.0, 10.0, 20.0, 50.0, 100.0, 200.0, 500.0];
    let odds: Vec<f64> = odds.into_iter().filter(|&odds| odds <= count as f64 / 3.0).collect();
    let tail = |errors: Vec<f64>| {
        odds.iter().map(|&odds| Point::of(odds, [quantile(&errors, 1.0 - odds.recip())])).collect()
    };
    let mut curves = Vec::from(curves(estimators, [plain, median].map(tail)));
    let allowance = odds.iter().map(|&odds| (odds, SEGMENTS as f64 * typical));
    curves.push(Curve::exact("K × the plain fit’s 67th", Colour::Grey, allowance));
    let figure = Figure {
        name: "median-of-means",
        caption: "The error that one run in n exceeds. The paper claims a bound on this tail, not a gain over the plain fit.",
        x: Axis::log("exceeded by one run in n"),
        y: error_axis(),
        curves,
    };
    let setup = format!(
        "{count} stationary runs of one draw of section 7’s system, with Student-t noise of ν = 4.1 and T = 10,000."
    );
    Ok(Findings { setup, claims: vec![claim], figures: vec![figure] })
}
