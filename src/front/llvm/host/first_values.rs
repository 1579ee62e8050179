//! Finds what the host has left in a buffer or a device variable when a launch starts.
//!
//! ```text
//! cudaMemset(flag, 0, 4);
//! k<<<2, 1>>>(flag);          *flag is 0
//! k<<<2, 1>>>(flag);          it was 0 before a launch of k
//! ```
//!
//! # Why it is sound
//!
//! A write counts only if each condition on the way to it is one on the way to the launch, so that
//! it has happened. No other write that may come between the two, in any turn of a loop, may reach
//! its bytes. The launches that may come between are handed on, for the caller to judge.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use super::buffers::{Buffer, Pointer};
use super::memory::{Object, Offset, World};
use super::writes::{Change, Contents, Event, Place, Size, Write};
use super::{Launch, Launches, Site};
use crate::front::llvm::lower::PointerArgument;
use crate::ir::Term;

/// A longer fill is not spelt out.
const MAX_LISTED_BYTES: u64 = 64;

#[derive(Clone, Debug, Default)]
pub(crate) struct FirstValues {
    /// By offset.
    pub bytes: BTreeMap<u64, u8>,
    /// From the offset 0 on.
    pub fill: Option<Filling>,
    /// The mangled names of the kernels that may have been launched since, and have reached it.
    pub launched: IndexSet<String>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Filling {
    pub byte: u8,
    pub(super) size: Size,
}

impl Filling {
    pub fn new(byte: u8, size: u64) -> Filling {
        Filling { byte, size: Size::Constant(size) }
    }

    pub fn constant_size(&self) -> Option<u64> {
        if let Size::Constant(size) = self.size { Some(size) } else { None }
    }
}

impl FirstValues {
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty() && self.fill.is_none()
    }
}

/// How a variable of the device starts a launch.
pub(crate) enum Start {
    /// No host code has written it. These kernels may have been launched.
    Initialised(IndexSet<String>),
    Written(FirstValues),
}

impl<'t> World<'t> {
    /// For each pointer of a launch of which something is known.
    pub fn first_values(
        &mut self,
        site: &Site<'t>,
        pointers: &[Pointer<'t>],
    ) -> Vec<(PointerArgument, FirstValues)> {
        let mut found = Vec::new();
        for pointer in pointers {
            let Some(term) = pointer.value.term().filter(|&it| self.may_be_pointer(it)) else {
                continue;
            };
            let &[place] = &self.places(&pointer.value)[..] else { continue };
            let place = self.earliest_name(place);
            let values = self.in_buffer(site, place, term);
            found.extend((!values.is_empty()).then_some((pointer.argument, values)));
        }
        found
    }

    fn in_buffer(&mut self, site: &Site<'t>, place: Place<'t>, pointer: Term) -> FirstValues {
        let mut values = FirstValues::default();
        let family = self.family(pointer);
        let is_candidate = |it: &(usize, &Write)| {
            matches!(it.1.to.buffer, Buffer::Unknown(base) if self.family(base) == family)
                && !matches!(it.1.contents, Contents::Unknown)
        };
        let earlier = self.log.writes().take_while(|it| it.0 < site.time).filter(is_candidate);
        let candidates: Vec<_> =
            earlier.map(|(time, write)| (time, write.to, write.size)).collect();
        for (time, to, size) in candidates {
            let to = self.earliest_name(to);
            if to.buffer == place.buffer
                && self.precedes(time, site)
                && let Some(launched) = self.launches_since(time, to, size, site)
            {
                self.add_written(&mut values, time, to.offset, place.offset);
                values.launched.extend(launched);
            }
        }
        values
    }

    /// It is the same for two pointers that [`World::earliest_name`] gives one buffer.
    fn family(&self, mut pointer: Term) -> Term {
        while self.base(self.unfaded(pointer)) != pointer {
            let earlier = self.base(self.unfaded(pointer));
            if earlier > pointer {
                break;
            }
            pointer = earlier;
        }
        pointer
    }

    /// Whether the event at this time has certainly happened when a launch starts.
    fn precedes(&self, time: usize, site: &Site<'t>) -> bool {
        time < site.time && self.log.events[time].path.iter().all(|it| site.path.contains(it))
    }

    /// `None` if anything but a launch may have changed what was written at this time.
    fn launches_since(
        &mut self,
        time: usize,
        to: Place<'t>,
        size: Size,
        site: &Site<'t>,
    ) -> Option<Vec<String>> {
        let Buffer::Unknown(base) = to.buffer else { return None };
        let (mut writes, mut launches) = (Vec::new(), Vec::new());
        for event in self.events_between(time + 1, site.time, &site.path) {
            match &event.change {
                Change::Write(write) => writes.push((write.to, write.size)),
                Change::Launch { kernels, given } => {
                    launches.push((kernels.clone(), given.clone()))
                }
                Change::AnyBuffer => return None,
            }
        }
        for (other, other_size) in writes {
            let other = Write {
                to: self.earliest_name(other),
                size: other_size,
                contents: Contents::Unknown,
            };
            let is_apart = other.to.buffer == to.buffer && !other.may_overlap(to.offset, size);
            if !is_apart && self.may_lie_in(other.to, base) {
                return None;
            }
        }
        // A kernel may also find the pointer in device memory.
        let is_anywhere = self.has_escaped(base);
        launches
            .retain(|(_, given)| is_anywhere || given.iter().any(|&it| self.may_lie_in(it, base)));
        Some(launches.into_iter().flat_map(|(kernels, _)| kernels).collect())
    }

    fn may_lie_in(&mut self, place: Place<'t>, base: Term) -> bool {
        match place.buffer {
            Buffer::Unknown(other) => {
                self.may_be_related(other, base) || self.may_have_come_back(other, base)
            }
            Buffer::Variable(variable) => self.may_be_into(base, variable),
        }
    }

    /// Adds what the write at this time put at `start`, as a pointer to `origin` sees it.
    fn add_written(&self, values: &mut FirstValues, time: usize, start: Offset, origin: Offset) {
        let Change::Write(write) = &self.log.events[time].change else { return };
        let shift = match (start, origin) {
            (Offset::Constant(start), Offset::Constant(origin)) => start as i64 - origin as i64,
            _ if start == origin => 0,
            _ => return,
        };
        let mut put = |offset: u64, byte| {
            values.bytes.extend(offset.checked_add_signed(shift).map(|at| (at, byte)));
        };
        match (&write.contents, write.size) {
            (Contents::Stored(cells) | Contents::Copied(cells), _) => {
                for (&offset, cell) in cells {
                    let bits = cell.value.term().and_then(|it| self.pool.value(it));
                    if let Some(bits) = bits.and_then(|it| u128::try_from(it).ok()) {
                        (0..cell.size).for_each(|at| put(offset + at, (bits >> (8 * at)) as u8));
                    }
                }
            }
            (&Contents::Filled(byte), Size::Constant(size)) if size <= MAX_LISTED_BYTES => {
                (0..size).for_each(|at| put(at, byte));
            }
            (&Contents::Filled(byte), Size::Constant(size)) if shift <= 0 => {
                values.fill = Some(Filling::new(byte, size.saturating_add_signed(shift)));
            }
            (&Contents::Filled(byte), size @ Size::Variable(_)) if shift == 0 => {
                values.fill = Some(Filling { byte, size });
            }
            _ => {}
        }
    }
}

fn writes_to<'a, 't>(event: &'a Event<'t>, symbol: &str) -> Option<&'a Write<'t>> {
    let Change::Write(write) = &event.change else { return None };
    matches!(write.to.buffer, Buffer::Variable(Object::Global(it)) if it == symbol).then_some(write)
}

fn kernels<'a>(events: impl IntoIterator<Item = &'a Event<'a>>) -> IndexSet<String> {
    let mut found = IndexSet::new();
    for event in events {
        if let Change::Launch { kernels, .. } = &event.change {
            found.extend(kernels.iter().cloned());
        }
    }
    found
}

