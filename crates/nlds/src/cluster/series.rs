//! A model for each series, where every series lies in one partition.

use std::fmt;

use nlds_eval::Warning;
use nlds_io::partitioned::Schema;
use nlds_io::{Data, FileReport};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::worker::Task;
use super::{Distributed, refuse};
use crate::dataset::Loaded;
use crate::series::{Part, attempt_each, outcomes, successes};
use crate::summary::series::Outline;
use crate::{
    Activity, Error, FitSpec, Models, Observer, Output, Result, ScoreResult, Scores, SeriesResult,
    Silent, summary,
};

/// A partition's report, and the result or the error of each of its series.
type Reply<T> = (FileReport, Vec<(String, std::result::Result<T, String>)>);

/// What a worker says of one series' fit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RemoteFit {
    /// The JSON of its [`FitResult`](crate::FitResult).
    pub json: String,
    /// Its summary.
    pub summary: String,
    /// Its model file.
    pub model: String,
    counts: [usize; 2],
    warnings: Option<Vec<Warning>>,
}

/// As [`Fits`](crate::Fits), with the same summary.
#[derive(Clone, Debug)]
pub struct RemoteFits {
    /// Each series, in the order of their ids.
    pub series: Vec<SeriesResult<RemoteFit>>,
    /// The text of the file with all their models.
    pub file: String,
    /// What was made of the table.
    pub data: [FileReport; 1],
    models: Models,
}

/// As [`fit_each`](crate::fit_each), for the JSON `keywords` of a [`FitSpec`].
pub fn fit_each(
    data: Distributed<'_>,
    keywords: &str,
    observer: &dyn Observer,
) -> Result<RemoteFits> {
    let spec = parse(keywords)?;
    spec.check_for_each()?;
    refuse(&[("rows", spec.data.rows.is_some())])?;
    crate::dataset::check_outputs(std::iter::empty(), &[&spec.output])?;
    let schema = Schema::settle(data.head, &spec.read_options())?;
    observer.progress(Activity::Fitting, 0, None);
    let task = Task::FitEach { schema: schema.clone(), keywords: keywords.into() };
    let (report, series) = gather::<RemoteFit>(data, &schema, &task, observer)?;
    let file = Models::join_lines(&Vec::from_iter(successes(&series).map(|(_, fit)| &*fit.model)));
    let models = Models::parse(file.as_bytes())?;
    spec.output.iter().try_for_each(|path| Output::save(path, file.as_bytes()))?;
    Ok(RemoteFits { series, file, data: [report], models })
}

pub(super) fn fit_here(schema: &Schema, data: Data, keywords: &str) -> Result<Reply<RemoteFit>> {
    let (spec, conventions) = (parse(keywords)?, schema.conventions());
    here(data, |part, observer| {
        let fit = crate::fit::fit_part(part, conventions.clone(), 0.0, &spec, observer)?;
        Ok(RemoteFit {
            json: serde_json::to_string(&fit).map_err(std::io::Error::from)?,
            summary: fit.to_string(),
            model: fit.model_file().to_line(part.id().unwrap_or_default())?,
            counts: [fit.fitted.samples, fit.fitted.segments],
            warnings: fit.diagnostics.map(|checks| checks.warnings),
        })
    })
}

pub(super) fn score_each(
    data: Distributed<'_>,
    schema: Schema,
    models: &str,
    skip: Option<usize>,
    observer: &dyn Observer,
) -> Result<ScoreResult> {
    let task = Task::ScoreEach { schema: schema.clone(), models: models.into(), skip };
    let (report, series) = gather(data, &schema, &task, observer)?;
    Ok(ScoreResult::of_series(schema.columns().states().to_vec(), series, vec![report]))
}

pub(super) fn score_here(data: Data, models: &str, skip: Option<usize>) -> Result<Reply<Scores>> {
    let models = Models::parse(models.as_bytes())?;
    here(data, |part, _| crate::score::of_part(&models, part, skip))
}

fn parse(keywords: &str) -> Result<FitSpec> {
    Ok(serde_json::from_str(keywords).map_err(std::io::Error::from)?)
}

fn here<T: Send>(
    data: Data,
    work: impl Fn(&Part<'_>, &dyn Observer) -> Result<T> + Sync,
) -> Result<Reply<T>> {
    let rows = Loaded::Read(data);
    let results = attempt_each(&Part::all(&rows), Activity::Fitting, &Silent, work)?;
    let results =
        results.into_iter().map(|(id, result)| (id, result.map_err(|error| error.to_string())));
    Ok((rows.files().swap_remove(0), results.collect()))
}

fn gather<T: DeserializeOwned>(
    data: Distributed<'_>,
    schema: &Schema,
    task: &Task,
    observer: &dyn Observer,
) -> Result<(FileReport, Vec<SeriesResult<T>>)> {
    let replies: Vec<Reply<T>> = data.ask_all(task)?;
    let report = schema.report(replies.iter().map(|reply| &reply.0));
    let results = replies.into_iter().flat_map(|reply| reply.1);
    let mut results: Vec<_> =
        results.map(|(id, result)| (id, result.map_err(Error::Remote))).collect();
    let number = |id: &str| id.parse().unwrap_or(f64::INFINITY);
    results.sort_by(|a, b| number(&a.0).total_cmp(&number(&b.0)).then_with(|| a.0.cmp(&b.0)));
    Ok((report, outcomes(results, observer)?))
}

impl fmt::Display for RemoteFits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outlines = successes(&self.series).filter_map(|(id, fit)| {
            let model = &self.models.of(Some(id))?.model;
            Some(Outline { id, model, counts: fit.counts, warnings: fit.warnings.as_deref() })
        });
        summary::write(
            f,
            &summary::series::fits(&self.series, &Vec::from_iter(outlines), &self.data),
        )
    }
}
