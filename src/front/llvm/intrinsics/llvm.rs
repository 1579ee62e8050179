//! LLVM's intrinsics for every target, `llvm.*`.

use super::{Intrinsic, Memory, Signature, integers, maths};
use crate::front::llvm::Sign;
use crate::ir::Op;

/// How the names start of those that only tell the optimiser or the debugger something.
const INERT: [&str; 8] = [
    "llvm.dbg.",
    "llvm.lifetime.",
    "llvm.experimental.noalias",
    "llvm.donothing",
    "llvm.prefetch",
    "llvm.var.annotation",
    "llvm.invariant.",
    "llvm.sideeffect",
];

/// Whether a call of this symbol does nothing, so that its arguments need not be evaluated.
pub(crate) fn is_inert(symbol: &str) -> bool {
    INERT.iter().any(|prefix| symbol.starts_with(prefix))
}

/// `name` has no prefix. Its last words are types, as in `sadd.with.overflow.i32`.
pub(super) fn meaning<'a>(name: &'a str, call: &Signature) -> Option<Intrinsic<'a>> {
    const SATURATING: &str = ".sat";
    let root = name.split('.').next().unwrap_or(name);
    let integer_name = name.find(SATURATING).map_or(root, |at| &name[..at + SATURATING.len()]);
    if let Some(function) = integers::with_sign(integer_name) {
        return Some(function);
    }
    let reports_overflow = name.contains(".with.overflow");
    Some(match root {
        "memcpy" => Intrinsic::Memory(Memory::Copy),
        "memmove" => Intrinsic::Memory(Memory::Move),
        "memset" => Intrinsic::Memory(Memory::Fill),
        "assume" => Intrinsic::Assume,
        "trap" | "debugtrap" | "ubsantrap" => Intrinsic::Trap,
        "expect" | "launder" | "strip" | "ptr" | "annotation" if !call.parameters.is_empty() => {
            Intrinsic::Identity
        }
        "is" if name.starts_with("is.constant") => Intrinsic::False,
        "sadd" if reports_overflow => Intrinsic::WithOverflow(Op::Add, Sign::Signed),
        "uadd" if reports_overflow => Intrinsic::WithOverflow(Op::Add, Sign::Unsigned),
        "ssub" if reports_overflow => Intrinsic::WithOverflow(Op::Sub, Sign::Signed),
        "usub" if reports_overflow => Intrinsic::WithOverflow(Op::Sub, Sign::Unsigned),
        "smul" if reports_overflow => Intrinsic::WithOverflow(Op::Mul, Sign::Signed),
        "umul" if reports_overflow => Intrinsic::WithOverflow(Op::Mul, Sign::Unsigned),
        _ => return maths::meaning(root, call),
    })
}
