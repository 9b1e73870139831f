//! The pass that sums an objective's gradient and Hessian for each state, in whitened coordinates.

use nlds_linalg::{Mat, MatRef, add_scaled, mirror};
use nlds_model::{Block, Family};

use crate::objective::Objective;
use crate::problem::Problem;
use crate::terms::Terms;

/// Curvature is summed for as many states at a time as keep a thread's sums near this many entries.
const BATCH_ENTRIES: usize = 1 << 21;

/// What else to sum beside the gradient and the Hessian.
#[derive(Clone, Copy, PartialEq)]
pub enum Extra {
    Loss,
    /// The Gram matrix of the samples' gradients.
    ObservedSpread,
    /// What that would be on average, for this family with a dispersion of 1.
    ExpectedSpread(Family),
    Nothing,
}

/// Means over the samples for one state, in whitened coordinates and without the penalty.
pub struct Curvature {
    pub loss: f64,
    /// The size of the terms that cancel in `loss`.
    pub loss_scale: f64,
    pub gradient: Vec<f64>,
    /// Exact for the proxy loss, and Gauss–Newton's for a deviance.
    pub hessian: Mat<f64>,
    pub spread: Mat<f64>,
}

/// How many states one call of [`curvatures`] should take.
pub fn batch_size(problem: &Problem<'_>) -> usize {
    (BATCH_ENTRIES / problem.geometry.whitening.rank().max(1).pow(2)).max(1)
}

/// One pass. Column `i` of `weights` belongs to `states[i]`.
pub fn curvatures(
    problem: &Problem<'_>,
    objective: Objective,
    weights: MatRef<'_, f64>,
    states: &[usize],
    extra: Extra,
) -> Vec<Curvature> {
    let (samples, rank) = (problem.samples, problem.geometry.whitening.rank());
    let spread_size = if matches!(extra, Extra::Loss | Extra::Nothing) { 0 } else { rank };
    let share = |block: &mut Block<'_, f64>| {
        let empty = |_| Curvature {
            loss: 0.0,
            loss_scale: 0.0,
            gradient: vec![0.0; rank],
            hessian: Mat::zeros(rank, rank),
            spread: Mat::zeros(spread_size, spread_size),
        };
        let mut sums: Vec<Curvature> = states.iter().map(empty).collect();
        let mut terms = Terms::new(problem, objective, weights, block);
        while block.advance() {
            terms.load(block);
            for (index, sum) in sums.iter_mut().enumerate() {
                let targets = block.targets().column(states[index]);
                terms.select(index, targets);
                terms.add_gradient(&mut sum.gradient);
                if !is_white(problem, objective) {
                    terms.add_hessian(&mut sum.hessian);
                }
                match extra {
                    Extra::Loss => {
                        let [loss, scale] = terms.loss(index, targets);
                        sum.loss += loss;
                        sum.loss_scale += scale;
                    }
                    Extra::ObservedSpread => terms.add_observed_spread(&mut sum.spread),
                    Extra::ExpectedSpread(family) => {
                        terms.add_expected_spread(family, &mut sum.spread)
                    }
                    Extra::Nothing => {}
                }
            }
        }
        sums
    };
    let mut sums = samples.reduce(&problem.geometry.scaling, share, |mut sums, more| {
        for (sum, more) in sums.iter_mut().zip(more) {
            sum.loss += more.loss;
            sum.loss_scale += more.loss_scale;
            add_scaled(&mut sum.gradient, 1.0, &more.gradient);
            sum.hessian += more.hessian;
            sum.spread += more.spread;
        }
        sums
    });
    let count = samples.len() as f64;
    for sum in &mut sums {
        let numbers = sum.gradient.iter_mut().chain([&mut sum.loss, &mut sum.loss_scale]);
        numbers.for_each(|number| *number /= count);
        sum.hessian = if is_white(problem, objective) {
            Mat::identity(rank, rank)
        } else {
            mirror(sum.hessian.as_ref()) / count
        };
        sum.spread = mirror(sum.spread.as_ref()) / count;
    }
    sums
}

/// Whether the Hessian is the Gram matrix, and so the identity once whitened.
fn is_white(problem: &Problem<'_>, objective: Objective) -> bool {
    objective == Objective::Proxy && problem.link.is_identity() && problem.penalty.is_none()
}
