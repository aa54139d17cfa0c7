//! Pointers that were loaded from memory are global pointers, never flat ones. A load from a uniform address is a scalar
//! load exactly when nothing in the launch can have written there.

use wavesmith::Error;
use wavesmith::prelude::*;

#[derive(Clone, Copy, DeviceCopy)]
struct Table {
    rows: *const *const f32,
    scale: f32,
}

/// Three levels deep, from a pointer in a struct.
#[kernel]
unsafe fn look_up(tables: *const Table, row: usize, out: &mut [f32]) {
    let i = global_id().x;
    // SAFETY: the caller passes a table with that row, of a value for each work-item.
    out[i] = unsafe { (*tables).scale * *(*(*tables).rows.add(row)).add(i) };
}

/// `ReadOnly` promises that nothing writes what it points to, so the whole chain is scalar.
#[kernel]
unsafe fn follow(chain: ReadOnly<ReadOnly<ReadOnly<f32>>>, out: *mut f32) {
    // SAFETY: the caller passes valid pointers.
    unsafe { *out.add(global_id().x) = chain.read().read().read() };
}

/// The store may hit what is then loaded, and the scalar cache would not see it.
#[kernel]
unsafe fn store_then_load(to: *mut f32, from: *const f32, out: &mut [f32]) {
    // SAFETY: the caller passes valid pointers.
    unsafe {
        *to = 7.0;
        out[global_id().x] = *from;
    }
}

/// Prints a kernel's loads, and counts those that are not scalar.
fn vector_loads(kernel: Kernel, device: &Device) -> Result<usize, Error> {
    let listing = kernel.compile(device.target())?.assembly();
    // What follows the kernel's end reports panics.
    let listing = listing.split("s_endpgm").next().unwrap_or_default();
    let count = listing.matches("global_load").count();
    println!("{:16} {} scalar loads, {count} vector loads", kernel.name(), listing.matches("s_load").count());
    Ok(count)
}

pub fn run(device: &Device) -> Result<(), Error> {
    let (grid, mut out) = (Grid::new(1, 2), device.zeros::<f32>(2)?);
    let mut values = device.upload(&[1.0f32, 2.0, 3.0, 4.0])?;
    let rows = device.upload(&[values.as_ptr(), values.slice(2..)?.as_ptr()])?;
    let tables = device.upload(&[Table { rows: rows.as_ptr(), scale: 10.0 }])?;
    // SAFETY: the buffers outlive the launch, and the row has two values.
    unsafe { look_up::launch(device, grid, tables.as_ptr(), 1, &mut out) }?;
    assert_eq!(out.to_vec()?, [30.0, 40.0]);
    assert!(vector_loads(look_up::kernel(), device)? >= 1);

    let inner = device.upload(&[ReadOnly::new(values.as_ptr())])?;
    let outer = device.upload(&[ReadOnly::new(inner.as_ptr())])?;
    // SAFETY: the buffers outlive the launch, which writes only `out`.
    unsafe { follow::launch(device, grid, ReadOnly::new(outer.as_ptr()), out.as_mut_ptr()) }?;
    assert_eq!(out.to_vec()?, [1.0; 2]);
    assert_eq!(vector_loads(follow::kernel(), device)?, 0);

    // SAFETY: the buffer outlives the launch.
    unsafe { store_then_load::launch(device, grid, values.as_mut_ptr(), values.as_ptr(), &mut out) }?;
    assert_eq!(out.to_vec()?, [7.0; 2]);
    assert_eq!(vector_loads(store_then_load::kernel(), device)?, 1);
    Ok(())
}

fn main() -> Result<(), Error> {
    run(&Device::open()?)
}
