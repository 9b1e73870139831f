//! Judging a candidate by its use on later rows: its forecasts, or its free run.

use std::ops::Range;

use nlds_model::{Dynamics, ModelError, Trajectory};
use rayon::prelude::*;

use super::{Candidate, Criterion, HeldOutErrors, periods};
use crate::backtest::heads;
use crate::backtest::point::{self, PointForecaster, complete_before, driven_from};

/// Where a record is cut between fitting and judging. A short one is cut several times, since one
/// held-out stretch of it says too little.
const ONE_CUT: &[f64] = &[0.75];
const SEVERAL_CUTS: &[f64] = &[0.55, 0.7, 0.85];
/// A record of up to this many values is short.
const SHORT: usize = 1 << 15;
/// Trials with fewer rows than this are held out whole.
const LONG_TRIAL: usize = 40;
/// Forecasts from more origins than this mostly repeat each other's errors.
const MOST_ORIGINS: usize = 192;
/// The losses are summed in this many stretches, which are taken to be independent.
const BLOCKS: usize = 16;
/// The antithetic pairs of paths behind a non-linear model's forecast.
const PAIRS: usize = 4;
/// The longest lag must leave this fraction of the held-out rows with a complete past.
const KEPT_ORIGINS: f64 = 0.7;

/// A forecast from the fitted rows' means, an origin and a number of steps.
type Naive<'a> = &'a (dyn Fn(&[f64], usize, usize) -> Vec<f64> + Sync);

/// Rows to fit, and the forecasts that judge that fit.
pub struct Fold<'a> {
    pub training: Trajectory<'a>,
    /// Each period that was read from all the rows, and the one that these show.
    periods: Vec<[f64; 2]>,
    /// Each forecast's first row and its steps.
    origins: Vec<(usize, usize)>,
}

pub struct Validation<'a> {
    data: &'a Trajectory<'a>,
    pub folds: Vec<Fold<'a>>,
    is_free_run: bool,
    /// The longest lag that a candidate may have.
    pub reach: usize,
    /// The rows that are judged, in order.
    rows: Vec<usize>,
    /// Each state's mean squared error under its best naive forecast. It puts the states on one scale.
    scales: Vec<f64>,
    pub baselines: HeldOutErrors,
}

/// Squared errors, summed with a row per block and a column per state, and their counts.
#[derive(Clone)]
pub struct Losses {
    squares: Vec<f64>,
    counts: Vec<f64>,
}

impl<'a> Validation<'a> {
    /// Candidates have lags of at least `lags[0]`, and of up to `lags[1]` if the data allows.
    pub fn new(
        data: &'a Trajectory<'a>,
        criterion: Criterion,
        lags: [usize; 2],
        period: Option<usize>,
    ) -> Result<Self, ModelError> {
        let steps = if let Criterion::Backtest { steps } = criterion { Some(steps) } else { None };
        ModelError::require_positive("the horizon", steps.unwrap_or(1) as f64)?;
        let states = data.columns().states().len();
        let cuts =
            if steps.is_some() && data.rows() * states <= SHORT { SEVERAL_CUTS } else { ONE_CUT };
        let by_trial = data.rows() >= LONG_TRIAL * data.trials().count();
        let parts: Vec<_> = match by_trial {
            true => data.trials().map(|trial| trial.rows).collect(),
            false => std::iter::once(0..data.rows()).collect(),
        };
        let kept = |fraction: f64, rows: usize| (fraction * rows as f64) as usize;
        let between = |from: f64, to: f64| {
            parts.iter().flat_map(move |rows| {
                rows.start + kept(from, rows.len())..rows.start + kept(to, rows.len())
            })
        };
        let rows: Vec<usize> = between(cuts[0], 1.0).collect();
        let mut pasts: Vec<usize> = rows.iter().map(|&row| complete_before(data, row)).collect();
        pasts.sort_unstable_by(|a, b| b.cmp(a));
        // A difference takes one more row than its lags do.
        let usual =
            pasts.get(kept(KEPT_ORIGINS, pasts.len())).map_or(0, |past| past.saturating_sub(1));
        let longest = parts.iter().map(|rows| kept(cuts[0], rows.len())).fold(0, usize::max);
        let reach = usual.min(longest / 3).min(lags[1]).max(lags[0]);

        let mut folds = Vec::new();
        for (&cut, &next) in cuts.iter().zip(cuts[1..].iter().chain(&[1.0])) {
            let training = match by_trial {
                true => heads(data, |rows| kept(cut, rows))?,
                false => data.slice(0..kept(cut, data.rows())),
            };
            let starts = between(cut, next).filter(|&row| complete_before(data, row) > reach);
            folds.push(Fold {
                training,
                periods: Vec::new(),
                origins: origins(data, starts, steps, MOST_ORIGINS / cuts.len()),
            });
        }
        folds.retain(|fold| !fold.origins.is_empty());
        let (scales, baselines) = (vec![1.0; states], HeldOutErrors::default());
        let mut validation =
            Self { data, folds, is_free_run: steps.is_none(), reach, rows, scales, baselines };
        validation.measure_baselines(period);
        Ok(validation)
    }

