//! Which findings fail a run.

use serde::{Deserialize, Serialize};

use super::{Entry, Finding, Status};

/// The mildest verdict that fails a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
pub(crate) enum FailOn {
    /// Only a defect or a rejected input
    Defect,
    /// Any kernel that is not verified
    #[default]
    Unknown,
}

/// How loudly a format shows an open finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    /// It is certain.
    Error,
    /// It is not certain, and fails the run.
    Warning,
    /// It does not fail the run.
    Note,
}

impl FailOn {
    pub fn name(self) -> &'static str {
        match self {
            FailOn::Defect => "defect",
            FailOn::Unknown => "unknown",
        }
    }

    pub fn fails(self, finding: &Finding) -> bool {
        finding.excuse.is_none() && self.level(finding) != Level::Note
    }

    pub fn status_of(self, entry: &Entry) -> Status {
        let failing = entry.findings.iter().filter(|finding| self.fails(finding));
        let status = |it: &Finding| if it.is_error() { Status::Failed } else { Status::Undecided };
        failing.map(status).max().unwrap_or_default()
    }

    pub fn level(self, finding: &Finding) -> Level {
        match self {
            _ if finding.is_error() => Level::Error,
            FailOn::Unknown => Level::Warning,
            FailOn::Defect => Level::Note,
        }
    }
}
