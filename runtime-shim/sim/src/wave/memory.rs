//! A wave's accesses to memory, and the checks on them.

use super::{Wave, Workspace};
use crate::buffers::Finder;
use crate::check::order::{Carrier, Event};
use crate::check::rdna1::check_shared_alignment;
use crate::check::sanitizer::{Inspection, inspect_scalar_load};
use crate::check::shadow::{Stamp, Visit};
use crate::check::waits::Queue;
use crate::execute::access::{Access, Addresses, Direction, Reach, Route, Space};
use crate::execute::vector::Field;
use crate::fault::{Outcome, Problem};
use crate::registers::{Bits, Lanes, Register, Registers};
use crate::step::{ScalarLoad, Step, Unit};
use crate::timing::trace::Kind;

impl Wave<'_> {
    pub(super) fn load_scalars(&mut self, step: &Step, load: &ScalarLoad, workspace: &mut Workspace) -> Outcome {
        let base = self.registers.scalar(load.base, 2).deciding("an address")?;
        let index = self.registers.uniform(load.index, 1).deciding("an address")?;
        let (address, size) = (base.wrapping_add(index).wrapping_add_signed(load.offset), load.bytes.min(4));
        if !(base | index | address).is_multiple_of(size as u64) {
            return Err(problem!(Misaligned, "a scalar load ignores the low bits of each term of {address:#x}"));
        }
        workspace.watchdog.reach(address);
        self.recorder.read(step, Kind::ScalarLoad, &[address], load.bytes, &mut workspace.coalescer);
        let (buffer, offset) = workspace.finder.find(address, load.bytes, false, 0)?;
        if self.launch.options.sanitize && buffer.is_writable {
            // Another compiler may widen a scalar load past the end of what it needs.
            let needed = if self.launch.is_exact { load.bytes } else { 1 };
            let accesses = std::iter::once((self.first_active_lane(), address));
            if let Some(overrun) = self.launch.extents.find_overrun(step.argument, needed, accesses) {
                return Err(overrun.report(load.bytes, false));
            }
            let last_lane = self.registers.exec().checked_ilog2().unwrap_or(0);
            let mut visit = self.visit(step, Queue::Scalar, false, false);
            visit.stamp.lanes = [self.first_active_lane() as u8, last_lane as u8];
            inspect_scalar_load(self.launch, &mut visit, buffer, offset, load.bytes)?;
        }
        let loaded = Field { shift: 0, bits: 8 * size as u32, signed: load.signed };
        for word in 0..load.bytes.div_ceil(4) {
            let value = loaded.extract(buffer.original(offset + 4 * word, size) as u32);
            self.registers.set_scalar(load.destination.plus(word), 1, Bits::known(value.into()));
        }
        Ok(())
    }

    pub(super) fn access(&mut self, step: &Step, access: &Access, workspace: &mut Workspace) -> Outcome {
        let reach = &access.reach(&self.registers)?;
        let addresses = &reach.addresses;
        let lanes = reach.all_lanes();
        workspace.watchdog.count_access(lanes);
        if reach.is_private {
            let offsets =
                reach.private_base.map_or(Ok(*addresses), |base| self.scratch.through_buffer(base, addresses))?;
            let footprint = self.scratch.footprint(access, &offsets, self.registers.lanes);
            self.recorder.access(step, access, &footprint, lanes, &mut workspace.coalescer);
            return self.scratch.execute(access, &offsets, &mut self.registers);
        }
        self.recorder.access(step, access, addresses, lanes, &mut workspace.coalescer);
        let launch = self.launch;
        let is_exempt = |lane: usize| {
            access.space != Space::Shared
                && launch.reports_panic(addresses[lane].wrapping_add_signed(access.parts[0].0))
        };
        // A local array is a variable, wherever it lies.
        if access.occupants != [wavesmith_hsaco::Occupant::Locals; 2] {
            self.note_access(step, &is_exempt)?;
        }
        if access.space == Space::Shared {
            self.waits.check_landed(access, addresses, lanes)?;
            let program = self.launch.program;
            if program.chip.has_rdna1_errata && !program.descriptor.keeps_group_together(&program.chip) {
                check_shared_alignment(access, addresses, lanes)?;
            }
        } else if let Some(lane) = Lanes(lanes).next() {
            workspace.watchdog.reach(addresses[lane]);
        }
        match access.route {
            Route::Plain => self.transfer_in_range(step, access, reach, workspace),
            Route::Transposed(_) if lanes == 0 => Ok(()),
            Route::Transposed(transpose) => {
                self.registers.require_whole_wave("a transposed load")?;
                self.transfer(step, access, addresses, lanes, workspace)?;
                transpose.apply(access.parts[0].1, access.bytes, &mut self.registers);
                Ok(())
            }
            Route::ToShared { offset, m0_bits } => {
                let m0 = self.registers.scalar(Register::M0, 1).deciding("an address")? as u32;
                self.load_direct(step, access, reach, (m0 & ((1 << m0_bits) - 1)).wrapping_add(offset), workspace)
            }
        }
    }

    /// Loads into registers that are not the wave's, and stores those in shared memory from `start` on.
    fn load_direct(
        &mut self,
        step: &Step,
        load: &Access,
        reach: &Reach,
        start: u32,
        workspace: &mut Workspace,
    ) -> Outcome {
        let exec = self.registers.exec();
        self.waits.expect_landing(step, start, load.bytes as u32, exec);
        let store = Access {
            space: Space::Shared,
            direction: Direction::Store { shift: 0 },
            parts: vec![(0, Register::V0)],
            is_atomic: false,
            ..load.clone()
        };
        let places = std::array::from_fn(|lane| u64::from(start) + (lane * load.bytes) as u64);
        let mut passage = Registers::unwritten(Register::V0.plus(4), self.registers.lanes);
        passage.set_scalar(Register::EXEC, 2, Bits::known(exec));
        let own = std::mem::replace(&mut self.registers, passage);
        let loaded = self.transfer_in_range(step, load, reach, workspace);
        let stored = loaded.and_then(|()| self.transfer(step, &store, &places, exec, workspace));
        self.registers = own;
        stored
    }

    #[inline]
    fn transfer_in_range(&mut self, step: &Step, access: &Access, reach: &Reach, workspace: &mut Workspace) -> Outcome {
        let out_of_range = self.registers.exec() & !reach.lanes;
        if out_of_range != 0 {
            access.return_zeros(out_of_range, &mut self.registers);
            for (words, &lanes) in (1..).zip(&reach.cut_short).filter(|(_, lanes)| **lanes != 0) {
                self.transfer(
                    step,
                    &Access { bytes: 4 * words, ..access.clone() },
                    &reach.addresses,
                    lanes,
                    workspace,
                )?;
            }
        }
        self.transfer(step, access, &reach.addresses, reach.lanes, workspace)
    }

    fn transfer(
        &mut self,
        step: &Step,
        access: &Access,
        addresses: &Addresses,
        lanes: u64,
        workspace: &mut Workspace,
    ) -> Outcome {
        if self.launch.options.sanitize && lanes != 0 {
            self.sanitize(step, access, addresses, lanes, workspace)?;
        }
        match access.space {
            Space::Shared => {
                match access.execute_shared(addresses, lanes, &mut self.registers, &mut workspace.shared) {
                    Err(_) if self.asks_for_zeros(access, addresses, lanes) => {
                        access.return_zeros(lanes, &mut self.registers);
                        Ok(())
                    }
                    outcome => outcome,
                }
            }
            _ => access.execute_global(addresses, lanes, &mut self.registers, &mut workspace.finder),
        }
    }

    /// A read beyond the group's shared memory gives zero, and rocBLAS clears registers with that. It counts as meant
    /// in another compiler's code, where the whole wave reads one address that no chip has and that is not negative.
    #[cold]
    fn asks_for_zeros(&self, access: &Access, addresses: &Addresses, lanes: u64) -> bool {
        let is_whole_read = !access.writes() && access.parts.len() == 1 && lanes == self.registers.all_lanes();
        let is_far = (1 << 20..1 << 31).contains(&addresses[0]);
        !self.launch.is_exact && is_whole_read && is_far && Lanes(lanes).all(|lane| addresses[lane] == addresses[0])
    }

    fn check_extents(
        &self,
        step: &Step,
        access: &Access,
        addresses: &Addresses,
        lanes: u64,
        finder: &mut Finder,
    ) -> Outcome {
        let offset = access.parts[0].0;
        let accesses = Lanes(lanes).map(|lane| (lane, addresses[lane].wrapping_add_signed(offset)));
        let Some(overrun) = self.launch.extents.find_overrun(step.argument, access.bytes, accesses) else {
            return Ok(());
        };
        // An access that leaves the buffer too is reported as that.
        finder.find(overrun.address, access.bytes, access.writes(), overrun.lane)?;
        Err(overrun.report(access.bytes, access.writes()))
    }

    fn visit(&self, step: &Step, queue: Queue, writes: bool, is_cached: bool) -> Visit<'_> {
        let actor = &self.actor;
        let event = Event { group: actor.group, ticket: self.waits.ticket(queue) };
        let is_by_whole_wave = !writes && step.is_in_whole_wave != Some(false);
        Visit {
            actor,
            publications: &self.launch.buffers.publications,
            stamp: Stamp::new(event, actor.stream(queue), step.address as u32, is_by_whole_wave),
            is_cached,
            is_exact: self.launch.is_exact,
            met_atomic: false,
            met_plain_write: false,
        }
    }

    /// Checks an access before it takes effect, and notes what it synchronises with.
    fn sanitize(
        &mut self,
        step: &Step,
        access: &Access,
        addresses: &Addresses,
        lanes: u64,
        workspace: &mut Workspace,
    ) -> Outcome {
        let is_global = access.space != Space::Shared;
        if is_global {
            self.check_extents(step, access, addresses, lanes, &mut workspace.finder)?;
        }
        let is_landing = !is_global && step.unit == Unit::VectorMemory;
        let queue = if is_landing { Queue::Direct } else { step.queue.expect("every access is counted") };
        let mut visit = self.visit(step, queue, access.writes(), is_global && !access.writes() && !access.is_atomic);
        let inspection = Inspection::new(self.launch, access, addresses, lanes, &self.registers);
        match is_global {
            true => inspection.in_global(&mut visit, &mut workspace.finder)?,
            false => inspection.in_shared(&mut visit, &mut workspace.shadow)?,
        }
        let Visit { is_exact, met_atomic, met_plain_write, .. } = visit;
        if step.is_in_whole_wave.is_none() {
            // Another compiler needs no instruction to order the lanes of a wave, so any access may be followed by that.
            self.actor.order_lanes(self.waits.progress().issued);
        }
        if met_plain_write {
            self.actor.trust_own_group();
        }
        if !(access.is_atomic || met_atomic && !is_exact) {
            return Ok(());
        }
        let carrier = if is_global { Carrier::GlobalAtomic } else { Carrier::SharedAtomic };
        if access.writes() {
            self.release(carrier, &mut workspace.atomics);
            if is_global {
                self.actor.publish(&self.waits.progress(), &self.launch.buffers.publications);
            }
        }
        if matches!(access.direction, Direction::Load { .. } | Direction::Atomic { returns: Some(_), .. }) {
            self.actor.acquire(&workspace.atomics, carrier);
        }
        Ok(())
    }

    #[cold]
    pub fn missed(&self, barrier: u64, lane: usize) -> Box<Problem> {
        let barrier = self.launch.program.place_of(barrier);
        problem!(MissedBarrier in lane, "a work-item that missed the barrier at {barrier} goes on to use memory")
    }

    /// Keeps track of memory use for finding missed barriers.
    pub(super) fn note_access(&mut self, step: &Step, is_exempt: &dyn Fn(usize) -> bool) -> Outcome {
        let exec = self.registers.exec();
        if let Some(lane) = Lanes(exec & self.missed_barrier).find(|&lane| !is_exempt(lane)) {
            return Err(self.missed(self.first_missed[lane], lane));
        }
        if let Some(lane) = Lanes(exec).next().filter(|&lane| !is_exempt(lane)) {
            self.last_access = Some((step.address, lane));
        }
        Ok(())
    }
}
