//! Sorts a kernel's findings by their likely cause. One missing barrier in an unrolled loop makes
//! hundreds of pairs of lines race, and a reader needs one of them and the number of the rest.

use std::collections::BTreeSet;
use std::io;

use codespan_reporting::term::termcolor::WriteColor;
use indexmap::IndexMap;

use crate::base::text::listed;
use crate::report::{Entry, Finding};
use crate::verdict::Kind;

/// Findings that are shown as one. There is at least one.
pub(super) struct Cause<'a> {
    pub findings: Vec<&'a Finding>,
}

#[derive(PartialEq, Eq, Hash)]
enum Key<'a> {
    /// One edit is proved to remove them all.
    Fix {
        position: String,
        text: &'a str,
    },
    /// So is one precondition.
    Condition(&'a str),
    /// They are about one array, or have one message, and call for the same remedy.
    Alike {
        kind: Kind,
        subject: &'a str,
        reason: Option<&'a str>,
        help: Option<&'a str>,
    },
    Timeout,
    /// It stands alone.
    Index(usize),
}

impl<'a> Cause<'a> {
    pub fn all_in(findings: impl Iterator<Item = &'a Finding>) -> Vec<Cause<'a>> {
        let mut causes: IndexMap<Key, Vec<&Finding>> = IndexMap::new();
        for (index, finding) in findings.enumerate() {
            causes.entry(key(index, finding)).or_default().push(finding);
        }
        causes.into_values().map(|findings| Cause { findings }).collect()
    }

    /// Writes the first finding in its source, and counts the others.
    pub fn write(&self, out: &mut dyn WriteColor, entry: &Entry) -> io::Result<()> {
        let (mut first, rest) = (self.findings[0].clone(), &self.findings[1..]);
        if !rest.is_empty() {
            let file = first.spans.first().map(|at| &at.file);
            let spans = rest.iter().flat_map(|it| &it.spans);
            let lines: BTreeSet<_> =
                spans.map(|at| (Some(&at.file).filter(|&it| Some(it) != file), at.line)).collect();
            let noun = if lines.len() == 1 { "line" } else { "lines" };
            let lines = listed(lines.into_iter().map(|(other_file, line)| match other_file {
                Some(file) => format!("{file}:{line}"),
                None => line.to_string(),
            }));
            let places = if lines.is_empty() { lines } else { format!(", on {noun} {lines}") };
            first.notes.push(format!("{} more like this{places}", rest.len()));
        }
        super::write_in_kernel(out, entry, first)
    }
}

fn key(index: usize, finding: &Finding) -> Key<'_> {
    let Finding { kind, message, object, reason, help, .. } = finding;
    match (&finding.fix, &finding.condition, kind) {
        (Some(fix), ..) => Key::Fix { position: fix.range.position(), text: &fix.text },
        (_, Some(condition), _) if !finding.confirmed => Key::Condition(condition),
        (.., Kind::Timeout) => Key::Timeout,
        (.., Kind::Race | Kind::BarrierDivergence | Kind::Unsupported) => Key::Alike {
            kind: *kind,
            subject: object.as_ref().unwrap_or(message),
            reason: reason.as_deref(),
            help: help.as_deref(),
        },
        _ => Key::Index(index),
    }
}
