//! The C interface. Each function guards, converts, makes one call and writes the result.
//!
//! Doc comments here become `ucl.h`, and are each function's safety contract.
#![allow(clippy::missing_safety_doc, non_snake_case)]

pub mod alloc;
pub mod blocks;
pub mod copy;
pub mod devices;
pub mod dlpack;
pub mod elementwise;
pub mod errors;
pub mod images;
#[cfg(test)]
mod layout;
pub mod niutensor;
pub mod permute;
pub mod plans;
pub mod pools;
pub mod pvfmm;
pub mod streams;
pub mod tensors;
pub mod views;

use crate::error::{Result, ensure, error};
use num_enum::TryFromPrimitive;
use std::mem::MaybeUninit;

/// C may pass any integer as an enum, so enums arrive as `MaybeUninit`, which cbindgen shows as the enum itself.
fn checked<E: TryFromPrimitive<Primitive = u32>>(name: &str, value: MaybeUninit<E>) -> Result<E> {
    // SAFETY: the enum is `repr(u32)`, and C has initialised it.
    let number = unsafe { value.as_ptr().cast::<u32>().read() };
    E::try_from_primitive(number)
        .map_err(|_| error!(InvalidArgument, "{name} is {}, which is not one of its enum's values", number as i32))
}

#[inline]
fn check_pointer<T>(name: &str, pointer: *const T) -> Result {
    ensure!(!pointer.is_null(), InvalidArgument, "{name} is NULL");
    ensure!(
        pointer.is_aligned(),
        InvalidArgument,
        "{name} is {pointer:p}, which is not aligned to {}",
        align_of::<T>()
    );
    Ok(())
}

/// Reads a struct or value that the caller passes by pointer.
fn input<T: Copy>(name: &str, pointer: *const T) -> Result<T> {
    // SAFETY: not null and aligned, and the caller vouches for the rest.
    check_pointer(name, pointer).map(|()| unsafe { pointer.read() })
}

/// As `input`, for a large struct that is done with before the call writes anything.
fn input_ref<'a, T>(name: &str, pointer: *const T) -> Result<&'a T> {
    input_slice(name, pointer, 1).map(|one| &one[0])
}

/// As `input`, for an array that the call only reads.
fn input_slice<'a, T>(name: &str, pointer: *const T, len: usize) -> Result<&'a [T]> {
    // SAFETY: not null and aligned, and the caller vouches for the rest.
    check_pointer(name, pointer).map(|()| unsafe { std::slice::from_raw_parts(pointer, len) })
}

/// Writes what `make` returns through `pointer`. If either is bad, nothing is made or written.
#[inline]
fn output<T>(name: &str, pointer: *mut T, make: impl FnOnce() -> Result<T>) -> Result {
    check_pointer(name, pointer)?;
    // SAFETY: not null and aligned, and the caller vouches for the rest.
    make().map(|value| unsafe { pointer.write(value) })
}
