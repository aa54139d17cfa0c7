//! The files that we write, read back.

use wavesmith_hsaco::{
    Bits, CodeObject, EntryState, Field, Inputs, Module, PanicRecord, ReadError, SourceLine, Symbol, WriteError,
};
use wavesmith_isa::{File, Reg};
use wavesmith_testkit::Llvm;

use crate::sample::{module, target};

fn object(name: &str) -> CodeObject {
    CodeObject::read(&module(target(name)).write().unwrap()).unwrap()
}

#[test]
fn what_is_written_is_read() {
    let object = object("gfx1100");
    assert_eq!((object.target(), object.version()), (target("gfx1100"), 4));
    let [first, second, third] = object.kernels() else { panic!("three kernels") };
    assert_eq!((first.metadata.kernarg_segment_size, first.metadata.kernarg_segment_align), (36, 16));
    assert_eq!((second.metadata.max_flat_workgroup_size, second.descriptor.get(Field::LDS_BYTES)), (128, 4100));
    assert_eq!((third.target, third.metadata.max_flat_workgroup_size), (target("gfx1100:wave64"), 512));

    let image = object.image(0);
    let dword = |address: u64| u64::from(u32::from_le_bytes(*image[address as usize..].first_chunk().unwrap()));
    for (kernel, name) in [(first, PanicRecord::SYMBOL), (second, "größe.table"), (third, "counter")] {
        let address = (kernel.entry + 4).wrapping_add(dword(kernel.entry + 16) << 32 | dword(kernel.entry + 8));
        assert_eq!(address, object.symbol(name).unwrap().address + 8);
    }
    let table = object.symbol("größe.table").unwrap().address;
    assert_eq!((table % 256, dword(table)), (0, 0x0403_0201));
    assert_eq!(image[object.symbol("counter").unwrap().address as usize..][..5000], [0; 5000]);
    assert!(object.listing().contains("s_add_u32 s4, s4, __wavesmith_panic@rel32@lo+12\n"));
}

#[test]
fn a_kernel_with_every_register_has_one_wave() {
    let mut kernel = object("gfx942").kernels()[0].clone();
    kernel.metadata.vgpr_count = 512;
    kernel.metadata.sgpr_count = 112;
    kernel.metadata.max_flat_workgroup_size = 256;
    assert_eq!(kernel.target.chip().occupancy(kernel.usage()), 1);
}

#[test]
fn a_module_may_be_empty() {
    let empty = Module { target: target("gfx900"), kernels: Vec::new(), data: Vec::new(), panic_sites: Vec::new() };
    assert!(CodeObject::read(&empty.write().unwrap()).unwrap().kernels().is_empty());
}

#[test]
fn instructions_have_source_lines() {
    let object = object("gfx942");
    let place = |file, line| Some(SourceLine { file, line, column: 5 });
    for kernel in object.kernels() {
        let found = [0, 16, 20, 24, 28, 32].map(|offset| object.source_line(kernel.entry + offset));
        let (main, other) = ("src/lib.rs", "/a b/\"c\"\n.rs");
        assert_eq!(found, [place(main, 10), place(main, 10), place(other, 3), None, place(main, 12), None]);
    }
    let Some(llvm) = Llvm::find("instructions_have_source_lines, in llvm-objdump") else { return };
    let output = String::from_utf8(llvm.run("llvm-objdump", &["-d", "-l"], object.bytes()).unwrap()).unwrap();
    assert_eq!(output.matches("src/lib.rs:12\n\ts_endpgm").count(), 3, "{output}");
}

#[test]
fn instructions_have_their_inlined_calls() {
    let object = object("gfx942");
    let outer = "outer at src/lib.rs:21:9";
    let inner = "inner at src/lib.rs:22:9";
    for kernel in object.kernels() {
        let calls = |offset| {
            Vec::from_iter(
                object.inlined_calls(kernel.entry + offset).map(|it| format!("{} at {}", it.function, it.at)),
            )
        };
        assert_eq!([0, 4, 12, 20, 24].map(calls), [&[][..], &[outer], &[], &[outer, inner], &[]]);
    }
    let Some(llvm) = Llvm::find("instructions_have_their_inlined_calls, in LLVM's tools") else { return };
    llvm.run("llvm-dwarfdump", &["--verify"], object.bytes()).unwrap();
    let address = format!("{:#x}", object.kernels()[2].entry + 20);
    let output = llvm.run("llvm-symbolizer", &[&address, "--pretty-print", "--obj"], object.bytes()).unwrap();
    let output = String::from_utf8(output).unwrap();
    let callers = ".rs:3:5\n (inlined by) outer at src/lib.rs:22:9\n (inlined by) v0 at src/lib.rs:21:9\n";
    assert!(output.starts_with("inner at ") && output.contains(callers), "{output}");
}

#[test]
fn the_general_copy_is_listed() {
    let object = object("gfx942");
    let entry = object.kernels()[1].entry;
    assert_eq!([16, 20, 24].map(|offset| object.is_in_general_copy(entry + offset)), [false, true, false].map(Some));
}

