//! The value of one element of a block, as a term. Trusted.
//!
//! A block is a function from an index to a term. It is evaluated only where an address, a mask or
//! a branch needs it, so the arithmetic on data is never looked at.
//!
//! ```text
//! offsets = pid * 64 + tl.arange(0, 64)        offsets[i]  is  pid * 64 + i
//! tile = offsets[:, None] * n                  tile[i, j]  is  offsets[i] * n
//! ```
//!
//! # Why it is sound
//!
//! A term mentions only constants of the launch and the variables of phi nodes and atomics. The
//! graph is in SSA form, so those variables are not assigned between a node and any use of it. A phi
//! node gets one variable for each index at which it is needed, and that index mentions no variable.
//!
//! A value that is not followed is an unknown function of the program's ids, the counters of the
//! loops around it, and the index. That allows any value, but the same in all lanes of a program.

use rustc_hash::FxHashMap;

use super::graph::{AccessId, AccessKind, Extent, NodeBlock, NodeId, Value};
use super::integers::{Arithmetic, as_bits};
use super::lower::{ID, Lowering};
use super::types::Element;
use crate::ir::{Action, Assumption, Function, FunctionId, Op, Role, Sort, Term};

/// The longest axis that a reduction is unrolled over.
const MAX_FOLDED: u64 = 64;
/// Reductions of reductions, as in a sorting network, make terms that no solver can use.
const MAX_NESTED_FOLDS: u32 = 2;
/// For one phi node, and for all nodes. Any further element is not followed.
const MAX_VARIABLES: usize = 256;
const MAX_ELEMENTS: usize = 200_000;

/// A pointer has both. Any other element has only a number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Part {
    /// For a pointer, its offset in bytes.
    Number,
    Storage,
}

#[derive(Default)]
pub(super) struct Elements {
    known: FxHashMap<(NodeId, Part, Vec<Term>), Term>,
    functions: FxHashMap<(NodeId, Part), FunctionId>,
    variables: FxHashMap<NodeId, usize>,
    open_folds: u32,
}

