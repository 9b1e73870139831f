//! The quadrature against closed forms, an independent computation and simulated runs.

use nlds_linalg::operator_norm;
use nlds_lowerbound::HardFamily;
use nlds_sim::System;
use statrs::statistics::Statistics;

fn family(dim: usize) -> HardFamily {
    HardFamily::new(dim).unwrap()
}

/// Whether the mean of independent `draws` is within four standard errors of `expected`.
fn agrees(draws: &[f64], expected: f64) -> bool {
    (draws.mean() - expected).abs() < 4.0 * (draws.variance() / draws.len() as f64).sqrt()
}

#[test]
fn the_matrix_has_the_norm_of_lemma_18() {
    for (dim, epsilon) in [(2, 0.0), (7, 0.2), (40, 0.43)] {
        let norm = operator_norm(family(dim).model(epsilon).unwrap().weights()).unwrap();
        assert!((norm - f64::hypot(0.25, epsilon)).abs() < 1e-14);
    }
}

#[test]
fn the_first_step_sees_half_a_normal_variance() {
    for family in [2, 30, 5_000, HardFamily::MAX_DIM].map(family) {
        assert_eq!(family.divergence(1.0, 1.0).unwrap(), 0.0);
        assert!((family.divergence(1.0, 2.0).unwrap() - 0.25).abs() < 1e-12);
        assert!(family.signal().is_normal() && family.active_probability() > family.signal());
    }
}

#[test]
fn the_tails_match_a_convolution_on_a_grid() {
    // From convolution.py, beside this file.
    let table = [
        (2, 4.5469440e-01, 4.2441900e-01),
        (10, 3.6546921e-01, 2.8595107e-01),
        (50, 2.1099781e-01, 1.1775044e-01),
        (100, 1.2684436e-01, 5.6051729e-02),
        (200, 5.2791381e-02, 1.7184324e-02),
        (400, 1.0963176e-02, 2.4220444e-03),
        (800, 5.9153072e-04, 8.1591160e-05),
        (5000, 2.4966297e-16, 7.2415867e-18),
    ];
    for (dim, probability, signal) in table {
        let family = family(dim);
        assert!((family.active_probability() / probability - 1.0).abs() < 1e-6, "d = {dim}");
        assert!((family.signal() / signal - 1.0).abs() < 1e-6, "d = {dim}");
    }
}

#[test]
fn simulated_runs_have_the_activity_and_the_divergence() {
    let (epsilon, steps) = (0.4, 40);
    for dim in [2, 10, 50] {
        let family = family(dim);
        let system = System::new(family.model(epsilon).unwrap());
        let (mut activity, mut log_ratios) = (Vec::new(), Vec::new());
        for seed in 0..4_000 {
            let values = system.simulate(steps, seed).unwrap().into_values();
            let drive = |row: &[f64]| {
                (-epsilon * row[..dim - 1].iter().sum::<f64>() / (dim as f64 - 1.0).sqrt()).max(0.0)
            };
            let pairs = values.chunks(dim).map(drive).zip(values.chunks(dim).skip(1));
            log_ratios
                .push(pairs.clone().map(|(mean, next)| mean * (next[dim - 1] - 0.5 * mean)).sum());
            activity.push(pairs.skip(15).map(|(mean, _)| f64::from(mean > 0.0)).mean());
        }
        assert!(agrees(&activity, family.active_probability()), "d = {dim}");
        assert!(
            agrees(&log_ratios, family.divergence(epsilon, steps as f64).unwrap()),
            "d = {dim}"
        );
    }
}

#[test]
fn no_epsilon_beats_the_chosen_one() {
    for (dim, steps) in [(2, 0.0), (10, 1e3), (400, 1e2), (400, 1e6), (3_000, 1e13)] {
        let family = family(dim);
        let bound = family.lower_bound(steps).unwrap();
        let grid = (0..=4_000).map(|index| f64::from(index) / 4_000.0 * 3_f64.sqrt() / 4.0);
        let best =
            grid.map(|epsilon| family.two_point_bound(epsilon, steps).unwrap()).fold(0.0, f64::max);
        assert!(best <= bound.error * (1.0 + 1e-12) && best > bound.error * 0.9999);
    }
}

#[test]
fn the_steps_needed_are_the_first_that_allow_the_error() {
    for family in [2, 50, 2_000].map(family) {
        for error in [0.046, 0.03, 0.02, 1.0 / 64.0, 1e-3] {
            let steps = family.steps_needed(error).unwrap();
            assert!(family.lower_bound(steps).unwrap().error <= error);
            assert!(family.lower_bound(steps - 1.0).unwrap().error > error);
        }
        assert_eq!(family.steps_needed(0.05).unwrap(), 0.0);
    }
}

#[test]
fn values_out_of_range_are_refused() {
    assert!([0, 1, HardFamily::MAX_DIM + 1].into_iter().all(|dim| HardFamily::new(dim).is_err()));
    assert!(family(50_000).model(0.1).is_err());
    let family = family(3);
    for bad in [-1.0, f64::NAN, f64::INFINITY] {
        assert!(family.model(bad).is_err() && family.two_point_bound(bad, 5.0).is_err());
        assert!(family.lower_bound(bad).is_err() && family.steps_needed(bad).is_err());
    }
}
