//! The CPU back end. Device memory is host memory, and work is done before a call returns, so streams are only names.

pub mod batches;
mod elementwise;
mod finders;
mod folds;
mod fused;
mod groups;
mod patterns;
pub mod permute;
mod row_loops;
pub mod rows;
mod runs;
mod sums;

use super::{
    Abilities, Allocation, Backend, ContextRef, Entry, Foreign, Outcome, Platform, RawEvent, Release, StreamState,
    Texels, tables,
};
use crate::error::{Result, failures, require};
use crate::host::{memory, pages, workers};
use crate::request::elementwise::Elementwise;
use crate::request::fault::FaultSlot;
use crate::request::groups::Grouping;
use crate::request::image::{Corner, ImageShape, RectangleCopy};
use crate::request::permute::Permutation;
use crate::request::rows::{BoxCopy, Claims, RowCopy, Side};
use crate::request::sum_plan::PlannedSum;
use crate::settings::settings;
use crate::types::{Backing, Capture, DeviceInfo, Memory, Order, Space, Stream, Type, Version, new_handle};
use parking_lot::{Mutex, RwLock};
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, c_char};
use std::ops::Range;
use std::time::Instant;

failures! {
    enum CpuError {
        #[error("stream is {handle:#x}, which is not a live stream")]
        UnknownStream { handle: usize } => InvalidHandle,
        #[error("the CPU back end has no graphs")]
        NoGraphs => Unsupported,
    }
}

const CONTEXT: ContextRef = ContextRef { handle: 0, id: 1 };
static STREAMS: RwLock<BTreeSet<usize>> = RwLock::new(BTreeSet::new());
/// Advances when a stream is destroyed.
static STREAMS_VERSION: Version = Version::new();

/// Threads that each keep to a stream would otherwise contend for the lock.
#[inline]
fn is_live(stream: Stream) -> bool {
    thread_local!(static LAST_LIVE: Cell<(Stream, u64)> = const { Cell::new((Stream::DEFAULT, 0)) });
    let now = (stream, STREAMS_VERSION.now());
    if LAST_LIVE.get() != now && STREAMS.read().contains(&stream.raw()) {
        LAST_LIVE.set(now);
    }
    LAST_LIVE.get() == now
}

pub struct CpuPlatform([DeviceInfo; 1]);

impl CpuPlatform {
    pub fn new() -> Self {
        let name = std::array::from_fn(|position| *b"CPU".get(position).unwrap_or(&0) as c_char);
        let (memory_bytes, processors) = (memory::physical_bytes(), workers::threads() as u32);
        Self([DeviceInfo { name, memory_bytes, processors, compute_capability: 0 }])
    }
}

impl Platform for CpuPlatform {
    fn name(&self) -> &'static CStr {
        c"cpu"
    }

    fn devices(&self) -> &[DeviceInfo] {
        &self.0
    }

    fn current(&self) -> Result<Option<ContextRef>> {
        Ok(Some(CONTEXT))
    }

    fn is_primary_active(&self, _: usize) -> Result<bool> {
        Ok(true)
    }

    fn primary(&self, _: usize) -> Result<ContextRef> {
        Ok(CONTEXT)
    }

    fn stream_context(&self, stream: Stream) -> Result<ContextRef> {
        self.stream_state(stream).map(|_| CONTEXT)
    }

    fn stream_state(&self, stream: Stream) -> Result<StreamState> {
        require!(stream.is_implicit() || is_live(stream), CpuError::UnknownStream { handle: stream.raw() });
        Ok(StreamState::Running(stream.raw() as u64))
    }

    fn classify(&self, _: usize, _: usize, _: Stream) -> Result<Foreign> {
        Ok(Foreign { space: Space::Pageable, context: None, device: None, is_shared: false })
    }

    fn surroundings(&self, _: usize, _: Space) -> Result<Range<usize>> {
        Ok(0..usize::MAX)
    }

    fn wait_for_other_devices(&self, _: usize) {}

    fn open(&self, _: ContextRef) -> Result<(Box<dyn Backend>, usize)> {
        Ok((Box::new(Cpu { poses_as_discrete: cfg!(feature = "discrete-cpu"), ..Cpu::default() }), 0))
    }
}

#[derive(Default)]
pub struct Cpu {
    poses_as_discrete: bool,
    faults: FaultSlot,
    /// When each timed event was last recorded.
    times: Mutex<BTreeMap<usize, Option<Instant>>>,
}

fn pooling_is_off() -> bool {
    settings().is_ok_and(|settings| settings.pooling_off)
}

impl Backend for Cpu {
    fn is_alive(&self) -> bool {
        true
    }

    fn abilities(&self) -> Abilities {
        let is_discrete = self.poses_as_discrete;
        Abilities { is_discrete, is_primary: true, is_integrated: true, frees_on_streams: true, ..Abilities::default() }
    }

    fn faults(&self) -> &FaultSlot {
        &self.faults
    }

    fn enter(&self) -> Result<Entry> {
        Ok(Entry::default())
    }

    fn leave(&self, _: Entry) {}

    fn reserve(&self, _: Memory, bytes: usize, backing: Backing, _: Stream) -> Result<usize> {
        let (Backing::Growable(_), addresses) = (backing, backing.addresses(bytes)) else {
            return if pooling_is_off() { memory::allocate_checked(bytes) } else { memory::map(bytes) };
        };
        let base = pages::reserve_addresses(addresses)?;
        // SAFETY: the addresses are new, and nothing else has them.
        unsafe { pages::commit(base, 0, bytes).map(|()| base).inspect_err(|_| memory::unmap(base, addresses)) }
    }

