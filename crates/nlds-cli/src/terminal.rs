//! Standard output for results, and standard error for notes and progress.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::Value;

use crate::require;
use crate::summary::Section;

#[derive(Clone, Copy)]
pub struct Terminal {
    pub json: bool,
}

impl Terminal {
    /// Prints a command's result in the form asked for, building only that one.
    pub fn show(
        self,
        json: impl FnOnce() -> Value,
        text: impl FnOnce() -> Vec<Section>,
    ) -> io::Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        if self.json {
            serde_json::to_writer(&mut out, &json())?;
            writeln!(out)?;
        } else {
            write!(
                out,
                "{}",
                text().iter().map(Section::to_string).collect::<Vec<_>>().join("\n")
            )?;
        }
        out.flush()
    }

    /// Whether an output of `-` takes standard output, which leaves no room for a summary.
    pub fn is_taken_by(self, output: Option<&Path>) -> anyhow::Result<bool> {
        let taken = output == Some(Path::new("-"));
        require(!(taken && self.json), "--json needs standard output to itself; give -o a file")?;
        Ok(taken)
    }
}

pub fn note(message: &str) {
    let _ = writeln!(io::stderr(), "note: {message}");
}

/// A spinner, or a bar if there is a `total`. It shows only on a terminal, and clears when dropped.
pub fn progress(message: &'static str, total: Option<u64>) -> ProgressBar {
    if !io::stderr().is_terminal() {
        return ProgressBar::hidden();
    }
    let (bar, template) = match total {
        Some(total) => (ProgressBar::new(total), "{msg} {wide_bar} {percent}% {eta}"),
        None => (ProgressBar::new_spinner(), "{spinner} {msg} {elapsed}"),
    };
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
    let bar = bar.with_style(style).with_message(message).with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(120));
    bar
}
