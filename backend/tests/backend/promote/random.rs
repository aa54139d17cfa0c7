//! Random programs of variables, arrays, references, options, calls and jumps.

use std::cell::RefCell;

use fastrand::Rng;
use wavesmith_backend::mir::{
    BinaryOp, Callee, Enum, Expr, ExprKind, Field, Label, Layout, Program, Ty, TyKind, Variant,
};

use super::builder::{Builder, promoted, run};
use super::reference;

const WORDS: u32 = 16;
const ELEMENTS: u32 = 4;

/// The places of each type that a statement may use. References point only into the `lasting` ones.
#[derive(Clone, Default)]
struct Scope {
    numbers: Vec<Expr>,
    lasting: Vec<Expr>,
    arrays: Vec<Expr>,
    references: Vec<Expr>,
    options: Vec<Expr>,
    /// Loop counters, which are only read.
    counters: Vec<Expr>,
    /// Each with whether it is a loop's.
    labels: Vec<(Label, bool)>,
    in_kernel: bool,
}

struct Generator {
    b: Builder,
    rng: RefCell<Rng>,
    option: Ty,
    helpers: RefCell<Vec<Callee>>,
}

impl Generator {
    fn below(&self, end: u32) -> u32 {
        self.rng.borrow_mut().u32(..end)
    }

    fn pick<T: Copy>(&self, all: &[T]) -> T {
        all[self.below(all.len() as u32) as usize]
    }

    fn modulo(&self, value: Expr, modulus: u32) -> Expr {
        self.b.binary(BinaryOp::Rem, value, self.b.word(modulus))
    }

    fn index(&self, scope: &Scope, length: u32) -> Expr {
        match self.below(5) {
            0 => self.b.word(self.below(length)),
            1 => self.modulo(self.number(scope, 0), length),
            _ if scope.counters.is_empty() => self.b.word(self.below(length)),
            _ => self.pick(&scope.counters),
        }
    }

    fn lasting_place(&self, scope: &Scope) -> Expr {
        match self.below(5) {
            0 if scope.in_kernel => self.b.data(self.index(scope, WORDS)),
            1 | 2 => self.b.index(self.b.deref(self.pick(&scope.arrays)), self.index(scope, ELEMENTS)),
            3 => self.b.deref(self.pick(&scope.references)),
            _ => self.pick(&scope.lasting),
        }
    }

    fn place(&self, scope: &Scope) -> Expr {
        if self.below(3) == 0 { self.pick(&scope.numbers) } else { self.lasting_place(scope) }
    }

    fn number(&self, scope: &Scope, depth: u32) -> Expr {
        let b = &self.b;
        match self.below(if depth == 0 { 4 } else { 9 }) {
            0 => b.word(self.below(10)),
            1 | 2 => self.pick(&scope.numbers),
            3..6 => self.place(scope),
            6 => b.choose(self.condition(scope), self.number(scope, depth - 1), self.number(scope, depth - 1)),
            _ => {
                let op = self.pick(&[BinaryOp::Add, BinaryOp::Mul, BinaryOp::Xor]);
                b.binary(op, self.number(scope, depth - 1), self.number(scope, depth - 1))
            }
        }
    }

    fn condition(&self, scope: &Scope) -> Expr {
        let value = if self.below(4) == 0 { self.index(scope, 4) } else { self.number(scope, 0) };
        self.b.binary(BinaryOp::Lt, self.modulo(value, 4), self.b.word(1 + self.below(3)))
    }

    fn reference(&self, scope: &Scope) -> Expr {
        match self.below(4) {
            0 => self.b.choose(self.condition(scope), self.reference(scope), self.reference(scope)),
            _ => self.b.borrow(self.lasting_place(scope)),
        }
    }

    fn maybe_reference(&self, scope: &Scope) -> Expr {
        let variant = self.below(2);
        let fields = (0..variant).map(|_| self.reference(scope)).collect();
        self.b.add(ExprKind::Aggregate { variant, fields }, self.option)
    }

    fn jump(&self, scope: &Scope) -> Expr {
        let kind = match self.below(12) {
            0 => ExprKind::Panic { message: "stop".into(), values: Default::default() },
            chance if chance == 1 || scope.labels.is_empty() => {
                ExprKind::Return((!scope.in_kernel).then(|| self.reference(scope)))
            }
            _ => match self.pick(&scope.labels) {
                (label, true) if self.below(2) == 0 => ExprKind::Continue(label),
                (label, _) => ExprKind::Break(label, None),
            },
        };
        self.b.add(kind, Ty::NEVER)
    }

    fn block(&self, scope: &Scope, depth: u32) -> Expr {
        let mut scope = scope.clone();
        self.b.sequence((0..=self.below(4)).map(|_| self.statement(&mut scope, depth)).collect::<Vec<_>>())
    }

