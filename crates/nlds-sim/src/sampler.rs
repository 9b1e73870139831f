//! The one noise sampler: the random numbers of a run.

use std::sync::Arc;

use nlds_linalg::{InstructionSet, Panel, add_scaled, covariance_root};
use nlds_model::{CountVariance, Dynamics, Family, Noise, PathBatch, ResidualLaw};
use rand::{Rng, RngExt};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use crate::ensemble::random_stream;
use crate::law::draw_count;
use crate::{NoiseLaw, SimError};

/// Additive noise comes in chunks of about this many values. Each has its own generator, so that
/// threads can draw them side by side.
const CHUNK_VALUES: usize = 1 << 12;

/// A place in an endless sequence of noise.
#[derive(Clone, Debug)]
pub struct NoiseSampler {
    /// The length of a row, inputs included.
    pub width: usize,
    /// How each state is drawn about its mean.
    states: Vec<StateNoise>,
    /// Whether each of those only adds what `additive` gives.
    is_additive: bool,
    /// `None` if no state is Gaussian.
    additive: Option<Additive>,
    /// The generator of the chunk that the next row falls in.
    rng: Xoshiro256PlusPlus,
    seed: u64,
    rows_drawn: usize,
}

/// How one state is drawn about its mean.
#[derive(Clone, Debug)]
enum StateNoise {
    /// Additive noise, which may have a law of its own, and may end at a floor.
    Real {
        law: Option<Reshaped>,
        floor: Option<f64>,
    },
    Count(CountVariance),
    Event,
}

/// The `law` and the `deviation` that noise of deviation `normal` is given.
#[derive(Clone, Debug)]
struct Reshaped {
    law: ResidualLaw,
    normal: f64,
    deviation: f64,
}

/// Standard draws from a law, and how they come to have the model's covariance.
#[derive(Clone, Debug)]
enum Additive {
    /// All states have this standard deviation, and fill their rows.
    Isotropic(NoiseLaw, f64),
    Diagonal(NoiseLaw, Vec<f64>),
    /// A root of the covariance.
    Correlated(NoiseLaw, Arc<Panel<f64>>),
}

impl NoiseSampler {
    pub fn new(model: &impl Dynamics, law: NoiseLaw, seed: u64) -> Result<Self, SimError> {
        let law = law.checked()?;
        let Noise { covariance, dispersion, count_variance, .. } = model.noise();
        let (states, width) = (dispersion.len(), model.columns().width());
        let sigmas: Vec<f64> = (0..states).map(|state| covariance[(state, state)].sqrt()).collect();
        let additive = if (0..states).all(|state| model.family_of(state) != Family::Gaussian) {
            None
        } else if (0..states).any(|j| (j + 1..states).any(|i| covariance[(i, j)] != 0.0)) {
            Some(Additive::Correlated(
                law,
                Panel::from_matrix(covariance_root(covariance.as_ref())?.as_ref()).into(),
            ))
        } else if states == width && sigmas.iter().all(|&sigma| sigma == sigmas[0]) {
            Some(Additive::Isotropic(law, sigmas[0]))
        } else {
            Some(Additive::Diagonal(law, sigmas))
        };
        let state_noise = |state: usize| match model.family_of(state) {
            Family::Gaussian => StateNoise::Real { law: None, floor: model.floor(state) },
            Family::Poisson => {
                let plain = CountVariance { linear: dispersion[state], quadratic: 0.0 };
                StateNoise::Count(count_variance[state].unwrap_or(plain))
            }
            Family::Bernoulli => StateNoise::Event,
        };
        let states: Vec<_> = (0..states).map(state_noise).collect();
        let is_additive =
            states.iter().all(|state| matches!(state, StateNoise::Real { floor: None, .. }));
        let rng = random_stream(seed, 0);
        Ok(Self { width, states, is_additive, additive, rng, seed, rows_drawn: 0 })
    }

    /// Normal noise, which [`settle`](Self::settle) turns into the laws of `model`'s residuals.
    pub fn calibrated(model: &impl Dynamics, seed: u64) -> Result<Self, SimError> {
        let mut sampler = Self::new(model, NoiseLaw::Gaussian, seed)?;
        let Some(calibration) = model.calibration() else { return Ok(sampler) };
        for (index, (state, found)) in
            sampler.states.iter_mut().zip(&calibration.states).enumerate()
        {
            let normal = model.noise().covariance[(index, index)].sqrt();
            let deviation = normal * calibration.inflation.sqrt();
            if let StateNoise::Real { law, .. } = state
                && normal > 0.0
            {
                *law = found.law.clone().map(|law| Reshaped { law, normal, deviation });
            }
        }
        Ok(sampler)
    }

    pub fn fork(&self, index: u64) -> Self {
        let seed = random_stream(!self.seed, index).next_u64();
        Self { rng: random_stream(seed, 0), seed, rows_drawn: 0, ..self.clone() }
    }

    /// Whether no state's noise depends on its mean, so that it can be drawn ahead.
    #[inline]
    pub fn is_additive(&self) -> bool {
        self.is_additive
    }

