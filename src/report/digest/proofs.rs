//! The verified kernels of a run, with each assumption and each note once.

use std::io;

use codespan_reporting::term::termcolor::{Color, WriteColor};
use indexmap::{IndexMap, IndexSet};

use crate::report::human::{write_line, write_remark};
use crate::report::{Entry, count, wording};
use crate::verdict::Verdict;

/// With more verified kernels than this, the report gives their number and not their names.
const MAX_NAMED: usize = 8;

#[derive(Default)]
pub(super) struct Proofs {
    verified: usize,
    names: Vec<String>,
    assumptions: IndexMap<String, Users>,
    /// They may be about any kernel, verified or not.
    notes: IndexMap<String, Users>,
}

/// The kernels that a remark is about.
struct Users {
    number: usize,
    first: String,
    /// The remark as it reads for the first.
    text: String,
}

impl Proofs {
    pub fn add(&mut self, entry: &Entry) {
        let name = entry.name_and_file();
        let add = |all: &mut IndexMap<String, Users>, key: &str, text: &str| {
            let users = || Users { number: 0, first: name.clone(), text: text.to_owned() };
            all.entry(key.to_owned()).or_insert_with(users).number += 1;
        };
        for note in entry.notes.iter().collect::<IndexSet<_>>() {
            add(&mut self.notes, note, note);
        }
        if entry.verdict == Verdict::Verified {
            for assumption in &entry.assumptions {
                add(&mut self.assumptions, wording::for_any_kernel(assumption), assumption);
            }
            self.verified += 1;
            if self.verified <= MAX_NAMED {
                self.names.push(name);
            }
        }
    }

    pub fn write(&mut self, out: &mut dyn WriteColor) -> io::Result<()> {
        if self.verified > MAX_NAMED {
            let text = format!("{} (`--verbose` names them)", count(self.verified, "kernel"));
            write_line(out, "verified", Color::Green, &text)?;
        } else {
            self.names.iter().try_for_each(|it| write_line(out, "verified", Color::Green, it))?;
        }
        self.assumptions.sort_by_key(|_, users| std::cmp::Reverse(users.number));
        for (general, users) in &self.assumptions {
            let text = if users.number == 1 { &users.text } else { general };
            let scope = if users.number == self.verified { String::new() } else { users.scope() };
            write_remark(out, &format!("assumes: {text}{scope}"))?;
        }
        for (note, users) in &self.notes {
            write_line(out, "note:", Color::Cyan, &format!("{note}{}", users.scope()))?;
        }
        if self.verified > 0 || !self.notes.is_empty() { writeln!(out) } else { Ok(()) }
    }
}

impl Users {
    fn scope(&self) -> String {
        match self.number {
            1 => format!(" [{}]", self.first),
            number => format!(" [{number} kernels]"),
        }
    }
}
