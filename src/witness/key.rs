//! What makes two faults one alarm: their kind, and their pair of source lines.
//!
//! This is the only definition of "the same fault". Witnesses, preconditions and fixes all use it.

use crate::base::source::{Line, SourceMap, Span};
use crate::interp::{Event, Observed, Site};
use crate::ir::{Action, Check, Kernel, Point};
use crate::prove::Fault;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct AlarmKey {
    /// In order. A fault at one place has its line twice.
    pub lines: [Line; 2],
    pub kind: FaultKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum FaultKind {
    Race,
    Divergence,
    Assertion,
    InvalidAccess,
    /// A thread gets to something that is not modelled.
    Unsupported,
}

pub(crate) fn span(kernel: &Kernel, site: Site) -> Span {
    match site {
        Site::Statement(point) => kernel.statement(point).span,
        Site::Exit(block) => kernel.blocks[block].span,
    }
}

impl FaultKind {
    pub fn of(fault: Fault, kernel: &Kernel) -> FaultKind {
        match fault {
            Fault::Race(_) => FaultKind::Race,
            Fault::Divergence(_) => FaultKind::Divergence,
            Fault::Reaches(point) => FaultKind::of_statement(point, kernel),
            Fault::Irreducible(_) => FaultKind::Unsupported,
        }
    }

    fn of_statement(point: Point, kernel: &Kernel) -> FaultKind {
        match kernel.statement(point).action {
            Action::Assert { check: Check::InvalidAccess, .. } => FaultKind::InvalidAccess,
            Action::Assert { check: Check::CachedRead, .. } => FaultKind::Race,
            Action::Assert { .. } => FaultKind::Assertion,
            Action::Barrier(_)
            | Action::Collective(_)
            | Action::Counting(_)
            | Action::Transfer(_) => FaultKind::Divergence,
            // It may be in the shared memory of a group that is not there.
            Action::Load { .. } | Action::Store { .. } | Action::Atomic { .. } => {
                FaultKind::InvalidAccess
            }
            _ => FaultKind::Unsupported,
        }
    }
}

impl AlarmKey {
    pub fn new(kind: FaultKind, mut lines: [Line; 2]) -> AlarmKey {
        lines.sort();
        AlarmKey { lines, kind }
    }

    pub fn of_fault(fault: Fault, kernel: &Kernel, sources: &SourceMap) -> AlarmKey {
        let lines = fault.spans(kernel).map(|span| sources.line_of(span));
        AlarmKey::new(FaultKind::of(fault, kernel), lines)
    }

    pub(super) fn of_event(event: &Event, kernel: &Kernel, sources: &SourceMap) -> AlarmKey {
        let sites = [event.visits[0].site, event.visits[event.visits.len() - 1].site];
        let kind = match (&event.what, sites[0]) {
            (Observed::Race(_), _) => FaultKind::Race,
            (Observed::FailedAssert, Site::Statement(at)) => FaultKind::of_statement(at, kernel),
            (Observed::AbsentPeer { .. }, _) => FaultKind::InvalidAccess,
            _ => FaultKind::Divergence,
        };
        AlarmKey::new(kind, sites.map(|site| sources.line_of(span(kernel, site))))
    }

    /// Whether this alarm stands for an open fault with that key. A divergence that was seen has
    /// two places, but one that is only open names one of them.
    pub fn covers(self, open: AlarmKey) -> bool {
        let diverges = self.kind == FaultKind::Divergence && self.lines.contains(&open.lines[0]);
        self.kind == open.kind && (self.lines == open.lines || diverges)
    }
}
