//! Row copies on the host. Every `unsafe fn` here needs a valid description whose sides do not overlap.

use super::elementwise;
use super::row_loops::{Part, prefetch_dense_arrays};
use crate::error::Result;
use crate::host::memory::{move_bytes, slice};
use crate::host::vec::try_collect;
use crate::host::{streaming, workers};
use crate::request::elementwise::Elementwise;
use crate::request::fault::{FAULT_NONE, Fault, FaultSlot};
use crate::request::groups::gcd;
use crate::request::indices::{Indices, rows_meet};
use crate::request::rows::{Counting, List, RowCopy, Side};
use std::mem::MaybeUninit;
use std::ops::Range;

/// What finding a row through a list costs, in bytes of plain copying.
const INDEXED_ROW_WORK: usize = 48;

/// The list must be on the host, and nothing may write it while the result is in use.
pub unsafe fn indices<'a>(list: &List, rows: usize) -> Indices<'a> {
    match list.index_bytes {
        4 => Indices::Narrow(slice(list.address, rows)),
        _ => Indices::Wide(slice(list.address, rows)),
    }
}

/// Whether a copy, whose lists are on the host and whose targets lie in `span`, reads a byte that it writes.
pub unsafe fn meets_source(copy: &RowCopy, span: Range<usize>) -> Result<bool> {
    let [targets, sources] = [copy.target, copy.source].map(|side| side.list.map(|list| indices(&list, copy.rows)));
    let limit = |side: Side| side.list.filter(|list| list.in_range && list.is_plain()).map(|list| list.limit);
    // Within one array the indices tell, in a fraction of the time.
    if (copy.target.base, copy.target.pitch) == (copy.source.base, copy.source.pitch)
        && let Some(((targets, sources), limit)) = targets.zip(sources).zip(limit(copy.target).zip(limit(copy.source)))
    {
        return targets.meets(sources, copy.rows, limit.0.max(limit.1));
    }
    let unit = gcd(copy.target.pitch, copy.row_bytes);
    Ok(copy.is_linear()
        || rows_meet(
            #[inline(always)]
            |row| Some([copy.target.row_address(targets, row).ok()?, copy.source.row_address(sources, row).ok()?]),
            copy.rows,
            span,
            copy.row_bytes,
            unit,
        )?)
}

/// Copies part of the rows laid end to end. Where parts run at once, the copy must have no repeats.
/// Its lists are plain.
pub unsafe fn copy_byte_range(copy: &RowCopy, bytes: Range<usize>, past_cache: bool, faults: &FaultSlot) {
    let size = copy.row_bytes;
    let whole = bytes.start.div_ceil(size)..bytes.end / size;
    let piece = |bytes: Range<usize>| {
        let (row, offset) = (bytes.start / size, bytes.start % size);
        let shifted = |side: Side| Side { base: if side.is_zeros() { 0 } else { side.base + offset }, ..side };
        let [target, source] = [copy.target, copy.source].map(shifted);
        if !bytes.is_empty() {
            let copy = &RowCopy { target, source, row_bytes: bytes.len(), ..*copy };
            Part { copy, rows: row..row + 1, mask: 0, value: 0, past_cache, faults }.run();
        }
    };
    if whole.start > whole.end {
        return piece(bytes);
    }
    piece(bytes.start..whole.start * size);
    Part { copy, rows: whole.clone(), mask: 0, value: 0, past_cache, faults }.run();
    piece(whole.end * size..bytes.end);
}

/// How much is packed at once, which stays in L1.
const PART_BYTES: usize = 16 << 10;

