//! One accepted finding, and whether a finding of today is that one.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::statements::{self, Statement};
use crate::report::{Entry, Finding, Location};
use crate::verdict::Kind;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(super) file: String,
    pub(super) kernel: Option<String>,
    pub(super) kind: Kind,
    /// One for each place of the finding.
    pub(super) code: Vec<Code>,
    pub(super) confirmed: bool,
    /// The name of the file that holds the code, if `file` only includes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) header: Option<String>,
}

/// What stood on one line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Written", into = "Vec<String>")]
pub(super) struct Code {
    /// Sorted.
    pub statements: Vec<String>,
    /// The line itself, as version 1 has it. The `statements` may then be parts of statements.
    line: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Written {
    Statements(Vec<String>),
    Line(String),
}

/// How nearly a finding is the one that was recorded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fit {
    /// The same, with the same statements on its lines.
    Exact,
    Reformatted,
    NoLongerConfirmed,
    /// It is unconfirmed, and at the same statements.
    OtherKind,
}

/// One use of a record. A record has several if a formatter has split its lines, since each pair of
/// lines gets a finding.
pub(super) struct Claim {
    /// The recorded statements that it uses.
    recorded: Vec<String>,
    /// How many findings at different statements may use those.
    capacity: usize,
    /// The file and the start of each statement that they stand for.
    starts: BTreeSet<(String, usize)>,
    lines: BTreeSet<(String, u32)>,
    architecture: Option<String>,
}

/// Whether a record can take one more claim. The earlier, the better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Room {
    /// It already stands for those very statements.
    SameStatements,
    Unused,
    /// It stands for others that were on its lines.
    Shared,
}

impl From<Written> for Code {
    fn from(written: Written) -> Code {
        let (mut statements, line) = match written {
            Written::Statements(statements) => (statements, None),
            Written::Line(line) => (statements::of_text(&line), Some(line)),
        };
        statements.sort();
        Code { statements, line }
    }
}

impl From<Code> for Vec<String> {
    fn from(code: Code) -> Vec<String> {
        code.statements
    }
}

impl Code {
    fn of(at: &Location) -> Code {
        let all = at.statement.iter().flat_map(|it| it.neighbours.iter().chain([&it.text]));
        Written::Statements(all.cloned().collect()).into()
    }

    /// The recorded statement that a place is in.
    fn find(&self, at: &Location) -> Option<&str> {
        let holds = |recorded: &&String| {
            at.statement.as_ref().is_some_and(|now| match self.line {
                None => **recorded == now.text,
                Some(_) => is_part_at(recorded, now),
            })
        };
        let is_all = self.is_line(at) || (self.statements.is_empty() && at.statement.is_none());
        self.statements.iter().find(holds).map(String::as_str).or(is_all.then_some(""))
    }

    fn is_line(&self, at: &Location) -> bool {
        self.line.as_ref().is_some_and(|line| *line == at.squeezed_line())
    }

    fn has(&self, statement: &str) -> bool {
        let is_it =
            |it: &String| it == statement || (self.line.is_some() && statement.contains(it));
        self.statements.iter().any(is_it)
    }
}

/// Whether a statement has this text round its location.
fn is_part_at(part: &str, statement: &Statement) -> bool {
    let mut found = statement.text.match_indices(part);
    found.any(|(start, _)| (start..start + part.len()).contains(&statement.offset))
}

impl Record {
    pub(super) fn new(file: &str, entry: &Entry, finding: &Finding) -> Record {
        let mut code: Vec<Code> = finding.spans.iter().map(Code::of).collect();
        code.sort();
        let elsewhere = finding.spans.iter().filter(|at| at.file != entry.file);
        let header = elsewhere.filter_map(|at| Path::new(&at.file).file_name()).min();
        Record {
            file: file.to_owned(),
            kernel: entry.title_for_any_architecture(),
            kind: finding.kind,
            code,
            confirmed: finding.confirmed,
            header: header.map(|name| name.display().to_string()),
        }
    }

    /// Whether each place is on one of its lines, and each of its lines has a place.
    pub(super) fn is_at(&self, places: &[Location]) -> bool {
        // A divergence has two places if it was replayed, and only one of them otherwise.
        let may_be_half = self.kind == Kind::BarrierDivergence && places.len() == 1;
        let is_found = |code: &Code| places.iter().any(|at| code.find(at).is_some());
        places.iter().all(|at| self.code.iter().any(|code| code.find(at).is_some()))
            && (may_be_half || self.code.iter().all(is_found))
    }

    /// `found` is the record that the finding would have.
    pub(super) fn fits(&self, found: &Record, places: &[Location], fit: Fit) -> bool {
        let is_same = self.kind == found.kind && self.confirmed == found.confirmed;
        let is_of_kind = match fit {
            Fit::Exact => is_same && self.code == found.code,
            Fit::Reformatted => is_same,
            Fit::NoLongerConfirmed => !found.confirmed && self.kind == found.kind,
            Fit::OtherKind => !found.confirmed && found.kind != Kind::Input,
        };
        is_of_kind && self.kernel == found.kernel && self.is_at(places)
    }

    /// Whether it knows a statement that shares a line with this place.
    pub(super) fn knows(&self, neighbour: &str, at: &Location) -> bool {
        self.code.iter().any(|code| code.is_line(at) || code.has(neighbour))
    }

    pub(super) fn claim(&self, entry: &Entry, places: &[Location]) -> Claim {
        let (mut recorded, mut capacity) = (Vec::new(), 1_usize);
        for at in places {
            let text = self.code.iter().find_map(|code| code.find(at)).unwrap_or_default();
            let copies = |code: &Code| code.statements.iter().filter(|it| *it == text).count();
            let copies = self.code.iter().map(copies).max().unwrap_or_default();
            capacity = capacity.saturating_mul(copies.max(1));
            recorded.push(text.to_owned());
        }
        recorded.sort();
        recorded.dedup();
        let start = |at: &Location| at.statement.as_ref().map_or(0, |it| it.start);
        Claim {
            recorded,
            capacity,
            starts: places.iter().map(|at| (at.file.clone(), start(at))).collect(),
            lines: places.iter().map(|at| (at.file.clone(), at.line)).collect(),
            architecture: entry.architecture.clone(),
        }
    }
}

impl Claim {
    /// `None` if the earlier claims on its record leave it none. So a second finding on the same
    /// lines needs a record of its own, and so does a copy of the statements.
    pub fn room(&self, earlier: &[Claim]) -> Option<Room> {
        if earlier.iter().any(|it| it.lines == self.lines && it.architecture == self.architecture) {
            return None;
        }
        let rivals = earlier.iter().filter(|it| it.recorded == self.recorded);
        let rivals: BTreeSet<_> = rivals.map(|it| &it.starts).collect();
        if rivals.contains(&self.starts) {
            Some(Room::SameStatements)
        } else if earlier.is_empty() {
            Some(Room::Unused)
        } else {
            (rivals.len() < self.capacity).then_some(Room::Shared)
        }
    }
}
