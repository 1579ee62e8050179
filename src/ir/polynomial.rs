//! Addresses as polynomials. Trusted.
//!
//! ```text
//! 4 * (unsigned)((z * h + y) * w + x)     is     4*h*w*z + 4*w*y + 4*x, modulo 2^34
//! ```
//!
//! Whatever is not a sum or a product stays whole, as an [`Atom`].
//!
//! # Why it is sound
//!
//! Each step is a law of a ring. Where an operation may wrap around, its result is only congruent
//! to the polynomial, and the modulus is carried along: see [`Residue`].

use std::collections::BTreeMap;

use dashu_int::IBig;
use dashu_int::ops::{Abs, Gcd};
use rustc_hash::FxHashMap;

use super::term::with_stack;
use super::{Op, Pool, Sort, Term, eval};

/// A term that would have more monomials, or a monomial more factors, stays whole.
const MAX_MONOMIALS: usize = 96;
const MAX_DEGREE: usize = 12;

/// The value of an integer, or of a bit-vector that is taken as signed or as unsigned. That of a
/// condition is 1 or 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Atom {
    pub term: Term,
    pub is_signed: bool,
}

/// A product of atoms, which are sorted.
pub(crate) type Monomial = Vec<Atom>;

/// No coefficient is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Polynomial(BTreeMap<Monomial, IBig>);

/// A value that differs from the polynomial by a multiple of the modulus, which is 0 if it is exact.
#[derive(Clone, Debug)]
pub(crate) struct Residue {
    pub polynomial: Polynomial,
    pub modulus: IBig,
}

/// The greatest common divisor, which is 0 for two zeros.
pub(crate) fn gcd(a: &IBig, b: &IBig) -> IBig {
    if a.is_zero() { b.abs() } else { a.gcd(b).into() }
}

/// `a / b`, if `a` has all of `b`'s factors.
pub(crate) fn cancel(a: &[Atom], b: &[Atom]) -> Option<Monomial> {
    let mut rest = a.to_vec();
    for factor in b {
        rest.remove(rest.iter().position(|it| it == factor)?);
    }
    Some(rest)
}

impl Polynomial {
    pub fn constant(value: impl Into<IBig>) -> Self {
        Self::monomial(Vec::new(), value.into())
    }

    pub fn atom(atom: Atom) -> Self {
        Self::monomial(vec![atom], IBig::ONE)
    }

    pub fn monomial(factors: Monomial, coefficient: IBig) -> Self {
        Self::from_iter([(factors, coefficient)])
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&Monomial, &IBig)> + Clone {
        self.0.iter()
    }

