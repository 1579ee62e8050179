//! Copies terms of the summary into a query. Trusted.
//!
//! Each thread gets its own copy of every symbol on which two threads may differ, and the two share
//! the rest. That is the one place where uniformity is turned into equality:
//!
//! ```text
//! symbol                     same group     other groups
//! an argument, n             n, n           n, n
//! the group's id, g          g, g           g1, g2
//! the local id, t            t1, t2         t1, t2
//! a loop's counter, i        i1, i2         i1, i2
//! ```
//!
//! Maps are resolved on the way, so that no query has one: `store(m, a, v)[b]` becomes
//! `a == b ? v : m(b)`. Whatever cannot be expressed becomes a fresh unknown, which is sound since
//! it can take the real value.

use dashu_int::IBig;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::builder::{Builder, Facts, Frame, Name, Returned, Side, Thread};
use crate::ir::{FunctionId, Op, Pool, Role, Sort, Term};
use crate::prove::context::CellRange;
use crate::prove::lemmas::sharing::Reading;
use crate::prove::lemmas::tables;
use crate::prove::obligations::Relation;
use crate::summary::{Handover, Origin, Symbol, Uniformity};

/// Past this many terms, a query treats further reads of memory as unknown.
const MAX_TERMS: usize = 20_000;
/// The longest table that is spelled out.
const MAX_RANGES: usize = 32;

/// The copy of each term of the summary, in a frame and at some indices.
pub(super) type Memo = FxHashMap<(Frame, Term, SmallVec<[Term; 2]>), Term>;

/// A term of the summary, and the indices in the query at which it is read.
struct Element<'a> {
    term: Term,
    index: &'a [Term],
}

