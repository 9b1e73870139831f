//! Why a piece of work failed, and the way out.

use std::io;
use std::path::PathBuf;

use nlds_eval::EvalError;
use nlds_io::Argument::Name;
use nlds_io::{Argument, Remedy, printable};
use nlds_model::{Columns, ModelError};
use nlds_offline::FitError;
use nlds_stream::StreamError;

use crate::observer::Note;
use crate::summary::{describe_columns, list};

/// The result of a piece of work.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure. `Display` gives its cause, and [`worded`](Self::worded) adds the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message documents its variant and fields")]
pub enum Error {
    /// Options that do not go together.
    #[error("{0}")]
    Conflict(Remedy),
    #[error("the work was cancelled")]
    Cancelled,
    #[error("the model has {}", describe_columns(.0))]
    OtherColumns(Columns),
    #[error("the model is driven by {}", list(.0))]
    NoFuture(Vec<String>),
    #[error("{} has {rows} rows and {columns} columns, but the matrix must be square", path.display())]
    NotSquare { path: PathBuf, rows: usize, columns: usize },
    #[error("{}: {}, and auto compares its candidates in memory", .0.file(), .0.kind())]
    TooLargeToChoose(nlds_io::Error),
    #[error("{}: seasons, a trend, logarithms, differences, trial intercepts and shared weights need the data in memory, and it does not fit", .0.file())]
    TooLargeToPreprocess(nlds_io::Error),
    #[error("{}: {}, and the series are told apart in memory; split the file by id", .0.file(), .0.kind())]
    TooLargeToGroup(nlds_io::Error),
    #[error("the model file has no model for this series")]
    NoModel,
    #[error("the data has no rows of this series")]
    NoSeries,
    #[error("the data has several series; forecast them with `forecast_each`")]
    SeveralSeries,
    #[error("series {id:?}: {source}")]
    Series { id: String, source: Box<Error> },
    #[error("{}: {}, and a filter needs its rows in memory", .0.file(), .0.kind())]
    TooLargeToFilter(nlds_io::Error),
    #[error("{}: {}, and a free run needs its rows in memory", .0.file(), .0.kind())]
    TooLargeToRun(nlds_io::Error),
    #[error("there are no rows to learn from yet; check the data, or run again once it has some")]
    NoRows,
    #[error("{place}: {source}")]
    Learning { place: String, source: StreamError },

    #[error("the checkpoint {} was made with other {things} ({detail}); use the same {things} as then, or name a new checkpoint", path.display())]
    OtherCheckpoint { path: PathBuf, things: &'static str, detail: String },
    #[error("{} is damaged; restore it from a copy, or name a new checkpoint", .0.display())]
    DamagedCheckpoint(PathBuf),
    #[error("another run is using the checkpoint {}; wait for it to end, or name another checkpoint", .0.display())]
    LockedCheckpoint(PathBuf),
    #[error("something else has changed the checkpoint {}, so this run's latest rows are not saved; let one run use it at a time, and give those rows again", .0.display())]
    SharedCheckpoint(PathBuf),
    #[error(
        "{file} begins like data that the checkpoint has learned, but differs between rows {from} and {to}"
    )]
    Edited { file: String, from: u64, to: u64 },
    #[error(
        "{file} has rows that the checkpoint has learned from other data, up to row {row} at least"
    )]
    Repeated { file: String, row: u64 },
    #[error(
        "{file} goes back to times that the checkpoint has passed, and nothing shows that it has learned these rows"
    )]
    Backdated { file: String },

    #[error("{0}")]
    Remote(String),

    #[error(transparent)]
    Source(#[from] nlds_model::SourceError),
    #[error(transparent)]
    File(#[from] nlds_io::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Fit(#[from] FitError),
    #[error(transparent)]
    Filter(#[from] nlds_statespace::FilterError),
    #[error(transparent)]
    Plant(#[from] nlds_statespace::PlantError),
    #[error(transparent)]
    Stream(#[from] StreamError),
    #[error(transparent)]
    Eval(#[from] EvalError),
    #[error(transparent)]
    Sim(#[from] nlds_sim::SimError),
    #[error(transparent)]
    Plot(#[from] nlds_plot::PlotError),
}

impl Error {
    /// Whether the specification is at fault, whatever the data.
    pub fn is_usage(&self) -> bool {
        matches!(
            self,
            Self::Conflict(_)
                | Self::OtherColumns(_)
                | Self::Fit(FitError::Conflict(_))
                | Self::Stream(StreamError::Conflict(_))
        )
    }

    /// The way out, if an option offers one.
    pub fn remedy(&self) -> Option<Remedy> {
        Some(match self {
            Self::File(error) => error.remedy()?,
            Self::Series { source, .. } => source.remedy()?,
            Self::Conflict(remedy) => remedy.clone(),
            Self::OtherColumns(_) => Remedy::new(
                "to use other columns, name one for each of these with {} and {}",
                [Name("states"), Name("inputs")],
            ),
            Self::Plant(nlds_statespace::PlantError::NoInputs) => {
                Remedy::new("name them with {}", [Name("inputs")])
            }
            Self::NoFuture(_) => {
                Remedy::new("give their values with {}, a row per step", [Name("future")])
            }
            Self::TooLargeToPreprocess(_) => Remedy::new(
                "fit a part with {}, or use {}",
                [Name("rows"), Argument::Command("stream")],
            ),
            Self::TooLargeToChoose(_) => Remedy::new(
                "let it choose on a part with {}, and give its choice for the whole",
                [Name("rows")],
            ),
            Self::TooLargeToFilter(_) | Self::TooLargeToRun(_) => {
                Remedy::new("fit a part with {}", [Name("rows")])
            }
            Self::Backdated { .. } => Remedy::new(
                "give only the later rows with {}, or if all are new, name a new checkpoint and use {}",
                [Name("rows"), Argument::text("time", "none")],
            ),
            Self::Edited { .. } | Self::Repeated { .. } => Remedy::new(
                "learned rows cannot be taken back, so name a new checkpoint, or give only the new rows with {}",
                [Name("rows")],
            ),
            _ => return None,
        })
    }

    /// The cause and the remedy, whose arguments `word` writes. It is safe to print on a terminal.
    pub fn worded(&self, word: impl Fn(&Argument) -> String) -> String {
        match self {
            Self::File(error) => printable(&error.worded(word)),
            Self::Conflict(remedy) => printable(&remedy.worded(word)),
            _ => Note { text: self.to_string(), remedy: self.remedy() }.worded(word),
        }
    }
}

/// Refuses options that are not `fine`, with a `sentence` that has a `{}` for each argument.
pub fn require(fine: bool, sentence: &'static str, arguments: &[Argument]) -> Result<()> {
    if fine { Ok(()) } else { Err(Error::Conflict(Remedy::new(sentence, arguments))) }
}
