//! Writes the body of one `Case::run`. Lengths and counts come from `n`, which differs between work-items.

use std::fmt::Write;

use fastrand::Rng;

/// An expression that is an iterator, and what its type allows.
#[derive(Clone)]
struct Chain {
    text: String,
    /// The type of an item, with no lifetimes.
    item: String,
    is_double_ended: bool,
    is_exact: bool,
    is_endless: bool,
}

/// A source and then one adaptor are drawn from each list of words, and `-` is no adaptor.
type Shape = &'static [&'static str];

const SOURCES: &str = "slice slice range range pieces array uniques inclusive wide from repeat once option successors \
    resuming resuming counter counter overriding overriding overriding overriding";
const ADAPTORS: &str = "- - - - - - - - - map map map zip zip zip skip skip enumerate take take rev rev rev step_by step_by \
    copied by_ref by_ref chain chain flatten flatten filter filter filter_map inspect sequential sequential";

const ANYTHING: Shape = &[SOURCES, ADAPTORS, ADAPTORS, ADAPTORS, ADAPTORS, ADAPTORS];

/// Where std changes its algorithm, which chance alone would seldom reach.
const SPECIAL_SHAPES: [Shape; 7] = [
    &["slice range pieces", "map", "- skip enumerate", "zip_indexed zip_indexed take", "- - rev skip take zip_indexed"],
    &["array uniques", "map", "skip", "zip_indexed"],
    &["slice range inclusive array", "by_ref map", "- rev take step_by chain", "zip_indexed"],
    &["resuming", "- map enumerate take", "flatten flatten chain", "by_ref", "- skip chain"],
    &["range", "by_ref", "skip step_by take", "- rev"],
    &["overriding", "- rev chain by_ref", "filter filter_map sequential flatten skip step_by take", ADAPTORS],
    &["overriding counter", "filter skip step_by", "flatten", "skip step_by chain"],
];

struct Generator {
    random: Rng,
    /// The statements before the chain, which declare what it borrows.
    before: String,
    /// The statements after it, which log what was left of those.
    after: String,
    names: u32,
    /// Two huge counts could multiply, and keep std busy for ever.
    has_huge_count: bool,
}

pub fn case(seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let shape = if random.bool() { ANYTHING } else { random.choice(SPECIAL_SHAPES).unwrap() };
    let (before, after) = Default::default();
    let mut generator = Generator { random, before, after, names: 0, has_huge_count: false };
    let mut chain = generator.chain(shape);
    if chain.is_endless {
        write!(chain.text, ".take({})", generator.few()).unwrap();
        (chain.is_endless, chain.is_double_ended, chain.is_exact) = (false, false, false);
    }
    let mut uses = format!("let mut items = {};\n", chain.text);
    for _ in 0..generator.random.usize(..3) {
        uses += &generator.partial_use(&chain);
    }
    uses += &generator.last_use(&chain);
    format!("{}{uses}{}", generator.before, generator.after)
}

