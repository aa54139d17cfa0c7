//! `#[constant]` parameters: what is compiled in, and the cache that keeps the code.

use std::sync::atomic::AtomicUsize;

use wavesmith::prelude::*;
use wavesmith::{Arguments, ErrorKind, Options};
use wavesmith_harness::{Outcome, assert_error, on_each_family, on_one_chip, one_group, output, per_lane, target};

use crate::printing::{compare, in_child};

/// How many compilations with constants a device keeps.
const CAPACITY: u32 = 256;

#[kernel]
fn divide_by(out: &mut [u32], #[constant] divisor: u32, offset: u32) {
    let i = global_id().x;
    out[i] = (i as u32 + offset) / divisor;
}

#[test]
fn each_value_gets_its_own_code() {
    on_each_family(|device| {
        for (divisor, offset) in [(7, 100), (8, 100), (7, 5)] {
            let found = output(device, 64, |out| divide_by::launch(device, one_group(), out, divisor, offset))?;
            assert_eq!(found, per_lane(|lane| (lane as u32 + offset) / divisor));
        }
        let by_zero = output(device, 64, |out| divide_by::launch(device, one_group(), out, 0, 0));
        assert_error(by_zero, ErrorKind::Panic, &["divide by zero"]);
        Ok(())
    });
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(u8)]
enum Edge {
    Wrap,
    Fill(f16),
}

#[derive(Clone, Copy, DeviceCopy)]
struct Filter {
    is_on: bool,
    gain: f64,
    taps: [i16; 3],
    edge: Edge,
}

#[kernel]
fn every_kind<T: Real>(
    #[constant] filter: Filter,
    #[constant] (low, high): (i8, u128),
    #[constant] mut counts: [u32; 4],
    #[constant] r#in: T,
    #[constant] _: (),
    out: &mut [f64],
) {
    let i = global_id().x;
    let mut count = |index: usize| counts[index % 4] += 1;
    count(i);
    let edge = match filter.edge {
        Edge::Wrap => -1.0,
        Edge::Fill(value) => value.to_f64(),
    };
    let tap = if filter.is_on { filter.taps[i % 3] as f64 } else { edge };
    out[i] =
        (tap * filter.gain + (low as i32 + (high >> 100) as i32) as f64 + counts[1] as f64).copysign(r#in.as_f64());
}

#[test]
fn every_kind_of_value_and_every_bit_of_it_counts() {
    let filter = Filter { is_on: true, gain: 0.5, taps: [-3, 5, 300], edge: Edge::Wrap };
    let off = Filter { is_on: false, ..filter };
    let cases = [
        (filter, (-2, 1 << 100), [1, 2, 3, 4], 0.0),
        (filter, (-2, 1 << 100), [1, 2, 3, 4], -0.0),
        (filter, (-2, 1 << 101), [1, 2, 3, 4], 0.0),
        (filter, (-2, 1 << 100), [1, 9, 3, 4], f32::NAN),
        (off, (0, 0), [0; 4], 1.0),
        (Filter { edge: Edge::Fill(f16::PI), ..off }, (0, 0), [0; 4], 1.0),
        (Filter { edge: Edge::Fill(f16::E), ..off }, (0, 0), [0; 4], 1.0),
    ];
    on_one_chip(|device| {
        for (filter, pair, counts, sign) in cases {
            let mut expected = [0.0; 64];
            every_kind::reference::<f32>(one_group(), filter, pair, counts, sign, (), &mut expected);
            let launch = |out: &mut Buffer<f64>| {
                every_kind::launch::<f32>(device, one_group(), filter, pair, counts, sign, (), out)
            };
            assert_eq!(output(device, 64, launch)?, expected);
        }
        Ok(())
    });
}

#[test]
fn a_constant_is_known_while_arrays_are_taken_apart() {
    // Generic, so that the tests that compile every kernel in its general form pass it by.
    #[kernel]
    fn look_up<const N: usize>(#[constant] table: [u32; N], #[constant] planes: usize, out: &mut [u32]) {
        let i = local_id().x;
        let mut kept = shared::<[u32; 64]>();
        kept[i] = table[i * 7 % N];
        // Only a loop whose length is known may keep the shared memory of one iteration for the next.
        for _ in 0..planes {
            let mut next = shared::<[u32; 64]>();
            next[i] = kept[i] + 1;
            kept = next;
        }
        out[i] = kept[i];
    }
    on_one_chip(|device| {
        let table: [u32; 500] = std::array::from_fn(|index| (index * index) as u32);
        let found = output(device, 64, |out| look_up::launch::<500>(device, one_group(), table, 3, out))?;
        assert_eq!(found, per_lane(|lane| table[lane * 7 % 500] + 3));
        Ok(())
    });
}

#[test]
fn compiling_gives_the_general_kernel_unless_values_are_given() {
    on_one_chip(|device| {
        let general = divide_by::kernel().compile(device.target())?;
        let options = Options::default().constant("divisor", 8u32);
        let bound = divide_by::kernel().compile_with(device.target(), &options)?;
        assert_eq!(general.resources().arguments, bound.resources().arguments);
        assert_eq!(general.c_header("k").matches("a2_divisor").count(), 2);
        assert!(general.assembly().contains("v_rcp") && !bound.assembly().contains("v_rcp"));
        for (code, divisor) in [(general, 3), (bound, 8)] {
            let function = device.load(code.bytes())?.function("divide_by")?;
            let found = output::<u32>(device, 64, |out| {
                // SAFETY: these are the kernel's arguments.
                unsafe { function.launch(device, one_group(), Arguments::new().slice_mut(out).value(3u32).value(0u32)) }
            })?;
            assert_eq!(found, per_lane(|lane| lane as u32 / divisor));
        }
        Ok(())
    });
}

#[test]
fn what_cannot_be_compiled_in() -> Outcome {
    #[derive(Clone, Copy, DeviceCopy)]
    union Word {
        bits: u32,
    }
    #[kernel]
    fn take<T: DeviceCopy>(#[constant] _value: T) {}

    let device = Device::simulator(target("gfx90a"));
    let phrases = ["constants.rs", "`_value` holds a pointer or a union"];
    assert_error(take::launch::<Word>(&device, one_group(), Word { bits: 1 }), ErrorKind::Compile, &phrases);
    assert_error(take::kernel::<(u8, *const u8)>().compile(device.target()), ErrorKind::Compile, &phrases);
    assert_error(take::launch::<Option<u8>>(&device, one_group(), None), ErrorKind::Compile, &["no fixed layout"]);

    let compile = |options: Options| divide_by::kernel().compile_with(device.target(), &options);
    assert_error(compile(Options::default().constant("offset", 1u32)), ErrorKind::Compile, &["`offset`", "divisor"]);
    assert_error(compile(Options::default().constant("divisor", 1)), ErrorKind::Compile, &["`u32`", "`i32`"]);
    Ok(())
}

/// How many times a `Counted` has been turned into a constant for the compiler, which only a compilation does.
static COMPILATIONS: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy)]
struct Counted(u32);

