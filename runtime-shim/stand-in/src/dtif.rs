//! How ROCm 7 comes to use the stand-in.
//!
//! Its ROCr has libhsakmt linked in, so preloading replaces nothing. But with `HSA_ENABLE_DTIF=1`, AMD's hook for
//! emulators, it takes the driver's functions from `libdtif.so`, and gives up at the first one that is missing.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::Status;

static IS_IN_USE: AtomicBool = AtomicBool::new(false);

/// Whether the caller is ROCm 7, and so expects that release's structs.
pub fn is_rocm_7() -> bool {
    IS_IN_USE.load(Ordering::Relaxed)
}

/// ROCr's first call. Any result but null is a success.
#[unsafe(no_mangle)]
extern "C" fn DtifCreate() -> &'static AtomicBool {
    IS_IN_USE.store(true, Ordering::Relaxed);
    &IS_IN_USE
}

#[unsafe(no_mangle)]
extern "C" fn DtifDestroy() {}

#[unsafe(no_mangle)]
extern "C" fn hsaKmtGetRuntimeCapabilities(capabilities: &mut u32) -> Status {
    *capabilities = 0;
    Status::Success
}

#[unsafe(no_mangle)]
extern "C" fn hsaKmtModelEnabled(is_enabled: &mut u8) -> Status {
    *is_enabled = 0;
    Status::Success
}

/// The handle is libdrm's, and only comes back to the functions here.
#[unsafe(no_mangle)]
extern "C" fn hsaKmtGetAMDGPUDeviceHandle(node: u32, handle: &mut usize) -> Status {
    *handle = node as usize;
    Status::Success
}

/// ROCr wants the frequency of the GPU's clock from it, which HIP passes on to programs that ask.
#[unsafe(no_mangle)]
extern "C" fn amdgpu_query_gpu_info() -> c_int {
    0
}

constant! {
    NotSupported:
        amdgpu_bo_cpu_map amdgpu_bo_export amdgpu_bo_free amdgpu_bo_import amdgpu_bo_query_info amdgpu_bo_set_metadata
        amdgpu_bo_va_op amdgpu_device_deinitialize amdgpu_device_get_fd amdgpu_device_initialize drmCommandWriteRead

        hsaKmtCheckRuntimeDebugSupport hsaKmtDbgAddressWatch hsaKmtDbgDisable hsaKmtDbgEnable hsaKmtDbgGetDeviceData
        hsaKmtDbgGetQueueData hsaKmtDbgRegister hsaKmtDbgUnregister hsaKmtDbgWavefrontControl hsaKmtDebugTrapIoctl
        hsaKmtReplaceAsanHeaderPage hsaKmtReturnAsanHeaderPage

        hsaKmtPcSamplingCreate hsaKmtPcSamplingDestroy hsaKmtPcSamplingQueryCapabilities hsaKmtPcSamplingStart
        hsaKmtPcSamplingStop hsaKmtPcSamplingSupport hsaKmtPmcAcquireTraceAccess hsaKmtPmcGetCounterProperties
        hsaKmtPmcQueryTrace hsaKmtPmcRegisterTrace hsaKmtPmcReleaseTraceAccess hsaKmtPmcStartTrace hsaKmtPmcStopTrace
        hsaKmtPmcUnregisterTrace hsaKmtSPMAcquire hsaKmtSPMRelease hsaKmtSPMSetDestBuffer hsaKmtOpenSMI

        hsaKmtAisReadWriteFile hsaKmtAllocMemoryAlign hsaKmtExportDMABufHandle hsaKmtMapGraphicHandle
        hsaKmtProcessVMRead hsaKmtProcessVMWrite hsaKmtRegisterGraphicsHandleToNodesExt hsaKmtRegisterMemory
        hsaKmtRegisterMemoryToNodes hsaKmtUnmapGraphicHandle

        hsaKmtGetQueueInfo hsaKmtQueryEventState hsaKmtResetEvent;
}
