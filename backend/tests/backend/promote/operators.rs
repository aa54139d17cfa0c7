//! Every operator and cast of every number type, against Rust's own on edge values.

use wavesmith_backend::ir::Function;
use wavesmith_backend::mir::{BinaryOp, Expr, ExprKind, Int, Intrinsic, Ty, TyKind, UnaryOp};

use super::builder::{Builder, promoted, run};

trait Number: Copy + std::fmt::Debug {
    const KIND: TyKind;
    fn edges() -> Vec<Self>;
    /// All NaNs have the same.
    fn bits(self) -> u128;
    fn from_bits(bits: u128) -> Self;
}

macro_rules! integers {
    ($($ty:ident $sign:ident),*) => {$(
        impl Number for $ty {
            const KIND: TyKind = TyKind::Int(Int::$sign($ty::BITS as u8));

            fn edges() -> Vec<$ty> {
                let half = 1 << ($ty::BITS / 2);
                let tie = 1 << 100 | 1 << 76 | 1 << 47 | 1;
                vec![0, 1, 7, 67, half, half - 1, $ty::MAX, $ty::MIN, !0, !8, $ty::MAX / 3, Self::from_bits(tie)]
            }

            fn bits(self) -> u128 {
                self as u128
            }

            fn from_bits(bits: u128) -> $ty {
                bits as $ty
            }
        }
    )*};
}
integers!(u8 unsigned, u16 unsigned, u32 unsigned, u64 unsigned, u128 unsigned);
integers!(i8 signed, i16 signed, i32 signed, i64 signed, i128 signed);

macro_rules! floats {
    ($($ty:ident $kind:ident),*) => {$(
        impl Number for $ty {
            const KIND: TyKind = TyKind::$kind;

            fn edges() -> Vec<$ty> {
                let sizes = [0.0, 0.7, 1.5, 128.0, 300.0, 7e4, 3e9, 1e19, 3e19, 1e30, 1.7014118346046923e38, 3e38];
                let sizes = sizes.map(|size: f64| size as $ty).into_iter().chain([$ty::INFINITY, $ty::NAN]);
                sizes.flat_map(|size| [size, -size]).collect()
            }

            fn bits(self) -> u128 {
                if self.is_nan() { $ty::NAN } else { self }.to_bits().into()
            }

            fn from_bits(bits: u128) -> $ty {
                $ty::from_bits(bits as _)
            }
        }
    )*};
}
floats!(f32 F32, f64 F64);

/// A kernel that reads two `T` from the first two 128-bit elements of its buffer, and overwrites the first.
fn kernel<T: Number>(operation: impl FnOnce(&Builder, Expr, Expr) -> Expr) -> Function {
    let b = Builder::new();
    let element = |index: u32, ty| b.deref(b.cast(b.borrow(b.data(b.word(4 * index))), b.pointer(ty)));
    let ty = b.intern(T::KIND);
    let result = operation(&b, element(0, ty), element(1, ty));
    let body = [b.assign(element(0, b.ty(result)), result)];
    promoted(&b.finish(body))
}

/// `None` stands for a panic.
fn check<T: Number, R: Number>(name: &str, function: &Function, a: T, b: T, expected: Option<R>) {
    let data = [a, b].map(|value| [0, 32, 64, 96].map(|shift| (value.bits() >> shift) as u32)).concat();
    let (data, panicked) = run(function, &data);
    let found = R::from_bits(data[..4].iter().rfold(0, |bits, &word| bits << 32 | u128::from(word)));
    assert_eq!((!panicked).then(|| found.bits()), expected.map(R::bits), "{name} of {a:?}, {b:?}");
}

fn binary<T: Number, R: Number>(op: BinaryOp, expected: fn(T, T) -> Option<R>) {
    let function = kernel::<T>(|builder, a, b| builder.binary(op, a, b));
    for (a, b) in T::edges().into_iter().flat_map(|a| T::edges().into_iter().map(move |b| (a, b))) {
        check(&format!("{op:?} {:?}", T::KIND), &function, a, b, expected(a, b));
    }
}

fn unary<T: Number, R: Number>(kind: fn(Expr) -> ExprKind, expected: fn(T) -> R) {
    let function = kernel::<T>(|b, a, _| b.add(kind(a), b.intern(R::KIND)));
    for a in T::edges() {
        check(&format!("{:?} to {:?}", T::KIND, R::KIND), &function, a, a, Some(expected(a)));
    }
}

