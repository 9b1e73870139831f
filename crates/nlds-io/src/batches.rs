//! One file or pipe, batch by batch, in flat memory.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use nlds_model::{Columns, Preprocessing};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::bytes::{ByteSource, Content, name_of};
use crate::pipeline::Pipeline;
use crate::plan::Corrections;
use crate::prefetch::Poll;
use crate::reader::{Input, Reader};
use crate::rows::Rows;
use crate::{Clock, Cut, Error, ErrorKind, FileReport, ReadOptions, Result};

/// How long a silent pipe keeps the caller waiting.
const PATIENCE: Duration = Duration::from_millis(100);

/// What only a [`BatchReader`] needs to be told.
#[derive(Debug, Clone, Default)]
pub struct BatchOptions {
    /// Leave out a last line with no line end, since it may be half written.
    pub hold_unfinished_line: bool,
    /// Fill [`Batch::digests`].
    pub digests: bool,
}

/// Consecutive rows of a [`BatchReader`].
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Batch {
    /// How many rows the stream has given before these.
    pub rows_before: u64,
    /// The states, then the inputs, row by row. NaN marks a missing value.
    pub values: Vec<f64>,
    /// The rows, by index in this batch, from which no lag reaches back. The stream's first row
    /// is not among them, and missing values are not marked here.
    pub cuts: Vec<(usize, Cut)>,
    /// Each row's line in a text file or row in an array, counted from 1.
    pub lines: Vec<u64>,
    /// Each row's time on the [`Clock`], or NaN where its cell is empty. Empty with no clock.
    pub times: Vec<f64>,
    /// A hash of each row's trial cells, or 0 where they are empty. Empty with only one trial.
    pub labels: Vec<u64>,
    /// For each row, a hash of the values, times and trials of all rows up to and including it.
    /// Two streams with the same digest at a row have given the same rows so far, however their
    /// files are named, compressed or split into batches. Empty unless asked for.
    pub digests: Vec<u64>,
}

impl Batch {
    /// The number of rows.
    pub fn len(&self) -> usize {
        self.lines.len()
    }

    /// Whether the batch only says that a pipe is still silent.
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }
}

/// An iterator over the rows of one file or pipe, which gives them as soon as they arrive.
///
/// A silent pipe gives an empty batch ten times a second, so that the caller can look for a signal
/// to stop. The rows before a bad one come first, then its error, and then the iterator ends.
pub struct BatchReader {
    pub(crate) pipeline: Pipeline<'static>,
    /// Whether a row that contradicts what the head suggested of a column is an error at once.
    pub(crate) checks_guesses: bool,
    columns: Columns,
    total_bytes: Option<u64>,
    is_checked_at_end: bool,
    /// The digest of the rows so far, if digests are wanted.
    digest: Option<u64>,
    /// The last row as it was recorded, while rows are preprocessed.
    last_row: Option<Vec<f64>>,
    has_ended: bool,
}

impl BatchReader {
    /// Opens a file, or standard input for `-`, and reads its head. On a live pipe this waits for
    /// the first three rows.
    ///
    /// # Errors
    /// If the head is unreadable, ambiguous or past a limit, or lacks a named column.
    pub fn open(
        path: impl AsRef<Path>,
        options: &ReadOptions,
        streaming: &BatchOptions,
    ) -> Result<Self> {
        let (name, source) = (name_of(path.as_ref()), ByteSource::open(path.as_ref()));
        Self::new(&name, source, options, streaming, &Corrections::default())
    }

    /// Like [`Self::open`], for any source of bytes. Messages call it `name`.
    ///
    /// # Errors
    /// As [`Self::open`].
    pub fn from_reader(
        name: &str,
        bytes: impl Read + Send + 'static,
        options: &ReadOptions,
        streaming: &BatchOptions,
    ) -> Result<Self> {
        Self::new(
            name,
            ByteSource::from_pipe(Box::new(bytes)),
            options,
            streaming,
            &Corrections::default(),
        )
    }

    pub(crate) fn new(
        name: &str,
        source: Result<ByteSource, ErrorKind>,
        options: &ReadOptions,
        streaming: &BatchOptions,
        corrections: &Corrections,
    ) -> Result<Self> {
        let open = || {
            let source = source?;
            let is_plain = matches!(source.content, Content::Text | Content::Array);
            let total_bytes = source.on_disk.as_ref().filter(|_| is_plain).map(|file| file.1);
            let is_checked_at_end = source.is_compressed && !source.is_live;
            let holds = streaming.hold_unfinished_line;
            let mut reader = Reader::open(Input::Bytes(source), options, corrections, holds)?;
            name.clone_into(&mut reader.report.file);
            Ok(Self {
                columns: Columns::new(&reader.plan.states, &reader.plan.inputs)
                    .map_err(ErrorKind::from)?,
                pipeline: Pipeline::new(reader, options),
                checks_guesses: true,
                total_bytes,
                is_checked_at_end,
                digest: streaming.digests.then_some(0),
                last_row: None,
                has_ended: false,
            })
        };
        open().map_err(|error: Error| error.in_file(name))
    }

