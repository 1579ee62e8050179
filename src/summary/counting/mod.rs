//! Barriers that count arrivals: `mbarrier`s and named barriers. Trusted, but for [`guess`].
//!
//! Arrivals are anonymous, and a wait names only a parity, so nothing in the code says which phase
//! a step belongs to. A [`Plan`] says it: which barriers form a ring, and how many arrivals each
//! thread makes in each phase. A thread's own counts then give the phase of each of its steps.
//!
//! ```text
//! for (i = 0; i < n; i++) {                       awaited(full)   arrived(empty)
//!     wait(&full[i % 3], i / 3 & 1);              i               i
//!     x = slot[i % 3];                            i + 1           i
//!     arrive(&empty[i % 3]);
//! }
//! ```
//!
//! # Why it is sound
//!
//! The plan is a guess, made from a first summary. Each step gets the obligation that it keeps to
//! the plan: it is on the barrier, and has the parity, of the phase that the thread's counts name.
//! [`lifetime`] checks that each barrier expects exactly the arrivals that the plan gives it. The
//! prover adds that no thread arrives while the barrier's phase before is open, and that no waiter
//! is lapped. By induction on the steps of an execution, phase `n` of a ring then gets exactly the
//! arrivals that each thread counts towards it, and a wait for it ends only after them all.
//!
//! Bytes are accounted for by each thread alone. By its last arrival in a phase it must have
//! expected all that it has sent, and it may send the rest afterwards. So the phase cannot complete
//! before every byte has landed.
//!
//! With no plan, every step has the obligation that no thread gets there.

pub(super) mod guess;
mod lifetime;
mod plan;

use indexmap::IndexSet;
use smallvec::smallvec;

use super::clock::{EventKind, Gate, Ghost};
use super::execute::{Executor, Slot, State};
use super::memory::NewAccess;
use super::transfers::Lasting;
use super::{Footprint, LANES, Manner, Origin, Site, Uniformity};
use crate::ir::{
    Action, Arrive, Attendance, Collective, Completion, Counting, CountingBarrier, Kernel, Mode,
    Op, Place, Point, Scope, Sort, Space, Step, Term, Transfer,
};
pub(crate) use plan::{Bank, Plan, Ring, Share};

/// A step, whatever the plan says of it.
#[derive(Clone, Debug)]
pub(crate) struct Use {
    pub point: Point,
    pub site: Site,
    pub bank: Bank,
    pub cell: Term,
    pub kind: UseKind,
    /// How many arrivals it says that a phase has.
    pub expects: Option<Term>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum UseKind {
    Init,
    Invalidate,
    Arrive { count: Term },
    Wait { parity: Term },
    Other,
}

impl Use {
    /// Whether it begins or ends the barrier's life.
    pub(super) fn is_of_lifetime(&self) -> bool {
        matches!(self.kind, UseKind::Init | UseKind::Invalidate)
    }

