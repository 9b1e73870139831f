//! A regular choice of samples, which takes the same few numbers to describe for any amount of data.

use std::num::NonZeroUsize;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Runs of consecutive samples at even intervals, by their indices in the whole source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subsample {
    span: Range<usize>,
    period: NonZeroUsize,
    run: usize,
}

impl Subsample {
    /// Every sample of `span`.
    pub fn all(span: Range<usize>) -> Self {
        Self::runs(span, 1, usize::MAX)
    }

    /// At most `count` runs of `length` samples each, spread evenly over `span`.
    pub fn runs(span: Range<usize>, count: usize, length: usize) -> Self {
        let period = (span.len() / count.max(1)).max(length);
        let end = span.end.min(span.start.saturating_add(count.saturating_mul(period)));
        let period = NonZeroUsize::new(period).unwrap_or(NonZeroUsize::MIN);
        Self { span: span.start..end, period, run: length }
    }

    /// What it takes of the samples `part`, counted from the first of those.
    pub fn within(&self, part: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let (first, end) = (part.start.max(self.span.start), part.end.min(self.span.end));
        let starts =
            (first - (first - self.span.start) % self.period..end).step_by(self.period.get());
        let runs =
            starts.map(move |start| start.max(first)..start.saturating_add(self.run).min(end));
        runs.filter(|run| !run.is_empty())
            .map(move |run| run.start - part.start..run.end - part.start)
    }
}
