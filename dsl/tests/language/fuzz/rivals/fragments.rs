//! Fragments of a `macro_rules!` in places where they would mean something else if they lost their grouping.

use super::draft::{Draft, Site};

/// Items, statements and a value. `@` is a constant `u32`, `?` a small constant `usize`, `^` is
/// `#[device]` and `~` derives `DeviceCopy`.
const CONSTANT_PLACES: &[(&str, &str, &str)] = &[
    ("const K: u32 = @;", "", "K"),
    ("", "const K: u32 = @;", "K"),
    ("", "static K: [u32; 2] = [@, 1];", "K[n as usize & 1]"),
    ("", "", "const { @ }"),
    ("~struct A(u32);\n^impl A { const K: u32 = @; }", "", "A::K"),
    ("^trait Has { const K: u32 = @; fn k() -> u32 { Self::K + @ } }\n^impl Has for u8 {}", "", "u8::k()"),
    ("~#[repr(u32)]\nenum Code { Low = @, High }", "let x = if n > 2 { Code::High } else { Code::Low };", "x as u32"),
    ("^#[repr(u32)]\nenum Code { Low = @, High }", "let x = if n > 2 { Code::High } else { Code::Low };", "x as u32"),
    (
        "~enum Code { Low = ? as isize, High }\nconst X: Code = Code::High;",
        "",
        "matches!(X, Code::High) as u32 + X as u32",
    ),
    (
        "~#[repr(u32)]\nenum Code { Low(u32) = @, High }\nconst X: Code = Code::Low(4);",
        "",
        "match X { Code::Low(k) => k, _ => 9 }",
    ),
    ("~struct A([u32; ?], u32);\nconst X: A = A([1; ?], 7);", "", "X.0.len() as u32 * 10 + X.1"),
    ("^struct A([u32; ?]);", "let x = A(std::array::from_fn(|_| n));", "x.0.len() as u32"),
    ("", "let x = [n; ?];", "x.len() as u32"),
    ("", "let x: [u32; ?] = std::array::from_fn(|_| n);", "x.len() as u32"),
    ("", "", "size_of::<[u8; ?]>() as u32"),
    ("^fn make(n: u32) -> [u32; ?] { [n; ?] }", "", "make(n).len() as u32"),
    ("^fn given<const K: u32>() -> u32 { K }", "", "given::<{ @ }>()"),
    (
        "~struct A<const K: u32 = { @ }>(u32);\n^impl<const K: u32> A<K> { fn k(self) -> u32 { K } }",
        "let x: A = A(n);",
        "x.k()",
    ),
];

/// Statements and a value, in which `@` may read `n`.
const BODY_PLACES: &[(&str, &str)] = &[
    ("", "@"),
    ("let mut x = 1;\nx += @;", "x"),
    ("let x = |k: u32| k + (@);", "x(1)"),
    ("", "match n { 3 => @, k if (@) > 9 => k, _ => 1 }"),
    ("", "matches!(@, 0..=9) as u32"),
    ("let x = @;\nassert!(x == (@));\nassert_eq!(@, x);", "x"),
    ("let mut x = 0;\nfor k in 0..(@) % 5 { x += k; }", "x"),
    ("", "[1, 2, 3, 4][(@) as usize % 4]"),
];

