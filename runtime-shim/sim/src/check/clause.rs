//! GFX9 replays a whole run of adjacent loads after a page fault, so none may overwrite a register that the run reads.
//! RDNA 1 does so only with scalar loads.

use crate::chip::Generation;
use crate::fault::Outcome;
use crate::step::{Step, Unit};

/// How far back LLVM looks. Its code must pass, so the check looks no further.
const WINDOW: usize = 5;

#[derive(Default)]
pub(crate) struct Clause<'a>(Vec<&'a Step>);

impl<'a> Clause<'a> {
    #[inline]
    pub fn check(&mut self, step: &'a Step, generation: Generation) -> Outcome {
        if self.0.last().is_some_and(|last| last.unit != step.unit) {
            self.0.clear();
        }
        match step.unit {
            Unit::ScalarMemory => self.extend(step),
            Unit::VectorMemory if generation == Generation::Gfx9 => self.extend(step),
            _ => Ok(()),
        }
    }

    fn extend(&mut self, step: &'a Step) -> Outcome {
        if self.0.len() > WINDOW {
            self.0.remove(0);
        }
        let has_loads = self.0.iter().any(|earlier| !earlier.writes.is_empty());
        self.0.push(step);
        let mut written = self.0.iter().flat_map(|member| &member.writes).filter(|_| has_loads);
        match written.find(|register| self.0.iter().any(|member| member.reads.contains(register))) {
            Some(register) => {
                Err(problem!(Hazard("ClauseReplay"), "a run of adjacent loads reads and overwrites {register}"))
            }
            None => Ok(()),
        }
    }
}
