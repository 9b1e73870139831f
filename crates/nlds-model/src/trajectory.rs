//! Recorded rows, and the places where time does not run on.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use nlds_linalg::{MatRef, all_finite, reduce_in_order};

use crate::{Columns, ModelError, Preprocessing};

/// The most values that generated columns may add to a trajectory: 2 GB.
const MAX_GENERATED_VALUES: usize = 1 << 28;

/// Rows at consecutive times. No lag reaches outside it.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Segment {
    /// Its rows in the trajectory.
    pub rows: Range<usize>,
    /// The trial that it belongs to, counted from 0.
    pub trial: usize,
}

/// A row per time step: the states, then the inputs. NaN marks a missing value.
///
/// The values are borrowed or owned, and never copied by an estimator.
#[derive(Clone, Debug, PartialEq)]
pub struct Trajectory<'a> {
    values: Cow<'a, [f64]>,
    columns: Columns,
    runs: Vec<Segment>,
    incomplete: Vec<usize>,
    /// Each row's step, or nothing if that is its place in its trial.
    steps: Vec<f64>,
    /// Each trial's id, or nothing if they are numbered.
    ids: Vec<String>,
}

impl<'a> Trajectory<'a> {
    /// From rows laid end to end. Time runs on through them all, until it is cut.
    pub fn new(values: impl Into<Cow<'a, [f64]>>, columns: Columns) -> Result<Self, ModelError> {
        let (values, width) = (values.into(), columns.width());
        if !values.len().is_multiple_of(width) {
            return Err(ModelError::RaggedRows { values: values.len(), width });
        }
        let whole = Segment { rows: 0..values.len() / width, trial: 0 };
        let runs = Vec::from_iter((!values.is_empty()).then_some(whole));
        let (incomplete, steps, ids) =
            (incomplete_rows(&values, &columns)?, Vec::new(), Vec::new());
        Ok(Self { values, columns, runs, incomplete, steps, ids })
    }

    /// From rows of `states` values each, with no inputs.
    pub fn from_rows(values: &'a [f64], states: usize) -> Result<Self, ModelError> {
        Self::new(values, Columns::numbered(states, 0)?)
    }

    /// From a copy of a matrix with a row per time step and a column per state.
    pub fn from_matrix(matrix: MatRef<'_, f64>) -> Result<Self, ModelError> {
        let values: Vec<f64> = matrix.row_iter().flat_map(|row| row.iter().copied()).collect();
        Self::new(values, Columns::numbered(matrix.ncols(), 0)?)
    }

