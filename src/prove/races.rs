//! Lists the sets of accesses that may conflict: one for each interval, object and kind of pair.
//! Trusted.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::Relation;
use super::goal::Member;
use super::subject::Geometry;
use super::warps::{LockStep, Warps};
use crate::base::deadline::{Deadline, TimedOut};
use crate::base::settings::Checks;
use crate::ir::cfg::Cfg;
use crate::ir::{Kernel, Mode, ObjectId, Point, Scope, Space, Term};
use crate::summary::reaching::{ReachingBarrier, ReachingBarriers, Source};
use crate::summary::{Access, Arrival, Manner, Summary};
use crate::transform::intervals::{Cut, intervals};

/// Accesses to one object after one barrier. Any two of them, made by threads in this relation, are
/// unordered.
#[derive(Debug)]
pub(super) struct Contest {
    pub relation: Relation,
    pub members: Vec<Member>,
    pub warps: Option<Arc<Warps>>,
}

type Members = BTreeMap<(Source, ObjectId), Vec<Member>>;

pub(super) struct Lister<'a> {
    pub kernel: &'a Kernel,
    pub cfg: &'a Cfg,
    pub checks: &'a Checks,
    pub summary: &'a mut Summary,
    pub deadline: &'a Deadline,
    /// The warp barriers at which the lanes are not known to meet. They order nothing.
    pub unreliable: &'a FxHashSet<Point>,
}

impl Lister<'_> {
    pub fn contests(&mut self, geometry: &Geometry) -> Result<Vec<Contest>, TimedOut> {
        let mut contests = Vec::new();
        if self.checks.only_divergence {
            return Ok(contests);
        }
        let several = |ids: &[Term]| ids.iter().any(|&id| self.summary.terms.value(id).is_none());
        let (threads, groups) = (
            several(&geometry.local_ids),
            several(&geometry.group_ids) && !self.checks.only_intra_group,
        );
        let kinds = [
            (Relation::SameGroup, Space::Shared, threads),
            (Relation::SameGroup, Space::Global, threads),
            (Relation::OtherGroups, Space::Global, groups),
        ];
        for (relation, space, possible) in kinds {
            if possible
                && self
                    .summary
                    .accesses
                    .iter()
                    .any(|access| self.kernel.objects[access.object].space == space)
            {
                let scope =
                    if relation == Relation::SameGroup { Scope::Group } else { Scope::Grid };
                let warps = if relation == Relation::SameGroup {
                    self.warps(space)?.map(Arc::new)
                } else {
                    None
                };
                contests.extend(self.split(space, scope)?.into_values().map(|members| Contest {
                    relation,
                    members,
                    warps: warps.clone(),
                }));
            }
        }
        Ok(contests)
    }

    /// The barriers that order this space for at least this scope, in each of their executions.
    fn cuts(&self, space: Space, scope: Scope) -> (FxHashSet<Point>, ReachingBarriers) {
        let orders = |b: &&Arrival| {
            b.scope >= scope
                && if space == Space::Shared { b.orders_shared } else { b.orders_global }
        };
        let (good, bad): (Vec<&Arrival>, Vec<&Arrival>) =
            self.summary.barriers.iter().partition(orders);
        let bad: FxHashSet<Point> = bad
            .iter()
            .map(|barrier| barrier.point)
            .chain(self.unreliable.iter().copied())
            .collect();
        let points: FxHashSet<Point> =
            good.iter().map(|barrier| barrier.point).filter(|point| !bad.contains(point)).collect();
        let openers = ReachingBarriers::new(
            self.summary.barriers.iter().map(|barrier| points.contains(&barrier.point)).collect(),
        );
        (points, openers)
    }

    /// Takes each interval's log, and finds every execution of its barrier that can open it.
    fn split(&mut self, space: Space, scope: Scope) -> Result<Members, TimedOut> {
        let (points, mut openers) = self.cuts(space, scope);
        let mut executions: FxHashMap<Point, Vec<_>> = FxHashMap::default();
        for index in 0..self.summary.accesses.len() {
            let Access { point, object, .. } = self.summary.accesses[index];
            if self.kernel.objects[object].space == space {
                executions
                    .entry(point)
                    .or_default()
                    .push((index, self.openers(&mut openers, index)?));
            }
        }
        let mut contests = Members::new();
        for interval in intervals(self.kernel, |point, _| points.contains(&point)) {
            self.deadline.check()?;
            let opens = |opener: &&ReachingBarrier| match opener.source {
                Source::Barrier(barrier) => {
                    interval.from == Cut::Barrier(self.summary.barriers[barrier].point)
                }
                _ => interval.from == Cut::Start,
            };
            let logged: indexmap::IndexSet<Point> = interval.accesses.iter().copied().collect();
            for (access, openers) in
                logged.iter().filter_map(|point| executions.get(point)).flatten()
            {
                for opener in openers.iter().filter(opens) {
                    let key = (opener.source, self.summary.accesses[*access].object);
                    contests
                        .entry(key)
                        .or_default()
                        .push(Member { access: *access, opener: opener.clone() });
                }
            }
        }
        contests.retain(|_, members| {
            members.iter().any(|member| self.summary.accesses[member.access].mode == Mode::Write)
        });
        Ok(contests)
    }

    fn warps(&mut self, space: Space) -> Result<Option<Warps>, TimedOut> {
        let widths = self
            .summary
            .barriers
            .iter()
            .filter_map(|b| if let Scope::Warp(width) = b.scope { Some(width) } else { None });
        let widths: std::collections::BTreeSet<u32> = widths.collect();
        if widths.is_empty() && self.checks.warp_sync.is_none() {
            return Ok(None);
        }
        let mut barriers = Vec::new();
        for width in widths {
            let mut openers = self.cuts(space, Scope::Warp(width)).1;
            let before = (0..self.summary.accesses.len())
                .map(|access| Ok(self.openers(&mut openers, access)?.to_vec()));
            barriers.push((width, before.collect::<Result<_, _>>()?));
        }
        let lock_step =
            self.checks.warp_sync.map(|width| LockStep::new(self.kernel, self.cfg, width));
        Ok(Some(Warps { lock_step, barriers }))
    }

    fn openers(
        &mut self,
        openers: &mut ReachingBarriers,
        access: usize,
    ) -> Result<Rc<[ReachingBarrier]>, TimedOut> {
        self.deadline.check()?;
        let phase = self.summary.accesses[access].site.phase;
        Ok(openers.of(self.summary, phase))
    }
}

/// Whether two accesses, by different threads in this relation, are a race if they overlap.
pub(super) fn conflict(a: &Access, b: &Access, relation: Relation) -> bool {
    let scope = if relation == Relation::SameGroup { Scope::Group } else { Scope::Grid };
    let atomic = |access: &Access| matches!(access.manner, Manner::Atomic(own) if own >= scope);
    // Inside a group, a thread's own record of a pending copy is checked against whatever it does
    // after starting it.
    let tracked = |copy: &Access, later: &Access| {
        let after = later.site.order >= copy.site.order
            && copy.site.innermost_loop.is_none()
            && later.manner != Manner::Ghost;
        copy.manner == Manner::Copy
            && (after || later.manner == Manner::Copy)
            && relation == Relation::SameGroup
    };
    let harmless = (atomic(a) && atomic(b)) || tracked(a, b) || tracked(b, a);
    a.mode.max(b.mode) == Mode::Write && !harmless
}
