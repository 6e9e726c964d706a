//! Sums whose rows come straight from the caller's lists.

use super::arithmetic::{add_row, for_columns, for_type, prefetch_row, stretches, update};
use super::{AHEAD, ROW_WORK};
use crate::backend::cpu::rows::indices;
use crate::host::memory::{slice, slice_mut};
use crate::host::workers;
use crate::request::fault::{Fault, FaultSlot};
use crate::request::indices::Indices;
use crate::request::number::Wide;
use crate::request::rows::{RowCopy, Side};
use crate::types::Type;
use half::{bf16, f16};
use multiversion::multiversion;
use std::ops::{AddAssign, Range};

/// How many rows' addresses are found at once.
const WINDOW: usize = 256;
/// Smaller arrays stay in a core's cache, where prefetching costs as much as adding a short row.
const NEAR_BYTES: usize = 512 << 10;
/// Threads that share a row each take at least this much of it.
const SLICE_BYTES: usize = 1024;
/// And those that share the targets take this much of them, or else they would only take cache lines from each other.
const PART_BYTES: usize = 4096;
/// One thread adds shorter rows to near targets sooner than several pick out their own.
const SHARED_ROW_BYTES: usize = 256;
/// A shorter row in half precision is added sooner than it is widened into a buffer.
const WIDENED_HALVES: usize = 12;

/// Threads divide the targets and the columns, so each element takes its rows in their order.
pub unsafe fn add_rows(sum: &RowCopy, element: Type, faults: &FaultSlot) {
    let threads = workers::threads_for(sum.bytes().saturating_mul(2).saturating_add(sum.rows * ROW_WORK));
    let slices = (sum.row_bytes / SLICE_BYTES).clamp(1, threads);
    let target_bytes = sum.target.list.map_or(sum.rows, |list| list.limit).saturating_mul(sum.row_bytes);
    let is_shared = target_bytes > NEAR_BYTES || sum.row_bytes >= SHARED_ROW_BYTES;
    let most_parts = if is_shared { target_bytes / PART_BYTES } else { 1 };
    let parts = 1usize << (threads / slices).min(most_parts).max(1).ilog2();
    let len = sum.row_bytes / element.bytes();
    // Neighbouring targets share a cache line.
    let shift = (256 / sum.row_bytes).max(1).ilog2();
    let [targets, sources] = [sum.target, sum.source].map(|side| side.list.map(|list| indices(&list, sum.rows)));
    let mut lists = [sum.target.list, sum.source.list].into_iter().flatten();
    let is_far = lists.any(|list| list.limit.saturating_mul(sum.row_bytes) > NEAR_BYTES);
    let is_plain_scatter = sum.source.list.is_none() && sum.target.list.is_some_and(|list| list.is_plain());
    let done = match targets.filter(|_| is_plain_scatter && parts * slices == 1 && !is_far) {
        Some(targets) => for_type!(element, scatter(sum, element, targets, &(0..len))),
        None => 0,
    };
    workers::for_each(threads, parts * slices, |task| {
        let (part, slice) = (task % parts, task / parts);
        let columns = len * slice / slices..len * (slice + 1) / slices;
        let rows =
            if targets.is_some() { done..sum.rows } else { sum.rows * part / parts..sum.rows * (part + 1) / parts };
        let (mut own, mut places) = (std::array::from_fn(|position| position as u8), [[0; 2]; WINDOW]);
        for first in rows.clone().step_by(WINDOW) {
            let window = first..rows.end.min(first + WINDOW);
            let is_own = |index: usize| (index >> shift) & (parts - 1) == part;
            let mut count = match targets.filter(|_| parts > 1) {
                Some(Indices::Narrow(all)) => select(&mut own, all[window].iter().map(|&at| is_own(at as usize))),
                Some(Indices::Wide(all)) => select(&mut own, all[window].iter().map(|&at| is_own(at as usize))),
                None => window.len(),
            };
            let rows = own[..count].iter().map(|&offset| first + offset as usize);
            let has_targets = locate(&sum.target, targets, rows.clone().zip(places.iter_mut().map(|[to, _]| to)));
            let has_sources = locate(&sum.source, sources, rows.clone().zip(places.iter_mut().map(|[_, from]| from)));
            if !has_targets || !has_sources {
                count = 0;
                for (number, row) in rows.enumerate() {
                    if !places[number].contains(&0) {
                        (places[count], count) = (places[number], count + 1);
                    } else if let Err(Some(fault)) =
                        sum.source.row_address(sources, row).and(sum.target.row_address(targets, row))
                        && slice == 0
                    {
                        faults.post(Fault { position: fault.position + sum.first_row as u64, ..fault });
                    }
                }
            }
            for_type!(element, add_places(element, &places[..count], &columns, is_far));
        }
    });
}

