//! Which thread of a program makes which access, and what orders the threads. Trusted.
//!
//! The compiler deals out the elements of a block to threads as it likes. So each element of each
//! shape of block gets a thread of its own, which we call a *lane*. A lane's `z` names the shape,
//! and its `x` and `y` give the position:
//!
//! ```text
//! tl.store(p + 7, 0.0)                    z = 0: the one lane of scalars, the *leader*
//! tl.load(p + tl.arange(0, 1024))         z = 1: the lanes with x below 1024
//! ```
//!
//! Two accesses of a program can then race unless they are at one position of blocks of one shape.
//! That one thread makes both of those is assumed, and listed.
//!
//! A block with fewer elements than the program has threads is *replicated*: several threads load
//! each element, and one stores it. The other copies matter only if they reach a larger store or a
//! branch. Such a load gets lanes of its own, so it races with any store of its elements.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::graph::{AccessId, AccessKind, Change, Exit, Graph, NodeBlock, NodeId, Step};
use crate::ir::Table;

/// A reduction of more elements than one warp has lanes goes through shared memory.
const WARP_WIDTH: u64 = 32;

/// The lanes that share one value of `z`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Class {
    /// With no axis of size 1.
    pub shape: Vec<u64>,
    is_replica: bool,
}

/// The position of a step.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Position {
    pub block: NodeBlock,
    pub index: usize,
}

pub(super) struct Lanes {
    pub classes: IndexSet<Class>,
    /// `None` for an access that can be part of no fault.
    pub class_of: Table<AccessId, Option<usize>>,
    /// The storages that each access may touch.
    pub storages: Table<AccessId, BTreeSet<usize>>,
    pub written: BTreeSet<usize>,
    /// The atomics whose results are used.
    pub observers: FxHashSet<AccessId>,
    /// The barriers that matter, and the reductions that are taken to be barriers.
    pub barriers: FxHashSet<Position>,
    pub relies_on_reductions: bool,
    /// Some store and a later or earlier access may be ordered only by being in one lane.
    pub relies_on_layouts: bool,
    /// A store may follow a load of the same storage.
    pub reads_what_it_writes: bool,
    /// A scalar atomic releases, and no barrier has ended the other lanes' accesses.
    pub releases_early: bool,
}

impl Lanes {
    /// `storages` has those that each access may touch. With `keeps_loads`, even the loads of what
    /// is never written get lanes.
    pub fn new(
        graph: &Graph,
        storages: Table<AccessId, BTreeSet<usize>>,
        threads: u64,
        keeps_loads: bool,
    ) -> Lanes {
        let writes = graph.accesses.iter().filter(|(_, access)| access.writes());
        let written: BTreeSet<usize> = writes.flat_map(|(id, _)| storages[id].clone()).collect();
        let uses = Uses::new(graph);
        let is_observer = |&id: &AccessId| {
            let access = &graph.accesses[id];
            let waits = matches!(access.kind, AccessKind::Atomic { change: Change::Await(_), .. });
            waits || (access.is_atomic() && access.result.is_some_and(|it| uses.is_used(it)))
        };
        let observers = graph.accesses.ids().filter(is_observer).collect();
        let wanted: Table<AccessId, Option<Class>> = (graph.accesses.iter())
            .map(|(id, access)| {
                let (pointers, may_race) =
                    (graph.pointers(id), !written.is_disjoint(&storages[id]));
                let is_replica = may_race
                    && !access.is_atomic()
                    && pointers.elements() < threads
                    && access.result.is_some_and(|it| uses.spreads(it));
                let is_kept = may_race || keeps_loads || access.is_atomic();
                is_kept.then(|| Class { shape: pointers.squeezed(), is_replica })
            })
            .collect();
        let mut classes = IndexSet::from_iter(wanted.iter().filter_map(|(_, it)| it.clone()));
        // The lemmas about locks and flags look for the leader among the first threads.
        classes.sort_by_key(|class| (class.is_replica, !class.shape.is_empty()));
        let mut lanes = Lanes {
            class_of: wanted.map(|class| classes.get_index_of(class.as_ref()?)),
            classes,
            storages,
            written,
            observers,
            barriers: FxHashSet::default(),
            relies_on_reductions: false,
            relies_on_layouts: false,
            reads_what_it_writes: false,
            releases_early: false,
        };
        lanes.find_orders(graph);
        lanes
    }

    /// The sizes of a group of lanes.
    pub fn sizes(&self) -> [u64; 3] {
        let most = |axis: usize| self.classes.iter().map(|it| it.extent()[axis]).max().unwrap_or(1);
        [most(0), most(1), self.classes.len().max(1) as u64]
    }

    fn may_conflict(&self, graph: &Graph, first: AccessId, second: AccessId) -> bool {
        let [a, b] = [first, second].map(|id| &graph.accesses[id]);
        (a.writes() || b.writes())
            && !(a.is_atomic() && b.is_atomic())
            && !self.storages[first].is_disjoint(&self.storages[second])
    }

    /// The accesses that a step may put in order: those before it that conflict with one after it.
    fn ordered_by(
        &self,
        graph: &Graph,
        step: Position,
        paths: &[Paths],
        past: Barriers,
    ) -> Vec<AccessId> {
        let later = accesses_among(graph, &steps_after(graph, step, past));
        let earlier = paths.iter().filter(|it| it.steps.contains(&step)).map(|it| it.from);
        earlier
            .filter(|&first| later.iter().any(|&it| self.may_conflict(graph, first, it)))
            .collect()
    }

    fn paths(&self, graph: &Graph, past: Barriers) -> Vec<Paths> {
        let paths = |(position, step): (Position, &Step)| match *step {
            Step::Access(from) if !self.written.is_disjoint(&self.storages[from]) => {
                Some(Paths { from, steps: steps_after(graph, position, past) })
            }
            _ => None,
        };
        steps(graph).filter_map(paths).collect()
    }

