//! Finds the races that `--allow-benign` accepts.
//!
//! Equal values in one witness may be an accident, as when a read finds by chance the value that
//! another thread is about to write. So the option is offered only for a race that is proved absent
//! under it.

use crate::base::budget::Effort;
use crate::base::deadline::Deadline;
use crate::base::settings::Checks;
use crate::base::source::SourceMap;
use crate::ir::{Action, Kernel};
use crate::prove::{self, Fault, Request, Selection};
use crate::witness::{AlarmKey, Evidence, FaultKind, Replay};

pub(crate) fn find(
    replays: &[Replay],
    kernel: &Kernel,
    checks: &Checks,
    sources: &SourceMap,
    deadline: &Deadline,
) -> Vec<AlarmKey> {
    let mut keys = Vec::new();
    for replay in replays {
        if matches!(&replay.evidence, Evidence::Reproduced(event) if event.is_benign()) {
            keys.push(replay.key);
        }
    }
    // A proof takes the steps at counting barriers to be right, and so says nothing after a misuse.
    let mut statements = kernel.blocks.iter().flat_map(|(_, block)| &block.statements);
    let may_be_misused = replays.iter().any(|replay| replay.key.kind == FaultKind::Divergence)
        && statements.any(|statement| matches!(statement.action, Action::Counting(_)));
    if keys.is_empty() || may_be_misused {
        return Vec::new();
    }
    let key = |fault: &Fault| AlarmKey::of_fault(*fault, kernel, sources);
    let request = Request {
        selection: Selection::Only(&|fault| keys.contains(&key(fault))),
        effort: Effort::Brief,
        wants_scenarios: false,
        ..Request::default()
    };
    let checks = Checks { allow_benign: true, cross_check: false, dump_smt: None, ..*checks };
    let conclusion = prove::prove(kernel, &checks, request, deadline).conclusion;
    let Some(open) = conclusion.all_open() else { return Vec::new() };
    // Of a kernel with an irreducible loop, nothing is proved.
    if open.iter().any(|open| matches!(open.fault, Fault::Irreducible(_))) {
        return Vec::new();
    }
    keys.retain(|&benign| open.iter().all(|open| key(&open.fault) != benign));
    keys
}
