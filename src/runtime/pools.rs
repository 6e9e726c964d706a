//! A device's pools as users see them: settings, statistics and trim.
//!
//! They belong to a device, so they outlive its contexts. Pageable memory has one pool for all devices.

use super::context::{Context, Event};
use super::select;
use crate::error::{Result, ensure};
use crate::pool::{Growth, Pool, PoolStats};
use crate::settings::settings;
use crate::types::Memory;
use parking_lot::Mutex;
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Setting {
    IdleCap,
    Limit,
}

type Key = (Option<usize>, u32, Setting);
static OVERRIDES: Mutex<BTreeMap<Key, usize>> = Mutex::new(BTreeMap::new());

pub(super) fn create(device: Option<usize>, memory: Memory, device_bytes: usize) -> Pool<Event> {
    let settings = settings().cloned().unwrap_or_default();
    let growth = match memory {
        _ if settings.pooling_off => Growth::Exact,
        // The driver rounds to this anyway.
        Memory::Device => Growth::Pages(2 << 20),
        _ => Growth::Pages(64 << 10),
    };
    let set = |setting| OVERRIDES.lock().get(&(device, memory as u32, setting)).copied();
    let idle_cap = set(Setting::IdleCap).or(settings.idle_cap).unwrap_or((device_bytes / 128).min(512 << 20));
    let limit = set(Setting::Limit).or(settings.device_limit.filter(|_| memory == Memory::Device));
    Pool::new(growth, idle_cap, limit.unwrap_or(usize::MAX))
}

/// Whose pool holds this kind of memory.
fn owner(device: Option<usize>, memory: Memory) -> Result<Option<usize>> {
    let exists = device.is_some() || memory == Memory::Pageable;
    ensure!(exists, InvalidArgument, "memory is {}, but the host's pool holds only pageable memory", memory.name());
    Ok(device.filter(|_| memory != Memory::Pageable))
}

fn contexts_on(device: Option<usize>) -> impl Iterator<Item = &'static Context> {
    Context::all().into_iter().filter(move |context| context.device == device && context.is_alive())
}

pub fn stats(device: Option<usize>, memory: Memory) -> Result<PoolStats> {
    let context = owner(device, memory)?.map_or_else(|| Ok(Context::host()), select::on_device)?;
    Ok(context.pool(memory).stats())
}

pub fn set(device: Option<usize>, memory: Memory, setting: Setting, bytes: usize) -> Result {
    let device = owner(device, memory)?;
    OVERRIDES.lock().insert((device, memory as u32, setting), bytes);
    for context in contexts_on(device) {
        let pool = context.pool(memory);
        match setting {
            Setting::IdleCap => pool.set_idle_cap(bytes),
            Setting::Limit => pool.set_limit(bytes),
        }
        let stats = pool.stats();
        context.trim(memory, stats.idle_cap.min(stats.limit.saturating_sub(stats.current_bytes)))?;
    }
    Ok(())
}

pub fn trim(device: Option<usize>, keep: usize) -> Result {
    for context in contexts_on(device).chain(contexts_on(None)) {
        Memory::ALL.into_iter().try_for_each(|memory| context.trim(memory, keep))?;
        if keep == 0 {
            let _entered = context.enter()?;
            context.landing.trim(context)?;
            context.rings.trim(context)?;
        }
    }
    Ok(())
}
