//! Functions, methods, traits, generics and closures.

use std::ops::{Add, AddAssign, Index, IndexMut, Mul, Neg};

use wavesmith::prelude::*;

use self::inner::dot as renamed_dot;
use crate::harness::conform;

#[derive(Clone, Copy, Debug, DeviceCopy)]
struct Vector<T, const N: usize>([T; N]);

#[device]
trait Ring: Copy + Add<Output = Self> + Mul<Output = Self> + AddAssign + PartialOrd {
    const NOUGHT: Self;
    type Wide: Ring;

    fn widen(self) -> Self::Wide;

    /// Named like a method of `f32`, which outranks it wherever the type is known.
    fn sqrt(self) -> Self;

    fn square(self) -> Self {
        self * self
    }
}

#[device]
impl Ring for f32 {
    const NOUGHT: f32 = 0.0;
    type Wide = f64;

    fn widen(self) -> f64 {
        self as f64
    }

    fn sqrt(self) -> f32 {
        Self::sqrt(self) + 1.0
    }
}

#[device]
impl Ring for f64 {
    const NOUGHT: f64 = 0.0;
    type Wide = f64;

    fn widen(self) -> Self::Wide {
        self
    }

    fn sqrt(self) -> f64 {
        self.sqrt() + 2.0
    }

    fn square(self) -> f64 {
        self * self + 0.5
    }
}

#[device]
impl<T: Ring, const N: usize> Vector<T, N> {
    const LENGTH: usize = N;

    fn splat(value: T) -> Self {
        Self([value; N])
    }

    fn last_mut(&mut self) -> &mut T {
        &mut self.0[Self::LENGTH - 1]
    }

    fn apply<U>(mut self, mut change: impl FnMut(T) -> T, finish: impl FnOnce(&Self) -> U) -> U {
        for i in 0..N {
            self.0[i] = change(self.0[i]);
        }
        finish(&self)
    }
}

#[device]
impl<T: Ring, const N: usize> Add for Vector<T, N> {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self += &other;
        self
    }
}

#[device]
impl<T, const N: usize> AddAssign<&Self> for Vector<T, N>
where
    T: Ring,
{
    fn add_assign(&mut self, other: &Self) {
        for i in 0..N {
            self.0[i] += other.0[i];
        }
    }
}

#[device]
impl Mul<Vector<f32, 2>> for f32 {
    type Output = Vector<f32, 2>;

    fn mul(self, Vector([x, y]): Vector<f32, 2>) -> Self::Output {
        Vector([self * x, self * y])
    }
}

#[device]
impl Neg for Vector<f32, 2> {
    type Output = Self;

    fn neg(self) -> Self {
        -1.0 * self
    }
}

#[device]
impl From<u8> for Vector<f32, 2> {
    fn from(value: u8) -> Self {
        Vector::splat(value as f32)
    }
}

/// Reads one cell and writes the other, so that it shows which of the two traits was called.
#[derive(Clone, Copy, Debug, DeviceCopy)]
struct Crossed([u8; 2]);

#[device]
impl Index<bool> for Crossed {
    type Output = u8;

    fn index(&self, side: bool) -> &u8 {
        &self.0[side as usize]
    }
}

#[device]
impl IndexMut<bool> for Crossed {
    fn index_mut(&mut self, side: bool) -> &mut u8 {
        &mut self.0[!side as usize]
    }
}

#[device]
impl PartialEq<u8> for Crossed {
    fn eq(&self, other: &u8) -> bool {
        self.0[0] == *other
    }
}

#[device]
impl PartialOrd<u8> for Crossed {
    fn partial_cmp(&self, other: &u8) -> Option<std::cmp::Ordering> {
        self.0[0].partial_cmp(other)
    }
}

mod inner {
    use super::{Ring, Vector};

    #[wavesmith::device]
    pub(super) fn dot<T: Ring, const N: usize>(a: &Vector<T, N>, b: &Vector<T, N>) -> T::Wide {
        let mut sum = <T::Wide as Ring>::NOUGHT;
        for i in 0..N {
            sum += (a.0[i] * b.0[i]).widen().square();
        }
        sum
    }
}

#[device]
fn root<T: Ring>(value: T) -> T {
    if value < T::NOUGHT { T::NOUGHT } else { value.sqrt() }
}

#[device]
const fn nought<T: Ring>() -> T {
    T::NOUGHT
}

#[device]
fn twice<F>(function: &F, value: u32) -> u32
where
    F: Fn(u32) -> u32,
{
    function(function(value))
}

#[device]
fn four_times(function: impl Fn(u32) -> u32, value: u32) -> u32 {
    twice(&|value| twice(&function, value), value)
}

#[device]
fn rotation(count: u32) -> impl Fn(u32) -> u32 {
    move |value| value.rotate_left(count)
}

#[device]
fn visit_all(items: impl IntoIterator<Item = u8>, mut visit: impl FnMut(u8)) {
    for item in items {
        visit(item);
    }
}

/// # Safety
/// `pointer` can be read.
#[device]
unsafe fn read(pointer: *const u32) -> u32 {
    // SAFETY: the caller's promise.
    unsafe { *pointer }
}

