//! Permutations on the host, with the same operations in the same order as the kernels.

use super::memory::{prefetch, slice};
use super::workers;
use crate::error::Result;
use crate::plan::fault::Mailbox;
use crate::plan::permute::{Direction, Permutation, Record, check_table};
use crate::types::Type;
use multiversion::multiversion;
use std::ops::{AddAssign, Mul, Range};

trait Real: Copy + Mul<Output = Self> + AddAssign + From<f32> {
    fn fma(self, factor: Self, addend: Self) -> Self;
}

impl Real for f32 {
    #[inline(always)]
    fn fma(self, factor: Self, addend: Self) -> Self {
        self.mul_add(factor, addend)
    }
}

impl Real for f64 {
    #[inline(always)]
    fn fma(self, factor: Self, addend: Self) -> Self {
        self.mul_add(factor, addend)
    }
}

trait Index: Copy + Into<u64> {}
impl Index for u16 {}
impl Index for u64 {}

/// Checks records, and remembers the tables that it has found in range.
struct Checker<'a> {
    batch: &'a Permutation,
    mailbox: &'a Mailbox,
    /// Their offsets, each in the slot that it hashes to. The length is a power of two.
    good_tables: Vec<usize>,
}

impl<'a> Checker<'a> {
    fn new(batch: &'a Permutation, mailbox: &'a Mailbox) -> Self {
        Self { batch, mailbox, good_tables: vec![usize::MAX; (2 * batch.shape.count).next_power_of_two().min(4096)] }
    }

    /// The record's `perm` and `scal`, unless it is to be skipped.
    #[inline(always)]
    fn tables<T, I: Index>(&mut self, number: usize, record: &Record) -> Option<(&'a [I], &'a [T])> {
        let Permutation { shape, tables: (tables, _), field_limits, .. } = self.batch;
        shape.check_record(field_limits, number, record).map_err(|fault| self.mailbox.post(fault)).ok()?;
        let perm = slice(tables + record[0], shape.length);
        let shift = self.good_tables.len().leading_zeros() + 1;
        let slot = &mut self.good_tables[record[0].wrapping_mul(0x9E37_79B9_7F4A_7C15) >> shift];
        if *slot != record[0] {
            check_table(perm).map_err(|fault| self.mailbox.post(fault)).ok()?;
            *slot = record[0];
        }
        Some((perm, slice(tables + record[1], shape.length)))
    }
}

/// The start of a vector; the hardware follows from there.
#[inline(always)]
fn prefetch_vector(address: usize, bytes: usize) {
    (0..bytes.min(1024)).step_by(64).for_each(|offset| prefetch(address.wrapping_add(offset)));
}

#[inline(always)]
fn gather<T: Real>(vector: usize, index: impl Index) -> T {
    // SAFETY: `Checker` has found the vector inside its array and every entry of the table below its length.
    unsafe { *(vector as *const T).add(index.into() as usize) }
}

