//! The options of a fit.

use std::path::PathBuf;

use bytesize::ByteSize;
use nlds_eval::{Criterion, Search};
use nlds_io::Argument::{self, Name};
use nlds_io::ReadOptions;
use nlds_model::{Dynamics, Link};
use nlds_offline::{Method, Offline, Penalty, Steps};
use serde::{Deserialize, Serialize};

use crate::ModelFile;
use crate::error::{Result, require};
use crate::results::StdErrors;
use crate::spec::{DataSpec, ModelSpec, keyword, keywords, level};

/// Standard errors cost states × regressors², so larger models get them only on request.
const MOST_WEIGHTS_WITH_ERRORS: usize = 1_000;
/// The median of five fits stands two bad segments, and each still has a fifth of the data.
const DEFAULT_SEGMENTS: usize = 5;

/// What to [`fit`](crate::fit()), and what to save.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct FitSpec {
    /// Save the model here
    #[cfg_attr(feature = "clap", arg(short, long, value_name = "FILE"))]
    pub output: Option<PathBuf>,

    /// Write one self-contained HTML page about the fit
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub report: Option<PathBuf>,

    /// Hold at most this much data, such as 500MB, and read more again for each pass [default: what is free]
    #[cfg_attr(feature = "clap", arg(long, value_name = "SIZE"))]
    pub memory: Option<ByteSize>,

    /// How files are read.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub data: DataSpec,

    /// The model.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub model: ModelSpec,

    /// The estimator.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub estimator: OfflineSpec,
}

/// An offline estimator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum FitMethod {
    /// The proxy loss's minimiser, with nothing to tune
    #[default]
    Accelerated,
    /// The paper's Algorithm 1, from zero
    Newton,
    /// Plain gradient steps, from zero
    Glmtron,
    /// The geometric median of fits on separate segments
    MedianOfMeans,
}

/// What `auto` compares candidates by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum SelectBy {
    /// The error on the last quarter of the rows or trials
    Holdout,
    /// Schwarz's information criterion
    Bic,
    /// Akaike's information criterion
    Aic,
}

/// The offline estimator and its standard errors.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(next_help_heading = "Estimator"))]
pub struct OfflineSpec {
    /// How the weights are found
    #[cfg_attr(feature = "clap", arg(long, value_name = "M", value_enum, default_value_t))]
    pub method: FitMethod,

    /// Go on to minimise the squared loss, by Gauss-Newton steps
    #[cfg_attr(feature = "clap", arg(long))]
    pub refine: bool,

    /// Stop this close to the minimiser, relative to each state's weights [default: 1e-6]
    #[cfg_attr(feature = "clap", arg(long, value_name = "X"))]
    pub tolerance: Option<f64>,

    /// Fail if it has not converged by then [default: 1000, or 100000 for newton and glmtron]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub max_iterations: Option<usize>,

    /// The step γ of newton or glmtron
    #[cfg_attr(feature = "clap", arg(long, value_name = "γ"))]
    pub step: Option<f64>,

    /// Run exactly this many iterations of newton or glmtron
    #[cfg_attr(feature = "clap", arg(long, value_name = "M"))]
    pub iterations: Option<usize>,

    /// The number of segments of median-of-means [default: 5]
    #[cfg_attr(feature = "clap", arg(long, value_name = "K"))]
    pub segments: Option<usize>,

    /// The samples left out between those segments [default: a twentieth of a segment]
    #[cfg_attr(feature = "clap", arg(long, value_name = "U"))]
    pub gap: Option<usize>,

    /// Measure the lasso in each state's standard deviations, as auto does
    #[cfg_attr(feature = "clap", arg(long))]
    pub lasso_relative: bool,

    /// Standard errors [default: conservative, for up to 1,000 weights]
    #[cfg_attr(feature = "clap", arg(long, value_name = "KIND"))]
    pub errors: Option<StdErrors>,

    /// The confidence level of the weights' intervals [default: 0.95]
    #[cfg_attr(feature = "clap", arg(long))]
    pub level: Option<f64>,

    /// How auto compares candidates [default: bic, or holdout with a penalty]
    #[cfg_attr(feature = "clap", arg(long, value_name = "C"))]
    pub select: Option<SelectBy>,

    /// Fixes the random starts of --hidden [default: 0]
    #[cfg_attr(feature = "clap", arg(long, value_name = "S"))]
    pub seed: Option<u64>,
}

impl FitSpec {
    /// The options that the model of `file` was fitted with.
    pub(crate) fn of_model(file: &ModelFile) -> Result<Self> {
        let mut options = file.conventions.options.clone();
        options.remove(super::result::REFUTED_BY);
        // A stream's model, and one from the first release, have only their designs to go by.
        if let Some((model, design)) =
            file.model.lag_model().and_then(|model| Some((model, model.regressors().design()?)))
            && options.is_empty()
        {
            let search =
                Search { link: model.link().cloned(), design: design.clone(), ..Search::default() };
            options = keywords::of_candidate(&search.fixed(), model.columns());
        }
        let spec = Self::deserialize(serde_json::Value::from(options.clone()))
            .ok()
            .filter(|_| !options.is_empty());
        let sentence =
            "the model file does not say how the model was fitted; fit it again, or leave out {}";
        require(spec.is_some(), sentence, &[Name("refit")]).map(|()| spec.unwrap_or_default())
    }

