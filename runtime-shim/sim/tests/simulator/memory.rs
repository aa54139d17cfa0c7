//! The heap, the scalar cache, atomics, entry state and the order of groups.

use wavesmith_sim::{Dispatch, FaultKind, Heap, HeapError};
use wavesmith_testkit::Llvm;

use crate::arguments;
use crate::checks::prologue;
use crate::harness::Machine;

const SOURCE: &str = r#"
#define GROUP_X 256
#define GROUP_Y 1
#include "prelude.h"
#define ANY_SIZE extern "C" __attribute__((global)) void
#define ATOMIC(op, place, ...) __scoped_atomic_##op(place, __VA_ARGS__, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)
#define ID(axis) (__builtin_amdgcn_workgroup_id_##axis() * __builtin_amdgcn_workgroup_size_##axis() + __builtin_amdgcn_workitem_id_##axis())

ANY_SIZE ids(u32 *out) {
    u32 index = (ID(z) * __builtin_amdgcn_grid_size_y() + ID(y)) * __builtin_amdgcn_grid_size_x() + ID(x);
    out[index] = ID(x) | ID(y) << 8 | ID(z) << 16;
}

// On gfx942 its group id, which it does not read, arrives in a reserved register.
ANY_SIZE tiny(u32 *out) { *out = 1; }

KERNEL scatter(u32 *out, u64 stride) { out[global_x() * stride] = global_x() + 1; }

struct Tally { u64 sum; long least; double total; float most; u32 bits, steps, padding; };
DEVICE void count(Tally *tally, u32 value) {
    ATOMIC(fetch_add, &tally->sum, (u64)value << 24);
    ATOMIC(fetch_min, &tally->least, 100 - (long)value);
    ATOMIC(fetch_add, &tally->total, value * 0.5);
    ATOMIC(fetch_max, &tally->most, (float)value);
    ATOMIC(fetch_xor, &tally->bits, value * value);
    for (u32 seen = 0; !ATOMIC(compare_exchange_n, &tally->steps, &seen, seen + 3, false, __ATOMIC_RELAXED);) {}
}
KERNEL atomics(Tally *tallies) {
    __shared__ Tally tally;
    if (local_x() == 0) tally = {};
    group_barrier();
    count(&tally, local_x());
    count(&tallies[0], local_x());
    group_barrier();
    if (local_x() == 0) tallies[1 + group_x()] = tally;
}

// Each group waits for the one before, and one wave for another that has ended.
KERNEL relay(u32 *turn, u32 *sum) {
    if (local_x() >= 64) return;
    group_barrier();
    if (local_x() != 0) return;
    while (__scoped_atomic_load_n(turn, __ATOMIC_ACQUIRE, __MEMORY_SCOPE_DEVICE) != group_x()) {}
    *sum = *sum * 2 + group_x();
    __scoped_atomic_store_n(turn, group_x() + 1, __ATOMIC_RELEASE, __MEMORY_SCOPE_DEVICE);
}

// In shared memory, an atomic store is a plain instruction.
KERNEL signal(u32 *out) {
    __shared__ u32 flag, message;
    if (local_x() == 0) flag = 0;
    group_barrier();
    if (local_x() == 0) {
        message = 5, out[1] = 2;
        __scoped_atomic_store_n(&flag, 1, __ATOMIC_RELEASE, __MEMORY_SCOPE_WRKGRP);
    }
    if (local_x() == 255) {
        while (__scoped_atomic_fetch_add(&flag, 2, __ATOMIC_ACQUIRE, __MEMORY_SCOPE_WRKGRP) % 2 == 0) {}
        out[0] = message + out[1];
    }
}
"#;

#[test]
fn the_heap_copies_any_range_and_refuses_the_rest() {
    let heap = Heap::new();
    let address = heap.allocate(29).unwrap();
    let mut model = [0u8; 29];
    for (start, len) in (0..29).flat_map(|start| (0..=29 - start).map(move |len| (start, len))) {
        model[start..][..len].fill((start + 7 * len) as u8);
        heap.write(address + start as u64, &model[start..][..len]).unwrap();
        let mut found = [0; 29];
        heap.read(address, &mut found).unwrap();
        assert_eq!(found, model);
    }
    assert_eq!(heap.write(address + 28, &[0; 2]), Err(HeapError::OutOfBounds { address: address + 28, len: 2 }));
    assert_eq!(heap.allocate(u64::MAX), Err(HeapError::OutOfMemory(u64::MAX)));
    assert_eq!([heap.free(address), heap.free(address)], [Ok(()), Err(HeapError::NotAllocated(address))]);
    assert_eq!(heap.read(heap.allocate(0).unwrap(), &mut []), Ok(()));
}

#[test]
fn buffers_lie_far_apart_and_never_outgrow_48_bits() {
    let heap = Heap::new();
    let addresses = Vec::from_iter((0..100_000).map(|_| heap.allocate(1000).unwrap()));
    addresses.iter().for_each(|&address| heap.free(address).unwrap());
    let gaps = Vec::from_iter(addresses.windows(2).map(|pair| pair[1] - pair[0] - 1000));
    assert!(gaps[..1000].iter().all(|&gap| gap >= 1 << 34) && gaps.iter().all(|&gap| gap >= 1 << 20));
    assert!(addresses[..1000].iter().all(|address| address >> 32 < (address + 999) >> 32));
    assert!(addresses.iter().all(|&address| address % 256 == 0 && address < 1 << 47));
}

