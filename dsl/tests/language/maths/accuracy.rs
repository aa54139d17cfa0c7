//! The errors of the device's functions, measured on the host. `WAVESMITH_MATHS_SAMPLES` lengthens the run.

use std::f64::consts::{FRAC_PI_2, LN_2};

use fastrand::Rng;
use wavesmith::__private::{double, single};

use super::big::{Big, big};

pub type Standard = fn(f64, f64) -> f64;

/// A function of one or two arguments.
pub struct Function {
    pub name: &'static str,
    pub single: fn(f32, f32) -> f32,
    pub double: fn(f64, f64) -> f64,
    /// The standard library's, which is the judge of `single` and of zeros, infinities and NaN.
    pub standard: Standard,
    exact: fn(Big, Big) -> Big,
    /// Where the first argument is most telling.
    span: f64,
}

macro_rules! functions {
    ($($name:ident($x:ident $(, $y:ident $($cast:ident)?)?) within $span:literal $(like $standard:expr)? => $exact:expr;)*) => {
        #[allow(unused_variables)]
        pub const FUNCTIONS: &[Function] = &[$(Function {
            name: stringify!($name),
            single: |x, y| single::$name(x $(, { let $y = y; $y $(as $cast)? })?),
            double: |x, y| double::$name(x $(, { let $y = y; $y $(as $cast)? })?),
            standard: functions!(@standard $name $($standard)?; $($y)?),
            exact: functions!(@exact $x $($y)? => $exact),
            span: $span,
        }),*];
    };
    (@standard $name:ident;) => { |x, _| x.$name() };
    (@standard $name:ident; $y:ident) => { f64::$name };
    (@standard $name:ident $standard:expr; $($y:ident)?) => { $standard };
    (@exact $x:ident => $exact:expr) => { |$x, _| $exact };
    (@exact $x:ident $y:ident => $exact:expr) => { |$x, $y| $exact };
}

functions! {
    exp(x) within 750.0 => x.exp();
    exp2(x) within 1080.0 => (x * big(2.0).ln()).exp();
    exp_m1(x) within 750.0 => if x.to_f64().abs() < 1e-30 { x } else { x.exp() - 1.0 };
    ln(x) within 4.0 => x.ln();
    log2(x) within 4.0 => x.ln() / big(2.0).ln();
    log10(x) within 4.0 => x.ln() / big(10.0).ln();
    ln_1p(x) within 4.0 => if x.to_f64().abs() < 1e-30 { x } else { (x + 1.0).ln() };
    sin(x) within 100.0 => x.sin();
    cos(x) within 100.0 => x.cos();
    tan(x) within 100.0 => x.tan();
    asin(x) within 1.0 => x.asin();
    acos(x) within 1.0 => x.acos();
    atan(x) within 4.0 => x.atan();
    atan2(y, x) within 4.0 => exact_atan2(y, x);
    sinh(x) within 750.0 => x.sinh();
    cosh(x) within 750.0 => x.cosh();
    tanh(x) within 20.0 => if x.to_f64().abs() > 50.0 { big(x.to_f64().signum()) } else { x.tanh() };
    erf(x) within 7.0 like |x, _| standard_erf(x) => if x.to_f64().abs() > 7.0 { big(x.to_f64().signum()) } else { x.erf() };
    cbrt(x) within 8.0 => (magnitude(&x).ln() / 3.0).exp() * x.to_f64().signum();
    hypot(x, y) within 4.0 => (x.power(2) + y.power(2)).sqrt();
    powf(x, y) within 4.0 => exact_power(x, y.to_f64());
    powi(x, n i32) within 4.0 like |x, n| x.powf((n as i32).into()) => exact_power(x, (n.to_f64() as i32).into());
    remainder(x, y) within 100.0 like |x, y| x % y => big(x.to_f64() % y.to_f64());
}

fn magnitude(x: &Big) -> Big {
    big(x.to_f64().abs())
}

fn exact_atan2(y: Big, x: Big) -> Big {
    let half_turns = if x.to_f64() < 0.0 { y.to_f64().signum() } else { 0.0 };
    (y / x).atan() + Big::pi() * half_turns
}

fn exact_power(x: Big, y: f64) -> Big {
    (magnitude(&x).ln() * y).exp() * x.to_f64().signum().powf(y)
}

/// The series of [`Big::erf`], in `f64`, where it keeps 45 bits.
fn standard_erf(x: f64) -> f64 {
    if x.abs() > 6.0 {
        return x.signum();
    }
    let sum = (1..150).rfold(1.0, |sum, n| 1.0 + sum * 2.0 * x * x / f64::from(2 * n + 1));
    sum * x * std::f64::consts::FRAC_2_SQRT_PI * (-x * x).exp()
}

#[derive(Clone, Copy)]
pub struct Format {
    pub digits: i32,
    pub max_exponent: i32,
}

pub const SINGLE: Format = Format { digits: 24, max_exponent: 128 };
pub const DOUBLE: Format = Format { digits: 53, max_exponent: 1024 };

impl Format {
    pub fn round(self, x: f64) -> f64 {
        if self.digits == 24 { (x as f32).into() } else { x }
    }

    /// The gap between floats at `x`.
    pub fn ulp(self, x: f64) -> f64 {
        let exponent = (x.abs().to_bits() >> 52) as i32 - 1023;
        2f64.powi(exponent.clamp(2 - self.max_exponent, self.max_exponent - 1)) * 2f64.powi(1 - self.digits)
    }

