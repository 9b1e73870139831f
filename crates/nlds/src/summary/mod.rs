//! Results laid out once, for both the terminal and the report.

pub mod accuracy;
pub mod data;
pub mod diagnostics;
pub mod inference;
pub mod model;
pub mod plant;
mod section;
pub mod selection;
pub mod series;
mod words;

pub use section::{Grid, Paragraph, Section, write};
pub use words::{by_state, count, describe_columns, duration, list, number, percent};
