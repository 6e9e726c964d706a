// The kernels for batches and 3D copies. The module is small, so that it can be loaded ahead of need.
#include "../batches.cuh"
#include "entry_point.cuh"

KERNEL(batch_bytes, BATCH_THREADS, 4, BatchParams, copy_tiles(p, p.tiles))
KERNEL(batch_bytes_inline, BATCH_THREADS, 4, InlineBatchParams, copy_tiles(p.batch, reinterpret_cast<u64>(p.tiles)))
KERNEL(batch_view_copies, BATCH_THREADS, 4, BatchParams, apply_tiles<true>(p))
KERNEL(batch_views, BATCH_THREADS, 3, BatchParams, apply_tiles<false>(p))

VIEW_ROWS(copy_u8, Assign<u8>)
VIEW_ROWS(copy_u16, Assign<u16>)
VIEW_ROWS(copy_u32, Assign<u32>)
VIEW_ROWS(copy_u64, Assign<u64>)
