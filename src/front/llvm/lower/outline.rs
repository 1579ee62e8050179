//! What can be said of a function before it is walked: its loops, and which lanes its vector
//! accesses really touch.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::front::llvm::parse::{
    Body, Instruction, Label, Operand, Operation, Register, Type, Value, base_name,
};
use crate::ir::cfg::Dominators;
use crate::ir::{Id, Table};

pub(super) struct Outline<'m> {
    pub body: &'m Body<'m>,
    /// The reachable blocks, each before its successors except along a back edge.
    pub order: Vec<Label>,
    /// For the header of each loop, the registers that the loop stores through.
    pub loops: FxHashMap<Label, BTreeSet<Register>>,
    pub in_loop: Table<Label, bool>,
    pub definitions: Table<Register, Option<&'m Instruction<'m>>>,
    /// The loads of vectors of which the source reads only a part.
    pub partial_loads: FxHashMap<Register, Lanes<'m>>,
    /// The code of each `__function_wide_invariant` that lies within one block.
    pub wide_invariants: Vec<&'m [Instruction<'m>]>,
}

/// Some lanes of a vector.
#[derive(Clone)]
pub(super) enum Lanes<'m> {
    Fixed(BTreeSet<u64>),
    /// The one with this index.
    At(&'m Operand<'m>),
}

impl<'m> Outline<'m> {
    /// `None` if the flow is irreducible.
    pub fn new(body: &'m Body<'m>) -> Option<Outline<'m>> {
        let successors: Vec<SmallVec<[usize; 2]>> = body
            .blocks
            .iter()
            .map(|(_, block)| block.successors().iter().map(|s| s.index()).collect())
            .collect();
        let tree = Dominators::new(&successors, 0);
        let mut outline = Outline {
            body,
            order: tree.order.iter().map(|&node| Label::new(node)).collect(),
            loops: FxHashMap::default(),
            in_loop: body.blocks.map(|_| false),
            definitions: body.registers.map(|_| None),
            partial_loads: FxHashMap::default(),
            wide_invariants: Vec::new(),
        };
        let mut predecessors = vec![Vec::new(); successors.len()];
        let edges = || {
            tree.order.iter().flat_map(|&from| successors[from].iter().map(move |&to| (from, to)))
        };
        edges().for_each(|(from, to)| predecessors[to].push(from));
        for (latch, header) in edges().filter(|&(from, to)| tree.rank[from] >= tree.rank[to]) {
            tree.dominates(header, latch)
                .then(|| outline.add_loop(header, latch, &predecessors))?;
        }
        for (_, block) in body.blocks.iter() {
            outline.scan(&block.instructions);
        }
        Some(outline)
    }

    fn add_loop(&mut self, header: usize, latch: usize, predecessors: &[Vec<usize>]) {
        let (mut blocks, mut pending) = (BTreeSet::from([header]), vec![latch]);
        while let Some(block) = pending.pop() {
            if blocks.insert(block) {
                pending.extend(&predecessors[block]);
            }
        }
        let stored = self.loops.entry(Label::new(header)).or_default();
        for block in blocks.into_iter().map(Label::new) {
            self.in_loop[block] = true;
            stored.extend(self.body.blocks[block].instructions.iter().filter_map(|found| {
                match &found.operation {
                    Operation::Store { pointer, .. } => pointer.register(),
                    _ => None,
                }
            }));
        }
    }

    fn scan(&mut self, instructions: &'m [Instruction<'m>]) {
        let mut wide_start = None;
        for (at, instruction) in instructions.iter().enumerate() {
            if let Some(result) = instruction.result {
                self.definitions[result] = Some(instruction);
            }
            match &instruction.operation {
                Operation::Load { ty: Type::Vector(lanes, _), atomic: None, .. } => {
                    let lanes = lanes_read(instruction, *lanes, &instructions[at + 1..]);
                    self.partial_loads.extend(instruction.result.zip(lanes));
                }
                Operation::Call(call) => match call.callee.global().map(|name| base_name(name).0) {
                    Some("__racefree_wide_begin") => wide_start = Some(at),
                    Some("__racefree_wide_invariant") => self
                        .wide_invariants
                        .extend(wide_start.take().map(|start| &instructions[start..=at])),
                    _ => {}
                },
                _ => {}
            }
        }
    }

    /// The lanes that a store of a vector writes, if the source writes only a part.
    pub fn lanes_written(&self, store: &Instruction) -> Option<Lanes<'m>> {
        let Operation::Store { value: value @ Operand { ty: Type::Vector(..), .. }, .. } =
            &store.operation
        else {
            return None;
        };
        let made = self.definitions[value.register()?]?;
        let (Operation::InsertElement { vector: old, .. } | Operation::Shuffle { left: old, .. }) =
            &made.operation
        else {
            return None;
        };
        let load = old.register().and_then(|old| self.definitions[old]);
        let in_place = load.is_some_and(|load| updates_in_place(load, made, store));
        match &made.operation {
            Operation::InsertElement { index, .. } => in_place.then_some(Lanes::At(index)),
            Operation::Shuffle { mask, .. } => {
                // An undefined lane is the padding of a vector of three.
                let changes = |&(lane, from): &(u64, &Option<u32>)| {
                    from.is_some_and(|from| !in_place || u64::from(from) != lane)
                };
                Some(Lanes::Fixed((0..).zip(mask).filter(changes).map(|(lane, _)| lane).collect()))
            }
            _ => None,
        }
    }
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
/// no other use for the vector.
fn lanes_read<'m>(
    load: &Instruction,
    width: u64,
    after: &'m [Instruction<'m>],
) -> Option<Lanes<'m>> {
    let is_it =
        |operand: &Operand| operand.register().is_some() && operand.register() == load.result;
    let (at, user) = after.iter().enumerate().take(8).find(|(_, next)| match &next.operation {
        Operation::ExtractElement { vector, .. } | Operation::InsertElement { vector, .. } => {
            is_it(vector)
        }
        Operation::Shuffle { left, .. } => is_it(left),
        _ => false,
    })?;
    if after.get(at + 1).is_some_and(|store| updates_in_place(load, user, store)) {
        return Some(Lanes::Fixed(BTreeSet::new()));
    }
    match &user.operation {
        Operation::ExtractElement { index, .. } if at == 0 => Some(Lanes::At(index)),
        Operation::Shuffle { right, mask, .. } if at == 0 && !is_it(right) => Some(Lanes::Fixed(
            mask.iter().flatten().map(|&lane| lane.into()).filter(|&lane| lane < width).collect(),
        )),
        _ => None,
    }
}
