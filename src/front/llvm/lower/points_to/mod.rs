//! Follows what each pointer may point to, also while it is an integer or lies in memory.
//!
//! A [`Pointer`] is a set of targets, a term that selects one of them, and an offset. So after
//! `p = c ? A + 1 : B`, it is `{A, B}`, `c ? A : B` and `c ? 4 : 0`, and a store through it becomes
//! a branch with one store to each object.
//!
//! As an integer, a pointer is an unknown base plus its offset. We remember which pointer such an
//! integer came from (its *provenance*), and carry that through sums and roundings, so that
//! `(float *)(((size_t)A + 15) & ~15)` still points into `A`. [`stored`] covers pointers in memory,
//! [`host`] those that the host supplies, [`heap`] those that the device allocates, and [`shared`]
//! the addresses that PTX takes.
//!
//! Why it is sound: a pointer that we cannot follow gets [`Target::Unknown`], and an access through
//! that is unsupported. We take on trust, as C does, that arithmetic on a pointer stays in the
//! object that it started in. One way to break that rule is recognised and refused: an index that
//! is computed from the distance between two objects. `lower::distances` does that.

mod heap;
mod host;
mod shared;
mod stored;

use std::collections::{BTreeMap, BTreeSet};

pub(super) use heap::Allocation;
use rustc_hash::FxHashMap;
pub(super) use shared::ADDRESS;
pub(super) use stored::tag_bits;

use super::PointerArgument;
use super::arithmetic::factors;
use super::emitter::{Emitter, Havoc, Symbol};
use super::memories::{Memories, Origin};
use super::stop::{Step, malformed};
use super::value::{MemoryId, Pointer, Scalar, Target, Value, leaves, sort_of, union};
use crate::front::llvm::parse::{Order, Predicate, Type};
use crate::ir::{FunctionId, Op, Pool, PreconditionOrigin, Role, Sort, Space, Term};

/// A term that would have more nodes than this, written as a tree, gets a variable.
const MAX_TREE: u32 = 64;

/// A mask that clears only bits below this one rounds a pointer down.
const MAX_ALIGNMENT: u64 = 1 << 16;

pub(super) struct PointsTo<'m, 't> {
    pub memories: Memories<'m, 't>,
    /// The pairs of arguments that every launch passes in different buffers.
    pub apart: &'m [[PointerArgument; 2]],
    /// The pointer that an integer was made from.
    provenance: FxHashMap<Term, Pointer>,
    /// Where each variable that a load sets was loaded from.
    loaded_from: FxHashMap<Term, stored::Source>,
    /// The constant that stands for each memory's address.
    bases: FxHashMap<MemoryId, Term>,
    /// The pointers in each variable's initialiser, with their offsets.
    pub initial_pointers: FxHashMap<MemoryId, Vec<(u64, Pointer)>>,
    /// The constants that say that a variable still has those pointers.
    pub as_initialised: BTreeSet<(MemoryId, FunctionId)>,
    /// What the addresses of some shared memories are assumed to be multiples of.
    assumed_alignments: BTreeMap<MemoryId, u64>,
    /// The large term that each variable of [`PointsTo::shorten`] holds.
    definitions: FxHashMap<Term, Term>,
    tree_sizes: FxHashMap<Term, u32>,
}

impl<'m, 't> PointsTo<'m, 't> {
    pub fn new(memories: Memories<'m, 't>) -> Self {
        PointsTo {
            memories,
            apart: &[],
            provenance: FxHashMap::default(),
            initial_pointers: FxHashMap::default(),
            as_initialised: BTreeSet::new(),
            loaded_from: FxHashMap::default(),
            bases: FxHashMap::default(),
            assumed_alignments: BTreeMap::new(),
            definitions: FxHashMap::default(),
            tree_sizes: FxHashMap::default(),
        }
    }

    /// A scalar as one of another type.
    pub fn coerce(&mut self, ir: &mut Emitter, scalar: Scalar, ty: &Type) -> Scalar {
        match scalar {
            Scalar::Pointer(_) if ty.is_pointer() => scalar,
            _ if ty.is_pointer() => Scalar::Pointer(self.pointer(ir, &scalar)),
            _ => Scalar::Bits(self.bits(ir, &scalar, sort_of(ty))),
        }
    }

