//! What a cooperative kernel means, written from `docs/cooperation.md`. It shares no code with the compiler.
//!
//! A whole group runs in lock step: each statement is done for all the lanes that reach it, before the next begins. A
//! barrier then has nothing to do, and since the kernels have no races, any order of the waves gives the same results.
//! Lanes that part meet again at the end of the `if`, `match`, turn, loop, block or call in which they parted.

use std::collections::HashMap;

use super::Launch;
use super::tree::{
    Array, Callee, Element, Expr, FAILED_EXCHANGE, Kernel, LoopKind, Name, Statement, TICKET_STEP, Update, Variable,
    WaveFunction,
};
use super::value::{Operator, Type, Value};

/// What a launch leaves behind.
pub struct Outcome {
    pub rows: Vec<u64>,
    pub global: Vec<u64>,
    pub panics: bool,
}

/// The local ids of the active lanes, in ascending order.
type Lanes = Vec<usize>;

/// A value for each local id, up to the end of the last wave. Only those of the active lanes mean anything.
type Values = Vec<Value>;

/// Where lanes that took an exit wait for the others.
#[derive(PartialEq, Eq, Hash)]
enum Join {
    /// After the loop, block or function body.
    End(Name),
    NextTurn(Name),
}

struct Model<'a> {
    kernel: &'a Kernel,
    uniform: u32,
    wave_size: usize,
    group: usize,
    variables: HashMap<Name, Values>,
    arrays: Vec<Vec<Value>>,
    waiting: HashMap<Join, Lanes>,
    rows: Vec<u64>,
    panics: bool,
}

pub fn run(kernel: &Kernel, launch: &Launch, wave_size: usize) -> Outcome {
    let global = launch.global.iter().map(|&number| Value::Integer(number.into()).cast(kernel.arrays[0].ty));
    let mut model = Model {
        kernel,
        uniform: launch.uniform,
        wave_size,
        group: 0,
        variables: HashMap::new(),
        arrays: vec![global.collect()],
        waiting: HashMap::new(),
        rows: launch.rows.clone(),
        panics: false,
    };
    for group in 0..kernel.groups {
        model.run_group(group);
    }
    Outcome {
        rows: model.rows,
        global: model.arrays[0].iter().map(|value| value.bits()).collect(),
        panics: model.panics,
    }
}

fn union(mut lanes: Lanes, others: Lanes) -> Lanes {
    lanes.extend(others);
    lanes.sort();
    lanes
}

