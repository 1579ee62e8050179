//! What makes two faults one finding: their kind, and their pair of source lines.

use crate::base::source::{FileId, SourceMap, Span};
use crate::interp::{Event, Observed, Site};
use crate::ir::{Action, Check, Kernel, Point};
use crate::prove::Fault;
use crate::verdict::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Topic {
    /// In order. A fault at one place has its line twice.
    lines: [(FileId, u32); 2],
    pub kind: Kind,
}

pub(super) fn span(kernel: &Kernel, site: Site) -> Span {
    match site {
        Site::Statement(point) => kernel.statement(point).span,
        Site::Exit(block) => kernel.blocks[block].span,
    }
}

fn kind_at(kernel: &Kernel, point: Point) -> Kind {
    match kernel.statement(point).action {
        Action::Assert { check: Check::Assertion | Check::Contract, .. } => Kind::Assertion,
        Action::Assert { check: Check::InvalidAccess, .. } => Kind::InvalidAccess,
        _ => Kind::Unsupported,
    }
}

impl Topic {
    fn new(kind: Kind, sites: [Site; 2], kernel: &Kernel, sources: &SourceMap) -> Topic {
        let spans = sites.map(|site| span(kernel, site));
        let mut lines =
            spans.map(|span| (span.file, sources.file(span.file).line_column(span.start).0));
        lines.sort();
        Topic { lines, kind }
    }

    pub fn of_fault(fault: Fault, kernel: &Kernel, sources: &SourceMap) -> Topic {
        let (kind, sites) = match fault {
            Fault::Race(accesses) => {
                (Kind::Race, accesses.map(|(point, _)| Site::Statement(point)))
            }
            Fault::Divergence(point) => (Kind::BarrierDivergence, [Site::Statement(point); 2]),
            Fault::Reaches(point) => (kind_at(kernel, point), [Site::Statement(point); 2]),
            Fault::Irreducible(block) => (Kind::Unsupported, [Site::Exit(block); 2]),
        };
        Topic::new(kind, sites, kernel, sources)
    }

    pub fn of_event(event: &Event, kernel: &Kernel, sources: &SourceMap) -> Topic {
        let sites = [event.visits[0].site, event.visits[event.visits.len() - 1].site];
        let kind = match (&event.what, sites[0]) {
            (Observed::Race(_), _) => Kind::Race,
            (Observed::FailedAssert, Site::Statement(point)) => kind_at(kernel, point),
            _ => Kind::BarrierDivergence,
        };
        Topic::new(kind, sites, kernel, sources)
    }

    /// Whether a fault that was seen is the suspected one. A suspected divergence names only one of
    /// its places.
    pub fn settles(self, suspected: Topic) -> bool {
        let diverges =
            self.kind == Kind::BarrierDivergence && self.lines.contains(&suspected.lines[0]);
        self.kind == suspected.kind && (self.lines == suspected.lines || diverges)
    }
}
