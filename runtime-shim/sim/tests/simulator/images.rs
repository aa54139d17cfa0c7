//! Image loads and samples, as clang emits them.

use wavesmith_sim::{FaultKind, Texture};
use wavesmith_testkit::Llvm;

use crate::arguments;
use crate::checks::{check, prologue};
use crate::harness::{Buffer, Machine};

const SOURCE: &str = r#"
#define GROUP_X 8
#define GROUP_Y 1
#include "prelude.h"
using Texel = float __attribute__((ext_vector_type(4)));
using Words4 = int __attribute__((ext_vector_type(4)));
using Words8 = int __attribute__((ext_vector_type(8), aligned(16)));
struct Texture { Words8 image; Words4 padding, sampler; };
__attribute__((device)) Texel load(int, int, int, Words8, int, int) __asm("llvm.amdgcn.image.load.2d.v4f32.i32.v8i32");
__attribute__((device)) Texel sample(int, float, float, Words8, Words4, bool, int, int)
    __asm("llvm.amdgcn.image.sample.lz.2d.v4f32.f32.v8i32.v4i32");

KERNEL loads(const Texture *__restrict texture, Texel *__restrict out) {
    out[local_x()] = load(15, local_x(), 1, texture->image, 0, 0);
}
KERNEL samples(const Texture *__restrict texture, c32 *__restrict out) {
    Texel texel = sample(15, local_x() * 0.75f - 1, 1.25f, texture->image, texture->sampler, false, 0, 0);
    out[local_x()] = {texel.y, texel.w};
}
KERNEL below_edge(const Texture *__restrict texture, float *__restrict out) {
    out[local_x()] = sample(15, 2 - local_x() / 512.0f, 0, texture->image, texture->sampler, false, 0, 0).y;
}
"#;

/// An image of 4 by 2 texels, each `[-1, x, -2, y]`.
fn descriptors(machine: &Machine, linear: bool, normalized: bool) -> Buffer<u8> {
    let texels: Vec<[f32; 4]> = (0..64u8).map(|index| [-1.0, (index % 32).into(), -2.0, (index / 32).into()]).collect();
    let texture =
        Texture { address: machine.upload(&texels).address, width: 4, height: 2, pitch: 32, linear, normalized };
    machine.upload(&texture.descriptors(machine.module.target()))
}

#[test]
fn loads_and_samples() {
    let Some(llvm) = Llvm::find("images") else { return };
    for target in ["gfx900", "gfx1010", "gfx1030", "gfx1100", "gfx1201"] {
        let machine = Machine::compile(llvm, target, &[], SOURCE);
        let texels = machine.zeros::<[f32; 4]>(8);
        machine.run("loads", [1, 1], [8, 1], &arguments![descriptors(&machine, false, false).address, texels.address]);
        assert_eq!(machine.download(texels)[2..5], [[-1.0, 2.0, -2.0, 1.0], [-1.0, 3.0, -2.0, 1.0], [0.0; 4]]);
        for (linear, normalized, xs, y) in [
            (false, false, [0.0, 0.0, 0.0, 1.0, 2.0, 2.0, 3.0, 3.0], 1.0),
            (true, false, [0.0, 0.0, 0.0, 0.75, 1.5, 2.25, 3.0, 3.0], 0.75),
            (true, true, [0.0, 0.0, 1.5, 3.0, 3.0, 3.0, 3.0, 3.0], 1.0),
        ] {
            let pairs = machine.zeros::<[f32; 2]>(8);
            machine.run(
                "samples",
                [1, 1],
                [8, 1],
                &arguments![descriptors(&machine, linear, normalized).address, pairs.address],
            );
            assert_eq!(machine.download(pairs), xs.map(|x| [x, y]), "{target}");
        }
    }
}

#[test]
fn the_nearest_filter_rounds_before_it_truncates_unless_the_sampler_says_not_to() {
    let Some(llvm) = Llvm::find("images") else { return };
    let machine = Machine::compile(llvm, "gfx1100", &[], SOURCE);
    let rounding = descriptors(&machine, false, false);
    let mut bytes = machine.download(rounding);
    // `TRUNC_COORD` is bit 27.
    bytes[Texture::SAMPLER_OFFSET + 3] |= 1 << 3;
    for (texture, rounded_up) in [(rounding, 5), (machine.upload(&bytes), 1)] {
        let columns = machine.zeros::<f32>(8);
        machine.run("below_edge", [1, 1], [8, 1], &arguments![texture.address, columns.address]);
        assert_eq!(machine.download(columns), Vec::from_iter((0..8).map(|i| if i < rounded_up { 2.0 } else { 1.0 })));
    }
}

#[test]
fn a_fetch_after_a_missed_barrier_is_reported() {
    let program = "s_mov_b64 exec, 1; s_barrier; s_mov_b64 exec, <2|0>; !image_load v2, v[0:1], s[4:11] dmask:1";
    check("gfx900", &[(FaultKind::MissedBarrier, program)]);
}

#[test]
fn an_empty_channel_mask_writes_one_zero() {
    let Some(llvm) = Llvm::find("images") else { return };
    let body = "s_load_dwordx8 s[4:11], s[2:3], 0; v_mov_b32 v2, 5; v_mov_b32 v3, 5; s_waitcnt lgkmcnt(0); \
        image_load v2, v[0:1], s[4:11] dmask:0; s_waitcnt vmcnt(0); global_store_dwordx2 v1, v[2:3], s[2:3]";
    let machine = Machine::assemble(llvm, "gfx900", &[&(prologue("gfx900") + body)]);
    let buffer = descriptors(&machine, false, false);
    machine.run("k0", [1, 1], [1, 1], &arguments![buffer.address]);
    assert_eq!(machine.download(buffer)[..8], [0, 0, 0, 0, 5, 0, 0, 0]);
}
