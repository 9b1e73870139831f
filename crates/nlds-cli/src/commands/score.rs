//! `nlds score`

use std::path::{Path, PathBuf};

use clap::Args;
use nlds_eval::Predictions;
use nlds_io::{Data, FileReport, ModelFile, ReadOptions, TableWriter};
use serde_json::json;

use crate::data::{self, DataFlags};
use crate::summary;
use crate::terminal::{Terminal, progress};

const ROWS_PER_WRITE: usize = 1 << 14;

const EXAMPLES: &str = "\
Examples:
  nlds score model.json data.csv --rows 900: --skip 2 -o predictions.csv
  nlds score model.json tanks.csv --states yVal --inputs uVal";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Score {
    /// A model that fit, stream or simulate saved
    model: PathBuf,

    /// The data to predict. The model remembers its columns, --missing, --trial and --time
    #[arg(required = true, value_name = "DATA")]
    paths: Vec<PathBuf>,

    /// The rows of each segment that only seed the lags [default: the longest lag]
    #[arg(long, value_name = "N")]
    skip: Option<usize>,

    /// Write each state beside its one-step and free-run predictions
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    data: DataFlags,
}

impl Score {
    pub fn run(self, terminal: Terminal) -> anyhow::Result<()> {
        let piped = terminal.is_taken_by(self.output.as_deref())?;
        nlds_io::check_outputs(
            &self.paths.iter().chain([&self.model]).collect::<Vec<_>>(),
            self.output.as_slice(),
        )?;
        let file = ModelFile::load(&self.model)?;
        let options =
            ReadOptions { keep_times: self.output.is_some(), ..self.data.for_model(&file)? };
        let (spinner, skip) = (progress("scoring", None), self.skip.unwrap_or(0));
        let data = nlds_io::load(&self.paths, &options)?;
        let score = nlds_eval::score(&file.model, &data.trajectory, skip)?;
        if let Some(path) = &self.output {
            write(path, &data, &Predictions::new(&file.model, &data.trajectory, skip)?)?;
        }
        drop(spinner);
        if piped {
            return Ok(());
        }

        let states = data.trajectory.columns().states();
        let diverged = score.diverged_at.and_then(|row| locate(&data.files, row as u64));
        let diverged = diverged.map(|(file, row)| (file, row + options.rows.start));
        let json = || {
            let figures = summary::score::json(&score, diverged.map(|(_, row)| row));
            summary::merge([
                json!({ "states": states }),
                figures,
                json!({ "data": data::json(&data.files) }),
            ])
        };
        let text = || {
            let place = diverged.map(|(file, row)| format!("row {row} of {file}"));
            let read = data::section(&data.files, score.samples, score.segments);
            [read].into_iter().chain(summary::score::sections(states, &score, place)).collect()
        };
        Ok(terminal.show(json, text)?)
    }
}

/// The file that holds a row of the joined data, and the row's place among those kept of that file.
fn locate(files: &[FileReport], row: u64) -> Option<(&str, u64)> {
    let (first, later) = files.split_first()?;
    if row < first.rows { Some((&first.file, row)) } else { locate(later, row - first.rows) }
}

fn write(path: &Path, data: &Data, predictions: &Predictions) -> anyhow::Result<()> {
    let states = data.trajectory.columns().states();
    let names = states
        .iter()
        .flat_map(|state| ["", "_one_step", "_free_run"].map(|suffix| format!("{state}{suffix}")));
    let mut writer = TableWriter::create_timed(
        path,
        "time",
        &names.collect::<Vec<_>>(),
        predictions.rows.len() as u64,
    )?;
    let predicted = |&(row, _): &(usize, _)| predictions.rows.binary_search(&row).is_ok();
    let mut labels = data.labels().enumerate().filter(predicted).map(|(_, label)| label);
    for (batch, rows) in predictions.rows.chunks(ROWS_PER_WRITE).enumerate() {
        let mut values = Vec::with_capacity(3 * states.len() * rows.len());
        for (sample, &row) in (batch * ROWS_PER_WRITE..).zip(rows) {
            for (state, &observed) in
                data.trajectory.row(row).unwrap_or_default().iter().take(states.len()).enumerate()
            {
                values.extend([
                    observed,
                    predictions.one_step[(sample, state)],
                    predictions.free_run[(sample, state)],
                ]);
            }
        }
        writer.write_timed(&labels.by_ref().take(rows.len()).collect::<Vec<_>>(), &values)?;
    }
    Ok(writer.finish()?)
}
