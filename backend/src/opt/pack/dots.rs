//! Dot-product formation: finds the products of small integers in a sum, and adds up to eight with one instruction.
//!
//! Requires: merged accesses, so that neighbouring integers are parts of one word.
//! Ensures: each sum keeps its value, since wrapping addition allows any order. Only dot products that the target has
//! are formed. One stands where the last of its products was added, so no operand lives much longer than it did.
//!
//! ```text
//! for k in 0..4:                               n = and q, 0x0f0f0f0f
//!     s += ((q >> 8k & 15) - 8) * x[k]   =>    s = dot n, x, s
//!                                              t = dot 0x08080808, x, 0
//!                                              s = sub s, t
//! ```
//!
//! What is subtracted has a chain of its own. It often depends on one factor only, and can then be shared or hoisted.

use cranelift_entity::EntitySet;
use hashbrown::HashMap;
use smallvec::SmallVec;
use wavesmith_isa::Target;

use super::editor::Editor;
use super::gather::Plan;
use super::lanes::{Difference, Lanes};
use crate::ir::builder::Emit;
use crate::ir::fields::{Fields, low_mask};
use crate::ir::{Definition, DotKind, Function, Inst, Op, Sign, Type, Value};
use crate::legalize::native::dot_instruction;

/// The widths of lanes, the most rewarding first.
const WIDTHS: [u32; 3] = [4, 8, 16];

/// Returns whether anything changed.
pub(crate) fn form_dot_products(f: &mut Function, target: Target) -> bool {
    if !WIDTHS.iter().any(|&width| has_dot(target, width, [Sign::Unsigned; 2])) || !takes_data_apart(f) {
        return false;
    }
    let mut editor = Editor::new(f);
    let mut in_a_sum = EntitySet::new();
    for root in std::mem::take(&mut editor.insts).into_iter().rev() {
        if is_addition(editor.f, root) && !in_a_sum.contains(root) {
            let terms = terms_of(&editor, root, &mut in_a_sum);
            Sum { editor: &mut editor, target, root, terms, groups: Vec::new() }.rewrite();
        }
    }
    editor.finish()
}

/// Whether any word is shifted right by a constant, apart from an id.
fn takes_data_apart(f: &Function) -> bool {
    let mut found = false;
    f.for_each_inst(f.body, &mut |inst| {
        if let (Op::Shr(_), &[word, count]) = (f[inst].op, &f[inst].args[..]) {
            let is_id = f.producer(word).is_some_and(|(op, _)| op.reads_lane());
            found |= f.type_of(word) == Type::I32 && f.word_of(count).is_some() && !is_id;
        }
    });
    found
}

fn has_dot(target: Target, width: u32, [a, b]: [Sign; 2]) -> bool {
    dot_instruction(DotKind::Integers(width as u8, a, b), target).is_some()
}

fn is_addition(f: &Function, inst: Inst) -> bool {
    matches!(f[inst].op, Op::Add | Op::Sub) && f.type_of(f[inst].results[0]) == Type::I32
}

#[derive(Clone, Copy)]
struct Term {
    value: Value,
    is_subtracted: bool,
    /// The addition that takes it.
    user: Inst,
    is_grouped: bool,
}

/// The terms of the tree of additions under `root`, in the order in which they are added.
fn terms_of(editor: &Editor, root: Inst, in_a_sum: &mut EntitySet<Inst>) -> Vec<Term> {
    let mut terms = Vec::new();
    let mut pending = vec![(root, false)];
    while let Some((user, is_subtracted)) = pending.pop() {
        for (index, &value) in editor.f[user].args.iter().enumerate() {
            let is_subtracted = is_subtracted ^ (index == 1 && editor.f[user].op == Op::Sub);
            match editor.owned_by(value, root).filter(|&inner| is_addition(editor.f, inner)) {
                Some(inner) => {
                    in_a_sum.insert(inner);
                    pending.push((inner, is_subtracted));
                }
                None => terms.push(Term { value, is_subtracted, user, is_grouped: false }),
            }
        }
    }
    terms.sort_by_key(|term| editor.position(term.user));
    terms
}

/// A term that is the product of two small integers.
struct Product {
    term: usize,
    factors: [Difference; 2],
}

/// Products of which one factor lies in the same word, at the same offset in a lane.
#[derive(Default)]
struct Bucket {
    /// How many bits that factor has.
    bits: u32,
    /// For each lane, the products whose factor lies there, and which of the two factors that is.
    lanes: [SmallVec<[(usize, usize); 1]>; 8],
}

/// A word of lanes that is ready to be built.
struct Operand {
    plan: Plan,
    flips: u32,
    /// `None` if the lanes read the same with both signs.
    sign: Option<Sign>,
}

/// Terms that are added at once.
struct Group {
    width: u32,
    /// For each factor, its minuend and perhaps its subtrahend.
    factors: [SmallVec<[Operand; 2]>; 2],
    is_subtracted: bool,
    /// The addition that took the last of them.
    user: Inst,
}

