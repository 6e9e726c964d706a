//! Who may reuse a freed block, and when.
//!
//! Every free block is in an arena. Anyone may take from `CLEAN`. A stream's arena holds what was freed on that stream,
//! for that stream alone. Nobody takes from `PENDING`, which holds plain frees. A block moves to `CLEAN` once a fence
//! recorded on its stream after its free has passed, or once there has been a wait for its stream or for all of them.

use super::heap::{Heap, State};
use super::lists::FreeLists;
use super::sizes::{CACHED_BLOCK, SHARED_SLAB};
use super::source::Fence;
use super::table::{Id, NONE, Table};
use crate::types::GRANULE;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

pub const CLEAN: Id = 0;
pub const PENDING: Id = 1;

/// A fence costs more than the rest of a free, so a stream that has freed this often shares one among many blocks.
/// Each stream that already does raises the bar by as much, so that short-lived ones do not take all the places.
const BUSY_FROM_FREES: usize = 256;
const BYTES_PER_FENCE: usize = 64 << 20;
/// Nothing says when a stream is destroyed, and its unfenced blocks then need a wait for all streams. So few may have any.
const BUSY_STREAMS: usize = 16;

struct Arena<F> {
    lists: FreeLists,
    /// By size, stacks of small blocks that are not yet merged, and how many there are. Merging and cutting them again
    /// would double the cost of an allocation.
    cache: [Id; CACHED_BLOCK / GRANULE + 1],
    cached: usize,
    bytes: usize,
    /// Each with the latest stamp that it covers.
    fences: VecDeque<(u64, F)>,
    /// Blocks stamped up to here are no longer in use. `PENDING`'s holds for every arena.
    safe: u64,
    reclaimed: u64,
    /// About how many bytes no fence covers yet. It only decides when to record one.
    unfenced: usize,
    frees: usize,
    is_busy: bool,
}

impl<F> Arena<F> {
    fn new() -> Self {
        let (lists, fences) = Default::default();
        Self {
            lists,
            cache: [NONE; CACHED_BLOCK / GRANULE + 1],
            cached: 0,
            bytes: 0,
            fences,
            safe: 0,
            reclaimed: 0,
            unfenced: 0,
            frees: 0,
            is_busy: false,
        }
    }
}

pub struct Arenas<F> {
    arenas: Table<Arena<F>>,
    by_stream: FxHashMap<u64, Id>,
    /// With this many streams, the next to come first closes the arenas that have emptied.
    crowded_at: usize,
    busy_streams: usize,
    /// Stamps frees, and advances with each fence or wait.
    clock: u64,
}

impl<F: Fence> Arenas<F> {
    pub fn new() -> Self {
        let mut arenas = Table::default();
        for _ in [CLEAN, PENDING] {
            arenas.insert(Arena::new());
        }
        Self { arenas, by_stream: FxHashMap::default(), crowded_at: 0, busy_streams: 0, clock: 1 }
    }

    #[inline]
    pub fn of_stream(&self, stream: u64) -> Option<Id> {
        self.by_stream.get(&stream).copied()
    }

    /// Without memory for an arena, the stream's frees are plain ones.
    #[cold]
    pub fn open(&mut self, heap: &mut Heap, stream: u64) -> Id {
        // Doubling keeps the cost for each arena constant.
        if self.by_stream.len() >= self.crowded_at {
            self.reclaim_all(heap, None);
            self.crowded_at = 2 * self.by_stream.len().max(BUSY_STREAMS);
        }
        if self.arenas.try_reserve(1).and(self.by_stream.try_reserve(1)).is_err() {
            return PENDING;
        }
        *self.by_stream.entry(stream).or_insert(self.arenas.insert(Arena::new()))
    }

    /// Takes in a block that has just been freed.
    #[inline(always)]
    pub fn put(&mut self, heap: &mut Heap, id: Id, block: Id) {
        let (arena, node) = (&mut self.arenas[id], &mut heap.nodes[block]);
        node.stamp = self.clock;
        arena.frees += 1;
        arena.unfenced += node.size;
        match arena.cache.get_mut(node.size / GRANULE) {
            Some(top) => {
                (node.state, node.next) = (State::Unlisted, std::mem::replace(top, block));
                (arena.cached, arena.bytes) = (arena.cached + 1, arena.bytes + node.size);
            }
            None => self.merge_into(heap, id, block),
        }
    }

