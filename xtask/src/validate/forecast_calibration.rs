//! How often forecast intervals hold the values that follow a simulated record.

use std::ops::RangeInclusive;

use nlds_eval::{Forecast, Horizon};
use nlds_model::{Columns, Design, LagTransform, Link, Trajectory};
use nlds_offline::{Offline, Penalty};
use rand::{RngExt, SeedableRng};
use rand_distr::{Distribution, Exp1, Gamma, Poisson, StandardNormal, StudentT};
use rand_xoshiro::Xoshiro256PlusPlus as Generator;
use rayon::prelude::*;

use super::calibration::Row;

const STEPS: usize = 12;
/// Each step is judged on this many values, which gives a 95% rate a standard error of 0.2 points.
const VALUES: usize = 10_000;
/// Enough for the ends of a 99% interval to be off by a tenth of a point.
const PATHS: usize = 1_000;
/// The steps that a system runs before its record begins.
const BURN_IN: usize = 100;

/// A system, written without the product's simulator, and the fit that is made of it.
#[derive(Clone)]
struct Case {
    name: &'static str,
    rows: usize,
    states: usize,
    /// Whether an input, itself an autoregression, adds to each state.
    has_input: bool,
    /// A state's next value, from its last, the next state's last, and its generator.
    step: fn(f64, f64, &mut Generator) -> f64,
    estimator: Offline,
    level: f64,
    /// The range that is claimed, and two standard errors more on each side.
    allowed: RangeInclusive<f64>,
}

fn normal(rng: &mut Generator) -> f64 {
    StandardNormal.sample(rng)
}

fn student(rng: &mut Generator) -> f64 {
    StudentT::new(3.0).map_or(f64::NAN, |law| law.sample(rng))
}

/// A count with variance `μ + μ² / 5`.
fn count(mean: f64, rng: &mut Generator) -> f64 {
    let rate = Gamma::new(5.0, mean / 5.0).map_or(f64::NAN, |law| law.sample(rng));
    Poisson::new(rate).map_or(f64::NAN, |law| law.sample(rng))
}

fn cases() -> anyhow::Result<Vec<Case>> {
    let lags = |lags| Offline::new(Link::identity()).design(Design { lags, ..Design::default() });
    let case = |name, states, step| Case {
        name,
        rows: 40,
        states,
        has_input: false,
        step,
        estimator: lags(1),
        level: 0.95,
        allowed: 91.5..=97.5,
    };
    let slow: fn(f64, f64, &mut Generator) -> f64 = |own, _, rng| 0.9 * own + normal(rng);
    let log1p = Design { lag_transform: LagTransform::Log1p, ..Design::default() };
    let mut cases = vec![
        case("white noise", 1, |_, _, rng| normal(rng)),
        case("root 0.9", 1, slow),
        case("root −0.8", 1, |own, _, rng| -0.8 * own + normal(rng)),
        case("root 0.97", 1, |own, _, rng| 0.97 * own + normal(rng)),
        Case { estimator: lags(4), ..case("root 0.9, 4 lags", 1, slow) },
        Case { estimator: lags(2), ..case("3 roots of 0.9, 2 lags", 3, slow) },
        case("random walk", 1, |own, _, rng| own + normal(rng)),
        case("3 random walks", 3, |own, _, rng| own + normal(rng)),
        case("3 coupled states", 3, |own, next, rng| 0.5 * own + 0.3 * next + normal(rng)),
        Case { has_input: true, ..case("2 roots of 0.9, an input", 2, slow) },
        Case {
            estimator: Offline::new(Link::leaky_relu(0.5)?),
            ..case("leaky ReLU", 2, |own, next, rng| {
                let predictor = 0.7 * own + 0.2 * next;
                predictor.max(0.5 * predictor) + normal(rng)
            })
        },
        Case {
            rows: 100,
            estimator: Offline::new(Link::tanh(1.0)?).penalty(Penalty { ridge: 1e-3, lasso: 0.0 }),
            ..case("tanh, ridge", 2, |own, next, rng| (own - 0.5 * next).tanh() + 0.3 * normal(rng))
        },
        Case {
            rows: 300,
            estimator: lags(1).design(Design { degree: 3, ..Design::default() }),
            ..case("cubic fit", 2, |own, _, rng| 0.8 * own + normal(rng))
        },
        Case {
            rows: 200,
            estimator: Offline::new(Link::exp()).design(log1p),
            ..case("negative binomial", 1, |own, _, rng| count(3.0 * (1.0 + own).powf(0.7), rng))
        },
    ];
    let laws = [
        case("Student-t:3", 2, |own, next, rng| 0.5 * own + 0.2 * next + student(rng)),
        case("exponential noise", 2, |own, next, rng| {
            0.5 * own + 0.2 * next + rng.sample::<f64, _>(Exp1)
        }),
    ];
    for law in laws {
        cases.push(Case { rows: 500, level: 0.5, allowed: 47.0..=54.0, ..law.clone() });
        cases.push(Case { rows: 500, level: 0.99, allowed: 98.3..=99.7, ..law.clone() });
        // The weights' errors blur a sharp edge of the noise, so up to 98% is claimed.
        cases.push(Case { allowed: 91.5..=98.5, ..law });
    }
    Ok(cases)
}

