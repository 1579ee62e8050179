//! Looks for a claim about a recorded launch that holds for other sizes too.
//!
//! The sizes are symbols, and the front end has guessed at relations between them. If the kernel is
//! proved under all the guesses, as many as possible are dropped again. No verdict depends on this.

use crate::base::budget::Effort;
use crate::base::deadline::Deadline;
use crate::base::settings::Checks;
use crate::front::triton::{Generalisation, Relation};
use crate::ir::{Precondition, PreconditionOrigin};
use crate::prove::{self, Conclusion, Request};

/// In units of [`work`](crate::base::budget::work): for all the launches of a kernel, and for
/// dropping the guesses about one.
pub(crate) const MAX_WORK: u64 = 1_500_000;
const MAX_WORK_TO_DROP: u64 = 200_000;

/// The kernel is proved for all positive values of the symbols that meet the conditions.
#[derive(Clone, Debug)]
pub(crate) struct Claim {
    pub symbols: Vec<String>,
    pub conditions: Vec<String>,
}

pub(crate) fn generalise(
    general: Generalisation,
    checks: &Checks,
    deadline: &Deadline,
) -> Option<Claim> {
    let Generalisation { mut kernel, symbols, mut relations } = general;
    let given = kernel.preconditions.len();
    let mut holds = |relations: &[Relation]| {
        kernel.preconditions.truncate(given);
        let origin = PreconditionOrigin::Other;
        kernel
            .preconditions
            .extend(relations.iter().map(|it| Precondition { condition: it.condition, origin }));
        let request =
            Request { effort: Effort::Quick, wants_scenarios: false, ..Request::default() };
        let proof = prove::prove(&kernel, checks, request, deadline);
        matches!(proof.conclusion, Conclusion::Proved(_)) && proof.assumptions.is_empty()
    };
    if holds(&[]) {
        relations.clear();
    } else if relations.is_empty() || !holds(&relations) {
        return None;
    }
    // Runs of guesses are dropped, and the runs get shorter.
    let (limit, mut length) = (deadline.work() + MAX_WORK_TO_DROP, relations.len());
    while length > 1 {
        length = length.div_ceil(2);
        let mut start = 0;
        while start < relations.len() && deadline.work() < limit {
            let mut fewer = relations.clone();
            fewer.drain(start..(start + length).min(relations.len()));
            if !fewer.is_empty() && holds(&fewer) {
                relations = fewer;
            } else {
                start += length;
            }
        }
    }
    let conditions = relations.into_iter().map(|it| it.text).collect();
    deadline.interruption().is_none().then_some(Claim { symbols, conditions })
}
