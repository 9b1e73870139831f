//! What can go wrong with a file, and where.

use std::path::Path;
use std::{fmt, io};

use nlds_model::ModelError;

use crate::limits::{MAX_COLUMNS, MAX_LINE_BYTES, MAX_WORKBOOK_BYTES};
use crate::{Argument, Remedy};

/// The result of reading or writing a file.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An [`ErrorKind`] with the file, and where known the line, that has it.
#[derive(Debug)]
pub struct Error {
    file: String,
    line: Option<u64>,
    kind: Box<ErrorKind>,
}

impl Error {
    /// The file's name as it was given, or `stdin`.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The line of a text file or the row of an array, counted from 1.
    pub fn line(&self) -> Option<u64> {
        self.line
    }

    /// The cause.
    pub fn kind(&self) -> &ErrorKind {
        &self.kind
    }

    /// The way out, if an option offers one.
    pub fn remedy(&self) -> Option<Remedy> {
        self.kind.remedy()
    }

    /// The place, the cause and the remedy, whose arguments `word` writes.
    pub fn worded(&self, word: impl Fn(&Argument) -> String) -> String {
        let place = match self.line {
            Some(line) => format!("{}, line {line}: ", self.file),
            None if self.file.is_empty() => String::new(),
            None => format!("{}: ", self.file),
        };
        let remedy = self.remedy().map(|remedy| format!("; {}", remedy.worded(word)));
        format!("{place}{}{}", self.kind, remedy.unwrap_or_default())
    }

    pub(crate) fn in_file(mut self, file: &str) -> Self {
        file.clone_into(&mut self.file);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.worded(Argument::to_string))
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self.kind() {
            ErrorKind::Read(cause) | ErrorKind::Write(cause) => Some(cause),
            _ => None,
        }
    }
}

impl From<ErrorKind> for Error {
    fn from(kind: ErrorKind) -> Self {
        Self { file: String::new(), line: None, kind: Box::new(kind) }
    }
}

/// The cause of an [`Error`]. A way out that needs no option is part of its message.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message documents its variant and fields")]
pub enum ErrorKind {
    #[error("cannot be read: {0}")]
    Read(io::Error),
    #[error("cannot be written: {0}")]
    Write(io::Error),
    #[error("is cut short or damaged ({0}); copy or make it again")]
    Damaged(String),
    #[error("is {0}; save the table as CSV, Parquet, .xlsx or a NumPy .npy array")]
    OtherFormat(&'static str),
    #[error("needs the cargo feature `{0}` of nlds or nlds-io; turn it on, or use CSV")]
    NeedsFeature(&'static str),
    #[error("inflates to over {} GiB, the limit for a workbook; save its sheet as CSV", MAX_WORKBOOK_BYTES >> 30)]
    WorkbookTooLarge,
    #[error("has no sheet {name:?}, only {sheets:?}")]
    UnknownSheet { name: String, sheets: Vec<String> },
    #[error("is binary, or UTF-16 text with no byte-order mark")]
    Binary,
    #[error("holds {0}; save an array of real numbers with one to three dimensions")]
    OtherArray(String),
    #[error("has no rows of numbers; check that it is the right file, and complete")]
    NoRows,
    #[error("the column {0} is empty in its first rows, so it may or may not be a state")]
    EmptyHead(String),
    #[error(
        "its partitions overlap in time, or a series lies in pieces among them; sort its rows by trial and time"
    )]
    UnorderedPartitions,
    #[error("has no numeric column to model")]
    NoStates,
    #[error("the range {range} selects none of its {rows} rows, which are counted from 0")]
    NoRowsInRange { range: String, rows: u64 },

