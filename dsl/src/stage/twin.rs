//! What the probed copy of a body is written in. Only its types matter: nothing here is called but [`open`],
//! [`evaluate`] and [`Twin::stage`].

use std::any::TypeId;
use std::marker::PhantomData;
pub use std::marker::PhantomData as Empty;
use std::ops::{Deref, DerefMut};

use wavesmith_backend::mir::{Constant, Ty};

use super::Staged;
pub use super::added_bounds::{BoundedType, GenericImpl, Implied, OfDeviceType, OfUnprovenType};
pub use super::hiding::*;
pub use super::implements::{implements_clones_by_copy, implements_copy, implements_device_deref};
pub use super::indexed::*;
pub use super::lookup::*;
pub use super::operand::*;
pub use super::reading::reading;
use super::record::Named;
pub use super::scopes::*;
use super::types::{Describer, DeviceType, TypeTable};
pub use super::{record, tree};
pub use crate::library::functions;

/// The names in scope inside `intrinsic!(..)`.
pub mod intrinsics {
    pub use wavesmith_backend::ir::{
        Approximation, AtomicOp, Axis, DotKind, FloatCondition, IntCondition, NarrowFloat, Op, Sign,
    };
    pub use wavesmith_backend::mir::{BinaryOp, Intrinsic, UnaryOp};

    pub use crate::stage::Builtin;
}

/// Carries a type out of unreachable code. It is invariant, so that rustc unifies two open types at once.
pub type Slot<T> = PhantomData<*mut T>;

/// A value for code that is type-checked and never run.
pub fn any<T>() -> T {
    unreachable!("the probed copy of a device function never runs")
}

pub fn get<T>(_: Slot<T>) -> T {
    any()
}

pub fn slot_of<T>(_: &T) -> Slot<T> {
    Empty
}

/// Whether `T` is a type that a literal gets if nothing decides.
pub fn is_fallback<T>(_: Slot<T>) -> bool {
    [TypeId::of::<i32>(), TypeId::of::<f64>()].contains(&typeid::of::<T>())
}

/// A value of a zero-sized type, which must be a closure that captures only slots, or a tuple of slots.
pub(super) fn conjure<T>() -> T {
    const { assert!(size_of::<T>() == 0, "device code cannot use a variable here") };
    // SAFETY: the type has no bytes, and the closures and slots that the macros pass have no invariant.
    unsafe { std::mem::zeroed() }
}

/// The slots of one statement.
pub fn open<T>(_: Slot<T>) -> T {
    conjure()
}

/// The closure that stages a function.
#[diagnostic::on_unimplemented(
    message = "this is not a device function",
    label = "called from device code here",
    note = "add `#[device]` to its definition"
)]
pub trait Twin {
    fn stage(staged: &mut Staged);
}

#[diagnostic::do_not_recommend]
impl<K: Fn(&mut Staged)> Twin for K {
    fn stage(staged: &mut Staged) {
        conjure::<K>()(staged);
    }
}

/// What a twin returns: `K` stages the function, whose own result is `R` and whose `self` is a `Taken`.
pub struct Call<K, R: ?Sized, Taken: ?Sized = ()>(Slot<K>, Slot<R>, Slot<Taken>);

impl<K: Fn(&mut Staged), R: ?Sized, Taken: ?Sized> Call<K, R, Taken> {
    pub fn new(_: Slot<R>, _: K) -> Self {
        Call(Empty, Empty, Empty)
    }
}

// These are methods so that the type expected of a result does not reach the call, where it would not be coerced.
impl<K, R, Taken: ?Sized> Call<K, R, Taken> {
    pub fn returning(_: Slot<R>) -> Self {
        any()
    }

    pub fn result(self) -> Slot<R> {
        Empty
    }

    pub fn returned(self, _: Slot<K>) -> R {
        any()
    }

    pub fn lookup<Whole: ?Sized>(&self, _: Slot<Lookup<Whole, Taken>>) -> Lookup<Whole, Taken> {
        any()
    }

    pub fn takes<Base: ?Sized, I>(self, _: Slot<Indexed<Base, I, Taken>>) -> Self
    where
        Taken: Sized,
    {
        self
    }

    pub fn returned_place<'a, T: ?Sized>(self, _: Slot<K>) -> &'a mut T
    where
        R: Deref<Target = T>,
    {
        any()
    }
}

pub trait Returns {
    type Output;
}

impl<R> Returns for fn() -> R {
    type Output = R;
}

/// `!`, which stable Rust can name only as a function's result.
pub type Never = <fn() -> ! as Returns>::Output;

/// [`DeviceType`] for `T` and for `!`, as `fn() -> T`.
pub trait Describe {
    const DESCRIBER: Describer;
}

impl Describe for fn() -> ! {
    const DESCRIBER: Describer = |_| Ty::NEVER;
}

impl<T: DeviceType + ?Sized> Describe for fn() -> T {
    const DESCRIBER: Describer = TypeTable::of::<T>;
}

