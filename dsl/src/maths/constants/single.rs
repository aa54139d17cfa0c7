//! Written by `maths::constants` in this crate's tests. Polynomials start with the highest power.

#![allow(clippy::approx_constant)]

pub type Float = f32;

/// ln 2, as a sum.
pub const LN_2: [Float; 2] = [
    0.6931472,
    -1.9046542e-9,
];

/// 1 / ln 2, as a sum.
pub const LOG2_E: [Float; 2] = [
    1.442695,
    1.925963e-8,
];

/// 1 / ln 10, as a sum.
pub const LOG10_E: [Float; 2] = [
    0.4342945,
    -1.010305e-8,
];

/// 2/3, as a sum.
pub const TWO_THIRDS: [Float; 2] = [
    0.6666667,
    -1.9868216e-8,
];

/// π/2, as a sum.
pub const HALF_PI: [Float; 2] = [
    1.5707964,
    -4.371139e-8,
];

/// What `HALF_PI` leaves out.
pub const HALF_PI_REST: Float = -1.7151245e-15;

/// Past this, `erf` rounds to 1.
pub const ERF_LIMIT: Float = 4.0;

/// (exp(x) - 1 - x) / x² from -0.347 to 0.347.
pub const EXP: [Float; 5] = [
    0.0013933715,
    0.008366843,
    0.041666478,
    0.1666654,
    0.5,
];

/// (2^x - 1) / x from -0.5 to 0.5.
pub const EXP2: [Float; 6] = [
    0.00015456358,
    0.0013391643,
    0.009618077,
    0.05550358,
    0.2402265,
    0.6931472,
];

/// (2 atanh(x) - 2x - 2x³/3) / x⁵, in x² from 0 to 0.0295.
pub const ATANH: [Float; 3] = [
    0.23430814,
    0.28546566,
    0.4000016,
];

/// (sin(x) - x) / x³, in x² from 0 to 0.625.
pub const SIN: [Float; 3] = [
    -0.00019509549,
    0.008332115,
    -0.16666654,
];

/// (cos(x) - 1 + x²/2) / x⁴, in x² from 0 to 0.625.
pub const COS: [Float; 3] = [
    2.443158e-5,
    -0.0013887306,
    0.041666646,
];

/// (asin(x) - x) / x³, in x² from 0 to 0.25.
pub const ASIN: [Float; 5] = [
    0.0421625,
    0.024178796,
    0.045471452,
    0.07495277,
    0.16666754,
];

/// (atan(x) - x) / x³, in x² from 0 to 0.172.
pub const ATAN: [Float; 4] = [
    0.0803899,
    -0.138729,
    0.19977233,
    -0.33332935,
];

/// erf(x) / x - 1, in x² from 0 to 1.
pub const ERF: [Float; 7] = [
    7.919902e-5,
    -0.0008030654,
    0.005190726,
    -0.026855124,
    0.11283618,
    -0.3761263,
    0.12837917,
];

/// ln(1 - erf(1 + x)) from 0 to 3.
pub const LN_ERFC: [Float; 6] = [
    -0.0011603215,
    0.009053243,
    -0.041051324,
    -0.8432174,
    -2.63896,
    -1.8496056,
];

pub const TWO_OVER_PI_WORDS: usize = 6;

/// The whole part, then the fraction.
pub const TWO_OVER_PI: [u64; TWO_OVER_PI_WORDS] = [
    0x0000000000000000,
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
];
