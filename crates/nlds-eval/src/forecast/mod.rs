//! Forecasts from simulated paths.

mod levels;
mod runaway;

use nlds_linalg::{Mat, all_finite, sum};
use nlds_model::{Dynamics, ModelError, Samples, Stepper, Trajectory};
use nlds_offline::Fit;
use nlds_sim::{Paths, SimError};
use rayon::prelude::*;

use self::levels::Levels;
use self::runaway::Fence;
use crate::backtest::point;
use crate::{EvalError, filtered, order_statistics};

/// The most numbers that the paths' memories, or the forecast itself, may take: 2 GB.
const MAX_VALUES: usize = 1 << 28;

/// A thread takes the intervals of states with at least this many values in all.
const THREAD_VALUES: usize = 1 << 13;

/// How far and how finely to forecast.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Horizon {
    /// How many steps past the last row.
    pub steps: usize,
    /// The probability that a state falls within its interval.
    pub level: f64,
    /// How many paths to simulate.
    pub paths: usize,
    /// Fixes the paths.
    pub seed: u64,
}

impl Horizon {
    /// 95% intervals from 10,000 paths, whose ends are good to about 3% of a standard deviation.
    pub fn steps(steps: usize) -> Self {
        Self { steps, level: 0.95, paths: 10_000, seed: 0 }
    }

    /// Refuses a horizon that is out of range, or too large to hold for `model`.
    pub fn check(self, model: &impl Dynamics) -> Result<(), ModelError> {
        let (states, width) = (model.columns().states().len(), model.columns().width());
        let memory = model.start(&vec![0.0; model.longest_lag() * width]);
        let values_per_path = memory.len() + width + states;
        let Self { steps, level, paths, .. } = self;
        ModelError::require_positive("the number of steps", steps as f64)?;
        let (inside, enough) = (0.0 < level && level < 1.0, paths as f64 * (1.0 - level) >= 2.0);
        ModelError::require("the level", level, inside, "between 0 and 1, such as 0.95")?;
        let allowed = "at least 2 / (1 - level), to reach the interval's ends";
        ModelError::require("the number of paths", paths as f64, enough, allowed)?;
        let values = paths.saturating_mul(values_per_path).max(steps.saturating_mul(3 * states));
        let (what, remedy) = ("numbers to hold", "take fewer paths or fewer steps");
        (values <= MAX_VALUES).then_some(()).ok_or(ModelError::TooLarge {
            what,
            limit: MAX_VALUES,
            remedy,
        })
    }
}

/// How a forecast's intervals allow for the errors in the model's weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WeightErrors {
    /// They are drawn from the weights' covariance.
    Drawn,
    /// They count as more noise, since the model is large or was learned from a stream.
    AsNoise,
    /// They are left out, since the model has no calibration.
    LeftOut,
}

/// The distribution of the coming states: a row per step, a column per state.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Forecast {
    /// The mean. Unless the model is linear, it differs from a run without noise.
    pub mean: Mat<f64>,
    /// The bottom of the interval: a value that a path took, so a count's is a count.
    pub lower: Mat<f64>,
    /// The top of the interval.
    pub upper: Mat<f64>,
    /// The fraction of the paths that have run away by each step. The figures are those of the rest.
    pub runaway: Vec<f64>,
    /// How the intervals allow for the errors in the weights.
    pub weight_errors: WeightErrors,
}

impl Forecast {
    /// Forecasts from the end of the `data` that `fit` was made on, allowing for the fit's errors.
    ///
    /// To forecast again, or from other data, keep [`Fit::calibrated`] and give it to [`new`](Self::new).
    pub fn of_fit(
        fit: &Fit,
        data: &Trajectory<'_>,
        future: &[f64],
        horizon: Horizon,
    ) -> Result<Self, EvalError> {
        if fit.model.filtered().is_some() {
            return Self::new(&fit.model, data, future, horizon);
        }
        let modelled = data.preprocessed(fit.model.columns().preprocessing())?;
        let samples = Samples::of_regressors(&modelled, fit.model.regressors().clone(), 0)?;
        ModelError::require_count("samples, as in the fit", fit.samples, samples.len())?;
        Self::new(&fit.calibrated(&samples).map_err(EvalError::Calibration)?, data, future, horizon)
    }

