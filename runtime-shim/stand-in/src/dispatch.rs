//! Running one dispatch packet.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::Arc;
use std::{ptr, slice};

use parking_lot::Mutex;
use wavesmith_sim::{Dispatch, LoadError, Module, Options};

use crate::memory::Mapped;
use crate::rocr;
use crate::scratch::QueueState;
use crate::topology::processor;

/// How the names of HIP's own copy and fill kernels begin.
const HIP_PREFIX: &str = "__amd_rocclr_";

/// By the address of their image. A module keeps its decoded instructions from one dispatch to the next.
static MODULES: Mutex<BTreeMap<u64, Cached>> = Mutex::new(BTreeMap::new());

struct Cached {
    /// Another file may come to be loaded at the same address.
    file: Vec<u8>,
    module: Arc<Module>,
}

/// `hsa_kernel_dispatch_packet_t`, without its tail.
#[repr(C)]
pub struct Packet {
    header: [u16; 2],
    group_size: [u16; 3],
    grid_size: [u32; 3],
    private_bytes: u32,
    shared_bytes: u32,
    descriptor: u64,
    arguments: *const u8,
}

/// Ends the process if the kernel faults, as ROCr does.
///
/// # Safety
/// ROCr or HIP has published the packet.
pub unsafe fn run(node: u32, queue: &QueueState, packet: &Packet) {
    // SAFETY: the descriptor and the arguments are alive during the dispatch.
    let outcome = unsafe {
        // ROCr's own copy and fill kernels are in no code object. Each has a page of its own, with its code right
        // behind a descriptor of the old kind, which leaves the size of the arguments 0.
        let [_, argument_bytes, entry] = *(packet.descriptor as *const [u64; 3]);
        if packet.descriptor.is_multiple_of(4096) && argument_bytes == 0 && entry == 256 {
            return copy_or_fill(packet);
        }
        simulate(node, queue, packet)
    };
    if let Err(error) = outcome {
        eprintln!("the stand-in GPU stopped: {error}");
        std::process::abort();
    }
}

/// Does the work of ROCr's built-in kernels. Their arguments are the bounds of each phase of the work, and then the
/// number of work-items.
unsafe fn copy_or_fill(packet: &Packet) {
    // SAFETY: the layouts are ROCr's, and it has checked the ranges.
    unsafe {
        let word = |index: usize| packet.arguments.cast::<u64>().add(index).read();
        if word(3) >> 32 == packet.grid_size[0].into() {
            slice::from_raw_parts_mut(word(0) as *mut u32, (word(2) - word(0)) as usize / 4).fill(word(3) as u32);
        } else {
            let (from, to) = (word(0), word(1));
            let end = word(if from % 4 == to % 4 { 8 } else { 4 });
            ptr::copy(from as *const u8, to as *mut u8, (end - from) as usize);
        }
    }
}

unsafe fn simulate(node: u32, queue: &QueueState, packet: &Packet) -> Result<(), Box<dyn Error>> {
    let rocr::Loaded { file, base } = rocr::loaded_at(packet.descriptor).ok_or("the kernel is in no code object")?;
    // SAFETY: the module stays loaded during the dispatch.
    let module = module(unsafe { &*file }, base)?;
    let code_object = module.object();
    if code_object.target().processor() != processor(node) {
        return Err(format!("code for {} was sent to a {}", code_object.target(), processor(node)).into());
    }
    let kernel = code_object.kernels().iter().find(|kernel| base + kernel.descriptor_address == packet.descriptor);
    let kernel = kernel.ok_or("the packet points to no kernel's descriptor")?;
    let target = kernel.target;
    let kernel = &kernel.metadata;
    let group_size = packet.group_size.map(u32::from);
    if (0..3).any(|axis| !packet.grid_size[axis].is_multiple_of(group_size[axis])) {
        return Err(format!("`{}` has a partly filled group, which the simulator lacks", kernel.name).into());
    }
    let dispatch = Dispatch {
        kernel: &kernel.name,
        groups: std::array::from_fn(|axis| packet.grid_size[axis] / group_size[axis]),
        group_size,
        // SAFETY: HIP filled a segment of the size that the metadata gives.
        arguments: unsafe { slice::from_raw_parts(packet.arguments, kernel.kernarg_segment_size as usize) },
        dynamic_shared_bytes: packet.shared_bytes - kernel.group_segment_fixed_size,
    };
    let mut options = Options::default();
    options.by_runtime = true;
    options.sanitize = !kernel.name.starts_with(HIP_PREFIX);
    if kernel.private_segment_fixed_size > 0 {
        options.scratch = Some(queue.acquire_scratch(packet.private_bytes, target)?);
    }
    module.dispatch(&Mapped { node }, &dispatch, &options)?;
    Ok(queue.release_scratch()?)
}

fn module(file: &[u8], base: u64) -> Result<Arc<Module>, LoadError> {
    let mut modules = MODULES.lock();
    if modules.get(&base).is_none_or(|cached| cached.file != file) {
        wavesmith_testkit::keep_code("launched", file);
        let module = Arc::new(Module::at(file, base)?);
        modules.insert(base, Cached { file: file.to_vec(), module });
    }
    Ok(modules[&base].module.clone())
}
