//! A loop costs the same however it is spelt, checks cost it no occupancy, and `#[unroll]` is obeyed.

// The point is to spell one loop in many ways.
#![allow(redundant_semicolons)]
#![allow(clippy::needless_range_loop, clippy::explicit_counter_loop, clippy::range_minus_one, clippy::int_plus_one)]
#![allow(clippy::manual_memcpy)]

use wavesmith::prelude::*;
use wavesmith::{Error, ErrorKind, Kernel, Options};
use wavesmith_harness::{assert_error, on_each_family, on_one_chip, one_group, output, per_lane, target};

const LANES: usize = 64;

/// Defines kernels in which work-item `t` sums column `t` of `x`, and a function that launches each in turn.
macro_rules! spellings {
    ($list:ident; $($name:ident(|$x:ident, $t:ident, $n:ident: $size:ty, $sum:ident| { $($body:tt)* }))*) => {
        $(
            #[kernel(group_size = 64)]
            fn $name($x: &[u32], $n: $size, out: &mut [u32]) {
                let $t = local_id().x;
                let mut $sum = 0u32;
                $($body)*;
                out[$t] = $sum;
            }
        )*
        const $list: &[(&str, Launch)] =
            &[$((stringify!($name), |device, x, n, out| $name::launch(device, one_group(), x, n as $size, out))),*];
    };
}

type Launch = fn(&Device, &Buffer<u32>, usize, &mut Buffer<u32>) -> Result<(), Error>;

// `n` counts elements, and each work-item has a counter of its own.
spellings! { STRIDED;
    step_by(|x, t, n: usize, sum| { for i in (t..n).step_by(LANES) { sum += x[i] } })
    step_by_to_u32(|x, t, n: u32, sum| { for i in (t..n as usize).step_by(LANES) { sum += x[i] } })
    step_by_in_u32(|x, t, n: u32, sum| { for i in (t as u32..n).step_by(LANES) { sum += x[i as usize] } })
    step_by_in_i32(|x, t, n: i32, sum| { for i in (t as i32..n).step_by(LANES) { sum += x[i as usize] } })
    inclusive(|x, t, n: usize, sum| { for i in (t..=n - 1).step_by(LANES) { sum += x[i] } })
    mapped(|x, t, n: usize, sum| { sum += (t..n).step_by(LANES).map(|i| x[i]).sum::<u32>() })
    skipped(|x, t, n: usize, sum| { sum += x[..n].iter().skip(t).step_by(LANES).sum::<u32>() })
    taken(|x, t, n: u32, sum| { for x in x.iter().take(n as usize).skip(t).step_by(LANES) { sum += x } })
    while_in_usize(|x, t, n: usize, sum| { let mut i = t; while i < n { sum += x[i]; i += LANES } })
    while_in_i32(|x, t, n: i32, sum| { let mut i = t as i32; while i < n { sum += x[i as usize]; i += 64 } })
    while_cast(|x, t, n: usize, sum| { let mut i = t as u32; while (i as usize) < n { sum += x[i as usize]; i += 64 } })
    while_at_most(|x, t, n: usize, sum| { let mut i = t; while i <= n - 1 { sum += x[i]; i += LANES } })
    tested_last(|x, t, n: usize, sum| { let mut i = t; loop { sum += x[i]; i += LANES; if i >= n { break } } })
}

