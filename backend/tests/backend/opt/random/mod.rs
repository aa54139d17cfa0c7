//! Random kernels made of what the optimiser looks for: small and extreme constants, narrow ranges, related values,
//! counted loops and checked indices. `WAVESMITH_FUZZ_SEED` and `WAVESMITH_FUZZ_COUNT` choose them.

mod slices;

use std::fmt::Write;

use fastrand::Rng;
use wavesmith_backend::ir::{Function, Panic};
use wavesmith_backend::{Options, Verify, compile};
use wavesmith_testkit::FAMILIES;

use super::{CONTENTS, GROUP_SIZE, GROUPS, arguments, audits_checks, optimised, outcome, seeds};
use crate::simulate::{Attempt, Run, describe};
use crate::values::pick;

const KERNELS_IN_CI: u64 = 300;
const STEP_LIMIT: u64 = 5_000;
const TYPES: [&str; 3] = ["i32", "i64", "bool"];
const I32: usize = 0;
const I64: usize = 1;
const BOOL: usize = 2;

/// Each work-item owns 1024 bytes of `out`: 64 checked words, and then slots for what it observes.
const PROLOGUE: &str = r#"kernel k(out: pointer, data: pointer.read_only, n: value 8, m: value 8, table: pointer.read_only, table_len: value 8 length 4, cells: pointer, cells_len: value 8 length 4) group_size 4 1 1 {
object0 = argument 0
object1 = argument 1
object2 = shared 1024 align 4
object3 = argument 4
object4 = argument 6
site0 = "first {0}" unsigned
site1 = "second {0}" unsigned
out: i64 = argument.0; data: i64 = argument.8; n: i64 = argument.16; m: i64 = argument.24
id: i32 = global_id.x; lane: i32 = local_id.x; wide_id: i64 = extend.u id
start: i64 = mul wide_id, 1024_i64; own: i64 = add out, start
tile: i32 = address_of.object2; row: i32 = shl lane, 8; own_tile: i32 = add tile, row
length: i64 = min.u n, 64_i64; other_length: i64 = min.u m, 64_i64
small: i32 = low n; flag: bool = compare.lt.u lane, small
table: i64 = argument.32; table_len: i64 = argument.40; cells: i64 = argument.48; cells_len: i64 = argument.56
group: i32 = group_id.x; wide_group: i64 = extend.u group; wide_lane: i64 = extend.u lane
items: i32 = global_size.x; all: i64 = extend.u items; other_small: i32 = low m
store.shared.object2 own_tile, id, lane, small, id, group
"#;

struct Label {
    name: String,
    types: Vec<usize>,
    /// Of a loop: the counter's next value.
    next: Option<String>,
}

struct Writer {
    random: Rng,
    text: String,
    names: usize,
    visible: [Vec<String>; 3],
    labels: Vec<Label>,
    uses_slices: bool,
}

impl Writer {
    fn constant(&mut self, ty: usize) -> String {
        let power = 1u64 << pick(&mut self.random, &[3, 4, 5, 7, 8, 15, 16, 31, 31, 32, 32, 63]);
        let bits = match self.random.u8(..8) {
            0..4 => self.random.u64(..6),
            4 => self.random.u64(1..4).wrapping_neg(),
            5 => power,
            _ => power - self.random.u64(1..3),
        };
        [format!("{:#x}", bits as u32), format!("{bits:#x}_i64"), (bits % 2 == 0).to_string()][ty].clone()
    }

    /// Most often a recent one, so that operations build on each other.
    fn value(&mut self, ty: usize) -> String {
        let all = &self.visible[ty];
        let window = pick(&mut self.random, &[1, 2, 4, usize::MAX]).min(all.len());
        all[all.len() - 1 - self.random.usize(..window)].clone()
    }

    fn operand(&mut self, ty: usize) -> String {
        if self.random.u8(..3) == 0 { self.constant(ty) } else { self.value(ty) }
    }

