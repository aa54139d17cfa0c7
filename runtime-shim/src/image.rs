//! Read-only pictures that the GPU's texture units fetch and filter.

use std::fmt;

use wavesmith_isa::Features;
use wavesmith_sim::Texture;

use crate::driver::{Handle, Owned, Resource};
use crate::{Arguments, Buffer, Device, Error, ErrorKind};

/// The hardware takes one more, but HIP 5 and 6 do not.
const LONGEST_SIDE: usize = Texture::MAX_EXTENT as usize - 1;

/// Red, green, blue and alpha.
pub(crate) type Texel = [f32; 4];

/// How a sample between texel centres is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Filter {
    /// The texel that the point lies in.
    Nearest,
    /// A blend of the four nearest texels.
    Linear,
}

/// A two-dimensional `f32` RGBA image on a device: the argument for an `Image2d`.
pub struct Image {
    /// They belong to the allocation of the texels.
    descriptors: Handle,
    texels: Buffer<Texel>,
    size: [usize; 2],
}

impl Device {
    /// A new image of `[width, height]` with a copy of `texels`, which go row by row. Samples take coordinates from 0
    /// to 1, and beyond those are clamped to the edge.
    pub fn image(&self, texels: &[[f32; 4]], size: [usize; 2], filter: Filter) -> Result<Image, Error> {
        let [width, height] = size;
        if !self.target().chip().has(Features::IMAGES) {
            return Err(Error::new(ErrorKind::Target, format!("{} has no images; use a buffer", self.target())));
        }
        let refuse = |why: String| Err(Error::new(ErrorKind::InvalidArgument, format!("an image of {size:?} {why}")));
        if size.iter().any(|&extent| extent == 0 || extent > LONGEST_SIDE) {
            return refuse(format!("is not possible: each side has 1 to {LONGEST_SIDE} texels"));
        }
        if texels.len() != width * height {
            return refuse(format!("has {} texels, not {}", width * height, texels.len()));
        }
        let pitch = width.next_multiple_of(Texture::PITCH_ALIGNMENT as usize);
        let mut rows = vec![Texel::default(); pitch * height];
        for (padded, row) in rows.chunks_mut(pitch).zip(texels.chunks(width)) {
            padded[..width].copy_from_slice(row);
        }
        let texels = self.upload(&rows)?;
        let [width, height, pitch] = [width, height, pitch].map(|extent| extent as u32);
        let (allocation, address) = texels.locate();
        let linear = filter == Filter::Linear;
        let texture = Texture { address, width, height, pitch, linear, normalized: true };
        let driver = &self.context().driver;
        let descriptors = driver.create_texture(&texture, self.target())?;
        allocation.texture.get_or_init(|| Owned::new(driver, Resource::Texture, descriptors));
        Ok(Image { descriptors, texels, size })
    }
}

impl Image {
    /// The width and the height, in texels.
    pub fn size(&self) -> [usize; 2] {
        self.size
    }
}

impl<'a> Arguments<'a> {
    /// Adds the argument of an `Image2d`, which is also a `hipTextureObject_t`.
    pub fn image(&mut self, image: &'a Image) -> &mut Self {
        self.note_use(&image.texels, image.texels.len(), crate::ordering::Access::Read);
        self.value(image.descriptors.0)
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Image").field("size", &self.size).finish_non_exhaustive()
    }
}