fn comparisons<T: Number + PartialOrd>() {
    binary::<T, u8>(BinaryOp::Eq, |a, b| Some((a == b).into()));
    binary::<T, u8>(BinaryOp::Ne, |a, b| Some((a != b).into()));
    binary::<T, u8>(BinaryOp::Lt, |a, b| Some((a < b).into()));
    binary::<T, u8>(BinaryOp::Le, |a, b| Some((a <= b).into()));
    binary::<T, u8>(BinaryOp::Gt, |a, b| Some((a > b).into()));
    binary::<T, u8>(BinaryOp::Ge, |a, b| Some((a >= b).into()));
}

#[test]
fn integer_operators() {
    macro_rules! each {
        ($($ty:ty)*) => {$(
            binary::<$ty, _>(BinaryOp::Add, |a, b| Some(a.wrapping_add(b)));
            binary::<$ty, _>(BinaryOp::Sub, |a, b| Some(a.wrapping_sub(b)));
            binary::<$ty, _>(BinaryOp::Mul, |a, b| Some(a.wrapping_mul(b)));
            binary::<$ty, _>(BinaryOp::Div, <$ty>::checked_div);
            binary::<$ty, _>(BinaryOp::Rem, <$ty>::checked_rem);
            binary::<$ty, _>(BinaryOp::Xor, |a, b| Some(a ^ b));
            binary::<$ty, _>(BinaryOp::Shl, |a, b| Some(a.wrapping_shl(b as u32)));
            binary::<$ty, _>(BinaryOp::Shr, |a, b| Some(a.wrapping_shr(b as u32)));
            unary::<$ty, _>(|a| ExprKind::Unary(UnaryOp::Neg, a), <$ty>::wrapping_neg);
            unary::<$ty, _>(|a| ExprKind::Unary(UnaryOp::Not, a), |a| !a);
            comparisons::<$ty>();
        )*};
    }
    each!(u8 i8 u16 i16 u32 i32 u64 i64 u128 i128);
}

#[test]
fn float_comparisons() {
    comparisons::<f32>();
    comparisons::<f64>();
}

#[test]
#[allow(clippy::unnecessary_cast, reason = "the table is square")]
fn casts() {
    macro_rules! each {
        ($($from:ty)*) => {$( each!($from => u8 i8 u16 i16 u32 i32 u64 i64 u128 i128 f32 f64); )*};
        ($from:ty => $($to:ty)*) => {$( unary::<$from, $to>(ExprKind::Cast, |a| a as $to); )*};
    }
    each!(u8 i8 u16 i16 u32 i32 u64 i64 u128 i128 f32 f64);
}

/// A store of the result would hide its high bits.
#[test]
fn a_cast_to_a_wider_unsigned_type_stops_extending_there() {
    let function = kernel::<i8>(|b, x, _| b.cast(b.cast(x, b.intern(u16::KIND)), Ty::U32));
    check("i8 to u16 to u32", &function, -1i8, 0, Some(0xffff_u32));
}

#[test]
fn the_high_half_of_a_signed_product_is_one_instruction() {
    let function = kernel::<i64>(|b, x, y| {
        let wide = b.intern(i128::KIND);
        let product = b.binary(BinaryOp::Mul, b.cast(x, wide), b.cast(y, wide));
        b.cast(b.binary(BinaryOp::Shr, product, b.word(64)), Ty::U64)
    });
    check("high half", &function, i64::MIN, 7, Some(-4i64));
    assert_eq!(super::shape::count(&function, |op| matches!(op, wavesmith_backend::ir::Op::Mul)), 1);
}

#[test]
fn bytes_are_little_endian() {
    let function = kernel::<f64>(|b, x, index| {
        let halves = b.intern(TyKind::Array(b.intern(i16::KIND), 4));
        let halves = b.add(ExprKind::Intrinsic(Intrinsic::Transmute, [x].into_iter().collect()), halves);
        b.cast(b.index(halves, b.cast(index, Ty::U32)), b.intern(i32::KIND))
    });
    for (index, expected) in [(0.0, Some(0x7788)), (2.0, Some(0x3344)), (3.0, Some(-0x7EDE)), (4.0, None)] {
        check::<f64, i32>("halves", &function, f64::from_bits(0x8122_3344_5566_7788), index, expected);
    }
}
