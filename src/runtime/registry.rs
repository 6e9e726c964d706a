//! Which allocation a pointer belongs to.

use super::context::Context;
use super::process::platform;
use super::{checking, select};
use crate::error::{Result, ensure, error};
use crate::plan::Operand;
use crate::pool::Block;
use crate::types::{MAX_BYTES, Memory, Space};
use parking_lot::RwLock;
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub struct Slab {
    pub base: usize,
    pub bytes: usize,
    pub memory: Memory,
    pub context: &'static Context,
}

static SLABS: RwLock<BTreeMap<usize, Slab>> = RwLock::new(BTreeMap::new());

pub(super) fn add(slab: Slab) {
    SLABS.write().insert(slab.base, slab);
}

pub(super) fn remove(base: usize, context: &Context) {
    let mut slabs = SLABS.write();
    if slabs.get(&base).is_some_and(|slab| slab.context == context) {
        slabs.remove(&base);
    }
}

pub(super) fn slabs() -> Vec<Slab> {
    SLABS.read().values().copied().collect()
}

/// Pinned slabs are our own mappings, and live on as pageable memory.
pub(super) fn forget_what_died_with(context: &Context) {
    SLABS.write().retain(|_, slab| slab.context != context || slab.memory == Memory::Pinned);
}

#[inline(always)]
fn recorded_slab(address: usize) -> Option<Slab> {
    SLABS.read().range(..=address).next_back().map(|(_, &slab)| slab).filter(|slab| address - slab.base < slab.bytes)
}

/// The slab that `address` lies in, now that its context has been checked for life.
#[inline(always)]
pub(super) fn slab_at(address: usize) -> Option<Slab> {
    recorded_slab(address).filter(|slab| slab.context.is_alive() || slab.memory == Memory::Pinned)
}

/// A pointer argument that has been looked up.
#[derive(Clone, Copy)]
pub struct Located {
    pub operand: Operand,
    /// The context that device memory must be worked on in.
    pub home: Option<&'static Context>,
    /// If the memory is uclmem's.
    pub own: Option<(Slab, Block)>,
    pub is_managed: bool,
}

impl Located {
    pub fn new(operand: Operand, home: Option<&'static Context>) -> Self {
        Self { operand, home, own: None, is_managed: false }
    }

    #[inline(always)]
    fn own(name: &'static str, address: usize, slab: Slab) -> Result<Self> {
        let block = slab.context.pool(slab.memory).block_at(slab.base, address);
        let block = block.ok_or_else(|| {
            error!(InvalidPointer, "{name} is {address:#x}, which is freed or past the end of its block")
        })?;
        let space = if slab.context.is_buried() { Space::Pageable } else { slab.memory.space() };
        let operand = Operand { name, address, space, room: Some(block.address + block.bytes - address) };
        Ok(Self { own: Some((slab, block)), ..Self::new(operand, (space == Space::Device).then_some(slab.context)) })
    }

    /// `bytes` is how far the call is known to reach. Inlined, since returning this struct through memory stalls the
    /// caller for longer than the look-up takes.
    #[inline(always)]
    pub fn find(name: &'static str, address: usize, bytes: usize) -> Result<Self> {
        check_address(name, address)?;
        match slab_at(address) {
            Some(slab) => Self::own(name, address, slab),
            None => Self::foreign(name, address, bytes),
        }
    }

    fn foreign(name: &'static str, address: usize, bytes: usize) -> Result<Self> {
        if checking::is_on() {
            checking::refuse_freed(name, address)?;
        }
        let foreign = platform()?.classify(address, bytes)?;
        let home = match foreign.context {
            Some(context) => Some(Context::of(context)?),
            None => (foreign.space == Space::Device).then(|| select::on_device(foreign.device)).transpose()?,
        };
        Ok(Self { is_managed: foreign.is_managed, ..Self::new(Operand::new(name, address, foreign.space), home) })
    }

    /// Checks a pointer from which the call's first byte is some way off, and so perhaps in another block.
    /// It may reach `before` bytes back and `after` bytes on. Memory from elsewhere passes.
    pub fn require_around(name: &'static str, address: usize, before: usize, after: usize) -> Result {
        check_address(name, address)?;
        let Some(slab) = slab_at(address) else { return Ok(()) };
        let Self { operand, own, .. } = Self::own(name, address, slab)?;
        let room = own.map_or(0, |(_, block)| address - block.address);
        ensure!(
            before <= room,
            OutOfBounds,
            "{name} needs {before} bytes before {address:#x}, but its block has {room}"
        );
        operand.require(after)
    }

    /// For memory that the caller says is the host's. A valid call makes no CUDA call.
    pub fn find_on_host(name: &'static str, address: usize) -> Result<Self> {
        check_address(name, address)?;
        let is_reachable = |slab: &Slab| slab.memory != Memory::Device || !slab.context.is_discrete;
        let mut located = match recorded_slab(address) {
            Some(slab) if is_reachable(&slab) => Self::own(name, address, slab)?,
            Some(slab) if slab.context.is_alive() => {
                return Err(error!(
                    InvalidPointer,
                    "{name} is {address:#x}, which is device memory, but the call is for the host"
                ));
            }
            _ => Self::new(Operand::new(name, address, Space::Pageable), None),
        };
        (located.operand.space, located.home) = (Space::Pageable, None);
        Ok(located)
    }
}

#[inline]
fn check_address(name: &str, address: usize) -> Result {
    ensure!(address != 0, InvalidArgument, "{name} is NULL");
    ensure!(address <= 2 * MAX_BYTES, InvalidArgument, "{name} is {address:#x}, which is not an address");
    Ok(())
}
