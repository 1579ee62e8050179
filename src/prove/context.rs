//! What every query of a proof needs, worked out once.

use dashu_int::IBig;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lemmas::dividers::Dividers;
use super::lemmas::gatherings::Gathering;
use super::lemmas::locks::Lock;
use super::transcript::Transcript;
use crate::base::deadline::Deadline;
use crate::base::settings::{Checks, Dump};
use crate::ir::cfg::Cfg;
use crate::ir::{FunctionId, Kernel, ObjectId, Op, Sort, Table, Term};
use crate::solver::portfolio::Portfolio;
use crate::summary::{Claim, FactId, Geometry, Known, LoopSummaryId, Origin, Subject, Summary};

/// A precondition with more symbols beside a multiplier or a shift is not just about those.
const MAX_BESIDE_HELPERS: usize = 4;

/// A kernel, what is to be proved of it, and the means.
pub(super) struct Problem<'a> {
    pub kernel: &'a Kernel,
    pub cfg: &'a Cfg,
    pub checks: &'a Checks,
    pub deadline: &'a Deadline,
    pub portfolio: Portfolio<'a>,
    pub transcript: Transcript,
}

impl<'a> Problem<'a> {
    pub fn new(
        kernel: &'a Kernel,
        cfg: &'a Cfg,
        checks: &'a Checks,
        dump: Option<Dump>,
        deadline: &'a Deadline,
    ) -> Self {
        let (portfolio, transcript) = (Portfolio::new(checks, deadline), Transcript::new(dump));
        Problem { kernel, cfg, checks, deadline, portfolio, transcript }
    }

    pub fn subject(&self) -> Subject<'a> {
        Subject { kernel: self.kernel, cfg: self.cfg, checks: self.checks, deadline: self.deadline }
    }
}

/// What has been proved about a summary, and may be assumed in its queries.
#[derive(Clone, Default)]
pub(super) struct Lemmas {
    /// What holds at the head of each loop, beyond what the summary knows.
    pub invariants: FxHashMap<LoopSummaryId, Vec<Known>>,
    /// The objects whose atomics hand out distinct tickets, each with the most that one adds.
    pub counters: FxHashMap<ObjectId, IBig>,
    /// Whether queries trace what is read after a barrier to the thread that wrote it.
    pub follows_values: bool,
    /// The lanes of a warp come to every operation together.
    pub lanes_meet: bool,
    /// The entries of the summary's events that are meetings at which no lane waits for ever.
    pub free_meetings: FxHashSet<usize>,
    pub locks: Vec<Lock>,
    pub gatherings: Vec<Gathering>,
    pub dividers: Dividers,
}

/// One summary of a problem, with its lemmas and some indexes.
pub(super) struct ProofContext<'a> {
    pub kernel: &'a Kernel,
    pub cfg: &'a Cfg,
    pub checks: &'a Checks,
    pub portfolio: &'a Portfolio<'a>,
    pub transcript: &'a Transcript,
    pub summary: &'a Summary,
    pub geometry: &'a Geometry,
    pub lemmas: Lemmas,
    /// Some clock is a product, as in nested loops whose trip counts are open.
    pub has_nested_clocks: bool,
    /// For each precondition and each fact, the symbols that make it relevant. With none it always
    /// is.
    pub precondition_symbols: Vec<Vec<FunctionId>>,
    pub fact_symbols: Table<FactId, Vec<FunctionId>>,
    /// The first contents that the preconditions give, by the object's symbol.
    pub tables: FxHashMap<FunctionId, Vec<CellRange>>,
}

/// Neighbouring cells with one value.
pub(super) struct CellRange {
    pub first: IBig,
    pub last: IBig,
    pub value: IBig,
    /// No cell lies between it and the range before.
    pub follows_on: bool,
}

