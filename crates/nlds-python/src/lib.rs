//! `nlds._core`: the crate `nlds` for the Python package, with keywords and results as JSON.
#![cfg(feature = "extension")]

mod cluster;
mod data;
mod fit;
mod stream;
mod wording;
mod work;

use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;

use nlds::FileOr;
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use serde::Serialize;

use crate::data::Data;
use crate::wording::spec;
use crate::work::work;

/// A result's JSON and its summary.
type Shown = (String, String);

fn show(result: &(impl Serialize + Display)) -> nlds::Result<Shown> {
    Ok((json(result)?, result.to_string()))
}

fn json(result: &impl Serialize) -> nlds::Result<String> {
    Ok(serde_json::to_string(result).map_err(std::io::Error::from)?)
}

/// Defines a function that runs its namesake in `nlds` on a model file and data.
macro_rules! on_model_and_data {
    ($($name:ident),*) => {$(
        #[pyfunction]
        fn $name(py: Python<'_>, model: PathBuf, data: Data<'_>, keywords: &str) -> PyResult<Shown> {
            let (model, data, spec) = (FileOr::File(model), data.dataset()?, spec(keywords)?);
            work(py, |observer| show(&nlds::$name(&model, data, &spec, observer)?))
        }
    )*};
}
on_model_and_data!(score, forecast_each, backtest);

#[pyfunction]
fn explain(
    py: Python<'_>,
    model: PathBuf,
    data: Option<Data<'_>>,
    keywords: &str,
) -> PyResult<Shown> {
    let (data, spec) = (data.as_ref().map(Data::dataset).transpose()?, spec(keywords)?);
    work(py, |_| show(&nlds::explain(&FileOr::File(model), data, &spec)?))
}

/// The names of the columns, and the rows end to end.
#[pyfunction]
fn simulate<'py>(
    py: Python<'py>,
    keywords: &str,
) -> PyResult<(Vec<String>, Bound<'py, PyArray1<f64>>)> {
    let spec = spec(keywords)?;
    let (names, values) = work(py, |observer| {
        let rows = nlds::simulate(&spec, observer)?.trajectory;
        Ok((rows.columns().names().to_vec(), rows.into_values()))
    })?;
    Ok((names, values.into_pyarray(py)))
}

/// Fails unless `path` is a whole model file.
#[pyfunction]
fn check_model(py: Python<'_>, path: PathBuf) -> PyResult<()> {
    work(py, |_| Ok(nlds::Models::load(path).map(drop)?))
}

/// Writes a file, and replaces an earlier one only once it is whole.
#[pyfunction]
fn save(py: Python<'_>, path: PathBuf, content: &[u8]) -> PyResult<()> {
    work(py, |_| Ok(nlds::Output::save(path, content)?))
}

/// Runs the `nlds` command, and returns its exit status.
#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| nlds_cli::main(arguments))
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::cluster::{fit_distributed, fit_each_distributed, score_distributed, work_on};
    #[pymodule_export]
    use super::data::{read_table, to_csv};
    #[pymodule_export]
    use super::fit::{Fit, fit, fit_each, is_by_series, join_models};
    #[pymodule_export]
    use super::stream::{Stream, stream};
    #[pymodule_export]
    use super::{backtest, check_model, command, explain, forecast_each, save, score, simulate};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
