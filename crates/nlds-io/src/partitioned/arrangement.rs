//! The order of the partitions, and what happens where they meet.

use std::collections::{HashMap, HashSet};

use nlds_model::Trajectory;
use serde::{Deserialize, Serialize};

use super::{Place, Schema, last};
use crate::series::key;
use crate::{ClockKind, Cut, ErrorKind, FileReport, Result, Trial};

/// What the other partitions need to know of one.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Edges {
    report: FileReport,
    spans: Vec<Span>,
    /// Its last rows since any cut, and their times.
    tail: Vec<f64>,
    tail_times: Vec<f64>,
    has_cuts: bool,
    last_trial_rows: usize,
}

/// Rows of one trial through which the clock does not go back.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Span {
    id: Option<String>,
    /// Its first and last time, or NaN.
    times: [f64; 2],
}

impl Edges {
    pub(super) fn new(
        trajectory: &Trajectory<'_>,
        report: FileReport,
        times: &[f64],
        (trials, cuts): (&[Trial], &[(usize, Cut)]),
        reach: usize,
    ) -> Self {
        let (rows, width) = (trajectory.rows(), trajectory.columns().width());
        let starts = cuts.iter().filter(|cut| cut.1 != Cut::Hole && cut.0 < rows).map(|cut| cut.0);
        let span = |(start, end): (usize, usize)| {
            let known =
                || times.get(start..end).into_iter().flatten().filter(|time| time.is_finite());
            let times =
                [known().next(), known().next_back()].map(|time| *time.unwrap_or(&f64::NAN));
            let trial = &trials[trials.partition_point(|trial| trial.rows.end <= start)];
            Span { id: trial.id.clone(), times }
        };
        let last_cut = cuts.last().map_or(0, |cut| cut.0);
        let tail = last(last_cut..rows, reach);
        Self {
            report,
            spans: starts.clone().zip(starts.skip(1).chain([rows])).map(span).collect(),
            tail: trajectory.values()[tail.start * width..].to_vec(),
            tail_times: times.get(tail).unwrap_or_default().to_vec(),
            has_cuts: last_cut > 0,
            last_trial_rows: trials.last().map_or(0, |trial| trial.rows.len()),
        }
    }
}

/// The partitions as one table.
#[derive(Debug, Clone)]
pub struct Arrangement {
    /// Those that have rows, in time order, each with its number.
    pub places: Vec<(usize, Place)>,
    /// What was made of the whole.
    pub report: FileReport,
    /// The distinct ids of the trials, in order.
    pub trial_ids: Vec<String>,
}

impl Schema {
    /// Puts in order the partitions with these `edges`, which were read with this `reach`.
    ///
    /// # Errors
    /// If no order of them has each series in one piece, with its times rising.
    pub fn arrange(&self, edges: &[Edges], reach: usize) -> Result<Arrangement> {
        let mut order: Vec<_> =
            edges.iter().enumerate().filter(|part| part.1.report.rows > 0).collect();
        let is_in_order = self.are_in_order(&order);
        if !is_in_order {
            order.sort_by(|a, b| a.1.spans[0].times[0].total_cmp(&b.1.spans[0].times[0]));
            if !self.are_in_order(&order) {
                return Err(ErrorKind::UnorderedPartitions.of(self.head.file.as_ref()));
            }
        }
        let empty = edges.iter().filter(|edges| edges.report.rows == 0);
        let mut report =
            self.report(order.iter().map(|part| part.1).chain(empty).map(|edges| &edges.report));
        report.sorted |= !is_in_order;
        if let Some(clock) = report.clock.as_mut().filter(|clock| clock.origin.is_some()) {
            let saved = self.conventions.clock.as_ref().and_then(|clock| clock.origin);
            let first =
                order.first().map(|part| part.1.spans[0].times[0]).filter(|time| time.is_finite());
            clock.origin = saved.or(first).or(clock.origin);
        }

        // Stamps that are coarser than the rows tell no row's step.
        let clock = report.clock.clone().filter(|_| report.repeated_times == 0);
        let (mut places, mut next, mut earlier) =
            (Vec::new(), Place { clock, ..Place::default() }, None);
        let (mut seen, mut trial_ids) = (HashSet::new(), Vec::new());
        for (index, edges) in order {
            next.cut =
                earlier.map_or(Some(Cut::Trial), |earlier| self.cut(earlier, &edges.spans[0]));
            if next.cut.is_some() {
                (next.carried, next.carried_times) = Default::default();
            }
            if next.cut == Some(Cut::Trial) {
                next.trial += usize::from(earlier.is_some());
                (next.trial_rows, next.id) = (0, edges.spans[0].id.clone());
            } else {
                report.trials -= 1;
            }
            report.holes += u64::from(next.cut == Some(Cut::Hole));
            report.restarts += u64::from(next.cut == Some(Cut::Restart));
            next.rows = edges.report.rows as usize;
            places.push((index, next.clone()));
            self.advance(&mut next, edges, reach);
            let ids = edges.spans.iter().filter_map(|span| span.id.as_deref());
            trial_ids.extend(ids.filter(|id| seen.insert(*id)).map(str::to_owned));
            earlier = edges.spans.last();
        }
        if self.has_whole_trials && trial_ids.is_empty() {
            trial_ids = (1..=report.trials).map(|trial| trial.to_string()).collect();
        }
        Ok(Arrangement { places, report, trial_ids })
    }

