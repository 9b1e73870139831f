//! The rows of one file in the file's order, whatever its format.

use std::sync::Arc;
use std::time::Duration;

use crate::bytes::{ByteSource, Content};
use crate::npy::Array;
use crate::plan::{Corrections, Plan};
use crate::prefetch::Poll;
use crate::rows::{Gap, NO_LABEL, Rows, Tally, trial_starts};
use crate::text::Text;
use crate::time::{FrequencyInference, Readings, StepCounts};
use crate::{Error, ErrorKind, FileReport, ReadOptions, Reason, Result, Table, typed};

/// More rows than this are not notes or a summary below a table.
const LONGEST_FOOTER: u64 = 1000;

pub(crate) type RowBatches<'a> = Box<dyn Iterator<Item = Rows> + Send + 'a>;

pub(crate) enum Format<'a> {
    Text(Text),
    Array(Array),
    /// So many rows in all, none of which has to be waited for.
    Batches {
        batches: RowBatches<'a>,
        count: usize,
    },
}

pub(crate) enum Input<'a> {
    Bytes(ByteSource),
    Table(&'a Table<'a>),
}

impl Input<'_> {
    pub(crate) fn open(path: &std::path::Path) -> Result<Self, ErrorKind> {
        ByteSource::open(path).map(Self::Bytes)
    }
}

/// Lines whose meaning depends on whether data follows them.
#[derive(Default)]
struct Pending {
    first_line: Option<u64>,
    blank: u64,
    empty_cells: u64,
    unreadable: u64,
    has_header: bool,
    /// The first line of a footer and its text, and the number of its lines.
    footer: Option<(u64, String)>,
    footer_lines: u64,
}

pub(crate) struct Reader<'a> {
    format: Format<'a>,
    pub plan: Arc<Plan>,
    pub report: FileReport,
    pub inference: Option<FrequencyInference>,
    /// How a clock of numbers has moved, if it was only guessed to be one.
    guessed: StepCounts,
    tallies: Vec<Tally>,
    pending: Pending,
    label: u64,
    last_time: Readings,
    error: Option<Error>,
    has_ended: bool,
}

impl<'a> Reader<'a> {
    pub(crate) fn open(
        input: Input<'a>,
        options: &ReadOptions,
        corrections: &Corrections,
        holds_unfinished: bool,
    ) -> Result<Self> {
        let (format, plan, report) = match input {
            Input::Table(table) => table.open(options, corrections)?,
            Input::Bytes(source @ ByteSource { content: Content::Array, .. }) => {
                let (array, plan, report) = Array::open(source, options, corrections)?;
                (Format::Array(array), plan, report)
            }
            Input::Bytes(source @ ByteSource { content: Content::Text, .. }) => {
                let (text, plan, report) =
                    Text::open(source, options, corrections, holds_unfinished)?;
                (Format::Text(text), plan, report)
            }
            Input::Bytes(source) => typed::open(source, options, corrections)?,
        };
        let inference = plan.clock.as_ref().map(|plan| {
            let clock = corrections.clock.as_ref().unwrap_or(&plan.clock);
            let mut inference = FrequencyInference::new(
                clock,
                plan.two_orders,
                options.conventions.dialect.date_order,
            );
            options.conventions.clock.iter().for_each(|earlier| inference.follow(earlier));
            inference
        });
        Ok(Self {
            format,
            tallies: vec![Tally::default(); plan.uses.len()],
            plan,
            report,
            inference,
            guessed: StepCounts::default(),
            pending: Pending::default(),
            label: NO_LABEL,
            last_time: [f64::NAN; 2],
            error: None,
            has_ended: false,
        })
    }

