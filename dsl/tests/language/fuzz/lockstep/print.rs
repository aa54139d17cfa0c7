//! The Rust source of a cooperative kernel.

use std::fmt::{self, Debug, Display};

use super::tree::{
    Array, Callee, Element, Expr, FAILED_EXCHANGE, Kernel, LoopKind, Statement, TICKET_STEP, Update, Variable,
};
use super::value::Type;

/// The kernel, which is named `case`, and its functions.
pub fn items(kernel: &Kernel) -> String {
    let Kernel { groups, group_size, declares_group_size, variables, arrays, body } = kernel;
    let mut printer = Printer { finish: format!("*row = ({});", list(variables)), functions: String::new() };

    let global = arrays[0];
    let mut lines = vec![
        if *declares_group_size { format!("#[kernel(group_size = {group_size})]") } else { "#[kernel]".to_owned() },
        format!("pub(crate) fn case(uniform: u32, rows: &mut [Row<{}>], {}) {{", global.ty, global.parameter()),
        "let t = local_id().x;".to_owned(),
        format!("let row = &mut rows[{}];", if *groups == 1 { "t" } else { "global_id().x" }),
        format!("let ({}) = *row;", list(&variables.map(|variable| format!("mut {variable}")))),
    ];
    if *groups > 1 && !global.is_device_wide {
        lines.push(format!("let {global} = {}{global}[group_id().x * {group_size}..];", global.borrow()));
    }
    for &array in &arrays[1..] {
        lines.push(format!("let mut {array} = shared::<[{}; {group_size}]>();", array.element_type()));
        let own = Element { array, index: Box::new(Expr::LocalId), ordering: "Relaxed" };
        lines.push(printer.statement(&Statement::Store(own, None, Expr::Variable(variables[2]).cast(array.ty))));
    }
    lines.extend(body.iter().map(|statement| printer.statement(statement)));
    format!("{}\n{}\n}}\n{}", lines.join("\n"), printer.finish, printer.functions)
}

struct Printer {
    /// The statement that writes the row.
    finish: String,
    functions: String,
}

impl Printer {
    fn statements(&mut self, statements: &[Statement]) -> String {
        statements.iter().map(|statement| self.statement(statement) + "\n").collect()
    }

    fn block(&mut self, statements: &[Statement]) -> String {
        format!("{{\n{}}}", self.statements(statements))
    }

    fn statement(&mut self, statement: &Statement) -> String {
        match statement {
            Statement::Assign(variable, None, value) => format!("{variable} = {value};"),
            Statement::Assign(variable, Some(operator), value) => format!("{variable} {operator}= {value};"),
            Statement::Exchange(variables, function, others) => {
                let tuple = format!("({},)", list(variables));
                format!("{tuple} = wave::{}({tuple}, {});", snake_case(function), list(others))
            }
            Statement::Store(element, _, value) if element.array.is_atomic => {
                format!("{element}.store({value}, {});", element.ordering)
            }
            Statement::Store(element, None, value) => format!("{element} = {value};"),
            Statement::Store(element, Some(operator), value) => format!("{element} {operator}= {value};"),
            Statement::Update { element, update, operands, result } => {
                let call = update_call(element, *update, operands);
                match result {
                    None => format!("{call};"),
                    Some(variable) if variable.ty == element.array.ty => format!("{variable} += {call};"),
                    Some(variable) => format!("{variable} += {call} as {};", variable.ty),
                }
            }
            Statement::Ticket(array) => {
                format!("{array}[1].fetch_add({array}[0].fetch_add({TICKET_STEP}, Relaxed), Relaxed);")
            }
            Statement::Barrier => "barrier();".to_owned(),
            Statement::Assert(condition) => format!("assert!({condition});"),
            Statement::If(condition, [then, otherwise]) if otherwise.is_empty() => {
                format!("if {condition} {}", self.block(then))
            }
            Statement::If(condition, [then, otherwise]) => {
                format!("if {condition} {} else {}", self.block(then), self.block(otherwise))
            }
            Statement::Match { scrutinee, guard, arms } => {
                let [even, guarded, other] = arms.each_ref().map(|arm| self.block(arm));
                format!("match {scrutinee} {{\n0 | 2 => {even}\n1 if {guard} => {guarded}\n_ => {other}\n}}")
            }
            Statement::Loop { counter, kind: LoopKind::For, limit, body } => {
                format!("'l{}: for {counter} in 0..{limit} {}", counter.name, self.block(body))
            }
            Statement::Loop { counter, kind: LoopKind::While(condition), limit, body } => {
                let header = format!("'l{}: while {counter} < {limit} && {condition}", counter.name);
                format!("let mut {counter} = 0u32;\n{header} {{\n{counter} += 1;\n{}}}", self.statements(body))
            }
            Statement::Block(label, body) => format!("'l{label}: {}", self.block(body)),
            Statement::Call { variable, callee, parameter, body } => {
                format!("{variable} = {};", self.call(*variable, callee, *parameter, body))
            }
            Statement::Break(label) => format!("break 'l{label};"),
            Statement::Continue(label) => format!("continue 'l{label};"),
            Statement::Return(_, value) => format!("return {value};"),
            Statement::Finish => format!("{}\nreturn;", self.finish),
        }
    }

