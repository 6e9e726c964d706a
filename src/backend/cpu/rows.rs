//! Row copies on the host.

use super::finders::{Finder, InSequence};
use super::memory::{prefetch, slice};
use super::{streaming, workers};
use crate::plan::fault::{Fault, Mailbox};
use crate::plan::indices::Indices;
use crate::plan::rows::{List, RowCopy, Side};
use std::mem::MaybeUninit;
use std::ops::Range;

/// How many rows before it moves a row is prefetched.
const AHEAD: usize = 32;
/// What finding a row through a list costs, in bytes of plain copying.
const INDEXED_ROW_WORK: usize = 48;

pub fn indices<'a>(list: &List, rows: usize) -> Indices<'a> {
    match list.index_bytes {
        4 => Indices::Narrow(slice(list.address, rows)),
        _ => Indices::Wide(slice(list.address, rows)),
    }
}

/// Copies `bytes`, which may overlap. A source of 0 reads as zeros.
#[inline]
pub fn move_bytes(target: usize, source: usize, bytes: usize) {
    // SAFETY: both ranges come from a description.
    unsafe {
        match source {
            0 => std::ptr::write_bytes(target as *mut u8, 0, bytes),
            _ => std::ptr::copy(source as *const u8, target as *mut u8, bytes),
        }
    }
}

/// Copies a row of `N` to `2 * N` bytes as its first and last `N`, or of any size if `N` is 0.
#[inline(always)]
fn move_row<const N: usize>(target: usize, source: usize, bytes: usize) {
    if N == 0 {
        return move_bytes(target, source, bytes);
    }
    // SAFETY: both rows come from a description and hold at least N bytes; byte arrays need no alignment.
    unsafe {
        let (first, last) = (*(source as *const [u8; N]), *((source + bytes - N) as *const [u8; N]));
        *(target as *mut [u8; N]) = first;
        *((target + bytes - N) as *mut [u8; N]) = last;
    }
}

/// Smaller copies are likely in cache, where prefetching costs as much as moving a short row.
fn prefetches_rows(copy: &RowCopy) -> bool {
    copy.bytes() >= if copy.row_bytes < 32 { 1 << 20 } else { 32 << 10 }
}

/// Where a list names most of a small array, fetching it all in order costs little, and hides the misses of its rows.
fn prefetch_dense_arrays(copy: &RowCopy) {
    for side in [&copy.source, &copy.target] {
        let bytes = side.list.map_or(0, |list| list.limit.saturating_mul(side.pitch));
        if (1024..=(2 * copy.bytes()).min(128 << 10)).contains(&bytes) {
            (side.base..side.base + bytes).step_by(64).for_each(prefetch);
        }
    }
}

/// One thread's part of a copy: of `rows`, those whose target position has `position & mask == value`.
struct Part<'a> {
    copy: &'a RowCopy,
    rows: Range<usize>,
    mask: usize,
    value: usize,
    past_cache: bool,
    mailbox: &'a Mailbox,
}

macro_rules! with_finder {
    ($side:expr, $rows:expr, |$finder:ident| $body:expr) => {
        match $side.list.map(|list| (indices(&list, $rows), list)) {
            None => (|$finder| $body)(InSequence),
            Some((Indices::Narrow(indices), list)) => (|$finder| $body)((indices, list.limit)),
            Some((Indices::Wide(indices), list)) => (|$finder| $body)((indices, list.limit)),
        }
    };
}

