//! What the phases of gates say about the threads of a query. Trusted.
//!
//! Take the two accesses of a race, with all that happens before either. That is a *cut* of the
//! execution. As neither access happens before the other, each thread's part of the cut ends at its
//! access. For each gate, let the *level* be the most phases that any thread in the cut has seen
//! complete. Then:
//!
//! - No thread in the cut has awaited more than the level.
//! - Each phase below the level had all its arrivals, and those that release are in the cut. So an
//!   actor has made them before its access. Any other thread has made them at some site, where it
//!   is in the cut too.
//!
//! ```text
//! producer, lap i                 consumer, lap j
//! wait(empty, i - 1);             wait(full, j);
//! slot = x;                       y = slot;
//! arrive(full);                   arrive(empty);
//!
//! i <= level(empty) <= j          j + 1 <= level(full) <= i
//! ```
//!
//! These contradict each other, so there is no race. The levels are unknowns of the query, so
//! chains through any number of gates and threads need no rule of their own.
//!
//! Which other threads are looked at is a guess, and any guess is sound.

use rustc_hash::FxHashMap;

use super::lasting::Ongoing;
use crate::ir::{FunctionId, Op, Sort, Term};
use crate::prove::encode::builder::{Builder, Facts, Frame, THREADS};
use crate::prove::obligations::Relation;
use crate::summary::{EventKind, Gate, Ghost, LANES, Site};

/// A share with no more threads than this has them all looked at.
const FEW_THREADS: u32 = 4;

/// What puts an arrival in the cut, once its phase has been seen complete.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::prove) enum Closure {
    /// It releases.
    HappensBefore,
    /// It was made, which is all that matters to the barrier itself.
    Time,
}

pub(in crate::prove) struct Cut<'a> {
    closure: Closure,
    gates: Vec<Gate>,
    levels: FxHashMap<Gate, FunctionId>,
    /// The actors' accesses that are not over.
    ongoing: Vec<Ongoing<'a>>,
    /// In a cut by time, the meetings of its warp that the actor has come to.
    meetings: Option<Term>,
}

/// A ghost of a thread at a site, as a term of the query.
pub(in crate::prove) fn ghost(
    builder: &mut Builder,
    frame: Frame,
    site: &Site,
    ghost: Ghost,
) -> Term {
    let value = builder.context.summary.ghost(site, ghost);
    builder.term(frame, value.expect("a rule asks only for the ghosts that the kernel has"))
}

pub(in crate::prove) fn rank(builder: &mut Builder, frame: Frame) -> Term {
    builder.term(frame, builder.context.geometry.rank.expect("a kernel with gates has a grid"))
}

pub(in crate::prove) fn warp(builder: &mut Builder, frame: Frame) -> Term {
    let rank = rank(builder, frame);
    builder.terms.quotient(rank, LANES)
}

/// Whether a thread arrives in each phase of a gate.
pub(in crate::prove) fn has_share(builder: &mut Builder, frame: Frame, gate: Gate) -> Term {
    let Gate::Ring(ring) = gate else { return builder.terms.bool(true) };
    let rank = rank(builder, frame);
    builder.context.summary.plan.rings[ring].takes_arrivals_of(&mut builder.terms, rank)
}

/// How many arrivals a thread with a share makes in this many phases.
pub(in crate::prove) fn due(builder: &mut Builder, frame: Frame, gate: Gate, phases: Term) -> Term {
    let Gate::Ring(ring) = gate else { return phases };
    let (rank, ring) = (rank(builder, frame), &builder.context.summary.plan.rings[ring]);
    ring.by_weight(&mut builder.terms, rank, |terms, weight| terms.times(phases, weight))
}

impl<'a> Cut<'a> {
    pub fn new(builder: &Builder, closure: Closure, ongoing: Vec<Ongoing<'a>>) -> Self {
        let applies = |gate: &Gate| match gate {
            Gate::Cluster => builder.context.geometry.cluster.is_some(),
            _ if builder.relation == Relation::OtherGroups => false,
            Gate::Warp => builder.context.lemmas.lanes_meet,
            Gate::Group | Gate::Ring(_) => true,
        };
        let gates = builder.context.summary.gates().filter(applies).collect();
        Cut { closure, gates, levels: FxHashMap::default(), ongoing, meetings: None }
    }

