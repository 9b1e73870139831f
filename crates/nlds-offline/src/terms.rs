//! An objective's terms on one block of samples.

use nlds_linalg::{InstructionSet, Mat, MatRef, Panel, dot, take_roots};
use nlds_model::{Block, Family};

use crate::objective::Objective;
use crate::problem::Problem;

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
    /// What each sample's error is multiplied by in the gradient.
    gains: Vec<f64>,
    /// Each sample's derivative of the loss in its argument.
    pub scores: Vec<f64>,
    scratch: Vec<f64>,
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
            gains: Vec::new(),
            scores: Vec::new(),
            scratch: Vec::new(),
        }
    }

    pub fn load(&mut self, block: &Block<'_, f64>) {
        let set = self.problem.samples.instruction_set();
        block.regressors().multiply_into(set, &self.weights, &mut self.arguments);
        block.regressors().multiply_into(set, &self.basis, &mut self.white);
    }

    /// Evaluates the link and the scores for the `index`th column of weights.
    pub fn select(&mut self, index: usize, targets: &[f64]) {
        let (link, set) = (self.problem.link, self.set());
        let Self { arguments, means, slopes, gains, scores, .. } = self;
        arguments.column(index).clone_into(means);
        link.apply(set, means);
        link.slopes_into(set, arguments.column(index), slopes);
        match self.objective {
            Objective::Proxy => gains.resize(means.len(), 1.0),
            Objective::Deviance(Family::Gaussian) => gains.clone_from(slopes),
            Objective::Deviance(family) => {
                combine(set, gains, [slopes, means], |[slope, mean]| slope / family.variance(mean));
            }
        }
        combine(set, scores, [gains, means, targets], |[gain, mean, x]| gain * (mean - x));
    }

    /// The summed loss of the state selected, and the size of the terms that cancel in it.
    pub fn loss(&mut self, index: usize, targets: &[f64]) -> [f64; 2] {
        let (set, arguments) = (self.set(), self.arguments.column(index));
        match self.objective {
            Objective::Proxy => {
                arguments.clone_into(&mut self.scratch);
                self.problem.link.apply_integral(set, &mut self.scratch);
                let terms = [&self.scratch, arguments, targets];
                let loss = sum_of(set, terms, |[integral, u, x]| integral - x * u);
                [loss, sum_of(set, terms, |[integral, u, x]| integral.abs() + (x * u).abs())]
            }
            Objective::Deviance(family) => {
                [sum_of(set, [targets, &self.means], |[x, mean]| 0.5 * family.deviance(x, mean)); 2]
            }
        }
    }

    pub fn add_gradient(&self, sums: &mut [f64]) {
        for (dimension, sum) in sums.iter_mut().enumerate() {
            *sum += dot(self.white.column(dimension), &self.scores);
        }
    }

    pub fn add_hessian(&mut self, sums: &mut Mat<f64>) {
        let set = self.set();
        combine(set, &mut self.scratch, [&self.gains, &self.slopes], |[gain, slope]| gain * slope);
        take_roots(set, &mut self.scratch);
        self.add_gram(sums);
    }

    /// Adds the Gram matrix of the samples' gradients.
    pub fn add_observed_spread(&mut self, sums: &mut Mat<f64>) {
        self.scratch.clone_from(&self.scores);
        self.add_gram(sums);
    }

    /// Adds what that would be on average, for this `family` with a dispersion of 1.
    pub fn add_expected_spread(&mut self, family: Family, sums: &mut Mat<f64>) {
        let spread = |[gain, mean]: [f64; 2]| gain * family.variance(mean).sqrt();
        combine(self.set(), &mut self.scratch, [&self.gains, &self.means], spread);
        self.add_gram(sums);
    }

    /// Adds the Gram matrix of the whitened rows, each times its entry of `scratch`.
    fn add_gram(&mut self, sums: &mut Mat<f64>) {
        let set = self.set();
        self.white.scale_rows_into(set, &self.scratch, &mut self.weighted);
        self.weighted.add_gram(set, sums);
    }

    fn set(&self) -> InstructionSet {
        self.problem.samples.instruction_set()
    }
}

/// Sets `out` to a function of each sample's entries of `columns`.
fn combine<const N: usize>(
    set: InstructionSet,
    out: &mut Vec<f64>,
    columns: [&[f64]; N],
    function: impl Fn([f64; N]) -> f64,
) {
    out.resize(columns[0].len(), 0.0);
    let out = &mut out[..];
    set.vectorize(
        #[inline(always)]
        move || {
            let columns = columns.map(|column| &column[..out.len()]);
            for (sample, slot) in out.iter_mut().enumerate() {
                *slot = function(std::array::from_fn(|column| columns[column][sample]));
            }
        },
    );
}

/// The sum of that function over the samples.
fn sum_of<const N: usize>(
    set: InstructionSet,
    columns: [&[f64]; N],
    function: impl Fn([f64; N]) -> f64,
) -> f64 {
    let mut terms = Vec::new();
    combine(set, &mut terms, columns, function);
    nlds_linalg::sum(&terms)
}
