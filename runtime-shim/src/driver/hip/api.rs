//! The part of HIP's C interface that we call, found at run time.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::path::{Path, PathBuf};

use libloading::Library;

use super::texture::{ResourceDescription, SamplerDescription};
use crate::{Error, ErrorKind};

pub type Status = c_int;
/// A stream, event, module, function, graph, graph's node or memory address.
pub type Pointer = *mut c_void;

/// `hipKernelNodeParams`.
#[repr(C)]
pub struct KernelNode {
    pub group_size: [c_uint; 3],
    pub extra: *mut Pointer,
    pub function: Pointer,
    pub groups: [c_uint; 3],
    pub arguments: *mut Pointer,
    pub shared_bytes: c_uint,
}

/// `hipMemsetParams`.
#[repr(C)]
pub struct MemsetNode {
    pub to: Pointer,
    pub element_size: c_uint,
    pub height: usize,
    pub pitch: usize,
    pub value: c_uint,
    pub width: usize,
}

/// A release of HIP, such as 5.2.21153.
#[derive(Clone, Copy)]
pub struct Version(c_int);

impl Version {
    /// A library that does not tell its version counts as a new one.
    pub fn is_before(self, major: c_int, minor: c_int) -> bool {
        (1..major * 10_000_000 + minor * 100_000).contains(&self.0)
    }
}

macro_rules! constants {
    ($($name:ident: $type:ty = $value:literal as $c:literal;)*) => {
        $(pub const $name: $type = $value;)*

        /// C++ expressions, each with the value that we take it to have.
        #[cfg(test)]
        pub const CONSTANTS: &[(&str, usize)] = &[$(($c, $value)),*];
    };
}

constants! {
    SUCCESS: Status = 0 as "hipSuccess";
    OUT_OF_MEMORY: Status = 2 as "hipErrorOutOfMemory";
    NOT_READY: Status = 600 as "hipErrorNotReady";
    HOST_TO_DEVICE: c_int = 1 as "hipMemcpyHostToDevice";
    DEVICE_TO_HOST: c_int = 2 as "hipMemcpyDeviceToHost";
    DEVICE_TO_DEVICE: c_int = 3 as "hipMemcpyDeviceToDevice";
    STREAM_NON_BLOCKING: c_uint = 1 as "hipStreamNonBlocking";
    HOST_MALLOC_COHERENT: c_uint = 0x4000_0000 as "hipHostMallocCoherent";
    PITCHED_2D: c_int = 3 as "hipResourceTypePitch2D";
    FLOAT_CHANNELS: c_int = 2 as "hipChannelFormatKindFloat";
    CLAMP: c_int = 1 as "hipAddressModeClamp";
    POINT_FILTER: c_int = 0 as "hipFilterModePoint";
    LINEAR_FILTER: c_int = 1 as "hipFilterModeLinear";
    INTEGRATED: c_int = 16 as "hipDeviceAttributeIntegrated";
    COMPUTE_UNITS: c_int = 63 as "hipDeviceAttributeMultiprocessorCount";
    PROPERTIES_5_PROCESSOR: usize = 396 as "offsetof(hipDeviceProp_t, gcnArchName)";
}
/// Where `gcnArchName` is in the properties of ROCm 6 and later.
const PROPERTIES_6_PROCESSOR: usize = 1160;

/// Room for any release's `hipDeviceProp_t`, which has at most 1472 bytes.
#[repr(C, align(8))]
pub struct Properties([u8; 4096]);

type GetProperties = unsafe extern "C" fn(*mut Properties, c_int) -> Status;

macro_rules! functions {
    ($(fn $name:ident($($parameter:ty),*) -> $result:ty;)*) => {
        #[allow(non_snake_case)]
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> $result,)*
            /// `hipGetDeviceProperties` in its newest form, and where that puts the processor's name.
            properties: (GetProperties, usize),
            /// What the library was loaded as.
            name: PathBuf,
        }

        impl Api {
            fn bind(library: &Library, name: PathBuf) -> Result<Api, libloading::Error> {
                // SAFETY: a test checks these types against HIP's header. The library is never unloaded.
                unsafe {
                    let properties = match library.get(b"hipGetDevicePropertiesR0600") {
                        Ok(function) => (*function, PROPERTIES_6_PROCESSOR),
                        Err(_) => (*library.get(b"hipGetDeviceProperties")?, PROPERTIES_5_PROCESSOR),
                    };
                    Ok(Api { $($name: *library.get(stringify!($name).as_bytes())?,)* properties, name })
                }
            }
        }

        /// Each function's name, and the sizes of its result and parameters.
        #[cfg(test)]
        pub const SIGNATURES: &[(&str, &[usize])] =
            &[$((stringify!($name), &[size_of::<$result>(), $(size_of::<$parameter>()),*])),*];
    };
}

