//! The one description of every copy: rows whose positions follow from a pitch or from an index list.
//!
//! A 1D copy is one row, a memset is a copy from `Side::ZEROS`, and a block copy has a list on one side or both.

use self::PitchError::*;
use super::Operand;
use super::fault::{FAULT_NONE, FAULT_ONE_BASED, FAULT_UNSIGNED, Fault};
use super::image::{Corner, RectangleCopy};
use super::indices::Indices;
use crate::error::{Name, Result, failures, require};
use crate::types::{MAX_BYTES, Space};
use std::ops::Range;

pub const MAX_ENGINE_PITCH: usize = i32::MAX as usize;

failures! {
    enum PitchError {
        #[error("{pitch_name} is {pitch}; it must be at least row_bytes, {row_bytes}")]
        TooSmall { pitch_name: Name, pitch: usize, row_bytes: usize } => InvalidArgument,
        #[error("{name}'s {rows} rows are too far apart at a {pitch_name} of {pitch}; the limit is {MAX_BYTES} bytes")]
        TooLarge { name: Name, rows: usize, pitch_name: Name, pitch: usize } => InvalidArgument,
    }
}

/// How a list's numbers name positions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counting {
    pub is_unsigned: bool,
    pub is_one_based: bool,
    /// A negative index is padding, which skips its row in silence. Never with `is_unsigned`.
    pub skips_negative: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct List {
    pub address: usize,
    pub space: Space,
    /// 4 or 8.
    pub index_bytes: usize,
    pub counting: Counting,
    /// A row whose index, counted from 0, is not below this is skipped, and reported as `fault`.
    pub limit: usize,
    pub fault: u32,
    /// Every index is known to be below the limit.
    pub in_range: bool,
    /// The index only decides whether its row is skipped. For sources that are already gathered.
    pub guard_only: bool,
    /// If not zero, the index counts from the start of its row's group of this many. For sources only.
    pub group: usize,
}

impl List {
    /// A list that is known to be in range.
    pub fn new(address: usize, space: Space, index_bytes: usize, limit: usize, fault: u32) -> Self {
        let counting = Counting::default();
        Self { address, space, index_bytes, counting, limit, fault, in_range: true, guard_only: false, group: 0 }
    }

    /// Whether each index that is in range, read as a signed number, is its position.
    pub fn is_plain(&self) -> bool {
        let Counting { is_unsigned, is_one_based, .. } = self.counting;
        !is_one_based && (!is_unsigned || self.index_bytes == 8 || self.limit <= 1 << 31)
    }

    /// What an index that is out of range is reported as.
    pub fn fault_kind(&self) -> u32 {
        let Counting { is_unsigned, is_one_based, .. } = self.counting;
        let counting = u32::from(is_unsigned) * FAULT_UNSIGNED + u32::from(is_one_based) * FAULT_ONE_BASED;
        if self.fault == FAULT_NONE { FAULT_NONE } else { self.fault + counting }
    }

    /// `read`, which is from row `row` and has had its sign extended, counted from 0. If it is out of range, the fault to
    /// report, if any.
    #[inline]
    pub fn index(&self, row: usize, read: usize) -> std::result::Result<usize, Option<Fault>> {
        let Counting { is_unsigned, is_one_based, skips_negative } = self.counting;
        let given = if is_unsigned && self.index_bytes == 4 { read as u32 as usize } else { read };
        let index = given.wrapping_sub(is_one_based.into());
        if index < self.limit {
            return Ok(index);
        }
        let is_silent = self.fault == FAULT_NONE || (skips_negative && (given as isize) < 0);
        Err((!is_silent).then(|| Fault::new(self.fault_kind(), row, given, self.limit)))
    }

    /// As `index`, but gives the position that it names.
    #[inline]
    pub fn position(&self, row: usize, read: usize) -> std::result::Result<usize, Option<Fault>> {
        let index = self.index(row, read)?;
        Ok(if self.guard_only { row } else { index + row.checked_rem(self.group).map_or(0, |within| row - within) })
    }
}

/// A copy without lists, repeated at each side's slice pitch.
#[derive(Clone, Copy, Debug)]
pub struct BoxCopy {
    pub first: RowCopy,
    pub slices: usize,
    /// Of the target and of the source.
    pub slice_pitches: [usize; 2],
}

