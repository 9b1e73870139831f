//! The jobs that have a peer and a target.

use nlds_linalg::rows_of;
use nlds_offline::{
    Columns, Design, Errors, Link, Mat, Model, Noise, Offline, Penalty, Regressors, Trajectory,
};
use nlds_sim::{NoiseLaw, System};
use nlds_stream::{Method, Online, Sgd};
use serde_json::{Value, json};

use super::peers::{Reply, Timing};
use super::{Bench, best_seconds, heading, milliseconds};

/// States and steps: the paper's size, then larger, odd, and wide and short.
const SHAPES: [(usize, usize); 9] = [
    (1, 1_000_000),
    (2, 500_000),
    (5, 100_000),
    (5, 2_000_000),
    (13, 300_000),
    (32, 200_000),
    (128, 100_000),
    (201, 5_000),
    (512, 30_000),
];
const PAPER_FLAGS: &str = "--link leaky-relu:0.5 --no-intercept";
/// A process must also meet the target where the peer takes longer than this.
const PROCESS_FROM: f64 = 0.05;
const COLUMNS: [&str; 10] = [
    "case",
    "fastest peer",
    "peer, ms",
    "library, ms",
    "ratio",
    "process, ms",
    "ratio",
    "target",
    "our error",
    "peer's error",
];

pub fn paper_system(dim: usize) -> anyhow::Result<System> {
    Ok(System::rand_bimod(dim, 0.98, Link::leaky_relu(0.5)?, 1)?)
}

/// Prints one row. A star marks a ratio that misses its target.
fn compare(
    case: &str,
    reply: &Reply,
    library: f64,
    process: Option<f64>,
    target: f64,
) -> anyhow::Result<()> {
    let peer = reply.fastest()?;
    let ratio = |ratio: f64, binds: bool| {
        format!("{ratio:.1}{}", if binds && ratio < target { "*" } else { "" })
    };
    let whole = peer.seconds + reply.file_seconds;
    let error = |error: Option<f64>| error.map_or(String::new(), |error| format!("{error:.0e}"));
    let cells = [
        case.into(),
        peer.name.clone(),
        milliseconds(peer.seconds),
        milliseconds(library),
        ratio(peer.seconds / library, true),
        process.map_or(String::new(), milliseconds),
        process
            .map_or(String::new(), |process| ratio(whole / process, peer.seconds > PROCESS_FROM)),
        target.to_string(),
        error(reply.our_error),
        error(peer.error),
    ];
    println!("| {} |", cells.join(" | "));
    Ok(())
}

impl Bench {
    /// Saves `data` for the command and the peers, and returns its path.
    pub(super) fn save(&self, name: &str, data: &Trajectory<'_>) -> anyhow::Result<Value> {
        nlds_io::write_table(self.nlds.path(name), data.columns().names(), data.values())?;
        Ok(json!(self.nlds.path(name)))
    }

    pub(super) fn fit(&mut self) -> anyhow::Result<()> {
        heading("`fit` from .npy, on the paper's model", &COLUMNS);
        let estimator = Offline::new(Link::leaky_relu(0.5)?).design(Design::paper());
        for (dim, steps) in SHAPES {
            let data = paper_system(dim)?.simulate(steps, 1)?;
            let path = self.save("data.npy", &data)?;
            let (library, fit) =
                best_seconds(|| estimator.fit(&Trajectory::from_rows(data.values(), dim)?))?;
            let process = self.process(&format!("fit data.npy {PAPER_FLAGS} --errors none"))?;
            let reply = self.peers.time(
                json!({ "job": "fit", "path": path, "weights": rows_of(fit.model.weights()) }),
            )?;
            compare(
                &format!("{dim} × {steps}"),
                &reply,
                library,
                Some(process),
                if dim <= 32 { 3.0 } else { 2.0 },
            )?;
        }
        Ok(())
    }

