//! Buffers for whole data sets.

/// A buffer of zeros, or `None` if there is not the memory for it.
///
/// Its pages are first touched by whichever threads fill it. On Linux they are huge pages where the
/// system allows, since faulting in small ones takes longer than reading a file into them.
pub fn large_buffer(length: usize) -> Option<Vec<f64>> {
    #[cfg_attr(not(target_os = "linux"), allow(unused_mut))]
    let mut buffer = bytemuck::try_zeroed_vec(length).ok()?;
    #[cfg(target_os = "linux")]
    ask_for_huge_pages(&mut buffer);
    Some(buffer)
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "no safe call gives this advice; docs/performance.md has its gain")]
fn ask_for_huge_pages(buffer: &mut [f64]) {
    const HUGE_PAGE: usize = 2 << 20;
    let before = buffer.as_ptr().align_offset(HUGE_PAGE).min(buffer.len());
    let aligned = &mut buffer[before..];
    let bytes = size_of_val(aligned) / HUGE_PAGE * HUGE_PAGE;
    if bytes > 0 {
        // SAFETY: the range lies within `buffer`, and this advice never changes what memory holds.
        // A refusal leaves ordinary pages, so the result does not matter.
        unsafe { libc::madvise(aligned.as_mut_ptr().cast(), bytes, libc::MADV_HUGEPAGE) };
    }
}