    pub fn atoms(&self) -> impl Iterator<Item = Atom> {
        self.0.keys().flatten().copied()
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub fn coefficient(&self, monomial: &[Atom]) -> IBig {
        self.0.get(monomial).cloned().unwrap_or_default()
    }

    pub fn as_constant(&self) -> Option<IBig> {
        self.atoms().next().is_none().then(|| self.coefficient(&[]))
    }

    /// The greatest common divisor of the coefficients.
    pub fn content(&self) -> IBig {
        self.0.values().fold(IBig::ZERO, |so_far, it| gcd(&so_far, it))
    }

    /// The monomial of the highest degree.
    pub fn leading(&self) -> Option<(&Monomial, &IBig)> {
        self.iter().max_by_key(|(monomial, _)| monomial.len())
    }

    /// The monomials that pass a test.
    pub fn filter(&self, test: impl Fn(&[Atom]) -> bool) -> Self {
        self.0.clone().into_iter().filter(|(monomial, _)| test(monomial)).collect()
    }

    pub fn plus(&self, other: &Self) -> Self {
        self.0.clone().into_iter().chain(other.0.clone()).collect()
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.plus(&other.scaled(-1))
    }

    pub fn offset(&self, amount: impl Into<IBig>) -> Self {
        self.plus(&Self::constant(amount))
    }

    pub fn scaled(&self, factor: impl Into<IBig>) -> Self {
        self.times(&Self::constant(factor))
    }

    pub fn times(&self, other: &Self) -> Self {
        let row = |(a, x): (&Monomial, &IBig)| {
            Vec::from_iter(other.iter().map(|(b, y)| ([&a[..], b].concat(), x * y)))
        };
        self.iter().flat_map(row).collect()
    }

    /// A quotient and a rest such that `self == quotient * divisor + rest`.
    pub fn divide(&self, divisor: &Self) -> (Self, Self) {
        let (mut quotient, mut rest) = (Self::default(), self.clone());
        let Some((lead, factor)) = divisor.leading() else { return (quotient, rest) };
        let step = |rest: &Self| {
            let mut multiples = rest.iter().filter(|(_, it)| (*it % factor).is_zero());
            multiples.find_map(|(it, by)| Some(Self::monomial(cancel(it, lead)?, by / factor)))
        };
        for _ in 0..MAX_MONOMIALS {
            let Some(step) = step(&rest) else { break };
            (quotient, rest) = (quotient.plus(&step), rest.minus(&step.times(divisor)));
        }
        (quotient, rest)
    }

    /// It as an integer term.
    pub fn build(&self, terms: &mut Pool) -> Term {
        let mut sum = terms.int(0);
        for (monomial, coefficient) in self.iter() {
            let mut product = terms.int(1);
            for atom in monomial {
                let factor = if terms.sort(atom.term) == Sort::Bool {
                    let [one, zero] = [1, 0].map(|it| terms.int(it));
                    terms.ite(atom.term, one, zero)
                } else {
                    terms.as_int(atom.term, atom.is_signed)
                };
                product = terms.binary(Op::Mul, product, factor);
            }
            let product = terms.times(product, coefficient.clone());
            sum = terms.binary(Op::Add, sum, product);
        }
        sum
    }
}

impl FromIterator<(Monomial, IBig)> for Polynomial {
    fn from_iter<I: IntoIterator<Item = (Monomial, IBig)>>(summands: I) -> Self {
        let mut sum: BTreeMap<Monomial, IBig> = BTreeMap::new();
        for (mut monomial, coefficient) in summands {
            monomial.sort_unstable();
            *sum.entry(monomial).or_default() += coefficient;
        }
        sum.retain(|_, coefficient| !coefficient.is_zero());
        Polynomial(sum)
    }
}

impl Residue {
    fn exact(polynomial: Polynomial) -> Self {
        Residue { polynomial, modulus: IBig::ZERO }
    }

    /// The same, for any value with the same low bits.
    fn wrapped(self, width: u32) -> Self {
        if width == 0 {
            return self;
        }
        Residue { modulus: gcd(&self.modulus, &eval::pow2(width)), ..self }
    }

    fn plus(&self, other: &Self, sign: i8) -> Self {
        let polynomial = self.polynomial.plus(&other.polynomial.scaled(sign));
        Residue { polynomial, modulus: gcd(&self.modulus, &other.modulus) }
    }

    /// `(p + i*m) * (q + j*n)` is `p*q + i*m*q + j*n*p + i*j*m*n`.
    fn times(&self, other: &Self) -> Self {
        let ours = &self.modulus * gcd(&other.polynomial.content(), &other.modulus);
        let modulus = gcd(&ours, &(&other.modulus * self.polynomial.content()));
        Residue { polynomial: self.polynomial.times(&other.polynomial), modulus }
    }
}

/// Which value of a bit-vector is asked for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reading {
    Signed,
    Unsigned,
    /// Either, since the operation that takes it wraps around at its width or below.
    LowBits,
}

/// How far bit-vectors are taken apart.
#[derive(Clone, Copy)]
pub(crate) enum Depth<'a> {
    /// Down to their smallest parts, but for these.
    AllBut(&'a [Term]),
    /// Only as far as it takes to get to these atoms.
    Reaching(&'a [Atom]),
}

pub(crate) struct Expander<'a> {
    terms: &'a Pool,
    depth: Depth<'a>,
    memo: FxHashMap<(Term, Reading), Residue>,
}

