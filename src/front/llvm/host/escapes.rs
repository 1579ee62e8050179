//! Counts the ways in which each known buffer leaves the walk's sight.
//!
//! [`super::lineage`] relates two pointers if it finds a way from one to the other. This is the
//! backstop for the ways that it does not find:
//!
//! ```text
//! keep(a);            k<<<1, 64>>>(a, get(0));           the second may be a
//! keep(a); keep(a);   k<<<1, 64>>>(get(0), get(1));      both may be a
//! keep(a); keep(b);   k<<<1, 64>>>(get(0), get(1));      they are of unrelated origin
//! ```
//!
//! Nothing here helps a proof: it only puts more pairs of pointers in doubt.

use std::cell::LazyCell;

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::buffers::{Buffer, Pointer};
use super::library;
use super::memory::{Object, Offset, Source, State, Value, World};
use crate::front::llvm::lower::PointerArgument;
use crate::ir::{Sort, Term};

#[derive(Debug, Default)]
pub(super) struct Escapes<'t> {
    /// The buffers that the runtime has allocated.
    pub device_buffers: FxHashSet<Term>,
    /// The root's callers were not followed, and may have been given one buffer twice.
    pub callers_may_share: bool,
    /// Another call of the unit's functions may have left one buffer in two variables or fields.
    pub memory_may_share: bool,
    /// This root does so.
    pub leaves_shared: bool,
    /// Counts those that may keep a pointer.
    pub unfollowed_calls: usize,
    all: Vec<Escape<'t>>,
}

/// How much had happened when a call began.
#[derive(Clone, Copy)]
pub(super) struct Progress {
    escapes: usize,
    unfollowed_calls: usize,
}

impl Escapes<'_> {
    pub fn progress(&self) -> Progress {
        Progress { escapes: self.all.len(), unfollowed_calls: self.unfollowed_calls }
    }
}

