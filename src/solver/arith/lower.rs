//! Reads a query's terms as integer arithmetic. Trusted.
//!
//! A bit-vector of width `w` becomes a polynomial that is congruent to it modulo `2^w`. Sums and
//! products keep that so, and need no care. Only a comparison, a division or an extension needs the
//! real value. There the wrap-around is spelled out as a remainder, which vanishes if the known
//! ranges rule it out.
//!
//! ```text
//! 4 * t + 1 < n  on 32 bits     is    (4 * t + 1) mod 2^32 < n
//!                               or    4 * t + 1 < n             if t < 1024 has been read before
//! a == b         on 32 bits     is    (a - b) mod 2^32 == 0
//! ```
//!
//! # Why it is sound
//!
//! Each solution of the query must give a solution of the result. Every rule is exact, with two
//! exceptions. A term that has no rule, such as a quantifier, a hash or a very wide bit-vector, becomes an
//! unknown, which only adds solutions. And the signed value of an [`Op::NoSignedWrap`] is taken to
//! be its operand, which [`Query`] allows.

use dashu_int::IBig;
use rustc_hash::{FxHashMap, FxHashSet};

use super::algebra::{Algebra, Atom, AtomId, Formula, FormulaId, Monomial, Name, Poly, Symbol};
use super::interval::Interval;
use super::rewrite::Division;
use crate::ir::{FunctionId, Id, Op, Pool, Sort, Term, eval};
use crate::solver::query::Query;

/// The values of wider bit-vectors would not leave our numbers enough room.
const MAX_WIDTH: u32 = 96;

/// A value that has been through more `xor`s than this is a hash. It is taken as an unknown, and
/// so is the sum of two.
const MAX_MIXING: u32 = 24;

/// Which integer is wanted for a bit-vector.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum View {
    /// Any with the same low bits.
    Congruent,
    Unsigned,
    Signed,
}

/// A product of two variables that a fact equates with something linear.
struct NamedProduct {
    factors: [AtomId; 2],
    value: Poly,
}

