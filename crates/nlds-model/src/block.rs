//! Regressors and targets for a cache-sized run of samples.

use std::ops::Range;

use nlds_linalg::elementary::ln_1p;
use nlds_linalg::{Float, Panel};

use crate::{Factor, Regressors, Samples, Scaling};

/// Rows are turned into columns about this many bytes at a time, to stay in the nearest cache.
const WINDOW_BYTES: usize = 8 << 10;

/// A cursor over [`Samples`] that holds a few hundred of them at a time, a column per variable.
#[derive(Debug)]
pub struct Block<'a, T> {
    samples: &'a Samples<'a>,
    scaling: &'a Scaling,
    held: Range<usize>,
    end: usize,
    capacity: usize,
    regressors: Panel<T>,
    targets: Panel<T>,
    /// A stretch of the trajectory with time along the columns, so that a lag is an offset.
    window: Panel<T>,
    product: Vec<T>,
}

impl<'a, T: Float> Block<'a, T> {
    /// A cursor before the first of the samples in `range`, which may reach past the last one.
    pub fn new(samples: &'a Samples<'a>, scaling: &'a Scaling, range: Range<usize>) -> Self {
        let regressors = samples.regressors();
        let end = range.end.min(samples.len());
        let start = range.start.min(end);
        let capacity = Self::capacity_for(regressors).min(end - start);
        let (width, lag) = (regressors.columns().width(), regressors.longest_lag());
        let stretch = (WINDOW_BYTES / size_of::<T>() / width)
            .max(lag)
            .max(64)
            .next_multiple_of(32)
            .min(capacity);
        Self {
            samples,
            scaling,
            held: start..start,
            end,
            capacity,
            regressors: Panel::new(capacity, regressors.count()),
            targets: Panel::new(capacity, regressors.states()),
            window: Panel::new(stretch + lag, width),
            product: vec![T::narrow(0.0); stretch],
        }
    }

    pub(crate) fn capacity_for(regressors: &Regressors) -> usize {
        if regressors.count() + regressors.states() < 192 { 2048 / size_of::<T>() } else { 512 }
    }

    /// Moves on to the next samples. False when none is left.
    pub fn advance(&mut self) -> bool {
        self.held = self.held.end..self.end.min(self.held.end + self.capacity);
        if self.held.is_empty() {
            return false;
        }
        self.regressors.set_rows(self.held.len());
        self.targets.set_rows(self.held.len());
        let samples = self.samples;
        samples.instruction_set().vectorize(
            #[inline(always)]
            || {
                let mut filled = 0;
                for segment in samples.segments_in(self.held.clone()) {
                    for start in segment.rows.clone().step_by(self.product.len()) {
                        let rows = start..segment.rows.end.min(start + self.product.len());
                        self.fill(samples.window(rows.clone()), filled..filled + rows.len());
                        filled += rows.len();
                    }
                }
            },
        );
        true
    }

    /// The indices of the samples held.
    pub fn samples(&self) -> Range<usize> {
        self.held.clone()
    }

    /// The scaled `z[t]`: a row per sample, a column per regressor.
    pub fn regressors(&self) -> &Panel<T> {
        &self.regressors
    }

    /// `x[t]`: a row per sample, a column per state.
    pub fn targets(&self) -> &Panel<T> {
        &self.targets
    }

    /// A panel of zeros with room for a row per sample of any block.
    pub fn scratch(&self, columns: usize) -> Panel<T> {
        Panel::new(self.capacity, columns)
    }

    #[inline(always)]
    fn fill(&mut self, rows: &[f64], place: Range<usize>) {
        let regressors = self.samples.regressors();
        let (lag, length) = (regressors.longest_lag(), place.len());
        self.window.copy_rows(self.samples.instruction_set(), rows);
        for state in 0..regressors.states() {
            let column = &mut self.window.column_mut(state)[..lag + length];
            self.targets.column_mut(state)[place.clone()].copy_from_slice(&column[lag..]);
            if regressors.is_transformed(state) {
                for value in column {
                    *value = T::narrow(ln_1p(value.widen()));
                }
            }
        }
        let lagged =
            |factor: Factor| &self.window.column(factor.column)[lag - factor.lag..][..length];
        for regressor in 0..regressors.count() {
            let out = &mut self.regressors.column_mut(regressor)[place.clone()];
            let mut factors = regressors.factors(regressor).map(lagged).peekable();
            let Some(mut values) = factors.next() else {
                out.fill(T::narrow(1.0));
                continue;
            };
            if factors.peek().is_some() {
                let product = &mut self.product[..length];
                product.copy_from_slice(values);
                for factor in factors {
                    for (entry, &value) in product.iter_mut().zip(factor) {
                        *entry *= value;
                    }
                }
                values = product;
            }
            let centre = T::narrow(self.scaling.centres()[regressor]);
            let gain = T::narrow(self.scaling.gains()[regressor]);
            for (slot, &value) in out.iter_mut().zip(values) {
                *slot = (value - centre) * gain;
            }
        }
    }
}
