//! The iterator adaptors.

use std::iter::*;

use wavesmith_macros::mirror;

use super::DeviceStep;
use super::state::{Adapted, Stride, jump_or_owe, state};

#[mirror]
pub fn changed<A, B, F: FnOnce(A) -> DeviceStep<B>>(step: DeviceStep<A>, change: F) -> DeviceStep<B> {
    match step {
        DeviceStep::Item(item) => change(item),
        DeviceStep::Skip => DeviceStep::Skip,
        DeviceStep::End => DeviceStep::End,
    }
}

#[mirror]
pub fn found<T>(item: Option<T>, otherwise: DeviceStep<T>) -> DeviceStep<T> {
    if let Some(item) = item { DeviceStep::Item(item) } else { otherwise }
}

#[mirror]
impl<I: Iterator> Iterator for &mut I {
    fn device_is_done(&self) -> bool {
        I::device_is_done(*self)
    }
    fn device_step(&mut self) -> DeviceStep<I::Item> {
        I::device_step(*self)
    }
}

#[mirror]
impl<I: DoubleEndedIterator> DoubleEndedIterator for &mut I {
    fn device_step_back(&mut self) -> DeviceStep<I::Item> {
        I::device_step_back(*self)
    }
}

#[mirror]
impl<I: ExactSizeIterator> ExactSizeIterator for &mut I {
    fn len(&self) -> usize {
        I::len(*self)
    }
}

#[mirror]
impl<I: DoubleEndedIterator> Iterator for Rev<I> {
    const DEVICE_IS_PLAIN: bool = I::DEVICE_IS_PLAIN;

    fn device_is_done(&self) -> bool {
        I::device_is_done(state(self))
    }
    fn device_step(&mut self) -> DeviceStep<I::Item> {
        I::device_step_back(state(self))
    }
    fn device_jump(&mut self, count: usize) {
        I::device_jump_back(state(self), count)
    }
}

#[mirror]
impl<I: DoubleEndedIterator> DoubleEndedIterator for Rev<I> {
    fn device_step_back(&mut self) -> DeviceStep<I::Item> {
        I::device_step(state(self))
    }
    fn device_jump_back(&mut self, count: usize) {
        I::device_jump(state(self), count)
    }
}

#[mirror]
impl<I: DoubleEndedIterator + ExactSizeIterator> ExactSizeIterator for Rev<I> {
    fn len(&self) -> usize {
        I::len(state(self))
    }
}

macro_rules! copies {
    ($($type:ident)*) => {$(
        #[mirror]
        impl<'a, T: Copy + 'a, I: Iterator<Item = &'a T>> Iterator for $type<I> {
            const DEVICE_IS_PLAIN: bool = I::DEVICE_IS_PLAIN;
            const DEVICE_IS_COUNTED: bool = I::DEVICE_IS_COUNTED;
            const DEVICE_IS_INDEXED: bool = I::DEVICE_IS_INDEXED;

            fn device_count(&mut self, limit: usize) -> usize { I::device_count(state(self), limit) }

            fn device_is_done(&self) -> bool { I::device_is_done(state(self)) }
            fn device_step(&mut self) -> DeviceStep<T> { changed(I::device_step(state(self)), |item| DeviceStep::Item(*item)) }
            fn device_jump(&mut self, count: usize) { I::device_jump(state(self), count) }
        }

        #[mirror]
        impl<'a, T: Copy + 'a, I: DoubleEndedIterator<Item = &'a T>> DoubleEndedIterator for $type<I> {
            fn device_step_back(&mut self) -> DeviceStep<T> { changed(I::device_step_back(state(self)), |item| DeviceStep::Item(*item)) }
            fn device_jump_back(&mut self, count: usize) { I::device_jump_back(state(self), count) }
        }

        #[mirror]
        impl<'a, T: Copy + 'a, I: ExactSizeIterator<Item = &'a T>> ExactSizeIterator for $type<I> {
            fn len(&self) -> usize { I::len(state(self)) }
        }
    )*};
}
copies!(Copied Cloned);

