//! Tells an address's strides from its coordinates.

use dashu_int::IBig;
use indexmap::{IndexMap, IndexSet};

use super::spelling::cell;
use super::{if_defined, is_size_of_launch};
use crate::ir::polynomial::{Atom, Depth, Expander, Monomial, Polynomial, Residue, gcd};
use crate::ir::{IndexRange, Kernel, Op, Role, Sort, Term};
use crate::suggest::preconditions::dividers::as_division;
use crate::summary::{Access, Summary};

const MAX_STRIDES: usize = 8;

pub(super) struct Strides {
    /// What the strides are made of.
    pub atoms: Vec<Atom>,
    /// In elements, those with the fewest factors first.
    pub strides: Vec<Polynomial>,
    /// The bytes in an element.
    pub unit: IBig,
    pub range: IndexRange,
}

fn address(access: &Access, summary: &Summary) -> Option<Term> {
    let &[index] = &access.footprint.index[..] else { return None };
    (summary.terms.sort(index) == Sort::Int).then_some(index)
}

impl Strides {
    pub fn of(accesses: &[Access], kernel: &Kernel, summary: &Summary) -> Option<Strides> {
        let addresses: Vec<Term> =
            accesses.iter().map(|it| address(it, summary)).collect::<Option<_>>()?;
        // What the kernel divides or tests as a whole is most likely one coordinate.
        let divided = operands_of(addresses.clone(), &[Op::Div, Op::SignedDiv], summary);
        let guards = accesses.iter().map(|it| it.site.guard).collect();
        let tested = operands_of(guards, &[Op::Less, Op::SignedLess], summary);
        let mut choices = [[divided.clone(), tested].concat(), divided].into_iter();
        let atoms = choices.find_map(|whole| {
            Some(multipliers(&addresses, &whole, kernel, summary)).filter(|it| !it.is_empty())
        })?;

        let mut expander = Expander::new(&summary.terms, Depth::Reaching(&atoms));
        let sums: Vec<Residue> = addresses.iter().map(|&it| expander.expand(it)).collect();
        let is_strided = |it: &Monomial| it.iter().any(|it| atoms.contains(it));
        let strided = sums.iter().filter(|it| it.polynomial.iter().any(|it| is_strided(it.0)));
        let (range, unit) =
            [IndexRange::Wide, IndexRange::Narrow].into_iter().find_map(|range| {
                let mut units = strided.clone().map(|it| range.unit(it, is_strided));
                Some((range, units.try_fold(IBig::ZERO, |a, b| Some(gcd(&a, &b?)))?))
            })?;

        // Each stride, less its constant factor, with the greatest factor that all its uses share.
        let mut factors: IndexMap<Polynomial, IBig> = IndexMap::new();
        for (coordinate, by) in sums.iter().flat_map(|it| by_coordinate(&it.polynomial, &atoms)) {
            let Some((lead, factor)) = by.leading().filter(|it| !it.0.is_empty()) else { continue };
            let content = by.content() * factor.signum();
            if coordinate.iter().any(|it| !summary.is_fixed(it.term)) {
                let stride = by.divide(&Polynomial::constant(content.clone())).0;
                let all = sums.iter().map(|it| it.polynomial.coefficient(lead));
                let factor = factors.entry(stride).or_default();
                *factor = all.fold(gcd(factor, &content), |a, b| gcd(&a, &b));
            }
        }
        let in_elements = |(stride, factor): (Polynomial, IBig)| {
            stride.scaled(if (&factor % &unit).is_zero() { factor / &unit } else { IBig::ONE })
        };
        let mut strides = Vec::from_iter(factors.into_iter().map(in_elements));
        let first_symbol = |it: &Polynomial| it.atoms().find_map(|it| summary.function_of(it.term));
        strides.sort_by_key(|it| (it.leading().map(|it| it.0.len()), first_symbol(it)));
        (1..=MAX_STRIDES).contains(&strides.len()).then_some(Strides {
            atoms,
            strides,
            unit,
            range,
        })
    }