conform! {
    fn generics_and_traits(a: f32, b: f64) -> (f64, f64, f32, f64) {
        let (single, mut double) = (Vector([a, 2.0]), Vector::<_, 3>::splat(b));
        *double.last_mut() = nought();
        (renamed_dot(&single, &single), inner::dot::<f64, 3>(&double, &double), a.square() + nought::<f32>(), Ring::square(b))
    }

    #[allow(clippy::needless_borrow)]
    fn inherent_methods_outrank_traits(a: f32, b: f64) -> ([f32; 5], [f64; 3]) {
        (
            [a.sqrt(), (&&a).sqrt(), f32::sqrt(a), Ring::sqrt(a), root(a)],
            [<f64>::sqrt(b), <f64 as Ring>::sqrt(b), root(b)],
        )
    }

    fn operator_impls(a: f32, b: u8) -> [Vector<f32, 2>; 3] {
        let mut sum = Vector([a, 1.0]) + b.into();
        sum += &Vector::from(3);
        [sum, -(a * sum), Add::add(sum, sum).add(sum)]
    }

    fn index_and_index_mut(a: u8, side: bool) -> (Crossed, u8, [bool; 4]) {
        let mut cells = Crossed([a, 7]);
        cells[side] ^= 1;
        cells[true] = cells[true] / 2 + 1;
        (cells, cells[side], [cells == 4, cells != 1, cells < 4, cells >= 2])
    }

    #[allow(clippy::needless_return)]
    fn closures(a: u32, b: u8) -> [u32; 6] {
        let mut offset = a / 2;
        let snapshot = move |value: u32| value ^ offset;
        offset += 1;
        let shift = |value| if value & 1 == 1 { return value / 2 } else { value / 2 + offset / 2 };
        let (mut sum, mut calls) = (0, 0);
        visit_all(0..b % 9, |item| sum += item as u32);
        let mut count = || { calls += 1; calls };
        let counted = count() * 10 + count();
        let mut own = move |(step, _): (u32, f32)| { sum += step; sum };
        [snapshot(1), shift(a), four_times(shift, a), counted + own((1, 0.0)) + own((2, 0.0)), sum, four_times(rotation(b as u32), a)]
    }

    fn closures_as_method_arguments(a: f32, b: f32) -> (f32, u32) {
        let mut seen = 0;
        let first = Vector([a, b, 1.0]).apply(|x| { seen += 1; x.abs() * b }, |all| all.0[0] + all.0[2]);
        (first, seen)
    }

    #[allow(clippy::unnecessary_map_on_constructor)]
    fn functions_as_arguments(a: f32, b: f32) -> (f32, f32, u32) {
        let values = [a, b, 2.0];
        let roots = values.iter().copied().map(root).map(f32::abs).fold(0.5, f32::max);
        let wrapped = Some([a]).map(Vector).map(Some).map_or(0.0, |inner| inner.unwrap().0[0]);
        (roots, wrapped, four_times(u32::reverse_bits, b as u32))
    }

    fn unsafe_functions(a: u32, b: u32) -> u32 {
        // SAFETY: both pointers come from references.
        unsafe { read(&a) ^ read(&b as *const u32) }
    }
}

#[device]
trait Source {
    fn seeded(seed: u32) -> Self;
    fn draw(&mut self) -> u32;
}

#[device]
struct Countdown(u32);

#[device]
impl Source for Countdown {
    fn seeded(seed: u32) -> Self {
        Countdown(seed % 5)
    }
    fn draw(&mut self) -> u32 {
        self.next().unwrap_or(9)
    }
}

#[device]
impl Iterator for Countdown {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        self.0 = self.0.checked_sub(1)?;
        Some(self.0)
    }
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0 as usize, Some(self.0 as usize))
    }
}

#[device]
impl ExactSizeIterator for Countdown {}

#[device]
fn draw_two(source: &mut impl Source) -> [u32; 2] {
    [source.draw(), source.draw()]
}

#[device]
fn has_key<K: Eq>(keys: &[K], key: K) -> bool {
    keys[0] == key || keys.contains(&key)
}

conform! {
    fn ordinary_signatures(a: u32, b: u32) -> ([u32; 2], usize, bool) {
        let mut countdown = Countdown::seeded(a);
        (draw_two(&mut countdown), countdown.len(), has_key(&[a, 3], b))
    }
}

#[device]
struct Inner<'a> {
    cells: &'a mut [u32],
}

#[device]
struct Tracked<'a> {
    inner: Inner<'a>,
    writes: u32,
}

#[device]
impl<'a> std::ops::Deref for Tracked<'a> {
    type Target = Inner<'a>;

    fn deref(&self) -> &Inner<'a> {
        &self.inner
    }
}

#[device]
impl<'a> std::ops::DerefMut for Tracked<'a> {
    fn deref_mut(&mut self) -> &mut Inner<'a> {
        self.writes += 1;
        &mut self.inner
    }
}

conform! {
    fn a_reborrow_through_a_deref_is_mutable(a: u32, b: u32) -> (u32, [u32; 2]) {
        let mut cells = [a; 2];
        let mut tracked = Tracked { inner: Inner { cells: &mut cells }, writes: 0 };
        tracked.cells.fill(b);
        let first: &mut [u32] = tracked.cells;
        first[0] = 1;
        (tracked.writes, cells)
    }
}
