//! What a fit found, as fields, a summary and a report.

use std::fmt;

use nlds_eval::{Diagnostics, Whiteness};
use nlds_io::{Conventions, FileReport};
use nlds_model::{Dynamics, Family, Model};
use nlds_offline::StepKind;
use serde::{Deserialize, Serialize, Serializer};

use crate::dataset::Loaded;
use crate::report::{self, Subject};
use crate::summary::diagnostics::Coverage;
use crate::summary::{self, Section};
use crate::{Fitted, HeldOut, ModelFile, Result, Shortlist, StdErrors, Uncertainty, WeightName};

/// How many candidates a terminal has room for, and how many a page.
const CANDIDATES_SHOWN: (usize, usize) = (10, 60);

/// The key, beside a model file's options, of the checks that refuted its weights. It is null if
/// they were skipped, and absent if they passed.
pub(super) const REFUTED_BY: &str = "refuted_by";

/// The checks that refuted the weights of `file`, or `None` if its fit made none.
pub fn refutations(file: &ModelFile) -> Option<Vec<String>> {
    let saved = file.conventions.options.get(REFUTED_BY);
    saved.map_or(Some(Vec::new()), |list| Vec::deserialize(list).ok())
}

/// Everything that a fit found.
#[derive(Clone, Debug, Serialize)]
pub struct FitResult<'a> {
    /// The model.
    #[serde(flatten)]
    pub fitted: Fitted,
    /// Its ridge penalty.
    pub ridge: f64,
    /// Its lasso penalty.
    pub lasso: f64,
    /// Whether that is in each state's standard deviations, and not in its units.
    pub lasso_relative: bool,
    /// Whether the weights are at the estimator's fixed point.
    pub converged: bool,
    /// How often the solver went over the data.
    pub passes: usize,
    /// The weights that the data does not bound. Each has a finite value that fits as well as any.
    pub unbounded: Vec<WeightName>,
    /// The states that are fitted exactly.
    pub exact: Vec<String>,
    /// What was made of each file.
    pub data: Vec<FileReport>,
    /// The kind of standard errors that there are.
    pub errors: StdErrors,
    /// Whether the default errors were withheld, because a check found the weights biased.
    #[serde(skip)]
    pub is_withheld: bool,
    /// What they say.
    #[serde(flatten, serialize_with = "uncertainty_keys")]
    pub uncertainty: Option<Uncertainty>,
    /// What `auto` compared.
    #[serde(flatten)]
    pub shortlist: Option<Shortlist>,
    /// How a fit by the free run did on held-out rows.
    #[serde(flatten)]
    pub held_out: Option<HeldOut>,
    #[serde(skip)]
    pub(super) has_chosen_terms: bool,
    /// The checks, unless only the weights were asked for.
    #[serde(serialize_with = "diagnostics_keys")]
    pub diagnostics: Option<Diagnostics>,
    #[serde(skip)]
    pub(super) conventions: Conventions,
    #[serde(skip)]
    pub(super) rows: Loaded<'a>,
    /// Each iteration's kind and relative change, if a report was asked for.
    #[serde(skip)]
    pub(super) trace: Vec<(StepKind, f64)>,
}

