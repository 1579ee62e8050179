//! Builds atoms and literals in their simplest form. Trusted.
//!
//! Most of the work is on division by constants, since wrap-around, shifts and masks all become
//! that. The rules use the known ranges. With `0 <= x < 16`:
//!
//! ```text
//! (16 * y + x) div 16     is    y
//! (16 * y + x) mod 64     is    16 * (y mod 4) + x
//! y & 0x1c                is    4 * ((y div 4) mod 8)
//! y div 16 < 3            is    y < 48
//! ```
//!
//! # Why it is sound
//!
//! Each rule is an identity of the integers, given the ranges that it has looked up. So the result
//! has the same value wherever the context holds. It must not be used once the search has left that
//! case.

use super::algebra::{
    Algebra, Atom, Factored, Formula, FormulaId, MAX_EXPONENT, Monomial, Poly, Terms,
};
use super::interval::{Interval, all_ones_above, gcd, nearest_residue};

/// A modulus this large comes from a type's width, and not from the kernel's own arithmetic.
pub(super) const WRAPPING: i128 = 1 << 22;

/// The widest field of bits that is cut out of the operands of an `and`.
const NARROW_FIELD: u32 = 4;

/// Which result of a division is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Division {
    Quotient,
    Remainder,
}

/// A number as `radix * high + low`, with `0 <= low < radix`.
struct TwoDigits {
    radix: i128,
    high: Poly,
    low: Poly,
}

impl Algebra {
    /// The formula `poly in range`, decided if the context decides it.
    pub fn within(&mut self, poly: &Poly, range: Interval) -> FormulaId {
        let reach = self.range(poly);
        if reach.within(range) {
            return self.truth(true);
        }
        // An end that cannot be passed is left open, so that the negation is a literal too.
        let mut wanted = range;
        if range.width() > 0 && range.low <= reach.low {
            wanted.low = Interval::ALL.low;
        }
        if range.width() > 0 && range.high >= reach.high {
            wanted.high = Interval::ALL.high;
        }
        let literal = self.literal(poly, wanted);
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
        if let Some(cofactor) = self.without_positive_factor(&terms, range) {
            return self.literal(&cofactor, range);
        }
        self.literal_on_operands(&terms, range)
            .unwrap_or_else(|| self.intern_formula(Formula::Within(terms, range)))
    }

