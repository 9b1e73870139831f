//! Sets of lags, couplings, seasons, trends and transformations, through every command.

use serde_json::{Value, json};

use crate::support::{Folder, MACRODATA, assert_near, numbers};

fn folder() -> Folder {
    Folder::new()
        .with("macrodata.csv", MACRODATA)
        .with("counts.csv", include_str!("../data/counts.csv"))
        .with("long_by_id.csv", include_str!("../data/long_by_id.csv"))
}

/// A daily cycle on a rising line, without noise.
fn level(hour: usize) -> f64 {
    5.0 + 0.01 * hour as f64 + (std::f64::consts::TAU * hour as f64 / 24.0 + 1.0).sin()
}

fn hourly(hours: impl Iterator<Item = usize>) -> String {
    let line = |hour| format!("2024-01-{:02} {:02}:00,{}\n", 1 + hour / 24, hour % 24, level(hour));
    ["time,y\n".to_owned()].into_iter().chain(hours.map(line)).collect()
}

#[test]
fn weights_and_errors_are_those_of_statsmodels() {
    let (folder, cases) = (folder(), include_str!("../data/terms.json"));
    for case in serde_json::from_str::<Vec<Value>>(cases).unwrap() {
        let line = case["line"].as_str().unwrap();
        let fit = folder.json(&format!("fit {line} --errors classical"));
        let (names, mut compared) = (fit["regressors"].as_array().unwrap(), 0);
        for (term, name) in names.iter().enumerate() {
            let Some(expected) = case["weights"].get(name.as_str().unwrap()) else {
                assert_eq!(fit["weights"][0][term], 0.0, "{line}: {name}");
                continue;
            };
            let [weight, error] = numbers(expected)[..] else { panic!("{expected}") };
            assert_near(&fit["weights"][0][term], &[weight], 1e-5 * error);
            // AutoReg and ARDL divide by n, and shared errors allow for the states' correlation.
            if !["1,2,4", "m1=", "shared"].iter().any(|other| line.contains(other)) {
                assert_near(&fit["std_errors"][0][term], &[error], 1e-5 * error);
            }
            compared += 1;
        }
        assert!(compared >= 2, "{line}");
    }
}

#[test]
fn shared_weights_are_equal_and_links_are_each_states_own() {
    let folder = folder();
    let shared =
        folder.json("fit macrodata.csv --states infl,tbilrate --coupling shared -o m.json");
    assert_eq!(shared["weights"][0][0], shared["weights"][1][1]);
    assert_ne!(shared["weights"][0][2], shared["weights"][1][2]);

    let line = "fit macrodata.csv --states infl,unemp";
    let mixed = folder.json(&format!("{line} --link unemp=softplus -o m.json"));
    assert_near(&mixed["weights"][0], &numbers(&folder.json(line)["weights"][0]), 1e-9);
    let alone = folder.json(&format!("{line} --link softplus"));
    assert_near(&mixed["weights"][1], &numbers(&alone["weights"][1]), 1e-4);
    folder.text("forecast m.json macrodata.csv --steps 2");
}

#[test]
fn a_season_and_a_trend_keep_their_phase_across_holes_and_files() {
    let folder = Folder::new()
        .with("holed.csv", hourly((0..300).filter(|hour| !(100..107).contains(hour))))
        .with("later.csv", hourly(411..420))
        .with("bare.csv", "y\n1\n2\n");
    let expected: Vec<f64> = (420..423).map(level).collect();
    for command in ["fit", "stream"] {
        folder.text(&format!("{command} holed.csv --lags 0 --season 24:1 --trend -o m.json"));
        assert_near(&folder.json("forecast m.json later.csv --steps 3")["mean"], &expected, 1e-8);
        assert_near(&folder.json("score m.json later.csv")["one_step"]["rmse"], &[0.0], 1e-8);
    }
    folder.refuses("forecast m.json bare.csv --steps 1", 1, "phase is unknown");
    let simulated = folder.text("simulate --model m.json --steps 2");
    let rows: Vec<f64> = simulated.lines().skip(2).map(|line| line.parse().unwrap()).collect();
    assert_near(&json!(rows), &[level(1), level(2)], 1e-8);
    assert_eq!(
        folder.json("fit holed.csv --lags 0 --season auto --trend")["flags"],
        "--lags 0 --season 24:1 --trend"
    );
}