/// Adaptors that hand each item to a closure, from either end.
macro_rules! transformers {
    ($([$($generics:tt)*] $type:ty, $is_indexed:literal, |$f:ident, $item:ident| -> $output:ty $body:block)*) => {$(
        #[mirror]
        impl<I: Iterator, $($generics)*> Iterator for $type {
            const DEVICE_IS_INDEXED: bool = $is_indexed && I::DEVICE_IS_INDEXED;

            fn device_is_done(&self) -> bool { I::device_is_done(&state(self).inner) }

            fn device_step(&mut self) -> DeviceStep<$output> {
                let Adapted { inner, state: $f } = state(self);
                changed(I::device_step(inner), |$item| $body)
            }
        }

        #[mirror]
        impl<I: DoubleEndedIterator, $($generics)*> DoubleEndedIterator for $type {
            fn device_step_back(&mut self) -> DeviceStep<$output> {
                let Adapted { inner, state: $f } = state(self);
                changed(I::device_step_back(inner), |$item| $body)
            }
        }
    )*};
}

transformers! {
    [B, F: FnMut(I::Item) -> B] Map<I, F>, true, |f, item| -> B { DeviceStep::Item((f.0)(item)) }
    [B, F: FnMut(I::Item) -> Option<B>] FilterMap<I, F>, false, |f, item| -> B { found((f.0)(item), DeviceStep::Skip) }
    [F: FnMut(&I::Item)] Inspect<I, F>, false, |f, item| -> I::Item { (f.0)(&item); DeviceStep::Item(item) }
    [F: FnMut(&I::Item) -> bool] Filter<I, F>, false, |test, item| -> I::Item {
        if (test.0)(&item) { DeviceStep::Item(item) } else { DeviceStep::Skip }
    }
}

#[mirror]
impl<I: ExactSizeIterator, B, F: FnMut(I::Item) -> B> ExactSizeIterator for Map<I, F> {
    fn len(&self) -> usize {
        I::len(&state(self).inner)
    }
}

#[mirror]
impl<I: ExactSizeIterator, F: FnMut(&I::Item)> ExactSizeIterator for Inspect<I, F> {
    fn len(&self) -> usize {
        I::len(&state(self).inner)
    }
}

#[mirror]
impl<I: Iterator, F: FnMut(&I::Item) -> bool> Iterator for TakeWhile<I, F> {
    fn device_is_done(&self) -> bool {
        state(self).state.1 || I::device_is_done(&state(self).inner)
    }

    fn device_step(&mut self) -> DeviceStep<I::Item> {
        let Adapted { inner, state: (test, failed) } = state(self);
        changed(I::device_step(inner), |item| {
            *failed = !(test.0)(&item);
            if *failed { DeviceStep::End } else { DeviceStep::Item(item) }
        })
    }
}

#[mirror]
impl<I: Iterator> Iterator for Enumerate<I> {
    const DEVICE_IS_PLAIN: bool = I::DEVICE_IS_PLAIN;
    const DEVICE_IS_INDEXED: bool = I::DEVICE_IS_INDEXED;
    const DEVICE_IS_COUNTED: bool = I::DEVICE_IS_COUNTED;

    fn device_count(&mut self, limit: usize) -> usize {
        I::device_count(&mut state(self).inner, limit)
    }

    fn device_is_done(&self) -> bool {
        I::device_is_done(&state(self).inner)
    }

    fn device_step(&mut self) -> DeviceStep<(usize, I::Item)> {
        let Adapted { inner, state: index } = state(self);
        changed(I::device_step(inner), |item| DeviceStep::Item((std::mem::replace(index, *index + 1), item)))
    }

    fn device_jump(&mut self, count: usize) {
        I::device_jump(&mut state(self).inner, count);
        state(self).state += count;
    }
}

#[mirror]
impl<I: DoubleEndedIterator + ExactSizeIterator> DoubleEndedIterator for Enumerate<I> {
    fn device_step_back(&mut self) -> DeviceStep<(usize, I::Item)> {
        let Adapted { inner, state: index } = state(self);
        changed(I::device_step_back(inner), |item| DeviceStep::Item((*index + I::len(inner), item)))
    }

