//! A matrix laid out for a long chain of products with vectors, each waiting on the last.

use faer::MatRef;

use crate::{InstructionSet, Panel};

/// A matrix of more entries than this outgrows one core's cache, and is shared among threads.
const SHARED_ENTRIES: usize = 3 << 14;
/// So many entries fill the nearest cache twice.
const NEAREST_ENTRIES: usize = 1 << 13;

/// A matrix in tiles of rows, each tile a run of memory that is read straight through.
///
/// Its products use no fused multiply-add, so they have the same bits on every processor.
#[derive(Clone, Debug)]
pub struct Packed {
    /// A column per tile, which holds the tile's part of each of the matrix's columns in turn.
    tiles: Panel<f64>,
    tile_rows: usize,
}

impl Packed {
    /// A copy of `matrix`, padded with rows of zeros.
    pub fn new(matrix: MatRef<'_, f64>) -> Self {
        // Beyond the nearest cache, reading takes longer than adding, so less padding is the gain.
        let entries = matrix.nrows() * matrix.ncols();
        let most = if (NEAREST_ENTRIES..=SHARED_ENTRIES).contains(&entries) { 16 } else { 32 };
        let tile_rows = matrix.nrows().next_power_of_two().clamp(4, most);
        let mut tiles = Panel::new(tile_rows * matrix.ncols(), matrix.nrows().div_ceil(tile_rows));
        for (index, column) in matrix.col_iter().enumerate() {
            for (row, &entry) in column.iter().enumerate() {
                tiles.column_mut(row / tile_rows)[index * tile_rows + row % tile_rows] = entry;
            }
        }
        Self { tiles, tile_rows }
    }

    /// One entry of the matrix.
    #[inline]
    pub fn entry(&self, row: usize, column: usize) -> f64 {
        self.tiles.column(row / self.tile_rows)[column * self.tile_rows + row % self.tile_rows]
    }

    /// The length of a product, padding included.
    pub fn padded_rows(&self) -> usize {
        self.tile_rows * self.tiles.columns()
    }

    /// Whether products use several threads. They are quickest when called from rayon's pool.
    pub fn is_shared(&self) -> bool {
        self.tile_rows == 32 && self.tiles.rows() * self.tiles.columns() > SHARED_ENTRIES
    }

    /// Sets `out` to `finish` of each entry of the product with `vector`.
    ///
    /// Alternate `backwards` from call to call, so that each starts on the tiles still in the cache.
    #[inline(always)]
    pub fn apply(
        &self,
        vector: &[f64],
        out: &mut [f64],
        backwards: bool,
        finish: impl Fn(f64) -> f64 + Sync,
    ) {
        match self.tile_rows {
            4 => self.apply_tiles::<4>(0, vector, out, false, &finish),
            8 => self.apply_tiles::<8>(0, vector, out, false, &finish),
            16 => self.apply_tiles::<16>(0, vector, out, backwards, &finish),
            _ if self.is_shared() => {
                self.apply_shared(0, rayon::current_num_threads(), vector, out, backwards, &finish)
            }
            _ => self.apply_tiles::<32>(0, vector, out, backwards, &finish),
        }
    }

    fn apply_shared(
        &self,
        first: usize,
        threads: usize,
        vector: &[f64],
        out: &mut [f64],
        backwards: bool,
        finish: &(impl Fn(f64) -> f64 + Sync),
    ) {
        if threads < 2 || out.len() * vector.len() <= SHARED_ENTRIES {
            return InstructionSet::best().vectorize(
                #[inline(always)]
                || self.apply_tiles::<32>(first, vector, out, backwards, finish),
            );
        }
        let half = out.len().div_ceil(64);
        let (top, bottom) = out.split_at_mut(32 * half);
        rayon::join(
            || self.apply_shared(first, threads / 2, vector, top, backwards, finish),
            || self.apply_shared(first + half, threads / 2, vector, bottom, backwards, finish),
        );
    }

    #[inline(always)]
    fn apply_tiles<const ROWS: usize>(
        &self,
        first: usize,
        vector: &[f64],
        out: &mut [f64],
        backwards: bool,
        finish: &impl Fn(f64) -> f64,
    ) {
        let out = out.as_chunks_mut::<ROWS>().0;
        for index in 0..out.len() {
            let index = if backwards { out.len() - 1 - index } else { index };
            let mut sums = [0.0; ROWS];
            for (entries, &value) in
                self.tiles.column(first + index).as_chunks::<ROWS>().0.iter().zip(vector)
            {
                for lane in 0..ROWS {
                    sums[lane] += entries[lane] * value;
                }
            }
            for sum in &mut sums {
                *sum = finish(*sum);
            }
            out[index] = sums;
        }
    }
}
