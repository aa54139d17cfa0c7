//! The outline of a random kernel: a tree of seeds, one for each statement.
//!
//! Every plan gives a well-formed kernel, so shrinking one cannot bring in a race or an unspecified value.

use fastrand::Rng;
use wavesmith_isa::{Op, Target};

use super::case::Launch;
use crate::values::pick;

bitflags::bitflags! {
    /// Each kernel uses only some of these, so that none of them drowns the others.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Features: u16 {
        const FLOATS = 1 << 0;
        const WIDE = 1 << 1;
        /// Division and square roots.
        const LONG_EXPANSIONS = 1 << 2;
        const MEMORY = 1 << 3;
        const PANICS = 1 << 4;
        const RETURNS = 1 << 5;
        const PRESSURE = 1 << 6;
        const SHARED = 1 << 7;
        const BARRIERS = 1 << 8;
        const ATOMICS = 1 << 9;
        const WAVES = 1 << 10;
        const WHOLE_WAVES = 1 << 11;
        const IMAGES = 1 << 12;
        const ARRAYS = 1 << 13;
    }
}

impl Features {
    pub fn of(target: Target) -> Features {
        if Op::ImageLoad.exists_on(target) { Features::all() } else { !Features::IMAGES }
    }
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub launch: Launch,
    pub features: Features,
    /// Whether the kernel declares its group size.
    pub fixes_group_size: bool,
    pub body: Vec<Statement>,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub seed: u64,
    /// Two make an `if`, one another construct.
    pub bodies: Vec<Vec<Statement>>,
    /// Whether its values reach the output even if no other statement uses them.
    pub observed: bool,
    /// Whether it keeps to shallow expressions and few results.
    pub plain: bool,
}

impl Plan {
    pub fn new(seed: u64, allowed: Features) -> Plan {
        Plan::within(seed, allowed, usize::MAX)
    }

    pub fn within(seed: u64, allowed: Features, most_statements: usize) -> Plan {
        let random = &mut Rng::with_seed(seed);
        let rows = [1, 1, 5, 32, 33, 64, 64, 64, 70, 128].map(|width| [width, 1, 1]);
        let group_size = pick(random, &[rows.as_slice(), &[[8, 8, 1], [3, 5, 3]]].concat());
        let large = [[256, 1, 1], [300, 1, 1], [16, 4, 8], [1024, 1, 1], [1, 2, 256]];
        let group_size = if random.u8(..40) == 0 { pick(random, &large) } else { group_size };
        let groups = pick(random, &[[1, 1, 1], [1, 1, 1], [1, 1, 1], [2, 1, 1], [2, 1, 1], [1, 2, 1], [1, 1, 2]]);
        let features = Features::from_bits_truncate(random.u16(..) | random.u16(..) & random.u16(..)) & allowed;
        let size = pick(random, &[4, 8, 16, 16, 32, 32, 64]).min(most_statements);
        let launch = Launch { groups, group_size, input: random.u32(..) };
        Plan { launch, features, fixes_group_size: random.bool(), body: statements(random, size) }
    }

    /// The smallest plan found that still `fails`.
    pub fn shrink(mut self, fails: impl Fn(&Plan) -> bool) -> Plan {
        let mut next = 0;
        let mut tried_since_progress = 0;
        loop {
            let mut candidates = self.simplifications();
            if tried_since_progress >= candidates.len() {
                return self;
            }
            next %= candidates.len();
            if fails(&candidates[next]) {
                self = candidates.swap_remove(next);
                tried_since_progress = 0;
            } else {
                next += 1;
                tried_since_progress += 1;
            }
        }
    }

    fn simplifications(&self) -> Vec<Plan> {
        let mut plans: Vec<Plan> = simpler_lists(&self.body).into_iter().map(|body| Plan { body, ..*self }).collect();
        plans.extend(self.features.iter().map(|feature| Plan { features: self.features - feature, ..self.clone() }));
        let launches = [Launch { groups: [1; 3], ..self.launch }, Launch { group_size: [64, 1, 1], ..self.launch }];
        let changed = launches.into_iter().filter(|&launch| launch != self.launch);
        plans.extend(changed.map(|launch| Plan { launch, ..self.clone() }));
        plans
    }
}

/// `size` statements in all, nested ones included.
fn statements(random: &mut Rng, mut size: usize) -> Vec<Statement> {
    let mut list = Vec::new();
    while size > 0 {
        size -= 1;
        let mut bodies = Vec::new();
        for _ in 0..pick(random, &[0, 0, 0, 0, 0, 1, 1, 2]) {
            let share = random.usize(..=size * 3 / 4);
            size -= share;
            bodies.push(statements(random, share));
        }
        list.push(Statement { seed: random.u64(..), bodies, observed: true, plain: false });
    }
    list
}

/// Every list that is one step simpler, the boldest steps first.
fn simpler_lists(list: &[Statement]) -> Vec<Vec<Statement>> {
    let replace = |index: usize, with: &[Statement]| [&list[..index], with, &list[index + 1..]].concat();
    let mut lists: Vec<_> = (0..list.len()).rev().map(|index| replace(index, &[])).collect();
    for (index, statement) in list.iter().enumerate() {
        for (arm, body) in statement.bodies.iter().enumerate() {
            lists.push(replace(index, body));
            for simpler in simpler_lists(body) {
                let mut statement = statement.clone();
                statement.bodies[arm] = simpler;
                lists.push(replace(index, &[statement]));
            }
        }
        if statement.observed {
            lists.push(replace(index, &[Statement { observed: false, ..statement.clone() }]));
        }
        if !statement.plain {
            lists.push(replace(index, &[Statement { plain: true, ..statement.clone() }]));
        }
    }
    lists
}
