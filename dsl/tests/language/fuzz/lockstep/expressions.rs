//! Writes the expressions of a cooperative kernel. `depth` is how many more levels of operations one may have.

use super::generator::{Generator, Scope};
use super::tree::{Expr, WaveFunction};
use super::value::{Operator, Type};

impl Generator {
    /// An operator whose result depends on all of both operands.
    pub fn accumulator(&mut self, ty: Type) -> Operator {
        let operators = [Operator::Add, Operator::Subtract, Operator::Xor];
        self.pick(if ty.is_float() { &operators[..2] } else { &operators })
    }

    /// Something that differs from lane to lane, mostly of this type.
    fn varying(&mut self, ty: Type) -> Expr {
        match self.random.usize(..12) {
            0 if !self.scope.is_whole_wave => Expr::LocalId,
            1 => Expr::Lane,
            2 => Expr::Variable(self.variable()),
            _ => Expr::Variable(self.variable_like(ty)),
        }
    }

    /// An unsigned integer below `bound` that differs from lane to lane.
    pub fn below(&mut self, bound: usize) -> Expr {
        let varying = self.varying(Type::U32);
        let unsigned = match varying.ty() {
            Type::U32 | Type::U64 | Type::Usize => varying,
            // A cast from a float saturates, and would give many lanes the same.
            Type::F32 | Type::F64 => varying.cast(Type::I64).cast(Type::U32),
            _ => varying.cast(Type::U32),
        };
        unsigned.with(Operator::Remainder, bound)
    }

    /// A `u32` below `bound` that is the same in the whole group.
    pub fn uniform_below(&mut self, bound: usize) -> Expr {
        let special = match self.random.usize(..6) {
            0 => Some(Expr::GroupId.with(Operator::Add, 1)),
            1 | 2 => self.random.choice(&self.scope.counters).copied().map(Expr::Variable),
            3 | 4 => self.uniform_load(),
            _ => None,
        };
        let value = special.unwrap_or_else(|| Expr::Uniform.with(Operator::ShiftRight, self.random.usize(..24)));
        value.cast(Type::U32).with(Operator::Remainder, bound)
    }

    pub fn uniform_condition(&mut self) -> Expr {
        self.uniform_below(3).with(Operator::Unequal, 0)
    }

    pub fn condition(&mut self, depth: usize) -> Expr {
        match self.random.usize(..if depth == 0 { 7 } else { 11 }) {
            0 => self.below(3).with(Operator::Unequal, 0),
            1 => self.below(7).with(Operator::Less, self.random.usize(1..7)),
            2 | 3 if !self.scope.is_whole_wave => {
                // Some of these part the group at the edge of a wave.
                let any = self.random.usize(1..self.group_size);
                Expr::LocalId.with(Operator::Less, self.pick(&[32, 64, any, any]))
            }
            2..5 => Expr::Lane.with(self.pick(&[Operator::Less, Operator::Unequal]), self.random.usize(..40)),
            5 | 6 => {
                let left = Expr::Variable(self.variable());
                let right = self.number(left.ty(), 0);
                left.binary(Operator::Less, right)
            }
            7 => Expr::Both(Box::new([self.condition(0), self.vote()])),
            8 => Expr::Either(Box::new([self.condition(0), self.vote()])),
            9 => self.vote(),
            _ => {
                let key = self.below(3);
                Expr::Wave(WaveFunction::BroadcastFirst, vec![key.clone()]).binary(Operator::Equal, key)
            }
        }
    }

    /// A vote that can go either way in a wave.
    fn vote(&mut self) -> Expr {
        match self.one_in(2) {
            true => Expr::Wave(WaveFunction::Any, vec![self.below(29).with(Operator::Equal, 3)]),
            false => Expr::Wave(WaveFunction::All, vec![self.below(29).with(Operator::Unequal, 3)]),
        }
    }

