//! Lays a module out in sections and links it.

mod elf;

use std::collections::BTreeSet;

use wavesmith_isa::{Chip, Features, Generation, Inst, Op, Target};

use crate::debug::debug_sections;
use crate::metadata::{Metadata, NOTE_OWNER, NOTE_TYPE, TRIPLE, to_message_pack};
use crate::panic::{SITES_SYMBOL, site_table};
use crate::{
    Call, Contents, Descriptor, Half, Kernel, KernelMetadata, LineStart, Module, PanicFlag, PanicRecord, Symbol,
    annotations,
};

const PAGE: usize = 4096;
pub(crate) const ENTRY_ALIGN: usize = 256;

/// A module that no code object can hold.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WriteError {
    #[error("two kernels or variables in one code object are named `{0}`; rename one")]
    DuplicateName(String),
    #[error("{0:?} cannot be a symbol: it is empty or has a quote, a backslash or a control character")]
    BadName(String),
    #[error("`{name}` cannot be written for {target}: {reason}")]
    Unfit { name: String, target: Target, reason: &'static str },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    ReadOnly,
    Text,
    Zeroed,
}

#[derive(Clone, Copy)]
struct Placed<'a> {
    name: &'a str,
    section: Section,
    offset: usize,
    size: usize,
}

/// The three sections that hold symbols, before they have addresses.
#[derive(Default)]
struct Layout<'a> {
    read_only: Vec<u8>,
    text: Vec<u8>,
    zeroed: usize,
    data_align: usize,
    symbols: Vec<Placed<'a>>,
}

