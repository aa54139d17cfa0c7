//! A wave's accesses to memory, and the checks on them.

use super::{Wave, Workspace};
use crate::buffers::Finder;
use crate::check::order::{Carrier, Event};
use crate::check::sanitizer::{Inspection, inspect_scalar_load};
use crate::check::shadow::{Stamp, Visit};
use crate::execute::access::{Access, Addresses, Direction, Space};
use crate::execute::vector::Field;
use crate::fault::{Outcome, Problem};
use crate::registers::{Bits, Lanes};
use crate::step::{ScalarLoad, Step};

impl Wave<'_> {
    pub(super) fn load_scalars(&mut self, step: &Step, load: &ScalarLoad, finder: &mut Finder) -> Outcome {
        let base = self.registers.scalar(load.base, 2).deciding("an address")?;
        let index = self.registers.uniform(load.index, 1).deciding("an address")?;
        let (address, size) = (base.wrapping_add(index).wrapping_add_signed(load.offset), load.bytes.min(4));
        if !(base | index | address).is_multiple_of(size as u64) {
            return Err(problem!(Misaligned, "a scalar load ignores the low bits of each term of {address:#x}"));
        }
        let (buffer, offset) = finder.find(address, load.bytes, false, 0)?;
        if self.launch.options.sanitize && buffer.is_writable {
            inspect_scalar_load(self.launch, &mut self.visit(step, false), buffer, offset, load.bytes)?;
        }
        let loaded = Field { shift: 0, bits: 8 * size as u32, signed: load.signed };
        for word in 0..load.bytes.div_ceil(4) {
            let value = loaded.extract(buffer.original(offset + 4 * word, size) as u32);
            self.registers.set_scalar(load.destination.plus(word), 1, Bits::known(value.into()));
        }
        Ok(())
    }

    pub(super) fn access(&mut self, step: &Step, access: &Access, workspace: &mut Workspace) -> Outcome {
        let addresses = access.addresses(&self.registers)?;
        let exec = self.registers.exec();
        self.address_cycles = workspace.conflicts.cycles(access, &addresses, exec, self.launch.program.chip.line_bytes);
        let panic_record = &self.launch.panic_record;
        let is_exempt = |lane: usize| {
            access.space != Space::Shared
                && panic_record.contains(&addresses[lane].wrapping_add_signed(access.parts[0].0))
        };
        self.note_access(step, &is_exempt)?;
        if self.launch.options.sanitize && exec != 0 {
            self.sanitize(step, access, &addresses, workspace)?;
        }
        match access.space {
            Space::Global { .. } => access.execute_global(&addresses, &mut self.registers, &mut workspace.finder),
            Space::Shared => access.execute_shared(&addresses, &mut self.registers, &mut workspace.shared),
        }
    }

    fn visit(&self, step: &Step, is_cached: bool) -> Visit<'_> {
        let (actor, queue) = (&self.actor, step.queue.expect("every access is counted"));
        let event = Event { group: actor.group, ticket: self.waits.ticket(queue) };
        let first_item = (actor.wave * self.registers.lanes) as u16;
        Visit {
            actor,
            publications: &self.launch.buffers.publications,
            stamp: Stamp::new(event, actor.stream(queue), step.address as u32, first_item),
            first_item,
            is_cached,
            is_exact: self.launch.is_exact,
            met_atomic: false,
            met_plain_write: false,
        }
    }

    /// Checks an access before it takes effect, and notes what it synchronises with.
    fn sanitize(&mut self, step: &Step, access: &Access, addresses: &Addresses, workspace: &mut Workspace) -> Outcome {
        let is_global = access.space != Space::Shared;
        let mut visit = self.visit(step, is_global && !access.writes() && !access.is_atomic);
        let inspection = Inspection { launch: self.launch, access, addresses, registers: &self.registers };
        match is_global {
            true => inspection.in_global(&mut visit, &mut workspace.finder)?,
            false => inspection.in_shared(&mut visit, &mut workspace.shadow)?,
        }
        let Visit { is_exact, met_atomic, met_plain_write, .. } = visit;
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
