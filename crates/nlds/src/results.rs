//! The parts of results. A field's name is its JSON key, on which scripts rely.

use nlds_eval::{Accuracy, Score};
use nlds_linalg::{Mat, by_rows};
use nlds_model::{Dynamics, Family, Link, Model, Regressors};
use nlds_offline::{DriverTest, Errors, Inference, Weight, Withheld};
use nlds_statespace::{Ensemble, Size, Tried};
use serde::{Deserialize, Serialize, Serializer};

use crate::AnyModel;

/// A model, and how it was learned.
#[derive(Clone, Debug, Serialize)]
pub struct Fitted {
    /// The model. Its names, weights, link and noise are keys of their own.
    #[serde(flatten, serialize_with = "model_keys")]
    pub model: AnyModel,
    /// How many samples were used.
    pub samples: usize,
    /// How many unbroken runs they came in.
    pub segments: usize,
    /// The regressors that were given weight 0, as collinear with others.
    pub dropped: Vec<String>,
    /// The estimator's name.
    pub method: String,
    /// The time taken.
    pub seconds: Seconds,
}

/// Hidden states have a list of `networks`, and null for what only a regression has.
fn model_keys<S: Serializer>(model: &AnyModel, serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct ModelKeys<'a> {
        states: &'a [String],
        inputs: &'a [String],
        regressors: Option<Vec<String>>,
        weights: Option<Rows>,
        link: Option<&'a Link>,
        lags: Option<usize>,
        degree: Option<usize>,
        #[serde(skip_serializing_if = "Option::is_none")]
        networks: Option<Vec<Size>>,
        noise_family: Option<Family>,
        #[serde(with = "by_rows")]
        noise_covariance: &'a Mat<f64>,
        noise_dispersion: &'a [f64],
        #[serde(skip_serializing_if = "Option::is_none")]
        sensor_sigma: Option<&'a [f64]>,
    }
    #[derive(Serialize)]
    struct Rows(#[serde(with = "by_rows")] Mat<f64>);

    let (regression, noise) = (model.regression(), model.noise());
    let regressors = regression.map(Model::regressors);
    let keys = ModelKeys {
        states: model.columns().states(),
        inputs: &model.columns().names()
            [model.columns().states().len()..model.columns().recorded_width()],
        regressors: regressors.map(Regressors::names),
        weights: regression.map(|model| Rows(model.weights().to_owned())),
        link: regression.and_then(Model::link),
        lags: regressors.map(Regressors::state_lags),
        degree: regressors.map(Regressors::degree),
        networks: model.ensemble().map(Ensemble::sizes),
        noise_family: regression.map_or(Some(Family::Gaussian), Model::family),
        noise_covariance: &noise.covariance,
        noise_dispersion: &noise.dispersion,
        sensor_sigma: noise.sensor_sigma.as_deref(),
    };
    keys.serialize(serializer)
}

/// How a fit by the free run did on the last quarter of each record, before that was fitted to.
#[derive(Clone, Debug, Serialize)]
pub struct HeldOut {
    /// Each state's root mean squared error.
    pub held_out_rmse: Vec<f64>,
    /// The best candidate of each size.
    pub tried: Vec<Tried>,
}

/// Where the time went.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Seconds {
    /// On getting the data.
    pub read: f64,
    /// On learning from it.
    pub fit: f64,
}

/// A kind of standard errors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum StdErrors {
    /// Keeps its level with few rows, changing variance, correlated residuals or a unit root
    Conservative,
    /// HC1: valid whatever the noise's variance, given many rows per weight
    Robust,
    /// From the noise family and its fitted dispersion
    Classical,
    /// Valid if the noise is correlated within a trial
    Cluster,
    /// Only the weights: no errors, tests or checks
    None,
}

impl From<StdErrors> for Errors {
    fn from(kind: StdErrors) -> Self {
        match kind {
            StdErrors::Conservative => Self::Conservative,
            StdErrors::Robust => Self::Robust,
            StdErrors::Classical => Self::Classical,
            StdErrors::Cluster => Self::Cluster,
            StdErrors::None => Self::None,
        }
    }
}

