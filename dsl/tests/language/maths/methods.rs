//! The exact methods of floats, half floats and `Complex`, and the generic traits, against rustc's build.

use wavesmith::prelude::*;

use super::accuracy::{DOUBLE, FUNCTIONS, Format, SINGLE};
use crate::harness::{conform, simulators};

/// Defines a kernel that computes a row of `f64` from each pair, and a function that runs it both ways.
macro_rules! rows {
    ($name:ident($x:ident, $y:ident) { $($setup:tt)* } [$($value:expr,)*]) => {
        fn $name(pairs: &[(f64, f64)]) -> Vec<Cell> {
            const TEXTS: &[&str] = &[$(stringify!($value)),*];
            const COUNT: usize = TEXTS.len();
            #[kernel]
            fn row(pairs: &[(f64, f64)], rows: &mut [[f64; COUNT]]) {
                let i = global_id().x;
                if i < pairs.len() {
                    let ($x, $y) = pairs[i];
                    $($setup)*
                    rows[i] = [$($value),*];
                }
            }
            let (mut expected, grid) = (vec![[0.0; COUNT]; pairs.len()], Grid::cover(pairs.len(), 64));
            row::reference(grid, pairs, &mut expected);
            let run = |device: Device| {
                let mut found = device.zeros::<[f64; COUNT]>(pairs.len()).unwrap();
                row::launch(&device, grid, &device.upload(pairs).unwrap(), &mut found).unwrap();
                found.to_vec().unwrap().into_flattened().into_iter().enumerate()
            };
            let cell = |(index, found): (usize, f64)| {
                let (row, column) = (index / COUNT, index % COUNT);
                Cell { text: TEXTS[column], pair: pairs[row], found, expected: expected[row][column] }
            };
            simulators().flat_map(run).map(cell).collect()
        }
    };
}

#[derive(Debug)]
struct Cell {
    text: &'static str,
    pair: (f64, f64),
    found: f64,
    expected: f64,
}

impl Cell {
    fn is_exact(&self) -> bool {
        self.found.to_bits() == self.expected.to_bits() || (self.found.is_nan() && self.expected.is_nan())
    }

    fn assert(&self, holds: bool) {
        assert!(holds, "`{}` of {:?} is {:?}, not {:?}", self.text, self.pair, self.found, self.expected);
    }
}

fn assert_exact(cells: Vec<Cell>) {
    cells.iter().for_each(|cell| cell.assert(cell.is_exact()));
}

fn pairs(format: Format) -> Vec<(f64, f64)> {
    let hypot = FUNCTIONS.iter().find(|function| function.name == "hypot").unwrap();
    let ties = [0.5, 1.5, 2.5, 0.5 - format.ulp(0.25), 2f64.powi(format.digits - 1) + 1.0, 65520.0, 6.1e-5, 1.00390625];
    let ties = ties.into_iter().flat_map(|x| [(x, 0.5), (-x, 3.0)]);
    format.arguments(hypot, 300).into_iter().chain(ties).collect()
}

#[device]
fn flags<const N: usize>(flags: [bool; N]) -> f64 {
    let (mut bits, mut index) = (0u32, 0);
    while index < N {
        bits |= (flags[index] as u32) << index;
        index += 1;
    }
    bits as f64
}

macro_rules! floats {
    ($($test:ident $type:ident $format:ident;)*) => {$(
        #[test]
        fn $test() {
            rows!(run(x, y) { let (x, y) = (x as $type, y as $type); let mut z = x; z %= &y; } [
                x.floor().as_f64(), x.ceil().as_f64(), x.round().as_f64(), x.round_ties_even().as_f64(),
                x.trunc().as_f64(), x.fract().as_f64(), x.signum().as_f64(), x.recip().as_f64(), x.sqrt().as_f64(),
                x.copysign(y).as_f64(), x.clamp(-0.0, 2.0).as_f64(), x.to_degrees().as_f64(), x.to_radians().as_f64(),
                z.as_f64(), x.rem_euclid(y).as_f64(), x.div_euclid(y).as_f64(), x.powi(2).as_f64(),
                flags([x.is_finite(), x.is_infinite(), x.is_normal(), x.is_subnormal(), x.is_sign_positive()]),
            ]);
            assert_exact(run(&pairs($format)));
        }
    )*};
}
floats! {
    single_methods_are_exact f32 SINGLE;
    double_methods_are_exact f64 DOUBLE;
}

conform! {
    fn floats_convert_to_and_from_bytes(x: f32, y: f64) -> ([u8; 4], [u8; 8], f32, f64, f32) {
        let (little, big) = (x.to_le_bytes(), y.to_be_bytes());
        (little, big, f32::from_be_bytes(x.to_ne_bytes()), f64::from_le_bytes(big), f32::from_ne_bytes(little))
    }

    fn floats_have_a_total_order(x: f64, y: f64) -> (i8, i8) {
        (x.total_cmp(&y) as i8, (x.max(-1e9) as f32).total_cmp(&-(y.max(-1e9) as f32)) as i8)
    }
}

macro_rules! halves {
    ($($test:ident $type:ident;)*) => {$(
        #[test]
        fn $test() {
            rows!(run(x, y) { let (a, b) = ($type::from_f32(x as f32), $type::from_f32(y as f32)); let mut c = a; c *= b; } [
                a.to_f64(), (a + b).to_f64(), (a - $type::ONE).to_f64(), c.to_f64(), (a / b).to_f64(), f64::from(a % b),
                (-a).to_f64(), a.min(b).to_f64(), a.max(b).to_f64(), a.signum().to_f64(), $type::ONE.copysign(a).to_f64(),
                a.clamp($type::ZERO, $type::PI).to_f64(), $type::from_f64(a.to_f64() * 1.0625).to_f64(),
                flags([a == b, a != b, a < b, a <= b, a > b, a >= b]),
                flags([a.is_nan(), a.is_finite(), a.is_infinite(), a.is_normal(), a.is_sign_positive()]),
            ]);
            assert_exact(run(&pairs(SINGLE)));
        }
    )*};
}
halves! {
    f16_is_as_in_half f16;
    bf16_is_as_in_half bf16;
}

