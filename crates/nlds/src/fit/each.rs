//! A model for each series.

use std::fmt;
use std::time::Instant;

use nlds_io::{Conventions, ErrorKind, FileReport};
use serde::Serialize;

use super::{FitResult, FitSpec, Reading, learn_from};
use crate::dataset::Loaded;
use crate::series::{Part, each, successes};
use crate::summary::series::Outline;
use crate::{Activity, Dataset, Error, Models, Observer, Result, SeriesResult, summary};

/// The fits of the series that [`by`](crate::DataSpec::by) tells apart.
#[derive(Clone, Debug, Serialize)]
pub struct Fits {
    /// Each series, in the order in which they first appear.
    pub series: Vec<SeriesResult<FitResult<'static>>>,
    /// What was made of each file.
    pub data: Vec<FileReport>,
}

/// Learns a model for each series, as [`fit`](crate::fit()) would from its rows alone, and saves
/// them all in one file. A series that cannot be fitted does not stop the rest.
pub fn fit_each<'a>(
    data: impl Into<Dataset<'a>>,
    spec: &FitSpec,
    observer: &dyn Observer,
) -> Result<Fits> {
    let (data, options) = (data.into(), spec.read_options());
    spec.check_for_each()?;
    data.check(&spec.data, &[], &[&spec.output])?;

    observer.progress(Activity::Reading, 0, None);
    let start = Instant::now();
    let rows = data.load(&options).map_err(|error| match error.kind() {
        ErrorKind::TooLarge { .. } => Error::TooLargeToGroup(error),
        _ => error.into(),
    })?;
    let (read, files) = (start.elapsed().as_secs_f64(), rows.files());
    let conventions = options.conventions.remembering(&files);
    let series = each(&Part::all(&rows), Activity::Fitting, observer, |part, observer| {
        fit_part(part, conventions.clone(), read, spec, observer)
    })?;
    if let Some(path) = &spec.output {
        let models = successes(&series).map(|(id, fit)| (id, fit.model_file()));
        Models::save(path, &models.collect::<Vec<_>>())?;
    }
    Ok(Fits { series, data: files })
}

/// Fits one series of a table that took `seconds` to read.
pub fn fit_part(
    part: &Part<'_>,
    conventions: Conventions,
    seconds: f64,
    spec: &FitSpec,
    observer: &dyn Observer,
) -> Result<FitResult<'static>> {
    let Part::Read { series, .. } = part else { return Err(Error::NoRows) };
    let rows = Loaded::Series(series.trajectory()?);
    learn_from(Reading { rows, whole: None, conventions, seconds }, spec, observer)
}

impl fmt::Display for Fits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outlines =
            successes(&self.series).map(|(id, FitResult { fitted, diagnostics, .. })| {
                let warnings = diagnostics.as_ref().map(|checks| &checks.warnings[..]);
                Outline {
                    id,
                    model: &fitted.model,
                    counts: [fitted.samples, fitted.segments],
                    warnings,
                }
            });
        summary::write(
            f,
            &summary::series::fits(&self.series, &Vec::from_iter(outlines), &self.data),
        )
    }
}
