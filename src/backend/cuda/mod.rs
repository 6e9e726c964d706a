//! The CUDA back end, on the driver API and in contexts that belong to the caller.

mod batches;
mod capture;
mod current;
mod driver;
mod elementwise;
mod elementwise_tuning;
mod functions;
pub mod kernels;
mod memory;
pub mod params;
mod permute;
pub mod platform;
mod rows;
mod sums;
mod textures;
mod tuning;

use super::{Abilities, Allocation, Backend, ContextRef, Entry, Outcome, RawEvent, Release, Texels, tables};
use crate::error::{Result, failures, require};
use crate::host::memory::page_bytes;
use crate::request::elementwise::Elementwise;
use crate::request::fault::FaultSlot;
use crate::request::groups::Grouping;
use crate::request::image::{ImageShape, RectangleCopy};
use crate::request::permute::Permutation;
use crate::request::rows::{BoxCopy, Claims, RowCopy};
use crate::request::sum_plan::PlannedSum;
use crate::types::{Backing, Capture, Memory, Order, Space, Stream, Type};
use cudarc::driver::sys::{self, CUdevice_attribute::*, CUpointer_attribute::*};
use driver::*;
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

failures! {
    enum CudaError {
        #[error("the context is a green context, which uclmem cannot work in")]
        GreenContext => Unsupported,
        #[error("the driver gives registered memory no buffer id")]
        NoBufferId => Unsupported,
    }
}

#[derive(Default)]
pub struct Cuda {
    handle: usize,
    id: u64,
    driver_version: i32,
    device: sys::CUdevice,
    abilities: Abilities,
    limits: tuning::Limits,
    /// A page of ours that is registered with the context. It outlives the context, so faults can be read at exit, and
    /// its registration does not, so its buffer id tells whether the context lives.
    page: usize,
    page_id: u64,
    faults_on_device: u64,
    functions: RwLock<FxHashMap<kernels::Name, kernels::Function>>,
    copy_kernels: AtomicU8,
    /// 0 until it is needed.
    driver_pool: Mutex<usize>,
    /// Whether a tiny block keeps a page for those of `wait_for_all`, which then takes 4 us rather than 100.
    keeps_page: AtomicBool,
}

impl Cuda {
    fn open(context: ContextRef, driver_version: i32) -> Result<Self> {
        let mut cuda = Self { handle: context.handle, id: context.id, driver_version, ..Self::default() };
        current::within(context.handle as sys::CUcontext, || cuda.set_up())?;
        Ok(cuda)
    }

    fn set_up(&mut self) -> Result {
        let device = cu_get!(|device| cuCtxGetDevice(device))?;
        if self.driver_version >= 12050 {
            // Nothing tells when one is destroyed: its memory, our page included, is the primary context's.
            let mut green = null_mut();
            cu_get!(|context| cuStreamGetCtx_v2(null_mut(), context, &mut green))?;
            require!(green.is_null(), CudaError::GreenContext);
        }
        let has = |name| device_attribute(device, name).map(|value| value != 0);
        let has_driver_pool = has(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)?;
        self.device = device;
        self.abilities = Abilities {
            is_discrete: true,
            is_primary: current::with_active_primary(device, |primary| Ok(primary as usize == self.handle))?
                == Some(true),
            is_integrated: has(CU_DEVICE_ATTRIBUTE_INTEGRATED)?,
            frees_on_streams: has_driver_pool,
            has_driver_pool,
            reads_pageable: has(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES)?,
            // Elsewhere, as under WSL2, a program's kernels could not use the address of memory that we had registered.
            pinned_outlives_context: has(CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM)?,
        };
        self.limits.processors = device_attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        self.limits.shared_bytes = device_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        memory::free_orphans();
        self.page = memory::map_and_register(page_bytes())?;
        // SAFETY: nothing has the page yet.
        self.identify_page().inspect_err(|_| drop(unsafe { memory::unregister_and_unmap(self.page, page_bytes()) }))
    }

    fn identify_page(&mut self) -> Result {
        [self.page_id] = pointer_attributes(self.page, [CU_POINTER_ATTRIBUTE_BUFFER_ID])?;
        require!(self.page_id != 0, CudaError::NoBufferId);
        self.device_address((self.page, Space::Pinned)).map(|address| self.faults_on_device = address)
    }

    #[inline]
    fn is_current(&self) -> bool {
        let mut current = 0;
        cu_raw!(cuCtxGetId(null_mut(), &mut current)) == SUCCESS && current == self.id
    }

