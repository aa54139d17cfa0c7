//! Superword-level parallelism for `f16`: two operations whose operands lie in the same words become one.
//!
//! ```text
//! a = half.mul x.low, y.low            p = packed.mul x, y
//! b = half.mul x.high, y.high    =>    a = p.low
//!                                      b = p.high
//! ```
//!
//! Each half of a packed operation may read either half of each word, and negate it. So any two operations on the same
//! words make a pair, and the second can move up to the first, since those words are there already. A pair's results
//! count as one word, which lets their users pair in turn.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use hashbrown::HashMap;
use smallvec::SmallVec;

use crate::ir::builder::{Cursor, Emit};
use crate::ir::fields::{Fields, HALF_SIGN, HalfSource};
use crate::ir::{ByteOrder, Function, HalfOp, Inst, Op, Sign, Type, Value, Values};

type Sources = SmallVec<[HalfSource; 3]>;

/// Two operations, in program order.
struct Pair {
    op: HalfOp,
    members: [(Inst, Sources); 2],
}

/// Returns whether anything changed.
pub(super) fn pair_operations(f: &mut Function) -> bool {
    let mut pairs = find_pairs(f);
    let changed = !pairs.is_empty();
    let mut regions = Vec::new();
    f.for_each_region(f.body, &mut |region| regions.push(region));
    // For each paired result, the packed word and whether the result is its high half.
    let mut packed = SecondaryMap::new();
    // An operand is defined earlier in its user's region or in one around it, so it is packed before its user.
    for region in regions {
        let mut insts = Vec::new();
        for inst in std::mem::take(&mut f[region].insts) {
            if let Some(pair) = pairs.remove(&inst) {
                let location = f[inst].location;
                emit_pair(&mut Cursor { f, insts: &mut insts, location }, pair, &mut packed);
            }
            insts.push(inst);
        }
        f[region].insts = insts;
    }
    changed
}

/// The pairs, by their first member.
fn find_pairs(f: &Function) -> HashMap<Inst, Pair> {
    let mut pairs = HashMap::new();
    // For the result of a pair's second member, that of the first, which stands for the word that both will be in.
    let mut leaders: SecondaryMap<Value, PackedOption<Value>> = SecondaryMap::new();
    f.for_each_region(f.body, &mut |region| {
        let mut operations: Vec<(Inst, HalfOp, Sources)> = Vec::new();
        let mut users = HashMap::new();
        let mut counts: HashMap<Key, u32> = HashMap::new();
        for &inst in &f[region].insts {
            let Op::Half(op) = f[inst].op else { continue };
            let mut sources: Sources = f[inst].args.iter().map(|&arg| f.half_source(arg, false)).collect();
            users.extend(sources.iter().map(|source| (source.word, inst)));
            *counts.entry(key(f, op, &mut sources, |source| source.word)).or_default() += 1;
            operations.push((inst, op, sources));
        }

        let mut unpaired: HashMap<Key, Vec<(Inst, Sources)>> = HashMap::new();
        for (inst, op, mut sources) in operations {
            // Of the four products in a rotation, those that go to different sums are paired, so that the sums pair too.
            let has_choice = counts[&key(f, op, &mut sources, |source| source.word)] >= 4;
            let user = |inst: Inst| users.get(&f[inst].results[0]);
            let suits =
                |&(other, _): &(Inst, Sources)| !has_choice || user(other).is_none() || user(other) != user(inst);
            let leader = |source: &HalfSource| leaders[source.word].expand().filter(|_| !source.is_high);
            let waiting = unpaired.entry(key(f, op, &mut sources, |it| leader(it).unwrap_or(it.word))).or_default();
            match waiting.iter().position(suits).map(|index| waiting.remove(index)) {
                Some((first, first_sources)) => {
                    leaders[f[inst].results[0]] = f[first].results[0].into();
                    pairs.insert(first, Pair { op, members: [(first, first_sources), (inst, sources)] });
                }
                None => waiting.push((inst, sources)),
            }
        }
    });
    pairs
}

/// An operation and the words that it reads. All constants count as one word, since any two make a constant word.
type Key = (HalfOp, SmallVec<[Option<Value>; 3]>);

/// Also puts the first two sources in order, since they commute.
fn key(f: &Function, op: HalfOp, sources: &mut Sources, word_of: impl Fn(&HalfSource) -> Value) -> Key {
    let word = |source: &HalfSource| f.as_constant(source.word).is_none().then(|| word_of(source));
    sources[..2].sort_by_key(word);
    (op, sources.iter().map(word).collect())
}

fn emit_pair(at: &mut Cursor, mut pair: Pair, packed: &mut SecondaryMap<Value, Option<(Value, bool)>>) {
    for source in pair.members.iter_mut().flat_map(|(_, sources)| sources) {
        if let Some(place) = packed[source.word].filter(|_| !source.is_high) {
            (source.word, source.is_high) = place;
        }
    }
    // A result stays in the half that its operands came from, where it is likely to be wanted.
    let high_operands = |(_, sources): &(Inst, Sources)| sources.iter().filter(|source| source.is_high).count();
    pair.members.sort_by_key(high_operands);
    let [(low, low_sources), (high, high_sources)] = pair.members;

    let args: Values = low_sources.into_iter().zip(high_sources).map(|(low, high)| join(at, low, high)).collect();
    let word = at.emit(Op::Packed(pair.op), &args, Type::I32);
    for (inst, is_high) in [(low, false), (high, true)] {
        packed[at.f[inst].results[0]] = Some((word, is_high));
        extract_half(at.f, inst, word, is_high);
    }
}

/// A word of two `f16`s.
pub(super) fn join(at: &mut impl Emit, low: HalfSource, high: HalfSource) -> Value {
    let mut word = low.word;
    if low.word != high.word || low.is_high || !high.is_high {
        word = at.emit(Op::Permute(ByteOrder::halves(low.is_high, high.is_high)), &[low.word, high.word], Type::I32);
    }
    let signs = (HALF_SIGN * u32::from(low.is_negated)) | (HALF_SIGN * u32::from(high.is_negated)) << 16;
    if signs == 0 { word } else { at.immediate(Op::Xor, word, signs.into()) }
}

/// Makes `inst` give one half of `word`.
pub(super) fn extract_half(f: &mut Function, inst: Inst, word: Value, is_high: bool) {
    let (op, constant) = if is_high { (Op::Shr(Sign::Unsigned), 16) } else { (Op::And, 0xffff) };
    let constant = f.constant(Type::I32, constant);
    f[inst].op = op;
    f[inst].args = Values::from_slice(&[word, constant]);
}
