//! The IR as text, for people. Nothing reads it back.
//!
//! ```text
//! kernel shift
//!   threads tid
//!   function tid: int  // launch
//!   object A: global [int]int
//!   var _0: int
//! block0:
//!   _0 := load A[tid + 1]
//!   store A[tid] := _0
//!   return
//! ```

mod synchronisation;
mod terms;

use rustc_hash::FxHashMap;

pub(crate) use self::terms::{Leaf, TermPrinter};
use super::{
    Action, Barrier, Block, Check, Count, Drain, Exit, Fence, Fill, FillSize, Id, Kernel, Place,
    PreconditionOrigin, Role, Scope, Sort, Term, Threads, Update,
};

/// A whole kernel: its declarations, its preconditions, and its blocks.
pub(crate) fn kernel(kernel: &Kernel) -> String {
    let mut printer = KernelPrinter::new(kernel);
    printer.text = format!("kernel {}\n", kernel.name);
    printer.declarations();
    printer.preconditions();
    for (id, block) in kernel.blocks.iter() {
        let label = block.label.as_ref().map_or(String::new(), |label| format!("  // {label}"));
        printer.text += &format!("{id:?}:{label}\n");
        printer.block(block);
    }
    printer.text
}

/// The user's name for everything, with `#` and its number where two have one name. A variable with
/// no name is `_` and its number.
pub(crate) fn unique_names(kernel: &Kernel) -> FxHashMap<Leaf, String> {
    let mut given: Vec<(Leaf, &str)> = Vec::new();
    given.extend(kernel.functions.iter().map(|(id, it)| (Leaf::Function(id), &*it.name)));
    given.extend(kernel.objects.iter().map(|(id, it)| (Leaf::Object(id), &*it.name)));
    let mut names = FxHashMap::default();
    for (id, variable) in kernel.variables.iter() {
        if let Some(name) = &variable.name {
            given.push((Leaf::Variable(id), name));
        } else {
            names.insert(Leaf::Variable(id), format!("_{}", id.index()));
        }
    }
    let mut bearers: FxHashMap<&str, u32> = FxHashMap::default();
    for &(_, name) in &given {
        *bearers.entry(name).or_default() += 1;
    }
    for (leaf, name) in given {
        let mut text =
            if name.contains(char::is_whitespace) { format!("`{name}`") } else { name.to_owned() };
        if bearers[name] > 1 {
            text += &match leaf {
                Leaf::Variable(id) => format!("#{}", id.index()),
                Leaf::Function(id) => format!("#f{}", id.index()),
                Leaf::Object(id) => format!("#o{}", id.index()),
            };
        }
        names.insert(leaf, text);
    }
    names
}

/// Prints the parts of one kernel.
struct KernelPrinter<'a> {
    kernel: &'a Kernel,
    terms: TermPrinter<'a>,
    text: String,
}

impl<'a> KernelPrinter<'a> {
    fn new(kernel: &'a Kernel) -> Self {
        let mut roots: Vec<Term> = kernel.preconditions.iter().map(|it| it.condition).collect();
        for (_, block) in kernel.blocks.iter() {
            roots.extend(block.statements.iter().flat_map(|it| it.action.operands()));
            if let Exit::Branch { condition, .. } = block.exit {
                roots.push(condition);
            }
        }
        let names = unique_names(kernel);
        let terms = TermPrinter::new(&kernel.terms, roots, move |leaf| names[&leaf].clone());
        KernelPrinter { kernel, terms, text: String::new() }
    }

    fn term(&mut self, term: Term) -> String {
        self.terms.term(term)
    }

    fn name(&self, leaf: Leaf) -> String {
        self.terms.name(leaf)
    }

    /// Adds a line, after the definitions of the abbreviations that it is the first to use.
    fn line(&mut self, line: String) {
        for line in self.terms.take_definitions().into_iter().chain([line]) {
            self.text += &format!("  {line}\n");
        }
    }

