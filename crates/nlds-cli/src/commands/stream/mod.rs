//! `nlds stream`

mod checkpoint;
mod estimator;
mod ledger;
mod session;
mod source;
mod timeline;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::{anyhow, ensure};
use clap::Args;
use nlds_io::{FileReport, Problem, ReadOptions, Role, StreamOptions};
use nlds_stream::{Columns, Learner, Online};
use serde_json::json;
use signal_hook::consts::{SIGINT, SIGTERM};

use self::checkpoint::Checkpoint;
use self::estimator::EstimatorFlags;
use self::session::{Outlets, Session};
use self::source::Source;
use crate::data::{self, DataFlags};
use crate::flags::ModelFlags;
use crate::require;
use crate::summary::{self, duration};
use crate::terminal::{Terminal, note};

const EXAMPLES: &str = "\
Examples:
  nlds stream huge.npy --link leaky-relu:0.5 -o model.json
  nlds stream logs/*.csv --checkpoint state -o model.json
  tail -n +1 -f rig.csv | nlds stream - --half-life 5000 --every 1000 -o model.json";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Stream {
    /// Delimited text, perhaps gzipped, or .npy, with a row per time step; - is standard input
    #[arg(required = true, value_name = "DATA")]
    paths: Vec<PathBuf>,

    /// Save the model here
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Keep the estimator here, and carry on from it: rows that it has seen are skipped
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,

    /// Rewrite -o and print a JSON line every N samples
    #[arg(long, value_name = "N")]
    every: Option<NonZeroUsize>,

    #[command(flatten)]
    data: DataFlags,

    #[command(flatten)]
    model: ModelFlags,

    #[command(flatten)]
    estimator: EstimatorFlags,
}

/// What was read, and how many of its rows were new.
#[derive(Default)]
struct Account {
    files: Vec<FileReport>,
    learned: u64,
    interrupted: bool,
}

impl Stream {
    pub fn run(self, terminal: Terminal) -> anyhow::Result<()> {
        let piped = terminal.is_taken_by(self.output.as_deref())?;
        require(
            !(piped && self.every.is_some()),
            "--every prints to standard output; give -o a file",
        )?;
        require(self.checkpoint.as_deref() != Some(Path::new("-")), "give --checkpoint a file")?;
        let online = self.estimator.online(&self.model)?;
        let outputs: Vec<_> = self.output.iter().chain(&self.checkpoint).collect();
        nlds_io::check_outputs(&self.paths, &outputs)?;
        let (options, method) = (self.data.for_design(&self.model.design()), self.estimator.name());
        let outlets = Outlets {
            output: self.output.as_deref(),
            conventions: &options.conventions,
            every: self.every,
            method: &method,
            start: Instant::now(),
        };

        let open = |path| Checkpoint::open(path, &online, &options.conventions);
        let (mut checkpoint, saved) = self.checkpoint.as_deref().map(open).transpose()?.unzip();
        let (first, learner) =
            self.begin(&online, &options, checkpoint.as_ref(), saved.flatten())?;
        let mut session = Session::new(learner, outlets);
        let account = self.read(first, &options, &mut session, &mut checkpoint);
        session.bar.finish_and_clear();
        // What was learned before a failure is kept.
        let saved = checkpoint.as_mut().map(|checkpoint| checkpoint.save(&session.learner));
        let account = account?;
        saved.transpose()?;

        let estimate = session.publish()?;
        if account.interrupted {
            note("stopped by a signal, so this is the model so far");
        }
        if self.every.is_some() || piped {
            return session.print_line(Some(&estimate));
        }
        let Account { files, learned, interrupted } = account;
        let skipped = files.iter().map(|file| file.rows).sum::<u64>() - learned;
        let json = || {
            let extra = json!({ "new_rows": learned, "interrupted": interrupted, "data": data::json(&files) });
            summary::merge([session.json(&estimate), extra])
        };
        let sections = || {
            let [read, fit] = session.seconds().map(duration);
            let known = (checkpoint.is_some() && !interrupted).then(|| {
                format!("{learned} rows were new to the checkpoint, and {skipped} were not")
            });
            vec![
                data::section(&files, estimate.samples, estimate.segments).lines(known),
                summary::model::section(&estimate.model, &estimate.dropped_names())
                    .line(format!("{method}, in one pass; read in {read}, fitted in {fit}")),
                summary::model::weights("Weights", &estimate.model),
            ]
        };
        Ok(terminal.show(json, sections)?)
    }

    /// Opens the first DATA, with the `saved` learner if its columns are the same, or a new one.
    fn begin(
        &self,
        online: &Online,
        options: &ReadOptions,
        checkpoint: Option<&Checkpoint<'_>>,
        saved: Option<Learner>,
    ) -> anyhow::Result<(nlds_io::Stream, Learner)> {
        let Some((learner, checkpoint)) = saved.zip(checkpoint) else {
            let stream = open(&self.paths[0], options, checkpoint)?;
            let learner = online.start(stream.columns().clone())?;
            return Ok((stream, learner));
        };
        let refusal = |now: String| {
            checkpoint
                .refusal("columns", &format!("it has {}, but {now}", describe(learner.columns())))
        };
        // Default states are the checkpoint's, in whatever order this file has them.
        let states = options.states.clone().or(Some(learner.columns().states().to_vec()));
        let stream =
            open(&self.paths[0], &ReadOptions { states, ..options.clone() }, Some(checkpoint))
                .map_err(|error| match error.problem() {
                    Problem::UnknownColumn { .. } => anyhow!(refusal(error.to_string())),
                    _ => error.into(),
                })?;
        let FileReport { file, columns, .. } = stream.report();
        if let Some(extra) = columns.iter().find(|column| column.role == Role::Unused) {
            ensure!(options.states.is_some(), refusal(format!("{file} also has {}", extra.name)));
        }
        ensure!(
            stream.columns() == learner.columns(),
            refusal(format!("this run has {}", describe(stream.columns())))
        );
        Ok((stream, learner))
    }

    fn read(
        &self,
        first: nlds_io::Stream,
        options: &ReadOptions,
        session: &mut Session<'_>,
        checkpoint: &mut Option<Checkpoint<'_>>,
    ) -> anyhow::Result<Account> {
        let stop = watch_signals()?;
        let options =
            ReadOptions { states: Some(first.columns().states().to_vec()), ..options.clone() };
        let (mut account, mut first) = (Account::default(), Some(first));
        for path in &self.paths {
            let stream =
                first.take().map_or_else(|| open(path, &options, checkpoint.as_ref()), Ok)?;
            let mut source = Source::new(stream, &options);
            source.read(session, checkpoint.as_mut(), &stop)?;
            account.files.push(source.stream.report());
            account.learned += source.learned;
            account.interrupted = stop.load(Ordering::Relaxed);
            if account.interrupted {
                break;
            }
        }
        Ok(account)
    }
}

fn open(
    path: &Path,
    options: &ReadOptions,
    checkpoint: Option<&Checkpoint<'_>>,
) -> nlds_io::Result<nlds_io::Stream> {
    let streaming = StreamOptions {
        hold_unfinished_line: checkpoint.is_some(),
        digests: checkpoint.is_some(),
        earlier_clock: checkpoint.and_then(|checkpoint| checkpoint.ledger.timeline.clock.clone()),
    };
    nlds_io::Stream::open(path, options, &streaming)
}

/// A flag that Ctrl-C or SIGTERM sets. A second signal ends the program at once.
fn watch_signals() -> std::io::Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, Arc::clone(&stop))?;
        signal_hook::flag::register(signal, Arc::clone(&stop))?;
    }
    Ok(stop)
}

fn describe(columns: &Columns) -> String {
    let inputs = match columns.inputs() {
        [] => String::new(),
        inputs => format!(" and the inputs {}", summary::list(inputs)),
    };
    format!("the states {}{inputs}", summary::list(columns.states()))
}
