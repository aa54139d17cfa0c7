//! The kernel's arguments, ids and sizes.
//!
//! The hardware puts the ids in registers, with a pointer to the argument segment. The sizes are hidden arguments at the
//! end of that segment. The words that the kernel needs from it are loaded at its entry, in as few scalar loads as
//! possible. Only the panic routine reads the dispatch packet.

use hashbrown::HashMap;
use smallvec::SmallVec;
use wavesmith_hsaco::{self as hsaco, EntryState, HiddenArguments};
use wavesmith_isa::{File, Op as Isa, Reg};

use super::Selector;
use super::bits::{Bits, Part};
use crate::codegen::abi::LOCAL_ID_BITS;
use crate::ir::{Access, Axis, ObjectData, Op, Sign, Space, Width};
use crate::machine::{Constraint, Inst, Kind, Operand, RegisterClass, TTMP, Tuple};

/// The argument segment can be read up to a multiple of this many bytes.
const ARGUMENT_PADDING: u32 = 16;
/// If the kernel needs more words than this, each is loaded where it is used instead of tying up a register.
const MOST_PRELOADED: usize = 64;

/// An access to what the host has set up and nothing writes.
pub const UNCHANGING: Access = Access {
    space: Space::Constant,
    object: None,
    offset: 0,
    align: 4,
    width: Width::Whole,
    read_only: true,
    volatile: false,
    non_temporal: false,
};

#[derive(Default)]
pub struct Inputs {
    state: Option<EntryState>,
    hidden: Option<HiddenArguments>,
    /// Each register that the hardware fills in, and the virtual registers that stand for it.
    registers: SmallVec<[(Reg, Tuple); 8]>,
    /// The words that were loaded at the entry, by their index in the argument segment.
    preloaded: HashMap<u32, Part>,
    /// The local id, with `LOCAL_ID_BITS` for each axis.
    pub packed_id: Option<Part>,
    /// The input registers that the panic routine reads, which must therefore stay live: the group's ids and the
    /// packet's address.
    pub read_by_panics: SmallVec<[Operand; 4]>,
}

impl Inputs {
    /// The vector registers, which hold the local ids.
    pub fn local_ids(&self) -> SmallVec<[Tuple; 3]> {
        self.registers.iter().filter(|known| known.0.is_vector()).map(|known| known.1).collect()
    }

    pub fn replace_local_ids(&mut self, ids: &[Tuple]) {
        for (known, &id) in self.registers.iter_mut().filter(|known| known.0.is_vector()).zip(ids) {
            known.1 = id;
        }
    }
}

