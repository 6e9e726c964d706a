//! Calling the driver, and turning its results into errors.
//!
//! cudarc gives the types and signatures, but makes no call. It would open `libcuda.so`, which may be the toolkit's stub
//! and then takes the real driver's name for the whole process. And its results are an enum that lacks newer codes.

use super::functions::{self, Function};
use crate::backend::Outcome;
use crate::error::{Error, Name, Result, Status, failures};
use crate::types::Stream;
use cudarc::driver::sys::{self, CUresult};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::*};

/// A `CUresult`, as a number.
pub type Code = u32;
pub const SUCCESS: Code = 0;
pub const INVALID_VALUE: Code = 1;
pub const OUT_OF_MEMORY: Code = 2;
const DEINITIALIZED: Code = 4;
pub const STUB_LIBRARY: Code = 34;
pub const NO_DEVICE: Code = 100;
pub const INVALID_DEVICE: Code = 101;
pub const OPERATING_SYSTEM: Code = 304;
pub const INVALID_HANDLE: Code = 400;
pub const NOT_FOUND: Code = 500;
pub const NOT_READY: Code = 600;
pub const NOT_SUPPORTED: Code = 801;

fn open(flags: c_int) -> bool {
    static IS_OPEN: AtomicBool = AtomicBool::new(false);
    if !IS_OPEN.load(Acquire) {
        // SAFETY: loading the driver runs only its own initialisers, and it is never unloaded.
        unsafe {
            let Some(library) = libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_LAZY | flags).as_mut() else {
                return false;
            };
            functions::look_up(library);
        }
        IS_OPEN.store(true, Release);
    }
    true
}

/// False if there is no driver.
pub fn load() -> bool {
    open(0)
}

/// Whether the process has the driver already. That takes a search, so it is asked only after some library was loaded.
pub fn is_loaded() -> bool {
    static LOADS_SEEN: AtomicU64 = AtomicU64::new(0);
    unsafe extern "C" fn count(library: *mut libc::dl_phdr_info, _: usize, loads: *mut c_void) -> c_int {
        *loads.cast::<u64>() = (*library).dlpi_adds;
        1
    }
    let mut loads = 0u64;
    // SAFETY: the callback gets a valid description, and writes only `loads`.
    unsafe { libc::dl_iterate_phdr(Some(count), (&raw mut loads).cast()) };
    let is_known_absent = LOADS_SEEN.load(Relaxed) == loads;
    let is_loaded = !is_known_absent && open(libc::RTLD_NOLOAD);
    if !is_known_absent && !is_loaded {
        LOADS_SEEN.store(loads, Relaxed);
    }
    is_loaded
}

/// One of cudarc's functions.
pub trait Declaration {
    /// The driver's own.
    type Function;
}

macro_rules! declarations {
    ($($first:ident $($rest:ident)*)?) => {
        impl<$($first, $($rest),*)?> Declaration for unsafe fn($($first, $($rest),*)?) -> CUresult {
            type Function = unsafe extern "C" fn($($first, $($rest),*)?) -> Code;
        }
        $(declarations!($($rest)*);)?
    };
}

declarations!(A B C D E F G H);

/// `function` has this declaration.
#[inline(always)]
pub unsafe fn find<D: Declaration>(_: D, function: Function) -> Option<D::Function> {
    let address = function.address();
    (!address.is_null()).then(|| std::mem::transmute_copy(&address))
}

/// Calls a driver function, or `as` a variant that cudarc lacks, and returns its code.
///
/// The driver checks sizes and addresses itself. What it cannot check holds at every use: pointers to locals outlive the
/// call, handles are live, and host addresses come from a valid description.
macro_rules! cu_raw {
    (@infer $argument:expr) => { _ };
    ($function:ident $arguments:tt) => { $crate::backend::cuda::driver::cu_raw!($function as $function $arguments) };
    ($function:ident as $variant:ident ($($argument:expr),* $(,)?)) => {{
        use $crate::backend::cuda::driver::{NOT_FOUND, find};
        let declared: unsafe fn($($crate::backend::cuda::driver::cu_raw!(@infer $argument)),*) -> _ = cudarc::driver::sys::$function;
        // SAFETY: see the macro's documentation.
        unsafe { match find(declared, $crate::backend::cuda::functions::Function::$variant) {
            Some(function) => function($($argument),*),
            None => NOT_FOUND,
        } }
    }};
}

