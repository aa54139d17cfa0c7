//! Turns a plan into a kernel that ends, has no race, and lets no unspecified value reach memory.
//!
//! A statement draws only on its own seed, and chooses among the values in scope by hashing their names. Deleting one
//! statement therefore leaves most of the others as they were.

mod arrays;
mod control;
mod cooperate;
mod expression;
mod image;
mod memory;
mod narrow;
mod shuffle_trees;

use fastrand::Rng;
use wavesmith_backend::ir::Type::{Bool, I32};
use wavesmith_backend::ir::{Array, Exit, File, Function, IntCondition, Location, Op, Region, Type, Value};

use super::case::{BUFFERS, Case, IMAGES, Launch, SCALAR_BYTES};
use super::plan::{Features, Plan, Statement};
use crate::values::pick;

/// How widely a value is shared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Spread {
    /// Certainly the same throughout the group.
    Group,
    /// Likely the same throughout the wave.
    Wave,
    Lane,
}

/// What is known of every value.
#[derive(Clone, Copy)]
struct Facts {
    spread: Spread,
    /// Whether it might be a NaN whose sign and payload are unspecified.
    loose: bool,
}

/// A value that later statements may use.
struct Named {
    value: Value,
    name: u64,
    awaits_use: bool,
}

struct Generator {
    function: Function,
    launch: Launch,
    features: Features,
    region: Region,
    facts: Vec<Facts>,
    scope: Vec<Named>,
    frames: Vec<control::Frame>,
    areas: Vec<memory::Area>,
    /// Each local array, and the name of the entry of `scope` that it lasts as long as.
    arrays: Vec<(Array, u64)>,
    /// The work-item's index in its group.
    local_index: Option<Value>,
    current: Current,
}

/// The state of the statement being generated.
#[derive(Clone)]
struct Current {
    random: Rng,
    /// The most that its operands may differ between work-items.
    limit: Spread,
    observed: bool,
    plain: bool,
}

impl Current {
    fn new(statement: &Statement) -> Current {
        let mut random = Rng::with_seed(statement.seed);
        let limit = pick(&mut random, &[Spread::Group, Spread::Wave, Spread::Lane, Spread::Lane, Spread::Lane]);
        Current { random, limit, observed: statement.observed, plain: statement.plain }
    }
}

pub fn generate(plan: &Plan) -> Case {
    let buffers = format!("{}: pointer.read_only, {}: pointer", BUFFERS[0], BUFFERS[1..].join(": pointer, "));
    let images = (0..IMAGES.len()).filter(|_| plan.features.contains(Features::IMAGES));
    let images: String = images.map(|index| format!(", image{index}: pointer.read_only")).collect();
    let header = format!("kernel fuzz({buffers}, scalars: value {SCALAR_BYTES} align 8{images}) {{ file0 = fuzz.rs }}");
    let mut function: Function = header.parse().expect("a valid header");
    function.signature.group_size = plan.fixes_group_size.then_some(plan.launch.group_size);
    let prologue = Statement { seed: plan.launch.input.into(), bodies: Vec::new(), observed: false, plain: false };
    let mut generator = Generator {
        region: function.body,
        function,
        launch: plan.launch,
        features: plan.features,
        facts: Vec::new(),
        scope: Vec::new(),
        frames: Vec::new(),
        areas: Vec::new(),
        arrays: Vec::new(),
        local_index: None,
        current: Current::new(&prologue),
    };
    generator.lay_out_memory();
    if generator.has(Features::ARRAYS) && generator.one_in(2) {
        generator.declare_array();
    }
    let exit = if generator.statements(&plan.body) { generator.report_and_return() } else { Exit::Unreachable };
    generator.function[generator.region].exit = exit;
    Case { launch: plan.launch, function: generator.function }
}

type Leaf = (u32, Features, fn(&mut Generator));

/// Statements without bodies: how often each occurs, and what it needs.
const LEAVES: [Leaf; 24] = [
    (30, Features::empty(), Generator::compute),
    (8, Features::empty(), Generator::conditional_exit),
    (1, Features::FLOATS, Generator::approximate),
    (3, Features::empty(), Generator::sum_of_products),
    (2, Features::empty(), Generator::parts_of_words),
    (3, Features::FLOATS, Generator::half_arithmetic),
    (1, Features::FLOATS, Generator::half_sums),
    (3, Features::FLOATS, Generator::narrow_conversions),
    (6, Features::WAVES, Generator::cross_lanes),
    (4, Features::WAVES, Generator::shuffle_tree),
    (10, Features::MEMORY, Generator::load),
    (10, Features::MEMORY, Generator::store),
    (2, Features::MEMORY, Generator::guarded_load),
    (10, Features::ARRAYS, Generator::read_array),
    (8, Features::ARRAYS, Generator::write_array),
    (5, Features::SHARED, Generator::short_lived_shared),
    (4, Features::IMAGES, Generator::fetch),
    (4, Features::PRESSURE, Generator::hoard),
    (3, Features::PANICS, Generator::maybe_panic),
    (3, Features::ATOMICS, Generator::private_atomic),
    (2, Features::ATOMICS, Generator::contended_atomic),
    (2, Features::ATOMICS, Generator::witnessed_atomic),
    (1, Features::ATOMICS, Generator::fence),
    (6, Features::BARRIERS, Generator::exchange),
];