/// What the standard errors say. Each matrix is shaped like the weights, and is NaN where a weight
/// has no error.
#[derive(Clone, Debug, Serialize)]
pub struct Uncertainty {
    /// The standard errors.
    #[serde(with = "by_rows")]
    pub std_errors: Mat<f64>,
    /// The confidence level of the intervals.
    pub level: f64,
    /// Their bottoms.
    #[serde(with = "by_rows")]
    pub lower: Mat<f64>,
    /// Their tops.
    #[serde(with = "by_rows")]
    pub upper: Mat<f64>,
    /// Two-sided, of each weight being zero.
    #[serde(with = "by_rows")]
    pub p_values: Mat<f64>,
    /// A test for each column and state.
    pub drivers: Vec<Driver>,
    /// What was left out, since it would not have kept its level.
    pub withheld: Vec<Omission>,
    /// The interval of each sensor's deviation, if the model has sensors.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sensor_intervals: Vec<[f64; 2]>,
}

/// Something that is not claimed of one state.
#[derive(Clone, Debug, Serialize)]
pub struct Omission {
    /// The state.
    pub state: String,
    /// Its `intervals`, or some of its `tests`.
    pub what: Withheld,
}

/// One weight, by name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct WeightName {
    /// Its row.
    pub state: String,
    /// Its column.
    pub regressor: String,
}

impl WeightName {
    pub(crate) fn new(model: &Model, (state, regressor): (usize, usize)) -> Self {
        Self {
            state: model.columns().states()[state].clone(),
            regressor: model.regressors().name(regressor),
        }
    }
}

/// The test that a column does not help to predict a state.
#[derive(Clone, Debug, Serialize)]
pub struct Driver {
    /// The column.
    pub source: String,
    /// The state.
    pub target: String,
    /// How many weights are tested.
    pub weights: usize,
    /// Wald's statistic, or the score statistic.
    pub statistic: f64,
    /// Small if the column helps.
    pub p_value: f64,
    /// Benjamini and Hochberg's false discovery rate.
    pub q_value: f64,
    /// How many more lags were fitted, but not tested, to make the test hold.
    pub extra_lags: usize,
}

impl Uncertainty {
    pub(crate) fn new(model: &Model, inference: &Inference, level: f64) -> Self {
        let (std_errors, names) = (inference.std_errors().to_owned(), model.columns().names());
        let (states, regressors) = std_errors.shape();
        let estimates = inference.estimates(level);
        let part = |of: fn(Weight) -> f64| {
            Mat::from_fn(states, regressors, |i, j| estimates[(i, j)].map_or(f64::NAN, of))
        };
        let driver = |&DriverTest {
                          source,
                          target,
                          weights,
                          statistic,
                          p_value,
                          q_value,
                          extra_lags,
                          ..
                      }: &_| {
            let (source, target) = (names[source].clone(), names[target].clone());
            Driver { source, target, weights, statistic, p_value, q_value, extra_lags }
        };
        let [lower, upper] = [part(|weight| weight.lower), part(|weight| weight.upper)];
        let drivers = inference.drivers().iter().map(driver).collect();
        let omission =
            |&(state, what): &(usize, Withheld)| Omission { state: names[state].clone(), what };
        let withheld = inference.withheld().iter().map(omission).collect();
        Self {
            std_errors,
            level,
            lower,
            upper,
            p_values: part(|weight| weight.p_value),
            drivers,
            withheld,
            sensor_intervals: (0..states)
                .filter_map(|state| inference.sensor_interval(state, level))
                .collect(),
        }
    }
}

/// A model's errors beside those of two baselines.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scores {
    /// How many rows were predicted.
    pub samples: usize,
    /// How many unbroken runs they came in.
    pub segments: usize,
    /// Each row predicted from the observed rows before it.
    pub one_step: PredictionErrors,
    /// Each segment predicted from its first rows and its inputs alone.
    pub free_run: FreeRunErrors,
    /// Each row predicted by the one before it.
    pub persistence: PredictionErrors,
    /// Each row predicted by the mean of the rows scored.
    pub mean: PredictionErrors,
}

/// How a free run went.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FreeRunErrors {
    /// Its errors.
    #[serde(flatten)]
    pub errors: PredictionErrors,
    /// The row of its file at which it blew up, counted from 0.
    pub diverged_at: Option<u64>,
}

