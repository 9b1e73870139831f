//! Arrays and frames in, and tables out.

use std::io;
use std::path::PathBuf;

use nlds::{Cells, DataTable, Dataset, Frame, Times};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::wording::{Error, raise};

/// The data of one call, as `nlds._data` lays it out.
#[derive(FromPyObject)]
pub enum Data<'py> {
    Tables(Vec<Table<'py>>),
    Files(Vec<PathBuf>),
}

#[derive(FromPyObject)]
pub enum Table<'py> {
    Array(PyReadonlyArrayDyn<'py, f64>),
    Frame(Vec<(String, Column<'py>)>),
}

#[derive(FromPyObject)]
pub enum Column<'py> {
    Floats(PyReadonlyArray1<'py, f64>),
    Integers(PyReadonlyArray1<'py, i64>),
    /// Ticks, the nanoseconds in one, and offsets.
    Times(PyReadonlyArray1<'py, i64>, i64, PyReadonlyArray1<'py, i64>),
    Text(Vec<PyBackedStr>),
}

impl Data<'_> {
    pub fn dataset(&self) -> PyResult<Dataset<'_>> {
        Ok(match self {
            Self::Files(paths) => Dataset::Files(paths.clone()),
            Self::Tables(all) => {
                Dataset::Tables(all.iter().map(Table::view).collect::<PyResult<_>>()?)
            }
        })
    }
}

impl Table<'_> {
    pub fn view(&self) -> PyResult<DataTable<'_>> {
        Ok(match self {
            Self::Array(array) => match *array.shape() {
                [rows, columns] if !array.is_c_contiguous() => {
                    DataTable::Columns { values: array.as_slice()?, shape: [rows, columns] }
                }
                _ => DataTable::Array { values: by_rows(array)?, shape: array.shape() },
            },
            Self::Frame(columns) => DataTable::Frame(frame(columns)?),
        })
    }
}

/// The elements of `array`. NumPy would give those of a Fortran-ordered one too, by columns.
pub fn by_rows<'a>(array: &'a PyReadonlyArrayDyn<'_, f64>) -> PyResult<&'a [f64]> {
    let values = array.as_slice().ok().filter(|_| array.is_c_contiguous());
    values.ok_or_else(|| Error::new_err("the array must be in C order"))
}

fn frame<'a>(columns: &'a [(String, Column<'_>)]) -> PyResult<Frame<'a>> {
    let cells = |column: &'a Column<'_>| -> PyResult<_> {
        Ok(match column {
            Column::Floats(cells) => Cells::Floats(cells.as_slice()?.into()),
            Column::Integers(cells) => Cells::Integers(cells.as_slice()?.into()),
            Column::Times(ticks, nanoseconds, offsets) => {
                let (ticks, offsets) = (ticks.as_slice()?.into(), offsets.as_slice()?.into());
                Cells::Times(Times { ticks, nanoseconds: *nanoseconds, offsets })
            }
            Column::Text(cells) => Cells::Text(cells.iter().map(|cell| cell.as_bytes()).collect()),
        })
    };
    columns.iter().map(|(name, column)| Ok((name.clone(), cells(column)?))).collect()
}

/// A frame as CSV, for an option that takes a file.
#[pyfunction]
pub fn to_csv(columns: Vec<(String, Column<'_>)>) -> PyResult<Vec<u8>> {
    frame(&columns)?.to_csv().map_err(raise)
}

/// A table's names, its columns of ids and times, and the numbers of the rest, row by row.
type Read<'py> = (Vec<String>, Vec<Vec<String>>, Bound<'py, PyArray1<f64>>);

/// Reads a table that `nlds` has written.
#[pyfunction]
pub fn read_table(py: Python<'_>, path: PathBuf) -> io::Result<Read<'_>> {
    let (names, labels, values) = py.detach(|| -> io::Result<_> {
        let mut file = csv::Reader::from_path(path)?;
        let names: Vec<_> = file.headers()?.iter().map(String::from).collect();
        let count = if names.first().is_some_and(|name| name == "id") { 2 } else { 1 };
        let (mut labels, mut values) = (vec![Vec::new(); count], Vec::new());
        for record in file.records() {
            let record = record?;
            labels.iter_mut().zip(&record).for_each(|(column, cell)| column.push(cell.to_owned()));
            values.extend(record.iter().skip(count).map(|cell| cell.parse().unwrap_or(f64::NAN)));
        }
        Ok((names, labels, values))
    })?;
    Ok((names, labels, values.into_pyarray(py)))
}
