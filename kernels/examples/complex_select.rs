//! Chooses a `Complex64` with a nested conditional and stores it.
//!
//! A compiler that keeps the value in stack slots can mistake work-item 0's slot, at address 0, for a null pointer
//! and store garbage. Wavesmith has no stack slots: the value stays in registers.

use wavesmith::prelude::*;

#[kernel]
#[allow(clippy::if_same_then_else)]
#[rustfmt::skip]
fn select(mut c: ViewMut<Complex64, 2>, a: &[Complex64], ta: i64) {
    let i = local_id().x;
    c[[0, i]] = if ta == 0 { a[0] } else if ta == 1 { a[0] } else { a[0] };
}

fn main() -> Result<(), wavesmith::Error> {
    let device = Device::open()?;
    let (zero, one) = (Complex64::new(0.0, 0.0), Complex64::new(1.0, 0.0));
    let mut c = device.zeros::<Complex64>(4)?;
    let a = device.upload(&[one])?;
    select::launch(&device, Grid::new(2, 2), c.view_mut([2, 2])?, &a, 1)?;

    let c = c.to_vec()?;
    println!("c, on {device}:");
    for row in c.chunks(2) {
        println!("    {}  {}", row[0], row[1]);
    }
    assert_eq!(c, [one, one, zero, zero]);

    let code = select::kernel().compile(device.target())?;
    let used = code.resources();
    println!("registers: {} vector, {} scalar", used.vgprs, used.sgprs);
    println!("private bytes: {}", used.private_bytes);
    code.write("complex_select.hsaco")?;
    println!("wrote complex_select.hsaco");
    Ok(())
}
