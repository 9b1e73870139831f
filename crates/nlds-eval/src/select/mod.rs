//! Choosing the link, the lags, the degree and the penalties from the data.

mod candidates;
mod counts;
mod periods;
mod scorer;
mod stepwise;
mod validation;

use std::collections::BTreeMap;
use std::fmt;

pub use counts::varies_like_counts;
use nlds_model::{
    Cancellable, Design, Family, Link, Preprocessing, Samples, SourceError, Trajectory,
};
use nlds_offline::{Fit, FitError, Offline, Penalty};
use nlds_statespace::SensorNoise;
pub use periods::periods;

use crate::EvalError;

/// How candidates are compared. Lower is better under each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Criterion {
    /// Fit on the first three quarters, and take the one-step loss on the rest. With four trials or
    /// more, the split falls between two trials.
    Holdout,
    /// Schwarz's information criterion, per sample.
    Bic,
    /// Akaike's, which admits larger models.
    Aic,
    /// The squared errors of forecasts from many origins in the later rows, over the best naive one's.
    Backtest {
        /// The length of each forecast.
        steps: usize,
    },
    /// The same for the free run through the last quarter of the rows.
    FreeRun,
}

impl Criterion {
    /// Whether it judges a model by more than one step at a time.
    pub fn is_by_use(self) -> bool {
        matches!(self, Self::Backtest { .. } | Self::FreeRun)
    }
}

impl fmt::Display for Criterion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Holdout => "holdout",
            Self::Bic => "bic",
            Self::Aic => "aic",
            Self::Backtest { .. } => "backtest",
            Self::FreeRun => "free-run",
        })
    }
}

/// What is fixed and what is to be chosen. By default everything is fixed, at a linear model.
#[derive(Clone, Debug, PartialEq)]
pub struct Search {
    /// The link, or `None` to choose it with its parameter.
    pub link: Option<Link>,
    /// The noise family, or `None` to infer it. Only links that it allows are tried.
    pub family: Option<Family>,
    /// The design, apart from what is to be chosen.
    pub design: Design,
    /// The links of single states, by name.
    pub links: BTreeMap<String, Link>,
    /// What is done to the data, apart from what is to be chosen.
    pub preprocessing: Preprocessing,
    /// Whether the sensors are noisy, or `None` to find out. That needs a criterion by use.
    pub sensor_noise: Option<bool>,
    /// Whether to choose the lags.
    pub auto_lags: bool,
    /// Whether to choose each input's dead time and last lag.
    pub auto_input_lags: bool,
    /// Whether to choose whose past each state depends on.
    pub auto_coupling: bool,
    /// Whether to choose seasons, from `periods` and those that the data shows.
    pub auto_seasons: bool,
    /// The periods that the data's clock suggests, in steps.
    pub periods: Vec<f64>,
    /// Whether to try a trend.
    pub auto_trend: bool,
    /// Whether to try differences of the slow states. That needs a criterion by use.
    pub auto_difference: bool,
    /// Whether to choose the degree, from 1 to 5.
    pub auto_degree: bool,
    /// The ridge penalty, or `None` to choose it.
    pub ridge: Option<f64>,
    /// The lasso penalty, or `None` to choose it.
    pub lasso: Option<f64>,
    /// Whether a given lasso is in each state's standard deviations. A chosen one always is.
    pub relative_lasso: bool,
    /// `None` is held-out rows if there is a penalty, and BIC if not.
    pub criterion: Option<Criterion>,
}

impl Default for Search {
    fn default() -> Self {
        Self {
            link: Some(Link::identity()),
            family: None,
            design: Design::default(),
            links: BTreeMap::new(),
            preprocessing: Preprocessing::default(),
            sensor_noise: Some(false),
            auto_lags: false,
            auto_input_lags: false,
            auto_coupling: false,
            auto_seasons: false,
            periods: Vec::new(),
            auto_trend: false,
            auto_difference: false,
            auto_degree: false,
            ridge: Some(0.0),
            lasso: Some(0.0),
            relative_lasso: false,
            criterion: None,
        }
    }
}

impl Search {
    /// A search that chooses everything, by `criterion`.
    pub fn everything(criterion: Criterion) -> Self {
        Self {
            link: None,
            sensor_noise: None,
            auto_lags: true,
            auto_input_lags: true,
            auto_coupling: true,
            auto_seasons: true,
            auto_trend: true,
            auto_difference: true,
            auto_degree: true,
            ridge: None,
            criterion: Some(criterion),
            ..Self::default()
        }
    }

    /// The model that it describes, with the defaults for what it leaves open.
    pub fn fixed(&self) -> Candidate {
        let [ridge, lasso] = [self.ridge, self.lasso].map(Option::unwrap_or_default);
        Candidate {
            link: self.link.clone().unwrap_or_else(Link::identity),
            links: self.links.clone(),
            family: self.family,
            design: self.design.clone(),
            preprocessing: self.preprocessing.clone(),
            sensor_noise: self.sensor_noise == Some(true),
            penalty: Penalty { ridge, lasso },
            relative_lasso: self.is_lasso_relative(),
            parameters: 0.0,
            value: Ok(f64::NAN),
        }
    }

