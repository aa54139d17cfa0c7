//! A listing of a program that reads much like Rust.

use std::fmt::{self, Display, Formatter};

use wavesmith_hsaco::PrintPiece;

use super::{BinaryOp, Constant, Expr, ExprKind, Function, Local, Program, Ty, TyKind, UnaryOp};
use crate::ir::Sign;

/// How many elements of a constant are listed.
const MAX_LISTED: usize = 16;

/// A part of a listing. Expressions nest too deep to print by recursion, so pieces wait on a stack.
enum Piece {
    Text(String),
    Expr(Expr),
    /// A new line, after changing the indentation by this much.
    Line(isize),
}

impl<T: Into<String>> From<T> for Piece {
    fn from(text: T) -> Piece {
        Piece::Text(text.into())
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (item, data) in self.items.iter() {
            let ty = self.types.name(data.ty);
            let value = self.constant(&data.value, data.ty);
            writeln!(f, "const {}#{}: {ty} = {value};\n", data.name, item.as_u32())?;
        }
        for (callee, function) in self.functions.iter() {
            let printer = Printer { program: self, function };
            let params: Vec<String> = function.params.iter().map(|&param| printer.declaration(param)).collect();
            let number = callee.as_u32();
            let result = self.types.name(function.result);
            let gap = if number == 0 { "" } else { "\n" };
            write!(f, "{gap}fn {}#{number}({}) -> {result} ", function.name, params.join(", "))?;
            let mut pending = printer.braced(function.body);
            let mut indent = 0;
            pending.reverse();
            while let Some(piece) = pending.pop() {
                match piece {
                    Piece::Text(text) => f.write_str(&text)?,
                    Piece::Expr(expr) => pending.extend(printer.pieces(expr).into_iter().rev()),
                    Piece::Line(change) => {
                        indent += change;
                        write!(f, "\n{}", "    ".repeat(indent as usize))?;
                    }
                }
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

impl Program {
    /// What stands before and after the members of an aggregate.
    fn brackets(&self, ty: Ty, variant: u32) -> (String, &'static str) {
        match &self.types[ty] {
            TyKind::Struct(record) => (format!("{}(", record.name), ")"),
            TyKind::Union(record) => (format!("{}({}: ", record.name, record.fields[variant as usize].name), ")"),
            TyKind::Enum(data) => (format!("{}::{}(", data.name, data.variants[variant as usize].name), ")"),
            _ => ("[".into(), "]"),
        }
    }

    fn constant(&self, value: &Constant, ty: Ty) -> String {
        let types = &self.types;
        match (value, &types[ty]) {
            (&Constant::Bits(bits), TyKind::Bool) => (bits & 1 != 0).to_string(),
            (&Constant::Bits(bits), TyKind::F32) => format!("{:?}f32", f32::from_bits(bits as u32)),
            (&Constant::Bits(bits), TyKind::F64) => format!("{:?}f64", f64::from_bits(bits as u64)),
            (&Constant::Bits(bits), TyKind::Int(int)) => {
                let unused = 128 - int.bits;
                match int.sign {
                    Sign::Signed => format!("{}i{}", (bits << unused) as i128 >> unused, int.bits),
                    Sign::Unsigned => format!("{}u{}", bits << unused >> unused, int.bits),
                }
            }
            (Constant::Bits(bits), _) => format!("{bits:#x}"),
            (Constant::Text(text), _) => format!("{text:?}"),
            (Constant::Pointer(value), _) => format!("&{}", self.constant(value, types.pointee(ty).unwrap_or(ty))),
            (Constant::Aggregate { variant, fields }, _) => {
                let member = |(index, field)| self.constant(field, types.member(ty, *variant, index).0);
                let mut members: Vec<String> = fields.iter().take(MAX_LISTED).enumerate().map(member).collect();
                members.extend((fields.len() > MAX_LISTED).then(|| "..".into()));
                let (open, close) = self.brackets(ty, *variant);
                format!("{open}{}{close}", members.join(", "))
            }
        }
    }
}

struct Printer<'a> {
    program: &'a Program,
    function: &'a Function,
}

fn symbol(op: BinaryOp) -> &'static str {
    ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "==", "!=", "<", "<=", ">", ">="][op as usize]
}

fn list(open: String, exprs: &[Expr], close: &str) -> Vec<Piece> {
    let members = exprs.iter().flat_map(|&expr| [", ".into(), Piece::Expr(expr)]).skip(1);
    [open.into()].into_iter().chain(members).chain([close.into()]).collect()
}

/// `keyword`, and then `value` after `gap` if there is one.
fn with_value(keyword: String, gap: &str, value: Option<Expr>) -> Vec<Piece> {
    [keyword.into()].into_iter().chain(value.into_iter().flat_map(|value| [gap.into(), Piece::Expr(value)])).collect()
}

impl Printer<'_> {
    fn name(&self, local: Local) -> String {
        format!("{}{local}", self.function.locals[local].name)
    }

    fn declaration(&self, local: Local) -> String {
        format!("{}: {}", self.name(local), self.program.types.name(self.function.locals[local].ty))
    }

