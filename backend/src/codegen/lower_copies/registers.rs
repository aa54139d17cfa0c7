//! Maps each register class onto the hardware's register files.
//!
//! | File | Contents, from register 0 up |
//! |---|---|
//! | Scalar | The scratch descriptor if one is needed, the scalar class, then two pairs of temporaries |
//! | Vector | The vector class, the whole-wave classes, spilled scalars, then two temporaries if either of the next is in use |
//! | Accumulator | The accumulator class |
//! | Scratch memory | The frame's areas, then the spill slots |

use wavesmith_isa::{File, Reg, Usage};

use crate::codegen::abi::panic_call;
use crate::codegen::hardware::Hardware;
use crate::codegen::regalloc::{Allocation, VECTOR_TEMPORARIES};
use crate::machine::{MachineFunction, RegisterClass, TTMP, Tuple, VCC, Word};

/// The physical storage of one word: the bytes at an offset in scratch memory, a register, or one lane of a vector
/// register. A parallel copy fills them in this order, so its stores come before the loads that reuse their registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Storage {
    Slot(u32),
    Register(Reg),
    Lane(Reg, u8),
}

pub struct Registers<'a> {
    machine: &'a MachineFunction,
    allocation: &'a Allocation,
    wave_size: u16,
    /// The first register of the scalar class. The scratch descriptor displaces the hardware's other inputs by just as
    /// much, so their fixed registers stay right.
    first_scalar: u16,
    /// The first register of each class that lies in vector registers.
    bases: Vec<(RegisterClass, u16)>,
    first_vector_temporary: u16,
    vectors: u16,
}

impl<'a> Registers<'a> {
    pub fn new(machine: &'a MachineFunction, allocation: &'a Allocation, hardware: &Hardware) -> Registers<'a> {
        let wave_size = hardware.wave_size();
        let mut vectors =
            allocation.count(RegisterClass::Vector).max(if machine.may_panic() { panic_call::VECTORS } else { 1 });
        let mut bases = vec![(RegisterClass::Vector, 0)];
        let mut needs_temporaries = false;
        for &(class, count) in allocation.counts().iter().filter(|&&(_, count)| count > 0) {
            let base = vectors.next_multiple_of(2);
            match class {
                RegisterClass::Scalar | RegisterClass::Vector => continue,
                RegisterClass::Accumulator | RegisterClass::SpillSlot => needs_temporaries = true,
                RegisterClass::WholeWave(_) => vectors = base + count,
                RegisterClass::SpillLane => vectors = base + count.div_ceil(wave_size),
            }
            bases.push((class, base));
        }
        let first_vector_temporary = vectors.next_multiple_of(2);
        if needs_temporaries {
            vectors = first_vector_temporary + VECTOR_TEMPORARIES;
        }
        let first_scalar = hardware.scratch_scalars(allocation.private_bytes(machine) > 0);
        Registers { machine, allocation, wave_size, first_scalar, bases, first_vector_temporary, vectors }
    }

    fn base(&self, class: RegisterClass) -> u16 {
        self.bases.iter().find(|entry| entry.0 == class).map_or(0, |entry| entry.1)
    }

    pub fn storage(&self, word: Word) -> Storage {
        let class = self.machine[word].class;
        let index = self.allocation.registers[word];
        let (file, index) = match class {
            RegisterClass::Scalar if index >= TTMP => (File::Ttmp, index - TTMP),
            RegisterClass::Scalar if index >= VCC => (File::Vcc, index - VCC),
            RegisterClass::Scalar => (File::Sgpr, self.first_scalar + index),
            RegisterClass::Vector | RegisterClass::WholeWave(_) => (File::Vgpr, self.base(class) + index),
            RegisterClass::Accumulator => (File::Agpr, index),
            RegisterClass::SpillSlot => return Storage::Slot(self.machine.end_of_frame() + 4 * u32::from(index)),
            RegisterClass::SpillLane => {
                let register = Reg::vgpr((self.base(class) + index / self.wave_size) as u8, 1);
                return Storage::Lane(register, (index % self.wave_size) as u8);
            }
        };
        Storage::Register(Reg::new(file, index as u8, 1))
    }

    pub fn of(&self, tuple: Tuple) -> Reg {
        match self.storage(tuple.first) {
            Storage::Register(first) | Storage::Lane(first, _) => Reg { dwords: tuple.len, ..first },
            Storage::Slot(_) => unreachable!("only a copy names a spill slot"),
        }
    }

    /// Such as `v[2:3]`, `v7.lane2` for a spilled scalar, or `scratch+16`.
    pub fn name(&self, tuple: Tuple) -> String {
        match self.storage(tuple.first) {
            Storage::Register(_) => self.of(tuple).to_string(),
            Storage::Slot(offset) => format!("scratch+{offset}"),
            Storage::Lane(register, lane) => format!("{register}.lane{lane}"),
        }
    }

    fn scalars(&self) -> u16 {
        self.first_scalar + self.allocation.count(RegisterClass::Scalar)
    }

    /// One of the two pairs of scalar temporaries.
    pub fn scalar_temporaries(&self, pair: u8) -> Reg {
        Reg::sgpr(self.scalars().next_multiple_of(2) as u8 + 2 * pair, 2)
    }

    pub fn vector_temporaries(&self) -> Reg {
        Reg::vgpr(self.first_vector_temporary as u8, VECTOR_TEMPORARIES as u8)
    }

    /// What the classes take, without the scalar temporaries.
    pub fn usage(&self) -> Usage {
        let agprs = self.allocation.count(RegisterClass::Accumulator).into();
        Usage { vgprs: self.vectors.into(), agprs, sgprs: self.scalars().into(), ..Usage::default() }
    }
}
