//! Allocates and moves GPU memory for C and C++ programs. The interface is `include/uclmem/ucl.h`, which is generated
//! from [`ffi`]; `docs/architecture.md` explains the layers.

mod backend;
mod error;
pub mod ffi;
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
        *V
    }};
}
