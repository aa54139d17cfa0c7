//! What a replay costs.

use wavesmith::ErrorKind;
use wavesmith::prelude::*;
use wavesmith_harness::{Outcome, assert_error, one_group};

use crate::advance;
use crate::hip::{self, Hip};

#[test]
fn a_replay_is_one_call() -> Outcome {
    let hip = Hip::take();
    let device = Device::gpu(0)?;
    let mut values = device.zeros(64)?;
    let mut copy = device.zeros(64)?;
    let graph = device.capture(|| {
        values.fill(3)?;
        (0..20).try_for_each(|step| advance::launch(&device, one_group(), step % 5, &mut values))?;
        device.copy(&values, &mut copy)
    })?;
    for _ in 0..3 {
        assert_eq!(hip.calls(|| graph.launch(&device))?.work(), ["hipGraphLaunch"]);
        assert_eq!(hip.calls(|| graph.launch(&device))?.work(), ["hipGraphLaunch"]);
        assert_eq!(hip.calls(|| Stream::synchronize(&device))?.0, ["hipStreamSynchronize"]);
    }

    hip::set("next_launch_panics", 1);
    graph.launch(&device)?;
    assert_error(copy.to_vec(), ErrorKind::Panic, &["`advance"]);
    assert_eq!(hip.calls(|| graph.launch(&device))?.work(), ["hipGraphLaunch"]);
    let dropped = hip.calls(|| {
        drop(graph);
        Ok(())
    })?;
    assert_eq!(dropped.work(), ["hipStreamSynchronize", "hipGraphExecDestroy", "hipGraphDestroy"]);
    assert_error(device.synchronize(), ErrorKind::Panic, &["`advance"]);
    Ok(())
}

#[test]
fn replays_on_two_streams_have_a_record_each() -> Outcome {
    let hip = Hip::take();
    let device = Device::gpu(0)?;
    let streams = [device.stream()?, device.stream()?];
    let mut values = device.zeros(64)?;
    let graph = device.capture(|| advance::launch(&device, one_group(), 1, &mut values))?;
    let calls = hip.calls(|| streams.iter().cycle().take(20).try_for_each(|stream| graph.launch(stream)))?;
    assert_eq!([calls.count("hipGraphInstantiate"), calls.count("hipGraphLaunch")], [1, 20]);
    Ok(())
}

#[test]
fn a_replay_is_ordered_with_the_buffers_behind_its_pointers() -> Outcome {
    #[kernel]
    fn gather(from: *const u32, to: &mut [u32]) {
        // SAFETY: the buffer has an element for each work-item.
        to[global_id().x] = unsafe { *from.add(global_id().x) };
    }
    let hip = Hip::take();
    let device = Device::gpu(0)?;
    let other = device.stream()?;
    let mut input = device.upload(&[1; 64])?;
    let mut out = device.upload(&[0; 64])?;
    let graph = other.capture(|| gather::launch(&other, one_group(), input.as_ptr(), &mut out))?;
    // The replay waits for the first launch, and the second launch for the replay.
    let mut replay_between_writes = || {
        advance::launch(&device, one_group(), 1, &mut input)?;
        graph.launch(&other)?;
        advance::launch(&device, one_group(), 1, &mut input)
    };
    let at_once = hip.calls(&mut replay_between_writes)?;
    let by_steps = hip.calls(|| device.profile(&mut replay_between_writes).map(drop))?;
    assert_eq!([at_once.count("hipGraphLaunch"), at_once.count("hipStreamWaitEvent")], [1, 2]);
    assert_eq!([by_steps.count("hipGraphLaunch"), by_steps.count("hipStreamWaitEvent")], [0, 2]);
    Ok(())
}

#[test]
fn a_dropped_graph_leaves_its_modules_to_the_next() -> Outcome {
    let hip = Hip::take();
    let device = Device::gpu(0)?;
    let mut values = device.zeros(64)?;
    let mut replay_once = || device.capture(|| advance::launch(&device, one_group(), 1, &mut values))?.launch(&device);
    replay_once()?;
    hip.calls(|| (0..20).try_for_each(|_| replay_once()))?.assert_none_of(&["hipModuleLoadData"]);
    Ok(())
}
