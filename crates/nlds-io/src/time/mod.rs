//! Clocks: reading them, finding their usual step, and cutting the rows where they break.

mod clock;
mod counter;
mod fields;
mod frequency;
mod inference;
mod parse;
mod steps;

pub use clock::{Clock, ClockKind, Cut, Time};
pub(crate) use counter::StepCounter;
pub(crate) use fields::{Field, join};
pub use frequency::Calendar;
pub(crate) use inference::FrequencyInference;
pub(crate) use parse::{DateParser, IMPOSSIBLE, Readings};
pub(crate) use steps::{Hint, StepCounts};

/// A step of more than this many usual steps is a hole.
pub(crate) const HOLE: f64 = 1.5;
const HOUR: f64 = 3600.0;
const DAY: f64 = 86_400.0;
pub(crate) const EPOCH: jiff::civil::Date = jiff::civil::date(1970, 1, 1);

/// The rows of each trial, and whether it is one of those that begin at `starts`.
pub(crate) fn trials(
    starts: &[usize],
    rows: usize,
) -> impl Iterator<Item = (bool, std::ops::Range<usize>)> + Clone {
    let bounds = [(false, 0)].into_iter().chain(starts.iter().map(|&start| (true, start)));
    let ends = starts.iter().copied().chain([rows]);
    let trials = bounds.zip(ends).map(|((is_new, start), end)| (is_new, start..end));
    trials.filter(|(_, trial)| !trial.is_empty())
}

/// The usual length of those `steps` that move, whichever way.
pub(crate) fn median(steps: impl Iterator<Item = f64>) -> Option<f64> {
    let mut steps: Vec<_> = steps.filter(|step| step.is_normal()).map(f64::abs).collect();
    let middle = steps.len().checked_sub(1)? / 2;
    Some(*steps.select_nth_unstable_by(middle, f64::total_cmp).1)
}
