//! Launching the kernels in `kernels/sums.cuh`, `kernels/sums_planned.cuh` and `kernels/groups.cuh`.

use super::Cuda;
use super::driver::{cu, raw_stream};
use super::kernels::Grid;
use super::params::*;
use super::tuning::{self, RowUnits};
use crate::error::Result;
use crate::request::groups::{Found, Grouping};
use crate::request::rows::RowCopy;
use crate::request::sum_plan::{FAN_BITS, PlannedSum};
use crate::types::{Space, Stream, Type};

const WARP: usize = 32;
const _: () = assert!(FAN_BITS == SUM_FAN_BITS as usize);

fn grid(threads: usize) -> Grid {
    Grid { blocks: threads.div_ceil(SUM_THREADS as usize), threads: SUM_THREADS, shared_bytes: 0 }
}

/// The end of a kernel's name, and how many units it makes of a row.
fn sum_units(element: Type, row_bytes: usize, in_packs: bool) -> (&'static str, usize) {
    let names = match element {
        Type::U8 => ["u8", "u8_packs"],
        Type::U16 => ["u16", "u16_packs"],
        Type::U32 => ["u32", "u32_packs"],
        Type::U64 => ["u64", "u64_packs"],
        Type::F16 => ["f16", "f16_packs"],
        Type::Bf16 => ["bf16", "bf16_packs"],
        Type::F32 => ["f32", "f32_packs"],
        _ => ["f64", "f64_packs"],
    };
    (names[usize::from(in_packs)], row_bytes / if in_packs { PACK_BYTES } else { element.bytes() })
}

impl Cuda {
    pub(super) unsafe fn launch_sum(&self, sum: &RowCopy, element: Type, stream: Stream) -> Result {
        // Other types have no atomic addition of several elements, and the link carries none.
        let has_packs = (element.bytes() <= 2 || element == Type::F32) && sum.target.space == Space::Device;
        let (kernel, units) = sum_units(element, sum.row_bytes, has_packs && sum.word_bytes() == PACK_BYTES);
        let tiles = sum.rows.div_ceil(WARP) * units.div_ceil(WARP);
        let warp_bits = tuning::sum_warp_bits(tiles, units.min(WARP), &self.limits);
        let sum = self.rows_params(sum, &RowUnits { kernel, units, per_thread: 1, alignment: 0 })?;
        let params = AtomicSumParams { sum, warp_bits };
        self.launch(("sum_atomic", kernel), grid((tiles * WARP) << warp_bits), &params, stream)
    }

    pub(super) unsafe fn launch_planned_sum(&self, sum: &PlannedSum, stream: Stream) -> Result {
        let (plan, target, source) = (sum.plan, self.device_address(sum.target)?, self.device_address(sum.source)?);
        let in_packs = ((target | source) as usize | plan.row_bytes).is_multiple_of(PACK_BYTES);
        let (kernel, units) = sum_units(plan.element, plan.row_bytes, in_packs);
        let partials = |level| (sum.partials + plan.partials_below(level) * plan.partial_row_bytes()) as u64;
        for level in (1..=plan.levels).chain([0]) {
            let count = if level == 0 { plan.runs } else { plan.rows >> (FAN_BITS * level) };
            let params = SumParams {
                target,
                source,
                pairs: sum.storage as u64,
                heads: (sum.storage + plan.heads_offset()) as u64,
                partials: std::array::from_fn(partials),
                units: units as u64,
                units_reciprocal: u64::MAX / units as u64,
                count: count as u32,
                level: level as u32,
                levels: plan.levels as u32,
            };
            self.launch(("sum_planned", kernel), grid(count * units), &params, stream)?;
        }
        Ok(())
    }

    pub(super) unsafe fn launch_grouping(&self, grouping: &Grouping, scratch: usize, stream: Stream) -> Result {
        let [found, sorted, heads, totals] = grouping.places(scratch).map(|address| address as u64);
        let (pairs, digits) = (grouping.pairs(), grouping.digits(DIGIT_BITS));
        let tiles = pairs.div_ceil(SORT_TILE as usize);
        // Each pass changes sides, and the last must end in `sorted`.
        let (from, to) = if digits.len() % 2 == 0 { (sorted, heads) } else { (heads, sorted) };
        let mut params = GroupParams {
            copy: self.rows_params(&grouping.copy, &tuning::row_units(&grouping.copy))?,
            from,
            to,
            totals,
            counts: totals + (4 << DIGIT_BITS),
            found,
            pairs: pairs as u32,
            tiles: tiles as u32,
            no_target: grouping.no_target() as u32,
            shift: 0,
            keeps_all: grouping.keeps_all.into(),
        };
        cu!(cuMemsetD32Async(found, 0, size_of::<Found>() / 4, raw_stream(stream)))?;
        self.launch(("groups", "pairs"), grid(pairs), &params, stream)?;
        for shift in digits.chain([HEADS_PASS]) {
            params.shift = shift;
            self.launch(("groups", "count"), grid(tiles * WARP), &params, stream)?;
            self.launch(("groups", "scan"), grid((SUM_THREADS as usize) << DIGIT_BITS), &params, stream)?;
            self.launch(("groups", "place"), grid(tiles * WARP), &params, stream)?;
            (params.from, params.to) = (params.to, params.from);
        }
        let threads = pairs.min(4 * self.limits.processors.max(1) * SUM_THREADS as usize);
        self.launch(("groups", "summarize"), grid(threads), &GroupParams { from: sorted, to: heads, ..params }, stream)
    }
}
