//! Chooses how to split a case whose trial solution failed. Any choice is sound, since the search
//! itself adds the case in which none of the alternatives holds.

use super::algebra::{Algebra, Atom, AtomId, Formula, FormulaId, Poly};
use super::case::Case;
use super::interval::Interval;
use super::relax::Relaxation;
use super::rewrite::{MAX_EXPONENT, WRAPPING};
use super::trial::Trial;

/// A range that is worth trying value by value.
const FEW_VALUES: i128 = 16;
/// A disjunction that is worth splitting before anything else is tried.
const FEW_CASES: usize = 12;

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
    pub trial: &'a mut Trial,
}

/// A fact that lists the few values of something on which these atoms depend.
fn enumeration(algebra: &Algebra, case: &Case, atoms: &[AtomId]) -> Option<Split> {
    let below = algebra.atoms_below(atoms, &[], true);
    let fixes = |part: &FormulaId| match algebra.formula(*part) {
        Formula::Within(terms, range) => {
            range.width() == 0 && terms.iter().all(|term| below.contains(&term.0))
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
    let is_short = |&fact: &FormulaId| matches!(algebra.formula(fact), Formula::Any(parts) if parts.len() <= FEW_CASES);
    let lists: Vec<FormulaId> = case.facts.iter().copied().filter(is_short).collect();
    let mut products =
        if lists.is_empty() { Vec::new() } else { algebra.atoms_below(&[], &case.facts, true) };
    products.retain(|&atom| matches!(algebra.atom(atom), Atom::Product(_)));
    let below = algebra.atoms_below(&products, &[], false);
    let fixed = |part: &FormulaId| match algebra.formula(*part) {
        Formula::Within(terms, range) if terms.len() == 1 && range.width() == 0 => Some(terms[0].0),
        _ => None,
    };
    let fixes_factor = |part: &FormulaId| {
        let conjuncts =
            if let Formula::All(parts) = algebra.formula(*part) { &parts[..] } else { &[*part] };
        conjuncts.iter().filter_map(fixed).any(|atom| below.contains(&atom))
    };
    lists.into_iter().find_map(|fact| match algebra.formula(fact) {
        Formula::Any(parts) if parts.iter().all(fixes_factor) => Some(parts.clone()),
        _ => None,
    })
}

/// A condition on the sign of a divisor. Little can be said of a division until that is settled.
pub(super) fn by_divisor(algebra: &Algebra, case: &Case) -> Option<FormulaId> {
    let atoms = algebra.atoms_below(&[], &case.facts, true);
    let divisors = atoms.iter().filter_map(|&atom| match algebra.atom(atom) {
        Atom::Div(_, divisor) | Atom::Mod(_, divisor) => Some(divisor),
        _ => None,
    });
    divisors.flat_map(|divisor| &divisor.terms).find_map(|&(atom, _)| match algebra.atom(atom) {
        Atom::Ite(condition, ..) => Some(*condition),
        _ => None,
    })
}

/// A split that makes the linear system easier, for when that could not be solved: on whether
/// something wraps around, on a condition, on the sign of a factor, or else on a disjunction.
pub(super) fn blind(
    algebra: &mut Algebra,
    case: &Case,
    relaxation: &Relaxation,
) -> Option<Vec<FormulaId>> {
    let atoms = algebra.atoms_below(&[], &case.facts, true);
    let by_atom = atoms.into_iter().find_map(|atom| match algebra.atom(atom).clone() {
        Atom::Mod(a, b) => {
            let modulus = b.as_constant().filter(|&modulus| modulus >= WRAPPING)?;
            let periods = Some(algebra.range(&a).floor_div(modulus))
                .filter(|periods| (1..4).contains(&periods.width()))?;
            Some(
                (periods.low..periods.high)
                    .map(|p| algebra.literal(&a, Interval::up_to((p + 1) * modulus - 1)))
                    .collect(),
            )
        }
        Atom::Ite(condition, ..) => Some(vec![condition]),
        _ => None,
    });
    by_atom.or_else(|| by_factor(algebra, relaxation)).or_else(|| {
        case.facts.iter().find_map(|&fact| {
            if let Formula::Any(parts) = algebra.formula(fact) { Some(parts.clone()) } else { None }
        })
    })
}

/// Conditions that keep what is multiplied or divided by to its smallest values, and so make a case
/// nearly linear.
pub(super) fn windows(algebra: &mut Algebra, case: &Case, width: i128) -> Vec<FormulaId> {
    let mut inner = Vec::new();
    for atom in algebra.atoms_below(&[], &case.facts, true) {
        match algebra.atom(atom) {
            Atom::Product(factors) => inner.extend(factors),
            Atom::Div(_, b) | Atom::Mod(_, b) | Atom::BitAnd(_, b) | Atom::Pow2(b) => {
                inner.extend(b.terms.iter().map(|t| t.0))
            }
            _ => {}
        }
    }
    let mut symbols = algebra.atoms_below(&inner, &[], true);
    symbols.retain(|&atom| matches!(algebra.atom(atom), Atom::Apply(..)));
    let window = |atom| {
        let start = algebra.atom_range(atom).smallest();
        algebra.literal(
            &Poly::atom(atom),
            Interval::new(start - if start < 0 { width } else { 0 }, start + width),
        )
    };
    symbols.into_iter().map(window).collect()
}

/// Where a row has `w * q` and the sign of `q` is open, fixes it, so that the relaxation can bound
/// the product.
fn by_factor(algebra: &mut Algebra, relaxation: &Relaxation) -> Option<Vec<FormulaId>> {
    let factors = relaxation.factors(algebra);
    let mut best: Option<(usize, Poly)> = None;
    for (poly, _) in relaxation.rows.iter().filter(|(_, range)| range.width() == 0) {
        for &factor in &factors {
            let quotient = algebra.factor_out(poly, factor).0;
            let range = algebra.range(&quotient);
            let size = quotient.terms.len();
            if size > 1
                && range.contains(0)
                && range.width() > 0
                && best.as_ref().is_none_or(|b| b.0 < size)
            {
                best = Some((size, quotient));
            }
        }
    }
    let open = |algebra: &mut Algebra, f: &AtomId| {
        algebra.atom_range(*f).low < 0 && algebra.atom_range(*f).high > 0
    };
    let poly = best
        .map(|b| b.1)
        .or_else(|| factors.into_iter().find(|f| open(algebra, f)).map(Poly::atom))?;
    Some(signs(algebra, &poly))
}

fn signs(algebra: &mut Algebra, poly: &Poly) -> Vec<FormulaId> {
    [Interval::from(1), Interval::point(0)].map(|sign| algebra.literal(poly, sign)).into()
}

impl Splitter<'_> {
    /// The facts that the trial does not satisfy.
    pub fn failures(&mut self, case: &Case) -> Vec<FormulaId> {
        case.facts
            .iter()
            .copied()
            .filter(|&fact| self.trial.holds(self.algebra, fact) != Some(true))
            .collect()
    }

    pub fn choose(&mut self, case: &Case, failures: &[FormulaId]) -> Option<Split> {
        let mut misfits = Vec::new();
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
            let mut atoms = self.algebra.atoms_below(&[], &[fact], false);
            atoms.retain(|&atom| {
                self.trial.chosen.get(&atom).copied() != self.trial.atom(self.algebra, atom)
            });
            if let Some(split) = atoms.iter().find_map(|&atom| self.explain(atom)) {
                return Some(split);
            }
            misfits.extend(atoms);
        }
        enumeration(self.algebra, case, &misfits)
            .or_else(|| by_factor(self.algebra, self.relaxation).map(Split::On))
            .or_else(|| self.by_order(&misfits))
            .or_else(|| self.by_value(&misfits))
    }

    /// A split that does away with an atom whose chosen value is not its real one.
    fn explain(&mut self, atom: AtomId) -> Option<Split> {
        match self.algebra.atom(atom).clone() {
            Atom::Ite(condition, ..) => Some(Split::On(vec![condition])),
            Atom::Apply(symbol, arguments) => {
                let key = (symbol, self.trial.arguments(self.algebra, &arguments)?);
                let first = self.trial.table.get(&key)?.0;
                (first != atom && self.trial.chosen.contains_key(&atom))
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
                (range.contains(0) && range.width() > 0).then(|| {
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

    /// Where the trial has `w * a` and `w * b` in another order than `a` and `b`, fixes the order
    /// of those.
    fn by_order(&mut self, misfits: &[AtomId]) -> Option<Split> {
        let mut products: Vec<AtomId> = self.trial.chosen.keys().copied().collect();
        products.retain(|&atom| matches!(self.algebra.atom(atom), Atom::Product(_)));
        products.sort_unstable_by_key(|atom| (!misfits.contains(atom), *atom));
        for (at, &first) in products.iter().enumerate() {
            for factor in self.algebra.factors(first) {
                for &second in &products[at + 1..] {
                    let both = self.algebra.sub(&Poly::atom(first), &Poly::atom(second));
                    let (gap, rest) = self.algebra.factor_out(&both, factor);
                    let chosen = &self.trial.chosen;
                    let value = |poly: &Poly| {
                        poly.terms.iter().try_fold(0, |sum, (atom, a)| {
                            Some(sum + chosen.get(atom)?.checked_mul(*a)?)
                        })
                    };
                    let (Some(gap_value), Some(product), Some(&scale)) =
                        (value(&gap), value(&both), chosen.get(&factor))
                    else {
                        continue;
                    };
                    let consistent = product.signum() == gap_value.signum() * scale.signum()
                        && (product == 0 || product.abs() >= scale.abs());
                    let range = self.algebra.range(&gap);
                    if rest.terms.is_empty()
                        && !consistent
                        && range.contains(0)
                        && range.width() > 0
                    {
                        return Some(Split::On(signs(self.algebra, &gap)));
                    }
                }
            }
        }
        None
    }

    /// Fixes an operand of something that is not linear.
    fn by_value(&mut self, misfits: &[AtomId]) -> Option<Split> {
        let mut operands: Vec<Poly> = Vec::new();
        for &atom in misfits {
            match self.algebra.atom(atom) {
                Atom::Product(factors) => {
                    operands.extend(factors.iter().map(|&factor| Poly::atom(factor)))
                }
                Atom::Div(_, b) | Atom::Mod(_, b) | Atom::Pow2(b) => operands.push(b.clone()),
                Atom::BitAnd(a, b) => operands.extend([a.clone(), b.clone()]),
                _ => {}
            }
        }
        let atoms = operands.iter().flat_map(|poly| &poly.terms).map(|term| term.0);
        let ranges: Vec<(Interval, AtomId)> =
            atoms.map(|atom| (self.algebra.atom_range(atom), atom)).collect();
        let (range, atom) =
            ranges.into_iter().filter(|r| r.0.width() > 0).min_by_key(|r| r.0.width())?;
        let poly = Poly::atom(atom);
        if range.width() < FEW_VALUES {
            return Some(Split::On(self.each_value(&poly, range)));
        }
        let value = self.trial.chosen.get(&atom).copied().unwrap_or(range.smallest());
        Some(Split::Guess(
            [Interval::point(value), Interval::from(value)]
                .map(|r| self.algebra.literal(&poly, r))
                .into(),
        ))
    }
}