    pub(super) fn rer(&mut self) -> anyhow::Result<()> {
        heading("`stream --method rer --step 1e-5` from .npy", &COLUMNS);
        let sgd = Sgd { step: Some(1e-5), ..Sgd::default() };
        let online =
            Online::new(Link::leaky_relu(0.5)?).design(Design::paper()).method(Method::Sgd(sgd));
        for (dim, steps) in SHAPES.into_iter().filter(|shape| shape.0 > 1) {
            let data = paper_system(dim)?.simulate(steps, 1)?;
            let path = self.save("data.npy", &data)?;
            let (library, model) = best_seconds(|| learn(&online, &data))?;
            let process =
                self.process(&format!("stream data.npy {PAPER_FLAGS} --method rer --step 1e-5"))?;
            let weights = rows_of(model.weights());
            let request = json!({ "job": "rer", "path": path, "step": sgd.step, "buffer": sgd.buffer, "gap": sgd.gap, "weights": weights });
            compare(
                &format!("{dim} × {steps}"),
                &self.peers.time(request)?,
                library,
                Some(process),
                2.0,
            )?;
        }
        Ok(())
    }

    pub(super) fn stream(&mut self) -> anyhow::Result<()> {
        heading("`stream` with no tuning, from .npy", &COLUMNS);
        let online = Online::new(Link::leaky_relu(0.5)?).design(Design::paper());
        let offline = Offline::new(Link::leaky_relu(0.5)?).design(Design::paper());
        for (dim, steps) in SHAPES {
            let data = paper_system(dim)?.simulate(steps, 1)?;
            self.save("data.npy", &data)?;
            let seconds =
                best_seconds(|| offline.fit(&Trajectory::from_rows(data.values(), dim)?))?.0;
            let file_seconds =
                self.process(&format!("fit data.npy {PAPER_FLAGS} --errors none"))? - seconds;
            let peers = vec![Timing { name: "our `fit`".into(), seconds, error: None }];
            let (library, process) = (
                best_seconds(|| learn(&online, &data))?.0,
                self.process(&format!("stream data.npy {PAPER_FLAGS}"))?,
            );
            compare(
                &format!("{dim} × {steps}"),
                &Reply { peers, file_seconds, our_error: None },
                library,
                Some(process),
                1.0,
            )?;
        }
        let data = System::rand_bimod(5, 0.9, Link::identity(), 1)?.simulate(500_000, 1)?;
        let (path, linear) =
            (self.save("data.npy", &data)?, Online::new(Link::identity()).design(Design::paper()));
        let (library, process) = (
            best_seconds(|| learn(&linear, &data))?.0,
            self.process("stream data.npy --no-intercept")?,
        );
        let Reply { peers, file_seconds, our_error } =
            self.peers.time(json!({ "job": "online", "path": path }))?;
        peers.into_iter().try_for_each(|peer| {
            compare(
                "5 × 500000, linear",
                &Reply { peers: vec![peer], file_seconds, our_error },
                library,
                Some(process),
                2.0,
            )
        })
    }

    pub(super) fn simulate(&mut self) -> anyhow::Result<()> {
        heading("`simulate` to .npy", &COLUMNS);
        for (dim, steps) in SHAPES {
            let system = paper_system(dim)?;
            let library = best_seconds(|| system.simulate(steps, 1).map(drop))?.0;
            let process = self.process(&format!(
                "simulate --dim {dim} --link leaky-relu:0.5 --steps {steps} -o data.npy"
            ))?;
            let (matrix, path) = (rows_of(system.model().weights()), self.nlds.path("peer.npy"));
            let reply = self.peers.time(
                json!({ "job": "simulate", "matrix": matrix, "steps": steps, "path": path }),
            )?;
            compare(&format!("{dim} × {steps}"), &reply, library, Some(process), 2.0)?;
        }
        Ok(())
    }

