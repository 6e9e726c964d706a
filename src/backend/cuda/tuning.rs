//! Which kernel runs, and in what shape. Measured on an H200, with pvfmm's batches and random ones of 8 to 4000
//! elements a vector.

use super::params::*;
use crate::request::permute::{Direction, Shape};
use crate::request::rows::RowCopy;
use crate::types::Space;

#[derive(Clone, Copy, Default)]
pub struct Limits {
    pub processors: usize,
    /// The most shared memory that one block can have.
    pub shared_bytes: usize,
}

pub struct RowUnits {
    pub kernel: &'static str,
    pub units: usize,
    pub per_thread: u32,
    pub alignment: usize,
}

pub fn row_units(copy: &RowCopy) -> RowUnits {
    let word = copy.word_bytes();
    // For each word size, the row length from which realigning to 16 bytes pays for its edges.
    let (kernel, shifted_from) = match word {
        1 => ("1", 64),
        2 => ("2", 128),
        4 => ("4", 512),
        8 => ("8", 2048),
        _ => ("16", usize::MAX),
    };
    // A warp that starts within a sector or a line leaves two partial ones for L2 to merge.
    let alignment = [128, 32].into_iter().find(|unit| copy.row_bytes >= 8 * unit).unwrap_or(16);
    let is_aligned = (copy.target.base | copy.target.pitch | copy.row_bytes).is_multiple_of(alignment);
    if copy.source.is_zeros() && !is_aligned && copy.row_bytes >= 4 * word {
        let units = (copy.row_bytes + alignment - word).next_multiple_of(alignment) / 16;
        return RowUnits { kernel: "zeros", units, per_thread: WORD_UNITS_PER_THREAD, alignment };
    }
    if copy.row_bytes >= shifted_from {
        let units = SHIFTED_EDGE_UNITS as usize + copy.row_bytes / 16;
        return RowUnits { kernel: "shifted", units, per_thread: SHIFTED_UNITS_PER_THREAD, alignment: 16 };
    }
    RowUnits { kernel, units: copy.row_bytes / word, per_thread: WORD_UNITS_PER_THREAD, alignment: word }
}

/// Every kernel that a copy without lists may take.
pub fn strided_kernels() -> impl Iterator<Item = (&'static str, &'static str)> {
    let words = |family| ["1", "2", "4", "8"].map(|word| (family, word));
    let others = ["16", "shifted", "zeros"].map(|unit| ("rows_strided", unit));
    let boxes = |family| ["copy_u8", "copy_u16", "copy_u32", "copy_u64"].map(|name| (family, name));
    let rows = ["rows_strided", "rows_upload", "rows_download"].into_iter().flat_map(words).chain(others);
    rows.chain(["view_strided", "view_packed"].into_iter().flat_map(boxes))
        .chain([("batch", "bytes"), ("batch", "bytes_inline")])
}

/// See `AtomicSumParams`. A warp's rounds follow one another, so tiles are shared until there are warps to fill the device.
pub fn sum_warp_bits(tiles: usize, rounds: usize, limits: &Limits) -> u32 {
    const WARPS_PER_PROCESSOR: usize = 32;
    (WARPS_PER_PROCESSOR * limits.processors / tiles).clamp(1, rounds.next_power_of_two()).ilog2()
}

/// The family in `kernels/rows_across_link.cuh` that suits a copy, if any does.
pub fn link_family(copy: &RowCopy) -> Option<&'static str> {
    let family = if copy.source.space == Space::Pinned { "rows_upload" } else { "rows_download" };
    copy.has_tiny_rows_across_link().then_some(family)
}

/// See `Lists` in `kernels/rows.cuh`.
pub fn row_family(params: &RowsParams) -> &'static str {
    let is_plain = params.order == 0 && params.source_group == 0 && params.source.guard_only == 0;
    match (params.target.index_bytes > 0, params.source.index_bytes > 0) {
        (false, false) if is_plain => "rows_strided",
        _ if !is_plain || params.rows * params.units > 1 << 31 => "rows_general",
        (true, true) => "rows_both",
        (true, _) => "rows_scatter",
        _ => "rows_gather",
    }
}

/// See `PermuteParams`.
#[derive(Clone, Copy, Debug, Default)]
pub struct PermuteLaunch {
    pub kernel: &'static str,
    pub team_width: usize,
    pub teams: usize,
    pub slices: usize,
    pub chunk: usize,
    pub sum_slots: usize,
    pub lookahead: usize,
    pub shared_bytes: usize,
}

