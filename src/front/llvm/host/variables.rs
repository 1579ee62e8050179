//! Finds the global variables of which the logs may lack a write.
//!
//! The logs hold them all if the variable's address never escapes, no lost code names it, and each
//! way into a function that names it starts at a root that was walked.

use rustc_hash::FxHashSet;

use super::Launches;
use super::memory::Object;
use super::program::Program;
use super::walk::Walk;
use crate::base::deadline::Deadline;
use crate::front::llvm::parse::Value;

/// The most functions that are walked only for their writes.
const MAX_OTHER_WALKS: usize = 64;

impl<'t> Launches<'t> {
    /// It judges the variables of the device, and in a unit with tensor maps all that are read.
    pub(super) fn settle_variables(
        &mut self,
        program: &Program<'_, 't>,
        mut walked: FxHashSet<&'t str>,
        deadline: &Deadline,
    ) {
        let module = program.module;
        let first_value =
            |name| module.global(name).and_then(|it| it.initializer).map(|it| it.value);
        // Clang gives the host's stand-in for a variable of the device no value.
        let mut judged = Vec::from_iter(module.variables().filter(|it| !it.starts_with("llvm.")));
        let has_maps = module.functions.iter().any(|it| program.may_encode(it.name));
        judged.retain(|&name| match first_value(name) {
            Some(Value::Undefined) => true,
            Some(Value::Zero) => has_maps,
            _ => {
                self.unsettled.extend(has_maps.then_some(name));
                false
            }
        });
        judged.sort_unstable();
        let users: Vec<_> = judged.iter().map(|&it| program.users_of(it)).collect();
        let mut functions: Vec<&str> = users.iter().flatten().flatten().copied().collect();
        functions.sort_unstable();
        functions.dedup();
        functions.retain(|it| !walked.contains(it));
        let is_unseen =
            |name| module.function(name).is_some_and(|it| program.has_unseen_callers(it));
        let entries: FxHashSet<&str> =
            functions.iter().copied().filter(|it| is_unseen(it)).collect();
        let is_way_in = |launches: &Self, name: &str| {
            entries.contains(name)
                || launches.worlds().any(|it| it.escaped_functions.contains(name))
        };
        // A walk may make more functions escape.
        let mut tried = FxHashSet::default();
        while let Some(&name) =
            functions.iter().find(|it| !tried.contains(*it) && is_way_in(self, it))
            && has_maps
            && tried.len() < MAX_OTHER_WALKS
        {
            tried.insert(name);
            if let Some(other) =
                module.function(name).and_then(|it| Walk::run(program, it, deadline))
            {
                self.other_worlds.push(other.world);
                walked.insert(name);
            }
        }
        for (variable, users) in judged.into_iter().zip(users) {
            let is_missed = |name: &&str| !walked.contains(name) && is_way_in(self, name);
            if users.is_none_or(|all| all.iter().any(is_missed))
                || self.worlds().any(|it| it.escaped.contains(&Object::Global(variable)))
            {
                self.unsettled.insert(variable);
            }
        }
    }
}
