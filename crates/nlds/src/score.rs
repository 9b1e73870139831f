//! A model's errors on data, beside two baselines.

use std::fmt;
use std::path::{Path, PathBuf};

use nlds_eval::Predictions;
use nlds_io::{FileReport, ReadOptions, TableWriter, Time};
use nlds_model::Trajectory;
use serde::{Deserialize, Serialize};

use crate::dataset::Loaded;
use crate::series::{Part, each, successes};
use crate::{
    Activity, DataSpec, Dataset, Error, FileOr, ModelFile, Models, Observer, Result, Scores,
    SeriesResult, summary,
};

/// Predictions are written in batches, so that their times are never all held as text.
const ROWS_PER_WRITE: usize = 1 << 14;

/// How to [`score`](score()) a model.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct ScoreSpec {
    /// The rows of each segment that only start the run [default: the longest lag, or 50 after a fit by the free run]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub skip: Option<usize>,

    /// Write each state beside its one-step and free-run predictions
    #[cfg_attr(feature = "clap", arg(short, long, value_name = "FILE"))]
    pub output: Option<PathBuf>,

    /// How files are read, where that differs from what the model remembers.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub data: DataSpec,
}

/// How well a model predicted.
#[derive(Clone, Debug, Serialize)]
pub struct ScoreResult {
    /// The columns that were predicted.
    pub states: Vec<String>,
    /// The errors, over all series.
    #[serde(flatten)]
    pub scores: Scores,
    /// Those of each series, if there are several or `by` names their ids.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub series: Vec<SeriesResult<Scores>>,
    /// What was made of each file.
    pub data: Vec<FileReport>,
    /// Where the free run blew up, in words.
    #[serde(skip)]
    pub(crate) diverged: Option<String>,
}

/// Measures the errors of `model` on `data`.
pub fn score<'a>(
    model: &FileOr<ModelFile>,
    data: impl Into<Dataset<'a>>,
    spec: &ScoreSpec,
    observer: &dyn Observer,
) -> Result<ScoreResult> {
    let (data, skip) = (data.into(), spec.skip);
    data.check(&spec.data, &[model.path()], &[&spec.output])?;
    let models = model.load_all()?;
    let keep_times = spec.output.is_some();
    let options = ReadOptions { keep_times, ..spec.data.for_model(models.first())? };
    observer.progress(Activity::Scoring, 0, None);
    let rows = data.load(&options)?;
    let (parts, data) = (Part::all(&rows), rows.files());
    let is_by_series = options.conventions.by.is_some() || models.is_by_series();
    let one = |part: &Part<'_>, _: &dyn Observer| {
        let mut scores = of_part(&models, part, skip)?;
        let first = if is_by_series { options.rows.start } else { 0 };
        scores.free_run.diverged_at.iter_mut().for_each(|row| *row += first);
        Ok(scores)
    };
    let by_series = || each(&parts, Activity::Scoring, observer, one);

    let states = rows.trajectory().columns().states().to_vec();
    let result = if is_by_series {
        ScoreResult::of_series(states, by_series()?, data)
    } else {
        let model = &models.first().model;
        let mut scores = Scores::from(nlds_eval::score(model, rows.trajectory(), skip)?);
        let diverged = scores.free_run.diverged_at.as_mut().map(|row| {
            let (file, kept) = locate(&data, *row);
            *row = options.rows.start + kept;
            format!("row {row} of {file}")
        });
        let series = if parts.len() > 1 { by_series()? } else { Vec::new() };
        ScoreResult { states, scores, series, data, diverged }
    };
    if let Some(path) = &spec.output {
        result.save(path, &models, &rows, is_by_series, skip)?;
    }
    Ok(result)
}

pub(crate) fn of_part(models: &Models, part: &Part<'_>, skip: Option<usize>) -> Result<Scores> {
    let model = &models.of(part.id()).ok_or(Error::NoModel)?.model;
    Ok(nlds_eval::score(model, &*part.trajectory()?, skip)?.into())
}

