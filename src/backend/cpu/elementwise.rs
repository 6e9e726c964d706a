//! Operations on views, on the host: threads take tiles of the nest, and work through each in runs.
//! Every `unsafe fn` here needs a valid description, and tiles and runs that lie within it.

use super::folds::{Fold, FoldedTile};
use super::fused::{self, Plane, is_fused};
use super::patterns::{self, Indices};
use super::runs::{Buffer, RUN, Run, convert, update_each};
use crate::host::memory::{slice, slice_mut};
use crate::host::streaming::{self, Stores};
use crate::host::workers;
use crate::request::elementwise::{Action, Elementwise, Tally};
use crate::request::fault::{FAULT_ZERO_DIVISOR, Fault, FaultSlot};
use crate::request::fill::Fill;
use crate::request::nest::{Axis, Nest, Position};
use crate::request::number::{Wide, with_wide};
use crate::types::{Op, Pattern};
use std::mem::MaybeUninit;

/// Rows shorter than this are folded, which saves starting each (measured on a Zen 5).
const FOLDED_ROW: usize = 64;
/// The least side of a tile that is not folded.
const SHORT_SIDE: usize = 12;
/// The length of a run that passes through no buffer: it hides the cost of its start, and each thread gets several.
const DIRECT_RUN_BYTES: usize = 64 << 10;
/// The same for a plane of rows.
const PLANE_ELEMENTS: usize = 16 * RUN;
/// A transposed tile has this many source rows, each of which fills its share of a buffer.
const TRANSPOSED_ROWS: usize = 32;
const TRANSPOSED_ROW_BYTES: usize = size_of::<Buffer>() / TRANSPOSED_ROWS;

/// Whether a transposed source can be read in place: it fits in L2, and the lines of one column fit in L1. Those that
/// are a power of two apart share few of its sets.
fn stays_in_cache(nest: &Nest, source_bytes: usize) -> bool {
    let spacing = 1 << nest.axes[0].step.source.trailing_zeros().clamp(6, 12);
    nest.count() <= (512 << 10) / source_bytes && nest.axes[0].extent * spacing <= 32 << 10
}

/// Whether the nest's rows are worked on where they lie.
fn is_direct(work: &Elementwise, nest: &Nest) -> bool {
    let ([target, source], step) = (work.types, nest.axes[0].step);
    let is_apart = nest.origin.source != nest.origin.target;
    step.target == target.bytes() as i64
        && match work.action {
            Action::Fill(fill) => fill.pattern == Pattern::Constant || target == target.wide(),
            Action::Combine(_) => target == source && target == target.wide() && step.source == step.target && is_apart,
            _ => false,
        }
}

/// Whether a fill goes through a buffer and past the cache, which saves reading the target first.
fn is_streamed(work: &Elementwise, nest: &Nest) -> bool {
    let (row, bytes) = (nest.axes[0], work.types[0].bytes());
    matches!(work.action, Action::Fill(_))
        && row.step.target == bytes as i64
        && row.extent * bytes >= streaming::MIN_BYTES
        && nest.count() * bytes >= streaming::PAYS_FROM
}

/// Whether plain loops over the first two axes are quicker than a table or a buffer.
fn suits_planes(work: &Elementwise) -> bool {
    let [row, rows, ..] = work.nest.axes;
    let is_dense = [row.step.target, row.step.source] == work.types.map(|element| element.bytes() as i64);
    let has_long_loops = row.extent * rows.extent >= FOLDED_ROW && (is_dense || row.extent >= SHORT_SIDE);
    is_fused(work) && row.extent < RUN && (has_long_loops || work.nest.rank <= 2 && work.nest.count() < FOLDED_ROW)
}

/// Short rows are folded, unless the other path has a loop that takes many of them at once.
fn is_folded(work: &Elementwise, transposed: Option<Nest>) -> bool {
    let [row, rows, ..] = work.nest.axes;
    let fills_rows = matches!(work.action, Action::Fill(fill) if !fill.is_random()) && is_direct(work, &work.nest);
    let has_tall_tiles = transposed.is_some_and(|nest| nest.axes[1].extent >= FOLDED_ROW)
        || (fills_rows && row.extent.min(rows.extent) >= SHORT_SIDE);
    work.nest.rank > 1 && row.extent < FOLDED_ROW && !has_tall_tiles
}

