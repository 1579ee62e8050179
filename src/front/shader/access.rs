//! Variables of a function, and loads and stores through any pointer.
//!
//! A variable with no array in it is a set of *cells*, one IR variable for each scalar. So is a block
//! of arguments, whose cells are constants. Everything else is a memory, in which the scalars that
//! lie side by side are accessed together. No access touches the padding between them.

use std::rc::Rc;

use dashu_int::IBig;
use smallvec::smallvec;

use super::memory::MemoryId;
use super::types::Leaf;
use super::value::{MAX_LEAVES, Offset, Root, mistyped};
use super::{
    Class, Classes, Coherence, Kind, Machine, Pointer, Step, Type, Value, invalid, unsupported,
};
use crate::ir::{Action, Id, ObjectId, Op, Place, Sort, Space, Term, VarId};

/// A larger part of a private array is copied as unknown contents.
const MAX_PRIVATE_LEAVES: u64 = 64;

/// The most bytes in one access.
const MAX_RUN: u32 = 16;

pub(super) type Cells = Vec<Cell>;

pub(super) struct Cell {
    pub offset: IBig,
    pub held: Held,
}

#[derive(Clone, Copy)]
pub(super) enum Held {
    Variable(VarId),
    Constant(Term),
}

impl Machine<'_> {
    pub(super) fn add_cells(&mut self, cells: Cells, ty: &Rc<Type>) -> Pointer {
        self.cells.push(Rc::new(cells));
        Pointer::to(Root::Cells(self.cells.len() - 1), ty.clone(), Coherence::Private)
    }

    /// A variable that always holds this value, as a built-in does.
    pub fn constant_variable(&mut self, ty: &Rc<Type>, value: &Value) -> Step<Pointer> {
        if ty.leaves > MAX_LEAVES {
            return mistyped();
        }
        let pairs = ty.list_leaves().into_iter().zip(self.flatten(value, ty)?);
        let cells =
            pairs.map(|(leaf, term)| Cell { offset: leaf.offset, held: Held::Constant(term) });
        Ok(self.add_cells(cells.collect(), ty))
    }

    /// A variable of the invocation's own, which holds anything from here on.
    pub fn private_variable(&mut self, name: &str, ty: &Rc<Type>) -> Pointer {
        if ty.has_array || ty.leaves > MAX_PRIVATE_LEAVES {
            // The object is new, but a loop may come here again.
            let pointer = self.memory(name, ty, Space::Private, Classes::NONE, None);
            self.emit(Action::Clobber { object: ObjectId::new(self.memories.0.len() - 1) });
            return pointer;
        }
        let mut cells = Vec::new();
        for Leaf { path, offset, scalar } in ty.list_leaves() {
            let target =
                self.mutable((!name.is_empty()).then(|| format!("{name}{path}")), scalar.sort());
            self.emit(Action::Havoc { target, guess: false });
            cells.push(Cell { offset, held: Held::Variable(target) });
        }
        self.add_cells(cells, ty)
    }

    pub fn load(&mut self, pointer: &Pointer) -> Step<Value> {
        match (&pointer.ty.kind, pointer.root) {
            (Kind::Handle, Root::Memory(id)) if !self.is_private(id) => {
                Ok(Value::Pointer(pointer.clone()))
            }
            (_, Root::Memory(id)) => self.load_from(id, pointer, false),
            (_, Root::Cells(cells)) => {
                let mut scalars = Vec::new();
                for leaf in pointer.ty.list_leaves() {
                    let mut value = None;
                    for (held, is_it) in
                        self.candidates(cells, &pointer.offset, &leaf).into_iter().rev()
                    {
                        let own = match held {
                            Held::Variable(variable) => self.snapshot(variable),
                            Held::Constant(term) => term,
                        };
                        value = Some(value.map_or(own, |rest| self.ir.terms.ite(is_it, own, rest)));
                    }
                    scalars.push(value.unwrap_or_else(|| self.guess(leaf.scalar.sort())));
                }
                Value::from_scalars(&pointer.ty, scalars)
            }
        }
    }

    pub fn store(&mut self, pointer: &Pointer, value: &Value) -> Step<()> {
        match pointer.root {
            Root::Memory(id) => self.store_in(id, pointer, value),
            Root::Cells(cells) => {
                let scalars = self.flatten(value, &pointer.ty)?;
                for (leaf, new) in pointer.ty.list_leaves().iter().zip(scalars) {
                    for (held, is_it) in self.candidates(cells, &pointer.offset, leaf) {
                        let Held::Variable(target) = held else {
                            return invalid("a store to memory that can only be read");
                        };
                        let old =
                            if self.ir.terms.is(is_it, 1) { new } else { self.snapshot(target) };
                        let value = self.ir.terms.ite(is_it, new, old);
                        self.emit(Action::Assign { target, value });
                    }
                }
                Ok(())
            }
        }
    }

    /// The cells that a scalar may be in, each with the condition for that.
    fn candidates(&mut self, cells: usize, offset: &Offset, leaf: &Leaf) -> Vec<(Held, Term)> {
        let (first, mut found) = (&offset.fixed + &leaf.offset, Vec::new());
        for cell in self.cells[cells].clone().iter().filter(|cell| cell.offset >= first) {
            let distance = &cell.offset - &first;
            let sort = match cell.held {
                Held::Variable(variable) => self.ir.variables[variable].sort,
                Held::Constant(term) => self.ir.terms.sort(term),
            };
            let is_in_step = distance.is_zero()
                || (distance <= offset.reach && (&distance % &offset.step).is_zero());
            if sort == leaf.scalar.sort() && is_in_step {
                let (terms, distance) = (&mut self.ir.terms, distance);
                let distance = terms.int(distance);
                let is_it = offset.varying.map(|varying| terms.eq(varying, distance));
                found.push((cell.held, is_it.unwrap_or_else(|| terms.bool(true))));
            }
        }
        found
    }

    fn is_private(&self, MemoryId(index): MemoryId) -> bool {
        self.memories.0[index].space == Space::Private
    }

    /// The scalars of a type, in the groups that are accessed together.
    fn runs(&self, id: MemoryId, ty: &Type) -> Step<Vec<Vec<Leaf>>> {
        let is_private = self.is_private(id);
        if !is_private && ty.leaves > MAX_LEAVES {
            return unsupported(format!("a copy of more than {MAX_LEAVES} numbers at once"));
        }
        let (mut runs, leaves): (Vec<Vec<Leaf>>, _) = (Vec::new(), ty.list_leaves());
        if !is_private && leaves.len() as u64 != ty.leaves {
            return unsupported("an access to a value of this type");
        }
        for leaf in leaves {
            match runs.last_mut() {
                Some(run)
                    if !is_private
                        && &run[0].offset + bytes(run) == leaf.offset
                        && bytes(run) + leaf.scalar.bytes() <= MAX_RUN =>
                {
                    run.push(leaf);
                }
                _ => runs.push(vec![leaf]),
            }
        }
        Ok(runs)
    }

    /// So many bytes, from `more` bytes past an offset.
    pub(super) fn place(
        &mut self,
        MemoryId(index): MemoryId,
        offset: &Offset,
        more: &IBig,
        size: u32,
    ) -> Place {
        for bytes in [&offset.step, &(&offset.fixed + more), &size.into()] {
            self.memories.0[index].note_bytes(bytes);
        }
        Place { object: ObjectId::new(index), index: smallvec![self.address(offset, more)], size }
    }

    /// Atomics that overlap only in part can race, and the IR would let them pass. That takes two
    /// views of one buffer.
    pub(super) fn atomic_place(&mut self, cell: &Pointer, size: u32) -> Step<Place> {
        match cell.root {
            Root::Memory(id) if !self.is_private(id) => {
                if !self.memories.0[id.0].admits_atomic(size) {
                    return unsupported("atomics of two sizes on a binding that has several views");
                }
                Ok(self.place(id, &cell.offset, &IBig::ZERO, size))
            }
            _ => unsupported("an atomic operation on private memory"),
        }
    }

    /// A `ghost` load is no access.
    fn load_from(&mut self, id: MemoryId, pointer: &Pointer, ghost: bool) -> Step<Value> {
        if self.is_private(id) && pointer.ty.leaves > MAX_PRIVATE_LEAVES {
            return Ok(Value::Unknown);
        }
        self.memories.0[id.0].note_coherence(pointer.coherence);
        let mut scalars = Vec::new();
        for run in self.runs(id, &pointer.ty)? {
            let place = self.place(id, &pointer.offset, &run[0].offset, bytes(&run));
            let (target, all) = self.temporary(Sort::Bv(8 * place.size));
            self.emit(Action::Load { target, place, ghost });
            let (terms, mut low) = (&mut self.ir.terms, 0);
            for Leaf { scalar, .. } in run {
                let mut own = terms.extract(all, low, scalar.bits);
                if scalar.class == Class::Bool {
                    let zero = terms.constant(Sort::Bv(scalar.bits), 0);
                    own = terms.less(zero, own);
                }
                scalars.push(own);
                low += scalar.bits;
            }
        }
        Value::from_scalars(&pointer.ty, scalars)
    }

    fn store_in(&mut self, id: MemoryId, pointer: &Pointer, value: &Value) -> Step<()> {
        if self.is_private(id) && pointer.ty.leaves > MAX_PRIVATE_LEAVES {
            self.emit(Action::Clobber { object: ObjectId::new(id.0) });
            return Ok(());
        }
        if let Some((vector, index)) = pointer.within.as_deref()
            && self.rules.writes_whole_vectors
            && !self.is_private(id)
        {
            // The store conflicts with all that this load would, so the load need not count.
            let old = self.load_from(id, vector, true)?;
            let new = self.insert(&old, &Value::Scalar(*index), value)?;
            return self.store_in(id, vector, &new);
        }
        self.memories.0[id.0].note_coherence(pointer.coherence);
        let runs = self.runs(id, &pointer.ty)?;
        let mut scalars = self.flatten(value, &pointer.ty)?.into_iter();
        for run in runs {
            let place = self.place(id, &pointer.offset, &run[0].offset, bytes(&run));
            let (terms, mut all) = (&mut self.ir.terms, None);
            for (Leaf { scalar, .. }, mut own) in run.iter().zip(&mut scalars) {
                if scalar.class == Class::Bool {
                    let [one, zero] = [1, 0].map(|it| terms.constant(Sort::Bv(scalar.bits), it));
                    own = terms.ite(own, one, zero);
                }
                all = Some(all.map_or(own, |low| terms.binary(Op::Concat, own, low)));
            }
            let Some(value) = all else { return mistyped() };
            self.emit(Action::Store { place, value });
        }
        Ok(())
    }
}

fn bytes(run: &[Leaf]) -> u32 {
    run.iter().map(|leaf| leaf.scalar.bytes()).sum()
}