    pub(super) fn terms_mut(&mut self) -> impl Iterator<Item = &mut Term> {
        let own = match &mut self.kind {
            UseKind::Arrive { count: term } | UseKind::Wait { parity: term } => Some(term),
            _ => None,
        };
        self.site.terms_mut().chain([&mut self.cell]).chain(&mut self.expects).chain(own)
    }
}

pub(super) fn ghosts_of_rings(kernel: &Kernel, plan: &Plan, ghosts: &mut IndexSet<Ghost>) {
    for (&point, rings) in &plan.of_statement {
        let (has_bytes, tracks) = match &kernel.statement(point).action {
            Action::Counting(counting) => match counting.step {
                Step::Expect { .. } => (true, false),
                Step::AwaitCopies => (false, true),
                Step::Arrive(arrive) => (false, arrive.is_deferred),
                _ => (false, false),
            },
            _ => (true, false),
        };
        for &ring in rings {
            ghosts.extend([Ghost::Arrived(Gate::Ring(ring)), Ghost::Awaited(Gate::Ring(ring))]);
            ghosts.extend(
                [Ghost::Expected(ring), Ghost::Owed(ring)].into_iter().filter(|_| has_bytes),
            );
            ghosts.extend(tracks.then_some(Ghost::Tracked(ring)));
        }
    }
}

/// Whether a statement makes a step on a barrier that needs a plan.
pub(super) fn is_step(action: &Action) -> bool {
    match action {
        Action::Counting(counting) => !counting.is_of_cluster(),
        Action::Transfer(transfer) => matches!(transfer.completion, Completion::Barrier(_)),
        _ => false,
    }
}

/// A step on a barrier of one ring.
struct OnRing {
    point: Point,
    number: usize,
    ring: Ring,
    cell: Term,
    /// The thread's rank in its group.
    rank: Term,
}

impl Executor<'_> {
    pub(super) fn counting(&mut self, point: Point, state: &mut State, counting: &Counting) {
        self.may_acquire(state);
        let step = counting.step;
        let mut expects = None;
        let place = match &counting.barrier {
            CountingBarrier::Cluster => return self.cluster_step(point, state, step),
            CountingBarrier::Memory(place) => self.barrier_in_memory(state, place),
            CountingBarrier::Named { id, threads } => {
                expects = Some(self.evaluate(state, *threads));
                self.gather_warp(point, state, step);
                Some((Bank::Named, self.evaluate(state, *id)))
            }
        };
        let kind = match step {
            Step::Init { count } => {
                expects = Some(self.evaluate(state, count));
                UseKind::Init
            }
            Step::Invalidate => UseKind::Invalidate,
            Step::Arrive(arrive) => UseKind::Arrive { count: self.evaluate(state, arrive.count) },
            Step::Wait { parity, .. } => UseKind::Wait { parity: self.evaluate(state, parity) },
            Step::Expect { .. } | Step::AwaitCopies | Step::WaitForOwn => UseKind::Other,
        };
        let bytes = if let Step::Expect { bytes } = step {
            Some(self.evaluate(state, bytes))
        } else {
            None
        };
        if let Some(target) = self.kernel.statement(point).action.target() {
            self.havoc(state, target, Origin::Choice(point), Uniformity::Thread);
        }
        let Some((bank, cell)) = place else { return self.forbid(point, state) };
        let site = self.site(state);
        self.summary.uses.push(Use { point, site, bank, cell, kind, expects });
        match kind {
            UseKind::Init => return,
            // Only the search for races keeps it after the other steps.
            UseKind::Invalidate if self.checks.only_divergence => return self.forbid(point, state),
            UseKind::Invalidate => return self.log_step(point, state, (bank, cell), None),
            _ => self.log_step(point, state, (bank, cell), None),
        }
        self.on_rings(point, state, bank, cell, |this, state, on| {
            if let Some(threads) = expects {
                let total = this.summary.terms.int(on.ring.total());
                let is_right = this.summary.terms.eq(threads, total);
                this.demand(point, state, is_right);
            }
            match (step, kind) {
                (Step::Arrive(arrive), UseKind::Arrive { count }) if !arrive.drops => {
                    this.arrive_on_ring(state, on, arrive, count);
                }
                (Step::Expect { .. } | Step::AwaitCopies, _) => this.contribute(state, on, bytes),
                (
                    Step::Wait {
                        scope: Some(Scope::Group | Scope::Cluster | Scope::Grid),
                        target,
                        ..
                    },
                    UseKind::Wait { parity },
                ) => {
                    let succeeds = target.map(|target| this.read(state, Slot::Variable(target)));
                    this.wait_for_parity(state, on, parity, succeeds);
                }
                (Step::WaitForOwn, _) if bank == Bank::Named => this.wait_for_own(state, on),
                _ => this.forbid(point, state),
            }
        });
    }