    fn operands(&mut self, types: &[usize]) -> Vec<String> {
        types.iter().map(|&ty| self.operand(ty)).collect()
    }

    fn fresh(&mut self) -> String {
        self.names += 1;
        format!("x{}", self.names)
    }

    fn line(&mut self, line: String) {
        writeln!(self.text, "{line}").unwrap();
    }

    /// A value that only the caller uses.
    fn temporary(&mut self, ty: usize, operation: String) -> String {
        let name = self.fresh();
        self.line(format!("{name}: {} = {operation}", TYPES[ty]));
        name
    }

    fn define(&mut self, ty: usize, operation: String) -> String {
        let name = self.temporary(ty, operation);
        self.visible[ty].push(name.clone());
        name
    }

    fn comparison(&mut self) -> String {
        let ty = self.random.usize(..2);
        let op = pick(&mut self.random, &["eq", "ne", "lt.u", "le.u", "lt.s", "le.s"]);
        let mut args = [self.value(ty), self.operand(ty)];
        self.random.shuffle(&mut args);
        self.define(BOOL, format!("compare.{op} {}", args.join(", ")))
    }

    fn condition(&mut self) -> String {
        if self.random.bool() { self.comparison() } else { self.operand(BOOL) }
    }

    fn operation(&mut self) {
        const BINARY: [&str; 17] = [
            "add",
            "add",
            "add",
            "add",
            "add_saturating",
            "sub",
            "sub",
            "mul",
            "and",
            "and",
            "or",
            "xor",
            "min.u",
            "min.s",
            "max.u",
            "max.s",
            "mul_high.u",
        ];
        let ty = self.random.usize(..2);
        let sign = pick(&mut self.random, &["u", "u", "s"]);
        let (ty, op, args): (usize, &str, &[usize]) = match self.random.u8(..16) {
            0..6 => (ty, pick(&mut self.random, &BINARY), &[ty, ty]),
            6 | 7 => {
                (ty, pick(&mut self.random, &["shl", "shl", "shr.u", "shr.u", "shr.s", "rotate_right"]), &[ty, I32])
            }
            8 | 9 => (I64, &format!("extend.{sign}"), &[I32]),
            10 => (
                I32,
                pick(&mut self.random, &["low", "low", "low", "high", "count_ones", "leading_zeros", "trailing_zeros"]),
                &[I64],
            ),
            11 => (
                I32,
                pick(&mut self.random, &["sign_extend_low.8", "sign_extend_low.16", "not", "reverse_bits"]),
                &[I32],
            ),
            12 => (ty, "select", &[BOOL, ty, ty]),
            13 => pick(
                &mut self.random,
                &[(I64, "pair", &[I32; 2][..]), (BOOL, "not", &[BOOL]), (BOOL, "select", &[BOOL; 3])],
            ),
            14 => (BOOL, pick(&mut self.random, &["and", "or", "xor"]), &[BOOL; 2]),
            _ => {
                let [a, b] = [self.value(ty), self.operand(ty)];
                let op = pick(&mut self.random, &["div", "rem"]);
                let zero = self.temporary(BOOL, format!("compare.eq {b}, {}", ["0", "0_i64"][ty]));
                self.line(format!("panic_if.site1 {zero}, n"));
                self.define(ty, format!("{op}.{sign} {a}, {b}"));
                return;
            }
        };
        let mut operands = self.operands(args);
        if self.random.u8(..8) != 0 {
            operands[0] = self.value(args[0]);
        }
        self.define(ty, format!("{op} {}", operands.join(", ")));
    }

    fn observe(&mut self) {
        let ty = self.random.usize(..3);
        let mut value = self.value(ty);
        if ty == BOOL {
            value = self.temporary(I32, format!("select {value}, 1, 0"));
        }
        self.store_own(&value);
    }

    fn store_own(&mut self, value: &str) {
        self.line(format!("store.global.object0.+{} own, {value}", 256 + self.names % 96 * 8));
    }

