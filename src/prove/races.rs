//! Lists the sets of accesses that may conflict: one for each interval, object and kind of pair. Trusted.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::{Builder, Frame, Relation};
use super::goal::{Member, same_warp};
use super::subject::Geometry;
use crate::ir::cfg::Cfg;
use crate::ir::{BlockId, Kernel, Mode, ObjectId, Point, Scope, Space, Term};
use crate::settings::Checks;
use crate::summary::openers::{Opener, Openers, Source};
use crate::summary::{Access, Arrival, Manner, Summary};
use crate::transform::intervals::{Cut, intervals};

/// Accesses to one object after one barrier. Any two of them, made by threads in this relation, are unordered.
#[derive(Debug)]
pub(super) struct Contest {
    pub relation: Relation,
    pub members: Vec<Member>,
    pub warps: Option<Arc<Warps>>,
}

/// How the lanes of one warp are ordered inside an interval.
#[derive(Debug)]
pub(super) struct Warps {
    /// The width of a warp in lock step, and the blocks that can follow each block within an iteration.
    lock_step: Option<(u32, FxHashMap<BlockId, FxHashSet<BlockId>>)>,
    /// For each width of warp barrier, and each access, the barriers at least that wide that may precede it.
    barriers: Vec<(u32, Vec<Vec<Opener>>)>,
    /// For each block, the loops around it.
    nests: FxHashMap<BlockId, Vec<crate::ir::cfg::LoopId>>,
}

pub(super) struct Lister<'a> {
    pub kernel: &'a Kernel,
    pub cfg: &'a Cfg,
    pub checks: &'a Checks,
    pub summary: &'a mut Summary,
    /// The warp barriers at which the lanes are not known to meet. They order nothing.
    pub unreliable: &'a FxHashSet<Point>,
}

impl Lister<'_> {
    pub fn contests(&mut self, geometry: &Geometry) -> Vec<Contest> {
        let mut contests = Vec::new();
        if self.checks.only_divergence {
            return contests;
        }
        let several = |ids: &[Term]| ids.iter().any(|&id| self.summary.terms.value(id).is_none());
        let (threads, groups) =
            (several(&geometry.local_ids), several(&geometry.group_ids) && !self.checks.only_intra_group);
        let kinds = [
            (Relation::SameGroup, Space::Shared, threads),
            (Relation::SameGroup, Space::Global, threads),
            (Relation::OtherGroups, Space::Global, groups),
        ];
        for (relation, space, possible) in kinds {
            if possible && self.summary.accesses.iter().any(|access| self.kernel.objects[access.object].space == space)
            {
                let scope = if relation == Relation::SameGroup { Scope::Group } else { Scope::Grid };
                let warps = (relation == Relation::SameGroup).then(|| self.warps(space)).flatten().map(Arc::new);
                contests.extend(self.split(space, scope).into_values().map(|members| Contest {
                    relation,
                    members,
                    warps: warps.clone(),
                }));
            }
        }
        contests
    }

    /// The barriers that order this space for at least this scope, in each of their executions.
    fn cuts(&self, space: Space, scope: Scope) -> (FxHashSet<Point>, Openers) {
        let orders =
            |b: &&Arrival| b.scope >= scope && if space == Space::Shared { b.orders_shared } else { b.orders_global };
        let (good, bad): (Vec<&Arrival>, Vec<&Arrival>) = self.summary.barriers.iter().partition(orders);
        let bad: FxHashSet<Point> =
            bad.iter().map(|barrier| barrier.point).chain(self.unreliable.iter().copied()).collect();
        let points: FxHashSet<Point> =
            good.iter().map(|barrier| barrier.point).filter(|point| !bad.contains(point)).collect();
        let openers =
            Openers::new(self.summary.barriers.iter().map(|barrier| points.contains(&barrier.point)).collect());
        (points, openers)
    }

    /// Takes each interval's log, and finds every execution of its barrier that can open it.
    fn split(&mut self, space: Space, scope: Scope) -> BTreeMap<(Source, ObjectId), Vec<Member>> {
        let (points, mut openers) = self.cuts(space, scope);
        let mut executions: FxHashMap<Point, Vec<(usize, Rc<[Opener]>)>> = FxHashMap::default();
        for index in 0..self.summary.accesses.len() {
            let Access { point, object, ref site, .. } = self.summary.accesses[index];
            if self.kernel.objects[object].space == space {
                let phase = site.phase;
                executions.entry(point).or_default().push((index, openers.of(self.summary, phase)));
            }
        }
        let mut contests: BTreeMap<(Source, ObjectId), Vec<Member>> = BTreeMap::new();
        for interval in intervals(self.kernel, |point, _| points.contains(&point)) {
            let opens = |opener: &&Opener| match opener.source {
                Source::Barrier(barrier) => interval.from == Cut::Barrier(self.summary.barriers[barrier].point),
                _ => interval.from == Cut::Start,
            };
            let logged: indexmap::IndexSet<Point> = interval.accesses.iter().copied().collect();
            for (access, openers) in logged.iter().filter_map(|point| executions.get(point)).flatten() {
                for opener in openers.iter().filter(opens) {
                    let key = (opener.source, self.summary.accesses[*access].object);
                    contests.entry(key).or_default().push(Member { access: *access, opener: opener.clone() });
                }
            }
        }
        contests
            .retain(|_, members| members.iter().any(|member| self.summary.accesses[member.access].mode == Mode::Write));
        contests
    }

    fn warps(&mut self, space: Space) -> Option<Warps> {
        let widths = self
            .summary
            .barriers
            .iter()
            .filter_map(|b| if let Scope::Warp(width) = b.scope { Some(width) } else { None });
        let widths: std::collections::BTreeSet<u32> = widths.collect();
        if widths.is_empty() && self.checks.warp_sync.is_none() {
            return None;
        }
        let phases: Vec<Term> = self.summary.accesses.iter().map(|access| access.site.phase).collect();
        let mut barriers = Vec::new();
        for width in widths {
            let mut openers = self.cuts(space, Scope::Warp(width)).1;
            barriers.push((width, phases.iter().map(|&phase| openers.of(self.summary, phase).to_vec()).collect()));
        }
        let blocks: FxHashSet<BlockId> = self.summary.accesses.iter().map(|access| access.point.block).collect();
        let lock_step = self
            .checks
            .warp_sync
            .map(|width| (width, blocks.iter().map(|&block| (block, self.followers(block))).collect()));
        Some(Warps { lock_step, barriers, nests: blocks.iter().map(|&block| (block, self.cfg.nest(block))).collect() })
    }

    /// The blocks that a thread can go on to without starting another iteration of a loop around both.
    fn followers(&self, start: BlockId) -> FxHashSet<BlockId> {
        let (mut found, mut pending) = (FxHashSet::default(), vec![start]);
        while let Some(block) = pending.pop() {
            if !found.insert(block) {
                continue;
            }
            for next in self.kernel.blocks[block].exit.successors() {
                match self.cfg.headed_by(next).filter(|&inner| self.cfg.contains(inner, block)) {
                    Some(inner) => {
                        let targets =
                            self.cfg.loops[inner].blocks.iter().flat_map(|&b| self.kernel.blocks[b].exit.successors());
                        let leaves = |&target: &BlockId| {
                            !self.cfg.contains(inner, target)
                                && !self.cfg.headed_by(target).is_some_and(|l| self.cfg.contains(l, block))
                        };
                        pending.extend(targets.filter(leaves));
                    }
                    None => pending.push(next),
                }
            }
        }
        found
    }
}

