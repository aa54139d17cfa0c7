//! Emission: encodes flat code as bytes, with branch relaxation.
//!
//! Requires code with its waits and hazards resolved. Ensures that every branch reaches its label. Besides the bytes,
//! it gives the fix-ups for addresses of data, and the tables of source lines and of accesses for the sanitizer.
//!
//! Branches start short. One that does not reach 128 KiB grows, which may push others out of reach, until all reach:
//!
//! ```text
//! s_cbranch_scc1 far                =>    s_cbranch_scc0 next
//!                                         s_getpc_b64 spare
//!                                         spare += far - here
//!                                         s_setpc_b64 spare
//!                                   next:
//! ```
//!
//! On RDNA 1 a branch that would skip exactly 63 dwords grows too, by an `s_nop` behind it: the erratum `BranchOf63`.

use std::collections::BTreeMap;
use std::ops::Range;

use wavesmith_hsaco::Fixup;
use wavesmith_isa::{Decoded, Features, Format, Inst, Modifiers, Op, Reg, Target, decode};

use crate::Error;
use crate::codegen::flat::sequences::{add_literals, opposite_branch, plain, read_pc};
use crate::codegen::flat::stream::{Issue, Role, Step, Stream};
use crate::codegen::flat::{Label, Objects};
use crate::ir::{Location, Object};

/// The most bytes by which a long branch exceeds a short one.
const GROWTH: i64 = 28;

#[derive(Clone, Debug, Default)]
pub struct Emitted {
    pub code: Vec<u8>,
    pub fixups: Vec<Fixup>,
    /// The byte offsets at which the source location changes.
    pub locations: Vec<(u32, Location)>,
    /// The byte offsets of the atomic instructions, and of the volatile ones in shared memory.
    pub atomics: Vec<u32>,
    pub barrier_loops: Vec<Range<u32>>,
    /// The byte offset of each access to shared memory.
    pub shared_accesses: Vec<(u32, Objects)>,
    /// The byte offset of each access to a known object outside shared memory.
    pub global_accesses: Vec<(u32, Object)>,
    pub whole_waves: Vec<Range<u32>>,
    pub general_copy: Vec<Range<u32>>,
    /// Whether a long branch or call clobbers the spare registers.
    pub used_spare: bool,
}

/// `spare` is a pair of SGPRs that the code leaves alone, for long branches.
pub fn emit(stream: &Stream, spare: Reg) -> Result<Emitted, Error> {
    let mut grown = BTreeMap::new();
    loop {
        let encoder = Encoder::run(stream, spare, &grown)?;
        let padded = encoder.skipping_63_dwords().map(|step| (step, Growth::Padded));
        let long = encoder.out_of_reach().into_iter().map(|step| (step, Growth::Long));
        let growing: Vec<(usize, Growth)> = padded.chain(long).collect();
        if growing.is_empty() {
            return encoder.link();
        }
        // Distances only grow, so no branch is padded twice, and none that is long is looked at again.
        grown.extend(growing);
    }
}

/// How a branch or call differs from its shortest form.
#[derive(Clone, Copy, PartialEq)]
enum Growth {
    Padded,
    Long,
}

/// A distance that is filled in once the labels are placed.
struct Jump {
    to: Label,
    /// The position that the distance counts from.
    from: u32,
    field: Field,
}

enum Field {
    /// The immediate of this step, which ends at `from`.
    Immediate {
        step: usize,
    },
    Literals {
        low: u32,
        high: u32,
    },
}

struct Encoder {
    target: Target,
    spare: Reg,
    emitted: Emitted,
    labels: Vec<u32>,
    jumps: Vec<Jump>,
    /// What the last `s_getpc_b64` gives.
    pc: u32,
}

impl Encoder {
    /// Encodes all but the distances. The keys of `grown` are indices of steps.
    fn run(stream: &Stream, spare: Reg, grown: &BTreeMap<usize, Growth>) -> Result<Encoder, Error> {
        let emitted = Emitted { code: Vec::with_capacity(8 * stream.steps.len()), ..Emitted::default() };
        let labels = vec![0; stream.labels];
        let mut encoder = Encoder { target: stream.target, spare, emitted, labels, jumps: Vec::new(), pc: 0 };
        for (index, step) in stream.steps.iter().enumerate() {
            match step {
                Step::Label(label) => encoder.labels[label.0 as usize] = encoder.position(),
                Step::Drain(_) => return Err(internal("a drain was left over")),
                Step::Issue(issue) => {
                    let start = encoder.position();
                    encoder.issue(issue, index, grown.get(&index).copied())?;
                    encoder.note_origin(issue, start);
                }
            }
        }
        Ok(encoder)
    }

    fn position(&self) -> u32 {
        self.emitted.code.len() as u32
    }

    /// Appends `inst`, and gives the position of its last dword.
    fn emit(&mut self, inst: &Inst) -> Result<u32, Error> {
        self.emit_with(inst, None)
    }

    fn emit_with(&mut self, inst: &Inst, second: Option<&Inst>) -> Result<u32, Error> {
        let start = self.emitted.code.len();
        let code = &mut self.emitted.code;
        match second {
            Some(second) => inst.encode_pair(second, self.target, code).map_err(internal)?,
            None => inst.encode(self.target, code).map_err(internal)?,
        }
        let is_same = |it: Decoded| it.inst == *inst && it.second.as_ref() == second;
        if cfg!(debug_assertions) && !decode(&code[start..], self.target).is_ok_and(is_same) {
            return Err(internal(format_args!("`{}` does not decode to itself", inst.display(self.target))));
        }
        if inst.op == Op::SGetpcB64 {
            self.pc = self.position();
        }
        Ok(self.position() - 4)
    }