    /// An arrival at a named barrier first waits for the other lanes of its warp. If the thread then
    /// waits for the whole phase anyway, that changes nothing.
    fn gather_warp(&mut self, point: Point, state: &mut State, step: Step) {
        let next = self.kernel.blocks[point.block].statements.get(point.index as usize + 1);
        let waits = next.is_some_and(|next| {
            matches!(&next.action, Action::Counting(it) if matches!(it.step, Step::WaitForOwn) && !it.is_of_cluster())
        });
        if matches!(step, Step::Arrive(_)) && !waits {
            let all = Collective {
                width: LANES,
                mask: None,
                attendance: Attendance::All,
                exchange: None,
            };
            self.collective(point, state, &all);
        }
    }

    /// Where a barrier in memory is.
    fn barrier_in_memory(&mut self, state: &State, place: &Place) -> Option<(Bank, Term)> {
        let &[cell] = &self.footprint(state, place).index[..] else { return None };
        let is_shared = self.kernel.objects[place.object].space == Space::Shared;
        (is_shared && self.summary.terms.sort(cell) == Sort::Int)
            .then_some((Bank::Memory(place.object), cell))
    }

    /// A step is an access too, which matters only if the barrier is ever invalidated. One whose
    /// effect comes later `lands` in some phase of a ring.
    fn log_step(
        &mut self,
        point: Point,
        state: &mut State,
        (bank, cell): (Bank, Term),
        lands: Option<(usize, Term)>,
    ) {
        let invalidates = |action: &Action| matches!(action, Action::Counting(it) if matches!(it.step, Step::Invalidate));
        let Bank::Memory(object) = bank else { return };
        if self.kernel.actions().any(|(_, action)| invalidates(action)) {
            let manner = match lands {
                Some((ring, _)) => Manner::Lasting(Lasting::Landing(ring)),
                None if invalidates(&self.kernel.statement(point).action) => Manner::Plain,
                None => Manner::Atomic(Scope::Group),
            };
            let extent = self.summary.terms.int(plan::BYTES);
            let (footprint, value) =
                (Footprint { index: smallvec![cell], extent }, lands.map(|it| it.1));
            self.log(
                state,
                NewAccess { point, object, mode: Mode::Write, manner, footprint, value },
            );
        }
    }

    fn log_landing(&mut self, state: &mut State, on: &OnRing, phase: Term) {
        self.log_step(on.point, state, (on.ring.bank, on.cell), Some((on.number, phase)));
    }

    /// Makes a step on whichever of the statement's rings has the cell, as if by a chain of `if`s.
    /// The last needs no test, since every step demands the cell of its phase.
    fn on_rings(
        &mut self,
        point: Point,
        state: &mut State,
        bank: Bank,
        cell: Term,
        mut step: impl FnMut(&mut Self, &mut State, &OnRing),
    ) {
        let plan = &self.summary.plan;
        let numbers = plan.of_statement.get(&point).into_iter().flatten();
        let mut rings: Vec<(usize, Ring)> =
            numbers.map(|&at| (at, plan.rings[at].clone())).collect();
        rings.retain(|(_, ring)| ring.bank == bank);
        let (Some(last), Some(rank)) = (rings.pop(), self.geometry().rank) else {
            return self.forbid(point, state);
        };
        let mut ends = Vec::new();
        for (number, ring) in rings {
            let is_here = ring.has_cell(&mut self.summary.terms, cell);
            let fork = self.paths.branch(&mut self.summary.terms, state.path, is_here);
            let mut here = State { path: fork.then, slots: state.slots.clone() };
            state.path = fork.otherwise;
            step(self, &mut here, &OnRing { point, number, ring, cell, rank });
            ends.push(here);
        }
        step(self, state, &OnRing { point, number: last.0, ring: last.1, cell, rank });
        if !ends.is_empty() {
            ends.push(state.clone());
            *state = self.merge(ends).expect("there is a path");
        }
    }

