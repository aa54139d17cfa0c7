//! An instruction, prepared once for being executed many times.

use smallvec::SmallVec;
use wavesmith_isa::Op;

use crate::check::forwarding::Uses;
use crate::check::wait_states::Spacing;
use crate::check::waits::{Digest, Drain, Limits, Queue};
use crate::execute::access::Access;
use crate::execute::direct::Direct;
use crate::execute::image::Fetch;
use crate::execute::lanes::LaneOp;
use crate::execute::matrix::Product;
use crate::execute::scalar::ScalarOp;
use crate::execute::vector::VectorOp;
use crate::registers::{Operand, Register};
use crate::timing::cost::Cost;

pub(crate) type RegisterList = SmallVec<[Register; 8]>;

pub(crate) struct Step {
    /// Its address in the code object.
    pub address: u64,
    /// Its place among its kernel's instructions in the order in which they were first reached, to index tables with.
    pub number: u32,
    /// The address of the instruction after it.
    pub next: u64,
    pub action: Action,
    pub direct: Option<Direct>,
    pub unit: Unit,
    /// Every register that it reads, apart from the exec mask of a vector instruction.
    pub reads: RegisterList,
    pub writes: RegisterList,
    /// Of those two lists.
    pub digest: Digest,
    /// The counter that it raises until it completes.
    pub queue: Option<Queue>,
    pub drain: Option<&'static Drain>,
    /// The argument that its access goes through, if the code object says.
    pub argument: Option<usize>,
    /// Whether it may run in lanes that hold no active work-item, if the code object says.
    pub is_in_whole_wave: Option<bool>,
    pub traits: Traits,
    pub spacing: Spacing,
    pub uses: Uses,
    pub cost: Cost,
}

/// The part of the hardware that executes an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unit {
    /// Scalar arithmetic and control flow.
    Scalar,
    Vector,
    ScalarMemory,
    VectorMemory,
    Shared,
}

/// What hazards depend on, besides the unit and the registers.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traits {
    pub is_transcendental: bool,
    pub is_permlane: bool,
    pub is_sample: bool,
    pub writes_exec: bool,
    /// Whether it gives a lane mask, even one that is discarded.
    pub gives_mask: bool,
    pub reads_scc: bool,
    /// Whether SDWA or `op_sel` steers the result into part of its register.
    pub writes_part: bool,
    /// Whether it converts to 8-bit floats.
    pub gives_float8: bool,
    /// The lane mask that it reads as a carry or a selector.
    pub mask_source: Option<Register>,
    /// The operation, if it is a dot product.
    pub dot: Option<Op>,
    /// Whether it is `v_fma_f64` or `v_fmac_f64`.
    pub is_double_fma: bool,
}

pub(crate) enum Action {
    Scalar(ScalarOp),
    /// One operation, or two that both read before either writes: a packed or dual instruction, or a swap.
    Vector(Vec<VectorOp>),
    /// An operation whose source or destination M0 displaces.
    Relative {
        action: Box<Action>,
        displaces_source: bool,
    },
    Lanes(LaneOp),
    Matrix(Box<Product>),
    ScalarLoad(ScalarLoad),
    Access(Access),
    Fetch(Fetch),
    Branch {
        condition: Condition,
        target: u64,
    },
    /// Saves the next instruction's address, jumps, or both.
    Jump {
        link: Option<Register>,
        target: Option<Target>,
    },
    Wait(Limits),
    /// `s_waitcnt_depctr` or `s_wait_alu`, with its operand.
    WaitForAlu(u16),
    Barrier {
        signals: bool,
        waits: bool,
    },
    /// Of the cache that may hide the writes of other waves, of that which may hide those of other groups, or of both.
    Invalidate {
        for_group: bool,
        for_device: bool,
    },
    SetSubnormals(u8),
    /// Starts to displace the vector operands in the mask `operands`, or stops.
    SetIndexing {
        index: Operand,
        operands: u8,
    },
    /// Passes this many wait states.
    Nothing(u32),
    End,
}

#[derive(Clone, Copy)]
pub(crate) enum Condition {
    Always,
    /// Whether SCC, VCC or EXEC is zero must equal `is_zero`.
    Test {
        register: Register,
        words: usize,
        is_zero: bool,
    },
}

#[derive(Clone, Copy)]
pub(crate) enum Target {
    Address(u64),
    Register(Register),
}

pub(crate) struct ScalarLoad {
    pub destination: Register,
    pub base: Register,
    pub index: Operand,
    pub offset: i64,
    pub bytes: usize,
    pub signed: bool,
}
