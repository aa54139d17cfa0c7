//! Finds out whether an inherent method hides a trait's.
//!
//! If one without `#[device]` does, rustc calls it while the probed copy, which looks only for twins, finds the
//! trait's. A call cannot tell: whatever it sets against the inherent method is ambiguous with the trait's whenever
//! there is none. So the `impl` answers for all of its callers, also for the default methods that it does not mention.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::parse::{Parse, ParseStream};
use syn::visit_mut::{self, VisitMut};
use syn::{
    Generics, Ident, ItemImpl, ItemTrait, Lifetime, Path, PathArguments, Result, Signature, Token, TraitItem, Type,
    TypeReference, Visibility, parse_quote,
};

use crate::bounds::{identifiers, is_operator_method, mirror_of, turbofish};
use crate::mirror::ReplaceSelf;
use crate::paths::{allow_lints, lists, wavesmith};
use crate::twin::Function;

/// The default methods of std's traits that device code has, as [`Defaults`] reads them.
const STD_DEFAULTS: [(&str, &str); 4] = [
    ("PartialEq", "ne"),
    ("PartialOrd", "lt le gt ge"),
    ("Ord", "max min clamp"),
    (
        "Iterator",
        "by_ref count enumerate last nth skip step_by take ?all ?any ?chain ?cloned ?copied ?filter ?filter_map ?find \
         ?find_map ?flat_map ?flatten ?fold ?for_each ?inspect ?map ?map_while ?max ?max_by ?max_by_key ?min ?min_by \
         ?min_by_key ?position ?product ?reduce ?rev ?rposition ?scan ?skip_while ?sum ?take_while ?zip",
    ),
];

/// std's traits that need no `#[device]` on their `impl`, and do not mind one.
const STD_MARKERS: &str = "Copy Eq Error FusedIterator Send Sync Unpin";

/// An `impl` without its items, and then the names of its trait's default methods. One with `?` before it has generic
/// parameters or conditions, so that a path to it needs more than its name.
pub struct Defaults {
    header: ItemImpl,
    methods: Vec<(bool, Ident)>,
}

impl Parse for Defaults {
    fn parse(input: ParseStream) -> Result<Defaults> {
        let (header, mut methods) = (input.parse()?, Vec::new());
        while !input.is_empty() {
            methods.push((input.parse::<Option<Token![?]>>()?.is_none(), input.parse()?));
        }
        Ok(Defaults { header, methods })
    }
}

