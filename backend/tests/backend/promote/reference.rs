//! Runs the programs of `random` in the plainest way: every variable is a tree in memory.

use std::collections::HashMap;

use wavesmith_backend::mir::{BinaryOp, Callee, Constant, Expr, ExprKind, Function, Label, Local, Program, TyKind};

/// A cell of the heap, then members.
type Path = Vec<usize>;

#[derive(Clone)]
enum Value {
    Number(u32),
    Pointer(Path),
    Aggregate(u32, Vec<Value>),
}

const UNIT: Value = Value::Number(0);

enum Jump {
    Break(Label),
    Continue(Label),
    Return(Value),
    Panic,
}

struct Frame<'a> {
    program: &'a Program,
    function: &'a Function,
    heap: &'a mut Vec<Value>,
    cells: HashMap<Local, usize>,
}

/// What the kernel leaves in `data`, and whether it panicked.
pub fn run(program: &Program, data: &[u32]) -> (Vec<u32>, bool) {
    let mut heap = vec![Value::Aggregate(0, data.iter().copied().map(Value::Number).collect())];
    let panicked = call(program, Callee::KERNEL, vec![Value::Pointer(vec![0])], &mut heap).is_err();
    (heap[0].members().iter().map(Value::number).collect(), panicked)
}

fn call(program: &Program, callee: Callee, args: Vec<Value>, heap: &mut Vec<Value>) -> Result<Value, Jump> {
    let function = &program.functions[callee];
    let cells = function.params.iter().copied().zip(heap.len()..).collect();
    heap.extend(args);
    match (Frame { program, function, heap, cells }).evaluate(function.body) {
        Err(Jump::Return(value)) => Ok(value),
        other => other,
    }
}

impl Value {
    fn number(&self) -> u32 {
        let Value::Number(number) = self else { panic!("not a number") };
        *number
    }

    fn members(&mut self) -> &mut Vec<Value> {
        let Value::Aggregate(_, members) = self else { panic!("not an aggregate") };
        members
    }
}

fn operate(op: BinaryOp, a: u32, b: u32) -> Value {
    Value::Number(match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::Xor => a ^ b,
        BinaryOp::Rem => a % b,
        BinaryOp::Lt => (a < b).into(),
        BinaryOp::Ge => (a >= b).into(),
        _ => panic!("{op:?} is never generated"),
    })
}

impl Frame<'_> {
    fn at(&mut self, path: &[usize]) -> &mut Value {
        path[1..].iter().fold(&mut self.heap[path[0]], |value, &index| &mut value.members()[index])
    }

    fn place(&mut self, expr: Expr) -> Result<Path, Jump> {
        let extended = |path: Path, index| [path, vec![index]].concat();
        Ok(match self.function[expr].kind {
            ExprKind::Local(local) => vec![self.cells[&local]],
            ExprKind::Deref(pointer) => {
                let Value::Pointer(path) = self.evaluate(pointer)? else { panic!("not a pointer") };
                path
            }
            ExprKind::Field { base, field, .. } => extended(self.place(base)?, field as usize),
            ExprKind::Index(base, index) => {
                let (path, index) = (self.place(base)?, self.evaluate(index)?.number() as usize);
                if index >= self.at(&path).members().len() {
                    return Err(Jump::Panic);
                }
                extended(path, index)
            }
            _ => {
                let value = self.evaluate(expr)?;
                self.heap.push(value);
                vec![self.heap.len() - 1]
            }
        })
    }

    fn all(&mut self, exprs: &[Expr]) -> Result<Vec<Value>, Jump> {
        exprs.iter().map(|&expr| self.evaluate(expr)).collect()
    }

    fn evaluate(&mut self, expr: Expr) -> Result<Value, Jump> {
        let function = self.function;
        Ok(match function[expr].kind {
            ref kind if kind.is_place() => self.place(expr).map(|path| self.at(&path).clone())?,
            ExprKind::Constant(Constant::Bits(bits)) => Value::Number(bits as u32),
            ExprKind::Borrow(place) => Value::Pointer(self.place(place)?),
            ExprKind::Aggregate { variant, ref fields } => Value::Aggregate(variant, self.all(fields)?),
            ExprKind::Repeat(element) => {
                let TyKind::Array(_, length) = self.program.types[function[expr].ty] else { panic!("not an array") };
                Value::Aggregate(0, vec![self.evaluate(element)?; length as usize])
            }
            ExprKind::IsVariant(place, wanted) => {
                Value::Number(matches!(self.evaluate(place)?, Value::Aggregate(variant, _) if variant == wanted).into())
            }
            ExprKind::Binary(op, a, b) => operate(op, self.evaluate(a)?.number(), self.evaluate(b)?.number()),
            ExprKind::Cast(value) => self.evaluate(value)?,
            ExprKind::Call(callee, ref args) => call(self.program, callee, self.all(args)?, self.heap)?,
            ExprKind::Let(local, Some(value)) => {
                let value = self.evaluate(value)?;
                self.cells.insert(local, self.heap.len());
                self.heap.push(value);
                UNIT
            }
            ExprKind::Assign { place, value } => {
                let (value, path) = (self.evaluate(value)?, self.place(place)?);
                *self.at(&path) = value;
                UNIT
            }
            ExprKind::Update { op, place, value } => {
                let (value, path) = (self.evaluate(value)?, self.place(place)?);
                *self.at(&path) = operate(op, self.at(&path).number(), value.number());
                UNIT
            }
            ExprKind::Sequence(ref exprs) => self.all(exprs)?.pop().unwrap_or(UNIT),
            ExprKind::If { condition, then, otherwise } => {
                let arm = if self.evaluate(condition)?.number() != 0 { Some(then) } else { otherwise };
                arm.map_or(Ok(UNIT), |arm| self.evaluate(arm))?
            }
            ExprKind::Labelled(label, body) => match self.evaluate(body) {
                Err(Jump::Break(target)) if target == label => UNIT,
                other => other?,
            },
            ExprKind::Loop(label, body) => loop {
                match self.evaluate(body) {
                    Err(Jump::Break(target)) if target == label => break UNIT,
                    Err(Jump::Continue(target)) if target == label => {}
                    other => drop(other?),
                }
            },
            ExprKind::Break(label, None) => return Err(Jump::Break(label)),
            ExprKind::Continue(label) => return Err(Jump::Continue(label)),
            ExprKind::Return(value) => return Err(Jump::Return(value.map_or(Ok(UNIT), |value| self.evaluate(value))?)),
            ExprKind::Panic { .. } => return Err(Jump::Panic),
            ref other => panic!("{other:?} is never generated"),
        })
    }
}
