//! Finds out whether an inherent method hides a trait's.
//!
//! If one without `#[device]` does, rustc calls it while the probed copy, which looks only for twins, finds the
//! trait's. A method call cannot tell: whatever it sets against the inherent method is ambiguous with the trait's
//! whenever there is none. So the `impl` answers for all of its callers, also for the default methods that it does not
//! mention. The answer is a `Hiding`, and lowering refuses a call on a known type unless that is `Clear`.

mod generic;
mod isolation;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{
    DeriveInput, Ident, ImplItem, ItemImpl, ItemTrait, Path, PathArguments, Result, Signature, Token, TraitItem, Type,
    TypePath, Visibility, parse_quote,
};

pub use self::generic::add_switch;
use crate::attributes::conditions;
use crate::body::Origin;
use crate::bounds::{bounds_of, identifiers, mirror_of, trait_paths, turbofish};
use crate::paths::{allow_lints, generated, lists, wavesmith};
use crate::source;
use crate::twin::Function;

/// The methods of std's traits that have defaults, or that an `impl` for a reference asks its referent about.
const STD_METHODS: [(&str, &str); 6] = [
    ("PartialEq", "ne"),
    ("PartialOrd", "lt le gt ge"),
    ("Ord", "max min clamp"),
    (
        "Iterator",
        "next size_hint into_iter by_ref count enumerate last nth skip step_by take all any chain cloned copied filter \
         filter_map find find_map flat_map flatten fold for_each fuse inspect map map_while max max_by max_by_key min \
         min_by min_by_key position product reduce rev rposition scan skip_while sum take_while zip",
    ),
    ("DoubleEndedIterator", "next_back nth_back rfind rfold"),
    ("ExactSizeIterator", "len"),
];

/// The methods that every type has from std's blanket `impl`s.
const UNIVERSAL_METHODS: [&str; 3] = ["clone", "into", "try_into"];

/// In brackets the methods not to ask about, then an `impl` without its items, and then the names of methods.
pub struct Questions {
    header: ItemImpl,
    methods: Vec<Ident>,
}

impl Parse for Questions {
    fn parse(input: ParseStream) -> Result<Questions> {
        let except;
        syn::bracketed!(except in input);
        let except = Punctuated::<Ident, Token![,]>::parse_terminated(&except)?;
        let (header, mut methods) = (input.parse()?, Vec::new());
        while !input.is_empty() {
            let method = input.parse()?;
            if !except.iter().chain(&methods).any(|known| *known == method) {
                methods.push(method);
            }
        }
        Ok(Questions { header, methods })
    }
}

