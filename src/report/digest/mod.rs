//! The default report for people, which stays short on a whole repository.
//!
//! Defects are written as they are found, one for each [cause](causes). The rest waits for the end,
//! so that it can be [grouped](groups) and each thing said once.

mod causes;
mod groups;
mod proofs;

use std::collections::HashSet;
use std::io;

use codespan_reporting::diagnostic::Severity;
use codespan_reporting::term::termcolor::WriteColor;
use indexmap::IndexMap;

use super::human::{format_errors, write_finding, write_message};
use super::{Detail, Entry, FileReport, Finding, Message, Summary, Writer};
use crate::base::text::listed;
use crate::verdict::{Kind, Verdict};
use causes::Cause;
use groups::Groups;
use proofs::Proofs;

#[derive(Default)]
pub(super) struct Digest {
    detail: Detail,
    /// The defects that have been written, by their kinds and places.
    shown: HashSet<(Kind, Vec<String>)>,
    /// The further kernels that have one of those, as when several call one function.
    repeats: Groups,
    rejections: Vec<Rejection>,
    unconfirmed: Groups,
    /// How many kernels have findings to show, and the first of them.
    open: usize,
    first_open: Option<Entry>,
    warnings: Vec<Message>,
    proofs: Proofs,
}

struct Rejection {
    entry: Entry,
    is_ill_formed: bool,
}

impl Digest {
    pub fn new(detail: Detail) -> Digest {
        Digest { detail, ..Digest::default() }
    }

    fn write_defects(&mut self, out: &mut dyn WriteColor, entry: &Entry) -> io::Result<()> {
        for cause in Cause::all_in(entry.shown_findings().filter(|it| it.confirmed)) {
            // The first finding stands for the cause, but another kernel may have more of them.
            let is_new = |it: &&Finding| self.shown.insert((it.kind, it.places()));
            if cause.findings.iter().copied().filter(is_new).count() > 0 {
                cause.write(out, entry)?;
            } else {
                self.repeats.add_repeat(entry, &cause.findings);
            }
        }
        Ok(())
    }

    /// An error that many files share, such as a missing header, is written once.
    fn write_rejections(&self, out: &mut dyn WriteColor) -> io::Result<()> {
        let key = |finding: &Finding| (finding.message.clone(), finding.code());
        let mut alike: IndexMap<_, Vec<&Entry>> = IndexMap::new();
        for Rejection { entry, .. } in self.rejections.iter().filter(|it| !it.is_ill_formed) {
            entry.shown_findings().for_each(|it| alike.entry(key(it)).or_default().push(entry));
        }
        for Rejection { entry, is_ill_formed } in &self.rejections {
            for finding in entry.shown_findings() {
                let mut finding = finding.clone();
                if !is_ill_formed {
                    let entries = &alike[&key(&finding)];
                    if entries[0].file != entry.file {
                        continue;
                    }
                    let others = entries.iter().filter(|it| it.file != entry.file);
                    let others = listed(others.map(|it| it.file.clone()));
                    finding.notes.extend((!others.is_empty()).then(|| format!("also in {others}")));
                }
                write_in_kernel(out, entry, finding)?;
            }
            if *is_ill_formed {
                writeln!(out, "{}\n", format_errors(entry))?;
            }
        }
        Ok(())
    }
}

impl Writer for Digest {
    fn file(&mut self, out: &mut dyn WriteColor, report: &FileReport) -> io::Result<()> {
        for entry in &report.entries {
            self.proofs.add(entry);
            if entry.open_findings().next().is_none() {
                continue;
            }
            self.open += 1;
            if entry.verdict == Verdict::Rejected {
                let rejection =
                    Rejection { entry: entry.clone(), is_ill_formed: report.ill_formed };
                self.rejections.push(rejection);
                continue;
            }
            self.write_defects(out, entry)?;
            self.unconfirmed.add_unconfirmed(entry);
            if self.open == 1 {
                self.first_open = Some(entry.clone());
            }
        }
        self.warnings.extend(report.warnings.iter().map(|it| it.message.clone()));
        Ok(())
    }

    fn finish(&mut self, out: &mut dyn WriteColor, summary: &Summary) -> io::Result<()> {
        self.repeats.write(out, Severity::Error)?;
        self.write_rejections(out)?;
        match self.first_open.as_ref().filter(|_| self.open == 1) {
            // Whoever has one kernel to look at wants its witnesses.
            Some(entry) => Cause::all_in(entry.open_findings().filter(|it| !it.confirmed))
                .iter()
                .try_for_each(|cause| cause.write(out, entry))?,
            None => self.unconfirmed.write(out, Severity::Warning)?,
        }
        for warning in &self.warnings {
            write_message(out, Severity::Warning, warning)?;
        }
        if self.detail == Detail::Quiet || summary.files == 0 {
            return Ok(());
        }
        self.proofs.write(out)?;
        summary.write_table(out)
    }
}

/// Writes a finding in its source, and says whose it is.
fn write_in_kernel(
    out: &mut dyn WriteColor,
    entry: &Entry,
    mut finding: Finding,
) -> io::Result<()> {
    let place = finding.spans.first().or(entry.location.as_ref());
    let is_elsewhere = place.is_none_or(|at| at.file != entry.file);
    let owner = match (entry.title(), is_elsewhere) {
        (Some(title), true) => Some(format!("kernel: {title} in {}", entry.file)),
        (Some(title), false) => Some(format!("kernel: {title}")),
        (None, true) => Some(format!("file: {}", entry.file)),
        (None, false) => None,
    };
    finding.notes.splice(..0, owner);
    write_finding(out, entry, &finding)
}
