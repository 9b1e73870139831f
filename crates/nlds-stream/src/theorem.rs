//! Theorem 3: the parameters that it asks of SGD-RER, and the error that it then promises.

use std::fmt;

use nlds_model::{Assumption, Constants, ModelError, TheoremError};

use crate::{Order, Sgd};

/// α, which sets how unlikely the events are that the proof leaves out.
const ALPHA: f64 = 100.0;
/// ν, the power of the horizon in the step.
const NU: f64 = 6.5 / 7.0;

/// A stationary system `x[t] = φ(A · x[t − 1]) + noise`, as Theorem 3 sees it.
///
/// ```
/// use nlds_stream::{Condition, Constants, Link, Model, OpenConstants, Theorem3, mat};
///
/// let section_7 = Theorem3 {
///     system: Constants::of(&Model::paper(Link::leaky_relu(0.5)?, mat![[0.98]])?)?,
///     horizon: 100_000,
///     least_eigenvalue: 1.0,
///     open: OpenConstants { buffer: 1.0, step: 1.0, burn_in: 1.0, error: 1.0 },
/// };
/// // The gap alone is longer than the stream.
/// let recipe = section_7.recipe()?;
/// assert_eq!(recipe.sgd.gap, 113_975);
/// assert!(recipe.unmet.contains(&Condition::Horizon));
/// # Ok::<(), nlds_stream::TheoremError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Theorem3 {
    /// The system's constants.
    pub system: Constants,
    /// T, the number of samples.
    pub horizon: usize,
    /// λ_min(G), for the stationary second moment `G`. It is at least σ².
    pub least_eigenvalue: f64,
    /// What the paper leaves unspecified.
    pub open: OpenConstants,
}

/// The constants that Theorem 3 only shows to exist. With guessed ones it guarantees nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OpenConstants {
    /// C̄₁, in the least buffer.
    pub buffer: f64,
    /// C, in the step.
    pub step: f64,
    /// c₁, in the start of the average.
    pub burn_in: f64,
    /// C, in the error (equation 5).
    pub error: f64,
}

/// The least parameters that Theorem 3 allows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Recipe {
    /// γ, B, u, t₀ and R.
    pub sgd: Sgd,
    /// The conditions that fail even so. The theorem applies only if there are none.
    pub unmet: Vec<Condition>,
}

/// A condition of Theorem 3. `Display` says how it fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// One of the assumptions on the link.
    Assumption(Assumption),
    /// B + u ≤ T.
    Horizon,
    /// γ ≤ min(ζ / (4BR(1 + ζ)), 1 / (2R)).
    Step,
    /// t₀ < N / 2.
    BurnIn,
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Assumption(assumption) => return write!(f, "the system breaks {assumption}"),
            Self::Horizon => "one buffer and its gap are longer than the stream",
            Self::Step => "the step is above min(ζ / (4BR(1 + ζ)), 1 / (2R))",
            Self::BurnIn => "the average would start after half of the buffers",
        })
    }
}

impl Theorem3 {
    /// The parameters of section 4, and the conditions that they cannot meet.
    pub fn recipe(&self) -> Result<Recipe, TheoremError> {
        self.check()?;
        let (system, constants) = (&self.system, self.open);
        let (rho, zeta) = (system.norm, system.expansivity);
        let (states, horizon) = (system.dim as f64, self.horizon as f64);
        let variance_proxy = system.require_sub_gaussian()? * system.variance;
        let bound = 16.0 * (ALPHA + 2.0) * states * variance_proxy * horizon.ln() / (1.0 - rho);
        let gap = (2.0 * ALPHA * horizon.ln() / rho.recip().ln()).ceil();
        let mixing = states / ((1.0 - rho) * (1.0 - rho * rho)) * (states / (1.0 - rho)).ln();
        let buffer = (constants.buffer * mixing).max(10.0 * gap).ceil().max(1.0);
        let step = constants.step / horizon.powf(NU);
        let contraction = zeta * step * buffer * self.least_eigenvalue;
        let burn_in = (constants.burn_in * horizon.ln() / contraction).floor() + 1.0;

        let assumed = |assumption| (Condition::Assumption(assumption), system.meets(assumption));
        let longest_step = (zeta / (4.0 * buffer * bound * (1.0 + zeta))).min(0.5 / bound);
        let conditions = [
            assumed(Assumption::Expansive),
            assumed(Assumption::Smooth),
            (Condition::Horizon, buffer + gap <= horizon),
            (Condition::Step, step <= longest_step),
            (Condition::BurnIn, burn_in < (horizon / (buffer + gap)).floor() / 2.0),
        ];
        let sgd = Sgd {
            order: Order::Reverse,
            step: Some(step),
            buffer: buffer as usize,
            gap: gap as usize,
            average_from: burn_in as usize,
            bound: Some(bound),
        };
        let unmet =
            conditions.into_iter().filter(|(_, holds)| !holds).map(|(condition, _)| condition);
        Ok(Recipe { sgd, unmet: unmet.collect() })
    }

    /// The leading term of equation 5's bound on E‖Â − A‖²_F: `C d² σ² log T / (T λ_min(G) ζ²)`.
    pub fn error_bound(&self) -> Result<f64, TheoremError> {
        self.check()?;
        let horizon = self.horizon as f64;
        let noise =
            self.system.variance * (self.system.dim as f64 / self.system.expansivity).powi(2);
        Ok(self.open.error * noise * horizon.ln() / (horizon * self.least_eigenvalue))
    }

    fn check(&self) -> Result<(), TheoremError> {
        self.system.require(&[Assumption::SubGaussian, Assumption::Contractive])?;
        ModelError::require("the horizon", self.horizon as f64, self.horizon > 1, "at least 2")?;
        let OpenConstants { buffer, step, burn_in, error } = self.open;
        let positives = [
            ("the least eigenvalue", self.least_eigenvalue),
            ("the buffer's constant", buffer),
            ("the step's constant", step),
            ("the burn-in's constant", burn_in),
            ("the error's constant", error),
        ];
        for (name, value) in positives {
            ModelError::require_positive(name, value)?;
        }
        Ok(())
    }
}
