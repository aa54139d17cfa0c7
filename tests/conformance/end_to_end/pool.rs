//! Memory that is reused while kernels run, and fills that are queued behind them.

use wavesmith::prelude::*;
use wavesmith_harness::{Outcome, on_one_chip, one_group};

/// It takes long enough for the host to run ahead.
#[kernel]
fn total_slowly(values: &[u64], out: &mut [u64]) {
    for index in 0..2000 {
        out[global_id().x] += values[index % values.len()];
    }
}

#[kernel]
fn add_up_through_pointer(values: *const u64, out: &mut [u64]) {
    for index in 0..2000 {
        // SAFETY: the buffer has 64 elements.
        out[global_id().x] += unsafe { values.add(index % 64).read_volatile() };
    }
}

#[test]
fn no_buffer_is_reused_under_a_running_kernel() {
    on_one_chip(|device| {
        let streams = [Stream::clone(device), device.stream()?, device.stream()?];
        let mut outputs = Vec::new();
        for round in 0..24usize {
            let (maker, user) = (&streams[round % 3], &streams[round / 3 % 3]);
            let mut out = user.zeros(64)?;
            let mut values = if round.is_multiple_of(4) { device.upload(&[0; 64])? } else { maker.zeros(64)? };
            maker.fill(&mut values, round as u64)?;
            if round.is_multiple_of(2) {
                total_slowly::launch(user, one_group(), &values, &mut out)?;
            } else {
                add_up_through_pointer::launch(user, one_group(), values.as_ptr(), &mut out)?;
            }
            outputs.push(out);
        }
        for (round, out) in (0..).zip(outputs) {
            assert_eq!(out.to_vec()?, [2000 * round; 64]);
        }
        assert_eq!(device.zeros::<u64>(64)?.to_vec()?, [0; 64]);
        device.release_memory()?;
        assert_eq!(device.memory()?.pooled, 0);
        Ok(())
    });
}

#[test]
fn fills_of_any_size_and_place_keep_to_their_range() {
    fn check<T: DeviceCopy + PartialEq + std::fmt::Debug>(device: &Device, old: T, new: T, len: usize) -> Outcome {
        for range in [0..len, 1..3, 1..len - 1, len - 1..len, 2..2] {
            let mut expected = vec![old; len];
            let mut buffer = device.upload(&expected)?;
            buffer.slice_mut(range.clone())?.fill(new)?;
            expected[range].fill(new);
            assert_eq!(buffer.to_vec()?, expected);
        }
        Ok(())
    }
    on_one_chip(|device| {
        check(device, 9u8, 0, 13)?;
        check(device, 9u8, 200, 13)?;
        check(device, 9u16, 0x0102, 14)?;
        check(device, 9u16, 0x0102, 7)?;
        check(device, 9.0f32, -1.5, 11)?;
        check(device, [9u8; 3], [1, 2, 1], 12)?;
        check(device, [9u32; 3], [1, 1, 2], 6000)?;
        check(device, 9u64, u64::MAX, 5)
    });
}

/// There are more of them than slots for their values in pinned memory.
#[test]
fn many_queued_fills_keep_their_values() {
    on_one_chip(|device| {
        let (ones, mut out, mut pairs) = (device.upload(&[1; 64])?, device.zeros(64)?, device.zeros::<u64>(200)?);
        (0..20).try_for_each(|_| total_slowly::launch(device, one_group(), &ones, &mut out))?;
        for index in 0..100 {
            pairs.slice_mut(2 * index..2 * index + 2)?.fill(index as u64)?;
        }
        assert_eq!(pairs.to_vec()?, Vec::from_iter((0..200).map(|index| index / 2)));
        Ok(())
    });
}
