//! The checks of a fit: their verdict, and their figures.

use nlds_eval::{Diagnostics, Warning, Whiteness};

use super::section::Section;
use super::words::{list, number, p_value};

/// What the checks found. `is_withheld` if that cost the fit its intervals and tests.
pub fn verdict(diagnostics: &Diagnostics, is_withheld: bool) -> Section {
    Section::new("Verdict").lines(findings(diagnostics, is_withheld))
}

/// The same as sentences.
pub fn findings(diagnostics: &Diagnostics, is_withheld: bool) -> Vec<String> {
    let Diagnostics { exact, warnings, excess_kurtosis, .. } = diagnostics;
    let exact = (!exact.is_empty()).then(|| {
        let which = if exact.len() < excess_kurtosis.len() {
            format!(" for {}", list(exact))
        } else {
            "".into()
        };
        format!("The fit is exact{which}: only rounding is left, so there is nothing to test.")
    });
    let withheld = "Intervals and tests are withheld, since they would not hold. To see them anyway, ask with --errors conservative.";
    let passed = warnings.is_empty().then(|| "No check failed.".into());
    let failed = warnings.iter().map(advice).chain(is_withheld.then(|| withheld.into()));
    exact.into_iter().chain(passed).chain(failed).collect()
}

/// The warnings that found the weights biased.
pub fn refutations(diagnostics: &Diagnostics) -> Vec<String> {
    diagnostics.warnings.iter().filter(|warning| warning.refutes_weights()).map(advice).collect()
}

/// A warning, with the option that would cure it.
pub fn advice(warning: &Warning) -> String {
    let cure = match warning {
        Warning::SensorNoise { .. } => "--sensor-noise fits a model of that noise.",
        Warning::NonLinear { .. } => "--auto chooses them.",
        Warning::TrialLevels { .. } => "--trial-intercepts gives each its own.",
        _ => return warning.to_string(),
    };
    format!("{warning} {cure}")
}

/// The figures, and what the checks did not see of the fit.
pub fn section(diagnostics: &Diagnostics, coverage: Coverage) -> Section {
    let Diagnostics { whiteness, excess_kurtosis, growth, exact, warnings, .. } = diagnostics;
    let is_exact = exact.len() == excess_kurtosis.len();
    let residuals = (!is_exact).then(|| {
        let whiteness = whiteness
            .map_or("too few rows to test".into(), |test| format!("p {}", p_value(test.p_value)));
        let kurtosis = excess_kurtosis.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        format!("residual whiteness {whiteness}, excess kurtosis up to {kurtosis:.1}, ")
    });
    let excused = whiteness.filter(Whiteness::is_explained_by_variance).map(|test| {
        format!(
            "Allowing for a variance that changes, whiteness has p {}.",
            p_value(test.robust_p_value)
        )
    });
    let is_unstable =
        |of: &Warning| matches!(of, Warning::Unstable { .. } | Warning::Runaway { .. });
    let chaos = (*growth >= 1.0 && !warnings.iter().any(is_unstable))
        .then_some("Disturbances grow while simulations stay bounded, as in a chaotic system or one that integrates.");
    let part = (diagnostics.samples < coverage.samples).then(|| {
        let Coverage { samples, is_whole, .. } = coverage;
        let place = if is_whole {
            "in stretches spread over them all. The kurtosis is of every sample"
        } else {
            "from the end of the data"
        };
        format!("The checks saw {} of the {samples} samples, {place}.", diagnostics.samples)
    });
    let untested = [
        (coverage.has_sensors && !diagnostics.tested_sensors, "sensor noise"),
        (coverage.has_trials && !diagnostics.tested_levels, "the trials' levels"),
    ];
    let untested: Vec<_> = untested.iter().filter(|test| test.0).map(|test| test.1).collect();
    let untested = (!untested.is_empty() && !is_exact).then(|| {
        format!("Not tested, for too few samples or too many terms: {}.", list(&untested))
    });
    Section::new("Checks")
        .line(format!("{}growth per step {}", residuals.unwrap_or_default(), number(*growth)))
        .lines(excused)
        .lines(chaos)
        .lines(part.into_iter().chain(untested))
}

/// What there was to check.
#[derive(Clone, Copy)]
pub struct Coverage {
    /// The samples that were fitted.
    pub samples: usize,
    /// Whether the checks had all of them to choose from.
    pub is_whole: bool,
    /// Whether real-valued states are among the regressors.
    pub has_sensors: bool,
    pub has_trials: bool,
}
