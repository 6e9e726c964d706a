//! The two back ends, which execute descriptions and decide no routes. May use: `request` and `host`.
//!
//! A description is *valid* if every address in it can take the access that it describes, in the space that it names,
//! until that access has ended. Every `unsafe fn` that takes a description needs a valid one.

pub mod cpu;
pub mod cuda;
pub mod tables;

use crate::error::{Error, Result};
use crate::request::elementwise::Elementwise;
use crate::request::fault::FaultSlot;
use crate::request::groups::Grouping;
use crate::request::image::{ImageShape, RectangleCopy};
use crate::request::permute::Permutation;
use crate::request::rows::{BoxCopy, Claims, RowCopy};
use crate::request::sum_plan::PlannedSum;
use crate::types::{Backing, Capture, DeviceInfo, Memory, Order, Space, Stream, Type};
use std::ffi::CStr;
use std::ops::Range;

pub use cuda::params::INLINE_LIST_BYTES;

/// A context that is alive during this call. Its handle may be recycled later, its id never.
#[derive(Clone, Copy)]
pub struct ContextRef {
    pub handle: usize,
    pub id: u64,
}

/// What the driver knows about memory that is not uclmem's.
#[derive(Clone, Copy)]
pub struct Foreign {
    pub space: Space,
    /// None for host memory, and for memory that belongs to no context.
    pub context: Option<ContextRef>,
    /// None if it lies on the host.
    pub device: Option<usize>,
    /// Memory that the device works on as its own, and that the host may reach too.
    pub is_shared: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StreamState {
    /// With an id that no other stream ever has.
    Running(u64),
    Capturing,
}

/// A back end's view of the process.
pub trait Platform: Send + Sync {
    fn name(&self) -> &'static CStr;
    fn devices(&self) -> &[DeviceInfo];
    fn current(&self) -> Result<Option<ContextRef>>;
    fn is_primary_active(&self, device: usize) -> Result<bool>;
    /// Retains the device's primary context, if that has not been done since it was last reset.
    fn primary(&self, device: usize) -> Result<ContextRef>;
    /// Of a stream that is not implicit.
    fn stream_context(&self, stream: Stream) -> Result<ContextRef>;
    fn stream_state(&self, stream: Stream) -> Result<StreamState>;
    /// A host range counts as pinned only if it lies within one pinned allocation. The memory is for work on `stream`.
    fn classify(&self, address: usize, bytes: usize, stream: Stream) -> Result<Foreign>;
    /// Addresses around one that `classify` has put in `space`, of which it would say the same.
    fn surroundings(&self, address: usize, space: Space) -> Result<Range<usize>>;
    /// Waits for the primary contexts of the other devices, where those have been started.
    fn wait_for_other_devices(&self, device: usize);
    /// Returns the back end for a context, and its device.
    fn open(&self, context: ContextRef) -> Result<(Box<dyn Backend>, usize)>;
}

/// The driver's event. Only a back end makes one.
#[derive(Clone, Copy)]
pub struct RawEvent(usize);

impl RawEvent {
    pub fn raw(self) -> usize {
        self.0
    }
}

/// How a copy ended for which there may be another way.
#[must_use]
pub enum Outcome {
    Done,
    Refused(Error),
}

impl Outcome {
    /// Where there is no other way.
    pub fn done(self) -> Result {
        if let Self::Refused(cause) = self { Err(cause) } else { Ok(()) }
    }
}

/// What a context can do.
#[derive(Clone, Copy, Default)]
pub struct Abilities {
    /// Work is asynchronous, and device memory is out of the host's reach.
    pub is_discrete: bool,
    /// Its handle stays valid when it is destroyed.
    pub is_primary: bool,
    /// Device memory is taken from the host's.
    pub is_integrated: bool,
    /// Device memory can be freed in a stream's order.
    pub frees_on_streams: bool,
    pub has_driver_pool: bool,
    /// The device reads pageable memory where it lies, so that the driver need not stage it.
    pub reads_pageable: bool,
    pub pinned_outlives_context: bool,
}

/// Memory from `Backend::reserve`.
#[derive(Clone, Copy, Debug)]
pub struct Allocation {
    pub memory: Memory,
    pub base: usize,
    pub bytes: usize,
    pub backing: Backing,
}

#[derive(Clone, Copy)]
pub enum Release {
    /// Nothing uses the memory. The driver may wait for all streams.
    Now,
    /// For device memory that only this stream's work so far may use.
    On(Stream),
    /// Only what has outlived the context is left to release.
    ContextDestroyed,
}

/// What `Backend::leave` must restore.
#[derive(Clone, Copy, Default)]
pub struct Entry {
    pushed: bool,
    capture_mode: u32,
}

#[derive(Clone, Copy)]
pub enum Texels {
    Image(usize),
    /// An address aligned to `GRANULE`, and a number of `int`s.
    Ints(usize, usize),
}

/// One context of a back end. From `reserve` on, calls must come between `enter` and `leave`.
pub trait Backend: Send + Sync {
    fn is_alive(&self) -> bool;
    fn abilities(&self) -> Abilities;
    fn faults(&self) -> &FaultSlot;
    fn enter(&self) -> Result<Entry>;
    fn leave(&self, entry: Entry);
    /// Ends what has outlived a destroyed context.
    fn close(&self) {}
    /// Keeps the driver's pool to this, live and idle: from its next wait on, or now.
    fn limit_driver_pool(&self, _bytes: usize, _trims_now: bool) {}
    fn driver_pool_idle_bytes(&self) -> usize {
        0
    }

