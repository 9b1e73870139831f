//! The Python process that times the peers, and its environment.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::nlds::{finish, workspace};

/// These pin OpenBLAS to an older processor, which would slow the peers.
const HANDICAPS: [&str; 2] = ["OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"];
/// The peers' threads spin for a while after their work, and would take cores from ours.
const SETTLING: Duration = Duration::from_millis(400);

pub struct Peers {
    server: Child,
    replies: BufReader<ChildStdout>,
}

#[derive(Deserialize)]
pub struct Reply {
    pub peers: Vec<Timing>,
    /// The same job through the Python package.
    pub python: Option<Timing>,
    /// The time of reading the input or writing the output.
    pub file_seconds: f64,
    /// The relative distance of our weights from the exact ones.
    pub our_error: Option<f64>,
}

#[derive(Deserialize)]
pub struct Timing {
    pub name: String,
    pub seconds: f64,
    pub error: Option<f64>,
}

impl Reply {
    pub fn fastest(&self) -> anyhow::Result<&Timing> {
        let fastest = self.peers.iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds));
        fastest.context("no peer did the job")
    }
}

impl Peers {
    /// Starts the server `script` of `benches/peers`, in an environment that has the package too.
    pub fn start(script: &str) -> anyhow::Result<Self> {
        let suffix = if script == "plants" { "-plants" } else { "" };
        let (scripts, environment) =
            (workspace().join("benches/peers"), workspace().join(format!("target/peers{suffix}")));
        let python = environment.join(if cfg!(windows) { "Scripts/python" } else { "bin/python" });
        eprintln!("installing the peers and the package");
        finish(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
        let requirements = scripts.join(format!("requirements{suffix}.txt"));
        finish(
            Command::new(&python)
                .args(["-m", "pip", "install", "-r"])
                .arg(requirements)
                .arg(workspace()),
        )?;

        let mut command = Command::new(python);
        for variable in HANDICAPS {
            command.env_remove(variable);
        }
        let mut server = command
            .arg(scripts.join(script).with_extension("py"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut replies = BufReader::new(server.stdout.take().context("the peers have no output")?);
        // Wait out the imports, which would slow whatever is timed first.
        replies.read_line(&mut String::new())?;
        Ok(Self { server, replies })
    }

    pub fn time(&mut self, request: Value) -> anyhow::Result<Reply> {
        writeln!(self.server.stdin.as_mut().context("the peers have no input")?, "{request}")?;
        let mut line = String::new();
        ensure!(self.replies.read_line(&mut line)? > 0, "the peers' script stopped");
        std::thread::sleep(SETTLING);
        Ok(serde_json::from_str(&line)?)
    }
}

impl Drop for Peers {
    /// Closing its input ends it.
    fn drop(&mut self) {
        self.server.wait().ok();
    }
}