impl Model<'_> {
    fn run_group(&mut self, group: usize) {
        let kernel = self.kernel;
        self.group = group;
        let lanes = Lanes::from_iter(0..kernel.group_size);
        for (column, &variable) in kernel.variables.iter().enumerate() {
            let input = |lane| Value::Integer(self.rows[self.row(lane) + column].into()).cast(variable.ty);
            self.assign(variable, &self.each(&lanes, input), &lanes);
        }
        // A lane that panics leaves its row as it was uploaded.
        self.write_rows(&lanes);
        let last = &self.variables[&kernel.variables[2].name];
        self.arrays.truncate(1);
        for array in &kernel.arrays[1..] {
            self.arrays.push(lanes.iter().map(|&lane| last[lane].cast(array.ty)).collect());
        }
        let lanes = self.block(&kernel.body, lanes);
        self.write_rows(&lanes);
    }

    fn write_rows(&mut self, lanes: &[usize]) {
        for &lane in lanes {
            for (at, variable) in (self.row(lane)..).zip(self.kernel.variables) {
                self.rows[at] = self.variables[&variable.name][lane].bits();
            }
        }
    }

    /// Where the lane's row starts.
    fn row(&self, lane: usize) -> usize {
        (self.group * self.kernel.group_size + lane) * self.kernel.variables.len()
    }

    fn lane_count(&self) -> usize {
        self.kernel.group_size.next_multiple_of(self.wave_size)
    }

    fn each(&self, lanes: &[usize], mut value: impl FnMut(usize) -> Value) -> Values {
        let mut values = vec![Value::Integer(0); self.lane_count()];
        for &lane in lanes {
            values[lane] = value(lane);
        }
        values
    }

    fn assign(&mut self, variable: Variable, values: &Values, lanes: &[usize]) {
        let held = self.variables.entry(variable.name).or_insert_with(|| values.clone());
        for &lane in lanes {
            held[lane] = values[lane];
        }
    }

    /// The lanes in which the condition holds, and the others.
    fn split(&mut self, condition: &Expr, lanes: &[usize]) -> (Lanes, Lanes) {
        let holds = self.evaluate(condition, lanes);
        lanes.iter().partition(|&&lane| holds[lane].is_true())
    }

    fn wait_at(&mut self, join: Join, lanes: Lanes) {
        self.waiting.entry(join).or_default().extend(lanes);
    }

    fn join(&mut self, join: Join, lanes: Lanes) -> Lanes {
        union(lanes, self.waiting.remove(&join).unwrap_or_default())
    }

    /// Gives the lanes that reach the block's end.
    fn block(&mut self, statements: &[Statement], mut lanes: Lanes) -> Lanes {
        for statement in statements {
            if !lanes.is_empty() {
                lanes = self.statement(statement, lanes);
            }
        }
        lanes
    }

    /// Gives the lanes that go on to the next statement.
    fn statement(&mut self, statement: &Statement, lanes: Lanes) -> Lanes {
        match statement {
            Statement::Assign(variable, operator, value) => {
                let mut values = self.evaluate(value, &lanes);
                if let Some(operator) = operator {
                    let old = &self.variables[&variable.name];
                    values = self.each(&lanes, |lane| operator.apply(old[lane], values[lane], variable.ty));
                }
                self.assign(*variable, &values, &lanes);
                lanes
            }
            Statement::Exchange(variables, function, others) => {
                let others = self.evaluate_all(others, &lanes);
                for &variable in variables {
                    let arguments = [std::slice::from_ref(&self.variables[&variable.name]), &others].concat();
                    self.assign(variable, &self.wave(*function, &arguments, variable.ty, &lanes), &lanes);
                }
                lanes
            }
            Statement::Store(element, operator, value) => {
                let values = self.evaluate(value, &lanes);
                self.change(element, &lanes, |lane, old| {
                    operator.map_or(values[lane], |operator| operator.apply(old, values[lane], element.array.ty))
                });
                lanes
            }
            Statement::Update { element, update, operands, result } => {
                self.update(element, *update, operands, *result, &lanes);
                lanes
            }
            Statement::Ticket(array) => {
                let start = self.start(*array);
                let cells = &mut self.arrays[array.number][start..];
                for _ in &lanes {
                    cells[1] = Operator::Add.apply(cells[1], cells[0], array.ty);
                    cells[0] = Operator::Add.apply(cells[0], Value::Integer(TICKET_STEP as i128), array.ty);
                }
                lanes
            }
            Statement::Barrier => lanes,
            Statement::Assert(condition) => {
                let (passed, failed) = self.split(condition, &lanes);
                self.panics |= !failed.is_empty();
                passed
            }
            Statement::If(condition, [then, otherwise]) => {
                let (chosen, others) = self.split(condition, &lanes);
                union(self.block(then, chosen), self.block(otherwise, others))
            }
            Statement::Match { scrutinee, guard, arms } => {
                let values = self.evaluate(scrutinee, &lanes);
                let (even, rest): (Lanes, Lanes) =
                    lanes.iter().partition(|&&lane| matches!(values[lane].integer(), 0 | 2));
                let (ones, rest): (Lanes, Lanes) = rest.iter().partition(|&&lane| values[lane].integer() == 1);
                let (guarded, rejected) = self.split(guard, &ones);
                let entries = [even, guarded, union(rest, rejected)];
                arms.iter().zip(entries).map(|(arm, lanes)| self.block(arm, lanes)).fold(Lanes::new(), union)
            }
            Statement::Loop { counter, kind, limit, body } => self.repeat(*counter, kind, limit, body, lanes),
            Statement::Block(label, body) => {
                let lanes = self.block(body, lanes);
                self.join(Join::End(*label), lanes)
            }
            Statement::Call { variable, callee, parameter, body } => {
                self.call(*variable, callee, *parameter, body, lanes)
            }
            Statement::Break(label) => {
                self.wait_at(Join::End(*label), lanes);
                Lanes::new()
            }
            Statement::Continue(label) => {
                self.wait_at(Join::NextTurn(*label), lanes);
                Lanes::new()
            }
            Statement::Return(parameter, value) => {
                let values = self.evaluate(value, &lanes);
                self.assign(*parameter, &values, &lanes);
                self.wait_at(Join::End(parameter.name), lanes);
                Lanes::new()
            }
            Statement::Finish => {
                self.write_rows(&lanes);
                Lanes::new()
            }
        }
    }

    fn repeat(
        &mut self,
        counter: Variable,
        kind: &LoopKind,
        limit: &Expr,
        body: &[Statement],
        mut lanes: Lanes,
    ) -> Lanes {
        let mut limits = self.evaluate(limit, &lanes);
        let mut turn = 0;
        while !lanes.is_empty() {
            if matches!(kind, LoopKind::While(_)) {
                limits = self.evaluate(limit, &lanes);
            }
            let (mut inside, done): (Lanes, Lanes) = lanes.iter().partition(|&&lane| turn < limits[lane].integer());
            self.wait_at(Join::End(counter.name), done);
            let mut count = turn;
            if let LoopKind::While(condition) = kind {
                let (going, done) = self.split(condition, &inside);
                self.wait_at(Join::End(counter.name), done);
                inside = going;
                count += 1;
            }
            self.assign(counter, &self.each(&inside, |_| Value::Integer(count)), &inside);
            let at_end = self.block(body, inside);
            lanes = self.join(Join::NextTurn(counter.name), at_end);
            turn += 1;
        }
        self.join(Join::End(counter.name), lanes)
    }

    fn call(
        &mut self,
        variable: Variable,
        callee: &Callee,
        parameter: Variable,
        body: &[Statement],
        lanes: Lanes,
    ) -> Lanes {
        let times = match callee {
            Callee::Function(_, times) => &Expr::Literal(*times, Type::U32),
            Callee::Twice => &Expr::Literal(2, Type::U32),
            Callee::Fold(limit) => limit,
        };
        let times = self.evaluate(times, &lanes);
        self.assign(parameter, &self.variables[&variable.name].clone(), &lanes);
        let mut calling = lanes;
        let mut finished = Lanes::new();
        let mut turn = 0;
        while !calling.is_empty() {
            let (inside, done) = calling.iter().partition(|&&lane| turn < times[lane].integer());
            finished = union(finished, done);
            let at_end = self.block(body, inside);
            calling = self.join(Join::End(parameter.name), at_end);
            turn += 1;
        }
        self.assign(variable, &self.variables[&parameter.name].clone(), &finished);
        finished
    }

    /// Where the group's part of the array starts.
    fn start(&self, array: Array) -> usize {
        if array.number == 0 && !array.is_device_wide { self.group * self.kernel.group_size } else { 0 }
    }

    /// Replaces each lane's element, one lane after another, and gives the old values.
    fn change(&mut self, element: &Element, lanes: &[usize], new: impl Fn(usize, Value) -> Value) -> Values {
        let start = self.start(element.array);
        let mut values = self.evaluate(&element.index, lanes);
        for &lane in lanes {
            let cell = &mut self.arrays[element.array.number][start + values[lane].integer() as usize];
            values[lane] = *cell;
            *cell = new(lane, *cell);
        }
        values
    }

    fn update(
        &mut self,
        element: &Element,
        update: Update,
        operands: &[Expr],
        result: Option<Variable>,
        lanes: &[usize],
    ) {
        let ty = element.array.ty;
        let operands = self.evaluate_all(operands, lanes);
        let olds = self.change(element, lanes, |lane, old| {
            let operand = operands[0][lane];
            match update {
                Update::Swap => operand,
                Update::FetchAdd => Operator::Add.apply(old, operand, ty),
                Update::FetchSub => Operator::Subtract.apply(old, operand, ty),
                Update::FetchMin => old.least(operand),
                Update::FetchMax => old.greatest(operand),
                Update::FetchAnd => Operator::And.apply(old, operand, ty),
                Update::FetchOr => Operator::Or.apply(old, operand, ty),
                Update::FetchXor => Operator::Xor.apply(old, operand, ty),
                Update::FetchNand => Value::Integer(!(old.integer() & operand.integer())).cast(ty),
                Update::FetchMultiply => Operator::Multiply.apply(old, Value::Integer(operand.integer() | 1), ty),
                Update::CompareExchange if old == operand => operands[1][lane],
                Update::CompareExchange => old,
            }
        });
        let Some(variable) = result else { return };
        let sums = self.each(lanes, |lane| {
            let has_failed = update == Update::CompareExchange && olds[lane] != operands[0][lane];
            let returned = if has_failed { Value::Integer(FAILED_EXCHANGE as i128) } else { olds[lane] };
            Operator::Add.apply(self.variables[&variable.name][lane], returned.cast(variable.ty), variable.ty)
        });
        self.assign(variable, &sums, lanes);
    }

    fn evaluate_all(&mut self, exprs: &[Expr], lanes: &[usize]) -> Vec<Values> {
        exprs.iter().map(|expr| self.evaluate(expr, lanes)).collect()
    }

    fn evaluate(&mut self, expr: &Expr, lanes: &[usize]) -> Values {
        let ty = expr.ty();
        let number = |number: usize| Value::Integer(number as i128).cast(ty);
        match expr {
            Expr::Literal(literal, _) => vec![number(*literal); self.lane_count()],
            Expr::Variable(variable) => self.variables[&variable.name].clone(),
            Expr::Uniform => vec![number(self.uniform as usize); self.lane_count()],
            Expr::GroupId => vec![number(self.group); self.lane_count()],
            Expr::WaveSize => vec![number(self.wave_size); self.lane_count()],
            Expr::LocalId => self.each(lanes, number),
            Expr::Lane => self.each(lanes, |lane| number(lane % self.wave_size)),
            Expr::Cast(operand, _) => {
                let values = self.evaluate(operand, lanes);
                self.each(lanes, |lane| values[lane].cast(ty))
            }
            Expr::Binary(operator, operands) => {
                let operands = self.evaluate_all(&**operands, lanes);
                self.each(lanes, |lane| operator.apply(operands[0][lane], operands[1][lane], ty))
            }
            Expr::Both(operands) => self.choose(&operands[0], &operands[1], &Expr::Literal(0, ty), lanes),
            Expr::Either(operands) => self.choose(&operands[0], &Expr::Literal(1, ty), &operands[1], lanes),
            Expr::If(parts) => self.choose(&parts[0], &parts[1], &parts[2], lanes),
            Expr::Load(element) => self.change(element, lanes, |_, old| old),
            Expr::Wave(function, arguments) => {
                let arguments = self.evaluate_all(arguments, lanes);
                self.wave(*function, &arguments, ty, lanes)
            }
            Expr::Whole(parameter, parts) => {
                let [value, inactive, body] = &**parts;
                let mut values = self.evaluate(value, lanes);
                let inactive = self.evaluate(inactive, lanes);
                let mut all = Lanes::new();
                for active in self.waves(lanes) {
                    for lane in self.wave_of(active[0]) {
                        if !active.contains(&lane) {
                            values[lane] = inactive[active[0]];
                        }
                        all.push(lane);
                    }
                }
                self.assign(*parameter, &values, &all);
                self.evaluate(body, &all)
            }
        }
    }

    /// Each arm is evaluated by the lanes that take it, and no others.
    fn choose(&mut self, condition: &Expr, then: &Expr, otherwise: &Expr, lanes: &[usize]) -> Values {
        let (chosen, others) = self.split(condition, lanes);
        let then = self.evaluate(then, &chosen);
        let mut values = self.evaluate(otherwise, &others);
        for lane in chosen {
            values[lane] = then[lane];
        }
        values
    }

    /// The active lanes of each wave that has any.
    fn waves<'a>(&self, lanes: &'a [usize]) -> Vec<&'a [usize]> {
        lanes.chunk_by(|a, b| a / self.wave_size == b / self.wave_size).collect()
    }

    fn wave_of(&self, lane: usize) -> std::ops::Range<usize> {
        let first = lane - lane % self.wave_size;
        first..first + self.wave_size
    }

    fn wave(&self, function: WaveFunction, arguments: &[Values], ty: Type, lanes: &[usize]) -> Values {
        let mut results = arguments[0].clone();
        for active in self.waves(lanes) {
            let wave = self.wave_of(active[0]);
            let active = Vec::from_iter(active.iter().map(|lane| lane - wave.start));
            let arguments = Vec::from_iter(arguments.iter().map(|values| &values[wave.clone()]));
            results[wave].copy_from_slice(&super::waves::apply(function, &arguments, ty, &active));
        }
        results
    }
}
