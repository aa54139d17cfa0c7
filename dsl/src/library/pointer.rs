//! Raw pointers.

use wavesmith_macros::mirror;

use super::intrinsics::{distance, offset};

macro_rules! pointers {
    ($(*$kind:tt)*) => {$(
        #[mirror]
        impl<T> *$kind T {
            fn is_null(self) -> bool { intrinsic!(Intrinsic::IsNull) }
            fn cast<U>(self) -> *$kind U { intrinsic!(Builtin::Cast) }
            fn addr(self) -> usize { intrinsic!(Builtin::Cast) }
            fn add(self, count: usize) -> Self { intrinsic!(Intrinsic::Offset) }
            fn offset(self, count: isize) -> Self { intrinsic!(Intrinsic::Offset) }
            fn sub(self, count: usize) -> Self { offset(self, 0 - count) }
            fn wrapping_add(self, count: usize) -> Self { intrinsic!(Intrinsic::Offset) }
            fn wrapping_offset(self, count: isize) -> Self { intrinsic!(Intrinsic::Offset) }
            fn wrapping_sub(self, count: usize) -> Self { self.sub(count) }
            fn byte_add(self, count: usize) -> Self { self.cast::<u8>().add(count).cast() }
            fn offset_from(self, origin: *const T) -> isize { distance(self, origin) / size_of::<T>() as isize }
            fn as_ref<'a>(self) -> Option<&'a T> { if self.is_null() { None } else { Some(&*self) } }
            fn read(self) -> T { *self }
            fn read_volatile(self) -> T { intrinsic!(Intrinsic::VolatileLoad) }
        }
    )*};
}
pointers!(*const *mut);

#[mirror]
impl<T> *const T {
    fn cast_mut(self) -> *mut T {
        intrinsic!(Builtin::Cast)
    }
}

#[mirror]
impl<T> *mut T {
    fn cast_const(self) -> *const T {
        intrinsic!(Builtin::Cast)
    }
    fn as_mut<'a>(self) -> Option<&'a mut T> {
        if self.is_null() { None } else { Some(&mut *self) }
    }
    fn write(self, value: T) {
        *self = value
    }
    fn write_volatile(self, value: T) {
        intrinsic!(Intrinsic::VolatileStore)
    }
}
