//! The pairs `(z[t], x[t])` that a trajectory offers, and passes over them.

use std::ops::Range;

use nlds_linalg::{Float, InstructionSet, reduce_in_order};

use crate::{Block, Design, ModelError, Regressors, Scaling, Segment, Trajectory};

/// A chunk of a pass is at least about this many multiplications.
const CHUNK_WORK: usize = 1 << 19;
const MAX_CHUNKS: usize = 128;

/// Every time step of a trajectory that has all its lags.
///
/// The regressors are built a [`Block`] at a time and never stored, so memory does not grow with
/// the lags or the degree.
#[derive(Clone, Debug)]
pub struct Samples<'a> {
    values: &'a [f64],
    regressors: Regressors,
    /// The rows that are targets.
    segments: Vec<Segment>,
    /// The index of each segment's first sample, and then the number of samples.
    starts: Vec<usize>,
    instruction_set: InstructionSet,
}

impl<'a> Samples<'a> {
    /// All the samples of `data` under `design`.
    pub fn new(data: &'a Trajectory<'_>, design: &Design) -> Result<Self, ModelError> {
        Self::skipping(data, design, 0)
    }

    /// The samples left when each segment's first `skip` rows only seed the lags.
    ///
    /// Designs given the same `skip`, no shorter than their lags, have the same samples.
    pub fn skipping(
        data: &'a Trajectory<'_>,
        design: &Design,
        skip: usize,
    ) -> Result<Self, ModelError> {
        Self::of_regressors(data, Regressors::new(data.columns(), design)?, skip)
    }

    /// [`skipping`](Self::skipping) for any terms. The data's columns may have other names.
    pub fn of_regressors(
        data: &'a Trajectory<'_>,
        regressors: Regressors,
        skip: usize,
    ) -> Result<Self, ModelError> {
        regressors.columns().check_shape(data.columns())?;
        regressors.check_transform(data.values(), 0)?;
        let skip = skip.max(regressors.longest_lag());
        let segments = Self::segments_of(data).filter(|segment| segment.rows.len() > skip);
        let segments = segments
            .map(|Segment { rows, trial }| Segment { rows: rows.start + skip..rows.end, trial });
        Ok(Self::of_segments(data.values(), regressors, segments.collect()))
    }

    /// The runs of `data`, cut at each row with a missing value: what lags can reach across.
    pub fn segments_of(data: &Trajectory<'_>) -> impl Iterator<Item = Segment> {
        data.runs().iter().flat_map(|&Segment { ref rows, trial }| {
            let [first, last] = [rows.start, rows.end]
                .map(|end| data.incomplete_rows().partition_point(|&row| row < end));
            let gaps = data.incomplete_rows()[first..last].iter().copied();
            let starts = [rows.start].into_iter().chain(gaps.clone().map(|gap| gap + 1));
            let pieces = starts.zip(gaps.chain([rows.end])).filter(|(start, end)| start < end);
            pieces.map(move |(start, end)| Segment { rows: start..end, trial })
        })
    }

    /// The samples whose targets are the rows of `segments`, from `values` that need no checking.
    ///
    /// Each segment must hold a row, and it and the rows that its lags reach must be complete.
    pub fn of_segments(values: &'a [f64], regressors: Regressors, segments: Vec<Segment>) -> Self {
        let mut starts = vec![0];
        for segment in &segments {
            starts.push(starts[starts.len() - 1] + segment.rows.len());
        }
        Self { values, regressors, segments, starts, instruction_set: InstructionSet::best() }
    }

    /// The samples in the given ranges of indices, in that order.
    pub fn select(&self, ranges: impl IntoIterator<Item = Range<usize>>) -> Self {
        let segments = ranges.into_iter().flat_map(|range| self.segments_in(range)).collect();
        Self::of_segments(self.values, self.regressors.clone(), segments)
            .with_instruction_set(self.instruction_set)
    }

    /// The same target rows under other terms of the same columns, less those that longer lags need.
    pub fn with_regressors(&self, regressors: Regressors) -> Result<Self, ModelError> {
        regressors.columns().check_shape(self.regressors.columns())?;
        if regressors.lag_transform() != self.regressors.lag_transform() {
            regressors.check_transform(self.values, 0)?;
        }
        let skip = regressors.longest_lag().saturating_sub(self.regressors.longest_lag());
        let segments = self.segments.iter().filter(|segment| segment.rows.len() > skip);
        let segments = segments.map(|Segment { rows, trial }| Segment {
            rows: rows.start + skip..rows.end,
            trial: *trial,
        });
        Ok(Self::of_segments(self.values, regressors, segments.collect())
            .with_instruction_set(self.instruction_set))
    }

