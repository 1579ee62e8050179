//! Reads a query's terms as integer arithmetic. Trusted.
//!
//! A bit-vector is a polynomial that is congruent to it. Wrap-around is spelled out, as a
//! remainder, only where its signed or unsigned value is needed and the ranges do not rule it out.

use dashu_int::IBig;
use rustc_hash::{FxHashMap, FxHashSet};

use super::algebra::{Algebra, Atom, AtomId, Formula, FormulaId, Name, Poly, Symbol};
use super::interval::Interval;
use crate::ir::{FunctionId, Op, Pool, Sort, Term, eval};
use crate::solver::query::Query;

const MAX_WIDTH: u32 = 96;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum View {
    Congruent,
    Unsigned,
    Signed,
}

pub(super) struct Lowering<'a> {
    terms: &'a Pool,
    unsigned: FxHashSet<FunctionId>,
    values: FxHashMap<(Term, View), Poly>,
    formulas: FxHashMap<Term, FormulaId>,
    /// Products of two variables that a fact equates with something linear, which then replaces
    /// them.
    names: Vec<([AtomId; 2], Poly)>,
    /// Some term was replaced by an unknown, so a solution may be none of the query's.
    pub approximate: bool,
}

impl<'a> Lowering<'a> {
    pub fn new(query: &'a Query) -> Self {
        let (terms, mut unsigned) = (&query.terms, FxHashSet::default());
        terms.walk(query.facts.iter().copied(), |term| {
            if matches!(
                terms.op(term),
                Op::Less | Op::ToInt | Op::ZeroExtend | Op::Div | Op::Rem | Op::Shr
            ) {
                for &operand in terms.operands(term) {
                    if let Op::Apply(function) = terms.op(operand) {
                        unsigned.insert(function);
                    }
                }
            }
            true
        });
        Lowering {
            terms,
            unsigned,
            values: FxHashMap::default(),
            formulas: FxHashMap::default(),
            names: Vec::new(),
            approximate: false,
        }
    }

    pub fn formula(&mut self, algebra: &mut Algebra, term: Term) -> FormulaId {
        if let Some(&known) = self.formulas.get(&term) {
            return known;
        }
        let formula = stacker::maybe_grow(1 << 16, 1 << 22, || self.new_formula(algebra, term));
        self.formulas.insert(term, formula);
        formula
    }

    /// Reads the facts of the form `name = x * y + ...` on integers. From then on that product is
    /// written in terms of the name, everywhere but in these facts themselves.
    pub fn find_names(&mut self, algebra: &mut Algebra, facts: &[Term]) {
        let (terms, mut names) = (self.terms, Vec::new());
        let is_name = |&term: &Term| {
            matches!(terms.op(term), Op::Apply(_))
                && terms.operands(term).is_empty()
                && terms.sort(term) == Sort::Int
        };
        for &fact in facts.iter().filter(|&&fact| {
            terms.parts::<2>(fact, Op::Eq).is_some_and(|sides| sides.iter().any(is_name))
        }) {
            let formula = self.formula(algebra, fact);
            let Formula::Within(sum, range) = algebra.formula(formula) else { continue };
            let (products, rest): (Vec<_>, Vec<_>) =
                sum.iter().copied().partition(|term| !algebra.is_variable(term.0));
            if let ([(product, sign @ (1 | -1))], Some(total)) = (&products[..], range.as_point())
                && let [x, y] = algebra.factors(*product)[..]
                && x != y
                && algebra.is_variable(x)
                && algebra.is_variable(y)
            {
                names.push((
                    [x, y],
                    algebra.scale(&Poly { terms: rest.into(), constant: -total }, -sign),
                ));
            }
        }
        if !names.is_empty() {
            self.values.clear();
        }
        self.names = names;
    }

