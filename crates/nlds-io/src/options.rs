//! What the caller says about a table.

use std::convert::Infallible;
use std::fmt;
use std::num::NonZeroU64;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Clock, FileReport};

/// Which columns and rows to read. The default reads every numeric column as a state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ReadOptions {
    /// Columns to model. `None` takes every numeric column that has no other role.
    pub states: Option<Vec<String>>,
    /// Columns that drive the system.
    pub inputs: Vec<String>,
    /// The rows to keep of each file, counted from 0 in time order.
    pub rows: RowRange,
    /// What a model remembers of how its data is read.
    pub conventions: Conventions,
    /// The model's longest lag, to judge how many samples the default `states` lose.
    pub longest_lag: usize,
    /// Whether the model bridges missing states, so that they lose no samples.
    pub bridges_gaps: bool,
    /// Whether [`load`](crate::load) keeps each row's time.
    pub keep_times: bool,
    /// Whether the rows get their steps and the trials their ids, as [`Preprocessing`](crate::Preprocessing) may need.
    pub keep_steps: bool,
    /// The most bytes of data that [`load`](crate::load) may hold. Whatever this says, it stays
    /// within [`free_memory`](crate::free_memory).
    pub memory: Option<u64>,
    /// Whether a line of text that cannot be read is a missing row. No cell may then span lines.
    pub skip_bad_rows: bool,
    /// Other rows of the same states and inputs, end to end. They show what is usual, where a table
    /// is too short to tell its own outliers.
    pub context: Vec<f64>,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            states: None,
            inputs: Vec::new(),
            rows: RowRange::default(),
            conventions: Conventions::default(),
            longest_lag: 1,
            bridges_gaps: false,
            keep_times: false,
            keep_steps: false,
            memory: None,
            skip_bad_rows: false,
            context: Vec::new(),
        }
    }
}

impl ReadOptions {
    pub(crate) fn is_for_future(&self) -> bool {
        self.states.as_ref().is_some_and(Vec::is_empty)
    }

    /// The options for a file of future inputs, which is a plain table with no states.
    pub(crate) fn for_future(&self) -> Self {
        let mut conventions = self.conventions.clone();
        conventions.keep_outliers = true;
        (conventions.dialect.header_line, conventions.dialect.transpose) = (None, false);
        Self {
            states: Some(Vec::new()),
            inputs: self.inputs.clone(),
            conventions,
            ..Self::default()
        }
    }
}

/// How a data set is written, and marks missing values, series, trials and time.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conventions {
    /// Numbers or words that mean missing, beside an empty cell, `NA` and `NaN`.
    pub missing: Vec<String>,
    /// Whether other missing-value codes, and lone wild values, are taken as data.
    pub keep_outliers: bool,
    /// The column that labels the trials, or several with commas between them.
    pub trial: Option<String>,
    /// Likewise for series, each of which is to have a model of its own.
    pub by: Option<String>,
    /// The clock.
    pub time: TimeColumn,
    /// Settles what a text file leaves ambiguous.
    pub dialect: Dialect,
    /// The clock of earlier data, which lends its frequency and date order to a file too short
    /// to show its own.
    pub clock: Option<Clock>,
    /// The options of the fit, by name, with which the model can be fitted again.
    pub options: serde_json::Map<String, serde_json::Value>,
}

impl Conventions {
    /// These conventions, with the clock of the longest of the `files` that they have read.
    pub fn remembering(self, files: &[FileReport]) -> Self {
        let longest = files.iter().max_by_key(|file| file.rows);
        Self { clock: longest.and_then(|file| file.clock.clone()).or(self.clock), ..self }
    }
}

/// Which column is the clock.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Option<String>", into = "Option<String>")]
pub enum TimeColumn {
    /// A column of dates, else one that is named and moves like a time, else a row counter.
    #[default]
    Auto,
    /// No clock: rows are evenly spaced and in order. Spelled `none`.
    None,
    /// The column with this name, or several with commas between them, coarsest first.
    Named(String),
}

impl From<Option<String>> for TimeColumn {
    fn from(name: Option<String>) -> Self {
        match name {
            None => Self::Auto,
            Some(name) if name.trim().eq_ignore_ascii_case("none") => Self::None,
            Some(name) => Self::Named(name),
        }
    }
}

impl From<TimeColumn> for Option<String> {
    fn from(time: TimeColumn) -> Self {
        match time {
            TimeColumn::Auto => None,
            TimeColumn::None => Some("none".to_owned()),
            TimeColumn::Named(name) => Some(name),
        }
    }
}

impl FromStr for TimeColumn {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(Some(text.to_owned()).into())
    }
}

/// How a text file is written. Whatever is `None` is worked out from the file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dialect {
    /// What separates the cells.
    #[serde(with = "as_text")]
    pub delimiter: Option<Delimiter>,
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// The order of day and month in dates such as `01/02/2024`.
    pub date_order: Option<DateOrder>,
    /// Whether the first row of the table holds names, even if they look like numbers.
    pub header: Option<bool>,
    /// The encoding of a file with no byte-order mark, if it is not UTF-8.
    #[serde(with = "as_text")]
    pub encoding: Option<Encoding>,
    /// The line that holds the names, counted from 1.
    pub header_line: Option<NonZeroU64>,
    /// A `strptime` format, which is tried on dates and times before the usual ones.
    pub time_format: Option<String>,
    /// Whether time runs along the header, so that each row is a column.
    pub transpose: bool,
    /// The sheet of a workbook. By default, the first with a table.
    pub sheet: Option<String>,
}