impl FitResult<'_> {
    /// The model with the way its data was read: what is saved, scored and forecast with.
    pub fn model_file(&self) -> ModelFile {
        let mut conventions = self.conventions.clone();
        let refuted_by = self.diagnostics.as_ref().map(summary::diagnostics::refutations);
        if refuted_by.as_ref().map_or(self.held_out.is_none(), |list| !list.is_empty()) {
            conventions.options.insert(REFUTED_BY.into(), refuted_by.into());
        }
        ModelFile { model: self.fitted.model.clone(), conventions }
    }

    /// What each check that failed means, and what to try.
    pub fn failed_checks(&self) -> Vec<String> {
        self.diagnostics
            .iter()
            .flat_map(|checks| &checks.warnings)
            .map(summary::diagnostics::advice)
            .collect()
    }

    /// One self-contained HTML page. It has the iterations and the rows' times if the specification
    /// named a report.
    pub fn report(&self) -> Result<String> {
        let subject =
            Subject { fit: self, file: self.model_file(), rows: &self.rows, trace: &self.trace };
        let named = |file: &FileReport| {
            let mut named = file.clone();
            named.file = report::file_name(file);
            named
        };
        let files = Vec::from_iter(self.data.iter().map(named));
        report::of_fit(&subject, self.sections(&files, CANDIDATES_SHOWN.1))
    }

    fn coverage(&self) -> Coverage {
        let (Fitted { model, samples, .. }, rows) = (&self.fitted, self.rows.trajectory());
        let has_sensors = |model: &Model| {
            let is_real = model.groups().iter().any(|group| group.family == Family::Gaussian);
            is_real && model.regressors().state_lags() > 0 && model.filtered().is_none()
        };
        let has_trials = rows.runs().last().is_some_and(|run| run.trial > 0);
        Coverage {
            samples: *samples,
            is_whole: self.rows.rows_before() == 0,
            has_sensors: model.lag_model().is_some_and(has_sensors),
            has_trials: has_trials && model.lag_model().is_some(),
        }
    }

    fn sections(&self, files: &[FileReport], most_candidates: usize) -> Vec<Section> {
        let Self { fitted, ridge, lasso, uncertainty, .. } = self;
        let penalty = (*ridge != 0.0 || *lasso != 0.0).then(|| {
            let unit = if self.lasso_relative { " (with --lasso-relative)" } else { "" };
            format!("ridge {ridge}, lasso {lasso}{unit}; a penalty biases the weights, so they have no standard errors")
        });
        let chosen = (self.has_chosen_terms && uncertainty.is_none()).then(|| {
            "the products were chosen on the same rows, so the weights have no standard errors"
                .into()
        });
        let passes = summary::count(self.passes as u64, "pass");
        let course = match (self.converged, &self.held_out) {
            (true, None) => format!(" converged after {passes}"),
            (false, None) => format!(" stopped as asked, NOT converged, after {passes}"),
            (_, Some(_)) => format!(" search of {} iterations", self.passes),
        };
        let regression = fitted.model.regression();
        let weights = regression.map(|model| match uncertainty {
            Some(found) => summary::inference::weights(model, found, self.errors),
            None => summary::model::weights("Weights", model),
        });
        let part = (self.rows.rows_before() > 0).then(|| {
            let rows = self.rows.trajectory().rows();
            format!("The data is not all in memory, so the checks and any charts saw only its latest {rows} rows.")
        });
        let checks = self.diagnostics.as_ref();
        let sections = [
            Some(summary::data::section(files, fitted.samples, fitted.segments)),
            self.shortlist.as_ref().map(|list| summary::selection::section(list, most_candidates)),
            Some(summary::model::section(fitted, penalty.or(chosen), &course)),
            self.held_out
                .as_ref()
                .map(|found| summary::plant::held_out(&fitted.model, found, most_candidates)),
            weights.map(|table| {
                table.lines(summary::inference::without_errors(&self.unbounded, &self.exact))
            }),
            uncertainty.as_ref().and_then(|found| summary::inference::sensors(regression?, found)),
            uncertainty.as_ref().and_then(summary::inference::drivers),
            checks.map(|found| summary::diagnostics::section(found, self.coverage()).lines(part)),
        ];
        sections.into_iter().flatten().collect()
    }
}

impl fmt::Display for FitResult<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let checks = self.diagnostics.iter();
        let verdict = checks.map(|found| summary::diagnostics::verdict(found, self.is_withheld));
        summary::write(
            f,
            &Vec::from_iter(verdict.chain(self.sections(&self.data, CANDIDATES_SHOWN.0))),
        )
    }
}

type Written<S> = std::result::Result<<S as Serializer>::Ok, <S as Serializer>::Error>;

/// With no uncertainty, its keys are null.
fn uncertainty_keys<S: Serializer>(found: &Option<Uncertainty>, serializer: S) -> Written<S> {
    match found {
        Some(uncertainty) => uncertainty.serialize(serializer),
        None => serializer.collect_map(
            ["std_errors", "lower", "upper", "p_values", "drivers"].map(|key| (key, ())),
        ),
    }
}

fn diagnostics_keys<S: Serializer>(found: &Option<Diagnostics>, serializer: S) -> Written<S> {
    #[derive(Serialize)]
    struct DiagnosticsKeys<'a> {
        samples: usize,
        refutes_weights: bool,
        tested_sensors: bool,
        tested_levels: bool,
        whiteness: Option<WhitenessKeys>,
        excess_kurtosis: &'a [f64],
        growth: f64,
        responsive_share: &'a [f64],
        warnings: Vec<String>,
    }
    #[derive(Serialize)]
    struct WhitenessKeys {
        lags: usize,
        statistic: f64,
        freedom: usize,
        p_value: f64,
        robust_p_value: f64,
    }
    let keys = found.as_ref().map(|found| DiagnosticsKeys {
        samples: found.samples,
        refutes_weights: found.refutes_weights(),
        tested_sensors: found.tested_sensors,
        tested_levels: found.tested_levels,
        whiteness: found.whiteness.map(
            |Whiteness {
                 lags,
                 statistic,
                 degrees_of_freedom: freedom,
                 p_value,
                 robust_p_value,
                 ..
             }| { WhitenessKeys { lags, statistic, freedom, p_value, robust_p_value } },
        ),
        excess_kurtosis: &found.excess_kurtosis,
        growth: found.growth,
        responsive_share: &found.responsive_fraction,
        warnings: found.warnings.iter().map(summary::diagnostics::advice).collect(),
    });
    keys.serialize(serializer)
}