fn has_nested_clocks(summary: &Summary) -> bool {
    let (terms, mut found) = (&summary.terms, false);
    terms.walk(summary.loops.iter().flat_map(|(_, own)| own.latch.clock.iter().copied()), |term| {
        found |= terms.parts(term, Op::Mul).is_some_and(|[_, by]| terms.value(by).is_none());
        !found
    });
    found
}

fn tables(kernel: &Kernel, summary: &Summary) -> FxHashMap<FunctionId, Vec<CellRange>> {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    struct Cell<'a> {
        table: FunctionId,
        index: &'a IBig,
        value: &'a IBig,
        stride: u32,
    }

    let terms = &summary.terms;
    let is_number = |term| matches!(terms.sort(term), Sort::Int | Sort::Bv(_));
    let cell = |(&cell, &value): (&Term, &Term)| {
        let [map, index] = terms.parts(cell, Op::Select)?;
        let Origin::Initial(object) = summary.origin(map)? else { return None };
        (is_number(index) && is_number(value)).then_some(Cell {
            table: summary.function_of(map)?,
            index: terms.value(index)?,
            value: terms.value(value)?,
            stride: kernel.objects[object].stride,
        })
    };
    let mut cells: Vec<Cell> = summary.fixed.iter().filter_map(cell).collect();
    cells.sort_unstable();
    let mut tables: FxHashMap<FunctionId, Vec<CellRange>> = FxHashMap::default();
    for Cell { table, index, value, stride } in cells {
        let ranges = tables.entry(table).or_default();
        let follows_on = ranges.last().is_none_or(|range| &range.last + stride == *index);
        match ranges.last_mut() {
            Some(range) if follows_on && range.value == *value => range.last = index.clone(),
            _ => ranges.push(CellRange {
                first: index.clone(),
                last: index.clone(),
                value: value.clone(),
                follows_on,
            }),
        }
    }
    tables
}

impl<'a> ProofContext<'a> {
    pub fn new(
        problem: &'a Problem<'a>,
        summary: &'a Summary,
        geometry: &'a Geometry,
        lemmas: Lemmas,
    ) -> Self {
        let fact_symbols = summary.facts.map(|fact| match (fact.subject, &fact.claim) {
            (Some(subject), _) => vec![subject],
            (None, Claim::Holds(claim)) if summary.terms.value(*claim).is_none() => {
                symbols_in(summary, *claim)
            }
            (None, _) => symbols_in(summary, fact.guard),
        });
        let subjects = |&term: &Term| {
            let (helpers, others): (Vec<_>, _) = symbols_in(summary, term)
                .into_iter()
                .partition(|it| lemmas.dividers.helpers.contains(it));
            if helpers.is_empty() || others.len() > MAX_BESIDE_HELPERS {
                [helpers, others].concat()
            } else {
                helpers
            }
        };
        let precondition_symbols = summary.preconditions.iter().map(subjects).collect();
        ProofContext {
            kernel: problem.kernel,
            cfg: problem.cfg,
            checks: problem.checks,
            portfolio: &problem.portfolio,
            transcript: &problem.transcript,
            summary,
            geometry,
            lemmas,
            has_nested_clocks: has_nested_clocks(summary),
            precondition_symbols,
            fact_symbols,
            tables: tables(problem.kernel, summary),
        }
    }

    /// Whether a term does anything with a map but select from it.
    pub fn uses_whole_maps(&self, term: Term) -> bool {
        let (terms, mut found) = (&self.summary.terms, false);
        terms.walk([term], |part| {
            let takes_map = terms
                .operands(part)
                .iter()
                .any(|&operand| matches!(terms.sort(operand), Sort::Map(_)));
            found |= terms.op(part) == Op::Other || (takes_map && terms.op(part) != Op::Select);
            !found
        });
        found
    }
}

pub(super) fn symbols_in(summary: &Summary, term: Term) -> Vec<FunctionId> {
    let mut symbols = Vec::new();
    summary.terms.walk([term], |part| {
        symbols.extend(summary.function_of(part));
        true
    });
    symbols.sort_unstable();
    symbols.dedup();
    symbols
}
