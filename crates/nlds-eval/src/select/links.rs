//! The links that a search tries.

use nlds_model::{Link, ModelError};

use super::judge::Summary;

/// A family of links with one parameter.
pub struct Parametric {
    pub make: fn(f64) -> Result<Link, ModelError>,
    /// Where to look first, in order. The search then closes in between neighbours.
    pub grid: Vec<f64>,
}

/// The links without a parameter, simplest first.
pub fn fixed() -> Vec<Link> {
    let tanh = Link::tanh(1.0).into_iter();
    [Link::identity(), Link::exp(), Link::sigmoid(), Link::relu(), Link::softplus()]
        .into_iter()
        .chain(tanh)
        .collect()
}

pub fn parametric(states: &[Summary]) -> [Parametric; 3] {
    let size = states.iter().map(|state| state.mean.hypot(state.spread)).fold(0.0, f64::max);
    let slopes = vec![0.05, 0.25, 0.5, 0.8];
    [
        Parametric { make: Link::leaky_relu, grid: slopes.clone() },
        Parametric {
            make: Link::tanh,
            grid: [0.75, 1.5, 3.0, 6.0].map(|share| two_digits(share * size)).into(),
        },
        Parametric { make: Link::smooth_leaky, grid: slopes },
    ]
}

/// `value` to two significant digits, so that a choice can be typed back in.
pub fn two_digits(value: f64) -> f64 {
    format!("{value:.1e}").parse().unwrap_or(value)
}
