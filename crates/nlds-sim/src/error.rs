//! Why a simulation could not run.

use nlds_linalg::SpectrumError;
use nlds_model::ModelError;

/// A system that cannot be set up, or a run that cannot go on.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SimError {
    /// A parameter or a shape is wrong.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// A matrix of the system cannot be decomposed.
    #[error(transparent)]
    Spectrum(#[from] SpectrumError),
    /// The state left the numbers that the model can work with.
    #[error(
        "the state overflowed at step {step}: the system is unstable; shrink its weights or take fewer steps"
    )]
    Overflow {
        /// The step, where the first state is step 0.
        step: usize,
    },
    /// The system does not forget where it started.
    #[error(
        "the system still remembers its start after {steps} steps, so it has no stationary state to draw; start it from zero or a given state"
    )]
    NotMixing {
        /// How long it was run.
        steps: usize,
    },
    /// The model has inputs, and too few values of them were given.
    #[error("{steps} steps need as many rows of the inputs {}, but {rows} were given", names.join(", "))]
    TooFewInputs {
        /// The model's inputs.
        names: Vec<String>,
        /// The steps asked for.
        steps: usize,
        /// The complete rows given.
        rows: usize,
    },
    /// The rows do not fit in memory.
    #[error("{rows} rows do not fit in memory; take them from a stream, a few at a time")]
    OutOfMemory {
        /// The rows asked for.
        rows: usize,
    },
}

impl SimError {
    /// A [`SimError::TooFewInputs`] unless `values` numbers fill a row of the inputs `names` for each step.
    pub fn require_inputs(names: &[String], values: usize, steps: usize) -> Result<(), Self> {
        match values.checked_div(names.len()) {
            Some(rows) if rows < steps => {
                Err(Self::TooFewInputs { names: names.to_vec(), steps, rows })
            }
            _ => Ok(()),
        }
    }
}
