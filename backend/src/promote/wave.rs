//! Moving values of any type between lanes, and whole-wave regions.

use smallvec::SmallVec;

use super::control::Jump;
use super::leaf::{Base, Kind, Leaf, Leaves};
use super::{Flow, Promoter};
use crate::ir::{Op, Sign, Type, Value, Values};
use crate::mir::{Expr, Int, Local, Ty};

/// A leaf that is narrower than a word, and where in one it travels.
struct Passenger {
    index: usize,
    kind: Kind,
    value: Value,
    shift: u8,
}

fn narrow_bits(kind: Kind) -> Option<u8> {
    match kind {
        Kind::Bool => Some(1),
        Kind::Int(Int { bits: bits @ ..32, .. }) => Some(bits),
        _ => None,
    }
}

impl Promoter<'_> {
    /// Sends a `ty` word by word through `op`, which takes `extra` arguments after the word.
    pub(super) fn exchange(&mut self, value: &[Leaf], ty: Ty, op: Op, extra: &[Value]) -> Flow<Leaves> {
        let mut leaves = Leaves::from_slice(value);
        let (mut passengers, mut used) = (SmallVec::<[Passenger; 4]>::new(), 0);
        for (index, kind) in self.kinds(ty)?.enumerate() {
            let kind = self.shapes.kinds[kind];
            match (value[index], narrow_bits(kind)) {
                (Leaf::Unset, _) => {}
                (Leaf::Scalar(value), Some(bits)) => {
                    if used + bits > 32 {
                        self.exchange_packed(&std::mem::take(&mut passengers), &mut leaves, op, extra);
                        used = 0;
                    }
                    passengers.push(Passenger { index, kind, value, shift: used });
                    used += bits;
                }
                (Leaf::Scalar(value), None) => leaves[index] = Leaf::Scalar(self.exchange_scalar(value, op, extra)),
                (Leaf::Pointer(pointer), _) => {
                    let mut pointer = self.pointers[pointer].clone();
                    pointer.selector = pointer.selector.map(|selector| self.exchange_scalar(selector, op, extra));
                    for target in &mut pointer.targets {
                        if matches!(target.base, Base::Local(..) | Base::Words(..)) {
                            return self
                                .fail("a pointer to a local variable cannot go to another lane; send the value");
                        }
                        target.address = self.exchange_scalar(target.address, op, extra);
                    }
                    leaves[index] = self.pointer_leaf(pointer);
                }
            }
        }
        self.exchange_packed(&passengers, &mut leaves, op, extra);
        Ok(leaves)
    }

    fn exchange_packed(&mut self, passengers: &[Passenger], leaves: &mut [Leaf], op: Op, extra: &[Value]) {
        if let &[Passenger { index, kind: Kind::Int(_), value, .. }] = passengers {
            leaves[index] = Leaf::Scalar(self.exchange_scalar(value, op, extra));
            return;
        }
        let mut word = self.word(0);
        for passenger in passengers {
            let unsigned = Kind::Int(Int::unsigned(narrow_bits(passenger.kind).unwrap_or(32)));
            let bits = self.convert(passenger.value, passenger.kind, unsigned);
            let placed = self.immediate(Op::Shl, bits, passenger.shift.into());
            word = self.binary(Op::Or, word, placed);
        }
        let word = self.exchange_scalar(word, op, extra);
        for passenger in passengers {
            let mut bits = self.immediate(Op::Shr(Sign::Unsigned), word, passenger.shift.into());
            if passenger.kind == Kind::Bool {
                bits = self.immediate(Op::And, bits, 1);
            }
            leaves[passenger.index] = Leaf::Scalar(self.convert(bits, Kind::WORD, passenger.kind));
        }
    }

    fn exchange_scalar(&mut self, value: Value, op: Op, extra: &[Value]) -> Value {
        match self.function.type_of(value) {
            _ if self.function.as_constant(value).is_some() => value,
            ty if ty.is_float() => {
                let bits = self.float_bits(value);
                let bits = self.exchange_scalar(bits, op, extra);
                self.emit(Op::Bitcast, &[bits], ty)
            }
            Type::I64 => {
                let halves = [Op::Low, Op::High].map(|half| {
                    let half = self.emit(half, &[value], Type::I32);
                    self.exchange_scalar(half, op, extra)
                });
                self.emit(Op::Pair, &halves, Type::I64)
            }
            ty => {
                let args: Values = std::iter::once(value).chain(extra.iter().copied()).collect();
                self.emit(op, &args, ty)
            }
        }
    }

    pub(super) fn whole_wave(&mut self, param: Local, active: Expr, inactive: Expr, body: Expr) -> Flow<Leaves> {
        let (active, inactive) = (self.evaluate(active)?, self.evaluate(inactive)?);
        let construct = self.enter(Jump::Whole);
        let (header, mut args) = (self.function.new_region(), Values::new());
        let mut choose = |this: &mut Self, column: &[Option<Value>], ty| {
            args.extend(column.iter().map(|&value| this.or_zero(value, ty)));
            this.function.add_param(header, ty)
        };
        // Only a constant is the same in the lanes that were off.
        let value: Leaves =
            active.iter().zip(&inactive).map(|(&on, &off)| self.merge(&[on, off], 0, &mut choose)).collect();
        self.declare(param, &value)?;
        let tail = self.run_to(Jump::Whole, |this| this.evaluate(body))?;
        let edges = self.leave(construct);
        self.move_params(header, tail);
        self.function[tail].insts = self.insts.split_off(construct.insts);
        let inst = self.push(Op::WholeWave(tail), &args);
        let mut value = self.break_to(inst, construct, edges)?;
        // A body that always panics gives no leaves.
        value.resize(self.checked_count(self.source[body].ty)?, Leaf::Unset);
        Ok(value)
    }
}
