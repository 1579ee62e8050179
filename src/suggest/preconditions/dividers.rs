//! Guesses that a multiplier and a shift were made to divide by some number. That is what the
//! kernel multiplies the quotient by to get a remainder, or else the field beside them.

use indexmap::IndexSet;

use super::candidates::Guess;
use super::layouts::{flatten, spell};
use crate::ir::polynomial::{Atom, Polynomial};
use crate::ir::{Function, FunctionId, Id, Kernel, Op, Role, Sort, Term};
use crate::prove::fast_division;
use crate::summary::Summary;

const WORD: Sort = Sort::Bv(32);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Divider {
    /// The arguments whose product is the divisor.
    pub factors: Vec<FunctionId>,
    pub multiplier: FunctionId,
    /// An argument, or some bits of one.
    pub shift: Term,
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
    let terms = &summary.terms;
    let [dividend, multiplier, shift] = fast_division(terms, term)?;
    // OpenCL masks the amount of a shift.
    let unmasked = terms.parts(shift, Op::BitAnd).filter(|&[_, mask]| terms.is(mask, 31));
    let shift = unmasked.map_or(shift, |[amount, _]| amount);
    let multiplier = summary.function_of(multiplier).filter(|_| summary.is_fixed(shift))?;
    let structure = owner(kernel.functions.get(multiplier)?)?;
    let is_beside = |&(id, function): &(FunctionId, &Function)| {
        owner(function) == Some(structure)
            && id != multiplier
            && Some(id) != summary.function_of(shift)
    };
    let beside = Vec::from_iter(kernel.functions.iter().filter(is_beside).map(|(id, _)| id));
    let factors = match beside[..] {
        [only] => vec![only],
        _ => multiplied_back(term, kernel, summary).or(beside.first().map(|&it| vec![it]))?,
    };
    Some((Divider { factors, multiplier, shift }, dividend))
}

/// The arguments `d` of a term such as `n - q * d`, for this quotient `q`.
fn multiplied_back(quotient: Term, kernel: &Kernel, summary: &Summary) -> Option<Vec<FunctionId>> {
    let terms = &summary.terms;
    let operands = |it| fast_division(terms, it);
    let mut differences =
        (quotient.index()..terms.len()).filter_map(|it| terms.parts(Term::new(it), Op::Sub));
    differences.find_map(|[_, product]| {
        let product = flatten(product, summary);
        let (monomial, _) =
            product.leading().filter(|(_, by)| by.is_one() && product.iter().count() == 1)?;
        let (own, others): (Vec<&Atom>, Vec<_>) =
            monomial.iter().partition(|it| operands(it.term) == operands(quotient));
        let argument = |atom: &Atom| {
            summary
                .function_of(atom.term)
                .filter(|&it| kernel.functions.get(it).and_then(owner).is_some())
        };
        others
            .iter()
            .map(|&it| argument(it))
            .collect::<Option<Vec<_>>>()
            .filter(|it| own.len() == 1 && !it.is_empty())
    })
}

pub(super) fn find(kernel: &Kernel, summary: &Summary) -> IndexSet<Divider> {
    let terms = (0..summary.terms.len()).map(Term::new);
    terms.filter_map(|term| Some(as_division(term, kernel, summary)?.0)).collect()
}

/// The plain quotient that a term is likely to be. Any other term stays.
pub(super) fn as_quotient(term: Term, kernel: &Kernel, summary: &mut Summary) -> Term {
    let Some((divider, dividend)) = as_division(term, kernel, summary) else { return term };
    let factors = Vec::from_iter(divider.factors.iter().map(|&it| summary.constant(it, WORD)));
    let divisor = factors.into_iter().reduce(|a, b| summary.terms.binary(Op::Mul, a, b));
    divisor.map_or(term, |divisor| summary.terms.binary(Op::Div, dividend, divisor))
}

impl Divider {
    /// As `a * b`.
    pub fn divisor(&self, kernel: &Kernel) -> String {
        Vec::from_iter(self.factors.iter().map(|&it| kernel.functions[it].name.as_str()))
            .join(" * ")
    }

    /// Whether an argument is its multiplier, or holds its shift.
    pub fn has_helper(&self, argument: FunctionId, summary: &Summary) -> bool {
        argument == self.multiplier
            || summary.terms.mentions(self.shift, |op| op == Op::Apply(argument))
    }

    /// `None` if the preconditions speak of the multiplier already.
    pub fn guess(&self, kernel: &Kernel, summary: &Summary) -> Option<Guess> {
        let is_about =
            |&it: &Term| summary.terms.mentions(it, |op| op == Op::Apply(self.multiplier));
        let (d, m) = (self.divisor(kernel), &kernel.functions[self.multiplier].name);
        let s =
            spell(&Polynomial::atom(Atom { term: self.shift, is_signed: true }), kernel, summary)?;
        let guess = Guess::derived(format!("__is_fast_divisor({d}, {m}, {s})"));
        (!summary.preconditions.iter().any(is_about))
            .then_some(Guess { is_presumed: true, ..guess })
    }
}
