//! What can be said of a function before it is walked: its loops, and which lanes its vector
//! accesses really touch.
//!
//! Clang compiles an access to one lane as one to the whole vector:
//!
//! ```text
//! A[0].x = 1;      %old = load <4 x float>, ptr %A
//!                  %new = insertelement <4 x float> %old, float 1.0, i64 0
//!                  store <4 x float> %new, ptr %A
//! ```
//!
//! Taken as it stands, that would race with another thread's `A[0].y = 2`, which the source does
//! not. We recognise these patterns, and access only the lanes that the source names. A load or a
//! store that fits no pattern accesses all lanes.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::front::llvm::intrinsics::{Annotation, Clause, annotation};
use crate::front::llvm::parse::{
    Body, Instruction, Label, NodeId, Operand, Operation, Register, Type, Value,
};
use crate::ir::cfg::Dominators;
use crate::ir::{Id, Table};

/// How many instructions after the load of a vector are searched for its use.
const MAX_DISTANCE_TO_USE: usize = 8;

pub(super) struct Outline<'m> {
    pub body: &'m Body<'m>,
    /// The reachable blocks, each before its successors except along a back edge.
    pub order: Vec<Label>,
    /// For the head of each loop, the registers that the loop stores through.
    pub loops: FxHashMap<Label, BTreeSet<Register>>,
    pub is_in_loop: Table<Label, bool>,
    /// The code of each `__function_wide_invariant` that lies within one block.
    pub wide_invariants: Vec<&'m [Instruction<'m>]>,
    /// One of those has a branch in it, and so cannot be run again at a loop.
    pub has_split_wide_invariant: bool,
    /// The function can return without having passed one of its `__ensures`.
    pub has_conditional_postcondition: bool,
    definitions: Table<Register, Option<&'m Instruction<'m>>>,
    /// The loads of vectors of which the source reads only a part.
    partial_loads: FxHashMap<Register, Lanes<'m>>,
}

/// Some lanes of a vector.
pub(super) enum Lanes<'m> {
    Fixed(BTreeSet<u64>),
    /// The one with this index.
    At(&'m Operand<'m>),
}

impl<'m> Outline<'m> {
    /// `None` if the flow is irreducible.
    pub fn new(body: &'m Body<'m>) -> Option<Outline<'m>> {
        let mut successors: Vec<SmallVec<[usize; 2]>> = Vec::new();
        for (_, block) in body.blocks.iter() {
            successors.push(block.successors().iter().map(|label| label.index()).collect());
        }
        let tree = Dominators::new(&successors, Body::entry().index());
        let mut predecessors = vec![Vec::new(); successors.len()];
        for &from in &tree.order {
            for &to in &successors[from] {
                predecessors[to].push(from);
            }
        }
        let mut outline = Outline {
            body,
            order: tree.order.iter().map(|&node| Label::new(node)).collect(),
            loops: FxHashMap::default(),
            is_in_loop: body.blocks.map(|_| false),
            wide_invariants: Vec::new(),
            has_split_wide_invariant: false,
            has_conditional_postcondition: false,
            definitions: body.registers.map(|_| None),
            partial_loads: FxHashMap::default(),
        };
        for &latch in &tree.order {
            for &head in successors[latch].iter().filter(|&&to| tree.rank[to] <= tree.rank[latch]) {
                if !tree.dominates(head, latch) {
                    return None;
                }
                outline.add_loop(head, latch, &predecessors);
            }
        }
        for (_, block) in body.blocks.iter() {
            outline.scan(&block.instructions);
        }
        let blocks_with = |test: fn(&Operation) -> bool| {
            let has_it = move |&node: &usize| {
                body.blocks[Label::new(node)].instructions.iter().any(|it| test(&it.operation))
            };
            tree.order.iter().copied().filter(has_it)
        };
        for clause in blocks_with(states_postcondition) {
            let mut returns = blocks_with(|operation| matches!(operation, Operation::Return(_)));
            outline.has_conditional_postcondition |= returns.any(|it| !tree.dominates(clause, it));
        }
        Some(outline)
    }

    fn add_loop(&mut self, head: usize, latch: usize, predecessors: &[Vec<usize>]) {
        let mut blocks = BTreeSet::from([head]);
        let mut pending = vec![latch];
        while let Some(block) = pending.pop() {
            if blocks.insert(block) {
                pending.extend(&predecessors[block]);
            }
        }
        let stored = self.loops.entry(Label::new(head)).or_default();
        for block in blocks.into_iter().map(Label::new) {
            self.is_in_loop[block] = true;
            for instruction in &self.body.blocks[block].instructions {
                if let Operation::Store { pointer, .. } = &instruction.operation {
                    stored.extend(pointer.register());
                }
            }
        }
    }

    fn scan(&mut self, instructions: &'m [Instruction<'m>]) {
        let mut invariant_start = None;
        for (index, instruction) in instructions.iter().enumerate() {
            if let Some(result) = instruction.result {
                self.definitions[result] = Some(instruction);
            }
            match &instruction.operation {
                Operation::Load { ty: Type::Vector(length, _), atomic: None, .. } => {
                    let lanes = lanes_used(instruction, *length, &instructions[index + 1..]);
                    self.partial_loads.extend(instruction.result.zip(lanes));
                }
                Operation::Call(call) => match call.callee.global().and_then(annotation) {
                    Some(Annotation::BeginWideInvariant) => invariant_start = Some(index),
                    Some(Annotation::Clause(Clause::WideInvariant)) => {
                        let code = invariant_start.take().map(|start| &instructions[start..=index]);
                        self.has_split_wide_invariant |= code.is_none();
                        self.wide_invariants.extend(code);
                    }
                    _ => {}
                },
                _ => {}
            }
        }
    }

    fn definition(&self, operand: &Operand) -> Option<&'m Instruction<'m>> {
        self.definitions[operand.register()?]
    }

    /// The location of the `getelementptr` that gives a pointer, if one does.
    pub fn address_location(&self, pointer: &Operand) -> Option<NodeId> {
        let definition = self.definition(pointer)?;
        definition.location.filter(|_| matches!(definition.operation, Operation::Address { .. }))
    }

    /// The lanes that the load into a register reads, if the source reads only a part.
    pub fn lanes_read(&self, register: Register) -> Option<&Lanes<'m>> {
        self.partial_loads.get(&register)
    }

    /// The lanes that a store writes, if the source writes only a part of a vector.
    pub fn lanes_written(&self, store: &Instruction) -> Option<Lanes<'m>> {
        let Operation::Store { value, .. } = &store.operation else { return None };
        if !matches!(value.ty, Type::Vector(..)) {
            return None;
        }
        let change = self.definition(value)?;
        let is_in_place =
            |old| self.definition(old).is_some_and(|load| updates_in_place(load, change, store));
        match &change.operation {
            Operation::InsertElement { vector, index, .. } => {
                is_in_place(vector).then_some(Lanes::At(index))
            }
            Operation::Shuffle { left, mask, .. } => {
                let is_in_place = is_in_place(left);
                let mut written = BTreeSet::new();
                for (lane, from) in (0..).zip(mask) {
                    // An undefined lane is the padding of a vector of three.
                    let is_padding = from.is_none() && lane == 3 && mask.len() == 4;
                    let keeps_old_value = is_in_place && from.map(u64::from) == Some(lane);
                    if !is_padding && !keeps_old_value {
                        written.insert(lane);
                    }
                }
                Some(Lanes::Fixed(written))
            }
            _ => None,
        }
    }
}