    fn rename(&self, algebra: &mut Algebra, poly: Poly) -> Poly {
        self.names.iter().fold(poly, |poly, ([x, y], value)| {
            let (with_x, rest) = algebra.factor_out(&poly, *x);
            let (with_both, only_x) = algebra.factor_out(&with_x, *y);
            if with_both == Poly::default() {
                return poly;
            }
            let (renamed, kept) =
                (algebra.mul(&with_both, value), algebra.mul(&only_x, &Poly::atom(*x)));
            algebra.add_scaled(algebra.add_scaled(rest, 1, &renamed), 1, &kept)
        })
    }

    fn new_formula(&mut self, algebra: &mut Algebra, term: Term) -> FormulaId {
        match (self.terms.op(term), self.terms.operands(term)) {
            (Op::Constant(_), _) => algebra.truth(self.terms.is(term, 1)),
            (Op::Not, &[a]) => {
                let a = self.formula(algebra, a);
                algebra.not(a)
            }
            (op @ (Op::And | Op::Or), &[a, b]) => {
                let parts = [self.formula(algebra, a), self.formula(algebra, b)];
                algebra.join(op == Op::And, parts)
            }
            (Op::Ite, &[c, a, b]) => {
                let [c, a, b] = [c, a, b].map(|t| self.formula(algebra, t));
                choose(algebra, c, a, b)
            }
            (Op::Eq, &[a, b]) if self.terms.sort(a) == Sort::Bool => {
                let [a, b] = [a, b].map(|t| self.formula(algebra, t));
                let not_b = algebra.not(b);
                choose(algebra, a, b, not_b)
            }
            (Op::Eq, &[a, zero])
                if self.terms.is(zero, 0)
                    && let Some(x) = self.lowest_bit_cleared(a) =>
            {
                let (width, x) =
                    (self.terms.sort(x).width(), self.value(algebra, x, View::Unsigned));
                let powers = (0..width).map(|exponent| 1 << exponent).chain([0]);
                let cases: Vec<FormulaId> =
                    powers.map(|value| algebra.within(&x, Interval::point(value))).collect();
                algebra.join(false, cases)
            }
            (Op::Eq, &[a, b])
                if self.terms.op(a) == Op::NoSignedWrap
                    && self.terms.value(b).is_some()
                    && !self.too_wide(a) =>
            {
                let [a, b] = [a, b].map(|t| self.value(algebra, t, View::Signed));
                algebra.equal(&a, &b)
            }
            (Op::Eq, &[a, b]) => {
                let [x, y] = [a, b].map(|t| self.value(algebra, t, View::Congruent));
                let mut difference = algebra.sub(&x, &y);
                if let width @ 1..=MAX_WIDTH = self.terms.sort(a).width() {
                    difference = algebra.mod_constant(&difference, 1 << width);
                }
                algebra.within(&difference, Interval::point(0))
            }
            (op @ (Op::Less | Op::SignedLess), &[a, b]) if !self.too_wide(a) => {
                let view = if op == Op::Less { View::Unsigned } else { View::Signed };
                let [a, b] = [a, b].map(|t| self.value(algebra, t, view));
                algebra.within(&algebra.sub(&a, &b), Interval::up_to(-1))
            }
            _ => {
                let value = self.symbol(algebra, term);
                algebra.within(&value, Interval::from(1))
            }
        }
    }

    /// `x`, if the term is `x & (x - 1)`, which is zero just when `x` is zero or a power of two.
    fn lowest_bit_cleared(&self, term: Term) -> Option<Term> {
        let [a, b] = self.terms.parts(term, Op::BitAnd).filter(|_| !self.too_wide(term))?;
        let [x, y] = [a, b].map(|operand| self.terms.split_constant(operand));
        let one_less = |p: &IBig, q: &IBig| {
            x.base == y.base && eval::wrap(p - q, self.terms.sort(term)).is_one()
        };
        let (p, q) = (&x.constant, &y.constant);
        if one_less(p, q) { Some(a) } else { one_less(q, p).then_some(b) }
    }

    fn too_wide(&self, term: Term) -> bool {
        self.terms.sort(term).width() > MAX_WIDTH
    }

