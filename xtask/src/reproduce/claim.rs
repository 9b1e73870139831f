//! A claim, the test that it is put to, and its verdict.

use std::fmt;

/// Errors within this factor are "the same", and beyond it one is "worse".
pub const SAME: f64 = 2.0;
/// How far a slope on log–log axes may be from a claimed exponent.
pub const SLOPE_SLACK: f64 = 0.2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Holds,
    Fails,
    /// The measurement gave no number. That is never the verdict on record.
    Unmeasured,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Holds => "holds",
            Self::Fails => "does not hold",
            Self::Unmeasured => "not measured",
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Criterion {
    AtMost(f64),
    AtLeast(f64),
}

#[derive(Debug)]
pub struct Claim {
    /// Where the paper says it, or "nlds" for a claim of this project's.
    pub source: &'static str,
    pub words: &'static str,
    pub on_record: Verdict,
    /// The quantity, its value and the criterion, in a sentence.
    pub measured: String,
    verdict: Verdict,
}

impl Claim {
    pub fn new(source: &'static str, words: &'static str, on_record: Verdict) -> Self {
        Self { source, words, on_record, measured: String::new(), verdict: Verdict::Unmeasured }
    }

    /// Decides the claim by the `value` of a `quantity`.
    pub fn test(self, quantity: &str, value: f64, criterion: Criterion) -> Self {
        let (holds, side, limit) = match criterion {
            Criterion::AtMost(limit) => (value <= limit, "most", limit),
            Criterion::AtLeast(limit) => (value >= limit, "least", limit),
        };
        let verdict = match holds {
            true => Verdict::Holds,
            false if value.is_nan() => Verdict::Unmeasured,
            false => Verdict::Fails,
        };
        let measured = format!("{quantity}: {} (needs at {side} {}).", brief(value), brief(limit));
        Self { measured, verdict, ..self }
    }

    /// Adds a sentence that has no part in the verdict.
    pub fn remark(self, sentence: &str) -> Self {
        Self { measured: format!("{} {sentence}", self.measured), ..self }
    }

    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    pub fn departs(&self) -> bool {
        self.verdict != self.on_record
    }
}

/// `value` to three significant digits.
pub fn brief(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    let plain = rounded == 0.0 || (1e-3..1e6).contains(&rounded.abs());
    if plain { format!("{rounded}") } else { format!("{rounded:e}") }.replace('-', "−")
}
