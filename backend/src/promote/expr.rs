//! Evaluating expressions, and inlining calls.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::control::Jump;
use super::ids::{Declaration, Frame, Variable};
use super::leaf::{Kind, Leaf, Leaves, scalar_leaves};
use super::limits::MAX_WORK;
use super::{Flow, Promoter};
use crate::ir::{Call, CallData, Location, Type, Value};
use crate::mir::{self, BinaryOp, Callee, Expr, ExprKind, Local, Ty, TyKind};

/// The variables of each inlined copy of a function.
#[derive(Default)]
pub(super) struct Frames {
    /// Where each frame's variables start in `locals`.
    starts: PrimaryMap<Frame, usize>,
    locals: Vec<Option<Variable>>,
    calls: HashMap<(Frame, Expr), Frame>,
    /// The call that locations in each frame name. The kernel has none, nor has a function that blames its caller.
    inlined_at: SecondaryMap<Frame, Option<Call>>,
    temporaries: HashMap<(Frame, Expr), Variable>,
}

impl Frames {
    /// Begins a run of promotion, and gives the kernel's frame. Each call keeps its frame from the runs before.
    pub fn start(&mut self, kernel: &mir::Function) -> Frame {
        self.locals.fill(None);
        self.inlined_at.clear();
        self.temporaries.clear();
        let first = self.starts.keys().next();
        first.unwrap_or_else(|| self.add(kernel))
    }

    fn add(&mut self, function: &mir::Function) -> Frame {
        let start = self.locals.len();
        self.locals.resize(start + function.locals.len(), None);
        self.starts.push(start)
    }
}

impl<'a> Promoter<'a> {
    /// Runs `action` with the location of `expr`, which its instructions and errors get.
    pub(super) fn at<T>(&mut self, expr: Expr, action: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let outer = self.location;
        if !self.source.track_caller {
            self.location = Location { call: self.frames.inlined_at[self.frame], ..self.source[expr].location };
        }
        self.work += 1;
        let result = if self.work > MAX_WORK { self.too_much_work() } else { action(self) };
        self.location = outer;
        result
    }

    fn too_much_work<T>(&self) -> Flow<T> {
        self.fail(format!(
            "`{}` grows too large as its calls, loops and arrays are taken apart; split it, or use `shared` for arrays",
            self.program.name
        ))
    }

    pub(super) fn evaluate(&mut self, expr: Expr) -> Flow<Leaves> {
        self.at(expr, |this| this.evaluate_here(expr))
    }

    pub(super) fn evaluate_scalar(&mut self, expr: Expr, ty: Type) -> Flow<Value> {
        let leaves = self.evaluate(expr)?;
        Ok(self.value(leaves[0], ty))
    }

    fn evaluate_or_unit(&mut self, expr: Option<Expr>) -> Flow<Leaves> {
        expr.map_or(Ok(Leaves::new()), |expr| self.evaluate(expr))
    }

    pub(super) fn evaluate_all(&mut self, exprs: &[Expr]) -> Flow<SmallVec<[Leaves; 3]>> {
        exprs.iter().map(|&expr| self.evaluate(expr)).collect()
    }

