//! Limits on input, and allocation that refuses instead of aborting.

use nlds_linalg::{large_buffer, prefer_huge_pages};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate};

use crate::ErrorKind;

/// The most columns that a table or array may have.
pub const MAX_COLUMNS: usize = 100_000;

/// The longest row of text, in bytes, with any line breaks inside its quotes.
pub const MAX_LINE_BYTES: usize = 16 << 20;

/// The most bytes that a workbook may inflate to, as XML or as a table.
pub const MAX_WORKBOOK_BYTES: u64 = 1 << 30;

/// Of data that is not held, so many of the last values are kept for checks and charts.
pub const LATEST_VALUES: usize = 1 << 19;

/// The first rows of a file settle its layout and the kind of each column.
pub(crate) const HEAD_ROWS: usize = 1000;

/// Smaller buffers are not worth asking the system about.
const SMALL_BYTES: u64 = 16 << 20;
/// Data leaves this much memory, or half of what is free, for the work that is done on it.
const HEADROOM: u64 = 512 << 20;

/// The bytes that this process may still use: the least of what the machine has free, and what
/// its control group and its limit on address space leave. `None` if the system does not say.
pub fn free_memory() -> Option<u64> {
    let (mut system, id) = (sysinfo::System::new().ok()?, sysinfo::get_current_pid().ok()?);
    let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, memory);
    let process = system.process(id)?;
    let in_group = process.cgroup_limits().map(|cap| cap.total_memory.saturating_sub(cap.rss));
    let in_machine = Some(system.available_memory() + system.free_swap()).filter(|&free| free > 0);
    #[cfg(unix)]
    let addresses = rlimit::Resource::AS.get_soft().ok();
    #[cfg(not(unix))]
    let addresses = None::<u64>;
    let addresses = addresses.map(|cap| cap.saturating_sub(process.virtual_memory()));
    [in_machine, in_group, addresses].into_iter().flatten().min()
}

/// Refuses to grow from `held` bytes to `total`, if that is past the caller's `bound`, or if the
/// system would grant them only to kill the process once they are used.
pub(crate) fn check_memory(total: u64, held: u64, bound: Option<u64>) -> Result<(), ErrorKind> {
    let free = (total >= SMALL_BYTES && total > held).then(free_memory).flatten();
    let is_short = free.is_some_and(|free| total - held > free - HEADROOM.min(free / 2));
    if is_short || bound.is_some_and(|bound| total > bound) {
        return Err(ErrorKind::TooLarge { bytes: total });
    }
    Ok(())
}

/// Makes room for `more` items, growing by a quarter so that little is reserved in vain.
pub(crate) fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<(), ErrorKind> {
    if items.capacity() - items.len() >= more {
        return Ok(());
    }
    let more = more.max(items.len() / 4);
    let bytes = |count: usize| (count as u64).saturating_mul(size_of::<T>() as u64);
    let total = bytes(items.len().saturating_add(more));
    check_memory(total, bytes(items.len()), None)?;
    items.try_reserve_exact(more).map_err(|_| ErrorKind::TooLarge { bytes: total })?;
    prefer_huge_pages(items);
    Ok(())
}

/// `count` zeros, whose pages the system maps when they are first written.
pub(crate) fn zeros<T: bytemuck::Zeroable>(count: u64) -> Result<Vec<T>, ErrorKind> {
    let bytes = count.saturating_mul(size_of::<T>() as u64);
    check_memory(bytes, 0, None)?;
    let zeros = usize::try_from(count).ok().and_then(large_buffer);
    zeros.ok_or(ErrorKind::TooLarge { bytes })
}
