//! The procedures: the whole kernel, each interval, and each interval's paths to one barrier.

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{BarrierGraph, Target, barrier_at, leading_to, successors};
use super::names::Names;
use super::statements::Code;
use super::{Printer, TooLong, check_length, one_line, position};
use crate::ir::{Exit, Op, Point, Term, Threads};
use crate::transform::intervals::{Cut, Piece};

/// What all of a kernel's procedures are put together from.
struct Parts<'g> {
    graph: &'g BarrierGraph,
    code: FxHashMap<Point, Code>,
    labels: FxHashMap<Target, String>,
    /// The `requires` clauses that hold everywhere, and those that hold only at the start.
    always: String,
    at_start: String,
}

/// A stretch of a body that a jump may lead to.
#[derive(Clone, Copy)]
enum Section {
    Piece(Piece),
    /// The thread passes the barrier, and goes on in the next section.
    Pass(Cut),
    /// The thread arrives at the barrier, and the procedure returns.
    Arrive(Cut),
}

impl Section {
    fn target(self) -> Target {
        match self {
            Section::Piece(piece) => Target::Piece(piece.first),
            Section::Pass(cut) | Section::Arrive(cut) => Target::Cut(cut),
        }
    }
}

/// The sections of a procedure that runs through some pieces to one of some barriers.
fn paths(pieces: &[Piece], ends: &[Cut]) -> Vec<Section> {
    pieces
        .iter()
        .map(|&piece| Section::Piece(piece))
        .chain(ends.iter().map(|&end| Section::Arrive(end)))
        .collect()
}

