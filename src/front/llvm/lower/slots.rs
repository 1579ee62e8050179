//! The contents of stack slots, kept as terms.
//!
//! Unoptimised code keeps every local variable in a slot. One that is only accessed at constant
//! offsets is *promoted*: it becomes no object, and a load gives the scalar that the last store
//! left. Its contents are a list of cells, which a store of another size splits and a load joins:
//!
//! ```text
//! union { long all; int half[2]; } u;
//! u.all = x;         [0..8: x]
//! u.half[1] = 0;     [0..4: the low half of x] [4..8: 0]
//! ```
//!
//! Why it is sound: no other thread can access a slot, so it has no races. A term in a cell keeps
//! its value, since a variable is assigned again only where paths meet, and the cells are merged
//! there too. A byte that was never stored is arbitrary.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::emitter::{Emitter, Havoc};
use super::points_to::PointsTo;
use super::value::{MemoryId, Range, Scalar, Value};
use crate::ir::{Action, Term};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Cell {
    pub range: Range,
    pub value: Scalar,
}

impl Cell {
    /// The same cell, if its range counted from `from` and now counts from `to`.
    pub fn moved(&self, from: u64, to: u64) -> Cell {
        let range = Range::new(self.range.start - from + to, self.range.size());
        Cell { range, value: self.value.clone() }
    }

    /// The part of it in a range that overlaps it.
    fn clip(&self, ir: &mut Emitter, points_to: &mut PointsTo, range: Range) -> Cell {
        let own = self.range;
        let range = Range::between(own.start.max(range.start), own.end().min(range.end()));
        if range == own {
            return self.clone();
        }
        let whole = points_to.bits(ir, &self.value, own.sort());
        let part = ir.terms.extract(whole, 8 * (range.start - own.start) as u32, 8 * range.size());
        Cell { range, value: Scalar::Bits(part) }
    }
}

/// In order, and disjoint. A byte in no cell is uninitialised.
pub(super) type Cells = Rc<Vec<Cell>>;

/// The positions of the cells that overlap a range.
fn overlapping(cells: &[Cell], range: Range) -> std::ops::Range<usize> {
    let first = cells.partition_point(|cell| cell.range.end() <= range.start);
    first..first + cells[first..].partition_point(|cell| cell.range.start < range.end())
}

/// The initialised parts of a range.
pub(super) fn pieces(
    ir: &mut Emitter,
    points_to: &mut PointsTo,
    cells: &[Cell],
    range: Range,
) -> Vec<Cell> {
    cells[overlapping(cells, range)].iter().map(|cell| cell.clip(ir, points_to, range)).collect()
}

/// The value of a range, or `None` if none of it is initialised.
pub(super) fn read_cells(
    ir: &mut Emitter,
    points_to: &mut PointsTo,
    cells: &[Cell],
    range: Range,
) -> Option<Scalar> {
    match &cells[overlapping(cells, range)] {
        [] => return None,
        [only] if only.range == range => return Some(only.value.clone()),
        _ => {}
    }
    let mut parts = Vec::new();
    let mut done = range.start;
    for piece in pieces(ir, points_to, cells, range) {
        parts.extend(gap(ir, done, piece.range.start));
        parts.push(points_to.bits(ir, &piece.value, piece.range.sort()));
        done = piece.range.end();
    }
    parts.extend(gap(ir, done, range.end()));
    ir.concatenate(parts).map(Scalar::Bits)
}

/// The value of some uninitialised bytes, if there are any.
fn gap(ir: &mut Emitter, start: u64, end: u64) -> Option<Term> {
    (start < end).then(|| ir.havoc(Range::between(start, end).sort(), Havoc::Any))
}

/// The ranges between the edges of all these cells that are initialised in some version.
fn partition(versions: &[Cells]) -> Vec<Range> {
    let all = versions.iter().flat_map(|cells| cells.iter());
    let mut edges: Vec<u64> = all.flat_map(|cell| [cell.range.start, cell.range.end()]).collect();
    edges.sort_unstable();
    edges.dedup();
    let mut ranges = Vec::new();
    for pair in edges.windows(2) {
        let first_byte = Range::new(pair[0], 1);
        if versions.iter().any(|cells| !overlapping(cells, first_byte).is_empty()) {
            ranges.push(Range::between(pair[0], pair[1]));
        }
    }
    ranges
}

