//! Runs a kernel's blocks symbolically, in an order in which each comes after all that lead to it.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::effects::Interference;
use super::liveness::live_variables;
use super::paths::{PathId, Paths};
use super::{
    Claim, Fact, FactId, LoopSummaryId, Origin, Precision, Site, Summary, Symbol, Uniformity,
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
    Phase,
    /// One part of the record of a pending copy.
    Copy(Point, u8),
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
pub(super) type Edge = (BlockId, State);

pub(super) struct Executor<'a> {
    pub kernel: &'a Kernel,
    pub cfg: &'a Cfg,
    pub checks: &'a Checks,
    pub precision: Precision<'a>,
    pub deadline: &'a Deadline,
    pub summary: Summary,
    pub paths: Paths,
    pub live: Table<BlockId, Vec<VarId>>,
    pub interference: Interference,
    /// For the kernel and for each loop: its own blocks, and the headers of the loops directly
    /// inside it.
    regions: FxHashMap<Option<LoopId>, Vec<BlockId>>,
    first_values: FxHashMap<Slot, Term>,
    /// The loop exits that are functions of their arguments alone.
    pub pure_exits: FxHashSet<FunctionId>,
    pub facts: Option<FactId>,
    pub cycle: Option<LoopSummaryId>,
    pub iterations: SmallVec<[Term; 2]>,
    /// The statements run so far.
    pub steps: u32,
    memo: FxHashMap<Term, Term>,
}

pub(crate) fn summarise(
    kernel: &Kernel,
    cfg: &Cfg,
    checks: &Checks,
    precision: Precision,
    deadline: &Deadline,
) -> Result<Summary, TimedOut> {
    let mut summary = Summary {
        terms: kernel.terms.clone(),
        symbols: given_symbols(kernel),
        ..Summary::default()
    };
    let (paths, root) = Paths::new(&mut summary.terms);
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
        live: live_variables(kernel, cfg),
        interference: Interference::new(kernel, checks, precision),
        regions,
        first_values: FxHashMap::default(),
        pure_exits: FxHashSet::default(),
        facts: None,
        cycle: None,
        iterations: SmallVec::new(),
        steps: 0,
        memo: FxHashMap::default(),
    };
    let mut state = State { path: root, slots: FxHashMap::default() };
    for object in kernel.objects.ids() {
        executor.read(&state, Slot::Memory(object));
    }
    executor.assume_launch(&mut state);
    executor.run_region(None, state)?;
    executor.summary.find_uniformities(&executor.pure_exits);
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
        let mut waiting: FxHashMap<BlockId, Vec<State>> =
            FxHashMap::from_iter([(blocks[0], vec![state])]);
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
            for (target, state) in edges {
                if target == blocks[0]
                    || region.is_some_and(|region| !self.cfg.contains(region, target))
                {
                    leaving.push((target, state));
                } else {
                    waiting.entry(target).or_default().push(state);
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
            Exit::Jump(target) => vec![(target, state)],
            Exit::Branch { condition, then, otherwise } => {
                let condition = self.evaluate(&state, condition);
                if let Some(value) = self.summary.terms.value(condition) {
                    vec![(if value.is_one() { then } else { otherwise }, state)]
                } else {
                    let [yes, no] =
                        self.paths.branch(&mut self.summary.terms, state.path, condition);
                    vec![
                        (then, State { path: yes, slots: state.slots.clone() }),
                        (otherwise, State { path: no, ..state }),
                    ]
                }
            }
            Exit::Return => Vec::new(),
            Exit::Block => {
                self.block(&state);
                Vec::new()
            }
        };
        for (target, state) in &mut edges {
            let live = &self.live[*target];
            state.slots.retain(
                |slot, _| !matches!(slot, Slot::Variable(v) if live.binary_search(v).is_err()),
            );
        }
        Ok(edges)
    }

    fn tick(&mut self) -> Result<(), TimedOut> {
        self.steps = self.steps.saturating_add(1);
        if self.steps.is_multiple_of(256) { self.deadline.check() } else { Ok(()) }
    }

    /// The state after paths meet.
    pub(super) fn merge(&mut self, states: Vec<State>) -> Option<State> {
        states.into_iter().rev().reduce(|mut merged, other| {
            let is_other;
            (merged.path, is_other) =
                self.paths.join(&mut self.summary.terms, other.path, merged.path);
            let mut slots: Vec<Slot> =
                merged.slots.keys().chain(other.slots.keys()).copied().collect();
            slots.retain(|slot| merged.slots.get(slot) != other.slots.get(slot));
            slots.sort_unstable();
            slots.dedup();
            for slot in slots {
                let (a, b) = (self.read(&other, slot), self.read(&merged, slot));
                merged.slots.insert(slot, self.summary.terms.ite(is_other, a, b));
            }
            merged
        })
    }

    pub(super) fn read(&mut self, state: &State, slot: Slot) -> Term {
        if let Some(&term) = state.slots.get(&slot).or_else(|| self.first_values.get(&slot)) {
            return self.summary.fixed.get(&term).copied().unwrap_or(term);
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
            Slot::Copy(point, part) => return self.idle_copy(point, part),
        };
        let term = self.summary.symbol(origin, uniformity, sort, &[]);
        self.first_values.insert(slot, term);
        term
    }

    /// The value of one of the kernel's terms.
    pub(super) fn evaluate(&mut self, state: &State, term: Term) -> Term {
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
        let value = self.summary.fixed.get(&value).copied().unwrap_or(value);
        self.memo.insert(term, value);
        value
    }

    pub(super) fn site(&mut self, state: &State) -> Site {
        let (guard, phase) = (self.paths.guard(state.path), self.read(state, Slot::Phase));
        Site {
            guard,
            facts: self.facts,
            innermost_loop: self.cycle,
            iterations: self.iterations.clone(),
            phase,
            order: self.steps,
        }
    }

    /// A new function of the present iterations.
    pub(super) fn fresh(&mut self, origin: Origin, uniformity: Uniformity, sort: Sort) -> Term {
        self.summary.symbol(origin, uniformity, sort, &self.iterations)
    }

    pub(super) fn learn(&mut self, guard: Term, claim: Claim, subject: Option<FunctionId>) {
        self.facts =
            Some(self.summary.facts.push(Fact { guard, claim, subject, previous: self.facts }));
    }

    /// A thread on this path gets no further.
    pub(super) fn block(&mut self, state: &State) {
        let never = self.summary.terms.bool(false);
        self.learn(self.paths.guard(state.path), Claim::Holds(never), None);
    }
}
