//! Reads the launches in the LLVM IR of host code, by running that code symbolically.
//!
//! ```text
//! void run(float *a, int n) {                       blockDim.x == 256
//!   if (n % 4 == 0)                          -->    gridDim.x == (n + 255) / 256
//!     k<<<(n + 255) / 256, 256>>>(a, a + n, n);     n % 4 == 0
//! }                                                 the pointers are 4 * n bytes apart
//! ```
//!
//! - [`program`] finds the *roots*: the functions that may launch, and whose callers we cannot see.
//! - [`walk`] runs each root with unknown arguments, and records a [`Site`] at each launch.
//!   [`calls`], [`evaluate`], [`load`], [`loops`], [`memory`] and [`quotients`] give instructions
//!   their meaning, and [`order`] allows for the orders in which a compiler may run them.
//! - [`counters`], [`logarithms`], [`options`], [`progressions`] and [`powers`] say what some kinds of
//!   loops leave in a variable.
//! - [`buffers`] finds the arguments of a site that point into one buffer, and [`lineage`] those
//!   that may. [`escapes`] is its backstop, and [`nulls`] finds those that may be null.
//! - [`writes`] logs what may change buffers and [`variables`]. From that, [`first_values`] finds
//!   what a launch starts with, and [`tensor_maps`] the boxes of its maps.
//! - [`tensors`] keeps the sizes and the strides of PyTorch's tensors.
//! - [`conditions`] and [`case`] restate a site as a precondition of its kernel.
//!
//! # Why it is sound
//!
//! A proof assumes that the kernel runs with one of these launches, so they must cover every launch
//! that the translation unit can make. Whatever is not followed therefore widens the result. Such a
//! value is unknown. Such a call may change all that has escaped, and its callee becomes a root. If
//! that befalls a kernel's own stub, the kernel's coverage is [`Coverage::Partial`], and it is
//! checked for any launch.

mod buffers;
mod calls;
mod case;
mod conditions;
mod counters;
mod escapes;
mod evaluate;
mod first_values;
mod flow;
mod indices;
mod inputs;
mod library;
mod lineage;
mod load;
mod logarithms;
mod loops;
mod lost_code;
mod memory;
mod merge;
mod nulls;
mod occurrence;
mod options;
mod order;
mod origins;
mod powers;
mod program;
mod progressions;
mod quotients;
mod runtime;
mod sealed;
mod sites;
mod spelling;
mod tensor_maps;
mod tensors;
mod unknown_code;
mod variables;
mod walk;
mod writes;
mod zeros;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::gaps::Gaps;
use super::lower::PointerArgument;
use super::names;
use super::parse::{Location, Module};
use crate::base::deadline::{Deadline, TimedOut};
use crate::base::text::template_name;
use crate::ir::Term;
pub(crate) use escapes::Overlaps;
pub(crate) use first_values::{Filling, FirstValues, Start};
use memory::{Cells, Source, World};
pub(crate) use nulls::InvalidPointers;
use program::{Program, stub_kernel};
use walk::Walk;

/// One launch on one path of calls. Its terms belong to its [`World`].
#[derive(Clone, Debug)]
struct Site<'t> {
    /// Mangled.
    kernel: String,
    /// The calls that lead to it, innermost first.
    calls: Vec<Location>,
    /// The conditions under which it is reached.
    path: Vec<Term>,
    group_size: [Term; 3],
    num_groups: [Term; 3],
    /// `None` if it is not known.
    cluster: Option<[u32; 3]>,
    /// The condition in `path` that bounds its dynamic shared memory.
    shared_fits: Option<Term>,
    arguments: Vec<Cells<'t>>,
    /// Its own place in the log of its world.
    time: usize,
    first_values: Vec<(PointerArgument, FirstValues)>,
    /// The unknowns of which not every value may get here, for a reason that `path` lacks.
    restricted: FxHashSet<Term>,
    counting: counters::Counting,
    /// How many calls that may not return the walk had passed.
    stops: usize,
    /// Only a call or an exception that was not seen leads to it.
    is_supposed: bool,
    sharing: Vec<buffers::Sharing>,
    apart: Vec<[PointerArgument; 2]>,
    nulls: Vec<nulls::Nullness>,
    /// How many pointers the host has compared with null before it.
    null_tests: usize,
    /// The positions at which the host's own array of arguments holds a pointer that was not followed.
    lost_slots: Vec<usize>,
    overlaps: Overlaps,
    invalid: InvalidPointers,
}

impl Site<'_> {
    /// The terms of its arguments and its sizes.
    fn passed(&self) -> impl Iterator<Item = Term> {
        let cells = self.arguments.iter().flat_map(|cells| cells.values());
        cells.filter_map(|cell| cell.value.term()).chain(self.group_size).chain(self.num_groups)
    }
}