    /// The phase of the thread's next arrival.
    fn present_phase(&mut self, state: &State, on: &OnRing) -> Term {
        let arrived = self.ghost(state, Ghost::Arrived(Gate::Ring(on.number)));
        let terms = &mut self.summary.terms;
        on.ring.by_weight(terms, on.rank, |terms, weight| terms.quotient(arrived, weight))
    }

    fn demand_cell_of(&mut self, state: &State, on: &OnRing, phase: Term) {
        let cell = on.ring.cell_of(&mut self.summary.terms, phase);
        let is_in_order = self.summary.terms.eq(on.cell, cell);
        self.demand(on.point, state, is_in_order);
    }

    /// Demands that the thread has a share, and is at this phase's barrier.
    fn take_part(&mut self, state: &State, on: &OnRing, phase: Term) {
        let has_share = on.ring.takes_arrivals_of(&mut self.summary.terms, on.rank);
        self.demand(on.point, state, has_share);
        self.demand_cell_of(state, on, phase);
    }

    fn demand_no_debt(&mut self, state: &State, on: &OnRing) {
        let (owed, zero) = (self.ghost(state, Ghost::Owed(on.number)), self.summary.terms.int(0));
        let is_paid = self.summary.terms.eq(owed, zero);
        self.demand(on.point, state, is_paid);
    }

    fn arrive_on_ring(&mut self, state: &mut State, on: &OnRing, arrive: Arrive, count: Term) {
        let (gate, phase) = (Gate::Ring(on.number), self.present_phase(state, on));
        self.take_part(state, on, phase);
        self.demand_no_debt(state, on);
        if arrive.is_deferred {
            self.count(state, Ghost::Tracked(on.number));
            self.log_landing(state, on, phase);
        }
        let releases = arrive.scope >= Some(Scope::Group) && !arrive.is_deferred;
        self.record(on.point, state, EventKind::Arrive { gate, phase, count, releases });

        let arrived = self.ghost(state, Ghost::Arrived(gate));
        let expected = self.ghost(state, Ghost::Expected(on.number));
        let terms = &mut self.summary.terms;
        let (zero, after) = (terms.int(0), terms.binary(Op::Add, arrived, count));
        let room = on.ring.by_weight(terms, on.rank, |terms, weight| {
            let (made, weight) = (terms.remainder(arrived, weight), terms.int(weight));
            terms.binary(Op::Sub, weight, made)
        });
        let is_last = terms.eq(count, room);
        let [owed, still_expected] =
            [[expected, zero], [zero, expected]].map(|[a, b]| terms.ite(is_last, a, b));
        let conditions = [
            terms.less(zero, count),
            terms.at_most(Op::Less, count, room),
            terms.at_most(Op::Less, zero, owed),
        ];
        let (is_right, parity) = (terms.all(conditions), on.ring.parity_of(terms, phase));
        self.demand(on.point, state, is_right);
        self.set_ghost(state, Ghost::Arrived(gate), after);
        self.set_ghost(state, Ghost::Owed(on.number), owed);
        self.set_ghost(state, Ghost::Expected(on.number), still_expected);
        state.slots.extend(arrive.parity.map(|target| (Slot::Variable(target), parity)));
    }

    /// Makes the present phase wait for more bytes, or else for the thread's copies.
    fn contribute(&mut self, state: &mut State, on: &OnRing, bytes: Option<Term>) {
        let (gate, phase) = (Gate::Ring(on.number), self.present_phase(state, on));
        self.take_part(state, on, phase);
        self.demand_no_debt(state, on);
        self.record(on.point, state, EventKind::Contribute { gate, phase });
        let Some(bytes) = bytes else {
            self.log_landing(state, on, phase);
            return self.count(state, Ghost::Tracked(on.number));
        };
        let expected = self.ghost(state, Ghost::Expected(on.number));
        let expected = self.summary.terms.binary(Op::Add, expected, bytes);
        self.set_ghost(state, Ghost::Expected(on.number), expected);
    }

