//! The candidates that `auto` compared.

use nlds_eval::{Candidate, Criterion, Selection};
use nlds_model::LagTransform;
use serde_json::{Value, json};

use super::{Section, Table, number};

/// The `most` best candidates, with the chosen one first.
pub fn section(selection: &Selection, most: usize) -> Section {
    let all = selection.candidates.iter().enumerate();
    let mut judged: Vec<(usize, &Candidate, f64)> = all
        .filter_map(|(index, candidate)| Some((index, candidate, *candidate.value.as_ref().ok()?)))
        .collect();
    judged.sort_by(|a, b| {
        (b.0 == selection.chosen).cmp(&(a.0 == selection.chosen)).then(a.2.total_cmp(&b.2))
    });
    let best = judged.iter().map(|judged| judged.2).fold(f64::INFINITY, f64::min);
    let row = |&(index, candidate, value): &(usize, &Candidate, f64)| {
        let Candidate { link, design, penalty, .. } = candidate;
        let transform = if design.lag_transform == LagTransform::Log1p { " on log1p" } else { "" };
        vec![
            if index == selection.chosen { "chosen" } else { "" }.into(),
            format!("{link}{transform}"),
            design.lags.to_string(),
            design.degree.to_string(),
            penalty.ridge.to_string(),
            penalty.lasso.to_string(),
            number(candidate.parameters.round()),
            number(value),
            number(value - best),
        ]
    };
    let criterion = selection.criterion.to_string();
    let header =
        ["", "link", "lags", "degree", "ridge", "lasso", "parameters", &criterion, "above best"];
    let samples =
        if selection.criterion == Criterion::Holdout { "held-out samples" } else { "samples" };
    let skipped = selection.candidates.len() - judged.len();
    Section::new("Candidates")
        .line(format!("Judged on the same {} {samples}. Lower is better, and the simplest of those that tie is chosen.", selection.samples))
        .table(Table::new(header, 2, most, judged.iter().map(row)))
        .lines((skipped > 0).then(|| format!("{skipped} more were skipped, since the data cannot support them")))
}

pub fn json(selection: Option<&Selection>) -> Value {
    let Some(selection) = selection else { return json!({}) };
    let candidate = |(index, candidate): (usize, &Candidate)| {
        json!({
            "link": candidate.link,
            "lag_transform": candidate.design.lag_transform,
            "lags": candidate.design.lags,
            "degree": candidate.design.degree,
            "ridge": candidate.penalty.ridge,
            "lasso": candidate.penalty.lasso,
            "parameters": candidate.parameters,
            "value": candidate.value.as_ref().ok(),
            "skipped": candidate.value.as_ref().err().map(ToString::to_string),
            "chosen": index == selection.chosen,
        })
    };
    json!({
        "criterion": { "name": selection.criterion.to_string(), "samples": selection.samples },
        "candidates": selection.candidates.iter().enumerate().map(candidate).collect::<Value>(),
    })
}
