//! The names of the passes.

use std::fmt;
use std::str::FromStr;

use crate::Error;

/// What skipping a pass would do.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    /// The kernel would be wrong, or could not be compiled.
    Required,
    /// The kernel would only be slower.
    Optional,
}

macro_rules! passes {
    ($($(#[$doc:meta])* $variant:ident $name:literal $need:ident,)*) => {
        /// One step of the compiler. `pipeline.rs` gives their order.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Pass {
            $($(#[$doc])* $variant,)*
        }

        impl Pass {
            pub const ALL: &[Pass] = &[$(Pass::$variant),*];

            /// What the pass is called in dumps, errors and file tests.
            pub fn name(self) -> &'static str {
                match self {
                    $(Pass::$variant => $name,)*
                }
            }

            fn need(self) -> Need {
                match self {
                    $(Pass::$variant => Need::$need,)*
                }
            }
        }
    };
}

// The passes over the IR stand before `Isel`, and the others after it.
passes! {
    /// Promotion has run before the pipeline starts. Under this name its output is dumped and verified.
    Promote "promote" Required,
    /// Only while checks are audited: repeats each check as a trap that no pass removes.
    InsertTraps "insert_traps" Required,
    /// Aligns shared arrays, so that accesses to them can be merged.
    AlignShared "align_shared" Optional,
    /// Sends an exit straight to where the test after its construct would send it.
    JumpThreading "jump_threading" Optional,
    /// Constant folding, identities, value numbering, load forwarding and the removal of implied checks.
    Simplify "simplify" Optional,
    /// Dead-code elimination.
    Dce "dce" Optional,
    /// Gives a loop over `a..=b` a plain counter.
    ExitFlags "exit_flags" Optional,
    /// Induction-variable canonicalisation.
    NormaliseInduction "normalise_induction" Optional,
    /// If-conversion: short pure arms become selects.
    IfConvert "if_convert" Optional,
    /// Finds the shared arrays that may have the same bytes, and adds barriers between them if they fit no other way.
    OverlayShared "overlay_shared" Required,
    /// Puts each local array in registers, in shared memory or in scratch memory.
    PlaceArrays "place_arrays" Required,
    /// Full loop unrolling.
    Unroll "unroll" Optional,
    /// Tests once for a group that its bounds checks pass, and splits off a general copy for the other groups.
    Specialise "specialise" Optional,
    /// Loop-invariant code motion.
    Licm "licm" Optional,
    /// Loop versioning: runs a copy without bounds checks if none can fail.
    LoopVersion "loop_version" Optional,
    /// Partial loop unrolling, with the loads in front.
    UnrollPartial "unroll_partial" Optional,
    /// Loop rotation.
    Rotate "rotate" Optional,
    /// Makes one atomic addition for a whole wave.
    CombineAtomics "combine_atomics" Optional,
    /// Folds tests for inactive lanes where every lane is on.
    FullWaves "full_waves" Optional,
    /// Issues the loads of several `if`s before the first is waited for.
    HoistLoads "hoist_loads" Optional,
    /// Gathers the bounds checks of straight-line code in front of it.
    GatherChecks "gather_checks" Optional,
    /// Rewrites what the hardware lacks, such as integer division.
    Legalize "legalize" Required,
    /// Scalar promotion: keeps `c[i] += ..` in a register throughout a loop.
    ScalarPromote "scalar_promote" Optional,
    /// The simplifier, which here also splits each address into a base and an offset.
    AddressModes "address_modes" Optional,
    /// Strength reduction of induction variables.
    StrengthReduce "strength_reduce" Optional,
    /// Joins neighbouring loads and stores.
    MergeAccesses "merge_accesses" Optional,
    /// Finds integer dot products.
    DotProducts "dot_products" Optional,
    /// Vectorisation within a word: packed `f16` operations, byte permutations and conversions of two numbers.
    Pack "pack" Optional,
    /// Rewrites the dot products and the 8-bit floats that the hardware lacks.
    LegalizeNarrow "legalize_narrow" Required,
    /// Moves pure code into the one arm that uses it.
    Sink "sink" Optional,
    /// Rematerialisation of cheap integers, for the messages of panics and where registers are short.
    Recompute "recompute" Optional,
    /// Joins the specialised kernel and its general copy.
    AttachGeneral "attach_general" Required,
    /// Only while checks are audited: makes each trap a panic.
    LowerTraps "lower_traps" Required,
    /// Turns exits that nothing follows into returns.
    TailReturns "tail_returns" Optional,
    /// Puts an access in a loop where lanes may name different images, or different registers of an array.
    Waterfall "waterfall" Required,

    /// Instruction selection.
    Isel "isel" Required,
    /// Dead-code elimination in machine IR.
    MachineDce "machine_dce" Optional,
    /// Folds a move between lanes into the instruction that uses it.
    FoldDpp "fold_dpp" Optional,
    /// Joins two shared-memory accesses, or two `f32` operations, into one instruction.
    Pair "pair" Optional,
    /// Instruction scheduling.
    Schedule "schedule" Optional,
    /// Register allocation, with coalescing and spilling.
    Regalloc "regalloc" Required,
    /// Turns parallel copies into moves, and blocks into flat code.
    LowerCopies "lower_copies" Required,

    /// Spells out atomics, fences, barriers and the other pseudo-instructions.
    MemoryModel "memory_model" Required,
    /// Drops the cache invalidates of barriers that order no global memory.
    DropInvalidates "drop_invalidates" Optional,
    /// Works around 64-bit shifts that misread their amount.
    ShiftErratum "shift_erratum" Required,
    /// Inserts waits for memory.
    Waits "waits" Required,
    /// Joins two vector instructions into one VOPD instruction.
    DualIssue "dual_issue" Optional,
    /// Separates ALU instructions that the hardware does not interlock.
    Hazards "hazards" Required,
    /// Inserts `s_delay_alu` hints.
    DelayAlu "delay_alu" Optional,
    /// Relaxes long branches and writes the bytes.
    Encode "encode" Required,
}

impl Pass {
    /// Whether the kernel is right without this pass.
    pub fn is_optional(self) -> bool {
        self.need() == Need::Optional
    }

    /// Whether the pass's output is IR.
    pub fn gives_ir(self) -> bool {
        self < Pass::Isel
    }
}

impl fmt::Display for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Pass {
    type Err = Error;

    fn from_str(name: &str) -> Result<Pass, Error> {
        Pass::ALL.iter().copied().find(|pass| pass.name() == name).ok_or_else(|| {
            let names: Vec<&str> = Pass::ALL.iter().map(|pass| pass.name()).collect();
            Error::new(format!("there is no pass `{name}`; the passes are {}", names.join(", ")))
        })
    }
}
