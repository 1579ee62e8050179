//! Pointers: their arithmetic and order, and their forms as integers and in memory.
//!
//! As an integer a pointer is an unknown base plus its offset. In memory it is a tag for its target
//! above its offset.

use super::Distance;
use super::cells::Range;
use super::emit::{Lowering, Step, malformed, unsupported};
use super::facts::{MemoryId, Origin};
use super::value::{Pointer, SELECTOR, Scalar, Target, sort_of};
use crate::front::llvm::parse::{Operand, Order, Predicate, Type};
use crate::ir::{Assumption, Op, Precondition, PreconditionOrigin, Sort, Space, Term};

/// How many of a stored pointer's bits are its tag.
pub(super) fn tag_bits(width: u32) -> u32 {
    if width >= 64 { 16 } else { 6 }
}

impl<'m> Lowering<'m, '_> {
    pub fn selector(&mut self, target: Target) -> Term {
        self.terms.constant(SELECTOR, target.number())
    }

    pub fn pointer_to(&mut self, target: Target) -> Pointer {
        Pointer {
            targets: smallvec::smallvec![target],
            selector: self.selector(target),
            offset: self.terms.int(0),
        }
    }

    /// `bytes` is an integer.
    pub fn advance(&mut self, pointer: &Pointer, bytes: Term) -> Pointer {
        Pointer { offset: self.terms.binary(Op::Add, pointer.offset, bytes), ..pointer.clone() }
    }

    /// `index` is a signed bit-vector or an integer.
    pub fn index(&mut self, pointer: &Pointer, index: Term, stride: u64) -> Pointer {
        let index = if self.terms.sort(index) == Sort::Bool {
            self.fit(index, SELECTOR, true)
        } else {
            index
        };
        let (index, stride) = (self.terms.as_signed(index), self.terms.int(stride));
        let bytes = self.terms.binary(Op::Mul, index, stride);
        self.advance(pointer, bytes)
    }

    pub fn element_address(
        &mut self,
        element: &Type,
        base: &Operand<'m>,
        indices: &[Operand<'m>],
    ) -> Step<Pointer> {
        let (mut pointer, mut ty) = (self.pointer(base)?, element);
        for (position, operand) in indices.iter().enumerate() {
            let index = self.term(operand)?;
            if self.rests_on_distance(index) {
                return unsupported("a pointer that is moved by the distance between two buffers");
            }
            if position > 0 && matches!(ty, Type::Struct(_)) {
                let (offset, field) =
                    self.known(index).and_then(|index| ty.element(index)).ok_or_else(malformed)?;
                (pointer.offset, ty) = (self.terms.offset(pointer.offset, offset), field);
                continue;
            }
            if position > 0 {
                ty = ty.element(0).ok_or_else(malformed)?.1;
            }
            pointer = self.index(&pointer, index, ty.size());
        }
        Ok(pointer)
    }

    fn rests_on_distance(&self, term: Term) -> bool {
        self.distances.iter().any(|&distance| self.terms.contains(term, distance))
    }

    pub fn as_type(&mut self, scalar: Scalar, ty: &Type) -> Scalar {
        match scalar {
            Scalar::Pointer(_) if ty.is_pointer() => scalar,
            _ if ty.is_pointer() => Scalar::Pointer(self.as_pointer(&scalar)),
            _ => Scalar::Bits(self.bits(&scalar, sort_of(ty))),
        }
    }

    /// A scalar as a boolean or a bit-vector.
    pub fn bits(&mut self, scalar: &Scalar, sort: Sort) -> Term {
        let term = match scalar {
            Scalar::Bits(term) => *term,
            Scalar::Pointer(pointer) => self.address(pointer, sort.width().max(1)),
        };
        self.fit(term, sort, false)
    }

    /// Whether the offset of a pointer to this is its whole address.
    fn is_absolute(&self, target: Target) -> bool {
        let Target::Memory(memory) = target else { return true };
        matches!(self.facts.memories[memory].origin, Origin::Pointee(_, None))
    }

    fn base(&mut self, target: Target, width: u32) -> Term {
        let memory = match target {
            Target::Memory(memory) if !self.is_absolute(target) => memory,
            _ => return self.terms.constant(Sort::Bv(width), 0),
        };
        if !self.bases.contains_key(&memory) {
            let (name, sort) = (
                format!("address of {}", self.memory_name(memory)),
                Sort::Bv(self.module.pointer_bits(0)),
            );
            let (_, base) = self.input(name, sort, false);
            let low_bits = self.like(base, self.facts.memories[memory].alignment.max(1) - 1);
            let excess = self.terms.binary(Op::BitAnd, base, low_bits);
            let conditions = [self.truth(base), self.equals(excess, 0)];
            self.preconditions.push(Precondition {
                condition: self.terms.all(conditions),
                origin: PreconditionOrigin::Other,
            });
            self.bases.insert(memory, base);
        }
        self.terms.resize_unsigned(self.bases[&memory], width)
    }

    fn address(&mut self, pointer: &Pointer, width: u32) -> Term {
        let base = self.by_target(pointer, |this, target| this.base(target, width));
        let offset = self.terms.make(Op::FromInt, Sort::Bv(width), &[pointer.offset]);
        let address = self.terms.binary(Op::Add, base, offset);
        if pointer.memories().next().is_some() && self.terms.value(address).is_none() {
            self.provenance.insert(address, pointer.clone());
        }
        address
    }

    /// A term that depends on which target a pointer has.
    fn by_target(
        &mut self,
        pointer: &Pointer,
        mut term: impl FnMut(&mut Self, Target) -> Term,
    ) -> Term {
        let first = term(self, pointer.targets[0]);
        pointer.targets[1..].iter().fold(first, |rest, &target| {
            let (is_it, then) =
                (self.equals(pointer.selector, target.number()), term(self, target));
            self.terms.ite(is_it, then, rest)
        })
    }

    pub fn as_pointer(&mut self, scalar: &Scalar) -> Pointer {
        let term = match scalar {
            Scalar::Pointer(pointer) => return pointer.clone(),
            Scalar::Bits(term) if self.terms.sort(*term) == Sort::Bool => {
                self.fit(*term, SELECTOR, false)
            }
            Scalar::Bits(term) => *term,
        };
        if let Some(pointer) = self.provenance.get(&term) {
            return pointer.clone();
        }
        if let Some((memory, offset)) = self.source_of(term) {
            return self.unpack(term, memory, offset);
        }
        self.absolute(
            if self.terms.value(term).is_some() { Target::Null } else { Target::Unknown },
            term,
        )
    }

    pub fn absolute(&mut self, target: Target, address: Term) -> Pointer {
        Pointer { offset: self.terms.as_unsigned(address), ..self.pointer_to(target) }
    }

    /// Where a term was loaded from, if it is all or part of a load and as wide as a pointer.
    fn source_of(&mut self, term: Term) -> Option<(MemoryId, Term)> {
        (self.terms.sort(term).width() == self.module.pointer_bits(0)).then_some(())?;
        let (whole, low) = match self.terms.op(term) {
            Op::Extract(low) => (self.terms.operands(term)[0], low),
            _ => (term, 0),
        };
        let &(memory, offset) = self.loaded_from.get(&whole)?;
        Some((memory, self.terms.offset(offset, low / 8)))
    }

    /// Sums, differences and roundings of integers that were pointers.
    pub fn address_arithmetic(&mut self, op: Op, a: Term, b: Term) -> Option<Term> {
        let sort = self.terms.sort(a);
        let (pointer, moved) =
            match (op, self.provenance.get(&a).cloned(), self.provenance.get(&b).cloned()) {
                (Op::Sub, Some(p), Some(q)) if p.selector == q.selector => {
                    let distance = self.terms.binary(Op::Sub, p.offset, q.offset);
                    return Some(self.terms.make(Op::FromInt, sort, &[distance]));
                }
                (Op::Sub, Some(_), Some(_)) => {
                    let distance = self.terms.binary(op, a, b);
                    self.distances.insert(distance);
                    return Some(distance);
                }
                _ if self.distances.contains(&a) || self.distances.contains(&b) => return None,
                (Op::Add | Op::Sub, Some(pointer), None) => (pointer, self.terms.as_signed(b)),
                (Op::Add, None, Some(pointer)) => (pointer, self.terms.as_signed(a)),
                (Op::BitAnd, Some(pointer), None) => {
                    let ones = self.like(b, -1);
                    let cleared = self.terms.binary(Op::BitXor, b, ones);
                    self.known(cleared).filter(|&mask| mask < 1 << 16)?;
                    let excess = self.terms.binary(Op::BitAnd, a, cleared);
                    (pointer, self.terms.as_unsigned(excess))
                }
                _ => return None,
            };
        let offset =
            self.terms.binary(if op == Op::Add { Op::Add } else { Op::Sub }, pointer.offset, moved);
        let result = self.terms.binary(op, a, b);
        self.provenance.insert(result, Pointer { offset, ..pointer });
        Some(result)
    }

    pub fn compare_pointers(&mut self, predicate: Predicate, a: &Pointer, b: &Pointer) -> Term {
        self.learn_from_comparison(a, b);
        self.learn_from_comparison(b, a);
        if [a, b].iter().any(|pointer| pointer.targets[..] == [Target::Invalid]) {
            return self.havoc(Sort::Bool, false);
        }
        let same = self.terms.eq(a.selector, b.selector);
        let offsets = self.compare(
            Predicate { order: Order::Unsigned, ..predicate },
            &Type::Void,
            a.offset,
            b.offset,
        );
        if self.terms.is(same, 1) {
            return offsets;
        }
        let may_be_anything =
            |&t: &Target| self.is_absolute(t) && !matches!(t, Target::Null | Target::Invalid);
        let apart = if predicate.less == predicate.greater
            && !a.targets.iter().chain(&b.targets).any(may_be_anything)
        {
            self.terms.bool(predicate.less)
        } else {
            let width = self.module.pointer_bits(0);
            let (x, y) = (self.address(a, width), self.address(b, width));
            self.compare(predicate, &Type::Void, x, y)
        };
        self.terms.ite(same, offsets, apart)
    }

    /// A kernel that asks whether a buffer is null, or is another, expects that it may be.
    fn learn_from_comparison(&mut self, pointer: &Pointer, other: &Pointer) {
        let buffers = |this: &Self, pointer: &Pointer| -> Vec<MemoryId> {
            let from_host = |&memory: &MemoryId| {
                matches!(
                    this.facts.memories[memory].origin,
                    Origin::Argument(..) | Origin::Pointee(_, Some(_))
                )
            };
            pointer.memories().filter(from_host).collect()
        };
        let (own, others) = (buffers(self, pointer), buffers(self, other));
        if other.targets[..] == [Target::Null] && !pointer.targets.contains(&Target::Null) {
            own.iter().for_each(|&memory| self.facts.learn(memory, |memory| &mut memory.nullable));
        }
        for &buffer in &own {
            for named in other.memories() {
                if matches!(
                    self.facts.memories[named].origin,
                    Origin::Function(_) | Origin::Global(_)
                ) {
                    self.facts.changed |= self.facts.memories[buffer].candidates.insert(named);
                }
            }
            // A pointer that is one of several buffers is only being asked which.
            for &second in
                others.iter().filter(|second| !own.contains(second) && !others.contains(&buffer))
            {
                if self.facts.memories[buffer].space == self.facts.memories[second].space {
                    let element = self.facts.memories[buffer.max(second)].layout.element_bits / 8;
                    self.facts.unite(buffer, second, Distance::MultipleOf(element.max(1).into()));
                }
            }
        }
    }

    /// The bits that stand for a scalar in some memory.
    pub fn pack(&mut self, scalar: &Scalar, width: u32, memory: MemoryId) -> Step<Term> {
        if matches!(scalar, Scalar::Pointer(pointer) if pointer.targets.contains(&Target::Null)) {
            self.facts.learn(memory, |memory| &mut memory.holds_null);
        }
        let pointer = match scalar {
            Scalar::Pointer(pointer) if pointer.targets[..] != [Target::Null] => pointer,
            _ => {
                let term = self.bits(scalar, Sort::Bv(width));
                if self.provenance.contains_key(&term) {
                    self.facts.learn_held(memory, [Target::Unknown]);
                } else if let Some((source, _)) = self.source_of(term) {
                    self.facts.learn_held(memory, self.facts.memories[source].holds.clone());
                } else if self.may_be_address(term) {
                    self.facts.learn_held(memory, [Target::Unknown]);
                }
                return Ok(term);
            }
        };
        if width < 32 || pointer.targets.iter().any(|&t| self.is_absolute(t) && t > Target::Invalid)
        {
            self.facts.learn_held(memory, [Target::Unknown]);
            return Ok(self.address(pointer, width));
        }
        self.facts.learn_held(
            memory,
            pointer.targets.iter().copied().filter(|&target| target != Target::Null),
        );
        if self.facts.tags.len() >= 1 << tag_bits(width) {
            return unsupported("so many different pointers in memory");
        }
        let tag = self.by_target(pointer, |this, target| {
            this.terms.constant(
                Sort::Bv(tag_bits(width)),
                this.facts.tags.get_index_of(&target).map_or(0, |at| at + 1),
            )
        });
        let offset =
            self.terms.make(Op::NoSignedWrap, Sort::Bv(width - tag_bits(width)), &[pointer.offset]);
        if self.terms.value(offset).is_none() {
            let reach = width - tag_bits(width) - 1;
            self.trust(Assumption::StoredOffsetsFit { bits: reach });
        }
        Ok(self.terms.binary(Op::Concat, tag, offset))
    }

    /// Whether an integer may have been made from a pointer in a way that was not followed.
    fn may_be_address(&self, term: Term) -> bool {
        !self.bases.is_empty()
            && self.terms.sort(term).width() == self.module.pointer_bits(0)
            && self.terms.value(term).is_none()
    }

    /// Notes a store of something that is no pointer, where the host may have left one.
    pub fn overwrite(&mut self, memory: MemoryId, offset: Term, size: u32) {
        if let Some(start) =
            self.known(offset).filter(|&start| start.checked_add(size.into()).is_some())
            && self.facts.memories[memory].space == Space::Global
        {
            self.facts.learn_overwritten(memory, Range::new(start, size));
        }
    }

    /// The host's pointer at an offset of some memory, or the null pointer that the kernel may have
    /// put in its place.
    fn pointee_or_null(&mut self, memory: MemoryId, offset: Term, bits: Term) -> Scalar {
        let pointee = Scalar::Pointer(self.pointee(memory, offset, bits));
        if !self.facts.memories[memory].holds_null {
            return pointee;
        }
        // A witness may choose zeros for the host's pointer too, which is taken to be valid.
        let (is_zero, is_stored) = (self.equals(bits, 0), self.havoc(Sort::Bool, true));
        let (is_null, null) =
            (self.terms.and(is_zero, is_stored), Scalar::Pointer(self.pointer_to(Target::Null)));
        self.choose(is_null, &null, &pointee)
    }

    /// The pointer that some bits stand for, which were loaded from this offset of some memory.
    fn unpack(&mut self, bits: Term, memory: MemoryId, offset: Term) -> Pointer {
        let width = self.terms.sort(bits).width();
        self.facts.learn(memory, |memory| &mut memory.read_for_pointers);
        let holder = &self.facts.memories[memory];
        let (held, fresh) =
            (holder.holds.clone(), self.known(offset).is_some_and(|at| holder.fresh.contains(&at)));
        let covers = |at: u64, range: &Range| {
            at < range.end() && range.start < at.saturating_add((width / 8).into())
        };
        let overwritten = self
            .known(offset)
            .is_some_and(|at| holder.overwritten.iter().any(|range| covers(at, range)));
        if held.contains(&Target::Unknown) || overwritten || width < 32 {
            return self.absolute(Target::Unknown, bits);
        }
        let tag = self.terms.extract(bits, width - tag_bits(width), tag_bits(width));
        let low = self.terms.extract(bits, 0, width - tag_bits(width));
        let low = self.terms.as_signed(low);
        // Whatever else is there is null or was never set, unless the host put it there.
        let mut pointer = match holder.space == Space::Global || fresh {
            true => self.pointee_or_null(memory, offset, bits),
            false => Scalar::Pointer(Pointer { offset: low, ..self.pointer_to(Target::Null) }),
        };
        for target in held {
            let is_it =
                self.equals(tag, self.facts.tags.get_index_of(&target).map_or(0, |at| at + 1));
            let then = Scalar::Pointer(Pointer { offset: low, ..self.pointer_to(target) });
            pointer = self.choose(is_it, &then, &pointer);
        }
        self.as_pointer(&pointer)
    }
}
