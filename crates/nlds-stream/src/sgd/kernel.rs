//! The steps of SGD, with a state in each lane of a vector.
//!
//! Each step needs the weights that the last one left, so a literal loop waits on memory and on
//! itself. Four steps are taken together instead. With `e[k]` the scaled error of step `k`,
//!
//! ```text
//! W[k] · z[k] = W[0] · z[k] − Σ_{l<k} e[l] · (z[l] · z[k])
//! ```
//!
//! so they are one product, a short recurrence on the inner products of the four samples, and one
//! update. The weights are the same but for rounding. States never mix, so threads can share them.

use std::array;
use std::ops::Range;

use bytemuck::Zeroable;
use nlds_linalg::{InstructionSet, Mat};
use nlds_model::Link;
use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::Iterate;
use crate::Sgd;

const CHUNK: usize = 4;
/// A thread takes states in multiples of this many, for at least this many multiplications.
const SHARE: (usize, usize) = (4, 1 << 17);
/// A descent has diverged when one buffer's squared errors are this many times what weights of zero
/// would have made over the whole stream.
const DIVERGED: f64 = 1e4;

/// The inner products of a chunk's samples, below the diagonal.
type Overlaps<const K: usize> = [[f64; K]; K];

/// Some buffers to learn from.
#[derive(Clone, Copy)]
pub struct Round<'a> {
    pub link: &'a Link,
    /// Holds each sample's regressors, followed by its targets.
    pub table: &'a [f64],
    /// Where in the table each visit finds its sample, buffer after buffer.
    pub visits: &'a [usize],
    /// γ for each buffer.
    pub steps: &'a [f64],
    /// What γ is multiplied by for each state.
    pub gains: &'a [f64],
}

impl Round<'_> {
    /// Takes all the steps, or fails with the index of the first buffer that diverged.
    pub fn descend(self, sgd: &Sgd, iterate: &mut Iterate) -> Result<(), usize> {
        let (count, states) = iterate.weights.shape();
        let threads =
            (self.visits.len() * count * states / SHARE.1).clamp(1, states.div_ceil(SHARE.0));
        let threads = if threads > 1 { threads.min(rayon::current_num_threads()) } else { 1 };
        let length = states.div_ceil(threads).next_multiple_of(SHARE.0);
        let unaveraged = sgd.average_from.saturating_sub(iterate.buffers).min(self.steps.len());
        let share = |first: usize| {
            let states = first..states.min(first + length);
            let share =
                Share { round: self, buffer: sgd.buffer, unaveraged, start: iterate, states };
            InstructionSet::best().dispatch(share)
        };
        let firsts: Vec<usize> = (0..states).step_by(length).collect();
        let shares: Vec<_> = match firsts[..] {
            [only] => vec![share(only)],
            _ => firsts.par_iter().map(|&first| share(first)).collect(),
        };
        if let Some(&buffer) = shares.iter().filter_map(|share| share.as_ref().err()).min() {
            return Err(buffer);
        }
        for (first, share) in firsts.into_iter().zip(shares.into_iter().flatten()) {
            let states = first..first + share.baselines.len();
            iterate.weights.get_mut(.., states.clone()).copy_from(share.weights);
            iterate.total.get_mut(.., states.clone()).copy_from(share.total);
            iterate.baselines[states].copy_from_slice(&share.baselines);
        }
        iterate.buffers += self.steps.len();
        iterate.averaged += self.steps.len() - unaveraged;
        Ok(())
    }
}

/// One thread's states.
struct Share<'a> {
    round: Round<'a>,
    buffer: usize,
    /// How many of the round's buffers stay out of the average.
    unaveraged: usize,
    start: &'a Iterate,
    states: Range<usize>,
}

impl WithSimd for Share<'_> {
    type Output = Result<Iterate, usize>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let narrow = self.states.len() <= S::F64_LANES;
        match (self.round.link.piecewise(), narrow) {
            (Some(line), true) => self.run::<S, 1>(simd, BrokenLine::from(line)),
            (Some(line), false) => self.run::<S, 2>(simd, BrokenLine::from(line)),
            (None, _) => self.run::<S, 2>(simd, self.round.link),
        }
    }
}