pub(super) struct Lowering<'a> {
    terms: &'a Pool,
    /// The functions whose values some operation takes as unsigned. Their atoms stand for the
    /// unsigned value, and the others' for the signed one. Either is right, but this spares
    /// remainders.
    unsigned: FxHashSet<FunctionId>,
    /// For each term, by its handle, the most `xor`s on a way down from it.
    mixings: Vec<u32>,
    values: FxHashMap<(Term, View), Poly>,
    formulas: FxHashMap<Term, FormulaId>,
    named_products: Vec<NamedProduct>,
    /// What the variables that were made here stand for. The case must assume these.
    pub definitions: Vec<FormulaId>,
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
        let mut mixings: Vec<u32> = Vec::with_capacity(terms.len());
        for term in (0..terms.len()).map(Term::new) {
            let inner = terms.operands(term).iter().map(|it| mixings[it.index()]).max();
            mixings.push(inner.unwrap_or(0) + u32::from(terms.op(term) == Op::BitXor));
        }
        Lowering {
            terms,
            unsigned,
            mixings,
            values: FxHashMap::default(),
            formulas: FxHashMap::default(),
            named_products: Vec::new(),
            definitions: Vec::new(),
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
    pub fn find_named_products(&mut self, algebra: &mut Algebra, facts: &[Term]) {
        let (terms, mut found) = (self.terms, Vec::new());
        let is_name = |&term: &Term| {
            matches!(terms.op(term), Op::Apply(_))
                && terms.operands(term).is_empty()
                && terms.sort(term) == Sort::Int
        };
        for &fact in facts {
            if terms.parts::<2>(fact, Op::Eq).is_some_and(|sides| sides.iter().any(is_name)) {
                let equation = self.formula(algebra, fact);
                found.extend(solve_for_product(algebra, equation));
            }
        }
        // The memo of formulas stays, so that these facts keep their products.
        if !found.is_empty() {
            self.values.clear();
        }
        self.named_products = found;
    }

    fn replace_named_products(&self, algebra: &mut Algebra, mut poly: Poly) -> Poly {
        for NamedProduct { factors: [x, y], value } in &self.named_products {
            let by_x = algebra.factor_out(&poly, *x);
            let by_both = algebra.factor_out(&by_x.quotient, *y);
            if by_both.quotient != Poly::default() {
                let replaced = algebra.mul(&by_both.quotient, value);
                let only_x = algebra.mul(&by_both.rest, &Poly::atom(*x));
                poly = algebra.add_scaled(algebra.add_scaled(by_x.rest, 1, &replaced), 1, &only_x);
            }
        }
        poly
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
                if op == Op::And { algebra.all(parts) } else { algebra.any(parts) }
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
                algebra.any(cases)
            }
            (Op::Eq, &[a, b]) if self.is_signed_equation(a, b) || self.is_signed_equation(b, a) => {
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

    /// Whether signed arithmetic is compared with a constant, or a signed product with a name.
    fn is_signed_equation(&self, a: Term, b: Term) -> bool {
        let Some([value]) = self.terms.parts(a, Op::NoSignedWrap) else { return false };
        let is_name = self.terms.operands(b).is_empty() && self.terms.op(value) == Op::Mul;
        !self.too_wide(a) && (is_name || self.terms.value(b).is_some())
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
                (Op::NoSignedWrap, &[integer], View::Signed) => {
                    self.value(algebra, integer, View::Congruent)
                }
                // These two cannot wrap around, but for the least number divided by -1. A remainder
                // in their place would bring huge coefficients into every product.
                (Op::SignedRem, _, View::Signed) => self.value(algebra, term, View::Congruent),
                (Op::SignedDiv, &[a, b], View::Signed) => {
                    let least = -1 << (width - 1);
                    let wraps = [(a, least), (b, -1)].map(|(operand, value)| {
                        let operand = self.value(algebra, operand, View::Signed);
                        algebra.within(&operand, Interval::point(value))
                    });
                    let (wraps, quotient) =
                        (algebra.all(wraps), self.value(algebra, term, View::Congruent));
                    algebra.ite(wraps, &Poly::constant(least), &quotient)
                }
                (_, _, View::Congruent) => {
                    self.congruent(algebra, term).unwrap_or_else(|| self.symbol(algebra, term))
                }
                _ => {
                    let bias = if view == View::Signed { 1 << (width - 1) } else { 0 };
                    let value = self.value(algebra, term, View::Congruent);
                    let wrapped = algebra.mod_constant(&algebra.shift(value, bias), 1 << width);
                    let value = algebra.shift(wrapped, -bias);
                    if view == View::Signed { self.name_size(algebra, term, value) } else { value }
                }
            }
        });
        // A bound that is read later may still rule out that a variable wraps around.
        if !self.terms.operands(term).is_empty() || view == View::Congruent {
            self.values.insert((term, view), value.clone());
        }
        value
    }

    /// A variable for the signed value of a wide size that was cut to an `int`. A product of such
    /// values would otherwise have a term for each mixture of remainders and biases.
    fn name_size(&mut self, algebra: &mut Algebra, term: Term, value: Poly) -> Poly {
        let is_cut = self.terms.parts(term, Op::Extract(0)).is_some_and(|[wide]| {
            matches!(self.terms.op(wide), Op::Apply(_))
                && self.terms.operands(wide).is_empty()
                && !self.too_wide(wide)
        });
        if !is_cut || value.atoms().all(|atom| algebra.is_variable(atom)) {
            return value;
        }
        let sort = self.terms.sort(term);
        let range = Interval::new(-1 << (sort.width() - 1), (1 << (sort.width() - 1)) - 1);
        let symbol = Symbol { name: Name::Opaque(term), sort, range };
        let name = algebra.intern(Atom::Apply(symbol, Vec::new()));
        self.definitions.push(algebra.equal(&name, &value));
        name
    }

    /// Which values of its operands an operation needs, or `None` if it has no rule.
    fn operand_views(&self, term: Term) -> Option<[View; 2]> {
        use Op::*;
        use View::*;
        Some(match self.terms.op(term) {
            Add | Sub | Mul | FromInt | NoSignedWrap | Pow2 | Extract(_) => [Congruent; 2],
            BitAnd | BitOr | BitXor if self.terms.value(self.terms.operands(term)[1]).is_some() => {
                [Congruent; 2]
            }
            BitAnd | BitOr | BitXor | Div | Rem | Shr | ZeroExtend | ToInt => [Unsigned; 2],
            SignedDiv | SignedRem | SignExtend | ToSignedInt => [Signed; 2],
            Shl | Concat => [Congruent, Unsigned],
            SignedShr => [Signed, Unsigned],
            _ => return None,
        })
    }

    /// An integer's value, or something congruent to a bit-vector's.
    fn congruent(&mut self, algebra: &mut Algebra, term: Term) -> Option<Poly> {
        let (op, sort, operands) =
            (self.terms.op(term), self.terms.sort(term), self.terms.operands(term));
        let is_mixed = |it: &Term| self.mixings[it.index()] > MAX_MIXING;
        let is_hash = match op {
            Op::BitXor => is_mixed(&term),
            Op::Add => operands.iter().all(is_mixed),
            _ => false,
        };
        if is_hash || self.too_wide(term) || operands.iter().any(|&t| self.too_wide(t)) {
            return None;
        }
        if let Some(value) = self.terms.value(term) {
            let value = i128::try_from(eval::signed(value, sort)).ok();
            return value.filter(|v| v.unsigned_abs() < 1 << MAX_WIDTH).map(Poly::constant);
        }
        let views = self.operand_views(term)?;
        let a = self.value(algebra, operands[0], views[0]);
        let b = operands.get(1).map_or_else(Poly::default, |&t| self.value(algebra, t, views[1]));
        let value = match op {
            Op::Add => algebra.fold_remainders(algebra.add_scaled(a, 1, &b)),
            Op::Sub => algebra.fold_remainders(algebra.sub(&a, &b)),
            Op::Mul => {
                let product = algebra.mul(&a, &b);
                algebra.keep_sign(&product, [&a, &b]);
                self.replace_named_products(algebra, product)
            }
            Op::Pow2 => algebra.pow2(&a),
            Op::Extract(low) => algebra.div_constant(&a, 1 << low),
            Op::Concat => algebra.add_scaled(b, 1 << self.terms.sort(operands[1]).width(), &a),
            Op::BitAnd => algebra.bit_and(&a, &b),
            // `a | b` is `a + b - (a & b)`, and `a ^ b` is `a + b - 2 * (a & b)`.
            Op::BitOr | Op::BitXor => {
                let both = algebra.bit_and(&a, &b);
                let sum = algebra.add_scaled(a, 1, &b);
                algebra.add_scaled(sum, if op == Op::BitOr { -1 } else { -2 }, &both)
            }
            // Shifting by the width or by more comes to the same.
            Op::Shl | Op::Shr | Op::SignedShr => {
                let width = Poly::constant(sort.width().into());
                let fits = algebra.at_most(&b, &width);
                let amount = algebra.ite(fits, &b, &width);
                let power = algebra.pow2(&amount);
                if op == Op::Shl {
                    algebra.mul(&a, &power)
                } else {
                    algebra.divide(&a, &power, Division::Quotient)
                }
            }
            Op::Div if sort == Sort::Int => algebra.divide(&a, &b, Division::Quotient),
            Op::Rem if sort == Sort::Int => algebra.divide(&a, &b, Division::Remainder),
            Op::Div => unsigned_division(algebra, &a, &b, Division::Quotient),
            Op::Rem => unsigned_division(algebra, &a, &b, Division::Remainder),
            Op::SignedDiv => signed_division(algebra, &a, &b, Division::Quotient),
            Op::SignedRem => signed_division(algebra, &a, &b, Division::Remainder),
            // A conversion: the view of its operand has done the work.
            _ => a,
        };
        let grows = matches!(op, Op::Mul | Op::Shl) && sort != Sort::Int;
        Some(if grows { algebra.reduce(&value, 1 << sort.width()) } else { value })
    }
}

