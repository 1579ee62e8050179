//! Makes a lowered kernel small: drops what nothing uses, straightens its flow, and numbers the
//! rest afresh. It never drops an access.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::ir::cfg::Dominators;
use crate::ir::{
    Action, Block, BlockId, Exit, Id, Kernel, Op, Pool, Table, Term, Update, VarId, Variable,
};

pub(super) fn tidy(kernel: &mut Kernel) {
    loop {
        drop_dead_values(kernel);
        if !straighten(kernel) {
            break;
        }
    }
    renumber(kernel);
}

fn flow(kernel: &Kernel) -> Dominators {
    let successors =
        |block: &Block| block.exit.successors().iter().map(|next| next.index()).collect();
    Dominators::new(
        &kernel.blocks.iter().map(|(_, block)| successors(block)).collect::<Vec<_>>(),
        kernel.entry.index(),
    )
}

/// The variable of a statement that does nothing but set it.
fn only_sets(action: &Action) -> Option<VarId> {
    action.target().filter(|_| {
        matches!(
            action,
            Action::Assign { .. } | Action::Havoc { .. } | Action::Load { ghost: true, .. }
        )
    })
}

fn drop_dead_values(kernel: &mut Kernel) {
    let (mut pending, mut inputs) = (Vec::new(), kernel.variables.map(|_| Vec::new()));
    for (_, block) in kernel.blocks.iter() {
        for statement in &block.statements {
            only_sets(&statement.action)
                .map_or(&mut pending, |target| &mut inputs[target])
                .extend(statement.action.operands());
        }
        if let Exit::Branch { condition, .. } = block.exit {
            pending.push(condition);
        }
    }
    let (mut seen, mut live) = (vec![false; kernel.terms.len()], kernel.variables.map(|_| false));
    while let Some(term) = pending.pop() {
        if !std::mem::replace(&mut seen[term.index()], true) {
            pending.extend(kernel.terms.operands(term));
            if let Op::Var(variable) = kernel.terms.op(term) {
                live[variable] = true;
                pending.append(&mut inputs[variable]);
            }
        }
    }
    for block in kernel.blocks.ids() {
        kernel.blocks[block]
            .statements
            .retain(|statement| only_sets(&statement.action).is_none_or(|target| live[target]));
    }
}

/// Passes over empty blocks, and joins blocks that follow each other. Says whether a branch went
/// away.
fn straighten(kernel: &mut Kernel) -> bool {
    let tree = flow(kernel);
    let order: Vec<BlockId> = tree.order.iter().map(|&node| BlockId::new(node)).collect();
    let edges = order.iter().flat_map(|&from| {
        kernel.blocks[from].exit.successors().into_iter().map(move |to| (from, to))
    });
    // Two loops must keep two headers, even if one is empty.
    let headers: FxHashSet<BlockId> = edges
        .filter(|(from, to)| tree.rank[from.index()] >= tree.rank[to.index()])
        .map(|edge| edge.1)
        .collect();
    let mut simpler = false;
    for &block in order.iter().rev() {
        let onward = |next: BlockId| match kernel.blocks[next].exit {
            Exit::Jump(target)
                if kernel.blocks[next].statements.is_empty() && !headers.contains(&next) =>
            {
                target
            }
            _ => next,
        };
        kernel.blocks[block].exit = match retarget(kernel.blocks[block].exit, onward) {
            Exit::Branch { then, otherwise, .. } if then == otherwise => {
                simpler = true;
                Exit::Jump(then)
            }
            exit => exit,
        };
    }
    let order: Vec<BlockId> = flow(kernel).order.into_iter().map(BlockId::new).collect();
    let mut entries = kernel.blocks.map(|_| 0u32);
    order
        .iter()
        .flat_map(|&block| kernel.blocks[block].exit.successors())
        .for_each(|next| entries[next] += 1);
    for block in order {
        while absorb(kernel, block, &mut entries) {}
    }
    simpler
}

fn retarget(exit: Exit, mut new: impl FnMut(BlockId) -> BlockId) -> Exit {
    match exit {
        Exit::Jump(target) => Exit::Jump(new(target)),
        Exit::Branch { condition, then, otherwise } => {
            Exit::Branch { condition, then: new(then), otherwise: new(otherwise) }
        }
        Exit::Return | Exit::Block => exit,
    }
}

/// Takes in a successor that only this block leads to, if it follows at once or goes on with an
/// `&&` or an `||`.
fn absorb(kernel: &mut Kernel, block: BlockId, entries: &mut Table<BlockId, u32>) -> bool {
    let (condition, then, otherwise) = match kernel.blocks[block].exit {
        Exit::Jump(next) if entries[next] == 1 && next != block => {
            let statements = std::mem::take(&mut kernel.blocks[next].statements);
            let (exit, span) = (
                std::mem::replace(&mut kernel.blocks[next].exit, Exit::Block),
                kernel.blocks[next].span,
            );
            let block = &mut kernel.blocks[block];
            block.statements.extend(statements);
            (block.exit, block.span) = (exit, span);
            return true;
        }
        Exit::Branch { condition, then, otherwise } => (condition, then, otherwise),
        _ => return false,
    };
    for (next, other, taken) in [(then, otherwise, true), (otherwise, then, false)] {
        let Exit::Branch { condition: second, then, otherwise } = kernel.blocks[next].exit else {
            continue;
        };
        if entries[next] != 1
            || !kernel.blocks[next].statements.is_empty()
            || ![then, otherwise].contains(&other)
        {
            continue;
        }
        // `onward` is reached only if both branches lead to it.
        let (onward, second) =
            if then == other { (otherwise, kernel.terms.not(second)) } else { (then, second) };
        let first = if taken { condition } else { kernel.terms.not(condition) };
        let condition = kernel.terms.and(first, second);
        kernel.blocks[block].exit = Exit::Branch { condition, then: onward, otherwise: other };
        kernel.blocks[next].exit = Exit::Block;
        entries[other] -= 1;
        return true;
    }
    false
}

