//! What `racefree list` says: the kernels of a file, and the launches that each would be checked
//! for.

use std::io;

use codespan_reporting::term::termcolor::WriteColor;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{FileReport, Location, Summary, Writer, count, printable, short};
use crate::base::source::SourceMap;
use crate::ir::{FunctionId, Kernel, LaunchOrigin, Op, Term, Threads};

/// A kernel, or an instance of a template.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Listed {
    pub name: String,
    pub variant: Option<String>,
    pub location: Option<Location>,
    pub launches: Vec<Launch>,
    /// Why it cannot be checked.
    pub unsupported: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Launch {
    origin: Origin,
    place: Option<Location>,
    /// `None` stands for a size that is no constant.
    local_size: [Option<u64>; 3],
    num_groups: [Option<u64>; 3],
    /// The sizes, in the words of the kernel's language.
    text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Origin {
    Given,
    Host,
    Open,
    Unread,
}

impl Launch {
    /// A kernel whose threads form no grid has none.
    pub fn all_of(kernel: &Kernel, sources: &SourceMap) -> Vec<Launch> {
        let Threads::Grid(grid) = &kernel.threads else { return Vec::new() };
        let launch = |origin, place, conditions: &[Term]| {
            let sizes = |sizes: [FunctionId; 3]| sizes.map(|it| constant(it, conditions, kernel));
            let (local_size, num_groups) = (sizes(grid.group_size), sizes(grid.num_groups));
            let words = kernel.vocabulary;
            let (local, groups) = (triple(local_size), triple(num_groups));
            let text = format!("{} {local}, {} {groups}", words.group_size, words.num_groups);
            Launch { origin, place, local_size, num_groups, text }
        };
        let mut launches = Vec::new();
        for host in &kernel.host_launches {
            let place = host.place.map(|span| Location::new(span, String::new(), sources));
            launches
                .extend(host.cases.iter().map(|case| launch(Origin::Host, place.clone(), case)));
        }
        let other = match kernel.launch {
            LaunchOrigin::Unread => Some(Origin::Unread),
            _ if !launches.is_empty() => None,
            LaunchOrigin::User => Some(Origin::Given),
            LaunchOrigin::Host | LaunchOrigin::Hardware => Some(Origin::Open),
        };
        let conditions = Vec::from_iter(kernel.preconditions.iter().map(|it| it.condition));
        launches.extend(other.map(|origin| launch(origin, None, &conditions)));
        launches
    }

    fn line(&self) -> String {
        let origin = match (self.origin, &self.place) {
            (Origin::Host, Some(at)) => format!("launched at {}:{}", at.file, at.line),
            (Origin::Host, None) => "launched by the host".to_owned(),
            (Origin::Given, _) => "launch given".to_owned(),
            (Origin::Open, _) => "no launch found".to_owned(),
            (Origin::Unread, _) => "may have launches that were not read".to_owned(),
        };
        format!("{origin}: {}", self.text)
    }
}

/// The number that one of the conditions says a size is.
fn constant(size: FunctionId, conditions: &[Term], kernel: &Kernel) -> Option<u64> {
    let terms = &kernel.terms;
    conditions.iter().flat_map(|&it| terms.conjuncts(it)).find_map(|conjunct| {
        let [left, right] = terms.parts(conjunct, Op::Eq)?;
        let is_size = |&(term, _): &(Term, Term)| terms.op(term) == Op::Apply(size);
        let (_, number) = [(left, right), (right, left)].into_iter().find(is_size)?;
        terms.value(number)?.try_into().ok()
    })
}

fn triple(sizes: [Option<u64>; 3]) -> String {
    format!("({})", sizes.map(|it| it.map_or("*".to_owned(), |it| it.to_string())).join(", "))
}

/// The list for people.
#[derive(Default)]
pub(super) struct ListText {
    kernels: usize,
}

impl Writer for ListText {
    fn file(&mut self, out: &mut dyn WriteColor, report: &FileReport) -> io::Result<()> {
        let mut lines = Vec::new();
        for Listed { name, variant, location, launches, unsupported } in &report.listing {
            let place = location.as_ref().map(|at| format!("{}:{}", at.file, at.line));
            let mut head = format!("{}: {name}", place.as_ref().unwrap_or(&report.file));
            head.extend(variant.iter().map(|it| format!(" [{it}]")));
            if location.as_ref().is_some_and(|at| at.file != report.file) {
                head += &format!(" in {}", report.file);
            }
            let details: IndexSet<String> = launches.iter().map(Launch::line).collect();
            let reason = unsupported.iter().map(|it| format!("cannot be checked: {it}"));
            lines.push(head);
            lines.extend(details.into_iter().chain(reason).map(|it| format!("    {it}")));
        }
        self.kernels += report.listing.len();
        for entry in &report.entries {
            lines.extend(entry.open_findings().map(|finding| short::describe(entry, finding)));
        }
        lines.iter().try_for_each(|line| writeln!(out, "{}", printable(&line.replace('\n', " "))))
    }

    fn finish(&mut self, out: &mut dyn WriteColor, summary: &Summary) -> io::Result<()> {
        let (kernels, files) = (count(self.kernels, "kernel"), count(summary.files, "file"));
        writeln!(out, "{kernels} in {files}{}", summary.remarks())
    }
}

/// The list as one JSON document. Fields may be added, and none may go.
#[derive(Default)]
pub(super) struct ListJson {
    kernels: Vec<Value>,
    errors: Vec<Value>,
}

impl Writer for ListJson {
    fn file(&mut self, _: &mut dyn WriteColor, report: &FileReport) -> io::Result<()> {
        let span = |at: &Option<Location>| {
            at.as_ref().map(|at| json!({"file": at.file, "line": at.line, "column": at.column}))
        };
        for Listed { name, variant, location, launches, unsupported } in &report.listing {
            let launches = launches.iter().map(|it| {
                json!({"origin": it.origin, "span": span(&it.place),
                       "local_size": it.local_size, "num_groups": it.num_groups})
            });
            self.kernels.push(json!({
                "file": report.file, "kernel": name, "variant": variant, "span": span(location),
                "launches": Vec::from_iter(launches), "unsupported": unsupported,
            }));
        }
        let findings = report.entries.iter().flat_map(|entry| &entry.findings);
        let faults = findings.map(|it| (&it.message, it.spans.first().cloned()));
        let error = report.error.iter().map(|it| (&it.text, it.location.as_deref().cloned()));
        for (message, at) in faults.chain(error) {
            self.errors.push(json!({"file": report.file, "message": message, "span": span(&at)}));
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut dyn WriteColor, _: &Summary) -> io::Result<()> {
        writeln!(out, "{}", json!({"version": 1, "kernels": self.kernels, "errors": self.errors}))
    }
}
