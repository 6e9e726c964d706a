//! Makes and runs the plans of block copies and of sums. Long lists on the device are sorted there.

use super::blocks;
use super::plan_storage::Storage;
use super::{permute, sums};
use crate::backend::cpu::rows::meets_source;
use crate::error::{Result, failures, require};
use crate::host::memory::slice;
use crate::request::block_plan::BlockPlan;
use crate::request::groups::{Found, Grouping, MAX_GROUPED, PAIR_BYTES, Pair};
use crate::request::indices::rows_meet;
use crate::request::rows::{RowCopy, Side, intersect};
use crate::request::sum_plan::{PlannedSum, SumPlan};
use crate::runtime::memory::locate::Located;
use crate::runtime::queue::{Queue, Scratch};
use crate::runtime::transfer::thresholds::DEVICE_PLAN_ROWS;
use crate::runtime::transfer::{self, enqueue, kernel, lists};
use crate::types::{Space, Type};
use parking_lot::Mutex;

failures! {
    enum SumPlanError {
        #[error("count, dst_blocks or src_blocks is too large; in a plan of a sum the limit is {MAX_GROUPED}")]
        TooMany => InvalidArgument,
    }
}

/// Whether a plan's sides shared a row when they were last this far apart.
#[derive(Default)]
pub struct Overlap(Mutex<Option<(usize, bool)>>);

impl Overlap {
    fn between(&self, to: &Located, from: &Located, find: impl FnOnce() -> Result<bool>) -> Result<bool> {
        let distance = to.operand.address.wrapping_sub(from.operand.address);
        let known = self.0.lock().filter(|known| known.0 == distance);
        known.map_or_else(|| find().inspect(|&meet| *self.0.lock() = Some((distance, meet))), |known| Ok(known.1))
    }
}

/// Sorts the rows in the scratch that it returns. A bad index fails it.
unsafe fn group<'a>(queue: &'a Queue, grouping: Grouping) -> Result<(Scratch<'a>, Found)> {
    let (mut staged, mut found) = (grouping, Found::default());
    let _lists = kernel::snapshot_lists(queue, &mut staged.copy, false, enqueue)?;
    let scratch = queue.device_scratch(grouping.scratch_bytes())?;
    queue.backend().group_rows(&staged, scratch.address, queue.stream())?;
    let here = (&raw mut found as usize, Space::Pageable);
    transfer::copy(queue, RowCopy::linear(here, scratch.place(), size_of::<Found>()))?;
    if found.has_fault != 0 {
        lists::moves(queue, grouping.copy, enqueue)?.fault.map_or(Ok(()), Err)?;
    }
    Ok((scratch, found))
}

/// None if no row takes effect.
pub unsafe fn plan_copy(queue: &Queue, copy: RowCopy) -> Result<Option<(BlockPlan, Storage)>> {
    blocks::require_distinct(queue, &copy)?;
    let grouping = Grouping { copy, keeps_all: false };
    let mut lists = [copy.target.list, copy.source.list].into_iter().flatten();
    let is_on_device = queue.context.abilities.is_discrete && lists.any(|list| list.space == Space::Device);
    if !is_on_device || copy.rows < DEVICE_PLAN_ROWS || !grouping.fits() {
        let moves = lists::moves(queue, copy, enqueue)?;
        moves.fault.map_or(Ok(()), Err)?;
        let plan = (!moves.targets.is_empty()).then(|| BlockPlan::new(&moves, copy.row_bytes)).transpose()?;
        return plan.map(|(plan, bytes)| Ok((plan, Storage::of_bytes(queue, &bytes)?))).transpose();
    }
    let (scratch, found) = group(queue, grouping)?;
    if found.runs == 0 {
        return Ok(None);
    }
    let (plan, bytes) = BlockPlan::of_heads(&found, copy.row_bytes);
    let heads = Side::new(grouping.places(scratch.address)[2], PAIR_BYTES, Space::Device);
    let write = |place| {
        plan.lists_from_heads(heads, copy.row_bytes, place)
            .try_for_each(|list| queue.backend().copy_rows(&list, queue.stream()))
    };
    let storage = Storage::written_by(queue, bytes, write)?;
    Ok(Some((plan, storage)))
}

