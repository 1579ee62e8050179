//! Finds the box of each tensor map that a kernel is given.
//!
//! `cuTensorMapEncodeTiled` leaves the size of the box in the map's first word, which then travels
//! like any number. But hosts keep their maps between calls, where the walk loses them:
//!
//! ```text
//! if (rows != last_rows) map = make_map<64, 64>(a);      map is unknown here,
//! k<<<blocks, 128>>>(map);                               but all that it is ever given has one box
//! ```
//!
//! # Why it is sound
//!
//! A variable is judged by every write to it in the unit, in any order, and only if the logs hold
//! them all. A buffer is judged by every write through any pointer that may be its own. What is
//! taken on trust, and listed, is that a map is made before it is used, and that no kernel and no
//! other file changes it.

use super::buffers::Buffer;
use super::load::Wanted;
use super::memory::{Cell, Cells, Object, Offset, Source, State, Value, World};
use super::walk::Walk;
use super::writes::{Contents, Place, Reading, Size, Write};
use super::{Launch, Launches};
use crate::front::llvm::lower::aims::Holder;
use crate::front::llvm::lower::{MapPlace, PointerArgument};
use crate::front::llvm::parse::Type;
use crate::ir::{Op, Sort, Term};

pub(super) const ENCODE: &str = "cuTensorMapEncodeTiled";

const MAP_BYTES: u64 = 128;
const MAX_RANK: u64 = 5;

/// By the number of the data type. The packed types come later, and are left out.
const ELEMENT_BYTES: [u64; 13] = [1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4];

/// By the number of the swizzle, from 1.
const SWIZZLE_BYTES: [u64; 6] = [32, 64, 128, 128, 128, 128];

/// The most variables through which a map or a pointer to one is traced, and the most choices.
const MAX_VARIABLES: usize = 4;
const MAX_CHOICES: usize = 256;

/// Whether these are the types of the encoder's parameters.
pub(super) fn fits_encoder<'a>(types: impl ExactSizeIterator<Item = &'a Type>) -> bool {
    let fits = |(at, ty): (usize, &Type)| match at {
        0 | 3..=7 => ty.is_pointer(),
        _ => *ty == Type::Int(32),
    };
    types.len() == 12 && types.enumerate().all(fits)
}

impl<'t> Walk<'_, 't> {
    /// The `arguments` fit the encoder.
    pub fn encode_map(&mut self, state: &mut State<'t>, arguments: &[Value<'t>]) {
        let size = self.box_bytes(state, arguments);
        self.world.log.boxes.extend(size);
        let size = size.unwrap_or_else(|| self.world.unknown(Sort::Bv(32), "", Source::Unread));
        let cells = Cells::from([(0, Cell { size: 4, value: Value::Bits(size) })]);
        self.world.write_cells(state, &arguments[0], MAP_BYTES, cells);
    }

    /// `None` unless a copy moves the whole box, to bytes that follow each other.
    fn box_bytes(&mut self, state: &mut State<'t>, arguments: &[Value<'t>]) -> Option<Term> {
        let [_, ty, rank, _, _, _, extents, strides, interleave, swizzle, ..] = arguments else {
            return None;
        };
        let element = *ELEMENT_BYTES.get(self.constant(ty)? as usize)?;
        let rank = self.constant(rank).filter(|it| (1..=MAX_RANK).contains(it))?;
        self.constant(interleave).filter(|&it| it == 0)?;
        let mut size = self.world.pool.constant(Sort::Bv(32), element);
        for axis in 0..rank {
            let stride = self.word(state, strides, 4 * axis);
            if !self.world.pool.is(stride, 1) {
                return None;
            }
            let extent = self.word(state, extents, 4 * axis);
            size = self.world.pool.binary(Op::Mul, size, extent);
            // A row that is shorter than its swizzle is spread out.
            if axis == 0
                && let Some(kind) = self.constant(swizzle)?.checked_sub(1)
                && self.constant(&Value::Bits(size))? != *SWIZZLE_BYTES.get(kind as usize)?
            {
                return None;
            }
        }
        Some(size)
    }

    /// The 32 bits at an offset from a pointer.
    pub fn word(&mut self, state: &mut State<'t>, pointer: &Value<'t>, offset: u64) -> Term {
        let offset = self.world.pool.int(offset);
        let field = self.advance(pointer, offset);
        let wanted = Wanted { size: 4, is_pointer: false, name: "size" };
        let value = self.world.load(state, &field, wanted);
        self.world.bits(&value, Sort::Bv(32))
    }
}

