//! Non-temporal accesses mean what ordinary ones do, and keep their hint down to the machine code.

use wavesmith::prelude::*;
use wavesmith_harness::{on_each_family, one_group, output};
use wavesmith_testkit::Llvm;

/// For each vector access to global memory whose name starts with `prefix`, whether it has the hint.
fn hints(code: &CodeObject, prefix: &str) -> Vec<bool> {
    let is_hint = |word: &str| matches!(word, "slc" | "nt" | "th:TH_LOAD_NT" | "th:TH_STORE_NT");
    let listing = code.assembly();
    let accesses = listing.lines().filter(|line| line.trim_start().starts_with(prefix));
    accesses.map(|line| line.split_whitespace().any(is_hint)).collect()
}

fn unchecked(kernel: Kernel, device: &Device) -> Result<CodeObject, wavesmith::Error> {
    kernel.compile_with(device.target(), &wavesmith::Options::default().bounds_checks(false))
}

#[test]
fn neighbours_merge_and_keep_the_hint() {
    #[kernel(group_size = 64)]
    fn reverse_quads(x: View<f32, 2>, y: &mut [[f32; 4]]) {
        let i = local_id().x;
        let quad: [f32; 4] = std::array::from_fn(|k| non_temporal::load(&x[[i, 3 - k]]));
        non_temporal::store(&mut y[i], quad);
    }
    let x: Vec<f32> = (0..256).map(|i| i as f32).collect();
    let mut expected = vec![[0.0; 4]; 64];
    reverse_quads::reference(one_group(), x.view([64, 4]).unwrap(), &mut expected);
    assert_eq!(expected[1], [7.0, 6.0, 5.0, 4.0]);
    on_each_family(|device| {
        let x = device.upload(&x)?;
        assert_eq!(output(device, 64, |y| reverse_quads::launch(device, one_group(), x.view([64, 4])?, y))?, expected);
        let code = unchecked(reverse_quads::kernel(), device)?;
        assert_eq!((hints(&code, "global_load"), hints(&code, "global_store")), (vec![true], vec![true]));
        Ok(())
    });
}

#[test]
fn loops_keep_the_hint_and_other_accesses_do_not_get_it() {
    #[kernel(group_size = 64)]
    fn column_sums(x: &[[u8; 4]], sums: &mut [u32]) {
        let i = local_id().x;
        let mut scratch = shared::<[u32; 64]>();
        let mut sum = 0;
        for at in (i..x.len()).step_by(64) {
            let bytes = non_temporal::load(&x[at]);
            let next = sum + bytes[0] as u32 + bytes[3] as u32;
            non_temporal::store(&mut sum, next);
        }
        non_temporal::store(&mut scratch[i], sum);
        barrier();
        sums[i] = non_temporal::load(&scratch[63 - i]);
    }
    on_each_family(|device| {
        let x = device.upload(&Vec::from_iter((0..640).map(|at| [at as u8 % 64, 9, 9, 1])))?;
        let sums = output(device, 64, |sums| column_sums::launch(device, one_group(), &x, sums))?;
        assert_eq!(sums, Vec::from_iter((0..64).map(|i| 10 * (64 - i))));
        let code = unchecked(column_sums::kernel(), device)?;
        let loads = hints(&code, "global_load");
        assert!(!loads.is_empty() && !loads.contains(&false), "{}", code.assembly());
        assert!(!hints(&code, "global_store").contains(&true));
        Ok(())
    });
}

#[test]
fn the_cache_bits_are_clangs() {
    #[kernel(group_size = 64)]
    fn copy(x: &[u32], y: &mut [u32]) {
        non_temporal::store(&mut y[local_id().x], non_temporal::load(&x[local_id().x]));
    }
    const PEER: &str = r#"extern "C" __attribute__((global)) void copy(int *x, int *y) {
        int i = __builtin_amdgcn_workitem_id_x();
        __builtin_nontemporal_store(__builtin_nontemporal_load(x + i), y + i);
    }"#;
    // What follows the last operand of each access.
    let bits = |code: CodeObject| -> Vec<String> {
        let listing = code.assembly();
        let accesses = listing.lines().filter(|line| line.trim_start().starts_with("global_"));
        accesses.map(|line| line.rsplit(", ").next().unwrap().split(' ').skip(1).collect()).collect()
    };
    let Some(llvm) = Llvm::find("non_temporal::the_cache_bits_are_clangs") else { return };
    on_each_family(|device| {
        let theirs = bits(CodeObject::from_bytes(llvm.compile_hip(device.target().processor(), &["-O1"], PEER)?)?);
        assert!(theirs.len() == 2 && !theirs.contains(&String::new()), "{theirs:?}");
        assert_eq!(bits(unchecked(copy::kernel(), device)?), theirs);
        Ok(())
    });
}