impl Generator {
    fn word(&mut self, words: &'static str) -> &'static str {
        self.random.choice(Vec::from_iter(words.split_whitespace())).unwrap()
    }

    fn name(&mut self) -> u32 {
        self.names += 1;
        self.names
    }

    /// From 0 to 7.
    fn length(&mut self) -> String {
        format!("n[{}]", self.random.usize(..4))
    }

    /// From 0 to 3.
    fn few(&mut self) -> String {
        format!("n[{}]", self.random.usize(4..8))
    }

    /// How many items of `chain` to pass over.
    fn count(&mut self, chain: &Chain) -> String {
        if chain.is_endless || self.has_huge_count || self.random.usize(..8) != 0 {
            return self.few();
        }
        self.has_huge_count = true;
        format!("(usize::MAX - {})", self.few())
    }

    /// Logs `x`, and gives a number that depends on all that has been logged.
    fn noted(&mut self) -> String {
        format!("log.note({}, &x)", self.name())
    }

    /// A closure that holds for `chances` in four of the items.
    fn test(&mut self, chances: u32) -> String {
        format!("move |x| {} % 4 < {chances}", self.noted())
    }

    fn partial_map(&mut self, chances: u32) -> String {
        format!("move |x| sometimes({}, {chances})", self.noted())
    }

    fn source(&mut self, kind: &str) -> Chain {
        let (length, few, name) = (self.length(), self.few(), self.name());
        let counter = format!("Counter::new(log, {name}, {length})");
        let (text, item, abilities) = match kind {
            "slice" => (format!("data[..{length}].iter()"), "&u32", "back exact"),
            "range" => {
                let ty = self.word("u32 u32 u8 i16 usize");
                (format!("({few} as {ty}..{length} as {ty})"), ty, "back exact")
            }
            "pieces" => {
                let method = self.word("chunks chunks_exact windows");
                (format!("data[..{length}].{method}({few} + 1)"), "&[u32]", "back exact")
            }
            "array" => (format!("{}.into_iter()", self.word("[7u32;0] [7u32] [7u32,8,9,10]")), "u32", "back exact"),
            "uniques" => ("[Unique(1), Unique(2), Unique(3)].into_iter()".to_owned(), "Unique", "back exact"),
            "inclusive" => (format!("({few} as u8 + 248..={length} as u8 + 248)"), "u8", "back exact"),
            "wide" => {
                let ty = self.word("u64 i128");
                (format!("({few} as {ty}{}{length} as {ty})", self.word(".. ..=")), ty, "back")
            }
            "from" => (format!("({few} as u64..)"), "u64", "endless"),
            "repeat" => (format!("repeat({few} as u32)"), "u32", "endless"),
            "once" => (format!("once({few} as u32)"), "u32", "back exact"),
            "option" => (format!("sometimes({few} as u32, 2).into_iter()"), "u32", "back exact"),
            "successors" => (format!("successors(Some(1u32), move |x| sometimes({}, 3))", self.noted()), "u32", ""),
            "resuming" => (format!("Resuming::<{}>({counter})", self.word("false true")), "u32", "back"),
            "counter" => (counter, "u32", "back exact"),
            "overriding" => (format!("Overriding({counter})"), "u32", "back exact"),
            _ => unreachable!("no source is called {kind}"),
        };
        Chain {
            text,
            item: item.to_owned(),
            is_double_ended: abilities.contains("back"),
            is_exact: abilities.contains("exact"),
            is_endless: abilities.contains("endless"),
        }
    }

    fn chain(&mut self, shape: Shape) -> Chain {
        let kinds = Vec::from_iter(shape.iter().map(|words| self.word(words)));
        let source = self.source(kinds[0]);
        kinds[1..].iter().fold(source, |chain, kind| self.adapted(chain, kind))
    }

    fn mapped(&mut self, chain: Chain) -> Chain {
        Chain { text: format!("{}.map(move |x| {})", chain.text, self.noted()), item: "u32".to_owned(), ..chain }
    }

    /// `chain` as it is, if its type does not allow the adaptor.
    fn adapted(&mut self, mut chain: Chain, kind: &str) -> Chain {
        let call = match kind {
            "copied" if chain.item == "&u32" => {
                chain.item = "u32".to_owned();
                format!("{}()", self.word("copied cloned"))
            }
            "map" => return self.mapped(chain),
            "zip" | "zip_indexed" => {
                let indexed: Shape = &["slice range pieces", "- copied map", "- - skip"];
                let other = self.chain(if kind == "zip" { &ANYTHING[..3] } else { indexed });
                chain.item = format!("({}, {})", chain.item, other.item);
                chain.is_exact &= other.is_exact;
                chain.is_double_ended &= other.is_double_ended && chain.is_exact;
                chain.is_endless &= other.is_endless;
                format!("zip({})", other.text)
            }
            "skip" => {
                chain.is_double_ended &= chain.is_exact;
                format!("skip({})", self.count(&chain))
            }
            "enumerate" => {
                chain.is_double_ended &= chain.is_exact;
                chain.item = format!("(usize, {})", chain.item);
                "enumerate()".to_owned()
            }
            "take" => {
                let count = if self.random.bool() { self.length() } else { self.count(&chain) };
                chain.is_double_ended &= chain.is_exact;
                chain.is_endless = false;
                format!("take({count})")
            }
            "rev" if chain.is_double_ended => "rev()".to_owned(),
            "step_by" => {
                chain.is_double_ended &= chain.is_exact;
                format!("step_by({}.saturating_add(1))", self.count(&chain))
            }
            "by_ref" => return self.borrowed(chain),
            "chain" => return self.chained(chain),
            "flatten" if !chain.is_endless => return self.flattened(chain),
            "filter" => {
                chain.is_exact = false;
                format!("filter({})", self.test(2))
            }
            "filter_map" => {
                (chain.is_exact, chain.item) = (false, "u32".to_owned());
                format!("filter_map({})", self.partial_map(2))
            }
            "inspect" => format!("inspect(move |x| {{ {}; }})", self.noted()),
            "sequential" => return self.sequential(chain),
            _ => return chain,
        };
        Chain { text: format!("{}.{call}", chain.text), ..chain }
    }

    fn sequential(&mut self, chain: Chain) -> Chain {
        let (call, item) = match self.word("take_while skip_while map_while scan") {
            "map_while" => (format!("map_while({})", self.partial_map(3)), "u32"),
            "scan" => (format!("scan(0u32, move |s, x| {{ *s += 1; sometimes(*s + {}, 3) }})", self.noted()), "u32"),
            method => (format!("{method}({})", self.test(3)), &*chain.item),
        };
        let text = format!("{}.{call}", chain.text);
        Chain { text, item: item.to_owned(), is_double_ended: false, is_exact: false, ..chain }
    }

    /// The chain as a variable, whose remains are logged at the end.
    fn borrowed(&mut self, chain: Chain) -> Chain {
        let name = format!("borrowed{}", self.name());
        writeln!(self.before, "let mut {name} = {};", chain.text).unwrap();
        let is_range = chain.text.starts_with("(n[") && !chain.text.contains(").") && !chain.is_endless;
        let fields = if is_range { format!("log.note(0, &{name});\n") } else { String::new() };
        self.after.insert_str(0, &format!("{fields}remains(log, &mut {name});\n"));
        Chain { text: format!("{name}.by_ref()"), ..chain }
    }

    fn chained(&mut self, mut first: Chain) -> Chain {
        let mut second = self.chain(&ANYTHING[..3]);
        if first.item != second.item {
            [first, second] = [first, second].map(|chain| if chain.item == "u32" { chain } else { self.mapped(chain) });
        }
        Chain {
            text: format!("{}.chain({})", first.text, second.text),
            is_double_ended: first.is_double_ended && second.is_double_ended,
            is_exact: false,
            is_endless: first.is_endless || second.is_endless,
            ..first
        }
    }

    fn flattened(&mut self, chain: Chain) -> Chain {
        let name = self.name();
        let piece = match self.random.usize(..8) {
            0 => self.word("[y;0] [y] [y,1]").to_owned(),
            1 => "[y, 1, 2]".to_owned(),
            2 => "sometimes(y, 2)".to_owned(),
            3 => "0..y % 3".to_owned(),
            4 => format!("once(y).filter({})", self.test(2)),
            5 => format!("(0..y % 4).map(move |x| {}).skip(1)", self.noted()),
            6 => format!("Resuming::<false>(Counter::new(log, {name}, y as usize % 4))"),
            _ => format!("Overriding(Counter::new(log, {name}, y as usize % 3))"),
        };
        let closure = format!("move |x| {{ let y = {}; {piece} }}", self.noted());
        let call =
            if self.random.bool() { format!("flat_map({closure})") } else { format!("map({closure}).flatten()") };
        let text = format!("{}.{call}", chain.text);
        Chain { text, item: "u32".to_owned(), is_double_ended: false, is_exact: false, is_endless: false }
    }

    /// One of the methods that `chain` has: any of `always`, and of `backwards` if it is double-ended.
    fn method(&mut self, chain: &Chain, always: &'static str, backwards: &'static str) -> &'static str {
        let goes_back = chain.is_double_ended && self.random.usize(..3) == 0;
        self.word(if goes_back { backwards } else { always })
    }