    pub fn number(&mut self, ty: Type, depth: usize) -> Expr {
        let number = match self.random.usize(..if depth == 0 { 12 } else { 22 }) {
            0 => Some(Expr::Literal(self.random.usize(1..100), ty)),
            1 => Some(Expr::Uniform),
            2 => self.random.choice(&self.scope.counters).copied().map(Expr::Variable),
            3 | 4 => self.load(),
            5..12 => None,
            12..15 => {
                let is_product = !ty.is_float() && self.one_in(4);
                let operator = if is_product { Operator::Multiply } else { self.accumulator(ty) };
                Some(self.number(ty, depth - 1).binary(operator, self.number(ty, depth - 1)))
            }
            15 | 16 => Some(Expr::If(Box::new([self.condition(0), self.cross_lane(ty, 0), self.number(ty, 0)]))),
            _ => Some(self.cross_lane(ty, depth - 1)),
        };
        number.unwrap_or_else(|| self.varying(ty)).cast(ty)
    }

    /// A wave operation whose operands have up to `depth` levels.
    pub fn cross_lane(&mut self, ty: Type, depth: usize) -> Expr {
        use WaveFunction::{Ballot, ExclusiveSum, InclusiveSum, Max, Min, ShuffleOr, Sum};
        let depth = if self.one_in(3) { depth } else { 0 };
        match self.random.usize(..14) {
            0..5 => {
                let (function, others) = self.shuffle();
                Expr::Wave(function, [vec![self.number(ty, depth)], others].concat())
            }
            5 => Expr::Wave(ShuffleOr, vec![self.number(ty, depth), self.lane_operand(), self.number(ty, 0)]),
            6..9 => {
                let ballot = Expr::Wave(Ballot, vec![self.condition(depth)]);
                // The remainder depends on the bits that a cast would drop.
                if matches!(ty, Type::U64 | Type::I64) { ballot } else { ballot.with(Operator::Remainder, 251) }
                    .cast(ty)
            }
            9..13 => {
                Expr::Wave(self.pick(&[Sum, Sum, Min, Max, InclusiveSum, ExclusiveSum]), vec![self.number(ty, depth)])
            }
            _ => self.whole(ty),
        }
    }

    /// A function that moves any value, and its arguments after the value.
    pub fn shuffle(&mut self) -> (WaveFunction, Vec<Expr>) {
        use WaveFunction::{BroadcastFirst, Shuffle, ShuffleDown, ShuffleUp, ShuffleXor, SwapHalves};
        match self.pick(&[Shuffle, ShuffleXor, ShuffleUp, ShuffleDown, SwapHalves, BroadcastFirst, BroadcastFirst]) {
            function @ (SwapHalves | BroadcastFirst) => (function, Vec::new()),
            function => (function, vec![self.lane_operand()]),
        }
    }

    /// A lane, a mask or a distance, which now and then is out of range. Constants have instructions of their own.
    fn lane_operand(&mut self) -> Expr {
        let operand = match self.random.usize(..10) {
            0..4 => Expr::Literal(self.pick(&[0, 1, 1, 2, 3, 4, 7, 8, 15, 16, 31, 32, 63, 1 << 32 | 1]), Type::Usize),
            4 => Expr::Literal(self.random.usize(..70), Type::Usize),
            5 => Expr::WaveSize.with(Operator::Subtract, self.random.usize(..3)),
            6 => self.uniform_below(40),
            7 => Expr::Lane.with(self.pick(&[Operator::Xor, Operator::And, Operator::Add]), self.random.usize(1..40)),
            _ => self.below(67),
        };
        operand.cast(Type::Usize)
    }

    /// The body captures nothing that differs between lanes, which would be unspecified in those that were off.
    fn whole(&mut self, ty: Type) -> Expr {
        let value = self.number(ty, 0);
        let inactive = self.number(ty, 0);
        let parameter = self.fresh(ty);
        let body = self.scoped(|this| {
            this.scope = Scope::default();
            this.scope.is_whole_wave = true;
            this.scope.variables = vec![parameter];
            this.cross_lane(ty, 1)
        });
        Expr::Whole(parameter, Box::new([value, inactive, body]))
    }
}
