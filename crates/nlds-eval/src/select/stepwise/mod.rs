//! The stepwise search: one choice at a time, from the best so far.

mod by_use;
mod choices;
mod setup;
mod terms;

use std::ops::Range;

use nlds_model::{Design, Dynamics, Family, Link, Preprocessing, Samples, SourceError, Trajectory};
use nlds_offline::FitError;

pub use self::setup::run;
use self::setup::{allowed, regressors_per_state};
use super::candidates::CandidateLinks;
use super::scorer::{Assessment, Scorer};
use super::{Candidate, Limit, Search, Selection};
use crate::EvalError;
use crate::diagnostics::runs_away;

const MAX_DEGREE: usize = 5;
const MAX_ROUNDS: usize = 8;
/// With this many samples per regressor, the search begins without a penalty.
const PLENTY: usize = 20;
pub type IsCancelled<'a> = &'a (dyn Fn() -> bool + Sync);

/// A candidate as the search moves through them.
#[derive(Clone, PartialEq)]
struct Position {
    link: Link,
    link_parameters: usize,
    design: Design,
    preprocessing: Preprocessing,
    sensor_noise: bool,
    /// The ridge's and the lasso's steps along their paths. `None` is no penalty, or a fixed one.
    path_steps: [Option<usize>; 2],
}

struct Stepwise<'a> {
    search: &'a Search,
    data: &'a Trajectory<'a>,
    scorer: Scorer<'a>,
    max_lags: usize,
    max_input_lag: usize,
    max_regressors: usize,
    /// The periods that seasons may have.
    periods: Vec<f64>,
    /// These three run side by side. A candidate that could not be fitted has no assessment.
    candidates: Vec<Candidate>,
    positions: Vec<Position>,
    assessments: Vec<Option<Assessment>>,
    best: (Position, f64),
    observer: &'a mut dyn FnMut(&Candidate),
    is_cancelled: IsCancelled<'a>,
}

