//! `cargo xtask bench`: our time beside the fastest peer's, in one run, on the same data.

mod features;
mod jobs;
mod limits;
mod peers;

use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};

use self::peers::Peers;
use crate::nlds::Nlds;

#[derive(Args)]
pub struct Options {
    /// Which tables to print [default: all]
    parts: Vec<Part>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    Fit,
    Rer,
    Stream,
    Simulate,
    Csv,
    Regression,
    Limits,
    Features,
}

struct Bench {
    nlds: Nlds,
    peers: Peers,
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    let mut bench = Bench { nlds: Nlds::build()?, peers: Peers::start()? };
    println!(
        "{} threads, {}",
        rayon::current_num_threads(),
        nlds_linalg::InstructionSet::best().name()
    );
    for part in if options.parts.is_empty() { Part::value_variants() } else { &options.parts } {
        match part {
            Part::Fit => bench.fit(),
            Part::Rer => bench.rer(),
            Part::Stream => bench.stream(),
            Part::Simulate => bench.simulate(),
            Part::Csv => bench.csv(),
            Part::Regression => bench.regression(),
            Part::Limits => bench.limits(),
            Part::Features => bench.features(),
        }?;
    }
    Ok(())
}

/// The shortest of at least three timings and half a second, after one run to warm up, and that
/// first run's result. The peers are timed by the same rule.
fn best_seconds<T, E: Into<anyhow::Error>>(
    mut work: impl FnMut() -> Result<T, E>,
) -> anyhow::Result<(f64, T)> {
    let result = work().map_err(E::into)?;
    let mut timings = Vec::new();
    while timings.len() < 3 || timings.iter().sum::<Duration>() < Duration::from_millis(500) {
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
}

/// Starts a Markdown table.
fn heading(title: &str, columns: &[&str]) {
    println!("\n{title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

fn milliseconds(seconds: f64) -> String {
    format!("{:.*}", usize::from(seconds < 0.1), 1e3 * seconds)
}
