//! Launching the kernels in `kernels/batches.cuh`.

use super::Cuda;
use super::kernels::Grid;
use super::params::{BATCH_THREADS, BatchParams, INLINE_LIST_BYTES, InlineBatchParams};
use crate::backend::tables::{Shape, Tiles};
use crate::error::Result;
use crate::host::memory::slice;
use crate::request::batch::Bytes;
use crate::types::{Op, Space, Stream};

impl Cuda {
    pub(super) unsafe fn launch_table(&self, shape: &Shape, table: (usize, Space), stream: Stream) -> Result {
        let (kernel, op) = match shape.kind {
            Tiles::Bytes => ("bytes", Op::Assign),
            Tiles::ViewCopies => ("view_copies", Op::Assign),
            Tiles::Views(op) => ("views", op),
        };
        let batch = BatchParams { table: 0, tiles: 0, count: shape.tiles as u64, team_bits: shape.team.ilog2(), op };
        let blocks = (shape.tiles * shape.team).div_ceil(BATCH_THREADS as usize);
        let grid = Grid { blocks, threads: BATCH_THREADS, shared_bytes: 0 };
        if table.1 == Space::Pageable {
            let mut params = InlineBatchParams { batch, tiles: [0; INLINE_LIST_BYTES] };
            let tiles = slice(table.0, shape.tiles * size_of::<Bytes>());
            params.tiles[..tiles.len()].copy_from_slice(tiles);
            return self.launch(("batch", "bytes_inline"), grid, &params, stream);
        }
        let table = self.device_address(table)?;
        let params = BatchParams { table, tiles: table + 8 * shape.first_tile as u64, ..batch };
        self.launch(("batch", kernel), grid, &params, stream)
    }
}
