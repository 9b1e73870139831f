//! The order in which candidates are tried: one choice at a time, from the best so far.

use std::ops::RangeInclusive;

use nlds_model::{Design, Family, LagTransform, Link, Regressors, Trajectory};
use nlds_offline::Penalty;

use super::judge::{Judge, Verdict};
use super::links::{Menu, Parametric, two_digits};
use super::{Candidate, Criterion, Search, Selection};
use crate::EvalError;

const MAX_LAGS: usize = 12;
const MAX_DEGREE: usize = 5;
const MAX_ROUNDS: usize = 3;
/// The most times that the gaps around a link's best parameter are halved.
const MAX_HALVINGS: usize = 8;
/// Designs larger than this are not tried, and those over a fifth of it only while growing helps.
const MAX_REGRESSORS: usize = 600;
/// Penalties are tried on a ladder of this many rungs, with this many to a factor of 10.
const RUNGS: (usize, f64) = (24, 4.0);
/// A walk along lags or penalties ends after this many candidates in a row that do not improve.
const PATIENCE: usize = 3;

/// A candidate as the search moves through them.
#[derive(Clone)]
struct Point {
    link: Link,
    link_parameters: usize,
    design: Design,
    /// The ridge's and the lasso's rungs, from the strongest. `None` is no penalty, or a fixed one.
    rungs: [Option<usize>; 2],
}

struct Explorer<'a> {
    search: &'a Search,
    data: &'a Trajectory<'a>,
    judge: Judge<'a>,
    max_lags: usize,
    candidates: Vec<Candidate>,
    verdicts: Vec<Option<Verdict>>,
    best: (Point, f64),
    observer: &'a mut dyn FnMut(&Candidate),
}

pub fn explore<'a>(
    search: &'a Search,
    data: &'a Trajectory<'a>,
    observer: &'a mut dyn FnMut(&Candidate),
) -> Result<Selection, EvalError> {
    let mut design = search.design.clone();
    design.lags = if search.auto_lags { 1 } else { design.lags };
    design.degree = if search.auto_degree { 1 } else { design.degree };
    let max_lags = if search.auto_lags { most_lags(search, &design, data) } else { design.lags };
    let longest = Design { lags: max_lags, degree: 1, ..design.clone() };
    let skip = Regressors::new(data.columns(), &longest)?.longest_lag();
    let default = if search.is_penalised() { Criterion::Holdout } else { Criterion::Bic };
    let judge = Judge::new(data, skip, search.criterion.unwrap_or(default))?;
    if judge.judged.is_empty() {
        return Err(EvalError::NoSamples { skip });
    }
    let menu = Menu::new(judge.family, &judge.states)?;
    let link = search.link.clone().unwrap_or_else(|| menu.fixed[0].clone());
    let start = Point { link, link_parameters: 0, design, rungs: [None; 2] };
    let (candidates, verdicts, best) = (Vec::new(), Vec::new(), (start.clone(), f64::INFINITY));
    let mut explorer =
        Explorer { search, data, judge, max_lags, candidates, verdicts, best, observer };

    // A weak penalty can fit as many regressors as samples exactly, which is no scale to judge by.
    if search.ridge.is_some() && search.lasso.is_some() {
        explorer.visit(start);
    }
    let fixed_degree = search.design.degree..=search.design.degree;
    let degrees = if search.auto_degree { 1..=MAX_DEGREE } else { fixed_degree };
    for round in 0..MAX_ROUNDS {
        let before = explorer.best.1;
        explorer.try_penalties();
        // A polynomial can imitate a link, at far greater cost, so links get the first try.
        if round == 0 && search.auto_degree && search.link.is_none() {
            explorer.try_designs(1..=1);
            explorer.try_links(&menu);
        }
        explorer.try_designs(degrees.clone());
        explorer.try_links(&menu);
        if explorer.best.1 >= before {
            break;
        }
    }
    explorer.choose()
}

