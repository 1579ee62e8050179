//! The C library, and CUDA's device library, whose names start with `__nv_`.

use super::{Intrinsic, Memory, Signature, integers, maths};
use crate::front::llvm::parse::Type;

pub(super) fn meaning<'a>(call: &Signature<'a>) -> Option<Intrinsic<'a>> {
    // An overload is the user's own function, whatever its name.
    if !call.mangling.is_empty() {
        return None;
    }
    let in_device_library = call.name.strip_prefix("__nv_");
    let name = in_device_library.unwrap_or(call.name);
    let numeric = match call.parameters.first() {
        Some(Type::Int(_)) => integers::with_sign(name),
        _ => on_floats(name, call),
    };
    if numeric.is_some() {
        return numeric;
    }
    Some(match name {
        "memcpy" => Intrinsic::Memory(Memory::Copy),
        "memmove" => Intrinsic::Memory(Memory::Move),
        "memset" => Intrinsic::Memory(Memory::Fill),
        "free" | "_ZdlPv" | "_ZdaPv" | "_ZdlPvm" | "_ZdaPvm" => Intrinsic::Memory(Memory::Free),
        "printf" | "vprintf" => Intrinsic::Memory(Memory::Print),
        "__assertfail" | "__assert_fail" => Intrinsic::AssertionFails,
        "__nvvm_reflect" => Intrinsic::Guess,
        _ if in_device_library.is_some() && !call.has_pointers => Intrinsic::Inexact(name),
        _ => return None,
    })
}

/// Whether a symbol is that of `malloc` or of `new`.
pub(crate) fn allocates(symbol: &str) -> bool {
    matches!(symbol, "malloc" | "_Znwm" | "_Znam" | "_Znwj" | "_Znaj")
}

/// `sinf` is `sin` on another type.
fn on_floats<'a>(name: &'a str, call: &Signature) -> Option<Intrinsic<'a>> {
    let name = name.strip_prefix("fast_").filter(|rest| rest.starts_with("sincos")).unwrap_or(name);
    maths::meaning(name, call).or_else(|| maths::meaning(name.strip_suffix('f')?, call))
}
