//! Chooses a form for each array, the smallest array first.
//!
//! Of the forms that fit, the one with the least estimated time wins. That is the kernel's instructions, weighted by
//! their loops, times a penalty for leaving room for few waves. So a short array that is seldom indexed stays in
//! registers, and a stack in a hot loop goes to shared memory. Scratch memory is only for what fits nowhere else.

use cranelift_entity::EntitySet;
use wavesmith_isa::{self as isa, Chip};

use super::scatter::scattered_values;
use super::usage::{Survey, Usage};
use crate::Error;
use crate::analysis::uniformity::Uniformity;
use crate::ir::{Array, ArrayData, Function, Op, Value};

/// The vector registers that a kernel is taken to need besides its arrays.
const OTHER_REGISTERS: u32 = 32;
/// An array of this many words may stay in registers however short of them the kernel is.
const SMALL_WORDS: u32 = 16;
/// How many elements selects may choose among.
const MAX_SELECTED: u32 = 128;
/// How many distinct indices the lanes of a wave are taken to have, where they disagree but are not scattered.
const DISTINCT_INDICES: u32 = 5;
/// The instructions in an iteration of a waterfall loop, without the access.
const WATERFALL_COST: u32 = 9;
/// With this many waves on a SIMD, waiting is taken to double the time.
const WAVES_AT_HALF_SPEED: f32 = 2.0;
const BANKS: u32 = 32;

/// What the target has for arrays.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub chip: Chip,
    /// The vector registers that the kernel may use.
    pub registers: u32,
    /// The accumulators that it may spill to.
    pub accumulators: u32,
    /// The shared memory that the kernel's own objects take.
    pub shared_bytes: u32,
    /// Whether an earlier compilation ran out of registers.
    pub is_frugal: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Selects,
    Indexed,
    /// The index of an area in [`Plan::shared`].
    Shared(usize),
    /// The number of an area of scratch memory.
    Scratch(usize),
}

#[derive(Default)]
pub(super) struct Plan {
    pub forms: Vec<(Array, Form)>,
    pub shared: Vec<SharedArea>,
    /// How many cells a row of a shared area has.
    pub columns: u32,
}

/// Shared memory for arrays whose lives do not overlap. Each work-item has one column of it.
#[derive(Clone, Copy)]
pub(super) struct SharedArea {
    /// 4, or 8 for wide elements.
    pub cell_bytes: u32,
    pub rows: u32,
}

impl SharedArea {
    fn holding(data: &ArrayData) -> SharedArea {
        let cell_bytes = data.element.bytes();
        SharedArea { cell_bytes, rows: data.bytes().div_ceil(cell_bytes) }
    }

    pub fn column_bytes(self) -> u32 {
        self.cell_bytes * self.rows
    }
}

pub(super) fn choose(f: &Function, survey: &Survey, room: Room) -> Result<Plan, Error> {
    let group_items = f.signature.group_size.map(|size| size.iter().product());
    let plan = Plan { columns: group_items.map_or(0, columns_for), ..Plan::default() };
    let uniformity = Uniformity::compute(f);
    let scattered = scattered_values(f, &uniformity);
    let mut chooser = Chooser { f, survey, uniformity, scattered, room, group_items, plan };
    let mut arrays: Vec<Array> = f.arrays.keys().filter(|&array| !survey.arrays[array].uses.is_empty()).collect();
    arrays.sort_by_key(|&array| f.arrays[array].words());
    arrays.into_iter().try_for_each(|array| chooser.place(array))?;
    Ok(chooser.plan)
}

/// A multiple of the number of banks, so that a work-item's cells are in the same banks in every row and lanes never
/// conflict. A smaller group needs only a divisor.
fn columns_for(group_items: u32) -> u32 {
    if group_items < BANKS { group_items.next_power_of_two() } else { group_items.next_multiple_of(BANKS) }
}

/// The weighted instructions that an array's accesses take in each form.
#[derive(Default)]
struct Costs {
    selects: f32,
    indexed: f32,
    memory: f32,
    /// The most elements that one access chooses among.
    most_candidates: u32,
}

struct Chooser<'a> {
    f: &'a Function,
    survey: &'a Survey,
    uniformity: Uniformity,
    scattered: EntitySet<Value>,
    room: Room,
    group_items: Option<u32>,
    plan: Plan,
}

