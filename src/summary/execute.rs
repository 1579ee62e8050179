//! Runs a kernel's blocks symbolically, in an order in which each comes after all that lead to it.
//! Trusted.
//!
//! The state is a path condition, and a term for each *slot*: a variable, an object, the phase, a
//! ghost, or a field of a pending copy. A branch runs both sides, each with its own copy of the state. Where
//! they meet, the states are merged, so each block is run once and the number of paths does not
//! matter.
//!
//! ```text
//! x := 0;                         x = 0
//! if (tid < N) { x := tid; }      x = tid, under the guard tid < N
//! A[x] := 1;                      x = if tid < N then tid else 0, under the guard true
//! ```
//!
//! A loop is one step for the code around it: [`super::loops`] takes the state at its head, and
//! returns the jumps that leave it.
//!
//! # Why it is sound
//!
//! Nothing here approximates. The paths that meet at a block are disjoint, so a merged slot has the
//! value of whichever path the thread took. A side of a branch is skipped only if the condition is
//! a constant, and a variable is dropped only where it cannot be read again.

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::copies::{CopyField, find_copies};
use super::interference::Interference;
use super::liveness::live_variables;
use super::loops::CountedLoop;
use super::paths::{PathId, Paths};
use super::{
    Claim, EventKind, Fact, FactId, Geometry, Ghost, LoopSummaryId, Origin, Plan, Precision, Site,
    Summary, Symbol, Uniformity, Unroll, chains, clock, counting, transfers,
};
use crate::base::deadline::{Deadline, TimedOut};
use crate::base::settings::Checks;
use crate::ir::cfg::{Cfg, LoopId};
use crate::ir::{
    BlockId, Exit, FunctionId, Kernel, ObjectId, Op, Point, Sort, Space, Table, Term, Threads,
    VarId,
};

/// Something that holds a term, and that branches and loops treat alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Slot {
    Variable(VarId),
    /// The thread's view of an object.
    Memory(ObjectId),
    /// The barrier that the thread passed last.
    Phase,
    /// The view of an object that the lanes of a warp agreed on at their last barrier.
    WarpView(ObjectId),
    Ghost(Ghost),
    /// One field of the record of the group copy at this point.
    Copy(Point, CopyField),
}

#[derive(Clone, Debug)]
pub(super) struct State {
    pub path: PathId,
    /// A variable or an object that is missing has its first value.
    pub slots: FxHashMap<Slot, Term>,
}

impl State {
    pub fn terms_mut(&mut self) -> impl Iterator<Item = &mut Term> {
        self.slots.values_mut()
    }
}

/// A jump, with the state at that moment.
pub(super) struct Edge {
    pub target: BlockId,
    pub state: State,
}

pub(super) struct Executor<'a> {
    pub kernel: &'a Kernel,
    pub cfg: &'a Cfg,
    pub checks: &'a Checks,
    pub precision: Precision<'a>,
    pub deadline: &'a Deadline,
    pub summary: Summary,
    pub paths: Paths,
    pub live: Table<BlockId, Vec<VarId>>,
    /// The kernel's group copies.
    pub copies: Vec<Point>,
    /// The operations of a warp whose lanes may not meet: see [`super::warps`].
    pub doubted: &'a FxHashSet<Point>,
    /// The objects that have a [`Slot::WarpView`].
    pub warp_views: Vec<ObjectId>,
    pub tables: super::tables::Tables,
    /// For the result of a ballot or a match, its [`super::Mask::includes`].
    pub lane_sets: FxHashMap<Term, Term>,
    /// For each mask of the active lanes, where it was taken.
    pub convoys: FxHashMap<Term, Site>,
    /// The last access to a distributed object.
    pub last_visit: Option<Point>,
    /// For the kernel and for each loop: its own blocks, and the headers of the loops directly
    /// inside it.
    regions: FxHashMap<Option<LoopId>, Vec<BlockId>>,
    /// The symbols for what the slots hold when the kernel starts.
    first_values: FxHashMap<Slot, Term>,
    /// The loop exits that are functions of their arguments alone.
    pub pure_exits: FxHashSet<FunctionId>,
    pub counted_loops: Vec<CountedLoop>,
    /// The end of the chain of facts so far.
    pub last_fact: Option<FactId>,
    /// This and `iterations` are as in [`Site`], for the statement that is being run.
    pub innermost_loop: Option<LoopSummaryId>,
    pub iterations: SmallVec<[Term; 2]>,
    /// The statements run so far.
    pub steps: u32,
    /// For one call of `evaluate`.
    memo: FxHashMap<Term, Term>,
}

