//! Loads, stores, `memcpy` and `memset`, on promoted slots, constant tables and objects.

use smallvec::SmallVec;

use super::cells::{Cell, Range};
use super::emit::{Lowering, Step, malformed, unsupported};
use super::facts::{MemoryId, Origin};
use super::outline::Lanes;
use super::strides::{divisor, gcd};
use super::value::{Pointer, Scalar, Target, Value, bytes_of, leaves};
use crate::front::llvm::parse::Type;
use crate::ir::{Action, Check, Op, Place, Sort, Space, Term};

/// A copy or a fill of more bytes than this is a loop, except between slots.
const MAX_ACCESS: u32 = 256;
const MAX_SLOT: u32 = 1 << 16;

/// A table with up to this many cells is read by a conditional term.
const SMALL_TABLE: usize = 16;
/// A table of integers with up to this many bytes has its contents in preconditions. Others are
/// inexact functions.
const LARGE_TABLE: u64 = 4096;

/// Scalars that are accessed together, each with its offset from the pointer, in order.
type Parts<'a> = SmallVec<[(u64, &'a Type); 4]>;

/// Whether the second part starts where the first ends.
fn adjacent(a: &(u64, &Type), b: &(u64, &Type)) -> bool {
    a.0 + u64::from(bytes_of(a.1)) == b.0
}