    /// A scalar as a boolean or a bit-vector.
    pub fn bits(&mut self, ir: &mut Emitter, scalar: &Scalar, sort: Sort) -> Term {
        let term = match scalar {
            Scalar::Bits(term) => *term,
            Scalar::Pointer(pointer) => self.address(ir, pointer, sort.width().max(1)),
        };
        ir.fit(term, sort)
    }

    /// A scalar as a pointer.
    pub fn pointer(&mut self, ir: &mut Emitter, scalar: &Scalar) -> Pointer {
        let term = match *scalar {
            Scalar::Pointer(ref pointer) => return pointer.clone(),
            Scalar::Bits(term) if ir.terms.sort(term) == Sort::Bool => ir.fit(term, Sort::Bv(32)),
            Scalar::Bits(term) => term,
        };
        if let Some(pointer) = self.provenance.get(&term) {
            return pointer.clone();
        }
        if let Some(source) = self.source_of(ir, term) {
            return self.unpack(ir, term, source);
        }
        let target = if ir.is_constant(term) { Target::Null } else { Target::Unknown };
        Pointer::absolute(ir, target, term)
    }

    /// A value of one scalar as a pointer.
    pub fn single_pointer(&mut self, ir: &mut Emitter, value: &[Scalar]) -> Step<Pointer> {
        if let [scalar] = value { Ok(self.pointer(ir, scalar)) } else { Err(malformed()) }
    }

    /// A fresh value of any type. A pointer that may be anything is one that was never set.
    pub fn arbitrary(&mut self, ir: &mut Emitter, ty: &Type, kind: Havoc) -> Step<Value> {
        let mut value = Value::new();
        for leaf in leaves(ty)? {
            if leaf.ty.is_pointer() && kind == Havoc::Any {
                value.push(Scalar::Pointer(Pointer::to(ir, Target::Invalid)));
            } else {
                let bits = Scalar::Bits(ir.havoc(sort_of(leaf.ty), kind));
                value.push(self.coerce(ir, bits, leaf.ty));
            }
        }
        Ok(value)
    }

    /// `condition ? then : otherwise`.
    pub fn choose(
        &mut self,
        ir: &mut Emitter,
        condition: Term,
        then: &Scalar,
        otherwise: &Scalar,
    ) -> Scalar {
        if ir.is_constant(condition) {
            return if ir.terms.is(condition, 1) { then } else { otherwise }.clone();
        }
        if let (&Scalar::Bits(a), &Scalar::Bits(b)) = (then, otherwise) {
            let b = ir.fit(b, ir.terms.sort(a));
            let chosen = ir.terms.ite(condition, a, b);
            if a != b && self.shared_memory(a).is_some() && self.shared_memory(b).is_some() {
                let [a, b] = [a, b].map(|term| Scalar::Pointer(self.provenance[&term].clone()));
                let pointer = self.choose(ir, condition, &a, &b);
                let pointer = self.pointer(ir, &pointer);
                self.provenance.insert(chosen, pointer);
            }
            return Scalar::Bits(chosen);
        }
        let a = self.pointer(ir, then);
        let b = self.pointer(ir, otherwise);
        // The offset of a pointer that was never set does not matter.
        let offset = if a.is(Target::Invalid) {
            b.offset
        } else if b.is(Target::Invalid) {
            a.offset
        } else {
            ir.terms.ite(condition, a.offset, b.offset)
        };
        let selector = ir.terms.ite(condition, a.selector, b.selector);
        let targets = union(a.targets.into_iter().chain(b.targets));
        Scalar::Pointer(Pointer { targets, selector, offset })
    }

    /// The scalar at an index, or `outside`.
    pub fn pick(
        &mut self,
        ir: &mut Emitter,
        scalars: &[Scalar],
        index: Term,
        outside: Scalar,
    ) -> Scalar {
        let mut picked = outside;
        for (position, scalar) in scalars.iter().enumerate().rev() {
            let is_it = ir.equals(index, position);
            picked = self.choose(ir, is_it, scalar, &picked);
        }
        picked
    }

