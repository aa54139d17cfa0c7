//! Which objects in shared memory may have the same bytes, because their lives do not overlap.
//!
//! The waves of a group drift apart, so it is not enough that one object's last access comes before another's first.
//! A barrier must lie between the two on every path:
//!
//! ```text
//! loop { store a; barrier; load a; barrier }
//! store b; barrier; load b                        a and b may share: the loop ends with a barrier
//! store c                                         c may share with a, but not with b
//! ```
//!
//! An object keeps its contents from one iteration to the next, so it lives through the whole of any loop that accesses
//! it. A barrier in an arm of an `if` counts only within that arm.
//!
//! No pass moves an access to shared memory across a barrier, so the answer holds for the rest of the compilation.

use std::ops::Range;

use cranelift_entity::{EntitySet, SecondaryMap};
use hashbrown::HashMap;

use crate::ir::{Exit, Function, Inst, Object, Op, Region, Space, Value};

type Objects = EntitySet<Object>;

/// By default no two objects may share.
#[derive(Clone, Default)]
pub(crate) struct SharedLives {
    lives: SecondaryMap<Object, Option<Life>>,
}

#[derive(Clone)]
struct Life {
    /// The numbers, in program order, of the instructions during which the object is live.
    span: Range<u32>,
    /// The indices of the instructions of the kernel's body that are or hold an access to it.
    top_level: Range<usize>,
    /// The objects that another wave may still be accessing when this one is accessed.
    too_recent: Objects,
}

impl SharedLives {
    pub fn of(f: &Function) -> SharedLives {
        if f.objects.values().filter(|data| data.space() == Space::Shared).count() < 2 {
            return SharedLives::default();
        }
        let mut walk = Walk {
            f,
            result: SharedLives::default(),
            sources: HashMap::new(),
            at_end: HashMap::new(),
            at_latch: HashMap::new(),
            open: Vec::new(),
            accessed: Vec::new(),
            point: 0,
            top_level: 0,
            loop_depth: 0,
            changed: true,
            compares_objects: false,
        };
        while std::mem::take(&mut walk.changed) {
            walk.result = SharedLives::default();
            walk.accessed.clear();
            walk.point = 0;
            walk.region(f.body, Objects::new());
        }
        if walk.compares_objects { SharedLives::default() } else { walk.result }
    }

    pub fn may_share(&self, a: Object, b: Object) -> bool {
        let (Some(ours), Some(theirs)) = (&self.lives[a], &self.lives[b]) else { return false };
        let are_apart = ours.span.end <= theirs.span.start || theirs.span.end <= ours.span.start;
        are_apart && !ours.too_recent.contains(b) && !theirs.too_recent.contains(a)
    }

    /// The indices in the kernel's body before which a barrier would let two more objects share, in order.
    pub fn missing_barriers(&self) -> Vec<usize> {
        let lives = || self.lives.values().flatten();
        let is_over =
            |object: Object, start: usize| self.lives[object].as_ref().is_some_and(|it| it.top_level.end <= start);
        let gaining = lives().filter(|life| life.too_recent.iter().any(|other| is_over(other, life.top_level.start)));
        let mut indices: Vec<usize> = gaining.map(|life| life.top_level.start).collect();
        indices.sort_unstable();
        indices
    }
}

struct Walk<'a> {
    f: &'a Function,
    result: SharedLives,
    /// The objects from whose addresses each value may have been computed. A shared address cannot go through memory,
    /// so an access that names no object is to one of those of its address.
    sources: HashMap<Value, Objects>,
    /// For each construct, what may have been accessed since the last barrier at any exit from it, and at any continue.
    at_end: HashMap<Inst, Objects>,
    at_latch: HashMap<Inst, Objects>,
    /// The constructs that the walk is in.
    open: Vec<Inst>,
    /// The object of each access so far.
    accessed: Vec<Object>,
    point: u32,
    top_level: usize,
    loop_depth: u32,
    /// Whether a loop has handed something new to its next iteration.
    changed: bool,
    /// Whether addresses in different objects may be compared, which must not then be equal.
    compares_objects: bool,
}

/// Adds `from` to `into`, and returns whether that grew.
fn unite(into: &mut Objects, from: &Objects) -> bool {
    from.iter().fold(false, |grew, object| into.insert(object) | grew)
}

