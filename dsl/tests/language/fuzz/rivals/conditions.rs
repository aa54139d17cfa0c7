//! `cfg` and `cfg_attr` on whatever may have them.

use super::draft::{Draft, Site};

/// Items, statements and a value. `#` is an attribute that may remove what follows, and `%` is its opposite.
/// `^` is `#[device]`, and `~` derives `DeviceCopy`.
const OUTSIDE_BODIES: &[(&str, &str, &str)] = &[
    ("#\n^fn pick() -> u32 { 1 }\n%\n^fn pick() -> u32 { 2 }", "", "pick()"),
    ("^#\nfn pick() -> u32 { 1 }\n^%\nfn pick() -> u32 { 2 }", "", "pick()"),
    ("~struct A(u32);\n^impl A { # fn pick() -> u32 { 1 } % fn pick() -> u32 { 2 } }", "", "A::pick()"),
    ("~struct A(u32);\n^impl A { # const K: u32 = 1; % const K: u32 = 2; fn k() -> u32 { Self::K } }", "", "A::k()"),
    ("^trait Pick { # fn pick() -> u32 { 1 } % fn pick() -> u32 { 2 } }\n^impl Pick for u8 {}", "", "u8::pick()"),
    ("~enum Code { # Zero, One, Two }", "let x = if n > 2 { Code::One } else { Code::Two };", "x as u32"),
    ("^enum Code { # Zero, One, Two }", "let x = if n > 2 { Code::One } else { Code::Two };", "x as u32"),
    ("~struct A(# u8, % u32, u16);", "let x = A(!0, 2);", "x.0 as u32 + x.1 as u32"),
    ("^struct A(# u8, % u32, u16);", "let x = A(!0, 2);", "x.0 as u32 + x.1 as u32"),
    ("^fn pick(# a: u32, b: u32, % a: u32) -> u32 { a * 10 + b }", "", "pick(n, 1)"),
];

const INSIDE_BODIES: &[(&str, &str, &str)] = &[
    ("", "let x = n;\n# let x = x + 100;", "x"),
    ("", "let mut x = n;\n# { x += 100; }", "x"),
    ("", "let mut x = n;\n# if n > 2 { x += 100; }", "x"),
    ("", "let mut x = n;\n# for _ in 0..2 { x += 100; }", "x"),
    ("", "let mut x = n;\n# std::mem::swap(&mut x, &mut 100);", "x"),
    ("", "% assert!(n < 99);", "n"),
    ("", "", "match n { # 3 => 100, _ => n }"),
    ("", "", "[# 100, n, 7][0]"),
    ("", "", "(# 100, n, 7).0"),
    ("", "", "n.max(# 100, % 1)"),
    ("", "let x = |# a: u32, b: u32, % a: u32| a * 10 + b;", "x(n, 1)"),
    ("const K: u32 = 1;", "# const K: u32 = 100;", "K + n"),
    ("~struct A { k: u32 }", "", "A { # k: 100, ..A { k: n } }.k"),
    ("~struct A { k: u32 }", "", "match (A { k: n }) { A { # k: 3, .. } => 100, _ => n }"),
];

/// An attribute that removes its item unless `holds`.
fn attribute(draft: &mut Draft, holds: bool) -> String {
    let condition = if holds { "cfg(all())" } else { "cfg(any())" };
    let contents = match draft.random.usize(..6) {
        0 => condition.to_owned(),
        1 if holds => "cfg_attr(any(), cfg(any()))".to_owned(),
        2 => format!("cfg_attr(all(), cfg_attr(all(), {condition}))"),
        3 => format!("cfg_attr(all(), allow(unused), {condition})"),
        _ => format!("cfg_attr(all(), {condition})"),
    };
    format!("#[{}]", draft.fragment("meta", &contents))
}

pub fn site(draft: &mut Draft) -> Option<Site> {
    let is_in_body = draft.random.bool();
    if is_in_body {
        draft.leaves_the_language();
    }
    let (items, statements, value) = draft.pick(if is_in_body { INSIDE_BODIES } else { OUTSIDE_BODIES });
    let holds = draft.one_in(3);
    let (condition, opposite) = (attribute(draft, holds), attribute(draft, !holds));
    let spelled = |text: &str| {
        let text = text.replace('#', &condition).replace('%', &opposite);
        text.replace('^', "#[device]\n").replace('~', "#[derive(Clone, Copy, DeviceCopy)]\n")
    };
    draft.item(spelled(items));
    Some(Site::new(spelled(statements), spelled(value)))
}
