//! One choice of everything that a kernel leaves open: what the prover suggests and the interpreter
//! replays.

use dashu_int::IBig;
use indexmap::IndexMap;

use super::{FunctionId, ObjectId, Point, VarId};

/// Something whose value the kernel does not fix. Values are written as in [`super::eval`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Unknown {
    /// A constant, a launch size, or a function at some arguments.
    Function(FunctionId),
    /// An object's first contents. For shared and private memory, in the group or the thread of
    /// this actor.
    Initial { object: ObjectId, actor: Option<usize> },
    /// The value that an actor gets from a `Havoc`, a `Clobber` or an `Atomic`, in these iterations
    /// of the loops around it. For an `Atomic` it is only a hint: some schedule has to produce it.
    Choice { actor: usize, point: Point, iterations: Vec<IBig> },
    /// An actor's variable before its first assignment.
    Unassigned { actor: usize, variable: VarId },
}

/// A thread that takes part in a fault.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Actor {
    /// Under [`super::Threads::Set`], `local[0]` is the id and the rest are zero.
    pub local: [IBig; 3],
    pub group: [IBig; 3],
    /// The iterations of the loops around its statement in which the fault is expected. A hint.
    pub iterations: Vec<IBig>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Scenario {
    /// One for an assertion, two for a race or a divergence.
    pub actors: Vec<Actor>,
    /// Keyed by the unknown, and by its arguments followed by the indices of a cell if it is a map.
    /// Whatever is missing did not matter to the prover. The values satisfy the preconditions, for
    /// the actors.
    pub values: IndexMap<(Unknown, Vec<IBig>), IBig>,
}