impl Builder<'_> {
    /// A term that the thread certainly computes, so that its signed arithmetic did not overflow.
    /// The prover needs that only where such a result is then taken as unsigned.
    pub fn evaluated(&mut self, frame: Frame, term: Term) -> Term {
        let term = self.past(frame, term);
        let mut unwrapped = Vec::new();
        self.terms.walk([term], |part| {
            // An operand of these may not be computed at all.
            let strict = !matches!(
                self.terms.op(part),
                Op::Ite | Op::And | Op::Or | Op::Apply(_) | Op::Forall
            );
            if strict && (self.terms.op(part) != Op::ToSignedInt || self.keeps == Facts::All) {
                unwrapped.extend(
                    self.terms
                        .operands(part)
                        .iter()
                        .copied()
                        .filter(|&t| self.terms.op(t) == Op::NoSignedWrap),
                );
            }
            strict
        });
        for part in unwrapped {
            let (value, width) = (self.terms.operands(part)[0], self.terms.sort(part).width());
            let in_range = self.terms.fits_signed(value, width);
            self.assert(in_range);
        }
        term
    }

    /// A term that speaks only of barriers which the thread has passed. Only for those does "no
    /// fault so far" say what memory held.
    pub fn past(&mut self, frame: Frame, term: Term) -> Term {
        self.tracing = self.context.lemmas.follows_values;
        let term = self.term(frame, term);
        self.tracing = false;
        term
    }

    pub fn term(&mut self, frame: Frame, term: Term) -> Term {
        self.element(frame, term, SmallVec::new())
    }

    /// A scalar, or the cell of a map at these indices, which are terms of the query.
    pub fn element(&mut self, frame: Frame, term: Term, index: SmallVec<[Term; 2]>) -> Term {
        let source = &self.context.summary.terms;
        if let Some(value) = source.value(term) {
            return self.terms.constant(source.sort(term), value.clone());
        }
        let key = (frame, term, index);
        if let Some(&known) = self.memo.get(&key) {
            return known;
        }
        let result = stacker::maybe_grow(1 << 16, 1 << 22, || {
            let Some(&quotient) = self.context.lemmas.dividers.quotients.get(&term) else {
                return self.copy(frame, term, &key.2);
            };
            // A witness needs the multiplier and the shift too.
            let otherwise = match self.keeps {
                Facts::All => self.copy(frame, term, &key.2),
                Facts::Near | Facts::Relevant => self.fresh(source.sort(term)),
            };
            quotient.value(self, frame, otherwise)
        });
        self.memo.insert(key, result);
        result
    }

    fn copy(&mut self, frame: Frame, term: Term, index: &[Term]) -> Term {
        let source = &self.context.summary.terms;
        let (op, operands, sort) =
            (source.op(term), source.operands(term), source.sort(term).cell());
        let is_map = |&operand: &Term| matches!(source.sort(operand), Sort::Map(_));
        match (op, operands) {
            (Op::Select, &[map, at]) => {
                let at = self.term(frame, at);
                self.element(frame, map, std::iter::once(at).chain(index.iter().copied()).collect())
            }
            (Op::Store | Op::Ite, _) if !index.is_empty() && self.terms.len() > MAX_TERMS => {
                self.fresh(sort)
            }
            (Op::Store, &[map, at, value]) => {
                let at = self.term(frame, at);
                let hit = self.terms.eq(at, index[0]);
                let stored = Element { term: value, index: &index[1..] };
                self.choose(frame, hit, stored, Element { term: map, index })
            }
            (Op::Ite, &[condition, then, otherwise]) => {
                let condition = self.term(frame, condition);
                let [then, otherwise] = [then, otherwise].map(|term| Element { term, index });
                self.choose(frame, condition, then, otherwise)
            }
            (Op::Other, &[inner]) if let Some(partner) = self.partner(frame) => {
                self.element(partner, inner, index.into())
            }
            (Op::Other, _) => self.fresh(sort),
            // Whole maps are not compared or passed on. Under a quantifier, an unknown constant
            // would say too much.
            _ if operands.iter().any(is_map) => self.fresh(sort),
            (Op::Forall, _) if self.context.uses_whole_maps(term) => self.fresh(sort),
            (Op::Forall, _) if self.hides_floats => {
                self.hides_floats = false;
                let copy = self.copy(frame, term, index);
                self.hides_floats = true;
                copy
            }
            (Op::Apply(function), _) if self.hides_floats && self.compares_floats(function) => {
                self.fresh(sort)
            }
            (Op::Apply(function), _) => self.application(frame, term, function, index),
            _ => {
                let operands: SmallVec<[Term; 3]> =
                    operands.iter().map(|&operand| self.term(frame, operand)).collect();
                self.terms.make(op, sort, &operands)
            }
        }
    }

    fn compares_floats(&self, function: FunctionId) -> bool {
        let (kernel, summary) = (self.context.kernel, self.context.summary);
        summary.symbols[function].origin == Origin::Given
            && matches!(kernel.functions[function].role, Role::Float(_))
            && kernel.functions[function].result == Sort::Bool
    }

    /// A side that the condition excludes is not copied, so its symbols make no fact relevant.
    fn choose(&mut self, frame: Frame, condition: Term, then: Element, otherwise: Element) -> Term {
        let (is_true, is_false) = (self.terms.is(condition, 1), self.terms.is(condition, 0));
        let mut copy = |side: Element| self.element(frame, side.term, side.index.into());
        if is_true {
            copy(then)
        } else if is_false {
            copy(otherwise)
        } else {
            let (then, otherwise) = (copy(then), copy(otherwise));
            self.terms.ite(condition, then, otherwise)
        }
    }

    /// The thread whose copy of a symbol this thread uses.
    fn owner(&self, symbol: Symbol, thread: Thread) -> Thread {
        let is_actor = matches!(thread, Thread::Actor(_));
        match (symbol.uniformity, thread.side()) {
            // Two threads may be in different iterations even of a loop with uniform bounds.
            _ if matches!(symbol.origin, Origin::Counter(_)) => thread,
            _ if self.relation == Relation::SameThread && is_actor => Thread::Actor(Side::First),
            (Uniformity::Thread, _) | (Uniformity::Group, None) => thread,
            (Uniformity::Group, Some(side)) if self.relation == Relation::OtherGroups => {
                Thread::Actor(side)
            }
            (Uniformity::Launch | Uniformity::Group, _) => Thread::Actor(Side::First),
        }
    }

    fn application(
        &mut self,
        frame: Frame,
        term: Term,
        function: FunctionId,
        index: &[Term],
    ) -> Term {
        let summary = self.context.summary;
        if let Some(&value) = summary.fixed.get(&term) {
            return self.term(frame, value);
        }
        self.mentioned.insert(function);
        if let Some(value) = self.binding(frame, term) {
            return value;
        }
        let (symbol, thread) = (summary.symbols[function], self.thread(frame));
        if let (Origin::Entry(fact), &[at, value, length]) =
            (symbol.origin, summary.terms.operands(term))
        {
            let entry = [at, value, length].map(|operand| self.term(frame, operand));
            return tables::entry(self, function, fact, entry);
        }
        let copy = self.function(Name::Symbol(function, self.owner(symbol, thread)));
        let mut arguments: SmallVec<[Term; 3]> =
            summary.terms.operands(term).iter().map(|&operand| self.term(frame, operand)).collect();
        arguments.extend_from_slice(index);
        let sort = summary.terms.sort(term).cell();
        let value = self.terms.make(Op::Apply(copy), sort, &arguments);
        // Lemmas are about the actors. A neighbour may not exist.
        match (symbol.origin, thread) {
            (Origin::Returned(access), Thread::Actor(side))
                if !self.returned.iter().any(|known| known.value == value) =>
            {
                let iterations = summary.accesses[access].site.iterations.iter().copied();
                let frame = self.bind(side.frame(), iterations.zip(arguments));
                self.returned.push(Returned { access, frame, value });
            }
            // The first thread of a group always does.
            (Origin::Returned(access), Thread::Neighbour { of, .. })
                if !self.returned.iter().any(|known| known.value == value)
                    && let Some(leader) = self.leader(of)
                    && self.thread(leader) == thread =>
            {
                let iterations = summary.accesses[access].site.iterations.iter().copied();
                let frame = self.bind(leader, iterations.zip(arguments));
                self.returned.push(Returned { access, frame, value });
            }
            (Origin::ReturnedToRank(access), Thread::Actor(side))
                if !self.returned.iter().any(|known| known.value == value)
                    && let Some(&rank) = arguments.last()
                    && let Some(lane) = self.neighbour_of_rank(side.frame(), rank) =>
            {
                let iterations = summary.accesses[access].site.iterations.iter().copied();
                let frame = self.bind(lane, iterations.zip(arguments));
                self.returned.push(Returned { access, frame, value });
            }
            (Origin::Handed(object, barrier), Thread::Actor(side)) if self.tracing => {
                let arrival = &summary.barriers[barrier];
                let iterations = arrival.site.iterations.iter().copied();
                let frame = self.bind(side.frame(), iterations.zip(arguments));
                if let Some(&before) = arrival.views.get(&object) {
                    let handover = Handover { object, barrier, before };
                    self.readings.push(Reading { handover, frame, index: index.into(), value });
                }
            }
            (Origin::Initial(object), _)
                if let (Some(fill), &[at]) = (summary.fills.get(&object), index) =>
            {
                let [cell, last] = [fill.cell, fill.last].map(|it| self.term(frame, it));
                let first = self.terms.int(0);
                let sides =
                    [(first, at), (at, last)].map(|(a, b)| self.terms.at_most(Op::Less, a, b));
                let inside = self.terms.all(sides);
                return self.terms.ite(inside, cell, value);
            }
            (Origin::Given, _)
                if self.context.kernel.functions[function].role == Role::CountOnes =>
            {
                self.bit_counts.insert(value);
            }
            (Origin::Initial(_), _)
                if let (Some(table), &[at]) = (self.context.tables.get(&function), index) =>
            {
                return self.look_up(table, at, value);
            }
            _ => {}
        }
        value
    }

    /// A cell of an object whose first contents the preconditions spell out. Of a long table only
    /// the least and the greatest value are kept.
    fn look_up(&mut self, ranges: &[CellRange], at: Term, unknown: Term) -> Term {
        let terms = &mut self.terms;
        if ranges.len() <= MAX_RANGES || terms.value(at).is_some() {
            let mut cell = unknown;
            for range in ranges.iter().rev() {
                let inside = between(terms, at, &range.first, &range.last);
                let value = terms.constant(terms.sort(unknown), range.value.clone());
                cell = terms.ite(inside, value, cell);
            }
            return cell;
        }
        let values = || ranges.iter().map(|range| &range.value);
        let has_no_gaps = ranges.iter().all(|range| range.follows_on);
        if has_no_gaps && let (Some(low), Some(high)) = (values().min(), values().max()) {
            let inside = between(terms, at, &ranges[0].first, &ranges[ranges.len() - 1].last);
            let bounded = between(terms, unknown, low, high);
            let law = terms.implies(inside, bounded);
            self.assert(law);
        }
        unknown
    }
}

fn between(terms: &mut Pool, term: Term, low: &IBig, high: &IBig) -> Term {
    let sort = terms.sort(term);
    let [low, high] = [low, high].map(|end| terms.constant(sort, end.clone()));
    let sides = [terms.at_most(Op::Less, low, term), terms.at_most(Op::Less, term, high)];
    terms.all(sides)
}
