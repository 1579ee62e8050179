//! Works through open faults where most are expected to stay open. Not trusted.

use indexmap::IndexMap;

use crate::base::budget::{Effort, MAX_WASTE};
use crate::ir::LaunchOrigin;
use crate::prove::Fault;
use crate::prove::ledger::{Ledger, Selection};

/// With more open faults than this on one object, they most likely have one cause.
const MANY_FAULTS: usize = 8;

/// Whether so much has failed that a precondition is likelier to help than more work.
pub(super) fn is_spent(ledger: &Ledger) -> bool {
    let context = ledger.context();
    let has_solution = ledger.open().values().any(|open| open.is_satisfiable);
    context.kernel.launch != LaunchOrigin::User
        && context.portfolio.waste() > if has_solution { MAX_WASTE / 4 } else { MAX_WASTE }
}

/// Takes the faults of each object, and those of no object, in batches that double while they are
/// proved. It stops on an object once `patience` of its faults have stayed open, or sooner if
/// it has many. Z3 gets none of many if one has a solution.
pub(super) fn close(ledger: &mut Ledger, effort: Effort, patience: usize) {
    let kernel = ledger.context().kernel;
    let mut by_object: IndexMap<_, Vec<Fault>> = IndexMap::new();
    for &fault in ledger.open().keys() {
        by_object.entry(fault.object(kernel)).or_default().push(fault);
    }
    for mut faults in by_object.into_values() {
        let all = faults.len();
        faults.retain(|fault| !ledger.open()[fault].is_satisfiable);
        let patience = match all > MANY_FAULTS {
            true if faults.len() < all && effort >= Effort::Brief => 0,
            true => patience.min(if effort == Effort::Quick { 3 } else { 1 }),
            false => patience,
        };
        let (mut rest, mut size, mut failures) = (&faults[..], 1, 0);
        while !rest.is_empty()
            && failures < patience
            && (effort < Effort::Brief || !is_spent(ledger))
        {
            let batch;
            (batch, rest) = rest.split_at(size.min(rest.len()));
            ledger.close(effort, Selection::Only(&|fault| batch.contains(fault)));
            let failed = batch.iter().filter(|&fault| ledger.open().contains_key(fault)).count();
            failures += failed;
            size = if failed == 0 { (2 * size).min(MANY_FAULTS) } else { size };
        }
    }
}