/// Whether two accesses, by different threads in this relation, are a race if they overlap.
pub(super) fn conflict(a: &Access, b: &Access, relation: Relation) -> bool {
    let scope = if relation == Relation::SameGroup { Scope::Group } else { Scope::Grid };
    let atomic = |access: &Access| matches!(access.manner, Manner::Atomic(own) if own >= scope);
    // Inside a group, a thread's own record of a pending copy is checked against whatever it does after starting it.
    let tracked = |copy: &Access, later: &Access| {
        let after = later.site.order >= copy.site.order && copy.site.cycle.is_none() && later.manner != Manner::Ghost;
        copy.manner == Manner::Copy && (after || later.manner == Manner::Copy) && relation == Relation::SameGroup
    };
    a.mode.max(b.mode) == Mode::Write && !(atomic(a) && atomic(b)) && !tracked(a, b) && !tracked(b, a)
}

impl Warps {
    /// If the threads are lanes of one warp, nothing orders the accesses all the same.
    pub fn assume_unordered(&self, builder: &mut Builder, accesses: [usize; 2], frames: [Frame; 2]) {
        let equal = |builder: &mut Builder, a: &[Term], b: &[Term]| {
            let pairs: Vec<_> =
                a.iter().zip(b).map(|(&a, &b)| (builder.term(frames[0], a), builder.term(frames[1], b))).collect();
            let parts: Vec<Term> = pairs.into_iter().map(|(a, b)| builder.terms.eq(a, b)).collect();
            builder.terms.all(parts)
        };
        let [a, b] = accesses.map(|access| &builder.subject.summary.accesses[access]);
        let mut conditions = Vec::new();
        if let Some((width, followers)) =
            self.lock_step.as_ref().filter(|_| a.manner != Manner::Copy && b.manner != Manner::Copy)
        {
            let (p, q) = (a.point.block, b.point.block);
            let together = a.point == b.point || !(followers[&p].contains(&q) || followers[&q].contains(&p));
            let common = self.nests[&p].iter().zip(&self.nests[&q]).take_while(|(x, y)| x == y).count();
            let same_turn = equal(builder, &a.site.iterations[..common], &b.site.iterations[..common]);
            conditions.push((*width, if together { same_turn } else { builder.terms.bool(false) }));
        }
        for (width, openers) in &self.barriers {
            let mut ways = Vec::new();
            for x in &openers[accesses[0]] {
                for y in openers[accesses[1]].iter().filter(|y| y.source == x.source) {
                    let parts = [
                        builder.term(frames[0], x.condition),
                        builder.term(frames[1], y.condition),
                        equal(builder, &x.iterations, &y.iterations),
                    ];
                    ways.push(builder.terms.all(parts));
                }
            }
            conditions.push((*width, builder.terms.any(ways)));
        }
        for (width, unordered) in conditions {
            let lanes = same_warp(builder, width);
            let fact = builder.terms.implies(lanes, unordered);
            builder.assert(fact);
        }
    }
}
