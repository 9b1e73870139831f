//! How many samples *any* estimator needs to learn a ReLU system: Theorem 4 of arXiv 2105.11558.
//!
//! The paper hides the last row of a matrix A(ε) behind a ReLU that is almost never active, and
//! leaves its constants open. [`HardFamily`] follows each step of that proof (section G) with exact
//! numbers, found by quadrature, so it reaches dimensions where sampling would see no event.
//!
//! ```
//! use nlds_lowerbound::HardFamily;
//!
//! let family = HardFamily::new(2_000)?;
//! assert!(family.active_probability() < 1e-6);
//!
//! // A million steps leave any estimator with a mean squared error above 0.03.
//! assert!(family.lower_bound(1e6)?.error > 0.03);
//! println!("an error of 0.001 needs {:.1e} steps", family.steps_needed(0.001)?);
//! # Ok::<(), nlds_lowerbound::ModelError>(())
//! ```

mod chain;
mod family;
mod tail;

pub use family::{HardFamily, LowerBound};
pub use nlds_model::vocabulary::*;
