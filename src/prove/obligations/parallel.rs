//! Finds the accesses that may happen in parallel. Trusted.
//!
//! Two threads that have not diverged pass the same barriers in the same order. So their accesses
//! are unordered exactly when the last barrier that orders the memory for both is the same one, in
//! the same iteration. Each access is therefore filed under every barrier that can reach it, and
//! only accesses to one object under one barrier are compared.
//!
//! ```text
//! for (i = 0; i < n; i++) {
//!     a[t] = i;        // reached by the start, and by the barrier of iteration i - 1
//!     barrier();
//!     x = a[t + 1];    // reached by the barrier of iteration i
//! }
//! ```
//!
//! The set of the start holds the write. The set of the barrier holds the read and the write, which
//! is how one iteration's tail meets the next one's head. For threads of different groups only grid
//! barriers count, so there all accesses to a global object are usually in the set of the start.
//!
//! An access that lasts, such as an asynchronous copy, is also filed under each later barrier at
//! which it may still be going on. And it is compared with its own thread's accesses too.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::left_overs::left_overs;
use super::{Balance, Member, Relation};
use crate::base::deadline::TimedOut;
use crate::ir::{Mode, ObjectId, Point, Scope, Space, Term};
use crate::prove::context::Problem;
use crate::prove::order::warps::{LockStep, WarpBarriers, Warps};
use crate::summary::reaching::{ReachingBarrier, ReachingBarriers, Source};
use crate::summary::{Access, Geometry, Lasting, Manner, Mask, Summary};
use crate::transform::intervals::{Cut, intervals};

/// The kinds of pair that can race.
pub(in crate::prove) const PAIRINGS: [(Relation, Space); 6] = [
    (Relation::SameGroup, Space::Shared),
    (Relation::SameGroup, Space::Global),
    (Relation::OtherGroups, Space::Global),
    (Relation::OtherGroups, Space::Shared),
    (Relation::SameThread, Space::Shared),
    (Relation::SameThread, Space::Global),
];

/// Accesses to one object after one barrier. Any two of them, made by threads in this relation, may
/// happen in parallel.
#[derive(Debug)]
pub(in crate::prove) struct ParallelSet {
    pub relation: Relation,
    pub members: Vec<Member>,
    /// What may yet order two lanes of one warp.
    pub warps: Option<Arc<Warps>>,
}

pub(in crate::prove) struct Lister<'a> {
    pub problem: &'a Problem<'a>,
    pub summary: &'a mut Summary,
    pub geometry: &'a Geometry,
    /// The warp barriers at which the lanes are not known to meet. They order nothing.
    pub unreliable: &'a FxHashSet<Point>,
    pub balance: &'a mut Balance,
}

/// The accesses to each object that each barrier reaches.
type Filed = BTreeMap<(Source, ObjectId), Vec<Member>>;

/// One copy of a statement's access, with the barriers that reach it.
struct Execution {
    access: usize,
    reaching: Rc<[ReachingBarrier]>,
}

