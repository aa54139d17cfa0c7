//! Whatever a code object holds, the simulator ends with a result or a fault and never panics.

use fastrand::Rng;
use wavesmith_isa::{Target, decode};
use wavesmith_sim::{FaultKind, Heap, Module};
use wavesmith_testkit::Llvm;

use crate::arguments;
use crate::checks::prologue;
use crate::harness::Machine;

const MARK: u32 = 0x1234_5678;
const TRIALS: usize = 1500;

/// A legal instruction. Its fields are mostly small, so that its registers exist.
fn instruction(random: &mut Rng, target: Target) -> Vec<u8> {
    loop {
        let sparse = random.u128(..) & random.u128(..) & random.u128(..) & random.u128(..);
        let opcode = random.u32(..) & [0xffff_0100, 0xfe01_ff00, 0xfffc_0000][random.usize(..3)];
        let bytes = (sparse | u128::from(opcode) | u128::from(random.u32(..) & 0x0402_0100) << 32).to_le_bytes();
        if let Some(decoded) = decode(&bytes, target).ok().filter(|decoded| decoded.inst.validate(target).is_ok()) {
            return bytes[..decoded.size].to_vec();
        }
    }
}

#[test]
fn random_instructions_and_descriptors() {
    let Some(llvm) = Llvm::find("damaged kernels") else { return };
    let mut random = Rng::with_seed(3);
    for target in ["gfx900", "gfx950", "gfx1030", "gfx1100:wave64", "gfx1201"] {
        let written =
            ".irp n,2,3,4,5,6,7,8,9; v_mov_b32 v\\n, v1; .endr; .irp n,4,5,6,7,8,9; s_mov_b32 s\\n, \\n; .endr";
        let body = format!(
            ".amdhsa_next_free_vgpr 256; {} {written}; s_mov_b32 m0, 1; s_nop 7; .long {MARK}; .rept 4; s_nop 0; .endr",
            prologue(target)
        );
        let original = Machine::assemble(llvm, target, &[&body]);
        let (object, mut options) = (original.module.object(), original.options);
        options.step_limit = 1000;
        let find = |part: &[u8]| object.bytes().windows(part.len()).position(|window| window == part).unwrap();
        let (slot, descriptor) = (find(&MARK.to_le_bytes()), find(&object.kernels()[0].descriptor.0));
        let mut outcomes = Vec::new();
        for trial in 0..TRIALS {
            let (mut bytes, heap, code) =
                (object.bytes().to_vec(), Heap::new(), instruction(&mut random, object.target()));
            bytes[slot..][..code.len()].copy_from_slice(&code);
            if trial % 4 == 0 {
                bytes[descriptor + random.usize(44..60)] = random.u8(..);
            }
            let machine = Machine { module: Module::load(&bytes, &heap).unwrap(), heap, options };
            let arguments = arguments![machine.zeros::<u8>(1024).address];
            outcomes
                .push(machine.try_run("k0", [1, 1], [random.u32(1..=70), 1], &arguments).err().map(|fault| fault.kind));
        }
        let count = |outcome| outcomes.iter().filter(|&&found| found == outcome).count();
        assert!(count(None) > TRIALS / 10 && count(Some(FaultKind::BadRegister)) > 0, "{target}: {} ran", count(None));
    }
}
