//! Shuffles whose pattern is known at compile time, which have cheaper instructions than a general gather.
//!
//! [`super::lane_values`] finds the pattern, [`super::demanded_lanes`] the lanes in which it matters, and
//! [`super::lane_moves`] the instruction.
//!
//! A `select` between a shuffle and a fallback is one DPP move too, if the lanes that take the fallback are those that
//! DPP does not write. So a shuffle that allows for inactive lanes needs no test for them:
//!
//! ```text
//! t = shuffle v, lane ^ 1
//! c = is_lane_active lane ^ 1    =>    %r = v_mov_b32 %v, %f dpp:QuadPerm(177)    ; %r is tied to %f
//! r = select c, t, f
//! ```

use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;
use smallvec::SmallVec;
use wavesmith_isa::{Dpp, Modifiers, Op as Isa, Swizzle};

use super::Selector;
use super::bits::{Bits, Part};
use super::demanded_lanes::demanded_lanes;
use super::lane_moves::Pattern;
use super::lane_values::{LaneSet, LaneValues, Sources};
use crate::ir::{Function, Op, Value};
use crate::machine::{Inst, Kind, Operand};

/// What selection knows about the shuffles of a kernel that has some.
pub struct Shuffles<'a> {
    values: LaneValues<'a>,
    demanded: SecondaryMap<Value, LaneSet>,
    /// How each word that a shuffle with a known pattern gave was made.
    results: HashMap<Part, Shuffled>,
}

#[derive(Clone, Copy)]
struct Shuffled {
    data: Part,
    lane: Value,
    /// That of the shuffle's block. In another block, other lanes may be active.
    position: u32,
}

/// The lanes in which a `select` takes the shuffled word.
struct Choice {
    lanes: LaneSet,
    /// If given, only those of them for which the lane that this names is active.
    if_active: Option<Value>,
}

impl<'a> Shuffles<'a> {
    pub fn of(function: &'a Function, wave_size: usize) -> Option<Shuffles<'a>> {
        function.insts.values().any(|data| data.op == Op::Shuffle).then(|| {
            let values = LaneValues::compute(function, wave_size);
            Shuffles { demanded: demanded_lanes(function, &values), values, results: HashMap::new() }
        })
    }
}

impl Selector<'_> {
    /// The lane that `lane` names in each lane, if that is known.
    pub(super) fn sources(&self, lane: Value) -> Option<Sources> {
        self.shuffles.as_ref()?.values.sources(lane, self.real_lanes.len())
    }

    /// The shuffle `result` of `data` from `lane`, if its pattern has an instruction.
    pub(super) fn permute(&mut self, result: Value, data: Part, lane: Value) -> Option<Part> {
        let reading = self.shuffles.as_ref()?.demanded[result];
        let pattern = Pattern { sources: self.sources(lane)?, reading, keeping: 0 };
        if pattern.is(|lane| lane) {
            return Some(data);
        }
        let permuted = if pattern.is(|lane| lane ^ 32) && self.hardware.supports(Isa::VPermlane64B32) {
            self.move_lanes(Isa::VPermlane64B32, &[data.into()], Modifiers::default())
        } else if let Some(permuted) = self.permute_in_vector_unit(&pattern, data, None) {
            permuted
        } else if let Some(source) = pattern.only_source() {
            // The result counts as divergent, so it goes back to a vector register.
            let word = self.read_lane(data, Operand::Constant(source.into()));
            self.vector(Isa::VMovB32, 1, &[word.into()]).low()
        } else {
            let offset = pattern.as_swizzle()?;
            self.move_lanes(Isa::DsSwizzleB32, &[data.into()], Modifiers::offset(offset.into()))
        };
        let position = self.position();
        self.shuffles.as_mut()?.results.insert(permuted, Shuffled { data, lane, position });
        Some(permuted)
    }

    /// Permutes by DPP or `v_permlanex16`. A `fallback` goes to the keeping lanes, and to those whose source is inactive.
    fn permute_in_vector_unit(&mut self, pattern: &Pattern, data: Part, fallback: Option<Part>) -> Option<Part> {
        let generation = self.hardware.generation();
        if let Some(dpp) = pattern.as_dpp(generation) {
            return Some(self.move_by_dpp(dpp, data, fallback));
        }
        if let Some(selectors) = pattern.as_row_exchange().filter(|_| self.hardware.supports(Isa::VPermlanex16B32)) {
            // The encoding has room for one literal.
            let [low, high] = selectors.map(Part::Constant);
            let low = self.as_inline(low.into()).unwrap_or_else(|| self.in_scalars(&[low]));
            let mut srcs: SmallVec<[Operand; 4]> = SmallVec::from_slice(&[data.into(), low, high.into()]);
            srcs.extend(fallback.map(|fallback| self.tied(fallback)));
            // `op_sel` lets the instruction read inactive lanes, so that it writes every active one.
            let modifiers = Modifiers { op_sel: fallback.is_none().into(), ..Modifiers::default() };
            return Some(self.move_lanes(Isa::VPermlanex16B32, &srcs, modifiers));
        }
        let [first, second] = pattern.as_two_dpps(generation, fallback.is_some())?;
        let half_done = self.move_by_dpp(first, data, fallback);
        Some(self.move_by_dpp(second, data, Some(half_done)))
    }

