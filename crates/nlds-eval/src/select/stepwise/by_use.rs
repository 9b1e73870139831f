//! The order of a search that judges by forecasts or by the free run.
//!
//! Those errors are too noisy to tell a link's parameter or a dead time by, so BIC proposes them, and
//! its proposals compete with the rest. Several unlike starts keep one choice from hiding another.

use nlds_model::{Coupling, Design, LagSets, LagTransform, Link, Preprocessing};

use super::setup::{Bounds, run_within};
use super::{PLENTY, Position, Stepwise};
use crate::backtest::point;
use crate::select::candidates::CandidateLinks;
use crate::{Criterion, Search, Warning, diagnose_fit};

/// The lags that are tried beside those that reach back one season or two.
const LAGS: [usize; 14] = [0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 48, 96];
/// The most seasons that a walk along the lags reaches back.
const SEASONS_BACK: usize = 2;
/// The lags and the seasons back of the seasonal autoregressions that are tried.
const SEASONAL: [(usize, usize); 7] = [(1, 1), (2, 1), (4, 1), (0, 1), (0, 2), (0, 3), (1, 2)];
/// A proposal is made on this many of the latest rows, with at most this many regressors.
const PROPOSAL: (usize, usize) = (20_000, 130);
/// A state whose neighbouring rows have this correlation may be better known by its changes.
const PERSISTENT: f64 = 0.9;
/// A start whose first model has this many times the error of the best so far is given up.
const HOPELESS: f64 = 3.0;
/// Noisy sensors are modelled with up to this many lags.
const SENSOR_LAGS: usize = 3;

