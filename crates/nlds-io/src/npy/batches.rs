//! An array's rows, a batch at a time, with each column put to its use.

use std::sync::Arc;

use nlds_linalg::all_finite;

use super::elements::Elements;
use super::header::Header;
use crate::ErrorKind;
use crate::plan::{Plan, Use};
use crate::rows::{NO_LABEL, Rows, joint_label, number_label};
use crate::text::Missing;
use crate::time::{Field, join};

pub(super) struct Batches {
    pub elements: Elements,
    /// The first rows, which were read to make the plan.
    pub head: Option<Vec<f64>>,
    pub selection: Selection,
}

/// What each column of an array is for.
#[derive(Clone)]
pub(crate) struct Selection {
    pub(super) header: Arc<Header>,
    pub(super) plan: Arc<Plan>,
    pub(super) missing: Missing,
}

impl Iterator for Batches {
    type Item = Rows;

    fn next(&mut self) -> Option<Rows> {
        match self.head.take().map_or_else(|| self.elements.next(), Ok) {
            Ok(values) if values.is_empty() => None,
            Ok(values) => {
                let count = values.len() / self.selection.header.columns;
                Some(self.selection.apply(values, self.elements.next_row - count as u64))
            }
            Err(problem) => Some(Rows { error: Some(problem.into()), ..Rows::default() }),
        }
    }
}

impl Selection {
    /// Puts to their uses the columns of `all`, which are the rows from `first` on.
    pub(crate) fn apply(&self, mut all: Vec<f64>, first: u64) -> Rows {
        let (header, plan) = (&self.header, &self.plan);
        let count = all.len() / header.columns;
        let mut rows = Rows::new(plan.width());
        rows.lines = (first + 1..).take(count).collect();
        rows.labels = labels(&all, first, header, &plan.labels);
        let mut no_time = None;
        for (row, cells) in all.chunks_exact(header.columns).enumerate() {
            if plan.has_trials() && (row == 0 || rows.labels[row] != rows.labels[row - 1]) {
                let id = plan.id(plan.labels.iter().map(|&column| cells[column].to_string()));
                rows.ids.push((rows.labels[row], id));
            }
            let Some(clock) = &plan.clock else { continue };
            let read =
                |&(column, field): &(usize, Field)| Some((field, [field.read(cells[column])?; 2]));
            let time = clock
                .fields
                .iter()
                .all(|part| read(part).is_some())
                .then(|| join(clock.fields.iter().filter_map(read)))
                .flatten();
            no_time = no_time.or(time.is_none().then_some((row, clock.fields[0].0)));
            rows.times[0].push(time.map_or(f64::NAN, |time| time[0]));
        }
        let no_time = no_time.map(|(row, column)| {
            (row, plan.name(column), all[row * header.columns + column].to_string())
        });
        self.missing.mask_all(&mut all);
        let is_infinite = |&(index, value): &(usize, &f64)| {
            value.is_infinite() && plan.uses[index % header.columns] != Use::Skip
        };
        let infinity = (!all_finite(&all)).then(|| all.iter().enumerate().find(is_infinite));
        let infinity = infinity.flatten().map(|(index, value)| (index, value.to_string()));

        if plan.keeps_all_columns() {
            rows.values = all;
        } else {
            let mut sources = vec![0; plan.width()];
            for (column, action) in plan.uses.iter().enumerate() {
                if let Use::Value(place) = *action {
                    sources[place] = column;
                }
            }
            rows.values.reserve(count * plan.width());
            for row in all.chunks_exact(header.columns) {
                rows.values.extend(sources.iter().map(|&column| row[column]));
            }
        }
        if let Some((index, value)) = infinity {
            let column = plan.name(index % header.columns);
            rows.fail_at(index / header.columns, ErrorKind::Infinite { column, value });
        }
        if let Some((row, column, value)) = no_time.filter(|fault| fault.0 < rows.len()) {
            rows.fail_at(row, ErrorKind::NotATime { column, value });
        }
        rows
    }
}

/// The labels of the rows from `first` on: by their slice of the array, and their cells in `columns`.
pub(super) fn labels(values: &[f64], first: u64, header: &Header, columns: &[usize]) -> Vec<u64> {
    let label = |(cells, row): (&[f64], u64)| match joint_label(
        columns.iter().map(|&c| number_label(cells[c])),
    ) {
        _ if columns.is_empty() => row / header.steps + 1,
        NO_LABEL => NO_LABEL,
        label => label ^ (row / header.steps),
    };
    let rows = if columns.is_empty() && header.trials == 1 { &[] } else { values };
    rows.chunks_exact(header.columns).zip(first..).map(label).collect()
}
