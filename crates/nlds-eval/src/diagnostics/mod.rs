//! Checks of a model against the data that it was fitted to.

mod auxiliary;
mod levels;
mod link_fit;
mod plant;
mod residuals;
mod sensor;
mod stability;
mod tails;
mod warning;
mod whiteness;

pub use link_fit::LinkPoint;
use nlds_model::{Dynamics, Family, Model, Samples, Trajectory};
use nlds_offline::Fit;
pub use plant::diagnose_plant;
pub(crate) use stability::runs_away;
pub use warning::Warning;
pub use whiteness::Whiteness;

use self::residuals::Residuals;
use crate::samples::{samples_of, spread};
use crate::{EvalError, filtered};

/// Most checks look at up to this many values in all, and at no fewer than `MIN_SAMPLES`.
const MAX_VALUES: usize = 1 << 16;
const MIN_SAMPLES: usize = 4096;
/// A test fails below this p-value.
const SIGNIFICANCE: f64 = 0.01;
/// One that refutes the weights takes their intervals away, so it fails only below this.
const REFUTING: f64 = 0.005;
/// Tails are heavy above this excess kurtosis, which is Student-t's at 6 degrees of freedom.
const HEAVY_KURTOSIS: f64 = 3.0;
/// A state needs this many samples per weight where its link responds.
const SAMPLES_PER_WEIGHT: f64 = 10.0;
/// A link that responds at this fraction of the samples is not flat, however few they are.
const RESPONSIVE_ENOUGH: f64 = 0.25;

/// What the residuals and the weights say about a model. Lists have a value per state.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Diagnostics {
    /// How many samples were examined, in stretches spread over the data. The kurtosis is of all.
    pub samples: usize,
    /// The states that are fitted exactly. Their residuals are rounding, and are not examined.
    pub exact: Vec<String>,
    /// The portmanteau test, unless the segments are too short for it.
    pub whiteness: Option<Whiteness>,
    /// Each state's residual autocorrelation at lags 1, 2 and so on.
    pub autocorrelation: Vec<Vec<f64>>,
    /// The residuals' kurtosis less 3, which is 0 for Gaussian noise.
    pub excess_kurtosis: Vec<f64>,
    /// The factor by which a small disturbance grows per step: below 1 in a stable system.
    /// A chaotic one is bounded with more, and gets no warning.
    pub growth: f64,
    /// The mean of the link's slope, as a fraction of its greatest slope.
    pub responsive_fraction: Vec<f64>,
    /// For each group, the mean state against the mean linear predictor, in bins of the latter.
    pub observed_link: Vec<Vec<LinkPoint>>,
    /// Whether the test for sensor noise was made. It needs lags, Gaussian states and enough samples.
    pub tested_sensors: bool,
    /// Whether the trials' levels were compared. That needs several trials, and enough samples.
    pub tested_levels: bool,
    /// The checks that failed, the gravest first.
    pub warnings: Vec<Warning>,
}

/// Checks `model` on `data`. Residuals of counts and events are divided by their standard deviations.
pub fn diagnose(model: &Model, data: &Trajectory<'_>) -> Result<Diagnostics, EvalError> {
    examine(model, data, None)
}

/// [`diagnose`] for a fit to `data`, which knows its exact states and its unbounded weights.
pub fn diagnose_fit(fit: &Fit, data: &Trajectory<'_>) -> Result<Diagnostics, EvalError> {
    Ok(examine(&fit.model, data, Some(fit))?.noting_unbounded(fit))
}

fn examine(
    model: &Model,
    data: &Trajectory<'_>,
    fit: Option<&Fit>,
) -> Result<Diagnostics, EvalError> {
    let data = &*data.preprocessed(model.columns().preprocessing())?;
    let filtered = filtered::filter(model, data)?;
    let all = samples_of(model, filtered.as_ref().map_or(data, |found| &found.states), 0)?;
    let samples = spread(&all, (MAX_VALUES / model.regressors().states()).max(MIN_SAMPLES));
    let stability = || stability::assess(model, &samples);
    let rest = || {
        let residuals = match &filtered {
            Some(found) => Residuals::innovations(found, data, [&all, &samples]),
            None => Residuals::pearson(model, [&all, &samples]),
        };
        Diagnostics::of_residuals(model, data, [&all, &samples], residuals, fit)
    };
    let (mut diagnostics, (growth, warning)) =
        if samples.is_shared() { rayon::join(rest, stability) } else { (rest(), stability()) };
    diagnostics.growth = growth;
    diagnostics.warnings.extend(warning);
    Ok(diagnostics)
}

impl Diagnostics {
    /// The size that 95% of the autocorrelations stay under if the residuals are white.
    pub fn chance_correlation(&self) -> f64 {
        1.96 / (self.samples as f64).sqrt()
    }

    /// Whether a check found that the weights are not the system's, and serve only to predict.
    pub fn refutes_weights(&self) -> bool {
        self.warnings.iter().any(Warning::refutes_weights)
    }

    /// These checks of `fit`, with the unbounded weights that it now knows of. Standard errors can find more.
    pub fn noting_unbounded(mut self, fit: &Fit) -> Self {
        let regressors = fit.model.regressors();
        let name = |&(state, term): &(usize, usize)| {
            format!("{} on {}", regressors.name(term), regressors.columns().states()[state])
        };
        let weights: Vec<String> = fit.unbounded.iter().map(name).collect();
        self.warnings.retain(|warning| !matches!(warning, Warning::Unbounded { .. }));
        self.warnings.extend((!weights.is_empty()).then_some(Warning::Unbounded { weights }));
        self
    }

