//! The elementary functions, as device code over a few operations of the hardware. `docs/maths.md` has their errors.

#![allow(clippy::duplicate_mod, clippy::unnecessary_cast, clippy::needless_range_loop)]

pub(crate) mod hardware;

/// The functions of `f32`.
#[path = "."]
pub mod single {
    #[path = "constants/single.rs"]
    #[rustfmt::skip]
    mod constants;
    mod functions;
    pub use functions::*;
}

/// The functions of `f64`.
#[path = "."]
pub mod double {
    #[path = "constants/double.rs"]
    #[rustfmt::skip]
    mod constants;
    mod functions;
    pub use functions::*;
}
