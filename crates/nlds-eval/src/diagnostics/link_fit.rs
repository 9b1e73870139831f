//! The link as the data shows it, and how much of the data lies where it is flat.

use nlds_linalg::{InstructionSet, add_scaled, dot, sum};
use nlds_model::{Family, Group};
use statrs::distribution::{ContinuousCDF, Normal};

use super::residuals::standardise;

const BINS: usize = 30;
/// The samples are thinned to about this many points, which are then sorted.
const MAX_POINTS: usize = 1 << 15;

/// The means over one bin of the samples. If the link is right, `observed` is near φ(`predictor`).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LinkPoint {
    /// The linear predictor, `W · z[t]`.
    pub predictor: f64,
    /// `x[t]`
    pub observed: f64,
}

/// Pools a group's states, and puts equal numbers of them in bins of the linear predictor.
pub fn observe(group: &Group, predictors: &[Vec<f64>], observed: &[Vec<f64>]) -> Vec<LinkPoint> {
    let stride = (observed[0].len() * group.states.len()).div_ceil(MAX_POINTS);
    let pairs = (0..observed[0].len()).step_by(stride).flat_map(|sample| {
        group.states.iter().map(move |&state| [predictors[state][sample], observed[state][sample]])
    });
    let mut pairs: Vec<[f64; 2]> = pairs.filter(|pair| !pair[1].is_nan()).collect();
    pairs.sort_unstable_by(|a, b| a[0].total_cmp(&b[0]));
    let bins = pairs.chunks(pairs.len().div_ceil(BINS).max(1)).map(|bin| {
        let mean =
            |which: usize| bin.iter().map(|pair| pair[which]).sum::<f64>() / bin.len() as f64;
        LinkPoint { predictor: mean(0), observed: mean(1) }
    });
    bins.collect()
}

/// A bend overrules the test of sensor noise at this level. Correlated residuals make its own test too keen.
const OVERRULING: f64 = 1e-4;

/// Whether `residuals` bend with the square or the cube of their `predictors`, as one of so many `states`.
///
/// That is Ramsey's RESET, as a score test that holds whatever the noise's variance. The cube
/// counts only if it flattens the prediction, since a noisy sensor on a state with calm and rough spells steepens it.
pub fn bends(predictors: &[f64], residuals: &[f64], states: usize) -> bool {
    let mut line = predictors.to_vec();
    standardise(&mut line);
    [2, 3].into_iter().any(|power| {
        let mut curve: Vec<f64> = line.iter().map(|u| u.powi(power)).collect();
        standardise(&mut curve);
        let slope = dot(&curve, &line) / line.len() as f64;
        add_scaled(&mut curve, -slope, &line);
        let scores: Vec<f64> =
            curve.iter().zip(residuals).map(|(curve, residual)| curve * residual).collect();
        let z = sum(&scores) / dot(&scores, &scores).sqrt();
        let z = if power == 2 { z.abs() } else { -z };
        z.is_finite() && 3.0 * states as f64 * Normal::standard().sf(z) < OVERRULING
    })
}

/// The mean slope at `predictors`, as a fraction of the slope at which the link responds fully.
pub fn responsive_fraction(group: &Group, predictors: &[f64]) -> f64 {
    let mut slopes: Vec<f64> = predictors.iter().copied().filter(|u| !u.is_nan()).collect();
    let count = slopes.len() as f64;
    group.link.apply_slope(InstructionSet::best(), &mut slopes);
    // An unbounded slope has no peak. A count is informative once its mean is about 1.
    let full = match (group.link.lipschitz(), group.family) {
        (f64::INFINITY, Family::Gaussian) => sum(&slopes) / count,
        (f64::INFINITY, _) => 1.0,
        (peak, _) => peak,
    };
    slopes.iter().map(|slope| (slope / full).min(1.0)).sum::<f64>() / count
}
