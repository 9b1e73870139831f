//! Our times beside a peer's, as the rows of a Markdown table.

use super::peers::Reply;
use super::{milliseconds, print_table};

/// A process must also meet the target where the peer takes longer than this.
const PROCESS_FROM: f64 = 0.05;
const COLUMNS: [&str; 12] = [
    "case",
    "fastest peer",
    "peer, ms",
    "library, ms",
    "ratio",
    "Python, ms",
    "ratio",
    "process, ms",
    "ratio",
    "target",
    "our error",
    "peer's error",
];

/// Our seconds on one case.
pub struct Ours {
    pub library: Option<f64>,
    pub process: Option<f64>,
    /// How many times as fast as the peer they should be.
    pub target: f64,
}

#[derive(Default)]
pub struct TimingTable(Vec<Vec<String>>);

impl TimingTable {
    /// Adds a row. A star marks a ratio that misses its target.
    pub fn add(&mut self, case: &str, reply: &Reply, ours: &Ours) -> anyhow::Result<()> {
        let (peer, &Ours { library, process, target }) = (reply.fastest()?, ours);
        let ratio = |ratio: f64, binds: bool| {
            format!(
                "{ratio:.*}{}",
                if ratio < 0.1 { 3 } else { 1 },
                if binds && ratio < target { r"\*" } else { "" }
            )
        };
        let python = reply.python.as_ref();
        let whole = peer.seconds + reply.file_seconds;
        let process_ratio = |process| ratio(whole / process, peer.seconds > PROCESS_FROM);
        let error = |error: Option<f64>| {
            error.map_or(String::new(), |error| {
                if error < 1e-3 { format!("{error:.0e}") } else { format!("{error:.3}") }
            })
        };
        self.0.push(vec![
            case.into(),
            peer.name.clone(),
            milliseconds(peer.seconds),
            library.map(milliseconds).unwrap_or_default(),
            library.map(|library| ratio(peer.seconds / library, true)).unwrap_or_default(),
            python.map(|python| milliseconds(python.seconds)).unwrap_or_default(),
            python.map(|python| ratio(peer.seconds / python.seconds, true)).unwrap_or_default(),
            process.map(milliseconds).unwrap_or_default(),
            process.map(process_ratio).unwrap_or_default(),
            target.to_string(),
            error(reply.our_error.or(python.and_then(|python| python.error))),
            error(peer.error),
        ]);
        Ok(())
    }

    pub fn print(&self, title: &str) {
        print_table(title, &COLUMNS, &self.0);
    }
}
