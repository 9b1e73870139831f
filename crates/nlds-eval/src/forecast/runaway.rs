//! Telling the paths of a non-linear model that have run away, before they overflow.

use nlds_linalg::InstructionSet;
use nlds_model::{Dynamics, Family, Stepper, Trajectory};
use nlds_sim::Paths;

/// A path has run away once it is this many widths from the paths' median. That is far beyond any
/// noise, and near enough that the paths on their way there hardly move the mean.
const WIDTHS: f64 = 5.0;
/// A width is the data's range, or this many deviations of the noise or quartile ranges of the paths.
const SPREADS: f64 = 6.0;
/// The quartiles are those of this many paths.
const QUARTILE_PATHS: usize = 200;
/// The data's range is that of the fit and of this many of the latest rows.
const LATEST_ROWS: usize = 4_096;

/// How far from the others a path may stray.
pub struct Fence {
    /// Each state's least width.
    widths: Vec<f64>,
}

impl Fence {
    pub fn new(model: &impl Dynamics, data: &Trajectory<'_>) -> Self {
        let width = |state: usize| {
            let fitted = model.calibration().and_then(|found| found.states[state].range);
            let rows = data.values().rchunks_exact(model.columns().width()).take(LATEST_ROWS);
            let values = rows.map(|row| row[state]).chain(fitted.into_iter().flatten());
            let (least, greatest) = values
                .fold((f64::INFINITY, f64::NEG_INFINITY), |(a, b), value| {
                    (a.min(value), b.max(value))
                });
            // Counts and events move in steps of 1, however rarely.
            let grain = f64::from(model.family_of(state) != Family::Gaussian);
            let deviation = model.noise().covariance[(state, state)].sqrt().max(grain);
            (greatest - least).max(SPREADS * deviation)
        };
        Self { widths: (0..model.columns().states().len()).map(width).collect() }
    }

    /// Ends the paths that are outside.
    pub fn apply(&self, paths: &mut Paths<'_, impl Stepper>) {
        for (state, &width) in self.widths.iter().enumerate() {
            let live = || paths.values(state).flatten().copied().filter(|value| !value.is_nan());
            let Some(first) = live().next() else { return };
            // Paths that are all this near to one of them are near enough to their median.
            let is_near = |run: &[f64]| {
                InstructionSet::best().vectorize(
                    #[inline(always)]
                    move || {
                        run.iter().fold(true, |all, value| {
                            all & ((value - first).abs() <= WIDTHS / 2.0 * width)
                        })
                    },
                )
            };
            if paths.values(state).chain(paths.means(state)).all(is_near) {
                continue;
            }
            let mut values: Vec<f64> = live().take(QUARTILE_PATHS).collect();
            values.sort_unstable_by(f64::total_cmp);
            let [low, median, high] = [1, 2, 3].map(|quarter| values[values.len() * quarter / 4]);
            // The nearer quartile stays put even if many paths leave on the other side.
            let spread = 2.0 * (median - low).min(high - median);
            paths.confine(state, median, WIDTHS * width.max(SPREADS * spread));
        }
    }
}
