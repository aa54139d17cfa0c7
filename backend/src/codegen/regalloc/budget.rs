//! How many registers a kernel may use, and what to tell its author if they are not enough.

use wavesmith_isa::{Chip, Features, Usage};

use super::spill::Peak;
use crate::Error;
use crate::codegen::hardware::Hardware;
use crate::ir::{Function, Signature};

/// The vector registers that accumulators never take from a file that both share.
const FEWEST_VECTORS: u16 = 32;

/// The most registers that the kernel may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    pub scalars: u16,
    pub vectors: u16,
    pub accumulators: u16,
    /// Of the last two together. It is less than their sum where they share one file.
    pub combined: u16,
    /// Whether vector words may be spilled to scratch memory.
    pub scratch: bool,
}

impl Budget {
    /// The most registers with which one group still fits, and a SIMD holds as many waves as the kernel asks for.
    pub fn new(signature: &Signature, hardware: &Hardware) -> Budget {
        Budget::for_waves(waves_for_group(signature, hardware).max(signature.occupancy.unwrap_or(1)), hardware)
    }

    fn for_waves(waves: u32, hardware: &Hardware) -> Budget {
        let file = hardware.vgpr_budget(waves) as u16;
        let vectors = file.min(Chip::MAX_VGPRS as u16);
        let accumulators = if hardware.has(Features::ACCUMULATORS) { vectors } else { 0 };
        let combined = if hardware.has(Features::CDNA2) { file } else { vectors + accumulators };
        Budget { scalars: hardware.sgpr_budget(waves) as u16, vectors, accumulators, combined, scratch: false }
    }

    /// The same within further limits on scalar, vector and accumulator registers.
    pub fn within(self, limits: [Option<u32>; 3]) -> Budget {
        let lower = |ours: u16, limit: Option<u32>| limit.map_or(ours, |limit| limit.min(ours.into()) as u16);
        let vectors = lower(self.vectors, limits[1]);
        let accumulators = lower(self.accumulators, limits[2]);
        let combined = self.combined.min(vectors + accumulators);
        Budget { scalars: lower(self.scalars, limits[0]), vectors, accumulators, combined, ..self }
    }

    /// The most vector registers beside so many accumulator registers, which start at a multiple of four.
    pub fn vectors_beside(self, accumulators: u16) -> u16 {
        let are_independent = self.combined == self.vectors + self.accumulators;
        if are_independent { self.vectors } else { self.vectors.min(self.combined.saturating_sub(accumulators) & !3) }
    }

    /// The vector and accumulator registers for code that wants so many of the latter. The rest go to vectors first.
    pub fn divide(self, wanted: usize) -> (u16, u16) {
        let most = self.accumulators.min(self.combined.saturating_sub(FEWEST_VECTORS));
        let vectors = self.vectors_beside(wanted.min(most.into()) as u16);
        (vectors, self.accumulators.min(self.combined - vectors))
    }
}

fn waves_for_group(signature: &Signature, hardware: &Hardware) -> u32 {
    hardware.waves_for_group(signature.group_size.map_or(1, |size| size.iter().product()))
}

/// Which words do not fit.
#[derive(Clone, Copy)]
pub enum Shortage {
    Scalar,
    Vector,
    /// Those of a whole-wave class, which are never spilled. They have a peak and a limit of their own.
    WholeWave(Peak, u16),
}

/// The refusal of a kernel. `peak` is that of all its scalar words, or of all its per-lane ones.
pub fn out_of_registers(
    function: &Function,
    hardware: &Hardware,
    budget: Budget,
    shortage: Shortage,
    peak: Peak,
) -> Error {
    let per_lane = !matches!(shortage, Shortage::Scalar);
    let signature = &function.signature;
    let room_in = |budget: Budget| if per_lane { budget.combined } else { budget.scalars };
    let room_at = |waves: u32| room_in(Budget::for_waves(waves, hardware));
    let for_group = waves_for_group(signature, hardware);
    let asked = signature.occupancy.unwrap_or(1);
    // Another option is advice only if the peak would then fit.
    let could_fit = usize::from(room_at(1)) >= peak.words;
    let is_too_high = |waves: u32| could_fit && room_at(waves) < room_at(1) && (waves >= for_group.max(asked));

    let excess = peak.words.saturating_sub(room_in(budget).into());
    let (peak, room, first_advice) = match shortage {
        Shortage::WholeWave(peak, room) => (peak, room, "Keep fewer values alive inside this wave operation"),
        Shortage::Scalar | Shortage::Vector => (peak, room_in(budget), "Keep fewer values alive"),
    };
    let spilling_helps = matches!(shortage, Shortage::Vector) && !signature.spill;
    let mut advice = vec![first_advice];
    advice.extend(is_too_high(asked).then_some("ask for a lower `occupancy`"));
    advice.extend(is_too_high(for_group).then_some("choose a smaller `group_size`"));
    advice.extend(spilling_helps.then_some("allow scratch memory with `#[kernel(spill)]`"));
    let advice = match &advice[..] {
        [others @ .., last] if !others.is_empty() => format!("{}, or {last}", others.join(", ")),
        only => only.concat(),
    };
    let kind = if per_lane { "vector" } else { "scalar" };
    let message = format!(
        "`{}` runs out of {kind} registers here: {} 32-bit words are live at once, and they do not fit in the {room} \
         registers that it may use. {advice}",
        signature.name, peak.words
    );
    let location = if function.files.is_valid(peak.location.file) { peak.location } else { function.location };
    Error::at(&function.files, location, message).for_excess(excess)
}

/// Refuses a kernel that cannot have the `occupancy` that it asks for, however few registers it takes.
pub fn check_occupancy(function: &Function, hardware: &Hardware, shared_bytes: u32) -> Result<(), Error> {
    let Signature { ref name, group_size, occupancy: Some(asked), .. } = function.signature else { return Ok(()) };
    // Without a fixed size, the promise must hold for groups of one wave and for the largest.
    let sizes = match group_size {
        Some(size) => [size.iter().product(); 2],
        None => [hardware.wave_size().into(), Chip::MAX_GROUP_SIZE],
    };
    let fewest = |lds_bytes: u32| {
        let waves = |group_size| (hardware.occupancy(Usage { lds_bytes, group_size, ..Usage::default() }), group_size);
        waves(sizes[0]).min(waves(sizes[1]))
    };
    let processor = hardware.target().processor();
    let resize = if group_size.is_some() { "choose another `group_size`" } else { "fix a `group_size`" };
    let reason = match (fewest(0), fewest(shared_bytes)) {
        _ if asked > hardware.max_waves() => {
            format!("a SIMD of {processor} holds at most {} waves. Ask for fewer", hardware.max_waves())
        }
        ((waves, size), _) if waves < asked => {
            format!("in groups of {size}, a SIMD of {processor} holds {waves} waves. Ask for fewer, or {resize}")
        }
        (_, (waves, size)) if waves < asked => format!(
            "with {shared_bytes} bytes of shared memory for each group of {size}, a SIMD of {processor} holds {waves}. Use \
             less shared memory, ask for fewer waves, or {resize}"
        ),
        _ => return Ok(()),
    };
    Err(Error::at(&function.files, function.location, format!("`{name}` cannot have `occupancy = {asked}`: {reason}")))
}
