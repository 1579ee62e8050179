//! Where a pointer may have come from, when its value was not followed.
//!
//! Pointers of unrelated origin are assumed not to overlap. So it is not enough to make a pointer
//! unknown, as it is for a number: that would make it unrelated to what it most likely still is.
//!
//! ```text
//! job->out = job->in;
//! log(job);                            both fields fade: each is unknown, but may be what it was
//! k<<<1, 64>>>(job->out, job->in);     so the launch is checked with one buffer, and with two
//! ```

mod search;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::memory::{Cell, Object, Offset, Source, State, Value, World};
use crate::front::llvm::parse::Type;
use crate::ir::{Op, Sort, Term};

#[derive(Debug, Default)]
pub(super) struct Lineage<'t> {
    /// The terms that have been loaded or stored as pointers.
    pub pointers: FxHashSet<Term>,
    /// The results of allocators. Each is apart from all that was there before it.
    pub allocations: FxHashSet<Term>,
    /// The results of allocators that were not followed. They are only of unrelated origin.
    pub from_pools: FxHashSet<Term>,
    /// The objects that unknown code was given to write to.
    handed: IndexSet<Object<'t>>,
    /// The local variables whose address was stored in a global one.
    pub published: IndexSet<Object<'t>>,
    /// Some code that was not followed was taken for an allocator, or to move no pointer.
    pub trusts_unread_code: bool,
    /// The faded pointers that nothing has read. Fading one again would tell nothing new.
    pub unobserved: FxHashSet<Term>,
    /// The pointers that were converted to a type which was lost.
    pub in_lost_types: IndexSet<Term>,
    /// There are none until the walk has ended, since a descent may grow until then.
    pub known_pairs: Option<search::KnownPairs>,
    descents: FxHashMap<Term, Descent<'t>>,
    /// Every pointer that an object has held so far.
    history: FxHashMap<Object<'t>, Vec<Held>>,
    /// Where each pointer that names an unknown was read.
    places: FxHashMap<Term, (Object<'t>, Offset)>,
    /// The objects from which each was read, by the pointers' age.
    loads: BTreeMap<Term, Vec<Object<'t>>>,
    /// For a variable, a pointer that stands for the buffers which it owns.
    owned: FxHashMap<Object<'t>, Term>,
}

/// What unknown code may have made a pointer from.
#[derive(Clone, Debug, Default)]
pub(super) struct Makings<'t> {
    pub pointers: IndexSet<Term>,
    /// So may it from any pointer that is read from one of these, even later.
    pub holders: Vec<Object<'t>>,
}

