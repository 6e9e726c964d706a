//! The description of independent pieces that run as one: a table of tiles, each of which is work for a team of threads.
//!
//! Pieces are cut into tiles of about the same size, so the work is balanced however unequal they are.

use super::cuda::params::{BATCH_THREADS, BATCH_UNITS, ChainTile, INLINE_LIST_BYTES, Link, LinkAxis, divider};
use crate::error::Result;
use crate::host::vec::grow;
use crate::request::batch::reused::Reused;
use crate::request::batch::{Bytes, Views};
use crate::request::elementwise::{Action, Elementwise};
use crate::request::nest::{Axis, MAX_AXES, Nest, Position};
use crate::types::{Op, Space, Type};
use bytemuck::{Pod, Zeroable, cast, cast_slice, cast_slice_mut, from_bytes, from_bytes_mut};

/// The most elements that a piece of a table of views has.
pub const MAX_TABLE_ELEMENTS: usize = i32::MAX as usize;

macro_rules! plain_data {
    ($($name:ty),+) => {$(
        // SAFETY: it is `repr(C)`, and made of integers without padding.
        unsafe impl Zeroable for $name {}
        // SAFETY: as above.
        unsafe impl Pod for $name {}
    )+};
}

plain_data!(Bytes, Link, LinkAxis, ChainTile);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tiles {
    /// Each is a `Bytes`.
    Bytes,
    /// Each is a `ChainTile`, and their links come before them. Every link only copies bits, or some do not.
    ViewCopies,
    Views(Op),
}

/// All of a table but its words.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub kind: Tiles,
    pub tiles: usize,
    /// The word at which they start.
    pub first_tile: usize,
    /// The threads of a team: a power of two, up to `BATCH_THREADS`.
    pub team: usize,
    /// How many bytes the pieces write.
    pub bytes: usize,
}

impl Shape {
    /// Whether the table can travel in a kernel's parameters.
    pub fn fits_launch(&self) -> bool {
        self.kind == Tiles::Bytes && self.tiles * size_of::<Bytes>() <= INLINE_LIST_BYTES
    }
}

pub struct Table {
    pub shape: Shape,
    pub words: Reused<u64>,
}

/// The threads that take a piece of the mean size in one round.
fn team_for(units: usize, pieces: usize, least: usize) -> usize {
    units.div_ceil(pieces * BATCH_UNITS).next_power_of_two().clamp(least, BATCH_THREADS as usize)
}

impl Table {
    /// There is a piece.
    pub fn of_bytes(pieces: impl ExactSizeIterator<Item = Bytes> + Clone) -> Result<Self> {
        let bytes = pieces.clone().fold(0, |total: usize, piece| total.saturating_add(piece.bytes));
        // The link is only fast where neighbouring threads move neighbouring words, so short pieces get a thread a word.
        let team = team_for(bytes / 16, pieces.len(), (bytes / 16 / pieces.len()).next_power_of_two().clamp(4, 32));
        // A small batch is bound by latency, so it gets more teams with fewer rounds each.
        let tile_bytes = (2 * 16 * BATCH_UNITS * team).min((bytes / 64).next_power_of_two().max(4096));
        let mut words = Reused::with_capacity(3 * (pieces.len() + bytes / tile_bytes))?;
        for Bytes { target, source, bytes } in pieces {
            for done in (0..(bytes + tile_bytes - 1) >> tile_bytes.ilog2()).map(|tile| tile * tile_bytes) {
                words.extend([target + done, source + done, tile_bytes.min(bytes - done)].map(|word| word as u64));
            }
        }
        Ok(Self { shape: Shape { kind: Tiles::Bytes, tiles: words.len() / 3, first_tile: 0, team, bytes }, words })
    }

    /// The pieces have one operation, which is no division of integers. There is one.
    pub fn of_views(pieces: impl ExactSizeIterator<Item = Views>) -> Result<Self> {
        let (mut chains, mut kind, mut bytes) = (Vec::new(), Tiles::ViewCopies, 0usize);
        // Enough for boxes of three dimensions.
        let mut words = Reused::with_capacity(16 * pieces.len())?;
        grow(|| chains.try_reserve_exact(pieces.len()))?;
        let mut latest = 0;
        for piece in pieces {
            let mut work = piece.work();
            kind = if work.is_bit_copy() { kind } else { Tiles::Views(piece.op) };
            work.take_words();
            let Elementwise { nest, types, .. } = &work;
            if piece.follows && !words.is_empty() {
                from_bytes_mut::<Link>(cast_slice_mut(&mut words[latest..][..4])).has_next = 1;
            } else {
                chains.push((words.len(), nest.count()));
            }
            latest = words.len();
            let link = Link {
                target: nest.origin.target as u64,
                source: nest.origin.source as u64,
                count: nest.count() as u32,
                rank: nest.rank as u16,
                has_next: 0,
                target_type: types[0] as u32,
                source_type: types[1] as u32,
            };
            let axis = |&Axis { extent, step }: &Axis| {
                let Position { target, source, .. } = step;
                LinkAxis { extent: extent as u32, multiplier: divider(extent).0, target, source }
            };
            grow(|| words.try_reserve(4 + 3 * nest.rank))?;
            words.extend(cast::<_, [u64; 4]>(link));
            words.extend(nest.axes[..nest.rank].iter().map(axis).flat_map(cast::<_, [u64; 3]>));
            bytes = bytes.saturating_add(nest.count() * types[0].bytes());
        }
        let (first_tile, units) = (words.len(), chains.iter().map(|chain| chain.1).sum());
        let team = team_for(units, chains.len(), 8);
        grow(|| words.try_reserve_exact(chains.len() + units / (team * BATCH_UNITS)))?;
        for (link, count) in chains {
            let tile = |first| cast::<_, u64>(ChainTile { link: link as u32, first: first as u32 });
            words.extend((0..count).step_by(team * BATCH_UNITS).map(tile));
        }
        Ok(Self { shape: Shape { kind, tiles: words.len() - first_tile, first_tile, team, bytes }, words })
    }
}

/// The work of each link of the chain that starts at word `first` of a table of views on the host.
pub fn chain(words: &[u64], first: usize, op: Op) -> impl Iterator<Item = Elementwise> {
    let mut rest = Some(&words[first..]);
    std::iter::from_fn(move || {
        let (link, after) = rest?.split_at(4);
        let link: &Link = from_bytes(cast_slice(link));
        let (axes, after) = after.split_at(3 * link.rank as usize);
        rest = (link.has_next != 0).then_some(after);
        let origin = Position { target: link.target as i64, source: link.source as i64, index: 0 };
        let mut nest = Nest { origin, rank: link.rank.into(), axes: [Axis::SINGLE; MAX_AXES] };
        for (axis, &LinkAxis { extent, target, source, .. }) in nest.axes.iter_mut().zip(cast_slice(axes)) {
            *axis = Axis { extent: extent as usize, step: Position { target, source, index: 0 } };
        }
        let types = [link.target_type, link.source_type].map(|number| Type::try_from(number).expect("it was a type"));
        Some(Elementwise { action: Action::Combine(op), nest, types, spaces: [Space::Pageable; 2], tally: 0 })
    })
}
