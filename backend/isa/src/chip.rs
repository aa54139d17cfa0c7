//! The processors, one row each, and the limits that follow from a row.

use std::ops::RangeInclusive;

use crate::{Setting, Target};

/// A column of the instruction table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Generation {
    /// Vega and CDNA.
    Gfx9,
    /// RDNA 1 and 2.
    Gfx10,
    /// RDNA 3 and 3.5.
    Gfx11,
    /// RDNA 4.
    Gfx12,
}

bitflags::bitflags! {
    /// What differs between processors of one generation.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Features: u32 {
        /// Can replay memory instructions after a page fault.
        const XNACK = 1 << 0;
        const SRAMECC = 1 << 1;
        /// The unfused `v_mad_f32` and `v_mac_f32`.
        const MAD_F32 = 1 << 2;
        /// The unfused `v_mad_mix_f32`, in place of `v_fma_mix_f32`.
        const MAD_MIX = 1 << 3;
        /// `v_fmac_f32` and `v_xnor_b32`.
        const FMAC = 1 << 4;
        /// The accumulator registers a0 to a255, and MFMA.
        const ACCUMULATORS = 1 << 5;
        /// gfx90a and later: one file for vector and accumulator registers, even tuples, packed `f32`.
        const CDNA2 = 1 << 6;
        /// gfx942 and later: the cache bits `sc0` and `sc1`, and more hazards.
        const CDNA3 = 1 << 7;
        const CDNA4 = 1 << 8;
        /// `buffer_wbinvl1` and `buffer_wbinvl1_vol`.
        const INVALIDATE_L1 = 1 << 9;
        /// `buffer_invl2`.
        const INVALIDATE_L2 = 1 << 10;
        const IMAGES = 1 << 11;
        /// `image_sample_lz`.
        const SAMPLE_LEVELS = 1 << 12;
        /// `f32` and `f16` arithmetic in the scalar unit.
        const SCALAR_FLOAT = 1 << 13;
        /// The three work-item ids arrive in v0, ten bits each.
        const PACKED_IDS = 1 << 14;
        /// Half as many vector registers again.
        const LARGE_REGISTER_FILE = 1 << 15;
        /// Erratum: a wave of 32 needs at least 16 user and system SGPRs enabled.
        const USER_SGPR_PADDING = 1 << 16;
        /// Erratum: the result of `v_mad_u64_u32` and `v_mad_i64_i32` must not overlap a source.
        const WIDE_MAD_OVERLAP = 1 << 17;
        /// Erratum: the result of a transcendental instruction is not interlocked.
        const TRANSCENDENTAL_USE = 1 << 18;
        /// Erratum: a 64-bit shift may misread an amount held in the last register of a block of eight.
        const SHIFT_AMOUNT_REGISTER = 1 << 19;
        /// Dot products.
        const DOTS = 1 << 20;
        /// gfx1010 to gfx1013: more waves, smaller granules of registers, and no scratch access without an offset.
        const RDNA1 = 1 << 21;
        /// Errata: the hazards of RDNA 1, and no branch may skip exactly 63 dwords.
        const RDNA1_ERRATA = 1 << 22;
    }
}

pub(crate) struct Model {
    pub name: &'static str,
    generation: Generation,
    /// `EF_AMDGPU_MACH` in the ELF header's flags.
    mach: u8,
    pub features: Features,
}

macro_rules! models {
    ($($name:ident $generation:ident $mach:literal $($feature:ident)*;)*) => {
        pub(crate) const MODELS: &[Model] = &[$(Model {
            name: stringify!($name),
            generation: Generation::$generation,
            mach: $mach,
            features: Features::of(Generation::$generation)$(.union(Features::$feature))*,
        }),*];
    };
}