impl Lowering<'_> {
    pub fn element(&mut self, node: NodeId, index: &[Term]) -> Term {
        self.part(node, Part::Number, index)
    }

    pub fn part(&mut self, node: NodeId, part: Part, index: &[Term]) -> Term {
        let key = (node, part, index.to_vec());
        if let Some(&term) = self.elements.known.get(&key) {
            return term;
        }
        // A counter is always followed, since it is what tells unknown values apart.
        let of = &self.graph.nodes[node].of;
        let has_room = self.elements.known.len() < MAX_ELEMENTS || of.element == Element::Count;
        let is_followed = has_room && index.len() == of.shape.len();
        let term = is_followed.then(|| self.evaluate(node, part, index)).flatten();
        let term = term.filter(|&it| self.ir.terms.sort(it) == self.sort(node));
        let term = term.unwrap_or_else(|| self.opaque(node, part, index));
        self.elements.known.insert(key, term);
        term
    }

    pub fn sort(&self, node: NodeId) -> Sort {
        match self.graph.nodes[node].of.element {
            Element::Integer { bits: 1 } => Sort::Bool,
            Element::Integer { bits } | Element::Float { bits } => Sort::Bv(bits),
            Element::Pointer { .. } | Element::Count | Element::Other => Sort::Int,
        }
    }

    pub fn opaque(&mut self, node: NodeId, part: Part, index: &[Term]) -> Term {
        let own = &self.graph.nodes[node];
        let mut arguments = Vec::from(self.grid.group_id.map(|id| self.ir.apply(id, &[])));
        arguments.extend(own.counters.iter().map(|&counter| self.element(counter, &[])));
        let axes = own.of.shape.iter().enumerate().filter(|&(_, &size)| size > 1);
        let zero = self.ir.terms.constant(ID, 0);
        arguments.extend(axes.map(|(axis, _)| index.get(axis).copied().unwrap_or(zero)));
        let name = match &own.value {
            Value::Opaque(name) => format!("the result of `{name}`"),
            Value::Read(_) => "what is read from a tensor that the kernel writes".to_owned(),
            _ => "a value that is not followed".to_owned(),
        };
        let function = unknown(name, self.ir.sorts(&arguments), self.sort(node));
        let function = *self
            .elements
            .functions
            .entry((node, part))
            .or_insert_with(|| self.ir.declare(function));
        self.ir.apply(function, &arguments)
    }

    /// `None` if the element is not followed.
    fn evaluate(&mut self, id: NodeId, part: Part, index: &[Term]) -> Option<Term> {
        let (graph, sort) = (self.graph, self.sort(id));
        let (node, zero) = (&graph.nodes[id], self.ir.terms.constant(ID, 0));
        let first = node.operands.first().copied();
        let source = first.map_or(&[][..], |it| &graph.nodes[it].of.shape);
        Some(match &node.value {
            &Value::Parameter(position) => self.argument(position, part, sort)?,
            Value::Constant(value) => self.ir.terms.constant(sort, value.clone()),
            &Value::ProgramId { axis } => self.ir.apply(self.grid.group_id[axis], &[]),
            &Value::Programs { axis } => self.programs(axis),
            Value::IsLeader => self.is_leader(),
            &Value::Range { start } => self.ir.terms.offset(*index.first()?, start),
            &Value::Elementwise(arithmetic) => self.elementwise(id, arithmetic, part, index)?,
            Value::Advance if part == Part::Storage => self.part(first?, part, index),
            Value::Advance => {
                let Element::Pointer { target_bytes } = node.of.element else { return None };
                let [base, count] = [0, 1].map(|at| self.element(node.operands[at], index));
                let terms = &mut self.ir.terms;
                let count = as_bits(terms, count);
                let count = terms.as_signed(count);
                let bytes = terms.times(count, target_bytes);
                terms.binary(Op::Add, base, bytes)
            }
            Value::Broadcast => {
                let own = |(&size, &at)| if size == 1 { zero } else { at };
                self.part(first?, part, &Vec::from_iter(source.iter().zip(index).map(own)))
            }
            Value::Reshape => {
                let index = self.reshaped(index, &node.of.shape, source);
                self.part(first?, part, &index)
            }
            Value::Transpose { order } => {
                let mut inner = vec![zero; order.len()];
                order.iter().zip(index).for_each(|(&axis, &at)| inner[axis] = at);
                self.part(first?, part, &inner)
            }
            Value::Join => {
                let (&side, rest) = index.split_last()?;
                let is_first = self.ir.terms.eq(side, zero);
                let [left, right] = [0, 1].map(|at| self.part(node.operands[at], part, rest));
                self.ir.terms.ite(is_first, left, right)
            }
            &Value::Split { half } => {
                let side = self.ir.terms.constant(ID, half);
                self.part(first?, part, &[index, &[side]].concat())
            }
            &Value::Gather { axis } => {
                let (chosen, mut inner) = (self.element(node.operands[1], index), index.to_vec());
                let terms = &mut self.ir.terms;
                let chosen = as_bits(terms, chosen);
                let (wide, size) =
                    (terms.resize_signed(chosen, 64), terms.constant(Sort::Bv(64), source[axis]));
                let is_inside = terms.less(wide, size);
                *inner.get_mut(axis)? = terms.resize_signed(chosen, ID.width());
                let element = self.part(first?, part, &inner);
                self.where_defined(is_inside, element, id, part, index)
            }
            &Value::Fold { with, axis, over } => self.fold(first?, with, axis, over, index)?,
            Value::Phi(sources) => self.phi(id, sources, part, index)?,
            &Value::Read(access) => self.read(id, access, index)?,
            Value::Opaque(_) => return None,
        })
    }

    fn where_defined(
        &mut self,
        domain: Term,
        value: Term,
        node: NodeId,
        part: Part,
        index: &[Term],
    ) -> Term {
        if self.ir.terms.is(domain, 1) {
            return value;
        }
        let any = self.opaque(node, part, index);
        self.ir.terms.ite(domain, value, any)
    }

    fn elementwise(
        &mut self,
        id: NodeId,
        with: Arithmetic,
        part: Part,
        index: &[Term],
    ) -> Option<Term> {
        let (graph, mut operands) = (self.graph, Vec::new());
        for &operand in &graph.nodes[id].operands {
            // The condition of a choice may be one scalar for the whole block.
            let of = &graph.nodes[operand].of;
            let part = if of.is_pointer() { part } else { Part::Number };
            operands.push(self.part(operand, part, if of.shape.is_empty() { &[] } else { index }));
        }
        if with == Arithmetic::NextIndex {
            self.ir.trust(Assumption::LoopIndicesFit);
        }
        let (sort, overflow) = (self.sort(id), self.overflow());
        let value = with.apply(&mut self.ir.terms, &operands, sort, overflow);
        let domain = with.domain(&mut self.ir.terms, &operands);
        Some(self.where_defined(domain, value, id, part, index))
    }

    /// The index in a block of the shape `to` that has the same row-major position.
    pub fn reshaped(&mut self, index: &[Term], from: &[u64], to: &[u64]) -> Vec<Term> {
        let terms = &mut self.ir.terms;
        let zero = terms.constant(ID, 0);
        let mut axes = Vec::from_iter(from.iter().copied().zip(index.iter().copied()));
        axes.retain(|&(size, _)| size > 1);
        let mut result = vec![zero; to.len()];
        let mut wanted = Vec::from_iter((0..to.len()).filter(|&axis| to[axis] > 1));
        // The last axes that both shapes have need no arithmetic.
        while let (Some(&(size, at)), Some(&axis)) = (axes.last(), wanted.last())
            && size == to[axis]
        {
            result[axis] = at;
            axes.pop();
            wanted.pop();
        }
        let mut flat = axes.into_iter().fold(zero, |outer, (size, at)| {
            let rows = terms.times(outer, size);
            terms.binary(Op::Add, rows, at)
        });
        while let Some(axis) = wanted.pop() {
            let size = to[axis] as u32;
            result[axis] = if wanted.is_empty() { flat } else { terms.remainder(flat, size) };
            flat = terms.quotient(flat, size);
        }
        result
    }

    fn fold(
        &mut self,
        source: NodeId,
        with: Arithmetic,
        axis: usize,
        over: Extent,
        index: &[Term],
    ) -> Option<Term> {
        let size = self.graph.nodes[source].of.shape[axis];
        if size > MAX_FOLDED || self.elements.open_folds == MAX_NESTED_FOLDS {
            return None;
        }
        self.elements.open_folds += 1;
        let (mut inner, sort, overflow) = (index.to_vec(), self.sort(source), self.overflow());
        let own = if over == Extent::All { None } else { Some(inner.remove(axis)) };
        let mut total = None;
        for step in 0..size {
            let at = if over == Extent::FromOwn { size - 1 - step } else { step };
            let (at, mut index) = (self.ir.terms.constant(ID, at), inner.clone());
            index.insert(axis.min(index.len()), at);
            let (element, terms) = (self.element(source, &index), &mut self.ir.terms);
            let is_left_out = match (own, over) {
                (Some(own), Extent::FromOwn) => terms.less(at, own),
                (Some(own), _) => terms.less(own, at),
                (None, _) => terms.bool(false),
            };
            total = Some(total.map_or(element, |before| {
                let more = with.apply(terms, &[before, element], sort, overflow);
                terms.ite(is_left_out, before, more)
            }));
        }
        self.elements.open_folds -= 1;
        total
    }

    fn phi(
        &mut self,
        id: NodeId,
        sources: &[NodeBlock],
        part: Part,
        index: &[Term],
    ) -> Option<Term> {
        let operands = &self.graph.nodes[id].operands;
        if let [only] = operands[..] {
            return Some(self.part(only, part, index));
        }
        let variables = self.elements.variables.entry(id).or_default();
        *variables += 1;
        let varies = |&it: &Term| self.ir.terms.mentions(it, |op| matches!(op, Op::Var(_)));
        if *variables > MAX_VARIABLES || index.iter().any(varies) {
            return None;
        }
        let sort = self.sort(id);
        let target = self.ir.temporary(sort);
        let term = self.ir.read(target);
        self.elements.known.insert((id, part, index.to_vec()), term);
        for (&operand, &source) in operands.iter().zip(sources) {
            // All the phi nodes of a block change at once, so each new value is set aside first.
            let (value, aside) = (self.part(operand, part, index), self.ir.temporary(sort));
            let ([first, second], location) =
                (self.edges[source], &self.graph.blocks[source].location);
            self.ir.emit_in(first, location.clone(), Action::Assign { target: aside, value });
            let value = self.ir.read(aside);
            self.ir.emit_in(second, location.clone(), Action::Assign { target, value });
        }
        Some(term)
    }

    fn read(&mut self, node: NodeId, id: AccessId, index: &[Term]) -> Option<Term> {
        let access = &self.graph.accesses[id];
        let (is_known, value) = match access.kind {
            AccessKind::Load { .. } => {
                // Nothing changes a tensor that the kernel never writes.
                let [&storage] = Vec::from_iter(&self.lanes.storages[id])[..] else { return None };
                let is_integer =
                    matches!(self.graph.nodes[node].of.element, Element::Integer { .. });
                if self.lanes.written.contains(&storage) || !is_integer {
                    return None;
                }
                let offset = self.element(access.pointer, index);
                (self.ir.terms.bool(true), self.entry(storage, offset, self.sort(node))?)
            }
            _ => self.result_of_atomic(id, index)?,
        };
        let is_made = access.mask.map(|mask| self.element(mask, index));
        let is_made = is_made.unwrap_or_else(|| self.ir.terms.bool(true));
        if let AccessKind::Load { other: Some(other) } = access.kind {
            let other = self.element(other, index);
            return Some(self.ir.terms.ite(is_made, value, other));
        }
        let domain = self.ir.terms.and(is_made, is_known);
        Some(self.where_defined(domain, value, node, Part::Number, index))
    }
}

/// A function with real values that we do not know, so no witness may rest on it.
pub(super) fn unknown(name: String, parameters: Vec<Sort>, result: Sort) -> Function {
    Function { is_internal: true, ..Function::new(name, parameters, result, Role::Inexact) }
}
