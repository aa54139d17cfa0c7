//! Literals without a suffix, whose type depends on which `impl`s exist or on a cast further out.

use super::draft::{Draft, Site};

/// An `impl` and its uses. `?` is the type that it is for, `@` shows that it ran, and `#` is the literal.
const IMPLS: &[(&str, &[&str])] = &[
    ("Pick for ? { fn pick(self) -> u32 { @ } }", &["Pick::pick(#)", "#.pick()", "picked(#)"]),
    ("std::ops::Mul<?> for A { type Output = u32; fn mul(self, _: ?) -> u32 { @ } }", &["A(n) * #"]),
    ("std::ops::Mul<A> for ? { type Output = u32; fn mul(self, _: A) -> u32 { @ } }", &["# * A(n)"]),
    (
        "std::ops::AddAssign<?> for A { fn add_assign(&mut self, _: ?) { self.0 = @; } }",
        &["{ let mut a = A(n); a += #; a.0 }"],
    ),
    (
        "From<?> for A { fn from(_: ?) -> A { A(@) } }",
        &["A::from(#).0", "{ let a: A = #.into(); a.0 }", "converted(#)"],
    ),
    (
        "From<?> for A { fn from(_: ?) -> A { A(@) } }",
        &["(|| -> Result<u32, A> { Err(#)? })().unwrap_or_else(|a| a.0)"],
    ),
    (
        "std::iter::Sum<?> for A { fn sum<I: Iterator<Item = ?>>(_: I) -> A { A(@) } }",
        &["[#].into_iter().sum::<A>().0"],
    ),
    ("PartialEq<?> for A { fn eq(&self, _: &?) -> bool { (@) / 100 == 1 } }", &["(A(n) == #) as u32"]),
    ("std::ops::Index<?> for A { type Output = u32; fn index(&self, _: ?) -> &u32 { &(@) } }", &["A(n)[#]"]),
];

/// What some of the uses call.
const HELPERS: &[(&str, &str)] = &[
    ("picked(", "#[device]\nfn picked(k: impl Pick) -> u32 { k.pick() }"),
    ("converted(", "#[device]\nfn converted(k: impl Into<A>) -> u32 { k.into().0 }"),
];

/// rustc gives the literal the type of the only `impl` that could suit it, and otherwise falls back to `i32` or `f64`.
pub fn by_impls(draft: &mut Draft) -> Option<Site> {
    let is_float = draft.one_in(4);
    let (fallback, others) = if is_float { ("f64", &["f32"][..]) } else { ("i32", &["u8", "u32", "i64", "usize"][..]) };
    let other = draft.pick(others);
    let types = draft.pick(&[&[other][..], &[other, fallback], &[fallback, other]]).to_vec();
    let (implementation, uses) = draft.pick(IMPLS);
    let used = draft.pick(uses);
    draft.sets_marks = !(implementation.contains("&self") || used.contains("Err") || used.contains("sum"));
    if implementation.starts_with("Pick") {
        draft.item("#[device]\ntrait Pick { fn pick(self) -> u32; }");
    } else {
        draft.item("#[derive(Clone, Copy, DeviceCopy)]\nstruct A(u32);");
    }
    if let Some((_, helper)) = HELPERS.iter().find(|(call, _)| used.starts_with(call)) {
        draft.item(*helper);
    }
    for ty in types {
        let attribute = draft.any_rival();
        let implementation = implementation.replace('?', ty).replace('@', &draft.marked("0"));
        draft.item(format!("{attribute}impl {implementation}"));
    }
    // The arithmetic on `x` shows its type even if the right function ran.
    let (literal, shown) =
        if is_float { ("16777216.0", "(x + 1.0 - x) as u32") } else { ("200", "((x + x) / 2) as u32") };
    let operand = if draft.random.bool() { "x".to_owned() } else { draft.fragment("literal", literal) };
    let statements = format!("let x = {literal};\nlet chosen: u32 = {};", used.replace('#', &operand));
    Some(Site::new(statements, format!("chosen + {shown}")))
}

/// The type of a cast reaches a literal through some expressions, and not through others.
pub fn by_cast(draft: &mut Draft) -> Option<Site> {
    let mut value = draft.fragment("literal", "3_000_000_000");
    for _ in 0..draft.random.usize(1..=2) {
        let around = draft.pick(&[
            "(@)",
            "(!@)",
            "({ @ })",
            "(unsafe { @ })",
            "(if n > 2 { @ } else { 1 })",
            "(match n { 3 => 1, _ => @ })",
            "(loop { break @ })",
            "('block: { if n > 5 { break 'block 1; } @ })",
            "('block: { if n > 2 { break 'block @; } 1 })",
            "(@ + 0)",
            "(@ >> 1)",
            "(@, 1).0",
            "[@, 1][0]",
            "(*&@)",
            "(|| @)()",
            "(const { 3_000_000_000 })",
        ]);
        value = around.replace('@', &value);
    }
    let ty = draft.pick(&["u64", "i64", "usize", "u128"]);
    Some(Site::new("", format!("({value} as {} >> 20) as u32", draft.fragment("ty", ty))))
}
