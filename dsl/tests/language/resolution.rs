//! Device code calls the function that rustc chose, in the order that rustc chose, or is refused.

use std::ops::{AddAssign, Deref, DerefMut, Index, IndexMut, Mul};

use wavesmith::prelude::*;

use crate::harness::{assert_refused, conform};

#[derive(Clone, Copy, DeviceCopy)]
struct Meters(f32);

#[device]
trait Measure {
    fn length(&self) -> f32;
    fn unit() -> f32;
}

#[device]
impl Measure for Meters {
    fn length(&self) -> f32 {
        self.0
    }

    fn unit() -> f32 {
        1.0
    }
}

/// These outrank the trait's, and are not device functions.
impl Meters {
    fn length(&self) -> f32 {
        2.0 * self.0
    }

    fn unit() -> f32 {
        2.0
    }
}

#[test]
fn a_hidden_trait_method_is_not_called_in_place_of_an_inherent_one() {
    const LINE: u32 = line!() + 3;
    #[kernel]
    fn method(given: &Meters, out: &mut f32) {
        *out = given.length();
    }
    #[kernel]
    fn path<T: DeviceCopy>(_: T, out: &mut f32) {
        *out = Meters::unit();
    }
    assert_refused(method::kernel(), LINE, "the inherent method `length`");
    assert_refused(path::kernel::<u8>(), LINE + 4, "the inherent method `unit`");
}

#[test]
fn a_hidden_trait_method_is_called_where_rustc_calls_it() {
    #[kernel]
    fn measure<T: Measure + DeviceCopy>(given: T, out: &mut f32) {
        *out = given.length() + T::unit() + Measure::length(&Meters(10.0)) + <Meters as Measure>::unit();
    }
    let device = Device::simulator("gfx90a".parse().unwrap());
    let mut out = device.zeros(1).unwrap();
    measure::launch::<Meters>(&device, Grid::new(1, 1), Meters(100.0), &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [112.0]);
}

#[test]
fn a_generic_types_hidden_trait_method_is_refused_too() {
    #[derive(Clone, Copy, DeviceCopy)]
    struct Wrapper<T>(T);
    #[device]
    impl<T: Measure> Measure for Wrapper<T> {
        fn length(&self) -> f32 {
            self.0.length()
        }

        fn unit() -> f32 {
            T::unit()
        }
    }
    impl<T: Measure> Wrapper<T> {
        fn length(&self) -> f32 {
            0.0
        }
    }
    const LINE: u32 = line!() + 3;
    #[kernel]
    fn wrapped(given: Wrapper<Meters>, out: &mut f32) {
        *out = Wrapper::<Meters>::unit() + given.length();
    }
    assert_refused(wrapped::kernel(), LINE, "write `Measure::length(..)`");
}

#[test]
fn a_function_is_not_confused_with_an_imported_one_of_its_name() {
    fn local_id() -> Dim3 {
        Dim3::default()
    }
    const LINE: u32 = line!() + 3;
    #[kernel]
    fn confused(out: &mut usize) {
        *out = local_id().x;
    }
    assert_refused(confused::kernel(), LINE, "local_id` is not a device function");
}

#[device]
trait Doubling: Copy {
    fn once(self) -> f32;

    fn twice(self) -> f32 {
        2.0 * self.once()
    }

    fn plus<T: Real>(self, other: T) -> f32 {
        self.once() + other.as_f32()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, DeviceCopy)]
struct Count<T>(T);

#[device]
impl<T: Real> Doubling for Count<T> {
    fn once(self) -> f32 {
        self.0.as_f32()
    }
}

#[device]
impl<T: Real> Mul<&T> for Count<T> {
    type Output = T;

    fn mul(self, factor: &T) -> T {
        self.0 * *factor
    }
}

#[device]
impl<T: Real> Mul for Count<T> {
    type Output = T;

    fn mul(self, other: Self) -> T {
        self * &other.0
    }
}

#[allow(clippy::should_implement_trait)]
impl<T> Count<T> {
    fn twice(self) -> f32 {
        0.0
    }

    fn mul(self, _: &T) -> T {
        self.0
    }

    fn max(self, _: Self) -> Self {
        self
    }
}

#[device]
impl Doubling for Meters {
    fn once(self) -> f32 {
        self.0
    }
}

impl Meters {
    fn twice(self) -> f32 {
        0.0
    }

    fn plus(self, _: f32) -> f32 {
        0.0
    }
}

#[test]
fn a_hidden_default_method_is_refused() {
    const LINE: u32 = line!() + 3;
    #[kernel]
    fn plain(given: Meters, out: &mut f32) {
        *out = given.twice();
    }
    #[kernel]
    fn generic_method(given: Meters, out: &mut f32) {
        *out = Meters::plus(given, 1.0);
    }
    #[kernel]
    fn generic_type(given: &Count<f32>, out: &mut f32) {
        *out = given.twice();
    }
    #[kernel]
    fn of_a_derive(given: Count<u8>, out: &mut u8) {
        *out = given.max(Count(1)).0;
    }
    assert_refused(plain::kernel(), LINE, "the inherent method `twice`");
    assert_refused(generic_method::kernel(), LINE + 4, "the inherent method `plus`");
    assert_refused(generic_type::kernel(), LINE + 8, "the inherent method `twice`");
    assert_refused(of_a_derive::kernel(), LINE + 12, "the inherent method `max`");
}

