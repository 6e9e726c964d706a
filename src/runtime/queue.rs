//! Where one call's work goes: a stream of an entered context, ordered with the caller's.

use super::context::{Context, Entered};
use super::process::platform;
use super::registry::Located;
use super::{checking, select};
use crate::backend::{Backend, StreamState};
use crate::error::{Result, ensure, error};
use crate::pool::{Point, Queued};
use crate::types::{Capture, Memory, Order, Space, Stream};

pub enum Timeline {
    Running(Queued),
    Captured(Capture),
}

pub struct Queue {
    pub context: &'static Context,
    pub order: Order,
    pub timeline: Timeline,
    _entered: Option<Entered>,
}

impl Queue {
    /// For a context that is not discrete, whose work is done before the call returns.
    #[inline(always)]
    fn immediate(context: &'static Context, order: Order) -> Self {
        Self { context, order, timeline: Timeline::Running(Queued { id: 0, stream: order.stream() }), _entered: None }
    }

    pub fn open(context: &'static Context, order: Order) -> Result<Self> {
        // The host's context has no streams, and makes no CUDA call.
        if context.device.is_none() {
            return Ok(Self::immediate(context, order));
        }
        let (_entered, stream) = (Some(context.enter()?), order.stream());
        let timeline = match platform()?.stream_state(stream)? {
            StreamState::Running(id) => Timeline::Running(Queued { id, stream }),
            StreamState::Capturing => Timeline::Captured(context.backend.capture(stream)?),
        };
        Ok(Self { context, order, timeline, _entered })
    }

    pub fn host() -> Self {
        Self::immediate(Context::host(), Order::Blocking)
    }

    /// Runs `work` in the context that owns the first device operand, or else in the caller's.
    #[inline(always)]
    pub fn run(order: Order, operands: &[&Located], work: impl FnOnce(&Self) -> Result) -> Result {
        Self::run_for(select::caller(order)?, order, operands, work)
    }

    #[inline(always)]
    pub fn run_for(
        caller: Option<&'static Context>,
        order: Order,
        operands: &[&Located],
        work: impl FnOnce(&Self) -> Result,
    ) -> Result {
        let home = operands.iter().find_map(|operand| operand.home).or(caller).unwrap_or_else(Context::host);
        let caller = caller.unwrap_or(home);
        if caller.is_discrete || home.is_discrete || checking::is_on() {
            Self::run_in_order(caller, home, order, operands, work)
        } else {
            work(&Self::immediate(home, order))
        }
    }

    #[inline(never)]
    fn run_in_order(
        caller: &'static Context,
        home: &'static Context,
        order: Order,
        operands: &[&Located],
        work: impl FnOnce(&Self) -> Result,
    ) -> Result {
        let queue = Self::open(caller, order)?;
        for owner in operands.iter().filter_map(|operand| operand.owner).filter(|&owner| owner != home) {
            owner.add_guest(home);
        }
        // Waiting on both sides of the work tells its failures from those of the program's own kernels.
        let is_checked = checking::is_on() && !queue.is_captured();
        if is_checked {
            queue.wait().map_err(|cause| error!(Driver, "work before this call has failed: {}", cause.message()))?;
        }
        if queue.context == home { work(&queue) } else { queue.visit(home, work) }?;
        // The host may use managed memory as soon as a blocking call returns.
        if is_checked || (order == Order::Blocking && operands.iter().any(|operand| operand.is_managed)) {
            queue.wait()?;
        }
        if is_checked {
            report_fault(home, "this call")?;
        }
        Ok(())
    }

    /// Runs `work` on another context's default stream, at this point in this queue's order.
    pub fn visit(&self, other: &'static Context, work: impl FnOnce(&Self) -> Result) -> Result {
        self.refuse_capture("memory of another context")?;
        self.context.fence(Some(self.stream()))?.precede(other, Stream::DEFAULT)?;
        work(&Self::open(other, if self.order == Order::Blocking { self.order } else { Order::On(Stream::DEFAULT) })?)?;
        other.fence(Some(Stream::DEFAULT))?.precede(self.context, self.stream())
    }

    pub fn backend(&self) -> &dyn Backend {
        &*self.context.backend
    }

    pub fn stream(&self) -> Stream {
        self.order.stream()
    }

    pub fn is_captured(&self) -> bool {
        matches!(self.timeline, Timeline::Captured(_))
    }

    pub fn refuse_capture(&self, what: &str) -> Result {
        ensure!(!self.is_captured(), Capture, "{what} cannot be used while the stream is being captured");
        Ok(())
    }

    #[inline]
    pub fn refuse_pageable_in_capture(&self, spaces: &[Space]) -> Result {
        if spaces.contains(&Space::Pageable) { self.refuse_capture("pageable host memory") } else { Ok(()) }
    }

    /// Runs `work` on the host, at this point in this queue's order.
    pub fn on_host(&self, work: impl FnOnce(&Self) -> Result) -> Result {
        self.wait()?;
        work(&Self::host())
    }

    pub fn wait(&self) -> Result {
        self.backend().synchronize(Some(self.stream()))
    }

    /// Reports a bad index that earlier work skipped.
    #[inline]
    pub fn report_earlier_fault(&self) -> Result {
        report_fault(self.context, "an earlier call")
    }

    /// Where device memory is allocated and freed in this queue's order.
    pub fn point(&self) -> Point<'_> {
        match &self.timeline {
            Timeline::Running(queued) => Point::On(*queued),
            Timeline::Captured(capture) => Point::In(capture),
        }
    }

    /// Working space for the work enqueued while it lives.
    pub fn device_scratch(&self, bytes: usize) -> Result<Scratch<'_>> {
        self.scratch(if self.context.device.is_some() { Memory::Device } else { Memory::Pageable }, bytes, self.point())
    }

    /// As `device_scratch`, and the host may write to it at once.
    pub fn pinned_scratch(&self, bytes: usize) -> Result<Scratch<'_>> {
        let point = match &self.timeline {
            Timeline::Running(queued) => Point::Staging(*queued),
            Timeline::Captured(capture) => Point::StagingIn(capture),
        };
        self.scratch(Memory::Pinned, bytes, point)
    }

    fn scratch<'a>(&self, memory: Memory, bytes: usize, point: Point<'a>) -> Result<Scratch<'a>> {
        let address = self.context.allocate(memory, bytes, point)?;
        Ok(Scratch { address, context: self.context, memory, point })
    }
}

/// Work in a context may also have run on the host.
#[inline]
fn report_fault(context: &Context, culprit: &str) -> Result {
    context.backend.mailbox().take(culprit)?;
    Context::host().backend.mailbox().take(culprit)
}

pub struct Scratch<'a> {
    pub address: usize,
    context: &'static Context,
    memory: Memory,
    point: Point<'a>,
}

impl Scratch<'_> {
    pub fn place(&self) -> (usize, Space) {
        (self.address, self.memory.space())
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        self.context.free(self.memory, self.address, self.point);
    }
}
