//! Lowers staged functions to the mid-level IR.
//!
//! rustc has accepted the code, so nothing here checks it. Types flow up from variables, fields and callees, and down
//! from parameters, results and probes; where the two differ, the coercion that rustc made is spelled out.

mod call;
mod captures;
mod closure;
mod closure_bound;
mod control;
mod guard;
mod implied;
mod order;
mod pattern;
mod place;
mod print;
mod resolution;
mod standard;
mod value;
mod variant;

use std::any::TypeId;
use std::rc::Rc;

use hashbrown::HashMap;
use wavesmith_backend::Error;
use wavesmith_backend::ir::{File, Location};
use wavesmith_backend::mir::{self, Callee, Constant, Expr, ExprKind, Item, Local, Program, Ty, Types};

use self::captures::PartialReads;
use self::closure::ClosureType;
use self::closure_bound::Bound;
use self::control::Target;
use self::implied::Mutable;
use crate::stage::tree::{self, Kind, ProbeId};
use crate::stage::types::{Describer, TypeTable};
use crate::stage::{Body, Probe, SignatureType, Stage, Staged, implements, names};

type Result<T> = std::result::Result<T, Error>;

/// How deeply expressions may nest, counting through calls. It bounds the stack that compiling needs.
const DEPTH_LIMIT: usize = 512;

/// The kernel, under its function's name, and all that it calls.
pub fn lower(kernel: Stage) -> Result<Program> {
    if !names::check_form() {
        return Err(Error::internal("lowering", "this rustc names its types in a new way; update Wavesmith"));
    }
    if !implements::check_answers() {
        return Err(Error::internal("lowering", "this std fuses iterators in a new way; update Wavesmith"));
    }
    let mut lowering = Lowering::default();
    let staged = lowering.staged(kernel);
    let Some(Body::Tree(tree)) = staged.body else { return Err(Error::internal("lowering", "a kernel has no body")) };
    lowering.function(kernel, &staged, tree)?;
    Ok(Program { name: tree.name.to_owned(), types: lowering.table.types, ..lowering.program })
}

/// What the functions of one program share.
#[derive(Default)]
struct Lowering {
    /// All but its types.
    program: Program,
    table: TypeTable,
    staged: HashMap<TypeId, Rc<Staged>>,
    /// `None` while the function is being lowered.
    callees: HashMap<TypeId, Option<Callee>>,
    /// Each closure, by the type of its captures.
    closures: HashMap<Ty, ClosureType>,
    /// The functions that return a closure as an `FnOnce`.
    result_bounds: HashMap<Callee, Bound>,
    /// The closure type that stands for each function whose name is a value.
    named_functions: HashMap<TypeId, Ty>,
    items: HashMap<(Ty, Constant), Item>,
    files: HashMap<&'static str, File>,
    /// Whether a user's function has returned an `impl Trait`, which hides its type's own fields.
    has_opaque_result: bool,
    /// The call in the user's code that the function being lowered comes from.
    caller: Option<Location>,
    depth: usize,
}

/// What the surroundings want of an expression.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Expect {
    Type(Ty),
    /// Its own type. A place stays a place.
    Any,
    /// Only its effects.
    Nothing,
}

/// Builds one function or closure.
struct Builder<'a> {
    shared: &'a mut Lowering,
    staged: &'a Staged,
    tree: &'static tree::Function,
    function: mir::Function,
    /// Of the expression that is being lowered.
    location: Location,
    /// The place of each binding that has been declared.
    variables: Vec<Option<Expr>>,
    targets: Vec<Target>,
    /// What `return` expects; `Any` if the function returns a closure of its own.
    result: Expect,
    /// The calls of `deref` and `index` that places imply.
    implied: HashMap<Expr, Mutable>,
    /// For each pointer that `element_after_index` made, what it evaluates first and the place that it points to.
    postponed: HashMap<Expr, (Vec<Expr>, Expr)>,
    is_closure: bool,
    /// Whether it has left out code that never runs. What that moves still decides a closure's captures.
    skips_code: bool,
    /// The variables that such a closure points to, and that rustc may have moved into it.
    maybe_consumed: Vec<Expr>,
    partial_reads: PartialReads,
    /// In a closure, the bound of each variable that stands for one around it.
    captured_bounds: HashMap<Local, Bound>,
    /// Whether the pattern that is being lowered has a guard with effects, which runs for each alternative that matches.
    repeats_guard: bool,
}

impl Lowering {
    fn staged(&mut self, stage: Stage) -> Rc<Staged> {
        self.staged.entry(stage.id()).or_insert_with(|| Rc::new(stage.run())).clone()
    }

    /// `None` for a closure that has not been passed yet, or a type that holds one.
    fn signature_type(&mut self, ty: SignatureType) -> Option<Ty> {
        match ty {
            SignatureType::Described(describe) => self.table.describe(describe),
            SignatureType::Closure { id, .. } => self.table.find(id),
        }
    }

