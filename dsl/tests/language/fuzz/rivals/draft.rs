//! A program while it is written: its items, its rivals and their marks, and the fragments of the macro around it.

/// A value holds data below this bit, and from here up a bit for each marked candidate that it went through.
pub const FIRST_MARK: u32 = 12;

/// The one use of a name that a program is about. Both parts may read `n: u32`.
pub struct Site {
    pub statements: String,
    /// An expression of type `u32`.
    pub value: String,
}

impl Site {
    pub fn new(statements: impl Into<String>, value: impl Into<String>) -> Site {
        Site { statements: statements.into(), value: value.into() }
    }

    pub fn body(&self) -> String {
        format!("{{\n{}\n{}\n}}", self.statements, self.value)
    }
}

/// Something that the site could mean.
#[derive(Clone, Copy)]
pub struct Rival {
    pub is_device_code: bool,
    /// The bits that its functions set.
    pub marks: u32,
}

/// An argument of the `macro_rules!` that writes the program.
#[derive(Clone)]
pub struct Fragment {
    pub kind: &'static str,
    pub text: String,
}

pub struct Draft {
    pub random: fastrand::Rng,
    pub items: Vec<String>,
    pub rivals: Vec<Rival>,
    /// `None` unless a macro writes the program.
    pub fragments: Option<Vec<Fragment>>,
    /// What follows `kernel` in the attribute.
    pub kernel_options: String,
    /// Off where a branch or a loop lies between the site and a candidate, so that the MIR cannot say what runs.
    pub sets_marks: bool,
    may_omit_device: bool,
    numbers_used: u32,
}

impl Draft {
    pub fn new(mut random: fastrand::Rng) -> Draft {
        Draft {
            may_omit_device: random.usize(..5) < 3,
            fragments: (random.usize(..4) == 0).then(Vec::new),
            random,
            items: Vec::new(),
            rivals: Vec::new(),
            kernel_options: String::new(),
            sets_marks: true,
            numbers_used: 0,
        }
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.random.usize(..count) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    pub fn item(&mut self, item: impl Into<String>) {
        self.items.push(item.into());
    }

    /// A number that nothing else in the program has.
    pub fn number(&mut self) -> u32 {
        self.numbers_used += 1;
        self.numbers_used
    }

    /// Begins a rival, and gives the attribute that it has.
    pub fn rival(&mut self, is_device_code: bool) -> &'static str {
        self.rivals.push(Rival { is_device_code, marks: 0 });
        match is_device_code {
            true if self.one_in(16) => "#[cfg_attr(all(), device)]\n",
            true => "#[device]\n",
            false => "",
        }
    }

    /// Whether the next rival is to be something that the device cannot run.
    pub fn omits_device(&mut self) -> bool {
        self.may_omit_device && self.random.bool()
    }

    /// Begins a rival that may or may not have `#[device]`.
    pub fn any_rival(&mut self) -> &'static str {
        let is_device_code = !self.omits_device();
        self.rival(is_device_code)
    }

    /// Notes that the program has something that the manual leaves out of the language.
    pub fn leaves_the_language(&mut self) {
        self.rival(false);
    }

    /// `data`, changed in a way that shows that the latest rival ran.
    pub fn marked(&mut self, data: &str) -> String {
        let number = self.number();
        if !self.sets_marks {
            return format!("{data} + {}", number * 100);
        }
        let bit = FIRST_MARK + number;
        assert!(bit < u32::BITS, "too many candidates");
        self.rivals.last_mut().expect("a mark belongs to a rival").marks |= 1 << bit;
        format!("mark({bit}, {data})")
    }

    /// What stands for `text`: a fragment if a macro writes the program. It may use the variables `n` and `x`.
    /// Without the macro, only a reference or a dereference gets parentheses.
    pub fn fragment(&mut self, kind: &'static str, text: &str) -> String {
        match &mut self.fragments {
            Some(fragments) => {
                fragments.push(Fragment { kind, text: text.to_owned() });
                format!("$f{}", fragments.len() - 1)
            }
            None if kind == "expr" && text.starts_with(['&', '*']) => format!("({text})"),
            None => text.to_owned(),
        }
    }

    /// Adds the kernel, with the site in it or in something that it calls.
    pub fn kernel(&mut self, site: Site) {
        let Site { statements, value } = match self.random.usize(..10) {
            0 => {
                self.item(format!("#[device]\nfn helper(n: u32) -> u32 {}", site.body()));
                Site::new("", "helper(n)")
            }
            1 => Site::new(format!("let closure = |n: u32| -> u32 {};", site.body()), "closure(n)"),
            _ => site,
        };
        let attribute = format!("#[kernel{}]", self.kernel_options);
        self.item(format!("{attribute}\npub fn case(n: u32, out: &mut u32) {{\n{statements}\n*out = {value};\n}}"));
    }
}

/// The items as the output of a macro. `n` and `x` are arguments too, or hygiene would hide them from the fragments.
pub fn written_by_macro(items: &str, fragments: &[Fragment]) -> String {
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut body = String::new();
    for piece in items.split_inclusive(|letter| !is_in_word(letter)) {
        if matches!(piece.trim_end_matches(|letter| !is_in_word(letter)), "n" | "x") {
            body.push('$');
        }
        body.push_str(piece);
    }
    let parameters = String::from_iter(fragments.iter().zip(0..).map(|(it, at)| format!(", $f{at}:{}", it.kind)));
    let arguments = String::from_iter(fragments.iter().map(|fragment| format!(", {}", fragment.text)));
    format!("macro_rules! program {{ ($n:ident, $x:ident{parameters}) => {{\n{body}\n}} }}\nprogram!(n, x{arguments});")
}
