//! Streams, events and queued copies.

use std::sync::Barrier;
use std::time::{Duration, Instant};

use wavesmith::ErrorKind::InvalidArgument;
use wavesmith::prelude::*;
use wavesmith_harness::{assert_error, on_one_chip, one_group, per_lane};

/// Slow enough that a stream that did not wait for it would overtake it.
#[kernel]
fn append_digit(values: &mut [u64], digit: u64, delay: u64) {
    let i = global_id().x;
    let mut value = values[i] * 10;
    for _ in 0..delay {
        value = value.rotate_left(1);
    }
    values[i] = value + digit;
}

#[test]
fn a_buffer_orders_its_use_across_streams() {
    on_one_chip(|device| {
        let (first, second) = (device.stream()?, device.stream()?);
        let (mut values, mut snapshot) = (device.zeros(64)?, device.zeros(64)?);
        append_digit::launch(&first, one_group(), &mut values, 1, 64 * 200)?;
        append_digit::launch(&second, one_group(), &mut values, 2, 0)?;
        device.copy(&values, &mut snapshot)?;
        append_digit::launch(&first, one_group(), &mut values, 3, 0)?;
        drop((first, second));
        assert_eq!((values.to_vec()?, snapshot.to_vec()?), (vec![123; 64], vec![12; 64]));
        Ok(())
    });
}

#[test]
fn a_buffer_outlives_the_kernel_that_uses_it() {
    #[kernel]
    fn add_up_slowly(values: &[u64], out: &mut [u64]) {
        for turn in 0..2000 {
            out[global_id().x] += values[turn % values.len()];
        }
    }
    on_one_chip(|device| {
        let (stream, mut out, values) = (device.stream()?, device.zeros(64)?, device.upload(&[1; 64])?);
        add_up_slowly::launch(&stream, one_group(), &values, &mut out)?;
        drop(values);
        let _in_its_place = device.upload(&[2u64; 64])?;
        assert_eq!(out.to_vec()?, [2000; 64]);
        Ok(())
    });
}

#[test]
fn pinned_memory_waits_for_its_copies() {
    on_one_chip(|device| {
        let (stream, mut host, mut values) = (device.stream()?, device.pinned(64)?, device.zeros(64)?);
        host.as_mut_slice()?.copy_from_slice(&per_lane(|t| t as u64));
        device.copy_to_device(&host, &mut values)?;
        append_digit::launch(&stream, one_group(), &mut values, 5, 64 * 50)?;
        device.copy_to_host(&values, &mut host)?;
        assert_eq!(host.as_slice()?, per_lane(|t| t as u64 * 10 + 5));
        assert_error(device.copy_to_host(values.slice(1..)?, &mut host), InvalidArgument, &["63 elements to 64"]);
        assert_error(device.pinned::<bool>(1), InvalidArgument, &["`bool`"]);
        Ok(())
    });
}

#[test]
fn events_order_and_time_work() {
    on_one_chip(|device| {
        let (other, mut values, began) = (device.stream()?, device.zeros(64)?, Instant::now());
        let start = device.record()?;
        append_digit::launch(device, one_group(), &mut values, 1, 64)?;
        other.wait(&device.record()?)?;
        let elapsed = other.record()?.elapsed_since(&start)?;
        assert!(elapsed <= began.elapsed(), "{elapsed:?}");
        let foreign = Device::simulator(device.target()).record()?;
        assert_error(other.wait(&foreign), InvalidArgument, &["another device"]);
        Ok(())
    });
}

#[test]
fn a_borrowed_stream_runs_in_order_with_its_owner() {
    on_one_chip(|device| {
        let (owner, mut values) = (device.stream()?, device.zeros(64)?);
        append_digit::launch(&owner, one_group(), &mut values, 1, 64 * 200)?;
        // SAFETY: the owner outlives it.
        let borrowed = unsafe { Stream::from_raw(device, owner.as_raw()) }?;
        append_digit::launch(&borrowed, one_group(), &mut values, 2, 64 * 200)?;
        drop(borrowed);
        append_digit::launch(&owner, one_group(), &mut values, 3, 0)?;
        // SAFETY: HIP's default stream is always there.
        let null = unsafe { Stream::from_raw(device, std::ptr::null_mut()) }?;
        append_digit::launch(&null, one_group(), &mut values, 4, 64)?;
        drop(null);
        assert_eq!(values.to_vec()?, [1234; 64]);
        Ok(())
    });
}

/// Before HIP 5.3, a wait that ends forgets the launches that another thread has made meanwhile.
#[test]
fn a_wait_in_another_thread_hides_no_launch() {
    on_one_chip(|device| {
        let (stream, mut values) = (device.stream()?, device.zeros(64)?);
        for round in 1..=8 {
            values.copy_from(&[0; 64])?;
            append_digit::launch(&stream, one_group(), &mut values, round, 64 * 4000)?;
            let started = Barrier::new(2);
            std::thread::scope(|scope| {
                let waiter = scope.spawn(|| {
                    started.wait();
                    if u64::is_multiple_of(round, 4) { device.synchronize() } else { stream.synchronize() }
                });
                started.wait();
                // The test passes however long this takes, but finds the fault only if the other thread is waiting.
                std::thread::sleep(Duration::from_millis(1));
                append_digit::launch(&stream, one_group(), &mut values, 1, 64 * 4000)?;
                waiter.join().unwrap()
            })?;
            assert_eq!(values.to_vec()?, [round * 10 + 1; 64]);
        }
        Ok(())
    });
}