    fn function(&mut self, stage: Stage, staged: &Staged, tree: &'static tree::Function) -> Result<Callee> {
        let file = *self.files.entry(tree.file).or_insert_with(|| self.program.files.push(tree.file.to_owned()));
        let location = Location::new(file, tree.line, tree.column);
        let callee = self.program.functions.push(mir::Function::new("", Ty::UNIT, location));
        self.callees.insert(stage.id(), None);
        let types: Vec<Option<Ty>> = staged.signature.iter().map(|&ty| self.signature_type(ty)).collect();
        let result = types.last().copied().flatten().map_or(Expect::Any, Expect::Type);
        let mut builder = Builder::new(self, staged, tree, tree.name, location, result);
        let mut statements = Vec::new();
        for (pattern, ty) in tree.parameters.iter().zip(types) {
            let ty = ty.ok_or_else(|| builder.unknown_closure())?;
            builder.parameter(pattern, ty, &mut statements)?;
        }
        builder.finish(statements, &tree.body)?;
        let mut function = builder.function;
        // A guard may have given its variables operands that were added after them.
        function.renumber();
        self.has_opaque_result |= tree.returns_opaque && !tree.is_library;
        self.program.functions[callee] = function;
        self.check_returned_closure(callee)?;
        if let Some(&declared) = staged.signature.last() {
            self.note_result_bound(callee, declared);
        }
        self.callees.insert(stage.id(), Some(callee));
        Ok(callee)
    }
}

