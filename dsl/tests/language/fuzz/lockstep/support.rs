// What the cooperative kernels may use, and the code that compares a launch with the model's results.

use std::sync::atomic::Ordering::*;

/// The kernel's variables in one work-item.
type Row<T> = (u32, T, T);

#[device]
fn twice<T>(start: T, mut step: impl FnMut(T) -> T) -> T {
    let once = step(start);
    step(once)
}

/// The same for every NaN, and for both zeros, which the wave operations need not tell apart.
fn float_bits(value: f64) -> u64 {
    if value.is_nan() { 1 } else { (value + 0.0).to_bits() }
}

trait Element: DeviceCopy {
    fn of(number: u64) -> Self;
    fn bits(self) -> u64;
}

macro_rules! elements {
    ($($type:ty),* => |$value:ident| $bits:expr) => {$(
        impl Element for $type {
            fn of(number: u64) -> Self { number as Self }
            fn bits(self) -> u64 { let $value = self; $bits }
        }
    )*};
}
elements!(u8, i16, u32, i32, u64, i64 => |value| value as u64);
elements!(f32, f64 => |value| float_bits(value as f64));

type Launch<T> = fn(&Device, Grid, u32, &mut Buffer<Row<T>>, &mut Buffer<T>) -> Result<(), Error>;

struct Test {
    target: &'static str,
    grid: Grid,
    uniform: u32,
    panics: bool,
    /// The contents of each buffer before the launch and after it.
    rows: [&'static str; 2],
    global: [&'static str; 2],
}

fn numbers(text: &str) -> Vec<u64> {
    text.split(' ').map(|number| number.parse().unwrap()).collect()
}

impl Test {
    fn run<T: Element>(&self, launch: Launch<T>) -> Result<(), Problem> {
        let device = Device::simulator(self.target.parse().unwrap());
        let row = |row: &[u64]| (row[0] as u32, T::of(row[1]), T::of(row[2]));
        let mut rows = device.upload(&Vec::from_iter(numbers(self.rows[0]).chunks(3).map(row)))?;
        let mut global = device.upload(&Vec::from_iter(numbers(self.global[0]).into_iter().map(T::of)))?;
        launch(&device, self.grid, self.uniform, &mut rows, &mut global)?;
        match device.synchronize() {
            Ok(()) if self.panics => return Err(Problem::Mismatch("only the model panics".to_owned())),
            Err(error) if !self.panics || error.kind() != ErrorKind::Panic => return Err(error.into()),
            _ => {}
        }
        let rows = Vec::from_iter(rows.to_vec()?.into_iter().map(|row| [row.0.into(), row.1.bits(), row.2.bits()]));
        require_equal("rows", &rows, numbers(self.rows[1]).as_chunks().0)?;
        require_equal("m0", &Vec::from_iter(global.to_vec()?.into_iter().map(T::bits)), &numbers(self.global[1]))
    }
}
