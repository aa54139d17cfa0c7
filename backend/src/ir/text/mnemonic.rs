//! The spelling of operations and their fields: pieces joined by dots, as in `compare.lt.s`.

use std::fmt;
use std::iter::Peekable;
use std::str::{FromStr, Split};

use cranelift_entity::EntityRef;

use crate::ir::{
    Access, Approximation, ArgumentKind, Array, AtomicOp, Axis, ByteOrder, DotKind, FloatCondition, Function, HalfOp,
    ImageFetch, IntCondition, NarrowFloat, Object, Op, Ordering, Printed, Region, Scope, Sign, Site, Space, Subscript,
    Type, Width,
};

/// Something that is spelled as zero or more pieces of a word.
pub(crate) trait Spelled: Sized {
    fn write(self, pieces: &mut Vec<String>);
    fn read(reader: &mut Reader) -> Option<Self>;

    fn spelling(self) -> String {
        let mut pieces = Vec::new();
        self.write(&mut pieces);
        pieces.join(".")
    }

    /// Reads a whole word. A construct's regions are added to `function`.
    fn from_spelling(word: &str, function: &mut Function) -> Option<Self> {
        let mut reader = Reader { pieces: word.split('.').peekable(), function };
        Self::read(&mut reader).filter(|_| reader.pieces.next().is_none())
    }
}

pub(crate) struct Reader<'a> {
    pieces: Peekable<Split<'a, char>>,
    function: &'a mut Function,
}

impl Reader<'_> {
    fn flag(&mut self, name: &str) -> bool {
        self.pieces.next_if_eq(&name).is_some()
    }

    /// Takes the next piece if it is `prefix` and a number.
    fn numbered<T: FromStr>(&mut self, prefix: &str) -> Option<T> {
        let number = self.pieces.peek()?.strip_prefix(prefix)?.parse().ok()?;
        self.pieces.next();
        Some(number)
    }

    /// Takes the next piece if it names one of the first `count` entities.
    fn entity<T: EntityRef>(&mut self, prefix: &str, count: usize) -> Option<T> {
        let index = self.pieces.peek()?.strip_prefix(prefix)?.parse().ok().filter(|&index| index < count)?;
        self.pieces.next();
        Some(T::new(index))
    }
}

macro_rules! spellings {
    ($($ty:ident { $($variant:ident $(($($field:ident),*))? $name:literal,)* })*) => {$(
        impl Spelled for $ty {
            fn write(self, pieces: &mut Vec<String>) {
                match self {$(
                    $ty::$variant $(($($field),*))? => {
                        pieces.push($name.into());
                        $($($field.write(pieces);)*)?
                    }
                )*}
            }

            fn read(reader: &mut Reader) -> Option<Self> {
                $(if reader.flag($name) {
                    $($(let $field = Spelled::read(reader)?;)*)?
                    return Some($ty::$variant $(($($field),*))?);
                })*
                None
            }
        }
    )*};
}

