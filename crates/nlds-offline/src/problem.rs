//! What all solvers share: the scaled problem, the measure of closeness, and the record of progress.
//!
//! Inside the solvers, weights are on scaled regressors and have a column per state, so that each
//! state's weights are one slice.

use nlds_linalg::{Mat, MatRef, large_buffer, multiply, norm};
use nlds_model::{Also, Link, Pass, Precision, ProxyLoss, Samples};

use crate::geometry::Geometry;
use crate::{FitError, Iteration, Penalty, StepKind};

/// How close to the minimiser the weights must be, relative to their size.
pub const TOLERANCE: f64 = 1e-6;
/// About how many matrices the size of the Gram matrix a fit holds at once.
const GRAM_COPIES: usize = 8;

pub struct Problem<'a> {
    pub samples: &'a Samples<'a>,
    pub link: &'a Link,
    pub penalty: Penalty,
    pub geometry: Geometry,
    /// The whitened gradient at the origins, a column per state.
    pub first_gradient: Mat<f64>,
}

impl<'a> Problem<'a> {
    pub fn new(
        samples: &'a Samples<'a>,
        link: &'a Link,
        penalty: Penalty,
        exact_gram: bool,
        progress: &mut Progress<'_>,
    ) -> Result<Self, FitError> {
        let regressors = samples.regressors().count();
        let needed = if penalty.is_none() { regressors + 1 } else { 2 };
        if samples.len() < needed {
            return Err(FitError::TooFewSamples { samples: samples.len(), regressors, needed });
        }
        // Untouched pages cost nothing, and a refusal here is better than an abort halfway.
        let entries = GRAM_COPIES * regressors * regressors;
        if regressors > 500 && large_buffer::<f64>(entries).is_none() {
            return Err(FitError::OutOfMemory {
                regressors,
                megabytes: (entries * size_of::<f64>()) >> 20,
            });
        }
        let (geometry, passes) = Geometry::measure(samples, link, penalty, exact_gram)?;
        progress.passes += passes;
        let basis = geometry.whitening.basis();
        let first_gradient = multiply(basis.transpose(), geometry.moments.cross.as_ref());
        Ok(Self { samples, link, penalty, geometry, first_gradient })
    }

    pub fn states(&self) -> usize {
        self.samples.regressors().states()
    }

    /// How many regressors come before the intercept. A penalty applies to these.
    pub fn varying(&self) -> usize {
        self.samples.regressors().varying()
    }

    pub fn origin(&self) -> Mat<f64> {
        Mat::from_fn(self.samples.regressors().count(), self.states(), |regressor, state| {
            if regressor < self.varying() { 0.0 } else { self.geometry.origins[state].intercept }
        })
    }

