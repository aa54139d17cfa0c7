//! Capturing work once and replaying it.

use wavesmith::Error;
use wavesmith::ErrorKind::{InvalidArgument, Panic};
use wavesmith::prelude::*;
use wavesmith_harness::{assert_error, on_one_chip, one_group, per_lane};

use crate::failures::{BAD, invert, three};
use crate::printing::{compare, in_child};

#[kernel]
fn add_scaled(factor: u64, from: &[u64], to: &mut [u64]) {
    to[global_id().x] += factor * from[global_id().x];
}

#[test]
fn a_replay_does_what_the_closure_would() {
    on_one_chip(|device| {
        let (stream, other) = (device.stream()?, device.stream()?);
        let mut input = device.upload(&per_lane(|i| i as u64))?;
        let (mut total, mut snapshot, mut words) = (device.zeros(64)?, device.zeros(64)?, device.zeros::<u32>(6)?);
        let graph = stream.capture(|| {
            // Work space, which each replay starts afresh.
            let (mut sum, mut sevens) = (stream.zeros(64)?, device.zeros(64)?);
            sevens.fill(7)?;
            words.fill(0x0102_0304)?;
            add_scaled::launch(&stream, one_group(), 2, &input, &mut sum)?;
            add_scaled::launch(&stream, one_group(), 1, &sum, &mut sevens)?;
            add_scaled::launch(&stream, one_group(), 1, &sevens, &mut total)?;
            stream.copy(&total, &mut snapshot)
        })?;
        assert_eq!((total.to_vec()?, words.to_vec()?), (vec![0; 64], vec![0; 6]));

        for stream in [&stream, &other, &stream] {
            graph.launch(stream)?;
        }
        assert_eq!(snapshot.to_vec()?, per_lane(|i| 3 * (2 * i as u64 + 7)));
        assert_eq!(words.to_vec()?, [0x0102_0304; 6]);
        input.copy_from(&[1; 64])?;
        total.fill(0)?;
        let twice = other.capture(|| graph.launch(&other).and_then(|()| graph.launch(&other)))?;
        drop(graph);
        twice.launch(device)?;
        assert_eq!(snapshot.to_vec()?, [18; 64]);
        assert_eq!(device.profile(|| twice.launch(device))?.launches().len(), 6);
        assert_eq!(snapshot.to_vec()?, [36; 64]);
        Ok(device.capture(|| Ok(()))?.launch(device)?)
    });
}

#[test]
fn a_graph_keeps_its_memory() {
    #[kernel]
    fn gather_all(from: *const u64, image: Image2d, to: &mut [u64]) {
        // SAFETY: the buffer has an element for each work-item.
        to[global_id().x] += unsafe { *from.add(global_id().x) } + image.load([0, 0])[0] as u64;
    }
    on_one_chip(|device| {
        let (input, mut out) = (device.upload(&[1; 64])?, device.zeros(64)?);
        let (pointed_to, image) = (device.upload(&[10u64; 64])?, device.image(&[[100.0; 4]], [1, 1], Filter::Nearest));
        let graph = device.capture(|| {
            add_scaled::launch(device, one_group(), 1, &input, &mut out)?;
            // Not every chip has images.
            image
                .iter()
                .try_for_each(|image| gather_all::launch(device, one_group(), pointed_to.as_ptr(), image, &mut out))
        })?;
        let expected = if image.is_ok() { 111 } else { 1 };
        drop((input, pointed_to, image));
        device.synchronize()?;
        let _in_their_place = [(); 3].map(|()| device.upload(&[5u64; 64]));
        graph.launch(device)?;
        drop(graph);
        assert_eq!(out.to_vec()?, [expected; 64]);
        Ok(())
    });
}

#[test]
fn a_graph_is_refused_once_its_borrowed_memory_is_given_back() {
    on_one_chip(|device| {
        let mut owner = device.zeros::<u64>(64)?;
        // SAFETY: the owner is not used while the alias lives.
        let mut alias = unsafe { Buffer::from_raw(device, owner.as_mut_ptr(), 64) }?;
        let graph = device.capture(|| alias.fill(9))?;
        graph.launch(device)?;
        drop(alias);
        assert_error(graph.launch(device), InvalidArgument, &["`Buffer::from_raw`", "dropped"]);
        assert_eq!(owner.to_vec()?, [9; 64]);
        Ok(())
    });
}

