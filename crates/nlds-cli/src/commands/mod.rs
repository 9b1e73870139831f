//! The list of subcommands.

mod demo;
mod fit;
mod forecast;
mod score;
mod simulate;
mod stream;

use std::io::Write;
use std::path::Path;

use clap::{CommandFactory, Subcommand};
use clap_complete::Shell;
use nlds_io::ReadOptions;

use crate::terminal::Terminal;
use crate::{Cli, require};

#[derive(Subcommand)]
pub enum Command {
    /// Simulate the paper's system, learn it, and compare
    Demo(demo::Demo),
    /// Run a random system, a given matrix or a fitted model
    Simulate(simulate::Simulate),
    /// Learn a model from recorded data
    Fit(fit::Fit),
    /// Learn a model in one pass, from files of any size or a live pipe
    Stream(stream::Stream),
    /// Measure a model's errors on data, beside two baselines
    Score(score::Score),
    /// Predict the coming states, with intervals
    Forecast(forecast::Forecast),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(nlds completions bash)")]
    Completions { shell: Shell },
}

impl Command {
    pub fn run(self, terminal: Terminal) -> anyhow::Result<()> {
        match self {
            Self::Demo(command) => command.run(terminal),
            Self::Simulate(command) => command.run(terminal),
            Self::Fit(command) => command.run(terminal),
            Self::Stream(command) => command.run(terminal),
            Self::Score(command) => command.run(terminal),
            Self::Forecast(command) => command.run(terminal),
            Self::Completions { shell } => {
                // The generator panics if it cannot write, so it writes to memory.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "nlds", &mut script);
                Ok(std::io::stdout().write_all(&script)?)
            }
        }
    }
}

/// The rows of `--future`, which a model needs if and only if it has inputs.
fn future_inputs(path: Option<&Path>, options: &ReadOptions) -> anyhow::Result<Vec<f64>> {
    require(
        path.is_none() || !options.inputs.is_empty(),
        "the model has no inputs, so leave out --future",
    )?;
    match path {
        Some(path) => Ok(nlds_io::load_inputs(path, options)?),
        None if options.inputs.is_empty() => Ok(Vec::new()),
        None => anyhow::bail!(
            "the model is driven by {}; give their values with --future FILE, a row per step",
            options.inputs.join(", ")
        ),
    }
}
