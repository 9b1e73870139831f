//! Each routine against a plain loop, the standard library or an identity that defines it.

use nlds_linalg::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

fn uniform(rows: usize, columns: usize, seed: u64) -> Mat<f64> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    Mat::from_fn(rows, columns, |_, _| rng.random_range(-1.0..1.0))
}

fn plain_product(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> Mat<f64> {
    Mat::from_fn(a.nrows(), b.ncols(), |i, j| (0..a.ncols()).map(|k| a[(i, k)] * b[(k, j)]).sum())
}

fn check_kernels<T: Float>(data: &Mat<f64>, weights: &Mat<f64>, tolerance: f64) {
    let product = plain_product(data.as_ref(), weights.transpose());
    let cross = plain_product(product.transpose(), data.as_ref());
    let gram = plain_product(data.transpose(), data.as_ref());
    let close = |ours: MatRef<'_, T>, plain: &Mat<f64>| {
        (T::widen_matrix(ours.to_owned()) - plain).norm_max()
            <= tolerance * (1.0 + plain.norm_max())
    };
    for set in InstructionSet::available() {
        let panel = Panel::<T>::from_matrix(data.as_ref());
        let mut turned = Panel::<T>::new(data.nrows(), data.ncols());
        turned.copy_rows(set, &rows_of(data.as_ref()).concat());
        assert_eq!(turned.as_ref(), panel.as_ref(), "rows, {}", set.name());

        // Stale rows from a longer panel must not leak into the sums.
        let mut out = Panel::from_matrix(uniform(data.nrows() + 40, weights.nrows(), 0).as_ref());
        panel.multiply_into(set, &Panel::from_matrix(weights.as_ref()), &mut out);
        assert!(close(out.as_ref(), &product), "product, {}", set.name());

        let mut sums = Mat::zeros(weights.nrows(), data.ncols());
        out.add_cross(set, &panel, &mut sums);
        assert!(close(sums.as_ref(), &cross), "cross, {}", set.name());

        let mut sums = Mat::zeros(data.ncols(), data.ncols());
        panel.add_gram(set, &mut sums);
        let mirrored = Mat::from_fn(gram.nrows(), gram.ncols(), |i, j| sums[(i.max(j), i.min(j))]);
        assert!(close(mirrored.as_ref(), &gram), "gram, {}", set.name());
    }
}

fn whitening_by_blocks(data: &Mat<f64>, block: usize) -> Whitening {
    let triangles = (0..data.nrows()).step_by(block).map(|start| {
        let mut triangle = Triangle::new(data.ncols());
        triangle.absorb(data.subrows(start, block.min(data.nrows() - start)));
        triangle
    });
    Whitening::from_triangle(&triangles.reduce(Triangle::merge).unwrap(), &vec![0.0; data.ncols()])
}

fn distance_from_white(data: &Mat<f64>, whitening: &Whitening) -> f64 {
    let white = plain_product(data.as_ref(), whitening.basis());
    let gram = plain_product(white.transpose(), white.as_ref()) / data.nrows() as f64;
    (gram - Mat::<f64>::identity(whitening.rank(), whitening.rank())).norm_max()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn kernels_match_plain_loops_on_every_instruction_set(
        rows in 1..150_usize,
        (columns, outputs) in prop_oneof![9 => (1..20_usize, 1..20_usize), 1 => (90..130_usize, 90..130_usize)],
        seed: u64,
    ) {
        let (data, weights) = (uniform(rows, columns, seed), uniform(outputs, columns, !seed));
        check_kernels::<f64>(&data, &weights, 1e-13);
        check_kernels::<f32>(&data, &weights, 1e-5);
    }

    #[test]
    fn repeats_are_dropped_wherever_they_stand(
        columns in 3..70_usize,
        repeats in prop::collection::btree_set(2..70_usize, 0..12),
        block in 5..200_usize,
        seed: u64,
    ) {
        let mut data = uniform(200, columns, seed);
        let repeats: Vec<usize> = repeats.into_iter().filter(|&column| column < columns).collect();
        for &column in &repeats {
            let factor = (column % 3) as f64;
            for row in 0..200 {
                data[(row, column)] = factor * (0.3 * data[(row, 0)] - data[(row, column - 1)]);
            }
        }
        let whitening = whitening_by_blocks(&data, block);
        prop_assert_eq!(whitening.dropped(), repeats);
        prop_assert!(distance_from_white(&data, &whitening) < 1e-11);
    }

    #[test]
    fn elementary_functions_match_the_standard_library(mantissa in -1.0..1.0_f64, power in -30..10) {
        let x = mantissa * 2.0_f64.powi(power);
        let close = |ours: f64, exact: f64| (ours - exact).abs() <= 4.0 * f64::EPSILON * exact.abs();
        prop_assert!(close(elementary::exp(x), x.exp()));
        prop_assert!(close(elementary::tanh(x), x.tanh()));
        prop_assert!(close(elementary::ln_1p_exp(-x.abs()), (-x.abs()).exp().ln_1p()));
        let single = (x as f32).clamp(-80.0, 80.0);
        let pairs = [
            (elementary::exp(single), f64::from(single).exp()),
            (elementary::tanh(single), f64::from(single).tanh()),
            (elementary::ln_1p(single.abs()), f64::from(single.abs()).ln_1p()),
            (elementary::ln_1p_exp(-single.abs()), f64::from(-single.abs()).exp().ln_1p()),
        ];
        for (ours, exact) in pairs {
            prop_assert!((f64::from(ours) - exact).abs() <= 4.0 * f64::from(f32::EPSILON) * exact.abs());
        }
        prop_assert!(close(elementary::ln_1p(x.exp()), x.exp().ln_1p()));
        prop_assert!(close(elementary::ln_1p(x.max(-0.999)), x.max(-0.999).ln_1p()));
    }
}

