//! Control flow: paths that fork, meet and loop, and the variables that take the slots' values
//! across.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::cells::{Cell, Cells, Range, partition};
use super::emit::{Lowering, Step};
use super::facts::{Context, Form, MemoryId, Origin};
use super::value::{Pointer, SELECTOR, Scalar, Target, Value, union};
use crate::front::llvm::parse::Label;
use crate::ir::{Action, Block, BlockId, Exit, Op, Sort, Term, VarId};

/// A point at which a thread may be, and what its promoted slots hold there.
#[derive(Clone)]
pub(super) struct Path {
    /// It has no exit yet.
    pub block: BlockId,
    pub slots: BTreeMap<MemoryId, Cells>,
    /// Inside a specification.
    pub ghost: bool,
    pub live: bool,
}

impl Path {
    pub fn at(block: BlockId) -> Path {
        Path { block, slots: BTreeMap::new(), ghost: false, live: true }
    }
}

/// The head of a loop, as its back edges need to know it.
pub(super) struct Header {
    key: (Context, Label),
    /// On arrival, with the carriers in place.
    path: Path,
    carriers: Vec<Carrier>,
}

/// A part of a slot that each edge into a block puts in variables.
struct Carrier {
    memory: MemoryId,
    range: Range,
    /// Its terms are variables, except where all edges agree.
    value: Scalar,
    offset_varies: bool,
}

/// The parts of one slot that differ between paths, and the value of each on each path.
type Differences = Vec<(MemoryId, Range, Vec<Option<Scalar>>)>;

impl Lowering<'_, '_> {
    fn new_block(&mut self) -> BlockId {
        let span = self.site().span;
        self.blocks.push(Block { label: None, statements: Vec::new(), exit: Exit::Block, span })
    }

    /// Takes the current path away. No thread is at the one that is left.
    pub fn take_path(&mut self) -> Path {
        let dead = Path { live: false, ..Path::at(self.path.block) };
        std::mem::replace(&mut self.path, dead)
    }

    pub fn end_path(&mut self, exit: Exit) {
        if self.path.live {
            let span = self.site().span;
            let block = &mut self.blocks[self.path.block];
            (block.exit, block.span) = (exit, span);
            self.take_path();
        }
    }

    /// Splits off the path on which a condition holds. The current path becomes the one on which it
    /// does not.
    pub fn fork(&mut self, condition: Term) -> Option<Path> {
        if !self.path.live || self.terms.is(condition, 0) {
            return None;
        }
        if self.terms.is(condition, 1) {
            return Some(self.take_path());
        }
        let (before, then, otherwise) = (self.path.clone(), self.new_block(), self.new_block());
        self.end_path(Exit::Branch { condition, then, otherwise });
        self.forks.extend([(then, before.block), (otherwise, before.block)]);
        self.path = Path { block: otherwise, ..before.clone() };
        Some(Path { block: then, ..before })
    }

    /// Makes the current path the one on which these meet.
    pub fn join(&mut self, paths: Vec<Path>) {
        let mut distinct: Vec<Path> = Vec::new();
        for mut path in paths.into_iter().filter(|path| path.live) {
            while let Some(at) =
                distinct.iter().rposition(|other| self.are_idle_arms(other.block, path.block))
            {
                path = self.undo_fork(distinct.remove(at), path);
            }
            distinct.push(path);
        }
        match distinct.len() {
            0 => drop(self.take_path()),
            1 => self.path = distinct.remove(0),
            _ => self.meet(distinct),
        }
    }

    /// Whether two blocks are the arms of one branch, and could both run without harm.
    fn are_idle_arms(&self, a: BlockId, b: BlockId) -> bool {
        let idle = |action: &Action| match *action {
            Action::Havoc { .. } | Action::Load { ghost: true, .. } => true,
            Action::Assign { value, .. } => {
                !self.terms.mentions(value, |op| op == Op::NoSignedWrap)
            }
            _ => false,
        };
        self.forks.get(&a).is_some_and(|parent| self.forks.get(&b) == Some(parent))
            && [a, b]
                .iter()
                .flat_map(|&arm| &self.blocks[arm].statements)
                .all(|statement| idle(&statement.action))
    }

