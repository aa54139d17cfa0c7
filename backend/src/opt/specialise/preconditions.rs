//! A set of preconditions: inequalities over symbols, and limits on the symbols' sizes.
//!
//! # Step 2 of the proof
//!
//! An inequality is *required* at one place in the kernel, and has to be true only if the work-item gets there. This
//! file ensures that in a group that passes the tests, every required inequality is true at its place.
//!
//! **Dropping.** At its place, an inequality `p >= 0` may rely on *floors*, the least values that symbols have there:
//! under `if n != 0`, `n >= 1`. [`Inequality::allows`] shows that a polynomial is not negative by evaluating it at the
//! floors. That is valid because symbols are unsigned and it accepts no negative term but the constant. `p >= 0` is
//! dropped if it allows `p`, or if it allows `p - q` for a kept `q >= 0`. The kept inequality then serves both places,
//! so it loses the floors that do not hold at both.
//!
//! **Local symbols.** What is known of a symbol other than an input holds only where the kernel uses it. Elsewhere a
//! `Value` may be below the floor that its definition gave, and the operand of a `Reduced` may be negative and wrap.
//! So `q` may serve for `p` only if `p` mentions every local symbol of `q`.
//!
//! **Overflow.** An inequality is tested as `left >= right`, where no variable term of either side is negative.
//! [`Preconditions::fit`] limits symbols until the greatest value of each side is below 2^64. Limits only ever tighten,
//! so a side that fits once fits for good.

use std::collections::BTreeMap;

use super::symbols::{Meaning, Polynomial, Symbol, Symbols};
use crate::analysis::polynomial::Term;
use crate::ir::Op;

/// The hardware multiplies factors of up to this many bits at full rate.
pub(super) const MULTIPLIER_BITS: u32 = 24;
/// A limit of fewer bits than this would send ordinary launches to the general copy.
const LEAST_BITS: u32 = 12;

/// Roughly how many instructions the division in a test takes.
const DIVISION_COST: u32 = 24;

/// `slack >= 0`.
#[derive(Clone)]
pub(super) struct Inequality {
    slack: Polynomial,
    /// The least that some symbols are, at every place that relies on this inequality. The others are at least 0.
    floors: Vec<(Symbol, u64)>,
    /// The symbols in `slack` other than inputs.
    locals: Vec<Symbol>,
}

impl Inequality {
    fn floor(&self, symbol: Symbol) -> u64 {
        self.floors.iter().find(|&&(other, _)| other == symbol).map_or(0, |&(_, floor)| floor)
    }

    /// Whether `excess` is sure not to be negative at the places that rely on this inequality.
    fn allows(&self, excess: &Polynomial) -> bool {
        let least = excess.terms().iter().try_fold(0i128, |sum, term| {
            if term.coefficient < 0 && !term.variables.is_empty() {
                return None;
            }
            let mut floors = term.variables.iter().map(|&symbol| i128::from(self.floor(symbol)));
            sum.checked_add(floors.try_fold(term.coefficient.into(), i128::checked_mul)?)
        });
        least.is_some_and(|least| least >= 0)
    }

    fn follows_from(&self, other: &Inequality) -> bool {
        other.locals.iter().all(|symbol| self.locals.contains(symbol))
            && self.slack.clone().minus(&other.slack).is_some_and(|excess| self.allows(&excess))
    }

    /// An inequality that subsumes another now protects both checks, so keep only the floors that hold at both.
    fn subsume(&mut self, weaker: &Inequality) {
        self.floors.retain(|&(symbol, floor)| weaker.floor(symbol) >= floor);
    }

