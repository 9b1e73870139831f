//! What is done where a partition lies.

use nlds_eval::Continuation;
use nlds_io::partitioned::{Place, Schema, Timeline};
use nlds_model::{
    Columns, Dynamics, Extent, Offset, Regressors, Request, Samples, Segment, SourceError,
};
use serde::{Deserialize, Serialize};

use super::{decode, encode, series};
use crate::{DataTable, Models, Result};

#[derive(Serialize, Deserialize)]
pub(super) enum Task {
    /// Read a table, and reply with its edges.
    Read {
        schema: Schema,
        reach: usize,
    },
    /// Take on the rows that these lags reach, and preprocess. Reply with the extent and the latest rows.
    Join {
        regressors: Regressors,
    },
    Count {
        regressors: Regressors,
    },
    Pass {
        regressors: Regressors,
        request: Box<Request>,
    },
    /// On rows that have only been read.
    Score {
        model: String,
        columns: Columns,
        reach: usize,
        means: Vec<f64>,
    },
    /// These two take a table with whole series.
    FitEach {
        schema: Schema,
        keywords: String,
    },
    ScoreEach {
        schema: Schema,
        models: String,
        skip: Option<usize>,
    },
}

/// One partition, as a worker holds it.
pub enum Partition<'a> {
    /// As the caller gave it.
    Table(&'a DataTable<'a>),
    /// As [`Outcome::held`] has replaced that.
    Held(&'a [f64], &'a [u8]),
}

/// What [`work`] gives.
pub struct Outcome {
    /// This goes back.
    pub reply: Vec<u8>,
    /// Values, and notes on them, which stay. No values are given for an array that stays as it is.
    pub held: Option<(Option<Vec<f64>>, Vec<u8>)>,
}

/// The notes on rows that have been joined to the earlier ones.
#[derive(Serialize, Deserialize)]
struct Joined {
    /// How many of the first rows only lend lags.
    carried: usize,
    /// The runs of complete rows.
    segments: Vec<Segment>,
}

impl Joined {
    fn samples<'a>(&self, values: &'a [f64], regressors: Regressors) -> (Samples<'a>, Extent) {
        let lag = regressors.longest_lag();
        let targets = |Segment { rows, trial }: &Segment| {
            let own = (rows.start + lag).max(self.carried)..rows.end;
            let begins_here = rows.start + lag >= self.carried;
            (!own.is_empty())
                .then_some((Segment { rows: own, trial: *trial }, usize::from(begins_here)))
        };
        let (segments, begun): (Vec<_>, Vec<_>) = self.segments.iter().filter_map(targets).unzip();
        let samples = Samples::of_segments(values, regressors, segments);
        let extent = Extent { samples: samples.len(), segments: begun.iter().sum() };
        (samples, extent)
    }
}

/// Does the `task` of a [`Round`](super::Round) on one `partition`, with the part that is its `own`.
pub fn work(partition: Partition<'_>, task: &[u8], own: &[u8]) -> Result<Outcome> {
    let mut held = None;
    let reply = match (decode(task)?, partition) {
        (Task::Read { schema, reach }, Partition::Table(table)) => {
            let (values, timeline, edges) = schema.read(table, decode(own)?, reach)?;
            held = Some((values, encode(&timeline)?));
            encode(&edges)
        }
        (Task::Join { regressors }, Partition::Held(values, notes)) => {
            let ((place, latest), columns): ((Place, usize), _) =
                (decode(own)?, regressors.columns());
            let recorded = placed(&place, columns, values, notes)?;
            let (latest, carried) = (place.latest(&recorded, latest), recorded.rows() - place.rows);
            let first_row = place.first_row - carried;
            columns.check_logarithms(recorded.values(), first_row)?;
            let data = match columns.preprocessing() {
                none if none.is_none() => recorded,
                preprocessing => recorded.preprocessed(preprocessing)?.into_owned(),
            };
            regressors.check_transform(data.values(), first_row)?;
            let joined = Joined { carried, segments: Samples::segments_of(&data).collect() };
            let extent = joined.samples(data.values(), regressors.clone()).1;
            held = Some((Some(data.into_values()), encode(&joined)?));
            encode(&(extent, latest))
        }
        (Task::Count { regressors }, Partition::Held(values, notes)) => {
            encode(&decode::<Joined>(notes)?.samples(values, regressors).1)
        }
        (Task::Pass { regressors, request }, Partition::Held(values, notes)) => {
            let samples = decode::<Joined>(notes)?.samples(values, regressors).0;
            encode(&samples.accumulate_at(&request, decode::<Offset>(own)?)?)
        }
        (Task::Score { model, columns, reach, means }, Partition::Held(values, notes)) => {
            let (models, (place, start)): (_, (Place, Vec<f64>)) =
                (Models::parse(model.as_bytes())?, decode(own)?);
            let model = &models.first().model;
            let data = &placed(
                &place,
                &columns.preprocessed(model.columns().preprocessing())?,
                values,
                notes,
            )?;
            let carried = data.rows() - place.rows;
            let rows = Continuation { data, carried, start: &start, means: &means };
            let (mut sums, end) = rows.score(model, reach)?;
            sums.diverged_at = sums.diverged_at.map(|row| place.first_row + row - carried);
            encode(&(sums, end))
        }
        (Task::FitEach { schema, keywords }, Partition::Table(table)) => {
            encode(&series::fit_here(&schema, schema.load(table, decode(own)?)?, &keywords)?)
        }
        (Task::ScoreEach { schema, models, skip }, Partition::Table(table)) => {
            encode(&series::score_here(schema.load(table, decode(own)?)?, &models, skip)?)
        }
        _ => Err(SourceError::Failed(
            "the cluster must replace a partition when a round says so".into(),
        )),
    };
    Ok(Outcome { reply: reply?, held })
}

/// The recorded rows of a partition that has been read, after those that are carried into it.
fn placed(
    place: &Place,
    columns: &Columns,
    values: &[f64],
    notes: &[u8],
) -> Result<nlds_model::Trajectory<'static>> {
    let rows = (values, &decode::<Timeline>(notes)?);
    Ok(place.trajectory(&columns.recorded(), rows, columns.preprocessing().needs_steps())?)
}
