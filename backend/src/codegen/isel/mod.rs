//! Instruction selection: structured SSA to machine IR over virtual registers.
//!
//! Requires a legalised function. Ensures that every operand is legal for the target's encodings wherever it is
//! allocated, that only uniform values are in scalar registers, and that an instruction which reads SCC directly
//! follows the one that sets it. The result is no longer SSA: each phi is a copy on every incoming edge.
//!
//! With `n` uniform and `x` divergent:
//!
//! ```text
//! a = add n, 1            s_add_i32       %a, %n, 1
//! b = shl x, 2      =>    v_lshlrev_b32   %b, 2, %x        ; now unused
//! c = add b, a            v_lshl_add_u32  %c, %x, 2, %a
//! ```
//!
//! One forward walk translates each value where it is defined. An instruction that can fold an operand in, as the last
//! one does here, looks at how the operand was computed. `machine_dce` then removes the operand's own instruction.
//!
//! Each file adds one family of operations to [`Selector`]. To learn how EXEC is handled, read [`reconvergence`] and
//! then [`control`].

mod address;
mod arrays;
mod atomics;
mod bits;
mod compare;
mod control;
mod demand;
mod demanded_lanes;
mod fields;
mod float;
mod half;
mod image;
mod inputs;
mod integer;
mod lane_moves;
mod lane_values;
mod masks;
mod materialise;
mod memory;
mod narrow_float;
mod operands;
mod panic;
mod permutation;
mod prescan;
mod reconvergence;
mod scratch;
mod unwritten;
mod wave;
mod whole_wave;
mod wide;

use cranelift_entity::{EntitySet, SecondaryMap};
use wavesmith_isa::Op as Isa;

use self::arrays::ArrayHomes;
use self::bits::{Bits, Part};
use self::demand::Demand;
use self::inputs::Inputs;
use self::materialise::OperandCache;
use self::permutation::Shuffles;
use self::prescan::Prescan;
use self::reconvergence::ReconvergencePoint;
use super::hardware::Hardware;
use super::shared_layout::SharedLayout;
use super::statics::Statics;
use crate::Error;
use crate::analysis::ranges::Ranges;
use crate::analysis::shared_lives::SharedLives;
use crate::analysis::uniformity::Uniformity;
use crate::ir::{self, Function, Location, ObjectData, Op, Region, Sign, Subscript, Type, Value};
use crate::machine::{
    Block, BlockData, Constraint, Inst, Kind, MachineFunction, Operand, RegisterClass, Terminator, Tuple, Word,
};

/// A kernel in virtual registers, and what it asks of the hardware at launch.
pub struct Selected {
    pub machine: MachineFunction,
    pub inputs: wavesmith_hsaco::Inputs,
    pub shared: SharedLayout,
}

/// `specialised` is the block that holds the specialised copy of the kernel, if a general copy follows it.
pub fn select(
    function: &Function,
    specialised: Option<ir::Inst>,
    shared_lives: &SharedLives,
    hardware: &Hardware,
    statics: &mut Statics,
) -> Result<Selected, Error> {
    let prescan = Prescan::of(function);
    let uniformity = Uniformity::compute(function);
    let shared = SharedLayout::of(function, shared_lives);
    shared.check(function, hardware)?;
    let mut machine = MachineFunction::default();
    let last_block = machine.blocks.push(BlockData::default());
    let mut selector = Selector {
        function,
        hardware,
        statics,
        prescan: &prescan,
        uniformity: &uniformity,
        ranges: Ranges::compute(function, hardware.wave_size().into()),
        demand: if prescan.has_narrow_floats { Demand::of(function) } else { Demand::default() },
        unwritten: unwritten::unwritten_loads(function, &uniformity),
        shuffles: Shuffles::of(function, hardware.wave_size().into()),
        shared: &shared,
        inputs: Inputs::default(),
        array_homes: ArrayHomes::default(),
        mask_words: hardware.mask_dwords(),
        machine,
        current: None,
        last_block,
        location: function.location,
        loop_depth: 0,
        cold: false,
        specialised,
        in_general_copy: false,
        vector_class: RegisterClass::Vector,
        points: Vec::new(),
        real_lanes: Vec::new(),
        opaque_before: 0,
        values: SecondaryMap::with_capacity(function.value_count()),
        defined_at: SecondaryMap::with_capacity(function.value_count()),
        unshifted: SecondaryMap::new(),
        exact_masks: EntitySet::new(),
        word_depths: SecondaryMap::new(),
        operand_cache: OperandCache::default(),
    };
    let first_block = selector.new_block();
    selector.start(first_block);
    selector.operand_cache.open_scope();
    let inputs = selector.read_inputs();
    selector.region(function.body);
    // Both copies end in the last block.
    selector.in_general_copy = false;
    selector.start(last_block);
    let machine = selector.machine;
    Ok(Selected { machine, inputs, shared })
}