/// Shorter vectors would leave too many lanes of whole warps idle.
const WIDE_FROM: usize = 128;
/// The permutation kernels with large blocks have 64 registers.
const RESIDENT_THREADS: usize = 1024;
/// The grouped kernel's own arrays, rounded up.
const GROUPED_STATIC_BYTES: usize = 14 << 10;
/// The shared memory that CUDA keeps for itself in each block, from compute capability 8.0.
const RESERVED_SHARED_BYTES: usize = 1 << 10;
/// How many records past its chunk the direct kernel reads at once, for the run that crosses the end.
const DIRECT_LOOKAHEAD: usize = 64;
const DIRECT_WIDTH: usize = 352;
/// Up to this length a vector is not cut, since each slice would read all of it.
const ONE_SLICE: usize = 512;

impl PermuteLaunch {
    pub fn threads(&self) -> usize {
        (self.team_width * self.teams).next_multiple_of(32)
    }

    /// One team of whole warps, at most `max_width` wide, with `elements` a thread.
    fn wide(kernel: &'static str, length: usize, elements: usize, max_width: usize) -> Self {
        let slices = length.div_ceil(max_width * elements);
        let team_width = length.div_ceil(slices * elements).next_multiple_of(32);
        Self { kernel, team_width, teams: 1, slices: length.div_ceil(team_width * elements), ..Self::default() }
    }

