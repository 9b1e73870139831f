//! The gradient pass beside what the machine can do.

use nlds_model::{Also, Design, Precision, ProxyLoss, Samples};
use rayon::prelude::*;
use serde_json::json;

use super::jobs::paper_system;
use super::{Bench, best_seconds, heading, milliseconds};

const GEMM_SIZE: usize = 2_000;

impl Bench {
    pub(super) fn limits(&mut self) -> anyhow::Result<()> {
        let mut rate = |dtype: &str| {
            let reply =
                self.peers.time(json!({ "job": "gemm", "size": GEMM_SIZE, "dtype": dtype }))?;
            anyhow::Ok(2.0 * (GEMM_SIZE as f64).powi(3) / reply.fastest()?.seconds)
        };
        let rates = [(Precision::Single, rate("float32")?), (Precision::Double, rate("float64")?)];
        let values = vec![1.0; 1 << 25];
        let read = || anyhow::Ok(values.par_chunks(1 << 16).all(nlds_linalg::all_finite));
        let bandwidth = size_of_val(&values[..]) as f64 / best_seconds(read)?.0;

        let title = format!(
            "One gradient pass. NumPy's GEMM does {:.0} GFLOP/s in f32 and {:.0} in f64, and memory is read at {:.0} GB/s",
            rates[0].1 / 1e9,
            rates[1].1 / 1e9,
            bandwidth / 1e9,
        );
        heading(&title, &["case", "precision", "ms", "limit", "share of the limit"]);
        for (dim, steps) in [(5, 2_000_000), (32, 200_000), (128, 100_000), (512, 30_000)] {
            let system = paper_system(dim)?;
            let (model, data) = (system.model(), system.simulate(steps, 1)?);
            let (samples, states) =
                (Samples::new(&data, &Design::paper())?, (0..dim).collect::<Vec<_>>());
            let loss = ProxyLoss::new(&samples, model.link());
            for (precision, rate) in rates {
                let seconds = best_seconds(|| {
                    anyhow::Ok(loss.pass(model.weights(), &states, precision, Also::Nothing))
                })?
                .0;
                let (compute, memory) = (
                    (4 * dim * dim * steps) as f64 / rate,
                    size_of_val(data.values()) as f64 / bandwidth,
                );
                let (limit, share) = (
                    if compute > memory { "GEMM" } else { "memory" },
                    100.0 * compute.max(memory) / seconds,
                );
                println!(
                    "| {dim} × {steps} | {precision:?} | {} | {limit} | {share:.0}% |",
                    milliseconds(seconds)
                );
            }
        }
        Ok(())
    }
}
