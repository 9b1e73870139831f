//! The steps of SGD, with a state in each lane of a vector.
//!
//! Each step needs the weights that the last one left, so a literal loop waits on memory and on
//! itself. Up to four steps are taken together instead. With `e[k]` the scaled error of step `k`,
//!
//! ```text
//! W[k] · z[k] = W[0] · z[k] − Σ_{l<k} e[l] · (z[l] · z[k])
//! ```
//!
//! so they are one product, a short recurrence on the overlaps `z[l] · z[k]`, and one update. The
//! weights are the same but for rounding.

#![expect(clippy::needless_range_loop, reason = "one index runs along several arrays at once")]

use std::ops::Range;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use pulp::Simd;

use super::Iterate;
use super::errors::{Errors, Lanes};
use super::overlaps::{CHUNK, Overlaps, long_overlaps, short_overlaps, splat_all};

/// As a count of regressors at compile time, it stands for one that is only known at run time.
const ANY: usize = 0;
/// A descent has diverged when one buffer's squared errors are this many times what weights of zero
/// would have made over the whole stream.
const DIVERGED: f64 = 1e4;

/// No load or store of it straddles two cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Aligned<T>(T);

pub struct Buffer<'a> {
    /// Holds each sample's regressors, followed by its targets.
    pub table: &'a [f64],
    /// Where in the table each step finds its sample.
    pub visits: &'a [usize],
    /// γ.
    pub step: f64,
    /// For each chunk. The first tile works them out for the others.
    pub overlaps: &'a mut [Overlaps<f64, CHUNK>],
    pub is_first: bool,
}

/// `N` vectors of states, with an entry per regressor.
pub struct Tile<S: Simd, const N: usize> {
    simd: S,
    states: Range<usize>,
    weights: Vec<Aligned<Lanes<S, N>>>,
    total: Vec<Aligned<Lanes<S, N>>>,
    baselines: Lanes<S, N>,
    gains: Lanes<S, N>,
}

/// A tile on its way through one buffer.
struct Walk<'a, S: Simd, const N: usize> {
    simd: S,
    table: &'a [f64],
    first_state: usize,
    /// 2γ times the gains.
    rates: Lanes<S, N>,
    /// The sums of squares of the scaled errors, and of the targets.
    errors: Lanes<S, N>,
    targets: Lanes<S, N>,
}

impl<S: Simd, const N: usize> Tile<S, N> {
    pub fn new(simd: S, start: &Iterate, gains: &[f64], states: Range<usize>) -> Self {
        let rows = |matrix: &nlds_linalg::Mat<f64>| {
            let rows = matrix.get(.., states.clone()).row_iter();
            rows.map(|row| Aligned(pack(row.iter()))).collect()
        };
        Self {
            simd,
            weights: rows(&start.weights),
            total: rows(&start.total),
            baselines: pack(&start.baselines[states.clone()]),
            gains: pack(&gains[states.clone()]),
            states,
        }
    }

    /// Writes the tile's states to `end`, which begins with the state `first`.
    pub fn unpack(&self, end: &mut Iterate, first: usize) {
        for (lane, state) in self.states.clone().map(|state| state - first).enumerate() {
            end.baselines[state] = cast_slice(&self.baselines)[lane];
            for (regressor, (weights, total)) in self.weights.iter().zip(&self.total).enumerate() {
                end.weights[(regressor, state)] = cast_slice(&weights.0)[lane];
                end.total[(regressor, state)] = cast_slice(&total.0)[lane];
            }
        }
    }

    /// Takes a buffer's steps, for a link with φ(0) = `at_zero`. False if they diverged.
    #[inline(always)]
    pub fn descend<E: Errors>(
        &mut self,
        buffer: Buffer<'_>,
        link: E,
        at_zero: f64,
        averaged: bool,
    ) -> bool {
        let simd = self.simd;
        let at_zero = simd.splat_f64s(buffer.visits.len() as f64 * at_zero * at_zero);
        let mut walk = match if E::IS_INLINE { self.weights.len() } else { ANY } {
            1 => self.walk::<1, CHUNK>(buffer, link),
            2 => self.walk::<2, CHUNK>(buffer, link),
            3 => self.walk::<3, CHUNK>(buffer, link),
            4 => self.walk::<4, 2>(buffer, link),
            5 => self.walk::<5, 2>(buffer, link),
            6 => self.walk::<6, 2>(buffer, link),
            7 => self.walk::<7, 2>(buffer, link),
            8 => self.walk::<8, 2>(buffer, link),
            _ => self.walk::<ANY, CHUNK>(buffer, link),
        };
        for n in 0..N {
            for (Aligned(weights), Aligned(total)) in self.weights.iter().zip(&mut self.total) {
                // Zero times a weight that is not finite is NaN, which fails the test below.
                walk.errors[n] =
                    simd.mul_add_e_f64s(weights[n], Zeroable::zeroed(), walk.errors[n]);
                if averaged {
                    total[n] = simd.add_f64s(total[n], weights[n]);
                }
            }
            self.baselines[n] =
                simd.add_f64s(self.baselines[n], simd.add_f64s(walk.targets[n], at_zero));
        }
        let [errors, rates, baselines] =
            [&walk.errors, &walk.rates, &self.baselines].map(|lanes| cast_slice::<_, f64>(lanes));
        (0..self.states.len()).all(|lane| {
            errors[lane].is_finite()
                && errors[lane] <= DIVERGED * baselines[lane] * rates[lane].powi(2)
        })
    }

