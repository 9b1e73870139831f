//! `nlds forecast`

use std::path::PathBuf;

use clap::Args;
use nlds_eval::Horizon;
use nlds_io::{ModelFile, ReadOptions, TableWriter};
use nlds_linalg::rows_of;
use serde_json::json;

use crate::data::{self, DataFlags};
use crate::flags::level;
use crate::summary::{Section, Table, number, percent};
use crate::terminal::{Terminal, progress};

const MOST_ROWS: usize = 60;

const EXAMPLES: &str = "\
Examples:
  nlds forecast model.json data.csv --steps 12 --level 0.8 -o forecast.csv
  nlds forecast model.json rig.csv --steps 100 --future planned_inputs.csv";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Forecast {
    /// A model that fit, stream or simulate saved
    model: PathBuf,

    /// The data so far. The forecast starts after its last row
    #[arg(value_name = "DATA")]
    path: PathBuf,

    /// How many steps to forecast
    #[arg(long, value_name = "H")]
    steps: usize,

    /// The probability that a state falls within its interval
    #[arg(long, default_value_t = 0.95, value_parser = level)]
    level: f64,

    /// The model's inputs, a row per step
    #[arg(long, value_name = "INPUTS")]
    future: Option<PathBuf>,

    /// How many paths to simulate
    #[arg(long, value_name = "N", default_value_t = Horizon::steps(1).paths)]
    paths: usize,

    /// Fixes the paths
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,

    /// Write each state's mean and interval
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    data: DataFlags,
}

impl Forecast {
    pub fn run(self, terminal: Terminal) -> anyhow::Result<()> {
        let piped = terminal.is_taken_by(self.output.as_deref())?;
        let inputs: Vec<_> = [&self.model, &self.path].into_iter().chain(&self.future).collect();
        nlds_io::check_outputs(&inputs, self.output.as_slice())?;
        let file = ModelFile::load(&self.model)?;
        let options = ReadOptions { keep_times: true, ..self.data.for_model(&file)? };
        let future = super::future_inputs(self.future.as_deref(), &options)?;
        let spinner = progress("forecasting", None);
        let data = nlds_io::load(&[&self.path], &options)?;
        let horizon =
            Horizon { steps: self.steps, level: self.level, paths: self.paths, seed: self.seed };
        let forecast = nlds_eval::Forecast::new(&file.model, &data.trajectory, &future, horizon)?;
        let (states, times) = (data.trajectory.columns().states(), data.times_after(self.steps)?);
        drop(spinner);

        let figures = |step: usize, state: usize| {
            [&forecast.mean, &forecast.lower, &forecast.upper].map(|part| part[(step, state)])
        };
        if let Some(path) = &self.output {
            let names = states
                .iter()
                .flat_map(|state| ["mean", "lower", "upper"].map(|part| format!("{state}_{part}")));
            let mut writer = TableWriter::create_timed(
                path,
                "time",
                &names.collect::<Vec<_>>(),
                self.steps as u64,
            )?;
            let values = (0..self.steps * states.len())
                .flat_map(|at| figures(at / states.len(), at % states.len()));
            writer.write_timed(&times, &values.collect::<Vec<_>>())?;
            writer.finish()?;
        }
        if piped {
            return Ok(());
        }

        let json = || {
            json!({
                "states": states,
                "level": self.level,
                "time": times,
                "mean": rows_of(forecast.mean.as_ref()),
                "lower": rows_of(forecast.lower.as_ref()),
                "upper": rows_of(forecast.upper.as_ref()),
                "data": data::json(&data.files),
            })
        };
        let text = || {
            let row = |at: usize| {
                let (state, step) = (at / self.steps, at % self.steps);
                [states[state].clone(), times[step].to_string()]
                    .into_iter()
                    .chain(figures(step, state).map(number))
                    .collect()
            };
            let table = Table::new(
                ["state", "time", "mean", "lower", "upper"],
                2,
                MOST_ROWS,
                (0..self.steps * states.len()).map(row),
            );
            let percent = percent(self.level);
            vec![
                Section::new(format!(
                    "Forecast, with {percent} intervals from {} paths",
                    self.paths
                ))
                .table(table),
            ]
        };
        Ok(terminal.show(json, text)?)
    }
}
