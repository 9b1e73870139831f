//! Algorithm 2 as published: a fixed step, from zero, on the data as it is.

use std::borrow::Cow;

use nlds_linalg::Mat;
use nlds_model::{Design, Link, Regressors, Samples};
use serde::{Deserialize, Serialize};

use super::round::Round;
use super::{Iterate, check_bound, windows};
use crate::{Sgd, StreamError};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Published {
    iterate: Iterate,
}

impl Published {
    pub fn new(regressors: &Regressors) -> Self {
        Self { iterate: Iterate::new(Mat::zeros(regressors.count(), regressors.states())) }
    }

    pub fn fits(&self, regressors: &Regressors) -> bool {
        self.iterate.fits(regressors)
    }

    /// Learns from whole buffers.
    pub fn learn(
        &mut self,
        link: &Link,
        sgd: &Sgd,
        samples: &Samples<'_>,
    ) -> Result<(), StreamError> {
        let mut beyond = check_bound(sgd, samples, sgd.span());
        // The buffers before one that is out of bounds may still diverge first.
        let end = beyond.as_mut().err().and_then(|error| error.row_mut().copied());
        let buffers = end.unwrap_or(samples.len()) / sgd.span();

        let (table, stride) = tabulate(samples);

        let step = sgd.step.unwrap_or_default();
        let round = Round {
            link,
            table: &table,
            stride,
            steps: &vec![step; buffers],
            gains: &vec![1.0; samples.regressors().states()],
        };
        round
            .descend(sgd, &mut self.iterate)
            .map_err(|buffer| StreamError::Diverged { step, row: (buffer + 1) * sgd.span() - 1 })?;
        beyond
    }

    /// The weights, with a row per state.
    pub fn estimate(&self, sgd: &Sgd, waiting: usize) -> Result<Mat<f64>, StreamError> {
        if self.iterate.buffers == 0 {
            let remedy = "shorten the buffer and the gap";
            return Err(StreamError::TooFewSamples {
                samples: waiting,
                needed: sgd.span(),
                remedy,
            });
        }
        Ok(self.iterate.estimate().transpose().to_owned())
    }
}

/// Each sample's regressors followed by its targets, and the distance from one sample to the next.
fn tabulate<'a>(samples: &Samples<'a>) -> (Cow<'a, [f64]>, usize) {
    let regressors = samples.regressors();
    let (count, states) = (regressors.count(), regressors.states());
    // Under the paper's design an unbroken trajectory is such a table already.
    if let [segment] = samples.segments()
        && *regressors.design() == Design::paper()
        && count == states
    {
        return (samples.window(segment.rows.clone()).into(), states);
    }
    let mut table = vec![0.0; samples.len() * (count + states)];
    let width = regressors.columns().width();
    for (out, window) in table.chunks_exact_mut(count + states).zip(windows(samples)) {
        regressors.evaluate(window, out);
        out[count..].copy_from_slice(&window[window.len() - width..][..states]);
    }
    (table.into(), count + states)
}
