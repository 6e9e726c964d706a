//! Decides how a copy's bytes travel. Nothing here has an effect.

use super::thresholds::*;
use crate::request::image::{Corner, RectangleCopy};
use crate::request::rows::{BoxCopy, MAX_ENGINE_PITCH, RowCopy};
use crate::types::Space::{self, Device, Pageable, Pinned};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// The CPU's code, at once.
    Cpu,
    /// The same for one row that overlaps its source.
    Memmove,
    /// Waits for the stream, and then takes a route of the host's.
    Host,
    /// The driver's asynchronous call, and its blocking one.
    Driver,
    BlockingDriver,
    Kernel,
    /// Gathers into scratch and scatters from there, in parts of about this many bytes.
    Scratch(usize),
    /// Through scratch, in parts, from the end that an overlapping target has already left.
    Shift,
    /// Workers fill or drain pinned rings while the engine moves other pieces.
    Pipeline,
    /// The calling thread packs or unpacks the rows in pinned scratch.
    Packed,
    /// Takes a route for pageable memory, so that the host spreads the rows over the pinned target.
    Unpack,
    /// Brings the lists to the host, drops the rows that have no effect, and takes a route for the rest.
    HostLists,
    /// From another context: by the driver, or by way of the host.
    Peer,
    PeerByHost,
    /// Only the driver's own copies can take pageable memory into a graph.
    NotInCapture,
}

/// The routes of a 3D copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BoxRoute {
    /// The driver's call, with these `BoxCopy::heights`.
    Driver([usize; 2]),
    /// A route of its own for each slice.
    Slices,
    /// As an assignment of views.
    Views,
}

/// What decides a route, apart from the copy.
#[derive(Clone, Copy, Debug, Default)]
pub struct Facts {
    /// Work is asynchronous, and device memory is out of the host's reach.
    pub is_discrete: bool,
    pub is_blocking: bool,
    pub is_captured: bool,
    pub threads: usize,
    /// Loading them would wait for other streams.
    pub lacks_kernels: bool,
    /// The sides may share a byte.
    pub overlaps: bool,
    /// The source is device memory of another context.
    pub is_from_peer: bool,
    /// The driver refuses some valid copies: of host ranges that are partly pinned, of pitches that it did not choose,
    /// and of some memory between devices.
    pub driver_refused: bool,
    /// The target is managed or mapped to its end. The driver sets no bytes that are mapped on the host.
    pub is_mapped: bool,
    /// No pinned memory was to be had.
    pub lacks_staging: bool,
}

impl Facts {
    /// Whether the CPU does any operation on memory in these spaces. A graph cannot hold work for the host.
    #[inline]
    pub fn runs_on_host(&self, mut spaces: impl Iterator<Item = Space>) -> bool {
        !self.is_discrete || (!self.is_captured && spaces.all(|space| space != Device))
    }

    fn pipeline_pays(&self, bytes: usize) -> bool {
        bytes >= PIPELINE_BYTES && self.threads > 1 && !self.is_captured
    }

    /// Whether the driver's 3D copy is the fastest. Its sides are apart, in one context.
    fn box_suits_driver(&self, copy: &BoxCopy) -> bool {
        let (slice, [to, from]) = (&copy.first, copy.slice_pitches);
        let is_long = slice.row_bytes >= ENGINE_ROW_BYTES && slice.bytes() >= ENGINE_SLICE_BYTES;
        let is_faster = match (slice.target.space, slice.source.space) {
            (Device, Pinned) | (Pinned, Device) => is_long,
            (Device, Device) => is_long && (slice.word_bytes() == 1 || (to | from) % 2 == 1),
            (Device, Pageable) | (Pageable, Device) => {
                slice.rows * copy.slices <= DRIVER_ROWS && slice.bytes() * copy.slices < PIPELINE_BYTES
            }
            _ => false,
        };
        self.is_discrete && is_faster && slice.as_rectangle().is_some()
    }

