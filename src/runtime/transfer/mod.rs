//! How bytes travel: `route` decides, and one file runs each route that is more than a call.
//!
//! May use: `queue`, `memory`, `context`, `process`, and the layers below the runtime.
//! Every `unsafe fn` in this folder needs a valid description, as `backend` defines that.

pub mod kernel;
pub mod lists;
mod packed;
pub mod peer;
mod pipeline;
mod route;
mod scratch;
pub mod tables;
pub mod thresholds;
pub mod vectors;

use super::context::Context;
use super::queue::Queue;
use crate::backend::Outcome;
use crate::error::Result;
use crate::host::{memory::move_bytes, pages, workers};
use crate::request::rows::{BoxCopy, RowCopy, Side};
use crate::types::{Order, Space};
use route::Route;
pub use route::{BoxRoute, Facts, choose_for_box};

#[inline]
pub fn facts(queue: &Queue) -> Facts {
    let (is_discrete, is_captured) = (queue.context.abilities.is_discrete, queue.is_captured());
    let lacks_kernels = is_discrete && !queue.backend().ask_for_copy_kernels();
    Facts { is_discrete, is_captured, lacks_kernels, threads: workers::threads(), ..Facts::default() }
}

/// Runs a whole copy, as the manual orders it. `home` is the source's context, if it is device memory.
#[inline]
pub unsafe fn copy_from(queue: &Queue, home: Option<&'static Context>, copy: RowCopy, overlaps: bool) -> Result {
    let (peer, is_blocking) = (home.filter(|&home| home != queue.context), queue.is_blocking());
    run(queue, copy, Facts { is_blocking, overlaps, is_from_peer: peer.is_some(), ..facts(queue) }, peer)
}

/// As `copy_from`, for sides that are apart and in reach of the queue's context.
pub unsafe fn copy(queue: &Queue, copy: RowCopy) -> Result {
    copy_from(queue, None, copy, false)
}

/// As `copy`, from `Side::ZEROS`.
pub unsafe fn zero(queue: &Queue, copy: RowCopy, is_mapped: bool) -> Result {
    run(queue, copy, Facts { is_blocking: queue.is_blocking(), is_mapped, ..facts(queue) }, None)
}

/// As `copy`, but asynchronous even in a blocking call. The routes that have steps get this for them.
pub unsafe fn enqueue(queue: &Queue, copy: RowCopy) -> Result {
    run(queue, copy, facts(queue), None)
}

/// `BoxRoute::Driver`.
pub unsafe fn box_by_driver(queue: &Queue, copy: &BoxCopy, heights: [usize; 2]) -> Result<Outcome> {
    let start = || queue.backend().copy_box(copy, heights, queue.stream());
    in_order(queue, &copy.first, Route::Driver, queue.is_blocking(), start)
}

/// For the override, which may launch no kernel. Waits for the stream before and after. False if it has done nothing.
pub unsafe fn by_pipeline_alone(queue: &Queue, copy: &RowCopy) -> Result<bool> {
    let facts =
        Facts { is_discrete: true, is_captured: queue.is_captured(), threads: workers::threads(), ..Facts::default() };
    if facts.threads == 1 || route::choose(copy, &facts) != Route::Pipeline {
        return Ok(false);
    }
    let (target, bytes) = (copy.target, copy.bytes());
    if target.space == Space::Pageable && copy.is_dense(&target) {
        pages::populate_if_untouched(target.base, bytes);
    }
    queue.wait()?;
    let outcome = pipeline::run(queue, copy)?;
    queue.wait().map(|()| matches!(outcome, Outcome::Done))
}

#[inline]
unsafe fn run(queue: &Queue, copy: RowCopy, facts: Facts, peer: Option<&'static Context>) -> Result {
    match route::choose(&copy, &facts) {
        Route::Cpu => queue.backend().copy_rows(&copy, queue.stream()),
        route => follow(route, queue, copy, facts, peer),
    }
}

/// Adds the waits that a route leaves out, and that the manual promises for the spaces of `copy`.
#[inline]
fn in_order(
    queue: &Queue,
    copy: &RowCopy,
    route: Route,
    is_blocking: bool,
    start: impl FnOnce() -> Result<Outcome>,
) -> Result<Outcome> {
    let spaces @ [target, source] = [copy.target.space, copy.source.space];
    let is_ordered_by_route = matches!(route, Route::Host | Route::BlockingDriver | Route::HostLists | Route::Unpack);
    let waits = is_blocking && !is_ordered_by_route && spaces != [Space::Device; 2];
    // As the driver does, in case earlier work is still writing the source.
    if waits && source == Space::Pageable {
        queue.wait()?;
    }
    let outcome = start()?;
    match outcome {
        Outcome::Done if waits && target != Space::Pageable => queue.wait()?,
        Outcome::Done if route == Route::Driver => queue.finish_with_pageable(spaces)?,
        _ => {}
    }
    Ok(outcome)
}

unsafe fn follow(route: Route, queue: &Queue, copy: RowCopy, facts: Facts, peer: Option<&'static Context>) -> Result {
    let (backend, spaces) = (queue.backend(), [copy.target.space, copy.source.space]);
    let (again, done) = (|copy| run(queue, copy, facts, peer), |result: Result| result.map(|()| Outcome::Done));
    let start = || match route {
        Route::Cpu => done(backend.copy_rows(&copy, queue.stream())),
        Route::Memmove => {
            move_bytes(copy.target.base, copy.source.base, copy.row_bytes);
            Ok(Outcome::Done)
        }
        Route::Host => done(queue.wait().and_then(|()| copy_from(&Queue::host(), None, copy, facts.overlaps))),
        Route::Driver => backend.copy_by_driver(&copy, Order::On(queue.stream())),
        Route::BlockingDriver => backend.copy_by_driver(&copy, Order::Blocking),
        Route::Kernel => done(kernel::run(queue, copy, enqueue)),
        Route::Scratch(part_bytes) => done(scratch::gather_and_scatter(queue, copy, part_bytes, enqueue)),
        Route::Shift => done(scratch::shift(queue, copy, enqueue)),
        Route::Pipeline => pipeline::run(queue, &copy),
        Route::Packed => packed::run(queue, copy, enqueue),
        Route::Unpack => done(again(RowCopy { target: Side { space: Space::Pageable, ..copy.target }, ..copy })),
        Route::HostLists => done(lists::with_host_lists(queue, copy, enqueue, again)),
        Route::NotInCapture => done(queue.refuse_pageable_in_capture(&spaces)),
        Route::Peer => peer::by_driver(queue, peer.unwrap_or(queue.context), &copy),
        Route::PeerByHost => done(peer::by_way_of_host(queue, peer.unwrap_or(queue.context), copy, enqueue)),
    };
    let Outcome::Refused(cause) = in_order(queue, &copy, route, facts.is_blocking, start)? else { return Ok(()) };
    let facts = match route {
        Route::Pipeline | Route::Packed => Facts { lacks_staging: true, ..facts },
        _ => Facts { driver_refused: true, ..facts },
    };
    match route::choose(&copy, &facts) {
        same if same == route => Err(cause),
        other => follow(other, queue, copy, facts, peer),
    }
}