    /// Writes the next additive noise over the states of `rows`.
    pub fn fill(&mut self, rows: &mut [f64]) {
        let (Some(additive), width) = (&self.additive, self.width) else { return };
        let chunk_rows = CHUNK_VALUES.div_ceil(width);
        let (chunk, rows_left) =
            (self.rows_drawn / chunk_rows, chunk_rows - self.rows_drawn % chunk_rows);
        self.rows_drawn += rows.len() / width;
        let (current, later) = rows.split_at_mut(rows.len().min(rows_left * width));
        additive.draw(current, width, &mut self.rng);
        if current.len() < rows_left * width {
            return;
        }
        let generator = |later: usize| random_stream(self.seed, (chunk + 1 + later) as u64);
        let whole_chunks = later.len() / (chunk_rows * width);
        let (whole, last) = later.split_at_mut(whole_chunks * chunk_rows * width);
        if whole_chunks > 0 {
            let chunks = whole.par_chunks_mut(chunk_rows * width).enumerate();
            chunks.for_each(|(index, rows)| additive.draw(rows, width, &mut generator(index)));
        }
        self.rng = generator(whole_chunks);
        additive.draw(last, width, &mut self.rng);
    }

    /// Adds `means` to the noise that [`fill`](Self::fill) left in `states`.
    #[inline(always)]
    pub fn add(means: &[f64], states: &mut [f64]) {
        states.iter_mut().zip(means).for_each(|(state, mean)| *state += mean);
    }

    /// Sets `states` to draws about `means`. Additive noise must have been filled in already.
    #[inline]
    pub fn settle(&mut self, means: &[f64], states: &mut [f64]) {
        if let Some(additive) = self.additive.as_ref().filter(|_| !self.is_additive) {
            additive.draw(states, states.len(), &mut self.rng);
        }
        for ((state, &mean), noise) in states.iter_mut().zip(means).zip(&self.states) {
            *state = noise.draw(mean, *state, 1.0, &mut self.rng);
        }
    }

    /// Sets the states of the rows of `batch` to draws about their means. Each path's deviations, of
    /// normal noise and of counts, are multiplied by its entry of `scales`.
    ///
    /// The later half of the paths has the normal noise of the first with its sign reversed: antithetic
    /// variates. So each panel of `room` needs a row for every two paths.
    pub fn settle_batch(
        &mut self,
        batch: &mut PathBatch,
        scales: &[f64],
        room: &mut [Panel<f64>; 2],
    ) {
        let (set, [standard, mixed], rng) = (InstructionSet::best(), room, &mut self.rng);
        let mut fill = |law: &NoiseLaw| {
            (0..standard.columns())
                .for_each(|state| law.fill_standard(standard.column_mut(state), rng))
        };
        let (noise, sigmas): (&Panel<f64>, &[f64]) = match &self.additive {
            None => (standard, &[]),
            Some(Additive::Isotropic(law, sigma)) => {
                fill(law);
                (standard, std::slice::from_ref(sigma))
            }
            Some(Additive::Diagonal(law, sigmas)) => {
                fill(law);
                (standard, sigmas)
            }
            Some(Additive::Correlated(law, root)) => {
                fill(law);
                standard.multiply_into(set, root, mixed);
                (mixed, &[])
            }
        };
        for (state, (law, out)) in self.states.iter().zip(&mut batch.row).enumerate() {
            let sigma = *sigmas.get(state).or(sigmas.first()).unwrap_or(&1.0);
            let (means, half) = (batch.means.column(state), noise.rows().max(1));
            let halves = out.chunks_mut(half).zip(means.chunks(half)).zip(scales.chunks(half));
            for (((out, means), scales), sigma) in halves.zip([sigma, -sigma]) {
                let paths = out.iter_mut().zip(means).zip(noise.column(state)).zip(scales);
                set.vectorize(
                    #[inline(always)]
                    || {
                        // The usual law has a loop of its own, which is vector code.
                        if let StateNoise::Real { law: None, floor: None } = law {
                            paths.for_each(|(((out, mean), noise), scale)| {
                                *out = mean + scale * (sigma * noise)
                            });
                        } else {
                            paths.for_each(|(((out, &mean), noise), &scale)| {
                                *out = law.draw(mean, sigma * noise, scale, rng)
                            });
                        }
                    },
                );
            }
        }
    }
}

impl StateNoise {
    /// A value about `mean`, given the state's `additive` noise.
    #[inline(always)]
    fn draw(&self, mean: f64, additive: f64, scale: f64, rng: &mut Xoshiro256PlusPlus) -> f64 {
        match self {
            Self::Real { law, floor } => {
                // The residuals' ranks already allow for how few of them there are.
                let value = mean
                    + match law {
                        Some(Reshaped { law, normal, deviation }) => {
                            deviation * law.at(additive / normal)
                        }
                        None => scale * additive,
                    };
                floor.filter(|&floor| value < floor).unwrap_or(value)
            }
            Self::Count(variance) => {
                draw_count(mean, scale * scale * variance.dispersion(mean), rng)
            }
            Self::Event if mean.is_nan() => mean,
            Self::Event => f64::from(rng.random::<f64>() < mean),
        }
    }
}

impl Additive {
    fn draw(&self, rows: &mut [f64], width: usize, rng: &mut Xoshiro256PlusPlus) {
        match self {
            Self::Isotropic(law, sigma) => {
                law.fill_standard(rows, rng);
                rows.iter_mut().for_each(|noise| *noise *= sigma);
            }
            Self::Diagonal(law, sigmas) => {
                for row in rows.chunks_exact_mut(width) {
                    law.fill_standard(&mut row[..sigmas.len()], rng);
                    row.iter_mut().zip(sigmas).for_each(|(noise, sigma)| *noise *= sigma);
                }
            }
            Self::Correlated(law, root) => {
                let mut standard = vec![0.0; root.rows()];
                for row in rows.chunks_exact_mut(width) {
                    law.fill_standard(&mut standard, rng);
                    row[..standard.len()].fill(0.0);
                    for (column, &draw) in standard.iter().enumerate() {
                        add_scaled(row, draw, root.column(column));
                    }
                }
            }
        }
    }
}