    /// Passes over blocks in idle slabs, since a long-lived block there would keep its slab from being released.
    #[inline(always)]
    pub fn take_cached(&mut self, heap: &mut Heap, id: Id, size: usize) -> Option<Id> {
        loop {
            let block = self.pop_cached(heap, id, size)?;
            if !heap.slabs[heap.nodes[block].slab].is_idle() {
                return Some(block);
            }
            self.merge_into(heap, id, block);
        }
    }

    #[inline(always)]
    fn pop_cached(&mut self, heap: &Heap, id: Id, size: usize) -> Option<Id> {
        let arena = &mut self.arenas[id];
        let top = arena.cache.get_mut(size / GRANULE).filter(|top| **top != NONE)?;
        (arena.cached, arena.bytes) = (arena.cached - 1, arena.bytes - size);
        arena.unfenced = arena.unfenced.saturating_sub(size);
        Some(std::mem::replace(top, heap.nodes[*top].next))
    }

    fn merge_cache(&mut self, heap: &mut Heap, id: Id) {
        let mut size = GRANULE;
        while self.arenas[id].cached > 0 {
            match self.pop_cached(heap, id, size) {
                Some(block) => self.merge_into(heap, id, block),
                None => size += GRANULE,
            }
        }
    }

    /// Puts a block in an arena's free lists, joined with its neighbours in that arena. A stream's also takes in clean
    /// ones, or else an idle slab would be in pieces that it could not use as one.
    #[inline]
    pub fn merge_into(&mut self, heap: &mut Heap, id: Id, mut block: Id) {
        let mut claim = |heap: &mut Heap, neighbour: Id| match (neighbour != NONE).then(|| heap.nodes[neighbour].state)
        {
            Some(State::Free(owner)) if owner == id || (owner == CLEAN && id != PENDING) => {
                self.arenas[owner].lists.remove(&mut heap.nodes, neighbour);
                self.arenas[owner].bytes -= heap.nodes[neighbour].size;
                true
            }
            _ => false,
        };
        // A clean block's stamp would pass to a stream that takes it in, whose fences may never reach that.
        if id == CLEAN {
            heap.nodes[block].stamp = 0;
        }
        let (above, below) = (heap.nodes[block].above, heap.nodes[block].below);
        if claim(heap, above) {
            heap.absorb_above(block);
        }
        if claim(heap, below) {
            heap.absorb_above(below);
            block = below;
        }
        heap.nodes[block].state = State::Free(id);
        self.arenas[id].bytes += heap.nodes[block].size;
        self.arenas[id].lists.insert(&mut heap.nodes, block);
    }

    /// A block of from `size` to `most`, from a stream's own arena or a clean one. It cuts no idle slab if a hole will do.
    #[inline]
    pub fn take(&mut self, heap: &mut Heap, own: Option<Id>, size: usize, most: usize) -> Option<Id> {
        let find = |id: Id| self.arenas[id].lists.find(&heap.nodes, size, most).map(|block| (id, block));
        let cuts_slab = |(_, block): (Id, Id)| size < SHARED_SLAB && heap.nodes[block].size == SHARED_SLAB;
        let (id, block) = match own.and_then(find) {
            Some(found) if cuts_slab(found) => find(CLEAN).filter(|&clean| !cuts_slab(clean)).unwrap_or(found),
            found => found.or_else(|| find(CLEAN))?,
        };
        self.take_from(heap, id, block, size);
        Some(block)
    }

    /// Takes the first `size` bytes of a block in an arena's free lists, or all of one that cannot be cut.
    #[inline]
    pub fn take_from(&mut self, heap: &mut Heap, id: Id, block: Id, size: usize) {
        let arena = &mut self.arenas[id];
        arena.lists.remove(&mut heap.nodes, block);
        if let Some(rest) = heap.split(block, size) {
            arena.lists.insert(&mut heap.nodes, rest);
        }
        let node = &mut heap.nodes[block];
        node.state = State::Unlisted;
        arena.bytes -= node.size;
        arena.unfenced = arena.unfenced.saturating_sub(node.size);
    }

