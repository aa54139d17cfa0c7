//! The temperature of a chip, as in Rodinia: several steps of a stencil on one tile in shared memory.

use fastrand::Rng;
use wavesmith::prelude::*;

use crate::agreement::Leeway;
use crate::inputs::singles;
use crate::{Size, Workload};

const TILE: usize = 32;

/// A cell's thermal constants.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Material {
    /// The time step over the heat capacity.
    pub rate: f32,
    /// Along x, along y, and to the air.
    pub conductance: [f32; 3],
    pub ambient: f32,
}

#[device]
impl Material {
    /// A cell's next temperature. `across` and `along` are the sums of its two neighbours in x and in y.
    fn step(&self, centre: f32, across: f32, along: f32, power: f32) -> f32 {
        let [x, y, air] = self.conductance;
        centre
            + self.rate
                * (power + (across - 2.0 * centre) * x + (along - 2.0 * centre) * y + (self.ambient - centre) * air)
    }
}

/// Takes `steps` steps. Each spoils one more ring of the tile, so the groups' tiles overlap by that much. A cell on the
/// chip's edge is its own neighbour.
#[kernel(group_size = [TILE, TILE])]
pub fn hotspot(power: View<f32, 2>, before: View<f32, 2>, mut after: ViewMut<f32, 2>, material: Material, steps: i32) {
    let mut tile = shared::<[[f32; TILE]; TILE]>();
    let [height, width] = before.shape().map(|extent| extent as i32);
    let side = TILE as i32;
    let x = local_id().x as i32;
    let y = local_id().y as i32;
    let left = group_id().x as i32 * (side - 2 * steps) - steps;
    let top = group_id().y as i32 * (side - 2 * steps) - steps;
    let is_on_chip = (0..width).contains(&(left + x)) && (0..height).contains(&(top + y));
    let cell = [(top + y) as usize, (left + x) as usize];
    let (mut temperature, heating) = if is_on_chip { (before[cell], power[cell]) } else { (0.0, 0.0) };

    let west = (x - 1).max(0).max(-left) as usize;
    let east = (x + 1).min(side - 1).min(width - 1 - left) as usize;
    let north = (y - 1).max(0).max(-top) as usize;
    let south = (y + 1).min(side - 1).min(height - 1 - top) as usize;
    for _ in 0..steps {
        tile[y as usize][x as usize] = temperature;
        barrier();
        let across = tile[y as usize][west] + tile[y as usize][east];
        let along = tile[north][x as usize] + tile[south][x as usize];
        temperature = material.step(temperature, across, along, heating);
        barrier();
    }
    if is_on_chip && x.min(y) >= steps && x.max(y) < side - steps {
        after[cell] = temperature;
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let shape @ [height, width] = [size.pick([20, 64, 2048]), size.pick([30, 96, 2048])];
    let steps = 4;
    let material = Material { rate: 0.3, conductance: [0.5, 0.4, 0.01], ambient: 0.2 };
    let [power, before, after] = [(); 3].map(|()| singles(width * height, rng));
    let step = |cells: Vec<f32>| {
        let next = |i: usize| {
            let (y, x) = (i / width, i % width);
            let across = cells[y * width + x.saturating_sub(1)] + cells[y * width + (x + 1).min(width - 1)];
            let along = cells[y.saturating_sub(1) * width + x] + cells[(y + 1).min(height - 1) * width + x];
            material.step(cells[i], across, along, power[i])
        };
        Vec::from_iter((0..cells.len()).map(next))
    };
    let expected = size.expected(|| (0..steps).fold(before.clone(), |cells, _| step(cells)));
    let grid = Grid::new([width, height].map(|extent| extent.div_ceil(TILE - 2 * steps)), [TILE, TILE]);
    let workload = Workload::new(hotspot::kernel(), grid).input(&power).shape(&shape).input(&before).shape(&shape);
    workload.output(&after, &expected).shape(&shape).leeway(Leeway::F32).value(material).value(steps as i32)
}