    pub(crate) fn read_options(&self) -> ReadOptions {
        let memory = self.memory.map(|size| size.as_u64());
        ReadOptions {
            memory,
            keep_times: self.report.is_some(),
            keep_steps: self.model.needs_steps(),
            bridges_gaps: self.model.sensor_noise || self.model.is_plant(),
            ..self.data.for_design(&self.model.search().design)
        }
    }

    /// [`check`](Self::check), where each series is to have a model.
    pub(crate) fn check_for_each(&self) -> Result<()> {
        self.check()?;
        require(self.data.is_by_series(), "name the column of ids with {}", &[Name("by")])?;
        let sentence = "{} describes one model; leave it out with {}";
        require(self.report.is_none(), sentence, &[Name("report"), Name("by")])
    }

    /// Refuses, before any data is read, an option that would have no effect.
    pub(crate) fn check(&self) -> Result<()> {
        let OfflineSpec { method, step, iterations, segments, gap, select, .. } = self.estimator;
        level(self.estimator.level)?;
        self.model.check()?;
        super::plant::check(self)?;
        if self.model.sensor_noise {
            super::sensors::check(self)?;
        }
        let named = |method| Argument::text("method", keyword(method));
        require(
            matches!(method, FitMethod::Newton | FitMethod::Glmtron)
                || (step.is_none() && iterations.is_none()),
            "{} and {} need {} or glmtron",
            &[Name("step"), Name("iterations"), named(FitMethod::Newton)],
        )?;
        require(
            method == FitMethod::MedianOfMeans || segments.or(gap).is_none(),
            "{} and {} need {}",
            &[Name("segments"), Name("gap"), named(FitMethod::MedianOfMeans)],
        )?;
        require(
            iterations.is_none() || self.estimator.max_iterations.is_none(),
            "{} is exact; leave out {}",
            &[Name("iterations"), Name("max_iterations")],
        )?;
        require(
            select.is_none() || self.model.has_auto(),
            "{} needs an option that is auto, such as {}",
            &[Name("select"), Argument::text("lags", "auto")],
        )?;
        require(
            !self.estimator.lasso_relative || self.model.lasso.is_some(),
            "{} needs {}",
            &[Name("lasso_relative"), Name("lasso")],
        )?;
        // A penalty that is to be chosen conflicts with whatever any other does.
        let Search { ridge, lasso, .. } = self.model.search();
        let ridge = ridge.or(self.model.ridge.is_none().then_some(0.0));
        let penalty = Penalty { ridge: ridge.unwrap_or(1.0), lasso: lasso.unwrap_or(1.0) };
        let errors = self.estimator.errors.unwrap_or(StdErrors::None);
        Ok(self.estimator.estimator(Link::identity(), penalty, errors).check()?)
    }
}

impl OfflineSpec {
    pub(super) fn estimator(&self, link: Link, penalty: Penalty, errors: StdErrors) -> Offline {
        let steps = Steps { step: self.step, iterations: self.iterations };
        let (segments, gap) = (self.segments.unwrap_or(DEFAULT_SEGMENTS), self.gap);
        let method = match self.method {
            FitMethod::Accelerated => Method::Accelerated,
            FitMethod::Newton => Method::Newton(steps),
            FitMethod::Glmtron => Method::Glmtron(steps),
            FitMethod::MedianOfMeans => Method::MedianOfMeans { segments, gap },
        };
        let estimator = Offline::new(link).method(method).refine(self.refine).allow_unbounded(true);
        let estimator = self.tolerance.into_iter().fold(estimator, Offline::tolerance);
        let estimator = self.max_iterations.into_iter().fold(estimator, Offline::max_iterations);
        estimator.penalty(penalty).errors(errors.into())
    }

    /// The errors asked for, or else the default. `None` if that would take too long.
    pub(super) fn errors(&self, weights: usize, is_biased: bool) -> Option<StdErrors> {
        let is_invalid = is_biased || self.method == FitMethod::MedianOfMeans;
        let affordable = (weights <= MOST_WEIGHTS_WITH_ERRORS).then_some(StdErrors::Conservative);
        self.errors.or(is_invalid.then_some(StdErrors::None)).or(affordable)
    }

    /// The options that change the weights, by name.
    pub(super) fn keywords(&self) -> serde_json::Map<String, serde_json::Value> {
        use serde_json::json;
        keywords::set([
            ("method", json!(Some(self.method).filter(|&method| method != FitMethod::default()))),
            ("refine", json!(self.refine)),
            ("step", json!(self.step)),
            ("iterations", json!(self.iterations)),
            ("segments", json!(self.segments)),
            ("gap", json!(self.gap)),
        ])
    }

    pub(super) fn criterion(&self) -> Option<Criterion> {
        self.select.map(|name| match name {
            SelectBy::Holdout => Criterion::Holdout,
            SelectBy::Bic => Criterion::Bic,
            SelectBy::Aic => Criterion::Aic,
        })
    }

    pub(super) fn name(&self) -> String {
        keyword(self.method) + if self.refine { "+refine" } else { "" }
    }
}
