//! Addresses in shared memory that are kept as integers, as PTX takes them.
//!
//! They have 32 bits, and code swizzles them. Their low bits are those of the offset if the object
//! is aligned, so the offset can be swizzled in their place:
//!
//! ```text
//! a = address of S + o;  a ^ (((a >> 7) & 7) << 4)       S at the offset o ^ (((o >> 7) & 7) << 4)
//! ```
//!
//! Why it is sound: an alignment that the object does not declare is listed as an assumption. If an
//! operation may change bits above the alignment, what it does to them is an inexact function.

use super::PointsTo;
use crate::front::llvm::lower::emitter::{Emitter, Symbol};
use crate::front::llvm::lower::value::{MemoryId, Pointer, Target};
use crate::ir::{Assumption, Op, Pool, PreconditionOrigin, Role, Sort, Space, Term};

pub(crate) const ADDRESS: Sort = Sort::Bv(32);

/// The most that is ever assumed. It is the period of the hardware's widest swizzle.
const MAX_ASSUMED_ALIGNMENT: u64 = 1024;

/// Code that rounds an address to less than this is followed for any place of the object.
const MIN_ASSUMED_ROUNDING: u64 = 128;

/// How far into a term its bits are followed.
const MAX_DEPTH: u32 = 12;

/// The greatest size of an element by which an index is scaled with no regard to wrapping.
const MAX_SCALE: u64 = 16;

impl PointsTo<'_, '_> {
    /// The shared memory that an integer is an address in, if there is just one.
    pub fn shared_memory(&self, term: Term) -> Option<MemoryId> {
        let memory = self.provenance.get(&term)?.memory()?;
        (self.memories[memory].space == Space::Shared).then_some(memory)
    }

    /// Assumes that a memory's address is a multiple of this power of two.
    pub fn align(&mut self, ir: &mut Emitter, memory: MemoryId, bytes: u64) {
        if bytes <= self.alignment(memory) {
            return;
        }
        self.assumed_alignments.insert(memory, bytes);
        if let Some(&base) = self.bases.get(&memory) {
            let low_bits = ir.like(base, bytes - 1);
            let excess = ir.terms.binary(Op::BitAnd, base, low_bits);
            let condition = ir.equals(excess, 0);
            ir.require(condition, PreconditionOrigin::Other);
        }
    }

    /// Has the report list the alignments that are assumed.
    pub fn list_alignments(&self, ir: &mut Emitter) {
        for (&memory, &bytes) in &self.assumed_alignments {
            ir.trust(Assumption::SharedIsAligned { object: self.memories.name(memory), bytes });
        }
    }

    /// The addresses of the objects that are aligned for swizzling. The host has no say in them, and
    /// no more of them is taken to matter than that alignment.
    pub fn aligned_shared_bases(&self) -> impl Iterator<Item = Term> {
        let is_aligned = |id: &MemoryId| {
            let memory = &self.memories[*id];
            self.assumed_alignments.contains_key(id)
                || (memory.space == Space::Shared && memory.alignment >= MIN_ASSUMED_ROUNDING)
        };
        self.bases.iter().filter(move |(id, _)| is_aligned(id)).map(|(_, &base)| base)
    }

    /// The offset in a memory that an integer of 32 bits is the address of.
    pub fn offset_in(&mut self, ir: &mut Emitter, memory: MemoryId, address: Term) -> Term {
        if self.shared_memory(address) == Some(memory) {
            return self.provenance[&address].offset;
        }
        let base = self.base(ir, Target::Memory(memory), ir.width(address));
        let distance = ir.terms.binary(Op::Sub, address, base);
        ir.terms.as_signed(distance)
    }

    /// Whether a term of 64 bits is a shared address, or has one packed into it.
    pub fn holds_shared_address(&self, ir: &Emitter, term: Term) -> bool {
        let mut shared = self.bases.iter().filter(|it| self.memories[*it.0].space == Space::Shared);
        ir.width(term) == 64 && shared.any(|(_, &base)| self.rests_on(&ir.terms, term, base))
    }

    /// `a - b`, without the addends that the two have in common.
    pub fn difference(&self, ir: &mut Emitter, a: Term, b: Term) -> Term {
        let (mut added, mut difference) = (self.addends(&ir.terms, a), ir.like(a, 0));
        for taken in self.addends(&ir.terms, b) {
            match added.iter().position(|&it| it == taken) {
                Some(position) => drop(added.remove(position)),
                None => difference = ir.terms.binary(Op::Sub, difference, taken),
            }
        }
        added.into_iter().fold(difference, |sum, addend| ir.terms.binary(Op::Add, sum, addend))
    }

    /// Whether a term is the other plus something.
    pub fn is_sum_with(&self, ir: &Emitter, term: Term, other: Term) -> bool {
        let addends = self.addends(&ir.terms, term);
        self.addends(&ir.terms, other).iter().all(|it| ir.is_constant(*it) || addends.contains(it))
    }

