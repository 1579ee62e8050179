//! The closed forms that a loop's counts would have if no comparison in it wrapped around. Not
//! trusted: the prover takes each as a guess at an invariant.

use rustc_hash::FxHashMap;

use super::closed_forms;
use crate::ir::{Op, Sort, Term};
use crate::summary::linear::Linear;
use crate::summary::{Carried, LoopSummaryId, Summary};

impl Summary {
    /// Each variable that gets a form, with that form.
    pub fn likely_forms(&mut self, id: LoopSummaryId) -> Vec<(Term, Term)> {
        let (own, terms) = (&self.loops[id], &mut self.terms);
        let mut counts: Vec<Carried> = own.carried.clone();
        counts.retain(|it| own.latch.clock.contains(&it.next) && terms.sort(it.value) == Sort::Int);
        counts.sort_by_key(|it| it.value);
        let mut comparisons = Vec::new();
        terms.walk(counts.iter().map(|it| it.next), |term| {
            if let (Op::Less | Op::SignedLess, &[low, high]) =
                (terms.op(term), terms.operands(term))
                && terms.sort(low) != Sort::Int
            {
                comparisons.push((term, [low, high]));
            }
            true
        });
        let mut on_integers = FxHashMap::default();
        for (comparison, sides) in comparisons {
            let [low, high] = sides.map(|side| Linear::of(terms, side).build(terms, Sort::Int));
            on_integers.insert(comparison, terms.less(low, high));
        }
        for count in &mut counts {
            count.next = terms.substitute(count.next, &mut on_integers);
        }
        let solved = closed_forms::solve(terms, own.counter, own.continues, &counts, None);
        counts.iter().filter_map(|it| Some((it.value, *solved.forms.get(&it.value)?))).collect()
    }
}
