//! Builds atoms and literals in their simplest form. Trusted: each rule keeps the value wherever
//! the context holds.

use super::algebra::{Algebra, Atom, Formula, FormulaId, Poly, Terms};
use super::interval::{Interval, gcd};

/// Powers of two up to this exponent are written as numbers.
pub(super) const MAX_EXPONENT: i128 = 100;

/// A modulus this large comes from a type's width, and not from the kernel's own arithmetic.
pub(super) const WRAPPING: i128 = 1 << 22;

impl Algebra {
    /// The formula `poly in range`, decided if the context decides it.
    pub fn within(&mut self, poly: &Poly, range: Interval) -> FormulaId {
        let reach = self.range(poly);
        if reach.within(range) {
            return self.truth(true);
        }
        // An end that cannot be passed is left open, so that the negation is a literal too.
        let low =
            if range.low <= reach.low && range.width() > 0 { Interval::ALL.low } else { range.low };
        let high = if range.high >= reach.high && range.width() > 0 {
            Interval::ALL.high
        } else {
            range.high
        };
        let literal = self.literal(poly, Interval { low, high });
        self.recall(literal)
    }

    /// A formula, or its value if the context has it.
    pub fn recall(&mut self, formula: FormulaId) -> FormulaId {
        self.context.truths.get(&formula).copied().map_or(formula, |value| self.truth(value))
    }

    pub fn at_most(&mut self, a: &Poly, b: &Poly) -> FormulaId {
        self.within(&self.sub(a, b), Interval::up_to(0))
    }

    pub fn equal(&mut self, a: &Poly, b: &Poly) -> FormulaId {
        self.within(&self.sub(a, b), Interval::point(0))
    }

    /// Like [`Self::within`], but never true merely because it has been assumed.
    pub fn literal(&mut self, poly: &Poly, range: Interval) -> FormulaId {
        if let Some(value) = poly.as_constant() {
            return self.truth(range.contains(value));
        }
        let (terms, factor) = poly.primitive();
        let range = range.shift(-poly.constant).unscale(factor);
        if self.range(&Poly::of(&terms)).meet(range).is_empty() {
            return self.truth(false);
        }
        self.unwrap_literal(&terms, range)
            .unwrap_or_else(|| self.intern_formula(Formula::Within(terms, range)))
    }

    /// A bound on one atom, as a simpler statement about its operands.
    fn unwrap_literal(&mut self, terms: &Terms, range: Interval) -> Option<FormulaId> {
        let &[(atom, _)] = &terms[..] else { return None };
        match self.atom(atom).clone() {
            Atom::Mod(a, b) => {
                let modulus = b.as_constant().filter(|&m| m > 0)?;
                let wanted = range.meet(Interval::new(0, modulus - 1));
                let reach = self.range(&a);
                // The periods in which the operand can have such a remainder.
                let periods = reach.plus(wanted.scale(-1)).unscale(modulus);
                match periods.as_point() {
                    _ if periods.is_empty() => Some(self.truth(false)),
                    Some(period) => {
                        Some(self.literal(&a, wanted.shift(self.fused(period, modulus, 0))))
                    }
                    None => None,
                }
            }
            Atom::Div(a, b) if let Some(divisor @ 1..) = b.as_constant() => {
                let low =
                    if range.has_low() { self.fused(range.low, divisor, 0) } else { range.low };
                let high = if range.has_high() {
                    self.fused(range.high, divisor, divisor - 1)
                } else {
                    range.high
                };
                Some(self.literal(&a, Interval { low, high }))
            }
            Atom::Div(a, b) if range.width() > 0 && self.range(&b).low > 0 => {
                let above = range
                    .has_low()
                    .then(|| (self.add_scaled(a.clone(), -range.low, &b), Interval::from(0)));
                let below = range
                    .has_high()
                    .then(|| (self.add_scaled(a, -range.high - 1, &b), Interval::up_to(-1)));
                let sides: Vec<_> = above
                    .into_iter()
                    .chain(below)
                    .map(|(poly, side)| self.literal(&poly, side))
                    .collect();
                Some(self.join(true, sides))
            }
            Atom::Pow2(exponent) if range.low < 1 << MAX_EXPONENT => {
                let low = if range.low > 1 {
                    Interval::from((range.low - 1).ilog2() as i128 + 1)
                } else {
                    Interval::ALL
                };
                let high = if range.has_high() {
                    Interval::up_to(range.high.max(1).ilog2().into())
                } else {
                    Interval::ALL
                };
                Some(self.literal(&exponent, low.meet(high)))
            }
            Atom::Ite(condition, a, b) => {
                let (a, b) = (self.range(&a), self.range(&b));
                let decided = |side: Interval| side.within(range) || side.meet(range).is_empty();
                (decided(a) && decided(b)).then(|| match (a.within(range), b.within(range)) {
                    (true, false) => condition,
                    (false, true) => self.not(condition),
                    (both, _) => self.truth(both),
                })
            }
            _ => None,
        }
    }