impl From<Score> for Scores {
    fn from(score: Score) -> Self {
        let Score { samples, segments, diverged_at, .. } = score;
        let errors = score.free_run.map(Into::into).unwrap_or_default();
        let free_run = FreeRunErrors { errors, diverged_at: diverged_at.map(|row| row as u64) };
        let [one_step, persistence, mean] =
            [score.one_step, score.persistence, score.mean].map(Into::into);
        Self { samples, segments, one_step, free_run, persistence, mean }
    }
}

impl Scores {
    /// The errors of several series together. Each keeps its own mean as the baseline.
    pub(crate) fn pooled(parts: &[&Self]) -> Self {
        let (samples, segments) =
            parts.iter().fold((0, 0), |sums, part| (sums.0 + part.samples, sums.1 + part.segments));
        // The mean over all samples of a figure's `power`, unless a series lacks the figure.
        let mean = |figures: &dyn Fn(&Self) -> Option<Vec<f64>>, power| {
            let mut means = vec![0.0; figures(parts.first()?)?.len()];
            for part in parts {
                for (mean, figure) in means.iter_mut().zip(figures(part)?) {
                    *mean += figure.powi(power) * part.samples as f64 / samples as f64;
                }
            }
            Some(means)
        };
        let variances = mean(&|part| part.mean.rmse.clone(), 2).unwrap_or_default();
        let pool = |errors: fn(&Self) -> &PredictionErrors| {
            let Some(squares) = mean(&|part| errors(part).rmse.clone(), 2) else {
                return PredictionErrors::default();
            };
            let explained = |(error, &variance): (&f64, &f64)| {
                if variance > 0.0 { 1.0 - error / variance } else { f64::NAN }
            };
            PredictionErrors {
                rmse: Some(squares.iter().map(|square| square.sqrt()).collect()),
                pooled_rmse: Some((squares.iter().sum::<f64>() / squares.len() as f64).sqrt()),
                r2: Some(squares.iter().zip(&variances).map(explained).collect()),
                deviance: mean(&|part| errors(part).deviance.clone(), 1),
            }
        };
        let diverged_at = parts.iter().find_map(|part| part.free_run.diverged_at);
        Self {
            samples,
            segments,
            one_step: pool(|part| &part.one_step),
            free_run: FreeRunErrors { errors: pool(|part| &part.free_run.errors), diverged_at },
            persistence: pool(|part| &part.persistence),
            mean: pool(|part| &part.mean),
        }
    }
}

/// The errors of one way of predicting. All are `None` if it blew up.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PredictionErrors {
    /// Each state's root mean squared error.
    pub rmse: Option<Vec<f64>>,
    /// That of all states together.
    pub pooled_rmse: Option<f64>,
    /// The fraction of each state's variance that is explained.
    pub r2: Option<Vec<f64>>,
    /// Each state's mean deviance, for counts and events.
    pub deviance: Option<Vec<f64>>,
}

impl From<Accuracy> for PredictionErrors {
    fn from(accuracy: Accuracy) -> Self {
        let (pooled_rmse, deviance) = (Some(accuracy.pooled_rmse()), accuracy.deviance);
        Self { rmse: Some(accuracy.rmse), pooled_rmse, r2: Some(accuracy.r2), deviance }
    }
}

/// A stream's model so far, and how its earlier models have predicted.
#[derive(Clone, Debug, Serialize)]
pub struct Interim {
    /// The model, unless the samples so far determine none.
    #[serde(flatten)]
    pub fitted: Option<Fitted>,
    /// What there is to say until they do.
    #[serde(flatten)]
    pub(crate) unfitted: Option<Unfitted>,
    /// The errors since the last interim result.
    pub one_step: OneStepErrors,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Unfitted {
    pub weights: (),
    pub samples: usize,
}

/// The errors of predictions that were made before their rows were learned.
#[derive(Clone, Debug, Serialize)]
pub struct OneStepErrors {
    /// How many samples were predicted.
    pub samples: usize,
    /// Each state's root mean squared error, if any were.
    pub rmse: Option<Vec<f64>>,
}
