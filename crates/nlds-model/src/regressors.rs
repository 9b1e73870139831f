//! A design applied to a system's columns: the list of regressors.

use nlds_linalg::elementary::ln_1p;

use crate::{Columns, Design, LagTransform, ModelError};

/// A state or an input at one lag. Every regressor is a product of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Factor {
    /// Its place in a row: states first, then inputs.
    pub column: usize,
    /// How many steps back it is read.
    pub lag: usize,
}

/// The entries of `z[t]`: lagged states lag by lag, inputs lag by lag, products by degree, then 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Regressors {
    columns: Columns,
    design: Design,
    /// The regressors of degree one.
    linear: Vec<Factor>,
    /// Each product as an earlier regressor times one of degree one.
    products: Vec<(usize, usize)>,
    longest_lag: usize,
}

impl Regressors {
    /// The most regressors that a design may have. Their Gram matrix then takes 800 MB.
    const MAX_COUNT: usize = 10_000;
    /// The longest lag that a design may have.
    const MAX_LAG: usize = 10_000;
    /// The highest degree that a design may have.
    const MAX_DEGREE: usize = 20;

    /// Lists the regressors, of which there must be from 1 to 10,000.
    ///
    /// The longest lag allowed is 10,000, and the highest degree 20.
    pub fn new(columns: &Columns, design: &Design) -> Result<Self, ModelError> {
        let (states, width) = (columns.states().len(), columns.width());
        let input_lags = design.input_lag_range();
        let (first, last) = (*input_lags.start(), *input_lags.end());
        let longest_lag = design.lags.max(if width > states { last } else { 0 });
        let degree_fits = (1..=Self::MAX_DEGREE).contains(&design.degree);
        ModelError::require("the degree", design.degree as f64, degree_fits, "from 1 to 20")?;
        ModelError::require(
            "the first input lag",
            first as f64,
            first <= last,
            "at most the last",
        )?;
        let lag = design.lags.max(last);
        ModelError::require("the longest lag", lag as f64, lag <= Self::MAX_LAG, "at most 10000")?;

        let linear_count = design.lags * states + input_lags.clone().count() * (width - states);
        // The monomials of degree at most N in k factors number C(k + N, N), the constant included.
        let monomials = (1..=design.degree)
            .fold(1.0, |count, degree| count * (linear_count + degree) as f64 / degree as f64);
        match monomials - f64::from(!design.intercept) {
            0.0 => return Err(ModelError::NoRegressors),
            count if count > Self::MAX_COUNT as f64 => {
                return Err(ModelError::TooLarge {
                    what: "regressors",
                    limit: Self::MAX_COUNT,
                    remedy: "lower the degree or the lags, or choose fewer columns",
                });
            }
            _ => {}
        }

        let at_lag = |columns: std::ops::Range<usize>| {
            move |lag| columns.clone().map(move |column| Factor { column, lag })
        };
        let lagged_states = (1..=design.lags).flat_map(at_lag(0..states));
        let linear: Vec<_> =
            lagged_states.chain(input_lags.flat_map(at_lag(states..width))).collect();
        let products = list_products(linear.len(), design.degree);
        Ok(Self { columns: columns.clone(), design: design.clone(), linear, products, longest_lag })
    }

    /// The states and inputs.
    pub fn columns(&self) -> &Columns {
        &self.columns
    }

    /// The design that these regressors follow.
    pub fn design(&self) -> &Design {
        &self.design
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.columns.states().len()
    }

    /// The number of regressors, which is never zero.
    pub fn count(&self) -> usize {
        self.varying() + usize::from(self.design.intercept)
    }

    /// The index of the constant, if there is one.
    pub fn intercept(&self) -> Option<usize> {
        self.design.intercept.then(|| self.count() - 1)
    }

    /// How many regressors come before the constant.
    pub fn varying(&self) -> usize {
        self.linear.len() + self.products.len()
    }

    /// How many earlier rows a sample needs.
    pub fn longest_lag(&self) -> usize {
        self.longest_lag
    }

    /// Whether `z[t]` is just the row before, so that it need not be [evaluated](Self::evaluate).
    pub(crate) fn is_previous_row(&self) -> bool {
        self.columns.inputs().is_empty()
            && Design { input_lags: None, ..self.design.clone() } == Design::paper()
    }

    /// The factors of one regressor, last first and repeated by their powers. The constant has none.
    #[inline]
    pub fn factors(&self, regressor: usize) -> impl Iterator<Item = Factor> + '_ {
        let mut rest = Some(regressor);
        std::iter::from_fn(move || {
            let index = rest.take()?;
            if let Some(&factor) = self.linear.get(index) {
                return Some(factor);
            }
            let &(earlier, last) = self.products.get(index - self.linear.len())?;
            rest = Some(earlier);
            Some(self.linear[last])
        })
    }

    /// Whether `column` passes through log1p before it is used as a factor.
    #[inline]
    pub fn is_transformed(&self, column: usize) -> bool {
        self.design.lag_transform == LagTransform::Log1p && column < self.states()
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
        let powers = factors.chunk_by(Factor::eq).rev().map(|repeats| {
            let Factor { column, lag } = repeats[0];
            let time = if lag == 0 { "t".to_owned() } else { format!("t-{lag}") };
            let mut name = format!("{}[{time}]", self.columns.names()[column]);
            if self.is_transformed(column) {
                name = format!("log1p({name})");
            }
            if repeats.len() > 1 { format!("{name}^{}", repeats.len()) } else { name }
        });
        powers.reduce(|product, power| format!("{product}*{power}")).unwrap_or_else(|| "1".into())
    }

    /// Writes `z[t]` to `out`, from a window of `longest_lag() + 1` rows that ends with row `t`.
    ///
    /// # Panics
    /// If `window` is shorter than that, or `out` is shorter than [`count`](Self::count).
    #[inline(always)]
    pub fn evaluate(&self, window: &[f64], out: &mut [f64]) {
        let (width, linear) = (self.columns.width(), self.linear.len());
        for (slot, factor) in out[..linear].iter_mut().zip(&self.linear) {
            *slot = window[(self.longest_lag - factor.lag) * width + factor.column];
        }
        if self.design.lag_transform == LagTransform::Log1p {
            for slot in &mut out[..self.design.lags * self.states()] {
                *slot = ln_1p(*slot);
            }
        }
        for (index, &(earlier, last)) in self.products.iter().enumerate() {
            out[linear + index] = out[earlier] * out[last];
        }
        if self.design.intercept {
            out[linear + self.products.len()] = 1.0;
        }
    }

    /// Refuses a row, the `index`th of its data, with a state that the lag transform cannot take.
    pub fn check_transform(&self, row: &[f64], index: usize) -> Result<(), ModelError> {
        let outside =
            |&(column, &value): &(usize, &f64)| value <= -1.0 && self.is_transformed(column);
        row.iter().enumerate().find(outside).map_or(Ok(()), |(column, &value)| {
            let column = self.columns.names()[column].clone();
            Err(ModelError::OutsideTransform { column, row: index, value })
        })
    }
}

/// Products of degree 2 and up. Factors never fall in index, so each product appears once.
fn list_products(linear: usize, degree: usize) -> Vec<(usize, usize)> {
    let mut products: Vec<(usize, usize)> = Vec::new();
    let mut previous_degree = 0..linear;
    for _ in 1..degree {
        for earlier in previous_degree.clone() {
            let last = earlier.checked_sub(linear).map_or(earlier, |product| products[product].1);
            products.extend((last..linear).map(|factor| (earlier, factor)));
        }
        previous_degree = previous_degree.end..linear + products.len();
    }
    products
}