    /// The next rows. The rows before a bad one come first, and its error on the next call.
    pub(crate) fn next(&mut self, patience: Option<Duration>) -> Result<Poll<Rows>> {
        loop {
            if let Some(error) = self.error.take() {
                self.has_ended = true;
                return Err(error);
            }
            let rows = match &mut self.format {
                _ if self.has_ended => return Ok(Poll::End),
                Format::Text(text) => text.next(patience),
                Format::Array(array) => array.next(patience)?,
                Format::Batches { batches, .. } => batches.next().map_or(Poll::End, Poll::Ready),
            };
            match rows {
                Poll::Ready(rows) => match self.settle(rows) {
                    rows if rows.len() == 0 => {}
                    ready => return Ok(Poll::Ready(ready)),
                },
                Poll::Idle => return Ok(Poll::Idle),
                Poll::End => self.end(),
            }
        }
    }

    /// Adds what the rows so far contradict of the guesses made from the head. Says if there is any.
    pub(crate) fn correct(&self, corrections: &mut Corrections) -> bool {
        corrections.numeric.extend(self.late_numbers());
        corrections.not_clock.extend(self.refuted_clock());
        self.check_guesses().is_err()
    }

    /// The first of those contradictions as an error, for a source that cannot be read again.
    pub(crate) fn check_guesses(&self) -> Result<(), ErrorKind> {
        match (self.late_numbers().next(), self.refuted_clock()) {
            (Some(column), _) => Err(ErrorKind::LateNumbers(self.plan.name(column))),
            (_, Some(column)) => Err(ErrorKind::NotAClock(self.plan.name(column))),
            _ => Ok(()),
        }
    }

    fn late_numbers(&self) -> impl Iterator<Item = usize> {
        (0..self.tallies.len()).filter(|&column| self.tallies[column].is_numeric())
    }

    fn refuted_clock(&self) -> Option<usize> {
        let clock = self.plan.clock.as_ref()?;
        (!self.guessed.is_clock(clock.hint?)).then_some(clock.fields[0].0)
    }

    /// About how many rows there are, if the file says or its length suggests it.
    pub(crate) fn expected_rows(&self) -> Option<usize> {
        match &self.format {
            Format::Text(text) => text.expected_rows,
            Format::Array(array) => Some(array.rows() as usize),
            Format::Batches { count, .. } => Some(*count),
        }
    }

    /// The array that is being read, if it is one.
    pub(crate) fn array(&self) -> Option<&Array> {
        if let Format::Array(array) = &self.format { Some(array) } else { None }
    }

    pub(crate) fn bytes_read(&self) -> u64 {
        match &self.format {
            Format::Text(text) => text.bytes_read,
            Format::Array(array) => array.bytes_read(),
            Format::Batches { .. } => 0,
        }
    }

    fn settle(&mut self, mut rows: Rows) -> Rows {
        for (total, more) in self.tallies.iter_mut().zip(&rows.tallies) {
            total.numbers += more.numbers;
            total.words += more.words;
        }
        if self.plan.are_labels_guessed {
            self.check_ids(&mut rows);
        }
        if let Some(inference) = self.inference.as_mut().filter(|_| rows.len() > 0) {
            inference.check(&mut rows);
            inference.learn(&rows, &trial_starts(&rows.labels, &mut { self.label }));
        }
        if !rows.gaps.is_empty() || self.pending.first_line.is_some() {
            let mut filled = Rows::new(self.plan.width());
            let outcome = self.fill_gaps(&mut rows, &mut filled);
            rows = Rows { error: outcome.err().or(rows.error), ids: rows.ids, ..filled };
        }
        self.error = rows.error.take();
        if let Some(last) = rows.len().checked_sub(1) {
            self.last_time = rows.readings(last);
        }
        rows.trial_starts = trial_starts(&rows.labels, &mut self.label);
        if self.plan.clock.as_ref().is_some_and(|clock| clock.hint.is_some()) {
            self.guessed.extend(&rows.times[0], &rows.trial_starts);
        }
        rows
    }

