//! The link that is missing between the two accesses of a reproduced race, in a kernel that tries
//! to order them without a barrier for the whole group.
//!
//! It is read off the steps that the two threads took, and only shapes the report and the fixes.

use crate::interp::{Collision, Gap, Steps, ThreadId, Visit};
use crate::ir::{
    Action, Arrive, Completion, Exit, Kernel, ObjectId, Op, Order, Point, Scope, Space, Step,
    Update, VarId,
};

/// The *earlier* access is the one that came first in the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MissingLink {
    /// The earlier is an ordinary write, and the later goes through the asynchronous proxy.
    ProxyFence,
    /// The earlier is a transfer that nothing has ended. This wait came after it, or last before
    /// the later access, and does not cover it.
    Wait { idle: Option<Point> },
    /// This wait ends a transfer, but the thread that makes the other access does not learn of that.
    AfterWait { wait: Point, transfer: Point, access: Point },
    /// This atomic write or arrival comes after the earlier access, and does not release it.
    Release { signal: Point },
    /// This atomic read comes before the later access, and does not acquire.
    Acquire { release: Point, read: Point },
    /// The scope of this fence, atomic or step does not hold both threads.
    Scope { step: Point, scope: Scope },
    /// The earlier access comes after this release or arrival.
    TooLate { signal: Point },
    /// One thread can get past this read or wait without the other's release or arrival.
    Unmatched { signal: Point, wait: Point },
    /// The later thread does not wait for this arrival at all.
    Unawaited { signal: Point },
    /// This barrier of a warp does not hold both threads.
    Mask { barrier: Point },
}

impl MissingLink {
    pub fn of(visits: &[Visit], collision: &Collision, kernel: &Kernel) -> Option<MissingLink> {
        let (first, second) = (visits.get(collision.earlier)?, visits.get(1 - collision.earlier)?);
        let pair = Pair { kernel, first: &first.steps, second: &second.steps };
        let is_own = |visit: &Visit| {
            let action = visit.site.point().map(|point| pair.action(point));
            !matches!(action, Some(Action::Atomic { .. } | Action::Counting(_)))
        };
        let needed = common_scope(&first.thread, &second.thread, kernel);
        let (earlier, later) = (first.site.point()?, second.site.point()?);
        let in_one_iteration = first.iterations == second.iterations;
        match collision.gap {
            Gap::ProxyFence => Some(MissingLink::ProxyFence),
            Gap::End { wait: Some(wait) } => {
                let mut after_wait = first.steps.since.iter().copied().skip_while(|&it| it != wait);
                let arrival = after_wait.find(|&it| pair.is_arrival(it));
                let untold = MissingLink::AfterWait { wait, transfer: earlier, access: later };
                pair.too_narrow(arrival.as_slice(), needed).or(Some(untold))
            }
            Gap::End { wait: None } => Some(MissingLink::Wait { idle: pair.idle_wait() }),
            Gap::Order if !is_own(first) || !is_own(second) => None,
            Gap::Order => (pair.through_barrier(needed))
                .or_else(|| pair.through_flag(needed))
                .or_else(|| pair.through_warp().filter(|_| needed == Scope::Group))
                .or_else(|| pair.ran_ahead(later))
                .or_else(|| pair.waited_alone(earlier, later).filter(|_| in_one_iteration)),
        }
    }
}

/// The narrowest that holds both threads, apart from a warp.
pub(crate) fn common_scope(a: &ThreadId, b: &ThreadId, kernel: &Kernel) -> Scope {
    let size = kernel.cluster.unwrap_or([1; 3]).map(|size| size.max(1));
    if a.group == b.group {
        Scope::Group
    } else if (0..3).all(|axis| &a.group[axis] / size[axis] == &b.group[axis] / size[axis]) {
        Scope::Cluster
    } else {
        Scope::Grid
    }
}

/// The steps around the earlier access and the later one.
struct Pair<'a> {
    kernel: &'a Kernel,
    first: &'a Steps,
    second: &'a Steps,
}