    /// A bound on one atom, as a simpler statement about its operands.
    fn literal_on_operands(&mut self, terms: &Terms, range: Interval) -> Option<FormulaId> {
        let [Monomial { atom, .. }] = terms[..] else { return None };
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
                // `low * b <= a < (high + 1) * b`.
                let mut sides = Vec::new();
                if range.has_low() {
                    let excess = self.add_scaled(a.clone(), -range.low, &b);
                    sides.push(self.literal(&excess, Interval::from(0)));
                }
                if range.has_high() {
                    let excess = self.add_scaled(a, -range.high - 1, &b);
                    sides.push(self.literal(&excess, Interval::up_to(-1)));
                }
                Some(self.all(sides))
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
                let is_flag = self.atom_range(atom).width() <= 1;
                let (p, q) = (self.range(&a), self.range(&b));
                let decided = |side: Interval| side.within(range) || side.meet(range).is_empty();
                if decided(p) && decided(q) {
                    return Some(match (p.within(range), q.within(range)) {
                        (true, false) => condition,
                        (false, true) => self.not(condition),
                        (both, _) => self.truth(both),
                    });
                }
                // A flag that nested branches set stands for their conditions.
                if !is_flag || !(decided(p) || decided(q)) {
                    return None;
                }
                let otherwise = self.not(condition);
                let (fixed, other, [when_fixed, when_other]) = if decided(p) {
                    (p, b, [condition, otherwise])
                } else {
                    (q, a, [otherwise, condition])
                };
                let rest = stacker::maybe_grow(1 << 16, 1 << 22, || self.literal(&other, range));
                Some(if fixed.within(range) {
                    self.any([when_fixed, rest])
                } else {
                    self.all([when_other, rest])
                })
            }
            _ => None,
        }
    }

    /// What the two sides have in common is taken out. A choice between two numbers is a multiple
    /// of a choice between 1 and 0, so that all choices on one condition share an atom.
    pub fn ite(&mut self, condition: FormulaId, a: &Poly, b: &Poly) -> Poly {
        match self.as_truth(condition) {
            Some(false) => return b.clone(),
            None if a != b
                && !self.agree_unless(condition, a, b)
                && !self.differ_by_multiple(condition, a, b) => {}
            _ => return a.clone(),
        }
        let (a, b) = (&self.given(a, condition, true), &self.given(b, condition, false));
        let terms = a.terms.iter().filter(|term| b.terms.contains(term)).copied().collect();
        let mut common = Poly { terms, constant: 0 };
        let (mut a, mut b) = (self.sub(a, &common), self.sub(b, &common));
        let mut factor = 1;
        if let (Some(p), Some(q)) = (a.as_constant(), b.as_constant()) {
            common.constant = q;
            factor = p - q;
            (a, b) = (Poly::constant(1), Poly::constant(0));
        }
        let choice = self.intern(Atom::Ite(condition, a, b));
        self.add_scaled(common, factor, &choice)
    }

    /// A polynomial where a condition has this value.
    fn given(&self, poly: &Poly, condition: FormulaId, holds: bool) -> Poly {
        let mut sum = Poly::constant(poly.constant);
        for &Monomial { atom, coefficient } in &poly.terms {
            sum = match self.atom(atom) {
                Atom::Ite(own, a, b) if *own == condition => {
                    self.add_scaled(sum, coefficient, if holds { a } else { b })
                }
                _ => self.add_scaled(sum, coefficient, &Poly::atom(atom)),
            };
        }
        sum
    }

    /// Takes a constant factor out of the terms that it divides.
    fn divide_terms(&self, a: &Poly, divisor: i128) -> Factored {
        let mut quotient = Poly::constant(a.constant.div_euclid(divisor));
        let mut rest = Poly::constant(a.constant.rem_euclid(divisor));
        for &term in &a.terms {
            if term.coefficient % divisor == 0 {
                quotient.terms.push(Monomial { coefficient: term.coefficient / divisor, ..term });
            } else {
                rest.terms.push(term);
            }
        }
        Factored { quotient, rest }
    }

    /// The quotient, if the polynomial's range fixes it.
    fn fixed_quotient(&mut self, a: &Poly, divisor: i128) -> Option<i128> {
        let mut quotients = self.range(a).floor_div(divisor);
        // To rule out a wrap-around is worth the slower range.
        if quotients.width() > 0 && divisor >= WRAPPING && a.terms.len() > 1 {
            quotients = self.range_by_sums(a).floor_div(divisor);
        }
        quotients.as_point()
    }

    /// The remainder, if the polynomial's range fixes the quotient.
    fn linear_remainder(&mut self, a: &Poly, modulus: i128) -> Option<Poly> {
        let quotient = self.fixed_quotient(a, modulus)?;
        Some(self.shift(a.clone(), self.fused(-quotient, modulus, 0)))
    }

    /// With the largest radix that works, among the proper factors of the divisor.
    fn two_digits(&mut self, a: &Poly, divisor: i128) -> Option<TwoDigits> {
        let mut radices: Vec<i128> =
            a.terms.iter().map(|term| gcd(term.coefficient, divisor)).collect();
        radices.push(gcd(a.content(), divisor));
        radices.sort_unstable_by(|a, b| b.cmp(a));
        radices.dedup();
        for radix in radices.into_iter().filter(|&radix| 1 < radix && radix < divisor) {
            let Factored { quotient, rest } = self.divide_terms(a, radix);
            if let Some(carry) = self.fixed_quotient(&rest, radix) {
                let high = self.shift(quotient, carry);
                let low = self.shift(rest, self.fused(-carry, radix, 0));
                return Some(TwoDigits { radix, high, low });
            }
        }
        None
    }

    /// The divisor is positive.
    pub fn div_constant(&mut self, a: &Poly, divisor: i128) -> Poly {
        if let Some(quotient) = self.fixed_quotient(a, divisor) {
            return Poly::constant(quotient);
        }
        let Factored { quotient: whole, rest } = self.divide_terms(a, divisor);
        let part = if let Some(quotient) = self.fixed_quotient(&rest, divisor) {
            Poly::constant(quotient)
        } else if let Some(TwoDigits { radix, high, .. }) = self.two_digits(&rest, divisor) {
            self.div_constant(&high, divisor / radix)
        } else if let Some(inner) = rest.only_atom()
            && let Atom::Div(x, first) = self.atom(inner).clone()
            && let Some(first @ 1..) = first.as_constant()
        {
            // `(x / first + c) / divisor` is `(x + c * first) / (first * divisor)`.
            let x = self.shift(x, self.fused(rest.constant, first, 0));
            self.div_constant(&x, self.fused(first, divisor, 0))
        } else {
            self.intern(Atom::Div(rest, Poly::constant(divisor)))
        };
        self.add_scaled(whole, 1, &part)
    }

    /// A congruent polynomial with small coefficients.
    pub fn reduce(&self, a: &Poly, modulus: i128) -> Poly {
        let mut sum = Poly::constant(nearest_residue(a.constant, modulus));
        for term in &a.terms {
            let coefficient = nearest_residue(term.coefficient, modulus);
            sum = self.add_scaled(sum, coefficient, &Poly::atom(term.atom));
        }
        sum
    }

    /// A congruent polynomial without the remainders that the modulus makes needless. Modulo 16,
    /// `4 * (x mod 8)` is `4 * x`.
    fn drop_inner_remainders(&self, a: &Poly, modulus: i128) -> Poly {
        let mut sum = Poly::constant(a.constant);
        for &Monomial { atom, coefficient } in &a.terms {
            let is_needless =
                |inner: i128| inner > 0 && inner % (modulus / gcd(coefficient, modulus)) == 0;
            sum = match self.atom(atom) {
                Atom::Mod(x, inner) if inner.as_constant().is_some_and(is_needless) => {
                    self.add_scaled(sum, coefficient, x)
                }
                _ => self.add_scaled(sum, coefficient, &Poly::atom(atom)),
            };
        }
        sum
    }

    /// The modulus is positive.
    pub fn mod_constant(&mut self, a: &Poly, modulus: i128) -> Poly {
        // Each step gives a congruent polynomial, and any of them may lie within one period.
        let mut a = a.clone();
        for step in [Self::reduce, Self::drop_inner_remainders, Self::reduce] {
            if let Some(remainder) = self.linear_remainder(&a, modulus) {
                return remainder;
            }
            a = step(self, &a, modulus);
        }
        if let Some(remainder) = self.linear_remainder(&a, modulus) {
            return remainder;
        }
        if let Some(TwoDigits { radix, high, low }) = self.two_digits(&a, modulus) {
            let high = self.mod_constant(&high, modulus / radix);
            return self.add_scaled(low, radix, &high);
        }
        self.intern(Atom::Mod(a, Poly::constant(modulus)))
    }

    /// Euclidean, so a remainder is never negative.
    pub fn divide(&mut self, a: &Poly, b: &Poly, wanted: Division) -> Poly {
        let divisors = self.range(b);
        if divisors.high < 0 {
            let result = self.divide(a, &self.scale(b, -1), wanted);
            return self.scale(&result, if wanted == Division::Quotient { -1 } else { 1 });
        }
        if let Some(divisor @ 1..) = b.as_constant() {
            return match wanted {
                Division::Quotient => self.div_constant(a, divisor),
                Division::Remainder => self.mod_constant(a, divisor),
            };
        }
        let monomial =
            b.as_monomial().filter(|_| divisors.low > 0 && !self.subtracts_conditional(a));
        if let (Division::Remainder, Some(divisor)) = (wanted, monomial)
            && let Some(inner) = self.congruent_dividend(a, divisor)
        {
            return self.divide(&inner, b, wanted);
        }
        let Factored { quotient: whole, rest } = match monomial {
            Some(divisor) => self.take_multiples(a, divisor),
            None => Factored { quotient: Poly::default(), rest: a.clone() },
        };
        let is_below_divisor =
            self.range(&rest).low >= 0 && self.range(&self.sub(&rest, b)).high < 0;
        match wanted {
            Division::Quotient if is_below_divisor => whole,
            Division::Remainder if is_below_divisor => rest,
            Division::Quotient => {
                let part = self.intern(Atom::Div(rest, b.clone()));
                self.add_scaled(whole, 1, &part)
            }
            Division::Remainder => self.intern(Atom::Mod(rest, b.clone())),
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
        let [p, q] = [a, b].map(|x| self.possible_bits(x));
        if p & q == 0 {
            return Poly::default();
        }
        // Only a few inner bits can be set in both, as in a swizzle. The others do not matter.
        let (low, high) = ((p & q).trailing_zeros(), 128 - (p & q).leading_zeros());
        if p & q > 0 && low > 0 && high - low <= NARROW_FIELD {
            let [a, b] = [a, b].map(|x| {
                let shifted = self.div_constant(x, 1 << low);
                self.mod_constant(&shifted, 1 << (high - low))
            });
            let both = match (a.as_constant(), b.as_constant()) {
                (Some(mask), _) => self.mask(&b, mask),
                (_, Some(mask)) => self.mask(&a, mask),
                _ if a == b => a,
                _ => self.intern(Atom::BitAnd((&a).min(&b).clone(), a.max(b))),
            };
            return self.scale(&both, 1 << low);
        }
        for (x, y) in [(a, b), (b, a)] {
            // `x & (2^e - 1)` is `x mod 2^e`.
            if let Some(power) = y.only_atom()
                && y.constant == -1
                && matches!(self.atom(power), Atom::Pow2(_))
            {
                return self.divide(x, &Poly::atom(power), Division::Remainder);
            }
        }
        self.intern(Atom::BitAnd(a.min(b).clone(), a.max(b).clone()))
    }

    /// The bits that may be set in a value.
    fn possible_bits(&mut self, x: &Poly) -> i128 {
        // Those of a multiple of `step` in this range.
        let bits_of = |range: Interval, step: i128| {
            let is_bounded = range.low >= 0 && range.has_high();
            let low_enough = if is_bounded { all_ones_above(range.high) } else { -1 };
            low_enough & (-1 << step.trailing_zeros())
        };
        let whole = bits_of(self.range(x), gcd(x.content(), x.constant));
        // Terms with no bit in common add up without a carry.
        let mut fields = x.constant;
        for &term in &x.terms {
            let field = bits_of(self.term_range(term), term.coefficient);
            if fields & field != 0 {
                return whole;
            }
            fields |= field;
        }
        whole & fields
    }

    /// `x & mask`, as a sum with one term for each run of ones in the mask.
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
