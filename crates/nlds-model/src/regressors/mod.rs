//! The entries of `z[t]`: a list of terms, each a product of factors.

mod factor;
mod program;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

pub use factor::Factor;
use nlds_linalg::elementary::ln_1p;
use program::Program;
use serde::{Deserialize, Serialize};

use crate::{Columns, Coupling, Design, LagTransform, ModelError};

/// The most regressors that a state may have. Their Gram matrix then takes 800 MB.
const MAX_COUNT: usize = 10_000;
/// The most entries that the matrix of weights may have: 400 MB.
const MAX_WEIGHTS: usize = 50_000_000;
const MAX_LAG: usize = 10_000;
const MAX_DEGREE: usize = 20;

/// A list of distinct terms over a system's columns. The intercept is the term with no factor.
///
/// Clones share the list. Two lists are equal if their terms are, whatever recipe made them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "SavedTerms", into = "SavedTerms")]
pub struct Regressors(Arc<TermList>);

#[derive(Debug)]
struct TermList {
    columns: Columns,
    transform: LagTransform,
    terms: Vec<Vec<Factor>>,
    design: Option<Design>,
    longest_lag: usize,
    intercept: Option<usize>,
    program: Program,
    /// The runs of the program's slots that hold transformed states.
    transformed: Vec<Range<usize>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum SavedTerms {
    Design(Columns, Design),
    Terms(Columns, LagTransform, Vec<Vec<Factor>>),
}

impl Regressors {
    /// The terms of `design`: lagged states lag by lag, inputs lag by lag, products by degree, the
    /// generated columns, then 1.
    ///
    /// A state may have 10,000. The longest lag allowed is 10,000, and the highest degree 20.
    pub fn new(columns: &Columns, design: &Design) -> Result<Self, ModelError> {
        let (states, recorded) = (columns.states().len(), columns.recorded_width());
        let (first, last) = design.input_lag_range().into_inner();
        check_factors(design.degree, design.longest_lags().into_iter().fold(0, usize::max))?;
        let ordered = first <= last;
        ModelError::require("the first input lag", first as f64, ordered, "at most the last")?;
        design.sets.columns.keys().try_for_each(|name| columns.position(name).map(drop))?;
        let mut factors = Vec::new();
        for column in 0..recorded {
            let lags = design.lags_of(columns, column).into_iter();
            factors.extend(lags.map(|lag| Factor::Lagged { column, lag }));
            check_count(if design.coupling == Coupling::Full { factors.len() } else { 0 })?;
            check_weights(states, factors.len())?;
        }
        factors.iter().try_for_each(|&factor| check_factor(columns, factor))?;
        factors.sort_by_key(|&factor| order(columns, factor));
        factors.dedup();

        let fixed = columns.width() - recorded + usize::from(design.intercept);
        let products = |factors: &[Factor]| {
            // The monomials of degree at most N in k factors number C(k + N, N), the constant included.
            let count = (1..=design.degree)
                .fold(1.0, |count, degree| count * (factors.len() + degree) as f64 / degree as f64);
            check_count((count as usize - 1).saturating_add(fixed))?;
            Ok::<_, ModelError>(monomials_of(factors, design.degree))
        };
        let mut terms = Vec::new();
        if design.coupling == Coupling::Full {
            terms = products(&factors)?;
        } else {
            for state in 0..states {
                let is_seen =
                    |factor: &Factor| factor.state(columns).is_none_or(|own| own == state);
                let own = products(&Vec::from_iter(factors.iter().copied().filter(is_seen)))?;
                let has_state = |term: &Vec<Factor>| term[0].state(columns).is_some();
                terms.extend(own.into_iter().filter(|term| state == 0 || has_state(term)));
                check_weights(states, terms.len())?;
            }
            let keys = |term: &[Factor]| Vec::from_iter(term.iter().map(|&f| order(columns, f)));
            terms.sort_by_cached_key(|term| (term.len(), keys(term)));
        }
        let generated = recorded..columns.width();
        terms.extend(generated.map(|column| vec![Factor::Lagged { column, lag: 0 }]));
        terms.extend(design.intercept.then(Vec::new));
        Self::build(columns, design.lag_transform, terms, Some(design.clone()))
    }