impl Selector<'_> {
    /// Emits the kernel's entry. Returns the inputs that the descriptor must ask the hardware for.
    pub(super) fn read_inputs(&mut self) -> hsaco::Inputs {
        let mut wanted = self.wanted_inputs();
        self.inputs.hidden = Some(HiddenArguments::new(&self.function.signature.arguments, wanted));
        let words = self.wanted_words();
        wanted.arguments |= !words.is_empty();
        let state = EntryState::new(self.hardware.target(), wanted);
        let ids = state.group_ids.iter().chain(&state.local_ids).flatten().map(|field| field.reg);
        let mut entry = Inst::new(Kind::Entry, &[], &[], self.location);
        for register in state.dispatch_packet.into_iter().chain(state.arguments).chain(ids) {
            if self.inputs.registers.iter().all(|known| known.0 != register) {
                let class = if register.is_vector() { RegisterClass::Vector } else { RegisterClass::Scalar };
                let index = u16::from(register.index) + if register.file == File::Ttmp { TTMP } else { 0 };
                let tuple = self.fresh_with(class, register.dwords, Constraint::Fixed(index));
                self.inputs.registers.push((register, tuple));
                entry.defs.push(tuple.into());
            }
        }
        self.push(entry);
        self.inputs.state = Some(state);

        if words.len() <= MOST_PRELOADED {
            self.preload(&words);
        }
        if self.prescan.may_panic {
            self.prepare_for_panics(&state);
        }
        wanted
    }

    /// The ids and sizes that the kernel needs.
    fn wanted_inputs(&self) -> hsaco::Inputs {
        let mut wanted = hsaco::Inputs::default();
        let fixed_size = self.function.signature.group_size;
        for &(op, _) in &self.prescan.inputs {
            if let Op::GroupId(axis) | Op::GlobalId(axis) = op {
                wanted.group_ids[axis as usize] = true;
            }
            if let Op::LocalId(axis) | Op::GlobalId(axis) = op {
                wanted.local_ids[axis as usize] = true;
            }
            wanted.group_size |= self.group_size_axis(op).is_some();
            wanted.group_count |= matches!(op, Op::GroupCount(_) | Op::GlobalSize(_));
        }
        let is_segment = |object| self.function.objects[object] == ObjectData::ArgumentSegment;
        wanted.arguments = self.prescan.objects.iter().any(is_segment);
        if self.prescan.may_panic {
            wanted.dispatch_packet = fixed_size.is_none();
            wanted.group_ids = [true; 3];
            for (axis, local_id) in wanted.local_ids.iter_mut().enumerate() {
                *local_id |= fixed_size.is_none_or(|size| size[axis] > 1);
            }
        }
        wanted
    }

    /// The words of the argument segment that the kernel needs, in order.
    fn wanted_words(&self) -> Vec<u32> {
        let mut words = Vec::new();
        for &(op, length) in &self.prescan.inputs {
            match op {
                Op::Argument(offset) => words.extend(offset / 4..offset / 4 + u32::from(length)),
                Op::GroupCount(axis) | Op::GlobalSize(axis) => words.push(self.group_count_word(axis)),
                _ => {}
            }
            words.extend(self.group_size_axis(op).map(|axis| self.group_size_word(axis)));
        }
        words.sort_unstable();
        words.dedup();
        words
    }

    /// The axis along which `op` needs the group's size from the hidden arguments, if it does.
    fn group_size_axis(&self, op: Op) -> Option<Axis> {
        let (Op::GroupSize(axis) | Op::GlobalId(axis) | Op::GlobalSize(axis)) = op else { return None };
        self.function.signature.group_size.is_none().then_some(axis)
    }

    /// The sizes along x and y share a word.
    fn group_size_word(&self, axis: Axis) -> u32 {
        self.hidden_arguments().group_size.expect("the prescan saw every input") / 4 + axis as u32 / 2
    }

    fn group_count_word(&self, axis: Axis) -> u32 {
        self.hidden_arguments().group_count.expect("the prescan saw every input") / 4 + axis as u32
    }

    /// Loads `words`, which are sorted. A load takes a power of two of words, up to 16, and stays inside the segment.
    fn preload(&mut self, mut words: &[u32]) {
        let readable = self.hidden_arguments().end.next_multiple_of(ARGUMENT_PADDING) / 4;
        while let [first, ..] = *words {
            // From an even word, so that 64-bit arguments land in aligned pairs.
            let start = first & !1;
            let longest = 1 << (readable.max(first + 1) - start).min(16).ilog2();
            let covered = words.iter().take_while(|&&word| word < start + longest).count();
            let (start, length) = match covered {
                0 | 1 => (first, 1),
                _ => (start, (words[covered - 1] + 1 - start).next_power_of_two()),
            };
            let parts = self.fetch(start, length as u8);
            self.inputs.preloaded.extend((start..).zip(parts));
            words = &words[covered.max(1)..];
        }
    }

    fn fetch(&mut self, start: u32, length: u8) -> super::memory::Parts {
        let base = self.entry_register(self.entry_state().arguments);
        self.scalar_load(UNCHANGING, [base.into(), Operand::Null], 4 * start as i32, length)
    }

    /// The address of the argument segment.
    pub(super) fn argument_segment(&self) -> Tuple {
        self.entry_register(self.entry_state().arguments)
    }

    fn argument_word(&mut self, word: u32) -> Part {
        self.inputs.preloaded.get(&word).copied().unwrap_or_else(|| self.fetch(word, 1)[0])
    }

    fn hidden_arguments(&self) -> HiddenArguments {
        self.inputs.hidden.expect("the inputs are read first")
    }

    fn entry_state(&self) -> EntryState {
        self.inputs.state.expect("the inputs are read first")
    }

    fn entry_register(&self, register: Option<Reg>) -> Tuple {
        let known = self.inputs.registers.iter().find(|known| Some(known.0) == register);
        known.expect("the prescan saw every input").1
    }

    fn entry_field(&mut self, field: Option<hsaco::Bits>) -> Part {
        let register = Part::Word(self.entry_register(field.map(|field| field.reg)).first);
        field.map_or(register, |field| self.field(register, field.shift, field.width))
    }

    /// Packs the local ids into one register, unless the hardware has, so that only one has to stay live.
    fn prepare_for_panics(&mut self, state: &EntryState) {
        let [x, y, z] = state.local_ids.map(|field| field.map(|field| self.entry_register(Some(field.reg))));
        let mut packed = x.map_or(Bits::default(), Bits::from);
        for (register, shift) in [(y, LOCAL_ID_BITS), (z, 2 * LOCAL_ID_BITS)] {
            if let Some(register) = register.filter(|_| register != x) {
                packed = self.vector(Isa::VLshlOrB32, 1, &[register.into(), u32::from(shift).into(), packed.into()]);
            }
        }
        self.inputs.packed_id = Some(packed.low());
        let packet = state.dispatch_packet.filter(|_| self.function.signature.group_size.is_none());
        let registers = state.group_ids.iter().flatten().map(|field| field.reg).chain(packet);
        self.inputs.read_by_panics = registers.map(|register| self.entry_register(Some(register)).into()).collect();
    }

    pub(super) fn input(&mut self, op: Op, words: u8) -> Bits {
        let state = self.entry_state();
        let part = match op {
            Op::Argument(offset) => {
                return Bits::constant(0, words).map(|word, _| self.argument_word(offset / 4 + word as u32));
            }
            Op::LocalId(axis) => self.entry_field(state.local_ids[axis as usize]),
            Op::GroupId(axis) => self.entry_field(state.group_ids[axis as usize]),
            Op::GroupCount(axis) => self.argument_word(self.group_count_word(axis)),
            Op::GlobalSize(axis) => {
                let [count, size] = [Op::GroupCount, Op::GroupSize].map(|op| self.input(op(axis), 1));
                self.binary(Op::Mul, count.low(), size.low())
            }
            Op::GroupSize(axis) => match self.function.signature.group_size {
                Some(size) => Part::Constant(size[axis as usize]),
                None => {
                    let word = self.argument_word(self.group_size_word(axis));
                    self.bit_field(Sign::Unsigned, word, 16 * (axis as u32 % 2), 16)
                }
            },
            Op::GlobalId(axis) => {
                let [group, size, local] = [Op::GroupId, Op::GroupSize, Op::LocalId].map(|op| self.input(op(axis), 1));
                if let Some(size) = size.as_constant().filter(|size| size.is_power_of_two()) {
                    return self.vector(Isa::VLshlAddU32, 1, &[group.into(), size.ilog2().into(), local.into()]);
                }
                let first = self.binary(Op::Mul, group.low(), size.low());
                self.binary(Op::Add, first, local.low())
            }
            _ => unreachable!("{op:?} should have been expanded"),
        };
        part.into()
    }
}
