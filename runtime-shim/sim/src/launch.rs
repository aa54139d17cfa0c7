//! What the runtime and the command processor set up before a kernel's first instruction.

use std::ops::Range;
use std::sync::Arc;

use wavesmith_hsaco::{KernelMetadata, PanicFlag, PanicRecord};

use crate::buffers::Buffers;
use crate::check::extents::{Extent, Extents};
use crate::chip::Generation;
use crate::dispatch::{Dispatch, Options};
use crate::execute::scratch::Segments;
use crate::execute::vector::FloatMode;
use crate::fault::Outcome;
use crate::memory::{Memory, Region};
use crate::module::Module;
use crate::program::Program;
use crate::registers::{Registers, garbage};
use crate::timing::gpu::Gpu;
use crate::timing::sample::Shape;

/// Beyond the addresses of any process, so that they are in no real buffer.
const PACKET_ADDRESS: u64 = 0xff00_0000_0000;
const ARGUMENTS_ADDRESS: u64 = PACKET_ADDRESS + (1 << 32);
/// Compilers widen loads of arguments up to this alignment.
const ARGUMENTS_ALIGNMENT: usize = 16;
const MAX_GROUP_SIZE: u64 = 1024;

/// Everything that the groups of a dispatch share.
pub(crate) struct Launch<'a> {
    pub kernel: &'a str,
    pub program: &'a Arc<Program>,
    /// With `estimate_only` they have the sanitizer off.
    pub options: Options,
    pub gpu: Gpu,
    /// Where the code object's address 0 lies in memory.
    pub base: u64,
    pub groups: [u32; 3],
    pub group_size: [u32; 3],
    pub buffers: Buffers<'a>,
    pub extents: Extents<'a>,
    pub segments: Segments,
    /// See [`Program::is_exact`].
    pub is_exact: bool,
    /// A wave's registers before it has its ids.
    pub registers: Registers,
    pub mode: FloatMode,
    pub unwritten_shared: Vec<u8>,
    /// A work-item that panicked may use these after a barrier that it missed.
    pub panic_record: Range<u64>,
    pub panic_flag: Option<FlagAddresses>,
}

/// Where a module's [`PanicFlag`] is, and where it points if it is not null.
#[derive(Clone, Copy)]
pub(crate) struct FlagAddresses {
    pointer: u64,
    target: Option<u64>,
}

impl FlagAddresses {
    fn of(module: &Module, memory: &dyn Memory) -> Option<FlagAddresses> {
        let pointer = module.global(PanicFlag::SYMBOL)?.start;
        let region = memory.region(pointer)?;
        let mut bytes = [0; PanicFlag::SIZE];
        crate::memory::read(region.cells(), region.offset_of(pointer, PanicFlag::SIZE as u64)?, &mut bytes);
        let target = u64::from_le_bytes(bytes);
        Some(FlagAddresses { pointer, target: (target != 0).then_some(target) })
    }
}