/// The state of the walk.
struct Selector<'a> {
    function: &'a Function,
    hardware: &'a Hardware,
    statics: &'a mut Statics,
    prescan: &'a Prescan,
    uniformity: &'a Uniformity,
    ranges: Ranges,
    /// Empty unless the kernel has narrow floats, since nothing else asks.
    demand: Demand,
    /// The first result of each uniform load that no store can precede.
    unwritten: EntitySet<Value>,
    /// `None` in a kernel without shuffles.
    shuffles: Option<Shuffles<'a>>,
    shared: &'a SharedLayout,
    inputs: Inputs,
    array_homes: ArrayHomes,
    /// The size of a lane mask: one word in a wave of 32, and two in a wave of 64.
    mask_words: u8,

    machine: MachineFunction,
    /// The block that instructions are added to. `None` in code that no lane can reach.
    current: Option<Block>,
    /// The block that ends the wave.
    last_block: Block,
    location: Location,
    loop_depth: u16,
    /// Whether the code being selected runs only on the way to a panic.
    cold: bool,
    /// The construct that the general copy follows, and whether the walk has passed it.
    specialised: Option<ir::Inst>,
    in_general_copy: bool,
    /// The register class of new per-lane results: `Vector`, or `WholeWave` while waiting lanes are turned on.
    vector_class: RegisterClass,
    /// The reconvergence points that lie ahead, outermost first.
    points: Vec<ReconvergencePoint>,
    /// For each open whole-wave region, the lanes that were active before it.
    real_lanes: Vec<Tuple>,
    /// The position at which the innermost whole-wave region starts. The operands of an earlier value are undefined in
    /// the lanes that the region turned on, so nothing may fold them in.
    opaque_before: u32,

    /// The registers or constants that hold each value.
    values: SecondaryMap<Value, Bits>,
    /// The position in the layout of the block that defines each value. Values of one block were computed for the same
    /// lanes.
    defined_at: SecondaryMap<Value, u32>,
    /// For a rounded `bf16`, the word that has it in its upper half.
    unshifted: SecondaryMap<Value, Option<Part>>,
    /// The `Bool`s whose masks are zero in every lane that was inactive at their definition.
    exact_masks: EntitySet<Value>,
    /// How many loops enclose each word's definition.
    word_depths: SecondaryMap<Word, u16>,
    operand_cache: OperandCache,
}

impl<'a> Selector<'a> {
    fn region(&mut self, region: Region) {
        let data = &self.function[region];
        self.operand_cache.open_scope();
        for &inst in &data.insts {
            if self.current.is_some() {
                self.location = self.function[inst].location;
                self.inst(inst);
            }
            if Some(inst) == self.specialised
                && let Some(side_exit) = self.current
            {
                self.machine[side_exit].in_general_copy = true;
                self.in_general_copy = true;
            }
        }
        if self.current.is_some() {
            self.exit(&data.exit);
        }
        self.operand_cache.close_scope();
    }

    fn inst(&mut self, inst: ir::Inst) {
        let ir::InstData { op, ref args, ref results, .. } = self.function[inst];
        match op {
            _ if op.is_construct() => self.construct(inst),
            Op::Load(access) => self.load(access, args[0], results),
            Op::Store(access) => self.store(access, args[0], &args[1..]),
            Op::Atomic(op, ordering, access) => self.atomic(op, ordering, access, args, results.first().copied()),
            Op::ArrayFill(array) | Op::ArrayGet(Subscript { array, .. }) | Op::ArraySet(Subscript { array, .. }) => {
                self.array_access(inst, array);
            }
            Op::Image(fetch) => self.image(fetch, args, results),
            Op::Fence(ordering, scope) => self.push(Inst::new(Kind::Fence(ordering, scope), &[], &[], self.location)),
            Op::Barrier => self.push(Inst::new(Kind::Barrier, &[], &[], self.location)),
            Op::PanicIf(site) => self.panic_if(site, args[0], &args[1..]),
            _ => {
                let bits = self.value(results[0], op, args);
                self.define(results[0], bits);
            }
        }
    }

    // Inlined, this would enlarge the stack frame that each level of nested constructs takes.
    /// Selects an operation that has one result and no effect.
    #[inline(never)]
    fn value(&mut self, result: Value, op: Op, args: &[Value]) -> Bits {
        let ty = self.function.type_of(result);
        let Some(&first) = args.first() else {
            return match op {
                Op::AddressOf(object) => self.address_of(object),
                Op::LaneId => self.lane_id(),
                Op::WaveSize => (32 * u32::from(self.mask_words)).into(),
                _ => self.input(op, self.words_of(ty)),
            };
        };
        let bits = self.bits(first);
        match op {
            _ if ty == Type::Bool => self.boolean(result, op, args),
            Op::Select => self
                .select_by_permuting(result, first, args[1], args[2])
                .unwrap_or_else(|| self.select(first, args[1], args[2])),
            Op::Bitcast => bits,
            Op::Low => bits.low().into(),
            Op::High => bits.high().into(),
            Op::Pair => Bits::pair(bits.low(), self.bits(args[1]).low()),
            Op::Extend(Sign::Unsigned) => Bits::pair(bits.low(), Part::ZERO),
            Op::Extend(Sign::Signed) => Bits::pair(bits.low(), self.sign_word(bits.low())),
            Op::Ballot => self.ballot(first),
            Op::CountBelowLane => self.count_below_lane(bits),
            Op::ReadFirstLane => self.first_lane(bits),
            Op::Shuffle => self.shuffle(result, first, args[1]),
            Op::NarrowToFloat(format) => self.widen(result, format, first).into(),
            Op::FloatToNarrow(format) => self.round(result, format, first).into(),
            Op::PackFloats(format) => self.pack_floats(result, format, [first, args[1]]).into(),
            Op::Half(op) => self.half_arithmetic(result, op, args).into(),
            Op::Packed(op) => self.packed_arithmetic(op, args).into(),
            Op::Dot(kind) => self.dot(kind, args).into(),
            Op::Permute(order) => self.permute_bytes(order, [first, args[1]]).into(),
            _ if ty.is_float() || self.function.type_of(first).is_float() => self.floating(op, args, ty),
            _ if ty == Type::I64 => self.wide_integer(op, args),
            _ => self.integer(result, op, args).into(),
        }
    }

