//! A column whose cells have a type.

use std::borrow::Cow;
use std::io::Write;

use jiff::SignedDuration;
use jiff::civil::DateTime;

use crate::time::EPOCH;

/// Nanoseconds in a day.
pub(super) const DAY: i64 = 86_400_000_000_000;

/// The cells of one column of a [`Frame`](super::Frame).
#[derive(Debug, Clone)]
pub enum Cells<'a> {
    /// NaN marks a missing one.
    Floats(Cow<'a, [f64]>),
    /// These keep all their digits as ids.
    Integers(Cow<'a, [i64]>),
    /// Dates, or dates with times.
    Times(Times<'a>),
    /// Labels or anything else, as a file would spell them.
    Text(Texts),
}

/// Moments, as NumPy and Parquet hold them.
#[derive(Debug, Clone)]
pub struct Times<'a> {
    /// Counted from 1970, in UTC if there are offsets. `i64::MIN` marks a missing one.
    pub ticks: Cow<'a, [i64]>,
    /// The length of a tick. If that is a day, they are dates alone.
    pub nanoseconds: i64,
    /// Each one's seconds east of UTC, or nothing if they have no zone.
    pub offsets: Cow<'a, [i64]>,
}

/// Cells of text, end to end.
#[derive(Debug, Clone, Default)]
pub struct Texts {
    pub(super) bytes: Vec<u8>,
    pub(super) ends: Vec<usize>,
}

impl<S: AsRef<[u8]>> FromIterator<S> for Texts {
    fn from_iter<I: IntoIterator<Item = S>>(cells: I) -> Self {
        let mut texts = Self::default();
        for cell in cells {
            texts.bytes.extend_from_slice(cell.as_ref());
            texts.ends.push(texts.bytes.len());
        }
        texts
    }
}

impl Cells<'_> {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Floats(cells) => cells.len(),
            Self::Integers(cells) => cells.len(),
            Self::Times(times) => times.ticks.len(),
            Self::Text(texts) => texts.ends.len(),
        }
    }

    /// The value of a cell, if this is a column of numbers.
    #[inline]
    pub(crate) fn number(&self, row: usize) -> Option<f64> {
        match self {
            Self::Floats(cells) => Some(cells[row]),
            Self::Integers(cells) => Some(cells[row] as f64),
            _ => None,
        }
    }

    /// Appends a cell as a file would spell it, on one line and with no quotes.
    pub(crate) fn spell(&self, row: usize, text: &mut Vec<u8>) {
        match self {
            Self::Floats(cells) if cells[row].is_nan() => {}
            Self::Floats(cells) => text.extend(zmij::Buffer::new().format(cells[row]).as_bytes()),
            Self::Integers(cells) => drop(write!(text, "{}", cells[row])),
            Self::Times(times) => times.spell(row, text),
            Self::Text(Texts { bytes, ends }) => {
                let cell = &bytes[row.checked_sub(1).map_or(0, |above| ends[above])..ends[row]];
                text.extend(
                    cell.iter().map(|&byte| if b"\r\n".contains(&byte) { b' ' } else { byte }),
                );
            }
        }
    }
}

impl Times<'_> {
    /// Seconds since 1970, unless the cell is missing.
    #[inline]
    pub(crate) fn seconds(&self, row: usize) -> Option<f64> {
        const SECOND: i64 = 1_000_000_000;
        let tick = Some(self.ticks[row]).filter(|&tick| tick != i64::MIN)?;
        if self.nanoseconds >= SECOND {
            return Some(tick as f64 * (self.nanoseconds / SECOND) as f64);
        }
        let per_second = SECOND.checked_div(self.nanoseconds)?;
        Some((tick / per_second) as f64 + (tick % per_second) as f64 / per_second as f64)
    }

    /// A time that is out of range is left a number, which the clock then refuses by its value.
    fn spell(&self, row: usize, text: &mut Vec<u8>) {
        let (tick, offset) = (self.ticks[row], self.offsets.get(row).copied());
        let local = || {
            let elapsed = i128::from(tick) * i128::from(self.nanoseconds);
            let shift = SignedDuration::from_secs(offset.unwrap_or(0));
            let elapsed = SignedDuration::try_from_nanos_i128(elapsed)?.checked_add(shift)?;
            DateTime::from(EPOCH).checked_add(elapsed).ok()
        };
        let _ = match (local(), offset) {
            _ if tick == i64::MIN => Ok(()),
            (None, _) => write!(text, "{tick}"),
            (Some(time), None) if self.nanoseconds == DAY => write!(text, "{}", time.date()),
            (Some(time), None) => write!(text, "{time}"),
            (Some(time), Some(offset)) => {
                let (sign, minutes) = (if offset < 0 { '-' } else { '+' }, offset.abs() / 60);
                write!(text, "{time}{sign}{:02}:{:02}", minutes / 60, minutes % 60)
            }
        };
    }
}
