//! Ghost variables, which count what a thread has done to synchronise. Trusted.
//!
//! Barrier intervals cannot say that a copy is still under way, or that a consumer is in its third
//! lap of a ring. For that, the summary keeps counts beside the kernel's own variables. Branches
//! merge them and loops solve them like any other, and each [`Site`] has a snapshot: its *clock*.
//!
//! ```text
//! for (i = 0; i < n; i++) {           commits     drained
//!     copy(slot[i % 2]);              i           i - 1
//!     commit();
//!     wait_group(1);
//!     x = slot[(i + 1) % 2];          i + 1       i
//! }
//! ```
//!
//! A copy belongs to the group whose number is `commits` at its start, and it is over once
//! `drained` is above that. The rules in `prove::order` compare the clocks of two accesses.
//!
//! A kernel has only the ghosts that its statements call for, so most kernels have none.

use indexmap::IndexSet;

use super::execute::{Executor, Slot, State};
use super::{Carried, Site, Summary};
use crate::ir::{
    Action, Drain, Fence, Kernel, ObjectId, Op, Point, Queue, Scope, Sort, Space, Term,
};

/// Anything at which threads arrive, and at which they wait for each other's arrivals. It goes
/// through phases, numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Gate {
    /// All the barriers of a whole warp, taken as one. Each warp has its own.
    Warp,
    /// All the barriers of a whole group or of more, taken as one.
    Group,
    Cluster,
    /// An entry of [`super::Plan::rings`].
    Ring(usize),
}

/// The threads that a release or an acquire must hold, and the memory that it must order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Reach {
    pub scope: Scope,
    pub space: Space,
}

/// Each starts as zero or false, unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Ghost {
    /// The arrivals that the thread has made.
    Arrived(Gate),
    /// The thread has seen this many phases complete. It starts below zero if the first waits pass
    /// at once.
    Awaited(Gate),
    /// The operations of its whole warp that it has come to.
    Meetings,
    /// At a ring: the bytes that it has expected in its present phase, less those that it has sent.
    Expected(usize),
    /// The bytes that it has yet to send for the phase in which it arrived last.
    Owed(usize),
    /// How often it has made a phase of the ring wait for its copies.
    Tracked(usize),

    /// The groups of transfers that it has closed.
    Commits(Queue),
    /// How many groups were over after its last wait of this form.
    Drained(Drain),
    ProxyFences(Space),
    /// How many groups of its copies were over at its last proxy fence.
    FencedCopies(Space),
    /// Since its last proxy fence it may have made an ordinary write, or have learnt of one.
    Unfenced(Space),
    /// It has touched another group's shared memory since it last arrived at the cluster's barrier.
    Visiting,

    /// The [`Site::order`] of the last group barrier that ordered this space.
    LastBarrier(Space),
    /// The [`Site::order`] of its last release.
    Released(Reach),
    /// What `LastBarrier` was at that release.
    ReleasedForGroup(Reach),
    /// It has made an access, acquired, or passed a barrier since that release.
    Unreleased(Reach),
    /// It has run this atomic. The next two give the cell and the value of the last time.
    Observed(Point),
    SeenCell(Point),
    SeenValue(Point),
    /// And it has acquired what that read saw.
    Acquired(Point, Reach),
    /// It has changed a cell of this object from zero, and has not changed it back.
    Holds(ObjectId),
    HeldCell(ObjectId),
    /// And it has acquired since.
    Guarded(ObjectId, Reach),
}

/// A step at a gate, or a place where a thread can stop.
#[derive(Clone, Debug)]
pub(crate) struct Event {
    /// For a return, that of no statement.
    pub point: Point,
    /// Its clock is from before the step.
    pub site: Site,
    pub kind: EventKind,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum EventKind {
    Arrive {
        gate: Gate,
        phase: Term,
        count: Term,
        releases: bool,
    },
    /// It gives a phase something more to wait for.
    Contribute {
        gate: Gate,
        phase: Term,
    },
    /// One that does not block says when it `succeeds`.
    Wait {
        gate: Gate,
        phase: Term,
        succeeds: Option<Term>,
    },
    /// A sequential fence, if any object is chained.
    Fence(Fence),
    /// An operation of a warp.
    Meet,
    Return,
}

impl Event {
    pub(super) fn terms_mut(&mut self) -> impl Iterator<Item = &mut Term> {
        let own = match &mut self.kind {
            EventKind::Arrive { phase, count, .. } => vec![phase, count],
            EventKind::Contribute { phase, .. } => vec![phase],
            EventKind::Wait { phase, succeeds, .. } => {
                [phase].into_iter().chain(succeeds).collect()
            }
            EventKind::Fence(_) | EventKind::Meet | EventKind::Return => Vec::new(),
        };
        own.into_iter().chain(self.site.terms_mut())
    }
}

impl Ghost {
    fn sort(self, kernel: &Kernel) -> Sort {
        match self {
            Ghost::SeenValue(point) => {
                let target = kernel.statement(point).action.target();
                kernel.variables[target.expect("an atomic has a target")].sort
            }
            Ghost::Unfenced(_)
            | Ghost::Visiting
            | Ghost::Unreleased(_)
            | Ghost::Observed(_)
            | Ghost::Acquired(..)
            | Ghost::Holds(_)
            | Ghost::Guarded(..) => Sort::Bool,
            _ => Sort::Int,
        }
    }
}

impl Summary {
    /// A ghost's value at a site, if the kernel has that ghost.
    pub fn ghost(&self, site: &Site, ghost: Ghost) -> Option<Term> {
        self.ghosts.get_index_of(&ghost).map(|at| site.clock[at])
    }

