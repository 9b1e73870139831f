//! The checks of a fit.

use nlds_eval::Diagnostics;
use serde_json::{Value, json};

use super::{Section, number, p_value};

pub fn section(diagnostics: &Diagnostics) -> Section {
    let whiteness = diagnostics
        .whiteness
        .map_or("too few rows to test".into(), |test| format!("p {}", p_value(test.p_value)));
    let kurtosis = diagnostics.excess_kurtosis.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let figures = format!(
        "residual whiteness {whiteness}, excess kurtosis up to {kurtosis:.1}, growth per step {}",
        number(diagnostics.growth)
    );
    let passed = diagnostics.warnings.is_empty().then_some("No check failed.");
    Section::new("Checks")
        .line(figures)
        .lines(passed)
        .lines(diagnostics.warnings.iter().map(ToString::to_string))
}

pub fn json(diagnostics: Option<&Diagnostics>) -> Value {
    let fields = |diagnostics: &Diagnostics| {
        let whiteness = diagnostics.whiteness.map(|test| {
            json!({ "lags": test.lags, "statistic": test.statistic, "freedom": test.freedom, "p_value": test.p_value })
        });
        json!({
            "samples": diagnostics.samples,
            "whiteness": whiteness,
            "excess_kurtosis": diagnostics.excess_kurtosis,
            "growth": diagnostics.growth,
            "responsive_share": diagnostics.responsive_share,
            "warnings": diagnostics.warnings.iter().map(ToString::to_string).collect::<Value>(),
        })
    };
    json!({ "diagnostics": diagnostics.map(fields) })
}