impl Stepwise<'_> {
    pub(super) fn run_by_use(&mut self, start: &Position, links: &CandidateLinks) {
        let (search, states) = (self.search, self.data.columns().states().len());
        if search.auto_lags {
            self.visit(self.with_lags(start, 0, None));
        }
        let mut own = start.clone();
        if search.auto_coupling && states > 1 {
            own.design.coupling = Coupling::Own;
        }
        let mut starts = vec![own.clone()];
        if search.auto_coupling && states > 1 && self.supports(&start.design).is_some() {
            starts.push(start.clone());
        }
        let is_real = start.link.is_identity();
        let persistent = self.persistent_states();
        if search.auto_difference && is_real && !persistent.is_empty() {
            let preprocessing =
                Preprocessing { difference: persistent, ..own.preprocessing.clone() };
            // Growth rates are the changes of a logarithm, as in Box and Jenkins' airline model.
            let is_positive = |&state: &usize| self.scorer.states[state].least > 0.0;
            let may_grow =
                preprocessing.log.is_empty() && preprocessing.difference.iter().all(is_positive);
            let rates =
                Preprocessing { log: preprocessing.difference.clone(), ..preprocessing.clone() };
            let both = [preprocessing].into_iter().chain(may_grow.then_some(rates));
            starts.extend(both.map(|preprocessing| Position { preprocessing, ..own.clone() }));
        }
        // Under this link a season multiplies the level, as it does in most positive series.
        if search.link.is_none() && self.may_be_logarithmic() {
            let design = Design { lag_transform: LagTransform::Log1p, ..own.design.clone() };
            starts.insert(usize::from(is_real), Position { link: Link::exp(), design, ..own });
        }
        let linear =
            Search { link: Some(start.link.clone()), auto_degree: false, ..search.clone() };
        starts.extend(
            self.propose(linear, start).filter(|_| !self.data.columns().inputs().is_empty()),
        );
        starts.into_iter().for_each(|start| self.descend(start));

        if search.link.is_none() || search.auto_degree {
            let Preprocessing { seasons, trend, .. } = self.best.0.preprocessing.clone();
            let preprocessing = Preprocessing { seasons, trend, ..start.preprocessing.clone() };
            let mut bases = vec![start.clone(), Position { preprocessing, ..start.clone() }];
            bases.dedup();
            for base in bases {
                let is_new =
                    |point: &Position| point.link != links.fixed[0] || point.design.degree > 1;
                if let Some(point) = self.propose(search.clone(), &base).filter(is_new) {
                    self.descend(point);
                }
            }
        }
        if self
            .supports(&self.best.0.design)
            .is_none_or(|count| PLENTY * count > self.scorer.fitted.len())
        {
            self.try_penalties();
        }
    }

    /// Improves on `start` one choice at a time, whether or not it beats the best so far.
    fn descend(&mut self, start: Position) {
        let leader = std::mem::replace(&mut self.best, (start.clone(), f64::INFINITY));
        let is_polynomial = start.design.degree > 1;
        self.visit(start);
        for round in 0..3 {
            let before = self.best.1;
            self.try_seasons();
            self.try_trend();
            // A start is not at its best until it has had the lags that it needs.
            if !is_polynomial || self.best.1 < HOPELESS * leader.1 {
                self.try_lags();
            }
            self.try_couplings();
            if self.best.1 >= before || (round == 0 && self.best.1 > HOPELESS * leader.1) {
                break;
            }
        }
        if leader.1 <= self.best.1 {
            self.best = leader;
        }
    }

    /// Tries more and more lags, and a few with those of one season ago.
    fn try_lags(&mut self) {
        if !self.search.auto_lags {
            return;
        }
        let from = self.best.0.clone();
        let periods = self.periods.iter().map(|period| period.round() as usize);
        let periods: Vec<usize> = periods.filter(|&period| period < self.max_lags).collect();
        let seasonal =
            periods.iter().flat_map(|period| (1..=SEASONS_BACK).map(move |back| back * period + 1));
        let mut counts: Vec<usize> = LAGS.into_iter().chain(seasonal).collect();
        counts.sort_unstable();
        counts.dedup_by(|later, earlier| {
            let is_next = *later > 12 && *later == *earlier + 1;
            *earlier = if is_next { *later } else { *earlier };
            is_next || later == earlier
        });
        let (mut least, mut worse) = (f64::INFINITY, 0);
        for count in counts.into_iter().filter(|&count| count <= self.max_lags).collect::<Vec<_>>()
        {
            // Lags that stop short of a season say nothing of those that reach it.
            let reaches_season = periods.contains(&count.saturating_sub(1));
            let point = self.with_lags(&from, count, None);
            let is_cheap = count <= 12 && from.design.degree == 1;
            if (worse < 3 || is_cheap || reaches_season) && self.supports(&point.design).is_some() {
                let value = self.visit(point);
                worse = if value < least { 0 } else { worse + 1 };
                least = least.min(value);
            }
        }
        for (period, (count, seasons)) in
            periods.iter().flat_map(|&period| SEASONAL.map(|order| (period, order)))
        {
            let point = self.with_lags(&from, count, Some((period, seasons)));
            if count + 1 < period
                && seasons * period + count <= self.max_lags
                && self.supports(&point.design).is_some()
            {
                self.visit(point);
            }
        }
    }

    /// `from` with `count` lags, and as many again from each of some seasons back: a seasonal autoregression.
    fn with_lags(
        &self,
        from: &Position,
        count: usize,
        seasonal: Option<(usize, usize)>,
    ) -> Position {
        let states = seasonal.map(|(period, seasons)| {
            (0..=seasons).flat_map(|back| back * period..=back * period + count).skip(1).collect()
        });
        let sets = LagSets { states, ..from.design.sets.clone() };
        let mut design = Design { lags: count, sets, ..from.design.clone() };
        if count == 0 && seasonal.is_none() {
            let Design { coupling, lag_transform, .. } = self.search.design;
            (design.coupling, design.lag_transform) = (coupling, lag_transform);
        }
        Position { design, ..from.clone() }
    }

    /// What BIC chooses of the choices that `search` leaves open, with the other terms of `base`.
    fn propose(&self, search: Search, base: &Position) -> Option<Position> {
        let search = Search {
            preprocessing: base.preprocessing.clone(),
            criterion: Some(Criterion::Bic),
            ridge: search.ridge.or(Some(0.0)),
            lasso: search.lasso.or(Some(0.0)),
            auto_seasons: false,
            auto_trend: false,
            auto_coupling: false,
            ..search
        };
        let data = self.data.slice(self.data.rows().saturating_sub(PROPOSAL.0)..self.data.rows());
        let bounds = Bounds {
            lags: self.max_lags.min(Bounds::FIRST.lags),
            input_lags: self.max_lags,
            regressors: PROPOSAL.1,
        };
        let found = run_within(&search, &data, bounds, &mut |_| {}, self.is_cancelled).ok()?;
        let chosen = found.candidates.into_iter().nth(found.chosen)?;
        Some(Position { link: chosen.link, design: chosen.design, ..base.clone() })
    }

    /// The states that may have unit roots. A season hides one, so then any may.
    fn persistent_states(&self) -> Vec<usize> {
        let means = point::means(self.data, 0..self.data.rows());
        let is_persistent = |&state: &usize| {
            let values = self.data.values().iter().skip(state).step_by(self.data.columns().width());
            let steps = values.clone().zip(values.clone().skip(1)).map(|(a, b)| (b - a).powi(2));
            let spread = values.map(|value| (value - means[state]).powi(2));
            let known = |square: &f64| !square.is_nan();
            !self.periods.is_empty()
                || steps.filter(known).sum::<f64>()
                    < 2.0 * (1.0 - PERSISTENT) * spread.filter(known).sum::<f64>()
        };
        let is_free = self.search.preprocessing.difference.is_empty();
        (0..self.data.columns().states().len()).filter(|_| is_free).filter(is_persistent).collect()
    }

    /// If the checks find noisy sensors in `chosen`, tries to model them, and gives the best such model.
    pub(super) fn try_sensors(&mut self, chosen: usize) -> Option<usize> {
        let candidate = self.candidates[chosen].clone();
        let fit = candidate.fit(self.data, self.is_cancelled).ok()?;
        let warnings = diagnose_fit(&fit, self.data).ok()?.warnings;
        warnings.iter().find(|warning| matches!(warning, Warning::SensorNoise { .. }))?;
        let mut from = Position {
            sensor_noise: true,
            path_steps: [None; 2],
            ..self.positions[chosen].clone()
        };
        from.design.coupling = self.search.design.coupling;
        let first = self.candidates.len();
        if self.search.auto_lags {
            self.walk(
                (1..=SENSOR_LAGS)
                    .map(|count| (self.with_lags(&from, count, None), 1))
                    .collect::<Vec<_>>(),
            );
        } else {
            self.visit(from);
        }
        let (sensed, plain) =
            (self.simplest(first..self.candidates.len())?, self.assessments[chosen].as_ref()?);
        self.scorer.is_near(plain, self.assessments[sensed].as_ref()?).then_some(sensed)
    }
}