impl Chooser<'_> {
    fn place(&mut self, array: Array) -> Result<(), Error> {
        let data = self.f.arrays[array];
        let costs = self.costs(array);
        let others = OTHER_REGISTERS + self.registers_beside(array);
        let registers = others + data.words();
        let (area, grown) = self.shared_area_for(array);
        let shared_before = self.shared_bytes();
        let old_column = self.plan.shared.get(area).map_or(0, |area| area.column_bytes());
        let shared_after = shared_before + (grown.column_bytes() - old_column) * self.plan.columns;

        let fits_registers = registers <= self.room.registers;
        // Selects need no adjacent registers, and the allocator can move their words to accumulators.
        let fits_apart = registers <= self.room.registers + self.room.accumulators;
        let can_select = costs.most_candidates <= MAX_SELECTED;
        let time = |cost: f32, waves: f32| (self.survey.other_work + cost) * (1.0 + WAVES_AT_HALF_SPEED / waves);
        let waves_in_registers = self.waves(registers, shared_before);
        let waves_in_shared = self.waves(others, shared_after);
        let fits_shared = self.fits_shared(shared_after, waves_in_shared);
        // A kernel that is short of registers takes memory whenever it can. Failing that it takes selects.
        let is_small = data.words() <= SMALL_WORDS;
        let avoids_registers = self.room.is_frugal && !is_small && (fits_shared || self.f.signature.spill);
        let avoids_indexing = avoids_registers || self.room.is_frugal && can_select;
        let options = [
            (
                is_small || fits_apart && can_select && !avoids_registers,
                Form::Selects,
                time(costs.selects, waves_in_registers),
            ),
            (fits_registers && !avoids_indexing, Form::Indexed, time(costs.indexed, waves_in_registers)),
            (fits_shared, Form::Shared(area), time(costs.memory, waves_in_shared)),
        ];
        let best = options.into_iter().filter(|option| option.0).min_by(|a, b| a.2.total_cmp(&b.2));
        let form = match best {
            _ if costs.most_candidates == 0 => Form::Selects,
            Some((_, form, _)) => form,
            None if self.f.signature.spill => Form::Scratch(self.scratch_area_for(array)),
            // Some elements may turn out to be dead or uniform. The allocator will tell.
            None if can_select => Form::Selects,
            None => return Err(self.refusal(array)),
        };
        if form == Form::Shared(area) {
            self.plan.shared.resize(self.plan.shared.len().max(area + 1), grown);
            self.plan.shared[area] = grown;
        }
        self.plan.forms.push((array, form));
        Ok(())
    }

    fn costs(&self, array: Array) -> Costs {
        let data = self.f.arrays[array];
        let mut costs = Costs::default();
        for it in &self.survey.arrays[array].uses {
            let inst = &self.f[it.inst];
            let (Op::ArrayGet(subscript) | Op::ArraySet(subscript)) = inst.op else {
                costs.selects += it.weight * data.words() as f32;
                costs.indexed += it.weight * data.words() as f32;
                costs.memory += it.weight * data.bytes().div_ceil(4) as f32;
                continue;
            };
            let is_write = inst.results.is_empty();
            let words = (inst.results.len() + inst.args.len() - 1) as u32 * data.element_words();
            let (selects, indexed, memory) = if subscript.position(self.f, inst.args[0]).is_some() {
                // In registers `scalarise` removes most of these.
                (0, 0, 2 * words)
            } else {
                let count = subscript.count;
                costs.most_candidates = costs.most_candidates.max(count);
                let comparisons = if is_write { 2 * count } else { 2 * count.ilog2() };
                let one_index = words + 2;
                let is_scattered = self.scattered.contains(inst.args[0]);
                let distinct = if is_scattered { self.room.chip.target().wave_size() / 2 } else { DISTINCT_INDICES };
                let indexed = match self.uniformity.is_uniform(inst.args[0]) {
                    true => one_index,
                    false => count.min(distinct) * (one_index + WATERFALL_COST),
                };
                (count * words + comparisons, indexed, 2 * words + 2)
            };
            costs.selects += it.weight * selects as f32;
            costs.indexed += it.weight * indexed as f32;
            costs.memory += it.weight * memory as f32;
        }
        costs
    }

    /// The forms of the arrays so far whose lives overlap that of `array`.
    fn rivals(&self, array: Array) -> impl Iterator<Item = (Array, Form)> {
        let usage: &Usage = &self.survey.arrays[array];
        self.plan.forms.iter().copied().filter(move |&(other, _)| self.survey.arrays[other].overlaps(usage))
    }

    fn registers_beside(&self, array: Array) -> u32 {
        let in_registers = self.rivals(array).filter(|(_, form)| matches!(form, Form::Selects | Form::Indexed));
        in_registers.map(|(other, _)| self.f.arrays[other].words()).sum()
    }

    /// The first shared area that is free for `array`, which may be a new one, and its size with the array in it.
    fn shared_area_for(&self, array: Array) -> (usize, SharedArea) {
        let needed = SharedArea::holding(&self.f.arrays[array]);
        let is_free = |&(index, area): &(usize, &SharedArea)| {
            area.cell_bytes == needed.cell_bytes && self.rivals(array).all(|(_, form)| form != Form::Shared(index))
        };
        match self.plan.shared.iter().enumerate().find(is_free) {
            Some((index, area)) => (index, SharedArea { rows: area.rows.max(needed.rows), ..needed }),
            None => (self.plan.shared.len(), needed),
        }
    }

    fn scratch_area_for(&self, array: Array) -> usize {
        let mut area = 0;
        while self.rivals(array).any(|(_, form)| form == Form::Scratch(area)) {
            area += 1;
        }
        area
    }

    /// The shared memory of a group, with the areas so far.
    fn shared_bytes(&self) -> u32 {
        let column: u32 = self.plan.shared.iter().map(|area| area.column_bytes()).sum();
        self.room.shared_bytes.next_multiple_of(16) + column * self.plan.columns
    }

    /// The size of an area depends on the group's, so that must be fixed. A kernel that may spill is better off with
    /// scratch memory than with idle SIMDs.
    fn fits_shared(&self, bytes: u32, waves: f32) -> bool {
        let signature = &self.f.signature;
        let fewest_waves = signature.occupancy.unwrap_or(signature.spill.into());
        self.group_items.is_some() && bytes <= self.room.chip.max_lds_bytes() && waves >= fewest_waves as f32
    }

    /// How many waves a SIMD holds on average. That is less than 1 if shared memory leaves some SIMDs without any.
    fn waves(&self, registers: u32, shared_bytes: u32) -> f32 {
        let chip = self.room.chip;
        let wave_size = chip.target().wave_size();
        let group_size = self.group_items.unwrap_or(Chip::SIMDS * wave_size);
        let usage = isa::Usage { vgprs: registers.min(self.room.registers), group_size, ..isa::Usage::default() };
        let groups = chip.lds_bytes_for_simds().checked_div(shared_bytes).unwrap_or(u32::MAX);
        let by_shared = groups as f32 * group_size.div_ceil(wave_size) as f32 / Chip::SIMDS as f32;
        by_shared.min(chip.occupancy(usage).max(1) as f32)
    }

    fn refusal(&self, array: Array) -> Error {
        let f = self.f;
        let data = f.arrays[array];
        let candidates = |op: Op| match op {
            Op::ArrayGet(subscript) | Op::ArraySet(subscript) => subscript.count,
            _ => 0,
        };
        let uses = self.survey.arrays[array].uses.iter().map(|it| &f[it.inst]);
        let widest = uses.min_by_key(|inst| std::cmp::Reverse(candidates(inst.op)));
        let mut message = format!(
            "`{}` indexes a local array of {} bytes at run time here, and on {} that fits neither in registers nor in \
             shared memory; add `spill` to `#[kernel]` to keep it in scratch memory",
            f.signature.name,
            data.bytes(),
            self.room.chip.target()
        );
        let areas = self.plan.shared.iter().copied().chain([SharedArea::holding(&data)]);
        let column: u32 = areas.map(SharedArea::column_bytes).sum();
        let free = self.room.chip.max_lds_bytes().saturating_sub(self.room.shared_bytes.next_multiple_of(16));
        let items = (free / column / BANKS * BANKS).min(Chip::MAX_GROUP_SIZE);
        if items > 0 && f.signature.occupancy.is_none() && self.group_items.is_none_or(|now| items < now) {
            message += &format!(", or set a `group_size` of at most {items} to keep it in shared memory");
        }
        Error::at(&f.files, widest.map_or(f.location, |inst| inst.location), message)
    }
}
