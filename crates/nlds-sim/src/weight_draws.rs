//! Draws of the error in a fitted model's weights, and what they do to a step.

use nlds_linalg::{Mat, add_scaled, as_column, covariance_root, multiply};
use nlds_model::{Calibration, Noise};
use rand::Rng;
use rand_distr::{Distribution, StandardNormal};

use crate::SimError;

/// Each draw serves at least this many paths, half of them with its sign reversed, so that the
/// draws cost little beside the steps.
const PATHS_PER_DRAW: usize = 8;
/// The draws hold at most this many numbers, unless that would leave fewer than so many draws.
const BUDGET: (usize, usize) = (1 << 18, 32);

/// Errors of the weights, in the coordinates of the calibration's roots.
pub struct WeightDraws<'a> {
    calibration: &'a Calibration,
    /// For each state, a row per draw. They are correlated across states as the noise is.
    standard: Vec<Mat<f64>>,
}

impl<'a> WeightDraws<'a> {
    pub fn new(
        calibration: &'a Calibration,
        noise: &Noise,
        paths: usize,
        rng: &mut impl Rng,
    ) -> Result<Self, SimError> {
        let states = calibration.states.len();
        let rank = calibration.roots.iter().map(Mat::ncols).max().unwrap_or(0);
        let draws = (paths / PATHS_PER_DRAW).min(BUDGET.0 / (states * rank).max(1)).max(BUDGET.1);
        let correlation = Mat::from_fn(states, states, |i, j| {
            let scale = noise.covariance[(i, i)].sqrt() * noise.covariance[(j, j)].sqrt();
            if i != j && scale > 0.0 { noise.covariance[(i, j)] / scale } else { f64::from(i == j) }
        });
        let white = Mat::<f64>::from_fn(draws * rank, states, |_, _| StandardNormal.sample(rng));
        let mixed = multiply(white.as_ref(), covariance_root(correlation.as_ref())?.transpose());
        let of_state = |state| Mat::from_fn(draws, rank, |i, j| mixed[(j * draws + i, state)]);
        Ok(Self { calibration, standard: (0..states).map(of_state).collect() })
    }

    /// Each draw's error in the linear predictors at `regressors`: a row per draw, a column per state.
    pub fn errors(&self, regressors: &[f64]) -> Mat<f64> {
        let Calibration { roots, states, .. } = self.calibration;
        let loadings: Vec<_> =
            roots.iter().map(|root| multiply(root.transpose(), as_column(regressors))).collect();
        let draws = self.standard[0].nrows();
        let mut errors = Mat::zeros(draws, states.len());
        for (index, (state, standard)) in states.iter().zip(&self.standard).enumerate() {
            let Some((root, factor)) = state.root else { continue };
            let loading = loadings[root].as_ref();
            let sample = multiply(standard.subcols(0, loading.nrows()), loading);
            // Their variance is known, so even a few draws can be given exactly that.
            let gain = factor * loading.norm_l2() / sample.norm_l2() * (draws as f64).sqrt();
            if gain.is_finite() {
                add_scaled(errors.col_as_slice_mut(index), gain, sample.col_as_slice(0));
            }
        }
        errors
    }
}
