//! Saving a learner, and carrying on from it.

use nlds_model::Columns;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use crate::backlog::Backlog;
use crate::stage::Stage;
use crate::{Learner, Online, StreamError};

/// All that a [`Learner`] knows, in a form that serde can write.
///
/// A learner restored from it goes on with the same bits as one that was never stopped, provided
/// the format keeps doubles exact (`serde_json` does with its `float_roundtrip` feature).
///
/// ```
/// use nlds_stream::{Columns, Learner, Link, Online};
///
/// let mut learner = Online::new(Link::identity()).start(Columns::numbered(1, 0)?)?;
/// learner.push(&[8.0, 4.0, 2.0])?;
/// let saved = serde_json::to_string(&learner.snapshot()?)?;
///
/// let mut learner = Learner::restore(serde_json::from_str(&saved)?)?;
/// learner.push(&[1.0, 0.5])?;
/// assert!((learner.estimate()?.model.weights()[(0, 0)] - 0.5).abs() < 1e-12);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    version: u32,
    state: State,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct State {
    pub options: Online,
    pub columns: Columns,
    #[serde(deserialize_with = "count")]
    pub rows: usize,
    #[serde(deserialize_with = "count")]
    pub samples: usize,
    #[serde(deserialize_with = "count")]
    pub segments: usize,
    pub stage: Stage,
    pub backlog: Backlog,
}

impl Snapshot {
    /// The version of the layout that this crate writes.
    const VERSION: u32 = 1;
}

impl Learner {
    /// Everything learned so far. A learner that has diverged gives that error.
    pub fn snapshot(&self) -> Result<Snapshot, StreamError> {
        self.check()?;
        let mut state = self.state.clone();
        state.backlog.trim(self.recent_samples());
        Ok(Snapshot { version: Snapshot::VERSION, state })
    }

    /// The learner that `snapshot` was taken from.
    pub fn restore(snapshot: Snapshot) -> Result<Self, StreamError> {
        let Snapshot { version, state } = snapshot;
        if version != Snapshot::VERSION {
            return Err(StreamError::Snapshot("was written by another version of nlds"));
        }
        let State { options, columns, stage, backlog, .. } = &state;
        let regressors = options.regressors(columns)?;
        let whole = backlog.fits(&regressors)
            && stage.estimator().fits(options, &regressors)
            && backlog.waiting() < stage.estimator().block_length(options, &regressors);
        if !whole {
            return Err(StreamError::Snapshot("is damaged, since its parts do not agree"));
        }
        Ok(Self::from_state(state, regressors))
    }
}

/// A count that is far from overflowing, for `#[serde(deserialize_with)]`.
pub fn count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<usize, D::Error> {
    let count = Some(usize::deserialize(deserializer)?).filter(|&count| count < usize::MAX / 4);
    count.ok_or_else(|| D::Error::custom("a count is larger than any stream"))
}