impl Stepwise<'_> {
    /// The order of a search that judges one step ahead.
    fn run_by_steps(&mut self, start: Position, links: &CandidateLinks, is_plentiful: bool) {
        let search = self.search;
        let fixed_degree = search.design.degree..=search.design.degree;
        let degrees = if search.auto_degree { 1..=MAX_DEGREE } else { fixed_degree };
        // A penalty chosen for a poor model is too strong, and then biases the link. So it waits, unless
        // samples are so scarce that an unpenalised fit is no scale to score by.
        if is_plentiful || (search.ridge.is_some() && search.lasso.is_some()) {
            self.visit(start);
        } else {
            self.try_penalties();
        }
        // Many lags can imitate a season, and reach across a dead time.
        self.try_seasons();
        self.try_input_lags();
        // A polynomial can imitate a link, at far greater cost, so links get the first try.
        if search.auto_degree && search.link.is_none() {
            self.try_designs(1..=1);
            self.try_input_lags();
            let plain = self.best.0.clone();
            self.try_links(links);
            // A link can imitate a polynomial too, and then no degree may fit under it.
            self.try_designs_from(&plain, 2..=MAX_DEGREE, self.best.1);
        }
        for _ in 0..MAX_ROUNDS {
            let before = self.best.1;
            self.try_designs(degrees.clone());
            self.try_input_lags();
            self.try_seasons();
            self.try_trend();
            self.try_couplings();
            self.try_links(links);
            self.try_penalties();
            if self.best.1.is_infinite() || self.scorer.is_no_worse(before, self.best.1) {
                break;
            }
        }
    }

    /// The most regressors that a state has in `design`, unless the samples are too few for them.
    fn supports(&self, design: &Design) -> Option<usize> {
        let allowed = allowed(self.search, self.scorer.fitted.len());
        regressors_per_state(self.data, design, self.max_regressors, allowed)
    }

    /// Whether the states suit the exp link on log1p of their lags.
    fn may_be_logarithmic(&self) -> bool {
        self.scorer.states.iter().all(|state| state.least >= 0.0)
            && self.scorer.family != Family::Bernoulli
    }

    /// The value at `point`, which is infinite if it cannot be fitted.
    fn visit(&mut self, point: Position) -> f64 {
        let Position { link, design, preprocessing, sensor_noise, .. } = point.clone();
        let (penalty, fixed) = (self.penalty(&point), self.search.fixed());
        let mut candidate =
            Candidate { link, design, preprocessing, sensor_noise, penalty, ..fixed };
        let value = match self.candidates.iter().find(|tried| tried.is_same_model(&candidate)) {
            Some(tried) => tried.value.clone(),
            None if (self.is_cancelled)() => return f64::INFINITY,
            None => {
                let assessment =
                    self.scorer.assess(&candidate, point.link_parameters, self.is_cancelled);
                candidate.value =
                    assessment.as_ref().map(|found| found.value).map_err(Clone::clone);
                candidate.parameters = assessment.as_ref().map_or(0.0, |found| found.parameters);
                let value = candidate.value.clone();
                (self.observer)(&candidate);
                self.candidates.push(candidate);
                self.positions.push(point.clone());
                self.assessments.push(assessment.ok());
                value
            }
        };
        let value = value.unwrap_or(f64::INFINITY);
        if value < self.best.1 {
            self.best = (point, value);
        }
        value
    }

    /// The simplest of these candidates that is within chance of their best: the one-standard-error rule.
    fn simplest(&self, among: Range<usize>) -> Option<usize> {
        let assessed =
            || among.clone().filter_map(|index| Some((index, self.assessments[index].as_ref()?)));
        let best = assessed().map(|found| found.1).min_by(|a, b| a.value.total_cmp(&b.value))?;
        let rank =
            |(index, found): (usize, &Assessment)| self.scorer.rank(&self.candidates[index], found);
        let tied = Vec::from_iter(assessed().filter(|found| self.scorer.ties(best, found.1)));
        let rivals = || tied.iter().map(|found| found.1);
        let tied = tied.iter().copied().filter(|found| !self.scorer.is_outdone(found.1, rivals()));
        tied.reduce(|a, b| if rank(b) < rank(a) { b } else { a }).map(|found| found.0)
    }

    fn choose(mut self) -> Result<Selection, EvalError> {
        let mut chosen = loop {
            if (self.is_cancelled)() {
                return Err(EvalError::NoCandidate(SourceError::Cancelled.into()));
            }
            let Some(index) = self.simplest(0..self.candidates.len()) else {
                let cause = self.candidates.into_iter().find_map(|candidate| candidate.value.err());
                return Err(cause
                    .map_or(EvalError::NoSamples { skip: self.max_lags }, EvalError::NoCandidate));
            };
            let Err(failure) = self.check_on_all_rows(&self.candidates[index]) else { break index };
            (self.candidates[index].value, self.assessments[index]) = (Err(failure), None);
        };
        if self.search.sensor_noise.is_none() && self.scorer.criterion.is_by_use() {
            chosen = self.try_sensors(chosen).unwrap_or(chosen);
        }
        Ok(Selection {
            limits: self.limits(&self.candidates[chosen].design),
            held_out: self.assessments[chosen]
                .as_ref()
                .and_then(|found| self.scorer.held_out(found)),
            candidates: self.candidates,
            chosen,
            criterion: self.scorer.criterion_met(),
            samples: self.scorer.scored.len(),
        })
    }

    /// Refuses a candidate that blows up on its own data.
    fn check_on_all_rows(&self, candidate: &Candidate) -> Result<(), FitError> {
        // A linear model grows only as its data does.
        if candidate.link.is_identity()
            && candidate.links.is_empty()
            && candidate.design.degree == 1
        {
            return Ok(());
        }
        let model = candidate.fit(self.data, self.is_cancelled)?.model;
        let data = self.data.preprocessed(&candidate.preprocessing)?;
        let samples = Samples::of_regressors(&data, model.regressors().clone(), 0)?;
        if !model.is_linear() && runs_away(&model, &samples) {
            Err(FitError::BlowsUp)
        } else {
            Ok(())
        }
    }

    /// The bounds that `design` has reached.
    fn limits(&self, design: &Design) -> Vec<Limit> {
        let (search, columns) = (self.search, self.data.columns());
        let inputs = columns.states().len()..columns.width();
        let input_lag = inputs.flat_map(|input| design.lags_of(columns, input)).max();
        let longer = Design { lags: design.lags + 1, ..design.clone() };
        let is_longest = design.lags >= self.max_lags
            || (design.degree == 1 && self.supports(&longer).is_none());
        let limits = [
            (search.auto_lags && design.lags > 0 && is_longest, Limit::Lags(design.lags)),
            (
                search.auto_input_lags && input_lag >= Some(self.max_input_lag),
                Limit::InputLags(self.max_input_lag),
            ),
            (search.auto_degree && design.degree == MAX_DEGREE, Limit::Degree(MAX_DEGREE)),
        ];
        limits.into_iter().filter_map(|(is_reached, limit)| is_reached.then_some(limit)).collect()
    }
}