impl Part<'_> {
    fn run(&self) {
        let RowCopy { target, source, rows, .. } = self.copy;
        match source.list.filter(|list| list.guard_only || list.group > 0) {
            Some(list) => with_finder!(target, *rows, |to| self.by_size(to, (indices(&list, *rows), list))),
            None => with_finder!(target, *rows, |to| with_finder!(source, *rows, |from| self.by_size(to, from))),
        }
    }

    fn by_size(&self, target: impl Finder, source: impl Finder) {
        match self.copy.row_bytes {
            1 => self.copy::<1, _, _>(target, source),
            2..=3 => self.copy::<2, _, _>(target, source),
            4..=8 => self.copy::<4, _, _>(target, source),
            9..=16 => self.copy::<8, _, _>(target, source),
            17..=32 => self.copy::<16, _, _>(target, source),
            33..=64 => self.copy::<32, _, _>(target, source),
            _ => self.copy::<0, _, _>(target, source),
        }
    }

    /// Calls `visit` with the target and source positions of each of `rows` that is not skipped.
    #[inline(always)]
    fn each(
        &self,
        rows: impl Iterator<Item = usize>,
        finders: (impl Finder, impl Finder),
        mut visit: impl FnMut((usize, usize)),
    ) {
        let (target, source) = finders;
        for row in rows {
            match target.position(row).zip(source.position(row)) {
                Some(positions) => visit(positions),
                None => self.report(row, target.index(row), source.index(row)),
            }
        }
    }

    /// Out of line, since the shorter the loop is, the more rows' cache misses overlap.
    #[cold]
    fn report(&self, row: usize, to: usize, from: usize) {
        let check = |side: &Side, index| side.list.as_ref().map_or(Ok(row), |list| list.position(row, index));
        if let Err(Some(fault)) = check(&self.copy.source, from).and_then(|_| check(&self.copy.target, to)) {
            self.mailbox.post(Fault { position: fault.position + self.copy.first_row as u64, ..fault });
        }
    }

    #[inline(never)]
    fn copy<const N: usize, T: Finder, S: Finder>(&self, target_rows: T, source_rows: S) {
        static ZEROS: [u8; 64] = [0; 64];
        let RowCopy { target, mut source, row_bytes, .. } = *self.copy;
        if source.is_zeros() && N > 0 {
            source.base = ZEROS.as_ptr() as usize;
        }
        let ((to, to_pitch), (from, from_pitch)) = ((target.base, target.pitch), (source.base, source.pitch));
        let addresses = move |rows: (usize, usize)| (to + rows.0 * to_pitch, from + rows.1 * from_pitch);
        if N == 0 && self.past_cache && row_bytes >= streaming::MIN_BYTES {
            let stores = streaming::Stores;
            return self.walk(target_rows, source_rows, addresses, |(to, from)| stores.copy(to, from, row_bytes));
        }
        // A store that misses holds up those behind it, so the hardware looks only a few short rows ahead.
        let lead = (AHEAD * to_pitch).max(2048);
        if N > 0 && !T::IS_RANDOM && !S::IS_RANDOM && self.rows.len() > 2 * AHEAD {
            return self.rows.clone().map(|row| addresses((row, row))).for_each(|(to, from)| {
                prefetch(to.wrapping_add(lead));
                move_row::<N>(to, from, row_bytes);
            });
        }
        self.walk(target_rows, source_rows, addresses, move |(to, from)| move_row::<N>(to, from, row_bytes));
    }

    #[inline(always)]
    fn walk<T: Finder, S: Finder>(
        &self,
        target: T,
        source: S,
        addresses: impl Fn((usize, usize)) -> (usize, usize),
        move_one: impl Fn((usize, usize)),
    ) {
        if (T::IS_RANDOM || S::IS_RANDOM) && (self.mask != 0 || prefetches_rows(self.copy)) {
            return self.walk_ahead(target, source, addresses, move_one);
        }
        self.each(self.rows.clone(), (target, source), |positions| move_one(addresses(positions)));
    }

    /// Prefetches each row some time before it moves.
    #[inline(never)]
    fn walk_ahead<T: Finder, S: Finder>(
        &self,
        target: T,
        source: S,
        addresses: impl Fn((usize, usize)) -> (usize, usize),
        move_one: impl Fn((usize, usize)),
    ) {
        // Rows that have been prefetched but not moved.
        let (mut ring, mut found) = ([(0, 0); AHEAD], 0);
        let last_byte = self.copy.row_bytes.min(65) - 1;
        let mut take = |positions| {
            let (to, from) = addresses(positions);
            let prefetch_row = |address| {
                prefetch(address);
                if last_byte >= 8 {
                    prefetch(address + last_byte);
                }
            };
            if T::IS_RANDOM {
                prefetch_row(to);
            }
            if S::IS_RANDOM || self.mask != 0 {
                prefetch_row(from);
            }
            let oldest = std::mem::replace(&mut ring[found % AHEAD], (to, from));
            if found >= AHEAD {
                move_one(oldest);
            }
            found += 1;
        };
        if self.mask == 0 {
            self.each(self.rows.clone(), (target, source), &mut take);
        } else {
            let mut own = [0u8; 256];
            for start in self.rows.clone().step_by(own.len()) {
                // Without a branch, which could not be predicted.
                let mut count = 0;
                for offset in 0..own.len().min(self.rows.end - start) {
                    own[count % 256] = offset as u8;
                    count += usize::from(target.index(start + offset) & self.mask == self.value);
                }
                self.each(own[..count].iter().map(|&offset| start + offset as usize), (target, source), &mut take);
            }
        }
        (found.saturating_sub(AHEAD)..found).for_each(|n| move_one(ring[n % AHEAD]));
    }
}

