//! A stream whose caller hands it one chunk of rows after another.

use nlds_io::Argument::{Command, Name};
use nlds_io::{Clock, Conventions, Data, ErrorKind, ReadOptions, TimeColumn};
use nlds_stream::{Learner, Snapshot};
use serde::{Deserialize, Serialize};

use super::spec::{BadRows, StreamSpec};
use crate::dataset::Loaded;
use crate::error::require;
use crate::{Dataset, Error, ModelFile, Result};

/// So many rows show what is usual in a column.
const CONTEXT_ROWS: usize = 128;

/// Learns from chunks as they come. Each runs on from the last, unless its clock or its trial shows
/// a break. The first settles the columns.
#[derive(Clone, Debug)]
pub struct ChunkStream {
    spec: StreamSpec,
    learner: Option<Learner>,
    end: End,
}

/// Where the rows so far have ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct End {
    clock: Option<Clock>,
    time: Option<f64>,
    trial: Option<String>,
    /// The latest complete rows, by which a short chunk's outliers are told.
    #[serde(default)]
    rows: Vec<f64>,
}

impl ChunkStream {
    /// A stream that has seen no rows.
    pub fn new(spec: StreamSpec) -> Result<Self> {
        spec.online()?;
        let StreamSpec { output, checkpoint, every, residuals, bad_rows, data, model, .. } = &spec;
        let for_whole_records = [
            ("output", output.is_some()),
            ("checkpoint", checkpoint.is_some()),
            ("every", every.is_some()),
            ("residuals", residuals.is_some()),
            ("bad_rows", *bad_rows == BadRows::Skip),
            ("rows", data.rows.is_some()),
            ("season", !model.season.is_empty()),
            ("trend", model.trend),
            ("log", !model.log.is_empty()),
            ("difference", !model.difference.is_empty()),
        ];
        for (name, is_given) in for_whole_records {
            let sentence = "{} does not apply to rows that come in chunks; use {}";
            require(!is_given, sentence, &[Name(name), Command("stream")])?;
        }
        Ok(Self { spec, learner: None, end: End::default() })
    }

    /// Learns from the rows of `chunk`.
    pub fn push<'a>(&mut self, chunk: impl Into<Dataset<'a>>) -> Result<()> {
        let loaded = match chunk.into().load(&self.read_options()) {
            Err(error) if matches!(error.kind(), ErrorKind::NoRows) => return Ok(()),
            // A sensor may well be out for the whole of a short chunk.
            Err(error)
                if matches!(error.kind(), ErrorKind::EmptyColumn(_))
                    && let Some(learner) = &mut self.learner =>
            {
                learner.cut();
                return Ok(());
            }
            loaded => loaded?,
        };
        let rows = loaded.trajectory();
        let runs_on = if let Loaded::Read(data) = &loaded { self.end.advance(data) } else { true };
        let learner = match &mut self.learner {
            Some(learner) => learner,
            none => none.insert(self.spec.online()?.start(rows.columns().clone())?),
        };
        let width = rows.columns().width();
        for run in rows.runs() {
            if run.rows.start > 0 || !runs_on {
                learner.cut();
            }
            learner.push(&rows.values()[run.rows.start * width..run.rows.end * width])?;
        }
        let latest = rows.values().chunks(width).skip(rows.rows().saturating_sub(CONTEXT_ROWS));
        self.end.rows.extend(latest.filter(|row| nlds_linalg::all_finite(row)).flatten());
        self.end.rows.drain(..self.end.rows.len().saturating_sub(CONTEXT_ROWS * width));
        Ok(())
    }

    /// Keeps lags from reaching back from the next chunk, as at the start of a new trial.
    pub fn cut(&mut self) {
        self.learner.iter_mut().for_each(Learner::cut);
    }

    /// The model so far. Asking changes nothing.
    pub fn model_file(&self) -> Result<ModelFile> {
        let model = self.learner.as_ref().ok_or(Error::NoRows)?.estimate()?.model.into();
        let clock = self.end.clock.clone();
        let conventions = Conventions { clock, ..self.spec.read_options().conventions };
        Ok(ModelFile { model, conventions })
    }

    /// All that it has learned, as text for [`restore`](Self::restore).
    pub fn snapshot(&self) -> Result<String> {
        let learner = self.learner.as_ref().map(Learner::snapshot).transpose()?;
        Ok(serde_json::to_string(&(learner, &self.end)).map_err(std::io::Error::from)?)
    }

    /// Carries on from the `snapshot` of a stream with the same specification.
    pub fn restore(&mut self, snapshot: &str) -> Result<()> {
        let (learner, end): (Option<Snapshot>, _) =
            serde_json::from_str(snapshot).map_err(std::io::Error::from)?;
        (self.learner, self.end) = (learner.map(Learner::restore).transpose()?, end);
        Ok(())
    }

    fn read_options(&self) -> ReadOptions {
        let mut options = ReadOptions { keep_times: true, ..self.spec.read_options() };
        if let Some(learner) = &self.learner {
            options.states = Some(learner.columns().states().to_vec());
            options.context.clone_from(&self.end.rows);
            options.conventions.clock.clone_from(&self.end.clock);
            if self.end.clock.is_none() {
                (options.keep_times, options.conventions.time) = (false, TimeColumn::None);
            }
        }
        options
    }
}

impl End {
    /// Moves to the end of `data`, and says whether that ran on from here.
    fn advance(&mut self, data: &Data) -> bool {
        let own = data.files.last().and_then(|file| file.clock.as_ref());
        if own.is_some() && self.clock.as_ref().is_none_or(|clock| clock.step.is_none()) {
            self.clock = own.cloned();
        }
        let cut = match (&self.clock, own.and(self.time), data.times.first()) {
            (Some(clock), Some(last), Some(&first)) => clock.cut(last, first),
            _ => None,
        };
        let is_same_trial = data.trials.first().is_some_and(|trial| trial.id == self.trial);
        self.time = own.and(data.times.last().copied()).filter(|time| time.is_finite());
        self.trial = data.trials.last().and_then(|trial| trial.id.clone());
        cut.is_none() && is_same_trial
    }
}
