//! Checks that a function keeps the IR's rules: one tree, lexical scope, exits that match their targets, and types.

use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

use super::Type::{Bool, F32, F64, I32, I64};
use super::text::{Mark, describe};
use super::{
    Access, Approximation, ArgumentKind, ArrayData, AtomicOp, ByteOrder, Call, CallData, Definition, DotKind, Exit,
    Function, Inst, InstData, MAX_NESTING, ObjectData, Op, Region, Space, Subscript, Type, Value, Width,
    reads_before_writes,
};

/// Says which rule `function` breaks first, if any, and on which line of its text form.
pub fn verify(function: &Function) -> Result<(), String> {
    check_declarations(function)?;
    check_tree(function)?;
    check_side_exits(function)
        .map_err(|(inst, problem)| format!("{problem} at {}", describe(function, Mark::Inst(inst))))?;
    let mut verifier =
        Verifier { function, visible: EntitySet::new(), constructs: SecondaryMap::new(), whole_waves: 0 };
    verifier.region(function.body).map_err(|(mark, problem)| format!("{problem} at {}", describe(function, mark)))?;
    match reads_before_writes(function).first() {
        Some(&inst) => Err(format!("an array may not be written yet at {}", describe(function, Mark::Inst(inst)))),
        None => Ok(()),
    }
}

/// Checks that a general copy can be attached to `function`. Its instructions name objects, sites, files and calls by number,
/// and read the same arguments, so the two must agree on all of those.
pub(crate) fn verify_same_tables(function: &Function, general: &Function) -> Result<(), &'static str> {
    require(function.signature == general.signature, "the general copy has another signature")?;
    require(function.objects == general.objects, "the general copy has other objects")?;
    require(function.arrays == general.arrays, "the general copy has other arrays")?;
    require(function.sites == general.sites, "the general copy has other panic sites")?;
    require(function.calls == general.calls, "the general copy has other inlined calls")?;
    require(function.files == general.files, "the general copy has other source files")
}

fn require(holds: bool, problem: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(problem) }
}

fn check_declarations(function: &Function) -> Result<(), &'static str> {
    require(function[function.body].params.is_empty(), "the kernel's body has parameters")?;
    require(function.sites.values().all(|site| site.values.len() <= 2), "a site records more than two values")?;
    let follows_caller = |(call, data): (Call, &CallData)| data.location.call.is_none_or(|caller| caller < call);
    require(function.calls.iter().all(follows_caller), "an inlined call precedes its caller")?;
    require(function.signature.lengths.iter().all(|length| length.element_bytes > 0), "an element has no size")?;
    for array in function.arrays.values() {
        require((1..=ArrayData::MAX_LENGTH).contains(&array.length), "an array is empty or too long")?;
        let is_storable = array.element == I32 || array.element != Bool && array.width == Width::Whole;
        require(is_storable, "an array's elements are bool, or narrow and not i32")?;
    }
    function.objects.values().try_for_each(|object| match *object {
        ObjectData::Argument(index) => {
            let kind = function.signature.arguments.get(index as usize).map(|argument| argument.kind);
            require(matches!(kind, Some(ArgumentKind::Pointer { .. })), "an object's argument is not a pointer")
        }
        ObjectData::PrintBuffer | ObjectData::Interleaved { .. } | ObjectData::ArgumentSegment => Ok(()),
        ObjectData::Shared { align, .. } | ObjectData::Table { align, .. } => {
            require(align.is_power_of_two(), "an object's alignment is not a power of two")
        }
    })
}

/// Does not recurse, since it is what makes recursion safe.
fn check_tree(function: &Function) -> Result<(), &'static str> {
    let mut regions = EntitySet::new();
    let mut insts = EntitySet::new();
    let mut pending = vec![(function.body, 0)];
    while let Some((region, depth)) = pending.pop() {
        require(depth <= MAX_NESTING, "constructs nest too deeply")?;
        require(regions.insert(region), "a region has two owners")?;
        for &inst in &function[region].insts {
            require(insts.insert(inst), "an instruction stands in two places")?;
            pending.extend(function[inst].op.regions().map(|inner| (inner, depth + 1)));
        }
    }
    Ok(())
}

/// The general copy starts the kernel again, so a side exit must come before any effect, and take the whole group.
fn check_side_exits(function: &Function) -> Result<(), (Inst, &'static str)> {
    let may_precede = |op: Op| op == Op::SideExitIf || op.is_pure() && !op.reads_lane();
    let insts = &function[function.body].insts;
    let prologue = insts.iter().take_while(|&&inst| may_precede(function[inst].op)).count();
    let mut misplaced = None;
    function.for_each_inst(function.body, &mut |inst| {
        if function[inst].op == Op::SideExitIf && !insts[..prologue].contains(&inst) {
            misplaced.get_or_insert(inst);
        }
    });
    let problem = "a side exit is nested, or follows more than pure code that the whole group shares";
    misplaced.map_or(Ok(()), |inst| Err((inst, problem)))
}

