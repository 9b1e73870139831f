//! What can go wrong with a file, and where.

use std::path::Path;
use std::{fmt, io};

use crate::limits::{MAX_COLUMNS, MAX_LINE_BYTES};

/// The result of reading or writing a file.
pub type Result<T> = std::result::Result<T, Error>;

/// A [`Problem`] with the file, and where known the line, that has it.
#[derive(Debug)]
pub struct Error {
    file: String,
    line: Option<u64>,
    problem: Box<Problem>,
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
    pub fn problem(&self) -> &Problem {
        &self.problem
    }

    pub(crate) fn in_file(mut self, file: &str) -> Self {
        file.clone_into(&mut self.file);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}, line {line}: {}", self.file, self.problem),
            None if self.file.is_empty() => self.problem.fmt(f),
            None => write!(f, "{}: {}", self.file, self.problem),
        }
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self.problem() {
            Problem::Read(cause) | Problem::Write(cause) => Some(cause),
            _ => None,
        }
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self { file: String::new(), line: None, problem: Box::new(problem) }
    }
}

/// The cause of an [`Error`]. Its message names a way out, by the flags of the `nlds` command,
/// which match the fields of [`ReadOptions`](crate::ReadOptions).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message documents its variant and fields")]
pub enum Problem {
    #[error("cannot be read: {0}")]
    Read(io::Error),
    #[error("cannot be written: {0}")]
    Write(io::Error),
    #[error("is cut short or damaged ({0}); copy or make it again")]
    Damaged(String),
    #[error("is {0}; save the table as CSV or as a NumPy .npy array")]
    OtherFormat(&'static str),
    #[error("holds {0}; save an array of real numbers with one to three dimensions")]
    OtherArray(String),
    #[error("has no rows of numbers; check that it is the right file, and complete")]
    NoRows,
    #[error("has no numeric column to model; name one with --states")]
    NoStates,
    #[error("--rows {range} selects none of its {rows} rows, which are counted from 0")]
    NoRowsInRange { range: String, rows: u64 },

    #[error("the line is longer than the limit of {} MiB; a row must end with a line end", MAX_LINE_BYTES >> 20)]
    LineTooLong,
    #[error(
        "has {0} columns, and the limit is {MAX_COLUMNS}; time must run down the rows, so transpose it if it runs across"
    )]
    TooManyColumns(u64),
    #[error("needs {:.2} GB of memory or more, and that much is not free; `nlds stream` learns from data of any size", *bytes as f64 / 1e9)]
    TooLarge { bytes: u64 },

    #[error("a quote opens and never closes; close or remove it")]
    OpenQuote,
    #[error(
        "the table has {expected} columns and this row has {found}; mend or remove the row, or give --delimiter if the table is split wrongly"
    )]
    RowWidth { found: usize, expected: usize },
    #[error(
        "{value:?} in column {column:?} is not a number; correct it, pass --missing {} if it means missing, or leave the column out of --states",
        shell_word(value)
    )]
    NotANumber { column: String, value: String },
    #[error(
        "{value:?} in column {column:?} is infinite; correct it, or pass --missing={} to leave it out",
        shell_word(value)
    )]
    Infinite { column: String, value: String },
    #[error(
        "{value:?} in the clock {column:?} is not a time like the others; correct it, or pass --time none"
    )]
    NotATime { column: String, value: String },
    #[error("the row {0:?} is not data, yet data follows it; remove it")]
    StrayRow(String),

    #[error(
        "{value:?} in column {column:?} may have a decimal mark or a thousands mark; pass --decimal point or --decimal comma"
    )]
    AmbiguousNumber { column: String, value: String },
    #[error("{0:?} may be a header or a row of data; pass --header yes or --header no")]
    AmbiguousHeader(String),
    #[error(
        "the dates in {0:?} may be day first or month first; pass --date-order day-first or --date-order month-first"
    )]
    AmbiguousDates(String),
    #[error(
        "this date in {0:?} does not have day and month in the order of the rest, or of --date-order; correct it, or pass --time none"
    )]
    MixedDates(String),

    #[error("has no column {name:?}; {hint}")]
    UnknownColumn { name: String, hint: String },
    #[error("{name:?} matches the columns {matches:?}; spell it exactly")]
    AmbiguousColumn { name: String, matches: Vec<String> },
    #[error(
        "column {0:?} is named twice among --states, --inputs, --trial and --time; give it one role"
    )]
    TwoRoles(String),
    #[error("column {0:?} has no values; leave it out of --states and --inputs")]
    EmptyColumn(String),
    #[error("modelling every numeric column loses {lost} of {samples} samples to missing values, most of them in {worst:?}; choose the columns, for example --states {}", shell_word(&states.join(",")))]
    MostlyMissing { lost: usize, samples: usize, worst: String, states: Vec<String> },
    #[error(
        "column {0:?} has no numbers in the first rows but has some later; name the columns to model with --states"
    )]
    LateNumbers(String),
    #[error("column {0:?} began like a clock but does not go on like one; pass --time none, or --time {name} if it is the clock", name = shell_word(.0))]
    NotAClock(String),
    #[error(
        "the clock {0:?} runs newest first, and a stream cannot be read backwards; use `nlds fit`, sort the rows oldest first, or pass --time none"
    )]
    NewestFirst(String),
    #[error(
        "the clock {0:?} jumps back and forth; sort the rows by time, name the trials with --trial, or pass --time none"
    )]
    Unsorted(String),
    #[error("the trial {0:?} changes on nearly every row; sort the rows by trial, then by time")]
    InterleavedTrials(String),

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
    #[error("{0}")]
    Invalid(String),
}

impl Problem {
    pub(crate) fn at(self, line: u64) -> Error {
        Error { line: Some(line), ..self.into() }
    }

    pub(crate) fn of(self, path: &Path) -> Error {
        Error { file: path.display().to_string(), ..self.into() }
    }

    /// Tells content that ends early or fails its checksum from a failure of the system.
    pub(crate) fn reading(cause: io::Error) -> Self {
        use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
        match cause.kind() {
            InvalidData | InvalidInput | UnexpectedEof => {
                Self::Damaged(excerpt(cause.to_string().as_bytes()))
            }
            _ => Self::Read(cause),
        }
    }
}

/// The start of a cell or line, short enough for a message.
pub(crate) fn excerpt(text: &[u8]) -> String {
    const LONGEST: usize = 80;
    let start = String::from_utf8_lossy(&text[..text.len().min(LONGEST)]);
    let start = start.trim().replace(char::is_control, " ");
    if text.len() > LONGEST { start + "…" } else { start }
}

/// `text` as it must be typed in a shell.
fn shell_word(text: &str) -> String {
    if text.chars().all(|c| c.is_alphanumeric() || ",._-+/".contains(c)) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
