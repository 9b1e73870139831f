//! What all solvers share: the preconditioned problem, its passes and its measure of closeness.
//!
//! Inside the solvers, weights are on scaled regressors and have a column per equation, so that
//! each state's weights are one slice. Steps and gradients are in whitened coordinates.

use nlds_linalg::{Mat, MatRef, large_buffer, multiply, norm};
use nlds_model::{Objective, Request, Statistics, Sums};

use crate::method::Convergence;
use crate::preconditioner::Preconditioner;
use crate::regression::Regression;
use crate::{FitError, targets};

/// About how many matrices the size of the Gram matrix a fit holds at once.
const GRAM_COPIES: usize = 8;
/// Up to this many regressors those take 16 MB, and are not worth asking the system about.
const SMALL_GRAM: usize = 500;
/// Hessians are summed for as many states at a time as keep a thread's sums near this many entries.
const BATCH_ENTRIES: usize = 1 << 21;
/// A generous bound on a gradient's rounding error, relative to the terms that it sums.
const ROUNDING: f64 = 64.0 * f64::EPSILON;

pub struct Problem<'a> {
    pub regression: Regression<'a>,
    pub convergence: Convergence,
    pub preconditioner: Preconditioner,
    /// The whitened gradient at the initial points.
    pub first_gradient: Mat<f64>,
    /// What each equation's lasso is multiplied by.
    lasso_scales: Vec<f64>,
}

impl<'a> Problem<'a> {
    /// `corrects` says whether the solver can make do with a rounded Gram matrix.
    pub fn new(
        regression: Regression<'a>,
        convergence: Convergence,
        corrects: bool,
    ) -> Result<Self, FitError> {
        let (samples, regressors) = (regression.span.len(), regression.regressors.count());
        let needed = if regression.penalty.is_none() { regressors + 1 } else { 2 };
        if samples < needed {
            return Err(FitError::TooFewSamples { samples, regressors, needed });
        }
        // Untouched pages cost nothing, and a refusal here is better than an abort halfway.
        let entries = GRAM_COPIES * regressors * regressors;
        if regressors > SMALL_GRAM && large_buffer::<f64>(entries).is_none() {
            let megabytes = (entries * size_of::<f64>()) >> 20;
            return Err(FitError::OutOfMemory { regressors, megabytes });
        }
        let preconditioner = Preconditioner::measure(&regression, corrects)?;
        let basis = preconditioner.whitening.basis();
        let first_gradient = multiply(basis.transpose(), preconditioner.moments.cross.as_ref());
        targets::check_range(&regression, &preconditioner)?;
        let lasso_scales = match regression.is_lasso_relative && regression.penalty.lasso > 0.0 {
            true => targets::deviations(&regression, &preconditioner)?,
            false => vec![1.0; regression.states.len()],
        };
        Ok(Self { regression, convergence, preconditioner, first_gradient, lasso_scales })
    }

    /// The indices of all equations.
    pub fn equations(&self) -> Vec<usize> {
        (0..self.regression.states.len()).collect()
    }

    /// The number of whitened coordinates.
    pub fn rank(&self) -> usize {
        self.preconditioner.whitening.rank()
    }

    /// How many equations one request for Hessians should have.
    pub fn batch_size(&self) -> usize {
        (BATCH_ENTRIES / self.rank().max(1).pow(2)).max(1)
    }

    pub fn initial_weights(&self) -> Mat<f64> {
        let (regressors, points) =
            (&self.regression.regressors, &self.preconditioner.initial_points);
        let mut weights = Mat::zeros(regressors.count(), points.len());
        if let Some(intercept) = regressors.intercept() {
            weights
                .row_mut(intercept)
                .iter_mut()
                .zip(points)
                .for_each(|(weight, point)| *weight = point.intercept);
        }
        weights
    }

    /// A typical slope of the link for one equation, and so a typical whitened curvature.
    pub fn slope(&self, equation: usize) -> f64 {
        self.preconditioner.initial_points[equation].slope
    }

    /// The size of one equation's whitened gradient at its initial point.
    pub fn first_gradient_norm(&self, equation: usize) -> f64 {
        norm(self.first_gradient.col_as_slice(equation))
    }

    /// About the size of one equation's errors at weights of zero, and so of any whitened gradient.
    pub fn magnitude(&self, equation: usize) -> f64 {
        self.first_gradient_norm(equation) + self.preconditioner.initial_points[equation].magnitude
    }

    /// A request about `equations`, at their columns of `weights`.
    pub fn request(&self, weights: &Mat<f64>, equations: &[usize], wanted: Statistics) -> Request {
        let Regression { states, link, .. } = &self.regression;
        let weights = Mat::from_fn(weights.nrows(), equations.len(), |j, index| {
            weights[(j, equations[index])]
        });
        let request = Request { wanted, ..self.regression.request(&self.preconditioner.scaling) };
        request.predicting(equations.iter().map(|&equation| states[equation]), link, weights)
    }

    /// The same for the derivatives of `objective`, summed in whitened coordinates so that an
    /// ill-conditioned design costs the Hessians no digits.
    pub fn whitened(&self, request: Request, objective: Objective) -> Request {
        let Preconditioner { whitening, family, .. } = &self.preconditioner;
        Request { basis: whitening.basis().to_owned(), objective, family: *family, ..request }
    }