    /// Any list of distinct terms, within the limits of [`new`](Self::new).
    ///
    /// The states pass through `transform` wherever they are factors.
    pub fn from_terms(
        columns: &Columns,
        transform: LagTransform,
        mut terms: Vec<Vec<Factor>>,
    ) -> Result<Self, ModelError> {
        for term in &mut terms {
            term.sort_by_key(|&factor| order(columns, factor));
            check_factors(term.len().max(1), 0)?;
            term.iter().try_for_each(|&factor| check_factor(columns, factor))?;
        }
        check_weights(columns.states().len(), terms.len())?;
        let regressors = Self::build(columns, transform, terms, None)?;
        let mut seen = BTreeSet::new();
        match regressors.0.terms.iter().position(|term| !seen.insert(term)) {
            Some(term) => Err(ModelError::RepeatedTerm(regressors.name(term))),
            None => Ok(regressors),
        }
    }

    fn build(
        columns: &Columns,
        transform: LagTransform,
        terms: Vec<Vec<Factor>>,
        design: Option<Design>,
    ) -> Result<Self, ModelError> {
        if terms.is_empty() {
            return Err(ModelError::NoRegressors);
        }
        let program = Program::new(&terms);
        let transformed = program.factors.iter().filter(|(_, factor)| {
            transform != LagTransform::None && factor.state(columns).is_some()
        });
        let slots: Vec<usize> = transformed.map(|&(slot, _)| slot).collect();
        let runs = slots.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len());
        Ok(Self(Arc::new(TermList {
            columns: columns.clone(),
            longest_lag: terms.iter().flatten().map(|factor| factor.lag()).max().unwrap_or(0),
            intercept: terms.iter().position(Vec::is_empty),
            transformed: runs.collect(),
            transform,
            terms,
            design,
            program,
        })))
    }

    /// The terms at `indices`, in that order. Their longest lag may be shorter.
    pub fn select(&self, indices: &[usize]) -> Result<Self, ModelError> {
        check_count(indices.len())?;
        if indices.iter().copied().eq(0..self.count()) {
            return Ok(self.clone());
        }
        let term = |&index: &usize| {
            let exists = index < self.count();
            ModelError::require("a term's index", index as f64, exists, "that of a regressor")?;
            Ok(self.0.terms[index].clone())
        };
        let terms = indices.iter().map(term).collect::<Result<_, ModelError>>()?;
        Self::from_terms(self.columns(), self.0.transform, terms)
    }

    /// For each state, the places of the terms that read no other state.
    pub fn own_terms(&self) -> Vec<Vec<usize>> {
        let mut own = vec![Vec::new(); self.states()];
        for (term, factors) in self.0.terms.iter().enumerate() {
            let mut states = factors.iter().filter_map(|factor| factor.state(self.columns()));
            match states.next() {
                None => own.iter_mut().for_each(|terms| terms.push(term)),
                Some(state) if states.all(|other| other == state) => own[state].push(term),
                Some(_) => {}
            }
        }
        own
    }

    /// The states and inputs.
    #[inline]
    pub fn columns(&self) -> &Columns {
        &self.0.columns
    }

    /// The design that these are all the terms of, if they were made from one.
    pub fn design(&self) -> Option<&Design> {
        self.0.design.as_ref()
    }

    /// The number of states.
    #[inline]
    pub fn states(&self) -> usize {
        self.columns().states().len()
    }

    /// The number of regressors, which is never zero.
    #[inline]
    pub fn count(&self) -> usize {
        self.0.terms.len()
    }

    /// The index of the constant, if there is one.
    #[inline]
    pub fn intercept(&self) -> Option<usize> {
        self.0.intercept
    }

    /// How many earlier rows a sample needs.
    #[inline]
    pub fn longest_lag(&self) -> usize {
        self.0.longest_lag
    }

    /// The longest lag of a state: the order of the autoregression.
    pub fn state_lags(&self) -> usize {
        let factors = self.0.terms.iter().flatten();
        let of_states = factors.filter(|factor| factor.state(self.columns()).is_some());
        of_states.map(|factor| factor.lag()).max().unwrap_or(0)
    }

    /// The most factors in a term, and at least 1.
    pub fn degree(&self) -> usize {
        self.0.terms.iter().map(Vec::len).fold(1, usize::max)
    }

    /// What the states pass through before they are used as factors.
    pub fn lag_transform(&self) -> LagTransform {
        self.0.transform
    }

    /// Whether `z[t]` is just the row before, as in the paper, so that it need not be evaluated.
    pub fn is_previous_row(&self) -> bool {
        let previous =
            (0..self.columns().width()).map(|column| [Factor::Lagged { column, lag: 1 }]);
        self.columns().inputs().is_empty()
            && !self.is_transformed(0)
            && previous.eq(self.0.terms.iter().map(Vec::as_slice))
    }

