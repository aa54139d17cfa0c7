//! Descriptors and metadata as assembler directives.

use std::fmt::{self, Display, Formatter};

use wavesmith_isa::{Features, Generation};

use super::{quoted, string};
use crate::metadata::TRIPLE;
use crate::{CodeObject, Field, LoadedKernel};

pub(super) fn descriptor(out: &mut Formatter<'_>, kernel: &LoadedKernel, version: u32) -> fmt::Result {
    let LoadedKernel { metadata, descriptor, .. } = kernel;
    let (chip, generation) = (kernel.target.chip(), kernel.target.chip().generation());
    let (is_cdna2, is_rdna) = (chip.has(Features::CDNA2), generation > Generation::Gfx9);
    let has_scratch_sgprs = !chip.has_architected_scratch();
    let fields = [
        ("group_segment_fixed_size", Field::LDS_BYTES, true),
        ("private_segment_fixed_size", Field::PRIVATE_BYTES, true),
        ("kernarg_size", Field::ARGUMENT_BYTES, true),
        ("user_sgpr_count", Field::USER_SGPRS, true),
        ("user_sgpr_private_segment_buffer", Field::PRIVATE_SEGMENT_BUFFER, has_scratch_sgprs),
        ("user_sgpr_dispatch_ptr", Field::DISPATCH_PACKET, true),
        ("user_sgpr_queue_ptr", Field::QUEUE, true),
        ("user_sgpr_kernarg_segment_ptr", Field::ARGUMENTS, true),
        ("user_sgpr_dispatch_id", Field::DISPATCH_ID, true),
        ("user_sgpr_flat_scratch_init", Field::FLAT_SCRATCH_INIT, has_scratch_sgprs),
        ("user_sgpr_kernarg_preload_length", Field::PRELOAD_LENGTH, is_cdna2),
        ("user_sgpr_kernarg_preload_offset", Field::PRELOAD_OFFSET, is_cdna2),
        ("user_sgpr_private_segment_size", Field::PRIVATE_SEGMENT_SIZE, true),
        ("wavefront_size32", Field::WAVE32, is_rdna),
        ("uses_dynamic_stack", Field::DYNAMIC_STACK, version >= 5),
        ("system_sgpr_private_segment_wavefront_offset", Field::PRIVATE_SEGMENT, has_scratch_sgprs),
        ("enable_private_segment", Field::PRIVATE_SEGMENT, !has_scratch_sgprs),
        ("system_sgpr_workgroup_id_x", Field::GROUP_IDS[0], true),
        ("system_sgpr_workgroup_id_y", Field::GROUP_IDS[1], true),
        ("system_sgpr_workgroup_id_z", Field::GROUP_IDS[2], true),
        ("system_sgpr_workgroup_info", Field::GROUP_INFO, true),
        ("system_vgpr_workitem_id", Field::LAST_LOCAL_ID, true),
        ("float_round_mode_32", Field::ROUND_MODE_32, true),
        ("float_round_mode_16_64", Field::ROUND_MODE_16_64, true),
        ("float_denorm_mode_32", Field::DENORM_MODE_32, true),
        ("float_denorm_mode_16_64", Field::DENORM_MODE_16_64, true),
        ("dx10_clamp", Field::DX10_CLAMP, generation < Generation::Gfx12),
        ("ieee_mode", Field::IEEE_MODE, generation < Generation::Gfx12),
        ("fp16_overflow", Field::FP16_OVERFLOW, true),
        ("tg_split", Field::SPLIT_GROUPS, is_cdna2),
        ("workgroup_processor_mode", Field::WORKGROUP_PROCESSOR_MODE, is_rdna),
        ("memory_ordered", Field::MEMORY_ORDERED, is_rdna),
        ("forward_progress", Field::FORWARD_PROGRESS, is_rdna),
        ("inst_pref_size", Field::prefetch(chip), generation >= Generation::Gfx11),
    ];
    let vgprs = metadata.vgpr_count.saturating_sub(metadata.agpr_count.unwrap_or(0));
    let counts = [
        ("next_free_vgpr", metadata.vgpr_count, true),
        ("next_free_sgpr", metadata.sgpr_count.saturating_sub(chip.reserved_sgprs()), true),
        ("accum_offset", vgprs.clamp(1, 256).next_multiple_of(4), is_cdna2),
        ("reserve_vcc", 1, true),
        ("reserve_flat_scratch", 0, has_scratch_sgprs),
    ];
    writeln!(out, "\n\t.amdhsa_kernel {}", quoted(metadata.symbol.strip_suffix(".kd").unwrap_or(&metadata.name)))?;
    let fields = fields.map(|(name, field, exists)| (name, descriptor.get(field), exists));
    for (name, value, _) in counts.into_iter().chain(fields).filter(|directive| directive.2) {
        writeln!(out, "\t\t.amdhsa_{name} {value}")?;
    }
    writeln!(out, "\t.end_amdhsa_kernel")
}

/// The tag keeps a name such as `y` or `null` a string.
fn text(value: &str) -> impl Display {
    fmt::from_fn(move |out| write!(out, "!str {}", string(value)))
}

fn optional(out: &mut Formatter<'_>, before: &str, value: Option<impl Display>) -> fmt::Result {
    value.map_or(Ok(()), |value| write!(out, "{before} {value}"))
}

pub(super) fn metadata(out: &mut Formatter<'_>, object: &CodeObject) -> fmt::Result {
    write!(out, "\n\t.amdgpu_metadata\n---\namdhsa.kernels:{}", if object.kernels().is_empty() { " []" } else { "" })?;
    for LoadedKernel { metadata, .. } in object.kernels() {
        write!(out, "\n  - .name: {}\n    .symbol: {}", text(&metadata.name), text(&metadata.symbol))?;
        for (key, value) in [
            ("group_segment_fixed_size", metadata.group_segment_fixed_size),
            ("private_segment_fixed_size", metadata.private_segment_fixed_size),
            ("kernarg_segment_size", metadata.kernarg_segment_size),
            ("kernarg_segment_align", metadata.kernarg_segment_align),
            ("max_flat_workgroup_size", metadata.max_flat_workgroup_size),
            ("wavefront_size", metadata.wavefront_size),
            ("sgpr_count", metadata.sgpr_count),
            ("vgpr_count", metadata.vgpr_count),
        ] {
            write!(out, "\n    .{key}: {value}")?;
        }
        optional(out, "\n    .agpr_count:", metadata.agpr_count)?;
        optional(out, "\n    .reqd_workgroup_size:", metadata.reqd_workgroup_size.map(|size| format!("{size:?}")))?;
        write!(out, "\n    .args:{}", if metadata.args.is_empty() { " []" } else { "" })?;
        for argument in &metadata.args {
            write!(out, "\n      - {{ .offset: {}, .size: {}", argument.offset, argument.size)?;
            optional(out, ", .name:", argument.name.as_deref().map(text))?;
            optional(out, ", .type_name:", argument.type_name.as_deref().map(text))?;
            write!(out, ", .value_kind: {}", quoted(&argument.value_kind))?;
            optional(out, ", .address_space:", argument.address_space.as_deref().map(quoted))?;
            optional(out, ", .actual_access:", argument.actual_access.as_deref().map(quoted))?;
            optional(out, ", .pointee_align:", argument.pointee_align)?;
            out.write_str(" }")?;
        }
    }
    writeln!(out, "\namdhsa.target: \"{TRIPLE}--{}\"", object.target().chip().target_id())?;
    writeln!(out, "amdhsa.version: [1, {}]\n...\n\t.end_amdgpu_metadata", if object.version() == 4 { 1 } else { 2 })
}
