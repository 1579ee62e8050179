//! What a thread knows to have happened before its next step.
//!
//! Everything that happens gets a time from one counter. A thread's [`Clock`] has, for some other
//! agents, the time before which their deeds are ordered before its own:
//!
//! ```text
//! time 5    thread 1 writes A[0]
//! time 6    thread 1 arrives at a barrier      the barrier's clock gets {thread 1: 6}
//! time 9    thread 2 has waited for it         so does the clock of thread 2
//! time 10   thread 2 reads A[0]                ordered after the write, as 5 < 6
//! ```
//!
//! A barrier for a whole group or grid only notes its time there, so a kernel with no other kind of
//! ordering has empty clocks. Threads that know the same share one clock, which is merged once.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::machine::Machine;
use crate::ir::Space;

/// How many results of [`Machine::join`] are kept.
const MAX_JOINS: usize = 256;

/// Something whose deeds are known up to some time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Agent {
    Thread(usize),
    /// All the threads of this group.
    Group(usize),
    /// This thread's transfers in [`crate::ir::Queue::Copies`], by the times at which they began.
    Copies(usize),
    /// The transfers that land their bytes on this counting barrier.
    Landings(usize),
    /// The atomic updates of this flag.
    Flag(usize),
}

/// One deed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Epoch {
    pub agent: Agent,
    pub time: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Horizon {
    acquired: u64,
    /// What a fence after each atomic read would have acquired. It is never the earlier one.
    observed: u64,
}

type Horizons = FxHashMap<Agent, Horizon>;

#[derive(Clone, Debug, Default)]
pub(super) struct Clock(Option<Rc<Horizons>>);

/// How much of what an atomic read has seen is taken on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Strength {
    Acquired,
    /// Enough for `volatile` data, which needs no acquiring fence.
    Observed,
}

/// All that a thread knew of one space at some time.
#[derive(Clone, Debug)]
pub(super) struct View {
    pub thread: usize,
    pub time: u64,
    group: usize,
    clock: Clock,
    group_time: u64,
    grid_time: u64,
}

/// The views of many threads, taken together.
#[derive(Clone, Default)]
pub(super) struct Union {
    pub clock: Clock,
    /// The last clock that was added, which the next thread is likely to share.
    latest: Clock,
}

/// Recent joins, by the addresses of their operands. The operands are kept alive with the result.
#[derive(Default)]
pub(super) struct Joins(FxHashMap<(usize, usize, Strength), [Clock; 3]>);

impl Clock {
    fn address(&self) -> usize {
        self.0.as_ref().map_or(0, |horizons| Rc::as_ptr(horizons).addr())
    }

    fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |horizons| horizons.len())
    }

    fn entries(&self) -> impl Iterator<Item = (Agent, Horizon)> {
        self.0.iter().flat_map(|horizons| horizons.iter().map(|(&agent, &it)| (agent, it)))
    }

    fn get(&self, agent: Agent) -> Horizon {
        self.0.as_ref().and_then(|horizons| horizons.get(&agent).copied()).unwrap_or_default()
    }

    fn reaches(&self, agent: Agent, horizon: Horizon) -> bool {
        let own = self.get(agent);
        own.acquired >= horizon.acquired && own.observed >= horizon.observed
    }

    /// Returns the work done, which is more if the clock was shared.
    fn extend(&mut self, entries: impl Iterator<Item = (Agent, Horizon)>) -> u64 {
        let shared = self.0.get_or_insert_default();
        let mut work = if Rc::strong_count(shared) > 1 { shared.len() as u64 / 8 } else { 0 };
        let horizons = Rc::make_mut(shared);
        for (agent, new) in entries {
            let own = horizons.entry(agent).or_default();
            own.acquired = own.acquired.max(new.acquired);
            own.observed = own.observed.max(new.observed);
            work += 1;
        }
        work
    }

    /// Takes in all that these agents did before these times. Returns the work done.
    pub fn raise(&mut self, epochs: impl IntoIterator<Item = Epoch>) -> u64 {
        let entry = |Epoch { agent, time }| (agent, Horizon { acquired: time, observed: time });
        self.extend(epochs.into_iter().map(entry))
    }
}

