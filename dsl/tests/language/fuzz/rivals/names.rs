//! Names that blocks, imports and macros give another meaning: functions, values, patterns, variants and macros.

use super::draft::{Draft, Site};

/// An item that brings in `definition` as `name`: itself, or an import from a new module. `@` stands for its name.
fn brought_in(draft: &mut Draft, name: &str, definition: &str) -> String {
    let module = format!("module_{}", draft.number());
    let (defined_as, import) = match draft.random.usize(..5) {
        0 => (name, format!("use {module}::{name};")),
        1 => ("original", format!("use {module}::original as {name};")),
        2 => (name, format!("use {module}::*;")),
        _ => return definition.replace('@', name),
    };
    draft.item(format!("mod {module} {{\nuse super::*;\n{}\n}}", definition.replace('@', defined_as)));
    import
}

/// Nested blocks, outermost first, each with one statement or item. The use is in any of them.
fn nested(draft: &mut Draft, levels: &[String], used: &str) -> Site {
    let used_at = if draft.one_in(4) { draft.random.usize(..levels.len()) } else { levels.len() - 1 };
    let mut block = String::new();
    for (depth, level) in levels.iter().enumerate().rev() {
        let assignment = if depth == used_at { format!("result = {used};\n") } else { String::new() };
        // An item holds for its whole block, even before it.
        block = match level.starts_with("let ") || draft.random.bool() {
            true => format!("{{\n{level}\n{block}{assignment}}}\n"),
            false => format!("{{\n{block}{assignment}{level}\n}}\n"),
        };
    }
    Site::new(format!("let result: u32;\n{block}"), "result")
}

pub fn function(draft: &mut Draft) -> Option<Site> {
    let name = draft.pick(&["pick", "pick", "min", "swap", "barrier", "drop", "Some"]);
    let definition = |draft: &mut Draft| {
        let attribute = draft.any_rival();
        format!("{attribute}pub fn @(a: u32, b: u32) -> u32 {{ {} }}", draft.marked("a + b"))
    };
    let outermost = definition(draft);
    let outermost = brought_in(draft, name, &outermost);
    // Two globs with one name would be ambiguous, and the program has the prelude's.
    (name != "barrier" || !outermost.ends_with("*;")).then_some(())?;
    draft.item(outermost);
    let mut levels = Vec::new();
    for _ in 0..draft.random.usize(1..=2) {
        levels.push(match draft.random.usize(..6) {
            0 if name != "Some" => {
                draft.rival(true);
                format!("let {name} = |a: u32, b: u32| {};", draft.marked("a + b"))
            }
            1 => format!("use std::cmp::max as {name};"),
            _ => {
                let inner = definition(draft);
                brought_in(draft, name, &inner)
            }
        });
    }
    if levels[0].starts_with("let ") && levels.get(1).is_some_and(|inner| !inner.starts_with("let ")) {
        draft.leaves_the_language();
    }
    let used = draft.pick(&["@(n, 2)", "@(n, 2)", "@(n, 2)", "self::@(n, 2)", "{ let alias = @; alias(n, 2) }"]);
    Some(nested(draft, &levels, &used.replace('@', name)))
}

/// A module or a type of the program's that is named like one of std's.
pub fn path(draft: &mut Draft) -> Option<Site> {
    let (definition, used) = draft.pick(&[
        ("mod cmp {\nuse super::*;\n#pub fn min(a: u32, b: u32) -> u32 { @ }\n}", "cmp::min(n, 2)"),
        ("mod u32 {\nuse super::mark;\nuse crate::*;\n#pub fn pow(a: u32, b: u32) -> u32 { @ }\n}", "u32::pow(n, 2)"),
        (
            "mod std { pub mod cmp {\nuse crate::*;\n#pub fn max(a: u32, b: u32) -> u32 { @ }\n} }",
            "std::cmp::max(n, 2)",
        ),
        (
            "mod core { pub mod cmp {\nuse crate::*;\n#pub fn max(a: u32, b: u32) -> u32 { @ }\n} }",
            "core::cmp::max(n, 2)",
        ),
        (
            "mod fast {\nuse crate::*;\n#pub fn rotate_left(a: u32, b: u32) -> u32 { @ }\n}\nuse fast as u32;",
            "u32::rotate_left(n, 2)",
        ),
        ("#pub fn Ok(a: u32) -> Option<u32> { let b = 1; Some(@) }", "Ok(n).unwrap()"),
        ("#pub fn size_of<T>() -> usize { let (a, b) = (1, 2); @ as usize }", "size_of::<u64>() as u32"),
    ]);
    let attribute = draft.any_rival();
    let definition = definition.replace('#', attribute).replace('@', &draft.marked("a + b"));
    if draft.one_in(3) {
        return Some(nested(draft, &[definition], used));
    }
    draft.item(definition);
    Some(Site::new("", used))
}