    /// The inequality as `[left, right]`, with `left >= right`.
    ///
    /// The constant goes to the right, unless the left would then be empty. So in `len >= n - 1` the length stands
    /// alone and needs no limit. The right side may then be negative and wrap. The inequality is true in that case, so
    /// the test can only fail where it need not. Ordinary launches would fail it for a large constant, as in
    /// `2^31 + m >= n * m`, so that goes to the left.
    pub fn sides(&self) -> [Polynomial; 2] {
        let is_positive_variable = |term: &Term<Symbol>| term.coefficient > 0 && !term.variables.is_empty();
        let has_large_constant =
            self.slack.terms().iter().any(|term| term.variables.is_empty() && term.coefficient >= 1 << LEAST_BITS);
        let (left, negated_right) = match self.slack.terms().iter().any(is_positive_variable) && !has_large_constant {
            true => self.slack.partition(is_positive_variable),
            false => self.slack.partition(|term| term.coefficient > 0),
        };
        [left, Polynomial::constant(0).minus(&negated_right).expect("every coefficient can be negated")]
    }
}

#[derive(Clone, Default)]
pub(super) struct Preconditions {
    /// How many bits each symbol may have.
    limits: BTreeMap<Symbol, u32>,
    /// Within the limits, neither side of any overflows 64 bits.
    inequalities: Vec<Inequality>,
}

impl Preconditions {
    pub fn is_empty(&self) -> bool {
        self.limits.is_empty() && self.inequalities.is_empty()
    }

    pub fn inequalities(&self) -> &[Inequality] {
        &self.inequalities
    }

    /// The limited symbols, by their number of bits. One test serves each group.
    pub fn limits_by_size(&self) -> BTreeMap<u32, Vec<Symbol>> {
        let mut groups: BTreeMap<u32, Vec<Symbol>> = BTreeMap::new();
        for (&symbol, &bits) in &self.limits {
            groups.entry(bits).or_default().push(symbol);
        }
        groups
    }

    pub fn add(&mut self, other: Preconditions) {
        other.limits.into_iter().for_each(|(symbol, bits)| self.limit(symbol, bits));
        other.inequalities.into_iter().for_each(|inequality| self.add_inequality(inequality));
    }

    pub fn implies_limits(&self, other: &Preconditions) -> bool {
        other.limits.iter().all(|(symbol, bits)| self.limits.get(symbol).is_some_and(|ours| ours <= bits))
    }

    fn limit(&mut self, symbol: Symbol, bits: u32) {
        self.limits.entry(symbol).and_modify(|limit| *limit = bits.min(*limit)).or_insert(bits);
    }

    fn add_inequality(&mut self, mut new: Inequality) {
        if let Some(stronger) = self.inequalities.iter_mut().find(|old| new.follows_from(old)) {
            return stronger.subsume(&new);
        }
        while let Some(weaker) = self.inequalities.iter().position(|old| old.follows_from(&new)) {
            new.subsume(&self.inequalities.remove(weaker));
        }
        self.inequalities.push(new);
    }

    /// Requires `slack >= 0`, at a place where `floor` gives the least that each symbol is. Gives `None` if ordinary
    /// launches would fail the test.
    pub fn require(&mut self, symbols: &Symbols, slack: Polynomial, floor: impl Fn(Symbol) -> u64) -> Option<()> {
        let floors =
            symbols.table.keys().map(|symbol| (symbol, floor(symbol))).filter(|&(_, floor)| floor > 0).collect();
        let used = slack.terms().iter().flat_map(|term| &term.variables).copied();
        let locals = used.filter(|&symbol| !matches!(symbols.table[symbol].meaning, Meaning::Input(..))).collect();
        let inequality = Inequality { slack, floors, locals };
        if inequality.allows(&inequality.slack) {
            return Some(());
        }
        let [left, right] = inequality.sides();
        if let Some(most) = left.as_constant().filter(|most| most >> LEAST_BITS == 0) {
            if Preconditions::default().greatest(symbols, &right) <= most as u128 {
                return Some(());
            }
            // A clamp is there to keep an index this small.
            let is_clamp = |&symbol: &Symbol| matches!(symbols.table[symbol].meaning, Meaning::Clamped(..));
            if !right.terms().iter().flat_map(|term| &term.variables).all(is_clamp) || right.as_constant().is_some() {
                return None;
            }
        }
        self.fit(symbols, &left, 64, 32)?;
        self.fit(symbols, &right, 64, 32)?;
        self.add_inequality(inequality);
        Some(())
    }

