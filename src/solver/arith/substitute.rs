//! Finds the variables that a fact lets us replace. Trusted.
//!
//! ```text
//! x == y + 3          x is y + 3        so applications to equal arguments become one atom
//! area == w * h       area is w * h     so i / area and i / w have a factor in common
//! n mod 64 == 0       n is 64 * m       so n / 64 is m, and x < n is rounded
//! n < 0               n is -m           so the rules for positive sizes apply
//! ```
//!
//! The last three are used only for a variable that something is multiplied or divided by.
//!
//! # Why it is sound
//!
//! A variable equals its replacement in every solution, given the right value for a new variable
//! such as `m`. A replacement mentions only variables that have not been replaced yet, so none
//! leads back to itself.

use super::algebra::{
    Algebra, Atom, AtomId, Conditionals, Formula, FormulaId, Monomial, Name, Poly, Symbol,
};
use super::interval::Interval;
use super::rewrite::WRAPPING;
use crate::ir::Sort;

struct Replacement {
    variable: AtomId,
    value: Poly,
}

/// Records replacements in the context, and says whether there were any.
pub(super) fn solve_equalities(algebra: &mut Algebra, facts: &mut Vec<FormulaId>) -> bool {
    let (mut used, mut sizes, mut bounds) = (Vec::new(), None, Vec::new());
    for &fact in facts.iter() {
        let Formula::Within(terms, range) = algebra.formula(fact) else { continue };
        let Some(total) = range.as_point().filter(|_| terms.len() <= 2) else { continue };
        let equation = Poly { terms: terms.clone(), constant: -total };
        let found = shifted(algebra, &equation)
            .filter(|it| !it.value.atoms().any(|y| used.contains(&y)))
            .or_else(|| {
                let found = product(algebra, &equation).or_else(|| multiple(algebra, &equation))?;
                let sizes = sizes.get_or_insert_with(|| find_sizes(algebra, facts));
                sizes.contains(&found.variable).then_some(found)
            });
        let Some(Replacement { variable, value }) = found else { continue };
        let others: Vec<AtomId> = value.atoms().flat_map(|atom| algebra.factors(atom)).collect();
        let is_solved = |atom: &AtomId| algebra.context.solved.contains_key(atom);
        if used.contains(&variable) || is_solved(&variable) || others.iter().any(is_solved) {
            continue;
        }
        used.extend(others);
        bounds.push(replace(algebra, variable, value));
    }
    let known = algebra.context.bounds.iter().filter(|(_, range)| range.high < 0);
    let mut negative = Vec::from_iter(known.map(|(&atom, _)| atom));
    negative
        .retain(|atom| algebra.is_variable(*atom) && !algebra.context.solved.contains_key(atom));
    negative.sort_unstable();
    for variable in negative {
        if sizes.get_or_insert_with(|| find_sizes(algebra, facts)).contains(&variable) {
            let value = times_new_variable(algebra, variable, -1);
            bounds.push(replace(algebra, variable, value));
        }
    }
    let found = !bounds.is_empty();
    facts.splice(0..0, bounds);
    found
}

/// Returns the variable's bounds, as those of its value.
fn replace(algebra: &mut Algebra, variable: AtomId, value: Poly) -> FormulaId {
    let (terms, factor) = value.primitive();
    let range = algebra.atom_range(variable).shift(-value.constant).unscale(factor);
    algebra.context.solved.insert(variable, value);
    algebra.intern_formula(Formula::Within(terms, range))
}

/// A replacement for a variable that the factor divides.
fn times_new_variable(algebra: &mut Algebra, variable: AtomId, factor: i128) -> Poly {
    let symbol = Symbol { name: Name::Part(variable), sort: Sort::Int, range: Interval::ALL };
    let part = algebra.intern(Atom::Apply(symbol, Vec::new()));
    algebra.scale(&part, factor)
}

/// The atoms that are factors, or parts of divisors.
fn find_sizes(algebra: &Algebra, facts: &[FormulaId]) -> Vec<AtomId> {
    let mut sizes = Vec::new();
    for atom in algebra.atoms_below(&[], facts, Conditionals::Enter) {
        match algebra.atom(atom) {
            Atom::Product(factors) => sizes.extend(factors),
            Atom::Div(_, divisor) | Atom::Mod(_, divisor) => sizes.extend(divisor.atoms()),
            _ => {}
        }
    }
    sizes
}

/// `y - x + c == 0`.
fn shifted(algebra: &Algebra, equation: &Poly) -> Option<Replacement> {
    let [Monomial { atom: y, coefficient: 1 }, Monomial { atom: x, coefficient: -1 }] =
        equation.terms[..]
    else {
        return None;
    };
    let value = Poly { constant: equation.constant, ..Poly::atom(y) };
    (algebra.is_variable(x) && algebra.is_variable(y)).then_some(Replacement { variable: x, value })
}

/// `x == k * y * z ...`. An integer is left alone: it is a name that was given to the product.
fn product(algebra: &Algebra, equation: &Poly) -> Option<Replacement> {
    let (&[a, b], 0) = (&equation.terms[..], equation.constant) else { return None };
    [(a, b), (b, a)].into_iter().find_map(|(x, other)| {
        let is_machine_word = algebra.is_variable(x.atom)
            && matches!(algebra.atom(x.atom), Atom::Apply(symbol, _) if symbol.sort != Sort::Int);
        let factors = algebra.factors(other.atom);
        let is_free = factors.iter().all(|&it| algebra.is_variable(it) && it != x.atom);
        (is_machine_word && is_free && x.coefficient.abs() == 1).then(|| Replacement {
            variable: x.atom,
            value: algebra.scale(&Poly::of(&[other]), -x.coefficient),
        })
    })
}

/// `x mod k == 0`.
fn multiple(algebra: &mut Algebra, equation: &Poly) -> Option<Replacement> {
    let Atom::Mod(x, modulus) = algebra.atom(equation.as_monomial()?.atom) else { return None };
    let modulus = modulus.as_constant().filter(|it| (2..WRAPPING).contains(it))?;
    let Monomial { atom: variable, coefficient: 1 } = x.as_monomial()? else { return None };
    let is_variable = algebra.is_variable(variable);
    is_variable
        .then(|| Replacement { variable, value: times_new_variable(algebra, variable, modulus) })
}
