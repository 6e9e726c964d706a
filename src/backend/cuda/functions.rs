//! The addresses of the driver's functions, all looked up at once.
//!
//! A look-up takes the dynamic linker's lock. Under one of uclmem's, it would deadlock with a call from the constructor of a
//! library that another thread is loading.

use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

macro_rules! functions {
    ($($name:ident)*) => {
        #[allow(non_camel_case_types, clippy::enum_variant_names)]
        pub enum Function { $($name),* }
        const NAMES: &[&str] = &[$(stringify!($name)),*];
    };
}

functions! {
    cuArrayCreate_v2 cuArrayDestroy cuCtxGetCurrent cuCtxGetDevice cuCtxGetId cuCtxPopCurrent_v2 cuCtxPushCurrent_v2
    cuCtxSynchronize cuDeviceGet cuDeviceGetAttribute cuDeviceGetCount cuDeviceGetName
    cuDeviceGetTexture1DLinearMaxWidth cuDevicePrimaryCtxGetState cuDevicePrimaryCtxRelease_v2
    cuDevicePrimaryCtxRetain cuDeviceTotalMem_v2 cuDriverGetVersion cuEventCreate cuEventDestroy_v2 cuEventElapsedTime
    cuEventQuery cuEventRecord cuEventSynchronize cuFuncGetAttribute cuFuncSetAttribute cuGetErrorString
    cuGraphRetainUserObject cuInit cuKernelGetFunction cuLaunchKernelEx cuLibraryGetKernel cuLibraryLoadData
    cuMemAddressFree cuMemAddressReserve cuMemAllocFromPoolAsync cuMemAllocManaged cuMemAlloc_v2 cuMemCreate
    cuMemFreeAsync cuMemFreeHost cuMemFree_v2 cuMemGetAddressRange_v2 cuMemGetInfo_v2 cuMemHostAlloc
    cuMemHostGetDevicePointer_v2 cuMemHostRegister_v2 cuMemHostUnregister cuMemMap cuMemPoolCreate cuMemPoolDestroy
    cuMemPoolGetAttribute cuMemPoolSetAttribute cuMemPoolTrimTo cuMemPrefetchAsync cuMemRelease cuMemSetAccess
    cuMemUnmap cuMemcpy cuMemcpy2DAsync_v2 cuMemcpy3DAsync_v2 cuMemcpyAsync cuMemcpy_ptds cuMemsetD2D8Async
    cuMemsetD32Async cuMemsetD8Async cuPointerGetAttribute cuPointerGetAttributes cuStreamCreate cuStreamDestroy_v2
    cuStreamGetCaptureInfo_v2 cuStreamGetCtx cuStreamGetCtx_v2 cuStreamGetId cuStreamIsCapturing cuStreamSynchronize
    cuStreamWaitEvent cuTexObjectCreate cuTexObjectDestroy cuThreadExchangeStreamCaptureMode cuUserObjectCreate
    cuUserObjectRelease
}

static ADDRESSES: [AtomicPtr<c_void>; NAMES.len()] = [const { AtomicPtr::new(null_mut()) }; NAMES.len()];

/// `library` is an open handle of the driver.
pub unsafe fn look_up(library: *mut c_void) {
    for (name, address) in NAMES.iter().zip(&ADDRESSES) {
        address.store(libc::dlsym(library, CString::new(*name).expect("a name holds no NUL").as_ptr()), Relaxed);
    }
    // An older driver lacks some, which is nothing for the program to find there.
    libc::dlerror();
}

impl Function {
    /// Null if there is no driver, or it lacks the function.
    #[inline(always)]
    pub fn address(self) -> *mut c_void {
        ADDRESSES[self as usize].load(Relaxed)
    }
}
