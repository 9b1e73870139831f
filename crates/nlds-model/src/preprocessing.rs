//! What is done to recorded columns before a model sees them, and undone after.

use std::f64::consts::TAU;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::ModelError;

/// A season has this many harmonics unless it is told otherwise, which is enough for a smooth cycle.
const USUAL_HARMONICS: usize = 3;
/// The most generated columns. Each is held beside the data, and adds to the Gram matrix.
const MAX_GENERATED: usize = 1_000;

/// A cycle of known length, spelled `P` or `P:K`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Season {
    /// Its length in steps, which need not be whole.
    pub period: f64,
    /// How many pairs of a sine and a cosine describe it: at most half the period.
    pub harmonics: usize,
}

impl Season {
    /// A season with three harmonics, or as many as its period allows.
    pub fn new(period: f64) -> Self {
        Self { period, harmonics: USUAL_HARMONICS.min((period / 2.0) as usize) }
    }

    fn check(self) -> Result<Self, ModelError> {
        let Self { period, harmonics } = self;
        ModelError::require("a season's period", period, period >= 2.0, "at least 2 steps")?;
        let fits = (1..=MAX_GENERATED).contains(&harmonics) && 2.0 * harmonics as f64 <= period;
        let allowed = "from 1 to half the period, and at most 1000";
        ModelError::require("the number of harmonics", harmonics as f64, fits, allowed)?;
        Ok(self)
    }
}

impl FromStr for Season {
    type Err = ModelError;

    fn from_str(text: &str) -> Result<Self, ModelError> {
        let season = match text.split_once(':') {
            None => text.trim().parse().ok().map(Self::new),
            Some((period, harmonics)) => (period.trim().parse().ok())
                .zip(harmonics.trim().parse().ok())
                .map(|(period, harmonics)| Self { period, harmonics }),
        };
        let (given, choices) = (text.to_owned(), "P or P:K, such as 24 or 52.18:3".to_owned());
        season.ok_or(ModelError::Unknown { kind: "season", given, choices })?.check()
    }
}

impl fmt::Display for Season {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.period, self.harmonics)
    }
}

/// Transformations of the recorded columns, and deterministic inputs that are generated beside them.
///
/// [`Trajectory::preprocessed`](crate::Trajectory::preprocessed) applies it. The columns of a model
/// that is fitted to the result remember it, so scores and forecasts take and give recorded units.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Preprocessing {
    /// The columns whose logarithms are taken, by their places in a row.
    pub log: Vec<usize>,
    /// Those whose changes from the row before are taken, after any logarithm.
    pub difference: Vec<usize>,
    /// Each gives sines and cosines of the step.
    pub seasons: Vec<Season>,
    /// Whether the step itself is an input.
    pub trend: bool,
    /// The trials that have intercepts of their own. Each but the first gives an indicator.
    pub trials: Vec<String>,
}

/// One generated column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Generated {
    Sine { harmonic: f64, period: f64 },
    Cosine { harmonic: f64, period: f64 },
    Trend,
    Trial(usize),
}

impl Generated {
    pub fn at(self, step: f64, trial: usize) -> f64 {
        // The remainder is exact, so a late step has the same digits as an early one.
        let angle = |harmonic: f64, period| TAU * ((harmonic * step) % period) / period;
        match self {
            Self::Sine { harmonic, period } => angle(harmonic, period).sin(),
            Self::Cosine { harmonic, period } => angle(harmonic, period).cos(),
            Self::Trend => step,
            Self::Trial(own) => f64::from(own == trial),
        }
    }
}

impl Preprocessing {
    /// Whether it leaves the data as it is.
    pub fn is_none(&self) -> bool {
        *self == Self::default()
    }

    /// Whether it depends on each row's step.
    pub fn needs_steps(&self) -> bool {
        self.trend || !self.seasons.is_empty()
    }

