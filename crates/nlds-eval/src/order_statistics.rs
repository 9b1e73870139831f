//! The values that stand at given ranks near the two ends of a sample.

use nlds_linalg::{dot, sum};
use statrs::distribution::{ContinuousCDF, Normal};

/// The `ranks`th least and greatest of `values`, counted from 0. They have no NaN.
pub fn from_ends<const N: usize>(values: &[f64], ranks: [usize; N]) -> [[f64; N]; 2] {
    let (count, deepest) = (values.len() as f64, ranks.into_iter().max().unwrap_or(0));
    // Selection is slow for its branches, so each tail is first sifted out without any. It is sought
    // where a normal law would have it with some room to spare, and then further in.
    let share = (deepest + 2 * deepest.isqrt() + 3) as f64 / count;
    let mean = sum(values) / count;
    let reach = Normal::standard().inverse_cdf(1.0 - share.min(0.5))
        * (dot(values, values) / count - mean * mean).sqrt();
    let mut room = vec![0.0; values.len() + 1];
    [1.0, -1.0].map(|sign: f64| {
        let mut sift = |bound: f64| {
            values.iter().fold(0, |kept, value| {
                room[kept] = sign * value;
                kept + usize::from(sign * value <= bound)
            })
        };
        let bounds = [sign * mean - reach, sign * mean - reach / 2.0, f64::INFINITY];
        let kept =
            bounds.into_iter().map(&mut sift).find(|&kept| kept > deepest).unwrap_or(values.len());
        ranks.map(|rank| sign * *room[..kept].select_nth_unstable_by(rank, f64::total_cmp).1)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn they_are_those_of_the_sorted_values() {
        let shapes: [fn(f64) -> f64; 4] =
            [|at| (at * at).sin(), |at| at, |at| (at * at % 7.0).min(2.0), |at| -at.tan()];
        for (shape, count) in
            shapes.into_iter().flat_map(|shape| [(shape, 40), (shape, 300), (shape, 5_000)])
        {
            let values: Vec<f64> = (0..count).map(|at| shape(at as f64)).collect();
            let (mut sorted, ranks) = (values.clone(), [0, count / 40, count / 20]);
            sorted.sort_by(f64::total_cmp);
            let expected =
                [ranks.map(|rank| sorted[rank]), ranks.map(|rank| sorted[count - 1 - rank])];
            assert_eq!(super::from_ends(&values, ranks), expected);
        }
    }
}