    /// Whether a thread can stay at an event until a phase is complete. A test does that too if a
    /// loop goes on until it succeeds.
    pub fn blocks(&self, event: &Event) -> bool {
        let EventKind::Wait { succeeds, .. } = event.kind else { return false };
        succeeds.is_none_or(|succeeds| {
            let mut loops = self.nest(&event.site).into_iter().map(|id| &self.loops[id]);
            let test = self.terms.op(succeeds);
            let is_tested = |term| self.terms.mentions(term, |op| op == test);
            // The result may also reach the loop's condition through a variable.
            loops.any(|own| {
                let through = |it: &Carried| {
                    is_tested(it.next) && self.terms.contains(own.continues, it.value)
                };
                is_tested(own.continues) || own.carried.iter().any(through)
            })
        })
    }

    pub fn gates(&self) -> impl Iterator<Item = Gate> {
        self.ghosts.iter().filter_map(|ghost| match ghost {
            Ghost::Arrived(gate) => Some(*gate),
            _ => None,
        })
    }
}

/// The ghosts of the gates that are not rings. They are kept only where intervals will not do.
pub(super) fn ghosts_of_barriers(kernel: &Kernel, has_rings: bool, ghosts: &mut IndexSet<Ghost>) {
    let has_transfers = kernel.actions().any(|(_, action)| matches!(action, Action::Transfer(_)));
    let mut gates = Vec::from_iter(has_rings.then_some(Gate::Group));
    if kernel.objects.iter().any(|(_, object)| object.is_distributed) {
        gates.push(Gate::Cluster);
        ghosts.insert(Ghost::Visiting);
    }
    for (_, action) in kernel.actions() {
        match action {
            Action::Barrier(barrier) if barrier.scope == Scope::Cluster => {
                gates.push(Gate::Cluster)
            }
            Action::Barrier(barrier) if barrier.scope < Scope::Group => {
                gates.extend((has_rings || has_transfers).then_some(Gate::Warp));
            }
            Action::Counting(counting) if counting.is_of_cluster() => gates.push(Gate::Cluster),
            _ => {}
        }
    }
    ghosts.extend(gates.into_iter().flat_map(|gate| [Ghost::Arrived(gate), Ghost::Awaited(gate)]));
    ghosts.extend(has_rings.then_some(Ghost::Meetings));
}

impl Executor<'_> {
    pub(super) fn first_value_of_ghost(&mut self, ghost: Ghost) -> Term {
        let value = match ghost {
            Ghost::Awaited(Gate::Ring(ring)) => -i64::from(self.summary.plan.rings[ring].lead()),
            _ => 0,
        };
        self.summary.terms.constant(ghost.sort(self.kernel), value)
    }

    pub(super) fn has_ghost(&self, ghost: Ghost) -> bool {
        self.summary.ghosts.contains(&ghost)
    }

    /// One that the kernel has not keeps its first value.
    pub(super) fn ghost(&mut self, state: &State, ghost: Ghost) -> Term {
        self.read(state, Slot::Ghost(ghost))
    }

    pub(super) fn set_ghost(&mut self, state: &mut State, ghost: Ghost, value: Term) {
        if self.has_ghost(ghost) {
            state.slots.insert(Slot::Ghost(ghost), value);
        }
    }

    pub(super) fn set_flag(&mut self, state: &mut State, ghost: Ghost, value: bool) {
        if self.has_ghost(ghost) {
            state.slots.insert(Slot::Ghost(ghost), self.summary.terms.bool(value));
        }
    }

    pub(super) fn count(&mut self, state: &mut State, ghost: Ghost) {
        if self.has_ghost(ghost) {
            let count = self.ghost(state, ghost);
            state.slots.insert(Slot::Ghost(ghost), self.summary.terms.offset(count, 1));
        }
    }

    pub(super) fn clock(&mut self, state: &State) -> Vec<Term> {
        (0..self.summary.ghosts.len())
            .map(|at| self.ghost(state, self.summary.ghosts[at]))
            .collect()
    }

    /// On one side of a branch, a ghost that was set under the same condition is known.
    pub(super) fn narrow_ghosts(&mut self, state: &mut State, condition: Term) {
        if self.summary.ghosts.is_empty() {
            return;
        }
        let terms = &self.summary.terms;
        for (slot, value) in &mut state.slots {
            if let (Slot::Ghost(_), Some([own, then, otherwise])) =
                (slot, terms.parts(*value, Op::Ite))
            {
                if own == condition {
                    *value = then;
                } else if terms.parts(condition, Op::Not) == Some([own]) {
                    *value = otherwise;
                }
            }
        }
    }

    pub(super) fn record(&mut self, point: Point, state: &State, kind: EventKind) {
        let site = self.site(state);
        self.summary.events.push(Event { point, site, kind });
    }

    /// The arrival at a gate that needs one from each thread in each phase.
    pub(super) fn arrive(&mut self, point: Point, state: &mut State, gate: Gate, releases: bool) {
        if self.has_ghost(Ghost::Arrived(gate)) {
            let (phase, count) =
                (self.ghost(state, Ghost::Arrived(gate)), self.summary.terms.int(1));
            self.record(point, state, EventKind::Arrive { gate, phase, count, releases });
            self.count(state, Ghost::Arrived(gate));
        }
    }

    pub(super) fn await_phase(&mut self, point: Point, state: &mut State, gate: Gate) {
        if self.has_ghost(Ghost::Awaited(gate)) {
            let phase = self.ghost(state, Ghost::Awaited(gate));
            self.record(point, state, EventKind::Wait { gate, phase, succeeds: None });
            self.count(state, Ghost::Awaited(gate));
        }
    }
}