    /// Replaces a branch with conditional terms.
    fn undo_fork(&mut self, a: Path, b: Path) -> Path {
        let parent = self.forks[&a.block];
        let Exit::Branch { condition, then, .. } = self.blocks[parent].exit else {
            unreachable!("a fork branches")
        };
        self.blocks[parent].exit = Exit::Block;
        let arms = if a.block == then { [a, b] } else { [b, a] };
        for (arm, taken) in arms.iter().zip([condition, self.terms.not(condition)]) {
            for mut statement in std::mem::take(&mut self.blocks[arm.block].statements) {
                if let Action::Load { place, .. } = &mut statement.action
                    && self.terms.mentions(place.index[0], |op| op == Op::NoSignedWrap)
                {
                    let zero = self.terms.int(0);
                    place.index[0] = self.terms.ite(taken, place.index[0], zero);
                }
                self.blocks[parent].statements.push(statement);
            }
        }
        let differences = self.differences(&[&arms[0], &arms[1]]);
        let [first, _] = arms;
        self.path = Path { block: parent, ..first };
        for (memory, range, values) in differences {
            let Some(model) = values.iter().flatten().next().cloned() else { continue };
            let [then, otherwise] =
                [0, 1].map(|at| values[at].clone().unwrap_or_else(|| self.unset(&model)));
            let mut value = self.choose(condition, &then, &otherwise);
            self.shorten(&mut value);
            self.write_slot(memory, range, value);
        }
        self.take_path()
    }

    /// An uninitialised value of the same kind as another.
    fn unset(&mut self, model: &Scalar) -> Scalar {
        match model {
            Scalar::Bits(term) => Scalar::Bits(self.havoc(self.terms.sort(*term), false)),
            Scalar::Pointer(_) => Scalar::Pointer(self.pointer_to(Target::Invalid)),
        }
    }

    pub fn choose(&mut self, condition: Term, then: &Scalar, otherwise: &Scalar) -> Scalar {
        if self.terms.value(condition).is_some() {
            return if self.terms.is(condition, 1) { then } else { otherwise }.clone();
        }
        if let (&Scalar::Bits(a), Scalar::Bits(_)) = (then, otherwise) {
            let b = self.bits(otherwise, self.terms.sort(a));
            return Scalar::Bits(self.terms.ite(condition, a, b));
        }
        let (a, b) = (self.as_pointer(then), self.as_pointer(otherwise));
        let offset = match (&a.targets[..], &b.targets[..]) {
            ([Target::Invalid], _) => b.offset,
            (_, [Target::Invalid]) => a.offset,
            _ => self.terms.ite(condition, a.offset, b.offset),
        };
        let selector = self.terms.ite(condition, a.selector, b.selector);
        Scalar::Pointer(Pointer {
            targets: union(a.targets.into_iter().chain(b.targets)),
            selector,
            offset,
        })
    }

    fn differences(&mut self, paths: &[&Path]) -> Differences {
        let differs = |memory, cells: &Cells| {
            paths
                .iter()
                .any(|path| path.slots.get(memory).is_none_or(|other| !Rc::ptr_eq(cells, other)))
        };
        let all = paths.iter().flat_map(|path| &path.slots);
        let changed: BTreeSet<MemoryId> =
            all.filter(|entry| differs(entry.0, entry.1)).map(|entry| *entry.0).collect();
        let mut found = Vec::new();
        for memory in changed {
            let versions: Vec<&[Cell]> = paths
                .iter()
                .map(|path| path.slots.get(&memory).map_or(&[][..], |cells| cells))
                .collect();
            for range in partition(&versions) {
                let values: Vec<Option<Scalar>> =
                    versions.iter().map(|cells| self.read_cells(cells, range)).collect();
                if values.iter().any(|value| *value != values[0]) {
                    found.push((memory, range, values));
                }
            }
        }
        found
    }

    /// The form that can hold each of these values. `None` if none of them is initialised.
    fn form(&mut self, values: &[Option<Scalar>]) -> Option<Form> {
        if values.iter().flatten().all(|value| matches!(value, Scalar::Bits(_))) {
            let Scalar::Bits(first) = values.iter().flatten().next()? else { return None };
            return Some(Form::Bits(self.terms.sort(*first)));
        }
        let pointers: Vec<Pointer> =
            values.iter().flatten().map(|value| self.as_pointer(value)).collect();
        let unset = values.contains(&None).then_some(Target::Invalid);
        let targets =
            union(pointers.iter().flat_map(|pointer| pointer.targets.clone()).chain(unset));
        Some(Form::Pointer {
            targets,
            moves: pointers.iter().any(|pointer| pointer.offset != pointers[0].offset),
        })
    }

    /// `sample` gives the offset of a pointer that does not move.
    fn carrier(
        &mut self,
        memory: MemoryId,
        range: Range,
        form: Form,
        sample: Option<&Scalar>,
    ) -> Carrier {
        let name = self.slot_name(memory, range);
        let (value, offset_varies) = match form {
            Form::Bits(sort) => (Scalar::Bits(self.variable(name, sort).1), false),
            Form::Pointer { targets, moves } => {
                let selector = match targets[..] {
                    [only] => self.selector(only),
                    _ => {
                        self.variable(name.as_ref().map(|name| format!("{name}.object")), SELECTOR)
                            .1
                    }
                };
                let offset = match sample {
                    _ if moves => {
                        self.variable(name.map(|name| format!("{name}.offset")), Sort::Int).1
                    }
                    Some(sample) => self.as_pointer(sample).offset,
                    None => self.terms.int(0),
                };
                (Scalar::Pointer(Pointer { targets, selector, offset }), moves)
            }
        };
        Carrier { memory, range, value, offset_varies }
    }

