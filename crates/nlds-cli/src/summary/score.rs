//! A model's errors beside the baselines'.

use nlds_eval::{Accuracy, Score};
use serde_json::{Value, json};

use super::{Section, Table, merge, number};

const MOST_STATES: usize = 25;

/// `diverged` says where the free run blew up, if it did.
pub fn sections(states: &[String], score: &Score, diverged: Option<String>) -> Vec<Section> {
    let predictors = [
        Some(&score.one_step),
        score.free_run.as_ref(),
        Some(&score.persistence),
        Some(&score.mean),
    ];
    let cells = |label: &str, value: &dyn Fn(&Accuracy) -> Option<f64>| -> Vec<String> {
        let values =
            predictors.iter().map(|accuracy| number(accuracy.and_then(value).unwrap_or(f64::NAN)));
        [label.to_owned()].into_iter().chain(values).collect()
    };
    let header = ["state", "one step", "free run", "persistence", "mean"];
    let rmse_row = |(state, name): (usize, &String)| {
        let r2 = cells("", &|accuracy| Some(accuracy.r2[state]));
        [cells(name, &|accuracy| Some(accuracy.rmse[state])), r2[1..3].to_vec()].concat()
    };
    let rmse_header = header.into_iter().chain(["R² one step", "R² free run"]);
    let mut rmse = Table::new(rmse_header, 1, MOST_STATES, states.iter().enumerate().map(rmse_row));
    rmse.rows.extend(
        (states.len() > 1).then(|| cells("(pooled)", &|accuracy| Some(accuracy.pooled_rmse()))),
    );
    let diverged = diverged.map(|place| {
        format!("The free run blew up at {place}: the model is unstable on this data.")
    });
    let rmse = Section::new("Root mean squared error").table(rmse).lines(diverged);

    let deviance = score.one_step.deviance.as_ref().map(|_| {
        let row = |(state, name): (usize, &String)| {
            cells(name, &|accuracy| Some(accuracy.deviance.as_ref()?[state]))
        };
        Section::new("Mean deviance").table(Table::new(
            header,
            1,
            MOST_STATES,
            states.iter().enumerate().map(row),
        ))
    });
    [rmse].into_iter().chain(deviance).collect()
}

pub fn json(score: &Score, diverged_at: Option<u64>) -> Value {
    let fields = |accuracy: Option<&Accuracy>| {
        json!({
            "rmse": accuracy.map(|accuracy| &accuracy.rmse),
            "pooled_rmse": accuracy.map(Accuracy::pooled_rmse),
            "r2": accuracy.map(|accuracy| &accuracy.r2),
            "deviance": accuracy.map(|accuracy| &accuracy.deviance),
        })
    };
    json!({
        "samples": score.samples,
        "segments": score.segments,
        "one_step": fields(Some(&score.one_step)),
        "free_run": merge([fields(score.free_run.as_ref()), json!({ "diverged_at": diverged_at })]),
        "persistence": fields(Some(&score.persistence)),
        "mean": fields(Some(&score.mean)),
    })
}
