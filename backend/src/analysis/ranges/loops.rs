//! The ranges of loop parameters, and whether they are monotonic.
//!
//! The proof is by induction over iterations. A sweep assumes what earlier sweeps proved, computes the ranges of the
//! first and the next values under that assumption, and so proves something at least as strong. The first sweep
//! assumes nothing. Each sweep is sound by itself, so there is no fixed point to wait for.
//!
//! For example, in `for i in 0..n` the first sweep sees that `i + 1` cannot wrap after the test `i < n`. So `i` rises
//! and never exceeds the greatest `n`, and the second sweep can use both.

use hashbrown::HashMap;

use super::{Range, RangeAnalysis, SIGNS};
use crate::ir::{Function, Op, Sign, Type, Value};

/// These facts outlive passes. So a pass that keeps a parameter must not give it a value outside its range, or reverse
/// its direction. Otherwise it calls [`RangeAnalysis::forget_params`]. Running fewer of the original iterations is
/// always safe.
pub(super) type Evolutions = HashMap<Value, Evolution>;

/// How one loop parameter changes over the iterations.
#[derive(Clone, Copy)]
pub(super) struct Evolution {
    range: Range,
    /// For each sign, whether no iteration makes the parameter smaller.
    rising: [bool; 2],
    /// For each sign, whether no iteration makes it larger.
    falling: [bool; 2],
    /// Trailing zeros that the first value has and that every iteration keeps.
    zeros: u32,
}

impl RangeAnalysis {
    /// Assumes what is proved about the parameters, and starts a new proof from their first values.
    pub fn enter_loop(&mut self, f: &Function, params: &[Value], firsts: &[Value]) {
        for (&param, &first) in params.iter().zip(firsts).filter(|&(&param, _)| is_tracked(f, param)) {
            let range = self.range(f, first);
            if let Some(&evolution) = self.proved.get(&param) {
                self.values[param] = Some(evolution.range);
                for sign in SIGNS {
                    if evolution.rising[sign as usize] {
                        self.order(f, sign, first, 0, param);
                    } else if evolution.falling[sign as usize] {
                        self.order(f, sign, param, 0, first);
                    }
                }
            }
            let evolution = Evolution { range, rising: [true; 2], falling: [true; 2], zeros: range.trailing_zeros() };
            self.proving.insert(param, evolution);
        }
    }

    /// The induction step: weakens what is being proved until it also holds of these next values.
    pub fn continue_loop(&mut self, f: &Function, params: &[Value], nexts: &[Value]) {
        for (&param, &next) in params.iter().zip(nexts).filter(|&(&param, &next)| param != next) {
            let Some(mut evolution) = self.proving.get(&param).copied() else { continue };
            evolution.range = evolution.range.join(self.range(f, next));
            for sign in SIGNS {
                evolution.rising[sign as usize] &= self.is_at_most(f, sign, param, next);
                evolution.falling[sign as usize] &= self.is_at_most(f, sign, next, param);
            }
            // A sum keeps the trailing zeros that both operands have.
            let step = f.operands(Op::Add, next).filter(|&(a, _)| a == param).map_or(next, |(_, step)| step);
            evolution.zeros = evolution.zeros.min(self.range(f, step).trailing_zeros());
            self.proving.insert(param, evolution);
        }
    }

    /// Every continue has been seen, so what is being proved now holds on every iteration.
    pub fn leave_loop(&mut self, f: &Function, params: &[Value], firsts: &[Value]) {
        for (&param, &first) in params.iter().zip(firsts) {
            let Some(mut evolution) = self.proving.remove(&param) else { continue };
            let first = self.range(f, first);
            evolution.range = evolution.range.aligned(evolution.zeros);
            for sign in SIGNS {
                let low = if evolution.rising[sign as usize] { first.low(sign) } else { i128::MIN };
                let high = if evolution.falling[sign as usize] { first.high(sign) } else { i128::MAX };
                evolution.range = evolution.range.clamped(sign, low, high);
            }
            if let Some(old) = self.proved.get(&param) {
                evolution.range = evolution.range.meet(old.range);
            }
            self.proved.insert(param, evolution);
        }
    }

    /// Drops what was proved about these parameters, for a pass that gives them other values.
    pub fn forget_params(&mut self, params: &[Value]) {
        params.iter().for_each(|param| _ = self.proved.remove(param));
    }

    /// Whether `param` is a parameter that no iteration makes larger.
    pub fn is_falling(&self, sign: Sign, param: Value) -> bool {
        self.proved.get(&param).is_some_and(|evolution| evolution.falling[sign as usize])
    }

    /// Whether `param` is a parameter that no iteration makes smaller.
    pub fn is_rising(&self, sign: Sign, param: Value) -> bool {
        self.proved.get(&param).is_some_and(|evolution| evolution.rising[sign as usize])
    }

    /// Whether a 64-bit parameter is known to fit 32 bits.
    pub fn is_narrow_param(&self, param: Value) -> bool {
        self.proved
            .get(&param)
            .is_some_and(|evolution| evolution.range.ty == Type::I64 && evolution.range.fits(Sign::Unsigned, 32))
    }

    /// Lets `narrow` inherit what is known of the parameter whose low half it is.
    pub fn narrow_param(&mut self, wide: Value, narrow: Value) {
        let Some(evolution) = self.proved.remove(&wide) else { return };
        let range = evolution.range.converted(Sign::Unsigned, Type::I32);
        let unsigned_only = |by_sign: [bool; 2]| SIGNS.map(|sign| sign == Sign::Unsigned && by_sign[sign as usize]);
        let rising = unsigned_only(evolution.rising);
        let falling = unsigned_only(evolution.falling);
        self.proved.insert(narrow, Evolution { range, rising, falling, ..evolution });
    }
}

fn is_tracked(f: &Function, param: Value) -> bool {
    !f.type_of(param).is_float()
}
