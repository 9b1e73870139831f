//! Tables, arrays and models, in and out of files.
//!
//! [`load`] reads delimited text or NumPy arrays, as people really save them, into one
//! [`Trajectory`]. A [`BatchReader`] gives the same rows batch by batch, in flat
//! memory. Both say in a [`FileReport`] what they made of each column and line, and refuse to guess
//! where a file is ambiguous.
//!
//! The features `parquet` and `xlsx` add those formats.
//!
//! A [`FileSource`] reads files again for each pass of a fit, so that they need not fit in memory.
//!
//! [`TableWriter`], [`ModelFile`] and [`FileFormat`] write through an [`Output`], which replaces an
//! earlier file only once the new one is whole.
//!
//! ```
//! let text = "Date;Level\n30/01/2024;1,5\n31/01/2024;1,75\n01/02/2024;2\n07/02/2024;0,5\n";
//! let data = nlds_io::load_from("tank.csv", text.as_bytes(), &Default::default())?;
//!
//! assert_eq!(data.trajectory.columns().states(), ["Level"]);
//! assert_eq!(data.trajectory.values(), [1.5, 1.75, 2.0, 0.5]);
//! assert_eq!(data.files[0].holes, 1);
//! # Ok::<(), nlds_io::Error>(())
//! ```

mod batches;
mod bytes;
mod coverage;
mod error;
mod file_source;
mod limits;
mod load;
mod model_file;
mod models;
mod names;
mod npy;
mod options;
mod order;
mod outliers;
pub mod partitioned;
mod pipeline;
mod plan;
mod prefetch;
mod reader;
mod remedy;
mod repeats;
mod report;
mod rows;
mod saved;
mod series;
mod store;
mod table;
mod text;
mod time;
mod typed;
mod whole;
mod write;

pub use batches::{Batch, BatchOptions, BatchReader};
pub use error::{Error, ErrorKind, Result};
pub use file_source::FileSource;
pub use limits::{LATEST_VALUES, MAX_COLUMNS, MAX_LINE_BYTES, MAX_WORKBOOK_BYTES, free_memory};
pub use load::{Data, load, load_from, load_inputs, load_tables};
pub use models::Models;
pub use names::printable;
pub use nlds_model::vocabulary::*;
pub use options::{
    Conventions, DateOrder, Decimal, Delimiter, Dialect, Encoding, ParseOptionError, ReadOptions,
    RowRange, TimeColumn,
};
pub use remedy::{Argument, Remedy};
pub use report::{ColumnReport, FileReport, LeftOut, Outliers, Reason, Role};
pub use saved::{ModelFile, Saved, Storable, from_keys, invalid_model, keys_of};
pub use series::{FutureInputs, NextInputs, Series, Trial};
pub use store::FileFormat;
pub use table::Table;
pub use time::{Calendar, Clock, ClockKind, Cut, Time};
pub use typed::{Cells, Frame, Texts, Times};
pub use write::{
    LiveTable, Lock, Output, TableWriter, check_outputs, is_standard_output, write_table,
};
