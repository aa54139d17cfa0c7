//! Conventions that instruction selection and the panic routine must agree on.

use wavesmith_isa::Chip;

/// The bits that each axis takes in a packed local id, as in the register that newer processors fill in.
pub const LOCAL_ID_BITS: u8 = 10;
const _: () = assert!(Chip::MAX_GROUP_SIZE <= 1 << LOCAL_ID_BITS);

/// The byte offset in the dispatch packet of the group's size, as three `u16`.
pub const PACKET_GROUP_SIZE: i32 = 4;

/// The vector registers in which a failed check passes its arguments to the panic routine.
pub mod panic_call {
    /// The first of four registers, which hold two 64-bit values for the message.
    pub const VALUES: u16 = 0;
    /// The packed local id.
    pub const ID: u16 = 4;
    /// The number of the panic site.
    pub const SITE: u16 = 6;
    /// How many vector registers the routine uses in all.
    pub const VECTORS: u16 = 11;
}
