//! The file that lets a stream carry on.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{anyhow, ensure};
use nlds_io::{Conventions, FileFormat};
use nlds_stream::{Learner, Online, Snapshot};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::ledger::Ledger;

const FORMAT: FileFormat = FileFormat { name: "nlds-checkpoint", version: 1 };
/// Saves start this often, and grow rarer until they are this far apart.
const INTERVALS: (Duration, Duration) = (Duration::from_millis(50), Duration::from_secs(2));
/// They are also at least this many times their own duration apart.
const PATIENCE: u32 = 20;

/// The estimator and the rows that it has seen are in one file, so they cannot fall out of step.
#[derive(Serialize, Deserialize)]
struct Contents<L> {
    conventions: Conventions,
    estimator: Snapshot,
    ledger: L,
}

pub struct Checkpoint<'a> {
    path: &'a Path,
    conventions: &'a Conventions,
    pub ledger: Ledger,
    /// The learner's count of rows in the file.
    saved_rows: usize,
    /// The file as this run last knew it.
    stamp: Option<Stamp>,
    interval: Duration,
    due: Instant,
}

impl<'a> Checkpoint<'a> {
    /// The checkpoint at `path`, with its learner if the file exists.
    pub fn open(
        path: &'a Path,
        online: &Online,
        conventions: &'a Conventions,
    ) -> anyhow::Result<(Self, Option<Learner>)> {
        let (interval, due) = (INTERVALS.0, Instant::now() + INTERVALS.0);
        let (ledger, stamp) = (Ledger::default(), stamp_of(path)?);
        let empty = Self { path, conventions, ledger, saved_rows: 0, stamp, interval, due };
        if stamp.is_none() {
            return Ok((empty, None));
        }
        let contents: Contents<Ledger> = FORMAT.load(path)?;
        let learner = Learner::restore(contents.estimator)
            .map_err(|error| anyhow!("{}: {error}", path.display()))?;
        ensure!(
            contents.ledger.is_sound(),
            "{} is damaged; restore it from a copy, or name a new checkpoint",
            path.display()
        );
        let mut changes = Vec::new();
        differences("", &json!(learner.options()), &json!(online), &mut changes);
        differences("", &json!(contents.conventions), &json!(conventions), &mut changes);
        ensure!(changes.is_empty(), empty.refusal("flags", &changes.join("; ")));
        Ok((Self { ledger: contents.ledger, saved_rows: learner.rows(), ..empty }, Some(learner)))
    }

    /// Says that the checkpoint was made with other `things`.
    pub fn refusal(&self, things: &str, detail: &str) -> String {
        format!(
            "the checkpoint {} was made with other {things} ({detail}); \
             use the same {things} as then, or name a new checkpoint",
            self.path.display()
        )
    }

    pub fn save_if_due(&mut self, learner: &Learner) -> anyhow::Result<()> {
        if Instant::now() >= self.due { self.save(learner) } else { Ok(()) }
    }

    /// Saves what is new. A learner that has diverged leaves the last good checkpoint in place.
    pub fn save(&mut self, learner: &Learner) -> anyhow::Result<()> {
        let start = Instant::now();
        if learner.rows() == self.saved_rows {
            return Ok(());
        }
        let Ok(estimator) = learner.snapshot() else { return Ok(()) };
        ensure!(
            stamp_of(self.path)? == self.stamp,
            "something else has changed the checkpoint {}, so this run's latest rows are not saved; \
             let one run use it at a time, and give those rows again",
            self.path.display()
        );
        let conventions = self.conventions.clone();
        FORMAT.save(self.path, &Contents { conventions, estimator, ledger: &self.ledger })?;
        (self.saved_rows, self.stamp) = (learner.rows(), stamp_of(self.path)?);
        self.interval = INTERVALS.1.min(2 * self.interval);
        self.due = Instant::now() + self.interval.max(PATIENCE * start.elapsed());
        Ok(())
    }
}

/// When a file was written, and its length.
type Stamp = (SystemTime, u64);

fn stamp_of(path: &Path) -> io::Result<Option<Stamp>> {
    let stamp = || path.metadata().and_then(|file| Ok((file.modified()?, file.len())));
    path.try_exists()?.then(stamp).transpose()
}

/// Lists the settings under `name` that are not the same `then` and `now`.
fn differences(name: &str, then: &Value, now: &Value, found: &mut Vec<String>) {
    match (then, now) {
        (Value::Object(then), Value::Object(now)) if then.keys().eq(now.keys()) => {
            then.iter().for_each(|(key, value)| differences(key, value, &now[key], found));
        }
        _ if then == now => {}
        _ => {
            let [then, now] = [then, now].map(|value| match value {
                Value::Null => "not set".to_owned(),
                Value::Object(kinds) if kinds.len() == 1 => kinds.keys().cloned().collect(),
                _ => value.to_string().replace('"', ""),
            });
            found.push(format!("{} was {then}, and is now {now}", name.replace('_', "-")));
        }
    }
}