#[derive(Clone, Copy, Default)]
struct Construct {
    /// Whether the verifier is inside it.
    encloses: bool,
    /// Whether any exit breaks to it.
    completes: bool,
    /// How many whole-wave bodies enclose its own regions.
    whole_waves: usize,
}

struct Verifier<'a> {
    function: &'a Function,
    visible: EntitySet<Value>,
    constructs: SecondaryMap<Inst, Construct>,
    whole_waves: usize,
}

type Types = SmallVec<[Type; 8]>;

impl Verifier<'_> {
    fn region(&mut self, region: Region) -> Result<(), (Mark, &'static str)> {
        let function = self.function;
        let at_exit = |problem| (Mark::Exit(region), problem);
        self.define(&function[region].params, Definition::Parameter(region)).map_err(at_exit)?;
        for &inst in &function[region].insts {
            let data = &function[inst];
            let here = |problem| (Mark::Inst(inst), problem);
            self.inst(data).map_err(here)?;
            if data.op.is_construct() {
                let outside = self.whole_waves;
                self.whole_waves += usize::from(matches!(data.op, Op::WholeWave(_)));
                self.constructs[inst] = Construct { encloses: true, completes: false, whole_waves: self.whole_waves };
                for inner in data.op.regions() {
                    self.region(inner)?;
                }
                self.constructs[inst].encloses = false;
                self.whole_waves = outside;
            }
            self.define(&data.results, Definition::Result(inst)).map_err(here)?;
        }
        self.exit(region).map_err(at_exit)?;
        let results = function[region].insts.iter().flat_map(|&inst| &function[inst].results);
        for &value in function[region].params.iter().chain(results) {
            self.visible.remove(value);
        }
        Ok(())
    }

    fn define(&mut self, values: &[Value], definition: Definition) -> Result<(), &'static str> {
        values.iter().try_for_each(|&value| {
            let is_own = self.function.definition(value) == definition && self.visible.insert(value);
            require(is_own, "a value is recorded as defined elsewhere")
        })
    }

    fn types(&self, values: &[Value]) -> Types {
        values.iter().map(|&value| self.function.type_of(value)).collect()
    }

    fn used_types(&self, values: &[Value]) -> Result<Types, &'static str> {
        let is_visible = |&value: &Value| self.visible.contains(value) || self.function.as_constant(value).is_some();
        require(values.iter().all(is_visible), "a value is used outside its scope")?;
        Ok(self.types(values))
    }

    fn exit(&mut self, region: Region) -> Result<(), &'static str> {
        let function = self.function;
        let exit = &function[region].exit;
        let (target, receivers) = match *exit {
            Exit::Return => return require(self.whole_waves == 0, "an exit leaves a whole-wave body"),
            Exit::Unreachable => {
                let is_stuck = |&inst: &Inst| function[inst].op.is_construct() && !self.constructs[inst].completes;
                return require(function[region].insts.last().is_some_and(is_stuck), "`unreachable` may be reached");
            }
            Exit::Break(target, _) => {
                self.constructs[target].completes = true;
                (target, &function[target].results)
            }
            Exit::Continue(target, _) => match function[target].op {
                Op::Loop(body) => (target, &function[body].params),
                _ => return Err("the target of a continue is not a loop"),
            },
        };
        require(self.constructs[target].encloses, "an exit's target does not enclose it")?;
        require(self.constructs[target].whole_waves == self.whole_waves, "an exit leaves a whole-wave body")?;
        require(self.used_types(exit.args())? == self.types(receivers), "an exit's values do not suit its target")
    }

    fn inst(&self, data: &InstData) -> Result<(), &'static str> {
        let function = self.function;
        let args = self.used_types(&data.args)?;
        let results = self.types(&data.results);
        let params = |region: Region| self.types(&function[region].params);
        let is_well_typed = match data.op {
            Op::If(then, otherwise) => *args == [Bool] && params(then).is_empty() && params(otherwise).is_empty(),
            Op::Block(body) => args.is_empty() && params(body).is_empty(),
            Op::Loop(body) => args == params(body),
            Op::WholeWave(body) => args.into_iter().eq(params(body).into_iter().flat_map(|ty| [ty, ty])),
            Op::Load(access) => {
                self.access(access, &results, false)?;
                *args == [access.space.address_type()]
            }
            Op::Store(access) => {
                self.access(access, args.get(1..).unwrap_or_default(), true)?;
                args[0] == access.space.address_type() && results.is_empty()
            }
            Op::Atomic(op, _, access) => {
                let ty = atomic_type(op, args.get(1..).unwrap_or_default(), &results).ok_or(WRONG_TYPES)?;
                self.access(access, &[ty], op != AtomicOp::Load)?;
                require(access.width == Width::Whole, "an atomic is narrow")?;
                require(u32::from(access.align) >= ty.bytes(), "an atomic is not aligned")?;
                args.first() == Some(&access.space.address_type())
            }
            Op::ArrayFill(array) | Op::ArrayGet(Subscript { array, .. }) | Op::ArraySet(Subscript { array, .. }) => {
                require(self.whole_waves == 0, "an array is accessed in a whole-wave body")?;
                return check_array_access(data.op, function.arrays.get(array), &args, &results);
            }
            Op::AddressOf(object) => {
                let data = function.objects.get(object).filter(|data| !matches!(data, ObjectData::Argument(_)));
                args.is_empty()
                    && *results == [data.ok_or("the object is missing or an argument")?.space().address_type()]
            }
            Op::PanicIf(site) => {
                let count = function.sites.get(site).ok_or("there is no such site")?.values.len();
                results.is_empty() && *args == [Bool, I64, I64][..=count]
            }
            Op::Image(fetch) => {
                require((1..16).contains(&fetch.channels), "an image has channels 1, 2, 4 and 8")?;
                let coordinate = if fetch.sampled { F32 } else { I32 };
                *args == [I64, coordinate, coordinate] && *results == [F32; 4][..fetch.channels.count_ones() as usize]
            }
            Op::TrapIf(site, _) => {
                let records_nothing = function.sites.get(site).ok_or("there is no such site")?.values.is_empty();
                records_nothing && results.is_empty() && matches!(*args, [Bool, I32, I32] | [Bool, I64, I64])
            }
            Op::SideExitIf => *args == [Bool] && results.is_empty(),
            Op::Fence(..) | Op::Barrier => args.is_empty() && results.is_empty(),
            op => matches!(*results, [result] if gives(op, &args, result)),
        };
        require(is_well_typed, WRONG_TYPES)
    }

    fn access(&self, access: Access, values: &[Type], writes: bool) -> Result<(), &'static str> {
        require(!values.is_empty() && !values.contains(&Bool), WRONG_TYPES)?;
        require(access.width == Width::Whole || values == [I32], "a narrow access is not of one i32")?;
        require(values.iter().map(|ty| ty.bytes()).sum::<u32>() <= 64, "an access is longer than 64 bytes")?;
        require(access.align.is_power_of_two(), "an alignment is not a power of two")?;
        require(!(writes && (access.read_only || access.space == Space::Constant)), "read-only memory is written")?;
        let is_in_space = |object| self.function.objects.get(object).map(ObjectData::space) == Some(access.space);
        require(access.object.is_none_or(is_in_space), "the object is not in the access's space")
    }
}

