//! When freed memory is used again, and when it goes back.

use super::MIB;
use super::device::{Device, GPU, Marker, pool, stream_ref, usage};
use crate::pool::{Block, Pool, StreamRef, Usage};
use crate::types::{Capture, Stream};
use std::sync::Arc;

const ROOMY: usize = 1 << 40;

#[test]
fn a_stream_reuses_at_once_and_others_after_its_work() {
    for bytes in [MIB + 1, 2 * MIB, 20 * MIB + 1, 40 * MIB] {
        let (device, pool) = (Device::new(ROOMY), pool(512 * MIB));
        let address = pool.allocate(&device, bytes, Usage::AnyStream).unwrap();
        device.enqueue(0, Block { address, bytes });
        assert!(pool.free(&device, address, usage(Some(0))));
        assert_eq!(pool.allocate(&device, bytes, usage(Some(0))).unwrap(), address);
        assert!(pool.free(&device, address, usage(Some(0))));
        assert_ne!(pool.allocate(&device, bytes, usage(Some(1))).unwrap(), address);
        device.advance(0, 1);
        assert_eq!(pool.allocate(&device, bytes, usage(Some(2))).unwrap(), address);
    }
}

#[test]
fn one_wait_serves_many_plain_frees() {
    let (device, pool) = (Device::new(ROOMY), pool(512 * MIB));
    for _ in 0..6400 {
        let address = pool.allocate(&device, 1000, Usage::AnyStream).unwrap();
        assert!(pool.free(&device, address, Usage::AnyStream));
    }
    assert_eq!((device.waits.get(), pool.stats(0).driver_allocations), (100, 1));
}

#[test]
fn a_graph_keeps_its_blocks_until_it_is_destroyed() {
    let (device, pool, graph) = (Device::new(ROOMY), pool(0), Arc::new(()));
    let capture = Capture::new(1, Stream::numbered(1), Arc::downgrade(&graph));
    let outer = pool.allocate(&device, 2 * MIB, Usage::AnyStream).unwrap();
    let inner = pool.allocate(&device, 2 * MIB, Usage::Graph(&capture)).unwrap();
    assert!(pool.free(&device, inner, Usage::Graph(&capture)) && pool.free(&device, outer, Usage::Graph(&capture)));
    assert_eq!(pool.allocate(&device, 2 * MIB, Usage::Graph(&capture)).unwrap(), inner);
    assert!(pool.free(&device, inner, Usage::AnyStream));
    pool.trim(&device, 0).unwrap();
    assert_eq!(pool.stats(0).reserved_bytes, 4 * MIB);
    drop(graph);
    pool.trim(&device, 0).unwrap();
    assert_eq!(pool.stats(0).reserved_bytes, 0);
}

#[test]
fn only_the_branch_that_freed_a_block_reuses_it_and_after_its_free() {
    let (device, pool, graph) = (Device::new(ROOMY), pool(0), Arc::new(()));
    let [left, right] = [1, 2].map(|stream| Capture::new(1, Stream::numbered(stream), Arc::downgrade(&graph)));
    let address = pool.allocate(&device, MIB, Usage::Graph(&left)).unwrap();
    assert!(pool.free(&device, address, Usage::Graph(&left)));
    assert_ne!(pool.allocate(&device, MIB, Usage::Graph(&right)).unwrap(), address);
    assert_eq!(pool.allocate(&device, MIB, Usage::Graph(&left)).unwrap(), address);
    assert_eq!(device.dependencies.get(), 1);
}

#[test]
fn short_lived_streams_leave_nothing_behind() {
    let (device, pool) = (Device::new(ROOMY), pool(512 * MIB));
    for id in 0..10_000 {
        let usage = Usage::Stream(StreamRef { id, handle: Stream::DEFAULT });
        let address = pool.allocate(&device, MIB, usage).unwrap();
        assert!(pool.free(&device, address, usage));
    }
    assert!(pool.stats(0).peak_reserved_bytes <= 4 * MIB);
}

#[test]
fn dead_streams_keep_no_small_blocks() {
    let (device, pool) = (Device::new(ROOMY), pool(512 * MIB));
    for id in 0..10_000 {
        let usage = Usage::Stream(StreamRef { id, handle: Stream::DEFAULT });
        let address = pool.allocate(&device, 1000, usage).unwrap();
        assert!(pool.free(&device, address, usage));
    }
    pool.allocate(&device, 2 * MIB, usage(Some(1))).unwrap();
    assert_eq!(pool.stats(0).driver_allocations, 1);
}