    fn declarations(&mut self) {
        let kernel = self.kernel;
        self.line(format!("entry {:?}", kernel.entry));
        match &kernel.threads {
            Threads::Set { id } => self.line(format!("threads {}", self.name(Leaf::Function(*id)))),
            Threads::Grid(_) => self.line(format!("threads grid  // launch: {:?}", kernel.launch)),
        }
        if let Some(shape) = kernel.cluster {
            self.line(format!("cluster {shape:?}"));
        }
        for (id, function) in kernel.functions.iter() {
            let mut head = self.name(Leaf::Function(id));
            if !function.parameters.is_empty() {
                let sorts: Vec<String> = function.parameters.iter().map(Sort::to_string).collect();
                head += &format!("({})", sorts.join(", "));
            }
            let role = match function.role {
                Role::Launch => "launch".into(),
                Role::Input { .. } => "input".into(),
                Role::Float(op) => format!("float {op:?}"),
                Role::Inexact => "inexact".into(),
                Role::Subgroups(_) => "chosen by the device".into(),
                Role::CountOnes => "count of ones".into(),
                Role::Table(_) => "fact about a table".into(),
                Role::Bound => "bound".into(),
            };
            self.line(format!("function {head}: {}  // {role}", function.result));
        }
        for (id, object) in kernel.objects.iter() {
            let (name, space) = (self.name(Leaf::Object(id)), format!("{:?}", object.space));
            let mut line = format!("object {name}: {} {}", space.to_lowercase(), object.sort);
            if object.stride != 1 {
                line += &format!(" stride {}", object.stride);
            }
            if let Some(length) = &object.length {
                line += &format!(" length {length}");
            }
            if object.coherence != Some(Scope::Grid) {
                let scope = object.coherence.map_or("thread".into(), scope_name);
                line += &format!(" coherent in {scope}");
            }
            self.line(line);
            if let Some(Fill { cell, size }) = &object.fill {
                let size = match *size {
                    FillSize::Bytes(bytes) => bytes.to_string(),
                    FillSize::Constant(bytes) => self.name(Leaf::Function(bytes)),
                };
                self.line(format!("fill {name} with {cell} up to {size}"));
            }
        }
        for (id, variable) in kernel.variables.iter() {
            self.line(format!("var {}: {}", self.name(Leaf::Variable(id)), variable.sort));
        }
    }

    fn preconditions(&mut self) {
        for precondition in &self.kernel.preconditions {
            let condition = self.term(precondition.condition);
            let origin = match precondition.origin {
                PreconditionOrigin::Source(_) => "  // source",
                PreconditionOrigin::Launch => "  // launch",
                PreconditionOrigin::Requires | PreconditionOrigin::Other => "",
            };
            self.line(format!("requires {condition}{origin}"));
        }
        for assumption in &self.kernel.assumptions {
            self.line(format!("// trusts {assumption:?}"));
        }
        for note in &self.kernel.notes {
            self.line(format!("// note: {note}"));
        }
    }

    fn block(&mut self, block: &Block) {
        for statement in &block.statements {
            let line = self.action(&statement.action);
            self.line(line);
        }
        let exit = match block.exit {
            Exit::Jump(target) => format!("jump {target:?}"),
            Exit::Branch { condition, then, otherwise } => {
                format!("branch {}, {then:?}, {otherwise:?}", self.term(condition))
            }
            Exit::Return => "return".into(),
            Exit::Block => "block".into(),
        };
        self.line(exit);
    }