    /// Adds the code from `start` on, which is that of one instruction, to the tables of lines and accesses.
    fn note_origin(&mut self, Issue { inst, origin, .. }: &Issue, start: u32) {
        let end = self.position();
        let Emitted { locations, barrier_loops, whole_waves, shared_accesses, global_accesses, .. } = &mut self.emitted;
        match (inst.op.format(), origin.objects[0].expand()) {
            (Format::Ds, _) => shared_accesses.push((start, origin.objects)),
            (Format::Global | Format::Smem, Some(object)) => global_accesses.push((start, object)),
            _ => {}
        }
        if locations.last().is_none_or(|last| last.1 != origin.location) {
            locations.push((start, origin.location));
        }
        if origin.in_barrier_loop {
            append_range(barrier_loops, start..end);
        }
        if origin.in_whole_wave {
            append_range(whole_waves, start..end);
        }
        if origin.in_general_copy {
            append_range(&mut self.emitted.general_copy, start..end);
        }
    }

    fn issue(&mut self, issue: &Issue, step: usize, growth: Option<Growth>) -> Result<(), Error> {
        if let Role::Branch(to) | Role::Call(to) = issue.role
            && growth == Some(Growth::Long)
        {
            return self.long_jump(issue, to);
        }
        let start = self.position();
        let last_dword = self.emit_with(&issue.inst, issue.second.as_deref())?;
        match issue.role {
            Role::Branch(to) | Role::Call(to) => {
                self.jumps.push(Jump { to, from: self.position(), field: Field::Immediate { step } });
                if growth == Some(Growth::Padded) {
                    self.emit(&Inst::control(Op::SNop, 0))?;
                }
            }
            Role::Address(half, symbol, offset) => {
                let addend = offset.try_into().map_err(internal)?;
                self.emitted.fixups.push(Fixup { offset: last_dword, base: self.pc, half, symbol, addend });
            }
            Role::Atomic => self.emitted.atomics.push(start),
            Role::Plain | Role::EarlyScalarLoad | Role::BarrierInvalidate => {}
        }
        Ok(())
    }

    /// Emits the long form of a branch or call. No vector instruction reads the spare registers, so it adds no hazard.
    fn long_jump(&mut self, issue: &Issue, to: Label) -> Result<(), Error> {
        self.emitted.used_spare = true;
        let skip = opposite_branch(issue.inst.op).map(|op| self.emit(&Inst::control(op, 0))).transpose()?;
        for inst in read_pc(self.spare, self.target) {
            self.emit(&inst)?;
        }
        let [low, high] = add_literals(self.spare);
        let field = Field::Literals { low: self.emit(&low)?, high: self.emit(&high)? };
        self.jumps.push(Jump { to, from: self.pc, field });
        let last_dword = self.emit(&match issue.access.writes.first() {
            Some(&link) => plain(Op::SSwappcB64, link, &[self.spare.into()]),
            None => Inst::new(Op::SSetpcB64, &[], &[self.spare.into()], Modifiers::default()),
        })?;
        if let Some(skip) = skip {
            patch(&mut self.emitted.code, skip, &(((last_dword - skip) / 4) as u16).to_le_bytes());
        }
        Ok(())
    }

    /// The steps whose jumps meet the erratum `BranchOf63`.
    fn skipping_63_dwords(&self) -> impl Iterator<Item = usize> {
        let jumps = if self.target.chip().has(Features::RDNA1_ERRATA) { &self.jumps[..] } else { &[] };
        jumps.iter().filter_map(|jump| {
            let Field::Immediate { step } = jump.field else { return None };
            (self.labels[jump.to.0 as usize] == jump.from + 4 * 63).then_some(step)
        })
    }

    /// The steps whose jumps must be long, allowing for the growth of all of them.
    fn out_of_reach(&self) -> Vec<usize> {
        // The end position and the step of each jump that has been found too short so far.
        let mut grown: Vec<(u32, usize)> = Vec::new();
        loop {
            let moved =
                |position: u32| i64::from(position) + GROWTH * grown.partition_point(|it| it.0 <= position) as i64;
            let too_far = self.jumps.iter().filter_map(|jump| {
                let Field::Immediate { step } = jump.field else { return None };
                let distance = moved(self.labels[jump.to.0 as usize]) - moved(jump.from);
                i16::try_from(distance / 4).is_err().then_some((jump.from, step))
            });
            let too_far: Vec<_> = too_far.collect();
            if too_far.len() == grown.len() {
                return grown.into_iter().map(|(_, step)| step).collect();
            }
            grown = too_far;
        }
    }

    fn link(mut self) -> Result<Emitted, Error> {
        let code = &mut self.emitted.code;
        for Jump { to, from, field } in self.jumps {
            let distance = i64::from(self.labels[to.0 as usize]) - i64::from(from);
            match field {
                Field::Immediate { .. } => {
                    patch(code, from - 4, &i16::try_from(distance / 4).map_err(internal)?.to_le_bytes())
                }
                Field::Literals { low, high } => {
                    patch(code, low, &distance.to_le_bytes()[..4]);
                    patch(code, high, &distance.to_le_bytes()[4..]);
                }
            }
        }
        Ok(self.emitted)
    }
}

/// Joins `code` to the last of `ranges` if they touch.
fn append_range(ranges: &mut Vec<Range<u32>>, code: Range<u32>) {
    match ranges.last_mut() {
        Some(last) if last.end == code.start => last.end = code.end,
        _ => ranges.push(code),
    }
}

fn patch(code: &mut [u8], position: u32, bytes: &[u8]) {
    code[position as usize..][..bytes.len()].copy_from_slice(bytes);
}

fn internal(problem: impl std::fmt::Display) -> Error {
    Error::internal("emit", problem)
}
