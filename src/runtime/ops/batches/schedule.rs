//! Sorts a batch's pieces into steps: those of one level that take the same way.

use super::Job;
use crate::error::Result;
use crate::host::vec::{grow, try_collect, try_vec};
use crate::request::batch::cells::MOST_BOXES;
use crate::request::batch::levels::levels;
use crate::request::batch::tangles::{Access, Tangles};
use crate::runtime::context::Context;
use crate::runtime::memory::regions::Regions;
use crate::runtime::transfer::thresholds::{LONE_PAGEABLE_BYTES, LONE_PIECE_BYTES, LONE_PINNED_BYTES};
use crate::types::Space::{Device, Pageable, Pinned};

/// In the order in which a level takes them: those that wait for the stream come last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    /// From pageable memory to the device.
    Upload,
    Kernel,
    /// As its single call.
    Alone,
    /// The same, with a source that its target may overwrite.
    Overlapping,
    /// From the device to pageable memory.
    Download,
    /// Both sides are in the CPU's reach.
    Host,
}

#[derive(Clone, Copy)]
pub struct Entry<P> {
    pub piece: P,
    /// Of the target and of the source.
    pub regions: [u32; 2],
    /// Where the caller has it.
    pub number: u32,
    pub level: u32,
    pub way: Way,
}

impl<P: Job> Entry<P> {
    pub fn new(piece: P, number: usize, regions: [u32; 2]) -> Self {
        Self { piece, regions, number: number as u32, level: 0, way: Way::Alone }
    }

    #[inline]
    fn choose_way(&self, regions: &Regions, home: Option<&Context>) -> Way {
        let [to, from] = self.regions.map(|number| regions.located(number));
        let is_elsewhere = [to.home, from.home].iter().any(|own| own.is_some() && *own != home);
        let (way, most_bytes) = match (to.operand.space, from.operand.space) {
            _ if is_elsewhere || !self.piece.fits_table() => return Way::Alone,
            _ if !home.is_some_and(|home| home.abilities.is_discrete) => (Way::Host, LONE_PIECE_BYTES),
            (Device, Pageable) => (Way::Upload, LONE_PAGEABLE_BYTES),
            (Pageable, Device) => (Way::Download, LONE_PAGEABLE_BYTES),
            (Device, Pinned) | (Pinned, Device) if self.piece.as_bytes().is_some() => (Way::Kernel, LONE_PINNED_BYTES),
            (Device, _) | (_, Device) => (Way::Kernel, LONE_PIECE_BYTES),
            _ => (Way::Host, LONE_PIECE_BYTES),
        };
        if self.piece.packed_bytes() < most_bytes { way } else { Way::Alone }
    }
}

/// Gives each entry its way and its level, and sorts them by level and way.
pub fn arrange<P: Job>(entries: &mut Vec<Entry<P>>, regions: &Regions) -> Result {
    let home = regions.home();
    entries.iter_mut().for_each(|entry| entry.way = entry.choose_way(regions, home));
    let mut tangles = Tangles::find(entries.len(), |number| &entries[number].piece)?;
    for group in &tangles.groups {
        let members = &mut tangles.accesses[group.clone()];
        members.sort_unstable_by_key(|access| access.piece);
        for pair in members.windows(2).filter(|pair| pair[0].piece == pair[1].piece) {
            let entry = &mut entries[pair[0].piece as usize];
            entry.way = if entry.piece.may_overwrite_source() { Way::Overlapping } else { entry.way };
        }
    }
    let accesses = &tangles.accesses;
    tangles.groups.retain(|group| accesses[group.start].piece != accesses[group.end - 1].piece);

    if !tangles.groups.is_empty() && !chain(entries, &tangles)? {
        let levels = levels(tangles, entries.len(), |number| &entries[number].piece)?;
        entries.iter_mut().zip(levels).for_each(|(entry, level)| entry.level = level);
    }
    if !entries.is_sorted_by_key(|entry| (entry.level, entry.way)) {
        // Chains must stay in order, and a stable sort aborts where it finds no memory.
        let mut keys = try_collect(entries.iter().enumerate().map(|(at, entry)| (entry.level, entry.way, at as u32)))?;
        keys.sort_unstable();
        *entries = try_collect(keys.iter().map(|key| entries[key.2 as usize]))?;
    }
    Ok(())
}

/// Puts chains in the place of the tangled pieces, if that can be done for all of them.
fn chain<P: Job>(entries: &mut Vec<Entry<P>>, tangles: &Tangles) -> Result<bool> {
    let (mut links, mut is_replaced) = (Vec::new(), try_vec(false, entries.len())?);
    for members in tangles.groups.iter().map(|group| &tangles.accesses[group.clone()]) {
        let entry = |access: &Access| &entries[access.piece as usize];
        let way = entry(&members[0]).way;
        let is_alike = members.iter().all(|access| access.is_write && entry(access).way == way);
        if !is_alike || members.len() > MOST_BOXES || matches!(way, Way::Alone | Way::Overlapping) {
            return Ok(false);
        }
        let pieces = try_collect(members.iter().map(|access| entry(access).piece))?;
        let Some(parts) = P::chains(&pieces)? else { return Ok(false) };
        grow(|| links.try_reserve(parts.len()))?;
        links.extend(parts.into_iter().map(|(member, piece)| Entry { piece, ..*entry(&members[member]) }));
        members.iter().for_each(|access| is_replaced[access.piece as usize] = true);
    }
    if entries.len() + links.len() > crate::request::batch::MAX_PIECES {
        return Ok(false);
    }
    let mut is_replaced = is_replaced.into_iter();
    entries.retain(|_| is_replaced.next() == Some(false));
    grow(|| links.try_reserve_exact(entries.len()))?;
    links.append(entries);
    *entries = links;
    Ok(true)
}
