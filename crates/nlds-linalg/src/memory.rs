//! Buffers for whole data sets.

/// A buffer of zeros, or `None` if there is not the memory for it.
///
/// Its pages are first touched by whichever threads fill it.
pub fn large_buffer<T: bytemuck::Zeroable>(length: usize) -> Option<Vec<T>> {
    bytemuck::try_zeroed_vec(length).ok().inspect(prefer_huge_pages)
}

/// Asks Linux for huge pages behind a large `buffer`, up to its capacity. Elsewhere it does nothing.
///
/// Faulting in small pages takes longer than reading a file into them.
#[allow(unsafe_code, reason = "no safe call gives this advice; docs/performance.md has its gain")]
pub fn prefer_huge_pages<T>(buffer: &Vec<T>) {
    const PAGE: usize = 4 << 10;
    const WORTHWHILE: usize = 3 << 20;
    let (start, bytes) = (buffer.as_ptr().cast::<u8>(), buffer.capacity() * size_of::<T>());
    if bytes >= WORTHWHILE {
        // Advising whole pages keeps the allocator's mapping in one piece, so it can grow in place.
        let before = start.addr() % PAGE;
        // SAFETY: this advice neither reads nor changes what memory holds. A refusal leaves
        // ordinary pages, so the result does not matter.
        #[cfg(target_os = "linux")]
        unsafe {
            libc::madvise(
                start.wrapping_sub(before).cast_mut().cast(),
                before + bytes,
                libc::MADV_HUGEPAGE,
            );
        }
        #[cfg(not(target_os = "linux"))]
        let _ = before;
    }
}
