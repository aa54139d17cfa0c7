//! The types that can cross between host and device, and the crossing itself.

use std::any::type_name;
use std::borrow::Cow;
use std::mem::offset_of;

use half::{bf16, f16};
use num_complex::Complex;

use crate::layout::{Field, Layout};
use crate::{Error, ErrorKind};

/// A type that can be a kernel argument or a buffer element. Use `#[derive(DeviceCopy)]`.
///
/// # Safety
/// A type that implements this by hand has no padding and no references, and every bit pattern is one of its values.
/// The derive has none of these conditions but the one on references.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be copied to a device",
    note = "add `#[derive(Clone, Copy, DeviceCopy)]` to a struct, enum or union that holds no references"
)]
pub unsafe trait DeviceCopy: Copy + 'static {
    #[doc(hidden)]
    const LAYOUT: Layout = Layout::Plain;
}

macro_rules! plain {
    ($($type:ty),*) => {$(
        // SAFETY: a number has no padding and no invalid bit pattern.
        unsafe impl DeviceCopy for $type {}
    )*};
}
plain!((), u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f16, bf16, f32, f64);

// SAFETY: any address is a valid raw pointer.
unsafe impl<T: 'static> DeviceCopy for *const T {}
// SAFETY: as above.
unsafe impl<T: 'static> DeviceCopy for *mut T {}

// SAFETY: the layout has downloads check the byte.
unsafe impl DeviceCopy for bool {
    const LAYOUT: Layout = Layout::Bool;
}

// SAFETY: the layout keeps it out of device memory.
unsafe impl<T: DeviceCopy> DeviceCopy for Option<T> {
    const LAYOUT: Layout = Layout::Unspecified("`Option` has no fixed layout; use an enum with `#[repr(u32)]`");
}

// SAFETY: an array is its elements, back to back.
unsafe impl<T: DeviceCopy, const N: usize> DeviceCopy for [T; N] {
    const LAYOUT: Layout = Layout::Array(&Field::of::<T>(0));
}

// SAFETY: the layout lists both fields.
unsafe impl<T: DeviceCopy> DeviceCopy for Complex<T> {
    const LAYOUT: Layout =
        Layout::Struct(&[Field::of::<T>(offset_of!(Self, re)), Field::of::<T>(offset_of!(Self, im))]);
}

macro_rules! tuples {
    ($(($($index:tt $type:ident)*))*) => {$(
        // SAFETY: the layout lists every field, where rustc put it.
        unsafe impl<$($type: DeviceCopy),*> DeviceCopy for ($($type,)*) {
            const LAYOUT: Layout = Layout::Struct(&[$(Field::of::<$type>(offset_of!(Self, $index))),*]);
        }
    )*};
}
tuples! {
    (0 A)
    (0 A 1 B)
    (0 A 1 B 2 C)
    (0 A 1 B 2 C 3 D)
    (0 A 1 B 2 C 3 D 4 E)
    (0 A 1 B 2 C 3 D 4 E 5 F)
    (0 A 1 B 2 C 3 D 4 E 5 F 6 G)
    (0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H)
    (0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I)
    (0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I 9 J)
    (0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I 9 J 10 K)
    (0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I 9 J 10 K 11 L)
}

/// Fails if `T` cannot be in device memory.
pub(crate) fn require_layout<T: DeviceCopy>() -> Result<(), Error> {
    let Some(reason) = Field::of::<T>(0).refusal() else { return Ok(()) };
    Err(Error::new(ErrorKind::InvalidArgument, format!("`{}` cannot be in device memory: {reason}", type_name::<T>())))
}

/// The bytes of `values`, with zeros for padding.
#[doc(hidden)]
pub fn to_bytes<T: DeviceCopy>(values: &[T]) -> Result<Cow<'_, [u8]>, Error> {
    let layout = Field::of::<T>(0);
    if layout.is_plain() {
        // SAFETY: a plain type has no uninitialised byte.
        return Ok(Cow::Borrowed(unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }));
    }
    require_layout::<T>()?;
    let mut bytes = vec![0; size_of_val(values)];
    for (value, out) in values.iter().zip(bytes.chunks_exact_mut(size_of::<T>().max(1))) {
        // SAFETY: `value` is a valid `T`.
        unsafe { layout.copy(std::ptr::from_ref(value).cast(), out) };
    }
    Ok(Cow::Owned(bytes))
}

/// Fills `out` with the bytes that `read` supplies. If one of the values is invalid, `out` is left as it was.
pub(crate) fn from_bytes<T: DeviceCopy>(
    out: &mut [T],
    read: impl FnOnce(&mut [u8]) -> Result<(), Error>,
) -> Result<(), Error> {
    if Field::of::<T>(0).is_plain() {
        // SAFETY: a plain type has no uninitialised byte, and any bytes are one of its values.
        return read(unsafe { std::slice::from_raw_parts_mut(out.as_mut_ptr().cast(), size_of_val(out)) });
    }
    out.copy_from_slice(&vec_from_bytes(out.len(), read)?);
    Ok(())
}

/// The `len` values whose bytes `read` supplies.
pub(crate) fn vec_from_bytes<T: DeviceCopy>(
    len: usize,
    read: impl FnOnce(&mut [u8]) -> Result<(), Error>,
) -> Result<Vec<T>, Error> {
    let mut values = Vec::<T>::new();
    values.try_reserve_exact(len).map_err(|error| Error::new(ErrorKind::OutOfMemory, format!("download: {error}")))?;
    // SAFETY: the capacity is `len` elements, zeroed before they are seen as bytes.
    let bytes = unsafe {
        values.as_mut_ptr().write_bytes(0, len);
        std::slice::from_raw_parts_mut(values.as_mut_ptr().cast::<u8>(), len * size_of::<T>())
    };
    read(bytes)?;
    let layout = Field::of::<T>(0);
    if !layout.is_plain() {
        for index in 0..len {
            layout.check(&bytes[index * size_of::<T>()..]).map_err(|fault| {
                let message = format!("element {index} is not a valid `{}`: {fault}", type_name::<T>());
                Error::new(ErrorKind::InvalidValue, message)
            })?;
        }
    }
    // SAFETY: every element is initialised, and plain or checked.
    unsafe { values.set_len(len) };
    Ok(values)
}