/// Sets each row's address, or 0 if it is skipped. True if none is.
#[inline(always)]
fn locate<'a>(side: &Side, indices: Option<Indices>, rows: impl Iterator<Item = (usize, &'a mut usize)>) -> bool {
    let Side { base, pitch, list, .. } = *side;
    let Some((list, indices)) = list.zip(indices) else {
        rows.for_each(|(row, address)| *address = base + row * pitch);
        return true;
    };
    let set = |has_all: bool, row, read, address: &mut usize| {
        let position = list.index(row, read).map(|index| if list.guard_only { row } else { index });
        *address = position.map_or(0, |position| base + position * pitch);
        has_all & position.is_ok()
    };
    match indices {
        Indices::Narrow(all) => rows.fold(true, |has_all, (row, at)| set(has_all, row, all[row] as usize, at)),
        Indices::Wide(all) => rows.fold(true, |has_all, (row, at)| set(has_all, row, all[row] as usize, at)),
    }
}

/// Lists the positions that are chosen, without a branch, which could not be predicted. Returns their number.
#[inline(always)]
fn select(positions: &mut [u8; WINDOW], chosen: impl Iterator<Item = bool>) -> usize {
    chosen.enumerate().fold(0, |count, (position, is_chosen)| {
        positions[count % WINDOW] = position as u8;
        count + usize::from(is_chosen)
    })
}

#[multiversion(targets("x86_64+avx2"))]
unsafe fn add_places<W: Wide, const IS_HALF: bool>(
    element: Type,
    places: &[[usize; 2]],
    columns: &Range<usize>,
    is_far: bool,
) {
    let size = element.bytes();
    let fetch = |place: &[usize; 2]| {
        place.iter().for_each(|address| prefetch_row(address + columns.start * size, columns.len() * size));
    };
    let fetched = if is_far { places } else { &[] };
    fetched.iter().take(AHEAD).for_each(fetch);
    for_columns!(columns, {
        for (number, &place) in places.iter().enumerate() {
            fetched.get(number + AHEAD).map(fetch);
            // SAFETY: two of the caller's rows.
            unsafe { add_columns::<W, IS_HALF>(element, place, columns) };
        }
    })
}

/// For targets in cache, where finding the rows first would take as long as adding them.
/// Stops at the first index that is out of range, and returns the number of rows added.
#[multiversion(targets("x86_64+avx2"))]
unsafe fn scatter<W: Wide, const IS_HALF: bool>(
    sum: &RowCopy,
    element: Type,
    targets: Indices,
    columns: &Range<usize>,
) -> usize {
    let (RowCopy { target, source, rows, .. }, limit) = (*sum, sum.target.list.map_or(0, |list| list.limit));
    for_columns!(columns, {
        for (row, index) in (0..rows).map(|row| (row, targets.get(row))) {
            if index >= limit {
                return row;
            }
            let place = [target.base + index * target.pitch, source.base + row * source.pitch];
            // SAFETY: two of the caller's rows.
            unsafe { add_columns::<W, IS_HALF>(element, place, columns) };
        }
    });
    rows
}

#[inline(always)]
unsafe fn add_columns<W: Wide, const IS_HALF: bool>(element: Type, [to, from]: [usize; 2], columns: &Range<usize>) {
    if IS_HALF && columns.len() < WIDENED_HALVES {
        let place = [to, from].map(|row| row + columns.start * element.bytes());
        return match element {
            Type::F16 => add_each::<f16>(place, columns.len()),
            _ => add_each::<bf16>(place, columns.len()),
        };
    }
    for (column, len) in stretches(columns) {
        let offset = column * element.bytes();
        update::<W, IS_HALF>(element, to + offset, len, |sums| add_row::<W, IS_HALF>(sums, element, from + offset));
    }
}

#[inline(always)]
unsafe fn add_each<T: Copy + AddAssign>([to, from]: [usize; 2], len: usize) {
    slice_mut::<T>(to, len).iter_mut().zip(slice(from, len)).for_each(|(sum, &term)| *sum += term);
}