    /// Takes the steps `K` at a time. Unless the count `P` of regressors is [`ANY`], the weights stay in
    /// registers, and from four of them on there is room for the samples of only two steps.
    #[inline(always)]
    fn walk<'a, const P: usize, const K: usize>(
        &mut self,
        buffer: Buffer<'a>,
        link: impl Errors,
    ) -> Walk<'a, S, N> {
        let Buffer { table, visits, step, overlaps, is_first } = buffer;
        let (simd, zeros, first_state) = (self.simd, [S::f64s::zeroed(); N], self.states.start);
        let mut walk =
            Walk { simd, table, first_state, rates: self.gains, errors: zeros, targets: zeros };
        for rate in &mut walk.rates {
            *rate = simd.mul_f64s(*rate, simd.splat_f64s(2.0 * step));
        }
        let mut held = [Aligned(zeros); P];
        held.copy_from_slice(&self.weights[..P]);
        let weights = if P == ANY { &mut self.weights[..] } else { &mut held };

        let (chunks, rest) = visits.as_chunks::<K>();
        for (index, chunk) in chunks.iter().enumerate() {
            let mut z: [&[f64]; K] = [&[]; K];
            for k in 0..K {
                z[k] = &table[chunk[k]..][..weights.len()];
            }
            if P == ANY && is_first {
                overlaps[index] = long_overlaps(simd, z);
            }
            let overlaps =
                if P == ANY { splat_all(simd, &overlaps[index]) } else { short_overlaps(simd, z) };
            walk.steps(weights, chunk, z, overlaps, link);
        }
        for &visit in rest {
            let z = [&table[visit..][..weights.len()]];
            walk.steps(weights, &[visit], z, [[Zeroable::zeroed()]], link);
        }
        self.weights[..P].copy_from_slice(&held);
        walk
    }
}

impl<S: Simd, const N: usize> Walk<'_, S, N> {
    /// Takes `K` steps.
    #[inline(always)]
    fn steps<const K: usize>(
        &mut self,
        weights: &mut [Aligned<Lanes<S, N>>],
        visits: &[usize; K],
        z: [&[f64]; K],
        overlaps: Overlaps<S::f64s, K>,
        link: impl Errors,
    ) {
        let simd = self.simd;
        // A pair of steps has too few sums to keep the processor busy, so each comes in two halves.
        let mut halves = [[[S::f64s::zeroed(); N]; K]; 2];
        for j in 0..weights.len() {
            let sums = &mut halves[if K == 2 { j % 2 } else { 0 }];
            for k in 0..K {
                let value = simd.splat_f64s(z[k][j]);
                for n in 0..N {
                    sums[k][n] = simd.mul_add_e_f64s(weights[j].0[n], value, sums[k][n]);
                }
            }
        }
        let [mut sums, others] = halves;
        if K == 2 {
            for (sum, &other) in sums.as_flattened_mut().iter_mut().zip(others.as_flattened()) {
                *sum = simd.add_f64s(*sum, other);
            }
        }

        // Written out, since as a loop its sums would pass through memory.
        let targets = weights.len() + self.first_state;
        self.step::<0, K>(&mut sums, visits, targets, &overlaps, link);
        self.step::<1, K>(&mut sums, visits, targets, &overlaps, link);
        self.step::<2, K>(&mut sums, visits, targets, &overlaps, link);
        self.step::<3, K>(&mut sums, visits, targets, &overlaps, link);
        let errors = sums;

        for j in 0..weights.len() {
            let mut entry = weights[j].0;
            for k in 0..K {
                let value = simd.splat_f64s(z[k][j]);
                for n in 0..N {
                    entry[n] = simd.negate_mul_add_e_f64s(errors[k][n], value, entry[n]);
                }
            }
            weights[j].0 = entry;
        }
    }

    /// Turns the link's argument at step `AT` into its scaled error, and corrects the later ones.
    #[inline(always)]
    fn step<const AT: usize, const K: usize>(
        &mut self,
        sums: &mut [Lanes<S, N>; K],
        visits: &[usize; K],
        offset: usize,
        overlaps: &Overlaps<S::f64s, K>,
        link: impl Errors,
    ) {
        let (simd, Some(visit)) = (self.simd, visits.get(AT)) else { return };
        let (first, mut targets) = (visit + offset, [S::f64s::zeroed(); N]);
        // Lanes past the tile's states may take any value, since they are never read back.
        match self.table.get(first..first + N * S::F64_LANES) {
            Some(row) => cast_slice_mut(&mut targets).copy_from_slice(row),
            None => targets = pack(&self.table[first..]),
        }
        let errors = link.scaled(simd, sums[AT], targets, self.rates);
        sums[AT] = errors;
        for n in 0..N {
            for later in AT + 1..K {
                sums[later][n] =
                    simd.negate_mul_add_e_f64s(errors[n], overlaps[later][AT], sums[later][n]);
            }
            self.errors[n] = simd.mul_add_e_f64s(errors[n], errors[n], self.errors[n]);
            self.targets[n] = simd.mul_add_e_f64s(targets[n], targets[n], self.targets[n]);
        }
    }
}

/// Vectors that begin with `values`, and end with zeros.
#[cold]
fn pack<'a, V: Pod, const N: usize>(values: impl IntoIterator<Item = &'a f64>) -> [V; N] {
    let mut vectors = [V::zeroed(); N];
    cast_slice_mut(&mut vectors)
        .iter_mut()
        .zip(values)
        .for_each(|(slot, value): (&mut f64, _)| *slot = *value);
    vectors
}
