//! Turning rows into a panel's columns: two columns at a time, or eight with AVX-512.

use crate::{Float, InstructionSet, Panel};

/// Overwrites the top of `panel` with `rows`, which are laid end to end.
pub fn copy_rows<T: Float>(set: InstructionSet, rows: &[f64], panel: &mut Panel<T>) {
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = set.avx512().filter(|_| panel.columns() > 2) {
        return simd.vectorize(
            #[inline(always)]
            move || copy_squares(simd, rows, panel),
        );
    }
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

/// The same in squares of eight rows and columns. Those of a narrow panel run on into the next row.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn copy_squares<T: Float>(simd: pulp::x86::V4, rows: &[f64], panel: &mut Panel<T>) {
    let (width, stride) = (small(panel.columns()), small(panel.stride()));
    let (out, wide) = (panel.entries_mut(), width.max(8));
    let (mut row, mut ahead) = (0, rows.as_ptr_range().end);
    while let Some(group) = rows.get(row * width..(row + 7) * width + wide) {
        for left in (0..width).step_by(8).map(|left| small(left.min(wide - 8))) {
            let values = &group[left..left + 7 * width + 8];
            let load = |row: usize| -> std::arch::x86_64::__m512d {
                bytemuck::pod_read_unaligned(bytemuck::cast_slice(
                    &values[row * width..row * width + 8],
                ))
            };
            let avx = simd.avx512f;
            let pair = |row| {
                let (a, b) = (load(row), load(row + 1));
                [avx._mm512_unpacklo_pd(a, b), avx._mm512_unpackhi_pd(a, b)]
            };
            let mix = |a, b| {
                [avx._mm512_shuffle_f64x2::<0x88>(a, b), avx._mm512_shuffle_f64x2::<0xdd>(a, b)]
            };
            let ([a, b], [c, d], [e, f], [g, h]) = (pair(0), pair(2), pair(4), pair(6));
            let ([a, c], [b, d], [e, g], [f, h]) = (mix(a, c), mix(b, d), mix(e, g), mix(f, h));
            let ([a, e], [b, f], [c, g], [d, h]) = (mix(a, e), mix(b, f), mix(c, g), mix(d, h));
            let mut at = small(left * stride + row);
            for (column, values) in [a, b, c, d, e, f, g, h].into_iter().enumerate() {
                if column < width {
                    simd.sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(ahead.cast());
                    ahead = ahead.wrapping_add(8);
                    let slots: &mut [u8] = bytemuck::cast_slice_mut(&mut out[at..at + 8]);
                    match size_of::<T>() {
                        4 => {
                            slots.copy_from_slice(bytemuck::bytes_of(&avx._mm512_cvtpd_ps(values)))
                        }
                        _ => slots.copy_from_slice(bytemuck::bytes_of(&values)),
                    }
                    at += stride;
                }
            }
        }
        row += 8;
    }
    for (row, values) in (row..).zip(rows[row * width..].chunks(width)) {
        values
            .iter()
            .enumerate()
            .for_each(|(column, &value)| out[column * stride + row] = T::narrow(value));
    }
}

/// Sizes that provably cannot overflow leave one bounds check in the loop, and not eight.
#[inline(always)]
fn small(size: usize) -> usize {
    size as u32 as usize
}