const WRONG_TYPES: &str = "the types do not suit the operation";

fn check_array_access(op: Op, array: Option<&ArrayData>, args: &[Type], results: &[Type]) -> Result<(), &'static str> {
    let array = array.ok_or("there is no such array")?;
    let (subscript, elements) = match (op, args, results) {
        (Op::ArrayFill(_), pattern, []) => (None, pattern),
        (Op::ArrayGet(subscript), [I32], elements) | (Op::ArraySet(subscript), [I32, elements @ ..], []) => {
            (Some(subscript), elements)
        }
        _ => return Err(WRONG_TYPES),
    };
    require(!elements.is_empty() && elements.iter().all(|&ty| ty == array.element), WRONG_TYPES)?;
    let Some(Subscript { first, step, count, .. }) = subscript else {
        let divides = array.length.is_multiple_of(elements.len() as u32);
        return require(divides && elements.len() <= 16, "a fill has more than 16 values, or they do not fit evenly");
    };
    require(elements.len() <= array.widest_access(), "an access to an array is too wide")?;
    require(step > 0 && count > 0, "a subscript admits no index")?;
    let end = u64::from(first) + u64::from(step) * u64::from(count - 1) + elements.len() as u64;
    require(end <= array.length.into(), "a subscript reaches beyond its array")
}

/// The one type of an atomic's operands and result, if they suit it.
fn atomic_type(op: AtomicOp, operands: &[Type], results: &[Type]) -> Option<Type> {
    let ty = *operands.first().or(results.first())?;
    let counts = match op {
        AtomicOp::Load => (0, 1),
        AtomicOp::Store => (1, 0),
        AtomicOp::CompareSwap => (2, 1),
        _ => (1, 1),
    };
    let is_float = matches!(op, AtomicOp::FloatAdd | AtomicOp::FloatMin | AtomicOp::FloatMax);
    let agree = operands.iter().chain(results).all(|&other| other == ty);
    (agree && ty.is_float() == is_float && counts == (operands.len(), results.len())).then_some(ty)
}

