//! The *slice* of a kernel: the kernel without the code that reaches no address and no branch.
//!
//! ```text
//! for (k = 0; k < n; k++)
//!   sum += a[row * n + k] * b[k];      -->     havoc sum;
//! out[row] = sum;                              out[row] = sum;
//! ```
//!
//! Most instances of a template differ only in such code, so they have one slice.
//!
//! # Why it is sound
//!
//! For each execution of the kernel, the slice has one in which every thread runs the statements
//! that are kept in the same order and iterations, and with the same values. It makes these changes:
//!
//! - A statement goes only if it cannot be part of a fault, and nothing that is kept reads what it
//!   sets. That is an assignment, an access to private memory, or a load of what nothing writes.
//! - A branch goes only if nothing that is kept depends on it. It becomes a jump to where its sides
//!   meet. A loop that goes is thereby taken to end, which only lets a thread go further.
//! - A value that is stored or handed to other lanes may become arbitrary, so it may still be the
//!   real one.
//! - A precondition may go, which allows more launches. A fact about the entries that a kernel reads
//!   from a table is also true of those that its slice reads.
//!
//! So a proof of the slice is a proof of the kernel. The converse does not hold, and a fault of the
//! slice confirms nothing. Nor may the slice be used where the values or the bounds of accesses
//! are checked.

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use crate::ir::cfg::{Cfg, Dominators};
use crate::ir::{
    Action, BlockId, Completion, Exchange, Exit, FillSize, Id, Kernel, Mode, ObjectId, Op,
    Precondition, PreconditionOrigin, Role, Space, Statement, Table, Term, Threads, Update, VarId,
    Variable,
};

/// Something that the slice may need.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    /// It stands for what is always needed.
    Faults,
    Term(Term),
    Variable(VarId),
    Contents(ObjectId),
    /// Whether a thread gets here, and how often.
    Block(BlockId),
    /// The way that a thread takes from here.
    Branch(BlockId),
}

/// `None` if the kernel's flow is irreducible, or has a loop with no way out.
pub(crate) fn slice(kernel: &Kernel) -> Option<Kernel> {
    let cfg = Cfg::new(kernel).ok()?;
    let joins = post_dominators(kernel, &cfg)?;
    let may_fault = objects_that_may_fault(kernel);
    let needed = needed_parts(kernel, &cfg, &joins, &may_fault);

    let mut slice = kernel.clone();
    for &block in &cfg.order {
        for mut statement in std::mem::take(&mut slice.blocks[block].statements) {
            if !needed.contains(&purpose(&statement.action, &may_fault)) {
                continue;
            }
            if let Some((reader, value)) = payload(&mut statement.action)
                && !needed.contains(&reader)
            {
                let sort = slice.terms.sort(*value);
                let target = slice.variables.push(Variable { name: None, sort });
                *value = slice.read(target);
                let action = Action::Havoc { target, guess: true };
                slice.blocks[block].statements.push(Statement { action, ..statement.clone() });
            }
            slice.blocks[block].statements.push(statement);
        }
        let exit = &mut slice.blocks[block].exit;
        if matches!(exit, Exit::Branch { .. }) && !needed.contains(&Part::Branch(block)) {
            *exit = Exit::Jump(joins[block]?);
        }
    }
    drop_idle_preconditions(&mut slice, &needed);
    slice.host_launches.iter_mut().for_each(|launch| launch.place = None);
    super::tidy(&mut slice);
    Some(slice)
}

/// For each block, the first that every way from it to an end passes, if there is one.
fn post_dominators(kernel: &Kernel, cfg: &Cfg) -> Option<Table<BlockId, Option<BlockId>>> {
    let end = kernel.blocks.len();
    let before = |(_, all): (_, &SmallVec<[BlockId; 2]>)| all.iter().map(|it| it.index()).collect();
    let mut reversed: Vec<SmallVec<[usize; 2]>> = cfg.predecessors.iter().map(before).collect();
    let last = cfg.order.iter().filter(|&&it| kernel.blocks[it].exit.successors().is_empty());
    reversed.push(last.map(|it| it.index()).collect());
    let tree = Dominators::new(&reversed, end);
    let join = |&parent: &usize| (parent < end).then(|| BlockId::new(parent));
    (tree.order.len() > cfg.order.len()).then(|| tree.parent[..end].iter().map(join).collect())
}