    /// One pass. It returns the mean gradient with the ridge's, not yet whitened, beside the sums.
    pub fn gradient(&self, mut request: Request) -> Result<(Mat<f64>, Sums), FitError> {
        request.wanted.gradient = true;
        let sums = self.regression.accumulate(&request)?;
        Ok((self.mean_gradient(&request, &sums), sums))
    }

    /// That gradient, from the `sums` of a `request`.
    pub fn mean_gradient(&self, request: &Request, sums: &Sums) -> Mat<f64> {
        let mut gradient = &sums.gradient / sums.samples as f64;
        if let Some(weights) = request.weights().filter(|_| self.regression.penalty.ridge > 0.0) {
            gradient += self.ridge_times(weights);
        }
        gradient
    }

    /// The lasso penalty on one weight.
    pub fn lasso(&self, equation: usize, term: usize) -> f64 {
        self.regression.penalty_on(term).lasso * self.lasso_scales[equation]
    }

    /// The lasso's part of one equation's loss.
    pub fn lasso_of(&self, equation: usize, weights: &[f64]) -> f64 {
        weights
            .iter()
            .enumerate()
            .map(|(term, weight)| self.lasso(equation, term) * weight.abs())
            .sum()
    }

    /// The ridge's Hessian times `columns`, which for weights is its gradient.
    pub fn ridge_times(&self, columns: MatRef<'_, f64>) -> Mat<f64> {
        let ridges = self.regression.ridges();
        Mat::from_fn(columns.nrows(), columns.ncols(), |j, index| ridges[j] * columns[(j, index)])
    }

    /// The ridge's Hessian in whitened coordinates, if there is a ridge.
    pub fn ridge_hessian(&self) -> Option<Mat<f64>> {
        let basis = self.preconditioner.whitening.basis();
        (self.regression.penalty.ridge > 0.0).then(|| self.whiten(self.ridge_times(basis).as_ref()))
    }

    /// Gradients in whitened coordinates, a column each.
    pub fn whiten(&self, gradients: MatRef<'_, f64>) -> Mat<f64> {
        multiply(self.preconditioner.whitening.basis().transpose(), gradients)
    }

    /// The moves of the weights for steps in whitened coordinates, a column each.
    pub fn unwhiten(&self, steps: MatRef<'_, f64>) -> Mat<f64> {
        multiply(self.preconditioner.whitening.basis(), steps)
    }

    /// The size of a `step` that has `moved` the `weights`, in no units: the larger of how far it
    /// changes the weights and how far it changes the fit. The tolerance is a bound on this.
    pub fn relative_size(
        &self,
        equation: usize,
        weights: &[f64],
        step: &[f64],
        moved: &[f64],
    ) -> f64 {
        let ratio = |part: f64, whole: f64| if part == 0.0 { 0.0 } else { part / whole };
        let [moved, weights] =
            [moved, weights].map(|of| self.regression.norm_without_intercept(of));
        let signal = self.first_gradient_norm(equation) / self.slope(equation);
        let sizes = [ratio(moved, weights), ratio(norm(step), signal)];
        if sizes.iter().any(|size| size.is_nan()) { f64::INFINITY } else { sizes[0].max(sizes[1]) }
    }

    /// Whether a whitened gradient has stopped halving, at a size that rounding alone can explain.
    pub fn is_rounding(
        &self,
        equation: usize,
        weights: &[f64],
        gradient: f64,
        earlier: f64,
    ) -> bool {
        gradient == 0.0
            || (gradient > 0.5 * earlier && gradient <= self.rounding(equation, weights))
    }

    /// The largest whitened gradient at `weights` that rounding alone can explain.
    pub fn rounding(&self, equation: usize, weights: &[f64]) -> f64 {
        let (point, whitening) =
            (self.preconditioner.initial_points[equation], &self.preconditioner.whitening);
        ROUNDING * (norm(weights) * point.slope + point.magnitude * whitening.inflation().sqrt())
    }

    /// The degrees of freedom spent per state. For a ridge they are those of the linear fit.
    pub fn parameters(&self, weights: MatRef<'_, f64>) -> f64 {
        if self.regression.penalty.lasso > 0.0 {
            let entries = weights.col_iter().flat_map(|column| column.iter());
            return entries.filter(|&&weight| weight != 0.0).count() as f64
                / weights.ncols() as f64;
        }
        let rows = self.preconditioner.whitening.basis().row_iter().zip(self.regression.ridges());
        let penalised = rows.filter(|&(_, ridge)| ridge > 0.0);
        self.rank() as f64
            - penalised.map(|(row, ridge)| ridge * row.squared_norm_l2()).sum::<f64>()
    }

    /// Column `j` says how weight `j`, in the data's units, follows from the whitened coordinates.
    pub fn loadings(&self) -> Mat<f64> {
        self.in_data_units(self.preconditioner.whitening.basis())
    }

    /// The weights as users see them: a row per equation, on the regressors as they are.
    pub fn in_data_units(&self, weights: MatRef<'_, f64>) -> Mat<f64> {
        let mut weights = weights.transpose().to_owned();
        for &regressor in &self.preconditioner.dropped {
            weights.col_mut(regressor).fill(0.0);
        }
        self.preconditioner.scaling.unscale_weights(weights.as_ref())
    }
}
