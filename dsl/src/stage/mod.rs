//! Staging: running a twin to get a function's syntax tree, with what rustc inferred for one instantiation of it.

mod lookup;
pub mod record;
pub mod refine;
pub mod tree;
pub mod twin;
pub mod types;

use std::any::{TypeId, type_name, type_name_of_val};

use wavesmith_backend::ir::Op;
use wavesmith_backend::mir::{BinaryOp, Constant, Intrinsic, UnaryOp};

use self::twin::{Call, Describe, Slot, Twin};
use self::types::Describer;

/// One instantiation of a device function.
#[derive(Clone, Copy)]
pub struct Stage {
    id: TypeId,
    run: fn(&mut Staged),
}

impl Stage {
    /// The function whose twin `call` calls. It is not run.
    pub fn of<K: Twin, R, Taken>(_call: impl FnOnce() -> Call<K, R, Taken>) -> Stage {
        Stage::new::<K>()
    }

    fn new<K: Twin>() -> Stage {
        Stage { id: typeid::of::<K>(), run: K::stage }
    }

    /// Differs between any two instantiations.
    pub fn id(self) -> TypeId {
        self.id
    }

    pub(crate) fn run(self) -> Staged {
        let mut staged = Staged::default();
        (self.run)(&mut staged);
        staged
    }
}

/// What a twin records.
#[derive(Default)]
pub struct Staged {
    /// The types of the parameters, and then that of the result.
    pub(crate) signature: Vec<SignatureType>,
    /// `None` only if the twin did not compile.
    pub(crate) body: Option<Body>,
    pub(crate) probes: Vec<Option<Probe>>,
    /// The path of the free function that this stands for.
    pub(crate) path: Option<&'static str>,
    /// The `index_mut` or `deref_mut` that goes with this `index` or `deref`.
    pub(crate) mutable: Option<Stage>,
    /// The names of this method's trait and of the method, if an inherent method hides it.
    pub(crate) hidden: Option<(&'static str, &'static str)>,
}

#[derive(Clone, Copy)]
pub(crate) enum SignatureType {
    Described(Describer),
    /// A closure or a reference to one, which has the type of the value that is passed for it.
    Closure(TypeId),
}

#[derive(Clone, Copy)]
pub(crate) enum Body {
    Tree(&'static tree::Function),
    Builtin(Builtin),
}

/// One thing that rustc inferred.
#[derive(Clone, Copy)]
pub(crate) enum Probe {
    Type(Describer),
    Constant(Describer, fn() -> Option<Constant>),
    Callee(Stage),
    /// A trait's method on a type that the caller knows, and what the call has before its `::`.
    KnownMethod(Stage, &'static str),
    /// A compound assignment that rustc compiles as a call, which evaluates the place before the value.
    Overloaded(Stage),
    /// An operator's method, which rustc cannot have called because its trait is not in scope.
    OperatorOutOfScope,
    /// A `?` that passes the error on as it is.
    NoConversion,
    /// A free function's twin, and the type name of the function that rustc calls.
    Function(Stage, &'static str),
    Iteration {
        into_iterator: Stage,
        is_done: Stage,
        step: Stage,
    },
}

/// The body of a library function that is one operation of the mid-level IR.
#[derive(Clone, Copy)]
pub enum Builtin {
    Intrinsic(Intrinsic),
    /// These three look through references to their operands.
    Unary(UnaryOp),
    Binary(BinaryOp),
    Update(BinaryOp),
    /// `(&[T], usize) -> &T`, with a bounds check.
    Index,
    /// `(A) -> B`, as `as` does. It does nothing between types that are described alike.
    Cast,
    /// `(&E, &E) -> bool`: compares the discriminants of an enum.
    CompareVariants(BinaryOp),
    /// `(T, T, F) -> R`: calls the closure with every lane on, as [`ExprKind::WholeWave`](wavesmith_backend::mir::ExprKind) says.
    WholeWave,
    /// `() -> T`: the value that the host gives.
    Value(fn() -> Option<Constant>),
    /// Cannot be called, for this reason.
    Refused(&'static str),
}

impl Builtin {
    /// The comparison `op` of a fieldless enum, if `host` does what a derived one does with these variants and their
    /// discriminants.
    pub fn compare_variants<E>(variants: &[(E, i128)], op: BinaryOp, host: fn(&E, &E) -> bool) -> Builtin {
        let derived = match op {
            BinaryOp::Lt => i128::lt,
            BinaryOp::Le => i128::le,
            BinaryOp::Gt => i128::gt,
            BinaryOp::Ge => i128::ge,
            _ => i128::eq,
        };
        if variants.iter().all(|(left, i)| variants.iter().all(|(right, j)| host(left, right) == derived(i, j))) {
            Builtin::CompareVariants(op)
        } else {
            Builtin::Refused("this enum's comparison is not the derived one; call a `#[device]` method instead")
        }
    }
}

impl From<Intrinsic> for Builtin {
    fn from(intrinsic: Intrinsic) -> Builtin {
        Builtin::Intrinsic(intrinsic)
    }
}

impl From<Op> for Builtin {
    fn from(op: Op) -> Builtin {
        Builtin::Intrinsic(Intrinsic::Op(op))
    }
}

impl Staged {
    pub fn type_in_signature<T: ?Sized>(&mut self, _: Slot<T>)
    where
        fn() -> T: Describe,
    {
        self.signature.push(SignatureType::Described(<fn() -> T>::DESCRIBER));
    }

    pub fn closure_in_signature<F>(&mut self, _: Slot<F>) {
        self.signature.push(SignatureType::Closure(typeid::of::<F>()));
    }

    /// `S` is the struct that shares the function's name.
    pub fn is_named_like<S>(&mut self) {
        self.path = Some(type_name::<S>());
    }

    pub fn stands_for<F>(&mut self, function: &F) {
        self.path = type_name_of_val(function).split('<').next();
    }

    pub fn is_hidden(&mut self, trait_name: &'static str, method: &'static str) {
        self.hidden = Some((trait_name, method));
    }

    pub fn tree(&mut self, tree: &'static tree::Function, probe_count: usize) {
        self.body = Some(Body::Tree(tree));
        self.probes = vec![None; probe_count];
    }

    pub fn intrinsic(&mut self, builtin: impl Into<Builtin>) {
        self.body = Some(Body::Builtin(builtin.into()));
    }
}
