//! Merges paths that meet, with what their slots hold.
//!
//! A part of a slot that differs between the paths gets a variable, its *carrier*, which each path
//! assigns before it jumps to the common block. That is a phi node, written as assignments.
//!
//! A branch whose arms only compute is undone instead (if-conversion), which keeps values as terms:
//!
//! ```text
//! if (c) i = 1; else i = n;        no branch, and `i` holds `c ? 1 : n`
//! if (c) i = 1; else i = A[0];     a branch, whose arms assign a variable `i`
//! ```
//!
//! Why undoing a branch is sound: the statements of both arms then run for every thread. They may
//! only set variables that nothing else reads, so none is an access or a check. Nor may one hold a
//! sum that is assumed not to overflow, since that holds only where the program computes it.

use rustc_hash::FxHashSet;

use super::arithmetic::{Overflow, on_integers};
use super::emitter::{Emitter, Havoc};
use super::points_to::ADDRESS;
use super::slots::{Difference, Part, differences};
use super::thread::{Path, Thread};
use super::value::{MemoryId, Pointer, SELECTOR, Scalar, Target, Targets, union};
use crate::ir::{Action, BlockId, Exit, Op, Sort, Term, VarId};

/// The variables that a carrier needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Bits(Sort),
    /// An integer that is an address in this shared memory. Its variable holds the offset.
    Address(MemoryId),
    Pointer {
        targets: Targets,
        offset_varies: bool,
    },
}

/// A part of a slot that each edge into a block puts in variables.
pub(super) struct Carrier {
    pub part: Part,
    /// Its terms are variables, except where all edges agree.
    pub value: Scalar,
    pub offset_varies: bool,
    relative: Option<Relative>,
}

/// A carrier's value as a fixed term plus a variable.
#[derive(Clone, Copy)]
struct Relative {
    origin: Term,
    distance: Term,
}

/// Makes the current path the one on which these meet.
pub(super) fn join(thread: &mut Thread, paths: Vec<Path>) {
    let mut distinct: Vec<Path> = Vec::new();
    for mut path in paths.into_iter().filter(|path| path.position.is_reachable) {
        while let Some((position, fork)) = find_idle_sibling(thread, &distinct, &path) {
            path = undo_fork(thread, fork, distinct.remove(position), path);
        }
        distinct.push(path);
    }
    match distinct.len() {
        0 => drop(thread.take_path()),
        1 => drop(thread.switch_path(distinct.remove(0))),
        _ => meet(thread, distinct),
    }
}

/// The position of the path that is the other arm of a branch that can be undone, and the block
/// that ends in that branch.
fn find_idle_sibling(thread: &Thread, others: &[Path], path: &Path) -> Option<(usize, BlockId)> {
    others.iter().enumerate().rev().find_map(|(position, other)| {
        let fork = thread.common_fork(other.block(), path.block())?;
        let are_idle = is_idle(&thread.ir, other.block()) && is_idle(&thread.ir, path.block());
        are_idle.then_some((position, fork))
    })
}

/// Whether a block could run without harm in threads that do not go there.
fn is_idle(ir: &Emitter, block: BlockId) -> bool {
    ir.blocks[block].statements.iter().all(|statement| match statement.action {
        Action::Havoc { .. } | Action::Load { ghost: true, .. } => true,
        Action::Assign { value, .. } => !assumes_no_overflow(ir, value),
        _ => false,
    })
}

fn assumes_no_overflow(ir: &Emitter, term: Term) -> bool {
    ir.terms.mentions(term, |op| op == Op::NoSignedWrap)
}

/// Replaces the branch at the end of `fork`, whose arms are `a` and `b`, with conditional terms.
fn undo_fork(thread: &mut Thread, fork: BlockId, a: Path, b: Path) -> Path {
    let ir = &mut thread.ir;
    let Exit::Branch { condition, then, .. } = ir.blocks[fork].exit else {
        unreachable!("a fork branches")
    };
    ir.blocks[fork].exit = Exit::Block;
    let (then, otherwise) = if a.block() == then { (a, b) } else { (b, a) };
    let negation = ir.terms.not(condition);
    hoist(ir, then.block(), condition, fork);
    hoist(ir, otherwise.block(), negation, fork);

    let differences = differences(ir, &mut thread.points_to, &[&then.slots, &otherwise.slots]);
    thread.switch_path(then.moved_to(fork));
    for Difference { part, values } in differences {
        let Some(model) = values.iter().flatten().next() else { continue };
        let [then, otherwise] = [&values[0], &values[1]]
            .map(|value| value.clone().unwrap_or_else(|| unset(&mut thread.ir, model)));
        let mut value = thread.choose(condition, &then, &otherwise);
        thread.points_to.shorten(&mut thread.ir, &mut value);
        thread.write_slot(part, value);
    }
    thread.take_path()
}

