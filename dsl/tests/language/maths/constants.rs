//! Derives `src/maths/constants`. With `WAVESMITH_BLESS` set the test writes those files, and otherwise it compares.

use std::f64::consts::PI;
use std::fmt::Write;

use super::big::{Big, big, two_over_pi};

const NODES: usize = 48;

#[derive(Clone, Copy)]
struct Precision {
    name: &'static str,
    digits: i32,
    max_exponent: usize,
}

impl Precision {
    fn round(self, x: &Big) -> f64 {
        if self.digits == 24 { (x.to_f64() as f32).into() } else { x.to_f64() }
    }

    fn literal(self, x: f64) -> String {
        if self.digits == 24 { format!("{:?}", x as f32) } else { format!("{x:?}") }
    }

    fn array(self, name: &str, meaning: &str, values: &[f64]) -> String {
        let rows: String = values.iter().map(|&value| format!("    {},\n", self.literal(value))).collect();
        format!("\n/// {meaning}\npub const {name}: [Float; {}] = [\n{rows}];\n", values.len())
    }

    /// Floats that add up to `x`, the largest first.
    fn split<const N: usize>(self, mut x: Big) -> [f64; N] {
        std::array::from_fn(|_| {
            let part = self.round(&x);
            x = x.clone() - part;
            part
        })
    }
}

/// A polynomial to find.
struct Fit {
    name: &'static str,
    meaning: &'static str,
    interval: (f64, f64),
    /// The value wanted at a point, and what an error of 1 there does to the final result, relative to that result.
    wanted: fn(Big) -> (Big, f64),
    /// The weighted error may be `2^-(digits + spare_bits)`.
    spare_bits: i32,
}

/// Past this, `erf` rounds to 1.
fn erf_limit(precision: Precision) -> f64 {
    if precision.digits == 24 { 4.0 } else { 6.0 }
}

/// The fit of `(f(x) - x) / x³` in `x²`.
fn odd(square: Big, f: fn(Big) -> Big) -> (Big, f64) {
    let x = square.clone().sqrt();
    ((f(x.clone()) / x - 1.0) / square.clone(), square.to_f64())
}

fn fits(precision: Precision) -> [Fit; 9] {
    let fit = |name, meaning, interval, spare_bits, wanted| Fit { name, meaning, interval, wanted, spare_bits };
    [
        fit("EXP", "(exp(x) - 1 - x) / x²", (-0.347, 0.347), 2, |x| {
            ((x.clone().exp() - 1.0 - x.clone()) / x.power(2), x.to_f64().abs())
        }),
        fit("EXP2", "(2^x - 1) / x", (-0.5, 0.5), 1, |x| {
            (((x.clone() * big(2.0).ln()).exp() - 1.0) / x.clone(), x.to_f64().abs())
        }),
        fit("ATANH", "(2 atanh(x) - 2x - 2x³/3) / x⁵, in x²", (0.0, 0.0295), 10, |square| {
            let (tail, weight) = odd(square.clone(), |x| ((big(1.0) + x.clone()) / (big(1.0) - x)).ln() / 2.0);
            ((tail - big(1.0) / 3.0) * 2.0 / square, weight * weight / 2.0)
        }),
        fit("SIN", "(sin(x) - x) / x³, in x²", (0.0, 0.625), 2, |square| odd(square, Big::sin)),
        fit("COS", "(cos(x) - 1 + x²/2) / x⁴, in x²", (0.0, 0.625), 2, |square| {
            ((square.clone().sqrt().cos() - 1.0 + square.clone() / 2.0) / square.power(2), square.power(2).to_f64())
        }),
        fit("ASIN", "(asin(x) - x) / x³, in x²", (0.0, 0.25), 2, |square| odd(square, Big::asin)),
        fit("ATAN", "(atan(x) - x) / x³, in x²", (0.0, 0.172), 1, |square| odd(square, Big::atan)),
        fit("ERF", "erf(x) / x - 1, in x²", (0.0, 1.0), 1, |square| {
            (square.clone().sqrt().erf() / square.sqrt() - 1.0, 1.0)
        }),
        fit("LN_ERFC", "ln(1 - erf(1 + x))", (0.0, erf_limit(precision) - 1.0), 1, |x| {
            let complement = big(1.0) - (x + 1.0).erf();
            (complement.clone().ln(), complement.to_f64().max(1e-14))
        }),
    ]
}

