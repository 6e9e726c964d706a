//! Connects a pool to its context's back end.

use super::context::{Context, Event};
use super::registry::{self, Slab};
use crate::error::{Result, Status, error};
use crate::pool::Source;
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
}

impl Source for Slabs {
    type Fence = Event;

    fn reserve(&self, bytes: usize) -> Result<usize> {
        let Self { context, memory } = *self;
        if context.is_discrete {
            Context::bury_the_dead();
        }
        let _entered = context.enter()?;
        let base = context.backend.reserve(memory, bytes).map_err(|cause| match cause.status() {
            Status::OutOfMemory => {
                error!(OutOfMemory, "no room for {bytes} bytes of {} memory: {}", memory.name(), cause.message())
            }
            _ => cause,
        })?;
        registry::add(Slab { base, bytes, memory, context });
        Ok(base)
    }

    fn release(&self, base: usize, bytes: usize) {
        let Self { context, memory } = *self;
        registry::remove(base, context);
        match context.enter() {
            Ok(_entered) => context.backend.release(memory, base, bytes),
            Err(_) => context.backend.abandon(memory, base, bytes),
        }
    }

    fn fence(&self, stream: Option<Stream>) -> Result<Event> {
        self.context.fence(stream)
    }

    fn wait_for_all(&self) -> Result {
        self.context.wait_for_all()
    }
}