#[test]
fn a_hidden_method_of_a_generic_trait_is_refused() {
    const LINE: u32 = line!() + 3;
    #[kernel]
    fn scaled(given: Count<f32>, out: &mut f32) {
        *out = given * given + given.mul(&2.0);
    }
    assert_refused(scaled::kernel(), LINE, "the inherent method `mul`");
}

#[test]
fn an_operator_is_not_called_in_place_of_a_method_with_its_name() {
    trait Modular {
        fn add(self, other: Self) -> Self;
    }
    impl Modular for u32 {
        fn add(self, other: u32) -> u32 {
            (self + other) % 7
        }
    }
    const LINE: u32 = line!() + 3;
    #[kernel]
    fn method(a: u32, out: &mut u32) {
        *out = a.add(a);
    }
    #[kernel]
    fn path(a: u32, out: &mut u32) {
        *out = u32::add(a, a);
    }
    assert_refused(method::kernel(), LINE, "whose trait is not in scope");
    assert_refused(path::kernel(), LINE + 4, "Modular>::add` here, which is not a device function");
}

#[device]
fn doubled(value: impl Doubling) -> f32 {
    value.twice() + value.plus(1.0_f64)
}

/// Gives `digit`, and appends it to the log.
#[device]
fn logged(log: &mut u32, digit: usize) -> usize {
    *log = *log * 10 + digit as u32;
    digit
}

#[device]
fn add_to<T: AddAssign + Copy>(mut cells: [T; 3], log: &mut u32) -> [T; 3] {
    let old = cells;
    cells[logged(log, 1)] += old[logged(log, 2)];
    cells
}

/// Reads one half and writes the other, so that it shows which trait was called.
#[derive(Clone, Copy, Debug, DeviceCopy)]
struct Buffered<T> {
    front: T,
    back: T,
}

#[device]
impl<T> Deref for Buffered<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.front
    }
}

#[device]
impl<T> DerefMut for Buffered<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.back
    }
}

#[device]
impl Index<bool> for Count<[[u8; 2]; 2]> {
    type Output = [u8; 2];

    fn index(&self, side: bool) -> &[u8; 2] {
        &self.0[side as usize]
    }
}

#[device]
impl IndexMut<bool> for Count<[[u8; 2]; 2]> {
    fn index_mut(&mut self, side: bool) -> &mut [u8; 2] {
        &mut self.0[!side as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, DeviceCopy)]
#[repr(C, packed)]
struct Version(u8, u32);

#[device]
impl Version {
    /// Generic, where the trait's is not.
    fn max<T>(self, _: T) -> u32 {
        self.1
    }
}

#[device]
impl<T: Real> Buffered<T> {
    #[allow(clippy::should_implement_trait)]
    fn mul<U: Real>(&self, factor: U) -> f32 {
        self.back.as_f32() * factor.as_f32()
    }
}

#[device]
impl<T: Real, U: Real> Mul<U> for Buffered<T> {
    type Output = f32;

    fn mul(self, factor: U) -> f32 {
        Self::mul(&self, factor)
    }
}

#[device]
fn first(bytes: &[u8]) -> u8 {
    bytes[0]
}

conform! {
    fn a_device_method_may_hide_a_traits(a: u32, b: f32) -> (u32, Version, f32) {
        (Version(1, a).max(()), Ord::max(Version(1, a), Version(1, 7)), Buffered { front: 0.0, back: b } * 2.0_f64)
    }

    fn deref_becomes_deref_mut_where_the_place_changes(a: u8, b: f32) -> (Buffered<[u8; 3]>, Buffered<Complex32>, u8, f32) {
        let mut bytes = Buffered { front: [a, 2, 3], back: [4, 5, 6] };
        bytes[0] = bytes[1];
        bytes[1..].reverse();
        bytes.swap(0, a as usize % 3);
        let mut number = Buffered { front: Complex::new(b, 1.0), back: Complex::i() };
        *number *= 2.0;
        (number.re, _) = (number.im, ());
        number.im += number.norm_sqr();
        (bytes, number, first(&*bytes) ^ bytes.len() as u8, Buffered { front: b, back: 0.0 }.abs())
    }

    #[allow(clippy::toplevel_ref_arg)]
    fn index_becomes_index_mut_where_the_place_changes(a: u8, side: bool) -> [[[u8; 2]; 2]; 2] {
        let cells = Count([[a, 1], [2, 3]]);
        let mut both = Buffered { front: cells, back: cells };
        both[side].reverse();
        let [ref mut cell, _] = both[true];
        *cell ^= 8;
        [both.front.0, both.back.0]
    }

    fn a_hidden_default_method_is_called_where_rustc_calls_it(a: f32, b: f64) -> [f32; 3] {
        [doubled(Meters(a)), doubled(Count(b)), Doubling::twice(Meters(a))]
    }

    #[allow(clippy::op_ref)]
    fn compound_assignment_takes_the_place_first_unless_it_is_built_in(a: f32, b: Complex32) -> ([u32; 4], [f32; 3], [Complex32; 3]) {
        let (mut logs, mut reals, mut complex, values) = ([0; 4], [a; 3], [b; 3], [1.0, 2.0, 3.0]);
        reals[logged(&mut logs[0], 1)] += values[logged(&mut logs[0], 2)];
        reals[logged(&mut logs[1], 1)] *= &values[logged(&mut logs[1], 2)];
        complex[logged(&mut logs[2], 1)] -= values[logged(&mut logs[2], 2)];
        let reals = add_to(reals, &mut logs[3]);
        (logs, reals, complex)
    }
}
