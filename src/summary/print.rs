//! A summary as text, for `--dump summary`. Nothing reads it back.
//!
//! ```text
//! access0: write A[t + (loop0.k * 64)] value 0  // block2.0
//!   if (t + (loop0.k * 64)) < N
//!   in iteration loop0.k
//!   after @start
//!   knows fact0
//! ```
//!
//! `block2.0` is the first statement of that block in `--dump ir`. A site knows the fact that it
//! names and all that come before that one in its chain. Long terms are abbreviated as `%1`, and
//! defined at the end.

use rustc_hash::FxHashMap;

use super::{
    Access, Arrival, Claim, Event, EventKind, Fact, FactId, LoopSummary, LoopSummaryId, Manner,
    Obligation, ObligationKind, Origin, Site, Summary, Uniformity,
};
use crate::ir::print::{Leaf, TermPrinter, scope_name, unique_names};
use crate::ir::{FunctionId, Id, Kernel, Mode, Point, Term};

type Names = FxHashMap<Leaf, String>;

/// The preconditions, facts, loops, accesses, barriers and obligations.
pub(crate) fn summary(kernel: &Kernel, summary: &Summary) -> String {
    let names = unique_names(kernel);
    // The first pass only collects the terms, so that the second knows which parts are shared.
    let mut roots = Vec::new();
    write(&names, summary, &mut |term| {
        roots.push(term);
        String::new()
    });
    let mut terms = TermPrinter::new(&summary.terms, roots, |leaf| match leaf {
        Leaf::Function(function) => name_symbol(&names, summary, function),
        _ => names[&leaf].clone(),
    });
    let mut lines = write(&names, summary, &mut |term| terms.term(term));
    lines.extend(terms.take_definitions());
    lines.join("\n") + "\n"
}

/// A name for one of the summary's symbols. No two that the summary uses have the same.
pub(crate) fn symbol(kernel: &Kernel, summary: &Summary, function: FunctionId) -> String {
    name_symbol(&unique_names(kernel), summary, function)
}

fn name_symbol(names: &Names, summary: &Summary, function: FunctionId) -> String {
    let number = function.index();
    match summary.symbols[function].origin {
        Origin::Given => names[&Leaf::Function(function)].clone(),
        Origin::Initial(object) => format!("{}@start", names[&Leaf::Object(object)]),
        Origin::Unassigned(variable) => format!("{}@start", names[&Leaf::Variable(variable)]),
        Origin::Choice(_) => format!("choice#{number}"),
        Origin::Returned(access) => format!("access{access}.old"),
        Origin::ReturnedToRank(access) => format!("access{access}.old#{number}"),
        Origin::Counter(id) => format!("loop{}.k", id.index()),
        Origin::Carried(id) => format!("loop{}.var#{number}", id.index()),
        Origin::Exit(id) => format!("loop{}.last", id.index()),
        Origin::Passed(None) => "@start".into(),
        Origin::Passed(Some(barrier)) => format!("@barrier{barrier}"),
        Origin::Handed(object, barrier) => {
            format!("{}@barrier{barrier}", names[&Leaf::Object(object)])
        }
        Origin::Entry(_) => format!("entry#{number}"),
        Origin::Other => format!("unknown#{number}"),
    }
}

fn write(names: &Names, summary: &Summary, term: &mut dyn FnMut(Term) -> String) -> Vec<String> {
    let mut writer = Writer { names, summary, term, lines: Vec::new() };
    for (&constant, &value) in &summary.fixed {
        let (constant, value) = (writer.term(constant), writer.term(value));
        writer.lines.push(format!("fixed {constant} = {value}"));
    }
    for &precondition in &summary.preconditions {
        if !summary.terms.is(precondition, 1) {
            writer.labelled("requires", precondition);
        }
    }
    for (id, fact) in summary.facts.iter() {
        writer.fact(id, fact);
    }
    for (id, own) in summary.loops.iter() {
        writer.loop_summary(id, own);
    }
    for (number, access) in summary.accesses.iter().enumerate() {
        writer.access(number, access);
    }
    for (number, barrier) in summary.barriers.iter().enumerate() {
        writer.barrier(number, barrier);
    }
    for (number, ring) in summary.plan.rings.iter().enumerate() {
        writer.lines.push(format!("ring{number}: {ring:?}"));
    }
    for (number, event) in summary.events.iter().enumerate() {
        writer.event(number, event);
    }
    for (number, obligation) in summary.obligations.iter().enumerate() {
        writer.obligation(number, obligation);
    }
    writer.lines
}

struct Writer<'a> {
    names: &'a Names,
    summary: &'a Summary,
    term: &'a mut dyn FnMut(Term) -> String,
    lines: Vec<String>,
}