impl<'a> Builder<'a> {
    fn new(
        shared: &'a mut Lowering,
        staged: &'a Staged,
        tree: &'static tree::Function,
        name: &str,
        location: Location,
        result: Expect,
    ) -> Builder<'a> {
        let mut function = mir::Function::new(name, Ty::UNIT, location);
        function.track_caller = tree.blames_caller;
        let variables = vec![None; tree.bindings.len()];
        Builder {
            shared,
            staged,
            tree,
            function,
            location,
            variables,
            targets: Vec::new(),
            result,
            implied: HashMap::new(),
            postponed: HashMap::new(),
            is_closure: false,
            skips_code: false,
            maybe_consumed: Vec::new(),
            partial_reads: HashMap::new(),
            captured_bounds: HashMap::new(),
            repeats_guard: false,
        }
    }

    /// The function whose body is `statements` and then `body`.
    fn finish(&mut self, statements: Vec<Expr>, body: &tree::Expr) -> Result<()> {
        let body = self.expression(body, self.result)?;
        self.function.result = if let Expect::Type(ty) = self.result { ty } else { self.ty(body) };
        self.function.body = self.then(statements, body);
        Ok(())
    }

    fn expression(&mut self, tree::Expr(line, column, kind): &tree::Expr, expect: Expect) -> Result<Expr> {
        let outer = self.location;
        self.location = Location { line: *line, column: *column, ..outer };
        self.shared.depth += 1;
        if self.shared.depth > DEPTH_LIMIT {
            return Err(self.too_deep());
        }
        let natural = self.natural(kind, expect)?;
        let expr = match expect {
            Expect::Type(ty) => self.coerce(natural, ty)?,
            Expect::Any => natural,
            Expect::Nothing => self.discard(natural),
        };
        self.shared.depth -= 1;
        self.location = outer;
        Ok(expr)
    }

    /// The expression before any coercion.
    fn natural(&mut self, kind: &Kind, expect: Expect) -> Result<Expr> {
        match *kind {
            Kind::Integer(_) | Kind::Float(..) | Kind::Bool(_) | Kind::Text(_) => self.literal(kind, expect),
            Kind::Unsuffixed(number, literal) => self.unsuffixed(number, literal, expect),
            Kind::Construct(variant, fields, base) => self.construct(variant, fields, base, expect),
            Kind::Array(elements) => self.array(elements, expect),
            Kind::Repeat(element) => self.repeat(element, expect),
            Kind::Cast(operand) => self.cast_expression(operand, expect),
            Kind::If(condition, then, otherwise) => self.conditional(condition, then, otherwise, expect),
            Kind::Match(scrutinee, arms) => self.match_arms(scrutinee, arms, expect),
            Kind::Loop(unroll, body) => self.endless_loop(unroll, body, expect),
            Kind::Labelled(body) => self.labelled(body, expect),
            Kind::Typed(probe, inner) => self.typed(probe, inner),
            Kind::Unit => Ok(self.unit()),
            Kind::Promoted(arithmetic, value) => self.promoted(arithmetic, value),
            Kind::Unevaluated => {
                self.skips_code = true;
                Ok(self.unit())
            }
            Kind::Local(binding) => self.variable(binding),
            Kind::Constant(probe) => self.constant_expression(probe),
            Kind::Name(probe) => self.named(probe),
            Kind::Field(base, name) => self.named_field(base, name),
            Kind::Deref(pointer) => self.deref_expression(pointer),
            Kind::Borrow(is_mutable, place) => self.borrow_expression(is_mutable, place),
            Kind::Negated(operand) => self.unary(mir::UnaryOp::Neg, operand),
            Kind::Inverted(operand) => self.unary(mir::UnaryOp::Not, operand),
            Kind::And(left, right) => self.lazy(left, right, Self::and),
            Kind::Or(left, right) => self.lazy(left, right, Self::or),
            Kind::Test(..) => Err(self.internal("`let` outside a condition")),
            Kind::Assign(place, value) => self.assignment(place, value),
            Kind::Destructure(pattern, value) => self.destructure(pattern, value),
            Kind::Call(probe, arguments) => self.call(probe, arguments),
            Kind::Method(probe, receiver, arguments) => self.method_call(probe, receiver, arguments),
            Kind::Compare(probe, left, right) => self.comparison(probe, left, right),
            Kind::Update(probe, place, value) => self.update(probe, place, value),
            Kind::Index(probe, base, index) => self.index(probe, base, index),
            Kind::Closure(closure) => self.closure(closure),
            Kind::CallClosure(closure, arguments) => self.closure_call(closure, arguments),
            Kind::Block(statements, tail) => self.block(statements, tail, expect),
            Kind::While(unroll, condition, body) => self.while_loop(unroll, condition, body),
            Kind::For(unroll, probe, pattern, items, body) => self.for_loop(unroll, probe, pattern, items, body),
            Kind::Break(target, value) => self.break_to(target, value),
            Kind::Continue(target) => self.continue_at(target),
            Kind::Return(value) => self.return_with(value),
            Kind::Try(probe, operand) => self.attempt(probe, operand),
            Kind::Assert(condition, panic) => self.assertion(condition, panic),
            Kind::Panic(message, values) => self.panic(message, values),
            Kind::Print(call) => self.print(call),
        }
    }

    fn typed(&mut self, probe: ProbeId, inner: &tree::Expr) -> Result<Expr> {
        let ty = self.probed_type(probe)?;
        self.expression(inner, Expect::Type(ty))
    }

    fn probe(&self, probe: ProbeId) -> Result<Probe> {
        self.staged.probes.get(probe as usize).copied().flatten().ok_or_else(|| self.internal("a probe is missing"))
    }

    fn probed_type(&mut self, probe: ProbeId) -> Result<Ty> {
        let Probe::Type(describe) = self.probe(probe)? else { return Err(self.internal("a probe is not a type")) };
        self.described(describe)
    }

    fn described(&mut self, describe: Describer) -> Result<Ty> {
        self.shared.table.describe(describe).ok_or_else(|| self.unknown_closure())
    }

    fn add(&mut self, kind: ExprKind, ty: Ty) -> Expr {
        self.function.add(kind, ty, self.location)
    }

    fn ty(&self, expr: Expr) -> Ty {
        self.function[expr].ty
    }

    fn types(&self) -> &Types {
        &self.shared.table.types
    }

    fn types_mut(&mut self) -> &mut Types {
        &mut self.shared.table.types
    }

    fn unit(&mut self) -> Expr {
        self.add(ExprKind::Sequence(Vec::new()), Ty::UNIT)
    }

    /// `statements`, and then `last` as a value.
    fn sequence(&mut self, mut statements: Vec<Expr>, last: Expr) -> Expr {
        statements.push(last);
        self.add(ExprKind::Sequence(statements), self.ty(last))
    }

    /// `statements`, if there are any, and then `last`.
    fn then(&mut self, statements: Vec<Expr>, last: Expr) -> Expr {
        if statements.is_empty() { last } else { self.sequence(statements, last) }
    }

    fn discard(&mut self, expr: Expr) -> Expr {
        if [Ty::UNIT, Ty::NEVER].contains(&self.ty(expr)) {
            return expr;
        }
        let unit = self.unit();
        self.sequence(vec![expr], unit)
    }

    fn error(&self, message: impl Into<String>) -> Error {
        Error::at(&self.shared.program.files, self.blamed(), message)
    }

    /// Where an error is reported, which is never inside the library.
    fn blamed(&self) -> Location {
        self.shared.caller.filter(|_| self.tree.is_library).unwrap_or(self.location)
    }

    fn internal(&self, problem: &str) -> Error {
        Error::internal("lowering", self.error(problem))
    }

    fn too_deep(&self) -> Error {
        self.error(format!(
            "expressions and calls nest more than {DEPTH_LIMIT} deep in `{}`; split them up with `let`",
            self.tree.name
        ))
    }

    fn unknown_closure(&self) -> Error {
        self.error("this type holds a closure that comes later; give the closure, or the iterator, a `let` of its own")
    }
}
