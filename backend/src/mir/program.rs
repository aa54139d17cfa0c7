//! A kernel with all the functions and constants that it uses.

use std::ops::Index;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};

use super::{Callee, Constant, Expr, ExprData, ExprKind, Item, Label, Local, Ty, Types};
use crate::ir::{Files, Location, Unroll};

#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The kernel's symbol.
    pub name: String,
    /// The only group size that the kernel may be launched with, if it fixes one.
    pub group_size: Option<[u32; 3]>,
    pub wave_size: Option<u32>,
    /// The fewest waves that a SIMD must be able to hold at once, if the kernel asks for a number.
    pub occupancy: Option<u32>,
    /// Whether what fits nowhere else may go to scratch memory.
    pub spill: bool,
    /// Whether the kernel allows a multiplication and an addition to be fused.
    pub contract: bool,
    /// Whether it allows that and approximate functions.
    pub fast_math: bool,
    pub types: Types,
    /// The first is the kernel. The types of its parameters decide the code object's arguments.
    pub functions: PrimaryMap<Callee, Function>,
    pub items: PrimaryMap<Item, ItemData>,
    pub files: Files,
}

#[derive(Clone, Debug)]
pub struct ItemData {
    pub name: String,
    pub ty: Ty,
    pub value: Constant,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub location: Location,
    /// Whether all that happens in the function is reported at its call, as suits the device library.
    pub track_caller: bool,
    pub params: Vec<Local>,
    pub result: Ty,
    pub body: Expr,
    pub locals: PrimaryMap<Local, LocalData>,
    pub exprs: PrimaryMap<Expr, ExprData>,
    /// Each loop's `#[unroll]`.
    pub unrolling: SecondaryMap<Label, Unroll>,
    labels: usize,
}

#[derive(Clone, Debug)]
pub struct LocalData {
    /// For listings, errors and the names of the kernel's arguments. May be empty.
    pub name: String,
    pub ty: Ty,
}

impl Function {
    /// A function without parameters whose body is `()`. It can hold the place of one that is still being built.
    pub fn new(name: impl Into<String>, result: Ty, location: Location) -> Function {
        let mut exprs = PrimaryMap::new();
        Function {
            name: name.into(),
            location,
            track_caller: false,
            params: Vec::new(),
            result,
            body: exprs.push(ExprData { kind: ExprKind::Sequence(Vec::new()), ty: Ty::UNIT, location }),
            locals: PrimaryMap::new(),
            exprs,
            unrolling: SecondaryMap::new(),
            labels: 0,
        }
    }

    pub fn add_param(&mut self, name: impl Into<String>, ty: Ty) -> Local {
        let local = self.add_local(name, ty);
        self.params.push(local);
        local
    }

    pub fn add_local(&mut self, name: impl Into<String>, ty: Ty) -> Local {
        self.locals.push(LocalData { name: name.into(), ty })
    }

    pub fn add_label(&mut self) -> Label {
        self.labels += 1;
        Label::new(self.labels - 1)
    }

    /// An expression whose operands have been added before it.
    pub fn add(&mut self, kind: ExprKind, ty: Ty, location: Location) -> Expr {
        self.exprs.push(ExprData { kind, ty, location })
    }

    /// Numbers the body's expressions anew, each after its operands, and drops the rest.
    pub fn renumber(&mut self) {
        let old = std::mem::take(&mut self.exprs);
        let mut numbers: Vec<Option<Expr>> = vec![None; old.len()];
        let mut pending = vec![self.body];
        while let Some(&expr) = pending.last() {
            let depth = pending.len();
            old[expr]
                .kind
                .for_each_operand(|operand| pending.extend(numbers[operand.index()].is_none().then_some(operand)));
            if pending.len() == depth {
                pending.pop();
                if numbers[expr.index()].is_none() {
                    let mut data = old[expr].clone();
                    for operand in data.kind.operands_mut() {
                        *operand = numbers[operand.index()].unwrap_or(*operand);
                    }
                    numbers[expr.index()] = Some(self.exprs.push(data));
                }
            }
        }
        self.body = numbers[self.body.index()].unwrap_or(self.body);
    }
}

impl Index<Expr> for Function {
    type Output = ExprData;

    fn index(&self, expr: Expr) -> &ExprData {
        &self.exprs[expr]
    }
}