// SAFETY: it is a `u32`.
unsafe impl wavesmith::__private::HostCopy for Counted {}

impl wavesmith::__private::DeviceType for Counted {
    fn describe(types: &mut wavesmith::__private::TypeTable) -> wavesmith::__private::Ty {
        types.of::<u32>()
    }

    fn constant(&self) -> Option<wavesmith::__private::Constant> {
        COMPILATIONS.fetch_add(1, Ordering::Relaxed);
        self.0.constant()
    }
}

#[test]
fn the_least_recently_launched_code_makes_room() {
    #[kernel]
    fn take_counted(#[constant] _value: Counted) {}

    on_one_chip(|device| {
        let compiles = |value: u32| {
            let before = COMPILATIONS.load(Ordering::Relaxed);
            take_counted::launch(device, Grid::new(1, 1), Counted(value)).unwrap();
            COMPILATIONS.load(Ordering::Relaxed) > before
        };
        assert!((0..CAPACITY).all(compiles));
        assert!(!(0..CAPACITY).any(compiles));
        assert_eq!([0, CAPACITY, 0, 2, 1].map(compiles), [false, true, false, false, true]);
        Ok(())
    });
}

#[test]
fn code_that_made_room_still_reports_its_panic_and_its_lines() {
    #[kernel]
    fn complain_of(#[constant] value: u32) {
        println!("launched with {value}");
        assert!(value != 1, "one is refused");
    }
    #[kernel]
    fn idle(#[constant] _value: u32) {}

    in_child(|| {
        on_one_chip(|device| {
            compare(
                || println!("launched with 1"),
                || {
                    complain_of::launch(device, Grid::new(1, 1), 1)?;
                    (0..=CAPACITY).try_for_each(|value| idle::launch(device, Grid::new(1, 1), value))?;
                    assert_error(device.synchronize(), ErrorKind::Panic, &["one is refused"]);
                    Ok(())
                },
            )
        });
    });
}
