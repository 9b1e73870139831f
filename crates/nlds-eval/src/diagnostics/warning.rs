//! A failed check, in a plain sentence.

use std::fmt;

use super::whiteness::Whiteness;

/// Sentences name this many states, and count the rest.
const NAMED: usize = 8;

/// A check that failed. `Display` says what it means and what to try.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Warning {
    /// The states are measured with noise, which biases the weights however long the record.
    SensorNoise {
        /// The states whose sensors look noisy.
        states: Vec<String>,
    },
    /// A linear model's residuals are correlated as a sensor's noise would leave them, but they also
    /// bend with its prediction.
    NonLinear {
        /// The states whose residuals bend.
        states: Vec<String>,
    },
    /// The trials have levels of their own, which one intercept takes for persistence.
    TrialLevels {
        /// The states affected.
        states: Vec<String>,
    },
    /// Earlier residuals predict later ones.
    Correlated(Whiteness),
    /// Large residuals are far more common than in Gaussian noise.
    HeavyTails {
        /// The states affected.
        states: Vec<String>,
    },
    /// Large residuals come in spells.
    ChangingVariance {
        /// The states affected.
        states: Vec<String>,
    },
    /// Disturbances do not die out.
    Unstable {
        /// Their growth per step.
        growth: f64,
    },
    /// Simulations of a non-linear model leave the data for good.
    Runaway {
        /// How many did.
        ran_away: usize,
        /// How many there were.
        paths: usize,
        /// Their length.
        steps: usize,
    },
    /// The link is flat wherever some regressors act, so the data sets no limit to their weights.
    Unbounded {
        /// Each weight, as its regressor on its state.
        weights: Vec<String>,
    },
    /// A free run explains under half of the variance on held-out rows.
    Unexplained {
        /// The states affected.
        states: Vec<String>,
    },
    /// A free run is far worse on held-out rows than on those that it was fitted to.
    GeneralisationGap {
        /// The ratio of the two RMSEs.
        ratio: f64,
    },
    /// Hidden states leave the data's range on inputs like the data's.
    Drifts,
    /// The link hardly responds over the data, as in the hard family of Theorem 4.
    FlatLink {
        /// The states affected.
        states: Vec<String>,
    },
}

impl Warning {
    /// Whether the weights are biased, so that no interval or test about them holds its level.
    pub fn refutes_weights(&self) -> bool {
        matches!(self, Self::SensorNoise { .. } | Self::NonLinear { .. } | Self::TrialLevels { .. })
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |states: &[String]| match states.split_at_checked(NAMED) {
            Some((named, rest)) if !rest.is_empty() => {
                format!("{} and {} more", named.join(", "), rest.len())
            }
            _ => states.join(", "),
        };
        match self {
            Self::SensorNoise { states } => write!(
                f,
                "The measurements of {} look noisy. That biases the weights and makes false drivers, so the weights only predict. A system with more lags can look the same: if the sensors are exact, try more lags.",
                list(states)
            ),
            Self::NonLinear { states } => write!(
                f,
                "The residuals of {} bend with their prediction and are correlated, as those of a non-linear system are, so the weights only predict. Try another link or a higher degree: only that fit can tell whether the sensors are noisy too.",
                list(states)
            ),
            Self::TrialLevels { states } => write!(
                f,
                "The trials differ in their levels of {}. One intercept takes that for dynamics, so the weights only predict.",
                list(states)
            ),
            Self::Runaway { ran_away, paths, steps } => write!(
                f,
                "The fitted system is not stable: {ran_away} of {paths} simulations ran away within {steps} steps, so long forecasts can too. Try a lower degree or a link that grows more slowly, or with exp take log1p of the lags."
            ),
            Self::Correlated(Whiteness { lags, robust_p_value: p_value, .. }) => write!(
                f,
                "The residuals are correlated over {lags} lags (p {}), so the model misses some of the dynamics, and could predict better. Try more lags, or a higher degree.",
                if *p_value < 1e-4 { "< 0.0001".into() } else { format!("= {p_value:.4}") }
            ),
            Self::HeavyTails { states } => write!(
                f,
                "The residuals of {} have heavy tails, so a few samples weigh heavily on the fit. Look for wrong values among them, or try the median of means.",
                list(states)
            ),
            Self::ChangingVariance { states } => write!(
                f,
                "The noise of {} has calm and rough spells, so forecast intervals are too wide in the first and too narrow in the second. If it grows with the level, model logarithms.",
                list(states)
            ),
            Self::Unstable { growth } => write!(
                f,
                "The fitted system is not stable: a disturbance grows by a factor of {growth:.4} per step, so long forecasts drift or blow up. If the data has a trend, model its differences."
            ),
            Self::Unbounded { weights } => write!(
                f,
                "Unbounded weights: {}. The link is flat wherever these act, so a larger weight fits as well, and they have no interval or test. The others keep theirs.",
                list(weights)
            ),
            Self::Unexplained { states } => write!(
                f,
                "On held-out rows the free run explains under half the variance of {}. If noise or an input that is not recorded drives it, a plain fit with lags will predict better.",
                list(states)
            ),
            Self::GeneralisationGap { ratio } => write!(
                f,
                "The free run's error on held-out rows is {ratio:.1} times that on the training rows, so go by the held-out figure. The records are short for this model, or their last quarters go where the rest does not."
            ),
            Self::Drifts => write!(
                f,
                "The model leaves the data's range when the inputs are rotated or reversed. That is right for a plant that integrates, but small errors then add up, so trust only short runs, or compare a lag model."
            ),
            Self::FlatLink { states } => write!(
                f,
                "The link is flat at most samples of {}, so the data says little about the weights there. Collect data that excites them, or use a link that keeps some slope.",
                list(states)
            ),
        }
    }
}