    /// The proxy loss on some of the samples, without the penalty.
    pub fn loss<'b>(&'b self, samples: &'b Samples<'b>) -> ProxyLoss<'b> {
        ProxyLoss::scaled(samples, self.link, &self.geometry.scaling)
    }

    /// One pass of the proxy loss with its ridge. Column `i` of `weights` belongs to `states[i]`.
    pub fn pass(
        &self,
        weights: MatRef<'_, f64>,
        states: &[usize],
        precision: Precision,
        also: Also,
    ) -> Pass {
        self.pass_over(self.samples, weights, states, precision, also)
    }

    /// [`pass`](Self::pass) over only some of the samples.
    pub fn pass_over(
        &self,
        samples: &Samples<'_>,
        weights: MatRef<'_, f64>,
        states: &[usize],
        precision: Precision,
        also: Also,
    ) -> Pass {
        let mut pass = self.loss(samples).pass(weights.transpose(), states, precision, also);
        if self.penalty.ridge > 0.0 {
            let mut penalised = pass.gradient.subcols_mut(0, self.varying());
            penalised += weights.subrows(0, self.varying()).transpose() * self.penalty.ridge;
        }
        pass
    }

    /// Under the identity link, the residuals' mean products without a pass, if they are accurate.
    pub fn linear_residual_products(&self, weights: &Mat<f64>) -> Option<Mat<f64>> {
        self.geometry.moments.linear_residual_products((weights - self.origin()).as_ref())
    }

    /// The ridge's Hessian in whitened coordinates, if there is a ridge.
    pub fn ridge_hessian(&self) -> Option<Mat<f64>> {
        let (basis, ridge) = (self.geometry.whitening.basis(), self.penalty.ridge);
        let penalised = basis.subrows(0, self.varying());
        (ridge > 0.0).then(|| multiply(penalised.transpose(), penalised) * ridge)
    }

    /// Gradients in whitened coordinates, a column each.
    pub fn whiten(&self, gradients: MatRef<'_, f64>) -> Mat<f64> {
        multiply(self.geometry.whitening.basis().transpose(), gradients)
    }

    /// The moves of the weights for steps in whitened coordinates, a column each.
    pub fn unwhiten(&self, steps: MatRef<'_, f64>) -> Mat<f64> {
        multiply(self.geometry.whitening.basis(), steps)
    }

    /// The size of a step, in no units: the larger of how far it moves the weights and the fit.
    ///
    /// The intercept is left out of the first, since a large one would hide the other weights.
    pub fn relative_size(&self, state: usize, weights: &[f64], step: &[f64], moved: &[f64]) -> f64 {
        let ratio = |part: f64, whole: f64| if part == 0.0 { 0.0 } else { part / whole };
        let signal =
            norm(self.first_gradient.col_as_slice(state)) / self.geometry.origins[state].slope;
        let sizes = [
            ratio(norm(&moved[..self.varying()]), norm(&weights[..self.varying()])),
            ratio(norm(step), signal),
        ];
        if sizes.iter().any(|size| size.is_nan()) { f64::INFINITY } else { sizes[0].max(sizes[1]) }
    }

    /// Whether a whitened gradient has stopped shrinking at a size that rounding alone can explain.
    pub fn is_rounding(&self, state: usize, weights: &[f64], gradient: f64, earlier: f64) -> bool {
        gradient == 0.0 || (gradient > 0.5 * earlier && gradient <= self.rounding(state, weights))
    }

    /// The largest whitened gradient that rounding alone can explain.
    pub fn rounding(&self, state: usize, weights: &[f64]) -> f64 {
        let origin = self.geometry.origins[state];
        let terms = norm(weights) * origin.slope
            + origin.magnitude * self.geometry.whitening.inflation().sqrt();
        64.0 * f64::EPSILON * terms
    }

    /// The degrees of freedom per state. For a ridge they are those of the linear fit.
    pub fn parameters(&self, weights: MatRef<'_, f64>) -> f64 {
        if self.penalty.lasso > 0.0 {
            let in_use = weights
                .col_iter()
                .flat_map(|column| column.iter())
                .filter(|&&weight| weight != 0.0);
            return in_use.count() as f64 / self.states() as f64;
        }
        let whitening = &self.geometry.whitening;
        whitening.rank() as f64
            - self.penalty.ridge * whitening.basis().subrows(0, self.varying()).squared_norm_l2()
    }

    /// The weights as users see them: a row per state, on the regressors as they are.
    pub fn in_data_units(&self, weights: MatRef<'_, f64>) -> Mat<f64> {
        let mut weights = weights.transpose().to_owned();
        for &regressor in &self.geometry.dropped {
            weights.col_mut(regressor).fill(0.0);
        }
        self.geometry.scaling.unscale_weights(weights.as_ref())
    }

    pub fn names(&self, states: impl IntoIterator<Item = usize>) -> Vec<String> {
        self.samples.regressors().columns().states_at(states)
    }

    pub fn no_minimiser(&self, states: impl IntoIterator<Item = usize>) -> FitError {
        let (low, high) = self.link.range();
        FitError::NoMinimiser { states: self.names(states), link: self.link.to_string(), low, high }
    }
}

/// The listed columns of `matrix`.
pub fn gather(matrix: &Mat<f64>, columns: &[usize]) -> Mat<f64> {
    Mat::from_fn(matrix.nrows(), columns.len(), |row, index| matrix[(row, columns[index])])
}

/// Counts passes, and tells the observer of each step.
pub struct Progress<'a> {
    pub passes: usize,
    steps: usize,
    observer: Option<&'a mut dyn FnMut(Iteration<'_>)>,
}

impl<'a> Progress<'a> {
    pub fn new(observer: Option<&'a mut dyn FnMut(Iteration<'_>)>) -> Self {
        Self { passes: 0, steps: 0, observer }
    }

    pub fn step(
        &mut self,
        problem: &Problem<'_>,
        stage: StepKind,
        weights: &Mat<f64>,
        change: f64,
    ) {
        self.steps += 1;
        if let Some(observer) = &mut self.observer {
            let weights = problem.in_data_units(weights.as_ref());
            observer(Iteration { index: self.steps, stage, weights: weights.as_ref(), change });
        }
    }
}