    /// With three or four elements a thread, whichever leaves fewer idle, and that number.
    fn tightest(kernels: [&'static str; 2], length: usize) -> (Self, usize) {
        let options = [3, 4].map(|elements| (Self::wide(kernels[elements - 3], length, elements, 512), elements));
        let waste = |(launch, elements): &(Self, usize)| (launch.slices, launch.team_width * elements);
        if waste(&options[0]) <= waste(&options[1]) { options[0] } else { options[1] }
    }

    /// How many blocks a multiprocessor holds at once. Narrow blocks with sums run out of shared memory first.
    fn resident_blocks(&self, limits: &Limits) -> usize {
        let by_threads = RESIDENT_THREADS / self.threads();
        if self.sum_slots == 0 {
            return by_threads;
        }
        let block_bytes = self.shared_bytes + GROUPED_STATIC_BYTES + RESERVED_SHARED_BYTES;
        by_threads.min((limits.shared_bytes + RESERVED_SHARED_BYTES) / block_bytes)
    }

    /// The largest chunk up to `max` that fills the device a whole number of times.
    fn balanced(mut self, shape: &Shape, limits: &Limits, min: usize, max: usize) -> Self {
        let resident = (limits.processors * self.resident_blocks(limits) / self.slices).max(1);
        let waves = shape.count.div_ceil(resident * max);
        self.chunk = shape.count.div_ceil(resident * waves).max(min).min(max);
        self
    }
}

/// Whether the batch is long enough for a slow start and an uneven end not to matter.
fn is_long_work(shape: &Shape, limits: &Limits) -> bool {
    shape.count * shape.length >= 200_000 * limits.processors
}

/// Many short blocks even out the multiprocessors' speeds, which gains up to a tenth. With longer vectors their tables
/// cost more than that, and with floats their starts do.
fn longest_chunk(shape: &Shape) -> usize {
    if shape.length <= ONE_SLICE && shape.real.bytes() == 8 { (20 << 10) / shape.length } else { usize::MAX }
}

fn permute_in(shape: &Shape, limits: &Limits) -> PermuteLaunch {
    if shape.length < WIDE_FROM {
        let team_width = shape.length.div_ceil(3);
        let teams = 256 / team_width;
        let chunk = (2 * teams).min(256);
        return PermuteLaunch { kernel: "in_narrow", team_width, teams, slices: 1, chunk, ..PermuteLaunch::default() };
    }
    let (launch, _) = PermuteLaunch::tightest(["in_wide3", "in_wide4"], shape.length);
    let launch = PermuteLaunch { teams: (512 / launch.team_width).max(2), ..launch };
    // Longer chunks share tables better, until their sources no longer fit in L1.
    let max = ((1536 << 10) / shape.vector_bytes()).clamp(8, if is_long_work(shape, limits) { 128 } else { 64 });
    launch.balanced(shape, limits, 2, max.min(longest_chunk(shape)))
}

/// Grouping costs a longer start and coarser shares. The direct kernel reads a whole vector for each of its slices, so
/// the longer the vectors, the less work it takes to repay that.
fn grouping_pays(shape: &Shape, limits: &Limits) -> bool {
    match shape.count * shape.length / limits.processors {
        25_000.. if shape.vector_bytes() >= 6 << 10 => true,
        80_000.. if shape.length > 2 * DIRECT_WIDTH => true,
        _ => shape.length > ONE_SLICE && is_long_work(shape, limits),
    }
}

fn permute_out(shape: &Shape, limits: &Limits) -> PermuteLaunch {
    let window = PERMUTE_WINDOW as usize;
    if shape.length < WIDE_FROM {
        let (team_width, teams) = (shape.length, 256 / shape.length);
        let launch = PermuteLaunch {
            kernel: "out_direct",
            team_width,
            teams,
            slices: 1,
            lookahead: DIRECT_LOOKAHEAD,
            ..PermuteLaunch::default()
        };
        return launch.balanced(shape, limits, 2 * teams.min(32), launch.threads().min(window) * 3 / 4);
    }
    if grouping_pays(shape, limits) {
        let (launch, elements) = PermuteLaunch::tightest(["out_grouped3", "out_grouped4"], shape.length);
        let slot_bytes = launch.team_width * elements * shape.real.bytes();
        // The rest of the multiprocessor's memory is the L1 that the gather needs.
        let budget = limits.shared_bytes * 60 / 100 / (RESIDENT_THREADS / launch.threads());
        let most = (limits.shared_bytes - GROUPED_STATIC_BYTES) / slot_bytes;
        let sum_slots = (budget / slot_bytes).clamp(2, 10).min(most);
        let lookahead = if shape.real.bytes() == 4 { 4 } else { 0 };
        let launch = PermuteLaunch { sum_slots, lookahead, shared_bytes: sum_slots * slot_bytes, ..launch };
        return launch.balanced(shape, limits, 8, (24 * sum_slots).min(launch.threads()).min(192));
    }
    let width = if shape.length <= ONE_SLICE { ONE_SLICE } else { DIRECT_WIDTH };
    let launch =
        PermuteLaunch { lookahead: DIRECT_LOOKAHEAD, ..PermuteLaunch::wide("out_direct", shape.length, 1, width) };
    launch.balanced(shape, limits, 4, (launch.threads().min(window) * 5 / 8).min(longest_chunk(shape)))
}

pub fn permute(shape: &Shape, limits: &Limits) -> PermuteLaunch {
    match shape.direction {
        Direction::In => permute_in(shape, limits),
        Direction::Out => permute_out(shape, limits),
    }
}

/// The kernel for a plan's runs, the width of a team, and the threads of a block. Fewer elements a thread make more
/// threads, with more records in flight each, which is what a few long runs need. Measured on an H100.
pub fn planned_out(shape: &Shape, runs: usize, limits: &Limits) -> (&'static str, usize, usize) {
    let (is_wide, run_length) = (shape.length >= WIDE_FROM, shape.count / runs);
    let (kernel, elements) = match runs * shape.length / limits.processors {
        ..4000 if run_length >= 6 => ("out_planned1", 1),
        4000.. if shape.length >= 512 || run_length == 1 => ("out_planned4", 4),
        10_000.. if is_wide => ("out_planned4", 4),
        _ => ("out_planned2", 2),
    };
    let width = shape.length.div_ceil(elements).next_multiple_of(if is_wide { 16 } else { 1 });
    // A team in one block shares an L1, so that it fetches a sector once, however the table scatters its reads.
    let is_whole_block = elements == 4 && width >= WIDE_FROM;
    (kernel, width, if is_whole_block { width.min(RESIDENT_THREADS) } else { PLANNED_THREADS as usize })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::Type;

    #[test]
    fn narrow_grouped_blocks_fill_the_device_in_whole_waves() {
        let limits = Limits { processors: 132, shared_bytes: 99 << 10 };
        let shape = Shape::new(Direction::Out, Type::F64, ("length", 600), ("count", 50_000)).unwrap();
        let launch = permute(&shape, &limits);
        // A multiprocessor has threads for six such blocks, and shared memory for four. These are two waves.
        assert_eq!((launch.threads(), launch.shared_bytes), (160, 10 << 10));
        assert_eq!(shape.count.div_ceil(launch.chunk).div_ceil(limits.processors), 8);
    }

    #[test]
    fn every_shape_keeps_to_what_the_kernels_assume() {
        let cards = [(40, 64 << 10), (80, 96 << 10), (132, 227 << 10)];
        for (processors, shared_bytes) in cards {
            for length in (1..2200).chain([6145, 65537, 1 << 24]) {
                for (count, real) in [(1, Type::F64), (1000, Type::F32), (90_000, Type::F64), (2_000_000, Type::F32)] {
                    for direction in [Direction::In, Direction::Out] {
                        let shape = Shape::new(direction, real, ("length", length), ("count", count)).unwrap();
                        let launch = permute(&shape, &Limits { processors, shared_bytes });
                        let elements = match launch.kernel {
                            "out_direct" => 1,
                            "in_wide4" | "out_grouped4" => 4,
                            _ => 3,
                        };
                        let slice = launch.team_width * elements;
                        assert!((launch.slices - 1) * slice < length && length <= launch.slices * slice, "{launch:?}");
                        assert!(launch.chunk <= launch.threads().min(PERMUTE_WINDOW as usize), "{launch:?}");
                        assert!(launch.threads() <= if launch.kernel == "in_narrow" { 256 } else { 1024 });
                        assert!(launch.shared_bytes + GROUPED_STATIC_BYTES <= shared_bytes);
                        assert_eq!(launch.sum_slots > 0, launch.kernel.starts_with("out_grouped"));
                    }
                }
            }
        }
    }
}