    /// How many frees an arena has had, and its bytes. A wait for all streams resets both for `PENDING`.
    #[inline]
    pub fn load(&self, id: Id) -> (usize, usize) {
        (self.arenas[id].frees, self.arenas[id].bytes)
    }

    #[inline]
    pub fn wants_fence(&mut self, id: Id) -> bool {
        let arena = &mut self.arenas[id];
        if !arena.is_busy && arena.frees > BUSY_FROM_FREES * (1 + self.busy_streams) && self.busy_streams < BUSY_STREAMS
        {
            (arena.is_busy, self.busy_streams) = (true, self.busy_streams + 1);
        }
        !arena.is_busy || arena.unfenced >= BYTES_PER_FENCE
    }

    /// Starts a new stamp, and returns the latest one that a wait or fence begun from now on covers.
    pub fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock - 1
    }

    /// `fence` was recorded on the arena's stream, after every free so far.
    pub fn add_fence(&mut self, id: Id, fence: F) {
        // Enough to follow the progress of a stream. Past it, the newest is replaced, which only delays reuse.
        const MAX_FENCES: usize = 64;
        if self.arenas[id].fences.len() == MAX_FENCES {
            self.poll(id);
        }
        let stamp = self.tick();
        let arena = &mut self.arenas[id];
        arena.unfenced = 0;
        arena.fences.truncate(MAX_FENCES - 1);
        arena.fences.push_back((stamp, fence));
    }

    fn poll(&mut self, id: Id) {
        let arena = &mut self.arenas[id];
        let mut passed = arena.fences.len();
        if arena.fences.back().is_some_and(|(_, newest)| !newest.has_passed()) {
            passed = arena.fences.range(..passed - 1).take_while(|(_, fence)| fence.has_passed()).count();
        }
        arena.safe = arena.fences.drain(..passed).fold(arena.safe, |safe, (stamp, _)| safe.max(stamp));
    }

    /// The arena's stream, or every stream for `PENDING`, has finished what came before `stamp`'s tick.
    pub fn mark_safe(&mut self, id: Id, stamp: u64) {
        let arena = &mut self.arenas[id];
        arena.safe = arena.safe.max(stamp);
        if id == PENDING {
            arena.frees = 0;
        }
    }

    /// Moves an arena's blocks that are no longer in use to `CLEAN`.
    fn reclaim(&mut self, heap: &mut Heap, id: Id) {
        self.merge_cache(heap, id);
        self.poll(id);
        let safe = self.arenas[id].safe.max(self.arenas[PENDING].safe);
        if std::mem::replace(&mut self.arenas[id].reclaimed, safe) == safe {
            return;
        }
        let mut lists = std::mem::take(&mut self.arenas[id].lists);
        while let Some(block) = lists.first() {
            lists.remove(&mut heap.nodes, block);
            if heap.nodes[block].stamp <= safe {
                self.arenas[id].bytes -= heap.nodes[block].size;
                self.merge_into(heap, CLEAN, block);
            } else {
                self.arenas[id].lists.insert(&mut heap.nodes, block);
            }
        }
        let arena = &mut self.arenas[id];
        arena.unfenced = arena.unfenced.min(arena.bytes);
    }

    /// Reclaims from every arena, and closes those of other streams than `keep`'s that end up empty.
    pub fn reclaim_all(&mut self, heap: &mut Heap, keep: Option<Id>) {
        self.merge_cache(heap, CLEAN);
        self.reclaim(heap, PENDING);
        let mut by_stream = std::mem::take(&mut self.by_stream);
        by_stream.retain(|_, &mut id| {
            self.reclaim(heap, id);
            let arena = &mut self.arenas[id];
            let stays = Some(id) == keep || arena.bytes > 0;
            if !stays {
                arena.fences.clear();
                self.busy_streams -= usize::from(arena.is_busy);
                self.arenas.remove(id);
            }
            stays
        });
        self.by_stream = by_stream;
    }
}
