//! From evidence and policy to a verdict. Trusted.
//!
//! Every stage before this one only gathers evidence: a [`Proved`], or alarms. [`decide`] is the
//! one function that gives a verdict, and nothing changes it afterwards. `verified` needs a
//! `Proved`, which only the prover's ledger can make, so no lost alarm, suggestion or comment can
//! lead to it.

mod alarm;

use serde::{Deserialize, Serialize};

use crate::base::source::{Line, SourceMap, Span};
use crate::prove::Proved;
pub(crate) use alarm::{Alarm, Class, FaultAlarm, Strictness};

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
    /// The limit on time or memory was reached.
    Timeout,
    /// An error in the input.
    Input,
}

/// All the evidence about one kernel, or about a file that gave none.
#[derive(Debug, Default)]
pub(crate) struct Outcome {
    pub proved: Option<Proved>,
    pub alarms: Vec<Alarm>,
    /// Where the kernel is declared.
    pub declaration: Option<Span>,
}

/// What the user has said about how alarms count.
pub(crate) struct Policy<'a> {
    pub strictness: Strictness,
    /// The user's reason, if an alarm of this kind on this line is allowed.
    pub allowance: &'a dyn Fn(Line, Kind) -> Option<String>,
}

#[derive(Debug)]
pub(crate) struct Judgement {
    pub verdict: Verdict,
    /// Empty exactly if the verdict is `verified`.
    pub rulings: Vec<Ruling>,
}

#[derive(Debug)]
pub(crate) struct Ruling {
    pub alarm: Alarm,
    pub class: Class,
    /// The user's reason for allowing it. An allowed alarm is no defect, but nor is it a proof.
    pub allowed: Option<String>,
}

/// The only function that gives a verdict.
pub(crate) fn decide(outcome: Outcome, policy: &Policy, sources: &SourceMap) -> Judgement {
    let Outcome { proved, mut alarms, declaration } = outcome;
    if alarms.is_empty() {
        match proved {
            Some(Proved { .. }) => {
                return Judgement { verdict: Verdict::Verified, rulings: vec![] };
            }
            // The exit status follows the findings, so the lack of a proof has to be one.
            None => alarms.push(Alarm::Incomplete),
        }
    }
    let (mut verdict, mut rulings) = (Verdict::Unknown, Vec::new());
    for alarm in alarms {
        let class = alarm.classify(policy.strictness);
        let mut allowed = None;
        if class.kind == Kind::Input {
            verdict = Verdict::Rejected;
        } else {
            let mut lines = alarm.lines(declaration, sources).into_iter().rev();
            allowed = lines.find_map(|line| (policy.allowance)(line, class.kind));
            if class.is_confirmed && allowed.is_none() {
                verdict = verdict.max(Verdict::Defect);
            }
        }
        rulings.push(Ruling { alarm, class, allowed });
    }
    Judgement { verdict, rulings }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::source::Diagnostic;

    fn judged(alarms: Vec<Alarm>) -> Judgement {
        let mut sources = SourceMap::default();
        let declaration = Some(Span { file: sources.add("k.cu", b"k"), start: 0, end: 1 });
        let allowance = &|_, _| Some("everything is fine".to_owned());
        let policy = Policy { strictness: Strictness::default(), allowance };
        decide(Outcome { proved: None, alarms, declaration }, &policy, &sources)
    }

    #[test]
    fn no_alarm_is_not_a_proof() {
        let judgement = judged(Vec::new());
        assert_eq!(judgement.verdict, Verdict::Unknown);
        assert!(matches!(judgement.rulings[..], [Ruling { alarm: Alarm::Incomplete, .. }]));
    }

    #[test]
    fn an_allowed_alarm_is_not_a_proof() {
        let judgement = judged(vec![Alarm::Crash("index out of bounds".into())]);
        assert_eq!(judgement.verdict, Verdict::Unknown);
        assert!(judgement.rulings[0].allowed.is_some());
    }

    #[test]
    fn an_error_in_the_input_cannot_be_allowed() {
        let judgement = judged(vec![Alarm::InvalidInput(Diagnostic::new("no such name"))]);
        assert_eq!(judgement.verdict, Verdict::Rejected);
        assert_eq!(judgement.rulings[0].allowed, None);
    }
}
