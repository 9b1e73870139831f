//! One partition's rows, as they stand in the whole table.

use nlds_model::{Columns, Trajectory};
use serde::{Deserialize, Serialize};

use super::{Timeline, last, packed};
use crate::limits::reserve;
use crate::load::cut;
use crate::time::StepCounter;
use crate::{Clock, Cut, ErrorKind, Result};

/// Where a partition begins.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Place {
    /// The rows before it.
    pub first_row: usize,
    /// Its own rows.
    pub rows: usize,
    /// The number of its first trial.
    pub trial: usize,
    /// The earlier rows that its lags may reach, end to end.
    pub carried: Vec<f64>,
    pub(super) carried_times: Vec<f64>,
    /// Why there are none.
    pub(super) cut: Option<Cut>,
    /// The earlier rows of its first trial, and the id of that.
    pub(super) trial_rows: usize,
    pub(super) id: Option<String>,
    /// The clock that steps are counted by.
    pub(super) clock: Option<Clock>,
}

/// Consecutive rows of the table, with their cuts, steps and trials.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Excerpt {
    #[serde(with = "packed")]
    values: Vec<f64>,
    #[serde(with = "packed")]
    steps: Vec<f64>,
    cuts: Vec<(usize, Cut)>,
    /// For each trial that it has rows of.
    ids: Vec<String>,
}

impl Place {
    /// The carried rows, and then the partition's own `values`. Steps are counted only `with_steps`.
    ///
    /// # Errors
    /// If memory is short, or the table lacks the clock that a model's seasons follow.
    pub fn trajectory(
        &self,
        columns: &Columns,
        (values, timeline): (&[f64], &Timeline),
        with_steps: bool,
    ) -> Result<Trajectory<'static>> {
        let (carried, mut all) = (self.carried.len() / columns.width(), Vec::new());
        reserve(&mut all, self.carried.len() + values.len())?;
        all.extend_from_slice(&self.carried);
        all.extend_from_slice(values);
        let cuts: Vec<_> = timeline.cuts.iter().map(|&(row, cut)| (carried + row, cut)).collect();
        let mut data = Trajectory::new(all, columns.clone()).map_err(ErrorKind::from)?;
        if with_steps {
            let times = [&self.carried_times[..], &timeline.times].concat();
            let clock = self.clock.as_ref().filter(|_| times.len() == data.rows());
            let mut counter = StepCounter::new(clock, (self.trial_rows - carried) as u64);
            let steps =
                counter.count(data.rows(), &cuts, clock.map(|clock| (clock, &times[..])))?;
            data = data.with_steps(steps).map_err(ErrorKind::from)?;
        }
        let ids = [&self.id].into_iter().chain(timeline.ids.iter().skip(1)).zip(self.trial + 1..);
        let ids = ids.map(|(id, number)| id.clone().unwrap_or_else(|| number.to_string()));
        Ok(cut(data, &cuts).with_trial_ids(ids.collect()))
    }

    /// Up to `count` of the last of its own rows, from its [`trajectory`](Self::trajectory).
    pub fn latest(&self, data: &Trajectory<'_>, count: usize) -> Excerpt {
        let rows = data.slice(last(data.rows() - self.rows..data.rows(), count));
        let between = |pair: &[nlds_model::Segment]| {
            (
                pair[1].rows.start,
                if pair[0].trial == pair[1].trial { Cut::Hole } else { Cut::Trial },
            )
        };
        let first = self.cut.filter(|_| count >= self.rows).map(|cut| (0, cut));
        Excerpt {
            steps: (0..rows.rows()).map(|row| rows.step(row)).collect(),
            cuts: first.into_iter().chain(rows.runs().windows(2).map(between)).collect(),
            ids: rows.trials().map(|trial| rows.trial_id(trial.trial)).collect(),
            values: rows.into_values(),
        }
    }
}

impl Excerpt {
    /// The rows of consecutive `excerpts`.
    ///
    /// # Errors
    /// If they are not of these `columns`.
    pub fn join(
        excerpts: impl IntoIterator<Item = Self>,
        columns: &Columns,
    ) -> Result<Trajectory<'static>> {
        let mut all = Self::default();
        for Self { values, steps, cuts, ids } in excerpts {
            let first = all.steps.len();
            let runs_on = first > 0 && cuts.first() != Some(&(0, Cut::Trial));
            all.ids.extend(ids.into_iter().skip(usize::from(runs_on)));
            all.cuts.extend(cuts.into_iter().map(|(row, cut)| (first + row, cut)));
            all.values.extend(values);
            all.steps.extend(steps);
        }
        let data = Trajectory::new(all.values, columns.clone())
            .and_then(|data| data.with_steps(all.steps));
        Ok(cut(data.map_err(ErrorKind::from)?, &all.cuts).with_trial_ids(all.ids))
    }
}
