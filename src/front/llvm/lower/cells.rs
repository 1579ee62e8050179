//! The contents of a promoted stack slot or a constant table: scalars at known offsets.

use std::rc::Rc;

use super::emit::Lowering;
use super::facts::MemoryId;
use super::value::{Scalar, Target};
use crate::ir::{Action, Op, Sort, Term};

/// Some bytes of a slot. Larger ranges sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Range {
    size: std::cmp::Reverse<u32>,
    pub start: u64,
}

impl Range {
    pub fn new(start: u64, size: u32) -> Range {
        Range { start, size: std::cmp::Reverse(size) }
    }

    pub fn size(self) -> u32 {
        self.size.0
    }

    pub fn end(self) -> u64 {
        self.start + u64::from(self.size())
    }

    /// They must be at most a `u32` apart.
    pub fn between(start: u64, end: u64) -> Range {
        Range::new(start, (end - start) as u32)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Cell {
    pub range: Range,
    pub value: Scalar,
}

/// In order, and disjoint. A byte in no cell is uninitialised.
pub(super) type Cells = Rc<Vec<Cell>>;

/// The positions of the cells that overlap a range.
fn overlapping(cells: &[Cell], range: Range) -> std::ops::Range<usize> {
    let first = cells.partition_point(|cell| cell.range.end() <= range.start);
    first..first + cells[first..].partition_point(|cell| cell.range.start < range.end())
}

/// The initialised ranges that lie between the edges of all these cells.
pub(super) fn partition(versions: &[&[Cell]]) -> Vec<Range> {
    let all = versions.iter().copied().flatten();
    let mut edges: Vec<u64> = all.flat_map(|cell| [cell.range.start, cell.range.end()]).collect();
    edges.sort_unstable();
    edges.dedup();
    let initialised =
        |start| versions.iter().any(|cells| !overlapping(cells, Range::new(start, 1)).is_empty());
    edges
        .windows(2)
        .filter(|pair| initialised(pair[0]))
        .map(|pair| Range::between(pair[0], pair[1]))
        .collect()
}

impl Lowering<'_, '_> {
    /// The part of a cell in a range that overlaps it.
    fn clip(&mut self, cell: &Cell, range: Range) -> Cell {
        let range =
            Range::between(cell.range.start.max(range.start), cell.range.end().min(range.end()));
        if range == cell.range {
            return cell.clone();
        }
        let whole = self.bits(&cell.value, Sort::Bv(8 * cell.range.size()));
        let part = self.terms.extract(
            whole,
            8 * (range.start - cell.range.start) as u32,
            8 * range.size(),
        );
        Cell { range, value: Scalar::Bits(part) }
    }

    /// The initialised parts of a range.
    pub fn pieces(&mut self, cells: &[Cell], range: Range) -> Vec<Cell> {
        cells[overlapping(cells, range)].iter().map(|cell| self.clip(cell, range)).collect()
    }

    /// The value of a range, or `None` if none of it is initialised. Other bytes that are not are
    /// arbitrary.
    pub fn read_cells(&mut self, cells: &[Cell], range: Range) -> Option<Scalar> {
        match &cells[overlapping(cells, range)] {
            [] => return None,
            [only] if only.range == range => return Some(only.value.clone()),
            _ => {}
        }
        let (mut parts, mut at) = (Vec::new(), range.start);
        for piece in self.pieces(cells, range) {
            parts.extend(self.gap(at, piece.range.start));
            parts.push(self.bits(&piece.value, Sort::Bv(8 * piece.range.size())));
            at = piece.range.end();
        }
        parts.extend(self.gap(at, range.end()));
        self.concatenate(parts).map(Scalar::Bits)
    }

    fn gap(&mut self, start: u64, end: u64) -> Option<Term> {
        (start < end).then(|| self.havoc(Sort::Bv(8 * (end - start) as u32), false))
    }

    /// Joins bit-vectors, the lowest first.
    pub fn concatenate(&mut self, parts: impl IntoIterator<Item = Term>) -> Option<Term> {
        parts.into_iter().reduce(|low, high| self.terms.binary(Op::Concat, high, low))
    }

    pub fn slot(&self, memory: MemoryId) -> Cells {
        self.path.slots.get(&memory).cloned().unwrap_or_default()
    }

    /// Reads a slot. An uninitialised part gets an arbitrary value, which later reads see too.
    pub fn read_slot(&mut self, memory: MemoryId, range: Range, as_pointer: bool) -> Scalar {
        let cells = self.slot(memory);
        if let Some(value) = self.read_cells(&cells, range) {
            return value;
        }
        if as_pointer {
            return Scalar::Pointer(self.pointer_to(Target::Invalid));
        }
        let (target, term) =
            self.variable(self.slot_name(memory, range), Sort::Bv(8 * range.size()));
        self.emit(Action::Havoc { target, guess: false });
        self.write_slot(memory, range, Scalar::Bits(term));
        Scalar::Bits(term)
    }

    pub fn write_slot(&mut self, memory: MemoryId, range: Range, value: Scalar) {
        self.replace_cells(memory, range, vec![Cell { range, value }]);
    }

    /// Replaces a range of a slot with cells that lie inside it.
    pub fn replace_cells(&mut self, memory: MemoryId, range: Range, mut new: Vec<Cell>) {
        let mut cells = self.path.slots.remove(&memory).unwrap_or_default();
        let old = overlapping(&cells, range);
        if let Some(first) =
            cells[old.clone()].first().filter(|first| first.range.start < range.start)
        {
            new.insert(0, self.clip(first, Range::between(first.range.start, range.start)));
        }
        if let Some(last) = cells[old.clone()].last().filter(|last| last.range.end() > range.end())
        {
            new.push(self.clip(last, Range::between(range.end(), last.range.end())));
        }
        Rc::make_mut(&mut cells).splice(old, new);
        self.path.slots.insert(memory, cells);
    }
}
