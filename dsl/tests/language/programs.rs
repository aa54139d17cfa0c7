//! Small numerical programs in the styles that people write them in.

use std::iter::{self, Sum};
use std::num::Wrapping;
use std::ops::{Add, Mul, Sub};

use wavesmith::prelude::*;

use crate::harness::conform;

/// An edge value as a tame one, so that a formula stays finite.
#[device]
fn tame(value: u8) -> f64 {
    f64::from(value) / 64.0 + 0.25
}

/// Hides the last bits, in which the device's functions may differ from the host's.
#[device]
fn coarse(value: f64) -> i64 {
    (value * 1e6).round() as i64
}

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, DeviceCopy)]
struct Dual {
    value: f64,
    slope: f64,
}

macro_rules! dual_operators {
    ($($name:ident $method:ident |$a:ident, $b:ident| $slope:expr;)*) => {$(
        #[device]
        impl $name for Dual {
            type Output = Dual;

            fn $method(self, $b: Dual) -> Dual {
                let $a = self;
                Dual { value: $a.value.$method($b.value), slope: $slope }
            }
        }
    )*};
}
dual_operators! {
    Add add |a, b| a.slope + b.slope;
    Sub sub |a, b| a.slope - b.slope;
    Mul mul |a, b| a.slope * b.value + a.value * b.slope;
}

#[device]
impl From<f64> for Dual {
    fn from(value: f64) -> Self {
        Self { value, ..Default::default() }
    }
}

#[device]
impl Sum for Dual {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::default(), Add::add)
    }
}

#[device]
impl Dual {
    fn squared(self) -> Self {
        self * self
    }

    fn blend(self, other: Self, weight: f64) -> Self {
        self + (other - self) * weight.into()
    }
}

#[device]
fn horner<T>(coefficients: &[f64], x: T) -> T
where
    T: Copy + Default + From<f64> + Add<Output = T> + Mul<Output = T>,
{
    coefficients.iter().rfold(T::default(), |sum, &coefficient| sum * x + T::from(coefficient))
}

#[device]
fn simpson<T: Real>(f: impl Fn(T) -> T, a: T, b: T) -> T {
    (b - a) / T::from_usize(6) * (f(a) + T::from_f64(4.0) * f((a + b) / T::from_f64(2.0)) + f(b))
}

#[device]
fn cube<T: Real>(x: T) -> T {
    x * x * x
}

#[device]
fn runge_kutta<const N: usize, F>(f: F, t: f64, y: [f64; N], h: f64) -> [f64; N]
where
    F: Fn(f64, &[f64; N]) -> [f64; N],
{
    let along = |k: [f64; N], scale: f64| std::array::from_fn(|i| y[i] + scale * k[i]);
    let first = f(t, &y);
    along(f(t + h / 2.0, &along(first, h / 2.0)), h)
}

#[device]
fn oscillator(_: f64, &[x, v]: &[f64; 2]) -> [f64; 2] {
    [v, -x]
}

#[device]
fn apply3<A, B, C, R>(f: impl FnOnce(A, B, C) -> R, (a, b, c): (A, B, C)) -> R {
    f(a, b, c)
}

#[allow(non_upper_case_globals)]
const dt: f64 = 0.125;

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
#[repr(u8)]
enum Failure {
    Singular { column: usize },
    Negative(u8),
}

#[device]
struct Pivotless(usize);

#[device]
impl From<Pivotless> for Failure {
    fn from(Pivotless(column): Pivotless) -> Failure {
        Failure::Singular { column }
    }
}

#[device]
fn pivot<const N: usize>(rows: &[[f64; N]; N], column: usize) -> Result<usize, Pivotless> {
    let size = |row: usize| rows[row][column].abs();
    let best = (column..N).max_by(|&a, &b| size(a).partial_cmp(&size(b)).unwrap());
    best.filter(|&row| size(row) > 1e-9).ok_or(Pivotless(column))
}

#[device]
fn determinant<const N: usize>(mut rows: [[f64; N]; N]) -> Result<f64, Failure> {
    let mut sign = 1.0;
    for column in 0..N {
        let best = pivot(&rows, column)?;
        if best != column {
            rows.swap(best, column);
            sign = -sign;
        }
        let (done, rest) = rows.split_at_mut(column + 1);
        for row in rest {
            let factor = row[column] / done[column][column];
            row.iter_mut().zip(&done[column]).for_each(|(entry, above)| *entry -= factor * above);
        }
    }
    let product = sign * (0..N).map(|i| rows[i][i]).product::<f64>();
    if product < 0.0 { Err(Failure::Negative(1)) } else { Ok(product) }
}

