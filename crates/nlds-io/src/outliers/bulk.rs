//! Where most of a column's values lie, and which values lie outside that.

use rayon::prelude::*;

use super::codes::is_conventional;

/// So many rows give the deciles within about a tenth of the distance between them.
pub(crate) const SAMPLED_ROWS: usize = 256;
/// A column with fewer distinct values is discrete, and any further level may be a real one.
const MIN_DISTINCT: usize = 10;
/// A value is outside beyond this many spreads from the centre: five deviations, if it is normal.
pub(super) const FENCE: f64 = 2.0;
/// Values are compared in blocks of about this many, which the compiler vectorises.
const BLOCK: usize = 256;
/// A thread takes at least this many blocks.
const BLOCKS_PER_THREAD: usize = 512;

#[derive(Clone, Copy, Default)]
pub(super) struct Bulk {
    pub centre: f64,
    /// From the first decile to the last.
    spread: f64,
    pub is_continuous: bool,
    pub is_constant: bool,
    /// Whether the values are whole, and none is negative.
    pub may_be_counts: bool,
}

impl Bulk {
    /// One for each column of rows that are `width` long.
    pub fn of_columns(values: &[f64], width: usize) -> Vec<Self> {
        /// Multiples of the golden ratio spread evenly, and fall in with no season.
        const GOLDEN: f64 = 0.618_033_988_749_895;
        let count = values.len() / width;
        let spread_out = |index| ((index as f64 * GOLDEN).fract() * count as f64) as usize;
        let row = |index| if count > SAMPLED_ROWS { spread_out(index) } else { index };
        let rows: Vec<usize> = (0..count.min(SAMPLED_ROWS)).map(row).collect();
        let column = |column| Self::of(rows.iter().map(|row| values[row * width + column]));
        (0..width).map(column).collect()
    }

    fn of(sample: impl Iterator<Item = f64>) -> Self {
        let mut all: Vec<f64> = sample.filter(|&x| !x.is_nan() && !is_conventional(x)).collect();
        all.sort_unstable_by(f64::total_cmp);
        // Among distinct values, neither a code nor a resting level can crowd out the rest.
        let mut distinct = all.clone();
        distinct.dedup();
        let is_continuous = distinct.len() >= MIN_DISTINCT;
        let sorted = if is_continuous { &distinct } else { &all };
        let Some(last) = sorted.len().checked_sub(1) else {
            return Self { spread: f64::INFINITY, ..Self::default() };
        };
        let [low, high] = [sorted[sorted.len() / 10], sorted[last - sorted.len() / 10]];
        Self {
            centre: low.midpoint(high),
            spread: high - low,
            is_continuous,
            is_constant: distinct.len() == 1,
            may_be_counts: low >= 0.0 && [low, sorted[last / 2], high].map(f64::fract) == [0.0; 3],
        }
    }

    /// How many spreads `value` is from the centre. NaN if it is missing.
    pub fn distance(&self, value: f64) -> f64 {
        (value - self.centre).abs() / self.spread.max(f64::MIN_POSITIVE)
    }
}

/// The places in `values` of those that are outside their columns' `bulks`, in order.
pub(super) fn outside(values: &[f64], bulks: &[Bulk]) -> Vec<usize> {
    let block = BLOCK.next_multiple_of(bulks.len());
    let tiled = |part: fn(&Bulk) -> f64| Vec::from_iter(bulks.iter().cycle().take(block).map(part));
    let (centres, fences) = (tiled(|bulk| bulk.centre), tiled(|bulk| FENCE * bulk.spread));
    let of_block = |(index, values): (usize, &[f64])| {
        let margins = || {
            let limits = centres.iter().zip(&fences);
            values.iter().zip(limits).map(|(value, (centre, fence))| fence - (value - centre).abs())
        };
        // Gathering the signs is much faster than comparing.
        let signs = margins().fold(0, |signs, margin| signs | margin.to_bits());
        let places = margins().zip(index * block..).filter(|found| found.0 < 0.0);
        if f64::from_bits(signs).is_sign_negative() {
            places.map(|found| found.1).collect()
        } else {
            Vec::new()
        }
    };
    let blocks = values.par_chunks(block).enumerate().with_min_len(BLOCKS_PER_THREAD);
    blocks.flat_map_iter(of_block).collect()
}
