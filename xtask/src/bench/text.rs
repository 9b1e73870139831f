//! Reading CSV, and a linear VAR from it.

use std::fmt::Write;
use std::fs;

use nlds_linalg::rows_of;
use nlds_offline::{Design, Errors, Link, Offline};
use serde_json::json;

use super::comparison::{Ours, TimingTable};
use super::systems::paper_system;
use super::{Bench, best_seconds};

const SHAPES: [(usize, usize); 4] = [(3, 200), (5, 100_000), (5, 1_000_000), (40, 50_000)];
/// Files as instruments write them: a name, the decimals kept, and whether rows have a time.
const STYLES: [(&str, usize, bool); 3] = [
    ("whole numbers", 0, false),
    ("two decimals", 2, false),
    ("times and three decimals", 3, true),
];
const STYLED_SHAPE: (usize, usize) = (8, 400_000);

impl Bench {
    pub(super) fn csv(&mut self) -> anyhow::Result<()> {
        let (mut reading, mut fitting) = (TimingTable::default(), TimingTable::default());
        let design = Design { lags: 2, ..Design::default() };
        let estimator = Offline::new(Link::identity()).design(design).errors(Errors::Classical);
        for (dim, steps) in SHAPES {
            let path = self.save("data.csv", &paper_system(dim)?.simulate(steps, 1)?)?;
            self.read(&mut reading, &format!("{dim} × {steps}, 17 digits"))?;

            let load = || nlds_io::load(&[&path], &Default::default());
            let (library, fit) = best_seconds(|| anyhow::Ok(estimator.fit(&load()?.trajectory)?))?;
            let process = Some(self.process("fit data.csv --lags 2 --errors classical")?);
            let weights = rows_of(fit.model.weights());
            let request = json!({ "job": "var", "path": path, "lags": 2, "weights": weights });
            let ours = Ours { library: Some(library), process, target: 5.0 };
            fitting.add(&format!("{dim} × {steps}"), &self.peers.time(request)?, &ours)?;
        }
        for (style, decimals, is_timed) in STYLES {
            fs::write(self.nlds.path("data.csv"), styled(decimals, is_timed)?)?;
            self.read(&mut reading, &format!("{} × {}, {style}", STYLED_SHAPE.0, STYLED_SHAPE.1))?;
        }
        reading.print("Reading CSV");
        fitting.print("A VAR(2) from CSV, with classical errors");
        Ok(())
    }

    fn read(&mut self, table: &mut TimingTable, case: &str) -> anyhow::Result<()> {
        let path = self.nlds.path("data.csv");
        let library = best_seconds(|| nlds_io::load(&[&path], &Default::default()).map(drop))?.0;
        let reply = self.peers.time(json!({ "job": "csv", "path": path }))?;
        table.add(case, &reply, &Ours { library: Some(library), process: None, target: 1.0 })
    }
}

/// A table of values in the tens, with a row a second if it `is_timed`.
fn styled(decimals: usize, is_timed: bool) -> anyhow::Result<String> {
    let data = paper_system(STYLED_SHAPE.0)?.simulate(STYLED_SHAPE.1, 1)?;
    let mut text =
        if is_timed { "time," } else { "" }.to_owned() + &data.columns().names().join(",");
    for (time, row) in data.values().chunks(STYLED_SHAPE.0).enumerate() {
        text.push('\n');
        if is_timed {
            let (day, hour, minute) = (1 + time / 86_400, time / 3600 % 24, time / 60 % 60);
            write!(text, "2024-01-{day:02} {hour:02}:{minute:02}:{:02},", time % 60)?;
        }
        for value in row {
            write!(text, "{:.decimals$},", 10.0 * value)?;
        }
        text.pop();
    }
    Ok(text + "\n")
}
