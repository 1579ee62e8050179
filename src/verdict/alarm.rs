//! The reasons why a kernel is not verified, and what each counts as.

use std::time::Duration;

use super::Kind;
use crate::base::deadline::Interruption;
use crate::base::source::{Diagnostic, Line, SourceMap, Span};
use crate::suggest::barriers::Fix;
use crate::suggest::preconditions::{Inference, Reservation};
use crate::witness::{Evidence, FaultKind, Reason, Replay};

#[derive(Debug)]
pub(crate) enum Alarm {
    /// A fault that the prover did not rule out.
    Fault(Box<FaultAlarm>),
    /// The proof stopped before every fault had been looked at.
    Incomplete,
    /// No thread meets the preconditions.
    Vacuous,
    /// The front end found an error in the input.
    InvalidInput(Diagnostic),
    /// The front end could not give the kernel any IR.
    Unsupported(Diagnostic),
    /// This time limit passed in the front end.
    FrontEndTimedOut(Duration),
    /// A limit, or the loss of a process, stopped the work.
    Interrupted(Interruption),
    /// racefree itself failed, with this message.
    Crash(String),
}

#[derive(Debug)]
pub(crate) struct FaultAlarm {
    pub replay: Replay,
    /// What the search for a precondition made of it, where the user gave no launch.
    pub inference: Option<Inference>,
    /// It is a race that is proved absent under `--allow-benign`.
    pub is_benign: bool,
    pub fix: Option<Fix>,
}

/// Whether a fault that the host may rule out is a defect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Strictness {
    /// It is not, if a precondition removes it or might do so.
    #[default]
    TrustsHost,
    /// With `--strict`: it is, unless it rests on something that was not read.
    Strict,
}

/// What an alarm counts as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Class {
    pub kind: Kind,
    /// It is a defect. That needs a run of the interpreter in which it happened.
    pub is_confirmed: bool,
}

impl Alarm {
    pub fn classify(&self, strictness: Strictness) -> Class {
        let kind = match self {
            Alarm::Fault(alarm) => return alarm.classify(strictness),
            Alarm::Interrupted(Interruption::Lost { .. }) => Kind::Unsupported,
            Alarm::Incomplete | Alarm::FrontEndTimedOut(_) | Alarm::Interrupted(_) => Kind::Timeout,
            Alarm::Vacuous | Alarm::InvalidInput(_) => Kind::Input,
            Alarm::Unsupported(_) | Alarm::Crash(_) => Kind::Unsupported,
        };
        Class { kind, is_confirmed: false }
    }

    /// The lines that it is about. One with no place of its own is about the kernel's declaration.
    pub(super) fn lines(&self, declaration: Option<Span>, sources: &SourceMap) -> Vec<Line> {
        let spans: Vec<Span> = match self {
            Alarm::Fault(alarm) => return alarm.replay.key.lines.into(),
            Alarm::InvalidInput(it) | Alarm::Unsupported(it) if !it.labels.is_empty() => {
                it.labels.iter().map(|&(span, _)| span).collect()
            }
            _ => declaration.into_iter().collect(),
        };
        spans.into_iter().map(|span| sources.line_of(span)).collect()
    }
}

impl FaultAlarm {
    pub fn classify(&self, strictness: Strictness) -> Class {
        let own = Kind::from(self.replay.key.kind);
        let confirmed = Class { kind: own, is_confirmed: true };
        let kind = match (&self.replay.evidence, &self.inference) {
            (Evidence::Reproduced(_), None) => return confirmed,
            // No option lets what was not read confirm a fault.
            (Evidence::Reproduced(_), Some(Inference::Inconclusive(it))) if it.is_unread() => own,
            (Evidence::Reproduced(_), _) if strictness == Strictness::Strict => return confirmed,
            (_, Some(Inference::Sufficient { .. })) => Kind::NeedsPrecondition,
            (Evidence::Reproduced(_), Some(Inference::Inconclusive(reservation))) => {
                match reservation {
                    Reservation::OutOfTime => Kind::Timeout,
                    _ => own,
                }
            }
            (Evidence::NotReproduced { reason: Reason::TimeLimit, .. }, _) => Kind::Timeout,
            (Evidence::NotReproduced { .. }, _) => own,
        };
        Class { kind, is_confirmed: false }
    }
}

impl From<FaultKind> for Kind {
    fn from(kind: FaultKind) -> Kind {
        match kind {
            FaultKind::Race => Kind::Race,
            FaultKind::Divergence => Kind::BarrierDivergence,
            FaultKind::Assertion => Kind::Assertion,
            FaultKind::InvalidAccess => Kind::InvalidAccess,
            FaultKind::Unsupported => Kind::Unsupported,
        }
    }
}
