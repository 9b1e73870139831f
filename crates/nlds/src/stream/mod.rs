//! Learning in one pass, from files of any size or a live pipe, and carrying on later.

mod checkpoint;
mod chunks;
mod feed;
mod fingerprints;
mod ingest_log;
mod origin;
mod overlap;
mod queue;
mod session;
mod spec;
mod timeline;

use std::fmt;
use std::path::PathBuf;
use std::time::Instant;

pub use chunks::ChunkStream;
use nlds_io::{Argument, FileReport, LiveTable, ReadOptions, Reason, Remedy};
use nlds_model::{Samples, Trajectory};
use nlds_stream::{Learner, Shortfall};
use serde::Serialize;
pub use spec::{BadRows, OnlineMethod, OnlineSpec, StreamSpec};

use self::checkpoint::Checkpoint;
use self::feed::Feed;
use self::origin::Origin;
use self::queue::Queue;
use self::session::Session;
use crate::error::require;
use crate::{Dataset, Error, Fitted, Note, Observer, Result, summary};

/// What a stream has learned, in this run and in any before it.
#[derive(Clone, Debug, Serialize)]
pub struct StreamResult {
    /// The model.
    #[serde(flatten)]
    pub fitted: Fitted,
    /// How many rows this run learned from.
    pub new_rows: u64,
    /// How many bad rows it skipped.
    pub bad_rows: u64,
    /// Whether the observer cancelled it.
    pub interrupted: bool,
    /// What was made of each file.
    pub data: Vec<FileReport>,
    #[serde(skip)]
    has_checkpoint: bool,
}

/// Learns a model in one pass. With a checkpoint, it carries on from the rows that it has seen.
pub fn stream<'a>(
    data: impl Into<Dataset<'a>>,
    spec: &StreamSpec,
    observer: &dyn Observer,
) -> Result<StreamResult> {
    let (data, online, start) = (data.into(), spec.online()?, Instant::now());
    let (path, name) = (spec.checkpoint.as_deref(), [Argument::Name("checkpoint")]);
    require(!path.is_some_and(nlds_io::is_standard_output), "give {} a file", &name)?;
    data.check(&spec.data, &[], &[&spec.output, &spec.checkpoint, &spec.residuals])?;
    let begin = |learner| Session::new(learner, spec, observer, start);
    let (mut session, data) = match data {
        Dataset::Files(paths) => learn_files(&paths, spec, observer, begin)?,
        in_memory => {
            require(path.is_none(), "{} keeps track of files, and not of data in memory", &name)?;
            let keep_steps = spec.model.needs_steps();
            let loaded = in_memory.load(&ReadOptions { keep_steps, ..spec.read_options() })?;
            let (rows, files) = (loaded.trajectory(), loaded.files());
            let rows = rows.preprocessed(&spec.model.preprocessing(rows.columns())?)?;
            let mut session = begin(online.start(rows.columns().clone())?)?;
            session.conventions = session.conventions.remembering(&files);
            (learn_rows(session, &rows)?, files)
        }
    };
    let (interrupted, has_checkpoint) = (observer.is_cancelled(), path.is_some());
    session.residuals.take().map(LiveTable::finish).transpose()?;
    let unreadable = data.iter().map(|file| file.lines_left_out(Reason::Unreadable));
    let bad_rows = session.bad_rows + unreadable.sum::<u64>();
    if bad_rows > 0 {
        let text = format!("skipped {}", crate::summary::count(bad_rows, "bad row"));
        observer.note(&Note { text, remedy: None });
    }
    let estimate = session.publish()?;
    if interrupted {
        let text = "stopped early, so this is the model so far".into();
        observer.note(&Note { text, remedy: None });
    }
    if let Some(Shortfall { state, fraction, .. }) = session.learner.shortfall(&estimate) {
        let text = format!(
            "the fixed step has not learned `{state}`: the regressors still explain {:.0}% of its squared errors on the latest samples",
            100.0 * fraction
        );
        let sentence = "choose a {} that suits the data's scale, or leave it out";
        observer
            .note(&Note { text, remedy: Some(Remedy::new(sentence, [Argument::Name("step")])) });
    }
    session.report(Some(&estimate))?;
    let (fitted, new_rows) = (session.fitted(&estimate), session.new_rows as u64);
    Ok(StreamResult { fitted, new_rows, bad_rows, interrupted, data, has_checkpoint })
}

fn learn_rows<'a>(mut session: Session<'a>, data: &Trajectory<'_>) -> Result<Session<'a>> {
    /// The observer is asked whether to stop after this many rows.
    const BATCH_ROWS: usize = 1 << 16;
    let (width, observer) = (data.columns().width(), session.observer);
    for rows in Samples::segments_of(data).map(|segment| segment.rows) {
        session.learner.cut();
        for first in rows.clone().step_by(BATCH_ROWS).take_while(|_| !observer.is_cancelled()) {
            let values = &data.values()[first * width..rows.end.min(first + BATCH_ROWS) * width];
            session.learn(values, &Origin { row: first, text: None, times: None })?;
        }
    }
    Ok(session)
}

/// Returns the session, and what was made of each file.
fn learn_files<'a>(
    paths: &[PathBuf],
    spec: &StreamSpec,
    observer: &dyn Observer,
    begin: impl Fn(Learner) -> Result<Session<'a>>,
) -> Result<(Session<'a>, Vec<FileReport>)> {
    let (online, options) = (spec.online()?, spec.read_options());
    let open = |path| Checkpoint::open(path, &online, &options.conventions);
    let (mut checkpoint, saved) = spec.checkpoint.as_deref().map(open).transpose()?.unzip();
    let mut queue =
        Queue { paths: paths.iter(), options: options.clone(), model: &spec.model, observer };
    let (mut next, learner) = match checkpoint.as_ref().zip(saved.flatten()) {
        Some((checkpoint, learner)) => (queue.resume(checkpoint, learner.columns())?, learner),
        None => {
            let first = queue.next(checkpoint.as_ref())?.ok_or(Error::NoRows)?;
            let learner = online.start(first.columns().clone())?;
            (Some(first), learner)
        }
    };
    let (mut session, mut files) = (begin(learner)?, Vec::new());
    let mut read = || -> Result<()> {
        while let Some(reader) = next.take() {
            files.push(Feed::new(reader, &options, &mut session).read(checkpoint.as_mut())?);
            session.conventions = options.conventions.clone().remembering(&files);
            // Later files count their steps from the same origin.
            let counted = session.conventions.clock.clone().filter(|clock| clock.origin.is_some());
            queue.options.conventions.clock = counted;
            next = if observer.is_cancelled() { None } else { queue.next(checkpoint.as_ref())? };
        }
        Ok(())
    };
    // What was learned before a failure is kept.
    let outcome = read();
    outcome.and(checkpoint.map_or(Ok(()), |mut checkpoint| checkpoint.save(&session.learner)))?;
    Ok((session, files))
}

impl fmt::Display for StreamResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { fitted, new_rows, interrupted, data, has_checkpoint, .. } = self;
        let known = (*has_checkpoint && !interrupted).then(|| {
            let skipped = data.iter().map(|file| file.rows).sum::<u64>() - new_rows;
            format!("{new_rows} rows were new to the checkpoint, and {skipped} were not")
        });
        let mut sections = vec![
            summary::data::section(data, fitted.samples, fitted.segments).lines(known),
            summary::model::section(fitted, None, ", in one pass"),
        ];
        sections.extend(
            fitted.model.regression().map(|model| summary::model::weights("Weights", model)),
        );
        summary::write(f, &sections)
    }
}
