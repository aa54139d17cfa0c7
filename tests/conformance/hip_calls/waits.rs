//! What a wait costs, and when streams are destroyed.

use wavesmith::prelude::*;
use wavesmith::{Arguments, Error, ErrorKind};
use wavesmith_harness::{Outcome, assert_error, one_group};

use crate::hip::{self, Hip, WAITS};
use crate::{add, advance};

#[test]
fn a_wait_in_which_nothing_failed_is_one_call() -> Outcome {
    let hip = Hip::take();
    let device = Device::gpu(0)?;
    let mut values = device.zeros(64)?;
    let launch_many =
        |values: &mut Buffer<u32>| (0..20).try_for_each(|step| advance::launch(&device, one_group(), step, values));

    launch_many(&mut values)?;
    assert_eq!(hip.calls(|| Stream::synchronize(&device))?.0, ["hipStreamSynchronize"]);
    assert_eq!(hip.calls(|| launch_many(&mut values))?.work(), ["hipModuleLaunchKernel"; 20]);
    assert_eq!(hip.calls(|| device.synchronize())?.work(), ["hipDeviceSynchronize"]);
    launch_many(&mut values)?;
    let event = device.record()?;
    assert_eq!(hip.calls(|| event.synchronize())?.0, ["hipEventSynchronize"]);
    launch_many(&mut values)?;
    let download = hip.calls(|| values.to_vec().map(drop))?;
    assert_eq!(download.work(), ["hipStreamSynchronize", "hipMemcpyAsync", "hipStreamSynchronize"]);
    Ok(())
}

#[test]
fn only_the_record_of_a_kernel_that_panicked_is_read() -> Outcome {
    let hip = Hip::take();
    let device = Device::gpu(0)?;
    let mut values = device.zeros(64)?;
    for step in 0..20 {
        hip::set("next_launch_panics", (step == 7).into());
        advance::launch(&device, one_group(), step, &mut values)?;
    }
    let calls = hip.calls(|| {
        assert_error(device.synchronize(), ErrorKind::Panic, &["`advance"]);
        Ok(())
    })?;
    assert!(calls.count("hipMemcpyAsync") <= 3, "{calls:?}");
    advance::launch(&device, one_group(), 7, &mut values)?;
    assert_eq!(hip.calls(|| device.synchronize())?.work(), ["hipDeviceSynchronize"]);
    Ok(())
}

#[test]
fn a_launch_whose_results_were_read_is_not_blamed_for_a_later_panic() -> Outcome {
    let _hip = Hip::take();
    let [device, peer] = [Device::gpu(0)?, Device::gpu(1)?];
    let others = [device.stream()?, device.stream()?];
    let mut values = device.zeros(64)?;
    let graph = device.capture(|| advance::launch(&device, one_group(), 1, &mut values))?;
    // None of them has the host wait for the stream of the launch.
    type Snapshot<'a> = &'a dyn Fn(&Buffer<u32>) -> Result<Buffer<u32>, Error>;
    let copy_on = |stream: &Stream, from: &Buffer<u32>| -> Result<Buffer<u32>, Error> {
        let mut to = stream.zeros(64)?;
        stream.copy_from_peer(from, &mut to)?;
        Ok(to)
    };
    let snapshots: [Snapshot<'_>; 4] = [
        &|values| copy_on(&others[0], values),
        &|values| copy_on(&others[1], &copy_on(&others[0], values)?),
        &|values| others[0].wait(&device.record()?).and_then(|()| copy_on(&others[0], values)),
        &|values| copy_on(&peer, values),
    ];
    for snapshot in snapshots {
        for is_replay in [false, true] {
            let launch = |values: &mut Buffer<u32>| {
                if is_replay { graph.launch(&device) } else { advance::launch(&device, one_group(), 1, values) }
            };
            launch(&mut values)?;
            let good = snapshot(&values)?;
            good.to_vec()?;
            hip::set("next_launch_panics", 1);
            launch(&mut values)?;
            assert_error(values.to_vec(), ErrorKind::Panic, &["`advance"]);
            good.to_vec()?;
        }
    }
    Ok(())
}

