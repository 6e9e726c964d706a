//! Streams rows between pageable memory and a dense range of the device, through a ring of pinned memory.
//!
//! Threads pack or unpack pieces of the ring while the copy engine moves others. Only the calling thread talks to the
//! driver, on the caller's own stream, so the ordering is the driver's.

use super::context::{Context, Event};
use super::queue::Queue;
use crate::backend::cpu::rows::{copy_byte_range, pack_for_device};
use crate::backend::cpu::workers;
use crate::error::Result;
use crate::plan::rows::{RowCopy, Side};
use crate::pool::Fence;
use crate::types::{Memory, Order, Space};
use parking_lot::{Condvar, Mutex};
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::*};

const RING_BYTES: usize = 16 << 20;
const MAX_RINGS: usize = 4;

struct Ring {
    base: usize,
    /// After the last transfer that reads or writes the ring.
    last_use: Option<Event>,
}

/// A context's rings: those that are idle, oldest first, and how many exist.
#[derive(Default)]
pub struct Rings {
    state: Mutex<(VecDeque<Ring>, usize)>,
    returned: Condvar,
}

impl Rings {
    fn take(&self, queue: &Queue) -> Result<Ring> {
        let mut state = self.state.lock();
        self.returned.wait_while(&mut state, |(idle, count)| idle.is_empty() && *count == MAX_RINGS);
        let (idle, count) = &mut *state;
        let ready = idle.iter().rposition(|ring| ring.last_use.as_ref().is_none_or(Event::has_passed));
        match ready.or((*count == MAX_RINGS).then_some(0)).and_then(|position| idle.remove(position)) {
            Some(ring) => Ok(ring),
            None => {
                let base = queue.backend().reserve(Memory::Pinned, RING_BYTES)?;
                *count += 1;
                Ok(Ring { base, last_use: None })
            }
        }
    }

    fn put(&self, ring: Ring) {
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

/// One transfer. Its rows, laid end to end, are cut into pieces; piece `n` uses slot `n % slots` of the ring.
struct Transfer<'a> {
    queue: &'a Queue,
    copy: &'a RowCopy,
    is_upload: bool,
    ring: usize,
    piece_bytes: usize,
    pieces: usize,
    /// The next piece for a thread to take, and the first that none may take yet.
    next: AtomicUsize,
    available: AtomicUsize,
    /// For each slot, one more than the last piece that a thread finished in it.
    finished: Vec<AtomicUsize>,
}

/// `copy` has one pageable side, whose lists are on the host and in range, and one dense side on the device.
pub fn transfer(queue: &Queue, copy: &RowCopy) -> Result {
    let (bytes, is_upload) = (copy.bytes(), copy.source.space == Space::Pageable);
    // The threads would spin for as long as earlier work takes. An upload that fits in the ring does not depend on it.
    if !is_upload || bytes > RING_BYTES {
        queue.wait()?;
    }
    // Measured on an H200's host with 16 cores. Small pieces start the link early, and large batches keep it full.
    let piece_bytes = (bytes / 64).next_power_of_two().clamp(64 << 10, 256 << 10);
    let batch = (bytes / 8).next_power_of_two().clamp(256 << 10, 2 << 20) / piece_bytes;
    let helpers = (bytes / (128 << 10)).min(11);

    let mut ring = queue.context.rings.take(queue)?;
    let slots = RING_BYTES / piece_bytes;
    let transfer = Transfer {
        queue,
        copy,
        is_upload,
        ring: ring.base,
        piece_bytes,
        pieces: bytes.div_ceil(piece_bytes),
        next: AtomicUsize::new(0),
        available: AtomicUsize::new(if is_upload { slots } else { 0 }),
        finished: std::iter::repeat_with(AtomicUsize::default).take(slots).collect(),
    };
    let result = ring.last_use.as_ref().map_or(Ok(()), Event::wait).and_then(|()| {
        workers::with_helpers(
            helpers,
            || transfer.help(),
            || {
                let result = transfer.lead(batch);
                transfer.next.store(transfer.pieces, Relaxed);
                result
            },
        )
    });
    ring.last_use = queue.context.fence(Some(queue.stream())).ok();
    let fenced = if ring.last_use.is_some() { Ok(()) } else { queue.wait() };
    queue.context.rings.put(ring);
    result.and(fenced)
}

impl Transfer<'_> {
    /// The bytes of some pieces that do not wrap around the ring, and the address of the first in the ring.
    fn span(&self, pieces: Range<usize>) -> (Range<usize>, usize) {
        let start = pieces.start * self.piece_bytes;
        (
            start..self.copy.bytes().min(pieces.end * self.piece_bytes),
            self.ring + start % (self.finished.len() * self.piece_bytes),
        )
    }

    /// Packs or unpacks one piece, if one is available.
    fn work(&self) {
        let limit = self.available.load(Acquire).min(self.pieces);
        let Ok(piece) = self.next.fetch_update(Relaxed, Relaxed, |next| (next < limit).then_some(next + 1)) else {
            return std::thread::yield_now();
        };
        let (bytes, slot) = self.span(piece..piece + 1);
        // The side starts where byte 0 would be if the ring were as long as the transfer.
        let packed = Side::new(slot - bytes.start, self.copy.row_bytes, Space::Pinned);
        let mailbox = self.queue.backend().mailbox();
        if self.is_upload {
            pack_for_device(&RowCopy { target: packed, ..*self.copy }, bytes, mailbox);
        } else {
            copy_byte_range(&RowCopy { source: packed, ..*self.copy }, bytes, false, mailbox);
        }
        self.finished[piece % self.finished.len()].store(piece + 1, Release);
    }

    fn help(&self) {
        while self.next.load(Relaxed) < self.pieces {
            self.work();
        }
    }

    /// Moves `batch` pieces at a time across the link, and works on pieces in between.
    fn lead(&self, batch: usize) -> Result {
        let (slots, stream) = (self.finished.len(), self.queue.stream());
        let mut in_flight: VecDeque<(usize, Event)> = VecDeque::new();
        let (mut finished, mut sent) = (0, 0);
        while finished.min(sent) < self.pieces {
            while self.finished[finished % slots].load(Acquire) == finished + 1 {
                finished += 1;
            }
            let end = self.pieces.min(sent + batch);
            let can_send = sent < end && end <= if self.is_upload { finished } else { finished + slots };
            if can_send {
                let (bytes, slot) = self.span(sent..end);
                let (ring, on_device) = ((slot, Space::Pinned), |side: Side| (side.base + bytes.start, Space::Device));
                let (to, from) = if self.is_upload {
                    (on_device(self.copy.target), ring)
                } else {
                    (ring, on_device(self.copy.source))
                };
                self.queue.backend().copy_linear(&RowCopy::linear(to, from, bytes.len()), Order::On(stream))?;
                if !self.is_upload || sent + slots < self.pieces {
                    in_flight.push_back((end, self.queue.context.fence(Some(stream))?));
                }
                sent = end;
            }
            while let Some((end, event)) = in_flight.front()
                && event.poll()?
            {
                self.available.store(if self.is_upload { end + slots } else { *end }, Release);
                in_flight.pop_front();
            }
            if !can_send {
                self.work();
            }
        }
        Ok(())
    }
}