    #[error("the line is longer than the limit of {} MiB; a row must end with a line end", MAX_LINE_BYTES >> 20)]
    LineTooLong,
    #[error(
        "has {0} columns, and the limit is {MAX_COLUMNS}; time must run down the rows, so transpose it if it runs across"
    )]
    TooManyColumns(u64),
    #[error("needs {:.2} GB of memory or more, which is more than it may have", *bytes as f64 / 1e9)]
    TooLarge { bytes: u64 },

    #[error("can be read only once, and data that is not held in memory is read for each pass")]
    ReadOnce,
    #[error("is not in order of trial and time, and only data held in memory is put in order")]
    TooLargeToSort,
    #[error(
        "has no regular clock like the one that the seasons or the trend follow, so their phase is unknown"
    )]
    NoClockForSeasons,
    #[error("changed while it was being read again for each pass; fit a copy that stays as it is")]
    Changed,

    #[error("a quote opens and never closes; close or remove it")]
    OpenQuote,
    #[error("the table has {expected} columns and this row has {found}")]
    RowWidth { found: usize, expected: usize },
    #[error("{value:?} in column {column:?} is not a number")]
    NotANumber { column: String, value: String },
    #[error("{value:?} in column {column:?} is infinite")]
    Infinite { column: String, value: String },
    #[error("{value:?} in the clock {column:?} is not a time like the others")]
    NotATime { column: String, value: String },
    #[error("the row {0:?} is not data, yet data follows it; remove it")]
    StrayRow(String),

    #[error("{value:?} in column {column:?} may have a decimal mark or a thousands mark")]
    AmbiguousNumber { column: String, value: String },
    #[error("{0:?} may be a header or a row of data")]
    AmbiguousHeader(String),
    #[error("the dates in {0:?} may be day first or month first")]
    AmbiguousDates(String),
    #[error("this date in {0:?} does not have day and month in the order of the rest")]
    MixedDates(String),

    #[error("has no column {name:?}; {hint}")]
    UnknownColumn { name: String, hint: String },
    #[error("{name:?} matches the columns {matches:?}; spell it exactly")]
    AmbiguousColumn { name: String, matches: Vec<String> },
    #[error("column {0:?} is named twice")]
    TwoRoles(String),
    #[error("column {0:?} has no values")]
    EmptyColumn(String),
    #[error(
        "the default states lose {lost} of {samples} samples to missing values, most in {worst:?}"
    )]
    MostlyMissing { lost: usize, samples: usize, worst: String, states: Vec<String> },
    #[error("column {0:?} measures nothing in the first rows, but seems to later")]
    LateNumbers(String),
    #[error("column {0:?} began like a clock but does not go on like one")]
    NotAClock(String),
    #[error("the clock {0:?} runs newest first, and a stream cannot be read backwards")]
    NewestFirst(String),
    #[error("the clock {0:?} jumps back and forth")]
    Unsorted(String),
    #[error("the trial {0:?} changes on nearly every row")]
    InterleavedTrials(String),

    #[error("holds several series with the same times, told apart by {}", .0.join(" and "))]
    SeveralSeries(Vec<String>),
    #[error(
        "the ids {0:?} and {1:?} are taken for one, yet they cover the same times; rename one of them"
    )]
    AlikeIds(String, String),
    #[error("has dates or years along this row, so time seems to run across the table")]
    Transposed,
    #[error("column {0:?} is not a finer part of a date or time than the one before it")]
    NotAClockPart(String),
    #[error("has no column of times in the format {0:?}")]
    UnusedFormat(String),
    #[error("{0:?} may be one number with a decimal comma, or two whole numbers")]
    AmbiguousComma(String),
    #[error("column {column:?} mixes units, as in {value:?}; convert it to one unit")]
    MixedUnits { column: String, value: String },
    #[error("holds more than one array; join them, or save each to a file of its own")]
    SecondArray,
    #[error("has no inputs for {}the step {step}; add its row", id.iter().map(|id| format!("{id:?} at ")).collect::<String>())]
    NoFutureInput { id: Option<String>, step: String },

    #[error("is both an input and an output, or two outputs; write to another path")]
    Overwrite,
    #[error("was given {found} values where {expected} were declared")]
    WrongLength { found: u64, expected: u64 },
    #[error("is not an {expected} file{}; check the path and the order of the arguments", found.as_ref().map(|found| format!(" but an {found} file")).unwrap_or_default())]
    WrongKind { expected: &'static str, found: Option<String> },
    #[error(
        "is {format} version {found}, and this build reads up to version {supported}; update nlds"
    )]
    NewerVersion { format: &'static str, found: u64, supported: u32 },
    #[error(
        "holds a model for each series; save one line of its `series` as a file, and give that"
    )]
    SeveralModels,
    #[error("{0}")]
    Invalid(String),
}