/// What the walk from one root found.
#[derive(Debug)]
struct Walked<'t> {
    world: World<'t>,
    sites: Vec<Site<'t>>,
    /// How many instructions its last walk ran.
    steps: usize,
}

/// Once the walks of a unit have run this many instructions, a function that they did not follow is
/// no longer walked by itself.
const MAX_UNIT_STEPS: usize = 400_000;

/// Whether a function that launches nothing, such as a constructor, may leave one buffer in two places.
fn others_leave_shared(program: &Program, deadline: &Deadline) -> bool {
    program.other_entries().any(|entry| {
        Walk::run(program, entry, deadline).is_none_or(|it| it.world.escapes.leaves_shared)
    })
}

impl<'t> Walked<'t> {
    /// Whether a launch gets two pointers that were in memory before the root ran.
    fn passes_found_pointers(&self, pointer_bits: u32) -> bool {
        self.sites.iter().any(|site| {
            let pointers = buffers::pointers(&site.arguments, pointer_bits);
            let terms = pointers.iter().filter_map(|it| it.value.term());
            self.world.unknowns_in(terms).into_iter().filter(|&it| self.world.was_found(it)).count()
                > 1
        })
    }

    /// Says what the pointers of each launch are. That has to wait for the end of the walk, since a
    /// loop's pointers depend on the end of a turn.
    fn with_pointers(self, pointer_bits: u32, deadline: &Deadline) -> Result<Self, TimedOut> {
        let Walked { mut world, sites: launches, steps } = self;
        let mut sites = Vec::new();
        world.lineage.known_pairs = Some(Default::default());
        for mut site in launches {
            deadline.check()?;
            let pointers = buffers::pointers(&site.arguments, pointer_bits);
            site.nulls =
                pointers.iter().map(|pointer| world.nullness(pointer, site.null_tests)).collect();
            site.overlaps = world.overlaps(&pointers);
            for null in &site.nulls {
                let path = [&site.path[..], &[null.is_past_null]].concat();
                if !world.pool.is(null.is_past_null, 0) && !world.is_closed(&path, &path) {
                    site.invalid.past_null.push(null.argument);
                }
            }
            site.first_values = world.first_values(&site, &pointers);
            site.apart = world.apart(&pointers);
            for case in world.sharing(&pointers, &site.path) {
                let path = [&site.path[..], &case.conditions].concat();
                if !world.is_closed(&path, &case.conditions) {
                    let is_supposed = site.is_supposed || world.needs_failed_allocation(&path);
                    sites.push(Site { path, sharing: case.sharing, is_supposed, ..site.clone() });
                }
            }
        }
        world.lineage.known_pairs = None;
        Ok(Walked { world, sites, steps })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum StubUse {
    Named,
    Unused,
}

#[derive(Debug, Default)]
pub(crate) struct Launches<'t> {
    walks: Vec<Walked<'t>>,
    /// The walks that were made only to see what is written to variables.
    other_worlds: Vec<World<'t>>,
    /// The variables that may be written in a way that no log holds.
    unsettled: FxHashSet<&'t str>,
    pointer_bits: u32,
    /// The kernels that are also launched in a way that was not followed.
    unfollowed: IndexSet<String>,
    /// The kernels that have a stub, and whether any code names that.
    stubs: FxHashMap<String, StubUse>,
    /// The functions that may lead to a launch.
    launchers: Vec<&'t str>,
    /// Code that was not followed may hold two pointers into one buffer.
    unread_code_may_share: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Launch<'a, 't> {
    all: &'a Launches<'t>,
    world: &'a World<'t>,
    site: &'a Site<'t>,
}

/// Whether the launches that were followed are all that a kernel has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Coverage {
    Complete,
    Partial,
}

impl<'t> Launches<'t> {
    pub fn read(
        module: &Module<'t>,
        gaps: &Gaps,
        deadline: &Deadline,
    ) -> Result<Launches<'t>, TimedOut> {
        let program = Program::new(module, gaps);
        let (mut launches, mut roots, mut next) = (Launches::default(), program.roots(), 0);
        // It may hand its buffers to launches that it does not name.
        roots.extend(module.function("main").filter(|it| it.is_defined()).map(|it| it.name));
        let (mut walks, mut steps, first_roots) = (Vec::new(), 0, roots.len());
        while let Some(&name) = roots.get_index(next) {
            next += 1;
            deadline.check()?;
            let matters = name == "main" || program.may_launch(name);
            let Some(root) = module.function(name).filter(|_| matters) else {
                continue;
            };
            if let Some(kernel) = stub_kernel(name) {
                launches.unfollowed.insert(kernel);
            } else if (next <= first_roots || steps < MAX_UNIT_STEPS)
                && let Some(mut walked) = Walk::run(&program, root, deadline)
            {
                steps += walked.steps;
                let mut escaped = Vec::from_iter(walked.world.escaped_functions.iter().copied());
                escaped.sort_unstable();
                roots.extend(escaped);
                launches.unread_code_may_share |= walked.world.has_shared_with_unread_code();
                walks.push((root, walked));
            } else {
                // Nothing is known of how it calls the functions that it names.
                roots.extend(root.mentions().map(|name| module.aliasee(name).unwrap_or(name)));
            }
        }
        let pointer_bits = module.pointer_bits(0);
        let memory_may_share = walks.iter().any(|(_, it)| it.passes_found_pointers(pointer_bits))
            && (walks.iter().any(|(_, it)| it.world.escapes.leaves_shared)
                || others_leave_shared(&program, deadline));
        let walked_roots = walks.iter().map(|(root, _)| root.name).collect();
        for (root, mut walked) in walks {
            walked.world.escapes.memory_may_share = memory_may_share;
            walked.world.escapes.callers_may_share = launches.unread_code_may_share
                && program.source_of_arguments(root) == Source::Unread
                && !program.is_called_back(root.name);
            launches.walks.push(walked.with_pointers(pointer_bits, deadline)?);
        }
        launches.pointer_bits = pointer_bits;
        launches.settle_variables(&program, walked_roots, deadline);
        let named: FxHashSet<&str> = module
            .functions
            .iter()
            .flat_map(|it| it.mentions().filter(|&name| name != it.name))
            .collect();
        for stub in &module.functions {
            let usage = if named.contains(stub.name) { StubUse::Named } else { StubUse::Unused };
            launches.stubs.extend(stub_kernel(stub.name).map(|kernel| (kernel, usage)));
        }
        launches.launchers = module.functions.iter().map(|it| it.name).collect();
        launches.launchers.retain(|name| program.may_launch(name));
        Ok(launches)
    }

