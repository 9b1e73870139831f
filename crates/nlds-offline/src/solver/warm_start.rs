//! A warm start: a few L-BFGS steps on a subsample, which find a point and the curvature around it.

use nlds_linalg::{Gram, Mat, Whitening, add_scaled, multiply};
use nlds_model::{Lbfgs, Precision, Request, Source, Statistics, Subsample};

use crate::FitError;
use crate::problem::Problem;

/// One sample in this many is taken, so that all the steps cost a quarter of a whole pass.
const THINNING: usize = 16;
const STEPS: usize = 4;
/// With fewer samples per regressor, the subsample's minimiser is too far off to save a pass.
const SAMPLES_PER_REGRESSOR: usize = 256;
/// Samples are taken in runs of this many, which are still read at full speed.
const RUN: usize = 64;
/// Up to this many regressors, the subsample's Hessians cost less than the passes that they save.
const FEW_REGRESSORS: usize = 48;
/// A Hessian this many times flatter than the link's typical slope rests on too few samples.
const TOO_FLAT: f64 = 30.0;

/// Leaves each search at its initial point, with a step to the point that the subsample suggests.
///
/// That point is only a proposal: the whole data accepts it or backs off from it.
pub fn warm_start(problem: &Problem<'_>, searches: &mut [Lbfgs]) -> Result<(), FitError> {
    let (regression, rank) = (&problem.regression, problem.rank());
    let (size, source) = (regression.span.len() / THINNING, regression.source);
    let (part, subsample, size): (&dyn Source, _, _) = match source.at_hand() {
        Some(part) if regression.span.len() == source.extent().samples => (part, None, part.len()),
        _ if source.is_sequential() => return Ok(()),
        _ => {
            (source, Some(Subsample::runs(regression.span.clone(), size.div_ceil(RUN), RUN)), size)
        }
    };
    if size < SAMPLES_PER_REGRESSOR * rank.max(4) {
        return Ok(());
    }
    let (start, equations) = (problem.initial_weights(), problem.equations());
    let (whitening, precision) =
        (&problem.preconditioner.whitening, problem.preconditioner.precision);
    let has_hessians =
        rank <= FEW_REGRESSORS && Precision::for_whitening(whitening) <= Precision::Double;
    // Each equation's whitened displacement from its initial point to the last point accepted.
    let mut accepted = Mat::zeros(rank, equations.len());
    for step in 1..=STEPS {
        let trials = with_steps(&accepted, searches);
        let weights = &start + problem.unwhiten(trials.as_ref());
        let hessians = has_hessians && step == STEPS;
        let wanted =
            Statistics { gradient: true, hessians, gram: hessians, ..Statistics::default() };
        let request = problem.request(&weights, &equations, wanted);
        let request = Request { precision, subsample: subsample.clone(), ..request };
        let sums = part.accumulate(&request)?;
        let gradient = problem.whiten(problem.mean_gradient(&request, &sums).as_ref());
        let mean = |sum: &Gram| whitened(problem, &sum.matrix()) / sums.samples as f64;
        let gram = sums.gram.as_ref().map(mean);
        for (equation, search) in searches.iter_mut().enumerate() {
            if search.update(gradient.col_as_slice(equation)) {
                accepted.col_mut(equation).copy_from(trials.col(equation));
                if let Some((hessian, gram)) =
                    sums.hessians.get(equation).map(mean).zip(gram.as_ref())
                    && let Some(inverse) = invert(problem, equation, hessian, gram)
                {
                    search.precondition(inverse);
                }
            }
        }
    }
    let proposals = with_steps(&accepted, searches);
    for (equation, search) in searches.iter_mut().enumerate() {
        search.accept(problem.first_gradient.col_as_slice(equation));
        search.propose(proposals.col_as_slice(equation));
    }
    Ok(())
}

fn with_steps(points: &Mat<f64>, searches: &[Lbfgs]) -> Mat<f64> {
    let mut points = points.clone();
    for (equation, search) in searches.iter().enumerate() {
        add_scaled(points.col_as_slice_mut(equation), 1.0, &search.step());
    }
    points
}

/// The inverse of the subsample's whitened `hessian` with the ridge, if it can be trusted.
fn invert(
    problem: &Problem<'_>,
    equation: usize,
    hessian: Mat<f64>,
    gram: &Mat<f64>,
) -> Option<Mat<f64>> {
    // The Gram matrix is a control variate: it has most of the sampling error, and its own is known.
    let trace = |matrix: &Mat<f64>| matrix.diagonal().column_vector().sum();
    let error = gram - whitened(problem, &problem.preconditioner.moments.gram);
    let mut corrected = &hessian - error * (trace(&hessian) / trace(gram));
    if let Some(ridge) = problem.ridge_hessian() {
        corrected += ridge;
    }
    let root = Whitening::from_gram(corrected.as_ref())?;
    let inverse = multiply(root.basis(), root.basis().transpose());
    (inverse.norm_max() * problem.slope(equation) < TOO_FLAT).then_some(inverse)
}

fn whitened(problem: &Problem<'_>, symmetric: &Mat<f64>) -> Mat<f64> {
    problem.whiten(problem.whiten(symmetric.as_ref()).transpose())
}
