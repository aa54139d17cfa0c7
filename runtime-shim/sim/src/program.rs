//! One kernel's code. Each instruction is decoded and prepared once, when a wave first reaches it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use wavesmith_hsaco::{CodeObject, LoadedKernel};
use wavesmith_isa::{DecodeError, Decoded, Target, Usage, decode};

use crate::chip::Chip;
use crate::descriptor::Descriptor;
use crate::fault::Outcome;
use crate::prepare::prepare;
use crate::registers::Register;
use crate::step::{self, Action, Condition, Step};

pub(crate) struct Program {
    pub chip: Chip,
    pub descriptor: Descriptor,
    pub entry: u64,
    object: Arc<CodeObject>,
    /// The first address of the code's segment.
    start: u64,
    /// By the word of that segment at which they start.
    steps: Vec<OnceLock<Outcome<Box<Step>>>>,
    /// The addresses of the steps that have been prepared, by [`Step::number`].
    prepared: Mutex<Vec<u64>>,
    /// The answers of [`Program::only_follows`].
    orders: Mutex<BTreeMap<(u64, u64), bool>>,
}

impl Program {
    pub fn new(object: Arc<CodeObject>, kernel: &LoadedKernel) -> Outcome<Program> {
        let (chip, descriptor, entry) = (Chip::new(kernel.target), Descriptor::new(kernel.descriptor.0), kernel.entry);
        descriptor.validate(&chip)?;
        let segment = object.segments().iter().find(|segment| segment.addresses.contains(&entry));
        let start = segment.map_or(entry, |segment| segment.addresses.start.next_multiple_of(4));
        let steps = (0..object.contents(start, u64::MAX).len() / 4).map(|_| OnceLock::new()).collect();
        let entry = entry + descriptor.skipped_prologue();
        Ok(Program {
            chip,
            descriptor,
            entry,
            object,
            start,
            steps,
            prepared: Mutex::default(),
            orders: Mutex::default(),
        })
    }

    /// One past the last register that a wave has.
    pub fn register_end(&self) -> Register {
        match self.descriptor.vectors(&self.chip) {
            (vectors, 0) => Register::V0.plus(vectors),
            (_, accumulators) => Register::A0.plus(accumulators),
        }
    }

    /// The waves that a SIMD holds at once; 0 if a group does not fit.
    pub fn resident_waves(&self, group_size: u32, lds_bytes: u32) -> u32 {
        let (chip, (vectors, accumulators)) = (self.chip.target.chip(), self.descriptor.vectors(&self.chip));
        let sgprs =
            (self.descriptor.allocated_scalars() as u32).saturating_sub(chip.reserved_sgprs()).min(chip.max_sgprs());
        chip.occupancy(Usage { vgprs: vectors as u32, agprs: accumulators as u32, sgprs, lds_bytes, group_size })
    }

    #[inline]
    pub fn step(&self, address: u64) -> Outcome<&Step> {
        // Rotating sends an unaligned address out of range.
        let Some(slot) = self.steps.get(address.wrapping_sub(self.start).rotate_right(2) as usize) else {
            return Err(problem!(IllegalInstruction, "the kernel left its code"));
        };
        match slot.get_or_init(|| self.prepare(address)) {
            Ok(step) => Ok(step),
            Err(problem) => Err(problem.clone()),
        }
    }

    #[cold]
    fn prepare(&self, address: u64) -> Outcome<Box<Step>> {
        let decoded = self.decode(address).map_err(|error| match error.mnemonic() {
            Some(_) => problem!(Unsupported, "in the simulator, {error}"),
            None => problem!(IllegalInstruction, "{error}"),
        })?;
        let mut step = prepare(&decoded, address, &self.chip, &self.descriptor, self.object.lists_as_atomic(address))?;
        if let Action::Access(access) = &mut step.action {
            access.arrays = self.object.shared_arrays(address);
            access.occupants = self.object.shared_occupants(address);
        }
        step.argument = self.object.accessed_argument(address);
        step.is_in_whole_wave = self.object.is_in_whole_wave(address);
        let mut prepared = self.prepared.lock().unwrap_or_else(PoisonError::into_inner);
        step.number = prepared.len() as u32;
        prepared.push(address);
        Ok(Box::new(step))
    }