    fn address_of(&mut self, object: ir::Object) -> Bits {
        let (symbol, offset) = match self.function.objects[object] {
            ObjectData::Table { ref bytes, align } => (Statics::TABLES, self.statics.table(bytes, align)),
            ObjectData::ArgumentSegment => return self.argument_segment().into(),
            ObjectData::PrintBuffer => (self.statics.print_buffer(), 0),
            _ => return self.shared.extents[object].start.into(),
        };
        let address = self.fresh(RegisterClass::Scalar, 2);
        self.push(Inst::new(Kind::DataAddress(symbol, offset), &[address.into()], &[], self.location));
        address.into()
    }

    fn words_of(&self, ty: Type) -> u8 {
        if ty == Type::Bool { self.mask_words } else { ty.bytes() as u8 / 4 }
    }

    /// Where `value` is. A constant `true` is a mask of every lane.
    fn bits(&self, value: Value) -> Bits {
        let ty = self.function.type_of(value);
        match self.function.as_constant(value) {
            Some(bits) if ty == Type::Bool => Bits::constant(bits.wrapping_neg(), self.mask_words),
            Some(bits) => Bits::constant(bits, self.words_of(ty)),
            None => self.values[value],
        }
    }

    /// Records where `value` is. If range analysis shows that it fits 32 bits, its high half becomes the constant 0.
    fn define(&mut self, value: Value, bits: Bits) {
        let is_narrow = self.function.type_of(value) == Type::I64 && self.ranges.unsigned_max(value) <= u32::MAX.into();
        self.values[value] = if is_narrow { bits.with_top(Part::ZERO) } else { bits };
        self.defined_at[value] = self.position();
    }

    /// The operation and operands that compute `value`, if those operands may be read here.
    fn producer(&self, value: Value) -> Option<(Op, &'a [Value])> {
        self.function.producer(value).filter(|_| self.defined_at[value] >= self.opaque_before)
    }

    /// `len` new virtual registers, which will be adjacent.
    fn fresh(&mut self, class: RegisterClass, len: u8) -> Tuple {
        self.fresh_with(class, len, Constraint::None)
    }

    fn fresh_with(&mut self, class: RegisterClass, len: u8, constraint: Constraint) -> Tuple {
        let tuple = self.machine.new_tuple(class, len, constraint);
        for word in tuple.words() {
            self.word_depths[word] = self.loop_depth;
        }
        tuple
    }

    fn emit(&mut self, op: Isa, defs: &[Operand], srcs: &[Operand]) {
        self.push(Inst::new(Kind::Plain(op), defs, srcs, self.location));
    }

    fn push(&mut self, inst: Inst) {
        let block = self.block();
        self.machine[block].insts.push(inst);
    }

    fn block(&self) -> Block {
        self.current.expect("nothing is selected where no lane can get to")
    }

    /// How many blocks have been laid out, which identifies the current one.
    fn position(&self) -> u32 {
        self.machine.layout.len() as u32
    }

    fn new_block(&mut self) -> Block {
        self.machine.blocks.push(BlockData::default())
    }

    /// Puts `block` next in the layout, and makes it the current one.
    fn start(&mut self, block: Block) {
        self.machine.layout.push(block);
        self.machine[block].loop_depth = self.loop_depth;
        self.machine[block].cold = self.cold;
        self.machine[block].in_whole_wave = !self.real_lanes.is_empty();
        self.machine[block].in_general_copy = self.in_general_copy;
        self.current = Some(block);
    }

    /// Records the blocks that a lane of the current block may run next. The wave's own edges are in the terminator.
    fn lane_edges(&mut self, targets: &[Block]) {
        let block = self.block();
        self.machine[block].lane_successors.extend_from_slice(targets);
    }

    /// Ends the current block.
    fn terminate(&mut self, terminator: Terminator) {
        let block = self.block();
        self.machine[block].terminator = terminator;
        self.current = None;
    }

    /// Ends the block with a jump that the wave and its lanes take alike.
    fn jump(&mut self, target: Block) {
        self.lane_edges(&[target]);
        self.terminate(Terminator::Jump(target));
    }

    fn next_block(&mut self) {
        let next = self.new_block();
        self.jump(next);
        self.start(next);
    }
}
