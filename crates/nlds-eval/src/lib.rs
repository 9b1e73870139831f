//! What to do with a model besides fitting it: [`score`] it, [`Forecast`] with it, [`diagnose`] it,
//! find its [`Responses`] and its [`Linearisation`], and [`Search`] for the one to take.
//!
//! ```
//! use nlds_eval::{Forecast, Horizon, Link, Search, score};
//!
//! # let system = nlds_sim::System::rand_bimod(2, 0.9, Link::leaky_relu(0.25)?, 1)?;
//! # let (data, later) = (system.simulate(4_000, 1)?, system.simulate(500, 2)?);
//! let selection = Search { link: None, auto_lags: true, ..Search::default() }.run(&data)?;
//! let fit = selection.estimator().fit(&data)?;
//!
//! let scores = score(&fit.model, &later, 0)?;
//! assert!(scores.one_step.pooled_rmse() < scores.mean.pooled_rmse());
//! let forecast = Forecast::of_fit(&fit, &data, &[], Horizon::steps(12))?;
//! assert!(forecast.lower[(11, 0)] < forecast.upper[(11, 0)]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backtest;
mod diagnostics;
mod error;
mod explain;
mod filtered;
mod forecast;
mod free_run;
mod order_statistics;
mod restored;
mod samples;
mod score;
mod score_sums;
mod select;

pub use backtest::{Attempt, Backtest, Rolling, StepErrors};
pub use diagnostics::{
    Diagnostics, LinkPoint, Warning, Whiteness, diagnose, diagnose_fit, diagnose_plant,
};
pub use error::EvalError;
pub use explain::{
    Banded, FrequencyResponse, Linearisation, NoBands, OperatingRange, Responses, Shocks,
    StateSpace,
};
pub use filtered::states_of;
pub use forecast::{Forecast, Horizon, WeightErrors};
pub use nlds_model::vocabulary::*;
pub use nlds_offline::{Fit, FitError, Offline, Penalty};
pub use nlds_sim::SimError;
pub use nlds_statespace::FilterError;
pub use score::{Accuracy, Predictions, Score, score};
pub use score_sums::{Continuation, ScoreSums};
pub use select::{
    Candidate, Criterion, HeldOutErrors, Limit, Search, Selection, periods, varies_like_counts,
};
