//! The kernels that are linked into a program, for `cargo wavesmith build`.
//!
//! Each registers itself from the platform's list of initialisers. The `inventory` crate does the same, but its macro
//! names platforms that rustc does not know, which draws a warning in the user's crate that no attribute silences.

use std::sync::{Mutex, PoisonError};

use crate::Kernel;

struct Registration {
    /// The path of the module that registered it.
    module: &'static str,
    kernel: fn() -> Kernel,
}

static REGISTRATIONS: Mutex<Vec<Registration>> = Mutex::new(Vec::new());

/// Runs before `main`.
pub fn register(module: &'static str, kernel: fn() -> Kernel) {
    REGISTRATIONS.lock().unwrap_or_else(PoisonError::into_inner).push(Registration { module, kernel });
}

/// Names instantiations of generic kernels for `cargo wavesmith build` and [`Kernel::all_in`], which find every other
/// kernel by themselves.
///
/// ```
/// use wavesmith::prelude::*;
///
/// #[kernel]
/// fn fill<T: DeviceCopy>(value: T, out: &mut [T]) {
///     out[global_id().x] = value;
/// }
///
/// wavesmith::export!(fill<f32>, fill<Complex64>); // the symbols fill_f32 and fill_Complex_f64
/// ```
#[macro_export]
macro_rules! export {
    ($($($path:ident)::+ $($(::)?<$($argument:tt $(:: $more:ident)* $(<$($inner:ty),+>)?),+>)?),+ $(,)?) => {$(
        const _: () = {
            #[used]
            #[cfg_attr(all(unix, not(target_vendor = "apple")), unsafe(link_section = ".init_array"))]
            #[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func,mod_init_funcs"))]
            #[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
            static __INITIALISER: extern "C" fn() = {
                extern "C" fn __register() {
                    let __kernel = $($path)::+::kernel $(::<$($argument $(:: $more)* $(<$($inner),+>)?),+>)?;
                    $crate::__private::register(::core::module_path!(), __kernel);
                }
                __register
            };
        };
    )+};
}

impl Kernel {
    /// The kernels of a crate or module that is linked into this program, such as `my_kernels` or
    /// `my_kernels::linear`, sorted by name. Generic ones are there as far as [`export!`] names them.
    ///
    /// A crate is linked only if the program names it, for which `use my_kernels as _;` is enough.
    pub fn all_in(path: &str) -> Vec<Kernel> {
        let is_within =
            |module: &str| module.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"));
        let registrations = REGISTRATIONS.lock().unwrap_or_else(PoisonError::into_inner);
        let registrations = registrations.iter().filter(|registration| is_within(registration.module));
        let mut kernels: Vec<Kernel> = registrations.map(|registration| (registration.kernel)()).collect();
        kernels.sort_by_cached_key(Kernel::name);
        kernels.dedup();
        kernels
    }
}
