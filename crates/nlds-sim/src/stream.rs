//! One run of a system, handed out a few rows at a time.

use nlds_linalg::large_buffer;
use nlds_model::{Columns, ModelError};

use crate::coupling::burn_in;
use crate::{SimError, Simulator, Start, System};

/// A run without end. How it is split into batches does not change its rows.
#[derive(Clone, Debug)]
pub struct Stream<'a> {
    simulator: Simulator,
    columns: Columns,
    inputs: &'a [f64],
    lag: usize,
    /// The latest rows: at least as many as the lags reach, and at least one.
    rows: Vec<f64>,
    rows_given: usize,
    failure: Option<SimError>,
}

impl<'a> Stream<'a> {
    pub(crate) fn new(system: &System, inputs: &'a [f64], seed: u64) -> Result<Self, SimError> {
        let (columns, lag) = (system.model().columns(), system.model().regressors().longest_lag());
        let mut first = vec![0.0; columns.width()];
        if let Start::State(state) = system.start() {
            ModelError::require_count(
                "values in the first state",
                columns.states().len(),
                state.len(),
            )?;
            for (slot, &value) in first.iter_mut().zip(state) {
                *slot = ModelError::require("the first state", value, true, "finite")?;
            }
        }
        let mut simulator = Simulator::new(system, seed)?;
        let rows = match system.start() {
            Start::Stationary => burn_in(system, &mut simulator)?,
            _ => first.repeat(lag.max(1)),
        };
        Ok(Self {
            simulator,
            columns: columns.clone(),
            inputs,
            lag,
            rows,
            rows_given: 0,
            failure: None,
        })
    }

    /// The next `count` rows, end to end. The very first row is the starting state.
    ///
    /// After an overflow, every call gives that same error.
    pub fn next_rows(&mut self, count: usize) -> Result<&[f64], SimError> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        let (width, states) = (self.columns.width(), self.columns.states().len());
        let steps_before = self.rows_given.saturating_sub(1);
        let steps = count.saturating_sub(usize::from(self.rows_given == 0));
        self.check_inputs(steps_before.saturating_add(steps))?;

        let kept = self.lag.max(1) * width;
        let (tail, length) =
            (self.rows.len() - kept, steps.saturating_mul(width).saturating_add(kept));
        if length > self.rows.capacity() {
            let mut rows = large_buffer(length).ok_or(SimError::OutOfMemory { rows: count })?;
            rows[..kept].copy_from_slice(&self.rows[tail..]);
            self.rows = rows;
        } else {
            self.rows.copy_within(tail.., 0);
            self.rows.resize(length, 0.0);
        }
        if width > states {
            let inputs = self.inputs.chunks_exact(width - states).skip(steps_before);
            for (row, inputs) in self.rows[kept..].chunks_exact_mut(width).zip(inputs) {
                row[states..].copy_from_slice(inputs);
            }
        }
        if let Err(SimError::Overflow { step }) =
            self.simulator.advance(&mut self.rows[kept - self.lag * width..])
        {
            return Err(self
                .failure
                .insert(SimError::Overflow { step: steps_before + step })
                .clone());
        }
        self.rows_given += count;
        Ok(&self.rows[self.rows.len() - count * width..])
    }

    /// The next `count` rows, without copying them.
    pub(crate) fn into_rows(mut self, count: usize) -> Result<Vec<f64>, SimError> {
        let length = self.next_rows(count)?.len();
        self.rows.drain(..self.rows.len() - length);
        Ok(self.rows)
    }

    /// Refuses a run of `steps` steps in all if the inputs do not last that long.
    pub fn check_inputs(&self, steps: usize) -> Result<(), SimError> {
        SimError::require_inputs(self.columns.inputs(), self.inputs.len(), steps)
    }
}
