//! The same work on each series of a table, and its results.

use std::borrow::Cow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use nlds_eval::EvalError;
use nlds_io::{Series, Time};
use nlds_model::Trajectory;
use nlds_sim::SimError;
use rayon::prelude::*;
use serde::{Serialize, Serializer};

use crate::dataset::Loaded;
use crate::{Activity, Error, Note, Observer, Result};

/// What became of one series. Its JSON has `id`, and the result's keys or an `error`.
#[derive(Clone, Debug, Serialize)]
#[serde(bound = "T: Serialize")]
pub struct SeriesResult<T> {
    /// Its label, as the data first spells it.
    pub id: String,
    /// Its result, or why it has none.
    #[serde(flatten, serialize_with = "result_keys")]
    pub result: std::result::Result<T, String>,
}

fn result_keys<S: Serializer>(
    result: &std::result::Result<impl Serialize, String>,
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    match result {
        Ok(result) => result.serialize(serializer),
        Err(cause) => serializer.collect_map([("error", cause)]),
    }
}

/// The ids and results of the series that have one.
pub fn successes<T>(series: &[SeriesResult<T>]) -> impl Iterator<Item = (&str, &T)> + Clone {
    series.iter().filter_map(|one| Some((&*one.id, one.result.as_ref().ok()?)))
}

/// One series of a dataset.
pub enum Part<'a> {
    Read { series: Series<'a>, whole: Option<&'a Trajectory<'a>> },
    Lent(&'a Trajectory<'a>),
}

impl<'a> Part<'a> {
    /// Every series of `rows`. There is at least one.
    pub fn all(rows: &'a Loaded<'a>) -> Vec<Self> {
        let Loaded::Read(data) = rows else { return vec![Self::Lent(rows.trajectory())] };
        let all = data.series();
        let whole = (all.len() == 1).then_some(&data.trajectory);
        all.into_iter().map(|series| Self::Read { series, whole }).collect()
    }

    pub fn id(&self) -> Option<&'a str> {
        if let Self::Read { series, .. } = self { series.id } else { None }
    }

    /// Its rows, which are copied only if there are other series.
    pub fn trajectory(&self) -> Result<Cow<'a, Trajectory<'a>>> {
        match self {
            Self::Read { whole: Some(whole), .. } | Self::Lent(whole) => Ok(Cow::Borrowed(*whole)),
            Self::Read { series, .. } => Ok(Cow::Owned(series.trajectory()?)),
        }
    }

    /// Rows with no clock are timed by their numbers.
    pub fn times(&self) -> Box<dyn Iterator<Item = Time> + '_> {
        match self {
            Self::Read { series, .. } => Box::new(series.labels()),
            Self::Lent(lent) => Box::new((0..lent.rows()).map(|row| Time::Number(row as f64))),
        }
    }

    pub fn times_after(&self, count: usize) -> Result<Vec<Time>> {
        let numbered = |first| (first..first + count).map(|row| Time::Number(row as f64));
        match self {
            Self::Read { series, .. } => Ok(series.times_after(count)?),
            Self::Lent(lent) => Ok(numbered(lent.rows()).collect()),
        }
    }
}

/// Does `work` on all `parts` side by side. A series that fails leaves the rest to go on, but it is
/// an error if all fail, or if the fault lies with an option or a file.
pub fn each<'a, T: Send>(
    parts: &[Part<'a>],
    activity: Activity,
    observer: &dyn Observer,
    work: impl Fn(&Part<'a>, &dyn Observer) -> Result<T> + Sync,
) -> Result<Vec<SeriesResult<T>>> {
    outcomes(attempt_each(parts, activity, observer, work)?, observer)
}

/// The id and the result of each part. It fails only if the fault lies with an option or a file.
pub fn attempt_each<'a, T: Send>(
    parts: &[Part<'a>],
    activity: Activity,
    observer: &dyn Observer,
    work: impl Fn(&Part<'a>, &dyn Observer) -> Result<T> + Sync,
) -> Result<Vec<(String, Result<T>)>> {
    let (done, shared) = (AtomicU64::new(0), Shared { observer, heard: Mutex::default() });
    let one = |part: &Part<'a>| {
        let result =
            if observer.is_cancelled() { Err(Error::Cancelled) } else { work(part, &shared) };
        let done = done.fetch_add(1, Ordering::Relaxed) + 1;
        observer.progress(activity, done, Some(parts.len() as u64));
        (part.id().unwrap_or_default().to_owned(), result)
    };
    let check = |(id, result)| match result {
        Err(error) if stops_all(&error) => Err(error),
        Err(error) if lacks_inputs(&error) => Err(Error::Series { id, source: Box::new(error) }),
        result => Ok((id, result)),
    };
    parts.par_iter().map(one).collect::<Vec<_>>().into_iter().map(check).collect()
}

/// The `results`, with a note if any is a failure, and an error if all are.
pub fn outcomes<T>(
    results: Vec<(String, Result<T>)>,
    observer: &dyn Observer,
) -> Result<Vec<SeriesResult<T>>> {
    let (count, failed) = (results.len(), results.iter().filter(|one| one.1.is_err()).count());
    let label = |(id, result): (String, Result<T>)| match result {
        Err(error) if failed == count => Err(Error::Series { id, source: Box::new(error) }),
        result => Ok(SeriesResult { id, result: result.map_err(|error| error.to_string()) }),
    };
    let series = results.into_iter().map(label).collect::<Result<Vec<_>>>()?;
    if let Some(SeriesResult { id, result: Err(cause) }) =
        series.iter().find(|one| one.result.is_err())
    {
        let text = format!("{failed} of {count} series failed, the first being {id:?}: {cause}");
        observer.note(&Note { text, remedy: None });
    }
    Ok(series)
}

fn stops_all(error: &Error) -> bool {
    error.is_usage() || matches!(error, Error::Cancelled | Error::File(_) | Error::NoFuture(_))
}

fn lacks_inputs(error: &Error) -> bool {
    matches!(error, Error::Eval(EvalError::Sim(SimError::TooFewInputs { .. })))
}

/// The observer of all series at once: it passes each note on once, and none of their progress.
struct Shared<'a> {
    observer: &'a dyn Observer,
    heard: Mutex<Vec<Note>>,
}

impl Observer for Shared<'_> {
    fn note(&self, note: &Note) {
        if let Ok(mut heard) = self.heard.lock()
            && !heard.contains(note)
        {
            heard.push(note.clone());
            self.observer.note(note);
        }
    }

    fn is_cancelled(&self) -> bool {
        self.observer.is_cancelled()
    }
}
