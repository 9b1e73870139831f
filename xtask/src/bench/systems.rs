//! Fitting, streaming and simulating the paper's system.

use nlds_linalg::rows_of;
use nlds_offline::{Design, Fit, Link, Model, Offline, Trajectory};
use nlds_sim::System;
use nlds_stream::{Online, Sgd, StreamMethod};
use serde_json::json;

use super::comparison::{Ours, TimingTable};
use super::peers::{Reply, Timing};
use super::{Bench, best_seconds};

/// States and steps: the paper's size, then larger, odd, and wide and short.
const SHAPES: [(usize, usize); 10] = [
    (1, 1_000_000),
    (2, 500_000),
    (5, 100_000),
    (5, 2_000_000),
    (8, 250_000),
    (13, 300_000),
    (32, 200_000),
    (128, 100_000),
    (201, 5_000),
    (512, 30_000),
];
const FIT: &str = "fit data.npy --link leaky-relu:0.5 --no-intercept --errors none";
const STREAM: &str = "stream data.npy --link leaky-relu:0.5 --no-intercept";

pub fn paper_system(dim: usize) -> anyhow::Result<System> {
    Ok(System::rand_bimod(dim, 0.98, Link::leaky_relu(0.5)?, 1)?)
}

impl Bench {
    pub(super) fn fit(&mut self) -> anyhow::Result<()> {
        let mut table = TimingTable::default();
        for (dim, steps) in SHAPES {
            let data = paper_system(dim)?.simulate(steps, 1)?;
            let path = self.save("data.npy", &data)?;
            let (library, fit) = time_fit(&data)?;
            let target = if dim <= 32 { 6.0 } else { 3.5 };
            let ours = Ours { library: Some(library), process: Some(self.process(FIT)?), target };
            let weights = rows_of(fit.model.weights());
            let reply =
                self.peers.time(json!({ "job": "fit", "path": path, "weights": weights }))?;
            table.add(&format!("{dim} × {steps}"), &reply, &ours)?;
        }
        table.print("`fit` from .npy, on the paper's model");
        Ok(())
    }

    pub(super) fn rer(&mut self) -> anyhow::Result<()> {
        let sgd @ Sgd { step, buffer, gap, .. } = Sgd { step: Some(1e-5), ..Sgd::default() };
        let mut table = TimingTable::default();
        for (dim, steps) in SHAPES.into_iter().filter(|shape| shape.0 > 1) {
            let data = paper_system(dim)?.simulate(steps, 1)?;
            let path = self.save("data.npy", &data)?;
            let (library, model) =
                time_stream(Link::leaky_relu(0.5)?, StreamMethod::Sgd(sgd), &data)?;
            let process = Some(self.process(&format!("{STREAM} --method rer --step 1e-5"))?);
            let reply = self.peers.time(json!({
                "job": "rer",
                "path": path,
                "step": step,
                "buffer": buffer,
                "gap": gap,
                "weights": rows_of(model.weights()),
            }))?;
            let ours = Ours { library: Some(library), process, target: 3.0 };
            table.add(&format!("{dim} × {steps}"), &reply, &ours)?;
        }
        table.print("`stream --method rer --step 1e-5` from .npy");
        Ok(())
    }

    pub(super) fn stream(&mut self) -> anyhow::Result<()> {
        let mut table = TimingTable::default();
        for (dim, steps) in SHAPES {
            let data = paper_system(dim)?.simulate(steps, 1)?;
            self.save("data.npy", &data)?;
            let seconds = time_fit(&data)?.0;
            let peers = vec![Timing { name: "our `fit`".into(), seconds, error: None }];
            let reply = Reply {
                peers,
                python: None,
                file_seconds: self.process(FIT)? - seconds,
                our_error: None,
            };
            let library = time_stream(Link::leaky_relu(0.5)?, StreamMethod::default(), &data)?.0;
            let ours =
                Ours { library: Some(library), process: Some(self.process(STREAM)?), target: 1.0 };
            table.add(&format!("{dim} × {steps}"), &reply, &ours)?;
        }

        let data = System::rand_bimod(5, 0.9, Link::identity(), 1)?.simulate(500_000, 1)?;
        let path = self.save("data.npy", &data)?;
        let library = time_stream(Link::identity(), StreamMethod::default(), &data)?.0;
        let process = Some(self.process("stream data.npy --no-intercept")?);
        let reply = self.peers.time(json!({ "job": "online", "path": path }))?;
        table.add(
            "5 × 500000, linear",
            &reply,
            &Ours { library: Some(library), process, target: 2.0 },
        )?;
        table.print("`stream` with no tuning, from .npy");
        Ok(())
    }

    pub(super) fn simulate(&mut self) -> anyhow::Result<()> {
        let mut table = TimingTable::default();
        for (dim, steps) in SHAPES {
            let system = paper_system(dim)?;
            let library = best_seconds(|| system.simulate(steps, 1).map(drop))?.0;
            let line =
                format!("simulate --dim {dim} --link leaky-relu:0.5 --steps {steps} -o new.npy");
            let process =
                self.best_seconds_to_write("new.npy", || self.nlds.run(line.split(' ')))?;
            let reply = self.peers.time(json!({
                "job": "simulate",
                "matrix": rows_of(system.model().weights()),
                "steps": steps,
                "path": self.nlds.path("new.npy"),
            }))?;
            let ours = Ours { library: Some(library), process: Some(process), target: 2.0 };
            table.add(&format!("{dim} × {steps}"), &reply, &ours)?;
        }
        table.print("`simulate` to a new .npy");
        Ok(())
    }
}

/// From a plain slice, so that checking the values counts, as it does in a stream.
fn time_fit(data: &Trajectory<'_>) -> anyhow::Result<(f64, Fit)> {
    let estimator = Offline::new(Link::leaky_relu(0.5)?).design(Design::paper());
    best_seconds(|| estimator.fit(&Trajectory::from_rows(data.values(), data.columns().width())?))
}

fn time_stream(
    link: Link,
    method: StreamMethod,
    data: &Trajectory<'_>,
) -> anyhow::Result<(f64, Model)> {
    let online = Online::new(link).design(Design::paper()).method(method);
    best_seconds(|| {
        let mut learner = online.start(data.columns().clone())?;
        learner.push(data.values())?;
        anyhow::Ok(learner.estimate()?.model)
    })
}
