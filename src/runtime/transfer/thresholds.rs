//! Every size at which the runtime changes its ways. Measured on an H200 with PCIe 5 and 16 Xeon cores.

use std::ops::{Range, RangeInclusive};

/// A shorter copy within the device ends sooner as a kernel.
pub const ENGINE_DEVICE_BYTES: usize = 32 << 20;
/// Zeroing this much ends sooner as a kernel, which starts while the one before it drains.
pub const KERNEL_ZERO_BYTES: RangeInclusive<usize> = 12 << 20..=64 << 20;
/// Across the link, the engines win with rows this long, or with this few.
pub const ENGINE_ROW_BYTES: usize = 512;
pub const ENGINE_ROWS: usize = 1024;
/// They also win a 3D copy of such rows whose slices are this large. Within the device, only if a kernel would take bytes.
pub const ENGINE_SLICE_BYTES: usize = 64 << 10;
/// Under this total, a kernel that reaches across the link beats a transfer followed by a kernel.
pub const SCRATCH_FROM_BYTES: usize = 1 << 20;
/// Scratch for a long copy is reused in parts of this size: on the device, and pinned.
pub const SCRATCH_BYTES: usize = 64 << 20;
pub const PACKED_BYTES: usize = 4 << 20;
/// Below this, waking threads for a pageable copy costs more than it gains.
pub const PIPELINE_BYTES: usize = 512 << 10;
/// With more rows of pageable memory, packing them and launching a kernel beats the driver.
pub const DRIVER_ROWS: usize = 64;
/// This many threads spread rows up to this long over pinned memory faster than the link does, from this total.
pub const UNPACK_THREADS: usize = 4;
pub const UNPACK_ROW_BYTES: usize = 32;
pub const UNPACK_BYTES: usize = 1 << 20;

/// With this many threads, a download gains more from a leader that notices each batch at once than from its help.
pub const LEADER_RESTS_FROM: usize = 8;

/// This many threads pack an upload faster than the link takes it, even into the shared cache.
pub const AHEAD_OF_LINK_FROM: usize = 16;

/// The bytes of a pipeline's piece, the pieces of a batch, and the helpers to invite. Small pieces start the link early,
/// and large batches keep it full. A download gains nothing from more than a dozen threads.
pub fn pipeline_shape(bytes: usize, is_upload: bool) -> [usize; 3] {
    let (pieces, least_bytes, batches, most_bytes, helpers) =
        if is_upload { (1024, 32 << 10, 8, 2 << 20, 15) } else { (64, 64 << 10, 4, 4 << 20, 11) };
    let piece_bytes = (bytes / pieces).next_power_of_two().clamp(least_bytes, 256 << 10);
    let batch = (bytes / batches).next_power_of_two().clamp(256 << 10, most_bytes) / piece_bytes;
    [piece_bytes, batch, (bytes / (2 * least_bytes)).min(helpers)]
}

/// The host finds repeats in this many rows sooner than the device's two extra launches.
pub const HOST_CHECK_ROWS: usize = 4096;
/// From this many rows, a plan is made sooner on the device than from a download of its lists.
pub const DEVICE_PLAN_ROWS: usize = 4096;
/// A kernel may read an index once for each warp of its row, so only copies up to this size read lists across the link.
pub const PINNED_LIST_COPY_BYTES: usize = 1 << 20;
/// A longer list goes to the device as any pageable memory does.
pub const LIST_SNAPSHOT_BYTES: usize = 1 << 20;
/// From here, the link's slow reading of lines that a core holds costs more than writing them to memory.
pub const LIST_PAST_CACHE_BYTES: usize = 32 << 10;

/// From here, the override pins a mapping of its own sooner than the driver allocates a block.
pub const MAPPED_BLOCK_BYTES: usize = 4 << 20;
/// A piece of a batch this large takes far longer than a launch, and gets its single call's route.
pub const LONE_PIECE_BYTES: usize = ENGINE_DEVICE_BYTES;
pub const LONE_PAGEABLE_BYTES: usize = 8 << 20;
/// Across the link, the engines gain more on a plain copy this large than a call of its own costs.
pub const LONE_PINNED_BYTES: usize = 2 << 20;
/// On the host, shorter pieces are copied sooner than they are found to be independent.
pub const SHARED_PIECE_BYTES: usize = 256;

/// Under this, uploading a tensor ends sooner than filling it with a kernel does.
pub const DEVICE_FILL_BYTES: usize = 32 << 10;
/// A new block is seldom in the cache, and then the link zeroes it sooner than one thread does, or several wake.
pub const ZEROED_ACROSS_LINK: Range<usize> = 32 << 10..4 << 20;

/// A tensor is computed and uploaded in parts of this size. Each wakes the workers again, which takes about 100 us, and
/// the last one's upload overlaps nothing. Without workers, a part only has to repay its call to the driver.
pub fn tensor_part_bytes(bytes: usize, has_workers: bool) -> usize {
    (bytes / 8).max(if has_workers { 8 << 20 } else { 128 << 10 })
}