impl Writer<'_> {
    fn term(&mut self, term: Term) -> String {
        (self.term)(term)
    }

    fn list(&mut self, terms: &[Term]) -> String {
        terms.iter().map(|&term| self.term(term)).collect::<Vec<_>>().join(", ")
    }

    fn labelled(&mut self, label: &str, term: Term) {
        let text = self.term(term);
        self.lines.push(format!("{label} {text}"));
    }

    fn guard(&mut self, guard: Term) {
        if !self.summary.terms.is(guard, 1) {
            self.labelled("  if", guard);
        }
    }

    fn knows(&mut self, fact: Option<FactId>) {
        self.lines.extend(fact.map(|fact| format!("  knows {fact:?}")));
    }

    fn site(&mut self, site: &Site) {
        self.guard(site.guard);
        if !site.iterations.is_empty() {
            let iterations = self.list(&site.iterations);
            self.lines.push(format!("  in iteration {iterations}"));
        }
        self.labelled("  after", site.phase);
        for (ghost, &value) in self.summary.ghosts.iter().zip(&site.clock) {
            if !self.summary.terms.is(value, 0) {
                self.labelled(&format!("  {ghost:?} is"), value);
            }
        }
        self.knows(site.facts);
    }

    fn fact(&mut self, id: FactId, fact: &Fact) {
        let claim = match &fact.claim {
            Claim::Holds(condition) => self.term(*condition),
            Claim::AtHead(own, iterations) => {
                format!("was at the head of loop{} in {}", own.index(), self.list(iterations))
            }
        };
        self.lines.push(format!("{id:?}: {claim}"));
        self.guard(fact.guard);
        self.knows(fact.previous);
    }

    fn loop_summary(&mut self, id: LoopSummaryId, own: &LoopSummary) {
        self.lines.push(format!("loop{}:", id.index()));
        self.site(&own.entry);
        self.labelled("  continues if", own.continues);
        for variable in &own.carried {
            let [value, first, next] =
                [variable.value, variable.first, variable.next].map(|term| self.term(term));
            let uniformity = match self.summary.uniformity(variable.value) {
                Uniformity::Launch => "  // uniform",
                Uniformity::Group => "  // uniform in a group",
                Uniformity::Thread => "",
            };
            self.lines.push(format!("  {value}: first {first}, next {next}{uniformity}"));
        }
        for known in &own.known {
            self.labelled("  at its head", known.condition);
        }
    }

    fn access(&mut self, number: usize, access: &Access) {
        let manner = match access.manner {
            Manner::Plain => String::new(),
            Manner::Atomic(scope) => format!("atomic {} ", scope_name(scope)),
            Manner::Ghost => "ghost ".into(),
            Manner::Copy => "copy ".into(),
            Manner::Lasting(lasting) => format!("{lasting:?} "),
        };
        let object = &self.names[&Leaf::Object(access.object)];
        let mut line = format!("access{number}: {manner}{} {object}", mode(access.mode));
        for &index in &access.footprint.index {
            line += &format!("[{}]", self.term(index));
        }
        if !self.summary.terms.is(access.footprint.extent, 1) {
            line += &format!(" size {}", self.term(access.footprint.extent));
        }
        if let Some(value) = access.value {
            line += &format!(" value {}", self.term(value));
        }
        self.lines.push(format!("{line}  // {}", point(access.point)));
        self.site(&access.site);
    }

    fn barrier(&mut self, number: usize, barrier: &Arrival) {
        let Arrival { orders_shared, orders_global, .. } = barrier;
        self.lines.push(format!(
            "barrier{number}: {} shared {orders_shared} global {orders_global}  // {}",
            scope_name(barrier.scope),
            point(barrier.point)
        ));
        self.site(&barrier.site);
        if let Some(mask) = barrier.meeting.mask {
            self.labelled("  mask", mask.bits);
        }
        for (&object, &view) in &barrier.views {
            self.labelled(&format!("  hands over {} as", self.names[&Leaf::Object(object)]), view);
        }
    }

    fn event(&mut self, number: usize, event: &Event) {
        let text = match event.kind {
            EventKind::Arrive { gate, phase, .. } => {
                format!("arrive at {gate:?} in phase {}", self.term(phase))
            }
            EventKind::Contribute { gate, phase } => {
                format!("add to phase {} of {gate:?}", self.term(phase))
            }
            EventKind::Wait { gate, phase, .. } => {
                format!("wait at {gate:?} for phase {}", self.term(phase))
            }
            EventKind::Fence(fence) => format!("fence {}", scope_name(fence.scope)),
            EventKind::Meet => "meet".into(),
            EventKind::Return => "return".into(),
        };
        self.lines.push(format!("event{number}: {text}  // {:?}", event.point.block));
        self.site(&event.site);
    }

    fn obligation(&mut self, number: usize, obligation: &Obligation) {
        let about = match obligation.kind {
            ObligationKind::Statement(at) | ObligationKind::Protocol(at) => point(at),
            ObligationKind::Copy([(copy, _), (access, _)]) => {
                format!("{}, during the copy at {}", point(access), point(copy))
            }
        };
        let condition = self.term(obligation.condition);
        self.lines.push(format!("obligation{number}: never {condition}  // {about}"));
        self.site(&obligation.site);
    }
}

fn mode(mode: Mode) -> &'static str {
    match mode {
        Mode::Read => "read",
        Mode::Write => "write",
    }
}

fn point(point: Point) -> String {
    format!("{:?}.{}", point.block, point.index)
}
