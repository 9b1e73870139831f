//! The model `x[t] = φ(W · z[t]) + noise`, its data and its loss.
//!
//! A [`Trajectory`] holds recorded rows. A [`Design`] says which lags, inputs and products make up
//! the regressors `z[t]`, and the two give [`Samples`]. With a [`Link`] `φ` those define the convex
//! [`ProxyLoss`], which estimators minimise to reach a [`Model`].
//!
//! Weights have one layout everywhere: a row per state, a column per regressor.
//!
//! ```
//! use nlds_model::{Design, Link, ProxyLoss, Samples, Trajectory, mat};
//!
//! // One state that halves at every step.
//! let data = Trajectory::from_rows(&[8.0, 4.0, 2.0, 1.0], 1)?;
//! let samples = Samples::new(&data, &Design::paper())?;
//! assert_eq!(samples.regressors().names(), ["x1[t-1]"]);
//!
//! let link = Link::leaky_relu(0.5)?;
//! let gradient = ProxyLoss::new(&samples, &link).gradient(mat![[0.5]].as_ref())?;
//! assert_eq!(gradient[(0, 0)], 0.0);
//! # Ok::<(), nlds_model::ModelError>(())
//! ```

mod assumptions;
mod block;
mod calibration;
mod columns;
mod design;
mod dynamics;
mod error;
mod family;
mod group;
mod lbfgs;
mod line_search;
mod link;
mod loss;
mod model;
mod noise;
pub mod one_step;
mod pass;
mod path_batch;
mod precision;
mod predictor;
mod preprocessing;
mod regressors;
mod residuals;
mod samples;
mod scaling;
mod source;
mod standardise;
mod statistics;
mod trajectory;
mod weight_layout;

pub use block::Block;
pub use calibration::Estimation;
pub use lbfgs::Lbfgs;
pub use line_search::LineSearch;
pub use loss::ProxyLoss;
pub use pass::{
    Autocovariances, Clusters, Contrast, Equation, EquationSums, LinearPredictor, Objective,
    ScoreProducts, Statistics, Subsample, Support,
};
pub use path_batch::PathBatch;
pub use precision::Precision;
pub use predictor::Predictor;
pub use residuals::Residuals;
pub use scaling::Scaling;
pub use statistics::ColumnSummary;
pub use vocabulary::*;

/// The types that describe data and models. Each crate whose signatures use them re-exports all
/// of them, so that it can be used alone. The rest of this crate is for writing estimators.
pub mod vocabulary {
    pub use nlds_linalg::{Mat, MatRef, SpectrumError, mat, squared_distance};

    pub use crate::assumptions::{Assumption, Constants, TheoremError};
    pub use crate::calibration::{Calibration, ResidualLaw, StateCalibration};
    pub use crate::columns::Columns;
    pub use crate::design::{Coupling, Design, LagSets, LagTransform};
    pub use crate::dynamics::{Dynamics, Stepper};
    pub use crate::error::ModelError;
    pub use crate::family::Family;
    pub use crate::group::Group;
    pub use crate::link::{Link, LinkFunction, Piecewise};
    pub use crate::model::Model;
    pub use crate::noise::{CountVariance, Noise};
    pub use crate::pass::{Offset, Request, Sums};
    pub use crate::preprocessing::{Preprocessing, Season};
    pub use crate::regressors::{Factor, Regressors};
    pub use crate::samples::Samples;
    pub use crate::source::{Cancellable, Extent, Source, SourceError};
    pub use crate::trajectory::{Segment, Trajectory};
}