/// Reads an equation as `x * y = value`, if that product is its only term that is not a variable.
fn solve_for_product(algebra: &Algebra, equation: FormulaId) -> Option<NamedProduct> {
    let Formula::Within(sum, range) = algebra.formula(equation) else { return None };
    let total = range.as_point()?;
    let (variables, others): (Vec<Monomial>, Vec<Monomial>) =
        sum.iter().partition(|term| algebra.is_variable(term.atom));
    let [Monomial { atom, coefficient: sign @ (1 | -1) }] = others[..] else { return None };
    let [x, y] = algebra.factors(atom)[..] else { return None };
    if x == y || !algebra.is_variable(x) || !algebra.is_variable(y) {
        return None;
    }
    let rest = Poly { terms: variables.into(), constant: -total };
    Some(NamedProduct { factors: [x, y], value: algebra.scale(&rest, -sign) })
}

fn choose(algebra: &mut Algebra, condition: FormulaId, a: FormulaId, b: FormulaId) -> FormulaId {
    let otherwise = algebra.not(condition);
    let cases = [algebra.all([condition, a]), algebra.all([otherwise, b])];
    algebra.any(cases)
}

/// On operands that are not negative. Dividing by zero gives all ones, and leaves the dividend.
fn unsigned_division(algebra: &mut Algebra, a: &Poly, b: &Poly, wanted: Division) -> Poly {
    let by_zero = algebra.within(b, Interval::up_to(0));
    let result = algebra.divide(a, b, wanted);
    let if_zero = match wanted {
        Division::Quotient => Poly::constant(-1),
        Division::Remainder => a.clone(),
    };
    algebra.ite(by_zero, &if_zero, &result)
}

/// SMT-LIB defines it by the unsigned division of the magnitudes.
fn signed_division(algebra: &mut Algebra, a: &Poly, b: &Poly, wanted: Division) -> Poly {
    let negate_if = |algebra: &mut Algebra, condition, x: &Poly| {
        algebra.ite(condition, &algebra.scale(x, -1), x)
    };
    let [a_negative, b_negative] = [a, b].map(|x| algebra.within(x, Interval::up_to(-1)));
    let divisor = negate_if(algebra, b_negative, b);
    let above = unsigned_division(algebra, a, &divisor, wanted);
    let below = unsigned_division(algebra, &algebra.scale(a, -1), &divisor, wanted);
    let result = algebra.ite(a_negative, &algebra.scale(&below, -1), &above);
    match wanted {
        Division::Quotient => negate_if(algebra, b_negative, &result),
        Division::Remainder => result,
    }
}
