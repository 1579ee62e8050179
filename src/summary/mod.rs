//! What one generic thread does, as terms over its ids and its loop counters. Trusted.
//!
//! The kernel is run symbolically, once, for a thread whose ids are symbols. The result is a
//! [`Summary`]: a list of the accesses, barriers and assertions that the thread can get to, each
//! with the condition under which it does. No control flow is left in it, and no solver is called.
//! The prover makes two copies of it, one for each of two threads, and asks whether they can
//! conflict.
//!
//! ```text
//! i := tid;
//! while (i < N) {             loop with the counter k; i is tid + 64 * k
//!     A[i] := 0;              write A[tid + 64 * k], if tid + 64 * k < N
//!     i := i + 64;
//! }
//! BARRIER();                  barrier, always
//! if (tid == 0) {
//!     x := A[5];              read A[5], if tid == 0, after that barrier
//! }
//! ```
//!
//! `--dump summary` prints this for any kernel.
//!
//! # What a summary promises
//!
//! Take any execution of the kernel, up to and including its first fault. Then the symbols have
//! values such that, each time a thread makes an access, arrives at a barrier or fails an
//! assertion, the summary has an entry for that, whose guard and facts are true, and whose terms
//! have the real values. Symbols that are marked as uniform have the same values for the threads
//! concerned.
//!
//! The converse does not hold. A summary over-approximates: what it cannot express becomes an
//! unknown, which may have values that no execution gives it. That can fail a proof, but cannot
//! make one.
//!
//! It is enough to speak of the first fault, since a kernel with no first fault has none at all.
//! And it lets a thread ignore what the others write between barriers: see [`memory`].
//!
//! # Where things are
//!
//! | module | job |
//! |---|---|
//! | [`execute`], [`effects`] | run blocks and statements, and merge the states where paths meet |
//! | [`paths`] | keeps path conditions small |
//! | [`preconditions`] | replaces the constants that the preconditions fix |
//! | [`memory`], [`interference`] | what a load gives, and when that cannot be trusted |
//! | [`copies`] | group copies, which outlast barriers |
//! | [`loops`] | loop summaries, closed forms and unrolling |
//! | [`uniformity`] | which values the threads agree on |
//! | [`reaching`] | which barrier a thread passed last |
//! | [`print`] | writes a summary as text; not trusted |

mod copies;
mod effects;
mod execute;
mod interference;
pub(crate) mod linear;
mod liveness;
mod loops;
mod memory;
mod paths;
mod preconditions;
pub(crate) mod print;
pub(crate) mod reaching;
#[cfg(test)]
mod tests;
mod uniformity;

use std::collections::BTreeMap;

use smallvec::SmallVec;

use crate::ir::{
    FunctionId, Mode, ObjectId, Op, Point, Pool, Scope, Sort, Table, Term, VarId, define_id,
};
pub(crate) use execute::summarise;
use interference::Interference;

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

/// The choices that make one summary of a kernel differ from another.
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

/// Something that is true of a thread which has got past some place. Facts form a chain in the
/// order in which the code was run, and a site knows only those before it. So an `assume false`
/// cannot erase the accesses that came earlier.
#[derive(Clone, Debug)]
pub(crate) struct Fact {
    /// The claim holds if this does. The chain runs through both sides of every branch.
    pub guard: Term,
    pub claim: Claim,
    /// It is of no use to a query that does not mention this.
    pub subject: Option<FunctionId>,
    pub previous: Option<FactId>,
}

#[derive(Clone, Debug)]
pub(crate) enum Claim {
    Holds(Term),
    /// The thread was at the head of this loop in these iterations, so [`LoopSummary::known`] held
    /// there.
    AtHead(LoopSummaryId, SmallVec<[Term; 2]>),
}

