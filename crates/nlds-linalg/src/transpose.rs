//! Turning rows into a panel's columns, two columns at a time.

use crate::{Float, InstructionSet, Panel};

/// Overwrites the top of `panel` with `rows`, which are laid end to end.
pub fn copy_rows<T: Float>(set: InstructionSet, rows: &[f64], panel: &mut Panel<T>) {
    set.vectorize_with(
        #[inline(always)]
        move |set| {
            // The rows are read out of order, which the processor cannot foresee. So the memory
            // after them, nearly always the next to be turned, is asked for at the same pace.
            let mut ahead = rows.as_ptr_range().end;
            let (width, stride) = (small(panel.columns()), panel.stride());
            if width == 1 {
                let pairs = panel.column_mut(0).iter_mut().zip(rows);
                return pairs.for_each(|(slot, &value)| *slot = T::narrow(value));
            }
            let groups = rows.chunks_exact(4 * width);
            let (grouped, rest) = (4 * groups.len(), groups.remainder());
            // An odd width ends with a pair that overlaps the one before.
            for left in (0..width).step_by(2).map(|left| small(left.min(width - 2))) {
                let (first, second) = panel.entries_mut()[left * stride..].split_at_mut(stride);
                let slots = first.as_chunks_mut().0.iter_mut().zip(second.as_chunks_mut().0);
                for (group, (first, second)) in groups.clone().zip(slots) {
                    set.prefetch(ahead);
                    ahead = ahead.wrapping_add(8);
                    let values = &group[left..left + 3 * width + 2];
                    let pair = |row: usize| [values[row * width], values[row * width + 1]];
                    let columns = set.unzip([pair(0), pair(1), pair(2), pair(3)]);
                    [*first, *second] = [columns[0].map(T::narrow), columns[1].map(T::narrow)];
                }
                for (row, values) in (grouped..).zip(rest.chunks(width)) {
                    first[row] = T::narrow(values[left]);
                    second[row] = T::narrow(values[left + 1]);
                }
            }
        },
    );
}

/// Sizes that provably cannot overflow leave one bounds check in the loop, and not eight.
#[inline(always)]
fn small(size: usize) -> usize {
    size as u32 as usize
}
