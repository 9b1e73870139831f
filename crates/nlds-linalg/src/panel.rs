//! A cache-sized slab of a tall matrix, laid out for vector instructions.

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

    /// Overwrites the top of the panel with `rows`, which are laid end to end, rounded to `T`.
    pub fn copy_rows(&mut self, set: InstructionSet, rows: &[f64]) {
        assert!(rows.len() <= self.rows * self.columns, "the rows do not fit in the panel");
        T::copy_rows(set, rows, self);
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

    /// Sets `out` to this panel with each row multiplied by its entry of `factors`.
    pub fn scale_rows_into(&self, set: InstructionSet, factors: &[f64], out: &mut Self) {
        assert_eq!((self.rows, self.columns), (factors.len(), out.columns));
        out.set_rows(self.rows);
        set.vectorize(
            #[inline(always)]
            || {
                let factors: Vec<T> = factors.iter().map(|&factor| T::narrow(factor)).collect();
                for column in 0..self.columns {
                    let pairs = self.column(column).iter().zip(&factors);
                    for (slot, (&value, &factor)) in out.column_mut(column).iter_mut().zip(pairs) {
                        *slot = value * factor;
                    }
                }
            },
        );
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
