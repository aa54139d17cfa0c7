//! The model's wave operations: the table of `docs/cooperation.md`, for one wave.

use super::tree::WaveFunction;
use super::value::{Operator, Type, Value};

/// The result for each lane of the wave, of which those in `active` mean something. `ty` is the result's type.
pub fn apply(function: WaveFunction, arguments: &[&[Value]], ty: Type, active: &[usize]) -> Vec<Value> {
    let values = arguments[0];
    let size = values.len();
    let everywhere = |value: Value| vec![value; size];
    let active_values = || active.iter().map(|&lane| values[lane]);
    let operand = |lane: usize| arguments[1][lane].integer();
    let shuffle = |fallback: &[Value], source: &dyn Fn(usize) -> i128| {
        let mut results = fallback.to_vec();
        for &lane in active {
            if let Some(source) = usize::try_from(source(lane)).ok().filter(|source| active.contains(source)) {
                results[lane] = values[source];
            }
        }
        results
    };
    let terms = || {
        let mut terms = everywhere(Value::zero(ty));
        active.iter().for_each(|&lane| terms[lane] = values[lane]);
        terms
    };
    match function {
        WaveFunction::Shuffle => shuffle(values, &operand),
        WaveFunction::ShuffleOr => shuffle(arguments[2], &operand),
        WaveFunction::ShuffleXor => shuffle(values, &|lane| lane as i128 ^ operand(lane)),
        WaveFunction::ShuffleUp => shuffle(values, &|lane| lane as i128 - operand(lane)),
        WaveFunction::ShuffleDown => shuffle(values, &|lane| lane as i128 + operand(lane)),
        WaveFunction::SwapHalves => shuffle(values, &|lane| (lane ^ (size / 2)) as i128),
        WaveFunction::BroadcastFirst => everywhere(values[active[0]]),
        WaveFunction::Ballot => {
            everywhere(Value::Integer(active.iter().map(|&lane| values[lane].integer() << lane).sum()))
        }
        WaveFunction::Any => everywhere(Value::of_bool(active_values().any(Value::is_true))),
        WaveFunction::All => everywhere(Value::of_bool(active_values().all(Value::is_true))),
        WaveFunction::Min => everywhere(active_values().reduce(Value::least).unwrap()),
        WaveFunction::Max => everywhere(active_values().reduce(Value::greatest).unwrap()),
        WaveFunction::Sum => everywhere(tree_sum(&terms(), ty)),
        WaveFunction::InclusiveSum => inclusive_sums(terms(), ty),
        WaveFunction::ExclusiveSum => [&[Value::zero(ty)], &inclusive_sums(terms(), ty)[..size - 1]].concat(),
    }
}

/// Adds neighbouring lanes, then neighbouring pairs, and so on.
fn tree_sum(terms: &[Value], ty: Type) -> Value {
    if let [only] = terms {
        return *only;
    }
    let (low, high) = terms.split_at(terms.len() / 2);
    Operator::Add.apply(tree_sum(low, ty), tree_sum(high, ty), ty)
}

/// Each lane adds the value from 1 lane below, then the partial sum from 2 below, from 4, and so on.
fn inclusive_sums(mut sums: Vec<Value>, ty: Type) -> Vec<Value> {
    let mut distance = 1;
    while distance < sums.len() {
        for lane in (distance..sums.len()).rev() {
            sums[lane] = Operator::Add.apply(sums[lane - distance], sums[lane], ty);
        }
        distance *= 2;
    }
    sums
}
