//! Many paths from one start, a step at a time, each with its own draw of the model's errors.
//!
//! A path's linear predictor is `W·z̄ + (W + C)(z − z̄) + D·z̄`. Here `z` are its own regressors and
//! `z̄` those of the point forecast, `C` corrects the weights' bias, and `D` is a draw of their
//! error. That is the delta method. The term `D·(z − z̄)` is left out, since the errors in `W` itself
//! already spread the paths by as much, and with it a path whose draw is unstable would explode.

use nlds_linalg::{Mat, Panel, add_scaled, all_finite, as_column, multiply};
use nlds_model::{Calibration, Dynamics, PathBatch, Stepper};
use rand_distr::{ChiSquared, Distribution, StandardNormal};
use rayon::prelude::*;

use crate::SimError;
use crate::ensemble::random_stream;
use crate::sampler::NoiseSampler;
use crate::sensors::Sensors;
use crate::weight_draws::WeightDraws;

/// The paths come in chunks of this many, with their own noise, whatever the number of threads.
const CHUNK_PATHS: usize = 480;
/// A thread takes chunks with at least this many states in all.
const THREAD_VALUES: usize = 1 << 12;
/// The random streams of the model's errors and of the starts, which no chunk of noise reaches.
const MODEL_STREAM: u64 = u64::MAX;
const START_STREAM: u64 = MODEL_STREAM - 1;

/// The paths of a forecast. They use the model's [`Calibration`], if it has one.
pub struct Paths<'a, S> {
    chunks: Vec<Chunk<S>>,
    states: usize,
    correction: Option<&'a Mat<f64>>,
    draws: Option<WeightDraws<'a>>,
}

struct Chunk<S> {
    stepper: S,
    noise: NoiseSampler,
    sensors: Option<Sensors>,
    /// The index of its first path among all.
    first: usize,
    batch: PathBatch,
    /// The latest states or readings, a column each.
    values: Panel<f64>,
    room: [Panel<f64>; 2],
    /// Each path's noise deviation, over the model's.
    scales: Vec<f64>,
    ended: Vec<usize>,
}

impl<'a, S: Stepper> Paths<'a, S> {
    /// `count` paths of `model` that start from `memory`.
    pub fn new(
        model: &'a impl Dynamics<Stepper = S>,
        memory: &[f64],
        count: usize,
        seed: u64,
    ) -> Result<Self, SimError> {
        model.check_families()?;
        let (noise, stepper) = (NoiseSampler::calibrated(model, seed)?, model.corrected_stepper());
        let (calibration, states) = (model.calibration(), model.columns().states().len());
        let mut rng = random_stream(seed, MODEL_STREAM);
        let draws = calibration.filter(|calibration| !calibration.roots.is_empty());
        let draws = draws.map(|found| WeightDraws::new(found, model.noise(), count, &mut rng));
        // A variance over a chi-squared draw makes normal noise Student's t.
        let variance =
            calibration.and_then(|&Calibration { degrees_of_freedom, inflation, .. }| {
                Some((inflation * degrees_of_freedom, ChiSquared::new(degrees_of_freedom).ok()?))
            });
        let (chunks, width) = (count.div_ceil(CHUNK_PATHS), noise.width);
        let chunk = |index: usize| {
            let [first, end] = [index, index + 1].map(|index| count.min(index * CHUNK_PATHS));
            let (paths, mut rng) =
                (end - first, random_stream(seed, START_STREAM - 1 - index as u64));
            let mut scale = || variance.map_or(1.0, |(sum, law)| sum / law.sample(&mut rng));
            Chunk {
                stepper: stepper.clone(),
                noise: noise.fork(index as u64),
                sensors: None,
                first,
                batch: PathBatch::new(&vec![memory; paths], states, width),
                values: Panel::new(paths, states),
                room: [(); 2].map(|()| Panel::new(paths.div_ceil(2), states)),
                scales: (0..paths).map(|_| scale().sqrt()).collect(),
                ended: Vec::new(),
            }
        };
        let mut chunks: Vec<_> =
            (0..chunks).into_par_iter().with_min_len(per_thread(states)).map(chunk).collect();
        chunks
            .iter_mut()
            .zip(0..)
            .for_each(|(chunk, index)| chunk.sensors = Sensors::of(model, seed, index));
        Ok(Self {
            chunks,
            states,
            correction: calibration.and_then(|calibration| calibration.correction.as_ref()),
            draws: draws.transpose()?,
        })
    }

