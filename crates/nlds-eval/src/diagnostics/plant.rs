//! Checks of a model that was fitted by its free run.

use nlds_model::{Dynamics, Trajectory};
use nlds_statespace::{Filtered, PlantFit};

use super::residuals::Residuals;
use super::whiteness::{self, Spent};
use super::{Diagnostics, MAX_VALUES, MIN_SAMPLES, Warning, stability};
use crate::EvalError;
use crate::samples::{default_skip, samples_of, spread};

/// Inputs that leave this fraction of an output's deviation explain under half of its variance.
const UNEXPLAINED: f64 = 0.7;
/// Held-out errors this many times the training errors are not chance.
const GENERALISATION_GAP: f64 = 2.0;
/// Errors below this fraction of the outputs' deviation are rounding, whatever their ratio.
const ROUNDING: f64 = 1e-6;

/// Checks a fit to `data`: how it runs on held-out rows, and whether it is stable.
///
/// Correlated residuals are measured but raise no warning, since a free run does not rely on white ones.
pub fn diagnose_plant(fit: &PlantFit, data: &Trajectory<'_>) -> Result<Diagnostics, EvalError> {
    let (plant, columns) = (&fit.plant, fit.plant.columns());
    let data = &*data.preprocessed(columns.preprocessing())?;
    let filtered = Filtered::of_dynamics(plant, data)?;
    let all = samples_of(plant, &filtered.states, default_skip(plant, data))?;
    let samples = spread(&all, (MAX_VALUES / columns.states().len()).max(MIN_SAMPLES));
    let Residuals { standardised, excess_kurtosis, .. } =
        Residuals::innovations(&filtered, data, [&all, &samples]);
    let weights = &plant.errors().weights;
    let lags = weights.iter().map(Vec::len).max().unwrap_or(0);
    let correlations = |states: &[usize]| states.iter().map(|&state| weights[state].len()).sum();
    let share = samples.len() as f64 / all.len() as f64;
    let spent = Spent { lags, terms: lags, share, correlations: &correlations };
    let autocorrelation = whiteness::autocorrelation(&spent, &standardised, &samples);
    let whiteness = whiteness::test(&spent, &standardised, &autocorrelation, &samples);
    let (growth, unstable) = stability::assess(plant, &samples);

    let poor = (0..weights.len()).filter(|&state| fit.held_out_fraction[state] > UNEXPLAINED);
    let poor = Some(columns.states_at(poor)).filter(|states| !states.is_empty());
    let chosen = fit.tried.iter().filter(|tried| tried.chosen);
    let ratio = chosen
        .map(|tried| tried.held_out / tried.training.max(ROUNDING))
        .fold(f64::INFINITY, f64::min);
    let warnings = [
        poor.map(|states| Warning::Unexplained { states }),
        (ratio > GENERALISATION_GAP).then_some(Warning::GeneralisationGap { ratio }),
        fit.drifts.then_some(Warning::Drifts).or(unstable),
    ];
    Ok(Diagnostics {
        samples: samples.len(),
        exact: Vec::new(),
        whiteness,
        autocorrelation,
        excess_kurtosis,
        growth,
        responsive_fraction: vec![1.0; weights.len()],
        observed_link: Vec::new(),
        tested_sensors: false,
        tested_levels: false,
        warnings: warnings.into_iter().flatten().collect(),
    })
}
