//! The pinned memory that pageable transfers pass through: a few rings for each context, made on first need.

use super::context::{Context, Event};
use super::queue::Queue;
use crate::error::Result;
use crate::pool::Fence;
use crate::types::Memory;
use parking_lot::{Condvar, Mutex};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub const RING_BYTES: usize = 16 << 20;
const MAX_RINGS: usize = 4;

pub struct Ring {
    pub base: usize,
    /// After the last transfer that reads or writes the ring.
    pub last_use: Option<Event>,
}

/// A context's rings: those that are idle, oldest first, and how many exist.
#[derive(Default)]
pub struct Rings {
    state: Mutex<(VecDeque<Ring>, usize)>,
    returned: Condvar,
    downloaded: AtomicUsize,
}

impl Rings {
    /// One ring, and up to `most` if others are to be had at once, by address.
    pub fn take(&self, queue: &Queue, most: usize) -> Result<Vec<Ring>> {
        let mut state = self.state.lock();
        self.returned.wait_while(&mut state, |(idle, count)| idle.is_empty() && *count == MAX_RINGS);
        let (idle, count) = &mut *state;
        let mut next = |may_be_busy: bool| {
            let ready = idle.iter().rposition(|ring| ring.last_use.as_ref().is_none_or(Event::has_passed));
            if ready.is_some() || *count == MAX_RINGS {
                return Ok(ready.or(may_be_busy.then_some(0)).and_then(|position| idle.remove(position)));
            }
            let base = queue.backend().reserve(Memory::Pinned, RING_BYTES)?;
            *count += 1;
            Result::Ok(Some(Ring { base, last_use: None }))
        };
        let mut rings = Vec::from_iter(next(true)?);
        rings.extend((1..most).map_while(|_| next(false).ok()?));
        rings.sort_unstable_by_key(|ring| ring.base);
        Ok(rings)
    }

    /// Where a download starts, as if the rings were endless: after the one before it.
    pub fn start_download(&self, bytes: usize) -> usize {
        self.downloaded.fetch_add(bytes, Relaxed)
    }

    pub fn put(&self, ring: Ring) {
        self.state.lock().0.push_back(ring);
        self.returned.notify_one();
    }

    /// Gives each idle ring to `release`, and keeps the first that it fails on.
    fn drain(&self, release: impl Fn(&Ring) -> Result) -> Result {
        for ring in std::iter::from_fn(|| self.state.lock().0.pop_front()).take(MAX_RINGS) {
            if let Err(error) = release(&ring) {
                self.put(ring);
                return Err(error);
            }
            self.state.lock().1 -= 1;
            self.returned.notify_one();
        }
        Ok(())
    }

    pub fn trim(&self, context: &'static Context) -> Result {
        let _entered = context.enter()?;
        self.drain(|ring| {
            ring.last_use.as_ref().map_or(Ok(()), Event::wait)?;
            context.backend.release(Memory::Pinned, ring.base, RING_BYTES);
            Ok(())
        })
    }

    pub fn abandon(&self, context: &Context) {
        let abandon = |ring: &Ring| {
            context.backend.abandon(Memory::Pinned, ring.base, RING_BYTES);
            Ok(())
        };
        self.drain(abandon).ok();
    }
}
