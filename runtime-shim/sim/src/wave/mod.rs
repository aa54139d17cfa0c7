//! One wave, and the loop that runs its instructions.

mod memory;
mod tracing;

use crate::arithmetic::MAX_LANES;
use crate::buffers::Finder;
use crate::check::clause::Clause;
use crate::check::forwarding::Forwarding;
use crate::check::order::{Actor, Carrier, Horizon};
use crate::check::rdna1::Rdna1;
use crate::check::shadow::Shadow;
use crate::check::wait_states::WaitStates;
use crate::check::waits::Waits;
use crate::check::watchdog::Watchdog;
use crate::chip::Generation;
use crate::execute::scratch::Scratch;
use crate::execute::vector::{FloatMode, Results, Staging, VectorOp};
use crate::fault::Outcome;
use crate::launch::Launch;
use crate::registers::{Bits, Lanes, Operand, Register, Registers};
use crate::step::{Action, Condition, Step, Target};
use crate::timing::recorder::{Coalescer, Recorder};
use crate::timing::trace::Kind;

/// The bits of an address that the program counter lacks.
const BEYOND_COUNTER: u64 = !0 << 48;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Running,
    AtBarrier,
    Ended,
}

/// What the waves of a group share.
pub(crate) struct Workspace<'a> {
    shared: Vec<u8>,
    shadow: Shadow,
    /// What the waves have passed on through barriers, and through atomics.
    barriers: Horizon,
    atomics: Horizon,
    finder: Finder<'a>,
    coalescer: Coalescer<'a>,
    /// How often each instruction has run, by its number.
    pub counts: Vec<u64>,
    staging: Staging,
    results: [Results; 2],
    pub watchdog: Watchdog,
}

impl<'a> Workspace<'a> {
    pub fn new(launch: &'a Launch<'a>) -> Workspace<'a> {
        Workspace {
            shared: launch.unwritten_shared.clone(),
            shadow: Shadow::new(launch.unwritten_shared.len()),
            barriers: Horizon::default(),
            atomics: Horizon::default(),
            finder: Finder::new(&launch.buffers),
            coalescer: Coalescer::new(&launch.program.chip),
            counts: Vec::new(),
            staging: [[[0; MAX_LANES]; 2]; 4],
            results: Default::default(),
            watchdog: Watchdog::new(launch.options.step_limit),
        }
    }

    #[inline]
    fn count(&mut self, step: &Step) {
        let number = step.number as usize;
        if number >= self.counts.len() {
            self.counts.resize(number + 1, 0);
        }
        self.counts[number] += 1;
    }

    pub fn start_group(&mut self, launch: &Launch) {
        self.shared.copy_from_slice(&launch.unwritten_shared);
        self.shadow.clear();
        self.watchdog.start_group();
        self.barriers.reset(launch.waves_per_group());
        self.atomics.reset(launch.waves_per_group());
    }
}

pub(crate) struct Wave<'a> {
    launch: &'a Launch<'a>,
    registers: Registers,
    scratch: Scratch,
    mode: FloatMode,
    /// The vector operands that M0 displaces, one bit each: three sources and the destination.
    indexed_operands: u8,
    /// The address of the next instruction, or of the one at fault.
    pub address: u64,
    pub state: State,
    /// How many barriers it has arrived at, and how many it has left.
    pub barriers: (u64, u64),
    /// The last barrier that it arrived at.
    pub barrier_address: u64,
    /// Its last access to memory since it left a barrier, with a lane that took part.
    pub last_access: Option<(u64, usize)>,
    /// The lanes that hold a work-item, and those of them that were off at a barrier.
    work_items: u64,
    missed_barrier: u64,
    /// For each of the latter, the first such barrier.
    first_missed: [u64; MAX_LANES],
    waits: Waits,
    wait_states: WaitStates<'a>,
    clause: Clause<'a>,
    forwarding: Forwarding<'a>,
    rdna1: Rdna1,
    actor: Actor,
    pub recorder: Recorder,
}

