//! The host's ways into a kernel `k`: `k::launch`, `k::launch_unchecked`, `k::reference` and `k::kernel`.

mod constants;
mod options;
mod parameter;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{FnArg, GenericParam, ItemFn, Result};

use self::constants::Constant;
pub use self::constants::take_constants;
use self::options::Options;
use self::parameter::{Parameter, local};
use crate::{bounds, paths};

/// The `impl` beside a kernel, and its registration for `cargo wavesmith build`.
pub fn expand(options: TokenStream, function: &ItemFn, constants: &[Constant]) -> Result<TokenStream> {
    constants.iter().try_for_each(Constant::check)?;
    let declaration = declaration(&Options::parse(options)?, function, constants);
    let wavesmith = paths::wavesmith();
    let allow_lints = paths::allow_lints();
    let visibility = &function.vis;
    let name = &function.sig.ident;
    let unsafety = &function.sig.unsafety;
    let device_generics = bounds::device_generics(&function.sig.generics);
    let (generics, _, where_clause) = device_generics.split_for_impl();
    let instance: Vec<_> = function.sig.generics.params.iter().filter_map(generic_argument).collect();
    let turbofish = quote!(::<#(#instance),*>);

    let parameters = function.sig.inputs.iter().enumerate().filter_map(|(index, input)| match input {
        FnArg::Typed(parameter) => Some(Parameter::new(index, parameter)),
        FnArg::Receiver(_) => None,
    });
    let parameters: Vec<_> = parameters.collect();
    let each = |part: fn(&Parameter) -> &TokenStream| parameters.iter().map(part).collect::<Vec<_>>();
    let in_launch = each(|parameter| &parameter.in_launch);
    let push = each(|parameter| &parameter.push);
    let in_reference = each(|parameter| &parameter.in_reference);
    let lend = each(|parameter| &parameter.lend);
    let constants = Vec::from_iter(constants.iter().map(Constant::in_launch));

    let [stream, grid, arguments] = ["stream", "grid", "arguments"].map(local);
    let launch = |bounds_checks: bool| {
        quote! {
            #generics(#stream: &#wavesmith::Stream, #grid: #wavesmith::Grid, #(#in_launch),*)
                -> ::core::result::Result<(), #wavesmith::Error> #where_clause
            {
                let mut #arguments = #wavesmith::Arguments::new();
                #(#push)*
                unsafe { Self::kernel #turbofish().__launch(#stream, #grid, &#arguments, &[#(#constants),*], #bounds_checks) }
            }
        }
    };
    let checked = launch(true);
    let unchecked = launch(false);
    let safety = unsafety.map(|_| quote!(#[doc = "\n# Safety\nThe kernel's own conditions hold."]));
    let registration = instance.is_empty().then(|| quote!(#wavesmith::export!(#name);));

    Ok(quote! {
        #allow_lints
        impl #name {
            /// Queues the kernel on a stream or device, compiling it first if this is its first launch there
            /// with these values of its `#[constant]` parameters.
            #safety
            #visibility #unsafety fn launch #checked

            /// As `launch`, without bounds checks.
            ///
            /// # Safety
            /// No index is out of bounds, and any conditions of the kernel's own hold.
            #visibility unsafe fn launch_unchecked #unchecked

            /// Runs rustc's build of the kernel on the CPU, one work-item after another.
            ///
            /// # Panics
            /// If `launch` would refuse the grid, a work-item panics, or the kernel uses `shared`, `barrier` or `wave`. Also if
            /// a generic function lacks a bound without which the host would call another method than the device.
            #safety
            #visibility #unsafety fn reference #generics(#grid: #wavesmith::Grid, #(#in_reference),*) #where_clause {
                Self::kernel #turbofish().__reference(#grid, &mut || #unsafety { #name #turbofish(#(#lend),*) })
            }

            /// The kernel, to compile for any target or to inspect.
            #visibility fn kernel #generics() -> #wavesmith::Kernel #where_clause {
                #wavesmith::Kernel::__new(Self::__stage #turbofish(), || #declaration)
            }
        }
        #registration
    })
}

fn generic_argument(parameter: &GenericParam) -> Option<TokenStream> {
    match parameter {
        GenericParam::Type(parameter) => Some(parameter.ident.to_token_stream()),
        GenericParam::Const(parameter) => Some(parameter.ident.to_token_stream()),
        GenericParam::Lifetime(_) => None,
    }
}

/// An expression for the kernel's `Declaration`.
fn declaration(options: &Options, function: &ItemFn, constants: &[Constant]) -> TokenStream {
    let wavesmith = paths::wavesmith();
    let Options { group_size, wave, occupancy, spill, contract, fast_math } = options;
    let optional = |value: Option<TokenStream>| match value {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    };
    let group_size = optional(group_size.as_ref().map(|size| quote!(#wavesmith::__private::three_dimensions(#size))));
    let wave = optional(wave.as_ref().map(ToTokens::to_token_stream));
    let occupancy = optional(occupancy.as_ref().map(ToTokens::to_token_stream));
    let name = function.sig.ident.unraw().to_string();
    let instance = function.sig.generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(syn::TypeParam { ident, .. }) => Some(quote!(::core::any::type_name::<#ident>())),
        GenericParam::Const(syn::ConstParam { ident, .. }) => Some(quote!(#ident)),
        GenericParam::Lifetime(_) => None,
    });
    let constants = constants.iter().map(Constant::declaration);
    quote! {
        #wavesmith::__private::Declaration {
            symbol: #wavesmith::__private::symbol(#name, &[#(&#instance),*]),
            constants: ::core::convert::From::from([#(#constants),*]),
            group_size: #group_size,
            wave: #wave,
            occupancy: #occupancy,
            spill: #spill,
            contract: #contract,
            fast_math: #fast_math,
        }
    }
}