    /// Puts a large term in a variable, unless that would lose its provenance. A specification
    /// stays whole, so that it can be moved, and a product of floats stays a product.
    pub fn shorten(&mut self, ir: &mut Emitter, scalar: &mut Scalar) {
        let (Scalar::Bits(term) | Scalar::Pointer(Pointer { offset: term, .. })) = scalar;
        if !ir.is_ghost && self.tree_size(&ir.terms, *term) > MAX_TREE && !self.is_address(*term) {
            *term = match factors(ir, *term) {
                Some(factors) => {
                    let factors: Vec<Term> = factors.iter().map(|&it| ir.snapshot(it)).collect();
                    let (op, sort) = (ir.terms.op(*term), ir.terms.sort(*term));
                    ir.terms.make(op, sort, &factors)
                }
                None => {
                    let variable = ir.snapshot(*term);
                    self.definitions.insert(variable, *term);
                    variable
                }
            };
        }
    }

    /// The term that was shortened to this one, or else itself.
    pub fn definition(&self, term: Term) -> Term {
        self.definitions.get(&term).copied().unwrap_or(term)
    }

    fn tree_size(&mut self, terms: &Pool, term: Term) -> u32 {
        if let Some(&size) = self.tree_sizes.get(&term) {
            return size;
        }
        let mut size: u32 = 1;
        for &operand in terms.operands(term) {
            let below = stacker::maybe_grow(1 << 16, 1 << 20, || self.tree_size(terms, operand));
            size = size.saturating_add(below);
        }
        self.tree_sizes.insert(term, size);
        size
    }

    /// The pointer in a shuffled integer, if every lane that it meets gives one into the same memory.
    /// They may meet at different statements, so that must be so of all the kernel's shuffles.
    pub fn shuffled_pointer(&mut self, ir: &Emitter, value: Term) -> Option<Pointer> {
        if ir.terms.sort(value) != Sort::Bv(64) || self.memories.pointer_bits() != 64 {
            return None;
        }
        let pointer = self.provenance.get(&value).filter(|pointer| {
            pointer.memory().is_some_and(|memory| self.memories[memory].space != Space::Private)
        });
        let target = pointer.map_or(Target::Unknown, |pointer| pointer.targets[0]);
        let is_alone = self.memories.learn_shuffled(target);
        pointer.filter(|_| is_alone).cloned()
    }

    /// Whether an integer is known to have been made from a pointer.
    pub fn is_address(&self, term: Term) -> bool {
        self.provenance.contains_key(&term)
    }

    /// Notes that `resized` is an integer made wider or narrower. With 32 bits it is still an
    /// address, as those in shared memory are in PTX.
    pub fn note_resized(&mut self, ir: &Emitter, integer: Term, resized: Term) {
        if ir.width(resized) >= 32
            && let Some(pointer) = self.provenance.get(&integer)
        {
            self.provenance.insert(resized, pointer.clone());
        }
    }

    /// The constants for the addresses that the kernel has taken as integers.
    pub fn bases(&self) -> &FxHashMap<MemoryId, Term> {
        &self.bases
    }

    /// Whether a pointer to this may have any address. Its offset is then its whole address.
    fn may_be_anywhere(&self, target: Target) -> bool {
        match target {
            Target::Null | Target::Invalid => false,
            Target::Unknown => true,
            Target::Memory(memory) => {
                matches!(self.memories[memory].origin, Origin::AllPointees { .. })
            }
        }
    }

    /// The address at which a target starts.
    fn base(&mut self, ir: &mut Emitter, target: Target, width: u32) -> Term {
        let Some(memory) = target.memory().filter(|_| !self.may_be_anywhere(target)) else {
            return ir.terms.constant(Sort::Bv(width), 0);
        };
        self.memories.learn_published(target);
        let memories = &self.memories;
        let base = *self.bases.entry(memory).or_insert_with(|| new_base(ir, memories, memory));
        ir.terms.resize_unsigned(base, width)
    }

    fn address(&mut self, ir: &mut Emitter, pointer: &Pointer, width: u32) -> Term {
        let base = by_target(ir, pointer, |ir, target| self.base(ir, target, width));
        let offset = ir.terms.make(Op::FromInt, Sort::Bv(width), &[pointer.offset]);
        let address = ir.terms.binary(Op::Add, base, offset);
        if pointer.memories().next().is_some() && !ir.is_constant(address) {
            self.provenance.insert(address, pointer.clone());
        }
        address
    }

