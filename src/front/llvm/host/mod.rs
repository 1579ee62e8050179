//! Reads the launches in the LLVM IR of host code.
//!
//! The result covers every launch that the translation unit can make: a value that is not followed
//! is unknown, and a function whose callers are not all followed is read once more with unknown
//! arguments.

mod buffers;
mod conditions;
mod evaluate;
mod memory;
mod plain;
mod walk;

use std::cell::RefCell;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::names;
use crate::base::deadline::Deadline;
use crate::front::clang::repair::{GAP, Repairs};
use crate::front::llvm::parse::{Body, Function, Label, Location, Module, Operation};
use crate::ir::Term;
use memory::{Cells, World};
use walk::Walk;

/// What the prelude's `cudaLaunchKernel` calls.
const LAUNCH: &str = "__racefree_launch";

/// What clang puts before a kernel's name, to name the host function that launches it.
const STUB: &str = "__device_stub__";

/// One launch on one path of calls. Its terms belong to its [`World`].
#[derive(Debug)]
struct Site<'t> {
    /// Mangled.
    kernel: String,
    /// The calls that lead to it, innermost first.
    calls: Vec<Location>,
    path: Vec<Term>,
    group_size: [Term; 3],
    num_groups: [Term; 3],
    arguments: Vec<Cells<'t>>,
    sharing: Vec<buffers::Sharing>,
}

#[derive(Debug, Default)]
pub(crate) struct Launches<'t> {
    walks: Vec<(World<'t>, Vec<Site<'t>>)>,
    /// The kernels that are also launched in a way that was not followed.
    unfollowed: FxHashSet<String>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Launch<'a, 't> {
    world: &'a World<'t>,
    site: &'a Site<'t>,
}

struct Program<'m, 't> {
    module: &'m Module<'t>,
    repairs: &'m Repairs,
    deadline: &'m Deadline,
    /// The functions that may lead to a launch.
    launchers: FxHashSet<&'t str>,
    walkable: RefCell<FxHashMap<&'t str, bool>>,
}

/// The kernel that a host function is the stub of.
fn stub_kernel(stub: &str) -> Option<String> {
    let (before, after) = stub.split_once(STUB)?;
    let prefix = before.trim_end_matches(|c: char| c.is_ascii_digit());
    // The length of the name follows whatever digits end the name of its namespace.
    let renamed = (prefix.len()..before.len()).rev().find_map(|start| {
        let length = before[start..]
            .parse::<usize>()
            .ok()?
            .checked_sub(STUB.len())
            .filter(|&length| length > 0)?;
        let renamed = format!("{}{length}{after}", &before[..start]);
        (names::demangle(&renamed) == names::demangle(stub).replacen(STUB, "", 1))
            .then_some(renamed)
    });
    if before.is_empty() { Some(after.to_owned()) } else { renamed }
}

impl<'m, 't> Program<'m, 't> {
    fn launches(&self, name: &str) -> bool {
        self.launchers.contains(name)
    }

    /// A function's body, unless control can go where its blocks do not show: into a handler, or in
    /// lost code.
    fn walkable(&self, function: &'m Function<'t>) -> Option<&'m Body<'t>> {
        let body = self.module.body(function)?;
        self.walkable
            .borrow_mut()
            .entry(function.name)
            .or_insert_with(|| self.shows_its_flow(body))
            .then_some(body)
    }

    fn shows_its_flow(&self, body: &Body<'t>) -> bool {
        let mut instructions = body.blocks.iter().flat_map(|(_, block)| &block.instructions);
        let hides_flow = instructions.any(|instruction| match &instruction.operation {
            Operation::Call(call) => match call.callee.global() {
                Some(GAP) => self.repairs.gap(call).is_none_or(|gap| gap.may_jump()),
                name => {
                    name.is_some_and(|name| name == "__cxa_begin_catch" || name.contains("setjmp"))
                }
            },
            Operation::Unknown(text) => {
                text.starts_with("indirectbr") || text.starts_with("callbr")
            }
            _ => false,
        });
        !hides_flow
            && walk::order(body).is_some_and(|reached| !self.launches_elsewhere(body, &reached))
    }

