//! Limits on a kernel's size. Recursion, and whatever else can be measured before inlining, is refused before it.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::Error;
use crate::ir::{self, Location, MAX_NESTING};
use crate::mir::{Callee, ExprKind, Program};

/// How deep calls may nest.
const MAX_CALL_DEPTH: usize = 256;
/// How deep expressions may nest after inlining.
const MAX_DEPTH: u32 = 10_000;
/// How many expressions a kernel may have after inlining.
const MAX_SIZE: u64 = 4_000_000;
/// How much evaluation a kernel may take in all, with its loops and arrays taken apart.
pub(super) const MAX_WORK: u64 = 8 * MAX_SIZE;
/// How many scalars a variable or a value may hold.
pub(super) const MAX_SCALARS: u32 = 16_384;
/// How many elements a run-time index may choose among, in a variable that cannot become an array of the IR.
pub(super) const MAX_CANDIDATES: usize = 128;

/// The stack that one level of expression may take, with room to spare in an unoptimised build.
const STACK_PER_LEVEL: usize = 12 << 10;
/// The depth that is safe on the caller's stack.
const SHALLOW: u32 = 96;

/// How large an expression would be with its calls inlined.
#[derive(Clone, Copy, Default)]
struct Extent {
    size: u64,
    depth: u32,
    call_depth: usize,
}

/// A walk of the call graph that measures each function once.
struct CallGraphWalk<'a> {
    program: &'a Program,
    extents: SecondaryMap<Callee, Option<Extent>>,
    calling: Vec<Callee>,
}

/// How deep the kernel's expressions nest once inlined, or why it cannot be inlined.
pub(super) fn inlined_depth(program: &Program) -> Result<u32, Error> {
    let mut walk = CallGraphWalk { program, extents: SecondaryMap::new(), calling: Vec::new() };
    Ok(walk.function(Callee::KERNEL, Location::NONE)?.depth)
}

impl CallGraphWalk<'_> {
    fn function(&mut self, callee: Callee, call: Location) -> Result<Extent, Error> {
        let files = &self.program.files;
        let function = &self.program.functions[callee];
        let name = &function.name;
        let known = self.extents[callee];
        if known.is_none() && self.calling.contains(&callee) {
            let message = format!("`{name}` is recursive, and a kernel has no call stack; use a loop");
            return Err(Error::at(files, call, message));
        }
        if self.calling.len() + known.map_or(0, |extent| extent.call_depth) > MAX_CALL_DEPTH {
            let message =
                format!("calls nest more than {MAX_CALL_DEPTH} deep in `{name}`; merge some of the functions");
            return Err(Error::at(files, call, message));
        }
        if let Some(extent) = known {
            return Ok(extent);
        }

        self.calling.push(callee);
        let mut extents: Vec<Extent> = Vec::with_capacity(function.exprs.len());
        for data in function.exprs.values() {
            let mut extent = match data.kind {
                ExprKind::Call(callee, _) => {
                    let inner = self.function(callee, if function.track_caller { call } else { data.location })?;
                    Extent { call_depth: inner.call_depth + 1, ..inner }
                }
                _ => Extent::default(),
            };
            data.kind.for_each_operand(|operand| {
                let operand = extents[operand.index()];
                extent.size = extent.size.saturating_add(operand.size);
                extent.depth = extent.depth.max(operand.depth);
                extent.call_depth = extent.call_depth.max(operand.call_depth);
            });
            extents.push(Extent { size: extent.size.saturating_add(1), depth: extent.depth + 1, ..extent });
        }
        self.calling.pop();

        let extent = extents[function.body.index()];
        let excess = if extent.size > MAX_SIZE {
            format!("has more than {MAX_SIZE} expressions once its calls are inlined; use a loop for repeated calls")
        } else if extent.depth > MAX_DEPTH {
            format!("nests expressions more than {MAX_DEPTH} deep; split them with `let`")
        } else {
            self.extents[callee] = Some(extent);
            return Ok(extent);
        };
        Err(Error::at(files, function.location, format!("`{name}` {excess}")))
    }
}

/// Runs `promote`, which recurses `depth` levels, on a thread of its own if the caller's stack might be too small.
pub(super) fn with_stack_for<T: Send>(
    depth: u32,
    promote: impl FnOnce() -> Result<T, Error> + Send,
) -> Result<T, Error> {
    if depth <= SHALLOW {
        return promote();
    }
    std::thread::scope(|scope| {
        let stack = (depth + SHALLOW) as usize * STACK_PER_LEVEL;
        let thread = std::thread::Builder::new().stack_size(stack).spawn_scoped(scope, promote);
        let thread = thread.map_err(|error| Error::new(format!("cannot start a thread to compile on: {error}")))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Refuses a kernel whose constructs nest too deep for later passes.
pub(super) fn check_nesting(function: &ir::Function) -> Result<(), Error> {
    let mut pending = vec![(function.body, 0)];
    while let Some((region, depth)) = pending.pop() {
        for &inst in &function[region].insts {
            for inner in function[inst].op.regions() {
                if depth == MAX_NESTING {
                    let name = &function.signature.name;
                    let message = format!(
                        "branches and loops nest more than {MAX_NESTING} deep in `{name}`; flatten some of them"
                    );
                    return Err(Error::at(&function.files, function[inst].location, message));
                }
                pending.push((inner, depth + 1));
            }
        }
    }
    Ok(())
}