    fn device_jump_back(&mut self, count: usize) {
        I::device_jump_back(&mut state(self).inner, count)
    }
}

#[mirror]
impl<I: ExactSizeIterator> ExactSizeIterator for Enumerate<I> {
    fn len(&self) -> usize {
        I::len(&state(self).inner)
    }
}

#[mirror]
impl<I: Iterator> Iterator for Take<I> {
    const DEVICE_IS_PLAIN: bool = I::DEVICE_IS_PLAIN;
    const DEVICE_IS_COUNTED: bool = I::DEVICE_IS_COUNTED;

    fn device_count(&mut self, limit: usize) -> usize {
        I::device_count(&mut state(self).inner, limit)
    }

    fn device_is_done(&self) -> bool {
        !I::DEVICE_IS_COUNTED && state(self).state == 0 || I::device_is_done(&state(self).inner)
    }

    fn device_step(&mut self) -> DeviceStep<I::Item> {
        let Adapted { inner, state: left } = state(self);
        let step = I::device_step(inner);
        if !matches!(step, DeviceStep::Skip) {
            *left -= 1;
        }
        step
    }

    fn device_jump(&mut self, count: usize) {
        let Adapted { inner, state: left } = state(self);
        I::device_jump(inner, count.min(*left));
        *left -= count.min(*left);
    }
}

#[mirror]
impl<I: DoubleEndedIterator + ExactSizeIterator> DoubleEndedIterator for Take<I> {
    fn device_step_back(&mut self) -> DeviceStep<I::Item> {
        let Adapted { inner, state: left } = state(self);
        I::device_jump_back(inner, I::len(inner).saturating_sub(*left));
        changed(I::device_step_back(inner), |item| {
            *left -= 1;
            DeviceStep::Item(item)
        })
    }
}

#[mirror]
impl<I: ExactSizeIterator> ExactSizeIterator for Take<I> {
    fn len(&self) -> usize {
        I::len(&state(self).inner).min(state(self).state)
    }
}

#[mirror]
fn stride<I: Iterator>(
    Adapted { inner, state: stride }: &mut Adapted<I, Stride>,
    has_gap: bool,
) -> DeviceStep<I::Item> {
    changed(I::device_step(inner), |item| {
        if stride.owed != 0 {
            stride.owed -= 1;
            return DeviceStep::Skip;
        }
        if has_gap {
            stride.owed = jump_or_owe(inner, stride.gap);
        }
        DeviceStep::Item(item)
    })
}

#[mirror]
fn stride_back<I: DoubleEndedIterator + ExactSizeIterator>(
    Adapted { inner, state: stride }: &mut Adapted<I, Stride>,
) -> DeviceStep<I::Item> {
    if I::len(inner) <= stride.owed {
        return DeviceStep::End;
    }
    I::device_jump_back(inner, (I::len(inner) - stride.owed - 1) % (stride.gap + 1));
    I::device_step_back(inner)
}

macro_rules! strides {
    ($($type:ident $has_gap:literal)*) => {$(
        #[mirror]
        impl<I: Iterator> Iterator for $type<I> {
            const DEVICE_IS_PLAIN: bool = I::DEVICE_IS_PLAIN;
            const DEVICE_IS_COUNTED: bool = I::DEVICE_IS_COUNTED && !$has_gap;

            fn device_count(&mut self, limit: usize) -> usize { if $has_gap { limit } else { I::device_count(&mut state(self).inner, limit) } }

            fn device_is_done(&self) -> bool { I::device_is_done(&state(self).inner) }
            fn device_step(&mut self) -> DeviceStep<I::Item> { stride(state(self), $has_gap) }

            fn device_jump(&mut self, count: usize) {
                let Adapted { inner, state: stride } = state(self);
                if count != 0 {
                    let dropped = (count - 1).saturating_mul(stride.gap + 1).saturating_add(stride.owed).saturating_add(1);
                    I::device_jump(inner, dropped);
                    stride.owed = jump_or_owe(inner, stride.gap);
                }
            }
        }

        #[mirror]
        impl<I: DoubleEndedIterator + ExactSizeIterator> DoubleEndedIterator for $type<I> {
            fn device_step_back(&mut self) -> DeviceStep<I::Item> { stride_back(state(self)) }
        }

        #[mirror]
        impl<I: ExactSizeIterator> ExactSizeIterator for $type<I> {
            fn len(&self) -> usize {
                let Adapted { inner, state: stride } = state(self);
                I::len(inner).saturating_sub(stride.owed).div_ceil(stride.gap + 1)
            }
        }
    )*};
}
strides!(Skip false StepBy true);

