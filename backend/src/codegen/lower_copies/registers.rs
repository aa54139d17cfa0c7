//! Maps each register class onto the hardware's register files.
//!
//! | File | Contents, from register 0 up |
//! |---|---|
//! | Scalar | The scratch descriptor if one is needed, the scalar class, then two pairs of temporaries |
//! | Vector | The vector class, the whole-wave classes, the accumulators' temporaries, then spilled scalars |
//! | Accumulator | Spilled vectors |

use wavesmith_isa::{File, Reg, Usage};

use crate::codegen::abi::panic_call;
use crate::codegen::hardware::Hardware;
use crate::codegen::regalloc::{Allocation, VECTOR_TEMPORARIES};
use crate::machine::{MachineFunction, RegisterClass, TTMP, Tuple, VCC, Word};

/// The physical storage of one word: a register, or one lane of a vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Storage {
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
    /// The first vector register of each class but the scalar one. For the accumulators, it is the first of their
    /// temporaries.
    bases: Vec<(RegisterClass, u16)>,
    vectors: u16,
}

impl<'a> Registers<'a> {
    pub fn new(machine: &'a MachineFunction, allocation: &'a Allocation, hardware: &Hardware) -> Registers<'a> {
        let wave_size = hardware.wave_size();
        let mut vectors =
            allocation.count(RegisterClass::Vector).max(if machine.may_panic() { panic_call::VECTORS } else { 1 });
        let mut bases = vec![(RegisterClass::Vector, 0)];
        for &(class, count) in
            allocation.counts().iter().filter(|&&(class, count)| class > RegisterClass::Vector && count > 0)
        {
            let base = vectors.next_multiple_of(2);
            bases.push((class, base));
            vectors = base
                + match class {
                    RegisterClass::Accumulator => VECTOR_TEMPORARIES,
                    RegisterClass::SpillLane => count.div_ceil(wave_size),
                    _ => count,
                };
        }
        let first_scalar = hardware.scratch_scalars(allocation.private_bytes(machine) > 0);
        Registers { machine, allocation, wave_size, first_scalar, bases, vectors }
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
            RegisterClass::SpillLane => {
                let register = Reg::vgpr((self.base(class) + index / self.wave_size) as u8, 1);
                return Storage::Lane(register, (index % self.wave_size) as u8);
            }
        };
        Storage::Register(Reg::new(file, index as u8, 1))
    }

    pub fn of(&self, tuple: Tuple) -> Reg {
        let (Storage::Register(first) | Storage::Lane(first, _)) = self.storage(tuple.first);
        Reg { dwords: tuple.len, ..first }
    }

    /// Such as `v[2:3]`, or `v7.lane2` for a spilled scalar.
    pub fn name(&self, tuple: Tuple) -> String {
        match self.storage(tuple.first) {
            Storage::Register(_) => self.of(tuple).to_string(),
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
        Reg::vgpr(self.base(RegisterClass::Accumulator) as u8, VECTOR_TEMPORARIES as u8)
    }

    /// What the classes take, without the scalar temporaries.
    pub fn usage(&self) -> Usage {
        let agprs = self.allocation.count(RegisterClass::Accumulator).into();
        Usage { vgprs: self.vectors.into(), agprs, sgprs: self.scalars().into(), ..Usage::default() }
    }
}
