//! Reading, choosing, fitting, checking and saving.

mod choice;
mod detach;
mod each;
mod plant;
mod result;
mod sensors;
mod shortlist;
mod spec;

use std::time::Instant;

pub(crate) use each::fit_part;
pub use each::{Fits, fit_each};
use nlds_eval::{Candidate, Diagnostics};
use nlds_io::{Argument, Clock, Conventions, ErrorKind, FileSource, Remedy};
use nlds_model::{Cancellable, Coupling, Family, Samples, Source, Trajectory};
use nlds_offline::{Fit, Iteration, Offline, StepKind};
pub use result::FitResult;
pub(crate) use result::refutations;
pub use shortlist::{CandidateRow, CriterionUsed, PlantRow, Shortlist, Validation};
pub use spec::{FitMethod, FitSpec, OfflineSpec, SelectBy};

use self::choice::Chosen;
use crate::dataset::Loaded;
use crate::error::require;
use crate::spec::{keywords, level};
use crate::{
    Activity, AnyModel, Dataset, Error, Fitted, ModelSpec, Note, Observer, Result, Seconds, Silent,
    StdErrors, Uncertainty, WeightName,
};

/// Up to this many samples times weights, calibrating takes under a millisecond.
const SHORT_RECORD: usize = 1 << 16;

/// Learns a model from recorded data, checks it, and saves what `spec` names.
pub fn fit<'a>(
    data: impl Into<Dataset<'a>>,
    spec: &FitSpec,
    observer: &dyn Observer,
) -> Result<FitResult<'a>> {
    let data = data.into();
    spec.check()?;
    let sentence = "{} gives a model for each series, so call `fit_each`";
    require(!spec.data.is_by_series(), sentence, &[Argument::Name("by")])?;
    data.check(&spec.data, &[], &[&spec.output, &spec.report])?;
    save(learn(&data, spec, observer)?, spec)
}

/// Writes the model and the report that `spec` names.
pub(crate) fn save<'a>(result: FitResult<'a>, spec: &FitSpec) -> Result<FitResult<'a>> {
    let save = || Ok(spec.output.iter().try_for_each(|path| result.model_file().save(path))?);
    crate::report::save(&spec.report, || result.report(), save)?;
    Ok(result)
}

fn learn<'a>(data: &Dataset<'a>, spec: &FitSpec, observer: &dyn Observer) -> Result<FitResult<'a>> {
    let options = spec.read_options();
    observer.progress(Activity::Reading, 0, None);
    let start = Instant::now();
    let (rows, on_disk) = match data.load(&options) {
        Err(error)
            if matches!(error.kind(), ErrorKind::TooLarge { .. }) && !data.paths().is_empty() =>
        {
            if spec.model.is_plant() {
                return Err(Error::TooLargeToRun(error));
            }
            if spec.model.has_auto() || spec.model.terms.is_some() {
                return Err(Error::TooLargeToChoose(error));
            }
            if spec.model.sensor_noise {
                return Err(Error::TooLargeToFilter(error));
            }
            let ModelSpec { log, difference, coupling, .. } = &spec.model;
            if options.keep_steps
                || log.len() + difference.len() > 0
                || *coupling == Some(Coupling::Shared)
            {
                return Err(Error::TooLargeToPreprocess(error));
            }
            let source = FileSource::open(data.paths(), &options, &spec.model.search().design)?;
            let text = "the data does not fit in memory, so it is read again for each pass".into();
            observer.note(&Note { text, remedy: None });
            (Loaded::latest_of(&source), Some(source))
        }
        loaded => (loaded?, None),
    };
    let conventions = options.conventions.remembering(&rows.files());
    let whole = on_disk.as_ref().map(|files| files as &dyn Source);
    learn_from(
        Reading { rows, whole, conventions, seconds: start.elapsed().as_secs_f64() },
        spec,
        observer,
    )
}

/// Data that is ready to be fitted.
pub(crate) struct Reading<'a, 's> {
    pub rows: Loaded<'a>,
    /// All the samples, if those are only the latest.
    pub whole: Option<&'s dyn Source>,
    pub conventions: Conventions,
    /// How long it took.
    pub seconds: f64,
}