    /// Tries candidates, one choice at a time, until no change improves on the best.
    pub fn run(&self, data: &Trajectory<'_>) -> Result<Selection, EvalError> {
        self.run_observed(data, |_| {})
    }

    /// [`run`](Self::run), showing `observer` each candidate once it is scored.
    pub fn run_observed(
        &self,
        data: &Trajectory<'_>,
        observer: impl FnMut(&Candidate),
    ) -> Result<Selection, EvalError> {
        self.run_until(data, &|| false, observer)
    }

    /// The same, which fails soon after `is_cancelled` says so.
    pub fn run_until(
        &self,
        data: &Trajectory<'_>,
        is_cancelled: &(dyn Fn() -> bool + Sync),
        mut observer: impl FnMut(&Candidate),
    ) -> Result<Selection, EvalError> {
        stepwise::run(self, data, &mut observer, is_cancelled)
    }

    /// Whether the lasso is in each state's standard deviations, so that units do not matter.
    pub fn is_lasso_relative(&self) -> bool {
        self.relative_lasso || self.lasso.is_none()
    }

    fn is_penalised(&self) -> bool {
        self.ridge != Some(0.0) || self.lasso != Some(0.0)
    }
}

/// One model that a search considered.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Candidate {
    /// Its link.
    pub link: Link,
    /// The links of single states, which the search was given.
    pub links: BTreeMap<String, Link>,
    /// What it does to the data.
    pub preprocessing: Preprocessing,
    /// Whether it takes the sensors to be noisy.
    pub sensor_noise: bool,
    /// The noise family that the search was given.
    pub family: Option<Family>,
    /// Its regressors.
    pub design: Design,
    /// Its penalty.
    pub penalty: Penalty,
    /// Whether the lasso is in each state's standard deviations.
    pub relative_lasso: bool,
    /// Its degrees of freedom over all states, the link's parameter included. Zero if skipped.
    pub parameters: f64,
    /// The criterion's value, or why the data cannot support this candidate.
    pub value: Result<f64, FitError>,
}

/// The outcome of a search.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Selection {
    /// Every candidate, in the order tried.
    pub candidates: Vec<Candidate>,
    /// The index of the simplest candidate among those that tie with the best.
    pub chosen: usize,
    /// How they were compared.
    pub criterion: Criterion,
    /// The number of samples on which every one of them was scored.
    pub samples: usize,
    /// Under a criterion by use, the chosen model's error beside the naive ones.
    pub held_out: Option<HeldOutErrors>,
    /// The bounds of the search that the chosen model has reached, so that a larger one may be better.
    pub limits: Vec<Limit>,
}

/// Root mean squared errors on the rows that were held out, over all steps and states.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct HeldOutErrors {
    /// The chosen model's.
    pub model: f64,
    /// The same for each state.
    pub model_by_state: Vec<f64>,
    /// That of repeating the last row.
    pub persistence: f64,
    /// That of repeating the last season, if there is one.
    pub seasonal: Option<f64>,
    /// That of the fitted rows' mean.
    pub mean: f64,
}

/// A bound of a search, with its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// The most lags that the data has room for.
    Lags(usize),
    /// The longest lag of an input.
    InputLags(usize),
    /// The highest degree.
    Degree(usize),
}

impl Selection {
    /// The chosen candidate as an estimator, to be fitted on all the data. One that has
    /// preprocessing or noisy sensors needs [`Candidate::fit`].
    pub fn estimator(&self) -> Offline {
        self.candidates[self.chosen].estimator()
    }
}

impl Candidate {
    /// The offline estimator with its link, design and penalty. It allows unbounded weights, as of a
    /// refractory bin, since a model that has some can still be the right one.
    pub fn estimator(&self) -> Offline {
        let estimator =
            Offline::new(self.link.clone()).links(self.links.clone()).family(self.family);
        estimator
            .design(self.design.clone())
            .penalty(self.penalty)
            .relative_lasso(self.relative_lasso)
            .allow_unbounded(true)
    }

    /// Fits it to recorded `data`, unless `is_cancelled` ends that.
    pub fn fit(
        &self,
        data: &Trajectory<'_>,
        is_cancelled: &(dyn Fn() -> bool + Sync),
    ) -> Result<Fit, FitError> {
        let data = data.preprocessed(&self.preprocessing)?;
        if self.sensor_noise {
            let estimator = SensorNoise::new(self.link.clone()).design(self.design.clone());
            let fit = estimator.fit_observed(&data, is_cancelled, |_| {});
            return fit.map_err(|error| SourceError::Failed(error.to_string()).into());
        }
        self.estimator()
            .fit_source(&Cancellable::new(&Samples::new(&data, &self.design)?, is_cancelled))
    }

    fn is_same_model(&self, other: &Self) -> bool {
        (&self.link, &self.design, &self.preprocessing, self.sensor_noise, self.penalty)
            == (&other.link, &other.design, &other.preprocessing, other.sensor_noise, other.penalty)
    }
}
