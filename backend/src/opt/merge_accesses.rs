//! Load and store vectorisation: makes one access of those that lie side by side. It also drops a store that a later
//! one overwrites, and a load that repeats one too far back for the simplifier to remember.
//!
//! Bytes and halves are packed into words. Global memory takes those at any alignment; shared memory does not.
//!
//! Requires: neighbouring accesses that share a base, as the simplifier leaves them.
//! Ensures: loads move up to the first of their group and stores down to the last, but never past an access that may
//! alias, a check, a construct or anything that synchronises. Volatile accesses stay as they are.
//!
//! ```text
//! a = load p
//! b = load p + 4    =>    a, b = load p
//! ```

use crate::analysis::alias::{Alias, MemoryLocation, may_share_object};
use crate::analysis::uniformity::Uniformity;
use crate::ir::builder::{Cursor, Emit};
use crate::ir::{Access, Function, Inst, ObjectData, Op, Sign, Space, Type, Value, Width};

/// The widest vector access. More would only tie up registers.
const MAX_LANE_BYTES: u32 = 16;
/// The widest scalar load.
const MAX_UNIFORM_BYTES: u32 = 64;
const MAX_OPEN_GROUPS: usize = 16;
const MAX_GROUP_MEMBERS: usize = 1024;

/// Aligns shared objects for the widest access, as far as that wastes no room.
pub(crate) fn align_shared_objects(f: &mut Function) {
    for object in f.objects.values_mut() {
        if let ObjectData::Shared { size, align } = object {
            *align = (*align).max(1 << (*size | MAX_LANE_BYTES).trailing_zeros());
        }
    }
}

/// Returns whether it made copies, or code to pack or unpack words, that may be simplified.
pub(crate) fn merge_accesses(f: &mut Function) -> bool {
    let uniformity = Uniformity::compute(f);
    let inst_count = f.insts.len();
    let mut has_made_copies = false;
    f.rewrite_lists(f.body, &mut |f, insts| {
        let mut merger =
            Merger { uniformity: &uniformity, open: Vec::new(), edits: Vec::new(), has_made_copies: false, f };
        insts.iter().enumerate().for_each(|(position, &inst)| merger.visit(position, inst));
        merger.close(|_| true);
        has_made_copies |= merger.has_made_copies;
        if merger.edits.is_empty() {
            return;
        }
        merger.edits.sort_unstable();
        let mut edits = merger.edits.into_iter().peekable();
        for (position, inst) in std::mem::take(insts).into_iter().enumerate() {
            match edits.next_if(|edit| edit.0 == position) {
                Some((_, replacement)) => insts.extend(replacement),
                None => insts.push(inst),
            }
        }
    });
    has_made_copies || f.insts.len() > inst_count
}

/// A load or a store.
#[derive(Clone, Copy)]
struct Member {
    inst: Inst,
    position: usize,
    access: Access,
    location: MemoryLocation,
    bytes: u32,
    is_store: bool,
}

impl Member {
    /// The offsets of its bytes from the group's base.
    fn span(&self) -> std::ops::Range<i64> {
        let start = i64::from(self.access.offset);
        start..start + i64::from(self.bytes)
    }

    /// Whether both load one value of the same type from the same place. `earlier` is of this member's group.
    fn repeats(&self, earlier: &Member, f: &Function) -> bool {
        if self.access.offset != earlier.access.offset || self.is_store || earlier.is_store {
            return false;
        }
        match (&f[self.inst].results[..], &f[earlier.inst].results[..]) {
            (&[ours], &[theirs]) => f.type_of(ours) == f.type_of(theirs),
            _ => false,
        }
    }
}

/// Accesses from one base, of which none reads or writes what an earlier one wrote.
struct Group {
    base: Value,
    /// That of the first member. The others differ in offset and alignment only.
    access: Access,
    members: Vec<Member>,
}

struct Merger<'a> {
    f: &'a mut Function,
    uniformity: &'a Uniformity,
    /// The groups that later accesses may still join.
    open: Vec<Group>,
    /// What takes the place of the instruction at each position.
    edits: Vec<(usize, Vec<Inst>)>,
    has_made_copies: bool,
}