impl<'a> Launch<'a> {
    pub fn new(
        module: &'a Module,
        memory: &'a dyn Memory,
        extents: &'a [Extent],
        dispatch: &Dispatch<'a>,
        options: &Options,
    ) -> Outcome<Launch<'a>> {
        let (kernel, program) = module.program(dispatch.kernel)?;
        let is_exact = program.is_exact();
        let lenient = options.lenient && !is_exact;
        if !lenient {
            program.descriptor.check_padding(&program.chip)?;
        }
        let shared_bytes = kernel.metadata.group_segment_fixed_size.saturating_add(dispatch.dynamic_shared_bytes);
        let declared_items = (is_exact || !options.by_runtime).then_some(kernel.metadata.max_flat_workgroup_size);
        check_shape(&kernel.metadata, program, dispatch, shared_bytes, declared_items)?;
        // Waves take the parts of a ring in turn, so no group may overtake another.
        let parallel = options.parallel && options.scratch.is_none();
        let options = Options { sanitize: options.sanitize && !options.estimate_only, lenient, parallel, ..*options };
        let target = program.chip.target;
        let gpu = options.gpu.unwrap_or_else(|| Gpu::default_for(target));
        if !gpu.models(target) {
            return Err(problem!(InvalidDispatch, "the {gpu} runs code for {}, not for {target}", gpu.target()));
        }
        let mut arguments = argument_segment(&kernel.metadata, dispatch)?;
        if !options.by_runtime {
            fill_hidden(&kernel.metadata, dispatch, &mut arguments);
        }
        let packet = packet(dispatch, shared_bytes, module.base().wrapping_add(kernel.descriptor_address));
        let mut registers = Registers::unwritten(program.register_end(), program.chip.lanes);
        let waves = (dispatch.group_size.iter().product::<u32>() as usize).div_ceil(program.chip.lanes);
        let segments =
            Segments::new(options.scratch, memory, &program.chip, program.descriptor.private_bytes(), waves)?;
        program.descriptor.start_dispatch(
            &mut registers,
            &segments.ring,
            PACKET_ADDRESS,
            ARGUMENTS_ADDRESS,
            &arguments,
        );
        let read_only = vec![Region::holding(PACKET_ADDRESS, &packet), Region::holding(ARGUMENTS_ADDRESS, &arguments)];
        Ok(Launch {
            kernel: dispatch.kernel,
            program,
            options,
            gpu,
            base: module.base(),
            groups: dispatch.groups,
            group_size: dispatch.group_size,
            buffers: Buffers::new(memory, read_only, pointers(&kernel.metadata, &arguments), is_exact),
            extents: Extents::new(if options.sanitize { extents } else { &[] }, &kernel.metadata, memory),
            segments,
            is_exact,
            registers,
            mode: program.descriptor.float_mode(&program.chip, options.approximation),
            unwritten_shared: (0..shared_bytes as usize).map(|offset| garbage(offset) as u8).collect(),
            panic_record: module.global(PanicRecord::SYMBOL).unwrap_or_default(),
            panic_flag: FlagAddresses::of(module, memory),
        })
    }

    /// Whether `address` is one through which a work-item reports its panic.
    pub fn reports_panic(&self, address: u64) -> bool {
        self.panic_record.contains(&address)
            || self.panic_flag.is_some_and(|flag| address == flag.pointer || Some(address) == flag.target)
    }

    pub fn occupancy(&self) -> u32 {
        self.program.resident_waves(self.group_size.iter().product(), self.unwritten_shared.len() as u32)
    }

    /// How the groups fit on a GPU.
    pub fn shape(&self) -> Shape {
        /// A compute unit has so many barriers, and a group of one wave needs none.
        const BARRIERS: u64 = 16;
        let chip = &self.program.chip;
        let is_rdna = chip.generation != Generation::Gfx9;
        let waves_per_group = self.waves_per_group() as u64;
        let waves_per_simd = u64::from(self.program.resident_waves(chip.lanes as u32, 0));
        let shared_bytes = self.unwritten_shared.len() as u64;
        let groups_on = |compute_units: u64| {
            let simds = compute_units * if is_rdna { 2 } else { 4 };
            let by_shared = (compute_units * u64::from(chip.target.chip().max_lds_bytes())).checked_div(shared_bytes);
            let by_barriers = (waves_per_group > 1).then_some(compute_units * BARRIERS);
            by_shared.into_iter().chain(by_barriers).fold(simds * waves_per_simd / waves_per_group, u64::min)
        };
        let is_in_cu_mode = is_rdna && self.program.descriptor.keeps_group_together(chip) && groups_on(1) > 0;
        let resident_groups = if is_in_cu_mode { 2 * groups_on(1) } else { groups_on(if is_rdna { 2 } else { 1 }) };
        let groups = self.groups.iter().map(|&count| u64::from(count)).product();
        Shape { groups, waves_per_group, resident_groups: resident_groups.max(1), is_in_cu_mode }
    }

    pub fn waves_per_group(&self) -> usize {
        (self.group_size.iter().product::<u32>() as usize).div_ceil(self.program.chip.lanes)
    }
}

