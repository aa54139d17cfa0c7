//! What the registers hold when a wave starts.

use wavesmith_isa::{Features, File, Generation, Reg, Target};

/// What a kernel asks the hardware to put in its registers, and the runtime in its argument segment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Inputs {
    /// The address of the dispatch packet, which holds the group size as three `u16` from byte 4 and the global size
    /// as three `u32` from byte 12.
    pub dispatch_packet: bool,
    /// The address of the argument segment.
    pub arguments: bool,
    /// The [hidden arguments](crate::HiddenArguments) of these names.
    pub group_size: bool,
    pub group_count: bool,
    /// What a wave needs to reach its scratch memory.
    pub scratch: bool,
    pub group_ids: [bool; 3],
    /// The hardware always gives x, and gives y whenever it gives z.
    pub local_ids: [bool; 3],
}

impl Inputs {
    /// The last dimension of the local id that is given.
    pub(crate) fn last_local_id(self) -> usize {
        self.local_ids.iter().rposition(|&wanted| wanted).unwrap_or(0)
    }
}

/// An unsigned field of a register. With a width of 32 it is the whole register and needs no extracting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits {
    pub reg: Reg,
    pub shift: u8,
    pub width: u8,
}

/// How a wave reaches its scratch memory, unless the processor has architected scratch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScratchBuffer {
    /// A buffer descriptor for the scratch memory of all waves. It comes before the other inputs.
    pub descriptor: Reg,
    /// Where this wave's part starts in that buffer. It comes after the other inputs.
    pub wave_offset: Reg,
}

/// Where each of the [`Inputs`] arrives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EntryState {
    pub scratch: Option<ScratchBuffer>,
    pub dispatch_packet: Option<Reg>,
    pub arguments: Option<Reg>,
    /// In SGPRs, or on GFX12 in trap temporaries, which instructions read like SGPRs.
    pub group_ids: [Option<Bits>; 3],
    pub local_ids: [Option<Bits>; 3],
    /// The SGPRs before the group ids, padding included.
    pub user_sgprs: u32,
    /// How many SGPRs the hardware writes.
    pub sgprs: u32,
    /// How many VGPRs it writes.
    pub vgprs: u32,
}

impl EntryState {
    /// `target` must have the kernel's wave size.
    pub fn new(target: Target, inputs: Inputs) -> EntryState {
        let chip = target.chip();
        let whole = |reg| Bits { reg, shift: 0, width: 32 };
        let mut next = 0;
        let take = |next: &mut u8, dwords| {
            *next += dwords;
            Reg::sgpr(*next - dwords, dwords)
        };
        let descriptor = (inputs.scratch && !chip.has_architected_scratch()).then(|| take(&mut next, 4));
        let dispatch_packet = inputs.dispatch_packet.then(|| take(&mut next, 2));
        let arguments = inputs.arguments.then(|| take(&mut next, 2));
        if chip.has(Features::USER_SGPR_PADDING) && target.wave_size() == 32 {
            next = 16 - inputs.group_ids.iter().filter(|&&wanted| wanted).count() as u8;
        }
        let user_sgprs = next.into();

        let ttmp = |index| Reg::new(File::Ttmp, index, 1);
        let group_ids = std::array::from_fn(|axis| {
            inputs.group_ids[axis].then(|| match axis {
                _ if chip.generation() < Generation::Gfx12 => whole(take(&mut next, 1)),
                0 => whole(ttmp(9)),
                _ => Bits { reg: ttmp(7), shift: 16 * (axis as u8 - 1), width: 16 },
            })
        });
        let scratch = descriptor.map(|descriptor| ScratchBuffer { descriptor, wave_offset: take(&mut next, 1) });

        let last = inputs.last_local_id();
        let is_packed = chip.has(Features::PACKED_IDS) && last > 0;
        let local_ids = std::array::from_fn(|axis| {
            let packed = Bits { reg: Reg::vgpr(0, 1), shift: 10 * axis as u8, width: 10 };
            (axis <= last).then(|| if is_packed { packed } else { whole(Reg::vgpr(axis as u8, 1)) })
        });
        let vgprs = if is_packed { 1 } else { last as u32 + 1 };
        EntryState { scratch, dispatch_packet, arguments, group_ids, local_ids, user_sgprs, sgprs: next.into(), vgprs }
    }
}
