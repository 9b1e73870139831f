//! NumPy arrays.

mod batches;
mod elements;
mod header;

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rayon::prelude::*;

use self::batches::{Batches, Selection, labels};
use self::elements::Elements;
use self::header::Header;
use crate::bytes::ByteSource;
use crate::limits::{HEAD_ROWS, zeros};
use crate::plan::{Column, Corrections, Plan};
use crate::prefetch::{Poll, Prefetch};
use crate::rows::{Rows, count_incomplete};
use crate::text::Missing;
use crate::{ErrorKind, FileReport, ReadOptions, Result, RowRange, TimeColumn, names};

pub(crate) struct Array {
    header: Arc<Header>,
    pub selection: Selection,
    /// The file, if its bytes are the rows just as they are wanted.
    as_stored: Option<PathBuf>,
    is_slow: bool,
    unread: Option<Batches>,
    batches: Option<Prefetch<Rows>>,
    rows_read: u64,
}

impl Array {
    pub(crate) fn open(
        source: ByteSource,
        options: &ReadOptions,
        corrections: &Corrections,
    ) -> Result<(Self, Arc<Plan>, FileReport)> {
        if options.conventions.dialect.transpose {
            return Err(ErrorKind::Invalid(
                "is an array, which is not transposed; save its transpose".to_owned(),
            )
            .into());
        }
        let path = source.on_disk.clone().map(|(path, _)| path);
        let is_slow = source.is_slow();
        let mut elements = Elements::open(source)?;
        let head = elements.next()?;
        let header = Arc::clone(&elements.header);
        let missing = Missing::new(&options.conventions.missing).rounded(header.round);
        let numbers =
            |column: usize| head[column..].iter().step_by(header.columns).take(HEAD_ROWS).copied();
        // With no names, only the first column can be taken for a clock unless others are named.
        let is_named = matches!(options.conventions.time, TimeColumn::Named(_));
        let column = |index| Column {
            name: names::unnamed(index),
            head: if index == 0 || is_named { numbers(index).collect() } else { Vec::new() },
            ..Column::default()
        };
        let columns: Vec<_> = (0..header.columns).map(column).collect();
        let labels = |columns: &[usize]| {
            labels(&head[..head.len().min(HEAD_ROWS * header.columns)], 0, &header, columns)
        };
        let plan = Arc::new(Plan::new(&columns, options, corrections, labels)?);
        let (format, columns) = (header.description.clone(), plan.columns.clone());
        let is_as_stored = header.is_native && !header.is_fortran && plan.keeps_all_columns();
        let as_stored = path.filter(|_| is_as_stored && !missing.has_numbers());
        let selection = Selection { header: Arc::clone(&header), plan: Arc::clone(&plan), missing };
        let unread = Some(Batches { elements, head: Some(head), selection: selection.clone() });
        let array =
            Self { header, selection, as_stored, is_slow, unread, batches: None, rows_read: 0 };
        Ok((array, plan, FileReport { format, columns, ..FileReport::default() }))
    }

    pub(crate) fn rows(&self) -> u64 {
        self.header.rows()
    }

    pub(crate) fn bytes_read(&self) -> u64 {
        self.header.length + self.rows_read * (self.header.columns * self.header.item) as u64
    }

    pub(crate) fn next(&mut self, patience: Option<Duration>) -> Result<Poll<Rows>> {
        // Only now is it clear that the array will not be read whole.
        if let Some(batches) = self.unread.take() {
            self.batches = Some(Prefetch::start(batches, self.is_slow)?);
        }
        let rows = self.batches.as_mut().map_or(Poll::End, |batches| batches.next(patience));
        if let Poll::Ready(rows) = &rows {
            self.rows_read += rows.len() as u64;
        }
        Ok(rows)
    }

    /// Reads `range` straight into its final buffer, on all threads. `None` if the rows need any
    /// conversion, or hold an infinity for [`Self::next`] to report.
    pub(crate) fn read_whole(&self, range: RowRange) -> Result<Option<Rows>> {
        const PART_BYTES: usize = 4 << 20;
        const CACHED_BYTES: usize = 256 << 10;
        let (header, Some(path)) = (&self.header, &self.as_stored) else { return Ok(None) };
        let rows = range.among(0, header.rows() as usize);
        let (width, row_bytes) = (header.columns, header.columns * header.item);
        let mut values: Vec<f64> = zeros((rows.len() * width) as u64)?;
        let part_rows = PART_BYTES.div_ceil(row_bytes);
        let origin = header.length + (rows.start * row_bytes) as u64;
        let read_part = |(index, part): (usize, &mut [f64])| {
            let mut file = File::open(path)?;
            file.seek(SeekFrom::Start(origin + (index * part_rows * row_bytes) as u64))?;
            let (mut incomplete, mut has_infinity) = (0, false);
            for piece in part.chunks_mut(CACHED_BYTES.div_ceil(row_bytes) * width) {
                file.read_exact(bytemuck::cast_slice_mut(piece))?;
                let count = count_incomplete(piece, width);
                has_infinity |= count > 0 && piece.iter().any(|value| value.is_infinite());
                incomplete += count;
            }
            Ok((!has_infinity).then_some(incomplete))
        };
        let parts = values.par_chunks_mut(part_rows * width).enumerate().map(read_part);
        let counts: Vec<_> = parts.collect::<std::io::Result<_>>().map_err(ErrorKind::reading)?;
        let steps = header.steps as usize;
        let starts = ((rows.start / steps + 1) * steps..rows.end).step_by(steps);
        let trial_starts = starts.map(|row| row - rows.start).collect();
        let incomplete = counts.into_iter().sum::<Option<u64>>();
        Ok(incomplete.map(|_| Rows { values, trial_starts, incomplete, ..Rows::new(width) }))
    }
}
