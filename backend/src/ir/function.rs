//! The tables that hold one kernel.

use std::ops::{Index, IndexMut};

use cranelift_entity::PrimaryMap;
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{
    Access, Array, ArrayData, Call, CallData, Files, Inst, Length, Location, Object, ObjectData, Op, PanicSite, Region,
    Signature, Site, Type, Value,
};

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// One kernel. Entries that the tree under `body` no longer reaches stay in the tables and mean nothing.
#[derive(Clone, Debug)]
pub struct Function {
    pub signature: Signature,
    /// Where the kernel is declared.
    pub location: Location,
    pub body: Region,
    pub insts: PrimaryMap<Inst, InstData>,
    pub regions: PrimaryMap<Region, RegionData>,
    pub objects: PrimaryMap<Object, ObjectData>,
    pub arrays: PrimaryMap<Array, ArrayData>,
    pub sites: PrimaryMap<Site, PanicSite>,
    pub files: Files,
    /// Each after the call that it is inside.
    pub calls: PrimaryMap<Call, CallData>,
    values: PrimaryMap<Value, (Type, Definition)>,
    constants: HashMap<(Type, u64), Value>,
}

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definition {
    /// Its bits, zero-extended. Equal constants are one value.
    Constant(u64),
    Result(Inst),
    Parameter(Region),
}

#[derive(Clone, Debug)]
pub struct InstData {
    pub op: Op,
    pub args: Values,
    pub results: Values,
    pub location: Location,
}

#[derive(Clone, Debug, Default)]
pub struct RegionData {
    /// Only the bodies of `Loop` and `WholeWave` have parameters.
    pub params: Values,
    pub insts: Vec<Inst>,
    pub exit: Exit,
    /// What the source asks of the loop that has this body.
    pub unroll: Unroll,
}

/// A loop's `#[unroll]`. It changes nothing about what the loop means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unroll {
    /// The compiler chooses.
    #[default]
    Automatic,
    /// No loop is left, or else the kernel is refused.
    Fully,
    /// This many iterations run at once: from 2 to [`Unroll::MAX_FACTOR`].
    By(u32),
    Never,
}

impl Unroll {
    pub const MAX_FACTOR: u32 = 64;

    /// The word for it in the text forms.
    pub(crate) fn word(self) -> Option<String> {
        match self {
            Unroll::Automatic => None,
            Unroll::Fully => Some("unroll.fully".into()),
            Unroll::By(factor) => Some(format!("unroll.{factor}")),
            Unroll::Never => Some("unroll.never".into()),
        }
    }
}

/// How a region ends.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    /// Leaves an enclosing construct, at any depth, and gives it its results.
    Break(Inst, Values),
    /// Starts the next iteration of an enclosing loop with these parameters.
    Continue(Inst, Values),
    /// Ends the work-item.
    #[default]
    Return,
    /// Stands after a last instruction that never completes: a construct to which nothing breaks.
    Unreachable,
}

impl Exit {
    pub fn args(&self) -> &[Value] {
        match self {
            Exit::Break(_, args) | Exit::Continue(_, args) => args,
            Exit::Return | Exit::Unreachable => &[],
        }
    }

    pub fn args_mut(&mut self) -> &mut [Value] {
        match self {
            Exit::Break(_, args) | Exit::Continue(_, args) => args,
            Exit::Return | Exit::Unreachable => &mut [],
        }
    }
}

impl Function {
    /// A kernel that returns at once.
    pub fn new(signature: Signature) -> Function {
        let mut regions = PrimaryMap::new();
        Function {
            signature,
            location: Location::NONE,
            body: regions.push(RegionData::default()),
            insts: PrimaryMap::new(),
            regions,
            objects: PrimaryMap::new(),
            arrays: PrimaryMap::new(),
            sites: PrimaryMap::new(),
            files: Files::new(),
            calls: PrimaryMap::new(),
            values: PrimaryMap::new(),
            constants: HashMap::new(),
        }
    }

    /// The inlined calls that lead from the kernel to `location`, innermost first.
    pub fn callers(&self, location: Location) -> impl Iterator<Item = &CallData> {
        let call_around = |location: Location| self.calls.get(location.call?);
        std::iter::successors(call_around(location), move |call| call_around(call.location))
    }

    /// The offset of the argument that points to `object`, and its length, if it is a slice.
    pub fn slice_of(&self, object: Object) -> Option<(u32, Length)> {
        let ObjectData::Argument(index) = self.objects[object] else { return None };
        let [pointer, length, ..] = self.signature.arguments.get(index as usize..)? else { return None };
        Some((pointer.offset, self.signature.length_at(length.offset)?))
    }