    fn statement(&self, scope: &mut Scope, depth: u32) -> Expr {
        let b = &self.b;
        match self.below(if depth == 0 { 9 } else { 16 }) {
            0 => b.assign(self.place(scope), self.number(scope, 2)),
            1 | 2 => b.increase(self.place(scope), self.number(scope, 1)),
            3 => {
                let (statement, variable) = b.declare(self.number(scope, 1));
                scope.numbers.push(variable);
                statement
            }
            4 => b.assign(self.pick(&scope.references), self.reference(scope)),
            5 => b.assign(self.pick(&scope.options), self.maybe_reference(scope)),
            6 => {
                let option = self.pick(&scope.options);
                let payload = b.add(ExprKind::Field { base: option, variant: 1, field: 0 }, b.pointer(Ty::U32));
                b.when(b.add(ExprKind::IsVariant(option, 1), Ty::BOOL), b.assign(self.pick(&scope.references), payload))
            }
            7 if !self.helpers.borrow().is_empty() => {
                let args = [self.reference(scope), self.pick(&scope.arrays), self.number(scope, 0)];
                let call = ExprKind::Call(self.pick(&self.helpers.borrow()), args.into_iter().collect());
                b.assign(self.pick(&scope.references), b.add(call, b.pointer(Ty::U32)))
            }
            7 | 8 => b.assign(self.pick(&scope.arrays), self.pick(&scope.arrays)),
            9 => b.choose(self.condition(scope), self.block(scope, depth - 1), self.block(scope, depth - 1)),
            10 | 11 => b.when(self.condition(scope), b.sequence([self.block(scope, 0), self.jump(scope)])),
            12 => {
                let (label, mut inner) = (b.label(), scope.clone());
                inner.labels.push((label, false));
                b.add(ExprKind::Labelled(label, self.block(&inner, depth - 1)), Ty::UNIT)
            }
            _ => b.count_to(
                if self.below(2) == 0 { b.word(ELEMENTS) } else { self.index(scope, ELEMENTS + 2) },
                |label, counter| {
                    let mut inner = scope.clone();
                    inner.labels.push((label, true));
                    inner.counters.push(counter);
                    self.block(&inner, depth - 1)
                },
            ),
        }
    }

    /// `fn(reference: &mut u32, array: &mut [u32; 4], number: u32) -> &mut u32`
    fn add_helper(&self) {
        let b = &self.b;
        let (reference, array) = (b.pointer(Ty::U32), b.pointer(b.intern(TyKind::Array(Ty::U32, ELEMENTS.into()))));
        let helper = b.function("helper", &[reference, array, Ty::U32], reference, |_, params| {
            let mut scope = Scope {
                numbers: vec![params[2]],
                lasting: vec![b.deref(params[0])],
                arrays: vec![params[1]],
                references: vec![params[0]],
                ..Scope::default()
            };
            let (declaration, option) = b.declare(self.maybe_reference(&scope));
            scope.options.push(option);
            b.sequence([declaration, self.block(&scope, 2), self.reference(&scope)])
        });
        self.helpers.borrow_mut().push(helper);
    }

    fn kernel(self) -> Program {
        let (b, mut body, mut scope) = (&self.b, Vec::new(), Scope { in_kernel: true, ..Scope::default() });
        self.add_helper();
        self.add_helper();
        let mut declare = |value| {
            let (statement, variable) = b.declare(value);
            body.push(statement);
            variable
        };
        scope.lasting = [b.data(b.word(0)), b.data(b.word(1)), b.word(2)].map(&mut declare).into();
        scope.numbers = scope.lasting.clone();
        let arrays = [(); 2].map(|()| declare(b.zeros(ELEMENTS.into())));
        scope.arrays = arrays.map(|array| declare(b.borrow(array))).into();
        scope.references.push(declare(b.borrow(scope.lasting[0])));
        // Temporaries that outlive the arms that make them.
        let [then, otherwise] = [3, 4].map(|index| b.borrow(b.binary(BinaryOp::Add, b.data(b.word(index)), b.word(1))));
        scope.references.push(declare(b.choose(self.condition(&scope), then, otherwise)));
        scope.options.push(declare(self.maybe_reference(&scope)));

        body.extend([self.block(&scope, 3), self.block(&scope, 3)]);
        let elements =
            arrays.into_iter().flat_map(|array| (0..ELEMENTS).map(move |index| b.index(array, b.word(index))));
        let results = elements.chain(scope.lasting).chain(scope.references.iter().map(|&reference| b.deref(reference)));
        body.extend((0..).zip(results).map(|(index, result)| b.increase(b.data(b.word(index)), result)));
        self.b.finish(body)
    }
}

fn program(seed: u64) -> Program {
    let b = Builder::new();
    let payload = Field { name: "0".into(), ty: b.pointer(Ty::U32), offset: 0 };
    let variants = vec![
        Variant { name: "None".into(), discriminant: 0, fields: vec![] },
        Variant { name: "Some".into(), discriminant: 1, fields: vec![payload] },
    ];
    let option = b.intern(TyKind::Enum(Enum {
        name: "Option".into(),
        variants,
        layout: Layout { size: 8, align: 8 },
        tag: None,
    }));
    Generator { b, rng: RefCell::new(Rng::with_seed(seed)), option, helpers: RefCell::default() }.kernel()
}

#[test]
fn random_programs_keep_their_meaning() {
    for seed in 0..300 {
        let (program, mut rng) = (program(seed), Rng::with_seed(seed));
        let function = promoted(&program);
        for _ in 0..4 {
            let data: Vec<u32> = (0..WORDS).map(|_| rng.u32(..100)).collect();
            assert_eq!(
                run(&function, &data),
                reference::run(&program, &data),
                "seed {seed}, {data:?}\n{program}\n{function}"
            );
        }
    }
}