    /// Makes passes over these samples use `set` and not the widest one.
    pub fn with_instruction_set(self, set: InstructionSet) -> Self {
        Self { instruction_set: set, ..self }
    }

    /// The vector instructions that passes use.
    pub fn instruction_set(&self) -> InstructionSet {
        self.instruction_set
    }

    /// The number of samples.
    pub fn len(&self) -> usize {
        self.starts[self.segments.len()]
    }

    /// Whether no segment is longer than the lags.
    pub fn is_empty(&self) -> bool {
        self.segments.is_empty()
    }

    /// The entries of `z[t]`.
    pub fn regressors(&self) -> &Regressors {
        &self.regressors
    }

    /// The runs of consecutive samples, by the trajectory's rows that are their targets.
    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// How many samples each trial has, for the trials that have any.
    pub fn trial_lengths(&self) -> impl Iterator<Item = usize> + '_ {
        let trials = self.segments.chunk_by(|a, b| a.trial == b.trial);
        trials.map(|trial| trial.iter().map(|segment| segment.rows.len()).sum())
    }

    /// The parts of [`segments`](Self::segments) that hold the samples with these indices.
    pub fn segments_in(&self, range: Range<usize>) -> impl Iterator<Item = Segment> + '_ {
        let first = self.starts.partition_point(|&start| start <= range.start) - 1;
        let later = self.segments.iter().zip(&self.starts).skip(first);
        later.map_while(move |(Segment { rows, trial }, &start)| {
            let skipped = range.start.saturating_sub(start);
            let end = rows.len().min(range.end.saturating_sub(start));
            (skipped < end)
                .then(|| Segment { rows: rows.start + skipped..rows.start + end, trial: *trial })
        })
    }

    /// The trajectory's `rows`, end to end, after the earlier rows that their lags reach.
    ///
    /// # Panics
    /// If `rows` is not within one of the [`segments`](Self::segments).
    pub fn window(&self, rows: Range<usize>) -> &'a [f64] {
        let width = self.regressors.columns().width();
        &self.values[(rows.start - self.regressors.longest_lag()) * width..rows.end * width]
    }

    /// The trajectory's row of each sample in turn.
    pub fn rows(&self) -> impl Iterator<Item = usize> + Clone + '_ {
        self.segments.iter().flat_map(|segment| segment.rows.clone())
    }

    /// The states `x[t]` of each sample in turn.
    pub fn targets(&self) -> impl Iterator<Item = &'a [f64]> + '_ {
        let (width, states) = (self.regressors.columns().width(), self.regressors.states());
        self.rows().map(move |row| &self.values[row * width..][..states])
    }

    /// One parallel pass, with the regressors scaled by `scaling` and rounded to `T`.
    ///
    /// `chunk` sums up a chunk of the samples, from a block that it [advances](Block::advance)
    /// through them. `merge` joins the sums of an earlier and a later chunk. The chunks depend only
    /// on the data's shape, so the result has the same bits at any thread count.
    pub fn reduce<T: Float, R: Send>(
        &self,
        scaling: &Scaling,
        chunk: impl Fn(&mut Block<'_, T>) -> R + Sync,
        merge: impl Fn(R, R) -> R + Sync,
    ) -> R {
        let chunks = self.chunks::<T>();
        let length = self.len().div_ceil(chunks).next_multiple_of(32);
        let part = |index: usize| {
            chunk(&mut Block::new(self, scaling, index * length..(index + 1) * length))
        };
        reduce_in_order(0..chunks, &part, &merge)
    }

    /// Whether there are enough samples for a pass to use several threads.
    pub fn is_shared(&self) -> bool {
        self.chunks::<f64>() > 1
    }

    fn chunks<T: Float>(&self) -> usize {
        let (regressors, states) = (self.regressors.count(), self.regressors.states());
        // A chunk must also outweigh the cost of merging its matrices.
        let fewest = (CHUNK_WORK / ((regressors + 8) * (states + 8)))
            .max(8192 / size_of::<T>())
            .max(2 * Block::<T>::capacity_for(&self.regressors))
            .max(4 * regressors);
        // Each chunk sets up its own block, so beyond a few they grow in length as well as in number.
        let most = self.len() / fewest;
        1 << most.min(3 * most.isqrt()).clamp(1, MAX_CHUNKS).ilog2()
    }
}
