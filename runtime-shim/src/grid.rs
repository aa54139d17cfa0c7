//! How many work-items a launch has, and how they are grouped.

use crate::{Error, ErrorKind};

/// No AMD GPU runs a larger group.
const LARGEST_GROUP: usize = 1024;
/// HIP 6 and 7 take the count as a signed number.
const MOST_GROUPS_IN_X: usize = (1 << 31) - 1;
/// RDNA 4 has 16 bits for each of the group's y and z, and HIP has the same limit on other chips.
const MOST_GROUPS_IN_Y_OR_Z: usize = 1 << 16;

/// A size in up to three dimensions: `usize`, `[usize; 2]` or `[usize; 3]`, x first.
pub trait Extent: Copy + sealed::Sealed {}

mod sealed {
    pub trait Sealed {
        fn dimensions(&self) -> &[usize];
    }
}

impl Extent for usize {}
impl sealed::Sealed for usize {
    fn dimensions(&self) -> &[usize] {
        std::slice::from_ref(self)
    }
}

macro_rules! array_extents {
    ($($count:literal)*) => {$(
        impl Extent for [usize; $count] {}
        impl sealed::Sealed for [usize; $count] {
            fn dimensions(&self) -> &[usize] {
                self
            }
        }
    )*};
}
array_extents!(1 2 3);

/// All three dimensions of `extent`, with 1 for those that it lacks.
#[doc(hidden)]
pub fn three_dimensions(extent: impl Extent) -> [usize; 3] {
    std::array::from_fn(|axis| extent.dimensions().get(axis).copied().unwrap_or(1))
}

/// The groups of a launch and their size.
///
/// A launch over no groups does nothing. A launch refuses groups of no work-items or of more than 1024, 2³² or more
/// work-items along an axis, 2³¹ or more groups along x, and more than 65,536 groups along y or z.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    groups: [usize; 3],
    group_size: [usize; 3],
}

impl Grid {
    /// `groups` groups of `group_size` work-items each.
    pub fn new(groups: impl Extent, group_size: impl Extent) -> Grid {
        Grid { groups: three_dimensions(groups), group_size: three_dimensions(group_size) }
    }

    /// The fewest groups of `group_size` that hold `items` work-items.
    pub fn cover(items: impl Extent, group_size: impl Extent) -> Grid {
        let (items, group_size) = (three_dimensions(items), three_dimensions(group_size));
        Grid { groups: std::array::from_fn(|axis| items[axis].div_ceil(group_size[axis].max(1))), group_size }
    }

    /// Covers a view of `shape`, such as `[rows, columns]`: x runs along its last index. `group_size` is x first, as
    /// it is everywhere.
    pub fn cover_shape(shape: impl Extent, group_size: impl Extent) -> Grid {
        let mut items = three_dimensions(shape);
        items[..shape.dimensions().len()].reverse();
        Grid::cover(items, group_size)
    }

    /// The number of groups along x, y and z.
    pub fn groups(&self) -> [usize; 3] {
        self.groups
    }

    /// The number of work-items in a group along x, y and z.
    pub fn group_size(&self) -> [usize; 3] {
        self.group_size
    }

    /// Fails unless `kernel` can run on this grid. It may fix its group size, or take at most `largest` work-items.
    #[doc(hidden)]
    pub fn check(&self, kernel: &str, fixed: Option<[usize; 3]>, largest: Option<usize>) -> Result<(), Error> {
        let Grid { groups, group_size } = *self;
        let refuse = |why: String| Err(Error::new(ErrorKind::Grid, format!("cannot launch `{kernel}`: {why}")));
        if group_size.contains(&0) {
            return refuse(format!("its groups are empty: the group size is {group_size:?}, and none may be zero"));
        }
        if let Some(fixed) = fixed.filter(|fixed| *fixed != group_size) {
            return refuse(format!("its group size is fixed at {fixed:?}, but the grid's is {group_size:?}"));
        }
        let largest = largest.map_or(LARGEST_GROUP, |largest| largest.min(LARGEST_GROUP));
        if group_size.into_iter().fold(1, usize::saturating_mul) > largest {
            return refuse(format!("the group size is {group_size:?}, but it takes at most {largest} work-items"));
        }
        if groups.contains(&0) {
            return Ok(());
        }
        for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
            let (count, size) = (groups[axis], group_size[axis]);
            if u32::try_from(count.saturating_mul(size)).is_err() {
                return refuse(format!(
                    "the grid is too large: {count} groups of {size} along {name} are 2^32 work-items or more"
                ));
            }
            let limit = if axis == 0 { MOST_GROUPS_IN_X } else { MOST_GROUPS_IN_Y_OR_Z };
            if count > limit {
                return refuse(format!(
                    "the grid is too large: {count} groups along {name}, where the limit is {limit}"
                ));
            }
        }
        Ok(())
    }
}
