//! What each instruction costs on each chip, in cycles. `docs/simulator.md` gives the sources.

use crate::chip::{Chip, Generation};
use crate::step::{Action, Step, Unit};

/// A resource that the waves of a SIMD queue for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Station {
    #[default]
    Scalar,
    Vector,
    /// RDNA's, which works beside the vector ALU.
    Transcendental,
    Shared,
    Memory,
}

pub(crate) const STATIONS: usize = 5;

pub(crate) const TAKEN_BRANCH: u64 = 32;
const SCALAR_LOAD_LATENCY: u64 = 20;
const SHARED_LATENCY: u64 = 20;
const MEMORY_LATENCY: u64 = 320;

#[derive(Clone, Copy, Default)]
pub(crate) struct Cost {
    /// Until its wave may issue again.
    pub issue: u64,
    /// Until its result may be used. An access adds the time that its addresses take.
    pub latency: u64,
    pub station: Station,
    /// How long it occupies the station, at least.
    pub busy: u64,
}

impl Cost {
    /// The cost of `step`, whose mnemonic in GFX9's style is `name`.
    pub fn of(step: &Step, name: &str, chip: &Chip) -> Cost {
        // A GFX9 SIMD has its turn to issue every fourth cycle.
        let slot = if chip.generation == Generation::Gfx9 { 4 } else { 1 };
        let cost = |station, busy, latency| Cost { issue: slot, latency, station, busy };
        match (step.unit, &step.action) {
            (Unit::Vector, _) => vector_cost(name, step.traits.is_transcendental, chip),
            _ if name == "s_delay_alu" => Cost::default(),
            (Unit::Scalar, &Action::Nothing(states)) => Cost { issue: slot * u64::from(states), ..Cost::default() },
            (_, Action::Nothing(_) | Action::Wait(_) | Action::WaitForAlu(_) | Action::Barrier { .. }) => {
                cost(Station::Scalar, 0, 0)
            }
            (_, Action::Invalidate { .. }) => cost(Station::Scalar, 0, 0),
            (Unit::Scalar, Action::Vector(_)) => cost(Station::Scalar, slot, 4),
            (Unit::Scalar, _) => cost(Station::Scalar, slot, 2),
            (Unit::ScalarMemory, _) => cost(Station::Scalar, slot, SCALAR_LOAD_LATENCY),
            (Unit::Shared, _) => cost(Station::Shared, chip.lanes as u64 / 32, SHARED_LATENCY),
            (Unit::VectorMemory, _) => cost(Station::Memory, chip.lanes as u64 / 16, MEMORY_LATENCY),
        }
    }
}

/// The operations that RDNA 3 and 4 run on both ALUs, so that a wave of 64 takes one cycle.
const ON_BOTH_ALUS: [&str; 15] = [
    "v_add_f32",
    "v_sub_f32",
    "v_subrev_f32",
    "v_mul_f32",
    "v_fma_f32",
    "v_fmac_f32",
    "v_fmaak_f32",
    "v_fmamk_f32",
    "v_min_f32",
    "v_max_f32",
    "v_mov_b32",
    "v_cndmask_b32",
    "v_add_u32",
    "v_lshlrev_b32",
    "v_and_b32",
];

/// The conversions that GFX9 runs at a quarter of the full rate.
const SLOW_CONVERSIONS: [&str; 8] = [
    "v_cvt_f32_i32",
    "v_cvt_f32_u32",
    "v_cvt_f32_f16",
    "v_cvt_i32_f32",
    "v_cvt_u32_f32",
    "v_cvt_f16_f32",
    "v_cvt_flr_i32_f32",
    "v_cvt_rpi_i32_f32",
];

fn vector_cost(name: &str, is_transcendental: bool, chip: &Chip) -> Cost {
    let is_double = name.contains("_f64");
    let is_fused = ["v_fma", "v_div_fmas_", "v_div_scale_"].iter().any(|stem| name.starts_with(stem));
    let is_multiply =
        ["v_mul_lo_u32", "v_mul_hi_u32", "v_mul_hi_i32", "v_mad_u64_u32", "v_mad_i64_i32"].contains(&name);
    // In passes at the full single-precision rate.
    let passes = match name {
        _ if is_double && is_transcendental && chip.generation == Generation::Gfx9 => chip.double_passes.max(4),
        _ if is_double && is_transcendental => chip.double_passes + 2,
        _ if is_double && chip.generation == Generation::Gfx9 && name.starts_with("v_cvt_") => {
            chip.double_passes.min(4)
        }
        _ if is_double && chip.generation == Generation::Gfx9 && !is_fused => chip.double_passes.min(8),
        _ if is_double => chip.double_passes,
        _ if is_transcendental => 4,
        _ if chip.generation == Generation::Gfx9 && SLOW_CONVERSIONS.contains(&name) => 4,
        _ if chip.cdna >= 2 => 1,
        _ if is_multiply => 4,
        _ if name.ends_with("64") => 2,
        _ => 1,
    };
    if chip.generation == Generation::Gfx9 {
        return Cost { issue: 4 * passes, latency: 4 * passes, station: Station::Vector, busy: 4 * passes };
    }
    let is_one_pass = chip.generation >= Generation::Gfx11 && ON_BOTH_ALUS.contains(&name)
        || name.starts_with("v_s_")
        || name.contains("lane_");
    let halves = if is_one_pass { 1 } else { chip.lanes as u64 / 32 };
    let busy = passes * halves;
    if is_transcendental && !is_double {
        Cost { issue: halves, latency: busy + 6, station: Station::Transcendental, busy }
    } else {
        Cost { issue: busy, latency: busy + if is_double { 6 } else { 4 }, station: Station::Vector, busy }
    }
}
