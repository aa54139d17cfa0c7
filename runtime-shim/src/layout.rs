//! Where a type's bytes mean something, so that uploads skip padding and downloads refuse invalid values.

use crate::DeviceCopy;

/// What the bytes of a [`DeviceCopy`] type hold. The derive writes these.
#[derive(Clone, Copy, Debug)]
pub enum Layout {
    /// No padding, and every bit pattern is a value.
    Plain,
    /// One byte, 0 or 1.
    Bool,
    /// A struct or tuple. Bytes outside the fields are padding.
    Struct(&'static [Field]),
    /// Elements back to back, filling the type. The field is the first of them.
    Array(&'static Field),
    /// An enum with a `repr`, whose tag is the first `tag_size` bytes.
    Enum { tag_size: usize, variants: &'static [Variant] },
    /// Every bit pattern is a value, and bytes outside all the fields are padding.
    Union(&'static [Field]),
    /// rustc does not say where this type's parts are. The text names it and the way out.
    Unspecified(&'static str),
}

/// A part of a type.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    offset: usize,
    size: usize,
    layout: &'static Layout,
}

/// One variant of an enum. Offsets count from the start of the enum.
#[derive(Clone, Copy, Debug)]
pub struct Variant {
    /// The discriminant, of which the low `tag_size` bytes count.
    pub tag: i128,
    pub fields: &'static [Field],
}

impl Field {
    /// A `T` at `offset`.
    pub const fn of<T: DeviceCopy>(offset: usize) -> Field {
        Field { offset, size: size_of::<T>(), layout: &T::LAYOUT }
    }

    fn elements(self, size: usize) -> impl Iterator<Item = Field> {
        (0..size).step_by(self.size.max(1)).map(move |offset| Field { offset, ..self })
    }

    /// Whether the bytes can be copied as they are, in both directions.
    pub(crate) fn is_plain(&self) -> bool {
        match self.layout {
            Layout::Plain => true,
            Layout::Array(element) => element.is_plain(),
            Layout::Struct(fields) => {
                fields.iter().all(Field::is_plain) && fields.iter().map(|field| field.size).sum::<usize>() == self.size
            }
            Layout::Bool | Layout::Enum { .. } | Layout::Union(_) | Layout::Unspecified(_) => false,
        }
    }

    /// Why this cannot be in device memory, if it cannot.
    pub(crate) fn refusal(&self) -> Option<&'static str> {
        match self.layout {
            Layout::Plain | Layout::Bool => None,
            Layout::Array(element) => element.refusal(),
            Layout::Struct(fields) | Layout::Union(fields) => fields.iter().find_map(Field::refusal),
            Layout::Enum { variants, .. } => {
                variants.iter().flat_map(|variant| variant.fields).find_map(Field::refusal)
            }
            Layout::Unspecified(reason) => Some(reason),
        }
    }

    /// Says what is wrong if this field of `parent` is no value of its type.
    pub(crate) fn check(&self, parent: &[u8]) -> Result<(), String> {
        let bytes = &parent[self.offset..][..self.size];
        match self.layout {
            Layout::Plain | Layout::Union(_) => Ok(()),
            Layout::Bool if bytes[0] <= 1 => Ok(()),
            Layout::Bool => Err(format!("{} is not a `bool`", bytes[0])),
            Layout::Struct(fields) => fields.iter().try_for_each(|field| field.check(bytes)),
            Layout::Array(element) => element.elements(self.size).try_for_each(|element| element.check(bytes)),
            Layout::Enum { tag_size, variants } => match find_variant(variants, &bytes[..*tag_size]) {
                Some(variant) => variant.fields.iter().try_for_each(|field| field.check(bytes)),
                None => {
                    let tag = bytes[..*tag_size].iter().rfold(0u128, |tag, &byte| tag << 8 | u128::from(byte));
                    Err(format!("no variant has the tag {tag:#x}"))
                }
            },
            Layout::Unspecified(reason) => Err((*reason).into()),
        }
    }

    /// Copies this field from `parent` to the same place in `out`, leaving out its padding.
    ///
    /// # Safety
    /// `parent` points to a valid value that has this field, or to initialised bytes as long as one.
    pub(crate) unsafe fn copy(&self, parent: *const u8, out: &mut [u8]) {
        let (source, out) = (parent.wrapping_add(self.offset), &mut out[self.offset..][..self.size]);
        // SAFETY: the layout is the value's own, so its scalars and its tag are initialised and its fields valid.
        // `freeze` initialises all of a union.
        unsafe {
            match self.layout {
                Layout::Plain | Layout::Bool => source.copy_to_nonoverlapping(out.as_mut_ptr(), self.size),
                Layout::Struct(fields) => fields.iter().for_each(|field| field.copy(source, out)),
                Layout::Array(element) => element.elements(self.size).for_each(|element| element.copy(source, out)),
                Layout::Enum { tag_size, variants } => {
                    source.copy_to_nonoverlapping(out.as_mut_ptr(), *tag_size);
                    let fields = find_variant(variants, &out[..*tag_size]).map_or(&[][..], |variant| variant.fields);
                    fields.iter().for_each(|field| field.copy(source, out));
                }
                Layout::Union(fields) => {
                    let frozen = freeze(source, self.size);
                    fields.iter().for_each(|field| field.copy(frozen.as_ptr(), out));
                }
                Layout::Unspecified(_) => {}
            }
        }
    }
}

fn find_variant(variants: &'static [Variant], tag: &[u8]) -> Option<&'static Variant> {
    variants.iter().find(|variant| variant.tag.to_le_bytes().starts_with(tag))
}

/// Copies bytes of which some may be uninitialised, giving those arbitrary but fixed values. Nothing records which
/// field of a union was written, so there is no way to skip them.
///
/// # Safety
/// `source` is readable for `size` bytes.
unsafe fn freeze(source: *const u8, size: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(size);
    // SAFETY: the copy is untyped and fits. The compiler must assume that the assembly wrote every byte.
    unsafe {
        source.copy_to_nonoverlapping(bytes.as_mut_ptr(), size);
        std::arch::asm!("/* {0} */", in(reg) bytes.as_mut_ptr(), options(nostack, preserves_flags));
        bytes.set_len(size);
    }
    bytes
}
