//! A clock: where it breaks, how its times are written, and how it goes on.

use std::fmt;

use jiff::SignedDuration;
use jiff::civil::DateTime;
use serde::{Deserialize, Serialize};

use super::frequency::tidy;
use super::{Calendar, DAY, EPOCH, HOLE, HOUR};
use crate::{DateOrder, ErrorKind, Result};

/// A clock of working days may skip this many of them in turn, as holidays.
const HOLIDAYS: u64 = 3;

/// Why no lag reaches back from a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cut {
    /// The trial changed.
    Trial,
    /// The clock took over 1.5 usual steps.
    Hole,
    /// The clock stepped back.
    Restart,
}

/// What the values of a clock count.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClockKind {
    /// Whatever the column counts.
    Number,
    /// Seconds since 1970, in UTC if the dates have an offset.
    Date,
    /// Seconds since midnight.
    TimeOfDay,
    /// Seconds since a start, which run on past 24 hours.
    Elapsed,
}

/// The clock of a table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Clock {
    /// The column that holds it.
    pub column: String,
    /// What its values count.
    pub kind: ClockKind,
    /// The median step forward, once the clock has moved.
    pub step: Option<f64>,
    /// The step in calendar months, if it is monthly, quarterly or yearly.
    pub months: Option<u16>,
    /// The weekdays that it skips, as bits from Monday up.
    pub days_off: u8,
    /// Seconds east of UTC, if the dates say.
    pub utc_offset: Option<i32>,
    /// The order of day and month, if the spelling leaves it open and the column has settled it.
    pub date_order: Option<DateOrder>,
    /// Whether both orders fit so far. They then cut the rows alike, but continue differently.
    pub ambiguous: bool,
    /// Which times its step lands on.
    #[serde(default)]
    pub calendar: Calendar,
    /// Whether its times are local midnights, whatever their offsets.
    #[serde(default)]
    pub whole_days: bool,
    /// The `strptime` format of its dates, if they are not in a usual one.
    #[serde(default)]
    pub format: Option<String>,
    /// The time of step 0, if steps have been counted for seasons or a trend.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<f64>,
}

/// A time for people to read: a number, or ISO 8601 text.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Time {
    /// A count or a measurement.
    Number(f64),
    /// A date, a time, or a count of steps ahead such as `+2`.
    Text(String),
    /// The row's clock cell is empty.
    Missing,
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
            Self::Missing => f.pad(""),
        }
    }
}

impl Clock {
    pub(crate) fn new(column: String, kind: ClockKind) -> Self {
        Self {
            column,
            kind,
            step: None,
            months: None,
            days_off: 0,
            utc_offset: None,
            date_order: None,
            ambiguous: false,
            calendar: Calendar::Even,
            whole_days: false,
            format: None,
            origin: None,
        }
    }

    /// The break, if any, between consecutive rows at these times.
    pub fn cut(&self, earlier: f64, later: f64) -> Option<Cut> {
        self.cut_across(earlier, later, 0)
    }

    /// The same, with `untimed` rows between the two.
    pub(crate) fn cut_across(&self, earlier: f64, later: f64, untimed: u64) -> Option<Cut> {
        let elapsed = self.elapsed(earlier, later);
        if elapsed < 0.0 {
            return Some(Cut::Restart);
        }
        let step = self.step?;
        let is_hole = elapsed > (HOLE + untimed as f64) * step;
        // A clock of working days runs on over its days off and its holidays.
        let is_excused = || {
            let between =
                (1..(elapsed / DAY).round() as u32).map(|days| earlier + f64::from(days) * DAY);
            let mut working = between.take(366).filter(|&time| !self.is_off(time));
            self.days_off != 0
                && step > DAY / 2.0
                && working.nth((HOLIDAYS + untimed) as usize).is_none()
        };
        (is_hole && !is_excused()).then_some(Cut::Hole)
    }