impl Merger<'_> {
    fn visit(&mut self, position: usize, inst: Inst) {
        let data = &self.f[inst];
        let (access, values, is_store) = match data.op {
            Op::Load(access) if !access.volatile => (access, &data.results[..], false),
            Op::Store(access) if !access.volatile => (access, &data.args[1..], true),
            op if op.has_effect() || op.is_construct() => return self.close(|_| true),
            _ => return,
        };
        let base = data.args[0];
        let bytes = self.f.bytes_of(access, values);
        let location = MemoryLocation::new(access, base, bytes);
        let is_home = |group: &Group| {
            group.base == base && Access { offset: access.offset, align: access.align, ..group.access } == access
        };
        let is_overwritten = |earlier: &Member| earlier.is_store && earlier.location.alias(&location) == Alias::Must;
        if is_store
            && let Some(group) = self.open.iter_mut().find(|group| is_home(group))
            && let Some(index) = group.members.iter().position(is_overwritten)
        {
            self.edits.push((group.members.remove(index).position, Vec::new()));
        }

        let is_crowded = self.open.len() == MAX_OPEN_GROUPS;
        self.close(|group| {
            let mut stores = group.members.iter().filter(|member| member.is_store);
            if is_home(group) {
                return group.members.len() == MAX_GROUP_MEMBERS
                    || stores.any(|store| store.location.may_alias(&location));
            }
            // A load that joins the group later, at any offset, would move above this access. So the members so far say
            // too little, and only the objects are compared.
            is_crowded || may_share_object(group.access, access) && (is_store || stores.next().is_some())
        });
        let member = Member { inst, position, access, location, bytes, is_store };
        match self.open.iter_mut().find(|group| is_home(group)) {
            Some(group) => match group.members.iter().find(|earlier| member.repeats(earlier, self.f)) {
                Some(earlier) => {
                    let value = self.f[earlier.inst].results[0];
                    self.f.replace_with_copy(inst, value);
                    self.has_made_copies = true;
                }
                None => group.members.push(member),
            },
            None => self.open.push(Group { base, access, members: vec![member] }),
        }
    }

    /// Merges what can be merged in each affected group, and lets nothing more join it.
    fn close(&mut self, is_affected: impl Fn(&Group) -> bool) {
        while let Some(index) = self.open.iter().position(&is_affected) {
            let Group { base, mut members, .. } = self.open.remove(index);
            members.sort_by_key(|member| (member.is_store, member.access.offset));
            for chain in members.chunk_by(|a, b| a.is_store == b.is_store && a.span().end == b.span().start) {
                self.merge_chain(base, chain);
            }
        }
    }

    /// Cuts accesses that lie side by side into pieces of whole words that one instruction can take, and merges each.
    fn merge_chain(&mut self, base: Value, mut chain: &[Member]) {
        let Member { access, bytes, is_store, .. } = chain[0];
        let per_word = if access.width == Width::Whole { 1 } else { 4 / bytes as usize };
        let is_scalar = per_word == 1 && !is_store && access.space != Space::Shared && self.uniformity.is_uniform(base);
        let limit = if is_scalar { MAX_UNIFORM_BYTES } else { MAX_LANE_BYTES };
        while let [first, ..] = chain {
            let fitting =
                chain.iter().take_while(|member| member.span().end - first.span().start <= limit.into()).count();
            let (piece, rest) = chain.split_at((fitting / per_word * per_word).max(1));
            if per_word > 1 && access.space == Space::Shared && alignment(piece) < 4 {
                // A word may begin at one of the next members.
                chain = &chain[1..];
                continue;
            }
            self.merge(piece);
            chain = rest;
        }
    }

    /// Replaces accesses that lie side by side, in order of offset, by one.
    fn merge(&mut self, members: &[Member]) {
        let [first, _, ..] = *members else { return };
        let access = Access { align: alignment(members), width: Width::Whole, ..first.access };
        let is_packed = first.access.width != Width::Whole;
        // The merged access takes the place of the last store, or of the first load.
        let outer = |a: Member, b: Member| if (a.position < b.position) == first.is_store { b } else { a };
        let kept = members.iter().copied().fold(first, outer);
        let mut insts = Vec::new();
        let mut at = Cursor { location: self.f[kept.inst].location, f: self.f, insts: &mut insts };
        let base = at.f[kept.inst].args[0];
        if first.is_store {
            let stored: Vec<Value> = members.iter().flat_map(|member| &at.f[member.inst].args[1..]).copied().collect();
            let values = if is_packed { pack(&mut at, &stored, first.bytes) } else { stored };
            at.f[kept.inst].op = Op::Store(access);
            at.f[kept.inst].args = [base].into_iter().chain(values).collect();
            at.insts.push(kept.inst);
        } else if is_packed {
            unpack(&mut at, base, access, members);
        } else {
            let results: Vec<Value> =
                members.iter().flat_map(|member| std::mem::take(&mut at.f[member.inst].results)).collect();
            results.into_iter().for_each(|result| at.f.adopt_result(kept.inst, result));
            at.f[kept.inst].op = Op::Load(access);
            at.insts.push(kept.inst);
        }
        self.edits.push((kept.position, insts));
        self.edits.extend(
            members.iter().filter(|member| member.inst != kept.inst).map(|member| (member.position, Vec::new())),
        );
    }
}

/// The alignment of the first of `members`, about which each of them tells something.
fn alignment(members: &[Member]) -> u16 {
    let implied = |member: &Member| {
        let distance = member.access.offset.abs_diff(members[0].access.offset);
        1 << (u32::from(member.access.align) | distance).trailing_zeros()
    };
    members.iter().map(implied).fold(1, u16::max)
}

/// The words that hold the low `bytes` of each value.
fn pack(at: &mut Cursor, values: &[Value], bytes: u32) -> Vec<Value> {
    let bits = u64::from(bytes) * 8;
    let zero = at.f.constant(Type::I32, 0);
    let word = |parts: &[Value]| {
        (0..).zip(parts).fold(zero, |word, (index, &part)| {
            let part = at.immediate(Op::And, part, (1 << bits) - 1);
            let part = at.immediate(Op::Shl, part, index * bits);
            at.binary(Op::Or, word, part)
        })
    };
    values.chunks(4 / bytes as usize).map(word).collect()
}

/// Loads words, and makes each narrow load take its part of one instead.
fn unpack(at: &mut Cursor, base: Value, access: Access, members: &[Member]) {
    let load = at.f.new_inst(Op::Load(access), &[base], at.location);
    at.insts.push(load);
    for parts in members.chunks(4 / members[0].bytes as usize) {
        let word = at.f.add_result(load, Type::I32);
        for (index, part) in (0..).zip(parts) {
            let bits = part.bytes * 8;
            let low = at.immediate(Op::Shr(Sign::Unsigned), word, (index * bits).into());
            let value = match part.access.width {
                Width::I8 | Width::I16 => at.emit(Op::SignExtendLow(bits as u8), &[low], Type::I32),
                _ => at.immediate(Op::And, low, (1 << bits) - 1),
            };
            at.f.replace_with_copy(part.inst, value);
            at.insts.push(part.inst);
        }
    }
}