    /// What is left of the address in bytes, and then a coordinate for each stride. `None` if the
    /// address has some other stride.
    pub fn coordinates(&self, access: &Access, summary: &Summary) -> Option<Vec<Polynomial>> {
        let mut expander = Expander::new(&summary.terms, Depth::Reaching(&self.atoms));
        let mut rest = expander.expand(address(access, summary)?).polynomial;
        let mut coordinates = Vec::new();
        for stride in self.strides.iter().rev() {
            let coordinate;
            (coordinate, rest) = rest.divide(&stride.scaled(self.unit.clone()));
            coordinates.push(coordinate);
        }
        let is_strided = |it: &Monomial| {
            it.iter().any(|it| self.atoms.contains(it))
                && it.iter().any(|it| !summary.is_fixed(it.term))
        };
        let is_plain = !rest.iter().any(|(monomial, _)| is_strided(monomial));
        coordinates.push(rest);
        coordinates.reverse();
        is_plain.then_some(coordinates)
    }
}

/// The operands of these operations that differ between threads or iterations.
fn operands_of(roots: Vec<Term>, ops: &[Op], summary: &Summary) -> Vec<Term> {
    let (terms, mut found) = (&summary.terms, Vec::new());
    terms.walk(roots, |term| {
        if ops.contains(&terms.op(term)) {
            found.extend(terms.operands(term).iter().filter(|&&it| !summary.is_fixed(it)));
        }
        terms.op(term) != Op::Select
    });
    found
}

/// The arguments, and other fixed terms, by which some address multiplies what is not fixed.
fn multipliers(
    addresses: &[Term],
    whole: &[Term],
    kernel: &Kernel,
    summary: &Summary,
) -> Vec<Atom> {
    let terms = &summary.terms;
    let (mut expander, mut found) = (Expander::new(terms, Depth::AllBut(whole)), IndexSet::new());
    for &address in addresses {
        for (monomial, _) in expander.expand(address).polynomial.iter() {
            let (fixed, moving): (Vec<Term>, Vec<Term>) =
                monomial.iter().map(|it| it.term).partition(|&it| summary.is_fixed(it));
            // In `i - i / n * n`, which is a remainder, `n` is no stride.
            let divides = |factor: Term| {
                let defined = moving.iter().map(|&it| if_defined(it, kernel, summary));
                let quotients =
                    defined.filter(|&it| matches!(terms.op(it), Op::Div | Op::SignedDiv));
                let mut divisors = quotients.map(|it| terms.operands(it)[1]);
                let mut dividers = moving.iter().filter_map(|&it| as_division(it, kernel, summary));
                divisors.any(|divisor| terms.contains(divisor, factor))
                    || dividers.any(|(it, _)| {
                        summary.function_of(factor).is_some_and(|own| it.factors.contains(&own))
                    })
            };
            let is_stride = |&it: &Term| !is_size_of_launch(it, kernel, summary) && !divides(it);
            found.extend(fixed.into_iter().filter(|it| !moving.is_empty() && is_stride(it)));
        }
    }
    found
        .into_iter()
        .map(|term| Atom { term, is_signed: is_signed(term, kernel, summary) })
        .collect()
}

/// Whether its text in a precondition has a signed type.
fn is_signed(term: Term, kernel: &Kernel, summary: &Summary) -> bool {
    let terms = &summary.terms;
    match (terms.op(term), terms.operands(term)) {
        (Op::Apply(function), _) => {
            kernel.functions.get(function).is_some_and(|it| it.role == Role::Input { signed: true })
        }
        (Op::Select, _) => cell(term, kernel, summary).is_some_and(|it| it.is_signed),
        (op, _) => matches!(op, Op::SignedDiv | Op::SignedRem | Op::SignedShr),
    }
}

/// For each product of other atoms, the polynomial in these atoms that it is multiplied by.
fn by_coordinate(sum: &Polynomial, atoms: &[Atom]) -> IndexMap<Monomial, Polynomial> {
    let mut parts: IndexMap<Monomial, Polynomial> = IndexMap::new();
    for (monomial, by) in sum.iter() {
        let (stride, coordinate) = monomial.iter().partition(|it| atoms.contains(it));
        let part = parts.entry(coordinate).or_default();
        *part = part.plus(&Polynomial::monomial(stride, by.clone()));
    }
    parts
}
