//! A model's errors on all the partitions.

use nlds_eval::{EvalError, ScoreSums};
use nlds_io::partitioned::{Arrangement, Schema};
use nlds_model::Dynamics;

use super::fit::SPARE_ROWS;
use super::worker::Task;
use super::{Distributed, refuse, series};
use crate::{Activity, Error, Models, Observer, Result, ScoreResult, ScoreSpec, Scores};

/// A stable model forgets its start within a partition or two. After so many rounds, a free run
/// that has not is taken through the partitions in turn.
const SPECULATIVE_ROUNDS: usize = 4;

/// As [`score`](crate::score()), for the text of a model file. With `by`, each series must lie in one partition.
pub fn score(
    model: &str,
    data: Distributed<'_>,
    spec: &ScoreSpec,
    observer: &dyn Observer,
) -> Result<ScoreResult> {
    refuse(&[("rows", spec.data.rows.is_some()), ("output", spec.output.is_some())])?;
    let models = Models::parse(model.as_bytes())?;
    let (options, first) = (spec.data.for_model(models.first())?, &models.first().model);
    if options.conventions.by.is_some() || models.is_by_series() {
        return series::score_each(
            data,
            Schema::settle(data.head, &options)?,
            model,
            spec.skip,
            observer,
        );
    }
    refuse(&[
        ("skip", spec.skip.is_some()),
        ("free_run", first.lag_model().is_none()),
        ("sensor_noise", first.filtered().is_some()),
    ])?;
    let reach = first.longest_lag() + SPARE_ROWS;
    let (schema, Arrangement { places, report, .. }) = data.arrange(&options, reach, observer)?;

    // All partitions run at once, each from where the one before ended last time, until no start
    // changes. That is the parareal iteration, and it ends on the bits of a single run.
    let mut runs: Vec<Option<Run>> = vec![None; places.len()];
    let (mut means, mut total) = (Vec::new(), None);
    for round in 0.. {
        let start = |at: usize| match at.checked_sub(1).and_then(|before| runs[before].as_ref()) {
            Some(before) if !places[at].1.carried.is_empty() => before.end.clone(),
            _ => Vec::new(),
        };
        let (mut stale, mut is_final, mut has_diverged) = (Vec::new(), true, false);
        for (at, run) in runs.iter().enumerate() {
            let start = start(at);
            // Only the second round knows the means.
            let current = run.as_ref().filter(|run| round > 1 && are_same(&run.start, &start));
            is_final |= start.is_empty();
            if current.is_none() && !has_diverged && (is_final || round < SPECULATIVE_ROUNDS) {
                stale.push((at, start));
            }
            is_final &= current.is_some();
            has_diverged |= is_final && current.is_some_and(|run| run.sums.diverged_at.is_some());
        }
        if stale.is_empty() {
            break;
        }
        observer.progress(Activity::Scoring, stale[0].0 as u64, Some(places.len() as u64));
        let task = Task::Score {
            model: model.into(),
            columns: schema.columns().clone(),
            reach,
            means: means.clone(),
        };
        let parts = stale.iter().map(|(at, start)| (places[*at].0, (&places[*at].1, start)));
        for ((sums, end), (at, start)) in data.ask(&task, parts)?.into_iter().zip(stale) {
            runs[at] = Some(Run { start, sums, end });
        }
        total = runs.iter().flatten().map(|run| run.sums.clone()).reduce(ScoreSums::merge);
        means = total.iter().flat_map(ScoreSums::means).collect();
    }
    let score = total.map(ScoreSums::score).filter(|score| score.samples > 0);
    let scores =
        Scores::from(score.ok_or(Error::Eval(EvalError::NoSamples { skip: first.longest_lag() }))?);
    let diverged = scores.free_run.diverged_at.map(|row| format!("row {row} of {}", report.file));
    let states = schema.columns().states().to_vec();
    Ok(ScoreResult { states, scores, series: Vec::new(), data: vec![report], diverged })
}

/// One partition's errors, and the rows that its free run started from and ended on.
#[derive(Clone)]
struct Run {
    start: Vec<f64>,
    sums: ScoreSums,
    end: Vec<f64>,
}

fn are_same(a: &[f64], b: &[f64]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a == b || (a.is_nan() && b.is_nan()))
}