/// A term of one walk, at a time in its log.
#[derive(Clone, Copy)]
struct Seen<'a, 't> {
    world: &'a World<'t>,
    term: Term,
    time: usize,
}

impl<'a, 't> Seen<'a, 't> {
    /// A later reading says nothing: the term may have been put there only after this time.
    fn reading(&self) -> Option<Reading<'t>> {
        self.world.log.readings.get(&self.term).copied().filter(|it| it.time <= self.time)
    }

    /// The sides of its choices, down to those that were read from a variable. Zero is left out.
    fn alternatives(self) -> Option<Vec<Seen<'a, 't>>> {
        let (mut pending, mut found) = (vec![self], Vec::new());
        for _ in 0..MAX_CHOICES {
            let Some(next) = pending.pop() else { return Some(found) };
            match self.world.pool.parts(next.term, Op::Ite) {
                Some([_, then, otherwise]) if next.reading().is_none() => {
                    pending.extend([then, otherwise].map(|term| Seen { term, ..self }));
                }
                _ if self.world.pool.is(next.term, 0) => {}
                _ => found.push(next),
            }
        }
        None
    }
}

/// The one value that all have, if there is any.
fn agreed(sizes: impl IntoIterator<Item = Option<u32>>) -> Option<u32> {
    sizes.into_iter().reduce(|a, b| a.filter(|_| a == b))?
}

/// What a write puts at an offset of its buffer.
fn written(write: &Write, offset: u64, size: u64) -> Option<Term> {
    let (Contents::Stored(cells) | Contents::Copied(cells), Offset::Constant(start)) =
        (&write.contents, write.to.offset)
    else {
        return None;
    };
    cells.get(&offset.checked_sub(start)?).filter(|cell| cell.size == size)?.value.term()
}

fn pointers_in<'a>(world: &'a World, write: &'a Write) -> impl Iterator<Item = Term> + 'a {
    let cells = match &write.contents {
        Contents::Stored(cells) | Contents::Copied(cells) => Some(cells),
        Contents::Filled(_) | Contents::Unknown => None,
    };
    let terms = cells.into_iter().flat_map(|it| it.values()).filter_map(|it| it.value.term());
    terms.filter(|&it| world.may_be_pointer(it))
}

impl<'t> Launches<'t> {
    /// All that is ever written to some bytes of a variable. `None` if any of that is not known.
    fn stored_in(&self, symbol: &str, offset: u64, size: u64) -> Option<Vec<Seen<'_, 't>>> {
        if self.unsettled.contains(symbol) {
            return None;
        }
        let mut found = Vec::new();
        for world in self.worlds() {
            for (time, write) in world.log.writes() {
                if matches!(write.to.buffer, Buffer::Variable(Object::Global(it)) if it == symbol)
                    && write.may_overlap(Offset::Constant(offset), Size::Constant(size))
                {
                    found.push(Seen { world, term: written(write, offset, size)?, time });
                }
            }
        }
        Some(found)
    }

