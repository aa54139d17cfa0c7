//! Iterators: what they give, and what they cost.

#![allow(
    clippy::double_ended_iterator_last,
    clippy::iter_nth,
    clippy::iter_skip_next,
    clippy::manual_contains,
    clippy::type_complexity,
    reason = "each method is spelled out, to be tested"
)]

use wavesmith::prelude::*;

use crate::harness::conform;
use crate::integers::flat;

/// Depends on the items and their order.
#[device]
fn digest(items: impl Iterator<Item = u32>) -> u32 {
    let mut digest = 1u32;
    for item in items {
        digest = digest.wrapping_mul(31).wrapping_add(item);
    }
    digest
}

static PRIMES: [u32; 9] = [2, 3, 5, 7, 11, 13, 17, 19, 23];

#[device]
fn primes(count: u8) -> &'static [u32] {
    &PRIMES[..usize::from(count % 10)]
}

#[device]
struct Collatz(u32);

#[device]
impl Iterator for Collatz {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        self.0 = if self.0.is_multiple_of(2) { self.0 / 2 } else { 3 * self.0 + 1 };
        (self.0 > 1).then_some(self.0)
    }
}

conform! {
    fn ranges(a: u8, b: u8) -> [u32; 7] {
        let step = usize::from(b) * 2 + 1;
        [
            digest((a..b).rev().map(|x| x.into())),
            digest((a..=b).rev().map(|x| x.into())),
            digest((a..255).step_by(step).map(|x| x.into())),
            digest((a..=255).step_by(step).map(|x| x.into())),
            digest((0..a).rev().step_by(step).map(|x| x.into())),
            digest((0..a).step_by(step).rev().map(|x| x.into())),
            digest((a as i8..b as i8).skip(3).step_by(100).map(|x| x as u32)),
        ]
    }

    fn strides_do_not_wrap(a: u64, b: usize) -> [u32; 3] {
        [
            digest((a..u64::MAX).step_by(b).take(4).map(|x| (x ^ x >> 32) as u32)),
            digest((a as i64..=i64::MAX).step_by(b).take(4).map(|x| (x ^ x >> 32) as u32)),
            digest((a as u32..u32::MAX).skip(b).take(2)),
        ]
    }

    fn range_queries(a: i16, b: i16) -> ([bool; 4], [usize; 2]) {
        ([(a..b).contains(&3), (a..=b).contains(&3), (a..b).is_empty(), (a..=b).is_empty()], [(a..b).len(), (a..=b).len()])
    }

    fn adaptors(a: u8, b: u8) -> [u32; 11] {
        let (x, n) = (primes(a), usize::from(b % 5));
        [
            digest(x.iter().copied().skip(n).take(3)),
            digest(x.iter().enumerate().skip(n).map(|(i, p)| i as u32 * p)),
            digest(x.iter().zip(primes(b).iter().rev()).map(|(p, q)| p * 100 + q)),
            digest(x.iter().filter(|&&p| p % 4 == 3).skip(n / 2).step_by(2).cloned()),
            digest(x.iter().filter(|&&p| p != 5).zip(1..).map(|(p, i)| p * i).take(n)),
            digest(x.iter().chain(primes(b)).filter_map(|p| p.checked_sub(4))),
            digest((0..9).zip(x.iter().filter(|&&p| p > 3)).map(|(i, p)| i + p).take_while(|&sum| sum < b.into())),
            digest(x.iter().skip(n).zip(a as i8..b as i8).zip(x.iter().take(6)).skip(1).map(|((p, i), q)| p * q + i as u8 as u32)),
            digest((a as i8..b as i8).skip(n).take(200).map(|x| x as u32)),
            digest(x.iter().zip(x.iter().step_by(n + 1)).take(3).map(|(p, q)| p * 100 + q)),
            digest(Collatz(a.into()).step_by(n + 1).take(9)),
        ]
    }

    fn adaptors_backwards(a: u8, b: u8) -> [u32; 7] {
        let (x, n) = (primes(a), usize::from(b % 5));
        [
            digest(x.iter().copied().skip(n).rev()),
            digest(x.iter().copied().take(n).rev()),
            digest(x.iter().enumerate().rev().map(|(i, p)| i as u32 * p)),
            digest(x.iter().zip(primes(b)).rev().map(|(p, q)| p * 100 + q)),
            digest(x.iter().map(|p| p + 1).skip(1).step_by(n + 1).rev()),
            digest(x.iter().copied().filter(|p| p % 4 == 3).rev().skip(n / 2)),
            digest(x.iter().map(|p| p * 2).zip(0..u32::from(b)).skip(n).take(4).rev().map(|(p, i)| p + i)),
        ]
    }

    fn consumers(a: u8, b: u8) -> ([u32; 3], [(bool, u32); 8], [bool; 2], (bool, usize)) {
        let (x, limit) = (primes(a), u32::from(b));
        let found = [
            x.iter().find(|&&p| p > limit), x.iter().nth(limit as usize), x.iter().step_by(2).nth(1), x.iter().min(), x.iter().max(),
            x.iter().min_by_key(|&&p| (p ^ limit) % 3), x.iter().max_by_key(|&&p| (p ^ limit) % 3), x.iter().filter(|&&p| p < limit).last(),
        ];
        (
            [x.iter().sum(), x.iter().product(), x.iter().filter(|&&p| p > limit).count() as u32],
            found.map(|item| flat(item.copied())),
            [x.iter().any(|&p| p == limit), x.iter().all(|&p| p < limit)],
            flat(x.iter().position(|&p| p >= limit)),
        )
    }

    fn closures_run_as_often_as_in_std(a: u8, b: u8) -> (u32, u32, u32) {
        let (mut calls, mut rest) = (0, primes(a).iter());
        let counted = rest.by_ref().map(|&p| {
            calls += 1;
            p
        });
        let first = digest(counted.skip(1).step_by(2).take(usize::from(b % 4)));
        (first, calls, digest(rest.copied()))
    }

    fn pieces(a: u8, b: u8) -> ([u32; 4], [u32; 5]) {
        let (x, size, mut y) = (primes(a), usize::from(b % 4 + 1), [1u32; 5]);
        for (index, chunk) in y.chunks_mut(size).enumerate() {
            chunk.iter_mut().zip(x).for_each(|(y, x)| *y += x * index as u32);
        }
        let digests = [
            digest(x.chunks(size).rev().map(|chunk| chunk.iter().sum())),
            digest(x.chunks_exact(size).map(|chunk| chunk[size - 1])),
            digest(x.chunks_exact(size).remainder().iter().copied()),
            digest(x.windows(size).map(|window| window.iter().sum())),
        ];
        (digests, y)
    }

    fn totals_of_floats(a: f32, b: Complex32) -> (f32, f32, Complex32, Complex32) {
        ([a, -0.0].iter().sum(), [a, b.re].into_iter().product(), total(&[b, b]), [b, b].into_iter().product())
    }
}

