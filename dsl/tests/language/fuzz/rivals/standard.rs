//! Types with one of std's traits, derived or by hand, and with methods of their own that are named like the trait's.

use super::draft::{Draft, Site};
use super::lookup::{Candidate, method_target, steps};
use super::methods::path_call;
use super::planting::{Planter, Signature};

/// A method of one of std's traits. In each text, `Own` is the type, `own(..)` makes one, and `@` shows who ran.
#[derive(Clone, Copy)]
struct Method {
    of_trait: &'static str,
    name: &'static str,
    receiver: Option<&'static str>,
    parameters: &'static str,
    arguments: &'static str,
    returns: &'static str,
    result: &'static str,
    /// Makes a `u32` of the call, which is `@`.
    observed: &'static str,
    /// The traits that the type derives in any case.
    supertraits: &'static str,
    is_derivable: bool,
    /// The rest of a hand-written `impl`.
    other_items: &'static str,
    /// Whether the trait has a default for it.
    is_provided: bool,
    /// The references for which std has the trait too.
    of_references: &'static [&'static str],
    /// Expressions that reach the trait's method without naming it, or through std's code.
    indirect_uses: &'static [&'static str],
    /// What a generic caller does with `x: P`.
    generic_use: &'static str,
}

const BASE: Method = Method {
    of_trait: "",
    name: "",
    receiver: Some(""),
    parameters: "",
    arguments: "",
    returns: "u32",
    result: "@",
    observed: "@",
    supertraits: "",
    is_derivable: false,
    other_items: "",
    is_provided: false,
    of_references: &[],
    indirect_uses: &[],
    generic_use: "",
};
const GIVES_OWN: Method = Method { returns: "Own", result: "own(@)", observed: "@.0", ..BASE };
const OPERATOR: Method = Method { parameters: "k: u32", arguments: "n", other_items: "type Output = u32;", ..BASE };
const COMPARISON: Method = Method {
    receiver: Some("&"),
    parameters: "other: &Own",
    arguments: "&own(3)",
    returns: "bool",
    result: "(@) / 100 % 3 == other.0 % 2",
    observed: "@ as u32",
    is_derivable: true,
    of_references: &["&T", "&mut T"],
    ..BASE
};
const ITERATOR: Method = Method {
    of_trait: "Iterator<Item = u32>",
    returns: "Option<u32>",
    result: "Some(@)",
    observed: "@.unwrap_or(77)",
    other_items: "type Item = u32;\n\
        fn next(&mut self) -> Option<u32> { self.0 += 1; if self.0 < 9 { Some(self.0) } else { None } }",
    is_provided: true,
    of_references: &["&mut T"],
    ..BASE
};

