//! The gradient pass beside what the machine can do.

use std::fs::File;
use std::io::Write;

use nlds_model::{Design, Link, Precision, Request, Samples, Scaling, Source, Statistics};
use rayon::prelude::*;
use serde_json::json;

use super::systems::paper_system;
use super::{Bench, best_seconds, milliseconds, print_table};

const GEMM_SIZE: usize = 2_000;
const DISK_BYTES: usize = 64 << 20;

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

        let write = || {
            let mut file = File::create(self.nlds.path("zeros"))?;
            file.write_all(&vec![0; DISK_BYTES])?;
            Ok(file.sync_all()?)
        };
        let disk = DISK_BYTES as f64 / self.best_seconds_to_write("zeros", write)?;

        let mut rows = Vec::new();
        for (dim, steps) in [(5, 2_000_000), (32, 200_000), (128, 100_000), (512, 30_000)] {
            let system = paper_system(dim)?;
            let (model, data) = (system.model(), system.simulate(steps, 1)?);
            let samples = Samples::new(&data, &Design::paper())?;
            let wanted = Statistics { gradient: true, ..Statistics::default() };
            let request = Request::new(model.regressors(), &Scaling::none(model.regressors()))
                .predicting(
                    0..dim,
                    &model.groups()[0].link,
                    model.weights().transpose().to_owned(),
                );
            for (precision, rate) in rates {
                let request = Request { wanted, precision, ..request.clone() };
                let seconds = best_seconds(|| samples.accumulate(&request))?.0;
                let compute = (4 * dim * dim * steps) as f64 / rate;
                let memory = size_of_val(data.values()) as f64 / bandwidth;
                let smooth = |link: Link| {
                    let request = request.clone().predicting(
                        0..dim,
                        &link,
                        model.weights().transpose().to_owned(),
                    );
                    anyhow::Ok(format!(
                        "{:.1}",
                        best_seconds(|| samples.accumulate(&request))?.0 / seconds
                    ))
                };
                rows.push(vec![
                    format!("{dim} × {steps}"),
                    format!("{precision:?}"),
                    milliseconds(seconds),
                    if compute > memory { "GEMM" } else { "memory" }.into(),
                    format!("{:.0}%", 100.0 * compute.max(memory) / seconds),
                    smooth(Link::tanh(8.0)?)?,
                    smooth(Link::smooth_leaky(0.5)?)?,
                ]);
            }
        }
        let header = [
            "case",
            "precision",
            "ms",
            "limit",
            "share of the limit",
            "tanh, times as long",
            "smooth-leaky",
        ];
        print_table("One gradient pass", &header, &rows);
        let [single, double, memory, disk] =
            [rates[0].1, rates[1].1, bandwidth, disk].map(|rate| rate / 1e9);
        println!(
            "\nNumPy's GEMM does {single:.0} GFLOP/s in f32 and {double:.0} in f64. Memory is read at \
             {memory:.0} GB/s, and a plain write\nand sync puts {disk:.2} GB/s on the disk."
        );
        Ok(())
    }
}