/// A type or a trait of the program's that is named like one of std's.
pub fn type_name(draft: &mut Draft) -> Option<Site> {
    let (definition, used, is_device_code) = draft.pick(&[
        ("type i32 = u8;", "((n + 254) as i32) as u32 + i32::MAX as u32", true),
        ("type f32 = f64;", "((n + 16777217) as f32) as u32", true),
        ("type usize = u8;", "{ let k: usize = 200; (k + k) as u32 + n }", true),
        ("use std::cmp::Ordering::{Greater as Less};", "matches!(n.cmp(&3), Less) as u32", true),
        ("use std::ops::RangeInclusive as Range;", "Range::new(1, n).count() as u32", true),
        ("use std::ops::Sub as Add;", "Add::sub(n + 9, 2)", true),
        ("use Result::{Err as Ok};", "Ok::<u32, u32>(n).is_ok() as u32", true),
        ("trait Default { fn default() -> u32 { 7 } }\nimpl Default for u32 {}", "<u32 as Default>::default()", false),
        (
            "trait Clone { fn clone(&self) -> u32; }\nimpl Clone for u32 { fn clone(&self) -> u32 { 7 } }",
            "Clone::clone(&n)",
            false,
        ),
        (
            "trait Ord { fn max(self, k: u32) -> u32; }\nimpl Ord for u32 { fn max(self, k: u32) -> u32 { 7 } }",
            "Ord::max(n, 1)",
            false,
        ),
    ]);
    draft.rival(is_device_code);
    if draft.one_in(3) {
        return Some(nested(draft, &[definition.to_owned()], used));
    }
    draft.item(definition);
    Some(Site::new("", used))
}

/// A variable, or a constant, that an inner block's constant hides.
pub fn value(draft: &mut Draft) -> Option<Site> {
    let name = draft.pick(&["scale", "SCALE"]);
    let constant = |draft: &mut Draft, name| {
        let definition = format!("pub {} @: u32 = {};", draft.pick(&["const", "static"]), 100 * draft.number());
        brought_in(draft, name, &definition)
    };
    let is_variable = !draft.one_in(3);
    let mut levels = vec![if is_variable { format!("let {name} = n + 1;") } else { constant(draft, name) }];
    for _ in 0..draft.random.usize(1..=2) {
        let hides = !draft.one_in(3);
        if hides && is_variable {
            draft.leaves_the_language();
        }
        levels.push(constant(draft, if hides { name } else { "unrelated" }));
    }
    let used = draft.pick(&["@ + n", "(|| @ + n)()", "[@, n][0]", "*&@"]);
    Some(nested(draft, &levels, &used.replace('@', name)))
}

/// A name in a pattern, which is a constant if one is in scope and otherwise binds.
pub fn pattern(draft: &mut Draft) -> Option<Site> {
    let name = draft.pick(&["limit", "LIMIT", "Limit", "None", "_limit"]);
    let mut levels = vec![String::new()];
    if name == "None" || !draft.one_in(4) {
        let definition = format!("pub const @: u32 = {};", draft.pick(&[0, 3, 6]));
        let item = brought_in(draft, name, &definition);
        if name == "None" || draft.random.bool() { draft.item(item) } else { levels.push(item) }
    }
    let used = draft.pick(&[
        "match n { @ => @ + 10, _ => 20 }",
        "match n { @ => 10, _ => 20 }",
        "if let @ = n { 10 } else { 20 }",
        "matches!(n, @) as u32",
        "match (n, 1) { (@, 1) => @ + 10, _ => 20 }",
        "match Some(&n) { Some(&@) if n > 0 => 10, _ => 20 }",
        "'found: { let [@, _] = [n, 1] else { break 'found 20 }; 10 }",
    ]);
    Some(nested(draft, &levels, &used.replace('@', name)))
}