    /// Limits symbols until `sum` is below two to the power of `bits`. A symbol that has to be limited gets at most
    /// `most_bits`. Gives `None` if a limit would be too tight for ordinary launches.
    pub fn fit(&mut self, symbols: &Symbols, sum: &Polynomial, bits: u32, most_bits: u32) -> Option<()> {
        if self.fits(symbols, sum, bits) {
            return Some(());
        }
        // Each positive term gets an equal part of the range, and each of its variables an equal share of the bits.
        // That is only a heuristic: soundness rests on the call of `fits` at the end.
        let terms: Vec<_> = sum.terms().iter().filter(|term| term.coefficient > 0).collect();
        for term in terms.iter().filter(|term| !term.variables.is_empty()) {
            let scale = (term.coefficient as u128 * terms.len() as u128).next_power_of_two().ilog2();
            let share = bits.checked_sub(scale)? / term.variables.len() as u32;
            let limit = share.min(if term.variables.len() > 1 { MULTIPLIER_BITS } else { most_bits });
            for &symbol in &term.variables {
                if self.greatest_symbol(symbols, symbol) >> share == 0 {
                    continue;
                }
                if limit < LEAST_BITS {
                    return None;
                }
                self.limit(symbol, limit);
            }
        }
        self.fits(symbols, sum, bits).then_some(())
    }

    /// Whether the limits keep `sum` below two to the power of `bits`.
    pub fn fits(&self, symbols: &Symbols, sum: &Polynomial, bits: u32) -> bool {
        self.greatest(symbols, sum) >> bits == 0
    }

    /// An upper bound on `sum` within the limits, which saturates. Negative terms count as 0.
    fn greatest(&self, symbols: &Symbols, sum: &Polynomial) -> u128 {
        let product = |term: &Term<Symbol>| {
            let factors = term.variables.iter().map(|&symbol| self.greatest_symbol(symbols, symbol));
            factors.fold(term.coefficient.max(0) as u128, u128::saturating_mul)
        };
        sum.terms().iter().map(product).fold(0, u128::saturating_add)
    }

    fn greatest_symbol(&self, symbols: &Symbols, symbol: Symbol) -> u128 {
        let limit = self.limits.get(&symbol).map_or(u128::MAX, |bits| (1 << bits) - 1);
        self.greatest_without_own_limit(symbols, symbol).min(limit)
    }

    fn greatest_without_own_limit(&self, symbols: &Symbols, symbol: Symbol) -> u128 {
        let data = &symbols.table[symbol];
        match &data.meaning {
            Meaning::Reduced(Op::Max(_), operand, constant) => self.greatest(symbols, operand).max((*constant).into()),
            Meaning::Reduced(_, operand, _) | Meaning::Quotient(operand, _) => {
                self.greatest(symbols, operand).min(data.greatest.into())
            }
            Meaning::Input(..) | Meaning::Value(_) | Meaning::Clamped(..) => data.greatest.into(),
        }
    }

    /// Drops the limits that follow from the others.
    pub fn drop_implied_limits(&mut self, symbols: &Symbols) {
        for (symbol, bits) in self.limits.clone() {
            if self.greatest_without_own_limit(symbols, symbol) >> bits == 0 {
                self.limits.remove(&symbol);
            }
        }
    }

    /// Roughly how many instructions the tests take.
    pub fn cost(&self, symbols: &Symbols) -> u32 {
        let is_tested = |symbol: &Symbol| self.inequalities.iter().any(|inequality| inequality.locals.contains(symbol));
        let is_quotient = |symbol: &Symbol| matches!(symbols.table[*symbol].meaning, Meaning::Quotient(..));
        let divisions = symbols.table.keys().filter(is_quotient).filter(is_tested).count() as u32;
        let sides = self.inequalities.iter().flat_map(Inequality::sides);
        let arithmetic: u32 = sides.map(|side| side.cost().saturating_sub(1)).sum();
        let arithmetic = arithmetic + DIVISION_COST * divisions;
        arithmetic + (3 * self.inequalities.len() + 2 * self.limits_by_size().len() + self.limits.len()) as u32
    }
}