#[device]
fn total<T: Scalar>(values: &[T]) -> T {
    values.iter().sum()
}

/// The two kernels of each pair take as many instructions, give or take one.
macro_rules! same_code {
    ($($name:ident |$x:ident, $y:ident, $n:ident| $iterated:block $by_hand:block)*) => {$(
        #[test]
        fn $name() {
            #[kernel]
            fn iterated($x: &[f32], $y: &mut [f32], $n: usize) $iterated

            #[kernel]
            fn by_hand($x: &[f32], $y: &mut [f32], $n: usize) $by_hand

            assert_alike(iterated::kernel(), by_hand::kernel());
        }
    )*};
}

#[track_caller]
fn assert_alike(iterated: Kernel, by_hand: Kernel) {
    let [iterated, by_hand] = [iterated, by_hand].map(|kernel| {
        let options = wavesmith::Options::default().bounds_checks(false);
        let listing = kernel.compile_with("gfx942".parse().unwrap(), &options).unwrap().assembly();
        let is_instruction = |line: &&str| line.starts_with('\t') && line[1..].starts_with(char::is_alphabetic);
        Vec::from_iter(listing.lines().filter(is_instruction).map(str::to_owned))
    });
    assert!(by_hand.len() > 5 && iterated.len().abs_diff(by_hand.len()) <= 1, "{iterated:#?}\nis unlike\n{by_hand:#?}");
}