    pub fn ite(&mut self, condition: FormulaId, a: &Poly, b: &Poly) -> Poly {
        match self.as_truth(condition) {
            Some(false) => return b.clone(),
            None if a != b => {}
            _ => return a.clone(),
        }
        let (a, b) = (&self.given(a, condition, true), &self.given(b, condition, false));
        let terms = a.terms.iter().filter(|term| b.terms.contains(term)).copied().collect();
        let mut common = Poly { terms, constant: 0 };
        let (mut a, mut b) = (self.sub(a, &common), self.sub(b, &common));
        let mut factor = 1;
        if let (Some(p), Some(q)) = (a.as_constant(), b.as_constant()) {
            (common.constant, factor, a, b) = (q, p - q, Poly::constant(1), Poly::constant(0));
        }
        let choice = self.intern(Atom::Ite(condition, a, b));
        self.add_scaled(common, factor, &choice)
    }

    /// A polynomial where a condition has this value.
    fn given(&self, poly: &Poly, condition: FormulaId, holds: bool) -> Poly {
        poly.terms.iter().fold(
            Poly::constant(poly.constant),
            |sum, &(atom, coefficient)| match self.atom(atom) {
                Atom::Ite(own, a, b) if *own == condition => {
                    self.add_scaled(sum, coefficient, if holds { a } else { b })
                }
                _ => self.add_scaled(sum, coefficient, &Poly::atom(atom)),
            },
        )
    }

    /// `q` and `r` such that the polynomial is `divisor * q + r`, where `r` keeps the terms that
    /// `divisor` does not divide.
    fn divide_terms(&self, a: &Poly, divisor: i128) -> (Poly, Poly) {
        let (whole, terms): (Vec<_>, Vec<_>) =
            a.terms.iter().copied().partition(|term| term.1 % divisor == 0);
        let whole =
            whole.into_iter().map(|(atom, coefficient)| (atom, coefficient / divisor)).collect();
        let quotient = Poly { terms: whole, constant: a.constant.div_euclid(divisor) };
        (quotient, Poly { terms: terms.into(), constant: a.constant.rem_euclid(divisor) })
    }

    /// The quotient, if the polynomial's range fixes it.
    fn period(&mut self, a: &Poly, divisor: i128) -> Option<i128> {
        let quotients = self.range(a).floor_div(divisor);
        let may_be_wrap = quotients.width() > 0 && divisor >= WRAPPING && a.terms.len() > 1;
        if may_be_wrap { self.range_by_sums(a).floor_div(divisor) } else { quotients }.as_point()
    }

    /// `a` as `factor * high + low` with `0 <= low < factor`, for some proper factor of the
    /// divisor.
    fn split_digits(&mut self, a: &Poly, divisor: i128) -> Option<(i128, Poly, Poly)> {
        let mut factors: Vec<i128> = a.terms.iter().map(|term| gcd(term.1, divisor)).collect();
        factors.push(gcd(a.content(), divisor));
        factors.sort_unstable_by(|a, b| b.cmp(a));
        factors.dedup();
        factors.into_iter().filter(|&factor| 1 < factor && factor < divisor).find_map(|factor| {
            let (high, low) = self.divide_terms(a, factor);
            let carry = self.period(&low, factor)?;
            Some((factor, self.shift(high, carry), self.shift(low, self.fused(-carry, factor, 0))))
        })
    }

    pub fn div_constant(&mut self, a: &Poly, divisor: i128) -> Poly {
        if let Some(quotient) = self.period(a, divisor) {
            return Poly::constant(quotient);
        }
        let (whole, rest) = self.divide_terms(a, divisor);
        let part = if let Some(quotient) = self.period(&rest, divisor) {
            Poly::constant(quotient)
        } else if let Some((factor, high, _)) = self.split_digits(&rest, divisor) {
            self.div_constant(&high, divisor / factor)
        } else if let [(inner, 1)] = rest.terms[..]
            && let Atom::Div(x, first) = self.atom(inner).clone()
            && let Some(first @ 1..) = first.as_constant()
        {
            let x = self.shift(x, self.fused(rest.constant, first, 0));
            self.div_constant(&x, self.fused(first, divisor, 0))
        } else {
            self.intern(Atom::Div(rest, Poly::constant(divisor)))
        };
        self.add_scaled(whole, 1, &part)
    }

    /// A congruent polynomial with small coefficients, and without the remainders that the modulus
    /// makes needless.
    pub fn reduce(&mut self, a: &Poly, modulus: i128, unwrap: bool) -> Poly {
        let small = |c: i128| {
            if c.abs() <= modulus / 2 {
                c
            } else {
                (c + modulus / 2).rem_euclid(modulus) - modulus / 2
            }
        };
        let mut sum = Poly::constant(small(a.constant));
        for &(atom, coefficient) in &a.terms {
            let needless =
                |inner: i128| inner > 0 && inner % (modulus / gcd(coefficient, modulus)) == 0;
            sum = match self.atom(atom) {
                Atom::Mod(x, inner) if unwrap && inner.as_constant().is_some_and(needless) => {
                    self.add_scaled(sum, small(coefficient), x)
                }
                _ => self.add_scaled(sum, small(coefficient), &Poly::atom(atom)),
            };
        }
        sum
    }