#[test]
fn elementary_functions_keep_their_limits() {
    use elementary::{exp, ln_1p, tanh};
    assert_eq!([exp(0.0), exp(-1e9), exp(710.0)], [1.0, 0.0, f64::INFINITY]);
    assert_eq!(exp(-740.0), (-740.0_f64).exp());
    assert_eq!([tanh(0.0), tanh(f64::INFINITY), tanh(-50.0), ln_1p(0.0)], [0.0, 1.0, -1.0, 0.0]);
    assert!(
        [exp(f64::NAN), tanh(f64::NAN), ln_1p(f64::NAN), ln_1p(-1.0)].iter().all(|x| x.is_nan())
    );
}

#[test]
fn an_ill_conditioned_column_is_kept() {
    let mut data = uniform(300, 4, 3);
    for row in 0..300 {
        data[(row, 3)] = data[(row, 1)] + 1e-10 * data[(row, 3)];
    }
    let whitening = whitening_by_blocks(&data, 64);
    assert_eq!(whitening.rank(), 4);
    assert!(whitening.inflation() > 1e19);
    assert!(distance_from_white(&data, &whitening) < 1e-4);
}

#[test]
fn cholesky_whitening_inverts_the_gram_matrix() {
    let gram = mat![[2.0, 1.0], [1.0, 2.0]];
    let whitening = Whitening::from_gram(gram.as_ref()).unwrap();
    assert!(
        (whitening.solve(mat![[3.0], [0.0]].as_ref()) - mat![[2.0], [-1.0]]).norm_max() < 1e-15
    );
    assert!((whitening.inflation() - 4.0 / 3.0).abs() < 1e-15);
    assert!(Whitening::from_gram(mat![[1.0, 2.0], [2.0, 1.0]].as_ref()).is_none());
}

#[test]
fn a_threaded_product_matches_a_plain_loop() {
    let (a, b) = (uniform(200, 170, 1), uniform(170, 301, 2));
    let difference = multiply(a.as_ref(), b.as_ref()) - plain_product(a.as_ref(), b.as_ref());
    assert!(difference.norm_max() < 1e-12);
}

#[test]
fn random_orthogonal_matrices_are_orthogonal_and_unbiased() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut corner = 0.0;
    for _ in 0..1000 {
        let q = random_orthogonal(4, &mut rng);
        assert!((q.transpose() * &q - Mat::<f64>::identity(4, 4)).norm_max() < 1e-14);
        corner += q[(0, 0)] / 1000.0;
    }
    // An entry has variance 1/4, so this is four standard errors.
    assert!(corner.abs() < 0.064);
}

#[test]
fn spectra_of_known_matrices() {
    let shear = mat![[0.5, 2.0], [0.0, 0.5]];
    assert!((spectral_radius(shear.as_ref()).unwrap() - 0.5).abs() < 1e-12);
    assert!((operator_norm(shear.as_ref()).unwrap() - (1.0 + 1.25_f64.sqrt())).abs() < 1e-12);
    assert_eq!(spectral_radius(mat![[f64::NAN]].as_ref()), Err(SpectrumError));

    let singular = mat![[1e12, 1.0, 0.0], [1.0, 1e-12, 0.0], [0.0, 0.0, 0.0]];
    let root = covariance_root(singular.as_ref()).unwrap();
    assert!(((&root * root.transpose())[(1, 1)] / 1e-12 - 1.0).abs() < 1e-12);
}