    /// Checked accesses at neighbouring indices.
    fn accesses(&mut self) {
        let mut base = self.value(I64);
        let length = pick(&mut self.random, &["length", "other_length", "64_i64"]);
        match self.random.u8(..4) {
            0 => base = self.temporary(I64, format!("and {base}, 7_i64")),
            1 => base = self.temporary(I64, format!("add {base}, wide_id")),
            _ => {}
        }
        let first = self.random.i64(-1..2);
        for step in 0..self.random.i64(1..5) {
            let offset = first + step * pick(&mut self.random, &[1, 1, 1, 1, 0, 2]);
            let index = self.temporary(I64, format!("add {base}, {offset}_i64"));
            let fails = self.temporary(BOOL, format!("compare.le.u {length}, {index}"));
            self.line(format!("panic_if.site{} {fails}, {index}", step % 2));
            let bytes = self.temporary(I64, format!("mul {index}, 4_i64"));
            let (pointer, memory) =
                pick(&mut self.random, &[("own", "object0"), ("own", "object0"), ("data", "object1.read_only")]);
            let address = self.temporary(I64, format!("add {pointer}, {bytes}"));
            self.access(&format!("global.{memory}"), &address, pointer == "own");
        }
    }

    /// A row of bytes or halves.
    fn narrow_accesses(&mut self) {
        let (width, bytes) = pick(&mut self.random, &[("u8", 1), ("i8", 1), ("u16", 2), ("i16", 2)]);
        let (memory, base) = pick(&mut self.random, &[("global.object0", "own"), ("shared.object2", "own_tile")]);
        let first = self.random.u32(..3);
        let stores = self.random.bool();
        for index in first..self.random.u32(4..9) {
            let place = format!("{memory}.{width}.+{} {base}", index * bytes);
            let value = self.value(I32);
            if stores {
                self.line(format!("store.{place}, {value}"));
            } else {
                let loaded = self.temporary(I32, format!("load.{place}"));
                self.define(I32, format!("sub {loaded}, {value}"));
            }
        }
    }

    fn shared_access(&mut self) {
        let word = self.operand(I32);
        let bytes = self.temporary(I32, format!("and {word}, 12"));
        let address = self.temporary(I32, format!("add own_tile, {bytes}"));
        self.access("shared.object2", &address, true);
    }

    fn access(&mut self, memory: &str, address: &str, may_store: bool) {
        let width = pick(&mut self.random, &["", "", "", "", "", ".u8", ".i8", ".i16"]);
        if may_store && self.random.bool() {
            let value = self.operand(I32);
            self.line(format!("store.{memory}{width} {address}, {value}"));
        } else {
            self.define(
                I32,
                format!(
                    "load.{}{width}{} {address}",
                    memory.trim_end_matches(".read_only"),
                    if may_store { "" } else { ".read_only" }
                ),
            );
        }
    }

    fn exit_to(&mut self, label: usize, continues: bool) -> String {
        let mut args = self.operands(&self.labels[label].types.clone());
        let Label { name, next, .. } = &self.labels[label];
        let next = next.clone().filter(|_| continues);
        let verb = if next.is_some() { "continue" } else { "break" };
        args.splice(..0, next);
        format!("{verb} '{name} {}", args.join(", "))
    }

    fn any_exit(&mut self) -> String {
        let label = self.random.usize(..=self.labels.len());
        let continues = self.random.bool();
        if label == self.labels.len() { "return".into() } else { self.exit_to(label, continues) }
    }

    fn statements(&mut self, most: u32) {
        for _ in 0..self.random.u32(..=most) {
            match self.random.u8(..if self.labels.len() < 3 { 24 } else { 19 }) {
                0..4 if self.uses_slices => self.slice_statement(),
                9 | 10 => {
                    self.access("global.object0", "own", true);
                    let latest = self.visible[I32][self.visible[I32].len() - 1].clone();
                    self.store_own(&latest);
                }
                0..9 => self.operation(),
                11 => drop(self.comparison()),
                12..15 => self.observe(),
                15 => self.accesses(),
                16 if self.random.bool() => self.shared_access(),
                16 => self.narrow_accesses(),
                17 | 18 => {
                    let condition = self.condition();
                    let exit = self.any_exit();
                    self.line(format!("if {condition} {{ {exit} }}"));
                }
                19..22 => self.construct(false),
                _ => self.construct(true),
            }
        }
    }