fn learn_from<'a>(
    reading: Reading<'a, '_>,
    spec: &FitSpec,
    observer: &dyn Observer,
) -> Result<FitResult<'a>> {
    let start = Instant::now();
    let periods = reading.conventions.clock.as_ref().map(Clock::periods).unwrap_or_default();
    let (chosen, shortlist) = choice::choose(spec, reading.rows.trajectory(), periods, observer)?;
    let choosing = start.elapsed().as_secs_f64();
    let mut result = match chosen {
        Chosen::Lagged(candidate) => fit_candidate(reading, &candidate, spec, observer)?,
        Chosen::Plant(run) => {
            let seconds = Seconds { read: reading.seconds, fit: 0.0 };
            plant::result(*run, reading.rows, reading.conventions, seconds, spec, observer)?
        }
    };
    result.fitted.seconds.fit += choosing;
    Ok(FitResult { shortlist, ..result })
}

/// Fits and checks a lag model.
pub(crate) fn fit_candidate<'a>(
    Reading { rows, whole, conventions, seconds: read }: Reading<'a, '_>,
    candidate: &Candidate,
    spec: &FitSpec,
    observer: &dyn Observer,
) -> Result<FitResult<'a>> {
    let (start, level) = (Instant::now(), level(spec.estimator.level)?);
    let Estimate { fit, errors, trace, has_samples, checks } =
        estimate(spec, candidate, rows.trajectory(), whole, observer)?;
    let (seconds, penalty, mut options) = (
        Seconds { read, fit: start.elapsed().as_secs_f64() },
        candidate.penalty,
        keywords::of_candidate(candidate, rows.trajectory().columns()),
    );
    options.extend(spec.estimator.keywords());
    options.extend(
        spec.model
            .terms
            .map(|count| ("terms".into(), count.fixed().map_or("auto".into(), Into::into))),
    );

    observer.progress(Activity::Checking, 0, None);
    let is_checked = spec.report.is_some() || spec.estimator.errors != Some(StdErrors::None);
    // The latest rows of a file that is read again may all have missing values.
    let check = || {
        checks.map_or_else(
            || nlds_eval::diagnose_fit(&fit, rows.trajectory()),
            |found| Ok(found.noting_unbounded(&fit)),
        )
    };
    let diagnostics = (is_checked && has_samples).then(check).transpose()?;
    let is_refuted = diagnostics.as_ref().is_some_and(Diagnostics::refutes_weights);
    let is_withheld = is_refuted
        && errors != StdErrors::None
        && fit.converged()
        && spec.estimator.errors.is_none();
    let inference = fit.inference.as_ref().filter(|_| !is_withheld);
    let uncertainty = inference.map(|found| Uncertainty::new(&fit.model, found, level));
    Ok(FitResult {
        ridge: penalty.ridge,
        lasso: penalty.lasso,
        lasso_relative: candidate.relative_lasso,
        converged: fit.converged(),
        passes: fit.passes,
        unbounded: fit.unbounded.iter().map(|&at| WeightName::new(&fit.model, at)).collect(),
        exact: fit.model.columns().states_at(fit.exact.iter().copied()),
        data: rows.files(),
        errors: if uncertainty.is_some() { errors } else { StdErrors::None },
        uncertainty,
        shortlist: None,
        held_out: None,
        has_chosen_terms: spec.model.terms.is_some(),
        diagnostics,
        is_withheld,
        fitted: Fitted {
            dropped: fit.dropped_names(),
            model: fit.model.into(),
            samples: fit.samples,
            segments: fit.segments,
            method: if candidate.sensor_noise { "filter".into() } else { spec.estimator.name() },
            seconds,
        },
        conventions: Conventions { options, ..conventions },
        rows,
        trace,
    })
}

/// The model of `spec` alone, ready to forecast with.
pub(crate) fn model_only(data: &Trajectory<'_>, spec: &FitSpec) -> Result<AnyModel> {
    Ok(match choice::choose(spec, data, Vec::new(), &Silent)?.0 {
        Chosen::Lagged(candidate) => {
            estimate(spec, &candidate, data, None, &Silent)?.fit.model.into()
        }
        Chosen::Plant(run) => AnyModel::Plant(run.fit.plant),
    })
}

