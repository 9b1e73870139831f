//! Learns `x[t] = φ(W · z[t]) + noise` as the `nlds` command does: a specification in, results out.
//!
//! ```
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/data"))?;
//! let mut spec = nlds::FitSpec::default();
//! spec.data.states = Some(vec!["infl".into(), "unemp".into()]);
//! spec.model.auto = true;
//! let fit = nlds::fit("macrodata.csv", &spec, &nlds::Silent)?;
//! println!("{fit}");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`fit`], [`stream`], [`score`], [`forecast`], [`explain()`], [`simulate`] and [`demo`] each take a
//! specification. Its fields are the command's flags, and it deserialises from one flat object with
//! those names. A result displays as the command's summary, and serialises as its JSON.
//! [`fit_each`] and [`forecast_each`] do the same for each series of a table, and [`cluster`] fits
//! and scores one that lies on many machines.
//!
//! Data is a [`Dataset`]: files, arrays, frames or a [`Trajectory`]. Nothing here prints or handles a
//! signal. Progress, notes and cancellation go through an [`Observer`], and an [`Error`] names
//! options through a [`Remedy`], which a front end words as flags or keywords.

mod any_model;
mod backtest;
pub mod cluster;
mod dataset;
mod demo;
mod driving;
mod error;
mod explain;
mod fit;
mod forecast;
mod observer;
mod report;
mod results;
mod score;
mod series;
mod simulate;
mod spec;
mod stream;
mod summary;

pub use any_model::{AnyModel, AnyStepper, ModelFile, Models};
pub use backtest::{
    BacktestFigures, BacktestResult, BacktestSpec, Baselines, ForecastErrors, backtest,
};
pub use bytesize::ByteSize;
pub use dataset::{Dataset, FileOr};
pub use demo::{DemoEstimate, DemoResult, DemoSpec, demo};
pub use error::{Error, Result};
pub use explain::{ExplainResult, ExplainSpec, Frequencies, Matrices, Table, explain};
pub use fit::{
    CandidateRow, CriterionUsed, FitMethod, FitResult, FitSpec, Fits, OfflineSpec, PlantRow,
    SelectBy, Shortlist, Validation, fit, fit_each,
};
pub use forecast::{ForecastResult, ForecastSpec, Forecasts, forecast, forecast_each};
pub use nlds_eval::WeightErrors;
pub use nlds_io::{Argument, FileReport, Remedy, RowRange, Time, TimeColumn, is_standard_output};
pub use nlds_io::{Cells, Frame, Output, Table as DataTable, Texts, Times};
pub use nlds_model::SourceError;
pub use nlds_model::vocabulary::*;
pub use nlds_offline::Withheld;
pub use nlds_sim::{NoiseLaw, Start};
pub use nlds_statespace::{Autoregression, Ensemble, Plant, Simulator, Size, Tried};
pub use observer::{Activity, Note, Observer, Silent};
pub use results::*;
pub use score::{ScoreResult, ScoreSpec, score};
pub use series::SeriesResult;
pub use simulate::{FirstState, SimulateResult, SimulateSpec, simulate};
pub use spec::{Choice, DataSpec, ForColumn, Lags, ModelSpec};
pub use stream::{
    BadRows, ChunkStream, OnlineMethod, OnlineSpec, StreamResult, StreamSpec, stream,
};

/// Runs the Rust examples of the manual. A test checks that no page is left out.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../../README.md")]
    mod readme {}
    #[doc = include_str!("../../../docs/explain.md")]
    mod explain {}
    #[doc = include_str!("../../../docs/library.md")]
    mod library {}
    #[doc = include_str!("../../../docs/paper.md")]
    mod paper {}
    #[doc = include_str!("../../../docs/plants.md")]
    mod plants {}
    #[doc = include_str!("../../../docs/sensors.md")]
    mod sensors {}
    #[doc = include_str!("../../../docs/streaming.md")]
    mod streaming {}
}
