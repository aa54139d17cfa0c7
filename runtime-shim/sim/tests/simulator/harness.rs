//! Building code objects with LLVM and running them.

use std::marker::PhantomData;

use bytemuck::Pod;
use wavesmith_isa::Target;
use wavesmith_sim::{Dispatch, Fault, Heap, Module, Options, Profile};
use wavesmith_testkit::Llvm;

/// A loaded code object with its memory.
pub struct Machine {
    pub heap: Heap,
    pub module: Module,
    pub options: Options,
}

#[derive(Clone, Copy)]
pub struct Buffer<T> {
    pub address: u64,
    len: usize,
    element: PhantomData<T>,
}

impl<T> Buffer<T> {
    /// A pointer and a length.
    pub fn slice(&self) -> [u64; 2] {
        [self.address, self.len as u64]
    }
}

/// The bytes of values that follow each other with no padding.
#[macro_export]
macro_rules! arguments {
    ($($value:expr),*) => { [$(bytemuck::bytes_of(&$value)),*].concat() };
}

impl Machine {
    pub fn load(bytes: &[u8]) -> Machine {
        let heap = Heap::new();
        let mut options = Options::default();
        options.lenient = false;
        Machine { module: Module::load(bytes, &heap).unwrap(), heap, options }
    }

    /// Has clang compile HIP source, which may include the test kit's `prelude.h`.
    pub fn compile(llvm: Llvm, target: &str, flags: &[&str], source: &str) -> Machine {
        let wave64 = target.ends_with(":wave64").then_some("-mwavefrontsize64");
        let flags: Vec<&str> = wave64.into_iter().chain(flags.iter().copied()).collect();
        Machine::load(
            &llvm
                .compile_hip(target.trim_end_matches(":wave64"), &flags, source)
                .unwrap_or_else(|error| panic!("{error}")),
        )
    }

    /// Assembles kernels `k0`, `k1` and so on. Each has 16 vector registers, 256 bytes of shared memory, and one pointer
    /// as its argument, whose address is in s[0:1]. A body may hold `.amdhsa_` lines that add to its descriptor.
    pub fn assemble(llvm: Llvm, target: &str, bodies: &[&str]) -> Machine {
        let parsed: Target = target.parse().unwrap();
        let (processor, lanes) = (parsed.processor(), parsed.wave_size());
        let (mut listing, mut metadata) = (String::from(".amdhsa_code_object_version 4\n"), String::new());
        let mut settings = String::new();
        let mut defaults =
            vec![".amdhsa_user_sgpr_count 15", ".amdhsa_float_denorm_mode_32 3", ".amdhsa_next_free_vgpr 16"];
        if matches!(processor, "gfx90a" | "gfx942" | "gfx950") {
            defaults.push(".amdhsa_accum_offset 16");
        } else if processor.len() == 7 {
            settings += &format!(".amdhsa_wavefront_size32 {}\n", u8::from(lanes == 32));
        }
        for (index, body) in bodies.iter().enumerate() {
            let (directives, code): (Vec<&str>, Vec<&str>) =
                body.split(';').map(str::trim).partition(|line| line.starts_with(".amdhsa_"));
            let is_kept =
                |default: &&str| !directives.iter().any(|line| line.split(' ').next() == default.split(' ').next());
            let directives =
                [defaults.iter().copied().filter(is_kept).collect(), directives.clone()].concat().join("\n");
            let code = code.join("\n");
            listing += &format!(
                ".text\n.globl k{index}\n.p2align 8\n.type k{index},@function\nk{index}:\n{code}\ns_endpgm\n\
                 .rodata\n.p2align 6\n.amdhsa_kernel k{index}\n{directives}\n.amdhsa_next_free_sgpr 24\n\
                 .amdhsa_user_sgpr_kernarg_segment_ptr 1\n{settings}.end_amdhsa_kernel\n"
            );
            metadata += &format!(
                "  - {{ .name: k{index}, .symbol: k{index}.kd, .kernarg_segment_size: 8, .kernarg_segment_align: 8, \
                 .group_segment_fixed_size: 256, .private_segment_fixed_size: 0, .wavefront_size: {lanes}, \
                 .sgpr_count: 24, .vgpr_count: 16, .max_flat_workgroup_size: 256, \
                 .args: [{{ .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global }}] }}\n"
            );
        }
        listing += ".data\n.globl __wavesmith_panic\n.protected __wavesmith_panic\n.type __wavesmith_panic,@object\n\
                    .p2align 3\n__wavesmith_panic: .zero 64\n.size __wavesmith_panic, 64\n";
        listing += &format!(
            ".amdgpu_metadata\n---\namdhsa.version: [1, 1]\namdhsa.kernels:\n{metadata}...\n.end_amdgpu_metadata\n"
        );
        let halves = if processor == "gfx1100" && lanes == 32 { ",+real-true16" } else { "" };
        let flags = [&format!("-mcpu={processor}"), &format!("-mattr=+wavefrontsize{lanes}{halves}")];
        Machine::load(&llvm.assemble(&flags.map(String::as_str), &listing).unwrap_or_else(|error| panic!("{error}")))
    }

