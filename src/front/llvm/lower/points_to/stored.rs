//! Pointers in memory.
//!
//! An object holds only bits, so a stored pointer is a tag for its target above its offset. For
//! each memory we learn the targets of all pointers that the kernel stores there. A pointer that is
//! loaded from it may have any of them, and its tag says which:
//!
//! ```text
//! rows[0] = A + 2; rows[1] = B;     stores 1:8 and 2:0; `rows` holds {A, B}
//! p = rows[i];                      tag == 1 ? A : tag == 2 ? B : what was there before
//! ```
//!
//! Why it is sound: the set is for the whole kernel and for all threads, since a walk that adds to
//! it after a pointer was loaded is done again. Storing an address that we cannot tag adds
//! [`Target::Unknown`], after which every pointer from that memory is unknown.

use super::{PointsTo, by_target};
use crate::front::llvm::lower::emitter::{Emitter, Havoc, Symbol};
use crate::front::llvm::lower::memories::{Memory, Origin};
use crate::front::llvm::lower::stop::{Step, unsupported};
use crate::front::llvm::lower::strides::Pattern;
use crate::front::llvm::lower::value::{MemoryId, Pointer, Scalar, Target};
use crate::ir::{Assumption, Op, Role, Sort, Space, Term};

/// A narrower pointer has no room for a tag.
const MIN_TAGGED_WIDTH: u32 = 32;

/// How many of a stored pointer's bits are its tag.
pub(crate) fn tag_bits(width: u32) -> u32 {
    if width >= 64 { 16 } else { 6 }
}

/// Where some bits were loaded from.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub memory: MemoryId,
    pub offset: Term,
}

impl PointsTo<'_, '_> {
    pub fn note_load(&mut self, variable: Term, memory: MemoryId, offset: Term) {
        self.loaded_from.insert(variable, Source { memory, offset });
    }

    /// Notes a store of bits that are no pointer, where one may be loaded from later.
    pub fn note_overwrite(&mut self, ir: &Emitter, memory: MemoryId, offset: Term, bits: Term) {
        let bytes = Pattern::new(&ir.terms, offset, ir.width(bits).div_ceil(8));
        // A number that the kernel computes is no part of a pointer, unless it has an address.
        let (whole, _) = unextracted(ir, bits);
        let may_be_part = self.loaded_from.contains_key(&whole) || !self.bases.is_empty();
        let matters = match &self.memories[memory] {
            // Its offsets are whole addresses, which say nothing of what lies there.
            Memory { origin: Origin::AllPointees { .. }, .. } => false,
            Memory { space: Space::Global, .. } => bytes.is_fixed() || may_be_part,
            _ => !ir.is_constant(bits),
        };
        if matters {
            self.memories.learn_overwritten(memory, bytes);
        }
    }

    /// Notes that bytes are copied, with any pointers among them.
    pub fn note_copy(&mut self, to: MemoryId, from: MemoryId) {
        let mut targets = Vec::from_iter(self.memories.learned(from).holds.iter().copied());
        let source = &self.memories[from];
        if source.space == Space::Global && source.table.is_none() {
            // The host's pointers are known only where the host left them.
            targets.push(Target::Unknown);
        }
        self.memories.learn_held(to, targets);
        if self.memories.learned(to).is_read_for_pointers {
            self.memories.learn_read_for_pointers(from);
        }
    }

    /// Notes that a memory gets contents that we do not follow.
    pub fn note_unknown_contents(&mut self, memory: MemoryId) {
        self.memories.learn_held(memory, [Target::Unknown]);
    }

    /// Where a term was loaded from, if it is all or part of a load and as wide as a pointer.
    pub(super) fn source_of(&self, ir: &mut Emitter, term: Term) -> Option<Source> {
        if ir.width(term) != self.memories.pointer_bits() {
            return None;
        }
        let (whole, lowest_bit) = unextracted(ir, term);
        let source = *self.loaded_from.get(&whole)?;
        Some(Source { offset: ir.terms.offset(source.offset, lowest_bit / 8), ..source })
    }

    /// The bits that stand for a scalar that is stored in a memory.
    pub fn pack(
        &mut self,
        ir: &mut Emitter,
        scalar: &Scalar,
        width: u32,
        memory: MemoryId,
    ) -> Step<Term> {
        if let Scalar::Pointer(pointer) = scalar {
            if pointer.targets.contains(&Target::Null) {
                self.memories.learn_holds_null(memory);
            }
            if !pointer.is(Target::Null) {
                return self.pack_pointer(ir, pointer, width, memory);
            }
        }
        let bits = self.bits(ir, scalar, Sort::Bv(width));
        if self.is_address(bits) {
            self.note_unknown_contents(memory);
        } else if let Some(source) = self.source_of(ir, bits) {
            let held = self.memories.learned(source.memory).holds.clone();
            self.memories.learn_held(memory, held);
        } else if self.may_be_address(ir, bits) {
            self.note_unknown_contents(memory);
        }
        Ok(bits)
    }

    /// Whether an integer may have been made from a pointer in a way that was not followed.
    pub fn may_be_address(&self, ir: &Emitter, term: Term) -> bool {
        let has_taken_addresses = !self.bases.is_empty();
        has_taken_addresses
            && ir.width(term) == self.memories.pointer_bits()
            && !ir.is_constant(term)
    }

