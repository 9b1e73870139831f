//! Tests that are made in a fit with more lags than the model has.
//!
//! Lags that are fitted but not tested soak up correlated residuals, and leave the tested weights
//! with their usual law beside a unit root (Toda and Yamamoto 1995). A state's own older lags also
//! expose a column that only echoes them, which leaves no trace in the residuals.

use std::collections::BTreeMap;

use nlds_model::{Factor, Regressors};

use super::analysis::{Analysis, EquationInference, Withheld};
use super::conservative::{Provisional, UNREMARKABLE, assess, weaker};
use super::hypothesis::DriverTest;
use crate::FitError;
use crate::minimum::Minimum;
use crate::regression::Regression;

/// The most lags that a test adds to a model's own: twice those at which residuals are checked.
pub const MOST_EXTRA_LAGS: usize = 16;
/// The extra lags that are tried in turn.
const EXTRA_LAGS: [usize; 5] = [1, 2, 4, 8, MOST_EXTRA_LAGS];
/// Beyond the first, extra lags may bring the regressors to this many, which keeps their fits quick.
const MOST_REGRESSORS: usize = 600;
/// They must leave this fraction of the degrees of freedom.
const KEPT_DEGREES: f64 = 0.5;
/// A finding must survive this many more of its target's own lags.
const OWN_LAGS: usize = 2;
/// It has if it keeps this fraction of its statistic, as it does by chance when they do not matter.
const SURVIVING: f64 = 0.7;
/// That takes a fit per state, so it is done while samples × regressors² × states is under this.
/// In a longer record, an echo shows in the residuals.
const ECHO_WORK: f64 = 1e7;

/// Fits a regression as the model itself was fitted.
pub type Refit<'a> = &'a dyn for<'r> Fn(Regression<'r>) -> Result<Minimum<'r>, FitError>;

/// Makes each deferred test with the fewest extra lags under which it holds, or withholds it.
pub fn complete(
    minimum: &Minimum<'_>,
    mut found: Vec<Provisional>,
    refit: Refit<'_>,
) -> Result<Vec<EquationInference>, FitError> {
    let (regression, regressors) =
        (&minimum.problem.regression, &minimum.problem.regression.regressors);
    let mut longest: BTreeMap<usize, usize> =
        regression.states.iter().map(|&state| (state, 0)).collect();
    for factor in (0..regressors.count()).flat_map(|term| regressors.factors(term)) {
        let column = factor.column().filter(|&at| at < regressors.columns().recorded_width());
        if let Some(lag) = column.map(|column| longest.entry(column).or_default()) {
            *lag = factor.lag().max(*lag);
        }
    }
    let beyond = |column: usize, extra: usize| {
        let last = longest[&column];
        (last + 1..=last + extra).map(move |lag| Factor::Lagged { column, lag })
    };

    let work = regression.count() * (regressors.count().pow(2) * found.len()) as f64;
    for Provisional { inference, .. } in found.iter_mut().filter(|_| work < ECHO_WORK) {
        let target = regression.states[inference.equation];
        let is_finding = |test: &DriverTest| test.source != target && test.p_value < UNREMARKABLE;
        if longest[&target] > 0 && inference.tests.iter().any(is_finding) {
            let longer =
                assess_longer(minimum, vec![target], beyond(target, OWN_LAGS).collect(), refit)?;
            for again in longer.into_iter().flatten().flat_map(|one| one.inference.tests) {
                let same = inference
                    .tests
                    .iter_mut()
                    .find(|test| test.source == again.source && is_finding(test));
                same.filter(|test| again.statistic < SURVIVING * test.statistic)
                    .into_iter()
                    .for_each(|test| *test = weaker(*test, again));
            }
        }
    }

    for extra_lags in EXTRA_LAGS {
        let mut open: Vec<&mut Provisional> =
            found.iter_mut().filter(|one| !one.deferred.is_empty()).collect();
        let extra: Vec<Factor> =
            longest.keys().flat_map(|&column| beyond(column, extra_lags)).collect();
        if open.is_empty() || (extra_lags > 1 && regressors.count() + extra.len() > MOST_REGRESSORS)
        {
            break;
        }
        let states = open.iter().map(|one| regression.states[one.inference.equation]).collect();
        let Some(longer) = assess_longer(minimum, states, extra, refit)? else { break };
        for Provisional { inference, deferred } in longer {
            let one = &mut open[inference.equation];
            let answers =
                inference.tests.into_iter().filter(|test| one.deferred.contains(&test.source));
            one.inference.tests.extend(answers.map(|test| DriverTest { extra_lags, ..test }));
            one.deferred.retain(|source| deferred.contains(source));
        }
    }
    let close = |Provisional { mut inference, deferred }| {
        inference.withheld.extend((!deferred.is_empty()).then_some(Withheld::Tests));
        inference
    };
    Ok(found.into_iter().map(close).collect())
}

/// The tests for `states` with the `extra` terms fitted too. `None` if there is no such fit to be had.
fn assess_longer(
    minimum: &Minimum<'_>,
    states: Vec<usize>,
    extra: Vec<Factor>,
    refit: Refit<'_>,
) -> Result<Option<Vec<Provisional>>, FitError> {
    let (regression, named) = (&minimum.problem.regression, &minimum.problem.regression.regressors);
    let terms = (0..named.count()).map(|term| named.factors(term).collect());
    let terms = terms.chain(extra.into_iter().map(|factor| vec![factor])).collect();
    let Ok(regressors) = Regressors::from_terms(named.columns(), named.lag_transform(), terms)
    else {
        return Ok(None);
    };
    let source = regression.source.with_longer_lags(regressors.clone())?;
    let (samples, family) = (source.extent().samples, Some(minimum.problem.preconditioner.family));
    if (samples as f64 - regressors.count() as f64) < KEPT_DEGREES * minimum.degrees_of_freedom() {
        return Ok(None);
    }
    match refit(Regression {
        source: &*source,
        span: 0..samples,
        regressors,
        states,
        family,
        ..regression.clone()
    }) {
        Ok(longer) => assess(&Analysis::new(&longer, named.count()), true).map(Some),
        Err(error @ FitError::Source(_)) => Err(error),
        Err(_) => Ok(None),
    }
}