/// Variants under each other's names or under those of std's, and associated items that look like variants.
pub fn variant(draft: &mut Draft) -> Option<Site> {
    let (fields, made, matched, payload) =
        draft.pick(&[("", "", "", "0"), ("(u32)", "(n)", "(k)", "k"), (" { k: u32 }", " { k: n }", " { k }", "k")]);
    let [left, right] =
        draft.pick(&[["Left", "Right"], ["Left", "Right"], ["Err", "Ok"], ["None", "Some"], ["up", "down"]]);
    let variants = format!("{left}{fields}, {right}{fields}");
    draft.item(format!("#[derive(Clone, Copy, PartialEq, DeviceCopy)]\npub enum Side {{ {variants} }}"));
    let mut names = vec![[format!("Side::{left}"), format!("Side::{right}")]];
    let bare = [left, right].map(str::to_owned);
    let (import, imported) = match draft.random.usize(..7) {
        0 | 1 => (format!("use Side::{{{left} as {right}, {right} as {left}}};"), bare),
        2 => ("use Side::*;".to_owned(), bare),
        3 => (format!("use Side::{{{left} as First, {right} as Second}};"), ["First", "Second"].map(str::to_owned)),
        4 => ("type Alias = Side;".to_owned(), bare.map(|name| format!("Alias::{name}"))),
        5 if fields.is_empty() => {
            let constants = format!("pub const {left}: Side = Side::{right}; pub const {right}: Side = Side::{left};");
            (format!("struct Other;\nimpl Other {{ {constants} }}"), bare.map(|name| format!("Other::{name}")))
        }
        _ => {
            draft.item(format!("mod Swapped {{ pub use super::Side::{{{left} as {right}, {right} as {left}}}; }}"));
            (String::new(), bare.map(|name| format!("Swapped::{name}")))
        }
    };
    names.extend([imported.clone(), imported]);
    let [first, second] = draft.pick(&names);
    let [tested, _] = draft.pick(&names);
    let side = format!("(if n > 2 {{ {first}{made} }} else {{ {second}{made} }})");
    let used = match draft.random.usize(..4) {
        0 => format!("matches!({side}, {tested}{matched}) as u32"),
        1 => format!("({side} == {tested}{made}) as u32"),
        _ => format!("match {side} {{ {tested}{matched} => 10 + {payload}, _ => 20 }}"),
    };
    if draft.random.bool() {
        return Some(nested(draft, &[import], &used));
    }
    draft.item(import);
    Some(Site::new("", used))
}

/// A macro of the program's that is named like one of std's, in scope at the site or not.
pub fn macro_name(draft: &mut Draft) -> Option<Site> {
    let (name, rule, arguments) = draft.pick(&[
        ("assert", "($a:ident == $b:expr) => { $a += 100 }", "(x == n)"),
        ("debug_assert", "($a:ident == $b:expr) => { $a += 100 }", "(x == n)"),
        ("assert_eq", "($a:expr, $b:expr) => { $a += 100 }", "(x, n)"),
        ("debug_assert_ne", "($a:expr, $b:expr) => { $a += 100 }", "(x, 99)"),
        ("matches", "($a:expr, $b:pat) => { $a != 3 }", "(x, 3)"),
        ("cfg", "($a:meta) => { true }", "(any())"),
        ("unreachable", "() => { 100 }", "()"),
        ("panic", "() => { 100 }", "()"),
    ]);
    let is_assertion = name.contains("assert");
    let definition = |name: &str| format!("macro_rules! {name} {{ {rule} }}");
    let exported = format!("{}\npub(crate) use mine as {name};", definition("mine"));
    let (mut path, mut local) = (name.to_owned(), String::new());
    let placement = draft.random.usize(..9);
    match placement {
        0 => draft.item(format!("mod elsewhere {{\n{}\n}}", definition(name))),
        1 => {
            draft.item(definition(name));
            path = format!("{}::{name}", draft.pick(&["std", "core", "::std"]));
        }
        2 | 3 => draft.item(definition(name)),
        4 => draft.item(format!("#[macro_use]\nmod macros {{\n{}\n}}", definition(name))),
        5 => local = definition(name),
        6 => {
            draft.item(format!("mod macros {{\n{exported}\n}}"));
            path = format!("macros::{name}");
        }
        7 => {
            draft.item(format!("mod core {{\n{exported}\n}}"));
            path = format!("core::{name}");
        }
        _ => {
            // An import that a macro writes may not hide one of the prelude's macros.
            draft.fragments = None;
            draft.item(format!("mod macros {{\n{exported}\n}}\nuse macros::{name};"));
        }
    }
    let is_users = placement > 1;
    if is_users {
        draft.leaves_the_language();
    }
    let call = format!("{path}!{arguments}");
    let statement = match name {
        _ if is_assertion => format!("{call};"),
        "matches" | "cfg" => format!("x += {call} as u32;"),
        _ => format!("x = if n {} {{ {call} }} else {{ x }};", if is_users { "> 2" } else { "> 99" }),
    };
    Some(Site::new(format!("{local}\nlet mut x = n;\n{statement}"), "x"))
}
