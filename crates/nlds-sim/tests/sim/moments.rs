//! Theorems 8 and 9 against simulated noise and against a linear system's exact moments.

use nlds_sim::*;

use crate::mean_and_variance;

fn linear(rho: f64, law: NoiseLaw) -> System {
    let matrix = Mat::from_fn(2, 2, |i, j| if i == j { rho } else { 0.0 });
    System::from_matrix(Link::identity(), matrix).unwrap().with_noise(law, 2.0).unwrap()
}

#[test]
fn without_dynamics_theorem_9_is_the_noises_own_moments() {
    for law in [NoiseLaw::Gaussian, NoiseLaw::Uniform, NoiseLaw::StudentT(12.0)] {
        let system = linear(0.0, law);
        let bounds = MomentBounds::new(&system.constants().unwrap()).unwrap();
        let values = system.simulate(200_000, 1).unwrap().into_values();
        for (power, bound) in [(1, bounds.second_moment), (2, bounds.fourth_moment)] {
            let powers = values.chunks(2).map(|x| (x[0] * x[0] + x[1] * x[1]).powi(power));
            let (mean, variance) = mean_and_variance(powers);
            assert!((mean - bound).abs() < 4.0 * (variance / 2e5).sqrt(), "{law}");
        }
    }
}

#[test]
fn the_bounds_cover_a_linear_systems_exact_law() {
    for rho in [0.0, 0.5, 0.9, 0.999] {
        // In two dimensions ‖X‖² is exponential, with this mean.
        let mean = 8.0 / (1.0 - rho * rho);
        let constants = linear(rho, NoiseLaw::Gaussian).constants().unwrap();
        let (tail, moments) =
            (TailBound::new(&constants).unwrap(), MomentBounds::new(&constants).unwrap());
        let slack = (1.0 + rho) / (1.0 - rho);
        assert!((tail.second_moment / mean - 8.0 * (1.0 + rho)).abs() < 1e-9);
        assert!((moments.fourth_moment / (2.0 * (mean * slack).powi(2)) - 1.0).abs() < 1e-9);
        assert!(1.0 / (1.0 - tail.decay * mean) <= (tail.decay * tail.second_moment).exp());
        assert!(((-200.0_f64).exp()..1e-9).contains(&tail.probability_above(200.0 * mean)));
    }
}

#[test]
fn a_system_outside_a_theorem_is_refused() {
    let constants = |rho, nu| linear(rho, NoiseLaw::StudentT(nu)).constants().unwrap();
    let unmet = TheoremError::Unmet(Assumption::SubGaussian);
    assert_eq!(TailBound::new(&constants(0.5, 4.1)), Err(unmet));
    assert!(MomentBounds::new(&constants(0.5, 4.1)).is_ok());
    assert!(MomentBounds::new(&constants(0.5, 4.0)).is_err());
    assert!(MomentBounds::new(&constants(1.0, 4.1)).is_err());
}
