//! Makes the state at a loop's head cover every turn.
//!
//! A loop is run once, with each variable that it changes unknown at its head:
//!
//! ```text
//! int n = 64;
//! for (int i = 0; i < 4; i++, p += n)    here n is 64, i is unknown,
//!   k<<<i, n>>>(p);                      and p is somewhere in the buffer where it was
//! ```
//!
//! # Why it is sound
//!
//! Only a walk that learns nothing counts. In it, each cell that was kept at a loop's head has the
//! same value at the end of a turn, so by induction the state at the head covers every turn.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::memory::{Cell, FrameId, Object, Source, State, Value, World};
use super::occurrence::{Counter, Turns};
use super::options::{Round, Setting};
use super::progressions::Progress;
use crate::front::llvm::parse::{Body, Label, Operation};
use crate::ir::{Id, Op, Sort, Term};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Loop {
    pub frame: FrameId,
    pub header: Label,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place<'t> {
    Cell(Object<'t>, u64),
    /// Every cell behind an untracked pointer. Their terms differ from one walk to the next.
    Heap,
    /// Those of them that hold a tensor, which few loops change.
    Tensors,
}

/// What is learnt of loops, over all walks.
#[derive(Default)]
pub(super) struct Loops<'t> {
    /// The places that their loop changes.
    varying: FxHashSet<(Loop, Place<'t>)>,
    /// Those of them that it does not merely move within one buffer.
    rebased: FxHashSet<(Loop, Place<'t>)>,
    /// The objects whose address a turn may leave with lost code.
    lent: FxHashMap<Loop, FxHashSet<Object<'t>>>,
    /// The loops that may reshape a tensor.
    reshaping: FxHashSet<Loop>,
    /// The places that seem to count up to a logarithm, to get an input or to be a progression, and
    /// their names. They get their unknowns at the head, so that those certainly stand for what they
    /// hold there.
    named: FxHashMap<(Loop, Place<'t>), &'t str>,
}

/// The start of any turn.
pub(super) struct Head<'t> {
    at: Loop,
    state: State<'t>,
    /// Whether an even number of turns came before.
    is_even: Term,
    /// The numbers that the loop changes.
    starts: Vec<Start<'t>>,
    /// The cells that held a tensor before the first turn.
    tensors: FxHashSet<(Object<'t>, u64)>,
    /// How many events the log had.
    time: usize,
    /// How many changes to tensors came before.
    changes: usize,
}

/// What a cell held before the first turn.
#[derive(Clone, Copy)]
struct Start<'t> {
    object: Object<'t>,
    offset: u64,
    first: Term,
}

fn place(object: Object, offset: u64, holds_tensor: bool) -> Place {
    match object {
        Object::Pointee(_) if holds_tensor => Place::Tensors,
        Object::Pointee(_) => Place::Heap,
        _ => Place::Cell(object, offset),
    }
}

impl<'t> Start<'t> {
    /// `None` unless a turn computes the cell from one value that it was the first to read.
    fn counter(&self, world: &World<'t>, is_even: Term, end: &State<'t>) -> Option<Counter> {
        let next = end.cell(self.object, self.offset)?.value.term()?;
        let mut read = world.unknowns_in([next]);
        read.retain(|&it| it > is_even);
        let &[at_head] = &read[..] else { return None };
        let has_its_sort = |it| world.pool.sort(it) == world.pool.sort(at_head);
        let is_counter = next != at_head && has_its_sort(next) && has_its_sort(self.first);
        is_counter.then_some(Counter { at_head, first: self.first, next })
    }
}

impl<'t> Loops<'t> {
    /// It only grows.
    pub fn facts_learnt(&self) -> usize {
        self.varying.len()
            + self.rebased.len()
            + self.lent.values().map(FxHashSet::len).sum::<usize>()
            + self.reshaping.len()
            + self.named.len()
    }

    /// Takes a loop to change what it visibly stores to. Each loop would otherwise hide the rest
    /// for one walk.
    pub fn expect_changes(&mut self, frame: FrameId, body: &Body<'t>) {
        for (latch, block) in body.blocks.iter() {
            for header in block.successors().into_iter().filter(|&target| target <= latch) {
                let labels = (header.index()..=latch.index()).map(Label::new);
                for instruction in labels.flat_map(|label| &body.blocks[label].instructions) {
                    if let Operation::Store { pointer, .. } = &instruction.operation
                        && let Some(slot) = pointer.register()
                    {
                        let slot = Place::Cell(Object::Local(frame, slot), 0);
                        self.varying.insert((Loop { frame, header }, slot));
                    }
                }
            }
        }
    }

    /// Makes unknown the cells that the loop is known to change.
    pub fn open(&self, world: &mut World<'t>, at: Loop, state: &mut State<'t>) -> Head<'t> {
        let is_even = world.unknown(Sort::Bool, "turn", Source::Input);
        world.lent.extend(self.lent.get(&at).into_iter().flatten());
        if self.reshaping.contains(&at) {
            world.tensors.change_all(&state.path);
        }
        let (mut starts, mut tensors) = (Vec::new(), FxHashSet::default());
        let mut cursors = Vec::new();
        for (&object, cells) in &mut state.memory {
            let is_tensor =
                |it: &Cell| it.value.term().is_some_and(|it| world.tensors.is_handle(it));
            tensors.extend(cells.iter().filter(|it| is_tensor(it.1)).map(|(&it, _)| (object, it)));
            let key =
                |offset: u64| (at, place(object, offset, tensors.contains(&(object, offset))));
            let offsets = cells.keys().copied().filter(|&it| self.varying.contains(&key(it)));
            for offset in offsets.collect::<Vec<u64>>() {
                let cells = Rc::make_mut(cells);
                let Some(cell) = cells.remove(&offset) else { continue };
                world.escape(&cell.value);
                if cell.value.term().is_none_or(|it| world.may_be_pointer(it)) {
                    cursors.push(cell.value.clone());
                }
                let (size, value) =
                    (cell.size, world.untracked(&cell).map_or(cell.value, Value::Bits));
                // A counter's 0 is the same term as a null pointer.
                let is_number = |it| world.pool.is(it, 0) && world.holds_integer(object, offset);
                let Some(first) =
                    value.term().filter(|&it| world.may_be_pointer(it) && !is_number(it))
                else {
                    starts.extend(value.term().map(|first| Start { object, offset, first }));
                    if let (Some(name), Some(first)) = (self.named.get(&key(offset)), value.term())
                    {
                        let any = world.unknown(world.pool.sort(first), name, Source::Unread);
                        cells.insert(offset, Cell { size, value: Value::Bits(any) });
                    }
                    continue;
                };
                let any = if self.rebased.contains(&key(offset)) {
                    let any = world.new_pointer(first);
                    world.note_carried(any, is_even, Some(first));
                    any
                } else {
                    world.anywhere_in_buffer(first)
                };
                cells.insert(offset, Cell { size, value: Value::Bits(any) });
            }
        }
        // What is read through a pointer that runs over an array, and stored through another, is not
        // traced to the pointers in that array.
        cursors.iter().for_each(|cursor| world.note_contents_lost(state, cursor));
        // A read in the loop must not go unnoticed by the next turn.
        world.lineage.unobserved.clear();
        let (time, changes) = (world.log.events.len(), world.tensors.changes());
        Head { at, state: state.clone(), is_even, starts, tensors, time, changes }
    }

    fn find_logarithms(&mut self, world: &mut World<'t>, head: &Head<'t>, end: &State<'t>) {
        let Some(path) = end.path.strip_prefix(&head.state.path[..]) else { return };
        for start in &head.starts {
            let key = (head.at, place(start.object, start.offset, false));
            if let Some(Counter { at_head, first, next }) = start.counter(world, head.is_even, end)
                && world.pool.is(first, 0)
                && world.pool.sort(first).width() > 1
                && key.1 != Place::Heap
                && let Op::Apply(symbol) = world.pool.op(at_head)
                && let Some(logarithm) = world.logarithm(head.is_even, [at_head, next], path)
            {
                self.named.insert(key, world.symbols[symbol].name);
                let held = head.state.cell(start.object, start.offset);
                if held.is_some_and(|cell| cell.value == Value::Bits(at_head)) {
                    world.logarithms.push(logarithm);
                }
            }
        }
    }

    /// Notes what a turn does to each variable whose value at the head is certainly known.
    fn find_progress(
        &mut self,
        world: &mut World<'t>,
        head: &Head<'t>,
        reads: &[(Value<'t>, Term)],
        end: &State<'t>,
    ) {
        let path = end.path.strip_prefix(&head.state.path[..]).unwrap_or_default();
        for start in head.starts.iter().filter(|it| !matches!(it.object, Object::Pointee(_))) {
            let (Start { object, offset, first }, is_even) = (*start, head.is_even);
            let sort = world.pool.sort(first);
            if sort.width() < 8 {
                continue;
            }
            let fits = |&it: &Term| world.pool.sort(it) == sort;
            let held = |state: &State<'t>| state.cell(object, offset)?.value.term().filter(fits);
            let read = reads.iter().find(|it| it.0 == object.at(offset)).map(|it| it.1);
            let is_new = |&it: &Term| it > is_even && matches!(world.pool.op(it), Op::Apply(_));
            if let Some(at_head) = held(&head.state).or(read).filter(fits).filter(is_new) {
                let (next, path) = (held(end), path.to_vec());
                world.progress.push(Progress { at_head, first, next, is_even, path });
            } else if let Some(counter) = start.counter(world, is_even, end)
                && let Op::Apply(symbol) = world.pool.op(counter.at_head)
                && world.strides_or_scales(&counter)
            {
                let key = (head.at, Place::Cell(object, offset));
                self.named.entry(key).or_insert(world.symbols[symbol].name);
            }
        }
    }

    /// Notes what a turn does to each variable that it may give an input.
    fn find_settings(
        &mut self,
        world: &mut World<'t>,
        head: &Head<'t>,
        counters: &[Counter],
        end: &State<'t>,
    ) {
        let is_even = head.is_even;
        for &Start { object, offset, first } in &head.starts {
            let key = (head.at, place(object, offset, false));
            let stored = world.guesses.stored_inputs.get(&(object, offset));
            if stored.is_some_and(|&it| it > is_even) && world.holds_integer(object, offset) {
                self.named.entry(key).or_insert("input");
            }
            let held = |state: &State<'t>| state.cell(object, offset)?.value.term();
            let Some(at_head) = held(&head.state).filter(|_| self.named.contains_key(&key)) else {
                continue;
            };
            let mut others = Vec::new();
            for it in head.starts.iter().filter(|it| (it.object, it.offset) != (object, offset)) {
                others.extend(end.cell(it.object, it.offset).and_then(|it| it.value.term()));
            }
            let last = held(end).filter(|&it| world.pool.sort(it) == world.pool.sort(at_head));
            let path = end.path.strip_prefix(&head.state.path[..]);
            let tests = last.zip(path).and_then(|(last, path)| {
                world.tests_of_inputs(at_head, last, &Round { is_even, path, counters, others })
            });
            world.guesses.settings.push(Setting { at_head, first, tests });
        }
    }

    /// Learns what a turn changed. The next turn does not know those values, so the addresses among
    /// them escape. `reads` are the first that the head makes, by their addresses.
    pub fn close(
        &mut self,
        world: &mut World<'t>,
        head: &Head<'t>,
        reads: &[(Value<'t>, Term)],
        end: &State<'t>,
    ) {
        let Head { at, ref state, is_even, .. } = *head;
        world.log.loops.push(head.time..world.log.events.len());
        self.reshaping.extend((world.tensors.changes() > head.changes).then_some(at));
        let mut counters = Vec::new();
        for start in &head.starts {
            let Some(counter) = start.counter(world, is_even, end) else { continue };
            if reads.contains(&(start.object.at(start.offset), counter.at_head))
                && let Some(path) = end.path.strip_prefix(&state.path[..])
                && let Some(counted) = world.counted_loop(is_even, counter.clone(), path)
            {
                world.guesses.counted.push(counted);
            }
            counters.push(counter);
        }
        self.find_settings(world, head, &counters, end);
        let (path, before) = (end.path.clone(), state.path.len());
        world.guesses.loops.push(Turns { is_even, counters, path, before });
        self.find_logarithms(world, head, end);
        self.find_progress(world, head, reads, end);
        self.lent.entry(at).or_default().extend(&world.lent);
        for (&object, cells) in &state.memory {
            for (&offset, before) in cells.iter() {
                let after = end.cell(object, offset);
                if let Some(pointer) = before.value.term() {
                    let next = after.and_then(|it| it.value.term().or_else(|| world.untracked(it)));
                    world.note_turn(pointer, is_even, next);
                }
                if after == Some(before) {
                    continue;
                }
                let key = (at, place(object, offset, head.tensors.contains(&(object, offset))));
                self.varying.insert(key);
                let is_moved = after.is_some_and(|after| {
                    world.share_base(&before.value, &after.value) && !state.holds(after)
                });
                if !is_moved || matches!(object, Object::Pointee(_)) {
                    self.rebased.insert(key);
                }
            }
        }
        for (&object, cells) in &end.memory {
            for (&offset, after) in cells.iter() {
                let before = state.cell(object, offset);
                if before != Some(after) {
                    world.escape(&after.value);
                }
                // What the loop was the first to read may be what its last turn left there.
                if before.is_none()
                    && let Some(first) = world.first_loaded(object, offset)
                    && first > is_even
                {
                    world.note_carried(first, is_even, None);
                    world.note_turn(first, is_even, after.value.term());
                }
            }
        }
        world.note_stores_of_last_turn(is_even);
        world.repeat_escapes(is_even, &end.path);
    }
}
