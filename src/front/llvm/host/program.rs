//! What is known of the host's functions before any is run: which may lead to a launch, which
//! unseen code may call, and which have a control flow that can be followed.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::Flow;
use super::library::{self, STOPS};
use super::memory::{Object, Source};
use super::tensor_maps::{ENCODE, fits_encoder};
use super::tensors::{Effect, TensorCall};
use crate::front::llvm::gaps::{GAP, Gap, Gaps};
use crate::front::llvm::names;
use crate::front::llvm::parse::{Body, Function, Module, Operation, Value};

/// What the prelude's `cudaLaunchKernel` calls.
pub(super) const LAUNCH: &str = "__racefree_launch";

/// What clang puts before a kernel's name, to name the host function that launches it.
const STUB: &str = "__device_stub__";

/// The prelude's function that gives a graph a new node.
pub(super) const ADD_NODE: &str = "cudaGraphAddKernelNode";

/// Part of the names of the functions that hand others to Python, or that name instances.
const BINDING: &str = "__racefree_bind";

/// What clang calls a method's first parameter.
pub(super) const THIS: &str = "this";

pub(super) struct Program<'m, 't> {
    pub module: &'m Module<'t>,
    pub gaps: &'m Gaps<'m>,
    /// For each function, those that call it or take its address.
    callers: FxHashMap<&'t str, Vec<&'t str>>,
    /// The functions that may lead to a launch.
    launchers: FxHashSet<&'t str>,
    /// Those that may lead to the making of a tensor map.
    encoders: FxHashSet<&'t str>,
    /// A call through a pointer is one of the driver's encoder, if it has that signature.
    pub looks_up_encoder: bool,
    /// The functions and variables that variables are initialised with.
    in_data: FxHashSet<&'t str>,
    /// The functions that may end the program or throw, other than inside a library.
    stoppers: FxHashSet<&'t str>,
    /// The variables that lost code may name, with their names in the source.
    lost_variables: Vec<(&'t str, String)>,
    /// It uses a function that another file of the program must define.
    has_other_files: bool,
    /// The variables with pointers that are all zeros when `main` starts.
    pub null_at_start: Vec<&'t str>,
    /// The names in the source of the kernels that have a stub.
    kernels: Vec<String>,
    pub has_tensors: bool,
    pub effects: RefCell<FxHashMap<&'t str, Effect>>,
    flows: RefCell<FxHashMap<*const Body<'t>, Option<Rc<Flow>>>>,
    unchanging: RefCell<FxHashMap<&'t str, bool>>,
    pointer_fields: OnceCell<FxHashSet<&'t str>>,
    pointer_variables: OnceCell<Vec<&'t str>>,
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

/// Whether other files cannot name a variable.
fn is_internal(variable: &str) -> bool {
    variable.starts_with("_ZL") || variable.contains("_GLOBAL__N_")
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
        let launchers = all_callers(&callers, vec![LAUNCH], |_| true);

        let indirect = indirect_encoders(module);
        let looks_up_encoder = !indirect.is_empty();
        let mut encoders = all_callers(&callers, [&indirect[..], &[ENCODE]].concat(), |_| true);
        encoders.extend(indirect);

        let declared = module
            .functions
            .iter()
            .filter(|it| !it.is_defined() || it.is_replaceable())
            .map(|it| it.name);
        let foreign: Vec<&str> =
            declared.filter(|it| !library::is_library(it) && !it.contains(STUB)).collect();
        let has_foreign_object = module.variables().any(|name| {
            let is_external = module.global(name).is_some_and(|it| it.initializer.is_none());
            is_external && !library::is_library(name) && may_lead_to_code(module, name)
        });
        let stops = [&foreign[..], &STOPS, &[GAP]].concat();
        let mut stoppers = all_callers(&callers, stops, |it| !library::is_library(it));
        stoppers.extend(&foreign);

        let data = module.mentioned_by_globals().chain(run_at_start_or_end(module));
        let in_data = data.map(|name| module.aliasee(name).unwrap_or(name)).collect();
        let mut lost_variables = Vec::new();
        if !gaps.by_number.is_empty() {
            for &symbol in callers.keys().filter(|it| module.function(it).is_none()) {
                lost_variables.push((symbol, names::unqualified(&source_name(symbol)).to_owned()));
            }
            lost_variables.retain(|(_, name)| gaps.all_words.contains(name.as_str()));
            lost_variables.sort_unstable();
        }
        let stubs = module.functions.iter().filter(|it| it.name.contains(STUB));
        let kernels =
            stubs.map(|it| names::unqualified(&source_name(it.name)).to_owned()).collect();
        let mut program = Program {
            null_at_start: Vec::new(),
            kernels,
            module,
            gaps,
            callers,
            launchers,
            encoders,
            looks_up_encoder,
            in_data,
            stoppers,
            lost_variables,
            has_other_files: !foreign.is_empty() || has_foreign_object || gaps.may_call_other_files,
            has_tensors: module.functions.iter().any(|it| TensorCall::named(it.name).is_some()),
            effects: RefCell::default(),
            flows: RefCell::default(),
            unchanging: RefCell::default(),
            pointer_fields: OnceCell::new(),
            pointer_variables: OnceCell::new(),
        };
        program.null_at_start =
            module.variables().filter(|it| program.starts_as_null(it)).collect();
        program
    }

    /// No code that may run before `main` can reach it.
    fn starts_as_null(&self, variable: &'t str) -> bool {
        let first = self.module.global(variable).and_then(|it| it.initializer);
        let is_early = |symbol: &&str| *symbol != "main" && self.is_named_outside_code(symbol);
        first.is_some_and(|it| it.ty.holds_pointer() && it.value == Value::Zero)
            && !variable.starts_with("__")
            && !self.has_other_files
            && !is_early(&variable)
            && !all_callers(&self.callers, vec![variable], |_| true).iter().any(is_early)
    }

    pub fn names_kernel(&self, gap: &Gap) -> bool {
        self.kernels.iter().any(|name| gap.words.contains(name))
    }

    /// Whether the program's own code, from this function on, stores a pointer other than in a
    /// plain local variable.
    pub fn stores_pointers(&self, function: &'t str) -> bool {
        let (mut found, mut next) = (IndexSet::from([function]), 0);
        while let Some(&name) = found.get_index(next) {
            next += 1;
            let name = self.module.aliasee(name).unwrap_or(name);
            let own = self.module.function(name).filter(|_| !library::is_library(name));
            let Some((function, body)) = own.and_then(|it| Some((it, self.module.body(it)?)))
            else {
                continue;
            };
            let mut locals = FxHashSet::default();
            for instruction in body.blocks.iter().flat_map(|(_, block)| &block.instructions) {
                match &instruction.operation {
                    Operation::Alloca { .. } => locals.extend(instruction.result),
                    Operation::Store { value, pointer, .. }
                        if value.ty.is_pointer()
                            && value.register().is_some()
                            && !pointer.register().is_some_and(|it| locals.contains(&it)) =>
                    {
                        return true;
                    }
                    _ => {}
                }
            }
            found.extend(function.mentions());
        }
        false
    }

    /// Whether the program's own code uses a field of this name as a pointer. Clang names the
    /// address of a field after it.
    pub fn is_pointer_field(&self, word: &str) -> bool {
        let find = || {
            let own = self.module.functions.iter().filter(|it| !library::is_library(it.name));
            own.filter_map(|it| self.module.body(it)).flat_map(pointer_fields).collect()
        };
        self.pointer_fields
            .get_or_init(find)
            .contains(word.trim_end_matches(|c: char| c.is_ascii_digit()))
    }

    pub fn may_be_overloaded(&self, function: &str) -> bool {
        let names = &self.gaps.overloaded;
        !names.is_empty()
            && !library::is_library(function)
            && names.contains(names::unqualified(&source_name(function)))
    }

    /// Whether each of a function's parameters in the source leads to something `const`.
    pub fn const_parameters(&self, function: &str) -> &'m [bool] {
        if library::is_library(function) {
            return &[];
        }
        let declared = self.gaps.const_parameters.get(names::unqualified(&source_name(function)));
        declared.map_or(&[], Vec::as_slice)
    }