/// The file that holds a row of the joined data, and the row's place among those kept of that file.
fn locate(files: &[FileReport], row: u64) -> (&str, u64) {
    match files {
        [] => ("the data", row),
        [first, ..] if row < first.rows => (&first.file, row),
        [first, later @ ..] => locate(later, row - first.rows),
    }
}

impl ScoreResult {
    pub(crate) fn of_series(
        states: Vec<String>,
        series: Vec<SeriesResult<Scores>>,
        data: Vec<FileReport>,
    ) -> Self {
        let diverged = successes(&series)
            .find_map(|(id, scores)| Some(format!("row {} of {id}", scores.free_run.diverged_at?)));
        let scores = Scores::pooled(&Vec::from_iter(successes(&series).map(|one| one.1)));
        Self { states, scores, series, data, diverged }
    }

    /// Writes the predictions: series by series if `is_by_series`, and else in the order of `rows`.
    fn save(
        &self,
        path: &Path,
        models: &Models,
        rows: &Loaded<'_>,
        is_by_series: bool,
        skip: Option<usize>,
    ) -> Result<()> {
        let named = |state| ["", "_one_step", "_free_run"].map(|suffix| format!("{state}{suffix}"));
        let (names, count) =
            (Vec::from_iter(self.states.iter().flat_map(named)), self.scores.samples as u64);
        let mut writer = match self.series.is_empty() {
            true => TableWriter::create_timed(path, "time", &names, count)?,
            false => TableWriter::create_for_series(path, &names, count)?,
        };
        if let Loaded::Read(data) = rows
            && !is_by_series
        {
            let predictions = Predictions::new(&models.first().model, &data.trajectory, skip)?;
            let ids = data
                .trials
                .iter()
                .flat_map(|trial| trial.rows.clone().map(|_| trial.id.as_deref()));
            write(&mut writer, &data.trajectory, &predictions, ids.zip(data.labels()))?;
            return Ok(writer.finish()?);
        }
        for (index, part) in Part::all(rows).iter().enumerate() {
            let has_failed = self.series.get(index).is_some_and(|one| one.result.is_err());
            let Some(file) = models.of(part.id()).filter(|_| !has_failed) else { continue };
            let rows = part.trajectory()?;
            let predictions = Predictions::new(&file.model, &rows, skip)?;
            write(&mut writer, &rows, &predictions, part.times().map(|time| (part.id(), time)))?;
        }
        Ok(writer.finish()?)
    }
}

/// Appends the `predictions` of `data`, each of whose rows has an id and a time in `labels`.
fn write<'a>(
    writer: &mut TableWriter,
    data: &Trajectory<'_>,
    predictions: &Predictions,
    labels: impl Iterator<Item = (Option<&'a str>, Time)>,
) -> Result<()> {
    let Predictions { rows, one_step, free_run, .. } = predictions;
    let labels = labels.enumerate().filter(|(row, _)| rows.binary_search(row).is_ok());
    let (mut samples, mut times, mut values) =
        (labels.enumerate().peekable(), Vec::new(), Vec::new());
    while let Some((sample, (row, (id, time)))) = samples.next() {
        times.push(time);
        for state in 0..one_step.ncols() {
            let observed = data.values()[row * data.columns().width() + state];
            values.extend([observed, one_step[(sample, state)], free_run[(sample, state)]]);
        }
        if times.len() == ROWS_PER_WRITE || samples.peek().is_none_or(|(_, (_, next))| next.0 != id)
        {
            writer.write_series(id.unwrap_or_default(), &times, &values)?;
            times.clear();
            values.clear();
        }
    }
    Ok(())
}

impl fmt::Display for ScoreResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { states, scores, series, data, diverged } = self;
        let mut sections = vec![summary::data::section(data, scores.samples, scores.segments)];
        sections.extend(summary::accuracy::sections(states, scores, diverged.clone()));
        sections.extend((!series.is_empty()).then(|| summary::series::scores(series)));
        summary::write(f, &sections)
    }
}
