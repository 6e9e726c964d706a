//! Tables of the objects that users hold handles to.

use super::context::Context;
use crate::backend::Backend;
use crate::error::{Error, Result, error};
use crate::types::new_handle;
use parking_lot::RwLock;
use std::collections::BTreeMap;

pub struct Handles<T> {
    noun: &'static str,
    objects: RwLock<BTreeMap<usize, T>>,
}

impl<T: Clone> Handles<T> {
    pub const fn new(noun: &'static str) -> Self {
        Self { noun, objects: RwLock::new(BTreeMap::new()) }
    }

    pub fn add(&self, object: T) -> usize {
        self.add_as(new_handle(), object)
    }

    /// For objects whose handle is the driver's.
    pub fn add_as(&self, handle: usize, object: T) -> usize {
        self.objects.write().insert(handle, object);
        handle
    }

    pub fn get(&self, name: &str, handle: usize) -> Result<T> {
        self.objects.read().get(&handle).cloned().ok_or_else(|| self.unknown(name, handle))
    }

    /// Destroying NULL does nothing.
    pub fn remove(&self, handle: usize) -> Result<Option<T>> {
        let removed = self.objects.write().remove(&handle);
        if removed.is_some() || handle == 0 { Ok(removed) } else { Err(self.unknown(self.noun, handle)) }
    }

    /// Removes an object and runs `work` in its context, unless it died with that. If the context cannot be entered,
    /// the handle stays valid.
    pub fn destroy(
        &self,
        handle: usize,
        context_of: impl FnOnce(&T) -> &'static Context,
        work: impl FnOnce(&dyn Backend, T) -> Result,
    ) -> Result {
        if handle == 0 {
            return Ok(());
        }
        let context = context_of(&self.get(self.noun, handle)?);
        let entered = context.enter_if_alive()?;
        self.remove(handle)?.zip(entered).map_or(Ok(()), |(object, _entered)| work(&*context.backend, object))
    }

    fn unknown(&self, name: &str, handle: usize) -> Error {
        error!(InvalidHandle, "{name} is {handle:#x}, which is not a live {} made by uclmem", self.noun)
    }
}
