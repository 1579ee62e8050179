//! What one generic thread does, as terms over its ids and its loop counters. Trusted.
//!
//! The kernel is run symbolically, once. A loop gets a counter, and each variable that it changes
//! gets a closed form or else becomes an unknown function of the counter. Memory is modelled as the
//! thread sees it *up to the first fault*: until then no other thread touches a cell that this one
//! reads between two barriers. That is enough, since a proof only has to rule out a first fault.

mod closed;
mod copies;
mod effects;
mod execute;
pub(crate) mod linear;
mod liveness;
mod loops;
mod paths;
mod premises;
pub(crate) mod reaching;
mod uniformity;

use dashu_int::IBig;
use smallvec::SmallVec;

use crate::ir::{
    FunctionId, Mode, ObjectId, Op, Point, Pool, Scope, Sort, Table, Term, VarId, define_id,
};
pub(crate) use execute::summarise;

define_id!(LoopSummaryId, "summary");
define_id!(FactId, "fact");

/// A depth of loops that real kernels stay within.
const SHALLOW: usize = 8;

/// Which loops are run iteration by iteration, where their variables are plain constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unroll {
    /// Those with a small constant trip count and a counter that is not linear, as in a tree
    /// reduction.
    Irregular,
    /// All with a small constant trip count.
    Constant,
    /// All, dropping the executions that need more iterations than this. Good for witnesses, never
    /// for proofs.
    UpTo(u32),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Precision<'a> {
    pub unroll: Unroll,
    /// Take it that no other thread writes what a specification reads. The prover must then show
    /// it.
    pub trust_ghosts: bool,
    /// Objects that are known to have races, so that a load may see any thread's write.
    pub racy: &'a [ObjectId],
}

/// Among which threads a value is the same, given the same loop counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Uniformity {
    Launch,
    Group,
    Thread,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Symbol {
    pub origin: Origin,
    pub uniformity: Uniformity,
}

/// Unless it says otherwise, a symbol's arguments are the iterations of the loops around its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// One of the kernel's functions.
    Given,
    Initial(ObjectId),
    Unassigned(VarId),
    /// A havoc, or a load of something that other threads may be writing.
    Choice(Point),
    /// What the atomic with this index in [`Summary::accesses`] returns.
    Returned(usize),
    /// A loop's counter: an integer with no arguments. Each thread has its own.
    Counter(LoopSummaryId),
    /// A loop's variable at the head of an iteration.
    Carried(LoopSummaryId),
    /// The iteration in which a loop is left. Its arguments are whatever that depends on.
    Exit(LoopSummaryId),
    /// A phase: the thread last passed this entry of [`Summary::barriers`], or none since it
    /// started.
    Passed(Option<usize>),
    /// An object after a barrier at which each cell that a thread has written keeps that thread's
    /// value.
    Handed(ObjectId, usize),
    /// Anything else of which nothing is known.
    Other,
}

/// A place in the summary, in some iteration of the loops around it.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    /// The branch conditions that lead here.
    pub guard: Term,
    /// The last of the facts that hold for a thread that has got this far.
    pub facts: Option<FactId>,
    /// The innermost loop around it that was not unrolled.
    pub innermost_loop: Option<LoopSummaryId>,
    /// For each loop around it, outermost first, a counter or a constant.
    pub iterations: SmallVec<[Term; 2]>,
    /// The barrier that the thread passed last: see [`reaching`].
    pub phase: Term,
    /// Within one iteration, a thread visits sites in rising order.
    pub order: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Fact {
    pub guard: Term,
    pub claim: Claim,
    /// It is of no use to a query that does not mention this.
    pub subject: Option<FunctionId>,
    pub previous: Option<FactId>,
}

#[derive(Clone, Debug)]
pub(crate) enum Claim {
    Holds(Term),
    /// The thread was at the head of this loop in these iterations, so [`LoopSummary::known`] held there.
    AtHead(LoopSummaryId, SmallVec<[Term; 2]>),
}

