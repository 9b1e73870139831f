//! How well a model predicts, beside two baselines.

use nlds_linalg::Mat;
use nlds_model::one_step::{self, Predicted};
use nlds_model::{Dynamics, Family, Model, Samples, Trajectory};
use serde::{Deserialize, Serialize};

use crate::backtest::point;
use crate::filtered::View;
use crate::samples::{default_skip, samples_of};
use crate::{EvalError, ScoreSums, filtered, free_run, restored};

/// With fewer regressor values than this, waking a second thread costs more than it saves.
const PARALLEL_WORK: usize = 1 << 16;

/// The errors of one way of predicting. Each list has a value per state.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Accuracy {
    /// The root of the mean squared error.
    pub rmse: Vec<f64>,
    /// The fraction of the state's variance that is explained. NaN for a constant state.
    pub r2: Vec<f64>,
    /// The mean deviance, if any state is a count or an event. Infinite if an event was ruled out.
    /// That of a real-valued state is its mean squared error.
    pub deviance: Option<Vec<f64>>,
}

impl Accuracy {
    /// The root of the mean squared error over all states together.
    pub fn pooled_rmse(&self) -> f64 {
        (self.rmse.iter().map(|rmse| rmse * rmse).sum::<f64>() / self.rmse.len() as f64).sqrt()
    }
}

/// A model's errors on some data.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// How many rows were predicted.
    pub samples: usize,
    /// How many unbroken runs they came in.
    pub segments: usize,
    /// Each row predicted from the observed rows before it.
    pub one_step: Accuracy,
    /// Each segment predicted from its first rows and its inputs alone. `None` if that blew up.
    pub free_run: Option<Accuracy>,
    /// The row at which the free run blew up, counted from 0.
    pub diverged_at: Option<usize>,
    /// Each row predicted by the one before it, where there is one.
    pub persistence: Accuracy,
    /// Each row predicted by the mean of the rows scored.
    pub mean: Accuracy,
}

/// Scores `model` on `data`. In each segment the first `skip` rows, and at least as many as the
/// longest lag, only start the run. `None` is that lag, or up to 50 rows for a state that is not seen.
pub fn score(
    model: &impl Dynamics,
    data: &Trajectory<'_>,
    skip: impl Into<Option<usize>>,
) -> Result<Score, EvalError> {
    let (recorded, data) = (data, &*data.preprocessed(model.columns().preprocessing())?);
    let skip = skip.into().unwrap_or_else(|| default_skip(model, data));
    if restored::is_needed(model, recorded) {
        let predictions = Predictions::new(model, recorded, skip)?;
        let means = point::means(recorded, predictions.rows.iter().copied());
        return Ok(
            ScoreSums::new(Totals::real(means.len()), recorded, &predictions, 0, &means).score()
        );
    }
    match filtered::view(model, data)? {
        View::Direct(model) => score_directly(model, data, skip),
        View::Filtered(found) => filtered::score(model, &found, data, skip),
    }
}

fn score_directly(model: &Model, data: &Trajectory<'_>, skip: usize) -> Result<Score, EvalError> {
    let samples = samples_of(model, data, skip)?;
    let empty = || Totals::new(model);
    let free_run = || {
        let mut totals = empty();
        let add = |predicted: &[f64], observed: &[f64]| totals.add_row(predicted, observed);
        (free_run::run(model, &samples, add), totals)
    };
    let one_step = || one_step::fold(model, &samples, empty, Totals::add_block, Totals::merge);
    let others = || (one_step(), baselines(model, data, &samples));
    let large = samples.len() * model.weights().ncols() > PARALLEL_WORK;
    let ((diverged_at, free_run), (one_step, [persistence, mean])) =
        if large { rayon::join(free_run, others) } else { (free_run(), others()) };
    Ok(Score::of_totals(&samples, diverged_at, [one_step, free_run, persistence, mean]))
}

impl Score {
    pub(crate) fn of_totals(
        samples: &Samples<'_>,
        diverged_at: Option<usize>,
        totals: [Totals; 4],
    ) -> Self {
        Self::of_counts([samples.len(), samples.segments().len()], diverged_at, totals)
    }

    pub(crate) fn of_counts(
        [samples, segments]: [usize; 2],
        diverged_at: Option<usize>,
        [one_step, free_run, persistence, mean]: [Totals; 4],
    ) -> Self {
        Self {
            samples,
            segments,
            one_step: one_step.accuracy(&mean),
            free_run: diverged_at.is_none().then(|| free_run.accuracy(&mean)),
            diverged_at,
            persistence: persistence.accuracy(&mean),
            mean: mean.accuracy(&mean),
        }
    }
}

