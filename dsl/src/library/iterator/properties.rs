//! What is known of an iterator's type. std chooses among its algorithms by private marker traits, and the choice
//! shows in which items are pulled and which closures run, so the device must make the same one.

use wavesmith_macros::mirror;

use super::IteratorMirror;
use crate::stage::implements::implements_fused;
use crate::stage::types::DeviceType;

#[derive(Clone, Copy)]
pub struct Properties {
    /// Every step until it is done gives an item, and nothing else can see it advance. So it may be advanced early,
    /// by `device_jump`, which takes constant time.
    pub is_plain: bool,
    /// It is plain and defines `device_count`. `zip` and `take` then settle the length once, and a loop has one test.
    pub is_counted: bool,
    /// It is plain, and wraps round where another would end.
    pub is_endless: bool,
    /// std's `TrustedRandomAccess`: `zip`, and a fold of `take`, fetch its items by position with `device_at`.
    pub is_indexed: bool,
    /// std's `TrustedRandomAccessNoCoerce`: only a fold of `zip` need do so.
    pub is_indexed_in_fold: bool,
    /// std's `TrustedLen`: a fold of `zip` takes as many items as `size_hint` says, and asks for no more.
    pub has_trusted_length: bool,
    /// std's `OneShot`: `flatten` knows that it has one item at most.
    pub is_one_shot: bool,
    /// `find` and `device_search` do just what a loop over `next` does, at either end.
    pub searches_by_steps: bool,
    /// `nth` can change its public fields even when it is done.
    pub changes_when_done: bool,
}

impl Properties {
    /// Those of a user's iterator.
    pub const UNKNOWN: Properties = Properties {
        is_plain: false,
        is_counted: false,
        is_endless: false,
        is_indexed: false,
        is_indexed_in_fold: false,
        has_trusted_length: false,
        is_one_shot: false,
        searches_by_steps: false,
        changes_when_done: false,
    };

    /// What all but one of std's sources have.
    pub const SOURCE: Properties =
        Properties { has_trusted_length: true, searches_by_steps: true, ..Properties::UNKNOWN };

    /// Those of an iterator over a slice.
    pub const SLICE: Properties = Properties {
        is_plain: true,
        is_counted: true,
        is_indexed: true,
        is_indexed_in_fold: true,
        ..Properties::SOURCE
    };

    /// What an adaptor inherits from `I`, whose fields it hides.
    pub fn of<I: IteratorMirror>() -> Properties {
        Properties { changes_when_done: false, ..I::DEVICE_PROPERTIES() }
    }

    /// Those of an adaptor that runs a closure for each item.
    pub fn with_effects(self) -> Properties {
        Properties { is_plain: false, is_counted: false, is_endless: false, ..self }
    }

    /// Those of an adaptor for which std has no marker.
    pub fn unmarked(self) -> Properties {
        Properties { searches_by_steps: self.searches_by_steps, ..Properties::UNKNOWN }
    }

    /// Those of an adaptor that drops items, so that it has to count them unless they are plain.
    pub fn dropping(self) -> Properties {
        Properties { is_one_shot: false, searches_by_steps: self.is_plain, ..self }
    }

    /// Those of an adaptor that has no access by position.
    pub fn unindexed(self) -> Properties {
        Properties { is_indexed: false, is_indexed_in_fold: false, ..self }
    }
}

/// Each of these is a constant to the lowering, which leaves out the branch that is not taken.
macro_rules! questions {
    ($($name:ident)*) => {$(
        #[mirror]
        pub fn $name<I: Iterator>() -> bool {
            intrinsic!(Builtin::Value(|| I::DEVICE_PROPERTIES().$name.constant()))
        }
    )*};
}
questions!(is_plain is_counted is_endless is_indexed is_indexed_in_fold has_trusted_length is_one_shot);
questions!(searches_by_steps changes_when_done);

#[mirror]
pub fn is_fused<I>() -> bool {
    intrinsic!(Builtin::Value(|| implements_fused::<I>().constant()))
}
