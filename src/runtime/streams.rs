//! Streams and events.

use super::context::Context;
use super::handles::Handles;
use super::queue::{Queue, Timeline};
use super::{checking, select};
use crate::backend::Backend;
use crate::error::{Result, Status, ensure, error};
use crate::types::{Memory, Order, Stream};

static STREAMS: Handles<&Context> = Handles::new("stream");
static EVENTS: Handles<&Context> = Handles::new("event");

fn in_context<T>(context: &'static Context, work: impl FnOnce(&dyn Backend) -> Result<T>) -> Result<T> {
    ensure!(context.is_alive(), InvalidHandle, "the handle's context has been destroyed");
    let _entered = context.enter()?;
    work(&*context.backend)
}

pub fn create(non_blocking: bool) -> Result<usize> {
    let context = select::ambient()?;
    Ok(STREAMS.add_as(in_context(context, |backend| backend.create_stream(non_blocking))?.0, context))
}

pub fn destroy(stream: Stream) -> Result {
    STREAMS.destroy(stream.0, |&context| context, |backend, _| backend.destroy_stream(stream))
}

pub fn synchronize(stream: Stream) -> Result {
    let queue = Queue::open(select::of_stream(stream)?, Order::On(stream))?;
    queue.refuse_capture("a wait")?;
    if let Timeline::Running(queued) = queue.timeline {
        let context = queue.context;
        context.pool(Memory::Device).after_wait(&context.slabs(Memory::Device), queued, || queue.wait())?;
    }
    queue.report_earlier_fault()
}

pub fn synchronize_device() -> Result {
    let queue = Queue::open(select::ambient()?, Order::Blocking)?;
    queue.context.wait_for_all()?;
    if checking::is_on() {
        checking::check_all()?;
    }
    queue.report_earlier_fault()
}

pub fn create_event() -> Result<usize> {
    let context = select::ambient()?;
    Ok(EVENTS.add_as(in_context(context, |backend| backend.create_event(true))?, context))
}

pub fn destroy_event(event: usize) -> Result {
    EVENTS.destroy(event, |&context| context, |backend, _| backend.destroy_event(event))
}

pub fn record(event: usize, stream: Stream) -> Result {
    let context = EVENTS.get("event", event)?;
    let is_at_home = stream.is_implicit() || select::of_stream(stream)? == context;
    ensure!(is_at_home, InvalidHandle, "event and stream belong to different contexts");
    in_context(context, |backend| backend.record(event, Some(stream)))
}

pub fn has_passed(event: usize) -> Result<bool> {
    in_context(EVENTS.get("event", event)?, |backend| backend.has_passed(event))
}

pub fn wait_for_event(event: usize) -> Result {
    in_context(EVENTS.get("event", event)?, |backend| backend.wait_for_event(event))
}

pub fn order_after(stream: Stream, event: usize) -> Result {
    ensure!(EVENTS.get("event", event)?.is_alive(), InvalidHandle, "the event's context has been destroyed");
    in_context(select::of_stream(stream)?, |backend| backend.order_after(stream, event))
}

pub fn elapsed_ms(start: usize, end: usize) -> Result<f32> {
    let (first, context) = (EVENTS.get("start", start)?, EVENTS.get("end", end)?);
    ensure!(first == context, InvalidHandle, "start and end belong to different contexts");
    in_context(context, |backend| {
        backend.wait_for_event(start)?;
        backend.wait_for_event(end)?;
        // Both handles are live, so this is all that the back end can mean.
        backend.elapsed_ms(start, end).map_err(|cause| match cause.status() {
            Status::InvalidHandle => error!(InvalidHandle, "start or end was never recorded; both must have been"),
            _ => cause,
        })
    })
}
