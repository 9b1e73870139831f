//! The learner of one run, and what it shows as it goes.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use indicatif::ProgressBar;
use nlds_io::{Batch, Conventions, ModelFile};
use nlds_stream::{Estimate, Learner, Monitor, StreamError};
use serde_json::{Value, json};

use crate::summary;
use crate::terminal::Terminal;

/// Where results go.
#[derive(Clone, Copy)]
pub struct Outlets<'a> {
    pub output: Option<&'a Path>,
    pub conventions: &'a Conventions,
    pub every: Option<NonZeroUsize>,
    pub method: &'a str,
    pub start: Instant,
}

pub struct Session<'a> {
    pub learner: Learner,
    outlets: Outlets<'a>,
    /// Present with `--every`.
    monitor: Option<Monitor>,
    /// The count of samples in the last line printed.
    printed: Option<usize>,
    fitting: Duration,
    pub bar: ProgressBar,
}

impl<'a> Session<'a> {
    pub fn new(learner: Learner, outlets: Outlets<'a>) -> Self {
        let monitor = outlets.every.map(|_| Monitor::new(&learner));
        let (fitting, bar) = (Duration::ZERO, ProgressBar::hidden());
        Self { learner, outlets, monitor, printed: None, fitting, bar }
    }

    /// Learns the `rows` of a batch of `file`, whose first row is the file's row `offset`.
    pub fn learn(
        &mut self,
        file: &str,
        offset: u64,
        batch: &Batch,
        rows: Range<usize>,
    ) -> anyhow::Result<()> {
        let width = self.learner.columns().width();
        let mut cuts =
            batch.cuts.iter().map(|cut| cut.0).skip_while(|&row| row < rows.start).peekable();
        let mut at = rows.start;
        while at < rows.end {
            if cuts.next_if_eq(&at).is_some() {
                self.learner.cut();
            }
            let (before, samples) = (self.learner.rows(), self.learner.samples());
            let until_line =
                self.outlets.every.map_or(rows.len(), |every| every.get() - samples % every);
            let end = cuts
                .peek()
                .map_or(rows.end, |&cut| cut)
                .min(at.saturating_add(until_line))
                .min(rows.end);
            self.push(&batch.values[at * width..end * width]).map_err(|mut error| {
                let Some(row) = error.row_mut() else { return anyhow!("{file}: {error}") };
                let index = (at + row.saturating_sub(before)).min(end - 1);
                *row = (offset + batch.rows_before) as usize + index;
                anyhow!("{file}, line {}: {error}", batch.lines[index])
            })?;
            if self.monitor.is_some() && self.learner.samples() - samples == until_line {
                self.report()?;
            }
            at = end;
        }
        Ok(())
    }

    fn push(&mut self, rows: &[f64]) -> Result<(), StreamError> {
        let start = Instant::now();
        let outcome = match &mut self.monitor {
            Some(monitor) => monitor.push(&mut self.learner, rows),
            None => self.learner.push(rows),
        };
        self.fitting += start.elapsed();
        outcome
    }

    /// The estimate so far, which is also saved to `-o`.
    pub fn publish(&mut self) -> anyhow::Result<Estimate> {
        let start = Instant::now();
        let estimate = self.learner.estimate()?;
        self.fitting += start.elapsed();
        if let Some(path) = self.outlets.output {
            let conventions = self.outlets.conventions.clone();
            ModelFile { model: estimate.model.clone(), conventions }.save(path)?;
        }
        Ok(estimate)
    }

    /// Prints a line for `--every`. It has no weights while the samples so far determine none.
    fn report(&mut self) -> anyhow::Result<()> {
        use StreamError::{TooFewSamples, Unsettled, WarmUp};
        match self.publish() {
            Ok(estimate) => self.print_line(Some(&estimate)),
            Err(error)
                if matches!(
                    error.downcast_ref(),
                    Some(TooFewSamples { .. } | WarmUp { .. } | Unsettled { .. })
                ) =>
            {
                self.print_line(None)
            }
            Err(error) => Err(error),
        }
    }

    /// Prints the line for `estimate`, unless the last one was.
    pub fn print_line(&mut self, estimate: Option<&Estimate>) -> anyhow::Result<()> {
        let samples = self.learner.samples();
        let is_new = self.printed.replace(samples) != Some(samples);
        let Some(monitor) = self.monitor.as_mut().filter(|_| is_new) else { return Ok(()) };
        let errors = monitor.report(estimate);
        let rmse = (errors.samples > 0).then_some(errors.rmse);
        let line = summary::merge([
            estimate.map_or_else(
                || json!({ "weights": null, "samples": samples }),
                |found| self.json(found),
            ),
            json!({ "one_step": { "samples": errors.samples, "rmse": rmse } }),
        ]);
        Ok(self.bar.suspend(|| Terminal { json: true }.show(|| line, Vec::new))?)
    }

    /// The time spent on anything but the estimator, and on the estimator.
    pub fn seconds(&self) -> [f64; 2] {
        [self.outlets.start.elapsed() - self.fitting, self.fitting].map(|time| time.as_secs_f64())
    }

    pub fn json(&self, estimate: &Estimate) -> Value {
        let [read, fit] = self.seconds();
        summary::merge([
            summary::model::json(&estimate.model),
            json!({
                "samples": estimate.samples,
                "segments": estimate.segments,
                "dropped": estimate.dropped_names(),
                "method": self.outlets.method,
                "seconds": { "read": read, "fit": fit },
            }),
        ])
    }
}
