//! Learning in one pass.

use nlds::ChunkStream;
use pyo3::prelude::*;

use crate::data::Data;
use crate::wording::{raise, spec};
use crate::work::work;
use crate::{Shown, show};

#[pyfunction]
pub fn stream(py: Python<'_>, data: Data<'_>, keywords: &str) -> PyResult<Shown> {
    let (data, spec) = (data.dataset()?, spec(keywords)?);
    work(py, |observer| show(&nlds::stream(data, &spec, observer)?))
}

#[pyclass(module = "nlds._core")]
pub struct Stream(ChunkStream);

#[pymethods]
impl Stream {
    #[new]
    fn new(keywords: &str) -> PyResult<Self> {
        ChunkStream::new(spec(keywords)?).map(Self).map_err(raise)
    }

    fn push(&mut self, py: Python<'_>, chunk: Data<'_>) -> PyResult<()> {
        let chunk = chunk.dataset()?;
        work(py, |_| self.0.push(chunk))
    }

    fn cut(&mut self) {
        self.0.cut();
    }

    /// The text of its model file.
    fn model(&self, py: Python<'_>) -> PyResult<String> {
        work(py, |_| Ok(self.0.model_file()?.to_text()?))
    }

    fn snapshot(&self, py: Python<'_>) -> PyResult<String> {
        work(py, |_| self.0.snapshot())
    }

    fn restore(&mut self, py: Python<'_>, snapshot: &str) -> PyResult<()> {
        work(py, |_| self.0.restore(snapshot))
    }
}
