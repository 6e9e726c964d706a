//! Who may reuse a freed block, and when.
//!
//! Every free block is in a lane. Anyone may take from `CLEAN`. A stream's lane holds what was freed on that stream,
//! for that stream alone. Nobody takes from `PENDING`, which holds plain frees. A block moves to `CLEAN` once a fence
//! recorded after its free has passed: one on its lane's stream, or one that covers every stream.

use super::Fence;
use super::heap::{Heap, MAX_SHARED_SLAB, NONE, NodeId, State};
use super::lists::{FreeLists, class_of};
use rustc_hash::FxHashMap;
use slab::Slab;
use std::collections::VecDeque;

pub type LaneId = u32;
pub const CLEAN: LaneId = 0;
pub const PENDING: LaneId = 1;

/// A stream keeps freed blocks up to this size whole, by class, and merges them only when memory is short.
pub const MAX_CACHED: usize = 16 << 20;
const CACHED_CLASSES: usize = 105;
/// More streams than most programs keep at once.
const FEW_STREAMS: usize = 64;

struct Lane<F> {
    lists: FreeLists,
    cache: [NodeId; CACHED_CLASSES],
    /// Each with the latest stamp that it covers. `PENDING`'s cover every lane.
    fences: VecDeque<(u64, F)>,
    /// Blocks stamped up to here are no longer in use.
    safe: u64,
    harvested: u64,
    /// About how many bytes no fence covers yet. It only decides when to record one.
    unfenced: usize,
    frees: usize,
}

impl<F> Lane<F> {
    fn new() -> Self {
        let (lists, cache, fences) = (FreeLists::default(), [NONE; CACHED_CLASSES], VecDeque::new());
        Self { lists, cache, fences, safe: 0, harvested: 0, unfenced: 0, frees: 0 }
    }
}

pub struct Lanes<F> {
    lanes: Slab<Lane<F>>,
    by_stream: FxHashMap<u64, LaneId>,
    /// With this many streams, the next to come first closes the lanes that have ended.
    crowded_at: usize,
    /// Stamps frees, and advances with each fence.
    clock: u64,
    /// Bytes outside `CLEAN`.
    pub waiting: usize,
    unfenced: usize,
}

impl<F: Fence> Lanes<F> {
    pub fn new() -> Self {
        let lanes = [CLEAN, PENDING].into_iter().map(|id| (id as usize, Lane::new())).collect();
        Self { lanes, by_stream: FxHashMap::default(), crowded_at: FEW_STREAMS, clock: 1, waiting: 0, unfenced: 0 }
    }

    #[inline]
    pub fn of_stream(&self, stream: u64) -> Option<LaneId> {
        self.by_stream.get(&stream).copied()
    }

    #[cold]
    pub fn open(&mut self, heap: &mut Heap, stream: u64) -> LaneId {
        // Nothing says when a stream is destroyed, and its lane holds events. Doubling keeps the cost per lane constant.
        if self.by_stream.len() >= self.crowded_at {
            self.harvest_all(heap, None);
            self.crowded_at = FEW_STREAMS.max(2 * self.by_stream.len());
        }
        let id = self.lanes.insert(Lane::new()) as LaneId;
        self.by_stream.insert(stream, id);
        id
    }

    /// Takes in a block that has just been freed.
    #[inline(always)]
    pub fn put(&mut self, heap: &mut Heap, id: LaneId, block: NodeId) {
        let (lane, node) = (&mut self.lanes[id as usize], &mut heap[block]);
        node.stamp = self.clock;
        lane.frees += 1;
        lane.unfenced += node.size;
        self.unfenced += node.size;
        self.waiting += node.size;
        if id != PENDING && node.size <= MAX_CACHED {
            node.state = State::Aside;
            node.next = std::mem::replace(&mut lane.cache[class_of(node.size)], block);
        } else {
            self.merge_into(heap, id, block);
        }
    }

    /// Puts a block in a lane's free lists, joined with its neighbours in that lane.
    pub fn merge_into(&mut self, heap: &mut Heap, id: LaneId, mut block: NodeId) {
        let lists = &mut self.lanes[id as usize].lists;
        let (above, below) = (heap[block].above, heap[block].below);
        if above != NONE && heap[above].state == State::Free(id) {
            lists.remove(&mut heap.nodes, above);
            heap.absorb_above(block);
        }
        if below != NONE && heap[below].state == State::Free(id) {
            lists.remove(&mut heap.nodes, below);
            heap.absorb_above(below);
            block = below;
        }
        heap[block].state = State::Free(id);
        lists.insert(&mut heap.nodes, block);
    }

    /// The latest cached block of `size`'s class, if it is large enough.
    #[inline]
    pub fn take_cached(&mut self, heap: &mut Heap, id: LaneId, size: usize) -> Option<NodeId> {
        let head = self.lanes[id as usize].cache.get_mut(class_of(size))?;
        let block = *head;
        let node = heap.nodes.get(block as usize).filter(|node| node.size >= size)?;
        *head = node.next;
        self.note_taken(id, node.size, node.stamp);
        Some(block)
    }

    pub fn take(&mut self, heap: &mut Heap, id: LaneId, size: usize) -> Option<NodeId> {
        let block = self.lanes[id as usize].lists.find(&heap.nodes, size)?;
        if heap[block].size > MAX_SHARED_SLAB && heap[block].size - size > size / 4 {
            return None;
        }
        self.take_from(heap, id, block, size);
        Some(block)
    }