/// An option as the text that it is parsed from.
mod as_text {
    use std::fmt::Display;
    use std::str::FromStr;

    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

    pub fn serialize<S: Serializer>(
        value: &Option<impl Display>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        value.as_ref().map(ToString::to_string).serialize(to)
    }

    pub fn deserialize<'a, T: FromStr<Err: Display>, D: Deserializer<'a>>(
        from: D,
    ) -> Result<Option<T>, D::Error> {
        let text = Option::<String>::deserialize(from)?;
        text.map(|text| text.parse().map_err(de::Error::custom)).transpose()
    }
}

/// An option's value that cannot be understood. The message says what is expected.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("expected {0}")]
pub struct ParseOptionError(&'static str);

/// What separates the cells of a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Delimiter(pub(crate) u8);

impl Delimiter {
    pub(crate) const COMMA: Self = Self(b',');
    pub(crate) const SEMICOLON: Self = Self(b';');
    /// Any run of spaces and tabs.
    pub(crate) const SPACES: Self = Self(b' ');
    /// Those that are detected, with their names. On a tie the earlier wins.
    pub(crate) const USUAL: [(Self, &str); 5] = [
        (Self::COMMA, "comma"),
        (Self(b'\t'), "tab"),
        (Self::SEMICOLON, "semicolon"),
        (Self(b'|'), "bar"),
        (Self::SPACES, "space"),
    ];
}

impl FromStr for Delimiter {
    type Err = ParseOptionError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let named = Self::USUAL.iter().find(|usual| usual.1 == text);
        match (text.as_bytes(), named) {
            (_, Some(usual)) => Ok(usual.0),
            (b"\t" | br"\t", _) => Ok(Self(b'\t')),
            (&[mark @ b' '..=b'~'], _)
                if !mark.is_ascii_alphanumeric() && !b"\".+-".contains(&mark) =>
            {
                Ok(Self(mark))
            }
            _ => Err(ParseOptionError("comma, semicolon, tab, space or a mark such as '|'")),
        }
    }
}

impl fmt::Display for Delimiter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Self::USUAL.iter().find(|usual| usual.0 == *self) {
            Some((_, name)) => f.write_str(name),
            None => char::from(self.0).fmt(f),
        }
    }
}

/// The decimal mark. The other mark may then group thousands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decimal {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl FromStr for Decimal {
    type Err = ParseOptionError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "point" | "." => Ok(Self::Point),
            "comma" | "," => Ok(Self::Comma),
            _ => Err(ParseOptionError("point or comma")),
        }
    }
}

/// The order of day and month in a date that ends with its year.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DateOrder {
    /// `31/01/2024`
    DayFirst,
    /// `01/31/2024`
    MonthFirst,
}

impl FromStr for DateOrder {
    type Err = ParseOptionError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "day-first" | "dmy" => Ok(Self::DayFirst),
            "month-first" | "mdy" => Ok(Self::MonthFirst),
            _ => Err(ParseOptionError("day-first or month-first")),
        }
    }
}

/// A text encoding, parsed from a label such as `windows-1252` or `shift_jis`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Encoding(pub(crate) &'static encoding_rs::Encoding);

impl FromStr for Encoding {
    type Err = ParseOptionError;

    fn from_str(label: &str) -> Result<Self, Self::Err> {
        encoding_rs::Encoding::for_label_no_replacement(label.as_bytes())
            .map(Self)
            .ok_or(ParseOptionError("an encoding such as windows-1252, shift_jis or utf-16le"))
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.name())
    }
}

/// Rows from `start` up to but not including `end`, parsed from `A:B`, `A:` or `:B`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowRange {
    /// The first row to keep.
    pub start: u64,
    /// The row after the last one to keep.
    pub end: Option<u64>,
}

impl RowRange {
    /// The part of the range that falls among `count` rows numbered from `first`, counted from there.
    pub(crate) fn among(self, first: u64, count: usize) -> std::ops::Range<usize> {
        let local = |row: u64| row.saturating_sub(first).min(count as u64) as usize;
        let start = local(self.start);
        start..self.end.map_or(count, local).max(start)
    }
}

impl FromStr for RowRange {
    type Err = ParseOptionError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: ParseOptionError =
            ParseOptionError("A:B, A: or :B, with whole numbers from 0 and A less than B");
        let bound = |text: &str| match text.trim() {
            "" => Ok(None),
            digits => digits.parse().map(Some).map_err(|_| FORM),
        };
        let (start, end) = text.split_once(':').ok_or(FORM)?;
        let range = Self { start: bound(start)?.unwrap_or(0), end: bound(end)? };
        if range.end.is_some_and(|end| end <= range.start) { Err(FORM) } else { Ok(range) }
    }
}

impl fmt::Display for RowRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:", self.start)?;
        self.end.map_or(Ok(()), |end| end.fmt(f))
    }
}
