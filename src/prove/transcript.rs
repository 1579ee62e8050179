//! What `--dump summary` and `--dump conditions` print. It only watches the proof.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::Mutex;

use super::context::ProofContext;
use super::encode::builder::{Built, Name, Side, Thread};
use super::encode::conditions::Values;
use super::obligations::classes::PairBlock;
use super::obligations::divergence::Parting;
use super::obligations::protocol::Hazard;
use super::obligations::{Member, Relation, Vc};
use super::{AccessAt, Fault};
use crate::base::budget::Effort;
use crate::base::settings::Dump;
use crate::ir::print::{Leaf, TermPrinter};
use crate::ir::{FunctionId, Id, Kernel, Mode};
use crate::solver::portfolio::Decided;
use crate::solver::query::Answer;
use crate::summary::{self, Manner, Summary};

/// One summary, or one query with its answer.
#[derive(Debug)]
pub(crate) struct Record {
    /// What the query is about. For a block of pairs, it is the first of them.
    pub fault: Option<Fault>,
    pub text: String,
}

/// A query, and what came of it.
pub(super) struct Solved<'a> {
    pub built: &'a Built,
    pub effort: Effort,
    pub decided: &'a Decided,
}

pub(super) struct Transcript {
    dump: Option<Dump>,
    records: Mutex<Vec<Record>>,
}

const UNPOISONED: &str = "nothing panics while it holds the lock";

impl Transcript {
    pub fn new(dump: Option<Dump>) -> Transcript {
        Transcript { dump, records: Mutex::default() }
    }

    /// The queries of one fault stand together, in the order in which they were asked.
    pub fn take_records(&self) -> Vec<Record> {
        let mut records = std::mem::take(&mut *self.records.lock().expect(UNPOISONED));
        records.sort_by_key(|record| record.fault);
        records
    }

    pub fn summary(&self, kernel: &Kernel, summary: &Summary) {
        if self.dump == Some(Dump::Summary) {
            self.push(None, summary::print::summary(kernel, summary));
        }
    }

    pub fn condition(&self, context: &ProofContext, of: &Vc, values: Values, solved: Solved) {
        if self.dump == Some(Dump::Conditions) {
            let text = format!("{}\n{}", title(context, of, values), query(context, solved));
            self.push(Some(of.fault(context.summary)), text);
        }
    }

    pub fn hulls(&self, context: &ProofContext, block: &PairBlock, solved: Solved) {
        if self.dump == Some(Dump::Conditions) {
            let members = block.runs().map(|run| run.first());
            let accesses = members.map(|it| AccessAt::of(&context.summary.accesses[it.access]));
            let (title, pairs) = (race(context, members, block.relation()), block.pairs());
            let text = format!("{title}, for {pairs} pairs at once\n{}", query(context, solved));
            self.push(Some(Fault::Race(accesses)), text);
        }
    }

    fn push(&self, fault: Option<Fault>, text: String) {
        self.records.lock().expect(UNPOISONED).push(Record { fault, text });
    }
}

/// The situation that a condition rules out.
fn title(context: &ProofContext, condition: &Vc, values: Values) -> String {
    match condition {
        Vc::Race { members, relation, .. } => {
            let title = race(context, members.each_ref(), *relation);
            if matches!(values, Values::Differ) { title + ", with different values" } else { title }
        }
        Vc::Divergence { parting, relation, .. } => {
            let how = match parting {
                Parting::Skips(depth) => format!("takes another branch at loop depth {depth}"),
                Parting::Leaves(depth) => format!("leaves the loop at depth {} sooner", depth + 1),
            };
            format!("divergence {}: thread 2 {how}", among(*relation))
        }
        Vc::MasksDiffer(_) => "two lanes of one mask give different masks".into(),
        Vc::Protocol { hazard: Hazard::Early, .. } => {
            "the barrier's phase before is still open".into()
        }
        Vc::Protocol { hazard: Hazard::Lapped, .. } => "the barrier overtakes this wait".into(),
        Vc::Protocol { hazard: Hazard::Stuck, .. } => "this wait never ends".into(),
        Vc::Obligation(_) => "a thread fails here".into(),
        Vc::UnevenCopy(_) => "a thread gets to a group copy whose arguments may differ".into(),
    }
}

fn race(context: &ProofContext, members: [&Member; 2], relation: Relation) -> String {
    let accesses = members.map(|member| &context.summary.accesses[member.access]);
    let [first, second] = accesses.map(|access| match (access.manner, access.mode) {
        (Manner::Atomic(_), _) => "atomic",
        (_, Mode::Read) => "read",
        (_, Mode::Write) => "write",
    });
    let object = &context.kernel.objects[accesses[0].object].name;
    format!("{first}-{second} race on {object} {}", among(relation))
}

fn among(relation: Relation) -> &'static str {
    match relation {
        Relation::Alone | Relation::SameThread => "in one thread",
        Relation::SameGroup => "within a group",
        Relation::OtherGroups => "between groups",
    }
}

/// The facts, one to a line, and then the answer with its solution.
fn query(context: &ProofContext, Solved { built, effort, decided }: Solved) -> String {
    let name = |function: FunctionId| name(context, built, function);
    let facts = built.query.facts.iter().copied();
    let mut printer = TermPrinter::new(&built.query.terms, facts.clone(), |leaf| match leaf {
        Leaf::Function(function) => name(function),
        Leaf::Variable(_) | Leaf::Object(_) => unreachable!("a query's symbols are functions"),
    });
    let mut text = String::new();
    for fact in facts {
        let fact = printer.term(fact);
        for line in printer.take_definitions().into_iter().chain([fact]) {
            _ = writeln!(text, "  {line}");
        }
    }
    let solver = if decided.used_z3 { "Z3" } else { "arithmetic" };
    let effort = format!("{effort:?}").to_lowercase();
    _ = writeln!(text, "  => {} ({solver}, {effort} effort)", decided.answer);
    if let Answer::Sat(model) = &decided.answer {
        let mut values = BTreeSet::new();
        for ((function, arguments), value) in &model.0 {
            // The solvers add unknowns of their own, which mean nothing outside them.
            if function.index() >= built.names.len() {
                continue;
            }
            let arguments: String = arguments.iter().map(|it| format!("[{it}]")).collect();
            values.insert(format!("{}{arguments} = {value}", name(*function)));
        }
        for value in values {
            _ = writeln!(text, "     {value}");
        }
    }
    text
}

/// Where the two threads have a copy each of a symbol, it ends in `@1` or `@2`.
fn name(context: &ProofContext, built: &Built, function: FunctionId) -> String {
    let (symbol, thread) = match built.names[function.index()] {
        Name::Symbol(symbol, thread) => (symbol, thread),
        Name::Fresh(number) => return format!("fresh{number}"),
    };
    let text = summary::print::symbol(context.kernel, context.summary, symbol);
    let actor = if thread.side() == Some(Side::Second) { 2 } else { 1 };
    let has_second_copy = built.names.contains(&Name::Symbol(symbol, Thread::Actor(Side::Second)));
    match thread {
        Thread::Actor(_) if !has_second_copy => text,
        Thread::Actor(_) => format!("{text}@{actor}"),
        Thread::Neighbour { number, .. } => format!("{text}@{actor}.{number}"),
        Thread::Stranger(number) => format!("{text}@any.{number}"),
    }
}