fn baselines(model: &Model, data: &Trajectory<'_>, samples: &Samples<'_>) -> [Totals; 2] {
    let (width, states) = (model.columns().width(), model.regressors().states());
    // Summing differences from the first row keeps a constant state's mean exact.
    let first = samples.targets().next().unwrap_or_default();
    let mut means = vec![0.0; states];
    for row in samples.targets() {
        (0..states).for_each(|state| means[state] += row[state] - first[state]);
    }
    means.iter_mut().zip(first).for_each(|(sum, first)| *sum = first + *sum / samples.len() as f64);

    let [mut persistence, mut mean] = [Totals::new(model), Totals::new(model)];
    let row = |index: usize| &data.values()[index * width..][..states];
    // Only a model with no lags has a sample on the first row of a segment.
    let openings: Vec<_> = Samples::segments_of(data).map(|segment| segment.rows.start).collect();
    for segment in samples.segments() {
        let opens = openings.binary_search(&segment.rows.start).is_ok();
        for index in segment.rows.clone() {
            mean.add_row(&means, row(index));
            if index > segment.rows.start || !opens {
                persistence.add_row(row(index - 1), row(index));
            }
        }
    }
    [persistence, mean]
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Totals {
    states: Vec<Losses>,
}

/// One state's summed squared error and deviance.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Losses {
    family: Family,
    count: usize,
    squares: f64,
    deviance: f64,
}

impl Losses {
    #[inline]
    fn plus(mut self, (&predicted, &observed): (&f64, &f64)) -> Self {
        self.count += 1;
        self.squares += (predicted - observed).powi(2);
        self.deviance += self.family.deviance(observed, predicted);
        self
    }
}

impl Totals {
    pub fn new(model: &impl Dynamics) -> Self {
        let none = |state| Losses {
            family: model.family_of(state),
            count: 0,
            squares: 0.0,
            deviance: 0.0,
        };
        Self { states: (0..model.columns().states().len()).map(none).collect() }
    }

    /// For so many real-valued states.
    pub fn real(states: usize) -> Self {
        Self {
            states: vec![
                Losses { family: Family::Gaussian, count: 0, squares: 0.0, deviance: 0.0 };
                states
            ],
        }
    }

    /// Leaves out the states that were not observed.
    pub fn add_row(&mut self, predicted: &[f64], observed: &[f64]) {
        for (losses, pair) in self.states.iter_mut().zip(predicted.iter().zip(observed)) {
            if !pair.1.is_nan() {
                *losses = losses.plus(pair);
            }
        }
    }

    fn add_block(&mut self, Predicted { means, targets, .. }: Predicted<'_>) {
        for (state, losses) in self.states.iter_mut().enumerate() {
            *losses =
                means.column(state).iter().zip(targets.column(state)).fold(*losses, Losses::plus);
        }
    }

    pub fn merge(mut self, other: Self) -> Self {
        for (losses, other) in self.states.iter_mut().zip(other.states) {
            losses.count += other.count;
            losses.squares += other.squares;
            losses.deviance += other.deviance;
        }
        self
    }

    fn means(&self, sum: fn(&Losses) -> f64) -> impl Iterator<Item = f64> {
        self.states.iter().map(move |losses| sum(losses) / losses.count as f64)
    }

    fn accuracy(&self, of_the_mean: &Self) -> Accuracy {
        let [errors, variances] = [self, of_the_mean].map(|totals| totals.means(|of| of.squares));
        let explained = |(error, variance): (f64, f64)| {
            if variance > 0.0 { 1.0 - error / variance } else { f64::NAN }
        };
        let is_discrete = self.states.iter().any(|losses| losses.family != Family::Gaussian);
        Accuracy {
            rmse: self.means(|of| of.squares).map(f64::sqrt).collect(),
            r2: errors.zip(variances).map(explained).collect(),
            deviance: is_discrete.then(|| self.means(|of| of.deviance).collect()),
        }
    }
}

/// The predictions behind a [`Score`]: a row per sample, a column per state.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Predictions {
    /// The row of the data that each sample predicts.
    pub rows: Vec<usize>,
    /// From the observed rows before it.
    pub one_step: Mat<f64>,
    /// From the segment's first rows and its inputs. NaN from where the run blew up.
    pub free_run: Mat<f64>,
}

impl Predictions {
    /// The predictions that [`score`] judges, for the same arguments.
    pub fn new(
        model: &impl Dynamics,
        data: &Trajectory<'_>,
        skip: impl Into<Option<usize>>,
    ) -> Result<Self, EvalError> {
        let (recorded, data) = (data, &*data.preprocessed(model.columns().preprocessing())?);
        let skip = skip.into().unwrap_or_else(|| default_skip(model, data));
        if restored::is_needed(model, recorded) {
            let mut predictions = Self::new(model, data, skip)?;
            restored::restore(model, recorded, &mut predictions);
            return Ok(predictions);
        }
        let model = match filtered::view(model, data)? {
            View::Direct(model) => model,
            View::Filtered(found) => return filtered::predictions(model, &found, skip),
        };
        let samples = samples_of(model, data, skip)?;
        let means = one_step::collect(model, &samples, |block| block.means);
        let one_step =
            Mat::from_fn(samples.len(), means.len(), |sample, state| means[state][sample]);
        drop(means);
        Ok(Self::with_free_run(model, &samples, one_step))
    }

    pub(crate) fn with_free_run(
        model: &impl Dynamics,
        samples: &Samples<'_>,
        one_step: Mat<f64>,
    ) -> Self {
        let mut free_run = Mat::full(one_step.nrows(), one_step.ncols(), f64::NAN);
        let mut slots = free_run.row_iter_mut().flat_map(|row| row.iter_mut());
        free_run::run(model, samples, |predicted, _| {
            predicted.iter().zip(&mut slots).for_each(|(&value, slot)| *slot = value);
        });
        drop(slots);
        Self { rows: samples.rows().collect(), one_step, free_run }
    }
}
