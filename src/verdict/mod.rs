//! What the analysis concludes about a kernel, before it is put in any report's format.

use serde::{Deserialize, Serialize};

use crate::base::source::Span;
use crate::base::stats::Stats;
use crate::ir::Point;

/// The answer for one kernel. Later ones are worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Proved free of faults, under the assumptions listed.
    Verified,
    /// Neither proved nor refuted. The findings say why.
    Unknown,
    /// A fault was replayed in the interpreter.
    Defect,
    /// The input is not a valid kernel.
    Rejected,
}

/// What a finding is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// Two threads access one location in no fixed order, and one of them writes.
    Race,
    /// Two threads of a group arrive at different barriers.
    BarrierDivergence,
    /// An assertion, invariant or contract fails.
    Assertion,
    /// An access or a call goes through a null or invalid pointer.
    InvalidAccess,
    /// A fault that a condition on the launch or the arguments removes.
    NeedsPrecondition,
    /// A construct that is not modelled.
    Unsupported,
    /// The time limit passed.
    Timeout,
    /// An error in the input.
    Input,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Finding {
    pub kind: Kind,
    /// The interpreter replayed a witness, and the fault happened.
    pub confirmed: bool,
    /// One line.
    pub message: String,
    /// Where the fault is: one place, or the two of a pair.
    pub labels: Vec<(Span, String)>,
    /// Places that explain it, such as barriers and calls.
    pub context: Vec<(Span, String)>,
    /// The witness, a fact to a line.
    pub notes: Vec<String>,
    /// One line on what to do.
    pub help: Option<String>,
    /// For a race that a barrier might end.
    pub conflict: Option<Conflict>,
    pub fix: Option<Fix>,
}

/// Two accesses by threads of one group, with no barrier between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Conflict {
    pub accesses: [Point; 2],
    /// The threads may be in different iterations of a loop.
    pub across_iterations: bool,
}

/// An edit that has been proved to remove a finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fix {
    pub message: String,
    /// What the text replaces.
    pub span: Span,
    pub text: String,
}

impl Finding {
    /// One with no witness.
    pub fn new(
        kind: Kind,
        message: String,
        labels: Vec<(Span, String)>,
        help: Option<String>,
    ) -> Finding {
        let (context, notes) = (Vec::new(), Vec::new());
        Finding {
            kind,
            confirmed: false,
            message,
            labels,
            context,
            notes,
            help,
            conflict: None,
            fix: None,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Outcome {
    pub findings: Vec<Finding>,
    pub assumptions: Vec<crate::ir::Assumption>,
    pub notes: Vec<String>,
    pub stats: Stats,
}

impl Outcome {
    /// Only a kernel with no finding at all is verified.
    pub fn verdict(&self) -> Verdict {
        let of = |finding: &Finding| match finding.kind {
            Kind::Input => Verdict::Rejected,
            _ if finding.confirmed => Verdict::Defect,
            _ => Verdict::Unknown,
        };
        self.findings.iter().map(of).max().unwrap_or(Verdict::Verified)
    }
}