    /// The factors of one regressor, repeated by their powers. The constant has none.
    pub fn factors(&self, regressor: usize) -> impl Iterator<Item = Factor> + '_ {
        self.0.terms.get(regressor).into_iter().flatten().copied()
    }

    /// Whether `column` passes through log1p before it is used as a factor.
    #[inline]
    pub fn is_transformed(&self, column: usize) -> bool {
        self.0.transform == LagTransform::Log1p && column < self.states()
    }

    /// Names such as `a[t-1]`, `u[t]`, `a[t-1]^2*u[t]`, `log1p(a[t-1])` and `1`.
    pub fn names(&self) -> Vec<String> {
        (0..self.count()).map(|regressor| self.name(regressor)).collect()
    }

    /// The names of the regressors at `indices`.
    pub fn names_at(&self, indices: &[usize]) -> Vec<String> {
        indices.iter().map(|&regressor| self.name(regressor)).collect()
    }

    /// The name of one regressor.
    pub fn name(&self, regressor: usize) -> String {
        let factors: Vec<Factor> = self.factors(regressor).collect();
        let powers = factors.chunk_by(Factor::eq).map(|repeats| {
            let Factor::Lagged { column, lag } = repeats[0];
            let time = if lag == 0 { "t".to_owned() } else { format!("t-{lag}") };
            let mut name = self.columns().names()[column].clone();
            if column < self.columns().recorded_width() {
                name = format!("{}[{time}]", self.columns().preprocessing().label(column, &name));
            }
            if self.is_transformed(column) {
                name = format!("log1p({name})");
            }
            if repeats.len() > 1 { format!("{name}^{}", repeats.len()) } else { name }
        });
        powers.reduce(|product, power| format!("{product}*{power}")).unwrap_or_else(|| "1".into())
    }

    #[inline]
    pub(crate) fn program(&self) -> &Program {
        &self.0.program
    }

    /// Writes `z[t]` to the start of `out`, from `longest_lag() + 1` rows that end with row `t`.
    ///
    /// The rest of `out` may be used for partial products.
    ///
    /// # Panics
    /// If `window` is shorter than that, or `out` is shorter than [`count`](Self::count).
    #[inline(always)]
    pub fn evaluate(&self, window: &[f64], out: &mut [f64]) {
        let TermList { columns, longest_lag, intercept, program, transformed, .. } = &*self.0;
        if out.len() < program.slots {
            return self.evaluate_with_room(window, out);
        }
        let width = columns.width();
        let value = |column, lag| &window[(longest_lag - lag) * width + column..][..1];
        program.read(value, |slot, value| out[slot] = value[0]);
        for run in transformed {
            for slot in &mut out[run.clone()] {
                *slot = ln_1p(*slot);
            }
        }
        program.multiply(out, 1, usize::MAX, |_, _| {});
        if let Some(intercept) = *intercept {
            out[intercept] = 1.0;
        }
    }

    /// The same for each path of `batch`.
    #[inline(always)]
    pub(crate) fn evaluate_batch(&self, batch: &mut crate::PathBatch) {
        let (paths, count, program) = (batch.paths(), self.count(), self.program());
        let crate::PathBatch { memory, row, regressors, slots, .. } = batch;
        if (regressors.rows(), regressors.columns()) != (paths, count) {
            *regressors = nlds_linalg::Panel::new(paths, count);
        }
        slots.resize(paths * (program.operands + 1), 0.0);
        for &(slot, Factor::Lagged { column, lag }) in &program.factors {
            let source = if lag == 0 {
                &row[column]
            } else {
                &memory[memory.len() - lag * row.len() + column]
            };
            let room = &mut slots[slot.min(program.operands) * paths..][..paths];
            let (out, copy) =
                if slot < count { (regressors.column_mut(slot), Some(room)) } else { (room, None) };
            if self.is_transformed(column) {
                out.iter_mut().zip(source).for_each(|(out, &value)| *out = ln_1p(value));
            } else {
                out.copy_from_slice(source);
            }
            copy.filter(|_| slot < program.operands)
                .into_iter()
                .for_each(|copy| copy.copy_from_slice(out));
        }
        program.multiply(slots, paths, program.operands, |slot, values| {
            if slot < count {
                regressors.column_mut(slot).copy_from_slice(values);
            }
        });
        self.intercept().into_iter().for_each(|at| regressors.column_mut(at).fill(1.0));
    }

    /// The change in each of the program's slots for a `disturbance` of the states, lag by lag.
    ///
    /// `values` are the slots as [`evaluate`](Self::evaluate) left them.
    pub(crate) fn differentiate(&self, values: &[f64], disturbance: &[f64], changes: &mut [f64]) {
        for &(slot, factor) in &self.program().factors {
            if let Some(state) = factor.state(self.columns()) {
                // The slope of y = log(1 + x) is exp(−y).
                let slope = if self.is_transformed(state) { (-values[slot]).exp() } else { 1.0 };
                changes[slot] = slope * disturbance[(factor.lag() - 1) * self.states() + state];
            }
        }
        self.program().differentiate(values, changes);
    }

    #[cold]
    fn evaluate_with_room(&self, window: &[f64], out: &mut [f64]) {
        let mut slots = vec![0.0; self.program().slots];
        self.evaluate(window, &mut slots);
        out[..self.count()].copy_from_slice(&slots[..self.count()]);
    }

    /// Refuses `rows`, the first of which is row `first` of its data, if the lag transform cannot
    /// take one of their states.
    pub fn check_transform(&self, rows: &[f64], first: usize) -> Result<(), ModelError> {
        let (width, rows) =
            (self.columns().width(), if self.is_transformed(0) { rows } else { &[] });
        let outside = |&at: &usize| rows[at] <= -1.0 && self.is_transformed(at % width);
        (0..rows.len()).find(outside).map_or(Ok(()), |at| {
            let column = self.columns().names()[at % width].clone();
            Err(ModelError::OutsideTransform { column, row: first + at / width, value: rows[at] })
        })
    }
}

