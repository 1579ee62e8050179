//! Proves what it can of a kernel, and says what is left.

use crate::finding::Stats;
use crate::ir::scenario::Scenario;
use crate::ir::{BlockId, Mode, Point};

/// A fault that was not ruled out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Fault {
    /// The first actor makes the first access, and the second actor the second. Against a group copy the two
    /// may be one thread.
    Race([(Point, Mode); 2]),
    /// The first actor arrives at this barrier, and the second arrives elsewhere.
    Divergence(Point),
    /// An `Assert` that fails, or an `Unsupported` that is reached.
    Reaches(Point),
    /// A cycle that has more than one entry, so that nothing was proved.
    Irreducible(BlockId),
}

#[derive(Clone, Debug)]
pub(crate) struct Suspect {
    pub fault: Fault,
    /// Guesses at a witness, the smallest first. The summary over-approximates, so they may be spurious.
    pub scenarios: Vec<Scenario>,
    /// Why there is no scenario, or no better one.
    pub gave_up: Option<GaveUp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GaveUp {
    SolverLimit,
    TimeLimit,
}

/// A kernel is verified when it has no suspects, is not vacuous, and the proof is complete.
#[derive(Clone, Debug, Default)]
pub(crate) struct Proof {
    /// At most one for each kind of fault and pair of source positions, in a fixed order.
    pub suspects: Vec<Suspect>,
    /// Nothing satisfies the axioms and preconditions.
    pub vacuous: bool,
    /// Time ran out before every possible fault had been listed.
    pub incomplete: bool,
    pub assumptions: Vec<String>,
    pub notes: Vec<String>,
    pub stats: Stats,
}

pub(crate) fn prove(kernel: &crate::ir::Kernel, _: &crate::settings::Checks, _: &crate::limits::Deadline) -> Proof {
    let suspect = Suspect { fault: Fault::Irreducible(kernel.entry), scenarios: Vec::new(), gave_up: None };
    Proof { suspects: vec![suspect], ..Proof::default() }
}