#[test]
fn a_panic_in_a_replay_is_reported_each_time() {
    on_one_chip(|device| {
        let (mut x, mut y, mut z) = (device.upload(&BAD)?, device.zeros(3)?, device.zeros(3)?);
        let graph =
            device.capture(|| invert::launch(device, three(), &x, &mut y).and_then(|()| device.copy(&y, &mut z)))?;
        device.synchronize()?;
        for (input, fails) in [(BAD, true), (BAD, true), ([1, 2, 4], false), (BAD, true)] {
            x.copy_from(&input)?;
            std::thread::scope(|scope| scope.spawn(|| graph.launch(&device.stream()?)).join().unwrap())?;
            if fails {
                assert_error(z.to_vec(), Panic, &["`invert`", "divide by zero", "(1, 0, 0)"]);
                assert_error(device.synchronize(), Panic, &["divide by zero"]);
            }
            assert_eq!(z.to_vec()?[2], 25);
        }
        graph.launch(device)?;
        drop(graph);
        assert_error(device.synchronize(), Panic, &["divide by zero"]);
        Ok(())
    });
}

#[test]
fn threads_replay_and_read_whole_replays() {
    on_one_chip(|device| {
        let (ones, mut total) = (device.upload(&[1; 64])?, device.zeros(64)?);
        let graph = device
            .capture(|| (0..4).try_for_each(|_| add_scaled::launch(device, one_group(), 1, &ones, &mut total)))?;
        let replay_and_read = || -> Result<(), Error> {
            let stream = device.stream()?;
            for _ in 0..10 {
                graph.launch(&stream)?;
                let seen: Vec<u64> = total.to_vec()?;
                assert!(seen[0].is_multiple_of(4) && seen == [seen[0]; 64], "{seen:?}");
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            [(); 3].map(|()| scope.spawn(replay_and_read)).into_iter().try_for_each(|thread| thread.join().unwrap())
        })?;
        assert_eq!(total.to_vec()?, [120; 64]);
        Ok(())
    });
}

#[test]
fn each_replay_prints() {
    #[kernel]
    fn count_once(counter: &mut u32) {
        *counter += 1;
        println!("{}", *counter);
    }
    in_child(|| {
        on_one_chip(|device| {
            let mut counter = device.zeros(1)?;
            let graph = device
                .capture(|| (0..2).try_for_each(|_| count_once::launch(device, Grid::new(1, 1), &mut counter)))?;
            let replay = || (0..2).try_for_each(|_| graph.launch(device)).and_then(|()| device.synchronize());
            compare(|| println!("1\n2\n3\n4"), replay)
        });
    });
}

#[test]
fn what_a_replay_could_not_repeat_is_refused() {
    on_one_chip(|device| {
        let (input, mut values, mut pinned) = (device.upload(&[1; 64])?, device.zeros(64)?, device.pinned(64)?);
        let (other, event) = (device.stream()?, device.record()?);
        let failed = device.capture(|| {
            for outcome in [
                values.to_vec().map(drop),
                values.copy_from(&[0; 64]),
                device.upload(&[0]).map(drop),
                device.copy_to_host(&values, &mut pinned),
                device.synchronize(),
                other.synchronize(),
                device.record().map(drop),
                device.wait(&event),
                other.copy(&input, &mut values),
                add_scaled::launch(&other, one_group(), 1, &input, &mut values),
                other.capture(|| Ok(())).map(drop),
            ] {
                assert_error(outcome, InvalidArgument, &["while a graph is being captured"]);
            }
            add_scaled::launch(device, one_group(), 1, &input, &mut values)?;
            add_scaled::launch(device, Grid::new(1, 0), 1, &input, &mut values)
        });
        assert_error(failed, wavesmith::ErrorKind::Grid, &[]);
        assert_eq!(values.to_vec()?, [0; 64]);
        let foreign = Device::simulator(device.target());
        assert_error(device.capture(|| Ok(()))?.launch(&foreign), InvalidArgument, &["another device"]);
        Ok(())
    });
}