same_code! {
    a_dot_product_costs_the_same |x, y, n| {
        y[n] = x.iter().zip(y.iter()).map(|(x, y)| x * y).sum();
    } {
        let (mut sum, mut i, length) = (-0.0, 0, x.len().min(y.len()));
        while i < length {
            sum += x[i] * y[i];
            i += 1;
        }
        y[n] = sum;
    }

    enumerating_costs_the_same |x, y, n| {
        for (i, y) in y.iter_mut().enumerate().skip(n) {
            *y = x[i];
        }
    } {
        let mut i = n;
        while i < y.len() {
            y[i] = x[i];
            i += 1;
        }
    }

    a_filter_costs_the_same |x, y, n| {
        y[0] = x.iter().take(n).copied().filter(|&x| x > 0.0).fold(1.0, |product, x| product * x);
    } {
        let (mut product, mut i, length) = (1.0, 0, x.len().min(n));
        while i < length {
            if x[i] > 0.0 {
                product *= x[i];
            }
            i += 1;
        }
        y[0] = product;
    }

    a_grid_stride_costs_the_same |x, y, _n| {
        for i in (global_id().x..y.len()).step_by(global_size().x) {
            y[i] = x[i];
        }
    } {
        let mut i = global_id().x;
        while i < y.len() {
            y[i] = x[i];
            i += global_size().x;
        }
    }

    going_backwards_costs_the_same |x, y, n| {
        y[n] = x.iter().rev().fold(0.0, |sum, x| sum * 0.5 + x);
    } {
        let (mut sum, mut i) = (0.0, x.len());
        while i > 0 {
            i -= 1;
            sum = sum * 0.5 + x[i];
        }
        y[n] = sum;
    }

    a_local_array_costs_the_same |x, y, n| {
        let powers = [x[n], x[n] * x[n], 3.0];
        y[0] = powers.into_iter().zip([1.5, 2.5, 3.5]).rev().map(|(a, b)| a * b).sum();
    } {
        y[0] = 10.5 + x[n] * x[n] * 2.5 + x[n] * 1.5;
    }
}

conform! {
    fn options_are_iterators(a: u8, b: u8) -> [u32; 5] {
        let (mut maybe, a, b) = (a.checked_sub(b).map(u32::from), u32::from(a), u32::from(b));
        maybe.iter_mut().for_each(|value| *value += 1);
        [
            [maybe, None, Some(b)].iter().flatten().sum(),
            (0..a).flat_map(|item| item.checked_sub(b)).sum(),
            (0..a % 4).chain(maybe).rev().fold(0, |sum, item| sum * 3 + item),
            [u8::try_from(a * 2), Ok(1)].into_iter().flatten().count() as u32,
            (0..a % 5).inspect(|_| {}).enumerate().rev().map(|(index, item)| index as u32 * item).sum(),
        ]
    }

    fn what_is_left_after_an_end(a: u8, b: u8) -> [u32; 4] {
        let mut range = 0..u32::from(a);
        range.nth(b.into());
        let mut taken = [1u32, 0, 2].into_iter().map_while(|item| (item > 0).then_some(item)).take(2);
        let mut flat = [1u32, 0, 2].into_iter().map_while(|item| (item > 0).then_some(item)).flat_map(|item| [item]);
        let _ = (taken.next(), taken.next(), flat.next(), flat.next());
        let (table, mut out) = ([a, b], [0; 2]);
        (0..3).map(|index| table[index]).zip(&mut out).for_each(|(item, place)| *place = item);
        [range.start, taken.next().unwrap_or(9), flat.next().unwrap_or(9), out[1].into()]
    }
}

/// A counter-based generator, which can skip ahead.
#[device]
struct Counter(u64);

#[device]
impl Iterator for Counter {
    type Item = u64;

    fn next(&mut self) -> Option<u64> {
        self.0 = self.0.wrapping_add(1);
        Some(self.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 7)
    }

    fn nth(&mut self, index: usize) -> Option<u64> {
        self.0 = self.0.wrapping_add(index as u64);
        self.next()
    }
}

/// Claims a length, and has no `size_hint` to go with it.
#[device]
impl ExactSizeIterator for Counter {}

