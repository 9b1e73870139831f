//! What the reader made of a file.

use serde::{Deserialize, Serialize};

use crate::Clock;

/// Which columns of one file were taken as what, and which rows were left out.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FileReport {
    /// The file's name as it was given, or `stdin`.
    pub file: String,
    /// How it is written, in words: `semicolon-separated text with decimal commas`.
    pub format: String,
    /// Every column, in the file's order.
    pub columns: Vec<ColumnReport>,
    /// The clock, if there is one.
    pub clock: Option<Clock>,
    /// Whether the rows ran newest first, and were put in time order.
    pub reversed: bool,
    /// Whether the rows were in some other order, and were sorted by time.
    pub sorted: bool,
    /// Whether the rows of a trial stood apart, and were brought together.
    pub grouped: bool,
    /// The rows that were kept, with or without missing values.
    pub rows: u64,
    /// How many of them miss a state or an input.
    pub incomplete_rows: u64,
    /// Whether they were read for a model that bridges missing states.
    #[serde(skip)]
    pub is_bridged: bool,
    /// How many trials they form.
    pub trials: u64,
    /// Steps of the clock that are over 1.5 times the usual one.
    pub holes: u64,
    /// Steps back of the clock.
    pub restarts: u64,
    /// Rows with the same time as the row before.
    pub repeated_times: u64,
    /// The lines that were not kept.
    pub left_out: Vec<LeftOut>,
    /// The numbers that were taken as missing, although nobody had named them.
    pub outliers: Vec<Outliers>,
}

/// Values of one column that were taken as missing: one code, or all its lone wild values.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outliers {
    /// The column.
    pub column: String,
    /// Whether they are a missing-value code.
    pub is_code: bool,
    /// How many there are.
    pub count: u64,
    /// The first of them.
    pub value: f64,
    /// Its row, counted from 0 in time order.
    pub first_row: u64,
}

/// One column of a file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColumnReport {
    /// Its name in the file, or `x1`, `x2` and so on.
    pub name: String,
    /// What it was taken as.
    pub role: Role,
}

/// What a column was taken as.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Modelled.
    State,
    /// Drives the system.
    Input,
    /// The clock, or a part of it.
    Clock,
    /// Tells the trials or series apart.
    Trial,
    /// Left out: it only numbers the rows, or moves in step with the clock.
    Index,
    /// Left out: it holds words, or dates that are not the clock.
    Text,
    /// Left out: it holds nothing.
    Empty,
    /// Left out: it holds numbers, but other states were named.
    Unused,
}

/// Lines that were left out for one reason.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    /// Why.
    pub reason: Reason,
    /// How many.
    pub count: u64,
    /// The first of them, counted from 1, where it is known.
    pub first_line: Option<u64>,
}

/// Why a line was left out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// A title or other lines above the table.
    Preamble,
    /// Units or other words between the header and the data.
    Units,
    /// A comment among the rows.
    Comment,
    /// An empty line that stands for no time step.
    Empty,
    /// A row with the time and the values of the one before.
    SavedTwice,
    /// The header again, where files were joined.
    RepeatedHeader,
    /// Totals or notes below the table.
    Footer,
    /// Not in the range of rows that was asked for. Reading stops soon after its end.
    OutsideRange,
    /// It cannot be read as a row, and stands for a missing one.
    Unreadable,
    /// A last line with no line end, held back in case it is half written.
    Unfinished,
}

impl FileReport {
    /// How many lines were left out for `reason`.
    pub fn lines_left_out(&self, reason: Reason) -> u64 {
        self.left_out.iter().filter(|lines| lines.reason == reason).map(|lines| lines.count).sum()
    }

    /// Adds the counts of the rows that follow.
    pub(crate) fn append(&mut self, later: &Self) {
        for outliers in &later.outliers {
            self.add_outliers(Outliers {
                first_row: self.rows + outliers.first_row,
                ..outliers.clone()
            });
        }
        later.left_out.iter().for_each(|lines| self.leave_out(lines.reason, lines.count, None));
        self.reversed |= later.reversed;
        self.sorted |= later.sorted;
        self.grouped |= later.grouped;
        self.rows += later.rows;
        self.incomplete_rows += later.incomplete_rows;
        self.trials += later.trials;
        self.holes += later.holes;
        self.restarts += later.restarts;
        self.repeated_times += later.repeated_times;
    }

    pub(crate) fn add_outliers(&mut self, more: Outliers) {
        let Outliers { ref column, is_code, value, .. } = more;
        let is_alike = |known: &&mut Outliers| {
            known.is_code == is_code
                && (!is_code || known.value == value)
                && known.column == *column
        };
        match self.outliers.iter_mut().find(is_alike) {
            Some(known) => known.count += more.count,
            None => self.outliers.push(more),
        }
    }

    pub(crate) fn leave_out(&mut self, reason: Reason, count: u64, first_line: Option<u64>) {
        match self.left_out.iter_mut().find(|lines| lines.reason == reason) {
            Some(lines) => lines.count += count,
            None if count > 0 => self.left_out.push(LeftOut { reason, count, first_line }),
            None => {}
        }
    }
}
