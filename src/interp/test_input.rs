//! Everything that a run needs to be told: who runs, in what order, and on which inputs.

use std::hash::BuildHasher;

use dashu_int::IBig;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use crate::ir::scenario::{Actor, Scenario, Unknown};
use crate::ir::{FunctionId, Kernel, ObjectId, Point, Sort, Space, VarId, eval};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct ThreadId {
    pub group: [IBig; 3],
    /// In a kernel with no grid, the first is the id.
    pub local: [IBig; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    Function(FunctionId),
    Initial(ObjectId),
    /// A `Havoc`.
    Choice(Point),
    Unassigned(VarId),
}

/// One scalar that the kernel leaves open.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub source: Source,
    /// The actor whose value it is. For shared memory, the first actor of the group. With `None` it
    /// serves everyone who has no value of their own.
    pub actor: Option<usize>,
    /// A function's arguments or a choice's iterations, then the indices of a cell.
    pub at: Vec<IBig>,
}

/// How the inputs that a test input does not list are chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Fill {
    #[default]
    Zero,
    One,
    /// A cell holds its index, and a thread chooses its own number.
    Index,
    /// Random numbers.
    Below {
        bound: u64,
        seed: u64,
    },
    /// Random small floats, where the width is that of one.
    Floats {
        seed: u64,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Order {
    /// Each thread runs to its next barrier: the actors first, and in their order.
    #[default]
    Forward,
    /// The same with the actors reversed.
    Swapped,
    /// The actors last.
    Backward,
    /// A statement each in turn.
    Interleaved,
    /// As `Forward`, but the first actor moves only when no other thread can.
    Starved,
    /// The warps in another order in each round.
    Shuffled { seed: u64 },
}

#[derive(Clone, Debug, Default)]
pub(crate) struct TestInput {
    /// The threads that start. The rest of a group joins when a barrier needs it.
    pub actors: Vec<ThreadId>,
    /// The actors' groups run in full from the start. A kernel with no grid then needs no actor.
    pub whole_groups: bool,
    /// So do all the other groups, if there is room for them.
    pub whole_grid: bool,
    pub order: Order,
    /// A transfer lands on its barrier only when no thread can move. Otherwise it does so at once.
    pub has_slow_transfers: bool,
    /// A thread that has passed so many waits is not followed any further.
    pub max_waits: Option<u32>,
    pub values: IndexMap<Key, IBig, FxBuildHasher>,
    pub fill: Fill,
    /// What quantified preconditions mention is listed as in a model of them, so they need no
    /// check. Values that they constrain and that are not listed are then tainted.
    pub from_model: bool,
}

impl Key {
    pub fn constant(function: FunctionId) -> Key {
        Key { source: Source::Function(function), actor: None, at: Vec::new() }
    }
}

impl TestInput {
    /// The threads and values of one of the prover's counterexamples.
    pub fn replaying(kernel: &Kernel, scenario: &Scenario) -> TestInput {
        let id =
            |actor: &Actor| ThreadId { group: actor.group.clone(), local: actor.local.clone() };
        let actors: Vec<ThreadId> = scenario.actors.iter().map(id).collect();
        let first_of_group = |actor: usize| {
            let group = &actors.get(actor)?.group;
            actors.iter().position(|other| other.group == *group)
        };
        let key = |unknown: &Unknown, at: &[IBig]| {
            let (source, actor, before) = match *unknown {
                Unknown::Function(function) => (Source::Function(function), None, &[][..]),
                Unknown::Initial { object, actor } => {
                    let actor = match kernel.objects[object].space {
                        Space::Private => actor,
                        Space::Shared => actor.and_then(first_of_group),
                        Space::Global => None,
                    };
                    (Source::Initial(object), actor, &[][..])
                }
                Unknown::Choice { actor, point, ref iterations } => {
                    (Source::Choice(point), Some(actor), &iterations[..])
                }
                Unknown::Unassigned { actor, variable } => {
                    (Source::Unassigned(variable), Some(actor), &[][..])
                }
            };
            Key { source, actor, at: [before, at].concat() }
        };
        let values = scenario
            .values
            .iter()
            .map(|((unknown, at), value)| (key(unknown, at), value.clone()))
            .collect();
        TestInput { actors, values, from_model: true, ..TestInput::default() }
    }

    /// In order, each once.
    pub(super) fn distinct_actors(&self) -> impl Iterator<Item = ThreadId> + use<> {
        self.actors.iter().cloned().collect::<IndexSet<ThreadId>>().into_iter()
    }

    /// The listed value. Threads that are no actors do as the first actor does, which tends to keep
    /// them together.
    pub(super) fn listed(&self, key: &mut Key) -> Option<&IBig> {
        let own = key.actor;
        let found = self.values.get(key).or_else(|| {
            key.actor = if own.is_some() { None } else { Some(0) };
            self.values.get(key)
        });
        key.actor = own;
        found
    }
}

impl Fill {
    /// `owner` numbers the thread or group, and `stride` is the distance between two cells.
    pub(super) fn value(self, key: &Key, owner: u64, stride: u32, sort: Sort) -> IBig {
        let random = |seed: u64| {
            fastrand::Rng::with_seed(FxBuildHasher.hash_one((seed, key.source, &key.at, owner)))
        };
        let value = match (self, key.source, key.at.last()) {
            (Fill::Zero, ..) => IBig::ZERO,
            (Fill::One, ..) => IBig::ONE,
            (Fill::Index, Source::Function(_) | Source::Initial(_), Some(index)) => {
                index / stride.max(1)
            }
            (Fill::Index, ..) => owner.into(),
            (Fill::Below { bound, seed }, ..) => random(seed).u64(..bound.max(1)).into(),
            (Fill::Floats { seed }, ..) => match (sort, random(seed).u8(1..64)) {
                (Sort::Bv(32), n) => (f32::from(n) / 4.0).to_bits().into(),
                (Sort::Bv(64), n) => (f64::from(n) / 4.0).to_bits().into(),
                (_, n) => n.into(),
            },
        };
        fit(value, sort)
    }
}

/// Brings any number into a sort's range.
pub(super) fn fit(value: IBig, sort: Sort) -> IBig {
    eval::wrap(value, if sort == Sort::Bool { Sort::Bv(1) } else { sort })
}