/// The objects of which a plain access may be part of a fault.
fn objects_that_may_fault(kernel: &Kernel) -> Table<ObjectId, bool> {
    let mut may_fault = kernel.objects.map(|object| object.is_distributed);
    for (_, action) in kernel.actions() {
        let is_plain =
            matches!(action, Action::Load { .. } | Action::Store { .. } | Action::Clobber { .. });
        for (object, mode) in action.accesses() {
            let is_shared = kernel.objects[object].space != Space::Private;
            may_fault[object] |= !is_plain || (is_shared && mode == Mode::Write);
        }
        if let Action::Transfer(transfer) = action
            && let Completion::Barrier(place) = &transfer.completion
        {
            may_fault[place.object] = true;
        }
    }
    may_fault
}

/// A statement is kept if this is needed.
fn purpose(action: &Action, may_fault: &Table<ObjectId, bool>) -> Part {
    match action {
        Action::Assign { target, .. } | Action::Havoc { target, .. } => Part::Variable(*target),
        Action::Load { target, place, .. } if !may_fault[place.object] => Part::Variable(*target),
        Action::Store { place, .. } if !may_fault[place.object] => Part::Contents(place.object),
        Action::Clobber { object } if !may_fault[*object] => Part::Contents(*object),
        _ => Part::Faults,
    }
}

/// The value that a statement only passes on, and what gets it.
fn payload(action: &mut Action) -> Option<(Part, &mut Term)> {
    match action {
        Action::Store { place, value }
        | Action::Atomic { place, update: Update::Add(value) | Update::Set(value), .. } => {
            Some((Part::Contents(place.object), value))
        }
        Action::Collective(collective) => match collective.exchange.as_mut()? {
            (
                target,
                Exchange::Shuffle { value, .. }
                | Exchange::Combine { value, .. }
                | Exchange::Extreme { value, .. },
            ) => Some((Part::Variable(*target), value)),
            _ => None,
        },
        _ => None,
    }
}

fn needed_parts(
    kernel: &Kernel,
    cfg: &Cfg,
    joins: &Table<BlockId, Option<BlockId>>,
    may_fault: &Table<ObjectId, bool>,
) -> FxHashSet<Part> {
    let mut needs = FxHashMap::<Part, Vec<Part>>::default();
    let mut add = |part, other| needs.entry(part).or_default().push(other);
    for &block in &cfg.order {
        for Statement { action, .. } in &kernel.blocks[block].statements {
            let (purpose, mut operands) = (purpose(action, may_fault), action.operands());
            if let Some((reader, &mut value)) = payload(&mut action.clone())
                && let Some(at) = operands.iter().position(|&it| it == value)
            {
                add(reader, Part::Term(operands.remove(at)));
            }
            operands.into_iter().for_each(|term| add(purpose, Part::Term(term)));
            add(purpose, Part::Block(block));
            match action {
                Action::Load { target, place, .. } | Action::Atomic { target, place, .. } => {
                    add(Part::Variable(*target), Part::Contents(place.object));
                }
                Action::Store { .. } | Action::Clobber { .. } => {}
                _ => action.accesses().iter().for_each(|it| add(purpose, Part::Contents(it.0))),
            }
        }
        // Iterations are counted at the headers, and a divergence may lie in those counts alone.
        let mut around = std::iter::successors(cfg.innermost[block], |&it| cfg.loops[it].parent);
        if let Some(inner) = around.find(|&it| cfg.loops[it].header != block) {
            add(Part::Block(block), Part::Block(cfg.loops[inner].header));
        }
        match kernel.blocks[block].exit {
            Exit::Jump(_) => {}
            Exit::Return | Exit::Block => add(Part::Faults, Part::Block(block)),
            Exit::Branch { condition, then, otherwise } => {
                add(Part::Branch(block), Part::Term(condition));
                add(Part::Branch(block), Part::Block(block));
                for side in [then, otherwise] {
                    let passed = std::iter::successors(Some(side), |&it| joins[it]);
                    for dependent in passed.take_while(|&it| Some(it) != joins[block]) {
                        add(Part::Block(dependent), Part::Branch(block));
                    }
                }
            }
        }
    }
    let (mut needed, mut pending) = (FxHashSet::default(), vec![Part::Faults]);
    while let Some(part) = pending.pop() {
        if !needed.insert(part) {
            continue;
        }
        pending.extend(needs.remove(&part).unwrap_or_default());
        if let Part::Term(term) = part {
            pending.extend(kernel.terms.operands(term).iter().map(|&it| Part::Term(it)));
            if let Op::Var(variable) = kernel.terms.op(term) {
                pending.push(Part::Variable(variable));
            }
        }
    }
    needed
}

