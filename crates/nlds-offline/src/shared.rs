//! Lags whose weights all states share, fitted as a panel with fixed effects.
//!
//! The states' records are laid end to end as trials of one state. Each keeps its own intercept,
//! and has its own copy of the inputs, which is zero in the others' rows.

use nlds_linalg::Mat;
use nlds_model::{
    Columns, Factor, Family, Group, ModelError, Noise, Preprocessing, Regressors, Samples, Segment,
    Source,
};

use crate::group_fit::{self, GroupFit};
use crate::inference::EquationInference;
use crate::{DriverTest, FitError};

/// The most values that the panel may have: 1 GB.
const MAX_VALUES: usize = 1 << 27;

type ByGroup = Vec<Vec<EquationInference>>;

pub struct Stack<'a> {
    /// One for each state.
    groups: &'a [Group],
    values: Vec<f64>,
    segments: Vec<Segment>,
    regressors: Regressors,
    /// For each state, the panel's term that each of its own stands for. None for its intercept.
    places: Vec<Vec<Option<usize>>>,
    /// How many of the panel's first terms are shared.
    shared: usize,
    /// The first indicator of a state among the panel's terms, if there is an intercept.
    indicators: Option<usize>,
}

impl<'a> Stack<'a> {
    pub fn new(source: &dyn Source, groups: &'a [Group]) -> Result<Self, FitError> {
        let in_memory = "shared weights need the data in memory; take fewer rows, or own weights";
        let samples = source.samples().ok_or(FitError::Conflict(in_memory))?;
        let own = source.regressors();
        let (states, inputs) = (own.states(), own.columns().inputs().len());
        let trials = own.intercept().map_or_else(Vec::new, |_| own.columns().states().to_vec());
        let columns = Columns::numbered(1, states * inputs)?
            .preprocessed(&Preprocessing { trials, ..Preprocessing::default() })?;

        let moved = |state: usize, term: usize| -> Vec<Factor> {
            let place =
                |column: usize| column.checked_sub(states).map_or(0, |at| 1 + state * inputs + at);
            let moved =
                |Factor::Lagged { column, lag }| Factor::Lagged { column: place(column), lag };
            own.factors(term).map(moved).collect()
        };
        let lags_alone = |state: usize| -> Vec<Vec<Factor>> {
            let terms = groups[state].terms.iter().map(|&term| moved(state, term));
            terms.filter(|term| term.last().is_some_and(|last| last.column() == Some(0))).collect()
        };
        let mut terms = lags_alone(0);
        if (1..states)
            .any(|state| groups[state].link != groups[0].link || lags_alone(state) != terms)
        {
            return Err(FitError::Conflict(
                "states that share weights need the same link and lags; give one of each for all",
            ));
        }
        let (shared, mut places) = (terms.len(), Vec::new());
        for (state, group) in groups.iter().enumerate() {
            let place = |&term: &usize| {
                let term = Some(moved(state, term)).filter(|term| !term.is_empty())?;
                terms[..shared].iter().position(|known| *known == term).or_else(|| {
                    terms.push(term);
                    Some(terms.len() - 1)
                })
            };
            places.push(group.terms.iter().map(place).collect());
        }
        let indicators = own.intercept().map(|_| terms.len());
        let generated = columns.recorded_width()..columns.width();
        terms.extend(generated.map(|column| vec![Factor::Lagged { column, lag: 0 }]));
        terms.extend(own.intercept().map(|_| Vec::new()));
        let regressors = Regressors::from_terms(&columns, own.lag_transform(), terms)?;
        let (values, segments) = Self::rows(samples, &columns)?;
        Ok(Self { groups, values, segments, regressors, places, shared, indicators })
    }

    fn rows(
        samples: &Samples<'_>,
        columns: &Columns,
    ) -> Result<(Vec<f64>, Vec<Segment>), ModelError> {
        let own = samples.regressors();
        let (states, inputs, width) = (own.states(), own.columns().inputs().len(), columns.width());
        let rows = samples.len() + samples.segments().len() * own.longest_lag();
        if rows.saturating_mul(states * width) > MAX_VALUES {
            let (what, remedy) = ("values to share weights over", "take fewer rows or own weights");
            return Err(ModelError::TooLarge { what, limit: MAX_VALUES, remedy });
        }
        let trials = samples.segments().last().map_or(0, |last| last.trial + 1);
        let (mut values, mut segments) = (Vec::with_capacity(rows * states * width), Vec::new());
        for state in 0..states {
            let mut recorded = vec![0.0; columns.recorded_width()];
            for segment in samples.segments() {
                for row in samples.window(segment.rows.clone()).chunks_exact(states + inputs) {
                    recorded[0] = row[state];
                    recorded[1 + state * inputs..][..inputs].copy_from_slice(&row[states..]);
                    let start = values.len();
                    values.resize(start + width, 0.0);
                    columns.preprocess_row((None, &recorded), (0.0, state), &mut values[start..]);
                }
                let (end, trial) = (values.len() / width, state * trials + segment.trial);
                segments.push(Segment { rows: end - segment.rows.len()..end, trial });
            }
        }
        Ok((values, segments))
    }

