//! The law of one of the family's first d − 1 coordinates, `y[t + 1] = ReLU(y[t]) / 4 + noise`.

use std::f64::consts::TAU;

use num_complex::Complex64;

/// The diagonal of A(ε).
pub const DIAGONAL: f64 = 0.25;
/// The spacing of the double-exponential rule on (0, ∞). Its error is that of rounding.
const SPACING: f64 = 1.0 / 16.0;

/// The law of `y`: standard normal noise, added to a drift that takes finitely many values.
#[derive(Clone, Debug)]
pub struct Chain {
    /// Each drift with its probability.
    drifts: Vec<(f64, f64)>,
}

impl Chain {
    /// The law at step 1. The run starts from zero, so it is the noise alone.
    pub fn first() -> Self {
        Self { drifts: vec![(0.0, 1.0)] }
    }

    /// The law one step later: a drift for each node above zero, and none for the mass below.
    pub fn next(&self) -> Self {
        let node = |index: i32| {
            let u = f64::from(index) * SPACING;
            let y = (u - (-u).exp()).exp();
            (DIAGONAL * y, self.density(y) * y * (1.0 + (-u).exp()) * SPACING)
        };
        // The nodes run from y = 1e-17 to y = 11.
        let mut drifts: Vec<_> = (-57..=40).map(node).collect();
        drifts.push((0.0, 1.0 - drifts.iter().map(|(_, mass)| mass).sum::<f64>()));
        Self { drifts }
    }

    fn density(&self, y: f64) -> f64 {
        let bell = |&(drift, mass): &(f64, f64)| mass * (-0.5 * (y - drift).powi(2)).exp();
        self.drifts.iter().map(bell).sum::<f64>() / TAU.sqrt()
    }

    /// log E exp(−s·y).
    pub fn log_transform(&self, s: Complex64) -> Complex64 {
        let terms = self.drifts.iter().map(|&(drift, mass)| mass * (-s * drift).exp());
        0.5 * s * s + terms.sum::<Complex64>().ln()
    }

    /// The slope of [`log_transform`](Self::log_transform) at a real `s`.
    pub fn log_transform_slope(&self, s: f64) -> f64 {
        let tilted = self.drifts.iter().map(|&(drift, mass)| (drift, mass * (-s * drift).exp()));
        let (moment, total) = tilted.fold((0.0, 0.0), |sum, (x, p)| (sum.0 + x * p, sum.1 + p));
        s - moment / total
    }
}
