//! Promotion: from the mid-level IR to scalar SSA. It does the work of inlining, scalar replacement of aggregates
//! (SROA) and mem2reg in one walk.
//!
//! Requires a program that passes [`mir::verify`]. Ensures a function with no call, no aggregate and no variable with an
//! address, in which every access has one address space. There is no stack to fall back on: promotion succeeds, or gives
//! an error that names the source line.
//!
//! ```text
//! let mut p = (a, b);
//! let r = if c { &mut p.0 } else { &mut p.1 };        i = select c, 0, 1
//! *r = x;                                       =>    p0 = select i == 0, x, a
//! p.0 + p.1                                           p1 = select i == 1, x, b
//!                                                     add p0, p1
//! ```
//!
//! The kernel is executed symbolically, and each call is inlined when it is met. Constants, and branches on them, fold
//! on the way.
//!
//! | Idea | File |
//! |---|---|
//! | A value is a flat list of *leaves*, each a scalar or a pointer | `leaf`, `shapes` |
//! | A variable is a run of *slots* that each hold a leaf, so an assignment emits nothing | `slots` |
//! | Where control flow meets, the slots that differ become phis | `control`, `merge`, `loops` |
//! | A pointer is a compile-time set of *targets*, with a run-time selector | `target` |
//! | An access through a pointer is a branch over its targets | `place`, `local`, `memory` |
//! | Slots that are still indexed at run time become an array of the IR, in a second run | `arrays`, `unrolling` |

mod argument_arrays;
mod arguments;
mod arithmetic;
mod arrays;
mod cast;
mod constant;
mod control;
mod emit;
mod expr;
mod fast_math;
mod identity;
mod ids;
mod intrinsic;
mod leaf;
mod limits;
mod local;
mod loops;
mod memory;
mod merge;
mod panic;
mod place;
mod pointer;
mod print;
mod shapes;
mod shared;
mod slots;
mod target;
mod unrolling;
mod wave;
mod wide;

use cranelift_entity::PrimaryMap;
use hashbrown::HashMap;

use self::argument_arrays::ArgumentBytes;
use self::arrays::{ArrayPlan, Arrays};
use self::constant::Constants;
use self::control::{Construct, Edge};
use self::expr::Frames;
use self::identity::Addresses;
use self::ids::{Frame, Pointer};
use self::local::IndexedAccess;
use self::loops::Plans;
use self::print::Printing;
use self::shapes::Shapes;
use self::shared::SharedMemory;
use self::slots::Slots;
use self::target::PointerData;
use crate::Error;
use crate::ir::{self, Inst, Location, PanicSite, Region, Signature, Site};
use crate::mir::{self, Callee, Program, Types};

/// The choices that change what a kernel means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Semantics {
    pub bounds_checks: bool,
    /// Allows fusing even if the kernel does not ask for it.
    pub contract: bool,
}

impl Default for Semantics {
    fn default() -> Semantics {
        Semantics { bounds_checks: true, contract: false }
    }
}

/// The kernel of `program` in scalar SSA.
pub fn promote(program: &Program, semantics: &Semantics) -> Result<ir::Function, Error> {
    if cfg!(debug_assertions) {
        mir::verify(program)?;
    }
    let depth = limits::inlined_depth(program)?;
    limits::with_stack_for(depth, || {
        let mut promoter = Promoter::new(program, *semantics, Frames::default(), ArrayPlan::default());
        promoter.run()?;
        // Spans only grow, and a pinned variable stays pinned, so this ends: nearly always after one more run.
        while promoter.arrays.plan.has_changed {
            promoter = Promoter::new(program, *semantics, promoter.frames, promoter.arrays.plan);
            promoter.run()?;
        }
        promoter.finish()
    })
}

/// Why an evaluation gave no value.
enum Stop {
    /// Control left by a jump, a return or a panic. The region has only its exit so far. The caller that opened the
    /// current run of instructions moves them into it.
    Left(Region),
    Failed(Box<Error>),
}

