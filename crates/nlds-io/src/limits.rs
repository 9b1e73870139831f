//! Limits on input, and allocation that refuses instead of aborting.

use crate::Problem;

/// The most columns that a table or array may have.
pub const MAX_COLUMNS: usize = 100_000;

/// The longest row of text, in bytes, with any line breaks inside its quotes.
pub const MAX_LINE_BYTES: usize = 16 << 20;

/// The first rows of a file settle its layout and the kind of each column.
pub(crate) const HEAD_ROWS: usize = 1000;

/// Smaller requests are not worth asking the system about.
const SMALL_BYTES: u64 = 64 << 20;

/// Refuses a request that the system would grant, only to kill the process once it is used.
fn check_free(bytes: u64) -> Result<(), Problem> {
    if bytes < SMALL_BYTES {
        return Ok(());
    }
    let Ok(mut system) = sysinfo::System::new() else { return Ok(()) };
    system.refresh_memory();
    let in_container = system.cgroup_limits().map(|cap| cap.total_memory.saturating_sub(cap.rss));
    let free = system.available_memory().saturating_add(system.free_swap());
    // Zero means that the system would not say.
    if free > 0 && bytes > free.min(in_container.unwrap_or(u64::MAX)) {
        return Err(Problem::TooLarge { bytes });
    }
    Ok(())
}

/// Makes room for `more` items, growing by a quarter so that little is reserved in vain.
pub(crate) fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<(), Problem> {
    if items.capacity() - items.len() >= more {
        return Ok(());
    }
    let more = more.max(items.len() / 4);
    let bytes = |count: usize| (count as u64).saturating_mul(size_of::<T>() as u64);
    let total = bytes(items.len().saturating_add(more));
    let granted = check_free(bytes(more)).is_ok() && items.try_reserve_exact(more).is_ok();
    if granted { Ok(()) } else { Err(Problem::TooLarge { bytes: total }) }
}

/// `count` zeros, whose pages the system maps when they are first written.
pub(crate) fn zeros<T: bytemuck::Zeroable>(count: u64) -> Result<Vec<T>, Problem> {
    let bytes = count.saturating_mul(size_of::<T>() as u64);
    check_free(bytes)?;
    let zeros = usize::try_from(count).ok().and_then(|count| bytemuck::try_zeroed_vec(count).ok());
    zeros.ok_or(Problem::TooLarge { bytes })
}