    /// A meeting orders no memory. But no lane gets past it before the actor, who is here, has come.
    pub fn hold_back_warp(&mut self, builder: &mut Builder, site: &Site) {
        if self.closure == Closure::Time && builder.context.lemmas.lanes_meet {
            self.meetings = Some(ghost(builder, THREADS[0], site, Ghost::Meetings));
        }
    }

    pub fn gates(&self) -> Vec<Gate> {
        self.gates.clone()
    }

    /// The level of a gate. Each warp and each cluster has its own.
    pub fn level(&mut self, builder: &mut Builder, frame: Frame, gate: Gate) -> Term {
        let arguments = match (gate, &builder.context.geometry.cluster) {
            (Gate::Warp, _) => vec![warp(builder, frame)],
            (Gate::Cluster, Some(cluster)) if builder.relation == Relation::OtherGroups => {
                cluster.ids.iter().map(|&id| builder.term(frame, id)).collect()
            }
            _ => Vec::new(),
        };
        let function = *self.levels.entry(gate).or_insert_with(|| builder.fresh_function());
        let level = builder.terms.make(Op::Apply(function), Sort::Int, &arguments);
        let zero = builder.terms.int(0);
        let is_count = builder.terms.at_most(Op::Less, zero, level);
        builder.assert(is_count);
        level
    }

    /// That a thread is in the cut when it is at this site.
    pub fn holds(&mut self, builder: &mut Builder, frame: Frame, site: &Site) -> Term {
        let mut conditions = Vec::new();
        for gate in self.gates() {
            let awaited = ghost(builder, frame, site, Ghost::Awaited(gate));
            let level = self.level(builder, frame, gate);
            conditions.push(builder.terms.at_most(Op::Less, awaited, level));
        }
        builder.terms.all(conditions)
    }

    /// That a thread's part of the cut ends at this site.
    pub fn ends_at(&mut self, builder: &mut Builder, frame: Frame, site: &Site) -> Term {
        let mut conditions = vec![self.holds(builder, frame, site)];
        for gate in self.gates() {
            let events = builder.context.summary.events.iter();
            let mut arrivals = events.filter_map(|event| match event.kind {
                EventKind::Arrive { gate: own, releases, .. } if own == gate => Some(releases),
                _ => None,
            });
            if self.closure == Closure::Time || arrivals.all(|releases| releases) {
                conditions.push(self.has_arrived(builder, frame, site, gate));
            }
        }
        builder.terms.all(conditions)
    }

    /// That a thread at this site has made its arrivals for every phase below the level.
    fn has_arrived(
        &mut self,
        builder: &mut Builder,
        frame: Frame,
        site: &Site,
        gate: Gate,
    ) -> Term {
        let (has_share, level) =
            (has_share(builder, frame, gate), self.level(builder, frame, gate));
        let due = due(builder, frame, gate, level);
        let arrived = ghost(builder, frame, site, Ghost::Arrived(gate));
        let is_enough = builder.terms.at_most(Op::Less, due, arrived);
        builder.terms.implies(has_share, is_enough)
    }

    /// The issuer of an access that is not over may have gone on, but not so far as to end it.
    pub fn assume_issuers(&mut self, builder: &mut Builder) {
        for ongoing in self.ongoing.clone() {
            let (frame, site) = (ongoing.frame, &ongoing.access.site);
            let is_inside = self.holds(builder, frame, site);
            builder.assert(is_inside);
            for gate in self.gates() {
                // Intervals already account for the group's barriers.
                if gate != Gate::Group {
                    let has_arrived = self.has_arrived(builder, frame, site, gate);
                    let goes_on = builder.terms.not(has_arrived);
                    self.assume_last_arrival(builder, frame, gate, goes_on);
                }
            }
        }
    }

    /// Brings in threads that may pass on an order between the actors.
    pub fn assume_relays(&mut self, builder: &mut Builder) {
        let (mut seen, yes) = (Vec::new(), builder.terms.bool(true));
        for gate in self.gates() {
            for (relay, exists) in relays(builder, gate) {
                self.assume_last_arrival(builder, relay, gate, exists);
                if exists == yes && !seen.contains(&relay) {
                    seen.push(relay);
                }
            }
        }
        // What one thread had seen before a barrier, all have seen after it.
        if builder.keeps != Facts::Near && self.gates.contains(&Gate::Warp) && !seen.is_empty() {
            for &actor in builder.actors() {
                let warp = warp(builder, actor);
                let first = builder.terms.times(warp, LANES);
                if let Some(lane) = builder.thread_of_rank(first) {
                    self.assume_last_arrival(builder, lane, Gate::Warp, yes);
                }
            }
        }
        if builder.keeps != Facts::Near && self.gates.contains(&Gate::Group) {
            let zero = builder.terms.int(0);
            let first = builder.thread_of_rank(zero);
            seen.extend(first.filter(|first| !seen.contains(first)));
            for relay in seen {
                self.assume_last_arrival(builder, relay, Gate::Group, yes);
            }
        }
    }

