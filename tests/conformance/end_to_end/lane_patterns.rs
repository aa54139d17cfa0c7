//! Shuffles whose pattern is known at compile time need no general gather.

use wavesmith::prelude::*;
use wavesmith_harness::{Outcome, on_each_family, one_group, per_lane};

macro_rules! patterns {
    ($($name:ident: |$value:ident| $exchange:expr, $instructions:expr, $expected:expr;)*) => {$(
        #[test]
        fn $name() {
            #[kernel(group_size = 64)]
            fn $name(values: &mut [u32]) {
                let $value = values[local_id().x];
                values[local_id().x] = $exchange;
            }
            on_each_family(|device| {
                let mut values = device.upload(&per_lane(|lane| lane as u32))?;
                $name::launch(device, one_group(), &mut values)?;
                check(&$name::kernel().compile(device.target())?, &$instructions, &values, $expected)
            });
        }
    )*};
}

/// `expected` takes the work-item and the first and last of its wave.
fn check(code: &CodeObject, any_of: &[&str], values: &Buffer<u32>, expected: fn(u32, u32, u32) -> u32) -> Outcome {
    let (listing, last_lane) = (code.assembly(), code.resources().wave_size - 1);
    assert!(any_of.iter().any(|word| listing.contains(word)), "none of {any_of:?} is in:\n{listing}");
    assert!(!listing.contains("ds_bpermute"), "{listing}");
    assert_eq!(values.to_vec()?, Vec::from_iter((0..64).map(|i| expected(i, i & !last_lane, i | last_lane))));
    Ok(())
}

patterns! {
    xor_1: |value| wave::shuffle_xor(value, 1), ["quad_perm:[1,0,3,2]"], |i, _, _| i ^ 1;
    xor_2: |value| wave::shuffle_xor(value, 2), ["quad_perm:[2,3,0,1]"], |i, _, _| i ^ 2;
    xor_8: |value| wave::shuffle_xor(value, 8), ["row_ror:8", "row_xmask:8"], |i, _, _| i ^ 8;
    xor_written_out: |value| wave::shuffle(value, wave::lane() ^ 3), ["quad_perm:[3,2,1,0]"], |i, _, _| i ^ 3;
    a_constant_lane: |value| wave::shuffle(value, 5), ["v_readlane_b32"], |_, first, _| first + 5;
    a_sum: |value| wave::sum(value), ["_dpp"], |_, first, last| (first..=last).sum();
}

/// The lanes of `active` in each wave put their value through `$exchange`, and the others leave theirs.
macro_rules! in_active_lanes {
    ($($name:ident: |$value:ident: $type:ty| $exchange:expr;)*) => {$(
        #[kernel]
        fn $name(active: u64, values: &mut [$type]) {
            let $value = values[local_id().x];
            if active >> wave::lane() & 1 != 0 {
                values[local_id().x] = $exchange;
            }
        }
    )*};
}

#[device]
fn butterfly(mut value: f32) -> f32 {
    for mask in [16, 8, 4, 2, 1] {
        value += wave::shuffle_xor(value, mask);
    }
    value
}

in_active_lanes! {
    some_butterfly: |value: f32| butterfly(value);
    some_max: |value: f32| wave::max(value);
    some_scan: |value: i32| wave::exclusive_sum(value);
    some_first_least: |value: Keyed| wave::min(value);
}

/// Ordered by its key alone.
#[derive(Clone, Copy, Debug, DeviceCopy)]
struct Keyed {
    key: u32,
    lane: usize,
}

#[device]
impl PartialEq for Keyed {
    fn eq(&self, other: &Keyed) -> bool {
        self.key == other.key
    }
}

#[device]
impl PartialOrd for Keyed {
    fn partial_cmp(&self, other: &Keyed) -> Option<std::cmp::Ordering> {
        self.key.partial_cmp(&other.key)
    }
}