/// As `copy_byte_range` for a dense target that a device is about to read. It would have to fetch each line that a core
/// still holds, at less than half the speed.
pub unsafe fn pack_for_device(copy: &RowCopy, bytes: Range<usize>, faults: &FaultSlot) {
    if copy.row_bytes >= 8 * streaming::MIN_BYTES || bytes.len() < streaming::MIN_BYTES {
        return copy_byte_range(copy, bytes, true, faults);
    }
    let (stores, mut packed) = (streaming::Stores, MaybeUninit::<[u8; PART_BYTES]>::uninit());
    let (address, room) = (packed.as_mut_ptr() as usize, size_of_val(&packed));
    for start in bytes.clone().step_by(room) {
        let part = start..bytes.end.min(start + room);
        let target = Side { base: address - start, ..copy.target };
        copy_byte_range(&RowCopy { target, ..*copy }, part.clone(), false, faults);
        stores.copy(copy.target.base + start, address, part.len());
    }
}

/// As `pack_for_device`, but leaves the bytes in the shared cache. That takes this thread half as long again, and saves
/// two trips to memory.
pub unsafe fn pack_into_cache(copy: &RowCopy, bytes: Range<usize>, faults: &FaultSlot) {
    for part in bytes.clone().step_by(PART_BYTES).map(|start| start..bytes.end.min(start + PART_BYTES)) {
        copy_byte_range(copy, part.clone(), false, faults);
        streaming::demote(copy.target.base + part.start..copy.target.base + part.end);
    }
}

#[inline]
pub unsafe fn copy_rows(copy: &RowCopy, faults: &FaultSlot) -> Result {
    if [&copy.target, &copy.source].iter().any(|side| side.list.is_some_and(|list| !list.is_plain())) {
        return copy_with_plain_lists(*copy, faults);
    }
    if copy.fill == 0 {
        copy_plain_rows(copy, faults)
    } else {
        elementwise::run(&Elementwise::memset(copy), faults)
    }
    Ok(())
}

#[inline(never)]
unsafe fn copy_with_plain_lists(mut copy: RowCopy, faults: &FaultSlot) -> Result {
    let (RowCopy { rows, first_row, .. }, mut rewritten) = (copy, Vec::new());
    for list in copy.lists_mut().filter(|list| !list.is_plain()) {
        let given = indices(list, rows);
        let skip = |fault: Option<Fault>| {
            fault.inspect(|&fault| faults.post(Fault { position: fault.position + first_row as u64, ..fault }));
            usize::MAX
        };
        let plain = try_collect((0..rows).map(|row| list.index(row, given.get(row)).unwrap_or_else(skip)))?;
        let (address, counting) = (plain.as_ptr() as usize, Counting::default());
        *list = List { address, index_bytes: 8, counting, fault: FAULT_NONE, ..*list };
        rewritten.push(plain);
    }
    copy_plain_rows(&copy, faults);
    Ok(())
}

unsafe fn copy_plain_rows(copy: &RowCopy, faults: &FaultSlot) {
    let work =
        copy.bytes().saturating_add(copy.rows.saturating_mul(if copy.is_indexed() { INDEXED_ROW_WORK } else { 8 }));
    // With repeats every thread reads every index, which only pays where moving a row costs far more than that.
    let is_shared = !copy.repeats || copy.row_bytes >= 64 || copy.bytes() >= 2 << 20;
    let threads = if is_shared { workers::threads_for(work) } else { 1 };
    let past_cache = copy.bytes() >= streaming::PAYS_FROM;
    if threads == 1 && copy.is_linear() {
        move_bytes(copy.target.base, copy.source.base, copy.row_bytes);
    } else if threads == 1 {
        prefetch_dense_arrays(copy);
        Part { copy, rows: 0..copy.rows, mask: 0, value: 0, past_cache, faults }.run();
    } else if copy.repeats {
        // Each thread reads every index and keeps the rows for its own pages of the target, in order.
        let parts = 1 << threads.ilog2();
        let shift = (4096 / copy.target.pitch).max(1).ilog2();
        workers::for_each(threads, parts, |part| {
            Part { copy, rows: 0..copy.rows, mask: (parts - 1) << shift, value: part << shift, past_cache, faults }
                .run();
        });
    } else {
        let (bytes, line) = (copy.bytes(), 64);
        workers::for_ranges(bytes.div_ceil(line), work, |lines| {
            copy_byte_range(copy, lines.start * line..bytes.min(lines.end * line), past_cache, faults);
        });
    }
}
