//! NumPy arrays.

mod elements;
mod header;

use std::{
    fs::File,
    io::{Read, Seek, SeekFrom},
    path::PathBuf,
    sync::Arc,
};

use elements::Elements;
use nlds_linalg::all_finite;
use rayon::prelude::*;

use crate::{
    FileReport, Problem, ReadOptions, Result, RowRange,
    limits::{HEAD_ROWS, zeros},
    names,
    plan::{Column, Corrections, Kind, Plan, Use},
    rows::{NO_LABEL, Poll, Rows, count_incomplete, number_label},
    source::Source,
    text::Missing,
};

pub(crate) struct Array {
    elements: Elements,
    /// The first rows, which were read to make the plan.
    head: Option<Vec<f64>>,
    plan: Arc<Plan>,
    missing: Missing,
    path: Option<PathBuf>,
}

/// The rows of an array that needed no conversion.
pub(crate) struct Whole {
    pub values: Vec<f64>,
    pub trial_starts: Vec<usize>,
    pub incomplete_rows: u64,
}

impl Array {
    pub(crate) fn open(
        source: Source,
        options: &ReadOptions,
        corrections: &Corrections,
    ) -> Result<(Self, Arc<Plan>, FileReport)> {
        let path = source.on_disk.clone().map(|(path, _)| path);
        let mut elements = Elements::open(source)?;
        let head = elements.next()?;
        let header = &elements.header;
        let missing = Missing::new(&options.conventions.missing).rounded(header.round);
        let numbers =
            |column: usize| head[column..].iter().step_by(header.columns).take(HEAD_ROWS).copied();
        let column = |index| Column {
            name: names::unnamed(index),
            alias: None,
            is_index: false,
            kind: Kind::Number,
            // With no names, only the first column can be taken for a clock.
            head: if index == 0 { numbers(0).collect() } else { Vec::new() },
        };
        let columns: Vec<_> = (0..header.columns).map(column).collect();
        let trial_starts = |trial: Option<usize>| {
            let cells = numbers(trial.unwrap_or(0)).map(|cell| trial.map(|_| cell));
            let labels =
                cells.zip(0..).map(|(cell, row)| label(row / header.steps, cell)).collect();
            Rows { labels, ..Rows::default() }.trial_starts(&mut { NO_LABEL })
        };
        let plan = Arc::new(Plan::new(&columns, options, corrections, trial_starts)?);
        let (format, columns) = (header.description.clone(), plan.columns.clone());
        let array = Self { elements, head: Some(head), plan: Arc::clone(&plan), missing, path };
        Ok((array, plan, FileReport { format, columns, ..FileReport::default() }))
    }

    pub(crate) fn rows(&self) -> u64 {
        self.elements.header.rows()
    }

    pub(crate) fn bytes_read(&self) -> u64 {
        let header = &self.elements.header;
        header.length + self.elements.next_row * (header.columns * header.item) as u64
    }

    pub(crate) fn next(&mut self) -> Poll<Rows> {
        match self.head.take().map_or_else(|| self.elements.next(), Ok) {
            Ok(values) if values.is_empty() => Poll::End,
            Ok(values) => Poll::Ready(self.select(values)),
            Err(problem) => Poll::Ready(Rows { error: Some(problem.into()), ..Rows::default() }),
        }
    }

    fn keeps_all_columns(&self) -> bool {
        self.plan.uses.iter().enumerate().all(|(column, &action)| action == Use::Value(column))
    }

    /// Puts the columns of the rows just read to their uses.
    fn select(&self, mut all: Vec<f64>) -> Rows {
        let (header, plan) = (&self.elements.header, &self.plan);
        let count = all.len() / header.columns;
        let first = self.elements.next_row - count as u64;
        let mut rows = Rows::new(plan.width());
        rows.lines = (first + 1..).take(count).collect();
        let cells = |column: usize| all[column..].iter().step_by(header.columns).copied();
        let trial = plan.uses.iter().position(|&action| action == Use::Trial);
        if trial.is_some() || header.trials > 1 {
            let cells = cells(trial.unwrap_or(0)).map(|cell| trial.map(|_| cell));
            rows.labels =
                cells.zip(first..).map(|(cell, row)| label(row / header.steps, cell)).collect();
        }
        if let Some(clock) = &plan.clock {
            rows.times[0] = cells(clock.column).collect();
        }
        self.missing.mask_all(&mut all);
        let is_infinite = |&(index, value): &(usize, &f64)| {
            value.is_infinite() && plan.uses[index % header.columns] != Use::Skip
        };
        let infinity = (!all_finite(&all)).then(|| all.iter().enumerate().find(is_infinite));
        let infinity = infinity.flatten().map(|(index, value)| (index, value.to_string()));

        if self.keeps_all_columns() {
            rows.values = all;
        } else {
            let mut sources = vec![0; plan.width()];
            for (column, action) in plan.uses.iter().enumerate() {
                if let Use::Value(place) = *action {
                    sources[place] = column;
                }
            }
            rows.values.reserve(count * plan.width());
            for row in all.chunks_exact(header.columns) {
                rows.values.extend(sources.iter().map(|&column| row[column]));
            }
        }
        if let Some((index, value)) = infinity {
            let column = plan.name(index % header.columns);
            rows.fail_at(index / header.columns, Problem::Infinite { column, value });
        }
        rows
    }

    /// Reads `range` straight into its final buffer, on all threads. `None` if the rows need any
    /// conversion, or hold an infinity for [`Self::next`] to report.
    pub(crate) fn read_whole(&self, range: RowRange) -> Result<Option<Whole>> {
        const PART_BYTES: usize = 4 << 20;
        const CACHED_BYTES: usize = 256 << 10;
        let header = &self.elements.header;
        let is_as_stored = header.is_native && !header.is_fortran && self.keeps_all_columns();
        let Some(path) = self.path.as_ref().filter(|_| is_as_stored && !self.missing.has_numbers())
        else {
            return Ok(None);
        };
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
        let counts: Vec<_> = parts.collect::<std::io::Result<_>>().map_err(Problem::reading)?;
        let steps = header.steps as usize;
        let starts = ((rows.start / steps + 1) * steps..rows.end).step_by(steps);
        let trial_starts = starts.map(|row| row - rows.start).collect();
        let incomplete_rows = counts.into_iter().sum::<Option<u64>>();
        Ok(incomplete_rows.map(|incomplete_rows| Whole { values, trial_starts, incomplete_rows }))
    }
}

/// The label of a row in the array's `trial`th slice, with this cell in the trial column.
fn label(trial: u64, cell: Option<f64>) -> u64 {
    match cell.map(number_label) {
        None => trial + 1,
        Some(NO_LABEL) => NO_LABEL,
        Some(label) => label ^ trial,
    }
}
