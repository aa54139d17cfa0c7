//! Checks that a program's types agree, so that a fault in lowering is reported where it is.

use super::{BinaryOp, Callee, Constant, Expr, ExprKind, Function, Intrinsic, Label, Program, Ty, TyKind, Types};
use crate::Error;
use crate::ir::Location;

type Check = Result<(), String>;

/// The first rule of the mid-level IR that `program` breaks, if any.
pub fn verify(program: &Program) -> Result<(), Error> {
    let broken = |location, name: &str, problem: String| {
        Error::internal("lowering", Error::at(&program.files, location, format!("in `{name}`: {problem}")))
    };
    if !program.functions.is_valid(Callee::KERNEL) {
        return Err(Error::internal("lowering", "there is no kernel"));
    }
    for item in program.items.values() {
        constant(&program.types, &item.value, item.ty)
            .map_err(|problem| broken(Location::NONE, &item.name, problem))?;
    }
    for function in program.functions.values() {
        let mut verifier = Verifier { program, types: &program.types, function, breaks: Vec::new() };
        for (expr, data) in function.exprs.iter() {
            verifier.expr(expr).map_err(|problem| broken(data.location, &function.name, problem))?;
        }
        verifier
            .gives(function.body, function.result)
            .map_err(|problem| broken(function.location, &function.name, problem))?;
    }
    Ok(())
}

fn require(holds: bool, problem: &str) -> Check {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}

/// Whether a `found` may stand where an `expected` should.
fn fits(types: &Types, found: Ty, expected: Ty) -> Check {
    let pointees = types.pointee(found).zip(types.pointee(expected));
    if found == expected || found == Ty::NEVER || pointees.is_some_and(|(a, b)| fits(types, a, b).is_ok()) {
        return Ok(());
    }
    Err(format!("expected `{}`, found `{}`", types.name(expected), types.name(found)))
}

/// The types of the members that build a `ty`, which is given `count` of them.
fn members(types: &Types, ty: Ty, variant: u32, count: usize) -> Result<Vec<Ty>, String> {
    let members: Vec<Ty> = match &types[ty] {
        &TyKind::Array(element, length) if length == count as u64 => vec![element; count],
        &TyKind::Slice(element) => vec![element; count],
        TyKind::Union(record) => record.fields.get(variant as usize).map(|field| field.ty).into_iter().collect(),
        TyKind::Enum(data) if variant as usize >= data.variants.len() => return Err("no such variant".into()),
        TyKind::Struct(_) | TyKind::Enum(_) => types.fields(ty, variant).iter().map(|field| field.ty).collect(),
        _ => return Err(format!("`{}` is no aggregate of {count}", types.name(ty))),
    };
    require(members.len() == count, "the wrong number of fields")?;
    Ok(members)
}

fn constant(types: &Types, value: &Constant, ty: Ty) -> Check {
    match (value, &types[ty]) {
        (Constant::Bits(_), TyKind::Bool | TyKind::Int(_) | TyKind::F32 | TyKind::F64)
        | (Constant::Text(_), TyKind::Text) => Ok(()),
        (Constant::Bits(_), &TyKind::Pointer(_, pointee)) if !types.is_slice(pointee) => Ok(()),
        (Constant::Pointer(value), &TyKind::Pointer(_, pointee)) => constant(types, value, pointee),
        (Constant::Aggregate { variant, fields }, _) => fields
            .iter()
            .zip(members(types, ty, *variant, fields.len())?)
            .try_for_each(|(field, ty)| constant(types, field, ty)),
        _ => Err(format!("a constant that is no `{}`", types.name(ty))),
    }
}

struct Verifier<'a> {
    program: &'a Program,
    types: &'a Types,
    function: &'a Function,
    /// The types of the values of the breaks whose targets are yet to come.
    breaks: Vec<(Label, Ty)>,
}