/// Drops what the host or an initialiser says of things on which nothing that is kept depends.
fn drop_idle_preconditions(slice: &mut Kernel, needed: &FxHashSet<Part>) {
    let Threads::Grid(grid) = &slice.threads else { return };
    let launch = [grid.local_id, grid.group_id, grid.group_size, grid.num_groups];
    let mut wanted: FxHashSet<Op> = launch.into_iter().flatten().map(Op::Apply).collect();
    wanted.extend(needed.iter().filter_map(|part| match *part {
        Part::Term(term) => Some(slice.terms.op(term)),
        Part::Contents(object) => Some(Op::Initial(object)),
        _ => None,
    }));
    for fill in slice.objects.iter().filter_map(|(_, object)| object.fill.as_ref()) {
        if let FillSize::Constant(size) = fill.size {
            wanted.insert(Op::Apply(size));
        }
    }
    let facts = slice.functions.iter().filter(|(_, it)| matches!(it.role, Role::Table(_)));
    wanted.extend(facts.map(|(id, _)| Op::Apply(id)));
    let mut optional = IndexSet::<Term>::new();
    for it in slice.preconditions.iter().chain(slice.read_launches.iter().flatten()) {
        let is_of_memory = || slice.terms.mentions(it.condition, |op| matches!(op, Op::Initial(_)));
        match it.origin {
            PreconditionOrigin::Launch => drop(optional.insert(it.condition)),
            PreconditionOrigin::Other if is_of_memory() => drop(optional.insert(it.condition)),
            _ => wanted.extend(symbols(slice, it.condition)),
        }
    }
    optional.extend(slice.host_launches.iter().flat_map(|it| &it.cases).flatten());
    let idle = idle_conditions(slice, optional, wanted);
    let stays = |it: &Precondition| {
        !matches!(it.origin, PreconditionOrigin::Launch | PreconditionOrigin::Other)
            || !idle.contains(&it.condition)
    };
    slice.preconditions.retain(stays);
    slice.read_launches.iter_mut().for_each(|read| read.retain(stays));
    for case in slice.host_launches.iter_mut().flat_map(|it| &mut it.cases) {
        case.retain(|it| !idle.contains(it));
    }
}

/// The conditions that no chain of common symbols ties to a wanted one, and those that only give a
/// value to a constant which nothing else mentions.
fn idle_conditions(kernel: &Kernel, all: IndexSet<Term>, wanted: FxHashSet<Op>) -> FxHashSet<Term> {
    let mut uses = FxHashMap::<Op, Vec<Term>>::default();
    let mut idle = FxHashSet::default();
    for condition in all {
        for symbol in symbols(kernel, condition) {
            uses.entry(symbol).or_default().push(condition);
            idle.insert(condition);
        }
    }
    let is_unused = |op| !wanted.contains(&op) && uses.get(&op).is_some_and(|it| it.len() == 1);
    let only_defines = |condition| {
        let sides = kernel.terms.parts::<2>(condition, Op::Eq);
        sides.into_iter().flatten().any(|side| is_unused(kernel.terms.op(side)))
    };
    let (mut pending, mut seen) = (Vec::from_iter(wanted.iter().copied()), wanted.clone());
    while let Some(symbol) = pending.pop() {
        for &condition in uses.get(&symbol).into_iter().flatten() {
            if !only_defines(condition) && idle.remove(&condition) {
                pending
                    .extend(symbols(kernel, condition).into_iter().filter(|&it| seen.insert(it)));
            }
        }
    }
    idle
}

/// The constants, the functions and the first contents that a term mentions.
fn symbols(kernel: &Kernel, term: Term) -> SmallVec<[Op; 4]> {
    let mut found = smallvec![];
    kernel.terms.walk([term], |part| {
        match kernel.terms.op(part) {
            Op::Apply(it) if kernel.functions[it].role == Role::Bound => {}
            op @ (Op::Apply(_) | Op::Initial(_)) => found.push(op),
            _ => {}
        }
        true
    });
    found
}
