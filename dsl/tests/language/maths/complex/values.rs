//! Results that are exact, and the special values of the functions that C lacks or leaves open.

use wavesmith::prelude::*;

use super::super::accuracy::{DOUBLE, Format, SINGLE};
use super::results;

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

/// A function, its two arguments and its result.
type Case = (&'static str, [f64; 2], [f64; 2], [f64; 2]);

/// Compares as text, which tells the zeros apart and makes every NaN the same.
fn check(format: Format, cases: &[Case]) {
    let mut failures = Vec::new();
    for &(name, z, w, expected) in cases {
        let arguments = (Complex::new(z[0], z[1]), Complex::new(w[0], w[1]));
        for found in results(format, name, &[arguments])[0] {
            let found = [found.re, found.im];
            if format!("{found:?}") != format!("{expected:?}") {
                failures
                    .push(format!("{name} of {z:?}, {w:?} in {} bits is {found:?}, not {expected:?}", format.digits));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn check_both(cases: &[Case]) {
    check(SINGLE, cases);
    check(DOUBLE, cases);
}

const NONE: [f64; 2] = [0.0, 0.0];

#[test]
fn exact_results() {
    check_both(&[
        ("tanh", [400.0, 1.0], NONE, [1.0, 0.0]),
        ("tanh", [-60.0, 0.0], NONE, [-1.0, 0.0]),
        ("tan", [2.0, -400.0], NONE, [-0.0, -1.0]),
        ("sqrt", [-3.0, -4.0], NONE, [1.0, -2.0]),
        ("cbrt", [27.0, -0.0], NONE, [3.0, -0.0]),
        ("exp2", [10.0, -0.0], NONE, [1024.0, -0.0]),
        ("expf", [3.0, 0.0], [10.0, 0.0], [1000.0, 0.0]),
        ("log2", [8.0, -0.0], NONE, [3.0, -0.0]),
        ("log10", [1000.0, 0.0], NONE, [3.0, 0.0]),
        ("powf", [-4.0, 0.0], [0.5, 0.0], [0.0, 2.0]),
        ("powf", [-4.0, -0.0], [0.5, 0.0], [0.0, -2.0]),
        ("powf", [-2.0, 0.0], [3.0, 0.0], [-8.0, 0.0]),
        ("powf", [2.0, 0.0], [-1.0, 0.0], [0.5, -0.0]),
        ("powf", [-1.0, 0.0], [1e30, 0.0], [1.0, -0.0]),
        ("powc", [1.0, 1.0], [4.0, 0.0], [-4.0, -0.0]),
        ("fdiv", [-5.0, 10.0], [1.0, 2.0], [3.0, 4.0]),
    ]);
}

#[test]
fn zeros_infinities_and_nan() {
    check_both(&[
        ("cbrt", [-0.0, -0.0], NONE, [0.0, -0.0]),
        ("cbrt", [INF, 1.0], NONE, [INF, 0.0]),
        ("cbrt", [-INF, -1.0], NONE, [INF, -INF]),
        ("cbrt", [NAN, 1.0], NONE, [NAN, NAN]),
        ("exp2", [INF, 0.0], NONE, [INF, 0.0]),
        ("exp2", [-INF, NAN], NONE, [0.0, 0.0]),
        ("exp2", [NAN, 0.0], NONE, [NAN, 0.0]),
        ("exp2", [1.0, INF], NONE, [NAN, NAN]),
        ("expf", [2.0, 1.0], [0.0, 0.0], [0.0, 0.0]),
        ("expf", [2.0, 0.0], [-1.0, 0.0], [NAN, NAN]),
        ("log2", [0.0, 0.0], NONE, [-INF, 0.0]),
        ("log2", [INF, NAN], NONE, [INF, NAN]),
        ("powc", [NAN, INF], NONE, [1.0, 0.0]),
        ("powc", [0.0, 0.0], [2.0, 1.0], [0.0, 0.0]),
        ("powc", [0.0, 0.0], [0.0, 1.0], [NAN, NAN]),
        ("powf", [0.0, 0.0], [2.0, 0.0], [0.0, 0.0]),
        ("powf", [0.0, 0.0], [-2.0, 0.0], [INF, -0.0]),
        ("powf", [INF, 0.0], [2.0, 0.0], [INF, 0.0]),
        ("powf", [1.0, 0.0], [INF, 0.0], [1.0, 0.0]),
        ("powf", [0.5, 0.25], [INF, 0.0], [0.0, 0.0]),
        ("powf", [NAN, 0.0], [2.0, 0.0], [NAN, NAN]),
        ("powi", [2.0, 0.0], [-2147483648.0, 0.0], [0.0, -0.0]),
        ("powu", [2.0, 0.0], [2147483648.0, 0.0], [INF, 0.0]),
        ("finv", [0.0, 0.0], NONE, [INF, -0.0]),
        ("finv", [-INF, NAN], NONE, [-0.0, -0.0]),
        ("finv", [NAN, 0.0], NONE, [NAN, NAN]),
        ("fdiv", [1.0, -1.0], [0.0, 0.0], [INF, -INF]),
        ("fdiv", [0.0, 0.0], [0.0, 0.0], [NAN, NAN]),
        ("fdiv", [INF, NAN], [1.0, 1.0], [INF, -INF]),
        ("fdiv", [1.0, 1.0], [NAN, INF], [0.0, -0.0]),
        ("fdiv", [INF, 0.0], [INF, 0.0], [NAN, NAN]),
        ("fdiv", [-0.0, -0.0], [1.0, 0.0], [-0.0, 0.0]),
    ]);
}

#[test]
fn squares_may_leave_the_range() {
    for format in [SINGLE, DOUBLE] {
        let large = 2f64.powi(format.max_exponent - 4);
        let small = 1.0 / large;
        let cases = [
            ("fdiv", [3.0 * large, 6.0 * large], [3.0 * large, 0.0], [1.0, 2.0]),
            ("fdiv", [small, small], [small, -small], [0.0, 1.0]),
            ("finv", [large, large], NONE, [0.5 * small, -0.5 * small]),
            ("powi", [small, small], [-1.0, 0.0], [0.5 * large, -0.5 * large]),
            ("powi", [large, large], [2.0, 0.0], [0.0, INF]),
            ("powu", [large, small], [3.0, 0.0], [INF, 3.0 * large]),
        ];
        check(format, &cases);
    }
}
