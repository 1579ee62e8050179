//! Chooses how to split a case. Not trusted: any choice is sound, since the search itself adds the
//! case in which none of the alternatives holds.
//!
//! Most splits are guided by a candidate solution that failed. Some atom has a value in the linear
//! relaxation that its operands do not give it, and the split is one that does away with that atom.
//!
//! ```text
//! m = if a < b then a else b      the relaxation chose a = 1, b = 2, m = 0
//!                                 so split on a < b, which makes m linear on both sides
//! ```

use super::algebra::{
    Algebra, Atom, AtomId, Conditionals, Factored, Formula, FormulaId, MAX_EXPONENT, Poly,
};
use super::candidate::Candidate;
use super::case::Case;
use super::interval::Interval;
use super::relax::Relaxation;
use super::rewrite::WRAPPING;

/// A range that is worth trying value by value.
const FEW_VALUES: i128 = 16;
/// A disjunction that is worth splitting before anything else is tried.
const FEW_CASES: usize = 12;
/// A number of wrap-arounds that is worth trying one by one.
const FEW_PERIODS: i128 = 4;

pub(super) enum Split {
    /// Try each of these conditions, and then the case in which none holds.
    On(Vec<FormulaId>),
    /// The same, but it is only a guess at a solution: it does little for a proof.
    Guess(Vec<FormulaId>),
    /// Two applications of one function, which are equal unless their arguments differ.
    Congruence(AtomId, AtomId),
}

pub(super) struct Splitter<'a> {
    pub algebra: &'a mut Algebra,
    pub relaxation: &'a Relaxation,
    pub candidate: &'a mut Candidate,
}

/// A fact that lists the few values of something on which these atoms depend.
fn enumeration(algebra: &Algebra, case: &Case, atoms: &[AtomId]) -> Option<Split> {
    let below = algebra.atoms_below(atoms, &[], Conditionals::Enter);
    let fixes = |part: &FormulaId| match algebra.formula(*part) {
        Formula::Within(terms, range) => {
            range.width() == 0 && terms.iter().all(|term| below.contains(&term.atom))
        }
        _ => false,
    };
    let settles = |part: &FormulaId| {
        fixes(part)
            || matches!(algebra.formula(*part), Formula::All(parts) if parts.iter().any(fixes))
    };
    case.facts.iter().find_map(|&fact| match algebra.formula(fact) {
        Formula::Any(parts) if parts.iter().all(settles) => Some(Split::On(parts.clone())),
        _ => None,
    })
}

/// The few values that a factor may have, as where the host launches blocks of several sizes.
pub(super) fn by_listed_factor(algebra: &Algebra, case: &Case) -> Option<Vec<FormulaId>> {
    let mut lists = Vec::new();
    for &fact in &case.facts {
        if let Formula::Any(parts) = algebra.formula(fact)
            && parts.len() <= FEW_CASES
        {
            lists.push(parts);
        }
    }
    if lists.is_empty() {
        return None;
    }
    let mut products = case.atoms(algebra);
    products.retain(|&atom| algebra.is_product(atom));
    let below = algebra.atoms_below(&products, &[], Conditionals::Skip);
    let fixed = |part: &FormulaId| match algebra.formula(*part) {
        Formula::Within(terms, range) if terms.len() == 1 && range.width() == 0 => {
            Some(terms[0].atom)
        }
        _ => None,
    };
    let fixes_factor = |part: &FormulaId| {
        let conjuncts =
            if let Formula::All(parts) = algebra.formula(*part) { &parts[..] } else { &[*part] };
        conjuncts.iter().filter_map(fixed).any(|atom| below.contains(&atom))
    };
    lists.into_iter().find(|parts| parts.iter().all(fixes_factor)).cloned()
}