#[mirror]
impl<I: Iterator, J: Iterator> Iterator for Zip<I, J> {
    const DEVICE_IS_PLAIN: bool = I::DEVICE_IS_PLAIN && J::DEVICE_IS_PLAIN;
    const DEVICE_IS_COUNTED: bool = I::DEVICE_IS_COUNTED && J::DEVICE_IS_COUNTED;
    const DEVICE_IS_INDEXED: bool = I::DEVICE_IS_INDEXED && J::DEVICE_IS_INDEXED;

    fn device_count(&mut self, limit: usize) -> usize {
        if Self::DEVICE_IS_COUNTED { I::device_count(&mut state(self).inner, limit) } else { limit }
    }

    // Unless both are plain or indexed, the first is advanced before the second is found to have ended, as in std.
    fn device_is_done(&self) -> bool {
        let asks_second = (Self::DEVICE_IS_PLAIN || Self::DEVICE_IS_INDEXED) && !Self::DEVICE_IS_COUNTED;
        I::device_is_done(&state(self).inner) | (asks_second && J::device_is_done(&state(self).state))
    }

    fn device_step(&mut self) -> DeviceStep<(I::Item, J::Item)> {
        let Adapted { inner, state: other } = state(self);
        changed(I::device_step(inner), |first| {
            let second =
                if Self::DEVICE_IS_PLAIN { J::device_step(other) } else { found(J::next(other), DeviceStep::End) };
            changed(second, |second| DeviceStep::Item((first, second)))
        })
    }
}

#[mirror]
impl<I: DoubleEndedIterator + ExactSizeIterator, J: DoubleEndedIterator + ExactSizeIterator> DoubleEndedIterator
    for Zip<I, J>
{
    fn device_step_back(&mut self) -> DeviceStep<(I::Item, J::Item)> {
        let (Adapted { inner, state: other }, length) = (state(self), ExactSizeIterator::len(self));
        I::device_jump_back(inner, I::len(inner) - length);
        J::device_jump_back(other, J::len(other) - length);
        if !Self::DEVICE_IS_PLAIN && length == 0 {
            return DeviceStep::End;
        }
        changed(I::device_step_back(inner), |first| {
            changed(J::device_step_back(other), |second| DeviceStep::Item((first, second)))
        })
    }
}

#[mirror]
impl<I: ExactSizeIterator, J: ExactSizeIterator> ExactSizeIterator for Zip<I, J> {
    fn len(&self) -> usize {
        I::len(&state(self).inner).min(J::len(&state(self).state))
    }
}

#[mirror]
impl<I: Iterator, J: Iterator<Item = I::Item>> Iterator for Chain<I, J> {
    fn next(&mut self) -> Option<I::Item> {
        let Adapted { inner, state: (other, first_has_ended, second_has_ended) } = state(self);
        if !*first_has_ended && let Some(item) = I::next(inner) {
            return Some(item);
        }
        *first_has_ended = true;
        if *second_has_ended { None } else { J::next(other) }
    }
}

#[mirror]
impl<I: DoubleEndedIterator, J: DoubleEndedIterator<Item = I::Item>> DoubleEndedIterator for Chain<I, J> {
    fn next_back(&mut self) -> Option<I::Item> {
        let Adapted { inner, state: (other, first_has_ended, second_has_ended) } = state(self);
        if !*second_has_ended && let Some(item) = J::next_back(other) {
            return Some(item);
        }
        *second_has_ended = true;
        if *first_has_ended { None } else { I::next_back(inner) }
    }
}
