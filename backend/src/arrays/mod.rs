//! Placement of local arrays: chooses where each one lies, and rewrites its accesses to suit.
//!
//! Requires: nothing, but it sees more uniform and equal indices after the simplifier. Ensures: every array that is
//! still accessed has a [`Home`], and none is in scratch memory unless the kernel allows `spill`. If an array fits
//! nowhere, the error names a line that indexes it.
//!
//! | Form | An access at a run-time index | What is left of the array |
//! |---|---|---|
//! | Selects | A select for each element that it may touch | Nothing: its elements are SSA values |
//! | Indexed registers | A move whose register is displaced by the index. If lanes may disagree on the index, `waterfall` repeats that for each distinct one. | Its accesses, with [`Home::Registers`] |
//! | Shared memory | A load or a store | A shared object, interleaved by work-item |
//! | Scratch memory | A load or a store | Its accesses, with [`Home::Scratch`] |
//!
//! [`usage`] surveys the accesses, and [`choose`] compares the forms. [`scalarise`] makes SSA values of elements, which
//! is all there is to the first form. [`interleave`] and [`shared`] serve the forms in memory.

mod choose;
mod interleave;
mod scalarise;
mod scatter;
mod shared;
mod usage;

use cranelift_entity::EntitySet;

use self::choose::Form;
pub(crate) use self::choose::Room;
use self::usage::Survey;
use crate::Error;
use crate::ir::{Array, Function, Home};

pub(crate) fn place_arrays(f: &mut Function, room: Room) -> Result<(), Error> {
    remove_unread(f);
    // Scalarising does not mind the order, and the lives of the other arrays must be measured in their final order.
    interleave::interleave_copies(f, &Survey::of(f));
    let survey = Survey::of(f);
    let plan = choose::choose(f, &survey, room)?;
    for &(array, form) in &plan.forms {
        f.arrays[array].home = match form {
            Form::Selects | Form::Shared(_) => None,
            Form::Indexed => Some(Home::Registers),
            Form::Scratch(area) => Some(Home::Scratch(area as u32)),
        };
        if !matches!(form, Form::Shared(_)) {
            scalarise::scalarise(f, &survey, array);
        }
    }
    shared::move_to_shared(f, &plan);
    Ok(())
}

/// Removes the writes to arrays that nothing reads.
fn remove_unread(f: &mut Function) {
    let mut read: EntitySet<Array> = EntitySet::new();
    f.for_each_inst(f.body, &mut |inst| read.extend(f[inst].op.array().filter(|_| !f[inst].results.is_empty())));
    f.rewrite_lists(f.body, &mut |f, insts| {
        insts.retain(|&inst| f[inst].op.array().is_none_or(|array| read.contains(array)));
    });
}