/// The conditions in divisors.
fn in_divisors(algebra: &Algebra, case: &Case) -> Vec<FormulaId> {
    let atoms = case.atoms(algebra);
    let divisors = atoms.iter().filter_map(|&atom| match algebra.atom(atom) {
        Atom::Div(_, divisor) | Atom::Mod(_, divisor) => Some(divisor),
        _ => None,
    });
    let condition = |atom| match algebra.atom(atom) {
        Atom::Ite(condition, ..) => Some(*condition),
        _ => None,
    };
    divisors.flat_map(Poly::atoms).filter_map(condition).collect()
}

/// A condition on the sign of a divisor. Little can be said of a division until that is settled.
pub(super) fn by_divisor(algebra: &Algebra, case: &Case) -> Option<FormulaId> {
    in_divisors(algebra, case).first().copied()
}

/// The same for a divisor that is a variable, whose sign delinearisation will not find. Whether it
/// is zero comes next.
pub(super) fn by_sign_of_size(algebra: &mut Algebra, case: &Case) -> Option<FormulaId> {
    let is_plain = |&condition: &FormulaId| matches!(algebra.formula(condition), Formula::Within(terms, _) if terms.len() == 1 && algebra.is_variable(terms[0].atom));
    in_divisors(algebra, case).into_iter().find(is_plain).or_else(|| {
        case.atoms(algebra).into_iter().find_map(|atom| {
            let (Atom::Div(_, divisor) | Atom::Mod(_, divisor)) = algebra.atom(atom) else {
                return None;
            };
            let size = divisor.as_monomial().filter(|it| algebra.is_variable(it.atom))?.atom;
            let range = algebra.atom_range(size);
            (range.low == 0 && range.high > 0)
                .then(|| algebra.literal(&Poly::atom(size), Interval::from(1)))
        })
    })
}

/// A condition on the sign of what is divided by a symbol, if the result is then multiplied.
pub(super) fn by_dividend(algebra: &Algebra, case: &Case) -> Option<FormulaId> {
    let is_division = |atom| match algebra.atom(atom) {
        Atom::Div(_, divisor) | Atom::Mod(_, divisor) => divisor.as_constant().is_none(),
        _ => false,
    };
    let mut products = case.atoms(algebra);
    products.retain(|&atom| algebra.is_product(atom));
    algebra.atoms_below(&products, &[], Conditionals::Enter).into_iter().find_map(|atom| {
        let Atom::Ite(condition, a, b) = algebra.atom(atom) else { return None };
        [a, b].iter().all(|side| side.atoms().any(is_division)).then_some(*condition)
    })
}

/// A split that makes the linear system easier, for when that could not be solved: on whether
/// something wraps around, on a condition, on the sign of a factor, or else on a disjunction.
pub(super) fn without_candidate(
    algebra: &mut Algebra,
    case: &Case,
    relaxation: &Relaxation,
) -> Option<Vec<FormulaId>> {
    for atom in case.atoms(algebra) {
        match algebra.atom(atom).clone() {
            Atom::Mod(value, modulus) if let Some(cases) = by_period(algebra, &value, &modulus) => {
                return Some(cases);
            }
            Atom::Ite(condition, ..) => return Some(vec![condition]),
            _ => {}
        }
    }
    if let Some(cases) = by_factor(algebra, relaxation) {
        return Some(cases);
    }
    case.facts.iter().find_map(|&fact| match algebra.formula(fact) {
        Formula::Any(parts) => Some(parts.clone()),
        _ => None,
    })
}

/// How often a value has wrapped around, if there are only a few possibilities.
fn by_period(algebra: &mut Algebra, value: &Poly, modulus: &Poly) -> Option<Vec<FormulaId>> {
    let modulus = modulus.as_constant().filter(|&modulus| modulus >= WRAPPING)?;
    let periods = algebra.range(value).floor_div(modulus);
    if !(1..FEW_PERIODS).contains(&periods.width()) {
        return None;
    }
    let up_to_end_of = |period| algebra.literal(value, Interval::up_to((period + 1) * modulus - 1));
    Some((periods.low..periods.high).map(up_to_end_of).collect())
}

