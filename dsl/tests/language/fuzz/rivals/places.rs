//! Fields and elements behind a chain of `Deref`s, where several links have the field or an `Index`.

use super::draft::{Draft, Site};

fn implement(draft: &mut Draft, module: &mut String, header: &str, items: &str) {
    let attribute = if draft.one_in(3) { draft.any_rival() } else { draft.rival(true) };
    *module += &format!("{attribute}impl std::ops::{header} {{\n{items}\n}}\n");
}

pub fn site(draft: &mut Draft) -> Option<Site> {
    let is_indexed = draft.one_in(3);
    let writes = draft.one_in(3);
    let mut module = String::new();
    // The innermost link always has what the site asks for.
    let (mut inner, mut value, mut visible) = if is_indexed {
        ("[u32; 2]".to_owned(), "[1, 2]".to_owned(), vec!["[1]".to_owned()])
    } else {
        module += "#[derive(Clone, Copy, DeviceCopy)]\npub struct Core { pub level: u32 }\n";
        ("Core".to_owned(), "Core { level: 1 }".to_owned(), vec![".level".to_owned()])
    };
    let core = inner.clone();
    let links = draft.pick(&[1, 1, 2]);
    for link in 1..=links {
        let name = format!("Link{link}");
        let visibility = draft.pick(&["", "", "pub ", "pub(super) ", "pub(self) ", "pub(crate) "]);
        let has_field = !is_indexed && !draft.one_in(4);
        let field = if has_field { "level".to_owned() } else { format!("other_{link}") };
        // `DerefMut` may lead elsewhere than `Deref`, which shows which of them ran.
        let fields = format!("{visibility}{field}: u32, pub first_{link}: {inner}, pub second_{link}: {inner}");
        module += &format!("#[derive(Clone, Copy, DeviceCopy)]\npub struct {name} {{ {fields} }}\n");
        let deref = format!("type Target = {inner};\nfn deref(&self) -> &{inner} {{ &self.first_{link} }}");
        implement(draft, &mut module, &format!("Deref for {name}"), &deref);
        if writes {
            let deref_mut = format!("fn deref_mut(&mut self) -> &mut {inner} {{ &mut self.second_{link} }}");
            implement(draft, &mut module, &format!("DerefMut for {name}"), &deref_mut);
        }
        if is_indexed && draft.random.bool() {
            // The site's literal takes this type, though the array further on would want a `usize`.
            let by = draft.pick(&["usize", "usize", "u8"]);
            let index = format!("type Output = u32;\nfn index(&self, _: {by}) -> &u32 {{ &self.{field} }}");
            implement(draft, &mut module, &format!("Index<{by}> for {name}"), &index);
            if writes {
                let index_mut = format!("fn index_mut(&mut self, _: {by}) -> &mut u32 {{ &mut self.{field} }}");
                implement(draft, &mut module, &format!("IndexMut<{by}> for {name}"), &index_mut);
            }
        }
        value = format!("{name} {{ {field}: {}, first_{link}: {value}, second_{link}: {value} }}", link * 10);
        visible = Vec::from_iter(visible.iter().map(|path| format!(".second_{link}{path}")));
        visible.extend((!matches!(visibility, "" | "pub(self) ")).then(|| format!(".{field}")));
        inner = name;
    }
    module += &format!("pub const START: {inner} = {value};\n");

    let depth = draft.pick(&[0, 0, 1, 2, 3]);
    let borrow = if writes { "&mut " } else { "&" };
    let base = match draft.random.usize(..6) {
        0 => draft.fragment("expr", "*x"),
        1 => format!("{{ let coerced: {borrow}{core} = {borrow}x; coerced }}"),
        _ => draft.fragment("expr", &format!("{}x", borrow.repeat(depth))),
    };
    let base = if base.starts_with('{') { format!("({base})") } else { base };
    let place = if is_indexed { format!("{base}[1]") } else { format!("{base}.level") };
    let access = match writes {
        true => draft.pick(&["@ = n + 50;", "@ += n + 50;", "let to = &mut @; *to = n + 50;", "(|| @ = n + 50)();"]),
        false => draft.pick(&["@", "@", "*&@", "@.pow(2)", "(|| @)()", "(move || @)()", "match @ { ref k => *k }"]),
    };
    let access = access.replace('@', &place);
    let site = if writes {
        let sum = Vec::from_iter(visible.iter().zip(1..).map(|(path, weight)| format!("x{path} * {weight}")));
        Site::new(format!("let mut x = START;\n{access}"), sum.join(" + "))
    } else {
        Site::new("let x = START;", format!("n + {access}"))
    };

    // Inside the module, the private fields win.
    let is_inside = draft.one_in(4);
    if is_inside {
        module += &format!("#[device]\npub fn inside(n: u32) -> u32 {}\n", site.body());
    }
    draft.item(format!("mod links {{\nuse super::*;\n{module}}}\nuse links::*;"));
    Some(if is_inside { Site::new("", "inside(n)") } else { site })
}