pub unsafe fn run_copy(
    queue: &Queue,
    (plan, storage, overlap): (&BlockPlan, &Storage, &Overlap),
    [to, from]: [&Located; 2],
) -> Result {
    let is_pageable = [to, from].iter().any(|found| found.operand.space == Space::Pageable);
    let lists = storage.place(queue, is_pageable || permute::runs_on_host(queue, &[to, from]))?;
    let (copy, [targets, sources]) = plan.bind(&to.operand, &from.operand, lists)?;
    let find = || meets_source(&plan.bind(&to.operand, &from.operand, storage.on_host())?.0, targets.clone());
    let overlaps = intersect(&targets, &sources) && overlap.between(to, from, find)?;
    transfer::copy_from(queue, from.home, copy, overlaps)
}

/// None if no row takes effect.
pub unsafe fn plan_sum(queue: &Queue, copy: RowCopy, element: Type) -> Result<Option<(SumPlan, Storage)>> {
    let grouping = Grouping { copy, keeps_all: true };
    require!(grouping.fits(), SumPlanError::TooMany);
    let (scratch, found) = group(queue, grouping)?;
    if found.runs == 0 {
        return Ok(None);
    }
    let (plan, [_, sorted, heads, _]) =
        (SumPlan::new(&found, element, copy.row_bytes), grouping.places(scratch.address));
    let parts = [(sorted, 0..plan.heads_offset()), (heads, plan.heads_offset()..plan.storage_bytes())];
    let storage = Storage::written_by(queue, plan.storage_bytes(), |(address, space)| {
        parts.into_iter().try_for_each(|(from, bytes)| {
            enqueue(queue, RowCopy::linear((address + bytes.start, space), (from, scratch.place().1), bytes.len()))
        })
    })?;
    Ok(Some((plan, storage)))
}

pub unsafe fn run_sum(
    queue: &Queue,
    (plan, storage, overlap): (&SumPlan, &Storage, &Overlap),
    [to, from]: [&Located; 2],
) -> Result {
    plan.check([&to.operand, &from.operand])?;
    let [target, mut source] = [to, from].map(|found| (found.operand.address, found.operand.space));
    let [targets, sources] =
        [(target.0, &plan.spans[0]), (source.0, &plan.spans[1])].map(|(base, span)| base + span.start..base + span.end);
    let find = || {
        let pairs = slice::<Pair>(storage.on_host().0, plan.rows);
        let row = |number: usize| {
            let [to, from] = pairs[number];
            Some([(target.0, to), (source.0, from)].map(|(base, at)| base + at as usize * plan.row_bytes))
        };
        rows_meet(row, plan.rows, targets.clone(), plan.row_bytes, plan.row_bytes)
    };
    let overlaps = intersect(&targets, &sources) && overlap.between(to, from, find)?;
    let (site, host) = (sums::Site::of(queue, to, from, overlaps)?, Queue::host());
    let worker = if site.is_host { &host } else { queue };
    let copied = site.copies_source.then(|| worker.device_scratch(sources.len())).transpose()?;
    if let Some(copied) = &copied {
        let copy = RowCopy::linear(copied.place(), (sources.start, source.1), sources.len());
        transfer::copy_from(queue, from.home, copy, false)?;
        source = (copied.address.wrapping_sub(plan.spans[1].start), copied.place().1);
    }
    let scratch = (plan.levels > 0).then(|| worker.device_scratch(plan.partial_bytes())).transpose()?;
    let partials = scratch.as_ref().map_or(0, |scratch| scratch.address);
    let sum = PlannedSum { plan, target, source, storage: storage.place(queue, site.is_host)?.0, partials };
    site.is_host.then(|| queue.wait()).transpose()?;
    worker.backend().add_planned(&sum, worker.stream())?;
    site.finish(queue)
}
