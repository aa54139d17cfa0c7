//! Heat spreads over a plate whose upper and lower halves are on two GPUs, or on two simulators.
//!
//! Each half has a *halo*: a copy of the other half's nearest row. After each step the halves send each other that row.
//! The host only queues the work, since buffers order their own use, across devices too.

use wavesmith::Error;
use wavesmith::prelude::*;

const WIDTH: usize = 64;
/// The rows of one half, without its halo.
const ROWS: usize = 16;
const STEPS: usize = 20;

/// Gives each inner cell the mean of its four neighbours. The outermost cells are the plate's edge, or a halo.
#[kernel]
fn relax(old: View<f32, 2>, mut new: ViewMut<f32, 2>) {
    let (row, column) = (global_id().y, global_id().x);
    let [rows, columns] = old.shape();
    if row > 0 && row + 1 < rows && column > 0 && column + 1 < columns {
        let sum = old[[row - 1, column]] + old[[row + 1, column]] + old[[row, column - 1]] + old[[row, column + 1]];
        new[[row, column]] = 0.25 * sum;
    }
}

struct Half {
    device: Device,
    now: Buffer<f32>,
    next: Buffer<f32>,
}

impl Half {
    const SHAPE: [usize; 2] = [ROWS + 1, WIDTH];

    fn new(device: Device, cells: &[f32]) -> Result<Half, Error> {
        Ok(Half { now: device.upload(cells)?, next: device.upload(cells)?, device })
    }

    fn step(&mut self) -> Result<(), Error> {
        let grid = Grid::cover_shape(Half::SHAPE, [64, 4]);
        relax::launch(&self.device, grid, self.now.view(Half::SHAPE)?, self.next.view_mut(Half::SHAPE)?)?;
        std::mem::swap(&mut self.now, &mut self.next);
        Ok(())
    }

    fn receive(&mut self, halo: usize, other: &Half, row: usize) -> Result<(), Error> {
        let cells = |row: usize| row * WIDTH..(row + 1) * WIDTH;
        self.device.copy_from_peer(other.now.slice(cells(row))?, self.now.slice_mut(cells(halo))?)
    }
}

fn main() -> Result<(), Error> {
    run(Device::open_several()?)
}

pub fn run([first, second]: [Device; 2]) -> Result<(), Error> {
    println!("upper half on {first}\nlower half on {second}");
    // One hot cell, just above the cut.
    let mut plate = vec![0.0; 2 * ROWS * WIDTH];
    plate[(ROWS - 2) * WIDTH + WIDTH / 2] = 1000.0;

    let mut upper = Half::new(first, &plate[..(ROWS + 1) * WIDTH])?;
    let mut lower = Half::new(second, &plate[(ROWS - 1) * WIDTH..])?;
    for _ in 0..STEPS {
        upper.step()?;
        lower.step()?;
        upper.receive(ROWS, &lower, 1)?;
        lower.receive(0, &upper, ROWS - 1)?;
    }
    let halves = [upper.now.slice(..ROWS * WIDTH)?.to_vec()?, lower.now.slice(WIDTH..)?.to_vec()?];
    println!("after {STEPS} steps, {:.1} of 1000 units of heat are in the lower half", halves[1].iter().sum::<f32>());

    let shape = [2 * ROWS, WIDTH];
    let mut next = plate.clone();
    for _ in 0..STEPS {
        relax::reference(Grid::cover_shape(shape, [64, 4]), plate.view(shape)?, next.view_mut(shape)?);
        std::mem::swap(&mut plate, &mut next);
    }
    assert_eq!(halves.concat(), plate, "the halves differ from the whole plate on the host");
    println!("that is exactly what the whole plate gives on the host");
    Ok(())
}
