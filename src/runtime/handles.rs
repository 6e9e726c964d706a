//! Tables of the objects that users hold handles to.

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

    fn unknown(&self, name: &str, handle: usize) -> Error {
        error!(InvalidHandle, "{name} is {handle:#x}, which is not a live {} made by uclmem", self.noun)
    }
}
