//! A module with one of everything that a code object can hold. The tests of `wavesmith-judge` show it to LLVM.

use wavesmith_hsaco::{
    Argument, ArgumentKind, Call, Caller, Contents, Data, Fixup, Half, Inputs, Kernel, LineStart, Module, PanicSite,
    Printed, Symbol,
};
use wavesmith_isa::{Features, Inst, Modifiers, Op, Operand, Reg, Target};

pub fn target(name: &str) -> Target {
    name.parse().unwrap()
}

/// Takes the address of `symbol + 8`, with a loop and a lane mask for the listing to get right.
fn kernel(name: &str, target: Target, symbol: Symbol) -> Kernel {
    let [low, high] = [4, 5].map(|index| Operand::from(Reg::sgpr(index, 1)));
    let (v0, plain) = (Reg::vgpr(0, 1).into(), Modifiers::default());
    let mut code = Vec::new();
    for inst in [
        Inst::new(Op::SGetpcB64, &[Reg::sgpr(4, 2).into()], &[], plain),
        Inst::new(Op::SAddU32, &[low], &[low, Operand::Literal(0)], plain),
        Inst::new(Op::SAddcU32, &[high], &[high, Operand::Literal(0)], plain),
        Inst::shortest(Op::VCmpEqU32, &[Reg::vcc(target).into()], &[low, v0], plain, target).unwrap(),
        Inst::control(Op::SCbranchVccnz, -2i16 as u16),
        Inst::control(Op::SEndpgm, 0),
    ] {
        inst.encode(target, &mut code).unwrap();
    }
    let argument = |name: &str, offset, size, kind| Argument {
        name: name.into(),
        offset,
        size,
        align: size,
        kind,
        type_name: (size == 2).then(|| "u16".into()),
    };
    let start = |offset, file, line, call| LineStart { offset, file, line, column: 5, call };
    let call = |function: &str, line, caller| Call { function: function.into(), file: 0, line, column: 9, caller };
    Kernel {
        name: name.into(),
        code,
        fixups: [(8, Half::Low), (16, Half::High)]
            .map(|(offset, half)| Fixup { offset, base: 4, half, symbol, addend: 8 })
            .into(),
        files: vec!["src/lib.rs".into(), "/a b/\"c\"\n.rs".into()],
        lines: vec![
            start(0, 0, 10, None),
            start(4, 0, 10, Some(1)),
            start(12, 0, 10, None),
            start(20, 1, 3, Some(2)),
            start(24, 9, 0, None),
            start(28, 0, 12, None),
        ],
        calls: vec![call("optimised_away", 20, None), call("outer", 21, None), call("inner", 22, Some(1))],
        general_copy: std::iter::once(20..24).collect(),
        barrier_loops: std::iter::once(20..28).collect(),
        arguments: vec![
            argument("n", 0, 1, ArgumentKind::Value),
            argument("null", 8, 8, ArgumentKind::Pointer { read_only: true }),
            argument("é: \"#; [x]", 16, 16, ArgumentKind::Value),
            argument("1", 32, 2, ArgumentKind::Value),
        ],
        inputs: Inputs { arguments: true, group_ids: [true, false, false], ..Inputs::default() },
        wave_size: target.wave_size(),
        vgprs: 1,
        sgprs: 6,
        ..Kernel::default()
    }
}

/// Three kernels, one small and two large, with every kind of data.
pub fn module(target: Target) -> Module {
    let all = Inputs {
        dispatch_packet: true,
        arguments: true,
        scratch: true,
        group_size: true,
        group_count: true,
        group_ids: [true; 3],
        local_ids: [true; 3],
    };
    let agprs = if target.chip().has(Features::ACCUMULATORS) { 70 } else { 0 };
    let wave64 = target.chip().with_wave_size(64).unwrap();
    let kernels = vec![
        kernel("first", target, Symbol::PanicRecord),
        Kernel {
            inputs: all,
            vgprs: 61,
            agprs,
            sgprs: 45,
            lds_bytes: 4100,
            private_bytes: 52,
            group_size: Some([16, 4, 2]),
            ..kernel("größe<f32>", target, Symbol::Data(0))
        },
        Kernel {
            vgprs: 256,
            sgprs: target.chip().max_sgprs(),
            arguments: Vec::new(),
            ..kernel("v0", wave64, Symbol::Data(1))
        },
    ];
    let data = vec![
        Data { name: "größe.table".into(), align: 256, contents: Contents::ReadOnly((1..=21).collect()) },
        Data { name: "counter".into(), align: 8, contents: Contents::Zeroed(5000) },
    ];
    let site = |message: &str, values: &[Printed]| PanicSite {
        kernel: "first".into(),
        file: "src/lib.rs".into(),
        line: 10,
        column: 5,
        message: message.into(),
        values: values.into(),
        callers: Vec::new(),
    };
    let caller =
        |function: &str, line| Caller { function: function.into(), file: "src/lib.rs".into(), line, column: 9 };
    let panic_sites = vec![
        site("the len is {1} but the index is {0}", &[Printed::Signed, Printed::Unsigned]),
        PanicSite {
            callers: vec![caller("inner", 22), caller("outer", 21)],
            ..site("{{0}} é {{{0}}} {1} {", &[Printed::F32])
        },
        site("{0} {1}", &[Printed::F64, Printed::Bool]),
    ];
    Module { target, kernels, data, panic_sites }
}