    /// Sums, differences and roundings of integers that were pointers. `None` for any other
    /// operation, whose result has no provenance.
    pub fn address_arithmetic(
        &mut self,
        ir: &mut Emitter,
        op: Op,
        a: Term,
        b: Term,
    ) -> Option<Term> {
        let in_shared = match self.shared_arithmetic(ir, op, a, b) {
            None if op != Op::Sub => self.shared_arithmetic(ir, op, b, a),
            found => found,
        };
        if let Some(pointer) = in_shared {
            let result = ir.terms.binary(op, a, b);
            self.provenance.insert(result, pointer);
            return Some(result);
        }
        let (left, right) = (self.provenance.get(&a).cloned(), self.provenance.get(&b).cloned());
        let (pointer, bytes) = match (op, left, right) {
            (Op::Sub, Some(left), Some(right)) if left.selector == right.selector => {
                let sort = ir.terms.sort(a);
                let distance = ir.terms.binary(Op::Sub, left.offset, right.offset);
                return Some(ir.terms.make(Op::FromInt, sort, &[distance]));
            }
            (Op::Add | Op::Sub, Some(pointer), None) => (pointer, ir.terms.as_signed(b)),
            (Op::Add, None, Some(pointer)) => (pointer, ir.terms.as_signed(a)),
            (Op::BitAnd, Some(pointer), None) => {
                let ones = ir.like(b, -1);
                let cleared = ir.terms.binary(Op::BitXor, b, ones);
                if ir.known(cleared)? >= MAX_ALIGNMENT {
                    return None;
                }
                let excess = ir.terms.binary(Op::BitAnd, a, cleared);
                (pointer, ir.terms.as_unsigned(excess))
            }
            _ => return None,
        };
        let direction = if op == Op::Add { Op::Add } else { Op::Sub };
        let offset = ir.terms.binary(direction, pointer.offset, bytes);
        let result = ir.terms.binary(op, a, b);
        self.provenance.insert(result, Pointer { offset, ..pointer });
        Some(result)
    }

    pub fn compare(
        &mut self,
        ir: &mut Emitter,
        predicate: Predicate,
        a: &Pointer,
        b: &Pointer,
    ) -> Term {
        self.learn_from_comparison(a, b);
        self.learn_from_comparison(b, a);
        if a.is(Target::Invalid) || b.is(Target::Invalid) {
            return ir.havoc(Sort::Bool, Havoc::Any);
        }
        let is_same_target = ir.terms.eq(a.selector, b.selector);
        let of_offsets = Predicate { order: Order::Unsigned, ..predicate };
        let within = ir.compare(of_offsets, a.offset, b.offset);
        if ir.terms.is(is_same_target, 1) {
            return within;
        }
        let is_equality = predicate.less == predicate.greater;
        let may_meet = a.targets.iter().chain(&b.targets).any(|&it| self.may_be_anywhere(it));
        let across = if is_equality && !may_meet {
            // Pointers into two memories differ.
            ir.terms.bool(predicate.less)
        } else {
            let width = self.memories.pointer_bits();
            let a = self.address(ir, a, width);
            let b = self.address(ir, b, width);
            ir.compare(predicate, a, b)
        };
        ir.terms.ite(is_same_target, within, across)
    }
}

/// A constant for a memory's address, which is aligned and not null.
fn new_base(ir: &mut Emitter, memories: &Memories, memory: MemoryId) -> Term {
    let description = format!("address of {}", memories.name(memory));
    let symbol = Symbol::described(description, Role::Input { signed: false });
    let base = ir.new_constant(symbol, Sort::Bv(memories.pointer_bits()));
    let base = ir.apply(base, &[]);
    let low_bits = ir.like(base, memories[memory].alignment.max(1) - 1);
    let excess = ir.terms.binary(Op::BitAnd, base, low_bits);
    let conditions = [ir.truth(base), ir.equals(excess, 0)];
    let condition = ir.terms.all(conditions);
    ir.require(condition, PreconditionOrigin::Other);
    base
}

/// A term that depends on which target a pointer has.
fn by_target(
    ir: &mut Emitter,
    pointer: &Pointer,
    mut term_for: impl FnMut(&mut Emitter, Target) -> Term,
) -> Term {
    let mut term = term_for(ir, pointer.targets[0]);
    for &target in &pointer.targets[1..] {
        let is_it = ir.equals(pointer.selector, target.number());
        let then = term_for(ir, target);
        term = ir.terms.ite(is_it, then, term);
    }
    term
}