/// The most lags that leave four fifths of the samples, and enough of them per regressor.
fn most_lags(search: &Search, design: &Design, data: &Trajectory<'_>) -> usize {
    let samples = |lags: usize| {
        data.segments().iter().map(|segment| segment.rows.len().saturating_sub(lags)).sum::<usize>()
    };
    let fits = |&lags: &usize| {
        5 * samples(lags) >= 4 * samples(1)
            && is_supported(search, &Design { lags, ..design.clone() }, data, samples(lags))
    };
    (2..=MAX_LAGS).take_while(fits).last().unwrap_or(1)
}

fn is_supported(search: &Search, design: &Design, data: &Trajectory<'_>, samples: usize) -> bool {
    let most = MAX_REGRESSORS.min(if search.is_penalised() { samples } else { samples / 3 });
    Regressors::new(data.columns(), design).is_ok_and(|regressors| regressors.count() <= most)
}

impl Explorer<'_> {
    /// The value at `point`, which is infinite if it cannot be fitted.
    fn visit(&mut self, point: Point) -> f64 {
        let (link, design, penalty) =
            (point.link.clone(), point.design.clone(), self.penalty(&point));
        let same = |tried: &&Candidate| {
            tried.link == link && tried.design == design && tried.penalty == penalty
        };
        if let Some(tried) = self.candidates.iter().find(same) {
            return tried.value.clone().unwrap_or(f64::INFINITY);
        }
        let mut candidate =
            Candidate { link, design, penalty, parameters: 0.0, value: Ok(f64::INFINITY) };
        let verdict = self.judge.judge(&candidate, point.link_parameters);
        candidate.value = verdict.as_ref().map(|verdict| verdict.value).map_err(Clone::clone);
        candidate.parameters = verdict.as_ref().map_or(0.0, |verdict| verdict.parameters);
        let value = candidate.value.clone().unwrap_or(f64::INFINITY);
        (self.observer)(&candidate);
        self.candidates.push(candidate);
        self.verdicts.push(verdict.ok());
        if value < self.best.1 {
            self.best = (point, value);
        }
        value
    }

    /// Visits points in order while they keep improving, or are marked as cheap. Returns the best value.
    fn walk(&mut self, points: impl IntoIterator<Item = (Point, bool)>) -> f64 {
        let (mut least, mut worse) = (f64::INFINITY, 0);
        for (point, cheap) in points {
            if worse >= PATIENCE && !cheap {
                break;
            }
            let value = self.visit(point);
            worse = if value <= least { 0 } else { worse + 1 };
            least = least.min(value);
        }
        least
    }

    /// The strongest rung shrinks every weight to about nothing, for this link and this data.
    fn penalty(&self, point: &Point) -> Penalty {
        let states = &self.judge.states;
        let slope =
            |mean| point.link.inverse(mean).map_or(1.0, |argument| point.link.slope(argument));
        let tops = [
            30.0 * states.iter().map(|state| slope(state.mean)).sum::<f64>() / states.len() as f64,
            states.iter().map(|state| state.spread).fold(0.0, f64::max),
        ];
        let [ridge, lasso] =
            [(0, self.search.ridge), (1, self.search.lasso)].map(|(which, fixed)| {
                let on_ladder = point.rungs[which]
                    .map(|rung| two_digits(tops[which] * 0.1_f64.powf(rung as f64 / RUNGS.1)));
                fixed.or(on_ladder).unwrap_or(0.0)
            });
        Penalty { ridge, lasso }
    }

    fn try_penalties(&mut self) {
        for (which, fixed) in [self.search.ridge, self.search.lasso].into_iter().enumerate() {
            if fixed.is_none() {
                let from = self.best.0.clone();
                let at = |rung| {
                    let mut point = from.clone();
                    point.rungs[which] = rung;
                    point
                };
                // The first rungs can be all alike, with every weight at zero.
                self.walk((0..RUNGS.0).map(|rung| (at(Some(rung)), rung as f64 <= RUNGS.1)));
                self.visit(at(None));
            }
        }
    }

    fn try_designs(&mut self, degrees: RangeInclusive<usize>) {
        let (search, data, from) = (self.search, self.data, self.best.0.clone());
        let lags =
            if search.auto_lags { 1..=self.max_lags } else { from.design.lags..=from.design.lags };
        let samples = self.judge.fitted.len();
        let (mut least, mut worse) = (f64::INFINITY, 0);
        for degree in degrees {
            let designs = lags.clone().map(|lags| Design { lags, degree, ..from.design.clone() });
            let points = designs
                .take_while(|design| is_supported(search, design, data, samples))
                .map(|design| {
                    let count = Regressors::new(data.columns(), &design)
                        .map_or(usize::MAX, |regressors| regressors.count());
                    (Point { design, ..from.clone() }, count <= MAX_REGRESSORS / 5)
                });
            let value = self.walk(points);
            // An odd system gains nothing at degree 2, so one degree without gain is not the end.
            worse = if value < least { 0 } else { worse + 1 };
            least = least.min(value);
            if worse == 2 {
                break;
            }
        }
    }

    fn try_links(&mut self, menu: &Menu) {
        if self.search.link.is_some() {
            return;
        }
        let mut from = self.best.0.clone();
        (from.link_parameters, from.design.lag_transform) = (0, self.search.design.lag_transform);
        for link in menu.fixed.clone() {
            self.visit(Point { link, ..from.clone() });
        }
        if from.design.lags > 0
            && self.judge.states.iter().all(|state| state.least >= 0.0)
            && self.judge.family != Family::Bernoulli
        {
            let design = Design { lag_transform: LagTransform::Log1p, ..from.design.clone() };
            self.visit(Point { link: Link::exp(), design, ..from.clone() });
        }
        for family in menu.parametric.clone() {
            self.tune(family, &from);
        }
    }

    /// Tries the family's grid, and then halves the gaps on both sides of the best. It goes on to two
    /// digits while the data can tell the best from its neighbours, and as much gain again would lead.
    fn tune(&mut self, Parametric { make, mut grid }: Parametric, from: &Point) {
        let limits = [grid[0], grid[grid.len() - 1]];
        for round in 0..=MAX_HALVINGS {
            let value_at = |parameter: &f64| match make(*parameter) {
                Ok(link) if !limits.contains(parameter) => {
                    self.visit(Point { link, link_parameters: 1, ..from.clone() })
                }
                _ => f64::INFINITY,
            };
            let values: Vec<f64> = grid.iter().map(value_at).collect();
            let best = (1..grid.len() - 1).min_by(|&a, &b| values[a].total_cmp(&values[b]));
            let Some(best) = best.filter(|&best| values[best].is_finite()) else { return };
            let sides = [values[best - 1], values[best + 1]].into_iter().filter(|v| v.is_finite());
            let rise = sides.fold(0.0, |rise: f64, side| rise.max(side - values[best]));
            let may_lead = values[best] - rise <= self.best.1;
            if round > 0 && (!may_lead || self.judge.is_negligible(rise)) {
                return;
            }
            let [low, middle, high] = [grid[best - 1], grid[best], grid[best + 1]];
            let [below, above] = [low, high].map(|end| two_digits(end.midpoint(middle)));
            grid = vec![low, below, middle, above, high];
            grid.dedup();
        }
    }

    fn choose(self) -> Result<Selection, EvalError> {
        let judged = || {
            self.verdicts
                .iter()
                .enumerate()
                .filter_map(|(index, verdict)| Some((index, verdict.as_ref()?)))
        };
        let best = judged().min_by(|a, b| a.1.value.total_cmp(&b.1.value));
        // Of two with as many parameters the linear one is simpler, and after that the better one wins.
        let rank = |&(index, verdict): &(usize, &Verdict)| {
            [
                verdict.parameters,
                f64::from(!self.candidates[index].link.is_identity()),
                verdict.value,
            ]
        };
        let tied = judged()
            .filter(|(_, verdict)| best.is_some_and(|(_, best)| self.judge.ties(best, verdict)));
        let simplest =
            tied.min_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal));
        let Some((chosen, _)) = simplest else {
            let cause = self.candidates.into_iter().find_map(|candidate| candidate.value.err());
            return Err(
                cause.map_or(EvalError::NoSamples { skip: self.max_lags }, EvalError::NoCandidate)
            );
        };
        Ok(Selection {
            candidates: self.candidates,
            chosen,
            criterion: self.judge.criterion,
            samples: self.judge.judged.len(),
        })
    }
}
