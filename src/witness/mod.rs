//! Tries to make each open fault happen, in the interpreter.
//!
//! The search for a test input is not trusted. A fault counts as reproduced only if the interpreter
//! saw it, and a fault that it did not see stays open.

mod explore;
mod key;
mod link;
mod reason;
mod repair;
mod search;
mod separation;
mod vary;

use indexmap::IndexMap;

use crate::base::budget::witness::LARGE_KERNEL;
use crate::base::budget::work;
use crate::base::deadline::Deadline;
use crate::base::settings::Checks;
use crate::base::source::SourceMap;
use crate::base::stats::Stats;
use crate::interp::{Event, Observed, Program, Site, Visit};
use crate::ir::{Action, Kernel};
use crate::prove::{Fault, OpenFault};
pub(crate) use key::{AlarmKey, FaultKind, span};
pub(crate) use link::{MissingLink, common_scope};
pub(crate) use reason::Reason;
use search::Search;
pub(crate) use separation::Separation;

/// What came of the search for one fault.
#[derive(Clone, Debug)]
pub(crate) struct Replay {
    pub key: AlarmKey,
    pub evidence: Evidence,
}

#[derive(Clone, Debug)]
pub(crate) enum Evidence {
    /// The interpreter saw this. Its visits are in the order of the source.
    Reproduced(Event),
    NotReproduced {
        fault: Fault,
        reason: Reason,
    },
}

impl Replay {
    pub fn is_reproduced(&self) -> bool {
        matches!(self.evidence, Evidence::Reproduced(_))
    }
}

/// One replay for each key: those that reproduced their faults first, and otherwise in the order of
/// the source. Every open fault is covered by the key of one of them.
pub(crate) fn replay(
    kernel: &Kernel,
    checks: &Checks,
    open: &[OpenFault],
    sources: &SourceMap,
    deadline: &Deadline,
    stats: &mut Stats,
) -> Vec<Replay> {
    if open.is_empty() {
        return Vec::new();
    }
    let program = Program::new(kernel, checks);
    let mut search = Search::new(&program, sources, deadline);
    // Every fault gets its scenarios replayed before any is searched for at length.
    let mut attempts = search.replay(open);
    search.explore(&mut attempts);
    for attempt in &mut attempts {
        search.vary(attempt);
    }
    search.shrink();
    deadline.charge(work::of_replays(search.spent));
    stats.counts.extend([("replays", search.runs), ("replay steps", search.spent)]);

    let mut evidence: IndexMap<AlarmKey, Evidence> = IndexMap::new();
    for (key, event) in search.witnesses() {
        evidence.insert(key, Evidence::Reproduced(in_source_order(event.clone(), kernel)));
    }
    for attempt in attempts.iter().filter(|attempt| !search.is_reproduced(attempt)) {
        evidence.entry(attempt.key).or_insert_with(|| Evidence::NotReproduced {
            fault: attempt.open.fault,
            reason: Reason::likeliest(attempt, &program),
        });
    }
    let mut replays: Vec<Replay> =
        evidence.into_iter().map(|(key, evidence)| Replay { key, evidence }).collect();
    replays.sort_by_key(|replay| (!replay.is_reproduced(), replay.key));
    tracing::debug!(
        reproduced = replays.iter().filter(|replay| replay.is_reproduced()).count(),
        of = replays.len(),
        runs = search.runs,
        "witnesses"
    );
    replays
}

/// The faults that one run shows of a large kernel with transfers. Its proof costs far more than
/// that, and may outlast the time limit.
pub(crate) fn run_ahead(
    kernel: &Kernel,
    checks: &Checks,
    sources: &SourceMap,
    deadline: &Deadline,
) -> Vec<Replay> {
    let statements = || kernel.blocks.iter().flat_map(|(_, block)| &block.statements);
    let is_pipelined = statements().any(|it| matches!(it.action, Action::Transfer(_)));
    if !is_pipelined || statements().count() < LARGE_KERNEL {
        return Vec::new();
    }
    let program = Program::new(kernel, checks);
    let mut search = Search::new(&program, sources, deadline);
    search.run_ahead();
    let replay = |(key, event): (AlarmKey, &Event)| Replay {
        key,
        evidence: Evidence::Reproduced(in_source_order(event.clone(), kernel)),
    };
    search.witnesses().map(replay).collect()
}

/// Adds the faults that an earlier search reproduced, and that this one did not.
pub(crate) fn add_reproduced(replays: &mut Vec<Replay>, earlier: &[Replay]) {
    for found in earlier.iter().filter(|it| it.is_reproduced()) {
        if !replays.iter().any(|it| it.is_reproduced() && it.key == found.key) {
            replays.retain(|it| it.is_reproduced() || !found.key.covers(it.key));
            replays.push(found.clone());
        }
    }
    replays.sort_by_key(|replay| (!replay.is_reproduced(), replay.key));
}

/// A thread that leaves the kernel comes last.
fn in_source_order(mut event: Event, kernel: &Kernel) -> Event {
    let position = |visit: &Visit| {
        (matches!(visit.site, Site::Exit(_)), span(kernel, visit.site), visit.thread.clone())
    };
    if let [first, second] = &event.visits[..]
        && !matches!(event.what, Observed::Misuse(_))
        && position(second) < position(first)
    {
        event.visits.reverse();
        if let Observed::Race(collision) = &mut event.what {
            collision.modes.reverse();
            collision.earlier = 1 - collision.earlier;
        }
    }
    event
}
