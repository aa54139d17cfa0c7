//! A trait's `impl` for a generic type builds and runs beside any inherent method that has the name of one of its own.

use std::ops::{Deref, Neg};

use wavesmith::prelude::*;

use crate::harness::conform;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, DeviceCopy)]
struct Pair<A, B = A>(A, B);

#[device]
impl<T: Real> Pair<T> {
    fn max(self, other: Self) -> Self {
        Pair(self.0.max(other.0), self.1.max(other.1))
    }
}

#[device]
impl Pair<u8> {
    fn size(self) -> u32 {
        1
    }
}

#[device]
impl Pair<u16> {
    fn size(self) -> u32 {
        2
    }
}

#[device]
trait Mapped<T>: Copy {
    fn size(self) -> u32;
    fn apply(self, change: impl Fn(T) -> T) -> Self;
    /// # Safety
    /// It has no conditions.
    unsafe fn first(self) -> T;
}

#[device]
impl<T: Copy> Mapped<T> for Pair<T> {
    fn size(self) -> u32 {
        3
    }

    fn apply(self, change: impl Fn(T) -> T) -> Self {
        Pair(change(self.0), change(self.1))
    }

    unsafe fn first(self) -> T {
        self.0
    }
}

#[device]
trait Format {
    type Bits: Copy;
}

#[device]
impl Format for u32 {
    type Bits = u8;
}

#[device]
impl<F: Format> Neg for Pair<F, F::Bits> {
    type Output = F::Bits;

    fn neg(self) -> F::Bits {
        self.1
    }
}

#[device]
trait Source<T> {
    fn get(&self, index: usize) -> T;
    fn norm(&self) -> u32;
}

#[device]
impl<T: Copy> Source<T> for &[T] {
    fn get(&self, index: usize) -> T {
        self[index]
    }

    fn norm(&self) -> u32 {
        4
    }
}

#[device]
impl<T: Copy> Source<T> for Complex<T> {
    fn get(&self, _: usize) -> T {
        self.im
    }

    fn norm(&self) -> u32 {
        5
    }
}

#[device]
fn last<T: DeviceCopy>(source: impl Source<T>) -> (T, u32) {
    (source.get(1), source.norm())
}

#[derive(Clone, Copy, DeviceCopy)]
struct Row([u32; 2]);

#[device]
impl Deref for Row {
    type Target = [u32; 2];

    fn deref(&self) -> &[u32; 2] {
        &self.0
    }
}

#[device]
trait Area {
    fn area(&self) -> u32;
}

#[device]
impl Area for Row {
    fn area(&self) -> u32 {
        self.0[0] ^ self.0[1]
    }
}

#[device]
impl<T: Area> Area for &T {
    fn area(&self) -> u32 {
        (**self).area()
    }
}

conform! {
    fn the_inherent_one_has_other_bounds_or_instances(a: u32, b: f32) -> (f32, [u32; 3]) {
        (Pair(b, b).max(Pair(1.0_f32, 2.0_f32)).1, [Pair(1_u8, 2_u8).size(), Pair(1_u16, 2_u16).size(), Pair(a, a).size()])
    }

    fn the_method_is_generic_or_unsafe(a: u32, b: u8) -> (u32, u32, u8) {
        // SAFETY: it has no conditions.
        (Pair(a, a / 2).apply(|x| x / 3).1, unsafe { Pair(a, a).first() }, -Pair(a, b))
    }

    fn the_type_is_foreign(a: u32, b: f32) -> ((u32, u32), (f32, u32)) {
        (last(&[1, a][..]), last(Complex::new(0.0, b)))
    }

    fn a_method_is_found_behind_the_references_of_a_filter(a: u32, b: u32) -> [usize; 2] {
        let rows = [Row([a, b]), Row([b, 1])];
        [rows.iter().filter(|row| row.contains(&1)).count(), rows.iter().filter(|row| row.area() > 0).count()]
    }
}

#[device]
trait Twice {
    fn twice(&self) -> u32;
}

#[device]
impl<T: Area> Twice for T {
    fn twice(&self) -> u32 {
        self.area().wrapping_mul(2)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, DeviceCopy)]
struct Quadrat(u32);

#[allow(dead_code, clippy::should_implement_trait, reason = "only their names matter")]
impl Quadrat {
    fn max() -> Quadrat {
        Quadrat(9)
    }

    fn into<T: From<u32>>(self) -> T {
        self.0.into()
    }
}

#[device]
impl Area for Quadrat {
    fn area(&self) -> u32 {
        self.0
    }
}

#[device]
fn doubled_area(side: u32) -> u32 {
    Quadrat(side).max(Quadrat(7)).twice()
}

conform! {
    fn an_impl_for_any_type_serves_one_whose_methods_are_all_in_sight(a: u32, _b: bool) -> u32 {
        doubled_area(a)
    }
}

/// Its variant has the name of one of std's traits.
#[allow(dead_code, reason = "only its name matters")]
enum Operation {
    Add,
}

#[allow(unused_imports, reason = "it hides the trait's name")]
use Operation::*;

trait Element: Copy {}
impl Element for u32 {}

#[device]
trait Piped: Sized {
    fn pipe<R>(self, function: impl Fn(Self) -> R) -> R {
        function(self)
    }
}

#[device]
impl<T> Piped for T {}

#[device]
fn widened<T: Element + std::ops::Add<Output = T>, U: From<T>>(value: T) -> U {
    (value + value).into()
}

conform! {
    fn an_impl_for_any_type_serves_stds_types_and_bounded_ones(a: u32, b: u32) -> [u64; 3] {
        [[a, b].pipe(|pair| pair[1].into()), Some(a).pipe(|it| it.is_some().into()), widened(a / 2)]
    }
}
