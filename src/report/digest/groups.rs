//! Findings in brief: what several kernels have in common is said once, and each gets one line.

use std::io;

use codespan_reporting::diagnostic::Severity;
use codespan_reporting::term::termcolor::{Color, WriteColor};
use indexmap::{IndexMap, IndexSet};

use crate::base::text::template_name;
use crate::report::human::write_bold;
use crate::report::{Entry, Finding, count, printable};
use crate::verdict::Kind;

#[derive(Default)]
pub(super) struct Groups(IndexMap<Heading, IndexMap<Owner, Row>>);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Heading {
    kind: Kind,
    text: String,
    help: Option<String>,
}

/// A kernel, or a template with all its instances.
#[derive(PartialEq, Eq, Hash)]
struct Owner {
    file: String,
    template: Option<String>,
}

struct Row {
    /// Of the first finding.
    position: String,
    /// The file that was checked, if the position is in another.
    includer: Option<String>,
    /// What the heading does not say of the first finding.
    detail: Option<String>,
    titles: IndexSet<String>,
    /// The places of each finding.
    findings: IndexSet<Vec<String>>,
}

impl Groups {
    pub fn add_unconfirmed(&mut self, entry: &Entry) {
        for finding in entry.open_findings().filter(|it| !it.confirmed) {
            let (kind, help) = (finding.kind, finding.help.clone());
            let (heading, detail) = match (&finding.condition, &finding.reason) {
                (Some(condition), _) => {
                    let text = format!("ruled out if `{condition}`");
                    (Heading { kind, text, help: None }, Some(finding.headline()))
                }
                (None, Some(reason)) => {
                    let text = format!("not confirmed: {reason}");
                    (Heading { kind, text, help }, Some(finding.headline()))
                }
                (None, None) => (Heading { kind, text: finding.message.clone(), help }, None),
            };
            self.add(heading, entry, finding, detail);
        }
    }

    /// Findings of one cause, which another kernel has shown already.
    pub fn add_repeat(&mut self, entry: &Entry, findings: &[&Finding]) {
        let text =
            format!("the defect at {} is in other kernels too", position(entry, findings[0]));
        let heading = Heading { kind: findings[0].kind, text, help: None };
        for finding in findings {
            self.add(heading.clone(), entry, finding, Some(finding.headline()));
        }
    }

    fn add(&mut self, heading: Heading, entry: &Entry, finding: &Finding, detail: Option<&str>) {
        let template = entry.kernel.as_deref().map(|name| template_name(name).to_owned());
        let owner = Owner { file: entry.file.clone(), template };
        let place = finding.spans.first().or(entry.location.as_ref());
        let row = self.0.entry(heading).or_default().entry(owner).or_insert_with(|| Row {
            position: position(entry, finding),
            includer: place.filter(|at| at.file != entry.file).map(|_| entry.file.clone()),
            detail: detail.map(str::to_owned),
            titles: IndexSet::new(),
            findings: IndexSet::new(),
        });
        row.titles.extend(entry.title());
        row.findings.insert(finding.places());
    }

    /// The conditions come last, next to the step that records them.
    pub fn write(&mut self, out: &mut dyn WriteColor, severity: Severity) -> io::Result<()> {
        let (word, color) = match severity {
            Severity::Error => ("error", Color::Red),
            _ => ("warning", Color::Yellow),
        };
        self.0.sort_by_key(|heading, _| heading.kind == Kind::NeedsPrecondition);
        for (Heading { kind, text, help }, rows) in &self.0 {
            write_bold(out, color, &format!("{word}[{kind}]"))?;
            writeln!(out, ": {}", one_line(text))?;
            for row in rows.values() {
                writeln!(out, "  {}", one_line(&row.text()))?;
            }
            if let Some(help) = help {
                writeln!(out, "  help: {}", one_line(help))?;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}

impl Row {
    fn text(&self) -> String {
        let mut text = self.position.clone();
        if let Some(title) = self.titles.first() {
            text += &format!(": {title}");
        }
        if self.titles.len() > 1 {
            text += &format!(" and {}", count(self.titles.len() - 1, "more instance"));
        }
        if let Some(file) = &self.includer {
            text += &format!(" in {file}");
        }
        if let Some(detail) = &self.detail {
            text += &format!(": {detail}");
        }
        if self.findings.len() > 1 {
            text += &format!(" (and {} more)", self.findings.len() - 1);
        }
        text
    }
}

fn position(entry: &Entry, finding: &Finding) -> String {
    let place = finding.spans.first().or(entry.location.as_ref());
    place.map_or_else(|| entry.file.clone(), |at| at.position())
}

fn one_line(text: &str) -> String {
    printable(&text.replace('\n', " "))
}
