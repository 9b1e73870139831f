//! The model run on its own predictions, without noise, beside the data.

use nlds_model::{Model, Predictor, Samples};

/// A run has blown up once a state is this many times the largest value that it has in the data.
const BLOWN_UP: f64 = 1e6;
/// The run goes through a segment this many rows at a time, so its memory is constant.
const STRETCH: usize = 1024;

/// Shows `visit` the predicted and the observed states of each sample in turn.
///
/// Each segment starts from its own first rows. Returns the row at which the run blew up, if it did.
pub fn run(
    model: &Model,
    samples: &Samples<'_>,
    mut visit: impl FnMut(&[f64], &[f64]),
) -> Option<usize> {
    let (width, states) = (model.columns().width(), model.regressors().states());
    let past = model.regressors().longest_lag() * width;
    let mut limits: Vec<f64> =
        (0..states).map(|state| model.noise().covariance[(state, state)].sqrt()).collect();
    for segment in samples.segments() {
        for row in samples.window(segment.rows.clone()).chunks_exact(width) {
            limits.iter_mut().zip(row).for_each(|(limit, value)| *limit = limit.max(value.abs()));
        }
    }
    limits
        .iter_mut()
        .for_each(|limit| *limit = if *limit > 0.0 { BLOWN_UP * *limit } else { f64::MAX });

    let (mut predictor, mut rows) = (Predictor::new(model), Vec::new());
    for segment in samples.segments() {
        for start in segment.rows.clone().step_by(STRETCH) {
            let window = samples.window(start..segment.rows.end.min(start + STRETCH));
            let carried = if start == segment.rows.start { 0 } else { past };
            rows.drain(..rows.len() - carried);
            rows.extend_from_slice(&window[carried..]);
            predictor.roll(&mut rows, |means, states| states.copy_from_slice(means));
            let pairs = rows[past..].chunks_exact(width).zip(window[past..].chunks_exact(width));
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
