//! What fails at `cargo build`, what fails in `compile`, and what panics.

use std::ops::{Deref, Index, IndexMut};

use wavesmith::prelude::*;

use crate::harness::assert_refused;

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
    assert_refused(deref::kernel(), LINE, "the `Deref` of `Handle`; add `#[device]`");
    assert_refused(index_mut::kernel(), LINE + 4, "`IndexMut`");
    assert_refused(equality::kernel(), LINE + 8, "not the derived one");
}

#[test]
fn nesting_past_the_limit_names_the_function() {
    #[device]
    trait Depth {
        fn count() -> u32;
    }
    #[device]
    impl Depth for () {
        fn count() -> u32 {
            0
        }
    }
    #[device]
    impl<T: Depth> Depth for Option<T> {
        #[rustfmt::skip]
        fn count() -> u32 { !!!!!!!!!!!!!!!!T::count() }
    }
    const LINE: u32 = line!() - 2;
    #[kernel]
    fn deep<T: Depth>(out: &mut u32) {
        *out = T::count();
    }
    type Four<T> = Option<Option<Option<Option<T>>>>;
    type Sixteen<T> = Four<Four<Four<Four<T>>>>;
    assert!(deep::kernel::<Sixteen<()>>().ir().is_ok());
    assert_refused(deep::kernel::<Sixteen<Sixteen<()>>>(), LINE, "nest more than 512 deep in `count`");
}

#[test]
fn a_static_that_can_change_is_refused() {
    static COUNTER: AtomicU32 = AtomicU32::new(0);
    const LINE: u32 = line!() + 3;
    #[kernel]
    fn count(out: &mut u32) {
        *out = COUNTER.load(Ordering::Relaxed);
    }
    assert_refused(count::kernel(), LINE, "cannot be a constant of device code; pass it as an argument");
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

#[test]
fn only_the_option_of_std_is_printed_as_one() {
    mod own {
        #[wavesmith::device]
        #[allow(dead_code, reason = "it is only to have the variants of std's")]
        pub enum Option<T> {
            None,
            Some(T),
        }

        impl<T> std::fmt::Debug for Option<T> {
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                out.write_str("secret")
            }
        }
    }
    const LINE: u32 = line!() + 3;
    #[kernel]
    fn namesake(value: u32) {
        println!("{:?}", own::Option::Some(value));
    }
    #[kernel]
    fn once(value: u32) {
        println!("{:?}", std::iter::once(value));
    }
    #[kernel]
    fn repeat(value: u32) {
        println!("{:?}", std::iter::repeat(value));
    }
    assert_refused(namesake::kernel(), LINE, "cannot print");
    assert_refused(once::kernel(), LINE + 4, "cannot print");
    assert_refused(repeat::kernel(), LINE + 8, "cannot print");
}
