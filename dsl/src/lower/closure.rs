//! Closures. One is a struct of its captures, and its body is a function that takes a pointer to that struct.

use wavesmith_backend::mir::{Callee, Expr, ExprKind, Exprs, Intrinsic, PointerKind, Ty, TyKind};

use super::call::Function;
use super::captures::{Plan, Uses};
use super::{Builder, Expect, Result};
use crate::stage::Probe;
use crate::stage::tree::{self, Closure, ProbeId};

impl Builder<'_> {
    pub(super) fn closure(&mut self, closure: &Closure) -> Result<Expr> {
        let places = closure.captures.iter().map(|&binding| self.variable(binding)).collect::<Result<Exprs>>()?;
        let capture = |&place: &Expr| if closure.is_move { Ok(place) } else { self.borrow(PointerKind::Ref, place) };
        let (mut fields, ty) = (places.iter().map(capture).collect::<Result<Exprs>>()?, self.types_mut().reserve());
        self.define_closure_type(ty, &fields);
        // A result that holds a closure of the body's own has the type that the body gives it.
        let result = self.probed_type(closure.result).map_or(Expect::Any, Expect::Type);
        let name = format!("{}::closure", self.tree.name);
        let mut body = Builder::new(self.shared, self.staged, self.tree, &name, self.location, result);

        let pointer = body.types_mut().pointer(PointerKind::Mut, ty);
        let captures = body.function.add_param("captures", pointer);
        let captures = body.add(ExprKind::Local(captures), pointer);
        let captures = body.deref(captures)?;
        let mut variables = Exprs::new();
        for (index, &binding) in closure.captures.iter().enumerate() {
            let field = body.field(captures, 0, index);
            variables.push(if closure.is_move { field } else { body.deref(field)? });
            body.variables[binding as usize] = Some(variables[index]);
        }
        let mut statements = Vec::new();
        for (pattern, probe) in closure.parameters {
            let ty = body.probed_type(*probe)?;
            body.parameter(pattern, ty, &mut statements)?;
        }
        let mut function = body.finish(statements, &closure.body)?;
        if !closure.is_move {
            let Plan { copies, pointers } = Uses::of(&function, self.types(), &variables).plan();
            for (index, is_needed) in pointers.into_iter().enumerate() {
                if !is_needed {
                    fields[index] =
                        self.add(ExprKind::Intrinsic(Intrinsic::Unspecified, Exprs::new()), self.ty(fields[index]));
                } else if matches!(self.function[self.root(places[index])].kind, ExprKind::Local(_)) {
                    self.tied_closures.push((ty, self.location));
                }
            }
            for (path, mentions) in copies {
                let copy = ExprKind::Field { base: captures, variant: 0, field: fields.len() as u32 };
                mentions.into_iter().for_each(|mention| function.exprs[mention].kind = copy.clone());
                let whole = places[path[0] as usize];
                fields.push(path[1..].iter().fold(whole, |base, &field| self.field(base, 0, field as usize)));
            }
            self.define_closure_type(ty, &fields);
        }
        let callee = self.shared.program.functions.push(function);
        self.shared.closures.insert(ty, callee);
        Ok(self.add(ExprKind::Aggregate { variant: 0, fields }, ty))
    }

    /// rustc lets such a closure be returned only if it consumes the variable, which the tree does not say.
    pub(super) fn refuse_escaping_closures(&mut self) -> Result<()> {
        let (types, result) = (self.types(), self.function.result);
        let escapes = |&&(ty, _): &&(Ty, _)| types.holds(result, &|kind| std::ptr::eq(kind, &types[ty]));
        let Some(&(_, location)) = self.tied_closures.iter().find(escapes) else { return Ok(()) };
        self.location = location;
        Err(self.error("this closure outlives a variable that it both borrows and consumes; add `move`"))
    }

    /// A constant, or a function as a closure that captures nothing.
    pub(super) fn named(&mut self, probe: ProbeId) -> Result<Expr> {
        if matches!(self.probe(probe)?, Probe::Constant(..)) {
            return self.constant_expression(probe);
        }
        let function = self.probed_function(probe)?;
        let ty = match self.shared.named_functions.get(&function.stage.id()) {
            Some(&ty) => ty,
            None => self.forwarder(&function)?,
        };
        Ok(self.add(ExprKind::Aggregate { variant: 0, fields: Exprs::new() }, ty))
    }

    /// The type of a new closure that passes its arguments to `function`.
    fn forwarder(&mut self, function: &Function) -> Result<Ty> {
        let (ty, name) = (self.types_mut().reserve(), format!("{}::closure", self.tree.name));
        self.define_closure_type(ty, &[]);
        let mut body = Builder::new(self.shared, self.staged, self.tree, &name, self.location, Expect::Any);
        let pointer = body.types_mut().pointer(PointerKind::Mut, ty);
        body.function.add_param("captures", pointer);
        let mut arguments = Exprs::new();
        for index in 0..function.staged.signature.len() - 1 {
            let ty = body.parameter_type(function, index).ok_or_else(|| body.unknown_closure())?;
            let parameter = body.function.add_param("", ty);
            arguments.push(body.add(ExprKind::Local(parameter), ty));
        }
        let call = body.apply(function, arguments)?;
        (body.function.result, body.function.body) = (body.ty(call), call);
        let forwarder = body.function;
        self.shared.closures.insert(ty, self.shared.program.functions.push(forwarder));
        self.shared.named_functions.insert(function.stage.id(), ty);
        Ok(ty)
    }

    /// Makes `ty` a tuple of the captures that differs from every other type.
    fn define_closure_type(&mut self, ty: Ty, captures: &[Expr]) {
        let members: Vec<Ty> = captures.iter().map(|&capture| self.ty(capture)).collect();
        let name = format!("{{closure at {}:{}}}", self.location.line, self.location.column);
        let types = self.types_mut();
        let tuple = types.tuple(&members);
        let mut kind = types[tuple].clone();
        if let TyKind::Struct(record) = &mut kind {
            record.name = name;
        }
        types.define(ty, kind);
    }

    pub(super) fn closure_call(&mut self, closure: &tree::Expr, arguments: &[tree::Expr]) -> Result<Expr> {
        let closure = self.expression(closure, Expect::Any)?;
        let (callee, types, mut passed) = self.begin_closure_call(closure)?;
        for (argument, &ty) in arguments.iter().zip(&types[1..]) {
            passed.push(self.expression(argument, Expect::Type(ty))?);
        }
        Ok(self.add(ExprKind::Call(callee, passed), self.shared.program.functions[callee].result))
    }

    pub(super) fn whole_wave(&mut self, active: Expr, inactive: Expr, closure: Expr) -> Result<ExprKind> {
        let (callee, _, mut passed) = self.begin_closure_call(closure)?;
        let param = self.function.add_local("", self.ty(active));
        passed.push(self.add(ExprKind::Local(param), self.ty(active)));
        let body = self.add(ExprKind::Call(callee, passed), self.shared.program.functions[callee].result);
        Ok(ExprKind::WholeWave { param, active, inactive, body })
    }

    /// The closure's body, the types of its parameters, and the first argument, which points to the captures.
    fn begin_closure_call(&mut self, closure: Expr) -> Result<(Callee, Vec<Ty>, Exprs)> {
        let closure = self.without_references(closure)?;
        let Some(&callee) = self.shared.closures.get(&self.ty(closure)) else {
            return Err(self.error("device code can call a function by its name, or a closure, and this is neither"));
        };
        let function = &self.shared.program.functions[callee];
        let types: Vec<Ty> = function.params.iter().map(|&parameter| function.locals[parameter].ty).collect();
        let captures = self.add(ExprKind::Borrow(closure), types[0]);
        Ok((callee, types, [captures].into_iter().collect()))
    }
}
