//! Image and sampler descriptors, as ROCr lays them out: two dimensions, four `f32` channels, rows one after another.

use wavesmith_isa::{Generation, Target};

use crate::fault::Outcome;

/// An image and the way it is sampled. Coordinates beyond its edges are clamped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Texture {
    /// The first texel's device address, a multiple of 256.
    pub address: u64,
    /// Texels in a row, from 1 to [`Texture::MAX_EXTENT`].
    pub width: u32,
    /// Rows, from 1 to [`Texture::MAX_EXTENT`].
    pub height: u32,
    /// Texels from one row to the next: at least `width`, and a multiple of [`Texture::PITCH_ALIGNMENT`].
    pub pitch: u32,
    /// Whether a sample blends four texels or takes the nearest.
    pub linear: bool,
    /// Whether a sample's coordinates run from 0 to 1 or count texels.
    pub normalized: bool,
}

/// A bit's position among the words of the image descriptor and then the sampler's, and a number of bits.
type Field = (usize, usize);

const SAMPLER: usize = 8 * Texture::SAMPLER_OFFSET;
const ADDRESS: Field = (0, 40);
const UNNORMALIZED: Field = (SAMPLER + 15, 1);
const MAGNIFYING_FILTER: Field = (SAMPLER + 64 + 20, 2);
const MINIFYING_FILTER: Field = (SAMPLER + 64 + 22, 2);
const TRUNCATES: Field = (SAMPLER + 27, 1);
/// The fields with only one value that the simulator knows: channels in order, no tiling, two dimensions.
const FIXED: [(Field, u64); 3] = [((96, 12), 0o7654), ((96 + 20, 5), 0), ((96 + 28, 4), 9)];
/// Clamping to the last texel, in x and y.
const CLAMPED: (Field, u64) = ((SAMPLER, 6), 0o22);

struct Layout {
    format: (Field, u64),
    /// Each holds one less than its value.
    width: Field,
    height: Field,
    pitch: Field,
}

fn layout(generation: Generation) -> Layout {
    let rdna = |format, bits| Layout { format, width: (62, bits), height: (78, bits), pitch: (128, bits) };
    match generation {
        Generation::Gfx9 => {
            Layout { format: ((52, 10), 14 | 7 << 6), width: (64, 14), height: (78, 14), pitch: (141, 16) }
        }
        Generation::Gfx10 => rdna(((52, 9), 77), 14),
        Generation::Gfx11 => rdna(((52, 8), 63), 14),
        Generation::Gfx12 => rdna(((49, 8), 63), 16),
    }
}

fn field(bytes: &[u8; Texture::BYTES], (first, bits): Field) -> u64 {
    (first..first + bits).rfold(0, |value, bit| value << 1 | u64::from(bytes[bit / 8] >> (bit % 8) & 1))
}

impl Texture {
    /// The size of what HIP's texture object points to.
    pub const BYTES: usize = 80;
    /// Where the sampler's descriptor lies in it. The image's comes first.
    pub const SAMPLER_OFFSET: usize = 48;
    /// The largest width and height.
    pub const MAX_EXTENT: u32 = 1 << 14;
    /// Rows start at multiples of 256 bytes.
    pub const PITCH_ALIGNMENT: u32 = 16;

    /// What HIP's texture object would point to on `target`.
    pub fn descriptors(&self, target: Target) -> [u8; Texture::BYTES] {
        let (layout, mut bytes) = (layout(target.chip().generation()), [0; Texture::BYTES]);
        let extents = [(layout.width, self.width), (layout.height, self.height), (layout.pitch, self.pitch)];
        let fields = [
            (ADDRESS, self.address >> 8),
            (UNNORMALIZED, (!self.normalized).into()),
            (MAGNIFYING_FILTER, self.linear.into()),
            (MINIFYING_FILTER, self.linear.into()),
            layout.format,
            CLAMPED,
        ];
        for ((first, bits), value) in extents
            .map(|(field, extent)| (field, u64::from(extent).wrapping_sub(1)))
            .into_iter()
            .chain(fields)
            .chain(FIXED)
        {
            (0..bits).for_each(|bit| bytes[(first + bit) / 8] |= ((value >> bit) as u8 & 1) << ((first + bit) % 8));
        }
        bytes
    }

    /// Whether the sampler has `TRUNC_COORD`, which ROCr leaves clear.
    pub(crate) fn truncates(bytes: &[u8; Texture::BYTES]) -> bool {
        field(bytes, TRUNCATES) == 1
    }

    /// The inverse of [`Texture::descriptors`]. Without `is_sampled` the sampler's bytes do not count.
    pub(crate) fn read(bytes: &[u8; Texture::BYTES], generation: Generation, is_sampled: bool) -> Outcome<Texture> {
        let get = |wanted: Field| field(bytes, wanted);
        let layout = layout(generation);
        if FIXED
            .into_iter()
            .chain([layout.format])
            .chain(is_sampled.then_some(CLAMPED))
            .any(|(field, value)| get(field) != value)
        {
            return Err(problem!(
                Unsupported,
                "the simulator only has untiled, clamped 2D images of four `f32` channels"
            ));
        }
        let [width, height, pitch] = [layout.width, layout.height, layout.pitch].map(|field| get(field) as u32 + 1);
        let pitch = pitch.max(width).next_multiple_of(Texture::PITCH_ALIGNMENT);
        Ok(Texture {
            address: get(ADDRESS) << 8,
            width,
            height,
            pitch,
            linear: get(MAGNIFYING_FILTER) & 1 == 1,
            normalized: get(UNNORMALIZED) == 0,
        })
    }
}
