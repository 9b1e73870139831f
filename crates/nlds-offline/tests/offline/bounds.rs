//! Theorems 1 and 2 against their formulas, worked out for small cases.

use nlds_offline::{Assumption, Constants, Model, Noise, Theorem1, Theorem2, TheoremError, mat};

/// Two states with σ² = 4.
fn system(link: &str, rho: f64) -> Constants {
    let model = Model::paper(link.parse().unwrap(), mat![[rho, 0.0], [0.0, 0.0]]).unwrap();
    Constants::of(&model.with_noise(Noise::isotropic(2, 2.0)).unwrap()).unwrap()
}

fn close(a: f64, b: f64) -> bool {
    (a / b - 1.0).abs() < 1e-12
}

#[test]
fn theorem_1_has_its_formulas_on_both_sides_of_stability() {
    for rho in [0.0_f64, 0.5, 1.0, 1.05] {
        let theorem = Theorem1::new(&system("leaky-relu:0.5", rho), 100, 0.1).unwrap();
        let reach = 2.0 * (0..100).map(|t| rho.powi(t)).sum::<f64>().powi(2) * 8e3_f64.ln();
        assert!(close(theorem.samples_needed(3.0), 6.0 * reach.ln() + 3.0 * 10_f64.ln()));
        assert_eq!(theorem.iterations_needed(2.0), (20.0 * (50.0 * reach).ln()).ceil());
        assert!(close(theorem.error(5.0, 8.0), 0.4 * reach.ln_1p() + 0.2 * 40_f64.ln()));
        assert_eq!(theorem.eigenvalue_floor(), 2.0);
    }
}

#[test]
fn theorem_2_has_its_formulas() {
    let theorem = Theorem2::new(&system("leaky-relu:0.5", 0.5), 100, 0.1).unwrap();
    // R* / σ² is 32,000, and M₄ / σ⁴ is 8.
    assert!(close(theorem.samples_needed(3.0, 1.0), 4_096.0 * 10_f64.ln() * 32e3_f64.ln()));
    assert_eq!(theorem.iterations_needed(2.0), (20.0 * 1.6e6_f64.ln()).ceil());
    assert!(close(theorem.error(5.0, 8.0), 0.4));
}

#[test]
fn a_system_outside_a_theorem_is_refused() {
    let (relu, marginal) = (system("relu", 0.5), system("identity", 1.0));
    assert_eq!(Theorem1::new(&relu, 100, 0.1), Err(TheoremError::Unmet(Assumption::Expansive)));
    assert!(Theorem1::new(&Constants { sub_gaussian: None, ..marginal }, 100, 0.1).is_err());
    assert!(
        Theorem1::new(&marginal, 100, 0.5).is_err() && Theorem1::new(&marginal, 0, 0.1).is_err()
    );
    assert!(matches!(Theorem2::new(&marginal, 100, 0.1), Err(TheoremError::Needs(_))));
}
