//! A search on a small part of the samples, which finds a start and the curvature around it.

use nlds_linalg::{Mat, Whitening, add_scaled, mirror, multiply};
use nlds_model::{Also, Precision};

use super::secant::Search;
use crate::geometry::Geometry;
use crate::moments::Moments;
use crate::problem::Problem;

/// It takes one sample in 16, if that leaves enough per regressor, in runs of 64.
const SHARE: usize = 16;
const DEPTH: usize = 256;
const RUN: usize = 64;
const PASSES: usize = 4;
/// Up to this many regressors, the states' Hessians on the part cost less than the passes they save.
const FEW_REGRESSORS: usize = 48;
/// A Hessian this many times flatter than the link's typical slope rests on too few samples.
const TOO_FLAT: f64 = 30.0;

/// Leaves each search at its origin, with a step to the point that the part suggests.
///
/// That point is only a proposal: the whole data accepts it or backs off from it.
pub fn rehearse(problem: &Problem<'_>, searches: &mut [Search]) {
    let (wanted, rank) = (problem.samples.len() / SHARE, problem.geometry.whitening.rank());
    if wanted < DEPTH * rank.max(4) {
        return;
    }
    let part = problem.samples.thinned(wanted.div_ceil(RUN), RUN);
    let (origin, states) = (problem.origin(), (0..searches.len()).collect::<Vec<_>>());
    let sound = problem.geometry.whitening.inflation() <= Precision::Double.inflation_limit();
    let gram = (sound && rank <= FEW_REGRESSORS).then(|| {
        let Geometry { scaling, draft, .. } = &problem.geometry;
        whitened(problem, &Moments::sum(&part, scaling, &[], *draft, false).gram)
    });
    // Each state's whitened way from its origin to the last point accepted, and on to its trial.
    let mut travelled = Mat::zeros(rank, states.len());
    let to_trials = |travelled: &Mat<f64>, searches: &[Search]| {
        let mut ways = travelled.clone();
        for (state, search) in searches.iter().enumerate() {
            add_scaled(ways.col_as_slice_mut(state), 1.0, &search.step().collect::<Vec<_>>());
        }
        ways
    };
    for number in 1..=PASSES {
        let ways = to_trials(&travelled, searches);
        let trials = &origin + problem.unwhiten(ways.as_ref());
        let also = if number == PASSES && gram.is_some() { Also::Hessians } else { Also::Nothing };
        let pass = problem.pass_over(&part, trials.as_ref(), &states, problem.geometry.draft, also);
        let gradients = problem.whiten(pass.gradient.transpose());
        for (state, search) in searches.iter_mut().enumerate() {
            if search.update(gradients.col_as_slice(state)) {
                travelled.col_mut(state).copy_from(ways.col(state));
                if let Some((hessian, gram)) = pass.triangles.get(state).zip(gram.as_ref())
                    && let Some(inverse) = invert(problem, hessian, gram, state)
                {
                    search.precondition(inverse);
                }
            }
        }
    }
    let ways = to_trials(&travelled, searches);
    for (state, search) in searches.iter_mut().enumerate() {
        search.rewind(problem.first_gradient.col_as_slice(state), ways.col_as_slice(state));
    }
}

/// The inverse of a state's Hessian with its ridge, in whitened coordinates, if it can be trusted.
fn invert(
    problem: &Problem<'_>,
    lower: &Mat<f64>,
    gram: &Mat<f64>,
    state: usize,
) -> Option<Mat<f64>> {
    // Most of the part's sampling error is in its Gram matrix, and the whole data's is known.
    let hessian = whitened(problem, &mirror(lower.as_ref()));
    let trace = |matrix: &Mat<f64>| matrix.diagonal().column_vector().sum();
    let error = gram - whitened(problem, &problem.geometry.moments.gram);
    let mut white = &hessian - error * (trace(&hessian) / trace(gram));
    if let Some(ridge) = problem.ridge_hessian() {
        white += ridge;
    }
    let root = Whitening::from_gram(white.as_ref())?;
    let inverse = multiply(root.basis(), root.basis().transpose());
    (inverse.norm_max() * problem.geometry.origins[state].slope < TOO_FLAT).then_some(inverse)
}

fn whitened(problem: &Problem<'_>, symmetric: &Mat<f64>) -> Mat<f64> {
    problem.whiten(problem.whiten(symmetric.as_ref()).transpose())
}
