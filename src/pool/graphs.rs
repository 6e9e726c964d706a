//! Blocks that a CUDA graph uses. A graph can be launched at any time, so they stay out of the pool while it exists.

use super::heap::NodeId;
use crate::types::Capture;
use rustc_hash::FxHashMap;
use std::sync::Weak;

#[derive(Default)]
struct Hold {
    graphs: Vec<Weak<()>>,
    /// The capture that allocated the block, until it is used or freed outside that capture.
    origin: Option<(u64, usize)>,
}

#[derive(Default)]
pub struct Graphs {
    holds: FxHashMap<NodeId, Hold>,
    /// Freed blocks that a graph still holds.
    parked: Vec<NodeId>,
}

impl Graphs {
    pub fn hold(&mut self, block: NodeId, capture: &Capture, is_new: bool) {
        let hold = self.holds.entry(block).or_default();
        hold.graphs.retain(|graph| graph.strong_count() > 0);
        hold.graphs.push(capture.graph.clone());
        hold.origin = (is_new || hold.origin == Some(capture.key)).then_some(capture.key);
    }

    pub fn park(&mut self, block: NodeId, in_capture: bool) {
        if let Some(hold) = self.holds.get_mut(&block).filter(|_| !in_capture) {
            hold.origin = None;
        }
        self.parked.push(block);
    }

    /// A block that this stream both allocated and freed in this capture.
    pub fn reuse(&mut self, capture: &Capture, fits: impl Fn(NodeId) -> bool) -> Option<NodeId> {
        let position = self.parked.iter().rposition(|&id| self.holds[&id].origin == Some(capture.key) && fits(id))?;
        Some(self.parked.swap_remove(position))
    }

    /// Parked blocks whose graphs are gone, each with whether nothing else ever used it.
    pub fn take_released(&mut self) -> Vec<(NodeId, bool)> {
        let is_released = |id: &mut NodeId| self.holds[id].graphs.iter().all(|graph| graph.strong_count() == 0);
        let released: Vec<_> = self.parked.extract_if(.., is_released).collect();
        released.into_iter().map(|id| (id, self.holds.remove(&id).is_some_and(|hold| hold.origin.is_some()))).collect()
    }
}
