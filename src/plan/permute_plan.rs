//! A permutation batch prepared for many runs: checked, in data order, with its own compact and shared tables.
//!
//! Real batches name hundreds of tables that hold a handful of different permutations. Stored once, with 16-bit
//! entries, those stay in L1.

use super::Operand;
use super::permute::{Array, Direction, Permutation, Record, Shape, check_table};
use crate::error::Result;
use crate::types::Space;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

pub struct PermutePlan {
    shape: Shape,
    /// Offsets in the storage, which starts with the tables.
    records: usize,
    scaling: Option<usize>,
    data_bytes: usize,
    buffer_bytes: usize,
}

#[derive(Default)]
struct Tables {
    storage: Vec<u8>,
    by_content: FxHashMap<Vec<u8>, usize>,
}

impl Tables {
    fn append(&mut self, bytes: &[u8]) -> Result<usize> {
        let offset = self.storage.len().next_multiple_of(128);
        self.storage.try_reserve(bytes.len() + 128)?;
        self.storage.resize(offset, 0);
        self.storage.extend_from_slice(bytes);
        Ok(offset)
    }

    fn share(&mut self, bytes: Vec<u8>) -> Result<usize> {
        if let Some(&offset) = self.by_content.get(&bytes) {
            return Ok(offset);
        }
        let offset = self.append(&bytes)?;
        self.by_content.insert(bytes, offset);
        Ok(offset)
    }
}

/// The values of one field, in order, each with room for its new offset.
fn distinct(records: &[Record], field: usize) -> BTreeMap<usize, usize> {
    let values: FxHashSet<usize> = records.iter().map(|record| record[field]).collect();
    values.into_iter().map(|value| (value, 0)).collect()
}

impl PermutePlan {
    /// Returns the plan and its storage. `read(offset, bytes)` fetches part of the caller's tables.
    pub fn new(
        shape: Shape,
        limits: &Record,
        records: &[Record],
        scaling: Option<&[u8]>,
        read: impl Fn(usize, usize) -> Result<Vec<u8>>,
    ) -> Result<(Self, Vec<u8>)> {
        records.iter().enumerate().try_for_each(|(number, record)| shape.check_record(limits, number, record))?;
        let index_bytes = if shape.length <= 1 << 16 { 2 } else { 8 };
        // A stable sort makes each target one run, and keeps the order of its sum.
        let mut order: Vec<usize> = (0..records.len()).collect();
        order.sort_by_key(|&number| records[number][3]);

        let mut tables = Tables::default();
        let (mut perms, mut scals) = (distinct(records, 0), distinct(records, 1));
        for (&offset, moved) in &mut perms {
            let bytes = read(offset, 8 * shape.length)?;
            let entries: Vec<u64> = bytes.as_chunks().0.iter().map(|&entry| u64::from_ne_bytes(entry)).collect();
            check_table(&entries)?;
            let compact = || entries.iter().flat_map(|&entry| (entry as u16).to_ne_bytes()).collect();
            *moved = tables.share(if index_bytes == 2 { compact() } else { bytes })?;
        }
        let mut contents = Tables::default();
        // Sums are only grouped by table where that keeps their order, so their scales stay apart and in order.
        let shares = shape.direction == Direction::In;
        for (&offset, moved) in &mut scals {
            let bytes = read(offset, shape.vector_bytes())?;
            *moved = if shares { contents.share(bytes) } else { contents.append(&bytes) }?;
        }
        // The kernels group records by the offset of their scales, so each pair of tables has its own copy of those.
        let mut pairs: BTreeMap<_, _> = records
            .iter()
            .map(|record| (scals[&record[1]], perms[&record[0]]))
            .collect::<FxHashSet<_>>()
            .into_iter()
            .map(|pair| (pair, 0))
            .collect();
        for (&(scal, _), moved) in &mut pairs {
            *moved = tables.append(&contents.storage[scal..][..shape.vector_bytes()])?;
        }
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size_of_val(records))?;
        for [perm, scal, buffer, data] in order.iter().map(|&number| records[number]) {
            bytes.extend_from_slice(
                [perms[&perm], pairs[&(scals[&scal], perms[&perm])], buffer, data]
                    .map(usize::to_ne_bytes)
                    .as_flattened(),
            );
        }

        let real = shape.real.bytes();
        let reorder = |factors: &[u8]| {
            order.iter().flat_map(|&number| &factors[number * real..][..real]).copied().collect::<Vec<_>>()
        };
        let reach = |field: usize| records.iter().map(|record| record[field]).max().unwrap_or(0);
        let plan = Self {
            shape: Shape { index_bytes, ..shape },
            records: tables.append(&bytes)?,
            scaling: scaling.map(|factors| tables.append(&reorder(factors))).transpose()?,
            data_bytes: reach(3) * real + shape.vector_bytes(),
            buffer_bytes: reach(2) + shape.vector_bytes(),
        };
        Ok((plan, tables.storage))
    }

    /// How many bytes of the target and of the source it spans.
    pub fn reach(&self) -> [usize; 2] {
        let Self { data_bytes: data, buffer_bytes: buffer, .. } = *self;
        if self.direction() == Direction::In { [buffer, data] } else { [data, buffer] }
    }

    pub fn direction(&self) -> Direction {
        self.shape.direction
    }

    /// `storage` is where the plan's storage is.
    pub fn bind(&self, data: Operand, buffer: Operand, storage: (usize, Space)) -> Result<Permutation> {
        let part = |offset| Operand::new("the plan", storage.0 + offset, storage.1);
        let (data, buffer) = (Array(data, Some(self.data_bytes)), Array(buffer, Some(self.buffer_bytes)));
        let tables = Array(part(0), Some(self.records));
        Permutation::new(self.shape, tables, part(self.records), self.scaling.map(part), data, buffer)
    }
}
