//! Chooses how the pairs of a block are put to the ledger: by their hulls, in halves, or one by
//! one. Not trusted: a pair that does not get to the page stays owed.

use crate::base::deadline::Deadline;
use crate::prove::ledger::Page;
use crate::prove::obligations::classes::PairBlock;

/// The most pairs of faults that are open already, that are deferred with no query on their hulls.
const MAX_DEFERRED: usize = 256;

/// Once `patience` queries on a set of accesses have failed, its other pairs are put off.
pub(super) fn sweep(page: &mut Page, block: PairBlock, patience: usize, deadline: &Deadline) {
    let Some(mut block) = page.screen(block) else { return };
    if deadline.check().is_err() {
        return;
    }
    // One open condition keeps a fault open, so its other conditions can wait.
    let has_new_fault = page.failures() < patience && page.has_new_fault(&block);
    if block.pairs() == 1 {
        return if has_new_fault { page.attempt_pair(block) } else { page.defer_pair(block) };
    }
    if has_new_fault || block.pairs() > MAX_DEFERRED {
        let Some(unproved) = page.attempt_hulls(block) else { return };
        block = unproved;
    }
    for part in block.split() {
        sweep(page, part, patience, deadline);
    }
}
