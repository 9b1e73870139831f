//! Running a model forward in time, one dependent step after another.

use nlds_linalg::InstructionSet;

use crate::{Link, Model, Regressors};

/// A model laid out for stepping: the engine of simulations, free runs and forecasts.
///
/// It uses no fused multiply-add, so a run has the same bits on every processor.
#[derive(Clone, Debug)]
pub struct Predictor {
    link: Link,
    regressors: Regressors,
    /// For each tile of states, for each regressor, that tile's weights, padded with zeros.
    weights: Vec<f64>,
    tile: usize,
    z: Vec<f64>,
    means: Vec<f64>,
}

impl Predictor {
    /// Prepares `model` for stepping.
    pub fn new(model: &Model) -> Self {
        let (states, count) = model.weights().shape();
        let tile = states.next_power_of_two().clamp(4, 32);
        let padded = states.next_multiple_of(tile);
        let mut weights = vec![0.0; padded * count];
        for (regressor, column) in model.weights().col_iter().enumerate() {
            for (state, &weight) in column.iter().enumerate() {
                weights[(state / tile * count + regressor) * tile + state % tile] = weight;
            }
        }
        let (link, regressors) = (model.link().clone(), model.regressors().clone());
        Self { link, regressors, weights, tile, z: vec![0.0; count], means: vec![0.0; padded] }
    }

    /// Fills in the states of `rows`, which are laid end to end and already hold their inputs.
    ///
    /// The first [`longest_lag`](Regressors::longest_lag) rows seed the lags. For each later row in
    /// turn, `settle` is given its predicted means and its states as they stand, and sets the states:
    /// copying the means is a free run, and adding noise is a simulation.
    ///
    /// Returns the index of the first row with a mean or state that is not finite, and stops there.
    pub fn roll(
        &mut self,
        rows: &mut [f64],
        settle: impl FnMut(&[f64], &mut [f64]),
    ) -> Option<usize> {
        let set = InstructionSet::best();
        set.vectorize(
            #[inline(always)]
            || match self.tile {
                4 => self.roll_in_tiles::<4>(set, rows, settle),
                8 => self.roll_in_tiles::<8>(set, rows, settle),
                16 => self.roll_in_tiles::<16>(set, rows, settle),
                _ => self.roll_in_tiles::<32>(set, rows, settle),
            },
        )
    }

    #[inline(always)]
    fn roll_in_tiles<const TILE: usize>(
        &mut self,
        set: InstructionSet,
        rows: &mut [f64],
        mut settle: impl FnMut(&[f64], &mut [f64]),
    ) -> Option<usize> {
        let Self { link, regressors, weights, z, means, .. } = self;
        let (width, states) = (regressors.columns().width(), regressors.states());
        let (lag, piecewise) = (regressors.longest_lag(), link.piecewise());
        let tiles = weights.as_chunks::<TILE>().0.chunks_exact(z.len());
        for row in lag..rows.len() / width {
            regressors.evaluate(&rows[(row - lag) * width..], z);
            for (tile, means) in tiles.clone().zip(means.as_chunks_mut::<TILE>().0) {
                let mut sums = [0.0; TILE];
                for (weights, &value) in tile.iter().zip(&*z) {
                    for lane in 0..TILE {
                        sums[lane] += weights[lane] * value;
                    }
                }
                if let Some(piecewise) = piecewise {
                    for sum in &mut sums {
                        *sum = piecewise.at(*sum);
                    }
                }
                *means = sums;
            }
            if piecewise.is_none() {
                link.apply(set, &mut means[..states.next_multiple_of(4)]);
            }
            let (means, out) = (&means[..states], &mut rows[row * width..][..states]);
            settle(means, out);
            if !means
                .iter()
                .zip(&*out)
                .fold(true, |all, (a, b)| all & a.is_finite() & b.is_finite())
            {
                return Some(row);
            }
        }
        None
    }
}
