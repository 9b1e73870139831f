//! The convex proxy loss of equation 3, and the fused pass that gives its gradient.

use std::borrow::Cow;

use nlds_linalg::{Float, Mat, MatRef, Panel, take_roots};

use crate::model::check_weights;
use crate::statistics::extremes;
use crate::{Block, Family, Link, ModelError, Precision, Residuals, Samples, Scaling};

/// What a pass sums beside the gradient.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Also {
    /// No more.
    Nothing,
    /// The products of the rows' residuals.
    ResidualProducts,
    /// Each row's Hessian, at the cost of a Gram matrix each.
    Hessians,
}

/// What one pass over the samples tells about some rows of weights. All are means over samples.
#[derive(Clone, Debug)]
pub struct Pass {
    /// Equation 4, shaped like the weights.
    pub gradient: Mat<f64>,
    /// For each row, a lower bound on the link's slope at every sample.
    pub least_slopes: Vec<f64>,
    /// The lower triangles of what was [`Also`] asked for: no matrix, one, or one for each row.
    pub triangles: Vec<Mat<f64>>,
}

/// The mean over samples of `Σᵢ φ̄(wᵢ · z[t]) − xᵢ[t] · (wᵢ · z[t])`.
///
/// It is convex for any non-decreasing link, and is a sum of separate problems, one per state.
#[derive(Clone, Debug)]
pub struct ProxyLoss<'a> {
    samples: &'a Samples<'a>,
    link: &'a Link,
    scaling: Cow<'a, Scaling>,
}

impl<'a> ProxyLoss<'a> {
    /// The loss of weights in the data's own units.
    pub fn new(samples: &'a Samples<'a>, link: &'a Link) -> Self {
        Self { samples, link, scaling: Cow::Owned(Scaling::none(samples.regressors())) }
    }

    /// The loss of weights on scaled regressors.
    pub fn scaled(samples: &'a Samples<'a>, link: &'a Link, scaling: &'a Scaling) -> Self {
        Self { samples, link, scaling: Cow::Borrowed(scaling) }
    }

    /// Equation 3.
    pub fn value(&self, weights: MatRef<'_, f64>) -> Result<f64, ModelError> {
        check_weights(self.samples.regressors(), weights)?;
        let weights = Panel::from_matrix(weights);
        let share = |block: &mut Block<'_, f64>| {
            let (mut total, mut arguments) = (0.0, block.scratch(weights.rows()));
            while block.advance() {
                block.regressors().multiply_into(
                    self.samples.instruction_set(),
                    &weights,
                    &mut arguments,
                );
                for state in 0..weights.rows() {
                    let pairs = arguments.column(state).iter().zip(block.targets().column(state));
                    total +=
                        pairs.map(|(&u, target)| self.link.integral(u) - target * u).sum::<f64>();
                }
            }
            total
        };
        Ok(self.samples.reduce(&self.scaling, share, |a, b| a + b)
            / self.samples.len().max(1) as f64)
    }

    /// Equation 4.
    pub fn gradient(&self, weights: MatRef<'_, f64>) -> Result<Mat<f64>, ModelError> {
        check_weights(self.samples.regressors(), weights)?;
        let states: Vec<usize> = (0..weights.nrows()).collect();
        Ok(self.pass(weights, &states, Precision::Double, Also::Nothing).gradient)
    }

    /// The errors that `weights` make, summed as `family` needs them.
    ///
    /// # Panics
    /// If the shapes do not agree.
    pub fn residuals(&self, weights: MatRef<'_, f64>, family: Family) -> Residuals {
        let (set, states) = (self.samples.instruction_set(), weights.nrows());
        let weights = Panel::from_matrix(weights);
        let share = |block: &mut Block<'_, f64>| {
            let (mut sums, mut errors) = (Residuals::none(states, family), block.scratch(states));
            while block.advance() {
                block.regressors().multiply_into(set, &weights, &mut errors);
                for state in 0..states {
                    let targets = block.targets().column(state);
                    self.link.subtract_targets(set, errors.column_mut(state), targets);
                }
                sums.add(set, &mut errors, block.targets(), None);
            }
            sums
        };
        self.samples.reduce(&self.scaling, share, Residuals::merge)
    }

    /// One pass for some of the states: row `i` of `weights` belongs to `states[i]`.
    ///
    /// # Panics
    /// If the shapes do not agree. [`gradient`](Self::gradient) checks them.
    pub fn pass(
        &self,
        weights: MatRef<'_, f64>,
        states: &[usize],
        precision: Precision,
        also: Also,
    ) -> Pass {
        match precision {
            Precision::Single => self.pass_in::<f32>(weights, states, also),
            Precision::Double => self.pass_in::<f64>(weights, states, also),
        }
    }

    fn pass_in<T: Float>(&self, weights: MatRef<'_, f64>, states: &[usize], also: Also) -> Pass {
        let weights = Panel::<T>::from_matrix(weights);
        let share = |block: &mut Block<'_, T>| self.share(block, &weights, states, also);
        self.samples.reduce(&self.scaling, share, |mut sum, other: Pass| {
            sum.gradient += other.gradient;
            for (least, other) in sum.least_slopes.iter_mut().zip(other.least_slopes) {
                *least = least.min(other);
            }
            sum.triangles.iter_mut().zip(other.triangles).for_each(|(sum, other)| *sum += other);
            sum
        })
    }

    /// A product, the link and a second product on each block, while it is in the cache.
    fn share<T: Float>(
        &self,
        block: &mut Block<'_, T>,
        weights: &Panel<T>,
        states: &[usize],
        also: Also,
    ) -> Pass {
        let (set, link) = (self.samples.instruction_set(), self.link);
        let (rows, columns) = (states.len(), weights.columns());
        let flattens = link.expansivity() == 0.0;
        let mut least_slopes =
            vec![if flattens { link.lipschitz() } else { link.expansivity() }; rows];
        let mut gradient = Mat::zeros(rows, columns);
        let mut triangles = match also {
            Also::Nothing => Vec::new(),
            Also::ResidualProducts => vec![Mat::zeros(rows, rows)],
            Also::Hessians => vec![Mat::zeros(columns, columns); rows],
        };
        let mut weighted = (also == Also::Hessians).then(|| (Vec::new(), block.scratch(columns)));
        let mut errors = block.scratch(rows);
        while block.advance() {
            block.regressors().multiply_into(set, weights, &mut errors);
            for (row, &state) in states.iter().enumerate() {
                if flattens {
                    let [low, high] = set.vectorize(
                        #[inline(always)]
                        || extremes(errors.column(row)),
                    );
                    least_slopes[row] = least_slopes[row].min(link.least_slope(low, high));
                }
                if let Some((slopes, weighted)) = &mut weighted {
                    link.slopes_into(set, errors.column(row), slopes);
                    take_roots(set, slopes);
                    block.regressors().scale_rows_into(set, slopes, weighted);
                    weighted.add_gram(set, &mut triangles[row]);
                }
                link.subtract_targets(set, errors.column_mut(row), block.targets().column(state));
            }
            errors.add_cross(set, block.regressors(), &mut gradient);
            if also == Also::ResidualProducts {
                errors.add_gram(set, &mut triangles[0]);
            }
        }
        let mean =
            |sums: Mat<T>| T::widen_matrix(sums.as_ref(), 1.0 / self.samples.len().max(1) as f64);
        let triangles = triangles.into_iter().map(mean).collect();
        Pass { gradient: mean(gradient), least_slopes, triangles }
    }
}
