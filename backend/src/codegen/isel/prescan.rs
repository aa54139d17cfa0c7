//! A walk before selection, which counts uses and finds the inputs and objects that the kernel needs.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};

use crate::ir::{Exit, Function, Inst, Object, Op, Region, Value};

#[derive(Default)]
pub struct Prescan {
    /// How often each value is used, saturating at 255.
    uses: SecondaryMap<Value, u8>,
    /// How many loops enclose each value's definition.
    pub loop_depths: SecondaryMap<Value, u16>,
    /// The regions from which some break leads to the end of the construct that owns them.
    pub reaching_end: EntitySet<Region>,
    /// The operations that read the kernel's inputs, with the size of their results in words.
    pub inputs: Vec<(Op, u8)>,
    pub objects: EntitySet<Object>,
    pub may_panic: bool,
    pub has_narrow_floats: bool,
    /// During the walk: which region of each enclosing construct is being visited.
    open_regions: SecondaryMap<Inst, PackedOption<Region>>,
}

impl Prescan {
    pub fn of(function: &Function) -> Prescan {
        let mut prescan = Prescan::default();
        prescan.uses.resize(function.value_count());
        prescan.loop_depths.resize(function.value_count());
        prescan.visit(function, function.body, 0);
        prescan
    }

    pub fn is_used(&self, value: Value) -> bool {
        self.uses[value] > 0
    }

    pub fn use_count(&self, value: Value) -> u8 {
        self.uses[value]
    }

    /// Also true of a value that is not used at all.
    pub fn is_used_once(&self, value: Value) -> bool {
        self.uses[value] <= 1
    }

    fn visit(&mut self, function: &Function, region: Region, loop_depth: u16) {
        for &inst in &function[region].insts {
            let data = &function[inst];
            self.count(&data.args);
            for &result in &data.results {
                self.loop_depths[result] = loop_depth;
            }
            match data.op {
                Op::PanicIf(_) => self.may_panic = true,
                Op::NarrowToFloat(_) | Op::FloatToNarrow(_) | Op::PackFloats(_) | Op::Half(_) => {
                    self.has_narrow_floats = true;
                }
                Op::AddressOf(object) => _ = self.objects.insert(object),
                Op::Argument(_)
                | Op::LocalId(_)
                | Op::GroupId(_)
                | Op::GlobalId(_)
                | Op::GroupSize(_)
                | Op::GroupCount(_)
                | Op::GlobalSize(_) => self.inputs.push((data.op, function.type_of(data.results[0]).bytes() as u8 / 4)),
                _ => {}
            }
            for inner in data.op.regions() {
                self.open_regions[inst] = inner.into();
                self.visit(function, inner, loop_depth + u16::from(matches!(data.op, Op::Loop(_))));
            }
        }
        self.count(function[region].exit.args());
        if let Exit::Break(target, _) = function[region].exit {
            self.reaching_end.extend(self.open_regions[target].expand());
        }
    }

    fn count(&mut self, values: &[Value]) {
        for &value in values {
            self.uses[value] = self.uses[value].saturating_add(1);
        }
    }
}
