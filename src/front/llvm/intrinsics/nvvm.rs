//! NVIDIA's intrinsics, `llvm.nvvm.*`, and PTX's special registers.

use super::{
    Atomic, Change, Extent, Fencing, Integer, Intrinsic, LaunchValue, Memory, Orders, Poll,
    Shuffle, Signature, Synchronise, Tally, Team, Warp, is_in,
};
use crate::front::llvm::Sign;
use crate::ir::Scope;

/// They read the machine's state, or exchange values among whichever lanes call them. None orders
/// memory.
const GUESSED: &str = "shfl vote isspacep istypep texsurf tex tld4 txq suq nanosleep reflect";

/// `name` has no prefix.
pub(super) fn meaning(name: &str, call: &Signature) -> Option<Intrinsic<'static>> {
    if let Some(register) = name.strip_prefix("read.ptx.sreg.") {
        return Some(special_register(register).map_or(Intrinsic::Guess, Intrinsic::Launch));
    }
    let words: Vec<&str> = name.split('.').collect();
    let sign = |ty: &str| Sign::signed_if(!ty.starts_with('u'));
    let fence = |fencing| Intrinsic::Synchronise(Synchronise::Fence(fencing));
    let warp = |function| Intrinsic::Warp(function, Team::Warp);
    Some(match words[..] {
        ["bar", "warp", "sync"] => Intrinsic::Synchronise(Synchronise::WarpBarrier),
        ["barrier0" | "barrier" | "bar", ..] => barrier(&words),
        ["membar", "cta"] => fence(Fencing::Full(Scope::Group)),
        ["membar", "gl" | "sys"] => fence(Fencing::Full(Scope::Grid)),
        ["fence", "sc", "cluster"] => fence(Fencing::Full(Scope::Cluster)),
        ["membar" | "fence", ..] => fence(Fencing::Vague),
        ["shfl", "sync", mode, ..] => warp(Warp::Shuffle(Shuffle::named(mode)?)),
        ["vote", poll, "sync"] => warp(Warp::Vote(Poll::named(poll)?)),
        ["match", "any", "sync", ..] => warp(Warp::MatchAny),
        ["match", "all", "sync", ..] => warp(Warp::MatchAll),
        ["redux", "sync", op, ..] if op.starts_with('f') => {
            warp(Warp::Reduce(Change::Inexact("f")))
        }
        ["redux", "sync", op] => warp(Warp::Reduce(Change::named(op, Sign::Signed)?)),
        ["activemask"] => warp(Warp::Active),
        ["ldg" | "ldu", "global", ..] => Intrinsic::Memory(Memory::CachedLoad),
        ["atomic", "load", op, ..] | ["atomic", op, ..] if let Some(change) = change(op) => {
            let scope = if words.contains(&"cta") { Scope::Group } else { Scope::Grid };
            Intrinsic::Atomic(Atomic::Relaxed(change, scope))
        }
        ["mul24", ty] => Intrinsic::Integer(Integer::TruncatingMul24, sign(ty)),
        ["mulhi", ty] => Intrinsic::Integer(Integer::MulHigh, sign(ty)),
        ["ptr", ..] if !call.parameters.is_empty() => Intrinsic::Identity,
        ["exit"] => Intrinsic::Exit,
        [root, ..] if is_in(GUESSED, root) => Intrinsic::Guess,
        _ => return None,
    })
}

/// What a register such as `tid.x` holds, if we model it.
pub(crate) fn special_register(name: &str) -> Option<LaunchValue> {
    let (name, axis) = name.split_once('.').unwrap_or((name, ""));
    let extent = match name {
        "warpsize" => return Some(LaunchValue::WarpSize),
        "laneid" => return Some(LaunchValue::Lane),
        "tid" => Extent::LocalId,
        "ctaid" => Extent::GroupId,
        "ntid" => Extent::GroupSize,
        "nctaid" => Extent::NumGroups,
        _ => return None,
    };
    let dimension = ["x", "y", "z"].iter().position(|&known| known == axis)?;
    Some(LaunchValue::Extent { extent, dimension })
}

fn change(op: &str) -> Option<Change> {
    match op {
        // One intrinsic serves for signed and unsigned cells.
        "min" | "max" => Some(Change::Inexact("extreme")),
        _ => Change::named(op, Sign::Signed),
    }
}

fn barrier(words: &[&str]) -> Intrinsic<'static> {
    let has = |word| words.contains(&word);
    let is_for_whole_group = match words {
        ["barrier0", ..] | ["bar" | "barrier", "sync"] | ["barrier", "n"] => true,
        // The names from clang 21 on.
        _ => has("cta") && has("all") && !has("arrive"),
    };
    if !is_for_whole_group {
        return Intrinsic::Unsupported("a barrier that is not for one whole group");
    }
    let tally = words.iter().find_map(|&word| match word {
        "and" => Some(Tally::All),
        "or" => Some(Tally::Any),
        "popc" => Some(Tally::Count),
        _ => None,
    });
    Intrinsic::Synchronise(match tally {
        Some(tally) => Synchronise::Vote(tally, Orders::Everything),
        None => Synchronise::GroupBarrier,
    })
}