functions! {
    fn hipGetErrorName(Status) -> *const c_char;
    fn hipGetErrorString(Status) -> *const c_char;
    fn hipGetLastError() -> Status;
    fn hipInit(c_uint) -> Status;
    fn hipGetDeviceCount(*mut c_int) -> Status;
    fn hipRuntimeGetVersion(*mut c_int) -> Status;
    fn hipDeviceGetAttribute(*mut c_int, c_int, c_int) -> Status;
    fn hipSetDevice(c_int) -> Status;
    fn hipDeviceSynchronize() -> Status;
    fn hipMemGetInfo(*mut usize, *mut usize) -> Status;
    fn hipMalloc(*mut Pointer, usize) -> Status;
    fn hipFree(Pointer) -> Status;
    fn hipHostMalloc(*mut Pointer, usize, c_uint) -> Status;
    fn hipHostFree(Pointer) -> Status;
    fn hipMemsetAsync(Pointer, c_int, usize, Pointer) -> Status;
    fn hipMemsetD32Async(Pointer, c_int, usize, Pointer) -> Status;
    fn hipMemcpyPeerAsync(Pointer, c_int, *const c_void, c_int, usize, Pointer) -> Status;
    fn hipMemcpyAsync(Pointer, *const c_void, usize, c_int, Pointer) -> Status;
    fn hipStreamCreateWithFlags(*mut Pointer, c_uint) -> Status;
    fn hipStreamDestroy(Pointer) -> Status;
    fn hipStreamSynchronize(Pointer) -> Status;
    fn hipStreamWaitEvent(Pointer, Pointer, c_uint) -> Status;
    fn hipEventCreate(*mut Pointer) -> Status;
    fn hipEventDestroy(Pointer) -> Status;
    fn hipEventRecord(Pointer, Pointer) -> Status;
    fn hipEventQuery(Pointer) -> Status;
    fn hipEventSynchronize(Pointer) -> Status;
    fn hipEventElapsedTime(*mut f32, Pointer, Pointer) -> Status;
    fn hipCreateTextureObject(*mut Pointer, *const ResourceDescription, *const SamplerDescription, *const c_void) -> Status;
    fn hipDestroyTextureObject(Pointer) -> Status;
    fn hipModuleLoadData(*mut Pointer, *const c_void) -> Status;
    fn hipModuleUnload(Pointer) -> Status;
    fn hipModuleGetFunction(*mut Pointer, Pointer, *const c_char) -> Status;
    fn hipModuleGetGlobal(*mut Pointer, *mut usize, Pointer, *const c_char) -> Status;
    fn hipModuleLaunchKernel(
        Pointer, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Pointer, *mut Pointer, *mut Pointer
    ) -> Status;
    fn hipGraphCreate(*mut Pointer, c_uint) -> Status;
    fn hipGraphDestroy(Pointer) -> Status;
    fn hipGraphAddKernelNode(*mut Pointer, Pointer, *const Pointer, usize, *const KernelNode) -> Status;
    fn hipGraphAddMemsetNode(*mut Pointer, Pointer, *const Pointer, usize, *const MemsetNode) -> Status;
    fn hipGraphAddMemcpyNode1D(*mut Pointer, Pointer, *const Pointer, usize, Pointer, *const c_void, usize, c_int) -> Status;
    fn hipGraphInstantiate(*mut Pointer, Pointer, *mut Pointer, *mut c_char, usize) -> Status;
    fn hipGraphExecDestroy(Pointer) -> Status;
    fn hipGraphLaunch(Pointer, Pointer) -> Status;
}

