//! How the states scatter about their predicted means.

use std::fmt;
use std::str::FromStr;

use nlds_linalg::{Mat, mirror};
use serde::{Deserialize, Serialize};

use crate::{Link, ModelError};

/// The kind of values that the states take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    /// Real numbers, whose variance does not depend on their mean.
    #[default]
    Gaussian,
    /// Counts, whose variance is in proportion to their mean.
    Poisson,
    /// Events that are 0 or 1.
    Bernoulli,
}

impl Family {
    /// The family that the link's range and the states' values both allow.
    ///
    /// A link with range (0, 1) and states of 0 or 1 are events. A link with range (0, ∞) and
    /// whole states from 0 up are counts. Anything else is Gaussian.
    pub fn infer<'a>(link: &Link, targets: impl IntoIterator<Item = &'a [f64]>) -> Self {
        let family = match link.range() {
            (0.0, 1.0) => Self::Bernoulli,
            (0.0, f64::INFINITY) => Self::Poisson,
            _ => return Self::Gaussian,
        };
        let fits = targets.into_iter().all(|row| row.iter().all(|&value| family.admits(value)));
        if fits { family } else { Self::Gaussian }
    }

    /// The least and the greatest mean that a state of this family can have.
    pub fn range(self) -> (f64, f64) {
        match self {
            Self::Gaussian => (f64::NEG_INFINITY, f64::INFINITY),
            Self::Poisson => (0.0, f64::INFINITY),
            Self::Bernoulli => (0.0, 1.0),
        }
    }

    /// Whether `link` gives only means that this family can have.
    pub fn suits(self, link: &Link) -> bool {
        self.range().0 <= link.range().0 && link.range().1 <= self.range().1
    }

    /// Whether a state of this family can take `value`.
    #[inline]
    pub fn admits(self, value: f64) -> bool {
        match self {
            Self::Gaussian => true,
            Self::Poisson => value as u64 as f64 == value,
            Self::Bernoulli => (value == 0.0) | (value == 1.0),
        }
    }

    /// The variance of a state with this mean, before it is multiplied by the dispersion.
    ///
    /// It stays just above zero where a mean rounds to the edge of its range, so it can divide.
    #[inline]
    pub fn variance(self, mean: f64) -> f64 {
        match self {
            Self::Gaussian => 1.0,
            Self::Poisson => mean.max(f64::EPSILON),
            Self::Bernoulli => (mean * (1.0 - mean)).max(f64::EPSILON),
        }
    }

    /// Twice the log-likelihood that is lost by predicting `mean` and not `value` itself.
    pub fn deviance(self, value: f64, mean: f64) -> f64 {
        let entropy = |p: f64, q: f64| if p > 0.0 { p * (p / q.max(0.0)).ln() } else { 0.0 };
        match self {
            Self::Gaussian => (value - mean) * (value - mean),
            Self::Poisson => 2.0 * (entropy(value, mean) - (value - mean)),
            Self::Bernoulli => 2.0 * (entropy(value, mean) + entropy(1.0 - value, 1.0 - mean)),
        }
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Gaussian => "gaussian",
            Self::Poisson => "poisson",
            Self::Bernoulli => "bernoulli",
        })
    }
}

impl FromStr for Family {
    type Err = ModelError;

    fn from_str(text: &str) -> Result<Self, ModelError> {
        let all = [Self::Gaussian, Self::Poisson, Self::Bernoulli];
        all.into_iter().find(|family| text.eq_ignore_ascii_case(&family.to_string())).ok_or_else(
            || {
                let choices = all.map(|family| family.to_string()).join(", ");
                ModelError::Unknown { kind: "noise family", given: text.into(), choices }
            },
        )
    }
}

/// The noise of a [`Model`](crate::Model).
#[derive(Clone, Debug, PartialEq)]
pub struct Noise {
    /// The kind of values that the states take.
    pub family: Family,
    /// The covariance of the residuals, a row and a column per state.
    pub covariance: Mat<f64>,
    /// For each state, its variance divided by [`Family::variance`]. Poisson counts have 1.
    pub dispersion: Vec<f64>,
}

impl Noise {
    /// Gaussian noise, from the lower triangle of its covariance.
    pub fn gaussian(lower: Mat<f64>) -> Self {
        let states = lower.nrows().min(lower.ncols());
        let covariance = mirror(lower.get(..states, ..states));
        let dispersion = (0..states).map(|state| covariance[(state, state)]).collect();
        Self { family: Family::Gaussian, covariance, dispersion }
    }

    /// Fitted noise of any family. `pearson` gives the dispersions of counts, and is called only for them.
    pub fn fitted(family: Family, lower: Mat<f64>, pearson: impl FnOnce() -> Vec<f64>) -> Self {
        let gaussian = Self::gaussian(lower);
        let dispersion = match family {
            Family::Gaussian => return gaussian,
            Family::Poisson => pearson(),
            Family::Bernoulli => vec![1.0; gaussian.dispersion.len()],
        };
        Self { family, dispersion, ..gaussian }
    }

    /// Gaussian noise of standard deviation `sigma` in each state, independent of the others.
    pub fn isotropic(states: usize, sigma: f64) -> Self {
        Self::gaussian(Mat::from_fn(
            states,
            states,
            |i, j| if i == j { sigma * sigma } else { 0.0 },
        ))
    }
}
