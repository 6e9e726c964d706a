//! Copies in one to three dimensions, and memsets.

use super::views::{self, Found};
use crate::backend::Outcome;
use crate::error::{Name, Result};
use crate::request::batch::Views;
use crate::request::rows::{BoxCopy, RowCopy, Side};
use crate::request::view::{Layout, View};
use crate::runtime::context::select;
use crate::runtime::memory::locate::Located;
use crate::runtime::queue::Queue;
use crate::runtime::transfer::{self, BoxRoute, Facts};
use crate::types::{Op, Order, Space};

/// A pointer argument and its pitch, with their names.
#[derive(Clone, Copy)]
pub struct Pitched {
    pub names: (Name, Name),
    pub address: usize,
    pub pitch: usize,
}

impl Pitched {
    /// There is a row.
    #[inline(always)]
    pub(super) fn locate(self, row_bytes: usize, rows: usize, order: Order) -> Result<(Located, Side)> {
        let reach = (rows - 1).saturating_mul(self.pitch).saturating_add(row_bytes);
        let located = Located::find(self.names.0, self.address, reach, order)?;
        Ok((located, Side::strided(&located.operand, self.names.1, self.pitch, row_bytes, rows)?))
    }
}

pub unsafe fn copy(target: Pitched, source: Pitched, row_bytes: usize, rows: usize, order: Order) -> Result {
    if row_bytes == 0 || rows == 0 {
        return Ok(());
    }
    let ((to, target), (from, source)) =
        (target.locate(row_bytes, rows, order)?, source.locate(row_bytes, rows, order)?);
    let copy = RowCopy::new(target, source, row_bytes, rows);
    let (caller, overlaps) = (select::caller(order)?, copy.strided_overlap());
    let is_elsewhere = [to.home, from.home].iter().any(|&home| home.is_some() && home != caller);
    if is_elsewhere && !order.stream().is_implicit() && !overlaps && copy.as_rectangle().is_some() {
        let ([to, from], mut is_done) = ([to, from].map(|found| Located { home: None, ..found }), false);
        Queue::run_for(caller, order, &[&to, &from], |queue| {
            transfer::peer::on_callers_stream(queue, &copy).map(|outcome| is_done = matches!(outcome, Outcome::Done))
        })?;
        if is_done {
            return Ok(());
        }
    }
    Queue::run_for(caller, order, &[&to, &from], |queue| transfer::copy_from(queue, from.home, copy, overlaps))
}

pub unsafe fn fill(target: Pitched, fill: u8, row_bytes: usize, rows: usize, order: Order) -> Result {
    if row_bytes == 0 || rows == 0 {
        return Ok(());
    }
    let (to, target) = target.locate(row_bytes, rows, order)?;
    let last = || Located::find(to.operand.name, target.base + (rows - 1) * target.pitch + row_bytes - 1, 1, order);
    let is_mapped = to.is_shared && last()?.operand.space == Space::Device;
    let copy = RowCopy { fill, ..RowCopy::new(target, Side::ZEROS, row_bytes, rows) };
    Queue::run(order, &[&to], |queue| transfer::zero(queue, copy, is_mapped))
}

/// Each side comes with its slice pitch. The extents are the width, the height and the depth.
pub unsafe fn copy_3d(sides: [(Pitched, usize); 2], extents: [usize; 3], order: Order) -> Result {
    if extents.contains(&0) {
        return Ok(());
    }
    let bits =
        sides.iter().fold(extents[0], |bits, (rows, slice_pitch)| bits | rows.address | rows.pitch | slice_pitch);
    let find = |(rows, slice_pitch): (Pitched, usize), slice_name: Name| {
        let pitches = [(rows.names.1, rows.pitch), (slice_name, slice_pitch)];
        Found::new(
            View::new(rows.names.0, rows.address, Layout::pitched(rows.names.0, extents, pitches, bits)?)?,
            order,
        )
    };
    let (target, source) = (find(sides[0], "dst_slice_pitch")?, find(sides[1], "src_slice_pitch")?);
    let (spaces, overlaps) = ([target.view.space, source.view.space], target.view.may_overwrite(&source.view));
    let [to, from] = [0, 1].map(|side| Side::new(sides[side].0.address, sides[side].0.pitch, spaces[side]));
    let (first, slice_pitches) = (RowCopy::new(to, from, extents[0], extents[1]), sides.map(|side| side.1));
    let copy = BoxCopy { first, slices: extents[2], slice_pitches };
    Queue::run(order, &[&target.located, &source.located], |queue| {
        let is_from_peer = source.located.home.is_some_and(|home| home != queue.context);
        run_box(queue, &copy, &target.view, &source, Facts { overlaps, is_from_peer, ..transfer::facts(queue) })
    })
}

unsafe fn run_box(queue: &Queue, copy: &BoxCopy, target: &View, source: &Found, facts: Facts) -> Result {
    let is_3d = || Views::new(*target, Op::Assign, source.view).work().as_rows().is_none();
    match transfer::choose_for_box(copy, &facts, is_3d) {
        BoxRoute::Driver(heights) => match transfer::box_by_driver(queue, copy, heights)? {
            Outcome::Done => Ok(()),
            Outcome::Refused(_) => run_box(queue, copy, target, source, Facts { driver_refused: true, ..facts }),
        },
        BoxRoute::Slices => {
            copy.each_slice().try_for_each(|slice| transfer::copy_from(queue, source.located.home, slice, false))
        }
        BoxRoute::Views => {
            views::combine_across_link(queue, target, Op::Assign, source, facts.overlaps)?;
            let has_pinned = [target.space, source.view.space].contains(&Space::Pinned);
            if queue.is_blocking() && has_pinned { queue.wait() } else { Ok(()) }
        }
    }
}

/// Each side is a name for messages and an address.
pub unsafe fn linear(target: (Name, usize), source: (Name, usize), bytes: usize, order: Order) -> Result {
    let flat = |(name, address)| Pitched { names: (name, "its size"), address, pitch: bytes };
    copy(flat(target), flat(source), bytes, 1, order)
}
