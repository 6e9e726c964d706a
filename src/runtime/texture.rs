//! pvfmm's one bound texture. The object is made when a program first fetches it, so binding alone costs nothing.

use super::context::Context;
use super::registry::Located;
use crate::backend::Texels;
use crate::error::{Result, ensure, error};
use crate::types::{GRANULE, Space};
use parking_lot::Mutex;

#[derive(Clone, Copy)]
struct Binding {
    address: usize,
    bytes: usize,
    object: Option<(&'static Context, u64)>,
}

static BINDING: Mutex<Option<Binding>> = Mutex::new(None);

/// Replaces the binding with this address and size, or with none.
pub fn bind(range: Option<(usize, usize)>) -> Result {
    let new = range.map(|(address, bytes)| Binding { address, bytes, object: None });
    let mut binding = BINDING.lock();
    let old = binding.and_then(|old| old.object);
    let entered = old.map_or(Ok(None), |(context, _)| context.enter_if_alive())?;
    *binding = new;
    drop(binding);
    let Some(((Context { backend, .. }, object), _entered)) = old.zip(entered) else { return Ok(()) };
    backend.synchronize(None).and(backend.destroy_texture(object))
}

/// The texture object, and the index in it of the bound range's first `int`.
pub fn fetch() -> Result<(u64, usize)> {
    let mut binding = BINDING.lock();
    let Binding { address, bytes, object } =
        binding.as_mut().ok_or_else(|| error!(InvalidHandle, "no texture is bound"))?;
    // Textures start on an aligned address, which lies in the same allocation.
    let offset = *address % GRANULE;
    if let Some((context, _)) = object {
        ensure!(context.is_alive(), InvalidHandle, "the texture's context has been destroyed");
    }
    let (_, texture) = match *object {
        Some(made) => made,
        None => {
            let Located { operand, home, .. } = Located::find("the bound range", *address, *bytes)?;
            operand.require(*bytes)?;
            operand.require_alignment(4)?;
            let context = home.map_or_else(super::select::ambient, Ok)?;
            let is_bindable = *bytes >= 4 && (operand.space == Space::Device || !context.is_discrete);
            ensure!(
                is_bindable,
                Unsupported,
                "the bound range, {bytes} bytes at {address:#x}, holds no int of device memory"
            );
            let _entered = context.enter()?;
            *object.insert((
                context,
                context.backend.create_texture(Texels::Ints(*address - offset, (offset + *bytes) / 4))?,
            ))
        }
    };
    Ok((texture, offset / 4))
}
