//! Row copies: by the copy engines, or by the kernels in `kernels/rows.cuh`.

use super::Cuda;
use super::driver::{cu, cu_raw, outcome, raw_stream};
use super::kernels::Grid;
use super::params::*;
use super::tuning::{self, RowUnits};
use crate::backend::Outcome;
use crate::error::Result;
use crate::host::memory::slice;
use crate::request::image::{Corner, RectangleCopy};
use crate::request::rows::{BoxCopy, Claims, RowCopy, Side};
use crate::types::{Order, Space, Stream};
use cudarc::driver::sys::{self, CUmemorytype::*};
use std::ptr::null_mut;

fn grid(items: usize, per_thread: u32) -> Grid {
    Grid { blocks: items.div_ceil((ROWS_THREADS * per_thread) as usize), threads: ROWS_THREADS, shared_bytes: 0 }
}

fn row_grid(rows: usize, units: &RowUnits) -> Grid {
    grid(rows * units.units, units.per_thread)
}

fn memory_type(space: Space) -> sys::CUmemorytype {
    if space == Space::Device { CU_MEMORYTYPE_UNIFIED } else { CU_MEMORYTYPE_HOST }
}

pub unsafe fn copy_rectangle(copy: &RectangleCopy, stream: Stream) -> Result<Outcome> {
    let fields = |corner| match corner {
        Corner::Linear { address, pitch, space } => (memory_type(space), address, null_mut(), pitch, 0, 0),
        Corner::Image { handle, x_bytes, y, .. } => (CU_MEMORYTYPE_ARRAY, 0, handle as sys::CUarray, 0, x_bytes, y),
    };
    let (to, from) = (fields(copy.target), fields(copy.source));
    let description = sys::CUDA_MEMCPY2D {
        dstMemoryType: to.0,
        dstHost: to.1 as _,
        dstDevice: to.1 as u64,
        dstArray: to.2,
        dstPitch: to.3,
        dstXInBytes: to.4,
        dstY: to.5,
        srcMemoryType: from.0,
        srcHost: from.1 as _,
        srcDevice: from.1 as u64,
        srcArray: from.2,
        srcPitch: from.3,
        srcXInBytes: from.4,
        srcY: from.5,
        WidthInBytes: copy.row_bytes,
        Height: copy.rows,
    };
    outcome(cu_raw!(cuMemcpy2DAsync_v2(&description, raw_stream(stream))), "cuMemcpy2DAsync")
}

pub unsafe fn copy_box(copy: &BoxCopy, [to_height, from_height]: [usize; 2], stream: Stream) -> Result<Outcome> {
    let RowCopy { target, source, row_bytes, rows, .. } = copy.first;
    let description = sys::CUDA_MEMCPY3D {
        dstMemoryType: memory_type(target.space),
        dstHost: target.base as _,
        dstDevice: target.base as u64,
        dstArray: null_mut(),
        dstPitch: target.pitch,
        dstHeight: to_height,
        dstXInBytes: 0,
        dstY: 0,
        dstZ: 0,
        dstLOD: 0,
        srcMemoryType: memory_type(source.space),
        srcHost: source.base as _,
        srcDevice: source.base as u64,
        srcArray: null_mut(),
        srcPitch: source.pitch,
        srcHeight: from_height,
        srcXInBytes: 0,
        srcY: 0,
        srcZ: 0,
        srcLOD: 0,
        reserved0: null_mut(),
        reserved1: null_mut(),
        WidthInBytes: row_bytes,
        Height: rows,
        Depth: copy.slices,
    };
    outcome(cu_raw!(cuMemcpy3DAsync_v2(&description, raw_stream(stream))), "cuMemcpy3DAsync")
}

impl Cuda {
    pub(super) unsafe fn run_by_driver(&self, copy: &RowCopy, order: Order) -> Result<Outcome> {
        let (RowCopy { target, source, row_bytes: bytes, rows, fill, .. }, stream) = (*copy, order.stream());
        let (to, from, handle) = (target.base as u64, source.base as u64, raw_stream(stream));
        if source.is_zeros() {
            let to = self.device_address((target.base, target.space))?;
            return match rows {
                1 => outcome(cu_raw!(cuMemsetD8Async(to, fill, bytes, handle)), "cuMemsetD8Async"),
                _ => outcome(
                    cu_raw!(cuMemsetD2D8Async(to, target.pitch, fill, bytes, rows, handle)),
                    "cuMemsetD2D8Async",
                ),
            };
        }
        if rows > 1 {
            let rectangle = RectangleCopy { target: target.corner(), source: source.corner(), row_bytes: bytes, rows };
            return copy_rectangle(&rectangle, stream);
        }
        match (order, stream) {
            (Order::Blocking, Stream::PER_THREAD) => {
                outcome(cu_raw!(cuMemcpy as cuMemcpy_ptds(to, from, bytes)), "cuMemcpy")
            }
            (Order::Blocking, _) => outcome(cu_raw!(cuMemcpy(to, from, bytes)), "cuMemcpy"),
            _ => outcome(cu_raw!(cuMemcpyAsync(to, from, bytes, handle)), "cuMemcpyAsync"),
        }
    }

