//! Draws the Mandelbrot set, and writes it to `mandelbrot.png` or to the path that is given.

use std::error::Error;
use std::path::Path;

use wavesmith::prelude::*;

const LIMIT: u32 = 200;
/// Escaping farther than the 2 that decides the matter gives smooth colours.
const RADIUS: f32 = 16.0;

/// How many steps `c` takes to escape, as a continuous function of `c`; `None` inside the set.
#[device]
fn escape_time(c: Complex32) -> Option<f32> {
    let mut z = c;
    for step in 0..LIMIT {
        if z.norm_sqr() > RADIUS * RADIUS {
            return Some(step as f32 + 3.0 - z.norm().ln().log2());
        }
        z = z * z + c;
    }
    None
}

#[device]
fn colour(time: f32) -> [u8; 3] {
    let channel = |phase: f32| (128.0 + 127.0 * (time.sqrt() + phase).cos()) as u8;
    [channel(1.2), channel(1.9), channel(2.6)]
}

#[kernel(group_size = [16, 16])]
fn draw(mut image: ViewMut<[u8; 3], 2>) {
    let ([height, width], Dim3 { x, y, .. }) = (image.shape(), global_id());
    if y < height && x < width {
        let from_centre = Complex32::new(x as f32 - width as f32 / 2.0, height as f32 / 2.0 - y as f32);
        image[[y, x]] = match escape_time(from_centre * (2.4 / height as f32) - 0.7) {
            Some(time) => colour(time),
            None => [0; 3],
        };
    }
}

/// Writes a picture of `[height, width]` pixels.
pub fn run(device: &Device, shape: [usize; 2], path: &Path) -> Result<(), Box<dyn Error + Send + Sync>> {
    let mut pixels = device.zeros::<[u8; 3]>(shape[0] * shape[1])?;
    draw::launch(device, Grid::cover_shape(shape, [16, 16]), pixels.view_mut(shape)?)?;

    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, shape[1].try_into()?, shape[0].try_into()?);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header()?.write_image_data(pixels.to_vec()?.as_flattened())?;
    std::fs::write(path, file).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    println!("wrote {}", path.display());
    Ok(())
}

fn main() -> Result<(), Box<dyn Error + Send + Sync>> {
    let path = std::env::args_os().nth(1).unwrap_or("mandelbrot.png".into());
    run(&Device::open()?, [600, 800], path.as_ref())
}
