//! Pointers to statics and constants compare as they do in Rust, or the kernel is refused.

#![allow(clippy::ptr_eq, reason = "the operator is what is tested")]

use wavesmith::prelude::*;

use crate::harness::{assert_refused, conform};

static FIRST: [u32; 4] = [1, 2, 3, 4];
static SECOND: [u32; 4] = [1, 2, 3, 4];
static INSIDE: &u32 = &FIRST[1];
static SCALAR: u32 = 5;

conform! {
    fn a_table_can_be_walked_by_pointers(start: u8, _unused: bool) -> (u32, isize, bool) {
        let table = FIRST.as_ptr();
        let (mut at, end, mut sum) = (table.wrapping_add(start as usize % 4), table.wrapping_add(4), 0);
        // SAFETY: both are in `FIRST`.
        let skipped = unsafe { at.offset_from(FIRST.as_ptr()) };
        while at < end {
            // SAFETY: it is before the end.
            sum += unsafe { *at };
            at = at.wrapping_add(1);
        }
        (sum, skipped, at == end)
    }

    fn a_static_is_no_variable(value: u32, takes_static: bool) -> [bool; 3] {
        let variable = &value as *const u32;
        let chosen = if takes_static { FIRST.as_ptr() } else { variable };
        [chosen == variable, &SCALAR as *const u32 == variable, chosen.is_null()]
    }
}

#[test]
fn two_mentions_cannot_be_compared() {
    const LINE: u32 = line!() + 3;
    #[kernel]
    fn equal(out: &mut [bool]) {
        out[0] = FIRST.as_ptr() == SECOND.as_ptr();
    }
    #[kernel]
    fn ordered(out: &mut [bool]) {
        out[0] = FIRST.as_ptr() < INSIDE as *const u32;
    }
    #[kernel]
    fn scalars(out: &mut [bool]) {
        out[0] = (&SCALAR as *const u32) == &SCALAR as *const u32;
    }
    #[kernel]
    fn chosen(out: &mut [bool]) {
        let first = FIRST.as_ptr();
        out[0] = first == if out[1] { first } else { SECOND.as_ptr() };
    }
    #[kernel]
    fn passed(pointer: *const u32, out: &mut [bool]) {
        out[0] = pointer == FIRST.as_ptr();
    }
    let kernels = [equal::kernel(), ordered::kernel(), scalars::kernel(), chosen::kernel(), passed::kernel()];
    for (kernel, line) in kernels.into_iter().zip([0, 4, 8, 13, 17]) {
        assert_refused(kernel, LINE + line, "a `static` or a `const` cannot be compared");
    }
}

#[test]
fn the_address_of_a_constant_is_no_number() {
    #[derive(Clone, Copy, DeviceCopy)]
    #[repr(C)]
    union Bits {
        pointer: *const u32,
        number: usize,
    }
    const LINE: u32 = line!() + 3;
    #[kernel]
    fn cast(out: &mut [usize]) {
        out[0] = FIRST.as_ptr() as usize;
    }
    #[kernel]
    unsafe fn subtracted(out: &mut [isize]) {
        // SAFETY: both are in `FIRST`.
        out[0] = unsafe { (INSIDE as *const u32).offset_from(FIRST.as_ptr()) };
    }
    #[kernel]
    unsafe fn punned(out: &mut [usize]) {
        // SAFETY: any bits are a number.
        out[0] = unsafe { Bits { pointer: FIRST.as_ptr() }.number };
    }
    #[kernel]
    fn stored(pointers: &mut [*const u32], out: &mut [bool]) {
        (pointers[0], pointers[1]) = (FIRST.as_ptr(), SECOND.as_ptr());
        out[0] = pointers[0] == pointers[1];
    }
    assert_refused(cast::kernel(), LINE, "`const` cannot be cast to an integer");
    assert_refused(subtracted::kernel(), LINE + 5, "`const` cannot be subtracted");
    assert_refused(punned::kernel(), LINE + 10, "`const` cannot be stored");
    assert_refused(stored::kernel(), LINE + 15, "store an index instead");
}