impl<'a> Wave<'a> {
    pub fn new(launch: &'a Launch<'a>) -> Wave<'a> {
        let (program, end) = (launch.program, launch.program.register_end());
        Wave {
            launch,
            registers: launch.registers.clone(),
            scratch: Scratch::default(),
            mode: launch.mode,
            indexed_operands: 0,
            address: program.entry,
            state: State::Ended,
            barriers: (0, 0),
            barrier_address: 0,
            last_access: None,
            work_items: 0,
            missed_barrier: 0,
            first_missed: [0; MAX_LANES],
            waits: Waits::new(end, program.chip.generation != Generation::Gfx12),
            wait_states: WaitStates::default(),
            clause: Clause::default(),
            forwarding: Forwarding::default(),
            rdna1: Rdna1::default(),
            actor: Actor::default(),
            recorder: Recorder::default(),
        }
    }

    /// Becomes wave number `index` of `group`, which comes at `position` in the grid.
    pub fn start(&mut self, group: [u32; 3], position: u64, index: usize) {
        let (launch, program) = (self.launch, self.launch.program);
        self.registers.reset_to(&launch.registers);
        let wave_position = position * launch.waves_per_group() as u64 + index as u64;
        let scratch_offset = self.scratch.start(&launch.segments, wave_position, program.chip.lanes);
        let registers = &mut self.registers;
        program.descriptor.start_wave(&program.chip, registers, group, launch.group_size, index, scratch_offset);
        (self.mode, self.indexed_operands, self.address, self.state) = (launch.mode, 0, program.entry, State::Running);
        (self.barriers, self.last_access, self.missed_barrier) = ((0, 0), None, 0);
        self.work_items = self.registers.exec();
        let shares_cache = program.descriptor.keeps_group_together(&program.chip);
        self.actor.start(position, index, launch.waves_per_group(), shares_cache);
        self.waits.reset();
        self.wait_states = WaitStates::new(launch.options.lenient);
        self.clause = Clause::default();
        self.forwarding = Forwarding::default();
        self.rdna1 = Rdna1::new(!launch.is_exact);
    }

    /// Runs until it ends, waits at a barrier or has executed `limit` instructions. Returns how many it executed.
    pub fn run(&mut self, workspace: &mut Workspace, limit: u64) -> Outcome<u64> {
        let (program, mut executed) = (&**self.launch.program, 0);
        while self.state == State::Running && executed < limit {
            let step = program.step(self.address)?;
            self.waits.check(step)?;
            match program.chip.generation {
                Generation::Gfx9 => self.wait_states.check(step, &program.chip)?,
                Generation::Gfx10 if program.chip.has_rdna1_errata => self.rdna1.check(step)?,
                Generation::Gfx10 => {}
                Generation::Gfx11 | Generation::Gfx12 => self.forwarding.check(step, &program.chip)?,
            }
            if program.chip.replays_loads {
                self.clause.check(step, program.chip.generation)?;
            }
            let next = self.execute(step, &step.action, workspace)?;
            if step.traits.writes_exec {
                self.registers.scalar(Register::EXEC, self.registers.mask_words()).deciding("the exec mask")?;
            }
            workspace.count(step);
            self.recorder.executed += 1;
            self.address = next;
            executed += 1;
        }
        Ok(executed)
    }

    /// Returns the address of the next instruction.
    #[inline]
    fn execute(&mut self, step: &Step, action: &Action, workspace: &mut Workspace) -> Outcome<u64> {
        match action {
            Action::Scalar(op) => op.execute(&mut self.registers),
            Action::Vector(_) if self.indexed_operands != 0 => {
                self.execute_displaced(action, self.indexed_operands, 0xff, workspace)?
            }
            Action::Vector(ops) => {
                let (registers, results) = (&mut self.registers, &mut workspace.results);
                if !step.direct.as_ref().is_some_and(|direct| direct.try_execute(registers, self.mode, results)) {
                    self.execute_vector(ops, workspace);
                }
            }
            Action::Relative { action, displaces_source } => {
                self.execute_displaced(action, if *displaces_source { 0b0001 } else { 0b1000 }, !0, workspace)?;
            }
            Action::Lanes(op) => op.execute(&mut self.registers)?,
            Action::Matrix(product) if self.launch.options.estimate_only => product.skip(&mut self.registers),
            Action::Matrix(product) => {
                workspace.watchdog.count_products(product.multiplications());
                product.execute(&mut self.registers, self.mode)?
            }
            Action::ScalarLoad(load) => self.load_scalars(step, load, workspace)?,
            Action::Access(access) => self.access(step, access, workspace)?,
            Action::Fetch(fetch) => {
                self.note_access(step, &|_| false)?;
                workspace.watchdog.count_access(self.registers.exec());
                let generation = self.launch.program.chip.generation;
                let texels = fetch.execute(&mut self.registers, &mut workspace.finder, generation)?;
                self.recorder.read(step, Kind::Load, &texels, 16, &mut workspace.coalescer);
            }
            &Action::Branch { condition, target } => {
                let next = if self.holds(condition)? { target } else { step.next };
                self.recorder.branch(next);
                return Ok(next);
            }
            &Action::Jump { link, target } => {
                let next = match target {
                    None => step.next,
                    Some(Target::Address(address)) => address,
                    Some(Target::Register(pair)) => {
                        let Bits { value, undefined } = self.registers.scalar(pair, 2);
                        let counter = Bits { value, undefined: undefined & !BEYOND_COUNTER };
                        counter.deciding("a jump")?.wrapping_sub(self.launch.base)
                    }
                };
                if let Some(link) = link {
                    // `PcZeroExtended`: the high bits are right only for code in the lower half of the address space.
                    let is_cut = target.is_none() && self.launch.program.chip.generation == Generation::Gfx12;
                    let undefined = if is_cut { BEYOND_COUNTER } else { 0 };
                    let value = self.launch.base.wrapping_add(step.next);
                    self.registers.set_scalar(link, 2, Bits { value, undefined });
                }
                self.recorder.branch(next);
                return Ok(next);
            }
            Action::Wait(limits) => self.waits.wait(limits),
            &Action::Barrier { signals, waits } => self.meet_barrier(step, signals, waits, workspace)?,
            &Action::Invalidate { for_group, for_device } => {
                self.actor.invalidate(for_group, for_device);
                // It is part of a fence or an acquire, unless it follows a barrier, which has done this already.
                self.actor.order_lanes(self.waits.progress().issued);
            }
            &Action::SetSubnormals(subnormals) => self.mode.subnormals = subnormals,
            &Action::SetIndexing { index, operands } => {
                self.indexed_operands = operands;
                if operands != 0 {
                    let index = self.registers.uniform(index, 1);
                    let m0 = Bits {
                        value: index.value & 0xff | u64::from(operands) << 12,
                        undefined: index.undefined & 0xff,
                    };
                    self.registers.set_scalar(Register::M0, 1, m0);
                }
            }
            Action::WaitForAlu(_) | Action::Nothing(_) => {}
            Action::End => {
                self.state = State::Ended;
                self.release(Carrier::End, &mut workspace.barriers);
            }
        }
        Ok(step.next)
    }

    fn execute_vector(&mut self, ops: &[VectorOp], workspace: &mut Workspace) {
        workspace.watchdog.count_arithmetic(self.registers.exec());
        let [first, second] = &mut workspace.results;
        ops[0].compute(&self.registers, self.mode, &mut workspace.staging, first);
        if let Some(op) = ops.get(1) {
            op.compute(&self.registers, self.mode, &mut workspace.staging, second);
        }
        ops[0].commit(&mut self.registers, self.mode, first);
        if let Some(op) = ops.get(1) {
            op.commit(&mut self.registers, self.mode, second);
        }
    }

    /// Executes `action` with the bits `index_mask` of M0 added to the registers that `operands` picks.
    #[cold]
    fn execute_displaced(
        &mut self,
        action: &Action,
        operands: u8,
        index_mask: u32,
        workspace: &mut Workspace,
    ) -> Outcome {
        let index = self.registers.scalar(Register::M0, 1).deciding("a register's index")? as u32 & index_mask;
        let displace = |register: &mut Register, words: usize, position: usize| {
            if operands >> position & 1 != 0 {
                *register = self.launch.program.displace(*register, index, words)?;
                self.waits.check_reads(&[*register, register.plus(words - 1)])?;
            }
            Outcome::Ok(())
        };
        match action {
            Action::Vector(ops) => {
                let mut ops = ops.clone();
                for op in &mut ops {
                    for (position, source) in op.sources.iter_mut().enumerate().take(3) {
                        if let Operand::Register(register) = &mut source.operand
                            && register.is_vector()
                        {
                            displace(register, op.arithmetic.sources[position].words(), position)?;
                        }
                    }
                    if let Some(destination) = &mut op.destination {
                        displace(&mut destination.register, op.arithmetic.result.words(), 3)?;
                    }
                    op.find_shortcut();
                }
                self.execute_vector(&ops, workspace);
            }
            Action::Scalar(op) => {
                let mut op = *op;
                if let (Operand::Register(register), words) = &mut op.sources[0] {
                    displace(register, *words, 0)?;
                }
                displace(&mut op.destination, op.words, 3)?;
                op.execute(&mut self.registers);
            }
            _ => unreachable!("only moves are relative"),
        }
        Ok(())
    }

    fn holds(&self, condition: Condition) -> Outcome<bool> {
        let Condition::Test { register, words, is_zero } = condition else { return Ok(true) };
        let bits = self.registers.scalar(register, words);
        Ok((bits.value & !bits.undefined == 0 && bits.deciding("a branch")? == 0) == is_zero)
    }

    fn meet_barrier(&mut self, step: &Step, signals: bool, waits: bool, workspace: &mut Workspace) -> Outcome {
        if signals {
            self.barriers.0 += 1;
            self.barrier_address = step.address;
            let missing = self.work_items & !self.registers.exec();
            Lanes(missing & !self.missed_barrier).for_each(|lane| self.first_missed[lane] = step.address);
            self.missed_barrier |= missing;
            self.release(Carrier::Barrier, &mut workspace.barriers);
        }
        if waits && self.barriers.0 == self.barriers.1 {
            return Err(problem!(
                MissedBarrier,
                "the wave waits for a barrier that it has not signalled, and would hang"
            ));
        }
        if waits {
            self.state = State::AtBarrier;
        }
        Ok(())
    }

    fn release(&mut self, carrier: Carrier, to: &mut Horizon) {
        if self.launch.options.sanitize {
            self.actor.release(&self.waits.progress(), carrier, to);
        }
    }

    pub fn first_active_lane(&self) -> usize {
        Lanes(self.registers.exec()).next().unwrap_or(0)
    }

    pub fn leave_barrier(&mut self, workspace: &Workspace) {
        self.actor.acquire(&workspace.barriers, Carrier::Barrier);
        (self.state, self.barriers.1, self.last_access) = (State::Running, self.barriers.0, None);
    }
}