    /// Takes the first `size` bytes of a block in a lane's free lists.
    pub fn take_from(&mut self, heap: &mut Heap, id: LaneId, block: NodeId, size: usize) {
        let lists = &mut self.lanes[id as usize].lists;
        lists.remove(&mut heap.nodes, block);
        if let Some(rest) = heap.split(block, size) {
            lists.insert(&mut heap.nodes, rest);
        }
        heap[block].state = State::Aside;
        if id != CLEAN {
            self.note_taken(id, heap[block].size, heap[block].stamp);
        }
    }

    #[inline]
    fn note_taken(&mut self, id: LaneId, size: usize, stamp: u64) {
        let lane = &mut self.lanes[id as usize];
        let unfenced = if stamp == self.clock { size.min(lane.unfenced) } else { 0 };
        lane.unfenced -= unfenced;
        self.unfenced -= unfenced;
        self.waiting -= size;
    }

    pub fn merge_cache(&mut self, heap: &mut Heap, id: LaneId) {
        if id == PENDING {
            return;
        }
        for mut block in std::mem::replace(&mut self.lanes[id as usize].cache, [NONE; CACHED_CLASSES]) {
            while block != NONE {
                let next = heap[block].next;
                self.merge_into(heap, id, block);
                block = next;
            }
        }
    }

    /// A fence costs more than the rest of a free, so a busy lane shares one among many blocks. A quiet one gets a
    /// fence each time: its stream may never be seen again.
    #[inline]
    pub fn wants_fence(&self, id: LaneId, idle_cap: usize) -> bool {
        const QUIET_FREES: usize = 256;
        const BYTES_PER_FENCE: usize = 64 << 20;
        let lane = &self.lanes[id as usize];
        lane.frees <= QUIET_FREES || lane.unfenced >= BYTES_PER_FENCE || self.unfenced > idle_cap / 2
    }

    /// Starts a new stamp, and returns the latest one that a wait or fence begun from now on covers.
    pub fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock - 1
    }

    /// `fence` was recorded after every free so far: on the lane's stream, or on all streams for `PENDING`.
    pub fn add_fence(&mut self, id: LaneId, fence: F) {
        // Enough to follow the progress of a stream. Past it, the newest is replaced, which only delays reuse.
        const MAX_FENCES: usize = 64;
        let stamp = self.tick();
        let lane = &mut self.lanes[id as usize];
        self.unfenced -= std::mem::take(&mut lane.unfenced);
        if lane.fences.len() == MAX_FENCES {
            self.poll(id);
        }
        let fences = &mut self.lanes[id as usize].fences;
        fences.truncate(MAX_FENCES - 1);
        fences.push_back((stamp, fence));
    }

    fn poll(&mut self, id: LaneId) {
        let lane = &mut self.lanes[id as usize];
        let mut passed = lane.fences.len();
        if lane.fences.back().is_some_and(|(_, newest)| !newest.has_passed()) {
            passed = lane.fences.range(..passed - 1).take_while(|(_, fence)| fence.has_passed()).count();
        }
        lane.safe = lane.fences.drain(..passed).fold(lane.safe, |safe, (stamp, _)| safe.max(stamp));
    }

    /// The lane's stream, or every stream for `PENDING`, has finished what came before `stamp`'s tick.
    pub fn mark_safe(&mut self, id: LaneId, stamp: u64) {
        let lane = &mut self.lanes[id as usize];
        lane.safe = lane.safe.max(stamp);
    }

    /// Moves a lane's blocks that are no longer in use to `CLEAN`.
    pub fn harvest(&mut self, heap: &mut Heap, id: LaneId) {
        self.poll(id);
        let safe = self.lanes[id as usize].safe.max(self.lanes[PENDING as usize].safe);
        if std::mem::replace(&mut self.lanes[id as usize].harvested, safe) == safe {
            return;
        }
        self.merge_cache(heap, id);
        let blocks = self.lanes[id as usize].lists.blocks(&heap.nodes);
        for block in blocks.filter(|&block| heap[block].stamp <= safe).collect::<Vec<_>>() {
            self.lanes[id as usize].lists.remove(&mut heap.nodes, block);
            self.waiting -= heap[block].size;
            self.merge_into(heap, CLEAN, block);
        }
        let lane = &mut self.lanes[id as usize];
        if lane.lists.is_empty() {
            self.unfenced -= std::mem::take(&mut lane.unfenced);
            lane.fences.clear();
        }
    }

    /// Harvests every lane, and closes those of other streams than `keep`'s that end up empty.
    pub fn harvest_all(&mut self, heap: &mut Heap, keep: Option<LaneId>) {
        self.harvest(heap, PENDING);
        for (stream, id) in self.by_stream.iter().map(|(&stream, &id)| (stream, id)).collect::<Vec<_>>() {
            self.harvest(heap, id);
            let lane = &self.lanes[id as usize];
            if Some(id) != keep && lane.lists.is_empty() && lane.cache == [NONE; CACHED_CLASSES] {
                self.unfenced -= self.lanes.remove(id as usize).unfenced;
                self.by_stream.remove(&stream);
            }
        }
    }
}