    fn addends(&self, terms: &Pool, term: Term) -> Vec<Term> {
        let (mut found, mut pending) = (Vec::new(), vec![(term, MAX_DEPTH)]);
        while let Some((term, depth)) = pending.pop() {
            match terms.parts::<2>(self.definition(term), Op::Add) {
                Some(both) if depth > 0 => pending.extend(both.map(|it| (it, depth - 1))),
                _ => found.push(term),
            }
        }
        found
    }

    fn alignment(&self, memory: MemoryId) -> u64 {
        let assumed = self.assumed_alignments.get(&memory).copied();
        assumed.unwrap_or(self.memories[memory].alignment).max(1)
    }

    /// The pointer for `address op other`, if that is an address in the same shared memory.
    pub(super) fn shared_arithmetic(
        &mut self,
        ir: &mut Emitter,
        op: Op,
        address: Term,
        other: Term,
    ) -> Option<Pointer> {
        let memory = self.shared_memory(address).filter(|_| !self.is_address(other))?;
        let pointer = self.provenance.get(&address)?.clone();
        let offset = match op {
            Op::Add | Op::Sub => {
                let bytes = signed_addend(ir, other);
                ir.terms.binary(op, pointer.offset, bytes)
            }
            Op::BitAnd => {
                let ones = ir.like(other, -1);
                let cleared = ir.terms.binary(Op::BitXor, other, ones);
                let multiple =
                    ir.known(cleared)?.checked_add(1).filter(|it| it.is_power_of_two())?;
                if (MIN_ASSUMED_ROUNDING..=MAX_ASSUMED_ALIGNMENT).contains(&multiple) {
                    self.align(ir, memory, multiple);
                }
                if multiple > self.alignment(memory) {
                    return None;
                }
                let multiple = ir.terms.int(multiple);
                let excess = ir.terms.binary(Op::Rem, pointer.offset, multiple);
                ir.terms.binary(Op::Sub, pointer.offset, excess)
            }
            Op::BitXor | Op::BitOr => self.change_bits(ir, op, memory, other, pointer.offset)?,
            _ => return None,
        };
        Some(Pointer { offset, ..pointer })
    }

    fn change_bits(
        &mut self,
        ir: &mut Emitter,
        op: Op,
        memory: MemoryId,
        bits: Term,
        offset: Term,
    ) -> Option<Term> {
        let base = *self.bases.get(&memory)?;
        let reach =
            self.possible_ones(&ir.terms, bits).saturating_add(1).checked_next_power_of_two();
        let is_within = |alignment| reach.is_some_and(|reach| reach <= alignment);
        // An `or` with high bits, or with a constant there, packs the address into something else.
        if !is_within(self.alignment(memory).max(MAX_ASSUMED_ALIGNMENT))
            && (op == Op::BitOr || ir.is_constant(bits))
        {
            return None;
        }
        let needed = reach.filter(|_| !self.rests_on(&ir.terms, bits, base)).unwrap_or(u64::MAX);
        self.align(ir, memory, needed.min(MAX_ASSUMED_ALIGNMENT));
        let alignment = self.alignment(memory);
        let rebase = Rebase { base, zeros: alignment.trailing_zeros(), points_to: self };
        let bits = rebase.low_bits(&mut ir.terms, bits, 32, MAX_DEPTH);
        let bits = narrow(ir, bits, MAX_DEPTH);
        let plain = ir.terms.make(Op::FromInt, ADDRESS, &[offset]);
        let changed = ir.terms.binary(op, plain, bits);
        let changed = ir.terms.as_signed(changed);
        if is_within(alignment) {
            return Some(changed);
        }
        let (limit, zero) = (ir.like(bits, alignment), ir.terms.int(0));
        let stays_low = ir.terms.less(bits, limit);
        let symbol = Symbol::described("high bits of a shared address", Role::Inexact);
        let blocks = ir.apply_new_symbol(symbol, &[plain, bits], ADDRESS);
        let (blocks, size) = (ir.terms.as_signed(blocks), ir.terms.int(alignment));
        let bytes = ir.terms.binary(Op::Mul, blocks, size);
        let error = ir.terms.ite(stays_low, zero, bytes);
        Some(ir.terms.binary(Op::Add, changed, error))
    }

    /// Whether a term has a part, in itself or in what was shortened to its variables.
    fn rests_on(&self, terms: &Pool, term: Term, part: Term) -> bool {
        let mut is_found = false;
        terms.walk([term], |inner| {
            is_found = is_found
                || (terms.operands(inner).is_empty()
                    && terms.contains(self.definition(inner), part));
            !is_found
        });
        is_found
    }

    /// The bits that may be set in a bit-vector. One of more than 64 bits may have any.
    pub fn possible_ones(&self, terms: &Pool, term: Term) -> u64 {
        self.ones_within(terms, term, MAX_DEPTH)
    }

