//! Auxiliary regressions: a model's equations, made linear in their weights, with further terms.
//!
//! This is the Gauss–Newton regression of Davidson and MacKinnon. What a further term explains in
//! it is the score test of that term, whatever the link.

use std::collections::BTreeMap;

use nlds_linalg::{Mat, MatRef, Whitening, add_scaled, as_column, multiply, sum};
use nlds_model::{Dynamics, Factor, Family, Model, Regressors, Samples};
use rayon::prelude::*;

/// Regressions with more terms than this would cost more than the fit that they check.
const MAX_TERMS: usize = 400;
/// A relative ridge this small changes no result, and lets collinear terms be solved for.
const DAMPING: f64 = 1e-11;

/// The constant, then the model's terms, then any others.
pub struct TermList {
    factors: Vec<Vec<Factor>>,
    places: BTreeMap<Vec<Factor>, usize>,
    /// The place of each of the model's terms.
    pub of_model: Vec<usize>,
}

impl TermList {
    pub fn new(model: &Model) -> Self {
        let mut list = Self { factors: Vec::new(), places: BTreeMap::new(), of_model: Vec::new() };
        list.place(Vec::new());
        let regressors = model.regressors();
        let terms = (0..regressors.count()).map(|term| regressors.factors(term).collect());
        list.of_model = terms.map(|factors| list.place(factors)).collect();
        list
    }

    /// The place of a term, which is added if it is new.
    pub fn place(&mut self, factors: Vec<Factor>) -> usize {
        *self.places.entry(factors).or_insert_with_key(|factors| {
            self.factors.push(factors.clone());
            self.factors.len() - 1
        })
    }

    /// `None` if there are too many terms.
    pub fn regressors(&self, model: &Model) -> Option<Regressors> {
        let terms = (self.factors.len() <= MAX_TERMS).then(|| self.factors.clone())?;
        Regressors::from_terms(model.columns(), model.regressors().lag_transform(), terms).ok()
    }
}

/// The values of a [`TermList`], a row per sample. All but the constant are centred.
pub struct Terms {
    pub centred: Mat<f64>,
    pub centres: Vec<f64>,
}

/// One state's equation. Each sample is divided by the standard deviation that its family implies.
pub struct Linearised {
    /// What multiplies each sample's terms: the link's slope.
    pub slopes: Vec<f64>,
    /// The residuals, plus the part of the linear predictor that the regression is to find again.
    pub response: Vec<f64>,
    /// The residuals alone.
    pub residuals: Vec<f64>,
    /// The products of the terms, times their slopes.
    pub gram: Mat<f64>,
}

impl Terms {
    pub fn new(samples: &Samples<'_>) -> Self {
        let (count, regressors) = (samples.len(), samples.regressors());
        let mut centred = Mat::zeros(count, regressors.count());
        let scaling = nlds_model::Scaling::none(regressors);
        let mut block = nlds_model::Block::<f64>::new(samples, &scaling, 0..count);
        while block.advance() {
            let rows = block.samples();
            centred.subrows_mut(rows.start, rows.len()).copy_from(block.regressors().as_ref());
        }
        let mut centres = vec![0.0; regressors.count()];
        for (term, centre) in centres.iter_mut().enumerate().skip(1) {
            let column = centred.col_as_slice_mut(term);
            *centre = sum(column) / count as f64;
            column.iter_mut().for_each(|value| *value -= *centre);
        }
        Self { centred, centres }
    }

    /// The equations of `states`, in turn.
    pub fn linearise(
        &self,
        model: &Model,
        list: &TermList,
        samples: &Samples<'_>,
        states: &[usize],
    ) -> Vec<Linearised> {
        let is_plain = |state| {
            model.group_of(state).link.is_identity() && model.family_of(state) == Family::Gaussian
        };
        let unweighted =
            states.iter().any(|&state| is_plain(state)).then(|| products(self.centred.as_ref()));
        each(samples, states, |&state| {
            let (group, set) = (model.group_of(state), samples.instruction_set());
            let (mut moving, mut level) = (vec![0.0; samples.len()], 0.0);
            for &term in &group.terms {
                let (weight, place) = (model.weights()[(state, term)], list.of_model[term]);
                level += weight * if place == 0 { 1.0 } else { self.centres[place] };
                if place > 0 {
                    add_scaled(&mut moving, weight, self.centred.col_as_slice(place));
                }
            }
            let mut slopes: Vec<f64> = moving.iter().map(|part| part + level).collect();
            let mut residuals = slopes.clone();
            group.link.apply(set, &mut residuals);
            group.link.apply_slope(set, &mut slopes);
            for ((entry, slope), row) in
                residuals.iter_mut().zip(&mut slopes).zip(samples.targets())
            {
                let deviation = group.family.variance(*entry).sqrt();
                (*entry, *slope) = ((row[state] - *entry) / deviation, *slope / deviation);
            }
            let parts = residuals.iter().zip(&slopes).zip(&moving);
            let response = parts.map(|((residual, slope), part)| residual + slope * part).collect();
            let gram = unweighted.clone().filter(|_| is_plain(state));
            let gram = gram
                .unwrap_or_else(|| products(scale_rows(self.centred.as_ref(), &slopes).as_ref()));
            Linearised { slopes, response, residuals, gram }
        })
    }
}

