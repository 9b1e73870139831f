//! The series of a table, and the future inputs of each.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use nlds_model::Trajectory;

use crate::bytes::name_of;
use crate::load::cut;
use crate::plan::Corrections;
use crate::reader::Input;
use crate::rows::NO_LABEL;
use crate::text::label;
use crate::time::Hint;
use crate::{Clock, ClockKind, Data, ErrorKind, ReadOptions, Result, Time, whole};

/// The rows of one trial in [`Data`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Trial {
    /// Where they are in the trajectory.
    pub rows: Range<usize>,
    /// The file that they come from, by its place in [`Data::files`].
    pub file: usize,
    /// Its cells in the `by` columns, or else in the `trial` columns, joined by `/`.
    pub id: Option<String>,
}

/// The trials that share an id.
#[derive(Debug, Clone)]
pub struct Series<'a> {
    /// As it is first spelled. `None` if the data has no ids.
    pub id: Option<&'a str>,
    data: &'a Data,
    trials: Vec<&'a Trial>,
}

impl Data {
    /// The series, in the order in which they first appear. Data with no ids is one series.
    pub fn series(&self) -> Vec<Series<'_>> {
        let (mut places, mut all) = (HashMap::new(), Vec::new());
        for trial in &self.trials {
            let id = trial.id.as_deref();
            let place = *places.entry(key(id)).or_insert(all.len());
            if place == all.len() {
                all.push(Series { id, data: self, trials: Vec::new() });
            }
            all[place].trials.push(trial);
        }
        all
    }
}

/// What ids are matched by, whatever their case or the spelling of their numbers.
pub(crate) fn key(id: Option<&str>) -> u64 {
    id.map_or(NO_LABEL, |id| label(id.as_bytes()))
}

impl<'a> Series<'a> {
    /// A copy of its rows, with their cuts.
    ///
    /// # Errors
    /// Only if the [`Data`] has been changed so that its parts disagree.
    pub fn trajectory(&self) -> Result<Trajectory<'static>> {
        let Data { trajectory: all, cuts: all_cuts, .. } = self.data;
        let (width, mut values, mut cuts) = (all.columns().width(), Vec::new(), Vec::new());
        for Trial { rows, .. } in &self.trials {
            let [from, to] =
                [rows.start, rows.end].map(|row| all_cuts.partition_point(|cut| cut.0 < row));
            let first = values.len() / width;
            cuts.extend(
                all_cuts[from..to].iter().map(|&(row, cut)| (first + row - rows.start, cut)),
            );
            values.extend(
                all.values().get(rows.start * width..rows.end * width).ok_or(ErrorKind::NoRows)?,
            );
        }
        let steps =
            self.trials.iter().flat_map(|trial| trial.rows.clone()).map(|row| all.step(row));
        let ids = self
            .trials
            .iter()
            .filter_map(|trial| Some(all.trial_id(all.run_of(trial.rows.start)?.trial)));
        let own = Trajectory::new(values, all.columns().clone())
            .and_then(|own| own.with_steps(steps.collect()));
        Ok(cut(own.map_err(ErrorKind::from)?, &cuts).with_trial_ids(ids.collect()))
    }

    /// Each row's time for people to read. Empty without [`ReadOptions::keep_times`].
    pub fn labels(&self) -> impl Iterator<Item = Time> {
        self.trials.iter().flat_map(|trial| self.data.labels_of(trial))
    }

    /// The times of the `count` steps after its last row, as [`Data::times_after`] gives them.
    ///
    /// # Errors
    /// If the dates may be day first or month first.
    pub fn times_after(&self, count: usize) -> Result<Vec<Time>> {
        self.data.times_after_trial(self.trials.last().copied(), count)
    }

    /// The clock and the times of its last trial.
    fn end(&self) -> Option<(&'a Clock, &'a [f64])> {
        let (clock, times) = self.data.timeline(self.trials.last()?);
        Some((clock?, times))
    }
}

/// Inputs that are yet to come, with their ids and times if the file has them.
#[derive(Debug, Clone)]
pub struct FutureInputs {
    file: String,
    width: usize,
    values: Vec<f64>,
    clock: Option<Clock>,
    times: Vec<f64>,
    /// The rows of each id. Those of a file with no ids serve every series.
    rows: HashMap<u64, Range<usize>>,
}

