//! The worker threads. They start on first need and sleep when idle, and the calling thread always takes part.

use crate::settings::settings;
use rayon_core::{ThreadPool, ThreadPoolBuilder};
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// How many threads a call may use, its own included.
pub fn threads() -> usize {
    static THREADS: LazyLock<usize> = LazyLock::new(|| {
        let allowed = std::thread::available_parallelism().map_or(1, usize::from);
        settings().ok().and_then(|settings| settings.threads).map_or(allowed, |wanted| wanted.min(allowed))
    });
    *THREADS
}

/// Runs `help` on up to `helpers` workers while this thread runs `lead`, which must be able to finish alone.
pub fn with_helpers<T>(helpers: usize, help: impl Fn() + Sync, lead: impl FnOnce() -> T) -> T {
    static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
        ThreadPoolBuilder::new().num_threads(threads() - 1).thread_name(|index| format!("uclmem-{index}")).build().ok()
    });
    let helpers = helpers.min(threads() - 1);
    match (helpers > 0).then(|| POOL.as_ref()).flatten() {
        Some(pool) => pool.in_place_scope(|scope| {
            (0..helpers).for_each(|_| scope.spawn(|_| help()));
            lead()
        }),
        None => lead(),
    }
}

/// How many threads pay for their waking on this much work, counted in bytes of plain copying.
#[inline]
pub fn threads_for(work: usize) -> usize {
    /// About 30 us on one core, which is what waking a thread takes in a virtual machine.
    const WORK_PER_THREAD: usize = 512 << 10;
    if work < 2 * WORK_PER_THREAD { 1 } else { threads().min(work / WORK_PER_THREAD) }
}

/// Calls `task` with each of `0..tasks`, on `threads` threads.
pub fn for_each(threads: usize, tasks: usize, task: impl Fn(usize) + Sync) {
    let next = AtomicUsize::new(0);
    let work = || std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&n| n < tasks).for_each(&task);
    with_helpers(threads.min(tasks).saturating_sub(1), work, work);
}

/// Covers `0..items` with ranges, on as many threads as `work` pays for.
#[inline]
pub fn for_ranges(items: usize, work: usize, task: impl Fn(Range<usize>) + Sync) {
    match threads_for(work) {
        1 => task(0..items),
        threads => {
            // Several ranges each, so that a thread that wakes late holds nobody up.
            let step = items.div_ceil(8 * threads).max(1);
            for_each(threads, items.div_ceil(step), |n| task(n * step..items.min((n + 1) * step)));
        }
    }
}