/// A fragment's kind and text, then statements and a value with `#` for it.
const OTHER_FRAGMENTS: &[(&str, &str, &str, &str)] = &[
    ("expr", "n == 0 || n == 3", "", "(# && n > 2) as u32"),
    ("expr", "n > 2", "", "!# as u32 + # as u32 * 2"),
    ("expr", "n > 2 && n < 5", "let x = if let 0 | 3 = n && !# { 1 } else { 2 };", "x"),
    ("expr", "0..n", "", "#.count() as u32"),
    ("expr", "|k: u32| k + n", "", "#(2) * 2"),
    ("expr", "-(n as i32)", "", "#.pow(2) as u32"),
    ("expr", "n as u8", "", "(# < 3) as u32 + (# << 6) as u32"),
    ("expr", "n as f32 + 0.5", "", "(# * 2.0) as u32 + # as u32"),
    ("expr", "*x", "let x = &(n, 1u32);", "#.0"),
    ("expr", "*x", "let x = &mut [n, 1];\n#[1] += 2;", "x[1]"),
    ("expr", "&x", "let x = [n, 1];", "#[0] + #.len() as u32"),
    ("expr", "x += 1", "let mut x = n;\nlet () = #;\n#;", "x"),
    ("expr", "if n > 2 { 5u32 } else { 6 }", "", "2 * # - 1"),
    ("expr", "match n { 3 => 5u32, _ => 6 }", "", "{ #.pow(2) }"),
    // At the start of a statement, a fragment that ends in a block ends the statement too.
    ("expr", "if n > 2 { x = 5; }", "let mut x = 2;\nlet k: i32 = { # - 1 };", "(x + k) as u32"),
    ("expr", "{ x += 1; }", "let mut x = n;\nlet k = { # *&7 };", "x + k"),
    ("expr", "std::ops::Range { start: 1, end: n }", "let mut x = 0;\nfor k in # { x += k; }", "x"),
    ("expr", "3", "", "match n { # => 1, 0..# => 2, _ => 3 }"),
    ("expr", "-3", "", "match -(n as i32) { # => 1, #..0 => 2, _ => 3 }"),
    ("literal", "-3i32", "", "#.pow(2) as u32 + n"),
    ("literal", "-128", "let x: i8 = #;", "x as u32"),
    ("pat", "0 | 3", "", "match n { k @ # => k + 10, _ => 1 }"),
    ("pat", "0 | 3", "", "match &n { &# => 10, _ => 1 }"),
    ("pat", "1..=3", "", "matches!(&n, &#) as u32"),
    ("ty", "u8", "", "((n as #) < 3) as u32 + <#>::MAX as u32"),
    ("ty", "u8", "", "(n as # << 6) as u32"),
    ("block", "{ n + 1 }", "", "2 * #"),
    ("stmt", "let x = n + 1", "#;", "x * 2"),
    ("path", "Option::Some", "", "match #(n) { #(k) => k + 1, _ => 0 }"),
    // The macro's own variable is another than the caller's.
    ("ident", "k", "let # = n;\nlet k = 100;", "# * 2 + k"),
    ("ident", "k", "let k = 100;\nlet x = |#: u32| # * 2 + k;", "x(n)"),
    ("lifetime", "'end", "", "#: { 10 + 'end: { if n > 2 { break # 1; } break 'end 2 } }"),
];

/// A loosely bound expression of type `ty`, as a fragment, under an operator that binds more tightly.
fn grouped(draft: &mut Draft, operand: &str, ty: &str) -> String {
    let loose = draft.pick(&["@ + 1", "@ + 3", "@ | 4", "@ ^ 5", "@ << 1", "9 - @", "@ % 2", "!@ & 7", "@ as u8 as ?"]);
    let fragment = draft.fragment("expr", &loose.replace('@', operand).replace('?', ty));
    let tight =
        draft.pick(&["@ * 2", "3 * @", "40 - @", "@ % 3", "!@ & 15", "@.pow(2)", "@ / 2", "@ as u8 as ?", "*&@ * 2"]);
    tight.replace('?', ty).replace('@', &fragment)
}

pub fn site(draft: &mut Draft) -> Option<Site> {
    draft.fragments = Some(Vec::new());
    Some(match draft.random.usize(..16) {
        0 => {
            // The launch has one work-item, and fails if the option gives another size.
            let number = grouped(draft, "2usize", "usize");
            let size = format!("1 + usize::abs_diff({number}, SAME)");
            draft.kernel_options = format!("(group_size = {})", draft.pick(&["@", "[@, 1]"]).replace('@', &size));
            draft.item(format!("const SAME: usize = {number};"));
            Site::new("", "n")
        }
        1..7 => {
            let (items, statements, value) = draft.pick(CONSTANT_PLACES);
            let number = grouped(draft, "2u32", "u32");
            let length = format!("(1 + ({}) % 7)", grouped(draft, "2usize", "usize"));
            let spelled = |text: &str| {
                let text = text.replace('^', "#[device]\n").replace('~', "#[derive(Clone, Copy, DeviceCopy)]\n");
                text.replace('@', &number).replace('?', &length)
            };
            draft.item(spelled(items));
            Site::new(spelled(statements), spelled(value))
        }
        7..10 => {
            let (statements, value) = draft.pick(BODY_PLACES);
            let number = grouped(draft, "n", "u32");
            Site::new(statements.replace('@', &number), value.replace('@', &number))
        }
        _ => {
            let (kind, text, statements, value) = draft.pick(OTHER_FRAGMENTS);
            let fragment = draft.fragment(kind, text);
            Site::new(statements.replace('#', &fragment), value.replace('#', &fragment))
        }
    })
}
