//! The dot product of two pairs of 16-bit floats.

use half::{bf16, f16};
use wavesmith_macros::mirror;

use crate::DeviceCopy;
use crate::library::intrinsics::transmute;

mod sealed {
    pub trait Sealed {
        const IS_BF16: bool;
    }
}

/// `f16` or `bf16`.
pub trait Float16: sealed::Sealed + DeviceCopy + Into<f32> {}

impl sealed::Sealed for f16 {
    const IS_BF16: bool = false;
}

impl sealed::Sealed for bf16 {
    const IS_BF16: bool = true;
}

impl Float16 for f16 {}
impl Float16 for bf16 {}

/// `sum + a[0] * b[0] + a[1] * b[1]`, in one instruction where the target has one.
///
/// Chips round it differently, so its last bits depend on the target. Unless a product or a partial sum overflows, the
/// error is at most 2⁻²¹ times the sum of the three terms' magnitudes, plus 2⁻¹²³. Besides, a subnormal factor may count
/// as zero. Write `sum + a.to_f32() * b.to_f32()` for the same bits everywhere.
///
/// ```
/// use wavesmith::{dot2, f16};
///
/// let pair = [1.5, -2.0].map(f16::from_f32);
/// assert_eq!(dot2(pair, pair, 1.0), 7.25);
/// ```
pub fn dot2<T: Float16>(a: [T; 2], b: [T; 2], sum: f32) -> f32 {
    a.into_iter().zip(b).fold(sum, |sum, (a, b)| f32::mul_add(a.into(), b.into(), sum))
}

#[mirror]
pub fn dot2<T: Float16>(a: [T; 2], b: [T; 2], sum: f32) -> f32 {
    let a: u32 = transmute(a);
    let b: u32 = transmute(b);
    if const { T::IS_BF16 } { dot_of_bf16(a, b, sum) } else { dot_of_f16(a, b, sum) }
}

#[mirror]
fn dot_of_f16(a: u32, b: u32, sum: f32) -> f32 {
    intrinsic!(Op::Dot(DotKind::F16))
}

#[mirror]
fn dot_of_bf16(a: u32, b: u32, sum: f32) -> f32 {
    intrinsic!(Op::Dot(DotKind::Bf16))
}
