//! Guesses that a multiplier and a shift were made to divide by the field beside them.

use indexmap::IndexSet;

use super::candidates::Guess;
use crate::ir::{Function, FunctionId, Id, Kernel, Op, Role, Sort, Term};
use crate::prove::fast_division;
use crate::summary::Summary;

const WORD: Sort = Sort::Bv(32);

/// Three fields of one argument.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Divider {
    pub divisor: FunctionId,
    pub multiplier: FunctionId,
    pub shift: FunctionId,
}

/// The structure that an argument is a word of.
fn owner(function: &Function) -> Option<&str> {
    let is_word = matches!(function.role, Role::Input { .. }) && function.result == WORD;
    Some(function.name.rsplit_once('.').filter(|_| is_word)?.0)
}

/// The divider, and what it divides.
pub(super) fn as_division(
    term: Term,
    kernel: &Kernel,
    summary: &Summary,
) -> Option<(Divider, Term)> {
    let [dividend, multiplier, shift] = fast_division(&summary.terms, term)?;
    // OpenCL masks the amount of a shift.
    let shift = summary.terms.parts(shift, Op::BitAnd).map_or(shift, |[amount, _]| amount);
    let (multiplier, shift) = (summary.function_of(multiplier)?, summary.function_of(shift)?);
    let [structure, _] =
        [owner(kernel.functions.get(multiplier)?)?, owner(kernel.functions.get(shift)?)?];
    let mut others = kernel.functions.iter().filter(|&(id, _)| id != multiplier && id != shift);
    let (divisor, _) = others.find(|(_, function)| owner(function) == Some(structure))?;
    Some((Divider { divisor, multiplier, shift }, dividend))
}

pub(super) fn find(kernel: &Kernel, summary: &Summary) -> IndexSet<Divider> {
    let terms = (0..summary.terms.len()).map(Term::new);
    terms.filter_map(|term| Some(as_division(term, kernel, summary)?.0)).collect()
}

/// The plain quotient that a term is likely to be. Any other term stays.
pub(super) fn as_quotient(term: Term, kernel: &Kernel, summary: &mut Summary) -> Term {
    let Some((divider, dividend)) = as_division(term, kernel, summary) else { return term };
    let divisor = summary.constant(divider.divisor, WORD);
    summary.terms.binary(Op::Div, dividend, divisor)
}

impl Divider {
    /// `None` if the preconditions speak of the multiplier already.
    pub fn guess(self, kernel: &Kernel, summary: &Summary) -> Option<Guess> {
        let is_about =
            |&it: &Term| summary.terms.mentions(it, |op| op == Op::Apply(self.multiplier));
        let [d, m, s] =
            [self.divisor, self.multiplier, self.shift].map(|it| &kernel.functions[it].name);
        let guess = Guess::derived(format!("__is_fast_divisor({d}, {m}, {s})"));
        (!summary.preconditions.iter().any(is_about))
            .then_some(Guess { is_presumed: true, ..guess })
    }
}
