//! The noise of a model, from sums over its errors.

use nlds_linalg::{Float, InstructionSet, Mat, MatRef, Panel, add_scaled};
use nlds_model::{Block, Family, Link, Noise, Samples, Scaling};
use serde::{Deserialize, Serialize};

/// Sums over samples, each with a weight of at most 1.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Residuals {
    /// The total weight.
    pub weight: f64,
    /// The lower triangle of the errors' products.
    #[serde(with = "crate::snapshot::matrix")]
    products: Mat<f64>,
    /// For counts, each state's squared errors over their Poisson variances.
    pearson: Vec<f64>,
    /// The family that all targets so far allow.
    pub family: Family,
}

impl Residuals {
    pub fn none(states: usize, family: Family) -> Self {
        Self {
            weight: 0.0,
            products: Mat::zeros(states, states),
            pearson: vec![0.0; states],
            family,
        }
    }

    pub fn fits(&self, states: usize) -> bool {
        self.products.shape() == (states, states) && self.pearson.len() == states
    }

    /// Adds the `errors` of a block's predictions, given the square roots of any weights.
    ///
    /// The errors are left multiplied by those.
    pub fn add<T: Float>(
        &mut self,
        set: InstructionSet,
        errors: &mut Panel<T>,
        targets: &Panel<T>,
        roots: Option<&[f64]>,
    ) {
        let root = |sample: usize| roots.map_or(1.0, |roots| roots[sample]);
        if self.family == Family::Poisson {
            for (state, sum) in self.pearson.iter_mut().enumerate() {
                let pairs = errors.column(state).iter().zip(targets.column(state)).enumerate();
                for (sample, (&error, &target)) in pairs {
                    let variance = Family::Poisson.variance((error + target).widen());
                    *sum += (root(sample) * error.widen()).powi(2) / variance;
                }
            }
        }
        if let Some(roots) = roots {
            for state in 0..errors.columns() {
                let pairs = errors.column_mut(state).iter_mut().zip(roots);
                pairs.for_each(|(error, &root)| *error *= T::narrow(root));
            }
        }
        self.weight += roots.map_or(errors.rows() as f64, |roots| nlds_linalg::dot(roots, roots));
        let mut products = Mat::zeros(errors.columns(), errors.columns());
        errors.add_gram(set, &mut products);
        for state in 0..errors.columns() {
            let sums = self.products.col_as_slice_mut(state).iter_mut();
            let pairs = sums.zip(products.col_as_slice(state)).skip(state);
            pairs.for_each(|(sum, product): (_, &T)| *sum += product.widen());
        }
    }

    /// These sums times `decay`, and `later` ones.
    pub fn merge(mut self, decay: f64, later: &Self) -> Self {
        self.weight = decay * self.weight + later.weight;
        self.products = &self.products * decay + &later.products;
        self.pearson.iter_mut().for_each(|sum| *sum *= decay);
        add_scaled(&mut self.pearson, 1.0, &later.pearson);
        if self.family != later.family {
            self.family = Family::Gaussian;
        }
        self
    }

    /// One state's sum of squared errors.
    pub fn squares(&self, state: usize) -> f64 {
        self.products[(state, state)]
    }

    /// The noise, when `parameters` per state were fitted to these very samples.
    pub fn noise(&self, parameters: usize) -> Noise {
        let freedom = (self.weight - parameters as f64).max(1.0);
        let pearson = || self.pearson.iter().map(|sum| sum / freedom).collect();
        Noise::fitted(self.family, &self.products / freedom, pearson)
    }
}

/// The errors that `weights`, in the data's units, make on `samples`.
pub fn measure(
    link: &Link,
    weights: MatRef<'_, f64>,
    family: Family,
    samples: &Samples<'_>,
) -> Residuals {
    let (set, states) = (samples.instruction_set(), weights.nrows());
    let weights = Panel::from_matrix(weights);
    let share = |block: &mut Block<'_, f64>| {
        let (mut sums, mut errors) = (Residuals::none(states, family), block.scratch(states));
        while block.advance() {
            block.regressors().multiply_into(set, &weights, &mut errors);
            for state in 0..states {
                link.subtract_targets(set, errors.column_mut(state), block.targets().column(state));
            }
            sums.add(set, &mut errors, block.targets(), None);
        }
        sums
    };
    let scaling = Scaling::none(samples.regressors());
    samples.reduce(&scaling, share, |sums, later| sums.merge(1.0, &later))
}