#[test]
fn busy_streams_that_die_keep_little_and_only_until_a_wait() {
    for (frees, most_slabs) in [(300, 2), (5000, 17)] {
        let (device, pool) = (Device::new(ROOMY), pool(512 * MIB));
        for id in (0..100).flat_map(|id| std::iter::repeat_n(id, frees)) {
            let usage = Usage::Stream(StreamRef { id, handle: Stream::DEFAULT });
            let address = pool.allocate(&device, MIB, usage).unwrap();
            assert!(pool.free(&device, address, usage));
        }
        let slabs = pool.stats(0).driver_allocations;
        assert!(slabs <= most_slabs, "{slabs} slabs after streams of {frees} frees");
        pool.after_wait_for_all(&device, || Ok(true)).unwrap();
        (0..slabs).for_each(|_| _ = pool.allocate(&device, 2 * MIB, Usage::AnyStream).unwrap());
        assert_eq!(pool.stats(0).driver_allocations, slabs);
    }
}

#[test]
fn a_stream_uses_an_idle_slab_whole_whoever_had_its_parts() {
    let (device, pool) = (Device::new(ROOMY), pool(512 * MIB));
    for bytes in [1000, MIB / 2, 2 * MIB, 1000, 2 * MIB] {
        let address = pool.allocate(&device, bytes, usage(Some(0))).unwrap();
        device.enqueue(0, Block { address, bytes });
        assert!(pool.free(&device, address, usage(Some(0))));
    }
    assert_eq!(pool.stats(0).driver_allocations, 1);
}

/// Takes 200 MiB on a stream and frees it. Returns how many slabs that took.
fn round(pool: &Pool<Marker>, device: &Device) -> usize {
    let before = pool.stats(0).driver_allocations;
    let blocks: Vec<_> = (0..20).map(|_| pool.allocate(device, 10 * MIB, usage(Some(1))).unwrap()).collect();
    blocks.iter().for_each(|&address| assert!(pool.free(device, address, usage(Some(1)))));
    pool.stats(0).driver_allocations - before
}

#[test]
fn a_working_set_is_kept_from_the_third_round_and_goes_after_an_idle_period() {
    let (device, pool) = (Device::new(ROOMY), pool(30 * MIB));
    assert_eq!([(); 4].map(|()| round(&pool, &device)), [20, 17, 0, 0]);
    let end_period = || pool.expire(&device, stream_ref(0), true);
    assert!(end_period() && round(&pool, &device) == 0 && end_period());
    assert_eq!(pool.stats(0).reserved_bytes, 200 * MIB);
    end_period();
    assert_eq!(pool.stats(0).reserved_bytes, 30 * MIB);
    assert!(!end_period());
}

#[test]
fn a_working_set_stays_within_the_allowance_and_the_users_cap() {
    for (capacity, users_cap, kept) in [(800 * MIB, None, 100 * MIB), (ROOMY, Some(50 * MIB), 50 * MIB)] {
        let (device, pool) = (Device::new(capacity), Pool::new(GPU, users_cap, 30 * MIB, usize::MAX));
        for _ in 0..5 {
            round(&pool, &device);
        }
        assert_eq!(pool.stats(0).reserved_bytes, kept);
    }
}

#[test]
fn plain_blocks_keep_no_working_set() {
    let (device, pool) = (Device::new(ROOMY), pool(30 * MIB));
    assert_eq!([(); 3].map(|()| round(&pool, &device)), [20, 17, 0]);
    pool.expire(&device, stream_ref(0), true);
    let blocks: Vec<_> = (0..20).map(|_| pool.allocate(&device, 10 * MIB, Usage::AnyStream).unwrap()).collect();
    blocks.iter().for_each(|&address| assert!(pool.free(&device, address, Usage::AnyStream)));
    pool.after_wait_for_all(&device, || Ok(true)).and(Ok(pool.expire(&device, stream_ref(0), true))).unwrap();
    assert_eq!(pool.stats(0).reserved_bytes, 30 * MIB);
}

#[test]
fn holes_that_cannot_be_released_do_not_push_temporaries_out() {
    let (device, pool) = (Device::new(ROOMY), pool(8 * MIB));
    let blocks: Vec<_> = (0..400).map(|_| pool.allocate(&device, MIB / 2, Usage::AnyStream).unwrap()).collect();
    blocks.iter().step_by(2).for_each(|&address| assert!(pool.free(&device, address, Usage::AnyStream)));
    let before = pool.stats(0).driver_allocations;
    for _ in 0..100 {
        let address = pool.allocate(&device, 4 * MIB, usage(Some(0))).unwrap();
        assert!(pool.free(&device, address, usage(Some(0))));
    }
    assert_eq!(pool.stats(0).driver_allocations, before + 1);
}