impl Share<'_> {
    #[inline(always)]
    fn run<S: Simd, const N: usize>(&self, simd: S, link: impl Errors) -> Result<Iterate, usize> {
        let Round { visits, steps, .. } = self.round;
        let firsts = self.states.clone().step_by(N * S::F64_LANES);
        let mut tiles: Vec<Tile<S, N>> = firsts.map(|first| Tile::new(simd, self, first)).collect();
        let mut overlaps = vec![[[0.0; CHUNK]; CHUNK]; self.buffer / CHUNK];
        let at_zero = self.buffer as f64 * self.round.link.value(0.0).powi(2);
        for (index, (visits, &step)) in visits.chunks_exact(self.buffer).zip(steps).enumerate() {
            let (chunks, rest) = visits.as_chunks::<CHUNK>();
            for (place, tile) in tiles.iter_mut().enumerate() {
                let mut tally = tile.begin(step);
                for (chunk, overlaps) in chunks.iter().zip(&mut overlaps) {
                    tile.steps(self.round.table, chunk, overlaps, place == 0, link, &mut tally);
                }
                for &visit in rest {
                    tile.steps(self.round.table, &[visit], &mut [[0.0]], false, link, &mut tally);
                }
                if !tile.end(tally, at_zero, index >= self.unaveraged) {
                    return Err(index);
                }
            }
        }
        let width = N * S::F64_LANES;
        let gather = |part: fn(&Tile<S, N>) -> &[Lanes<S, N>]| {
            let entry =
                |row: usize, state: usize| lanes(&part(&tiles[state / width])[row])[state % width];
            Mat::from_fn(self.start.weights.nrows(), self.states.len(), entry)
        };
        let baselines =
            tiles.iter().flat_map(|tile| lanes(&tile.baselines)).take(self.states.len());
        Ok(Iterate {
            weights: gather(|tile| &tile.weights),
            total: gather(|tile| &tile.total),
            baselines: baselines.copied().collect(),
            ..*self.start
        })
    }
}

/// A value for each state of a tile.
type Lanes<S, const N: usize> = [<S as Simd>::f64s; N];

#[inline(always)]
fn lanes<V: bytemuck::Pod>(vectors: &[V]) -> &[f64] {
    bytemuck::cast_slice(vectors)
}

/// `N` vectors of states, with an entry per regressor.
struct Tile<S: Simd, const N: usize> {
    simd: S,
    /// The states' places among a sample's targets.
    states: Range<usize>,
    weights: Vec<Lanes<S, N>>,
    total: Vec<Lanes<S, N>>,
    baselines: Lanes<S, N>,
    gains: Lanes<S, N>,
}

/// A tile's rates, 2γ times its gains, and its sums of squares over one buffer.
struct Tally<S: Simd, const N: usize> {
    rates: Lanes<S, N>,
    errors: Lanes<S, N>,
    targets: Lanes<S, N>,
}

impl<S: Simd, const N: usize> Tile<S, N> {
    #[inline(always)]
    fn new(simd: S, share: &Share<'_>, first: usize) -> Self {
        let states = first..share.states.end.min(first + N * S::F64_LANES);
        let pack = |value: &dyn Fn(usize) -> f64| {
            let mut vectors = [S::f64s::zeroed(); N];
            let slots: &mut [f64] = bytemuck::cast_slice_mut(&mut vectors);
            slots.iter_mut().zip(states.clone()).for_each(|(slot, state)| *slot = value(state));
            vectors
        };
        let rows = |matrix: &Mat<f64>| {
            (0..matrix.nrows()).map(|row| pack(&|state| matrix[(row, state)])).collect()
        };
        Self {
            simd,
            weights: rows(&share.start.weights),
            total: rows(&share.start.total),
            baselines: pack(&|state| share.start.baselines[state]),
            gains: pack(&|state| share.round.gains[state]),
            states,
        }
    }

