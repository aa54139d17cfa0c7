//! Writes the kernels. Expressions often repeat earlier values, so that what one guard teaches meets another's index.

mod idioms;

use fastrand::Rng;

use crate::values::pick;

const PARAMETERS: &str = "out: pointer, table: pointer.read_only, table_len: value 8 length 4, cells: pointer, \
    cells_len: value 8 length 4, n: value 8, m: value 8, p: value 8, q: value 8";
const PROLOGUE: &str = r#"object0 = argument 0; object1 = argument 1; object2 = argument 3
site0 = "table {0}" unsigned; site1 = "cells {0}" unsigned; site2 = "division"
out: i64 = argument.0; table: i64 = argument.8; table_len: i64 = argument.16; cells: i64 = argument.24
cells_len: i64 = argument.32; n: i64 = argument.40; m: i64 = argument.48; p: i32 = argument.56; q: i32 = argument.64
id: i32 = global_id.x; lane: i32 = local_id.x; wide_id: i64 = extend.u id
start: i64 = mul wide_id, 16_i64; own: i64 = add out, start
"#;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Width {
    Word,
    Long,
}
use Width::{Long, Word};

impl Width {
    fn name(self) -> &'static str {
        ["i32", "i64"][self as usize]
    }

    fn constant(self, value: i64) -> String {
        format!("{value}{}", ["", "_i64"][self as usize])
    }
}

/// The loops that Rust's iterators and `while` lower to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Up,
    Saturating,
    SignedSaturating,
    /// `while i <= high`
    AtMost,
    /// `while (i as usize) < high`
    Widened,
    /// `while i != high`, or with a falling counter `while i != low`.
    UpToEqual,
    DownToEqual,
    Inclusive,
    /// `(low..=high).step_by(step)`
    InclusiveStride,
    Down,
    /// `while i >= low`
    DownThrough,
    TestedLast,
}

struct Writer {
    random: Rng,
    text: String,
    names: usize,
    visible: [Vec<String>; 2],
    loops: Vec<String>,
    may_write_cells: bool,
}

pub fn kernel(mut random: Rng, group_size: u32) -> String {
    let size = if random.bool() { format!("group_size {group_size} 1 1") } else { String::new() };
    let visible =
        [["lane", "id", "p", "q"], ["wide_id", "cells_len", "m", "n"]].map(|names| names.map(String::from).into());
    let text = format!("kernel k({PARAMETERS}) {size} {{\n{PROLOGUE}");
    let depth = random.u8(1..3);
    let count = random.u8(1..4);
    let mut writer = Writer { random, text, names: 0, visible, loops: Vec::new(), may_write_cells: group_size == 1 };
    if writer.one_in(3) {
        writer.idiomatic_loop();
    } else {
        (0..count).for_each(|_| writer.statement(depth));
    }
    writer.text + "}\n"
}

impl Writer {
    fn one_in(&mut self, count: u8) -> bool {
        self.random.u8(..count) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        pick(&mut self.random, choices)
    }

    fn line(&mut self, line: String) {
        self.text += &(line + "\n");
    }

    fn fresh(&mut self) -> String {
        self.names += 1;
        format!("x{}", self.names)
    }

    fn define(&mut self, ty: &str, operation: String) -> String {
        let name = self.fresh();
        self.line(format!("{name}: {ty} = {operation}"));
        name
    }

    fn constant(&mut self, width: Width) -> String {
        width.constant(self.pick(&[0, 1, 1, 1, 2, 2, 3, 4, 4, 7, 8, 12, 16, 40]))
    }

    /// Most often a recent one.
    fn value(&mut self, width: Width) -> String {
        let source = if self.one_in(5) { [Long, Word][width as usize] } else { width };
        let reach = self.pick(&[1, 2, 4, 99, 99]);
        let names = &self.visible[source as usize];
        let name = names[names.len() - 1 - self.random.usize(..names.len().min(reach))].clone();
        let conversion = if width == Word { "low" } else { self.pick(&["extend.u", "extend.u", "extend.s"]) };
        if source == width { name } else { self.define(width.name(), format!("{conversion} {name}")) }
    }

    /// A value that the whole group shares.
    fn input(&mut self, width: Width) -> String {
        self.pick(&[["p", "q"], ["n", "m"]][width as usize]).to_owned()
    }

