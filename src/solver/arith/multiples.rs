//! Finds the multiples of a symbolic divisor in a polynomial. Trusted.
//!
//! ```text
//! (y * w * h + x) div (w * h)     is    y + x div (w * h)
//! i - (i div w) * w               is    i mod w
//! (i mod (w * h)) mod w           is    i mod w
//! w * x - w * y < 0               is    x - y < 0
//! ```
//!
//! # Why it is sound
//!
//! Each rule is an identity of the integers wherever the divisors are positive, which it checks.

use super::algebra::{Algebra, Atom, AtomId, Factored, Formula, FormulaId, Monomial, Poly};
use super::interval::Interval;
use super::rewrite::Division;

impl Poly {
    /// Its only term, if it has no constant either.
    pub fn as_monomial(&self) -> Option<Monomial> {
        if let (&[only], 0) = (&self.terms[..], self.constant) { Some(only) } else { None }
    }
}

impl Algebra {
    pub fn degree(&self, id: AtomId) -> usize {
        if let Atom::Product(factors) = self.atom(id) { factors.len() } else { 1 }
    }

    /// A term of the highest degree.
    pub fn leading_term(&self, poly: &Poly) -> Option<Monomial> {
        poly.terms.iter().copied().max_by_key(|term| self.degree(term.atom))
    }

    /// `a / b`, if `a` has every factor of `b`.
    pub fn cofactor(&mut self, a: AtomId, b: AtomId) -> Option<Poly> {
        if a == b {
            return Some(Poly::constant(1));
        }
        let Atom::Product(factors) = self.atom(a) else { return None };
        let mut left = factors.clone();
        for factor in self.factors(b) {
            left.remove(left.iter().position(|&own| own == factor)?);
        }
        Some(self.product(left))
    }

    /// `a / b`, if that leaves nothing over.
    pub fn exact_quotient(&mut self, a: Monomial, b: Monomial) -> Option<Poly> {
        let cofactor = self.cofactor(a.atom, b.atom)?;
        (a.coefficient % b.coefficient == 0)
            .then(|| self.scale(&cofactor, a.coefficient / b.coefficient))
    }

    /// Takes a monomial out of every term that it divides.
    pub fn take_multiples(&mut self, poly: &Poly, divisor: Monomial) -> Factored {
        let (mut quotient, mut rest) = (Poly::default(), Poly::constant(poly.constant));
        for &term in &poly.terms {
            match self.exact_quotient(term, divisor) {
                Some(part) => quotient = self.add_scaled(quotient, 1, &part),
                None => rest.terms.push(term),
            }
        }
        Factored { quotient, rest }
    }

    /// `x`, if the polynomial is `x mod m` for a multiple `m` of this divisor.
    pub fn congruent_dividend(&mut self, poly: &Poly, divisor: Monomial) -> Option<Poly> {
        let inner = poly.as_monomial().filter(|term| term.coefficient == 1)?;
        let Atom::Mod(x, modulus) = self.atom(inner.atom).clone() else { return None };
        self.exact_quotient(modulus.as_monomial()?, divisor)?;
        (self.range(&modulus).low > 0).then_some(x)
    }

    /// Notes that a product of two sums is not negative, which its terms alone may not show.
    pub fn keep_sign(&mut self, product: &Poly, factors: [&Poly; 2]) {
        let [a, b] = factors.map(|factor| self.range(factor));
        let are_sums = factors.iter().all(|factor| !factor.terms.is_empty());
        if are_sums && a.low >= 0 && b.low >= 0 && self.range(product).low < 0 {
            let (terms, scale) = product.primitive();
            let range = a.times(b).shift(-product.constant).unscale(scale);
            let known = self.context.sums.entry(terms).or_insert(range);
            *known = known.meet(range);
        }
    }