/// Whether an operation with one result may have these types.
fn gives(op: Op, args: &[Type], result: Type) -> bool {
    use Op::*;
    let integer = matches!(result, I32 | I64);
    let float = result.is_float();
    match op {
        Argument(offset) => args.is_empty() && result != Bool && offset % 4 == 0,
        LocalId(_) | GroupId(_) | GlobalId(_) | GroupSize(_) | GroupCount(_) | GlobalSize(_) | LaneId | WaveSize => {
            args.is_empty() && result == I32
        }
        Add | AddSaturating | Sub | Mul | MulHigh(_) | Div(_) | Rem(_) | Min(_) | Max(_) => {
            integer && args == [result; 2]
        }
        And | Or | Xor => !float && args == [result; 2],
        Not => !float && args == [result],
        Shl | Shr(_) | RotateRight => integer && args == [result, I32],
        CountOnes | LeadingZeros | TrailingZeros => matches!((args, result), ([I32 | I64], I32)),
        ReverseBits => integer && args == [result],
        SignExtendLow(bits) => (1..32).contains(&bits) && (args, result) == (&[I32], I32),
        Extend(_) => (args, result) == (&[I32], I64),
        Low | High | CountBelowLane => (args, result) == (&[I64], I32),
        Pair => (args, result) == (&[I32, I32], I64),
        Compare(_) => matches!((args, result), ([I32, I32] | [I64, I64], Bool)),
        FAdd | FSub | FMul | FDiv | CopySign | FMin | FMax => float && args == [result; 2],
        Fma => float && args == [result; 3],
        Sqrt | FNeg | FAbs | Floor | Ceil | Trunc | RoundEven | FrexpMantissa => float && args == [result],
        Approximate(Approximation::Reciprocal | Approximation::ReciprocalSqrt | Approximation::Sqrt) => {
            float && args == [result]
        }
        Approximate(_) => (args, result) == (&[F32], F32),
        Ldexp => float && args == [result, I32],
        FrexpExponent => matches!((args, result), ([F32 | F64], I32)),
        FCompare(_) => matches!((args, result), ([F32, F32] | [F64, F64], Bool)),
        FClass(mask) => mask < 1 << 10 && matches!((args, result), ([F32 | F64], Bool)),
        ConvertFloat => matches!((args, result), ([F32], F64) | ([F64], F32)),
        IntToFloat(_) => float && matches!(args, [I32 | I64]),
        FloatToInt(_) => integer && matches!(args, [F32 | F64]),
        NarrowToFloat(_) => (args, result) == (&[I32], F32),
        FloatToNarrow(_) => (args, result) == (&[F32], I32),
        PackFloats(_) => (args, result) == (&[F32, F32], I32),
        Half(op) | Packed(op) => result == I32 && args == &[I32; 3][..op.arguments()],
        Dot(DotKind::Integers(bits, ..)) => matches!(bits, 4 | 8 | 16) && (args, result) == (&[I32; 3], I32),
        Dot(_) => (args, result) == (&[I32, I32, F32], F32),
        Permute(order) => order.0.iter().all(|&byte| byte <= ByteOrder::ZERO) && (args, result) == (&[I32; 2], I32),
        Bitcast => matches!((args, result), ([I32], F32) | ([F32], I32) | ([I64], F64) | ([F64], I64)),
        Select => args == [Bool, result, result],
        IsLaneActive => (args, result) == (&[I32], Bool),
        Ballot => (args, result) == (&[Bool], I64),
        ReadFirstLane => (args, result) == (&[I32], I32),
        Shuffle => (args, result) == (&[I32, I32], I32),
        AddressOf(_) | Load(_) | Store(_) | Atomic(..) | Fence(..) | Barrier | Image(_) => false,
        ArrayFill(_) | ArrayGet(_) | ArraySet(_) => false,
        PanicIf(_) | SideExitIf | TrapIf(..) => false,
        If(..) | Block(_) | Loop(_) | WholeWave(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_general_copy_with_other_tables_is_caught() {
        let kernel = |declarations: &str| format!("kernel k() {{ {declarations} }}").parse::<Function>().unwrap();
        let function = kernel("object0 = shared 4; site0 = first");
        let problem = |declarations| verify_same_tables(&function, &kernel(declarations)).err();
        assert_eq!(problem("object0 = shared 4; site0 = first"), None);
        assert_eq!(problem("object0 = shared 8; site0 = first"), Some("the general copy has other objects"));
        assert_eq!(problem("object0 = shared 4; site0 = second"), Some("the general copy has other panic sites"));
    }
}