impl Verifier<'_> {
    fn ty(&self, expr: Expr) -> Ty {
        self.function[expr].ty
    }

    fn ty_or_unit(&self, expr: Option<Expr>) -> Ty {
        expr.map_or(Ty::UNIT, |expr| self.ty(expr))
    }

    fn gives(&self, expr: Expr, expected: Ty) -> Check {
        fits(self.types, self.ty(expr), expected)
    }

    fn all_give(&self, exprs: &[Expr], expected: &[Ty]) -> Check {
        require(exprs.len() == expected.len(), "the wrong number of operands")?;
        exprs.iter().zip(expected).try_for_each(|(&expr, &ty)| self.gives(expr, ty))
    }

    /// Whether `expr` has a type that passes `test`, or has no value at all.
    fn is(&self, expr: Expr, test: impl Fn(&TyKind) -> bool, problem: &str) -> Check {
        require(self.ty(expr) == Ty::NEVER || test(&self.types[self.ty(expr)]), problem)
    }

    fn expr(&mut self, expr: Expr) -> Check {
        let types = self.types;
        let function = self.function;
        let kind = &function[expr].kind;
        let ty = self.ty(expr);
        let mut ordered = true;
        let mut diverges = false;
        kind.for_each_operand(|operand| {
            ordered &= operand < expr;
            diverges |= ordered && self.ty(operand) == Ty::NEVER;
        });
        require(ordered, "an operand that comes after its expression")?;
        let yields = |found: Option<Ty>| fits(types, found.ok_or("an operand of the wrong type")?, ty);
        match *kind {
            ExprKind::Local(local) => yields(function.locals.get(local).map(|local| local.ty)),
            ExprKind::Item(item) => yields(self.program.items.get(item).map(|item| item.ty)),
            ExprKind::Constant(ref value) => constant(types, value, ty),
            ExprKind::Let(local, value) => value.map_or(Ok(()), |value| self.gives(value, function.locals[local].ty)),
            ExprKind::Sequence(ref exprs) => {
                if diverges {
                    Ok(())
                } else {
                    yields(Some(self.ty_or_unit(exprs.last().copied())))
                }
            }
            ExprKind::If { condition, then, otherwise } => {
                self.gives(condition, Ty::BOOL)?;
                self.gives(then, ty)?;
                yields(Some(self.ty_or_unit(otherwise)))
            }
            ExprKind::Labelled(label, body) | ExprKind::Loop(label, body) => {
                if matches!(kind, ExprKind::Labelled(..)) {
                    self.gives(body, ty)?;
                }
                self.breaks
                    .extract_if(.., |&mut (target, _)| target == label)
                    .try_for_each(|(_, found)| yields(Some(found)))
            }
            ExprKind::Break(label, value) => {
                self.breaks.push((label, self.ty_or_unit(value)));
                Ok(())
            }
            ExprKind::Return(value) => fits(types, self.ty_or_unit(value), function.result),
            ExprKind::Continue(_) | ExprKind::Panic { .. } | ExprKind::Unreachable => Ok(()),
            _ if diverges => Ok(()),
            ExprKind::Print { .. } => yields(Some(Ty::UNIT)),
            ExprKind::Deref(pointer) => yields(types.pointee(self.ty(pointer))),
            ExprKind::Field { base, variant, field } => {
                yields(types.fields(self.ty(base), variant).get(field as usize).map(|field| field.ty))
            }
            ExprKind::Index(base, index) => self.gives(index, Ty::U64).and(yields(types.element(self.ty(base)))),
            ExprKind::Borrow(place) => self.gives(place, types.pointee(ty).ok_or("a borrow that is no pointer")?),
            ExprKind::Aggregate { variant, ref fields } => {
                self.all_give(fields, &members(types, ty, variant, fields.len())?)
            }
            ExprKind::Repeat(element) => self.gives(element, types.element(ty).ok_or("a repetition that is no array")?),
            ExprKind::IsVariant(place, variant) => {
                self.is(
                    place,
                    |kind| matches!(kind, TyKind::Enum(data) if (variant as usize) < data.variants.len()),
                    "no such variant",
                )?;
                yields(Some(Ty::BOOL))
            }
            ExprKind::Unary(_, operand) => self.gives(operand, ty),
            ExprKind::Binary(op, left, right) => {
                self.operands(op, left, right)?;
                yields(Some(if op.is_comparison() { Ty::BOOL } else { self.ty(left) }))
            }
            ExprKind::Cast(operand) => self.cast(self.ty(operand), ty),
            ExprKind::Call(callee, ref args) => {
                let callee = self.program.functions.get(callee).ok_or("no such function")?;
                self.all_give(args, &callee.params.iter().map(|&param| callee.locals[param].ty).collect::<Vec<_>>())?;
                yields(Some(callee.result))
            }
            ExprKind::Intrinsic(intrinsic, ref args) => self.intrinsic(intrinsic, args, ty),
            ExprKind::Assign { place, value } => self.gives(value, self.ty(place)),
            ExprKind::Update { op, place, value } => self.operands(op, place, value),
            ExprKind::WholeWave { param, active, inactive, body } => {
                self.all_give(&[active, inactive], &[function.locals[param].ty; 2])?;
                self.gives(body, ty)
            }
        }
    }

    fn operands(&self, op: BinaryOp, left: Expr, right: Expr) -> Check {
        use BinaryOp::*;
        let takes = |kind: &TyKind| match *kind {
            TyKind::Int(_) => true,
            TyKind::F32 | TyKind::F64 => op.is_comparison() || matches!(op, Add | Sub | Mul | Div),
            TyKind::Bool => op.is_comparison() || matches!(op, And | Or | Xor),
            TyKind::Pointer(_, pointee) => op.is_comparison() && !self.types.is_slice(pointee),
            _ => false,
        };
        self.is(left, takes, &format!("`{}` has no operator {op:?}", self.types.name(self.ty(left))))?;
        match op {
            Shl | Shr => self.is(right, |kind| matches!(kind, TyKind::Int(_)), "a shift by what is no integer"),
            _ => self.gives(right, self.ty(left)),
        }
    }

    fn cast(&self, from: Ty, to: Ty) -> Check {
        use TyKind::*;
        let types = self.types;
        let allowed = match (&types[from], &types[to]) {
            (&Pointer(_, from), &Pointer(_, to)) => !types.is_slice(to) || types.element(from).is_some(),
            (Int(_), &Pointer(_, to)) => !types.is_slice(to),
            (Bool | Int(_) | F32 | F64, Int(_) | F32 | F64) | (Enum(_) | Pointer(..), Int(_)) => true,
            _ => from == to,
        };
        require(allowed, &format!("a cast from `{}` to `{}`", types.name(from), types.name(to)))
    }

    /// The rules that the SSA IR's verifier checks are not repeated here.
    fn intrinsic(&self, intrinsic: Intrinsic, args: &[Expr], ty: Ty) -> Check {
        let types = self.types;
        let first = self.ty_or_unit(args.first().copied());
        let pointee = types.pointee(first).ok_or_else(|| format!("{intrinsic:?} takes a pointer"));
        match intrinsic {
            Intrinsic::Transmute => {
                require(types.layout(first).size == types.layout(ty).size, "a transmute that changes size")
            }
            Intrinsic::SliceLength => {
                require(types.is_slice(pointee?) && ty == Ty::U64, "the length of what is no slice")
            }
            Intrinsic::SliceFromParts => {
                let element =
                    types.pointee(ty).filter(|&slice| types.is_slice(slice)).and_then(|slice| types.element(slice));
                fits(types, pointee?, element.ok_or("parts of what is no slice")?)?;
                self.all_give(args, &[first, Ty::U64])
            }
            Intrinsic::Offset => {
                require(!types.is_slice(pointee?) && args.len() == 2, "an offset takes a thin pointer and a count")?;
                self.is(args[1], |kind| matches!(kind, TyKind::Int(int) if int.bits == 64), "an offset is of 64 bits")?;
                fits(types, first, ty)
            }
            Intrinsic::BoundsCheck => self.all_give(args, &[Ty::U64; 2]),
            Intrinsic::AssumeReadOnly | Intrinsic::ReadFirstLane => self.all_give(args, &[ty]),
            Intrinsic::VolatileLoad | Intrinsic::NonTemporalLoad => fits(types, pointee?, ty),
            Intrinsic::VolatileStore | Intrinsic::NonTemporalStore => self.all_give(args, &[first, pointee?]),
            Intrinsic::IsNull | Intrinsic::Distance | Intrinsic::Atomic(_) => pointee.map(drop),
            Intrinsic::Shuffle => self.all_give(args, &[ty, Ty::U32]),
            _ => Ok(()),
        }
    }
}
