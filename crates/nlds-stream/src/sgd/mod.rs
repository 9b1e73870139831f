//! Stochastic gradient descent over buffers: Algorithm 2 and its two baselines.

mod errors;
mod kernel;
mod overlaps;
mod published;
mod round;
mod tuned;

use nlds_linalg::{Mat, dot};
use nlds_model::{Regressors, Samples};
use serde::{Deserialize, Serialize};

pub use self::published::Published;
pub use self::tuned::Tuned;
use crate::snapshot::count;
use crate::{Sgd, StreamError};

/// If they are there, SGD is handed this many regressors and targets at a time, and at least this
/// many samples, to be worth sharing among threads.
const ROUND_VALUES: usize = 1 << 19;
const LEAST_ROUND: usize = 2048;

/// The state of a descent. Matrices have a column per state.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Iterate {
    #[serde(with = "nlds_linalg::by_rows")]
    weights: Mat<f64>,
    /// The sum of the weights at the ends of the buffers that are averaged.
    #[serde(with = "nlds_linalg::by_rows")]
    total: Mat<f64>,
    #[serde(deserialize_with = "count")]
    averaged: usize,
    #[serde(deserialize_with = "count")]
    buffers: usize,
    /// For each state, about the sum of squared errors that weights of zero would have made.
    baselines: Vec<f64>,
}

impl Iterate {
    fn new(weights: Mat<f64>) -> Self {
        let (count, states) = weights.shape();
        let (total, baselines) = (Mat::zeros(count, states), vec![0.0; states]);
        Self { weights, total, averaged: 0, buffers: 0, baselines }
    }

    fn fits(&self, regressors: &Regressors) -> bool {
        let (count, states) = (regressors.count(), regressors.states());
        [self.weights.shape(), self.total.shape()] == [(count, states); 2]
            && self.baselines.len() == states
    }

    /// The tail average, or the iterate before there is one.
    fn estimate(&self) -> Mat<f64> {
        match self.averaged {
            0 => self.weights.clone(),
            averaged => &self.total / averaged as f64,
        }
    }
}

/// How many samples a round should have.
fn round_length(regressors: &Regressors) -> usize {
    (ROUND_VALUES / (regressors.count() + regressors.states())).max(LEAST_ROUND)
}

/// For each sample in turn, its row after the rows that its lags reach.
fn windows<'a>(samples: &Samples<'a>) -> impl Iterator<Item = &'a [f64]> {
    samples.rows().map(|row| samples.window(row..row + 1))
}

/// Line 6 of Algorithm 2, for samples that come in blocks of `block`.
pub fn check_bound(sgd: &Sgd, samples: &Samples<'_>, block: usize) -> Result<(), StreamError> {
    let Some(bound) = sgd.bound else { return Ok(()) };
    let mut z = vec![0.0; samples.regressors().count()];
    for (index, window) in windows(samples).enumerate() {
        samples.regressors().evaluate(window, &mut z);
        let found = dot(&z, &z);
        if found > bound {
            return Err(StreamError::BeyondBound {
                bound,
                found,
                row: (index / block + 1) * block - 1,
            });
        }
    }
    Ok(())
}