    /// The steps with the first `count` numbers.
    pub fn prepared_steps(&self, count: usize) -> Vec<&Step> {
        let addresses = self.prepared.lock().unwrap_or_else(PoisonError::into_inner)[..count].to_vec();
        addresses.into_iter().map(|address| self.step(address).expect("it has been prepared")).collect()
    }

    /// Whether the code object is one of ours, which lists its atomic loads and stores and never reads padding.
    pub fn is_exact(&self) -> bool {
        self.object.lists_as_atomic(self.entry).is_some()
    }

    fn bytes_at(&self, address: u64) -> &[u8] {
        self.object.contents(address, u64::MAX)
    }

    fn decode(&self, address: u64) -> Result<Decoded, DecodeError> {
        decode(self.bytes_at(address), self.chip.target)
    }

    /// The instruction at `address`. One that this target lacks is shown as a sibling would read it.
    pub fn text_at(&self, address: u64) -> String {
        let siblings = Target::all().filter(|target| target.chip().generation() == self.chip.generation);
        let read = |target: Target| Some(decode(self.bytes_at(address), target).ok()?.display(target).to_string());
        std::iter::once(self.chip.target).chain(siblings).find_map(read).unwrap_or_else(|| {
            match self.bytes_at(address).first_chunk() {
                Some(word) => format!(".long {:#010x}", u32::from_le_bytes(*word)),
                None => "no instruction".into(),
            }
        })
    }

    pub fn line_at(&self, address: u64) -> Option<String> {
        self.object.source_line(address).map(|line| line.to_string())
    }

    /// The line of `address`, or failing that the address itself.
    pub fn place_of(&self, address: u64) -> String {
        self.line_at(address).unwrap_or(format!("{address:#x}"))
    }

    /// The register `index` places after `register`, if the kernel has that one and the rest of `words`.
    pub fn displace(&self, register: Register, index: u32, words: usize) -> Outcome<Register> {
        let end = match register.is_vector() {
            true => Register::V0.index() + self.descriptor.vectors(&self.chip).0,
            false => self.descriptor.scalars(&self.chip),
        };
        if register.index() + index as usize + words > end {
            return Err(problem!(BadRegister, "{index} places after {register} is beyond the descriptor's registers"));
        }
        Ok(register.plus(index as usize))
    }

    /// Whether control can flow from `barrier` to `access` and not back, and `access` is not part of a return from
    /// the barrier's loop.
    pub fn only_follows(&self, access: u64, barrier: u64) -> bool {
        let mut orders = self.orders.lock().unwrap_or_else(PoisonError::into_inner);
        *orders.entry((access, barrier)).or_insert_with(|| {
            let is_in_its_loop = self.object.barrier_loop(access).is_some_and(|code| code.contains(&barrier));
            !is_in_its_loop && self.reaches(barrier, access) && !self.reaches(access, barrier)
        })
    }

    fn reaches(&self, from: u64, to: u64) -> bool {
        let (mut seen, mut open) = (BTreeSet::new(), vec![from]);
        while let Some(address) = open.pop() {
            if let (true, Ok(step)) = (seen.insert(address), self.step(address)) {
                match step.action {
                    Action::End | Action::Jump { link: None, target: Some(step::Target::Register(_)) } => {}
                    Action::Branch { condition: Condition::Always, target } => open.push(target),
                    Action::Branch { target, .. } => open.extend([target, step.next]),
                    _ => open.push(step.next),
                }
            }
        }
        seen.contains(&to)
    }
}
