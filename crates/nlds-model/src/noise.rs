//! How the states scatter about their predicted means.

use nlds_linalg::{Mat, mirror};

use crate::Family;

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

    /// Gaussian noise of standard deviation `sigma` in each state, independent of the others.
    pub fn isotropic(states: usize, sigma: f64) -> Self {
        Self::gaussian(Mat::from_fn(
            states,
            states,
            |i, j| if i == j { sigma * sigma } else { 0.0 },
        ))
    }
}