    fn action(&mut self, action: &Action) -> String {
        let effect = match action {
            Action::Assign { value, .. } => self.term(*value),
            Action::Havoc { guess, .. } => if *guess { "guess" } else { "havoc" }.into(),
            Action::Load { place, ghost, .. } => {
                format!("{} {}", if *ghost { "ghost" } else { "load" }, self.place(place))
            }
            Action::Store { place, value } => {
                format!("store {} := {}", self.place(place), self.term(*value))
            }
            Action::Atomic { place, update, scope, order, .. } => {
                let place = self.place(place);
                let update = match *update {
                    Update::Keep => String::new(),
                    Update::Add(amount) => format!(" += {}", self.term(amount)),
                    Update::Set(value) => format!(" := {}", self.term(value)),
                };
                let order = synchronisation::order_name(*order);
                format!("atomic {}{order} {place}{update}", scope_name(*scope))
            }
            Action::Clobber { object } => format!("clobber {}", self.name(Leaf::Object(*object))),
            Action::Copy(copy) => format!(
                "copy {} from {} step {} to {} step {} event {}",
                self.term(copy.count),
                self.place(&copy.from),
                self.term(copy.from_step),
                self.place(&copy.to),
                self.term(copy.to_step),
                self.term(copy.event),
            ),
            Action::Wait { event } => format!("wait {}", self.term(*event)),
            Action::Barrier(barrier) => self.barrier(barrier),
            Action::MaybeBarrier => "maybe a barrier".into(),
            Action::MayEndLoads => "maybe the end of earlier loads".into(),
            Action::Collective(collective) => self.collective(collective),
            Action::Counting(counting) => self.counting(counting),
            Action::Fence(Fence { may_be_weaker: true, .. }) => "fence".into(),
            Action::Fence(Fence { scope, order, .. }) => {
                format!("fence {}{}", scope_name(*scope), synchronisation::order_name(*order))
            }
            Action::ProxyFence(None) => "proxy fence".into(),
            Action::ProxyFence(Some(space)) => format!("proxy fence {space:?}").to_lowercase(),
            Action::Transfer(transfer) => self.transfer(transfer),
            Action::Commit(queue) => format!("commit {queue:?}").to_lowercase(),
            Action::Drain(Drain { queue, pending, reads_only }) => {
                let part = if *reads_only { "reads of " } else { "" };
                format!("drain {part}{queue:?} to {pending}").to_lowercase()
            }
            Action::Assume { condition, precondition } => {
                let word = if *precondition { "requires" } else { "assume" };
                format!("{word} {}", self.term(*condition))
            }
            Action::Assert { condition, check, message } => {
                let word = match check {
                    Check::Assertion => "assert",
                    Check::Contract => "assert contract",
                    Check::InvalidAccess => "assert access",
                    Check::CachedRead => "assert unwritten",
                };
                format!("{word} {} else {message:?}", self.term(*condition))
            }
            Action::Unsupported { message } => format!("unsupported {message:?}"),
        };
        match action.target() {
            Some(target) => format!("{} := {effect}", self.name(Leaf::Variable(target))),
            None => effect,
        }
    }

    fn place(&mut self, place: &Place) -> String {
        let mut text = self.name(Leaf::Object(place.object));
        for &index in &place.index {
            text += &format!("[{}]", self.term(index));
        }
        if place.size != 1 {
            text += &format!(" size {}", place.size);
        }
        text
    }

    fn barrier(&mut self, barrier: &Barrier) -> String {
        let mut text = format!("barrier {}", scope_name(barrier.scope));
        if let Some(id) = barrier.id {
            text += &format!(" id {id}");
        }
        if let Some(mask) = barrier.mask {
            text += &format!(" mask {}", self.term(mask));
        }
        if let Some(subgroup) = barrier.subgroup {
            text += &format!(" subgroup {}", self.term(subgroup.id));
        }
        let (shared, global) = (self.term(barrier.orders_shared), self.term(barrier.orders_global));
        text += &format!(" shared {shared} global {global}");
        if let Some(Count { vote, .. }) = barrier.count {
            text += &format!(" count {}", self.term(vote));
        }
        text
    }
}

pub(crate) fn scope_name(scope: Scope) -> String {
    match scope {
        Scope::Warp(width) => format!("warp{width}"),
        Scope::Group => "group".into(),
        Scope::Cluster => "cluster".into(),
        Scope::Grid => "grid".into(),
    }
}