    /// An application, or an unknown in place of any other term. One that is too wide stands for
    /// its unsigned value.
    fn symbol(&mut self, algebra: &mut Algebra, term: Term) -> Poly {
        let (sort, mut arguments) = (self.terms.sort(term), Vec::new());
        let name = if let Op::Apply(function) = self.terms.op(term) {
            arguments.extend(
                self.terms.operands(term).iter().map(|&t| self.value(algebra, t, View::Unsigned)),
            );
            Name::Function(function)
        } else {
            self.approximate = true;
            Name::Opaque(term)
        };
        let range = match (sort, name) {
            (Sort::Bool, _) => Interval::new(0, 1),
            (Sort::Bv(width), _) if width > MAX_WIDTH => Interval::from(0),
            (Sort::Bv(width), Name::Function(f)) if width > 1 && !self.unsigned.contains(&f) => {
                Interval::new(-1 << (width - 1), (1 << (width - 1)) - 1)
            }
            (Sort::Bv(width), _) => Interval::new(0, (1 << width) - 1),
            _ => Interval::ALL,
        };
        algebra.intern(Atom::Apply(Symbol { name, sort, range }, arguments))
    }

    fn value(&mut self, algebra: &mut Algebra, term: Term, view: View) -> Poly {
        let width = self.terms.sort(term).width();
        let view = if (1..=MAX_WIDTH).contains(&width) { view } else { View::Congruent };
        if let Some(known) = self.values.get(&(term, view)) {
            return known.clone();
        }
        let value = stacker::maybe_grow(1 << 16, 1 << 22, || {
            match (self.terms.op(term), self.terms.operands(term), view) {
                _ if self.terms.sort(term) == Sort::Bool => {
                    let condition = self.formula(algebra, term);
                    algebra.ite(condition, &Poly::constant(1), &Poly::constant(0))
                }
                (Op::Ite, &[condition, a, b], _) => {
                    let condition = self.formula(algebra, condition);
                    let [a, b] = [a, b].map(|t| self.value(algebra, t, view));
                    algebra.ite(condition, &a, &b)
                }
                (Op::NoSignedWrap, &[exact], View::Signed) => {
                    self.value(algebra, exact, View::Congruent)
                }
                (_, _, View::Congruent) => {
                    self.congruent(algebra, term).unwrap_or_else(|| self.symbol(algebra, term))
                }
                _ => {
                    let bias = if view == View::Signed { 1 << (width - 1) } else { 0 };
                    let value = self.value(algebra, term, View::Congruent);
                    let wrapped = algebra.mod_constant(&algebra.shift(value, bias), 1 << width);
                    algebra.shift(wrapped, -bias)
                }
            }
        });
        self.values.insert((term, view), value.clone());
        value
    }