models! {
    gfx900  Gfx9  0x2c MAD_F32 MAD_MIX INVALIDATE_L1 IMAGES SAMPLE_LEVELS;
    gfx902  Gfx9  0x2d MAD_F32 MAD_MIX INVALIDATE_L1 IMAGES SAMPLE_LEVELS;
    gfx904  Gfx9  0x2e MAD_F32 INVALIDATE_L1 IMAGES SAMPLE_LEVELS;
    gfx906  Gfx9  0x2f MAD_F32 FMAC DOTS INVALIDATE_L1 IMAGES SAMPLE_LEVELS SRAMECC;
    gfx908  Gfx9  0x30 MAD_F32 FMAC DOTS INVALIDATE_L1 IMAGES SAMPLE_LEVELS SRAMECC ACCUMULATORS;
    gfx909  Gfx9  0x31 MAD_F32 MAD_MIX INVALIDATE_L1 IMAGES SAMPLE_LEVELS;
    gfx90a  Gfx9  0x3f MAD_F32 FMAC DOTS INVALIDATE_L1 INVALIDATE_L2 IMAGES SRAMECC ACCUMULATORS PACKED_IDS
                       CDNA2 SHIFT_AMOUNT_REGISTER;
    gfx90c  Gfx9  0x32 MAD_F32 MAD_MIX INVALIDATE_L1 IMAGES SAMPLE_LEVELS;
    gfx942  Gfx9  0x4c FMAC DOTS SRAMECC ACCUMULATORS PACKED_IDS CDNA2 CDNA3;
    gfx950  Gfx9  0x4f FMAC DOTS SRAMECC ACCUMULATORS PACKED_IDS CDNA2 CDNA3 CDNA4;
    gfx1010 Gfx10 0x33 MAD_F32 XNACK RDNA1 RDNA1_ERRATA;
    gfx1011 Gfx10 0x34 MAD_F32 XNACK RDNA1 RDNA1_ERRATA DOTS;
    gfx1012 Gfx10 0x35 MAD_F32 XNACK RDNA1 RDNA1_ERRATA DOTS;
    gfx1013 Gfx10 0x42 MAD_F32 XNACK RDNA1 RDNA1_ERRATA;
    gfx1030 Gfx10 0x36 DOTS;
    gfx1031 Gfx10 0x37 DOTS;
    gfx1032 Gfx10 0x38 DOTS;
    gfx1033 Gfx10 0x39 DOTS;
    gfx1034 Gfx10 0x3e DOTS;
    gfx1035 Gfx10 0x3d DOTS;
    gfx1036 Gfx10 0x45 DOTS;
    gfx1100 Gfx11 0x41 WIDE_MAD_OVERLAP TRANSCENDENTAL_USE USER_SGPR_PADDING LARGE_REGISTER_FILE;
    gfx1101 Gfx11 0x46 WIDE_MAD_OVERLAP TRANSCENDENTAL_USE LARGE_REGISTER_FILE;
    gfx1102 Gfx11 0x47 WIDE_MAD_OVERLAP TRANSCENDENTAL_USE USER_SGPR_PADDING;
    gfx1103 Gfx11 0x44 WIDE_MAD_OVERLAP TRANSCENDENTAL_USE;
    gfx1150 Gfx11 0x43 SCALAR_FLOAT;
    gfx1151 Gfx11 0x4a SCALAR_FLOAT LARGE_REGISTER_FILE;
    gfx1152 Gfx11 0x55 SCALAR_FLOAT;
    gfx1153 Gfx11 0x58 SCALAR_FLOAT;
    gfx1200 Gfx12 0x48 LARGE_REGISTER_FILE;
    gfx1201 Gfx12 0x4e LARGE_REGISTER_FILE;
}

impl Features {
    /// What every processor of a generation has.
    const fn of(generation: Generation) -> Features {
        let rdna = Features::FMAC.union(Features::IMAGES).union(Features::SAMPLE_LEVELS);
        let rdna3 = rdna.union(Features::PACKED_IDS).union(Features::DOTS);
        match generation {
            Generation::Gfx9 => Features::XNACK,
            Generation::Gfx10 => rdna,
            Generation::Gfx11 => rdna3,
            Generation::Gfx12 => rdna3.union(Features::SCALAR_FLOAT),
        }
    }
}

/// The resources of a kernel that limit how many of its waves run at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// One more than the highest `v` register.
    pub vgprs: u32,
    /// One more than the highest `a` register.
    pub agprs: u32,
    /// One more than the highest `s` register; VCC and the like are not counted.
    pub sgprs: u32,
    pub lds_bytes: u32,
    /// Work-items in a group.
    pub group_size: u32,
}

