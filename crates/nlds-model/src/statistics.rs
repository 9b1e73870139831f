//! Summaries of a column of numbers.

use nlds_linalg::Float;

/// The least and the greatest of `values`.
#[inline(always)]
pub fn extremes<T: Float>(values: &[T]) -> [f64; 2] {
    let (top, bottom) = (f64::INFINITY, f64::NEG_INFINITY);
    let least = fold_lanes(values, T::narrow(top), |a, b| if b < a { b } else { a });
    let greatest = fold_lanes(values, T::narrow(bottom), |a, b| if b > a { b } else { a });
    [
        least.map(T::widen).into_iter().fold(top, f64::min),
        greatest.map(T::widen).into_iter().fold(bottom, f64::max),
    ]
}

/// The count, the mean and the sum of squares about it.
pub fn moments(values: &[f64]) -> [f64; 3] {
    let count = values.len() as f64;
    let mean = fold_lanes(values, 0.0, |sum, value| sum + value).iter().sum::<f64>() / count;
    let squares = fold_lanes(values, 0.0, |sum, value| sum + (value - mean) * (value - mean));
    [count, mean, squares.iter().sum()]
}

/// The [`moments`] of two sets together.
pub fn pool_moments(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    let (count, gap) = (a[0] + b[0], b[1] - a[1]);
    let share = b[0] / count.max(1.0);
    [count, a[1] + gap * share, a[2] + b[2] + gap * gap * a[0] * share]
}

/// Eight interleaved folds, which the compiler can run as vectors.
#[inline(always)]
fn fold_lanes<T: Copy>(values: &[T], start: T, step: impl Fn(T, T) -> T) -> [T; 8] {
    let mut lanes = [start; 8];
    let (chunks, rest) = values.as_chunks::<8>();
    for chunk in chunks {
        lanes = std::array::from_fn(|lane| step(lanes[lane], chunk[lane]));
    }
    for (lane, &value) in lanes.iter_mut().zip(rest) {
        *lane = step(*lane, value);
    }
    lanes
}
