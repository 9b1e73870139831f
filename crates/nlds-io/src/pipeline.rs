//! Selects, cuts, counts and checks rows in time order: a whole file at once, or batch by batch.

use crate::outliers::{Outlier, OutlierSearch};
use crate::reader::Reader;
use crate::repeats::Repeats;
use crate::rows::{Rows, count_incomplete};
use crate::time::{StepCounter, StepCounts, trials};
use crate::{
    Clock, Cut, ErrorKind, FileReport, Outliers, ReadOptions, Reason, Result, Role, coverage,
};

/// Fewer rows of a stream than this say too little about its missing values.
const TELLING_ROWS: usize = 20;

pub(crate) struct Pipeline<'a> {
    pub reader: Reader<'a>,
    pub options: ReadOptions,
    /// The rows so far, in the range or not.
    pub rows_read: u64,
    steps: StepCounts,
    repeats: Repeats,
    last_time: f64,
    outliers: Option<OutlierSearch>,
    counter: StepCounter,
}

impl<'a> Pipeline<'a> {
    pub(crate) fn new(reader: Reader<'a>, options: &ReadOptions) -> Self {
        let (options, steps) = (options.clone(), StepCounts::default());
        Self {
            counter: StepCounter::new(options.conventions.clock.as_ref(), options.rows.start),
            reader,
            options,
            rows_read: 0,
            steps,
            repeats: Repeats::default(),
            last_time: f64::NAN,
            outliers: None,
        }
    }

    /// Keeps those of the next `rows` that are in the range, and returns their cuts.
    pub(crate) fn select(&mut self, rows: &mut Rows) -> Result<Vec<(usize, Cut)>> {
        self.check_order(rows)?;
        let Reader { report, inference, .. } = &mut self.reader;
        if let Some(inference) = inference {
            let copies = self.repeats.drop_copies(rows, inference.reading());
            report.leave_out(Reason::SavedTwice, copies as u64, None);
        }
        let (kept, is_first) =
            (self.options.rows.among(self.rows_read, rows.len()), report.rows == 0);
        self.rows_read += rows.len() as u64;
        report.leave_out(Reason::OutsideRange, (rows.len() - kept.len()) as u64, None);
        rows.keep(kept);
        rows.trial_starts.retain(|&row| row > 0 || !is_first);

        let mut cuts: Vec<_> = rows.trial_starts.iter().map(|&row| (row, Cut::Trial)).collect();
        if let Some(inference) = inference {
            cuts = inference.cuts(rows);
            for (is_new, trial) in trials(&rows.trial_starts, rows.len()) {
                self.last_time = if is_new { f64::NAN } else { self.last_time };
                for &time in &rows.times[inference.reading()][trial] {
                    report.repeated_times += u64::from(time == self.last_time);
                    self.last_time = time;
                }
            }
        }
        let count = |kind| cuts.iter().filter(|cut| cut.1 == kind).count() as u64;
        report.rows += rows.len() as u64;
        report.trials = report.trials.max(1) + count(Cut::Trial);
        report.holes += count(Cut::Hole);
        report.restarts += count(Cut::Restart);
        Ok(cuts)
    }

    /// Takes the outliers out of the `rows` just selected, and counts and checks what is missing.
    pub(crate) fn validate(&mut self, rows: &mut Rows, is_whole: bool) -> Result<()> {
        if !self.options.conventions.keep_outliers {
            self.remove_outliers(rows);
        }
        let Reader { report, plan, .. } = &mut self.reader;
        let is_first = report.rows == rows.len() as u64;
        let incomplete =
            rows.incomplete.unwrap_or_else(|| count_incomplete(rows.own(), rows.width));
        report.incomplete_rows += incomplete;
        report.is_bridged = self.options.bridges_gaps;

        let is_telling = incomplete > 0 && is_first && (is_whole || rows.len() >= TELLING_ROWS);
        if is_telling && self.options.states.is_none() && !self.options.bridges_gaps {
            coverage::check(rows.own(), plan, self.options.longest_lag)?;
        }
        if is_whole && incomplete > 0 && incomplete == report.rows {
            coverage::check_empty(rows.own(), plan)?;
        }
        self.check_trials()
    }

    fn remove_outliers(&mut self, rows: &mut Rows) {
        let Reader { report, plan, .. } = &mut self.reader;
        let (width, first_row) =
            (rows.width, self.options.rows.start + report.rows - rows.len() as u64);
        let names: Vec<_> = plan.states.iter().chain(&plan.inputs).collect();
        // Series that have models of their own have scales of their own.
        let starts = if plan.series_labels > 0 { &rows.trial_starts[..] } else { &[] };
        for (is_new, series) in trials(starts, rows.len()) {
            self.outliers.take_if(|_| is_new);
            let start = || OutlierSearch::new(plan, &self.options, series.len());
            let values = &mut rows.values[rows.base..][series.start * width..series.end * width];
            for Outlier { place, is_code } in self.outliers.get_or_insert_with(start).find(values) {
                let value = std::mem::replace(&mut values[place], f64::NAN);
                let first_row = first_row + (series.start + place / width) as u64;
                let column = names[place % width].clone();
                report.add_outliers(Outliers { column, is_code, count: 1, value, first_row });
                rows.incomplete = None;
            }
        }
    }

    /// The steps of the `count` rows just selected, which have these `cuts` and `times`.
    pub(crate) fn steps(
        &mut self,
        count: usize,
        cuts: &[(usize, Cut)],
        times: &[f64],
    ) -> Result<Vec<f64>> {
        // Stamps that are coarser than the rows tell no row's step.
        let clock = self.clock().filter(|_| self.reader.report.repeated_times == 0);
        Ok(self.counter.count(count, cuts, clock.as_ref().map(|clock| (clock, times)))?)
    }

    pub(crate) fn clock(&self) -> Option<Clock> {
        Some(Clock { origin: self.counter.origin, ..self.reader.inference.as_ref()?.clock() })
    }

    /// What has been made of the file so far.
    pub(crate) fn report(&self) -> FileReport {
        FileReport { clock: self.clock(), ..self.reader.report.clone() }
    }

    /// Fails if the file has ended and none of its rows was in the range. Only a stream may have none at all.
    pub(crate) fn check_end(&self, is_whole: bool) -> Result<()> {
        match (self.reader.report.rows, self.rows_read) {
            (0, 0) if is_whole => Err(ErrorKind::NoRows.into()),
            (0, rows @ 1..) => {
                Err(ErrorKind::NoRowsInRange { range: self.options.rows.to_string(), rows }.into())
            }
            _ => Ok(()),
        }
    }

    fn check_order(&mut self, rows: &Rows) -> Result<()> {
        let Some(inference) = &self.reader.inference else { return Ok(()) };
        self.steps.extend(&rows.times[inference.reading()], &rows.trial_starts);
        if self.steps.is_shuffled() {
            Err(ErrorKind::Unsorted(inference.clock().column).into())
        } else if self.steps.is_newest_first() && self.steps.moves() > 1 {
            Err(ErrorKind::NewestFirst(inference.clock().column).into())
        } else {
            Ok(())
        }
    }

    /// Refuses a panel that is sorted by time, where no trial has two rows together.
    fn check_trials(&self) -> Result<()> {
        let FileReport { rows, trials, columns, .. } = &self.reader.report;
        let is_interleaved = self.options.longest_lag > 0 && *rows >= 10 && 10 * trials > 9 * rows;
        let trial = columns.iter().find(|column| is_interleaved && column.role == Role::Trial);
        trial.map_or(Ok(()), |trial| Err(ErrorKind::InterleavedTrials(trial.name.clone()).into()))
    }
}