struct Sum<'a, 'f> {
    editor: &'a mut Editor<'f>,
    target: Target,
    root: Inst,
    terms: Vec<Term>,
    groups: Vec<Group>,
}

/// What has been added so far, and apart from it what is to be subtracted.
type Chains = [Value; 2];

impl Sum<'_, '_> {
    fn rewrite(mut self) {
        for width in WIDTHS {
            if has_dot(self.target, width, [Sign::Unsigned; 2]) {
                self.group_products(width);
            }
        }
        if !self.groups.is_empty() && !self.editor.is_uniform(self.editor.f[self.root].results[0]) {
            self.emit();
        }
    }

    fn product(&mut self, term: usize, width: u32) -> Option<Product> {
        let Term { value, is_grouped: false, .. } = self.terms[term] else { return None };
        let editor = &mut *self.editor;
        let (a, b) = match (editor.f.operands(Op::Mul, value), editor.f.with_constant(value)) {
            (Some(factors), _) => factors,
            (_, Some((Op::Shl, a, count @ 0..32))) => (a, editor.word(1 << count)),
            _ => (value, editor.word(1)),
        };
        Some(Product { term, factors: [editor.difference(a, width)?, editor.difference(b, width)?] })
    }

    fn group_products(&mut self, width: u32) {
        let products: Vec<Product> = (0..self.terms.len()).filter_map(|term| self.product(term, width)).collect();
        if products.len() < 2 {
            return;
        }
        for bucket in self.buckets(&products, width) {
            let mut queues = bucket.lanes.map(|lane| lane.into_iter());
            loop {
                let is_free = |&(index, _): &(usize, usize)| !self.terms[products[index].term].is_grouped;
                let members = (0..).zip(&mut queues).filter_map(|(lane, queue)| Some((lane, queue.find(is_free)?)));
                let mut members: SmallVec<[_; 8]> =
                    members.map(|(lane, (index, side))| (lane, &products[index], side)).collect();
                // Both factors of a product may lie in one word.
                members.sort_by_key(|(_, product, _)| product.term);
                members.dedup_by_key(|(_, product, _)| product.term);
                if members.len() < 2 {
                    break;
                }
                self.try_group(&members, width);
            }
        }
    }

    /// Each product is in a bucket for each of its factors. Narrow factors come first: a mask puts them in their lanes
    /// if they stay where they are, while whole bytes can be brought to any place by one permutation.
    fn buckets(&self, products: &[Product], width: u32) -> Vec<Bucket> {
        let mut buckets: Vec<Bucket> = Vec::new();
        let mut indices = HashMap::new();
        for (index, product) in products.iter().enumerate() {
            for (side, factor) in product.factors.iter().enumerate() {
                let Some(piece) = factor.minuend.pieces.pieces.first() else { continue };
                let offset = piece.source_mask().trailing_zeros();
                let key = (piece.source, offset % width, self.terms[product.term].is_subtracted);
                let at = *indices.entry(key).or_insert(buckets.len());
                if at == buckets.len() {
                    buckets.push(Bucket { bits: piece.mask.count_ones(), ..Bucket::default() });
                }
                buckets[at].lanes[(offset / width) as usize].push((index, side));
            }
        }
        buckets.sort_by_key(|bucket| bucket.bits);
        buckets
    }

    /// Makes a group of these products, if that saves instructions. Each comes with its lane and its first factor.
    fn try_group(&mut self, members: &[(u32, &Product, usize)], width: u32) {
        let mut factors = [Difference::default(), Difference::default()];
        let mut in_use = 0;
        let mut separate_cost = 0;
        for &(lane, product, first) in members {
            factors[0].insert(&product.factors[first], lane * width);
            factors[1].insert(&product.factors[1 - first], lane * width);
            in_use |= low_mask(width) << (lane * width);
            separate_cost += 1 + product.factors.iter().map(|factor| self.extraction_cost(factor)).sum::<u32>();
        }
        // The second factor's spare lanes are zero, so the first's may hold anything.
        let Some(first) = self.operands(&factors[0], width, in_use) else { return };
        let Some(second) = self.operands(&factors[1], width, u32::MAX) else { return };

        let gathering: u32 = first.iter().chain(&second).map(|it| it.plan.cost() + u32::from(it.flips != 0)).sum();
        let pairs = first.iter().flat_map(|a| second.iter().map(move |b| signs(a, b)));
        let dots: u32 = pairs.map(|signs| if has_dot(self.target, width, signs) { 1 } else { 3 }).sum();
        // Nibbles that do not fill their words in order do better as bytes.
        let suits_width = width > 4 || members.len() == 8 && first.iter().chain(&second).all(|it| it.plan.cost() == 0);
        if !suits_width || gathering + dots + 1 >= separate_cost {
            return;
        }
        members.iter().for_each(|(_, product, _)| self.terms[product.term].is_grouped = true);
        let Term { is_subtracted, user, .. } = self.terms[members[members.len() - 1].1.term];
        self.groups.push(Group { width, factors: [first, second], is_subtracted, user });
    }

