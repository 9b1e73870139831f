//! Holds all the rows of one file, so that they can be put in time order.

use std::collections::HashMap;

use crate::limits::{check_memory, reserve};
use crate::order::{Grouping, RowOrder, Unordered};
use crate::pipeline::Pipeline;
use crate::plan::Corrections;
use crate::prefetch::Poll;
use crate::reader::{Input, Reader};
use crate::rows::{NO_LABEL, Rows};
use crate::time::{StepCounts, trials};
use crate::{ClockKind, Cut, ErrorKind, ReadOptions, Reason, Result, RowRange, Trial};

/// A file that has been through its pipeline.
pub(crate) struct WholeFile<'a> {
    pub pipeline: Pipeline<'a>,
    pub rows: Rows,
    pub cuts: Vec<(usize, Cut)>,
    ids: Ids,
}

/// How each label is first spelled, and one other way if it has several.
type Ids = HashMap<u64, (String, Option<String>)>;

impl WholeFile<'_> {
    /// Its trials, among the rows of all the files so far, of which it is number `file`.
    pub(crate) fn trials(&self, file: usize) -> Vec<Trial> {
        let Rows { labels, trial_starts, base, width, .. } = &self.rows;
        let trial = |(_, rows): (bool, std::ops::Range<usize>)| Trial {
            id: labels
                .get(rows.end - 1)
                .and_then(|label| self.ids.get(label))
                .map(|id| id.0.clone()),
            rows: base / width + rows.start..base / width + rows.end,
            file,
        };
        trials(trial_starts, self.rows.len()).map(trial).collect()
    }

    /// Refuses ids such as `aB` and `Ab`, which match, if the clock shows them to be two series.
    fn check_spellings(&self) -> Result<(), ErrorKind> {
        let (Some(inference), rows) = (&self.pipeline.reader.inference, &self.rows) else {
            return Ok(());
        };
        let (clock, times) = (inference.clock(), &rows.times[inference.reading()]);
        for (_, trial) in trials(&rows.trial_starts, rows.labels.len()) {
            if let Some((first, Some(other))) = self.ids.get(&rows.labels[trial.end - 1])
                && times[trial].windows(2).any(|pair| clock.elapsed(pair[0], pair[1]) <= 0.0)
            {
                return Err(ErrorKind::AlikeIds(first.clone(), other.clone()));
            }
        }
        Ok(())
    }

    /// Each row's time. With no clock that is its number, if the rows were moved, and else nothing.
    pub(crate) fn take_times(&mut self) -> Vec<f64> {
        let reading = self.pipeline.reader.inference.as_ref().map_or(0, |clock| clock.reading());
        std::mem::take(&mut self.rows.times[reading])
    }
}

/// Reads a file, after the `earlier` values of other files. If its head misled about a column,
/// `open` is called again to start over.
pub(crate) fn read<'a>(
    mut open: impl FnMut() -> Result<Input<'a>, ErrorKind>,
    options: &ReadOptions,
    mut corrections: Corrections,
    mut earlier: Vec<f64>,
) -> Result<WholeFile<'a>> {
    let base = earlier.len();
    let (mut pipeline, mut rows, ids) = loop {
        let source = open()?;
        let is_live = matches!(&source, Input::Bytes(source) if source.is_live);
        let mut pipeline =
            Pipeline::new(Reader::open(source, options, &corrections, false)?, options);
        let mut rows = Rows { values: earlier, base, ..Rows::new(pipeline.reader.plan.width()) };
        let ids = gather(&mut pipeline, &mut rows)?;
        if is_live {
            pipeline.reader.check_guesses()?;
        }
        if !pipeline.reader.correct(&mut corrections) {
            break (pipeline, rows, ids);
        }
        earlier = rows.values;
        earlier.truncate(base);
    };
    put_in_order(&mut pipeline, &mut rows)?;
    let cuts = pipeline.select(&mut rows)?;
    pipeline.validate(&mut rows, !corrections.is_partition)?;
    pipeline.check_end(!corrections.is_partition)?;
    let file = WholeFile { pipeline, rows, cuts, ids };
    file.check_spellings()?;
    Ok(file)
}

