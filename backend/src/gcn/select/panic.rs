//! A failed check branches to a cold block, which records the panic and turns its lanes off for good.
//!
//! Those lanes never read a register again, so the block puts the record's fields in the lowest vector registers
//! whatever other lanes keep there. A check therefore costs the kernel no registers beyond the work-item's id.

use smallvec::SmallVec;

use super::Selector;
use super::bits::Part;
use super::masks::MaskOp;
use crate::gcn::lower::panic_routine::{ID, SITE, VALUES};
use crate::gcn::machine::{Condition, Constraint, Inst, Kind, Operand, Pool, Terminator};
use crate::ir::{Site, Value};

impl Selector<'_> {
    pub(super) fn panic_if(&mut self, site: Site, condition: Value, values: &[Value]) {
        let lanes = if self.uniformity.is_uniform(condition) {
            Err(self.test(condition))
        } else {
            let lanes = self.lanes(condition, true);
            Ok(self.test_any(lanes))
        };
        let (cold, next) = (self.new_block(), self.new_block());
        self.lane_edges(&[cold, next]);
        self.finish(Terminator::Branch {
            when: Condition::Scc(lanes.err().unwrap_or(true)),
            taken: cold,
            otherwise: next,
        });

        self.start(cold);
        self.program[cold].cold = true;
        let narrowed = lanes.ok().map(|lanes| (self.narrow(lanes), lanes.mask));
        // A lane that is only on for the sake of whole-wave code is no work-item here, and cannot panic.
        for real in self.real_lanes.clone() {
            self.mask_op(MaskOp::And, Operand::Exec, &[Operand::Exec, real.into()]);
        }
        self.record_panic(site, values);
        match narrowed {
            Some((all, failed)) => {
                self.mask_op(MaskOp::AndNot, Operand::Exec, &[all.into(), failed]);
                self.finish(Terminator::Branch {
                    when: Condition::NoLanes,
                    taken: self.skip_target(),
                    otherwise: next,
                });
            }
            None => self.go_on_without_lanes(),
        }
        self.start(next);
    }

    fn record_panic(&mut self, site: Site, values: &[Value]) {
        let mut fields: SmallVec<[Part; 4]> = values.iter().flat_map(|&value| self.bits(value).to_vec()).collect();
        fields.resize(4, Part::ZERO);
        let number = Part::Constant(self.statics.site_number(self.function, site));
        let mut copy = Inst::new(Kind::Copy, &[], &[], self.location);
        for (register, part) in
            (VALUES..).zip(fields).chain([(ID, self.inputs.packed_id.unwrap_or(Part::ZERO)), (SITE, number)])
        {
            copy.defs.push(self.fresh_with(Pool::Vector, 1, Constraint::Fixed(register)).into());
            copy.srcs.push(part.into());
        }
        let mut call = Inst::new(Kind::RecordPanic, &[], &copy.defs, self.location);
        call.srcs.extend_from_slice(&self.inputs.read_by_panics);
        self.push(copy);
        self.push(call);
    }
}