fn states_postcondition(operation: &Operation) -> bool {
    let Operation::Call(call) = operation else { return false };
    call.callee.global().and_then(annotation) == Some(Annotation::Clause(Clause::Ensures))
}

/// Whether a load, a change to some lanes and a store are one assignment such as `v.x = 1`. Clang
/// gives all three one location; in `v = v.yx` the load has its own.
fn updates_in_place(load: &Instruction, change: &Instruction, store: &Instruction) -> bool {
    let (Operation::Load { pointer: from, ty, .. }, Operation::Store { pointer: to, value, .. }) =
        (&load.operation, &store.operation)
    else {
        return false;
    };
    let one_location = load.location.is_some()
        && load.location == store.location
        && load.location == change.location;
    let merges = !matches!(&change.operation, Operation::Shuffle { right, .. }
        if right.value == Value::Undefined);
    from == to && *ty == value.ty && value.register() == change.result && one_location && merges
}

/// The lanes of a loaded vector that the source reads, if clang picks them out at once. It then has
/// no other use for the vector. `after` are the instructions that follow the load.
fn lanes_used<'m>(
    load: &Instruction,
    length: u64,
    after: &'m [Instruction<'m>],
) -> Option<Lanes<'m>> {
    let loaded = load.result?;
    let is_loaded = |operand: &Operand| operand.register() == Some(loaded);
    let uses_it = |instruction: &Instruction| match &instruction.operation {
        Operation::ExtractElement { vector, .. }
        | Operation::InsertElement { vector, .. }
        | Operation::Shuffle { left: vector, .. } => is_loaded(vector),
        _ => false,
    };
    let distance = after.iter().take(MAX_DISTANCE_TO_USE).position(uses_it)?;
    let user = &after[distance];
    if after.get(distance + 1).is_some_and(|store| updates_in_place(load, user, store)) {
        return Some(Lanes::Fixed(BTreeSet::new()));
    }
    if distance > 0 {
        return None;
    }
    match &user.operation {
        Operation::ExtractElement { index, .. } => Some(Lanes::At(index)),
        Operation::Shuffle { right, mask, .. } if !is_loaded(right) => {
            let picked = mask.iter().flatten().map(|&lane| u64::from(lane));
            Some(Lanes::Fixed(picked.filter(|&lane| lane < length).collect()))
        }
        _ => None,
    }
}