    /// Whether a handler's type may not be the one that is thrown.
    pub fn throws_several_types(&self) -> bool {
        self.module.variables().filter(|it| it.starts_with("_ZTI")).count() > 1
    }

    pub fn may_stop(&self, function: &str) -> bool {
        self.stoppers.contains(function)
    }

    /// The global variables that lost code may name.
    pub fn variables_in(&self, gap: &Gap) -> Vec<Object<'t>> {
        let named = self.lost_variables.iter().filter(|(_, name)| gap.words.contains(name));
        named.map(|&(symbol, _)| Object::Global(symbol)).collect()
    }

    /// Whether no other function and no data refers to a variable.
    pub fn is_named_only_by(&self, variable: &str, function: &str) -> bool {
        let mut users = self.callers.get(variable).into_iter().flatten();
        users.all(|&user| user == function) && !self.in_data.contains(variable)
    }

    pub fn is_constant(&self, variable: &str) -> bool {
        self.module.global(variable).is_some_and(|it| it.constant)
    }

    pub fn may_launch(&self, function: &str) -> bool {
        self.launchers.contains(function)
    }

    pub fn may_encode(&self, function: &str) -> bool {
        self.encoders.contains(function)
    }

    /// The functions that name a variable, and all that lead to those. `None` if data or lost code
    /// may refer to it.
    pub fn users_of(&self, variable: &'t str) -> Option<Vec<&'t str>> {
        let mut users = Vec::from_iter(all_callers(&self.callers, vec![variable], |_| true));
        users.sort_unstable();
        (!self.is_named_outside_code(variable)).then_some(users)
    }

    pub fn has_unseen_callers(&self, function: &Function) -> bool {
        self.is_entry(function)
            || self.is_named_outside_code(function.name)
            || self.is_called_back(function.name)
    }

    /// The functions that may lead to a launch, and that code which we cannot see may call.
    pub fn roots(&self) -> IndexSet<&'t str> {
        let mut roots = IndexSet::new();
        for function in self.module.functions.iter().filter(|it| self.may_launch(it.name)) {
            if self.has_unseen_callers(function) {
                roots.insert(function.name);
            }
        }
        // Functions that only call each other have callers, and yet no root leads to them.
        for function in self.module.functions.iter().filter(|it| self.may_launch(it.name)) {
            if is_exported(function) && !roots.contains(function.name) {
                let above = all_callers(&self.callers, vec![function.name], |_| true);
                if !above.iter().any(|caller| roots.contains(caller)) {
                    roots.insert(function.name);
                }
            }
        }
        roots
    }

    /// The functions that unseen code may call, and that store pointers but launch nothing.
    pub fn other_entries(&self) -> impl Iterator<Item = &'m Function<'t>> {
        self.module.functions.iter().filter(|it| {
            it.is_defined()
                && !library::is_library(it.name)
                && !self.may_launch(it.name)
                && self.has_unseen_callers(it)
                && self.stores_pointers(it.name)
        })
    }

    /// Whether it is a root only because `main` runs code of another file, which could call it.
    pub fn is_called_back(&self, symbol: &str) -> bool {
        self.has_other_files
            && self.module.function(symbol).is_some_and(|it| is_exported(it) && !self.is_entry(it))
            && !self.is_named_outside_code(symbol)
    }

    /// Whether a root may have no callers but this unit's, as a private method has.
    pub fn may_be_private(&self, symbol: &str) -> bool {
        let body = self.module.function(symbol).and_then(|it| self.module.body(it));
        let mut callers = self.callers.get(symbol).into_iter().flatten();
        body.is_some_and(|body| {
            body.parameters.iter().any(|it| body.registers[it.register] == THIS)
        }) && callers.any(|&caller| caller != symbol)
    }

    /// Whether a root is one only because a table or a `std::function` holds its address, in a unit
    /// whose `main` was not seen to call it.
    pub fn is_only_stored(&self, symbol: &str) -> bool {
        let is_stored = self.in_data.contains(symbol)
            || ["_Function_handler", "__invoke"].iter().any(|it| symbol.contains(it));
        is_stored
            && self.module.function("main").is_some_and(Function::is_defined)
            && !run_at_start_or_end(self.module).contains(&symbol)
    }

    /// Whether the parameters that a graph's node is given may be replaced before it runs.
    pub fn replaces_nodes(&self) -> bool {
        let is_update = |(name, callers): (&&str, &Vec<&str>)| {
            name.contains("KernelNodeSetParams") && callers.iter().any(|it| !it.contains(ADD_NODE))
        };
        self.callers.iter().any(is_update)
    }

    /// Where a root's arguments come from. Another unit may really pass anything, but a caller that
    /// was not followed passes values of its own.
    pub fn source_of_arguments(&self, root: &Function) -> Source {
        if self.is_entry(root) && !self.is_named_outside_code(root.name) {
            Source::Input
        } else {
            Source::Unread
        }
    }

    /// Whether data or lost code may refer to a function or a variable.
    fn is_named_outside_code(&self, symbol: &str) -> bool {
        let name = source_name(symbol);
        // An operator is called without its name. A call operator needs an object, which has one.
        let is_operator = name.contains("operator") && !name.ends_with("operator()");
        self.in_data.contains(symbol)
            || self.gaps.all_words.contains(names::unqualified(&name))
            || (is_operator && !self.gaps.by_number.is_empty() && !library::is_library(symbol))
    }

    /// Whether a variable keeps its first value, since other units cannot name it and this one only
    /// reads it.
    pub fn is_unchanging(&self, variable: &'t str) -> bool {
        *self.unchanging.borrow_mut().entry(variable).or_insert_with(|| {
            let mut users = self.callers.get(variable).into_iter().flatten();
            is_internal(variable)
                && !self.is_named_outside_code(variable)
                && users.all(|user| self.only_reads(user, variable))
        })
    }

    /// The program's variables with pointers that a function may assign. `None` is any function.
    pub fn pointer_variables_open_to(&self, function: Option<&str>) -> Vec<&'t str> {
        let all = self.pointer_variables.get_or_init(|| {
            let may_change = |name: &&'t str| {
                self.callers.contains_key(name)
                    && !library::is_library(name)
                    && self
                        .module
                        .global(name)
                        .is_some_and(|it| it.ty.holds_pointer() && !it.constant)
                    && !self.is_unchanging(name)
            };
            let mut all = Vec::from_iter(self.module.variables().filter(may_change));
            all.sort_unstable();
            all
        });
        let is_elsewhere =
            function.and_then(|it| self.module.function(it)).is_some_and(|it| !it.is_defined());
        all.iter().copied().filter(|&name| !(is_elsewhere && is_internal(name))).collect()
    }

    fn only_reads(&self, function: &str, variable: &str) -> bool {
        let Some(function) = self.module.function(function) else { return false };
        let Some(body) = self.module.body(function) else { return false };
        let mut reads = 0;
        for instruction in body.blocks.iter().flat_map(|(_, block)| &block.instructions) {
            let source = match &instruction.operation {
                Operation::Load { pointer, .. } => Some(pointer),
                Operation::Call(call)
                    if call.callee.global().is_some_and(|it| it.starts_with("llvm.memcpy")) =>
                {
                    call.arguments.get(1)
                }
                _ => None,
            };
            reads += usize::from(source.and_then(|it| variable_at(&it.value)) == Some(variable));
        }
        reads == function.mentions().filter(|&name| name == variable).count()
    }

    /// Whether another unit is taken to call it, with any arguments. In a unit with a `main`, that
    /// is so only if nothing here calls it, or if it is handed to Python. A kernel counts as launched by its own unit alone, and
    /// reports state that assumption.
    fn is_entry(&self, function: &Function) -> bool {
        let has_main = self.module.function("main").is_some_and(Function::is_defined);
        let mut callers = self.callers.get(function.name).into_iter().flatten();
        let is_bound = callers.clone().any(|caller| caller.contains(BINDING))
            && !function.name.contains(BINDING)
            && !function.name.starts_with("_ZN10__rf_torch");
        let is_uncalled = callers.all(|&caller| caller == function.name);
        stub_kernel(function.name).is_none()
            && (is_uncalled || is_bound || (!has_main && is_exported(function)))
    }

    /// A function's body, if its flow can be followed.
    pub fn walkable(&self, function: &'m Function<'t>) -> Option<&'m Body<'t>> {
        self.module.body(function).filter(|body| self.flow(body).is_some())
    }

    /// `None` if control can go where the blocks do not show, or if a cycle has two entries.
    pub fn flow(&self, body: &Body<'t>) -> Option<Rc<Flow>> {
        let mut known = self.flows.borrow_mut();
        known.entry(body).or_insert_with(|| self.find_flow(body).map(Rc::new)).clone()
    }
}

