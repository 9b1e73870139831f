//! Weights with their uncertainty, and who drives whom.

use nlds_linalg::rows_of;
use nlds_model::Model;
use nlds_offline::{Errors, Inference, WaldTest};
use serde_json::{Value, json};

use super::{Section, Table, list, number, p_value, percent};

const MOST_WEIGHTS: usize = 60;
const MOST_TESTS: usize = 12;

fn kind(inference: &Inference) -> &'static str {
    match inference.kind() {
        Errors::None => "none",
        Errors::Robust => "robust",
        Errors::Classical => "classical",
        Errors::Cluster => "cluster",
    }
}

/// A line per weight. Of a large model, the weights that stand furthest out from their errors.
pub fn weights(model: &Model, inference: &Inference, level: f64) -> Section {
    let (states, regressors) = model.weights().shape();
    let mut places: Vec<(usize, usize)> =
        (0..states).flat_map(|state| (0..regressors).map(move |at| (state, at))).collect();
    let crowded = places.len() > MOST_WEIGHTS;
    if crowded {
        let strength = |&place: &(usize, usize)| {
            (model.weights()[place] / inference.std_errors()[place]).abs().max(0.0)
        };
        places.sort_by(|a, b| strength(b).total_cmp(&strength(a)));
        places[..MOST_WEIGHTS / 2].sort_unstable();
    }
    let row = |&(state, regressor): &(usize, usize)| {
        let mut cells =
            vec![model.columns().states()[state].clone(), model.regressors().name(regressor)];
        cells.push(number(model.weights()[(state, regressor)]));
        cells.extend(inference.estimate(state, regressor, level).map_or(
            ["-"; 4].map(String::from),
            |estimate| {
                [
                    number(estimate.std_error),
                    number(estimate.lower),
                    number(estimate.upper),
                    p_value(estimate.p_value),
                ]
            },
        ));
        cells
    };
    let percent = percent(level);
    let header =
        ["state", "regressor", "weight", "std error", &format!("{percent} from"), "to", "p"]
            .map(String::from);
    let (title, most) = if crowded {
        ("The clearest weights", MOST_WEIGHTS / 2)
    } else {
        ("Weights", MOST_WEIGHTS)
    };
    Section::new(format!("{title}, with {} errors", kind(inference)))
        .table(Table::new(header, 2, most, places.iter().map(row)))
        .lines(undetermined(model, inference))
}

/// Says why a state has no errors at all.
fn undetermined(model: &Model, inference: &Inference) -> Option<String> {
    let errors = inference.std_errors();
    let lacking = (0..errors.nrows()).filter(|&state| errors.row(state).iter().all(|e| e.is_nan()));
    let names = model.columns().states_at(lacking);
    (!names.is_empty()).then(|| {
        format!(
            "No errors for {}: the link is flat wherever some regressor moves, so other weights fit as well.",
            list(&names)
        )
    })
}

/// The tests of one column on another state, strongest first. `None` if there is only one column.
pub fn drivers(model: &Model, inference: &Inference) -> Option<Section> {
    let mut tests: Vec<&WaldTest> =
        inference.drivers().iter().filter(|test| test.source != test.target).collect();
    tests.sort_by(|a, b| a.p_value.total_cmp(&b.p_value).then(b.statistic.total_cmp(&a.statistic)));
    let names = model.columns().names();
    let row = |test: &&WaldTest| {
        let (source, target) = (names[test.source].clone(), names[test.target].clone());
        vec![
            source,
            target,
            test.weights.to_string(),
            number(test.statistic),
            p_value(test.p_value),
        ]
    };
    let table = Table::new(
        ["source", "target", "weights", "Wald", "p"],
        2,
        MOST_TESTS,
        tests.iter().map(row),
    );
    (!tests.is_empty()).then(|| Section::new("Who drives whom").table(table))
}

pub fn json(model: &Model, inference: Option<&Inference>, level: f64) -> Value {
    let Some(inference) = inference else { return json!({ "errors": "none", "std_errors": null }) };
    let (states, regressors) = model.weights().shape();
    let row = |state| {
        (0..regressors).map(|regressor| inference.estimate(state, regressor, level)).collect()
    };
    let estimates: Vec<Vec<_>> = (0..states).map(row).collect();
    let part = |choose: fn(nlds_offline::Weight) -> f64| -> Vec<Vec<Option<f64>>> {
        estimates
            .iter()
            .map(|row| row.iter().map(|estimate| estimate.map(choose)).collect())
            .collect()
    };
    let names = model.columns().names();
    let test = |test: &WaldTest| {
        json!({
            "source": names[test.source],
            "target": names[test.target],
            "weights": test.weights,
            "statistic": test.statistic,
            "p_value": test.p_value,
        })
    };
    json!({
        "errors": kind(inference),
        "std_errors": rows_of(inference.std_errors()),
        "level": level,
        "lower": part(|estimate| estimate.lower),
        "upper": part(|estimate| estimate.upper),
        "p_values": part(|estimate| estimate.p_value),
        "drivers": inference.drivers().iter().map(test).collect::<Value>(),
    })
}
