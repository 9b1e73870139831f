//! Noise that is drawn ahead of a path, so that a shocked path and its twin can share it.

use nlds_linalg::elementary::clamp;
use nlds_linalg::{Mat, covariance_root, multiply};
use nlds_model::{CountVariance, Dynamics, Family, ResidualLaw};
use nlds_sim::SimError;
use rand::SeedableRng;
use rand_distr::{Distribution, StandardNormal};
use rand_xoshiro::Xoshiro256PlusPlus;
use statrs::distribution::{ContinuousCDF, Normal};

/// Above this mean, a count's quantile is taken from the gamma law with its mean and variance.
const LARGE_COUNT: f64 = 50.0;

/// How each state scatters about its mean, as a function of a number that ignores that mean.
pub struct Disturbances {
    /// A root of the covariance: Cholesky's, unless that is singular.
    pub root: Mat<f64>,
    states: Vec<Scatter>,
}

enum Scatter {
    Real { deviation: f64, law: Option<ResidualLaw>, floor: f64 },
    Count(CountVariance),
    Event,
}

impl Disturbances {
    pub fn new(model: &impl Dynamics) -> Result<Self, SimError> {
        let noise = model.noise();
        let scatter = |state: usize| match model.family_of(state) {
            Family::Gaussian => Scatter::Real {
                deviation: noise.covariance[(state, state)].sqrt(),
                law: model.calibration().and_then(|found| found.states[state].law.clone()),
                floor: model.floor(state).unwrap_or(f64::NEG_INFINITY),
            },
            Family::Poisson => Scatter::Count(
                noise.count_variance[state]
                    .unwrap_or(CountVariance { linear: noise.dispersion[state], quadratic: 0.0 }),
            ),
            Family::Bernoulli => Scatter::Event,
        };
        let root = covariance_root(noise.covariance.as_ref())?;
        Ok(Self { states: (0..root.nrows()).map(scatter).collect(), root })
    }

    /// For each of `steps`, each state's additive noise, or the rank in (0, 1) of its count or event.
    pub fn draw(&self, steps: usize, seed: u64) -> Vec<f64> {
        let (mut rng, states) = (Xoshiro256PlusPlus::seed_from_u64(seed), self.states.len());
        let white = Mat::<f64>::from_fn(states, steps, |_, _| StandardNormal.sample(&mut rng));
        let mixed = multiply(self.root.as_ref(), white.as_ref());
        let value = |at: (usize, usize)| match &self.states[at.0] {
            Scatter::Real { deviation, law: Some(law), .. } if *deviation > 0.0 => {
                deviation * law.at(mixed[at] / deviation)
            }
            Scatter::Real { .. } => mixed[at],
            _ => Normal::standard().cdf(white[at]),
        };
        (0..steps * states).map(|at| value((at % states, at / states))).collect()
    }

    /// Sets `states` from their `means` and one step of what [`draw`](Self::draw) gave.
    pub fn settle(&self, means: &[f64], drawn: &[f64], states: &mut [f64]) {
        states.copy_from_slice(means);
        (0..states.len())
            .for_each(|state| self.scatter(state, drawn[state], &mut states[state..=state]));
    }

    /// Replaces each of the `means` of one `state` by its value, if they all share what was `drawn`.
    #[inline]
    pub fn scatter(&self, state: usize, drawn: f64, means: &mut [f64]) {
        let means = means.iter_mut();
        match &self.states[state] {
            Scatter::Real { floor, .. } => {
                means.for_each(|mean| *mean = clamp(*mean + drawn, *floor, f64::INFINITY))
            }
            Scatter::Count(variance) => {
                means.for_each(|mean| *mean = count(*mean, variance.dispersion(*mean), drawn))
            }
            Scatter::Event => means.for_each(|mean| *mean = f64::from(drawn < *mean)),
        }
    }

    /// The nearest to `value` that `state` can take.
    pub fn confine(&self, state: usize, value: f64) -> f64 {
        match self.states[state] {
            Scatter::Real { floor, .. } => value.clamp(floor, f64::INFINITY),
            Scatter::Count(_) => value.clamp(0.0, f64::INFINITY),
            Scatter::Event => value.clamp(0.0, 1.0),
        }
    }

    /// Whether the noise of `state` cancels between two paths that share it.
    pub fn is_additive(&self, state: usize) -> bool {
        matches!(self.states[state], Scatter::Real { .. })
    }
}

/// The quantile at `rank` of a Poisson or negative binomial count with this variance over its mean.
fn count(mean: f64, dispersion: f64, rank: f64) -> f64 {
    let excess = (dispersion - 1.0).max(1e-12);
    if mean > LARGE_COUNT * (1.0 + excess).sqrt() && mean > 1.0 + excess || mean > 1e4 {
        // Wilson and Hilferty (1931).
        let variance = (1.0 + excess) / (9.0 * mean);
        let root = 1.0 - variance + Normal::standard().inverse_cdf(rank) * variance.sqrt();
        return (mean * root.max(0.0).powi(3)).round();
    }
    let mut mass = (-mean * excess.ln_1p() / excess).exp();
    let (mut count, mut left) = (0.0, rank - mass);
    while left > 0.0 && mass > f64::MIN_POSITIVE {
        mass *= (mean + excess * count) / ((1.0 + excess) * (count + 1.0));
        (count, left) = (count + 1.0, left - mass);
    }
    count
}

#[cfg(test)]
mod tests {
    #[test]
    fn counts_have_their_mean_and_variance() {
        for (mean, dispersion) in [(0.3, 1.0), (7.0, 1.0), (20.0, 6.0), (300.0, 1.0), (900.0, 40.0)]
        {
            let ranks = (0..20_000).map(|at| (f64::from(at) + 0.5) / 20_000.0);
            let errors = ranks.map(|rank| super::count(mean, dispersion, rank) - mean);
            let [bias, variance] =
                [1, 2].map(|power| errors.clone().map(|e| e.powi(power)).sum::<f64>() / 20_000.0);
            assert!(bias.abs() < 2e-3 * mean, "{mean}: {bias}");
            assert!((variance / (mean * dispersion) - 1.0).abs() < 0.01, "{mean}: {variance}");
        }
    }
}
