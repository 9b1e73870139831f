//! Drawing the noise and stepping the model.

use nlds_linalg::{Mat, covariance_root};
use nlds_model::{Family, Predictor};
use rand::{Rng, RngExt};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use crate::ensemble::random_stream;
use crate::law::draw_count;
use crate::{NoiseLaw, SimError, System};

/// Noise comes in runs of about this many values. Each has its own generator, so that threads can
/// draw runs side by side.
const RUN_VALUES: usize = 1 << 14;

/// Continues any given rows with fresh noise. Forecasts use it to draw many paths from one past.
#[derive(Clone, Debug)]
pub struct Simulator {
    predictor: Predictor,
    source: Source,
    lag: usize,
    seed: u64,
    /// The generator of the run that the next row falls in.
    rng: Xoshiro256PlusPlus,
    rows_drawn: usize,
}

#[derive(Clone, Debug)]
struct Source {
    law: NoiseLaw,
    dispersion: Vec<f64>,
    spread: Vec<f64>,
    /// A root of the covariance, unless the states' noises are independent.
    mixing: Option<Mat<f64>>,
    width: usize,
}

impl Simulator {
    /// A simulator of `system`, whatever its start.
    pub fn new(system: &System, seed: u64) -> Result<Self, SimError> {
        let (model, family) = (system.model(), system.law().family());
        let (least, greatest) = model.link().range();
        let remedy = match family {
            Family::Poisson if least < 0.0 => Some("exp, softplus or relu"),
            Family::Bernoulli if least < 0.0 || greatest > 1.0 => Some("sigmoid or clip:0,1"),
            _ => None,
        };
        if let Some(remedy) = remedy {
            return Err(SimError::LinkOutOfRange {
                link: model.link().to_string(),
                family,
                remedy,
            });
        }
        let (covariance, states) = (&model.noise().covariance, model.regressors().states());
        let correlated = (0..states).any(|j| (j + 1..states).any(|i| covariance[(i, j)] != 0.0));
        let source = Source {
            law: system.law(),
            dispersion: model.noise().dispersion.clone(),
            spread: (0..states).map(|state| covariance[(state, state)].sqrt()).collect(),
            mixing: correlated.then(|| covariance_root(covariance.as_ref())).transpose()?,
            width: model.columns().width(),
        };
        let (predictor, lag) = (Predictor::new(model), model.regressors().longest_lag());
        Ok(Self { predictor, source, lag, seed, rng: random_stream(seed, 0), rows_drawn: 0 })
    }

    /// The `index`th of a family of simulators of the same system, each with its own noise.
    pub fn fork(&self, index: u64) -> Self {
        let seed = random_stream(!self.seed, index).next_u64();
        Self { seed, rng: random_stream(seed, 0), rows_drawn: 0, ..self.clone() }
    }

    /// Fills in the states of `rows`, which are laid end to end and already hold their inputs.
    ///
    /// The rows up to the model's longest lag are the past, and stay as they are. An overflow names
    /// its step counted from the last of those.
    pub fn advance(&mut self, rows: &mut [f64]) -> Result<(), SimError> {
        self.advance_observed(rows, |_| {})
    }

    /// [`advance`](Self::advance), showing `observer` each row's means before the noise is added.
    pub fn advance_observed(
        &mut self,
        rows: &mut [f64],
        mut observer: impl FnMut(&[f64]),
    ) -> Result<(), SimError> {
        let overflow = match self.source.law {
            NoiseLaw::Poisson => self.predictor.roll(rows, |means, states| {
                observer(means);
                let laws = means.iter().zip(&self.source.dispersion);
                for (state, (&mean, &dispersion)) in states.iter_mut().zip(laws) {
                    *state = draw_count(mean, dispersion, &mut self.rng);
                }
            }),
            NoiseLaw::Bernoulli => self.predictor.roll(rows, |means, states| {
                observer(means);
                for (state, &mean) in states.iter_mut().zip(means) {
                    *state = f64::from(self.rng.random::<f64>() < mean);
                }
            }),
            _ => {
                self.draw_noise(rows.get_mut(self.lag * self.source.width..).unwrap_or_default());
                self.predictor.roll(
                    rows,
                    #[inline(always)]
                    |means, states| {
                        observer(means);
                        for (state, mean) in states.iter_mut().zip(means) {
                            *state += mean;
                        }
                    },
                )
            }
        };
        overflow.map_or(Ok(()), |row| Err(SimError::Overflow { step: row + 1 - self.lag }))
    }

    /// Writes noise over the states of `rows`.
    fn draw_noise(&mut self, rows: &mut [f64]) {
        let width = self.source.width;
        let run_rows = RUN_VALUES.div_ceil(width);
        let (run, rows_left) = (self.rows_drawn / run_rows, run_rows - self.rows_drawn % run_rows);
        self.rows_drawn += rows.len() / width;
        let (current, later) = rows.split_at_mut(rows.len().min(rows_left * width));
        self.source.draw(current, &mut self.rng);
        if current.len() < rows_left * width {
            return;
        }
        let generator = |later_run: usize| random_stream(self.seed, (run + 1 + later_run) as u64);
        let whole_runs = later.len() / (run_rows * width);
        let (whole, last) = later.split_at_mut(whole_runs * run_rows * width);
        if whole_runs > 0 {
            let runs = whole.par_chunks_mut(run_rows * width).enumerate();
            runs.for_each(|(index, rows)| self.source.draw(rows, &mut generator(index)));
        }
        self.rng = generator(whole_runs);
        self.source.draw(last, &mut self.rng);
    }
}

impl Source {
    fn draw(&self, rows: &mut [f64], rng: &mut Xoshiro256PlusPlus) {
        let states = self.spread.len();
        if states == self.width {
            self.law.fill_standard(rows, rng);
        }
        let mut standard = Vec::new();
        for row in rows.chunks_exact_mut(self.width) {
            let noise = &mut row[..states];
            if states < self.width {
                self.law.fill_standard(noise, rng);
            }
            let Some(mixing) = &self.mixing else {
                noise.iter_mut().zip(&self.spread).for_each(|(noise, spread)| *noise *= spread);
                continue;
            };
            standard.clear();
            standard.extend(noise.iter_mut().map(std::mem::take));
            for (column, draw) in standard.iter().enumerate() {
                for (noise, weight) in noise.iter_mut().zip(mixing.col_as_slice(column)) {
                    *noise += weight * draw;
                }
            }
        }
    }
}
