//! The periods of a record's cycles, from the peaks of its periodogram.

use std::f64::consts::TAU;

use nlds_model::Trajectory;
use rayon::prelude::*;

/// The periodogram is of the last so many steps of the longest trial, and of so many states.
const MOST: (usize, usize) = (4_096, 8);
/// A cycle must come round this often.
const LEAST_CYCLES: usize = 3;
/// It is measured at this many frequencies for each that the record resolves.
const OVERSAMPLING: usize = 2;
/// A peak is compared with the median of this many measurements on each side.
const NEIGHBOURS: usize = 24;
/// Noise gives a peak of this many times that median about once in 10,000 frequencies.
const PROMINENT: f64 = 18.0;
const MOST_PERIODS: usize = 2;

/// The periods, in steps, of the strongest cycles in the states of `data`, apart from their harmonics.
pub fn periods(data: &Trajectory<'_>) -> Vec<f64> {
    let series = detrended(data);
    let length = series.first().map_or(0, Vec::len);
    let (count, spacing) = (OVERSAMPLING * length / 2, 1.0 / (OVERSAMPLING * length) as f64);
    let powers: Vec<f64> =
        (0..=count).into_par_iter().map(|at| power(&series, at as f64 * spacing)).collect();
    let is_peak = |&at: &usize| {
        let mut near =
            powers[at.saturating_sub(NEIGHBOURS)..powers.len().min(at + NEIGHBOURS + 1)].to_vec();
        let close = &powers[at - 2 * OVERSAMPLING..powers.len().min(at + 2 * OVERSAMPLING + 1)];
        let is_top = close.iter().all(|&power| power <= powers[at]);
        let middle = near.len() / 2;
        is_top && powers[at] > PROMINENT * *near.select_nth_unstable_by(middle, f64::total_cmp).1
    };
    let mut peaks: Vec<usize> = (OVERSAMPLING * LEAST_CYCLES..=count).filter(is_peak).collect();
    peaks.sort_by(|&a, &b| powers[b].total_cmp(&powers[a]));
    peaks.truncate(16);
    let frequencies: Vec<f64> =
        peaks.iter().map(|&at| summit(&series, at as f64 * spacing, spacing)).collect();

    let is_harmonic = |of: f64, frequency: f64| {
        let order = (frequency / of).round();
        (1.0..=12.0).contains(&order) && (frequency - order * of).abs() < spacing
    };
    let mut fundamentals: Vec<f64> = Vec::new();
    for &frequency in &frequencies {
        if fundamentals.len() < MOST_PERIODS
            && !fundamentals.iter().any(|&of| is_harmonic(of, frequency))
        {
            let below = frequencies.iter().copied().filter(|&of| is_harmonic(of, frequency));
            let lowest = below.fold(frequency, f64::min);
            // A week is a whole number of days, and still a season of its own.
            fundamentals.extend((frequency > 4.5 * lowest).then_some(frequency));
            fundamentals.push(lowest);
        }
    }
    fundamentals.into_iter().map(|frequency| period(frequency, length)).collect()
}

/// The period that `data` alone shows for the cycle that a longer record has shown at `near`.
pub fn remeasured(data: &Trajectory<'_>, near: f64) -> f64 {
    let series = detrended(data);
    let Some(length) = series.first().map(Vec::len) else { return near };
    period(summit(&series, near.recip(), (length as f64).recip()), length)
}

/// A whole number of steps, if that slips under a sixth of a cycle in `length` steps.
fn period(frequency: f64, length: usize) -> f64 {
    let whole = frequency.recip().round();
    let is_whole = (whole.recip() - frequency).abs() * (length as f64) < 1.0 / 6.0;
    if is_whole { whole } else { ((1e3 / frequency).round() / 1e3).max(2.0) }
}

/// Some states at each of the latest steps, with variance 1 about a line, and 0 where they are missing.
fn detrended(data: &Trajectory<'_>) -> Vec<Vec<f64>> {
    let Some(trial) = data.trials().max_by_key(|trial| trial.rows.len()) else { return Vec::new() };
    let last = data.step(trial.rows.end - 1);
    let rows = trial.rows.rev().map(|row| (row, last - data.step(row)));
    let rows: Vec<_> = rows.take_while(|(_, back)| (0.0..MOST.0 as f64).contains(back)).collect();
    let length = rows.iter().map(|row| row.1 as usize + 1).fold(0, usize::max);
    let of_state = |state: usize| {
        let points = rows.iter().filter_map(|&(row, back)| Some((back, data.row(row)?[state])));
        let points: Vec<_> = points.filter(|point| !point.1.is_nan()).collect();
        let mean = |of: &dyn Fn(f64, f64) -> f64| {
            points.iter().map(|&(t, x)| of(t, x)).sum::<f64>() / points.len() as f64
        };
        let (time, level) = (mean(&|t, _| t), mean(&|_, x| x));
        let slope = mean(&|t, x| (t - time) * (x - level)) / mean(&|t, _| (t - time).powi(2));
        let residual = |t: f64, x: f64| x - level - slope * (t - time);
        let (deviation, mut series) =
            (mean(&|t, x| residual(t, x).powi(2)).sqrt(), vec![0.0; length]);
        points.iter().for_each(|&(t, x)| series[t as usize] = residual(t, x) / deviation);
        (deviation > 1e-9 * level.abs()).then_some(series)
    };
    (0..data.columns().states().len().min(MOST.1)).filter_map(of_state).collect()
}

/// The periodograms of all `series` at one frequency, summed, by Goertzel's recurrence.
fn power(series: &[Vec<f64>], frequency: f64) -> f64 {
    let twice_cosine = 2.0 * (TAU * frequency).cos();
    let of = |values: &Vec<f64>| {
        let (a, b) = values.iter().fold((0.0, 0.0), |(a, b), x| (x + twice_cosine * a - b, a));
        a * a + b * b - twice_cosine * a * b
    };
    series.iter().map(of).sum()
}

/// The frequency of greatest power within `reach` of `near`.
fn summit(series: &[Vec<f64>], near: f64, reach: f64) -> f64 {
    (1..=10).fold(near, |best, halvings| {
        let step = reach / f64::from(1 << halvings);
        let tried =
            [best - step, best, best + step].map(|at| (power(series, at.min(0.5)), at.min(0.5)));
        tried.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).map_or(best, |found| found.1)
    })
}
