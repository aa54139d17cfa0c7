//! `#[constant]` parameters, and the values that are compiled in for them.

use std::any::{TypeId, type_name};

use wavesmith_backend::Error;
use wavesmith_backend::mir::{Callee, Constant, Mutability, Program, TyKind};
use wavesmith_runtime::KernelKey;

use crate::DeviceCopy;

/// A type that a `#[constant]` parameter may have. `launch` passes its values as trait objects.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a `#[constant]`",
    note = "a constant is a `DeviceCopy` value: a number, a `bool`, or a struct, enum, tuple or array of them"
)]
#[doc(hidden)]
pub trait ConstantArgument {
    fn add_to(&self, key: &mut KernelKey) -> Result<(), crate::Error>;

    fn value(&self) -> ConstantValue;
}

#[diagnostic::do_not_recommend]
impl<T: DeviceCopy> ConstantArgument for T {
    fn add_to(&self, key: &mut KernelKey) -> Result<(), crate::Error> {
        key.add_constant(self)
    }

    fn value(&self) -> ConstantValue {
        ConstantValue { ty: RustType::of::<T>(), constant: self.constant() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct RustType {
    id: TypeId,
    name: &'static str,
}

impl RustType {
    fn of<T>() -> RustType {
        RustType { id: typeid::of::<T>(), name: type_name::<T>() }
    }
}

/// A value of any type, to be compiled in.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct ConstantValue {
    ty: RustType,
    /// `None` if the value holds a pointer or a union.
    constant: Option<Constant>,
}

/// A parameter that is marked `#[constant]`.
#[doc(hidden)]
pub struct ConstantParameter {
    /// Its position among all the kernel's parameters.
    index: usize,
    /// As the code object names the argument.
    pub(crate) name: &'static str,
    mutability: Mutability,
    ty: RustType,
}

impl ConstantParameter {
    pub fn new<T>(index: usize, name: &'static str, may_be_written: bool) -> ConstantParameter {
        let mutability = if may_be_written { Mutability::Mutable } else { Mutability::Immutable };
        ConstantParameter { index, name, mutability, ty: RustType::of::<T>() }
    }

    /// The value that `launch` was given. This is where rustc refuses a type that cannot be a constant.
    pub fn argument<T: ConstantArgument>(value: &T) -> &dyn ConstantArgument {
        value
    }

    /// Compiles `value` into `program`. Without a value, it only checks that the parameter's type could have one.
    pub(crate) fn bind(&self, program: &mut Program, value: Option<ConstantValue>) -> Result<(), Error> {
        let name = self.name;
        let kernel = &program.functions[Callee::KERNEL];
        let refuse = |message: String| Error::at(&program.files, kernel.location, message);
        let unfit = || {
            refuse(format!(
                "`{name}` holds a pointer or a union, so it cannot be compiled in; remove its `#[constant]`, or pass \
                 that part in a parameter of its own"
            ))
        };
        let ty = kernel.locals[kernel.params[self.index]].ty;
        if program.types.holds(ty, &|kind| matches!(kind, TyKind::Pointer(..) | TyKind::Union(_))) {
            return Err(unfit());
        }
        let Some(value) = value else { return Ok(()) };
        if value.ty != self.ty {
            return Err(refuse(format!(
                "the constant `{name}` has the type `{}`, but the value that is given for it has the type `{}`",
                self.ty.name, value.ty.name
            )));
        }
        let constant = value.constant.ok_or_else(unfit)?;
        program.bind_parameter(self.index, constant, self.mutability);
        Ok(())
    }
}