    pub fn upload<T: Pod>(&self, values: &[T]) -> Buffer<T> {
        let address = self.heap.allocate(size_of_val(values) as u64).unwrap();
        self.heap.write(address, bytemuck::cast_slice(values)).unwrap();
        Buffer { address, len: values.len(), element: PhantomData }
    }

    pub fn zeros<T: Pod>(&self, len: usize) -> Buffer<T> {
        self.upload(&vec![T::zeroed(); len])
    }

    pub fn download<T: Pod>(&self, buffer: Buffer<T>) -> Vec<T> {
        let mut values = vec![T::zeroed(); buffer.len];
        self.heap.read(buffer.address, bytemuck::cast_slice_mut(&mut values)).unwrap();
        values
    }

    pub fn try_run(&self, kernel: &str, groups: [u32; 2], size: [u32; 2], arguments: &[u8]) -> Result<Profile, Fault> {
        let (groups, group_size) = ([groups[0], groups[1], 1], [size[0], size[1], 1]);
        self.module.dispatch(
            &self.heap,
            &Dispatch { kernel, groups, group_size, arguments, dynamic_shared_bytes: 0 },
            &self.options,
        )
    }

    pub fn run(&self, kernel: &str, groups: [u32; 2], size: [u32; 2], arguments: &[u8]) -> Profile {
        self.try_run(kernel, groups, size, arguments)
            .unwrap_or_else(|fault| panic!("{}: {fault}", self.module.target()))
    }
}

/// The registers v8 to v39 of one lane.
pub type Lane = [u32; 32];

/// Descriptor lines for a kernel with 40 vector registers, and as many accumulators on CDNA.
pub fn forty_registers(target: &str) -> &'static str {
    match target {
        "gfx90a" | "gfx942" | "gfx950" => ".amdhsa_next_free_vgpr 80; .amdhsa_accum_offset 40;",
        _ => ".amdhsa_next_free_vgpr 40;",
    }
}

/// Runs each body in one wave, whose registers v8 to v39 start as given, and returns what they hold afterwards.
///
/// s[2:3] is the address of the given values, and v1 is each lane's offset from it. A body need not wait for its results.
pub fn run_on_registers(llvm: Llvm, target: &str, cases: &[(String, Vec<Lane>)]) -> Vec<Vec<Lane>> {
    let wait = match &target[..5] {
        "gfx12" => "s_wait_kmcnt 0; s_wait_loadcnt_dscnt 0",
        _ => "s_waitcnt 0; s_nop 15; s_nop 3",
    };
    let each_quad = |access: fn(usize) -> String| {
        (0..8).map(|quad| format!("{} offset:{}; s_nop 0;", access(8 + 4 * quad), 16 * quad)).collect::<String>()
    };
    let loads = each_quad(|first| format!("global_load_dwordx4 v[{first}:{first}+3], v1, s[2:3]"));
    let stores = each_quad(|first| format!("global_store_dwordx4 v1, v[{first}:{first}+3], s[2:3]"));
    let start = format!("{} s_load_dwordx2 s[2:3], s[0:1], 0; v_lshlrev_b32 v1, 7, v0", forty_registers(target));
    let bodies: Vec<String> =
        cases.iter().map(|(body, _)| format!("{start}; {wait}; {loads} {wait}; {body}; {wait}; {stores}")).collect();
    let machine = Machine::assemble(llvm, target, &bodies.iter().map(String::as_str).collect::<Vec<_>>());
    let run = |(index, (_, lanes)): (usize, &(String, Vec<Lane>))| {
        let buffer = machine.upload(lanes);
        machine.run(&format!("k{index}"), [1, 1], [lanes.len() as u32, 1], &arguments![buffer.address]);
        machine.download(buffer)
    };
    cases.iter().enumerate().map(run).collect()
}