#[inline(always)]
fn vector_mut<'a, T>(address: usize, length: usize) -> &'a mut [T] {
    // SAFETY: a checked record's vector. The caller's vectors in the buffer are distinct, and threads split the data
    // by address, so no other thread has it.
    unsafe { std::slice::from_raw_parts_mut(address as *mut T, length) }
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn permute_in<T: Real, I: Index>(batch: &Permutation, numbers: Range<usize>, mailbox: &Mailbox) {
    let (records, mut checker) = (slice::<Record>(batch.records.0, batch.shape.count), Checker::new(batch, mailbox));
    for number in numbers {
        let record = &records[number];
        if let Some(ahead) = records.get(number + 2) {
            prefetch_vector(batch.buffer.0.wrapping_add(ahead[2]), batch.shape.vector_bytes());
        }
        let Some((perm, scal)) = checker.tables::<T, I>(number, record) else { continue };
        let source = batch.data.0 + record[3] * size_of::<T>();
        for ((value, &index), &scale) in
            vector_mut(batch.buffer.0 + record[2], perm.len()).iter_mut().zip(perm).zip(scal)
        {
            *value = gather::<T>(source, index) * scale;
        }
    }
}

/// Does the part of every record that falls in `elements` of the data.
#[multiversion(targets("x86_64+avx2+fma"))]
fn permute_out<T: Real, I: Index>(batch: &Permutation, elements: Range<usize>, mailbox: &Mailbox) {
    const SLICE: usize = 2048;
    let (records, mut checker) = (slice::<Record>(batch.records.0, batch.shape.count), Checker::new(batch, mailbox));
    let scaling = batch.scaling.map(|(address, _)| slice::<T>(address, records.len()));
    let mut sums = vec![T::from(0.0); SLICE.min(batch.shape.length)];
    let mut next = 0;
    for run in records.chunk_by(|a, b| a[3] == b[3]) {
        let (first, target) = (next, run[0][3]);
        next += run.len();
        if target >= batch.field_limits[3] {
            checker.tables::<T, I>(first, &run[0]);
            continue;
        }
        let own = elements.start.saturating_sub(target)..elements.end.saturating_sub(target).min(batch.shape.length);
        for start in own.clone().step_by(SLICE) {
            let sums = &mut sums[..SLICE.min(own.end - start)];
            for (number, record) in (first..).zip(run) {
                if let Some(ahead) = records.get(number + 2) {
                    prefetch_vector(batch.buffer.0.wrapping_add(ahead[2]), batch.shape.vector_bytes());
                }
                let Some((perm, scal)) = checker.tables::<T, I>(number, record) else { continue };
                let (source, factor) = (batch.buffer.0 + record[2], scaling.map_or(T::from(1.0), |all| all[number]));
                for ((sum, &index), &scale) in sums.iter_mut().zip(&perm[start..]).zip(&scal[start..]) {
                    *sum = (gather::<T>(source, index) * factor).fma(scale, *sum);
                }
            }
            for (value, sum) in
                vector_mut::<T>(batch.data.0 + (target + start) * size_of::<T>(), sums.len()).iter_mut().zip(sums)
            {
                *value += std::mem::replace(sum, T::from(0.0));
            }
        }
    }
}

fn run<T: Real, I: Index>(batch: &Permutation, mailbox: &Mailbox) {
    let (count, work) = (batch.shape.count, 2 * batch.shape.count * batch.shape.vector_bytes());
    if batch.shape.direction == Direction::In {
        return workers::for_ranges(count, work, |numbers| permute_in::<T, I>(batch, numbers, mailbox));
    }
    // Threads split the data, not the records, which makes any order of records safe. A sample places the cuts.
    let threads = workers::threads_for(work);
    let records = slice::<Record>(batch.records.0, count);
    let samples = if threads == 1 { 0 } else { 16 * threads };
    let mut targets: Vec<usize> = (0..samples).map(|n| records[n * count / samples][3]).collect();
    targets.sort_unstable();
    let cut = |part: usize| if part == 0 { 0 } else { targets.get(16 * part).copied().unwrap_or(usize::MAX) };
    workers::for_each(threads, threads, |part| permute_out::<T, I>(batch, cut(part)..cut(part + 1), mailbox));
}

/// Fails if `permute` would skip a record of a caller's batch.
pub fn check(batch: &Permutation) -> Result {
    let (records, mailbox) = (slice::<Record>(batch.records.0, batch.shape.count), Mailbox::default());
    workers::for_ranges(records.len(), size_of_val(records), |numbers| {
        let mut checker = Checker::new(batch, &mailbox);
        numbers.for_each(|number| _ = checker.tables::<u8, u64>(number, &records[number]));
    });
    mailbox.take_fault().map_or(Ok(()), |fault| Err(fault.into()))
}

pub fn permute(batch: &Permutation, mailbox: &Mailbox) {
    match (batch.shape.real, batch.shape.index_bytes) {
        (Type::F32, 2) => run::<f32, u16>(batch, mailbox),
        (Type::F32, _) => run::<f32, u64>(batch, mailbox),
        (_, 2) => run::<f64, u16>(batch, mailbox),
        _ => run::<f64, u64>(batch, mailbox),
    }
}