    fn pack_pointer(
        &mut self,
        ir: &mut Emitter,
        pointer: &Pointer,
        width: u32,
        memory: MemoryId,
    ) -> Step<Term> {
        let targets = pointer.targets.iter().copied();
        // A whole address fits below a tag too, but in global memory it would pass for the host's.
        let takes_addresses = width >= 64 && self.memories[memory].space != Space::Global;
        let is_lost = |target| {
            target == Target::Unknown || (self.may_be_anywhere(target) && !takes_addresses)
        };
        if width < MIN_TAGGED_WIDTH || targets.clone().any(is_lost) {
            self.note_unknown_contents(memory);
            return Ok(self.address(ir, pointer, width));
        }
        self.memories.learn_held(memory, targets.filter(|&target| target != Target::Null));
        if self.memories.greatest_tag() >= 1 << tag_bits(width) {
            return unsupported("so many different pointers in memory");
        }
        let tag = by_target(ir, pointer, |ir, target| {
            ir.terms.constant(Sort::Bv(tag_bits(width)), self.memories.tag(target))
        });
        let offset_bits = width - tag_bits(width);
        let offset = ir.terms.make(Op::NoSignedWrap, Sort::Bv(offset_bits), &[pointer.offset]);
        if !ir.is_constant(offset) {
            ir.trust(Assumption::StoredOffsetsFit { bits: offset_bits - 1 });
        }
        Ok(ir.terms.binary(Op::Concat, tag, offset))
    }

    /// The pointer that some loaded bits stand for.
    pub(super) fn unpack(&mut self, ir: &mut Emitter, bits: Term, source: Source) -> Pointer {
        let width = ir.width(bits);
        self.memories.learn_read_for_pointers(source.memory);
        let learned = self.memories.learned(source.memory);
        let held = learned.holds.clone();
        let start = ir.known(source.offset);
        let is_fresh = start.is_some_and(|start| learned.fresh.contains(&start));
        let bytes = Pattern::new(&ir.terms, source.offset, width / 8);
        let is_overwritten =
            learned.overwritten.iter().any(|&it| bytes.may_overlap(it) && !bytes.precedes(it));
        let is_global = self.memories[source.memory].space == Space::Global;
        let is_lost = held.contains(&Target::Unknown) || (is_overwritten && is_global);
        if is_lost || width < MIN_TAGGED_WIDTH {
            return Pointer::absolute(ir, Target::Unknown, bits);
        }

        let offset_bits = width - tag_bits(width);
        let tag = ir.terms.extract(bits, offset_bits, tag_bits(width));
        let offset = ir.terms.extract(bits, 0, offset_bits);
        let offset = ir.terms.as_signed(offset);
        // What has none of the tags is null or was never set, unless the host put it there or it
        // was copied there as numbers.
        let mut pointer = if is_global || is_fresh {
            self.pointee_or_null(ir, bits, source)
        } else if is_overwritten {
            Scalar::Pointer(Pointer::absolute(ir, Target::Unknown, bits))
        } else {
            Scalar::Pointer(Pointer::at(ir, Target::Null, offset))
        };
        for target in held {
            let is_it = ir.equals(tag, self.memories.tag(target));
            let then = Scalar::Pointer(Pointer::at(ir, target, offset));
            pointer = self.choose(ir, is_it, &then, &pointer);
        }
        self.pointer(ir, &pointer)
    }

    /// The host's pointer or the initialiser's, or the null pointer that the kernel may have put in
    /// its place.
    fn pointee_or_null(&mut self, ir: &mut Emitter, bits: Term, source: Source) -> Scalar {
        let mut pointee = Scalar::Pointer(self.pointee(ir, bits, source));
        let initial = self.initial_pointers.get(&source.memory).cloned().unwrap_or_default();
        for (start, pointer) in initial {
            let description = format!("{} is as initialised", self.memories.name(source.memory));
            let symbol = Symbol::described(description, Role::Input { signed: false });
            let is_kept = ir.apply_symbol(symbol, &[], Sort::Bool);
            if let Op::Apply(constant) = ir.terms.op(is_kept) {
                self.as_initialised.insert((source.memory, constant));
            }
            let is_here = ir.equals(source.offset, start);
            let is_it = ir.terms.and(is_kept, is_here);
            pointee = self.choose(ir, is_it, &Scalar::Pointer(pointer), &pointee);
        }
        if !self.memories.learned(source.memory).holds_null {
            return pointee;
        }
        // A witness may choose zeros for the host's pointer too, which is taken to be valid.
        let is_zero = ir.equals(bits, 0);
        let is_stored = ir.havoc(Sort::Bool, Havoc::Guess);
        let is_null = ir.terms.and(is_zero, is_stored);
        let null = Scalar::Pointer(Pointer::to(ir, Target::Null));
        self.choose(ir, is_null, &null, &pointee)
    }
}

/// The term that these bits are cut from, and the position of the lowest.
fn unextracted(ir: &Emitter, bits: Term) -> (Term, u32) {
    match ir.terms.op(bits) {
        Op::Extract(low) => (ir.terms.operands(bits)[0], low),
        _ => (bits, 0),
    }
}
