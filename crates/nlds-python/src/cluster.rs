//! Both ends of a fit on Dask: the rounds that `nlds._dask` carries, and the work on a partition.

use nlds::SourceError;
use nlds::cluster::{self, Cluster, Distributed, Partition, Round};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArrayDyn};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::data::{Table, by_rows};
use crate::fit::{Fit, outcomes};
use crate::wording::spec;
use crate::work::{Watch, work};
use crate::{Shown, show};

/// A `nlds._dask.Partitions`.
#[derive(FromPyObject)]
pub struct Partitions<'py> {
    count: usize,
    head: Table<'py>,
    run: Py<PyAny>,
}

struct Rounds<'a> {
    count: usize,
    run: std::sync::Arc<Py<PyAny>>,
    watch: &'a Watch,
}

impl Cluster for Rounds<'_> {
    fn partitions(&self) -> usize {
        self.count
    }

    fn run(&self, Round { task, parts, replaces }: Round) -> Result<Vec<Vec<u8>>, SourceError> {
        let run = std::sync::Arc::clone(&self.run);
        let call = move |py: Python<'_>| run.call1(py, (task, parts, replaces))?.extract(py);
        let replies: Vec<PyBackedBytes> =
            self.watch.in_caller(call).ok_or(SourceError::Cancelled)?;
        Ok(replies.iter().map(|reply| reply.to_vec()).collect())
    }
}

impl Partitions<'_> {
    fn work<T: Send>(
        self,
        py: Python<'_>,
        job: impl FnOnce(Distributed<'_>, &Watch) -> nlds::Result<T> + Send,
    ) -> PyResult<T> {
        let (head, count, run) = (&self.head.view()?, self.count, self.run.into());
        work(py, move |watch| {
            job(Distributed { cluster: &Rounds { count, run, watch }, head }, watch)
        })
    }
}

#[pyfunction]
pub fn fit_distributed(py: Python<'_>, data: Partitions<'_>, keywords: &str) -> PyResult<Fit> {
    let spec = spec(keywords)?;
    data.work(py, |data, watch| cluster::fit(data, &spec, watch).map(Fit))
}

/// As from `fit_each`, with the JSON, the summary and the model of each fit. Then the file of all models.
type Each = (String, String, Vec<(String, (String, String, String))>, String);

#[pyfunction]
pub fn fit_each_distributed(
    py: Python<'_>,
    data: Partitions<'_>,
    keywords: &str,
) -> PyResult<Each> {
    data.work(py, |data, watch| {
        let fits = cluster::fit_each(data, keywords, watch)?;
        let (summary, frame) = (fits.to_string(), outcomes(&fits.series, &fits.data)?);
        let done = fits.series.into_iter().filter_map(|one| Some((one.id, one.result.ok()?)));
        let done = done.map(|(id, fit)| (id, (fit.json, fit.summary, fit.model)));
        Ok((summary, frame, done.collect(), fits.file))
    })
}

#[pyfunction]
pub fn score_distributed(
    py: Python<'_>,
    model: &str,
    data: Partitions<'_>,
    keywords: &str,
) -> PyResult<Shown> {
    let spec = spec(keywords)?;
    data.work(py, |data, watch| show(&cluster::score(model, data, &spec, watch)?))
}

#[derive(FromPyObject)]
pub enum Held<'py> {
    Values(PyReadonlyArrayDyn<'py, f64>, PyBackedBytes),
    Table(Table<'py>),
}

/// The reply, and any values and notes that take the partition's place.
type Outcome<'py> = (Vec<u8>, Option<(Option<Bound<'py, PyArray1<f64>>>, Vec<u8>)>);

#[pyfunction]
pub fn work_on<'py>(
    py: Python<'py>,
    held: Held<'py>,
    task: &[u8],
    own: &[u8],
) -> PyResult<Outcome<'py>> {
    let table;
    let partition = match &held {
        Held::Values(values, notes) => Partition::Held(by_rows(values)?, notes),
        Held::Table(given) => {
            table = given.view()?;
            Partition::Table(&table)
        }
    };
    let outcome = work(py, |_| cluster::work(partition, task, own))?;
    Ok((
        outcome.reply,
        outcome.held.map(|(values, notes)| (values.map(|values| values.into_pyarray(py)), notes)),
    ))
}
