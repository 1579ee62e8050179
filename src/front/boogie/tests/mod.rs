//! The IR that small programs become. What it then means is tested by the kernels in `testsuite/`.

mod bugle;
mod kernel_dialect;
mod rules;

use std::path::Path;
use std::time::Duration;

use super::Boogie;
use crate::base::deadline::Deadline;
use crate::base::settings::Input;
use crate::base::source::SourceMap;
use crate::front::{Failure, FrontEnd, Lowered};
use crate::ir::{Action, Exit, Kernel, Op, Sort, Statement, Term};

fn lower(path: &Path, text: &str, input: &Input) -> (Result<Vec<Lowered>, Failure>, SourceMap) {
    let mut sources = SourceMap::default();
    let file = sources.add(path, text.as_bytes());
    (Boogie.translate(file, &mut sources, input, &deadline()), sources)
}

fn deadline() -> Deadline {
    Deadline::new(Duration::from_secs(600), Default::default())
}

fn kernels(text: &str, input: &Input) -> Vec<Lowered> {
    lower(Path::new("absent/test.bpl"), text, input).0.unwrap()
}

fn ready(mut kernels: Vec<Lowered>) -> Kernel {
    match (kernels.pop(), kernels.len()) {
        (Some(Lowered::Ready(kernel)), 0) => *kernel,
        other => panic!("not one kernel: {other:?}"),
    }
}

/// A program of the kernel dialect. The declarations end in the kernel's contract and body.
fn program(declarations: &str, contract_and_body: &str) -> String {
    format!(
        "procedure {{:barrier}} BARRIER(); type {{:thread_id}} Id = int; \
         const N: int; var A, B: [int]int;\n\
         {declarations}\nprocedure {{:kernel}} k(tid: Id) modifies A, B; {contract_and_body}"
    )
}

fn statements(kernel: &Kernel) -> impl Iterator<Item = &Statement> {
    kernel.blocks.iter().flat_map(|(_, block)| &block.statements)
}

/// A term in prefix form. Every temporary is `_`.
fn show(kernel: &Kernel, term: Term) -> String {
    let terms = &kernel.terms;
    let head = match terms.op(term) {
        Op::Constant(_) if terms.sort(term) == Sort::Bool => terms.is(term, 1).to_string(),
        Op::Constant(_) => terms.value(term).unwrap().to_string(),
        Op::Var(id) => kernel.variables[id].name.clone().unwrap_or("_".into()),
        Op::Apply(id) => kernel.functions[id].name.clone(),
        Op::Initial(id) => format!("initial {}", kernel.objects[id].name),
        op => format!("{op:?}"),
    };
    let operands: Vec<String> =
        terms.operands(term).iter().map(|&operand| show(kernel, operand)).collect();
    if operands.is_empty() { head } else { format!("{head}({})", operands.join(", ")) }
}

/// Every statement and branch, in the order of the blocks.
fn listing(kernel: &Kernel) -> Vec<String> {
    let mut lines = Vec::new();
    for (_, block) in kernel.blocks.iter() {
        lines.extend(block.statements.iter().map(|statement| describe(kernel, &statement.action)));
        if let Exit::Branch { condition, .. } = block.exit {
            lines.push(format!("branch {}", show(kernel, condition)));
        }
    }
    lines
}

fn describe(kernel: &Kernel, action: &Action) -> String {
    let variable = |&id| kernel.variables[id].name.as_deref().unwrap_or("_");
    let object = |&id| &kernel.objects[id].name;
    let head = match action {
        Action::Assign { target, .. } => format!("{} :=", variable(target)),
        Action::Havoc { target, guess } => {
            format!("{} {}", if *guess { "guess" } else { "havoc" }, variable(target))
        }
        Action::Load { place, ghost, .. } => {
            format!("{} {}", if *ghost { "ghost" } else { "load" }, object(&place.object))
        }
        Action::Store { place, .. } => format!("store {}", object(&place.object)),
        Action::Atomic { place, .. } => format!("atomic {}", object(&place.object)),
        Action::Clobber { object: id } => format!("clobber {}", object(id)),
        Action::Copy(copy) => {
            format!("copy {} to {}", object(&copy.from.object), object(&copy.to.object))
        }
        Action::Wait { .. } => "wait".into(),
        Action::Barrier(_) => "barrier".into(),
        Action::Fence(_) | Action::MaybeBarrier | Action::MayEndLoads => "fence".into(),
        Action::Collective(_)
        | Action::Counting(_)
        | Action::ProxyFence(_)
        | Action::Transfer(_)
        | Action::Commit(_)
        | Action::Drain(_) => unreachable!("Boogie has none"),
        Action::Assume { .. } => "assume".into(),
        Action::Assert { .. } => "assert".into(),
        Action::Unsupported { message } => format!("unsupported: {message}"),
    };
    action
        .operands()
        .iter()
        .fold(head, |line, &operand| format!("{line} {}", show(kernel, operand)))
}

fn preconditions(kernel: &Kernel) -> Vec<String> {
    kernel.preconditions.iter().map(|precondition| show(kernel, precondition.condition)).collect()
}
