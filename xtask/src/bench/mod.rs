//! `cargo xtask bench`: our time beside the fastest peer's, in one run, on the same data.

mod comparison;
mod features;
mod from_python;
mod limits;
mod peers;
mod regression;
mod systems;
mod text;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};
use nlds_model::Trajectory;

use self::peers::Peers;
use crate::nlds::Nlds;

#[derive(Args)]
pub struct BenchArgs {
    /// Which tables to print [default: all]
    parts: Vec<Suite>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    Fit,
    Rer,
    Stream,
    Simulate,
    Csv,
    Regression,
    Limits,
    Features,
    Uses,
    Plants,
    Dask,
}

struct Bench {
    nlds: Nlds,
    peers: Peers,
}

pub fn run(options: &BenchArgs) -> anyhow::Result<()> {
    let mut bench = Bench { nlds: Nlds::build()?, peers: Peers::start("serve")? };
    println!(
        "{} threads, {}",
        rayon::current_num_threads(),
        nlds_linalg::InstructionSet::best().name()
    );
    for part in if options.parts.is_empty() { Suite::value_variants() } else { &options.parts } {
        match part {
            Suite::Fit => bench.fit(),
            Suite::Rer => bench.rer(),
            Suite::Stream => bench.stream(),
            Suite::Simulate => bench.simulate(),
            Suite::Csv => bench.csv(),
            Suite::Regression => bench.regression(),
            Suite::Limits => bench.limits(),
            Suite::Features => bench.features(),
            Suite::Uses => from_python::uses(),
            Suite::Plants => from_python::plants(),
            Suite::Dask => from_python::dask(),
        }?;
    }
    Ok(())
}

/// The shortest of at least three timings and half a second, after one run to warm up, and that
/// first run's result. The peers are timed by the same rule.
fn best_seconds<T, E: Into<anyhow::Error>>(
    work: impl FnMut() -> Result<T, E>,
) -> anyhow::Result<(f64, T)> {
    best_seconds_after(|| {}, work)
}

/// [`best_seconds`], with each run after an untimed call of `prepare`.
fn best_seconds_after<T, E: Into<anyhow::Error>>(
    prepare: impl Fn(),
    mut work: impl FnMut() -> Result<T, E>,
) -> anyhow::Result<(f64, T)> {
    let result = work().map_err(E::into)?;
    let mut timings = Vec::new();
    while timings.len() < 3 || timings.iter().sum::<Duration>() < Duration::from_millis(500) {
        prepare();
        let start = Instant::now();
        std::hint::black_box(work().map_err(E::into)?);
        timings.push(start.elapsed());
    }
    Ok((timings.iter().min().map_or(f64::NAN, Duration::as_secs_f64), result))
}

impl Bench {
    /// The time of a whole `nlds` process.
    fn process(&self, line: &str) -> anyhow::Result<f64> {
        Ok(best_seconds(|| self.nlds.run(line.split_whitespace()))?.0)
    }

    /// The time of `work` that writes the file `name`, without that of deleting an earlier one.
    fn best_seconds_to_write<T>(
        &self,
        name: &str,
        work: impl FnMut() -> anyhow::Result<T>,
    ) -> anyhow::Result<f64> {
        Ok(best_seconds_after(|| drop(std::fs::remove_file(self.nlds.path(name))), work)?.0)
    }

    /// Saves `data` for the command and the peers.
    fn save(&self, name: &str, data: &Trajectory<'_>) -> anyhow::Result<PathBuf> {
        let path = self.nlds.path(name);
        nlds_io::write_table(&path, data.columns().names(), data.values())?;
        Ok(path)
    }
}

/// Prints a Markdown table, without the columns that are empty.
fn print_table(title: &str, header: &[&str], rows: &[Vec<String>]) {
    let is_used = |&column: &usize| rows.iter().any(|row| !row[column].is_empty());
    let used: Vec<usize> = (0..header.len()).filter(is_used).collect();
    let line = |cell: &dyn Fn(usize) -> String| {
        format!("| {} |", used.iter().map(|&column| cell(column)).collect::<Vec<_>>().join(" | "))
    };
    println!("\n## {title}\n\n{}", line(&|column| header[column].into()));
    println!("|{}", "---|".repeat(used.len()));
    rows.iter().for_each(|row| println!("{}", line(&|column| row[column].clone())));
}

fn milliseconds(seconds: f64) -> String {
    format!("{:.*}", usize::from(seconds < 0.1), 1e3 * seconds)
}