#[test]
fn panic_records_are_explained() {
    let object = object("gfx900");
    let decode = |site: u32, values: [u64; 2]| {
        let record = [[site, 7, 8, 9].map(u32::to_le_bytes).concat(), values.map(u64::to_le_bytes).concat()].concat();
        object.decode_panic(&record.try_into().unwrap())
    };
    assert_eq!(decode(0, [1, 2]), Ok(None));
    assert_eq!(
        decode(1, [u64::MAX, 5]).unwrap().unwrap().to_string(),
        "kernel `first` panicked at src/lib.rs:10:5 in work-item (7, 8, 9): the len is 5 but the index is -1"
    );
    assert_eq!(
        decode(2, [1.5f32.to_bits().into(), 0]).unwrap().unwrap().to_string(),
        "kernel `first` panicked at src/lib.rs:10:5 in work-item (7, 8, 9): {0} é {1.5} {1} {\n    \
         in `inner`, called from src/lib.rs:22:9\n    \
         in `outer`, called from src/lib.rs:21:9"
    );
    assert_eq!(decode(3, [0.1f64.to_bits(), 1]).unwrap().unwrap().message, "0.1 true");
    assert_eq!(decode(4, [0, 0]), Err(ReadError::PanicSite(3)));
}

/// Stored files must open in every later release, so this is spelled out rather than produced by the writer.
#[test]
fn the_panic_table_keeps_its_format() {
    let mut module = module(target("gfx900"));
    module.panic_sites.drain(..2);
    let mut bytes = module.write().unwrap();
    let table: &[u8] = b"\x01\0\0\0\x91\x86\xa6kernel\xa5first\xa4file\xaasrc/lib.rs\xa4line\x0a\xa6column\x05\
        \xa7message\xa7{0} {1}\xa6values\x92\xa3f64\xa4bool";
    let start = bytes.windows(table.len()).position(|window| window == table).expect("format 1");
    bytes[start] = 2;
    assert_eq!(CodeObject::read(&bytes).unwrap_err(), ReadError::PanicFormat(2));
}

#[test]
fn unfit_modules_are_refused() {
    let refusal = |change: fn(&mut Module)| {
        let mut module = module(target("gfx900"));
        change(&mut module);
        module.write().unwrap_err()
    };
    assert_eq!(refusal(|module| module.kernels[1].name = "first".into()), WriteError::DuplicateName("first".into()));
    assert_eq!(refusal(|module| module.data[0].name = "v0.kd".into()), WriteError::DuplicateName("v0.kd".into()));
    assert_eq!(refusal(|module| module.kernels[0].name = "a\0b".into()), WriteError::BadName("a\0b".into()));
    for (change, expected) in [
        ((|module| module.kernels[0].wave_size = 32) as fn(&mut Module), "wave size"),
        (|module| module.kernels[0].sgprs = 103, "more registers"),
        (|module| module.kernels[2].group_size = Some([512, 1, 1]), "group size"),
        (|module| module.kernels[0].group_size = Some([1 << 16, 1 << 16, 1]), "group size"),
        (|module| module.kernels[0].lds_bytes = 65540, "shared memory"),
        (|module| module.kernels[0].private_bytes = 4, "scratch memory"),
        (|module| module.kernels[0].fixups[0].symbol = Symbol::Data(2), "fix-up"),
        (|module| module.panic_sites.clear(), "fix-up"),
        (|module| module.kernels[0].lines.reverse(), "line table"),
        (|module| module.kernels[0].lines[0].call = Some(3), "line table"),
        (|module| module.kernels[0].calls[1].caller = Some(1), "inlined call"),
        (|module| module.kernels[0].general_copy.push(0..4), "general copy"),
        (|module| module.kernels[0].atomics.push(400), "atomics"),
        (|module| module.kernels[0].barrier_loops.push(0..4), "loops"),
        (|module| module.kernels[0].whole_waves.push(0..400), "whole-wave"),
        (|module| module.data[0].align = 3, "alignment"),
    ] {
        let message = refusal(change).to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn the_entry_state_follows_the_generation() {
    let inputs = Inputs {
        dispatch_packet: true,
        arguments: true,
        group_ids: [true, false, true],
        local_ids: [false, true, false],
        ..Inputs::default()
    };
    let bits = |reg, shift, width| Some(Bits { reg, shift, width });
    let (s, v, ttmp) = (|n| Reg::sgpr(n, 1), |n| Reg::vgpr(n, 1), |n| Reg::new(File::Ttmp, n, 1));
    let (apart, packed) = ([bits(v(0), 0, 32), bits(v(1), 0, 32), None], [bits(v(0), 0, 10), bits(v(0), 10, 10), None]);
    for (name, x, z, local_ids) in [
        ("gfx900", bits(s(4), 0, 32), bits(s(5), 0, 32), apart),
        ("gfx90a", bits(s(4), 0, 32), bits(s(5), 0, 32), packed),
        ("gfx1030", bits(s(4), 0, 32), bits(s(5), 0, 32), apart),
        ("gfx1100", bits(s(14), 0, 32), bits(s(15), 0, 32), packed),
        ("gfx1100:wave64", bits(s(4), 0, 32), bits(s(5), 0, 32), packed),
        ("gfx1201", bits(ttmp(9), 0, 32), bits(ttmp(7), 16, 16), packed),
    ] {
        let state = EntryState::new(target(name), inputs);
        assert_eq!((state.dispatch_packet, state.arguments), (Some(Reg::sgpr(0, 2)), Some(Reg::sgpr(2, 2))));
        assert_eq!((state.group_ids, state.local_ids), ([x, None, z], local_ids), "{name}");
    }
}
