//! Turns what the prover could not rule out into findings.

use crate::finding::{Finding, Kind, Outcome};
use crate::ir::Kernel;
use crate::limits::Deadline;
use crate::prove::Proof;
use crate::settings::Checks;
use crate::source::SourceMap;

pub(crate) fn judge(kernel: &Kernel, _: &Checks, proof: Proof, _: &SourceMap, _: &Deadline) -> Outcome {
    let open = proof.vacuous || proof.incomplete || !proof.suspects.is_empty();
    let findings = open.then(|| Finding {
        kind: if proof.vacuous { Kind::Input } else { Kind::Unsupported },
        confirmed: false,
        message: format!("not proved: {:?}", proof.suspects.iter().map(|s| s.fault).collect::<Vec<_>>()),
        labels: vec![(kernel.span, String::new())],
        context: Vec::new(),
        notes: Vec::new(),
        help: None,
    });
    Outcome {
        findings: findings.into_iter().collect(),
        assumptions: [kernel.assumptions.clone(), proof.assumptions].concat(),
        notes: [kernel.notes.clone(), proof.notes].concat(),
        stats: proof.stats,
    }
}
