//! clang's files.

use wavesmith_hsaco::{CodeObject, Field, ReadError};
use wavesmith_testkit::Llvm;

use crate::sample::{module, target};

pub const SOURCE: &str = r#"
__attribute__((device)) int table[3] = {4, 5, 6};
__attribute__((device)) int *pointer = &table[1];
extern "C" __attribute__((global)) void scale(float *y, double a) {
    unsigned i = __builtin_amdgcn_workitem_id_x() + __builtin_amdgcn_workgroup_size_x();
    for (int k = 0; k < *pointer; k++) y[i + k] = y[i] / a;
}
"#;

#[test]
fn each_version_is_read_and_listed() {
    let Some(llvm) = Llvm::find("each_version_is_read_and_listed") else { return };
    for (name, version) in [("gfx900", 4), ("gfx942", 5), ("gfx1100", 6), ("gfx1201", 5)] {
        let flag = format!("-mcode-object-version={version}");
        let bytes = llvm.compile_hip(name, &[&flag, "-gline-tables-only"], SOURCE).unwrap();
        let object = CodeObject::read(&bytes).unwrap();
        assert_eq!((object.target(), object.version()), (target(name), version));
        let kernel = object.kernel("scale").unwrap();
        let explicit = kernel.metadata.args.iter().filter(|argument| !argument.is_hidden());
        assert_eq!(explicit.map(|argument| &*argument.value_kind).collect::<Vec<_>>(), ["global_buffer", "by_value"]);

        let (base, address) = (1 << 40, |name| object.symbol(name).unwrap().address);
        let pointer = u64::from_le_bytes(*object.image(base)[address("pointer") as usize..].first_chunk().unwrap());
        assert_eq!(pointer, base + address("table") + 4);
        let size = object.symbol("scale").unwrap().size;
        assert_eq!(object.source_line(kernel.entry + size - 4).unwrap().line, 7);

        let arguments = object.assembler_arguments();
        let again = llvm.assemble(&arguments.iter().map(String::as_str).collect::<Vec<_>>(), &object.listing());
        let again = CodeObject::read(&again.unwrap()).unwrap();
        assert_eq!(again.kernels()[0].metadata, kernel.metadata);
        assert_eq!(again.kernels()[0].descriptor.0[24..], kernel.descriptor.0[24..], "{name}");
    }
}

#[test]
fn clangs_inlined_calls_are_read() {
    const INLINING: &str = r#"
struct Cell { float *at; __attribute__((device)) void set(float x) { *at = x; } };
__attribute__((device)) static void clear(float *y) { { Cell cell{y}; cell.set(0); } }
extern "C" __attribute__((global)) void zero(float *y) { clear(y); }
"#;
    let Some(llvm) = Llvm::find("clangs_inlined_calls_are_read") else { return };
    for flag in ["-gline-tables-only", "-gdwarf-4", "-gdwarf-5"] {
        let object = CodeObject::read(&llvm.compile_hip("gfx90a", &[flag], INLINING).unwrap()).unwrap();
        let code = object.symbol("zero").unwrap();
        let is_store = |&address: &u64| object.source_line(address).is_some_and(|source| source.line == 2);
        let store = (code.address..code.address + code.size).find(is_store).unwrap();
        let calls = Vec::from_iter(object.inlined_calls(store).map(|call| (call.function, call.at.line)));
        assert_eq!(calls, [("clear", 4), ("set", 3)], "{flag}");
        assert_eq!(object.is_in_general_copy(store), None);
    }
}

/// The listing repeats these fields, so assembling it does not check them, and the simulator needs only some.
#[test]
fn our_modes_are_clangs() {
    let Some(llvm) = Llvm::find("our_modes_are_clangs") else { return };
    let modes = [
        Field::ROUND_MODE_32,
        Field::ROUND_MODE_16_64,
        Field::DENORM_MODE_32,
        Field::DENORM_MODE_16_64,
        Field::DX10_CLAMP,
        Field::IEEE_MODE,
        Field::FP16_OVERFLOW,
        Field::WORKGROUP_PROCESSOR_MODE,
        Field::MEMORY_ORDERED,
        Field::FORWARD_PROGRESS,
    ];
    for name in ["gfx900", "gfx942", "gfx1010", "gfx1030", "gfx1100", "gfx1201"] {
        let files = [module(target(name)).write().unwrap(), llvm.compile_hip(name, &[], SOURCE).unwrap()];
        let [ours, theirs] = files.map(|bytes| CodeObject::read(&bytes).unwrap().kernels()[0].descriptor);
        assert_eq!(modes.map(|mode| ours.get(mode)), modes.map(|mode| theirs.get(mode)), "{name}");
    }
}

#[test]
fn other_files_are_named_for_what_they_are() {
    let Some(llvm) = Llvm::find("other_files_are_named_for_what_they_are") else { return };
    let assemble = |triple| llvm.run("llvm-mc", &[triple, "-filetype=obj"], b"").unwrap();
    for (bytes, expected) in [
        (assemble("-triple=x86_64-linux"), ReadError::Foreign),
        (assemble("-triple=i686-linux"), ReadError::Foreign),
        (assemble("-triple=amdgcn-amd-amdhsa"), ReadError::NotLinked),
        (llvm.compile_hip("gfx900", &["--gpu-bundle-output"], SOURCE).unwrap(), ReadError::Bundle),
        (llvm.compile_hip("gfx803", &[], SOURCE).unwrap(), ReadError::Processor(0x2a)),
    ] {
        assert_eq!(CodeObject::read(&bytes).unwrap_err(), expected);
    }
}

/// The listing falls back on bytes for whatever does not decode, validate and encode to the same bytes again.
#[test]
fn clangs_general_code_is_all_instructions() {
    let Some(llvm) = Llvm::find("clangs_general_code_is_all_instructions") else { return };
    for name in ["gfx900", "gfx90a", "gfx950", "gfx1010", "gfx1030", "gfx1100", "gfx1201"] {
        let bytes = llvm.compile_hip(name, &[], include_str!("general.hip")).unwrap();
        let listing = CodeObject::read(&bytes).unwrap().listing();
        let code: Vec<&str> = listing.lines().take_while(|line| !line.contains(".rodata")).collect();
        let undecoded: Vec<_> = code.windows(2).filter(|pair| pair[1].starts_with("\t.byte")).collect();
        assert!(code.len() > 3000 && undecoded.is_empty(), "{name}: {undecoded:#?}");
    }
}