    pub fn mod_constant(&mut self, a: &Poly, modulus: i128) -> Poly {
        let mut a = a.clone();
        for unwrap in [false, true, false] {
            if let Some(quotient) = self.period(&a, modulus) {
                return self.shift(a, self.fused(-quotient, modulus, 0));
            }
            a = self.reduce(&a, modulus, unwrap);
        }
        if let Some(quotient) = self.period(&a, modulus) {
            return self.shift(a, self.fused(-quotient, modulus, 0));
        }
        if let Some((factor, high, low)) = self.split_digits(&a, modulus) {
            let high = self.mod_constant(&high, modulus / factor);
            return self.add_scaled(low, factor, &high);
        }
        self.intern(Atom::Mod(a, Poly::constant(modulus)))
    }

    /// The Euclidean quotient, or else the remainder.
    pub fn divide(&mut self, a: &Poly, b: &Poly, quotient: bool) -> Poly {
        let divisors = self.range(b);
        if divisors.high < 0 {
            let result = self.divide(a, &self.scale(b, -1), quotient);
            return self.scale(&result, if quotient { -1 } else { 1 });
        }
        if let Some(divisor @ 1..) = b.as_constant() {
            return if quotient {
                self.div_constant(a, divisor)
            } else {
                self.mod_constant(a, divisor)
            };
        }
        let (mut whole, mut a) = (Poly::default(), a.clone());
        if let ([(factor, 1)], 0, 1..) = (&b.terms[..], b.constant, divisors.low) {
            (whole, a) = self.factor_out(&a, *factor);
        }
        let small = self.range(&a).low >= 0 && self.range(&self.sub(&a, b)).high < 0;
        match (quotient, small) {
            (true, true) => whole,
            (false, true) => a,
            (true, false) => {
                let part = self.intern(Atom::Div(a, b.clone()));
                self.add_scaled(whole, 1, &part)
            }
            (false, false) => self.intern(Atom::Mod(a, b.clone())),
        }
    }

    pub fn pow2(&mut self, exponent: &Poly) -> Poly {
        let range = self.range(exponent);
        if range.high <= 0 || range.as_point().is_some_and(|e| e <= MAX_EXPONENT) {
            return Poly::constant(1 << range.high.max(0));
        }
        // Taking out the least power relates the powers of `k` and `k + 1`, and shows what divides
        // them.
        let least = range.low.clamp(0, 64);
        let power = self.intern(Atom::Pow2(self.shift(exponent.clone(), -least)));
        self.scale(&power, 1 << least)
    }

    pub fn bit_and(&mut self, a: &Poly, b: &Poly) -> Poly {
        if a == b {
            return a.clone();
        }
        for (x, y) in [(a, b), (b, a)] {
            if let Some(mask) = y.as_constant() {
                return self.mask(x, mask);
            }
        }
        if self.possible_bits(a) & self.possible_bits(b) == 0 {
            return Poly::default();
        }
        for (x, y) in [(a, b), (b, a)] {
            if let ([(power, 1)], -1) = (&y.terms[..], y.constant)
                && matches!(self.atom(*power), Atom::Pow2(_))
            {
                return self.divide(x, &Poly::atom(*power), false);
            }
        }
        self.intern(Atom::BitAnd(a.min(b).clone(), a.max(b).clone()))
    }

    /// The bits that may be set in a value.
    fn possible_bits(&mut self, x: &Poly) -> i128 {
        let up_to = |range: Interval| {
            if range.low < 0 || !range.has_high() {
                -1
            } else {
                (2 << range.high.max(1).ilog2()) - 1
            }
        };
        let whole = up_to(self.range(x)) & (-1 << gcd(x.content(), x.constant).trailing_zeros());
        // Terms with no bit in common add up without a carry.
        let fields = x.terms.iter().try_fold(x.constant, |bits, &(atom, coefficient)| {
            let field = up_to(self.atom_range(atom).scale(coefficient))
                & (-1 << coefficient.trailing_zeros());
            (bits & field == 0).then_some(bits | field)
        });
        whole & fields.unwrap_or(-1)
    }

    /// A sum with one term for each run of ones.
    fn mask(&mut self, x: &Poly, mut mask: i128) -> Poly {
        let mut sum = Poly::default();
        while mask != 0 {
            let low = mask.trailing_zeros();
            let shifted = self.div_constant(x, 1 << low);
            if mask >> low == -1 {
                return self.add_scaled(sum, 1 << low, &shifted);
            }
            let length = (mask >> low).trailing_ones();
            let field = self.mod_constant(&shifted, 1 << length);
            sum = self.add_scaled(sum, 1 << low, &field);
            mask &= -1 << (low + length);
        }
        sum
    }
}
