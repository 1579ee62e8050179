//! What is known of the host's functions before any is run: which may lead to a launch, which
//! unseen code may call, and which have a control flow that can be followed.

use std::cell::RefCell;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::front::llvm::gaps::{self, GAP, Gaps};
use crate::front::llvm::names;
use crate::front::llvm::parse::{Body, Function, Label, Module, Operation};
use crate::ir::Id;
use crate::ir::cfg::Dominators;

/// What the prelude's `cudaLaunchKernel` calls.
pub(super) const LAUNCH: &str = "__racefree_launch";

/// What clang puts before a kernel's name, to name the host function that launches it.
const STUB: &str = "__device_stub__";

pub(super) struct Program<'m, 't> {
    pub module: &'m Module<'t>,
    pub gaps: &'m Gaps<'m>,
    /// For each function, those that call it or take its address.
    callers: FxHashMap<&'t str, Vec<&'t str>>,
    /// The functions that may lead to a launch.
    launchers: FxHashSet<&'t str>,
    walkable: RefCell<FxHashMap<&'t str, bool>>,
}

/// The mangled name of the kernel that a host function is the stub of.
pub(super) fn stub_kernel(stub: &str) -> Option<String> {
    let (before, after) = stub.split_once(STUB)?;
    if before.is_empty() {
        return Some(after.to_owned());
    }
    // A mangled name has its length before it. Those digits follow whatever digits end the name of
    // its namespace, so each place where they could start is tried.
    let first_digit = before.trim_end_matches(|c: char| c.is_ascii_digit()).len();
    for start in (first_digit..before.len()).rev() {
        if let Ok(length) = before[start..].parse::<usize>()
            && length > STUB.len()
        {
            let kernel = format!("{}{}{after}", &before[..start], length - STUB.len());
            if names::demangle(&kernel) == source_name(stub) {
                return Some(kernel);
            }
        }
    }
    None
}

/// What the source calls a function. A stub goes by its kernel's name.
fn source_name(symbol: &str) -> String {
    names::demangle(symbol).replacen(STUB, "", 1)
}

impl<'m, 't> Program<'m, 't> {
    pub fn new(module: &'m Module<'t>, gaps: &'m Gaps<'m>) -> Self {
        let mut callers: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
        for function in &module.functions {
            for name in function.mentions() {
                let callee = module.aliasee(name).unwrap_or(name);
                callers.entry(callee).or_default().push(function.name);
            }
        }
        let (mut launchers, mut pending) = (FxHashSet::default(), vec![LAUNCH]);
        while let Some(name) = pending.pop() {
            for &caller in callers.get(name).into_iter().flatten() {
                if launchers.insert(caller) {
                    pending.push(caller);
                }
            }
        }
        Program { module, gaps, callers, launchers, walkable: RefCell::default() }
    }

    pub fn may_launch(&self, function: &str) -> bool {
        self.launchers.contains(function)
    }

    /// The functions that may lead to a launch, and that code which we cannot see may call.
    pub fn roots(&self) -> IndexSet<&'t str> {
        let in_data: FxHashSet<&str> = self.module.mentioned_by_globals().collect();
        let mut roots = IndexSet::new();
        for function in self.module.functions.iter().filter(|it| self.may_launch(it.name)) {
            let is_in_lost_code =
                self.gaps.all_words.contains(names::unqualified(&source_name(function.name)));
            if self.is_entry(function) || in_data.contains(function.name) || is_in_lost_code {
                roots.insert(function.name);
            }
        }
        roots
    }

    /// Whether another unit is taken to call it. A unit with a `main` counts as the whole program,
    /// and a kernel as launched by its own unit alone. Reports state that assumption.
    fn is_entry(&self, function: &Function) -> bool {
        let is_whole_program = self.module.function("main").is_some_and(Function::is_defined);
        let is_local = function.has_keyword("internal") || function.has_keyword("linkonce_odr");
        let mut callers = self.callers.get(function.name).into_iter().flatten();
        let is_uncalled = callers.all(|&caller| caller == function.name);
        stub_kernel(function.name).is_none() && (is_uncalled || !(is_whole_program || is_local))
    }

    /// A function's body, unless control can go where its blocks do not show: into a handler, or in
    /// lost code.
    pub fn walkable(&self, function: &'m Function<'t>) -> Option<&'m Body<'t>> {
        let body = self.module.body(function)?;
        let mut known = self.walkable.borrow_mut();
        known.entry(function.name).or_insert_with(|| self.shows_its_flow(body)).then_some(body)
    }

    fn shows_its_flow(&self, body: &Body<'t>) -> bool {
        let mut instructions = body.blocks.iter().flat_map(|(_, block)| &block.instructions);
        if instructions.any(|instruction| self.hides_flow(&instruction.operation)) {
            return false;
        }
        reverse_postorder(body).is_some_and(|reached| !self.launches_elsewhere(body, &reached))
    }

    fn hides_flow(&self, operation: &Operation<'t>) -> bool {
        match operation {
            Operation::Call(call) => match call.callee.global() {
                Some(GAP) => {
                    let gap = gaps::number(call).and_then(|it| self.gaps.by_number.get(&it));
                    gap.is_none_or(|gap| gap.may_jump)
                }
                Some(name) => name == "__cxa_begin_catch" || name.contains("setjmp"),
                None => false,
            },
            Operation::Unknown(text) => {
                text.starts_with("indirectbr") || text.starts_with("callbr")
            }
            _ => false,
        }
    }

    /// Whether a block other than these may launch, as a destructor does that runs when an
    /// exception passes.
    fn launches_elsewhere(&self, body: &Body<'t>, reached: &[Label]) -> bool {
        let reached: FxHashSet<Label> = reached.iter().copied().collect();
        let others = body.blocks.iter().filter(|(label, _)| !reached.contains(label));
        for instruction in others.flat_map(|(_, block)| &block.instructions) {
            if let Operation::Call(call) = &instruction.operation
                && let Some(name) = call.callee.global()
                && self.may_launch(self.module.aliasee(name).unwrap_or(name))
            {
                return true;
            }
        }
        false
    }
}

/// The reachable blocks, or `None` if a cycle has two entries.
pub(super) fn reverse_postorder(body: &Body) -> Option<Vec<Label>> {
    let mut successors: Vec<SmallVec<[usize; 2]>> = Vec::new();
    for (_, block) in body.blocks.iter() {
        successors.push(block.successors().iter().map(|label| label.index()).collect());
    }
    if successors.is_empty() {
        return None;
    }
    let tree = Dominators::new(&successors, 0);
    for &from in &tree.order {
        for &to in &successors[from] {
            let goes_back = tree.rank[to] <= tree.rank[from];
            if goes_back && !tree.dominates(to, from) {
                return None;
            }
        }
    }
    Some(tree.order.iter().map(|&node| Label::new(node)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stub_names_its_kernel() {
        assert_eq!(stub_kernel("__device_stub__k").unwrap(), "k");
        assert_eq!(stub_kernel("_Z19__device_stub__scanILi4EEvPi").unwrap(), "_Z4scanILi4EEvPi");
        assert_eq!(stub_kernel("_ZN2v216__device_stub__kEPi").unwrap(), "_ZN2v21kEPi");
        assert_eq!(stub_kernel("main"), None);
    }
}