/// The inputs that follow one series.
#[derive(Debug, Clone, PartialEq)]
pub struct NextInputs<'a> {
    /// A row per step, end to end. There are fewer than are needed if the file ends first.
    pub values: &'a [f64],
    /// The time of each step that was asked for.
    pub times: Vec<Time>,
}

impl FutureInputs {
    /// Reads the columns `options.inputs`, to follow `past`, which was read with the same
    /// `options` and with [`ReadOptions::keep_times`].
    ///
    /// # Errors
    /// As [`load`](crate::load).
    pub fn load(path: impl AsRef<Path>, options: &ReadOptions, past: &Data) -> Result<Self> {
        let (path, mut options) = (path.as_ref(), options.for_future());
        let conventions = &mut options.conventions;
        conventions.by = conventions.by.take().or(conventions.trial.take());

        conventions.clock = past.files.last().and_then(|file| file.clock.clone());
        let read = whole::read(|| Input::open(path), &options, Corrections::default(), Vec::new());
        let mut read = read.map_err(|error| error.in_file(&name_of(path)))?;
        let trials = read.trials(0).into_iter().map(|trial| (key(trial.id.as_deref()), trial.rows));
        let (rows, clock, times) =
            (trials.collect(), read.pipeline.report().clock, read.take_times());
        Ok(Self {
            file: name_of(path),
            width: read.rows.width,
            values: read.rows.values,
            clock,
            times,
            rows,
        })
    }

    /// The inputs of the `steps` that follow `series`: those with its id if the file has ids, and
    /// from the time after its last if the file has its clock. Only the first `needed` are read.
    ///
    /// # Errors
    /// If the series has no rows here, or one of the needed steps is skipped or lacks a value.
    pub fn following(
        &self,
        series: &Series<'_>,
        steps: usize,
        needed: usize,
    ) -> Result<NextInputs<'_>> {
        let gap = |step: Time| {
            let (id, step) = (series.id.map(str::to_owned), step.to_string());
            ErrorKind::NoFutureInput { id, step }.of(self.file.as_ref())
        };
        let (mut times, needed) = (series.times_after(steps)?, needed.min(steps));
        let first = || times.first().cloned().unwrap_or(Time::Missing);
        let own = self.rows.get(&key(series.id)).or(self.rows.get(&NO_LABEL));
        let mut rows = own.ok_or_else(|| gap(first()))?.clone();
        if let Some((clock, past)) = series.end().filter(|end| self.shares(end.0))
            && let Some(&last) = past.iter().rfind(|time| time.is_finite())
        {
            // Under coarse stamps the next row may have the last one's time.
            let repeats = first() == clock.label(last);
            let is_later = |&row: &usize| {
                clock.elapsed(last, self.times[row]) > 0.0 || (repeats && self.times[row] == last)
            };
            rows.start = rows.clone().find(is_later).ok_or_else(|| gap(first()))?;
            let mut before = last;
            for (step, &time) in self.times[rows.clone()].iter().take(needed).enumerate() {
                let is_finer = clock
                    .step
                    .is_some_and(|step| time != before && clock.elapsed(before, time) < step / 2.0);
                let runs_on = time.is_finite() && clock.cut(before, time).is_none() && !is_finer;
                if !runs_on && !clock.leads_to(before, time) {
                    return Err(gap(clock
                        .next(before)
                        .map_or(times[step].clone(), |next| clock.label(next))));
                }
                (times[step], before) = (clock.label(time), time);
            }
            // The file may have passed over holidays that the frequency cannot know of.
            let known = rows.len().min(needed);
            times.splice(
                known..,
                clock.after(&[past, &self.times[rows.start..][..known]].concat(), steps - known)?,
            );
        }
        let values = &self.values[rows.start * self.width..][..rows.len().min(needed) * self.width];
        match values.iter().position(|value| value.is_nan()) {
            Some(missing) => Err(gap(times[missing / self.width].clone())),
            None => Ok(NextInputs { values, times }),
        }
    }

    /// Whether the file's times can be compared with those of `clock`. Row numbers cannot.
    fn shares(&self, clock: &Clock) -> bool {
        self.clock.as_ref().is_some_and(|own| {
            let is_named_alike =
                own.column == clock.column && Hint::of_name(&own.column, true).is_some();
            own.kind == clock.kind && (own.kind != ClockKind::Number || is_named_alike)
        })
    }
}