    /// Whether a copy to or from an image is better done in two halves, of which only one has the image.
    pub fn image_needs_scratch(&self, copy: &RectangleCopy) -> bool {
        let is_slow = |corner| match corner {
            Corner::Linear { pitch, space, .. } => {
                pitch > MAX_ENGINE_PITCH || (space == Pageable && self.pipeline_pays(copy.row_bytes * copy.rows))
            }
            Corner::Image { .. } => false,
        };
        copy.overlaps() || (self.is_discrete && (is_slow(copy.target) || is_slow(copy.source)))
    }
}

#[inline]
pub fn choose(copy: &RowCopy, facts: &Facts) -> Route {
    let (target, source, is_linear) = (copy.target, copy.source, copy.is_linear());
    if !facts.is_discrete {
        return match facts.overlaps {
            false => Route::Cpu,
            true if is_linear => Route::Memmove,
            true => Route::Scratch(usize::MAX),
        };
    }
    let has_driver_call = copy.as_rectangle().is_some();
    let driver_can = has_driver_call && !facts.driver_refused;
    let driver =
        if facts.is_blocking && is_linear && !source.is_zeros() { Route::BlockingDriver } else { Route::Driver };
    let has_device_list = [target.list, source.list].iter().flatten().any(|list| list.space == Device);
    // The device zeroes pinned memory when the caller need not wait for that.
    let is_zeroed_on_host = target.space == Pageable || facts.is_blocking;
    let source_space = if source.is_zeros() && is_zeroed_on_host { target.space } else { source.space };

    let is_pageable = target.space == Pageable || source.space == Pageable;
    if is_pageable && facts.is_captured && (!driver_can || source.is_zeros()) {
        return Route::NotInCapture;
    }
    if facts.is_from_peer {
        return if driver_can { Route::Peer } else { Route::PeerByHost };
    }
    if facts.runs_on_host([target.space, source_space].into_iter()) {
        return if has_device_list { Route::HostLists } else { Route::Host };
    }
    if facts.overlaps {
        return if is_linear { Route::Shift } else { Route::Scratch(usize::MAX) };
    }
    if is_pageable {
        // The host must know which of its own rows to touch, and its threads cannot share a target.
        let needs_host_lists = match target.space {
            Pageable => {
                has_device_list
                    || copy.may_skip_source_rows()
                    || copy.repeats
                    || target.list.is_some_and(|list| !list.is_plain())
            }
            _ => source.list.is_some_and(|list| list.space == Device || !list.in_range || !list.is_plain()),
        };
        let is_large = copy.bytes() >= PIPELINE_BYTES;
        let suits_driver =
            if is_linear { !facts.pipeline_pays(copy.bytes()) } else { copy.rows <= DRIVER_ROWS && !is_large };
        return match () {
            _ if needs_host_lists => Route::HostLists,
            _ if driver_can && (suits_driver || facts.lacks_staging || facts.is_captured) => driver,
            _ if !is_large || facts.lacks_staging => Route::Packed,
            _ if copy.is_dense(if source.space == Pageable { &target } else { &source }) => Route::Pipeline,
            _ => Route::Scratch(SCRATCH_BYTES),
        };
    }

    let pinned = match (target.space, source.space) {
        (Pinned, Device) if !source.is_zeros() => Some(target),
        (Device, Pinned) => Some(source),
        _ => None,
    };
    let downloads_into_gaps = pinned == Some(target) && !copy.is_dense(&target);
    let suits_driver = match (target.space, source.space) {
        _ if facts.is_mapped && facts.driver_refused => false,
        (Device, _) if source.is_zeros() => is_linear && !KERNEL_ZERO_BYTES.contains(&copy.row_bytes),
        (Device, Device) => is_linear && copy.row_bytes >= ENGINE_DEVICE_BYTES,
        // Each short write across the link is a packet of its own, and the engines send those faster than a kernel.
        _ if pinned.is_some() => copy.row_bytes >= ENGINE_ROW_BYTES || copy.rows <= ENGINE_ROWS || downloads_into_gaps,
        _ => is_linear,
    };
    let unpacking_pays =
        copy.row_bytes <= UNPACK_ROW_BYTES && copy.bytes() >= UNPACK_BYTES && facts.threads >= UNPACK_THREADS;
    // Rows that a download skips must keep the host's bytes, which a dense transfer would overwrite.
    let scratch_pays =
        copy.bytes() >= SCRATCH_FROM_BYTES && !copy.has_tiny_rows_across_link() && !copy.may_skip_source_rows();
    match () {
        _ if has_driver_call && downloads_into_gaps && facts.is_blocking && unpacking_pays => Route::Unpack,
        // A refusal of these stands: the range is past the end of another library's block.
        _ if has_driver_call && suits_driver => driver,
        _ if driver_can && facts.lacks_kernels => driver,
        _ if scratch_pays && pinned.is_some_and(|pinned| copy.is_dense(&pinned)) => Route::Scratch(SCRATCH_BYTES),
        _ => Route::Kernel,
    }
}

