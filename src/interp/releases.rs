//! Release and acquire, through atomics and counting barriers, as [`Order`] describes them.
//!
//! A release leaves its thread's view in a [`Released`], under each *domain* that its scope holds:
//! its group, its cluster and the grid. An acquire takes what is under the domains of its own
//! scope. So the two are linked exactly if each scope holds both threads.
//!
//! Where the IR leaves room, this orders too much, which can hide a race but cannot invent one. A
//! fence that may be weaker is taken at its word, a warp's scope is taken for its group's, and an
//! atomic store passes earlier releases on as an update does.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::clocks::{Agent, Clock, Epoch, Strength, Union, View};
use super::machine::{BySpace, COMMON_SPACES, Machine};
use crate::ir::{Fence, Order, Scope, Space};

const SCOPES: [Scope; 3] = [Scope::Group, Scope::Cluster, Scope::Grid];

/// The group or the cluster with this index, or the grid.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Domain {
    scope: Scope,
    index: usize,
}

/// What has been released through one flag or barrier.
#[derive(Clone, Default)]
pub(super) struct Released {
    by_threads: FxHashMap<Domain, BySpace<Union>>,
    /// The ends of transfers, which any scope acquires.
    pub transfers: Clock,
}

/// The atomic, or the step at a barrier, through which a thread releases or acquires.
#[derive(Clone, Copy)]
pub(super) struct Channel {
    pub space: Space,
    pub scope: Scope,
    pub order: Order,
}

/// By thread, what the threads of a group had to offer a sequential fence at its last barrier.
#[derive(Default)]
pub(super) struct SharedFences {
    passed: FxHashMap<usize, Vec<(Fence, BySpace<View>)>>,
    unclaimed: FxHashMap<usize, Vec<Unclaimed>>,
}

/// What a thread's fences have done, and may yet do.
#[derive(Default)]
pub(super) struct Fences {
    /// The last releasing fence of each kind, with what came before it.
    passed: Vec<(Fence, BySpace<View>)>,
    /// It has made a sequential fence or an atomic read since its group last met.
    has_news: bool,
    unclaimed: Vec<Unclaimed>,
    /// What came before each proxy fence, the earliest first.
    pub proxies: BySpace<Vec<View>>,
}

/// What atomic reads in `space` have seen, for a later fence of at least this scope to acquire.
#[derive(Clone)]
struct Unclaimed {
    scope: Scope,
    space: Space,
    clocks: BySpace<Clock>,
}

impl Channel {
    /// A step at a counting barrier. Without a scope it is relaxed, and fences still work with it.
    pub fn of_barrier(space: Space, scope: Option<Scope>) -> Channel {
        let order = if scope.is_some() { Order::BOTH } else { Order::RELAXED };
        Channel { space, scope: scope.unwrap_or(Scope::Grid), order }
    }
}

/// The spaces that an order covers, if it works through an atomic in this one.
fn covered(order: Order, through: Space) -> impl Iterator<Item = Space> {
    COMMON_SPACES.into_iter().filter(move |&space| order.covers(space) && order.covers(through))
}

fn holds(scope: Scope, domain: Scope) -> bool {
    domain <= scope.max(Scope::Group)
}

