//! A file's rows in partitions of one size, each led by the rows that its lags reach.
//!
//! Batches vary with how the bytes arrive. Partitions do not, so neither do the bits of their sums.

use nlds_model::{Columns, ModelError, Regressors, Trajectory};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::order::OrderCheck;
use crate::load::cut;
use crate::{BatchReader, Clock, Cut, ErrorKind, LATEST_VALUES, Result};

/// A partition has about this many values: enough to keep the threads busy, and few enough that
/// two of them are small beside the program itself.
const VALUES: usize = LATEST_VALUES;
/// A wide one still has this many rows for each lag, so that few are carried over.
const ROWS_PER_LAG: usize = 4;

/// Consecutive rows, and the cuts among them.
#[derive(Default)]
pub(super) struct Partition {
    pub values: Vec<f64>,
    pub cuts: Vec<(usize, Cut)>,
    /// How many of the rows ended the partition before.
    pub carried: usize,
}

impl Partition {
    /// How many rows one has of its own, unless it is the last.
    pub(super) fn full_rows(regressors: &Regressors) -> usize {
        (VALUES / regressors.columns().width()).max(ROWS_PER_LAG * (regressors.longest_lag() + 1))
    }

    /// Appends rows of `width` values, whose `cuts` are counted from the first of them.
    fn append(&mut self, values: &[f64], cuts: &[(usize, Cut)], width: usize) {
        let first = self.values.len() / width;
        self.cuts.extend(cuts.iter().map(|&(row, cut)| (first + row, cut)));
        self.values.extend_from_slice(values);
    }

    /// Appends the rows of `later`, and keeps only the last `rows` of all.
    pub(super) fn keep_latest(&mut self, later: &Self, rows: usize, width: usize) {
        self.append(&later.values, &later.cuts, width);
        *self = self.tail((self.values.len() / width).saturating_sub(rows), width);
    }

    /// A copy of the rows from `first` on.
    pub(super) fn tail(&self, first: usize, width: usize) -> Self {
        let cuts = self.cuts.iter().filter_map(|&(row, cut)| Some((row.checked_sub(first)?, cut)));
        Self { values: self.values[first * width..].to_vec(), cuts: cuts.collect(), carried: 0 }
    }

    pub(super) fn trajectory(&self, columns: &Columns) -> Result<Trajectory<'_>, ModelError> {
        Ok(cut(Trajectory::new(&self.values[..], columns.clone())?, &self.cuts))
    }

    pub(super) fn digest(&self) -> u64 {
        let mix = |seed: u64, &(row, cut): &(usize, Cut)| {
            xxh3_64_with_seed(&row.to_le_bytes(), seed ^ cut as u64)
        };
        xxh3_64_with_seed(bytemuck::cast_slice(&self.values), self.cuts.iter().fold(0, mix))
    }
}

pub(super) struct Partitions {
    pub batches: BatchReader,
    /// The clock by which the first rows were cut.
    pub first_clock: Option<Clock>,
    /// Present on the first reading.
    pub order: Option<OrderCheck>,
    next: Partition,
    lag: usize,
    rows: usize,
}

impl Partitions {
    pub(super) fn new(batches: BatchReader, regressors: &Regressors) -> Self {
        let (lag, rows) = (regressors.longest_lag(), Partition::full_rows(regressors));
        Self { batches, first_clock: None, order: None, next: Partition::default(), lag, rows }
    }

    pub(super) fn next(&mut self) -> Result<Option<Partition>> {
        let (width, full) = (self.batches.columns().width(), self.next.carried + self.rows);
        self.next.values.reserve(full * width);
        while self.next.values.len() < full * width {
            let Some(batch) = self.batches.next().transpose()? else { break };
            self.first_clock = self.first_clock.take().or_else(|| self.batches.clock());
            if self
                .order
                .as_mut()
                .is_some_and(|order| !order.admits(&batch, self.batches.clock().as_ref()))
            {
                return Err(ErrorKind::TooLargeToSort.into());
            }
            self.next.append(&batch.values, &batch.cuts, width);
        }
        let end = full.min(self.next.values.len() / width);
        if end == self.next.carried {
            return Ok(None);
        }
        let carried = self.lag.min(end);
        let next = Partition { carried, ..self.next.tail(end - carried, width) };
        let mut partition = std::mem::replace(&mut self.next, next);
        partition.values.truncate(end * width);
        partition.cuts.retain(|cut| cut.0 < end);
        Ok(Some(partition))
    }
}