/// What is 2D after all has better routes than the driver's 3D copy. `is_3d` is slow, so it is asked last.
#[inline]
pub fn choose_for_box(copy: &BoxCopy, facts: &Facts, is_3d: impl FnOnce() -> bool) -> BoxRoute {
    if facts.overlaps {
        return BoxRoute::Views;
    }
    let suits_driver = !facts.is_from_peer && !facts.driver_refused && facts.box_suits_driver(copy) && is_3d();
    if let Some(heights) = suits_driver.then(|| copy.heights()).flatten() {
        return BoxRoute::Driver(heights);
    }
    // Only the driver's own copies can take pageable memory into a graph, or do without a wait to load a kernel.
    let is_pageable = copy.first.target.space == Pageable || copy.first.source.space == Pageable;
    if (facts.is_captured && is_pageable) || facts.lacks_kernels { BoxRoute::Slices } else { BoxRoute::Views }
}

#[cfg(test)]
mod tests {
    use super::{Route::*, *};
    use crate::request::rows::{List, Side};

    #[test]
    fn each_box_takes_its_route() {
        use BoxRoute::{Driver, Slices, Views};
        let slices = |to, from, bytes, rows| {
            let first = RowCopy::new(Side::new(1 << 40, 2048, to), Side::new(1 << 41, 2048, from), bytes, rows);
            BoxCopy { first, slices: 9, slice_pitches: [2048 * 5000, 2048 * 6000] }
        };
        let (gpu, driver) = (Facts { is_discrete: true, ..Facts::default() }, Driver([5000, 6000]));
        let upload = slices(Device, Pinned, 1024, 64);
        let table = [
            (upload, gpu, driver),
            (slices(Pinned, Device, 1024, 64), gpu, driver),
            (slices(Device, Device, 1025, 64), gpu, driver),
            (slices(Device, Device, 1025, 64), Facts { is_from_peer: true, ..gpu }, Views),
            (slices(Device, Device, 1024, 64), gpu, Views),
            (slices(Device, Pinned, 1024, 8), gpu, Views),
            (slices(Device, Pinned, 64, 4096), gpu, Views),
            (slices(Device, Pageable, 1024, 64), gpu, Views),
            (slices(Pageable, Device, 100, 7), gpu, driver),
            (slices(Pageable, Pinned, 100, 7), gpu, Views),
            (slices(Device, Pageable, 1024, 64), Facts { is_captured: true, ..gpu }, Slices),
            (BoxCopy { slice_pitches: [2048 * 5000 + 16; 2], ..upload }, gpu, Views),
            (upload, Facts::default(), Views),
            (upload, Facts { driver_refused: true, ..gpu }, Views),
            (upload, Facts { driver_refused: true, lacks_kernels: true, ..gpu }, Slices),
            (upload, Facts { overlaps: true, lacks_kernels: true, ..gpu }, Views),
        ];
        for (copy, facts, route) in table {
            assert_eq!(choose_for_box(&copy, &facts, || true), route, "{:?} with {facts:?}", copy.first);
        }
        assert_eq!(choose_for_box(&upload, &gpu, || false), Views);
    }