    fn ones_within(&self, terms: &Pool, term: Term, depth: u32) -> u64 {
        let term = self.definition(term);
        let width = terms.sort(term).width();
        let known = |term| terms.value(term).and_then(|value| u64::try_from(value).ok());
        if !(1..=64).contains(&width) {
            return u64::MAX;
        }
        let all = u64::MAX >> (64 - width);
        let Some(depth) = depth.checked_sub(1) else { return known(term).unwrap_or(all) };
        let of = |term| self.ones_within(terms, term, depth);
        let up_to = |most: u64| u64::MAX.checked_shr(most.leading_zeros()).unwrap_or(0);
        let operands = terms.operands(term);
        let constant = operands.get(1).and_then(|&it| known(it));
        all & match (terms.op(term), operands, constant) {
            (Op::BitAnd, &[a, b], _) => of(a) & of(b),
            (Op::BitOr | Op::BitXor, &[a, b], _) | (Op::Ite, &[_, a, b], _) => of(a) | of(b),
            (Op::Add, &[a, b], _) => up_to(of(a).saturating_add(of(b))),
            (Op::Shl, &[a, _], Some(amount @ ..64)) => of(a) << amount,
            (Op::Shr, &[a, _], Some(amount @ ..64)) => of(a) >> amount,
            (Op::Mul, &[a, _], Some(factor)) => up_to(of(a).saturating_mul(factor)),
            (Op::Div, &[a, _], Some(divisor @ 1..)) => up_to(of(a) / divisor),
            (Op::Rem, _, Some(divisor @ 1..)) => up_to(divisor - 1),
            (Op::ZeroExtend, &[a], _) => of(a),
            (Op::Extract(low), &[a], _) if terms.sort(a).width() <= 64 => of(a) >> low,
            (Op::Concat, &[high, low], _) => of(high) << terms.sort(low).width() | of(low),
            _ => known(term).unwrap_or(all),
        }
    }
}

/// What an integer adds to a shared address, of which only 32 bits count.
fn signed_addend(ir: &mut Emitter, term: Term) -> Term {
    // An index times the size of an element stays in the object, as it does for a pointer.
    if let Some([wide, size]) = ir.terms.parts(term, Op::Mul)
        && ir.known(size).is_some_and(|size| size <= MAX_SCALE)
        && let Some([index]) = ir.terms.parts(wide, Op::SignExtend)
    {
        let (index, size) = (ir.terms.as_signed(index), ir.terms.as_signed(size));
        return ir.terms.binary(Op::Mul, index, size);
    }
    let term = narrow(ir, term, MAX_DEPTH);
    ir.terms.as_signed(term)
}

/// The low 32 bits of a term, computed in 32 bits where that gives the same.
fn narrow(ir: &mut Emitter, term: Term, depth: u32) -> Term {
    match (ir.terms.op(term), ir.terms.operands(term)) {
        (op @ (Op::Add | Op::Sub | Op::Mul | Op::BitAnd | Op::BitOr | Op::BitXor), &[a, b])
            if depth > 0 && ir.width(term) > 32 =>
        {
            let (a, b) = (narrow(ir, a, depth - 1), narrow(ir, b, depth - 1));
            ir.terms.binary(op, a, b)
        }
        _ => ir.fit(term, ADDRESS),
    }
}

/// Takes the bits of an object's address that nothing needs out of a term.
#[derive(Clone, Copy)]
struct Rebase<'a, 'm, 't> {
    points_to: &'a PointsTo<'m, 't>,
    base: Term,
    /// How many of its lowest bits are zero.
    zeros: u32,
}

impl Rebase<'_, '_, '_> {
    /// A term that agrees with this one in its lowest `needed` bits.
    fn low_bits(self, terms: &mut Pool, term: Term, needed: u32, depth: u32) -> Term {
        let sort = terms.sort(term);
        if term == self.base {
            let unknown = needed.min(sort.width()).saturating_sub(self.zeros);
            if unknown == 0 {
                return terms.constant(sort, 0);
            }
            let bits = terms.extract(term, self.zeros, unknown);
            let (bits, place) = (
                terms.resize_unsigned(bits, sort.width()),
                terms.constant(sort, 1_u64 << self.zeros),
            );
            return terms.binary(Op::Mul, bits, place);
        }
        let whole = self.points_to.definition(term);
        let (op, mut operands) = (terms.op(whole), terms.operands(whole).to_vec());
        if depth == 0 || sort.width() == 0 || !self.points_to.rests_on(terms, term, self.base) {
            return term;
        }
        let constant = operands.get(1).and_then(|&it| u64::try_from(terms.value(it)?).ok());
        let power = constant.filter(|it| it.is_power_of_two()).map(u64::trailing_zeros);
        let needed = needed.min(sort.width());
        let below = match (op, constant, power) {
            (Op::BitAnd, Some(mask), _) => needed.min(64 - mask.leading_zeros()),
            (Op::Rem, _, Some(bits)) => needed.min(bits),
            (Op::Div, _, Some(bits)) => needed + bits,
            (Op::Shr, Some(amount @ ..64), _) => needed + amount as u32,
            (Op::Extract(low), _, _) => needed + low,
            (Op::Shl, Some(_), _)
            | (
                Op::ZeroExtend | Op::Add | Op::Sub | Op::Mul | Op::BitAnd | Op::BitOr | Op::BitXor,
                _,
                _,
            ) => needed,
            _ => return term,
        };
        for operand in &mut operands {
            *operand = self.low_bits(terms, *operand, below, depth - 1);
        }
        terms.make(op, sort, &operands)
    }
}