    /// Forecasts from the end of `data`. `future` holds a row of the model's inputs for each step,
    /// but for the last [few](Dynamics::input_delay) whose inputs act only later.
    ///
    /// A model without a [calibration](Dynamics::calibration) is taken for the truth. One with
    /// sensors starts from its filter's belief, and its intervals are those of the coming readings.
    pub fn new(
        model: &impl Dynamics,
        data: &Trajectory<'_>,
        future: &[f64],
        horizon: Horizon,
    ) -> Result<Self, EvalError> {
        let (columns, mut uncertain) = (model.columns(), None);
        let (recorded, data) = (data, &*data.preprocessed(columns.preprocessing())?);
        let mut memory = match filtered::filter(model, data)? {
            Some(found) => {
                let last_rows = |belief| filtered::last_rows(model, &found.states, belief);
                uncertain = found.last.as_ref().map(last_rows).transpose()?;
                last_memory(model, &found.states)?
            }
            None => last_memory(model, data)?,
        };
        let (states, width) = (columns.states().len(), columns.width());
        horizon.check(model)?;
        let future = &modelled_inputs(model, recorded, future, horizon.steps)?;
        let last = point::naive(recorded, recorded.rows(), 1, 1);
        let mut levels = Levels::new(columns.preprocessing(), &last, horizon.paths);
        let mut paths = Paths::new(model, &memory, horizon.paths, horizon.seed)?;
        if let Some((rows, root)) = &uncertain {
            paths.scatter(rows, root, horizon.seed, |rows| model.start(rows));
            memory = model.start(rows);
        }
        let fence = (!model.is_linear()).then(|| Fence::new(model, data));
        // Biased weights return to the mean too soon, where their errors would seem to matter less.
        let mut corrected = model.is_linear().then(|| (model.corrected_stepper(), memory.clone()));
        let mut stepper = model.stepper();

        let (mut row, mut forecast) = (vec![0.0; width], Self::empty(model, horizon.steps));
        for step in 0..horizon.steps {
            columns.set_inputs(&mut row, &future[step * (width - states)..]);
            let centre = stepper.regressors(&memory, &row);
            let reference = corrected.as_mut().map(|(run, memory)| run.regressors(memory, &row));
            paths.step(&row, centre, reference.unwrap_or(centre));
            if let Some((run, memory)) = &mut corrected {
                run.roll(memory, &mut row, |means, states| states.copy_from_slice(means));
            }
            fence.iter().for_each(|fence| fence.apply(&mut paths));

            // The first step may start from known rows, and noise averages out of a linear model.
            let (is_exact, live) =
                ((step == 0 && uncertain.is_none()) || model.is_linear(), paths.live());
            // The paths' means vary less than their states do.
            let total = |state| match live == horizon.paths {
                true => paths.means(state).map(sum).sum(),
                false => sum(&known(paths.means(state))),
            };
            let averages = Vec::from_iter(
                (0..states).filter(|_| !is_exact).map(|state| total(state) / live as f64),
            );
            stepper.roll(&mut memory, &mut row, |means, states| {
                states.copy_from_slice(if is_exact { means } else { &averages })
            });
            if 2 * live < horizon.paths || !all_finite(&row) {
                return Err(EvalError::ForecastOverflow { step: step + 1 });
            }
            forecast.runaway[step] = (horizon.paths - live) as f64 / horizon.paths as f64;
            match &mut levels {
                Some(levels) => {
                    let means = levels.step(&paths, &row[..states]);
                    forecast.record(step, &means, |state| known([levels.values(state)]), horizon);
                }
                None => forecast.record(
                    step,
                    &row[..states],
                    |state| known(paths.values(state)),
                    horizon,
                ),
            }
        }
        Ok(forecast)
    }

    fn empty(model: &impl Dynamics, steps: usize) -> Self {
        let weight_errors = match model.calibration() {
            Some(calibration) if calibration.roots.is_empty() => WeightErrors::AsNoise,
            Some(_) => WeightErrors::Drawn,
            None => WeightErrors::LeftOut,
        };
        let [mean, lower, upper] =
            [(); 3].map(|()| Mat::zeros(steps, model.columns().states().len()));
        Self { mean, lower, upper, runaway: vec![0.0; steps], weight_errors }
    }

    /// Fills in one step, from each state's `values` on the paths that are live.
    fn record(
        &mut self,
        step: usize,
        means: &[f64],
        values: impl Fn(usize) -> Vec<f64> + Sync,
        horizon: Horizon,
    ) {
        let states =
            (0..means.len()).into_par_iter().with_min_len(THREAD_VALUES.div_ceil(horizon.paths));
        let intervals: Vec<_> =
            states.map(|state| interval(&values(state), horizon.level)).collect();
        for (state, [lower, upper]) in intervals.into_iter().enumerate() {
            self.mean[(step, state)] = means[state];
            (self.lower[(step, state)], self.upper[(step, state)]) = (lower, upper);
        }
    }
}

/// The values of `runs` that are not NaN.
fn known<'a>(runs: impl IntoIterator<Item = &'a [f64]>) -> Vec<f64> {
    let mut values = Vec::from_iter(runs).concat();
    if !all_finite(&values) {
        values.retain(|value| !value.is_nan());
    }
    values
}

/// The inputs that `model` sees in the `steps` after `data`, from the recorded ones in `future`.
fn modelled_inputs(
    model: &impl Dynamics,
    data: &Trajectory<'_>,
    future: &[f64],
    steps: usize,
) -> Result<Vec<f64>, EvalError> {
    let (inputs, driven) = (data.columns().inputs(), steps.saturating_sub(model.input_delay()));
    SimError::require_inputs(
        inputs,
        future.iter().take_while(|value| value.is_finite()).count(),
        driven,
    )?;
    let mut future = future[..driven * inputs.len()].to_vec();
    // The last inputs act on no step, and need only have logarithms.
    future.resize(steps * inputs.len(), 1.0);
    Ok(data.future_inputs(model.columns(), &future, steps)?)
}

/// The order statistics that leave `(1 − level) / 2` of the values, or fewer, on each side.
fn interval(values: &[f64], level: f64) -> [f64; 2] {
    let Some(last) = values.len().checked_sub(1) else { return [f64::NAN; 2] };
    let outside = (0.5 * (1.0 - level) * last as f64) as usize;
    order_statistics::from_ends(values, [outside]).map(|[end]| end)
}

/// The model's memory at the end of `data`.
fn last_memory(model: &impl Dynamics, data: &Trajectory<'_>) -> Result<Vec<f64>, EvalError> {
    model.columns().check_shape(data.columns())?;
    let (needed, width) = (model.longest_lag(), model.columns().width());
    let run_start = data.runs().last().map_or(0, |run| run.rows.start);
    let found = data.rows() - data.incomplete_rows().last().map_or(0, |row| row + 1).max(run_start);
    if found < needed {
        return Err(EvalError::MissingLags { needed, found });
    }
    model.check_start(&data.values()[(data.rows() - needed) * width..], data.rows() - needed)?;
    Ok(model.start(&data.values()[run_start * width..]))
}