    /// Keeps the held-out rows from judging `periods` that were read from them, and so keep their phase.
    pub fn remeasure(&mut self, periods: &[f64]) {
        for fold in &mut self.folds {
            fold.periods = periods
                .iter()
                .map(|&period| [period, periods::remeasured(&fold.training, period)])
                .collect();
        }
    }

    fn measure_baselines(&mut self, period: Option<usize>) {
        let data = self.data;
        let over_folds = |forecast: Naive<'_>| {
            let of_fold = |fold: &Fold<'_>| {
                let means = point::means(&fold.training, 0..fold.training.rows());
                self.losses(fold, || (), |(), origin, steps| forecast(&means, origin, steps))
            };
            self.folds.iter().map(of_fold).fold(self.no_losses(), Losses::merge)
        };
        let naive =
            |period| over_folds(&|_, origin, steps| point::naive(data, origin, steps, period));
        let (persistence, seasonal) = (naive(1), period.map(naive));
        let mean = over_folds(&|means, _, steps| means.repeat(steps));
        for (state, scale) in self.scales.iter_mut().enumerate() {
            let of = |losses: &Losses| losses.rmse(state).powi(2);
            let errors = [&persistence, &mean].into_iter().chain(&seasonal).map(of);
            // A season that repeats exactly leaves only rounding, which is no scale.
            let least = errors.fold(f64::INFINITY, f64::min).max(1e-6 * of(&mean));
            *scale = if least.is_normal() { least } else { 1.0 };
        }
        self.baselines = HeldOutErrors {
            persistence: persistence.pooled_rmse(),
            seasonal: seasonal.as_ref().map(Losses::pooled_rmse),
            mean: mean.pooled_rmse(),
            ..HeldOutErrors::default()
        };
    }

    /// As many indices as the first fold has rows to fit, and as all have rows to judge by.
    pub fn extents(&self) -> (Range<usize>, Range<usize>) {
        let complete =
            |fold: &Fold<'_>| fold.training.rows() - fold.training.incomplete_rows().len();
        let fitted = self.folds.first().map(complete);
        (0..fitted.unwrap_or(0), 0..fitted.map_or(0, |_| self.rows.len()))
    }

    /// The length of the longest forecast.
    pub fn steps(&self) -> usize {
        self.folds.iter().flat_map(|fold| &fold.origins).map(|origin| origin.1).fold(0, usize::max)
    }

    pub fn no_losses(&self) -> Losses {
        let zeros = vec![0.0; BLOCKS * self.scales.len()];
        Losses { squares: zeros.clone(), counts: zeros }
    }

    /// The errors of `model`, which was fitted to `fold`. It starts from the rows of `modelled`.
    pub fn judge<M: Dynamics + Sync>(
        &self,
        fold: &Fold<'_>,
        model: &M,
        modelled: &Trajectory<'_>,
    ) -> Losses {
        let is_exact = self.is_free_run || model.is_linear();
        self.losses(
            fold,
            || PointForecaster::new(model, self.data, modelled),
            |forecaster, origin, steps| match is_exact {
                true => forecaster.run(origin, steps),
                false => forecaster.mean(origin, steps, PAIRS),
            },
        )
    }

    fn losses<S>(
        &self,
        fold: &Fold<'_>,
        start: impl Fn() -> S + Sync + Send,
        forecast: impl Fn(&mut S, usize, usize) -> Vec<f64> + Sync + Send,
    ) -> Losses {
        let origins = fold.origins.par_iter().with_min_len(8);
        let forecasts =
            origins.map_init(start, |state, &(origin, steps)| forecast(state, origin, steps));
        let (states, mut losses) = (self.scales.len(), self.no_losses());
        for (&(origin, _), forecast) in fold.origins.iter().zip(forecasts.collect::<Vec<_>>()) {
            let place = self.rows.partition_point(|&row| row < origin);
            for (step, predicted) in forecast.chunks_exact(states).enumerate() {
                let block = ((place + step) * BLOCKS / self.rows.len()).min(BLOCKS - 1);
                let observed = self.data.row(origin + step).unwrap_or_default();
                for state in (0..states).filter(|&state| !observed[state].is_nan()) {
                    losses.squares[block * states + state] +=
                        (predicted[state] - observed[state]).powi(2);
                    losses.counts[block * states + state] += 1.0;
                }
            }
        }
        losses
    }

    /// Each block's loss on the common scale, weighted so that their mean is the mean loss.
    pub fn scaled(&self, losses: &Losses) -> Vec<f64> {
        let count = nlds_linalg::sum(&losses.counts) / BLOCKS as f64;
        let block = |squares: &[f64]| {
            squares.iter().zip(&self.scales).map(|(sum, scale)| sum / scale).sum::<f64>()
        };
        losses.squares.chunks(self.scales.len()).map(|squares| block(squares) / count).collect()
    }
}

