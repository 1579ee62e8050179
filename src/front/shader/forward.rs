//! Replaces each read of a variable that only one assignment can reach by the value of that
//! assignment, and drops the assignments that reach no read.
//!
//! ```text
//! i := havoc;  i := gid + 1;  t := i;  store a[t]        =>        store a[gid + 1]
//! ```
//!
//! A compiler that does not optimise keeps every name in a variable. The later stages would see
//! through that, but the analyses that look at the kernel's text would not.
//!
//! # Why it is sound
//!
//! A mutable variable is read only by a snapshot, `t := i`. Every other term reads only temporaries,
//! whose one assignment dominates their uses. If one assignment `i := f(s)` is all that reaches a
//! snapshot, it dominates it. Were `s` assigned again on the way from there to the snapshot, there
//! would be a path from the entry through `s` to the snapshot that avoids `i := f(s)`. So `f(s)` still
//! has the value that `i` got.
//!
//! No statement moves, so the points that the machine has noted stay right.

use rustc_hash::{FxHashMap, FxHashSet};

use super::convergence::action_at;
use super::{Step, Stop};
use crate::base::deadline::Deadline;
use crate::ir::cfg::Dominators;
use crate::ir::{Action, BlockId, Exit, Kernel, Op, Point, Sort, Table, Term, VarId, Variable};

/// The reachable statements that mention one variable, each block's in their order.
#[derive(Default)]
struct Mentions {
    assignments: FxHashMap<BlockId, Vec<u32>>,
    snapshots: Vec<Point>,
}

/// The assignments that reach a place.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reaching {
    One(Point),
    /// Several, or perhaps none.
    Other,
}

/// `known` are further replacements, which hold throughout.
pub(super) fn propagate(
    kernel: &mut Kernel,
    mutable: &[VarId],
    mut known: FxHashMap<Term, Term>,
    deadline: &Deadline,
) -> Step<()> {
    let order = Dominators::of(kernel).blocks();
    let mut predecessors = kernel.blocks.map(|_| Vec::new());
    let mut mentions: FxHashMap<VarId, Mentions> =
        mutable.iter().map(|&variable| (variable, Mentions::default())).collect();
    for &block in &order {
        kernel.blocks[block].exit.successors().iter().for_each(|&it| predecessors[it].push(block));
        for (point, statement) in kernel.statements(block) {
            if let Action::Assign { value, .. } = statement.action
                && let Op::Var(variable) = kernel.terms.op(value)
                && let Some(own) = mentions.get_mut(&variable)
            {
                own.snapshots.push(point);
            }
            if let Some(own) = statement.action.target().and_then(|it| mentions.get_mut(&it)) {
                own.assignments.entry(block).or_default().push(point.index);
            }
        }
    }

    let (mut sources, mut dead) = (FxHashMap::default(), Vec::new());
    for variable in mutable {
        deadline.check().map_err(|_| Stop::TimedOut)?;
        dead.extend(mentions[variable].trace(&predecessors, &mut sources));
    }

    for &block in &order {
        for index in 0..kernel.blocks[block].statements.len() {
            let point = Point { block, index: index as u32 };
            if let Some(&source) = sources.get(&point)
                && let Action::Assign { value, .. } = kernel.statement(source).action
                && let Some(copy) = kernel.statement(point).action.target()
            {
                known.insert(kernel.read(copy), value);
            }
            for operand in kernel.blocks[block].statements[index].action.operands_mut() {
                *operand = kernel.terms.substitute(*operand, &mut known);
            }
        }
        if let Exit::Branch { condition, then, otherwise } = kernel.blocks[block].exit {
            let condition = kernel.terms.substitute(condition, &mut known);
            kernel.blocks[block].exit = match kernel.terms.value(condition) {
                Some(truth) => Exit::Jump(if truth.is_zero() { otherwise } else { then }),
                None => Exit::Branch { condition, then, otherwise },
            };
        }
    }

    let target = kernel.variables.push(Variable { name: None, sort: Sort::Bool });
    dead.into_iter()
        .for_each(|point| *action_at(kernel, point) = Action::Havoc { target, guess: true });
    let reachable = FxHashSet::from_iter(Dominators::of(kernel).blocks());
    for block in kernel.blocks.ids().filter(|block| !reachable.contains(block)) {
        for statement in &mut kernel.blocks[block].statements {
            statement.action = Action::Havoc { target, guess: true };
        }
    }
    Ok(())
}

impl Mentions {
    /// The last assignment in a block that comes before this index.
    fn before(&self, block: BlockId, index: u32) -> Option<Point> {
        let own = self.assignments.get(&block)?;
        let count = own.partition_point(|&it| it < index);
        Some(Point { block, index: *own[..count].last()? })
    }

    /// Notes the one source of each snapshot that has one. Returns the assignments that reach none.
    fn trace(
        &self,
        predecessors: &Table<BlockId, Vec<BlockId>>,
        sources: &mut FxHashMap<Point, Point>,
    ) -> Vec<Point> {
        // Backwards from the snapshots, as far as the variable is live.
        let (mut used, mut live, mut pending) =
            (FxHashSet::default(), FxHashSet::default(), Vec::new());
        for snapshot in &self.snapshots {
            match self.before(snapshot.block, snapshot.index) {
                Some(source) => drop(used.insert(source)),
                None => pending.push(snapshot.block),
            }
        }
        let (mut arrivals, mut passes_on) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
        while let Some(block) = pending.pop() {
            if !live.insert(block) {
                continue;
            }
            if predecessors[block].is_empty() {
                arrivals.push((block, Reaching::Other));
            }
            for &earlier in &predecessors[block] {
                if let Some(source) = self.before(earlier, u32::MAX) {
                    used.insert(source);
                    arrivals.push((block, Reaching::One(source)));
                } else {
                    passes_on.entry(earlier).or_default().push(block);
                    pending.push(earlier);
                }
            }
        }
        // Then forwards from the assignments. Each block's entry changes at most twice.
        let mut at_start = FxHashMap::default();
        while let Some((block, arriving)) = arrivals.pop() {
            let old = at_start.get(&block).copied();
            let new =
                if old.is_none_or(|old| old == arriving) { arriving } else { Reaching::Other };
            if at_start.insert(block, new) != Some(new) {
                arrivals.extend(passes_on.get(&block).into_iter().flatten().map(|&it| (it, new)));
            }
        }
        for &snapshot in &self.snapshots {
            let near = self.before(snapshot.block, snapshot.index).map(Reaching::One);
            if let Some(Reaching::One(source)) = near.or(at_start.get(&snapshot.block).copied()) {
                sources.insert(snapshot, source);
            }
        }
        let all = self
            .assignments
            .iter()
            .flat_map(|(&block, indices)| indices.iter().map(move |&index| Point { block, index }));
        all.filter(|point| !used.contains(point)).collect()
    }
}