    #[test]
    fn each_copy_takes_its_route() {
        const MIB: usize = 1 << 20;
        let line = |to, from, bytes| RowCopy::linear((1 << 40, to), (1 << 41, from), bytes);
        let rows = |to, to_pitch, from, from_pitch, bytes, rows| {
            RowCopy::new(Side::new(1 << 40, to_pitch, to), Side::new(1 << 41, from_pitch, from), bytes, rows)
        };
        let zeros = |copy: RowCopy| RowCopy { source: Side::ZEROS, ..copy };
        let gather = |to, from, list| {
            let (copy, list) = (rows(to, 64, from, 128, 64, 100), Some(List::new(8, list, 4, 100, 1)));
            RowCopy { source: Side { list, ..copy.source }, ..copy }
        };
        let gpu = Facts { is_discrete: true, threads: 16, ..Facts::default() };
        let blocking = Facts { is_blocking: true, ..gpu };
        let table = [
            (line(Device, Device, 8), Facts::default(), Cpu),
            (line(Device, Device, 8), Facts { overlaps: true, ..Facts::default() }, Memmove),
            (line(Device, Device, MIB), gpu, Kernel),
            (line(Device, Device, MIB), Facts { lacks_kernels: true, ..gpu }, Driver),
            (line(Device, Device, MIB), Facts { lacks_kernels: true, driver_refused: true, ..gpu }, Kernel),
            (line(Device, Pageable, MIB), Facts { is_captured: true, ..gpu }, Driver),
            (gather(Device, Pageable, Pageable), Facts { is_captured: true, ..gpu }, NotInCapture),
            (line(Device, Device, 32 * MIB), gpu, Driver),
            (line(Device, Device, MIB), Facts { overlaps: true, ..gpu }, Shift),
            (line(Device, Device, MIB), Facts { is_from_peer: true, ..gpu }, Peer),
            (line(Device, Pinned, MIB), blocking, BlockingDriver),
            (line(Device, Pinned, MIB), Facts { driver_refused: true, ..gpu }, Driver),
            (line(Pinned, Pageable, MIB), gpu, Host),
            (line(Pinned, Pinned, MIB), Facts { is_captured: true, ..gpu }, Driver),
            (line(Pageable, Device, 4096), gpu, Driver),
            (line(Pageable, Device, 4096), Facts { driver_refused: true, ..gpu }, Packed),
            (line(Device, Pageable, MIB), gpu, Pipeline),
            (line(Device, Pageable, MIB), Facts { threads: 1, ..gpu }, Driver),
            (line(Device, Pageable, MIB), Facts { lacks_staging: true, ..gpu }, Driver),
            (zeros(line(Pinned, Device, MIB)), gpu, Driver),
            (zeros(line(Pinned, Device, MIB)), blocking, Host),
            (zeros(line(Device, Device, 16 * MIB)), gpu, Kernel),
            (zeros(line(Device, Device, 8)), Facts { driver_refused: true, ..gpu }, Driver),
            (zeros(line(Device, Device, 8)), Facts { driver_refused: true, is_mapped: true, ..gpu }, Kernel),
            (rows(Device, 32, Device, 16, 16, 99), Facts { overlaps: true, ..gpu }, Scratch(usize::MAX)),
            (rows(Device, 32, Pinned, 16, 16, 99), gpu, Driver),
            (rows(Device, 32, Pinned, 16, 16, MIB), gpu, Scratch(SCRATCH_BYTES)),
            (rows(Device, 32, Pinned, 4, 4, MIB), gpu, Kernel),
            (rows(Pinned, 32, Device, 16, 16, MIB), gpu, Driver),
            (rows(Pinned, 32, Device, 16, 16, MIB), blocking, Unpack),
            (rows(Device, 32, Pageable, 16, 16, 999), gpu, Packed),
            (rows(Device, 32, Pageable, 16, 16, MIB), gpu, Scratch(SCRATCH_BYTES)),
            (gather(Device, Device, Pageable), gpu, Kernel),
            (gather(Pageable, Device, Device), gpu, HostLists),
            (gather(Device, Device, Device), Facts { is_from_peer: true, ..gpu }, PeerByHost),
        ];
        for (copy, facts, route) in table {
            assert_eq!(choose(&copy, &facts), route, "{copy:?} with {facts:?}");
        }
    }
}