spellings! {
    Op {
        Argument(offset) "argument", AddressOf(object) "address_of",
        LocalId(axis) "local_id", GroupId(axis) "group_id", GlobalId(axis) "global_id",
        GroupSize(axis) "group_size", GroupCount(axis) "group_count", GlobalSize(axis) "global_size",
        LaneId "lane_id", CountBelowLane "count_below_lane", WaveSize "wave_size",

        Add "add", Sub "sub", Mul "mul", MulHigh(sign) "mul_high", Div(sign) "div", Rem(sign) "rem",
        AddSaturating "add_saturating",
        Min(sign) "min", Max(sign) "max", And "and", Or "or", Xor "xor", Not "not",
        Shl "shl", Shr(sign) "shr", RotateRight "rotate_right",
        CountOnes "count_ones", LeadingZeros "leading_zeros", TrailingZeros "trailing_zeros",
        ReverseBits "reverse_bits", SignExtendLow(bits) "sign_extend_low", Extend(sign) "extend",
        Low "low", High "high", Pair "pair", Compare(condition) "compare",

        FAdd "fadd", FSub "fsub", FMul "fmul", FDiv "fdiv", Fma "fma", Sqrt "sqrt",
        FNeg "fneg", FAbs "fabs", CopySign "copy_sign", FMin "fmin", FMax "fmax",
        Floor "floor", Ceil "ceil", Trunc "trunc", RoundEven "round_even",
        Ldexp "ldexp", FrexpMantissa "frexp_mantissa", FrexpExponent "frexp_exponent",
        Approximate(function) "approximate", FCompare(condition) "fcompare", FClass(mask) "fclass",

        ConvertFloat "convert_float", IntToFloat(sign) "int_to_float", FloatToInt(sign) "float_to_int",
        Bitcast "bitcast", Select "select",

        NarrowToFloat(format) "narrow_to_float", FloatToNarrow(format) "float_to_narrow",
        PackFloats(format) "pack_floats", Half(op) "half", Packed(op) "packed", Dot(kind) "dot",
        Permute(order) "permute",

        Load(access) "load", Store(access) "store", Atomic(op, ordering, access) "atomic",
        ArrayFill(array) "array_fill", ArrayGet(subscript) "array_get", ArraySet(subscript) "array_set",
        Fence(ordering, scope) "fence", Barrier "barrier", Image(fetch) "image", PanicIf(site) "panic_if",
        SideExitIf "side_exit_if", TrapIf(site, condition) "trap_if",

        Ballot "ballot", ReadFirstLane "read_first_lane", Shuffle "shuffle", IsLaneActive "is_lane_active",

        If(then, otherwise) "if", Block(body) "block", Loop(body) "loop", WholeWave(body) "whole_wave",
    }
    Type { Bool "bool", I32 "i32", I64 "i64", F32 "f32", F64 "f64", }
    Axis { X "x", Y "y", Z "z", }
    Sign { Unsigned "u", Signed "s", }
    IntCondition { Equal "eq", NotEqual "ne", Less(sign) "lt", LessOrEqual(sign) "le", }
    FloatCondition { Equal "eq", NotEqual "ne", Less "lt", LessOrEqual "le", Unordered "unordered", }
    Approximation {
        Reciprocal "reciprocal", ReciprocalSqrt "reciprocal_sqrt", Sqrt "sqrt",
        Exp2 "exp2", Log2 "log2", Sin "sin", Cos "cos",
    }
    NarrowFloat { F16 "f16", Bf16 "bf16", E4M3 "e4m3", E5M2 "e5m2", E4M3Fnuz "e4m3fnuz", E5M2Fnuz "e5m2fnuz", }
    HalfOp { Add "add", Mul "mul", Fma "fma", Min "min", Max "max", }
    DotKind { Integers(bits, first, second) "int", F16 "f16", Bf16 "bf16", }
    Space { Global "global", Shared "shared", Constant "constant", }
    Width { Whole "whole", U8 "u8", I8 "i8", U16 "u16", I16 "i16", }
    Ordering {
        Relaxed "relaxed", Acquire "acquire", Release "release", AcquireRelease "acq_rel",
        SequentiallyConsistent "seq_cst",
    }
    Scope { Group "group", Device "device", }
    AtomicOp {
        Load "load", Store "store", Swap "swap", CompareSwap "compare_swap",
        Add "add", Sub "sub", And "and", Or "or", Xor "xor",
        MinSigned "min_s", MinUnsigned "min_u", MaxSigned "max_s", MaxUnsigned "max_u",
        FloatAdd "fadd", FloatMin "fmin", FloatMax "fmax",
    }
    Printed { Unsigned "unsigned", Signed "signed", F32 "f32", F64 "f64", Bool "bool", }
}

macro_rules! numbered {
    ($($ty:ty: |$reader:ident| $read:expr;)*) => {$(
        impl Spelled for $ty {
            fn write(self, pieces: &mut Vec<String>) {
                pieces.push(self.to_string());
            }

            fn read($reader: &mut Reader) -> Option<Self> {
                $read
            }
        }
    )*};
}

