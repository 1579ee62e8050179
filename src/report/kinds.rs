//! The stable names of verdicts and of kinds of finding.

use std::fmt;
use std::str::FromStr;

use crate::finding::{Kind, Verdict};

impl Verdict {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Verdict::Verified => "verified",
            Verdict::Unknown => "unknown",
            Verdict::Defect => "defect",
            Verdict::Rejected => "rejected",
        }
    }
}

impl Kind {
    pub(crate) const ALL: [Kind; 8] = [
        Kind::Race,
        Kind::BarrierDivergence,
        Kind::Assertion,
        Kind::InvalidAccess,
        Kind::NeedsPrecondition,
        Kind::Unsupported,
        Kind::Timeout,
        Kind::Input,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Kind::Race => "race",
            Kind::BarrierDivergence => "barrier-divergence",
            Kind::Assertion => "assertion",
            Kind::InvalidAccess => "invalid-access",
            Kind::NeedsPrecondition => "needs-precondition",
            Kind::Unsupported => "unsupported",
            Kind::Timeout => "timeout",
            Kind::Input => "input",
        }
    }

    /// Whether a replay can confirm a finding of this kind.
    pub(crate) fn is_fault(self) -> bool {
        matches!(self, Kind::Race | Kind::BarrierDivergence | Kind::Assertion | Kind::InvalidAccess)
    }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(name: &str) -> Result<Kind, String> {
        let known = Kind::ALL.into_iter().find(|kind| kind.name() == name);
        known.ok_or_else(|| format!("the kinds of finding are {}", Kind::ALL.map(Kind::name).join(", ")))
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}
