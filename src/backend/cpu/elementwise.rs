//! Operations on views, on the host: threads take tiles of the nest, and work through each in runs.

use super::memory::{slice, slice_mut};
use super::patterns::{self, Indices};
use super::runs::{Buffer, RUN, Run, convert, update_each};
use super::{streaming, workers};
use crate::plan::elementwise::{Action, Elementwise, Tally};
use crate::plan::fault::{FAULT_ZERO_DIVISOR, Fault, Mailbox};
use crate::plan::nest::{Nest, Position};
use crate::plan::number::{Wide, with_wide};
use crate::types::{Op, Pattern};

/// Rows shorter than this cost more to start than they gain from being dense.
const SHORT_ROW: usize = 12;
/// The length of a run that passes through no buffer. It fits in L1 beside its source.
const DIRECT_RUN_BYTES: usize = 16 << 10;
/// A crossed tile has this many source rows, each of which fills its share of a buffer.
const CROSSED_ROWS: usize = 32;
const CROSSED_ROW_BYTES: usize = size_of::<Buffer>() / CROSSED_ROWS;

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

pub fn run(work: &Elementwise, mailbox: &Mailbox) {
    let [target_bytes, source_bytes] = work.types.map(|element| element.bytes());
    let crossed = work.nest.crossed(SHORT_ROW);
    let mut nest = crossed.unwrap_or(work.nest);
    if nest.axes[0].extent < SHORT_ROW && nest.axes[1].extent > nest.axes[0].extent {
        nest.axes.swap(0, 1);
    }
    let is_streamed = is_streamed(work, &nest);
    let direct_bytes = if is_streamed { size_of::<Buffer>() } else { DIRECT_RUN_BYTES };
    let run = if is_direct(work, &nest) { direct_bytes / target_bytes } else { RUN };
    let sides = match crossed {
        Some(_) => [CROSSED_ROWS, CROSSED_ROW_BYTES / source_bytes],
        None if nest.axes[0].extent > run && nest.axes[1].extent >= SHORT_ROW => [run, 1],
        None => [run, SHORT_ROW.max(run / nest.axes[0].extent)],
    };
    // In bytes of plain copying.
    let cost = match work.action {
        Action::Fill(fill) if fill.pattern == Pattern::Gaussian => 128,
        Action::Fill(fill) if fill.pattern == Pattern::Constant => target_bytes,
        _ => target_bytes + source_bytes,
    };
    let tiles = nest.tiles(sides);
    workers::for_ranges(tiles.count(), nest.count().saturating_mul(cost), |numbers| {
        let stores = is_streamed.then(|| streaming::Stores);
        for (corner, coordinates) in numbers.map(|number| tiles.locate(number)) {
            let mut tile = nest;
            tile.origin = corner;
            for axis in 0..2 {
                tile.axes[axis].extent = sides[axis].min(tile.axes[axis].extent - coordinates[axis] * sides[axis]);
            }
            run_tile(work, tile, crossed.is_some(), stores.as_ref(), mailbox);
        }
    });
}

fn run_tile(
    work: &Elementwise,
    mut tile: Nest,
    is_crossed: bool,
    stores: Option<&streaming::Stores>,
    mailbox: &Mailbox,
) {
    let [target_type, source_type] = work.types;
    let [along, across, ..] = &mut tile.axes;
    let source_run = |at: Position, step: Position, len| Run {
        element: source_type,
        address: at.source as usize,
        step: step.source,
        len,
    };
    let (step, len) = (along.step.target, along.extent);
    let target_run = |at: Position| Run { element: target_type, address: at.target as usize, step, len };
    // Source rows that are a power of two apart would evict each other if they were read a column at a time.
    let mut rows = Buffer::new();
    if is_crossed {
        // The hardware does not foresee so many short runs.
        for row in 0..along.extent {
            source_run(tile.origin + along.step * row, across.step, across.extent).prefetch();
        }
        (0..across.extent).for_each(|row| target_run(tile.origin + across.step * row).prefetch());
        for row in 0..along.extent {
            let source = source_run(tile.origin + along.step * row, across.step, across.extent);
            source.dense_at(rows.address() + row * CROSSED_ROW_BYTES).copy_from(source);
        }
        tile.origin.source = rows.address() as i64;
        (along.step.source, across.step.source) = (CROSSED_ROW_BYTES as i64, source_type.bytes() as i64);
    }
    for at in (0..across.extent).map(|row| tile.origin + across.step * row) {
        let target = target_run(at);
        let (source, indices) =
            (source_run(at, along.step, along.extent), Indices { first: at.index, step: along.step.index });
        match (&work.action, stores) {
            (Action::Fill(fill), Some(stores)) => {
                patterns::fill(fill, target.dense_at(rows.address()), indices);
                stores.copy(target.address, rows.address(), len * target_type.bytes());
            }
            (Action::Fill(fill), None) => patterns::fill(fill, target, indices),
            _ if work.is_bit_copy() => target.copy_from(source),
            _ => with_wide!(target_type, |W| run_pair::<W>(work, target, source, indices, mailbox)),
        }
    }
}

fn run_pair<W: Wide>(work: &Elementwise, target: Run, source: Run, indices: Indices, mailbox: &Mailbox) {
    let (mut read, mut converted, len) = (Buffer::new(), Buffer::new(), target.len);
    let is_assignment = matches!(work.action, Action::Combine(Op::Assign));
    let mut from = source.read(read.address());
    // Values that are about to be overwritten in place are copied, which a conversion does too.
    if source.element != target.element || from == target.address {
        let is_last_step = is_assignment && target.is_plain() && from != target.address;
        let to = if is_last_step { target.address } else { converted.address() };
        convert::<W>(slice_mut(to, len), source.element, from);
        from = to;
        if !is_assignment {
            target.round(from);
        }
    }
    if is_assignment {
        return target.write(from);
    }

    let mut old = Buffer::new();
    let others = slice::<W>(from, len);
    let found = |is_hit: &dyn Fn(usize) -> bool| {
        let hits = (0..len).filter(|&position| is_hit(position)).map(|position| indices.at(position) as u64);
        hits.fold((0, u64::MAX), |(count, lowest), index| (count + 1, index.min(lowest)))
    };
    let zeros = || others.contains(&W::zeroed()).then(|| found(&|position| others[position] == W::zeroed()));
    let tally = |(count, lowest)| slice::<Tally>(work.tally, 1)[0].add(count, lowest);
    match work.action {
        Action::Combine(op) => {
            if let Some((_, index)) = (op == Op::Divide && target.element.is_integer()).then(zeros).flatten() {
                mailbox.post(Fault::new(FAULT_ZERO_DIVISOR, index as usize, 0, 0));
            }
            let place = target.read(old.address());
            combine(op, slice_mut(place, len), others);
            target.write(place);
        }
        Action::Compare(tolerance) => {
            let values = slice::<W>(target.read(old.address()), len);
            // Without an early exit, this vectorises.
            if values.iter().zip(others).fold(false, |differs, (a, b)| differs | (a != b)) {
                tally(found(&|position| !tolerance.admits(values[position].number(), others[position].number())));
            }
        }
        _ => zeros().into_iter().for_each(tally),
    }
}

fn combine<W: Wide>(op: Op, values: &mut [W], others: &[W]) {
    match op {
        Op::Assign => values.copy_from_slice(others),
        Op::Add => update_each(values, others, |value, other| value.plus(other)),
        Op::Subtract => update_each(values, others, |value, other| value.minus(other)),
        Op::Multiply => update_each(values, others, |value, other| value.times(other)),
        Op::Divide => update_each(values, others, |value, other| value.over(other)),
    }
}
