//! What Theorems 1 and 2 promise of Algorithm 1, at the step γ = 1/4.
//!
//! The paper leaves some constants open, so they are arguments here. A result is a guarantee only
//! if those are large enough, and nobody has worked out what is.

use nlds_model::{Assumption, Constants, ModelError, TheoremError};

/// Theorem 1, learning without mixing: sub-Gaussian noise, and any ρ.
///
/// ```
/// use nlds_offline::{Constants, Link, Model, Theorem1, mat};
///
/// let marginal = Constants::of(&Model::paper(Link::leaky_relu(0.5)?, mat![[1.0]])?)?;
/// let theorem = Theorem1::new(&marginal, 100_000, 0.05)?;
/// // With the open constant at 1, and the least excitation that the theorem allows:
/// assert!(theorem.error(1.0, theorem.eigenvalue_floor()) < 0.003);
/// # Ok::<(), nlds_offline::TheoremError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Theorem1(Setting);

/// Theorem 2, learning under heavy tails: a stationary run of a stable system, whose noise has a
/// fourth moment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Theorem2(Setting);

#[derive(Clone, Copy, Debug, PartialEq)]
struct Setting {
    system: Constants,
    dim: f64,
    samples: f64,
    delta: f64,
    /// R* / σ², where R* bounds ‖X‖² along the run.
    reach: f64,
}

impl Setting {
    fn new(system: &Constants, samples: usize, delta: f64) -> Result<Self, TheoremError> {
        system.require(&[Assumption::Expansive, Assumption::Regular])?;
        let allowed = 0.0 < delta && delta < 0.5;
        let delta = ModelError::require("delta", delta, allowed, "between 0 and 1/2")?;
        let samples = ModelError::require_positive("the number of samples", samples as f64)?;
        let dim = system.dim as f64;
        Ok(Self { system: *system, dim, samples, delta, reach: system.overshoot.powi(2) * dim })
    }

    fn iterations(&self, initial_error: f64) -> f64 {
        let shrinkage = initial_error * self.samples * self.reach / self.dim.powi(2);
        (10.0 / self.system.expansivity * shrinkage.ln()).ceil().max(0.0)
    }

    /// σ² / (T ζ² λ).
    fn unit_error(&self, least_eigenvalue: f64) -> f64 {
        self.system.variance / (self.samples * self.system.expansivity.powi(2) * least_eigenvalue)
    }
}

impl Theorem1 {
    /// The theorem for `samples` steps of `system`, which may fail with probability `delta`.
    pub fn new(system: &Constants, samples: usize, delta: f64) -> Result<Self, TheoremError> {
        let mut setting = Setting::new(system, samples, delta)?;
        let Setting { dim, samples, .. } = setting;
        // Σ ρᵗ from t = 0, as in Lemma 13. The theorem prints t = 1, which makes R* vanish with ρ.
        let memory = match system.rate - 1.0 {
            0.0 => samples,
            excess => (samples * excess.ln_1p()).exp_m1() / excess,
        };
        setting.reach *=
            system.require_sub_gaussian()? * memory.powi(2) * (4.0 * samples * dim / delta).ln();
        Ok(Self(setting))
    }

    /// Condition 1: the samples needed, given the open constant C̄₃.
    pub fn samples_needed(&self, c3: f64) -> f64 {
        c3 * (self.0.dim * self.0.reach.ln() - self.0.delta.ln())
    }

    /// Condition 3: the iterations needed, from a start with ‖A₀ − A‖²_F = `initial_error`.
    pub fn iterations_needed(&self, initial_error: f64) -> f64 {
        self.0.iterations(initial_error)
    }

    /// The floor on λmin(Ĝ), σ² / 2.
    pub fn eigenvalue_floor(&self) -> f64 {
        self.0.system.variance / 2.0
    }

    /// The bound on ‖Â − A‖²_F, given the open constant C̄ and λmin(Ĝ).
    pub fn error(&self, c: f64, least_eigenvalue: f64) -> f64 {
        let Setting { dim, delta, reach, .. } = self.0;
        let complexity = dim * dim * reach.ln_1p() + dim * (2.0 * dim / delta).ln();
        c * self.0.unit_error(least_eigenvalue) * complexity
    }
}

impl Theorem2 {
    /// The theorem for `samples` steps of `system`, outside an event of probability `delta`.
    pub fn new(system: &Constants, samples: usize, delta: f64) -> Result<Self, TheoremError> {
        let mut setting = Setting::new(system, samples, delta)?;
        system.require_stable()?;
        setting.reach *= 4.0 * setting.samples / ((1.0 - system.rate).powi(2) * delta);
        Ok(Self(setting))
    }

    /// Condition 1: the samples needed, given the open constants C and C₁.
    pub fn samples_needed(&self, c: f64, c1: f64) -> f64 {
        let Setting { system, dim, delta, reach, .. } = self.0;
        let (rho, overshoot) = (system.rate, system.overshoot);
        let tails = 4.0 * overshoot.powi(6) * system.fourth_moment
            / ((1.0 - rho).powi(4) * (1.0 - rho * rho) * system.variance.powi(2));
        let mixing = (reach * c1 * overshoot).ln() / -rho.ln();
        c * dim * -delta.ln() * reach.ln() * tails.max(mixing)
    }

    /// Condition 3: the iterations needed, from a start with ‖A₀ − A‖²_F = `initial_error`.
    pub fn iterations_needed(&self, initial_error: f64) -> f64 {
        self.0.iterations(initial_error)
    }

    /// The bound on the mean of ‖Â − A‖²_F, given the open constant C₀ and λmin(G).
    pub fn error(&self, c0: f64, least_eigenvalue: f64) -> f64 {
        c0 * self.0.dim.powi(2) * self.0.unit_error(least_eigenvalue)
    }
}