impl Api {
    pub fn load(name: &Path) -> Result<Api, libloading::Error> {
        // SAFETY: HIP's initialisers ask nothing of the program that loads it.
        let library = unsafe { Library::new(name) }?;
        Api::bind(Box::leak(Box::new(library)), name.into())
    }

    /// Starts HIP, and gives the number of its devices, which is not 0.
    pub fn start(&self) -> Result<usize, Error> {
        let mut count = 0;
        // SAFETY: the flags must be 0.
        self.check("hipInit", unsafe { (self.hipInit)(0) })?;
        // SAFETY: `count` is writable.
        self.check("hipGetDeviceCount", unsafe { (self.hipGetDeviceCount)(&mut count) })?;
        if count <= 0 {
            return Err(Error::new(ErrorKind::Driver, "hipGetDeviceCount gave 0"));
        }
        Ok(count as usize)
    }

    /// The version and the file, such as `HIP 5.2.21153 (/usr/lib/libamdhip64.so.5)`.
    pub fn describe(&self) -> String {
        let file = self.path().unwrap_or_else(|| self.name.display().to_string());
        let Version(version) = self.version();
        if version == 0 {
            return format!("HIP ({file})");
        }
        format!("HIP {}.{}.{} ({file})", version / 10_000_000, version / 100_000 % 100, version % 100_000)
    }

    pub fn version(&self) -> Version {
        let mut version = 0;
        // SAFETY: `version` is writable.
        let told = self.check("hipRuntimeGetVersion", unsafe { (self.hipRuntimeGetVersion)(&mut version) });
        Version(told.map_or(0, |()| version))
    }

    #[cfg(unix)]
    fn path(&self) -> Option<String> {
        // SAFETY: zeros are a `Dl_info`. A call that succeeds gives a name that lasts as long as the library.
        unsafe {
            let mut info: libc::Dl_info = std::mem::zeroed();
            let found = libc::dladdr(self.hipInit as *const c_void, &mut info) != 0 && !info.dli_fname.is_null();
            found.then(|| CStr::from_ptr(info.dli_fname).to_string_lossy().into())
        }
    }

    #[cfg(not(unix))]
    fn path(&self) -> Option<String> {
        None
    }

    pub fn attribute(&self, device: c_int, attribute: c_int) -> Result<c_int, Error> {
        let mut value = 0;
        // SAFETY: `value` is writable.
        self.check("hipDeviceGetAttribute", unsafe { (self.hipDeviceGetAttribute)(&mut value, attribute, device) })?;
        Ok(value)
    }

    /// Turns the status of `call` into an error with HIP's name and text for it.
    pub fn check(&self, call: &str, status: Status) -> Result<(), Error> {
        if status == SUCCESS {
            return Ok(());
        }
        self.clear_error();
        let [name, text] = [self.hipGetErrorName, self.hipGetErrorString]
            // SAFETY: both take any status and return a static string.
            .map(|describe| unsafe { CStr::from_ptr(describe(status)) }.to_string_lossy());
        let kind = if status == OUT_OF_MEMORY { ErrorKind::OutOfMemory } else { ErrorKind::Driver };
        Err(Error::new(kind, format!("{call} failed with {name} ({status}): {text}")))
    }

    /// Takes back the status that HIP keeps for the thread, which another library would take for its own.
    pub fn clear_error(&self) {
        // SAFETY: it takes nothing.
        unsafe { (self.hipGetLastError)() };
    }

    /// A device's product name, and its processor with features, such as `gfx906:sramecc-:xnack-`.
    pub fn names(&self, device: c_int) -> Result<[String; 2], Error> {
        let (get, processor) = self.properties;
        let mut properties = Properties([0; _]);
        // SAFETY: the buffer is larger than the struct.
        self.check("hipGetDeviceProperties", unsafe { get(&mut properties, device) })?;
        Ok([0, processor]
            .map(|at| CStr::from_bytes_until_nul(&properties.0[at..]).unwrap_or_default().to_string_lossy().into()))
    }
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;
    use std::mem::offset_of;

    use wavesmith_testkit::{Llvm, skip};

    use super::{CONSTANTS, KernelNode, MemsetNode, ResourceDescription, SIGNATURES, SamplerDescription};

