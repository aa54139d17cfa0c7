//! Code sinking: moves a pure instruction into the innermost region that holds all its uses.
//!
//! Requires: nothing. Ensures: nothing moves into a loop or a whole-wave body, nor into an empty arm, which needs no
//! branch. The direct user of a shuffle stays beside it, since the two may become one instruction.
//!
//! ```text
//! t = a * b                if c {
//! if c {             =>        t = a * b
//!     store p, t               store p, t
//! }                        }
//! ```

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use crate::ir::{Function, Inst, Op, Region, Value};

/// A shuffled `f64` reaches its user through a pair, a bit cast and a select.
const SHUFFLE_DISTANCE: u8 = 3;

pub(crate) fn sink(f: &mut Function) {
    let users = SecondaryMap::with_capacity(f.value_count());
    let positions = SecondaryMap::with_capacity(f.regions.len());
    let mut sinker = Sinker { users, positions, arrivals: Vec::new(), f };
    sinker.region(sinker.f.body);
    // The sweep goes backwards, so that all uses are seen before their definition.
    sinker.arrivals.reverse();
    sinker.arrivals.sort_by_key(|&(region, _)| region);
    for arrivals in sinker.arrivals.chunk_by(|a, b| a.0 == b.0) {
        sinker.f[arrivals[0].0].insts.splice(..0, arrivals.iter().map(|&(_, inst)| inst));
    }
}

/// Where a region is in the tree.
#[derive(Clone, Copy, Default)]
struct Position {
    parent: PackedOption<Region>,
    depth: u32,
    /// The innermost loop's or whole wave's body that is this region or encloses it.
    body: PackedOption<Region>,
}

struct Sinker<'a> {
    f: &'a mut Function,
    /// The innermost region around the uses seen so far.
    users: SecondaryMap<Value, PackedOption<Region>>,
    positions: SecondaryMap<Region, Position>,
    /// The instructions that move, each with its new region.
    arrivals: Vec<(Region, Inst)>,
}

impl Sinker<'_> {
    fn region(&mut self, region: Region) {
        let mut insts = std::mem::take(&mut self.f[region].insts);
        let here = self.positions[region];
        let exit_region = here.parent.expand().filter(|_| insts.is_empty()).unwrap_or(region);
        for index in 0..self.f[region].exit.args().len() {
            self.add_use(self.f[region].exit.args()[index], exit_region);
        }
        insts.reverse();
        insts.retain(|&inst| {
            let op = self.f[inst].op;
            for inner in op.regions() {
                let body = if matches!(op, Op::Loop(_) | Op::WholeWave(_)) { inner.into() } else { here.body };
                self.positions[inner] = Position { parent: region.into(), depth: here.depth + 1, body };
                self.region(inner);
            }
            let home = if op.is_pure() && !self.f[inst].args.is_empty() { self.home(inst, region) } else { region };
            for index in 0..self.f[inst].args.len() {
                self.add_use(self.f[inst].args[index], home);
            }
            if home != region {
                self.arrivals.push((home, inst));
            }
            home == region
        });
        insts.reverse();
        self.f[region].insts = insts;
    }

    /// The region to which `inst` moves from `region`: that of its uses, but outside any loop that `region` is not in.
    fn home(&self, inst: Inst, region: Region) -> Region {
        let mut home = self.users[self.f[inst].results[0]].expand().unwrap_or(region);
        if home != region && self.f[inst].args.iter().any(|&arg| self.is_shuffled(arg, SHUFFLE_DISTANCE)) {
            return region;
        }
        while let Some(body) =
            self.positions[home].body.expand().filter(|&body| self.positions[region].body != body.into())
        {
            home = self.parent(body);
        }
        home
    }

    /// Whether `value` is the result of a shuffle, or up to `distance` selects and changes of type away from one.
    fn is_shuffled(&self, value: Value, distance: u8) -> bool {
        match self.f.producer(value) {
            Some((Op::Shuffle, _)) => true,
            Some((Op::Bitcast | Op::Pair | Op::Select, args)) if distance > 0 => {
                args.iter().any(|&arg| self.is_shuffled(arg, distance - 1))
            }
            _ => false,
        }
    }

    fn parent(&self, region: Region) -> Region {
        self.positions[region].parent.expand().unwrap_or(region)
    }

    /// Widens the value's region of use to its lowest common ancestor with `region`.
    fn add_use(&mut self, value: Value, mut region: Region) {
        if self.f.as_constant(value).is_some() {
            return;
        }
        let mut other = self.users[value].expand().unwrap_or(region);
        while region != other {
            let deeper =
                if self.positions[region].depth > self.positions[other].depth { &mut region } else { &mut other };
            *deeper = self.parent(*deeper);
        }
        self.users[value] = region.into();
    }
}