impl<'a> Expander<'a> {
    pub fn new(terms: &'a Pool, depth: Depth<'a>) -> Self {
        Expander { terms, depth, memo: FxHashMap::default() }
    }

    /// The value of an integer, or the signed value of a bit-vector.
    pub fn expand(&mut self, term: Term) -> Residue {
        self.read(term, Reading::Signed)
    }

    fn read(&mut self, term: Term, reading: Reading) -> Residue {
        if let Some(known) = self.memo.get(&(term, reading)) {
            return known.clone();
        }
        let residue = with_stack(|| self.read_anew(term, reading));
        self.memo.insert((term, reading), residue.clone());
        residue
    }

    fn read_anew(&mut self, term: Term, reading: Reading) -> Residue {
        let (terms, sort) = (self.terms, self.terms.sort(term));
        if let Some(value) = terms.value(term) {
            let is_unsigned = reading == Reading::Unsigned;
            let value = if is_unsigned { value.clone() } else { eval::signed(value, sort) };
            return Residue::exact(Polynomial::constant(value));
        }
        let is_signed = match reading {
            Reading::LowBits => matches!(
                terms.op(term),
                Op::NoSignedWrap | Op::SignExtend | Op::SignedDiv | Op::SignedRem | Op::SignedShr
            ),
            _ => reading == Reading::Signed || sort == Sort::Int,
        };
        let whole = Residue::exact(Polynomial::atom(Atom { term, is_signed }));
        match self.depth {
            Depth::AllBut(kept) if kept.contains(&term) => return whole,
            Depth::Reaching(atoms) if let Some(&atom) = atoms.iter().find(|it| it.term == term) => {
                let known = Residue::exact(Polynomial::atom(atom));
                let is_same = atom.is_signed == is_signed;
                return if is_same { known } else { known.wrapped(sort.width()) };
            }
            _ => {}
        }
        let depth = self.depth;
        let is_wanted = |Residue { polynomial, .. }: &Residue| {
            let is_small = polynomial.0.len() <= MAX_MONOMIALS
                && polynomial.leading().is_none_or(|(it, _)| it.len() <= MAX_DEGREE);
            is_small
                && match depth {
                    Depth::Reaching(atoms) if sort != Sort::Int => {
                        polynomial.atoms().any(|it| atoms.contains(&it))
                    }
                    _ => true,
                }
        };
        self.take_apart(term, reading).filter(is_wanted).unwrap_or(whole)
    }

    fn take_apart(&mut self, term: Term, reading: Reading) -> Option<Residue> {
        let (terms, width) = (self.terms, self.terms.sort(term).width());
        let part = if width == 0 { Reading::Signed } else { Reading::LowBits };
        let is_signed = reading != Reading::Unsigned;
        let unwrapped = match (terms.op(term), terms.operands(term)) {
            (Op::ToInt | Op::ZeroExtend, &[a]) => return Some(self.read(a, Reading::Unsigned)),
            (Op::ToSignedInt, &[a]) => return Some(self.read(a, Reading::Signed)),
            (Op::SignExtend | Op::NoSignedWrap, &[a]) if is_signed => {
                return Some(self.read(a, Reading::Signed));
            }
            // A step that is taken on a condition, as in `if (c) i += pitch`. The test of a divisor
            // is none.
            (Op::Ite, &[condition, then, otherwise])
                if !tests_divisor(terms, condition, otherwise) =>
            {
                let start = self.read(otherwise, reading);
                let step = self.read(then, reading).plus(&start, -1);
                let is_step = step.polynomial.0.len() == 1
                    && step.polynomial.as_constant().is_none()
                    && start.polynomial.as_constant().is_none();
                let flag = Polynomial::atom(Atom { term: condition, is_signed: true });
                return is_step.then(|| start.plus(&step.times(&Residue::exact(flag)), 1));
            }
            (Op::SignExtend | Op::NoSignedWrap | Op::FromInt, &[a]) => {
                self.read(a, Reading::Signed)
            }
            (Op::Extract(0), &[a]) => self.read(a, Reading::LowBits),
            (Op::Add, &[a, b]) => self.read(a, part).plus(&self.read(b, part), 1),
            (Op::Sub, &[a, b]) => self.read(a, part).plus(&self.read(b, part), -1),
            (Op::Mul, &[a, b]) => self.read(a, part).times(&self.read(b, part)),
            (Op::Shl, &[a, b]) => {
                let amount = u32::try_from(terms.value(b)?).ok().filter(|&it| it < width)?;
                self.read(a, part).times(&Residue::exact(Polynomial::constant(eval::pow2(amount))))
            }
            _ => return None,
        };
        Some(unwrapped.wrapped(width))
    }
}