/// Copies terms into a new pool, and numbers variables as they are met.
struct Renumbering<'a> {
    old: &'a Pool,
    old_variables: &'a Table<VarId, Variable>,
    terms: Pool,
    variables: Table<VarId, Variable>,
    new_terms: FxHashMap<Term, Term>,
    new_variables: FxHashMap<VarId, VarId>,
}

impl Renumbering<'_> {
    fn variable(&mut self, variable: &mut VarId) {
        let old = *variable;
        *variable = *self
            .new_variables
            .entry(old)
            .or_insert_with(|| self.variables.push(self.old_variables[old].clone()));
    }

    fn term(&mut self, term: &mut Term) {
        let (old, sort) = (*term, self.old.sort(*term));
        if let Some(&new) = self.new_terms.get(&old) {
            *term = new;
            return;
        }
        let (mut op, mut operands) =
            (self.old.op(old), SmallVec::<[Term; 3]>::from_slice(self.old.operands(old)));
        stacker::maybe_grow(1 << 16, 1 << 20, || {
            operands.iter_mut().for_each(|operand| self.term(operand))
        });
        if let Op::Var(variable) = &mut op {
            self.variable(variable);
        }
        *term = match self.old.value(old) {
            Some(value) => self.terms.constant(sort, value.clone()),
            None => self.terms.make(op, sort, &operands),
        };
        self.new_terms.insert(old, *term);
    }

    fn action(&mut self, action: &mut Action) {
        let (target, terms): (Option<&mut VarId>, SmallVec<[&mut Term; 6]>) = match action {
            Action::Assign { target, value } => (Some(target), [value].into_iter().collect()),
            Action::Havoc { target, .. } => (Some(target), SmallVec::new()),
            Action::Load { target, place, .. }
            | Action::Atomic { target, place, update: Update::Keep, .. } => {
                (Some(target), place.index.iter_mut().collect())
            }
            Action::Atomic {
                target,
                place,
                update: Update::Add(value) | Update::Set(value),
                ..
            } => (Some(target), place.index.iter_mut().chain([value]).collect()),
            Action::Store { place, value } => {
                (None, place.index.iter_mut().chain([value]).collect())
            }
            Action::Copy(copy) => {
                let rest =
                    [&mut copy.count, &mut copy.to_step, &mut copy.from_step, &mut copy.event];
                (
                    Some(&mut copy.handle),
                    copy.to.index.iter_mut().chain(&mut copy.from.index).chain(rest).collect(),
                )
            }
            Action::Barrier(barrier) => {
                let (target, vote) =
                    barrier.count.as_mut().map(|(target, vote)| (target, vote)).unzip();
                let flags = [&mut barrier.orders_shared, &mut barrier.orders_global];
                (target, flags.into_iter().chain(&mut barrier.mask).chain(vote).collect())
            }
            Action::Wait { event: term }
            | Action::Assume { condition: term, .. }
            | Action::Assert { condition: term, .. } => (None, [term].into_iter().collect()),
            Action::Clobber { .. }
            | Action::Fence
            | Action::Unsupported { .. }
            | Action::ThreadCopy(_) => return,
        };
        terms.into_iter().for_each(|term| self.term(term));
        target.into_iter().for_each(|target| self.variable(target));
    }
}

fn renumber(kernel: &mut Kernel) {
    let tree = flow(kernel);
    let (terms, variables, new_terms, new_variables) = Default::default();
    let mut new = Renumbering {
        old: &kernel.terms,
        old_variables: &kernel.variables,
        terms,
        variables,
        new_terms,
        new_variables,
    };
    kernel.preconditions.iter_mut().for_each(|precondition| new.term(&mut precondition.condition));
    let mut blocks = Table::default();
    for &node in &tree.order {
        let old = &mut kernel.blocks[BlockId::new(node)];
        let (mut statements, span) = (std::mem::take(&mut old.statements), old.span);
        let mut exit = retarget(old.exit, |next| BlockId::new(tree.rank[next.index()]));
        statements.iter_mut().for_each(|statement| new.action(&mut statement.action));
        if let Exit::Branch { condition, .. } = &mut exit {
            new.term(condition);
        }
        blocks.push(Block { label: None, statements, exit, span });
    }
    (kernel.terms, kernel.variables, kernel.blocks) = (new.terms, new.variables, blocks);
}
