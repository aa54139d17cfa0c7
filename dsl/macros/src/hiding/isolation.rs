//! Asks about types that can be named without parameters.
//!
//! In a module where no trait is in scope but one of its own, `<Type>::name` is that trait's constant unless it is
//! inherent.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Ident, Type};

use super::{hiding, marker_name};
use crate::paths::{lists, wavesmith};
use crate::source;

// The inherent methods of foreign types that have generic parameters or bounds.
const OF_SLICES: &str = "align_to align_to_mut array_windows as_array as_chunks as_chunks_mut as_flattened \
    as_flattened_mut as_rchunks binary_search binary_search_by binary_search_by_key chunk_by chunk_by_mut clone_from_slice \
    concat connect contains copy_from_slice copy_within ends_with fill fill_with first_chunk first_chunk_mut get \
    get_disjoint_mut get_mut get_unchecked get_unchecked_mut is_sorted is_sorted_by is_sorted_by_key join last_chunk \
    last_chunk_mut map partition_point repeat rsplit select_nth_unstable sort sort_by sort_by_key sort_unstable \
    sort_unstable_by sort_unstable_by_key split split_first_chunk split_last_chunk split_mut split_off splitn \
    starts_with strip_prefix strip_suffix to_vec";
const OF_OPTIONS: &str = "and and_then as_deref as_deref_mut cloned copied expect expect_err filter flatten \
    get_or_insert_with inspect inspect_err is_err_and is_none_or is_ok_and is_some_and map map_err map_or map_or_else \
    ok_or ok_or_else or or_else take_if transpose unwrap unwrap_err unwrap_or_default unwrap_or_else unzip zip";

/// A function from each of the `methods`' names to its `Hiding` on `ty`.
pub fn on_type(ty: &Type, methods: &[Ident]) -> TokenStream {
    let answers = methods.iter().map(|method| (method.clone(), without_asking(ty, method)));
    let (answered, asked): (Vec<_>, Vec<_>) = answers.partition(|(_, answer)| answer.is_some());
    let ask = ask(ty, &Vec::from_iter(asked.into_iter().map(|(method, _)| method)));
    if answered.is_empty() {
        return ask;
    }
    let (texts, answers) = (answered.iter().map(|it| it.0.to_string()), answered.iter().map(|it| &it.1));
    quote!(|name: &::core::primitive::str| match name { #(#texts => #answers,)* _ => (#ask)(name) })
}

/// The `Hiding` of a method that is known to be inherent too, if a path would mistake it or could not name it.
fn without_asking(ty: &Type, method: &Ident) -> Option<TokenStream> {
    let Type::Path(ty) = ty else { return None };
    let mut found = source::methods_called(&ty.path.segments.last()?.ident, method);
    found.retain(|found| !found.is_device);
    found.iter().any(|found| found.has_conditions || !found.takes_self).then(|| hiding("Unknown"))
}

fn ask(ty: &Type, methods: &[Ident]) -> TokenStream {
    let (clear, hidden) = (hiding("Clear"), hiding("Hidden"));
    if methods.is_empty() {
        return quote!(|_| #clear);
    }
    let markers = Vec::from_iter(methods.iter().map(marker_name));
    let (wavesmith, texts) = (wavesmith(), methods.iter().map(Ident::to_string));
    quote!({
        #[no_implicit_prelude]
        mod isolated {
            pub(super) trait Names { type Type: ?::core::marker::Sized; }
            trait Fallback { #(const #methods: () = (); const #markers: bool = false;)* }
            impl<T: ?::core::marker::Sized> Fallback for T {}
            // A device method needs no check, and if it is generic, a path cannot name it.
            trait Unless<const IS_DEVICE: bool> { type Type: ?::core::marker::Sized; }
            impl Unless<true> for () { type Type = Lookup; }
            impl Unless<false> for () { type Type = <() as Names>::Type; }
            pub(super) struct Lookup;
            // Outside an `impl` of its own, the trait of the enclosing one would still be in scope.
            impl Lookup {
                pub(super) fn __ask(name: &::core::primitive::str) -> #wavesmith::__private::twin::Hiding {
                    let is_inherent = match name {
                        #(#texts => #wavesmith::__private::twin::is_inherent(
                            &<<() as Unless<{ <<() as Names>::Type>::#markers }>>::Type>::#methods
                        ),)*
                        _ => false,
                    };
                    if is_inherent { #hidden } else { #clear }
                }
            }
        }
        impl isolated::Names for () { type Type = #ty; }
        isolated::Lookup::__ask
    })
}

/// The same for an `impl` that can ask only about one type of each foreign family. `variant` is the answer's.
pub fn on_foreign_types(methods: &[Ident], variant: &TokenStream) -> TokenStream {
    let wavesmith = wavesmith();
    let (twin, byte) = (quote!(#wavesmith::__private::twin), quote!(::core::primitive::u8));
    let primitives = "bool u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64".split_whitespace();
    let primitives = primitives.map(|name| format_ident!("{name}")).map(|name| quote!(::core::primitive::#name));
    let others = [quote!(f16), quote!(bf16), quote!(Complex64)].map(|name| quote!(#wavesmith::#name));
    // Each with the inherent methods that are generic, and that a path therefore cannot name.
    let numbers = primitives.chain(others).map(|ty| (ty, "then then_some ok_or ok_or_else to_int_unchecked"));
    let containers = [
        (quote!([#byte]), OF_SLICES),
        (quote!([#byte; 1]), "map"),
        (quote!(::core::option::Option<#byte>), OF_OPTIONS),
        (quote!(::core::result::Result<#byte, #byte>), OF_OPTIONS),
    ];
    let types = Vec::from_iter(numbers.chain(containers));
    let arms = methods.iter().map(|method| {
        let text = method.to_string();
        let answers = types.iter().map(|(ty, generic)| {
            let is_inherent =
                if lists(generic, &text) { quote!(true) } else { quote!(#twin::is_inherent(&<#ty>::#method)) };
            quote!(if family == #twin::family::<#ty>() { return ::core::option::Option::Some(#is_inherent); })
        });
        quote!(#text => #variant(|family| { #(#answers)* ::core::option::Option::None }),)
    });
    quote!({
        #[no_implicit_prelude]
        mod isolated {
            trait Fallback { #(const #methods: () = ();)* }
            impl<T: ?::core::marker::Sized> Fallback for T {}
            pub(super) struct Lookup;
            impl Lookup {
                pub(super) fn __ask(name: &::core::primitive::str) -> #twin::Hiding {
                    match name { #(#arms)* _ => #twin::Hiding::Unknown }
                }
            }
        }
        isolated::Lookup::__ask
    })
}
