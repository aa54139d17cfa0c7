//! Running one dispatch packet.

use std::error::Error;
use std::ffi::c_void;
use std::{ptr, slice};

use wavesmith_hsaco::CodeObject;
use wavesmith_sim::{Dispatch, Module, Options};

use crate::memory::Mapped;
use crate::topology::processor;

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

type Visit = extern "C" fn(executable: u64, code_object: u64, found: &mut u64) -> u32;

/// `hsa_ven_amd_loader_1_01_pfn_t`. Each function returns 0 for success.
#[derive(Default)]
#[repr(C)]
struct Loader {
    unused: [usize; 2],
    executable_at: Option<unsafe extern "C" fn(u64, &mut u64) -> u32>,
    each_code_object: Option<unsafe extern "C" fn(u64, Visit, &mut u64) -> u32>,
    attribute: Option<unsafe extern "C" fn(u64, Attribute, &mut u64) -> u32>,
}

/// `hsa_ven_amd_loader_loaded_code_object_info_t`.
#[repr(u32)]
enum Attribute {
    FileAddress = 5,
    FileSize = 6,
    LoadBase = 9,
}

/// Ends the process if the kernel faults, as ROCr does.
///
/// # Safety
/// ROCr or HIP has published the packet.
pub unsafe fn run(node: u32, packet: &Packet) {
    // SAFETY: the descriptor and the arguments are alive during the dispatch.
    let outcome = unsafe {
        // ROCr's own copy and fill kernels are in no code object. Each has a page of its own, with its code right
        // behind a descriptor of the old kind, which leaves the size of the arguments 0.
        let [_, argument_bytes, entry] = *(packet.descriptor as *const [u64; 3]);
        if packet.descriptor.is_multiple_of(4096) && argument_bytes == 0 && entry == 256 {
            return copy_or_fill(packet);
        }
        simulate(node, packet)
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

unsafe fn simulate(node: u32, packet: &Packet) -> Result<(), Box<dyn Error>> {
    let [file, size, base] = loaded_at(packet.descriptor).ok_or("the kernel is in no loaded code object")?;
    // SAFETY: HIP keeps a module's file in memory while the module is loaded.
    let file = unsafe { slice::from_raw_parts(file as *const u8, size as usize) };

    let code_object = CodeObject::read(file)?;
    if code_object.target().processor() != processor(node) {
        return Err(format!("code for {} was sent to a {}", code_object.target(), processor(node)).into());
    }
    let kernel = code_object.kernels().iter().find(|kernel| base + kernel.descriptor_address == packet.descriptor);
    let kernel = &kernel.ok_or("the packet points to no kernel's descriptor")?.metadata;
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
    Module::at(file, base)?.dispatch(&Mapped { node }, &dispatch, &Options::default())?;
    Ok(())
}

/// The file's address and size, and the image's address, of the code object that ROCr loaded at `address`.
fn loaded_at(address: u64) -> Option<[u64; 3]> {
    type GetTable = unsafe extern "C" fn(u16, u16, usize, &mut Loader) -> u32;
    const LOADER_EXTENSION: u16 = 0x201;

    // HIP puts one code object in each executable.
    extern "C" fn keep(_executable: u64, code_object: u64, found: &mut u64) -> u32 {
        *found = code_object;
        0
    }

    let succeeded = |status: u32| (status == 0).then_some(());
    let (mut loader, mut executable, mut code_object, mut values) = (Loader::default(), 0, 0, [0; 3]);
    // SAFETY: ROCr is loaded, since it made the queue, and these are the types in `hsa_ven_amd_loader.h`.
    unsafe {
        let rocr = libc::dlopen(c"libhsa-runtime64.so.1".as_ptr(), libc::RTLD_NOW | libc::RTLD_NOLOAD);
        let get_table = libc::dlsym(rocr, c"hsa_system_get_major_extension_table".as_ptr());
        let get_table = std::mem::transmute::<*mut c_void, Option<GetTable>>(get_table)?;
        succeeded(get_table(LOADER_EXTENSION, 1, size_of::<Loader>(), &mut loader))?;
        succeeded(loader.executable_at?(address, &mut executable))?;
        succeeded(loader.each_code_object?(executable, keep, &mut code_object))?;
        let attributes = [Attribute::FileAddress, Attribute::FileSize, Attribute::LoadBase];
        for (attribute, value) in attributes.into_iter().zip(&mut values) {
            succeeded(loader.attribute?(code_object, attribute, value))?;
        }
    }
    Some(values)
}
