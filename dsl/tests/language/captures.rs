//! A closure captures places, as rustc's does, and not whole variables.

use wavesmith::prelude::*;

use crate::harness::conform;

#[device]
struct Token(u32);

#[device]
struct Cursor<'a> {
    rest: &'a [u32],
    taken: u32,
}

#[device]
fn spend(token: Token) -> u32 {
    token.0
}

#[device]
fn first_two(values: &[u32]) -> impl Iterator<Item = u32> {
    (0..2).map(|index| values[index])
}

#[device]
fn later<T>(value: T) -> impl FnOnce() -> T {
    || value
}

#[device]
fn digest(items: impl Iterator<Item = u32>) -> u32 {
    items.fold(0u32, |sum, item| sum.wrapping_mul(31).wrapping_add(item))
}

#[device]
fn twice(read: impl Fn(usize) -> u32 + Copy) -> u32 {
    let again = read;
    read(0) ^ again(1)
}

conform! {
    fn a_closure_that_only_borrows_is_copy(a: u32, b: u32) -> u32 {
        let values: &mut [u32] = &mut [a, b];
        twice(|index| values[index])
    }

    fn what_a_reference_points_to_outlives_the_reference(a: u32, b: u32) -> [u32; 4] {
        let (pairs, values) = ([(a, 1), (b, 2)], [a, b, 5, 6]);
        [
            digest(pairs.iter().flat_map(|pair| (0..pair.1).map(|step| pair.0 ^ step))),
            digest(values.chunks(2).flat_map(|row| (0..2).map(|index| row[index]))),
            digest(values.chunks(2).flat_map(first_two)),
            later(a)(),
        ]
    }

    fn a_variable_may_change_while_the_closure_lives(a: u32, b: u32) -> [u32; 6] {
        let values = [a, b];
        let mut slice = &values[..];
        let first = || slice[0];
        slice = &slice[1..];

        let (mut u, mut v) = (a, b);
        let mut place = &mut u;
        let mut flip = || *place ^= 100;
        place = &mut v;
        flip();
        *place ^= 7;

        let mut token = Token(a);
        let redeem = || spend(token);
        token = Token(b);
        [first(), slice[0], u, v, redeem(), token.0]
    }

    fn fields_are_captured_apart(a: u32, b: u32) -> [u32; 4] {
        let values = [a, b];
        let mut cursor = Cursor { rest: &values, taken: 0 };
        let mut take = || {
            cursor.taken += 1;
            (0..1).map(|index| cursor.rest[index] ^ cursor.taken).sum::<u32>()
        };
        cursor.rest = &values[1..];
        [take(), take(), cursor.taken, cursor.rest[0]]
    }

    fn what_the_body_changes_is_read_as_changed(a: u32, b: u32) -> ([u32; 2], u32, u32) {
        let (mut row, mut best) = ([a, b], Some(a));
        let mut turn = |index: usize| {
            row[index] ^= 5;
            if let Some(best) = &mut best {
                *best ^= row[0];
            }
            (row, best)
        };
        let (earlier, later) = (turn(a as usize & 1), turn(0));
        (later.0, earlier.1.unwrap(), best.unwrap())
    }
}

#[device]
fn peek(token: &Token) -> u32 {
    token.0 / 2
}

#[device]
fn deferred(mut token: Token) -> impl FnOnce() -> u32 {
    || {
        token.0 ^= 1;
        spend(token)
    }
}

#[device]
fn once_and_again(next: impl FnOnce() -> u32 + Copy) -> [u32; 2] {
    [next(), next()]
}

conform! {
    fn what_is_borrowed_and_consumed_is_held_by_value(a: u32, b: u32) -> [u32; 3] {
        let mut token = Token(a);
        let both = || peek(&token) ^ spend(token);
        token = Token(b);
        [both(), token.0, deferred(Token(a))()]
    }

    fn a_reference_behind_a_mutable_one_is_copied(a: u32, b: u32) -> [u32; 2] {
        let mut shared = &a;
        let outer = &mut shared;
        let read = || **outer;
        *outer = &b;
        [read(), **outer]
    }

    fn an_inner_closure_captures_only_its_own_field(a: u32, b: u32) -> [u32; 2] {
        let mut pair = (&a, 0);
        let mut outer = || {
            let mut inner = || pair.1 += 1;
            inner();
            *pair.0
        };
        pair.0 = &b;
        [outer(), pair.1 ^ *pair.0]
    }

    fn each_call_of_a_copied_closure_starts_afresh(a: u32, _b: bool) -> [u32; 2] {
        let mut count = a;
        once_and_again(move || {
            count = count.wrapping_add(1);
            count
        })
    }
}
