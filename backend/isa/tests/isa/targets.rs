//! Targets' names, and each processor's row against what LLVM knows of it.

use std::fmt::Write;

use wavesmith_isa::{Chip, Features, Op, Target, Usage};
use wavesmith_testkit::Llvm;

use crate::target;

#[test]
fn names_parse_and_print() {
    for target in Target::all() {
        assert_eq!(target.to_string().parse(), Ok(target));
        assert_eq!(Chip::from_elf_flags(target.chip().elf_flags()), Some(target));
    }
    for (text, printed, flags) in [
        ("amdgcn-amd-amdhsa--gfx90a", "gfx90a", 0x53f),
        ("gfx90a:xnack-:sramecc+", "gfx90a:sramecc+:xnack-", 0xe3f),
        ("gfx1012:xnack-", "gfx1012:xnack-", 0x235),
        ("gfx900:wave64", "gfx900", 0x12c),
        ("gfx1100:wave32", "gfx1100", 0x41),
        ("amdgcn-amd-amdhsa--gfx1100:wave64", "gfx1100:wave64", 0x41),
    ] {
        assert_eq!((target(text).to_string().as_str(), target(text).chip().elf_flags()), (printed, flags));
    }
}

#[test]
fn bad_names_are_explained() {
    for (text, expected) in [
        ("", "the supported processors are gfx900, "),
        ("gfx803", "the supported processors are gfx900, "),
        ("x86_64-unknown-linux--gfx900", "the triple must be"),
        ("gfx900:wave32", "gfx900 does not support `wave32`"),
        ("gfx1100:xnack+", "gfx1100 does not support `xnack+`"),
        ("gfx90a:xnack", "the settings are"),
        ("gfx90a:xnack+:xnack-", "xnack is set twice"),
    ] {
        let message = text.parse::<Target>().unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_device_runs_code_whose_settings_agree() {
    let device = target("gfx90a:sramecc+:xnack-").chip();
    let runs = ["gfx90a", "gfx90a:xnack-", "gfx90a:xnack+", "gfx908"].map(|code| device.runs(target(code)));
    assert_eq!(runs, [true, true, false, false]);
}

#[test]
fn code_for_a_disguised_device_suits_the_lesser_chips_of_its_generation() {
    let disguised = |name: &str| target(name).chip().allowing_for_disguise();
    let suits_gfx1010 = |op: &Op| !op.exists_on(disguised("gfx1030")) || op.exists_on(target("gfx1010"));
    assert!(Op::ALL.iter().all(suits_gfx1010) && disguised("gfx1030").chip().has(Features::RDNA1_ERRATA));
    assert_eq!(disguised("gfx1100").chip().vgpr_budget(8), target("gfx1102").chip().vgpr_budget(8));
    assert_eq!(disguised("gfx90a"), target("gfx90a"));
}

/// Kernels that do nothing but claim resources, so that `llc` reports its occupancy for them.
fn claiming(usages: &[Usage]) -> String {
    let mut module = String::new();
    for (index, Usage { vgprs, sgprs, lds_bytes, group_size, .. }) in usages.iter().enumerate() {
        let (vgpr, sgpr) = (vgprs - 1, sgprs - 1);
        writeln!(
            module,
            r#"define amdgpu_kernel void @k{index}() "amdgpu-flat-work-group-size"="{group_size},{group_size}"
                "amdgpu-lds-size"="{lds_bytes}" {{
                call void asm sideeffect "", "~{{v{vgpr}}},~{{s{sgpr}}},~{{vcc}}"()
                ret void
            }}"#
        )
        .unwrap();
    }
    module
}

#[test]
fn flags_and_occupancy_equal_llvms() {
    let Some(llvm) = Llvm::find("flags_and_occupancy_equal_llvms") else { return };
    let small = Usage { vgprs: 4, agprs: 0, sgprs: 20, lds_bytes: 0, group_size: 256 };
    let mut usages = vec![small];
    usages.extend([25, 49, 65, 73, 97, 121, 129, 200, 256].map(|vgprs| Usage { vgprs, ..small }));
    usages.extend([74, 77, 85, 94, 97].map(|sgprs| Usage { sgprs, ..small }));
    usages.extend([16 << 10, 40 << 10, 64 << 10].map(|lds_bytes| Usage { lds_bytes, ..small }));
    usages.extend([64, 128, 1024].map(|group_size| Usage { group_size, ..small }));
    let module = claiming(&usages);
    for target in
        Target::all().chain(["gfx1010:wave64", "gfx1030:wave64", "gfx1100:wave64", "gfx1102:wave64"].map(target))
    {
        let processor = format!("-mcpu={}", target.processor());
        let wave = format!("-mattr=+wavefrontsize{}", target.wave_size());
        let listing = llvm.run("llc", &["-mtriple=amdgcn-amd-amdhsa", &processor, &wave, "-o", "-"], module.as_bytes());
        let listing = String::from_utf8(listing.unwrap()).unwrap();
        let theirs: Vec<u32> =
            listing.lines().filter_map(|line| line.strip_prefix("; Occupancy: ")?.parse().ok()).collect();
        let ours: Vec<u32> = usages.iter().map(|&usage| target.chip().occupancy(usage)).collect();
        assert_eq!(ours, theirs, "{target}");

        let padded = listing.contains("amdhsa_user_sgpr_count 13");
        assert_eq!(target.chip().has(Features::USER_SGPR_PADDING) && target.wave_size() == 32, padded, "{target}");
        let arguments = ["-triple=amdgcn-amd-amdhsa", &processor, "-filetype=obj"];
        let object = llvm.run("llvm-mc", &arguments, b"").unwrap();
        assert_eq!(object[48..52], target.chip().elf_flags().to_le_bytes(), "{target}");
    }
}

/// The round trip covers only some processors, so each of the others must have the operations of one of those.
#[test]
fn every_processor_has_the_operations_of_a_tested_one() {
    let operations = |target| Op::ALL.iter().map(|op| op.exists_on(target)).collect::<Vec<_>>();
    let tested = crate::families().map(operations);
    assert!(Target::all().all(|target| tested.contains(&operations(target))));
}
