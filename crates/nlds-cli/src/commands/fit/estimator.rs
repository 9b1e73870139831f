//! The flags that choose the offline estimator and its standard errors.

use clap::{Args, ValueEnum};
use nlds_eval::Criterion;
use nlds_offline::{Errors, Method, Offline, Penalty, Steps};

use crate::flags::{ModelFlags, level};
use crate::require;
use crate::terminal::note;

/// Robust errors cost states × regressors², so larger models get them only on request.
const MOST_WEIGHTS_WITH_ERRORS: usize = 1_000;
const DEFAULT_SEGMENTS: usize = 5;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum MethodName {
    /// The proxy loss's minimiser, with nothing to tune
    Accelerated,
    /// The paper's Algorithm 1, from zero
    Newton,
    /// Plain gradient steps, from zero
    Glmtron,
    /// The geometric median of fits on separate segments
    MedianOfMeans,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum ErrorsName {
    /// Valid whatever the noise's variance
    Robust,
    /// From the noise family and its fitted dispersion
    Classical,
    /// Valid if the noise is correlated within a trial
    Cluster,
    /// Only the weights: no errors, tests or checks
    None,
}

#[derive(Clone, Copy, ValueEnum)]
enum CriterionName {
    /// The error on the last quarter of the rows or trials
    Holdout,
    /// Schwarz's information criterion
    Bic,
    /// Akaike's information criterion
    Aic,
}

#[derive(Args)]
#[command(next_help_heading = "Estimator")]
pub struct EstimatorFlags {
    /// How the weights are found
    #[arg(long, value_name = "M", default_value = "accelerated")]
    method: MethodName,

    /// Go on to minimise the squared loss, by Gauss-Newton steps
    #[arg(long)]
    refine: bool,

    /// The step γ of newton or glmtron
    #[arg(long, value_name = "γ")]
    step: Option<f64>,

    /// Run exactly this many iterations of newton or glmtron
    #[arg(long, value_name = "M")]
    iterations: Option<usize>,

    /// The number of segments of median-of-means [default: 5]
    #[arg(long, value_name = "K")]
    segments: Option<usize>,

    /// The samples left out between those segments [default: a twentieth of a segment]
    #[arg(long, value_name = "U")]
    gap: Option<usize>,

    /// Standard errors [default: robust, for up to 1,000 weights]
    #[arg(long, value_name = "KIND")]
    errors: Option<ErrorsName>,

    /// The confidence level of the weights' intervals
    #[arg(long, default_value_t = 0.95, value_parser = level)]
    pub level: f64,

    /// How auto compares candidates [default: bic, or holdout with a penalty]
    #[arg(long, value_name = "C")]
    select: Option<CriterionName>,
}

impl EstimatorFlags {
    /// Refuses, before any data is read, a flag that would have no effect.
    pub fn check(&self, model: &ModelFlags) -> anyhow::Result<()> {
        let stepped = matches!(self.method, MethodName::Newton | MethodName::Glmtron);
        let (median, default) =
            (self.method == MethodName::MedianOfMeans, self.method == MethodName::Accelerated);
        let penalised =
            [&model.ridge, &model.lasso].iter().any(|strength| strength.fixed() != Some(0.0));
        let errors = self.errors.is_some_and(|errors| errors != ErrorsName::None);
        require(
            stepped || (self.step.is_none() && self.iterations.is_none()),
            "--step and --iterations need --method newton or glmtron",
        )?;
        require(
            median || (self.segments.is_none() && self.gap.is_none()),
            "--segments and --gap need --method median-of-means",
        )?;
        require(
            default || !(self.refine || penalised),
            "--refine, --ridge and --lasso need the default method",
        )?;
        require(
            !(errors && median),
            "the median of means has no standard errors; leave out --errors",
        )?;
        require(
            !(errors && penalised),
            "a penalty biases the weights, so standard errors would be invalid; leave out --errors",
        )?;
        require(
            self.select.is_none() || model.search().is_some(),
            "--select needs a flag that is auto, such as --lags auto",
        )
    }

    pub fn configure(&self, estimator: Offline) -> Offline {
        let steps = Steps { step: self.step, iterations: self.iterations };
        let method = match self.method {
            MethodName::Accelerated => Method::Accelerated,
            MethodName::Newton => Method::Newton(steps),
            MethodName::Glmtron => Method::Glmtron(steps),
            MethodName::MedianOfMeans => Method::MedianOfMeans {
                segments: self.segments.unwrap_or(DEFAULT_SEGMENTS),
                gap: self.gap,
            },
        };
        estimator.method(method).refine(self.refine)
    }

    /// The errors asked for, or else the default for a model of this many weights.
    pub fn errors(&self, weights: usize, penalty: Penalty) -> Errors {
        match self.errors {
            Some(ErrorsName::Robust) => Errors::Robust,
            Some(ErrorsName::Classical) => Errors::Classical,
            Some(ErrorsName::Cluster) => Errors::Cluster,
            Some(ErrorsName::None) => Errors::None,
            None if !penalty.is_none() || self.method == MethodName::MedianOfMeans => Errors::None,
            None if weights <= MOST_WEIGHTS_WITH_ERRORS => Errors::Robust,
            None => {
                note(&format!(
                    "standard errors of {weights} weights take time, so they are left out; ask with --errors robust"
                ));
                Errors::None
            }
        }
    }

    pub fn wants_only_weights(&self) -> bool {
        self.errors == Some(ErrorsName::None)
    }

    pub fn criterion(&self) -> Option<Criterion> {
        self.select.map(|name| match name {
            CriterionName::Holdout => Criterion::Holdout,
            CriterionName::Bic => Criterion::Bic,
            CriterionName::Aic => Criterion::Aic,
        })
    }

    pub fn name(&self) -> String {
        let name = self
            .method
            .to_possible_value()
            .map(|value| value.get_name().to_owned())
            .unwrap_or_default();
        if self.refine { name + "+refine" } else { name }
    }
}
