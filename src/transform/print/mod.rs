//! What `racefree transform` prints: a kernel's barrier intervals, as a Boogie program or as a
//! graph.
//!
//! Nothing here is trusted. The prover reads the same IR and the same intervals, but never this
//! text.

mod declarations;
mod dot;
mod graph;
mod names;
mod prelude;
mod procedures;
mod statements;
mod terms;

use rustc_hash::FxHashMap;

pub(crate) use dot::dot;

use crate::base::source::{SourceMap, Span};
use crate::ir::{Id, Kernel, Sort, VarId};
use declarations::Declarations;
use graph::BarrierGraph;
use prelude::Prelude;

/// The program grows with the cube of the number of barriers, where each may be skipped.
const MAX_BYTES: usize = 64 << 20;

/// The output would be longer than [`MAX_BYTES`].
#[derive(Debug)]
pub(crate) struct TooLong;

impl std::fmt::Display for TooLong {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "the output would be larger than the limit of {} MB", MAX_BYTES >> 20)
    }
}

fn check_length(text: &str) -> Result<(), TooLong> {
    if text.len() > MAX_BYTES { Err(TooLong) } else { Ok(()) }
}

/// One Boogie program for all of a file's kernels.
pub(crate) fn boogie(kernels: &[Kernel], sources: &SourceMap) -> Result<String, TooLong> {
    let mut prelude = Prelude::default();
    let mut text = String::new();
    for kernel in kernels {
        let prefix = if kernels.len() > 1 { format!("{}.", kernel.name) } else { String::new() };
        text += &Printer::new(kernel, sources, &mut prelude)
            .kernel(&BarrierGraph::new(kernel), &prefix)?;
        check_length(&text)?;
    }
    Ok(prelude.text() + &text)
}

/// Prints one kernel as Boogie. Each thing is declared when it is first mentioned.
struct Printer<'a> {
    /// A copy, to which the printer adds terms and scratch variables.
    kernel: Kernel,
    sources: &'a SourceMap,
    prelude: &'a mut Prelude,
    declarations: Declarations,
    /// The parameter of every procedure.
    tid: String,
    /// Variables from this index on are locals of a procedure, and hold a choice for one statement.
    first_scratch: usize,
    scratch: FxHashMap<Scratch, VarId>,
}

/// A local of the procedure being printed. There is one for each role and sort.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Scratch {
    role: Role,
    sort: Sort,
}

/// What a scratch variable holds. Those that one statement needs together have different roles.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    AnyValue,
    /// What an atomic operation found in memory.
    Found,
    /// The element of a group's copy that this thread moves.
    Element,
    /// An index that an access leaves open.
    AnyZ,
    AnyY,
    AnyX,
}

impl Role {
    fn name(self) -> &'static str {
        match self {
            Role::AnyValue => "any",
            Role::Found => "found",
            Role::Element => "element",
            Role::AnyZ => "any_z",
            Role::AnyY => "any_y",
            Role::AnyX => "any_x",
        }
    }
}

impl<'a> Printer<'a> {
    fn new(kernel: &Kernel, sources: &'a SourceMap, prelude: &'a mut Prelude) -> Self {
        Printer {
            kernel: kernel.clone(),
            sources,
            tid: prelude.declare_threads(kernel),
            prelude,
            declarations: Declarations::default(),
            first_scratch: kernel.variables.len(),
            scratch: FxHashMap::default(),
        }
    }

    fn is_scratch(&self, variable: VarId) -> bool {
        variable.index() >= self.first_scratch
    }
}

/// `line 12`, or `helper.h:12` outside the kernel's own file.
fn position(span: Span, kernel: &Kernel, sources: &SourceMap) -> String {
    let file = sources.file(span.file);
    let (line, _) = file.line_column(span.start);
    match file.path.file_name() {
        Some(name) if span.file != kernel.span.file => {
            one_line(&format!("{}:{line}", name.display()))
        }
        _ => format!("line {line}"),
    }
}

/// A user's text, fit for a comment or a label.
fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}
