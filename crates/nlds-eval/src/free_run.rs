//! The model run on its own predictions, without noise, beside the data.

use nlds_model::{Dynamics, Samples, Stepper};

/// A run has blown up once a state is this many times the largest value that it has in the data.
const BLOWN_UP: f64 = 1e6;
/// The run goes through a segment this many rows at a time, so its memory is constant.
const CHUNK_ROWS: usize = 1024;

/// The size of each state beyond which a run beside these `rows` has blown up.
pub fn limits<'a>(model: &impl Dynamics, rows: impl Iterator<Item = &'a [f64]>) -> Vec<f64> {
    let states = 0..model.columns().states().len();
    let mut sizes: Vec<f64> =
        states.map(|state| model.noise().covariance[(state, state)].sqrt()).collect();
    rows.for_each(|row| {
        sizes.iter_mut().zip(row).for_each(|(size, value)| *size = size.max(value.abs()))
    });
    sizes.into_iter().map(|size| if size > 0.0 { BLOWN_UP * size } else { f64::MAX }).collect()
}

/// Shows `visit` the predicted and the observed states of each sample in turn.
///
/// Each segment starts from its own first rows. Returns the row at which the run blew up, if it did.
pub fn run(
    model: &impl Dynamics,
    samples: &Samples<'_>,
    mut visit: impl FnMut(&[f64], &[f64]),
) -> Option<usize> {
    let (width, states) = (model.columns().width(), model.columns().states().len());
    let past = samples.regressors().longest_lag() * width;
    let windows = samples.segments().iter().map(|segment| samples.window(segment.rows.clone()));
    let limits = limits(model, windows.flat_map(|window| window.chunks_exact(width)));

    let mut stepper = model.stepper();
    for segment in samples.segments() {
        let (earlier, later) = samples.window(segment.rows.clone()).split_at(past);
        let mut memory = model.start(earlier);
        for (chunk, start) in
            later.chunks(CHUNK_ROWS * width).zip(segment.rows.clone().step_by(CHUNK_ROWS))
        {
            let mut rows = chunk.to_vec();
            stepper.roll(&mut memory, &mut rows, |means, states| states.copy_from_slice(means));
            let pairs = rows.chunks_exact(width).zip(chunk.chunks_exact(width));
            for (row, (predicted, observed)) in (start..).zip(pairs) {
                if !predicted.iter().zip(&limits).all(|(value, limit)| value.abs() <= *limit) {
                    return Some(row);
                }
                visit(&predicted[..states], &observed[..states]);
            }
        }
    }
    None
}
