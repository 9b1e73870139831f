//! Centring and scaling of regressors. Targets keep their units, which the link fixes.

use nlds_linalg::{Mat, MatRef};
use serde::{Deserialize, Serialize};

use crate::statistics::{extremes, moments, pool_moments};
use crate::{Block, Precision, Regressors, Samples};

/// The change of coordinates `(z − centre) · gain`, for each regressor.
///
/// Regressors are centred only if there is an intercept to make up for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scaling {
    centres: Vec<f64>,
    gains: Vec<f64>,
    intercept: Option<usize>,
}

impl Scaling {
    /// Leaves the regressors as they are.
    pub fn none(regressors: &Regressors) -> Self {
        let count = regressors.count();
        Self {
            centres: vec![0.0; count],
            gains: vec![1.0; count],
            intercept: regressors.intercept(),
        }
    }

    /// Mean 0 and mean square 1 over `samples`, in two passes. A constant stays near 0.
    pub fn standard(samples: &Samples<'_>) -> Self {
        // Squares are taken after a first scaling by the range, so that they cannot overflow.
        let mut scaling = Self::none(samples.regressors());
        let ranges =
            scaling.summarise(samples, [f64::INFINITY, f64::NEG_INFINITY], extremes, |a, b| {
                [a[0].min(b[0]), a[1].max(b[1])]
            });
        scaling.adjust(|regressor, centred| match ranges[regressor] {
            [low, high] if centred => (low / 2.0 + high / 2.0, high / 2.0 - low / 2.0),
            [low, high] => (0.0, high.max(-low)),
        });
        // The midpoint can be many deviations from the mean, so each block is centred on its own.
        let moments = scaling.summarise(samples, [0.0; 3], moments, pool_moments);
        scaling.adjust(|regressor, centred| match moments[regressor] {
            [count, mean, squares] if centred => (mean, (squares / count).sqrt()),
            [count, mean, squares] => (0.0, mean.hypot((squares / count).sqrt())),
        });
        // Variation at the level of rounding is not blown up to look like a signal.
        for (centre, gain) in scaling.centres.iter().zip(&mut scaling.gains) {
            if centre.abs() * *gain > 1e13 {
                *gain = 1.0 / centre.abs();
            }
        }
        scaling
    }

    /// Whether this is a scaling of `regressors`, which one read from a file may not be.
    pub fn fits(&self, regressors: &Regressors) -> bool {
        [self.centres.len(), self.gains.len()] == [regressors.count(); 2]
            && self.intercept == regressors.intercept()
    }

    /// What is subtracted from each regressor.
    #[inline]
    pub(crate) fn centres(&self) -> &[f64] {
        &self.centres
    }

    /// What each centred regressor is multiplied by.
    #[inline]
    pub(crate) fn gains(&self) -> &[f64] {
        &self.gains
    }

    /// The centres in the scaled regressors' own units. Their rounding errors grow with these.
    pub fn offsets(&self) -> impl Iterator<Item = f64> {
        self.centres.iter().zip(&self.gains).map(|(centre, gain)| centre * gain)
    }

    /// The coarsest precision in which the regressors keep five digits when they are scaled.
    pub fn least_precision(&self) -> Precision {
        let near_zero = self.offsets().all(|offset| offset.abs() <= 100.0);
        let in_range = self.gains.iter().all(|gain| (1e-15..1e15).contains(gain));
        if near_zero && in_range { Precision::Single } else { Precision::Double }
    }

    /// Weights on the regressors as they are, from the equivalent weights on the scaled ones.
    pub fn unscale_weights(&self, scaled: MatRef<'_, f64>) -> Mat<f64> {
        let weights =
            Mat::from_fn(scaled.nrows(), scaled.ncols(), |i, j| scaled[(i, j)] * self.gains[j]);
        self.shift_intercept(weights.as_ref(), weights.clone(), -1.0)
    }

    /// Weights on the scaled regressors, from the equivalent weights on the regressors as they are.
    pub fn scale_weights(&self, weights: MatRef<'_, f64>) -> Mat<f64> {
        let scaled =
            Mat::from_fn(weights.nrows(), weights.ncols(), |i, j| weights[(i, j)] / self.gains[j]);
        self.shift_intercept(weights, scaled, 1.0)
    }

    /// The gradient in the data's units, from the gradient in the weights on scaled regressors.
    pub fn unscale_gradient(&self, scaled: MatRef<'_, f64>) -> Mat<f64> {
        Mat::from_fn(scaled.nrows(), scaled.ncols(), |i, j| {
            let level = self.intercept.map_or(0.0, |intercept| scaled[(i, intercept)]);
            scaled[(i, j)] / self.gains[j] + self.centres[j] * level
        })
    }

    fn shift_intercept(&self, unscaled: MatRef<'_, f64>, mut out: Mat<f64>, sign: f64) -> Mat<f64> {
        if let Some(intercept) = self.intercept {
            for (regressor, centre) in self.centres[..intercept].iter().enumerate() {
                for state in 0..out.nrows() {
                    out[(state, intercept)] += sign * centre * unscaled[(state, regressor)];
                }
            }
        }
        out
    }

    /// Composes with a further `(centre, spread)` per regressor, given in the present coordinates.
    ///
    /// `further` is told the regressor, and whether it may be centred.
    pub fn adjust(&mut self, further: impl Fn(usize, bool) -> (f64, f64)) {
        for regressor in 0..self.intercept.unwrap_or(self.gains.len()) {
            let (centre, spread) = further(regressor, self.intercept.is_some());
            if centre.is_finite() {
                self.centres[regressor] += centre / self.gains[regressor];
            }
            if (self.gains[regressor] / spread).is_normal() {
                self.gains[regressor] /= spread;
            }
        }
    }

    /// A statistic of each scaled regressor, from its values on blocks.
    fn summarise<S: Copy + Send + Sync>(
        &self,
        samples: &Samples<'_>,
        empty: S,
        of_block: impl Fn(&[f64]) -> S + Sync,
        pool: impl Fn(S, S) -> S + Sync,
    ) -> Vec<S> {
        let share = |block: &mut Block<'_, f64>| {
            let mut statistics = vec![empty; self.gains.len()];
            while block.advance() {
                for (regressor, statistic) in statistics.iter_mut().enumerate() {
                    *statistic = pool(*statistic, of_block(block.regressors().column(regressor)));
                }
            }
            statistics
        };
        samples.reduce(self, share, |a, b| a.into_iter().zip(b).map(|(a, b)| pool(a, b)).collect())
    }
}