/// A loop that was not unrolled.
#[derive(Clone, Debug)]
pub(crate) struct LoopSummary {
    /// The number of the iteration, from 0.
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

/// A loop-carried variable, as a recurrence.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Carried {
    /// The symbol for its value at the head, applied to the counters.
    pub value: Term,
    pub first: Term,
    /// Its value at the head of the next iteration.
    pub next: Term,
}

/// A bit-vector that is linear or geometric in the counter. Its closed form wraps around, so the
/// prover tries to show that one of these integers stays in its range.
#[derive(Clone, Copy, Debug)]
pub(crate) struct InductionVariable {
    pub width: u32,
    /// Starting from the first value taken as unsigned.
    pub unsigned: Term,
    /// Starting from it taken as signed.
    pub signed: Term,
}

/// Something that holds at the head of a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Known {
    pub condition: Term,
    /// As for [`Fact::subject`].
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

/// An access to an object that threads share, and that some statement writes.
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
    /// The read or the write of a group copy.
    Copy,
}

/// An arrival at a barrier.
#[derive(Clone, Debug)]
pub(crate) struct Arrival {
    pub point: Point,
    pub site: Site,
    pub scope: Scope,
    /// Whether every thread in its scope takes part, and it certainly orders that space.
    pub orders_shared: bool,
    pub orders_global: bool,
    /// The thread's view, just before, of each object that is [`Origin::Handed`] over here.
    pub views: BTreeMap<ObjectId, Term>,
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

/// An object's [`crate::ir::Fill`]: the cells from the index 0 to `last` start with this value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Filled {
    pub cell: Term,
    pub last: Term,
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
    pub fills: rustc_hash::FxHashMap<ObjectId, Filled>,
    pub facts: Table<FactId, Fact>,
    /// An inner loop comes after the outer.
    pub loops: Table<LoopSummaryId, LoopSummary>,
    pub accesses: Vec<Access>,
    pub barriers: Vec<Arrival>,
    pub obligations: Vec<Obligation>,
    pub interference: Interference,
    /// An assertion about the other thread of a pair was left out.
    pub skipped_assertion: bool,
    /// [`Unroll::Constant`] would unroll a loop that this summary keeps.
    pub can_unroll_more: bool,
    /// The most loops around any place.
    depth: usize,
    /// For each term, by its handle.
    uniformities: Vec<Uniformity>,
}

impl Summary {
    /// A new symbol, applied to these arguments.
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
        self.fixed_or_same(term)
    }

    /// The value that the preconditions give a constant or a cell, or else the term itself.
    fn fixed_or_same(&self, term: Term) -> Term {
        self.fixed.get(&term).copied().unwrap_or(term)
    }
}

impl Footprint {
    /// Whether two footprints, with terms from this pool, share a cell.
    pub fn overlaps(&self, other: &Footprint, terms: &mut Pool) -> Term {
        let mut conditions = Vec::new();
        for (at, (&a, &b)) in self.index.iter().zip(&other.index).enumerate() {
            // A footprint with fewer indices is a whole row, so only the common indices count.
            let is_last = at + 1 == self.index.len() && at + 1 == other.index.len();
            if !is_last || (terms.is(self.extent, 1) && terms.is(other.extent, 1)) {
                conditions.push(terms.eq(a, b));
                continue;
            }
            let b_before_end_of_a = is_before_end(terms, b, a, self.extent);
            let a_before_end_of_b = is_before_end(terms, a, b, other.extent);
            conditions.push(if terms.sort(a) == Sort::Int {
                terms.and(b_before_end_of_a, a_before_end_of_b)
            } else {
                // Bit-vector indices lie on a circle, where no distance is negative. The ranges
                // overlap if either holds the start of the other.
                terms.or(b_before_end_of_a, a_before_end_of_b)
            });
        }
        terms.all(conditions)
    }
}

/// `cell - start < extent`.
fn is_before_end(terms: &mut Pool, cell: Term, start: Term, extent: Term) -> Term {
    let distance = terms.binary(Op::Sub, cell, start);
    let distance = terms.as_unsigned(distance);
    terms.less(distance, extent)
}