    /// A context is given up for good, so a failure that says nothing of its life counts as life.
    fn page_is_registered(&self) -> bool {
        let (mut id, mut name) = (0u64, CU_POINTER_ATTRIBUTE_BUFFER_ID);
        match cu_raw!(cuPointerGetAttributes(1, &mut name, &mut (&raw mut id).cast(), self.page as u64)) {
            SUCCESS => id == self.page_id,
            result => !is_gone(result),
        }
    }

    /// Registered and write-combined memory may have another address in kernels.
    fn device_address(&self, (address, space): (usize, Space)) -> Result<u64> {
        match space {
            Space::Pinned => cu_get!(|mapped| cuMemHostGetDevicePointer_v2(mapped, address as *mut c_void, 0)),
            _ => Ok(address as u64),
        }
    }
}

impl Backend for Cuda {
    fn is_alive(&self) -> bool {
        self.is_current() || self.page_is_registered()
    }

    fn abilities(&self) -> Abilities {
        self.abilities
    }

    fn faults(&self) -> &FaultSlot {
        // SAFETY: the page is never unmapped, and zeros are an empty slot.
        unsafe { &*(self.page as *const FaultSlot) }
    }

    fn enter(&self) -> Result<Entry> {
        current::enter(self.handle as sys::CUcontext)
    }

    fn leave(&self, entry: Entry) {
        current::leave(entry);
    }

    fn close(&self) {
        // The driver releases the pool's memory once the last block is freed.
        let pool = std::mem::take(&mut *self.driver_pool.lock());
        (pool != 0).then(|| cu!(cuMemPoolDestroy(pool as sys::CUmemoryPool)));
    }

    fn limit_driver_pool(&self, bytes: usize, trims_now: bool) {
        self.set_driver_pool_limit(bytes, trims_now);
    }

    fn driver_pool_idle_bytes(&self) -> usize {
        self.idle_in_driver_pool()
    }

    fn reserve(&self, memory: Memory, bytes: usize, backing: Backing, stream: Stream) -> Result<usize> {
        self.allocate(memory, bytes, backing, stream)
    }

    unsafe fn release(&self, allocation: Allocation, when: Release) {
        self.free(allocation, when).ok();
    }

    unsafe fn remap(&self, base: usize, old: usize, new: usize) -> Result<usize> {
        self.resize_mapping(base, old, new)
    }

    fn memory_bytes(&self) -> Result<[usize; 2]> {
        let mut total = 0;
        cu_get!(|free| cuMemGetInfo_v2(free, &mut total)).map(|free| [free, total])
    }

    unsafe fn register(&self, address: usize, bytes: usize) -> Result {
        memory::register(address, bytes)
    }

    fn unregister(&self, address: usize) -> Result {
        cu!(cuMemHostUnregister(address as *mut c_void))
    }

    fn prefetch(&self, address: usize, bytes: usize, device: Option<usize>, stream: Stream) -> Result {
        const HOST: sys::CUdevice = -1;
        let device = device.map_or(HOST, |device| device as sys::CUdevice);
        cu!(cuMemPrefetchAsync(address as u64, bytes, device, raw_stream(stream)))
    }

    fn reach(&self, address: usize) -> Result {
        let mut mapped = 0u64;
        cu!(cuPointerGetAttribute((&raw mut mapped).cast(), CU_POINTER_ATTRIBUTE_DEVICE_POINTER, address as u64))
    }

    fn address_in_kernels(&self, place: (usize, Space)) -> Result<usize> {
        self.device_address(place).map(|address| address as usize)
    }

    fn create_stream(&self, non_blocking: bool) -> Result<Stream> {
        let flags = if non_blocking { sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32 } else { 0 };
        let stream = cu_get!(|stream| cuStreamCreate(stream, flags))?;
        // SAFETY: it lives until `destroy_stream`.
        Ok(unsafe { Stream::from_raw(stream as usize) })
    }

    fn destroy_stream(&self, stream: Stream) -> Result {
        cu!(cuStreamDestroy_v2(raw_stream(stream)))
    }

    fn synchronize(&self, stream: Option<Stream>) -> Result {
        match stream {
            Some(stream) => cu!(cuStreamSynchronize(raw_stream(stream))),
            None => {
                self.load_wanted_kernels();
                cu!(cuCtxSynchronize())
            }
        }
    }

