//! The jobs that are timed from Python on both sides.

use serde_json::{Value, json};

use super::comparison::{Ours, TimingTable};
use super::peers::Peers;

/// Times each case, which has a name, a target and a request, with the peers of one `script`.
fn compare(script: &str, title: &str, cases: &[(&str, f64, Value)]) -> anyhow::Result<()> {
    let (mut peers, mut table) = (Peers::start(script)?, TimingTable::default());
    for (case, target, request) in cases {
        let ours = Ours { library: None, process: None, target: *target };
        table.add(case, &peers.time(request.clone())?, &ours)?;
    }
    table.print(title);
    Ok(())
}

pub fn uses() -> anyhow::Result<()> {
    let series = |series, peer| json!({ "job": "series", "series": series, "peer": peer });
    let cases = [
        ("`forecast`, 5 states", 2.0, json!({ "job": "forecast", "dim": 5 })),
        ("`forecast`, 200 states", 2.0, json!({ "job": "forecast", "dim": 200 })),
        (
            "`backtest`, 5 states, 1000 origins",
            3.0,
            json!({ "job": "backtest", "dim": 5, "origins": 1000 }),
        ),
        (
            "`backtest`, 30 states, 100 origins",
            3.0,
            json!({ "job": "backtest", "dim": 30, "origins": 100 }),
        ),
        ("`explain`, 5 states", 3.0, json!({ "job": "explain", "dim": 5 })),
        ("`explain`, 16 states", 3.0, json!({ "job": "explain", "dim": 16 })),
        ("`by`, 100000 series", 1.0, series(100_000, "polars and NumPy")),
        ("`by`, 2000 series", 100.0, series(2_000, "a loop of statsmodels")),
        (
            "`link` and `lags` auto, 6 × 800000",
            0.033,
            json!({ "job": "auto", "dim": 6, "rows": 800_000 }),
        ),
    ];
    compare("uses", "Forecasts, responses, series and choosing", &cases)
}

pub fn plants() -> anyhow::Result<()> {
    let cases = [
        ("`hidden`, 4000 rows", 2.0, json!({ "job": "hidden", "rows": 4_000 })),
        ("`terms`, 20000 rows", 2.0, json!({ "job": "terms", "rows": 20_000 })),
        ("`sensor_noise`, 2 × 5000", 50.0, json!({ "job": "sensors", "dim": 2, "rows": 5_000 })),
        ("`sensor_noise`, 4 × 3000", 50.0, json!({ "job": "sensors", "dim": 4, "rows": 3_000 })),
    ];
    compare("plants", "Plants and noisy sensors", &cases)
}

pub fn dask() -> anyhow::Result<()> {
    let job = |link, peer| json!({ "job": "regression", "link": link, "peer": peer });
    let cases = [
        ("linear", 5.0, job("identity", "dask-ml")),
        ("Poisson", 5.0, job("exp", "dask-ml")),
        ("Poisson", 2.0, job("exp", "NumPy")),
    ];
    compare("cluster", "Dask: 20 inputs × 2000000 rows in 32 partitions", &cases)
}
