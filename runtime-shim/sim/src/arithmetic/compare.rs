//! Comparisons. A condition is the set of relations that satisfy it.

use half::f16;

use super::Arithmetic;
use super::float::Float;

pub(crate) const LESS: u8 = 1;
pub(crate) const EQUAL: u8 = 2;
pub(crate) const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

/// The relations that satisfy a condition such as `le` or `nlt`.
pub(crate) fn relations(condition: &str) -> Option<u8> {
    Some(match condition {
        "f" => 0,
        "lt" => LESS,
        "eq" => EQUAL,
        "le" => LESS | EQUAL,
        "gt" => GREATER,
        "lg" | "ne" => LESS | GREATER,
        "ge" => GREATER | EQUAL,
        "o" => LESS | EQUAL | GREATER,
        "u" => UNORDERED,
        "t" | "tru" => !0,
        _ => !relations(condition.strip_prefix('n')?)?,
    })
}

macro_rules! comparison {
    ($type:ty) => {
        lanewise!(settings: |a: $type, b: $type| -> bool {
            let (less, equal, greater, wanted) = (a < b, a == b, a > b, settings.table);
            less & (wanted & LESS != 0)
                | equal & (wanted & EQUAL != 0)
                | greater & (wanted & GREATER != 0)
                | !(less | equal | greater) & (wanted & UNORDERED != 0)
        })
    };
}

macro_rules! class {
    ($float:ident, $classes:ty) => {
        lanewise!(|a: $float, classes: $classes| -> bool { classes >> $float::FORMAT.class(a.bits()) & 1 != 0 })
    };
}

pub(super) fn named(name: &str) -> Option<Arithmetic> {
    let (condition, type_name) = name.strip_prefix("cmp_").or(name.strip_prefix("cmpx_"))?.split_once('_')?;
    let found = match (condition, type_name) {
        ("class", "f16") => return Some(class!(f16, u16)),
        ("class", "f32") => return Some(class!(f32, u32)),
        ("class", "f64") => return Some(class!(f64, u32)),
        (_, "u16") => comparison!(u16),
        (_, "i16") => comparison!(i16),
        (_, "f16") => comparison!(f16),
        (_, "u32") => comparison!(u32),
        (_, "i32") => comparison!(i32),
        (_, "f32") => comparison!(f32),
        (_, "u64") => comparison!(u64),
        (_, "i64") => comparison!(i64),
        (_, "f64") => comparison!(f64),
        _ => return None,
    };
    Some(Arithmetic { table: relations(condition)?, ..found })
}
