//! A crate whose source may not show all of its methods, so that generic `impl`s ask rustc.

#![allow(dead_code)]

use wavesmith::prelude::*;

#[cfg(any())]
#[path = "elsewhere.rs"]
mod elsewhere;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, DeviceCopy)]
struct Cells<T, const N: usize>([T; N]);

impl Cells<u32, 1> {
    pub fn of_one_instance(self) -> u32 {
        0
    }
}

impl<T, const N: usize> Cells<T, N> {
    pub fn of_reference(&self) -> u32 {
        0
    }

    pub fn clone(&self) -> u32 {
        0
    }
}

#[device]
trait Mapped<T>: Copy {
    fn of_one_instance(self) -> u32;
    fn apply(self, change: impl Fn(T) -> T) -> T;
    unsafe fn first(self) -> T;

    fn by_default<U>(self, _: U) -> u32 {
        4
    }
}

#[device]
impl<T: Copy, const N: usize> Mapped<T> for Cells<T, { N }> {
    fn of_one_instance(self) -> u32 {
        1
    }

    fn apply(self, change: impl Fn(T) -> T) -> T {
        change(self.0[0])
    }

    unsafe fn first(self) -> T {
        self.0[0]
    }
}

#[device]
trait ByReference {
    fn of_reference(self) -> u32;
}

#[device]
impl<T, const N: usize> ByReference for &Cells<T, N> {
    fn of_reference(self) -> u32 {
        1
    }
}

#[kernel]
fn accepted(n: u32, out: &mut [u32; 4]) {
    let cells = Cells([n, 7]);
    *out = [cells.max(Cells([n, 9])).0[1], cells.apply(|x| x + 1), unsafe { cells.first() }, cells.by_default(n)];
}

#[kernel]
fn instance(n: u32, out: &mut u32) {
    *out = Cells([n]).of_one_instance();
}

#[kernel]
fn reference(cells: &Cells<u32, 2>, out: &mut u32) {
    *out = cells.of_reference();
}

#[kernel]
fn cloned(cells: Cells<u32, 2>) {
    let _ = cells.clone();
}

fn main() -> Result<(), wavesmith::Error> {
    let device = Device::simulator("gfx1100".parse()?);
    let mut out = device.zeros(1)?;
    accepted::launch(&device, Grid::new(1, 1), 2, &mut out)?;
    let errors = [instance::kernel(), reference::kernel(), cloned::kernel()].map(|it| it.compile(device.target()));
    let are_hidden = errors.map(|error| error.unwrap_err().to_string().contains("the inherent method"));
    println!("{:?} {are_hidden:?}", out.to_vec()?);
    Ok(())
}
