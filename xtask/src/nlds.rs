//! The release build of the `nlds` command, run as a user would run it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, ensure};
use serde_json::Value;

pub fn workspace() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

/// Runs `command` to its end, and fails with what it printed unless it succeeds.
pub fn finish(command: &mut Command) -> anyhow::Result<Output> {
    let output = command.output().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(output)
}

/// The command, and a folder of its own to run in.
pub struct Nlds {
    program: PathBuf,
    folder: tempfile::TempDir,
}

impl Nlds {
    pub fn build() -> anyhow::Result<Self> {
        eprintln!("building nlds");
        let arguments = ["build", "--release", "--package", "nlds-cli", "--message-format", "json"];
        let messages =
            finish(Command::new(env!("CARGO")).args(arguments).current_dir(workspace()))?.stdout;
        let messages =
            serde_json::Deserializer::from_slice(&messages).into_iter::<Value>().flatten();
        let program = messages
            .filter_map(|message| Some(PathBuf::from(message["executable"].as_str()?)))
            .last();
        let program = program.context("cargo built no executable")?;
        let folder =
            tempfile::tempdir_in(program.parent().context("the executable has no folder")?)?;
        Ok(Self { program, folder })
    }

    /// A file of the folder that the command runs in.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn run(
        &self,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> anyhow::Result<Output> {
        finish(Command::new(&self.program).args(arguments).current_dir(&self.folder))
    }

    /// Runs the words of `line`, then `files`, with `--json`.
    pub fn json(&self, line: &str, files: &[&Path]) -> anyhow::Result<Value> {
        let words = line.split_whitespace().chain(["--json"]).map(OsStr::new);
        Ok(serde_json::from_slice(
            &self.run(words.chain(files.iter().map(|file| file.as_os_str())))?.stdout,
        )?)
    }
}