/// Whether a condition compares the divisor of a quotient or a remainder with something.
pub(crate) fn tests_divisor(terms: &Pool, condition: Term, division: Term) -> bool {
    matches!(terms.op(division), Op::Div | Op::SignedDiv | Op::Rem | Op::SignedRem)
        && terms
            .parts::<2>(condition, Op::Eq)
            .is_some_and(|it| it.contains(&terms.operands(division)[1]))
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::ir::{FunctionId, Id};

    const WIDTHS: [u32; 2] = [4, 8];

    /// A term of this width, over the symbols 0 to 3, of which the odd ones are the wide ones.
    fn any_term(terms: &mut Pool, width: u32, depth: u32, rng: &mut Rng) -> Term {
        let sort = Sort::Bv(width);
        if depth == 0 {
            let symbol = FunctionId::new(2 * rng.usize(..2) + usize::from(width == WIDTHS[1]));
            return match rng.u8(..4) {
                0 => terms.constant(sort, rng.u8(..)),
                _ => terms.make(Op::Apply(symbol), sort, &[]),
            };
        }
        let other = WIDTHS[rng.usize(..2)];
        let [a, b] = [width, other].map(|width| any_term(terms, width, depth - 1, rng));
        let b = terms.resize(b, width, rng.bool());
        let amount = terms.constant(sort, rng.u32(..6));
        match rng.usize(..8) {
            7 => {
                let (condition, sum) = (terms.less(a, b), terms.binary(Op::Add, a, b));
                terms.ite(condition, sum, a)
            }
            4 => terms.binary(Op::Shl, b, amount),
            5 => terms.no_signed_wrap([Op::Add, Op::Mul][rng.usize(..2)], a, b),
            6 => b,
            at => terms.binary([Op::Add, Op::Sub, Op::Mul, Op::BitXor][at], a, b),
        }
    }

    #[test]
    fn a_term_is_congruent_to_its_polynomial() {
        let (mut rng, mut compared) = (Rng::with_seed(1), 0);
        for _ in 0..3_000 {
            let mut terms = Pool::default();
            let symbols = Vec::from_iter((0..4).map(|at| {
                terms.make(Op::Apply(FunctionId::new(at)), Sort::Bv(WIDTHS[at % 2]), &[])
            }));
            let term = any_term(&mut terms, WIDTHS[rng.usize(..2)], 3, &mut rng);
            let term = terms.as_int(term, rng.bool());
            let atoms = [0, 1].map(|at| Atom { term: symbols[at], is_signed: rng.bool() });
            let depth = if rng.bool() { Depth::Reaching(&atoms) } else { Depth::AllBut(&[]) };
            let Residue { polynomial, modulus } = Expander::new(&terms, depth).expand(term);
            let built = polynomial.build(&mut terms);
            let mut values = FxHashMap::default();
            for &symbol in &symbols {
                values.insert(symbol, terms.constant(terms.sort(symbol), rng.i8(-9..9)));
            }
            let [term, built] = [term, built].map(|it| terms.substitute(it, &mut values));
            // Signed arithmetic that overflows has no value.
            if let (Some(a), Some(b)) = (terms.value(term), terms.value(built)) {
                let error = if modulus.is_zero() { a - b } else { (a - b) % &modulus };
                assert!(error.is_zero(), "{polynomial:?} modulo {modulus}");
                compared += 1;
            }
        }
        assert!(compared > 1_500, "{compared}");
    }
}