const METHODS: &[Method] = &[
    Method {
        of_trait: "Clone",
        name: "clone",
        receiver: Some("&"),
        is_derivable: true,
        of_references: &["&T"],
        indirect_uses: &[
            "Some(x).clone().unwrap().0",
            "(x, n).clone().0.0",
            "[x, x].clone()[1].0",
            "[x; 2][1].0",
            "Outer(x).clone().0.0",
        ],
        generic_use: "x.clone()",
        ..GIVES_OWN
    },
    Method {
        of_trait: "Default",
        name: "default",
        receiver: None,
        is_derivable: true,
        indirect_uses: &[
            "{ std::mem::take(&mut x); x.0 }",
            "None::<Own>.unwrap_or_default().0",
            "<(Own, u32)>::default().0.0",
            "{ x = Default::default(); x.0 }",
            "<[Own; 2]>::default()[1].0",
            "Outer::<Own>::default().0.0",
        ],
        generic_use: "P::default()",
        ..GIVES_OWN
    },
    Method {
        of_trait: "From<u32>",
        name: "from",
        receiver: None,
        parameters: "k: u32",
        arguments: "n",
        indirect_uses: &[
            "{ x = n.into(); x.0 }",
            "Some(n).map(<Own>::from).unwrap().0",
            "(|| -> Result<u32, Own> { Err(n)? })().map_err(|it| it.0).unwrap_or_else(|k| k)",
        ],
        generic_use: "P::from(n)",
        ..GIVES_OWN
    },
    Method {
        of_trait: "Into<u32>",
        name: "into",
        observed: "{ let value: u32 = @; value }",
        of_references: &["&T", "&mut T"],
        generic_use: "x.into()",
        ..BASE
    },
    Method { of_trait: "std::ops::Mul<u32>", name: "mul", indirect_uses: &["x * n"], ..OPERATOR },
    Method { of_trait: "std::ops::Shl<u32>", name: "shl", indirect_uses: &["x << n"], ..OPERATOR },
    Method {
        of_trait: "std::ops::Neg",
        name: "neg",
        parameters: "",
        arguments: "",
        indirect_uses: &["-x"],
        ..OPERATOR
    },
    Method {
        of_trait: "std::ops::RemAssign<u32>",
        name: "rem_assign",
        receiver: Some("&mut "),
        returns: "()",
        result: "self.0 = @",
        observed: "{ @; x.0 }",
        other_items: "",
        indirect_uses: &["{ x %= n; x.0 }"],
        ..OPERATOR
    },
    Method {
        of_trait: "IntoIterator",
        name: "into_iter",
        returns: "std::ops::Range<u32>",
        result: "{ let start = @; start..start + 1 }",
        observed: "@.start",
        other_items: "type Item = u32;\ntype IntoIter = std::ops::Range<u32>;",
        indirect_uses: &["{ let mut sum = 0; for k in x { sum += k; } sum }", "(0..1).chain(x).sum::<u32>()"],
        ..BASE
    },
    Method {
        of_trait: "PartialEq",
        name: "eq",
        indirect_uses: &[
            "(x == own(3)) as u32",
            "(&x != &own(3)) as u32",
            "(Some(x) == Some(own(3))) as u32",
            "[x].contains(&own(3)) as u32",
            "(Outer(x) == Outer(own(3))) as u32",
        ],
        generic_use: "x.eq(&x)",
        ..COMPARISON
    },
    Method {
        of_trait: "PartialEq",
        name: "ne",
        other_items: "fn eq(&self, other: &Own) -> bool { self.0 == other.0 }",
        is_provided: true,
        indirect_uses: &[
            "(x != own(3)) as u32",
            "((x, 1) != (own(3), 1)) as u32",
            "([x] != [own(3)]) as u32",
            "(Outer(x) != Outer(own(3))) as u32",
        ],
        generic_use: "(x != x)",
        ..COMPARISON
    },
    Method {
        of_trait: "PartialOrd",
        name: "lt",
        supertraits: ", PartialEq",
        other_items: "fn partial_cmp(&self, other: &Own) -> Option<std::cmp::Ordering> {\n\
            other.0.partial_cmp(&self.0) }",
        is_provided: true,
        indirect_uses: &[
            "(x < own(3)) as u32",
            "(&x < &own(3)) as u32",
            "(x >= own(3)) as u32",
            "(Outer(x) < Outer(own(3))) as u32",
        ],
        generic_use: "(x < x)",
        ..COMPARISON
    },
    Method {
        of_trait: "Ord",
        name: "min",
        parameters: "other: Own",
        arguments: "own(3)",
        supertraits: ", PartialEq, Eq, PartialOrd",
        is_derivable: true,
        other_items: "fn cmp(&self, other: &Own) -> std::cmp::Ordering { self.0.cmp(&other.0) }",
        is_provided: true,
        of_references: &["&T", "&mut T"],
        indirect_uses: &["std::cmp::min(x, own(3)).0", "[x, own(3)].into_iter().min().unwrap().0"],
        generic_use: "x.min(x)",
        ..GIVES_OWN
    },
    Method {
        name: "next",
        receiver: Some("&mut "),
        other_items: "type Item = u32;",
        is_provided: false,
        indirect_uses: &[
            "{ let mut first = 0; for item in x { first = item; break; } first }",
            "x.take(2).sum::<u32>()",
        ],
        generic_use: "x.next()",
        ..ITERATOR
    },
    Method {
        name: "nth",
        receiver: Some("&mut "),
        parameters: "k: usize",
        arguments: "1",
        indirect_uses: &["x.skip(2).next().unwrap_or(77)", "x.step_by(2).take(2).sum::<u32>()"],
        generic_use: "x.nth(1)",
        ..ITERATOR
    },
    Method {
        name: "last",
        indirect_uses: &["x.map(|k| k + 1).last().unwrap_or(77)"],
        generic_use: "x.last()",
        ..ITERATOR
    },
    Method {
        name: "count",
        returns: "usize",
        result: "(@) as usize",
        observed: "@ as u32",
        indirect_uses: &["x.enumerate().count() as u32", "x.chain(0..2).count() as u32"],
        generic_use: "x.count()",
        ..ITERATOR
    },
];

/// Defines the type, and gives it the trait.
fn define(draft: &mut Draft, method: &Method, is_generic: bool) {
    let Method { name, parameters, returns, other_items, supertraits, .. } = *method;
    let of_trait = method.of_trait.trim_end_matches("<Item = u32>");
    let is_derived = method.is_derivable && draft.random.bool();
    let derives = match (name, is_derived) {
        ("clone", true) => "Clone, Copy".to_owned(),
        ("clone", false) => "Copy".to_owned(),
        (_, true) => format!("Clone, Copy{supertraits}, {of_trait}"),
        (_, false) => format!("Clone, Copy{supertraits}"),
    };
    let definition = if is_generic { "V<T>(u32, T)" } else { "A(u32)" };
    // A derive that is not there must not be taken for one.
    let has_decoy = method.is_derivable && !is_derived && draft.one_in(3);
    let decoy = if has_decoy { format!("#[cfg_attr(any(), derive({of_trait}))]\n") } else { String::new() };
    draft.item(format!("{decoy}#[derive({derives}, DeviceCopy)]\npub struct {definition};"));
    if is_derived {
        return;
    }
    // Every type has a `clone` that the device could run in its place. Most other methods would just be missing.
    let attribute =
        if matches!(name, "clone" | "default") || draft.one_in(4) { draft.any_rival() } else { draft.rival(true) };
    let receiver = method.receiver.map_or(String::new(), |receiver| format!("{receiver}self, "));
    let value = draft.marked(if receiver.is_empty() { "1" } else { "self.0" });
    let (header, function) = if name == "clone" {
        let header = if is_generic { "impl<T: Copy> Clone for V<T>" } else { "impl Clone for A" };
        (header.to_owned(), format!("fn clone(&self) -> Self {{ let mut copy = *self; copy.0 = {value}; copy }}"))
    } else {
        let result = method.result.replace('@', &value);
        (format!("impl {of_trait} for Own"), format!("fn {name}({receiver}{parameters}) -> {returns} {{ {result} }}"))
    };
    let function = if method.is_provided && draft.one_in(3) { "" } else { &function };
    draft.item(format!("{attribute}{header} {{\n{other_items}\n{function}\n}}"));
}