/// The shortest polynomial that is good enough, by weighted least squares on Chebyshev's nodes. Lowest power first.
fn solve(fit: &Fit, precision: Precision) -> Vec<f64> {
    let (start, end) = fit.interval;
    let samples: Vec<(Big, Big, f64)> = (0..NODES)
        .map(|node| {
            let place = (big(PI) * (node as f64 + 0.5) / (2 * NODES) as f64).sin().power(2);
            let x = place * (end - start) + start;
            let (value, weight) = (fit.wanted)(x.clone());
            (x, value, weight)
        })
        .collect();
    let total = |term: &dyn Fn(&Big, &Big) -> Big| {
        samples.iter().fold(big(0.0), |sum, (x, value, weight)| sum + term(x, value) * *weight * *weight)
    };
    let moments: Vec<Big> = (0..NODES).map(|power| total(&|x, _| x.power(power))).collect();
    let targets: Vec<Big> = (0..NODES / 2).map(|power| total(&|x, value| x.power(power) * value.clone())).collect();
    let is_good_enough = |coefficients: &Vec<f64>| {
        samples.iter().all(|(x, value, weight)| {
            let found = coefficients.iter().rfold(big(0.0), |sum, &coefficient| sum * x.clone() + coefficient);
            (found - value.clone()).to_f64().abs() * weight < 2f64.powi(-precision.digits - fit.spare_bits)
        })
    };
    let mut candidates = (1..=NODES / 2).map(|count| solve_normal_equations(&moments, &targets[..count], precision));
    candidates.find(is_good_enough).unwrap_or_else(|| panic!("no polynomial is good enough for {}", fit.name))
}

/// Eliminates from the highest power down, so that each coefficient makes up for the rounding of those below it.
fn solve_normal_equations(moments: &[Big], targets: &[Big], precision: Precision) -> Vec<f64> {
    let (count, mut targets) = (targets.len(), targets.to_vec());
    let mut rows: Vec<Vec<Big>> = (0..count).map(|row| moments[row..][..count].to_vec()).collect();
    for pivot in (0..count).rev() {
        let pivot_row = rows[pivot].clone();
        for (index, row) in rows[..pivot].iter_mut().enumerate() {
            let factor = row[pivot].clone() / pivot_row[pivot].clone();
            for (entry, above) in row[..pivot].iter_mut().zip(&pivot_row) {
                *entry = entry.clone() - factor.clone() * above.clone();
            }
            targets[index] = targets[index].clone() - factor * targets[pivot].clone();
        }
    }
    let mut coefficients = Vec::new();
    for (row, target) in rows.iter().zip(targets) {
        let rest = row.iter().zip(&coefficients).fold(target, |rest, (entry, &known)| rest - entry.clone() * known);
        coefficients.push(precision.round(&(rest / row[coefficients.len()].clone())));
    }
    coefficients
}

fn source(precision: Precision) -> String {
    let mut text = format!(
        "//! Written by `maths::constants` in this crate's tests. Polynomials start with the highest power.\n\n\
        #![allow(clippy::approx_constant)]\n\npub type Float = {};\n",
        precision.name
    );
    for (name, meaning, value) in [
        ("LN_2", "ln 2", big(2.0).ln()),
        ("LOG2_E", "1 / ln 2", big(1.0) / big(2.0).ln()),
        ("LOG10_E", "1 / ln 10", big(1.0) / big(10.0).ln()),
        ("TWO_THIRDS", "2/3", big(2.0) / 3.0),
        ("HALF_PI", "π/2", Big::pi() / 2.0),
    ] {
        text += &precision.array(name, &format!("{meaning}, as a sum."), &precision.split::<2>(value));
    }
    let rest = precision.literal(precision.split::<3>(Big::pi() / 2.0)[2]);
    writeln!(text, "\n/// What `HALF_PI` leaves out.\npub const HALF_PI_REST: Float = {rest};").unwrap();
    writeln!(text, "\n/// Past this, `erf` rounds to 1.\npub const ERF_LIMIT: Float = {:?};", erf_limit(precision))
        .unwrap();
    for fit in fits(precision) {
        let coefficients: Vec<f64> = solve(&fit, precision).into_iter().rev().collect();
        text += &precision.array(
            fit.name,
            &format!("{} from {} to {}.", fit.meaning, fit.interval.0, fit.interval.1),
            &coefficients,
        );
    }
    let words = [vec![0], two_over_pi(precision.max_exponent / 64 + 3)].concat();
    let rows: String = words.iter().map(|word| format!("    {word:#018x},\n")).collect();
    let table = format!("pub const TWO_OVER_PI: [u64; TWO_OVER_PI_WORDS] = [\n{rows}];");
    writeln!(
        text,
        "\npub const TWO_OVER_PI_WORDS: usize = {};\n\n/// The whole part, then the fraction.\n{table}",
        words.len()
    )
    .unwrap();
    text
}

#[test]
fn the_constants_are_as_derived() {
    for (file, precision) in [
        ("single", Precision { name: "f32", digits: 24, max_exponent: 128 }),
        ("double", Precision { name: "f64", digits: 53, max_exponent: 1024 }),
    ] {
        let (path, derived) =
            (format!("{}/src/maths/constants/{file}.rs", env!("CARGO_MANIFEST_DIR")), source(precision));
        if std::env::var_os("WAVESMITH_BLESS").is_some() {
            std::fs::write(&path, &derived).unwrap();
        }
        assert_eq!(std::fs::read_to_string(path).unwrap(), derived);
    }
}
