//! The workspace's own tasks, run as `cargo xtask TASK`.

mod reproduce;

use clap::Parser;

#[derive(Parser)]
#[command(about, bin_name = "cargo xtask")]
enum Task {
    /// Draw the paper's figures and check its claims
    Reproduce(reproduce::Options),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Reproduce(options) => reproduce::run(&options),
    }
}
