//! Images, as a kernel sees them.

use wavesmith_backend::mir::{Role, Ty};
use wavesmith_macros::mirror;
use wavesmith_runtime::{Error, ErrorKind, Filter};

use crate::library::intrinsics::cast;
use crate::library::number::Integer;
use crate::stage::types::{DeviceType, Member, TypeTable};

/// Into how many steps the texture units divide the distance between two texels.
const SUBTEXELS: f32 = 256.0;

/// A two-dimensional `f32` RGBA image that a kernel reads. `launch` takes an [`Image`](crate::Image) for it.
///
/// Only the channels that the kernel uses are fetched. gfx942 and gfx950 have no images.
#[derive(Clone, Copy, Debug)]
pub struct Image2d<'a> {
    texels: &'a [[f32; 4]],
    size: [usize; 2],
    filter: Filter,
}

/// On the device it is the address of its descriptors.
#[diagnostic::do_not_recommend]
impl DeviceType for Image2d<'_> {
    fn describe(types: &mut TypeTable) -> Ty {
        types.structure_with_role::<Self>(Role::ReadOnly, &[Member::of::<*const u32>("descriptors", 0)])
    }
}

impl<'a> Image2d<'a> {
    /// An image of `[width, height]` over `texels`, which go row by row, for a kernel's `reference`.
    pub fn new(texels: &'a [[f32; 4]], size: [usize; 2], filter: Filter) -> Result<Image2d<'a>, Error> {
        if texels.is_empty() || size[0].checked_mul(size[1]) != Some(texels.len()) {
            let message = format!("an image of {size:?} cannot have {} texels", texels.len());
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        Ok(Image2d { texels, size, filter })
    }

    /// The texel in column `x` and row `y`, given as any integers. Outside the image it is all zeros.
    pub fn load<C: Integer + TryInto<usize>>(&self, [x, y]: [C; 2]) -> [f32; 4] {
        match (x.try_into(), y.try_into()) {
            (Ok(x), Ok(y)) if x < self.size[0] && y < self.size[1] => self.texels[y * self.size[0] + x],
            _ => [0.0; 4],
        }
    }

    /// The colour at `[u, v]`, through the image's filter. Each runs from 0 to 1, edge to edge, and is clamped.
    pub fn sample(&self, at: [f32; 2]) -> [f32; 4] {
        let [x, y] = [0, 1].map(|axis| {
            let position = at[axis] * self.size[axis] as f32;
            let position = match self.filter {
                Filter::Linear => ((position - 0.5) * SUBTEXELS).round() / SUBTEXELS,
                _ => position.floor(),
            };
            position.max(0.0).min((self.size[axis] - 1) as f32)
        });
        blend(y, |row| blend(x, |column| self.load([column, row])))
    }
}

/// Between the two texels on either side of `position`.
fn blend(position: f32, texel: impl Fn(usize) -> [f32; 4]) -> [f32; 4] {
    let (before, weight) = (texel(position as usize), position.fract());
    if weight == 0.0 {
        return before;
    }
    let after = texel(position as usize + 1);
    std::array::from_fn(|channel| before[channel] * (1.0 - weight) + after[channel] * weight)
}

/// `C` is `u32` for a load and `f32` for a sample.
#[mirror]
fn fetch<C>(image: Image2d, x: C, y: C) -> [f32; 4] {
    intrinsic!(Intrinsic::ImageFetch)
}

/// A coordinate that does not fit stays outside the image.
#[mirror]
fn narrowed<C: Integer>(coordinate: C) -> u32 {
    let word: u32 = cast(coordinate);
    if C::WIDTH <= 32 || cast::<u32, C>(word) == coordinate { word } else { u32::MAX }
}

#[mirror]
impl<'a> Image2d<'a> {
    fn load<C: Integer>(&self, [x, y]: [C; 2]) -> [f32; 4] {
        fetch(*self, narrowed(x), narrowed(y))
    }

    fn sample(&self, [u, v]: [f32; 2]) -> [f32; 4] {
        fetch(*self, u, v)
    }
}