/// Where a row has `w * q` and the sign of `q` is open, fixes it, so that the relaxation can bound
/// the product.
fn by_factor(algebra: &mut Algebra, relaxation: &Relaxation) -> Option<Vec<FormulaId>> {
    let factors = relaxation.factors(algebra);
    let mut longest: Option<Poly> = None;
    for row in relaxation.rows.iter().filter(|row| row.range.width() == 0) {
        for &factor in &factors {
            let quotient = algebra.factor_out(&row.poly, factor).quotient;
            let is_open = may_or_may_not_be_zero(algebra.range(&quotient));
            let to_beat = longest.as_ref().map_or(1, |poly| poly.terms.len());
            if is_open && quotient.terms.len() > to_beat {
                longest = Some(quotient);
            }
        }
    }
    let has_both_signs = |&factor: &AtomId| {
        let range = algebra.atom_range(factor);
        range.low < 0 && range.high > 0
    };
    let poly = longest.or_else(|| factors.into_iter().find(has_both_signs).map(Poly::atom))?;
    Some(signs(algebra, &poly))
}

fn may_or_may_not_be_zero(range: Interval) -> bool {
    range.contains(0) && range.width() > 0
}

/// Positive, and zero. The search adds the negative case.
fn signs(algebra: &mut Algebra, poly: &Poly) -> Vec<FormulaId> {
    [Interval::from(1), Interval::point(0)].map(|sign| algebra.literal(poly, sign)).into()
}