    /// Moves `place` to the end of the partition with these `edges`.
    fn advance(&self, place: &mut Place, edges: &Edges, reach: usize) {
        if edges.has_cuts {
            (place.carried, place.carried_times) = Default::default();
        }
        let keep = |kept: &mut Vec<f64>, more: &[f64], count: usize| {
            kept.extend(more);
            kept.drain(..kept.len().saturating_sub(count));
        };
        keep(&mut place.carried, &edges.tail, reach * self.columns.width());
        keep(&mut place.carried_times, &edges.tail_times, reach);
        if edges.report.trials > 1 {
            (place.trial_rows, place.id) = (0, edges.spans.last().and_then(|span| span.id.clone()));
        }
        place.first_row += place.rows;
        place.trial += edges.report.trials as usize - 1;
        place.trial_rows += edges.last_trial_rows;
    }

    /// The cut between the last span of one partition and the first of the next.
    fn cut(&self, earlier: &Span, later: &Span) -> Option<Cut> {
        let [own, other] = [later, earlier].map(|span| key(span.id.as_deref()));
        if self.has_whole_trials || (later.id.is_some() && own != other) {
            return Some(Cut::Trial);
        }
        let (from, to) = (earlier.times[1], later.times[0]);
        let is_saved_twice = from == to && self.head.repeated_times == 0;
        self.head.clock.as_ref()?.cut(from, to).or(is_saved_twice.then_some(Cut::Hole))
    }

    /// Whether each series that begins with a partition is new, or starts again from the same time.
    /// Any other is a piece of one that lies elsewhere.
    fn are_in_order(&self, order: &[(usize, &Edges)]) -> bool {
        if self.head.clock.as_ref().is_none_or(|clock| clock.kind == ClockKind::TimeOfDay) {
            return true;
        }
        let (mut starts, mut at_edges) = (HashMap::<u64, Vec<f64>>::new(), Vec::new());
        let mut earlier = None;
        for (_, Edges { spans, .. }) in order {
            let cut = earlier.map(|earlier| self.cut(earlier, &spans[0]));
            let runs_on = matches!(cut, Some(None | Some(Cut::Hole)));
            for span in spans.iter().skip(usize::from(runs_on)) {
                starts.entry(key(span.id.as_deref())).or_default().push(span.times[0]);
            }
            at_edges
                .extend((cut.is_some() && !runs_on && !self.has_whole_trials).then_some(&spans[0]));
            earlier = spans.last();
        }
        at_edges.into_iter().all(|span| {
            let all = &starts[&key(span.id.as_deref())];
            all.len() == 1 || all.iter().filter(|&&start| start == span.times[0]).nth(1).is_some()
        })
    }
}
