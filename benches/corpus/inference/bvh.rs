//! Ray casting through a bounding volume hierarchy, with a stack in each work-item.

use std::array;

use fastrand::Rng;
use wavesmith::prelude::*;

use crate::agreement::Leeway;
use crate::inputs::{random, real};
use crate::{Size, Workload};

/// A box. A leaf holds `count` spheres from `first` on. If `count` is 0, nodes `first` and `first + 1` are its children.
#[derive(Clone, Copy, Default, DeviceCopy)]
#[repr(C)]
pub struct Node {
    pub low: [f32; 3],
    pub first: u32,
    pub high: [f32; 3],
    pub count: u32,
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Sphere {
    pub centre: [f32; 3],
    pub radius: f32,
}

#[device]
fn dot(a: [f32; 3], b: [f32; 3]) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// How far a ray goes before it enters the box; infinity if it misses. `inverse` has the reciprocals of its direction.
#[device]
fn distance_to_box(node: &Node, eye: [f32; 3], inverse: [f32; 3]) -> f32 {
    let mut enter = 0.0f32;
    let mut leave = f32::INFINITY;
    for axis in 0..3 {
        let low = (node.low[axis] - eye[axis]) * inverse[axis];
        let high = (node.high[axis] - eye[axis]) * inverse[axis];
        enter = enter.max(low.min(high));
        leave = leave.min(low.max(high));
    }
    if enter <= leave { enter } else { f32::INFINITY }
}

#[device]
fn distance_to_sphere(sphere: &Sphere, eye: [f32; 3], direction: [f32; 3]) -> Option<f32> {
    let offset: [f32; 3] = array::from_fn(|axis| sphere.centre[axis] - eye[axis]);
    let along = dot(offset, direction);
    let discriminant = along * along - dot(offset, offset) + sphere.radius * sphere.radius;
    if discriminant > 0.0 { Some(along - discriminant.sqrt()) } else { None }
}

/// For each pixel, the nearest sphere that an eye which looks along z sees there, or `u32::MAX`.
#[kernel(group_size = [16, 16])]
pub fn bvh(nodes: &[Node], spheres: &[Sphere], mut hits: ViewMut<u32, 2>, eye: [f32; 3], pixel_size: f32) {
    let Dim3 { x, y, .. } = global_id();
    let [height, width] = hits.shape();
    if x >= width || y >= height {
        return;
    }
    let towards = [(x as f32 + 0.5) * pixel_size, (y as f32 + 0.5) * pixel_size, 1.0];
    let scale = 1.0 / dot(towards, towards).sqrt();
    let direction = towards.map(|part| part * scale);
    let inverse = direction.map(|part| 1.0 / part);

    let mut stack = [0u32; 24];
    let mut depth = 0;
    let mut current = 0;
    let mut nearest = f32::INFINITY;
    let mut hit = u32::MAX;
    loop {
        let Node { first, count, .. } = nodes[current as usize];
        if count == 0 {
            let left = distance_to_box(&nodes[first as usize], eye, inverse);
            let right = distance_to_box(&nodes[first as usize + 1], eye, inverse);
            let (near, far) = if left <= right { (first, first + 1) } else { (first + 1, first) };
            if left.max(right) < nearest {
                stack[depth] = far;
                depth += 1;
            }
            if left.min(right) < nearest {
                current = near;
                continue;
            }
        }
        for index in first..first + count {
            if let Some(distance) = distance_to_sphere(&spheres[index as usize], eye, direction)
                && distance < nearest
            {
                nearest = distance;
                hit = index;
            }
        }
        if depth == 0 {
            break;
        }
        depth -= 1;
        current = stack[depth];
    }
    hits[[y, x]] = hit;
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let shape @ [height, width] = [size.pick([18, 32, 1024]), size.pick([21, 32, 1024])];
    let grid = Grid::cover_shape(shape, [16, 16]);
    let count = size.pick([60, 256, 4096]);
    let radius = 1.0 / (count as f32).sqrt();
    let mut spheres = random(count, || Sphere { centre: array::from_fn(|_| real(rng) as f32), radius });
    let mut nodes = vec![Node::default()];
    nodes[0] = build(&mut nodes, &mut spheres, 0, 0);
    let eye = [-1.0, -1.0, -3.0];
    let pixel_size = 0.7 / width as f32;
    let hits = vec![0; width * height];
    let expected = size.after(&hits, |hits| {
        bvh::reference(grid, &nodes, &spheres, hits.view_mut(shape).expect("its shape"), eye, pixel_size);
    });
    let workload = Workload::new(bvh::kernel(), grid).input(&nodes).input(&spheres);
    workload.output(&hits, &expected).shape(&shape).leeway(Leeway::Chaotic).value(eye).value(pixel_size)
}

/// The node over `spheres`, which start at `first` in the whole list. Its descendants are added to `nodes`.
fn build(nodes: &mut Vec<Node>, spheres: &mut [Sphere], first: usize, axis: usize) -> Node {
    let low = array::from_fn(|axis| spheres.iter().map(|s| s.centre[axis] - s.radius).fold(f32::MAX, f32::min));
    let high = array::from_fn(|axis| spheres.iter().map(|s| s.centre[axis] + s.radius).fold(f32::MIN, f32::max));
    if spheres.len() <= 4 {
        return Node { low, first: first as u32, high, count: spheres.len() as u32 };
    }
    spheres.sort_by(|a, b| a.centre[axis].total_cmp(&b.centre[axis]));
    let (left, right) = spheres.split_at_mut(spheres.len() / 2);
    let children = nodes.len();
    nodes.extend([Node::default(); 2]);
    nodes[children] = build(nodes, left, first, (axis + 1) % 3);
    nodes[children + 1] = build(nodes, right, first + left.len(), (axis + 1) % 3);
    Node { low, first: children as u32, high, count: 0 }
}
