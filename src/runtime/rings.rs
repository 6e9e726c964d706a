//! The pinned memory that pageable transfers pass through: a few rings for each context, made on first need.
//!
//! A copy engine writes to lines that a core still holds at less than half its speed. So each download goes on from
//! where the last one ended, through several rings: by the time they come round again, the cores have let go.

use super::context::{Context, Event};
use super::queue::Queue;
use crate::error::Result;
use crate::pool::Fence;
use crate::types::Memory;
use parking_lot::{Condvar, Mutex};
use std::collections::VecDeque;
use std::time::Duration;

pub const RING_BYTES: usize = 16 << 20;
const MAX_RINGS: usize = 4;
/// How many rings downloads go round, which leaves one for other threads.
const DOWNLOAD_RINGS: usize = 3;

pub struct Ring {
    pub base: usize,
    /// After the last transfer that reads or writes the ring.
    pub last_use: Option<Event>,
    /// How far downloads have got in this round.
    downloaded: usize,
}

#[derive(Default)]
struct State {
    /// Oldest first.
    idle: VecDeque<Ring>,
    count: usize,
    /// A ring could not be pinned, and asking again is slow.
    was_refused: bool,
}

impl State {
    /// A ring that is not in use, with `room` bytes that downloads have not just been through.
    fn take_ready(&mut self, queue: &Queue, room: usize) -> Result<Option<Ring>> {
        let is_ready = |ring: &Ring| ring.last_use.as_ref().is_none_or(Event::has_passed);
        if let Some(newest) = self.idle.iter().rposition(|ring| ring.downloaded + room <= RING_BYTES && is_ready(ring))
        {
            return Ok(self.idle.remove(newest));
        }
        let oldest = self.idle.iter().position(is_ready);
        let most = if oldest.is_none() { MAX_RINGS } else { DOWNLOAD_RINGS };
        if self.count == 0 || (self.count < most && !self.was_refused) {
            match queue.backend().reserve(Memory::Pinned, RING_BYTES) {
                Ok(base) => {
                    self.count += 1;
                    return Ok(Some(Ring { base, last_use: None, downloaded: 0 }));
                }
                Err(error) if self.count == 0 => return Err(error),
                Err(_) => self.was_refused = true,
            }
        }
        Ok(oldest.and_then(|oldest| self.idle.remove(oldest)).map(|ring| Ring { downloaded: 0, ..ring }))
    }
}

#[derive(Default)]
pub struct Rings {
    state: Mutex<State>,
    returned: Condvar,
}

impl Rings {
    /// The rings for a transfer, and the offset to start at. From any offset but 0, the transfer ends within the ring.
    /// An upload has no `download_bytes`.
    pub fn take(&self, queue: &Queue, download_bytes: usize) -> Result<(Vec<Ring>, usize)> {
        let (mut state, room) = (self.state.lock(), download_bytes.min(RING_BYTES));
        let first = loop {
            if let Some(ring) = state.take_ready(queue, room)? {
                break ring;
            }
            // A ring in use may wait behind any amount of another stream's work, so one that a thread returns is better.
            if state.idle.len() == state.count
                && let Some(ring) = state.idle.pop_front()
            {
                break Ring { downloaded: 0, ..ring };
            }
            self.returned.wait_for(&mut state, Duration::from_micros(200));
        };
        let (start, wanted) = (if room == 0 { 0 } else { first.downloaded }, download_bytes.div_ceil(RING_BYTES));
        let more = (1..wanted.min(DOWNLOAD_RINGS)).map_while(|_| state.take_ready(queue, room).ok()?);
        let used = |ring: Ring| Ring { downloaded: (ring.downloaded + room).next_multiple_of(4096), ..ring };
        Ok(([first].into_iter().chain(more).map(used).collect(), start))
    }

    pub fn put(&self, ring: Ring) {
        self.state.lock().idle.push_back(ring);
        self.returned.notify_one();
    }

    /// Gives each idle ring to `release`, and keeps the first that it fails on.
    fn drain(&self, release: impl Fn(&Ring) -> Result) -> Result {
        self.state.lock().was_refused = false;
        for ring in std::iter::from_fn(|| self.state.lock().idle.pop_front()).take(MAX_RINGS) {
            if let Err(error) = release(&ring) {
                self.put(ring);
                return Err(error);
            }
            self.state.lock().count -= 1;
            self.returned.notify_one();
        }
        Ok(())
    }

    /// The context has been entered.
    pub fn trim(&self, context: &Context) -> Result {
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