impl Splitter<'_> {
    /// The facts that the candidate does not satisfy.
    pub fn failures(&mut self, case: &Case) -> Vec<FormulaId> {
        case.facts
            .iter()
            .copied()
            .filter(|&fact| self.candidate.holds(self.algebra, fact) != Some(true))
            .collect()
    }

    pub fn choose(&mut self, case: &Case, failures: &[FormulaId]) -> Option<Split> {
        let mut mismatches = Vec::new();
        for &fact in failures {
            match self.algebra.formula(fact).clone() {
                Formula::Any(parts) => return Some(Split::On(parts)),
                Formula::Differs(terms, value) => {
                    let above = self.algebra.literal(&Poly::of(&terms), Interval::from(value + 1));
                    let below = self.algebra.literal(&Poly::of(&terms), Interval::up_to(value - 1));
                    return Some(Split::On(vec![below, above]));
                }
                _ => {}
            }
            let mut atoms = self.algebra.atoms_below(&[], &[fact], Conditionals::Skip);
            atoms.retain(|&atom| {
                self.candidate.chosen.get(&atom).copied() != self.candidate.atom(self.algebra, atom)
            });
            if let Some(split) = atoms.iter().find_map(|&atom| self.explain(atom)) {
                return Some(split);
            }
            mismatches.extend(atoms);
        }
        enumeration(self.algebra, case, &mismatches)
            .or_else(|| by_factor(self.algebra, self.relaxation).map(Split::On))
            .or_else(|| self.by_order(&mismatches))
            .or_else(|| self.by_value(&mismatches))
    }

    /// A split that does away with an atom whose chosen value is not its real one.
    fn explain(&mut self, atom: AtomId) -> Option<Split> {
        match self.algebra.atom(atom).clone() {
            Atom::Ite(condition, ..) => Some(Split::On(vec![condition])),
            Atom::Apply(symbol, arguments) => {
                let first = self.candidate.first_application(self.algebra, symbol, &arguments)?;
                (first != atom && self.candidate.chosen.contains_key(&atom))
                    .then_some(Split::Congruence(first, atom))
            }
            Atom::Pow2(exponent) => {
                let largest = self.algebra.atom_range(atom).high.max(1).ilog2().into();
                let range = self.algebra.range(&exponent).meet(Interval::new(0, largest));
                (range.high <= MAX_EXPONENT).then(|| Split::On(self.each_value(&exponent, range)))
            }
            Atom::Div(_, divisor) | Atom::Mod(_, divisor) => {
                let range = self.algebra.range(&divisor);
                let signs = [Interval::from(1), Interval::up_to(-1)];
                may_or_may_not_be_zero(range).then(|| {
                    Split::On(signs.map(|sign| self.algebra.literal(&divisor, sign)).into())
                })
            }
            _ => None,
        }
    }

    fn each_value(&mut self, poly: &Poly, range: Interval) -> Vec<FormulaId> {
        (range.low..=range.high)
            .map(|value| self.algebra.literal(poly, Interval::point(value)))
            .collect()
    }

    /// Where the candidate has `w * a` and `w * b` in another order than `a` and `b`, fixes the
    /// order of those.
    fn by_order(&mut self, mismatches: &[AtomId]) -> Option<Split> {
        let mut products: Vec<AtomId> = self.candidate.chosen.keys().copied().collect();
        products.retain(|&atom| self.algebra.is_product(atom));
        products.sort_unstable_by_key(|atom| (!mismatches.contains(atom), *atom));
        for (at, &first) in products.iter().enumerate() {
            for factor in self.algebra.factors(first) {
                for &second in &products[at + 1..] {
                    if let Some(gap) = self.misordered(first, second, factor) {
                        return Some(Split::On(signs(self.algebra, &gap)));
                    }
                }
            }
        }
        None
    }

    /// `a - b`, if the products are `factor * a` and `factor * b`, the sign of that is open, and
    /// the values that the relaxation chose do not fit it.
    fn misordered(&mut self, first: AtomId, second: AtomId, factor: AtomId) -> Option<Poly> {
        let difference = self.algebra.sub(&Poly::atom(first), &Poly::atom(second));
        let Factored { quotient: gap, rest } = self.algebra.factor_out(&difference, factor);
        let chosen_gap = self.candidate.chosen_sum(&gap)?;
        let chosen_difference = self.candidate.chosen_sum(&difference)?;
        let chosen_factor = *self.candidate.chosen.get(&factor)?;
        let is_plausible = chosen_difference.signum()
            == chosen_gap.signum() * chosen_factor.signum()
            && (chosen_difference == 0 || chosen_difference.abs() >= chosen_factor.abs());
        let is_open = may_or_may_not_be_zero(self.algebra.range(&gap));
        (rest.terms.is_empty() && !is_plausible && is_open).then_some(gap)
    }

    /// Fixes an operand of something that is not linear.
    fn by_value(&mut self, mismatches: &[AtomId]) -> Option<Split> {
        let mut operands: Vec<Poly> = Vec::new();
        for &atom in mismatches {
            match self.algebra.atom(atom) {
                Atom::Product(factors) => {
                    operands.extend(factors.iter().map(|&factor| Poly::atom(factor)))
                }
                Atom::Div(_, b) | Atom::Mod(_, b) | Atom::Pow2(b) => operands.push(b.clone()),
                Atom::BitAnd(a, b) => operands.extend([a.clone(), b.clone()]),
                _ => {}
            }
        }
        let atoms = operands.iter().flat_map(Poly::atoms);
        let (atom, range) = atoms
            .map(|atom| (atom, self.algebra.atom_range(atom)))
            .filter(|(_, range)| range.width() > 0)
            .min_by_key(|(_, range)| range.width())?;
        let poly = Poly::atom(atom);
        if range.width() < FEW_VALUES {
            return Some(Split::On(self.each_value(&poly, range)));
        }
        let value = self.candidate.chosen.get(&atom).copied().unwrap_or(range.smallest());
        let equal = self.algebra.literal(&poly, Interval::point(value));
        let above = self.algebra.literal(&poly, Interval::from(value));
        Some(Split::Guess(vec![equal, above]))
    }
}
