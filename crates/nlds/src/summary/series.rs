//! The results of any number of series, on one screen. The JSON has them all.

use std::collections::HashMap;
use std::mem::discriminant;

use nlds_eval::Warning;
use nlds_io::FileReport;
use nlds_model::Model;

use super::section::{Grid, Section};
use super::words::number;
use crate::series::successes;
use crate::{AnyModel, Scores, SeriesResult};

/// A table lists this many series or weights.
const MOST_ROWS: usize = 10;
/// This many failures are quoted, and as many kinds of failed check.
pub const MOST_QUOTED: usize = 3;
/// Up to this many series have a column of weights each.
const MOST_COLUMNS: usize = 6;

/// How many series were `done`, such as fitted, and why the first few others were not.
pub fn outcome<T>(title: &str, done: &str, series: &[SeriesResult<T>]) -> Section {
    let failure =
        |one: &SeriesResult<T>| Some(format!("{} failed: {}", one.id, one.result.as_ref().err()?));
    Section::new(title)
        .line(format!("{} of {} series {done}", successes(series).count(), series.len()))
        .lines(series.iter().filter_map(failure).take(MOST_QUOTED))
}

/// What the summary of many fits takes from one.
pub struct Outline<'a> {
    pub id: &'a str,
    pub model: &'a AnyModel,
    /// Its samples and segments.
    pub counts: [usize; 2],
    /// `None` if it was not checked.
    pub warnings: Option<&'a [Warning]>,
}

pub fn fits<T>(
    series: &[SeriesResult<T>],
    fits: &[Outline<'_>],
    files: &[FileReport],
) -> Vec<Section> {
    let row = |fit: &Outline<'_>| {
        let model = fit.model.regression();
        let link = |model: &Model| model.link().map_or("by state".into(), ToString::to_string);
        let lags = model.map(|model| model.regressors().state_lags());
        let counts = [lags, Some(fit.counts[0]), fit.warnings.map(<[_]>::len)];
        let counts = counts.map(|count| count.map_or("-".into(), |count| count.to_string()));
        [&[fit.id.into(), model.map_or("hidden states".into(), link)][..], &counts].concat()
    };
    let header = ["id", "link", "lags", "samples", "failed checks"];
    let [samples, segments] = [0, 1].map(|which| fits.iter().map(|fit| fit.counts[which]).sum());
    let mut sections = vec![
        outcome("Verdict", "fitted", series).lines(failed_checks(fits)),
        super::data::section(files, samples, segments),
        Section::new("Series").table(Grid::new(header, 2, MOST_ROWS, fits.iter().map(row))),
    ];
    let has_weights = fits.iter().any(|fit| fit.model.regression().is_some());
    sections.extend(has_weights.then(|| Section::new("Weights").table(weights(fits))));
    sections
}

/// The commonest kinds of failed check, each in the words of the first series that has it.
fn failed_checks(fits: &[Outline<'_>]) -> Vec<String> {
    let mut kinds: Vec<(&str, &Warning, usize)> = Vec::new();
    for Outline { id, warnings, .. } in fits {
        for warning in warnings.unwrap_or_default() {
            match kinds.iter_mut().find(|kind| discriminant(kind.1) == discriminant(warning)) {
                Some(kind) => kind.2 += 1,
                None => kinds.push((id, warning, 1)),
            }
        }
    }
    kinds.sort_by_key(|kind| std::cmp::Reverse(kind.2));
    let line = |&(id, warning, count): &(&str, &Warning, usize)| {
        let others = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
        format!("{id}{others}: {}", super::diagnostics::advice(warning))
    };
    kinds.iter().take(MOST_QUOTED).map(line).collect()
}

/// Each weight in each of a few series, or its quantiles over many.
fn weights(fits: &[Outline<'_>]) -> Grid {
    // `auto` may give the series different regressors, so they are matched by name.
    let (mut places, mut weights) = (HashMap::new(), Vec::<([String; 2], Vec<_>)>::new());
    let (mut named, mut own_places) = (None, Vec::new());
    for (series, fit) in fits.iter().enumerate() {
        let Some(model) = fit.model.regression() else { continue };
        if named.replace(model.regressors()) != Some(model.regressors()) {
            let (states, regressors) =
                (model.columns().states().iter(), model.regressors().names());
            let names = states
                .flat_map(|state| regressors.iter().map(|name| [state.clone(), name.clone()]));
            let place = |name| {
                *places.entry(name).or_insert_with_key(|name: &[String; 2]| {
                    weights.push((name.clone(), Vec::new()));
                    weights.len() - 1
                })
            };
            own_places = names.map(place).collect();
        }
        let values = model.weights().row_iter().flat_map(|row| row.iter());
        own_places
            .iter()
            .zip(values)
            .for_each(|(&place, &weight)| weights[place].1.push((series, weight)));
    }
    let is_few = fits.len() <= MOST_COLUMNS;
    let row = |(names, mut values): ([String; 2], Vec<(usize, f64)>)| {
        let figures: Vec<_> = if is_few {
            let own = |series| values.iter().find(|at| at.0 == series).map_or(f64::NAN, |at| at.1);
            (0..fits.len()).map(own).collect()
        } else {
            values.sort_by(|a, b| a.1.total_cmp(&b.1));
            let quantile = |p: f64| values[(p * (values.len() - 1) as f64).round() as usize].1;
            vec![values.len() as f64, quantile(0.05), quantile(0.5), quantile(0.95)]
        };
        names.into_iter().chain(figures.into_iter().map(number)).collect()
    };
    let columns = match is_few {
        true => fits.iter().map(|fit| fit.id).collect(),
        false => vec!["series", "5%", "median", "95%"],
    };
    let header = ["state", "regressor"].into_iter().chain(columns);
    Grid::new(header, 2, MOST_ROWS, weights.into_iter().map(row))
}

/// The pooled errors of the series that are predicted worst.
pub fn scores(series: &[SeriesResult<Scores>]) -> Section {
    let figures = |scores: &Scores| {
        [&scores.one_step, &scores.free_run.errors, &scores.persistence, &scores.mean]
            .map(|errors| errors.pooled_rmse.unwrap_or(f64::NAN))
    };
    let mut scored: Vec<_> = successes(series).collect();
    scored.sort_by(|a, b| figures(b.1)[0].total_cmp(&figures(a.1)[0]));
    let row = |(id, scores): (&str, &Scores)| {
        [&[id.into(), scores.samples.to_string()][..], &figures(scores).map(number)].concat()
    };
    let header = ["id", "samples", "one step", "free run", "persistence", "mean"];
    outcome("By series, with the largest errors first", "scored", series).table(Grid::new(
        header,
        1,
        MOST_ROWS,
        scored.into_iter().map(row),
    ))
}