impl BoxCopy {
    pub fn each_slice(self) -> impl Iterator<Item = RowCopy> {
        let (RowCopy { target, source, .. }, [to, from]) = (self.first, self.slice_pitches);
        (0..self.slices).map(move |slice| RowCopy {
            target: Side { base: target.base + slice * to, ..target },
            source: Side { base: source.base + slice * from, ..source },
            ..self.first
        })
    }

    /// How many rows apart each side's slices are, if that is a whole number, as the driver needs.
    pub fn heights(&self) -> Option<[usize; 2]> {
        let height = |side: Side, pitch: usize| {
            pitch.is_multiple_of(side.pitch).then(|| pitch / side.pitch).filter(|&rows| rows >= self.first.rows)
        };
        Some([height(self.first.target, self.slice_pitches[0])?, height(self.first.source, self.slice_pitches[1])?])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Side {
    pub base: usize,
    pub pitch: usize,
    pub space: Space,
    pub list: Option<List>,
}

impl Side {
    /// A source of zeros, or of the copy's `fill`, for targets without a list.
    pub const ZEROS: Self = Self { base: 0, pitch: 0, space: Space::Device, list: None };

    pub fn new(base: usize, pitch: usize, space: Space) -> Self {
        Self { base, pitch, space, list: None }
    }

    /// `pitch_name` names the pitch in messages. The shape is not empty.
    #[inline(always)]
    pub fn strided(operand: &Operand, pitch_name: Name, pitch: usize, row_bytes: usize, rows: usize) -> Result<Self> {
        require!(pitch >= row_bytes, TooSmall { pitch_name, pitch, row_bytes });
        let last_row = (rows - 1).saturating_mul(pitch);
        require!(last_row <= MAX_BYTES, TooLarge { name: operand.name, rows, pitch_name, pitch });
        operand.require(last_row.saturating_add(row_bytes))?;
        Ok(Self::new(operand.address, if rows == 1 { row_bytes } else { pitch }, operand.space))
    }

    pub fn is_zeros(&self) -> bool {
        self.base == 0
    }

    /// `indices` are the contents of its list. Fails as `List::position` does.
    #[inline(always)]
    pub fn row_address(&self, indices: Option<Indices>, row: usize) -> std::result::Result<usize, Option<Fault>> {
        let position = match (&self.list, indices) {
            (Some(list), Some(indices)) => list.position(row, indices.get(row))?,
            _ => row,
        };
        Ok(self.base + position * self.pitch)
    }

    pub fn corner(&self) -> Corner {
        Corner::Linear { address: self.base, pitch: self.pitch, space: self.space }
    }

    fn starting_at(mut self, row: usize) -> Self {
        match &mut self.list {
            Some(list) => {
                list.address += row * list.index_bytes;
                self.base += if list.guard_only || list.group > 0 { row * self.pitch } else { 0 };
            }
            None => self.base += row * self.pitch,
        }
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RowCopy {
    pub target: Side,
    pub source: Side,
    pub row_bytes: usize,
    pub rows: usize,
    /// The target list may name a position twice, and then the last row wins.
    pub repeats: bool,
    /// The byte that takes the place of those of `Side::ZEROS`.
    pub fill: u8,
    /// The number that row 0 has in messages.
    pub first_row: usize,
}

impl RowCopy {
    pub fn new(target: Side, source: Side, row_bytes: usize, rows: usize) -> Self {
        Self { target, source, row_bytes, rows, repeats: false, fill: 0, first_row: 0 }.collapsed()
    }

    pub fn linear(target: (usize, Space), source: (usize, Space), bytes: usize) -> Self {
        Self::new(Side::new(target.0, bytes, target.1), Side::new(source.0, bytes, source.1), bytes, 1)
    }

    /// Rows that follow one another on both sides are one row.
    pub fn collapsed(mut self) -> Self {
        if self.rows > 1 && self.is_dense(&self.target) && (self.is_dense(&self.source) || self.source.is_zeros()) {
            (self.row_bytes, self.rows) = (self.bytes(), 1);
            self.target.pitch = self.row_bytes;
            self.source.pitch = if self.source.is_zeros() { 0 } else { self.row_bytes };
        }
        self
    }

    pub fn bytes(&self) -> usize {
        self.row_bytes * self.rows
    }

    pub fn is_dense(&self, side: &Side) -> bool {
        side.list.is_none() && (side.pitch == self.row_bytes || self.rows == 1)
    }

    pub fn is_indexed(&self) -> bool {
        self.target.list.is_some() || self.source.list.is_some()
    }

    pub fn is_linear(&self) -> bool {
        self.rows == 1 && !self.is_indexed()
    }

    /// Whether it goes between dense pinned memory and rows on the device that take about as long to reach as the link does.
    pub fn has_tiny_rows_across_link(&self) -> bool {
        let is_across = |host: &Side, device: &Side| {
            host.space == Space::Pinned && self.is_dense(host) && device.space == Space::Device && !device.is_zeros()
        };
        self.row_bytes < 16
            && !self.is_indexed()
            && (is_across(&self.target, &self.source) || is_across(&self.source, &self.target))
    }

    pub fn may_skip_source_rows(&self) -> bool {
        self.source.list.is_some_and(|list| !list.in_range)
    }

    pub fn lists_mut(&mut self) -> impl Iterator<Item = &mut List> {
        self.source.list.iter_mut().chain(&mut self.target.list)
    }

    /// The widest word, up to 16 bytes, that every row on both sides is aligned to and made of.
    pub fn word_bytes(&self) -> usize {
        let Self { target, source, .. } = self;
        1 << (target.base | target.pitch | source.base | source.pitch | self.row_bytes | 16).trailing_zeros()
    }

    /// The copy in order, in parts of about `max_bytes`, or `max_rows`, of whole rows and whole groups.
    pub fn parts(&self, max_bytes: usize, max_rows: usize) -> impl Iterator<Item = Self> {
        let group = self.source.list.map_or(1, |list| list.group.max(1));
        let step = ((max_bytes / self.row_bytes).min(max_rows) / group).max(1) * group;
        (0..self.rows).step_by(step).map(move |row| Self {
            target: self.target.starting_at(row),
            source: self.source.starting_at(row),
            rows: step.min(self.rows - row),
            first_row: self.first_row + row,
            ..*self
        })
    }

    /// The two copies that have the same effect by way of `bytes()` bytes of scratch at `address`.
    pub fn through(&self, address: usize, space: Space) -> [Self; 2] {
        let scratch = Side::new(address, self.row_bytes, space);
        // A row that the first copy skips must not be scattered by the second.
        let guard = self.source.list.filter(|_| self.may_skip_source_rows());
        let list = guard.map(|list| List { guard_only: true, fault: FAULT_NONE, group: 0, ..list });
        [Self { target: scratch, repeats: false, ..*self }, Self { source: Side { list, ..scratch }, ..*self }]
            .map(Self::collapsed)
    }

    /// The same copy for the copy engines, if it has no lists and its pitches are within their limit.
    pub fn as_rectangle(&self) -> Option<RectangleCopy> {
        let fits = |side: &Side| side.list.is_none() && (self.rows == 1 || side.pitch <= MAX_ENGINE_PITCH);
        let Self { target, source, row_bytes, rows, .. } = *self;
        let rectangle = RectangleCopy { target: target.corner(), source: source.corner(), row_bytes, rows };
        (fits(&target) && fits(&source)).then_some(rectangle)
    }

    /// Whether a copy without lists reads a byte that it also writes.
    pub fn strided_overlap(&self) -> bool {
        let span = |side: &Side| side.base..side.base + (self.rows - 1) * side.pitch + self.row_bytes;
        if self.source.is_zeros() || !intersect(&span(&self.target), &span(&self.source)) {
            return false;
        }
        // Different columns of one matrix interleave without touching.
        let (pitch, distance) = (self.target.pitch, self.target.base.abs_diff(self.source.base));
        self.rows == 1
            || pitch != self.source.pitch
            || !(self.row_bytes..=pitch - self.row_bytes).contains(&(distance % pitch))
    }
}

pub fn intersect(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

/// The scratch that a device needs to find the last row for each target. See `kernels/claims.cuh`.
#[derive(Clone, Copy, Debug)]
pub struct Claims {
    pub slots: usize,
    /// Zero if the table is indexed by target.
    pub hash_bits: u32,
    pub bytes: usize,
}

impl Claims {
    /// Row numbers are kept in 32 bits.
    pub const MAX_ROWS: usize = 1 << 30;

    pub fn new(rows: usize, targets: usize) -> Self {
        if targets <= 2 * rows {
            return Self { slots: targets, hash_bits: 0, bytes: 4 * targets };
        }
        let slots = (2 * rows).next_power_of_two();
        Self { slots, hash_bits: slots.ilog2(), bytes: 4 * (slots + rows) }
    }
}