    pub fn edges(self) -> Vec<f64> {
        let (least, most) = (self.ulp(0.0), 2f64.powi(self.max_exponent - 1) * (2.0 - self.ulp(1.0)));
        // The last two are the floats nearest to a multiple of π/2.
        let hard = [1e22, 6381956970095103.0 * 2f64.powi(797), 16367173.0 * 2f64.powi(72)];
        let edges =
            [0.0, least, 0.5, 1.0, 2.0, 3.0, 140.0, 1e30, most, f64::INFINITY, f64::NAN].into_iter().chain(hard);
        edges.flat_map(|x| [x, -x]).map(|x| self.round(x)).collect()
    }

    pub fn argument(self, random: &mut Rng, span: f64) -> f64 {
        let anywhere: f64 = match self.digits {
            24 => f32::from_bits(random.u32(..)).into(),
            _ => f64::from_bits(random.u64(..)),
        };
        let within = |random: &mut Rng, span: f64| (2.0 * random.f64() - 1.0) * span;
        let tiny = 2f64.powi(-random.i32(0..self.digits + 4));
        self.round(match random.u8(..8) {
            0 | 1 if !anywhere.is_nan() => anywhere,
            2 => within(random, span),
            3 => within(random, span / 7.0),
            4 => within(random, 2.0),
            5 => within(random, 1.0) * tiny,
            6 => 1.0 + within(random, 1.0) * tiny,
            _ => (within(random, 1e10) * tiny.sqrt()).round() * [FRAC_PI_2, LN_2 / 2.0][random.usize(..2)],
        })
    }

    /// Every edge with every other, then seeded pairs.
    pub fn arguments(self, function: &Function, count: usize) -> Vec<(f64, f64)> {
        let (edges, random) = (self.edges(), &mut Rng::with_seed(1));
        let is_binary = ["atan2", "hypot", "powf", "powi", "remainder"].contains(&function.name);
        let seconds = &edges[..if is_binary { edges.len() } else { 1 }];
        let mut pairs: Vec<_> = edges.iter().flat_map(|&x| seconds.iter().map(move |&y| (x, y))).collect();
        pairs.extend((0..count).map(|_| {
            let (x, y) = (self.argument(random, function.span), self.argument(random, 70.0));
            // A power that lands anywhere in the format's range.
            let far = (2.2 * random.f64() - 1.1) * f64::from(self.max_exponent) / x.abs().log2();
            let related = if function.name.starts_with("pow") { far } else { x * 4.0 * random.f64() };
            (x, if random.bool() { y } else { self.round(related) })
        }));
        pairs
    }
}

impl Function {
    /// The error of `found` in ulps. Infinity stands for a wrong sign, infinity or NaN.
    pub fn error(&self, format: Format, (x, y): (f64, f64), found: f64) -> f64 {
        let standard = (self.standard)(x, y);
        let rounded = format.round(standard);
        if found.is_nan() || standard.is_nan() {
            return if found.is_nan() == standard.is_nan() { 0.0 } else { f64::INFINITY };
        }
        if found.is_sign_negative() != standard.is_sign_negative() || found.is_infinite() != rounded.is_infinite() {
            return f64::INFINITY;
        }
        let is_ordinary = |value: f64| value != 0.0 && value.is_finite();
        let is_special =
            !(is_ordinary(x) && is_ordinary(standard) && y.is_finite()) || (self.name == "atan2" && y == 0.0);
        if found.is_infinite() {
            0.0
        } else if format.digits == 24 || is_special {
            (found - standard).abs() / format.ulp(standard)
        } else {
            let exact = (self.exact)(big(x), big(y));
            ((exact.clone() - found) / format.ulp(exact.to_f64())).to_f64().abs()
        }
    }
}

/// The errors that `docs/maths.md` states in the row for `name` under the heading that starts so.
pub fn documented(heading: &str, name: &str) -> Vec<&'static str> {
    let name = format!("| `{}` |", if name == "remainder" { "%" } else { name });
    let lines = include_str!("../../../../docs/maths.md").lines().skip_while(|line| !line.starts_with(heading));
    let row = lines.skip(1).take_while(|line| !line.starts_with("## ")).find_map(|line| line.strip_prefix(&name));
    row.unwrap_or_default().split('|').map(str::trim).collect()
}

/// How many seeded arguments to try.
pub fn samples(usual_count: usize) -> usize {
    usual_count * std::env::var("WAVESMITH_MATHS_SAMPLES").map_or(1, |text| text.parse().unwrap())
}

fn measure(format: Format, column: usize, usual_count: usize, run: fn(&Function, f64, f64) -> f64) {
    let mut failures = Vec::new();
    for function in FUNCTIONS {
        let errors = format.arguments(function, samples(usual_count)).into_iter();
        let errors = errors.map(|(x, y)| (function.error(format, (x, y), run(function, x, y)), x, y));
        let (error, x, y) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        println!("{} of {} bits: {error:.3} ulp at {x:e}, {y:e}", function.name, format.digits);
        let stated = documented("## Real", function.name).get(column).and_then(|text| text.parse::<f64>().ok());
        if !stated.is_some_and(|stated| error <= stated && stated <= 2.0) {
            failures.push(function.name);
        }
    }
    assert!(failures.is_empty(), "{failures:?} err by more than documented");
}

#[test]
fn single_precision_is_as_accurate_as_documented() {
    measure(SINGLE, 0, 10_000, |function, x, y| (function.single)(x as f32, y as f32).into());
}

#[test]
fn double_precision_is_as_accurate_as_documented() {
    measure(DOUBLE, 1, 200, |function, x, y| (function.double)(x, y));
}
