//! The flags that say how DATA is read, and the account of what was read.

use clap::Args;
use nlds_io::{FileReport, ModelFile, ReadOptions, RowRange, TimeColumn};
use nlds_model::Design;
use serde_json::{Value, json};

use crate::require;
use crate::summary::Section;

#[derive(Args)]
#[command(next_help_heading = "Data")]
pub struct DataFlags {
    /// Columns to model [default: every numeric column with no other role]
    #[arg(long, value_name = "a,b", value_delimiter = ',')]
    states: Option<Vec<String>>,

    /// Columns that drive the system
    #[arg(long, value_name = "u,v", value_delimiter = ',')]
    inputs: Option<Vec<String>>,

    /// Rows from A up to but not including B, counted from 0 in time order, in each file
    #[arg(long, value_name = "A:B")]
    rows: Option<RowRange>,

    /// A value that means missing, beside empty, NA and NaN
    #[arg(long, value_name = "V", allow_hyphen_values = true)]
    missing: Vec<String>,

    /// A new trial starts where this column changes
    #[arg(long, value_name = "COL")]
    trial: Option<String>,

    /// The clock, or none [default: a column of dates, or one that is named and moves like a time]
    #[arg(long, value_name = "COL")]
    time: Option<TimeColumn>,
}

impl DataFlags {
    /// The options that read data for a new model.
    pub fn for_design(&self, design: &Design) -> ReadOptions {
        let input_lag = self.inputs.as_ref().map_or(0, |_| *design.input_lag_range().end());
        self.over(ReadOptions { longest_lag: design.lags.max(input_lag), ..ReadOptions::default() })
    }

    /// The options that read data for a saved model, which remembers its own.
    pub fn for_model(&self, file: &ModelFile) -> anyhow::Result<ReadOptions> {
        let columns = file.model.columns();
        let is_own = |given: &Option<Vec<String>>, own: &[String]| {
            given.as_ref().is_none_or(|given| {
                given.len() == own.len() && own.iter().all(|name| given.contains(name))
            })
        };
        let mut options = self.over(file.read_options());
        if is_own(&self.states, columns.states()) {
            options.states = Some(columns.states().to_vec());
        }
        if is_own(&self.inputs, columns.inputs()) {
            options.inputs = columns.inputs().to_vec();
        }
        let renamed =
            !is_own(&self.states, columns.states()) || !is_own(&self.inputs, columns.inputs());
        let counts = [&self.states, &self.inputs].map(|names| names.as_ref().map_or(0, Vec::len));
        let message = format!(
            "to use other columns, name one for each of the model's: --states for {}{}",
            columns.states().join(", "),
            if columns.inputs().is_empty() {
                String::new()
            } else {
                format!(", and --inputs for {}", columns.inputs().join(", "))
            }
        );
        require(!renamed || counts == [columns.states().len(), columns.inputs().len()], &message)?;
        Ok(options)
    }

    fn over(&self, mut options: ReadOptions) -> ReadOptions {
        options.states = self.states.clone().or(options.states);
        options.inputs = self.inputs.clone().unwrap_or(options.inputs);
        options.rows = self.rows.unwrap_or(options.rows);
        let conventions = &mut options.conventions;
        conventions.missing.extend(self.missing.iter().cloned());
        conventions.trial = self.trial.clone().or(conventions.trial.take());
        conventions.time = self.time.clone().unwrap_or(conventions.time.clone());
        options
    }
}

/// Which columns were taken as what, and which rows gave no sample.
pub fn section(files: &[FileReport], samples: usize, segments: usize) -> Section {
    let mut section = Section::new("Data");
    for file in files {
        section = section.line(format!("{}: {} rows of {}", file.file, file.rows, file.format));
    }
    section.line(format!("{samples} samples in {segments} segments"))
}

pub fn json(files: &[FileReport]) -> Value {
    json!(files)
}