conform! {
    fn zip_leaves_what_std_leaves(a: u8, b: u8) -> [u32; 5] {
        let (mut items, mut out) = (primes(a).iter(), [0; 5]);
        let (front, back) = out.split_at_mut(usize::from(b % 5));
        items.by_ref().zip(front).for_each(|(item, place)| *place = *item);
        items.by_ref().zip(back).for_each(|(item, place)| *place = *item);
        out
    }

    #[allow(clippy::manual_inspect, reason = "`map` is what is tested")]
    fn dropped_items_are_mapped_as_in_std(a: u8, b: u8) -> (u32, u32) {
        let mut runs = 0;
        let counted = (0..10u32).map(|item| {
            runs += 1;
            item
        });
        (counted.skip(usize::from(a % 12)).zip(0..b % 4).map(|(item, _)| item).sum(), runs)
    }

    // Item by item, any of these would reach the simulator's limit.
    fn long_ranges_take_no_time(a: u64, b: usize) -> ([(bool, u64); 13], [usize; 3]) {
        let items = [
            (5..a).last(), (5..a).min(), (5..a).max(), (5..=a).last(), (5..=a).max(), (5..a).nth(b), (5..=a).nth_back(b),
            (5..a).rev().skip(b).next(), (5..a).skip(b).last(), (5..a).take(b).nth(b / 2), (5..a).chain(0..a).nth(b),
            std::iter::repeat(a).skip(b).next(), (0..3).flat_map(|_| 0..a).nth(b),
        ];
        (items.map(flat), [(5..a).count(), (5..=a).count(), (5..a).enumerate().skip(b).count()])
    }

    fn a_users_nth_skips_ahead(a: u64, b: usize) -> [(bool, u64); 4] {
        [
            Counter(a).skip(b).next(),
            Counter(a).step_by(b / 4 + 1).nth(9),
            Counter(a).by_ref().take(usize::MAX).nth(b),
            Counter(a).enumerate().nth(b / 2).map(|(index, item)| item ^ index as u64),
        ]
        .map(flat)
    }

    fn hints_of_long_ranges(a: u64, b: usize) -> [(usize, (bool, usize)); 6] {
        let step = b / 2 + 1;
        let (mut skipped, mut stepped) = ((0..=a).skip(b), (a as u8 / 2..).step_by(b % 7 + 1));
        let fresh = [skipped.size_hint(), stepped.size_hint()];
        let _ = (skipped.next(), stepped.next());
        let wide = (0..u128::from(a) * 2).step_by(step).size_hint();
        [fresh[0], fresh[1], skipped.size_hint(), stepped.size_hint(), wide, (0u32..).skip(b % 9).size_hint()]
            .map(|(lower, upper)| (lower, flat(upper)))
    }

    fn a_long_chain_compiles(a: u8, b: u8) -> u32 {
        let n = usize::from(b % 2);
        let once = primes(a).iter().map(|p| p + 1).skip(n).step_by(n + 1);
        let twice = once.map(|p| p * 3).skip(n).filter(|p| p % 5 != 0).step_by(n + 1);
        digest(twice.zip(1..).map(|(p, i)| p + i).skip(n).chain(0..2).take(4).skip(n))
    }
}

#[test]
#[allow(clippy::infinite_iter, reason = "std panics there")]
fn iterators_panic_where_stds_do() {
    #[kernel]
    fn measure(case: u32, length: &mut usize) {
        *length = match case {
            0 => std::iter::repeat(case).count(),
            1 => (0..=u64::MAX).count(),
            _ => Counter(0).len(),
        };
    }

    let device = Device::simulator("gfx942".parse().unwrap());
    for (case, message) in [(0, "iterator is infinite"), (1, "count overflowed usize"), (2, "left == right")] {
        let on_host = std::panic::catch_unwind(|| measure::reference(Grid::new(1, 1), case, &mut 0));
        let mut length = device.zeros(1).unwrap();
        let on_device = measure::launch(&device, Grid::new(1, 1), case, &mut length).and_then(|()| length.to_vec());
        assert!(on_host.is_err());
        assert!(on_device.unwrap_err().to_string().contains(message));
    }
}
