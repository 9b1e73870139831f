//! One run of a system, handed out a few rows at a time.

use nlds_linalg::large_buffer;
use nlds_model::{Columns, Dynamics, ModelError, Predictor, Stepper};

use crate::burn_in::burn_in;
use crate::sensors::Sensors;
use crate::{SimError, Simulator};

/// Where a run begins.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Start {
    /// At zero, as in the paper.
    #[default]
    Zero,
    /// At this state, which also stands for all earlier ones.
    State(Vec<f64>),
    /// At a draw from the stationary distribution, with any inputs at zero.
    Stationary,
}

/// A run without end. How it is split into batches does not change its rows.
#[derive(Clone, Debug)]
pub struct Stream<'a, S = Predictor> {
    simulator: Simulator<S>,
    sensors: Option<Sensors>,
    columns: Columns,
    inputs: &'a [f64],
    memory: Vec<f64>,
    first: Vec<f64>,
    /// The latest batch.
    pub(crate) rows: Vec<f64>,
    rows_given: usize,
    failure: Option<SimError>,
}

impl<'a, S: Stepper> Stream<'a, S> {
    pub(crate) fn new(
        model: &impl Dynamics<Stepper = S>,
        mut simulator: Simulator<S>,
        sensors: Option<Sensors>,
        start: &Start,
        inputs: &'a [f64],
    ) -> Result<Self, SimError> {
        let columns = model.columns().clone();
        let mut first = vec![0.0; columns.width()];
        if let Start::State(state) = start {
            let states = columns.states().len();
            ModelError::require_count("values in the first state", states, state.len())?;
            for (slot, &value) in first.iter_mut().zip(state) {
                *slot = ModelError::require("the first state", value, true, "finite")?;
            }
        }
        let (memory, first) = match start {
            Start::Stationary => burn_in(model, &mut simulator)?,
            _ => (model.start(&first.repeat(model.longest_lag())), first),
        };
        let (rows, failure) = (Vec::new(), None);
        Ok(Self {
            simulator,
            sensors,
            columns,
            inputs,
            memory,
            first,
            rows,
            rows_given: 0,
            failure,
        })
    }

    /// The next `count` rows, end to end. The very first row is the starting state.
    ///
    /// After an overflow, every call gives that same error.
    pub fn next_rows(&mut self, count: usize) -> Result<&[f64], SimError> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        self.check_inputs(self.rows_given.saturating_add(count).saturating_sub(1))?;
        let length = count.saturating_mul(self.columns.width());
        if length > self.rows.capacity() {
            self.rows = large_buffer(length).ok_or(SimError::OutOfMemory { rows: count })?;
        }
        self.rows.resize(length, 0.0);
        let known = if self.rows_given == 0 { self.first.len().min(length) } else { 0 };
        let (first, rows) = self.rows.split_at_mut(known);
        first.copy_from_slice(&self.first[..known]);
        let steps_before = self.rows_given.saturating_sub(1);
        self.columns.set_inputs(rows, &self.inputs[steps_before * self.columns.inputs().len()..]);
        if let Err(SimError::Overflow { step }) = self.simulator.advance(&mut self.memory, rows) {
            let failure = SimError::Overflow { step: steps_before + step };
            return Err(self.failure.insert(failure).clone());
        }
        self.sensors.iter_mut().for_each(|sensors| sensors.read(&mut self.rows));
        self.rows_given += count;
        Ok(&self.rows)
    }

    /// Refuses a run of `steps` steps in all if the inputs do not last that long.
    pub fn check_inputs(&self, steps: usize) -> Result<(), SimError> {
        SimError::require_inputs(self.columns.inputs(), self.inputs.len(), steps)
    }
}