    fn braced(&self, expr: Expr) -> Vec<Piece> {
        match self.function[expr].kind {
            ExprKind::Sequence(_) => vec![Piece::Expr(expr)],
            _ => vec!["{".into(), Piece::Line(1), Piece::Expr(expr), Piece::Line(-1), "}".into()],
        }
    }

    fn headed(&self, mut head: Vec<Piece>, body: Expr) -> Vec<Piece> {
        head.extend(self.braced(body));
        head
    }

    fn pieces(&self, expr: Expr) -> Vec<Piece> {
        let program = self.program;
        let ty = self.function[expr].ty;
        let types = &program.types;
        let e = Piece::Expr;
        let variant_name = |place: Expr, variant: u32| match &types[self.function[place].ty] {
            TyKind::Enum(data) => Some(&data.variants[variant as usize].name),
            _ => None,
        };
        match self.function[expr].kind {
            ExprKind::Local(local) => vec![self.name(local).into()],
            ExprKind::Item(item) => vec![format!("{}#{}", program.items[item].name, item.as_u32()).into()],
            ExprKind::Deref(pointer) => list("(*".into(), &[pointer], ")"),
            ExprKind::Field { base, variant, field } => {
                let field =
                    types.fields(self.function[base].ty, variant).get(field as usize).map_or("?", |field| &field.name);
                let variant = variant_name(base, variant).map(|name| format!("{name}.")).unwrap_or_default();
                vec![e(base), format!(".{variant}{field}").into()]
            }
            ExprKind::Index(base, index) => vec![e(base), "[".into(), e(index), "]".into()],
            ExprKind::Constant(ref value) => vec![program.constant(value, ty).into()],
            ExprKind::Borrow(place) => vec!["&".into(), e(place)],
            ExprKind::Aggregate { variant, ref fields } => {
                let (open, close) = program.brackets(ty, variant);
                list(open, fields, close)
            }
            ExprKind::Repeat(element) => list("[".into(), &[element], "; _]"),
            ExprKind::IsVariant(place, variant) => {
                list("(".into(), &[place], &format!(" is {})", variant_name(place, variant).map_or("?", |name| name)))
            }
            ExprKind::Unary(op, operand) => vec![if op == UnaryOp::Neg { "-" } else { "!" }.into(), e(operand)],
            ExprKind::Binary(op, a, b) => vec!["(".into(), e(a), format!(" {} ", symbol(op)).into(), e(b), ")".into()],
            ExprKind::Cast(operand) => list("(".into(), &[operand], &format!(" as {})", types.name(ty))),
            ExprKind::Call(callee, ref args) => {
                list(format!("{}#{}(", program.functions[callee].name, callee.as_u32()), args, ")")
            }
            ExprKind::Intrinsic(intrinsic, ref args) => list(format!("@{intrinsic:?}("), args, ")"),
            ExprKind::Let(local, value) => with_value(format!("let {}", self.declaration(local)), " = ", value),
            ExprKind::Assign { place, value } => vec![e(place), " = ".into(), e(value)],
            ExprKind::Update { op, place, value } => vec![e(place), format!(" {}= ", symbol(op)).into(), e(value)],
            ExprKind::Sequence(ref exprs) if exprs.is_empty() => vec!["{}".into()],
            ExprKind::Sequence(ref exprs) => {
                let statements = exprs.iter().flat_map(|&expr| [";".into(), Piece::Line(0), e(expr)]).skip(2);
                ["{".into(), Piece::Line(1)]
                    .into_iter()
                    .chain(statements)
                    .chain([Piece::Line(-1), "}".into()])
                    .collect()
            }
            ExprKind::If { condition, then, otherwise } => {
                let mut pieces = self.headed(list("if ".into(), &[condition], " "), then);
                pieces
                    .extend(otherwise.into_iter().flat_map(|otherwise| self.headed(vec![" else ".into()], otherwise)));
                pieces
            }
            ExprKind::Labelled(label, body) => self.headed(vec![format!("{label}: ").into()], body),
            ExprKind::Loop(label, body) => {
                let unroll = self.function.unrolling[label].word().map_or(String::new(), |word| word + " ");
                self.headed(vec![format!("{label}: loop {unroll}").into()], body)
            }
            ExprKind::Break(label, value) => with_value(format!("break {label}"), " ", value),
            ExprKind::Continue(label) => vec![format!("continue {label}").into()],
            ExprKind::Return(value) => with_value("return".into(), " ", value),
            ExprKind::Panic { ref message, ref values } => {
                list(format!("panic!({message:?}{}", if values.is_empty() { "" } else { ", " }), values, ")")
            }
            ExprKind::Print { ref format, ref values } => {
                let text = format.pieces.iter().map(|piece| match piece {
                    PrintPiece::Text(text) => text.clone(),
                    PrintPiece::Placeholder(placeholder) => format!("{{{}}}", placeholder.value),
                });
                let text = text.collect::<String>();
                let comma = if values.is_empty() { "" } else { ", " };
                list(format!("print!({text:?}{comma}"), values, ")")
            }
            ExprKind::Unreachable => vec!["unreachable".into()],
            ExprKind::WholeWave { param, active, inactive, body } => self.headed(
                list("whole_wave(".into(), &[active, inactive], &format!(") |{}| ", self.declaration(param))),
                body,
            ),
        }
    }
}
