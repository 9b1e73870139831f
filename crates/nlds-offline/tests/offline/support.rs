use nlds_offline::*;
use nlds_sim::{NoiseLaw, System, rand_bimod};
use proptest::test_runner::{Config, RngSeed};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn link(name: &str) -> Link {
    name.parse().unwrap()
}

pub const LINKS: [&str; 10] = [
    "identity",
    "leaky-relu:0.5",
    "leaky-relu:0.1",
    "smooth-leaky:0.3",
    "relu",
    "softplus",
    "tanh:2",
    "sigmoid",
    "exp",
    "clip:-1,2",
];

/// A stable system with noise that suits the link.
pub fn system(name: &str, dim: usize, seed: u64) -> System {
    let matrix = rand_bimod(dim, 0.7, seed).unwrap();
    let (matrix, law) = match name {
        // Inhibition keeps counts bounded.
        "exp" => (Mat::from_fn(dim, dim, |i, j| -0.4 * matrix[(i, j)].abs()), NoiseLaw::Poisson),
        "sigmoid" => (matrix, NoiseLaw::Bernoulli),
        _ => (matrix, NoiseLaw::Gaussian),
    };
    System::from_matrix(link(name), matrix).unwrap().with_noise(law, 1.0).unwrap()
}

pub fn paper_system(rho: f64, seed: u64) -> System {
    System::rand_bimod(5, rho, link("leaky-relu:0.5"), seed).unwrap()
}

pub fn paper_estimator() -> Offline {
    Offline::new(link("leaky-relu:0.5")).design(Design::paper())
}

/// Plain regression on the inputs.
pub fn regression() -> Design {
    Design { lags: 0, ..Design::default() }
}

pub fn uniform(count: usize, seed: u64) -> Vec<f64> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    (0..count).map(|_| rng.random_range(-1.0..1.0)).collect()
}

/// A trajectory from its rows, of which the first `states` columns are states.
pub fn table(states: usize, rows: impl IntoIterator<Item = Vec<f64>>) -> Trajectory<'static> {
    let rows: Vec<Vec<f64>> = rows.into_iter().collect();
    Trajectory::new(rows.concat(), Columns::numbered(states, rows[0].len() - states).unwrap())
        .unwrap()
}

/// `data` with each row changed.
pub fn map_rows(
    data: &Trajectory<'_>,
    states: usize,
    change: impl FnMut(&[f64]) -> Vec<f64>,
) -> Trajectory<'static> {
    table(states, data.values().chunks(data.columns().width()).map(change))
}

#[track_caller]
pub fn assert_close(ours: MatRef<'_, f64>, expected: MatRef<'_, f64>, tolerance: f64) {
    let distance = squared_distance(ours, expected).sqrt() / expected.norm_l2();
    assert!(distance <= tolerance, "off by {distance:e}:\n{ours:?}\n{expected:?}");
}