    fn operand(&mut self, width: Width) -> String {
        if self.one_in(2) { self.constant(width) } else { self.value(width) }
    }

    fn expression(&mut self, width: Width, depth: u8) -> String {
        if depth == 0 || self.one_in(4) {
            return self.value(width);
        }
        let a = self.expression(width, depth - 1);
        let operation = match self.random.u8(..19) {
            0..4 => format!("add {a}, {}", self.constant(width)),
            4..7 => format!("add {a}, {}", self.expression(width, depth - 1)),
            7 => format!("sub {a}, {}", self.operand(width)),
            8..11 => format!("mul {a}, {}", self.operand(width)),
            11 => format!(
                "{} {a}, {}",
                self.pick(&["div.u", "div.u", "rem.u", "div.s"]),
                width.constant(self.pick(&[2, 3, 4, 8]))
            ),
            12 => {
                let op = self.pick(&["min.u", "min.u", "max.u", "and", "min.s", "max.s", "or", "xor"]);
                format!("{op} {a}, {}", self.operand(width))
            }
            13 => format!(
                "select {}, {a}, {}",
                self.condition(),
                if self.one_in(2) { width.constant(0) } else { self.value(width) }
            ),
            14 => {
                let divisor = if self.one_in(2) { self.input(width) } else { self.value(width) };
                let is_zero = self.define("bool", format!("compare.eq {divisor}, {}", width.constant(0)));
                self.line(format!("panic_if.site2 {is_zero}"));
                format!("{} {a}, {divisor}", self.pick(&["rem.u", "div.u"]))
            }
            15 => {
                let least = if self.one_in(2) { width.constant(0) } else { self.input(width) };
                let most = self.input(width);
                let mut ends = [("max.s", least), ("min.s", most)];
                self.random.shuffle(&mut ends);
                let [(inner, inner_end), (outer, outer_end)] = ends;
                format!("{outer} {}, {outer_end}", self.define(width.name(), format!("{inner} {a}, {inner_end}")))
            }
            17 => {
                // A neighbour on a ring: the condition is about the arm.
                let size = self.input(width);
                let (mut sides, moved) = match self.random.u8(..3) {
                    0 => ([a.clone(), self.constant(width)], format!("sub {a}, {}", self.constant(width))),
                    1 => ([a.clone(), size.clone()], format!("sub {a}, {size}")),
                    _ => ([a.clone(), size.clone()], format!("sub {size}, {}", self.constant(width))),
                };
                let mut arms =
                    [self.define(width.name(), moved), if self.one_in(2) { a } else { self.constant(width) }];
                self.random.shuffle(&mut sides);
                self.random.shuffle(&mut arms);
                let relation = self.pick(&["lt.u", "le.u", "eq"]);
                let condition = self.define("bool", format!("compare.{relation} {}", sides.join(", ")));
                format!("select {condition}, {}", arms.join(", "))
            }
            16 => format!("{} {a}, {}", self.pick(&["add", "sub"]), self.input(width)),
            _ if width == Word => format!("low {}", self.expression(Long, depth - 1)),
            _ => format!("extend.u {}", self.expression(Word, depth - 1)),
        };
        let name = self.define(width.name(), operation);
        if self.one_in(4) {
            self.visible[width as usize].push(name.clone());
        }
        name
    }

    fn condition(&mut self) -> String {
        let width = self.pick(&[Word, Long]);
        let mut sides = [self.expression(width, 1), self.operand(width)];
        self.random.shuffle(&mut sides);
        let relation = self.pick(&["lt.u", "lt.u", "lt.u", "le.u", "le.u", "lt.s", "ne", "eq"]);
        self.define("bool", format!("compare.{relation} {}", sides.join(", ")))
    }

    /// Mixes `value` into one of the work-item's words.
    fn observe(&mut self, value: &str) {
        let place = format!("global.object0.+{} own", 4 * self.random.u8(..3));
        let old = self.define("i32", format!("load.{place}"));
        let scaled = self.define("i32", format!("mul {old}, 31"));
        let new = self.define("i32", format!("add {scaled}, {value}"));
        self.line(format!("store.{place}, {new}"));
    }

