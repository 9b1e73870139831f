//! The inner products among the few samples whose steps are taken together.

#![expect(clippy::needless_range_loop, reason = "one index runs along several arrays at once")]

use bytemuck::Zeroable;
use pulp::Simd;

/// The most steps that are taken together.
pub const CHUNK: usize = 4;

/// The inner products of a chunk's samples, below the diagonal.
pub type Overlaps<T, const K: usize> = [[T; K]; K];

/// Overlaps in every lane, from the values that the product puts in every lane anyway.
#[inline(always)]
pub fn short_overlaps<S: Simd, const K: usize>(simd: S, z: [&[f64]; K]) -> Overlaps<S::f64s, K> {
    let mut sums = [[S::f64s::zeroed(); K]; K];
    for j in 0..z[0].len() {
        add_products(
            simd,
            &mut sums,
            #[inline(always)]
            |k| simd.splat_f64s(z[k][j]),
        );
    }
    sums
}

/// Overlaps with the regressors along the lanes.
#[inline(always)]
pub fn long_overlaps<S: Simd, const K: usize>(simd: S, z: [&[f64]; K]) -> Overlaps<f64, CHUNK> {
    let (mut sums, vectors) = ([[S::f64s::zeroed(); K]; K], z[0].len() / S::F64_LANES);
    for j in 0..vectors {
        add_products(
            simd,
            &mut sums,
            #[inline(always)]
            |k| S::as_simd_f64s(z[k]).0[j],
        );
    }
    if vectors * S::F64_LANES < z[0].len() {
        add_products(
            simd,
            &mut sums,
            #[inline(always)]
            |k| simd.partial_load_f64s(S::as_simd_f64s(z[k]).1),
        );
    }
    let mut totals = [[0.0; CHUNK]; CHUNK];
    for k in 1..K {
        for l in 0..k {
            totals[k][l] = simd.reduce_sum_f64s(sums[k][l]);
        }
    }
    totals
}

#[inline(always)]
fn add_products<S: Simd, const K: usize>(
    simd: S,
    sums: &mut Overlaps<S::f64s, K>,
    value: impl Fn(usize) -> S::f64s,
) {
    let mut values = [S::f64s::zeroed(); K];
    for k in 0..K {
        values[k] = value(k);
        for l in 0..k {
            sums[k][l] = simd.mul_add_e_f64s(values[k], values[l], sums[k][l]);
        }
    }
}

#[inline(always)]
pub fn splat_all<S: Simd, const K: usize>(
    simd: S,
    overlaps: &Overlaps<f64, CHUNK>,
) -> Overlaps<S::f64s, K> {
    let mut vectors = [[S::f64s::zeroed(); K]; K];
    for k in 1..K {
        for l in 0..k {
            vectors[k][l] = simd.splat_f64s(overlaps[k][l]);
        }
    }
    vectors
}