#[test]
fn clamping_to_an_empty_range_panics() {
    #[kernel]
    fn clamp(x: &mut f32) {
        *x = x.clamp(1.0, *x);
    }
    let device = Device::simulator("gfx900".parse().unwrap());
    let mut x = device.zeros::<f32>(1).unwrap();
    clamp::launch(&device, Grid::new(1, 1), &mut x).unwrap();
    assert!(x.to_vec().unwrap_err().to_string().contains("min > max"));
}

#[device]
fn mix<T: Scalar>(x: T, y: T) -> f64 {
    let mut z = (x * y.conj() - T::ONE) / T::from_f64(3.0) + T::from_real(y.norm_sqr());
    z -= -x.scale(<T::Real as Real>::PI);
    if z == T::ZERO { 7.0 } else { (z.re() - z.im()).as_f64() }
}

#[device]
fn classes<T: Real>(z: Complex<T>) -> f64 {
    flags([z.is_nan(), z.is_finite(), z.is_infinite(), z.is_normal(), z.l1_norm() > T::ONE])
}

#[test]
fn one_function_serves_every_scalar() {
    rows!(run(x, y) { let z = Complex::new(x, y); let w = Complex::new(y as f32, x as f32); } [
        mix(x, y), mix(w.re, w.im), mix(z, z.conj() + 1.0), mix(w, w * w),
        z.inv().re, z.inv().im, z.powi(0).re, z.l1_norm(), classes(z), classes(w),
        (z % 3.0).im, (z % Complex::new(2.0, y)).re, (7.0 % z).im,
        flags([z.is_nan(), z.is_finite(), z.is_infinite(), z.is_normal()]),
    ]);
    assert_exact(run(&pairs(DOUBLE)));
}

#[device]
fn fused<T: Real>(a: Complex<T>, b: Complex<T>) -> Complex<T> {
    let mut z = a.mul_add(b, b.conj());
    z.mul_add_assign(b, a);
    z.scale(a.re.mul_add(a.im, b.re))
}

#[test]
fn complex_mul_add_is_fused_as_in_num_complex() {
    rows!(run(x, y) {
        let (z, w) = (Complex64::new(x, y), Complex64::new(y / 3.0, 0.1));
        let (narrow, mut sum) = (Complex32::new(x as f32, y as f32), z);
        let (by_value, by_reference) = (z.mul_add(w, -z * w), (&w).mul_add(&z, &z));
        sum.mul_add_assign(&w, &(-z * w));
    } [
        by_value.re, by_value.im, by_reference.re, by_reference.im, sum.re, sum.im,
        fused(z, w).re, fused(z, w).im, fused(narrow, narrow / 7.0).im as f64,
        Complex32::mul_add(narrow, narrow, Complex32::I).re as f64,
    ]);
    assert_exact(run(&pairs(SINGLE)));
}

/// Without the prelude, `Complex` keeps its inherent methods, and a name that only the prelude gives it is the user's.
mod without_the_prelude {
    use wavesmith::{Complex, Complex32, Grid, device, kernel};

    use crate::harness::simulators;

    #[device]
    trait Own {
        fn mul_add(self, factor: Self, addend: Self) -> Self;
    }

    #[device]
    impl Own for Complex32 {
        fn mul_add(self, _: Self, addend: Self) -> Self {
            addend
        }
    }

    #[test]
    fn a_method_of_the_same_name_is_the_users() {
        #[kernel]
        fn call(z: Complex32, out: &mut [Complex32; 2]) {
            *out = [z.log2(), z.mul_add(z, z)];
        }
        let z = Complex::new(8.0, 0.0);
        for device in simulators() {
            let mut out = device.zeros(1).unwrap();
            call::launch(&device, Grid::new(1, 1), z, &mut out).unwrap();
            assert_eq!(out.to_vec().unwrap(), [[Complex::new(3.0, 0.0), z]]);
        }
    }
}

#[test]
fn whole_powers_are_exact_where_num_complex_stays_in_range() {
    rows!(run(x, y) { let z = Complex64::new(x, y); } [
        z.powi(5).re, z.powi(-6).im, z.powu(12).im, z.powi(-1).re, z.powi(2).im,
    ]);
    let stays_in_range = |z: Complex64| z.powi(12).is_finite() && z.powi(-6).is_finite();
    let is_special = |z: Complex64| !z.is_finite() || z == Complex64::ZERO;
    let mut pairs = pairs(DOUBLE);
    pairs.retain(|&(x, y)| stays_in_range(Complex::new(x, y)) || is_special(Complex::new(x, y)));
    assert_exact(run(&pairs));
}

#[test]
fn polar_forms_agree_with_num_complex() {
    rows!(run(x, y) {
        let z = Complex64::new(x, y);
        let (polar, cis) = (Complex64::from_polar(x, y), Complex::cis(x));
    } [
        z.norm(), z.arg(), z.to_polar().0, z.to_polar().1, polar.re, polar.im, cis.re, cis.im,
    ]);
    for cell in run(&pairs(DOUBLE)) {
        cell.assert(
            cell.is_exact() || (cell.found - cell.expected).abs() <= 2e-15 * cell.expected.abs().max(f64::MIN_POSITIVE),
        );
    }
}
