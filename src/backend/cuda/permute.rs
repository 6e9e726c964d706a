//! Launching the permutation kernels.

use super::kernels::Grid;
use super::params::PermuteParams;
use super::{Cuda, tuning};
use crate::error::Result;
use crate::plan::permute::Permutation;
use crate::types::{Stream, Type};

impl Cuda {
    pub(super) fn run_permutation(&self, batch: &Permutation, stream: Stream) -> Result {
        let (shape, launch) = (batch.shape, tuning::permute(&batch.shape, &self.limits));
        let params = PermuteParams {
            tables: self.device_address(batch.tables)?,
            records: self.device_address(batch.records)?,
            data: self.device_address(batch.data)?,
            buffer: self.device_address(batch.buffer)?,
            scaling: batch.scaling.map_or(Ok(0), |scaling| self.device_address(scaling))?,
            count: shape.count as u64,
            mailbox: self.mailbox_on_device,
            field_limits: batch.field_limits.map(|limit| limit as u64),
            length: shape.length as u32,
            team_width: launch.team_width as u32,
            teams: launch.teams as u32,
            slices: launch.slices as u32,
            chunk: launch.chunk as u32,
            sum_slots: launch.sum_slots as u32,
            lookahead: launch.lookahead as u32,
        };
        let types = match (shape.real, shape.index_bytes) {
            (Type::F32, 2) => "f32_compact",
            (Type::F32, _) => "f32",
            (_, 2) => "f64_compact",
            _ => "f64",
        };
        let blocks = shape.count.div_ceil(launch.chunk) * launch.slices;
        let grid = Grid { blocks, threads: launch.threads() as u32, shared_bytes: launch.shared_bytes };
        self.launch((launch.kernel, types), grid, &params, stream)
    }
}
