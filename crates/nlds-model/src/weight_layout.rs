//! The weights of a model, laid out for one product after another.

use std::sync::{Arc, OnceLock};

use nlds_linalg::{InstructionSet, Mat, MatRef, Packed, Panel, add_scaled};

use crate::Model;

/// Gathering a regressor costs about as much as this many dense products.
const GATHER_COST: usize = 4;
/// Sums run in this many lanes, so that each addition need not wait for the last.
const LANES: usize = 4;

#[derive(Clone, Debug)]
pub enum WeightLayout {
    /// For one vector, and once it is wanted, for a batch of them.
    Dense(Arc<Packed>, Arc<OnceLock<Panel<f64>>>),
    /// Each state's terms with their weights, where the states use few of them each.
    Sparse(Vec<Vec<(usize, f64)>>),
}

impl WeightLayout {
    pub fn new(model: &Model, weights: MatRef<'_, f64>) -> Self {
        let terms = |state| &model.group_of(state).terms;
        let used: usize = (0..weights.nrows()).map(|state| terms(state).len()).sum();
        if GATHER_COST * used > weights.nrows() * weights.ncols() {
            return Self::Dense(Packed::new(weights).into(), Arc::default());
        }
        let row = |state| terms(state).iter().map(|&term| (term, weights[(state, term)])).collect();
        Self::Sparse((0..weights.nrows()).map(row).collect())
    }

    /// The length that [`apply`](Self::apply) needs of its output.
    pub fn padded_rows(&self) -> usize {
        match self {
            Self::Dense(packed, _) => packed.padded_rows(),
            Self::Sparse(rows) => rows.len().next_multiple_of(4),
        }
    }

    /// The products with each row of `regressors`.
    pub fn apply_batch(&self, set: InstructionSet, regressors: &Panel<f64>, out: &mut Panel<f64>) {
        match self {
            Self::Dense(packed, panel) => {
                let matrix =
                    || Mat::from_fn(out.columns(), regressors.columns(), |i, j| packed.entry(i, j));
                let weights = panel.get_or_init(|| Panel::from_matrix(matrix().as_ref()));
                regressors.multiply_into(set, weights, out);
            }
            Self::Sparse(rows) => set.vectorize(
                #[inline(always)]
                || {
                    for (state, row) in rows.iter().enumerate() {
                        let sums = out.column_mut(state);
                        sums.fill(0.0);
                        for &(term, weight) in row {
                            add_scaled(sums, weight, regressors.column(term));
                        }
                    }
                },
            ),
        }
    }

    /// As [`Packed::apply`].
    #[inline(always)]
    pub fn apply(
        &self,
        vector: &[f64],
        out: &mut [f64],
        backwards: bool,
        finish: impl Fn(f64) -> f64 + Copy + Sync,
    ) {
        let rows = match self {
            Self::Dense(packed, _) => return packed.apply(vector, out, backwards, finish),
            Self::Sparse(rows) => rows,
        };
        for (out, row) in out.iter_mut().zip(rows) {
            let mut sums = [0.0; LANES];
            for chunk in row.chunks(LANES) {
                sums.iter_mut().zip(chunk).for_each(|(sum, (term, w))| *sum += w * vector[*term]);
            }
            *out = finish(sums.iter().sum());
        }
    }
}