    /// Has the batches hold the rows as `preprocessing` makes them, all as the first of its trials.
    ///
    /// # Errors
    /// If it does not suit the columns.
    pub fn preprocess(&mut self, preprocessing: &Preprocessing) -> Result<()> {
        let columns = self.columns.preprocessed(preprocessing);
        self.columns =
            columns.map_err(|error| ErrorKind::from(error).of(self.report().file.as_ref()))?;
        Ok(())
    }

    /// The states and inputs of each row.
    pub fn columns(&self) -> &Columns {
        &self.columns
    }

    /// The clock, as the rows so far show it. Its step is known after the first batch.
    pub fn clock(&self) -> Option<Clock> {
        self.pipeline.clock()
    }

    /// What has been made of the file so far.
    pub fn report(&self) -> FileReport {
        self.pipeline.report()
    }

    /// The bytes read so far, and the length of the file unless it is compressed or a pipe.
    pub fn progress(&self) -> (u64, Option<u64>) {
        let read = self.pipeline.reader.bytes_read();
        (read.min(self.total_bytes.unwrap_or(read)), self.total_bytes)
    }

    /// Whether this is a compressed file. Damage can change its rows long before the checksum at its
    /// end shows that, so none of them can be trusted if it fails.
    pub fn is_checked_at_end(&self) -> bool {
        self.is_checked_at_end
    }

    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let pipeline = &mut self.pipeline;
        let rows_before = pipeline.reader.report.rows;
        while pipeline.options.rows.end.is_none_or(|end| pipeline.rows_read < end) {
            let mut rows = match pipeline.reader.next(Some(PATIENCE))? {
                Poll::Ready(rows) => rows,
                Poll::Idle => return Ok(Some(Batch { rows_before, ..Batch::default() })),
                Poll::End => break,
            };
            if self.checks_guesses {
                pipeline.reader.check_guesses()?;
            }
            let mut reading = 0;
            if let Some(inference) = &mut pipeline.reader.inference {
                inference.choose_order(&rows, pipeline.rows_read == 0)?;
                reading = inference.reading();
            }
            let cuts = pipeline.select(&mut rows)?;
            if rows.len() > 0 {
                // What is an outlier depends on the rows around it, and a digest must not.
                let digests =
                    self.digest.as_mut().map_or_else(Vec::new, |last| digests(&rows, last));
                pipeline.validate(&mut rows, false)?;
                let times = std::mem::take(&mut rows.times[reading]);
                let Rows { values, lines, labels, .. } = rows;
                let batch = Batch { rows_before, values, cuts, lines, times, labels, digests };
                return self.preprocessed(batch).map(Some);
            }
        }
        pipeline.check_end(false).map(|()| None)
    }

    fn preprocessed(&mut self, mut batch: Batch) -> Result<Batch> {
        let Self { columns, pipeline, last_row, .. } = self;
        if columns.preprocessing().is_none() {
            return Ok(batch);
        }
        let first = (pipeline.options.rows.start + batch.rows_before) as usize;
        columns.check_logarithms(&batch.values, first).map_err(ErrorKind::from)?;
        let steps = match columns.preprocessing().needs_steps() {
            true => pipeline.steps(batch.len(), &batch.cuts, &batch.times)?,
            false => vec![0.0; batch.len()],
        };
        let recorded =
            std::mem::replace(&mut batch.values, vec![0.0; steps.len() * columns.width()]);
        let (mut previous, mut cuts) = (last_row.as_deref(), batch.cuts.iter().peekable());
        let rows = recorded
            .chunks_exact(columns.recorded_width())
            .zip(batch.values.chunks_exact_mut(columns.width()));
        for (index, (row, out)) in rows.enumerate() {
            let is_cut = cuts.next_if(|cut| cut.0 == index).is_some();
            columns.preprocess_row(
                (previous.replace(row).filter(|_| !is_cut), row),
                (steps[index], 0),
                out,
            );
        }
        *last_row = previous.map(<[f64]>::to_vec);
        Ok(batch)
    }
}

/// Chains each row's digest on from the `last`.
fn digests(rows: &Rows, last: &mut u64) -> Vec<u64> {
    let digest = |(row, values): (usize, &[f64])| {
        let [day_first, month_first] = rows.readings(row).map(f64::to_bits);
        let label = rows.labels.get(row).copied().unwrap_or_default();
        let seed = *last ^ day_first ^ month_first.rotate_left(21) ^ label.rotate_left(42);
        *last = xxh3_64_with_seed(bytemuck::cast_slice(values), seed);
        *last
    };
    rows.values.chunks_exact(rows.width).enumerate().map(digest).collect()
}

impl Iterator for BatchReader {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        if self.has_ended {
            return None;
        }
        let batch = self.next_batch().transpose();
        self.has_ended = !matches!(batch, Some(Ok(_)));
        Some(batch?.map_err(|error| error.in_file(&self.pipeline.reader.report.file)))
    }
}