impl Launches<'_> {
    /// Whether no host code may write a variable of the device.
    pub fn never_writes(&self, symbol: &str) -> bool {
        let mut events = self.worlds().flat_map(|world| &world.log.events);
        !self.unsettled.contains(symbol) && events.all(|it| writes_to(it, symbol).is_none())
    }
}

impl Launch<'_, '_> {
    pub fn first_values(&self, argument: PointerArgument) -> Option<&FirstValues> {
        self.site.first_values.iter().find(|it| it.0 == argument).map(|it| &it.1)
    }

    /// `None` if it is not known.
    pub fn start_of(&self, symbol: &str) -> Option<Start> {
        let (world, site) = (self.world, self.site);
        if self.all.unsettled.contains(symbol) {
            return None;
        }
        let mut values = FirstValues::default();
        for (time, event) in world.log.events.iter().enumerate() {
            let Some(write) = writes_to(event, symbol) else { continue };
            if !world.precedes(time, site) || matches!(write.contents, Contents::Stored(_)) {
                continue;
            }
            let since = world.events_between(time + 1, site.time, &site.path);
            let mut later = since.iter().filter_map(|it| writes_to(it, symbol));
            if !later.any(|it| it.may_overlap(write.to.offset, write.size)) {
                world.add_written(&mut values, time, write.to.offset, Offset::Constant(0));
                values.launched.extend(kernels(since));
            }
        }
        if !values.is_empty() {
            return Some(Start::Written(values));
        }
        // Any other root may have run before this one.
        let others = self.all.worlds().filter(|&it| !std::ptr::eq(it, world));
        let elsewhere: Vec<&Event> = others.flat_map(|it| &it.log.events).collect();
        let before = world.events_between(0, site.time, &site.path);
        if elsewhere.iter().chain(&before).any(|it| writes_to(it, symbol).is_some()) {
            return None;
        }
        let mut launched = kernels(elsewhere);
        launched.shift_remove(&site.kernel);
        launched.extend(kernels(before));
        Some(Start::Initialised(launched))
    }
}
