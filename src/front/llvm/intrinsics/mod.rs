//! The table from the name of a function with no body to its meaning.
//!
//! This is the only part of the lowering that reads a function's name. [`meaning`] gives an
//! [`Intrinsic`], and `lower::builtins` turns that into statements. There is one file for each
//! family of names:
//!
//! | file        | names                                                            |
//! |-------------|------------------------------------------------------------------|
//! | `own`       | `__racefree_*`, which `clang/prelude/intrinsics.h` declares      |
//! | `llvm`      | `llvm.*`                                                         |
//! | `nvvm`      | `llvm.nvvm.*`, and PTX's special registers                       |
//! | `opencl`    | the built-in functions of OpenCL C                               |
//! | `c_library` | the C library, and CUDA's device library (`__nv_*`)              |
//! | `ptx`       | the syntax of inline assembly                                    |
//! | `integers`, `maths`, `atomics`, `warps` | names that several of the families above share |
//!
//! The table is trusted. An entry that says less than the function does, such as [`Guess`] for one
//! that writes memory, hides races. A name that is missing is safe: the call is [`Unknown`], and so
//! is the verdict, unless the function is the user's own and can reach no memory of the kernel's.
//!
//! [`Guess`]: Intrinsic::Guess
//! [`Unknown`]: Intrinsic::Unknown

mod atomics;
mod c_library;
mod integers;
mod llvm;
mod maths;
mod meaning;
mod nvvm;
mod opencl;
mod own;
pub(super) mod ptx;
#[cfg(test)]
mod tests;
mod warps;

pub(super) use atomics::{Change, memory_order, sync_scope};
pub(super) use c_library::allocates;
pub(super) use integers::Integer;
pub(super) use llvm::is_inert;
pub(super) use maths::Maths;
pub(super) use meaning::*;
pub(super) use nvvm::special_register;
pub(super) use own::{annotation, is_axiom, is_only_contract, numbered_change, numbered_scope};
pub(super) use warps::{Poll, Shuffle, Team, Warp};

use super::Language;
use super::parse::Type;
use crate::ir::Role;

/// What the table may ask about a call.
pub(super) struct Signature<'a> {
    /// With no mangling.
    pub name: &'a str,
    /// The rest of a mangled name, which gives the parameters' types. Empty for any other name.
    pub mangling: &'a str,
    pub parameters: Vec<&'a Type>,
    pub result: &'a Type,
    /// Some argument is a pointer, or holds one.
    pub has_pointers: bool,
    /// The function's attribute group, such as `{ nounwind memory(none) }`.
    pub attributes: &'a str,
}

pub(super) fn meaning<'a>(call: &Signature<'a>, language: Language) -> Intrinsic<'a> {
    let known = if let Some(name) = call.name.strip_prefix(own::PREFIX) {
        own::meaning(name)
    } else if let Some(name) = call.name.strip_prefix("llvm.nvvm.") {
        nvvm::meaning(name, call)
    } else if let Some(name) = call.name.strip_prefix("llvm.") {
        llvm::meaning(name, call)
    } else if let Some(name) = call.name.strip_prefix("__uninterpreted_function_") {
        Some(Intrinsic::Function { name, role: Role::Input { signed: false } })
    } else {
        match language {
            Language::OpenCl => opencl::meaning(call),
            Language::Cuda => c_library::meaning(call),
        }
    };
    let is_known = known.is_some();
    match known.unwrap_or_else(|| from_attributes(call)) {
        Intrinsic::Unknown if is_users(call, language) => Intrinsic::External,
        Intrinsic::Guess if call.has_pointers && is_users(call, language) && !is_known => {
            Intrinsic::DeclaredConst
        }
        meaning => meaning,
    }
}

/// Whether the name is none of the compiler's or the toolkit's, which may well synchronise.
fn is_users(call: &Signature, language: Language) -> bool {
    let reserved = ["__", "llvm.", "cuda", "nvshmem"];
    let is_overloaded_built_in = language == Language::OpenCl && !call.mangling.is_empty();
    !is_overloaded_built_in && !reserved.iter().any(|prefix| call.name.starts_with(prefix))
}

/// What can be said of a function whose name is not in the table.
pub(super) fn from_attributes<'a>(call: &Signature<'a>) -> Intrinsic<'a> {
    let has = |attribute| is_in(call.attributes, attribute);
    if !has("readnone") && !has("memory(none)") {
        return Intrinsic::Unknown;
    }
    // Code that touches no memory may still ask which thread it is in, or talk to others.
    if call.name.starts_with("llvm.") && !call.parameters.is_empty() && !has("convergent") {
        return Intrinsic::Function { name: call.name, role: Role::Inexact };
    }
    Intrinsic::Guess
}

/// From clang 21 on, an OpenCL kernel only calls a function that holds its code.
pub(super) fn holds_code_of(function: &str, kernel: &str) -> bool {
    function.strip_prefix("__clang_ocl_kern_imp_") == Some(kernel)
}

/// Whether a list of words with blanks between them holds this one.
fn is_in(words: &str, word: &str) -> bool {
    words.split_ascii_whitespace().any(|known| known == word)
}
