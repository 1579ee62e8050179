//! Measures memory: what each of our threads allocates, and what a child process holds.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;

use mimalloc::MiMalloc;

/// Smaller changes are not worth a write to memory that threads share.
const LEAST_GROWTH: u64 = 64 << 10;

thread_local! {
    /// The bytes that this thread has allocated, less those that it has freed, since they were last
    /// taken.
    static GROWTH: Cell<i64> = const { Cell::new(0) };
}

/// mimalloc, with a count for each thread. In a program that does not install it,
/// `--max-memory` holds only for clang and Z3.
pub struct CountingAllocator;

#[inline]
fn count(bytes: i64) {
    GROWTH.set(GROWTH.get().wrapping_add(bytes));
}

// SAFETY: every call goes to `MiMalloc` unchanged, and counting neither allocates nor panics.
unsafe impl GlobalAlloc for CountingAllocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as i64);
        unsafe { MiMalloc.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as i64);
        unsafe { MiMalloc.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size.wrapping_sub(layout.size()) as i64);
        unsafe { MiMalloc.realloc(block, layout, size) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count((layout.size() as i64).wrapping_neg());
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}

/// Forgets what this thread has allocated so far.
pub(super) fn start_afresh() {
    GROWTH.set(0);
}

/// The change in this thread's bytes since the last time, once that is large enough to matter.
pub(super) fn take_growth() -> Option<i64> {
    (GROWTH.get().unsigned_abs() >= LEAST_GROWTH).then(|| GROWTH.take())
}

/// The resident bytes of a process that no file backs. Zero where there is no `/proc` to say.
pub(crate) fn of_process(id: u32) -> u64 {
    let text = std::fs::read_to_string(format!("/proc/{id}/statm")).unwrap_or_default();
    let pages: Vec<u64> = text.split(' ').filter_map(|field| field.parse().ok()).collect();
    let [_, resident, from_files, ..] = pages[..] else { return 0 };
    // SAFETY: `sysconf` has no preconditions.
    let page_bytes = unsafe { libc::sysconf(libc::_SC_PAGESIZE) };
    resident.saturating_sub(from_files) * page_bytes as u64
}

/// The same for a process and all its descendants, as a compiler may be behind a script.
pub(crate) fn of_family(id: u32) -> u64 {
    let children = std::fs::read_to_string(format!("/proc/{id}/task/{id}/children"));
    let children = children.unwrap_or_default();
    let ids = children.split(' ').filter_map(|child| child.parse().ok());
    of_process(id) + ids.map(of_family).sum::<u64>()
}
