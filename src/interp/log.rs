//! The accesses that the race detector remembers, and which of them a new one overlaps.
//!
//! Most are kept by their cell. A large transfer is kept as one range, so that a tile of a matrix
//! costs no more than a word. Only a few accesses are kept for each cell or range. To forget one
//! can hide a race, but never invents one.

use std::collections::BTreeMap;
use std::ops::Range;

use dashu_int::IBig;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::{SmallVec, smallvec};

use super::machine::{Index, Machine};
use super::memory::Address;
use super::races::{Access, Overlap, Record};
use super::value::Value;
use crate::ir::{Mode, Space};

/// Past this many cells, only the actors' accesses to new ones are remembered. Past twice as many,
/// nobody's.
const MAX_LOGGED: usize = 1 << 18;
/// How many of one statement's accesses to one cell are remembered: for each group, and in all.
const PER_GROUP: usize = 3;
const PER_STATEMENT: usize = 8;
const MAX_RANGES: usize = 1 << 10;

/// The accesses to one instance of an object.
#[derive(Default)]
pub(super) struct Log {
    /// By the index of a cell, or the shorter one of a row.
    records: IndexMap<Index, Vec<Record>, FxBuildHasher>,
    has_rows: bool,
    /// In a kernel with transfers, the position in `records` of each cell, by its offset.
    offsets: BTreeMap<i64, usize>,
    /// The oldest first.
    ranges: Vec<(Range<i64>, Record)>,
}

impl Log {
    /// The accesses to a cell and to each row that has it.
    fn around_cell(&self, index: &Index) -> SmallVec<[(&Index, &Vec<Record>); 1]> {
        let shortest = if self.has_rows { 0 } else { index.len() };
        let prefixes = (shortest..=index.len()).map(|length| &index[..length]);
        prefixes.filter_map(|prefix| self.records.get_key_value(prefix)).collect()
    }

    /// The accesses to anything that overlaps a row.
    fn around_row(&self, index: &Index) -> SmallVec<[(&Index, &Vec<Record>); 1]> {
        let overlaps = |other: &Index| other.iter().zip(index).all(|(a, b)| a == b);
        self.records.iter().filter(|(other, _)| overlaps(other)).collect()
    }
}

fn offset(index: &Index) -> Option<i64> {
    if let [only] = &index[..] { i64::try_from(only).ok() } else { None }
}

