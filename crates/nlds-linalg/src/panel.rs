//! A cache-sized slab of a tall matrix, laid out for vector instructions.

use std::array;

use bytemuck::{Pod, Zeroable};
use faer::{Mat, MatMut, MatRef};

use crate::{Float, InstructionSet};

/// Columns are padded with zeros to a multiple of this: two of the widest vectors.
const PADDING: usize = 32;
const CACHE_LINE: usize = 64;

/// A column-major matrix whose columns are aligned and padded, so that kernels need no tail loops.
#[derive(Debug)]
pub struct Panel<T> {
    storage: Vec<T>,
    /// Where the first aligned entry of `storage` is.
    offset: usize,
    stride: usize,
    capacity: usize,
    rows: usize,
    columns: usize,
}

impl<T: Float> Panel<T> {
    /// A panel of zeros. It can shrink, and grow back to `rows`.
    pub fn new(rows: usize, columns: usize) -> Self {
        let line = CACHE_LINE / size_of::<T>();
        // An odd number of lines per column spreads a row over all the cache's sets.
        let stride = rows.next_multiple_of(PADDING) + line;
        let storage: Vec<T> = bytemuck::zeroed_vec(stride * columns + line);
        let offset = storage.as_ptr().align_offset(CACHE_LINE);
        Self { storage, offset, stride, capacity: rows, rows, columns }
    }

    /// A copy of `matrix`, rounded to `T`.
    pub fn from_matrix(matrix: MatRef<'_, f64>) -> Self {
        let mut panel = Self::new(matrix.nrows(), matrix.ncols());
        faer::zip!(panel.as_mut(), matrix)
            .for_each(|faer::unzip!(to, from)| *to = T::narrow(*from));
        panel
    }

    /// Changes the number of rows in use, up to the number that the panel was made with.
    pub fn set_rows(&mut self, rows: usize) {
        assert!(rows <= self.capacity, "a panel cannot outgrow its first size");
        let (stride, before) = (self.stride, self.rows);
        if rows < before {
            for column in self.entries_mut().chunks_exact_mut(stride) {
                column[rows..before].fill(Zeroable::zeroed());
            }
        }
        self.rows = rows;
    }

    /// Overwrites the top of the panel with `rows`, which are laid end to end.
    #[inline(always)]
    pub fn copy_rows(&mut self, rows: &[T]) {
        let (width, stride, count) = (self.columns, self.stride, rows.len() / self.columns);
        assert!(count <= self.rows, "the rows do not fit in the panel");
        let out = self.entries_mut();
        let (squared_rows, squared_columns) = (count / 4 * 4, width / 4 * 4);
        // Squares of four by four turn in registers.
        for left in (0..squared_columns).step_by(4) {
            let (a, rest) = out[left * stride..].split_at_mut(stride);
            let (b, rest) = rest.split_at_mut(stride);
            let (c, d) = rest.split_at_mut(stride);
            let [a, b, c, d] = [a, b, c, d].map(|column| column.as_chunks_mut::<4>().0);
            for (rows, (((a, b), c), d)) in
                rows.chunks_exact(4 * width).zip(a.iter_mut().zip(b).zip(c).zip(d))
            {
                let square: [[T; 4]; 4] = array::from_fn(|row| {
                    let part = &rows[row * width + left..][..4];
                    [part[0], part[1], part[2], part[3]]
                });
                // Adding zero changes no value, but makes the compiler store whole vectors.
                [*a, *b, *c, *d] =
                    array::from_fn(|column| square.map(|row| row[column] + T::narrow(0.0)));
            }
        }
        for (column, out) in out.chunks_exact_mut(stride).enumerate() {
            let squared = if column < squared_columns { squared_rows } else { 0 };
            for (slot, row) in
                out[squared..].iter_mut().zip(rows[squared * width..].chunks_exact(width))
            {
                *slot = row[column];
            }
        }
    }

    /// The number of rows in use.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// One column.
    #[inline(always)]
    pub fn column(&self, index: usize) -> &[T] {
        &self.storage[self.offset + index * self.stride..][..self.rows]
    }

    /// One column, to write to.
    #[inline(always)]
    pub fn column_mut(&mut self, index: usize) -> &mut [T] {
        &mut self.storage[self.offset + index * self.stride..][..self.rows]
    }

    /// The panel as a faer matrix.
    pub fn as_ref(&self) -> MatRef<'_, T> {
        let (rows, columns) = (self.rows, self.columns);
        MatRef::from_column_major_slice_with_stride(self.entries(), rows, columns, self.stride)
    }

    /// The panel as a faer matrix, to write to.
    pub fn as_mut(&mut self) -> MatMut<'_, T> {
        let (rows, columns, stride) = (self.rows, self.columns, self.stride);
        MatMut::from_column_major_slice_with_stride_mut(self.entries_mut(), rows, columns, stride)
    }

    /// Sets `out` to `self · weightsᵀ`: a row per row of `self`, a column per row of `weights`.
    ///
    /// The weights must be finite, or the padding of `out` would not stay zero.
    pub fn multiply_into(&self, set: InstructionSet, weights: &Self, out: &mut Self) {
        assert_eq!((self.columns, weights.rows), (weights.columns, out.columns));
        out.set_rows(self.rows);
        T::product(set, self, weights, out);
    }

    /// Adds `selfᵀ · other` to `sums`.
    pub fn add_cross(&self, set: InstructionSet, other: &Self, sums: &mut Mat<T>) {
        assert_eq!(
            (self.rows, self.columns, other.columns),
            (other.rows, sums.nrows(), sums.ncols())
        );
        T::inner(set, self, Some(other), sums);
    }

    /// Adds `selfᵀ · self` to the lower triangle of `sums`. What lies above it is unspecified.
    pub fn add_gram(&self, set: InstructionSet, sums: &mut Mat<T>) {
        assert_eq!((self.columns, self.columns), sums.shape());
        T::inner(set, self, None, sums);
    }

    #[inline(always)]
    pub(crate) fn entries(&self) -> &[T] {
        &self.storage[self.offset..][..self.stride * self.columns]
    }

    #[inline(always)]
    pub(crate) fn entries_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.offset..][..self.stride * self.columns]
    }

    #[inline(always)]
    pub(crate) fn stride(&self) -> usize {
        self.stride
    }

    #[inline(always)]
    pub(crate) fn padded_rows(&self) -> usize {
        self.rows.next_multiple_of(PADDING)
    }

    /// One column with its padding, as vectors.
    #[inline(always)]
    pub(crate) fn vectors<V: Pod>(&self, index: usize) -> &[V] {
        bytemuck::cast_slice(&self.entries()[index * self.stride..][..self.padded_rows()])
    }
}

/// A derived copy would keep the offset of another allocation, and lose the alignment.
impl<T: Float> Clone for Panel<T> {
    fn clone(&self) -> Self {
        let mut copy = Self { rows: self.rows, ..Self::new(self.capacity, self.columns) };
        copy.entries_mut().copy_from_slice(self.entries());
        copy
    }
}
