//! The MessagePack note from which a runtime learns how to launch each kernel.

use serde::{Deserialize, Serialize};
use wavesmith_isa::{Features, Target};

use crate::{ArgumentKind, HiddenArguments, Kernel};

pub(crate) const NOTE_OWNER: &[u8] = b"AMDGPU";
pub(crate) const NOTE_TYPE: u32 = 32;
pub(crate) const TRIPLE: &str = "amdgcn-amd-amdhsa";
/// HIP 5 keeps the alignment in a byte, and crashes on more. Kernels take no argument's address, so need no more.
const LARGEST_SEGMENT_ALIGN: u32 = 128;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Metadata {
    #[serde(rename = "amdhsa.kernels", default)]
    pub kernels: Vec<KernelMetadata>,
    #[serde(rename = "amdhsa.target", default)]
    pub target: String,
    #[serde(rename = "amdhsa.version")]
    pub version: [u32; 2],
}

/// The fields keep AMD's names, and are in the order in which LLVM writes them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelMetadata {
    #[serde(rename = ".agpr_count", default, skip_serializing_if = "Option::is_none")]
    pub agpr_count: Option<u32>,
    #[serde(rename = ".args", default)]
    pub args: Vec<ArgumentMetadata>,
    #[serde(rename = ".group_segment_fixed_size")]
    pub group_segment_fixed_size: u32,
    #[serde(rename = ".kernarg_segment_align")]
    pub kernarg_segment_align: u32,
    #[serde(rename = ".kernarg_segment_size")]
    pub kernarg_segment_size: u32,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_flat_workgroup_size: u32,
    #[serde(rename = ".name")]
    pub name: String,
    #[serde(rename = ".private_segment_fixed_size")]
    pub private_segment_fixed_size: u32,
    #[serde(rename = ".reqd_workgroup_size", default, skip_serializing_if = "Option::is_none")]
    pub reqd_workgroup_size: Option<[u32; 3]>,
    /// With VCC and the other reserved registers.
    #[serde(rename = ".sgpr_count")]
    pub sgpr_count: u32,
    /// The descriptor's symbol.
    #[serde(rename = ".symbol")]
    pub symbol: String,
    /// With the accumulator registers, where they share the file.
    #[serde(rename = ".vgpr_count")]
    pub vgpr_count: u32,
    #[serde(rename = ".wavefront_size")]
    pub wavefront_size: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArgumentMetadata {
    #[serde(rename = ".actual_access", default, skip_serializing_if = "Option::is_none")]
    pub actual_access: Option<String>,
    #[serde(rename = ".address_space", default, skip_serializing_if = "Option::is_none")]
    pub address_space: Option<String>,
    #[serde(rename = ".name", default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(rename = ".offset")]
    pub offset: u32,
    /// Of a `dynamic_shared_pointer`.
    #[serde(rename = ".pointee_align", default, skip_serializing_if = "Option::is_none")]
    pub pointee_align: Option<u32>,
    #[serde(rename = ".size")]
    pub size: u32,
    /// In the language of the source.
    #[serde(rename = ".type_name", default, skip_serializing_if = "Option::is_none")]
    pub type_name: Option<String>,
    /// `by_value`, `global_buffer`, `hidden_block_count_x` and so on.
    #[serde(rename = ".value_kind")]
    pub value_kind: String,
}

impl ArgumentMetadata {
    /// Whether the runtime fills it in, rather than the caller.
    pub fn is_hidden(&self) -> bool {
        self.value_kind.starts_with("hidden_")
    }
}

impl KernelMetadata {
    /// `target` has the kernel's wave size.
    pub(crate) fn new(target: Target, kernel: &Kernel) -> KernelMetadata {
        let (chip, usage) = (target.chip(), kernel.usage(target));
        let args = kernel.arguments.iter().map(|argument| {
            let is_pointer = argument.kind != ArgumentKind::Value;
            ArgumentMetadata {
                actual_access: (argument.kind == ArgumentKind::Pointer { read_only: true }).then(|| "read_only".into()),
                address_space: is_pointer.then(|| "global".into()),
                name: Some(argument.name.clone()),
                offset: argument.offset,
                pointee_align: None,
                size: argument.size,
                type_name: argument.type_name.clone(),
                value_kind: if is_pointer { "global_buffer" } else { "by_value" }.into(),
            }
        });
        let hidden = HiddenArguments::new(&kernel.arguments, kernel.inputs);
        let hidden_args = hidden.declarations().map(|(value_kind, offset, size)| ArgumentMetadata {
            offset,
            size,
            value_kind,
            ..ArgumentMetadata::default()
        });
        let align = kernel.arguments.iter().map(|argument| argument.align).fold(4, u32::max);
        KernelMetadata {
            agpr_count: chip.has(Features::ACCUMULATORS).then_some(usage.agprs),
            args: args.chain(hidden_args).collect(),
            group_segment_fixed_size: kernel.lds_bytes,
            kernarg_segment_align: align.min(LARGEST_SEGMENT_ALIGN),
            kernarg_segment_size: hidden.end,
            max_flat_workgroup_size: usage.group_size,
            name: kernel.name.clone(),
            private_segment_fixed_size: kernel.private_bytes,
            reqd_workgroup_size: kernel.group_size,
            sgpr_count: usage.sgprs + chip.reserved_sgprs(),
            symbol: format!("{}.kd", kernel.name),
            vgpr_count: chip.total_vgprs(usage.vgprs, usage.agprs),
            wavefront_size: kernel.wave_size,
        }
    }
}

/// Reads MessagePack that may be hostile.
pub(crate) fn from_message_pack<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<T, rmp_serde::decode::Error> {
    let mut deserializer = rmp_serde::Deserializer::from_read_ref(bytes);
    deserializer.set_max_depth(32);
    T::deserialize(&mut deserializer)
}

pub(crate) fn to_message_pack(value: &(impl Serialize + ?Sized)) -> Vec<u8> {
    rmp_serde::to_vec_named(value).expect("plain structs serialize")
}