impl Machine<'_> {
    fn new_record(&mut self, thread: usize, address: &Address, access: Access) -> Record {
        let time = self.tick();
        let this = &self.threads[thread];
        Record {
            thread,
            point: this.at,
            access,
            time,
            value: None,
            changes: false,
            iterations: this.iterations.clone(),
            after: this.after,
            inputs: this.path_inputs | address.marks.inputs,
            may_have_waited: this.may_have_waited,
            ends_of_loads: this.ends_of_loads,
        }
    }

    /// Compares an access to one cell or row with the earlier ones, and remembers it.
    pub fn watch(
        &mut self,
        thread: usize,
        address: &Address,
        index: &Index,
        value: &Value,
        access: Access,
    ) {
        let (instance, object) = (address.instance, &self.kernel.objects[address.instance.object]);
        if object.space == Space::Private || self.rehearsal {
            return;
        }
        let is_cell = index.len() == object.sort.indices().len();
        let mut new = self.new_record(thread, address, access);
        new.value = value.real().filter(|_| is_cell).cloned();
        new.changes = access.copy.is_some() && access.mode == Mode::Write && {
            let before = self.eval.read(&self.memory[&instance], object.sort, index);
            before.real().zip(value.real()).is_some_and(|(before, after)| before != after)
        };
        let mut log = std::mem::take(self.logs.entry(instance).or_default());
        log.has_rows |= !is_cell;
        let overlapping = if is_cell {
            log.around_cell(index)
        } else {
            self.eval.steps += log.records.len() as u64;
            log.around_row(index)
        };
        for (other, records) in overlapping {
            self.eval.steps += records.len() as u64 / 2;
            let index = if other.len() > index.len() { other } else { index };
            for old in records {
                self.compare(old, &new, Overlap { instance, index, is_range: false });
            }
        }
        let offset = if self.program.uses.transfers { offset(index) } else { None };
        if let Some(offset) = offset {
            self.eval.steps += log.ranges.len() as u64 / 16;
            for (_, old) in log.ranges.iter().filter(|(range, _)| range.contains(&offset)) {
                self.eval.steps += 1;
                self.compare(old, &new, Overlap { instance, index, is_range: false });
            }
        }
        let limit =
            if self.threads[thread].frame.actor.is_some() { 2 * MAX_LOGGED } else { MAX_LOGGED };
        if let Some(records) = log.records.get_mut(index) {
            self.remember(records, new, object.space);
        } else if self.logged < limit {
            self.logged += 1;
            log.offsets.extend(offset.map(|offset| (offset, log.records.len())));
            log.records.insert(index.clone(), vec![new]);
        }
        self.eval.steps += 6;
        self.logs.insert(instance, log);
    }

    /// The same for some bytes from an address on, which are whole cells.
    pub fn watch_range(&mut self, thread: usize, first: &Address, bytes: &IBig, access: Access) {
        let (instance, Some(start)) = (first.instance, offset(&first.index)) else { return };
        let Ok(end) = i64::try_from(bytes + start) else { return };
        if self.kernel.objects[instance.object].space == Space::Private {
            return;
        }
        let new = self.new_record(thread, first, access);
        let mut log = std::mem::take(self.logs.entry(instance).or_default());
        for (_, &position) in log.offsets.range(start..end) {
            let Some((index, records)) = log.records.get_index(position) else { continue };
            self.eval.steps += 1 + records.len() as u64;
            for old in records {
                self.compare(old, &new, Overlap { instance, index, is_range: false });
            }
        }
        self.eval.steps += 10 + log.ranges.len() as u64 / 4;
        for (range, old) in log.ranges.iter().filter(|(it, _)| it.start < end && start < it.end) {
            let index = &smallvec![IBig::from(start.max(range.start))];
            self.compare(old, &new, Overlap { instance, index, is_range: true });
        }
        log.ranges.retain(|(range, old)| {
            (range, old.point, old.thread, old.access.mode)
                != (&(start..end), new.point, thread, access.mode)
        });
        if log.ranges.len() == MAX_RANGES {
            log.ranges.drain(..MAX_RANGES / 4);
        }
        log.ranges.push((start..end, new));
        self.logs.insert(instance, log);
    }

    /// Adds an access to those of its cell, or puts it in place of one by the same statement.
    fn remember(&self, records: &mut Vec<Record>, new: Record, space: Space) {
        let thread = &self.threads[new.thread];
        let (mut in_all, mut in_group, mut own) = (0, 0, None);
        for (at, old) in records.iter().enumerate() {
            if old.point != new.point || old.access.mode != new.access.mode {
                continue;
            }
            in_all += 1;
            if self.threads[old.thread].group != thread.group {
                continue;
            }
            in_group += 1;
            // It can no longer race in its group, and for other groups the new one does as well.
            if old.time < self.groups[thread.group].ordered[space] && old.access.is_own() {
                records[at] = new;
                return;
            }
            if old.thread == new.thread {
                own = Some(at);
            }
        }
        let has_room = in_group < PER_GROUP && in_all < PER_STATEMENT;
        if let Some(at) = own {
            let is_repeat = records[at].value == new.value;
            // The first of a thread's equal accesses makes the smaller witness, until it has met
            // other threads.
            if is_repeat && new.access.is_own() && thread.met < records[at].time {
                return;
            }
            if is_repeat || !has_room {
                records[at] = new;
                return;
            }
        }
        if has_room || thread.frame.actor.is_some() {
            records.push(new);
        }
    }
}