impl Union {
    /// Returns the work done.
    pub fn add(&mut self, view: &View) -> u64 {
        let mut work = 0;
        if view.clock.address() != self.latest.address() {
            work = self.clock.extend(view.clock.entries());
            self.latest = view.clock.clone();
        }
        let own = Epoch { agent: Agent::Thread(view.thread), time: view.time };
        let group = Epoch { agent: Agent::Group(view.group), time: view.group_time };
        work + self.clock.raise([own, group])
    }
}

impl Machine<'_> {
    /// Gives the next deed a time of its own.
    pub fn tick(&mut self) -> u64 {
        self.now += 1;
        self.now
    }

    /// It holds what the thread did before the last [`Machine::tick`].
    pub fn view(&self, thread: usize, space: Space) -> View {
        let group = self.threads[thread].group;
        View {
            thread,
            time: self.now,
            group,
            clock: self.threads[thread].clocks[space].clone(),
            group_time: self.groups[group].ordered[space],
            grid_time: self.grid_ordered[space],
        }
    }

    /// Whether a deed happens before the moment of a view.
    pub fn knows(&self, view: &View, Epoch { agent, time }: Epoch, strength: Strength) -> bool {
        let has = |agent| {
            let horizon = view.clock.get(agent);
            time < if strength == Strength::Acquired { horizon.acquired } else { horizon.observed }
        };
        let Agent::Thread(thread) = agent else { return has(agent) };
        let group = self.threads[thread].group;
        (group == view.group && time < view.group_time)
            || time < view.grid_time
            || (thread == view.thread && time <= view.time)
            || has(agent)
            || has(Agent::Group(group))
    }

    /// What is in `own`, and what `other` adds to it with this strength.
    pub fn join(&mut self, own: &Clock, other: &Clock, strength: Strength) -> Clock {
        let key = (own.address(), other.address(), strength);
        if key.1 == 0 || key.0 == key.1 {
            return own.clone();
        }
        if let Some([.., known]) = self.joins.0.get(&key) {
            return known.clone();
        }
        let news = || {
            other.entries().map(|(agent, horizon)| match strength {
                Strength::Acquired => (agent, horizon),
                Strength::Observed => (agent, Horizon { acquired: 0, ..horizon }),
            })
        };
        self.eval.steps += (own.len() + other.len()) as u64 / 2;
        let mut joined = own.clone();
        if strength == Strength::Acquired && own.entries().all(|(it, at)| other.reaches(it, at)) {
            joined = other.clone();
        } else if !news().all(|(agent, horizon)| own.reaches(agent, horizon)) {
            joined.extend(news());
        }
        if self.joins.0.len() == MAX_JOINS {
            self.joins.0.clear();
        }
        self.joins.0.insert(key, [own.clone(), other.clone(), joined.clone()]);
        joined
    }

    pub fn learn(&mut self, thread: usize, space: Space, clock: &Clock, strength: Strength) {
        let own = self.threads[thread].clocks[space].clone();
        self.threads[thread].clocks[space] = self.join(&own, clock, strength);
        self.threads[thread].met = self.now;
    }

    /// Orders all that these threads have done, or know of, before all that they will do.
    pub fn meet(&mut self, threads: &[usize], space: Space) {
        if threads.len() < 2 {
            return;
        }
        let time = self.tick();
        let deeds = threads.iter().map(|&thread| Epoch { agent: Agent::Thread(thread), time });
        self.pool(threads, space, deeds.collect());
        for &thread in threads {
            self.threads[thread].met = time;
        }
    }

    /// Gives each of these threads all that any of them knows, and these deeds.
    pub fn pool(&mut self, threads: &[usize], space: Space, deeds: Vec<Epoch>) {
        let (mut pooled, mut merged) = (Clock::default(), FxHashSet::default());
        for &thread in threads {
            let known = &self.threads[thread].clocks[space];
            if known.address() == 0 || !merged.insert(known.address()) {
                continue;
            }
            if pooled.address() == 0 {
                pooled = known.clone();
            } else {
                self.eval.steps += pooled.extend(known.entries());
            }
        }
        if !deeds.is_empty() {
            self.eval.steps += pooled.raise(deeds);
        }
        for &thread in threads {
            self.threads[thread].clocks[space] = pooled.clone();
        }
    }
}