#[derive(Debug)]
struct Escape<'t> {
    buffer: Buffer<'t>,
    route: Route<'t>,
    path: Vec<Term>,
    /// No term that is older than this one can have come of it.
    since: Term,
    /// A loop makes it happen again with the same buffer, or a library copies the pointer.
    is_repeated: bool,
    may_be_handle: bool,
    /// For [`Receiver::Array`].
    array: Option<Object<'t>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Route<'t> {
    pub receiver: Receiver,
    /// Where the pointer lies. Two escapes through one place are one.
    pub place: Option<(Object<'t>, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Receiver {
    /// Code that may be given any object. A caller's pointer counts only once, since it is as
    /// likely to be a handle.
    Code,
    /// Lost code that launches a kernel, which keeps nothing for the next launch.
    LostLaunch,
    /// A container, or memory behind a pointer that was not followed.
    Memory,
    /// An element of an array, which counts once that is copied to the device.
    Array,
    Device,
}

/// What a launch's arguments may share with the memory that a kernel finds by itself.
#[derive(Clone, Debug, Default)]
pub(crate) struct Overlaps {
    /// Two pointers in device memory may lead to one buffer.
    pub is_stored_twice: bool,
    /// The arguments whose buffer a pointer in device memory may lead to.
    pub stored: Vec<PointerArgument>,
    /// The arguments that may point into a variable, with its symbol.
    pub variables: Vec<(PointerArgument, String)>,
}

impl<'t> World<'t> {
    /// Whether one path has a condition whose negation the other has.
    pub fn exclude_each_other(&mut self, first: &[Term], second: &[Term]) -> bool {
        let common = first.iter().zip(second).take_while(|(a, b)| a == b).count();
        first[common..].iter().any(|&it| second[common..].contains(&self.pool.not(it)))
    }

    /// With the buffers that a variable held before unknown code was given its address. A variable
    /// that is passed by reference twice most likely lets the same buffer go twice.
    fn buffers_unless_replaced(&mut self, value: &Value<'t>) -> IndexSet<Buffer<'t>> {
        let (mut found, mut next) = (IndexSet::from_iter(self.buffers(value)), 0);
        while let Some(&buffer) = found.get_index(next) {
            next += 1;
            if let Buffer::Unknown(pointer) = buffer
                && let Some(earlier) = self.last_stored(pointer)
            {
                found.extend(self.buffers(&Value::Bits(earlier)));
            }
        }
        found
    }

    pub fn note_escape(&mut self, state: &State<'t>, value: &Value<'t>, route: Route<'t>) {
        if value.term().is_some_and(|it| !self.may_be_pointer(it)) {
            return;
        }
        for buffer in self.buffers_unless_replaced(value) {
            let counts = match buffer {
                Buffer::Unknown(it) if self.escapes.device_buffers.contains(&it) => true,
                Buffer::Unknown(it) if self.lineage.from_pools.contains(&it) => true,
                Buffer::Unknown(it) => match route.receiver {
                    Receiver::LostLaunch => false,
                    Receiver::Code | Receiver::Memory => {
                        !self.is_unread(it) && !self.lineage.allocations.contains(&it)
                    }
                    Receiver::Array | Receiver::Device => true,
                },
                Buffer::Variable(it) => {
                    route.receiver == Receiver::Device && matches!(it, Object::Global(_))
                }
            };
            let is_same = |it: &Escape| it.buffer == buffer && it.route == route;
            let is_buffer =
                matches!(buffer, Buffer::Unknown(it) if self.escapes.device_buffers.contains(&it));
            let may_be_handle = route.receiver == Receiver::Code && !is_buffer;
            let is_once =
                route.place.is_some() || route.receiver == Receiver::LostLaunch || may_be_handle;
            if counts && !(is_once && self.escapes.all.iter().any(is_same)) {
                let since = self.unknown(Sort::Bool, "", Source::Unread);
                let path = state.path.clone();
                self.escapes.all.push(Escape {
                    buffer,
                    route,
                    path,
                    since,
                    is_repeated: false,
                    may_be_handle,
                    array: None,
                });
            }
        }
    }

    /// Notes a store of a pointer, if it is to device memory or to a place that is not known.
    pub fn note_stored(&mut self, state: &State<'t>, to: &Value<'t>, at: u64, value: &Value<'t>) {
        let array = match *to {
            Value::Address { object, offset: Offset::Variable(_) } => Some(object),
            Value::Bits(it) if let (base, Offset::Variable(_)) = self.base_and_offset(it) => {
                Some(self.ancestor(Object::Pointee(base)))
            }
            _ => None,
        };
        if array.is_some() {
            let known = self.escapes.all.len();
            self.note_escape(state, value, Route { receiver: Receiver::Array, place: None });
            self.escapes.all[known..].iter_mut().for_each(|it| it.array = array);
        }
        let Some(pointer) = to.term() else { return };
        let (base, offset) = self.base_and_offset(pointer);
        let base = self.base(self.unfaded(base));
        let receiver = if self.escapes.device_buffers.contains(&base) {
            Receiver::Device
        } else if self.is_unread(base) {
            Receiver::Memory
        } else {
            return;
        };
        let place = match offset {
            Offset::Constant(start) if receiver == Receiver::Device => {
                Some((Object::Pointee(base), start + at))
            }
            _ => None,
        };
        self.note_escape(state, value, Route { receiver, place });
        if receiver == Receiver::Memory {
            self.note_contents_lost(state, value);
        }
    }

    /// All that a pointer leads to is out of sight once the pointer is.
    pub fn note_contents_lost(&mut self, state: &State<'t>, pointer: &Value<'t>) {
        let (mut pending, mut seen) = (vec![pointer], FxHashSet::default());
        while let Some(pointer) = pending.pop() {
            let object = match *pointer {
                Value::Address { object, .. } => object,
                Value::Bits(term) => Object::Pointee(self.base(self.unfaded(self.base(term)))),
                Value::Either(ref choice) => {
                    pending.extend([&choice.then, &choice.otherwise]);
                    continue;
                }
                Value::Function(_) => continue,
            };
            let cells = state.memory.get(&object).filter(|_| seen.insert(object));
            for (&offset, cell) in cells.into_iter().flat_map(|it| it.iter()) {
                let place = Some((self.ancestor(object), offset));
                self.note_escape(state, &cell.value, Route { receiver: Receiver::Memory, place });
                pending.push(&cell.value);
            }
        }
    }

    /// Notes that the runtime may copy the pointers that an object holds to the device.
    pub fn note_upload(&mut self, state: &State<'t>, to: &Value<'t>, from: &Value<'t>) {
        let Some((source, Offset::Constant(start))) = self.locate(from) else { return };
        self.upload_elements(source);
        let source = match source {
            Object::Pointee(_) if !state.memory.contains_key(&source) => self.ancestor(source),
            _ => source,
        };
        let Some(cells) = state.memory.get(&source) else { return };
        let target = to.term().filter(|&it| self.may_be_pointer(it));
        let target = target.map(|it| self.base_and_offset(it));
        for (&offset, cell) in cells.range(start..) {
            let place = match target {
                Some((base, Offset::Constant(first))) => {
                    Some((self.ancestor(Object::Pointee(base)), first + offset - start))
                }
                Some((_, Offset::Variable(_))) => None,
                None => Some((source, offset)),
            };
            self.note_escape(state, &cell.value, Route { receiver: Receiver::Device, place });
        }
    }

    pub fn upload_elements(&mut self, array: Object<'t>) {
        let array = Some(self.ancestor(array));
        for escape in self.escapes.all.iter_mut().filter(|it| it.array == array) {
            escape.route.receiver = Receiver::Device;
        }
    }

    /// Counts each escape during a call of a library as two, since that may have copied the pointer.
    /// A caller's pointer is as likely to be an object that is passed by reference, so it counts
    /// only if the function is for pointers.
    pub fn duplicate_escapes(
        &mut self,
        before: Progress,
        function: &str,
        path: Vec<Term>,
        given: Vec<Term>,
    ) {
        let is_for_pointers = LazyCell::new(|| library::is_for_pointers(function));
        if self.escapes.unfollowed_calls > before.unfollowed_calls {
            let (state, route) = (
                State { path, ..State::default() },
                Route { receiver: Receiver::Memory, place: None },
            );
            for term in given {
                if *is_for_pointers
                    || self.escapes.device_buffers.contains(&self.base(self.unfaded(term)))
                {
                    self.note_escape(&state, &Value::Bits(term), route);
                }
            }
        }
        let Escapes { all, device_buffers, .. } = &mut self.escapes;
        for escape in all.iter_mut().skip(before.escapes) {
            let is_buffer = matches!(escape.buffer, Buffer::Unknown(it)
                if device_buffers.contains(&it) || self.lineage.from_pools.contains(&it));
            escape.is_repeated |=
                escape.route.receiver == Receiver::Memory && (is_buffer || *is_for_pointers);
        }
    }

    /// What escaped in a turn may be found by the next, and escapes again there.
    pub fn repeat_escapes(&mut self, head: Term, end: &[Term]) {
        let mut all = std::mem::take(&mut self.escapes.all);
        for escape in all.iter_mut().filter(|it| it.since > head) {
            if !self.exclude_each_other(&escape.path, end) {
                let is_older = !matches!(escape.buffer, Buffer::Unknown(it) if it > head);
                let Route { receiver, place } = escape.route;
                escape.is_repeated |=
                    is_older && place.is_none() && receiver != Receiver::LostLaunch;
                escape.since = head;
            }
        }
        self.escapes.all = all;
    }

    /// Whether one run may let a buffer go twice, counting only the escapes that pass a test.
    fn escapes_twice(&mut self, counts: impl Fn(&Escape) -> bool) -> bool {
        let all = std::mem::take(&mut self.escapes.all);
        let counted: Vec<&Escape> =
            all.iter().filter(|it| !it.may_be_handle && counts(it)).collect();
        let found = counted.iter().enumerate().any(|(at, later)| {
            let mut same = counted[..at].iter().filter(|it| it.buffer == later.buffer);
            later.is_repeated || same.any(|it| !self.exclude_each_other(&it.path, &later.path))
        });
        self.escapes.all = all;
        found
    }

    pub fn has_escaped(&self, base: Term) -> bool {
        self.escapes.all.iter().any(|it| it.buffer == Buffer::Unknown(base))
    }

    /// Whether code that was not followed may hold two pointers into one buffer.
    pub fn has_shared_with_unread_code(&mut self) -> bool {
        self.escapes_twice(|it| !matches!(it.route.receiver, Receiver::Array | Receiver::Device))
    }

    /// Notes whether two places that outlive the root hold pointers into one buffer at its end.
    pub fn note_left_behind(&mut self, end: &State<'t>) {
        let mut seen = FxHashSet::default();
        for (&object, cells) in end.memory.iter().filter(|(it, _)| !matches!(it, Object::Local(..)))
        {
            for pointer in cells
                .values()
                .filter(|it| it.value.term().is_some_and(|it| self.may_be_pointer(it)))
                .map(|it| it.value.clone())
                .collect::<Vec<_>>()
            {
                for buffer in self.buffers(&pointer) {
                    let Buffer::Unknown(base) = buffer else { continue };
                    // A container points twice into its own storage, and a list to itself.
                    let is_storage = self.lineage.allocations.contains(&base)
                        && !self.escapes.device_buffers.contains(&base);
                    if !is_storage
                        && !end.memory.contains_key(&Object::Pointee(base))
                        && object != Object::Pointee(base)
                    {
                        self.escapes.leaves_shared |= !seen.insert(base);
                    }
                }
            }
        }
    }

    /// Whether two different bases may be one buffer that has escaped.
    pub fn may_have_come_back(&mut self, first: Term, second: Term) -> bool {
        if self.escapes.memory_may_share && self.was_found(first) && self.was_found(second) {
            return true;
        }
        let [first_is_given, second_is_given] = [first, second].map(|it| self.is_as_given(it));
        let may_return_as = |it: &Escape, pointer| {
            let is_given = if pointer == first { first_is_given } else { second_is_given };
            let receiver = it.route.receiver;
            it.since < pointer
                && (receiver == Receiver::Memory || (receiver == Receiver::Code && !is_given))
        };
        let is_unread = |it| {
            self.is_unread(it)
                && !self.escapes.device_buffers.contains(&it)
                && !self.lineage.from_pools.contains(&it)
        };
        let (unread, known) = match (is_unread(first), is_unread(second)) {
            (false, false) => return false,
            (true, true) => {
                return self.escapes.callers_may_share
                    || self.escapes_twice(|it| may_return_as(it, first.max(second)));
            }
            (true, false) => (first, second),
            (false, true) => (second, first),
        };
        let mut all = self.escapes.all.iter();
        all.any(|it| it.buffer == Buffer::Unknown(known) && may_return_as(it, unread))
    }

    pub fn overlaps(&mut self, pointers: &[Pointer<'t>]) -> Overlaps {
        let is_uploaded = |it: &Escape| it.route.receiver == Receiver::Device;
        let is_stored_twice = self.escapes_twice(is_uploaded);
        let mut overlaps = Overlaps { is_stored_twice, ..Overlaps::default() };
        for pointer in pointers {
            for buffer in self.buffers(&pointer.value) {
                if self.escapes.all.iter().any(|it| is_uploaded(it) && it.buffer == buffer) {
                    overlaps.stored.push(pointer.argument);
                }
                let variables = match buffer {
                    Buffer::Variable(variable) => vec![variable],
                    Buffer::Unknown(base) => self.variables_behind(base),
                };
                for variable in variables {
                    if let Object::Global(symbol) = variable {
                        overlaps.variables.push((pointer.argument, symbol.to_owned()));
                    }
                }
            }
        }
        overlaps
    }
}
