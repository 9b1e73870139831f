//! Racing (Maron and Moore, 1994): a candidate that clearly loses on a part of a long record is not
//! fitted to the rest.

use nlds_model::Samples;

use crate::samples::spread;

/// The part is one sample in this many, and no fewer than so many.
const PART: (usize, usize) = (24, 1 << 14);
/// A record is long if it has this many such parts.
const LEAST_PARTS: usize = 6;
/// The weights of a part are known to no better than this.
pub const TOLERANCE: f64 = 1e-3;
/// A gap is clear at this many standard deviations.
const CLEAR: f64 = 3.5;

/// A candidate's fit to some samples.
#[derive(Clone, Copy)]
pub struct Pilot {
    /// −2 times the log-likelihood, per sample.
    pub misfit: f64,
    pub parameters: f64,
    pub samples: f64,
}

/// The part of `samples` to race on, if they are many.
pub fn subsample<'a>(samples: &Samples<'a>) -> Option<Samples<'a>> {
    let size = (samples.len() / PART.0).max(PART.1);
    (LEAST_PARTS * size <= samples.len()).then(|| spread(samples, size))
}

impl Pilot {
    /// How far this would be behind `leader` on all `count` samples, where a parameter has this
    /// `price`, if chance cannot explain that.
    pub fn clear_gap(self, leader: Self, count: f64, price: f64) -> Option<f64> {
        // Each parameter gains 1 by chance, and the likelihood ratio is a non-central chi-squared.
        let extra = self.parameters - leader.parameters;
        let ratio = self.samples * (self.misfit - leader.misfit) + extra;
        let deviation = (2.0 * extra.abs() + 4.0 * ratio.abs()).sqrt() / self.samples;
        let gap = ratio / self.samples + (price - 1.0) * extra / count;
        (gap > CLEAR * deviation).then_some(gap)
    }
}
