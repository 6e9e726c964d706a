//! Work in which one loop reads, computes and writes each element. Other work passes through buffers.
//! Every `unsafe fn` here needs a tile of a valid description, on which nothing else works.

use super::runs::in_fours;
use crate::host::memory::move_bytes;
use crate::request::elementwise::{Action, Elementwise};
use crate::request::nest::{Axis, Position};
use crate::request::number::{Wide, with_wide};
use crate::types::{Op, Type};
use multiversion::multiversion;
use std::mem::MaybeUninit;

/// Dense rows of this many bytes fill vectors, so they go faster whole than element by element (measured on a Zen 5).
pub const WHOLE_ROW_BYTES: usize = 32;

pub fn is_fused(work: &Elementwise) -> bool {
    match (work.action, work.types) {
        (Action::Combine(_), [Type::F32 | Type::F64, Type::F32 | Type::F64]) => true,
        (Action::Combine(Op::Divide), [target, _]) if target.is_integer() => false,
        (Action::Combine(op), [target, source]) => target == source && (op == Op::Assign || target == target.wide()),
        _ => false,
    }
}

pub trait Tile {
    /// Calls `visit` with the target and the source of each element. Theirs are `W` and `S`.
    unsafe fn each<W, S>(&self, visit: impl Fn(*mut W, *const S) + Copy);

    /// If it is made of dense rows that are worth a call each, copies those and returns true.
    unsafe fn copy_whole_rows(&self, element_bytes: usize) -> bool;

    unsafe fn update<W: Wide, S: Copy>(&self, result: impl Fn(W, S) -> W + Copy) {
        // Through pointers, since the source may be the target.
        self.each(move |to: *mut W, from: *const S| *to = result(*to, *from));
    }
}

/// `work` is fused.
pub unsafe fn run(work: &Elementwise, tile: &impl Tile) {
    let Action::Combine(op) = work.action else { unreachable!("only arithmetic and copies are fused") };
    match work.types {
        [Type::F32, Type::F64] => apply(tile, op, |value: f64| f32::of(value.number())),
        [Type::F64, Type::F32] => apply(tile, op, |value: f32| f64::of(value.number())),
        [element, _] if op != Op::Assign => with_wide!(element, |W| apply(tile, op, |value: W| value)),
        [element, _] if tile.copy_whole_rows(element.bytes()) => {}
        [element, _] => match element.bytes() {
            1 => copy::<1>(tile),
            2 => copy::<2>(tile),
            4 => copy::<4>(tile),
            8 => copy::<8>(tile),
            _ => copy::<16>(tile),
        },
    }
}

unsafe fn copy<const N: usize>(tile: &impl Tile) {
    tile.each(|to: *mut MaybeUninit<[u8; N]>, from| *to = *from);
}

unsafe fn apply<W: Wide, S: Copy>(tile: &impl Tile, op: Op, convert: impl Fn(S) -> W + Copy) {
    match op {
        Op::Assign => tile.update(move |_, other| convert(other)),
        Op::Add => tile.update(move |value: W, other| value.plus(convert(other))),
        Op::Subtract => tile.update(move |value: W, other| value.minus(convert(other))),
        Op::Multiply => tile.update(move |value: W, other| value.times(convert(other))),
        Op::Divide => tile.update(move |value: W, other| value.over(convert(other))),
    }
}

/// Evenly spaced rows, which need no table.
pub struct Plane {
    pub corner: Position,
    pub row: Axis,
    pub rows: Axis,
}

impl Plane {
    fn is_dense(&self, bytes: [usize; 2]) -> bool {
        [self.row.step.target, self.row.step.source] == bytes.map(|bytes| bytes as i64)
    }

    #[inline(always)]
    unsafe fn each_dense<W, S>(&self, len: usize, visit: impl Fn(*mut W, *const S)) {
        for at in self.rows.positions_from(self.corner) {
            (0..len).for_each(|n| visit((at.target as *mut W).add(n), (at.source as *const S).add(n)));
        }
    }
}

#[multiversion(targets("x86_64+avx2"))]
unsafe fn each_of_plane<W, S, F: Fn(*mut W, *const S)>(plane: &Plane, visit: F) {
    let Axis { extent, step } = plane.row;
    if plane.is_dense([size_of::<W>(), size_of::<S>()]) {
        // SAFETY: the plane's own rows.
        return unsafe {
            match extent {
                // The usual widths of a halo get loops of their own.
                2 => plane.each_dense(2, visit),
                3 => plane.each_dense(3, visit),
                _ => plane.each_dense(extent, visit),
            }
        };
    }
    for mut at in plane.rows.positions_from(plane.corner) {
        in_fours(extent, |_| {
            visit(at.target as _, at.source as _);
            at = at + step;
        });
    }
}

impl Tile for Plane {
    unsafe fn each<W, S>(&self, visit: impl Fn(*mut W, *const S) + Copy) {
        each_of_plane(self, visit);
    }

    unsafe fn copy_whole_rows(&self, element_bytes: usize) -> bool {
        let bytes = self.row.extent * element_bytes;
        let is_worth_it = self.is_dense([element_bytes; 2]) && bytes >= WHOLE_ROW_BYTES;
        if is_worth_it {
            self.rows.positions_from(self.corner).for_each(|at| move_bytes(at.target as _, at.source as _, bytes));
        }
        is_worth_it
    }
}