impl Case {
    /// For each step, how many of one record's states the intervals hold.
    fn covered(&self, seed: u64) -> anyhow::Result<[usize; STEPS]> {
        let (states, inputs) = (self.states, usize::from(self.has_input));
        let (width, mut rng) = (states + inputs, Generator::seed_from_u64(seed));
        let mut values = vec![0.0; width];
        for _ in 1..BURN_IN + self.rows + STEPS {
            let last = values[values.len() - width..].to_vec();
            let input = last.get(states).map(|input| 0.5 * input + normal(&mut rng));
            for state in 0..states {
                let next = (self.step)(last[state], last[(state + 1) % states], &mut rng);
                values.push(next + input.unwrap_or(0.0));
            }
            values.extend(input);
        }
        let (past, future) = values[BURN_IN * width..].split_at(self.rows * width);
        let past = Trajectory::new(past, Columns::numbered(states, inputs)?)?;
        let future: Vec<_> = future.chunks(width).collect();
        let coming: Vec<f64> = future.iter().flat_map(|row| &row[states..]).copied().collect();
        let horizon = Horizon { steps: STEPS, level: self.level, paths: PATHS, seed };
        let Forecast { lower, upper, .. } =
            Forecast::of_fit(&self.estimator.fit(&past)?, &past, &coming, horizon)?;
        let holds = |at: (usize, usize)| (lower[at]..=upper[at]).contains(&future[at.0][at.1]);
        Ok(std::array::from_fn(|step| (0..states).filter(|&state| holds((step, state))).count()))
    }

    /// The worst step and the best. A record that gets no forecast counts as a miss at every step.
    fn rows(&self, seed: u64) -> [Row; 2] {
        let records = VALUES / self.states;
        let covered =
            (0..records as u64).into_par_iter().filter_map(|k| self.covered(seed + k).ok());
        let totals = covered.reduce(|| [0; STEPS], |a, b| std::array::from_fn(|h| a[h] + b[h]));
        let extremes = [("lowest", totals.iter().min()), ("highest", totals.iter().max())];
        let Self { name, rows, level, .. } = self;
        extremes.map(|(which, total)| Row {
            claim: format!("{}% forecasts, {name}, {rows} rows, {which} step", 100.0 * level),
            measured: 100.0 * total.map_or(0, |&total| total) as f64
                / (records * self.states) as f64,
            allowed: self.allowed.clone(),
        })
    }
}

pub fn rows(seed: u64) -> anyhow::Result<Vec<Row>> {
    let seeds = (seed..).step_by(VALUES);
    Ok(cases()?.iter().zip(seeds).flat_map(|(case, seed)| case.rows(seed)).collect())
}