#[test]
fn dispatches_behave_as_on_a_device() {
    let Some(llvm) = Llvm::find("dispatches") else { return };
    let versions = [("gfx900", 4), ("gfx90a", 5), ("gfx942", 6), ("gfx1030", 4), ("gfx1100:wave64", 5), ("gfx1201", 5)];
    for (target, version) in versions {
        let flag = format!("-mcode-object-version={version}");
        let machine = Machine::compile(llvm, target, &[&flag], SOURCE);
        work_items_know_their_ids(&machine);
        atomics_combine(&machine);
        let (turn, sum) = (machine.zeros::<u32>(1), machine.zeros::<u32>(1));
        machine.run("relay", [9, 1], [256, 1], &arguments![turn.address, sum.address]);
        assert_eq!(machine.download(sum), [(0..9).fold(0, |sum, group| sum * 2 + group)]);
        let out = machine.zeros::<u32>(2);
        machine.run("tiny", [1, 1], [1, 1], &arguments![out.address]);
        assert_eq!(machine.download(out), [1, 0]);
        machine.run("signal", [1, 1], [256, 1], &arguments![out.address]);
        assert_eq!(machine.download(out), [7, 2]);
    }
}

fn work_items_know_their_ids(machine: &Machine) {
    let result = machine.zeros::<u32>(14 * 15 * 12);
    let arguments = &arguments![result.address];
    let dispatch =
        Dispatch { kernel: "ids", groups: [2, 3, 4], group_size: [7, 5, 3], arguments, dynamic_shared_bytes: 0 };
    machine.module.dispatch(&machine.heap, &dispatch, &machine.options).unwrap();
    assert_eq!(
        machine.download(result),
        (0..14 * 15 * 12).map(|i| i % 14 + i / 14 % 15 * 256 + i / 210 * 65536).collect::<Vec<_>>()
    );
}

fn atomics_combine(machine: &Machine) {
    let tallies = machine.zeros::<[u64; 5]>(3);
    machine.run("atomics", [2, 1], [256, 1], &arguments![tallies.address]);
    let tally = |groups: u64| {
        let (sum, bits) = (groups * 255 * 128, (0..256 * groups).fold(0, |bits, value| bits ^ (value % 256).pow(2)));
        [
            sum << 24,
            -155i64 as u64,
            (sum as f64 * 0.5).to_bits(),
            bits << 32 | u64::from(255f32.to_bits()),
            groups * 768,
        ]
    };
    assert_eq!(machine.download(tallies), [tally(2), tally(1), tally(1)]);
}

#[test]
fn offsets_reach_past_four_gigabytes_and_faults_name_the_first_work_item() {
    let Some(llvm) = Llvm::find("large buffers") else { return };
    let machine = Machine::compile(llvm, "gfx942", &[], SOURCE);
    let (stride, items) = (1u64 << 21, 600);
    let buffer = machine.heap.allocate(4 * stride * items).unwrap();
    let fault = machine.try_run("scatter", [50, 1], [256, 1], &arguments![buffer, stride]).unwrap_err();
    let site = fault.site.as_ref().unwrap();
    assert_eq!((fault.kind, site.group, site.work_item), (FaultKind::OutOfBounds, [2, 0, 0], [88, 0, 0]), "{fault}");
    machine.run("scatter", [1, 1], [256, 1], &arguments![buffer + 4 * stride * 344, stride]);
    let mut word = [0; 4];
    machine.heap.read(buffer + 4 * stride * 599, &mut word).unwrap();
    assert_eq!(u32::from_le_bytes(word), 256);
    machine.heap.free(buffer).unwrap();
    let fault = machine.try_run("scatter", [1, 1], [256, 1], &arguments![buffer, stride]).unwrap_err();
    assert!(fault.to_string().contains("offset 0 of the freed buffer"), "{fault}");
}

#[test]
fn a_dispatch_must_fit_its_kernel() {
    let Some(llvm) = Llvm::find("invalid dispatches") else { return };
    let machine = Machine::assemble(llvm, "gfx900", &[""]);
    let good = Dispatch {
        kernel: "k0",
        groups: [1; 3],
        group_size: [64, 2, 2],
        arguments: &[0; 8],
        dynamic_shared_bytes: 65280,
    };
    let run = |dispatch: Dispatch| machine.module.dispatch(&machine.heap, &dispatch, &machine.options);
    assert_eq!(run(good).unwrap().instructions, 4);
    for bad in [
        Dispatch { kernel: "other", ..good },
        Dispatch { groups: [1, 0, 1], ..good },
        Dispatch { groups: [1 << 26, 1, 1], ..good },
        Dispatch { group_size: [257, 1, 1], ..good },
        Dispatch { group_size: [u32::MAX; 3], ..good },
        Dispatch { arguments: &[0; 7], ..good },
        Dispatch { arguments: &[0; 17], ..good },
        Dispatch { dynamic_shared_bytes: 65281, ..good },
    ] {
        assert_eq!(run(bad).unwrap_err().kind, FaultKind::InvalidDispatch, "{bad:?}");
    }
}

#[test]
fn scalar_loads_miss_the_stores_of_their_own_dispatch() {
    let Some(llvm) = Llvm::find("the scalar cache") else { return };
    let body = "v_mov_b32 v2, 7; global_store_dword v1, v2, s[2:3]; s_waitcnt vmcnt(0); s_load_dword s4, s[2:3], 0; \
        s_waitcnt lgkmcnt(0); v_mov_b32 v2, s4; global_store_dword v1, v2, s[2:3] offset:4";
    let machine = Machine::assemble(llvm, "gfx900", &[&(prologue("gfx900") + body)]);
    let buffer = machine.upload(&[5u32, 0]);
    for seen in [5, 7] {
        machine.run("k0", [1, 1], [1, 1], &arguments![buffer.address]);
        assert_eq!(machine.download(buffer), [7, seen]);
    }
}