    /// How many bytes these values of an access take in memory.
    pub fn bytes_of(&self, access: Access, values: &[Value]) -> u32 {
        values.iter().map(|&value| access.width.narrow_bytes().unwrap_or(self.type_of(value).bytes())).sum()
    }

    /// One more than the highest value's number.
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.values[value].0
    }

    pub fn definition(&self, value: Value) -> Definition {
        self.values[value].1
    }

    /// The bits of `value`, if it is a constant.
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        match self.definition(value) {
            Definition::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    /// The operation and arguments that compute `value`, if an instruction does.
    pub fn producer(&self, value: Value) -> Option<(Op, &[Value])> {
        match self.definition(value) {
            Definition::Result(inst) => Some((self[inst].op, &self[inst].args)),
            _ => None,
        }
    }

    /// The constant with the low bits of `bits`.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let bits = bits & ty.mask();
        *self.constants.entry((ty, bits)).or_insert_with(|| self.values.push((ty, Definition::Constant(bits))))
    }

    /// An empty region that returns.
    pub fn new_region(&mut self) -> Region {
        self.regions.push(RegionData::default())
    }

    /// An instruction that has no results yet and stands in no region.
    pub fn new_inst(&mut self, op: Op, args: &[Value], location: Location) -> Inst {
        self.insts.push(InstData { op, args: Values::from_slice(args), results: Values::new(), location })
    }

    pub fn add_result(&mut self, inst: Inst, ty: Type) -> Value {
        let value = self.values.push((ty, Definition::Result(inst)));
        self[inst].results.push(value);
        value
    }

    pub fn add_param(&mut self, region: Region, ty: Type) -> Value {
        let value = self.values.push((ty, Definition::Parameter(region)));
        self[region].params.push(value);
        value
    }

    /// Makes `value`, which its old definition gives up, the next result of `inst`. Its uses need no rewriting.
    pub fn adopt_result(&mut self, inst: Inst, value: Value) {
        self.values[value].1 = Definition::Result(inst);
        self[inst].results.push(value);
    }

    /// The same for the next parameter of `region`.
    pub fn adopt_param(&mut self, region: Region, value: Value) {
        self.values[value].1 = Definition::Parameter(region);
        self[region].params.push(value);
    }

    /// Adds an instruction without results to the end of `region`.
    pub fn append(&mut self, region: Region, op: Op, args: &[Value], location: Location) -> Inst {
        let inst = self.new_inst(op, args, location);
        self[region].insts.push(inst);
        inst
    }

    /// Adds an instruction with one result to the end of `region`.
    pub fn append_value(&mut self, region: Region, op: Op, args: &[Value], ty: Type, location: Location) -> Value {
        let inst = self.append(region, op, args, location);
        self.add_result(inst, ty)
    }

    /// Whether there is a loop anywhere inside `region`.
    pub fn has_loop(&self, region: Region) -> bool {
        self[region].insts.iter().any(|&inst| {
            let op = self[inst].op;
            matches!(op, Op::Loop(_)) || op.regions().any(|inner| self.has_loop(inner))
        })
    }

    /// Calls `visit` on `region` and on every region inside it, outer ones first.
    pub fn for_each_region(&self, region: Region, visit: &mut impl FnMut(Region)) {
        visit(region);
        for &inst in &self[region].insts {
            for inner in self[inst].op.regions() {
                self.for_each_region(inner, visit);
            }
        }
    }

    /// Calls `visit` on every instruction inside `region` in program order, a construct before its contents.
    pub fn for_each_inst(&self, region: Region, visit: &mut impl FnMut(Inst)) {
        for &inst in &self[region].insts {
            visit(inst);
            for inner in self[inst].op.regions() {
                self.for_each_inst(inner, visit);
            }
        }
    }
}

macro_rules! index_by {
    ($($key:ty => $table:ident: $data:ty;)*) => {$(
        impl Index<$key> for Function {
            type Output = $data;

            fn index(&self, key: $key) -> &$data {
                &self.$table[key]
            }
        }

        impl IndexMut<$key> for Function {
            fn index_mut(&mut self, key: $key) -> &mut $data {
                &mut self.$table[key]
            }
        }
    )*};
}

index_by! {
    Inst => insts: InstData;
    Region => regions: RegionData;
}
