//! The totals of a run, and what to do next.

use std::collections::BTreeMap;
use std::fmt;
use std::io;
use std::path::Path;

use codespan_reporting::term::termcolor::{Color, WriteColor};

use super::human::write_bold;
use super::{Entry, Excuse, FileReport, Status, count};
use crate::front::python;
use crate::verdict::{Kind, Verdict};

#[derive(Debug, Default)]
pub(crate) struct Summary {
    pub status: Status,
    /// Those that have a kernel, or an error.
    pub files: usize,
    pub cached: usize,
    /// The files that the configuration leaves out.
    pub excluded: usize,
    /// The files in which there was no kernel to check.
    empty: usize,
    rows: BTreeMap<Standing, Row>,
    allowed: usize,
    known: usize,
    /// The kernels with a checked fix, and those with a condition, that nothing accepts.
    pub fixable: usize,
    pub conditions: usize,
    tests: usize,
    unmet: usize,
    pub seconds: f64,
    is_python: bool,
}

/// A verdict, with the conditional kernels apart from the other unknown ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Verified,
    Conditional,
    Unknown,
    Defect,
    Rejected,
}

#[derive(Debug, Default)]
struct Row {
    kernels: usize,
    /// Those that have findings, all of which are accepted.
    accepted: usize,
}

impl Standing {
    fn of(entry: &Entry) -> Standing {
        let is_conditional = entry.findings.iter().all(|it| it.kind == Kind::NeedsPrecondition);
        match entry.verdict {
            Verdict::Verified => Standing::Verified,
            Verdict::Unknown if is_conditional => Standing::Conditional,
            Verdict::Unknown => Standing::Unknown,
            Verdict::Defect => Standing::Defect,
            Verdict::Rejected => Standing::Rejected,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Standing::Verified => "verified",
            Standing::Conditional => "conditional",
            Standing::Unknown => "unknown",
            Standing::Defect => "defect",
            Standing::Rejected => "rejected",
        }
    }

    fn meaning(self) -> &'static str {
        match self {
            Standing::Verified => "proved safe",
            Standing::Conditional => "safe if the host meets a condition",
            Standing::Unknown => "neither proved safe nor shown to fail",
            Standing::Defect => "shown to fail",
            Standing::Rejected => "not valid input",
        }
    }

    fn color(self) -> Color {
        match self {
            Standing::Verified => Color::Green,
            Standing::Conditional | Standing::Unknown => Color::Yellow,
            Standing::Defect | Standing::Rejected => Color::Red,
        }
    }
}

impl Summary {
    pub fn add(&mut self, report: &FileReport) {
        self.status = self.status.max(report.status());
        self.is_python |= python::is_source(Path::new(&report.file));
        self.files += usize::from(!report.is_empty());
        self.empty += usize::from(report.is_skipped());
        self.cached += usize::from(report.cached && !report.is_empty());
        self.tests += usize::from(report.test.is_some());
        self.unmet += usize::from(report.unmet().is_some());
        for entry in &report.entries {
            let row = self.rows.entry(Standing::of(entry)).or_default();
            let is_open = entry.open_findings().next().is_some();
            row.kernels += 1;
            row.accepted += usize::from(!entry.findings.is_empty() && !is_open);
            self.fixable += usize::from(entry.has_fix());
            self.conditions += usize::from(entry.open_findings().any(|it| it.condition.is_some()));
            for finding in &entry.findings {
                self.allowed += usize::from(matches!(finding.excuse, Some(Excuse::Allowed(_))));
                self.known += usize::from(finding.excuse == Some(Excuse::Baseline));
            }
        }
    }

    fn kernels(&self, standings: &[Standing]) -> usize {
        standings.iter().filter_map(|it| self.rows.get(it)).map(|row| row.kernels).sum()
    }

    /// As in "3 kernels in 2 files".
    fn total(&self) -> String {
        let kernels = self.rows.values().map(|row| row.kernels).sum();
        format!("{} in {}", count(kernels, "kernel"), count(self.files, "file"))
    }

