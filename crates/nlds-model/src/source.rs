//! Where sums come from. It is all that an offline estimator sees of its data.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::{ModelError, Offset, Regressors, Request, Samples, Sums};

/// Samples that can be passed over again and again: in memory, in a file or on other machines.
///
/// One made of parts gives each to [`Samples::accumulate_at`], and [merges](Sums::merge) in order.
pub trait Source: Sync {
    /// The entries of `z[t]`. Their longest lag fixes which rows are samples.
    fn regressors(&self) -> &Regressors;

    /// How much there is.
    fn extent(&self) -> Extent;

    /// Whether a pass over a subsample has to read all the samples too.
    fn is_sequential(&self) -> bool {
        true
    }

    /// The samples themselves, if they are in memory.
    fn samples(&self) -> Option<&Samples<'_>> {
        None
    }

    /// Some of them that are in memory, if the rest are not. A solver may start from a fit to these.
    fn at_hand(&self) -> Option<&Samples<'_>> {
        None
    }

    /// The same data under other terms, whose longer lags leave fewer samples.
    fn with_longer_lags(&self, regressors: Regressors)
    -> Result<Box<dyn Source + '_>, SourceError>;

    /// One pass.
    fn accumulate(&self, request: &Request) -> Result<Sums, SourceError>;
}

/// The size of a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extent {
    /// The time steps that have all their lags.
    pub samples: usize,
    /// The unbroken runs that they come in.
    pub segments: usize,
}

/// Why a pass gave no sums.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SourceError {
    /// The caller asked for the work to stop.
    #[error("the work was cancelled")]
    Cancelled,
    /// The request or the samples are not valid.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// The samples could not be read, for this reason.
    #[error("{0}")]
    Failed(String),
}

impl Source for Samples<'_> {
    fn regressors(&self) -> &Regressors {
        self.regressors()
    }

    fn extent(&self) -> Extent {
        Extent { samples: self.len(), segments: self.segments().len() }
    }

    fn is_sequential(&self) -> bool {
        false
    }

    fn samples(&self) -> Option<&Samples<'_>> {
        Some(self)
    }

    fn with_longer_lags(
        &self,
        regressors: Regressors,
    ) -> Result<Box<dyn Source + '_>, SourceError> {
        Ok(Box::new(self.with_regressors(regressors)?))
    }

    fn accumulate(&self, request: &Request) -> Result<Sums, SourceError> {
        Ok(self.accumulate_at(request, Offset::default())?)
    }
}

/// A source that refuses any further pass once a closure says so, which ends the fit that reads it.
pub struct Cancellable<'a, S> {
    source: S,
    at_hand: Option<&'a Samples<'a>>,
    is_cancelled: &'a (dyn Fn() -> bool + Sync),
}

impl<'a, 's> Cancellable<'a, &'s dyn Source> {
    /// Asks `is_cancelled` before each pass over `source`.
    pub fn new(source: &'s dyn Source, is_cancelled: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self { source, at_hand: None, is_cancelled }
    }

    /// Gives it some of the source's `samples` to have [at hand](Source::at_hand).
    pub fn with_at_hand(self, samples: &'a Samples<'a>) -> Self {
        Self { at_hand: Some(samples), ..self }
    }
}

impl<S: Deref<Target: Source> + Sync> Source for Cancellable<'_, S> {
    fn regressors(&self) -> &Regressors {
        self.source.regressors()
    }

    fn extent(&self) -> Extent {
        self.source.extent()
    }

    fn is_sequential(&self) -> bool {
        self.source.is_sequential()
    }

    fn samples(&self) -> Option<&Samples<'_>> {
        self.source.samples()
    }

    fn at_hand(&self) -> Option<&Samples<'_>> {
        self.at_hand.or_else(|| self.source.at_hand())
    }

    fn with_longer_lags(
        &self,
        regressors: Regressors,
    ) -> Result<Box<dyn Source + '_>, SourceError> {
        let source = self.source.with_longer_lags(regressors)?;
        Ok(Box::new(Cancellable { source, at_hand: None, is_cancelled: self.is_cancelled }))
    }

    fn accumulate(&self, request: &Request) -> Result<Sums, SourceError> {
        if (self.is_cancelled)() {
            Err(SourceError::Cancelled)
        } else {
            self.source.accumulate(request)
        }
    }
}
