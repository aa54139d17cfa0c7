//! Images whose filter takes the nearest texel.

use crate::ir::ImageFetch;

#[derive(Clone, Debug)]
pub struct Image {
    /// What a kernel is given for it. Nothing lies there.
    pub address: u64,
    pub width: u32,
    /// The bits of each channel, row by row.
    pub texels: Vec<[u32; 4]>,
}

impl Image {
    pub(super) fn fetch(&self, fetch: ImageFetch, coordinates: [u64; 2], results: &mut [u64]) {
        let size = [self.width, self.texels.len() as u32 / self.width];
        let [x, y] = [0, 1].map(|axis| match coordinates[axis] as u32 {
            bits if fetch.sampled => ((f32::from_bits(bits) * size[axis] as f32) as u32).min(size[axis] - 1),
            index => index,
        });
        let texel = if x < size[0] && y < size[1] { self.texels[(y * self.width + x) as usize] } else { [0; 4] };
        let channels = (0..4).filter(|channel| fetch.channels >> channel & 1 != 0);
        results.iter_mut().zip(channels).for_each(|(result, channel)| *result = texel[channel].into());
    }
}