/// What is summarised.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub kernel: &'a Kernel,
    pub cfg: &'a Cfg,
    pub checks: &'a Checks,
    pub deadline: &'a Deadline,
}

/// No value in the summary rests on lanes meeting at the `doubted` statements.
pub(crate) fn summarise(
    subject: Subject,
    precision: Precision,
    doubted: &FxHashSet<Point>,
) -> Result<Summary, TimedOut> {
    let Subject { kernel, checks, .. } = subject;
    let mut plan = Plan::default();
    // The plan counts on every thread, so none may end early.
    if kernel.actions().any(|(_, action)| counting::is_step(action)) && !checks.allow_early_exit {
        let first = Precision { unroll: Unroll::Irregular, chained: &[], ..precision };
        let mut first = run(subject, first, doubted, Plan::default())?;
        let has_group_barriers = first.barriers.iter().any(|it| !it.is_of_warp() && !it.is_split());
        if let Some((guess, threads)) = counting::guess::guess(kernel, &mut first)
            && guess.is_valid(threads, has_group_barriers)
        {
            plan = guess;
        }
    }
    run(subject, precision, doubted, plan)
}

fn run(
    Subject { kernel, cfg, checks, deadline }: Subject,
    precision: Precision,
    doubted: &FxHashSet<Point>,
    plan: Plan,
) -> Result<Summary, TimedOut> {
    let mut ghosts = IndexSet::new();
    clock::ghosts_of_barriers(kernel, !plan.rings.is_empty(), &mut ghosts);
    counting::ghosts_of_rings(kernel, &plan, &mut ghosts);
    transfers::ghosts_of_transfers(kernel, &mut ghosts);
    chains::ghosts_of_chains(kernel, precision, &mut ghosts);
    let mut summary = Summary {
        terms: kernel.terms.clone(),
        symbols: given_symbols(kernel),
        interference: Interference::new(kernel, checks, precision),
        ghosts,
        plan,
        chained: precision.chained.to_vec(),
        ..Summary::default()
    };
    let paths = Paths::new(&mut summary.terms);
    let mut regions: FxHashMap<Option<LoopId>, Vec<BlockId>> = FxHashMap::default();
    for &block in &cfg.order {
        regions.entry(cfg.innermost[block]).or_default().push(block);
        if let Some(inner) = cfg.headed_by(block) {
            regions.entry(cfg.loops[inner].parent).or_default().push(block);
        }
    }
    let mut executor = Executor {
        kernel,
        cfg,
        checks,
        precision,
        deadline,
        summary,
        paths,
        live: live_variables(kernel, cfg, !precision.chained.is_empty()),
        copies: find_copies(kernel),
        doubted,
        warp_views: Vec::new(),
        tables: Vec::new(),
        lane_sets: FxHashMap::default(),
        convoys: FxHashMap::default(),
        last_visit: None,
        regions,
        first_values: FxHashMap::default(),
        pure_exits: FxHashSet::default(),
        counted_loops: Vec::new(),
        last_fact: None,
        innermost_loop: None,
        iterations: SmallVec::new(),
        steps: 0,
        memo: FxHashMap::default(),
    };
    let mut state = State { path: Paths::root(), slots: FxHashMap::default() };
    // The preconditions may mention any object's first contents.
    for object in kernel.objects.ids() {
        let contents = executor.read(&state, Slot::Memory(object));
        executor.summary.first_contents.push(contents);
    }
    executor.warp_views = executor.find_warp_views();
    executor.tables = executor.find_tables();
    executor.assume_launch(&mut state);
    executor.run_region(None, state)?;
    executor.summary.find_uniformities(&executor.pure_exits);
    executor.summary.check_lifetimes(kernel);
    Ok(executor.summary)
}

