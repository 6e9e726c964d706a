//! Connects a pool to its context's back end.

use super::checking;
use super::context::{Context, Event};
use super::registry::{self, Slab};
use crate::error::{Result, Status, error};
use crate::pool::{Point, Source};
use crate::types::{Memory, Stream};

pub struct Slabs {
    context: &'static Context,
    memory: Memory,
}

impl Context {
    #[inline]
    pub fn slabs(&'static self, memory: Memory) -> Slabs {
        Slabs { context: self, memory }
    }

    #[inline]
    pub fn allocate(&'static self, memory: Memory, bytes: usize, point: Point) -> Result<usize> {
        self.pool(memory).allocate(&self.slabs(memory), bytes, point)
    }

    /// False if `address` is not a live block of that pool.
    #[inline]
    pub fn free(&'static self, memory: Memory, address: usize, point: Point) -> bool {
        self.pool(memory).free(&self.slabs(memory), address, point)
    }

    pub fn trim(&'static self, memory: Memory, keep: usize) -> Result {
        self.pool(memory).trim(&self.slabs(memory), keep)
    }
}

impl Slab {
    /// Where the back end's allocation starts.
    pub fn start(&self) -> usize {
        self.base - checking::guard_bytes()
    }

    fn give_back(&self) {
        let (backend, bytes) = (&self.context.backend, self.bytes + 2 * checking::guard_bytes());
        if self.context.is_buried() {
            return backend.abandon(self.memory, self.start(), bytes);
        }
        // The driver finds memory by its address, so this is worth trying even from outside the context.
        let _entered = self.context.enter();
        backend.release(self.memory, self.start(), bytes);
    }
}

impl Source for Slabs {
    type Fence = Event;

    fn reserve(&self, bytes: usize) -> Result<usize> {
        let Self { context, memory } = *self;
        if context.is_discrete {
            Context::bury_the_dead();
        }
        let _entered = context.enter()?;
        let guard = checking::guard_bytes();
        let start = context.backend.reserve(memory, bytes + 2 * guard).map_err(|cause| match cause.status() {
            Status::OutOfMemory => {
                error!(OutOfMemory, "no room for {bytes} bytes of {} memory: {}", memory.name(), cause.message())
            }
            _ => cause,
        })?;
        let slab = Slab { base: start + guard, bytes, memory, context };
        if checking::is_on() {
            checking::prepare(&slab).inspect_err(|_| slab.give_back())?;
        }
        registry::add(slab);
        Ok(slab.base)
    }

    fn release(&self, base: usize, bytes: usize) {
        let Self { context, memory } = *self;
        registry::remove(base, context);
        let slab = Slab { base, bytes, memory, context };
        if checking::is_on() && !context.is_buried() {
            checking::retire(slab).iter().for_each(Slab::give_back);
        } else {
            slab.give_back();
        }
    }

    fn fence(&self, stream: Option<Stream>) -> Result<Event> {
        self.context.fence(stream)
    }

    fn can_fence_all(&self) -> bool {
        self.context.backend.can_record_all()
    }

    fn wait_for_all(&self) -> Result {
        self.context.wait_for_all()
    }
}