    /// The inside of the innermost label's region, and its closing brace.
    fn region(&mut self, most: u32) {
        let visible = self.visible.clone();
        self.statements(most);
        let exit = if self.random.u8(..12) == 0 { self.any_exit() } else { self.exit_to(self.labels.len() - 1, true) };
        self.line(format!("{exit} }}"));
        self.visible = visible;
    }

    fn construct(&mut self, is_loop: bool) {
        let types: Vec<usize> = (0..self.random.u8(..3)).map(|_| self.random.usize(..3)).collect();
        let name = self.fresh();
        let visible = self.visible.clone();
        let declare = |prefix: &str| -> Vec<String> {
            types.iter().enumerate().map(|(index, &ty)| format!("{name}{prefix}{index}: {}", TYPES[ty])).collect()
        };
        let head = format!("{}{} '{name}", declare("r").join(", "), if types.is_empty() { "" } else { " =" });
        let label = |next| Label { name: name.clone(), types: types.clone(), next };
        if is_loop {
            let ty = self.random.usize(..2);
            let sign = pick(&mut self.random, &["u", "u", "s"]);
            let suffix = ["", "_i64"][ty];
            let step = pick(&mut self.random, &[1, 1, 1, 1, 2, 4, -1]);
            let first = if self.random.bool() { format!("0{suffix}") } else { self.operand(ty) };
            let bound = self.operand(ty);
            let iterations = pick(&mut self.random, &[3, 7, 15]);
            let mut limit = self.temporary(ty, format!("and {bound}, {iterations}{suffix}"));
            if self.random.u8(..4) != 0 {
                limit = self.define(ty, format!("add {limit}, {first}"));
            }
            let firsts = [vec![first], self.operands(&types)].concat().join(", ");
            let params = [vec![format!("{name}i: {}", TYPES[ty])], declare("p")].concat().join(", ");
            let unroll = pick(&mut self.random, &["", "", "", "", "unroll.2", "unroll.3", "unroll.never"]);
            self.line(format!("{head} loop {firsts} {{ {unroll} |{params}|"));
            types.iter().enumerate().for_each(|(index, &ty)| self.visible[ty].push(format!("{name}p{index}")));
            self.visible[ty].push(format!("{name}i"));
            let mut next = self.temporary(ty, format!("add {name}i, {step}{suffix}"));
            if self.random.u8(..4) == 0 {
                let start = self.temporary(ty, format!("add {name}i, {}{suffix}", step % 2));
                let wraps = self.temporary(BOOL, format!("compare.lt.u {next}, {start}"));
                next = self.temporary(ty, format!("select {wraps}, -1{suffix}, {next}"));
            }
            self.labels.push(label(Some(next)));
            let done = self.temporary(BOOL, format!("compare.le.{sign} {limit}, {name}i"));
            let exit = self.exit_to(self.labels.len() - 1, false);
            self.line(format!("if {done} {{ {exit} }}"));
            if self.random.bool() {
                (0..self.random.u8(..3)).for_each(|_| self.operation());
                self.accesses();
            }
            (0..self.random.u8(..4)).for_each(|_| self.access("global.object0", "own", true));
            let most = pick(&mut self.random, &[1, 6]);
            self.region(most);
        } else if self.random.u8(..4) == 0 {
            self.labels.push(label(None));
            self.line(format!("{head} block {{"));
            self.region(8);
        } else {
            let condition = self.condition();
            self.labels.push(label(None));
            self.line(format!("{head} if {condition} {{"));
            let start = self.text.len();
            // Both arms begin alike, but for the sites of their checks.
            (0..self.random.u8(..5) / 2).for_each(|_| self.accesses());
            let beginning = self.text[start..].replace("site0", "site1");
            self.region(4);
            self.text.pop();
            self.line(format!(" else {{\n{beginning}"));
            let most = pick(&mut self.random, &[0, 4]);
            self.region(most);
        }
        self.labels.pop();
        self.visible = visible;
        types.iter().enumerate().for_each(|(index, &ty)| self.visible[ty].push(format!("{name}r{index}")));
    }
}

