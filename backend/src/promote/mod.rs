//! Promotion: from the mid-level IR to scalar SSA.
//!
//! The kernel is executed symbolically, once, with every call inlined as it is met. A value is a flat list of *leaves*
//! (`leaf`), and a variable is a run of *slots* that each hold one (`slots`). Assigning to a variable therefore emits
//! nothing; only where control flow meets do the slots that differ become results or loop parameters (`control`,
//! `loops`). A pointer is a compile-time set of targets with a run-time selector, and each access through it is
//! expanded target by target (`place`). Constants and the branches on them fold on the way.
//!
//! There is no memory to fall back on: promotion succeeds or gives an error that names the source line.

mod arguments;
mod arithmetic;
mod cast;
mod constant;
mod control;
mod emit;
mod expr;
mod identity;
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
mod shared;
mod slots;
mod wave;
mod wide;

use cranelift_entity::PrimaryMap;
use hashbrown::HashMap;

use self::constant::Constants;
use self::control::{Construct, Edge};
use self::expr::{Frame, Frames};
use self::identity::Addresses;
use self::leaf::{Pointer, PointerData, Shapes};
use self::local::Indexing;
use self::loops::Plans;
use self::print::Printing;
use self::shared::SharedMemory;
use self::slots::Slots;
use crate::Error;
use crate::ir::{self, Inst, Location, PanicSite, Region, Signature, Site};
use crate::mir::{self, Callee, Program, Types};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub bounds_checks: bool,
    /// Allows fusing even if the kernel does not ask for it.
    pub contract: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options { bounds_checks: true, contract: false }
    }
}

/// The kernel of `program` in scalar SSA.
pub fn promote(program: &Program, options: &Options) -> Result<ir::Function, Error> {
    if cfg!(debug_assertions) {
        mir::verify(program)?;
    }
    let depth = limits::inlined_depth(program)?;
    let function = limits::with_stack_for(depth, || Promoter::new(program, *options).run())?;
    limits::check_nesting(&function)?;
    Ok(function)
}

/// Why an evaluation gave no value.
enum Stop {
    /// Control went elsewhere. The region is empty but for its exit; whoever began the current run of instructions
    /// puts them in it.
    Left(Region),
    Failed(Box<Error>),
}

type Flow<T> = Result<T, Stop>;

struct Promoter<'a> {
    program: &'a Program,
    types: &'a Types,
    options: Options,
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

    /// What a jump may target, innermost last, and the jumps that wait for their targets to be finished.
    constructs: Vec<Construct>,
    edges: Vec<Edge>,
    plans: Plans,
    indexing: Indexing,
    /// Counts the expressions and leaves handled, those of abandoned attempts included.
    work: u64,

    constants: Constants<'a>,
    addresses: Addresses,
    shared: SharedMemory,
    sites: HashMap<PanicSite, Site>,
    printing: Printing<'a>,
}

impl<'a> Promoter<'a> {
    fn new(program: &'a Program, options: Options) -> Promoter<'a> {
        let source = &program.functions[Callee::KERNEL];
        let mut function = ir::Function::new(Signature {
            lengths: Vec::new(),
            name: program.name.clone(),
            arguments: Vec::new(),
            group_size: program.group_size,
            wave_size: program.wave_size,
            contract: options.contract || program.contract || program.fast_math,
        });
        function.location = source.location;
        function.files = program.files.clone();
        let mut frames = Frames::default();
        Promoter {
            program,
            types: &program.types,
            options,
            function,
            insts: Vec::new(),
            location: source.location,
            source,
            frame: frames.add(source),
            frames,
            shapes: Shapes::default(),
            slots: Slots::default(),
            pointers: PrimaryMap::new(),
            constructs: Vec::new(),
            edges: Vec::new(),
            plans: Plans::default(),
            indexing: Indexing::default(),
            work: 0,
            constants: Constants::default(),
            addresses: Addresses::default(),
            shared: SharedMemory::default(),
            sites: HashMap::new(),
            printing: Printing::default(),
        }
    }

    fn run(mut self) -> Result<ir::Function, Error> {
        let body = match self.bind_arguments().and_then(|()| self.evaluate(self.source.body)) {
            Ok(_) => self.function.body,
            Err(Stop::Left(region)) => {
                let (body, exit) = (self.function.body, std::mem::take(&mut self.function[region].exit));
                self.function[body].exit = exit;
                body
            }
            Err(Stop::Failed(error)) => return Err(*error),
        };
        if let Some(location) = self.indexing.oversized {
            return Err(Error::at(&self.program.files, location, local::oversized_message()));
        }
        self.check_stored_constants()?;
        self.finish_printing();
        self.function[body].insts = self.insts;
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