#[test]
fn a_stream_of_logs_and_seasons_carries_on_from_a_checkpoint() {
    let folder = Folder::new().with("a.csv", hourly(0..200)).with("b.csv", hourly(200..400));
    let (folder, terms) =
        (folder.with("all.csv", hourly(0..400)), "--lags 1,3 --season 24:1 --log y");
    folder.text(&format!("stream a.csv {terms} --checkpoint c"));
    let resumed = folder.json(&format!("stream b.csv {terms} --checkpoint c"));
    assert_near(
        &resumed["weights"],
        &numbers(&folder.json(&format!("fit all.csv {terms}"))["weights"]),
        1e-6,
    );
}

#[test]
fn differences_and_logarithms_come_back_in_the_datas_units() {
    let folder = folder();
    let line = "fit macrodata.csv --states realgdp --lags 0 --difference realgdp -o m.json";
    let last: f64 = MACRODATA.lines().last().unwrap().split(',').nth(2).unwrap().parse().unwrap();
    // A random walk with drift, whose variance grows with the steps.
    let fit = folder.json(line);
    let (drift, variance) = (numbers(&fit["weights"])[0], numbers(&fit["noise_covariance"])[0]);
    let score = folder.json("score m.json macrodata.csv");
    assert_near(&score["one_step"]["rmse"], &[(variance * 201.0 / 202.0).sqrt()], 1e-6);
    let forecast = folder.json("forecast m.json macrodata.csv --steps 16");
    assert_near(&forecast["mean"][15], &[last + 16.0 * drift], 1e-6);
    // The formula is for normal steps, which those of the GDP are not.
    folder.text("simulate --dim 1 --rho 0.99 --steps 202 -o walk.csv");
    let fit = folder.json("fit walk.csv --lags 0 --difference x1 -o walk.json");
    let variance = numbers(&fit["noise_covariance"])[0] * 16.0 * (1.0 + 16.0 / 202.0);
    let forecast = folder.json("forecast walk.json walk.csv --steps 16");
    let width = numbers(&forecast["upper"][15])[0] - numbers(&forecast["lower"][15])[0];
    assert_near(&json!(width / (2.0 * 1.96 * variance.sqrt())), &[1.0], 0.04);

    // A geometric one has the mean of a log-normal law.
    let fit = folder.json(&format!("{line} --log realgdp"));
    let (drift, variance) = (numbers(&fit["weights"])[0], numbers(&fit["noise_covariance"])[0]);
    let mean = last * (16.0 * (drift + variance / 2.0)).exp();
    assert_near(
        &folder.json("forecast m.json macrodata.csv --steps 16")["mean"][15],
        &[mean],
        2e-4 * mean,
    );
    folder.text(&format!("{line} --log realgdp --report r.html"));
}

#[test]
fn each_trial_is_forecast_about_its_own_level() {
    let folder = folder().with("other.csv", "unique_id,ds,y\nZ,2020-01-01,1\nZ,2020-01-02,2\n");
    let fit = folder.json("fit long_by_id.csv --trial unique_id --trial-intercepts -o m.json");
    assert_eq!(fit["diagnostics"]["refutes_weights"], false);
    let weights = numbers(&fit["weights"]);
    let forecast = folder.json("forecast m.json long_by_id.csv --steps 300");
    let (pole, intercept) = (weights[0], weights[weights.len() - 1]);
    for (series, own) in [0.0, weights[1]].into_iter().enumerate() {
        assert_near(
            &forecast["series"][series]["mean"][299],
            &[(intercept + own) / (1.0 - pole)],
            1e-6,
        );
    }
    folder.refuses("forecast m.json other.csv --steps 1", 1, "`Z` is none of them");
}

#[test]
fn terms_that_cannot_be_had_are_refused_by_name() {
    let folder = folder();
    for (flags, code, cause) in [
        ("fit macrodata.csv --states infl --log infl", 1, "`infl` is 0 in row 0"),
        ("fit macrodata.csv --states infl --lags inf=2", 1, "`inf` is not a known state"),
        ("fit macrodata.csv --states infl --season 4:3", 2, "half the period"),
        ("fit macrodata.csv --states infl --lags 0,1", 1, "a state's lag is 0"),
        ("fit macrodata.csv --states infl --trial-intercepts", 2, "--trial"),
        ("fit macrodata.csv --coupling own --sensor-noise", 2, "--coupling"),
        ("fit macrodata.csv --horizon 3", 2, "--auto"),
        ("stream macrodata.csv --coupling own", 2, "nlds fit"),
        ("stream macrodata.csv --auto", 2, "nlds fit"),
    ] {
        folder.refuses(flags, code, cause);
    }
}
