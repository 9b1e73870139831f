//! One table in partitions that lie apart, as on the workers of a cluster.
//!
//! A [`Schema`] is settled once, and reads each partition alone. Their [`Edges`] then show their
//! order, and give each the [`Place`] with which its samples are those that it has in the whole.

mod arrangement;
mod place;

use std::ops::Range;

use nlds_model::{Columns, Trajectory};
use serde::{Deserialize, Serialize};

pub use self::arrangement::{Arrangement, Edges};
pub use self::place::{Excerpt, Place};
use crate::load::load_all;
use crate::outliers::SAMPLED_ROWS;
use crate::plan::Corrections;
use crate::reader::Input;
use crate::{
    Conventions, Cut, Data, ErrorKind, FileReport, ReadOptions, Result, Role, Table, TimeColumn,
    Trial,
};

/// How every partition is read.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Schema {
    options: ReadOptions,
    /// Those that the caller gave.
    conventions: Conventions,
    columns: Columns,
    head: FileReport,
    /// Whether it is an array of trials, of which no two partitions share one.
    has_whole_trials: bool,
}

/// What a partition holds beside its values.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Timeline {
    /// Empty unless steps are to be counted.
    #[serde(with = "packed")]
    times: Vec<f64>,
    /// Those after its first row.
    cuts: Vec<(usize, Cut)>,
    /// For each trial.
    ids: Vec<Option<String>>,
}

impl Schema {
    /// Settles the columns and the clock from the `head` of the table: 2,000 rows, or all it has.
    ///
    /// # Errors
    /// As [`load`](crate::load). Also if a column is empty there, and the states are not named.
    pub fn settle(head: &Table<'_>, options: &ReadOptions) -> Result<Self> {
        let corrections = Corrections { is_partition: true, ..Corrections::default() };
        let source = (head.name().to_owned(), || Ok(Input::Table(head)));
        let Data { trajectory, mut files, .. } = load_all([source], options.clone(), &corrections)?;
        let report = files.swap_remove(0);
        let empty = report.columns.iter().find(|column| column.role == Role::Empty);
        let problem = match empty.filter(|_| options.states.is_none()) {
            _ if report.rows == 0 => Some(ErrorKind::NoRows),
            empty => empty.map(|column| ErrorKind::EmptyHead(column.name.clone())),
        };
        if let Some(problem) = problem {
            return Err(problem.of(head.name().as_ref()));
        }
        let (columns, conventions) = (trajectory.columns().clone(), options.conventions.clone());
        let mut options = options.clone();
        options.states = Some(columns.states().to_vec());
        options.context = trajectory.slice(0..SAMPLED_ROWS).into_values();
        options.conventions.time = report
            .clock
            .as_ref()
            .map_or(TimeColumn::None, |clock| TimeColumn::Named(clock.column.clone()));
        options.conventions.clock = report.clock.clone().or(options.conventions.clock);
        let has_whole_trials = matches!(head, Table::Array { shape: [_, _, _], .. });
        Ok(Self { options, conventions, columns, head: report, has_whole_trials })
    }

    /// The states and the inputs.
    pub fn columns(&self) -> &Columns {
        &self.columns
    }

    /// What a model is to remember of how the table is read.
    pub fn conventions(&self) -> Conventions {
        self.conventions.clone().remembering(std::slice::from_ref(&self.head))
    }

    /// Reads partition number `index` as a table of its own, which may have no rows.
    ///
    /// # Errors
    /// As [`load`](crate::load).
    pub fn load(&self, table: &Table<'_>, index: usize) -> Result<Data> {
        self.load_with(table, index, self.options.clone())
    }

    fn load_with(&self, table: &Table<'_>, index: usize, options: ReadOptions) -> Result<Data> {
        let corrections = Corrections {
            clock: self.head.clock.clone(),
            is_partition: true,
            ..Corrections::default()
        };
        let source = (format!("partition {index}"), || Ok(Input::Table(table)));
        if table.is_empty() {
            let trajectory =
                Trajectory::new(Vec::new(), self.columns.clone()).map_err(ErrorKind::from)?;
            let (times, trials, cuts) = Default::default();
            return Ok(Data {
                trajectory,
                files: vec![FileReport::default()],
                times,
                trials,
                cuts,
            });
        }
        load_all([source], options, &corrections)
    }

    /// Reads partition number `index`, of whose last rows up to `reach` are for the next one's lags.
    /// Returns its values too, unless they are just those of the array.
    ///
    /// # Errors
    /// As [`load`](crate::load).
    pub fn read(
        &self,
        table: &Table<'_>,
        index: usize,
        reach: usize,
    ) -> Result<(Option<Vec<f64>>, Timeline, Edges)> {
        let keep_times = self.head.clock.is_some();
        let options = ReadOptions { keep_times, keep_steps: false, ..self.options.clone() };
        if let Some((rows, report)) = table.lend(&options) {
            let whole = [Trial { rows: 0..rows.rows(), file: 0, id: None }];
            let edges = Edges::new(&rows, report, &[], (&whole, &[(0, Cut::Trial)]), reach);
            return Ok((None, Timeline::default(), edges));
        }
        let Data { trajectory, mut files, times, trials, mut cuts } =
            self.load_with(table, index, options)?;
        let edges = Edges::new(&trajectory, files.swap_remove(0), &times, (&trials, &cuts), reach);
        cuts.retain(|cut| cut.0 > 0);
        let times = if self.options.keep_steps { times } else { Vec::new() };
        let ids = trials.into_iter().map(|trial| trial.id).collect();
        Ok((Some(trajectory.into_values()), Timeline { times, cuts, ids }, edges))
    }

    /// The `reports` of some partitions, in order, as one of the whole table.
    pub fn report<'a>(&self, reports: impl IntoIterator<Item = &'a FileReport>) -> FileReport {
        let FileReport { file, columns, clock, .. } = self.head.clone();
        let (mut total, mut count) =
            (FileReport { file, columns, clock, ..FileReport::default() }, 0);
        for report in reports {
            total.append(report);
            count += 1;
        }
        FileReport { format: format!("in {count} partitions"), ..total }
    }
}

/// The last `count` of `rows`, or all of them.
fn last(rows: Range<usize>, count: usize) -> Range<usize> {
    rows.end - count.min(rows.len())..rows.end
}

/// Numbers as their bytes, which a binary format copies whole.
mod packed {
    use serde::{Deserializer, Serializer};

    pub fn serialize<S: Serializer>(values: &[f64], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(&Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes())))
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Vec<f64>, D::Error> {
        let bytes: Vec<u8> = serde_bytes::deserialize(from)?;
        Ok(bytes.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect())
    }
}