impl Questions {
    /// A function from a method's name to its `Hiding`.
    pub fn expand(&self) -> TokenStream {
        match Implementer::of(&self.header) {
            Implementer::Known(ty) => isolation::on_type(&ty, &self.methods),
            Implementer::Generic => generic::by_name(&self.header, &self.methods),
            Implementer::Searched => {
                let unknown = hiding("Unknown");
                quote!(|_| #unknown)
            }
            Implementer::Foreign => isolation::on_foreign_types(&self.methods, &hiding("ByFamily")),
            Implementer::Any => isolation::on_foreign_types(&self.methods, &hiding("Blanket")),
        }
    }
}

/// The type whose inherent methods compete with those of an `impl`.
enum Implementer {
    /// With `'static` for its lifetimes.
    Known(Box<Type>),
    /// A generic type of this crate, whose source shows all of its methods. It answers for itself, as [`of_type`] says.
    Searched,
    /// A generic type of std's, or `Complex`.
    Foreign,
    /// Any other generic type. The question about one does not always compile, and so is the last resort.
    Generic,
    /// A type parameter.
    Any,
}

impl Implementer {
    fn of(block: &ItemImpl) -> Implementer {
        let (parameters, owner) = (identifiers(&turbofish(&block.generics)), referent(&block.self_ty));
        if parameters.contains(&owner.to_token_stream().to_string()) {
            Implementer::Any
        } else if identifiers(owner).iter().any(|word| parameters.contains(word)) {
            Implementer::generic(owner)
        } else {
            Implementer::Known(Box::new(generic::with_lifetimes(owner, parse_quote!('static))))
        }
    }

    fn generic(owner: &Type) -> Implementer {
        let name = match owner {
            Type::Slice(_) | Type::Array(_) | Type::Tuple(_) => return Implementer::Foreign,
            Type::Path(TypePath { qself: None, path }) => &path.segments[path.segments.len() - 1].ident,
            _ => return Implementer::Generic,
        };
        if lists("Complex Option Range RangeInclusive Result Wrapping", &name.to_string()) && !source::declares(name) {
            Implementer::Foreign
        } else if source::may_declare(name) && source::host_methods(name).is_some() {
            Implementer::Searched
        } else {
            Implementer::Generic
        }
    }
}

fn referent(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => referent(&group.elem),
        Type::Paren(inner) => referent(&inner.elem),
        Type::Reference(reference) => referent(&reference.elem),
        _ => ty,
    }
}

fn hiding(variant: &str) -> TokenStream {
    let (wavesmith, variant) = (wavesmith(), Ident::new(variant, Span::call_site()));
    quote!(#wavesmith::__private::twin::Hiding::#variant)
}

/// A statement for the twin of a method of the trait `holder`, which records what the `impl` says of it.
pub fn note(holder: &dyn ToTokens, method: &Ident) -> TokenStream {
    let name = method.to_string();
    note_with(holder, method, quote!(<Self as #holder>::__hiding(#name)))
}

fn note_with(holder: &dyn ToTokens, method: &Ident, answer: TokenStream) -> TokenStream {
    let (record, name) = (Ident::new("__record", Span::mixed_site()), method.to_string());
    quote!(#record.is_trait_method(&<Self as #holder>::__hiding, #name, #answer);)
}

/// The same for a method that a user's `impl` writes out. On a generic type, only its twin can name a generic method.
pub fn written_note(block: &ItemImpl, holder: &Path, method: &Signature) -> TokenStream {
    if is_asked_by_twin(block, method) {
        return note_with(holder, &method.ident, generic::by_signature(block, method));
    }
    note(holder, &method.ident)
}

fn is_asked_by_twin(block: &ItemImpl, method: &Signature) -> bool {
    let has_generics = !identifiers(&turbofish(&method.generics)).is_empty()
        || identifiers(&method.inputs).iter().any(|word| word == "impl");
    matches!(Implementer::of(block), Implementer::Generic)
        && method.receiver().is_some()
        && (has_generics || method.unsafety.is_some())
}

/// The same for a trait's default method, which an `impl` may have replaced where device code cannot see.
pub fn default_note(holder: &dyn ToTokens, method: &Ident) -> TokenStream {
    let (record, note) = (Ident::new("__record", Span::mixed_site()), note(holder, method));
    quote!(#note #record.is_default(<Self as #holder>::__this_impl_needs_the_device_attribute());)
}

/// The trait's function `__hiding`, with its answer for the name `__name`, and the one that gives its `Overrides`.
/// Without a body, rustc names that one as missing from an `impl`, so its name says what to do.
fn functions(answer: TokenStream, overrides: Option<TokenStream>) -> TokenStream {
    let (allow, wavesmith) = (allow_lints(), wavesmith());
    let twin = quote!(#wavesmith::__private::twin);
    let body = overrides.map_or(quote!(;), |overrides| quote!({ use #twin::Overrides::*; #overrides }));
    quote! {
        #allow #[doc(hidden)] #[inline]
        fn __hiding(__name: &::core::primitive::str) -> #twin::Hiding { #answer }
        #allow #[doc(hidden)]
        fn __this_impl_needs_the_device_attribute() -> #twin::Overrides #body
    }
}

/// The items of a trait's definition. They stand for an `impl` that has none of its own: the library's, which has no
/// rivals, or a user's that lacks `#[device]`, which compiles only if every method has a default.
pub fn questions(definition: &ItemTrait, origin: Origin) -> TokenStream {
    let is_required = |item: &TraitItem| matches!(item, TraitItem::Fn(it) if it.default.is_none() && conditions(&it.attrs).is_empty());
    let overrides = match origin {
        Origin::User => (!definition.items.iter().any(is_required)).then(|| quote!(WithoutAttribute)),
        Origin::Library => Some(quote!(Seen)),
    };
    functions(hiding("Clear"), overrides)
}

/// The items of a user's `impl` that override [`questions`]. `is_derived` is the test, if the block only guesses that
/// the real one is derived.
pub fn answers(block: &ItemImpl, is_derived: Option<&TokenStream>) -> TokenStream {
    let Some((path, last)) = block.trait_.as_ref().and_then(|(_, path, _)| Some((path, path.segments.last()?))) else {
        return quote!();
    };
    let written = block.items.iter().filter_map(|item| match item {
        ImplItem::Fn(method) if method.sig.receiver().is_some() => Some(&method.sig),
        _ => None,
    });
    let (by_twin, by_name): (Vec<_>, Vec<_>) = written.partition(|method| is_asked_by_twin(block, method));
    let header = ItemImpl { attrs: Vec::new(), items: Vec::new(), ..block.clone() };
    let [by_twin, by_name] = [by_twin, by_name].map(|methods| methods.into_iter().map(|method| &method.ident));
    let questions = quote!([#(#by_twin),*] #header #(#by_name)*);
    let wavesmith = wavesmith();
    let callback = quote!(#wavesmith::__private::ask_about_hiding);
    let ask = if mirror_of(last).is_some() {
        let names = STD_METHODS.iter().filter(|(name, _)| last.ident == name);
        let names = names.flat_map(|(_, names)| names.split_whitespace()).map(|name| format_ident!("{name}"));
        let check = is_derived.is_none().then(|| is_std_trait(&without_arguments(path)));
        quote!({ #check #callback!(#questions #(#names)*) })
    } else {
        let lister = without_arguments(path);
        quote!(#lister!([#callback] #questions))
    };
    let has_macro = block.items.iter().any(|item| matches!(item, ImplItem::Macro(_) | ImplItem::Verbatim(_)));
    let clear = hiding("Clear");
    // The questions would go to the reference that an alias stands for, and not to its referent.
    let (owner, unknown) = (generic::with_lifetimes(referent(&block.self_ty), parse_quote!('_)), hiding("Unknown"));
    let if_alias = (!matches!(Implementer::of(block), Implementer::Any))
        .then(|| quote!(if ::core::any::type_name::<#owner>().starts_with('&') { return #unknown; }));
    let answer = quote!(#if_alias #[cfg(doc)] return #clear; #[cfg(not(doc))] return (#ask)(__name););
    let overrides = match is_derived {
        Some(test) => quote!(if #test { Seen } else { NotDerived }),
        None if has_macro => quote!(InMacro),
        None => quote!(Seen),
    };
    functions(answer, Some(overrides))
}

/// The same for one of the library's `impl`s. One for a user's type, or for a reference to it, leaves the answer to it.
pub fn library_answers(block: &ItemImpl) -> TokenStream {
    let (Implementer::Any, Some((_, path, _))) = (Implementer::of(block), &block.trait_) else { return quote!() };
    let name = path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
    let (owner, is_reference) = (referent(&block.self_ty), matches!(*block.self_ty, Type::Reference(_)));
    let forwarded = match &*name {
        "IntoIterator" if !is_reference => "Iterator",
        "Iterator" | "DoubleEndedIterator" | "ExactSizeIterator" | "Ord" if is_reference => &name,
        "Clone" | "Into" | "TryInto" => return functions(hiding("Universal"), Some(quote!(Seen))),
        _ => return quote!(),
    };
    let mirror = mirror_of(&format_ident!("{forwarded}").into());
    functions(quote!(<#owner as #mirror>::__hiding(__name)), Some(quote!(Seen)))
}

fn without_arguments(path: &Path) -> Path {
    let mut path = path.clone();
    path.segments.iter_mut().for_each(|segment| segment.arguments = PathArguments::None);
    path
}

/// Two items with the trait's name, so that they follow it through every `use`: a macro that adds the names of the
/// default methods to [`Questions`], and a function that says whether device code knows all of the trait's methods.
pub fn companions(definition: &ItemTrait, origin: Origin) -> TokenStream {
    let (name, visibility, allow) = (&definition.ident, &definition.vis, allow_lints());
    let supertraits =
        trait_paths(bounds_of(&parse_quote!(Self), &definition.generics).into_iter().chain(&definition.supertraits));
    // Through `Deref`, a bound brings fields and methods that its name does not show.
    let has_deref = identifiers(&quote!(#(#supertraits)*)).iter().any(|word| word.starts_with("Deref"));
    let has_macro = definition.items.iter().any(|item| matches!(item, TraitItem::Macro(_)));
    let is_known = match origin {
        Origin::Library => quote!(true),
        Origin::User if has_deref || has_macro => quote!(false),
        Origin::User => are_known(&supertraits),
    };
    let function = quote!(#allow #[doc(hidden)] #[inline] #visibility fn #name() -> bool { #is_known });
    if origin == Origin::Library {
        return function;
    }
    let defaults = definition.items.iter().filter_map(|item| match item {
        TraitItem::Fn(method) if method.default.is_some() && method.sig.receiver().is_some() => Some(&method.sig.ident),
        _ => None,
    });
    // An exported macro is in the crate's root, and each expansion has a span of its own.
    let expansion = BuildHasherDefault::<DefaultHasher>::default().hash_one(format!("{:?}", Span::call_site()));
    let unique = format_ident!("__defaults_of_{}_{:x}", name, expansion);
    let export = matches!(visibility, Visibility::Public(_)).then(|| quote!(#[macro_export]));
    quote! {
        #function
        #[cfg(not(doc))] #allow #[doc(hidden)] #export
        macro_rules! #unique {
            ([$($callback:tt)*] $($questions:tt)*) => { $($callback)*!($($questions)* #(#defaults)*) };
        }
        #[cfg(not(doc))] #allow #[doc(hidden)]
        #visibility use #unique as #name;
    }
}

/// The foreign traits whose methods lowering knows by name.
pub const FOREIGN_TRAITS: &str =
    "Clone Copy Debug DeviceCopy Display Eq Fn FnMut FnOnce FusedIterator Hash Pod Send Sized Sync Unpin Zeroable";

/// An expression for whether each of these bounds is std's or a `#[device]` trait. A method of any other would outrank
/// that of a blanket `impl` unseen.
pub fn are_known(bounds: &[Path]) -> TokenStream {
    let tests = bounds.iter().filter_map(|bound| {
        let (last, path) = (bound.segments.last()?, without_arguments(bound));
        if mirror_of(last).is_some() {
            let check = is_std_trait(&path);
            return Some(quote!(({ #check true })));
        }
        let is_known = source::is_marker(&last.ident).unwrap_or_else(|| lists(FOREIGN_TRAITS, &last.ident.to_string()));
        // The inner name hides the outer one only if the trait has the function of [`companions`] beside it.
        (!is_known).then(|| quote!(({ fn __Bound() -> bool { false } { use #path as __Bound; __Bound() } })))
    });
    quote!(true #(&& #tests)*)
}

/// A statement that compiles only if `path` is the trait of std's that has its last word for a name. rustc calls a name
/// ambiguous if a glob import gives it another meaning than it has around the import.
fn is_std_trait(path: &Path) -> TokenStream {
    let Some(name) = path.segments.last().map(|last| &last.ident) else { return quote!() };
    let (wavesmith, alias) =
        (wavesmith(), Ident::new("give_your_trait_a_name_that_std_does_not_use", generated(name.span())));
    quote!({ use #path as #alias; { use #wavesmith::__private::twin::std_traits::#name::*; use #alias as _; } })
}

/// The `impl`s by which a user's type answers for the methods of `impl`s that cannot ask it: those of
/// [`UNIVERSAL_METHODS`], and any other if its source shows them all.
pub fn of_type(input: &DeriveInput) -> TokenStream {
    let wavesmith = wavesmith();
    let (name, (parameters, arguments, where_clause)) = (&input.ident, input.generics.split_for_impl());
    let header: ItemImpl = parse_quote!(impl #parameters #name #arguments #where_clause {});
    let (twin, allow) = (quote!(#wavesmith::__private::twin), allow_lints());
    let [clear, hidden, unknown] = ["Clear", "Hidden", "Unknown"].map(hiding);
    let others = match source::host_methods(name) {
        Some(names) => quote!(#(#names => #hidden,)* _ => #clear),
        None => quote!(_ => #unknown),
    };
    let implementation = |implemented: TokenStream, clause: &dyn ToTokens, arms: TokenStream| {
        quote! {
            #allow
            impl #parameters #twin::#implemented for #name #arguments #clause {
                #[inline]
                fn owner() -> #twin::Owner { #twin::Owner::User(|name| match name { #arms #others }) }
            }
        }
    };
    if let Implementer::Known(ty) = Implementer::of(&header) {
        let ask = isolation::on_type(&ty, &UNIVERSAL_METHODS.map(|method| format_ident!("{method}")));
        let names = UNIVERSAL_METHODS;
        return implementation(quote!(Concrete), &where_clause, quote!(#(#names)|* => (#ask)(name),));
    }
    if matches!(Implementer::of(&header), Implementer::Searched) {
        return implementation(quote!(Concrete), &where_clause, quote!());
    }
    let ask = |implemented: Path, method: &str| {
        let header = parse_quote!(impl #parameters #implemented for #name #arguments #where_clause {});
        let answer = generic::by_path(&header, &format_ident!("{method}"));
        quote!(#method => #answer,)
    };
    let into = ask(parse_quote!(::core::convert::Into<Self>), "into");
    let try_into = ask(parse_quote!(::core::convert::TryInto<Self>), "try_into");
    let mut cloned = input.generics.clone();
    cloned.make_where_clause().predicates.push(parse_quote!(Self: ::core::clone::Clone));
    let concrete = implementation(quote!(Concrete), &where_clause, quote!(#into #try_into));
    let clone =
        implementation(quote!(ConcreteClone), &cloned.where_clause, ask(parse_quote!(::core::clone::Clone), "clone"));
    quote!(#concrete #clone)
}

fn marker_name(method: &Ident) -> Ident {
    format_ident!("{}__is_on_the_device", method, span = Span::call_site())
}

/// An item for an inherent `impl`, which says that `method` is a device function.
pub fn marker(method: &Function) -> TokenStream {
    let (attributes, name) = (method.twin_attributes(), marker_name(&method.signature.ident));
    quote!(#attributes pub const #name: bool = true;)
}
