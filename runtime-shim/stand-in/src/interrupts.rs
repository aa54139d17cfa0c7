//! Turns ROCr's interrupts back on under ROCm 7.
//!
//! With the hook of [`dtif`](crate::dtif), ROCr clears its private variable `g_use_interrupt_wait`. Its signals are then
//! of another kind than on hardware, and its threads spin without end, on the cores that the simulator needs.
//!
//! The variable has no symbol. But ROCr clears it between reading a GPU's properties and reading that GPU's clock, so
//! it is the one byte of ROCr's data that goes from 1 to 0 between those calls. If there is no such byte, or there are
//! several, nothing is changed, and everything is merely slow.

use std::ffi::{CStr, c_int, c_void};
use std::slice;

use parking_lot::Mutex;

/// The addresses of ROCr's writable bytes that held 1 at the last call of [`watch`].
static CANDIDATES: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// To be called when ROCr reads a node's properties.
pub fn watch() {
    let mut candidates = CANDIDATES.lock();
    candidates.clear();
    // SAFETY: `collect` takes its last argument for what is passed here.
    unsafe { libc::dl_iterate_phdr(Some(collect), (&raw mut *candidates).cast()) };
}

/// To be called when ROCr reads a GPU's clock.
pub fn restore() {
    let mut candidates = std::mem::take(&mut *CANDIDATES.lock());
    // SAFETY: ROCr is the caller, so its data is mapped. There are candidates only while it starts, on one thread.
    unsafe {
        candidates.retain(|&address| (address as *const u8).read() == 0);
        if let [address] = candidates[..] {
            (address as *mut u8).write(1);
        }
    }
}

/// If `library` is ROCr, adds its writable bytes that hold 1 to `candidates`, a `Vec<usize>`.
unsafe extern "C" fn collect(library: *mut libc::dl_phdr_info, _size: usize, candidates: *mut c_void) -> c_int {
    // SAFETY: the dynamic linker describes a loaded library, whose segments are mapped. ROCr has no other thread yet.
    unsafe {
        let library = &*library;
        if !CStr::from_ptr(library.dlpi_name).to_string_lossy().contains("libhsa-runtime64") {
            return 0;
        }
        let candidates = &mut *candidates.cast::<Vec<usize>>();
        for segment in slice::from_raw_parts(library.dlpi_phdr, library.dlpi_phnum.into()) {
            if segment.p_type == libc::PT_LOAD && segment.p_flags & libc::PF_W != 0 {
                let start = (library.dlpi_addr + segment.p_vaddr) as usize;
                let addresses = start..start + segment.p_memsz as usize;
                candidates.extend(addresses.filter(|&address| (address as *const u8).read() == 1));
            }
        }
    }
    0
}