#[derive(Clone, Debug)]
enum Descent<'t> {
    /// It is this pointer, unless unknown code has replaced it.
    Faded(Term),
    /// It is a variable at the head of a loop.
    Carried(Carried),
    /// It was read from a place where any of these may have been left.
    Read { object: Object<'t>, offset: Offset, candidates: Vec<Held> },
    /// Unknown code has made it.
    Lost(Makings<'t>),
}

#[derive(Clone, Debug)]
struct Carried {
    /// Stands for the loop, and says whether it has made an even number of turns.
    is_even: Term,
    /// What the variable holds on each way into the head. The first is from outside the loop.
    inputs: Vec<Option<Term>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Held {
    offset: Offset,
    pointer: Term,
    by: Use,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Use {
    Load,
    Store,
    /// Unknown code may have stored it anywhere in the object, but once.
    Unknown,
}

/// A pointer that is one of two.
pub(super) struct Fork {
    pub condition: Term,
    pub sides: [Term; 2],
}

impl<'t> World<'t> {
    pub fn new_pointer(&mut self, like: Term) -> Term {
        let pointer = self.unknown(self.pool.sort(like), "", Source::Unread);
        self.lineage.pointers.insert(pointer);
        pointer
    }

    /// What a pointer is once unknown code may have replaced it. `None` if it is no pointer into a
    /// buffer.
    pub fn fade(&mut self, pointer: Term) -> Option<Term> {
        let is_kept_null = self.nulls.are_kept && self.pool.is(self.unfaded(pointer), 0);
        let is_constant = self.pool.value(self.unfaded(pointer)).is_some();
        if !is_kept_null && (is_constant || !self.lineage.pointers.contains(&pointer)) {
            return None;
        }
        if self.lineage.unobserved.contains(&pointer) {
            self.log.note_faded(pointer, pointer);
            return Some(pointer);
        }
        let (faded, original) = (self.new_pointer(pointer), self.unfaded(pointer));
        self.log.note_faded(faded, pointer);
        self.lineage.descents.insert(faded, Descent::Faded(original));
        self.lineage.unobserved.insert(faded);
        Some(faded)
    }

    /// Whether it was read from memory that outlives the root, which held it before the root ran.
    pub fn was_found(&self, pointer: Term) -> bool {
        self.lineage.places.get(&self.unfaded(pointer)).is_some_and(|&(object, _)| {
            !matches!(object, Object::Local(..)) && self.allocation(object).is_none()
        })
    }

    pub fn note_handed(&mut self, object: Object<'t>) {
        self.lineage.handed.insert(self.ancestor(object));
    }

    /// A store may publish a local variable. And unknown code may have kept the address of one that
    /// it was given, so a buffer that is stored through a pointer of unknown origin may land there.
    pub fn note_store_near_locals(
        &mut self,
        state: &mut State<'t>,
        to: &Value<'t>,
        value: &Value<'t>,
    ) {
        match (to, value) {
            (
                Value::Address { object: Object::Global(_), .. },
                &Value::Address { object: object @ Object::Local(..), .. },
            ) => {
                self.lineage.published.insert(object);
            }
            (&Value::Bits(target), &Value::Bits(buffer))
                if self.escapes.device_buffers.contains(&self.base(self.unfaded(buffer))) =>
            {
                let base = self.base(self.unfaded(self.base(target)));
                if self.is_unread(base) && !self.lineage.allocations.contains(&base) {
                    let mut locals = self.lineage.handed.clone();
                    locals.retain(|it| matches!(it, Object::Local(..)));
                    locals
                        .into_iter()
                        .for_each(|it| self.leave_in(state, it, buffer, Use::Unknown));
                }
            }
            _ => {}
        }
    }

    /// Whether it was read through a chain from one of the root's parameters, and unknown code was
    /// given no link of that to write to.
    pub fn is_as_given(&self, mut pointer: Term) -> bool {
        while let Some((object @ Object::Pointee(holder), _)) = self.place_of(pointer) {
            if self.lineage.handed.contains(&object) || holder >= pointer {
                return false;
            }
            pointer = self.base(holder);
        }
        self.parameters.contains(&pointer) && !self.is_unread(pointer)
    }

    /// Where a pointer that names an unknown was read.
    pub fn place_of(&self, pointer: Term) -> Option<(Object<'t>, Offset)> {
        self.lineage.places.get(&pointer).copied()
    }

    pub fn unfaded(&self, pointer: Term) -> Term {
        match self.lineage.descents.get(&pointer) {
            Some(&Descent::Faded(original)) => original,
            _ => pointer,
        }
    }

    /// The pointer that this one is if no unknown code has replaced it.
    pub fn original(&self, pointer: Term) -> Option<Term> {
        match self.lineage.descents.get(&pointer)? {
            &Descent::Faded(original) => Some(original),
            Descent::Carried(Carried { inputs, .. }) => {
                let is_kept =
                    |end: &Option<Term>| end.is_some_and(|it| self.unfaded(it) == pointer);
                inputs[0].filter(|_| inputs[1..].iter().all(is_kept))
            }
            Descent::Read { .. } | Descent::Lost(_) => None,
        }
    }

    /// What was last stored in the fixed place that a pointer was read from.
    pub fn last_stored(&self, pointer: Term) -> Option<Term> {
        let Descent::Read { offset: offset @ Offset::Constant(_), candidates, .. } =
            self.lineage.descents.get(&pointer)?
        else {
            return None;
        };
        let stored = candidates.iter().rfind(|it| it.by == Use::Store && it.offset == *offset)?;
        Some(stored.pointer)
    }

    /// The two sides of a choice, or of two variables that each turn of a loop swaps.
    pub fn fork(&self, pointer: Term) -> Option<Fork> {
        if let Some([condition, then, otherwise]) = self.pool.parts(pointer, Op::Ite) {
            return Some(Fork { condition, sides: [then, otherwise] });
        }
        let own = self.carried(pointer)?;
        let &[Some(first), Some(partner)] = &own.inputs[..] else { return None };
        let other = self.carried(partner).filter(|it| it.is_even == own.is_even)?;
        let &[Some(second), Some(back)] = &other.inputs[..] else { return None };
        (back == pointer).then_some(Fork { condition: own.is_even, sides: [first, second] })
    }

    fn carried(&self, pointer: Term) -> Option<&Carried> {
        match self.lineage.descents.get(&pointer)? {
            Descent::Carried(carried) => Some(carried),
            _ => None,
        }
    }

    /// Notes that a pointer is a loop's variable, unless its descent is known.
    pub fn note_carried(&mut self, pointer: Term, is_even: Term, first: Option<Term>) {
        let carried = Carried { is_even, inputs: vec![first] };
        self.lineage.descents.entry(pointer).or_insert(Descent::Carried(carried));
    }

    /// Notes what a variable of this loop holds at the end of a turn.
    pub fn note_turn(&mut self, pointer: Term, is_even: Term, next: Option<Term>) {
        if let Some(Descent::Carried(carried)) = self.lineage.descents.get_mut(&pointer)
            && carried.is_even == is_even
        {
            carried.inputs.push(next);
        }
    }

    /// A pointer that unknown code has made. What it points to may hold more of them.
    pub fn made_from(&mut self, makings: Makings<'t>, sort: Sort) -> Term {
        let pointer = self.unknown(sort, "", Source::Unread);
        self.lineage.pointers.insert(pointer);
        if !makings.pointers.is_empty() || !makings.holders.is_empty() {
            self.lineage.descents.insert(pointer, Descent::Lost(makings));
            self.note_left(Object::Pointee(pointer), pointer, Use::Unknown);
        }
        pointer
    }

    pub fn owned_by(&mut self, object: Object<'t>, sort: Sort) -> Term {
        if let Some(&known) = self.lineage.owned.get(&object) {
            return known;
        }
        let pointer = self.unknown(sort, "", Source::Unread);
        self.lineage.owned.insert(object, pointer);
        pointer
    }

    /// A pointer that stands for the address of a global variable where that is no longer tracked.
    /// A kernel can be given such a variable as a buffer.
    pub fn untracked(&mut self, cell: &Cell<'t>) -> Option<Term> {
        let Value::Address { object: object @ Object::Global(name), .. } = cell.value else {
            return None;
        };
        if name.starts_with(".str") {
            return None;
        }
        let sort = Sort::Bv(cell.size as u32 * 8);
        let pointers = IndexSet::from([self.owned_by(object, sort)]);
        Some(self.made_from(Makings { pointers, holders: Vec::new() }, sort))
    }

    /// Whether a pointer may have been made from the address of a variable.
    pub fn may_be_into(&mut self, pointer: Term, variable: Object<'t>) -> bool {
        let own = self.lineage.owned.get(&variable).copied();
        own.is_some_and(|own| self.may_be_related(pointer, own))
    }

    /// The variables from whose address a pointer may have been made.
    pub fn variables_behind(&mut self, pointer: Term) -> Vec<Object<'t>> {
        let mut variables: Vec<Object> = self.lineage.owned.keys().copied().collect();
        variables.sort_unstable();
        variables.retain(|&it| matches!(it, Object::Global(_)) && self.may_be_into(pointer, it));
        variables
    }

    /// What a variable held before unknown code ran, or on each way into its loop.
    pub fn earlier_values(&self, pointer: Term) -> Vec<Term> {
        match self.lineage.descents.get(&pointer) {
            Some(&Descent::Faded(original)) => vec![original],
            Some(Descent::Carried(carried)) => carried.inputs.iter().flatten().copied().collect(),
            _ => Vec::new(),
        }
    }

    /// Notes a copy that may have moved pointers which have no names yet.
    pub fn note_copied(&mut self, to: &Value<'t>, from: &Value<'t>, sort: Sort) {
        let [to, from] = [to, from].map(|pointer| match *pointer {
            Value::Address { object, .. } => Some(object),
            _ => pointer.term().map(|it| Object::Pointee(self.base(it))),
        });
        let (Some(to), Some(from)) = (to, from) else { return };
        let pointers = self.stored_anywhere_in(from).collect();
        let copy = self.made_from(Makings { pointers, holders: vec![from] }, sort);
        self.note_left(to, copy, Use::Unknown);
    }

    /// What a loop reads from an array may be what a later statement of its last turn stored there.
    pub fn note_stores_of_last_turn(&mut self, is_even: Term) {
        let Lineage { history, descents, loads, .. } = &mut self.lineage;
        let objects: BTreeSet<_> = loads.range(is_even..).flat_map(|(_, all)| all).collect();
        for &object in objects {
            let history = &history[&object];
            for (at, read) in history.iter().enumerate() {
                if read.by != Use::Load || read.pointer < is_even {
                    continue;
                }
                let Held { offset, pointer, .. } = *read;
                let varies = |offset| matches!(offset, Offset::Variable(_));
                let may_be_here =
                    |it: &&Held| it.by != Use::Load && (varies(offset) || varies(it.offset));
                for &stored in history[at..].iter().filter(may_be_here) {
                    let first = Descent::Read { object, offset, candidates: Vec::new() };
                    match descents.entry(pointer).or_insert(first) {
                        Descent::Read { candidates, .. } => candidates.push(stored),
                        Descent::Carried(carried) => carried.inputs.push(Some(stored.pointer)),
                        Descent::Faded(_) | Descent::Lost(_) => {}
                    }
                }
            }
        }
    }

    /// The pointers that an object may hold at places that its cells do not show.
    pub fn stored_anywhere_in(&self, object: Object<'t>) -> impl Iterator<Item = Term> {
        let history = self.lineage.history.get(&self.ancestor(object)).into_iter().flatten();
        let is_hidden = |it: &&Held| it.by != Use::Load && matches!(it.offset, Offset::Variable(_));
        history.filter(is_hidden).map(|it| it.pointer)
    }

    fn note_left(&mut self, object: Object<'t>, pointer: Term, by: Use) -> Held {
        let anywhere = self.unknown(Sort::Int, "", Source::Unread);
        let held = Held { offset: Offset::Variable(anywhere), pointer, by };
        self.lineage.history.entry(self.ancestor(object)).or_default().push(held);
        held
    }

    /// Notes that unknown code may have put a pointer in place of any that an object holds.
    pub fn leave_in(&mut self, state: &mut State<'t>, object: Object<'t>, pointer: Term, by: Use) {
        let left = self.note_left(object, pointer, by);
        let mut cells = state.memory.get(&object).map(|it| (**it).clone()).unwrap_or_default();
        if cells.is_empty() && self.types.get(&object).is_some_and(Type::is_pointer) {
            let size = u64::from(self.pool.sort(pointer).width() / 8);
            cells.insert(0, Cell { size, value: Value::Bits(pointer) });
        } else {
            for (&offset, cell) in &mut cells {
                let may_change =
                    |&it: &Term| self.may_be_pointer(it) && !self.tensors.keeps(Some(it));
                let Some(old) = cell.value.term().filter(may_change) else {
                    continue;
                };
                let (new, offset) = (self.new_pointer(old), Offset::Constant(offset));
                let candidates = vec![Held { offset, pointer: old, by: Use::Store }, left];
                let object = self.ancestor(object);
                self.lineage.descents.insert(new, Descent::Read { object, offset, candidates });
                cell.value = Value::Bits(new);
            }
        }
        if !cells.is_empty() {
            state.memory.insert(object, Rc::new(cells));
        }
    }

    /// An object that is reached through a faded pointer has the history of the original.
    pub fn ancestor(&self, mut object: Object<'t>) -> Object<'t> {
        while let Object::Pointee(base) = object {
            let earlier = match self.lineage.descents.get(&base) {
                Some(&Descent::Faded(original)) => Some(original),
                Some(Descent::Carried(carried)) => carried.inputs[0],
                Some(Descent::Read { candidates, .. }) => candidates.first().map(|it| it.pointer),
                Some(Descent::Lost(_)) | None => None,
            };
            let Some(earlier) = earlier.filter(|&it| it < base) else { break };
            object = Object::Pointee(earlier);
        }
        object
    }

    /// Notes that a pointer is put in a place, or is the name for the unknown that was found there.
    pub fn note_held(&mut self, object: Object<'t>, offset: Offset, pointer: Term, by: Use) {
        self.lineage.pointers.insert(pointer);
        if self.pool.value(pointer).is_some() {
            return;
        }
        let object = self.ancestor(object);
        let history = self.lineage.history.entry(object).or_default();
        if by == Use::Load {
            self.lineage.places.insert(pointer, (object, offset));
            self.lineage.loads.entry(pointer).or_default().push(object);
            let may_be_here = |held: &&Held| match (held.offset, offset) {
                (Offset::Constant(_), Offset::Constant(_)) => held.offset == offset,
                _ => held.offset == offset || held.by != Use::Load,
            };
            let candidates: Vec<Held> = history.iter().filter(may_be_here).copied().collect();
            if !candidates.is_empty() {
                self.lineage.descents.insert(pointer, Descent::Read { object, offset, candidates });
            }
        }
        history.push(Held { offset, pointer, by });
    }

    /// The name for what a place held when it was first read, if that is a pointer.
    pub fn first_loaded(&self, object: Object<'t>, offset: u64) -> Option<Term> {
        let history = self.lineage.history.get(&self.ancestor(object))?;
        let first = history.iter().find(|held| held.offset == Offset::Constant(offset))?;
        (first.by == Use::Load).then_some(first.pointer)
    }
}
