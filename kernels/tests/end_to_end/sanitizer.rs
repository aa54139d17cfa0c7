//! What the simulator reports of a kernel that would misbehave on hardware, and what it leaves alone.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use wavesmith::prelude::*;
use wavesmith::{Error, ErrorKind, SimulatorOptions};
use wavesmith_testkit::FAMILIES;

use crate::harness::{Outcome, assert_error, one_group, output, target};

/// Always the simulator: a GPU must not run these kernels.
fn simulate(test: impl Fn(&Device) -> Outcome) {
    for name in FAMILIES {
        println!("on {name}");
        test(&Device::simulator(target(name))).unwrap();
    }
}

/// The start of the place that a report gives for the line that ends in the comment `label`.
fn line(label: &str) -> String {
    let index = include_str!("sanitizer.rs").lines().position(|line| line.ends_with(&format!("// {label}"))).unwrap();
    format!("sanitizer.rs:{}:", index + 1)
}

#[track_caller]
fn assert_fault<T: std::fmt::Debug>(result: Result<T, Error>, phrases: &[&str]) {
    assert_error(result, ErrorKind::Fault, phrases);
}

#[kernel]
unsafe fn poke(place: *mut u32) {
    // SAFETY: none; the tests break the caller's promise.
    unsafe { *place.add(global_id().x) = 1 }; // poke
}

#[kernel]
fn number(out: &mut [u32]) {
    out[global_id().x] = global_id().x as u32; // number
}

#[test]
fn stray_accesses() {
    simulate(|device| {
        let mut short = device.zeros::<u32>(60)?;
        let pointer = short.as_mut_ptr();
        // SAFETY: the simulator stops each kernel before its stray access.
        let (overrun, unchecked, freed) = unsafe {
            let overrun = poke::launch(device, one_group(), pointer).and(device.synchronize());
            let unchecked = number::launch_unchecked(device, one_group(), &mut short).and(device.synchronize());
            drop(short);
            (overrun, unchecked, poke::launch(device, one_group(), pointer).and(device.synchronize()))
        };
        let place = "out of bounds: a write of 4 bytes at offset 240 of the buffer of 240 bytes";
        assert_fault(overrun, &[place, "`place`", &line("poke"), "work-item [60, 0, 0]"]);
        assert_fault(unchecked, &[place, "`out`", &line("number"), "work-item [60, 0, 0]"]);
        assert_fault(freed, &["out of bounds", "freed buffer of 240 bytes", "`place`", &line("poke")]);
        Ok(())
    });
}

#[kernel]
unsafe fn poke_far(distance: isize, _before: &mut [u32], place: *mut u32, _after: &mut [u32]) {
    // SAFETY: none; the test breaks the caller's promise.
    unsafe { *place.offset(distance) = 1 };
}

#[test]
fn a_far_stray_access_does_not_hide_in_another_buffer() -> Outcome {
    let device = Device::simulator(target("gfx1100"));
    let (mut before, mut middle, mut after) = (device.zeros(1 << 22)?, device.zeros(1)?, device.zeros(1 << 22)?);
    for distance in [1 << 20, -1 << 20, 1 << 31] {
        // SAFETY: the simulator stops the kernel before its stray access.
        unsafe { poke_far::launch(&device, one_group(), distance, &mut before, middle.as_mut_ptr(), &mut after)? };
        assert_fault(device.synchronize(), &[&format!("offset {} of the buffer of 4 bytes", 4 * distance), "`place`"]);
    }
    Ok(())
}

#[kernel]
fn blend_tiles(first_step: isize, second_step: isize, out: &mut [u32]) {
    let (mut first, mut second, i) = (shared::<[u32; 64]>(), shared::<[u32; 64]>(), local_id().x);
    (first[i], second[i]) = (1, 2);
    barrier();
    // SAFETY: none; the test steps off the ends.
    unsafe {
        out[i] = *first.as_ptr().add(i).offset(first_step); // first tile
        out[i] += *second.as_ptr().add(i).offset(second_step); // second tile
    }
}

#[kernel]
fn add_neighbouring_tiles<const FIRST: usize, const SECOND: usize>(out: &mut [u32]) {
    let (mut first, mut second, i) = (shared::<[u32; 64]>(), shared::<[u32; 64]>(), local_id().x);
    (first[i], second[i]) = (1, 2);
    barrier();
    // SAFETY: as above. The two loads become one instruction.
    out[i] = unsafe { first.get_unchecked(i + FIRST) + second.get_unchecked(i + SECOND) };
}

