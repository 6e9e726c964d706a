//! The routes of a batch's independent pieces: one launch, or one pass through staging for those with a pageable side.

use super::kernel::snapshot;
use super::pipeline::{self, Pass};
use super::thresholds::{PINNED_LIST_COPY_BYTES, PIPELINE_BYTES, SCRATCH_BYTES};
use super::{enqueue, facts};
use crate::backend::Outcome;
use crate::backend::tables::Table;
use crate::error::Result;
use crate::host::vec::try_collect;
use crate::request::batch::{Bytes, Piece, SOURCE, TARGET, Views};
use crate::request::rows::RowCopy;
use crate::runtime::queue::Queue;
use crate::types::Space;

pub trait Tabled: Piece {
    fn table(pieces: impl ExactSizeIterator<Item = Self> + Clone) -> Result<Table>;

    /// The piece, if it is one whose every part can be copied by itself.
    fn as_bytes(&self) -> Option<Bytes> {
        None
    }
}

impl Tabled for Bytes {
    fn table(pieces: impl ExactSizeIterator<Item = Self> + Clone) -> Result<Table> {
        Table::of_bytes(pieces)
    }

    fn as_bytes(&self) -> Option<Bytes> {
        Some(*self)
    }
}

impl Tabled for Views {
    fn table(pieces: impl ExactSizeIterator<Item = Self> + Clone) -> Result<Table> {
        Table::of_views(pieces)
    }
}

/// The pieces have the addresses that kernels use.
pub unsafe fn launch(queue: &Queue, Table { shape, words }: &Table) -> Result {
    let (mut staged, mut table) = (Vec::new(), (words.as_ptr() as usize, Space::Pageable));
    if !shape.fits_launch() {
        let stays_on_host = shape.bytes <= PINNED_LIST_COPY_BYTES;
        table = snapshot(queue, table.0, 8 * words.len(), stays_on_host, &mut staged, enqueue)?;
    }
    queue.backend().run_table(shape, table, queue.stream())
}

/// At once, with the CPU's code.
pub unsafe fn run_on_host(Table { shape, words }: &Table) -> Result {
    let host = Queue::host();
    host.backend().run_table(shape, (words.as_ptr() as usize, Space::Pageable), host.stream())
}

/// Each piece's `SOURCE` is pageable if this is an upload, and otherwise its `TARGET`. Kernels reach the other side.
pub unsafe fn stage<P: Tabled>(queue: &Queue, pieces: impl ExactSizeIterator<Item = P>, is_upload: bool) -> Result {
    let mut placed = try_collect(pieces.map(|piece| (0, piece)))?;
    let (mut first, mut bytes) = (0, 0);
    for last in 0..placed.len() {
        placed[last].0 = bytes;
        bytes += placed[last].1.packed_bytes().next_multiple_of(16);
        if bytes >= SCRATCH_BYTES || last + 1 == placed.len() {
            Part { queue, placed: &placed[first..=last], bytes, is_upload }.run()?;
            (first, bytes) = (last + 1, 0);
        }
    }
    Ok(())
}

/// Pieces that go through one block of scratch, each with its offset there.
struct Part<'a, P> {
    queue: &'a Queue,
    placed: &'a [(usize, P)],
    bytes: usize,
    is_upload: bool,
}

impl<P: Tabled> Part<'_, P> {
    /// The host's halves of the pieces, or the device's, by way of scratch at `address`.
    fn halves(&self, address: usize, on_host: bool) -> Result<Table> {
        let half = usize::from(on_host != self.is_upload);
        P::table(self.placed.iter().map(|(offset, piece)| piece.through(address + offset)[half]))
    }

    unsafe fn run(&self) -> Result {
        let (queue, is_small) = (self.queue, self.bytes < PIPELINE_BYTES);
        let scratch = if is_small { queue.pinned_scratch(self.bytes) } else { queue.device_scratch(self.bytes) }?;
        let on_device = self.halves(queue.backend().address_in_kernels(scratch.place())?, false)?;
        if !self.is_upload {
            launch(queue, &on_device)?;
        }
        if !is_small {
            self.cross_link(scratch.address)?;
        } else {
            (!self.is_upload).then(|| queue.wait()).transpose()?;
            run_on_host(&self.halves(scratch.address, true)?)?;
        }
        if self.is_upload { launch(queue, &on_device) } else { Ok(()) }
    }

    /// Does the host's halves, with their scratch on the device.
    unsafe fn cross_link(&self, scratch: usize) -> Result {
        if self.placed[0].1.as_bytes().is_some() && facts(self.queue).threads > 1 {
            let pass = Pass { on_device: scratch, bytes: self.bytes, is_upload: self.is_upload };
            let work = |share: pipeline::Share| {
                let first = self.placed.partition_point(|piece| piece.0 <= share.bytes.start) - 1;
                let rows =
                    self.placed[first..].iter().take_while(|piece| piece.0 < share.bytes.end).map(|(at, piece)| {
                        let (host, at) = (piece.span(if self.is_upload { SOURCE } else { TARGET }), *at);
                        let (start, end) = (share.bytes.start.max(at), share.bytes.end.min(at + host.len()));
                        (start..end.max(start), host.start + start - at)
                    });
                share.copy_runs(rows);
            };
            if let Outcome::Done = pipeline::run_pass(self.queue, pass, &work)? {
                return Ok(());
            }
        }
        let host = Queue::host();
        let halfway = host.device_scratch(self.bytes)?;
        let (on_host, scratch) = (self.halves(halfway.address, true)?, (scratch, Space::Device));
        if self.is_upload {
            run_on_host(&on_host)?;
            enqueue(self.queue, RowCopy::linear(scratch, halfway.place(), self.bytes))
        } else {
            enqueue(self.queue, RowCopy::linear(halfway.place(), scratch, self.bytes))?;
            run_on_host(&on_host)
        }
    }
}