    #[inline(always)]
    fn begin(&self, step: f64) -> Tally<S, N> {
        let (simd, zeros) = (self.simd, [S::f64s::zeroed(); N]);
        let mut rates = self.gains;
        for rate in &mut rates {
            *rate = simd.mul_f64s(*rate, simd.splat_f64s(2.0 * step));
        }
        Tally { rates, errors: zeros, targets: zeros }
    }

    /// Takes `K` steps. With `is_first` it works out their `overlaps`, for the other tiles too.
    #[inline(always)]
    fn steps<const K: usize>(
        &mut self,
        table: &[f64],
        visits: &[usize; K],
        overlaps: &mut Overlaps<K>,
        is_first: bool,
        link: impl Errors,
        tally: &mut Tally<S, N>,
    ) {
        let (simd, count) = (self.simd, self.weights.len());
        let mut z: [&[f64]; K] = [&[]; K];
        for k in 0..K {
            z[k] = &table[visits[k]..][..count];
        }
        if is_first {
            measure_overlaps(simd, z, overlaps);
        }

        let mut sums = [[S::f64s::zeroed(); N]; K];
        for (j, weights) in self.weights.iter().enumerate() {
            for k in 0..K {
                let value = simd.splat_f64s(z[k][j]);
                for n in 0..N {
                    sums[k][n] = simd.mul_add_e_f64s(weights[n], value, sums[k][n]);
                }
            }
        }

        for k in 0..K {
            let row = &table[visits[k] + count + self.states.start..];
            let mut targets = [S::f64s::zeroed(); N];
            // Lanes past the tile's states may take any value, since they are never read back.
            match row.get(..N * S::F64_LANES) {
                Some(row) => bytemuck::cast_slice_mut(&mut targets).copy_from_slice(row),
                None => targets = padded(row),
            }
            let errors = link.scaled_errors(simd, sums[k], targets, tally.rates);
            sums[k] = errors;
            for n in 0..N {
                for later in k + 1..K {
                    let overlap = simd.splat_f64s(overlaps[later][k]);
                    sums[later][n] = simd.negate_mul_add_e_f64s(errors[n], overlap, sums[later][n]);
                }
                tally.errors[n] = simd.mul_add_e_f64s(errors[n], errors[n], tally.errors[n]);
                tally.targets[n] = simd.mul_add_e_f64s(targets[n], targets[n], tally.targets[n]);
            }
        }

        for (j, slot) in self.weights.iter_mut().enumerate() {
            let mut weights = *slot;
            for k in 0..K {
                let value = simd.splat_f64s(z[k][j]);
                for n in 0..N {
                    weights[n] = simd.negate_mul_add_e_f64s(sums[k][n], value, weights[n]);
                }
            }
            *slot = weights;
        }
    }

    /// Closes a buffer. False if it diverged.
    #[inline(always)]
    fn end(&mut self, mut tally: Tally<S, N>, at_zero: f64, averaged: bool) -> bool {
        let simd = self.simd;
        for (weights, total) in self.weights.iter().zip(&mut self.total) {
            for n in 0..N {
                // Zero times a weight that is not finite is NaN, which fails the test below.
                tally.errors[n] =
                    simd.mul_add_e_f64s(weights[n], Zeroable::zeroed(), tally.errors[n]);
                if averaged {
                    total[n] = simd.add_f64s(total[n], weights[n]);
                }
            }
        }
        for n in 0..N {
            let squares = simd.add_f64s(tally.targets[n], simd.splat_f64s(at_zero));
            self.baselines[n] = simd.add_f64s(self.baselines[n], squares);
        }
        let (errors, rates) = (lanes(&tally.errors), lanes(&tally.rates));
        let mut limits =
            lanes(&self.baselines).iter().zip(rates).zip(errors).take(self.states.len());
        limits.all(|((sum, rate), &errors)| {
            errors.is_finite() && errors <= DIVERGED * sum * rate * rate
        })
    }
}