    /// Whether it transforms any of the first `states` columns.
    pub fn transforms_states(&self, states: usize) -> bool {
        self.log.iter().chain(&self.difference).any(|&column| column < states)
    }

    /// How many terms, with the intercept, let the level of a state move slowly or by trial.
    pub fn levels(&self) -> usize {
        self.trials.len().max(1) + usize::from(self.trend)
    }

    /// Writes the transformed `row`, which follows the recorded row `previous` if there is one.
    pub fn transform(&self, previous: Option<&[f64]>, row: &[f64], out: &mut [f64]) {
        out.copy_from_slice(row);
        self.log.iter().for_each(|&column| out[column] = row[column].ln());
        for &column in &self.difference {
            out[column] -= previous.map_or(f64::NAN, |row| self.level(column, row[column]));
        }
    }

    /// Moves `recorded` states on by a step, to those that are `modelled` for that step.
    pub fn restore(&self, modelled: &[f64], recorded: &mut [f64]) {
        for (state, (recorded, &value)) in recorded.iter_mut().zip(modelled).enumerate() {
            *recorded = self.restorer(state)(value, *recorded);
        }
    }

    /// The same for one `state`: a function of its modelled value, and its recorded one a step before.
    pub fn restorer(&self, state: usize) -> impl Fn(f64, f64) -> f64 + use<> {
        let (is_change, is_logarithm) =
            (self.difference.contains(&state), self.log.contains(&state));
        move |value, before| match (is_change, is_logarithm) {
            (false, false) => value,
            (true, false) => before + value,
            (false, true) => value.exp(),
            (true, true) => before * value.exp(),
        }
    }

    fn level(&self, column: usize, value: f64) -> f64 {
        if self.log.contains(&column) { value.ln() } else { value }
    }

    /// `name` as the model sees it: `diff(log(a))`.
    pub(crate) fn label(&self, column: usize, name: &str) -> String {
        let functions = [("log", &self.log), ("diff", &self.difference)];
        let applied = functions.into_iter().filter(|(_, columns)| columns.contains(&column));
        applied.fold(name.to_owned(), |name, (function, _)| format!("{function}({name})"))
    }

    /// The generated columns with their names, for recorded rows of this `width`.
    pub(crate) fn generated(&self, width: usize) -> Result<Vec<(Generated, String)>, ModelError> {
        for list in [&self.log, &self.difference] {
            for (index, &column) in list.iter().enumerate() {
                let is_valid = column < width && !list[..index].contains(&column);
                let allowed = "a state or an input, named once";
                ModelError::require("a transformed column", column as f64, is_valid, allowed)?;
            }
        }
        let (mut columns, mut frequencies) = (Vec::new(), Vec::<f64>::new());
        for season in &self.seasons {
            let Season { period, harmonics } = season.check()?;
            for harmonic in (1..=harmonics).map(|harmonic| harmonic as f64) {
                // The seventh harmonic of a week is the first of a day.
                if frequencies.contains(&(harmonic / period)) || columns.len() > MAX_GENERATED {
                    continue;
                }
                frequencies.push(harmonic / period);
                let name = |function| format!("{function}({harmonic},{period})");
                let has_sine = 2.0 * harmonic < period;
                columns
                    .extend(has_sine.then(|| (Generated::Sine { harmonic, period }, name("sin"))));
                columns.push((Generated::Cosine { harmonic, period }, name("cos")));
            }
        }
        columns.extend(self.trend.then(|| (Generated::Trend, "trend(t)".to_owned())));
        let trials = self.trials.iter().enumerate().skip(1);
        columns.extend(trials.map(|(trial, id)| (Generated::Trial(trial), format!("trial={id}"))));
        let (what, limit) = ("seasonal terms and trial intercepts", MAX_GENERATED);
        let remedy = "take fewer harmonics, or fit each series alone";
        (columns.len() <= limit).then_some(columns).ok_or(ModelError::TooLarge {
            what,
            limit,
            remedy,
        })
    }
}