/// The value of a constant of type `T`.
pub struct Evaluated<T>(pub(super) Option<Constant>, PhantomData<T>);

pub fn evaluate<T: DeviceType>(value: &T) -> Evaluated<T> {
    Evaluated(value.constant(), PhantomData)
}

/// The probes are methods of this value. When the user's body has a type error, its type is rustc's error type
/// instead, about which rustc says nothing more, so that each error is reported once.
#[derive(Clone, Copy)]
pub struct Gate;

/// The slots of an operator's two operands.
pub type Operands<A, B> = (Slot<A>, Slot<B>);

impl Gate {
    pub fn gate(self) -> Gate {
        self
    }

    pub fn verdict(self) -> fn(&mut Staged) {
        any()
    }

    pub fn body<R>(self, _: Slot<R>, _: impl FnOnce() -> R) {}

    pub fn get<T>(self, _: Slot<T>) -> T {
        any()
    }

    pub fn pass<T>(self, value: T) -> T {
        value
    }

    pub fn repeat<T, const N: usize>(self, _: T, _: [(); N]) -> [T; N] {
        any()
    }

    /// The slot gets the type after any coercion.
    pub fn value<T>(self, _: Slot<T>, value: T) -> T {
        value
    }

    /// The slot gets the type before any coercion.
    pub fn place<'a, T: ?Sized>(self, _: Slot<T>, _: &T) -> &'a mut T {
        any()
    }

    /// As `place`, for one that may be unaligned.
    pub fn raw_place<'a, T: ?Sized>(self, _: Slot<T>, _: *const T) -> &'a mut T {
        any()
    }

    pub fn pointer<'a, T: ?Sized>(self, _: &T) -> &'a mut T {
        any()
    }

    pub fn base<'a, T: ?Sized, I, Taken>(self, _: Slot<Indexed<T, I, Taken>>, _: &T) -> &'a mut T {
        any()
    }

    pub fn index<T: ?Sized, I, Taken>(self, _: Slot<Indexed<T, I, Taken>>, index: I) -> I {
        index
    }

    pub fn constructor<F: Constructor<Shape, Made>, Shape, Made>(self, _: Slot<F>, _: F) -> Made {
        any()
    }

    /// A part of a matched value, and a value of the type that its pattern has.
    pub fn part<Whole: ?Sized, T>(self, _: &Whole, _: T) -> Part<Whole, T> {
        any()
    }

    pub fn left<A, B: ?Sized>(self, _: Slot<Operands<A, B>>, value: A) -> A {
        value
    }

    pub fn right<A: ?Sized, B>(self, _: Slot<Operands<A, B>>, value: B) -> B {
        value
    }

    pub fn get_right<A, B>(self, _: Slot<Operands<A, B>>) -> B {
        any()
    }

    pub fn left_place<'a, A: ?Sized, B: ?Sized>(self, _: Slot<Operands<A, B>>, _: &A) -> &'a mut A {
        any()
    }

    pub fn right_place<'a, A: ?Sized, B: ?Sized>(self, _: Slot<Operands<A, B>>, _: &B) -> &'a mut B {
        any()
    }

    pub fn constant<K: Fn() -> Evaluated<T>, T>(self, _: Slot<K>, _: K) -> T {
        any()
    }

    /// `K` gives the value of a name, and `G` is its twin.
    pub fn named<K: Fn() -> T, T: Named<G, Shape>, G, Shape>(self, _: Slot<(K, G, Shape)>, _: K, _: G) -> T {
        any()
    }

    pub fn receiver<T: ?Sized>(self, _: &T) -> Peel<T, 2> {
        any()
    }

    pub fn receiver_in<T: ?Sized, Taken>(self, _: Slot<Lookup<T, Taken>>, _: &T) -> Peel<T, 2> {
        any()
    }
}

/// A function of any number of arguments, whose result is `Made`.
pub trait Constructor<Shape, Made> {}

/// Something of type `Whole`, which is a `T` behind any number of references.
pub struct Part<Whole: ?Sized, T>(PhantomData<Whole>, PhantomData<T>);

impl<T> Part<T, T> {
    pub fn is_whole(&self) {}
}

impl<Whole: Deref + ?Sized, T> Deref for Part<Whole, T> {
    type Target = Part<Whole::Target, T>;

    fn deref(&self) -> &Self::Target {
        any()
    }
}

/// Tells rustc's error type, which is `Send`, from a type that is not: the result of a function's unreachable copy, or
/// the struct beside a device function. For those it derefs to [`Gate`].
pub struct Leak<T>(T);

pub fn leak<T>(checked: T) -> Leak<T> {
    Leak(checked)
}

impl<T: Send> Leak<T> {
    pub fn gate<Unknown>(&self) -> Unknown {
        any()
    }

    pub fn verdict(&self) -> NoTwin {
        NoTwin
    }
}

impl<T> Deref for Leak<T> {
    type Target = Gate;

