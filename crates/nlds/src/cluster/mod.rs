//! Fits and scores of a table whose partitions lie on other machines.
//!
//! A [`Cluster`] only carries bytes: it hands each [`Round`] to [`work`] beside its partitions, and
//! brings the replies back. Those are merged in time order, so no bit depends on where they were made.

mod fit;
mod score;
mod series;
mod source;
mod worker;

use nlds_io::Argument::Name;
use nlds_io::ReadOptions;
use nlds_io::partitioned::{Arrangement, Edges, Schema};
use nlds_model::SourceError;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::fit::fit;
pub use self::score::score;
pub use self::series::{RemoteFit, RemoteFits, fit_each};
use self::worker::Task;
pub use self::worker::{Outcome, Partition, work};
use crate::error::require;
use crate::{Activity, DataTable, Observer, Result};

/// The machines that hold a table's partitions.
pub trait Cluster: Sync {
    /// How many partitions there are.
    fn partitions(&self) -> usize;

    /// The [`Outcome::reply`] for each of the round's parts, in their order.
    fn run(&self, round: Round) -> std::result::Result<Vec<Vec<u8>>, SourceError>;
}

/// One task, for some partitions.
#[derive(Clone, Debug)]
pub struct Round {
    /// What they all do.
    pub task: Vec<u8>,
    /// The number of each, and what is for it alone.
    pub parts: Vec<(usize, Vec<u8>)>,
    /// Whether what [`work`] gives to hold takes each one's place from then on. No later round
    /// names any other partition.
    pub replaces: bool,
}

/// A table on a cluster.
#[derive(Clone, Copy)]
pub struct Distributed<'a> {
    /// Where its partitions are.
    pub cluster: &'a dyn Cluster,
    /// Its first 2,000 rows, or all that it has.
    pub head: &'a DataTable<'a>,
}

impl Distributed<'_> {
    /// Reads every partition, and puts them in order. Each gets up to `reach` rows of those before it.
    fn arrange(
        self,
        options: &ReadOptions,
        reach: usize,
        observer: &dyn Observer,
    ) -> Result<(Schema, Arrangement)> {
        observer.progress(Activity::Reading, 0, None);
        let schema = Schema::settle(self.head, options)?;
        let edges: Vec<Edges> = self.ask_all(&Task::Read { schema: schema.clone(), reach })?;
        let arrangement = schema.arrange(&edges, reach)?;
        Ok((schema, arrangement))
    }

    /// A round in which each partition is told only its number.
    fn ask_all<T: DeserializeOwned>(self, task: &Task) -> Result<Vec<T>, SourceError> {
        self.ask(task, (0..self.cluster.partitions()).map(|index| (index, index)))
    }

    fn ask<T: DeserializeOwned>(
        self,
        task: &Task,
        parts: impl IntoIterator<Item = (usize, impl Serialize)>,
    ) -> Result<Vec<T>, SourceError> {
        let parts = parts.into_iter().map(|(index, own)| Ok((index, encode(&own)?)));
        let parts: Vec<_> = parts.collect::<Result<_, SourceError>>()?;
        let (count, replaces) =
            (parts.len(), matches!(task, Task::Read { .. } | Task::Join { .. }));
        let replies = self.cluster.run(Round { task: encode(task)?, parts, replaces })?;
        if replies.len() != count {
            return Err(SourceError::Failed("the cluster must give a reply for each part".into()));
        }
        replies.iter().map(|reply| decode(reply)).collect()
    }
}

/// Refuses the first of the options that `is_given`.
fn refuse(options: &[(&'static str, bool)]) -> Result<()> {
    let sentence =
        "{} needs all the rows in one place; leave it out, or use it on a part that fits in memory";
    options.iter().try_for_each(|&(name, is_given)| require(!is_given, sentence, &[Name(name)]))
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>, SourceError> {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes)
        .map_err(|cause| SourceError::Failed(cause.to_string()))?;
    Ok(bytes)
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, SourceError> {
    ciborium::from_reader(bytes).map_err(|cause| {
        SourceError::Failed(format!(
            "a message is not understood ({cause}); install one version of nlds on all workers"
        ))
    })
}