    /// If `condition` holds, this thread exists. So it made its last arrival for the phase just
    /// below the level at some site, in some iterations.
    fn assume_last_arrival(
        &mut self,
        builder: &mut Builder,
        thread: Frame,
        gate: Gate,
        condition: Term,
    ) {
        let (has_share, level) =
            (has_share(builder, thread, gate), self.level(builder, thread, gate));
        let zero = builder.terms.int(0);
        let has_phase = builder.terms.less(zero, level);
        let premise = builder.terms.all([condition, has_share, has_phase]);
        if builder.terms.is(premise, 0) {
            return;
        }
        let (due, frame) = (due(builder, thread, gate, level), builder.in_some_iterations(thread));
        let mut cases = Vec::new();
        for event in &builder.context.summary.events {
            let EventKind::Arrive { gate: own, count, releases, .. } = event.kind else { continue };
            let site = &event.site;
            let Some(is_there) = (own == gate).then(|| builder.may_reach(frame, site)).flatten()
            else {
                continue;
            };
            let (arrived, count) =
                (ghost(builder, frame, site, Ghost::Arrived(gate)), builder.term(frame, count));
            let after = builder.terms.binary(Op::Add, arrived, count);
            let mut conditions = vec![is_there, builder.terms.eq(after, due)];
            if releases || self.closure == Closure::Time {
                conditions.push(self.holds(builder, frame, site));
            }
            if let Some(most) = self.meetings {
                let meetings = ghost(builder, frame, site, Ghost::Meetings);
                let [ours, theirs] = [frame, THREADS[0]].map(|it| warp(builder, it));
                let terms = &mut builder.terms;
                let (same_warp, is_behind) =
                    (terms.eq(ours, theirs), terms.at_most(Op::Less, meetings, most));
                conditions.push(terms.implies(same_warp, is_behind));
            }
            for ongoing in &self.ongoing {
                conditions.push(ongoing.survives_arrival(builder, frame, site, gate, releases));
            }
            cases.push(builder.terms.all(conditions));
        }
        let somewhere = builder.terms.any(cases);
        let law = builder.terms.implies(premise, somewhere);
        builder.assert(law);
    }
}

/// Some threads that arrive at a ring, each with the condition that it exists.
fn relays(builder: &mut Builder, gate: Gate) -> Vec<(Frame, Term)> {
    let Gate::Ring(ring) = gate else { return Vec::new() };
    let (summary, yes) = (builder.context.summary, builder.terms.bool(true));
    let (mut found, mut roles) = (Vec::new(), Vec::new());
    for &share in &summary.plan.rings[ring].shares {
        let is_few = share.threads <= FEW_THREADS;
        let ranks = match is_few {
            true => Vec::from_iter((0..share.threads).map(|at| share.first + at * share.every)),
            false => vec![share.first, share.last()],
        };
        for rank in ranks {
            let rank = builder.terms.int(rank);
            let Some(relay) = builder.thread_of_rank(rank) else { continue };
            // Of many threads that take the same branches, one is enough.
            let guards = summary.events.iter().map(|event| builder.term(relay, event.site.guard));
            let guards = guards.collect::<Vec<_>>().into_iter();
            let role = Vec::from_iter(guards.map(|guard| builder.terms.is(guard, 0)));
            if is_few || !roles.contains(&role) {
                found.push((relay, yes));
                roles.push(role);
            }
        }
        // Where one thread of each team arrives, that of each actor's team.
        for &actor in builder.actors().iter().filter(|_| !is_few && share.every > 1) {
            let (own, terms) = (rank(builder, actor), &mut builder.terms);
            let team = terms.quotient(own, share.every);
            let first = terms.times(team, share.every);
            let rank = terms.offset(first, share.first % share.every);
            let exists = share.holds(terms, rank);
            found.extend(builder.thread_of_rank(rank).map(|relay| (relay, exists)));
        }
    }
    found
}