    /// Ends the current path with a jump that fills the carriers.
    fn jump(&mut self, target: BlockId, carriers: &[Carrier]) {
        let mut moves: Vec<(Term, Option<Term>)> = Vec::new();
        for carrier in carriers {
            let cells = self.slot(carrier.memory);
            let value = self.read_cells(&cells, carrier.range);
            match &carrier.value {
                &Scalar::Bits(to) => {
                    moves.push((to, value.map(|value| self.bits(&value, self.terms.sort(to)))))
                }
                Scalar::Pointer(to) => {
                    let from = value.unwrap_or_else(|| self.unset(&carrier.value));
                    let from = self.as_pointer(&from);
                    moves.push((to.selector, Some(from.selector)));
                    moves.extend(carrier.offset_varies.then_some((to.offset, Some(from.offset))));
                }
            }
        }
        self.assign_at_once(moves);
        self.end_path(Exit::Jump(target));
    }

    /// Each move is a variable and its value, with `None` for an arbitrary one.
    fn assign_at_once(&mut self, moves: Vec<(Term, Option<Term>)>) {
        let mut pending: Vec<(VarId, Option<Term>, FxHashSet<VarId>)> = Vec::new();
        for (to, value) in moves.into_iter().filter(|&(to, value)| Some(to) != value) {
            let Op::Var(target) = self.terms.op(to) else { continue };
            let mut reads = FxHashSet::default();
            self.terms.walk(value, |term| {
                if let Op::Var(read) = self.terms.op(term) {
                    reads.insert(read);
                }
                true
            });
            reads.remove(&target);
            pending.push((target, value, reads));
        }
        while !pending.is_empty() {
            let needed: FxHashSet<VarId> =
                pending.iter().flat_map(|entry| &entry.2).copied().collect();
            let ready: Vec<_> =
                pending.extract_if(.., |entry| !needed.contains(&entry.0)).collect();
            if ready.is_empty()
                && let Some((_, value, reads)) =
                    pending.iter_mut().find(|entry| !entry.2.is_empty())
            {
                *value = value.map(|value| self.snapshot(value));
                reads.clear();
            }
            for (target, value, _) in ready {
                self.emit(value.map_or(Action::Havoc { target, guess: false }, |value| {
                    Action::Assign { target, value }
                }));
            }
        }
    }

    /// Leads the paths to a new block, and goes on from there.
    fn gather(&mut self, paths: Vec<Path>, carriers: &[Carrier]) {
        let after = Path { block: self.new_block(), ..paths[0].clone() };
        for path in paths {
            self.path = path;
            self.jump(after.block, carriers);
        }
        self.path = after;
        for carrier in carriers {
            self.write_slot(carrier.memory, carrier.range, carrier.value.clone());
        }
    }

    fn meet(&mut self, paths: Vec<Path>) {
        let mut carriers = Vec::new();
        for (memory, range, values) in self.differences(&paths.iter().collect::<Vec<_>>()) {
            let Some(form) = self.form(&values) else { continue };
            carriers.push(self.carrier(memory, range, form, values.iter().flatten().next()));
        }
        self.gather(paths, &carriers);
    }

    /// Records that a part of a slot takes these values in a loop, and says whether that is news.
    fn learn_carried(
        &mut self,
        key: (Context, Label),
        part: (MemoryId, Range),
        values: &[Option<Scalar>],
    ) -> bool {
        let Some(form) = self.form(values) else { return false };
        let known = self.facts.carried.entry(key).or_default();
        let wider = match (known.get(&part), form) {
            (
                Some(Form::Pointer { targets: old, moves: moved }),
                Form::Pointer { targets, moves },
            ) => Form::Pointer {
                targets: union(targets.into_iter().chain(old.clone())),
                moves: moves || *moved,
            },
            (Some(old), Form::Bits(_)) => old.clone(),
            (_, form) => form,
        };
        known.insert(part, wider.clone()) != Some(wider)
    }

