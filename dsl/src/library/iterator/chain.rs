//! `Chain`. It does not ask the nearer iterator again once that has ended, but goes on asking the farther one.

use std::iter::Chain;

use wavesmith_macros::mirror;

use super::properties::Properties;
use super::state::{Link, state};
use crate::library::types::Closure;

/// Asks the iterator, unless it has ended.
#[mirror]
fn ask<I, B, F: FnOnce(&mut I) -> Option<B>>(link: &mut Link<I>, question: F) -> Option<B> {
    if link.has_ended { None } else { question(&mut link.iterator) }
}

/// The same for the nearer iterator, which has ended if it has no answer.
#[mirror]
fn ask_nearer<I, B, F: FnOnce(&mut I) -> Option<B>>(link: &mut Link<I>, question: F) -> Option<B> {
    let answer = ask(link, question);
    link.has_ended = answer.is_none();
    answer
}

/// Takes those of `count` items that the nearer iterator has off the count. Gives whether it had them all.
#[mirror]
fn advance_nearer<I, F: FnOnce(&mut I, usize) -> usize>(link: &mut Link<I>, count: &mut usize, advance: F) -> bool {
    if !link.has_ended {
        *count = advance(&mut link.iterator, *count);
        link.has_ended = *count != 0;
    }
    !link.has_ended
}

#[mirror]
fn hint<I: Iterator>(link: &Link<I>) -> (usize, Option<usize>) {
    if link.has_ended { (0, Some(0)) } else { I::size_hint(&link.iterator) }
}

fn both(first: Properties, second: Properties) -> Properties {
    Properties {
        has_trusted_length: first.has_trusted_length && second.has_trusted_length,
        searches_by_steps: first.searches_by_steps && second.searches_by_steps,
        ..Properties::UNKNOWN
    }
}

/// The methods that go in one direction, in which the links are `$near` and `$far`.
macro_rules! directed {
    (
        $name:ident, $near:tt, $far:tt,
        [$next:ident $search:ident $advance:ident $nth:ident $find:ident $fold:ident] $($rest:tt)*
    ) => {
        #[mirror]
        impl<I: $name, J: $name<Item = I::Item>> $name for Chain<I, J> {
            fn $next(&mut self) -> Option<I::Item> {
                let links = state(self);
                if !links.$near.has_ended && let Some(item) = $name::$next(&mut links.$near.iterator) {
                    return Some(item);
                }
                links.$near.has_ended = true;
                if links.$far.has_ended { None } else { $name::$next(&mut links.$far.iterator) }
            }

            fn $search<B, F: FnMut(I::Item) -> Option<B>>(&mut self, f: F) -> Option<B> {
                let (links, f) = (state(self), &mut Closure(f));
                ask_nearer(&mut links.$near, move |near| $name::$search(near, move |item| (f.0)(item)))
                    .or_else(move || ask(&mut links.$far, move |far| $name::$search(far, move |item| (f.0)(item))))
            }

            fn $find<P: FnMut(&I::Item) -> bool>(&mut self, test: P) -> Option<I::Item> {
                let (links, test) = (state(self), &mut Closure(test));
                ask_nearer(&mut links.$near, move |near| $name::$find(near, move |item| (test.0)(item)))
                    .or_else(move || ask(&mut links.$far, move |far| $name::$find(far, move |item| (test.0)(item))))
            }

            fn $advance(&mut self, mut count: usize) -> usize {
                let links = state(self);
                let is_enough = advance_nearer(&mut links.$near, &mut count, |near, count| $name::$advance(near, count));
                if is_enough || links.$far.has_ended { count } else { $name::$advance(&mut links.$far.iterator, count) }
            }

            fn $nth(&mut self, mut index: usize) -> Option<I::Item> {
                let links = state(self);
                advance_nearer(&mut links.$near, &mut index, |near, count| $name::$advance(near, count));
                ask_nearer(&mut links.$near, |near| $name::$next(near))
                    .or_else(move || ask(&mut links.$far, move |far| $name::$nth(far, index)))
            }

            fn $fold<B, F: FnMut(B, I::Item) -> B>(self, mut total: B, f: F) -> B {
                let (links, f) = (state(&self), &mut Closure(f));
                if !links.$near.has_ended {
                    total = $name::$fold(links.$near.iterator, total, move |total, item| (f.0)(total, item));
                }
                if !links.$far.has_ended {
                    total = $name::$fold(links.$far.iterator, total, move |total, item| (f.0)(total, item));
                }
                total
            }

            $($rest)*
        }
    };
}

directed! {
    Iterator, 0, 1, [next device_search device_advance nth find fold]

    const DEVICE_PROPERTIES: fn() -> Properties = || both(Properties::of::<I>(), Properties::of::<J>());

    fn size_hint(&self) -> (usize, Option<usize>) {
        let (first, second) = (hint(&state(self).0), hint(&state(self).1));
        (first.0.saturating_add(second.0), first.1.zip(second.1).and_then(|(a, b)| a.checked_add(b)))
    }

    fn count(self) -> usize {
        let (first, second) = state(&self);
        let first = ask(first, |first| Some(I::count(*first))).unwrap_or(0);
        first + ask(second, |second| Some(J::count(*second))).unwrap_or(0)
    }

    fn last(self) -> Option<I::Item> {
        let (first, second) = state(&self);
        let first = ask(first, |first| I::last(*first));
        ask(second, |second| J::last(*second)).or(first)
    }
}

directed! { DoubleEndedIterator, 1, 0, [next_back device_search_back device_advance_back nth_back rfind rfold] }
