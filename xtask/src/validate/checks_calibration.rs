//! How often each check fails on data that is sound, and how often on data that has its fault.

use nlds_eval::{Search, Warning, diagnose_fit};
use nlds_model::{Columns, Design, Link, Trajectory};
use nlds_sim::rand_bimod;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use super::calibration::Row;

/// At this many runs a true 1% is measured within 2%, and a true 97% above 95%, in 998 tables of 1,000.
const RUNS: u64 = 1_000;
/// The steps before a trial's first row.
const BURN_IN: usize = 100;

/// A system, how it is recorded, and how it is fitted.
#[derive(Clone)]
struct Case {
    /// A row per state: its weights on the states at lag 1, then at lag 2, and so on.
    weights: Vec<Vec<f64>>,
    link: Link,
    /// The lags fitted, or `None` to choose them.
    lags: Option<usize>,
    /// Whether a white input drives the first state.
    has_input: bool,
    trials: usize,
    rows: usize,
    /// The standard deviation of the noise at each step.
    noise: fn(usize) -> f64,
    /// That of each sensor's noise, and of each trial's level.
    sensor: f64,
    levels: f64,
}

impl Case {
    fn new(weights: &[&[f64]]) -> Self {
        Self {
            weights: weights.iter().map(|row| row.to_vec()).collect(),
            link: Link::identity(),
            lags: Some(weights[0].len() / weights.len()),
            has_input: false,
            trials: 1,
            rows: 2_000,
            noise: |_| 1.0,
            sensor: 0.0,
            levels: 0.0,
        }
    }

    fn simulate(&self, seed: u64) -> anyhow::Result<Trajectory<'static>> {
        let (states, mut rng) = (self.weights.len(), Xoshiro256PlusPlus::seed_from_u64(seed));
        let (mut normal, mut values) = (|| rng.sample::<f64, _>(StandardNormal), Vec::new());
        for _ in 0..self.trials {
            let (mut past, level) = (vec![0.0; self.weights[0].len()], self.levels * normal());
            for step in 0..BURN_IN + self.rows {
                let input = self.has_input.then(&mut normal);
                let next = self.weights.iter().enumerate().map(|(state, weights)| {
                    let drive = input.filter(|_| state == 0).unwrap_or_default();
                    let mean = self.link.value(nlds_linalg::dot(weights, &past) + drive);
                    mean + (self.noise)(step) * normal()
                });
                let next: Vec<f64> = next.collect();
                past.rotate_right(states);
                past[..states].copy_from_slice(&next);
                if step >= BURN_IN {
                    let measured = next.iter().map(|state| level + state + self.sensor * normal());
                    values.extend(measured.chain(input));
                }
            }
        }
        let data = Trajectory::new(values, Columns::numbered(states, self.has_input.into())?)?;
        Ok(data.with_trials((0..self.trials).map(|trial| trial * self.rows)))
    }

    /// The percentage of runs that raise a warning of some kind.
    fn rate(&self, seed: u64, is_counted: fn(&Warning) -> bool) -> anyhow::Result<f64> {
        let design = Design { lags: self.lags.unwrap_or(1), ..Design::default() };
        let (link, auto_lags) = (Some(self.link.clone()), self.lags.is_none());
        let search = Search { link, design, auto_lags, ..Search::default() };
        let run = |seed| -> anyhow::Result<f64> {
            let data = self.simulate(seed)?;
            let checks = diagnose_fit(&search.run(&data)?.estimator().fit(&data)?, &data)?;
            Ok(checks.warnings.iter().any(is_counted).into())
        };
        let raised: f64 = (seed..seed + RUNS).into_par_iter().map(run).sum::<Result<_, _>>()?;
        Ok(100.0 * raised / RUNS as f64)
    }
}

pub fn rows(seed: u64) -> anyhow::Result<Vec<Row>> {
    let (one, pair) = (Case::new(&[&[0.9]]), Case::new(&[&[0.9, 0.0], &[0.5, 0.5]]));
    let weights = nlds_linalg::rows_of(rand_bimod(5, 0.98, 1)?.as_ref());
    let paper = Case { weights, link: Link::leaky_relu(0.5)?, ..one.clone() };
    let rough = Case { noise: |step| (step as f64 / 20.0).sin().exp() / 1.5, ..pair.clone() };
    let panel = |root, trials, rows| Case { trials, rows, ..Case::new(&[&[root]]) };

    let mut rows = Vec::new();
    let mut add = |claim: &str, name: &str, case: &Case, warning, allowed| {
        let (claim, measured) = (format!("{claim}: {name}"), case.rate(seed, warning)?);
        rows.push(Row { claim, measured, allowed });
        anyhow::Ok(())
    };
    let sensor: fn(&Warning) -> bool = |warning| matches!(warning, Warning::SensorNoise { .. });
    for (name, case) in [
        ("one state", one.clone()),
        ("two states", pair.clone()),
        ("two states, lags chosen", Case { lags: None, ..pair.clone() }),
        ("an oscillator", Case::new(&[&[1.5, -0.7]])),
        ("an input", Case { has_input: true, ..one.clone() }),
        ("changing variance", rough.clone()),
        ("the paper's system", paper),
    ] {
        add("clean sensors called noisy", name, &case, sensor, 0.0..=2.0)?;
        add("noisy sensors found", name, &Case { sensor: 1.0, ..case }, sensor, 95.0..=100.0)?;
    }
    for (name, case) in [
        ("a lag too few", Case { lags: Some(1), ..Case::new(&[&[0.5, 0.3]]) }),
        ("two lags, 100 rows", Case { rows: 100, ..Case::new(&[&[0.5, 0.3]]) }),
        ("a random walk", Case::new(&[&[1.0]])),
    ] {
        add("clean sensors called noisy", name, &case, sensor, 0.0..=2.0)?;
    }

    let levels: fn(&Warning) -> bool = |warning| matches!(warning, Warning::TrialLevels { .. });
    for (name, case) in [("4 trials of 200", panel(0.7, 4, 200)), ("300 of 6", panel(0.5, 300, 6))]
    {
        add("like levels called unlike", name, &case, levels, 0.0..=2.0)?;
        add("unlike levels found", name, &Case { levels: 10.0, ..case }, levels, 95.0..=100.0)?;
    }
    add("like levels called unlike", "10 random walks", &panel(1.0, 10, 50), levels, 0.0..=2.0)?;

    let correlated: fn(&Warning) -> bool = |warning| matches!(warning, Warning::Correlated(_));
    for (name, case) in [
        ("30 rows", Case { rows: 30, ..pair.clone() }),
        ("100,000 rows, 12 lags", Case { rows: 100_000, lags: Some(12), ..pair.clone() }),
        ("120 rows, 12 lags", Case { rows: 120, lags: Some(12), ..pair }),
        ("changing variance", Case { rows: 300, ..rough }),
    ] {
        add("white residuals called correlated", name, &case, correlated, 0.0..=2.0)?;
    }
    let short = Case { rows: 200, lags: Some(1), ..Case::new(&[&[1.0, -0.5]]) };
    add("correlated residuals found", "a lag too few, 200 rows", &short, correlated, 95.0..=100.0)?;
    Ok(rows)
}
