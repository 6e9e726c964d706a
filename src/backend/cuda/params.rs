//! The kernels' parameters. `build.rs` generates `params.h` from this file.

pub const ROWS_THREADS: u32 = 256;
pub const WORD_UNITS_PER_THREAD: u32 = 4;
pub const SHIFTED_UNITS_PER_THREAD: u32 = 2;
pub const SHIFTED_EDGE_UNITS: u32 = 16;
/// Host lists up to this size, together, travel with the launch.
pub const INLINE_LIST_BYTES: usize = 2048;
/// The most records that a block holds at once.
pub const PERMUTE_WINDOW: u32 = 256;

/// See `plan::rows::Side` and `List`.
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
    pub mailbox: u64,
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
    pub mailbox: u64,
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
