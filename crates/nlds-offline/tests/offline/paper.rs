//! Section 7's set-up. The expected errors are means over 20 seeds of an independent NumPy program.

use nlds_offline::*;
use nlds_sim::{NoiseLaw, System};

use crate::support::*;

fn error(fit: &Fit, system: &System) -> f64 {
    squared_distance(fit.model.weights(), system.model().weights())
}

#[test]
fn the_error_is_the_papers_within_twelve_passes() {
    let (mut plain, mut refined) = (0.0, 0.0);
    for seed in 0..20 {
        let system = paper_system(0.98, seed);
        let data = system.simulate(100_000, seed).unwrap();
        let fit = paper_estimator().fit(&data).unwrap();
        assert!(fit.converged() && fit.passes <= 12, "{} passes", fit.passes);
        plain += error(&fit, &system) / 20.0;
        refined += error(&paper_estimator().refine(true).fit(&data).unwrap(), &system) / 20.0;
    }
    println!("plain {plain:e}, refined {refined:e}");
    assert!((plain / 1.52e-4 - 1.0).abs() < 0.3);
    assert!((refined / 1.44e-4 - 1.0).abs() < 0.3 && refined < plain);
}

#[test]
fn systems_that_do_not_mix_are_learned() {
    for seed in 0..4 {
        let walk = System::from_matrix(link("leaky-relu:0.5"), Mat::identity(5, 5)).unwrap();
        for system in [paper_system(1.0, seed), walk] {
            let fit = paper_estimator().fit(&system.simulate(100_000, seed).unwrap()).unwrap();
            // d²σ² / (ζ² T) is Theorem 1's rate without its constant and logarithm.
            assert!(fit.converged() && error(&fit, &system) < 1e-3);
        }
    }
}

/// The update of Algorithm 1 or GLMtron, written as the paper prints it.
fn literal(data: &Trajectory<'_>, step: f64, iterations: usize, precondition: bool) -> Mat<f64> {
    let steps = data.rows() - 1;
    let x = MatRef::from_row_major_slice(data.values(), steps + 1, 5);
    let (past, future) = (x.subrows(0, steps), x.subrows(1, steps));
    let gram = past.transpose() * past / steps as f64;
    let inverse = nlds_linalg::solve_positive(gram.as_ref(), Mat::identity(5, 5).as_ref()).unwrap();
    let mut a = Mat::<f64>::zeros(5, 5);
    for _ in 0..iterations {
        let u = past * a.transpose();
        let errors = Mat::from_fn(steps, 5, |t, i| u[(t, i)].max(0.5 * u[(t, i)]) - future[(t, i)]);
        let gradient = errors.transpose() * past / steps as f64;
        a -= 2.0 * step * if precondition { gradient * &inverse } else { gradient };
    }
    a
}

#[test]
fn the_published_iterations_are_exact_and_say_when_they_stop_early() {
    let data = paper_system(0.98, 1).simulate(2_000, 1).unwrap();
    let steps = |step| Steps { step: Some(step), iterations: Some(7) };
    for (method, step) in
        [(Method::Newton(steps(0.2)), 0.2), (Method::Glmtron(steps(0.017)), 0.017)]
    {
        let samples = Samples::new(&data, &Design::paper()).unwrap();
        let mut seen = Vec::new();
        let observer = |iteration: Iteration<'_>| seen.push(iteration.weights.to_owned());
        let fit = paper_estimator().method(method).fit_observed(&samples, observer).unwrap();
        assert_eq!((fit.stop, seen.len()), (Stop::IterationsSpent, 7));
        assert_close(seen[2].as_ref(), literal(&data, step, 3, step == 0.2).as_ref(), 1e-12);
        assert_close(fit.model.weights(), literal(&data, step, 7, step == 0.2).as_ref(), 1e-12);
    }
    let enough = Method::Newton(Steps { step: None, iterations: Some(200) });
    assert!(paper_estimator().method(enough).fit(&data).unwrap().converged());
}

#[test]
fn the_median_of_means_ignores_a_corrupt_segment() {
    let system = paper_system(0.9, 2).with_noise(NoiseLaw::StudentT(4.1), 1.0).unwrap();
    let mut values = system.simulate(50_000, 2).unwrap().into_values();
    values[1_000..1_500]
        .iter_mut()
        .zip(uniform(500, 2))
        .for_each(|(value, junk)| *value = 300.0 * junk);
    let data = Trajectory::from_rows(&values, 5).unwrap();
    let median = paper_estimator().method(Method::MedianOfMeans { segments: 9, gap: None });
    assert!(error(&median.fit(&data).unwrap(), &system) < 5e-3);
    assert!(error(&paper_estimator().fit(&data).unwrap(), &system) > 0.5);
}