#[test]
fn a_stray_access_does_not_hide_in_another_shared_array() {
    simulate(|device| {
        let run = |a, b| output(device, 64, |out| blend_tiles::launch(device, one_group(), a, b, out));
        assert_eq!(run(0, 0)?, [3; 64]);
        let past_end = "offset 256 of an array of 256 bytes in shared memory";
        assert_fault(run(1, 0), &[past_end, &line("first tile"), "work-item [63, 0, 0]"]);
        assert_fault(run(0, -1), &["offset -4 of an array", &line("second tile"), "work-item [0, 0, 0]"]);
        output(device, 64, |out| add_neighbouring_tiles::launch::<0, 0>(device, one_group(), out))?;
        assert_fault(
            output(device, 64, |out| add_neighbouring_tiles::launch::<1, 0>(device, one_group(), out)),
            &[past_end],
        );
        Ok(())
    });
}

#[kernel]
fn flag_hits(first: usize, end: usize, wait_to_set: bool, wait_to_read: bool, out: &mut [u32]) {
    let (mut flag, i) = (shared::<u32>(), local_id().x);
    *flag = 0; // clear
    if wait_to_set {
        barrier();
    }
    if (first..end).contains(&i) {
        *flag = 1; // set
    }
    if wait_to_read {
        barrier();
    }
    out[i] = *flag; // test
}

#[test]
fn writes_that_agree_hide_no_other_race() {
    simulate(|device| {
        let run = |first, end, a, b| {
            output(device, 192, |out| flag_hits::launch(device, Grid::new(1, 192), first, end, a, b, out))
        };
        assert_eq!(run(63, 65, true, true)?, [1; 192]);
        assert_eq!(run(0, 192, true, false)?, [1; 192]);
        assert_fault(run(191, 192, false, true), &["race", &line("clear"), &line("set")]);
        assert_fault(run(63, 65, true, false), &["race", &line("set"), &line("test")]);
        Ok(())
    });
}

#[kernel]
fn scatter_bytes(mask: usize, step: u8, out: &mut [u8]) {
    let i = global_id().x;
    out[i & mask] = 1 + (i / 64) as u8 * step; // scatter
}

#[test]
fn writes_race_by_the_byte_unless_they_agree() {
    simulate(|device| {
        for (grid, other) in [(Grid::new(1, 128), "work-item [64, 0, 0]"), (Grid::new(2, 64), "group [1, 0, 0]")] {
            let run = |mask, step| output(device, 128, |out| scatter_bytes::launch(device, grid, mask, step, out));
            run(127, 1)?;
            run(63, 0)?;
            let first = "work-item [0, 0, 0] of group [0, 0, 0]";
            assert_fault(run(63, 1), &["race", "`out`", &line("scatter"), first, other]);
        }
        let unwatched = Device::simulator_with(device.target(), &SimulatorOptions::default().sanitize(false));
        output(&unwatched, 128, |out| scatter_bytes::launch(&unwatched, Grid::new(2, 64), 63, 1, out))?;
        Ok(())
    });
}

#[kernel]
fn swap_waves(wait_to_read: bool, wait_to_write: bool, out: &mut [u32]) {
    let (mut tile, i) = (shared::<[u32; 128]>(), local_id().x);
    tile[i] = i as u32;
    if wait_to_read {
        barrier();
    }
    out[i] = tile[i ^ 64]; // read
    if wait_to_write {
        barrier();
    }
    tile[i] = 1000; // rewrite
    barrier();
    out[i] += tile[0];
}