    /// Other `values` at the same times, with the same columns and cuts.
    pub fn with_values(&self, values: Vec<f64>) -> Result<Trajectory<'static>, ModelError> {
        ModelError::require_count("values", self.values.len(), values.len())?;
        let (runs, steps, ids) = (self.runs.clone(), self.steps.clone(), self.ids.clone());
        Ok(Trajectory { runs, steps, ids, ..Trajectory::new(values, self.columns.clone())? })
    }

    /// Starts a new trial at each of these rows. Row 0 always starts the first.
    pub fn with_trials(self, starts: impl IntoIterator<Item = usize>) -> Self {
        self.cut(starts.into_iter().collect(), true)
    }

    /// Breaks the lags before each of these rows, as at a hole in the clock, within one trial.
    pub fn with_breaks(self, starts: impl IntoIterator<Item = usize>) -> Self {
        self.cut(starts.into_iter().collect(), false)
    }

    /// Gives each row its time in steps, which seasons and a trend follow. By default each trial
    /// counts its rows from 0.
    pub fn with_steps(self, steps: Vec<f64>) -> Result<Self, ModelError> {
        ModelError::require_count("steps, one per row", self.rows(), steps.len())?;
        let unknown = steps.iter().find(|step| !step.is_finite());
        unknown.map_or(Ok(0.0), |&step| ModelError::require("a step", step, false, "finite"))?;
        Ok(Self { steps, ..self })
    }

    /// Gives the trials ids, in order, by which their intercepts are known. By default they count from 1.
    pub fn with_trial_ids(self, ids: Vec<String>) -> Self {
        Self { ids, ..self }
    }

    /// The id of a trial.
    pub fn trial_id(&self, trial: usize) -> String {
        self.ids.get(trial).cloned().unwrap_or_else(|| (trial + 1).to_string())
    }

    /// The distinct ids of the trials, in order.
    pub fn trial_ids(&self) -> Vec<String> {
        let (mut seen, ids) =
            (HashSet::new(), self.runs.iter().map(|run| self.trial_id(run.trial)));
        ids.filter(|id| seen.insert(id.clone())).collect()
    }

    /// The rows of each trial.
    pub fn trials(&self) -> impl Iterator<Item = Segment> + '_ {
        self.runs.chunk_by(|a, b| a.trial == b.trial).map(|runs| Segment {
            rows: runs[0].rows.start..runs[runs.len() - 1].rows.end,
            trial: runs[0].trial,
        })
    }

    /// The run that holds `row`, if there is such a row.
    pub fn run_of(&self, row: usize) -> Option<&Segment> {
        self.runs.get(self.runs.partition_point(|run| run.rows.end <= row))
    }

    /// The time of `row`, in steps.
    pub fn step(&self, row: usize) -> f64 {
        self.steps.get(row).copied().unwrap_or_else(|| {
            let trial = self.run_of(row).map_or(0, |run| run.trial);
            let first = self.runs.get(self.runs.partition_point(|run| run.trial < trial));
            row.saturating_sub(first.map_or(0, |run| run.rows.start)) as f64
        })
    }

    /// Those of `rows` that exist, borrowed, with their cuts, steps and trials.
    pub fn slice(&self, rows: Range<usize>) -> Trajectory<'_> {
        let end = rows.end.min(self.rows());
        let (start, width) = (rows.start.min(end), self.columns.width());
        let later = &self.runs[self.runs.partition_point(|run| run.rows.end <= start)..];
        let runs = &later[..later.partition_point(|run| run.rows.start < end && start < end)];
        let [first, last] = [runs.first(), runs.last()].map(|run| run.map_or(0, |run| run.trial));
        let clipped = |Segment { rows, trial }: &Segment| Segment {
            rows: rows.start.max(start) - start..rows.end.min(end) - start,
            trial: trial - first,
        };
        let [from, to] = [start, end].map(|at| self.incomplete.partition_point(|&row| row < at));
        Trajectory {
            values: self.values[start * width..end * width].into(),
            columns: self.columns.clone(),
            runs: runs.iter().map(clipped).collect(),
            incomplete: self.incomplete[from..to].iter().map(|row| row - start).collect(),
            steps: (start..end).map(|row| self.step(row)).collect(),
            ids: (first..=last).map(|trial| self.trial_id(trial)).collect(),
        }
    }

    /// These recorded rows as a model sees them. Rows that have had this `preprocessing` are lent as they are.
    pub fn preprocessed(&self, preprocessing: &Preprocessing) -> Result<Cow<'_, Self>, ModelError> {
        if self.columns.preprocessing() == preprocessing {
            return Ok(Cow::Borrowed(self));
        }
        self.check_recorded()?;
        let columns = self.columns.preprocessed(preprocessing)?;
        let (recorded, width) = (self.columns.width(), columns.width());
        if self.rows().saturating_mul(width - recorded) > MAX_GENERATED_VALUES {
            let (what, limit) =
                ("values of seasonal terms and trial intercepts", MAX_GENERATED_VALUES);
            let remedy = "take fewer rows, harmonics or trials";
            return Err(ModelError::TooLarge { what, limit, remedy });
        }
        columns.check_logarithms(&self.values, 0)?;
        let mut values = vec![0.0; self.rows() * width];
        for Segment { rows, trial } in &self.runs {
            let trial = self.place_among(*trial, preprocessing)?;
            for row in rows.clone() {
                let at = |row: usize| &self.values[row * recorded..][..recorded];
                let pair = ((row > rows.start).then(|| at(row - 1)), at(row));
                let step = if preprocessing.needs_steps() { self.step(row) } else { 0.0 };
                columns.preprocess_row(pair, (step, trial), &mut values[row * width..][..width]);
            }
        }
        let (runs, steps, ids) = (self.runs.clone(), self.steps.clone(), self.ids.clone());
        Ok(Cow::Owned(Self { runs, steps, ids, ..Self::new(values, columns)? }))
    }

    /// The inputs that a model with these `columns` sees in the `steps` after these recorded rows,
    /// given a row of the recorded inputs for each in `future`.
    pub fn future_inputs(
        &self,
        columns: &Columns,
        future: &[f64],
        steps: usize,
    ) -> Result<Vec<f64>, ModelError> {
        let (states, recorded) = (columns.states().len(), columns.recorded());
        self.check_recorded()?;
        recorded.check_shape(&self.columns)?;
        let (last, width) = (self.rows().checked_sub(1), recorded.width());
        let mut rows = vec![f64::NAN; steps * width];
        recorded.set_inputs(&mut rows, future);
        columns.check_logarithms(&rows, 0)?;
        let trial =
            self.runs.last().map(|run| self.place_among(run.trial, columns.preprocessing()));
        let (trial, first) =
            (trial.unwrap_or(Ok(0))?, last.map_or(0.0, |row| self.step(row) + 1.0));
        let (mut previous, mut out) =
            (last.and_then(|row| self.row(row)), vec![0.0; columns.width()]);
        let mut inputs = Vec::new();
        for (index, row) in rows.chunks_exact(width).enumerate() {
            let place = (first + index as f64, trial);
            columns.preprocess_row((previous.replace(row), row), place, &mut out);
            inputs.extend(&out[states..]);
        }
        Ok(inputs)
    }

    fn check_recorded(&self) -> Result<(), ModelError> {
        self.columns.preprocessing().is_none().then_some(()).ok_or(ModelError::Preprocessed)
    }

    /// The place of `trial` among those that have intercepts.
    fn place_among(
        &self,
        trial: usize,
        preprocessing: &Preprocessing,
    ) -> Result<usize, ModelError> {
        let (id, known) = (self.trial_id(trial), &preprocessing.trials);
        let place = known.iter().position(|known| *known == id);
        place.or(known.is_empty().then_some(0)).ok_or(ModelError::UnknownTrial(id))
    }

    fn cut(mut self, mut starts: Vec<usize>, new_trials: bool) -> Self {
        starts.retain(|&start| start > 0);
        starts.sort_unstable();
        starts.dedup();
        let mut passed = 0;
        for Segment { mut rows, trial } in std::mem::take(&mut self.runs) {
            while !rows.is_empty() {
                passed += starts[passed..].iter().take_while(|&&start| start <= rows.start).count();
                let end = starts.get(passed).map_or(rows.end, |&start| start.min(rows.end));
                let trial = trial + if new_trials { passed } else { 0 };
                self.runs.push(Segment { rows: rows.start..end, trial });
                rows.start = end;
            }
        }
        self
    }

    /// The names of the states and inputs.
    pub fn columns(&self) -> &Columns {
        &self.columns
    }

    /// The number of rows, complete or not.
    pub fn rows(&self) -> usize {
        self.values.len() / self.columns.width()
    }

    /// All rows, end to end.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// All rows, end to end, without a copy if they were owned.
    pub fn into_values(self) -> Vec<f64> {
        self.values.into_owned()
    }

    /// One row, or `None` past the end.
    pub fn row(&self, index: usize) -> Option<&[f64]> {
        self.values.chunks_exact(self.columns.width()).nth(index)
    }

    /// The stretches through which time runs on, in order. They hold every row, complete or not.
    pub fn runs(&self) -> &[Segment] {
        &self.runs
    }

    /// The rows with a missing value, in order.
    pub fn incomplete_rows(&self) -> &[usize] {
        &self.incomplete
    }
}

/// The rows that hold a NaN, or an error for the first infinity.
fn incomplete_rows(values: &[f64], columns: &Columns) -> Result<Vec<usize>, ModelError> {
    const VALUES_PER_CHUNK: usize = 1 << 17;
    let width = columns.width();
    let rows_per_chunk = VALUES_PER_CHUNK.div_ceil(width);
    let scan = |chunk: usize| {
        let first = chunk * rows_per_chunk;
        let values = &values[first * width..values.len().min((first + rows_per_chunk) * width)];
        let mut incomplete = Vec::new();
        if all_finite(values) {
            return Ok(incomplete);
        }
        for (row, values) in (first..).zip(values.chunks_exact(width)) {
            if let Some(column) = values.iter().position(|value| value.is_infinite()) {
                return Err(ModelError::Infinite { column: columns.names()[column].clone(), row });
            }
            incomplete.extend(values.iter().any(|value| value.is_nan()).then_some(row));
        }
        Ok(incomplete)
    };
    let chunks = values.len().div_ceil(rows_per_chunk * width);
    reduce_in_order(0..chunks, &scan, &|earlier, later| Ok([earlier?, later?].concat()))
}
