//! Freeing blocks, and returning idle slabs to their source.

use super::heap::{NONE, NodeId, State};
use super::lanes::{CLEAN, LaneId, PENDING};
use super::{Fence, Growth, Inner, Point, Pool, Queued, Source};
use crate::error::Result;
use parking_lot::MutexGuard;
use std::cmp::Reverse;

const FREES_BETWEEN_RETRIES: usize = 64;

impl<F: Fence> Pool<F> {
    /// False, with nothing changed, if no live block starts at `address`.
    #[inline(always)]
    pub fn free(&self, source: &impl Source<Fence = F>, address: usize, point: Point) -> bool {
        let mut guard = self.lock();
        let inner = &mut *guard;
        let Some(id) = inner.live_block(address) else { return false };
        self.version.advance();
        inner.stats.freed(inner.heap[id].requested);
        let queued = match point {
            _ if inner.heap[id].state == State::InGraph => return inner.park(id, point),
            Point::In(_) | Point::StagingIn(_) => return inner.park(id, point),
            Point::On(queued) | Point::Staging(queued) => Some(queued),
            Point::Plain => None,
        };
        let Inner { heap, lanes, .. } = inner;
        let lane =
            queued.map_or(PENDING, |queued| lanes.of_stream(queued.id).unwrap_or_else(|| lanes.open(heap, queued.id)));
        inner.heap.mark_unused(id);
        inner.lanes.put(&mut inner.heap, lane, id);
        if matches!(point, Point::Staging(_)) || inner.lanes.wants_fence(lane, inner.stats.idle_cap) {
            inner.fence(source, lane, queued);
            inner.frees_until_retry = 0;
        }
        if queued.is_none() && !source.can_fence_all() {
            settle(&mut guard, source).ok();
        }
        if guard.has_excess() && (queued.is_none() || guard.is_retry_due()) {
            // A free on a stream releases only what is already out of use. The rest goes at a later call.
            shed_excess(guard, source, queued.is_none());
        }
        true
    }

    /// Waits for work in flight, then releases idle slabs until at most `keep` idle bytes remain, or none can go.
    pub fn trim(&self, source: &impl Source<Fence = F>, keep: usize) -> Result {
        let mut inner = self.lock();
        inner.unpark();
        if inner.heap.unused_slabs > 0 && (keep == 0 || inner.idle() > keep) {
            settle(&mut inner, source)?;
            release_unused(&mut inner, source, keep);
        }
        Ok(())
    }

    /// Runs `wait`, which must finish the work on `queued`, and then lets other streams have what that one freed.
    pub fn after_wait(&self, source: &impl Source<Fence = F>, queued: Queued, wait: impl FnOnce() -> Result) -> Result {
        let mut inner = self.lock();
        let stamp = inner.lanes.tick();
        MutexGuard::unlocked(&mut inner, wait)?;
        if let Some(lane) = inner.lanes.of_stream(queued.id) {
            inner.lanes.mark_safe(lane, stamp);
        }
        if inner.has_excess() {
            shed_excess(inner, source, false);
        }
        Ok(())
    }
}

impl<F: Fence> Inner<F> {
    #[inline]
    fn keep(&self) -> usize {
        if self.growth == Growth::Exact { 0 } else { self.stats.idle_cap }
    }

    #[inline]
    fn has_excess(&self) -> bool {
        self.heap.unused_slabs > 0 && (self.idle() > self.keep() || self.growth == Growth::Exact)
    }

    fn is_retry_due(&mut self) -> bool {
        self.frees_until_retry = self.frees_until_retry.saturating_sub(1);
        self.frees_until_retry == 0
    }

    /// Without its fence a block just waits for a later one, so a failure here loses nothing.
    #[inline(never)]
    pub(super) fn fence(&mut self, source: &impl Source<Fence = F>, lane: LaneId, queued: Option<Queued>) {
        if let Ok(fence) = source.fence(queued.map(|queued| queued.stream)) {
            self.lanes.add_fence(lane, fence);
        }
    }

    #[cold]
    fn park(&mut self, id: NodeId, point: Point) -> bool {
        let capture = point.capture();
        if let Some(capture) = capture {
            self.graphs.hold(id, capture, false);
        }
        self.heap[id].state = State::Aside;
        self.graphs.park(id, capture.is_some());
        self.unpark();
        true
    }

    /// Takes back the blocks of graphs that no longer exist.
    pub(super) fn unpark(&mut self) {
        for (id, only_the_graph_used_it) in self.graphs.take_released() {
            self.heap.mark_unused(id);
            if only_the_graph_used_it {
                self.lanes.merge_into(&mut self.heap, CLEAN, id);
            } else {
                self.lanes.put(&mut self.heap, PENDING, id);
            }
        }
    }
}

#[cold]
fn shed_excess<F: Fence>(mut inner: MutexGuard<Inner<F>>, source: &impl Source<Fence = F>, may_wait: bool) {
    if may_wait {
        settle(&mut inner, source).ok();
    }
    let keep = inner.keep();
    release_unused(&mut inner, source, keep);
    // What is left waits for a fence, and looking for it at every free would make each ten times as slow.
    inner.frees_until_retry = if inner.has_excess() { FREES_BETWEEN_RETRIES } else { 0 };
}

/// Waits for all work, after which everything freed before the call is clean.
pub(super) fn settle<F: Fence>(inner: &mut MutexGuard<Inner<F>>, source: &impl Source<Fence = F>) -> Result {
    let stamp = inner.lanes.tick();
    MutexGuard::unlocked(inner, || source.wait_for_all())?;
    inner.lanes.mark_safe(PENDING, stamp);
    Ok(())
}

/// Releases wholly clean slabs until at most `keep` idle bytes remain: those too large to keep, then the longest idle.
#[cold]
pub(super) fn release_unused<F: Fence>(inner: &mut MutexGuard<Inner<F>>, source: &impl Source<Fence = F>, keep: usize) {
    let Inner { heap, lanes, .. } = &mut **inner;
    lanes.harvest_all(heap, None);
    let unused = heap.slabs.iter().filter(|(_, slab)| slab.users == 0);
    let mut clean: Vec<NodeId> = unused.filter_map(|(_, slab)| heap.starting_at(slab.base)).collect();
    clean.retain(|&id| heap[id].state == State::Free(CLEAN) && heap[id].above == NONE);
    clean.sort_by_key(|&id| (Reverse(heap[id].size > keep), heap[id].stamp));

    let mut released = Vec::new();
    for id in clean {
        if keep > 0 && inner.idle() <= keep {
            break;
        }
        let Inner { heap, lanes, stats, .. } = &mut **inner;
        lanes.take_from(heap, CLEAN, id, heap[id].size);
        let (base, bytes) = heap.remove_slab(id);
        stats.reserved_bytes -= bytes;
        stats.driver_frees += 1;
        released.push((base, bytes));
    }
    MutexGuard::unlocked(inner, || released.into_iter().for_each(|(base, bytes)| source.release(base, bytes)));
}