    /// Memory of the driver's pool is for work after this point of `stream`.
    fn reserve(&self, memory: Memory, bytes: usize, backing: Backing, stream: Stream) -> Result<usize>;
    /// The allocation is this context's, and `when` is true of it.
    unsafe fn release(&self, allocation: Allocation, when: Release);
    /// Maps or unmaps the end of a growable allocation. Nothing uses what it loses. Returns its size, at least `new`.
    unsafe fn remap(&self, base: usize, old: usize, new: usize) -> Result<usize>;
    /// The device's free and total bytes.
    fn memory_bytes(&self) -> Result<[usize; 2]>;
    /// The range is the host's, and stays mapped until it is unregistered.
    unsafe fn register(&self, address: usize, bytes: usize) -> Result;
    fn unregister(&self, address: usize) -> Result;
    /// To a device, or to the host.
    fn prefetch(&self, address: usize, bytes: usize, device: Option<usize>, stream: Stream) -> Result;

    /// Fails unless this context's kernels can reach device memory of another.
    fn reach(&self, address: usize) -> Result;
    /// Pinned memory may have another address there.
    fn address_in_kernels(&self, (address, _): (usize, Space)) -> Result<usize> {
        Ok(address)
    }

    fn create_stream(&self, non_blocking: bool) -> Result<Stream>;
    fn destroy_stream(&self, stream: Stream) -> Result;
    /// Waits for one stream. Or for all of them, which ends any capture.
    fn synchronize(&self, stream: Option<Stream>) -> Result;
    /// Waits for all streams, and ends no capture. Other threads' launches wait too.
    fn wait_for_all(&self) -> Result;
    /// Whether a copy's kernel can start without a wait for other streams. If not, the next wait for all makes it so.
    fn ask_for_copy_kernels(&self) -> bool {
        true
    }
    fn capture(&self, stream: Stream) -> Result<Capture>;

    fn create_event(&self, timed: bool) -> Result<RawEvent>;
    fn destroy_event(&self, event: RawEvent) -> Result;
    fn record(&self, event: RawEvent, stream: Stream) -> Result;
    fn has_passed(&self, event: RawEvent) -> Result<bool>;
    fn wait_for_event(&self, event: RawEvent) -> Result;
    fn order_after(&self, stream: Stream, event: RawEvent) -> Result;
    /// None if either was never recorded.
    fn elapsed_ms(&self, start: RawEvent, end: RawEvent) -> Result<Option<f32>>;

    /// Without lists or overlap. A blocking copy is linear.
    unsafe fn copy_by_driver(&self, copy: &RowCopy, order: Order) -> Result<Outcome>;
    /// Without overlap. Its slices are rectangles, with these heights.
    unsafe fn copy_box(&self, copy: &BoxCopy, heights: [usize; 2], stream: Stream) -> Result<Outcome>;
    /// Without overlap or repeats. On a discrete back end the rows are not pageable, and pageable lists come to at
    /// most `INLINE_LIST_BYTES`.
    unsafe fn copy_rows(&self, copy: &RowCopy, stream: Stream) -> Result;
    /// As `copy_rows`, with repeats, no pageable lists, and `claims.bytes` of device memory at `scratch`.
    unsafe fn copy_last_rows(&self, copy: &RowCopy, claims: Claims, scratch: usize, stream: Stream) -> Result;
    /// Adds the source's rows, of a `summed_type`, to the target's. They do not overlap. On a discrete back end nothing
    /// is pageable.
    unsafe fn add_rows(&self, sum: &RowCopy, element: Type, stream: Stream) -> Result;
    unsafe fn add_planned(&self, sum: &PlannedSum, stream: Stream) -> Result;
    /// The grouping fits, and has its `scratch_bytes` at `scratch`. On a discrete back end no list is pageable.
    unsafe fn group_rows(&self, grouping: &Grouping, scratch: usize, stream: Stream) -> Result;
    /// By the copy engines, which reach images and other contexts. Pitches are below 2 GiB.
    unsafe fn copy_rectangle(&self, copy: &RectangleCopy, stream: Stream) -> Result<Outcome>;
    unsafe fn permute(&self, permutation: &Permutation, stream: Stream) -> Result;
    /// The sides are the same elements or do not overlap. On a discrete back end neither is pageable.
    unsafe fn elementwise(&self, work: &Elementwise, stream: Stream) -> Result;
    /// On a discrete back end the pieces have the addresses that kernels use, and nothing is pageable but a table that
    /// `fits_launch`.
    unsafe fn run_table(&self, shape: &tables::Shape, table: (usize, Space), stream: Stream) -> Result;

    fn create_image(&self, shape: &ImageShape) -> Result<usize>;
    /// The image is from `create_image`, and nothing uses it.
    unsafe fn destroy_image(&self, handle: usize) -> Result;
    fn create_texture(&self, texels: Texels) -> Result<u64>;
    fn destroy_texture(&self, texture: u64) -> Result;
}
