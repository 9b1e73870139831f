//! How far a search goes on some data, and where it starts.

use super::{IsCancelled, PLENTY, Position, Stepwise};
use crate::EvalError;
use crate::select::candidates::CandidateLinks;
use crate::select::scorer::Scorer;
use crate::select::validation::Validation;
use crate::select::{Candidate, Criterion, Limit, Search, Selection, periods};
use nlds_model::{Coupling, Design, Regressors, Samples, Trajectory};

/// A search by use sees this many of the latest rows. The winner is fitted on all.
const MOST_ROWS: usize = 1 << 17;
/// A season must come round this often.
const LEAST_CYCLES: f64 = 2.0;

/// How far a search goes.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub lags: usize,
    pub input_lags: usize,
    /// Those of one state. Designs with over a fifth of them are tried only while growing helps.
    pub regressors: usize,
}

impl Bounds {
    pub const FIRST: Self = Self { lags: 12, input_lags: 48, regressors: 600 };
    /// A search that ends at its bound on the lags is made again with this many times as many.
    const WIDENING: usize = 4;
}

pub fn run(
    search: &Search,
    data: &Trajectory<'_>,
    observer: &mut dyn FnMut(&Candidate),
    is_cancelled: IsCancelled<'_>,
) -> Result<Selection, EvalError> {
    if search.criterion.is_some_and(Criterion::is_by_use) {
        let latest = data.slice(data.rows().saturating_sub(MOST_ROWS)..data.rows());
        // A plant that needs more lags than this is better served by hidden states.
        let is_plant = search.criterion == Some(Criterion::FreeRun);
        let lags = if is_plant { Bounds::FIRST.input_lags } else { Bounds::FIRST.regressors };
        let bounds = Bounds { lags, ..Bounds::FIRST };
        return run_within(search, &latest, bounds, observer, is_cancelled);
    }
    let mut bounds = Bounds::FIRST;
    let mut selection = run_within(search, data, bounds, observer, is_cancelled)?;
    loop {
        let wider = |limit: Limit, bound: usize| {
            bound * if selection.limits.contains(&limit) { Bounds::WIDENING } else { 1 }
        };
        let lags = wider(Limit::Lags(bounds.lags), bounds.lags);
        let input_lags = wider(Limit::InputLags(bounds.input_lags), bounds.input_lags);
        if (lags, input_lags) == (bounds.lags, bounds.input_lags) {
            return Ok(selection);
        }
        bounds = Bounds { lags, input_lags, ..bounds };
        selection = run_within(search, data, bounds, observer, is_cancelled)?;
    }
}