impl<'a> Layout<'a> {
    fn place(&mut self, name: &'a str, section: Section, align: usize, bytes: &[u8]) -> Placed<'a> {
        let contents = if section == Section::Text { &mut self.text } else { &mut self.read_only };
        let offset = contents.len().next_multiple_of(align);
        contents.resize(offset, 0);
        contents.extend_from_slice(bytes);
        self.name(Placed { name, section, offset, size: bytes.len() }, align)
    }

    fn place_zeroed(&mut self, name: &'a str, align: usize, size: usize) -> Placed<'a> {
        let offset = self.zeroed.next_multiple_of(align);
        self.zeroed = offset + size;
        self.name(Placed { name, section: Section::Zeroed, offset, size }, align)
    }

    fn name(&mut self, placed: Placed<'a>, align: usize) -> Placed<'a> {
        if placed.section != Section::Text {
            self.data_align = self.data_align.max(align);
        }
        self.symbols.push(placed);
        placed
    }

    /// Pads the text with `op` to a multiple of `align` bytes, and then with `extra` more.
    fn pad_text(&mut self, target: Target, op: Op, align: usize, extra: usize) {
        let end = self.text.len().next_multiple_of(align) + extra;
        let mut filler = Vec::new();
        Inst::control(op, 0).encode(target, &mut filler).expect("the target has its filler");
        self.text.extend(filler.into_iter().cycle().take(end - self.text.len()));
    }

    /// Instruction prefetch must find mapped, harmless code beyond the last kernel.
    fn pad_end(&mut self, target: Target) {
        match target.chip().generation() {
            Generation::Gfx9 if target.chip().has(Features::CDNA2) => self.pad_text(target, Op::SNop, 64, 1024),
            Generation::Gfx9 => {}
            Generation::Gfx10 => self.pad_text(target, Op::SCodeEnd, 64, 192),
            Generation::Gfx11 | Generation::Gfx12 => self.pad_text(target, Op::SCodeEnd, 128, 384),
        }
    }

    fn check_names(&self) -> Result<(), WriteError> {
        let mut seen = BTreeSet::new();
        for &Placed { name, .. } in &self.symbols {
            if name.is_empty() || name.contains(|letter: char| letter.is_control() || "\"\\".contains(letter)) {
                return Err(WriteError::BadName(name.into()));
            }
            if !seen.insert(name) {
                return Err(WriteError::DuplicateName(name.into()));
            }
        }
        Ok(())
    }
}

impl Module {
    /// The bytes of the `.hsaco` file.
    pub fn write(&self) -> Result<Vec<u8>, WriteError> {
        let targets: Vec<Target> = self.kernels.iter().map(|kernel| self.check(kernel)).collect::<Result<_, _>>()?;
        let metadata = Metadata {
            kernels: targets
                .iter()
                .zip(&self.kernels)
                .map(|(&target, kernel)| KernelMetadata::new(target, kernel))
                .collect(),
            target: format!("{TRIPLE}--{}", self.target.chip().target_id()),
            version: [1, 1],
        };

        let mut layout = Layout { data_align: Descriptor::SIZE, ..Layout::default() };
        let mut kernels = Vec::new();
        for (kernel, metadata) in self.kernels.iter().zip(&metadata.kernels) {
            layout.pad_text(self.target, Op::SNop, ENTRY_ALIGN, 0);
            let code = layout.place(&kernel.name, Section::Text, ENTRY_ALIGN, &kernel.code);
            kernels.push((
                code,
                layout.place(&metadata.symbol, Section::ReadOnly, Descriptor::SIZE, &[0; Descriptor::SIZE]),
            ));
        }
        layout.pad_end(self.target);
        let mut data = Vec::new();
        for item in &self.data {
            let align = item.align as usize;
            if !align.is_power_of_two() || align > PAGE {
                return Err(self.unfit(&item.name, "its alignment is not a power of two up to 4096"));
            }
            data.push(match &item.contents {
                Contents::ReadOnly(bytes) => layout.place(&item.name, Section::ReadOnly, align, bytes),
                Contents::Zeroed(size) => layout.place_zeroed(&item.name, align, *size as usize),
            });
        }
        // Wide loads of a table's last entries stay inside the section.
        layout.read_only.resize(layout.read_only.len().next_multiple_of(16), 0);
        let record = (!self.panic_sites.is_empty()).then(|| {
            layout.place(SITES_SYMBOL, Section::ReadOnly, 4, &site_table(&self.panic_sites));
            let record = layout.place_zeroed(PanicRecord::SYMBOL, PanicRecord::SIZE, PanicRecord::SIZE);
            let flag = layout.place_zeroed(PanicFlag::SYMBOL, PanicFlag::SIZE, PanicFlag::SIZE);
            debug_assert_eq!(flag.offset - record.offset, PanicFlag::OFFSET);
            record
        });
        layout.check_names()?;

        let link = |layout: &mut Layout, address: &dyn Fn(Placed) -> i64| {
            for (index, (kernel, &(code, descriptor))) in self.kernels.iter().zip(&kernels).enumerate() {
                let argument_bytes = metadata.kernels[index].kernarg_segment_size;
                let bytes =
                    Descriptor::new(targets[index], kernel, argument_bytes, address(code) - address(descriptor));
                layout.read_only[descriptor.offset..][..Descriptor::SIZE].copy_from_slice(&bytes.0);
                for fixup in &kernel.fixups {
                    let symbol = if let Symbol::Data(index) = fixup.symbol {
                        data[index as usize]
                    } else {
                        record.expect("checked")
                    };
                    let distance = address(symbol) + i64::from(fixup.addend) - address(code) - i64::from(fixup.base);
                    let half = if fixup.half == Half::Low { distance } else { distance >> 32 } as u32;
                    layout.text[code.offset + fixup.offset as usize..][..4].copy_from_slice(&half.to_le_bytes());
                }
            }
            let addresses = kernels.iter().map(|&(code, _)| address(code) as u64);
            let placed: Vec<_> = self.kernels.iter().zip(addresses).collect();
            let mut unloaded = debug_sections(&placed);
            unloaded.extend(annotations::sections(&placed));
            unloaded
        };
        Ok(elf::write(self.target, layout, &note(&metadata), link))
    }

    fn unfit(&self, name: &str, reason: &'static str) -> WriteError {
        WriteError::Unfit { name: name.into(), target: self.target, reason }
    }

    /// The target with the kernel's wave size, if the kernel fits it.
    fn check(&self, kernel: &Kernel) -> Result<Target, WriteError> {
        let require = |holds: bool, reason| if holds { Ok(()) } else { Err(self.unfit(&kernel.name, reason)) };
        let target = self.target.chip().with_wave_size(kernel.wave_size);
        let target = target.ok_or_else(|| self.unfit(&kernel.name, "the target lacks its wave size"))?;
        let chip = target.chip();
        let max_agprs = if chip.has(Features::ACCUMULATORS) { Chip::MAX_VGPRS } else { 0 };
        let has_registers =
            kernel.vgprs <= Chip::MAX_VGPRS && kernel.agprs <= max_agprs && kernel.sgprs <= chip.max_sgprs();
        require(has_registers, "it needs more registers than the target has")?;
        let usage = kernel.usage(target);
        require(
            (1..=chip.max_group_size(usage)).contains(&usage.group_size),
            "its group size is 0 or too large for its registers",
        )?;
        require(kernel.lds_bytes <= chip.max_lds_bytes(), "it needs more shared memory than the target has")?;
        let most_private = if kernel.inputs.scratch { Chip::MAX_PRIVATE_BYTES } else { 0 };
        require(kernel.private_bytes <= most_private, "it needs more scratch memory than its waves are given")?;
        require(!kernel.code.is_empty() && kernel.code.len().is_multiple_of(4), "its code is not whole instructions")?;
        let argument_ends =
            kernel.arguments.iter().map(|argument| u64::from(argument.offset) + u64::from(argument.size));
        require(argument_ends.max() < Some(1 << 31), "its arguments are too large")?;
        let is_named =
            |file: u32| kernel.files.get(file as usize).is_some_and(|name| !name.is_empty() && !name.contains('\0'));
        let is_sound = |start: &LineStart| {
            start.offset.is_multiple_of(4)
                && start.offset as usize <= kernel.code.len()
                && (start.line == 0 || is_named(start.file))
                && start.call.is_none_or(|call| (call as usize) < kernel.calls.len())
        };
        require(
            kernel.lines.is_sorted_by_key(|start| start.offset) && kernel.lines.iter().all(is_sound),
            "its line table is out of order or names no file",
        )?;
        let is_sound_call = |(index, call): (u32, &Call)| {
            is_named(call.file) && !call.function.contains('\0') && call.caller.is_none_or(|caller| caller < index)
        };
        require((0..).zip(&kernel.calls).all(is_sound_call), "an inlined call is misnamed or precedes its caller")?;
        let are_in_code = kernel.atomics.last().is_none_or(|&last| (last as usize) < kernel.code.len());
        require(kernel.atomics.is_sorted() && are_in_code, "its atomics are out of order or outside its code")?;
        let loop_ends = kernel.barrier_loops.iter().flat_map(|code| [code.start as usize, code.end as usize]);
        require(loop_ends.chain([kernel.code.len()]).is_sorted(), "its loops are out of order or outside its code")?;
        let accesses = kernel.shared_accesses.iter().map(|access| access.offset as usize);
        require(
            accesses.chain([kernel.code.len()]).is_sorted(),
            "its shared accesses are out of order or outside its code",
        )?;
        let accesses = kernel.argument_accesses.iter().map(|access| access.offset as usize);
        require(
            accesses.chain([kernel.code.len()]).is_sorted(),
            "its accesses through arguments are out of order or outside its code",
        )?;
        let ends = kernel.whole_waves.iter().flat_map(|code| [code.start as usize, code.end as usize]);
        require(
            ends.chain([kernel.code.len()]).is_sorted(),
            "its whole-wave code is out of order or outside its code",
        )?;
        let ends = kernel.general_copy.iter().flat_map(|code| [code.start as usize, code.end as usize]);
        require(ends.chain([kernel.code.len()]).is_sorted(), "its general copy is out of order or outside its code")?;
        for fixup in &kernel.fixups {
            let exists = match fixup.symbol {
                Symbol::PanicRecord => !self.panic_sites.is_empty(),
                Symbol::Data(index) => (index as usize) < self.data.len(),
            };
            require(exists && fixup.offset as usize + 4 <= kernel.code.len(), "a fix-up refers to nothing")?;
        }
        Ok(target)
    }
}

fn note(metadata: &Metadata) -> Vec<u8> {
    let contents = to_message_pack(metadata);
    let header = [NOTE_OWNER.len() as u32 + 1, contents.len() as u32, NOTE_TYPE];
    let mut note = header.map(u32::to_le_bytes).concat();
    for part in [&[NOTE_OWNER, &[0]].concat(), &contents] {
        note.extend_from_slice(part);
        note.resize(note.len().next_multiple_of(4), 0);
    }
    note
}