    /// About how many instructions a factor takes by itself.
    fn extraction_cost(&mut self, factor: &Difference) -> u32 {
        let mut cost = u32::from(!factor.subtrahend.is_zero());
        for piece in &factor.minuend.pieces.pieces {
            let range = self.editor.range(piece.source);
            let is_whole = range.fits(Sign::Signed, piece.mask.count_ones()) || range.bits == piece.mask.into();
            cost += u32::from(piece.shift != 0 || !is_whole);
        }
        cost
    }

    fn operands(&mut self, factor: &Difference, width: u32, care: u32) -> Option<SmallVec<[Operand; 2]>> {
        let subtrahend = Some(&factor.subtrahend).filter(|lanes| !lanes.is_zero());
        let operand = |lanes: &Lanes| {
            let sign = match (lanes.fit(Sign::Unsigned, width), lanes.fit(Sign::Signed, width)) {
                (true, true) => None,
                (true, false) => Some(Sign::Unsigned),
                (false, true) => Some(Sign::Signed),
                (false, false) => return None,
            };
            Some(Operand { plan: self.editor.plan(&lanes.pieces, care), flips: lanes.flips, sign })
        };
        std::iter::once(&factor.minuend).chain(subtrahend).map(operand).collect()
    }

    fn emit(mut self) {
        let mut groups = std::mem::take(&mut self.groups);
        groups.sort_by_key(|group| self.editor.position(group.user));
        let start = groups[0].user;
        // A term that is ready by then goes in front of the first dot product, whose addend it becomes.
        let editor = &*self.editor;
        let is_ready = |value| match editor.f.definition(value) {
            Definition::Result(inst) => editor.position(inst) < editor.position(start),
            _ => true,
        };
        let mut others: Vec<Term> = self.terms.iter().copied().filter(|term| !term.is_grouped).collect();
        for term in &mut others {
            if is_ready(term.value) && editor.position(term.user) > editor.position(start) {
                term.user = start;
            }
        }
        others.sort_by_key(|term| editor.position(term.user));

        let mut chains = [self.editor.word(0); 2];
        let mut others = others.into_iter().peekable();
        for group in &groups {
            let position = self.editor.position(group.user);
            while let Some(term) = others.next_if(|term| self.editor.position(term.user) <= position) {
                self.add_term(term, &mut chains);
            }
            self.add_group(group, &mut chains);
        }
        others.for_each(|term| self.add_term(term, &mut chains));
        self.editor.move_to(self.root);
        let total = self.editor.binary(Op::Sub, chains[0], chains[1]);
        self.editor.f.replace_with_copy(self.root, total);
    }

    fn add_term(&mut self, term: Term, chains: &mut Chains) {
        self.editor.move_to(term.user);
        chains[0] = self.editor.binary(if term.is_subtracted { Op::Sub } else { Op::Add }, chains[0], term.value);
    }

    /// Multiplies the two differences out.
    fn add_group(&mut self, group: &Group, chains: &mut Chains) {
        self.editor.move_to(group.user);
        let [first, second] = group.factors.each_ref().map(|operands| {
            operands.iter().map(|it| self.editor.build_lanes(&it.plan, it.flips)).collect::<SmallVec<[Value; 2]>>()
        });
        for (i, a) in group.factors[0].iter().enumerate() {
            for (j, b) in group.factors[1].iter().enumerate() {
                let chain = i ^ j ^ usize::from(group.is_subtracted);
                self.add_dot(group.width, [first[i], second[j]], signs(a, b), chain, chains);
            }
        }
    }

    fn add_dot(&mut self, width: u32, words: [Value; 2], signs: [Sign; 2], chain: usize, chains: &mut Chains) {
        if has_dot(self.target, width, signs) {
            let op = Op::Dot(DotKind::Integers(width as u8, signs[0], signs[1]));
            chains[chain] = self.editor.emit(op, &[words[0], words[1], chains[chain]], Type::I32);
            return;
        }
        // The signs differ. An unsigned byte is a signed one with its top bit flipped, less -128.
        let (unsigned, signed) = if signs[0] == Sign::Unsigned { (words[0], words[1]) } else { (words[1], words[0]) };
        let top_bits = self.editor.word((u32::MAX / low_mask(width)) << (width - 1));
        let flipped = self.editor.binary(Op::Xor, unsigned, top_bits);
        self.add_dot(width, [flipped, signed], [Sign::Signed; 2], chain, chains);
        self.add_dot(width, [top_bits, signed], [Sign::Signed; 2], 1 - chain, chains);
    }
}

/// The signs with which to read two operands: the same, if they allow it.
fn signs(a: &Operand, b: &Operand) -> [Sign; 2] {
    [a.sign.or(b.sign), b.sign.or(a.sign)].map(|sign| sign.unwrap_or(Sign::Unsigned))
}