    fn call(&mut self, argument: Variable, callee: &Callee, parameter: Variable, body: &[Statement]) -> String {
        let ty = parameter.ty;
        let body = format!("{{\n{}{parameter}\n}}", self.statements(body));
        match callee {
            Callee::Function(array, times) => {
                let name = format!("f{}", parameter.name);
                let parameters = format!("mut {parameter}: {ty}, t: usize, uniform: u32, {}", array.parameter());
                self.functions += &format!("\n#[device]\nfn {name}({parameters}) -> {ty} {body}\n");
                let call = |first, _| format!("{name}({first}, t, uniform, {}*{array})", array.borrow());
                (0..*times).fold(argument.to_string(), call)
            }
            Callee::Twice => format!("twice({argument}, |mut {parameter}: {ty}| {body})"),
            Callee::Fold(limit) => format!("(0..{limit}).fold({argument}, |mut {parameter}: {ty}, _| {body})"),
        }
    }
}

fn update_call(element: &Element, update: Update, operands: &[Expr]) -> String {
    let (operands, ordering) = (list(operands), element.ordering);
    match update {
        // The operand is computed outside the closure, which runs as often as contention makes it.
        Update::FetchMultiply => format!(
            "({{ let factor = {operands} | 1; \
             {element}.fetch_update({ordering}, Relaxed, |old| Some(old * factor)).unwrap() }})"
        ),
        Update::CompareExchange => {
            format!("{element}.compare_exchange({operands}, {ordering}, Relaxed).unwrap_or({FAILED_EXCHANGE})")
        }
        _ => format!("{element}.{}({operands}, {ordering})", snake_case(update)),
    }
}

fn list(items: &[impl Display]) -> String {
    Vec::from_iter(items.iter().map(ToString::to_string)).join(", ")
}

/// The function that a variant is named after: `shuffle_up` for `ShuffleUp`.
fn snake_case(variant: impl Debug) -> String {
    let mut name = String::new();
    for letter in format!("{variant:?}").chars() {
        if letter.is_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}

impl Array {
    fn element_type(self) -> String {
        if self.is_atomic { format!("Atomic{:?}", self.ty) } else { self.ty.to_string() }
    }

    fn borrow(self) -> &'static str {
        if self.is_atomic { "&" } else { "&mut " }
    }

    fn parameter(self) -> String {
        format!("{self}: {}[{}]", self.borrow(), self.element_type())
    }
}

impl Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "m{}", self.number)
    }
}

impl Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "v{}", self.name)
    }
}

impl Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}[{}]", self.array, self.index)
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Expr::Literal(number, Type::Bool) => write!(f, "{}", *number != 0),
            Expr::Literal(number, ty) => write!(f, "{number}{ty}"),
            Expr::Variable(variable) => write!(f, "{variable}"),
            Expr::Uniform => write!(f, "uniform"),
            Expr::LocalId => write!(f, "t"),
            Expr::GroupId => write!(f, "group_id().x"),
            Expr::Lane => write!(f, "wave::lane()"),
            Expr::WaveSize => write!(f, "wave::size()"),
            Expr::Cast(operand, ty) => write!(f, "({operand} as {ty})"),
            Expr::Binary(operator, operands) => write!(f, "({} {operator} {})", operands[0], operands[1]),
            Expr::Both(operands) => write!(f, "({} && {})", operands[0], operands[1]),
            Expr::Either(operands) => write!(f, "({} || {})", operands[0], operands[1]),
            Expr::If(parts) => write!(f, "(if {} {{ {} }} else {{ {} }})", parts[0], parts[1], parts[2]),
            Expr::Load(element) if element.array.is_atomic => write!(f, "{element}.load({})", element.ordering),
            Expr::Load(element) => write!(f, "{element}"),
            Expr::Wave(function, arguments) => write!(f, "wave::{}({})", snake_case(function), list(arguments)),
            Expr::Whole(parameter, parts) => {
                write!(f, "wave::whole({}, {}, |{parameter}: {}| {})", parts[0], parts[1], parameter.ty, parts[2])
            }
        }
    }
}