impl Defaults {
    /// A function that says of a default method's name whether it is hidden.
    pub fn expand(&self) -> TokenStream {
        let arms = self.methods.iter().filter_map(|(is_plain, name)| {
            let (text, generics) = (name.to_string(), Generics::default());
            is_hidden(&self.header, name, is_plain.then_some(&generics)).map(|test| quote!(#text => #test,))
        });
        let name = Ident::new("name", Span::mixed_site());
        quote!(|#name: &::core::primitive::str| match #name { #(#arms)* _ => false })
    }
}

/// The library's traits mean what the inherent methods of the same name do.
fn is_library() -> bool {
    std::env::var("CARGO_CRATE_NAME").is_ok_and(|name| name == "wavesmith")
}

/// A statement for the twin of `method`, which tells the recorder if the method is hidden.
pub fn note(block: &ItemImpl, function: &Function) -> TokenStream {
    let method = function.signature;
    let Some(implemented) = block.trait_.as_ref().and_then(|(_, path, _)| path.segments.last()) else {
        return quote!();
    };
    let is_nameable = !identifiers(&method.inputs).iter().any(|word| word == "impl");
    // Such a call is of a device method, which may be generic, or else it is refused as recursion.
    let delegates =
        identifiers(&function.body).windows(2).any(|words| lists("self Self", &words[0]) && method.ident == words[1]);
    let is_nameable = is_nameable && !(delegates && is_operator_method(&method.ident.to_string()));
    let test = is_hidden(block, &method.ident, is_nameable.then_some(&method.generics)).filter(|_| !is_library());
    test.map(|test| note_if(test, &implemented.ident, &method.ident)).unwrap_or_default()
}

/// The same for a default method of the trait `holder`, whose `impl` answers through [`answer`].
pub fn default_note(holder: &TokenStream, trait_name: &Ident, method: &Ident) -> TokenStream {
    let name = method.to_string();
    note_if(quote!(<Self as #holder>::__hides(#name)), trait_name, method)
}

fn note_if(test: TokenStream, trait_name: &Ident, method: &Ident) -> TokenStream {
    let record = Ident::new("__record", Span::mixed_site());
    let (trait_name, method) = (trait_name.to_string(), method.to_string());
    quote!(if #test { #record.is_hidden(#trait_name, #method); })
}

/// The trait's function `__hides`, with `body` for the name `__name`.
fn hides(body: TokenStream) -> TokenStream {
    let allow = allow_lints();
    quote!(#allow #[doc(hidden)] #[inline] fn __hides(__name: &::core::primitive::str) -> bool { #body })
}

/// An item for a trait's definition.
pub fn question() -> TokenStream {
    hides(quote!(false))
}

/// The item of an `impl` that overrides [`question`].
pub fn answer(block: &ItemImpl) -> TokenStream {
    let Some((_, path, _)) = block.trait_.as_ref().filter(|_| !is_library()) else { return quote!() };
    let Some(last) = path.segments.last().filter(|last| !lists(STD_MARKERS, &last.ident.to_string())) else {
        return quote!();
    };
    let header = ItemImpl { attrs: Vec::new(), items: Vec::new(), ..block.clone() };
    let wavesmith = wavesmith();
    let callback = quote!(#wavesmith::__private::hidden_defaults);
    let test = if mirror_of(last).is_some() {
        let Some((_, names)) = STD_DEFAULTS.iter().find(|(name, _)| last.ident == name) else { return quote!() };
        let names: TokenStream = names.parse().unwrap_or_default();
        quote!(#callback!(#header #names))
    } else {
        let mut lister = path.clone();
        lister.segments.iter_mut().for_each(|segment| segment.arguments = PathArguments::None);
        quote!(#lister!([#callback] #header))
    };
    let function = hides(quote!((#test)(__name)));
    quote!(#[cfg(not(doc))] #function)
}

/// A macro with the trait's name, so that it follows the trait through every `use`. It hands the names of the default
/// methods to another macro.
pub fn lister(definition: &ItemTrait) -> TokenStream {
    if is_library() {
        return quote!();
    }
    let names = definition.items.iter().filter_map(|item| {
        let TraitItem::Fn(method) = item else { return None };
        let Signature { ident, generics, inputs, .. } = &method.sig;
        let is_conditional = method.attrs.iter().any(|attribute| attribute.path().is_ident("cfg"));
        let is_plain = generics.params.is_empty()
            && identifiers(&generics.where_clause).iter().all(|word| lists("where Self Sized", word))
            && !identifiers(inputs).iter().any(|word| word == "impl");
        let mark = (is_conditional || !is_plain).then(|| quote!(?));
        method.default.as_ref().map(|_| quote!(#mark #ident))
    });
    // An exported macro is in the crate's root, and each expansion has a span of its own.
    let expansion = BuildHasherDefault::<DefaultHasher>::default().hash_one(format!("{:?}", Span::call_site()));
    let (name, visibility, allow) = (&definition.ident, &definition.vis, allow_lints());
    let unique = format_ident!("__defaults_of_{name}_{expansion:x}");
    let export = matches!(visibility, Visibility::Public(_)).then(|| quote!(#[macro_export]));
    quote! {
        #[cfg(not(doc))] #allow #[doc(hidden)] #export
        macro_rules! #unique {
            ([$($callback:tt)*] $($header:tt)*) => { $($callback)*!($($header)* #(#names)*) };
        }
        #[cfg(not(doc))] #allow #[doc(hidden)]
        #visibility use #unique as #name;
    }
}

/// An expression for whether the implementing type has an inherent `name`, if that can be asked. `generics` are the
/// method's, if a path can name it.
fn is_hidden(block: &ItemImpl, name: &Ident, generics: Option<&Generics>) -> Option<TokenStream> {
    let (_, implemented, _) = block.trait_.as_ref()?;
    let parameters = identifiers(&turbofish(&block.generics));
    let is_generic = |syntax: &dyn ToTokens| identifiers(&syntax).iter().any(|word| parameters.contains(word));
    let owner = referent(&block.self_ty);
    if matches!(owner, Type::Path(_)) && !is_generic(owner) && !has_lifetime(owner) {
        return Some(in_isolation(owner, name));
    }
    let generics = generics.filter(|_| !parameters.contains(&block.self_ty.to_token_stream().to_string()))?;
    let arguments = turbofish(generics);
    let differ = |ty: &dyn ToTokens, implemented: &Path| {
        let wavesmith = wavesmith();
        quote!(#wavesmith::__private::twin::differ(&<#ty>::#name #arguments, &<#ty as #implemented>::#name #arguments))
    };
    if implemented.segments.last()?.arguments.is_none() {
        return Some(differ(&quote!(Self), implemented));
    }
    // The type may implement the trait for several arguments. Of those, rustc prefers the one in a `where` clause.
    let (mut ty, mut implemented, mut all) = ((*block.self_ty).clone(), implemented.clone(), block.generics.clone());
    all.params.extend(generics.params.iter().cloned());
    all.make_where_clause()
        .predicates
        .extend(generics.where_clause.iter().flat_map(|clause| clause.predicates.clone()));
    NameLifetimes.visit_type_mut(&mut ty);
    NameLifetimes.visit_path_mut(&mut implemented);
    ReplaceSelf(&ty).visit_path_mut(&mut implemented);
    ReplaceSelf(&ty).visit_generics_mut(&mut all);
    let clause = &all.where_clause;
    let mentions_self = identifiers(&quote!(#all #clause #implemented)).iter().any(|word| word == "Self");
    if mentions_self || !is_generic(&quote!(#ty #implemented)) {
        return None;
    }
    all.params.insert(0, parse_quote!('__elided));
    all.make_where_clause().predicates.push(parse_quote!(#ty: #implemented));
    let PathArguments::AngleBracketed(given) = &implemented.segments.last()?.arguments else { return None };
    // As a parameter's type, each reference implies that what it points to lives as long.
    let references = given.args.iter().filter(has_lifetime).filter_map(|argument| match argument {
        syn::GenericArgument::Type(ty) => Some(ty),
        _ => None,
    });
    let ((parameters, _, clause), instance, test) = (all.split_for_impl(), turbofish(&all), differ(&ty, &implemented));
    Some(quote!({
        fn is_hidden #parameters(_: [(*const #ty, #(*const #references),*); 0]) -> bool #clause { #test }
        is_hidden #instance([])
    }))
}

/// In a module where no trait is in scope but its own, the name is that trait's constant unless it is inherent.
fn in_isolation(ty: &Type, name: &Ident) -> TokenStream {
    let marker = marker_name(name);
    quote!({
        #[no_implicit_prelude]
        mod isolated {
            pub(super) trait Names { type Type; }
            trait Fallback { const #name: () = (); const #marker: bool = false; }
            // A device method needs no check, and if it is generic, a path cannot name it.
            trait Unless<const IS_DEVICE: bool> { type Type; }
            impl Unless<true> for () { type Type = (); }
            impl Unless<false> for () { type Type = <() as Names>::Type; }
            type Checked = <() as Unless<{ <<() as Names>::Type>::#marker }>>::Type;
            impl<T> Fallback for T {}
            pub(super) struct Lookup;
            // Outside an `impl` of its own, the trait of the enclosing one would still be in scope.
            impl Lookup {
                pub(super) fn is_inherent() -> bool {
                    ::core::any::type_name_of_val(&<Checked>::#name) != "()"
                }
            }
        }
        impl isolated::Names for () { type Type = #ty; }
        isolated::Lookup::is_inherent()
    })
}

fn marker_name(method: &Ident) -> Ident {
    format_ident!("{method}__is_on_the_device", span = Span::call_site())
}

/// An item for an inherent `impl`, which says that `method` is a device function.
pub fn marker(method: &Function) -> TokenStream {
    let (attributes, name) = (method.twin_attributes(), marker_name(&method.signature.ident));
    quote!(#attributes pub const #name: bool = true;)
}

/// The type whose inherent methods compete with those of an `impl` for `ty`.
fn referent(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => referent(&group.elem),
        Type::Reference(reference) => referent(&reference.elem),
        _ => ty,
    }
}

fn has_lifetime(syntax: &impl ToTokens) -> bool {
    syntax.to_token_stream().to_string().contains(['&', '\''])
}

/// Names the lifetimes that only an `impl` header may leave out.
struct NameLifetimes;

impl VisitMut for NameLifetimes {
    fn visit_type_reference_mut(&mut self, reference: &mut TypeReference) {
        reference.lifetime.get_or_insert_with(|| parse_quote!('_));
        visit_mut::visit_type_reference_mut(self, reference);
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if lifetime.ident == "_" {
            *lifetime = parse_quote!('__elided);
        }
    }
}