    /// Starts each path from its own draw of rows that are uncertain: normal, about `rows`, with a
    /// covariance that has this `root`. `start` turns them into a memory.
    pub fn scatter(
        &mut self,
        rows: &[f64],
        root: &Mat<f64>,
        seed: u64,
        start: impl Fn(&[f64]) -> Vec<f64>,
    ) {
        let mut rng = random_stream(seed, START_STREAM);
        for Chunk { batch, scales, .. } in &mut self.chunks {
            for (path, scale) in scales.iter().enumerate() {
                let mut drawn = rows.to_vec();
                for column in 0..root.ncols() {
                    let draw: f64 = StandardNormal.sample(&mut rng);
                    add_scaled(&mut drawn, *scale * draw, root.col_as_slice(column));
                }
                batch
                    .memory
                    .iter_mut()
                    .zip(start(&drawn))
                    .for_each(|(column, value)| column[path] = value);
            }
        }
    }

    /// Steps each live path with the inputs of `row`, and ends those that overflow.
    ///
    /// `centre` holds the regressors of the point forecast, and the weights' errors act on `reference`.
    pub fn step(&mut self, row: &[f64], centre: &[f64], reference: &[f64]) {
        let offsets = self.correction.map(|c| multiply(c.as_ref(), as_column(centre)));
        let offsets = offsets.unwrap_or_else(|| Mat::zeros(self.states, 1));
        let errors = self.draws.as_ref().map(|draws| draws.errors(reference));
        let step = |chunk: &mut Chunk<S>| chunk.step(row, offsets.col_as_slice(0), errors.as_ref());
        self.chunks.par_iter_mut().with_min_len(per_thread(self.states)).for_each(step);
    }

    /// How many paths have not ended.
    pub fn live(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.scales.len() - chunk.ended.len()).sum()
    }

    /// The latest value of `state` on each path, in runs. With sensors that is its reading. NaN
    /// marks a path that has ended.
    pub fn values(&self, state: usize) -> impl Iterator<Item = &[f64]> + Clone {
        self.chunks.iter().map(move |chunk| chunk.values.column(state))
    }

    /// The means that those were drawn about, likewise.
    pub fn means(&self, state: usize) -> impl Iterator<Item = &[f64]> + Clone {
        self.chunks.iter().map(move |chunk| chunk.batch.means.column(state))
    }

    /// Ends each path on which the latest mean or value of `state` is over `reach` from `centre`.
    pub fn confine(&mut self, state: usize, centre: f64, reach: f64) {
        for chunk in &mut self.chunks {
            chunk.end_where(state, |value| (value - centre).abs() > reach);
        }
    }
}

fn per_thread(states: usize) -> usize {
    THREAD_VALUES.div_ceil(CHUNK_PATHS * states)
}

impl<S: Stepper> Chunk<S> {
    fn step(&mut self, next: &[f64], offsets: &[f64], errors: Option<&Mat<f64>>) {
        let Self { stepper, noise, sensors, first, batch, room, scales, .. } = self;
        let states = offsets.len();
        batch.row.iter_mut().zip(next).skip(states).for_each(|(column, &input)| column.fill(input));
        stepper.predict(batch, &mut |state, predictors| {
            predictors.iter_mut().for_each(|predictor| *predictor -= offsets[state]);
            // Each draw serves many paths, half of them with its sign reversed.
            let Some(errors) = errors.map(|errors| errors.col_as_slice(state)) else { return };
            let (mut path, mut draw) = (0, *first % errors.len());
            while path < scales.len() {
                let paths = predictors[path..].iter_mut().zip(&scales[path..]).zip(&errors[draw..]);
                let sign = if (*first + path) / errors.len() % 2 == 0 { 1.0 } else { -1.0 };
                (path, draw) = (path + paths.len(), 0);
                paths.for_each(|((predictor, scale), error)| *predictor += sign * scale * error);
            }
        });
        noise.settle_batch(batch, scales, room);
        for state in 0..states {
            let values = self.values.column_mut(state);
            values.copy_from_slice(&batch.row[state]);
            if let Some(sensors) = sensors {
                values
                    .iter_mut()
                    .zip(&*scales)
                    .for_each(|(value, scale)| *value += scale * sensors.noise(state));
            }
        }
        stepper.advance(batch);
        for path in std::mem::take(&mut self.ended) {
            self.end(path);
        }
        for state in 0..states {
            if !all_finite(self.values.column(state)) {
                self.end_where(state, |value| !value.is_finite());
            }
        }
    }

    fn end_where(&mut self, state: usize, is_outside: impl Fn(f64) -> bool) {
        let pairs = self.values.column(state).iter().zip(self.batch.means.column(state));
        let mut outside: Vec<bool> =
            pairs.map(|(&value, &mean)| is_outside(value) || is_outside(mean)).collect();
        self.ended.iter().for_each(|&path| outside[path] = false);
        (0..outside.len()).filter(|&path| outside[path]).for_each(|path| self.end(path));
    }

    fn end(&mut self, path: usize) {
        self.ended.push(path);
        for state in 0..self.batch.means.columns() {
            self.values.column_mut(state)[path] = f64::NAN;
            self.batch.means.column_mut(state)[path] = f64::NAN;
        }
    }
}
