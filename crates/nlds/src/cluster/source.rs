//! The partitions as one source of sums, with a round for each pass.

use nlds_model::{Extent, Offset, Regressors, Request, Source, SourceError, Sums};

use super::Distributed;
use super::worker::Task;

pub(super) struct ClusterSource<'a> {
    data: Distributed<'a>,
    regressors: Regressors,
    /// The longest lag that the partitions have earlier rows for.
    most_lag: usize,
    /// In time order: each one's number, what comes before it, and its own samples.
    parts: Vec<(usize, Offset, usize)>,
    extent: Extent,
}

impl<'a> ClusterSource<'a> {
    /// Of `parts` that each have a number, an offset in rows and trials, and an extent.
    pub fn new(
        data: Distributed<'a>,
        regressors: Regressors,
        most_lag: usize,
        parts: impl Iterator<Item = ((usize, Offset), Extent)>,
    ) -> Self {
        let mut extent = Extent::default();
        let count = |((index, offset), own): ((usize, Offset), Extent)| {
            let offset = Offset { samples: extent.samples, ..offset };
            extent.samples += own.samples;
            extent.segments += own.segments;
            (index, offset, own.samples)
        };
        let parts = parts.map(count).filter(|part| part.2 > 0).collect();
        Self { data, regressors, most_lag, parts, extent }
    }
}

impl Source for ClusterSource<'_> {
    fn regressors(&self) -> &Regressors {
        &self.regressors
    }

    fn extent(&self) -> Extent {
        self.extent
    }

    fn with_longer_lags(
        &self,
        regressors: Regressors,
    ) -> Result<Box<dyn Source + '_>, SourceError> {
        if regressors.longest_lag() > self.most_lag {
            return Err(SourceError::Failed(
                "the lags reach past the rows that partitions share".into(),
            ));
        }
        let task = Task::Count { regressors: regressors.clone() };
        let extents = self.data.ask(&task, self.parts.iter().map(|part| (part.0, ())))?;
        let parts = self.parts.iter().map(|part| (part.0, part.1)).zip(extents);
        Ok(Box::new(Self::new(self.data, regressors, self.most_lag, parts)))
    }

    fn accumulate(&self, request: &Request) -> Result<Sums, SourceError> {
        let task =
            Task::Pass { regressors: self.regressors.clone(), request: request.clone().into() };
        let is_wanted = |&&(_, offset, count): &&(usize, Offset, usize)| {
            let own = offset.samples..offset.samples + count;
            request
                .subsample
                .as_ref()
                .is_none_or(|subsample| subsample.within(own).next().is_some())
        };
        let parts = self.parts.iter().filter(is_wanted).map(|part| (part.0, part.1));
        let sums = self.data.ask(&task, parts)?.into_iter().reduce(Sums::merge);
        sums.ok_or_else(|| SourceError::Failed("no partition has a sample".into()))
    }
}
