//! A log of all that may change memory which outlives a call: buffers and global variables.
//!
//! [`super::memory`] forgets such memory at each launch and each call of unknown code. The log keeps
//! more, since it takes pointers of unrelated origin not to overlap, as a kernel's proof does.
//! [`super::first_values`] and [`super::tensor_maps`] draw on it.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::buffers::Buffer;
use super::memory::{Cells, Object, Offset, State, Value, World};
use crate::ir::{Op, Term};

#[derive(Debug, Default)]
pub(super) struct Log<'t> {
    /// In the order of the walk.
    pub events: Vec<Event<'t>>,
    /// For each way round a loop, a range of events that holds those of a turn.
    pub loops: Vec<Range<usize>>,
    /// The code that is running replaces none of the host's pointers, though they fade.
    pub keeps_pointers: bool,
    /// For each pointer that faded only so, what it was.
    kept: FxHashMap<Term, Term>,
    /// Where each term was first read from a global variable.
    pub readings: FxHashMap<Term, Reading<'t>>,
    /// The sizes of the boxes of the tensor maps that were made.
    pub boxes: FxHashSet<Term>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Reading<'t> {
    pub variable: &'t str,
    pub offset: u64,
    /// How many events came before it.
    pub time: usize,
}

#[derive(Debug)]
pub(super) struct Event<'t> {
    pub path: Vec<Term>,
    pub change: Change<'t>,
}

#[derive(Debug)]
pub(super) enum Change<'t> {
    Write(Write<'t>),
    Launch {
        /// Mangled. The name of one that is not known is empty.
        kernels: Vec<String>,
        given: Vec<Place<'t>>,
    },
    /// Code that was not followed may write any buffer.
    AnyBuffer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Place<'t> {
    pub buffer: Buffer<'t>,
    pub offset: Offset,
}

#[derive(Debug)]
pub(super) struct Write<'t> {
    pub to: Place<'t>,
    pub size: Size,
    pub contents: Contents<'t>,
}

/// In bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Size {
    Constant(u64),
    /// An unsigned bit-vector.
    Variable(Term),
    Unknown,
}

#[derive(Clone, Debug)]
pub(super) enum Contents<'t> {
    /// The host's own code stores these. That does not reach a variable of the device.
    Stored(Cells<'t>),
    /// The runtime copies these.
    Copied(Cells<'t>),
    Filled(u8),
    Unknown,
}

impl<'t> Write<'t> {
    /// Whether it may touch some bytes of its own buffer.
    pub fn may_overlap(&self, offset: Offset, size: Size) -> bool {
        let (Offset::Constant(own), Offset::Constant(other)) = (self.to.offset, offset) else {
            return true;
        };
        let ends_by = |start: u64, size, end| matches!(size, Size::Constant(size) if start.saturating_add(size) <= end);
        !ends_by(own, self.size, other) && !ends_by(other, size, own)
    }
}

impl<'t> Log<'t> {
    pub fn push(&mut self, state: &State<'t>, change: Change<'t>) {
        self.events.push(Event { path: state.path.clone(), change });
    }

    /// Each with its time.
    pub fn writes(&self) -> impl Iterator<Item = (usize, &Write<'t>)> {
        self.events.iter().enumerate().filter_map(|(time, event)| match &event.change {
            Change::Write(write) => Some((time, write)),
            _ => None,
        })
    }

    /// A pointer that nothing has read fades to itself.
    pub fn note_faded(&mut self, faded: Term, pointer: Term) {
        if !self.keeps_pointers {
            self.kept.remove(&faded);
        } else if faded != pointer {
            self.kept.insert(faded, pointer);
        }
    }

    pub fn note_read(&mut self, term: Term, variable: &'t str, offset: u64) {
        self.readings.entry(term).or_insert(Reading { variable, offset, time: self.events.len() });
    }
}

impl<'t> World<'t> {
    /// All that a pointer may point to, but for local variables.
    pub fn places(&self, pointer: &Value<'t>) -> Vec<Place<'t>> {
        match *pointer {
            Value::Address { object: object @ Object::Global(_), offset } => {
                vec![Place { buffer: Buffer::Variable(object), offset }]
            }
            Value::Bits(term) if self.pool.value(term).is_none() => {
                let (base, offset) = self.base_and_offset(term);
                vec![Place { buffer: Buffer::Unknown(base), offset }]
            }
            Value::Either(ref choice) => {
                [self.places(&choice.then), self.places(&choice.otherwise)].concat()
            }
            _ => Vec::new(),
        }
    }

    /// The same place, by the pointer that it had before any launch or copy made that fade.
    pub fn earliest_name(&mut self, mut place: Place<'t>) -> Place<'t> {
        while let Buffer::Unknown(base) = place.buffer
            && let Some(&earlier) = self.log.kept.get(&base)
        {
            let origin = self.origin(earlier);
            let offset = self.add_offset(place.offset, origin.offset);
            place = Place { buffer: Buffer::Unknown(origin.base), offset };
        }
        place
    }

    pub fn log_write(
        &mut self,
        state: &State<'t>,
        pointer: &Value<'t>,
        size: Size,
        contents: Contents<'t>,
    ) {
        let is_certain = !matches!(pointer, Value::Either(_));
        for to in self.places(pointer) {
            let contents = if is_certain { contents.clone() } else { Contents::Unknown };
            self.log.push(state, Change::Write(Write { to, size, contents }));
        }
    }

    /// Logs that anything may be written anywhere in a pointer's buffer.
    pub fn log_unknown_write(&mut self, state: &State<'t>, pointer: &Value<'t>) {
        for place in self.places(pointer) {
            let to = Place { offset: Offset::Constant(0), ..place };
            let write = Write { to, size: Size::Unknown, contents: Contents::Unknown };
            self.log.push(state, Change::Write(write));
        }
    }

    /// The events that may happen before the one at `end`, but not before the first `start` ones.
    pub fn events_between(&self, start: usize, end: usize, path: &[Term]) -> Vec<&Event<'t>> {
        let negated = |it: Term| self.pool.parts(it, Op::Not).map(|[it]| it);
        let held: FxHashSet<Term> = path.iter().copied().collect();
        let denied: FxHashSet<Term> = path.iter().filter_map(|&it| negated(it)).collect();
        let is_excluded =
            |it: &Term| denied.contains(it) || negated(*it).is_some_and(|it| held.contains(&it));
        let mut found = Vec::from_iter(&self.log.events[start..end]);
        found.retain(|event| {
            let common = event.path.iter().zip(path).take_while(|(a, b)| a == b).count();
            !event.path[common..].iter().any(is_excluded)
        });
        // The conditions of another turn say nothing of this one.
        for turn in self.log.loops.iter().filter(|it| (start..=end).contains(&it.start)) {
            found.extend(&self.log.events[turn.clone()]);
        }
        found
    }
}
