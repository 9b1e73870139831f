//! Standard errors, intervals and tests.

mod analysis;
mod conservative;
mod corner;
mod hypothesis;
mod lag_augmentation;
mod persistence;
mod sandwich;
mod score_test;
mod serial;
mod wald;

pub use analysis::Withheld;
pub use hypothesis::DriverTest;
pub use lag_augmentation::MOST_EXTRA_LAGS;
use nlds_linalg::{Mat, MatRef};
use nlds_model::{Model, ScoreProducts};
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use self::analysis::Analysis;
pub(crate) use self::analysis::EquationInference;
use self::hypothesis::MANY_DEGREES;
use self::lag_augmentation::Refit;
use crate::FitError;
use crate::minimum::Minimum;

/// No t statistic is taken to be larger, since its square must stay finite.
const LARGEST_STATISTIC: f64 = 1e100;

/// How the weights' covariance is estimated. Each is `H⁻¹ S H⁻¹ / n`, for the loss's Hessian `H`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Errors {
    /// No standard errors.
    #[default]
    None,
    /// Errors and tests that keep their level under changing variance, high leverage, correlated
    /// residuals and unit roots, or else are [withheld](Inference::withheld).
    Conservative,
    /// `S` is the observed covariance of the samples' scores (HC1). It needs many samples per weight.
    Robust,
    /// `S` follows from the noise family and the fitted dispersion.
    Classical,
    /// `S` is the observed covariance of the trials' scores. Noise may be correlated within a trial.
    Cluster,
}

impl Errors {
    /// What is known of each equation of `minimum` that has noise to measure.
    pub(crate) fn infer(
        self,
        minimum: &Minimum<'_>,
        refit: Refit<'_>,
    ) -> Result<Vec<EquationInference>, FitError> {
        let analysis = || Analysis::new(minimum, minimum.problem.regression.regressors.count());
        match self {
            Self::None => Ok(Vec::new()),
            Self::Conservative => lag_augmentation::complete(
                minimum,
                conservative::assess(&analysis(), false)?,
                refit,
            ),
            Self::Robust => analysis().textbook(ScoreProducts::Observed),
            Self::Classical => analysis().textbook(ScoreProducts::Expected),
            Self::Cluster => analysis().textbook(ScoreProducts::Clustered),
        }
    }
}

/// One weight, and how sure it is.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Weight {
    /// The weight.
    pub value: f64,
    /// Its standard error.
    pub std_error: f64,
    /// The bottom of its confidence interval.
    pub lower: f64,
    /// The top of its confidence interval.
    pub upper: f64,
    /// The two-sided p-value of the weight being zero.
    pub p_value: f64,
}

/// The uncertainty of a fit's weights.
#[derive(Clone, Debug)]
pub struct Inference {
    kind: Errors,
    weights: Mat<f64>,
    std_errors: Mat<f64>,
    /// Of each state's t statistics.
    degrees_of_freedom: Vec<f64>,
    tests: Vec<DriverTest>,
    withheld: Vec<(usize, Withheld)>,
    /// Each sensor's variance and its standard error, if the model has sensors.
    sensors: Vec<[f64; 2]>,
}

impl Inference {
    /// From the equations of each of `model`'s groups.
    pub(crate) fn new(model: &Model, kind: Errors, groups: Vec<Vec<EquationInference>>) -> Self {
        let weights = model.weights().to_owned();
        let mut std_errors = Mat::full(weights.nrows(), weights.ncols(), f64::NAN);
        let (mut degrees_of_freedom, mut tests, mut withheld) =
            (vec![0.0; weights.nrows()], Vec::new(), Vec::new());
        for (group, equations) in model.groups().iter().zip(groups) {
            for found in equations {
                let state = group.states[found.equation];
                for (&term, variance) in group.terms.iter().zip(found.variances) {
                    std_errors[(state, term)] = variance.sqrt();
                }
                degrees_of_freedom[state] = found.degrees_of_freedom;
                tests.extend(found.tests);
                withheld.extend(found.withheld.into_iter().map(|what| (state, what)));
            }
        }
        tests.sort_by_key(|test| (test.target, test.source));
        hypothesis::set_q_values(&mut tests);
        Self { kind, weights, std_errors, degrees_of_freedom, tests, withheld, sensors: Vec::new() }
    }

    /// How the covariance was estimated.
    pub fn kind(&self) -> Errors {
        self.kind
    }

    /// The standard errors, shaped like the weights.
    ///
    /// NaN marks a weight that is dropped, unbounded, exact, withheld or outside its state's group.
    pub fn std_errors(&self) -> MatRef<'_, f64> {
        self.std_errors.as_ref()
    }

    /// One weight with its interval at a `level` such as 0.95, from Student's t.
    ///
    /// `None` if it has no standard error, or if an argument is out of range.
    pub fn estimate(&self, state: usize, regressor: usize, level: f64) -> Option<Weight> {
        let (states, regressors) = self.weights.shape();
        if !(state < states && regressor < regressors) {
            return None;
        }
        self.estimate_with(state, regressor, self.quantile(state, level)?)
    }

    /// [`estimate`](Self::estimate) for every weight, much faster than one by one.
    pub fn estimates(&self, level: f64) -> Mat<Option<Weight>> {
        let (mut quantiles, degrees) = (Vec::<Option<f64>>::new(), &self.degrees_of_freedom);
        for state in 0..degrees.len() {
            let earlier =
                quantiles.last().filter(|_| degrees[state] == degrees[state - 1]).copied();
            quantiles.push(earlier.unwrap_or_else(|| self.quantile(state, level)));
        }
        let (states, regressors) = self.weights.shape();
        Mat::from_fn(states, regressors, |state, term| {
            self.estimate_with(state, term, quantiles[state]?)
        })
    }

    /// Student's law for a state's t statistics. With many degrees of freedom it is the normal one.
    fn law(&self, state: usize) -> Option<StudentsT> {
        let degrees = self.degrees_of_freedom[state];
        StudentsT::new(0.0, 1.0, if degrees > MANY_DEGREES { f64::INFINITY } else { degrees }).ok()
    }

    fn quantile(&self, state: usize, level: f64) -> Option<f64> {
        let (law, rank) =
            (self.law(state).filter(|_| 0.0 < level && level < 1.0)?, 0.5 + 0.5 * level);
        Some(if law.freedom().is_finite() {
            law.inverse_cdf(rank)
        } else {
            Normal::standard().inverse_cdf(rank)
        })
    }

    fn estimate_with(&self, state: usize, regressor: usize, quantile: f64) -> Option<Weight> {
        let (value, std_error) =
            (self.weights[(state, regressor)], self.std_errors[(state, regressor)]);
        let law = self.law(state).filter(|_| std_error.is_finite())?;
        let statistic =
            if value == 0.0 { 0.0 } else { (value.abs() / std_error).min(LARGEST_STATISTIC) };
        let (reach, p_value) = (quantile * std_error, 2.0 * law.sf(statistic));
        Some(Weight { value, std_error, lower: value - reach, upper: value + reach, p_value })
    }

    /// For each state and each column, the test that the column does not help to predict that state.
    pub fn drivers(&self) -> &[DriverTest] {
        &self.tests
    }

    /// The states for which something would not have kept its level, and so is not given.
    pub fn withheld(&self) -> &[(usize, Withheld)] {
        &self.withheld
    }
}
