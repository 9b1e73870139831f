//! Learns `x[t] = φ(W · z[t]) + noise` from recorded data, with nothing to tune.
//!
//! ```
//! use nlds_offline::{Errors, Link, Offline, Trajectory};
//!
//! # let system = nlds_sim::System::rand_bimod(3, 0.9, Link::leaky_relu(0.5)?, 1)?;
//! # let values = system.simulate(20_000, 1)?.into_values();
//! // `values` is a plain slice with three states to a row.
//! let data = Trajectory::from_rows(&values, 3)?;
//! let fit = Offline::new(Link::leaky_relu(0.5)?).errors(Errors::Robust).fit(&data)?;
//!
//! assert_eq!(fit.model.regressors().names(), ["x1[t-1]", "x2[t-1]", "x3[t-1]", "1"]);
//! let weight = fit.inference.and_then(|inference| inference.estimate(0, 1, 0.95)).unwrap();
//! println!("x2 on x1: {:.3}, from {:.3} to {:.3}", weight.value, weight.lower, weight.upper);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Offline`] lists the options, [`Method`] the estimators and [`FitError`] what can go wrong.

mod bounds;
mod calibrated;
mod error;
mod estimator;
mod fit;
mod group_fit;
mod inference;
mod initial_point;
mod method;
mod minimum;
mod moments;
mod null_space;
mod preconditioner;
mod problem;
mod progress;
mod regression;
mod shared;
mod solver;
mod targets;

pub use bounds::{Theorem1, Theorem2};
pub use error::{FitError, Unboundedness};
pub use estimator::Offline;
pub use fit::{Fit, Iteration, StepKind, Stop};
pub use inference::{DriverTest, Errors, Inference, MOST_EXTRA_LAGS, Weight, Withheld};
pub use method::{Method, Penalty, Steps};
pub use nlds_model::vocabulary::*;
