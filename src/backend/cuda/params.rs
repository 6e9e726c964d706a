//! The kernels' parameters. `build.rs` generates `params.h` from this file.

use crate::types::{Op, Pattern, Type};

pub const ROWS_THREADS: u32 = 256;
pub const WORD_UNITS_PER_THREAD: u32 = 4;
pub const SHIFTED_UNITS_PER_THREAD: u32 = 2;
pub const SHIFTED_EDGE_UNITS: u32 = 16;
/// Host lists up to this size, together, travel with the launch.
pub const INLINE_LIST_BYTES: usize = 2048;
/// The most records that a block holds at once.
pub const PERMUTE_WINDOW: u32 = 256;
pub const PLANNED_THREADS: u32 = 256;
pub const VIEW_THREADS: u32 = 256;
pub const PACK_BYTES: usize = 16;
/// The most units that a thread takes: packs or elements of 8 bytes and up, smaller elements, and elements of types that
/// are not known in advance.
pub const PACKED_UNITS: usize = 4;
pub const STRIDED_UNITS: usize = 8;
pub const GENERIC_UNITS: usize = 4;
/// The side of a tile of single elements. Those that fill a pack have half of it.
pub const TILE_SIDE: usize = 64;
/// The side, in threads, of a tile of squares, and the most elements on the side of a square.
pub const SQUARE_THREADS: usize = 16;
pub const SQUARE_LANES: usize = 8;
/// A band has at most this many threads and channels. A thread takes this many packs' worth of elements, up to the steps.
pub const BAND_THREADS: usize = 512;
pub const BAND_CHANNELS: usize = 32;
pub const BAND_PACKS: usize = 4;
pub const BAND_STEPS: usize = 16;
pub const VIEW_AXES: usize = 9;
pub const SUM_THREADS: u32 = 256;
/// See `request::sum_plan`. The levels include that of the rows.
pub const SUM_FAN_BITS: u32 = 5;
pub const SUM_LEVELS: usize = 6;
/// A warp sorts this many pairs by a digit of this many bits. The last pass has a shift that no digit has.
pub const SORT_TILE: u32 = 1024;
pub const DIGIT_BITS: u32 = 8;
pub const HEADS_PASS: u32 = 31;
pub const BATCH_THREADS: u32 = 256;
/// The words or elements that a thread of a batch takes at once.
pub const BATCH_UNITS: usize = GENERIC_UNITS;

/// See `request::rows::Side` and `List`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct SideParams {
    pub base: u64,
    pub pitch: u64,
    pub list: u64,
    pub limit: u64,
    /// Zero if there is no list.
    pub index_bytes: u16,
    pub guard_only: u16,
    pub fault: u32,
    /// What the sign of a 32-bit index is extended to, and the index of position 0.
    pub sign_bits: u32,
    pub origin: u16,
    pub skips_negative: u16,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct RowsParams {
    pub target: SideParams,
    pub source: SideParams,
    pub source_group: u64,
    /// If not null, the row to copy at each position; negative for none.
    pub order: u64,
    pub rows: u64,
    pub first_row: u64,
    pub row_bytes: u64,
    /// Units in a row, and `u64::MAX / units`.
    pub units: u64,
    pub units_reciprocal: u64,
    /// See `FillUnit`.
    pub alignment: u64,
    pub faults: u64,
    /// What a null source reads as, four bytes at a time.
    pub fill: u32,
}

#[repr(C)]
pub struct InlineRowsParams {
    pub copy: RowsParams,
    pub lists: [u8; INLINE_LIST_BYTES],
}

#[repr(C)]
pub struct ClaimParams {
    pub copy: RowsParams,
    pub table: u64,
    pub winners: u64,
    pub hash_bits: u32,
}

#[repr(C)]
pub struct PermuteParams {
    pub tables: u64,
    pub records: u64,
    pub data: u64,
    pub buffer: u64,
    pub scaling: u64,
    pub count: u64,
    pub faults: u64,
    pub field_limits: [u64; 4],
    pub length: u32,
    pub team_width: u32,
    pub teams: u32,
    pub slices: u32,
    pub chunk: u32,
    pub sum_slots: u32,
    /// How many records ahead to prefetch.
    pub lookahead: u32,
}