    fn evaluate_here(&mut self, expr: Expr) -> Flow<Leaves> {
        let source = self.source;
        let ty = source[expr].ty;
        let value = match source[expr].kind {
            ExprKind::Local(local) => self
                .variable(local)
                .map(|variable| self.read_slots(variable, 0..self.slots.range(variable).len() as u32)),
            ExprKind::Item(item) => self.constant(&self.program.items[item].value, ty),
            ExprKind::Deref(_) | ExprKind::Field { .. } | ExprKind::Index(..) => self.read_expr(expr),
            ExprKind::Constant(ref constant) => self.constant(constant, ty),
            ExprKind::Borrow(place) => self.borrow(place),
            ExprKind::Aggregate { variant, ref fields } => self.aggregate_expr(ty, variant, fields),
            ExprKind::Repeat(element) => self.repeat_element(ty, element),
            ExprKind::IsVariant(place, variant) => self.is_variant(place, variant),
            ExprKind::Unary(op, operand) => {
                self.evaluate(operand).and_then(|value| self.unary_operator(op, ty, &value))
            }
            ExprKind::Binary(op, left, right) => self.binary_expr(op, left, right),
            ExprKind::Cast(operand) => {
                self.evaluate(operand).and_then(|value| self.cast(value, source[operand].ty, ty))
            }
            ExprKind::Call(callee, ref args) => self.call(expr, callee, args),
            ExprKind::Intrinsic(intrinsic, ref args) => self.intrinsic(expr, intrinsic, args),
            ExprKind::Let(local, value) => self.let_expr(local, value),
            ExprKind::Assign { place, value } => self.assign(None, place, value),
            ExprKind::Update { op, place, value } => self.assign(Some(op), place, value),
            ExprKind::Sequence(ref exprs) => self.sequence(exprs),
            ExprKind::If { condition, then, otherwise } => self.conditional(condition, then, otherwise),
            ExprKind::Labelled(label, body) => self.block(Jump::Break(label), |this| this.evaluate(body)),
            ExprKind::Loop(label, body) => self.evaluate_loop(label, body),
            ExprKind::Break(label, value) => self.jump_with(Jump::Break(label), value),
            ExprKind::Continue(label) => self.jump_with(Jump::Continue(label), None),
            ExprKind::Return(value) => self.jump_with(Jump::Return, value),
            ExprKind::Panic { ref message, ref values } => self.panic_expr(message, values),
            ExprKind::Print { ref format, ref values } => self.print_expr(format, values),
            ExprKind::Unreachable => self.halt(),
            ExprKind::WholeWave { param, active, inactive, body } => self.whole_wave(param, active, inactive, body),
        };
        // An expression of type `!` can complete only in unreachable code, as when it reads the payload of a variant
        // that cannot exist. Its users expect leaves of another type, so evaluation stops.
        if ty == Ty::NEVER && value.is_ok() { self.halt() } else { value }
    }

    pub(super) fn variable(&mut self, local: Local) -> Flow<Variable> {
        let index = self.frames.starts[self.frame] + local.index();
        if let Some(variable) = self.frames.locals[index] {
            return Ok(variable);
        }
        let kinds = self.kinds(self.source.locals[local].ty)?;
        let variable = self.add_variable(Declaration::Local(self.frame, local), kinds);
        Ok(*self.frames.locals[index].insert(variable))
    }

    pub(super) fn declare(&mut self, local: Local, value: &[Leaf]) -> Flow<()> {
        let variable = self.variable(local)?;
        self.begin_variable(variable, value);
        Ok(())
    }

    /// A variable that holds the value of `expr`.
    pub(super) fn temporary(&mut self, expr: Expr) -> Flow<Variable> {
        let value = self.evaluate(expr)?;
        let kinds = self.kinds(self.source[expr].ty)?;
        let known = self.frames.temporaries.get(&(self.frame, expr)).copied();
        let variable = known.unwrap_or_else(|| self.add_variable(Declaration::Temporary(self.frame, expr), kinds));
        self.frames.temporaries.insert((self.frame, expr), variable);
        self.begin_variable(variable, &value);
        Ok(variable)
    }

    fn let_expr(&mut self, local: Local, value: Option<Expr>) -> Flow<Leaves> {
        let value = self.evaluate_or_unit(value)?;
        self.declare(local, &value)?;
        Ok(Leaves::new())
    }

    fn assign(&mut self, op: Option<BinaryOp>, place: Expr, value: Expr) -> Flow<Leaves> {
        let mut leaves = self.evaluate(value)?;
        let place = self.place(place)?;
        if let Some(op) = op {
            let old = self.read(&place)?;
            leaves = self.binary_operator(op, place.ty, &old, &leaves)?;
        }
        self.write(&place, &leaves)?;
        Ok(Leaves::new())
    }

    fn binary_expr(&mut self, op: BinaryOp, left: Expr, right: Expr) -> Flow<Leaves> {
        let (a, b) = (self.evaluate(left)?, self.evaluate(right)?);
        self.binary_operator(op, self.source[left].ty, &a, &b)
    }

