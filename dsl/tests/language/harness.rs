//! Runs a function of two arguments on the simulator and on the host, for every pair of edge values.

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, Location, catch_unwind};

use wavesmith::Error;
use wavesmith::prelude::*;

/// One chip of each family, and both wave sizes.
pub const TARGETS: [&str; 5] = ["gfx900", "gfx942", "gfx1030", "gfx1100:wave64", "gfx1201"];

/// The values at which code for a type tends to be wrong.
pub trait Edges: DeviceCopy + Debug {
    fn edges() -> Vec<Self>;
}

macro_rules! integer_edges {
    ($($type:ty)*) => {$(
        impl Edges for $type {
            fn edges() -> Vec<Self> {
                let wide = [0, 1, 2, 3, 7, 10, 31, 32, 64, 100, -1, -2, -7, 0x1234_5678_9abc_def1_i64];
                wide.map(|value| value as Self).into_iter().chain([Self::MIN, Self::MAX, Self::MAX / 2 + 1]).collect()
            }
        }
    )*};
}
integer_edges!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

macro_rules! float_edges {
    ($($type:ty)*) => {$(
        impl Edges for $type {
            fn edges() -> Vec<Self> {
                let ordinary = [0.0, -0.0, 1.0, -1.5, 0.1, 3.0, 300.7, -129.0, 5e9, 1e30];
                let extreme = [Self::from_bits(1), Self::MIN_POSITIVE, Self::MAX, Self::INFINITY, -Self::INFINITY, Self::NAN];
                ordinary.into_iter().chain(extreme).collect()
            }
        }

        impl Edges for Complex<$type> {
            fn edges() -> Vec<Self> {
                let parts = <$type>::edges();
                parts.iter().zip(parts.iter().cycle().skip(3)).map(|(&re, &im)| Complex::new(re, im)).collect()
            }
        }
    )*};
}
float_edges!(f32 f64);

impl Edges for bool {
    fn edges() -> Vec<bool> {
        vec![false, true]
    }
}

/// A simulator for each of the targets, or the device that `WAVESMITH_DEVICE` names.
pub fn simulators() -> impl Iterator<Item = Device> {
    let devices = match std::env::var_os("WAVESMITH_DEVICE") {
        Some(_) => vec![Device::open().unwrap()],
        None => TARGETS.iter().map(|target| Device::simulator(target.parse().unwrap())).collect(),
    };
    devices.into_iter().inspect(|device| println!("on {device}"))
}

/// Pairs for which the host panics are left out. Results are compared as text, which makes every NaN the same.
#[track_caller]
pub fn compare<A: Edges, B: Edges, R: DeviceCopy + Debug>(
    host: impl Fn(A, B) -> R,
    launch: impl Fn(&Device, Grid, &Buffer<A>, &Buffer<B>, &mut Buffer<R>) -> Result<(), Error>,
) {
    let pairs = A::edges().into_iter().flat_map(|a| B::edges().into_iter().map(move |b| (a, b)));
    let cases: Vec<(A, B, R)> =
        pairs.filter_map(|(a, b)| catch_unwind(AssertUnwindSafe(|| (a, b, host(a, b)))).ok()).collect();
    assert!(cases.len() * 10 >= A::edges().len() * B::edges().len(), "the host panics on nearly every pair");
    let (firsts, seconds): (Vec<A>, Vec<B>) = cases.iter().map(|&(a, b, _)| (a, b)).unzip();
    for device in simulators() {
        let run = || {
            let mut results = device.zeros::<R>(cases.len())?;
            let grid = Grid::cover(cases.len(), 64);
            launch(&device, grid, &device.upload(&firsts)?, &device.upload(&seconds)?, &mut results)?;
            results.to_vec()
        };
        let results = run().unwrap_or_else(|error| panic!("on {}: {error}", device.target()));
        for ((a, b, expected), result) in cases.iter().zip(results) {
            assert_eq!(format!("{result:?}"), format!("{expected:?}"), "for ({a:?}, {b:?}) on {}", device.target());
        }
    }
}

/// Asserts that `compile` refuses the kernel, naming this line of the caller's file.
#[track_caller]
pub fn assert_refused(kernel: Kernel, line: u32, message: &str) {
    let error = kernel.compile("gfx90a".parse().unwrap()).expect_err("the kernel compiled").to_string();
    assert!(error.contains(&format!("{}:{line}:", Location::caller().file())) && error.contains(message), "{error}");
}

/// Makes each function a test that it gives the same results on the device as on the host.
macro_rules! conform {
    ($($(#[$attribute:meta])* fn $name:ident($a:tt: $first:ty, $b:tt: $second:ty) -> $result:ty $body:block)*) => {$(
        #[test]
        fn $name() {
            #[wavesmith::device]
            $(#[$attribute])*
            fn case($a: $first, $b: $second) -> $result $body

            #[wavesmith::kernel]
            fn each(firsts: &[$first], seconds: &[$second], results: &mut [$result]) {
                let i = wavesmith::global_id().x;
                if i < results.len() {
                    results[i] = case(firsts[i], seconds[i]);
                }
            }

            $crate::harness::compare(case, |device, grid, a, b, results| each::launch(device, grid, a, b, results));
        }
    )*};
}
pub(crate) use conform;
