//! Works through open faults where most are expected to stay open. Not trusted.

use indexmap::IndexMap;

use crate::base::budget::Effort;
use crate::prove::Fault;
use crate::prove::ledger::{Ledger, Selection};

/// Takes the faults of each object, and those of no object, in batches that double while they are
/// proved. It stops on an object once `patience` of its faults have stayed open.
pub(super) fn close(ledger: &mut Ledger, effort: Effort, patience: usize) {
    let kernel = ledger.context().kernel;
    let mut by_object: IndexMap<_, Vec<Fault>> = IndexMap::new();
    for (&fault, _) in ledger.open().iter().filter(|(_, open)| !open.is_satisfiable) {
        let object = match fault {
            Fault::Race([first, _]) => {
                kernel.statement(first.point).action.accesses().first().map(|it| it.0)
            }
            _ => None,
        };
        by_object.entry(object).or_default().push(fault);
    }
    for faults in by_object.values() {
        let (mut rest, mut size, mut failures) = (&faults[..], 1, 0);
        while !rest.is_empty() && failures < patience {
            let batch;
            (batch, rest) = rest.split_at(size.min(rest.len()));
            ledger.close(effort, Selection::Only(&|fault| batch.contains(fault)));
            let failed = batch.iter().filter(|&fault| ledger.open().contains_key(fault)).count();
            failures += failed;
            size = if failed == 0 { (2 * size).min(4 * patience) } else { size };
        }
    }
}
