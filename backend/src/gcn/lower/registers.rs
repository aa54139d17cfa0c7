//! Where each pool lies in the real register files.

use wavesmith_isa::{File, Reg, Usage};

use super::panic_routine;
use crate::gcn::allocate::Allocation;
use crate::gcn::hardware::Hardware;
use crate::gcn::machine::{Pool, Program, Tuple, VCC, Word};

/// Scalar registers above the pool, for moves that need a go-between, long branches and the panic routine.
pub const SCALAR_TEMPORARIES: u16 = 4;
/// Vector registers for moves among accumulators.
pub const VECTOR_TEMPORARIES: u16 = 2;
/// The place of `ttmp0` in the scalar pool.
pub const TTMP: u16 = VCC + 2;

/// Where one word is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Register(Reg),
    Lane(Reg, u8),
}

pub struct Registers<'a> {
    program: &'a Program,
    allocation: &'a Allocation,
    wave_size: u16,
    /// The first vector register of each pool but the scalar one. That of the accumulators is their temporaries'.
    bases: Vec<(Pool, u16)>,
    vectors: u16,
}

impl<'a> Registers<'a> {
    pub fn new(
        program: &'a Program,
        allocation: &'a Allocation,
        hardware: &Hardware,
        may_panic: bool,
    ) -> Registers<'a> {
        let wave_size = hardware.wave_size();
        let mut vectors = allocation.count(Pool::Vector).max(if may_panic { panic_routine::VECTORS } else { 1 });
        let mut bases = vec![(Pool::Vector, 0)];
        for &(pool, count) in allocation.counts().iter().filter(|&&(pool, count)| pool > Pool::Vector && count > 0) {
            let base = vectors.next_multiple_of(2);
            bases.push((pool, base));
            vectors = base
                + match pool {
                    Pool::Accumulator => VECTOR_TEMPORARIES,
                    Pool::Lanes => count.div_ceil(wave_size),
                    _ => count,
                };
        }
        Registers { program, allocation, wave_size, bases, vectors }
    }

    fn base(&self, pool: Pool) -> u16 {
        self.bases.iter().find(|entry| entry.0 == pool).map_or(0, |entry| entry.1)
    }

    pub fn place(&self, word: Word) -> Place {
        let (pool, index) = (self.program[word].pool, self.allocation.registers[word]);
        let (file, index) = match pool {
            Pool::Scalar if index >= TTMP => (File::Ttmp, index - TTMP),
            Pool::Scalar if index >= VCC => (File::Vcc, index - VCC),
            Pool::Scalar => (File::Sgpr, index),
            Pool::Vector | Pool::WholeWave(_) => (File::Vgpr, self.base(pool) + index),
            Pool::Accumulator => (File::Agpr, index),
            Pool::Lanes => {
                let register = Reg::vgpr((self.base(pool) + index / self.wave_size) as u8, 1);
                return Place::Lane(register, (index % self.wave_size) as u8);
            }
        };
        Place::Register(Reg::new(file, index as u8, 1))
    }

    pub fn of(&self, tuple: Tuple) -> Reg {
        let (Place::Register(first) | Place::Lane(first, _)) = self.place(tuple.first);
        Reg { dwords: tuple.len, ..first }
    }

    /// One of the two pairs of scalar temporaries.
    pub fn scalar_temporaries(&self, pair: u8) -> Reg {
        Reg::sgpr(self.allocation.count(Pool::Scalar).next_multiple_of(2) as u8 + 2 * pair, 2)
    }

    pub fn vector_temporaries(&self) -> Reg {
        Reg::vgpr(self.base(Pool::Accumulator) as u8, VECTOR_TEMPORARIES as u8)
    }

    /// What the pools take, without the scalar temporaries.
    pub fn usage(&self) -> Usage {
        let [sgprs, agprs] = [Pool::Scalar, Pool::Accumulator].map(|pool| self.allocation.count(pool).into());
        Usage { vgprs: self.vectors.into(), agprs, sgprs, ..Usage::default() }
    }
}