#[device]
trait Monoid<T> {
    fn identity() -> T;
    fn combine(a: T, b: T) -> T;

    fn reduce(values: &[T]) -> T
    where
        T: Copy,
    {
        values.iter().copied().fold(Self::identity(), Self::combine)
    }
}

/// Named like one of std's traits.
#[device]
struct Product;

#[device]
impl<T: Scalar> Monoid<T> for Product {
    fn identity() -> T {
        T::ONE
    }

    fn combine(a: T, b: T) -> T {
        a * b
    }
}

#[device]
#[derive(Clone)]
struct Pcg(Wrapping<u64>);

#[device]
impl Iterator for Pcg {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        let old = self.0;
        self.0 *= Wrapping(6364136223846793005);
        self.0 += Wrapping(1);
        Some(((((old >> 18) ^ old) >> 27).0 as u32).rotate_right((old >> 59).0 as u32))
    }
}

/// Has names that std gives only to the integers of the other sign, and one that it gives to both.
#[device]
trait Lattice: Copy {
    fn signum(self) -> i32;
    #[allow(dead_code)]
    fn pow(self, exponent: u32) -> Self;
}

#[device]
impl Lattice for u32 {
    fn signum(self) -> i32 {
        7
    }

    fn pow(self, _: u32) -> u32 {
        0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, DeviceCopy)]
struct Cell<T> {
    level: u8,
    at: [T; 2],
}

#[device]
fn fourier<const N: usize>(mut points: [Complex64; N]) -> [Complex64; N] {
    for i in 0..N {
        let j = i.reverse_bits() >> (usize::BITS - N.trailing_zeros());
        if i < j {
            points.swap(i, j);
        }
    }
    for size in iter::successors(Some(2), |size| Some(size * 2)).take_while(|&size| size <= N) {
        for block in points.chunks_exact_mut(size) {
            let (low, high) = block.split_at_mut(size / 2);
            for (k, (a, b)) in iter::zip(low, high).enumerate() {
                let turned = *b * Complex::cis(-std::f64::consts::TAU * k as f64 / size as f64);
                (*a, *b) = (*a + turned, *a - turned);
            }
        }
    }
    points
}

