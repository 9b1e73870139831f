//! Results laid out once, for both the terminal and the report.

pub mod data;
pub mod diagnostics;
pub mod inference;
pub mod model;
mod number;
pub mod score;
pub mod selection;
mod table;

use std::fmt;

pub use number::{duration, number, p_value, percent};
use serde_json::Value;
pub use table::Table;

/// A titled run of sentences and tables.
pub struct Section {
    pub title: String,
    pub parts: Vec<Part>,
}

pub enum Part {
    Line(String),
    Table(Table),
}

impl Section {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), parts: Vec::new() }
    }

    pub fn line(mut self, text: impl Into<String>) -> Self {
        self.parts.push(Part::Line(text.into()));
        self
    }

    pub fn lines(self, texts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        texts.into_iter().fold(self, Self::line)
    }

    pub fn table(mut self, table: Table) -> Self {
        self.parts.push(Part::Table(table));
        self
    }
}

impl fmt::Display for Section {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.title)?;
        self.parts.iter().try_for_each(|part| match part {
            Part::Line(text) => writeln!(f, "  {}", printable(text)),
            Part::Table(table) => table.fmt(f),
        })
    }
}

/// `text` without the characters that a terminal would obey.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// The first few of `names`, and a count of the rest.
pub fn list(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 12;
    let shown: Vec<&str> = names.iter().take(SHOWN).map(AsRef::as_ref).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// One object with the keys of all of `objects`, in order.
pub fn merge(objects: impl IntoIterator<Item = Value>) -> Value {
    let entries =
        |object| if let Value::Object(entries) = object { entries } else { Default::default() };
    Value::Object(objects.into_iter().flat_map(entries).collect())
}
