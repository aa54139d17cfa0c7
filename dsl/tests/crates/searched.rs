//! A crate whose source shows all of its types' methods, so that generic `impl`s need no question to rustc.

use wavesmith::prelude::*;

macro_rules! vector {
    ($name:ident) => {
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, DeviceCopy)]
        struct $name<T>(T, T);

        #[device]
        impl<T: Real> $name<T> {
            fn max(self, other: Self) -> Self {
                $name(self.0.max(other.0), self.1.max(other.1))
            }
        }
    };
}
vector!(Vector);

#[device]
trait Element: Copy {}

#[device]
impl<T: Real> Element for T {}

#[derive(DeviceCopy)]
struct Tile<T: Element>([T; 2]);

impl<T: Element> Copy for Tile<T> {}

impl<T: Element> Clone for Tile<T> {
    fn clone(&self) -> Self {
        *self
    }
}

type Wide = Tile<f64>;

mod other {
    #[allow(dead_code)]
    struct Wide;
}

#[cfg_attr(any(), device)]
impl Wide {
    #[cfg_attr(all(), allow(dead_code))]
    pub fn first(&self) -> f64 {
        0.0
    }
}

#[device]
#[allow(dead_code)]
trait Total<T> {
    fn total(&self) -> T;
    fn first(&self) -> T;
}

#[device]
impl<T: Real> Total<T> for Tile<T> {
    fn total(&self) -> T {
        self.0[0] + self.0[1]
    }

    fn first(&self) -> T {
        self.0[0]
    }
}

#[kernel]
fn accepted(x: f32, out: &mut [f32]) {
    let mut tiles = [Tile([0.0; 2]); 2];
    tiles.fill(Tile([x, 1.0]));
    out[0] = tiles.iter().clone().map(|tile| tile.total()).sum();
    out[1] = Vector(x, 1.0).max(Vector(0.0, 2.0)).1;
}

#[kernel]
fn hidden(x: f64, out: &mut f64) {
    *out = Tile([x, x]).first();
}

fn main() -> Result<(), wavesmith::Error> {
    let device = Device::simulator("gfx1100".parse()?);
    let mut out = device.zeros(2)?;
    accepted::launch(&device, Grid::new(1, 1), 3.0, &mut out)?;
    let error = hidden::kernel().compile(device.target()).unwrap_err().to_string();
    println!("{:?} {}", out.to_vec()?, error.contains("write `Total::first(..)`"));
    Ok(())
}
