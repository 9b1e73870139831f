//! The sums behind a score, which add up over the parts of a record.

use nlds_linalg::{Mat, add_scaled, all_finite};
use nlds_model::{Dynamics, Trajectory};
use serde::{Deserialize, Serialize};

use crate::score::Totals;
use crate::{EvalError, Predictions, Score, free_run, restored};

/// The errors on consecutive rows.
#[derive(Clone, Serialize, Deserialize)]
pub struct ScoreSums {
    samples: usize,
    segments: usize,
    /// Of each state.
    observed: Vec<f64>,
    /// One step, the free run, persistence and the mean.
    totals: [Totals; 4],
    /// The row at which the free run blew up.
    pub diverged_at: Option<usize>,
}

/// Some rows of a longer record, after those that their lags reach.
pub struct Continuation<'a> {
    /// The earlier rows and then its own.
    pub data: &'a Trajectory<'a>,
    /// How many are earlier. Unless the record is cut there, that is at least two more than the lags.
    pub carried: usize,
    /// Those rows as the free run left them. If this is empty, it starts from the observed ones.
    pub start: &'a [f64],
    /// Each state's mean in the whole record, for that baseline.
    pub means: &'a [f64],
}

impl Continuation<'_> {
    /// The errors of `model`, which must see its states directly, and up to `reach` of the last rows
    /// as its free run leaves them.
    pub fn score(
        &self,
        model: &impl Dynamics,
        reach: usize,
    ) -> Result<(ScoreSums, Vec<f64>), EvalError> {
        let Self { data, carried, start, means } = *self;
        let predict = |data| match Predictions::new(model, data, 0) {
            Err(EvalError::NoSamples { .. }) => {
                Ok(Predictions { rows: Vec::new(), one_step: Mat::new(), free_run: Mat::new() })
            }
            found => found,
        };
        let (mut predictions, width) = (predict(data)?, data.columns().width());
        let later = data.values().get(start.len()..).unwrap_or_default();
        let running = data.with_values([start, later].concat())?;
        if !start.is_empty() {
            predictions.free_run = predict(&running)?.free_run;
            // A run that is already far out must not set its own limits.
            let limits = free_run::limits(model, data.values().chunks(width));
            for row in predictions.free_run.row_iter_mut() {
                row.iter_mut()
                    .zip(&limits)
                    .filter(|(x, limit)| x.abs() > **limit)
                    .for_each(|(x, _)| *x = f64::NAN);
            }
        }
        let first = data
            .runs()
            .last()
            .map_or(0, |run| run.rows.start)
            .max(data.rows().saturating_sub(reach));
        let mut end = running.values()[first * width..].to_vec();
        for (predicted, &row) in predictions.free_run.row_iter().zip(&predictions.rows) {
            if row >= first.max(carried) && predicted.is_all_finite() {
                end[(row - first) * width..]
                    .iter_mut()
                    .zip(predicted.iter())
                    .for_each(|(slot, x)| *slot = *x);
            }
        }
        let states = model.columns().states().len();
        let empty = if restored::is_needed(model, data) {
            Totals::real(states)
        } else {
            Totals::new(model)
        };
        Ok((ScoreSums::new(empty, data, &predictions, carried, means), end))
    }
}

impl ScoreSums {
    /// Of the `predictions` of the rows of `data` from `first` on.
    pub(crate) fn new(
        empty: Totals,
        data: &Trajectory<'_>,
        Predictions { rows, one_step, free_run }: &Predictions,
        first: usize,
        means: &[f64],
    ) -> Self {
        let (observed, totals) =
            (vec![0.0; data.columns().states().len()], [(); 4].map(|()| empty.clone()));
        let mut sums = Self { samples: 0, segments: 0, observed, totals, diverged_at: None };
        for (sample, &row) in rows.iter().enumerate().skip_while(|at| *at.1 < first) {
            let of = |part: &Mat<f64>| Vec::from_iter(part.row(sample).iter().copied());
            let follows = row > 0 && data.run_of(row) == data.run_of(row - 1);
            let before = follows.then(|| data.row(row - 1)).flatten().filter(|row| all_finite(row));
            let before = before.map_or(vec![f64::NAN], |row| row[..one_step.ncols()].to_vec());
            let predicted = [of(one_step), of(free_run), before, means.to_vec()];
            let observed = &data.row(row).unwrap_or_default()[..sums.observed.len()];
            for (totals, predicted) in sums.totals.iter_mut().zip(&predicted) {
                if all_finite(predicted) {
                    totals.add_row(predicted, observed);
                }
            }
            let runs_on = follows && sample > 0 && rows[sample - 1] + 1 == row;
            sums.segments += usize::from(!runs_on);
            sums.samples += 1;
            add_scaled(&mut sums.observed, 1.0, observed);
            sums.diverged_at = sums.diverged_at.or((!all_finite(&predicted[1])).then_some(row));
        }
        sums
    }

    /// These with those of the rows that follow.
    pub fn merge(mut self, later: Self) -> Self {
        add_scaled(&mut self.observed, 1.0, &later.observed);
        Self {
            samples: self.samples + later.samples,
            segments: self.segments + later.segments,
            totals: std::array::from_fn(|at| {
                self.totals[at].clone().merge(later.totals[at].clone())
            }),
            diverged_at: self.diverged_at.or(later.diverged_at),
            ..self
        }
    }

    /// Each state's mean over the rows that were scored.
    pub fn means(&self) -> Vec<f64> {
        self.observed.iter().map(|sum| sum / self.samples as f64).collect()
    }

    /// The figures.
    pub fn score(self) -> Score {
        Score::of_counts([self.samples, self.segments], self.diverged_at, self.totals)
    }
}