/// The result of an evaluation. `?` passes jumps outwards as well as errors.
type Flow<T> = Result<T, Stop>;

struct Promoter<'a> {
    program: &'a Program,
    types: &'a Types,
    semantics: Semantics,
    function: ir::Function,
    /// The instructions of all unfinished regions, innermost last.
    insts: Vec<Inst>,
    location: Location,

    /// The function being evaluated, and which inlined copy of it this is.
    source: &'a mir::Function,
    frame: Frame,
    frames: Frames,
    shapes: Shapes,
    slots: Slots,
    pointers: PrimaryMap<Pointer, PointerData>,

    /// The open constructs that a jump may target, innermost last.
    constructs: Vec<Construct>,
    /// The jumps whose targets are still open.
    edges: Vec<Edge>,
    plans: Plans,
    /// The accesses at run-time indices so far.
    indexed: Vec<IndexedAccess>,
    arrays: Arrays,
    argument_bytes: ArgumentBytes,
    /// The size of the code so far, without that of abandoned attempts.
    size: u32,
    /// How many expressions and leaves have been handled, those of abandoned attempts included. It bounds the compile
    /// time.
    work: u64,

    constants: Constants<'a>,
    addresses: Addresses,
    shared: SharedMemory,
    sites: HashMap<PanicSite, Site>,
    printing: Printing<'a>,
}

impl<'a> Promoter<'a> {
    fn new(program: &'a Program, semantics: Semantics, mut frames: Frames, plan: ArrayPlan) -> Promoter<'a> {
        let source = &program.functions[Callee::KERNEL];
        let mut function = ir::Function::new(Signature {
            lengths: Vec::new(),
            name: program.name.clone(),
            arguments: Vec::new(),
            group_size: program.group_size,
            wave_size: program.wave_size,
            occupancy: program.occupancy,
            spill: program.spill,
            contract: semantics.contract || program.contract || program.fast_math,
        });
        function.location = source.location;
        function.files = program.files.clone();
        Promoter {
            program,
            types: &program.types,
            semantics,
            function,
            insts: Vec::new(),
            location: source.location,
            source,
            frame: frames.start(source),
            frames,
            shapes: Shapes::default(),
            slots: Slots::default(),
            pointers: PrimaryMap::new(),
            constructs: Vec::new(),
            edges: Vec::new(),
            plans: Plans::default(),
            indexed: Vec::new(),
            arrays: Arrays::following(plan),
            argument_bytes: ArgumentBytes::default(),
            size: 0,
            work: 0,
            constants: Constants::default(),
            addresses: Addresses::default(),
            shared: SharedMemory::default(),
            sites: HashMap::new(),
            printing: Printing::default(),
        }
    }

    /// Evaluates the kernel once.
    fn run(&mut self) -> Result<(), Error> {
        let body = self.function.body;
        match self.bind_arguments().and_then(|()| self.evaluate(self.source.body)) {
            Ok(_) => {}
            Err(Stop::Left(region)) => self.function[body].exit = std::mem::take(&mut self.function[region].exit),
            Err(Stop::Failed(error)) => return Err(*error),
        }
        self.function[body].insts = std::mem::take(&mut self.insts);
        self.follow_up_accesses()
    }

    fn finish(mut self) -> Result<ir::Function, Error> {
        self.check_stored_constants()?;
        self.fill_format_tables();
        limits::check_nesting(&self.function)?;
        self.fill_unwritten_arrays();
        Ok(self.function)
    }

    /// Refuses the kernel because of the expression being evaluated.
    fn fail<T>(&self, message: impl Into<String>) -> Flow<T> {
        Err(Stop::Failed(Box::new(Error::at(&self.program.files, self.location, message))))
    }

    /// Reports mid-level IR that breaks its own rules.
    fn malformed<T>(&self, problem: &str) -> Flow<T> {
        let problem = Error::at(&self.program.files, self.location, problem);
        Err(Stop::Failed(Box::new(Error::internal("promotion", problem))))
    }
}
