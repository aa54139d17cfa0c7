//! Infinities, NaN, the signs of zeros and the sides of branch cuts, judged by glibc's implementation of C's Annex G.

use wavesmith::prelude::*;

use super::super::accuracy::{DOUBLE, Format, SINGLE};
use super::results;

macro_rules! from_glibc {
    ($($name:ident $symbol:ident,)*) => {
        // `Complex64` is `repr(C)`, and glibc's 64-bit targets pass such a struct as they pass a `double complex`.
        unsafe extern "C" {
            $(safe fn $symbol(z: Complex64) -> Complex64;)*
        }
        const FUNCTIONS: &[(&str, extern "C" fn(Complex64) -> Complex64)] = &[$((stringify!($name), $symbol)),*];
    };
}

from_glibc! {
    exp cexp, ln clog, log10 clog10, sqrt csqrt, sin csin, cos ccos, tan ctan, sinh csinh, cosh ccosh, tanh ctanh,
    asin casin, acos cacos, atan catan, asinh casinh, acosh cacosh, atanh catanh,
}

/// Whether C leaves open the signs of zeros and infinities in the result: an argument is NaN, or an angle is infinite.
fn has_open_signs(name: &str, z: Complex64) -> bool {
    let angle = match name {
        "exp" | "sinh" | "cosh" | "tanh" => z.im,
        "sin" | "cos" | "tan" => z.re,
        _ => 0.0,
    };
    z.is_nan() || angle.is_infinite()
}

fn agrees(format: Format, found: f64, expected: f64, ignores_sign: bool) -> bool {
    let expected = format.round(expected);
    if found.is_nan() || expected.is_nan() {
        return found.is_nan() && expected.is_nan();
    }
    let is_open = ignores_sign && (expected == 0.0 || expected.is_infinite());
    // The tolerance is for glibc, whose cosine is 8 ulp off at the hardest angle, and is squared in `tan`.
    let is_near = found.abs() == expected.abs() || (found - expected).abs() <= 32.0 * format.ulp(expected);
    is_near && (is_open || found.is_sign_negative() == expected.is_sign_negative())
}

#[test]
fn special_values_are_glibcs() {
    let mut failures = Vec::new();
    for format in [SINGLE, DOUBLE] {
        let mut edges = format.edges();
        edges.retain(|edge| !(edge.is_nan() && edge.is_sign_negative()));
        let numbers = edges.iter().flat_map(|&re| edges.iter().map(move |&im| Complex::new(re, im)));
        let arguments = Vec::from_iter(numbers.map(|z| (z, Complex64::ZERO)));
        for &(name, glibcs) in FUNCTIONS {
            for (&(z, _), results) in arguments.iter().zip(results(format, name, &arguments)) {
                let expected = glibcs(z);
                let agrees = |found, expected| agrees(format, found, expected, has_open_signs(name, z));
                let is_wrong = |found: &Complex64| !(agrees(found.re, expected.re) && agrees(found.im, expected.im));
                if let Some(found) = results.into_iter().find(is_wrong) {
                    failures.push(format!("{name} of {z:?} in {} bits is {found:?}, not {expected:?}", format.digits));
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