    fn aggregate_expr(&mut self, ty: Ty, variant: u32, fields: &[Expr]) -> Flow<Leaves> {
        let mut members = Leaves::new();
        for &field in fields {
            members.extend(self.evaluate(field)?);
        }
        self.aggregate(ty, variant, members)
    }

    /// A value of `ty` from the leaves of the fields that are given.
    pub(super) fn aggregate(&mut self, ty: Ty, variant: u32, members: Leaves) -> Flow<Leaves> {
        match &self.types[ty] {
            TyKind::Enum(data) => {
                let mut leaves = self.unset(ty)?;
                let discriminant = data.variants[variant as usize].discriminant as u64;
                leaves[0] = Leaf::Scalar(self.function.constant(Kind::tag(data).ty(), discriminant));
                let first = self.first_leaf(ty, variant, 0) as usize;
                leaves[first..first + members.len()].copy_from_slice(&members);
                Ok(leaves)
            }
            TyKind::Union(record) => {
                let field = &record.fields[variant as usize];
                self.reinterpret(&members, field.ty, field.offset, ty)
            }
            _ => Ok(members),
        }
    }

    fn repeat_element(&mut self, ty: Ty, element: Expr) -> Flow<Leaves> {
        let element = self.evaluate(element)?;
        Ok(element.iter().copied().cycle().take(self.checked_count(ty)?).collect())
    }

    fn is_variant(&mut self, place: Expr, variant: u32) -> Flow<Leaves> {
        let place = self.place(place)?;
        let TyKind::Enum(data) = &self.types[place.ty] else { return self.malformed("a variant of what is no enum") };
        let tag = self.read_tag(&place, data)?;
        Ok(scalar_leaves(self.equals(tag, data.variants[variant as usize].discriminant as u64)))
    }

    fn is_unreachable(&self, expr: Expr) -> bool {
        matches!(self.source[expr].kind, ExprKind::Unreachable)
    }

    fn sequence(&mut self, exprs: &[Expr]) -> Flow<Leaves> {
        let mut value = Leaves::new();
        for (index, &expr) in exprs.iter().enumerate() {
            value = match (&self.source[expr].kind, exprs.get(index + 1)) {
                // The last arm of a long `match`, whose test cannot fail.
                (&ExprKind::If { condition, then, otherwise: None }, Some(&next)) if self.is_unreachable(next) => {
                    self.conditional(condition, then, Some(next))?
                }
                _ => self.evaluate(expr)?,
            };
        }
        Ok(value)
    }

    fn conditional(&mut self, condition: Expr, then: Expr, otherwise: Option<Expr>) -> Flow<Leaves> {
        let mut condition = self.evaluate_scalar(condition, Type::Bool)?;
        // If the other arm is unreachable, the condition must hold.
        if otherwise.is_some_and(|otherwise| self.is_unreachable(otherwise))
            && self.function.as_constant(condition).is_none()
        {
            condition = self.truth(true);
        }
        self.branch(condition, &mut |this, taken| this.evaluate_or_unit(if taken { Some(then) } else { otherwise }))
    }

    fn jump_with(&mut self, jump: Jump, value: Option<Expr>) -> Flow<Leaves> {
        let value = self.evaluate_or_unit(value)?;
        self.jump(jump, value)
    }

    fn call(&mut self, call: Expr, callee: Callee, args: &[Expr]) -> Flow<Leaves> {
        let args = self.evaluate_all(args)?;
        let function = &self.program.functions[callee];
        let frame = match self.frames.calls.get(&(self.frame, call)) {
            Some(&frame) => frame,
            None => {
                let frame = self.frames.add(function);
                self.frames.calls.insert((self.frame, call), frame);
                frame
            }
        };
        if !function.track_caller && self.frames.inlined_at[frame].is_none() {
            let data = CallData { function: function.name.clone(), location: self.location };
            self.frames.inlined_at[frame] = Some(self.function.calls.push(data));
        }
        let caller = (self.source, self.frame);
        self.source = function;
        self.frame = frame;
        let result = self.block(Jump::Return, |this| {
            function.params.iter().zip(&args).try_for_each(|(&param, value)| this.declare(param, value))?;
            this.evaluate(function.body)
        });
        (self.source, self.frame) = caller;
        result
    }
}
