//! The sums that one pass gives: all that a linear fit needs, and the start of any other.

use nlds_linalg::{Float, Mat, MatRef, mirror, multiply};
use nlds_model::{Block, Precision, Samples, Scaling};

/// A scaled regressor with a smaller mean square than this is constant, or was scaled badly.
const VANISHING: f64 = 1e-6;
/// A difference of sums is trusted while it is at least this share of them.
const CANCELLATION: f64 = 1e-3;

/// Means over the samples, of scaled regressors `z` and of the errors `e` of constant predictions.
pub struct Moments {
    /// `z zᵀ`
    pub gram: Mat<f64>,
    /// `z eᵀ`: the proxy loss's gradient at those predictions, a column per state.
    pub cross: Mat<f64>,
    /// `e eᵀ`, or an empty matrix if it was not asked for.
    squares: Mat<f64>,
}

impl Moments {
    /// `levels` holds each state's prediction.
    pub fn sum(
        samples: &Samples<'_>,
        scaling: &Scaling,
        levels: &[f64],
        precision: Precision,
        with_squares: bool,
    ) -> Self {
        match precision {
            // Rounded squares would give a rounded noise covariance.
            Precision::Single => Self::sum_in::<f32>(samples, scaling, levels, false),
            Precision::Double => Self::sum_in::<f64>(samples, scaling, levels, with_squares),
        }
    }

    fn sum_in<T: Float>(
        samples: &Samples<'_>,
        scaling: &Scaling,
        levels: &[f64],
        with_squares: bool,
    ) -> Self {
        let (set, count, states) =
            (samples.instruction_set(), samples.regressors().count(), levels.len());
        let squared = if with_squares { states } else { 0 };
        let share = |block: &mut Block<'_, T>| {
            let shapes = [(count, count), (count, states), (squared, squared)];
            let [mut gram, mut cross, mut squares] =
                shapes.map(|(rows, columns)| Mat::zeros(rows, columns));
            let mut errors = block.scratch(states);
            while block.advance() {
                errors.set_rows(block.samples().len());
                for (state, &level) in levels.iter().enumerate() {
                    let pairs =
                        errors.column_mut(state).iter_mut().zip(block.targets().column(state));
                    pairs.for_each(|(error, &target)| *error = T::narrow(level) - target);
                }
                block.regressors().add_gram(set, &mut gram);
                block.regressors().add_cross(set, &errors, &mut cross);
                if with_squares {
                    errors.add_gram(set, &mut squares);
                }
            }
            [gram, cross, squares]
                .map(|sums| T::widen_matrix(sums.as_ref(), 1.0 / samples.len() as f64))
        };
        let [gram, cross, squares] = samples.reduce(scaling, share, |mut sums, more| {
            sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
            sums
        });
        Self { gram: mirror(gram.as_ref()), cross, squares: mirror(squares.as_ref()) }
    }

    pub fn vanishing(&self) -> Vec<usize> {
        (0..self.gram.ncols())
            .filter(|&regressor| self.gram[(regressor, regressor)] < VANISHING)
            .collect()
    }

    pub fn is_sound(&self) -> bool {
        self.gram.is_all_finite() && self.cross.is_all_finite() && self.vanishing().is_empty()
    }

    /// Makes a rough `scaling` exactly standard, without another pass. `None` if it was too rough.
    pub fn standardised(
        mut self,
        mut scaling: Scaling,
        intercept: Option<usize>,
    ) -> Option<(Self, Scaling)> {
        let mean = |j: usize| intercept.filter(|&at| at != j).map_or(0.0, |at| self.gram[(j, at)]);
        let means: Vec<f64> = (0..self.gram.ncols()).map(mean).collect();
        let spread = |j: usize| {
            let variance = self.gram[(j, j)] - means[j] * means[j];
            (variance > CANCELLATION * self.gram[(j, j)]).then(|| variance.sqrt())
        };
        let spreads: Vec<f64> = (0..means.len()).map(spread).collect::<Option<_>>()?;
        let restate = |sums: MatRef<'_, f64>| {
            let level = |column: usize| intercept.map_or(0.0, |at| sums[(at, column)]);
            Mat::from_fn(sums.nrows(), sums.ncols(), |j, column| {
                (sums[(j, column)] - means[j] * level(column)) / spreads[j]
            })
        };
        self.gram = mirror(restate(restate(self.gram.as_ref()).transpose()).as_ref());
        self.cross = restate(self.cross.as_ref());
        scaling.adjust(|j, _| (means[j], spreads[j]));
        Some((self, scaling))
    }

    /// The mean products of the errors `e + movesᵀ z`, unless too much cancels in them.
    pub fn linear_residual_products(&self, moves: MatRef<'_, f64>) -> Option<Mat<f64>> {
        if self.squares.ncols() != moves.ncols() {
            return None;
        }
        let half = multiply(
            moves.transpose(),
            (multiply(self.gram.as_ref(), moves) * 0.5 + &self.cross).as_ref(),
        );
        let products = &self.squares + &half + half.transpose();
        let terms =
            |state: usize| self.squares[(state, state)] + moves.col(state).squared_norm_l2();
        (0..moves.ncols())
            .all(|state| products[(state, state)] >= CANCELLATION * terms(state))
            .then_some(products)
    }
}
