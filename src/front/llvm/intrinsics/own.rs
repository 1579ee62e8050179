//! Our own intrinsics, over which the preludes are written. `clang/prelude/intrinsics.h` declares
//! and describes them.

use super::{
    Annotation, Atomic, Change, Clause, Extent, Fencing, Intrinsic, LaunchValue, Memory, Orders,
    Poll, Synchronise, Tally, Team, Warp,
};
use crate::front::llvm::Sign;
use crate::front::llvm::parse::base_name;
use crate::ir::{Op, Role, Scope};

pub(super) const PREFIX: &str = "__racefree_";

/// `name` has no [`PREFIX`].
pub(super) fn meaning(name: &str) -> Option<Intrinsic<'_>> {
    let clause = |clause| Intrinsic::Annotation(Annotation::Clause(clause));
    Some(match name {
        "local_id" => Intrinsic::Extent(Extent::LocalId),
        "group_id" => Intrinsic::Extent(Extent::GroupId),
        "group_size" => Intrinsic::Extent(Extent::GroupSize),
        "num_groups" => Intrinsic::Extent(Extent::NumGroups),
        "flat_local_id" => Intrinsic::Launch(LaunchValue::FlatLocalId),
        "position_in_group" => Intrinsic::Launch(LaunchValue::PositionInGroup),
        "threads_in_group" => Intrinsic::Launch(LaunchValue::ThreadsInGroup),
        "warp_size" => Intrinsic::Launch(LaunchValue::WarpSize),

        "barrier" => Intrinsic::Synchronise(Synchronise::ScopedBarrier),
        "barrier_count" => {
            Intrinsic::Synchronise(Synchronise::Vote(Tally::Count, Orders::Everything))
        }
        "warp_barrier" => Intrinsic::Synchronise(Synchronise::WarpBarrier),
        "fence" => Intrinsic::Synchronise(Synchronise::Fence(Fencing::Numbered)),
        "unspecified" => Intrinsic::Memory(Memory::Unspecified),
        "atomic" => Intrinsic::Atomic(Atomic::Numbered),
        "cached_begin" => Intrinsic::Memory(Memory::BeginCached),
        "cached_end" => Intrinsic::Memory(Memory::EndCached),

        "meet" => Intrinsic::Warp(Warp::Meet, Team::Tile),
        "converge" => Intrinsic::Warp(Warp::Converge, Team::Warp),
        "shuffle" => Intrinsic::Warp(Warp::Read, Team::Tile),
        "source_lane" => Intrinsic::Warp(Warp::SourceLane, Team::Warp),
        "ballot" => Intrinsic::Warp(Warp::Vote(Poll::Ballot), Team::Tile),
        "match" => Intrinsic::Warp(Warp::MatchAny, Team::Tile),
        "reduce" => Intrinsic::Warp(Warp::NumberedReduce, Team::Tile),
        "active" => Intrinsic::Warp(Warp::Active, Team::Warp),

        "spec_begin" => Intrinsic::Annotation(Annotation::Begin),
        "spec_end" => Intrinsic::Annotation(Annotation::End),
        "ensures_begin" => Intrinsic::Annotation(Annotation::BeginPostcondition),
        "assert_begin" => Intrinsic::Annotation(Annotation::BeginAssertion),
        "wide_begin" => Intrinsic::Annotation(Annotation::BeginWideInvariant),
        "requires" => clause(Clause::Requires),
        "assume" => clause(Clause::Assume),
        "assert" => clause(Clause::Assert),
        "invariant" => clause(Clause::Invariant),
        "ensures" => clause(Clause::Ensures),
        "wide_invariant" => clause(Clause::WideInvariant),
        "log" => Intrinsic::Annotation(Annotation::AccessLog),
        "skipped" => Intrinsic::Annotation(Annotation::SkippedHint),
        "fresh_array" => Intrinsic::Annotation(Annotation::FreshArray),
        "table" => Intrinsic::Annotation(Annotation::TableFact),
        "pointer_offset" => Intrinsic::Memory(Memory::Offset),
        "unsupported" => Intrinsic::UnsupportedWithText,

        // Families, whose members differ in their types and in how their names end.
        _ if let Some(rest) = name.strip_prefix("inexact") => {
            Intrinsic::Function { name: rest.trim_start_matches('_'), role: Role::Inexact }
        }
        _ if name.starts_with("guess") => Intrinsic::Guess,
        _ if name.starts_with("any") => Intrinsic::Any,
        _ if name.starts_with("clobber") => Intrinsic::Memory(Memory::Clobber),
        _ if name.starts_with("other") => Intrinsic::Annotation(Annotation::OtherThread),
        _ if name.starts_with("old") => Intrinsic::Annotation(Annotation::Old),
        _ if name.starts_with("result") => Intrinsic::Annotation(Annotation::Result),
        _ => return None,
    })
}

/// The annotation that a call of this symbol makes, if it makes one.
pub(crate) fn annotation(symbol: &str) -> Option<Annotation> {
    let (name, _) = base_name(symbol);
    match meaning(name.strip_prefix(PREFIX)?)? {
        Intrinsic::Annotation(annotation) => Some(annotation),
        _ => None,
    }
}

/// Whether the function's result is a precondition of every kernel.
pub(crate) fn is_axiom(symbol: &str) -> bool {
    let (name, _) = base_name(symbol);
    name.starts_with("__racefree_axiom")
}

/// Whether the function is only a contract, in GPUVerify's dialect: its result is unknown, and its
/// postconditions are assumed.
pub(crate) fn is_only_contract(symbol: &str) -> bool {
    let (name, _) = base_name(symbol);
    name.starts_with("__spec_")
}

/// The operations of `__racefree_atomic`, from `__RACEFREE_LOAD` to `__RACEFREE_STORE`.
pub(crate) fn numbered_change(number: u64) -> Option<Change> {
    Some(match number {
        0 => Change::Load,
        1 => Change::Exchange,
        2 => Change::Compare,
        3 => Change::Combine(Op::Add),
        4 => Change::Combine(Op::Sub),
        5 => Change::Combine(Op::BitAnd),
        6 => Change::Combine(Op::BitOr),
        7 => Change::Combine(Op::BitXor),
        8 => Change::Min(Sign::Signed),
        9 => Change::Max(Sign::Signed),
        10 => Change::Min(Sign::Unsigned),
        11 => Change::Max(Sign::Unsigned),
        12 => Change::Increment,
        13 => Change::Decrement,
        14 => Change::Inexact("other"),
        15 => Change::Store,
        _ => return None,
    })
}

/// `__RACEFREE_GROUP`, `__RACEFREE_CLUSTER`, `__RACEFREE_GRID`, or the width of a warp or a tile.
pub(crate) fn numbered_scope(number: u64) -> Scope {
    match number as i32 {
        0 => Scope::Group,
        -1 => Scope::Grid,
        -2 => Scope::Cluster,
        width => Scope::Warp(width.unsigned_abs()),
    }
}
