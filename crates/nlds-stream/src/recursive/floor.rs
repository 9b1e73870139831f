//! The least curvature that forgetting may leave.
//!
//! While some direction is not excited, forgetting drains the curvature along it, and the next
//! speck of noise would throw the weights far. So a drained curvature fades towards a floor and not
//! towards zero. Data that stays excited never meets the floor, and is weighted exactly.

use nlds_linalg::{Whitening, multiply, operator_norm};
use serde::{Deserialize, Serialize};

use super::memory::Memory;
use super::update::Update;
use crate::information::Information;

/// The floor's share of the curvature that the stream began with.
const SHARE: f64 = 0.01;
/// When a regressor first moves, the floor follows the curvature for this many half-lives.
const SETTLING: f64 = 2.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Floor {
    /// One for each curvature.
    levels: Vec<Information>,
    /// Whether that curvature is below its level in some direction.
    drained: Vec<bool>,
    /// The half-lives of settling that are left.
    settling: f64,
}

impl Floor {
    pub fn under(memory: &Memory) -> Self {
        let levels: Vec<_> = memory.information.iter().map(|held| held.times(SHARE)).collect();
        Self { drained: vec![false; levels.len()], levels, settling: 0.0 }
    }

    pub fn fits(&self, memory: &Memory) -> bool {
        [self.levels.len(), self.drained.len()] == [memory.information.len(); 2]
            && self.levels.iter().all(|level| level.fits(memory.weights.nrows()))
    }

    /// Gives back to each drained curvature what fading by `decay` takes from its level.
    pub fn support(&self, memory: &mut Memory, decay: f64) {
        for (index, information) in memory.information.iter_mut().enumerate() {
            if self.drained[index] {
                *information = information.plus(&self.levels[index].times(1.0 - decay));
            }
        }
    }

    /// Looks at the curvatures after a block that lasted `half_lives`.
    pub fn review(&mut self, update: &Update, new_direction: bool, half_lives: f64) {
        self.settling =
            if new_direction { SETTLING } else { (self.settling - half_lives).max(0.0) };
        for (index, (level, drained)) in self.levels.iter_mut().zip(&mut self.drained).enumerate() {
            if new_direction || (self.settling > 0.0 && !*drained) {
                *level = update.memory.information[index].times(SHARE);
            }
            *drained = exceeds(level, &update.whitenings[index]);
        }
    }
}

/// Whether `level` is above the curvature that gave `whitening`, in any direction.
fn exceeds(level: &Information, whitening: &Whitening) -> bool {
    let ratios = multiply(level.root(), whitening.basis());
    // The Frobenius norm is an upper bound, and much the cheaper.
    ratios.norm_l2() > 1.0 && !operator_norm(ratios.as_ref()).is_ok_and(|norm| norm <= 1.0)
}
