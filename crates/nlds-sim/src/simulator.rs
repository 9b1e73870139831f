//! One long path: any [`Stepper`], with noise.

use nlds_linalg::{all_finite, in_pool};
use nlds_model::{Dynamics, Stepper};

use crate::sampler::NoiseSampler;
use crate::{NoiseLaw, SimError};

/// The noise is drawn about this many values ahead of the steps.
const STAGE_VALUES: usize = 1 << 15;

/// Continues a path with fresh noise.
#[derive(Clone, Debug)]
pub struct Simulator<S> {
    pub(crate) stepper: S,
    noise: NoiseSampler,
}

impl<S: Stepper> Simulator<S> {
    /// A simulator of `model`, whose real-valued states get noise from `law`. A law of counts or
    /// events is no law for those, and leaves them with normal noise.
    pub fn new(
        model: &impl Dynamics<Stepper = S>,
        law: NoiseLaw,
        seed: u64,
    ) -> Result<Self, SimError> {
        model.check_families()?;
        Ok(Self { stepper: model.stepper(), noise: NoiseSampler::new(model, law, seed)? })
    }

    /// The `index`th of a family of simulators of the same system, each with its own noise.
    pub fn fork(&self, index: u64) -> Self {
        Self { stepper: self.stepper.clone(), noise: self.noise.fork(index) }
    }

    /// Fills in the states of `rows`, which already hold their inputs, as the steps after `memory`.
    ///
    /// An overflow names its step, counted from 1.
    pub fn advance(&mut self, memory: &mut [f64], rows: &mut [f64]) -> Result<(), SimError> {
        let Self { stepper, noise } = self;
        let overflow = if !noise.is_additive() {
            stepper.roll(memory, rows, |means, states| noise.settle(means, states));
            first_overflow(rows)
        } else if rows.len() > 2 * STAGE_VALUES {
            in_pool(|| self.add_noise(memory, rows))
        } else {
            self.add_noise(memory, rows)
        };
        overflow.map_or(Ok(()), |at| Err(SimError::Overflow { step: at / self.noise.width + 1 }))
    }

    /// The steps depend on each other but the noise does not, so it is drawn a stage ahead of them.
    fn add_noise(&mut self, memory: &mut [f64], rows: &mut [f64]) -> Option<usize> {
        let (Self { stepper, noise }, total) = (self, rows.len());
        let stage = STAGE_VALUES.next_multiple_of(noise.width);
        noise.fill(&mut rows[..total.min(stage)]);
        (0..total).step_by(stage).find_map(|start| {
            let (ready, later) = rows[start..].split_at_mut(stage.min(total - start));
            let mut roll = || {
                stepper.roll(memory, ready, NoiseSampler::add);
                first_overflow(ready).map(|at| start + at)
            };
            let next = later.len().min(stage);
            if next == 0 { roll() } else { rayon::join(roll, || noise.fill(&mut later[..next])).0 }
        })
    }
}

/// The index of the first value that is not finite.
pub(crate) fn first_overflow(values: &[f64]) -> Option<usize> {
    if all_finite(values) { None } else { values.iter().position(|value| !value.is_finite()) }
}
