//! Runs other compilers' matrix products on the simulator.

mod matrix;
pub mod rocblas;
pub mod triton;

use anyhow::Result;
use wavesmith_sim::{Fault, FaultKind, Options};

/// The rules that vendors' kernels are known to break, by the start of a case's name.
const BREACHES: [(&str, FaultKind); 4] = [
    ("triton fp16 gfx1100 pointer", FaultKind::Race),
    ("rocblas HH_HPA gfx90a", FaultKind::Hazard("MatrixSource")),
    ("rocblas HH_HPA gfx1100", FaultKind::Hazard("USER_SGPR_PADDING")),
    ("rocblas SS gfx1100", FaultKind::Hazard("USER_SGPR_PADDING")),
];

/// Runs the cases that the user chose, and prints what became of each.
#[derive(Default)]
pub struct Runner {
    filter: String,
    right: usize,
    /// Those of the right ones that break a rule.
    breaches: usize,
    failed: usize,
}

impl Runner {
    /// It runs only the cases whose names contain `filter`.
    pub fn new(filter: String) -> Runner {
        Runner { filter, ..Runner::default() }
    }

    /// Prints the totals, and says whether some case ran and none failed.
    pub fn finish(self) -> bool {
        println!("{} right, of which {} break a rule; {} failed", self.right, self.breaches, self.failed);
        self.right > 0 && self.failed == 0
    }

    /// `run` returns a description of what it ran. It runs with every check on, and after a known breach again without
    /// that check.
    pub fn case(&mut self, name: &str, run: impl Fn(&Options) -> Result<String>) {
        if !name.contains(&self.filter) {
            return;
        }
        let mut options = Options::default();
        options.lenient = false;
        let mut outcome = run(&options);
        let is_known =
            |fault: &&Fault| BREACHES.iter().any(|&(start, kind)| name.starts_with(start) && kind == fault.kind);
        let breach = outcome.as_ref().err().and_then(|error| error.downcast_ref::<Fault>()).filter(is_known).cloned();
        if let Some(fault) = &breach {
            match fault.kind {
                FaultKind::Race => options.sanitize = false,
                _ => options.lenient = true,
            }
            outcome = run(&options);
        }
        match outcome {
            Ok(description) => {
                self.right += 1;
                self.breaches += usize::from(breach.is_some());
                println!("right   {name:36} {description}");
            }
            Err(error) => {
                self.failed += 1;
                println!("FAILED  {name:36} {error:#}");
            }
        }
        if let Some(fault) = breach {
            println!("        It breaks a rule, and ran again without that check: {fault}");
        }
    }
}