#[test]
fn inactive_lanes_take_no_part() {
    const SIGNALLING_NAN: f32 = f32::from_bits(0x7f80_0001);
    on_each_family(|device| {
        let size = device.target().wave_size() as usize;
        let grid = Grid::new(1, size);
        for active in [u64::MAX, 0x9249_2492_4924_9248, 0x0000_f00f_0ff0_3c5a, 0x7fff_7fff_7fff_7ffe] {
            let is_active = |lane: usize| active >> lane & 1 != 0;
            let lanes = || (0..size).filter(|&lane| is_active(lane));

            let mut expected = Vec::from_iter((0..size).map(|lane| 1.0 / (lane + 1) as f32));
            let mut values = device.upload(&expected)?;
            some_butterfly::launch(device, grid, active, &mut values)?;
            for mask in [16, 8, 4, 2, 1] {
                let old = expected.clone();
                lanes().for_each(|lane| expected[lane] += old[if is_active(lane ^ mask) { lane ^ mask } else { lane }]);
            }
            assert_eq!(values.to_vec()?, expected);

            let floats = Vec::from_iter((0..size).map(|lane| if lane % 4 == 3 { SIGNALLING_NAN } else { lane as f32 }));
            let mut values = device.upload(&floats)?;
            some_max::launch(device, grid, active, &mut values)?;
            let greatest = lanes().rfind(|lane| lane % 4 != 3).unwrap() as f32;
            let found = values.to_vec()?;
            assert!(lanes().all(|lane| found[lane] == greatest), "{found:?}");

            let mut values = device.upload(&Vec::from_iter((0..size).map(|lane| 5 - lane as i32)))?;
            some_scan::launch(device, grid, active, &mut values)?;
            let below = |end: usize| lanes().filter(|&lane| lane < end).map(|lane| 5 - lane as i32).sum::<i32>();
            let found = values.to_vec()?;
            assert!(lanes().all(|lane| found[lane] == below(lane)), "{found:?}");

            let key = |lane: usize| u32::from(lane < 9);
            let mut values = device.upload(&Vec::from_iter((0..size).map(|lane| Keyed { key: key(lane), lane })))?;
            some_first_least::launch(device, grid, active, &mut values)?;
            let found = values.to_vec()?;
            assert!(lanes().all(|lane| Some(found[lane].lane) == lanes().find(|&lane| key(lane) == 0)), "{found:?}");
        }
        Ok(())
    });
}

/// The instructions of a listing that compute: all but the waits, no-ops and hints.
fn work(listing: &str) -> usize {
    let is_instruction = |line: &&str| ["v_", "s_", "ds_"].iter().any(|prefix| line.starts_with(prefix));
    let is_idle = |line: &&str| ["s_wait", "s_nop", "s_delay"].iter().any(|prefix| line.starts_with(prefix));
    listing.lines().map(str::trim_start).filter(is_instruction).filter(|line| !is_idle(line)).count()
}

/// `$most` is how many instructions `$exchange` may take, in a wave of 64 on CDNA and in one of 32 on RDNA.
macro_rules! costs {
    ($($name:ident: |$value:ident: $type:ty| $exchange:expr, $most:expr;)*) => {$(
        #[test]
        fn $name() -> Outcome {
            #[kernel(group_size = 64)]
            fn $name<const EXCHANGES: bool>(input: &[$type; 64], output: &mut [$type; 64]) {
                let $value = input[local_id().x];
                output[local_id().x] = if EXCHANGES { $exchange } else { $value };
            }
            let [on_cdna, on_rdna] = $most;
            for (chip, most) in [("gfx90a", on_cdna), ("gfx942", on_cdna), ("gfx1100", on_rdna), ("gfx1201", on_rdna)] {
                let listing = $name::kernel::<true>().compile(chip.parse()?)?.assembly();
                let baseline = $name::kernel::<false>().compile(chip.parse()?)?.assembly();
                assert!(work(&listing) - work(&baseline) <= most && !listing.contains("ds_bpermute"), "{listing}");
            }
            Ok(())
        }
    )*};
}

// A reduction's result is uniform, so storing it takes one move more.
costs! {
    the_cost_of_a_sum: |value: f32| wave::sum(value), [8, 8];
    the_cost_of_a_float_maximum: |value: f32| wave::max(value), [9, 9];
    the_cost_of_an_integer_minimum: |value: i32| wave::min(value), [8, 8];
    the_cost_of_an_integer_scan: |value: u32| wave::inclusive_sum(value), [6, 6];
    the_cost_of_a_butterfly: |value: f32| butterfly(value), [7, 7];
}
