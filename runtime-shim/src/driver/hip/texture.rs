//! How HIP is told about a texture.

use std::ffi::c_int;

use wavesmith_sim::Texture;

use super::api::{CLAMP, FLOAT_CHANNELS, LINEAR_FILTER, PITCHED_2D, POINT_FILTER};
use crate::image::Texel;

/// `hipResourceDesc`, as its largest variant.
#[repr(C)]
pub struct ResourceDescription {
    pub(super) kind: c_int,
    pub(super) address: u64,
    pub(super) channel_bits: [c_int; 4],
    pub(super) channel_kind: c_int,
    pub(super) width: usize,
    pub(super) height: usize,
    pub(super) pitch_bytes: usize,
}

/// `hipTextureDesc`.
#[derive(Default)]
#[repr(C)]
pub struct SamplerDescription {
    pub(super) address_modes: [c_int; 3],
    pub(super) filter: c_int,
    conversion_and_border: [u32; 6],
    pub(super) normalized: c_int,
    mipmaps: [u32; 5],
}

pub fn describe(texture: &Texture) -> (ResourceDescription, SamplerDescription) {
    let resource = ResourceDescription {
        kind: PITCHED_2D,
        address: texture.address,
        channel_bits: [32; 4],
        channel_kind: FLOAT_CHANNELS,
        width: texture.width as usize,
        height: texture.height as usize,
        pitch_bytes: texture.pitch as usize * size_of::<Texel>(),
    };
    let sampler = SamplerDescription {
        address_modes: [CLAMP; 3],
        filter: if texture.linear { LINEAR_FILTER } else { POINT_FILTER },
        normalized: texture.normalized.into(),
        ..SamplerDescription::default()
    };
    (resource, sampler)
}