    /// Whether the two are `-(x div d)` and `(-x) div d`, or the same with `mod`, and `x` is zero
    /// unless the condition holds. Both are then zero. A signed division of `-x` has this form.
    pub fn agree_unless(&mut self, condition: FormulaId, a: &Poly, b: &Poly) -> bool {
        let (Some(a), Some(b)) = (a.as_monomial(), b.as_monomial()) else { return false };
        let ((Atom::Div(x, d), Atom::Div(y, e)) | (Atom::Mod(x, d), Atom::Mod(y, e))) =
            (self.atom(a.atom), self.atom(b.atom))
        else {
            return false;
        };
        if d != e || *y != self.scale(x, -1) {
            return false;
        }
        let (x, d) = (x.clone(), d.clone());
        self.range(&d).low > 0
            && self.range(&x).low >= 0
            && self.literal(&x, Interval::from(1)) == condition
    }

    /// Whether the condition is `k >= 1`, `k` is zero otherwise, and `a - b` is a multiple of `k`.
    /// A variable that a loop steps has this form.
    pub fn differ_by_multiple(&mut self, condition: FormulaId, a: &Poly, b: &Poly) -> bool {
        let Formula::Within(terms, range) = self.formula(condition) else { return false };
        let &[Monomial { atom, .. }] = &terms[..] else { return false };
        *range == Interval::from(1)
            && self.atom_range(atom).low == 0
            && self.factor_out(&self.sub(a, b), atom).rest == Poly::default()
    }

    /// `q`, if the sum is `w * q` with `w > 0`, and the range speaks only of its sign.
    pub fn without_positive_factor(&mut self, sum: &[Monomial], range: Interval) -> Option<Poly> {
        let is_sign = (!range.has_low() || matches!(range.low, 0 | 1))
            && (!range.has_high() || matches!(range.high, 0 | -1));
        let product = sum.iter().find(|term| self.is_product(term.atom)).filter(|_| is_sign)?;
        let common = self.factors(product.atom).into_iter().find(|factor| {
            sum.iter().all(|term| self.factors(term.atom).contains(factor))
                && self.atom_range(*factor).low > 0
        })?;
        Some(self.factor_out(&Poly::of(sum), common).quotient)
    }

    /// Whether some product that is subtracted has a conditional in it. That is mostly a signed
    /// quotient, which will fold into a remainder once its sign is known.
    pub fn subtracts_conditional(&self, poly: &Poly) -> bool {
        let subtracted =
            poly.terms.iter().filter(|it| it.coefficient < 0 && self.is_product(it.atom));
        subtracted
            .flat_map(|it| self.factors(it.atom))
            .any(|it| matches!(self.atom(it), Atom::Ite(..)))
    }

    /// Uses `a == (a div b) * b + a mod b` wherever that leaves fewer terms. A quotient that stays
    /// is a coordinate, so it is not joined with its remainder.
    pub fn fold_remainders(&mut self, mut poly: Poly) -> Poly {
        while let Some(shorter) = self.fold_one_remainder(&poly) {
            poly = shorter;
        }
        poly
    }

    fn fold_one_remainder(&mut self, poly: &Poly) -> Option<Poly> {
        for &term in &poly.terms {
            if poly.terms.len() == 1 || !self.is_product(term.atom) {
                continue;
            }
            for factor in self.factors(term.atom) {
                let Atom::Div(a, b) = self.atom(factor) else { continue };
                let Some(lead) = self.leading_term(b) else { continue };
                let (a, b, quotient) = (a.clone(), b.clone(), Poly::atom(factor));
                let others = self.factor_out(&Poly::of(&[term]), factor).quotient;
                let times = self.take_multiples(&others, lead).quotient;
                if times == Poly::default() || self.range(&b).low <= 0 {
                    continue;
                }
                let (whole, remainder) =
                    (self.mul(&quotient, &b), self.divide(&a, &b, Division::Remainder));
                let zero = self.sub(&self.add_scaled(whole, 1, &remainder), &a);
                let zero = self.mul(&zero, &times);
                let folded = self.sub(poly, &zero);
                let has =
                    |poly: &Poly, atom| poly.atoms().any(|it| self.factors(it).contains(&atom));
                let joins = remainder.atoms().any(|it| has(poly, it) && !has(&folded, it));
                if folded.terms.len() < poly.terms.len() && !(joins && has(&folded, factor)) {
                    return Some(folded);
                }
            }
        }
        None
    }
}