// The same sums, with one counter for the whole wave.
spellings! { BY_ROWS;
    rows(|x, t, n: usize, sum| { for row in 0..n / LANES { sum += x[row * LANES + t] } })
    rows_in_u32(|x, t, n: u32, sum| { for row in 0..n / 64 { sum += x[row as usize * LANES + t] } })
    rows_from_one(|x, t, n: usize, sum| { for row in 1..=n / LANES { sum += x[(row - 1) * LANES + t] } })
    rows_backwards(|x, t, n: usize, sum| { for row in (0..n / LANES).rev() { sum += x[row * LANES + t] } })
    chunks(|x, t, n: usize, sum| { for row in x[..n].chunks_exact(LANES) { sum += row[t] } })
    two_counters(|x, t, n: usize, sum| { let mut i = t; for _ in 0..n / LANES { sum += x[i]; i += LANES } })
    until_equal(|x, t, n: usize, sum| { let mut row = 0; while row != n / LANES { sum += x[row * LANES + t]; row += 1 } })
    counted_down(|x, t, n: u32, sum| {
        let (mut left, mut i) = (n / 64, t);
        while left > 0 { sum += x[i]; i += LANES; left -= 1 }
    })
}

fn column_sums(len: usize) -> Vec<u32> {
    per_lane(|t| (t..len).step_by(LANES).sum::<usize>() as u32)
}

#[test]
fn every_spelling_of_a_loop_costs_about_the_same() -> Result<(), Error> {
    const LEN: usize = 128 * LANES;
    for name in ["gfx942", "gfx1201"] {
        let device = Device::simulator(target(name));
        let x = device.upload(&Vec::from_iter(0..LEN as u32))?;
        let mut costs = Vec::new();
        for (spelling, launch) in STRIDED.iter().chain(BY_ROWS) {
            assert_eq!(output(&device, LANES, |out| launch(&device, &x, LEN, out))?, column_sums(LEN), "{spelling}");
            let profile = device.last_profile().expect("a simulator gives one");
            costs.push((spelling, profile.instructions, profile.cycles));
        }
        let (_, instructions, cycles) = costs[0];
        let is_alike = |&(_, its_instructions, its_cycles): &(_, u64, u64)| {
            its_instructions <= instructions * 5 / 4 && its_cycles <= cycles * 11 / 10
        };
        assert!(costs.iter().all(is_alike), "{name}: {costs:?}");
        // Without unrolling, an iteration has a load, a wait, two additions, a test and a branch.
        let iterations = (LEN / device.target().wave_size() as usize) as u64;
        assert!(instructions < 6 * iterations, "{name}: {costs:?}");
    }
    Ok(())
}

#[test]
fn every_spelling_handles_a_remainder_and_keeps_its_check() {
    on_one_chip(|device| {
        let x = device.upload(&Vec::from_iter(0..7 * LANES as u32))?;
        for (spelling, launch) in STRIDED.iter().chain(BY_ROWS) {
            for len in [1, 4, 7].map(|rows| rows * LANES) {
                assert_eq!(output(device, LANES, |out| launch(device, &x, len, out))?, column_sums(len), "{spelling}");
            }
            if *spelling != "taken" {
                let beyond = output(device, LANES, |out| launch(device, &x, 8 * LANES, out));
                assert_error(beyond, ErrorKind::Panic, &["448"]);
            }
        }
        Ok(())
    });
}

/// One step of attention for each work-item's own query, which it keeps in registers beside as many sums.
#[kernel(group_size = 64)]
fn attend(queries: &[f32], keys: &[f32], out: &mut [f32], count: usize) {
    let row = global_id().x * 48;
    let query: [f32; 48] = std::array::from_fn(|d| queries[row + d]);
    let mut sums = [0.0; 48];
    for key in 0..count {
        let score: f32 = (0..48).map(|d| query[d] * keys[key * 48 + d]).sum();
        for d in 0..48 {
            sums[d] += score * keys[key * 48 + d];
        }
    }
    for d in 0..48 {
        out[row + d] = sums[d];
    }
}

#[test]
fn checks_cost_no_occupancy() -> Result<(), Error> {
    for name in ["gfx942", "gfx1100"] {
        let build = |checks| attend::kernel().compile_with(target(name), &Options::default().bounds_checks(checks));
        let checked = build(true)?.resources().clone();
        let unchecked = build(false)?.resources().clone();
        assert!(checked.occupancy >= unchecked.occupancy, "{name}: {} and {}", checked.vgprs, unchecked.vgprs);
    }
    Ok(())
}