fn kernel(seed: u64) -> String {
    let visible = [&["small", "id", "lane"][..], &["m", "n", "length", "wide_id"], &["flag"]];
    let visible = visible.map(|names| names.iter().map(|&name| name.to_owned()).collect());
    let mut writer = Writer {
        random: Rng::with_seed(seed),
        text: PROLOGUE.into(),
        names: 0,
        visible,
        labels: Vec::new(),
        uses_slices: !seed.is_multiple_of(3),
    };
    // Short kernels are the likeliest to pass the tests of their specialised form.
    if seed % 3 == 1 {
        (0..writer.random.u8(1..4)).for_each(|_| writer.slice_statement());
    }
    writer.statements(if seed % 3 == 1 { 4 } else { 24 });
    for _ in 0..4 {
        writer.fresh();
        writer.observe();
    }
    writer.text + "}\n"
}

fn agrees_on_simulator(
    original: &Function,
    code: &[u8],
    numbers: [u64; 2],
    (memory, panics): &(Vec<Vec<u8>>, Vec<Panic>),
) -> Attempt<()> {
    let run = Run {
        kernel: "k",
        images: &[],
        groups: [GROUPS, 1, 1],
        group_size: [GROUP_SIZE, 1, 1],
        step_limit: 1000 * STEP_LIMIT,
        skew: 0,
    };
    let mut buffers = CONTENTS.clone();
    let recorded = run.simulate(code, &mut buffers, |addresses| arguments(addresses, numbers))?;
    if !recorded
        .as_ref()
        .map_or(panics.is_empty(), |recorded| panics.iter().any(|it| describe(original, it) == *recorded))
    {
        return Err(format!("the panic is {recorded:?}").into());
    }
    (buffers[..] == memory[..]).then_some(()).ok_or("memory is wrong".into())
}

#[test]
fn random_kernels_keep_their_meaning() {
    let seeds = seeds(KERNELS_IN_CI);
    let mut runs = 0;
    for seed in seeds.clone() {
        let text = kernel(seed);
        let original: Function = text.parse().unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}"));
        let audit_checks = audits_checks(seed);
        let function =
            optimised(&original, audit_checks).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{original}"));
        let random = &mut Rng::with_seed(seed);
        let target = FAMILIES[seed as usize / 3 % FAMILIES.len()];
        let options = Options { verify: Verify::Stages, audit_checks, ..Options::default() };
        let code = compile(vec![original.clone()], target.parse().unwrap(), &options);
        let code = code.unwrap_or_else(|error| panic!("seed {seed} on {target}: {error}\n{original}"));
        for _ in 0..4 {
            let near = [0, 3, 3, 3, 8, 8, 40, 1 << 24, 1 << 31, 1 << 32, 1 << 63];
            let arguments = [(); 2].map(|()| u64::wrapping_add_signed(pick(random, &near), random.i64(-3..8)));
            // A loop that counts down may not end for a long time.
            let Ok(before) = outcome(&original, arguments, STEP_LIMIT) else { continue };
            let after = outcome(&function, arguments, 100 * STEP_LIMIT);
            assert!(
                after.as_ref() == Ok(&before),
                "seed {seed} with {arguments:x?}: {:?}\n{original}\n{function}",
                after.err()
            );
            if let Err(problem) = agrees_on_simulator(&original, &code, arguments, &before) {
                panic!("seed {seed} on {target} with {arguments:x?}: {problem}\n{original}");
            }
            runs += 1;
        }
    }
    assert!(runs >= 2 * seeds.count(), "only {runs} runs ended");
}