    fn accesses(&mut self) {
        let depth = self.random.u8(..4);
        let first = match self.random.u8(..6) {
            0 => self.constant(Long),
            1 | 2 => {
                let narrow = self.expression(Word, depth);
                self.define("i64", format!("extend.s {narrow}"))
            }
            _ => self.expression(Long, depth),
        };
        self.accesses_from(&first);
    }

    /// At neighbouring indices.
    fn accesses_from(&mut self, first: &str) {
        let site = usize::from(self.one_in(3));
        let (slice, object) = [("table", "object1.read_only"), ("cells", "object2")][site];
        for step in 0..self.pick(&[1, 1, 2, 4]) {
            let index = self.define("i64", format!("add {first}, {step}_i64"));
            let fails = self.define("bool", format!("compare.le.u {slice}_len, {index}"));
            self.line(format!("panic_if.site{site} {fails}, {index}"));
            let bytes = self.define("i64", format!("mul {index}, 4_i64"));
            let address = self.define("i64", format!("add {slice}, {bytes}"));
            if slice == "cells" && self.may_write_cells && self.one_in(2) {
                let value = self.value(Word);
                self.line(format!("store.global.{object} {address}, {value}"));
            } else {
                let loaded = self.define("i32", format!("load.global.{object} {address}"));
                self.observe(&loaded);
            }
        }
    }

    fn statement(&mut self, depth: u8) {
        match self.random.u8(..if depth == 0 { 6 } else { 11 }) {
            0..4 => self.accesses(),
            4 => {
                let width = self.pick(&[Word, Long]);
                let value = self.expression(width, 2);
                self.visible[width as usize].push(value);
            }
            5 if self.one_in(2) => self.meet(),
            5 => {
                let value = self.expression(Word, 1);
                self.observe(&value);
            }
            6 | 7 => self.branch(depth - 1),
            _ => self.counted_loop(depth),
        }
    }

    /// Observes which lanes are here together, sometimes after a barrier. A loop with this is versioned for all or none.
    fn meet(&mut self) {
        if self.one_in(2) {
            self.line("barrier".into());
        }
        let lanes = self.define("i64", "ballot true".into());
        let low = self.define("i32", format!("low {lanes}"));
        self.observe(&low);
    }

    fn scoped(&mut self, contents: impl FnOnce(&mut Self)) {
        let visible = self.visible.clone();
        contents(self);
        self.visible = visible;
    }

    fn branch(&mut self, depth: u8) {
        let condition = self.condition();
        self.line(format!("if {condition} {{"));
        self.scoped(|this| {
            (0..this.random.u8(1..3)).for_each(|_| this.statement(depth));
            if this.one_in(4) {
                let label = this.loops.get(this.random.usize(..=this.loops.len())).cloned();
                let exit = label.map_or("return".into(), |label| format!("break '{label} {}", this.value(Word)));
                this.line(exit);
            }
        });
        if self.one_in(4) {
            self.line("} else {".into());
            self.scoped(|this| this.statement(depth));
        }
        self.line("}".into());
    }