impl Lister<'_> {
    /// Exchanges each access, once for each of the [`PAIRINGS`], for the pairs that it is in.
    pub fn list(&mut self) -> Result<Vec<ParallelSet>, TimedOut> {
        let mut sets = Vec::new();
        for (relation, space) in PAIRINGS {
            let objects = self.objects(relation, space);
            if objects.is_empty() || !self.can_race(relation) {
                self.balance.credit(self.summary.accesses.len());
                continue;
            }
            let is_coherent = |object: &ObjectId| {
                self.problem.kernel.objects[*object].coherence >= Some(relation.scope())
            };
            let (coherent, others): (FxHashSet<_>, FxHashSet<_>) =
                objects.into_iter().partition(is_coherent);
            let warps = match relation {
                Relation::SameGroup => self.warps(space)?.map(Arc::new),
                _ => None,
            };
            let cuts = self.cuts(space, relation.scope(), None);
            let filed = self.file_accesses(&coherent, space, &cuts)?;
            sets.extend(self.pair_up(filed, relation, warps));
            if !others.is_empty() {
                // No barrier orders these. To file them goes through every access once more.
                self.balance.exchange(0, self.summary.accesses.len());
                let filed = self.file_accesses(&others, space, &FxHashSet::default())?;
                sets.extend(self.pair_up(filed, relation, None));
            }
        }
        Ok(sets)
    }

    /// Exchanges the members of each file for their pairs. With no write among them, none can race.
    fn pair_up(
        &mut self,
        filed: Filed,
        relation: Relation,
        warps: Option<Arc<Warps>>,
    ) -> Vec<ParallelSet> {
        let mut sets = Vec::new();
        for members in filed.into_values() {
            let writes = |it: &Member| self.summary.accesses[it.access].mode == Mode::Write;
            if members.iter().any(writes) {
                self.balance.exchange(members.len(), pairs_among(members.len()));
                sets.push(ParallelSet { relation, members, warps: warps.clone() });
            } else {
                self.balance.credit(members.len());
            }
        }
        sets
    }

    /// The objects of a space on which threads in this relation can race.
    fn objects(&self, relation: Relation, space: Space) -> FxHashSet<ObjectId> {
        let may_race = |access: &&Access| {
            let object = &self.problem.kernel.objects[access.object];
            object.space == space
                && match relation {
                    Relation::SameThread => access.lasting().is_some(),
                    Relation::OtherGroups => space == Space::Global || object.is_distributed,
                    _ => true,
                }
        };
        self.summary.accesses.iter().filter(may_race).map(|access| access.object).collect()
    }

    /// Whether such races are checked, and there can be two such threads.
    fn can_race(&self, relation: Relation) -> bool {
        let checks = self.problem.checks;
        let vary = |ids: &[Term]| ids.iter().any(|&id| self.summary.terms.value(id).is_none());
        let has_two_threads = match relation {
            Relation::OtherGroups => vary(&self.geometry.group_ids) && !checks.only_intra_group,
            Relation::SameThread => true,
            _ => vary(&self.geometry.local_ids),
        };
        !checks.only_divergence && has_two_threads
    }

    /// The barriers that order this space for at least this scope, in each of their executions.
    /// They have no mask, or this one.
    fn cuts(&self, space: Space, scope: Scope, mask: Option<Mask>) -> FxHashSet<Point> {
        let (mut ordering, mut failing) = (FxHashSet::default(), self.unreliable.clone());
        for barrier in &self.summary.barriers {
            let holds_both = barrier.meeting.mask.is_none()
                || (barrier.meeting.mask, barrier.scope) == (mask, scope);
            if barrier.scope >= scope && barrier.orders(space) && holds_both {
                ordering.insert(barrier.point);
            } else {
                failing.insert(barrier.point);
            }
        }
        &ordering - &failing
    }

    fn reaching_barriers(&self, cuts: &FxHashSet<Point>) -> ReachingBarriers {
        let barriers = self.summary.barriers.iter();
        ReachingBarriers::new(barriers.map(|barrier| cuts.contains(&barrier.point)).collect())
    }

    /// Files each access to this space under its object and each barrier that reaches it.
    ///
    /// The summary says which barriers reach an access, and the access is exchanged for that many
    /// members. The members themselves come from the logs of the barrier intervals, which are
    /// worked out on the kernel's graph. If the two disagree, the balance is never settled.
    fn file_accesses(
        &mut self,
        objects: &FxHashSet<ObjectId>,
        space: Space,
        cuts: &FxHashSet<Point>,
    ) -> Result<Filed, TimedOut> {
        let kernel = self.problem.kernel;
        let mut analysis = self.reaching_barriers(cuts);
        let mut executions: FxHashMap<Point, Vec<Execution>> = FxHashMap::default();
        for access in 0..self.summary.accesses.len() {
            let Access { point, object, .. } = self.summary.accesses[access];
            if objects.contains(&object) {
                let reaching = self.reaching(&mut analysis, access)?;
                self.balance.exchange(1, reaching.len());
                executions.entry(point).or_default().push(Execution { access, reaching });
            } else {
                self.balance.credit(1);
            }
        }
        let mut filed = Filed::new();
        for interval in intervals(kernel, |point, _| cuts.contains(&point)) {
            self.problem.deadline.check()?;
            let opens_it = |reaching: &&ReachingBarrier| match reaching.source {
                Source::Barrier(barrier) => {
                    interval.from == Cut::Barrier(self.summary.barriers[barrier].point)
                }
                _ => interval.from == Cut::Start,
            };
            let logged: IndexSet<Point> = interval.accesses.iter().copied().collect();
            for execution in logged.iter().filter_map(|point| executions.get(point)).flatten() {
                let (access, object) =
                    (execution.access, self.summary.accesses[execution.access].object);
                for reaching in execution.reaching.iter().filter(opens_it) {
                    let member = Member { access, reaching: reaching.clone(), is_left_over: false };
                    filed.entry((reaching.source, object)).or_default().push(member);
                }
            }
        }
        let has_object = |access: &Access| objects.contains(&access.object);
        for member in left_overs(self.summary, has_object, cuts, space) {
            self.balance.exchange(0, 1);
            let object = self.summary.accesses[member.access].object;
            filed.entry((member.reaching.source, object)).or_default().push(member);
        }
        Ok(filed)
    }

    fn warps(&mut self, space: Space) -> Result<Option<Warps>, TimedOut> {
        let Problem { kernel, cfg, checks, .. } = *self.problem;
        let mut widths = IndexSet::new();
        for barrier in self.summary.barriers.iter().filter(|barrier| barrier.orders(space)) {
            if let Scope::Warp(width) = barrier.scope {
                widths.insert((width, None));
                // A mask that changes as the thread goes on would not name one team.
                let is_steady = |mask: &Mask| !self.summary.varies_in_loops(mask.includes);
                let mask = barrier.meeting.mask.filter(|_| barrier.meeting.convoy.is_none());
                widths.extend(mask.filter(is_steady).map(|mask| (width, Some(mask))));
            }
        }
        if widths.is_empty() && checks.warp_sync.is_none() {
            return Ok(None);
        }
        let mut barriers = Vec::new();
        for (width, mask) in widths {
            let mut analysis = self.reaching_barriers(&self.cuts(space, Scope::Warp(width), mask));
            let mut reaching = Vec::new();
            for access in 0..self.summary.accesses.len() {
                reaching.push(self.reaching(&mut analysis, access)?.to_vec());
            }
            barriers.push(WarpBarriers { width, mask, reaching });
        }
        let lock_step = checks.warp_sync.map(|width| LockStep::new(kernel, cfg, width));
        Ok(Some(Warps { lock_step, barriers }))
    }

    fn reaching(
        &mut self,
        analysis: &mut ReachingBarriers,
        access: usize,
    ) -> Result<Rc<[ReachingBarrier]>, TimedOut> {
        self.problem.deadline.check()?;
        let phase = self.summary.accesses[access].site.phase;
        Ok(analysis.of(self.summary, phase))
    }
}

