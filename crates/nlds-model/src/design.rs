//! Which regressors a model has, apart from any data.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// A function applied to the lagged states before they are used as regressors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LagTransform {
    /// The states as they are.
    #[default]
    None,
    /// log(1 + state), which keeps a count model with the exp link from exploding.
    Log1p,
}

/// The recipe for the regressors `z[t]`. The default is one lag and an intercept.
///
/// ```
/// let narx = nlds_model::Design { lags: 2, degree: 3, ..Default::default() };
/// assert_eq!(narx.input_lag_range(), 0..=2);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Design {
    /// States from `t − 1` to `t − lags`. Zero is plain regression on the inputs.
    pub lags: usize,
    /// Inputs from `t − start` to `t − end`. `None` is `0..=lags`.
    pub input_lags: Option<RangeInclusive<usize>>,
    /// All products of the lagged states and inputs up to this degree.
    pub degree: usize,
    /// What is applied to the lagged states first.
    pub lag_transform: LagTransform,
    /// Whether the last regressor is the constant 1.
    pub intercept: bool,
}

impl Default for Design {
    fn default() -> Self {
        Self { intercept: true, ..Self::paper() }
    }
}

impl Design {
    /// The paper's design, `z[t] = x[t − 1]`.
    pub fn paper() -> Self {
        Self {
            lags: 1,
            input_lags: None,
            degree: 1,
            lag_transform: LagTransform::None,
            intercept: false,
        }
    }

    /// The lags of the inputs, with the default filled in.
    pub fn input_lag_range(&self) -> RangeInclusive<usize> {
        self.input_lags.clone().unwrap_or(0..=self.lags)
    }
}
