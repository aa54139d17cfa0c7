//! Conversions. Those to integers saturate and turn NaN into 0, as Rust's `as` does.

use half::{bf16, f16};

use super::Arithmetic;

pub(super) fn named(name: &str) -> Option<Arithmetic> {
    Some(match name.strip_prefix("cvt_")? {
        "f32_i32" => lanewise!(|a: i32| -> f32 { a as f32 }),
        "f32_u32" => lanewise!(|a: u32| -> f32 { a as f32 }),
        "f64_i32" => lanewise!(|a: i32| -> f64 { a as f64 }),
        "f64_u32" => lanewise!(|a: u32| -> f64 { a as f64 }),
        "i32_f32" => lanewise!(|a: f32| -> i32 { a as i32 }),
        "u32_f32" => lanewise!(|a: f32| -> u32 { a as u32 }),
        "i32_f64" => lanewise!(|a: f64| -> i32 { a as i32 }),
        "u32_f64" => lanewise!(|a: f64| -> u32 { a as u32 }),
        "f32_f64" => lanewise!(|a: f64| -> f32 { a as f32 }),
        "f64_f32" => lanewise!(|a: f32| -> f64 { a as f64 }),
        "f16_f32" => lanewise!(|a: f32| -> f16 { f16::from_f32(a) }),
        "f32_f16" => lanewise!(|a: f16| -> f32 { a.to_f32() }),
        "hi_f32_f16" => lanewise!(|a: u32| -> f32 { f16::from_bits((a >> 16) as u16).to_f32() }),
        "f16_i16" => lanewise!(|a: i16| -> f16 { f16::from_f32(a as f32) }),
        "f16_u16" => lanewise!(|a: u16| -> f16 { f16::from_f32(a as f32) }),
        "i16_f16" => lanewise!(|a: f16| -> i16 { a.to_f32() as i16 }),
        "u16_f16" => lanewise!(|a: f16| -> u16 { a.to_f32() as u16 }),
        "i32_i16" => lanewise!(|a: i16| -> i32 { a as i32 }),
        "u32_u16" => lanewise!(|a: u16| -> u32 { a as u32 }),
        "flr_i32_f32" | "floor_i32_f32" => lanewise!(|a: f32| -> i32 { a.floor() as i32 }),
        "rpi_i32_f32" | "nearest_i32_f32" => lanewise!(|a: f32| -> i32 { (a as f64 + 0.5).floor() as i32 }),
        "f32_ubyte0" => lanewise!(|a: u32| -> f32 { a as u8 as f32 }),
        "f32_ubyte1" => lanewise!(|a: u32| -> f32 { (a >> 8) as u8 as f32 }),
        "f32_ubyte2" => lanewise!(|a: u32| -> f32 { (a >> 16) as u8 as f32 }),
        "f32_ubyte3" => lanewise!(|a: u32| -> f32 { (a >> 24) as f32 }),
        "f32_bf16" => lanewise!(|a: u16| -> f32 { f32::from_bits((a as u32) << 16) }),
        "pk_bf16_f32" => {
            lanewise!(|a: f32, b: f32| -> u32 { pair(bf16::from_f32(a).to_bits(), bf16::from_f32(b).to_bits()) })
        }
        "pk_f16_f32" => {
            lanewise!(|a: f32, b: f32| -> u32 { pair(f16::from_f32(a).to_bits(), f16::from_f32(b).to_bits()) })
        }
        "pkrtz_f16_f32" | "pk_rtz_f16_f32" => {
            lanewise!(|a: f32, b: f32| -> u32 { pair(toward_zero(a), toward_zero(b)) })
        }
        "pk_u16_u32" => lanewise!(|a: u32, b: u32| -> u32 { a.min(0xffff) | b.min(0xffff) << 16 }),
        "pk_i16_i32" => {
            lanewise!(|a: i32, b: i32| -> u32 {
                pair(a.clamp(-0x8000, 0x7fff) as u16, b.clamp(-0x8000, 0x7fff) as u16)
            })
        }
        _ => return None,
    })
}

pub(super) fn pair(low: u16, high: u16) -> u32 {
    u32::from(low) | u32::from(high) << 16
}

fn toward_zero(value: f32) -> u16 {
    let nearest = f16::from_f32(value);
    nearest.to_bits() - u16::from(nearest.to_f32().abs() > value.abs())
}
