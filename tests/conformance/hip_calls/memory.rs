//! The pool, and queued fills.

use wavesmith::ErrorKind;
use wavesmith::prelude::*;
use wavesmith_harness::{Outcome, assert_error, one_group};

use crate::advance;
use crate::hip::{self, Hip, TOTAL_BYTES, WAITS};

const MIB: usize = 1 << 20;

#[test]
fn a_buffer_in_a_loop_is_allocated_once_and_never_waited_for() -> Outcome {
    let hip = Hip::take();
    let device = Device::gpu(0)?;
    let other = device.stream()?;
    // The stream that zeroes it, the one that uses it, and how often one is held behind the other.
    for (maker, user, holds) in [(&*device, &*device, 0), (&other, &other, 0), (&*device, &other, 200)] {
        let iterate = |len: usize| advance::launch(user, one_group(), 1, &mut maker.zeros(len)?);
        iterate(1_000_000)?;
        let calls = hip.calls(|| (0..100).try_for_each(|index| iterate(1_000_000 + index)))?;
        calls.assert_none_of(&WAITS);
        calls.assert_none_of(&["hipMalloc"]);
        assert_eq!(calls.count("hipMemsetAsync"), 100);
        assert_eq!(calls.count("hipStreamWaitEvent"), holds);
    }
    Ok(())
}

#[test]
fn the_host_writes_no_block_that_is_in_use() -> Outcome {
    let hip = Hip::take();
    let device = Device::gpu(0)?;
    let iterate = || advance::launch(&device, one_group(), 1, &mut device.upload(&[1; 64])?);
    let busy = hip.calls(|| (0..100).try_for_each(|_| iterate()))?;
    assert_eq!(busy.count("hipMalloc"), 8);
    // Each upload waits for its own copy. One in eight finds every block busy, and waits for the stream.
    assert_eq!(busy.count("hipStreamSynchronize"), 100 + 12);
    hip::set("is_busy", 0);
    let keeping_up = hip.calls(|| (0..100).try_for_each(|_| iterate()))?;
    assert_eq!([keeping_up.count("hipMalloc"), keeping_up.count("hipStreamSynchronize")], [0, 100]);
    Ok(())
}

#[test]
fn memory_that_had_a_raw_pointer_is_reused_after_a_wait_for_the_device() -> Outcome {
    let hip = Hip::take();
    let device = Device::gpu(0)?;
    let exposed = || device.zeros::<u32>(64).map(|buffer| buffer.as_ptr());
    let mut addresses = Vec::new();
    hip.calls(|| (0..8).try_for_each(|_| exposed().map(|address| addresses.push(address))))?
        .assert_none_of(&["hipDeviceSynchronize"]);
    assert!(addresses.is_sorted_by(|a, b| a < b), "{addresses:?}");
    let ninth = hip.calls(|| exposed().map(|address| assert_eq!(address, addresses[0])))?;
    assert_eq!(ninth.work()[..2], ["hipDeviceSynchronize", "hipMemsetAsync"]);
    Ok(())
}

#[test]
fn memory_goes_back_on_request_and_under_pressure() -> Outcome {
    let _hip = Hip::take();
    let device = Device::gpu(0)?;
    let free_and_pooled = || device.memory().map(|memory| [memory.free / MIB, memory.pooled / MIB]);
    assert_eq!(device.memory()?.total, TOTAL_BYTES);

    drop(device.zeros::<u8>(256 * MIB)?);
    assert_eq!(free_and_pooled()?, [768, 256]);
    device.release_memory()?;
    assert_eq!(free_and_pooled()?, [1024, 0]);

    // It would keep more than is free.
    drop(device.zeros::<u8>(256 * MIB)?);
    let large = device.zeros::<u8>(640 * MIB)?;
    assert_eq!(free_and_pooled()?, [384, 0]);
    // It would keep more than half.
    drop(large);
    assert_eq!(free_and_pooled()?, [1024, 0]);

    // Another device on the same GPU needs it.
    drop(device.zeros::<u8>(256 * MIB)?);
    let second = Device::gpu(0)?;
    let large = second.zeros::<u8>(896 * MIB)?;
    assert_eq!(free_and_pooled()?, [128, 0]);

    assert_error(device.zeros::<u8>(256 * MIB), ErrorKind::OutOfMemory, &["hipMalloc"]);
    assert_eq!(hip::get("last_error"), 0, "another library would take the error for its own");
    drop((large, device.zeros::<u8>(MIB)?));
    drop((device, second));
    assert_eq!(hip::get("used_bytes"), 0);
    Ok(())
}

#[test]
fn fills_are_queued() -> Outcome {
    let hip = Hip::take();
    let device = Device::gpu(0)?;
    let mut floats = device.zeros::<f32>(MIB)?;
    let mut doubles = device.zeros::<f64>(MIB)?;
    let outcomes = [
        (hip.calls(|| floats.fill(1.5))?, "hipMemsetD32Async", 1),
        (hip.calls(|| doubles.fill(0.0))?, "hipMemsetAsync", 1),
        // The first 64 KiB, and seven doublings.
        (hip.calls(|| doubles.fill(1.5))?, "hipMemcpyAsync", 8),
        // A memset is not trusted with a range that starts here.
        (hip.calls(|| floats.slice_mut(1..2)?.fill(0.0))?, "hipMemcpyAsync", 1),
    ];
    for (calls, function, count) in outcomes {
        calls.assert_none_of(&WAITS);
        assert_eq!(calls.count(function), count, "{calls:?}");
    }
    Ok(())
}

#[test]
fn another_stream_waits_for_the_zeroing_and_for_nothing_after_it() -> Outcome {
    let hip = Hip::take();
    let device = Device::gpu(0)?;
    let other = device.stream()?;
    let mut first = device.zeros(64)?;
    let mut second = device.zeros(64)?;
    advance::launch(&device, one_group(), 1, &mut first)?;
    let calls = hip.calls(|| advance::launch(&other, one_group(), 2, &mut second))?;
    assert_eq!([calls.count("hipStreamWaitEvent"), calls.count("hipEventRecord")], [1, 0]);
    Ok(())
}
