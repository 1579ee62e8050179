//! Loads, stores and atomics of blocks, as the accesses of single lanes. Trusted.

use smallvec::smallvec;

use super::elements::Part;
use super::graph::{AccessId, AccessKind, Change, NodeId, Value};
use super::integers::{Arithmetic, Overflow};
use super::lower::{ID, Lowering};
use super::types::Element;
use crate::ir::{
    Action, Barrier, Exit, Layout, Object, Op, Place, Scope, Sort, SourceLocation, Space, Term,
    Update, VarId,
};

/// Which memory a barrier orders.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Orders {
    Tensors,
    /// Only the cell through which the leader hands on a result.
    Results,
}

impl Lowering<'_> {
    /// That this lane is of the class, and its position in a block of this shape if so.
    fn lane(&mut self, class: usize, shape: &[u64]) -> (Term, Vec<Term>) {
        let ([columns, rows], sizes) = (self.lanes.classes[class].extent(), self.lanes.sizes());
        let [x, y, z] = self.grid.local_id.map(|id| self.ir.apply(id, &[]));
        let terms = &mut self.ir.terms;
        let mut conditions = Vec::new();
        if sizes[2] > 1 {
            let class = terms.constant(ID, class);
            conditions.push(terms.eq(z, class));
        }
        for (id, own, all) in [(x, columns, sizes[0]), (y, rows, sizes[1])] {
            let limit = terms.constant(ID, own);
            conditions.extend((own < all).then(|| terms.less(id, limit)));
        }
        (terms.all(conditions), self.reshaped(&[y, x], &[rows, columns], shape))
    }

    /// Scalars come first among the classes.
    pub fn is_leader(&mut self) -> Term {
        match self.lanes.classes.first() {
            Some(class) if class.shape.is_empty() => self.lane(0, &[]).0,
            _ => self.ir.terms.bool(true),
        }
    }

    pub fn bytes_of(&self, access: AccessId) -> u32 {
        match self.graph.pointers(access).element {
            Element::Pointer { target_bytes } => target_bytes,
            _ => unreachable!("an access has pointers"),
        }
    }

    /// Emits statements that run only where a condition holds.
    fn guarded(&mut self, condition: Term, at: &SourceLocation, body: impl FnOnce(&mut Self)) {
        let (then, otherwise) = (self.ir.new_block(at.span), self.ir.new_block(at.span));
        self.ir.end_block(at.span, Exit::Branch { condition, then, otherwise });
        self.ir.switch_to(then);
        body(self);
        self.ir.end_block(at.span, Exit::Jump(otherwise));
        self.ir.switch_to(otherwise);
    }

    pub fn barrier(&mut self, orders: Orders, at: &SourceLocation) {
        let barrier = Barrier {
            id: None,
            scope: Scope::Group,
            attendance: crate::ir::Attendance::All,
            mask: None,
            subgroup: None,
            orders_shared: self.ir.terms.bool(true),
            orders_global: self.ir.terms.bool(orders == Orders::Tensors),
            count: None,
        };
        self.ir.emit(at.clone(), Action::Barrier(Box::new(barrier)));
        if self.may_hide_barriers() {
            self.ir.emit(at.clone(), Action::MaybeBarrier);
        }
    }

    pub fn access(&mut self, id: AccessId, at: &SourceLocation) {
        let (graph, lanes) = (self.graph, self.lanes);
        let (access, Some(class)) = (&graph.accesses[id], lanes.class_of[id]) else { return };
        let (is_own, index) = self.lane(class, &graph.pointers(id).shape);
        let mask = access.mask.map(|mask| self.element(mask, &index));
        let is_made = self.ir.terms.all([is_own].into_iter().chain(mask));
        let offset = self.element(access.pointer, &index);
        let facts = self.facts_of_entries(&[is_made, offset]);
        if !self.ir.terms.is(facts, 1) {
            self.ir.emit(at.clone(), Action::Assume { condition: facts, precondition: false });
        }
        for &storage in &lanes.storages[id] {
            let mut is_here = is_made;
            if lanes.storages[id].len() > 1 {
                let (own, this) =
                    (self.part(access.pointer, Part::Storage, &index), self.ir.terms.int(storage));
                let is_this = self.ir.terms.eq(own, this);
                is_here = self.ir.terms.and(is_made, is_this);
            }
            let (object, size) = (self.objects[&storage], self.bytes_of(id));
            let place = Place { object, index: smallvec![offset], size };
            self.guarded(is_here, at, |this| this.touch(id, place, &index, at));
        }
        let AccessKind::Atomic { change, .. } = access.kind else { return };
        if matches!(change, Change::Await(_)) && !access.is_for_leader {
            self.barrier(Orders::Tensors, at);
        } else if self.is_broadcast(id) {
            self.broadcast(id, is_own, at);
        }
    }

    fn touch(&mut self, id: AccessId, place: Place, index: &[Term], at: &SourceLocation) {
        let sort = Sort::Bv(8 * place.size);
        let action = match self.graph.accesses[id].kind {
            AccessKind::Load { .. } => {
                Action::Load { target: self.ir.temporary(sort), place, ghost: false }
            }
            AccessKind::Store { value } => {
                let is_cheap =
                    index.is_empty() || matches!(self.graph.nodes[value].value, Value::Constant(_));
                let value = self.operand(Some(value).filter(|_| is_cheap), index, sort, at);
                Action::Store { place, value }
            }
            AccessKind::Atomic { change, order, scope } => {
                let target = self.old_value(id);
                let update = self.update(change, target, index, at);
                let (found, states) = (self.ir.read(target), self.states(&place));
                self.ir.emit(at.clone(), Action::Atomic { target, place, update, scope, order });
                let condition = match (change, states) {
                    // The reads that find another value change nothing, and acquire nothing.
                    (Change::Await(wanted), _) => {
                        let wanted = self.operand(Some(wanted), index, sort, at);
                        self.ir.terms.eq(found, wanted)
                    }
                    (_, Some(states)) => {
                        let terms = &mut self.ir.terms;
                        let cases =
                            Vec::from_iter(states.into_iter().map(|it| terms.eq(found, it)));
                        terms.any(cases)
                    }
                    (_, None) => return,
                };
                Action::Assume { condition, precondition: false }
            }
        };
        self.ir.emit(at.clone(), action);
    }

    /// The values that a cell can ever hold, if all cells start alike and every write is of a
    /// constant. A lock that is tested with `== 1` is then known to be free otherwise.
    fn states(&mut self, place: &Place) -> Option<Vec<Term>> {
        let (graph, lanes, object) = (self.graph, self.lanes, &self.ir.objects[place.object]);
        let (stride, sort) = (object.stride, object.sort.cell());
        let mut values = vec![object.fill.as_ref().filter(|_| place.size == stride)?.cell.clone()];
        for (id, access) in graph.accesses.iter().filter(|(_, access)| access.writes()) {
            if lanes.storages[id].iter().any(|storage| self.objects[storage] == place.object) {
                let (AccessKind::Store { value }
                | AccessKind::Atomic {
                    change: Change::Replace(value) | Change::CompareAndSwap { new: value, .. },
                    ..
                }) = access.kind
                else {
                    return None;
                };
                let Value::Constant(value) = &graph.nodes[value].value else { return None };
                values.push((self.bytes_of(id) == stride).then(|| value.clone())?);
            }
        }
        Some(values.into_iter().map(|value| self.ir.terms.constant(sort, value)).collect())
    }

    /// The bits that are written, or a guess at them.
    fn operand(
        &mut self,
        node: Option<NodeId>,
        index: &[Term],
        sort: Sort,
        at: &SourceLocation,
    ) -> Term {
        let is_followed = |&it: &NodeId| {
            let own = &self.graph.nodes[it];
            let is_integer = matches!(own.of.element, Element::Integer { .. });
            let is_wanted = is_integer && !self.lanes.observers.is_empty();
            self.sort(it) == sort && (is_wanted || matches!(own.value, Value::Constant(_)))
        };
        if let Some(node) = node.filter(is_followed) {
            return self.element(node, index);
        }
        let target = self.ir.temporary(sort);
        self.ir.emit(at.clone(), Action::Havoc { target, guess: true });
        self.ir.read(target)
    }

    fn update(
        &mut self,
        change: Change,
        target: VarId,
        index: &[Term],
        at: &SourceLocation,
    ) -> Update {
        let (old, sort) = (self.ir.read(target), self.ir.variables[target].sort);
        let mut bits = |node| self.operand(node, index, sort, at);
        match change {
            Change::None | Change::Await(_) => Update::Keep,
            Change::Replace(value) => Update::Set(bits(Some(value))),
            Change::Opaque(_) => Update::Set(bits(None)),
            Change::Combine(Arithmetic::Wrapping(Op::Add), value) => Update::Add(bits(Some(value))),
            Change::Combine(with, value) => {
                let operands = [old, bits(Some(value))];
                Update::Set(with.apply(&mut self.ir.terms, &operands, sort, Overflow::Wraps))
            }
            Change::CompareAndSwap { expected, new } => {
                let (expected, new) = (bits(Some(expected)), bits(Some(new)));
                let is_expected = self.ir.terms.eq(old, expected);
                Update::Set(self.ir.terms.ite(is_expected, new, old))
            }
        }
    }

    fn old_value(&mut self, id: AccessId) -> VarId {
        let sort = Sort::Bv(8 * self.bytes_of(id));
        *self.results.entry(id).or_insert_with(|| self.ir.temporary(sort))
    }

    fn is_broadcast(&self, id: AccessId) -> bool {
        let is_scalar = self.graph.pointers(id).shape.is_empty();
        is_scalar && self.lanes.observers.contains(&id) && !self.graph.accesses[id].is_for_leader
    }

    /// One thread makes a scalar atomic. Triton hands its result to the others through shared
    /// memory, with a barrier between the write and the reads.
    fn broadcast(&mut self, id: AccessId, is_leader: Term, at: &SourceLocation) {
        let target = self.old_value(id);
        let (value, sort) = (self.ir.read(target), self.ir.variables[target].sort);
        let object = self.ir.object(Object {
            name: String::new(),
            span: None,
            space: Space::Shared,
            sort: Sort::map(Sort::Int, sort).expect("a flat map"),
            stride: 1,
            length: None,
            layout: Layout::default(),
            is_distributed: false,
            is_volatile: false,
            coherence: Some(crate::ir::Scope::Grid),
            fill: None,
        });
        let place = Place { object, index: smallvec![self.ir.terms.int(0)], size: 1 };
        let store = Action::Store { place: place.clone(), value };
        self.guarded(is_leader, at, |this| this.ir.emit(at.clone(), store));
        self.barrier(Orders::Tensors, at);
        self.ir.emit(at.clone(), Action::Load { target, place, ghost: false });
        self.barrier(Orders::Results, at);
    }

    /// Whether this lane has the element of an atomic's result at an index, and its value if so.
    pub fn result_of_atomic(&mut self, id: AccessId, index: &[Term]) -> Option<(Term, Term)> {
        let (access, target) = (&self.graph.accesses[id], self.old_value(id));
        let value = self.ir.read(target);
        if matches!(access.kind, AccessKind::Atomic { change: Change::Await(_), .. }) {
            return Some((self.ir.terms.bool(true), self.ir.terms.bool(true)));
        }
        if self.is_broadcast(id) || access.is_for_leader {
            return Some((self.ir.terms.bool(true), value));
        }
        let (is_own, own) = self.lane(self.lanes.class_of[id]?, &self.graph.pointers(id).shape);
        let terms = &mut self.ir.terms;
        let same = Vec::from_iter(own.iter().zip(index).map(|(&a, &b)| terms.eq(a, b)));
        Some((terms.all(same.into_iter().chain([is_own])), value))
    }
}