fn given_symbols(kernel: &Kernel) -> Table<FunctionId, Symbol> {
    let uniformity = |function| match &kernel.threads {
        Threads::Set { id } if *id == function => Uniformity::Thread,
        Threads::Grid(grid) if grid.local_id.contains(&function) => Uniformity::Thread,
        Threads::Grid(grid) if grid.group_id.contains(&function) => Uniformity::Group,
        _ => Uniformity::Launch,
    };
    kernel
        .functions
        .ids()
        .map(|function| Symbol { origin: Origin::Given, uniformity: uniformity(function) })
        .collect()
}

impl Executor<'_> {
    /// Runs the kernel, or one iteration of a loop. Returns the jumps that leave it or go back to
    /// its header.
    pub(super) fn run_region(
        &mut self,
        region: Option<LoopId>,
        state: State,
    ) -> Result<Vec<Edge>, TimedOut> {
        let blocks = self.regions[&region].clone();
        let start = blocks[0];
        // For each block that has not run yet, the states that have jumped to it.
        let mut waiting: FxHashMap<BlockId, Vec<State>> =
            FxHashMap::from_iter([(start, vec![state])]);
        let mut leaving = Vec::new();
        for &block in &blocks {
            let Some(state) = waiting.remove(&block).and_then(|states| self.merge(states)) else {
                continue;
            };
            let edges = match self.cfg.headed_by(block) {
                Some(inner) if Some(inner) != region => {
                    stacker::maybe_grow(1 << 17, 1 << 22, || self.run_loop(inner, state))?
                }
                _ => self.run_block(block, state)?,
            };
            for edge in edges {
                let is_outside = region.is_some_and(|id| !self.cfg.contains(id, edge.target));
                if edge.target == start || is_outside {
                    leaving.push(edge);
                } else {
                    waiting.entry(edge.target).or_default().push(edge.state);
                }
            }
        }
        Ok(leaving)
    }

    fn run_block(&mut self, block: BlockId, mut state: State) -> Result<Vec<Edge>, TimedOut> {
        for (point, statement) in self.kernel.statements(block) {
            self.tick()?;
            self.run_statement(point, &statement.action, &mut state);
        }
        self.tick()?;
        let mut edges = match self.kernel.blocks[block].exit {
            Exit::Jump(target) => vec![Edge { target, state }],
            Exit::Branch { condition, then, otherwise } => {
                let condition = self.evaluate(&state, condition);
                if let Some(value) = self.summary.terms.value(condition) {
                    vec![Edge { target: if value.is_one() { then } else { otherwise }, state }]
                } else {
                    let fork = self.paths.branch(&mut self.summary.terms, state.path, condition);
                    let mut taken = State { path: fork.then, slots: state.slots.clone() };
                    let mut not_taken = State { path: fork.otherwise, slots: state.slots };
                    let negation = self.summary.terms.not(condition);
                    self.narrow_ghosts(&mut taken, condition);
                    self.narrow_ghosts(&mut not_taken, negation);
                    vec![
                        Edge { target: then, state: taken },
                        Edge { target: otherwise, state: not_taken },
                    ]
                }
            }
            Exit::Return => {
                self.leave_cluster(&state);
                if !self.summary.plan.rings.is_empty() {
                    self.record(Point { block, index: u32::MAX }, &state, EventKind::Return);
                }
                Vec::new()
            }
            Exit::Block => {
                self.block(&state);
                Vec::new()
            }
        };
        // Dead variables would only cost terms at each join.
        for edge in &mut edges {
            let live = &self.live[edge.target];
            edge.state.slots.retain(|slot, _| match slot {
                Slot::Variable(variable) => live.binary_search(variable).is_ok(),
                _ => true,
            });
        }
        Ok(edges)
    }

    fn tick(&mut self) -> Result<(), TimedOut> {
        self.steps = self.steps.saturating_add(1);
        if self.steps.is_multiple_of(256) { self.deadline.check() } else { Ok(()) }
    }

    /// The state after paths meet, or `None` if there are none.
    pub(super) fn merge(&mut self, mut states: Vec<State>) -> Option<State> {
        // The latest come from the innermost branches, so from the back each join completes a fork.
        let mut merged = states.pop()?;
        while let Some(other) = states.pop() {
            let join = self.paths.join(&mut self.summary.terms, other.path, merged.path);
            merged.path = join.path;
            let mut differing: Vec<Slot> =
                merged.slots.keys().chain(other.slots.keys()).copied().collect();
            differing.retain(|slot| merged.slots.get(slot) != other.slots.get(slot));
            differing.sort_unstable();
            differing.dedup();
            for slot in differing {
                let (first, second) = (self.read(&other, slot), self.read(&merged, slot));
                merged.slots.insert(slot, self.summary.terms.ite(join.is_first, first, second));
            }
        }
        Some(merged)
    }

    /// What a slot holds. The symbol for its first value is made when that is first needed.
    pub(super) fn read(&mut self, state: &State, slot: Slot) -> Term {
        if let Some(&term) = state.slots.get(&slot).or_else(|| self.first_values.get(&slot)) {
            return self.summary.fixed_or_same(term);
        }
        let (origin, uniformity, sort) = match slot {
            Slot::Variable(variable) => (
                Origin::Unassigned(variable),
                Uniformity::Thread,
                self.kernel.variables[variable].sort,
            ),
            Slot::Memory(id) => {
                let object = &self.kernel.objects[id];
                let uniformity = match object.space {
                    Space::Private => Uniformity::Thread,
                    Space::Shared => Uniformity::Group,
                    Space::Global => Uniformity::Launch,
                };
                (Origin::Initial(id), uniformity, object.sort)
            }
            Slot::Phase => (Origin::Passed(None), Uniformity::Launch, Sort::Int),
            Slot::WarpView(id) => (Origin::Other, Uniformity::Group, self.kernel.objects[id].sort),
            Slot::Ghost(ghost) => return self.first_value_of_ghost(ghost),
            Slot::Copy(point, field) => return self.idle_copy(point, field),
        };
        let term = self.summary.symbol(origin, uniformity, sort, &[]);
        self.first_values.insert(slot, term);
        term
    }

    /// The value of one of the kernel's terms.
    pub(super) fn evaluate(&mut self, state: &State, term: Term) -> Term {
        // To clear a map takes time in proportion to its capacity.
        if self.memo.capacity() > 256 {
            self.memo = FxHashMap::default();
        }
        self.memo.clear();
        self.evaluate_part(state, term)
    }

    fn evaluate_part(&mut self, state: &State, term: Term) -> Term {
        let terms = &self.kernel.terms;
        let value = match terms.op(term) {
            Op::Constant(_) => return term,
            Op::Var(variable) => return self.read(state, Slot::Variable(variable)),
            Op::Initial(object) => self.first_values[&Slot::Memory(object)],
            _ if let Some(&known) = self.memo.get(&term) => return known,
            op => {
                let operands: SmallVec<[Term; 3]> = stacker::maybe_grow(1 << 16, 1 << 22, || {
                    terms
                        .operands(term)
                        .iter()
                        .map(|&operand| self.evaluate_part(state, operand))
                        .collect()
                });
                self.summary.terms.make(op, terms.sort(term), &operands)
            }
        };
        let value = self.summary.fixed_or_same(value);
        self.memo.insert(term, value);
        value
    }

    pub(super) fn site(&mut self, state: &State) -> Site {
        let (guard, phase) = (self.paths.guard(state.path), self.read(state, Slot::Phase));
        Site {
            guard,
            facts: self.last_fact,
            innermost_loop: self.innermost_loop,
            iterations: self.iterations.clone(),
            phase,
            order: self.steps,
            clock: self.clock(state),
        }
    }

    /// With the sizes that the preconditions have fixed so far.
    pub(super) fn geometry(&mut self) -> Geometry {
        Geometry::new(self.kernel, &mut self.summary)
    }

    /// A new unknown. It is a function of the present iterations, so it may differ in each.
    pub(super) fn fresh(&mut self, origin: Origin, uniformity: Uniformity, sort: Sort) -> Term {
        self.summary.symbol(origin, uniformity, sort, &self.iterations)
    }

    /// Adds a fact for every site from here on.
    pub(super) fn learn(&mut self, guard: Term, claim: Claim, subject: Option<FunctionId>) {
        let fact = Fact { guard, claim, subject, previous: self.last_fact };
        self.last_fact = Some(self.summary.facts.push(fact));
    }

    /// A thread on this path gets no further.
    pub(super) fn block(&mut self, state: &State) {
        let never = self.summary.terms.bool(false);
        self.learn(self.paths.guard(state.path), Claim::Holds(never), None);
    }
}