impl Printer<'_> {
    /// The kernel's declarations and procedures. `prefix` starts the names of its intervals.
    pub(super) fn kernel(mut self, graph: &BarrierGraph, prefix: &str) -> Result<String, TooLong> {
        let name = self.prelude.names.fresh(&self.kernel.name);
        self.declare_named();
        let mut parts = Parts {
            graph,
            code: FxHashMap::default(),
            labels: self.labels(graph),
            always: String::new(),
            at_start: String::new(),
        };
        let mut text = self.preconditions(prefix, &mut parts);
        for &piece in &graph.pieces {
            parts.code.insert(piece.first, self.piece(piece)?);
        }
        let mut whole = vec![Section::Pass(Cut::Start)];
        for &piece in &graph.pieces {
            whole.push(Section::Piece(piece));
            whole.extend(piece.barrier.map(|point| Section::Pass(Cut::Barrier(point))));
        }
        whole.push(Section::Pass(Cut::End));
        text += &self.procedure(&format!("{{:kernel}} {name}"), Cut::Start, &whole, &parts);
        for interval in &graph.intervals {
            let stem = format!("{prefix}Barrier_{}_to", graph.number(interval.from));
            let name = self.prelude.names.fresh(&format!("{stem}_next_barriers"));
            text += &self.procedure(
                &name,
                interval.from,
                &paths(&interval.pieces, &interval.next),
                &parts,
            );
            for &end in &interval.next {
                let name = self.prelude.names.fresh(&format!("{stem}_{}", graph.number(end)));
                let pieces = leading_to(&self.kernel, interval, end);
                text += &self.procedure(&name, interval.from, &paths(&pieces, &[end]), &parts);
                check_length(&text)?;
            }
        }
        let title = format!("\n// Kernel {}, cut at its barriers.\n", one_line(&self.kernel.name));
        Ok(title + &self.declarations.text() + &text)
    }

    fn labels(&self, graph: &BarrierGraph) -> FxHashMap<Target, String> {
        let (mut names, mut labels) = (Names::default(), FxHashMap::default());
        for cut in graph.intervals.iter().map(|interval| interval.from).chain([Cut::End]) {
            labels.insert(
                Target::Cut(cut),
                names.fresh(&format!("barrier_label_{}", graph.number(cut))),
            );
        }
        for (number, piece) in
            graph.pieces.iter().filter(|piece| piece.first.index == 0).enumerate()
        {
            let wish = self.kernel.blocks[piece.first.block]
                .label
                .clone()
                .unwrap_or_else(|| format!("block_{number}"));
            labels.insert(Target::Piece(piece.first), names.fresh(&wish));
        }
        labels
    }

    /// Returns the axioms and the function that tells which threads there are, and fills in the
    /// `requires` clauses.
    fn preconditions(&mut self, prefix: &str, parts: &mut Parts) -> String {
        let (mut text, mut on_thread) = (String::new(), Vec::new());
        let stated =
            self.kernel.preconditions.iter().map(|precondition| precondition.condition).collect();
        for condition in [self.grid_bounds(), stated].concat() {
            let terms = &self.kernel.terms;
            let is_thread =
                |op| op == Op::Other || matches!(op, Op::Apply(id) if self.is_thread_id(id));
            if terms.mentions(condition, |op| matches!(op, Op::Initial(_))) {
                parts.at_start += &format!("  requires {};\n", self.term(condition));
            } else if terms.mentions(condition, is_thread) {
                on_thread.push(self.conjunct(condition));
            } else if !terms.is(condition, 1) {
                text += &format!("axiom {};\n", self.term(condition));
            }
        }
        if !on_thread.is_empty() {
            let (name, tid) = (self.prelude.names.fresh(&format!("{prefix}is_thread")), &self.tid);
            text += &format!(
                "function {name}({tid}: ThreadId): bool {{\n  {}\n}}\n",
                on_thread.join(" &&\n  ")
            );
            parts.always = format!("  requires {name}({tid});\n");
        }
        if text.is_empty() { text } else { format!("\n{text}") }
    }

    fn grid_bounds(&mut self) -> Vec<Term> {
        let Threads::Grid(grid) = self.kernel.threads.clone() else { return Vec::new() };
        let pairs = grid
            .local_id
            .into_iter()
            .zip(grid.group_size)
            .chain(grid.group_id.into_iter().zip(grid.num_groups));
        let below = |(id, size)| {
            let (id, size) = (self.kernel.apply(id, &[]), self.kernel.apply(size, &[]));
            self.kernel.terms.less(id, size)
        };
        pairs.map(below).collect()
    }

    fn procedure(
        &mut self,
        heading: &str,
        from: Cut,
        sections: &[Section],
        parts: &Parts,
    ) -> String {
        let body = self.body(sections, parts);
        let mut text = format!("\nprocedure {heading}({}: ThreadId)\n{}", self.tid, parts.always);
        if from == Cut::Start {
            text += &parts.at_start;
        }
        if !body.modifies.is_empty() {
            text += &format!("  modifies {};\n", Vec::from_iter(body.modifies).join(", "));
        }
        let locals: String = body.locals.iter().map(|local| format!("  var {local};\n")).collect();
        format!("{text}{{\n{locals}{}}}\n", body.text)
    }

    /// Control falls from one section into the next where it can. A made-up label that nothing
    /// jumps to is left out.
    fn body(&mut self, sections: &[Section], parts: &Parts) -> Code {
        let present: FxHashSet<Target> = sections.iter().map(|section| section.target()).collect();
        let mut jumps =
            Jumps { labels: &parts.labels, present, used: FxHashSet::default(), next: None };
        let mut endings = Vec::new();
        for (index, &section) in sections.iter().enumerate() {
            jumps.next = sections.get(index + 1).map(|next| next.target());
            endings.push(self.ending(section, parts.graph, &mut jumps));
        }
        let mut body = Code::default();
        for (&section, ending) in sections.iter().zip(endings) {
            let labelled = match section {
                Section::Piece(Piece { first, .. }) if !jumps.used.contains(&section.target()) => {
                    first.index == 0 && self.kernel.blocks[first.block].label.is_some()
                }
                _ => true,
            };
            if labelled {
                body.text += &format!("{}:\n", parts.labels[&section.target()]);
            }
            if let Section::Piece(piece) = section {
                body.append(&parts.code[&piece.first]);
            }
            body.append(&ending);
        }
        body
    }

    fn ending(&mut self, section: Section, graph: &BarrierGraph, jumps: &mut Jumps) -> Code {
        let mut code = Code::default();
        match section {
            Section::Piece(piece) => self.exit(piece, jumps, &mut code),
            Section::Pass(cut) => {
                let (attributes, remark) = match cut {
                    Cut::Start => (String::new(), "the start".into()),
                    Cut::End => (String::new(), "the end".into()),
                    Cut::Barrier(point) => {
                        let barrier = barrier_at(&self.kernel, point)
                            .cloned()
                            .expect("a cut is at a barrier");
                        let at =
                            position(self.kernel.statement(point).span, &self.kernel, self.sources);
                        (self.barrier_attributes(&barrier), at)
                    }
                };
                code.line(&format!(
                    "call {{:barrier_id {}}} {attributes}BARRIER();  // {remark}",
                    graph.number(cut)
                ));
            }
            Section::Arrive(cut) => {
                code.line(&format!("AT_BARRIER[{}] := {};", self.tid, graph.number(cut)));
                code.line("return;");
                code.modifies.insert("AT_BARRIER".into());
            }
        }
        code
    }

    /// A branch to a section that is left out becomes an `assume` that it is not taken.
    fn exit(&mut self, piece: Piece, jumps: &mut Jumps, code: &mut Code) {
        match (&successors(&self.kernel, piece)[..], self.kernel.blocks[piece.first.block].exit) {
            (&[then, otherwise], Exit::Branch { condition, .. }) => {
                let negated = self.kernel.terms.not(condition);
                let mut ways = [(condition, then), (negated, otherwise)];
                if jumps.next == Some(then) || !jumps.present.contains(&otherwise) {
                    ways.reverse();
                }
                let [(leaves, away), (stays, onward)] = ways;
                if jumps.present.contains(&away) {
                    code.line(&format!("if ({}) {{ {} }}", self.term(leaves), jumps.goto(away)));
                } else {
                    code.line(&format!("assume {};", self.term(stays)));
                }
                jumps.go_on(onward, code);
            }
            (&[only], _) => jumps.go_on(only, code),
            _ => {
                code.line("assume false;");
                code.line("return;");
            }
        }
    }
}

/// The jumps of one body.
struct Jumps<'p> {
    labels: &'p FxHashMap<Target, String>,
    present: FxHashSet<Target>,
    used: FxHashSet<Target>,
    /// The section that control would fall into.
    next: Option<Target>,
}

impl Jumps<'_> {
    fn goto(&mut self, target: Target) -> String {
        self.used.insert(target);
        format!("goto {};", self.labels[&target])
    }

    fn go_on(&mut self, target: Target, code: &mut Code) {
        if self.next != Some(target) {
            code.line(&self.goto(target));
        }
    }
}