    const LAYOUTS: [(&str, usize); 26] = [
        ("sizeof(hipKernelNodeParams)", size_of::<KernelNode>()),
        ("offsetof(hipKernelNodeParams, blockDim)", offset_of!(KernelNode, group_size)),
        ("offsetof(hipKernelNodeParams, extra)", offset_of!(KernelNode, extra)),
        ("offsetof(hipKernelNodeParams, func)", offset_of!(KernelNode, function)),
        ("offsetof(hipKernelNodeParams, gridDim)", offset_of!(KernelNode, groups)),
        ("offsetof(hipKernelNodeParams, kernelParams)", offset_of!(KernelNode, arguments)),
        ("offsetof(hipKernelNodeParams, sharedMemBytes)", offset_of!(KernelNode, shared_bytes)),
        ("sizeof(hipMemsetParams)", size_of::<MemsetNode>()),
        ("offsetof(hipMemsetParams, dst)", offset_of!(MemsetNode, to)),
        ("offsetof(hipMemsetParams, elementSize)", offset_of!(MemsetNode, element_size)),
        ("offsetof(hipMemsetParams, height)", offset_of!(MemsetNode, height)),
        ("offsetof(hipMemsetParams, pitch)", offset_of!(MemsetNode, pitch)),
        ("offsetof(hipMemsetParams, value)", offset_of!(MemsetNode, value)),
        ("offsetof(hipMemsetParams, width)", offset_of!(MemsetNode, width)),
        ("sizeof(hipResourceDesc)", size_of::<ResourceDescription>()),
        ("offsetof(hipResourceDesc, resType)", offset_of!(ResourceDescription, kind)),
        ("offsetof(hipResourceDesc, res.pitch2D.devPtr)", offset_of!(ResourceDescription, address)),
        ("offsetof(hipResourceDesc, res.pitch2D.desc.x)", offset_of!(ResourceDescription, channel_bits)),
        ("offsetof(hipResourceDesc, res.pitch2D.desc.f)", offset_of!(ResourceDescription, channel_kind)),
        ("offsetof(hipResourceDesc, res.pitch2D.width)", offset_of!(ResourceDescription, width)),
        ("offsetof(hipResourceDesc, res.pitch2D.height)", offset_of!(ResourceDescription, height)),
        ("offsetof(hipResourceDesc, res.pitch2D.pitchInBytes)", offset_of!(ResourceDescription, pitch_bytes)),
        ("sizeof(hipTextureDesc)", size_of::<SamplerDescription>()),
        ("offsetof(hipTextureDesc, addressMode)", offset_of!(SamplerDescription, address_modes)),
        ("offsetof(hipTextureDesc, filterMode)", offset_of!(SamplerDescription, filter)),
        ("offsetof(hipTextureDesc, normalizedCoords)", offset_of!(SamplerDescription, normalized)),
    ];

    /// `sizes` gives the sizes of a function's result and parameters, as a type.
    const PRELUDE: &str = "#define __HIP_PLATFORM_AMD__
        #define __HIP_DISABLE_CPP_FUNCTIONS__
        #include <cstddef>
        #include <type_traits>
        #include <hip/hip_runtime_api.h>
        template <size_t... Sizes> struct List {};
        template <class R, class... A> List<sizeof(R), sizeof(A)...> sizes(R (*)(A...));\n";

    #[test]
    fn declarations_match_the_header() {
        let Some(llvm) = Llvm::find("declarations_match_the_header") else { return };
        if !std::path::Path::new("/usr/include/hip/hip_runtime_api.h").exists() {
            return skip("declarations_match_the_header", "libamdhip64-dev is not installed");
        }
        let mut source = String::from(PRELUDE);
        for (expression, value) in CONSTANTS.iter().chain(&LAYOUTS) {
            writeln!(source, "static_assert({expression} == {value});").unwrap();
        }
        for (name, sizes) in SIGNATURES {
            let sizes = sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
            writeln!(source, "static_assert(std::is_same_v<decltype(sizes({name})), List<{sizes}>>);").unwrap();
        }
        if let Err(complaints) = llvm.run("clang", &["-x", "c++", "-std=c++17", "-fsyntax-only"], source.as_bytes()) {
            panic!("{complaints}");
        }
    }
}
