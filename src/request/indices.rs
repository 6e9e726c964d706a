//! Index lists that the host can read: their range, their repeats, and the rows that take effect.

use super::fault::Fault;
use super::rows::{List, RowCopy};
use crate::error::Result;
use crate::host::vec::{grow, try_vec};
use multiversion::multiversion;
use rustc_hash::FxHashSet;
use std::ops::Range;

#[derive(Clone, Copy)]
pub enum Indices<'a> {
    Narrow(&'a [i32]),
    Wide(&'a [i64]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Summary {
    pub min: i64,
    pub max: i64,
    /// Strictly, so no index is repeated.
    pub ascending: bool,
}

impl Summary {
    pub const EMPTY: Self = Self { min: i64::MAX, max: i64::MIN, ascending: true };

    pub fn merge(self, other: Self) -> Self {
        let ascending = self.ascending && other.ascending;
        Self { min: self.min.min(other.min), max: self.max.max(other.max), ascending }
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn summarize<T: Copy + Ord + Into<i64>>(indices: &[T]) -> Summary {
    let (mut min, mut max, mut ascending) = (indices[0], indices[0], true);
    for (&before, &index) in indices.iter().zip(&indices[1..]) {
        (min, max, ascending) = (min.min(index), max.max(index), ascending & (before < index));
    }
    Summary { min: min.into(), max: max.into(), ascending }
}

impl Indices<'_> {
    /// Negative indices come out above every limit.
    #[inline]
    pub fn get(&self, row: usize) -> usize {
        match self {
            Self::Narrow(indices) => indices[row] as usize,
            Self::Wide(indices) => indices[row] as usize,
        }
    }

    /// Of rows `rows` and the one before, so that the summaries of consecutive ranges merge.
    pub fn summary(&self, rows: Range<usize>) -> Summary {
        let rows = rows.start.saturating_sub(1)..rows.end;
        match self {
            Self::Narrow(indices) => summarize(&indices[rows]),
            Self::Wide(indices) => summarize(&indices[rows]),
        }
    }

    pub fn first_fault(&self, list: &List, rows: usize) -> Option<Fault> {
        (0..rows).find_map(|row| list.position(row, self.get(row)).err().flatten())
    }

    /// For a list with padding or large unsigned indices: the positions that it spans, and whether it skips no row.
    pub fn span(&self, list: &List, rows: usize) -> (Range<usize>, bool) {
        let positions = (0..rows).filter_map(|row| list.index(row, self.get(row)).ok());
        let widen = |(low, high, count): (usize, usize, usize), at: usize| (low.min(at), high.max(at), count + 1);
        let (low, high, count) = positions.fold((usize::MAX, 0, 0), widen);
        (low.min(high)..high + 1, count == rows)
    }

    /// Whether any index is in both lists. All are under `limit`.
    pub fn meets(&self, other: Self, rows: usize, limit: usize) -> Result<bool> {
        let mut seen = Seen::new(rows, limit)?;
        (0..rows).for_each(|row| _ = seen.insert(self.get(row)));
        Ok((0..rows).any(|row| seen.contains(other.get(row))))
    }

    pub fn has_repeats(&self, list: &List, rows: usize) -> Result<bool> {
        let mut seen = Seen::new(rows, list.limit)?;
        Ok(!(0..rows).filter_map(|row| list.index(row, self.get(row)).ok()).all(|index| seen.insert(index)))
    }
}

/// Whether the source of any of `count` rows shares a byte with the target of any. `row` gives those two
/// addresses, unless the row is skipped.
/// The targets lie in `span`, at multiples of `unit` from its start, and `row_bytes` is one too.
pub fn rows_meet(
    row: impl Fn(usize) -> Option<[usize; 2]>,
    count: usize,
    span: Range<usize>,
    row_bytes: usize,
    unit: usize,
) -> Result<bool> {
    let mut written = Seen::new(count * (row_bytes / unit), span.len().div_ceil(unit))?;
    let units = |address: usize| {
        let [start, end] = [address, address + row_bytes].map(|edge| edge.clamp(span.start, span.end) - span.start);
        let first = start / unit;
        first..first + if end - start == unit && first * unit == start { 1 } else { end.div_ceil(unit) - first }
    };
    for number in 0..count {
        if let Some([target, _]) = row(number) {
            units(target).for_each(|position| _ = written.insert(position));
        }
    }
    let is_written = |source| source < span.end && units(source).any(|position| written.contains(position));
    Ok((0..count).any(|number| row(number).is_some_and(|[_, source]| is_written(source))))
}

enum Seen {
    Dense(Vec<u64>),
    Sparse(FxHashSet<usize>),
}

impl Seen {
    fn new(count: usize, limit: usize) -> Result<Self> {
        if limit / 512 <= count {
            return Ok(Self::Dense(try_vec(0, limit.div_ceil(64))?));
        }
        let mut set = FxHashSet::default();
        grow(|| set.try_reserve(count))?;
        Ok(Self::Sparse(set))
    }

    fn contains(&self, position: usize) -> bool {
        match self {
            Self::Dense(words) => words[position / 64] >> (position % 64) & 1 == 1,
            Self::Sparse(set) => set.contains(&position),
        }
    }

    /// True if `position` is new.
    #[inline]
    fn insert(&mut self, position: usize) -> bool {
        match self {
            Self::Dense(words) => {
                let (word, bit) = (&mut words[position / 64], 1 << (position % 64));
                std::mem::replace(word, *word | bit) & bit == 0
            }
            Self::Sparse(set) => set.insert(position),
        }
    }
}

/// The rows of a copy that take effect: both indices in range, and the last to name their target.
pub struct Moves {
    pub targets: Vec<i64>,
    pub sources: Vec<i64>,
    /// The first skip that is an error.
    pub fault: Option<Fault>,
}

impl Moves {
    /// `targets` and `sources` are the contents of the copy's lists.
    pub fn of(copy: &RowCopy, targets: Option<Indices>, sources: Option<Indices>) -> Result<Self> {
        let position = |list: Option<List>, indices: Option<Indices>, row| match list.zip(indices) {
            Some((list, indices)) => list.position(row, indices.get(row)),
            None => Ok(row),
        };
        let repeated = copy.target.list.filter(|_| copy.repeats);
        let mut seen = repeated.map(|list| Seen::new(copy.rows, list.limit)).transpose()?;
        let mut moves = Self { targets: try_vec(0, copy.rows)?, sources: try_vec(0, copy.rows)?, fault: None };
        let mut first = copy.rows;
        for row in (0..copy.rows).rev() {
            match (position(copy.source.list, sources, row), position(copy.target.list, targets, row)) {
                (Ok(source), Ok(target)) if seen.as_mut().is_none_or(|seen| seen.insert(target)) => {
                    first -= 1;
                    (moves.targets[first], moves.sources[first]) = (target as i64, source as i64);
                }
                (Err(fault), _) | (_, Err(fault)) => moves.fault = fault.or(moves.fault),
                _ => {}
            }
        }
        moves.targets.drain(..first);
        moves.sources.drain(..first);
        Ok(moves)
    }
}