numbered! {
    u8: |reader| reader.numbered("");
    u16: |reader| reader.numbered("");
    u32: |reader| reader.numbered("");
    Object: |reader| reader.entity("object", reader.function.objects.len());
    Array: |reader| reader.entity("array", reader.function.arrays.len());
    Site: |reader| reader.entity("site", reader.function.sites.len());
}

/// A region stands in braces after the arguments instead.
impl Spelled for Region {
    fn write(self, _: &mut Vec<String>) {}

    fn read(reader: &mut Reader) -> Option<Self> {
        Some(reader.function.new_region())
    }
}

impl Spelled for ByteOrder {
    fn write(self, pieces: &mut Vec<String>) {
        self.0.into_iter().for_each(|byte| byte.write(pieces));
    }

    fn read(reader: &mut Reader) -> Option<Self> {
        Some(ByteOrder([u8::read(reader)?, u8::read(reader)?, u8::read(reader)?, u8::read(reader)?]))
    }
}

fn usual_alignment(width: Width) -> u16 {
    width.narrow_bytes().unwrap_or(4) as u16
}

impl Spelled for Access {
    fn write(self, pieces: &mut Vec<String>) {
        self.space.write(pieces);
        let optional = [
            self.object.map(Object::spelling),
            (self.width != Width::Whole).then(|| self.width.spelling()),
            (self.offset != 0).then(|| format!("{:+}", self.offset)),
            (self.align != usual_alignment(self.width)).then(|| format!("align{}", self.align)),
            self.read_only.then(|| "read_only".into()),
            self.volatile.then(|| "volatile".into()),
            self.non_temporal.then(|| "non_temporal".into()),
        ];
        pieces.extend(optional.into_iter().flatten());
    }

    fn read(reader: &mut Reader) -> Option<Self> {
        let space = Space::read(reader)?;
        let object = Object::read(reader);
        let width = Width::read(reader).unwrap_or(Width::Whole);
        let offset = reader.numbered("").unwrap_or(0);
        let align = reader.numbered("align").unwrap_or(usual_alignment(width));
        let read_only = reader.flag("read_only");
        let volatile = reader.flag("volatile");
        let non_temporal = reader.flag("non_temporal");
        Some(Access { space, object, offset, align, width, read_only, volatile, non_temporal })
    }
}

impl Spelled for Subscript {
    fn write(self, pieces: &mut Vec<String>) {
        self.array.write(pieces);
        pieces.extend((self.first != 0).then(|| format!("+{}", self.first)));
        pieces.extend((self.step != 1).then(|| format!("step{}", self.step)));
        pieces.extend((self.count != 1).then(|| format!("count{}", self.count)));
    }

    fn read(reader: &mut Reader) -> Option<Self> {
        let array = Array::read(reader)?;
        let first = reader.numbered("").unwrap_or(0);
        let step = reader.numbered("step").unwrap_or(1);
        let count = reader.numbered("count").unwrap_or(1);
        Some(Subscript { array, first, step, count })
    }
}

impl Spelled for ImageFetch {
    fn write(self, pieces: &mut Vec<String>) {
        pieces.extend(self.sampled.then(|| "sampled".into()));
        self.channels.write(pieces);
    }

    fn read(reader: &mut Reader) -> Option<Self> {
        Some(ImageFetch { sampled: reader.flag("sampled"), channels: u8::read(reader)? })
    }
}

impl Spelled for ArgumentKind {
    fn write(self, pieces: &mut Vec<String>) {
        pieces.push(match self {
            ArgumentKind::Value => "value".into(),
            ArgumentKind::Pointer { read_only: false } => "pointer".into(),
            ArgumentKind::Pointer { read_only: true } => "pointer.read_only".into(),
        });
    }

    fn read(reader: &mut Reader) -> Option<Self> {
        if reader.flag("pointer") {
            return Some(ArgumentKind::Pointer { read_only: reader.flag("read_only") });
        }
        reader.flag("value").then_some(ArgumentKind::Value)
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelling())
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelling())
    }
}