/// Some bytes of one slot.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Part {
    pub slot: MemoryId,
    pub range: Range,
}

/// A part that differs between paths.
pub(super) struct Difference {
    pub part: Part,
    /// Its value on each path, or `None` where it is uninitialised.
    pub values: Vec<Option<Scalar>>,
}

/// What the promoted slots hold on one path. A copy is cheap.
#[derive(Clone, Default)]
pub(super) struct Slots {
    contents: BTreeMap<MemoryId, Cells>,
}

impl Slots {
    pub fn cells(&self, slot: MemoryId) -> Cells {
        self.contents.get(&slot).cloned().unwrap_or_default()
    }

    /// Makes all of a slot uninitialised.
    pub fn forget(&mut self, slot: MemoryId) {
        self.contents.remove(&slot);
    }

    /// `None` if none of the part is initialised.
    pub fn read(&self, ir: &mut Emitter, points_to: &mut PointsTo, part: Part) -> Option<Scalar> {
        read_cells(ir, points_to, self.contents.get(&part.slot)?, part.range)
    }

    /// An uninitialised part gets an arbitrary value, which later reads see too.
    pub fn read_or_invent(
        &mut self,
        ir: &mut Emitter,
        points_to: &mut PointsTo,
        part: Part,
    ) -> Scalar {
        if let Some(value) = self.read(ir, points_to, part) {
            return value;
        }
        let name = points_to.memories.part_name(part.slot, part.range);
        let unknown = ir.fresh(name, part.range.sort());
        ir.emit(Action::Havoc { target: unknown.variable, guess: false });
        self.write(ir, points_to, part, Scalar::Bits(unknown.term));
        Scalar::Bits(unknown.term)
    }

    pub fn write(&mut self, ir: &mut Emitter, points_to: &mut PointsTo, part: Part, value: Scalar) {
        self.replace(ir, points_to, part, vec![Cell { range: part.range, value }]);
    }

    /// Replaces a part with cells that lie inside it.
    pub fn replace(
        &mut self,
        ir: &mut Emitter,
        points_to: &mut PointsTo,
        Part { slot, range }: Part,
        mut new: Vec<Cell>,
    ) {
        let cells = self.contents.entry(slot).or_default();
        let old = overlapping(cells, range);
        if let Some(first) = cells[old.clone()].first()
            && first.range.start < range.start
        {
            let before = Range::between(first.range.start, range.start);
            new.insert(0, first.clip(ir, points_to, before));
        }
        if let Some(last) = cells[old.clone()].last()
            && last.range.end() > range.end()
        {
            let after = Range::between(range.end(), last.range.end());
            new.push(last.clip(ir, points_to, after));
        }
        Rc::make_mut(cells).splice(old, new);
    }

    /// Fills a slot that is no real memory with a value, one cell for each scalar. The cells' size
    /// means nothing, since every version of the slot has the same ones.
    pub fn put(&mut self, slot: MemoryId, value: Value) {
        let cell =
            |(position, value): (u64, Scalar)| Cell { range: Range::new(8 * position, 8), value };
        self.contents.insert(slot, Rc::new((0..).zip(value).map(cell).collect()));
    }

    /// Takes out what [`Slots::put`] put in.
    pub fn take(&mut self, slot: MemoryId) -> Value {
        let cells = self.contents.remove(&slot).unwrap_or_default();
        cells.iter().map(|cell| cell.value.clone()).collect()
    }
}

pub(super) fn differences(
    ir: &mut Emitter,
    points_to: &mut PointsTo,
    paths: &[&Slots],
) -> Vec<Difference> {
    let mut touched = BTreeSet::new();
    for (&slot, cells) in paths.iter().flat_map(|path| &path.contents) {
        let shares =
            |path: &&Slots| path.contents.get(&slot).is_some_and(|other| Rc::ptr_eq(cells, other));
        if !paths.iter().all(shares) {
            touched.insert(slot);
        }
    }
    let mut found = Vec::new();
    for slot in touched {
        let versions: Vec<Cells> = paths.iter().map(|path| path.cells(slot)).collect();
        for range in partition(&versions) {
            let values: Vec<Option<Scalar>> =
                versions.iter().map(|cells| read_cells(ir, points_to, cells, range)).collect();
            if values.iter().any(|value| *value != values[0]) {
                found.push(Difference { part: Part { slot, range }, values });
            }
        }
    }
    found
}