/// The multiplier marks each copy of a body in the code.
#[device]
fn mix(state: u32, value: u32) -> u32 {
    (state ^ value).wrapping_mul(0x9e37_79b1)
}

#[device]
fn mix_all(x: &[u32]) -> u32 {
    let mut state = 1;
    #[unroll(8)]
    for &value in x {
        state = mix(state, value);
    }
    state
}

#[kernel]
fn by_eight(x: &[u32], out: &mut [u32]) {
    out[global_id().x] = mix_all(&x[global_id().x..]);
}

#[kernel]
fn fully(x: &[u32], out: &mut [u32]) {
    let mut state = global_id().x as u32;
    #[unroll]
    'rows: for row in 0..10 {
        let mut column = 0;
        #[unroll]
        while column < 10 {
            state = mix(state, x[row * 10 + column]);
            if state == 7 {
                break 'rows;
            }
            column += 1;
        }
    }
    out[global_id().x] = state;
}

#[kernel]
fn never(x: &[u32], out: &mut [u32]) {
    let local = [x[0], x[1], x[2], x[global_id().x]];
    let mut state = 1;
    #[unroll(never)]
    for i in 0..4 {
        state = mix(state, local[i]);
    }
    out[global_id().x] = state;
}

/// Its exit depends on the data, so each copy of the body keeps it.
#[kernel]
fn by_three(x: &[u32], out: &mut [u32]) {
    let mut state = global_id().x as u32;
    let steps = #[unroll(3)]
    loop {
        state = mix(state, x[state as usize % 100]);
        if state.is_multiple_of(5) {
            break state / 5;
        }
    };
    out[global_id().x] = steps;
}

/// How many multiplications the optimised kernel has.
fn copies_of_body(kernel: Kernel) -> Result<usize, Error> {
    let code = kernel.compile_with(target("gfx1100"), &Options::default().bounds_checks(false))?;
    Ok(code.assembly().lines().filter(|line| line.contains("mul") && line.contains("0x9e3779b1")).count())
}

#[test]
fn unroll_says_how_many_copies_of_the_body_there_are() -> Result<(), Error> {
    assert_eq!(copies_of_body(fully::kernel())?, 100);
    assert_eq!(copies_of_body(by_eight::kernel())?, 8 + 1);
    assert_eq!(copies_of_body(by_three::kernel())?, 3);
    assert_eq!(copies_of_body(never::kernel())?, 1);
    Ok(())
}

#[test]
fn unroll_changes_no_result() {
    on_each_family(|device| {
        let values: Vec<u32> = (0..100).map(|i| i * i + 3).collect();
        let x = device.upload(&values)?;
        macro_rules! compare {
            ($($kernel:ident)*) => {$(
                let mut expected = [0; LANES];
                $kernel::reference(one_group(), &values, &mut expected);
                assert_eq!(output(device, LANES, |out| $kernel::launch(device, one_group(), &x, out))?, expected);
            )*};
        }
        compare!(fully by_eight by_three never);
        Ok(())
    });
}

#[kernel]
fn first_sums<const FIRST: usize>(x: &[u32], #[constant] count: usize, out: &mut [u32]) {
    #[unroll]
    for i in FIRST..count {
        out[0] += x[i];
    }
}
const LINE_OF_THE_LOOP: u32 = line!() - 4;

#[test]
fn a_loop_that_cannot_be_unrolled_fully_is_refused_at_its_line() -> Result<(), Error> {
    let build = |options: Options| first_sums::kernel::<0>().compile_with(target("gfx90a"), &options);
    let place = format!("loops.rs:{LINE_OF_THE_LOOP}:");
    for options in [Options::default(), Options::default().constant("count", 1025usize)] {
        assert_error(build(options), ErrorKind::Compile, &[&place, "1024 iterations", "#[unroll(4)]"]);
    }
    build(Options::default().constant("count", 100usize)).map(drop)
}