struct Estimate {
    fit: Fit,
    errors: StdErrors,
    /// Each step of the solver, if there is to be a report.
    trace: Vec<(StepKind, f64)>,
    /// Whether the rows in memory have anything to check it on.
    has_samples: bool,
    /// Those that were made before the standard errors.
    checks: Option<Diagnostics>,
}

/// Fits `candidate` to recorded `data`, or to the `whole` of which that is the end.
fn estimate(
    spec: &FitSpec,
    candidate: &Candidate,
    data: &Trajectory<'_>,
    whole: Option<&dyn Source>,
    observer: &dyn Observer,
) -> Result<Estimate> {
    let Candidate { link, links, design, preprocessing, penalty, .. } = candidate.clone();
    let data = &*data.preprocessed(&preprocessing)?;
    let samples = Samples::new(data, &design)?;
    let samples = samples.with_regressors(spec.model.terms().select(&samples)?)?;
    let is_cancelled = || observer.is_cancelled();
    let source = Cancellable::new(whole.unwrap_or(&samples), &is_cancelled);
    let source = if whole.is_some() { source.with_at_hand(&samples) } else { source };
    let weights = match design.coupling {
        Coupling::Full => source.regressors().states() * source.regressors().count(),
        _ => source.regressors().own_terms().iter().map(Vec::len).sum(),
    };
    let errors = spec.estimator.errors(weights, spec.model.terms.is_some() || !penalty.is_none());
    let errors = errors.unwrap_or_else(|| {
        observer.note(&Note {
            text: format!("standard errors of {weights} weights take time, so they are left out"),
            remedy: Some(Remedy::new("ask with {}", [Argument::text("errors", "conservative")])),
        });
        StdErrors::None
    });

    observer.progress(Activity::Fitting, 0, None);
    let (mut trace, mut checks) = (Vec::new(), None);
    let fit = if candidate.sensor_noise {
        sensors::fit(spec, (link, design), errors, data, observer, &mut trace)
    } else {
        let estimator = spec.estimator.estimator(link, penalty, errors).links(links);
        fit_directly(
            spec,
            &estimator.relative_lasso(candidate.relative_lasso),
            &source,
            data,
            (&mut trace, &mut checks),
        )
    };
    let fit =
        fit.map_err(|error| if observer.is_cancelled() { Error::Cancelled } else { error })?;
    Ok(Estimate {
        fit,
        errors,
        trace,
        checks,
        has_samples: candidate.sensor_noise || !samples.is_empty(),
    })
}

/// The fit that takes the data for the states themselves. A report's `trace` gets each of its steps,
/// and any `checks` that could withhold the standard errors are made before those.
fn fit_directly(
    spec: &FitSpec,
    estimator: &Offline,
    source: &dyn Source,
    data: &Trajectory<'_>,
    (trace, checks): (&mut Vec<(StepKind, f64)>, &mut Option<Diagnostics>),
) -> Result<Fit> {
    let mut solve = |family| {
        trace.clear();
        let estimator = estimator.clone().family(family);
        let record = |step: Iteration<'_>| trace.push((step.stage, step.change));
        let passes = |fit: &Fit| {
            // The simulations of other models need the calibration that is yet to come.
            let is_ready = fit.model.family() == Some(Family::Gaussian)
                && !fit.model.regressors().is_transformed(0);
            if is_ready && spec.estimator.errors.is_none() {
                *checks = nlds_eval::diagnose_fit(fit, data).ok();
            }
            !checks.as_ref().is_some_and(Diagnostics::refutes_weights)
        };
        match spec.report {
            Some(_) => estimator.fit_observed(source, record),
            None => estimator.fit_checked(source, passes),
        }
    };
    let mut fit = solve(spec.model.family)?;
    // Whole numbers suggested counts, but only the residuals can show that they are.
    let is_guessed = spec.model.family.is_none() && fit.model.family() == Some(Family::Poisson);
    if is_guessed && !nlds_eval::varies_like_counts(&fit.model, data) {
        fit = solve(Some(Family::Gaussian))?;
    }
    let weights = source.regressors().states() * source.regressors().count();
    // Asking for no errors is asking for speed, which a short record has anyway.
    if spec.estimator.errors != Some(StdErrors::None) || fit.samples * weights <= SHORT_RECORD {
        fit.model = fit.calibrated(source)?;
    }
    Ok(fit)
}