    /// An integer's value, or something congruent to a bit-vector's.
    fn congruent(&mut self, algebra: &mut Algebra, term: Term) -> Option<Poly> {
        use View::*;
        let (op, sort, operands) =
            (self.terms.op(term), self.terms.sort(term), self.terms.operands(term));
        if self.too_wide(term) || operands.iter().any(|&t| self.too_wide(t)) {
            return None;
        }
        if let Some(value) = self.terms.value(term) {
            let value = i128::try_from(eval::signed(value, sort)).ok();
            return value.filter(|v| v.unsigned_abs() < 1 << MAX_WIDTH).map(Poly::constant);
        }
        let views = match op {
            Op::Add
            | Op::Sub
            | Op::Mul
            | Op::FromInt
            | Op::NoSignedWrap
            | Op::Pow2
            | Op::Extract(_) => [Congruent; 2],
            Op::BitAnd | Op::BitOr | Op::BitXor if self.terms.value(operands[1]).is_some() => {
                [Congruent; 2]
            }
            Op::BitAnd
            | Op::BitOr
            | Op::BitXor
            | Op::Div
            | Op::Rem
            | Op::Shr
            | Op::ZeroExtend
            | Op::ToInt => [Unsigned; 2],
            Op::SignedDiv | Op::SignedRem | Op::SignExtend | Op::ToSignedInt => [Signed; 2],
            Op::Shl | Op::Concat => [Congruent, Unsigned],
            Op::SignedShr => [Signed, Unsigned],
            _ => return None,
        };
        let a = self.value(algebra, operands[0], views[0]);
        let b = operands.get(1).map_or_else(Poly::default, |&t| self.value(algebra, t, views[1]));
        let value = match op {
            Op::Add => algebra.add_scaled(a, 1, &b),
            Op::Sub => algebra.sub(&a, &b),
            Op::Mul => {
                let product = algebra.mul(&a, &b);
                self.rename(algebra, product)
            }
            Op::Pow2 => algebra.pow2(&a),
            Op::Extract(low) => algebra.div_constant(&a, 1 << low),
            Op::Concat => algebra.add_scaled(b, 1 << self.terms.sort(operands[1]).width(), &a),
            Op::BitAnd => algebra.bit_and(&a, &b),
            Op::BitOr | Op::BitXor => {
                let both = algebra.bit_and(&a, &b);
                algebra.add_scaled(
                    algebra.add_scaled(a, 1, &b),
                    if op == Op::BitOr { -1 } else { -2 },
                    &both,
                )
            }
            Op::Shl | Op::Shr | Op::SignedShr => {
                let width = Poly::constant(sort.width().into());
                let fits = algebra.at_most(&b, &width);
                let amount = algebra.ite(fits, &b, &width);
                let power = algebra.pow2(&amount);
                if op == Op::Shl {
                    algebra.mul(&a, &power)
                } else {
                    algebra.divide(&a, &power, true)
                }
            }
            Op::Div | Op::Rem if sort == Sort::Int => algebra.divide(&a, &b, op == Op::Div),
            Op::Div | Op::Rem => unsigned_division(algebra, &a, &b, op == Op::Div),
            Op::SignedDiv | Op::SignedRem => signed_division(algebra, &a, &b, op == Op::SignedDiv),
            _ => a,
        };
        let grows = matches!(op, Op::Mul | Op::Shl) && sort != Sort::Int;
        Some(if grows { algebra.reduce(&value, 1 << sort.width(), false) } else { value })
    }
}

fn choose(algebra: &mut Algebra, condition: FormulaId, a: FormulaId, b: FormulaId) -> FormulaId {
    let otherwise = algebra.not(condition);
    let cases = [algebra.join(true, [condition, a]), algebra.join(true, [otherwise, b])];
    algebra.join(false, cases)
}

/// On operands that are not negative. Dividing by zero gives all ones, and leaves the dividend.
fn unsigned_division(algebra: &mut Algebra, a: &Poly, b: &Poly, quotient: bool) -> Poly {
    let by_zero = algebra.within(b, Interval::up_to(0));
    let result = algebra.divide(a, b, quotient);
    algebra.ite(by_zero, &if quotient { Poly::constant(-1) } else { a.clone() }, &result)
}

/// SMT-LIB defines it by the unsigned division of the magnitudes.
fn signed_division(algebra: &mut Algebra, a: &Poly, b: &Poly, quotient: bool) -> Poly {
    let negate_if = |algebra: &mut Algebra, condition, x: &Poly| {
        algebra.ite(condition, &algebra.scale(x, -1), x)
    };
    let [a_negative, b_negative] = [a, b].map(|x| algebra.within(x, Interval::up_to(-1)));
    let divisor = negate_if(algebra, b_negative, b);
    let above = unsigned_division(algebra, a, &divisor, quotient);
    let below = unsigned_division(algebra, &algebra.scale(a, -1), &divisor, quotient);
    let result = algebra.ite(a_negative, &algebra.scale(&below, -1), &above);
    if quotient { negate_if(algebra, b_negative, &result) } else { result }
}