/// Moves the statements of an idle arm to the end of the block that branched to it.
fn hoist(ir: &mut Emitter, arm: BlockId, is_taken: Term, fork: BlockId) {
    for mut statement in std::mem::take(&mut ir.blocks[arm].statements) {
        if let Action::Load { place, .. } = &mut statement.action
            && assumes_no_overflow(ir, place.index[0])
        {
            let zero = ir.terms.int(0);
            place.index[0] = ir.terms.ite(is_taken, place.index[0], zero);
        }
        ir.blocks[fork].statements.push(statement);
    }
}

/// An uninitialised value of the same kind as another.
fn unset(ir: &mut Emitter, model: &Scalar) -> Scalar {
    match *model {
        Scalar::Bits(term) => Scalar::Bits(ir.havoc(ir.terms.sort(term), Havoc::Any)),
        Scalar::Pointer(_) => Scalar::Pointer(Pointer::to(ir, Target::Invalid)),
    }
}

fn meet(thread: &mut Thread, paths: Vec<Path>) {
    let slots: Vec<_> = paths.iter().map(|path| &path.slots).collect();
    let mut carriers = Vec::new();
    for Difference { part, values } in differences(&mut thread.ir, &mut thread.points_to, &slots) {
        if let Some(form) = Form::of(thread, &values) {
            carriers.push(Carrier::new(thread, part, form, values.iter().flatten().next()));
        }
    }
    gather(thread, paths, &carriers);
}

impl Form {
    /// The form that can hold each of these values. `None` if none of them is initialised.
    pub fn of(thread: &mut Thread, values: &[Option<Scalar>]) -> Option<Form> {
        let initialised = values.iter().flatten();
        if let &Scalar::Bits(first) = initialised.clone().next()?
            && !initialised.clone().any(Scalar::is_pointer)
        {
            let sort = thread.ir.terms.sort(first);
            let memory_of = |value: &Option<Scalar>| match *value {
                Some(Scalar::Bits(term)) => thread.points_to.shared_memory(term),
                _ => None,
            };
            let memory = memory_of(&values[0]).filter(|&it| {
                sort == ADDRESS && values.iter().all(|value| memory_of(value) == Some(it))
            });
            return Some(memory.map_or(Form::Bits(sort), Form::Address));
        }
        let pointers: Vec<Pointer> = initialised.map(|value| thread.pointer(value)).collect();
        let unset = values.contains(&None).then_some(Target::Invalid);
        let targets = pointers.iter().flat_map(|pointer| pointer.targets.clone());
        Some(Form::Pointer {
            targets: union(targets.chain(unset)),
            offset_varies: pointers.iter().any(|pointer| pointer.offset != pointers[0].offset),
        })
    }
}

impl Carrier {
    /// `sample` is one of the values, which gives the offset of a pointer where that does not vary.
    pub fn new(thread: &mut Thread, part: Part, form: Form, sample: Option<&Scalar>) -> Carrier {
        let name = thread.memories().part_name(part.slot, part.range);
        let (targets, offset_varies) = match form {
            Form::Bits(sort) => {
                let value = Scalar::Bits(thread.ir.fresh(name, sort).term);
                return Carrier { part, value, offset_varies: false, relative: None };
            }
            Form::Address(memory) => {
                let offset = thread.ir.fresh(name.map(|name| name + ".offset"), Sort::Int).term;
                let pointer = Pointer::at(&mut thread.ir, Target::Memory(memory), offset);
                let value = Scalar::Bits(thread.bits(&Scalar::Pointer(pointer), ADDRESS));
                return Carrier { part, value, offset_varies: true, relative: None };
            }
            Form::Pointer { targets, offset_varies } => (targets, offset_varies),
        };
        let field = |field| name.as_ref().map(|name| format!("{name}.{field}"));
        let selector = match targets[..] {
            [only] => only.selector(&mut thread.ir),
            _ => thread.ir.fresh(field("object"), SELECTOR).term,
        };
        let offset = match sample {
            _ if offset_varies => thread.ir.fresh(field("offset"), Sort::Int).term,
            Some(sample) => thread.pointer(sample).offset,
            None => thread.ir.terms.int(0),
        };
        let value = Scalar::Pointer(Pointer { targets, selector, offset });
        Carrier { part, value, offset_varies, relative: None }
    }

    /// One for a loop, whose variable says how far the value is from the one that it had on entry.
    /// So what that was made from stays in sight.
    pub fn relative_to(thread: &mut Thread, part: Part, origin: Term) -> Carrier {
        let Thread { ir, points_to, .. } = thread;
        let distance = ir.fresh(None, ir.terms.sort(origin)).term;
        let sum = on_integers(ir, points_to, Op::Add, Overflow::Wraps, origin, distance);
        let relative = Some(Relative { origin, distance });
        Carrier { part, value: Scalar::Bits(sum), offset_varies: false, relative }
    }