pub fn run_within<'a>(
    search: &'a Search,
    data: &'a Trajectory<'a>,
    bounds: Bounds,
    observer: &'a mut dyn FnMut(&Candidate),
    is_cancelled: IsCancelled<'a>,
) -> Result<Selection, EvalError> {
    let default = if search.is_penalised() { Criterion::Holdout } else { Criterion::Bic };
    let criterion = search.criterion.unwrap_or(default);
    let mut design = search.design.clone();
    design.lags =
        if search.auto_lags { 1 + usize::from(criterion.is_by_use()) } else { design.lags };
    design.degree = if search.auto_degree { 1 } else { design.degree };
    let modelled = data.preprocessed(&search.preprocessing)?;
    let periods = if search.auto_seasons { candidate_periods(search, data) } else { Vec::new() };
    let least = Regressors::new(modelled.columns(), &design)?;
    let period =
        search.preprocessing.seasons.iter().map(|season| season.period).chain(periods.clone());
    let period = period.reduce(f64::min).map(|period| period.round() as usize);
    let mut validation = (criterion.is_by_use())
        .then(|| Validation::new(data, criterion, [least.longest_lag(), bounds.lags], period))
        .transpose()?;
    let read =
        Vec::from_iter(periods.iter().copied().filter(|period| !search.periods.contains(period)));
    validation.iter_mut().for_each(|validation| validation.remeasure(&read));

    let affordable = |most| affordable_lag(&modelled, most);
    let (max_lags, max_input_lag, skip) = match &validation {
        Some(validation) => (validation.reach, validation.reach, 0),
        None => {
            let count = |lags| {
                let design = Design { lags, degree: 1, ..design.clone() };
                regressors_per_state(data, &design, bounds.regressors, usize::MAX)
                    .filter(|&count| count <= allowed(search, data.rows().saturating_sub(lags)))
            };
            let most =
                (2..=affordable(bounds.lags)).take_while(|&lags| count(lags).is_some()).last();
            let max_lags = if search.auto_lags { most.unwrap_or(1) } else { design.lags };
            let longest = Design { lags: max_lags, degree: 1, ..design.clone() };
            let max_input_lag =
                if search.auto_input_lags { affordable(bounds.input_lags) } else { 0 };
            let skip =
                Regressors::new(modelled.columns(), &longest)?.longest_lag().max(max_input_lag);
            (max_lags, max_input_lag, skip)
        }
    };
    let scorer =
        Scorer::new(data, &modelled, &design, (criterion, skip), search.family, validation)?;
    if scorer.scored.is_empty() {
        return Err(EvalError::NoSamples { skip: skip.max(least.longest_lag()) });
    }
    let links = CandidateLinks::new(scorer.family, search.family.is_some(), &scorer.states)?;
    let is_plentiful = scorer.fitted.len() >= PLENTY * least.count();
    let start = Position {
        link: search.link.clone().unwrap_or_else(|| links.fixed[0].clone()),
        link_parameters: 0,
        design,
        preprocessing: search.preprocessing.clone(),
        sensor_noise: search.sensor_noise == Some(true),
        path_steps: [None; 2],
    };
    let mut stepwise = Stepwise {
        search,
        data,
        scorer,
        max_lags,
        max_input_lag,
        max_regressors: bounds.regressors,
        periods,
        candidates: Vec::new(),
        positions: Vec::new(),
        assessments: Vec::new(),
        best: (start.clone(), f64::INFINITY),
        observer,
        is_cancelled,
    };
    match criterion.is_by_use() {
        true => stepwise.run_by_use(&start, &links),
        false => stepwise.run_by_steps(start, &links, is_plentiful),
    }
    stepwise.choose()
}

/// The clock's periods that the data has room for, and any others that it shows.
fn candidate_periods(search: &Search, data: &Trajectory<'_>) -> Vec<f64> {
    let longest = data.trials().map(|trial| trial.rows.len()).fold(0, usize::max) as f64;
    let mut found = search.periods.clone();
    found.retain(|&period| period >= 2.0 && LEAST_CYCLES * period <= longest);
    for period in periods::periods(data) {
        // The record cannot tell it from a harmonic of another that slips under a cycle against it.
        let is_harmonic = |known: &f64| {
            let order = (known / period).round().clamp(1.0, 12.0);
            (order / known - period.recip()).abs() * longest.min(4096.0) < 1.0
        };
        found.extend((!found.iter().any(is_harmonic)).then_some(period));
    }
    found.retain(|period| search.preprocessing.seasons.iter().all(|given| given.period != *period));
    found
}

/// The longest lag up to `most` that leaves four fifths of the samples.
fn affordable_lag(data: &Trajectory<'_>, most: usize) -> usize {
    let lengths: Vec<_> = Samples::segments_of(data).map(|segment| segment.rows.len()).collect();
    let samples = |lags| lengths.iter().map(|length| length.saturating_sub(lags)).sum::<usize>();
    (2..=most).take_while(|&lags| 5 * samples(lags) >= 4 * samples(1)).last().unwrap_or(1)
}

/// A state may have a regressor for every three samples, or with a penalty for each.
pub fn allowed(search: &Search, samples: usize) -> usize {
    if search.is_penalised() && !search.criterion.is_some_and(Criterion::is_by_use) {
        samples
    } else {
        samples / 3
    }
}

/// The most regressors that a state has in `design`, unless they are over either limit.
pub fn regressors_per_state(
    data: &Trajectory<'_>,
    design: &Design,
    bound: usize,
    allowed: usize,
) -> Option<usize> {
    let regressors = Regressors::new(data.columns(), design).ok()?;
    let count = match design.coupling {
        Coupling::Full => regressors.count(),
        _ => regressors.own_terms().iter().map(Vec::len).max()?,
    };
    (count <= bound.min(allowed)).then_some(count)
}
