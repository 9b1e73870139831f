//! The small-sample bias of an autoregression, which makes it forget faster than its system does.

use nlds_linalg::{Mat, MatRef, multiply, spectral_radius};

use crate::{Extent, Model};

/// With more samples, the bias moves an interval by less than the paths' own noise does.
const MOST_SAMPLES: usize = 2_000;
/// The work grows as the cube of states × lags. Large models need it least, since their many errors
/// already widen the intervals.
const MOST_ORDER: usize = 48;
/// The series ends after this many terms, or once its powers have decayed this far.
const SERIES: (usize, f64) = (256, 1e-3);
/// The formula is of first order, and is evaluated at weights that are biased themselves. For a
/// random walk that gives half to two thirds of the bias, and near one is where it matters. So it is
/// multiplied by the first number, plus the second over the states, whose errors also widen an interval.
const SHORTFALL: [f64; 2] = [1.25, 0.75];
/// A correction is shrunk by bisection this many times.
const BISECTIONS: usize = 4;

/// What to add to the weights of `model`, if its terms are plain lags and the bias matters.
///
/// `slopes` are each state's mean slope, by which a link is taken as linear. `roots` are those of
/// each group's inverse Gram matrix.
pub fn correction(
    model: &Model,
    extent: Extent,
    slopes: &[f64],
    roots: &[Mat<f64>],
) -> Option<Mat<f64>> {
    let regressors = model.regressors();
    let (states, order) = (regressors.states(), regressors.states() * regressors.state_lags());
    let is_plain = regressors.degree() == 1 && !regressors.is_transformed(0);
    if !is_plain || !(1..=MOST_ORDER).contains(&order) || extent.samples > MOST_SAMPLES {
        return None;
    }
    // It takes a row of weights to a row of the companion matrix.
    let mut places = Mat::zeros(regressors.count(), order);
    for &(term, factor) in &regressors.program().factors {
        if let Some(state) = factor.state(model.columns()) {
            places[(term, (factor.lag() - 1) * states + state)] = 1.0;
        }
    }
    let companion = |weights: MatRef<'_, f64>, slopes: &[f64]| {
        let top = multiply(weights, places.as_ref());
        Mat::from_fn(order, order, |i, j| {
            if i < states { slopes[i] * top[(i, j)] } else { f64::from(i == j + states) }
        })
    };
    let transition = companion(model.weights(), slopes);
    let transition = &transition / spectral_radius(transition.as_ref()).ok()?.max(1.0);
    let series = series(&transition, extent.samples / extent.segments.max(1));
    let pull = multiply(model.noise().covariance.as_ref(), series.subrows(0, states));
    let pull = multiply(pull.as_ref(), places.transpose());
    let shortfall = SHORTFALL[0] + SHORTFALL[1] / states as f64;
    let mut correction = Mat::zeros(states, regressors.count());
    for (group, root) in model.groups().iter().zip(roots) {
        let rows = multiply(multiply(pull.as_ref(), root.as_ref()).as_ref(), root.transpose());
        for &state in group.states.iter().filter(|&&state| slopes[state] > 0.0) {
            correction.row_mut(state).copy_from(rows.row(state) * (shortfall / slopes[state]));
        }
    }

    // Kilian (1998) shrinks a correction that would make the system explode. An unbounded link can
    // do so at its steepest.
    let steepest = (0..states).map(|state| {
        let link = &model.group_of(state).link;
        if (link.range().1 - link.range().0).is_finite() { slopes[state] } else { link.lipschitz() }
    });
    let steepest: Vec<f64> = steepest.collect();
    let radius = |fraction: f64| {
        let weights = model.weights() + &correction * fraction;
        spectral_radius(companion(weights.as_ref(), &steepest).as_ref()).ok()
    };
    let limit = radius(0.0)?.max(1.0);
    if radius(1.0)? <= limit {
        return Some(correction);
    }
    let (mut fraction, mut step) = (0.0, 1.0);
    for _ in 0..BISECTIONS {
        step /= 2.0;
        fraction += if radius(fraction + step)? <= limit { step } else { 0.0 };
    }
    (fraction > 0.0).then(|| correction * fraction)
}

/// Pope's (1990) `(I − Aᵀ)⁻¹ + Aᵀ(I − Aᵀ²)⁻¹ + Σ λ(I − λAᵀ)⁻¹`, as a series in `A` that is tapered
/// to the `length` of a record, so that it stays finite at a unit root.
fn series(transition: &Mat<f64>, length: usize) -> Mat<f64> {
    let order = transition.nrows();
    let (mut sum, mut power) = (Mat::zeros(order, order), Mat::identity(order, order));
    let mut last_size = f64::INFINITY;
    for lag in 1..length.min(SERIES.0) {
        let next = multiply(power.as_ref(), transition.as_ref());
        let odd = multiply(power.as_ref(), next.as_ref());
        let trace = next.diagonal().column_vector().sum();
        sum += (&power * (1.0 + trace) + odd) * (1.0 - lag as f64 / length as f64);
        // The diagonal does not depend on the states' units.
        let size = next.diagonal().column_vector().norm_l1();
        if lag > order && size.max(last_size) < SERIES.1 {
            break;
        }
        (power, last_size) = (next, size);
    }
    sum.transpose().to_owned()
}