    pub fn samples(&self) -> Samples<'_> {
        Samples::of_segments(&self.values, self.regressors.clone(), self.segments.clone())
    }

    pub fn group(&self) -> Group {
        Group::whole(&self.regressors, self.groups[0].link.clone(), self.groups[0].family)
    }

    /// Each state's part of the `panel`'s fit, with the noise that it has in `source`.
    pub fn split(
        &self,
        panel: &GroupFit,
        inference: Option<Vec<EquationInference>>,
        source: &dyn Source,
    ) -> Result<(Vec<GroupFit>, Option<ByGroup>), FitError> {
        let states = self.groups.len();
        let mut fits: Vec<_> = (0..states).map(|state| self.part(panel, state)).collect();
        let covariance = group_fit::joint_model(source, &fits)?.noise().covariance.clone();
        // States with correlated noise are worth fewer independent ones (Kish's design effect).
        let squared = |i: usize, j: usize| {
            (covariance[(i, j)].powi(2) / (covariance[(i, i)] * covariance[(j, j)])).max(0.0)
        };
        let effect = (Mat::from_fn(states, states, squared).sum() / states as f64).max(1.0);
        for (state, fit) in fits.iter_mut().enumerate() {
            if panel.group.family == Family::Gaussian {
                fit.noise = Noise::isotropic(1, covariance[(state, state)].sqrt());
            }
        }
        let columns = source.regressors().columns();
        let by_state = |all: Vec<EquationInference>| {
            let of_state = |state| {
                all.iter().map(|found| self.inference(found, state, effect, columns)).collect()
            };
            (0..states).map(of_state).collect()
        };
        Ok((fits, inference.map(by_state)))
    }

    fn part(&self, panel: &GroupFit, state: usize) -> GroupFit {
        let (places, weights) = (&self.places[state], panel.weights.row(0));
        let intercept = || {
            let own = self.indicators.filter(|_| state > 0).map(|first| weights[first + state - 1]);
            weights[weights.ncols() - 1] + own.unwrap_or(0.0)
        };
        let weight = |_, term: usize| places[term].map_or_else(intercept, |place| weights[place]);
        let own = |term: usize| places.iter().position(|&place| place == Some(term));
        GroupFit {
            group: Group { family: panel.group.family, ..self.groups[state].clone() },
            weights: Mat::from_fn(1, places.len(), weight),
            noise: panel.noise.clone(),
            stop: panel.stop,
            dropped: panel.dropped.iter().filter_map(|&term| own(term)).collect(),
            unbounded: panel.unbounded.iter().filter_map(|at| Some((0, own(at.1)?))).collect(),
            exact: panel.exact.clone(),
            parameters: panel.parameters / self.groups.len() as f64,
        }
    }

    /// What the panel says of the weights and the inputs of `state`. An intercept is a sum of two of
    /// the panel's weights, and gets no error.
    fn inference(
        &self,
        panel: &EquationInference,
        state: usize,
        design_effect: f64,
        columns: &Columns,
    ) -> EquationInference {
        let (places, states, inputs) =
            (&self.places[state], self.groups.len(), columns.inputs().len());
        let variance = |place: usize| {
            panel.variances[place] * if place < self.shared { design_effect } else { 1.0 }
        };
        let own_input = |test: &DriverTest| {
            let source = states + test.source.checked_sub(1 + state * inputs)?;
            (source < columns.recorded_width()).then_some(DriverTest {
                source,
                target: state,
                ..*test
            })
        };
        let own = |term: &usize| places.iter().position(|&place| place == Some(*term));
        EquationInference {
            variances: places.iter().map(|place| place.map_or(f64::NAN, variance)).collect(),
            tests: panel.tests.iter().filter_map(own_input).collect(),
            unbounded: panel.unbounded.iter().filter_map(own).collect(),
            withheld: panel.withheld.clone(),
            ..*panel
        }
    }
}