    /// All that a value of this size may be, with variables replaced by what they are given.
    fn sources<'a>(&'a self, value: Seen<'a, 't>, size: u64) -> Option<Vec<Seen<'a, 't>>> {
        let (mut pending, mut visited, mut found) = (vec![value], Vec::new(), Vec::new());
        while let Some(next) = pending.pop() {
            for side in next.alternatives()? {
                let is_allocation = side.world.lineage.allocations.contains(&side.term);
                match side.reading().filter(|_| !is_allocation) {
                    Some(it) if visited.contains(&(it.variable, it.offset)) => {}
                    Some(_) if visited.len() == MAX_VARIABLES => return None,
                    Some(Reading { variable, offset, .. }) => {
                        visited.push((variable, offset));
                        pending.extend(self.stored_in(variable, offset, size)?);
                    }
                    None => found.push(side),
                }
            }
        }
        Some(found)
    }

    /// The box of a map with this first word.
    fn box_of(&self, word: Seen<'_, 't>) -> Option<u32> {
        let size = |Seen { world, term, .. }: Seen| {
            world.pool.value(*world.log.boxes.get(&term)?)?.try_into().ok()
        };
        agreed(self.sources(word, 4)?.into_iter().map(size))
    }

    fn box_in_variable(&self, symbol: &str, offset: u64) -> Option<u32> {
        agreed(self.stored_in(symbol, offset, 4)?.into_iter().map(|it| self.box_of(it)))
    }

    /// Whether it sets one pointer in a variable, and all that this may be is known.
    fn is_traced(&self, write: &Write, size: u64) -> bool {
        let Place {
            buffer: Buffer::Variable(Object::Global(symbol)),
            offset: Offset::Constant(offset),
        } = write.to
        else {
            return false;
        };
        let stored =
            self.stored_in(symbol, offset, size).filter(|_| write.size == Size::Constant(size));
        stored.is_some_and(|all| all.into_iter().all(|it| self.sources(it, size).is_some()))
    }

    fn box_in_buffer(&self, pointer: Seen<'_, 't>, offset: u64) -> Option<u32> {
        let size = u64::from(pointer.world.pool.sort(pointer.term).width() / 8);
        let buffers = self.sources(pointer, size)?;
        let is_in_sight = |it: &Seen| {
            it.world.lineage.allocations.contains(&it.term) && !it.world.has_escaped(it.term)
        };
        if !buffers.iter().all(is_in_sight) {
            return None;
        }
        let may_be_own = |it: &Seen| {
            let base = it.world.base(it.world.unfaded(it.world.base(it.term)));
            buffers.iter().any(|own| std::ptr::eq(own.world, it.world) && own.term == base)
        };
        let is_cached = buffers.iter().any(|it| it.term != pointer.term);
        let mut sizes = Vec::new();
        for world in self.worlds() {
            for (time, write) in world.log.writes() {
                // Another call could reach the buffer through a copy of its pointer.
                let holds_own = |term| {
                    let sides = Seen { world, term: world.base(term), time }.alternatives();
                    let mut sources =
                        sides.into_iter().flatten().flat_map(|it| self.sources(it, size));
                    sources.any(|all| all.iter().any(may_be_own))
                };
                if is_cached
                    && !self.is_traced(write, size)
                    && pointers_in(world, write).any(holds_own)
                {
                    return None;
                }
                let Buffer::Unknown(term) = write.to.buffer else { continue };
                let Some(targets) = self.sources(Seen { world, term, time }, size) else {
                    continue;
                };
                let Some(target) = targets.iter().find(|it| may_be_own(it)) else { continue };
                if world.base(target.term) != target.term {
                    return None;
                }
                if write.may_overlap(Offset::Constant(offset), Size::Constant(MAP_BYTES)) {
                    sizes.push(self.box_of(Seen { world, term: written(write, offset, 4)?, time }));
                }
            }
        }
        agreed(sizes)
    }
}

impl<'t> Launch<'_, 't> {
    fn cell(&self, at: PointerArgument) -> Option<&Cell<'t>> {
        self.site.arguments.get(at.position)?.get(&at.offset)
    }

    /// The size of a map's box, if that is a constant.
    pub fn box_bytes(&self, place: &MapPlace) -> Option<u32> {
        let seen = |term| Seen { world: self.world, term, time: self.site.time };
        match *place {
            MapPlace::Parameter(at) => self.all.box_of(seen(self.cell(at)?.value.term()?)),
            MapPlace::Memory { holder: Holder::Variable(ref symbol), offset } => {
                self.all.box_in_variable(symbol, offset)
            }
            MapPlace::Memory { holder: Holder::Argument(at), offset } => {
                let &[Place { buffer: Buffer::Unknown(base), offset: Offset::Constant(start) }] =
                    &self.world.places(&self.cell(at)?.value)[..]
                else {
                    return None;
                };
                self.all.box_in_buffer(seen(base), start.checked_add(offset)?)
            }
            MapPlace::Elsewhere => None,
        }
    }

    /// Whether a map that is passed by value was made on the way here, whatever its box is.
    pub(super) fn is_made_here(&self, place: &MapPlace) -> bool {
        let &MapPlace::Parameter(at) = place else { return false };
        let Some(term) = self.cell(at).and_then(|it| it.value.term()) else { return false };
        let is_made = |it: &Seen| self.world.log.boxes.contains(&it.term);
        let sides = Seen { world: self.world, term, time: 0 }.alternatives();
        self.world.log.boxes.contains(&term)
            || sides.is_some_and(|all| !all.is_empty() && all.iter().all(is_made))
    }
}