    /// A statement that leaves `items` to be used again.
    fn partial_use(&mut self, chain: &Chain) -> String {
        let always = "next next nth nth size_hint len find find_map position any all";
        let call = match self.method(chain, always, "next_back next_back nth_back nth_back rfind rposition") {
            "len" if !chain.is_exact => "size_hint()".to_owned(),
            "rposition" if !chain.is_exact => "next_back()".to_owned(),
            method @ ("nth" | "nth_back") => format!("{method}({})", self.count(chain)),
            method @ ("find" | "rfind" | "position" | "rposition" | "any") => format!("{method}({})", self.test(1)),
            "all" => format!("all({})", self.test(3)),
            "find_map" => format!("find_map({})", self.partial_map(1)),
            method => format!("{method}()"),
        };
        format!("log.note(0, &items.{call});\n")
    }

    fn last_use(&mut self, chain: &Chain) -> String {
        let always = "for for remains fold fold for_each count last reduce min max sum min_by_key max_by";
        let call = match self.method(chain, always, "rfold rev") {
            "for" => return format!("for x in items {{ {}; }}\n", self.noted()),
            "rev" => return format!("for x in items.rev() {{ {}; }}\n", self.noted()),
            "remains" => return "remains(log, &mut items);\n".to_owned(),
            "sum" if chain.item == "u32" => "sum::<u32>()".to_owned(),
            method @ ("min" | "max") if !chain.item.contains(['[', 'U']) => format!("{method}()"),
            method @ ("fold" | "rfold") => format!("{method}(1u32, move |total, x| total * 3 + {})", self.noted()),
            "for_each" => format!("for_each(move |x| {{ {}; }})", self.noted()),
            "reduce" => format!("reduce(move |x, y| if {} % 2 == 0 {{ x }} else {{ y }})", self.noted()),
            "min_by_key" => format!("min_by_key(move |x| {} % 3)", self.noted()),
            "max_by" => format!("max_by(move |x, _| ({} % 3).cmp(&1))", self.noted()),
            "count" => "count()".to_owned(),
            _ => "last()".to_owned(),
        };
        format!("log.note(0, &items.{call});\n")
    }
}