/// `declared_items` is the kernel's own limit on the size of a group, if that counts.
fn check_shape(
    kernel: &KernelMetadata,
    program: &Program,
    dispatch: &Dispatch,
    shared_bytes: u32,
    declared_items: Option<u32>,
) -> Outcome {
    let Dispatch { groups, group_size, .. } = *dispatch;
    let product =
        |extents: [u32; 3]| extents.iter().fold(1, |product: u64, &extent| product.saturating_mul(extent.into()));
    let items = product(group_size);
    let most_items = declared_items.map_or(MAX_GROUP_SIZE, |declared| MAX_GROUP_SIZE.min(declared.into()));
    let most_shared = program.chip.target.chip().max_lds_bytes();
    Err(if product(groups) == 0 || items == 0 {
        problem!(InvalidDispatch, "the grid is empty")
    } else if items > most_items {
        problem!(InvalidDispatch, "a group of {items} work-items exceeds its limit of {most_items}")
    } else if let Some(required) = kernel.reqd_workgroup_size.filter(|&required| required != group_size) {
        problem!(InvalidDispatch, "its groups must be {required:?}, not {group_size:?}")
    } else if (0..3).any(|axis| groups[axis].checked_mul(group_size[axis]).is_none()) || product(groups) >> 48 != 0 {
        problem!(InvalidDispatch, "the grid of {groups:?} groups is too large")
    } else if shared_bytes > most_shared {
        problem!(InvalidDispatch, "{shared_bytes} bytes of shared memory exceed the target's {most_shared}")
    } else if program.resident_waves(items as u32, shared_bytes) == 0 {
        problem!(InvalidDispatch, "the registers of a group of {items} work-items do not fit a compute unit")
    } else {
        return Ok(());
    })
}

fn argument_segment(kernel: &KernelMetadata, dispatch: &Dispatch) -> Outcome<Vec<u8>> {
    let (given, size) =
        (dispatch.arguments.len(), (kernel.kernarg_segment_size as usize).next_multiple_of(ARGUMENTS_ALIGNMENT));
    let explicit = kernel.args.iter().filter(|argument| !argument.is_hidden());
    let needed = explicit.map(|argument| (argument.offset + argument.size) as usize).max().unwrap_or(0);
    if given < needed || given > size {
        return Err(problem!(InvalidDispatch, "it takes {needed} bytes of arguments, not {given}"));
    }
    let mut segment = dispatch.arguments.to_vec();
    segment.resize(size, 0);
    Ok(segment)
}

fn fill_hidden(kernel: &KernelMetadata, dispatch: &Dispatch, segment: &mut [u8]) {
    for argument in &kernel.args {
        if let Some(name) = argument.value_kind.strip_prefix("hidden_") {
            let bytes = &mut segment[argument.offset as usize..][..argument.size as usize];
            bytes.iter_mut().zip(hidden_value(name, dispatch).to_le_bytes()).for_each(|(byte, value)| *byte = value);
        }
    }
}

/// The name and value of each argument that is a pointer and has a name.
fn pointers<'a>(kernel: &'a KernelMetadata, segment: &[u8]) -> Vec<(&'a str, u64)> {
    let pointers = kernel.args.iter().filter(|argument| argument.value_kind == "global_buffer");
    let value = |offset: u32| Some(u64::from_le_bytes(*segment.get(offset as usize..)?.first_chunk()?));
    pointers.filter_map(|argument| Some((argument.name.as_deref()?, value(argument.offset)?))).collect()
}

/// The hidden argument `name`. Offsets, remainders and the runtime's buffers are all zero.
fn hidden_value(name: &str, dispatch: &Dispatch) -> u32 {
    let axis = ["_x", "_y", "_z"].iter().position(|axis| name.ends_with(axis));
    match (name, axis) {
        (_, Some(axis)) if name.starts_with("block_count") => dispatch.groups[axis],
        (_, Some(axis)) if name.starts_with("group_size") => dispatch.group_size[axis],
        ("grid_dims", _) => dimensions(dispatch),
        ("dynamic_lds_size", _) => dispatch.dynamic_shared_bytes,
        _ => 0,
    }
}

fn dimensions(dispatch: &Dispatch) -> u32 {
    (1..3).rfind(|&axis| dispatch.groups[axis] * dispatch.group_size[axis] > 1).map_or(1, |axis| axis as u32 + 1)
}

/// HSA's kernel dispatch packet.
fn packet(dispatch: &Dispatch, shared_bytes: u32, descriptor_address: u64) -> Vec<u8> {
    const KERNEL_DISPATCH: u32 = 2;
    let [x, y, z] = dispatch.group_size;
    let grid = [0, 1, 2].map(|axis| dispatch.groups[axis] * dispatch.group_size[axis]);
    let words =
        [KERNEL_DISPATCH | dimensions(dispatch) << 16, x | y << 16, z, grid[0], grid[1], grid[2], 0, shared_bytes];
    let addresses = [descriptor_address, ARGUMENTS_ADDRESS, 0, 0];
    words.into_iter().flat_map(u32::to_le_bytes).chain(addresses.into_iter().flat_map(u64::to_le_bytes)).collect()
}