    /// Whether it is relative to a term that this value is not a sum with.
    pub fn loses_origin(&self, thread: &Thread, value: Option<&Scalar>) -> bool {
        self.relative.is_some_and(|Relative { origin, .. }| match value {
            Some(&Scalar::Bits(value)) => !thread.points_to.is_sum_with(&thread.ir, value, origin),
            _ => true,
        })
    }

    /// Its memory, if its form is [`Form::Address`].
    pub fn addressed(&self, thread: &Thread) -> Option<MemoryId> {
        match self.value {
            Scalar::Bits(address) if self.offset_varies => thread.points_to.shared_memory(address),
            _ => None,
        }
    }
}

/// Leads the paths to a new block, and goes on from there.
pub(super) fn gather(thread: &mut Thread, paths: Vec<Path>, carriers: &[Carrier]) {
    let after = paths[0].clone().moved_to(thread.ir.new_block());
    for path in paths {
        thread.switch_path(path);
        jump(thread, after.block(), carriers);
    }
    thread.switch_path(after);
    for carrier in carriers {
        thread.write_slot(carrier.part, carrier.value.clone());
    }
}

/// Ends the current path with a jump that fills the carriers.
pub(super) fn jump(thread: &mut Thread, target: BlockId, carriers: &[Carrier]) {
    let mut moves = Vec::new();
    for carrier in carriers {
        let value = thread.read_slot(carrier.part);
        match carrier.value {
            _ if let Some(Relative { origin, distance }) = carrier.relative => {
                let from = value.map(|value| thread.bits(&value, thread.ir.terms.sort(origin)));
                let from =
                    from.map(|from| thread.points_to.difference(&mut thread.ir, from, origin));
                moves.extend(Move::new(&thread.ir, distance, from));
            }
            Scalar::Bits(to) if let Some(memory) = carrier.addressed(thread) => {
                let from = value.map(|value| thread.bits(&value, ADDRESS));
                let Thread { ir, points_to, .. } = thread;
                let to = points_to.offset_in(ir, memory, to);
                let from = from.map(|from| points_to.offset_in(ir, memory, from));
                moves.extend(Move::new(ir, to, from));
            }
            Scalar::Bits(to) => {
                let sort = thread.ir.terms.sort(to);
                let from = value.map(|value| thread.bits(&value, sort));
                moves.extend(Move::new(&thread.ir, to, from));
            }
            Scalar::Pointer(ref to) => {
                let from = match value {
                    Some(value) => thread.pointer(&value),
                    None => Pointer::to(&mut thread.ir, Target::Invalid),
                };
                moves.extend(Move::new(&thread.ir, to.selector, Some(from.selector)));
                if carrier.offset_varies {
                    moves.extend(Move::new(&thread.ir, to.offset, Some(from.offset)));
                }
            }
        }
    }
    assign_at_once(&mut thread.ir, moves);
    thread.end_path(Exit::Jump(target));
}

/// One of several assignments that happen at the same time.
struct Move {
    target: VarId,
    /// `None` for an arbitrary one.
    value: Option<Term>,
    /// The other variables in the value.
    reads: FxHashSet<VarId>,
}

impl Move {
    /// `None` if there is nothing to do.
    fn new(ir: &Emitter, to: Term, value: Option<Term>) -> Option<Move> {
        let Op::Var(target) = ir.terms.op(to) else { return None };
        if value == Some(to) {
            return None;
        }
        let mut reads = FxHashSet::default();
        ir.terms.walk(value, |term| {
            if let Op::Var(read) = ir.terms.op(term) {
                reads.insert(read);
            }
            true
        });
        reads.remove(&target);
        Some(Move { target, value, reads })
    }
}

/// Assigns each variable only once no other move needs its old value. A cycle, as in a swap, is
/// broken with a copy.
fn assign_at_once(ir: &mut Emitter, mut pending: Vec<Move>) {
    while !pending.is_empty() {
        let needed: FxHashSet<VarId> = pending.iter().flat_map(|it| &it.reads).copied().collect();
        let ready: Vec<Move> = pending.extract_if(.., |it| !needed.contains(&it.target)).collect();
        if ready.is_empty()
            && let Some(blocked) = pending.iter_mut().find(|it| !it.reads.is_empty())
        {
            blocked.value = blocked.value.map(|value| ir.snapshot(value));
            blocked.reads.clear();
        }
        for Move { target, value, .. } in ready {
            ir.emit(match value {
                Some(value) => Action::Assign { target, value },
                None => Action::Havoc { target, guess: false },
            });
        }
    }
}
