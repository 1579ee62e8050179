//! The operations for which the lanes of a warp or of a sub-group meet.

use super::Change;

/// Each takes the mask of the lanes first, unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Warp {
    /// Takes nothing more, and gives nothing.
    Meet,
    /// Takes no mask. Every lane of the warp must come to this very call.
    Converge,
    /// Takes a value, and the lane whose value it gives.
    Read,
    /// Takes no mask, but the number of a [`Shuffle`], its operand and its control word.
    SourceLane,
    /// Takes a value, an operand and a control word. It may also give whether it was in range.
    Shuffle(Shuffle),
    /// Takes a vote.
    Vote(Poll),
    /// These two take a value.
    MatchAny,
    MatchAll,
    /// Takes a value, and the mask after it.
    Reduce(Change),
    /// Takes the number of a [`Change`], and a value.
    NumberedReduce,
    /// Takes nothing at all.
    Active,
}

/// Who takes part in a [`Warp`] operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Team {
    /// The lanes of the warp that are in the mask.
    Warp,
    /// The same for a tile, whose width is an argument before all others.
    Tile,
}

/// How a shuffle finds its source from its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shuffle {
    Index,
    Up,
    Down,
    Butterfly,
}

impl Shuffle {
    /// As PTX calls it.
    pub fn named(name: &str) -> Option<Shuffle> {
        Some(match name {
            "idx" => Shuffle::Index,
            "up" => Shuffle::Up,
            "down" => Shuffle::Down,
            "bfly" => Shuffle::Butterfly,
            _ => return None,
        })
    }

    /// From `__RACEFREE_INDEX` to `__RACEFREE_BUTTERFLY`.
    pub fn numbered(number: u64) -> Option<Shuffle> {
        let all = [Shuffle::Index, Shuffle::Up, Shuffle::Down, Shuffle::Butterfly];
        all.get(usize::try_from(number).ok()?).copied()
    }
}

/// What a warp makes of its lanes' votes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Poll {
    All,
    Any,
    /// Whether they agree.
    Uniform,
    Ballot,
}

impl Poll {
    /// As PTX calls it.
    pub fn named(name: &str) -> Option<Poll> {
        Some(match name {
            "all" => Poll::All,
            "any" => Poll::Any,
            "uni" => Poll::Uniform,
            "ballot" => Poll::Ballot,
            _ => return None,
        })
    }
}