    fn deref(&self) -> &Gate {
        &Gate
    }
}

/// Stands before a method's receiver, of type `Whole`, which is `Base` behind up to two references. The library gives
/// it those inherent methods of foreign types that must outrank a trait's; every other call derefs to the receiver.
pub struct Receiver<Base: ?Sized, Whole: ?Sized>(PhantomData<Base>, PhantomData<Whole>);

impl<Base: ?Sized, Whole: ?Sized> Receiver<Base, Whole> {
    pub fn base<R>(&self, _: Slot<Operands<Base, R>>) -> &Base {
        any()
    }
}

/// Has a method that every integer has inherently. This one is found on an integer whose type is not known yet, on which
/// rustc finds only the methods of traits.
pub trait MaybeOpen {
    fn unbounded_shr(&self, _: u32) -> Unclaimed {
        Unclaimed
    }
}

impl<T: ?Sized> MaybeOpen for T {}

impl<Base: ?Sized, Whole: ?Sized> Deref for Receiver<Base, Whole> {
    type Target = Whole;

    fn deref(&self) -> &Whole {
        any()
    }
}

impl<Base: ?Sized, Whole: ?Sized> DerefMut for Receiver<Base, Whole> {
    fn deref_mut(&mut self) -> &mut Whole {
        any()
    }
}

/// Finds a [`Receiver`]: `peel` takes off `DEPTH` references, or derefs to try one fewer.
pub struct Peel<T: ?Sized, const DEPTH: u8>(PhantomData<T>);

macro_rules! peel {
    ($($depth:literal [$($lifetime:lifetime)*] $whole:ty;)*) => {$(
        impl<$($lifetime,)* T: ?Sized> Peel<$whole, $depth> {
            pub fn peel(&self) -> Receiver<T, $whole> {
                any()
            }
        }
    )*};
}
peel! {
    2 ['a 'b] &'a &'b T;
    2 ['a 'b] &'a &'b mut T;
    1 ['a] &'a T;
    1 ['a] &'a mut T;
    0 [] T;
}

macro_rules! peel_fewer {
    ($($depth:literal $fewer:literal;)*) => {$(
        impl<T: ?Sized> Deref for Peel<T, $depth> {
            type Target = Peel<T, $fewer>;

            fn deref(&self) -> &Self::Target {
                any()
            }
        }
    )*};
}
peel_fewer! { 2 1; 1 0; }

/// For calls of free functions with `N` arguments.
pub struct Arity<const N: usize>;

/// Where the closure of a twin should be, for a function that has none.
pub struct NoTwin;

#[allow(non_upper_case_globals, reason = "it stands in for a function")]
impl NoTwin {
    pub const __device: NoTwin = NoTwin;
}

pub fn require_twin(_verdict: impl Twin) {}

/// How a function's result type compares with its twin's.
pub trait Relates<Original, Twin> {}

pub struct Nameable;

impl<R> Relates<R, R> for Nameable {}

/// Two `impl Trait` types are never the same.
pub struct Opaque;

impl<Original, Twin> Relates<Original, Twin> for Opaque {}

macro_rules! arities {
    ($($argument:ident)* ; $($more:ident)*) => {
        impl Arity<{ <[&str]>::len(&[$(stringify!($argument)),*]) }> {
            /// Gives the function and its twin the same generic arguments.
            pub fn tie<$($argument,)* R, TwinResult, K, Kind, Twin>(
                _: unsafe fn($($argument),*) -> R,
                (_, twin): (Kind, Twin),
            ) -> Twin
            where
                Twin: FnOnce($($argument),*) -> Call<K, TwinResult>,
                Kind: Relates<R, TwinResult>,
            {
                twin
            }

            /// The same for an associated function, whose result is left to compare once the arguments are known.
            pub fn beside<$($argument,)* R, TwinResult, K, Taken: ?Sized, Twin>(
                _: unsafe fn($($argument),*) -> R,
                twin: Twin,
            ) -> (Pair<R, TwinResult>, Twin)
            where
                Twin: FnOnce($($argument),*) -> Call<K, TwinResult, Taken>,
            {
                (any(), twin)
            }

            /// Gives a function these parameters.
            pub fn takes<$($argument,)* R>(_: unsafe fn($($argument),*) -> R, _: ($(Slot<$argument>,)*)) {}
        }

        impl<F: FnOnce($($argument),*) -> Made, $($argument,)* Made> Constructor<($($argument,)*), Made> for F {}

        arities!(@next $($argument)* ; $($more)*);
    };
    (@next $($argument:ident)* ; $next:ident $($more:ident)*) => { arities!($($argument)* $next ; $($more)*); };
    (@next $($argument:ident)* ;) => {};
}
arities!(; A1 A2 A3 A4 A5 A6 A7 A8 A9 A10 A11 A12 A13 A14 A15 A16 A17 A18 A19 A20 A21 A22 A23 A24);