/// The compiler's view of a [`Target`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Chip {
    model: u8,
    pub(crate) xnack: Setting,
    pub(crate) sramecc: Setting,
    pub(crate) wave_size: u8,
    /// See [`Chip::allowing_for_disguise`].
    may_be_disguised: bool,
}

const XNACK_SHIFT: u32 = 8;
const SRAMECC_SHIFT: u32 = 10;

impl Chip {
    pub const MAX_GROUP_SIZE: u32 = 1024;
    /// How many `v` registers an instruction can name, and how many `a` registers.
    pub const MAX_VGPRS: u32 = 256;
    /// The SIMDs that share a group and its LDS: a compute unit on GFX9, a work-group processor on RDNA.
    pub const SIMDS: u32 = 4;

    pub(crate) fn new(model: u8) -> Chip {
        let Model { generation, features, .. } = MODELS[usize::from(model)];
        let setting = |feature| if features.contains(feature) { Setting::Any } else { Setting::Unsupported };
        let wave_size = if generation == Generation::Gfx9 { 64 } else { 32 };
        Chip {
            model,
            xnack: setting(Features::XNACK),
            sramecc: setting(Features::SRAMECC),
            wave_size,
            may_be_disguised: false,
        }
    }

    pub(crate) fn model(self) -> &'static Model {
        &MODELS[usize::from(self.model)]
    }

    pub fn target(self) -> Target {
        Target(self)
    }

    pub fn generation(self) -> Generation {
        self.model().generation
    }

    pub fn has(self, features: Features) -> bool {
        self.features().contains(features)
    }

    pub(crate) fn features(self) -> Features {
        let own = self.model().features;
        match self.generation() {
            _ if !self.may_be_disguised => own,
            Generation::Gfx10 => (own - Features::DOTS) | Features::RDNA1_ERRATA,
            _ => own - Features::LARGE_REGISTER_FILE,
        }
    }

    pub fn xnack(self) -> Setting {
        self.xnack
    }

    pub fn sramecc(self) -> Setting {
        self.sramecc
    }

    /// Whether the code must allow for memory instructions being replayed.
    pub fn may_replay(self) -> bool {
        matches!(self.xnack, Setting::Any | Setting::On)
    }

    /// The same target with another wave size, if the processor has it.
    pub fn with_wave_size(self, lanes: u32) -> Option<Target> {
        let supported = lanes == 64 || lanes == 32 && self.generation() > Generation::Gfx9;
        supported.then_some(Target(Chip { wave_size: lanes as u8, ..self }))
    }

    /// The same target, for a device that may be a lesser chip of the generation, passed off as this one: RDNA 1 as
    /// RDNA 2, or a later chip that has the smaller register file.
    pub fn allowing_for_disguise(self) -> Target {
        let disguised = Chip { may_be_disguised: true, ..self };
        Target(if disguised.features() == self.features() { self } else { disguised })
    }

    /// Whether a device of this kind runs code compiled for `code`.
    pub fn runs(self, code: Target) -> bool {
        let agree = |ours, theirs| ours == theirs || ours == Setting::Any || theirs == Setting::Any;
        self.model == code.0.model && agree(self.xnack, code.0.xnack) && agree(self.sramecc, code.0.sramecc)
    }

    /// LLVM's name for the processor and its settings, which leaves out the wave size.
    pub fn target_id(self) -> String {
        let mut id = String::from(self.model().name);
        for (name, setting) in [(":sramecc", self.sramecc), (":xnack", self.xnack)] {
            match setting {
                Setting::On => id.extend([name, "+"]),
                Setting::Off => id.extend([name, "-"]),
                Setting::Any | Setting::Unsupported => {}
            }
        }
        id
    }

    /// `e_flags` of a code object of version 4 or later.
    pub fn elf_flags(self) -> u32 {
        u32::from(self.model().mach) | (self.xnack as u32) << XNACK_SHIFT | (self.sramecc as u32) << SRAMECC_SHIFT
    }

    /// The inverse of [`Chip::elf_flags`], with the default wave size.
    pub fn from_elf_flags(flags: u32) -> Option<Target> {
        let chip = Chip::new(MODELS.iter().position(|model| model.mach == flags as u8)? as u8);
        let setting = |default, shift: u32| match (default, flags >> shift & 3) {
            (Setting::Any, 2) => Setting::Off,
            (Setting::Any, 3) => Setting::On,
            _ => default,
        };
        let xnack = setting(chip.xnack, XNACK_SHIFT);
        let sramecc = setting(chip.sramecc, SRAMECC_SHIFT);
        Some(Target(Chip { xnack, sramecc, ..chip }))
    }

    /// The scalar registers that a lane mask takes.
    pub fn mask_dwords(self) -> u8 {
        self.wave_size / 32
    }

    /// How many `s` registers an instruction can name.
    pub fn max_sgprs(self) -> u32 {
        if self.generation() == Generation::Gfx9 { 102 } else { 106 }
    }

    /// The scalar registers that are allocated beyond those named: VCC, the XNACK mask and the scratch base.
    pub fn reserved_sgprs(self) -> u32 {
        if self.has(Features::CDNA3) {
            6
        } else if self.may_replay() && self.generation() == Generation::Gfx9 {
            4
        } else {
            2
        }
    }

    /// What the first register of a scalar tuple must be a multiple of.
    pub fn sgpr_alignment(self, dwords: u8) -> u8 {
        dwords.min(4).next_power_of_two()
    }

    /// What the first register of a vector or accumulator tuple must be a multiple of.
    pub fn vgpr_alignment(self, dwords: u8) -> u8 {
        if dwords > 1 && self.has(Features::CDNA2) { 2 } else { 1 }
    }

    /// How many different scalar registers and literals one vector instruction may read.
    pub fn constant_bus_limit(self) -> usize {
        if self.generation() == Generation::Gfx9 { 1 } else { 2 }
    }

    /// Whether the 64-bit vector encodings take a literal.
    pub fn has_vop3_literal(self) -> bool {
        self.generation() > Generation::Gfx9
    }

    /// The immediate offsets of global loads, stores and atomics.
    pub fn global_offsets(self) -> RangeInclusive<i32> {
        crate::layout::global(self.generation()).offset.signed_range()
    }

    /// The immediate offsets of scalar loads. The field is signed, but hardware does not define a negative sum of
    /// it and the offset register, so these are the ones that are always safe.
    pub fn scalar_offsets(self) -> RangeInclusive<i32> {
        0..=*crate::layout::scalar_load(self.generation()).offset.signed_range().end()
    }

    /// The immediate offsets of LDS instructions that have one. Those with two take 0 to 255 elements each.
    pub fn lds_offsets(self) -> RangeInclusive<i32> {
        0..=0xffff
    }

    /// The most scratch memory that a work-item can have. GFX9 counts a wave's share in 13 bits, in KiB.
    pub const MAX_PRIVATE_BYTES: u32 = 0x1fff * 1024 / 64;

    /// Whether the hardware sets each wave up for `scratch_` instructions. Earlier processors reach scratch memory
    /// through a buffer descriptor, which arrives in SGPRs.
    pub fn has_architected_scratch(self) -> bool {
        self.generation() >= Generation::Gfx11 || self.has(Features::CDNA3)
    }

    /// The most LDS that one group can have.
    pub fn max_lds_bytes(self) -> u32 {
        if self.has(Features::CDNA4) { 160 << 10 } else { 64 << 10 }
    }

    /// The LDS that the groups on [`Chip::SIMDS`] SIMDs have between them. A work-group processor has that of two
    /// compute units.
    pub fn lds_bytes_for_simds(self) -> u32 {
        self.max_lds_bytes() * if self.generation() == Generation::Gfx9 { 1 } else { 2 }
    }

    /// The unit of the descriptor's count of vector registers.
    pub fn vgpr_encoding_granule(self) -> u32 {
        if self.has(Features::CDNA2) || self.wave_size == 32 { 8 } else { 4 }
    }

    /// The vector registers of one SIMD, and the unit in which waves get them.
    fn vgpr_file(self) -> (u32, u32) {
        let halves = u32::from(self.mask_dwords());
        match self.generation() {
            Generation::Gfx9 if self.has(Features::CDNA2) => (512, 8),
            Generation::Gfx9 => (256, 4),
            _ if self.has(Features::RDNA1) => (1024 / halves, 8 / halves),
            _ if self.has(Features::LARGE_REGISTER_FILE) => (1536 / halves, 24 / halves),
            _ => (1024 / halves, 16 / halves),
        }
    }

    /// What a wave takes from the vector register file.
    pub fn total_vgprs(self, vgprs: u32, agprs: u32) -> u32 {
        if self.has(Features::CDNA2) && agprs > 0 { vgprs.next_multiple_of(4) + agprs } else { vgprs.max(agprs) }
    }

    /// The most waves that one SIMD holds.
    pub fn max_waves(self) -> u32 {
        match self.generation() {
            Generation::Gfx9 if self.has(Features::CDNA2) => 8,
            Generation::Gfx9 => 10,
            _ if self.has(Features::RDNA1) => 20,
            _ => 16,
        }
    }

    /// The waves that each SIMD must hold for one group of this many work-items to run.
    pub fn waves_for_group(self, group_size: u32) -> u32 {
        group_size.div_ceil(self.wave_size.into()).div_ceil(Chip::SIMDS).max(1)
    }

    /// The largest [`Chip::total_vgprs`] that lets a SIMD hold `waves` waves. It exceeds [`Chip::MAX_VGPRS`] only
    /// where accumulator registers share the file.
    pub fn vgpr_budget(self, waves: u32) -> u32 {
        let (file, granule) = self.vgpr_file();
        let nameable = if self.has(Features::CDNA2) { 2 * Chip::MAX_VGPRS } else { Chip::MAX_VGPRS };
        (file / waves.clamp(1, self.max_waves()) / granule * granule).min(nameable)
    }

    /// The most `s` registers that let a SIMD hold `waves` waves.
    pub fn sgpr_budget(self, waves: u32) -> u32 {
        match (self.generation(), waves) {
            (Generation::Gfx9, 10..) => 80 - self.reserved_sgprs(),
            (Generation::Gfx9, 9) => 88 - self.reserved_sgprs(),
            (Generation::Gfx9, 8) => 100 - self.reserved_sgprs(),
            _ => self.max_sgprs(),
        }
    }

    /// The waves that a SIMD holds as far as registers go; 0 if not even one fits.
    fn waves_for_registers(self, usage: Usage) -> u32 {
        let vgprs = self.total_vgprs(usage.vgprs, usage.agprs);
        let fits = |&waves: &u32| vgprs <= self.vgpr_budget(waves) && usage.sgprs <= self.sgpr_budget(waves);
        (1..=self.max_waves()).rev().find(fits).unwrap_or(0)
    }

    /// The largest group that the registers of `usage` allow.
    pub fn max_group_size(self, usage: Usage) -> u32 {
        (self.waves_for_registers(usage) * Chip::SIMDS * u32::from(self.wave_size)).min(Chip::MAX_GROUP_SIZE)
    }

    /// The waves that the fullest SIMD holds at once, as LLVM counts them; 0 if a group does not fit.
    pub fn occupancy(self, usage: Usage) -> u32 {
        let group_waves = usage.group_size.div_ceil(self.wave_size.into()).max(1);
        // A work-group processor has the barriers of two compute units.
        let units = if self.generation() == Generation::Gfx9 { 1 } else { 2 };
        let by_slots = self.max_waves() * Chip::SIMDS / group_waves;
        let by_lds = self.lds_bytes_for_simds().checked_div(usage.lds_bytes).unwrap_or(u32::MAX);
        let by_barriers = if group_waves > 1 { 16 * units } else { u32::MAX };
        let by_groups = (by_slots.min(by_lds).min(by_barriers) * group_waves).div_ceil(Chip::SIMDS);
        let waves = by_groups.min(self.waves_for_registers(usage));
        if waves < self.waves_for_group(usage.group_size) { 0 } else { waves }
    }
}