    fn side_params(&self, side: &Side) -> Result<SideParams> {
        let base = self.device_address((side.base, side.space))?;
        let strided = SideParams { base, pitch: side.pitch as u64, ..SideParams::default() };
        let Some(list) = side.list else { return Ok(strided) };
        Ok(SideParams {
            list: self.device_address((list.address, list.space))?,
            limit: list.limit as u64,
            index_bytes: list.index_bytes as u16,
            guard_only: list.guard_only.into(),
            fault: list.fault_kind(),
            sign_bits: if list.counting.is_unsigned { 0 } else { u32::MAX },
            origin: list.counting.is_one_based.into(),
            skips_negative: list.counting.skips_negative.into(),
            ..strided
        })
    }

    pub(super) fn rows_params(
        &self,
        copy: &RowCopy,
        &RowUnits { units, alignment, .. }: &RowUnits,
    ) -> Result<RowsParams> {
        Ok(RowsParams {
            target: self.side_params(&copy.target)?,
            source: self.side_params(&copy.source)?,
            source_group: copy.source.list.map_or(0, |list| list.group as u64),
            order: 0,
            rows: copy.rows as u64,
            first_row: copy.first_row as u64,
            row_bytes: copy.row_bytes as u64,
            units: units as u64,
            units_reciprocal: u64::MAX / units as u64,
            alignment: alignment as u64,
            fill: u32::from_ne_bytes([copy.fill; 4]),
            faults: self.faults_on_device,
        })
    }

    pub(super) unsafe fn run_rows(&self, copy: &RowCopy, stream: Stream) -> Result {
        let units = &tuning::row_units(copy);
        let params = self.rows_params(copy, units)?;
        if let Some(family) = tuning::link_family(copy) {
            // One more thread, for a host side that starts within a word.
            let threads = copy.bytes().div_ceil(16) + 1;
            return self.launch((family, units.kernel), grid(threads, 1), &params, stream);
        }
        let inline = [copy.target.list, copy.source.list].map(|list| list.filter(|list| list.space == Space::Pageable));
        if inline == [None, None] {
            let kernel = (tuning::row_family(&params), units.kernel);
            return self.launch(kernel, row_grid(copy.rows, units), &params, stream);
        }
        let mut params = InlineRowsParams { copy: params, lists: [0; INLINE_LIST_BYTES] };
        let mut offset = 0;
        for (list, side) in inline.iter().zip([&mut params.copy.target, &mut params.copy.source]) {
            if let Some(list) = list {
                let bytes = slice(list.address, copy.rows * list.index_bytes);
                params.lists[offset..][..bytes.len()].copy_from_slice(bytes);
                side.list = offset as u64;
                offset += bytes.len();
            }
        }
        self.launch(("rows_inline", units.kernel), row_grid(copy.rows, units), &params, stream)
    }

    pub(super) unsafe fn run_last_rows(
        &self,
        copy: &RowCopy,
        claims: Claims,
        scratch: usize,
        stream: Stream,
    ) -> Result {
        let (table, winners) = (scratch as u64, (scratch + 4 * claims.slots) as u64);
        let units = &tuning::row_units(copy);
        let params = ClaimParams { copy: self.rows_params(copy, units)?, table, winners, hash_bits: claims.hash_bits };
        cu!(cuMemsetD32Async(table, u32::MAX, claims.slots, raw_stream(stream)))?;
        self.launch(("claims", "claim"), grid(copy.rows, 1), &params, stream)?;
        if claims.slots == 0 {
            // The target has no blocks, so that kernel has refused every index.
            return Ok(());
        }
        let winning_rows = if claims.hash_bits == 0 {
            // The table lists the rows by target, which also turns the scatter into a gather.
            let target = SideParams { index_bytes: 0, ..params.copy.target };
            let by_target = RowsParams { target, rows: claims.slots as u64, ..params.copy };
            let listed = SideParams { list: table, index_bytes: 4, limit: copy.rows as u64, ..params.copy.source };
            match copy.source.list {
                Some(_) => RowsParams { order: table, ..by_target },
                None => RowsParams { source: listed, ..by_target },
            }
        } else {
            self.launch(("claims", "winners"), grid(copy.rows, 1), &params, stream)?;
            RowsParams { order: winners, ..params.copy }
        };
        let kernel = (tuning::row_family(&winning_rows), units.kernel);
        self.launch(kernel, row_grid(winning_rows.rows as usize, units), &winning_rows, stream)
    }
}
