//! The one view of a fitted model: start from these rows, step, and give the Jacobian.

use nlds_linalg::Mat;

use crate::{Calibration, Columns, Family, Model, ModelError, Noise, PathBatch};

/// A system that can be run forward, which is all that paths and their stability depend on.
///
/// A path carries a *memory* from step to step. For a lag model that is the latest rows, and for a
/// state-space model its hidden state. Rows are laid end to end: the states, then the inputs.
pub trait Dynamics {
    /// This system, laid out for stepping.
    type Stepper: Stepper;

    /// The names of the states and inputs.
    fn columns(&self) -> &Columns;

    /// How the states scatter about their means.
    fn noise(&self) -> &Noise;

    /// The kind of values that one state takes.
    fn family_of(&self, state: usize) -> Family;

    /// Whether the means are linear in the past, so that noise does not shift a forecast.
    fn is_linear(&self) -> bool;

    /// A bound on the factor by which any step stretches a difference between two memories.
    fn lipschitz(&self) -> Option<f64> {
        None
    }

    /// How many complete rows a path needs before its first step.
    fn longest_lag(&self) -> usize;

    /// How many steps pass before any input acts.
    fn input_delay(&self) -> usize {
        0
    }

    /// Refuses rows that no path can start from. The first of them is row `_first` of its data.
    fn check_start(&self, _rows: &[f64], _first: usize) -> Result<(), ModelError> {
        Ok(())
    }

    /// The memory after `rows`, which end with [`longest_lag`](Self::longest_lag) complete ones.
    fn start(&self, rows: &[f64]) -> Vec<f64>;

    /// Refuses a system whose means can leave their families' ranges, so that no noise can be drawn.
    fn check_families(&self) -> Result<(), ModelError> {
        Ok(())
    }

    /// The least value that noise may take a state to, if later steps cannot read every value.
    fn floor(&self, _state: usize) -> Option<f64> {
        None
    }

    /// What is known of this system's own errors, if it was fitted.
    fn calibration(&self) -> Option<&Calibration> {
        None
    }

    /// This system, if it is a lag model. Its predictions can then be made all at once.
    fn lag_model(&self) -> Option<&Model> {
        None
    }

    /// This system as a lag model, if its states are read through noisy sensors and so need a filter.
    fn filtered(&self) -> Option<&Model> {
        self.lag_model().filter(|model| model.noise().sensor_sigma.is_some())
    }

    /// Prepares for stepping.
    fn stepper(&self) -> Self::Stepper;

    /// The same, with the calibration's [correction](Calibration::correction) added to the weights.
    fn corrected_stepper(&self) -> Self::Stepper {
        self.stepper()
    }
}

/// Steps the paths of a [`Dynamics`]. Its methods may panic on a memory or rows of another shape.
pub trait Stepper: Clone + Send + Sync {
    /// Takes a step for each of `rows`, which already hold their inputs.
    ///
    /// `settle` is given each row's predicted means and its states as they stand, and sets the
    /// states: copying the means is a free run, and adding noise is a simulation.
    fn roll(
        &mut self,
        memory: &mut [f64],
        rows: &mut [f64],
        settle: impl FnMut(&[f64], &mut [f64]) + Send,
    );

    /// Fills in the means of the rows of `batch`, which already hold their inputs.
    ///
    /// `_shift` adds to a state's linear predictors. It is not called for a system whose calibration
    /// can have no roots and no correction.
    fn predict(&mut self, batch: &mut PathBatch, _shift: &mut dyn FnMut(usize, &mut [f64])) {
        for path in 0..batch.paths() {
            let [mut memory, mut row] = batch.path(path);
            self.roll(&mut memory, &mut row, |means, _| {
                means
                    .iter()
                    .enumerate()
                    .for_each(|(state, &mean)| batch.means.column_mut(state)[path] = mean);
            });
        }
    }

    /// Steps `batch` to its rows, once their states are set. What the rows then hold is unspecified.
    fn advance(&mut self, batch: &mut PathBatch) {
        for path in 0..batch.paths() {
            let [mut memory, mut row] = batch.path(path);
            self.roll(&mut memory, &mut row, |_, _| {});
            batch.memory.iter_mut().zip(memory).for_each(|(column, value)| column[path] = value);
        }
    }

    /// What the weights multiply in the step to `_row`. Only such a calibration needs them.
    fn regressors(&mut self, _memory: &[f64], _row: &[f64]) -> &[f64] {
        &[]
    }

    /// The dimension of a disturbance: the part of the memory that the states feed back through.
    fn order(&self) -> usize;

    /// Steps to the observed `row`, and multiplies `disturbance` by the Jacobian of that step.
    fn propagate(&mut self, memory: &mut [f64], row: &[f64], disturbance: &mut [f64]);

    /// The Jacobian of the step to `row`, with [`order`](Self::order) rows and columns.
    fn jacobian(&mut self, memory: &[f64], row: &[f64]) -> Mat<f64> {
        let mut jacobian = Mat::identity(self.order(), self.order());
        for column in 0..self.order() {
            self.propagate(&mut memory.to_vec(), row, jacobian.col_as_slice_mut(column));
        }
        jacobian
    }
}
