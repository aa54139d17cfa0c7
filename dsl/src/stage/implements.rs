//! Whether a type parameter's type implements a trait.
//!
//! Stable Rust cannot ask that, but `fuse` can: it goes on calling `next` after the end only of a `FusedIterator`. std
//! does not promise to, so [`check_answers`] tries it.

use std::iter::FusedIterator;
use std::marker::PhantomData;

use super::twin::Primitive;
use crate::library::mirrors::DerefMirror;
use crate::library::own::ClonesByCopy;

macro_rules! implements {
    ($($function:ident $bound:ident;)*) => {$(
        pub fn $function<T>() -> bool {
            /// Ends at once, and then gives items.
            struct Resuming<T>(bool, PhantomData<T>);

            impl<T> Iterator for Resuming<T> {
                type Item = ();

                fn next(&mut self) -> Option<()> {
                    std::mem::replace(&mut self.0, true).then_some(())
                }
            }

            impl<T: $bound> FusedIterator for Resuming<T> {}

            let mut fused = Resuming::<T>(false, PhantomData).fuse();
            fused.next();
            fused.next().is_some()
        }
    )*};
}

implements! {
    implements_copy Copy;
    implements_fused FusedIterator;
    implements_primitive Primitive;
    implements_device_deref DerefMirror;
    implements_clones_by_copy ClonesByCopy;
}

/// Whether this std's `fuse` gives the answers that the functions above expect.
pub(crate) fn check_answers() -> bool {
    implements_copy::<u8>() && !implements_copy::<String>()
}
