//! The noise that sensors add to the states, after the system has moved on from them.

use nlds_model::Dynamics;
use rand_distr::{Distribution, StandardNormal};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::ensemble::random_stream;

/// Mixed into a seed, so that the sensors share no random stream with the states.
const SENSOR_SEED: u64 = 0x5e45_0125_5e45_0125;

/// Independent normal noise on each state.
#[derive(Clone, Debug)]
pub struct Sensors {
    sigmas: Vec<f64>,
    width: usize,
    rng: Xoshiro256PlusPlus,
}

impl Sensors {
    /// The sensors of `model`, if it has any, with the `stream`th noise of this `seed`.
    pub fn of(model: &impl Dynamics, seed: u64, stream: u64) -> Option<Self> {
        let (sigmas, width) = (model.noise().sensor_sigma.clone()?, model.columns().width());
        Some(Self { sigmas, width, rng: random_stream(seed ^ SENSOR_SEED, stream) })
    }

    /// Turns the states of `rows` into readings.
    pub fn read(&mut self, rows: &mut [f64]) {
        for row in rows.chunks_exact_mut(self.width) {
            (0..self.sigmas.len()).for_each(|state| row[state] += self.noise(state));
        }
    }

    /// A draw of the noise on one `state`.
    pub fn noise(&mut self, state: usize) -> f64 {
        let draw: f64 = StandardNormal.sample(&mut self.rng);
        self.sigmas[state] * draw
    }
}
