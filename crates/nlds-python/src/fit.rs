//! Fits, which stay on this side until their model or their report is wanted.

use nlds::{Dynamics, FileReport, FitResult, FitSpec, Models, SeriesResult};
use numpy::PyReadonlyArrayDyn;
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::data::{Data, by_rows};
use crate::json;
use crate::wording::{raise, spec};
use crate::work::work;

#[pyclass(frozen, module = "nlds._core")]
pub struct Fit(pub FitResult<'static>);

#[pymethods]
impl Fit {
    fn json(&self) -> PyResult<String> {
        json(&self.0).map_err(raise)
    }

    fn summary(&self) -> String {
        self.0.to_string()
    }

    /// Its states, and the advice of each check that failed.
    fn outline(&self) -> (Vec<String>, Vec<String>) {
        (self.0.fitted.model.columns().states().to_vec(), self.0.failed_checks())
    }

    /// The text of its model file.
    fn model(&self) -> PyResult<String> {
        self.0.model_file().to_text().map_err(raise)
    }

    /// `array` is the data, if that was one array.
    fn report(
        &self,
        py: Python<'_>,
        array: Option<PyReadonlyArrayDyn<'_, f64>>,
    ) -> PyResult<String> {
        let values = array.as_ref().map(by_rows).transpose()?;
        work(py, |_| self.0.report_with(values.unwrap_or_default()))
    }
}

#[pyfunction]
pub fn is_by_series(keywords: &str) -> PyResult<bool> {
    Ok(spec::<FitSpec>(keywords)?.data.is_by_series())
}

#[pyfunction]
pub fn fit(py: Python<'_>, data: Data<'_>, keywords: &str) -> PyResult<Fit> {
    let (data, spec) = (data.dataset()?, spec(keywords)?);
    work(py, |observer| nlds::fit(data, &spec, observer)?.detach().map(Fit))
}

/// The summary, the [`outcomes`], and the fit of each series that has one.
type Fits = (String, String, Vec<(String, Fit)>);

#[pyfunction]
pub fn fit_each(py: Python<'_>, data: Data<'_>, keywords: &str) -> PyResult<Fits> {
    let (data, spec) = (data.dataset()?, spec(keywords)?);
    work(py, |observer| {
        let fits = nlds::fit_each(data, &spec, observer)?;
        let (summary, frame) = (fits.to_string(), outcomes(&fits.series, &fits.data)?);
        let done = fits.series.into_iter().filter_map(|one| Some((one.id, Fit(one.result.ok()?))));
        Ok((summary, frame, done.collect()))
    })
}

/// The JSON of each id with its error if it has one, and of the `data`.
pub fn outcomes<T>(series: &[SeriesResult<T>], data: &[FileReport]) -> nlds::Result<String> {
    json(&(Vec::from_iter(series.iter().map(|one| (&one.id, one.result.as_ref().err()))), data))
}

/// The text of one file with the models of all these `fits`.
#[pyfunction]
pub fn join_models(py: Python<'_>, fits: Vec<(String, Py<Fit>)>) -> PyResult<String> {
    let line = |(id, fit): &(String, Py<Fit>)| fit.get().0.model_file().to_line(id);
    work(py, |_| Ok(Models::join_lines(&fits.par_iter().map(line).collect::<Result<Vec<_>, _>>()?)))
}
