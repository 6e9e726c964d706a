//! Nests whose rows are too short to pay for starting each. Their inner axes are folded into one table of offsets,
//! which then serves at every position of the outer axes.

use super::fused::{Tile, WHOLE_ROW_BYTES, is_fused};
use super::patterns::Indices;
use super::runs::{RUN, Run, in_fours, update_each};
use crate::host::memory::{move_bytes, slice, slice_mut};
use crate::request::elementwise::Elementwise;
use crate::request::nest::{Axis, Nest, Position};
use crate::request::number::Wide;
use crate::types::Type;
use std::mem::MaybeUninit;

/// Room for one side's offsets. Clearing or moving it would take longer than all the work on a small nest.
pub type Table = [MaybeUninit<i64>; RUN];

/// The places of one side's entries, from the first.
struct Offsets<'a> {
    table: &'a [i64],
    /// The distance between all neighbours, if there is one. It makes the table needless.
    step: Option<i64>,
    /// The extent and the step of the innermost axis.
    row: (usize, i64),
}

impl<'a> Offsets<'a> {
    fn new(table: &'a mut Table, axes: &[Axis], side: impl Fn(Position) -> i64) -> Self {
        let (mut len, mut step) = (1, Some(side(axes[0].step)));
        table[0].write(0);
        // SAFETY: it is given only the first `len` entries, which have been written.
        let written = |entries: &[MaybeUninit<i64>]| unsafe { slice::<i64>(entries.as_ptr() as usize, entries.len()) };
        for axis in axes {
            step = step.filter(|step| axis.extent == 1 || step.wrapping_mul(len as i64) == side(axis.step));
            let (first, rest) = table[..len * axis.extent].split_at_mut(len);
            for (copy, shift) in rest.chunks_mut(len).zip(axis.positions_from(axis.step)) {
                for (entry, offset) in copy.iter_mut().zip(written(first)) {
                    entry.write(offset.wrapping_add(side(shift)));
                }
            }
            len *= axis.extent;
        }
        Self { table: written(&table[..len]), step, row: (axes[0].extent, side(axes[0].step)) }
    }

    fn step_and_table(&self, len: usize) -> (i64, Option<&[i64]>) {
        self.step.map_or((0, Some(&self.table[..len])), |step| (step, None))
    }

    fn run(&self, element: Type, address: i64, len: usize) -> Run<'_> {
        let ((step, offsets), (row_len, row_step)) = (self.step_and_table(len), self.row);
        let stretch = if row_step == element.bytes() as i64 { row_len } else { 1 };
        Run { element, address: address as usize, step, offsets, stretch, len }
    }
}

pub struct Fold<'a> {
    /// The corner of each tile. A tile has all of the inner axes, and part of the next.
    pub tiles: Nest,
    /// The entries in a whole tile, and in all the tiles along the axis that they divide.
    tile_len: usize,
    line_len: usize,
    /// The neighbouring elements that an entry stands for. It is 1 unless the work `is_fused`.
    grain: usize,
    targets: Offsets<'a>,
    sources: Offsets<'a>,
    indices: Offsets<'a>,
}

impl<'a> Fold<'a> {
    /// The nest has at least two axes.
    pub fn new(work: &Elementwise, [targets, sources, indices]: &'a mut [Table; 3]) -> Self {
        let (mut nest, bytes) = (work.nest, work.types[0].bytes());
        let Axis { extent, step } = nest.axes[0];
        let is_dense = [step.target, step.source] == work.types.map(|element| element.bytes() as i64);
        let grain = if is_fused(work) && is_dense && extent * bytes >= WHOLE_ROW_BYTES { extent } else { 1 };
        nest.axes[0].extent /= grain;

        let (mut cut, mut inner_len) = (0, 1);
        while cut + 1 < nest.rank && nest.axes[cut].extent <= RUN / inner_len {
            inner_len *= nest.axes[cut].extent;
            cut += 1;
        }
        let side = nest.axes[cut].extent.min(RUN / inner_len);
        let tile = &nest.slice(cut, 0..side).axes[..=cut];
        let mut outer = Nest { rank: nest.rank - cut, ..nest };
        outer.axes.rotate_left(cut);
        Self {
            tiles: outer.tiles([side, 1]),
            tile_len: inner_len * side,
            line_len: inner_len * nest.axes[cut].extent,
            grain,
            targets: Offsets::new(targets, tile, |step| step.target),
            sources: Offsets::new(sources, tile, |step| step.source),
            // Fused work needs no indices.
            indices: Offsets::new(indices, if is_fused(work) { &[Axis::SINGLE] } else { tile }, |step| step.index),
        }
    }

    /// The corner of a tile, and how many entries it has.
    fn locate(&self, tile: usize) -> (Position, usize) {
        let (corner, [along_line, _]) = self.tiles.locate(tile);
        (corner, self.tile_len.min(self.line_len - along_line * self.tile_len))
    }

    /// The target, the source and the indices of a tile, for work that is not fused.
    pub fn runs(&self, work: &Elementwise, tile: usize) -> (Run<'_>, Run<'_>, Indices<'_>) {
        let (corner, len) = self.locate(tile);
        let (step, offsets) = self.indices.step_and_table(len);
        (
            self.targets.run(work.types[0], corner.target, len),
            self.sources.run(work.types[1], corner.source, len),
            Indices { first: corner.index, step, offsets },
        )
    }
}

/// A fold's tile, by its number.
pub struct FoldedTile<'a>(pub &'a Fold<'a>, pub usize);

impl FoldedTile<'_> {
    /// Calls `visit` with the target and source addresses of each entry.
    #[inline(always)]
    fn each_entry(&self, visit: impl Fn(usize, usize)) {
        let (corner, len) = self.0.locate(self.1);
        let (targets, sources) = (&self.0.targets.table[..len], &self.0.sources.table[..len]);
        in_fours(len, |n| visit((corner.target + targets[n]) as usize, (corner.source + sources[n]) as usize));
    }
}

impl Tile for FoldedTile<'_> {
    unsafe fn each<W, S>(&self, visit: impl Fn(*mut W, *const S) + Copy) {
        match self.0.grain {
            1 => self.each_entry(|to, from| visit(to as _, from as _)),
            grain => self.each_entry(|to, from| {
                (0..grain).for_each(|n| visit((to as *mut W).add(n), (from as *const S).add(n)));
            }),
        }
    }

    unsafe fn copy_whole_rows(&self, element_bytes: usize) -> bool {
        if self.0.grain > 1 {
            self.each_entry(|to, from| move_bytes(to, from, self.0.grain * element_bytes));
        }
        self.0.grain > 1
    }

    unsafe fn update<W: Wide, S: Copy>(&self, result: impl Fn(W, S) -> W + Copy) {
        let Fold { grain, targets, sources, .. } = self.0;
        if *grain > 1 || targets.step != Some(size_of::<W>() as i64) || sources.step == targets.step {
            return self.each(move |to: *mut W, from: *const S| *to = result(*to, *from));
        }
        // This vectorises. The source's steps are not the target's, so it is apart.
        let (corner, len) = self.0.locate(self.1);
        let source = move |offset| *((corner.source + offset) as *const S);
        let values = slice_mut(corner.target as usize, len);
        update_each(values, sources.table, move |value, offset| *value = result(*value, source(offset)));
    }
}
