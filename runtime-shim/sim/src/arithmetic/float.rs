//! Floating-point arithmetic.

use std::f64::consts::TAU;

use half::f16;

use super::format::{DOUBLE, Format, HALF, NanRule, SINGLE, round_to_half, scale, split};
use super::{Arithmetic, Inputs, Outputs, Settings, division};

/// A float type's bridge to the rules in [`Format`].
pub(super) trait Float: Copy {
    const FORMAT: Format;
    fn bits(self) -> u64;
    fn of(bits: u64) -> Self;

    fn wide(self) -> f64 {
        Self::FORMAT.widen(self.bits())
    }

    fn rounded(value: f64) -> Self {
        Self::of(Self::FORMAT.round(value))
    }
}

macro_rules! floats {
    ($($float:ident, $format:ident;)*) => {$(
        impl Float for $float {
            const FORMAT: Format = $format;

            fn bits(self) -> u64 {
                self.to_bits().into()
            }

            fn of(bits: u64) -> $float {
                $float::from_bits(bits as _)
            }
        }
    )*};
}

floats! { f16, HALF; f32, SINGLE; f64, DOUBLE; }

/// The operations that every width has, computed on bits or in double precision.
macro_rules! at_width {
    ($stem:expr, $float:ident, $exponent:ident) => {{
        const FORMAT: Format = $float::FORMAT;
        match $stem {
            stem if extremes(stem).is_some() => {
                if extremes(stem)? & THREE == 0 {
                    lanewise!(s: |a: $float, b: $float| -> $float { Float::of(select(FORMAT, s, a.bits(), b.bits(), 0)) })
                } else {
                    lanewise!(s: |a: $float, b: $float, c: $float| -> $float {
                        Float::of(select(FORMAT, s, a.bits(), b.bits(), c.bits()))
                    })
                }
            }
            stem if UNARY.iter().any(|(name, _)| *name == stem) => {
                lanewise!(s: |a: $float| -> $float { Float::of(UNARY[s.table as usize].1(FORMAT, s, a.bits())) })
            }
            "ldexp" => lanewise!(|a: $float, by: $exponent| -> $float { Float::rounded(scale(a.wide(), by.into())) }),
            "frexp_exp_i16" | "frexp_exp_i32" => lanewise!(|a: $float| -> $exponent { split(a.wide()).1 as $exponent }),
            "div_fixup" => lanewise!(|q: $float, d: $float, n: $float| -> $float {
                Float::of(division::fix_up(FORMAT, q.bits(), d.bits(), n.bits()))
            }),
            _ => return None,
        }
    }};
}

macro_rules! division_helper {
    ($stem:expr, $float:ident) => {
        if $stem == "div_scale" {
            lanewise!(|a: $float, d: $float, n: $float| -> ($float, bool) {
                let (scaled, flag) = division::prescale($float::FORMAT, a.bits(), d.bits(), n.bits());
                (Float::of(scaled), flag)
            })
        } else {
            lanewise!(|a: $float, b: $float, c: $float, scaled: bool| -> $float {
                match scaled {
                    true => Float::rounded(division::fuse_and_unscale($float::FORMAT, a.wide(), b.wide(), c.wide())),
                    false => a.mul_add(b, c),
                }
            })
        }
    };
}

/// A fused multiply-add that uses the host's instruction where there is one; otherwise each lane is a library call.
macro_rules! fused {
    ($float:ident) => {{
        let portable = lanewise!(|a: $float, b: $float, c: $float| -> $float { a.mul_add(b, c) });
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("fma") {
            #[target_feature(enable = "fma")]
            fn run(inputs: &Inputs, outputs: &mut Outputs) {
                each_lane!(inputs, outputs, |a: $float, b: $float, c: $float| -> $float { a.mul_add(b, c) })
            }
            // SAFETY: the processor has the feature.
            return Some(Arithmetic { run: |inputs, outputs| unsafe { run(inputs, outputs) }, ..portable });
        }
        portable
    }};
}

