//! Patterns.

use wavesmith::prelude::*;

use crate::harness::conform;

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
enum Shape {
    Dot,
    Circle(u8),
    Rectangle { width: u8, height: u8 },
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
enum Axis {
    X,
    Y,
}

const LIMIT: i32 = 31;
const SQUARE: Shape = Shape::Rectangle { width: 7, height: 7 };

#[device]
fn shape(a: u8, b: u8) -> Shape {
    match (a, b) {
        (0, _) => Shape::Dot,
        (radius, 0) => Shape::Circle(radius),
        (width, height) => Shape::Rectangle { height, width },
    }
}

#[device]
fn ends(values: &[u8]) -> u32 {
    match values {
        [] => 1,
        [only] => 10 + *only as u32,
        [0, rest @ ..] => 1000 + rest.len() as u32 + rest[0] as u32,
        &[first, .., last] => first as u32 * 256 + last as u32,
    }
}

conform! {
    fn literals_ranges_and_constants(a: i32, b: bool) -> i32 {
        match (a, b) {
            (0, _) | (LIMIT, true) => 1,
            (-7 | i32::MAX, false) => 2,
            (n @ 1..10, true) => n * 10,
            (..=-2, _) => 3,
            (LIMIT..=100, false) => 4,
            (101.., flag) => flag as i32,
            _ => 5,
        }
    }

    fn floats(a: f32, b: f64) -> u8 {
        match (a, b) {
            (0.0, _) => 1,
            (-1.5..=0.1, 3.0) => 2,
            (f32::INFINITY, _) => 3,
            _ => 4,
        }
    }

    fn many_arms(a: u8, b: u8) -> u8 {
        match a {
            0 => 9, 1 => 8, 2 => b, 3 => 6, 4 => 5, 5 => 4, 6 => 3, 7 if b > 7 => return 2, 8 => 1, 9 => 11, 10 => 12,
            11 => 13, 12 => 14, 13 => 15, 14 => 16, 15 => 17, 31 => 18, 32 => !b, _ => 0,
        }
    }

    fn variants(a: u8, b: u8) -> (u32, bool, bool) {
        let area = match shape(a, b) {
            Shape::Dot => 0,
            SQUARE => 5,
            Shape::Circle(side) | Shape::Rectangle { height: 1, width: side } => side as u32,
            Shape::Rectangle { width, .. } if width > 99 => 6,
            whole @ Shape::Rectangle { width, height } => width as u32 * height as u32 + matches!(whole, Shape::Dot) as u32,
        };
        let axis = if a < b { Axis::X } else { Axis::Y };
        (area, matches!(axis, Axis::X), axis != Axis::Y)
    }

    fn a_guard_tries_each_alternative(a: u8, b: u8) -> (u8, u8) {
        let mut tries = 0;
        let chosen = match (a, b) {
            (n, _) | (_, n) if { tries += 1; n > 9 } => n,
            _ => 0,
        };
        let (Ok(either) | Err(either)) = if a < b { Ok(a) } else { Err(b) };
        (chosen ^ either, tries)
    }

    #[allow(clippy::toplevel_ref_arg)]
    fn binding_modes(a: u8, b: u8) -> [u8; 5] {
        let mut figure = shape(a, b);
        if let Shape::Rectangle { width, height } = &mut figure {
            *width ^= *height;
        }
        let mut pairs = [(a, b), (b, a)];
        let (ref mut first, second) = pairs[a as usize & 1];
        *first = second / 2;
        let ref mut alias = pairs[1].1;
        *alias ^= 1;
        let &(x, y) = &pairs[0];
        let (p, q) = &&pairs[1];
        [match &figure { &Shape::Circle(n) => n, Shape::Rectangle { width, .. } => *width, Shape::Dot => 0 }, x, y, *p, *q]
    }

    fn arrays_and_slices(a: u8, b: u8) -> [u32; 6] {
        let four = [a, b, 3, a ^ b];
        let [first, middle @ .., last] = four;
        let (.., (_, inner)) = (1, 2.0, (a, b));
        [ends(&[]), ends(&[a]), ends(&four), ends(&middle), (first ^ last) as u32, inner as u32]
    }

    fn elements_after_a_gap_that_may_be_empty(a: u8, b: u8) -> [u8; 3] {
        let three = [a, b, 3];
        match &three[..usize::from(a % 4)] {
            &[.., before, last] => [before, last, 1],
            &[first, ..] => [first, 0, 2],
            [] => [0; 3],
        }
    }

    #[allow(non_snake_case)]
    fn capitals_can_be_variables(A: u8, B: u8) -> u8 {
        let (N, M) = (A / 2, B / 2);
        N + M
    }
}

conform! {
    fn a_variant_in_a_pattern_that_cannot_fail(a: u32, b: u32) -> u32 {
        let ((None, chosen) | (Some(chosen), _)) = ((a > 3).then_some(a), b);
        chosen
    }

    #[allow(unreachable_code, unused_variables, clippy::diverging_sub_expression)]
    fn a_value_that_is_never_reached(a: u32, b: u32) -> u32 {
        let (x, y): (u32, u32);
        match a {
            5 => (x, y) = unreachable!(),
            6 => return std::ops::Range { start: b, ..todo!() }.end,
            _ => {}
        }
        b
    }
}