/// Least squares on some of an equation's terms.
pub struct Projection<'a> {
    terms: &'a Terms,
    slopes: &'a [f64],
    /// A root of the inverse of their Gram matrix, with zero rows for the other terms.
    pub root: Mat<f64>,
}

impl<'a> Projection<'a> {
    pub fn new(terms: &'a Terms, equation: &'a Linearised, places: &[usize]) -> Option<Self> {
        let root = inverse_root(equation.gram.as_ref(), places)?;
        Some(Self { terms, slopes: &equation.slopes, root })
    }

    /// Each term's products with `columns`.
    pub fn cross(&self, columns: MatRef<'_, f64>) -> Mat<f64> {
        multiply(self.terms.centred.transpose(), scale_rows(columns, self.slopes).as_ref())
    }

    /// The weights that fit `columns`, and what they leave.
    pub fn fit(&self, columns: MatRef<'_, f64>) -> (Mat<f64>, Mat<f64>) {
        let whitened = multiply(self.root.transpose(), self.cross(columns).as_ref());
        let weights = multiply(self.root.as_ref(), whitened.as_ref());
        let fitted = multiply(self.terms.centred.as_ref(), weights.as_ref());
        let mut left = columns.to_owned();
        for column in 0..left.ncols() {
            let parts = left
                .col_as_slice_mut(column)
                .iter_mut()
                .zip(fitted.col_as_slice(column))
                .zip(self.slopes);
            parts.for_each(|((left, fitted), slope)| *left -= slope * fitted);
        }
        (weights, left)
    }

    /// [`fit`](Self::fit) for one column.
    pub fn fit_one(&self, column: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let (weights, left) = self.fit(as_column(column));
        (weights.col_as_slice(0).to_vec(), left.col_as_slice(0).to_vec())
    }
}

/// `work` on each of `items`, side by side if the `samples` are enough to pay for that.
pub fn each<'a, T: Sync, R: Send>(
    samples: &Samples<'_>,
    items: &'a [T],
    work: impl Fn(&'a T) -> R + Sync + Send,
) -> Vec<R> {
    if samples.is_shared() {
        items.par_iter().map(work).collect()
    } else {
        items.iter().map(work).collect()
    }
}

/// `T` with `T Tᵀ` the inverse of `gram` among `places`, and zero elsewhere.
pub fn inverse_root(gram: MatRef<'_, f64>, places: &[usize]) -> Option<Mat<f64>> {
    let places: Vec<usize> = places.iter().copied().filter(|&at| gram[(at, at)] > 0.0).collect();
    let damped = Mat::from_fn(places.len(), places.len(), |i, j| {
        gram[(places[i], places[j])] * if i == j { 1.0 + DAMPING } else { 1.0 }
    });
    let (whitening, mut root) =
        (Whitening::from_gram(damped.as_ref())?, Mat::zeros(gram.nrows(), places.len()));
    for (index, &place) in places.iter().enumerate() {
        root.row_mut(place).copy_from(whitening.basis().row(index));
    }
    Some(root)
}

/// `columnsᵀ · columns`
pub fn products(columns: MatRef<'_, f64>) -> Mat<f64> {
    multiply(columns.transpose(), columns)
}

fn scale_rows(columns: MatRef<'_, f64>, factors: &[f64]) -> Mat<f64> {
    let mut scaled = columns.to_owned();
    for column in 0..scaled.ncols() {
        scaled
            .col_as_slice_mut(column)
            .iter_mut()
            .zip(factors)
            .for_each(|(entry, factor)| *entry *= factor);
    }
    scaled
}
