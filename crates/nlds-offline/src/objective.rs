//! The two losses that are minimised, sample by sample, and the pass that sums their curvature.

use nlds_linalg::{Mat, MatRef, Panel, add_scaled, dot, mirror};
use nlds_model::{Block, Family, Link};

use crate::problem::Problem;

/// Curvature is summed for as many states at a time as keep a thread's sums near this many entries.
const BATCH_ENTRIES: usize = 1 << 21;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Objective {
    /// Equation 3.
    Proxy,
    /// Half the family's deviance: the squared loss, weighted by the family's variance.
    Deviance(Family),
}

impl Objective {
    /// Whether this is the proxy loss, which is the deviance of a family with its canonical link.
    pub fn is_proxy_for(self, link: &Link) -> bool {
        match self {
            Self::Proxy => true,
            Self::Deviance(Family::Gaussian) => link.is_identity(),
            Self::Deviance(Family::Poisson) => *link == Link::exp(),
            Self::Deviance(Family::Bernoulli) => *link == Link::sigmoid(),
        }
    }

    /// The loss of one sample, and the size of the terms that it is the difference of.
    fn loss(self, link: &Link, argument: f64, mean: f64, target: f64) -> [f64; 2] {
        let (first, second) = match self {
            Self::Proxy => (link.integral(argument), target * argument),
            Self::Deviance(family) => (0.5 * family.deviance(target, mean), 0.0),
        };
        [first - second, first.abs() + second.abs()]
    }

    /// What a sample's error is multiplied by in the gradient.
    #[inline]
    fn gain(self, mean: f64, slope: f64) -> f64 {
        match self {
            Self::Proxy => 1.0,
            Self::Deviance(family) => slope / family.variance(mean),
        }
    }
}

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
                terms.add_to(sum, index, block.targets().column(states[index]), extra);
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

/// The whitened regressors of a block, and the link's values on it for one state at a time.
pub struct Terms<'a> {
    problem: &'a Problem<'a>,
    objective: Objective,
    weights: Panel<f64>,
    basis: Panel<f64>,
    arguments: Panel<f64>,
    pub white: Panel<f64>,
    weighted: Panel<f64>,
    means: Vec<f64>,
    slopes: Vec<f64>,
    /// Each sample's derivative of the loss in its argument.
    pub scores: Vec<f64>,
    roots: Vec<f64>,
}

impl<'a> Terms<'a> {
    pub fn new(
        problem: &'a Problem<'a>,
        objective: Objective,
        weights: MatRef<'_, f64>,
        block: &Block<'_, f64>,
    ) -> Self {
        let basis = problem.geometry.whitening.basis();
        Self {
            problem,
            objective,
            weights: Panel::from_matrix(weights.transpose()),
            basis: Panel::from_matrix(basis.transpose()),
            arguments: block.scratch(weights.ncols()),
            white: block.scratch(basis.ncols()),
            weighted: block.scratch(basis.ncols()),
            means: Vec::new(),
            slopes: Vec::new(),
            scores: Vec::new(),
            roots: Vec::new(),
        }
    }

    pub fn load(&mut self, block: &Block<'_, f64>) {
        let set = self.problem.samples.instruction_set();
        block.regressors().multiply_into(set, &self.weights, &mut self.arguments);
        block.regressors().multiply_into(set, &self.basis, &mut self.white);
        self.weighted.set_rows(self.white.rows());
    }

    /// Evaluates the link and the scores for the `index`th column of weights.
    pub fn select(&mut self, index: usize, targets: &[f64]) {
        let (link, set) = (self.problem.link, self.problem.samples.instruction_set());
        self.arguments.column(index).clone_into(&mut self.means);
        self.slopes.clone_from(&self.means);
        link.apply(set, &mut self.means);
        link.apply_slope(set, &mut self.slopes);
        self.scores.clear();
        let samples = self.means.iter().zip(&self.slopes).zip(targets);
        self.scores.extend(
            samples.map(|((&mean, &slope), target)| {
                self.objective.gain(mean, slope) * (mean - target)
            }),
        );
    }

    fn add_to(&mut self, sum: &mut Curvature, index: usize, targets: &[f64], extra: Extra) {
        self.select(index, targets);
        let objective = self.objective;
        for (dimension, entry) in sum.gradient.iter_mut().enumerate() {
            *entry += dot(self.white.column(dimension), &self.scores);
        }
        if !is_white(self.problem, objective) {
            self.add_gram(&mut sum.hessian, |mean, slope, _| {
                (objective.gain(mean, slope) * slope).sqrt()
            });
        }
        match extra {
            Extra::Loss => {
                let samples = self.arguments.column(index).iter().zip(&self.means).zip(targets);
                let losses = samples.map(|((&u, &mean), &target)| {
                    objective.loss(self.problem.link, u, mean, target)
                });
                let [loss, scale] = losses.fold([0.0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]);
                sum.loss += loss;
                sum.loss_scale += scale;
            }
            Extra::ObservedSpread => self.add_gram(&mut sum.spread, |_, _, score| score),
            Extra::ExpectedSpread(family) => self.add_gram(&mut sum.spread, |mean, slope, _| {
                objective.gain(mean, slope) * family.variance(mean).sqrt()
            }),
            Extra::Nothing => {}
        }
    }

    /// Adds the Gram matrix of the whitened rows, each times `root(mean, slope, score)`.
    fn add_gram(&mut self, sums: &mut Mat<f64>, root: impl Fn(f64, f64, f64) -> f64) {
        let set = self.problem.samples.instruction_set();
        self.roots.resize(self.means.len(), 0.0);
        set.vectorize(
            #[inline(always)]
            || {
                let samples = self.means.iter().zip(&self.slopes).zip(&self.scores);
                for (slot, ((&mean, &slope), &score)) in self.roots.iter_mut().zip(samples) {
                    *slot = root(mean, slope, score);
                }
                for dimension in 0..self.white.columns() {
                    let pairs = self.white.column(dimension).iter().zip(&self.roots);
                    for (slot, (value, root)) in
                        self.weighted.column_mut(dimension).iter_mut().zip(pairs)
                    {
                        *slot = value * root;
                    }
                }
            },
        );
        self.weighted.add_gram(set, sums);
    }
}
