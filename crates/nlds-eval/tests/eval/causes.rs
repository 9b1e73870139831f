//! The checks that refute a model's weights, and the verdicts on its stability.

use nlds_eval::*;
use nlds_sim::{NoiseLaw, System};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::support::*;

fn linear(weights: Mat<f64>) -> System {
    let lags = weights.ncols() / weights.nrows();
    System::new(model("identity", 0, Design { lags, ..Design::paper() }, weights))
}

/// `data` with noise of variance 1 added to the states at `noisy`.
fn measured(data: &Trajectory<'_>, noisy: &[usize], seed: u64) -> Trajectory<'static> {
    let (mut rng, mut values) = (Xoshiro256PlusPlus::seed_from_u64(!seed), data.values().to_vec());
    for row in values.chunks_mut(data.columns().width()) {
        noisy.iter().for_each(|&state| row[state] += 3.0_f64.sqrt() * rng.random_range(-1.0..1.0));
    }
    Trajectory::new(values, data.columns().clone()).unwrap()
}

fn checks(link: &Link, design: &Design, data: &Trajectory<'_>) -> Diagnostics {
    let fit = Offline::new(link.clone()).design(design.clone()).fit(data).unwrap();
    diagnose_fit(&fit, data).unwrap()
}

fn lags(lags: usize) -> Design {
    Design { lags, ..Design::default() }
}

#[test]
fn noisy_sensors_are_found_and_clean_ones_are_not() {
    let pair = linear(mat![[0.9, 0.0], [0.5, 0.5]]);
    let paper = System::rand_bimod(5, 0.98, Link::leaky_relu(0.5).unwrap(), 1).unwrap();
    let many = System::rand_bimod(12, 0.98, Link::identity(), 1).unwrap();
    let driven = System::new(model("identity", 1, Design::paper(), mat![[0.8, 1.0, 0.0]]));
    let inputs = linear(mat![[0.5]]).simulate(2_000, 0).unwrap().into_values();
    for (name, system, design, noisy) in [
        ("a pair", &pair, lags(1), vec![0]),
        ("hidden by lags", &pair, lags(4), vec![0]),
        ("products", &pair, Design { degree: 2, ..lags(1) }, vec![0]),
        ("an oscillator", &linear(mat![[1.5, -0.7]]), lags(2), vec![0]),
        ("an input", &driven, lags(1), vec![0]),
        ("a link", &paper, lags(1), (0..5).collect()),
        ("many states", &many, lags(1), (0..12).collect()),
    ] {
        let count = |noisy: &[usize]| {
            let is_refuted = |&seed: &u64| {
                let inputs = &inputs[..2_001 * system.model().columns().inputs().len()];
                let data = system.simulate_with_inputs(2_000, inputs, seed).unwrap();
                let link = system.model().link().unwrap();
                checks(link, &design, &measured(&data, noisy, seed)).refutes_weights()
            };
            (0..20).filter(is_refuted).count()
        };
        // At rates of 0.5% and 98%, each of these fails in under 1 of 1,000 draws.
        assert!(count(&[]) <= 2 && count(&noisy) >= 17, "{name}");
    }
}

#[test]
fn the_noisy_sensor_is_named() {
    let data = linear(mat![[0.9, 0.0], [0.0, 0.9]]).simulate(5_000, 1).unwrap();
    let found = checks(&Link::identity(), &lags(1), &measured(&data, &[1], 1));
    assert_eq!(found.warnings, [Warning::SensorNoise { states: vec!["x2".into()] }]);
}

#[test]
fn too_few_lags_are_not_taken_for_sensor_noise() {
    for second in [0.3, -0.3] {
        let data = linear(mat![[0.5, second]]).simulate(5_000, 1).unwrap();
        let found = checks(&Link::identity(), &lags(1), &data);
        assert!(matches!(found.warnings[..], [Warning::Correlated(_)]), "{second}");
    }
}

#[test]
fn trials_are_refuted_only_if_their_levels_differ() {
    // The longest has its first trial far outside the latest samples.
    for (root, trials, rows) in [(0.7, 3, 200), (0.5, 200, 8), (0.7, 2, 70_000)] {
        let is_refuted = |step: f64| {
            let data = linear(mat![[root]]).simulate(trials * rows - 1, 1).unwrap();
            let shift = |(row, x): (usize, &f64)| x + step * (row / rows % 2) as f64;
            let values: Vec<f64> = data.values().iter().enumerate().map(shift).collect();
            let data = Trajectory::from_rows(&values, 1).unwrap();
            let data = data.with_trials((0..trials).map(|trial| trial * rows));
            let found = checks(&Link::identity(), &lags(1), &data);
            assert!(found.tested_levels);
            matches!(found.warnings[..], [Warning::TrialLevels { .. }, ..])
        };
        assert!(is_refuted(10.0) && !is_refuted(0.0), "{trials} of {rows}");
    }
}

#[test]
fn one_wild_residual_is_seen_wherever_it_is() {
    let system = linear(mat![[0.5]]);
    let mut values = system.simulate(200_000, 1).unwrap().into_values();
    values[4_000] = 100.0;
    let found = diagnose(system.model(), &Trajectory::from_rows(&values, 1).unwrap()).unwrap();
    assert_eq!(found.samples, 1 << 16);
    assert!(found.warnings.contains(&Warning::HeavyTails { states: vec!["x1".into()] }));
}

#[test]
fn a_changing_variance_is_not_taken_for_correlation_or_outliers() {
    let noise = linear(mat![[0.0]]).simulate(2_000, 1).unwrap();
    let rough = |(step, e): (usize, &f64)| e * (1.5 * (step as f64 / 30.0).sin()).exp();
    let values: Vec<f64> = noise.values().iter().enumerate().map(rough).collect();
    let found = checks(&Link::identity(), &lags(1), &Trajectory::from_rows(&values, 1).unwrap());
    assert_eq!(found.warnings, [Warning::ChangingVariance { states: vec!["x1".into()] }]);
}

#[test]
fn an_exact_chaotic_map_gets_no_complaint() {
    let step = |&[x, y]: &[f64; 2]| Some([1.0 - 1.4 * x * x + y, 0.3 * x]);
    let orbit = std::iter::successors(Some([0.1, 0.1]), step).take(2_000);
    let values: Vec<f64> = orbit.flatten().collect();
    let data = Trajectory::from_rows(&values, 2).unwrap();
    let found = checks(&Link::identity(), &Design { degree: 2, ..lags(1) }, &data);
    assert!(found.exact == ["x1", "x2"] && found.whiteness.is_none() && found.warnings.is_empty());
    // Hénon's map has a Lyapunov exponent of 0.419.
    assert!((found.growth.ln() - 0.419).abs() < 0.03, "{}", found.growth);
}

#[test]
fn growth_does_not_depend_on_units() {
    let data = lagged_system("identity", 4, 1).simulate(500, 1).unwrap();
    let units = [1e-9, 1.0, 1e9].iter().cycle();
    let values: Vec<f64> = data.values().iter().zip(units).map(|(x, unit)| x * unit).collect();
    let scaled = Trajectory::from_rows(&values, 3).unwrap();
    for design in [lags(4), Design { degree: 2, ..lags(1) }] {
        let [a, b] = [&data, &scaled].map(|data| checks(&Link::identity(), &design, data).growth);
        assert!((a / b - 1.0).abs() < 1e-8, "{a} and {b}");
    }
}

#[test]
fn a_non_linear_model_is_unstable_if_and_only_if_its_simulations_run_away() {
    let counts = |lag_transform, weight: f64| {
        let design = Design { lag_transform, ..Design::default() };
        let model = model("exp", 0, design, mat![[weight, 0.3]]);
        System::new(model).with_law(NoiseLaw::Poisson).unwrap()
    };
    // A power of 0.9 always pulls back. exp(0.3 + 0.25 x) is stable at 2.5, and runs away beyond 6.
    let (bounded, explosive) = (counts(LagTransform::Log1p, 0.9), counts(LagTransform::None, 0.25));
    let found = diagnose(bounded.model(), &bounded.simulate(2_000, 1).unwrap()).unwrap();
    assert!(found.warnings.is_empty() && found.growth < 0.9);
    let calm = counts(LagTransform::None, 0.0).simulate(2_000, 1).unwrap();
    let found = diagnose(explosive.model(), &calm).unwrap();
    assert!(matches!(found.warnings[..], [.., Warning::Runaway { .. }]) && found.growth > 1.0);
}

#[test]
fn a_line_through_a_curve_is_not_blamed_on_the_sensors() {
    let (link, line) = (Link::leaky_relu(0.5).unwrap(), Link::identity());
    let found: Vec<Warning> = (0..8)
        .map(|seed| {
            System::rand_bimod(5, 0.98, link.clone(), seed).unwrap().simulate(20_000, seed).unwrap()
        })
        .flat_map(|data| checks(&line, &lags(2), &data).warnings)
        .collect();
    assert!(found.iter().any(|warning| matches!(warning, Warning::NonLinear { .. })));
    assert!(
        !found.iter().any(|warning| matches!(warning, Warning::SensorNoise { .. })),
        "{found:?}"
    );
}

#[test]
fn a_part_of_a_long_record_is_not_charged_for_all_that_was_fitted() {
    let system = System::rand_bimod(16, 0.9, Link::identity(), 1).unwrap();
    for seed in 0..3 {
        let data = system.simulate(40_000, seed).unwrap();
        let found = checks(&Link::identity(), &lags(2), &data);
        let test = found.whiteness.unwrap();
        // The statistic has about the mean of its law, whose deviation is 71. The lags fitted are 512.
        assert!(found.samples < 5_000);
        assert!((test.statistic - test.degrees_of_freedom as f64).abs() < 4.0 * 71.0, "{test:?}");
    }
}
