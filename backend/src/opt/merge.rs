//! Makes one access of loads, or of stores, that lie side by side, and drops a store that the next overwrites.
//!
//! Loads move up to the first of them and stores down to the last, never past an access that might touch the same
//! bytes, a check, a construct or anything that synchronises. Volatile and narrow accesses stay as they are.

use super::bytes_of;
use crate::ir::{Access, Function, Inst, ObjectData, Op, Space, Uniformity, Value, Width};

/// The widest vector access. More would only tie up registers.
const MAX_LANE_BYTES: u32 = 16;
/// The widest scalar load.
const MAX_UNIFORM_BYTES: u32 = 64;
const MAX_OPEN_GROUPS: usize = 16;
const MAX_GROUP_MEMBERS: usize = 256;

/// Aligns shared objects for the widest access, as far as that wastes no room.
pub(super) fn align_shared_objects(f: &mut Function) {
    for object in f.objects.values_mut() {
        if let ObjectData::Shared { size, align } = object {
            *align = (*align).max(1 << (*size | MAX_LANE_BYTES).trailing_zeros());
        }
    }
}

pub(super) fn merge_accesses(f: &mut Function) {
    let uniformity = Uniformity::compute(f);
    f.rewrite_lists(f.body, &mut |f, insts| {
        let mut merger = Merger { uniformity: &uniformity, open: Vec::new(), removed: Vec::new(), f };
        insts.iter().enumerate().for_each(|(position, &inst)| merger.visit(position, inst));
        merger.close(|_| true);
        merger.removed.sort_unstable();
        let (mut removed, mut positions) = (merger.removed.into_iter().peekable(), 0..);
        insts.retain(|_| removed.next_if_eq(&positions.next().unwrap_or(0)).is_none());
    });
}

#[derive(Clone, Copy)]
struct Member {
    inst: Inst,
    position: usize,
    access: Access,
    bytes: u32,
    is_store: bool,
}

impl Member {
    fn span(&self) -> std::ops::Range<i64> {
        let start = i64::from(self.access.offset);
        start..start + i64::from(self.bytes)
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
    open: Vec<Group>,
    removed: Vec<usize>,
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
        let (base, member) =
            (data.args[0], Member { inst, position, access, bytes: bytes_of(self.f, access, values), is_store });
        let is_home = |group: &Group| {
            group.base == base && Access { offset: access.offset, align: access.align, ..group.access } == access
        };
        if is_store
            && let Some(group) = self.open.iter_mut().find(|group| is_home(group))
            && let Some(index) = group.members.iter().position(|other| other.is_store && other.span() == member.span())
        {
            self.removed.push(group.members.remove(index).position);
        }
        let overlaps =
            |other: &Member| other.span().start < member.span().end && member.span().start < other.span().end;
        let is_crowded = self.open.len() == MAX_OPEN_GROUPS;
        self.close(|group| match is_home(group) {
            true => {
                group.members.len() == MAX_GROUP_MEMBERS
                    || group.members.iter().any(|other| other.is_store && overlaps(other))
            }
            false => {
                is_crowded
                    || group.access.may_overlap(&access)
                        && (is_store || group.members.iter().any(|other| other.is_store))
            }
        });
        match self.open.iter_mut().find(|group| is_home(group)) {
            Some(group) => group.members.push(member),
            None => self.open.push(Group { base, access, members: vec![member] }),
        }
    }

    fn close(&mut self, is_affected: impl Fn(&Group) -> bool) {
        while let Some(index) = self.open.iter().position(&is_affected) {
            let Group { base, access, mut members } = self.open.remove(index);
            if access.width != Width::Whole {
                continue;
            }
            members.sort_by_key(|member| (member.is_store, member.access.offset));
            for mut chain in members.chunk_by(|a, b| a.is_store == b.is_store && a.span().end == b.span().start) {
                let is_scalar = !chain[0].is_store && access.space != Space::Shared && self.uniformity.is_uniform(base);
                let limit = if is_scalar { MAX_UNIFORM_BYTES } else { MAX_LANE_BYTES };
                while let [first, ..] = chain {
                    let fits = |member: &&Member| member.span().end - first.span().start <= limit.into();
                    let (piece, rest) = chain.split_at(chain.iter().take_while(fits).count().max(1));
                    self.merge(piece);
                    chain = rest;
                }
            }
        }
    }

    fn merge(&mut self, members: &[Member]) {
        let first = members[0];
        let order = |member: &&Member| member.position;
        let kept = if first.is_store { members.iter().max_by_key(order) } else { members.iter().min_by_key(order) };
        let Some(kept) = kept.filter(|_| members.len() > 1) else { return };
        let implied_alignment = |member: &Member| {
            1 << (u32::from(member.access.align) | member.access.offset.abs_diff(first.access.offset)).trailing_zeros()
        };
        let access = Access { align: members.iter().map(implied_alignment).fold(1, u16::max), ..first.access };
        let f = &mut *self.f;
        if first.is_store {
            let values = members.iter().flat_map(|member| &f[member.inst].args[1..]);
            f[kept.inst].args = f[kept.inst].args[..1].iter().chain(values).copied().collect();
            f[kept.inst].op = Op::Store(access);
        } else {
            let results: Vec<Value> =
                members.iter().flat_map(|member| std::mem::take(&mut f[member.inst].results)).collect();
            results.into_iter().for_each(|result| f.adopt_result(kept.inst, result));
            f[kept.inst].op = Op::Load(access);
        }
        self.removed.extend(members.iter().map(|member| member.position).filter(|&position| position != kept.position));
    }
}