conform! {
    fn automatic_differentiation(a: u8, b: u8) -> ([Dual; 3], [bool; 2]) {
        let (x, y) = (Dual { value: tame(a), slope: 1.0 }, Dual::from(tame(b)));
        let norm = [x, y].into_iter().map(Dual::squared).sum();
        ([horner(&[1.0, -2.0, 0.5], x), norm, apply3(Dual::blend, (x, y, dt))], [x == y, x < y])
    }

    fn functions_by_name(a: u8, b: u8) -> (f64, f32, [f64; 2], f64) {
        let area = simpson(cube, tame(a), tame(b));
        let again = cube;
        let state = (0..4).fold([tame(a), 0.0], |y, step| runge_kutta(oscillator, step as f64 * dt, y, dt));
        (area + simpson(cube, 0.0, dt), simpson(cube::<f32>, 0.0, b as f32), state, again(dt))
    }

    fn elimination(a: u8, b: u8) -> (f64, bool, bool) {
        let found = determinant([[tame(a), 1.0, 2.0], [tame(b), 1.0, 2.0], [0.5, tame(a), 1.0]]);
        (found.unwrap_or(-1.0), found == Err(Failure::Negative(1)), matches!(found, Err(Failure::Singular { column: 2 })))
    }

    fn a_type_for_an_operation(a: f32, b: Complex32) -> (f32, Complex32, f32) {
        (Product::reduce(&[a, 2.0]), Product::combine(b, a.into()), Complex::norm_sqr(&Complex32::conj(&b)))
    }

    fn random_numbers(a: u64, b: u8) -> (usize, u32, u64, (i32, u32)) {
        let mut numbers = Pcg(Wrapping(a));
        let inside = numbers.by_ref().take(b as usize % 8).filter(|x| x.count_ones() > 16).count();
        let (x, y) = (Wrapping(a as i8), Wrapping(b as i8 | 1));
        (inside, numbers.next().unwrap(), (-(x / y) % y - !x).0 as u64, ((b as u32).signum(), (b as u32 % 9).pow(2)))
    }

    fn medians_and_ranks(a: f32, b: u8) -> ([f32; 5], [u8; 4], [Cell<i8>; 3], [bool; 3]) {
        let mut window = [a, 1.0, -3.0, b as f32, 0.0];
        window.sort_unstable_by(f32::total_cmp);
        let mut digits = [b, 7, b / 2, 100];
        digits.sort_unstable();
        digits.rotate_left(b as usize % 5);
        let mut cells = [Cell { level: b, at: [1, 2] }, Cell { level: 7, at: [1, a as i8] }, Cell { level: 7, at: [1, 0] }];
        let (largest, was_sorted) = (cells[0].max(cells[1]), cells.is_sorted());
        cells.sort_by_key(|cell| cell.level);
        (window, digits, cells, [largest == cells[2], was_sorted, digits.first() < Some(&7)])
    }

    fn stencils(a: u8, b: u8) -> (i32, u32, [u32; 4], [usize; 2]) {
        let neighbours = (-1..=1).flat_map(|row| (-1..=1).map(move |column| (row, column)));
        let weighted = neighbours.filter(|&at| at != (0, 0)).map(|(row, column)| row * a as i32 + column * column).sum();
        let table = [[a as u32, 2], [3, b as u32]];
        let mut running = [0; 4];
        let sums = table.iter().flatten().scan(0, |sum, x| { *sum += x; Some(*sum) });
        for (slot, sum) in running.iter_mut().zip(iter::once(0).chain(sums)) {
            *slot = sum;
        }
        let mut seen = 0;
        let tail = running.iter().inspect(|_| seen += 1).skip_while(|&&x| x < 8).map_while(|x| 200_u32.checked_sub(*x)).sum();
        let padded = running.iter().copied().chain(iter::repeat(9)).take(6).filter(|x| x % 3 == 0).count();
        (weighted, tail, running, [seen + padded, running.iter().rposition(|&x| x < 9).unwrap_or(9)])
    }

    fn slices_as_tables(a: u8, b: u8) -> ([u8; 4], (bool, usize), [bool; 2]) {
        let (mut steps, mut next, mut copy) = ([0; 4], a / 2, [0; 4]);
        steps.fill_with(|| { next += 3; next });
        copy.clone_from_slice(&steps);
        copy.rotate_right(1);
        let found = steps.binary_search_by(|step| step.cmp(&b));
        let head = steps[b as usize % 4..].first_chunk::<2>();
        (copy, (found.is_ok(), found.unwrap_or_else(|at| at)), [steps.starts_with(&[3, 6]), head == Some(&[6, 9])])
    }

    fn spectra(a: u8, b: u8) -> ([i64; 4], [i64; 10]) {
        let z = Complex::new(tame(a), -tame(b));
        let spectrum = fourier([z, Complex::from(1.0), z.conj(), Complex::i()]);
        let others = [z.sin(), z.cos(), z.sinh(), z.cosh(), z.tanh()];
        let parts = std::array::from_fn(|i| coarse(if i % 2 == 0 { others[i / 2].re } else { others[i / 2].im }));
        (spectrum.map(|bin| coarse(Complex::norm(bin) + bin.l1_norm())), parts)
    }

    fn inverse_hyperbolic_functions(a: f64, b: f32) -> ([(i64, bool); 3], f32) {
        let bounded = if a.abs() > 1e300 && a.is_finite() { 1e300 } else { a };
        let results = [bounded.asinh(), bounded.abs().acosh(), bounded.atanh()];
        (results.map(|result| (coarse(result), result.is_nan())), b.midpoint(a as f32))
    }

    fn roots_and_compensated_sums(a: u8, b: u8) -> (f64, u32, f32) {
        let (mut low, mut high) = (0.0, tame(a) + 1.0);
        let mut steps = 0;
        let root = loop {
            let middle = f64::midpoint(low, high);
            *(if middle * middle < tame(a) { &mut low } else { &mut high }) = middle;
            steps += 1;
            if high - low < 1e-3 {
                break middle;
            }
        };
        let (sum, _) = (1..=b % 16).map(f32::from).map(f32::recip).fold((0.0, 0.0), |(sum, lost): (f32, f32), term| {
            let next = sum + (term - lost);
            (next, (next - sum) - (term - lost))
        });
        (root, steps, sum)
    }
}
