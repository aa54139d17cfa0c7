//! A function's syntax, as static data that the macros write.
//!
//! It holds no types. Lowering works most of them out from the types around them, and finds the rest under a
//! [`ProbeId`]. The constructors are positional because the compiler has to check each one in the user's crate.

pub use wavesmith_backend::ir::Unroll;
pub use wavesmith_hsaco::{Count, Placeholder};

/// The number of one of the function's probes.
pub type ProbeId = u32;
/// The number of one of the function's variables.
pub type Binding = u32;
/// A loop or a labelled block, by how many others enclose it in its function or closure.
pub type Target = u32;

type Child = &'static Expr;
type Children = &'static [Expr];

pub struct Function {
    pub name: &'static str,
    pub file: &'static str,
    pub line: u32,
    pub column: u32,
    /// As `module_path!` gives it.
    pub module: &'static str,
    pub is_library: bool,
    /// Whether it has type parameters, its `impl`'s and a trait's `Self` included.
    pub is_generic: bool,
    pub returns_opaque: bool,
    /// Whether a panic inside is reported at the call.
    pub blames_caller: bool,
    /// The name of each [`Binding`].
    pub bindings: &'static [&'static str],
    pub parameters: &'static [Pattern],
    /// The variables and their fields that closures mention, each with a probe of whether it is `Copy`.
    pub places: &'static [(Binding, &'static [&'static str], ProbeId)],
    /// The names that it calls which are also private methods without `#[device]` nearby, each with its type's name if
    /// that is known.
    pub private_methods: &'static [(&'static str, &'static str)],
    pub body: Expr,
}

/// Line, column and kind.
pub struct Expr(pub u32, pub u32, pub Kind);

pub enum Kind {
    // These have the type that their surroundings expect, which is `Typed` if nothing else.
    /// In two's complement.
    Integer(u128),
    /// The bits as an `f32` and as an `f64`.
    Float(u32, u64),
    /// One of those two without a suffix, or a constant that such a literal may decide the type of, and its number among the function's.
    Unsuffixed(u32, &'static Kind),
    /// A struct, tuple, range, union or variant, with its fields as written and `..base`.
    Construct(Variant, &'static [(&'static str, Expr)], Option<Child>),
    Array(Children),
    Repeat(Child),
    Cast(Child),
    If(Child, Child, Option<Child>),
    /// Each arm is a pattern, a guard and a body.
    Match(Child, &'static [(Pattern, Option<Child>, Expr)]),
    Loop(Unroll, Child),
    Labelled(Child),

    Typed(ProbeId, Child),
    Unit,
    /// A `debug_assert!`.
    Unevaluated,
    Bool(bool),
    Text(&'static str),
    Local(Binding),
    Constant(ProbeId),
    /// Of a function or a constant.
    Name(ProbeId),
    Field(Child, &'static str),
    Deref(Child),
    /// Arithmetic on constants under a `&`, and the same as a `Constant`. Rust lets that reference live for ever.
    Promoted(Child, Child),
    /// `&mut` if true.
    Borrow(bool, Child),
    /// `-` and `!` on the way from a cast to a literal. Elsewhere they are calls.
    Negated(Child),
    Inverted(Child),
    And(Child, Child),
    Or(Child, Child),
    /// `let` in a condition.
    Test(&'static Pattern, Child),
    Assign(Child, Child),
    Destructure(&'static Pattern, Child),

    /// Of a function, or of an operator that takes its operands by value.
    Call(ProbeId, Children),
    Method(ProbeId, Child, Children),
    /// A comparison, which borrows both operands.
    Compare(ProbeId, Child, Child),
    /// `place op= value`
    Update(ProbeId, Child, Child),
    Index(ProbeId, Child, Child),
    Closure(&'static Closure),
    CallClosure(Child, Children),

    Block(&'static [Statement], Option<Child>),
    While(Unroll, Child, Child),
    For(Unroll, ProbeId, &'static Pattern, Child, Child),
    Break(Target, Option<Child>),
    Continue(Target),
    Return(Option<Child>),
    /// With the function that converts the error.
    Try(ProbeId, Child),
    /// A condition, and the panic if it is false.
    Assert(Child, Child),
    /// In the message, `{0}`, `{1}` and so on stand for the values.
    Panic(&'static str, Children),
    Print(&'static Print),
}

pub struct Print {
    pub stderr: bool,
    /// Text, and the placeholder after it.
    pub pieces: &'static [(&'static str, Option<Placeholder>)],
    pub values: Children,
}

pub struct Closure {
    pub is_move: bool,
    pub captures: &'static [Binding],
    /// Each with its type.
    pub parameters: &'static [(Pattern, ProbeId)],
    pub result: ProbeId,
    pub body: Expr,
}

pub enum Statement {
    /// With the `else` block, if there is one.
    Let(Pattern, Expr, Option<Child>),
    /// `let` without a value: each variable and its type.
    Declare(&'static [(Binding, ProbeId)]),
    Evaluate(Expr),
}

pub enum Pattern {
    Wild,
    /// With the pattern after `@`.
    Bind(Binding, Mode, Option<&'static Pattern>),
    /// A tuple, struct, union or variant.
    Fields(Variant, &'static [(Member, Pattern)]),
    /// An array or slice: the elements before `..`, the pattern for that gap, and the elements after.
    Sequence(&'static [Pattern], Option<&'static Pattern>, &'static [Pattern]),
    /// `&pattern`
    Behind(&'static Pattern),
    Either(&'static [Pattern]),
    /// A literal or a constant.
    Equal(Child),
    /// A range, which includes its end if true.
    Within(Option<Child>, Option<Child>, bool),
    /// A place on the left of a destructuring assignment.
    Store(Child),
}

/// Which variant a path names, if the type is an enum.
#[derive(Clone, Copy)]
pub enum Variant {
    /// The type is no enum.
    Only,
    /// The path cannot have renamed it.
    Called(&'static str),
    /// The one whose constructor this is.
    Constructor(ProbeId),
    /// That of this constant.
    ValueOf(Child),
    Braced(&'static Braced),
}

/// A path before braces. If an import may have renamed it, it is the only variant with the fields that are mentioned.
pub struct Braced {
    pub name: &'static str,
    /// The word before the name, if that looks like a type's.
    pub owner: &'static str,
    /// Whether the crate is known to have no import that gives this name.
    pub is_original: bool,
    pub has_all_fields: bool,
}

pub enum Member {
    Named(&'static str),
    /// The last field is 1.
    FromEnd(usize),
}

/// How a variable takes the value that it matches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// By reference if the pattern looked through one to get here, else by value.
    Inherit,
    Move,
    Ref,
    RefMut,
}
