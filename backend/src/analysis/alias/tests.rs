use std::collections::BTreeSet;

use fastrand::Rng;

use super::*;
use crate::ir::{AtomicOp, Ordering, Scope, Width};

fn access(space: Space, object: Option<u32>, offset: i32) -> Access {
    let object = object.map(Object::from_u32);
    Access {
        space,
        object,
        offset,
        align: 1,
        width: Width::Whole,
        read_only: false,
        volatile: false,
        non_temporal: false,
    }
}

/// An access as the analysis sees it, with the bytes that it really touches.
struct Sample {
    access: Access,
    location: MemoryLocation<u64>,
    bytes: BTreeSet<u64>,
}

/// Objects 0, 1, 32 and 33 take 32 bytes each, and the sample lies in one of them. The base is the address less the
/// offset, so samples often share one. Some offsets are at the ends of `i32`, where a shared address wraps.
fn sample(random: &mut Rng) -> Sample {
    let space = [Space::Global, Space::Shared][random.usize(..2)];
    let object = [0, 1, 32, 33][random.usize(..4)];
    let size = 1 << random.u32(..4);
    let start = 32 * u64::from(object) + random.u64(..=u64::from(32 - size));
    let origin = [0, 16, i32::MAX - 8][random.usize(..3)];
    let offset = origin.wrapping_add(start as i32);
    let base = start.wrapping_sub(offset as u64) & space.address_type().mask();
    let access = access(space, random.bool().then_some(object), offset);
    let location = match random.u8(..5) {
        0 => MemoryLocation::anywhere_in(access),
        _ => MemoryLocation::new(access, base, size),
    };
    Sample { access, location, bytes: (start..start + u64::from(size)).collect() }
}

#[test]
fn answers_agree_with_the_bytes_that_are_touched() {
    let random = &mut Rng::with_seed(1);
    let mut counts = [0; 3];
    for _ in 0..50_000 {
        let a = sample(random);
        let b = sample(random);
        let overlap = a.access.space == b.access.space && !a.bytes.is_disjoint(&b.bytes);
        let answer = a.location.alias(&b.location);
        let context = (a.location, b.location);
        match answer {
            Alias::No => assert!(!overlap, "{context:?}"),
            Alias::Must => assert!(overlap && a.bytes == b.bytes, "{context:?}"),
            Alias::May => {}
        }
        assert_eq!(answer, b.location.alias(&a.location), "{context:?}");
        if overlap {
            assert!(may_share_object(a.access, b.access), "{context:?}");
            assert!(ModSet::of(Op::Store(a.access)).may_modify(b.access), "{context:?}");
        }
        counts[answer as usize] += 1;
    }
    assert!(counts.iter().all(|&count| count >= 5), "an answer is hardly ever given: {counts:?}");
}

#[test]
fn each_reason_tells_accesses_apart() {
    let word = |space, object, base: u8, offset| MemoryLocation::new(access(space, object, offset), base, 4);
    let first = word(Space::Global, Some(0), 0, 0);
    assert_eq!(first.alias(&word(Space::Shared, None, 0, 0)), Alias::No);
    assert_eq!(first.alias(&word(Space::Global, Some(1), 1, 0)), Alias::No);
    assert_eq!(first.alias(&word(Space::Global, Some(0), 0, 4)), Alias::No);
    assert_eq!(first.alias(&word(Space::Global, Some(0), 0, 3)), Alias::May);
    assert_eq!(first.alias(&word(Space::Global, Some(0), 1, 4)), Alias::May);
}

#[test]
fn only_writes_atomics_and_synchronisation_modify_memory() {
    let [first, second] = [0, 1].map(|object| access(Space::Global, Some(object), 0));
    let modified = |op| [first, second].map(|access| ModSet::of(op).may_modify(access));
    assert_eq!(modified(Op::Load(first)), [false, false]);
    assert_eq!(modified(Op::Store(first)), [true, false]);
    assert_eq!(modified(Op::Atomic(AtomicOp::Load, Ordering::Relaxed, first)), [true, false]);
    assert_eq!(modified(Op::Atomic(AtomicOp::Load, Ordering::Acquire, first)), [true, true]);
    assert_eq!(modified(Op::Fence(Ordering::Acquire, Scope::Group)), [true, true]);
    assert_eq!(modified(Op::Barrier), [true, true]);
    assert!(!ModSet::EVERYTHING.may_modify(Access { read_only: true, ..first }));
}
