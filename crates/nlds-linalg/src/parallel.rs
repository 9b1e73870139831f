//! Parallel sums whose rounding does not depend on the threads.

use std::ops::Range;

/// Evaluates `part` on every index of `parts`, in parallel, and merges neighbours pairwise.
///
/// The order of merging depends on the range alone. An empty range evaluates its start, and a
/// single part runs without waking any thread.
pub fn reduce_in_order<R: Send>(
    parts: Range<usize>,
    part: &(impl Fn(usize) -> R + Sync),
    merge: &(impl Fn(R, R) -> R + Sync),
) -> R {
    if parts.len() <= 1 {
        return part(parts.start);
    }
    let middle = parts.start + parts.len() / 2;
    let (earlier, later) = rayon::join(
        || reduce_in_order(parts.start..middle, part, merge),
        || reduce_in_order(middle..parts.end, part, merge),
    );
    merge(earlier, later)
}

/// Runs `work` on one of rayon's threads, where sharing out small jobs costs far less.
pub fn in_pool<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    rayon::scope(|_| work())
}