    /// What was skipped and accepted, and the time. It follows the totals on their line.
    pub(super) fn remarks(&self) -> String {
        let mut text = String::new();
        for (number, noun, what) in [
            (self.empty, "file", "skipped with no kernel to check"),
            (self.excluded, "file", "excluded by racefree.toml"),
            (self.allowed, "finding", "allowed"),
            (self.known, "finding", "in the baseline"),
        ] {
            if number > 0 {
                text += &format!("; {} {what}", count(number, noun));
            }
        }
        match self.cached {
            0 => format!("{text} ({:.2} s)", self.seconds),
            cached => format!("{text} ({:.2} s, {} cached)", self.seconds, count(cached, "file")),
        }
    }

    /// A row for each verdict, the totals, and the next steps.
    pub(super) fn write_table(&self, out: &mut dyn WriteColor) -> io::Result<()> {
        if self.tests > 0 {
            return writeln!(out, "{self}");
        }
        let width = self.rows.values().map(|row| row.kernels).sum::<usize>().to_string().len();
        let names = self.rows.keys().map(|it| it.name().len()).max().unwrap_or_default();
        for (standing, Row { kernels, accepted }) in &self.rows {
            write_bold(
                out,
                standing.color(),
                &format!("{kernels:width$} {:names$}", standing.name()),
            )?;
            let accepted =
                if *accepted > 0 { format!(" ({accepted} accepted)") } else { "".into() };
            writeln!(out, "  {}{accepted}", standing.meaning())?;
        }
        writeln!(out, "{}{}", self.total(), self.remarks())?;
        for (index, step) in self.next_steps().iter().enumerate() {
            write_bold(out, Color::Cyan, if index == 0 { "\nnext:" } else { "then:" })?;
            writeln!(out, " {step}")?;
        }
        Ok(())
    }

    /// The most pressing comes first.
    fn next_steps(&self) -> Vec<String> {
        let open = |standing| self.rows.get(&standing).map_or(0, |it| it.kernels - it.accepted);
        let mut steps = Vec::new();
        if self.fixable > 0 {
            steps.push(format!(
                "`--fix` applies the checked fixes for {}, and `--diff` shows them",
                count(self.fixable, "kernel")
            ));
        }
        if open(Standing::Defect) > self.fixable {
            let comment = if self.is_python { "#" } else { "//" };
            steps.push(format!(
                "fix each defect, or accept it with `{comment} racefree: allow(KIND) REASON` or with \
                 `--write-baseline FILE`"
            ));
        }
        if open(Standing::Rejected) > 0 {
            steps.push(
                "correct the rejected input; racefree.toml can supply macros and include folders"
                    .to_owned(),
            );
        }
        if self.conditions > 0 {
            steps.push(
                "if the host meets the conditions, `--write-conditions` records them in \
                 racefree.toml"
                    .to_owned(),
            );
        }
        if open(Standing::Unknown) > 0 {
            steps.push(
                "follow the help for each unknown kernel; `--verbose --kernel NAME` shows all \
                 that is known of one"
                    .to_owned(),
            );
        }
        steps
    }
}

/// The totals on one line.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.tests > 0 {
            let met = self.tests - self.unmet;
            write!(f, "{}: {met} as expected, {} not", count(self.tests, "file"), self.unmet)?;
        } else {
            let parts = [
                (self.kernels(&[Standing::Verified]), "verified"),
                (self.kernels(&[Standing::Defect]), "with defects"),
                (self.kernels(&[Standing::Conditional, Standing::Unknown]), "unknown"),
                (self.kernels(&[Standing::Rejected]), "rejected"),
            ];
            let parts = parts.iter().filter(|(number, _)| *number > 0);
            let parts = Vec::from_iter(parts.map(|(number, word)| format!("{number} {word}")));
            write!(f, "{}: {}", self.total(), parts.join(", "))?;
        }
        f.write_str(&self.remarks())
    }
}
