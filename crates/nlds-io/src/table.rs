//! Arrays and frames in memory, which are read as the files that would hold them.

use std::io::{Cursor, Read};
use std::ops::Range;
use std::sync::Arc;

use nlds_model::{Columns, Trajectory};
use npyz::WriterBuilder;

use crate::bytes::{ByteSource, Content};
use crate::limits::HEAD_ROWS;
use crate::npy::Array;
use crate::outliers::OutlierSearch;
use crate::plan::{Corrections, Plan};
use crate::reader::Format;
use crate::{ErrorKind, FileReport, Frame, ReadOptions, Result, RowRange};

/// An array is read this many values at a time, which stay in the cache.
const BATCH_VALUES: usize = 1 << 15;

/// Data in memory, in which clocks, ids, missing codes and wild values are found as in a file.
#[derive(Debug, Clone)]
pub enum Table<'a> {
    /// Read as a `.npy` file.
    Array {
        /// Its elements, row by row.
        values: &'a [f64],
        /// Its steps; its steps and columns; or its trials, steps and columns.
        shape: &'a [usize],
    },
    /// The same, for a matrix in Fortran order.
    Columns {
        /// Its elements, column by column.
        values: &'a [f64],
        /// Its steps and columns.
        shape: [usize; 2],
    },
    /// Read as a Parquet file.
    Frame(Frame<'a>),
}

impl<'a> Table<'a> {
    /// What messages call it.
    pub(crate) fn name(&self) -> &'static str {
        if let Self::Frame(_) = self { "the frame" } else { "the array" }
    }

    pub(crate) fn is_empty(&self) -> bool {
        match self {
            Self::Array { values, .. } | Self::Columns { values, .. } => values.is_empty(),
            Self::Frame(frame) => frame.open().is_ok_and(|typed| typed.rows == 0),
        }
    }

    pub(crate) fn open(
        &self,
        options: &ReadOptions,
        corrections: &Corrections,
    ) -> Result<(Format<'_>, Arc<Plan>, FileReport)> {
        let (values, shape) = match self {
            Self::Frame(frame) => return frame.open()?.read(options, corrections),
            Self::Array { values, shape } => (*values, *shape),
            Self::Columns { values, shape } => (*values, &shape[..]),
        };
        let size = shape.iter().try_fold(1, |size: usize, &length| size.checked_mul(length));
        if size != Some(values.len()) {
            return Err(ErrorKind::Invalid("has a shape that its values do not fill".into()).into());
        }
        let width = if let [_, .., width] = *shape { width.max(1) } else { 1 };
        let count = values.len() / width;
        let rows = move |rows: Range<usize>| match self {
            Self::Columns { .. } => {
                let mut gathered = vec![0.0; rows.len() * width];
                for (place, column) in values.chunks(count.max(1)).enumerate() {
                    let slots = gathered.iter_mut().skip(place).step_by(width);
                    slots.zip(&column[rows.clone()]).for_each(|(slot, value)| *slot = *value);
                }
                gathered
            }
            _ => values[rows.start * width..rows.end * width].to_vec(),
        };
        // Opening reads no further than the head.
        let head = as_file(&rows(0..count.min(HEAD_ROWS)), shape)?;
        let (array, plan, report) = Array::open(head, options, corrections)?;
        let (selection, length) = (array.selection, BATCH_VALUES.div_ceil(width));
        let batch =
            move |start| selection.apply(rows(start..count.min(start + length)), start as u64);
        let batches = Box::new((0..count).step_by(length).map(batch));
        Ok((Format::Batches { batches, count }, plan, report))
    }

    /// What [`load_tables`](crate::load_tables) would give, with no copy. `None` unless this is an
    /// array that reading would leave just as it is.
    pub fn lend(&self, options: &ReadOptions) -> Option<(Trajectory<'a>, FileReport)> {
        let Self::Array { values, shape: [_] | [_, _] } = *self else { return None };
        let is_plain = options.rows == RowRange::default()
            && options.conventions.missing.is_empty()
            && !(options.keep_steps || options.keep_times);
        let (_, plan, report) =
            is_plain.then(|| self.open(options, &Corrections::default()))?.ok()?;
        let columns =
            plan.keeps_all_columns().then(|| Columns::new(&plan.states, &plan.inputs))?.ok()?;
        let data = Trajectory::new(values, columns).ok()?;
        let search = || OutlierSearch::new(&plan, options, data.rows());
        let is_clean = data.rows() > 0
            && data.incomplete_rows().is_empty()
            && (options.conventions.keep_outliers || search().find(values).is_empty());
        let (file, rows, is_bridged) =
            (self.name().to_owned(), data.rows() as u64, options.bridges_gaps);
        is_clean.then_some((data, FileReport { file, rows, trials: 1, is_bridged, ..report }))
    }
}

fn as_file(values: &[f64], shape: &[usize]) -> Result<ByteSource, ErrorKind> {
    let (shape, mut header) = (Vec::from_iter(shape.iter().map(|&size| size as u64)), Vec::new());
    let options =
        npyz::WriteOptions::new_header_only().dtype(<f64 as npyz::AutoSerialize>::default_dtype());
    options.shape(&shape).writer(&mut header).write_header_only().map_err(ErrorKind::Read)?;
    let elements = Cursor::new(bytemuck::cast_slice::<_, u8>(values).to_vec());
    Ok(ByteSource::in_memory(Cursor::new(header).chain(elements), Content::Array))
}