impl<'m> Lowering<'m, '_> {
    /// The memory that an access goes to, or `None` once the access is reported as invalid.
    pub fn accessed(&mut self, target: Target, writes: bool) -> Step<Option<MemoryId>> {
        let verb = if writes { "write" } else { "read" };
        let fault = match target {
            Target::Unknown => {
                return unsupported(format!("a {verb} through a pointer whose origin it has lost"));
            }
            Target::Null => format!("{verb} through a null or invalid pointer"),
            Target::Invalid => format!("{verb} through an uninitialised pointer"),
            Target::Memory(id) => match &self.facts.memories[id] {
                memory if matches!(memory.origin, Origin::Function(_)) => {
                    format!("{verb} of a function's code")
                }
                memory if writes && memory.read_only => {
                    format!("write to `{}`, which is constant", memory.name)
                }
                _ => return Ok(Some(id)),
            },
        };
        if !self.path.ghost {
            self.fail(Check::InvalidAccess, fault);
        }
        Ok(None)
    }

    /// The bytes at an offset, if it is a constant and they are inside the memory.
    fn fixed_range(&self, memory: MemoryId, offset: Term, size: u32) -> Option<Range> {
        let start = self.known(offset)?;
        (start.checked_add(size.into())? <= self.facts.memories[memory].length?)
            .then(|| Range::new(start, size))
    }

    /// Where an access falls in a promoted slot. If that cannot be said, the slot is promoted no
    /// longer.
    pub fn promoted(&mut self, memory: MemoryId, offset: Term, size: u32) -> Option<Range> {
        if !self.facts.is_promoted(memory) {
            return None;
        }
        let range =
            self.fixed_range(memory, offset, size).filter(|_| !self.outlives_postcondition(memory));
        if range.is_none() {
            self.facts.learn(memory, |memory| &mut memory.demoted);
        }
        range
    }

    pub fn place(&mut self, memory: MemoryId, offset: Term, size: u32) -> Place {
        Place { object: self.object(memory), index: smallvec::smallvec![offset], size }
    }

    pub fn load(&mut self, pointer: &Pointer, ty: &Type) -> Step<Value> {
        self.load_parts(pointer, &leaves(ty)?)
    }

    pub fn store(&mut self, pointer: &Pointer, ty: &Type, value: &[Scalar]) -> Step<()> {
        self.store_parts(pointer, &leaves(ty)?, value)
    }

    /// Loads some lanes of a vector, or all of a value. The other lanes are guesses.
    pub fn load_lanes(
        &mut self,
        pointer: &Pointer,
        ty: &Type,
        lanes: Option<Lanes<'m>>,
    ) -> Step<Value> {
        let all = leaves(ty)?;
        match lanes {
            _ if ty.lane().bits() == 1 && ty.length() > 0 => {
                unsupported("a vector of bits in memory")
            }
            None => self.load_parts(pointer, &all),
            Some(Lanes::At(index)) => {
                let index = self.term(index)?;
                let pointer = self.index(pointer, index, ty.lane().size());
                Ok(self.load(&pointer, ty.lane())?.into_iter().cycle().take(all.len()).collect())
            }
            Some(Lanes::Fixed(lanes)) => {
                let parts: Parts =
                    lanes.iter().filter_map(|&lane| all.get(lane as usize).copied()).collect();
                let (mut value, loaded) =
                    (self.arbitrary(ty, true)?, self.load_parts(pointer, &parts)?);
                lanes.iter().zip(loaded).for_each(|(&lane, scalar)| value[lane as usize] = scalar);
                Ok(value)
            }
        }
    }

    pub fn store_lanes(
        &mut self,
        pointer: &Pointer,
        ty: &Type,
        value: Value,
        lanes: Option<Lanes<'m>>,
    ) -> Step<()> {
        match lanes {
            _ if ty.lane().bits() == 1 && ty.length() > 0 => {
                unsupported("a vector of bits in memory")
            }
            None => self.store(pointer, ty, &value),
            Some(Lanes::At(index)) => {
                let (index, first) = (self.term(index)?, value.first().ok_or_else(malformed)?);
                let (pointer, lane) = (
                    self.index(pointer, index, ty.lane().size()),
                    self.pick(&value, index, first.clone()),
                );
                self.store(&pointer, ty.lane(), &[lane])
            }
            Some(Lanes::Fixed(lanes)) => {
                let written = (0..)
                    .zip(leaves(ty)?.into_iter().zip(value))
                    .filter(|(lane, _)| lanes.contains(lane));
                let (parts, value): (Parts, Value) = written.map(|(_, pair)| pair).unzip();
                self.store_parts(pointer, &parts, &value)
            }
        }
    }

    fn load_parts(&mut self, pointer: &Pointer, parts: &Parts) -> Step<Value> {
        if parts.is_empty() {
            return Ok(Value::new());
        }
        self.for_each_target(pointer, |this, target| {
            let (mut value, memory) = (Value::new(), this.accessed(target, false)?);
            for run in parts.chunk_by(adjacent) {
                let offset = this.terms.offset(pointer.offset, run[0].0);
                match memory {
                    Some(memory) => value.extend(this.load_run(memory, offset, run)?),
                    None => run.iter().try_for_each(|part| {
                        this.arbitrary(part.1, true).map(|v| value.extend(v))
                    })?,
                }
            }
            Ok(value)
        })
    }

    /// Loads scalars that lie one after another from `offset` on, in one access.
    fn load_run(&mut self, memory: MemoryId, offset: Term, run: &[(u64, &Type)]) -> Step<Value> {
        let size = run.iter().map(|part| bytes_of(part.1)).sum();
        if matches!(run, [(_, Type::Pointer { .. })])
            && let Some(pointer) = self.choose_pointer(memory, offset, size)
        {
            return Ok(Value::from_iter([pointer]));
        }
        let (slot, table) =
            (self.promoted(memory, offset, size), self.facts.memories[memory].table.is_some());
        let in_table = self.fixed_range(memory, offset, size).filter(|_| table);
        let whole = slot.or(in_table).is_none().then(|| self.load_bits(memory, offset, size));
        let mut value = Value::new();
        for &(at, ty) in run {
            let (at, size) = (at - run[0].0, bytes_of(ty));
            let scalar = match (slot, table.then(|| self.terms.offset(offset, at))) {
                (Some(slot), _) => {
                    Some(self.read_slot(memory, Range::new(slot.start + at, size), ty.is_pointer()))
                }
                (None, Some(offset)) => self.read_table(memory, offset, ty)?,
                (None, None) => None,
            };
            let loaded = || Some(Scalar::Bits(self.terms.extract(whole?, 8 * at as u32, 8 * size)));
            let scalar = scalar.or_else(loaded).ok_or_else(malformed)?;
            value.push(self.as_type(scalar, ty));
        }
        Ok(value)
    }

    /// Reads a small promoted array of pointers at an index that varies, so that each keeps its one
    /// target.
    fn choose_pointer(&mut self, memory: MemoryId, offset: Term, size: u32) -> Option<Scalar> {
        let cells = self.slot(memory);
        let varies = self.terms.value(offset).is_none() && !self.outlives_postcondition(memory);
        let all_pointers = cells
            .iter()
            .all(|cell| matches!(cell.value, Scalar::Pointer(_)) && cell.range.size() == size);
        (varies
            && all_pointers
            && self.facts.is_promoted(memory)
            && (1..=SMALL_TABLE).contains(&cells.len()))
        .then_some(())?;
        // Nothing uses this load, but its bounds can be checked.
        self.load_bits(memory, offset, size);
        let outside = Scalar::Pointer(self.pointer_to(Target::Invalid));
        Some(cells.iter().rfold(outside, |rest, cell| {
            let is_it = self.equals(offset, cell.range.start);
            self.choose(is_it, &cell.value, &rest)
        }))
    }

    fn load_bits(&mut self, memory: MemoryId, offset: Term, size: u32) -> Term {
        let (place, (target, term)) =
            (self.place(memory, offset, size), self.variable(None, Sort::Bv(8 * size)));
        self.defer_load(term, &place);
        self.emit(Action::Load { target, place, ghost: self.path.ghost });
        self.loaded_from.insert(term, (memory, offset));
        term
    }

    /// What a constant holds at an offset. `None` says to load it from the object, which is given
    /// the contents.
    fn read_table(&mut self, memory: MemoryId, offset: Term, ty: &Type) -> Step<Option<Scalar>> {
        let (size, cells) = (bytes_of(ty), self.table(memory)?);
        if let Some(range) = self.fixed_range(memory, offset, size)
            && let Some(value) = self.read_cells(&cells, range)
        {
            return Ok(Some(value));
        }
        let Origin::Global(name) = self.facts.memories[memory].origin else {
            return Err(malformed());
        };
        let mut value = Scalar::Bits(self.inexact(name, &[offset], Sort::Bv(8 * size)));
        if ty.is_pointer() {
            value = Scalar::Pointer(self.pointer_to(Target::Invalid));
        } else if cells.len() > SMALL_TABLE {
            let small =
                self.facts.memories[memory].length.is_some_and(|length| length <= LARGE_TABLE);
            if small && matches!(ty, Type::Int(_)) {
                self.consulted.insert(memory, cells);
                return Ok(None);
            }
            return Ok(Some(value));
        }
        for cell in cells.iter().rev().filter(|cell| cell.range.size() == size) {
            if ty.is_pointer() == matches!(cell.value, Scalar::Pointer(_)) {
                let is_it = self.equals(offset, cell.range.start);
                value = self.choose(is_it, &cell.value, &value);
            }
        }
        Ok(Some(value))
    }

    fn store_parts(&mut self, pointer: &Pointer, parts: &Parts, value: &[Scalar]) -> Step<()> {
        let cell = |(&(at, ty), scalar): (&(u64, &Type), &Scalar)| {
            let value = match scalar {
                Scalar::Pointer(_) => scalar.clone(),
                Scalar::Bits(_) => Scalar::Bits(self.bits(scalar, Sort::Bv(8 * bytes_of(ty)))),
            };
            Cell { range: Range::new(at, bytes_of(ty)), value }
        };
        let cells: Vec<Cell> = parts.iter().zip(value).map(cell).collect();
        self.each_memory(pointer, true, |this, memory| {
            for run in cells.chunk_by(|a, b| a.range.end() == b.range.start) {
                let span = Range::between(run[0].range.start, run[run.len() - 1].range.end());
                this.write(memory, pointer.offset, span, run)?;
            }
            Ok(())
        })
    }

    /// Does something for each memory that a pointer may validly access.
    pub fn each_memory(
        &mut self,
        pointer: &Pointer,
        writes: bool,
        mut act: impl FnMut(&mut Self, MemoryId) -> Step<()>,
    ) -> Step<()> {
        let each = |this: &mut Self, target| {
            this.accessed(target, writes)?.map(|memory| act(this, memory)).transpose()?;
            Ok(Value::new())
        };
        self.for_each_target(pointer, each).map(drop)
    }

    /// Overwrites `span` with cells that lie in it. Both count from `base`.
    fn write(&mut self, memory: MemoryId, base: Term, span: Range, cells: &[Cell]) -> Step<()> {
        let offset = self.terms.offset(base, span.start);
        if let Some(range) = self.promoted(memory, offset, span.size()) {
            self.replace_cells(
                memory,
                range,
                cells.iter().map(|cell| moved(cell, span.start, range.start)).collect(),
            );
            return Ok(());
        }
        let mut packed = Vec::new();
        for cell in cells {
            if matches!(cell.value, Scalar::Bits(_)) {
                let offset = self.terms.offset(base, cell.range.start);
                self.overwrite(memory, offset, cell.range.size());
            }
            packed.push(Cell {
                range: cell.range,
                value: Scalar::Bits(self.pack(&cell.value, 8 * cell.range.size(), memory)?),
            });
        }
        // One access is less to prove of shared memory. In private memory it is the values that
        // matter.
        let private = self.facts.memories[memory].space == Space::Private;
        let ranges: Vec<Range> =
            if private { cells.iter().map(|cell| cell.range).collect() } else { vec![span] };
        for range in ranges {
            let value = match self.read_cells(&packed, range) {
                Some(Scalar::Bits(value)) => value,
                _ => self.havoc(Sort::Bv(8 * range.size()), false),
            };
            let offset = self.terms.offset(base, range.start);
            let place = self.place(memory, offset, range.size());
            self.emit(Action::Store { place, value });
        }
        Ok(())
    }

    /// The size of a copy or a fill, if it is done in one step.
    fn in_one_step(&self, size: Term, pointers: &[&Pointer]) -> Option<u32> {
        let has_cells =
            |memory| self.facts.is_promoted(memory) || self.facts.memories[memory].table.is_some();
        let private = |memory| self.facts.memories[memory].space == Space::Private;
        let cell_by_cell = matches!(pointers, [to, from] if to.memory().is_some_and(private) && from.memory().is_some_and(has_cells));
        let limit = if cell_by_cell { MAX_SLOT } else { MAX_ACCESS };
        self.known(size).and_then(|size| u32::try_from(size).ok()).filter(|&size| size <= limit)
    }

    /// Runs `act` on the pieces of `size` bytes, giving it the offset and the size of each.
    fn in_pieces(
        &mut self,
        size: Term,
        act: impl FnOnce(&mut Self, Term, Term) -> Step<()>,
    ) -> Step<()> {
        let piece = self.terms.int(gcd(divisor(&self.terms, size), 4));
        let count = self.terms.binary(Op::Div, size, piece);
        self.count_up(count, |this, index| {
            let offset = this.terms.binary(Op::Mul, index, piece);
            act(this, offset, piece)
        })
    }

    /// `memcpy` of `size` bytes, an integer.
    pub fn copy(&mut self, to: &Pointer, from: &Pointer, size: Term) -> Step<()> {
        let Some(size) = self.in_one_step(size, &[to, from]) else {
            return self.in_pieces(size, |this, offset, piece| {
                let (to, from) = (this.advance(to, offset), this.advance(from, offset));
                this.copy(&to, &from, piece)
            });
        };
        if size == 0 {
            return Ok(());
        }
        self.each_memory(from, false, |this, source| {
            let cells = this.read_bytes(source, from.offset, size)?;
            this.each_memory(to, true, |this, memory| {
                let holder = &this.facts.memories[source];
                let from_host = (holder.space == Space::Global && holder.table.is_none())
                    .then_some(Target::Unknown);
                this.facts.learn_held(
                    memory,
                    holder.holds.iter().copied().chain(from_host).collect::<Vec<_>>(),
                );
                if this.facts.memories[memory].read_for_pointers {
                    this.facts.learn(source, |memory| &mut memory.read_for_pointers);
                }
                this.write(memory, to.offset, Range::new(0, size), &cells)
            })
        })
    }

    /// `memmove`.
    pub fn copy_overlapping(&mut self, to: &Pointer, from: &Pointer, size: Term) -> Step<()> {
        if self.in_one_step(size, &[to, from]).is_none()
            && to.targets.iter().any(|target| from.targets.contains(target))
        {
            return unsupported("a long `memmove` within one buffer");
        }
        self.copy(to, from, size)
    }

    /// The contents of some bytes, counting from the first.
    fn read_bytes(&mut self, memory: MemoryId, offset: Term, size: u32) -> Step<Vec<Cell>> {
        let is_table = self.facts.memories[memory].table.is_some();
        let known =
            match (self.promoted(memory, offset, size), self.fixed_range(memory, offset, size)) {
                (Some(range), _) => Some((self.slot(memory), range)),
                (None, Some(range)) if is_table => {
                    Some((self.table(memory)?, range)).filter(|found| !found.0.is_empty())
                }
                _ => None,
            };
        if let Some((cells, range)) = known {
            return Ok(self
                .pieces(&cells, range)
                .iter()
                .map(|cell| moved(cell, range.start, 0))
                .collect());
        }
        let value = self
            .load_run(memory, offset, &[(0, &Type::Int(8 * size))])?
            .pop()
            .ok_or_else(malformed)?;
        Ok(vec![Cell { range: Range::new(0, size), value }])
    }

    /// `memset` of `size` bytes, an integer.
    pub fn fill(&mut self, to: &Pointer, byte: Term, size: Term) -> Step<()> {
        let Some(size) = self.in_one_step(size, &[to]) else {
            return self.in_pieces(size, |this, offset, piece| {
                let to = this.advance(to, offset);
                this.fill(&to, byte, piece)
            });
        };
        let byte = self.fit(byte, Sort::Bv(8), false);
        let Some(value) = self.concatenate(std::iter::repeat_n(byte, size as usize)) else {
            return Ok(());
        };
        self.store(to, &Type::Int(8 * size), &[Scalar::Bits(value)])
    }
}

/// A cell whose range counted from `from`, counting from `to`.
fn moved(cell: &Cell, from: u64, to: u64) -> Cell {
    Cell {
        range: Range::new(cell.range.start - from + to, cell.range.size()),
        value: cell.value.clone(),
    }
}