    /// Everything but stability.
    fn of_residuals(
        model: &Model,
        data: &Trajectory<'_>,
        [all, samples]: [&Samples<'_>; 2],
        Residuals { observed, predictors, standardised: mut residuals, mut excess_kurtosis }: Residuals,
        fit: Option<&Fit>,
    ) -> Self {
        let (exact, fitted) = fit.map_or((&[][..], all.len()), |fit| (&fit.exact, fit.samples));
        for &state in exact {
            residuals[state].fill(0.0);
            excess_kurtosis[state] = 0.0;
        }
        let spent = whiteness::Spent {
            lags: model.regressors().state_lags(),
            terms: model.groups().iter().map(|group| group.terms.len()).fold(0, usize::max),
            share: (samples.len() as f64 / fitted as f64).min(1.0),
            correlations: &|states| whiteness::fitted_lags(model, states),
        };
        let autocorrelation = whiteness::autocorrelation(&spent, &residuals, samples);
        let varies = |&state: &usize| residuals[state].iter().any(|&value| value != 0.0);
        let noisy: Vec<usize> = (0..residuals.len()).filter(varies).collect();
        let sensors = || sensor::test(model, data, &by_suspicion(model, &noisy, &autocorrelation));
        let others = || {
            let observe = |group| link_fit::observe(group, &predictors, &observed);
            let whiteness = whiteness::test(&spent, &residuals, &autocorrelation, samples);
            (
                whiteness,
                levels::test(model, samples, &noisy),
                model.groups().iter().map(observe).collect(),
            )
        };
        let (sensors, (whiteness, levels, observed_link)) =
            if samples.is_shared() { rayon::join(sensors, others) } else { (sensors(), others()) };
        // A line through a curve leaves residuals that look like a sensor's noise.
        let bends =
            |&state: &usize| link_fit::bends(&predictors[state], &residuals[state], noisy.len());
        let is_suspect =
            model.is_linear() && sensors.as_ref().is_some_and(|found| !found.is_empty());
        let curved = is_suspect.then(|| noisy.iter().copied().filter(bends).collect());

        let responsive =
            |state| link_fit::responsive_fraction(model.group_of(state), &predictors[state]);
        let mut found = Self {
            samples: samples.len(),
            exact: model.columns().states_at(exact.iter().copied()),
            whiteness,
            autocorrelation,
            excess_kurtosis,
            growth: f64::NAN,
            responsive_fraction: (0..predictors.len()).map(responsive).collect(),
            observed_link,
            tested_sensors: sensors.is_some(),
            tested_levels: levels.is_some(),
            warnings: Vec::new(),
        };
        found.warnings = found.failures(model, all.len(), &residuals, [levels, curved, sensors]);
        found
    }

    fn failures(
        &self,
        model: &Model,
        all_samples: usize,
        residuals: &[Vec<f64>],
        [levels, curved, sensors]: [Option<Vec<usize>>; 3],
    ) -> Vec<Warning> {
        let named =
            |states: Vec<usize>| (!states.is_empty()).then(|| model.columns().states_at(states));
        let states_where = |fails: &dyn Fn(usize) -> bool| {
            named((0..model.regressors().states()).filter(|&state| fails(state)).collect())
        };
        // Gaussian data's excess kurtosis has a variance of 24 / n, and five deviations are not chance.
        let heavy = HEAVY_KURTOSIS.max(5.0 * (24.0 / all_samples as f64).sqrt());
        let is_heavy = |state| {
            model.family_of(state) == Family::Gaussian && self.excess_kurtosis[state] > heavy
        };
        // One wrong value spoils the residuals that its lags reach, so those are not compared.
        let is_volatile =
            |state: usize| tails::come_in_spells(&residuals[state], model.longest_lag() + 1);
        let is_flat = |state| {
            let needed = SAMPLES_PER_WEIGHT * model.group_of(state).terms.len() as f64;
            self.responsive_fraction[state] < (needed / all_samples as f64).min(RESPONSIVE_ENOUGH)
        };
        // Levels that differ look like sensor noise, and both leave correlated residuals. Only the
        // first cause is named, since the advice for the others would mislead.
        let correlated = self.whiteness.filter(|test| test.robust_p_value < SIGNIFICANCE);
        let cause = (levels.and_then(named).map(|states| Warning::TrialLevels { states }))
            .or_else(|| curved.and_then(named).map(|states| Warning::NonLinear { states }))
            .or_else(|| sensors.and_then(named).map(|states| Warning::SensorNoise { states }))
            .or_else(|| Some(Warning::Correlated(correlated?)));
        let warnings = [
            cause,
            states_where(&|state| is_heavy(state) && !is_volatile(state))
                .map(|states| Warning::HeavyTails { states }),
            states_where(&|state| is_heavy(state) && is_volatile(state))
                .map(|states| Warning::ChangingVariance { states }),
            states_where(&is_flat).map(|states| Warning::FlatLink { states }),
        ];
        warnings.into_iter().flatten().collect()
    }
}

/// The Gaussian ones of `states`, from the one whose residuals are most correlated with their past.
/// A model that has sensors leaves none to suspect.
fn by_suspicion(model: &Model, states: &[usize], autocorrelation: &[Vec<f64>]) -> Vec<usize> {
    let mut states = states.to_vec();
    states
        .retain(|&state| model.family_of(state) == Family::Gaussian && model.filtered().is_none());
    let reach = model.regressors().state_lags() + 1;
    let size = |state: usize| autocorrelation[state].iter().take(reach).map(|r| r * r).sum::<f64>();
    states.sort_by(|&a, &b| size(b).total_cmp(&size(a)));
    states
}