pub(super) fn named(name: &str) -> Option<Arithmetic> {
    let (stem, width) = name.rsplit_once('_')?;
    let found = match (stem, width) {
        ("add", "f32") => lanewise!(|a: f32, b: f32| -> f32 { a + b }),
        ("sub", "f32") => lanewise!(|a: f32, b: f32| -> f32 { a - b }),
        ("subrev", "f32") => lanewise!(|a: f32, b: f32| -> f32 { b - a }),
        ("mul", "f32") => lanewise!(|a: f32, b: f32| -> f32 { a * b }),
        ("mul_legacy" | "mul_dx9_zero", "f32") => {
            lanewise!(|a: f32, b: f32| -> f32 { if a == 0.0 || b == 0.0 { 0.0 } else { a * b } })
        }
        ("fma", "f32") => fused!(f32),
        ("mad", "f32") => lanewise!(|a: f32, b: f32, c: f32| -> f32 { flush(flush(flush(a) * flush(b)) + flush(c)) }),
        ("div_scale" | "div_fmas", "f32") => division_helper!(stem, f32),
        ("add", "f64") => lanewise!(|a: f64, b: f64| -> f64 { a + b }),
        ("mul", "f64") => lanewise!(|a: f64, b: f64| -> f64 { a * b }),
        ("fma", "f64") => fused!(f64),
        ("div_scale" | "div_fmas", "f64") => division_helper!(stem, f64),
        ("add", "f16") => lanewise!(|a: f16, b: f16| -> f16 { a + b }),
        ("sub", "f16") => lanewise!(|a: f16, b: f16| -> f16 { a - b }),
        ("subrev", "f16") => lanewise!(|a: f16, b: f16| -> f16 { b - a }),
        ("mul", "f16") => lanewise!(|a: f16, b: f16| -> f16 { a * b }),
        ("fma", "f16") => lanewise!(|a: f16, b: f16, c: f16| -> f16 { round_to_half(a.wide() * b.wide() + c.wide()) }),
        ("mad", "f16") => lanewise!(|a: f16, b: f16, c: f16| -> f16 { flush(flush(flush(a) * flush(b)) + flush(c)) }),
        (_, "f16") => at_width!(stem, f16, i16),
        (_, "f32") => at_width!(stem, f32, i32),
        (_, "f64") => at_width!(stem, f64, i32),
        _ => return None,
    };
    let unary = || UNARY.iter().position(|(name, _)| *name == stem).map(|index| index as u8);
    Some(Arithmetic { table: extremes(stem).or_else(unary).unwrap_or(0), ..found })
}

fn flush<F: Float>(value: F) -> F {
    F::of(F::FORMAT.flush(value.bits()))
}

// How a member of the `min` and `max` family is described in `Settings::table`.
const FIRST_LARGER: u8 = 1;
const SECOND_LARGER: u8 = 2;
const THREE: u8 = 4;
const MEDIAN: u8 = 8;
const IGNORES_NAN: u8 = 16;
const PASSES_NAN: u8 = 32;

fn extremes(stem: &str) -> Option<u8> {
    let rule = if stem.ends_with("_num") { IGNORES_NAN } else { u8::from(stem.contains("imum")) * PASSES_NAN };
    let shape = match stem.trim_end_matches("_num").replace("imum", "").as_str() {
        "min" => 0,
        "max" => FIRST_LARGER,
        "min3" => THREE,
        "max3" => THREE | FIRST_LARGER | SECOND_LARGER,
        "minmax" => THREE | SECOND_LARGER,
        "maxmin" => THREE | FIRST_LARGER,
        "med3" => THREE | MEDIAN,
        _ => return None,
    };
    Some(rule | shape)
}

fn select(format: Format, settings: Settings, a: u64, b: u64, c: u64) -> u64 {
    let has = |flag: u8| settings.table & flag != 0;
    let rule = match (has(PASSES_NAN), settings.ieee && !has(IGNORES_NAN)) {
        (true, _) => NanRule::PassAll,
        (_, true) => NanRule::PassSignalling,
        _ => NanRule::Ignore,
    };
    if has(MEDIAN) {
        return format.median([a, b, c], rule);
    }
    let first = format.extreme(a, b, has(FIRST_LARGER), rule);
    if has(THREE) { format.extreme(first, c, has(SECOND_LARGER), rule) } else { first }
}

type Unary = fn(Format, Settings, u64) -> u64;

const UNARY: [(&str, Unary); 14] = [
    ("floor", |format, _, a| format.round(format.widen(a).floor())),
    ("ceil", |format, _, a| format.round(format.widen(a).ceil())),
    ("trunc", |format, _, a| format.round(format.widen(a).trunc())),
    ("rndne", |format, _, a| format.round(format.widen(a).round_ties_even())),
    ("fract", |format, _, a| format.fraction(a)),
    ("frexp_mant", |format, _, a| format.round(split(format.widen(a)).0)),
    ("rcp", |format, settings, a| estimate(format, settings, a, f64::recip)),
    ("rcp_iflag", |format, settings, a| estimate(format, settings, a, f64::recip)),
    ("rsq", |format, settings, a| estimate(format, settings, a, |a| a.sqrt().recip())),
    ("sqrt", |format, settings, a| estimate(format, settings, a, f64::sqrt)),
    ("exp", |format, settings, a| estimate(format, settings, a, f64::exp2)),
    ("log", |format, settings, a| estimate(format, settings, a, f64::log2)),
    ("sin", |format, settings, a| format.approximate(sine_of_turns(format.widen(a)), settings.approximation)),
    ("cos", |format, settings, a| {
        format.approximate(sine_of_turns(0.25 - (format.widen(a) % 1.0).abs()), settings.approximation)
    }),
];

/// In single precision these instructions flush subnormals whatever the mode.
fn estimate(format: Format, settings: Settings, a: u64, function: fn(f64) -> f64) -> u64 {
    let flush = |bits| if format == SINGLE { format.flush(bits) } else { bits };
    flush(format.approximate(function(format.widen(flush(a))), settings.approximation))
}

fn sine_of_turns(turns: f64) -> f64 {
    let halves = (2.0 * turns).round();
    if halves == 0.0 {
        return (TAU * turns).sin();
    }
    let rest = if halves % 2.0 == 0.0 { turns - halves / 2.0 } else { halves / 2.0 - turns };
    (TAU * rest).sin()
}
