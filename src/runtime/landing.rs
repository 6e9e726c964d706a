//! Small downloads to pageable memory, through a little pinned memory that each context keeps for them.
//!
//! The driver's own copy needs a wait after it, since it does not promise to have finished. Here the wait is the only
//! one, and the target is fetched into the cache during it.

use super::context::Context;
use super::queue::Queue;
use crate::backend::cpu::memory::prefetch;
use crate::backend::cpu::rows::copy_rows;
use crate::error::Result;
use crate::plan::rows::RowCopy;
use crate::types::{Memory, Order};
use parking_lot::Mutex;
use std::sync::atomic::Ordering::Acquire;
use std::time::{Duration, Instant};

/// Measured on an H200's host. The driver moves more in parts, which overlap.
pub const MAX_BYTES: usize = 256 << 10;
/// Downloads go round this much, since the engine is slow to write lines that a core has just read.
const AREA_BYTES: usize = 1 << 20;
/// After this the stream is busy with earlier work, and the context's own way of waiting applies.
const SPIN: Duration = Duration::from_micros(30);

#[derive(Default)]
enum Area {
    #[default]
    Absent,
    /// It could not be pinned, and asking again is slow.
    Refused,
    At(usize),
}

#[derive(Default)]
struct State {
    area: Area,
    /// Where the last download ended.
    used: usize,
}

impl State {
    fn place(&mut self, queue: &Queue, bytes: usize) -> Option<usize> {
        if matches!(self.area, Area::Absent) {
            self.area = queue.backend().reserve(Memory::Pinned, AREA_BYTES).map_or(Area::Refused, Area::At);
        }
        let Area::At(base) = self.area else { return None };
        let start = if self.used + bytes <= AREA_BYTES { self.used } else { 0 };
        self.used = (start + bytes).next_multiple_of(256);
        Some(base + start)
    }
}

/// Its lock also guards the signal in the context's mailbox.
#[derive(Default)]
pub struct Landing(Mutex<State>);

impl Landing {
    /// `fetch` enqueues `bytes` to the pinned address that it is given, and returns the copy from there to the target.
    /// None, with nothing done, if they are too many or another thread has the area.
    pub fn download(
        &self,
        queue: &Queue,
        bytes: usize,
        fetch: impl FnOnce(usize) -> Result<RowCopy>,
    ) -> Option<Result> {
        let mut state = (bytes <= MAX_BYTES).then(|| self.0.try_lock())??;
        Some(match fetch(state.place(queue, bytes)?) {
            Ok(unpack) => arrive(queue, &unpack).map(|()| copy_rows(&unpack, queue.backend().mailbox())),
            // Part of it may have been enqueued, and must not land on the next download.
            Err(error) => queue.wait().and(Err(error)),
        })
    }

    /// Gives the area, if there is one, to `release`.
    fn close(&self, release: impl FnOnce(usize)) {
        if let Area::At(base) = std::mem::take(&mut *self.0.lock()).area {
            release(base);
        }
    }

    /// The context has been entered.
    pub fn trim(&self, context: &Context) {
        self.close(|base| context.backend.release(Memory::Pinned, base, AREA_BYTES));
    }

    pub fn abandon(&self, context: &Context) {
        self.close(|base| context.backend.abandon(Memory::Pinned, base, AREA_BYTES));
    }
}

/// Waits until the source of `unpack` is there.
fn arrive(queue: &Queue, unpack: &RowCopy) -> Result {
    let (backend, signal) = (queue.backend(), queue.backend().mailbox().signal.load(Acquire).wrapping_add(1));
    // A signal comes sooner than the driver's wait ends. A blocking call has that wait's other effects too, such as
    // printing what kernels have printed.
    let is_signalled = queue.order != Order::Blocking && backend.signal(signal, queue.stream()).is_ok();
    let start = Instant::now();
    if unpack.is_dense(&unpack.target) {
        (unpack.target.base..unpack.target.base + unpack.bytes()).step_by(64).for_each(prefetch);
    }
    while is_signalled && start.elapsed() < SPIN {
        if backend.mailbox().signal.load(Acquire) == signal {
            return Ok(());
        }
        std::hint::spin_loop();
    }
    queue.wait()
}