    fn worlds(&self) -> impl Iterator<Item = &World<'t>> {
        self.walks.iter().map(|it| &it.world).chain(&self.other_worlds)
    }

    /// The mangled names of the kernels that host code names, wherever they are defined.
    pub fn named_kernels(&self) -> impl Iterator<Item = &str> {
        let named = self.stubs.iter().filter(|&(_, &usage)| usage == StubUse::Named);
        named.map(|(kernel, _)| kernel.as_str())
    }

    pub fn launchers(&self) -> impl Iterator<Item = &'t str> {
        self.launchers.iter().copied()
    }

    /// The launches of a kernel that were followed.
    pub fn of(&self, kernel: &str) -> Vec<Launch<'_, 't>> {
        let mut found = Vec::new();
        for Walked { world, sites, .. } in &self.walks {
            let own = sites.iter().filter(|site| site.kernel == kernel);
            found.extend(own.map(|site| Launch { all: self, world, site }));
        }
        found
    }

    /// For a kernel with no launch: whether that is because its launches are in dead code. Clang
    /// drops a branch whose condition is constant, and with it the stub of a template's instance.
    pub fn is_launched_by_dead_code(&self, kernel: &str) -> bool {
        match self.stubs.get(kernel) {
            Some(&usage) => usage == StubUse::Named,
            None => {
                let name = names::demangle(kernel);
                template_name(&name) != name
            }
        }
    }

    /// Whether a launch that was not read may pass one buffer twice.
    pub fn unread_code_may_share(&self) -> bool {
        self.unread_code_may_share
    }

    pub fn coverage(&self, kernel: &str) -> Coverage {
        if self.unfollowed.contains(kernel) { Coverage::Partial } else { Coverage::Complete }
    }

    /// The mangled names of the kernels whose coverage is partial.
    pub fn unfollowed(&self) -> impl Iterator<Item = &str> {
        self.unfollowed.iter().map(String::as_str)
    }
}

impl Launch<'_, '_> {
    pub fn overlaps(&self) -> &Overlaps {
        &self.site.overlaps
    }

    /// `None` if it is not known.
    pub fn cluster(&self) -> Option<[u32; 3]> {
        self.site.cluster
    }

    pub fn pointer_bits(&self) -> u32 {
        self.all.pointer_bits
    }

    pub fn invalid_pointers(&self) -> &InvalidPointers {
        &self.site.invalid
    }

    /// The calls that lead to it, innermost first.
    pub fn calls(&self) -> &[Location] {
        &self.site.calls
    }
}
