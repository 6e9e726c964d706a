//! Allocates and moves GPU memory for C and C++ programs. The interface is `include/uclmem/ucl.h`, which is generated
//! from [`ffi`]; `docs/architecture.md` explains the layers.

mod backend;
mod error;
pub mod ffi;
mod host_vec;
mod plan;
mod pool;
mod runtime;
mod settings;
mod types;

#[macro_export]
#[doc(hidden)]
macro_rules! tune {
    ($name:literal, $default:expr) => {{
        static V: std::sync::LazyLock<usize> = std::sync::LazyLock::new(|| {
            std::env::var(concat!("T_", $name)).ok().and_then(|v| v.parse().ok()).unwrap_or($default)
        });
        $crate::tuned($name).unwrap_or(*V)
    }};
}

#[doc(hidden)]
#[inline]
pub fn tuned(name: &str) -> Option<usize> {
    static TABLE: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| std::env::var("T_TABLE").ok().and_then(|v| v.parse().ok()).unwrap_or(0));
    let table: &[i32] = (*TABLE != 0).then(|| backend::cpu::memory::slice(*TABLE, 1 << 16))?;
    usize::try_from(table[256 * name.as_bytes()[0] as usize + name.as_bytes()[1] as usize]).ok()
}