    fn wait_for_all(&self) -> Result {
        self.load_wanted_kernels();
        if !self.keeps_page.swap(true, Relaxed) {
            self.keeps_page.store(cu_get!(|block| cuMemAlloc_v2(block, 1)).is_ok(), Relaxed);
        }
        current::wait_for_all_streams()
    }

    fn ask_for_copy_kernels(&self) -> bool {
        let state = self.copy_kernels.load(Relaxed);
        state == kernels::LOADED || self.copy_kernels.fetch_max(kernels::WANTED, Relaxed) == kernels::LOADED
    }

    fn capture(&self, stream: Stream) -> Result<Capture> {
        capture::join(stream)
    }

    fn create_event(&self, timed: bool) -> Result<RawEvent> {
        let flags = if timed { 0 } else { sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32 };
        cu_get!(|event| cuEventCreate(event, flags)).map(|event| RawEvent(event as usize))
    }

    fn destroy_event(&self, RawEvent(event): RawEvent) -> Result {
        cu!(cuEventDestroy_v2(event as sys::CUevent))
    }

    fn record(&self, RawEvent(event): RawEvent, stream: Stream) -> Result {
        cu!(cuEventRecord(event as sys::CUevent, raw_stream(stream)))
    }

    fn has_passed(&self, RawEvent(event): RawEvent) -> Result<bool> {
        match cu_raw!(cuEventQuery(event as sys::CUevent)) {
            NOT_READY => Ok(false),
            result => check(result, "cuEventQuery").map(|()| true),
        }
    }

    fn wait_for_event(&self, RawEvent(event): RawEvent) -> Result {
        cu!(cuEventSynchronize(event as sys::CUevent))
    }

    fn order_after(&self, stream: Stream, RawEvent(event): RawEvent) -> Result {
        cu!(cuStreamWaitEvent(raw_stream(stream), event as sys::CUevent, 0))
    }

    fn elapsed_ms(&self, RawEvent(start): RawEvent, RawEvent(end): RawEvent) -> Result<Option<f32>> {
        let mut ms = 0.0;
        match cu_raw!(cuEventElapsedTime(&mut ms, start as sys::CUevent, end as sys::CUevent)) {
            INVALID_HANDLE => Ok(None),
            result => check(result, "cuEventElapsedTime").map(|()| Some(ms)),
        }
    }

    unsafe fn copy_by_driver(&self, copy: &RowCopy, order: Order) -> Result<Outcome> {
        self.run_by_driver(copy, order)
    }

    unsafe fn copy_box(&self, copy: &BoxCopy, heights: [usize; 2], stream: Stream) -> Result<Outcome> {
        rows::copy_box(copy, heights, stream)
    }

    unsafe fn copy_rows(&self, copy: &RowCopy, stream: Stream) -> Result {
        self.run_rows(copy, stream)
    }

    unsafe fn copy_last_rows(&self, copy: &RowCopy, claims: Claims, scratch: usize, stream: Stream) -> Result {
        self.run_last_rows(copy, claims, scratch, stream)
    }

    unsafe fn add_rows(&self, sum: &RowCopy, element: Type, stream: Stream) -> Result {
        self.launch_sum(sum, element, stream)
    }

    unsafe fn add_planned(&self, sum: &PlannedSum, stream: Stream) -> Result {
        self.launch_planned_sum(sum, stream)
    }

    unsafe fn group_rows(&self, grouping: &Grouping, scratch: usize, stream: Stream) -> Result {
        self.launch_grouping(grouping, scratch, stream)
    }

    unsafe fn copy_rectangle(&self, copy: &RectangleCopy, stream: Stream) -> Result<Outcome> {
        rows::copy_rectangle(copy, stream)
    }

    unsafe fn permute(&self, permutation: &Permutation, stream: Stream) -> Result {
        self.run_permutation(permutation, stream)
    }

    unsafe fn elementwise(&self, work: &Elementwise, stream: Stream) -> Result {
        self.run_elementwise(work, stream)
    }

    unsafe fn run_table(&self, shape: &tables::Shape, table: (usize, Space), stream: Stream) -> Result {
        self.launch_table(shape, table, stream)
    }

    fn create_image(&self, shape: &ImageShape) -> Result<usize> {
        textures::create_image(shape)
    }

    unsafe fn destroy_image(&self, handle: usize) -> Result {
        cu!(cuArrayDestroy(handle as sys::CUarray))
    }

    fn create_texture(&self, texels: Texels) -> Result<u64> {
        textures::create_texture(texels)
    }

    fn destroy_texture(&self, texture: u64) -> Result {
        cu!(cuTexObjectDestroy(texture))
    }
}
