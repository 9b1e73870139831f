//! The random numbers of one run.

use nlds_linalg::{Mat, add_scaled, covariance_root};
use rand::Rng;
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use crate::ensemble::random_stream;
use crate::{NoiseLaw, SimError, System};

/// Noise comes in runs of about this many values. Each has its own generator, so that threads can
/// draw runs side by side.
const RUN_VALUES: usize = 1 << 12;

/// A place in an endless sequence of noise.
#[derive(Clone, Debug)]
pub struct Draws {
    pub source: Source,
    /// The generator of the run that the next row falls in.
    pub rng: Xoshiro256PlusPlus,
    seed: u64,
    rows_drawn: usize,
}

impl Draws {
    pub fn new(source: Source, seed: u64) -> Self {
        Self { source, rng: random_stream(seed, 0), seed, rows_drawn: 0 }
    }

    pub fn fork(&self, index: u64) -> Self {
        Self::new(self.source.clone(), random_stream(!self.seed, index).next_u64())
    }

    /// Writes the next noise over the states of `rows`.
    pub fn fill(&mut self, rows: &mut [f64]) {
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

/// The distribution of a row of noise.
#[derive(Clone, Debug)]
pub struct Source {
    pub law: NoiseLaw,
    pub dispersion: Vec<f64>,
    /// The length of a row, inputs included.
    pub width: usize,
    shape: Shape,
}

/// How standard draws become noise with the model's covariance.
#[derive(Clone, Debug)]
enum Shape {
    /// All states have this spread, and fill their rows.
    Even(f64),
    Independent(Vec<f64>),
    /// A root of the covariance.
    Mixed(Mat<f64>),
}

impl Source {
    pub fn new(system: &System) -> Result<Self, SimError> {
        let (noise, width) = (system.model().noise(), system.model().columns().width());
        let (covariance, states) = (&noise.covariance, noise.dispersion.len());
        let spreads: Vec<f64> =
            (0..states).map(|state| covariance[(state, state)].sqrt()).collect();
        let shape = if (0..states).any(|j| (j + 1..states).any(|i| covariance[(i, j)] != 0.0)) {
            Shape::Mixed(covariance_root(covariance.as_ref())?)
        } else if states == width && spreads.iter().all(|&spread| spread == spreads[0]) {
            Shape::Even(spreads[0])
        } else {
            Shape::Independent(spreads)
        };
        Ok(Self { law: system.law(), dispersion: noise.dispersion.clone(), width, shape })
    }

    fn draw(&self, rows: &mut [f64], rng: &mut Xoshiro256PlusPlus) {
        let states = self.dispersion.len();
        match &self.shape {
            Shape::Even(spread) => {
                self.law.fill_standard(rows, rng);
                rows.iter_mut().for_each(|noise| *noise *= spread);
            }
            Shape::Independent(spreads) => {
                for row in rows.chunks_exact_mut(self.width) {
                    self.law.fill_standard(&mut row[..states], rng);
                    row.iter_mut().zip(spreads).for_each(|(noise, spread)| *noise *= spread);
                }
            }
            Shape::Mixed(root) => {
                let mut standard = vec![0.0; states];
                for row in rows.chunks_exact_mut(self.width) {
                    self.law.fill_standard(&mut standard, rng);
                    row[..states].fill(0.0);
                    for (column, &draw) in standard.iter().enumerate() {
                        add_scaled(row, draw, root.col_as_slice(column));
                    }
                }
            }
        }
    }
}