    pub(super) fn csv(&mut self) -> anyhow::Result<()> {
        heading("Reading CSV, and a VAR(2) from it with classical errors", &COLUMNS);
        let estimator = Offline::new(Link::identity())
            .design(Design { lags: 2, ..Design::default() })
            .errors(Errors::Classical);
        for (dim, steps) in [(3, 200), (5, 100_000), (5, 1_000_000), (40, 50_000)] {
            let path = self.save("data.csv", &paper_system(dim)?.simulate(steps, 1)?)?;
            let files = [self.nlds.path("data.csv")];
            let read = || nlds_io::load(&files, &Default::default());
            let library = best_seconds(|| read().map(drop))?.0;
            compare(
                &format!("read {dim} × {steps}"),
                &self.peers.time(json!({ "job": "csv", "path": path }))?,
                library,
                None,
                1.0,
            )?;

            let (library, fit) = best_seconds(|| anyhow::Ok(estimator.fit(&read()?.trajectory)?))?;
            let process = self.process("fit data.csv --lags 2 --errors classical")?;
            let reply = self.peers.time(json!({ "job": "var", "path": path, "lags": 2, "weights": rows_of(fit.model.weights()) }))?;
            compare(&format!("VAR {dim} × {steps}"), &reply, library, Some(process), 5.0)?;
        }
        Ok(())
    }

    pub(super) fn regression(&mut self) -> anyhow::Result<()> {
        heading("One state on many inputs, from .npy", &COLUMNS);
        let jobs = [
            ("poisson", Link::exp(), NoiseLaw::Poisson, 0.0),
            ("logistic", Link::sigmoid(), NoiseLaw::Bernoulli, 0.0),
            ("lasso", Link::identity(), NoiseLaw::Gaussian, 0.02),
        ];
        let design = Design { lags: 0, ..Design::default() };
        for (job, link, law, lasso) in jobs {
            let estimator = Offline::new(link.clone())
                .design(design.clone())
                .penalty(Penalty { ridge: 0.0, lasso });
            for (inputs, rows) in [(6, 5_000), (20, 500_000), (150, 50_000)] {
                let data = regression_data(&link, law, inputs, rows)?;
                let path = self.save("data.npy", &data)?;
                let (library, fit) = best_seconds(|| {
                    estimator.fit(&Trajectory::new(data.values(), data.columns().clone())?)
                })?;
                let names: Vec<String> =
                    (2..inputs + 2).map(|column| format!("x{column}")).collect();
                let flags = format!(
                    "--inputs {} --lags 0 --link {link} --lasso {lasso} --errors none",
                    names.join(",")
                );
                let process = self.process(&format!("fit data.npy {flags}"))?;
                let request = json!({ "job": job, "path": path, "lasso": lasso, "weights": rows_of(fit.model.weights()) });
                compare(
                    &format!("{job} {inputs} × {rows}"),
                    &self.peers.time(request)?,
                    library,
                    Some(process),
                    3.0,
                )?;
            }
        }
        Ok(())
    }
}

fn learn(online: &Online, data: &Trajectory<'_>) -> anyhow::Result<Model> {
    let mut learner = online.start(data.columns().clone())?;
    learner.push(data.values())?;
    Ok(learner.estimate()?.model)
}

/// Correlated inputs, of which every third drives the state.
fn regression_data(
    link: &Link,
    law: NoiseLaw,
    inputs: usize,
    rows: usize,
) -> anyhow::Result<Trajectory<'static>> {
    let drivers = System::rand_bimod(inputs, 0.8, Link::identity(), 1)?.simulate(rows, 1)?;
    let regressors =
        Regressors::new(&Columns::numbered(1, inputs)?, &Design { lags: 0, ..Design::default() })?;
    let weights = Mat::from_fn(1, inputs + 1, |_, input| {
        if input % 3 == 0 { 1.0 / (inputs as f64).sqrt() } else { 0.0 }
    });
    let model = Model::new(link.clone(), regressors, weights, Noise::isotropic(1, 1.0))?;
    Ok(System::new(model).with_law(law)?.simulate_with_inputs(rows, drivers.values(), 2)?)
}