impl PartialEq for Regressors {
    fn eq(&self, Self(other): &Self) -> bool {
        let TermList { columns, transform, terms, .. } = &*self.0;
        (columns, transform, terms) == (&other.columns, &other.transform, &other.terms)
    }
}

impl TryFrom<SavedTerms> for Regressors {
    type Error = ModelError;

    fn try_from(saved: SavedTerms) -> Result<Self, ModelError> {
        match saved {
            SavedTerms::Design(columns, design) => Self::new(&columns, &design),
            SavedTerms::Terms(columns, transform, terms) => {
                Self::from_terms(&columns, transform, terms)
            }
        }
    }
}

impl From<Regressors> for SavedTerms {
    fn from(Regressors(list): Regressors) -> Self {
        match list.design.clone() {
            Some(design) => Self::Design(list.columns.clone(), design),
            None => Self::Terms(list.columns.clone(), list.transform, list.terms.clone()),
        }
    }
}

/// States come before inputs, and each of them lag by lag.
fn order(columns: &Columns, factor: Factor) -> (bool, usize, Factor) {
    (factor.state(columns).is_none(), factor.lag(), factor)
}

fn check_factor(columns: &Columns, factor: Factor) -> Result<(), ModelError> {
    let Factor::Lagged { column, lag } = factor;
    let (exists, earlier) = (column < columns.width(), lag > 0 || factor.state(columns).is_none());
    ModelError::require("a term's column", column as f64, exists, "a state or input")?;
    ModelError::require("a state's lag", lag as f64, earlier, "at least 1")?;
    check_factors(1, lag)
}

fn check_factors(degree: usize, lag: usize) -> Result<(), ModelError> {
    let degree_fits = (1..=MAX_DEGREE).contains(&degree);
    ModelError::require("the degree", degree as f64, degree_fits, "from 1 to 20")?;
    ModelError::require("the longest lag", lag as f64, lag <= MAX_LAG, "at most 10000").map(drop)
}

fn check_count(count: usize) -> Result<(), ModelError> {
    check_size("regressors", count, MAX_COUNT)
}

fn check_weights(states: usize, count: usize) -> Result<(), ModelError> {
    check_size("weights", states.saturating_mul(count), MAX_WEIGHTS)
}

fn check_size(what: &'static str, count: usize, limit: usize) -> Result<(), ModelError> {
    let remedy = "lower the degree or the lags, or choose fewer columns";
    if count > limit { Err(ModelError::TooLarge { what, limit, remedy }) } else { Ok(()) }
}

/// The products of degree 1 to `degree`. Factors never fall in index, so each appears once.
fn monomials_of(factors: &[Factor], degree: usize) -> Vec<Vec<Factor>> {
    let (mut terms, mut previous) = (Vec::new(), vec![(Vec::new(), 0)]);
    for _ in 0..degree {
        let longer = previous.iter().flat_map(|(term, last)| {
            (*last..factors.len()).map(|next| ([&term[..], &[factors[next]]].concat(), next))
        });
        previous = longer.collect();
        terms.extend(previous.iter().map(|(term, _)| term.clone()));
    }
    terms
}
