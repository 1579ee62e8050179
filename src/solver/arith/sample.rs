//! Narrows a case to a few values of its sizes, where a solution is easier to find. Not trusted: a
//! search that uses it never answers `Unsat`.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::algebra::{Algebra, Atom, AtomId, Conditionals, FormulaId, Poly};
use super::case::{Case, Contradiction};
use super::interval::Interval;

/// A divisor counts as so many products, since it is a size for certain.
const DIVISOR_WEIGHT: usize = 100;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Uses {
    as_size: usize,
    as_part: usize,
}

/// Conditions that keep what is multiplied or divided by to its smallest values, and so make a case
/// nearly linear.
pub(super) fn windows(algebra: &mut Algebra, case: &Case, width: i128) -> Vec<FormulaId> {
    let mut inner = Vec::new();
    for atom in case.atoms(algebra) {
        match algebra.atom(atom) {
            Atom::Product(factors) => inner.extend(factors),
            Atom::Div(_, b) | Atom::Mod(_, b) | Atom::BitAnd(_, b) | Atom::Pow2(b) => {
                inner.extend(b.atoms())
            }
            _ => {}
        }
    }
    let mut symbols = algebra.atoms_below(&inner, &[], Conditionals::Enter);
    symbols.retain(|&atom| algebra.is_application(atom));
    let window = |atom| {
        let start = algebra.atom_range(atom).smallest();
        let low = if start < 0 { start - width } else { start };
        algebra.literal(&Poly::atom(atom), Interval::new(low, start + width))
    };
    symbols.into_iter().map(window).collect()
}

/// Gives one size after another a value near `wanted`, until nothing is multiplied by an unknown.
pub(super) fn fix_sizes(
    algebra: &mut Algebra,
    mut case: Case,
    wanted: i128,
    work: &mut i64,
) -> Result<Case, Contradiction> {
    while let Some(size) = likeliest_size(algebra, &case).filter(|_| *work > 0) {
        let range = algebra.atom_range(size);
        let mut values = [wanted.clamp(range.low, range.high), range.smallest()].into_iter();
        let fixed = values.find_map(|value| {
            let (saved, mut trial) = (algebra.context.clone(), case.clone());
            let choice = algebra.literal(&Poly::atom(size), Interval::point(value));
            *work -= 20;
            if trial.assume(algebra, choice).and_then(|()| trial.propagate(algebra, work)).is_ok() {
                return Some(trial);
            }
            algebra.context = saved;
            None
        });
        case = fixed.ok_or(Contradiction)?;
    }
    Ok(case)
}

/// Both threads multiply by a size, so it is in more products than an id is. What is only a part of
/// a factor comes last.
fn likeliest_size(algebra: &mut Algebra, case: &Case) -> Option<AtomId> {
    let mut uses = BTreeMap::<AtomId, Uses>::new();
    for atom in case.atoms(algebra) {
        let (inner, weight) = match algebra.atom(atom) {
            Atom::Product(factors) => {
                for part in algebra.atoms_below(factors, &[], Conditionals::Enter) {
                    uses.entry(part).or_default().as_part += 1;
                }
                (factors.to_vec(), 1)
            }
            Atom::Div(_, b) | Atom::Mod(_, b) | Atom::Pow2(b) => {
                let atoms = Vec::from_iter(b.atoms());
                (algebra.atoms_below(&atoms, &[], Conditionals::Enter), DIVISOR_WEIGHT)
            }
            _ => continue,
        };
        inner.into_iter().for_each(|it| uses.entry(it).or_default().as_size += weight);
    }
    uses.retain(|&atom, _| algebra.is_application(atom) && algebra.atom_range(atom).width() > 0);
    uses.into_iter().max_by_key(|&(atom, count)| (count, Reverse(atom))).map(|(atom, _)| atom)
}
