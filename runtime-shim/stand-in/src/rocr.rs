//! Calls from the stand-in back into ROCr.

use std::ffi::{CStr, c_void};
use std::sync::LazyLock;

/// The address of one of ROCr's functions, even if the stand-in has a function of that name.
pub fn function(name: &CStr) -> *mut c_void {
    // SAFETY: both names are C strings, and nothing new is loaded.
    let address = unsafe {
        let rocr = libc::dlopen(c"libhsa-runtime64.so.1".as_ptr(), libc::RTLD_NOW | libc::RTLD_NOLOAD);
        assert!(!rocr.is_null(), "ROCr is not loaded");
        libc::dlsym(rocr, name.as_ptr())
    };
    assert!(!address.is_null(), "ROCr lacks {name:?}");
    address
}

/// A code object that ROCr has loaded.
pub struct Loaded {
    /// The file, which HIP keeps in memory while the module is loaded.
    pub file: *const [u8],
    /// The address of its image.
    pub base: u64,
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

/// Its functions are missing if ROCr does not have the extension.
static LOADER: LazyLock<Loader> = LazyLock::new(|| {
    type GetTable = unsafe extern "C" fn(u16, u16, usize, &mut Loader) -> u32;
    const LOADER_EXTENSION: u16 = 0x201;
    let mut loader = Loader::default();
    // SAFETY: that is the function's type in `hsa.h`, and it fills no more of the table than it is told to.
    unsafe {
        let get_table = function(c"hsa_system_get_major_extension_table");
        std::mem::transmute::<*mut c_void, GetTable>(get_table)(LOADER_EXTENSION, 1, size_of::<Loader>(), &mut loader);
    }
    loader
});

/// The code object whose image holds `address`.
pub fn loaded_at(address: u64) -> Option<Loaded> {
    // HIP puts one code object in each executable.
    extern "C" fn keep(_executable: u64, code_object: u64, found: &mut u64) -> u32 {
        *found = code_object;
        0
    }

    let succeeded = |status: u32| (status == 0).then_some(());
    let mut executable = 0;
    let mut code_object = 0;
    // SAFETY: these are the types in `hsa_ven_amd_loader.h`.
    unsafe {
        succeeded(LOADER.executable_at?(address, &mut executable))?;
        succeeded(LOADER.each_code_object?(executable, keep, &mut code_object))?;
    }
    let get = |attribute: Attribute| {
        let mut value = 0;
        // SAFETY: each of these attributes has 64 bits.
        succeeded(unsafe { LOADER.attribute?(code_object, attribute, &mut value) })?;
        Some(value)
    };
    let start = get(Attribute::FileAddress)? as *const u8;
    let file = std::ptr::slice_from_raw_parts(start, get(Attribute::FileSize)? as usize);
    Some(Loaded { file, base: get(Attribute::LoadBase)? })
}
