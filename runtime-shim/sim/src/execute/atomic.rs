//! What each atomic does to a word, in global and shared memory alike.

use crate::arithmetic::format::{DOUBLE, NanRule, SINGLE};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AtomicOp {
    Swap,
    CompareSwap,
    Add,
    Subtract,
    Increment,
    Decrement,
    And,
    Or,
    Xor,
    Unsigned {
        larger: bool,
    },
    Signed {
        larger: bool,
    },
    Float {
        larger: bool,
    },
    AddFloat,
    /// Global single-precision addition where it ignores the float mode.
    AddFloatFlushing,
}

impl AtomicOp {
    /// The operation in a mnemonic of GFX9's style, given as the words after `ds_` or `global_atomic_`.
    pub fn named(words: &[&str]) -> Option<AtomicOp> {
        let has_type = |letter: char| words[1..].iter().any(|word| word.starts_with(letter));
        let stem = *words.first()?;
        let larger = stem.ends_with("max");
        Some(match stem {
            "swap" | "wrxchg" => AtomicOp::Swap,
            "cmpswap" | "cmpst" | "cmpstore" => AtomicOp::CompareSwap,
            "add" if has_type('f') => AtomicOp::AddFloat,
            "add" => AtomicOp::Add,
            "sub" => AtomicOp::Subtract,
            "inc" => AtomicOp::Increment,
            "dec" => AtomicOp::Decrement,
            "and" => AtomicOp::And,
            "or" => AtomicOp::Or,
            "xor" => AtomicOp::Xor,
            "min" | "max" if has_type('f') => AtomicOp::Float { larger },
            "min" | "max" if has_type('i') => AtomicOp::Signed { larger },
            "fmin" | "fmax" => AtomicOp::Float { larger },
            "smin" | "smax" => AtomicOp::Signed { larger },
            "min" | "max" | "umin" | "umax" => AtomicOp::Unsigned { larger },
            _ => return None,
        })
    }

    /// What replaces `old`, in the low `bytes`.
    pub fn apply(self, bytes: usize, old: u64, data: u64, expected: u64) -> u64 {
        let format = if bytes == 4 { SINGLE } else { DOUBLE };
        let sign = format.sign_bit();
        let pick = |take_data: bool| if take_data { data } else { old };
        let sum = |a, b| format.round(format.widen(a) + format.widen(b));
        match self {
            AtomicOp::Swap => data,
            AtomicOp::CompareSwap => pick(old == expected),
            AtomicOp::Add => old.wrapping_add(data),
            AtomicOp::Subtract => old.wrapping_sub(data),
            AtomicOp::Increment if old >= data => 0,
            AtomicOp::Increment => old + 1,
            AtomicOp::Decrement if old == 0 || old > data => data,
            AtomicOp::Decrement => old - 1,
            AtomicOp::And => old & data,
            AtomicOp::Or => old | data,
            AtomicOp::Xor => old ^ data,
            AtomicOp::Unsigned { larger } => pick((data > old) == larger),
            AtomicOp::Signed { larger } => pick((data ^ sign > old ^ sign) == larger),
            AtomicOp::Float { larger } => format.extreme(old, data, larger, NanRule::Ignore),
            AtomicOp::AddFloat => sum(old, data),
            AtomicOp::AddFloatFlushing => format.flush(sum(format.flush(old), format.flush(data))),
        }
    }
}
