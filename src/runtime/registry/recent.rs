//! Each thread's latest pointer look-ups. While one still holds, repeating it takes no lock.

use super::Region;
use crate::error::Result;
use crate::types::Version;
use std::cell::Cell;

/// More than the operands of any call.
const MEMOS: usize = 8;

/// A region, which holds for as long as `version` stays at `seen`.
#[derive(Clone, Copy)]
pub(super) struct Memo {
    pub region: Region,
    pub version: &'static Version,
    pub seen: u64,
}

impl Memo {
    /// A dead context's blocks stay live in its pools, but their addresses may be another's by now.
    fn holds(&self) -> bool {
        self.version.now() == self.seen && self.region.owner.is_none_or(|owner| !owner.is_buried())
    }
}

struct Recent {
    memos: [Cell<Memo>; MEMOS],
    oldest: Cell<usize>,
}

static UNCHANGING: Version = Version::new();
const BLANK: Memo = Memo { region: Region::elsewhere(0, 0), version: &UNCHANGING, seen: 0 };

thread_local! {
    /// Has no destructor, so it still works in the program's static destructors.
    static RECENT: Recent = const { Recent { memos: [const { Cell::new(BLANK) }; MEMOS], oldest: Cell::new(0) } };
}

impl Recent {
    #[inline(always)]
    fn slot_of(&self, address: usize) -> Option<usize> {
        self.memos.iter().position(|memo| memo.get().region.contains(address))
    }

    #[inline(never)]
    fn slot_for(&self, name: &str, address: usize) -> Result<usize> {
        match self.slot_of(address) {
            Some(slot) if self.memos[slot].get().holds() => Ok(slot),
            outdated => self.renew(outdated, name, address),
        }
    }

    #[inline(never)]
    fn renew(&self, outdated: Option<usize>, name: &str, address: usize) -> Result<usize> {
        let memo = Region::look_up(name, address)?;
        let slot = outdated.unwrap_or_else(|| self.oldest.replace((self.oldest.get() + 1) % MEMOS));
        self.memos[slot].set(memo);
        Ok(slot)
    }
}

/// In two steps, so that the region's fields go straight to the caller's registers.
#[inline(always)]
pub(super) fn region_at(name: &str, address: usize) -> Result<Region> {
    let slot = RECENT.with(|recent| recent.slot_for(name, address))?;
    Ok(RECENT.with(|recent| recent.memos[slot % MEMOS].get().region))
}

/// As `region_at`, if that takes no look-up.
#[inline(always)]
pub(super) fn known_region(address: usize) -> Option<Region> {
    let memo = RECENT.with(|recent| recent.slot_of(address).map(|slot| recent.memos[slot].get()));
    memo.filter(Memo::holds).map(|memo| memo.region)
}
