//! Rotary position embedding from a table, in `f16` as in vLLM.

use fastrand::Rng;
use wavesmith::prelude::*;

use super::halves;
use crate::agreement::Leeway;
use crate::inputs::random;
use crate::{Size, Workload};

/// Turns element `j` of each head and element `j + size / 2` by an angle that depends on `j` and on the token's position.
/// A row of `table` has a position's cosines, and then its sines. A group takes a token.
#[kernel(group_size = 256)]
pub fn rope(x: &mut [f16], positions: &[u32], table: &[f16], heads: u32, size: u32) {
    let token = group_id().x;
    let size = size as usize;
    let half = size / 2;
    let (cosines, sines) = table[positions[token] as usize * size..][..size].split_at(half);
    for i in (local_id().x..heads as usize * half).step_by(256) {
        let j = i % half;
        let at = (token * heads as usize + i / half) * size + j;
        let first = x[at];
        let second = x[at + half];
        x[at] = first * cosines[j] - second * sines[j];
        x[at + half] = second * cosines[j] + first * sines[j];
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let tokens = size.pick([3, 16, 8192]);
    let heads = size.pick([5, 32, 32]);
    let context = size.pick([8, 64, 1024]);
    let head_size = 128;
    let x = halves(tokens * heads * head_size / 8, rng).into_flattened();
    let positions = random(tokens, || rng.u32(..context as u32));
    let entry = |i: usize| {
        let half = head_size / 2;
        let angle = (i / head_size) as f32 * 10_000f32.powf(-((i % half) as f32) / half as f32);
        f16::from_f32(if i % head_size < half { angle.cos() } else { angle.sin() })
    };
    let table: Vec<f16> = (0..context * head_size).map(entry).collect();
    let grid = Grid::new(tokens, 256);
    let [heads, head_size] = [heads, head_size].map(|value| value as u32);
    let expected = size.after(&x, |x| rope::reference(grid, x, &positions, &table, heads, head_size));
    let workload = Workload::new(rope::kernel(), grid).output(&x, &expected).leeway(Leeway::F16);
    workload.input(&positions).input(&table).value(heads).value(head_size)
}