impl ErrorKind {
    fn remedy(&self) -> Option<Remedy> {
        use Argument::{Command, List, Name, Switch};
        let set = |name, value: &str| Argument::text(name, value);
        let either = |name, a, b| ("pass {} or {}", vec![set(name, a), set(name, b)]);
        let (states, no_clock) = (Name("states"), set("time", "none"));
        let (sentence, arguments) = match self {
            Self::Binary => ("save it as CSV, or pass {}", vec![set("encoding", "utf-16le")]),
            Self::NoStates | Self::LateNumbers(_) => ("name the columns with {}", vec![states]),
            Self::UnknownSheet { .. } => ("name one with {}", vec![Name("sheet")]),
            Self::NoRowsInRange { .. } => ("change {}", vec![Name("rows")]),
            Self::TooLarge { .. } => ("{} learns from data of any size", vec![Command("stream")]),
            Self::ReadOnce => ("save it to a file, or use {}", vec![Command("stream")]),
            Self::NoClockForSeasons => {
                ("add the column of times, or name it with {}", vec![Name("time")])
            }
            Self::TooLargeToSort => ("sort the rows, or give it more memory", vec![]),
            Self::RowWidth { .. } => (
                "mend or remove the row, or give {} if the table is split wrongly",
                vec![Name("delimiter")],
            ),
            Self::NotANumber { value, .. } | Self::Infinite { value, .. } => (
                "correct it, pass {} if it means missing, or leave the column out of {}",
                vec![set("missing", value), states],
            ),
            Self::NotATime { .. } => {
                ("correct it, or pass {} or {}", vec![Name("time_format"), no_clock])
            }
            Self::SeveralSeries(ids) => (
                "pass {} for a model of each, {} for one model of them all, or name a finer clock with {}",
                vec![set("by", &ids.join(",")), set("trial", &ids.join(",")), Name("time")],
            ),
            Self::InterleavedTrials(_) => (
                "sort the rows by trial and then by time, or give {} its clock with {}",
                vec![Command("fit"), Name("time")],
            ),
            Self::Transposed => {
                ("pass {}, or {} if it runs down", vec![Switch("transpose"), no_clock])
            }
            Self::NotAClockPart(_) => ("list the columns of {} coarsest first", vec![Name("time")]),
            Self::UnusedFormat(_) => ("correct {}", vec![Name("time_format")]),
            Self::AmbiguousComma(_) => either("delimiter", "semicolon", "comma"),
            Self::AmbiguousNumber { .. } => either("decimal", "point", "comma"),
            Self::AmbiguousHeader(_) => either("header", "yes", "no"),
            Self::AmbiguousDates(_) => either("date_order", "day-first", "month-first"),
            Self::MixedDates(_) => {
                ("correct it or {}, or pass {}", vec![Name("date_order"), no_clock])
            }
            Self::UnknownColumn { hint, .. } if hint.contains(char::REPLACEMENT_CHARACTER) => {
                ("it is not UTF-8, so name its encoding: {}", vec![set("encoding", "windows-1252")])
            }
            Self::TwoRoles(_) => (
                "give it to only one of {}, {}, {}, {} and {}",
                vec![states, Name("inputs"), Name("by"), Name("trial"), Name("time")],
            ),
            Self::EmptyHead(_) => ("choose the columns with {}", vec![states]),
            Self::EmptyColumn(_) => ("leave it out of {} and {}", vec![states, Name("inputs")]),
            Self::MostlyMissing { states, .. } => {
                ("choose the columns, for example {}", vec![List("states", states.clone())])
            }
            Self::NotAClock(column) => {
                ("pass {}, or {} if it is the clock", vec![no_clock, set("time", column)])
            }
            Self::NewestFirst(_) => {
                ("use {}, sort the rows oldest first, or pass {}", vec![Command("fit"), no_clock])
            }
            Self::Unsorted(_) => (
                "sort the rows by time, name the trials with {}, or pass {}",
                vec![Name("trial"), no_clock],
            ),
            _ => return None,
        };
        Some(Remedy::new(sentence, arguments))
    }

    pub(crate) fn at(self, line: u64) -> Error {
        Error { line: Some(line), ..self.into() }
    }

    pub(crate) fn of(self, path: &Path) -> Error {
        Error { file: path.display().to_string(), ..self.into() }
    }

    /// Tells content that ends early or fails its checksum from a failure of the system.
    pub(crate) fn reading(cause: io::Error) -> Self {
        use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
        let cause = match cause.downcast() {
            Ok(own) => return own,
            Err(cause) => cause,
        };
        match cause.kind() {
            InvalidData | InvalidInput | UnexpectedEof => {
                Self::Damaged(excerpt(cause.to_string().as_bytes()))
            }
            _ => Self::Read(cause),
        }
    }
}

impl From<ModelError> for ErrorKind {
    fn from(error: ModelError) -> Self {
        Self::Invalid(error.to_string())
    }
}

/// The start of a cell or line, short enough for a message.
pub(crate) fn excerpt(text: &[u8]) -> String {
    const LONGEST: usize = 80;
    let start = String::from_utf8_lossy(&text[..text.len().min(LONGEST)]);
    let start = start.trim().replace(char::is_control, " ");
    if text.len() > LONGEST { start + "…" } else { start }
}