impl Relation {
    /// The least scope that holds both threads.
    fn scope(self) -> Scope {
        if self == Relation::OtherGroups { Scope::Grid } else { Scope::Group }
    }
}

/// An access is paired with itself too, since two threads can make it.
pub(super) fn pairs_among(members: usize) -> usize {
    members * (members + 1) / 2
}

/// Whether two accesses, by threads in this relation, are a race if they overlap.
pub(super) fn conflict(a: &Access, b: &Access, relation: Relation) -> bool {
    let is_atomic =
        |access: &Access| matches!(access.manner, Manner::Atomic(own) if own >= relation.scope());
    // Inside a group, a thread's own record of a pending copy is checked against whatever it does
    // after starting it. Those checks are among the summary's obligations.
    let is_tracked = |copy: &Access, later: &Access| {
        let is_after = later.site.order >= copy.site.order
            && copy.site.innermost_loop.is_none()
            && later.manner != Manner::Ghost;
        copy.manner == Manner::Copy
            && (is_after || later.manner == Manner::Copy)
            && relation == Relation::SameGroup
    };
    // Some entries of the log are there for one kind of access alone.
    let is_unseen = |write: &Access, other: &Access| match write.lasting() {
        Some(Lasting::Unfenced | Lasting::UnfencedCopy) => {
            !other.lasting().is_some_and(Lasting::uses_proxy)
        }
        Some(Lasting::Landing(_)) => other.manner != Manner::Plain,
        _ => false,
    };
    let is_in_order = relation == Relation::SameThread && a.lasting().or(b.lasting()).is_none();
    let is_harmless = is_in_order
        || is_unseen(a, b)
        || is_unseen(b, a)
        || (is_atomic(a) && is_atomic(b))
        || is_tracked(a, b)
        || is_tracked(b, a);
    (a.mode == Mode::Write || b.mode == Mode::Write) && !is_harmless
}
