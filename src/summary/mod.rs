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
//! | [`tables`] | what a load from an injective, sorted or bounded table says |
//! | [`copies`] | group copies, which outlast barriers |
//! | [`clock`] | ghost variables, which count what a thread has done to synchronise |
//! | [`warps`] | masks, shuffles and ballots |
//! | [`transfers`], [`counting`] | asynchronous transfers, and barriers that count arrivals |
//! | [`chains`], [`clusters`] | releases and acquires, and the groups of a cluster |
//! | [`loops`] | loop summaries, closed forms and unrolling |
//! | [`uniformity`] | which values the threads agree on |
//! | [`reaching`] | which barrier a thread passed last |
//! | [`print`] | writes a summary as text; not trusted |

mod access;
mod chains;
mod clock;
mod clusters;
mod copies;
mod counting;
mod effects;
mod execute;
mod geometry;
mod interference;
pub(crate) mod linear;
mod liveness;
mod loops;
mod memory;
mod paths;
mod preconditions;
pub(crate) mod print;
pub(crate) mod reaching;
mod tables;
#[cfg(test)]
mod tests;
mod transfers;
mod uniformity;
mod warps;

use std::collections::BTreeMap;

use smallvec::SmallVec;

use crate::ir::{
    FunctionId, Mode, ObjectId, Op, Point, Pool, Scope, Sort, Space, Table, TableFact, Term, VarId,
    define_id,
};
pub(crate) use access::{Access, Change, Footprint, Manner};
pub(crate) use chains::may_have_chains;
pub(crate) use clock::{Event, EventKind, Gate, Ghost, Reach};
pub(crate) use counting::Plan;
pub(crate) use execute::{Subject, summarise};
pub(crate) use geometry::Geometry;
use interference::Interference;
pub(crate) use transfers::{Bound, Lasting};
pub(crate) use warps::{LANES, Mask, Meeting, Operation};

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
    /// Objects whose accesses releases and acquires may order. A load of one may see any thread's
    /// write.
    pub chained: &'a [ObjectId],
}

impl Precision<'_> {
    /// The one with which a proof begins.
    pub const FIRST: Precision<'static> =
        Precision { unroll: Unroll::Irregular, trust_ghosts: true, racy: &[], chained: &[] };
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
    /// The same in any thread of the group, whose rank is a further argument.
    ReturnedToRank(usize),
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
    /// Whether the kernel reads an entry that this fact is about. Its arguments are the entry's
    /// offset, its value, and the length of the run that it starts.
    Entry(TableFact),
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
    /// The value of each of [`Summary::ghosts`]: see [`clock`].
    pub clock: Vec<Term>,
}

impl Site {
    /// Its iterations are left out: they are counters and constants, which have no closed form.
    fn terms_mut(&mut self) -> impl Iterator<Item = &mut Term> {
        [&mut self.guard, &mut self.phase].into_iter().chain(&mut self.clock)
    }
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

/// An arrival at a barrier, or at any operation for which the lanes of a warp meet.
#[derive(Clone, Debug)]
pub(crate) struct Arrival {
    pub point: Point,
    pub site: Site,
    pub scope: Scope,
    pub meeting: Meeting,
    /// Whether it certainly orders that space, among the threads that meet.
    pub orders_shared: bool,
    pub orders_global: bool,
    /// The thread's view, just before, of each object that is [`Origin::Handed`] over here.
    pub views: BTreeMap<ObjectId, Term>,
    /// Only for a group's barrier that lies in no summarised loop.
    pub poll: Option<Poll>,
}

/// A thread's vote at a barrier, and the number of votes that the barrier returns.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Poll {
    pub vote: Term,
    pub count: Term,
}

impl Arrival {
    pub fn is_of_warp(&self) -> bool {
        self.scope < Scope::Group
    }

    /// Whether it is one half of the cluster's barrier.
    fn is_split(&self) -> bool {
        self.meeting.operation == Operation::Half
    }

    pub fn orders(&self, space: Space) -> bool {
        if space == Space::Shared { self.orders_shared } else { self.orders_global }
    }
}

/// What a thread sees of an object just before a barrier.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Handover {
    pub object: ObjectId,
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
    /// A step that breaks the rules of a mask, a counting barrier or a cluster, or that the summary
    /// cannot follow.
    Protocol(Point),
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
    /// Their conditions hold too. They are kept apart, since a proof needs only their consequences.
    pub views: Vec<crate::ir::View>,
    /// The constants that the preconditions fix, with their values, which have replaced them.
    pub fixed: indexmap::IndexMap<Term, Term, rustc_hash::FxBuildHasher>,
    pub fills: rustc_hash::FxHashMap<ObjectId, Filled>,
    pub facts: Table<FactId, Fact>,
    /// An inner loop comes after the outer.
    pub loops: Table<LoopSummaryId, LoopSummary>,
    pub accesses: Vec<Access>,
    pub barriers: Vec<Arrival>,
    pub obligations: Vec<Obligation>,
    /// Those that each [`Site::clock`] has a value for.
    pub ghosts: indexmap::IndexSet<Ghost>,
    pub events: Vec<Event>,
    pub plan: Plan,
    /// See [`Precision::chained`].
    pub chained: Vec<ObjectId>,
    uses: Vec<counting::Use>,
    /// The integer symbol that stands for a lane in [`Mask::includes`].
    pub any_lane: Option<Term>,
    /// If the warps are [subgroups](crate::ir::Subgroup), the thread's.
    pub subgroup: Option<Term>,
    /// The symbol for what each object holds when the kernel starts.
    pub first_contents: Table<ObjectId, Term>,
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

    /// Whether a term may have other values in other iterations.
    pub fn varies_in_loops(&self, term: Term) -> bool {
        self.terms.mentions(term, |op| {
            matches!(op, Op::Apply(it) if matches!(self.symbols[it].origin, Origin::Counter(_)))
        })
    }

    /// Whether a term is the same for every thread, in every iteration.
    pub fn is_fixed(&self, term: Term) -> bool {
        !self.terms.mentions(term, |op| {
            let Op::Apply(function) = op else { return false };
            let Symbol { origin, uniformity } = self.symbols[function];
            uniformity != Uniformity::Launch || matches!(origin, Origin::Counter(_))
        })
    }

    /// The counters of the loops around both sites, outermost first.
    pub fn common_counters(&self, a: &Site, b: &Site) -> Vec<Term> {
        let common = self.nest(a).into_iter().zip(self.nest(b)).take_while(|(a, b)| a == b);
        common.map(|(id, _)| self.loops[id].counter).collect()
    }

    /// A number that is below the [`Site::order`] of just those sites that come after every
    /// execution of this one.
    pub fn end_of(&self, site: &Site) -> u32 {
        self.nest(site).first().map_or(site.order, |&id| self.loops[id].latch.order)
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
