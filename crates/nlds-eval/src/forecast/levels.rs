//! Paths of logarithms or differences, brought back to the recorded units.

use nlds_model::{Preprocessing, Stepper};
use nlds_sim::Paths;

use super::{interval, known};

/// A logarithm's mean is taken over this central share of the paths. Under Student's t it has none.
const TRUSTED: f64 = 0.999;

/// The recorded states of each path, and of the point forecast.
pub struct Levels<'a> {
    preprocessing: &'a Preprocessing,
    /// A column per state.
    paths: Vec<Vec<f64>>,
    point: Vec<f64>,
}

impl<'a> Levels<'a> {
    /// For `count` paths that start from the recorded states `last`. `None` if no state is transformed.
    pub fn new(preprocessing: &'a Preprocessing, last: &[f64], count: usize) -> Option<Self> {
        let is_needed = preprocessing.transforms_states(last.len());
        is_needed.then(|| Self {
            preprocessing,
            paths: last.iter().map(|&level| vec![level; count]).collect(),
            point: last.to_vec(),
        })
    }

    /// Takes the latest step of `paths`, whose `means` are known. Returns their recorded means.
    pub fn step(&mut self, paths: &Paths<'_, impl Stepper>, means: &[f64]) -> Vec<f64> {
        self.preprocessing.restore(means, &mut self.point);
        for (state, levels) in self.paths.iter_mut().enumerate() {
            let restore = self.preprocessing.restorer(state);
            levels
                .iter_mut()
                .zip(paths.values(state).flatten())
                .for_each(|(level, &value)| *level = restore(value, *level));
        }
        let mut means = self.point.clone();
        for &state in self.preprocessing.log.iter().filter(|&&column| column < self.paths.len()) {
            let values = known([self.values(state)]);
            let ([low, high], count) = (interval(&values, TRUSTED), values.len() as f64);
            // The paths' own mean of the logarithm takes most of their noise out of the estimate.
            let logarithm = values.iter().map(|value| value.ln()).sum::<f64>() / count;
            let mean = values.iter().map(|value| value.max(low).min(high)).sum::<f64>() / count;
            means[state] *= mean / logarithm.exp();
        }
        means
    }

    /// The recorded value of `state` on each path, or NaN if that has ended.
    pub fn values(&self, state: usize) -> &[f64] {
        &self.paths[state]
    }
}