/// The functions that call the encoder of tensor maps through a pointer. The unit must hold its name
/// as a string, and have no function of its own that the pointer could lead to.
fn indirect_encoders<'t>(module: &Module<'t>) -> Vec<&'t str> {
    if !module.has_string(ENCODE) {
        return Vec::new();
    }
    let mut found = Vec::new();
    for function in module.functions.iter().filter(|it| !library::is_library(it.name)) {
        let Some(body) = module.body(function) else { continue };
        let mut all = body.blocks.iter().flat_map(|(_, block)| &block.instructions);
        let calls_it = all.any(|it| {
            matches!(&it.operation, Operation::Call(call) if call.callee.global().is_none()
                && fits_encoder(call.arguments.iter().map(|it| &it.ty)))
        });
        if calls_it {
            found.push(function.name);
        } else if fits_encoder(body.parameters.iter().map(|it| &it.ty)) {
            return Vec::new();
        }
    }
    found
}

/// Without the digits that make each name unique.
fn pointer_fields<'t>(body: &Body<'t>) -> Vec<&'t str> {
    let (mut fields, mut found) = (FxHashSet::default(), Vec::new());
    for instruction in body.blocks.iter().flat_map(|(_, block)| &block.instructions) {
        let place = match &instruction.operation {
            Operation::Address { .. } => {
                fields.extend(instruction.result);
                continue;
            }
            Operation::Load { ty, pointer, .. } if ty.is_pointer() => pointer.register(),
            _ => None,
        };
        let name = place.filter(|it| fields.contains(it)).map(|it| body.registers[it]);
        found.extend(name.map(|it| it.trim_end_matches(|c: char| c.is_ascii_digit())));
    }
    found.retain(|name| !name.is_empty());
    found
}

