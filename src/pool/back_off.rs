//! Waiting for a pool's lock.
//!
//! It is held for far less time than handing it, and the pool's cache lines, to another core takes. So waiters stand
//! back and let one thread get through a run of calls: briefly after a chance meeting, and longer in a crowd.

use parking_lot::{Mutex, MutexGuard};
use std::cell::Cell;
use std::time::{Duration, Instant};

/// Measured on a 16-core Xeon, where a core that takes over needs some 20 us to fetch the metadata.
const SHORTEST: Duration = Duration::from_nanos(500);
const LONGEST: Duration = Duration::from_micros(128);
/// After this many pauses the holder is probably not running.
const ATTEMPTS: usize = 12;

thread_local! {
    /// When this thread's last wait ended, and its last pause.
    static LAST_WAIT: Cell<Option<(Instant, Duration)>> = const { Cell::new(None) };
}

#[cold]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    // A thread that has worked for less time than it last paused is in a crowd.
    let recent = LAST_WAIT.get().filter(|&(ended, pause)| ended.elapsed() < pause);
    let mut pause = recent.map_or(SHORTEST / 2, |(_, pause)| pause);
    let retry = |_| {
        pause = LONGEST.min(2 * pause);
        let start = Instant::now();
        while start.elapsed() < pause {
            std::hint::spin_loop();
        }
        mutex.try_lock()
    };
    let guard = (0..ATTEMPTS).find_map(retry).unwrap_or_else(|| mutex.lock());
    LAST_WAIT.set(Some((Instant::now(), pause)));
    guard
}