    /// Refuses a clock that starts again just where a label that nobody named changes.
    fn check_ids(&mut self, rows: &mut Rows) {
        let changes = trial_starts(&std::mem::take(&mut rows.labels), &mut self.label);
        let Some(reading) = self.inference.as_ref().map(FrequencyInference::reading) else {
            return;
        };
        let time =
            |row: Option<usize>| row.map_or(self.last_time, |row| rows.readings(row))[reading];
        let is_newest_first = self.plan.is_newest_first;
        let goes_back = |&row: &usize| {
            let step = time(Some(row)) - time(row.checked_sub(1));
            if is_newest_first { step > 0.0 } else { step < 0.0 }
        };
        if let Some(row) = changes.into_iter().find(goes_back) {
            let ids = self.plan.labels.iter().map(|&column| self.plan.name(column));
            rows.fail_at(row, ErrorKind::SeveralSeries(ids.collect()));
        }
    }

    /// Copies `rows`, with a row of missing values for each gap that stands for a time step.
    fn fill_gaps(&mut self, rows: &mut Rows, filled: &mut Rows) -> Result<()> {
        let mut copied = 0;
        let gaps = std::mem::take(&mut rows.gaps)
            .into_iter()
            .map(|(row, line, gap)| (row, Some((line, gap))));
        for (row, gap) in gaps.chain([(rows.len(), None)]) {
            if row > copied {
                let (count, line) = self.missing_rows(rows.readings(copied))?;
                filled.pad(count as usize, line, rows)?;
                filled.extend(rows, copied..row)?;
                (copied, self.last_time) = (row, rows.readings(row - 1));
            }
            if let Some((line, gap)) = gap {
                self.note(line, gap)?;
            }
        }
        Ok(())
    }

    fn note(&mut self, line: u64, gap: Gap) -> Result<()> {
        let pending = &mut self.pending;
        match gap {
            Gap::Comment | Gap::Unfinished => {
                let reason = if gap == Gap::Comment { Reason::Comment } else { Reason::Unfinished };
                self.report.leave_out(reason, 1, Some(line));
                return Ok(());
            }
            Gap::RepeatedHeader => {
                self.report.leave_out(Reason::RepeatedHeader, 1, Some(line));
                pending.has_header = true;
            }
            Gap::Unreadable => {
                self.report.leave_out(Reason::Unreadable, 1, Some(line));
                pending.unreadable += 1;
            }
            Gap::Blank => pending.blank += 1,
            Gap::EmptyCells => pending.empty_cells += 1,
            Gap::Footer(text) => {
                pending.footer_lines += 1;
                let (first, text) = pending.footer.get_or_insert((line, text));
                if pending.footer_lines > LONGEST_FOOTER {
                    return Err(ErrorKind::StrayRow(text.clone()).at(*first));
                }
            }
        }
        pending.first_line.get_or_insert(line);
        Ok(())
    }

    /// How many rows the pending lines stand for, now that data at time `next` follows them, and
    /// their first line. An empty row stands for none if the clock runs on across it.
    fn missing_rows(&mut self, next: Readings) -> Result<(u64, u64)> {
        let pending = std::mem::take(&mut self.pending);
        let Some(line) = pending.first_line else { return Ok((0, 0)) };
        if let Some((line, text)) = pending.footer {
            return Err(ErrorKind::StrayRow(text).at(line));
        }
        let runs_on = self.inference.as_ref().is_some_and(|k| k.are_adjacent(self.last_time, next));
        let spacing = match &self.format {
            _ if runs_on => pending.blank + pending.empty_cells,
            Format::Text(text) if text.is_double_spaced() => {
                pending.blank.min(pending.empty_cells + 1)
            }
            _ => 0,
        };
        self.report.leave_out(Reason::Empty, spacing, Some(line));
        let count = pending.empty_cells + pending.unreadable + pending.blank - spacing;
        Ok((count.max(u64::from(pending.has_header && !runs_on)), line))
    }

    fn end(&mut self) {
        let Pending { first_line, blank, empty_cells, footer, footer_lines, .. } =
            std::mem::take(&mut self.pending);
        self.report.leave_out(Reason::Footer, footer_lines, footer.map(|(line, _)| line));
        self.report.leave_out(Reason::Empty, blank + empty_cells, first_line);
        self.has_ended = true;
    }
}