/// Up to `most` forecasts of `steps` from among `starts`, or with no `steps`, runs that cover them.
fn origins(
    data: &Trajectory<'_>,
    starts: impl Iterator<Item = usize>,
    steps: Option<usize>,
    most: usize,
) -> Vec<(usize, usize)> {
    let mut all: Vec<(usize, usize)> = Vec::new();
    for row in starts {
        if steps.is_some() || all.last().is_none_or(|&(origin, length)| row >= origin + length) {
            let length = driven_from(data, row, steps.unwrap_or(usize::MAX));
            all.extend((length > 0).then_some((row, length)));
        }
    }
    // Forecasts that the end of the data cuts short would favour the first steps.
    let longest = steps.and(all.iter().map(|origin| origin.1).max()).unwrap_or(0);
    all.retain(|origin| origin.1 >= longest);
    let count = if steps.is_some() { all.len().min(most) } else { all.len() };
    (0..count).map(|index| all[index * all.len() / count]).collect()
}

impl Fold<'_> {
    /// `candidate` with the periods that its rows show.
    pub fn adapt(&self, candidate: &Candidate) -> Candidate {
        let mut own = candidate.clone();
        for season in &mut own.preprocessing.seasons {
            let found = self.periods.iter().find(|pair| pair[0] == season.period);
            season.period =
                found.map_or(season.period, |pair| pair[1].max(2.0 * season.harmonics as f64));
        }
        own
    }
}

impl Losses {
    pub fn merge(mut self, other: Self) -> Self {
        nlds_linalg::add_scaled(&mut self.squares, 1.0, &other.squares);
        nlds_linalg::add_scaled(&mut self.counts, 1.0, &other.counts);
        self
    }

    pub fn rmse(&self, state: usize) -> f64 {
        let sum =
            |values: &[f64]| values.iter().skip(state).step_by(values.len() / BLOCKS).sum::<f64>();
        (sum(&self.squares) / sum(&self.counts)).sqrt()
    }

    pub fn pooled_rmse(&self) -> f64 {
        (nlds_linalg::sum(&self.squares) / nlds_linalg::sum(&self.counts)).sqrt()
    }
}