#[cold]
fn padded<V: bytemuck::Pod, const N: usize>(values: &[f64]) -> [V; N] {
    let mut vectors = [V::zeroed(); N];
    bytemuck::cast_slice_mut(&mut vectors)[..values.len()].copy_from_slice(values);
    vectors
}

#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "the index runs along all the rows at once")]
fn measure_overlaps<S: Simd, const K: usize>(simd: S, z: [&[f64]; K], overlaps: &mut Overlaps<K>) {
    let mut totals = [[0.0; K]; K];
    // Summing across a vector's lanes costs more than a short row's products do.
    let vectors = if z[0].len() < 2 * S::F64_LANES { 0 } else { z[0].len() / S::F64_LANES };
    if vectors > 0 {
        let heads: [_; K] = array::from_fn(|k| &S::as_simd_f64s(z[k]).0[..vectors]);
        let mut sums = [[S::f64s::zeroed(); K]; K];
        for j in 0..vectors {
            for k in 1..K {
                for l in 0..k {
                    sums[k][l] = simd.mul_add_e_f64s(heads[k][j], heads[l][j], sums[k][l]);
                }
            }
        }
        for k in 1..K {
            for l in 0..k {
                totals[k][l] = simd.reduce_sum_f64s(sums[k][l]);
            }
        }
    }
    for j in vectors * S::F64_LANES..z[0].len() {
        for k in 1..K {
            for l in 0..k {
                totals[k][l] += z[k][j] * z[l][j];
            }
        }
    }
    *overlaps = totals;
}

/// A link on vectors.
trait Errors: Copy {
    /// `rates · (φ(arguments) − targets)`.
    fn scaled_errors<S: Simd, const N: usize>(
        self,
        simd: S,
        arguments: Lanes<S, N>,
        targets: Lanes<S, N>,
        rates: Lanes<S, N>,
    ) -> Lanes<S, N>;
}

impl Errors for &Link {
    #[inline(always)]
    fn scaled_errors<S: Simd, const N: usize>(
        self,
        simd: S,
        mut values: Lanes<S, N>,
        targets: Lanes<S, N>,
        rates: Lanes<S, N>,
    ) -> Lanes<S, N> {
        self.apply(InstructionSet::best(), bytemuck::cast_slice_mut(&mut values));
        for n in 0..N {
            values[n] = simd.mul_f64s(rates[n], simd.sub_f64s(values[n], targets[n]));
        }
        values
    }
}

/// `leak · u + (1 − leak) · clamp(u)`, a form with few operations in series.
#[derive(Clone, Copy)]
struct BrokenLine {
    bounds: (f64, f64),
    leak: f64,
}

impl From<nlds_model::Piecewise> for BrokenLine {
    fn from(line: nlds_model::Piecewise) -> Self {
        Self { bounds: line.bounds(), leak: nlds_model::LinkFunction::expansivity(&line) }
    }
}

impl Errors for BrokenLine {
    #[inline(always)]
    fn scaled_errors<S: Simd, const N: usize>(
        self,
        simd: S,
        mut values: Lanes<S, N>,
        targets: Lanes<S, N>,
        rates: Lanes<S, N>,
    ) -> Lanes<S, N> {
        let (low, high) = (simd.splat_f64s(self.bounds.0), simd.splat_f64s(self.bounds.1));
        for n in 0..N {
            let leak = simd.mul_f64s(rates[n], simd.splat_f64s(self.leak));
            let inside = simd.min_f64s(simd.max_f64s(values[n], low), high);
            let target = simd.neg_f64s(simd.mul_f64s(rates[n], targets[n]));
            let linear = simd.mul_add_e_f64s(leak, values[n], target);
            values[n] = simd.mul_add_e_f64s(simd.sub_f64s(rates[n], leak), inside, linear);
        }
        values
    }
}