impl Machine<'_> {
    fn domains(&self, thread: usize, scope: Scope) -> SmallVec<[Domain; 3]> {
        let group = self.threads[thread].group;
        let indices = [group, self.groups[group].cluster, 0];
        let domains = SCOPES.into_iter().zip(indices).map(|(scope, index)| Domain { scope, index });
        let exists = |it: &Domain| it.scope != Scope::Cluster || self.kernel.cluster.is_some();
        domains.filter(|it| holds(scope, it.scope)).filter(exists).collect()
    }

    /// All that the thread has done and knows, for others to learn.
    fn publish(&mut self, thread: usize) -> BySpace<View> {
        self.threads[thread].met = self.tick();
        let [shared, global] = COMMON_SPACES.map(|space| self.view(thread, space));
        BySpace { shared, global }
    }

    pub fn fence(&mut self, thread: usize, fence: Fence) {
        if fence.order.acquires {
            let unclaimed = std::mem::take(&mut self.threads[thread].fences.unclaimed);
            let shared = self.groups[self.threads[thread].group].fences.unclaimed.values();
            let shared = Vec::from_iter(shared.flatten().filter(|_| fence.is_sequential).cloned());
            self.eval.steps += shared.len() as u64;
            let all = unclaimed.iter().chain(&shared);
            for seen in all.filter(|seen| holds(fence.scope, seen.scope)) {
                for space in covered(fence.order, seen.space) {
                    self.learn(thread, space, &seen.clocks[space], Strength::Acquired);
                }
            }
            self.threads[thread].fences.unclaimed = unclaimed;
        }
        if fence.order.releases {
            let views = self.publish(thread);
            let passed = &mut self.threads[thread].fences.passed;
            passed.retain(|(earlier, _)| *earlier != fence);
            passed.push((fence, views));
            self.threads[thread].fences.has_news |= fence.is_sequential;
        }
    }

    /// After a barrier, the sequential fences and atomic reads of a group's threads count for all.
    pub fn share_fences(&mut self, group: usize) {
        let group = &mut self.groups[group];
        for &thread in &group.threads {
            let fences = &mut self.threads[thread].fences;
            if std::mem::take(&mut fences.has_news) {
                let sequential = fences.passed.iter().filter(|(fence, _)| fence.is_sequential);
                group.fences.passed.insert(thread, sequential.cloned().collect());
                group.fences.unclaimed.insert(thread, fences.unclaimed.clone());
            }
        }
    }

    pub fn proxy_fence(&mut self, thread: usize, only: Option<Space>) {
        // The fence is a deed of its own, just before the time of its views.
        self.tick();
        let views = self.publish(thread);
        for space in COMMON_SPACES.into_iter().filter(|&it| only.is_none_or(|only| only == it)) {
            self.threads[thread].fences.proxies[space].push(views[space].clone());
        }
    }

    /// The thread writes the flag, or arrives at the barrier, that `released` belongs to.
    pub fn release(&mut self, thread: usize, channel: Channel, released: &mut Released) {
        let own = channel.order.releases.then(|| self.publish(thread));
        let own = own.iter().map(|views| (channel.scope, channel.order, views));
        let shared = self.groups[self.threads[thread].group].fences.passed.values().flatten();
        let fenced = self.threads[thread].fences.passed.iter().chain(shared);
        let fenced = fenced.map(|(it, views)| (it.scope.min(channel.scope), it.order, views));
        for (scope, order, views) in own.chain(fenced) {
            for domain in self.domains(thread, scope) {
                let unions = released.by_threads.entry(domain).or_default();
                for space in covered(order, channel.space) {
                    self.eval.steps += unions[space].add(&views[space]);
                }
            }
        }
    }

    /// The thread reads the flag, or sees a phase complete at the barrier.
    pub fn acquire(&mut self, thread: usize, channel: Channel, released: &Released) {
        for domain in self.domains(thread, channel.scope) {
            if let Some(unions) = released.by_threads.get(&domain) {
                self.take(thread, channel, domain.scope, |space| &unions[space].clock);
            }
        }
        self.take(thread, channel, Scope::Group, |_| &released.transfers);
    }

    /// A fence needs at least `scope` to acquire the same.
    fn take<'c>(
        &mut self,
        thread: usize,
        channel: Channel,
        scope: Scope,
        clock: impl Fn(Space) -> &'c Clock,
    ) {
        for space in COMMON_SPACES {
            if channel.order.acquires && covered(channel.order, channel.space).any(|it| it == space)
            {
                self.learn(thread, space, clock(space), Strength::Acquired);
                continue;
            }
            if self.program.uses.volatile_data {
                self.learn(thread, space, clock(space), Strength::Observed);
            }
            let unclaimed = &mut self.threads[thread].fences.unclaimed;
            let is_same = |it: &Unclaimed| (it.scope, it.space) == (scope, channel.space);
            let at = unclaimed.iter().position(is_same).unwrap_or_else(|| {
                let clocks = BySpace::default();
                unclaimed.push(Unclaimed { scope, space: channel.space, clocks });
                unclaimed.len() - 1
            });
            let before = unclaimed[at].clocks[space].clone();
            self.threads[thread].fences.has_news = true;
            self.threads[thread].fences.unclaimed[at].clocks[space] =
                self.join(&before, clock(space), Strength::Acquired);
        }
    }

    /// An atomic read comes after the updates that it sees, even if nothing else does. That is why
    /// the last block may reset the counter of tickets with a plain store.
    pub fn observe(&mut self, thread: usize, space: Space, flag: usize) {
        let updates = Epoch { agent: Agent::Flag(flag), time: self.tick() };
        self.eval.steps += self.threads[thread].clocks[space].raise([updates]);
    }
}