/// See `request::permute_plan`.
#[repr(C)]
pub struct PlannedParams {
    pub tables: u64,
    pub records: u64,
    pub runs: u64,
    pub scaling: u64,
    pub data: u64,
    pub buffer: u64,
    pub run_count: u64,
    /// `u64::MAX / team_width`.
    pub width_reciprocal: u64,
    pub team_width: u32,
    pub length: u32,
}

/// See `request::nest::Position`. The offsets wrap.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PositionParams {
    pub target: u32,
    pub source: u32,
    pub index: u64,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct AxisParams {
    pub extent: u32,
    /// For `n` below 2^31, `n / extent` is `((n * multiplier >> 32) + n) >> shift`.
    pub multiplier: u32,
    pub shift: u32,
    pub step: PositionParams,
}

/// The multiplier and the shift of an `AxisParams`.
pub(crate) fn divider(extent: usize) -> (u32, u32) {
    let power = extent.next_power_of_two();
    (if power == extent { 0 } else { ((power - extent) << 32) / extent } as u32 + 1, power.ilog2())
}

/// See `request::elementwise::Elementwise`.
#[repr(C)]
pub struct ViewParams {
    pub op: Op,
    pub pattern: Pattern,
    pub target_type: Type,
    pub source_type: Type,
    /// The nest's units, which are elements, packs or tiles, and how many of them a block takes.
    pub count: u32,
    pub block_units: u32,
    pub rank: u32,
    /// Each side's lowest address, which its offsets count from.
    pub target: u64,
    pub source: u64,
    pub origin: PositionParams,
    /// How far the index moves between the elements of a pack.
    pub lane_index_step: u64,
    pub key: u64,
    /// A fill's terms, or a comparison's absolute and relative tolerance.
    pub terms: [[u64; 2]; 3],
    pub tally: u64,
    pub faults: u64,
    /// The first two axes before they were cut into tiles, and a tile's elements along each.
    pub tiled: [AxisParams; 2],
    pub tile_sides: [u32; 2],
    pub axes: [AxisParams; VIEW_AXES],
}

/// See `backend::tables`.
#[repr(C)]
pub struct BatchParams {
    pub table: u64,
    pub tiles: u64,
    pub count: u64,
    pub team_bits: u32,
    pub op: Op,
}

/// For a table of `Tiles::Bytes` that travels with the launch.
#[repr(C)]
pub struct InlineBatchParams {
    pub batch: BatchParams,
    pub tiles: [u8; INLINE_LIST_BYTES],
}

/// Some elements of a chain: the word of the table at which its first link is, and the number of the first element.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ChainTile {
    pub link: u32,
    pub first: u32,
}

/// One piece of a batch of views. Its `rank` axes follow it, from the innermost, and then the chain's next link.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Link {
    pub target: u64,
    pub source: u64,
    pub count: u32,
    pub rank: u16,
    pub has_next: u16,
    pub target_type: u32,
    pub source_type: u32,
}

/// As `AxisParams`, with each side's step in bytes.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct LinkAxis {
    pub extent: u32,
    pub multiplier: u32,
    pub target: i64,
    pub source: i64,
}

#[repr(C)]
pub struct AtomicSumParams {
    pub sum: RowsParams,
    /// A tile is shared by 2 to this power of warps, which take its rounds in turn.
    pub warp_bits: u32,
}

/// See `request::sum_plan::PlannedSum`.
#[repr(C)]
pub struct SumParams {
    pub target: u64,
    pub source: u64,
    pub pairs: u64,
    pub heads: u64,
    pub partials: [u64; SUM_LEVELS],
    /// Units in a row, and `u64::MAX / units`.
    pub units: u64,
    pub units_reciprocal: u64,
    /// The launch makes `count` partial sums of `level`, or at level 0 the sums of `count` runs.
    pub count: u32,
    pub level: u32,
    pub levels: u32,
}

/// See `request::groups::Grouping`.
#[repr(C)]
pub struct GroupParams {
    pub copy: RowsParams,
    /// The pairs before and after a pass.
    pub from: u64,
    pub to: u64,
    /// For each digit, and for each digit and tile.
    pub totals: u64,
    pub counts: u64,
    pub found: u64,
    pub pairs: u32,
    pub tiles: u32,
    pub no_target: u32,
    pub shift: u32,
    pub keeps_all: u32,
}
