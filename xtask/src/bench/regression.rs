//! Poisson and logistic regression and the lasso: one state on many inputs.

use nlds_linalg::rows_of;
use nlds_offline::{
    Columns, Design, Family, Link, Mat, Model, Noise, Offline, Penalty, Regressors, Trajectory,
};
use nlds_sim::{NoiseLaw, System};
use serde_json::json;

use super::comparison::{Ours, TimingTable};
use super::{Bench, best_seconds};

/// Inputs and rows.
const SHAPES: [(usize, usize); 3] = [(6, 5_000), (20, 500_000), (150, 50_000)];

impl Bench {
    pub(super) fn regression(&mut self) -> anyhow::Result<()> {
        let jobs = [
            ("poisson", Link::exp(), NoiseLaw::Poisson, 0.0),
            ("logistic", Link::sigmoid(), NoiseLaw::Bernoulli, 0.0),
            ("lasso", Link::identity(), NoiseLaw::Gaussian, 0.02),
        ];
        let mut table = TimingTable::default();
        for (job, link, law, lasso) in jobs {
            let penalty = Penalty { ridge: 0.0, lasso };
            let estimator = Offline::new(link.clone()).design(design()).penalty(penalty);
            for (inputs, rows) in SHAPES {
                let data = regression_data(&link, law, inputs, rows)?;
                let path = self.save("data.npy", &data)?;
                let (library, fit) = best_seconds(|| {
                    estimator.fit(&Trajectory::new(data.values(), data.columns().clone())?)
                })?;
                let names: Vec<_> = (2..inputs + 2).map(|column| format!("x{column}")).collect();
                let flags = format!("--lags 0 --link {link} --lasso {lasso} --errors none");
                let line = format!("fit data.npy --inputs {} {flags}", names.join(","));
                let ours = Ours {
                    library: Some(library),
                    process: Some(self.process(&line)?),
                    target: 3.0,
                };
                let weights = rows_of(fit.model.weights());
                let request =
                    json!({ "job": job, "path": path, "lasso": lasso, "weights": weights });
                let reply = self.peers.time(request)?;
                table.add(&format!("{job} {inputs} × {rows}"), &reply, &ours)?;
            }
        }
        table.print("One state on many inputs, from .npy");
        Ok(())
    }
}

fn design() -> Design {
    Design { lags: 0, ..Design::default() }
}

/// Correlated inputs, of which every third drives the state.
fn regression_data(
    link: &Link,
    law: NoiseLaw,
    inputs: usize,
    rows: usize,
) -> anyhow::Result<Trajectory<'static>> {
    let drivers = System::rand_bimod(inputs, 0.8, Link::identity(), 1)?.simulate(rows, 1)?;
    let regressors = Regressors::new(&Columns::numbered(1, inputs)?, &design())?;
    let weights = Mat::from_fn(1, inputs + 1, |_, input| {
        if input % 3 == 0 { 1.0 / (inputs as f64).sqrt() } else { 0.0 }
    });
    let model =
        Model::new(link.clone(), Family::Gaussian, regressors, weights, Noise::isotropic(1, 1.0))?;
    Ok(System::new(model).with_law(law)?.simulate_with_inputs(rows, drivers.values(), 2)?)
}