impl Generator {
    /// Returns whether control gets past the last statement.
    fn statements(&mut self, statements: &[Statement]) -> bool {
        let outer = self.current.clone();
        let completes = statements.iter().all(|statement| {
            self.current = Current::new(statement);
            if !statement.bodies.is_empty() {
                return self.construct(&statement.bodies);
            }
            let mut ticket = self.below(LEAVES.iter().map(|leaf| leaf.0).sum());
            let is_drawn = |leaf: &&Leaf| ticket.checked_sub(leaf.0).map(|rest| ticket = rest).is_none();
            let &(_, needs, leaf) = LEAVES.iter().find(is_drawn).expect("a ticket in range");
            let is_harmless = (Features::FLOATS | Features::WAVES).contains(needs);
            if self.has(needs) && (is_harmless || !self.is_in_whole_wave()) {
                leaf(self)
            } else {
                self.compute()
            }
            true
        });
        self.current = outer;
        completes
    }

    fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }

    fn below(&mut self, bound: u32) -> u32 {
        self.current.random.u32(..bound)
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.below(count) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        pick(&mut self.current.random, choices)
    }

    /// Runs `part` on a seed of its own, so that however much it draws, what follows draws the same.
    fn apart<T>(&mut self, limit: Spread, part: impl FnOnce(&mut Self) -> T) -> T {
        let inner = Current { random: self.current.random.fork(), limit, ..self.current };
        let outer = std::mem::replace(&mut self.current, inner);
        let made = part(self);
        self.current = outer;
        made
    }

    fn facts(&self, value: Value) -> Facts {
        self.facts.get(value.as_u32() as usize).copied().unwrap_or(Facts { spread: Spread::Group, loose: false })
    }

    fn set_facts(&mut self, value: Value, facts: Facts) {
        self.facts.resize(self.function.value_count(), Facts { spread: Spread::Group, loose: false });
        self.facts[value.as_u32() as usize] = facts;
    }

    fn type_of(&self, value: Value) -> Type {
        self.function.type_of(value)
    }

    fn word(&mut self, bits: u32) -> Value {
        self.function.constant(I32, bits.into())
    }

    fn line(&self, line: u32) -> Location {
        Location::new(File::from_u32(0), line, 1)
    }

    fn emit_many(&mut self, op: Op, args: &[Value], types: &[Type]) -> Vec<Value> {
        let inst = self.function.append(self.region, op, args, Location::NONE);
        let widest = args.iter().map(|&arg| self.facts(arg).spread).max().unwrap_or(Spread::Group);
        let spread = match op {
            Op::Atomic(..) | Op::Shuffle => Spread::Lane,
            _ if op.reads_lane() => Spread::Lane,
            Op::Ballot | Op::ReadFirstLane => Spread::Wave,
            Op::IsLaneActive => widest.max(Spread::Wave),
            Op::Load(access) if access.volatile || !access.read_only => widest.max(Spread::Wave),
            _ => widest,
        };
        let loose = match op {
            Op::Argument(_) | Op::Load(_) | Op::Image(_) | Op::Atomic(..) | Op::Bitcast | Op::IntToFloat(_) => false,
            Op::Select | Op::FNeg | Op::FAbs | Op::CopySign => args.iter().any(|&arg| self.facts(arg).loose),
            _ => true,
        };
        let define = |&ty: &Type| {
            let value = self.function.add_result(inst, ty);
            self.set_facts(value, Facts { spread, loose: loose && ty.is_float() });
            value
        };
        types.iter().map(define).collect()
    }

    fn emit(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        self.emit_many(op, args, &[ty])[0]
    }

    fn effect(&mut self, op: Op, args: &[Value]) {
        self.emit_many(op, args, &[]);
    }

    /// `op` of a value and a constant of its type, or of `I32` for a shift.
    fn with_constant(&mut self, op: Op, value: Value, bits: u64) -> Value {
        let ty = self.type_of(value);
        let constant = self.function.constant(if matches!(op, Op::Shl | Op::Shr(_)) { I32 } else { ty }, bits);
        self.emit(op, &[value, constant], if matches!(op, Op::Compare(_)) { Bool } else { ty })
    }

    fn equals(&mut self, value: Value, bits: u64) -> Value {
        self.with_constant(Op::Compare(IntCondition::Equal), value, bits)
    }

    fn name(&mut self, value: Value) {
        self.scope.push(Named { value, name: self.current.random.u64(..), awaits_use: self.current.observed });
    }

    /// A value of type `ty` in scope, by preference one that nothing has used.
    fn existing(&mut self, ty: Type) -> Option<Value> {
        let salt = self.current.random.u64(..);
        let is_usable = |&index: &usize| {
            let value = self.scope[index].value;
            self.type_of(value) == ty && self.facts(value).spread <= self.current.limit
        };
        let score = |&index: &usize| {
            let Named { name, awaits_use, .. } = self.scope[index];
            Rng::with_seed(name ^ salt).u64(..) >> u32::from(!awaits_use && salt & 1 == 0)
        };
        let index = (0..self.scope.len()).filter(is_usable).max_by_key(score)?;
        self.scope[index].awaits_use &= salt & 6 == 0;
        Some(self.scope[index].value)
    }

    /// A hash of the unused values from this index of the scope on.
    fn checksum(&mut self, from: usize) -> Value {
        let unused = self.scope[from..].iter().filter(|named| named.awaits_use);
        let mut sum = None;
        for value in unused.map(|named| named.value).collect::<Vec<_>>() {
            for word in self.words(value) {
                let scaled = sum.map(|sum| self.with_constant(Op::Mul, sum, 31));
                sum = Some(scaled.map_or(word, |scaled| self.emit(Op::Add, &[scaled, word], I32)));
            }
        }
        sum.unwrap_or_else(|| self.word(0))
    }
}