/// As `cu_raw`, returning a `Result`.
macro_rules! cu {
    ($function:ident $arguments:tt) => {
        $crate::backend::cuda::driver::check($crate::backend::cuda::driver::cu_raw!($function $arguments), stringify!($function))
    };
}

/// As `cu`, returning what the function writes through the argument `$out`, which is not an enum.
macro_rules! cu_get {
    (|$out:ident| $function:ident $arguments:tt) => {{
        let mut value = std::mem::MaybeUninit::zeroed();
        let $out = value.as_mut_ptr();
        // SAFETY: the driver has written the value, since it succeeded.
        $crate::backend::cuda::driver::cu!($function $arguments).map(|()| unsafe { value.assume_init() })
    }};
}

pub(super) use {cu, cu_get, cu_raw};

failures! {
    enum DriverError {
        #[error("{function} failed with CUDA error {code}: {text}")]
        Failed { function: Name, code: Code, text: String } => status_of(*code),
    }
}

fn status_of(code: Code) -> Status {
    match code {
        INVALID_VALUE => Status::InvalidArgument,
        OUT_OF_MEMORY => Status::OutOfMemory,
        INVALID_HANDLE => Status::InvalidHandle,
        // Already registered, and not registered.
        712 | 713 => Status::InvalidPointer,
        NOT_SUPPORTED => Status::Unsupported,
        900..=908 => Status::Capture,
        _ => Status::Driver,
    }
}

#[inline]
pub fn check(code: Code, function: Name) -> Result {
    if code == SUCCESS { Ok(()) } else { Err(failure(code, function)) }
}

/// Tells the driver's refusal of a copy's arguments from a failure.
pub fn outcome(code: Code, function: Name) -> Result<Outcome> {
    if code == INVALID_VALUE {
        Ok(Outcome::Refused(failure(code, function)))
    } else {
        check(code, function).map(|()| Outcome::Done)
    }
}

#[cold]
fn failure(code: Code, function: Name) -> Error {
    let declared: unsafe fn(Code, *mut *const c_char) -> CUresult = |_, _| CUresult::CUDA_SUCCESS;
    let mut text = std::ptr::null();
    // SAFETY: that is the function's signature. It gives a static string, or null for a code that it does not know.
    let text = unsafe {
        find(declared, Function::cuGetErrorString).map(|describe| describe(code, &mut text));
        let fallback = if code == DEINITIALIZED { c"the driver has shut down" } else { c"unknown error" };
        if text.is_null() { fallback } else { CStr::from_ptr(text) }
    };
    DriverError::Failed { function, code, text: text.to_string_lossy().into() }.into()
}

/// Whether a failure says that the context or the driver has gone. Others, such as a kernel's fault, say nothing of that.
pub fn is_gone(code: Code) -> bool {
    // Those without a name are: not initialised, invalid context and context destroyed.
    matches!(code, INVALID_VALUE | 3 | DEINITIALIZED | 201 | INVALID_HANDLE | 709)
}

pub fn raw_stream(stream: Stream) -> sys::CUstream {
    stream.raw() as sys::CUstream
}

/// Several attributes of a pointer at once.
pub fn pointer_attributes<const N: usize>(
    address: usize,
    mut names: [sys::CUpointer_attribute; N],
) -> Result<[u64; N]> {
    let mut values = [0u64; N];
    let mut places = values.each_mut().map(|value| std::ptr::from_mut(value).cast());
    cu!(cuPointerGetAttributes(N as u32, names.as_mut_ptr(), places.as_mut_ptr(), address as u64))?;
    Ok(values)
}

pub fn device_attribute(device: sys::CUdevice, name: sys::CUdevice_attribute) -> Result<usize> {
    cu_get!(|value| cuDeviceGetAttribute(value, name, device)).map(|value| value as usize)
}