pub fn site(draft: &mut Draft) -> Option<Site> {
    // `Clone` and `Default` come twice as often, since nearly every type has them.
    let method = draft.pick(&[METHODS, &METHODS[..2]].concat());
    let is_indirect = !method.indirect_uses.is_empty() && draft.one_in(5);
    let is_iterator = method.of_trait.starts_with("Iterator");
    draft.sets_marks = !is_indirect && !is_iterator && !matches!(method.returns, "bool" | "()");
    let is_generic = draft.one_in(3);
    let (ty, constructor) = if is_generic { ("V<u32>", "pair(") } else { ("A", "A(") };
    let spelled = |text: &str| text.replace("Own", ty).replace("own(", constructor);
    define(draft, &method, is_generic);
    if is_generic {
        draft.item("#[device]\nfn pair(k: u32) -> V<u32> { V(k, 0) }");
    }

    let of_trait = method.of_trait.trim_end_matches("<Item = u32>");
    let is_in_reach = !of_trait.starts_with("std::") || !draft.one_in(3);
    if of_trait.starts_with("std::") && is_in_reach {
        draft.item(format!("use {};", of_trait.trim_end_matches("<u32>")));
    }
    let of_std = |self_type| Candidate { is_in_reach, ..Candidate::new(Some(of_trait), self_type, method.receiver) };
    let mut candidates = vec![of_std(ty)];
    // std's `impl` for a reference would want its other argument to be a reference too.
    let is_callable = method.name == "clone" || is_iterator;
    candidates.extend(method.of_references.iter().map(|pattern| Candidate { is_callable, ..of_std(pattern) }));

    let Method { name, parameters, returns, result, arguments, observed, .. } = method;
    // A planted method may have no receiver to assign to, so there it is enough that `x` stays as it was.
    let result = if returns == "()" { "let _ = @;" } else { result };
    let signature = Signature { name, parameters: parameters.into(), returns: returns.into(), result: result.into() };
    let mut planter = Planter { draft, signature, candidates };
    for _ in 0..planter.draft.pick(&[0, 1, 1, 1, 1, 2]) {
        if planter.draft.one_in(3) {
            planter.with_trait(&[ty.to_owned()]);
        } else {
            planter.inherent(ty);
        }
    }
    let has_other_traits = planter.candidates.iter().any(|it| it.of_trait.as_ref().is_some_and(|it| it != of_trait));

    let call = if is_indirect {
        // These call methods of their own, for which the lookup is not modelled.
        (!has_other_traits).then_some(())?;
        let indirect = planter.draft.pick(method.indirect_uses);
        (!indirect.contains("::from") || planter.candidates.iter().all(|it| it.receiver.is_none())).then_some(())?;
        if indirect.contains("Outer") {
            let derived = if name == "clone" { String::new() } else { format!("{}, {of_trait}", method.supertraits) };
            planter.draft.item(format!("#[derive(Clone, Copy{derived}, DeviceCopy)]\nstruct Outer<T>(T);"));
        }
        Site::new("", indirect)
    } else {
        let call = if !method.generic_use.is_empty() && !has_other_traits && planter.draft.one_in(5) {
            let returns = returns.replace("Own", "P");
            let header = format!("fn caller<P: Copy + {}>(mut x: P, n: u32) -> {returns}", method.of_trait);
            planter.draft.item(format!("#[device]\n{header} {{ {} }}", method.generic_use));
            Site::new("", "caller(x, n)")
        } else if method.receiver.is_none() || planter.draft.one_in(4) {
            path_call(&mut planter, ty, ty, arguments)?
        } else {
            let references = planter.draft.pick(&[&[][..], &[], &[], &["&"], &["&mut "], &["&", "&"]]);
            (!is_iterator || !references.contains(&"&")).then_some(())?;
            let steps = steps(references, &[ty.to_owned()], false);
            planter.contested(|candidates| method_target(&steps, candidates))?;
            let receiver = planter.draft.fragment("expr", &format!("{}x", references.concat()));
            Site::new("", format!("{receiver}.{name}({arguments})"))
        };
        Site::new(call.statements, observed.replace('@', &call.value))
    };
    for item in &mut draft.items {
        *item = spelled(item);
    }
    Some(Site::new(spelled(&format!("let mut x = own(n);\n{}", call.statements)), spelled(&call.value)))
}