    unsafe fn release(&self, Allocation { base, bytes, backing, .. }: Allocation, _: Release) {
        if backing == Backing::Plain && pooling_is_off() {
            memory::free_checked(base)
        } else {
            memory::unmap(base, backing.addresses(bytes))
        }
    }

    unsafe fn remap(&self, base: usize, old: usize, new: usize) -> Result<usize> {
        pages::commit(base, old, new).map(|()| new)
    }

    fn memory_bytes(&self) -> Result<[usize; 2]> {
        Ok([pages::available_bytes(), memory::physical_bytes()])
    }

    unsafe fn register(&self, _: usize, _: usize) -> Result {
        Ok(())
    }

    fn unregister(&self, _: usize) -> Result {
        Ok(())
    }

    fn prefetch(&self, _: usize, _: usize, _: Option<usize>, _: Stream) -> Result {
        Ok(())
    }

    fn reach(&self, _: usize) -> Result {
        Ok(())
    }

    fn create_stream(&self, _: bool) -> Result<Stream> {
        let handle = new_handle();
        STREAMS.write().insert(handle);
        // SAFETY: this back end looks each handle up before it does anything with it.
        Ok(unsafe { Stream::from_raw(handle) })
    }

    fn destroy_stream(&self, stream: Stream) -> Result {
        let mut streams = STREAMS.write();
        STREAMS_VERSION.advance();
        streams.remove(&stream.raw());
        Ok(())
    }

    fn synchronize(&self, _: Option<Stream>) -> Result {
        Ok(())
    }

    fn wait_for_all(&self) -> Result {
        Ok(())
    }

    fn capture(&self, _: Stream) -> Result<Capture> {
        Err(CpuError::NoGraphs.into())
    }

    fn create_event(&self, timed: bool) -> Result<RawEvent> {
        let event = new_handle();
        if timed {
            self.times.lock().insert(event, None);
        }
        Ok(RawEvent(event))
    }

    fn destroy_event(&self, RawEvent(event): RawEvent) -> Result {
        self.times.lock().remove(&event);
        Ok(())
    }

    fn record(&self, RawEvent(event): RawEvent, _: Stream) -> Result {
        self.times.lock().entry(event).and_modify(|time| *time = Some(Instant::now()));
        Ok(())
    }

    fn has_passed(&self, _: RawEvent) -> Result<bool> {
        Ok(true)
    }

    fn wait_for_event(&self, _: RawEvent) -> Result {
        Ok(())
    }

    fn order_after(&self, _: Stream, _: RawEvent) -> Result {
        Ok(())
    }

    fn elapsed_ms(&self, start: RawEvent, end: RawEvent) -> Result<Option<f32>> {
        let time = |RawEvent(event)| self.times.lock().get(&event).copied().flatten();
        Ok(time(start)
            .zip(time(end))
            .map(|(start, end)| 1e3 * ((end - start).as_secs_f32() - (start - end).as_secs_f32())))
    }

    unsafe fn copy_by_driver(&self, copy: &RowCopy, order: Order) -> Result<Outcome> {
        self.copy_rows(copy, order.stream()).map(|()| Outcome::Done)
    }

    unsafe fn copy_box(&self, copy: &BoxCopy, _: [usize; 2], stream: Stream) -> Result<Outcome> {
        copy.each_slice().try_for_each(|slice| self.copy_rows(&slice, stream)).map(|()| Outcome::Done)
    }

    unsafe fn copy_rows(&self, copy: &RowCopy, _: Stream) -> Result {
        rows::copy_rows(copy, &self.faults)
    }

    unsafe fn copy_last_rows(&self, copy: &RowCopy, _: Claims, _: usize, stream: Stream) -> Result {
        self.copy_rows(copy, stream)
    }

    unsafe fn add_rows(&self, sum: &RowCopy, element: Type, _: Stream) -> Result {
        sums::add_rows(sum, element, &self.faults);
        Ok(())
    }

    unsafe fn add_planned(&self, sum: &PlannedSum, _: Stream) -> Result {
        sums::add_planned(sum);
        Ok(())
    }

    unsafe fn group_rows(&self, grouping: &Grouping, scratch: usize, _: Stream) -> Result {
        groups::group_rows(grouping, scratch);
        Ok(())
    }

    unsafe fn copy_rectangle(&self, copy: &RectangleCopy, stream: Stream) -> Result<Outcome> {
        let side = |corner| match corner {
            Corner::Linear { address, pitch, space } => Side::new(address, pitch, space),
            Corner::Image { handle, pitch, x_bytes, y } => {
                Side::new(handle + y * pitch + x_bytes, pitch, Space::Device)
            }
        };
        let rows = RowCopy::new(side(copy.target), side(copy.source), copy.row_bytes, copy.rows);
        self.copy_by_driver(&rows, Order::On(stream))
    }

    unsafe fn permute(&self, permutation: &Permutation, _: Stream) -> Result {
        permute::permute(permutation, &self.faults);
        Ok(())
    }

    unsafe fn elementwise(&self, work: &Elementwise, _: Stream) -> Result {
        elementwise::run(work, &self.faults);
        Ok(())
    }

    unsafe fn run_table(&self, shape: &tables::Shape, (table, _): (usize, Space), _: Stream) -> Result {
        batches::run(shape, table, &self.faults);
        Ok(())
    }

    fn create_image(&self, shape: &ImageShape) -> Result<usize> {
        memory::allocate_checked((shape.row_bytes() * shape.height).max(1))
    }

    unsafe fn destroy_image(&self, handle: usize) -> Result {
        memory::free_checked(handle);
        Ok(())
    }

    fn create_texture(&self, texels: Texels) -> Result<u64> {
        let (Texels::Image(address) | Texels::Ints(address, _)) = texels;
        Ok(address as u64)
    }

    fn destroy_texture(&self, _: u64) -> Result {
        Ok(())
    }
}