impl Walk<'_> {
    /// `recent` has the objects that may have been accessed since the last barrier.
    fn region(&mut self, region: Region, mut recent: Objects) {
        let f = self.f;
        for (index, &inst) in f[region].insts.iter().enumerate() {
            let data = &f[inst];
            self.point += 1;
            if region == f.body {
                self.top_level = index;
            }
            match (data.op, data.op.access()) {
                (Op::Barrier, _) => recent.clear(),
                (Op::AddressOf(object), _) if f.objects[object].space() == Space::Shared => {
                    self.sources.entry(data.results[0]).or_default().insert(object);
                }
                (_, Some(access)) if access.space == Space::Shared => {
                    for object in self.objects_at(access.object, data.args[0]) {
                        self.access(object, &mut recent);
                    }
                }
                (op, _) if op.is_construct() => {
                    self.open.push(inst);
                    recent = self.construct(inst, recent);
                    self.open.pop();
                }
                (op, _) if op.is_pure() || op.is_convergent() => {
                    data.args.iter().for_each(|&arg| _ = self.derive(data.results[0], arg));
                    if matches!(op, Op::Compare(_)) {
                        let objects = self.sources.get(&data.results[0]);
                        self.compares_objects |= objects.is_some_and(|objects| objects.iter().count() > 1);
                    }
                }
                _ => {}
            }
        }
        // Work-items that reach the end of a construct do not wait for those that leave it another way.
        let target = match f[region].exit {
            Exit::Break(target, _) | Exit::Continue(target, _) => Some(target),
            Exit::Return | Exit::Unreachable => None,
        };
        for &left in self.open.iter().rev().take_while(|&&construct| Some(construct) != target) {
            unite(self.at_end.entry(left).or_default(), &recent);
        }
        match f[region].exit {
            Exit::Break(target, ref args) => {
                unite(self.at_end.entry(target).or_default(), &recent);
                f[target].results.iter().zip(args).for_each(|(&result, &arg)| _ = self.derive(result, arg));
            }
            Exit::Continue(target, ref args) => {
                self.changed |= unite(self.at_latch.entry(target).or_default(), &recent);
                for (&param, &arg) in f[target].op.regions().flat_map(|body| &f[body].params).zip(args) {
                    self.changed |= self.derive(param, arg);
                }
            }
            Exit::Return | Exit::Unreachable => {}
        }
    }

    /// Returns what may have been accessed since the last barrier, at the construct's end.
    fn construct(&mut self, construct: Inst, mut recent: Objects) -> Objects {
        let data = &self.f[construct];
        let start = self.point;
        let first_access = self.accessed.len();
        if let Op::If(then, otherwise) = data.op {
            // While a wave runs one arm, or what follows, another may be anywhere in the other arm.
            for arm in [then, otherwise] {
                self.region(arm, recent.clone());
                recent.extend(self.accessed[first_access..].iter().copied());
            }
            return recent;
        }

        let is_loop = matches!(data.op, Op::Loop(_));
        self.loop_depth += u32::from(is_loop);
        for body in data.op.regions() {
            // A whole-wave body has two arguments for each parameter.
            let params = &self.f[body].params;
            for (index, &arg) in data.args.iter().enumerate() {
                self.derive(params[index * params.len() / data.args.len()], arg);
            }
            recent.extend(self.at_latch.get(&construct).into_iter().flat_map(Objects::iter));
            self.region(body, recent.clone());
        }
        self.loop_depth -= u32::from(is_loop);
        if is_loop && self.loop_depth == 0 {
            for &object in &self.accessed[first_access..] {
                if let Some(life) = &mut self.result.lives[object] {
                    life.span = life.span.start.min(start)..self.point + 1;
                }
            }
        }
        self.at_end.get(&construct).cloned().unwrap_or_default()
    }

    fn objects_at(&self, named: Option<Object>, address: Value) -> Vec<Object> {
        let shared = self.f.objects.iter().filter(|(_, data)| data.space() == Space::Shared);
        match (named, self.sources.get(&address)) {
            (Some(object), _) => vec![object],
            (None, Some(sources)) => sources.iter().collect(),
            (None, None) => shared.map(|(object, _)| object).collect(),
        }
    }

    fn access(&mut self, object: Object, recent: &mut Objects) {
        let first = Life { span: self.point..0, top_level: self.top_level..0, too_recent: Objects::new() };
        let life = self.result.lives[object].get_or_insert(first);
        life.span.end = self.point + 1;
        life.top_level.end = self.top_level + 1;
        unite(&mut life.too_recent, recent);
        recent.insert(object);
        self.accessed.push(object);
    }

    /// Notes that `value` is computed from `from`. Returns whether that is news.
    fn derive(&mut self, value: Value, from: Value) -> bool {
        self.sources.get(&from).cloned().is_some_and(|objects| unite(self.sources.entry(value).or_default(), &objects))
    }
}
