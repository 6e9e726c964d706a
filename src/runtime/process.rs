//! The process as a whole: which back end it uses, forks, and the reports at exit.

use crate::backend::Platform;
use crate::backend::cpu::CpuPlatform;
use crate::backend::cuda::kernels::ARCHITECTURES;
use crate::backend::cuda::platform::{CudaPlatform, Probe};
use crate::error::{Error, Result, failures, require};
use crate::host::float_mode::StandardFloatMode;
use crate::host::{fork, heap, workers};
use crate::settings::{BackendChoice, COMPUTE_SANITIZER_VARIABLE, is_checking, settings};
use std::cell::Cell;
use std::env::var_os;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};

failures! {
    enum ProcessError {
        #[error("this process was forked after uclmem started CUDA; fork first, or exec")]
        Forked => Forked,
        #[error("UCL_BACKEND is cuda, but {reason}")]
        NoGpu { reason: &'static str } => NoBackend,
    }
}

/// No back end has started, or the CPU's has. A child can go on from here.
const ON_HOST: u8 = 0;
const ON_GPU: u8 = 1;
/// A child of a process that was `ON_GPU`. It cannot use the driver.
const FORKED: u8 = 2;
static STATE: AtomicU8 = AtomicU8::new(ON_HOST);

/// A profiler attaches to NVTX through the first variable. So does compute-sanitizer, which has no use for ranges. In a
/// child of `popen` or `system`, which it does not follow, a range would load it, and `cuInit` would wait for it for ever.
static IS_PROFILED: LazyLock<bool> =
    LazyLock::new(|| var_os("NVTX_INJECTION64_PATH").is_some() && var_os(COMPUTE_SANITIZER_VARIABLE).is_none());
static IS_WATCHED: LazyLock<bool> = LazyLock::new(|| is_checking() || *IS_PROFILED);

thread_local! {
    /// What the checking mode has found during this call. Has no destructor, so it works in static destructors too.
    static FINDING: Cell<Option<ManuallyDrop<Error>>> = const { Cell::new(None) };
}

/// Every call runs in here.
#[inline(always)]
pub fn call(name: &str, work: impl FnOnce() -> Result) -> Result {
    let state = STATE.load(Relaxed);
    require!(state != FORKED, ProcessError::Forked);
    let (_call, _mode) = ((state == ON_HOST).then(fork::Call::begin), StandardFloatMode::enter());
    let is_watched = *IS_WATCHED;
    if is_watched {
        begin_watched_call(name);
    }
    let result = work();
    if is_watched { end_watched_call(result) } else { result }
}

/// Whether a child that is forked from now on can make no call.
pub fn refuses_children() -> bool {
    STATE.load(Relaxed) != ON_HOST
}

pub fn is_forked() -> bool {
    STATE.load(Relaxed) == FORKED
}

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn prepare() {
        fork::prepare(refuses_children);
    }
    extern "C" fn in_child() {
        fork::resume_child();
        match STATE.load(Relaxed) {
            ON_HOST => workers::forget_after_fork(),
            _ => STATE.store(FORKED, Relaxed),
        }
    }
    extern "C" fn at_load() {
        // SAFETY: the library is never unloaded, and the child's handler takes no lock that another thread could hold.
        unsafe { libc::pthread_atfork(Some(prepare), Some(fork::resume_parent), Some(in_child)) };
        heap::require_reserve().ok();
    }
    at_load
};

#[cold]
fn begin_watched_call(name: &str) {
    if *IS_PROFILED {
        nvtx::range_push!("{name}");
    }
}

#[cold]
fn end_watched_call(result: Result) -> Result {
    if *IS_PROFILED {
        nvtx::range_pop!();
    }
    result.and(FINDING.take().map_or(Ok(()), |finding| Err(ManuallyDrop::into_inner(finding))))
}

pub fn warn(text: impl std::fmt::Display) {
    writeln!(std::io::stderr(), "uclmem: {text}").ok();
}

/// Fails the call once it has done its work. Also prints, since few programs look at what a free returns.
pub fn fail_at_return(finding: Error) {
    warn(&finding);
    FINDING.set(FINDING.take().or_else(|| Some(ManuallyDrop::new(finding))));
}

/// The back end, and why it was chosen.
type Choice = (Box<dyn Platform>, String);

fn choose() -> Result<Choice> {
    let wanted = settings()?.backend;
    if wanted == Some(BackendChoice::Cpu) {
        return Ok((Box::new(CpuPlatform::new()), "UCL_BACKEND is cpu".into()));
    }
    match CudaPlatform::start()? {
        Probe::Ready(cuda) => {
            STATE.store(ON_GPU, Relaxed);
            let (major, minor) = (cuda.driver_version / 1000, cuda.driver_version % 1000 / 10);
            Ok((Box::new(cuda), format!("the driver is for CUDA {major}.{minor}")))
        }
        Probe::Absent(reason) if wanted.is_some() => Err(ProcessError::NoGpu { reason }.into()),
        Probe::Absent(reason) => Ok((Box::new(CpuPlatform::new()), reason.into())),
    }
}

/// Only a success is kept, so that a passing failure of the driver does not end the library for the process.
static CHOICE: OnceLock<Choice> = OnceLock::new();

#[inline]
fn choice() -> Result<&'static Choice> {
    #[cold]
    fn start() -> Result<&'static Choice> {
        choose().map(|choice| CHOICE.get_or_init(|| choice))
    }
    CHOICE.get().map_or_else(start, Ok)
}

#[inline]
pub fn platform() -> Result<&'static dyn Platform> {
    choice().map(|(platform, _)| &**platform)
}

/// None while nothing in the process has started CUDA. All memory is then the host's, and no stream has work.
#[inline]
pub fn running_platform() -> Result<Option<&'static dyn Platform>> {
    let is_running =
        CHOICE.get().is_some() || settings()?.backend == Some(BackendChoice::Cpu) || CudaPlatform::is_running();
    is_running.then(platform).transpose()
}

/// What a person needs to know about this build and this machine, one fact a line.
pub fn describe() -> String {
    let mut lines = vec![format!("uclmem {}", env!("CARGO_PKG_VERSION")), format!("kernels: {ARCHITECTURES}")];
    lines.push(match choice() {
        Ok((platform, reason)) => format!("back end: {} ({reason})", platform.name().to_string_lossy()),
        Err(error) => format!("back end: none ({error})"),
    });
    lines.push(format!("threads: {}", workers::threads()));
    lines.extend(settings().iter().flat_map(|settings| settings.describe()));
    lines.join("\n")
}

/// Runs after the program's static destructors, whose frees are not leaks. It may make no CUDA call.
pub static EXIT_REPORT: OnceLock<fn()> = OnceLock::new();

#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = {
    extern "C" fn at_exit() {
        EXIT_REPORT.get().filter(|_| !is_forked()).inspect(|report| report());
    }
    at_exit
};
