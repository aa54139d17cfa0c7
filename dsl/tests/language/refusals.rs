//! What fails at `cargo build`, what fails in `compile`, and what panics.

use std::ops::{Deref, Index, IndexMut};

use wavesmith::prelude::*;

#[track_caller]
fn assert_refused(kernel: Kernel, line: u32, message: &str) {
    let error = kernel.compile("gfx90a".parse().unwrap()).expect_err("the kernel compiled").to_string();
    assert!(error.contains(&format!("refusals.rs:{line}:")) && error.contains(message), "{error}");
}

#[derive(Clone, Copy, DeviceCopy)]
struct Meters(f32);

#[device]
trait Measure {
    fn length(&self) -> f32;
    fn unit() -> f32;
}

#[device]
impl Measure for Meters {
    fn length(&self) -> f32 {
        self.0
    }

    fn unit() -> f32 {
        1.0
    }
}

/// These outrank the trait's, and are not device functions.
impl Meters {
    fn length(&self) -> f32 {
        2.0 * self.0
    }

    fn unit() -> f32 {
        2.0
    }
}

#[test]
fn recursion_names_the_function() {
    #[device]
    fn even(n: u32) -> bool {
        n == 0 || odd(n - 1)
    }
    const LINE: u32 = line!() + 3;
    #[device]
    fn odd(n: u32) -> bool {
        n != 0 && even(n - 1)
    }
    #[kernel]
    fn parity(n: u32, out: &mut bool) {
        *out = even(n);
    }
    assert_refused(parity::kernel(), LINE, "`even` is recursive");
}

#[test]
fn a_hidden_trait_method_is_not_called_in_place_of_an_inherent_one() {
    const LINE: u32 = line!() + 3;
    #[kernel]
    fn method(given: &Meters, out: &mut f32) {
        *out = given.length();
    }
    #[kernel]
    fn path<T: DeviceCopy>(_: T, out: &mut f32) {
        *out = Meters::unit();
    }
    assert_refused(method::kernel(), LINE, "rustc calls the inherent method `length`");
    assert_refused(path::kernel::<u8>(), LINE + 4, "rustc calls the inherent method `unit`");
}

#[test]
fn a_hidden_trait_method_is_called_where_rustc_calls_it() {
    #[kernel]
    fn measure<T: Measure + DeviceCopy>(given: T, out: &mut f32) {
        *out = given.length() + T::unit() + Measure::length(&Meters(10.0)) + <Meters as Measure>::unit();
    }
    let device = Device::simulator("gfx90a".parse().unwrap());
    let mut out = device.zeros(1).unwrap();
    measure::launch::<Meters>(&device, Grid::new(1, 1), Meters(100.0), &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [112.0]);
}

#[test]
fn a_generic_types_hidden_trait_method_is_refused_too() {
    #[derive(Clone, Copy, DeviceCopy)]
    struct Wrapper<T>(T);
    #[device]
    impl<T: Measure> Measure for Wrapper<T> {
        fn length(&self) -> f32 {
            self.0.length()
        }

        fn unit() -> f32 {
            T::unit()
        }
    }
    impl<T: Measure> Wrapper<T> {
        fn length(&self) -> f32 {
            0.0
        }
    }
    const LINE: u32 = line!() + 3;
    #[kernel]
    fn wrapped(given: Wrapper<Meters>, out: &mut f32) {
        *out = Wrapper::<Meters>::unit() + given.length();
    }
    assert_refused(wrapped::kernel(), LINE, "rustc calls the inherent method `length`");
}

#[test]
fn a_function_is_not_confused_with_an_imported_one_of_its_name() {
    fn local_id() -> Dim3 {
        Dim3::default()
    }
    const LINE: u32 = line!() + 3;
    #[kernel]
    fn confused(out: &mut usize) {
        *out = local_id().x;
    }
    assert_refused(confused::kernel(), LINE, "local_id` is not a device function");
}

#[test]
fn implicit_calls_that_device_code_cannot_see_are_refused() {
    #[derive(Clone, Copy, DeviceCopy)]
    struct Handle(Complex32);
    impl Deref for Handle {
        type Target = Complex32;

        fn deref(&self) -> &Complex32 {
            &self.0
        }
    }
    #[device]
    impl Index<u8> for Handle {
        type Output = [f32; 0];

        fn index(&self, _: u8) -> &[f32; 0] {
            &[]
        }
    }
    impl IndexMut<u8> for Handle {
        fn index_mut(&mut self, _: u8) -> &mut [f32; 0] {
            &mut []
        }
    }
    #[derive(Clone, Copy, DeviceCopy)]
    enum Never {
        Equal,
    }
    impl PartialEq for Never {
        fn eq(&self, _: &Never) -> bool {
            false
        }
    }
    const LINE: u32 = line!() + 3;
    #[kernel]
    fn deref(handle: Handle, out: &mut f32) {
        *out = handle.re;
    }
    #[kernel]
    fn index_mut(mut handle: Handle) {
        let ref mut _place @ [] = handle[0];
    }
    #[kernel]
    fn equality(out: &mut bool) {
        *out = Never::Equal == Never::Equal;
    }
    assert_refused(deref::kernel(), LINE, "cannot call the `Deref` of `Handle`");
    assert_refused(index_mut::kernel(), LINE + 4, "`IndexMut`");
    assert_refused(equality::kernel(), LINE + 8, "not the derived one");
}

#[test]
fn panics_carry_their_message_and_line() {
    const LINE: u32 = line!() + 4;
    #[kernel]
    fn fail(which: u32, n: i32) {
        match which {
            0 => assert!(n > 0 && [n][0] < 9),
            1 => assert_eq!(n + 1, 7, "for {{{}}}", "n"),
            2 => panic!("{n:>4} is not {wanted}", wanted = true),
            _ => unreachable!(),
        }
    }
    let messages = [
        "assertion failed: n > 0 && [n][0] < 9",
        "assertion `left == right` failed: for {n} (left: -2, right: 7)",
        "-3 is not true",
        "internal error: entered unreachable code",
    ];
    let device = Device::simulator("gfx90a".parse().unwrap());
    for (which, message) in (0..).zip(messages) {
        fail::launch(&device, Grid::new(1, 1), which, -3).unwrap();
        let error = device.synchronize().unwrap_err().to_string();
        assert!(error.contains(message) && error.contains(&format!("refusals.rs:{}:18", LINE + which)), "{error}");
    }
}