    fn find_orders(&mut self, graph: &Graph) {
        let (near, far) = (self.paths(graph, Barriers::Stop), self.paths(graph, Barriers::Pass));
        for &Paths { from: first, ref steps } in &near {
            for second in accesses_among(graph, steps) {
                let is_one_lane = self.class_of[first] == self.class_of[second];
                let may_conflict = self.may_conflict(graph, first, second);
                let releases = matches!(graph.accesses[second].kind, AccessKind::Atomic { order, .. } if order.releases);
                self.relies_on_layouts |= is_one_lane && may_conflict;
                self.reads_what_it_writes |= may_conflict && !graph.accesses[first].writes();
                self.releases_early |=
                    releases && !is_one_lane && !graph.accesses[first].is_atomic();
            }
        }
        for (position, step) in steps(graph) {
            match *step {
                // A barrier that orders nothing would only make a replay run every lane.
                Step::Barrier => {
                    let orders =
                        || !self.ordered_by(graph, position, &far, Barriers::Pass).is_empty();
                    if !self.observers.is_empty() || orders() {
                        self.barriers.insert(position);
                    }
                }
                // A reduction of a whole block has a barrier inside, though the language does not
                // say so. It is relied on only to end loads, as in a kernel that normalises a row in
                // place. Where it would also order a store, it counts for nothing.
                Step::Reduction { elements } if elements > WARP_WIDTH => {
                    let ordered = self.ordered_by(graph, position, &near, Barriers::Stop);
                    if !ordered.is_empty() && !ordered.iter().any(|&it| graph.accesses[it].writes())
                    {
                        self.barriers.insert(position);
                        self.relies_on_reductions = true;
                    }
                }
                _ => {}
            }
        }
    }
}

impl Class {
    /// The lanes' `x` and `y` are below these. `y` counts through all axes but the last.
    pub fn extent(&self) -> [u64; 2] {
        self.shape.split_last().map_or([1, 1], |(&last, rest)| [last, rest.iter().product()])
    }
}

/// What paths do at a barrier.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Barriers {
    Stop,
    Pass,
}

/// The steps that a program may get to from an access.
struct Paths {
    from: AccessId,
    steps: FxHashSet<Position>,
}

fn steps(graph: &Graph) -> impl Iterator<Item = (Position, &Step)> {
    graph.blocks.iter().flat_map(|(block, own)| {
        own.steps
            .iter()
            .enumerate()
            .map(move |(index, (step, _))| (Position { block, index }, step))
    })
}

fn accesses_among(graph: &Graph, steps: &FxHashSet<Position>) -> Vec<AccessId> {
    let access = |at: &Position| match graph.blocks[at.block].steps[at.index].0 {
        Step::Access(id) => Some(id),
        _ => None,
    };
    steps.iter().filter_map(access).collect()
}

fn steps_after(graph: &Graph, start: Position, past: Barriers) -> FxHashSet<Position> {
    let (mut found, mut is_entered) = (FxHashSet::default(), graph.blocks.map(|_| false));
    let mut pending = vec![Position { index: start.index + 1, ..start }];
    'paths: while let Some(Position { block, index }) = pending.pop() {
        for (index, (step, _)) in graph.blocks[block].steps.iter().enumerate().skip(index) {
            if matches!(step, Step::Barrier) && past == Barriers::Stop {
                continue 'paths;
            }
            found.insert(Position { block, index });
        }
        for block in graph.blocks[block].exit.successors() {
            if !std::mem::replace(&mut is_entered[block], true) {
                pending.push(Position { block, index: 0 });
            }
        }
    }
    found
}

/// Where each value goes.
struct Uses<'a> {
    graph: &'a Graph,
    users: Table<NodeId, Vec<NodeId>>,
    /// The most elements that a write or a branch which uses the value directly may affect.
    reach: Table<NodeId, u64>,
}

impl<'a> Uses<'a> {
    fn new(graph: &'a Graph) -> Uses<'a> {
        let (mut users, mut reach) = (graph.nodes.map(|_| Vec::new()), graph.nodes.map(|_| 0));
        for (id, node) in graph.nodes.iter() {
            node.operands.iter().for_each(|&operand| users[operand].push(id));
        }
        let mut widest = 1;
        for (id, access) in graph.accesses.iter().filter(|(_, access)| access.writes()) {
            let elements = graph.pointers(id).elements();
            widest = widest.max(elements);
            access.operands().into_iter().for_each(|it| reach[it] = elements.max(reach[it]));
        }
        // Threads that part at a branch would also miss each other at a barrier.
        let mut steps = graph.blocks.iter().flat_map(|(_, block)| &block.steps);
        if steps.any(|(step, _)| matches!(step, Step::Barrier | Step::Reduction { .. })) {
            widest = u64::MAX;
        }
        for (_, block) in graph.blocks.iter() {
            if let Exit::Branch { condition, .. } = block.exit {
                reach[condition] = widest;
            }
        }
        Uses { graph, users, reach }
    }

    fn furthest(&self, start: NodeId) -> u64 {
        let (mut seen, mut pending) = (FxHashSet::from_iter([start]), vec![start]);
        while let Some(node) = pending.pop() {
            pending.extend(self.users[node].iter().filter(|&&user| seen.insert(user)));
        }
        seen.into_iter().map(|node| self.reach[node]).max().unwrap_or_default()
    }

    fn is_used(&self, node: NodeId) -> bool {
        self.furthest(node) > 0
    }

    /// Whether more threads act on a value than it has elements.
    fn spreads(&self, node: NodeId) -> bool {
        self.furthest(node) > self.graph.nodes[node].of.elements()
    }
}
