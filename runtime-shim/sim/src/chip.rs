//! The rules in which processors differ. Errata are listed here by name, apart from the compiler's own list.

pub(crate) use wavesmith_isa::Generation;
use wavesmith_isa::{Setting, Target};

pub(crate) struct Chip {
    pub target: Target,
    pub generation: Generation,
    /// 32 or 64.
    pub lanes: usize,
    /// 1 to 4 from gfx908 to gfx950, otherwise 0.
    pub cdna: u8,
    /// Whether v0 starts with all three work-item ids.
    pub packs_ids: bool,
    /// Whether loads may be replayed after a page fault.
    pub replays_loads: bool,
    /// Whether a 16-bit load keeps the other half of its register. With error correction it is cleared.
    pub half_loads_preserve: bool,
    pub has_rdna1_errata: bool,
    pub has_transcendental_use_hazard: bool,
    pub has_wide_mad_overlap_hazard: bool,
    pub needs_16_initial_scalars: bool,
    /// How many times slower a fused multiply-add is in double precision than in single.
    pub double_passes: u64,
    /// The line of the vector cache.
    pub line_bytes: u64,
}

impl Chip {
    pub fn new(target: Target) -> Chip {
        let (name, generation) = (target.processor(), target.chip().generation());
        let cdna =
            ["gfx908", "gfx90a", "gfx942", "gfx950"].iter().position(|&cdna| cdna == name).map_or(0, |at| at as u8 + 1);
        let may_be_on = |setting| matches!(setting, Setting::On | Setting::Any);
        let is_rdna3 = name.starts_with("gfx110");
        Chip {
            target,
            generation,
            lanes: target.wave_size() as usize,
            cdna,
            packs_ids: cdna >= 2 || generation >= Generation::Gfx11,
            replays_loads: may_be_on(target.chip().xnack()),
            half_loads_preserve: !may_be_on(target.chip().sramecc()),
            has_rdna1_errata: name.starts_with("gfx101"),
            has_transcendental_use_hazard: is_rdna3,
            has_wide_mad_overlap_hazard: is_rdna3,
            needs_16_initial_scalars: matches!(name, "gfx1100" | "gfx1102"),
            double_passes: match name {
                _ if cdna >= 2 => 1,
                "gfx906" | "gfx908" => 2,
                _ if generation >= Generation::Gfx11 => 32,
                _ => 16,
            },
            line_bytes: if generation == Generation::Gfx9 && cdna < 3 { 64 } else { 128 },
        }
    }
}