#[test]
fn shared_memory_needs_its_barriers() {
    simulate(|device| {
        let run = |a, b| output(device, 128, |out| swap_waves::launch(device, Grid::new(1, 128), a, b, out));
        assert_eq!(run(true, true)?[1], 1065);
        assert_fault(run(false, true), &["uninitialised", "offset 256 of shared memory", &line("read")]);
        assert_fault(run(true, false), &["race", "shared memory", &line("read"), &line("rewrite")]);
        Ok(())
    });
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
struct Padded {
    small: u8,
    medium: u16,
    last: u8,
    large: u64,
}

#[kernel]
fn partly_written(count: usize, out: &mut [u32]) {
    let (mut bytes, mut padded, i) = (shared::<[[u8; 4]; 64]>(), shared::<[Padded; 64]>(), local_id().x);
    padded[i] = Padded { small: 1, medium: 2, last: 3, large: i as u64 };
    for byte in 0..count {
        bytes[i][byte] = 1;
    }
    barrier();
    let Padded { small, medium, last, large } = padded[63 - i];
    out[i] = u32::from(small + last) + u32::from(medium) + large as u32;
    out[i] += u32::from_le_bytes(bytes[63 - i]); // bytes
}

#[test]
fn every_byte_but_padding_must_be_written() {
    simulate(|device| {
        let run = |count| output(device, 64, |out| partly_written::launch(device, one_group(), count, out));
        assert_eq!(run(4)?[63], 0x0101_0107);
        assert_fault(run(3), &["uninitialised", &line("bytes")]);
        Ok(())
    });
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(u32)]
enum Slot {
    Empty,
    Full(u32),
}

#[kernel]
fn pass_slots(out: &mut [u32]) {
    let (mut slots, i) = (shared::<[Slot; 64]>(), local_id().x);
    slots[i] = if i % 2 == 0 { Slot::Full(7) } else { Slot::Empty };
    barrier();
    out[i] = if let Slot::Full(value) = slots[63 - i] { value } else { 1 };
}

#[test]
fn only_the_variant_that_an_enum_holds_is_read() {
    simulate(|device| {
        assert_eq!(output(device, 64, |out| pass_slots::launch(device, one_group(), out))?[..2], [1, 7]);
        Ok(())
    });
}

#[kernel]
fn acquire_by_swap(out: &mut [u32]) {
    let (flag, i) = (shared::<AtomicU32>(), local_id().x);
    flag.store(0, Relaxed);
    barrier();
    if i == 127 {
        out[1] = 5;
        flag.store(1, Release);
    }
    if i == 0 {
        while flag.load(Relaxed) == 0 {}
        flag.swap(0, Acquire);
        out[0] = out[1];
    }
}

#[kernel]
fn acquire_from_ended_wave(out: &mut [u32]) {
    let i = local_id().x;
    if wave::all(i >= 64) {
        out[i] = 5;
        return;
    }
    barrier();
    out[i] = out[i + 64];
}

#[test]
fn an_unused_swap_and_a_barrier_after_a_wave_has_ended_acquire() {
    simulate(|device| {
        let grid = Grid::new(1, 128);
        assert_eq!(output(device, 2, |out| acquire_by_swap::launch(device, grid, out))?, [5; 2]);
        assert_eq!(output(device, 128, |out| acquire_from_ended_wave::launch(device, grid, out))?, [5; 128]);
        Ok(())
    });
}

#[kernel]
fn hand_over_in_group(out: &mut [u32]) {
    let (flag, mut message, i) = (shared::<AtomicU32>(), shared::<u32>(), local_id().x);
    flag.store(0, Relaxed);
    barrier();
    if i == 127 {
        (*message, out[1]) = (5, 2);
        flag.store(1, Release);
    }
    if i == 0 {
        while flag.load(Acquire) == 0 {}
        out[0] = *message + out[1];
    }
}

/// Each group adds to what the one before it left. `RELEASES` and `ACQUIRES` say which orderings it remembers.
#[kernel]
fn hand_over_between_groups<const RELEASES: bool, const ACQUIRES: bool>(turn: &[AtomicU32], out: &mut [u32]) {
    let group = group_id().x as u32;
    while (if ACQUIRES { turn[0].load(Acquire) } else { turn[0].load(Relaxed) }) != group {}
    out[local_id().x] += group + 1; // hand over
    if RELEASES { turn[0].store(group + 1, Release) } else { turn[0].store(group + 1, Relaxed) }
}

#[test]
fn atomic_loads_and_stores_synchronise_as_their_orderings_say() {
    fn relay<const RELEASES: bool, const ACQUIRES: bool>(device: &Device) -> Result<Vec<u32>, Error> {
        let (mut turn, grid) = (device.zeros(1)?, Grid::new(3, 1));
        output(device, 1, |out| hand_over_between_groups::launch::<RELEASES, ACQUIRES>(device, grid, &mut turn, out))
    }
    simulate(|device| {
        assert_eq!(output(device, 2, |out| hand_over_in_group::launch(device, Grid::new(1, 128), out))?, [7, 2]);
        assert_eq!(relay::<true, true>(device)?, [6]);
        assert_fault(relay::<false, true>(device), &["race", "no release", &line("hand over")]);
        assert_fault(relay::<true, false>(device), &["race", "no acquire", &line("hand over")]);
        Ok(())
    });
}

#[kernel]
fn claim_slots(mask: u32, counters: &[AtomicU32], out: &mut [u32]) {
    counters[1].store(global_id().x as u32, Relaxed);
    let slot = counters[0].fetch_add(1, Relaxed);
    out[(slot & mask) as usize] = slot + 1; // claim
}

#[test]
fn an_atomic_does_not_excuse_what_follows_it() {
    simulate(|device| {
        for grid in [Grid::new(1, 128), Grid::new(2, 64)] {
            let run =
                |mask| output(device, 128, |out| claim_slots::launch(device, grid, mask, &mut device.zeros(2)?, out));
            run(127)?;
            assert_fault(run(63), &["race", &line("claim")]);
        }
        Ok(())
    });
}

#[kernel]
unsafe fn store_successor(from: ReadOnly<u32>, to: *mut u32) {
    // SAFETY: none; the test breaks the promise that nothing writes `from`.
    unsafe { *to.add(group_id().x) = from.read() + 1 };
}

#[test]
fn scalar_loads_race_too() {
    simulate(|device| {
        let mut buffer = device.zeros::<u32>(2)?;
        // SAFETY: the simulator's memory is well defined under any race.
        unsafe {
            store_successor::launch(device, Grid::new(2, 1), ReadOnly::new(buffer.as_ptr()), buffer.as_mut_ptr())?
        };
        assert_fault(device.synchronize(), &["race", "(`from`, `to`)"]);
        Ok(())
    });
}

#[kernel]
fn stride_pages(last: usize, out: &mut [u32]) {
    let i = global_id().x;
    out[1024 * if i < last { i } else { i - 64 }] = i as u32;
}

#[test]
fn races_are_found_at_the_end_of_a_large_buffer() -> Outcome {
    let (device, pages) = (Device::simulator(target("gfx90a")), 10 << 10);
    stride_pages::launch(&device, Grid::cover(pages + 1, 64), pages, &mut device.zeros(1024 * pages)?)?;
    assert_fault(device.synchronize(), &["race", "buffer of 41943040 bytes"]);
    Ok(())
}

#[kernel]
fn meet(arriving: usize, sound: usize, out: &mut [u32]) {
    let (mut tile, i) = (shared::<[u32; 128]>(), local_id().x);
    assert!(i < sound, "unsound");
    tile[i] = 1;
    if i < arriving {
        barrier(); // skipped
    }
    out[i] = tile[if sound < 128 { 127 - i } else { i }]; // meet
}

#[test]
fn missed_barriers_and_the_panics_that_outrank_reports() {
    simulate(|device| {
        let run =
            |arriving, sound| output(device, 128, |out| meet::launch(device, Grid::new(1, 128), arriving, sound, out));
        run(128, 128)?;
        for arriving in [100, 64] {
            assert_fault(run(arriving, 128), &["missed", "barrier", &line("skipped"), &line("meet")]);
        }
        // The others read what the work-items that panicked never wrote.
        assert_error(run(128, 100), ErrorKind::Panic, &["unsound"]);
        Ok(())
    });
}

/// Each wave takes one turn more than the one before it. `UNIFORM` lets the compiler know that a wave's lanes agree.
#[kernel]
fn leave_in_turn<const UNIFORM: bool, const RETURNS: bool>(out: &mut [u32]) {
    let i = local_id().x;
    let last = if UNIFORM { wave::broadcast_first(i / 64) } else { i / 64 };
    let mut turn = 0;
    loop {
        barrier();
        if turn == last {
            if !RETURNS {
                break;
            }
            out[i] = turn as u32;
            return;
        }
        turn += 1;
    }
    out[i] = 9; // after the loop
}

#[test]
fn a_wave_may_return_from_a_loop_with_a_barrier_but_not_break_from_it() {
    fn run<const UNIFORM: bool, const RETURNS: bool>(device: &Device) -> Result<Vec<u32>, Error> {
        output(device, 192, |out| leave_in_turn::launch::<UNIFORM, RETURNS>(device, Grid::new(1, 192), out))
    }
    simulate(|device| {
        let turns: Vec<u32> = (0..192).map(|i| i / 64).collect();
        assert_eq!([run::<true, true>(device)?, run::<false, true>(device)?], [turns.clone(), turns]);
        for broken in [run::<true, false>(device), run::<false, false>(device)] {
            assert_fault(broken, &["missed", "barrier", &line("after the loop")]);
        }
        Ok(())
    });
}

#[kernel]
fn count_up(turns: u32, counter: &[AtomicU32]) {
    while local_id().x == 5 && counter[0].fetch_add(1, Relaxed) < turns {}
}

#[test]
fn the_step_limit_can_be_set() -> Outcome {
    let device = Device::simulator_with(target("gfx1100"), &SimulatorOptions::default().step_limit(1000));
    let run = |turns| output(&device, 1, |counter| count_up::launch(&device, Grid::new(1, 8), turns, counter));
    assert_fault(run(1000), &["`count_up`", "step limit of 1000", "sanitizer.rs:", "work-item [5, 0, 0]"]);
    assert_eq!(run(10)?, [11]);
    Ok(())
}
