//! Functions that only ask something about a kernel, and may keep its address in a cache.
//!
//! ```text
//! static bool is_recent(const void *kernel) { static std::map<const void *, bool> known; ... }
//! ```
//!
//! An address that is stored where the walk loses sight of it counts as a launch that was not
//! followed. One that is handed to a *sealed* function does not.
//!
//! Why it is sound: nothing that such a function runs can launch, and the address has no way out.
//! The function takes no other pointer, and gives back a small number. It and its callees throw
//! nothing of their own, change only its own static variables, and exchange no address with other
//! files.

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::library::is_library;
use super::program::Program;
use crate::front::llvm::gaps::GAP;
use crate::front::llvm::parse::{Body, Operand, Operation, Type};

/// The most functions and variables that are looked at.
const MAX_REACHED: usize = 1000;

impl<'t> Program<'_, 't> {
    /// Whether the one pointer that a function takes can get nowhere else.
    pub fn is_sealed(&self, function: &'t str, result: &Type) -> bool {
        let module = self.module;
        if self.may_launch(function)
            || !matches!(result, Type::Int(..=32))
            || module.function(function).is_none_or(|it| !it.is_defined())
        {
            return false;
        }
        let (mut reached, mut next) = (IndexSet::from([function]), 0);
        while let Some(&name) = reached.get_index(next) {
            next += 1;
            let name = module.aliasee(name).unwrap_or(name);
            let Some(callee) = module.function(name) else {
                let is_own_static = (name.starts_with("_ZZ") || name.starts_with("_ZGVZ"))
                    && self.is_named_only_by(name, function);
                if !self.is_constant(name) && !is_own_static && name != "__dso_handle" {
                    return false;
                }
                reached.extend(module.mentioned_by_global(name));
                continue;
            };
            let may_leak =
                matches!(name, GAP | "__cxa_throw" | "pthread_setspecific" | "pthread_getspecific");
            if may_leak || next > MAX_REACHED || callee.is_replaceable() {
                return false;
            }
            if callee.is_defined() && !module.body(callee).is_some_and(|it| self.tells_nothing(it))
            {
                return false;
            }
            reached.extend(callee.mentions());
        }
        true
    }

    /// Whether all calls are direct, and those into other files get nothing that could be an address
    /// of ours, and give back none of theirs.
    fn tells_nothing(&self, body: &Body<'t>) -> bool {
        let mut messages = FxHashSet::default();
        for instruction in body.blocks.iter().flat_map(|(_, block)| &block.instructions) {
            let Operation::Call(call) = &instruction.operation else { continue };
            let Some(callee) = call.callee.global() else { return false };
            let callee = self.module.aliasee(callee).unwrap_or(callee);
            let is_harmless = |it: &Operand| match it.register() {
                Some(register) => matches!(it.ty, Type::Int(..=32)) || messages.contains(&register),
                None => it.value.global().is_none_or(|name| self.is_constant(name)),
            };
            let is_foreign = self.module.function(callee).is_none_or(|it| !it.is_defined());
            let is_apart = matches!(call.result, Type::Void | Type::Int(..=32))
                && call.arguments.iter().all(is_harmless);
            if is_foreign && !is_library(callee) && !is_apart {
                return false;
            }
            if callee.starts_with("cudaGetError") {
                messages.extend(instruction.result);
            }
        }
        true
    }
}