    /// Starts a loop on the current path. `assigned` are slots that it is likely to change, which
    /// saves a walk.
    pub fn enter_loop(
        &mut self,
        key: (Context, Label),
        assigned: impl Iterator<Item = MemoryId>,
    ) -> Header {
        for memory in assigned {
            for cell in
                self.slot(memory).iter().filter(|cell| matches!(cell.value, Scalar::Bits(_)))
            {
                self.learn_carried(key, (memory, cell.range), &[Some(cell.value.clone())]);
            }
        }
        let mut carriers = Vec::new();
        for ((memory, range), form) in self.facts.carried.get(&key).cloned().unwrap_or_default() {
            if self.facts.is_promoted(memory) {
                let cells = self.slot(memory);
                let first = self.read_cells(&cells, range);
                let form = self.widen(form, first.as_ref());
                carriers.push(self.carrier(memory, range, form, first.as_ref()));
            }
        }
        let before = self.take_path();
        self.gather(vec![before], &carriers);
        Header { key, path: self.path.clone(), carriers }
    }

    /// A form that can hold one more value.
    fn widen(&mut self, form: Form, value: Option<&Scalar>) -> Form {
        let Form::Pointer { mut targets, moves } = form else { return form };
        match value {
            Some(value) => targets.extend(self.as_pointer(value).targets),
            None => targets.push(Target::Invalid),
        }
        Form::Pointer { targets: union(targets), moves }
    }

    /// Takes the current path back to the head of a loop. Whatever has changed must have had a
    /// carrier that holds it.
    pub fn repeat(&mut self, header: &Header) {
        let path = self.path.clone();
        for (memory, range, mut values) in self.differences(&[&header.path, &path]) {
            let carrier = header
                .carriers
                .iter()
                .find(|carrier| (carrier.memory, carrier.range) == (memory, range));
            if let Some(Carrier { value: Scalar::Pointer(_), .. }) = carrier {
                values[1] = values[1].take().map(|value| Scalar::Pointer(self.as_pointer(&value)));
            }
            let fits = match (
                carrier.map(|carrier| (&carrier.value, carrier.offset_varies)),
                self.form(&values),
            ) {
                (Some((Scalar::Bits(_), _)), Some(Form::Bits(_))) => true,
                (Some((Scalar::Pointer(held), varies)), Some(Form::Pointer { targets, moves })) => {
                    held.targets == targets && (varies || !moves)
                }
                _ => false,
            };
            if !fits {
                self.facts.changed |=
                    self.learn_carried(header.key, (memory, range), &values) || carrier.is_none();
            }
        }
        self.jump(header.path.block, &header.carriers);
    }

    /// Puts a value where it will be merged like a slot's contents.
    pub fn send(&mut self, origin: Origin<'static>, value: Value) {
        let cells = (0..)
            .zip(value)
            .map(|(at, value)| Cell { range: Range::new(8 * at, 8), value })
            .collect();
        self.path.slots.insert(self.facts.memory(origin), Rc::new(cells));
    }

    pub fn receive(&mut self, origin: Origin<'static>) -> Value {
        let cells = self.path.slots.remove(&self.facts.memory(origin)).unwrap_or_default();
        cells.iter().map(|cell| cell.value.clone()).collect()
    }

    /// Does something for each target of a pointer, on the path on which it is the one, and merges
    /// the results.
    pub fn for_each_target(
        &mut self,
        pointer: &Pointer,
        mut act: impl FnMut(&mut Self, Target) -> Step<Value>,
    ) -> Step<Value> {
        if let [only] = pointer.targets[..] {
            return act(self, only);
        }
        let mut ends = Vec::new();
        for (position, &target) in pointer.targets.iter().enumerate().rev() {
            let number = self.selector(target);
            let is_it = if position == 0 {
                self.terms.bool(true)
            } else {
                self.terms.eq(pointer.selector, number)
            };
            let Some(arm) = self.fork(is_it) else { continue };
            let rest = std::mem::replace(&mut self.path, arm);
            let result = act(self, target);
            if let Some(value) = self.tolerate(result)? {
                self.send(Origin::Result, value);
            }
            ends.push(std::mem::replace(&mut self.path, rest));
        }
        self.join(ends);
        Ok(self.receive(Origin::Result))
    }

    /// Runs `turn` with each integer from 0 up to, but not including, `count`. It must leave the
    /// slots alone.
    pub fn count_up(
        &mut self,
        count: Term,
        turn: impl FnOnce(&mut Self, Term) -> Step<()>,
    ) -> Step<()> {
        let (counter, index) = self.variable(None, Sort::Int);
        let (zero, before) = (self.terms.int(0), self.path.clone());
        self.emit(Action::Assign { target: counter, value: zero });
        let header = self.new_block();
        self.end_path(Exit::Jump(header));
        self.path = Path { block: header, ..before };
        let more = self.terms.less(index, count);
        let Some(body) = self.fork(more) else { return Ok(()) };
        let after = std::mem::replace(&mut self.path, body);
        let result = turn(self, index);
        self.tolerate(result)?;
        let value = self.terms.offset(index, 1);
        self.emit(Action::Assign { target: counter, value });
        self.end_path(Exit::Jump(header));
        self.path = after;
        Ok(())
    }
}
