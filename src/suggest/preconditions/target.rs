//! A finding that a condition might cure, and the faults that belong to it.

use crate::base::source::{FileId, SourceMap, Span};
use crate::ir::{Action, Kernel, Point};
use crate::prove::Fault;
use crate::verdict::{Finding, Kind};

type Line = (FileId, u32);

#[derive(Clone, Debug)]
pub(super) struct Target {
    /// Its index among the kernel's findings.
    pub finding: usize,
    pub confirmed: bool,
    /// One of its faults.
    pub fault: Fault,
    /// Those of its labels, in order.
    lines: Vec<Line>,
}

fn line(span: Span, sources: &SourceMap) -> Line {
    (span.file, sources.file(span.file).line_column(span.start).0)
}

impl Target {
    /// `None` unless the prover suspected it: it could not tell when any other finding is gone.
    pub fn new(
        index: usize,
        finding: &Finding,
        suspects: &[Fault],
        kernel: &Kernel,
        sources: &SourceMap,
    ) -> Option<Target> {
        let mut lines: Vec<Line> =
            finding.labels.iter().map(|label| line(label.0, sources)).collect();
        lines.sort();
        let fits = |fault: &Fault| match (*fault, finding.kind) {
            (Fault::Race(_), Kind::Race | Kind::Timeout) => true,
            (Fault::Divergence(_), Kind::BarrierDivergence) => true,
            (Fault::Divergence(_), Kind::Timeout) => lines.len() == 1,
            (Fault::Reaches(point), Kind::Assertion | Kind::InvalidAccess | Kind::Timeout) => {
                lines.len() == 1 && matches!(kernel.statement(point).action, Action::Assert { .. })
            }
            _ => false,
        };
        let mut targets = suspects.iter().copied().filter(fits).map(|fault| Target {
            finding: index,
            confirmed: finding.confirmed,
            fault,
            lines: lines.clone(),
        });
        targets.find(|target| target.covers(&target.fault, kernel, sources))
    }

    pub fn covers(&self, fault: &Fault, kernel: &Kernel, sources: &SourceMap) -> bool {
        let at = |point| line(kernel.statement(point).span, sources);
        match (self.fault, *fault) {
            (Fault::Race(_), Fault::Race([(a, _), (b, _)])) => {
                self.lines == [at(a).min(at(b)), at(a).max(at(b))]
            }
            (Fault::Divergence(_), Fault::Divergence(point))
            | (Fault::Reaches(_), Fault::Reaches(point)) => self.lines.contains(&at(point)),
            _ => false,
        }
    }

    /// The statements of its fault.
    pub fn points(&self) -> Vec<Point> {
        match self.fault {
            Fault::Race([(a, _), (b, _)]) if a != b => vec![a, b],
            Fault::Race([(point, _), _]) | Fault::Divergence(point) | Fault::Reaches(point) => {
                vec![point]
            }
            Fault::Irreducible(_) => Vec::new(),
        }
    }
}
