//! Predictions of logarithms or differences, brought back to the recorded units.

use nlds_model::{Dynamics, Trajectory};

use crate::Predictions;
use crate::backtest::point;

/// Whether the states of `model` are transformations of those that `data` holds.
pub fn is_needed(model: &impl Dynamics, data: &Trajectory<'_>) -> bool {
    let columns = model.columns();
    columns.preprocessing().transforms_states(columns.states().len())
        && data.columns().preprocessing().is_none()
}

/// Takes `predictions` of `model` to the units of `data`.
pub fn restore(model: &impl Dynamics, data: &Trajectory<'_>, predictions: &mut Predictions) {
    let (preprocessing, states) = (model.columns().preprocessing(), model.columns().states().len());
    let Predictions { rows, one_step, free_run } = predictions;
    let mut run = Vec::new();
    for (sample, &row) in rows.iter().enumerate() {
        let mut last = point::naive(data, row, 1, 1);
        if sample == 0 || rows[sample - 1] + 1 != row || data.run_of(row) != data.run_of(row - 1) {
            run.clone_from(&last);
        }
        // The mean of a log-normal value is above its median.
        let shift = |state| {
            if preprocessing.log.contains(&state) {
                0.5 * model.noise().covariance[(state, state)]
            } else {
                0.0
            }
        };
        let shifted: Vec<f64> =
            (0..states).map(|state| one_step[(sample, state)] + shift(state)).collect();
        preprocessing.restore(&shifted, &mut last);
        preprocessing.restore(&Vec::from_iter(free_run.row(sample).iter().copied()), &mut run);
        for state in 0..states {
            (one_step[(sample, state)], free_run[(sample, state)]) = (last[state], run[state]);
        }
    }
}