/// In bytes of plain copying.
fn cost(work: &Elementwise) -> usize {
    let [target_bytes, source_bytes] = work.types.map(|element| element.bytes());
    work.nest.count().saturating_mul(match work.action {
        Action::Fill(fill) if fill.pattern == Pattern::Gaussian => 128,
        Action::Fill(fill) if fill.pattern == Pattern::Constant => target_bytes,
        _ => target_bytes + source_bytes,
    })
}

pub unsafe fn run(work: &Elementwise, faults: &FaultSlot) {
    let transposed = work.nest.transposed(SHORT_SIDE).filter(|nest| !stays_in_cache(nest, work.types[1].bytes()));
    if transposed.is_none() && suits_planes(work) {
        run_in_planes(work)
    } else if is_folded(work, transposed) {
        run_folded(work, faults)
    } else {
        run_in_rows(work, transposed, faults)
    }
}

unsafe fn run_in_planes(work: &Elementwise) {
    let [row, rows, ..] = work.nest.axes;
    let side = PLANE_ELEMENTS / row.extent;
    let tiles = work.nest.tiles([row.extent, side]);
    workers::for_ranges(tiles.count(), cost(work), |numbers| {
        for (corner, [_, number]) in numbers.map(|number| tiles.locate(number)) {
            let rows = Axis { extent: side.min(rows.extent - number * side), ..rows };
            fused::run(work, &Plane { corner, row, rows });
        }
    });
}

unsafe fn run_folded(work: &Elementwise, faults: &FaultSlot) {
    let mut tables = [[MaybeUninit::uninit(); RUN]; 3];
    let fold = Fold::new(work, &mut tables);
    workers::for_ranges(fold.tiles.count(), cost(work), |tiles| {
        if is_fused(work) {
            return tiles.for_each(|tile| fused::run(work, &FoldedTile(&fold, tile)));
        }
        for (target, source, indices) in tiles.map(|tile| fold.runs(work, tile)) {
            match &work.action {
                Action::Fill(fill) => patterns::fill(fill, target, indices, Axis::SINGLE),
                _ => with_wide!(target.element, |W| run_pair::<W>(work, target, source, indices, faults)),
            }
        }
    });
}

unsafe fn run_in_rows(work: &Elementwise, transposed: Option<Nest>, faults: &FaultSlot) {
    let [target_bytes, source_bytes] = work.types.map(|element| element.bytes());
    let nest = transposed.unwrap_or(work.nest);
    let is_streamed = is_streamed(work, &nest);
    let direct_bytes = if is_streamed { size_of::<Buffer>() } else { DIRECT_RUN_BYTES };
    let run = if is_direct(work, &nest) { direct_bytes / target_bytes } else { RUN };
    let sides = match transposed {
        Some(_) => [TRANSPOSED_ROWS, TRANSPOSED_ROW_BYTES / source_bytes],
        None if nest.axes[0].extent > run && nest.axes[1].extent >= SHORT_SIDE => [run, 1],
        None => [run, SHORT_SIDE.max(run / nest.axes[0].extent)],
    };
    let tiles = nest.tiles(sides);
    workers::for_ranges(tiles.count(), cost(work), |numbers| {
        let stores = is_streamed.then(|| Stores);
        for (corner, coordinates) in numbers.map(|number| tiles.locate(number)) {
            let axes = [0, 1].map(|axis| {
                let Axis { extent, step } = nest.axes[axis];
                Axis { extent: sides[axis].min(extent - coordinates[axis] * sides[axis]), step }
            });
            match (&work.action, &stores) {
                (Action::Fill(fill), Some(stores)) => stream_tile(work, fill, corner, axes, stores),
                _ if transposed.is_some() => run_transposed_tile(work, corner, axes, faults),
                _ => run_tile(work, corner, axes, faults),
            }
        }
    });
}

/// The target, the source and the indices of the run from `at`.
#[inline(always)]
fn runs(work: &Elementwise, at: Position, Axis { extent: len, step }: Axis) -> (Run<'_>, Run<'_>, Indices<'_>) {
    let run =
        |element, address: i64, step| Run { element, address: address as usize, step, offsets: None, stretch: 1, len };
    let indices = Indices { first: at.index, step: step.index, offsets: None };
    (run(work.types[0], at.target, step.target), run(work.types[1], at.source, step.source), indices)
}

