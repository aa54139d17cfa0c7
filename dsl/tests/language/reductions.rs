//! Sums of a user's type over some of a wave's lanes, and panics in the lanes that `wave::whole` turns on.

use std::ops::Add;

use wavesmith::ErrorKind;
use wavesmith::prelude::*;

use crate::harness::simulators;

/// The active lanes `first..end`, by their rank among the active ones. Only neighbours can be added, in order.
#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
struct Run {
    first: u32,
    end: u32,
}

#[device]
impl Add for Run {
    type Output = Run;

    fn add(self, other: Run) -> Run {
        assert!(self.first < self.end && self.end == other.first && other.first < other.end);
        Run { first: self.first, end: other.end }
    }
}

/// Its sums depend on their order, and must be those of an `f32`.
#[derive(Clone, Copy, DeviceCopy)]
struct Real(f32);

#[device]
impl Add for Real {
    type Output = Real;

    fn add(self, other: Real) -> Real {
        Real(self.0 + other.0)
    }
}

#[test]
fn only_the_values_of_active_lanes_are_added_and_in_the_order_of_numbers() {
    #[kernel]
    fn sums(masks: &[u64], runs: &mut [[Run; 3]], reals: &mut [[[f32; 3]; 2]]) {
        let (mask, lane, i) = (masks[group_id().x], wave::lane(), global_id().x);
        if (mask >> lane) & 1 == 1 {
            let rank = (mask & ((1 << lane) - 1)).count_ones();
            let run = Run { first: rank, end: rank + 1 };
            runs[i] = [wave::sum(run), wave::inclusive_sum(run), wave::exclusive_sum(run)];
            let x = 1.0 / (i + 1) as f32;
            reals[i] = [
                [wave::sum(x), wave::inclusive_sum(x), wave::exclusive_sum(x)],
                [wave::sum(Real(x)).0, wave::inclusive_sum(Real(x)).0, wave::exclusive_sum(Real(x)).0],
            ];
        }
    }
    let mut random = fastrand::Rng::with_seed(1);
    let mut masks = vec![u64::MAX, 1, 1 << 31, 1 << 63, 1 << 63 | 1, 0x0924_9249, u64::MAX << 32];
    masks.extend((0..20).map(|_| random.u64(..) & random.u64(..)));
    for device in simulators() {
        let size = device.target().wave_size() as usize;
        let (mut runs, mut reals) =
            (device.zeros(masks.len() * size).unwrap(), device.zeros(masks.len() * size).unwrap());
        sums::launch(&device, Grid::new(masks.len(), size), &device.upload(&masks).unwrap(), &mut runs, &mut reals)
            .unwrap();
        let (runs, reals) = (runs.to_vec().unwrap(), reals.to_vec().unwrap());
        for (group, mask) in masks.iter().enumerate() {
            let lanes = Vec::from_iter((0..size).filter(|lane| (mask >> lane) & 1 == 1));
            for (rank, lane) in (0..).zip(&lanes) {
                let expected = [lanes.len() as u32, rank + 1, rank].map(|end| Run { first: 0, end });
                assert_eq!(runs[group * size + lane], expected, "lane {lane} of {mask:#x}");
                let [of_numbers, of_reals] = reals[group * size + lane];
                assert_eq!(of_reals, of_numbers, "lane {lane} of {mask:#x}");
            }
        }
    }
}

#[test]
fn a_panic_in_a_lane_that_was_turned_on_is_reported() {
    const LINE: u32 = line!() + 5;
    #[kernel]
    fn divide(inactive: u32, nested: bool, out: &mut [u32]) {
        let i = global_id().x;
        let quotients = |divisor: u32| {
            let quotient = 100 / divisor;
            quotient + wave::shuffle_xor(quotient, 1)
        };
        if (69..72).contains(&i) {
            out[i] = match nested {
                false => wave::whole(10, inactive, quotients),
                true => wave::whole(10, inactive, |divisor| wave::whole(divisor, 1, quotients)),
            };
        }
        out[i] += 1;
    }
    for device in simulators() {
        for nested in [false, true] {
            let run = |inactive| {
                let mut out = device.zeros(80).unwrap();
                divide::launch(&device, Grid::new(1, 80), inactive, nested, &mut out).and_then(|()| out.to_vec())
            };
            assert_eq!(run(50).unwrap()[68..73], [1, 13, 21, 21, 1]);
            let error = run(0).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Panic, "{error}");
            for phrase in ["divide by zero", &format!("{}:{LINE}:", file!()), "(69, 0, 0)"] {
                assert!(error.to_string().contains(phrase), "{error}");
            }
        }
    }
}

#[test]
fn a_panic_in_an_addition_is_reported_whichever_lane_makes_it() {
    #[kernel]
    fn sum_with_gap(first: usize, scans: bool, out: &mut [Run]) {
        let i = local_id().x;
        if i == first || i == 21 {
            let run = Run { first: i as u32, end: i as u32 + 1 };
            out[i] = if scans { wave::inclusive_sum(run) } else { wave::sum(run) };
        }
    }
    for device in simulators() {
        for (first, scans) in [(0, false), (3, false), (0, true), (3, true)] {
            let mut out = device.zeros(32).unwrap();
            sum_with_gap::launch(&device, Grid::new(1, 32), first, scans, &mut out).unwrap();
            let error = out.to_vec().unwrap_err();
            assert!(
                error.kind() == ErrorKind::Panic && error.to_string().contains("self.end == other.first"),
                "{error}"
            );
        }
    }
}
