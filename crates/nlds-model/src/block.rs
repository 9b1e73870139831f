//! Regressors and targets for a cache-sized run of samples.

use std::ops::Range;

use nlds_linalg::elementary::ln_1p;
use nlds_linalg::{Float, Panel};

use crate::{Regressors, Samples, Scaling};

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
    /// The most samples that the window holds.
    stretch: usize,
    /// The unscaled factors and products that later products are made from.
    operands: Vec<T>,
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
            stretch,
            operands: vec![T::narrow(0.0); stretch * (regressors.program().operands + 1)],
        }
    }

    /// A longer block spends less on starting and ending its loops, but must stay in the second cache.
    pub(crate) fn capacity_for(regressors: &Regressors) -> usize {
        match regressors.count() + regressors.states() {
            ..72 => 4096 / size_of::<T>(),
            72..192 => 2048 / size_of::<T>(),
            _ => 512,
        }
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
                    for start in segment.rows.clone().step_by(self.stretch) {
                        let rows = start..segment.rows.end.min(start + self.stretch);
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
                    *value = ln_1p(*value);
                }
            }
        }
        let (program, operands) = (regressors.program(), &mut self.operands);
        let (centres, gains) = (self.scaling.centres(), self.scaling.gains());
        let mut store = inlined(
            #[inline(always)]
            |slot: usize, values: &[T]| {
                if slot < regressors.count() {
                    let (centre, gain) = (T::narrow(centres[slot]), T::narrow(gains[slot]));
                    let out = &mut self.regressors.column_mut(slot)[place.clone()];
                    for (scaled, &value) in out.iter_mut().zip(values) {
                        *scaled = (value - centre) * gain;
                    }
                }
            },
        );
        program.read(
            |column, back| &self.window.column(column)[lag - back..][..length],
            #[inline(always)]
            |slot, values| {
                store(slot, values);
                if slot < program.operands {
                    operands[slot * length..][..length].copy_from_slice(values);
                }
            },
        );
        program.multiply(operands, length, program.operands, store);
        if let Some(intercept) = regressors.intercept() {
            self.regressors.column_mut(intercept)[place].fill(T::narrow(1.0));
        }
    }
}

/// Stable Rust allows an attribute on a closure only where it is an argument.
fn inlined<F>(closure: F) -> F {
    closure
}