/// Appends the rows to `all`, and returns the id that each of their labels stands for.
fn gather(pipeline: &mut Pipeline<'_>, all: &mut Rows) -> Result<Ids> {
    let Pipeline { reader, options, rows_read, .. } = pipeline;
    // Rows that may yet be grouped have no place in the range until all of them are read.
    let (has_trials, readings) = (reader.plan.has_trials(), reader.plan.readings());
    let range = if has_trials { RowRange::default() } else { options.rows };
    let (mut ids, mut label) = (Ids::new(), NO_LABEL);
    // Refusing now spares reading a file that cannot fit, and reserving spares moving its rows.
    let expected = reader.expected_rows().map_or(0, |rows| range.among(0, rows).len());
    let (held, row_bytes) =
        (8 * all.base as u64, 8 * (all.width + readings + usize::from(has_trials)) as u64);
    let bytes = |rows: usize| held.saturating_add(row_bytes.saturating_mul(rows as u64));
    check_memory(bytes(expected), held, options.memory)?;
    if let Some(array) = reader.array().filter(|_| all.base == 0)
        && let Some(rows) = array.read_whole(range)?
    {
        let total = array.rows();
        reader.report.leave_out(Reason::OutsideRange, total - rows.len() as u64, None);
        (*rows_read, *all) = (range.start.min(total), rows);
        return Ok(ids);
    }
    reserve(&mut all.values, (expected + expected / 20).saturating_mul(all.width))?;

    let mut steps = StepCounts::default();
    while let Poll::Ready(mut rows) = reader.next(None)? {
        // Without a clock the order is known, so rows before the range need not be held.
        if readings == 0 && all.len() == 0 {
            let skipped = range.among(*rows_read, rows.len()).start;
            reader.report.leave_out(Reason::OutsideRange, skipped as u64, None);
            *rows_read += skipped as u64;
            rows.keep(skipped..rows.len());
        }
        let needed = bytes(all.len() + rows.len());
        check_memory(needed, needed, options.memory)?;
        let first = all.len();
        all.trial_starts.extend(rows.trial_starts.iter().map(|row| first + row));
        for own in &mut rows.labels {
            label = if *own == NO_LABEL { label } else { *own };
            *own = label;
        }
        for (label, id) in rows.ids.drain(..).filter(|_| has_trials) {
            let (first, other) = ids.entry(label).or_insert_with(|| (id.clone(), None));
            if *first != id {
                *other = Some(id);
            }
        }
        rows.lines.clear();
        all.extend(&rows, 0..rows.len())?;
        if let Some(end) = range.end {
            steps.extend(&rows.times[0], &rows.trial_starts);
            let is_open = reader.inference.as_ref().is_some_and(|clock| clock.is_open());
            if *rows_read + all.len() as u64 >= end
                && !is_open
                && steps.never_falls()
                && !steps.has_repeats()
            {
                break;
            }
        }
    }
    Ok(ids)
}

/// Orders the rows in each reading of their dates that is possible, and keeps the one that fits best.
fn put_in_order(pipeline: &mut Pipeline<'_>, rows: &mut Rows) -> Result<()> {
    let Pipeline { reader: Reader { inference, plan, report, .. }, options, .. } = pipeline;
    // With no lags and no clock, nothing ties a row to its place.
    let is_free = options.longest_lag == 0 && inference.is_none();
    let grouping =
        if plan.series_labels > 0 || is_free { Grouping::Always } else { Grouping::IfRunningOn };
    let kind = inference.as_ref().map_or(ClockKind::Number, |inference| inference.clock().kind);
    let order =
        |reading: usize| Unordered { rows, times: &rows.times[reading], kind }.order(grouping);
    let order = match inference {
        None => order(0),
        Some(inference) => {
            let (mut orders, mut breaks): ([Option<RowOrder>; 2], [Vec<usize>; 2]) =
                Default::default();
            for reading in inference.readings() {
                orders[reading] = order(reading);
                let moved = orders[reading].as_ref().map(RowOrder::flatten);
                let moved = moved.map(|(order, starts)| {
                    (Vec::from_iter(order.iter().map(|&row| rows.times[reading][row])), starts)
                });
                let (times, starts) = moved
                    .as_ref()
                    .map_or((&rows.times[reading], &rows.trial_starts), |(times, starts)| {
                        (times, starts)
                    });
                if moved.is_some() {
                    inference.relearn(reading, times, starts);
                }
                inference.infer(usize::MAX);
                if inference.is_open() {
                    breaks[reading] = inference.breaks(reading, times, starts);
                }
            }
            if inference.is_open() {
                let cost = |r: usize| {
                    (orders[r].as_ref().is_some_and(|order| order.is_sorted), breaks[r].len())
                };
                inference
                    .favour([cost(0), cost(1)], breaks[0] == breaks[1] && orders[0] == orders[1])?;
            }
            orders[inference.reading()].take()
        }
    };

    // Each series has a model of its own, and so a range of its own.
    let range = (plan.series_labels > 0).then(|| std::mem::take(&mut options.rows));
    let range = range.filter(|range| *range != RowRange::default());
    let as_they_are = || RowOrder {
        trials: trials(&rows.trial_starts, rows.len()).map(|trial| trial.1.collect()).collect(),
        ..RowOrder::default()
    };
    let Some(mut order) = order.or_else(|| range.map(|_| as_they_are())) else { return Ok(()) };
    // An empty row belongs to no series of those around it. The clock shows what each one lacks.
    let times = inference
        .as_ref()
        .filter(|_| order.is_grouped || order.is_sorted)
        .map(|inference| &rows.times[inference.reading()]);
    let is_empty = |&row: &usize| {
        times.is_some_and(|times| times[row].is_nan())
            && rows.row(row).iter().all(|value| value.is_nan())
    };
    let empty = (0..rows.len()).filter(is_empty).count();
    report.leave_out(Reason::Empty, empty as u64, None);
    for trial in &mut order.trials {
        trial.retain(|row| !is_empty(row));
        *trial = trial[range.unwrap_or_default().among(0, trial.len())].to_vec();
    }
    let (kept, starts) = order.flatten();
    if let Some(range) = range.filter(|_| kept.is_empty()) {
        return Err(
            ErrorKind::NoRowsInRange { range: range.to_string(), rows: rows.len() as u64 }.into()
        );
    }
    report.leave_out(Reason::OutsideRange, (rows.len() - empty - kept.len()) as u64, None);
    (report.reversed, report.sorted, report.grouped) =
        (order.is_reversed, order.is_sorted, order.is_grouped);
    rows.select(&kept);
    rows.trial_starts = starts;
    if inference.is_none() {
        rows.times[0] = kept.into_iter().map(|row| row as f64).collect();
    }
    Ok(())
}