unsafe fn run_tile(work: &Elementwise, corner: Position, [along, across]: [Axis; 2], faults: &FaultSlot) {
    let (target, source, indices) = runs(work, corner, along);
    match &work.action {
        Action::Fill(fill) => patterns::fill(fill, target, indices, across),
        _ if work.is_bit_copy() => target.copy_rows_from(source, across),
        _ => across.positions_from(corner).for_each(|at| {
            let (target, source, indices) = runs(work, at, along);
            with_wide!(target.element, |W| run_pair::<W>(work, target, source, indices, faults));
        }),
    }
}

/// Source rows that are a power of two apart would evict each other if they were read a column at a time.
unsafe fn run_transposed_tile(
    work: &Elementwise,
    corner: Position,
    [mut along, mut across]: [Axis; 2],
    faults: &FaultSlot,
) {
    // The hardware does not foresee so many short runs.
    along.positions_from(corner).for_each(|at| runs(work, at, across).1.prefetch());
    across.positions_from(corner).for_each(|at| runs(work, at, along).0.prefetch());
    let (mut rows, source) = (Buffer::new(), runs(work, corner, across).1);
    let staged = Axis { step: Position { target: TRANSPOSED_ROW_BYTES as i64, ..along.step }, ..along };
    source.dense_at(rows.address()).copy_rows_from(source, staged);
    (along.step.source, across.step.source) = (TRANSPOSED_ROW_BYTES as i64, source.element.bytes() as i64);
    run_tile(work, Position { source: rows.address() as i64, ..corner }, [along, across], faults);
}

unsafe fn stream_tile(work: &Elementwise, fill: &Fill, corner: Position, [along, across]: [Axis; 2], stores: &Stores) {
    let mut row = Buffer::new();
    for (target, _, indices) in across.positions_from(corner).map(|at| runs(work, at, along)) {
        patterns::fill(fill, target.dense_at(row.address()), indices, Axis::SINGLE);
        stores.copy(target.address, row.address(), target.len * target.element.bytes());
    }
}

unsafe fn run_pair<W: Wide>(work: &Elementwise, target: Run, source: Run, indices: Indices, faults: &FaultSlot) {
    let (mut read, mut converted, len) = (Buffer::new(), Buffer::new(), target.len);
    let is_assignment = matches!(work.action, Action::Combine(Op::Assign));
    let mut from = source.read(read.address());
    // Values that are about to be overwritten in place are copied, which a conversion does too.
    if source.element != target.element || from == target.address {
        let is_last_step = is_assignment && target.is_wide_array() && from != target.address;
        let to = if is_last_step { target.address } else { converted.address() };
        convert::<W>(to, from, len, work.types);
        from = to;
        if !is_assignment {
            target.round(from);
        }
    }
    let others = slice::<W>(from, len);
    let found = |is_hit: &dyn Fn(usize) -> bool| {
        let hits = (0..len).filter(|&position| is_hit(position)).map(|position| indices.at(position) as u64);
        hits.fold((0, u64::MAX), |(count, lowest), index| (count + 1, index.min(lowest)))
    };
    let zeros = || others.contains(&W::zeroed()).then(|| found(&|position| others[position] == W::zeroed()));
    let tally = |(count, lowest)| slice::<Tally>(work.tally, 1)[0].add(count, lowest);
    match work.action {
        Action::Combine(Op::Assign) => target.write(from),
        Action::Combine(Op::Add) => combine(target, others, W::plus),
        Action::Combine(Op::Subtract) => combine(target, others, W::minus),
        Action::Combine(Op::Multiply) => combine(target, others, W::times),
        Action::Combine(Op::Divide) => {
            if let Some((_, index)) = target.element.is_integer().then(zeros).flatten() {
                faults.post(Fault::new(FAULT_ZERO_DIVISOR, index as usize, 0, 0));
            }
            combine(target, others, W::over);
        }
        Action::Compare(tolerance) => {
            let mut old = Buffer::new();
            let values = slice::<W>(target.read(old.address()), len);
            // Without an early exit, this vectorises.
            if values.iter().zip(others).fold(false, |differs, (a, b)| differs | (a != b)) {
                tally(found(&|position| !tolerance.admits(values[position].number(), others[position].number())));
            }
        }
        _ => zeros().into_iter().for_each(tally),
    }
}

unsafe fn combine<W: Wide>(target: Run, others: &[W], operation: impl Fn(W, W) -> W) {
    let mut old = Buffer::new();
    let place = target.read(old.address());
    update_each(slice_mut(place, target.len), others, |value, other| *value = operation(*value, other));
    target.write(place);
}