impl Pair<'_> {
    fn action(&self, point: Point) -> &Action {
        &self.kernel.statement(point).action
    }

    fn step(&self, point: Point) -> Option<Step> {
        if let Action::Counting(it) = self.action(point) { Some(it.step) } else { None }
    }

    fn is_wait(&self, point: Point) -> bool {
        matches!(self.step(point), Some(Step::Wait { .. } | Step::WaitForOwn))
    }

    fn is_arrival(&self, point: Point) -> bool {
        matches!(self.step(point), Some(Step::Arrive(_)))
    }

    /// The object of an atomic.
    fn flag(&self, point: Point) -> Option<ObjectId> {
        if let Action::Atomic { place, .. } = self.action(point) {
            Some(place.object)
        } else {
            None
        }
    }

    /// Whether it is an atomic whose result chooses a path, or is stored for others to choose by.
    /// Any other only counts, or hands out places.
    fn reads_flag(&self, point: Point) -> bool {
        let (Action::Atomic { target, .. }, kernel) = (self.action(point), self.kernel) else {
            return false;
        };
        let mut results = vec![*target];
        let uses = |term, results: &[VarId]| {
            kernel.terms.mentions(term, |op| matches!(op, Op::Var(it) if results.contains(&it)))
        };
        for later in kernel.points_after(point, |_| false) {
            match self.action(later) {
                Action::Assign { target, value } if uses(*value, &results) => results.push(*target),
                Action::Store { place, value }
                    if kernel.objects[place.object].space == Space::Shared
                        && uses(*value, &results) =>
                {
                    return true;
                }
                _ => {}
            }
        }
        let mut exits = kernel.blocks.iter().map(|(_, block)| block.exit);
        exits
            .any(|exit| matches!(exit, Exit::Branch { condition, .. } if uses(condition, &results)))
    }

    /// Those of a fence, an atomic, or a step at a barrier that is not relaxed.
    fn scope_and_order(&self, point: Point) -> Option<(Scope, Order)> {
        match (self.action(point), self.step(point)) {
            (Action::Fence(fence), _) => Some((fence.scope, fence.order)),
            (Action::Atomic { scope, order, .. }, _) => Some((*scope, *order)),
            (_, Some(Step::Arrive(Arrive { scope, .. }) | Step::Wait { scope, .. })) => {
                Some((scope?, Order::BOTH))
            }
            _ => None,
        }
    }

    fn too_narrow(&self, steps: &[Point], needed: Scope) -> Option<MissingLink> {
        steps.iter().find_map(|&step| {
            let (scope, _) = self.scope_and_order(step).filter(|&(scope, _)| scope < needed)?;
            Some(MissingLink::Scope { step, scope })
        })
    }

    fn idle_wait(&self) -> Option<Point> {
        let drains = |point: &Point| matches!(self.action(*point), Action::Drain(_));
        let drain = self.first.since.iter().copied().rfind(drains);
        drain.or_else(|| self.second.before.iter().copied().rfind(|&it| self.is_wait(it)))
    }

    fn through_barrier(&self, needed: Scope) -> Option<MissingLink> {
        let wait = self.second.before.iter().copied().rfind(|&it| self.is_wait(it));
        if let Some(&signal) = self.first.before.last().filter(|&&it| self.is_arrival(it)) {
            return Some(MissingLink::TooLate { signal });
        }
        let signal = self.first.since.iter().copied().find(|&it| self.is_arrival(it))?;
        let Some(wait) = wait else { return Some(MissingLink::Unawaited { signal }) };
        if self.scope_and_order(signal).is_none() {
            return Some(MissingLink::Release { signal });
        }
        self.too_narrow(&[signal, wait], needed).or(Some(MissingLink::Unmatched { signal, wait }))
    }

    /// A thread with no atomics of its own relies on those of its group.
    fn with_atomics<'s>(&self, own: &'s [Point], steps: &'s Steps) -> &'s [Point] {
        if own.iter().any(|&it| self.flag(it).is_some()) { own } else { &steps.of_signaller }
    }

    fn through_flag(&self, needed: Scope) -> Option<MissingLink> {
        let taken = self.with_atomics(&self.second.before, self.second);
        let read_at = taken.iter().rposition(|&it| self.reads_flag(it))?;
        let read = taken[read_at];
        let signals = |point: &Point| {
            let is_read =
                matches!(self.action(*point), Action::Atomic { update: Update::Keep, .. });
            self.flag(*point) == self.flag(read) && !is_read
        };
        let given = self.with_atomics(&self.first.since, self.first);
        let Some(signal_at) = given.iter().position(signals) else {
            let signal = self.first.before.iter().copied().rfind(signals)?;
            return Some(MissingLink::TooLate { signal });
        };
        let signal = given[signal_at];
        // The widest that can serve: the atomic itself, or a fence on the right side of it.
        let widest = |steps: &[Point], atomic: Point, serves: fn(Order) -> bool| {
            let can = |it: &Point| *it == atomic || matches!(self.action(*it), Action::Fence(_));
            let orders = steps.iter().copied().filter(can);
            let orders = orders.filter_map(|it| Some((it, self.scope_and_order(it)?)));
            let serving = orders.filter(|&(_, (_, order))| serves(order));
            serving.max_by_key(|&(_, (scope, _))| scope).map(|(point, _)| point)
        };
        let Some(release) = widest(&given[..=signal_at], signal, |it| it.releases) else {
            return Some(MissingLink::Release { signal });
        };
        let Some(acquire) = widest(&taken[read_at..], read, |it| it.acquires) else {
            return Some(MissingLink::Acquire { release, read });
        };
        let unmatched = MissingLink::Unmatched { signal, wait: read };
        self.too_narrow(&[release, signal, read, acquire], needed).or(Some(unmatched))
    }

    /// The earlier access follows a wait that was meant to hold it back until after the later one.
    fn ran_ahead(&self, later: Point) -> Option<MissingLink> {
        let waits = |point: &Point| self.is_wait(*point) || self.reads_flag(*point);
        let wait = self.first.before.iter().copied().rfind(waits)?;
        let answers = |point: &Point| match self.action(*point) {
            Action::Atomic { update: Update::Keep, .. } => false,
            Action::Atomic { .. } => *point != wait && self.flag(*point) == self.flag(wait),
            _ => self.is_arrival(*point) && self.is_wait(wait),
        };
        let signal = self.kernel.points_after(later, |_| false).into_iter().find(answers)?;
        Some(MissingLink::Unmatched { signal, wait })
    }

    /// The earlier access follows its own thread's wait for the kind of transfer that the other
    /// thread has only now begun.
    fn waited_alone(&self, access: Point, transfer: Point) -> Option<MissingLink> {
        let wait = *self.first.before.last()?;
        let (Action::Drain(drain), Action::Transfer(issued)) =
            (self.action(wait), self.action(transfer))
        else {
            return None;
        };
        let is_barrier = |action: &Action| matches!(action, Action::Barrier(_));
        let covers = matches!(issued.completion, Completion::Queue(it) if it == drain.queue)
            && drain.pending == 0
            && self.kernel.points_after(transfer, is_barrier).contains(&wait);
        covers.then_some(MissingLink::AfterWait { wait, transfer, access })
    }

    fn through_warp(&self) -> Option<MissingLink> {
        let is_for_warp = |point: &Point| matches!(self.action(*point), Action::Barrier(it) if matches!(it.scope, Scope::Warp(_)));
        let barrier = self.first.since.first().copied().filter(is_for_warp)?;
        let has_passed = self.second.before.last() == Some(&barrier);
        let is_next_lap = self.first.before.last() == Some(&barrier);
        (has_passed && !is_next_lap).then_some(MissingLink::Mask { barrier })
    }
}