/// Whether a variable may hold the address of a function, or of an object with virtual ones. That
/// counts only in a unit that calls through some pointer.
fn may_lead_to_code(module: &Module, variable: &str) -> bool {
    let calls_indirectly = |function| {
        let blocks = module.body(function).into_iter().flat_map(|body| body.blocks.iter());
        let mut all = blocks.flat_map(|(_, block)| &block.instructions);
        all.any(|it| matches!(&it.operation, Operation::Call(call) if matches!(call.callee, Value::Register(_))))
    };
    let mut own = module.functions.iter().filter(|it| !library::is_library(it.name));
    module.global(variable).is_some_and(|it| it.ty.holds_pointer()) && own.any(calls_indirectly)
}

/// Whether another unit can call this very definition, and it is no kernel's stub.
fn is_exported(function: &Function) -> bool {
    !function.has_keyword("internal")
        && !function.has_keyword("linkonce_odr")
        && !function.name.contains(STUB)
}

/// The functions that lead to one of some others, through functions that pass a test.
fn all_callers<'t>(
    callers: &FxHashMap<&'t str, Vec<&'t str>>,
    mut pending: Vec<&'t str>,
    counts: impl Fn(&str) -> bool,
) -> FxHashSet<&'t str> {
    let mut found = FxHashSet::default();
    while let Some(name) = pending.pop() {
        for &caller in callers.get(name).into_iter().flatten() {
            if counts(caller) && found.insert(caller) {
                pending.push(caller);
            }
        }
    }
    found
}

/// The functions that run before `main` or after it.
fn run_at_start_or_end<'t>(module: &Module<'t>) -> Vec<&'t str> {
    let lists = ["llvm.global_ctors", "llvm.global_dtors"].into_iter();
    let mut pending: Vec<_> = lists.filter_map(|it| module.global(it)?.initializer).collect();
    let mut found = Vec::new();
    while let Some(operand) = pending.pop() {
        match operand.value {
            Value::Aggregate(elements) => pending.extend(elements),
            other => found.extend(other.global()),
        }
    }
    found
}

/// The variable that a constant address points into.
fn variable_at<'t>(address: &Value<'t>) -> Option<&'t str> {
    match address {
        Value::Expression(inner) if let Operation::Address { base, .. } = &**inner => {
            variable_at(&base.value)
        }
        _ => address.global(),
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
