//! A system, whether fitted or made up.

use nlds_linalg::{Mat, MatRef};

use crate::{Columns, Design, LagTransform, Link, ModelError, Noise, Regressors};

/// `x[t] = φ(W · z[t]) + noise`. Its shapes agree and its numbers are finite.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    link: Link,
    regressors: Regressors,
    weights: Mat<f64>,
    noise: Noise,
}

impl Model {
    /// A model from its parts, with weights in the data's own units.
    pub fn new(
        link: Link,
        regressors: Regressors,
        weights: Mat<f64>,
        noise: Noise,
    ) -> Result<Self, ModelError> {
        check_weights(&regressors, weights.as_ref())?;
        let states = regressors.states();
        ModelError::require_count("rows of noise covariance", states, noise.covariance.nrows())?;
        ModelError::require_count("columns of noise covariance", states, noise.covariance.ncols())?;
        ModelError::require_count("dispersions", states, noise.dispersion.len())?;
        check_finite("noise covariances", &regressors, noise.covariance.as_ref())?;
        for (state, &dispersion) in noise.dispersion.iter().enumerate() {
            let variance = noise.covariance[(state, state)];
            ModelError::require("a noise variance", variance, variance >= 0.0, "at least 0")?;
            ModelError::require(
                "a dispersion",
                dispersion,
                dispersion >= 0.0,
                "finite and at least 0",
            )?;
        }
        Ok(Self { link, regressors, weights, noise })
    }

    /// The paper's model, `x[t] = φ(A · x[t − 1]) + noise`, with noise of variance 1.
    pub fn paper(link: Link, matrix: Mat<f64>) -> Result<Self, ModelError> {
        let states = matrix.nrows();
        let regressors = Regressors::new(&Columns::numbered(states, 0)?, &Design::paper())?;
        Self::new(link, regressors, matrix, Noise::isotropic(states, 1.0))
    }

    /// This model with other noise.
    pub fn with_noise(self, noise: Noise) -> Result<Self, ModelError> {
        Self::new(self.link, self.regressors, self.weights, noise)
    }

    /// φ.
    pub fn link(&self) -> &Link {
        &self.link
    }

    /// The entries of `z[t]`.
    pub fn regressors(&self) -> &Regressors {
        &self.regressors
    }

    /// The names of the states and inputs.
    pub fn columns(&self) -> &Columns {
        self.regressors.columns()
    }

    /// W: a row per state, a column per regressor, in the data's own units.
    pub fn weights(&self) -> MatRef<'_, f64> {
        self.weights.as_ref()
    }

    /// Whether the means are linear in the past, so that noise does not shift a forecast.
    pub fn is_linear(&self) -> bool {
        let design = self.regressors.design();
        self.link.is_identity() && design.degree == 1 && design.lag_transform == LagTransform::None
    }

    /// How the states scatter about their means.
    pub fn noise(&self) -> &Noise {
        &self.noise
    }
}

pub(crate) fn check_weights(
    regressors: &Regressors,
    weights: MatRef<'_, f64>,
) -> Result<(), ModelError> {
    ModelError::require_count(
        "rows of weights, one per state",
        regressors.states(),
        weights.nrows(),
    )?;
    ModelError::require_count(
        "columns of weights, one per regressor",
        regressors.count(),
        weights.ncols(),
    )?;
    check_finite("weights", regressors, weights)
}

fn check_finite(
    what: &'static str,
    regressors: &Regressors,
    rows: MatRef<'_, f64>,
) -> Result<(), ModelError> {
    if rows.is_all_finite() {
        return Ok(());
    }
    let broken = (0..rows.nrows()).filter(|&state| !rows.row(state).is_all_finite());
    Err(ModelError::NotFinite { what, states: regressors.columns().states_at(broken) })
}
