//! The systems that the experiments share, and their runs.

use anyhow::Result;
use nlds_linalg::{Mat, MatRef, multiply, squared_distance, symmetric_eigenvalues};
use nlds_sim::{Link, NoiseLaw, Start, System, Trajectory};

/// Section 7's d.
pub const DIM: usize = 5;
/// Section 7's T.
pub const HORIZON: usize = 100_000;
/// Section A's degrees of freedom, which leave a fourth moment and no fifth.
const NU: f64 = 4.1;
pub const HEAVY_TAILS: NoiseLaw = NoiseLaw::StudentT(NU);
/// The variance of that law when it is not rescaled.
pub const STUDENT_VARIANCE: f64 = NU / (NU - 2.0);

pub fn leaky() -> Result<Link> {
    Ok(Link::leaky_relu(0.5)?)
}

/// Section 7's system: RandBiMod at ρ = 0.98, with a leaky ReLU and standard normal noise.
pub fn section_7(seed: u64) -> Result<System> {
    Ok(System::rand_bimod(DIM, 0.98, leaky()?, seed)?)
}

/// RandBiMod with a smooth link and a stationary start, which meets all five assumptions.
pub fn smooth(dim: usize, rho: f64, seed: u64) -> Result<System> {
    let system = System::rand_bimod(dim, rho, Link::smooth_leaky(0.5)?, seed)?;
    Ok(system.with_start(Start::Stationary))
}

/// A leaky ReLU on a diagonal matrix. Unlike a rotated one, it mixes as slowly as its norm says.
pub fn diagonal(entries: [f64; DIM]) -> Result<System> {
    let matrix = Mat::from_fn(DIM, DIM, |i, j| if i == j { entries[i] } else { 0.0 });
    Ok(System::from_matrix(leaky()?, matrix)?)
}

/// A trajectory, with the system that made it.
pub struct Run {
    pub system: System,
    pub data: Trajectory<'static>,
    pub steps: usize,
}

impl Run {
    pub fn new(system: System, steps: usize, seed: u64) -> Result<Self> {
        Ok(Self { data: system.simulate(steps, seed)?, system, steps })
    }

    /// A run of a fresh draw of section 7's system.
    pub fn section_7(law: NoiseLaw, variance: f64, steps: usize, seed: u64) -> Result<Self> {
        Self::new(section_7(seed)?.with_noise(law, variance.sqrt())?, steps, seed)
    }

    /// ‖Â − A‖²_F.
    pub fn error(&self, weights: MatRef<'_, f64>) -> f64 {
        squared_distance(weights, self.system.model().weights())
    }

    /// λmin(Ĝ).
    pub fn least_eigenvalue(&self) -> Result<f64> {
        let dim = self.data.columns().width();
        let states =
            MatRef::from_row_major_slice(&self.data.values()[..self.steps * dim], self.steps, dim);
        let gram = multiply(states.transpose(), states);
        Ok(symmetric_eigenvalues(gram.as_ref())?[0] / self.steps as f64)
    }
}