    /// The lanes that `dpp` does not write get `fallback`, or anything if there is none.
    fn move_by_dpp(&mut self, dpp: Dpp, data: Part, fallback: Option<Part>) -> Part {
        // With `bound_ctrl` and full masks every active lane is written, so the result is tied to nothing.
        let bound_ctrl = dpp == Dpp::new(dpp.control) && matches!(fallback, None | Some(Part::ZERO));
        let mut srcs: SmallVec<[Operand; 2]> = SmallVec::from_slice(&[data.into()]);
        if !bound_ctrl {
            srcs.push(self.tied(fallback.unwrap_or(data)));
        }
        let swizzle = Swizzle::Dpp(Dpp { bound_ctrl, ..dpp });
        self.move_lanes(Isa::VMovB32, &srcs, Modifiers { swizzle, ..Modifiers::default() })
    }

    /// `fallback` as a tied source. `fold_dpp` may make it any operand of an operation, so it is 0 or a vector register.
    fn tied(&mut self, fallback: Part) -> Operand {
        if fallback == Part::ZERO { fallback.into() } else { self.in_vectors(&[fallback]) }
    }

    fn move_lanes(&mut self, op: Isa, srcs: &[Operand], modifiers: Modifiers) -> Part {
        let result = self.fresh(self.vector_class, 1);
        self.push(Inst { modifiers, ..Inst::new(Kind::Plain(op), &[result.into()], srcs, self.location) });
        Part::Word(result.first)
    }

    /// The `select` that gives `result`, as moves between lanes, if it chooses between a shuffle and a fallback.
    pub(super) fn select_by_permuting(&mut self, result: Value, condition: Value, a: Value, b: Value) -> Option<Bits> {
        let shuffles = self.shuffles.as_ref()?;
        let demanded = shuffles.demanded[result];
        let is_shuffled = |value: Value| shuffles.results.contains_key(&self.bits(value).low());
        let (choice, shuffled, fallback) = if is_shuffled(a) {
            (self.choice(condition)?, a, b)
        } else if is_shuffled(b) {
            (Choice { lanes: !self.lanes_where(condition)?, if_active: None }, b, a)
        } else {
            return None;
        };
        let shuffled = self.bits(shuffled);
        let fallback = self.bits(fallback);
        let mut words: SmallVec<[Part; 2]> = SmallVec::new();
        for (&word, &fallback) in shuffled.iter().zip(fallback.iter()) {
            words.push(if word == fallback { word } else { self.permute_or(word, fallback, &choice, demanded)? });
        }
        Some(shuffled.map(|index, _| words[index]))
    }

    fn lanes_where(&self, condition: Value) -> Option<LaneSet> {
        self.shuffles.as_ref()?.values.lanes_where(condition, self.real_lanes.len())
    }

    /// `condition` as a function of the lane, an `is_lane_active`, or an `and` of the two.
    fn choice(&self, condition: Value) -> Option<Choice> {
        let tested_lane = |value: Value| match self.producer(value) {
            Some((Op::IsLaneActive, &[lane])) if self.defined_at[value] == self.position() => Some(lane),
            _ => None,
        };
        if let Some(lanes) = self.lanes_where(condition) {
            return Some(Choice { lanes, if_active: None });
        }
        if let Some((Op::And, &[a, b])) = self.producer(condition) {
            let (test, rest) = if tested_lane(a).is_some() { (a, b) } else { (b, a) };
            return Some(Choice { lanes: self.lanes_where(rest)?, if_active: Some(tested_lane(test)?) });
        }
        Some(Choice { lanes: LaneSet::MAX, if_active: Some(tested_lane(condition)?) })
    }

    /// The shuffle's result `word` in the lanes of `choice`, and `fallback` in the others.
    fn permute_or(&mut self, word: Part, fallback: Part, choice: &Choice, demanded: LaneSet) -> Option<Part> {
        let Shuffled { data, lane, position } = *self.shuffles.as_ref()?.results.get(&word)?;
        if position != self.position() || choice.if_active.is_some_and(|tested| tested != lane) {
            return None;
        }
        let reading = demanded & choice.lanes;
        let pattern = Pattern { sources: self.sources(lane)?, reading, keeping: demanded & !choice.lanes };
        if pattern.keeping == 0 && choice.if_active.is_none() {
            return Some(word);
        }
        if let Some(permuted) = self.permute_in_vector_unit(&pattern, data, Some(fallback)) {
            return Some(permuted);
        }
        // DPP cannot do the shuffle, but its masks may still do the select.
        let in_place = Pattern { sources: std::array::from_fn(|lane| lane as u8), ..pattern };
        let dpp = in_place.as_dpp(self.hardware.generation()).filter(|_| choice.if_active.is_none())?;
        Some(self.move_by_dpp(dpp, word, Some(fallback)))
    }
}