/// Copies part of the rows laid end to end. Where parts run at once, the copy must have no repeats.
pub fn copy_byte_range(copy: &RowCopy, bytes: Range<usize>, past_cache: bool, mailbox: &Mailbox) {
    let size = copy.row_bytes;
    let whole = bytes.start.div_ceil(size)..bytes.end / size;
    let piece = |bytes: Range<usize>| {
        let (row, offset) = (bytes.start / size, bytes.start % size);
        let shifted = |side: Side| Side { base: if side.is_zeros() { 0 } else { side.base + offset }, ..side };
        if !bytes.is_empty() {
            let copy = &RowCopy {
                target: shifted(copy.target),
                source: shifted(copy.source),
                row_bytes: bytes.len(),
                ..*copy
            };
            Part { copy, rows: row..row + 1, mask: 0, value: 0, past_cache, mailbox }.run();
        }
    };
    if whole.start > whole.end {
        return piece(bytes);
    }
    piece(bytes.start..whole.start * size);
    Part { copy, rows: whole.clone(), mask: 0, value: 0, past_cache, mailbox }.run();
    piece(whole.end * size..bytes.end);
}

/// As `copy_byte_range` for a dense target that a device is about to read. It would have to fetch each line that a core
/// still holds, at less than half the speed.
pub fn pack_for_device(copy: &RowCopy, bytes: Range<usize>, mailbox: &Mailbox) {
    if copy.row_bytes >= 8 * streaming::MIN_BYTES || bytes.len() < streaming::MIN_BYTES {
        return copy_byte_range(copy, bytes, true, mailbox);
    }
    let (stores, mut packed) = (streaming::Stores, MaybeUninit::<[u8; 16 << 10]>::uninit());
    let (address, room) = (packed.as_mut_ptr() as usize, size_of_val(&packed));
    for start in bytes.clone().step_by(room) {
        let part = start..bytes.end.min(start + room);
        let target = Side { base: address - start, ..copy.target };
        copy_byte_range(&RowCopy { target, ..*copy }, part.clone(), false, mailbox);
        stores.copy(copy.target.base + start, address, part.len());
    }
}

/// The sides do not overlap.
pub fn copy_rows(copy: &RowCopy, mailbox: &Mailbox) {
    let work =
        copy.bytes().saturating_add(copy.rows.saturating_mul(if copy.is_indexed() { INDEXED_ROW_WORK } else { 8 }));
    // With repeats every thread reads every index, which only pays where moving a row costs far more than that.
    let is_shared = !copy.repeats || copy.row_bytes >= 64 || copy.bytes() >= 2 << 20;
    let threads = if is_shared { workers::threads_for(work) } else { 1 };
    let past_cache = copy.bytes() >= streaming::PAYS_FROM;
    if threads == 1 && copy.is_linear() {
        move_bytes(copy.target.base, copy.source.base, copy.row_bytes);
    } else if threads == 1 {
        if !prefetches_rows(copy) {
            prefetch_dense_arrays(copy);
        }
        Part { copy, rows: 0..copy.rows, mask: 0, value: 0, past_cache, mailbox }.run();
    } else if copy.repeats {
        // Each thread reads every index and keeps the rows for its own pages of the target, in order.
        let parts = 1 << threads.ilog2();
        let shift = (4096 / copy.target.pitch).max(1).ilog2();
        workers::for_each(threads, parts, |part| {
            Part { copy, rows: 0..copy.rows, mask: (parts - 1) << shift, value: part << shift, past_cache, mailbox }
                .run();
        });
    } else {
        let (bytes, line) = (copy.bytes(), 64);
        workers::for_ranges(bytes.div_ceil(line), work, |lines| {
            copy_byte_range(copy, lines.start * line..bytes.min(lines.end * line), past_cache, mailbox);
        });
    }
}
