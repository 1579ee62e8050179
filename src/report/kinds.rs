//! The stable names of verdicts and of kinds of finding, and what each kind means.

use std::fmt;
use std::str::FromStr;

use super::Rule;
use crate::verdict::{Kind, Verdict};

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

    pub(crate) fn title(self) -> &'static str {
        match self {
            Kind::Race => "Data race",
            Kind::BarrierDivergence => "Barrier divergence",
            Kind::Assertion => "Failing assertion, invariant or contract",
            Kind::InvalidAccess => "Access through a null or invalid pointer",
            Kind::NeedsPrecondition => "Fault that a precondition removes",
            Kind::Unsupported => "Construct that is not modelled",
            Kind::Timeout => "Time limit passed",
            Kind::Input => "Invalid input",
        }
    }

    /// A lesson with an example, in Markdown.
    pub(crate) fn explanation(self) -> &'static str {
        match self {
            Kind::Race => include_str!("explain/race.md"),
            Kind::BarrierDivergence => include_str!("explain/barrier-divergence.md"),
            Kind::Assertion => include_str!("explain/assertion.md"),
            Kind::InvalidAccess => include_str!("explain/invalid-access.md"),
            Kind::NeedsPrecondition => include_str!("explain/needs-precondition.md"),
            Kind::Unsupported => include_str!("explain/unsupported.md"),
            Kind::Timeout => include_str!("explain/timeout.md"),
            Kind::Input => include_str!("explain/input.md"),
        }
    }

    /// Whether a replay can confirm a finding of this kind.
    pub(crate) fn is_fault(self) -> bool {
        matches!(self, Kind::Race | Kind::BarrierDivergence | Kind::Assertion | Kind::InvalidAccess)
    }
}

impl Rule {
    pub const ALL: [Rule; 5] = [
        Rule::UnusedAllow,
        Rule::Expectation,
        Rule::UnknownAttribute,
        Rule::UnusedSetting,
        Rule::StaleBaseline,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Rule::UnusedAllow => "unused-allow",
            Rule::Expectation => "expectation",
            Rule::UnknownAttribute => "unknown-attribute",
            Rule::UnusedSetting => "unused-setting",
            Rule::StaleBaseline => "stale-baseline",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Rule::UnusedAllow => "An allow comment accepts no finding",
            Rule::Expectation => "A file does not meet the expectation in its header",
            Rule::UnknownAttribute => "An attribute looks misspelt, and has no effect",
            Rule::UnusedSetting => "A path, kernel or folder in racefree.toml matches nothing",
            Rule::StaleBaseline => "The baseline holds a finding that is gone",
        }
    }

    /// What it means, and what to do about it.
    pub fn explanation(self) -> &'static str {
        match self {
            Rule::UnusedAllow => {
                "A `racefree: allow(KIND)` comment has no finding of that kind on its line or, if \
                 it stands alone, on the line below. Remove the comment, or move it to the finding."
            }
            Rule::Expectation => {
                "`racefree test` got another result than the first line of the file expects. Fix \
                 the kernel, or change the expectation."
            }
            Rule::UnknownAttribute => {
                "A Boogie attribute is spelt almost like one that racefree knows, and is ignored. \
                 Correct its name."
            }
            Rule::UnusedSetting => {
                "A `path`, `kernel` or `include` in racefree.toml matches nothing, so kernels may \
                 be checked with other options than you meant. Correct it or remove it."
            }
            Rule::StaleBaseline => {
                "An entry of the baseline matches no finding, and would accept that finding if it \
                 came back. Check all the files again with `--write-baseline FILE` to drop it."
            }
        }
    }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(name: &str) -> Result<Kind, String> {
        let known = Kind::ALL.into_iter().find(|kind| kind.name() == name);
        known.ok_or_else(|| {
            format!("the kinds of finding are {}", Kind::ALL.map(Kind::name).join(", "))
        })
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