    /// Besides its counter it carries a second one, which is its result, and whether an inclusive range has ended.
    fn counted_loop(&mut self, depth: u8) {
        use Shape::*;
        let usual = self.pick(&[Up, Up, Up, Saturating, Saturating, Inclusive, Down, TestedLast]);
        let rare = [SignedSaturating, AtMost, Widened, UpToEqual, DownToEqual, InclusiveStride, DownThrough];
        let shape = if self.one_in(2) { usual } else { self.pick(&rare) };
        let width = if shape == Widened { Word } else { self.pick(&[Word, Long]) };
        let is_signed = shape == SignedSaturating || self.one_in([2, 5][width as usize]);
        let sign = if is_signed { "s" } else { "u" };
        let falls = matches!(shape, Down | DownToEqual | DownThrough);
        let ty = width.name();
        let one = width.constant(1);
        let low = match (self.random.u8(..6), self.input(width)) {
            (0 | 1, _) => width.constant(0),
            (2, radius) if is_signed => self.define(ty, format!("sub {}, {radius}", width.constant(0))),
            _ => self.expression(width, 1),
        };
        let high = match (self.random.u8(..6), self.constant(width)) {
            (0, constant) => constant,
            (1, constant) => self.define(ty, format!("add {low}, {constant}")),
            (2 | 3, _) => self.input(width),
            _ => self.expression(width, 1),
        };
        let wide_high = self.value(Long);
        let step = match (self.random.u8(..6), self.value(width)) {
            _ if shape == Inclusive => one.clone(),
            (0, value) => self.define(ty, format!("max.u {value}, {one}")),
            _ => width.constant(self.pick(&[1, 1, 1, 1, 1, 1, 2, 3, 4, 4, 8])),
        };
        let [label, i, j, ended, result] = [(); 5].map(|()| self.fresh());
        let first = self.value(Word);
        let start = if falls { &high } else { &low };
        let unroll = self.pick(&["", "", "", "", "", "", "unroll.2", "unroll.3", "unroll.never"]);
        self.line(format!(
            "{result}: i32 = '{label} loop {start}, {first}, false {{ {unroll} |{i}: {ty}, {j}: i32, {ended}: bool|"
        ));
        self.scoped(|this| {
            this.visible[Word as usize].push(j.clone());
            this.visible[width as usize].push(i.clone());
            let test = match shape {
                Inclusive | InclusiveStride => {
                    Some(format!("or {ended}, {}", this.define("bool", format!("compare.lt.{sign} {high}, {i}"))))
                }
                Down => Some(format!("compare.le.{sign} {i}, {low}")),
                DownThrough => Some(format!("compare.lt.{sign} {i}, {low}")),
                DownToEqual => Some(format!("compare.eq {i}, {low}")),
                UpToEqual => Some(format!("compare.eq {i}, {high}")),
                AtMost => Some(format!("compare.lt.{sign} {high}, {i}")),
                Widened => {
                    let wide = this.define("i64", format!("extend.{sign} {i}"));
                    Some(format!("compare.{}.u {wide_high}, {wide}", this.pick(&["le", "le", "lt"])))
                }
                Up | Saturating | SignedSaturating => Some(format!("compare.le.{sign} {high}, {i}")),
                TestedLast => None,
            };
            test.into_iter().for_each(|test| this.leave_if(test, &label));
            this.loops.push(label.clone());
            let inner = this.random.u8(..depth);
            (0..this.random.u8(1..3)).for_each(|_| this.statement(inner));
            this.loops.pop();

            let op = if falls { "sub" } else { "add" };
            let mut next = this.define(ty, format!("{op} {i}, {step}"));
            let mut has_ended = "false".to_owned();
            match shape {
                Saturating => {
                    let wraps = this.define("bool", format!("compare.lt.u {next}, {i}"));
                    next = this.define(ty, format!("select {wraps}, {}, {next}", width.constant(-1)));
                }
                Inclusive => {
                    has_ended = this.define("bool", format!("compare.eq {i}, {high}"));
                    next = this.define(ty, format!("select {has_ended}, {i}, {next}"));
                }
                SignedSaturating => {
                    let greatest = width.constant([i32::MAX.into(), i64::MAX][width as usize]);
                    let last_start = this.define(ty, format!("sub {greatest}, {step}"));
                    let start = this.define(ty, format!("min.s {i}, {last_start}"));
                    next = this.define(ty, format!("add {start}, {step}"));
                }
                InclusiveStride => {
                    let distance = this.define(ty, format!("sub {high}, {i}"));
                    has_ended = this.define("bool", format!("compare.lt.u {distance}, {step}"));
                    next = this.define(ty, format!("select {has_ended}, {i}, {next}"));
                }
                TestedLast => this.leave_if(format!("compare.le.{sign} {high}, {next}"), &label),
                Up | AtMost | Widened | UpToEqual | Down | DownToEqual | DownThrough => {}
            }
            let stride = this.constant(Word);
            let other = this.define("i32", format!("add {j}, {stride}"));
            this.line(format!("continue '{label} {next}, {other}, {has_ended} }}"));
        });
        self.visible[Word as usize].push(result);
    }

    /// The way out sometimes has work to do.
    fn leave_if(&mut self, test: String, label: &str) {
        let condition = self.define("bool", test);
        self.line(format!("if {condition} {{"));
        self.scoped(|this| {
            if this.one_in(4) {
                this.statement(0);
            }
            let value = this.value(Word);
            this.line(format!("break '{label} {value} }}"));
        });
    }
}
