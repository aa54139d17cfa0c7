//! Other libraries' streams and memory, and other GPUs.

use std::ptr::without_provenance_mut;

use wavesmith::ErrorKind;
use wavesmith::prelude::*;
use wavesmith_harness::{Outcome, assert_error, one_group};

use crate::advance;
use crate::hip::{self, Hip, WAITS};

#[test]
fn the_library_that_the_process_has_is_used() -> Outcome {
    let _hip = Hip::take();
    let device = Device::gpu(1)?;
    assert_eq!((device.name(), device.compute_units()), ("an idle HIP", 60));
    assert!(format!("{device:#}").contains("HIP 7.2.0"), "{device:#}");
    assert_error(Device::gpu(2), ErrorKind::NoDevice, &["finds 2", "choose one of those", "WAVESMITH_DEVICE=sim"]);
    Ok(())
}

#[test]
fn a_borrowed_stream_is_left_alone_once_it_is_dropped() -> Outcome {
    let hip = Hip::take();
    let device = Device::gpu(0)?;
    let mut values = device.zeros(64)?;
    let foreign = without_provenance_mut(0x1234);
    let borrowing = hip.calls(|| {
        // SAFETY: this HIP takes any handle.
        let stream = unsafe { Stream::from_raw(&device, foreign) }?;
        assert_eq!(stream.as_raw(), foreign);
        advance::launch(&stream, one_group(), 1, &mut values)
    })?;
    borrowing.assert_none_of(&WAITS);
    let download = hip.calls(|| values.to_vec().map(drop))?;
    assert_eq!(download.work()[0], "hipEventSynchronize");
    for calls in [borrowing, download] {
        calls.assert_none_of(&["hipStreamDestroy"]);
    }
    Ok(())
}

#[test]
fn a_borrowed_buffer_is_dropped_without_a_wait_and_stays_in_order() -> Outcome {
    let hip = Hip::take();
    let device = Device::gpu(0)?;
    let other = device.stream()?;
    let borrow_on = |stream: &Stream, address: usize| {
        // SAFETY: nothing runs.
        let mut values = unsafe { Buffer::from_raw(&device, without_provenance_mut(1 << 60 | address), 64) }?;
        advance::launch(stream, one_group(), 1, &mut values)
    };
    for (stream, address, holds) in [(&*device, 0, 0), (&other, 256, 0), (&other, 128, 1)] {
        let calls = hip.calls(|| borrow_on(stream, address))?;
        calls.assert_none_of(&WAITS);
        assert_eq!(calls.count("hipStreamWaitEvent"), holds);
    }
    Ok(())
}

#[test]
fn a_copy_between_gpus_is_queued_and_carries_a_panic() -> Outcome {
    let hip = Hip::take();
    let [first, second] = [Device::gpu(0)?, Device::gpu(1)?];
    let mut source = first.zeros(64)?;
    let mut destination = second.zeros(64)?;
    hip::set("next_launch_panics", 1);
    advance::launch(&first, one_group(), 1, &mut source)?;
    let calls = hip.calls(|| second.copy_from_peer(&source, &mut destination))?;
    calls.assert_none_of(&WAITS);
    assert_eq!([calls.count("hipStreamWaitEvent"), calls.count("hipMemcpyPeerAsync")], [1, 1]);
    assert_error(destination.to_vec(), ErrorKind::Panic, &["`advance"]);
    assert_error(first.synchronize(), ErrorKind::Panic, &["`advance"]);
    Ok(second.synchronize()?)
}