    /// Whether a block other than these may launch, as a destructor does that runs when an
    /// exception passes.
    fn launches_elsewhere(&self, body: &Body<'t>, reached: &[Label]) -> bool {
        let reached: FxHashSet<Label> = reached.iter().copied().collect();
        let others = body.blocks.iter().filter(|(label, _)| !reached.contains(label));
        others.flat_map(|(_, block)| &block.instructions).any(|instruction| {
            let Operation::Call(call) = &instruction.operation else { return false };
            call.callee
                .global()
                .is_some_and(|name| self.launches(self.module.aliasee(name).unwrap_or(name)))
        })
    }

    /// The functions that code which we cannot see may call.
    fn roots(&self, callers: &FxHashMap<&'t str, Vec<&'t str>>) -> IndexSet<&'t str> {
        let is_whole_program = self.module.function("main").is_some_and(Function::is_defined);
        let in_data: FxHashSet<&str> = self.module.mentioned_by_globals().collect();
        let is_root = |function: &&Function| {
            let is_local =
                ["internal", "linkonce_odr"].iter().any(|linkage| function.has_keyword(linkage));
            let is_uncalled = callers
                .get(function.name)
                .is_none_or(|all| all.iter().all(|&it| it == function.name));
            let is_entry = stub_kernel(function.name).is_none()
                && (is_uncalled || !(is_whole_program || is_local));
            let name = names::demangle(function.name).replacen(STUB, "", 1);
            is_entry
                || in_data.contains(function.name)
                || self.repairs.lost_words.contains(names::unqualified(&name))
        };
        let launchers =
            self.module.functions.iter().filter(|function| self.launches(function.name));
        launchers.filter(is_root).map(|function| function.name).collect()
    }
}

impl<'t> Launches<'t> {
    /// `None` if the deadline passes.
    pub fn read(
        module: &Module<'t>,
        repairs: &Repairs,
        deadline: &Deadline,
    ) -> Option<Launches<'t>> {
        let mut callers: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
        for function in &module.functions {
            for name in function.mentions() {
                callers
                    .entry(module.aliasee(name).unwrap_or(name))
                    .or_default()
                    .push(function.name);
            }
        }
        let (mut launchers, mut pending) = (FxHashSet::default(), vec![LAUNCH]);
        while let Some(name) = pending.pop() {
            pending.extend(
                callers.get(name).into_iter().flatten().filter(|&&caller| launchers.insert(caller)),
            );
        }
        let program =
            Program { module, repairs, deadline, launchers, walkable: RefCell::default() };
        let (mut launches, mut roots, mut next) = (Launches::default(), program.roots(&callers), 0);
        while let Some(&name) = roots.get_index(next) {
            next += 1;
            deadline.check().ok()?;
            let Some(root) = module.function(name).filter(|_| program.launches(name)) else {
                continue;
            };
            if let Some(kernel) = stub_kernel(name) {
                launches.unfollowed.insert(kernel);
            } else if let Some(walk) = Walk::from(&program, root) {
                let mut escaped: Vec<&str> = walk.world.escaped_functions.iter().copied().collect();
                escaped.sort_unstable();
                roots.extend(escaped);
                launches.walks.push((walk.world, walk.sites));
            } else {
                roots.extend(root.mentions().map(|name| module.aliasee(name).unwrap_or(name)));
            }
        }
        Some(launches)
    }

    /// The launches of a kernel that were followed, and whether they are all that it has.
    pub fn of(&self, kernel: &str) -> (Vec<Launch<'_, 't>>, bool) {
        let all = self
            .walks
            .iter()
            .flat_map(|(world, sites)| sites.iter().map(move |site| Launch { world, site }));
        (
            all.filter(|launch| launch.site.kernel == kernel).collect(),
            !self.unfollowed.contains(kernel),
        )
    }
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