#[test]
fn a_file_without_a_flag_has_its_record_read() -> Outcome {
    let _hip = Hip::take();
    let device = Device::gpu(0)?;
    let function = device.load(include_bytes!("../end_to_end/format_1.hsaco"))?.function("stored")?;
    let mut arguments = Arguments::new();
    for size in [1, 16, 8, 8, 8, 8, 8, 4, 8] {
        arguments.bytes(&vec![0; size]);
    }
    for panics in [false, true, false] {
        hip::set("next_launch_panics", panics.into());
        // SAFETY: nothing runs.
        unsafe { function.launch(&device, Grid::new(1, 2), &arguments) }?;
        assert_eq!(device.synchronize().err().map(|error| error.kind()), panics.then_some(ErrorKind::Panic));
    }
    Ok(())
}

#[test]
fn a_wait_holds_up_no_other_thread() -> Outcome {
    let _hip = Hip::take();
    let device = Device::gpu(0)?;
    let input = device.upload(&[1; 64])?;
    let mut awaited = device.zeros(64)?;
    let mut other = device.zeros(64)?;
    add::launch(&device, one_group(), &input, &mut awaited)?;
    hip::set("is_stuck", 1);
    std::thread::scope(|scope| {
        // It fails if the launches below have to wait for it.
        let waiter = scope.spawn(|| awaited.to_vec());
        while hip::get("waiters") == 0 {
            std::thread::yield_now();
        }
        add::launch(&device, one_group(), &input, &mut other)?;
        add::launch(&device.stream()?, one_group(), &awaited, &mut device.zeros(64)?)?;
        hip::set("is_stuck", 0);
        waiter.join().unwrap()
    })?;
    Ok(())
}

#[test]
fn a_dropped_stream_is_destroyed_once_its_work_is_done() -> Outcome {
    let hip = Hip::take();
    let device = Device::gpu(0)?;
    let constant = device.upload(&[1; 64])?;
    let mut out = device.zeros(64)?;
    let waited_for = hip.calls(|| {
        (0..100).try_for_each(|_| {
            let stream = device.stream()?;
            add::launch(&stream, one_group(), &constant, &mut out)?;
            stream.synchronize()
        })
    })?;
    assert_eq!(waited_for.count("hipStreamDestroy"), 100);

    // HIP waits for a stream that it destroys.
    let mut abandon = || add::launch(&device.stream()?, one_group(), &constant, &mut out);
    let running = hip.calls(|| abandon().and_then(|()| abandon()))?;
    running.assert_none_of(&WAITS);
    running.assert_none_of(&["hipStreamDestroy"]);
    assert_eq!(hip.calls(|| device.synchronize())?.count("hipStreamDestroy"), 2);

    abandon()?;
    hip::set("is_busy", 0);
    assert_eq!(hip.calls(abandon)?.count("hipStreamDestroy"), 2);
    Ok(())
}

#[test]
fn before_hip_5_3_waits_are_for_events() -> Outcome {
    let hip = Hip::take();
    hip::set("version", 50_221_153);
    let device = Device::gpu(0)?;
    let _others = [Device::gpu(0)?, Device::gpu(1)?];
    let mut values = device.zeros(64)?;
    advance::launch(&device, one_group(), 1, &mut values)?;
    hip.calls(|| values.to_vec().map(drop))?.assert_none_of(&["hipStreamSynchronize"]);
    drop(values);
    let calls = hip.calls(|| device.release_memory())?;
    let waits = Vec::from_iter(calls.0.into_iter().filter(|call| WAITS.contains(call)));
    // The two streams of GPU 0, and its null stream.
    assert_eq!(waits[..3], ["hipEventSynchronize"; 3]);
    assert_eq!(waits[3..], ["hipDeviceSynchronize", "hipFree"]);
    Ok(())
}
