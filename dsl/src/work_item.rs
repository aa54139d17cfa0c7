//! Where a work-item is in its grid.

use std::cell::Cell;

use wavesmith_macros::{DeviceCopy, device, mirror};

/// An id or a size along each of the grid's three axes.
#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, DeviceCopy)]
#[repr(C)]
pub struct Dim3 {
    /// The axis along which neighbouring work-items differ.
    pub x: usize,
    /// The second axis.
    pub y: usize,
    /// The third axis.
    pub z: usize,
}

/// The work-item that the host is running a kernel's function for.
#[derive(Clone, Copy)]
pub(crate) struct WorkItem {
    pub local_id: [usize; 3],
    pub group_id: [usize; 3],
    pub group_size: [usize; 3],
    pub group_count: [usize; 3],
}

thread_local! {
    static CURRENT: Cell<Option<WorkItem>> = const { Cell::new(None) };
}

impl WorkItem {
    /// Calls `body` as this work-item.
    pub(crate) fn run<R>(self, body: impl FnOnce() -> R) -> R {
        struct Restore(Option<WorkItem>);

        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }

        let _restore = Restore(CURRENT.replace(Some(self)));
        body()
    }
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident $op:ident |$item:ident, $axis:ident| $host:expr;)*) => {$(
        $(#[$doc])*
        ///
        /// # Panics
        /// On the host, unless a kernel's `reference` is running.
        #[track_caller]
        pub fn $name() -> Dim3 {
            let Some($item) = CURRENT.get() else {
                panic!("`{}` needs a work-item: run the kernel with `launch` or `reference`", stringify!($name))
            };
            let [x, y, z] = [0, 1, 2].map(|$axis| $host);
            Dim3 { x, y, z }
        }

        #[mirror]
        pub fn $name() -> Dim3 {
            #[mirror]
            fn x() -> u32 { intrinsic!(Op::$op(Axis::X)) }
            #[mirror]
            fn y() -> u32 { intrinsic!(Op::$op(Axis::Y)) }
            #[mirror]
            fn z() -> u32 { intrinsic!(Op::$op(Axis::Z)) }
            Dim3 { x: x() as usize, y: y() as usize, z: z() as usize }
        }
    )*};
}

ids! {
    /// The work-item's position in the whole grid.
    global_id GlobalId |item, axis| item.group_id[axis] * item.group_size[axis] + item.local_id[axis];
    /// The work-item's position in its group.
    local_id LocalId |item, axis| item.local_id[axis];
    /// The group's position among the groups.
    group_id GroupId |item, axis| item.group_id[axis];
    /// The number of work-items in a group.
    group_size GroupSize |item, axis| item.group_size[axis];
    /// The number of groups.
    group_count GroupCount |item, axis| item.group_count[axis];
    /// The number of work-items in the whole grid.
    global_size GlobalSize |item, axis| item.group_count[axis] * item.group_size[axis];
}
