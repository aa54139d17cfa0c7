//! A cooperative kernel as a tree, which `print` turns into Rust and `model` runs.

use super::value::{Operator, Type};

#[derive(Clone)]
pub struct Kernel {
    pub groups: usize,
    pub group_size: usize,
    /// Whether the attribute tells the compiler the group size.
    pub declares_group_size: bool,
    /// Each work-item reads these from its row at the start, and writes them back when it finishes. The first is
    /// a `u32`, and the others have the global array's type.
    pub variables: [Variable; 3],
    /// The first is in global memory, and the others are shared. A shared one starts as a copy of the last variable.
    pub arrays: Vec<Array>,
    pub body: Vec<Statement>,
}

/// Names a variable or a label. No two have the same.
pub type Name = usize;

#[derive(Clone, Copy)]
pub struct Variable {
    pub name: Name,
    pub ty: Type,
}

/// An array with an element for each work-item of a group.
#[derive(Clone, Copy)]
pub struct Array {
    /// Its position in [`Kernel::arrays`].
    pub number: usize,
    pub ty: Type,
    pub is_atomic: bool,
    /// Whether all groups use the same elements.
    pub is_device_wide: bool,
}

#[derive(Clone)]
pub struct Element {
    pub array: Array,
    pub index: Box<Expr>,
    /// Of the access, if the array is atomic.
    pub ordering: &'static str,
}

/// Has no side effects.
#[derive(Clone)]
pub enum Expr {
    Literal(usize, Type),
    Variable(Variable),
    /// The kernel's `u32` argument.
    Uniform,
    LocalId,
    GroupId,
    Lane,
    WaveSize,
    Cast(Box<Expr>, Type),
    Binary(Operator, Box<[Expr; 2]>),
    /// `&&`
    Both(Box<[Expr; 2]>),
    /// `||`
    Either(Box<[Expr; 2]>),
    /// A condition, and the values for true and false.
    If(Box<[Expr; 3]>),
    Load(Element),
    Wave(WaveFunction, Vec<Expr>),
    /// `wave::whole`: the closure's parameter, and the value, the inactive lanes' value and the closure's body.
    Whole(Variable, Box<[Expr; 3]>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WaveFunction {
    Shuffle,
    ShuffleOr,
    ShuffleXor,
    ShuffleUp,
    ShuffleDown,
    SwapHalves,
    BroadcastFirst,
    Ballot,
    Any,
    All,
    Sum,
    Min,
    Max,
    InclusiveSum,
    ExclusiveSum,
}

/// A method of an atomic that changes it and gives the old value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Update {
    Swap,
    FetchAdd,
    FetchSub,
    FetchMin,
    FetchMax,
    FetchAnd,
    FetchOr,
    FetchXor,
    FetchNand,
    /// Multiplies by the operand with its lowest bit set.
    FetchMultiply,
    /// Gives [`FAILED_EXCHANGE`] where it fails.
    CompareExchange,
}

pub const FAILED_EXCHANGE: usize = 7;

/// How far a [`Statement::Ticket`] advances its counter.
pub const TICKET_STEP: usize = 3;

#[derive(Clone)]
pub enum Statement {
    /// With an operator, a compound assignment.
    Assign(Variable, Option<Operator>, Expr),
    /// Passes the variables through a shuffle as one tuple. The expressions are the function's other arguments.
    Exchange(Vec<Variable>, WaveFunction, Vec<Expr>),
    Store(Element, Option<Operator>, Expr),
    /// The old value is cast and added to `result`.
    Update {
        element: Element,
        update: Update,
        operands: Vec<Expr>,
        result: Option<Variable>,
    },
    /// Advances element 0 and adds its old value to element 1. The total does not depend on who gets which value.
    Ticket(Array),
    Barrier,
    Assert(Expr),
    If(Expr, [Vec<Statement>; 2]),
    /// The arms are `0 | 2`, `1 if guard` and `_`.
    Match {
        scrutinee: Expr,
        guard: Expr,
        arms: [Vec<Statement>; 3],
    },
    /// The counter's name is the label.
    Loop {
        counter: Variable,
        kind: LoopKind,
        limit: Expr,
        body: Vec<Statement>,
    },
    Block(Name, Vec<Statement>),
    /// Passes `variable` to a body, which changes its parameter and returns it, and assigns the result to `variable`.
    Call {
        variable: Variable,
        callee: Callee,
        parameter: Variable,
        body: Vec<Statement>,
    },
    Break(Name),
    Continue(Name),
    /// Leaves the body that has this parameter.
    Return(Variable, Expr),
    /// Writes the row and leaves the kernel.
    Finish,
}

#[derive(Clone)]
pub enum LoopKind {
    /// `for counter in 0..limit`
    For,
    /// `while counter < limit && condition { counter += 1; .. }`
    While(Expr),
}

#[derive(Clone)]
pub enum Callee {
    /// A `#[device]` function that borrows an array, called this many times.
    Function(Array, usize),
    /// A closure that a generic function calls twice.
    Twice,
    /// A closure that `fold` calls for each number below this one.
    Fold(Expr),
}

impl Expr {
    pub fn ty(&self) -> Type {
        match self {
            Expr::Literal(_, ty) | Expr::Cast(_, ty) => *ty,
            Expr::Variable(variable) => variable.ty,
            Expr::Uniform => Type::U32,
            Expr::LocalId | Expr::GroupId | Expr::Lane | Expr::WaveSize => Type::Usize,
            Expr::Binary(operator, _) if operator.is_comparison() => Type::Bool,
            Expr::Binary(_, operands) | Expr::Both(operands) | Expr::Either(operands) => operands[0].ty(),
            Expr::If(parts) | Expr::Whole(_, parts) => parts[2].ty(),
            Expr::Load(element) => element.array.ty,
            Expr::Wave(WaveFunction::Ballot, _) => Type::U64,
            Expr::Wave(_, arguments) => arguments[0].ty(),
        }
    }

    pub fn cast(self, ty: Type) -> Expr {
        if self.ty() == ty { self } else { Expr::Cast(Box::new(self), ty) }
    }

    pub fn binary(self, operator: Operator, right: Expr) -> Expr {
        Expr::Binary(operator, Box::new([self, right]))
    }

    /// With a literal on the right.
    pub fn with(self, operator: Operator, right: usize) -> Expr {
        let right = Expr::Literal(right, self.ty());
        self.binary(operator, right)
    }
}

impl Kernel {
    /// Numbers the statements, and removes those that `keep` rejects. Barriers are not offered, since without one the
    /// kernel may have a race. Nor are exits, behind which the arrays may be in another phase.
    pub fn retain(&mut self, mut keep: impl FnMut(usize) -> bool) {
        retain(&mut self.body, &mut 0, &mut keep);
    }
}

fn retain(block: &mut Vec<Statement>, count: &mut usize, keep: &mut impl FnMut(usize) -> bool) {
    block.retain_mut(|statement| {
        let inner: &mut [Vec<Statement>] = match statement {
            Statement::Barrier | Statement::Break(_) | Statement::Continue(_) => return true,
            Statement::Return(..) | Statement::Finish => return true,
            Statement::If(_, arms) => arms,
            Statement::Match { arms, .. } => arms,
            Statement::Loop { body, .. } | Statement::Block(_, body) | Statement::Call { body, .. } => {
                std::slice::from_mut(body)
            }
            _ => &mut [],
        };
        inner.iter_mut().for_each(|block| retain(block, count, keep));
        *count += 1;
        keep(*count)
    });
}
