//! The attribute and derive macros of Wavesmith.
//!
//! They keep each function as written and add a twin that yields its syntax tree with the types that rustc inferred.

mod added_bounds;
mod attributes;
mod body;
mod bounds;
mod checkers;
mod derive;
mod device;
mod entry;
mod function;
mod groups;
mod hiding;
mod known;
mod mirror;
mod paths;
mod source;
mod syntax;
mod twin;
mod unroll;

use proc_macro::TokenStream;
use quote::quote;
use syn::{DeriveInput, Error, Item, ItemFn, Path, parse_macro_input};

/// Makes a function a GPU kernel.
///
/// Beside `fn k` it defines `k::launch`, `k::launch_unchecked`, `k::reference` and `k::kernel`. Its options are
/// `group_size = 256` or `[16, 16]`, `wave = 32` or `64`, `occupancy = 4`, `spill`, `contract` and `fast_math`.
///
/// With `#[constant]` on a parameter, `launch` compiles the kernel once for each value of that parameter.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    unroll::expand_without(item, |item| expand_kernel(options, item))
}

fn expand_kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    let options = groups::made_visible(options);
    let item = groups::made_visible(item);
    let Ok(mut function) = syn::parse::<ItemFn>(item.clone()) else {
        return refuse(item, Error::new(proc_macro2::Span::call_site(), "`#[kernel]` goes on a free function"));
    };
    if let Some(receiver) = function.sig.receiver() {
        return refuse(item, Error::new_spanned(receiver, "a kernel is a free function and cannot take `self`"));
    }
    let constants = entry::take_constants(&mut function);
    let twin = device::free_function(&function, function::Origin::User, None);
    let stage = device::kernel_stage(&function);
    let entry = entry::expand(options.into(), &function, &constants).unwrap_or_else(Error::into_compile_error);
    quote!(#[allow(dead_code)] #function #twin #stage #entry).into()
}

/// Lets kernels call a function, or the methods of an `impl` or a trait. They stay callable on the host.
///
/// On a struct or an enum, it lets kernels use the type for their variables even if it holds references. Placed above
/// `#[derive]`, it also lets them use a derived `PartialEq`, `PartialOrd` or `Ord`.
#[proc_macro_attribute]
pub fn device(options: TokenStream, item: TokenStream) -> TokenStream {
    unroll::expand_without(item, |item| expand_device(options, item))
}

fn expand_device(options: TokenStream, item: TokenStream) -> TokenStream {
    if let Some(option) = options.into_iter().next() {
        return refuse(item, Error::new(option.span().into(), "`#[device]` takes no options"));
    }
    let item = groups::made_visible(item);
    let expand = |item: Item| match item {
        Item::Struct(_) | Item::Enum(_) => Ok(derive::with_local_type(&item)),
        item => device::expand(item),
    };
    match syn::parse(item.clone()).and_then(expand) {
        Ok(expansion) => expansion.into(),
        Err(error) => refuse(item, error),
    }
}

/// Lets a struct, enum or union without references be a kernel's argument, variable or buffer element.
///
/// Kernels can also use a `PartialEq`, `PartialOrd` or `Ord` that the same `#[derive(..)]` lists.
#[proc_macro_derive(DeviceCopy, attributes(__compared_by_device))]
pub fn derive_device_copy(item: TokenStream) -> TokenStream {
    let item = groups::made_visible(item);
    derive::device_copy(&parse_macro_input!(item as DeriveInput)).unwrap_or_else(Error::into_compile_error).into()
}

/// For the expansion of `#[device]` on a struct or an enum.
#[doc(hidden)]
#[proc_macro_derive(LocalType, attributes(__compared_by_device))]
pub fn derive_local_type(item: TokenStream) -> TokenStream {
    let item = groups::made_visible(item);
    derive::local_type(&parse_macro_input!(item as DeriveInput)).unwrap_or_else(Error::into_compile_error).into()
}

/// For Wavesmith's own device library.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn mirror(stands_for: TokenStream, item: TokenStream) -> TokenStream {
    let stands_for = if stands_for.is_empty() { None } else { Some(parse_macro_input!(stands_for as Path)) };
    let item = groups::made_visible(item);
    mirror::expand(stands_for, parse_macro_input!(item as Item)).unwrap_or_else(Error::into_compile_error).into()
}

/// For a function of Wavesmith's own that has no meaning on the host. Its body is the device's.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn device_only(_: TokenStream, item: TokenStream) -> TokenStream {
    let item = groups::made_visible(item);
    mirror::device_only(&parse_macro_input!(item as ItemFn)).into()
}

/// `#[device]` for Wavesmith's own sealed traits and their `impl`s, whose methods mean what the inherent methods of the
/// same names do.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn sealed_device(_: TokenStream, item: TokenStream) -> TokenStream {
    let item = groups::made_visible(item);
    device::expand_sealed(parse_macro_input!(item as Item)).unwrap_or_else(Error::into_compile_error).into()
}

/// For the expansion of `#[device]` on an `impl` of a trait.
#[doc(hidden)]
#[proc_macro]
pub fn ask_about_hiding(questions: TokenStream) -> TokenStream {
    parse_macro_input!(questions as hiding::Questions).expand().into()
}

/// Keeps the item, so that its users get no errors of their own.
fn refuse(mut item: TokenStream, error: Error) -> TokenStream {
    item.extend(TokenStream::from(error.into_compile_error()));
    item
}