    pub(crate) fn elapsed(&self, earlier: f64, later: f64) -> f64 {
        let elapsed = later - earlier;
        match self.kind {
            ClockKind::TimeOfDay if elapsed.abs() > DAY / 2.0 => elapsed - DAY.copysign(elapsed),
            _ => elapsed,
        }
    }

    pub(super) fn offset(&self) -> f64 {
        self.utc_offset.map_or(0.0, f64::from)
    }

    /// `time` as a clock on the wall shows it.
    pub(super) fn wall(&self, time: f64) -> f64 {
        let wall = time + self.offset();
        if !self.whole_days || self.utc_offset.is_none() {
            return wall;
        }
        // Midnight in summer time is an hour from midnight at the winter offset.
        Some((wall / DAY).round() * DAY).filter(|day| (day - wall).abs() <= HOUR).unwrap_or(wall)
    }

    pub(super) fn local(&self, time: f64) -> Option<DateTime> {
        let micros = (self.wall(time) * 1e6).round() as i64;
        DateTime::from(EPOCH).checked_add(SignedDuration::from_micros(micros)).ok()
    }

    /// `time` for people to read.
    pub fn label(&self, time: f64) -> Time {
        let local = match self.local(time) {
            _ if !time.is_finite() => return Time::Missing,
            Some(local) if self.kind != ClockKind::Number => local,
            _ => return Time::Number(time),
        };
        let is_day = (self.whole_days || self.step.is_none()) && self.wall(time) % DAY == 0.0;
        Time::Text(match (self.kind, self.utc_offset) {
            (ClockKind::TimeOfDay, _) => local.time().to_string(),
            (ClockKind::Elapsed, _) => {
                let hours = local.duration_since(EPOCH.into()).as_hours();
                format!("{hours:02}{}", local.strftime(":%M:%S%.f"))
            }
            _ if is_day => local.date().to_string(),
            (_, None) => local.to_string(),
            (_, Some(offset)) => {
                let (sign, minutes) =
                    (if offset < 0 { '-' } else { '+' }, offset.unsigned_abs() / 60);
                format!("{local}{sign}{:02}:{:02}", minutes / 60, minutes % 60)
            }
        })
    }

    /// The times of the `count` rows that would follow rows at `times`. A clock that gives
    /// several rows one time, as a year does its quarters, goes on doing so. Where the
    /// frequency does not tell the times, or does not suit these rows, the steps are counted: `+1`, `+2`.
    ///
    /// # Errors
    /// If the dates may be day first or month first.
    pub fn after(&self, times: &[f64], count: usize) -> Result<Vec<Time>> {
        if self.ambiguous {
            return Err(ErrorKind::AmbiguousDates(self.column.clone()).into());
        }
        let known = times.iter().rposition(|time| time.is_finite()).map_or(0, |last| last + 1);
        let mut runs = times[..known].chunk_by(|a, b| a == b).rev().map(<[f64]>::len);
        let rows_at_last = runs.next().unwrap_or(1);
        let rows_per_step = runs.take(3).min().unwrap_or(1);
        let rows_ahead = rows_at_last.min(rows_per_step) + times.len() - known;
        let next = |&time: &f64| self.next(time).map(|next| tidy(next, time.abs()));
        // One series of a table need not keep the frequency of the rest.
        let steps = times.array_windows().filter(|&&[from, to]| self.elapsed(from, to) > 0.0);
        let is_regular = self.score(&Vec::from_iter(steps.copied())).1;
        let last = times[..known].last().copied().filter(|last| is_regular && next(last).is_some());
        let later = std::iter::successors(last, next)
            .flat_map(|time| std::iter::repeat_n(time, rows_per_step));
        let mut labels = later.skip(rows_ahead).map(|time| self.label(time));
        Ok((1..=count)
            .map(|step| labels.next().unwrap_or_else(|| Time::Text(format!("+{step}"))))
            .collect())
    }
}
