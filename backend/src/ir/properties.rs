//! What passes may assume about each operation, in one table.

use bitflags::bitflags;

use super::{Access, AtomicOp, FloatCondition, IntCondition, Op, Ordering};

bitflags! {
    /// The properties of an operation. Those of a construct say nothing about its contents.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Properties: u16 {
        /// The one result depends on the arguments and the work-item alone, and exists for all arguments. The
        /// instruction may be speculated, merged with an equal one, or dropped if it is unused.
        const PURE = 1 << 0;
        /// The first two arguments may be exchanged.
        const COMMUTATIVE = 1 << 1;
        /// The result differs by lane even if the arguments do not.
        const READS_LANE = 1 << 2;
        /// The outcome depends on which lanes are active. The instruction is never moved, merged or copied across a
        /// change of the active lanes.
        const CONVERGENT = 1 << 3;
        /// Reads memory.
        const READS = 1 << 4;
        /// Writes memory.
        const WRITES = 1 << 5;
        /// Happens exactly as often as the program says, as a volatile or atomic access does.
        const OBSERVABLE = 1 << 6;
        /// Orders other accesses, and may make the writes of other work-items visible.
        const SYNCHRONISES = 1 << 7;
        /// May stop the work-item, so that what follows does not run.
        const MAY_STOP = 1 << 8;
        /// Owns regions.
        const CONSTRUCT = 1 << 9;
    }
}

impl Op {
    /// There is no default arm, so a new operation does not compile until it is classified.
    #[inline]
    pub fn properties(self) -> Properties {
        use Op::*;
        use Properties as P;
        const PURE_BY_LANE: P = P::PURE.union(P::READS_LANE);
        const PURE_COMMUTATIVE: P = P::PURE.union(P::COMMUTATIVE);
        match self {
            Argument(_) | AddressOf(_) | WaveSize => P::PURE,
            GroupId(_) | GroupSize(_) | GroupCount(_) | GlobalSize(_) => P::PURE,
            LocalId(_) | GlobalId(_) | LaneId | CountBelowLane => PURE_BY_LANE,

            Add | AddSaturating | Mul | MulHigh(_) | Min(_) | Max(_) | And | Or | Xor => PURE_COMMUTATIVE,
            Sub | Div(_) | Rem(_) | Not | Shl | Shr(_) | RotateRight => P::PURE,
            CountOnes | LeadingZeros | TrailingZeros | ReverseBits => P::PURE,
            SignExtendLow(_) | Extend(_) | Low | High | Pair => P::PURE,
            Compare(IntCondition::Equal | IntCondition::NotEqual) => PURE_COMMUTATIVE,
            Compare(IntCondition::Less(_) | IntCondition::LessOrEqual(_)) => P::PURE,

            FAdd | FMul | Fma => PURE_COMMUTATIVE,
            FSub | FDiv | Sqrt | FNeg | FAbs | CopySign | FMin | FMax => P::PURE,
            Floor | Ceil | Trunc | RoundEven | Ldexp | FrexpMantissa | FrexpExponent => P::PURE,
            Approximate(_) | FClass(_) => P::PURE,
            FCompare(FloatCondition::Equal | FloatCondition::NotEqual | FloatCondition::Unordered) => PURE_COMMUTATIVE,
            FCompare(FloatCondition::Less | FloatCondition::LessOrEqual) => P::PURE,

            ConvertFloat | IntToFloat(_) | FloatToInt(_) | Bitcast | Select => P::PURE,

            NarrowToFloat(_) | FloatToNarrow(_) | PackFloats(_) | Dot(_) | Permute(_) => P::PURE,
            Half(_) | Packed(_) => PURE_COMMUTATIVE,

            Load(access) => P::READS | volatility(access),
            Store(access) => P::WRITES | volatility(access),
            Atomic(op, ordering, _) => atomic(op, ordering),
            Image(_) => P::READS,
            ArrayGet(_) => P::READS.union(P::READS_LANE),
            ArrayFill(_) | ArraySet(_) => P::WRITES,
            Fence(..) => P::SYNCHRONISES,
            Barrier => P::SYNCHRONISES | P::CONVERGENT,
            PanicIf(_) | SideExitIf => P::MAY_STOP,
            TrapIf(..) => P::OBSERVABLE,

            Ballot | ReadFirstLane | Shuffle | IsLaneActive => P::CONVERGENT,

            If(..) | Block(_) | Loop(_) => P::CONSTRUCT,
            WholeWave(_) => P::CONSTRUCT | P::CONVERGENT,
        }
    }

    #[inline]
    fn has_any(self, properties: Properties) -> bool {
        self.properties().intersects(properties)
    }

    /// See [`Properties::PURE`].
    pub fn is_pure(self) -> bool {
        self.has_any(Properties::PURE)
    }

    /// See [`Properties::COMMUTATIVE`].
    pub fn is_commutative(self) -> bool {
        self.has_any(Properties::COMMUTATIVE)
    }

    /// See [`Properties::READS_LANE`].
    pub fn reads_lane(self) -> bool {
        self.has_any(Properties::READS_LANE)
    }

    /// See [`Properties::CONVERGENT`].
    pub fn is_convergent(self) -> bool {
        self.has_any(Properties::CONVERGENT)
    }

    /// See [`Properties::SYNCHRONISES`].
    pub fn synchronises(self) -> bool {
        self.has_any(Properties::SYNCHRONISES)
    }

    /// See [`Properties::MAY_STOP`].
    pub fn may_stop(self) -> bool {
        self.has_any(Properties::MAY_STOP)
    }

    /// See [`Properties::CONSTRUCT`].
    pub fn is_construct(self) -> bool {
        self.has_any(Properties::CONSTRUCT)
    }

    /// Whether the instruction matters even if its results are unused.
    pub fn has_effect(self) -> bool {
        self.has_any(Properties::WRITES | Properties::OBSERVABLE | Properties::SYNCHRONISES | Properties::MAY_STOP)
    }
}

fn volatility(access: Access) -> Properties {
    if access.volatile { Properties::OBSERVABLE } else { Properties::empty() }
}

fn atomic(op: AtomicOp, ordering: Ordering) -> Properties {
    let mut properties = Properties::OBSERVABLE;
    properties.set(Properties::READS, op != AtomicOp::Store);
    properties.set(Properties::WRITES, op != AtomicOp::Load);
    properties.set(Properties::SYNCHRONISES, ordering != Ordering::Relaxed);
    properties
}