    /// A transfer that ends on a barrier. It pays what the thread owes, if it owes anything, and
    /// otherwise belongs to the present phase.
    pub(super) fn send(
        &mut self,
        point: Point,
        state: &mut State,
        transfer: &Transfer,
        to: &Place,
    ) {
        let place = self.barrier_in_memory(state, to);
        let (Some((bank, cell)), Some(target)) = (place, transfer.target) else {
            return self.forbid(point, state);
        };
        let (site, bytes) = (self.site(state), self.evaluate(state, target.bytes));
        self.summary.uses.push(Use {
            point,
            site,
            bank,
            cell,
            kind: UseKind::Other,
            expects: None,
        });
        self.on_rings(point, state, bank, cell, |this, state, on| {
            let present = this.present_phase(state, on);
            let owed = this.ghost(state, Ghost::Owed(on.number));
            let expected = this.ghost(state, Ghost::Expected(on.number));
            let terms = &mut this.summary.terms;
            let (zero, previous) = (terms.int(0), terms.offset(present, -1));
            let pays = terms.less(zero, owed);
            let phase = terms.ite(pays, previous, present);
            let [less_owed, less_expected] =
                [owed, expected].map(|it| terms.binary(Op::Sub, it, bytes));
            let owed = terms.ite(pays, less_owed, owed);
            let expected = terms.ite(pays, expected, less_expected);
            // A transfer of no bytes would hold no phase open.
            let conditions = [terms.at_most(Op::Less, zero, owed), terms.less(zero, bytes)];
            let is_right = terms.all(conditions);
            this.demand(point, state, is_right);
            this.take_part(state, on, phase);
            this.record(point, state, EventKind::Contribute { gate: Gate::Ring(on.number), phase });
            this.log_landing(state, on, phase);
            this.log_transfer(point, state, transfer, Lasting::InPhase(on.number), Some(phase));
            this.set_ghost(state, Ghost::Owed(on.number), owed);
            this.set_ghost(state, Ghost::Expected(on.number), expected);
        });
    }

    /// A thread waits for each phase in turn. A wait that only tests counts if it `succeeds`.
    fn wait_for_parity(
        &mut self,
        state: &mut State,
        on: &OnRing,
        parity: Term,
        succeeds: Option<Term>,
    ) {
        let gate = Gate::Ring(on.number);
        let phase = self.ghost(state, Ghost::Awaited(gate));
        self.demand_cell_of(state, on, phase);
        let terms = &mut self.summary.terms;
        let (wanted, next) = (on.ring.parity_of(terms, phase), terms.offset(phase, 1));
        let is_right = terms.eq(parity, wanted);
        let after = succeeds.map_or(next, |succeeds| terms.ite(succeeds, next, phase));
        self.demand(on.point, state, is_right);
        self.record(on.point, state, EventKind::Wait { gate, phase, succeeds });
        self.set_ghost(state, Ghost::Awaited(gate), after);
    }

    /// One barrier's phases complete in order, so there a thread may leave out waits.
    fn wait_for_own(&mut self, state: &mut State, on: &OnRing) {
        let gate = Gate::Ring(on.number);
        let arrived = self.ghost(state, Ghost::Arrived(gate));
        let awaited = self.ghost(state, Ghost::Awaited(gate));
        let terms = &mut self.summary.terms;
        let phase = terms.offset(arrived, -1);
        let is_in_turn = match on.ring.length {
            1 => terms.less(awaited, arrived),
            _ => terms.eq(awaited, phase),
        };
        self.demand(on.point, state, is_in_turn);
        self.demand_cell_of(state, on, phase);
        self.record(on.point, state, EventKind::Wait { gate, phase, succeeds: None });
        self.set_ghost(state, Ghost::Awaited(gate), arrived);
    }
}