/// A loop that was not unrolled.
#[derive(Clone, Debug)]
pub(crate) struct LoopSummary {
    pub counter: Term,
    /// Just before the loop.
    pub entry: Site,
    /// At the end of an iteration that goes round again.
    pub latch: Site,
    /// Whether it goes round again, given that the thread is at its head.
    pub continues: Term,
    /// The variables that have no closed form.
    pub carried: Vec<Carried>,
    /// The bit-vectors that have one, and may wrap around: each as an integer that does not.
    pub induction_variables: Vec<InductionVariable>,
    /// What holds at its head in every iteration that is reached.
    pub known: Vec<Known>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Carried {
    pub value: Term,
    pub first: Term,
    pub next: Term,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct InductionVariable {
    pub width: u32,
    /// Starting from the first value taken as unsigned, and as signed.
    pub unwrapped: [Term; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Known {
    pub condition: Term,
    pub subject: Option<FunctionId>,
}

/// The cells that an access touches.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Footprint {
    /// With none, the whole object.
    pub index: SmallVec<[Term; 1]>,
    /// An integer: how far it reaches in the last index.
    pub extent: Term,
}

#[derive(Clone, Debug)]
pub(crate) struct Access {
    pub point: Point,
    pub site: Site,
    pub object: ObjectId,
    pub mode: Mode,
    pub manner: Manner,
    pub footprint: Footprint,
    /// What a plain access reads or writes, and what an atomic adds.
    pub value: Option<Term>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Manner {
    Plain,
    Atomic(Scope),
    /// A specification's load, under [`Precision::trust_ghosts`].
    Ghost,
    Copy,
}

#[derive(Clone, Debug)]
pub(crate) struct Arrival {
    pub point: Point,
    pub site: Site,
    pub scope: Scope,
    /// Whether every thread in its scope takes part, and it certainly orders that space.
    pub orders_shared: bool,
    pub orders_global: bool,
    /// The thread's view, just before, of each object that is [`Origin::Handed`] over here.
    pub views: Vec<(ObjectId, Term)>,
}

/// What a thread sees of an object just before a barrier.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Handover {
    pub barrier: usize,
    pub before: Term,
}

/// Something that goes wrong in one thread, if it gets to the site and the condition holds.
#[derive(Clone, Debug)]
pub(crate) struct Obligation {
    pub site: Site,
    pub condition: Term,
    pub kind: ObligationKind,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum ObligationKind {
    /// A failing assertion, or something unsupported.
    Statement(Point),
    /// The second access meets a copy, the first, that has not been waited for.
    Copy([(Point, Mode); 2]),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Summary {
    pub terms: Pool,
    /// Starts with the kernel's functions.
    pub symbols: Table<FunctionId, Symbol>,
    /// They hold for every thread.
    pub preconditions: Vec<Term>,
    /// The constants that the preconditions fix, with their values, which have replaced them.
    pub fixed: indexmap::IndexMap<Term, Term, rustc_hash::FxBuildHasher>,
    pub facts: Table<FactId, Fact>,
    /// An inner loop comes after the outer.
    pub loops: Table<LoopSummaryId, LoopSummary>,
    pub accesses: Vec<Access>,
    pub barriers: Vec<Arrival>,
    pub obligations: Vec<Obligation>,
    /// An assertion about the other thread of a pair was left out.
    pub skipped_assertion: bool,
    /// [`Unroll::Constant`] would unroll a loop that this summary keeps.
    pub can_unroll_more: bool,
    /// The most loops around any place.
    depth: usize,
    uniformities: Vec<Uniformity>,
}

impl Summary {
    pub fn symbol(
        &mut self,
        origin: Origin,
        uniformity: Uniformity,
        sort: Sort,
        arguments: &[Term],
    ) -> Term {
        let function = self.symbols.push(Symbol { origin, uniformity });
        self.terms.make(Op::Apply(function), sort, arguments)
    }

    pub fn function_of(&self, term: Term) -> Option<FunctionId> {
        if let Op::Apply(function) = self.terms.op(term) { Some(function) } else { None }
    }

    pub fn origin(&self, term: Term) -> Option<Origin> {
        self.function_of(term).map(|function| self.symbols[function].origin)
    }

    /// The loops around a site that were not unrolled, outermost first.
    pub fn nest(&self, site: &Site) -> Vec<LoopSummaryId> {
        let mut nest: Vec<LoopSummaryId> =
            std::iter::successors(site.innermost_loop, |&c| self.loops[c].entry.innermost_loop)
                .collect();
        nest.reverse();
        nest
    }

    /// Whether loops nest so deeply that what is known of their earlier iterations would swamp
    /// every query.
    pub fn is_deep(&self) -> bool {
        self.depth > SHALLOW
    }

    /// A constant of the kernel, or its value if the preconditions fix that.
    pub fn constant(&mut self, function: FunctionId, sort: Sort) -> Term {
        let term = self.terms.make(Op::Apply(function), sort, &[]);
        self.fixed.get(&term).copied().unwrap_or(term)
    }
}

impl Footprint {
    /// Whether two footprints, with terms from this pool, share a cell.
    pub fn overlaps(&self, other: &Footprint, terms: &mut Pool) -> Term {
        let mut conditions = Vec::new();
        for (at, (&a, &b)) in self.index.iter().zip(&other.index).enumerate() {
            let last = at + 1 == self.index.len() && at + 1 == other.index.len();
            if !last || (terms.is(self.extent, 1) && terms.is(other.extent, 1)) {
                conditions.push(terms.eq(a, b));
                continue;
            }
            let [behind, ahead] =
                [(a, b, self.extent), (b, a, other.extent)].map(|(start, cell, extent)| {
                    let distance = terms.binary(Op::Sub, cell, start);
                    let distance = terms.as_unsigned(distance);
                    terms.less(distance, extent)
                });
            // Bit-vector indices lie on a circle, where either range may hold the start of the
            // other.
            let on_a_line = terms.sort(a) == Sort::Int;
            conditions.push(if on_a_line {
                terms.and(behind, ahead)
            } else {
                terms.or(behind, ahead)
            });
        }
        terms.all(conditions)
    }
}

/// That an integer is the unsigned or signed value of some bit-vector of this width.
pub(crate) fn fits(terms: &mut Pool, value: Term, width: u32, signed: bool) -> Term {
    let low = if signed { -crate::ir::eval::pow2(width - 1) } else { IBig::ZERO };
    let (end, low) = (terms.int(&low + crate::ir::eval::pow2(width)), terms.int(low));
    let (above, below) = (terms.at_most(Op::Less, low, value), terms.less(value, end));
    terms.and(above, below)
}
