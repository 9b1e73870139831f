//! Sums over neighbouring samples, which show whether scores are correlated and regressors persist.
//!
//! A pair that straddles two blocks is left out. That is at most about one in 256.

use nlds_linalg::{Float, InstructionSet, Panel, add_scaled, dot};
use serde::{Deserialize, Serialize};

/// The products of one equation's scores `s` with their own past. Entry `k` is for lag `k`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Autocovariances {
    /// `Σ s[t] · s[t − k]`
    pub products: [f64; Self::LAGS + 1],
    /// The sums of those products' squares, which give their variance whatever that of `s` does.
    pub squares: [f64; Self::LAGS + 1],
}

impl Autocovariances {
    /// The longest lag.
    pub const LAGS: usize = 8;

    /// Adds a block's `scores`, with `room` to work in.
    pub(super) fn add(&mut self, scores: &[f64], room: &mut Vec<f64>) {
        room.clear();
        room.extend(scores.iter().map(|score| score * score));
        for lag in 0..scores.len().min(Self::LAGS + 1) {
            let pairs = scores.len() - lag;
            self.products[lag] += dot(&scores[lag..], &scores[..pairs]);
            self.squares[lag] += dot(&room[lag..], &room[..pairs]);
        }
    }

    pub(super) fn merge(mut self, later: Self) -> Self {
        add_scaled(&mut self.products, 1.0, &later.products);
        add_scaled(&mut self.squares, 1.0, &later.squares);
        self
    }

    pub(super) fn decay(&mut self, factor: f64) {
        self.products.iter_mut().for_each(|sum| *sum *= factor.powi(2));
        self.squares.iter_mut().for_each(|sum| *sum *= factor.powi(4));
    }
}

/// Sets `out` to the steps from each of `rows` to the next.
pub fn differences<T: Float>(set: InstructionSet, rows: &Panel<T>, out: &mut Panel<T>) {
    out.set_rows(rows.rows() - 1);
    set.vectorize(
        #[inline(always)]
        || {
            for index in 0..rows.columns() {
                let pairs = rows.column(index)[1..].iter().zip(rows.column(index));
                for (step, (&next, &value)) in out.column_mut(index).iter_mut().zip(pairs) {
                    *step = next - value;
                }
            }
        },
    );
}
